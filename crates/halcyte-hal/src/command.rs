//! Recording commands.

use std::ops::Range;

use crate::extension::RequestMut;
use crate::*;

/// A command buffer: records commands for one queue. It takes no lock, and allocates nothing once warm.
///
/// Recording cannot fail: a backend keeps a failure for [`end`](Self::end). Commands that are given a pipeline bind it
/// only if it is not bound already. Their `args` are the [inline bytes](abi): a multiple of 4, at most
/// [`abi::INLINE_ARGS_SIZE`], and all that the shader reads.
///
/// Redundant state is filtered once. The backend does it for pipelines and arguments, which come with each command. The
/// caller does it for what the `set_` methods set, so a backend records each of those calls as it comes.
///
/// # Safety
///
/// As for [`Device`]. For its part, the caller upholds the [common contract](crate) in every method, records only
/// between `begin` and `end`, and records only what the list's [`Queue`] can do. Methods marked *in a pass* are called
/// between `begin_render_pass` and `end_render_pass`, those marked *anywhere* in or out of one, and the rest outside.
#[doc(alias("CommandBuffer", "CommandEncoder", "VkCommandBuffer", "ID3D12GraphicsCommandList"))]
#[allow(clippy::missing_safety_doc, reason = "one contract, stated above, covers every method")]
pub unsafe trait CommandList: Send + 'static {
    /// Resets the list, which must not be running, and starts recording. The list may have been left unended.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`] or [`Error::DeviceLost`].
    #[doc(alias = "vkBeginCommandBuffer")]
    unsafe fn begin(&mut self, desc: &ListDesc) -> Result<()>;

    /// Finishes recording.
    ///
    /// # Errors
    ///
    /// The first failure of a command since `begin`, such as [`Error::OutOfMemory`]. The list cannot be submitted.
    #[doc(alias = "vkEndCommandBuffer")]
    unsafe fn end(&mut self) -> Result<CommandsId>;

    /// Records a pipeline barrier. At most one native barrier.
    #[doc(alias = "vkCmdPipelineBarrier2", alias = "ResourceBarrier")]
    unsafe fn barrier(&mut self, barrier: &Barrier<'_>);

    /// Copies bytes from one buffer to a different one, at any alignment.
    #[doc(alias = "copy_buffer_to_buffer", alias = "vkCmdCopyBuffer")]
    unsafe fn copy_buffer(&mut self, source: BufferRange, target: BufferId, target_offset: u64);

    /// Zeroes ranges that do not overlap, whose offsets and sizes are multiples of 4. It counts as a copy.
    /// Neighbours in native memory should be zeroed by one native command.
    #[doc(alias = "clear_buffer")]
    unsafe fn zero_buffers(&mut self, ranges: &[BufferRange]);

    /// With [`Features::to_fill`]: sets each word of a range, which is not empty, and whose offset and size are multiples
    /// of 4. It counts as a copy.
    #[doc(alias = "vkCmdFillBuffer")]
    unsafe fn fill_buffer(&mut self, _range: BufferRange, _word: u32) {}

    /// Copies texels from a buffer to a texture.
    #[doc(alias = "vkCmdCopyBufferToImage")]
    unsafe fn copy_buffer_to_texture(&mut self, copy: &BufferTextureCopy);

    /// Copies texels from a texture to a buffer. Bytes between rows are left as they were.
    #[doc(alias = "vkCmdCopyImageToBuffer")]
    unsafe fn copy_texture_to_buffer(&mut self, copy: &BufferTextureCopy);

    /// Copies texels between different subresources whose formats are [compatible](Format::features_to_copy_to) on the
    /// device, and whose regions have one size, aspect and dimension. If just one is compressed, the size is that in
    /// blocks, and each block is a texel of the other.
    ///
    /// Textures with several samples have the same count, are copied whole, and have formats that differ at most in
    /// being sRGB. If they have depth and stencil, one call for the depth is followed by one for the stencil, and a
    /// backend may copy both in the first.
    #[doc(alias = "copy_texture_to_texture", alias = "vkCmdCopyImage")]
    unsafe fn copy_texture(&mut self, source: &TextureRegion, target: &TextureRegion);

    /// Dispatches compute workgroups, with `args` as push constants (root constants in Direct3D). No count is 0.
    #[doc(alias = "dispatch_workgroups", alias = "vkCmdDispatch")]
    unsafe fn dispatch(&mut self, pipeline: PipelineId, args: &[u8], groups: [u32; 3]);

    /// Dispatches as many workgroups as three `u32`s in a buffer say. The offset is a multiple of 4.
    unsafe fn dispatch_indirect(&mut self, pipeline: PipelineId, args: &[u8], buffer: BufferId, offset: u64);

    /// Begins a render pass, as dynamic rendering does. The viewport and scissor cover it, the stencil reference and
    /// blend constant are 0, and no index buffer is set.
    #[doc(alias = "vkCmdBeginRendering")]
    unsafe fn begin_render_pass(&mut self, desc: &RenderPassDesc<'_>);

    /// Ends the pass.
    unsafe fn end_render_pass(&mut self);

    /// In a pass: sets the viewport. With `n` as [`Limits::max_texture_size`], no side is longer than `n`, and its edges
    /// lie from `-2n` to `2n - 1`.
    unsafe fn set_viewport(&mut self, viewport: &Viewport);

    /// In a pass: sets the scissor rectangle, outside which nothing is drawn. It lies in the attachments, and may be
    /// empty.
    #[doc(alias = "set_scissor_rect")]
    unsafe fn set_scissor(&mut self, scissor: Rect);

    /// In a pass, with [`Features::VIEWPORT_ARRAYS`]: sets all [`MAX_VIEWPORTS`] viewports, each as
    /// [`set_viewport`](Self::set_viewport) would.
    ///
    /// A pipeline with a [viewport array](RenderState::viewport_array) draws only after this and
    /// [`set_scissors`](Self::set_scissors), and only until `set_viewport` or `set_scissor`. Any other uses the first.
    #[doc(alias = "RSSetViewports")]
    unsafe fn set_viewports(&mut self, viewports: &[Viewport]) {
        // SAFETY: the contract is the same.
        unsafe { self.set_viewport(&viewports[0]) }
    }

    /// The same, for their scissor rectangles.
    #[doc(alias = "RSSetScissorRects")]
    unsafe fn set_scissors(&mut self, scissors: &[Rect]) {
        // SAFETY: the contract is the same.
        unsafe { self.set_scissor(scissors[0]) }
    }

    /// In a pass: sets the stencil reference, which the stencil test compares and writes.
    unsafe fn set_stencil_reference(&mut self, reference: u8);

    /// In a pass: sets the colour of [`BlendFactor::Constant`].
    unsafe fn set_blend_constant(&mut self, color: [f32; 4]);

    /// In a pass: binds the index buffer. The range is whole, aligned indices, and under 4 GiB.
    #[doc(alias = "vkCmdBindIndexBuffer")]
    unsafe fn set_index_buffer(&mut self, range: BufferRange, format: IndexFormat);

    /// In a pass: draws. No count is 0.
    unsafe fn draw(&mut self, pipeline: PipelineId, args: &[u8], draw: Draw);

    /// In a pass: draws indices, which lie in the range that was set. No count is 0.
    unsafe fn draw_indexed(&mut self, pipeline: PipelineId, args: &[u8], draw: DrawIndexed);

    /// In a pass, with [`Features::MULTI_DRAW`]: draws the ranges in order, for less of the host's time than a call for
    /// each, and no more of the GPU's.
    ///
    /// `args` start with the address of a table, which the shaders index with the number of the draw. They use that
    /// number for nothing else, since a backend may move the address on and number from 0 again.
    #[doc(alias("vkCmdDrawMultiEXT", "vkCmdDrawMultiIndexedEXT"))]
    unsafe fn multi_draw(&mut self, pipeline: PipelineId, args: &[u8], draws: &MultiDraw<'_>) {
        // SAFETY: the contract is the same.
        unsafe { draws.record_each(self, pipeline, args) }
    }

    /// In a pass: a multi-draw indirect, with or without a count buffer. It draws the records in order. Each is a valid
    /// draw, or has a count of 0.
    #[doc(alias("multi_draw_indirect", "vkCmdDrawIndirectCount", "ExecuteIndirect"))]
    unsafe fn draw_indirect(&mut self, pipeline: PipelineId, args: &[u8], draws: &IndirectDraws);

    /// Resets queries, so that each can be written once. It is ordered after their earlier uses.
    #[doc(alias = "vkCmdResetQueryPool")]
    unsafe fn reset_queries(&mut self, _set: QuerySetId, _queries: Range<u32>) {}

    /// Writes the time at which all earlier commands have finished. With [`Features::TIMESTAMPS_IN_PASSES`], anywhere.
    unsafe fn write_timestamp(&mut self, _set: QuerySetId, _query: u32) {}

    /// In a pass: starts counting into a query of [`RenderPassDesc::occlusion`]. One counts at a time.
    unsafe fn begin_occlusion_query(&mut self, _set: QuerySetId, _query: u32) {}

    /// In a pass: stops counting, before the pass ends.
    unsafe fn end_occlusion_query(&mut self, _set: QuerySetId, _query: u32) {}

    /// Writes the results of queries as `u64`s, at an offset that is a multiple of 256. Each was written earlier in this
    /// list or those that it continues. It counts as a copy, and needs no barrier after the queries themselves.
    #[doc(alias = "resolve_query_set", alias = "vkCmdCopyQueryPoolResults")]
    unsafe fn resolve_queries(&mut self, _set: QuerySetId, _queries: Range<u32>, _buffer: BufferId, _offset: u64) {}

    /// Anywhere: starts counting into a statistics query. One counts at a time, and no mesh is drawn meanwhile.
    unsafe fn begin_statistics_query(&mut self, _set: QuerySetId, _query: u32) {}

    /// Anywhere: stops counting, in the same list. It is in the pass that the query began in, or like that in none.
    unsafe fn end_statistics_query(&mut self, _set: QuerySetId, _query: u32) {}

    /// As [`resolve_queries`](Self::resolve_queries), for a set that was created with these counters.
    unsafe fn resolve_statistics(
        &mut self,
        _set: QuerySetId,
        _counters: Statistics,
        _queries: Range<u32>,
        _buffer: BufferId,
        _offset: u64,
    ) {
    }

    /// Anywhere: opens a debug group (a label or marker), which tools such as RenderDoc show. The label is any text.
    /// The group closes in the same list or, outside passes, in a continuation; one opened in a pass closes in the same
    /// part of it.
    #[doc(alias = "vkCmdBeginDebugUtilsLabelEXT")]
    unsafe fn push_debug_group(&mut self, _label: &str) {}

    /// Anywhere: closes the innermost group.
    unsafe fn pop_debug_group(&mut self) {}

    /// Offers the list's [extensions](crate::extension).
    fn extensions<'a>(&'a mut self, _request: &mut RequestMut<'a>) {}
}

impl Features {
    /// What a device needs to [fill a buffer](CommandList::fill_buffer) with a word.
    pub const fn to_fill(word: u32) -> Self {
        if word.rotate_left(8) == word { Self::BYTE_FILL } else { Self::WORD_FILL }
    }
}

/// How a command list will be used.
#[doc(alias = "VkCommandBufferUsageFlags")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ListDesc {
    /// Whether it may be submitted many times, even while it runs.
    pub reusable: bool,
    /// Whether it goes on from the list before it in its submission, with that list's states and hazards.
    /// Otherwise it starts after all earlier work on its queue, and sees what that wrote.
    pub continues: bool,
}

impl ListDesc {
    setters!(reusable: bool, continues: bool);
}

/// A range of bytes in a buffer.
#[doc(alias = "BufferSlice")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferRange {
    /// The buffer.
    pub buffer: BufferId,
    /// The first byte.
    pub offset: u64,
    /// How many bytes.
    pub size: u64,
}

impl BufferRange {
    /// The range with these fields.
    #[inline]
    pub fn new(buffer: BufferId, offset: u64, size: u64) -> Self {
        Self { buffer, offset, size }
    }
}

/// A box of texels in one subresource (a mip level of an array layer) of a texture.
///
/// It starts on a block, and ends on one or at the mip's edge. For depth or stencil, and on the transfer queue, it is
/// the whole mip. A texture with several samples is copied only to or from another.
#[doc(alias = "TexelCopyTextureInfo")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TextureRegion {
    /// The texture.
    pub texture: TextureId,
    /// The aspect.
    pub aspect: Aspect,
    /// The mip.
    pub mip: u32,
    /// The layer.
    pub layer: u32,
    /// The first texel.
    pub origin: [u32; 3],
    /// The size in texels.
    pub size: [u32; 3],
}

impl TextureRegion {
    /// Colour texels at the origin of the first mip and layer.
    #[inline]
    pub fn new(texture: TextureId, size: [u32; 3]) -> Self {
        Self { texture, aspect: Aspect::Color, mip: 0, layer: 0, origin: [0; 3], size }
    }

    setters!(aspect: Aspect, mip: u32, layer: u32, origin: [u32; 3]);
}

/// The two ends of a copy between a buffer and a texture.
///
/// In the buffer, rows of blocks are `row_pitch` apart, and slices follow each other with no further gap. The buffer
/// holds every row at its full pitch. The offset and the pitch are multiples of the block's size and of the device's
/// alignments, and the offset also of 4.
#[doc(alias = "VkBufferImageCopy", alias = "TexelCopyBufferLayout")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BufferTextureCopy {
    /// The buffer.
    pub buffer: BufferId,
    /// Where the first row starts.
    pub offset: u64,
    /// The bytes from one row to the next.
    pub row_pitch: u32,
    /// The texels.
    pub region: TextureRegion,
}

impl BufferTextureCopy {
    /// The copy with these fields.
    #[inline]
    pub fn new(buffer: BufferId, offset: u64, row_pitch: u32, region: TextureRegion) -> Self {
        Self { buffer, offset, row_pitch, region }
    }
}
