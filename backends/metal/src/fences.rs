//! Which fences each encoder waits for and updates.
//!
//! Metal cannot see what shaders reach by address or resource id, so it would run encoders side by side. The encoders
//! between two barriers form a *wave*. Each updates a fence of its own and waits for those of the wave before, which
//! puts it after all earlier waves and leaves it free to overlap with its own.
//!
//! A pass does that waiting before its fragment stage. Its vertex stage waits only for the waves that a barrier has
//! ordered before vertex work, so a tiling GPU can bin one pass while it shades another. (iOS does all waiting at the
//! start of a pass.)

use std::ops::Range;

/// How many fences a queue takes turns with.
pub const FENCES: usize = 32;

/// The most encoders in a wave. Two waves must fit in the ring, with room to spare.
const WAVE: u64 = 8;

/// The part of an encoder that a fence holds back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Before {
    /// All of it.
    Start,
    /// The fragment stage of a pass.
    Fragment,
}

/// The order of a queue's encoders, which are numbered from its first submit on.
#[derive(Clone, Debug, Default)]
pub struct Fences {
    wave: Range<u64>,
    previous: Range<u64>,
    /// The latest wave that vertex work must follow.
    before_vertex: Range<u64>,
    barrier: bool,
    vertex_barrier: bool,
}

impl Fences {
    /// Orders the next encoder, and all after it, after those so far.
    pub fn barrier(&mut self, vertex: bool) {
        self.barrier = true;
        self.vertex_barrier |= vertex;
    }

    /// Whether the latest encoder already follows all others, so that a barrier inside it orders everything.
    pub fn is_alone(&self) -> bool {
        self.wave.end - self.wave.start == 1
    }

    /// Adds an encoder. It gives `wait` the fences to wait for, and returns the one to update at its end.
    pub fn next(&mut self, is_pass: bool, mut wait: impl FnMut(usize, Before)) -> usize {
        let number = self.wave.end;
        if self.barrier || number - self.wave.start == WAVE {
            self.previous = std::mem::replace(&mut self.wave, number..number);
        }
        // A fence that is about to be used again no longer stands for its old encoder. A later wave implies it.
        if self.vertex_barrier || number - self.before_vertex.start >= FENCES as u64 {
            self.before_vertex = self.previous.clone();
        }
        (self.barrier, self.vertex_barrier) = (false, false);
        self.wave.end += 1;

        let fence = |encoder: u64| (encoder % FENCES as u64) as usize;
        let start = if is_pass { &self.before_vertex } else { &self.previous };
        start.clone().for_each(|encoder| wait(fence(encoder), Before::Start));
        if *start != self.previous {
            self.previous.clone().for_each(|encoder| wait(fence(encoder), Before::Fragment));
        }
        fence(number)
    }
}
