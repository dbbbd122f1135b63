//! Commands that are recorded once and submitted many times.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use crate::device::core::Core;
use crate::device::lifetimes::{Garbage, Native, TrackerIndex};
use crate::device::pool::Commands;
use crate::encoder::{Mode, Recorder};
use crate::error::require;
use crate::{Device, Encoder, Point, Queue, Result, lock};

/// A reusable command buffer: it can be submitted any number of times, for the cost of an empty submit. From
/// [`Device::record`].
///
/// It keeps alive every resource and pipeline that it names. Clones are the same recording.
#[derive(Clone)]
#[doc(alias("RenderBundle", "CommandBuffer", "CudaGraph"))]
pub struct Recording(Arc<Inner>);

struct Inner {
    device: Device,
    /// `None` only while it is dropped.
    recorder: Option<Box<Recorder>>,
}

impl Drop for Inner {
    fn drop(&mut self) {
        if let Some(mut recorder) = self.recorder.take() {
            recorder.release(&self.device.core, None);
            self.device.core.retire(Garbage::new(Native::Commands(recorder), TrackerIndex::NEVER_MARKED));
        }
    }
}

impl Recording {
    /// Submits the commands again. To put encoders around them in one batch, use [`Device::submit`].
    ///
    /// # Errors
    ///
    /// As for [`Device::submit`].
    pub fn submit(&self) -> Result<Point> {
        self.0.device.submit([self])
    }

    pub(super) fn parts(&self) -> (&Core, &Recorder) {
        (&self.0.device.core, self.0.recorder.as_deref().expect("a recording has its recorder until it is dropped"))
    }
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recording").field("queue", &self.parts().1.rules.queue).finish_non_exhaustive()
    }
}

impl Device {
    /// Records commands for the main queue, to be submitted many times.
    ///
    /// Arguments are fixed when they are recorded, so pass what changes through a buffer. A recording cannot read back,
    /// take timestamps or use a surface's frame: do those in an encoder, which can share its batch.
    ///
    /// Each replay does what the same code does in an encoder. So a buffer or texture that is created while `record`
    /// runs, and that its commands write, starts each replay as it was when `record` returned: mostly, as zeros.
    /// Create what must last from one replay to the next beforehand.
    ///
    /// # Errors
    ///
    /// Those that `record` returns, and [`Error::OutOfMemory`](crate::Error::OutOfMemory).
    ///
    /// ```
    /// # let device = halcyte::Device::new()?;
    /// let (input, output) = (device.buffer::<u32>(1)?, device.buffer::<u32>(1)?);
    /// let copy = device.record(|encoder| encoder.copy(input.span(), output.span_mut()))?;
    /// for value in 1..4 {
    ///     input.write(0, &[value])?;
    ///     copy.submit()?;
    ///     assert_eq!(output.read()?, [value]);
    /// }
    /// # Ok::<(), halcyte::Error>(())
    /// ```
    pub fn record(&self, record: impl FnOnce(&mut Encoder) -> Result<()>) -> Result<Recording> {
        self.record_on(Queue::Main, record)
    }

    /// As [`record`](Self::record), for any queue.
    ///
    /// # Errors
    ///
    /// As for [`record`](Self::record).
    pub fn record_on(&self, queue: Queue, record: impl FnOnce(&mut Encoder) -> Result<()>) -> Result<Recording> {
        // A program that only records would otherwise never destroy those that it has dropped.
        self.core.maintain();
        let mut encoder = Encoder::new(&self.core, queue, Mode::Replay)?;
        let (serial, start) = (encoder.recorder.serial, lock(&self.core.lifetimes).tick());
        let batches = self.core.batches.load(Ordering::Relaxed);
        record(&mut encoder)?;
        require(encoder.recorder.serial == serial, "a recording", "its encoder was swapped for another")?;
        encoder.recorder.finish(&self.core)?;
        self.restore_temporaries(&mut encoder, start, self.core.batches.load(Ordering::Relaxed) != batches)?;
        Ok(Recording(Arc::new(Inner { device: self.clone(), recorder: Some(encoder.into_recorder()) })))
    }

    /// Makes a recording start by putting back the present contents of what it writes and was created since `start`.
    /// Those are zeros, unless the host has written them, or any batch was `submitted` since then.
    fn restore_temporaries(&self, encoder: &mut Encoder, start: u64, submitted: bool) -> Result<()> {
        let (mut temporaries, mut snapshots) = (Vec::new(), None);
        for temporary in encoder.recorder.written_since(start).into_iter().filter(|it| !it.resource().scratch) {
            let changed = submitted || temporary.resource().uploaded.load(Ordering::Relaxed);
            let snapshot =
                (changed && temporary.is_copyable()).then(|| self.room_for_copy(&temporary, encoder.queue(), true));
            let snapshot = snapshot.transpose()?;
            if let Some(snapshot) = &snapshot {
                let mut copier = snapshots.take().map_or_else(|| self.encoder_on(encoder.queue()), Ok)?;
                copier.copy_all(&temporary, snapshot)?;
                snapshots = Some(copier);
            }
            temporaries.push((temporary, snapshot));
        }
        if temporaries.is_empty() {
            return Ok(());
        }
        snapshots.map(Encoder::submit).transpose()?;
        encoder.record_in_gap(0, |encoder| {
            temporaries.iter().try_for_each(|(temporary, snapshot)| match snapshot {
                Some(snapshot) => encoder.copy_all(snapshot, temporary),
                None => encoder.clear_all(temporary),
            })
        })
    }
}
