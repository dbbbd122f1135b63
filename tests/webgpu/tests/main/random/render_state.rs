//! The fixed-function state of render pipelines.

use wgpu::{
    BlendComponent, BlendFactor, BlendState, ColorTargetState, ColorWrites, CompareFunction as C, DepthStencilState,
    IndexFormat, PrimitiveTopology as P, StencilOperation as O, TextureFormat as F, TextureFormatFeatureFlags as Flags,
    VertexAttribute, VertexFormat as V, VertexStepMode,
};

use super::program::Program;
use super::textures::{COLORS, DEPTHS};

/// The longest stride of a vertex buffer.
pub const STRIDE: u64 = 32;

/// What a pipeline, a bundle and a pass must agree on.
#[derive(Clone, Debug, PartialEq)]
pub struct Targets {
    pub colors: Vec<Option<F>>,
    pub depth: Option<F>,
    pub samples: u32,
}

#[derive(Clone, Debug)]
pub struct VertexBuffer {
    pub stride: u64,
    pub step_mode: VertexStepMode,
    pub attributes: Vec<VertexAttribute>,
}

#[derive(Clone, Debug)]
pub struct Render {
    pub targets: Targets,
    pub buffers: Vec<Option<VertexBuffer>>,
    pub primitive: wgpu::PrimitiveState,
    colors: Vec<Option<ColorTargetState>>,
    depth_stencil: Option<DepthStencilState>,
    multisample: wgpu::MultisampleState,
    has_fragment: bool,
}

impl Render {
    /// Whether it writes depth, and stencil.
    pub fn writes(&self) -> [bool; 2] {
        let writes =
            |it: &DepthStencilState| [!it.is_depth_read_only(), !it.is_stencil_read_only(self.primitive.cull_mode)];
        self.depth_stencil.as_ref().map_or([false; 2], writes)
    }

    /// Creates the pipeline, with the shader and the layout of `shared`.
    pub fn create(&self, device: &wgpu::Device, shared: wgpu::ComputePipelineDescriptor<'_>) -> wgpu::RenderPipeline {
        let wgpu::ComputePipelineDescriptor { layout, module, entry_point, compilation_options, .. } = shared;
        let buffers = self.buffers.iter().map(|buffer| {
            let VertexBuffer { stride, step_mode, attributes } = buffer.as_ref()?;
            Some(wgpu::VertexBufferLayout { array_stride: *stride, step_mode: *step_mode, attributes })
        });
        let (buffers, options) = (&buffers.collect::<Vec<_>>(), compilation_options.clone());
        let fragment =
            wgpu::FragmentState { module, entry_point: None, compilation_options: options, targets: &self.colors };
        device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout,
            vertex: wgpu::VertexState { module, entry_point, compilation_options, buffers },
            primitive: self.primitive,
            depth_stencil: self.depth_stencil.clone(),
            multisample: self.multisample,
            fragment: self.has_fragment.then_some(fragment),
            multiview_mask: None,
            cache: None,
        })
    }
}

impl Program<'_> {
    pub fn targets(&mut self) -> Targets {
        let (samples, depth) = (self.one_of(&[1, 1, 4]), self.rng.bool().then(|| self.format_of(DEPTHS)));
        let mut formats = COLORS.to_vec();
        formats.retain(|format| format.guaranteed_format_features(self.features).flags.sample_count_supported(samples));
        let mut colors: Vec<_> =
            (0..self.rng.usize(usize::from(depth.is_none())..3)).map(|_| Some(self.one_of(&formats))).collect();
        if !colors.is_empty() && self.one_in(6) {
            colors.insert(self.rng.usize(..colors.len()), None);
        }
        Targets { colors, depth, samples }
    }

    fn vertex_buffer(&mut self, location: &mut u32) -> VertexBuffer {
        let stride = self.one_of(&[0, 4, 12, 16, STRIDE]);
        let room = if stride == 0 { STRIDE } else { stride };
        let mut formats = vec![V::Uint8x2, V::Snorm8x4, V::Sint16x2, V::Unorm16x4, V::Uint32, V::Sint32x3, V::Uint32x4];
        formats.extend([V::Unorm8, V::Unorm10_10_10_2, V::Unorm8x4Bgra]);
        formats.retain(|format| format.size() <= room);
        let attributes = (0..self.one_of(&[0, 1, 1, 1, 2, 2])).map(|_| {
            let format = self.one_of(&formats);
            *location += self.rng.u32(1..3);
            VertexAttribute {
                format,
                offset: self.multiple(format.size().min(4), room - format.size()),
                shader_location: *location - 1,
            }
        });
        VertexBuffer { stride, step_mode: VertexStepMode::Vertex, attributes: attributes.collect() }
    }

    fn color_target(&mut self, format: F) -> ColorTargetState {
        let constant = BlendComponent {
            src_factor: BlendFactor::Constant,
            dst_factor: BlendFactor::One,
            ..BlendComponent::REPLACE
        };
        let blends = [BlendState::ALPHA_BLENDING, BlendState { color: constant, alpha: BlendComponent::OVER }];
        let blendable =
            format != F::R32Float && format.guaranteed_format_features(self.features).flags.contains(Flags::BLENDABLE);
        let write_mask = self.one_of(&[ColorWrites::ALL, ColorWrites::ALL, ColorWrites::RED | ColorWrites::ALPHA]);
        ColorTargetState { format, blend: (blendable && self.rng.bool()).then(|| self.one_of(&blends)), write_mask }
    }

    fn depth_stencil(&mut self, format: F) -> DepthStencilState {
        let compares = [C::Always, C::Always, C::LessEqual, C::Greater, C::NotEqual];
        let operations: &[_] =
            if self.one_in(3) { &[O::Keep] } else { &[O::Keep, O::Replace, O::IncrementWrap, O::Invert] };
        let [front, back] = [(); 2].map(|()| {
            let [fail_op, depth_fail_op, pass_op] = [(); 3].map(|()| self.one_of(operations));
            wgpu::StencilFaceState { compare: self.one_of(&compares), fail_op, depth_fail_op, pass_op }
        });
        let stencil =
            wgpu::StencilState { front, back, read_mask: self.one_of(&[!0, 15]), write_mask: self.one_of(&[!0, 0x3c]) };
        DepthStencilState {
            format,
            depth_write_enabled: format.has_depth_aspect().then(|| !self.one_in(3)),
            depth_compare: format.has_depth_aspect().then(|| self.one_of(&compares)),
            stencil: if format.has_stencil_aspect() { stencil } else { Default::default() },
            bias: Default::default(),
        }
    }

    pub fn render_state(&mut self, targets: Targets) -> Render {
        let (mut location, count) = (0, self.one_of(&[0, 1, 2, 2, 2]));
        let mut buffers: Vec<_> = (0..count).map(|_| Some(self.vertex_buffer(&mut location))).collect();
        if let Some(Some(last)) = buffers.last_mut().filter(|_| count == 2 || self.one_in(4)) {
            last.step_mode = VertexStepMode::Instance;
        }
        if self.one_in(6) {
            buffers.insert(self.rng.usize(..=count), None);
        }
        let topology = self.one_of(&[P::TriangleList, P::TriangleList, P::TriangleStrip, P::LineStrip, P::PointList]);
        let primitive = wgpu::PrimitiveState {
            topology,
            strip_index_format: topology.is_strip().then(|| self.one_of(&[IndexFormat::Uint16, IndexFormat::Uint32])),
            front_face: self.one_of(&[wgpu::FrontFace::Ccw, wgpu::FrontFace::Cw]),
            cull_mode: self.one_of(&[None, None, None, Some(wgpu::Face::Back), Some(wgpu::Face::Front)]),
            ..Default::default()
        };
        let mask = if targets.samples > 1 { self.one_of(&[!0, 0b0110]) } else { !0 };
        Render {
            buffers,
            primitive,
            colors: targets.colors.iter().map(|format| format.map(|format| self.color_target(format))).collect(),
            depth_stencil: targets.depth.map(|format| self.depth_stencil(format)),
            multisample: wgpu::MultisampleState { count: targets.samples, mask, alpha_to_coverage_enabled: false },
            has_fragment: true,
            targets,
        }
    }

    pub fn break_render_state(&mut self, state: &mut Render) {
        let (color, buffer) = (state.colors.iter_mut().flatten().next(), state.buffers.iter_mut().flatten().next());
        // No colour target gets a depth format, at which stock wgpu panics.
        match (self.rng.u32(..18), color, buffer, &mut state.depth_stencil) {
            (0, Some(color), ..) => color.format = self.one_of(&[F::R32Uint, F::R8Unorm, F::Rgba8Snorm]),
            (1, Some(color), ..) => color.blend = Some(BlendState::ALPHA_BLENDING),
            (2, Some(color), ..) => {
                let max = BlendComponent { operation: wgpu::BlendOperation::Max, ..BlendComponent::OVER };
                let dual = BlendComponent { src_factor: BlendFactor::Src1, ..BlendComponent::OVER };
                color.blend = Some(BlendState { color: self.one_of(&[max, dual]), alpha: BlendComponent::OVER });
            }
            (3, ..) => state.colors.resize(self.one_of(&[0, 3, 5, 9]), Some(F::Rgba32Uint.into())),
            (4, _, Some(buffer), _) => buffer.stride = self.one_of(&[buffer.stride + 2, 4, 2052]),
            (5..9, _, Some(buffer), _) if !buffer.attributes.is_empty() => {
                let attribute = &mut buffer.attributes[0];
                match self.rng.u32(..3) {
                    0 => attribute.offset += self.one_of(&[1, 32, 2048]),
                    1 => attribute.shader_location = self.one_of(&[1, 2, 15, 16]),
                    _ => attribute.format = self.one_of(&[V::Uint8, V::Unorm8, V::Float64]),
                }
            }
            (9, ..) => state.buffers.resize(self.one_of(&[0, 9]), None),
            (10, .., Some(depth)) => depth.format = self.one_of(&[F::Stencil8, F::Depth16Unorm, F::R32Float]),
            (11, .., Some(depth)) => depth.depth_compare = None,
            (12, .., Some(depth)) => {
                (depth.depth_write_enabled, depth.bias.constant) = self.one_of(&[(None, 0), (Some(true), 1)])
            }
            (13, ..) => state.multisample.count = self.one_of(&[0, 2, 3, 4]),
            (14, ..) => state.multisample.alpha_to_coverage_enabled = true,
            (15, ..) => state.has_fragment = false,
            (16, ..) => {
                (state.primitive.unclipped_depth, state.primitive.conservative) =
                    self.one_of(&[(true, false), (false, true)])
            }
            _ => {
                (state.primitive.topology, state.primitive.strip_index_format) =
                    (P::TriangleList, Some(IndexFormat::Uint16))
            }
        }
    }
}
