//! Shader modules and pipelines.

use std::future::ready;
use std::pin::Pin;

use wgpu::custom::*;

use crate::engine::{self, Cause, Error, Result};
use crate::handles::{BindGroupLayout, ComputePipeline, Handle, PipelineCache, RenderPipeline, ShaderModule, optional};

pub(crate) fn shader_source(source: wgpu::ShaderSource<'_>) -> Result<engine::ShaderSource<'_>> {
    Ok(match source {
        wgpu::ShaderSource::Wgsl(text) => engine::ShaderSource::Wgsl(text),
        #[cfg(feature = "naga-ir")]
        wgpu::ShaderSource::Naga(module) => engine::ShaderSource::Naga(module),
        #[cfg(feature = "spirv")]
        wgpu::ShaderSource::SpirV(words) => engine::ShaderSource::SpirV(words),
        #[cfg(feature = "glsl")]
        wgpu::ShaderSource::Glsl { shader, stage, defines } => engine::ShaderSource::Glsl { shader, stage, defines },
        _ => {
            let message = "its language needs the feature `spirv`, `glsl` or `naga-ir` of halcyte-wgpu";
            return Err(Error::new(Cause::MissingFeature, message));
        }
    })
}

impl ShaderModuleInterface for ShaderModule {
    fn get_compilation_info(&self) -> Pin<Box<dyn ShaderCompilationInfoFuture>> {
        let messages = self.0.compilation_info().messages.into_iter().map(|message| wgpu::CompilationMessage {
            message: message.message,
            message_type: wgpu::CompilationMessageType::Error,
            location: message.location.map(Into::into),
        });
        Box::pin(ready(wgpu::CompilationInfo { messages: messages.collect() }))
    }
}

fn options<'a>(options: &wgpu::PipelineCompilationOptions<'a>) -> engine::PipelineCompilationOptions<'a> {
    let wgpu::PipelineCompilationOptions { constants, zero_initialize_workgroup_memory } = *options;
    engine::PipelineCompilationOptions { constants, zero_initialize_workgroup_memory }
}

pub(crate) fn compute(
    device: &engine::Device,
    desc: &wgpu::ComputePipelineDescriptor<'_>,
) -> Result<engine::ComputePipeline> {
    Ok(device.create_compute_pipeline(&engine::ComputePipelineDescriptor {
        label: desc.label,
        layout: optional(desc.layout)?,
        module: desc.module.object()?,
        entry_point: desc.entry_point,
        compilation_options: options(&desc.compilation_options),
        cache: optional(desc.cache)?,
    }))
}

fn vertex_buffer<'a>(layout: &Option<wgpu::VertexBufferLayout<'a>>) -> Option<engine::VertexBufferLayout<'a>> {
    let wgpu::VertexBufferLayout { array_stride, step_mode, attributes } = *layout.as_ref()?;
    Some(engine::VertexBufferLayout { array_stride, step_mode, attributes })
}

fn fragment<'a>(state: &wgpu::FragmentState<'a>) -> Result<engine::FragmentState<'a>> {
    Ok(engine::FragmentState {
        module: state.module.object()?,
        entry_point: state.entry_point,
        compilation_options: options(&state.compilation_options),
        targets: state.targets,
    })
}

pub(crate) fn render(
    device: &engine::Device,
    desc: &wgpu::RenderPipelineDescriptor<'_>,
) -> Result<engine::RenderPipeline> {
    Ok(device.create_render_pipeline(&engine::RenderPipelineDescriptor {
        label: desc.label,
        layout: optional(desc.layout)?,
        vertex: engine::VertexState {
            module: desc.vertex.module.object()?,
            entry_point: desc.vertex.entry_point,
            compilation_options: options(&desc.vertex.compilation_options),
            buffers: &desc.vertex.buffers.iter().map(vertex_buffer).collect::<Vec<_>>(),
        },
        primitive: desc.primitive,
        depth_stencil: desc.depth_stencil.clone(),
        multisample: desc.multisample,
        fragment: desc.fragment.as_ref().map(fragment).transpose()?,
        multiview_mask: desc.multiview_mask,
        cache: optional(desc.cache)?,
    }))
}

impl ComputePipelineInterface for ComputePipeline {
    fn get_bind_group_layout(&self, index: u32) -> DispatchBindGroupLayout {
        DispatchBindGroupLayout::custom(BindGroupLayout(self.0.get_bind_group_layout(index)))
    }
}

impl RenderPipelineInterface for RenderPipeline {
    fn get_bind_group_layout(&self, index: u32) -> DispatchBindGroupLayout {
        DispatchBindGroupLayout::custom(BindGroupLayout(self.0.get_bind_group_layout(index)))
    }
}

impl PipelineCacheInterface for PipelineCache {
    fn get_data(&self) -> Option<Vec<u8>> {
        self.0.get_data()
    }
}
