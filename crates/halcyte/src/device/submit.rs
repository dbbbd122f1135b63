//! Hands finished encoders to a queue, after its setup and after the other users of any shared resource.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::core::Core;
use super::queue::{QUEUES, index};
use super::reclaim::{Stamp, merge};
use crate::encoder::{Mode, Recorder};
use crate::hal::{self, BufferRange, BufferTransition, CommandsId, abi};
use crate::{Device, Encoder, Point, Queue, Recording, Result, error, lock};

/// One item of a [batch](Device::submit): an [`Encoder`], or a reference to a [`Recording`].
#[derive(Debug)]
pub struct Work(Item);

#[derive(Debug)]
enum Item {
    Encoder(Encoder),
    Replay(Recording),
}

impl From<Encoder> for Work {
    fn from(encoder: Encoder) -> Self {
        Self(Item::Encoder(encoder))
    }
}

impl From<&Recording> for Work {
    fn from(recording: &Recording) -> Self {
        Self(Item::Replay(recording.clone()))
    }
}

impl Item {
    fn parts(&self) -> (&Core, &Recorder) {
        match self {
            Self::Encoder(encoder) => (&encoder.core, &encoder.recorder),
            Self::Replay(recording) => recording.parts(),
        }
    }
}

/// Room for a batch. It is empty whenever the device holds it.
#[derive(Default)]
pub(crate) struct Batch(Vec<Item>);

/// What a queue's submit lock guards. Setup stays here until a submit succeeds, so a failed one loses none of it.
#[derive(Default)]
#[allow(clippy::vec_box, reason = "recorders are large, and move between lists")]
pub(crate) struct Submitter {
    zeros: Vec<BufferRange>,
    slots: Vec<(u32, abi::Slot)>,
    uploads: Vec<Box<Recorder>>,
    epochs: Vec<u64>,
    waits: Stamp,
    transitions: Vec<BufferTransition>,
    commands: Vec<CommandsId>,
}

impl Device {
    /// Submits encoders and recordings of one queue, to run in this order. It costs one native submit.
    ///
    /// An empty batch submits only the main queue's pending writes. If it fails, none of the batch runs.
    pub fn submit(&self, batch: impl IntoIterator<Item = impl Into<Work>>) -> Result<Point> {
        self.core.submit(batch.into_iter().map(Into::into))
    }
}

impl Core {
    pub fn submit(self: &Arc<Self>, work: impl Iterator<Item = Work>) -> Result<Point> {
        let spare = &self.queue(Queue::Main).spare_batch;
        let mut batch = std::mem::take(&mut *lock(spare));
        batch.0.extend(work.map(|work| work.0));
        let result = self.submit_items(&mut batch.0);
        batch.0.clear();
        *lock(spare) = batch;
        self.tidy();
        if let Some(debugger) = self.debugger.as_ref().filter(|_| result.is_ok()) {
            // The batch is under way, so this must not fail it. The next collection meets the failure again.
            let _ = debugger.collect(self, false);
        }
        result
    }

    /// Submits a queue's setup alone.
    pub fn flush(self: &Arc<Self>, queue: Queue) -> Result<Point> {
        let value = self.send(queue, &[], Stamp::default())?;
        Ok(self.point(queue, value))
    }

    fn submit_items(self: &Arc<Self>, items: &mut Vec<Item>) -> Result<Point> {
        let queue = items.first().map_or(Queue::Main, |item| item.parts().1.rules.queue);
        let mut waits = Stamp::default();
        for item in items.iter_mut() {
            let (core, recorder) = item.parts();
            if core.id != self.id {
                return Err(error::WrongDevice { subject: "an encoder of the batch".into() }.into());
            }
            if recorder.rules.queue != queue {
                let (subject, fix) = ("an encoder of the batch".into(), "Submit it in a batch of its own");
                return Err(error::WrongQueue { subject, home: recorder.rules.queue, used: queue, fix }.into());
            }
            merge(&mut waits, recorder.waits);
            if let Item::Encoder(encoder) = item {
                encoder.recorder.finish(self)?;
            }
        }

        let ordered = || items.iter().flat_map(|item| item.parts().1.ordered());
        let guard = ordered().next().map(|_| lock(&self.shared_order));
        for (resource, write) in ordered() {
            merge(&mut waits, resource.must_follow(write)?);
        }
        let value = self.send(queue, items, waits)?;
        ordered().for_each(|(resource, write)| resource.note_submit(queue, value, write));
        drop(guard);

        for item in items.drain(..) {
            if let Item::Encoder(encoder) = item {
                self.launch(queue, value, encoder.into_recorder());
            }
        }
        Ok(self.point(queue, value))
    }

    /// Makes the native submit, and gives its value.
    fn send(self: &Arc<Self>, queue: Queue, items: &[Item], mut waits: Stamp) -> Result<u64> {
        self.alive()?;
        let state = self.queue(queue);
        let submitter = &mut *lock(&state.submit);
        let failed = |error| {
            state.mark_setup();
            error
        };
        if state.has_setup.swap(false, Ordering::AcqRel) {
            self.gather_setup(queue, submitter)?;
        }
        let first = self.record_first(queue, submitter).map_err(failed)?;

        submitter.commands.clear();
        let setup =
            first.iter().map(|encoder| &**encoder.recorder).chain(submitter.uploads.iter().map(|upload| &**upload));
        submitter.commands.extend(setup.chain(items.iter().map(|item| item.parts().1)).flat_map(Recorder::commands));
        merge(&mut waits, submitter.waits);
        let (mut native_waits, mut count) = ([(Queue::Main, 0); QUEUES.len()], 0);
        for (other, value) in
            self.queues.iter().zip(waits).filter(|(other, value)| *value > 0 && other.native != state.native)
        {
            native_waits[count] = (other.native, value);
            count += 1;
        }
        let submission = hal::Submission::new(&submitter.commands).waits(&native_waits[..count]);
        // SAFETY: each recorder was made for this queue and finished. Its epoch is open, or it holds strong
        // references, so what it names is alive. It starts and ends with every resource at rest.
        let value = unsafe { self.hal().submit(state.native, &submission) }
            .map_err(|error| failed(self.fail("a submit", error)))?;
        state.submitted.store(value, Ordering::Release);

        for recorder in first.map(Encoder::into_recorder).into_iter().chain(submitter.uploads.drain(..)) {
            self.launch(queue, value, recorder);
        }
        submitter.epochs.drain(..).for_each(|epoch| self.close_epoch(epoch));
        submitter.zeros.clear();
        submitter.slots.clear();
        submitter.waits = Stamp::default();
        Ok(value)
    }

    fn gather_setup(&self, queue: Queue, submitter: &mut Submitter) -> Result<()> {
        // Slots first: whatever a published slot points to was set up before that, and so is gathered below.
        if queue == Queue::Main {
            let mut slots = lock(&self.slots);
            submitter.slots.append(&mut slots.updates);
            submitter.epochs.extend(slots.epoch.take());
        }
        let mut setup = lock(&self.queue(queue).setup);
        submitter.zeros.append(&mut setup.zeros);
        submitter.epochs.extend(setup.epoch.take());
        for point in setup.waits.drain(..) {
            let wait = &mut submitter.waits[index(point.queue)];
            *wait = point.value.max(*wait);
        }
        let Some(mut recorder) = setup.take_recorder() else { return Ok(()) };
        drop(setup);
        // These commands cannot be recorded again, and without them textures would be in no defined state.
        let lost = |error| self.fail("uploads", hal::Error::DeviceLost(format!("pending uploads were lost: {error}")));
        recorder.finish(self).map_err(lost)?;
        submitter.uploads.push(recorder);
        Ok(())
    }

    /// Records what goes before all else: the zeroing of new buffers, and changes to the slot table.
    fn record_first(self: &Arc<Self>, queue: Queue, submitter: &mut Submitter) -> Result<Option<Encoder>> {
        if submitter.zeros.is_empty() && submitter.slots.is_empty() {
            return Ok(None);
        }
        let mut encoder = Encoder::new(self, queue, Mode::Setup)?;
        encoder.zero_new_buffers(&submitter.zeros, &mut submitter.transitions);
        encoder.update_slots(&mut submitter.slots)?;
        encoder.recorder.finish(self)?;
        Ok(Some(encoder))
    }

    /// Lets a submitted recorder wait for the GPU.
    fn launch(&self, queue: Queue, value: u64, mut recorder: Box<Recorder>) {
        recorder.release(self, Some(value));
        lock(&self.queue(queue).pool).in_flight.push_back((value, recorder));
    }
}
