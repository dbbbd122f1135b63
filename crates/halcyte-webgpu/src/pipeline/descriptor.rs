//! The descriptors of pipelines and of their stages.

use std::num::NonZeroU32;

use crate::{Label, PipelineCache, PipelineLayout, ShaderModule};

/// How one stage is compiled.
#[derive(Clone, Debug)]
pub struct PipelineCompilationOptions<'a> {
    /// The value of each `override`, by its `@id` if it has one, or else by its name.
    pub constants: &'a [(&'a str, f64)],
    /// Whether workgroup memory starts as zeros, as WebGPU demands.
    pub zero_initialize_workgroup_memory: bool,
}

impl Default for PipelineCompilationOptions<'_> {
    fn default() -> Self {
        Self { constants: &[], zero_initialize_workgroup_memory: true }
    }
}

/// Describes a [`ComputePipeline`](crate::ComputePipeline).
#[derive(Clone, Debug)]
pub struct ComputePipelineDescriptor<'a> {
    /// Its name in errors and in tools.
    pub label: Label<'a>,
    /// Its layout, or `None` for one that is derived from the shader.
    pub layout: Option<&'a PipelineLayout>,
    /// Its shader.
    pub module: &'a ShaderModule,
    /// The entry point, or `None` for the module's only one of this stage.
    pub entry_point: Option<&'a str>,
    /// How that is compiled.
    pub compilation_options: PipelineCompilationOptions<'a>,
    /// A cache of compiled pipelines.
    pub cache: Option<&'a PipelineCache>,
}

/// The attributes in one vertex buffer.
#[derive(Clone, Debug)]
pub struct VertexBufferLayout<'a> {
    /// Bytes from one element to the next. With 0, all read the same element.
    pub array_stride: u64,
    /// Whether there is an element for each vertex, or for each instance.
    pub step_mode: wgt::VertexStepMode,
    /// What an element holds.
    pub attributes: &'a [wgt::VertexAttribute],
}

/// The vertex stage of a render pipeline.
#[derive(Clone, Debug)]
pub struct VertexState<'a> {
    /// Its shader.
    pub module: &'a ShaderModule,
    /// The entry point, or `None` for the module's only one of this stage.
    pub entry_point: Option<&'a str>,
    /// How that is compiled.
    pub compilation_options: PipelineCompilationOptions<'a>,
    /// The vertex buffer of each slot.
    pub buffers: &'a [Option<VertexBufferLayout<'a>>],
}

/// The fragment stage of a render pipeline.
#[derive(Clone, Debug)]
pub struct FragmentState<'a> {
    /// Its shader.
    pub module: &'a ShaderModule,
    /// The entry point, or `None` for the module's only one of this stage.
    pub entry_point: Option<&'a str>,
    /// How that is compiled.
    pub compilation_options: PipelineCompilationOptions<'a>,
    /// The colour target of each output location.
    pub targets: &'a [Option<wgt::ColorTargetState>],
}

/// Describes a [`RenderPipeline`](crate::RenderPipeline).
#[derive(Clone, Debug)]
pub struct RenderPipelineDescriptor<'a> {
    /// Its name in errors and in tools.
    pub label: Label<'a>,
    /// Its layout, or `None` for one that is derived from the shaders.
    pub layout: Option<&'a PipelineLayout>,
    /// Its vertex shader and buffers.
    pub vertex: VertexState<'a>,
    /// How vertices become pixels.
    pub primitive: wgt::PrimitiveState,
    /// The depth and stencil target, with its tests.
    pub depth_stencil: Option<wgt::DepthStencilState>,
    /// The sample count and coverage.
    pub multisample: wgt::MultisampleState,
    /// Its fragment shader and colour targets.
    pub fragment: Option<FragmentState<'a>>,
    /// The layers that each draw runs for, as in the passes that it draws in.
    pub multiview_mask: Option<NonZeroU32>,
    /// A cache of compiled pipelines.
    pub cache: Option<&'a PipelineCache>,
}
