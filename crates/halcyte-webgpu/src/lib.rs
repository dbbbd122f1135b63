//! WebGPU on Halcyte's backends.
//!
//! Most programs reach it through `halcyte-wgpu` or `webgpu.h`. Its own API has wgpu's names and descriptors. As in
//! WebGPU, a `create_` method always gives an object, which is invalid if it failed, and errors go to the device's
//! [error scopes](Device::push_error_scope). A program's mistake is never undefined behaviour.
//!
//! It records on [`halcyte::hal`], and shares the blocks of a [`halcyte::Device`] through [`halcyte::frontend`]. So
//! buffers and textures [cross over](Device::halcyte) in both directions with no copy.
//!
//! ```
//! use halcyte_webgpu::{Instance, wgt};
//!
//! let adapter = Instance::new(wgt::Backends::all()).request_adapter(&Default::default())?;
//! let (device, queue) = adapter.request_device(&Default::default())?;
//! let usage = wgt::BufferUsages::MAP_READ | wgt::BufferUsages::COPY_DST;
//! let buffer = device.create_buffer(&wgt::BufferDescriptor { label: None, size: 4, usage, mapped_at_creation: false });
//! queue.write_buffer(&buffer, 0, &[1, 2, 3, 4]);
//! buffer.map_async(halcyte_webgpu::MapMode::Read, 0, None, |result| result.expect("it can be mapped"));
//! device.poll(wgt::PollType::wait_indefinitely())?;
//! let mut bytes = [0; 4];
//! buffer.read_mapped(0, &mut bytes)?;
//! assert_eq!(bytes, [1, 2, 3, 4]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[macro_use]
mod error;
#[macro_use]
mod object;

mod bind_group;
mod buffer;
mod capabilities;
mod command;
mod conv;
mod destroyed;
mod device;
mod instance;
mod interop;
mod layout;
mod mapping;
mod pipeline;
mod planes;
mod query;
mod queue;
mod ray;
mod sampler;
mod scopes;
mod shader;
mod stale;
mod surface;
mod texture;
mod view;
mod writes;

pub use bind_group::{BindGroup, BindGroupDescriptor, BindGroupEntry, BindingResource, BufferBinding};
pub use buffer::{Buffer, BufferDescriptor};
pub use command::{
    CommandBuffer, CommandEncoder, ComputePass, ComputePassDescriptor, PassTimestampWrites, RenderBundle,
    RenderBundleEncoder, RenderBundleEncoderDescriptor, RenderPass, RenderPassColorAttachment,
    RenderPassDepthStencilAttachment, RenderPassDescriptor, TexelCopyBufferInfo, TexelCopyTextureInfo,
};
pub use device::Device;
pub use error::{Cause, Error, Result};
pub use instance::{Adapter, Instance};
pub use layout::*;
pub use mapping::{MapMode, MapState, MappedRange};
pub use object::Label;
pub use pipeline::*;
pub use query::QuerySet;
pub use queue::Queue;
pub use ray::{Blas, BlasAabbGeometry, BlasBuildEntry, BlasGeometries, BlasTriangleGeometry, Tlas, TlasInstance};
pub use sampler::Sampler;
pub use shader::*;
pub use surface::{Surface, SurfaceTexture};
pub use texture::{Texture, TextureDescriptor};
pub use view::TextureView;
pub use {halcyte, naga, raw_window_handle, wgt};

/// Locks a mutex whether or not it is poisoned: no callback runs under our locks.
#[inline]
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
