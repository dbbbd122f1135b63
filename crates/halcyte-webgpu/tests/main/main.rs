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
mod modules;
mod multiview;
mod pipelines;
mod planes;
mod queries;
mod rays;
mod render;
mod shaders;
mod stages;
mod statistics;
mod surfaces;
mod visibility;
mod zeroing;
