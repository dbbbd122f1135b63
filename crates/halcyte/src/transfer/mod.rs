//! Moves data between the host and resources, and gives new resources their contents.
//!
//! Small writes join a queue's pending writes. Large ones, and all reads, use encoders of their own.

mod buffer;
mod bytes;
mod pending;
mod texture;

use std::sync::atomic::Ordering;

pub use pending::Pending;

use crate::{Device, Encoder, Error, Queue, Result};

/// Data moves in pieces of this size, so that staging memory is bounded.
const PIECE: usize = 4 << 20;

impl Device {
    /// Submits a write that stages `bytes`, having waited if the queue is far behind.
    fn write_now(&self, queue: Queue, bytes: usize, record: impl FnOnce(&mut Encoder) -> Result<()>) -> Result<()> {
        self.core.throttle_writes(queue)?;
        let mut encoder = self.encoder_on(queue)?;
        record(&mut encoder)?;
        self.core.note_writes(encoder.submit()?, bytes as u64);
        Ok(())
    }

    /// A new resource of zeros: in memory that an open encoder has plenty of, in new memory, or failing that in any that
    /// an open encoder can spare. `lease` is told whether it is the last resort.
    #[inline]
    fn lease_or<T>(&self, lease: impl Fn(bool) -> Option<T>, create: impl FnOnce() -> Result<T>) -> Result<T> {
        match self.core.may_lease.load(Ordering::Relaxed).then(|| lease(false)).flatten().map_or_else(create, Ok) {
            Err(error @ Error::OutOfMemory(_)) => lease(true).ok_or(error),
            result => result,
        }
    }
}
