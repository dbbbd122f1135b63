//! Futures: when an operation's callback may run, and waiting for it.
//!
//! No thread watches the GPU. A future that waits for it becomes ready in a submit, a poll, `ProcessEvents` or
//! `WaitAny`, and a spontaneous callback runs there and then.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex};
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
    resolved: Condvar,
}

#[derive(Default)]
struct Table {
    last_id: u64,
    /// Those whose callbacks have not run. Their ids give the order in which they do.
    entries: BTreeMap<u64, Entry>,
    /// Whether the instance has been released.
    closed: bool,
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
        let entry = spontaneous.then(|| table.entries.remove(&id));
        drop(table);
        if let Some(entry) = entry.flatten() {
            (entry.deliver)(Delivery::Outcome);
        }
        events.resolved.notify_all();
        self.future
    }
}

impl Events {
    /// The longest that a wait stays with one device before it looks at the other futures again.
    const TURN: Duration = Duration::from_millis(1);

    /// Runs the chosen callbacks one at a time, since each may start or deliver others.
    fn deliver(&self, delivery: Delivery, chosen: impl Fn(u64, &Entry) -> bool) {
        let (mut next, last) = (0, lock(&self.table).last_id);
        while next <= last {
            let found = lock(&self.table).entries.extract_if(next..=last, |id, entry| chosen(*id, entry)).next();
            let Some((id, entry)) = found else { break };
            (entry.deliver)(delivery);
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
            futures.iter_mut().for_each(|info| info.completed = (!table.entries.contains_key(&info.future.id)).into());
            if futures.iter().any(|info| info.completed.get()) {
                return WaitStatus::Success;
            }
            turn = timeout.saturating_sub(start.elapsed()).min(Self::TURN);
            if turn.is_zero() {
                return WaitStatus::TimedOut;
            }
        }
    }

    /// Polls the devices of these futures, and waits up to `turn` for one of them to be ready.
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
        if turn.is_zero() || ids.iter().any(|id| table.entries.get(id).is_none_or(|entry| entry.ready)) {
            return;
        }
        match busy.first() {
            Some(device) => {
                drop(table);
                _ = device.poll(PollType::Wait { submission_index: None, timeout: Some(turn) });
            }
            None => drop(self.resolved.wait_timeout(table, turn)),
        }
    }
}
