//! Noticing that a draw has the arguments of the draw before, so that they need not be pushed again.

use halcyte_hal::abi::INLINE_ARGS_SIZE;

/// Copying every draw's arguments would cost the usual draw, whose arguments differ, a tenth of its time. So only a
/// digest is kept, and the bytes themselves from the second draw in a row that has it.
pub(super) struct Pushed {
    digest: u64,
    /// How many of `bytes` are known to be pushed.
    len: usize,
    bytes: [u8; INLINE_ARGS_SIZE],
}

impl Default for Pushed {
    fn default() -> Self {
        Self { digest: 0, len: 0, bytes: [0; INLINE_ARGS_SIZE] }
    }
}

impl Pushed {
    /// Whether `args` are pushed already. If not, the caller pushes them.
    #[inline(always)]
    pub fn repeats(&mut self, args: &[u8]) -> bool {
        let ends = args.first_chunk().zip(args.last_chunk());
        let digest =
            ends.map_or(0, |(first, last)| u64::from_ne_bytes(*first).wrapping_mul(3) ^ u64::from_ne_bytes(*last));
        if digest == self.digest {
            return self.compare(args);
        }
        (self.digest, self.len) = (digest, 0);
        false
    }

    #[inline(never)]
    fn compare(&mut self, args: &[u8]) -> bool {
        let same = self.bytes[..self.len] == *args;
        if !same {
            self.len = args.len();
            self.bytes[..args.len()].copy_from_slice(args);
        }
        same
    }

    #[inline(always)]
    pub fn forget(&mut self) {
        self.len = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_of_equal_arguments_is_pushed_twice_at_most() {
        let mut pushed = Pushed::default();
        assert_eq!([[7; 16]; 4].map(|args| pushed.repeats(&args)), [false, false, true, true]);
        pushed.forget();
        assert!(!pushed.repeats(&[7; 16]));
    }

    #[test]
    fn arguments_that_differ_in_any_byte_or_in_length_are_pushed() {
        for len in (4..=INLINE_ARGS_SIZE).step_by(4) {
            let (mut pushed, usual) = (Pushed::default(), vec![0; len]);
            let changed = (0..len).map(|at| Vec::from_iter((0..len).map(|i| u8::from(i == at))));
            for other in changed.chain((len > 4).then(|| vec![0; len - 4])) {
                assert!((0..3).any(|_| pushed.repeats(&usual)));
                assert!(!pushed.repeats(&other) && !pushed.repeats(&usual));
            }
        }
    }
}
