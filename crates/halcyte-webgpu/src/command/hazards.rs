//! Barriers, from Halcyte's own tracker.

use std::collections::HashSet;

use halcyte::frontend::{ImplicitReads, ResourceAccess, Tracker};
use halcyte::hal::{Access, Barrier, BufferId, BufferTransition, CommandList};

use crate::buffer::BufferInner;
use crate::texture::TextureInner;

#[derive(Default)]
pub(super) struct Hazards {
    tracker: Tracker,
    extras: Extras,
}

/// What the tracker does not know of, since the safe API has no use for it.
#[derive(Default)]
struct Extras {
    /// Whether a buffer that can hold uniforms has been written. Until then no barrier need name their stages.
    uniforms: bool,
    /// The readback buffers that have been written, which have no state.
    readbacks: HashSet<BufferId>,
    transitions: Vec<BufferTransition>,
}

impl Extras {
    #[inline]
    fn record(&mut self, list: &mut dyn CommandList, barrier: Option<Barrier<'_>>) {
        let Some(mut barrier) = barrier else { return };
        for side in [&mut barrier.before, &mut barrier.after] {
            side.set(Access::VERTEX_INPUT, side.contains(Access::INDEX));
        }
        let shaders = barrier.after.intersects(Access::COMPUTE_READ | Access::VERTEX_READ | Access::FRAGMENT_READ);
        barrier.after.set(Access::UNIFORM, self.uniforms && shaders);
        if !self.readbacks.is_empty() && !barrier.buffers.is_empty() {
            self.transitions.clear();
            self.transitions.extend(barrier.buffers.iter().filter(|change| !self.readbacks.contains(&change.buffer)));
            barrier = barrier.buffers(&self.transitions);
        }
        // SAFETY: the tracker gives the true states of resources that the recorder holds, outside any pass.
        unsafe { list.barrier(&barrier) };
    }
}

impl Hazards {
    pub fn clear(&mut self) {
        self.tracker.clear();
        self.extras.uniforms = false;
        self.extras.readbacks.clear();
    }

    #[inline]
    pub fn note_write(&mut self, buffer: &BufferInner) {
        self.extras.uniforms |= buffer.usage.contains(wgt::BufferUsages::UNIFORM);
        if buffer.is_mappable() {
            self.extras.readbacks.insert(buffer.raw.id);
        }
    }

    pub fn add_undefined(&mut self, texture: &TextureInner) {
        self.tracker.add_undefined(texture.id, texture.extent(), !texture.is_writable());
    }

    #[inline]
    pub fn command(&mut self, list: &mut dyn CommandList, accesses: &[ResourceAccess], implicit: ImplicitReads) {
        self.extras.record(list, self.tracker.command(accesses, implicit));
    }

    pub fn finish(&mut self, list: &mut dyn CommandList) {
        let host_reads = !self.extras.readbacks.is_empty();
        self.extras.record(list, self.tracker.finish(host_reads));
    }
}
