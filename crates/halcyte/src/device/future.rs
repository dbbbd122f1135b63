//! Awaiting a point. A thread waits on the queue for as long as some future does, so nobody polls the device.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};
use std::thread::JoinHandle;

use super::core::{Backend, unique};
use super::{Device, Point};
use crate::Result;
use crate::hal::{self, Queue};

/// A queue's futures, and their thread. The thread holds no handle to the device, which stops it when it closes. So
/// it is never in the driver, nor the one to destroy the device, after `main` has dropped its last handle.
#[derive(Default)]
pub(super) struct Waiters {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// By the value that a future waits for, and its id.
    wakers: BTreeMap<(u64, u64), Waker>,
    thread: Option<JoinHandle<()>>,
    stopped: bool,
}

impl Waiters {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Ends the thread, and waits for that. The queue is idle.
    pub fn stop(&self) {
        let mut state = self.lock();
        state.stopped = true;
        let thread = state.thread.take();
        drop(state);
        self.changed.notify_one();
        // A waker may own a task that holds the device's last handle.
        if let Some(thread) = thread.filter(|thread| thread.thread().id() != std::thread::current().id()) {
            let _ = thread.join();
        }
    }

    fn run(&self, backend: &std::sync::Weak<Backend>, queue: Queue) {
        let mut reached = 0;
        loop {
            let state = self.changed.wait_while(self.lock(), |state| state.wakers.is_empty() && !state.stopped);
            let state = state.unwrap_or_else(PoisonError::into_inner);
            let (Some((&(first, _), _)), false) = (state.wakers.first_key_value(), state.stopped) else { return };
            drop(state);
            let Some(backend) = backend.upgrade() else { return };
            // SAFETY: the queue exists, and a future's value was returned by a submit. It waits one step at a time,
            // since a future for an earlier value may yet arrive.
            let result = unsafe {
                backend.raw.wait(queue, first.min(reached + 1), None).and_then(|_| backend.raw.reached(queue))
            };
            // After a failure everybody is woken, and meets it on their own poll.
            reached = *result.as_ref().inspect_err(|error| backend.note(error)).unwrap_or(&reached);
            let limit = if backend.is_lost() || result.is_err() { u64::MAX } else { reached };
            drop(backend);
            let ready: Vec<_> = self.lock().wakers.extract_if(..=(limit, u64::MAX), |_, _| true).collect();
            for (_, waker) in ready {
                // One task's panic must not strand the others.
                let _ = catch_unwind(AssertUnwindSafe(|| waker.wake()));
            }
        }
    }
}

/// A future that is ready when a [`Point`] is reached. It works with any executor whose wakers do not block.
#[derive(Debug)]
#[must_use = "a future does nothing unless it is awaited"]
pub struct Reached {
    device: Device,
    point: Point,
    id: u64,
}

impl Device {
    /// A future that is ready when a submission is done.
    ///
    /// The first future that has to wait for a queue starts a thread for it, which ends when the device closes. Its
    /// output is an error in the cases that [`wait`](Self::wait) lists.
    #[doc(alias = "on_submitted_work_done")]
    pub fn reached(&self, point: Point) -> Reached {
        Reached { device: self.clone(), point, id: unique() }
    }
}

impl Reached {
    /// Gives the waker that this one replaces. Wakers are dropped outside the lock, since that can run any code.
    fn register(&self, waker: Waker) -> Result<Option<Waker>> {
        let (core, queue) = (&self.device.core, self.device.core.queue(self.point.queue));
        let mut state = queue.waiters.lock();
        if state.thread.is_none() {
            let (waiters, backend, native) = (queue.waiters.clone(), Arc::downgrade(&core.backend), queue.native);
            let thread =
                std::thread::Builder::new().name("halcyte waiter".into()).spawn(move || waiters.run(&backend, native));
            state.thread =
                Some(thread.map_err(|error| core.fail("a waiting thread", hal::Error::Native(error.to_string())))?);
        }
        if state.wakers.is_empty() {
            queue.waiters.changed.notify_one();
        }
        Ok(state.wakers.insert((self.point.value, self.id), waker))
    }
}

impl Future for Reached {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        if self.device.is_reached(self.point)? {
            return Poll::Ready(Ok(()));
        }
        self.register(context.waker().clone())?;
        Poll::Pending
    }
}

impl Drop for Reached {
    fn drop(&mut self) {
        let _waker =
            self.device.core.queue(self.point.queue).waiters.lock().wakers.remove(&(self.point.value, self.id));
    }
}
