//! Shader code, and the fixed state that is compiled with it.

use crate::{Features, Format, PipelineLayoutId, VertexBufferLayout};

/// A kind of compiled shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum ShaderFormat {
    /// SPIR-V, for Vulkan.
    SpirV,
    /// DXIL, for Direct3D 12.
    Dxil,
    /// Metal Shading Language, as UTF-8 text.
    Msl,
}

/// A shader stage.
#[doc(alias = "ShaderStage", alias = "VkShaderStageFlagBits")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stage {
    /// Runs in workgroups, outside a pass.
    Compute,
    /// Runs for each vertex.
    Vertex,
    /// A fragment (pixel) shader.
    Fragment,
    /// A task shader (an amplification shader in Direct3D), which launches mesh workgroups.
    Task,
    /// Makes vertices and primitives in workgroups.
    Mesh,
    /// A ray generation shader, which starts the rays of a ray-tracing pipeline.
    RayGeneration,
    /// Runs for a ray that hits nothing.
    Miss,
    /// Runs for a ray's nearest hit.
    ClosestHit,
    /// Accepts or ignores each hit on geometry that is not opaque.
    AnyHit,
    /// Finds the hits inside a box.
    Intersection,
}

impl Stage {
    /// Whether it is a stage of a ray-tracing pipeline.
    pub const fn is_ray_tracing(self) -> bool {
        matches!(self, Self::RayGeneration | Self::Miss | Self::ClosestHit | Self::AnyHit | Self::Intersection)
    }
}

/// One compiled entry point. The code is valid, is in the device's format, follows the [`abi`](crate::abi), and needs
/// no feature that the device lacks.
#[doc(alias = "ShaderModule", alias = "VkShaderModule")]
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ShaderCode<'a> {
    /// The code, at any alignment.
    pub bytes: &'a [u8],
    /// The entry point's name in the code.
    pub entry: &'a str,
    /// The id and the 32 bits of each specialization constant. DXIL has none.
    pub constants: &'a [(u32, u32)],
    /// The size of a workgroup, with the constants applied. Metal's code does not hold it.
    pub workgroup_size: [u32; 3],
    /// In MSL with a layout: the index of each buffer whose size the code reads from
    /// [`MSL_SIZES`](crate::abi::groups::MSL_SIZES).
    pub sized_buffers: &'a [u32],
    /// In DXIL with a layout: whether it reads [`DXIL_WORKGROUPS`](crate::abi::groups::DXIL_WORKGROUPS).
    pub counts_workgroups: bool,
    /// Features that it is known to need, for layers and tools to check. It may need more.
    pub features: Features,
}

impl<'a> ShaderCode<'a> {
    /// Code with no constants and one thread in a workgroup.
    pub fn new(bytes: &'a [u8], entry: &'a str) -> Self {
        let (constants, sized_buffers, features) = Default::default();
        Self { bytes, entry, constants, workgroup_size: [1; 3], sized_buffers, counts_workgroups: false, features }
    }

    setters!(constants: &'a [(u32, u32)], workgroup_size: [u32; 3], sized_buffers: &'a [u32], counts_workgroups: bool);
    setters!(features: Features);
}

/// A compute pipeline to create.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ComputePipelineDesc<'a> {
    /// Its name in tools.
    pub label: &'a str,
    /// Its shader.
    pub code: ShaderCode<'a>,
    /// The size that its subgroups must have: a power of two within the limits.
    pub subgroup_size: Option<u32>,
    /// The layout of its [bind groups](crate::extension::BindGroups), if it has any.
    pub layout: Option<PipelineLayoutId>,
    /// Whether it has [robust buffers](crate::extension::BindingLimits::robust_buffers), on a device that offers them.
    pub robust: bool,
}

impl<'a> ComputePipelineDesc<'a> {
    /// An unnamed pipeline.
    pub fn new(code: ShaderCode<'a>) -> Self {
        Self { label: "", code, subgroup_size: None, layout: None, robust: false }
    }

    setters!(label: &'a str, subgroup_size: Option<u32>, layout: Option<PipelineLayoutId>, robust: bool);
}

/// One figure that a driver gives about a shader that it has compiled.
#[doc(alias = "VkPipelineExecutableStatisticKHR")]
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ShaderStatistic {
    /// The driver's name for it, such as `Register Count` or `Spilled VGPRs`.
    pub name: String,
    /// The driver's sentence on it.
    pub description: String,
    /// Its value, in which `true` is 1.
    pub value: f64,
}

impl ShaderStatistic {
    /// The figure with these fields.
    pub fn new(name: impl Into<String>, description: impl Into<String>, value: f64) -> Self {
        Self { name: name.into(), description: description.into(), value }
    }
}

/// A render (graphics) pipeline to create.
#[doc(alias = "VkGraphicsPipelineCreateInfo")]
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RenderPipelineDesc<'a> {
    /// Its name in tools.
    pub label: &'a str,
    /// Its vertex shader.
    pub vertex: ShaderCode<'a>,
    /// Its fragment shader. Without one it has no colour targets.
    pub fragment: Option<ShaderCode<'a>>,
    /// Its fixed state.
    pub state: &'a RenderState,
    /// The layout of its [bind groups](crate::extension::BindGroups), if it has any.
    pub layout: Option<PipelineLayoutId>,
    /// Its vertex buffers, by slot. With any, it has a layout, which may be of no groups.
    pub vertex_buffers: &'a [VertexBufferLayout<'a>],
    /// As [for compute](ComputePipelineDesc::robust). Also, an attribute outside its vertex buffer's range is harmless,
    /// and has some value. A backend that cannot promise that refuses the pipeline: Metal does, if it has vertex buffers.
    pub robust: bool,
}

impl<'a> RenderPipelineDesc<'a> {
    /// An unnamed pipeline.
    pub fn new(vertex: ShaderCode<'a>, fragment: Option<ShaderCode<'a>>, state: &'a RenderState) -> Self {
        Self { label: "", vertex, fragment, state, layout: None, vertex_buffers: &[], robust: false }
    }

    setters!(label: &'a str, layout: Option<PipelineLayoutId>, vertex_buffers: &'a [VertexBufferLayout<'a>], robust: bool);
}

/// The fixed-function state of a render pipeline. Its formats and sample count are those of the passes that use it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RenderState {
    /// The colour targets, in the order of the fragment shader's outputs.
    pub colors: Vec<ColorTarget>,
    /// The depth and stencil target.
    pub depth_stencil: Option<DepthStencil>,
    /// How vertices become pixels.
    pub primitive: Primitive,
    /// The multisample (MSAA) count.
    pub samples: u32,
    /// Whether the first colour's alpha decides how many samples are covered. It needs several samples.
    pub alpha_to_coverage: bool,
    /// The [`view_mask`](crate::RenderPassDesc::view_mask) of the passes that it draws in.
    pub view_mask: u32,
    /// The samples that may be covered. Metal has no such state, and refuses a mask that leaves any out.
    pub sample_mask: u32,
    /// The [`layers`](crate::RenderPassDesc::layers) of the passes that it draws in. A layer that a shader writes is
    /// below this, but in DXIL, where any other means 0.
    pub layers: u32,
    /// Whether its shader chooses among a [viewport array](crate::CommandList::set_viewports).
    pub viewport_array: bool,
    /// The shading rate of its draws. Along each axis, the coarsest of this and of the next two sources holds.
    pub shading_rate: ShadingRate,
    /// Whether its shader writes a shading rate for each primitive. It then has no viewport array.
    pub primitive_shading_rate: bool,
    /// Whether it obeys a [shading rate image](crate::RenderPassDesc::shading_rate_image). Each pipeline in a pass that
    /// has one must.
    pub shading_rate_image: bool,
}

impl Default for RenderState {
    fn default() -> Self {
        Self {
            colors: Vec::new(),
            depth_stencil: None,
            primitive: Primitive::default(),
            samples: 1,
            alpha_to_coverage: false,
            view_mask: 0,
            sample_mask: u32::MAX,
            layers: 1,
            viewport_array: false,
            shading_rate: ShadingRate::Full,
            primitive_shading_rate: false,
            shading_rate_image: false,
        }
    }
}

impl RenderState {
    setters!(primitive: Primitive, samples: u32, alpha_to_coverage: bool, view_mask: u32, sample_mask: u32);
    setters!(layers: u32, viewport_array: bool);
    setters!(shading_rate: ShadingRate, primitive_shading_rate: bool, shading_rate_image: bool);

    /// What a device needs for it.
    pub fn required_features(&self) -> Features {
        let clamps_bias = self.depth_stencil.is_some_and(|depth| depth.bias.clamp != 0.0);
        let needs = [
            (Features::WIREFRAME, self.primitive.wireframe),
            (Features::DEPTH_CLAMP, self.primitive.depth_clamp || clamps_bias),
            (Features::DUAL_SOURCE_BLENDING, self.is_dual_source()),
            (Features::CONSERVATIVE_RASTERIZATION, self.primitive.conservative),
            (Features::MULTIVIEW, self.view_mask != 0),
            (Features::LAYERED_RENDERING, self.layers > 1),
            (Features::VIEWPORT_ARRAYS, self.viewport_array),
            (Features::SHADING_RATE, self.shading_rate != ShadingRate::Full),
            (Features::PRIMITIVE_SHADING_RATE, self.primitive_shading_rate),
            (Features::SHADING_RATE_IMAGE, self.shading_rate_image),
        ];
        needs.into_iter().filter(|(_, needed)| *needed).map(|(feature, _)| feature).collect()
    }

    /// Whether any blend factor reads the shader's second colour.
    pub fn is_dual_source(&self) -> bool {
        use BlendFactor::{OneMinusSrc1, OneMinusSrc1Alpha, Src1, Src1Alpha};
        let blends = self.colors.iter().filter_map(|target| target.blend);
        let mut factors = blends.flat_map(|Blend { color, alpha }| [color.src, color.dst, alpha.src, alpha.dst]);
        factors.any(|factor| matches!(factor, Src1 | OneMinusSrc1 | Src1Alpha | OneMinusSrc1Alpha))
    }

    /// Adds a colour target.
    #[must_use]
    pub fn color(mut self, target: impl Into<ColorTarget>) -> Self {
        self.colors.push(target.into());
        self
    }

    /// Sets the depth and stencil target.
    #[must_use]
    pub fn depth_stencil(mut self, target: impl Into<DepthStencil>) -> Self {
        self.depth_stencil = Some(target.into());
        self
    }
}

/// A rate of variable rate shading (VRS): the width and height of the block of pixels that one invocation of a fragment
/// shader colours. Coverage, depth and stencil stay exact. A device that lacks a rate shades at a finer one.
///
/// Its number, `rate as u8`, is what `SV_ShadingRate` and a shading rate image hold.
#[doc(alias = "D3D12_SHADING_RATE", alias = "fragmentSize")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u8)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each name is its size")]
pub enum ShadingRate {
    /// Each pixel is shaded.
    #[default]
    Full = 0,
    Coarse1x2 = 1,
    Coarse2x1 = 4,
    Coarse2x2 = 5,
    Coarse2x4 = 6,
    Coarse4x2 = 9,
    Coarse4x4 = 10,
}

impl ShadingRate {
    /// The width and height of its blocks.
    pub fn size(self) -> [u32; 2] {
        [1 << (self as u32 >> 2), 1 << (self as u32 & 3)]
    }
}

/// The input assembly and rasterization state. The default is a list of filled triangles, none culled.
#[doc(alias = "PrimitiveState", alias = "RasterizationState")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Primitive {
    /// How vertices are joined.
    pub topology: Topology,
    /// The cull mode: which face is left out, if any.
    pub cull: Option<Face>,
    /// Which triangles face the front.
    pub front_face: FrontFace,
    /// Whether triangles are drawn as their edges: the polygon mode `LINE`.
    pub wireframe: bool,
    /// Whether depth outside the viewport's range is clamped, not clipped.
    pub depth_clamp: bool,
    /// For strips, the format of the indices, whose largest value is then the primitive restart index. An indexed strip
    /// needs it.
    pub strip_index_format: Option<IndexFormat>,
    /// Conservative rasterisation: whether a triangle covers every pixel that it touches, and not only those whose
    /// centres it holds. It is for filled triangles alone.
    pub conservative: bool,
}

impl Primitive {
    setters!(
        topology: Topology,
        cull: Face,
        front_face: FrontFace,
        wireframe: bool,
        depth_clamp: bool,
        strip_index_format: IndexFormat,
        conservative: bool,
    );
}

/// The primitive topology: how vertices are joined.
#[doc(alias = "PrimitiveTopology", alias = "VkPrimitiveTopology")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Topology {
    /// Each is a point of one pixel.
    PointList,
    /// Each two are a line.
    LineList,
    /// Each is joined to the one before.
    LineStrip,
    /// Each three are a triangle.
    #[default]
    TriangleList,
    /// Each makes a triangle with the two before.
    TriangleStrip,
}

impl Topology {
    /// Whether primitives are triangles.
    pub fn is_triangles(self) -> bool {
        matches!(self, Self::TriangleList | Self::TriangleStrip)
    }

    /// Whether primitives share vertices.
    pub fn is_strip(self) -> bool {
        matches!(self, Self::LineStrip | Self::TriangleStrip)
    }
}

/// A side of a triangle, as a cull mode names it.
#[doc(alias = "CullMode")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Face {
    /// The side from which it winds as [`FrontFace`] says.
    Front,
    /// The other side.
    Back,
}

/// The winding order of front faces, as the picture is seen.
#[doc(alias = "VkFrontFace")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FrontFace {
    /// Counter-clockwise, as in glTF.
    #[default]
    Ccw,
    /// Clockwise.
    Cw,
}

/// The type of an index.
#[doc(alias = "IndexType", alias = "VkIndexType")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum IndexFormat {
    /// 16 bits.
    U16,
    /// 32 bits.
    U32,
}

impl IndexFormat {
    /// The bytes in an index.
    #[inline]
    pub fn size(self) -> u64 {
        match self {
            Self::U16 => 2,
            Self::U32 => 4,
        }
    }
}

/// The format, blend state and write mask of one colour attachment. A bare [`Format`] converts to one that is
/// overwritten.
#[doc(alias = "ColorTargetState")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ColorTarget {
    /// The attachment's format.
    pub format: Format,
    /// How the output is mixed with what is there.
    pub blend: Option<Blend>,
    /// The channels that are written.
    pub write_mask: ColorMask,
}

impl From<Format> for ColorTarget {
    fn from(format: Format) -> Self {
        Self::new(format)
    }
}

impl ColorTarget {
    /// A target that is overwritten.
    pub fn new(format: Format) -> Self {
        Self { format, blend: None, write_mask: ColorMask::all() }
    }

    setters!(blend: Blend, write_mask: ColorMask);
}

bitflags::bitflags! {
    /// A colour write mask.
    #[doc(alias = "ColorWrites", alias = "VkColorComponentFlags")]
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct ColorMask: u8 {
        /// Red.
        const R = 1;
        /// Green.
        const G = 2;
        /// Blue.
        const B = 4;
        /// Alpha.
        const A = 8;
    }
}

/// The blend state: how a shader's output, the source, is mixed with the attachment, the destination.
#[doc(alias = "BlendState")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Blend {
    /// For red, green and blue.
    pub color: BlendEquation,
    /// For alpha. A factor that names a colour means that colour's alpha.
    pub alpha: BlendEquation,
}

impl Blend {
    /// The source goes over the destination.
    pub const ALPHA: Self = Self {
        color: BlendEquation::add(BlendFactor::SrcAlpha, BlendFactor::OneMinusSrcAlpha),
        ..Self::PREMULTIPLIED_ALPHA
    };
    /// The same, for a source that is already multiplied by its alpha.
    pub const PREMULTIPLIED_ALPHA: Self =
        Self::both(BlendEquation::add(BlendFactor::One, BlendFactor::OneMinusSrcAlpha));
    /// The source is added to the destination.
    pub const ADD: Self = Self::both(BlendEquation::add(BlendFactor::One, BlendFactor::One));

    /// One equation for colour and alpha.
    pub const fn both(equation: BlendEquation) -> Self {
        Self { color: equation, alpha: equation }
    }
}

/// `op(source × src, destination × dst)`.
#[doc(alias = "BlendComponent")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlendEquation {
    /// The source's factor.
    pub src: BlendFactor,
    /// The destination's factor.
    pub dst: BlendFactor,
    /// How the two are combined.
    pub op: BlendOp,
}

impl BlendEquation {
    /// `source × src + destination × dst`.
    pub const fn add(src: BlendFactor, dst: BlendFactor) -> Self {
        Self { src, dst, op: BlendOp::Add }
    }
}

/// A factor in a [`BlendEquation`]. `Src1` is the shader's second colour, and `Constant` is the pass's blend constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each name is its formula")]
pub enum BlendFactor {
    Zero,
    One,
    Src,
    OneMinusSrc,
    SrcAlpha,
    OneMinusSrcAlpha,
    Dst,
    OneMinusDst,
    DstAlpha,
    OneMinusDstAlpha,
    SrcAlphaSaturated,
    Constant,
    OneMinusConstant,
    Src1,
    OneMinusSrc1,
    Src1Alpha,
    OneMinusSrc1Alpha,
}

/// How the two terms of a [`BlendEquation`] are combined.
#[doc(alias = "BlendOperation")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BlendOp {
    /// Their sum.
    Add,
    /// The source less the destination.
    Subtract,
    /// The destination less the source.
    ReverseSubtract,
    /// The smaller, with the factors ignored.
    Min,
    /// The larger, with the factors ignored.
    Max,
}

/// A comparison function, for depth, stencil and comparison samplers. The new value is on the left.
#[doc(alias = "CompareFunction", alias = "VkCompareOp")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each name is its formula")]
pub enum Compare {
    Never,
    Less,
    Equal,
    LessEqual,
    Greater,
    NotEqual,
    GreaterEqual,
    Always,
}

/// The depth and stencil tests. A bare [`Format`] converts to one that keeps the nearest, smallest depth.
/// Tests of an aspect that the format lacks are ignored.
#[doc(alias = "DepthStencilState")]
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct DepthStencil {
    /// The attachment's format.
    pub format: Format,
    /// The depth test.
    pub compare: Compare,
    /// Whether depth that passes is written.
    pub write: bool,
    /// What is added to a triangle's depth.
    pub bias: DepthBias,
    /// The stencil test.
    pub stencil: Option<Stencil>,
}

impl From<Format> for DepthStencil {
    fn from(format: Format) -> Self {
        Self::new(format)
    }
}

impl DepthStencil {
    /// Writes depth that is less than the stored one, with no stencil test.
    pub fn new(format: Format) -> Self {
        Self { format, compare: Compare::Less, write: true, bias: DepthBias::default(), stencil: None }
    }

    setters!(compare: Compare, write: bool, bias: DepthBias, stencil: Stencil);
}

/// A depth bias (polygon offset), usually against shadow acne.
#[doc(alias = "DepthBiasState", alias = "PolygonOffset")]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DepthBias {
    /// A number of the format's smallest steps.
    pub constant: i32,
    /// A multiple of the triangle's slope.
    pub slope: f32,
    /// The most that is added, or 0 for no bound.
    pub clamp: f32,
}

/// The stencil test, against the pass's reference value.
#[doc(alias = "StencilState")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stencil {
    /// For front faces, points and lines.
    pub front: StencilFace,
    /// For back faces.
    pub back: StencilFace,
    /// The bits that are compared.
    pub read_mask: u8,
    /// The bits that are written.
    pub write_mask: u8,
}

impl Stencil {
    /// One test for both faces, on all bits.
    pub fn new(face: StencilFace) -> Self {
        Self { front: face, back: face, read_mask: 0xff, write_mask: 0xff }
    }

    setters!(back: StencilFace, read_mask: u8, write_mask: u8);
}

/// The stencil test for one side of a triangle.
#[doc(alias = "StencilFaceState", alias = "VkStencilOpState")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StencilFace {
    /// The test.
    pub compare: Compare,
    /// What happens when it fails.
    pub fail: StencilOp,
    /// What happens when it passes and the depth test fails.
    pub depth_fail: StencilOp,
    /// What happens when both pass.
    pub pass: StencilOp,
}

impl StencilFace {
    /// A test that changes the stencil only when both tests pass.
    pub fn new(compare: Compare, pass: StencilOp) -> Self {
        Self { compare, fail: StencilOp::Keep, depth_fail: StencilOp::Keep, pass }
    }
}

/// A stencil operation. `Replace` writes the reference value.
#[doc(alias = "StencilOperation")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each name is its formula")]
pub enum StencilOp {
    Keep,
    Zero,
    Replace,
    Invert,
    IncrementClamp,
    DecrementClamp,
    IncrementWrap,
    DecrementWrap,
}
