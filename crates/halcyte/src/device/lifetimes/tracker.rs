//! Decides when a dropped object can be destroyed or reused. This is plain data, kept under one lock.
//!
//! It waits for each open encoder that has used it, and then for what its queue had been given by the time the last of
//! them closed. While it waits for one encoder alone, that encoder may *lease* it to a new resource.

use std::any::Any;
use std::borrow::Cow;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::garbage::{Class, Garbage};
use super::usage::{TrackerId, TrackerIds, TrackerIndex, UsageTable};
use crate::device::queue::{FenceValues, QUEUES, index};
use crate::error::Name;
use crate::hal::Queue;

/// An encoder leases nothing until it holds this much, since a gap costs two command lists and two full barriers.
const LEASE_AFTER_BYTES: u64 = 32 << 20;
/// What an object counts for towards that, beside its bytes.
const OBJECT_BYTES: u64 = 16 << 10;
/// How many usage tables, and lists of garbage, are kept for later encoders.
const MOST_SPARES: usize = 16;

/// An encoder's leases, by the gap in which each begins. A second lease of one object in one gap replaces the first,
/// which no command can have used.
pub type Leases = BTreeMap<(u32, TrackerId), Arc<dyn Any + Send + Sync>>;

/// Garbage, and the time at which it was dropped.
type Dropped = (u64, Garbage);

/// Something that may yet submit work: an encoder, or the device with its pending writes.
struct Holder {
    /// When it was opened, which also identifies it.
    time: u64,
    /// Without a table it holds all that is dropped.
    usage: Option<UsageTable>,
    /// `None` for the device's own, which a flush closes and which run before any user's encoder.
    user: Option<User>,
    held: Vec<Dropped>,
}

#[derive(Default)]
struct User {
    queue: Queue,
    label: Cow<'static, str>,
    /// What it could lease after its next gap, and how much that counts for.
    recent: Vec<Dropped>,
    recent_bytes: u64,
    /// What no command has used since its latest gap, by class and size.
    free: BTreeMap<(Class, u64, u64), Dropped>,
    /// How many gaps it has left, and whether it is bound to leave another before its next command.
    gaps: u32,
    gap_promised: bool,
    sealed: bool,
    leases: Leases,
}

impl Holder {
    #[inline]
    fn may_use(&self, (time, garbage): &Dropped) -> bool {
        self.time < *time
            && self.usage.as_ref().is_none_or(|usage| {
                usage.is_marked(garbage.id.index())
                    || usage.is_marked(TrackerIndex::ANYTHING)
                    || garbage.slot.is_some() && usage.is_marked(TrackerIndex::REFERENCES)
            })
    }

    /// Takes the smallest object of a class that has at least `bytes`, and gives the gap from which it is unused.
    fn take(&mut self, queue: Queue, class: Class, bytes: u64, urgent: bool) -> Option<(u32, Dropped)> {
        let usage = self.usage.as_ref().filter(|usage| !usage.is_marked(TrackerIndex::ANYTHING))?;
        let user = self.user.as_mut().filter(|user| user.queue == queue && !user.sealed)?;
        let sizes = (class, bytes, 0)..=(class, if urgent { u64::MAX } else { bytes.saturating_mul(2) }, u64::MAX);
        let smallest = |user: &User| user.free.range(sizes.clone()).next().map(|(key, _)| *key);
        let worth_a_gap = user.recent_bytes >= if urgent || user.gap_promised { 1 } else { LEASE_AFTER_BYTES };
        if worth_a_gap && smallest(user).is_none() && usage.ask_for_gap() {
            user.gap_promised = true;
            user.free_recent();
        }
        let key = smallest(user)?;
        Some((user.gaps + u32::from(user.gap_promised), user.free.remove(&key)?))
    }
}

impl User {
    fn has_any(&self) -> bool {
        !self.recent.is_empty() || !self.free.is_empty()
    }

    fn free_recent(&mut self) {
        let keyed = |dropped: Dropped| ((dropped.1.native.class(), dropped.1.bytes, dropped.0), dropped);
        self.free.extend(self.recent.drain(..).map(keyed));
        self.recent_bytes = 0;
    }
}

#[derive(Default)]
pub struct LifetimeTracker {
    time: u64,
    /// Oldest first.
    holders: Vec<Holder>,
    /// What waits only for the GPU: for each queue alone, and last for all of them.
    submitted: [VecDeque<(FenceValues, Garbage)>; QUEUES.len() + 1],
    count: u64,
    ids: TrackerIds,
    spare_tables: Vec<UsageTable>,
    spare_lists: Vec<Vec<Dropped>>,
    /// False only if no encoder holds anything that it could lease. It is read without the lock.
    pub may_lease: Arc<AtomicBool>,
}

impl LifetimeTracker {
    #[inline]
    pub fn new_id(&mut self) -> TrackerId {
        self.ids.allocate()
    }

    /// A time that only moves on when something is opened or dropped, or by [`tick`](Self::tick).
    #[inline]
    pub fn now(&self) -> u64 {
        self.time
    }

    /// Moves the time on, and gives it.
    pub fn tick(&mut self) -> u64 {
        self.time += 1;
        self.time
    }

    /// Opens a holder of everything that is dropped, for pending writes that no encoder records.
    pub fn open(&mut self) -> u64 {
        self.push(None, None)
    }

    /// Opens a holder of what is marked in a table, for an encoder of the user's on a queue, or else the device's own.
    pub fn open_encoder(&mut self, user: Option<Queue>) -> (u64, UsageTable) {
        let usage = self.spare_tables.pop().unwrap_or_else(UsageTable::allocate);
        (self.push(Some(usage.clone()), user.map(|queue| User { queue, ..User::default() })), usage)
    }

    fn push(&mut self, usage: Option<UsageTable>, user: Option<User>) -> u64 {
        let time = self.tick();
        self.holders.push(Holder { time, usage, user, held: self.spare_lists.pop().unwrap_or_default() });
        time
    }

    fn position(&self, holder: u64) -> Option<usize> {
        self.holders.binary_search_by_key(&holder, |holder| holder.time).ok()
    }

    fn user(&mut self, holder: u64) -> Option<&mut User> {
        self.position(holder).and_then(|position| self.holders[position].user.as_mut())
    }

    pub fn set_label(&mut self, holder: u64, label: Cow<'static, str>) {
        if let Some(user) = self.user(holder) {
            user.label = label;
        }
    }

    /// Closes a holder, and gives the leases that were not taken from it. If its work was submitted, `submitted`
    /// includes that.
    pub fn close(&mut self, holder: u64, submitted: FenceValues) -> Leases {
        let Some(position) = self.position(holder) else { return Leases::new() };
        let Holder { usage, user, mut held, .. } = self.holders.remove(position);
        let User { recent, free, leases, .. } = user.unwrap_or_default();
        if !recent.is_empty() || !free.is_empty() {
            held.extend(recent.into_iter().chain(free.into_values()));
        }
        // A heap must outlast what was placed in it, and a buffer the acceleration structure in it. Each such pair has
        // one index and is dropped in that order, but may have come here through different holders.
        held.sort_unstable_by_key(|dropped| dropped.0);
        held.drain(..).for_each(|dropped| self.place(dropped, || submitted));
        if self.spare_lists.len() < MOST_SPARES {
            self.spare_lists.push(held);
        }
        if let Some(mut usage) = usage.filter(|_| self.spare_tables.len() < MOST_SPARES) {
            usage.clear(self.ids.indices());
            self.spare_tables.push(usage);
        }
        leases
    }

    /// Takes in a dropped object. `submitted` is read under the same lock.
    #[inline]
    pub fn retire(&mut self, garbage: Garbage, submitted: impl FnOnce() -> FenceValues) {
        (self.time, self.count) = (self.time + 1, self.count + 1);
        self.place((self.time, garbage), submitted);
    }

    #[inline]
    fn place(&mut self, dropped: Dropped, submitted: impl FnOnce() -> FenceValues) {
        // A user's encoder comes first, since it may lease the object while the device's pending writes still need it.
        let mut holders = self.holders.iter_mut().filter(|holder| holder.may_use(&dropped));
        let holder = match holders.next() {
            Some(first) if first.user.is_some() => first,
            Some(first) => holders.find(|holder| holder.user.is_some()).unwrap_or(first),
            None => {
                return self.submitted[dropped.1.queue.map_or(QUEUES.len(), index)].push_back((submitted(), dropped.1));
            }
        };
        match &mut holder.user {
            Some(user) if dropped.1.reusable && dropped.1.queue == Some(user.queue) => {
                user.recent_bytes += dropped.1.bytes + OBJECT_BYTES;
                user.recent.push(dropped);
                self.may_lease.store(true, Relaxed);
            }
            _ => holder.held.push(dropped),
        }
    }

    /// Moves what can be destroyed to `done`, in the order in which it must be.
    pub fn take_done(&mut self, reached: FenceValues, done: &mut Vec<Garbage>) {
        for (queue, waiting) in self.submitted.iter_mut().enumerate() {
            let queues = if queue < QUEUES.len() { queue..queue + 1 } else { 0..QUEUES.len() };
            let is_done = |values: &FenceValues| queues.clone().all(|queue| values[queue] <= reached[queue]);
            while let Some((_, garbage)) = waiting.pop_front_if(|(values, _)| is_done(values)) {
                // What has a slot is retired once more.
                if garbage.slot.is_none() {
                    self.ids.free(garbage.id);
                }
                self.count -= 1;
                done.push(garbage);
            }
        }
    }

    /// Gives up everything. No encoder is open, and the GPU is idle.
    pub fn take_all(&mut self) -> Vec<Garbage> {
        while let Some(holder) = self.holders.last() {
            self.close(holder.time, FenceValues::default());
        }
        self.submitted.iter_mut().flat_map(|waiting| waiting.drain(..)).map(|(_, garbage)| garbage).collect()
    }

    /// Finds an object of `class`, with at least `bytes`, that only one open encoder of `queue` still uses. `lease` is
    /// given it and that encoder, and makes what the encoder must keep.
    ///
    /// Unless it is `urgent`, the object is at most twice as large, and an encoder that holds little is left alone.
    pub fn lease<L: Any + Send + Sync>(
        &mut self,
        (queue, class, bytes): (Queue, Class, u64),
        urgent: bool,
        lease: impl FnOnce(&Garbage, u64) -> Arc<L>,
    ) -> Option<(Garbage, Arc<L>)> {
        for position in 0..self.holders.len() {
            while let Some((gap, dropped)) = self.holders[position].take(queue, class, bytes, urgent) {
                let time = self.holders[position].time;
                let is_rival =
                    |other: &&mut Holder| other.time != time && other.user.is_some() && other.may_use(&dropped);
                if let Some(rival) = self.holders.iter_mut().find(is_rival) {
                    rival.held.push(dropped);
                    continue;
                }
                let lease = lease(&dropped.1, time);
                self.user(time)?.leases.insert((gap, dropped.1.id), lease.clone());
                self.count -= 1;
                return Some((dropped.1, lease));
            }
        }
        self.may_lease.store(self.holders.iter().filter_map(|holder| holder.user.as_ref()).any(User::has_any), Relaxed);
        None
    }

    /// Notes that an encoder is leaving the gap that it was asked for.
    pub fn leave_gap(&mut self, holder: u64) {
        let Some(position) = self.position(holder) else { return };
        if let Holder { usage: Some(usage), user: Some(user), .. } = &mut self.holders[position] {
            usage.gap_was_left();
            (user.gaps, user.gap_promised) = (user.gaps + 1, false);
            user.free_recent();
        }
    }

    /// Stops an encoder from leasing, and gives its leases.
    pub fn seal(&mut self, holder: u64) -> Leases {
        let Some(user) = self.user(holder) else { return Leases::new() };
        user.sealed = true;
        std::mem::take(&mut user.leases)
    }

    /// How many objects wait.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Whether anything waits for the device's pending writes, and whether anything waits for the GPU.
    pub fn waiting(&self) -> (bool, bool) {
        let pending =
            self.count > 0 && self.holders.iter().any(|holder| holder.user.is_none() && !holder.held.is_empty());
        (pending, self.submitted.iter().any(|waiting| !waiting.is_empty()))
    }

    /// The oldest encoder that keeps something from being destroyed, as messages name it.
    pub fn oldest_encoder(&self) -> Option<String> {
        self.holders.iter().find_map(|holder| {
            let holds = |user: &&User| !holder.held.is_empty() || user.has_any();
            holder.user.as_ref().filter(holds).map(|user| Name("encoder", &user.label).to_string())
        })
    }
}
