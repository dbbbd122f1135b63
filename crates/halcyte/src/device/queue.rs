//! Queues and their timelines, and the recorders that wait on them to be reused.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::core::Core;
use super::future::Waiters;
use super::reclaim::Stamp;
use super::setup::Setup;
use super::submit::{Batch, Submitter};
use crate::encoder::Recorder;
use crate::sync::{AtomicBool, AtomicU64, Mutex};
use crate::{Device, Features, Queue, Result, error, lock};

pub(crate) const QUEUES: [Queue; 3] = [Queue::Main, Queue::Compute, Queue::Transfer];

#[inline]
pub(crate) fn index(queue: Queue) -> usize {
    match queue {
        Queue::Compute => 1,
        Queue::Transfer => 2,
        _ => 0,
    }
}

/// A moment on a queue's timeline: when one submit, and all before it on that queue, are done.
///
/// Wait for it with [`Device::wait`] or [`Device::reached`], or on the GPU with
/// [`Encoder::wait_for`](crate::Encoder::wait_for).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(alias("SubmissionIndex", "Fence"))]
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

    /// The value of the timeline of [`Device::hal_queue`].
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
    /// Whether there may be work to do before the next submit.
    pub has_setup: AtomicBool,
    pub setup: Mutex<Setup>,
    pub submit: Mutex<Submitter>,
    pub spare_batch: Mutex<Batch>,
    pub pool: Mutex<Pool>,
    pub waiters: Mutex<Waiters>,
}

#[derive(Default)]
#[allow(clippy::vec_box, reason = "recorders are large, and move between lists")]
pub(crate) struct Pool {
    idle: Vec<Box<Recorder>>,
    /// Bytes of staging that the idle ones hold.
    idle_bytes: u64,
    pub in_flight: VecDeque<(u64, Box<Recorder>)>,
}

impl Pool {
    const MOST_IDLE: usize = 256;
    /// Past this many submitted encoders, a new one gives the GPU a moment to catch up.
    const MOST_IN_FLIGHT: usize = 256;

    fn put(&mut self, mut recorder: Box<Recorder>, keep_bytes: u64) {
        if self.idle.len() < Self::MOST_IDLE {
            if self.idle_bytes + recorder.staging_bytes() > keep_bytes {
                recorder.free_staging();
            }
            self.idle_bytes += recorder.staging_bytes();
            self.idle.push(recorder);
        }
    }

    fn take(&mut self) -> Option<Box<Recorder>> {
        self.idle.pop().inspect(|recorder| self.idle_bytes -= recorder.staging_bytes())
    }

    fn recycle(&mut self, reached: u64, keep_bytes: u64) {
        while let Some((_, recorder)) = self.in_flight.pop_front_if(|flight| flight.0 <= reached) {
            self.put(recorder, keep_bytes);
        }
    }
}

impl QueueState {
    pub fn new(queue: Queue, features: Features) -> Self {
        let exists = match queue {
            Queue::Compute => features.contains(Features::COMPUTE_QUEUE),
            Queue::Transfer => features.contains(Features::TRANSFER_QUEUE),
            _ => true,
        };
        Self {
            native: if exists { queue } else { Queue::Main },
            submitted: AtomicU64::new(0),
            reached: AtomicU64::new(0),
            has_setup: AtomicBool::new(false),
            setup: Mutex::default(),
            submit: Mutex::default(),
            spare_batch: Mutex::default(),
            pool: Mutex::default(),
            waiters: Mutex::default(),
        }
    }

    #[inline]
    pub fn mark_setup(&self) {
        self.has_setup.store(true, Ordering::Release);
    }

    pub fn known_reached(&self) -> u64 {
        self.reached.load(Ordering::Acquire)
    }

    /// Drops every list. The GPU is idle.
    pub fn drop_recorders(&self) {
        *lock(&self.setup) = Setup::default();
        *lock(&self.submit) = Submitter::default();
        *lock(&self.pool) = Pool::default();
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
    pub fn submitted(&self) -> Stamp {
        self.queues.each_ref().map(|queue| queue.submitted.load(Ordering::Acquire))
    }

    /// How far the queues are known to have come, without asking the driver.
    pub fn reached(&self) -> Stamp {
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

    /// A recorder that the GPU is done with, or `None` if a new one must be made.
    pub fn idle_recorder(&self, queue: Queue) -> Result<Option<Box<Recorder>>> {
        let state = self.queue(queue);
        let take = |reached| {
            let mut pool = lock(&state.pool);
            pool.recycle(reached, self.memory.keep_staging);
            let backlog =
                pool.in_flight.front().map(|flight| flight.0).filter(|_| pool.in_flight.len() >= Pool::MOST_IN_FLIGHT);
            pool.take().ok_or(backlog)
        };
        let backlog = match take(state.known_reached()) {
            Ok(recorder) => return Ok(Some(recorder)),
            Err(backlog) => backlog,
        };
        if let Some(oldest) = backlog {
            self.wait(queue, oldest, Some(Duration::from_millis(2)))?;
        }
        Ok(take(self.poll(queue)?).ok())
    }

    /// Takes back a recorder that was never submitted.
    pub fn return_recorder(&self, queue: Queue, recorder: Box<Recorder>) {
        lock(&self.queue(queue).pool).put(recorder, self.memory.keep_staging);
    }

    /// Frees the recorders that the GPU is known to be done with, and their staging memory.
    pub fn trim_pools(&self) {
        for state in &self.queues {
            let mut pool = lock(&state.pool);
            pool.recycle(state.known_reached(), 0);
            (pool.idle, pool.idle_bytes) = (Vec::new(), 0);
        }
    }
}

impl Device {
    /// The backend's queue that runs a queue's work: itself, or the main one if the hardware lacks it.
    pub fn hal_queue(&self, queue: Queue) -> Queue {
        self.core.queue(queue).native
    }

    /// Whether a point has been reached. It does not block.
    pub fn is_reached(&self, point: Point) -> Result<bool> {
        self.core.alive()?;
        Ok(self.core.poll(self.core.check_point(point)?.queue)? >= point.value)
    }

    /// Blocks this thread, and no other, until a point is reached.
    pub fn wait(&self, point: Point) -> Result<()> {
        self.core.wait(self.core.check_point(point)?.queue, point.value, None)?;
        self.core.collect(false);
        Ok(())
    }

    /// Blocks until a point is reached or the time is up, and says whether it was reached.
    pub fn wait_timeout(&self, point: Point, timeout: Duration) -> Result<bool> {
        self.core.wait(self.core.check_point(point)?.queue, point.value, Some(timeout))
    }

    /// Blocks until all that was submitted or written is done, and destroys what was dropped.
    pub fn wait_idle(&self) -> Result<()> {
        self.core.drain()
    }
}
