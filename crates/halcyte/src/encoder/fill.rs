//! Clears and fills of buffers.

use crate::args::as_bytes;
use crate::hal::{Access, BufferRange, CommandList, Features, State};
use crate::track::{ImplicitReads, ResourceAccess};
use crate::{Data, Encoder, Result, SpanMut, UntypedSpan};

/// About the most bytes that a fill stages.
const RUN_BYTES: u64 = 64 << 10;
/// A fill of more runs than this repeats them in the GPU's own memory first, so that few bytes cross the bus.
const FEW_RUNS: u64 = 16;
/// The most runs that it keeps there.
const MOST_RUNS: u64 = 64;

impl Encoder {
    /// Clears a span: sets every byte to zero.
    ///
    /// # Errors
    ///
    /// [`Error::WrongDevice`](crate::Error::WrongDevice) or [`Error::WrongQueue`](crate::Error::WrongQueue) for a
    /// resource that this encoder cannot use.
    #[doc(alias = "clear_buffer")]
    pub fn clear<T: Data>(&mut self, target: SpanMut<'_, T>) -> Result<()> {
        self.clear_bytes(target.bytes)
    }

    /// Sets every element of a span, of any type and length, to `value`. It counts as a copy, so any queue can do it.
    ///
    /// It is one native fill if the value repeats every four bytes and the device has [`Features::WORD_FILL`], or every
    /// byte with [`Features::BYTE_FILL`]. Otherwise about 64 KiB are staged, and copied as often as it takes.
    ///
    /// ```
    /// # let device = halcyte::Device::new()?;
    /// let (nearest, mut encoder) = (device.buffer::<f32>(3)?, device.encoder()?);
    /// encoder.fill(nearest.span_mut(), f32::INFINITY)?;
    /// encoder.submit()?;
    /// assert_eq!(nearest.read()?, [f32::INFINITY; 3]);
    /// # Ok::<(), halcyte::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`clear`](Self::clear), and [`Error::OutOfMemory`](crate::Error::OutOfMemory) if there is no staging memory.
    #[doc(alias("fill_buffer", "vkCmdFillBuffer", "memset"))]
    pub fn fill<T: Data>(&mut self, target: SpanMut<'_, T>, value: T) -> Result<()> {
        let element = as_bytes(std::slice::from_ref(&value));
        let word = std::array::from_fn(|at| element[at % element.len()]);
        let repeats = element.iter().zip(element.iter().cycle().skip(4)).all(|(a, b)| a == b);
        let is_native = |word| word == 0 || self.core.info.features.contains(Features::to_fill(word));
        if repeats && is_native(u32::from_le_bytes(word)) {
            self.fill_natively(target.bytes, word)
        } else {
            self.fill_by_copying(target.bytes, element)
        }
    }

    pub(crate) fn clear_bytes(&mut self, target: UntypedSpan<'_>) -> Result<()> {
        self.fill_natively(target, [0; 4])
    }

    /// Repeats four bytes, which the device can fill with. A span that does not start on a word has elements of an odd
    /// number of bytes or halves, so its pattern is the same from the next word on.
    #[inline]
    fn fill_natively(&mut self, target: UntypedSpan<'_>, pattern: [u8; 4]) -> Result<()> {
        let (core, recorder) = self.parts();
        let access = recorder.copy_end(&target, true)?;
        if target.size == 0 {
            return Ok(());
        }
        // Whole words are filled natively, and the bytes on either side by copying.
        let head = (target.offset.next_multiple_of(4) - target.offset).min(target.size);
        let words = (target.size - head) & !3;
        let ends = [target.part(0, head), target.part(head + words, target.size - head - words)];
        let staged = (words < target.size).then(|| recorder.cmd().upload.belt.stage(core, 4, 4)).transpose()?.map(
            |(piece, bytes)| {
                bytes.copy_from_slice(&pattern);
                piece
            },
        );
        let list = recorder.synchronize(&[access], ImplicitReads::None);
        // SAFETY: the three ranges lie apart inside the target, which the barrier orders, and the words are aligned.
        unsafe {
            match u32::from_le_bytes(pattern) {
                _ if words == 0 => {}
                0 => list.zero_buffers(&[target.part(head, words).hal()]),
                word => list.fill_buffer(target.part(head, words).hal(), word),
            }
            for (end, staged) in ends.iter().filter(|end| end.size > 0).filter_map(|end| Some((end, staged?))) {
                list.copy_buffer(staged.part(0, end.size), end.buffer.id(), end.offset);
            }
        }
        Ok(())
    }

    fn fill_by_copying(&mut self, target: UntypedSpan<'_>, element: &[u8]) -> Result<()> {
        let (core, recorder) = self.parts();
        let write = recorder.copy_end(&target, true)?;
        if target.size == 0 {
            return Ok(());
        }
        // A run is whole elements and whole words, so that each copy is as well aligned as the first.
        let period = element.len() << (2 - element.len().trailing_zeros().min(2));
        let run = RUN_BYTES.next_multiple_of(period as u64).min(target.size);
        let runs = target.size / run;
        let longer =
            (runs > FEW_RUNS).then(|| recorder.bounce(core, run * runs.isqrt().min(MOST_RUNS), 16)).transpose()?;
        let (staged, bytes) = recorder.cmd().upload.belt.stage(core, run, 16)?;
        bytes.chunks_exact_mut(element.len()).for_each(|out| out.copy_from_slice(element));
        let mut repeat = |accesses: &[ResourceAccess], source, target| {
            // SAFETY: the two are in different buffers, and are ordered by the barrier.
            unsafe { copy_repeatedly(recorder.synchronize(accesses, ImplicitReads::None), source, target) };
        };
        if let Some(longer) = longer {
            repeat(&[longer.access(Access::COPY_WRITE, State::CopyTarget)], staged.range, longer.range);
            repeat(&[longer.access(Access::COPY_READ, State::Read), write], longer.range, target.hal());
        } else {
            repeat(&[write], staged.range, target.hal());
        }
        Ok(())
    }
}

/// Covers `target` with copies of `source`, of which the last may be cut short.
///
/// # Safety
///
/// The list is ready for a copy from the one to the other, and `source` is not empty.
unsafe fn copy_repeatedly(list: &mut dyn CommandList, source: BufferRange, target: BufferRange) {
    for done in (0..target.size).step_by(source.size as usize) {
        let part = BufferRange { size: source.size.min(target.size - done), ..source };
        // SAFETY: passed on to the caller. The copies lie apart, inside the target.
        unsafe { list.copy_buffer(part, target.buffer, target.offset + done) };
    }
}
