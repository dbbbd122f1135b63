//! Futures: when an operation's callback may run, and waiting for it.
//!
//! No thread watches the GPU. A future that waits for it becomes ready in a submit, a poll, `ProcessEvents` or
//! `WaitAny`, and a spontaneous callback runs there and then.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use engine::wgt::PollType;

use crate::abi::{Bool, CallbackMode, WaitStatus};
use crate::callbacks::Callback;
use crate::lock;
use crate::object::{Owner, Shared};

structs!(
    /// The id 0 is of an operation that was refused, and whose callback never runs.
    #[derive(Clone, Copy, Default)]
    struct Future {
        id: u64,
    }

    struct FutureWaitInfo {
        future: Future,
        completed: Bool,
    }
);

/// An instance's futures.
#[derive(Default)]
pub struct Events {
    table: Mutex<Table>,
    /// Notified when a future becomes ready, and when it becomes complete.
    changed: Condvar,
}

#[derive(Default)]
struct Table {
    last_id: u64,
    /// Those whose callbacks have not run. Their ids give the order in which they do.
    entries: BTreeMap<u64, Entry>,
    /// Those whose callbacks have started and not returned, with the thread that each is on.
    running: BTreeMap<u64, ThreadId>,
    /// Whether the instance has been released.
    closed: bool,
}

impl Table {
    /// Whether its callback has returned. One that is running on this thread counts, or it would wait for itself.
    fn is_complete(&self, id: u64) -> bool {
        !self.entries.contains_key(&id) && self.running.get(&id).is_none_or(|&on| on == thread::current().id())
    }
}

/// Completes a future when its callback returns, or unwinds.
struct Running<'a>(&'a Events, u64);

impl Drop for Running<'_> {
    fn drop(&mut self) {
        lock(&self.0.table).running.remove(&self.1);
        self.0.changed.notify_all();
    }
}

struct Entry {
    mode: CallbackMode,
    ready: bool,
    owner: Arc<Owner>,
    /// Runs the callback, with the outcome or as cancelled.
    deliver: Box<dyn FnOnce(Delivery) + Send>,
}

#[derive(Clone, Copy, PartialEq)]
enum Delivery {
    Outcome,
    Cancelled,
}

/// The end of a future that the operation holds.
pub struct Promise<T> {
    pub future: Future,
    shared: Arc<Shared>,
    outcome: Arc<Mutex<Option<T>>>,
}

impl Owner {
    /// Makes a future, unless the callback's struct is invalid. `deliver` runs once: with `None` if it is cancelled.
    pub fn promise<C: Callback, T: Send + 'static>(
        self: &Arc<Self>,
        callback: C,
        deliver: impl FnOnce(C, Option<T>) + Send + 'static,
    ) -> Option<Promise<T>> {
        let mode = self.check(callback.mode())?;
        let outcome = Arc::new(Mutex::new(None));
        let slot = outcome.clone();
        let deliver = Box::new(move |delivery| {
            let outcome = lock(&slot).take();
            deliver(callback, outcome.filter(|_| delivery == Delivery::Outcome));
        });
        let mut table = lock(&self.shared.events.table);
        // Once the instance has gone, nothing else could run it.
        let mode = if table.closed { CallbackMode::AllowSpontaneous } else { mode };
        table.last_id += 1;
        let id = table.last_id;
        table.entries.insert(id, Entry { mode, ready: false, owner: self.clone(), deliver });
        Some(Promise { future: Future { id }, shared: self.shared.clone(), outcome })
    }

    /// The future of an operation that is done at once.
    pub fn resolved<C: Callback, T: Send + 'static>(
        self: &Arc<Self>,
        callback: C,
        operation: impl FnOnce() -> T,
        deliver: impl FnOnce(C, Option<T>) + Send + 'static,
    ) -> Future {
        self.promise(callback, deliver).map(|promise| promise.resolve(operation())).unwrap_or_default()
    }
}

impl<T> Promise<T> {
    pub fn resolve(self, outcome: T) -> Future {
        *lock(&self.outcome) = Some(outcome);
        let (events, id) = (&self.shared.events, self.future.id);
        let mut table = lock(&events.table);
        let spontaneous = table.entries.get_mut(&id).is_some_and(|entry| {
            entry.ready = true;
            entry.mode == CallbackMode::AllowSpontaneous
        });
        if spontaneous {
            events.run(table, id, Delivery::Outcome);
        } else {
            events.changed.notify_all();
        }
        self.future
    }
}

impl Events {
    /// The longest that a wait stays with one device before it looks at the other futures again.
    const TURN: Duration = Duration::from_millis(1);

    /// Runs a future's callback, with the table unlocked.
    fn run(&self, mut table: MutexGuard<'_, Table>, id: u64, delivery: Delivery) {
        let Some(entry) = table.entries.remove(&id) else { return };
        table.running.insert(id, thread::current().id());
        drop(table);
        let _running = Running(self, id);
        (entry.deliver)(delivery);
    }

    /// Runs the chosen callbacks one at a time, since each may start or deliver others.
    fn deliver(&self, delivery: Delivery, chosen: impl Fn(u64, &Entry) -> bool) {
        let (mut next, last) = (0, lock(&self.table).last_id);
        while next <= last {
            let table = lock(&self.table);
            let Some((&id, _)) = table.entries.range(next..=last).find(|(id, entry)| chosen(**id, entry)) else {
                break;
            };
            self.run(table, id, delivery);
            next = id + 1;
        }
    }

    /// Runs the callbacks that are ready and allow it: all of them, or those of one device.
    pub fn process(&self, device: Option<&Arc<Owner>>) {
        self.deliver(Delivery::Outcome, |_, entry| {
            let ours = device.is_none_or(|device| Arc::ptr_eq(device, &entry.owner));
            entry.ready && entry.mode != CallbackMode::WaitAnyOnly && ours
        });
    }

    /// Cancels the callbacks that only the instance's functions could have run.
    pub fn close(&self) {
        lock(&self.table).closed = true;
        self.deliver(Delivery::Cancelled, |_, entry| entry.mode != CallbackMode::AllowSpontaneous);
    }

    pub fn is_closed(&self) -> bool {
        lock(&self.table).closed
    }

    pub fn wait_any(&self, futures: &mut [FutureWaitInfo], timeout: Duration) -> WaitStatus {
        let mut ids: Vec<u64> = futures.iter().map(|info| info.future.id).collect();
        ids.sort_unstable();
        let (Some(&first), Some(&last)) = (ids.first(), ids.last()) else { return WaitStatus::Success };
        if first == 0 || last > lock(&self.table).last_id {
            crate::logging::complain(&error!(Invalid, "wgpuInstanceWaitAny: a future is not of this instance"));
            return WaitStatus::Error;
        }
        let (start, mut turn) = (Instant::now(), Duration::ZERO);
        loop {
            self.advance(&ids, turn);
            self.deliver(Delivery::Outcome, |id, entry| entry.ready && ids.binary_search(&id).is_ok());
            let table = lock(&self.table);
            futures.iter_mut().for_each(|info| info.completed = table.is_complete(info.future.id).into());
            if futures.iter().any(|info| info.completed.get()) {
                return WaitStatus::Success;
            }
            turn = timeout.saturating_sub(start.elapsed()).min(Self::TURN);
            if turn.is_zero() {
                return WaitStatus::TimedOut;
            }
        }
    }

    /// Polls the devices of these futures, and waits up to `turn` for one of them to be ready or complete.
    fn advance(&self, ids: &[u64], turn: Duration) {
        let table = lock(&self.table);
        let mut owners: Vec<_> = ids.iter().filter_map(|id| Some(table.entries.get(id)?.owner.clone())).collect();
        drop(table);
        owners.sort_by_key(Arc::as_ptr);
        owners.dedup_by_key(|owner| Arc::as_ptr(owner));
        let is_busy =
            |device: &&engine::Device| device.poll(PollType::Poll).is_ok_and(|status| !status.is_queue_empty());
        let busy: Vec<_> = owners.iter().filter_map(|owner| owner.device.as_ref()).filter(is_busy).collect();

        let table = lock(&self.table);
        let is_due = |&id: &u64| table.is_complete(id) || table.entries.get(&id).is_some_and(|entry| entry.ready);
        if turn.is_zero() || ids.iter().any(is_due) {
            return;
        }
        match busy.first() {
            Some(device) => {
                drop(table);
                _ = device.poll(PollType::Wait { submission_index: None, timeout: Some(turn) });
            }
            None => drop(self.changed.wait_timeout(table, turn)),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::channel;

    use super::*;

    impl Callback for CallbackMode {
        fn mode(&self) -> engine::Result<CallbackMode> {
            Ok(*self)
        }
    }

    fn is_complete(owner: &Owner, id: u64, timeout: Duration) -> bool {
        let mut futures = [FutureWaitInfo { future: Future { id }, completed: false.into() }];
        let status = owner.shared.events.wait_any(&mut futures, timeout);
        assert_eq!(status == WaitStatus::Success, futures[0].completed.get());
        futures[0].completed.get()
    }

    #[test]
    fn a_future_whose_callback_is_running_is_complete_on_that_thread_alone() {
        for mode in [CallbackMode::AllowSpontaneous, CallbackMode::AllowProcessEvents] {
            let owner = Arc::new(Owner { shared: Arc::default(), device: None });
            let ((enter, entered), (leave, left), inner) = (channel(), channel::<()>(), owner.clone());
            let promise = owner.promise(mode, move |_, _: Option<()>| {
                enter.send(is_complete(&inner, 1, Duration::ZERO)).unwrap();
                _ = left.recv();
            });
            let shared = owner.shared.clone();
            let other = std::thread::spawn(move || {
                promise.unwrap().resolve(());
                shared.events.process(None);
            });
            assert!(entered.recv().unwrap());
            assert!(!is_complete(&owner, 1, Duration::ZERO));
            drop(leave);
            assert!(is_complete(&owner, 1, Duration::MAX));
            other.join().unwrap();
        }
    }
}
