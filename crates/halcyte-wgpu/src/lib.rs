//! Halcyte as a custom backend of wgpu 30.
//!
//! Take the instance from here, and the rest of a wgpu program stays as it is:
//!
//! ```
//! # use halcyte_testing::block_on;
//! let instance = halcyte_wgpu::instance();
//! let adapter = block_on(instance.request_adapter(&Default::default()))?;
//! assert!(adapter.get_info().driver_info.contains("Halcyte"));
//! # Ok::<(), wgpu::RequestAdapterError>(())
//! ```
//!
//! Where a library calls `wgpu::Instance::new` itself, run the program with `halcyte wgpu run`. To move one pass at a
//! time to Halcyte's own API, see [`DeviceExt`].
//!
//! Shaders in SPIR-V, GLSL or naga's IR need this crate's feature `spirv`, `glsl` or `naga-ir`. `as_hal` gives `None`.

// `halcyte wgpu` compiles these files as a module of wgpu, so they must also be valid in Rust 2021.

#[macro_use]
mod handles;

mod binding;
mod buffer;
mod device;
mod encoder;
mod error;
mod instance;
mod interop;
mod pass;
mod pipeline;
mod queue;
mod ray;
mod surface;
mod unsupported;

use halcyte_webgpu as engine;
pub use halcyte_webgpu::{Cause, Error, halcyte};
pub use interop::{BufferExt, DeviceExt, TextureExt};

/// An instance whose adapters are Halcyte's. `HALCYTE_BACKEND`, `HALCYTE_ADAPTER` and `HALCYTE_VALIDATION` apply.
pub fn instance() -> wgpu::Instance {
    instance_with(wgpu::InstanceDescriptor::new_without_display_handle())
}

/// The same, in place of [`wgpu::Instance::new`]. Of the descriptor, `backends`, `display` and the flag
/// `STRICT_WEBGPU_COMPLIANCE` are used.
pub fn instance_with(desc: wgpu::InstanceDescriptor) -> wgpu::Instance {
    wgpu::Instance::from_custom(<instance::Instance as wgpu::custom::InstanceInterface>::new(desc))
}

/// An instance whose one adapter is a device that is open already, on any backend or stack of layers.
///
/// It has no display, so give [`wgpu::Instance::create_surface`] a window that has one.
///
/// # Errors
///
/// [`Cause::MissingFeature`] if the device's backend has no bind groups.
pub fn instance_on(device: &halcyte::Device) -> Result<wgpu::Instance, Error> {
    Ok(wgpu::Instance::from_custom(instance::Instance::on(device)?))
}
