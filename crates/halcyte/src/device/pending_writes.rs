//! Work that runs before a queue's next submit, and the native submit itself.
//!
//! Pending writes are the zeroing of new resources, the host's writes, and changes to the slot table.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;

use super::core::Core;
use super::init_list::InitList;
use super::pool::Commands;
use super::queue::{FenceValues, Point, QUEUES, index, merge};
use crate::Result;
use crate::hal::{self, BufferRange, CommandsId, Queue, abi};
use crate::sync::lock;

/// Pending writes are submitted on their own once they hold this much staging memory.
const FLUSH_BYTES: u64 = 16 << 20;
/// What a write counts for towards that, beside its data.
const COMMAND_BYTES: u64 = 4 << 10;
/// A writer waits for the GPU while a queue has more than this of the host's writes to do.
const MOST_BYTES_IN_FLIGHT: u64 = 3 * FLUSH_BYTES + (4 << 20);

#[derive(Default)]
pub(super) struct PendingWrites {
    new_buffers: Vec<BufferRange>,
    /// Keeps those buffers from being destroyed first.
    holder: Option<u64>,
    /// An open recorder, which is a holder of its own, and what it counts for.
    recorder: Option<Box<dyn Commands>>,
    bytes: u64,
    /// Values on other queues to wait for.
    waits: FenceValues,
}

/// What a queue's submit lock guards. Pending writes stay here until a submit succeeds, so a failed one loses none.
#[derive(Default)]
pub(super) struct Submitter {
    new_buffers: Vec<BufferRange>,
    slots: Vec<(u32, abi::Slot)>,
    recorders: Vec<Box<dyn Commands>>,
    bytes: u64,
    holders: Vec<u64>,
    waits: FenceValues,
    commands: Vec<CommandsId>,
}

/// The submits of the host's writes that may not be done, each with its bytes.
pub(super) type WritesInFlight = VecDeque<(u64, u64)>;

impl Core {
    #[inline]
    pub fn zero_new_buffer(&self, queue: Queue, range: BufferRange) {
        let state = self.queue(queue);
        let mut pending = lock(&state.pending);
        pending.holder.get_or_insert_with(|| lock(&self.lifetimes).open());
        pending.new_buffers.push(range);
        state.mark_pending();
    }

    /// Makes a queue's later submits wait for a point.
    pub fn wait_before_next_submit(&self, queue: Queue, point: Point) {
        let state = self.queue(queue);
        let wait = &mut lock(&state.pending).waits[index(point.queue)];
        *wait = point.value.max(*wait);
        state.mark_pending();
    }

    /// Lends the recorder of a queue's pending writes, or the place for one, to add about `bytes` of staging to it.
    /// It blocks while the queue is far behind. `record` must not create resources or submit.
    pub fn add_pending_writes(
        &self,
        queue: Queue,
        bytes: u64,
        record: impl FnOnce(&mut Option<Box<dyn Commands>>) -> Result<()>,
    ) -> Result<()> {
        self.alive()?;
        self.throttle_writes(queue)?;
        let state = self.queue(queue);
        let mut pending = lock(&state.pending);
        let result = record(&mut pending.recorder);
        pending.bytes += bytes + COMMAND_BYTES;
        state.mark_pending();
        let full = pending.bytes >= FLUSH_BYTES;
        drop(pending);
        result?;
        if full { self.flush(queue).map(drop) } else { Ok(()) }
    }

    /// Notes that a submit has about `bytes` of the host's writes.
    pub fn note_writes(&self, point: Point, bytes: u64) {
        let state = self.queue(point.queue);
        let mut in_flight = lock(&state.writes_in_flight);
        state.bytes_in_flight.fetch_add(bytes, Ordering::Relaxed);
        in_flight.push_back((point.value, bytes));
        self.forget_writes(point.queue, &mut in_flight);
    }

    /// Waits until a queue has few enough of the host's writes to do, so that their staging memory is bounded.
    #[inline]
    pub fn throttle_writes(&self, queue: Queue) -> Result<()> {
        let state = self.queue(queue);
        while state.bytes_in_flight.load(Ordering::Relaxed) > MOST_BYTES_IN_FLIGHT {
            let oldest = lock(&state.writes_in_flight).front().map_or(0, |first| first.0);
            self.wait(queue, oldest, None)?;
            self.forget_writes(queue, &mut lock(&state.writes_in_flight));
        }
        Ok(())
    }

    fn forget_writes(&self, queue: Queue, in_flight: &mut WritesInFlight) {
        let state = self.queue(queue);
        while let Some((_, bytes)) = in_flight.pop_front_if(|first| first.0 <= state.known_reached()) {
            state.bytes_in_flight.fetch_sub(bytes, Ordering::Relaxed);
        }
    }

    /// Submits a queue's pending writes alone.
    pub fn flush(&self, queue: Queue) -> Result<Point> {
        // SAFETY: there are no other commands.
        unsafe { self.submit_native(queue, FenceValues::default(), |_| ()) }
    }

    /// Submits the pending writes of every queue that has any.
    pub fn flush_all(&self) -> Result<()> {
        let has_any = |queue: &Queue| self.queue(*queue).has_pending.load(Ordering::Acquire);
        QUEUES.into_iter().filter(has_any).try_for_each(|queue| self.flush(queue).map(drop))
    }

    /// Submits a queue's pending writes, and then the commands that `append` adds.
    ///
    /// # Safety
    ///
    /// Those were made for this queue, keep what they use alive until this returns, and leave it all at rest.
    pub unsafe fn submit_native(
        &self,
        queue: Queue,
        mut waits: FenceValues,
        append: impl FnOnce(&mut Vec<CommandsId>),
    ) -> Result<Point> {
        self.alive()?;
        let state = self.queue(queue);
        let submitter = &mut *lock(&state.submit);
        if state.has_pending.swap(false, Ordering::AcqRel) {
            self.gather(queue, submitter)?;
        }
        let init = (!submitter.new_buffers.is_empty() || !submitter.slots.is_empty())
            .then(|| InitList::record(self, queue, &submitter.new_buffers, &mut submitter.slots));
        let init = init.transpose().inspect_err(|_| state.mark_pending())?;

        let commands = &mut submitter.commands;
        commands.clear();
        init.iter().for_each(|init| init.append_to(commands));
        submitter.recorders.iter().for_each(|recorder| recorder.append_to(commands));
        append(commands);
        merge(&mut waits, submitter.waits);
        let (mut native_waits, mut count) = ([(Queue::Main, 0); QUEUES.len()], 0);
        for (other, value) in self.queues.iter().zip(waits) {
            if value > 0 && other.native != state.native {
                native_waits[count] = (other.native, value);
                count += 1;
            }
        }
        let submission = hal::Submission::new(commands).waits(&native_waits[..count]);
        // SAFETY: the pending writes are finished, and their holders are open. The caller vouches for the rest.
        let value = unsafe { self.hal().submit(state.native, &submission) }.map_err(|error| {
            state.mark_pending();
            self.fail("a submit", error)
        })?;
        state.submitted.store(value, Ordering::Release);

        init.into_iter().for_each(|init| state.init_lists.put(self, init, Some(value)));
        submitter.recorders.drain(..).for_each(|recorder| state.recorders.put(self, recorder, Some(value)));
        submitter.holders.drain(..).for_each(|holder| drop(self.close_holder(holder)));
        submitter.new_buffers.clear();
        submitter.slots.clear();
        submitter.waits = FenceValues::default();
        let point = self.point(queue, value);
        if submitter.bytes > 0 {
            self.note_writes(point, std::mem::take(&mut submitter.bytes));
        }
        Ok(point)
    }

    fn gather(&self, queue: Queue, submitter: &mut Submitter) -> Result<()> {
        // Slots first: whatever a published slot points to was written before that, and so is gathered below.
        if queue == Queue::Main {
            let mut slots = lock(&self.slots);
            submitter.slots.append(&mut slots.updates);
            submitter.holders.extend(slots.holder.take());
        }
        let mut pending = lock(&self.queue(queue).pending);
        submitter.new_buffers.append(&mut pending.new_buffers);
        submitter.holders.extend(pending.holder.take());
        submitter.bytes += std::mem::take(&mut pending.bytes);
        merge(&mut submitter.waits, std::mem::take(&mut pending.waits));
        let Some(mut recorder) = pending.recorder.take() else { return Ok(()) };
        drop(pending);
        // These commands cannot be recorded again, and without them textures would be in no defined state.
        let lost = |error| self.fail("uploads", hal::Error::DeviceLost(format!("pending uploads were lost: {error}")));
        recorder.finish(self).map_err(lost)?;
        submitter.recorders.push(recorder);
        Ok(())
    }
}
