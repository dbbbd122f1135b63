//! Render passes, and the draws inside them.

use std::ops::Range;

use crate::{Aspect, BufferId, CommandList, Features, PipelineId, QuerySetId, ViewId, abi};

/// The number of viewports, and of scissor rectangles, in a [viewport array](CommandList::set_viewports).
pub const MAX_VIEWPORTS: usize = 16;

/// The load operation: what an attachment holds when a pass begins.
#[doc(alias = "LoadOp", alias = "VkAttachmentLoadOp")]
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Load<T> {
    /// What it held before.
    Keep,
    /// This value everywhere.
    Clear(T),
}

/// The store operation: what an attachment holds when a pass ends.
#[doc(alias = "StoreOp", alias = "VkAttachmentStoreOp")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Store {
    /// What was drawn.
    #[default]
    Keep,
    /// Nothing worth reading, which saves bandwidth on a tiling GPU.
    Discard,
}

/// A colour attachment (render target), in [`State::Attachment`](crate::State::Attachment).
#[doc(alias = "RenderTarget", alias = "VkRenderingAttachmentInfo")]
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ColorAttachment {
    /// What is drawn to.
    pub view: ViewId,
    /// The multisample resolve target: a view of the same format and size with one sample.
    pub resolve: Option<ViewId>,
    /// The load operation. A clear colour is linear, and is converted to integers for an integer format.
    pub load: Load<[f64; 4]>,
    /// The store operation.
    pub store: Store,
}

impl ColorAttachment {
    /// An attachment that is stored and not resolved.
    #[inline]
    pub fn new(view: ViewId, load: Load<[f64; 4]>) -> Self {
        Self { view, resolve: None, load, store: Store::Keep }
    }

    setters!(resolve: Option<ViewId>, store: Store);
}

/// Which of a texel's depth samples a multisample resolve takes. Any stencil is resolved too, to that of some sample.
#[doc(alias = "VkResolveModeFlagBits", alias = "MTLMultisampleDepthResolveFilter")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DepthResolve {
    /// The first.
    SampleZero,
    /// The smallest.
    Min,
    /// The largest.
    Max,
}

impl DepthResolve {
    /// What a device needs for it.
    pub fn required_features(self) -> Features {
        match self {
            Self::SampleZero => Features::DEPTH_RESOLVE_SAMPLE_ZERO,
            Self::Min | Self::Max => Features::DEPTH_RESOLVE_MIN_MAX,
        }
    }
}

/// A depth and stencil attachment.
#[doc(alias = "DepthStencilAttachment")]
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct DepthAttachment {
    /// What is tested against.
    pub view: ViewId,
    /// How depth starts, from 0 to 1.
    pub depth: Load<f32>,
    /// How stencil starts.
    pub stencil: Load<u8>,
    /// How both end.
    pub store: Store,
    /// Whether it is only tested. It is then kept, not cleared or discarded, stays in
    /// [`State::Read`](crate::State::Read) and may be sampled; no pipeline in the pass writes it.
    pub read_only: bool,
    /// One of a format's two aspects that is only tested, while the other is written. That aspect is kept, whatever
    /// `store` says, is not cleared, and may be sampled in the pass; no pipeline in the pass writes it. The texture is in
    /// [`State::Attachment`](crate::State::Attachment), and for barriers all of this is [`DEPTH`](crate::Access::DEPTH).
    pub read_only_aspect: Option<Aspect>,
    /// The multisample resolve target, and the mode: a view of the same format and size with one sample. The format has
    /// depth, and no aspect is read-only. For barriers, both ends are [`COLOR`](crate::Access::COLOR) as well as `DEPTH`.
    pub resolve: Option<(ViewId, DepthResolve)>,
}

impl DepthAttachment {
    /// A writable attachment that is stored.
    #[inline]
    pub fn new(view: ViewId, depth: Load<f32>, stencil: Load<u8>) -> Self {
        Self { view, depth, stencil, store: Store::Keep, read_only: false, read_only_aspect: None, resolve: None }
    }

    setters!(store: Store, read_only: bool, read_only_aspect: Option<Aspect>, resolve: Option<(ViewId, DepthResolve)>);

    /// Whether the pass leaves this aspect as it is.
    #[inline]
    pub fn is_read_only(&self, aspect: Aspect) -> bool {
        self.read_only || self.read_only_aspect == Some(aspect)
    }
}

/// A render pass to begin. Its attachments have one size and one sample count. With none, it has one sample, one layer
/// and no view mask, and its shaders can only write storage or be counted.
///
/// One pass may span lists that follow each other in a submission, so that several threads can record it. Every part
/// is given the same attachments. Loading belongs to the first part; storing and resolving belong to the last.
#[doc(alias = "RenderPassDescriptor", alias = "VkRenderingInfo")]
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RenderPassDesc<'a> {
    /// The size of the attachments, or with none of the area that is rasterised.
    pub size: [u32; 2],
    /// The colour attachments.
    pub colors: &'a [ColorAttachment],
    /// The depth and stencil attachment.
    pub depth: Option<DepthAttachment>,
    /// The set that the pass's occlusion queries use. A pass in several parts has none.
    pub occlusion: Option<QuerySetId>,
    /// Whether this goes on from the previous list. It is then the first command of a continuation.
    pub resumes: bool,
    /// Whether the next list goes on from this. It is then the last command of its list.
    pub suspends: bool,
    /// Unless it is 0, each draw runs once for each bit that is set, into that layer of the attachments. Their other
    /// layers are left as they are, but those below the highest bit may be resolved too. Such a pass has no queries,
    /// and draws no meshes. Without [`Limits::selective_views`](crate::Limits::selective_views), the mask has a bit for
    /// each layer of the attachments.
    #[doc(alias = "multiview")]
    pub view_mask: u32,
    /// Without a view mask, how many layers of the attachments are loaded, stored and resolved, among which a shader
    /// chooses for each primitive. With one it is 1. More than 1 needs [`Features::LAYERED_RENDERING`], and fewer than
    /// the attachments have needs `selective_views`.
    #[doc(alias = "layerCount", alias = "renderTargetArrayLength")]
    pub layers: u32,
    /// A view of a [shading rate image](crate::TextureDesc::shading_rate), with a texel for each
    /// [tile](crate::Limits::shading_rate_tile) that the pass touches. It is in [`State::Read`](crate::State::Read), and
    /// for barriers it is [`FRAGMENT_READ`](crate::Access::FRAGMENT_READ).
    #[doc(alias = "RSSetShadingRateImage")]
    pub shading_rate_image: Option<ViewId>,
}

impl<'a> RenderPassDesc<'a> {
    /// A whole pass with no depth.
    #[inline]
    pub fn new(size: [u32; 2], colors: &'a [ColorAttachment]) -> Self {
        Self {
            size,
            colors,
            depth: None,
            occlusion: None,
            resumes: false,
            suspends: false,
            view_mask: 0,
            layers: 1,
            shading_rate_image: None,
        }
    }

    setters!(depth: Option<DepthAttachment>, occlusion: Option<QuerySetId>, resumes: bool, suspends: bool, view_mask: u32);
    setters!(layers: u32, shading_rate_image: Option<ViewId>);

    /// How many of the attachments' layers it reaches: up to its last view, or its `layers`.
    #[inline]
    pub fn layer_count(&self) -> u32 {
        self.view_mask.checked_ilog2().map_or(self.layers, |last| last + 1)
    }
}

/// A viewport: the rectangle and depth range that clip space maps to, in pixels from the top left.
#[doc(alias = "VkViewport")]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Viewport {
    /// The left edge.
    pub x: f32,
    /// The top edge.
    pub y: f32,
    /// The width, which is not negative.
    pub width: f32,
    /// The height, which is not negative.
    pub height: f32,
    /// The depth that clip depth 0 becomes, from 0 to 1.
    pub min_depth: f32,
    /// The depth that clip depth 1 becomes, from `min_depth` to 1.
    pub max_depth: f32,
}

impl Viewport {
    /// A viewport with the full range of depth.
    pub fn new(x: f32, y: f32, width: f32, height: f32) -> Self {
        Self { x, y, width, height, min_depth: 0.0, max_depth: 1.0 }
    }
}

/// A rectangle of pixels from the top left, such as a scissor rectangle.
#[doc(alias = "VkRect2D")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rect {
    /// The left edge.
    pub x: u32,
    /// The top edge.
    pub y: u32,
    /// The width.
    pub width: u32,
    /// The height.
    pub height: u32,
}

impl Rect {
    /// The rectangle with these fields.
    pub fn new(x: u32, y: u32, width: u32, height: u32) -> Self {
        Self { x, y, width, height }
    }
}

/// The vertices and instances of a draw, laid out as indirect draws read them. A range of vertices converts to one
/// instance of them.
#[doc(alias = "DrawIndirectArgs", alias = "VkDrawIndirectCommand")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Draw {
    /// How many vertices.
    pub vertex_count: u32,
    /// How many instances.
    pub instance_count: u32,
    /// The id of the first vertex.
    pub first_vertex: u32,
    /// The id of the first instance.
    pub first_instance: u32,
}

impl Draw {
    /// These instances of these vertices.
    #[inline]
    pub fn new(vertices: Range<u32>, instances: Range<u32>) -> Self {
        Self {
            vertex_count: vertices.end.saturating_sub(vertices.start),
            instance_count: instances.end.saturating_sub(instances.start),
            first_vertex: vertices.start,
            first_instance: instances.start,
        }
    }
}

impl From<Range<u32>> for Draw {
    #[inline]
    fn from(vertices: Range<u32>) -> Self {
        Self::new(vertices, 0..1)
    }
}

/// The indices and instances of an indexed draw, laid out as indirect draws read them. A range of indices converts to
/// one instance.
#[doc(alias = "DrawIndexedIndirectArgs", alias = "VkDrawIndexedIndirectCommand")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct DrawIndexed {
    /// How many indices.
    pub index_count: u32,
    /// How many instances.
    pub instance_count: u32,
    /// The position of the first index.
    pub first_index: u32,
    /// What is added to each index to give the vertex's id.
    pub base_vertex: i32,
    /// The id of the first instance.
    pub first_instance: u32,
}

impl DrawIndexed {
    /// These instances of these indices.
    #[inline]
    pub fn new(indices: Range<u32>, base_vertex: i32, instances: Range<u32>) -> Self {
        let draw = Draw::new(indices, instances);
        Self {
            index_count: draw.vertex_count,
            instance_count: draw.instance_count,
            first_index: draw.first_vertex,
            base_vertex,
            first_instance: draw.first_instance,
        }
    }
}

impl From<Range<u32>> for DrawIndexed {
    #[inline]
    fn from(indices: Range<u32>) -> Self {
        Self::new(indices, 0, 0..1)
    }
}

/// The vertices or indices of one draw of a [`MultiDraw`].
#[doc(alias = "VkMultiDrawInfoEXT", alias = "VkMultiDrawIndexedInfoEXT")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct DrawRange {
    /// The id of the first vertex, or the position of the first index.
    pub first: u32,
    /// How many. It is not 0.
    pub count: u32,
    /// What is added to each index to give the vertex's id.
    pub base_vertex: i32,
}

impl DrawRange {
    /// Records some instances of it as one draw.
    ///
    /// # Safety
    ///
    /// As for [`CommandList::draw`] or, if it is `indexed`, [`CommandList::draw_indexed`].
    #[inline(always)]
    pub unsafe fn record<L: CommandList + ?Sized>(
        self,
        list: &mut L,
        pipeline: PipelineId,
        args: &[u8],
        indexed: bool,
        [first_instance, instance_count]: [u32; 2],
    ) {
        let Self { first, count, base_vertex } = self;
        // SAFETY: passed on to the caller.
        unsafe {
            if indexed {
                let draw =
                    DrawIndexed { index_count: count, instance_count, first_index: first, base_vertex, first_instance };
                list.draw_indexed(pipeline, args, draw);
            } else {
                list.draw(
                    pipeline,
                    args,
                    Draw { vertex_count: count, instance_count, first_vertex: first, first_instance },
                );
            }
        }
    }
}

/// Draws that the host describes, each with a row of a table of arguments. Each is of one instance, whose id is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MultiDraw<'a> {
    /// From 1 to [`MAX_DRAWS`](Self::MAX_DRAWS).
    pub ranges: &'a [DrawRange],
    /// The bytes from one row of the table to the next.
    pub stride: u32,
    /// Whether the ranges are of indices.
    pub indexed: bool,
}

impl<'a> MultiDraw<'a> {
    /// The most ranges.
    pub const MAX_DRAWS: usize = 512;

    /// These ranges of vertices.
    #[inline]
    pub fn new(ranges: &'a [DrawRange], stride: u32) -> Self {
        Self { ranges, stride, indexed: false }
    }

    setters!(indexed: bool);

    /// Records them as a draw each, whose table starts at its own row. That needs no feature.
    ///
    /// # Safety
    ///
    /// As for [`CommandList::multi_draw`].
    pub unsafe fn record_each<L: CommandList + ?Sized>(&self, list: &mut L, pipeline: PipelineId, args: &[u8]) {
        let mut inline = [0; abi::INLINE_ARGS_SIZE];
        inline[..args.len()].copy_from_slice(args);
        let table = u64::from_le_bytes(std::array::from_fn(|index| inline[index]));
        for (row, range) in (0..).zip(self.ranges) {
            inline[..8].copy_from_slice(&(table + row * u64::from(self.stride)).to_le_bytes());
            // SAFETY: each is a valid draw, and its number is 0.
            unsafe { range.record(list, pipeline, &inline[..args.len()], self.indexed, [0, 1]) };
        }
    }
}

/// How the records of indirect draws are laid out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum IndirectLayout {
    /// [`Draw`] or [`DrawIndexed`], packed. Under [`Limits::indirect_needs_ids`](crate::Limits::indirect_needs_ids),
    /// shaders see a base vertex, first instance and draw number of 0.
    #[default]
    Plain,
    /// 32 bytes each: the first or base vertex, the first instance, the record's own number, and then the plain record.
    WithIds,
}

impl IndirectLayout {
    /// The bytes from one record to the next.
    pub fn stride(self, indexed: bool) -> u32 {
        match self {
            Self::Plain if indexed => size_of::<DrawIndexed>() as u32,
            Self::Plain => size_of::<Draw>() as u32,
            Self::WithIds => 32,
        }
    }

    /// Where the plain record starts in each.
    pub fn record_offset(self) -> u32 {
        match self {
            Self::Plain => 0,
            Self::WithIds => 12,
        }
    }
}

/// The arguments of a multi-draw indirect: where the GPU finds the draws. Offsets are multiples of 4.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct IndirectDraws {
    /// The buffer of records.
    pub buffer: BufferId,
    /// Where the first starts.
    pub offset: u64,
    /// How many there are.
    pub count: u32,
    /// A buffer and the offset of a `u32`, no greater than `count`, that says how many to draw.
    /// It needs [`Features::INDIRECT_COUNT`](crate::Features::INDIRECT_COUNT).
    pub count_buffer: Option<(BufferId, u64)>,
    /// Whether they are indexed.
    pub indexed: bool,
    /// How they are laid out.
    pub layout: IndirectLayout,
}

impl IndirectDraws {
    /// `count` plain records of [`Draw`].
    #[inline]
    pub fn new(buffer: BufferId, offset: u64, count: u32) -> Self {
        Self { buffer, offset, count, count_buffer: None, indexed: false, layout: IndirectLayout::Plain }
    }

    setters!(count_buffer: Option<(BufferId, u64)>, indexed: bool, layout: IndirectLayout);
}
