//! Keeps stored references valid during a command that writes what they refer to.
//!
//! On Direct3D 12 a buffer that is being written can be read only through its write address, an unordered access view,
//! and the slot table holds its read address. So the table is changed for that one command. Where the two addresses are
//! the same, as on Vulkan and Metal, nothing is recorded.

use super::Recorder;
use crate::device::core::Core;
use crate::device::staging::StagingSlice;
use crate::hal::{Access, Barrier, BufferId, BufferTransition, CommandList, State, abi};
use crate::{Result, UntypedSpan};

#[derive(Default)]
pub(crate) struct Redirects {
    /// Each slot, with its buffer's write address and read address.
    slots: Vec<(u32, [u64; 2])>,
    /// While the slots hold the write addresses: the table, and the staged pairs of addresses.
    active: Option<(BufferId, StagingSlice)>,
}

impl Redirects {
    pub fn clear(&mut self) {
        self.slots.clear();
    }

    /// Notes that the command in hand writes a span.
    pub fn add(&mut self, span: &UntypedSpan<'_>) {
        let buffer = &span.buffer.inner;
        let addresses = [buffer.raw.write_address, buffer.raw.read_address];
        if let Some([slot, _]) = buffer.reference.filter(|_| span.size > 0 && addresses[0] != addresses[1]) {
            self.slots.push((slot, addresses));
        }
    }

    /// Copies one of each pair of addresses to its slot. Its own barriers leave the table at rest and ordered, so no
    /// tracker need know.
    #[cold]
    fn copy(&self, list: &mut dyn CommandList, (table, pairs): (BufferId, StagingSlice), which: u64) {
        let change = |before, after| [BufferTransition::new(table, before, after)];
        // SAFETY: the list is recording on the main queue, outside a pass, where the table is at rest. Each slot is in
        // it, comes once, and starts with the address.
        unsafe {
            list.barrier(
                &Barrier::new(Access::ANY, Access::COPY_WRITE).buffers(&change(State::Read, State::CopyTarget)),
            );
            for ((slot, _), index) in self.slots.iter().zip(0..) {
                let offset = u64::from(*slot) * size_of::<abi::Slot>() as u64;
                list.copy_buffer(pairs.part(16 * index + 8 * which, 8), table, offset);
            }
            list.barrier(
                &Barrier::new(Access::COPY_WRITE, Access::ANY).buffers(&change(State::CopyTarget, State::Read)),
            );
        }
    }
}

impl Recorder {
    /// Points the slots in `redirects` at their write addresses, until the command in hand has ended.
    pub(super) fn redirect_references(&mut self, core: &Core) -> Result<()> {
        self.end_dispatches();
        let (redirects, cmd) = (&mut self.redirects, &mut self.cmds[self.current]);
        if redirects.slots.is_empty() {
            return Ok(());
        }
        redirects.slots.sort_unstable();
        redirects.slots.dedup();
        let (pairs, bytes) = cmd.upload.belt.stage(core, 16 * redirects.slots.len() as u64, 16)?;
        let addresses = redirects.slots.iter().flat_map(|(_, addresses)| addresses);
        bytes.as_chunks_mut().0.iter_mut().zip(addresses).for_each(|(out, address)| *out = address.to_le_bytes());
        redirects.copy(&mut *cmd.list, (core.slot_table, pairs), 0);
        (redirects.active, self.unfinished) = (Some((core.slot_table, pairs)), true);
        Ok(())
    }

    #[inline]
    pub(super) fn restore_references(&mut self) {
        if let Some(active) = self.redirects.active {
            self.redirects.active = None;
            self.redirects.copy(&mut *self.cmds[self.current].list, active, 1);
        }
    }
}
