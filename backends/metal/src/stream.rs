//! What a list records: plain values, which a submit turns into Metal calls as often as it likes.

use std::ffi::c_void;
use std::ops::Range;
use std::ptr::NonNull;

use halcyte_hal::*;

use crate::NativeScope;

/// The commands of one list. What is large or rare lies beside them, so that a draw stays small.
#[derive(Default)]
pub struct Stream {
    pub continues: bool,
    pub commands: Vec<Command>,
    /// Metal wants a binding to cover the shader's whole struct, which is made of 16-byte rows.
    pub args: Vec<[u8; 16]>,
    pub blits: Vec<Blit>,
    pub byte_copies: Vec<ByteCopy>,
    pub zeroed: Vec<BufferRange>,
    pub passes: Vec<Pass>,
    pub labels: String,
    pub callbacks: Vec<Callback>,
}

pub type Callback = Box<dyn Fn(NonNull<c_void>) + Send + Sync>;

impl Stream {
    pub fn clear(&mut self) {
        self.commands.clear();
        self.args.clear();
        self.blits.clear();
        self.byte_copies.clear();
        self.zeroed.clear();
        self.passes.clear();
        self.labels.clear();
        self.callbacks.clear();
    }

    /// Keeps the arguments of a draw or dispatch.
    #[inline]
    pub fn call(&mut self, pipeline: PipelineId, args: &[u8]) -> Call {
        let first_row = self.args.len();
        let (rows, rest) = args.as_chunks();
        self.args.extend_from_slice(rows);
        if !rest.is_empty() {
            let mut last = [0; 16];
            last[..rest.len()].copy_from_slice(rest);
            self.args.push(last);
        }
        Call { pipeline, first_row: first_row as u32, rows: (self.args.len() - first_row) as u32 }
    }

    /// The padded arguments of a call.
    #[inline]
    pub fn args_of(&self, call: Call) -> &[u8] {
        self.args[call.first_row as usize..][..call.rows as usize].as_flattened()
    }
}

/// A pipeline and its arguments.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub pipeline: PipelineId,
    first_row: u32,
    rows: u32,
}

/// One step of a stream. A bare `usize` is a position in the stream's vector of such things.
#[derive(Debug)]
pub enum Command {
    /// `vertex` says whether the vertex stage of later passes must wait too.
    Barrier {
        vertex: bool,
    },
    Blit(usize),
    Zero(Range<usize>),
    /// A copy that macOS's blit encoder refuses, since it is not made of aligned words.
    CopyBytes(usize),
    Dispatch(Call, [u32; 3]),
    DispatchIndirect(Call, BufferId, u64),
    BeginPass(usize),
    /// The open pass goes on, with its state as at its beginning.
    ResumePass([u32; 2]),
    EndPass,
    Set(PassState),
    Draw(Call, Draw),
    DrawIndexed(Call, DrawIndexed),
    DrawIndirect {
        call: Call,
        buffer: BufferId,
        offset: u64,
        count: u32,
        stride: u8,
        indexed: bool,
    },
    Timestamp(QuerySetId, u32),
    /// Nothing later in the command buffer starts until all before is complete.
    FullStop,
    PushGroup(Range<usize>),
    PopGroup,
    Native(NativeScope, usize),
}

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

/// The attachments of a pass.
#[derive(Clone, Debug)]
pub struct Pass {
    pub colors: [Option<ColorAttachment>; 8],
    pub depth: Option<DepthAttachment>,
    pub occlusion: Option<QuerySetId>,
}

/// The bit of a [`QuerySetId`] that marks occlusion queries, so that recording need not follow the id.
pub const OCCLUSION_BIT: u64 = 1;
