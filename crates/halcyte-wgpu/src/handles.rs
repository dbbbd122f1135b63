//! The engine's objects as wgpu holds them, and the way back from wgpu's handles.

use wgpu::custom::*;

use crate::engine::{self, Cause, Error, Result};

/// One of wgpu's handles, which holds an object of the engine unless another backend created it.
pub(crate) trait Handle {
    type Object;

    fn object(&self) -> Result<&Self::Object>;
}

#[cold]
pub(crate) fn foreign(kind: &str) -> Error {
    Error::new(Cause::WrongDevice, format_args!("a {kind} belongs to another backend of wgpu"))
}

/// Implements [`Handle`] for each of the types that can hold a `$name`.
macro_rules! held_by {
    ($name:ident: $($holder:ty),+) => {$(
        impl $crate::handles::Handle for $holder {
            type Object = $crate::engine::$name;

            #[inline]
            fn object(&self) -> $crate::engine::Result<&Self::Object> {
                self.as_custom::<$name>().map(|ours| &ours.0).ok_or_else(|| $crate::handles::foreign(stringify!($name)))
            }
        }
    )+};
}

/// Declares a wrapper of the engine's object of the same name.
macro_rules! wrappers {
    ($($name:ident: $($holder:ty),+;)+) => {$(
        #[derive(Debug)]
        pub(crate) struct $name(pub engine::$name);

        held_by!($name: $($holder),+);
    )+};
}

wrappers! {
    Adapter: DispatchAdapter;
    BindGroup: DispatchBindGroup;
    BindGroupLayout: wgpu::BindGroupLayout;
    Blas: DispatchBlas, wgpu::Blas;
    Buffer: DispatchBuffer, wgpu::Buffer;
    CommandBuffer: DispatchCommandBuffer;
    ComputePipeline: DispatchComputePipeline;
    PipelineCache: wgpu::PipelineCache;
    PipelineLayout: wgpu::PipelineLayout;
    QuerySet: DispatchQuerySet, wgpu::QuerySet;
    RenderBundle: DispatchRenderBundle;
    RenderPipeline: DispatchRenderPipeline;
    Sampler: wgpu::Sampler;
    ShaderModule: wgpu::ShaderModule;
    Texture: DispatchTexture, wgpu::Texture;
    TextureView: wgpu::TextureView;
    Tlas: wgpu::Tlas;
}

/// The object of a handle that may be absent.
#[inline]
pub(crate) fn optional<H: Handle>(handle: Option<&H>) -> Result<Option<&H::Object>> {
    handle.map(H::object).transpose()
}

/// Runs a command on an encoder or a pass. Inside it, `?` fails that encoder or pass.
macro_rules! record {
    ($this:ident.$($command:tt)+) => {{
        #[allow(unused_mut)]
        let mut command = || -> $crate::engine::Result<()> {
            $this.0.$($command)+;
            Ok(())
        };
        if let Err(error) = command() {
            $this.0.fail(error);
        }
    }};
}

impl BindGroupInterface for BindGroup {}
impl BindGroupLayoutInterface for BindGroupLayout {}
impl CommandBufferInterface for CommandBuffer {}
impl PipelineLayoutInterface for PipelineLayout {}
impl RenderBundleInterface for RenderBundle {}
impl SamplerInterface for Sampler {}
impl TextureViewInterface for TextureView {}

impl QuerySetInterface for QuerySet {
    fn destroy(&self) {
        self.0.destroy();
    }
}

impl TextureInterface for Texture {
    fn create_view(&self, desc: &wgpu::TextureViewDescriptor<'_>) -> DispatchTextureView {
        DispatchTextureView::custom(TextureView(self.0.create_view(desc)))
    }

    fn destroy(&self) {
        self.0.destroy();
    }
}
