//! How to create a render pipeline.

use halcyte_shader::Value;
use halcyte_shader::reflect::{Field, Type};

use crate::error::Name;
use crate::{ColorTarget, DepthStencil, Face, Primitive, RenderState, Shader, ShadingRate, Topology};

/// How to create a [`RenderPipeline`](crate::RenderPipeline). Its vertex layout follows from the
/// [`Vertices`](crate::Vertices) in its arguments.
///
/// ```
/// # use halcyte::*;
/// # fn describe(shader: &Shader) {
/// let glass = RenderPipelineDesc::new(shader, "vertex", "fragment")
///     .color(ColorTarget::new(Format::Rgba16Float).blend(Blend::ALPHA))
///     .depth_stencil(DepthStencil::new(Format::Depth32Float).write(false))
///     .cull(Face::Back)
///     .samples(4);
/// # }
/// ```
#[derive(Clone, Debug)]
#[doc(alias("RenderPipelineDescriptor", "VkGraphicsPipelineCreateInfo"))]
pub struct RenderPipelineDesc<'a> {
    pub(super) label: &'a str,
    pub(super) vertex: (&'a Shader, &'a str),
    pub(super) fragment: Option<(&'a Shader, &'a str)>,
    pub(super) task: Option<(&'a Shader, &'a str)>,
    pub(super) constants: Vec<(&'a str, Value)>,
    pub(super) vertex_buffers: Vec<Field>,
    pub(super) state: RenderState,
    pub(super) unchecked: bool,
    pub(super) merge_draws: bool,
}

impl<'a> RenderPipelineDesc<'a> {
    /// A vertex and a fragment entry point of one shader module, with no targets yet.
    pub fn new(shader: &'a Shader, vertex: &'a str, fragment: &'a str) -> Self {
        Self::vertex_only(shader, vertex).label(fragment).fragment(shader, fragment)
    }

    /// A vertex shader alone, as for shadows or a depth pre-pass.
    pub fn vertex_only(shader: &'a Shader, vertex: &'a str) -> Self {
        let state = RenderState::default();
        Self {
            label: vertex,
            vertex: (shader, vertex),
            fragment: None,
            task: None,
            constants: Vec::new(),
            vertex_buffers: Vec::new(),
            state,
            unchecked: false,
            merge_draws: true,
        }
    }

    setters! {
        /// Its name in errors and in tools.
        label: &'a str,
        /// All of its fixed-function state at once.
        state: RenderState,
        /// Whether long runs of its draws are [merged](crate::RenderPass#merged-draws), as they are by default.
        merge_draws: bool,
    }

    /// Takes the fragment shader from another shader module.
    #[must_use]
    pub fn fragment(self, shader: &'a Shader, entry: &'a str) -> Self {
        Self { fragment: Some((shader, entry)), ..self }
    }

    /// Adds a task (amplification) shader, for a [mesh pipeline](crate::Device::create_mesh_pipeline).
    #[must_use]
    pub fn task(self, shader: &'a Shader, entry: &'a str) -> Self {
        Self { task: Some((shader, entry)), ..self }
    }

    pub(crate) fn name(&self) -> Name<'a> {
        Name("pipeline", self.label)
    }

    /// Gives [`DynArgs`](crate::DynArgs) a vertex buffer of this name, with an `element` for each vertex or instance.
    ///
    /// With none, they have one called `vertices`, of the shader's attributes end to end.
    #[must_use]
    pub fn vertex_buffer(mut self, name: &str, element: Type, per_instance: bool) -> Self {
        self.vertex_buffers.push(Field::new(name, 0, Type::VertexBuffer { element: Box::new(element), per_instance }));
        self
    }

    /// Adds a colour target: a [`Format`](crate::Format), or a [`ColorTarget`] with blending.
    #[must_use]
    pub fn color(self, target: impl Into<ColorTarget>) -> Self {
        Self { state: self.state.color(target), ..self }
    }

    /// Sets the depth and stencil target: a [`Format`](crate::Format), or a [`DepthStencil`] with its tests.
    #[must_use]
    pub fn depth_stencil(self, target: impl Into<DepthStencil>) -> Self {
        Self { state: self.state.depth_stencil(target), ..self }
    }

    /// Sets the primitive assembly and rasterization state: topology, winding, culling and polygon mode.
    #[doc(alias("PrimitiveState", "rasterization"))]
    #[must_use]
    pub fn primitive(self, primitive: Primitive) -> Self {
        Self { state: self.state.primitive(primitive), ..self }
    }

    /// Sets the primitive topology. The default is a triangle list.
    #[must_use]
    pub fn topology(self, topology: Topology) -> Self {
        let primitive = self.state.primitive.topology(topology);
        self.primitive(primitive)
    }

    /// Culls the triangles that show this face. By default, counter-clockwise ones are front-facing.
    #[doc(alias = "cull_mode")]
    #[must_use]
    pub fn cull(self, face: Face) -> Self {
        let primitive = self.state.primitive.cull(face);
        self.primitive(primitive)
    }

    /// Sets the multisample (MSAA) count, which must be that of the attachments.
    #[doc(alias("MultisampleState", "sample_count"))]
    #[must_use]
    pub fn samples(self, samples: u32) -> Self {
        Self { state: self.state.samples(samples), ..self }
    }

    /// Turns on alpha to coverage: the first colour's alpha decides how many samples are covered.
    #[must_use]
    pub fn alpha_to_coverage(self, alpha_to_coverage: bool) -> Self {
        Self { state: self.state.alpha_to_coverage(alpha_to_coverage), ..self }
    }

    /// Sets the sample mask: only samples whose bits are set can be covered.
    #[must_use]
    pub fn sample_mask(self, mask: u32) -> Self {
        Self { state: self.state.sample_mask(mask), ..self }
    }

    /// Sets the number of layers, which must be that of the attachments. The vertex or mesh shader sends each primitive
    /// to one by `SV_RenderTargetArrayIndex`, and any index that is not below this means the first.
    ///
    /// It needs [`Features::LAYERED_RENDERING`](crate::Features::LAYERED_RENDERING).
    #[doc(alias("layered_rendering", "gl_Layer"))]
    #[must_use]
    pub fn layers(self, layers: u32) -> Self {
        Self { state: self.state.layers(layers), ..self }
    }

    /// Makes it a pipeline for [multiview](crate::RenderPassDesc::multiview) passes whose attachments have this many
    /// layers. With 0 it is for other passes.
    #[doc(alias("multiview", "view_mask"))]
    #[must_use]
    pub fn views(self, views: u32) -> Self {
        Self { state: self.state.view_mask(!u32::MAX.unbounded_shl(views)), ..self }
    }

    /// Turns on conservative rasterisation: a triangle covers every pixel that it touches. It needs
    /// [`Features::CONSERVATIVE_RASTERIZATION`](crate::Features::CONSERVATIVE_RASTERIZATION).
    #[must_use]
    pub fn conservative(self, conservative: bool) -> Self {
        let primitive = self.state.primitive.conservative(conservative);
        self.primitive(primitive)
    }

    /// Sets the shading rate of its draws. It needs [`Features::SHADING_RATE`](crate::Features::SHADING_RATE).
    ///
    /// Along each axis, the coarsest of this, of any `SV_ShadingRate` and of any shading rate image holds.
    #[doc(alias("variable_rate_shading", "VRS"))]
    #[must_use]
    pub fn shading_rate(self, rate: ShadingRate) -> Self {
        Self { state: self.state.shading_rate(rate), ..self }
    }

    /// Makes it obey the [shading rate image](crate::RenderPassDesc::shading_rate_image) of any pass that has one. It
    /// needs [`Features::SHADING_RATE_IMAGE`](crate::Features::SHADING_RATE_IMAGE).
    #[must_use]
    pub fn shading_rate_image(self, obeys: bool) -> Self {
        Self { state: self.state.shading_rate_image(obeys), ..self }
    }

    /// Sets a specialization constant, or WGSL's `override`.
    #[doc(alias = "override")]
    #[must_use]
    pub fn constant(mut self, name: &'a str, value: impl Into<Value>) -> Self {
        self.constants.push((name, value.into()));
        self
    }

    /// Allows the shaders to use raw pointers and unchecked accesses.
    ///
    /// # Safety
    ///
    /// In every draw, the shaders touch only memory inside the spans of their arguments, and write only `SpanMut`s.
    #[must_use]
    pub unsafe fn unchecked(self) -> Self {
        Self { unchecked: true, ..self }
    }
}
