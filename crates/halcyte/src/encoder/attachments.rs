//! What a render pass draws to.

use crate::hal::Load;
use crate::{TextureView, Use};

/// A colour attachment: one mip of one layer. It keeps what it held unless it is cleared.
#[derive(Clone, Copy, Debug)]
pub struct ColorAttachment<'a> {
    pub(crate) view: &'a TextureView,
    pub(crate) resolve: Option<&'a TextureView>,
    pub(crate) load: Load<[f64; 4]>,
    pub(crate) discard: bool,
}

impl<'a> ColorAttachment<'a> {
    /// Draws over what the view holds.
    #[inline]
    pub fn new(view: &'a TextureView) -> Self {
        Self { view, resolve: None, load: Load::Keep, discard: false }
    }

    /// Starts from this linear colour, or from these integers.
    #[must_use]
    #[inline]
    pub fn clear(self, color: [impl Into<f64>; 4]) -> Self {
        Self { load: Load::Clear(color.map(Into::into)), ..self }
    }

    /// At the end, writes the mean of each texel's samples to `target`, which has the same format and size.
    #[must_use]
    pub fn resolve(self, target: &'a TextureView) -> Self {
        Self { resolve: Some(target), ..self }
    }

    /// Does not store what is drawn. A [transient](crate::TextureDesc::transient) texture does that safely.
    ///
    /// # Safety
    ///
    /// The texels are not read until they have been cleared or overwritten.
    #[must_use]
    pub unsafe fn discard(self) -> Self {
        Self { discard: true, ..self }
    }
}

/// A depth and stencil attachment: one mip of one layer. It keeps what it held unless it is cleared.
#[derive(Clone, Copy, Debug)]
pub struct DepthAttachment<'a> {
    pub(crate) view: &'a TextureView,
    pub(crate) depth: Load<f32>,
    pub(crate) stencil: Load<u8>,
    pub(crate) read_only: bool,
    pub(crate) discard: bool,
}

impl<'a> DepthAttachment<'a> {
    /// Tests against, and writes over, what the view holds.
    #[inline]
    pub fn new(view: &'a TextureView) -> Self {
        Self { view, depth: Load::Keep, stencil: Load::Keep, read_only: false, discard: false }
    }

    /// Starts from this depth, from 0 to 1.
    #[must_use]
    pub fn clear(self, depth: f32) -> Self {
        Self { depth: Load::Clear(depth), ..self }
    }

    /// Starts from this stencil value.
    #[must_use]
    pub fn clear_stencil(self, stencil: u8) -> Self {
        Self { stencil: Load::Clear(stencil), ..self }
    }

    /// Only tests against it, so that the pass may also sample it.
    #[must_use]
    pub fn read_only(self) -> Self {
        Self { read_only: true, ..self }
    }

    /// Does not store what is drawn. A [transient](crate::TextureDesc::transient) texture does that safely.
    ///
    /// # Safety
    ///
    /// The texels are not read until they have been cleared or overwritten.
    #[must_use]
    pub unsafe fn discard(self) -> Self {
        Self { discard: true, ..self }
    }
}

/// A render pass: its attachments, which have one size and sample count, and anything else that it writes.
#[derive(Clone, Copy, Debug, Default)]
pub struct RenderPassDesc<'a> {
    pub(crate) label: &'a str,
    pub(crate) colors: &'a [ColorAttachment<'a>],
    pub(crate) depth: Option<DepthAttachment<'a>>,
    pub(crate) writes: &'a [Use<'a>],
    pub(crate) occlusion: Option<(u32, u32)>,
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
        /// The spans and storage textures that its shaders write. Draws in one pass are not ordered for these writes.
        writes: &'a [Use<'a>],
    }

    /// The encoder's occlusion queries that the pass may [begin](crate::RenderPass::begin_occlusion_query), once each.
    #[must_use]
    pub fn occlusion_queries(self, queries: std::ops::Range<u32>) -> Self {
        Self { occlusion: (!queries.is_empty()).then_some((queries.start, queries.end)), ..self }
    }
}
