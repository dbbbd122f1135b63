//! Noticing which of a draw's arguments are those of the draw before, so that they need not be pushed again.

use std::ops::Range;

use halcyte_hal::abi::INLINE_ARGS_SIZE;

/// From this many bytes on, pushing them all costs the GPU more than finding those that changed costs the host.
const LARGE: usize = 72;

/// Copying every draw's arguments would cost the usual draw, whose arguments differ, a tenth of its time. So only their
/// ends are kept, which up to 16 bytes are all of them, and the rest from the second draw in a row that has those.
pub(super) struct Pushed {
    ends: [u64; 2],
    /// The length of the pushed arguments if `ends` are all of them, or else 0.
    short: usize,
    /// How many of `bytes` are known to be pushed.
    len: usize,
    bytes: [u8; INLINE_ARGS_SIZE],
}

impl Default for Pushed {
    fn default() -> Self {
        Self { ends: [0; 2], short: 0, len: 0, bytes: [0; INLINE_ARGS_SIZE] }
    }
}

impl Pushed {
    /// The part of `args` that the caller must push.
    #[inline(always)]
    pub fn changes(&mut self, args: &[u8]) -> Range<usize> {
        if args.len() >= LARGE && args.len().is_multiple_of(8) {
            self.trim(args)
        } else if self.repeats(args) {
            0..0
        } else {
            0..args.len()
        }
    }

    /// Leaves out the start and the end that are as before.
    #[inline(never)]
    fn trim(&mut self, args: &[u8]) -> Range<usize> {
        self.short = 0;
        let (new, old) = (args.as_chunks::<8>().0, self.bytes.as_chunks_mut().0);
        let differs = |(new, old): (&[u8; 8], &[u8; 8])| new != old;
        let mut changed = 0..new.len();
        if std::mem::replace(&mut self.len, args.len()) == args.len() {
            let Some(start) = new.iter().zip(&*old).position(differs) else { return 0..0 };
            changed = start..new.iter().zip(&*old).rposition(differs).map_or(start, |last| last + 1);
        }
        old[changed.clone()].copy_from_slice(&new[changed.clone()]);
        8 * changed.start..8 * changed.end
    }

    /// Whether `args` are pushed already.
    #[inline(always)]
    fn repeats(&mut self, args: &[u8]) -> bool {
        let ends = args.first_chunk().zip(args.last_chunk());
        let ends = ends.map_or([0; 2], |(first, last)| [*first, *last].map(u64::from_ne_bytes));
        let short = if (8..=16).contains(&args.len()) { args.len() } else { 0 };
        if ends == self.ends && short == self.short {
            return short > 0 || self.compare(args);
        }
        (self.ends, self.short, self.len) = (ends, short, 0);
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
        (self.short, self.len) = (0, 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_of_equal_arguments_is_pushed_twice_at_most() {
        let mut pushed = Pushed::default();
        for (args, second) in [(&[7; 24][..], false), (&[7; 16], true), (&[7; 8], true)] {
            assert_eq!([(); 4].map(|()| pushed.repeats(args)), [false, second, true, true]);
            pushed.forget();
            assert!(!pushed.repeats(args));
            assert_eq!([pushed.changes(&[1; 128]), pushed.changes(args)], [0..128, 0..args.len()]);
            pushed = Pushed::default();
        }
    }

    #[test]
    fn of_large_arguments_only_the_span_of_the_changes_is_pushed() {
        let (mut pushed, mut args) = (Pushed::default(), [0; 128]);
        assert_eq!([pushed.changes(&args), pushed.changes(&args)], [0..128, 0..0]);
        (args[9], args[70]) = (1, 1);
        assert_eq!(pushed.changes(&args), 8..72);
        assert_eq!([pushed.changes(&[5; 16]), pushed.changes(&args)], [0..16, 0..128]);
        pushed.forget();
        assert_eq!(pushed.changes(&args), 0..128);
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
