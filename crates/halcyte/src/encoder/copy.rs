//! Copies and writes of buffers.

use super::Recorder;
use crate::args::as_bytes;
use crate::device::core::Core;
use crate::device::staging::StagingSlice;
use crate::hal::{Access, BufferRange, State};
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

    /// Scratch memory for the two halves of one copy. Small ones get their own, so that they need not wait for each other.
    pub(super) fn bounce(&mut self, core: &Core, size: u64, alignment: u64) -> Result<StagingSlice> {
        if size <= 4 << 10 {
            return self.scratch.take(core, size, alignment);
        }
        let held = self.bounce.map_or(0, |bounce| bounce.range.size);
        let mut bounce = match self.bounce {
            Some(bounce) if held >= size => bounce,
            _ => {
                let room = size.max((held * 2).min(core.info.limits.max_buffer_size / 2));
                *self.bounce.insert(self.scratch.take(
                    core,
                    room,
                    core.info.limits.copy_offset_alignment.max(16).into(),
                )?)
            }
        };
        bounce.range.size = size;
        Ok(bounce)
    }

    /// Scratch memory that holds at least `size` zeros.
    pub(super) fn zeros(&mut self, core: &Core, size: u64) -> Result<StagingSlice> {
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
    /// Copies from buffer to buffer, between spans of one length. They may overlap.
    ///
    /// # Errors
    ///
    /// [`Error::SizeMismatch`] if the lengths differ, and [`Error::WrongDevice`] or [`Error::WrongQueue`] for a
    /// resource that this encoder cannot use.
    #[doc(alias("copy_buffer_to_buffer", "vkCmdCopyBuffer"))]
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

    pub(crate) fn copy_bytes(&mut self, source: UntypedSpan<'_>, target: UntypedSpan<'_>) -> Result<()> {
        let (core, recorder) = self.parts();
        let (read, write) = (recorder.copy_end(&source, false)?, recorder.copy_end(&target, true)?);
        if source.size == 0 {
            return Ok(());
        }
        // Direct3D cannot read and write one buffer in a copy, and no API lets the ranges overlap.
        let between = (source.buffer == target.buffer).then(|| recorder.bounce(core, source.size, 16)).transpose()?;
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

    /// Uploads `data` through a staging buffer to a span of the same length, at this point among the commands.
    ///
    /// All of `data` is staged until the commands are done. For a large upload, [`Buffer::write`](crate::Buffer::write)
    /// is faster and needs less memory.
    ///
    /// # Errors
    ///
    /// As for [`copy`](Self::copy), and [`Error::OutOfMemory`] if there is no staging memory.
    #[doc(alias("write_buffer", "vkCmdUpdateBuffer"))]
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
    ///
    /// # Errors
    ///
    /// As for [`write`](Self::write).
    #[doc(alias = "write_buffer_with")]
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
        let (piece, bytes) = recorder.cmd().upload.belt.stage(core, target.size, 16)?;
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
}
