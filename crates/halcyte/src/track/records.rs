//! What one encoder has done to one buffer or texture.

use super::clock::{Clock, Stages};
use super::ranges::Ranges;
use crate::hal::{State, Subresources, TextureTransition};

pub(super) struct BufferRecord {
    pub id: u64,
    pub state: State,
    /// The state that the command being prepared needs.
    pub wanted: Option<State>,
    /// Whether it is on a list of resources to put back to rest.
    pub listed: bool,
    /// The segment of `reads` and `writes`. Of earlier ones, only the latest read and write are remembered.
    segment: u64,
    reads: Ranges,
    writes: Ranges,
    older_read: u64,
    older_write: u64,
}

impl Default for BufferRecord {
    fn default() -> Self {
        let (reads, writes) = Default::default();
        Self {
            id: 0,
            state: State::Read,
            wanted: None,
            listed: false,
            segment: 0,
            reads,
            writes,
            older_read: 0,
            older_write: 0,
        }
    }
}

impl BufferRecord {
    #[inline]
    pub fn reset(&mut self, id: u64) {
        self.reads.clear();
        self.writes.clear();
        (self.id, self.state, self.wanted, self.listed) = (id, State::Read, None, false);
        (self.segment, self.older_read, self.older_write) = (0, 0, 0);
    }

    #[inline]
    fn catch_up(&mut self, now: u64) {
        if self.segment != now {
            if !self.reads.is_empty() {
                self.older_read = self.segment;
                self.reads.clear();
            }
            if !self.writes.is_empty() {
                self.older_write = self.segment;
                self.writes.clear();
            }
            self.segment = now;
        }
    }

    #[inline(always)]
    pub fn conflicts(&mut self, range: (u64, u64), write: bool, stages: Stages, clock: &Clock) -> bool {
        self.catch_up(clock.now);
        self.writes.overlaps(range)
            || write && self.reads.overlaps(range)
            || self.older_write.max(if write { self.older_read } else { 0 }) >= clock.first_pending(stages)
    }

    #[inline(always)]
    pub fn note(&mut self, range: (u64, u64), write: bool, now: u64) {
        self.catch_up(now);
        if write { self.writes.insert(range) } else { self.reads.insert(range) }
    }
}

/// One mip of one layer, or all of a texture that has only been used whole.
#[derive(Clone, Copy)]
pub(super) struct SubresourceState {
    pub state: State,
    /// The latest segments in which it was read, written and changed state.
    pub read: u64,
    pub write: u64,
    pub moved: u64,
    /// The stages that the barrier which changed its state made wait.
    pub moved_for: Stages,
    /// Whether the command being prepared accesses it.
    pub wanted: bool,
    /// Whether it is on a list of subresources to put back to rest.
    pub listed: bool,
}

impl SubresourceState {
    #[inline]
    pub fn new(state: State, listed: bool) -> Self {
        Self { state, read: 0, write: 0, moved: 0, moved_for: 0, wanted: false, listed }
    }

    /// Makes a transition whose `before` is its state, and lists that with neighbouring layers joined.
    #[inline(always)]
    pub fn transition(&mut self, change: TextureTransition, moved: (u64, Stages), list: &mut Vec<TextureTransition>) {
        if change.before == change.after {
            return;
        }
        (self.state, (self.moved, self.moved_for)) = (change.after, moved);
        match list.last_mut() {
            Some(last) if continues(last, &change) => last.range.layer_count += change.range.layer_count,
            _ => list.push(change),
        }
    }

    #[inline(always)]
    pub fn conflicts(&self, state: State, write: bool, stages: Stages, clock: &Clock) -> bool {
        let (first_pending, moves) = (clock.first_pending(stages), self.state != state);
        self.write >= first_pending
            || (write || moves) && self.read >= first_pending
            || self.moved >= if moves { first_pending } else { clock.first_pending(stages & !self.moved_for) }
    }
}

#[derive(Default)]
pub(super) struct TextureRecord {
    pub id: u64,
    mips: u32,
    layers: u32,
    /// One for the whole texture, or one for each layer of each mip.
    subresources: Vec<SubresourceState>,
}

impl TextureRecord {
    pub fn reset(&mut self, id: u64, [mips, layers]: [u32; 2], state: State) {
        (self.id, self.mips, self.layers) = (id, mips, layers);
        self.subresources.clear();
        self.subresources.push(SubresourceState::new(state, state != State::Read));
    }

    pub fn whole(&self) -> Subresources {
        Subresources::new(0..self.mips, 0..self.layers)
    }

    /// Visits the states of `range`, each with the subresources that it stands for.
    #[inline(always)]
    pub fn visit(&mut self, range: Subresources, mut visit: impl FnMut(&mut SubresourceState, Subresources)) {
        if self.subresources.len() == 1 && range == self.whole() {
            visit(&mut self.subresources[0], range)
        } else {
            self.visit_parts(range, &mut visit)
        }
    }

    #[inline(never)]
    fn visit_parts(&mut self, range: Subresources, visit: &mut dyn FnMut(&mut SubresourceState, Subresources)) {
        if self.subresources.len() == 1 {
            self.subresources.resize((self.mips * self.layers) as usize, self.subresources[0]);
        }
        super::step((range.mip_count * range.layer_count) as usize);
        for mip in range.mips() {
            for layer in range.layers() {
                visit(
                    &mut self.subresources[(mip * self.layers + layer) as usize],
                    Subresources::new(mip..mip + 1, layer..layer + 1),
                );
            }
        }
    }
}

fn continues(last: &TextureTransition, next: &TextureTransition) -> bool {
    (last.texture, last.before, last.after, last.discard) == (next.texture, next.before, next.after, next.discard)
        && last.range.mips() == next.range.mips()
        && last.range.layers().end == next.range.base_layer
}
