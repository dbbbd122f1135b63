//! Halcyte's native Direct3D 12 backend. It needs resource binding tier 3 and Shader Model 6.0.
//!
//! `Instance` is the way in, and `native` the way down to Direct3D's own objects. Both exist on Windows alone. The
//! [`barrier`] model, the [`format`](mod@format) tables and the [`container`] reader are plain code, and build on every
//! system.

pub mod barrier;
pub mod container;
pub mod format;

#[cfg(windows)]
mod bindings;
#[cfg(windows)]
mod casting;
#[cfg(windows)]
mod command;
#[cfg(windows)]
mod conv;
#[cfg(windows)]
mod debug;
#[cfg(windows)]
mod descriptor;
#[cfg(windows)]
mod device;
#[cfg(windows)]
mod init;
#[cfg(windows)]
mod memory;
#[cfg(windows)]
pub mod native;
#[cfg(windows)]
mod pipeline;
#[cfg(windows)]
mod queue;
#[cfg(windows)]
mod raster;
#[cfg(windows)]
mod resource;
#[cfg(windows)]
mod surface;
#[cfg(windows)]
mod window;

#[cfg(windows)]
pub use {command::CommandList, device::Device, init::Instance};
