//! Copies, writes and clears of buffers.

use super::Recorder;
use super::staging::Piece;
use crate::args::as_bytes;
use crate::device::core::Core;
use crate::hal::{Access, Barrier, BufferRange, BufferTransition, State, abi};
use crate::track::{ImplicitReads, ResourceAccess};
use crate::{Data, Encoder, Error, Result, Span, SpanMut, UntypedSpan};

impl Recorder {
    /// Checks one end of a copy.
    #[inline]
    pub(crate) fn copy_end(&mut self, span: &UntypedSpan<'_>, write: bool) -> Result<ResourceAccess> {
        let access = if write {
            span.access(Access::COPY_WRITE, State::CopyTarget)
        } else {
            span.access(Access::COPY_READ, State::Read)
        };
        self.check_buffer(span, access)
    }

    /// Scratch memory that holds at least `size` zeros.
    pub(super) fn zeros(&mut self, core: &Core, size: u64) -> Result<Piece> {
        if let Some(zeros) = self.zeros.filter(|zeros| zeros.range.size >= size) {
            return Ok(zeros);
        }
        let alignment = core.info.limits.copy_offset_alignment.max(16).into();
        let zeros = self.scratch.take(core, size.next_multiple_of(16 << 10), alignment)?;
        let list = self.synchronize(&[zeros.access(Access::COPY_WRITE, State::CopyTarget)], ImplicitReads::None);
        // SAFETY: the range is aligned, and ready to be written.
        unsafe { list.zero_buffers(&[zeros.range]) };
        Ok(*self.zeros.insert(zeros))
    }
}

impl Encoder {
    /// Copies elements between spans of one length. They may overlap.
    pub fn copy<T: Data>(&mut self, source: Span<'_, T>, target: SpanMut<'_, T>) -> Result<()> {
        if source.len() != target.len() {
            return Err(Error::size(
                target.bytes.buffer.name(),
                "the length of a copy's target",
                target.len(),
                source.len(),
            ));
        }
        self.copy_bytes(source.bytes, target.bytes)
    }

    fn copy_bytes(&mut self, source: UntypedSpan<'_>, target: UntypedSpan<'_>) -> Result<()> {
        let (core, recorder) = self.parts();
        let (read, write) = (recorder.copy_end(&source, false)?, recorder.copy_end(&target, true)?);
        if source.size == 0 {
            return Ok(());
        }
        // Direct3D cannot read and write one buffer in a copy, and no API lets the ranges overlap.
        let between =
            (source.buffer == target.buffer).then(|| recorder.scratch.take(core, source.size, 16)).transpose()?;
        let mut copy = |accesses: [ResourceAccess; 2], from, to: BufferRange| {
            // SAFETY: the ranges are equally long, in different buffers, and ordered by the barrier.
            unsafe { recorder.synchronize(&accesses, ImplicitReads::None).copy_buffer(from, to.buffer, to.offset) };
        };
        if let Some(between) = between {
            copy([read, between.access(Access::COPY_WRITE, State::CopyTarget)], source.hal(), between.range);
            copy([between.access(Access::COPY_READ, State::Read), write], between.range, target.hal());
        } else {
            copy([read, write], source.hal(), target.hal());
        }
        Ok(())
    }

    /// Overwrites a span, at this point among the commands, with `data` of the same length.
    ///
    /// All of `data` is staged until the commands are done. For a large upload, [`Buffer::write`](crate::Buffer::write)
    /// is faster and needs less memory.
    pub fn write<T: Data>(&mut self, target: SpanMut<'_, T>, data: &[T]) -> Result<()> {
        if target.len() != data.len() {
            return Err(Error::size(
                target.bytes.buffer.name(),
                "the length of the data written",
                data.len(),
                target.len(),
            ));
        }
        self.write_bytes(target.bytes, as_bytes(data))
    }

    /// As [`write`](Self::write), but `fill` makes the data in staging memory, which saves a copy.
    ///
    /// The slice starts as zeros, and is slow to read.
    pub fn write_with<T: Data>(&mut self, target: SpanMut<'_, T>, fill: impl FnOnce(&mut [T])) -> Result<()> {
        self.stage_write(target.bytes, |bytes| {
            bytes.fill(0);
            // SAFETY: the bytes are whole elements and aligned to 16, which is enough for `Data`. Any bytes are a `T`.
            fill(unsafe { std::slice::from_raw_parts_mut(bytes.as_mut_ptr().cast(), target.len()) });
        })
    }

    pub(crate) fn write_bytes(&mut self, target: UntypedSpan<'_>, data: &[u8]) -> Result<()> {
        self.stage_write(target, |bytes| bytes.copy_from_slice(data))
    }

    fn stage_write(&mut self, target: UntypedSpan<'_>, fill: impl FnOnce(&mut [u8])) -> Result<()> {
        let (core, recorder) = self.parts();
        let access = recorder.copy_end(&target, true)?;
        let (piece, bytes) = recorder.cmd().upload.stage(core, target.size, 16)?;
        fill(bytes);
        if target.size > 0 {
            // SAFETY: the ranges are equally long, and the target is ordered by the barrier.
            unsafe {
                recorder.synchronize(&[access], ImplicitReads::None).copy_buffer(
                    piece.range,
                    target.buffer.id(),
                    target.offset,
                )
            };
        }
        Ok(())
    }

    /// Sets every byte of a span to zero.
    pub fn clear<T: Data>(&mut self, target: SpanMut<'_, T>) -> Result<()> {
        self.clear_bytes(target.bytes)
    }

    pub(crate) fn clear_bytes(&mut self, target: UntypedSpan<'_>) -> Result<()> {
        let (core, recorder) = self.parts();
        let access = recorder.copy_end(&target, true)?;
        if target.size == 0 {
            return Ok(());
        }
        // Whole words are cleared natively, and the bytes on either side by copying.
        let head = (target.offset.next_multiple_of(4) - target.offset).min(target.size);
        let words = (target.size - head) & !3;
        let ends = [target.part(0, head), target.part(head + words, target.size - head - words)];
        let zeros = (words < target.size).then(|| recorder.cmd().upload.stage(core, 4, 4)).transpose()?.map(
            |(piece, bytes)| {
                bytes.fill(0);
                piece
            },
        );
        let list = recorder.synchronize(&[access], ImplicitReads::None);
        // SAFETY: the three ranges lie apart inside the target, which the barrier orders, and the words are aligned.
        unsafe {
            if words > 0 {
                list.zero_buffers(&[target.part(head, words).hal()]);
            }
            for (end, zeros) in ends.iter().filter(|end| end.size > 0).filter_map(|end| Some((end, zeros?))) {
                list.copy_buffer(zeros.part(0, end.size), end.buffer.id(), end.offset);
            }
        }
        Ok(())
    }

    /// Zeroes buffers that nothing has touched, as the first command. They need no tracking, and so cost very little.
    pub(crate) fn zero_new_buffers(&mut self, ranges: &[BufferRange], transitions: &mut Vec<BufferTransition>) {
        if ranges.is_empty() {
            return;
        }
        transitions.clear();
        transitions
            .extend(ranges.iter().map(|range| BufferTransition::new(range.buffer, State::Read, State::CopyTarget)));
        // The slot table is updated next, and is the one new buffer that this encoder goes on to use.
        let before = if ranges[0].buffer == self.core.slot_table { Access::COPY_WRITE } else { Access::empty() };
        let list = self.recorder.list();
        // SAFETY: each range is all of a different, new buffer, which the setup's epoch keeps alive.
        unsafe {
            list.barrier(&Barrier::new(Access::empty(), Access::COPY_WRITE).buffers(transitions));
            list.zero_buffers(ranges);
            transitions.iter_mut().for_each(|change| std::mem::swap(&mut change.before, &mut change.after));
            list.barrier(&Barrier::new(before, Access::COPY_WRITE).buffers(transitions));
        }
    }

    /// Writes entries of the slot table. Where a slot comes twice, the later wins.
    pub(crate) fn update_slots(&mut self, updates: &mut Vec<(u32, abi::Slot)>) -> Result<()> {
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
        let (core, recorder) = self.parts();
        let (piece, bytes) = recorder.cmd().upload.stage(core, updates.len() as u64 * ENTRY, 16)?;
        bytes
            .chunks_exact_mut(ENTRY as usize)
            .zip(&*updates)
            .for_each(|(out, update)| out.copy_from_slice(&update.1.to_bytes()));
        let table = ResourceAccess::internal(
            core.slot_table,
            0,
            u64::from(abi::SLOT_COUNT) * ENTRY,
            Access::COPY_WRITE,
            State::CopyTarget,
        );
        let list = recorder.synchronize(&[table], ImplicitReads::None);
        let mut offset = 0;
        for run in updates.chunk_by(|a, b| a.0 + 1 == b.0) {
            let size = run.len() as u64 * ENTRY;
            // SAFETY: the slots are inside the table, and each is written once.
            unsafe { list.copy_buffer(piece.part(offset, size), core.slot_table, u64::from(run[0].0) * ENTRY) };
            offset += size;
        }
        Ok(())
    }
}
