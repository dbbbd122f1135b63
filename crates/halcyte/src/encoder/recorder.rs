//! All the memory of an encoder. It holds no handle to the device, so the device can pool it.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::command_buffer::{CommandBuffer, Phase};
use super::dispatch_run::DispatchRun;
use super::references::Redirects;
use super::rules::{Mode, NO_KEY, Rules};
use super::{ExternalSync, PassInfo, Queries};
use crate::device::core::{Core, unique};
use crate::device::lifetimes::TrackerIndex;
use crate::device::pool::Commands;
use crate::device::queue::FenceValues;
use crate::device::staging::{Chunk, StagingBelt, StagingSlice};
use crate::hal::{self, Access, CommandList, Memory};
use crate::pipeline::Pipeline;
use crate::resource::{AnyResource, Lease, Resource};
use crate::track::{AccessList, COMPUTE_WRITE, ImplicitReads, ResourceAccess, Tracker, step};
use crate::{Error, Queue, Result, TextureView, UntypedSpan, lock};

pub(crate) struct Recorder {
    pub rules: Rules,
    /// Tells this recording from every other.
    pub serial: u64,
    pub waits: FenceValues,
    /// Those up to `current` are submitted, in order. There are several only where a pass was split or a gap left.
    pub cmds: Vec<CommandBuffer>,
    pub current: usize,
    /// Those that earlier encoders needed beyond the first, and the bytes of their staging memory.
    spare_cmds: Vec<CommandBuffer>,
    spare_bytes: u64,
    pub tracker: Tracker,
    /// The accesses of the command in hand.
    pub accesses: AccessList,
    pub pass: PassInfo,
    /// Dispatches that the present list has yet to get, before any other command.
    dispatches: DispatchRun,
    pub redirects: Redirects,
    /// Whether the last command has left something for [`undo_last_command`](Self::undo_last_command).
    pub unfinished: bool,
    pub groups: u32,
    pub readback: StagingBelt,
    pub scratch: StagingBelt,
    /// Scratch memory that holds zeros.
    pub zeros: Option<StagingSlice>,
    /// Scratch memory that large copies take turns with.
    pub bounce: Option<StagingSlice>,
    pub queries: Queries,
    /// How many of its commands can write the queue's [clamp report](crate::device::clamps).
    pub clamps: u64,
    /// The position in `cmds` of each gap from 1 on.
    pub gaps: Vec<usize>,
    /// Once it is finished: its leases, each with its gap, in the order of those.
    pub leases: Vec<(u32, Arc<Lease>)>,
    /// Why a gap could not be left.
    pub failure: Option<Error>,
}

impl Recorder {
    pub fn new(mode: Mode) -> Self {
        Self {
            rules: Rules::default(),
            serial: 0,
            waits: FenceValues::default(),
            cmds: Vec::new(),
            current: 0,
            spare_cmds: Vec::new(),
            spare_bytes: 0,
            tracker: Tracker::default(),
            accesses: AccessList::default(),
            pass: PassInfo::default(),
            dispatches: DispatchRun::new(),
            redirects: Redirects::default(),
            unfinished: false,
            groups: 0,
            readback: StagingBelt::new(Memory::Readback),
            scratch: mode.belt(Memory::Device),
            zeros: None,
            bounce: None,
            queries: Queries::default(),
            clamps: 0,
            gaps: Vec::new(),
            leases: Vec::new(),
            failure: None,
        }
    }

    pub fn begin(&mut self, core: &Core, queue: Queue, mode: Mode) -> Result<()> {
        let key = if mode == Mode::Replay { NO_KEY } else { core.key(queue) };
        let rules = &mut self.rules;
        (rules.key, rules.device, rules.queue, rules.mode, rules.external) = (key, core.id, queue, mode, None);
        self.gaps.clear();
        self.redirects.reset();
        self.dispatches = DispatchRun::new();
        (self.failure, self.bounce, self.clamps) = (None, None, 0);
        (self.serial, self.waits, self.current, self.groups, self.zeros) =
            (unique(), FenceValues::default(), 0, 0, None);
        self.tracker.clear();
        self.queries.clear();
        self.readback.reset();
        self.scratch.reset();
        step(self.cmds.len());
        for cmd in &mut self.cmds {
            cmd.phase = Phase::Idle;
            cmd.upload.belts().into_iter().for_each(StagingBelt::reset);
            cmd.used.samplers.reset(core);
        }
        if self.cmds.len() > 1 {
            self.spare_bytes += self.cmds[1..].iter().map(|cmd| cmd.upload.bytes()).sum::<u64>();
            self.spare_cmds.extend(self.cmds.drain(1..).rev());
        }
        self.reserve_cmds(core, 1)?;
        self.begin_cmd(core, 0, mode == Mode::Continuation)?;
        if mode != Mode::Replay {
            let user = (mode != Mode::Internal).then_some(queue);
            (self.rules.holder, self.rules.usage) = lock(&core.lifetimes).open_encoder(user);
        }
        Ok(())
    }

    pub(super) fn begin_cmd(&mut self, core: &Core, position: usize, continues: bool) -> Result<()> {
        self.cmds[position].begin(self.rules.mode, continues).map_err(|error| core.fail("an encoder", error))
    }

    pub fn reserve_cmds(&mut self, core: &Core, count: usize) -> Result<()> {
        while self.cmds.len() < count {
            let mut spare = self.spare_cmds.pop().inspect(|cmd| self.spare_bytes -= cmd.upload.bytes());
            spare.iter_mut().for_each(|cmd| cmd.used.samplers.reset(core));
            self.cmds.push(spare.map_or_else(|| CommandBuffer::new(core, &self.rules), Ok)?);
        }
        Ok(())
    }

    #[inline]
    pub fn cmd(&mut self) -> &mut CommandBuffer {
        &mut self.cmds[self.current]
    }

    #[inline]
    pub fn list(&mut self) -> &mut dyn CommandList {
        self.end_dispatches();
        &mut *self.cmd().list
    }

    /// Hands the checks and barriers of a new encoder over to `external`.
    pub fn set_external(&mut self, external: Box<dyn ExternalSync>) {
        (self.rules.key, self.rules.external) = (NO_KEY, Some(external));
        self.rules.usage.mark(TrackerIndex::ANYTHING);
    }

    #[inline]
    pub fn check_buffer(&mut self, span: &UntypedSpan<'_>, access: ResourceAccess) -> Result<ResourceAccess> {
        self.rules.check_buffer(&mut self.cmds[self.current].used, span, &access).map(|()| access)
    }

    #[inline]
    pub fn check_texture(&mut self, view: &TextureView, access: ResourceAccess) -> Result<ResourceAccess> {
        self.rules.check_texture(&mut self.cmds[self.current].used, view, &access).map(|()| access)
    }

    /// Records the barrier, if any, that a command with these accesses needs. Nothing may fail after this.
    #[inline]
    pub fn synchronize(&mut self, accesses: &[ResourceAccess], implicit: ImplicitReads) -> &mut dyn CommandList {
        self.end_dispatches();
        let Self { rules, tracker, cmds, current, .. } = self;
        let list = &mut *cmds[*current].list;
        if !rules.external.as_mut().is_some_and(|external| external.synchronize(tracker, accesses, implicit)) {
            track(tracker, list, None, accesses, implicit);
        }
        list
    }

    /// The same, for what was gathered in `accesses`.
    #[inline]
    pub fn synchronize_accesses(&mut self, implicit: ImplicitReads) -> &mut dyn CommandList {
        self.end_dispatches();
        let Self { rules, tracker, cmds, current, accesses, .. } = self;
        let list = &mut *cmds[*current].list;
        if !rules.external.as_mut().is_some_and(|external| external.synchronize(tracker, accesses, implicit)) {
            track(tracker, list, None, accesses, implicit);
        }
        list
    }

    /// Records the dispatch whose `accesses` were gathered last, and any barrier that it needs.
    ///
    /// # Safety
    ///
    /// With that barrier it is valid, and the list has its uniform buffers.
    #[inline(always)]
    pub unsafe fn dispatch(
        &mut self,
        core: &Core,
        pipeline: &Pipeline,
        args: &[u8],
        implicit: ImplicitReads,
        groups: [u32; 3],
    ) {
        let Self { rules, tracker, cmds, current, accesses, dispatches, .. } = self;
        let plain = match &mut rules.external {
            Some(external) => external.synchronize(tracker, accesses, implicit).then(Default::default),
            None if implicit == ImplicitReads::None => tracker.plain_dispatch(accesses),
            None => None,
        };
        let CommandBuffer { list, upload, .. } = &mut cmds[*current];
        // SAFETY: the list is recording, outside a pass. Every other command ends the run.
        unsafe {
            match plain {
                Some(before) if Access::is_empty(&before) => {}
                Some(before) => {
                    dispatches.end(&mut **list);
                    list.barrier(&hal::Barrier::new(before, COMPUTE_WRITE));
                }
                None => track(tracker, &mut **list, Some(dispatches), accesses, implicit),
            }
            dispatches.dispatch((core, &mut **list, &mut upload.args), pipeline, args, groups);
        }
    }

    /// Gives the list all dispatches so far.
    #[inline(always)]
    pub fn end_dispatches(&mut self) {
        // SAFETY: the run is ended before the recorder goes on to another list.
        unsafe { self.dispatches.end(&mut *self.cmds[self.current].list) };
    }

    /// Leaves the list with all that has been recorded, and ready for any command.
    #[inline]
    pub fn end_command(&mut self) {
        self.end_dispatches();
        self.undo_last_command();
    }

    /// Ends a pass, even one that was leaked, and undoes what was done for the last command alone.
    #[inline]
    pub(super) fn undo_last_command(&mut self) {
        if self.unfinished {
            self.unfinished = false;
            self.end_dispatches();
            self.pass.close(self.rules.mode, &mut self.cmds);
            self.rules.usage.allow_gaps();
        }
    }

    /// The resources that a submit must look at, and whether each is written.
    pub fn ordered(&self) -> impl Iterator<Item = (&Resource, bool)> {
        self.cmds[..=self.current].iter().flat_map(|cmd| cmd.used.ordered())
    }

    /// What a recording writes that was created at or after a time of the lifetime tracker.
    pub fn written_since(&self, time: u64) -> Vec<AnyResource> {
        let mut written: Vec<_> = self.cmds[..=self.current].iter().flat_map(|cmd| cmd.used.written()).collect();
        written.retain(|object| object.resource().created >= time);
        written.sort_by_key(|object| Arc::as_ptr(object).addr());
        written.dedup_by_key(|object| Arc::as_ptr(object).addr());
        written.into_iter().filter_map(|object| object.clone().handle()).collect()
    }
}

impl Commands for Recorder {
    /// Puts everything back to rest, and ends the lists.
    fn finish(&mut self, core: &Core) -> Result<()> {
        crate::error::require(
            self.rules.external.is_none(),
            "an encoder",
            "it was only lent, and cannot be submitted",
        )?;
        self.end_command();
        self.restore_references();
        self.stop_statistics();
        self.seal(core);
        self.failure.take().map_or(Ok(()), Err)?;
        // A gap comes before the commands that zeroed these.
        self.zeros = None;
        let cmd = &mut self.cmds[self.current];
        if cmd.phase == Phase::Recording {
            let report = if self.clamps > 0 { core.clamp_report(self.rules.queue)? } else { None };
            // SAFETY: as in `track`, and the groups are open.
            unsafe {
                match (self.tracker.finish(self.readback.active().len() > 0), report) {
                    (barrier, Some(report)) => report.copy_to_host(&mut *cmd.list, barrier),
                    (Some(barrier), None) => cmd.list.barrier(&barrier),
                    (None, None) => {}
                }
                (0..self.groups).for_each(|_| cmd.list.pop_debug_group());
            }
            cmd.end();
        }
        self.cmds[..=self.current].iter().try_for_each(|cmd| cmd.check(core))
    }

    fn append_to(&self, commands: &mut Vec<hal::CommandsId>) {
        let ended =
            |cmd: &CommandBuffer| if let Phase::Ended(Ok(commands)) = cmd.phase { Some(commands) } else { None };
        commands.extend(self.cmds[..=self.current].iter().filter_map(ended));
    }

    fn release(&mut self, core: &Core, submit: Option<u64>) {
        let submit = submit.unwrap_or(Chunk::NEVER);
        self.readback.active().for_each(|chunk| chunk.submit.store(submit, Ordering::Release));
        self.cmds.iter_mut().for_each(|cmd| cmd.used.clear());
        if self.rules.mode != Mode::Replay {
            self.add_leases(core.close_holder(self.rules.holder));
            self.leases.drain(..).for_each(|(_, lease)| lease.close());
        }
    }

    fn staging_bytes(&self) -> u64 {
        let uploads: u64 = self.cmds.iter().map(|cmd| cmd.upload.bytes()).sum();
        uploads + self.spare_bytes + self.readback.bytes() + self.scratch.bytes()
    }

    fn free_staging(&mut self) {
        let spare = if std::mem::take(&mut self.spare_bytes) > 0 { &mut self.spare_cmds[..] } else { &mut [] };
        self.cmds
            .iter_mut()
            .chain(spare)
            .flat_map(|cmd| cmd.upload.belts())
            .chain([&mut self.readback, &mut self.scratch])
            .for_each(StagingBelt::free);
    }
}

#[inline(never)]
fn track(
    tracker: &mut Tracker,
    list: &mut dyn CommandList,
    run: Option<&mut DispatchRun>,
    accesses: &[ResourceAccess],
    implicit: ImplicitReads,
) {
    if let Some(barrier) = tracker.command(accesses, implicit) {
        // SAFETY: the list is recording, outside a pass. The tracker knows each state, and its resources are alive.
        unsafe {
            run.into_iter().for_each(|run| run.end(list));
            list.barrier(&barrier);
        }
    }
}
