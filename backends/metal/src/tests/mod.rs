//! Tests of the code that needs no Metal object. Lists are replayed into a log of the calls that they would make.

mod encoders;
mod formats;
mod ordering;

use halcyte_hal::{CommandList as _, *};
use proptest::test_runner::{Config, RngSeed};

use crate::CommandList;
use crate::fences::{Before, Fences};
use crate::replay::replay;
use crate::target::*;

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

#[derive(Clone, Debug, PartialEq)]
enum Call {
    BeginBlit,
    BeginTimestamp(u32),
    BeginCompute,
    BeginRender,
    Wait(usize, Before),
    End(usize),
    MemoryBarrier,
    FullBarrier,
    Blit(Blit),
    Zero(usize),
    CopyBytes(ByteCopy),
    SlotTable,
    Pipeline(u64),
    Args(Vec<u8>),
    DrawNumber(u32),
    Group(u64, Vec<u32>),
    Vertices(u32),
    Set(PassState),
    Dispatch(Groups),
    Draw(u32),
    DrawIndirect(u64),
    Push(String),
    Pop,
    Native,
}

impl Target for Vec<Call> {
    fn begin(&mut self, encoder: Encoder<'_>) -> Result<()> {
        self.push(match encoder {
            Encoder::Blit => Call::BeginBlit,
            Encoder::Timestamp(_, query) => Call::BeginTimestamp(query),
            Encoder::Compute => Call::BeginCompute,
            Encoder::Render(_) => Call::BeginRender,
        });
        Ok(())
    }
    fn wait(&mut self, fence: usize, before: Before) {
        self.push(Call::Wait(fence, before));
    }
    fn end(&mut self, fence: usize) {
        self.push(Call::End(fence));
    }
    fn memory_barrier(&mut self) {
        self.push(Call::MemoryBarrier);
    }
    fn full_barrier(&mut self) {
        self.push(Call::FullBarrier);
    }
    fn blit(&mut self, blit: &Blit) -> Result<()> {
        self.push(Call::Blit(blit.clone()));
        Ok(())
    }
    fn zero(&mut self, ranges: &[BufferRange]) {
        self.push(Call::Zero(ranges.len()));
    }
    fn copy_bytes(&mut self, copy: &ByteCopy) -> Result<()> {
        self.push(Call::CopyBytes(*copy));
        Ok(())
    }
    fn bind_slot_table(&mut self) {
        self.push(Call::SlotTable);
    }
    fn bind_pipeline(&mut self, pipeline: PipelineId) {
        self.push(Call::Pipeline(pipeline.0));
    }
    fn bind_args(&mut self, args: &[u8]) {
        self.push(Call::Args(args.to_vec()));
    }
    fn bind_draw_number(&mut self, number: u32) {
        self.push(Call::DrawNumber(number));
    }
    fn bind_group(&mut self, _: extension::GroupSlot, group: BindGroupId, offsets: &[u32]) {
        self.push(Call::Group(group.0, offsets.into()));
    }

    fn bind_vertices(&mut self, slot: u32, _: BufferRange) {
        self.push(Call::Vertices(slot));
    }

    fn set_viewports(&mut self, viewports: &[Viewport]) {
        viewports.iter().for_each(|&viewport| self.set(PassState::Viewport(viewport)));
    }

    fn set_scissors(&mut self, scissors: &[Rect]) {
        scissors.iter().for_each(|&scissor| self.set(PassState::Scissor(scissor)));
    }

    fn set(&mut self, state: PassState) {
        self.push(Call::Set(state));
    }
    fn dispatch(&mut self, groups: Groups) {
        self.push(Call::Dispatch(groups));
    }
    fn draw(&mut self, draw: Draw) {
        self.push(Call::Draw(draw.first_vertex));
    }
    fn draw_indexed(&mut self, draw: DrawIndexed) {
        self.push(Call::Draw(draw.first_index));
    }
    fn draw_indirect(&mut self, _buffer: BufferId, offset: u64, _indexed: bool) {
        self.push(Call::DrawIndirect(offset));
    }
    fn push_group(&mut self, label: &str) {
        self.push(Call::Push(label.into()));
    }
    fn pop_group(&mut self) {
        self.push(Call::Pop);
    }
    fn call(&mut self, _callback: &Callback) {
        self.push(Call::Native);
    }
}

type Raw = stream::RecorderList<CommandList>;

/// The safe face of a list. Recording follows no id, so any will do.
struct List(Raw);

impl Default for List {
    fn default() -> Self {
        Self(stream::RecorderList(CommandList::new()))
    }
}

#[allow(clippy::undocumented_unsafe_blocks, reason = "recording only stores its values")]
impl List {
    const TARGET: [ColorAttachment; 0] = [];

    fn continuation() -> Self {
        let mut list = Self::default();
        unsafe { list.0.begin(&ListDesc::default().continues(true)) }.unwrap();
        list
    }

    fn with(mut self, record: impl FnOnce(&mut Raw)) -> Self {
        record(&mut self.0);
        self
    }

    fn barrier(self, after: Access) -> Self {
        self.with(|list| unsafe { list.barrier(&Barrier::new(Access::ANY, after)) })
    }

    fn copy(self, offset: u64, size: u64) -> Self {
        self.with(|list| unsafe { list.copy_buffer(BufferRange::new(BufferId(1), offset, size), BufferId(2), 0) })
    }

    fn dispatch(self, pipeline: u64, args: &[u8], groups: u32) -> Self {
        self.with(|list| unsafe { list.dispatch(PipelineId(pipeline), args, [groups, 1, 1]) })
    }

    fn begin_pass(self, change: impl FnOnce(RenderPassDesc<'static>) -> RenderPassDesc<'static>) -> Self {
        self.with(|list| unsafe { list.begin_render_pass(&change(RenderPassDesc::new([8, 4], &Self::TARGET))) })
    }

    fn draw(self, pipeline: u64, args: &[u8], first: u32) -> Self {
        self.with(|list| unsafe { list.draw(PipelineId(pipeline), args, (first..first + 3).into()) })
    }

    fn end_pass(self) -> Self {
        self.with(|list| unsafe { list.end_render_pass() })
    }

    fn pass(self, first: u32) -> Self {
        self.begin_pass(|pass| pass).draw(1, &[], first).end_pass()
    }
}

fn submit(fences: &mut Fences, lists: &[List]) -> Vec<Call> {
    let mut calls = Vec::new();
    replay(lists.iter().map(|list| &list.0.0), fences, &mut calls).unwrap();
    calls
}
