//! Barriers: one for all memory, and one for each image whose layout changes.

use ash::vk;
use halcyte_hal::{Access, Barrier};

use super::CommandList;
use crate::conv::Scope;
use crate::resource::TextureRecord;

/// The writes that can change an acceleration structure.
const BUILDS: vk::AccessFlags2 = vk::AccessFlags2::from_raw(
    vk::AccessFlags2::ACCELERATION_STRUCTURE_WRITE_KHR.as_raw() | vk::AccessFlags2::MEMORY_WRITE.as_raw(),
);

#[allow(clippy::undocumented_unsafe_blocks, reason = "the interface's contract implies each command's valid usage")]
impl CommandList {
    #[inline]
    pub(crate) fn scope(&self, access: Access) -> Scope {
        let (mut scope, mut bits) = (Scope::default(), access.bits());
        while bits != 0 {
            let one = &self.scopes[bits.trailing_zeros() as usize];
            scope.stages |= one.stages;
            scope.reads |= one.reads;
            scope.writes |= one.writes;
            scope.structures |= one.structures;
            bits &= bits - 1;
        }
        scope
    }

    #[inline(always)]
    pub(super) unsafe fn record_barrier(&mut self, barrier: &Barrier<'_>) {
        let sides = [barrier.before, barrier.after];
        if self.last_scopes.0 != sides {
            self.last_scopes = (sides, sides.map(|side| self.scope(side)));
        }
        let [before, after] = self.last_scopes.1;
        let host = vk::PipelineStageFlags2::HOST;
        let memory = [vk::MemoryBarrier2::default()
            .src_stage_mask(before.stages & !host)
            .src_access_mask(before.writes)
            .dst_stage_mask(after.stages)
            .dst_access_mask(after.reads | after.writes)];
        let mut info = vk::DependencyInfo::default();
        if !memory[0].src_stage_mask.is_empty() && !after.stages.is_empty() {
            info = info.memory_barriers(&memory);
        }

        let both;
        if !after.structures.is_empty() && before.writes.intersects(BUILDS) {
            let read = vk::AccessFlags2::ACCELERATION_STRUCTURE_READ_KHR;
            both = [memory[0], memory[0].dst_stage_mask(after.structures).dst_access_mask(read)];
            info = info.memory_barriers(&both);
        }

        self.images.clear();
        for transition in barrier.textures {
            let texture = unsafe { TextureRecord::of(transition.texture) };
            let (old, new) = (texture.layout(transition.before), texture.layout(transition.after));
            if old == new {
                continue;
            }
            let mut image = vk::ImageMemoryBarrier2::default()
                // The last use may have been ordered before the `after` stages by an earlier barrier. Naming them as a
                // source chains the change of layout to that one.
                .src_stage_mask((before.stages | after.stages) & !host)
                .src_access_mask(before.writes)
                .dst_stage_mask(after.stages)
                .dst_access_mask(after.reads | after.writes)
                .old_layout(if transition.discard { vk::ImageLayout::UNDEFINED } else { old })
                .new_layout(new)
                .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                .image(texture.raw)
                .subresource_range(texture.barrier_range(transition.range));
            if (after.stages & !host).is_empty() {
                // No stage of this queue is named, so there is none to chain through.
                image.src_stage_mask = vk::PipelineStageFlags2::ALL_COMMANDS;
                image.dst_stage_mask |= vk::PipelineStageFlags2::ALL_COMMANDS;
            }
            self.images.push(image);
        }
        if info.memory_barrier_count > 0 || !self.images.is_empty() {
            unsafe { self.shared.raw.cmd_pipeline_barrier2(self.raw, &info.image_memory_barriers(&self.images)) };
        }
    }
}
