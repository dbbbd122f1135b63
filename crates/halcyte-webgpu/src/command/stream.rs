//! The checked commands of a render pass or a bundle, as the backend will get them.

use halcyte::hal::abi::INLINE_ARGS_SIZE;
use halcyte::hal::extension::GroupSlot;
use halcyte::hal::{self, BufferRange, CommandList, IndirectDraws, PipelineId, QuerySetId};

use super::indirect::Indirect;
use super::recorder::binding_commands;

/// What does not fit in a command follows the data of those before it, so streams join with no offset to mend.
#[derive(Clone, Copy)]
pub(super) enum Command {
    /// With the bytes of immediates that it reads.
    Pipeline(PipelineId, u32),
    /// With the number of its offsets.
    Group(GroupSlot, hal::BindGroupId, u32),
    /// The offset and the size.
    Immediates(u32, u32),
    /// The slot, the range and the stride.
    VertexBuffer(u32, BufferRange, u32),
    IndexBuffer(BufferRange, hal::IndexFormat),
    Draw(hal::Draw),
    DrawIndexed(hal::DrawIndexed),
    DrawIndirect,
    Viewport(hal::Viewport),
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

#[derive(Clone, Default)]
pub(super) struct Stream {
    pub commands: Vec<Command>,
    pub offsets: Vec<u32>,
    pub immediates: Vec<u8>,
    pub labels: String,
    pub indirect: Vec<Indirect>,
}

impl Stream {
    #[inline]
    pub fn clear(&mut self) {
        self.commands.clear();
        self.offsets.clear();
        self.immediates.clear();
        self.labels.clear();
        self.indirect.clear();
    }

    pub fn append(&mut self, other: &Self) {
        self.commands.extend(&other.commands);
        self.offsets.extend(&other.offsets);
        self.immediates.extend(&other.immediates);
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
        let mut indirect = indirect.iter();
        // SAFETY: each command was checked against the state that those before it set.
        unsafe {
            for command in &self.commands {
                match *command {
                    Command::Pipeline(id, size) => (pipeline, len) = (id, size as usize),
                    Command::Group(slot, group, count) => {
                        let own;
                        (own, offsets) = offsets.split_at(count as usize);
                        binding_commands(list).set_bind_group(slot, group, own);
                    }
                    Command::Immediates(offset, size) => {
                        let own;
                        (own, data) = data.split_at(size as usize);
                        args[offset as usize..][..own.len()].copy_from_slice(own);
                    }
                    Command::VertexBuffer(slot, range, stride) => {
                        binding_commands(list).set_vertex_buffer(slot, range, stride)
                    }
                    Command::IndexBuffer(range, format) => list.set_index_buffer(range, format),
                    Command::Draw(draw) => list.draw(pipeline, &args[..len], draw),
                    Command::DrawIndexed(draw) => list.draw_indexed(pipeline, &args[..len], draw),
                    Command::DrawIndirect => {
                        let Some(&all) = indirect.next() else { continue };
                        for first in (0..all.count).step_by(most as usize) {
                            let mut part = all;
                            part.offset += u64::from(first) * u64::from(all.layout.stride(all.indexed));
                            part.count = most.min(all.count - first);
                            list.draw_indirect(pipeline, &args[..len], &part);
                        }
                    }
                    Command::Viewport(viewport) => list.set_viewport(&viewport),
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
