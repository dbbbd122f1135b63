//! The device: creating objects, error scopes and polling.

use std::future::ready;
use std::pin::Pin;
use std::sync::Arc;

use wgpu::custom::*;

use crate::encoder::CommandEncoder;
use crate::handles::*;
use crate::pass::RenderBundleEncoder;
use crate::unsupported::{EXTERNAL_TEXTURES, MESH, Unsupported, lacks};
use crate::{binding, buffer, engine, error, pipeline, ray};

/// A device, and the buffer that it is [adopting](Self::adopt).
#[derive(Debug)]
pub(crate) struct Device(pub engine::Device, Option<DispatchBuffer>);

held_by!(Device: DispatchDevice, wgpu::Device);

impl Device {
    pub fn new(device: engine::Device) -> Self {
        device.on_uncaptured_error(error::unhandled);
        buffer::prepare_map_error(&device);
        Self(device, None)
    }

    /// Wraps a buffer that exists. wgpu has no `Buffer::from_custom`, so a device of one use pretends to create it.
    pub fn adopt(
        device: &engine::Device,
        buffer: DispatchBuffer,
        size: u64,
        usage: wgpu::BufferUsages,
    ) -> wgpu::Buffer {
        let desc = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        wgpu::Device::from_custom(Self(device.clone(), Some(buffer))).create_buffer(&desc)
    }
}

/// Wraps a new object, or an invalid one if its descriptor could not be converted.
macro_rules! or_invalid {
    ($name:ident, $device:expr, $label:expr, $created:expr) => {
        $name($created.unwrap_or_else(|error| engine::$name::invalid($device, $label, error)))
    };
}

impl DeviceInterface for Device {
    fn features(&self) -> wgpu::Features {
        self.0.features()
    }

    fn limits(&self) -> wgpu::Limits {
        self.0.limits().clone()
    }

    fn adapter_info(&self) -> wgpu::AdapterInfo {
        self.0.adapter_info().clone()
    }

    fn create_shader_module(
        &self,
        wgpu::ShaderModuleDescriptor { label, source }: wgpu::ShaderModuleDescriptor<'_>,
        checks: wgpu::ShaderRuntimeChecks,
    ) -> DispatchShaderModule {
        let module = pipeline::shader_source(source).map(|source| {
            // SAFETY: wgpu leaves out a check only in its own unsafe function, which has the same contract.
            unsafe { self.0.create_shader_module_trusted(engine::ShaderModuleDescriptor { label, source }, checks) }
        });
        DispatchShaderModule::custom(or_invalid!(ShaderModule, &self.0, label, module))
    }

    unsafe fn create_shader_module_passthrough(
        &self,
        desc: &wgpu::ShaderModuleDescriptorPassthrough<'_>,
    ) -> DispatchShaderModule {
        // SAFETY: passed on to the caller.
        DispatchShaderModule::custom(ShaderModule(unsafe { self.0.create_shader_module_passthrough(desc) }))
    }

    fn create_bind_group_layout(&self, desc: &wgpu::BindGroupLayoutDescriptor<'_>) -> DispatchBindGroupLayout {
        let desc = engine::BindGroupLayoutDescriptor { label: desc.label, entries: desc.entries };
        DispatchBindGroupLayout::custom(BindGroupLayout(self.0.create_bind_group_layout(&desc)))
    }

    fn create_bind_group(&self, desc: &wgpu::BindGroupDescriptor<'_>) -> DispatchBindGroup {
        DispatchBindGroup::custom(or_invalid!(BindGroup, &self.0, desc.label, binding::bind_group(&self.0, desc)))
    }

    fn create_pipeline_layout(&self, desc: &wgpu::PipelineLayoutDescriptor<'_>) -> DispatchPipelineLayout {
        let layout = binding::pipeline_layout(&self.0, desc);
        DispatchPipelineLayout::custom(or_invalid!(PipelineLayout, &self.0, desc.label, layout))
    }

    fn create_render_pipeline(&self, desc: &wgpu::RenderPipelineDescriptor<'_>) -> DispatchRenderPipeline {
        let pipeline = pipeline::render(&self.0, desc);
        DispatchRenderPipeline::custom(or_invalid!(RenderPipeline, &self.0, desc.label, pipeline))
    }

    fn create_mesh_pipeline(&self, desc: &wgpu::MeshPipelineDescriptor<'_>) -> DispatchRenderPipeline {
        DispatchRenderPipeline::custom(RenderPipeline(engine::RenderPipeline::invalid(
            &self.0,
            desc.label,
            lacks(MESH),
        )))
    }

    fn create_compute_pipeline(&self, desc: &wgpu::ComputePipelineDescriptor<'_>) -> DispatchComputePipeline {
        let pipeline = pipeline::compute(&self.0, desc);
        DispatchComputePipeline::custom(or_invalid!(ComputePipeline, &self.0, desc.label, pipeline))
    }

    unsafe fn create_pipeline_cache(&self, desc: &wgpu::PipelineCacheDescriptor<'_>) -> DispatchPipelineCache {
        let desc = engine::PipelineCacheDescriptor { label: desc.label, data: desc.data, fallback: desc.fallback };
        // SAFETY: passed on to the caller.
        DispatchPipelineCache::custom(PipelineCache(unsafe { self.0.create_pipeline_cache(&desc) }))
    }

    fn create_buffer(&self, desc: &wgpu::BufferDescriptor<'_>) -> DispatchBuffer {
        self.1.clone().unwrap_or_else(|| DispatchBuffer::custom(Buffer(self.0.create_buffer(desc))))
    }

    fn create_texture(&self, desc: &wgpu::TextureDescriptor<'_>) -> DispatchTexture {
        DispatchTexture::custom(Texture(self.0.create_texture(desc)))
    }

    fn create_external_texture(
        &self,
        _: &wgpu::ExternalTextureDescriptor<'_>,
        _: &[&wgpu::TextureView],
    ) -> DispatchExternalTexture {
        self.0.report_error(lacks(EXTERNAL_TEXTURES));
        DispatchExternalTexture::custom(Unsupported)
    }

    fn create_blas(
        &self,
        desc: &wgpu::CreateBlasDescriptor<'_>,
        sizes: wgpu::BlasGeometrySizeDescriptors,
    ) -> (Option<u64>, DispatchBlas) {
        ray::blas(self.0.create_blas(desc, sizes))
    }

    fn create_tlas(&self, desc: &wgpu::CreateTlasDescriptor<'_>) -> DispatchTlas {
        DispatchTlas::custom(Tlas(self.0.create_tlas(desc)))
    }

    fn create_sampler(&self, desc: &wgpu::SamplerDescriptor<'_>) -> DispatchSampler {
        DispatchSampler::custom(Sampler(self.0.create_sampler(desc)))
    }

    fn create_query_set(&self, desc: &wgpu::QuerySetDescriptor<'_>) -> DispatchQuerySet {
        DispatchQuerySet::custom(QuerySet(self.0.create_query_set(desc)))
    }

    fn create_command_encoder(&self, desc: &wgpu::CommandEncoderDescriptor<'_>) -> DispatchCommandEncoder {
        DispatchCommandEncoder::custom(CommandEncoder(self.0.create_command_encoder(desc.label)))
    }

    fn create_render_bundle_encoder(
        &self,
        desc: &wgpu::RenderBundleEncoderDescriptor<'_>,
    ) -> DispatchRenderBundleEncoder {
        let encoder = self.0.create_render_bundle_encoder(&engine::RenderBundleEncoderDescriptor {
            label: desc.label,
            color_formats: desc.color_formats,
            depth_stencil: desc.depth_stencil,
            sample_count: desc.sample_count,
            multiview: desc.multiview,
        });
        DispatchRenderBundleEncoder::custom(RenderBundleEncoder(encoder))
    }

    fn set_device_lost_callback(&self, callback: BoxDeviceLostCallback) {
        self.0.set_device_lost_callback(callback);
    }

    fn on_uncaptured_error(&self, handler: Arc<dyn wgpu::UncapturedErrorHandler>) {
        self.0.on_uncaptured_error(move |error| handler(error::to_wgpu(error)));
    }

    fn push_error_scope(&self, filter: wgpu::ErrorFilter) -> u32 {
        self.0.push_error_scope(error::error_type(filter))
    }

    fn pop_error_scope(&self, id: u32) -> Pin<Box<dyn PopErrorScopeFuture>> {
        Box::pin(ready(self.0.end_error_scope(id).unwrap_or_else(Some).map(error::to_wgpu)))
    }

    unsafe fn start_graphics_debugger_capture(&self) {}

    unsafe fn stop_graphics_debugger_capture(&self) {}

    fn poll(&self, poll_type: wgpu::wgt::PollType<u64>) -> Result<wgpu::PollStatus, wgpu::PollError> {
        self.0.poll(poll_type)
    }

    fn get_internal_counters(&self) -> wgpu::InternalCounters {
        wgpu::InternalCounters::default()
    }

    fn generate_allocator_report(&self) -> Option<wgpu::AllocatorReport> {
        None
    }

    fn destroy(&self) {
        self.0.destroy();
    }
}
