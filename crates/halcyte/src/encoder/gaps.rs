//! Gaps: places between an encoder's command lists for commands that are known only once it is finished.
//!
//! Gap 0 is before the first command. The others are left when the lifetime tracker asks, for
//! [leases](crate::resource::Lease). Everything is at rest and ordered on both sides of a gap.

use super::Recorder;
use crate::device::core::Core;
use crate::device::lifetimes::Leases;
use crate::hal::{Access, Barrier};
use crate::{Encoder, Result, lock};

impl Recorder {
    /// Ends the present list, and goes on in the next but one. A failure is kept, and fails the submit.
    #[cold]
    pub(super) fn leave_gap(&mut self, core: &Core) {
        self.end_dispatches();
        lock(&core.lifetimes).leave_gap(self.rules.holder);
        let next = self.current + 2;
        match self.reserve_cmds(core, next + 1).and_then(|()| self.begin_cmd(core, next, true)) {
            Ok(()) => {
                let counting = self.stop_statistics();
                self.end_at_rest();
                self.gaps.push(next - 1);
                self.current = next;
                if let Some(Err(error)) = counting.map(|query| self.count_statistics(core, query)) {
                    self.failure = Some(error);
                }
            }
            Err(error) => self.failure = Some(error),
        }
    }

    /// Leaves a gap if one was asked for, and allows no more until the next command.
    #[inline]
    pub(super) fn block_gaps(&mut self, core: &Core) {
        self.unfinished = true;
        if self.rules.usage.block_gaps() {
            self.leave_gap(core);
        }
    }

    /// Allows no more gaps or leases, and takes the leases.
    #[inline]
    pub(super) fn seal(&mut self, core: &Core) {
        if self.rules.usage.block_gaps() || !self.gaps.is_empty() {
            let leases = lock(&core.lifetimes).seal(self.rules.holder);
            self.add_leases(leases);
            if self.rules.usage.wants_gap() {
                self.leave_gap(core);
            }
        }
    }

    #[inline]
    pub(super) fn add_leases(&mut self, leases: Leases) {
        if !leases.is_empty() {
            self.leases.extend(leases.into_iter().filter_map(|((gap, _), lease)| Some((gap, lease.downcast().ok()?))));
        }
    }

    fn end_at_rest(&mut self) {
        let cmd = &mut self.cmds[self.current];
        let barriers = self.tracker.finish(false).into_iter().chain([Barrier::new(Access::ANY, Access::ANY)]);
        // SAFETY: the list is recording, outside a pass, and the tracker knows each state.
        barriers.for_each(|barrier| unsafe { cmd.list.barrier(&barrier) });
        cmd.end();
        self.tracker.clear();
    }
}

impl Encoder {
    /// Records commands into a gap of a finished encoder. Gaps are filled in order, each at most once. After a failure
    /// the encoder can only be dropped.
    pub(crate) fn record_in_gap(&mut self, gap: u32, record: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let (core, recorder) = (&*self.core, &mut **self.recorder);
        let last = recorder.current;
        let position = gap.checked_sub(1).map_or(last + 1, |index| recorder.gaps[index as usize]);
        recorder.reserve_cmds(core, position + 1)?;
        recorder.begin_cmd(core, position, gap > 0)?;
        recorder.current = position;
        recorder.tracker.clear();
        record(self)?;

        let (core, recorder) = self.parts();
        recorder.end_at_rest();
        recorder.current = last;
        if gap == 0 {
            recorder.current += 1;
            recorder.cmds[..=position].rotate_right(1);
            recorder.gaps.iter_mut().for_each(|position| *position += 1);
        }
        recorder.cmds[if gap == 0 { 0 } else { position }].check(core)
    }
}
