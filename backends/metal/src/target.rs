//! What a submit asks of a command buffer. Metal does it on a GPU, and the tests write it down.

use std::ffi::c_void;
use std::ops::Range;
use std::ptr::NonNull;

use halcyte_hal::extension::GroupSlot;
use halcyte_hal::*;

use crate::fences::Before;

/// An encoder to open.
#[derive(Clone, Copy, Debug)]
pub enum Encoder<'a> {
    Blit,
    /// A blit encoder that samples the clock when it ends.
    Timestamp(QuerySetId, u32),
    Compute,
    Render(&'a RenderPassDesc<'a>),
}

/// A command buffer. Each method but `begin` acts on the open encoder, which is of the kind that it needs; groups and
/// callbacks act on the command buffer when none is open.
pub trait Target {
    fn begin(&mut self, encoder: Encoder<'_>) -> Result<()>;
    fn wait(&mut self, fence: usize, before: Before);
    /// Updates a fence after all of the encoder's work, and ends it.
    fn end(&mut self, fence: usize);
    /// Orders the dispatches so far before later ones.
    fn memory_barrier(&mut self);
    /// With no encoder open: orders all so far before all that follows, including encoders that use no fence.
    fn full_barrier(&mut self);

    fn blit(&mut self, blit: &Blit) -> Result<()>;
    fn zero(&mut self, ranges: &[BufferRange]);
    /// Copies with a kernel, which replaces the pipeline and the arguments.
    fn copy_bytes(&mut self, copy: &ByteCopy) -> Result<()>;

    fn bind_slot_table(&mut self);
    fn bind_pipeline(&mut self, pipeline: PipelineId);
    fn bind_args(&mut self, args: &[u8]);
    fn bind_draw_number(&mut self, number: u32);
    fn bind_group(&mut self, slot: GroupSlot, group: BindGroupId, offsets: &[u32]);
    fn bind_vertices(&mut self, slot: u32, range: BufferRange);
    fn set(&mut self, state: PassState);
    fn set_viewports(&mut self, viewports: &[Viewport]);
    fn set_scissors(&mut self, scissors: &[Rect]);

    fn dispatch(&mut self, groups: Groups);
    fn draw(&mut self, draw: Draw);
    fn draw_indexed(&mut self, draw: DrawIndexed);
    fn draw_indirect(&mut self, buffer: BufferId, offset: u64, indexed: bool);

    fn push_group(&mut self, label: &str);
    fn pop_group(&mut self);
    fn call(&mut self, callback: &Callback);
}

pub type Callback = Box<dyn Fn(NonNull<c_void>) + Send + Sync>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ByteCopy {
    pub source: BufferRange,
    pub target: BufferId,
    pub target_offset: u64,
}

/// Work for a blit encoder.
#[derive(Clone, Debug, PartialEq)]
pub enum Blit {
    Buffer(ByteCopy),
    Fill(BufferRange, u8),
    BufferToTexture(BufferTextureCopy),
    TextureToBuffer(BufferTextureCopy),
    Texture(TextureRegion, TextureRegion),
    ResetOcclusion(QuerySetId, Range<u32>),
    ResolveQueries(QuerySetId, Range<u32>, BufferId, u64),
    /// A write that nothing reads, since Metal may skip an encoder with no work.
    Filler,
}

/// How many workgroups a dispatch runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Groups {
    Direct([u32; 3]),
    Indirect(BufferId, u64),
}

/// State that lasts to the end of a pass, or of its part.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PassState {
    Viewport(Viewport),
    Scissor(Rect),
    StencilReference(u8),
    BlendConstant([f32; 4]),
    Indices(BufferId, u64, IndexFormat),
    /// The query that counts samples, if any does.
    Occlusion(Option<u32>),
}

/// The bit of a [`QuerySetId`] that marks occlusion queries, so that `replay` need not follow the id.
pub const OCCLUSION_BIT: u64 = 1;
