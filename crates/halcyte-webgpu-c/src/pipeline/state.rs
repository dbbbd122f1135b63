//! The descriptors of pipelines, and their fixed-function state.

use engine::{Result, wgt};

use crate::abi::*;
use crate::object::{PipelineLayout, ShaderModule};

structs!(
    struct ConstantEntry {
        next_in_chain: Chain,
        key: StringView,
        value: f64,
    }

    struct ComputeState {
        next_in_chain: Chain,
        module: Ptr<ShaderModule>,
        entry_point: StringView,
        constants: Array<ConstantEntry>,
    }

    struct ComputePipelineDescriptor {
        next_in_chain: Chain,
        label: StringView,
        layout: Ptr<PipelineLayout>,
        compute: ComputeState,
    }

    struct VertexAttribute {
        next_in_chain: Chain,
        format: Enum<wgt::VertexFormat>,
        offset: u64,
        shader_location: u32,
    }

    struct VertexBufferLayout {
        next_in_chain: Chain,
        step_mode: Enum<wgt::VertexStepMode>,
        array_stride: u64,
        attributes: Array<VertexAttribute>,
    }

    struct VertexState {
        next_in_chain: Chain,
        module: Ptr<ShaderModule>,
        entry_point: StringView,
        constants: Array<ConstantEntry>,
        buffers: Array<VertexBufferLayout>,
    }

    struct PrimitiveState {
        next_in_chain: Chain,
        topology: Enum<wgt::PrimitiveTopology>,
        strip_index_format: Enum<wgt::IndexFormat>,
        front_face: Enum<wgt::FrontFace>,
        cull_mode: Enum<CullMode>,
        unclipped_depth: Bool,
    }

    struct PrimitiveStateExtras {
        chain: ChainedStruct,
        polygon_mode: Enum<wgt::PolygonMode>,
        conservative: Bool,
    }

    struct StencilFaceState {
        compare: Enum<wgt::CompareFunction>,
        fail_op: Enum<wgt::StencilOperation>,
        depth_fail_op: Enum<wgt::StencilOperation>,
        pass_op: Enum<wgt::StencilOperation>,
    }

    struct DepthStencilState {
        next_in_chain: Chain,
        format: Enum<wgt::TextureFormat>,
        depth_write_enabled: Enum<OptionalBool>,
        depth_compare: Enum<wgt::CompareFunction>,
        stencil_front: StencilFaceState,
        stencil_back: StencilFaceState,
        stencil_read_mask: u32,
        stencil_write_mask: u32,
        depth_bias: i32,
        depth_bias_slope_scale: f32,
        depth_bias_clamp: f32,
    }

    struct MultisampleState {
        next_in_chain: Chain,
        count: u32,
        mask: u32,
        alpha_to_coverage_enabled: Bool,
    }

    struct BlendComponent {
        operation: Enum<wgt::BlendOperation>,
        src_factor: Enum<wgt::BlendFactor>,
        dst_factor: Enum<wgt::BlendFactor>,
    }

    struct BlendState {
        color: BlendComponent,
        alpha: BlendComponent,
    }

    struct ColorTargetState {
        next_in_chain: Chain,
        format: Enum<wgt::TextureFormat>,
        blend: Ptr<BlendState>,
        write_mask: Flags<wgt::ColorWrites>,
    }

    struct FragmentState {
        next_in_chain: Chain,
        module: Ptr<ShaderModule>,
        entry_point: StringView,
        constants: Array<ConstantEntry>,
        targets: Array<ColorTargetState>,
    }

    struct RenderPipelineDescriptor {
        next_in_chain: Chain,
        label: StringView,
        layout: Ptr<PipelineLayout>,
        vertex: VertexState,
        primitive: PrimitiveState,
        depth_stencil: Ptr<DepthStencilState>,
        multisample: MultisampleState,
        fragment: Ptr<FragmentState>,
    }
);

impl VertexAttribute {
    pub fn get(&self) -> Result<wgt::VertexAttribute> {
        self.next_in_chain.none()?;
        Ok(wgt::VertexAttribute {
            format: self.format.required()?,
            offset: self.offset,
            shader_location: self.shader_location,
        })
    }
}

impl PrimitiveState {
    pub fn get(&self) -> Result<wgt::PrimitiveState> {
        let extras = self.next_in_chain.only::<PrimitiveStateExtras>()?;
        Ok(wgt::PrimitiveState {
            topology: self.topology.or(wgt::PrimitiveTopology::TriangleList)?,
            strip_index_format: self.strip_index_format.optional()?,
            front_face: self.front_face.or(wgt::FrontFace::Ccw)?,
            cull_mode: match self.cull_mode.or(CullMode::None)? {
                CullMode::None => None,
                CullMode::Front => Some(wgt::Face::Front),
                CullMode::Back => Some(wgt::Face::Back),
            },
            unclipped_depth: self.unclipped_depth.get(),
            polygon_mode: extras.map_or(Ok(wgt::PolygonMode::Fill), |extras| extras.polygon_mode.required())?,
            conservative: extras.is_some_and(|extras| extras.conservative.get()),
        })
    }
}

impl StencilFaceState {
    fn get(&self) -> Result<wgt::StencilFaceState> {
        Ok(wgt::StencilFaceState {
            compare: self.compare.or(wgt::CompareFunction::Always)?,
            fail_op: self.fail_op.or(wgt::StencilOperation::Keep)?,
            depth_fail_op: self.depth_fail_op.or(wgt::StencilOperation::Keep)?,
            pass_op: self.pass_op.or(wgt::StencilOperation::Keep)?,
        })
    }
}

impl DepthStencilState {
    pub fn get(&self) -> Result<wgt::DepthStencilState> {
        self.next_in_chain.none()?;
        let writes = self.depth_write_enabled.required()?;
        Ok(wgt::DepthStencilState {
            format: self.format.required()?,
            depth_write_enabled: (writes != OptionalBool::Undefined).then_some(writes == OptionalBool::True),
            depth_compare: self.depth_compare.optional()?,
            stencil: wgt::StencilState {
                front: self.stencil_front.get()?,
                back: self.stencil_back.get()?,
                read_mask: self.stencil_read_mask,
                write_mask: self.stencil_write_mask,
            },
            bias: wgt::DepthBiasState {
                constant: self.depth_bias,
                slope_scale: finite("depthBiasSlopeScale", self.depth_bias_slope_scale)?,
                clamp: finite("depthBiasClamp", self.depth_bias_clamp)?,
            },
        })
    }
}

impl MultisampleState {
    pub fn get(&self) -> Result<wgt::MultisampleState> {
        self.next_in_chain.none()?;
        let alpha_to_coverage_enabled = self.alpha_to_coverage_enabled.get();
        Ok(wgt::MultisampleState { count: self.count, mask: self.mask.into(), alpha_to_coverage_enabled })
    }
}

impl BlendComponent {
    fn get(&self) -> Result<wgt::BlendComponent> {
        Ok(wgt::BlendComponent {
            operation: self.operation.or(wgt::BlendOperation::Add)?,
            src_factor: self.src_factor.or(wgt::BlendFactor::One)?,
            dst_factor: self.dst_factor.or(wgt::BlendFactor::Zero)?,
        })
    }
}

impl ColorTargetState {
    /// One with no format is a hole.
    pub fn get(&self) -> Result<Option<wgt::ColorTargetState>> {
        self.next_in_chain.none()?;
        let Some(format) = self.format.optional()? else { return Ok(None) };
        let blend = match self.blend.optional() {
            Some(blend) => Some(wgt::BlendState { color: blend.color.get()?, alpha: blend.alpha.get()? }),
            None => None,
        };
        Ok(Some(wgt::ColorTargetState { format, blend, write_mask: self.write_mask.get()? }))
    }
}
