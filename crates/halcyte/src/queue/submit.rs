//! Submits finished encoders, after the other users of any shared resource.

use std::cell::Cell;
use std::sync::atomic::Ordering;

use crate::device::core::Core;
use crate::device::pool::Commands;
use crate::device::queue::{FenceValues, merge};
use crate::encoder::Recorder;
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

    fn recorder(&self) -> &Recorder {
        self.parts().1
    }
}

impl Encoder {
    /// Submits the commands, and gives the point at which they are done. [`Device::submit`] takes several at once.
    ///
    /// # Errors
    ///
    /// As for [`Device::submit`].
    #[doc(alias = "finish")]
    pub fn submit(self) -> Result<Point> {
        self.device().submit([self])
    }
}

impl Device {
    /// Submits encoders and recordings of one queue, to run in this order after its pending writes. It costs one native
    /// submit, does not wait for the GPU, and destroys the dropped resources whose work is done.
    ///
    /// An empty batch submits only the main queue's pending writes.
    ///
    /// # Errors
    ///
    /// [`Error::WrongDevice`](crate::Error::WrongDevice) or [`Error::WrongQueue`](crate::Error::WrongQueue) for a mixed
    /// batch, [`Error::Invalid`](crate::Error::Invalid) if it uses a frame that is no longer acquired,
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory) and [`Error::DeviceLost`](crate::Error::DeviceLost). None of
    /// the batch then runs, and the pending writes are kept for the next.
    #[doc(alias("vkQueueSubmit", "ExecuteCommandLists", "commit"))]
    pub fn submit(&self, batch: impl IntoIterator<Item = impl Into<Work>>) -> Result<Point> {
        thread_local!(static SPARE: Cell<Vec<Item>> = const { Cell::new(Vec::new()) });
        let mut items = SPARE.try_with(Cell::take).unwrap_or_default();
        items.extend(batch.into_iter().map(|work| work.into().0));
        let result = self.submit_items(&mut items);
        items.clear();
        let _ = SPARE.try_with(|spare| spare.set(items));
        self.core.maintain();
        if let Some(debugger) = self.core.debugger.as_ref().filter(|_| result.is_ok()) {
            // The batch is under way, so this must not fail it. The next collection meets the failure again.
            let _ = debugger.collect(&self.core, false);
        }
        result
    }

    fn submit_items(&self, items: &mut Vec<Item>) -> Result<Point> {
        let (core, queue) = (&*self.core, items.first().map_or(Queue::Main, |item| item.recorder().rules.queue));
        let (mut waits, mut needs_order) = (FenceValues::default(), false);
        for item in items.iter_mut() {
            let (maker, recorder) = item.parts();
            if maker.id != core.id {
                return Err(error::WrongDevice { subject: "an encoder of the batch".into() }.into());
            }
            if recorder.rules.queue != queue {
                let (subject, fix) = ("an encoder of the batch".into(), "Submit it in a batch of its own");
                return Err(error::WrongQueue { subject, expected: recorder.rules.queue, used: queue, fix }.into());
            }
            merge(&mut waits, recorder.waits);
            if let Item::Encoder(encoder) = item {
                encoder.recorder.finish(core)?;
            }
            needs_order |= item.recorder().ordered().next().is_some() || !item.recorder().leases.is_empty();
        }

        let guard = needs_order.then(|| lock(&core.shared_order));
        if needs_order {
            self.order(items, &mut waits)?;
        }
        let append = |commands: &mut Vec<_>| items.iter().for_each(|item| item.recorder().append_to(commands));
        // SAFETY: each recorder was made for this queue and finished. It is an open holder or has strong references, so
        // what it names is alive. It starts and ends with every resource at rest.
        let point = unsafe { core.submit_native(queue, waits, append) }?;
        core.batches.fetch_add(1, Ordering::Relaxed);
        for recorder in items.iter().map(Item::recorder).filter(|_| needs_order) {
            recorder.ordered().for_each(|(resource, write)| resource.note_submit(point, write));
            recorder.leases.iter().for_each(|(_, lease)| lease.settle());
        }
        drop(guard);

        for item in items.drain(..) {
            if let Item::Encoder(encoder) = item {
                core.queue(queue).recorders.put(core, encoder.into_recorder(), Some(point.value));
            }
        }
        Ok(point)
    }

    /// Works out what the batch must wait for, and what its leases need. The caller holds `shared_order`.
    fn order(&self, items: &mut [Item], waits: &mut FenceValues) -> Result<()> {
        for (position, item) in items.iter().enumerate() {
            for (resource, write) in item.recorder().ordered() {
                merge(waits, resource.must_follow(write)?);
                if let Some(lease) = resource.open_lease()
                    && !items[..position].iter().any(|earlier| earlier.recorder().rules.holder == lease.holder)
                {
                    self.settle_early(lease)?;
                }
            }
        }
        items.iter_mut().try_for_each(|item| match item {
            Item::Encoder(encoder) if !encoder.recorder.leases.is_empty() => self.fill_gaps(encoder),
            _ => Ok(()),
        })
    }
}
