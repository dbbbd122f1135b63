//! The checked commands of a render pass or a bundle, as the backend will get them.

use halcyte::hal::abi::INLINE_ARGS_SIZE;
use halcyte::hal::extension::{BindPoint, GroupSlot};
use halcyte::hal::{self, BufferRange, CommandList, IndirectDraws, PipelineId, QuerySetId};

use super::indirect::Indirect;
use super::recorder::binding_commands;

/// What does not fit in a command follows the data of those before it, so streams join with no offset to mend.
#[derive(Clone, Copy)]
pub(super) enum Command {
    /// With the bytes of immediates that it reads.
    Pipeline(PipelineId, u32),
    /// The index in the layout, and the number of its offsets.
    Group(hal::PipelineLayoutId, u8, hal::BindGroupId, u32),
    Immediates(Immediates),
    /// The slot and the stride.
    VertexBuffer(u8, u16, hal::BufferId, u64, u32),
    IndexBuffer(hal::IndexFormat, hal::BufferId, u64, u32),
    /// With the immediates that were set just before it.
    Draw(Immediates, hal::Draw),
    DrawIndexed(Immediates, hal::DrawIndexed),
    DrawIndirect,
    Viewport,
    Scissor(hal::Rect),
    StencilReference(u8),
    BlendConstant([f32; 4]),
    BeginOcclusion(QuerySetId, u32),
    EndOcclusion(QuerySetId, u32),
    BeginStatistics(QuerySetId, u32),
    EndStatistics(QuerySetId, u32),
    Timestamp(QuerySetId, u32),
    /// With the size of its label.
    PushGroup(usize),
    PopGroup,
}

// A large pass outgrows the cache, so each byte here costs every draw time.
const _: () = assert!(size_of::<Command>() <= 24);

/// The offset and the size of some immediates.
#[derive(Clone, Copy, Default)]
pub(super) struct Immediates(pub u8, pub u8);

#[derive(Clone, Default)]
pub(super) struct Stream {
    pub commands: Vec<Command>,
    pub offsets: Vec<u32>,
    pub immediates: Vec<u8>,
    pub viewports: Vec<hal::Viewport>,
    pub labels: String,
    pub indirect: Vec<Indirect>,
}

impl Stream {
    #[inline]
    pub fn clear(&mut self) {
        self.commands.clear();
        self.offsets.clear();
        self.immediates.clear();
        self.viewports.clear();
        self.labels.clear();
        self.indirect.clear();
    }

    /// Adds a draw, which takes in the command before it if that sets immediates.
    #[inline(always)]
    pub fn push_draw(&mut self, draw: impl FnOnce(Immediates) -> Command) {
        match self.commands.last_mut() {
            Some(last @ &mut Command::Immediates(immediates)) => *last = draw(immediates),
            _ => self.commands.push(draw(Immediates::default())),
        }
    }

    pub fn append(&mut self, other: &Self) {
        self.commands.extend(&other.commands);
        self.offsets.extend(&other.offsets);
        self.immediates.extend(&other.immediates);
        self.viewports.extend(&other.viewports);
        self.labels.push_str(&other.labels);
        self.indirect.extend(&other.indirect);
    }

    /// Records the commands. `indirect` has the validated form of each indirect draw, and `most` draws fit in one.
    ///
    /// # Safety
    ///
    /// The list is in the pass that the commands were checked for, and all that they name is alive.
    pub unsafe fn replay(&self, list: &mut (dyn CommandList + 'static), indirect: &[IndirectDraws], most: u32) {
        let (mut offsets, mut data, mut labels) = (&self.offsets[..], &self.immediates[..], &self.labels[..]);
        let (mut pipeline, mut args, mut len) = (PipelineId(0), [0; INLINE_ARGS_SIZE], 0);
        let (mut indirect, mut viewports) = (indirect.iter(), self.viewports.iter());
        let mut set = |args: &mut [u8; INLINE_ARGS_SIZE], Immediates(offset, size)| {
            if size > 0 {
                let own;
                (own, data) = data.split_at(size.into());
                args[offset.into()..][..own.len()].copy_from_slice(own);
            }
        };
        // SAFETY: each command was checked against the state that those before it set.
        unsafe {
            for command in &self.commands {
                match *command {
                    Command::Pipeline(id, size) => (pipeline, len) = (id, size as usize),
                    Command::Group(layout, index, group, count) => {
                        let slot = GroupSlot { point: BindPoint::Render, layout, index: index.into() };
                        let own;
                        (own, offsets) = offsets.split_at(count as usize);
                        binding_commands(list).set_bind_group(slot, group, own);
                    }
                    Command::Immediates(immediates) => set(&mut args, immediates),
                    Command::VertexBuffer(slot, stride, buffer, offset, size) => {
                        let range = BufferRange::new(buffer, offset, size.into());
                        binding_commands(list).set_vertex_buffer(slot.into(), range, stride.into());
                    }
                    Command::IndexBuffer(format, buffer, offset, size) => {
                        list.set_index_buffer(BufferRange::new(buffer, offset, size.into()), format)
                    }
                    Command::Draw(immediates, draw) => {
                        set(&mut args, immediates);
                        list.draw(pipeline, &args[..len], draw);
                    }
                    Command::DrawIndexed(immediates, draw) => {
                        set(&mut args, immediates);
                        list.draw_indexed(pipeline, &args[..len], draw);
                    }
                    Command::DrawIndirect => {
                        let Some(&all) = indirect.next() else { continue };
                        for first in (0..all.count).step_by(most as usize) {
                            let mut part = all;
                            part.offset += u64::from(first) * u64::from(all.layout.stride(all.indexed));
                            part.count = most.min(all.count - first);
                            list.draw_indirect(pipeline, &args[..len], &part);
                        }
                    }
                    Command::Viewport => viewports.next().into_iter().for_each(|viewport| list.set_viewport(viewport)),
                    Command::Scissor(scissor) => list.set_scissor(scissor),
                    Command::StencilReference(reference) => list.set_stencil_reference(reference),
                    Command::BlendConstant(color) => list.set_blend_constant(color),
                    Command::BeginOcclusion(set, query) => list.begin_occlusion_query(set, query),
                    Command::EndOcclusion(set, query) => list.end_occlusion_query(set, query),
                    Command::BeginStatistics(set, query) => list.begin_statistics_query(set, query),
                    Command::EndStatistics(set, query) => list.end_statistics_query(set, query),
                    Command::Timestamp(set, query) => list.write_timestamp(set, query),
                    Command::PushGroup(size) => {
                        let own;
                        (own, labels) = labels.split_at(size);
                        list.push_debug_group(own);
                    }
                    Command::PopGroup => list.pop_debug_group(),
                }
            }
        }
    }
}
