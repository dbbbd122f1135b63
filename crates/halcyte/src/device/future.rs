//! Awaiting a point. A thread waits on the queue for as long as some future does, so nobody polls the device.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use super::core::{Core, unique};
use crate::{Device, Point, Queue, Result, error, hal, lock};

#[derive(Default)]
pub(crate) struct Waiters {
    /// Each future's id, the value that it waits for, and its waker.
    futures: Vec<(u64, u64, Waker)>,
    running: bool,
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
    /// A future that is ready when a point is reached.
    pub fn reached(&self, point: Point) -> Reached {
        Reached { device: self.clone(), point, id: unique() }
    }
}

impl Reached {
    fn register(&self, waker: Waker) -> Result<()> {
        let (core, queue) = (&self.device.core, self.point.queue);
        // Wakers are dropped outside the lock, since that can run any code.
        let _old = self.unregister();
        let mut waiters = lock(&core.queue(queue).waiters);
        if !waiters.running {
            let core = core.clone();
            let thread =
                std::thread::Builder::new().name("halcyte waiter".into()).spawn(move || wake_futures(&core, queue));
            thread.map_err(|error| error::Backend {
                subject: "a waiting thread".into(),
                error: hal::Error::Native(error.to_string()),
            })?;
            waiters.running = true;
        }
        waiters.futures.push((self.id, self.point.value, waker));
        Ok(())
    }

    fn unregister(&self) -> Option<Waker> {
        let futures = &mut lock(&self.device.core.queue(self.point.queue).waiters).futures;
        futures.iter().position(|future| future.0 == self.id).map(|index| futures.swap_remove(index).2)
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
        self.unregister();
    }
}

fn wake_futures(core: &Arc<Core>, queue: Queue) {
    let state = core.queue(queue);
    loop {
        // After a failure everybody is woken, and meets it on their own poll.
        let reached = core.alive().and_then(|()| core.poll(queue)).unwrap_or(u64::MAX);
        let mut waiters = lock(&state.waiters);
        let ready: Vec<_> = waiters.futures.extract_if(.., |future| future.1 <= reached).collect();
        let running = !waiters.futures.is_empty();
        waiters.running = running;
        drop(waiters);
        for (.., waker) in ready {
            // One task's panic must not strand the others.
            let _ = catch_unwind(AssertUnwindSafe(|| waker.wake()));
        }
        if !running {
            return;
        }
        // One step at a time, since a future for an earlier value may yet arrive.
        let _ = core.wait(queue, reached + 1, None);
    }
}
