//! A safe GPU library at the cost of hand-written Vulkan.
//!
//! A draw or dispatch takes one struct, which matches the shader's. Its fields are both the bindings and the
//! dependencies, so there are no bind groups, layouts or barriers to declare.
//!
//! ```
//! use halcyte::{Args, Device, Span, SpanMut};
//!
//! const SAXPY: &str = r#"
//!     import halcyte;
//!     struct Args { Span<float> x; SpanMut<float> y; float a; }
//!
//!     [shader("compute"), numthreads(256, 1, 1)]
//!     void main(uint3 id: SV_DispatchThreadID, uniform Args args) { args.y[id.x] += args.a * args.x[id.x]; }
//! "#;
//!
//! #[derive(Args)]
//! struct Saxpy<'a> { x: Span<'a, f32>, y: SpanMut<'a, f32>, a: f32 }
//!
//! let device = Device::new()?;
//! let saxpy = device.compute_pipeline::<Saxpy>(&device.compile_shader("saxpy.slang", SAXPY)?, "main")?;
//! let (x, y) = (device.buffer_from(&[1.0, 2.0, 3.0])?, device.buffer_from(&[1.0; 3])?);
//!
//! let mut encoder = device.encoder()?;
//! encoder.dispatch_threads(&saxpy, &Saxpy { x: x.span(), y: y.span_mut(), a: 2.0 }, [3, 1, 1])?;
//! encoder.submit()?;
//! assert_eq!(y.read()?, [3.0, 5.0, 7.0]);
//! # Ok::<(), halcyte::Error>(())
//! ```
//!
//! Start at [`Device`]. [`Args`] lists what a shader can be given, [`Encoder`] records commands, and [`RenderPass`]
//! draws. Handles are cheap to clone and safe to drop at any time. New memory reads as zero.

/// Gives a descriptor one documented builder method for each listed field.
macro_rules! setters {
    ($($(#[$doc:meta])* $field:ident: $ty:ty),* $(,)?) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $field(mut self, $field: $ty) -> Self {
            self.$field = $field.into();
            self
        }
    )*};
}

mod args;
mod backends;
mod buffer;
mod builtin;
mod device;
mod dynamic;
mod encoder;
pub mod error;
pub mod frontend;
#[cfg(test)]
mod growth;
mod instance;
#[cfg(test)]
mod interleavings;
mod mesh;
mod open;
mod pass;
mod pipeline;
pub mod planned;
mod queue;
mod ray;
mod resource;
mod surface;
mod sync;
mod track;
mod transfer;

pub use halcyte_derive::{Args, Data};
pub use halcyte_hal as hal;
pub use halcyte_hal::extension::{ColorSpace, PresentMode, SurfaceCapabilities};
pub use halcyte_hal::{
    AdapterInfo, AdapterKind, AddressMode, Aspect, Blend, BlendEquation, BlendFactor, BlendOp, Border, ColorMask,
    ColorTarget, Compare, DepthBias, DepthResolve, DepthStencil, Draw, DrawIndexed, Face, Features, Filter, Format,
    FormatSupport, FrontFace, IndexFormat, InstanceDesc, Limits, MemoryHeap, MemoryHint, Primitive, Queue, Rect,
    Reduction, RenderState, SampleType, SamplerDesc, ShaderStatistic, ShadingRate, Stencil, StencilFace, StencilOp,
    TextureDimension, TextureUsage, Topology, Validation, ViewDimension, Viewport,
};
pub use halcyte_layers::{Profile, ProfileEvent, ProfileKind, ProfileRow};
pub use halcyte_shader as shader;
pub use halcyte_shader::Library as Shader;
pub use halcyte_shader::reflect::TextureAccess;
pub use halcyte_shader::{ShaderOptions, Stage};

pub use args::{
    ArgKey, Args, AtomicChannel, AtomicStorage, AtomicTexture1D, AtomicTexture2D, AtomicTexture2DArray,
    AtomicTexture3D, Bgra8, Channel, Data, DynArgs, Field, Half, Index, Instances, Norm, PlainTexture, RawArgs,
    RawLayout, Resolver, ResourceKinds, RwTexture1D, RwTexture2D, RwTexture2DArray, RwTexture3D, Sampled, SamplerRef,
    Shape, Span, SpanMut, SpanRef, Storage, Texture1D, Texture2D, Texture2DArray, Texture2DMs, Texture3D, TextureCube,
    TextureCubeArray, TextureRef, Unorm1010102, Vertices, WTexture1D, WTexture2D, WTexture2DArray, WTexture3D,
    WriteOnly, shape,
};
pub use buffer::Buffer;
pub use builtin::IndirectDraws;
pub use device::{Device, DeviceDesc, FaultKind, FaultReport, LabelUsage, MemoryReport, Point, Reached, ShaderFault};
pub use encoder::{
    ColorAttachment, DepthAttachment, Encoder, PipelineStatistics, QueryResults, Readback, RenderPassDesc, Usage, Use,
};
pub use error::{Error, Result};
pub use instance::{Adapter, Instance};
pub use mesh::{GroupLimits, MeshDraws, MeshLimits, MeshPipeline};
pub use pass::RenderPass;
pub use pipeline::{
    ComputePipeline, ComputePipelineDesc, Reloading, RenderPipeline, RenderPipelineDesc, ShaderStatistics,
};
pub use queue::{Recording, Work};
pub use ray::{
    BottomLevel, BottomLevelDesc, Boxes, HitGroup, InstanceFlags, RayInstance, RayLimits, RayPipeline, RayPipelineDesc,
    RayPipelineLimits, RayShader, TopLevel, TopLevelDesc, Triangles, Update,
};
pub use resource::{
    AnySampler, BufferDesc, ComparisonSampler, Sampler, SamplerKind, StoredSampler, Texture, TextureDesc,
    TextureRegion, TextureView, UntypedBuffer, UntypedSpan, ViewDesc,
};
pub use surface::{Frame, Surface, SurfaceDesc};
use sync::lock;
pub use transfer::Pending;

/// What the derive macros expand to. It is not part of the API.
#[doc(hidden)]
pub mod __derive {
    pub use halcyte_shader::reflect::Type;

    pub use crate::args::binding::{Binder, Struct, max};
}
