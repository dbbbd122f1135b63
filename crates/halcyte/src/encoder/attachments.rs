//! What a render pass draws to.

use crate::hal::Load;
use crate::{Aspect, DepthResolve, TextureView, Use};

/// A colour attachment (render target): one mip of some layers. It is loaded unless it is cleared, and is stored.
#[doc(alias("RenderPassColorAttachment", "RenderTarget"))]
#[derive(Clone, Copy, Debug)]
pub struct ColorAttachment<'a> {
    pub(crate) view: &'a TextureView,
    pub(crate) resolve: Option<&'a TextureView>,
    pub(crate) load: Load<[f64; 4]>,
    pub(crate) discard: bool,
}

impl<'a> ColorAttachment<'a> {
    /// An attachment whose load operation keeps the view's contents.
    #[inline]
    pub fn new(view: &'a TextureView) -> Self {
        Self { view, resolve: None, load: Load::Keep, discard: false }
    }

    /// Makes the load operation a clear, to this linear colour or to these integers.
    #[doc(alias = "LoadOp")]
    #[must_use]
    #[inline]
    pub fn clear(self, color: [impl Into<f64>; 4]) -> Self {
        Self { load: Load::Clear(color.map(Into::into)), ..self }
    }

    /// Sets the MSAA resolve target, of the same format and size. It gets the mean of each texel's samples at the end.
    #[doc(alias = "resolve_target")]
    #[must_use]
    pub fn resolve(self, target: &'a TextureView) -> Self {
        Self { resolve: Some(target), ..self }
    }

    /// Makes the store operation a discard. A [transient](crate::TextureDesc::transient) texture does that safely.
    ///
    /// # Safety
    ///
    /// The texels are not read until they have been cleared or overwritten.
    #[doc(alias = "StoreOp")]
    #[must_use]
    pub unsafe fn discard(self) -> Self {
        Self { discard: true, ..self }
    }
}

/// A depth and stencil attachment: one mip of some layers. It is loaded unless it is cleared, and is stored.
#[doc(alias("RenderPassDepthStencilAttachment", "DepthStencilView"))]
#[derive(Clone, Copy, Debug)]
pub struct DepthAttachment<'a> {
    pub(crate) view: &'a TextureView,
    pub(crate) depth: Load<f32>,
    pub(crate) stencil: Load<u8>,
    pub(crate) read_only: bool,
    pub(crate) read_only_aspect: Option<Aspect>,
    pub(crate) resolve: Option<(&'a TextureView, DepthResolve)>,
    pub(crate) discard: bool,
}

impl<'a> DepthAttachment<'a> {
    /// An attachment whose load operations keep the view's depth and stencil.
    #[inline]
    pub fn new(view: &'a TextureView) -> Self {
        Self {
            view,
            depth: Load::Keep,
            stencil: Load::Keep,
            read_only: false,
            read_only_aspect: None,
            resolve: None,
            discard: false,
        }
    }

    /// Clears the depth to this value, from 0 to 1, when the pass begins.
    #[must_use]
    pub fn clear(self, depth: f32) -> Self {
        Self { depth: Load::Clear(depth), ..self }
    }

    /// Clears the stencil to this value when the pass begins.
    #[must_use]
    pub fn clear_stencil(self, stencil: u8) -> Self {
        Self { stencil: Load::Clear(stencil), ..self }
    }

    /// Makes it read-only: the pass only tests against it, and so may also sample it.
    #[must_use]
    pub fn read_only(self) -> Self {
        Self { read_only: true, ..self }
    }

    /// Makes one of its two aspects read-only. The pass may sample that one, and write the other: to mark the stencil
    /// while it reads the depth, say.
    #[doc(alias("depth_read_only", "stencil_read_only"))]
    #[must_use]
    pub fn read_only_aspect(self, aspect: Aspect) -> Self {
        Self { read_only_aspect: Some(aspect), ..self }
    }

    /// Sets the MSAA resolve target, of the same format and size. It gets one of each texel's samples at the end. Each
    /// mode [needs a feature](DepthResolve::required_features).
    #[must_use]
    pub fn resolve(self, target: &'a TextureView, mode: DepthResolve) -> Self {
        Self { resolve: Some((target, mode)), ..self }
    }

    /// Makes the store operation a discard. A [transient](crate::TextureDesc::transient) texture does that safely.
    ///
    /// # Safety
    ///
    /// The texels are not read until they have been cleared or overwritten.
    #[must_use]
    pub unsafe fn discard(self) -> Self {
        Self { discard: true, ..self }
    }
}

/// A render pass: its attachments, which have one size, sample count and number of layers, and anything else that it
/// writes.
///
/// If the attachments have several layers, the pass is *layered*: a shader sends each primitive to one of them, in a
/// pipeline that was made for that many [`layers`](crate::RenderPipelineDesc::layers). Or it is
/// [`multiview`](Self::multiview).
#[doc(alias("RenderPassDescriptor", "VkRenderingInfo", "Framebuffer"))]
#[derive(Clone, Copy, Debug, Default)]
pub struct RenderPassDesc<'a> {
    pub(crate) label: &'a str,
    pub(crate) colors: &'a [ColorAttachment<'a>],
    pub(crate) depth: Option<DepthAttachment<'a>>,
    pub(crate) writes: &'a [Use<'a>],
    pub(crate) occlusion: Option<(u32, u32)>,
    pub(crate) size: Option<[u32; 2]>,
    pub(crate) multiview: bool,
    pub(crate) shading_rate_image: Option<&'a TextureView>,
}

impl<'a> RenderPassDesc<'a> {
    /// A pass with these colour attachments, of which there may be none.
    #[inline]
    pub fn new(colors: &'a [ColorAttachment<'a>]) -> Self {
        Self { colors, ..Self::default() }
    }

    setters! {
        /// Its name in errors and in tools.
        label: &'a str,
        /// The depth and stencil attachment.
        depth: DepthAttachment<'a>,
        /// The spans and storage textures (UAVs) that its shaders write. Draws in a pass are not ordered for these.
        writes: &'a [Use<'a>],
        /// A [shading rate image](crate::TextureDesc::shading_rate), with a texel for each
        /// [tile](crate::Limits::shading_rate_tile) of the pass. Each of the pass's pipelines must
        /// [obey it](crate::RenderPipelineDesc::shading_rate_image).
        shading_rate_image: &'a TextureView,
    }

    /// Sets the size of a pass with no attachment, whose shaders only write storage. It has one sample and one layer.
    #[must_use]
    pub fn size(self, width: u32, height: u32) -> Self {
        Self { size: Some([width, height]), ..self }
    }

    /// Makes each draw run once for each layer of the attachments, with that layer as its `SV_ViewID`.
    ///
    /// It needs [`Features::MULTIVIEW`](crate::Features::MULTIVIEW), and pipelines that were made for that many
    /// [`views`](crate::RenderPipelineDesc::views). Such a pass has no queries, and draws no meshes.
    #[doc(alias("view_mask", "view_instancing", "vertex_amplification"))]
    #[must_use]
    pub fn multiview(self) -> Self {
        Self { multiview: true, ..self }
    }

    /// The encoder's occlusion queries that the pass may [begin](crate::RenderPass::begin_occlusion_query), once each.
    #[must_use]
    pub fn occlusion_queries(self, queries: std::ops::Range<u32>) -> Self {
        Self { occlusion: (!queries.is_empty()).then_some((queries.start, queries.end)), ..self }
    }
}
