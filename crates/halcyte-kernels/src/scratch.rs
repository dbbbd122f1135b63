//! Memory for what passes between the dispatches of one call.
//!
//! No call reads what another left there, and a queue runs its encoders in order. So all calls on a queue can share it,
//! in any number of encoders and recordings.

use halcyte::{Buffer, BufferDesc, Device, Encoder, Queue, Result, SpanMut};

#[derive(Clone)]
pub(crate) struct Scratch {
    device: Device,
    /// For the main queue and for the compute queue. Each part has a buffer, since together they may pass the limit.
    buffers: [Vec<Buffer<u32>>; 2],
}

impl Scratch {
    pub fn new(device: &Device) -> Self {
        Self { device: device.clone(), buffers: Default::default() }
    }

    /// Spans of these lengths, with unspecified contents, each at the start of a buffer.
    pub fn take<const N: usize>(&mut self, encoder: &Encoder, lens: [usize; N]) -> Result<[SpanMut<'_, u32>; N]> {
        // The transfer queue has no dispatches, and the first one says so.
        let queue = if encoder.queue() == Queue::Main { Queue::Main } else { Queue::Compute };
        let buffers = &mut self.buffers[usize::from(queue != Queue::Main)];
        let most = (self.device.limits().max_buffer_size / 4).try_into().unwrap_or(usize::MAX);
        for (part, len) in lens.into_iter().enumerate() {
            if buffers.get(part).is_none_or(|buffer| buffer.len() < len) {
                // In steps of about an eighth, so that slowly growing calls seldom allocate.
                let room = len.next_multiple_of((len.next_power_of_two() / 16).max(64)).min(most).max(len);
                let buffer =
                    self.device.create_buffer(&BufferDesc::new("kernels' scratch").queue(queue).scratch(), room)?;
                buffers.splice(part..buffers.len().min(part + 1), [buffer]);
            }
        }
        let mut spans = std::array::from_fn(|part| buffers[part].span_mut());
        for (span, len) in spans.iter_mut().zip(lens) {
            *span = span.slice(..len)?;
        }
        Ok(spans)
    }
}
