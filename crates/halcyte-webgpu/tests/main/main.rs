//! The engine's tests, in one binary.

mod buffers;
mod compute;
mod copies;
mod costs;
mod errors;
mod harness;
mod indirect;
mod interop;
mod queries;
mod render;
mod surfaces;
mod zeroing;
