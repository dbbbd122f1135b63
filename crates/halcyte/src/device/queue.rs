//! Queues and their timelines.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::core::Core;
use super::future::Waiters;
use super::pending_writes::{PendingWrites, Submitter, WritesInFlight};
use super::pool::Pool;
use crate::sync::{AtomicBool, AtomicU64, Mutex};
use crate::{Device, Features, MemoryHint, Queue, Result, error, lock};

pub(crate) const QUEUES: [Queue; 3] = [Queue::Main, Queue::Compute, Queue::Transfer];

#[inline]
pub(crate) fn index(queue: Queue) -> usize {
    match queue {
        Queue::Compute => 1,
        Queue::Transfer => 2,
        _ => 0,
    }
}

/// A value of each queue's timeline.
pub(crate) type FenceValues = [u64; QUEUES.len()];

/// Moves `values` on to `other`, on each queue where that is later.
#[inline]
pub(crate) fn merge(values: &mut FenceValues, other: FenceValues) {
    values.iter_mut().zip(other).for_each(|(value, other)| *value = other.max(*value));
}

/// Identifies a submission: a queue, and a value of its timeline semaphore (a fence value in Direct3D). It is reached
/// when that submission, and all before it on that queue, are done.
///
/// Wait for it with [`Device::wait`] or [`Device::reached`], or on the GPU with
/// [`Encoder::wait_for`](crate::Encoder::wait_for).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(alias("SubmissionIndex", "Fence", "TimelineSemaphore", "SyncPoint", "Event"))]
pub struct Point {
    pub(crate) device: u64,
    pub(crate) queue: Queue,
    pub(crate) value: u64,
}

impl Point {
    /// The queue that was submitted to.
    pub fn queue(&self) -> Queue {
        self.queue
    }

    /// The value of the timeline semaphore of [`Device::hal_queue`].
    pub fn value(&self) -> u64 {
        self.value
    }
}

/// One of the three queues that every device shows. Their rules are the same whether or not the hardware has them, so
/// a program that works on one GPU works on another.
pub(crate) struct QueueState {
    /// The backend's queue that does the work.
    pub native: Queue,
    pub submitted: AtomicU64,
    reached: AtomicU64,
    /// Whether there may be pending writes.
    pub(super) has_pending: AtomicBool,
    pub(super) pending: Mutex<PendingWrites>,
    pub(super) submit: Mutex<Submitter>,
    pub(super) writes_in_flight: Mutex<WritesInFlight>,
    pub(super) bytes_in_flight: std::sync::atomic::AtomicU64,
    pub recorders: Pool,
    pub(super) init_lists: Pool,
    /// The lists of frontends that record on the backend interface.
    pub hal_lists: Pool,
    pub(super) waiters: Arc<Waiters>,
}

impl QueueState {
    pub fn new(queue: Queue, features: Features, hint: MemoryHint) -> Self {
        let exists = match queue {
            Queue::Compute => features.contains(Features::COMPUTE_QUEUE),
            Queue::Transfer => features.contains(Features::TRANSFER_QUEUE),
            _ => true,
        };
        let keep_bytes = if hint == MemoryHint::Thrift { 8 << 20 } else { 192 << 20 };
        Self {
            native: if exists { queue } else { Queue::Main },
            submitted: AtomicU64::new(0),
            reached: AtomicU64::new(0),
            has_pending: AtomicBool::new(false),
            pending: Mutex::default(),
            submit: Mutex::default(),
            writes_in_flight: Mutex::default(),
            bytes_in_flight: 0.into(),
            recorders: Pool::new(queue, keep_bytes),
            hal_lists: Pool::new(queue, keep_bytes),
            init_lists: Pool::new(queue, 1 << 20),
            waiters: Arc::default(),
        }
    }

    #[inline]
    pub(super) fn mark_pending(&self) {
        self.has_pending.store(true, Ordering::Release);
    }

    pub fn known_reached(&self) -> u64 {
        self.reached.load(Ordering::Acquire)
    }

    /// Ends its thread, and drops every list. The GPU is idle.
    pub(super) fn close(&self) {
        self.waiters.stop();
        *lock(&self.pending) = PendingWrites::default();
        *lock(&self.submit) = Submitter::default();
        [&self.recorders, &self.init_lists, &self.hal_lists].into_iter().for_each(|pool| pool.trim(u64::MAX));
    }
}

impl Core {
    #[inline]
    pub fn queue(&self, queue: Queue) -> &QueueState {
        &self.queues[index(queue)]
    }

    /// The key of the resources that belong to a queue.
    #[inline]
    pub fn key(&self, queue: Queue) -> u64 {
        self.id + index(queue) as u64
    }

    pub fn point(&self, queue: Queue, value: u64) -> Point {
        Point { device: self.id, queue, value }
    }

    pub fn check_point(&self, point: Point) -> Result<Point> {
        if point.device == self.id { Ok(point) } else { Err(error::WrongDevice { subject: "the point".into() }.into()) }
    }

    #[inline]
    pub fn submitted(&self) -> FenceValues {
        self.queues.each_ref().map(|queue| queue.submitted.load(Ordering::Acquire))
    }

    /// How far the queues are known to have come, without asking the driver.
    pub fn reached(&self) -> FenceValues {
        self.queues.each_ref().map(QueueState::known_reached)
    }

    /// Asks the driver how far a queue has come, unless it is known to be idle.
    pub fn poll(&self, queue: Queue) -> Result<u64> {
        let state = self.queue(queue);
        if state.known_reached() < state.submitted.load(Ordering::Acquire) {
            // SAFETY: the native queue exists.
            let reached = unsafe { self.hal().reached(state.native) }.map_err(|error| self.fail("a queue", error))?;
            state.reached.fetch_max(reached, Ordering::AcqRel);
        }
        Ok(state.known_reached())
    }

    /// Blocks until a value that was submitted is reached, and says whether it was in time.
    pub fn wait(&self, queue: Queue, value: u64, timeout: Option<Duration>) -> Result<bool> {
        self.alive()?;
        let state = self.queue(queue);
        if state.known_reached() < value {
            // SAFETY: callers pass only values up to the last submit.
            if !unsafe { self.hal().wait(state.native, value, timeout) }.map_err(|error| self.fail("a wait", error))? {
                return Ok(false);
            }
            state.reached.fetch_max(value, Ordering::AcqRel);
        }
        Ok(true)
    }

    /// Blocks until all that has been submitted to a queue is done. It asks the backend even after a loss, which may
    /// be of our own making, so that nothing is destroyed under running work.
    pub fn wait_for_queue(&self, queue: Queue) -> Result<()> {
        let state = self.queue(queue);
        let value = state.submitted.load(Ordering::Acquire);
        if state.known_reached() < value {
            // SAFETY: the value was returned by a submit.
            unsafe { self.hal().wait(state.native, value, None) }.map_err(|error| self.fail("a wait", error))?;
            state.reached.fetch_max(value, Ordering::AcqRel);
        }
        Ok(())
    }

    /// The same for every queue.
    pub fn wait_for_all(&self) -> Result<()> {
        QUEUES.into_iter().try_for_each(|queue| self.wait_for_queue(queue))?;
        self.alive()
    }
}

impl Device {
    /// The backend's queue that runs a queue's work: itself, or the main one if the hardware lacks it.
    pub fn hal_queue(&self, queue: Queue) -> Queue {
        self.core.queue(queue).native
    }

    /// The point that has this [`Point::queue`] and [`Point::value`], for a caller that can keep only numbers.
    ///
    /// # Errors
    ///
    /// [`Error::Limit`](crate::Error::Limit) if the queue has not been given that many submits.
    pub fn point(&self, queue: Queue, value: u64) -> Result<Point> {
        error::within("a point", "its value", value, self.core.submitted()[index(queue)])?;
        Ok(self.core.point(queue, value))
    }

    /// Whether a point has been reached. It does not block.
    ///
    /// # Errors
    ///
    /// [`Error::WrongDevice`](crate::Error::WrongDevice) and [`Error::DeviceLost`](crate::Error::DeviceLost).
    #[doc(alias("poll", "vkGetFenceStatus"))]
    pub fn is_reached(&self, point: Point) -> Result<bool> {
        self.core.alive()?;
        Ok(self.core.poll(self.core.check_point(point)?.queue)? >= point.value)
    }

    /// Blocks this thread, and no other, until a point is reached. It then destroys the dropped resources whose work
    /// is done.
    ///
    /// # Errors
    ///
    /// [`Error::WrongDevice`](crate::Error::WrongDevice) for another device's point,
    /// [`Error::Clamped`](crate::Error::Clamped), and [`Error::DeviceLost`](crate::Error::DeviceLost).
    #[doc(alias("vkWaitSemaphores", "vkWaitForFences", "synchronize"))]
    pub fn wait(&self, point: Point) -> Result<()> {
        self.core.wait(self.core.check_point(point)?.queue, point.value, None)?;
        self.core.collect(false);
        self.core.check_clamps()
    }

    /// Blocks until a point is reached or the time is up, and says whether it was reached.
    ///
    /// # Errors
    ///
    /// As for [`wait`](Self::wait).
    pub fn wait_timeout(&self, point: Point, timeout: Duration) -> Result<bool> {
        let reached = self.core.wait(self.core.check_point(point)?.queue, point.value, Some(timeout))?;
        self.core.check_clamps().map(|()| reached)
    }

    /// Blocks until all that was submitted or written is done, and destroys what was dropped.
    ///
    /// # Errors
    ///
    /// [`Error::DeviceLost`](crate::Error::DeviceLost), [`Error::Clamped`](crate::Error::Clamped), or
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory) if the pending writes cannot be submitted.
    #[doc(alias("vkDeviceWaitIdle", "poll"))]
    pub fn wait_idle(&self) -> Result<()> {
        self.core.drain()?;
        self.core.check_clamps()
    }
}
