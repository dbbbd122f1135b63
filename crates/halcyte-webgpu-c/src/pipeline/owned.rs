//! Copies of pipeline descriptors, which outlive the call and so can go to another thread.

use engine::{PipelineCompilationOptions, Result, wgt};

use super::state::{ComputePipelineDescriptor, ConstantEntry, RenderPipelineDescriptor, VertexBufferLayout};
use crate::abi::{Array, Chain, Ptr, StringView, finite};
use crate::object::ShaderModule;

struct Stage {
    module: engine::ShaderModule,
    entry_point: Option<String>,
    constants: Vec<(String, f64)>,
}

impl Stage {
    fn new(
        chain: &Chain,
        module: &Ptr<ShaderModule>,
        entry: &StringView,
        constants: &Array<ConstantEntry>,
    ) -> Result<Self> {
        chain.none()?;
        Ok(Self {
            module: module.required("a stage's shader module")?.state.clone(),
            entry_point: entry.optional("the entry point")?.map(String::from),
            constants: constants.map("constants", |constant| {
                constant.next_in_chain.none()?;
                let key = constant.key.get("a constant's key")?;
                Ok((key.into(), finite(key, constant.value)?))
            })?,
        })
    }

    fn constants(&self) -> Vec<(&str, f64)> {
        self.constants.iter().map(|(key, value)| (key.as_str(), *value)).collect()
    }
}

fn options<'a>(constants: &'a [(&'a str, f64)]) -> PipelineCompilationOptions<'a> {
    PipelineCompilationOptions { constants, ..Default::default() }
}

pub struct Compute {
    label: Option<String>,
    layout: Option<engine::PipelineLayout>,
    stage: Stage,
}

impl Compute {
    pub fn new(desc: &ComputePipelineDescriptor) -> Result<Self> {
        desc.next_in_chain.none()?;
        let stage = &desc.compute;
        Ok(Self {
            label: desc.label.label().map(String::from),
            layout: desc.layout.optional().map(|layout| layout.state.clone()),
            stage: Stage::new(&stage.next_in_chain, &stage.module, &stage.entry_point, &stage.constants)?,
        })
    }

    pub fn with<T>(&self, create: impl FnOnce(&engine::ComputePipelineDescriptor<'_>) -> T) -> T {
        create(&engine::ComputePipelineDescriptor {
            label: self.label.as_deref(),
            layout: self.layout.as_ref(),
            module: &self.stage.module,
            entry_point: self.stage.entry_point.as_deref(),
            compilation_options: options(&self.stage.constants()),
            cache: None,
        })
    }
}

struct VertexBuffer {
    stride: u64,
    step_mode: wgt::VertexStepMode,
    attributes: Vec<wgt::VertexAttribute>,
}

impl VertexBuffer {
    /// One with neither a step mode nor attributes is a hole.
    fn new(layout: &VertexBufferLayout) -> Result<Option<Self>> {
        layout.next_in_chain.none()?;
        let attributes = layout.attributes.map("attributes", |attribute| attribute.get())?;
        let step_mode =
            layout.step_mode.optional()?.or((!attributes.is_empty()).then_some(wgt::VertexStepMode::Vertex));
        Ok(step_mode.map(|step_mode| Self { stride: layout.array_stride, step_mode, attributes }))
    }

    fn get(&self) -> engine::VertexBufferLayout<'_> {
        engine::VertexBufferLayout {
            array_stride: self.stride,
            step_mode: self.step_mode,
            attributes: &self.attributes,
        }
    }
}

pub struct Render {
    label: Option<String>,
    layout: Option<engine::PipelineLayout>,
    vertex: Stage,
    buffers: Vec<Option<VertexBuffer>>,
    primitive: wgt::PrimitiveState,
    depth_stencil: Option<wgt::DepthStencilState>,
    multisample: wgt::MultisampleState,
    fragment: Option<(Stage, Vec<Option<wgt::ColorTargetState>>)>,
}

impl Render {
    pub fn new(desc: &RenderPipelineDescriptor) -> Result<Self> {
        desc.next_in_chain.none()?;
        let vertex = &desc.vertex;
        let fragment = desc.fragment.optional().map(|stage| -> Result<_> {
            let targets = stage.targets.map("targets", |target| target.get())?;
            Ok((Stage::new(&stage.next_in_chain, &stage.module, &stage.entry_point, &stage.constants)?, targets))
        });
        Ok(Self {
            label: desc.label.label().map(String::from),
            layout: desc.layout.optional().map(|layout| layout.state.clone()),
            vertex: Stage::new(&vertex.next_in_chain, &vertex.module, &vertex.entry_point, &vertex.constants)?,
            buffers: vertex.buffers.map("vertex buffers", VertexBuffer::new)?,
            primitive: desc.primitive.get()?,
            depth_stencil: desc.depth_stencil.optional().map(|state| state.get()).transpose()?,
            multisample: desc.multisample.get()?,
            fragment: fragment.transpose()?,
        })
    }

    pub fn with<T>(&self, create: impl FnOnce(&engine::RenderPipelineDescriptor<'_>) -> T) -> T {
        let buffers: Vec<_> = self.buffers.iter().map(|buffer| buffer.as_ref().map(VertexBuffer::get)).collect();
        let fragment_constants = self.fragment.as_ref().map(|(stage, _)| stage.constants()).unwrap_or_default();
        create(&engine::RenderPipelineDescriptor {
            label: self.label.as_deref(),
            layout: self.layout.as_ref(),
            vertex: engine::VertexState {
                module: &self.vertex.module,
                entry_point: self.vertex.entry_point.as_deref(),
                compilation_options: options(&self.vertex.constants()),
                buffers: &buffers,
            },
            primitive: self.primitive,
            depth_stencil: self.depth_stencil.clone(),
            multisample: self.multisample,
            fragment: self.fragment.as_ref().map(|(stage, targets)| engine::FragmentState {
                module: &stage.module,
                entry_point: stage.entry_point.as_deref(),
                compilation_options: options(&fragment_constants),
                targets,
            }),
            multiview_mask: None,
            cache: None,
        })
    }
}
