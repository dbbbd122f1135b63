//! The command list that goes first in a submit: it zeroes new buffers, and updates the slot table.
//!
//! Nothing else can have touched those, so it needs no hazard tracking, and costs very little for each.

use super::core::Core;
use super::pool::Commands;
use super::staging::StagingBelt;
use crate::Result;
use crate::hal::{self, Access, Barrier, BufferRange, BufferTransition, CommandsId, Queue, State, abi};

pub(super) struct InitList {
    list: Box<dyn hal::CommandList>,
    upload: StagingBelt,
    transitions: Vec<BufferTransition>,
    commands: Option<CommandsId>,
}

const NAME: &str = "pending writes";

impl InitList {
    /// Zeroes `buffers`, each of which is new and whole, and then writes `slots`, where the later of two wins.
    pub fn record(
        core: &Core,
        queue: Queue,
        buffers: &[BufferRange],
        slots: &mut Vec<(u32, abi::Slot)>,
    ) -> Result<Box<Self>> {
        let state = core.queue(queue);
        let mut this = match state.init_lists.take::<Self>(core)? {
            Some(idle) => idle,
            None => {
                // SAFETY: the native queue exists. Pools are emptied before the device, and only of what is not running.
                let list = unsafe { core.hal().create_command_list(state.native) };
                let (list, upload) =
                    (list.map_err(|error| core.fail(NAME, error))?, StagingBelt::new(hal::Memory::Upload));
                Box::new(Self { list, upload, transitions: Vec::new(), commands: None })
            }
        };
        this.upload.reset();
        // SAFETY: the GPU is done with it.
        unsafe { this.list.begin(&hal::ListDesc::default()) }.map_err(|error| core.fail(NAME, error))?;
        this.zero(core, buffers);
        this.update_slots(core, slots)?;
        this.finish(core)?;
        Ok(this)
    }

    fn zero(&mut self, core: &Core, ranges: &[BufferRange]) {
        let Some(first) = ranges.first() else { return };
        let Self { list, transitions, .. } = self;
        transitions.clear();
        transitions
            .extend(ranges.iter().map(|range| BufferTransition::new(range.buffer, State::Read, State::CopyTarget)));
        // The slot table is the one new buffer that this list goes on to use.
        let before = if first.buffer == core.slot_table { Access::COPY_WRITE } else { Access::empty() };
        // SAFETY: each range is all of a different, new buffer, which the holder of the pending writes keeps alive.
        unsafe {
            list.barrier(&Barrier::new(Access::empty(), Access::COPY_WRITE).buffers(transitions));
            list.zero_buffers(ranges);
            transitions.iter_mut().for_each(|change| std::mem::swap(&mut change.before, &mut change.after));
            list.barrier(&Barrier::new(before, Access::COPY_WRITE).buffers(transitions));
        }
    }

    fn update_slots(&mut self, core: &Core, updates: &mut Vec<(u32, abi::Slot)>) -> Result<()> {
        const ENTRY: u64 = size_of::<abi::Slot>() as u64;
        if updates.is_empty() {
            return Ok(());
        }
        updates.sort_by_key(|update| update.0);
        updates.dedup_by(|later, earlier| {
            let same = later.0 == earlier.0;
            if same {
                *earlier = *later;
            }
            same
        });
        let (staged, bytes) = self.upload.stage(core, updates.len() as u64 * ENTRY, 16)?;
        bytes.as_chunks_mut().0.iter_mut().zip(&*updates).for_each(|(out, update)| *out = update.1.to_bytes());
        let change = |before, after| [BufferTransition::new(core.slot_table, before, after)];
        let (barrier, mut offset) = (Barrier::new(Access::empty(), Access::COPY_WRITE), 0);
        // SAFETY: the table is at rest. The slots are inside it, and each is written once.
        unsafe {
            self.list.barrier(&barrier.buffers(&change(State::Read, State::CopyTarget)));
            for run in updates.chunk_by(|a, b| a.0 + 1 == b.0) {
                let size = run.len() as u64 * ENTRY;
                self.list.copy_buffer(staged.part(offset, size), core.slot_table, u64::from(run[0].0) * ENTRY);
                offset += size;
            }
            self.list.barrier(&barrier.buffers(&change(State::CopyTarget, State::Read)));
        }
        Ok(())
    }
}

impl Commands for InitList {
    fn finish(&mut self, core: &Core) -> Result<()> {
        // SAFETY: it is recording, outside a pass.
        self.commands = Some(unsafe { self.list.end() }.map_err(|error| core.fail(NAME, error))?);
        self.upload.flush(core)
    }

    fn append_to(&self, commands: &mut Vec<CommandsId>) {
        commands.extend(self.commands);
    }

    fn release(&mut self, _: &Core, _: Option<u64>) {}

    fn staging_bytes(&self) -> u64 {
        self.upload.bytes()
    }

    fn free_staging(&mut self) {
        self.upload.free();
    }
}
