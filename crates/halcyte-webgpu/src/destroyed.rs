//! `destroy`, which frees a resource while handles, bind groups and encoders still name it.
//!
//! Whoever gives a resource's id to the backend first takes a [`Ticket`], and then checks that it is not destroyed. The
//! memory of a destroyed resource waits for the tickets that were taken before.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use crate::device::DeviceInner;
use crate::object::Head;
use crate::{Result, lock};

#[derive(Default)]
pub(crate) struct Destroyed {
    next_ticket: u64,
    /// In rising order.
    tickets: VecDeque<u64>,
    /// Each with the first ticket that it need not wait for.
    waiting: VecDeque<(u64, Box<dyn Send>)>,
}

impl Destroyed {
    pub fn is_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }
}

pub(crate) struct Ticket {
    pub device: Arc<DeviceInner>,
    number: u64,
}

impl Ticket {
    pub fn new(device: &Arc<DeviceInner>) -> Self {
        let Destroyed { next_ticket, tickets, .. } = &mut *lock(&device.destroyed);
        tickets.push_back(*next_ticket);
        Self { device: device.clone(), number: std::mem::replace(next_ticket, *next_ticket + 1) }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let Destroyed { tickets, waiting, .. } = &mut *lock(&self.device.destroyed);
        tickets.remove(tickets.partition_point(|ticket| *ticket < self.number));
        let oldest = tickets.front().copied().unwrap_or(u64::MAX);
        waiting.drain(..waiting.partition_point(|entry| entry.0 <= oldest));
    }
}

/// The native object of a resource, until that is destroyed.
pub(crate) struct Destroyable<T> {
    native: Mutex<Option<T>>,
    destroyed: AtomicBool,
    in_group: AtomicBool,
}

impl<T: Clone + Send + 'static> Destroyable<T> {
    pub fn new(native: Option<T>) -> Self {
        Self { native: Mutex::new(native), destroyed: false.into(), in_group: false.into() }
    }

    #[inline]
    pub fn check(&self, head: &Head) -> Result<()> {
        ensure!(!self.destroyed.load(SeqCst), Destroyed, "{head} has been destroyed");
        Ok(())
    }

    /// Checks it for a new bind group, which from now on learns of its destruction.
    pub fn check_for_group(&self, head: &Head) -> Result<()> {
        self.in_group.store(true, SeqCst);
        self.check(head)
    }

    pub fn get(&self, head: &Head) -> Result<T> {
        match &*lock(&self.native) {
            Some(native) => Ok(native.clone()),
            None => bail!(Destroyed, "{head} has been destroyed"),
        }
    }

    pub fn destroy(&self, device: &DeviceInner) {
        // So that a submit finds it alive throughout, or not at all.
        let queue = device.queue();
        let _submits = queue.as_ref().map(|queue| lock(&queue.state));
        self.destroy_locked(device);
    }

    /// The same, for a caller that holds the queue's lock.
    pub fn destroy_locked(&self, device: &DeviceInner) {
        let mut native = lock(&self.native);
        if !self.destroyed.swap(true, SeqCst) && self.in_group.load(SeqCst) {
            device.epoch.fetch_add(1, SeqCst);
        }
        let Destroyed { next_ticket, tickets, waiting } = &mut *lock(&device.destroyed);
        if let Some(native) = native.take().filter(|_| !tickets.is_empty()) {
            waiting.push_back((*next_ticket, Box::new(native)));
        }
    }
}
