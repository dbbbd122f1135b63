//! Hands encoders to the device's queues: once, many times as a recording, or as pending writes.

mod contents;
mod leases;
mod recording;
mod submit;

pub use recording::Recording;
pub use submit::Work;

use crate::device::pool::downcast;
use crate::encoder::Mode;
use crate::{Device, Encoder, Queue, Result};

impl Device {
    /// Records commands, which stage about `bytes`, to run before the queue's next submit.
    ///
    /// The encoder does not check which queue a resource belongs to. `record` must not create resources or submit.
    pub(crate) fn write_pending(
        &self,
        queue: Queue,
        bytes: u64,
        record: impl FnOnce(&mut Encoder) -> Result<()>,
    ) -> Result<()> {
        self.core.add_pending_writes(queue, bytes, |place| {
            let mut encoder = match place.take().and_then(downcast) {
                Some(recorder) => Encoder::from_recorder(self.core.clone(), recorder),
                None => Encoder::new(&self.core, queue, Mode::Internal)?,
            };
            let result = record(&mut encoder);
            *place = Some(encoder.into_recorder());
            result
        })
    }
}
