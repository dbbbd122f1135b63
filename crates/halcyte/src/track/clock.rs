//! What the barriers so far have ordered.
//!
//! Barriers cut an encoder into numbered *segments*. A barrier makes only some pipeline stages of later commands
//! wait, so that a chain of dispatches does not stall the rest of the GPU. Each stage remembers the first segment
//! that it has not waited for, and everything done since.

use crate::hal::Access;

/// A set of pipeline stages, one bit each: compute, copy, render, vertex input and indirect, build, and any.
pub(crate) type Stages = u8;

pub(super) const COMPUTE: Stages = 1;

pub(crate) const COMPUTE_WRITE: Access = Access::COMPUTE_READ.union(Access::COMPUTE_WRITE);
const COPY: Access = Access::COPY_READ.union(Access::COPY_WRITE);
const BUILD: Access = Access::BUILD_READ.union(Access::BUILD_WRITE);
const INPUT: Access = Access::INDIRECT.union(Access::INDEX);
pub(crate) const RENDER_READ: Access = Access::VERTEX_READ.union(Access::FRAGMENT_READ);
pub(crate) const RENDER_WRITE: Access = RENDER_READ.union(Access::VERTEX_WRITE).union(Access::FRAGMENT_WRITE);
const RENDER: Access = RENDER_WRITE.union(Access::COLOR).union(Access::DEPTH);

const STAGES: [Access; 6] = [COMPUTE_WRITE, COPY, RENDER, INPUT, BUILD, Access::ANY];

/// For each of the two low bytes of an `Access`, the stages of each value.
static STAGES_OF: [[Stages; 256]; 2] = {
    // Vertices are read from spans, and uniform buffers are written only by the host.
    assert!(Access::all().difference(Access::VERTEX_INPUT.union(Access::UNIFORM)).bits() < 1 << 16);
    let (mut table, mut at) = ([[0; 256]; 2], 0);
    while at < 512 * STAGES.len() {
        let (stage, byte, value) = (at / 512, at / 256 % 2, at % 256);
        if STAGES[stage].bits() & (value as u32) << (8 * byte) != 0 {
            table[byte][value] |= 1 << stage;
        }
        at += 1;
    }
    table
};

/// The stages in which these accesses happen.
#[inline(always)]
pub(super) fn stages(access: Access) -> Stages {
    let [low, high, ..] = access.bits().to_le_bytes();
    STAGES_OF[0][usize::from(low)] | STAGES_OF[1][usize::from(high)]
}

#[inline]
fn each(mut stages: Stages) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = (stages != 0).then(|| stages.trailing_zeros() as usize);
        stages &= stages.wrapping_sub(1);
        index
    })
}

/// Every access of these stages.
#[inline]
pub(super) fn access_mask(stages: Stages) -> Access {
    const MASKS: [Access; 1 << STAGES.len()] = {
        let (mut masks, mut set) = ([Access::empty(); _], 1_usize);
        while set < masks.len() {
            masks[set] = masks[set & (set - 1)].union(STAGES[set.trailing_zeros() as usize]);
            set += 1;
        }
        masks
    };
    MASKS[usize::from(stages) % MASKS.len()]
}

pub(super) struct Clock {
    /// The present segment. They count from 1, so that 0 means never.
    pub now: u64,
    /// By the position of a stage's bit. The last, which stands for no stage, is never.
    first_unordered: [u64; Stages::BITS as usize + 1],
    unordered: [Access; STAGES.len()],
}

impl Default for Clock {
    fn default() -> Self {
        let first_unordered = std::array::from_fn(|stage| if stage < STAGES.len() { 1 } else { u64::MAX });
        Self { now: 1, first_unordered, unordered: [Access::empty(); _] }
    }
}

impl Clock {
    /// The first segment that one of these stages has not waited for.
    #[inline]
    pub fn first_pending(&self, stages: Stages) -> u64 {
        let lowest = self.first_unordered[stages.trailing_zeros() as usize];
        each(stages & stages.wrapping_sub(1)).fold(lowest, |first, index| first.min(self.first_unordered[index]))
    }

    /// Notes accesses in the present segment.
    #[inline]
    pub fn note(&mut self, access: Access) {
        self.unordered.iter_mut().for_each(|unordered| *unordered |= access);
    }

    /// Starts a new segment, for a barrier before these stages, and gives what it must wait for.
    #[inline]
    pub fn order(&mut self, stages: Stages) -> Access {
        self.now += 1;
        each(stages).fold(Access::empty(), |before, index| {
            self.first_unordered[index] = self.now;
            before | std::mem::take(&mut self.unordered[index])
        })
    }
}
