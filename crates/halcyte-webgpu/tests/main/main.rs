//! The engine's tests, in one binary.

mod buffers;
mod compute;
mod copies;
mod costs;
mod errors;
mod harness;
mod indirect;
mod interop;
mod layouts;
mod pipelines;
mod queries;
mod render;
mod shaders;
mod stages;
mod surfaces;
mod zeroing;
