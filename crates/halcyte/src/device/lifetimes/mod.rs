//! Deferred destruction: what was dropped is destroyed once the work that uses it is done.

mod garbage;
mod tracker;
mod usage;

use std::sync::TryLockError;

pub(crate) use garbage::{BUFFERS, Class, Garbage, Native, NativeTexture, NativeView, ViewKey, ViewUses};
pub(crate) use tracker::{Leases, LifetimeTracker};
pub(crate) use usage::{TrackerId, TrackerIndex, UsageTable};

use super::core::Core;
use super::queue::QUEUES;
use crate::Result;
use crate::sync::lock;

impl Core {
    /// Closes a holder, after its work was submitted or dropped.
    pub fn close_holder(&self, holder: u64) -> Leases {
        let mut lifetimes = lock(&self.lifetimes);
        lifetimes.close(holder, self.submitted())
    }

    /// Destroys an object once the encoders that have used it, and the submissions that may have, are done.
    #[inline]
    pub fn retire(&self, garbage: Garbage) {
        lock(&self.lifetimes).retire(garbage, || self.submitted());
    }

    /// Destroys what the GPU is known to be done with. If another thread is at it, this waits only if `blocking`.
    pub fn collect(&self, blocking: bool) {
        let mut done = match self.collector.try_lock() {
            Ok(done) => done,
            Err(TryLockError::WouldBlock) if !blocking => return,
            Err(_) => lock(&self.collector),
        };
        lock(&self.lifetimes).take_done(self.reached(), &mut done);
        let mut freed = 0;
        for mut garbage in done.drain(..) {
            if let Some(slot) = garbage.slot.take() {
                // Work submitted from now until the slot is cleared can still reach it, so it goes round again.
                self.release_slot(slot, garbage);
            } else {
                freed += garbage.bytes;
                // SAFETY: it has no handle, and the encoders and submissions that could name it are gone.
                unsafe { garbage.native.destroy(self.hal()) };
            }
        }
        self.memory.freed(freed);
    }

    /// Destroys what is ready, and submits any pending writes that other garbage waits for. It never waits for the GPU.
    pub fn maintain(&self) {
        let (for_writes, for_gpu) = lock(&self.lifetimes).waiting();
        // A failure here loses nothing, and the next submit or wait meets it again.
        if for_writes {
            let _ = self.flush_all();
        }
        if for_writes || for_gpu {
            QUEUES.into_iter().for_each(|queue| drop(self.poll(queue)));
            self.collect(false);
        }
    }

    /// Finishes all work, and destroys all garbage that no open encoder has used.
    pub fn drain(&self) -> Result<()> {
        // What stored references reach goes round twice.
        for _ in 0..2 {
            self.flush_all()?;
            self.wait_for_all()?;
            self.collect(true);
        }
        Ok(())
    }

    /// Waits for the GPU, and frees what that allows. It submits nothing, so a queue's locks may be held.
    pub fn reclaim(&self) -> Result<()> {
        self.wait_for_all()?;
        self.collect(true);
        self.trim_pools();
        Ok(())
    }
}
