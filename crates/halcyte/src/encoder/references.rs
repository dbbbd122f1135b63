//! Keeps stored references safe to follow during a command that writes what they refer to.
//!
//! A texture that is drawn to, or written by shaders, is in a layout or a state in which it cannot be sampled. So its
//! slot loses its tag, and references to it give the blank texture. On Direct3D 12 a buffer that is being written can
//! be read only through its write address, an unordered access view, so its slot is pointed at that.
//!
//! A slot is put back only when the next command that may follow references needs it, or the encoder ends. So a run of
//! commands that write one resource changes its slot twice in all.

use super::Recorder;
use crate::device::core::Core;
use crate::device::staging::StagingSlice;
use crate::hal::{Access, Barrier, BufferId, BufferTransition, CommandList, State, abi};
use crate::{Result, TextureView, UntypedSpan};

/// A change to one half of a slot.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Redirect {
    /// In bytes, from the start of the table.
    offset: u64,
    /// What it holds while the resource is written, and otherwise.
    values: [u64; 2],
}

impl Redirect {
    const SLOT: u64 = size_of::<abi::Slot>() as u64;
}

#[derive(Default)]
pub(crate) struct Redirects {
    /// What the command in hand needs.
    wanted: Vec<Redirect>,
    /// What the table has at this point in the encoder, sorted.
    active: Vec<Redirect>,
    /// The table, and the staged values of `active`, unless that is empty.
    staged: Option<(BufferId, StagingSlice)>,
}

impl Redirects {
    /// Starts again, for an encoder that finds the table as it rests.
    pub fn reset(&mut self) {
        self.active.clear();
        self.staged = None;
    }

    /// Starts to gather what a command writes.
    #[inline]
    pub fn clear(&mut self) {
        self.wanted.clear();
    }

    /// Notes that the command in hand writes a span.
    pub fn add_span(&mut self, span: &UntypedSpan<'_>) {
        let buffer = &span.buffer.inner;
        let values = [buffer.raw.write_address, buffer.raw.read_address];
        if let Some([slot, _]) = buffer.reference.filter(|_| span.size > 0 && values[0] != values[1]) {
            self.wanted.push(Redirect { offset: u64::from(slot) * Redirect::SLOT, values });
        }
    }

    /// Notes that the command in hand has part of a texture out of its resting state.
    pub fn add_texture(&mut self, view: &TextureView) {
        if let Some([slot, tag]) = view.texture.reference {
            let offset = u64::from(slot) * Redirect::SLOT + std::mem::offset_of!(abi::Slot, bytes) as u64;
            self.wanted.push(Redirect { offset, values: [0, u64::from(tag) << 32] });
        }
    }

    /// Makes the table have what is `wanted`, whose values are `staged`. Its own barriers leave the table at rest and
    /// ordered, so no tracker need know.
    #[cold]
    fn apply(&mut self, list: &mut dyn CommandList, staged: Option<(BufferId, StagingSlice)>) {
        let Some((table, _)) = staged.or(self.staged) else { return };
        let change = |before, after| [BufferTransition::new(table, before, after)];
        let copies = [(&self.active, &self.wanted, self.staged, 1), (&self.wanted, &self.active, staged, 0)];
        // SAFETY: the list is recording on the main queue, outside a pass, where the table is at rest. Each offset is
        // in it. The encoder keeps each resource alive, and so its slot, so no offset is written twice.
        unsafe {
            list.barrier(
                &Barrier::new(Access::ANY, Access::COPY_WRITE).buffers(&change(State::Read, State::CopyTarget)),
            );
            for (redirects, unchanged, staged, which) in copies {
                let Some((_, values)) = staged else { continue };
                for (redirect, index) in redirects.iter().zip(0..) {
                    if unchanged.binary_search(redirect).is_err() {
                        list.copy_buffer(values.part(16 * index + 8 * which, 8), table, redirect.offset);
                    }
                }
            }
            list.barrier(
                &Barrier::new(Access::COPY_WRITE, Access::ANY).buffers(&change(State::CopyTarget, State::Read)),
            );
        }
        std::mem::swap(&mut self.active, &mut self.wanted);
        self.staged = staged;
    }
}

impl Recorder {
    /// Readies the slot table for a command that may follow references, and whose writes are in `redirects`.
    #[inline]
    pub(crate) fn redirect_references(&mut self, core: &Core) -> Result<()> {
        if self.redirects.wanted.is_empty() {
            self.restore_references();
            return Ok(());
        }
        self.change_references(core)
    }

    #[inline(never)]
    fn change_references(&mut self, core: &Core) -> Result<()> {
        self.redirects.wanted.sort_unstable();
        self.redirects.wanted.dedup();
        if self.redirects.wanted == self.redirects.active {
            return Ok(());
        }
        self.end_dispatches();
        let (redirects, cmd) = (&mut self.redirects, &mut self.cmds[self.current]);
        let (staged, bytes) = cmd.upload.belt.stage(core, 16 * redirects.wanted.len() as u64, 16)?;
        let values = redirects.wanted.iter().flat_map(|redirect| redirect.values);
        bytes.as_chunks_mut().0.iter_mut().zip(values).for_each(|(out, value)| *out = value.to_le_bytes());
        redirects.apply(&mut *cmd.list, Some((core.slot_table, staged)));
        Ok(())
    }

    /// Puts every slot back: for a command that may follow references and writes nothing that they reach, or at the end.
    #[inline]
    pub(crate) fn restore_references(&mut self) {
        if !self.redirects.active.is_empty() {
            self.end_dispatches();
            self.redirects.clear();
            self.redirects.apply(&mut *self.cmds[self.current].list, None);
        }
    }
}
