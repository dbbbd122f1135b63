//! Reading results back without stalling.

use std::fmt;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::texels::Way;
use crate::args::{as_uninit_bytes, element_size, fill_vec};
use crate::device::staging::{Chunk, StagingSlice};
use crate::resource::{Rows, Texels};
use crate::track::ImplicitReads;
use crate::{Data, Device, Encoder, Error, Point, Queue, Result, Span, TextureRegion, UntypedSpan};

/// An asynchronous download: data on its way from the GPU. It waits for its own encoder's submit alone, and can also be awaited.
///
/// Submit the encoder first: waiting before that is an error, since it could never end.
#[must_use = "the data is only reached through this"]
#[doc(alias("MapAsync", "BufferView"))]
pub struct Readback<T> {
    chunk: Arc<Chunk>,
    offset: u64,
    rows: Rows,
    pub(super) queue: Queue,
    pub(super) device: Device,
    element: PhantomData<fn() -> T>,
}

impl<T: Data> Readback<T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        (self.size() / element_size::<T>()) as usize
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.size() == 0
    }

    /// The data if it has arrived, and `None` if it may yet. It does not block.
    ///
    /// # Errors
    ///
    /// [`Error::NotSubmitted`] if its encoder was dropped, and otherwise as for [`wait`](Self::wait).
    pub fn try_get(&self) -> Result<Option<Vec<T>>> {
        let arrived = self.chunk.submit.load(Ordering::Acquire) != 0 && self.device.is_reached(self.point()?)?;
        arrived.then(|| self.wait()).transpose()
    }

    /// Blocks until the data has arrived, and gives it.
    ///
    /// # Errors
    ///
    /// [`Error::NotSubmitted`] if its encoder is still open or was dropped, and [`Error::DeviceLost`].
    pub fn wait(&self) -> Result<Vec<T>> {
        // SAFETY: the rows cover all of the output.
        unsafe { fill_vec(self.size(), |out| self.wait_for_bytes(out)) }
    }

    /// Blocks until the data has arrived, and copies it to `out`.
    ///
    /// # Errors
    ///
    /// [`Error::SizeMismatch`] unless `out` is just as long, and as for [`wait`](Self::wait).
    pub fn wait_into(&self, out: &mut [T]) -> Result<()> {
        if out.len() != self.len() {
            return Err(Error::size("a readback", "the length of the output", out.len(), self.len()));
        }
        // SAFETY: only initialised bytes are written.
        self.wait_for_bytes(unsafe { as_uninit_bytes(out) })
    }

    fn size(&self) -> u64 {
        self.rows.packed().size()
    }

    pub(super) fn point(&self) -> Result<Point> {
        match self.chunk.submit.load(Ordering::Acquire) {
            0 | Chunk::NEVER => Err(Error::NotSubmitted),
            value => Ok(self.device.core.point(self.queue, value)),
        }
    }

    pub(crate) fn wait_for_bytes(&self, out: &mut [MaybeUninit<u8>]) -> Result<()> {
        let core = &self.device.core;
        core.wait(self.queue, self.point()?.value, None)?;
        core.check_clamps()?;
        let Some(mapped) = self.chunk.raw.mapped.filter(|_| !self.is_empty()) else { return Ok(()) };
        // SAFETY: the rows lie in the chunk, which we hold. The submit that wrote them is done, and ended with a barrier
        // for the host. Nothing writes the chunk again while we hold it.
        let bytes = unsafe {
            let range = self.offset..self.offset + self.rows.size();
            core.hal().invalidate(self.chunk.raw.id, range).map_err(|error| core.fail("a readback", error))?;
            std::slice::from_raw_parts(mapped.as_ptr().add(self.offset as usize), self.rows.size() as usize)
        };
        for (from, to, size) in self.rows.runs(&self.rows.packed()) {
            out[to as usize..][..size as usize].write_copy_of_slice(&bytes[from as usize..][..size as usize]);
        }
        Ok(())
    }
}

impl<T: Data> IntoFuture for Readback<T> {
    type Output = Result<Vec<T>>;
    type IntoFuture = Pin<Box<dyn Future<Output = Self::Output> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move {
            self.device.reached(self.point()?).await?;
            self.wait()
        })
    }
}

impl<T> fmt::Debug for Readback<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Readback").field("bytes", &self.rows.packed().size()).finish_non_exhaustive()
    }
}

impl Encoder {
    /// Reads a span as it is at this point among the commands.
    ///
    /// # Errors
    ///
    /// [`Error::WrongDevice`] or [`Error::WrongQueue`] for another's buffer, [`Error::Invalid`] in a recording, and
    /// [`Error::OutOfMemory`] if there is no room for staging.
    ///
    /// ```
    /// # let device = halcyte::Device::new()?;
    /// let buffer = device.buffer_from(&[1u32, 2, 3])?;
    /// let mut encoder = device.encoder()?;
    /// let before = encoder.read(buffer.span())?;
    /// encoder.clear(buffer.span_mut())?;
    /// encoder.submit()?;
    /// assert_eq!(before.wait()?, [1, 2, 3]);
    /// # Ok::<(), halcyte::Error>(())
    /// ```
    #[doc(alias = "map_async")]
    pub fn read<T: Data>(&mut self, source: Span<'_, T>) -> Result<Readback<T>> {
        self.read_bytes(source.bytes)
    }

    /// Reads texels as they are at this point among the commands. They arrive tightly packed.
    ///
    /// # Errors
    ///
    /// As for [`read`](Self::read) and [`TextureRegion::read`].
    pub fn read_texture<'a, T: Data>(&mut self, source: impl Into<TextureRegion<'a>>) -> Result<Readback<T>> {
        let texels = source.into().packed().resolve(self.queue())?;
        texels.check_elements(element_size::<T>())?;
        self.read_texels(&texels)
    }

    pub(crate) fn read_bytes<T>(&mut self, source: UntypedSpan<'_>) -> Result<Readback<T>> {
        let access = self.parts().1.copy_end(&source, false)?;
        let (piece, readback) = self.readback(Rows::flat(source.size), 16)?;
        if source.size > 0 {
            let list = self.recorder.synchronize(&[access], ImplicitReads::None);
            // SAFETY: the ranges are equally long, and the source is ordered by the barrier.
            unsafe { list.copy_buffer(source.hal(), piece.range.buffer, piece.range.offset) };
        }
        Ok(readback)
    }

    pub(crate) fn read_texels<T>(&mut self, texels: &Texels<'_>) -> Result<Readback<T>> {
        let access = self.parts().1.texel_end(texels, false)?;
        let limits = &self.core.info.limits;
        let rows = texels.native_rows(limits);
        let (piece, readback) = self.readback(rows, texels.offset_alignment(limits))?;
        if !texels.is_empty() {
            // SAFETY: the rows are native ones, in a piece that was taken for them.
            unsafe { self.recorder.copy_texels(&[access], texels, piece.range, &rows, Way::ToBuffer) };
        }
        Ok(readback)
    }

    /// Takes room for the GPU to write `rows` to.
    pub(crate) fn readback<T>(&mut self, rows: Rows, alignment: u64) -> Result<(StagingSlice, Readback<T>)> {
        self.recorder.rules.require_once("a readback")?;
        let piece = self.recorder.readback.take_to_keep(&self.core, rows.size(), alignment)?;
        let chunk = self.recorder.readback.last_chunk().clone();
        Ok((
            piece,
            Readback {
                chunk,
                offset: piece.range.offset,
                rows,
                queue: self.queue(),
                device: self.device(),
                element: PhantomData,
            },
        ))
    }
}
