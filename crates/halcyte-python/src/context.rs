//! A device, and the calls that are queued on it.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock};

use halcyte::{Device, Encoder, Point, Work};
use halcyte_kernels::Kernels;
use pyo3::Python;

use crate::cuda::{Cuda, Streams};
use crate::error::{Result, failure};
use crate::wait::{self, lock, lock_briefly};

/// The cost at which queued calls are submitted unasked. A command costs one, and one more for each [`COSTLY_BYTES`].
const BATCH_COST: u64 = 1024;
const COSTLY_BYTES: u64 = 32 << 10;
/// How many such batches the host may be ahead of the GPU, which bounds the memory of a loop that never waits.
const MOST_IN_FLIGHT: usize = 32;

#[derive(Default)]
struct Queued {
    encoder: Option<Encoder>,
    cost: u64,
    in_flight: VecDeque<Point>,
}

impl Queued {
    fn take(&mut self) -> Option<Encoder> {
        self.cost = 0;
        self.encoder.take()
    }
}

pub struct Context {
    queued: Mutex<Queued>,
    /// It is locked after any encoder.
    pub kernels: Mutex<Kernels>,
    cuda: OnceLock<std::result::Result<Arc<Cuda>, String>>,
    pub device: Device,
}

impl Context {
    pub fn new(device: Device) -> Self {
        Self { queued: Mutex::default(), kernels: Mutex::new(Kernels::new(&device)), cuda: OnceLock::new(), device }
    }

    /// CUDA on the same GPU, which the first call starts.
    pub fn cuda(&self, py: Python<'_>) -> Result<&Arc<Cuda>> {
        let open = || self.cuda.get_or_init(|| Cuda::open(&self.device).map(Arc::new));
        let cuda = self.cuda.get().unwrap_or_else(|| py.detach(open));
        cuda.as_ref().map_err(|reason| failure(format!("the device shares no memory with CUDA: {reason}")))
    }

    /// The streams that work must be ordered against, if it touches memory that CUDA has been given.
    pub fn streams(&self, py: Python<'_>, is_exported: bool) -> Result<Option<Streams<'_>>> {
        is_exported.then(|| self.cuda(py)?.current_streams(py)).transpose()
    }

    /// Queues commands that stage `bytes`. With `streams` they are submitted at once, as if they ran on those.
    pub fn queue<T>(
        &self,
        py: Python<'_>,
        bytes: u64,
        streams: Option<&Streams<'_>>,
        record: impl FnOnce(&mut Encoder) -> Result<T>,
    ) -> Result<T> {
        let mut guard = lock(py, &self.queued);
        let queued = &mut *guard;
        let encoder = match &mut queued.encoder {
            Some(encoder) => encoder,
            none => none.insert(self.device.encoder()?),
        };
        let result = record(encoder)?;
        queued.cost = queued.cost.saturating_add(1 + bytes / COSTLY_BYTES);
        if streams.is_some() || queued.cost >= BATCH_COST {
            let point = py.detach(|| self.flush(queued, Vec::new(), streams))?;
            queued.in_flight.push_back(point);
            let oldest = (queued.in_flight.len() > MOST_IN_FLIGHT).then(|| queued.in_flight.pop_front()).flatten();
            drop(guard);
            oldest.map(|point| wait::for_point(py, &self.device, point, None)).transpose()?;
        }
        Ok(result)
    }

    /// Submits the queued calls, and then `batch`.
    pub fn submit(&self, py: Python<'_>, batch: Vec<Work>, streams: Option<&Streams<'_>>) -> Result<Point> {
        let queued = &mut *lock(py, &self.queued);
        py.detach(|| self.flush(queued, batch, streams))
    }

    /// Submits the queued calls, and waits until the GPU has done everything.
    pub fn finish(&self, py: Python<'_>, streams: Option<&Streams<'_>>) -> Result {
        wait::for_point(py, &self.device, self.submit(py, Vec::new(), streams)?, None).map(drop)
    }

    /// Creates a resource. If there is no room, it first lets the queued calls finish with what has been dropped.
    pub fn allocate<T: Send>(
        &self,
        py: Python<'_>,
        create: impl Fn(&Device) -> halcyte::Result<T> + Sync,
    ) -> Result<T> {
        let attempt = || py.detach(|| create(&self.device));
        match attempt() {
            Err(halcyte::Error::OutOfMemory(_)) => self.finish(py, None).and_then(|()| Ok(attempt()?)),
            created => Ok(created?),
        }
    }

    fn flush(&self, queued: &mut Queued, batch: Vec<Work>, streams: Option<&Streams<'_>>) -> Result<Point> {
        streams.map(Streams::run_before).transpose()?;
        // Apart from the batch, so that the queued calls are not lost if that is refused.
        let point = match queued.take().map(Encoder::submit).transpose()? {
            Some(point) if batch.is_empty() => point,
            None if batch.is_empty() => self.device.encoder()?.submit()?,
            _ => self.device.submit(batch)?,
        };
        streams.map(Streams::run_after).transpose()?;
        Ok(point)
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // Queued calls may still print, fault or be profiled. Nobody is left to hear of an error.
        wait::in_destructor(|| {
            let queued = lock_briefly(&self.queued).take();
            queued.map(Encoder::submit);
            self.device.wait_idle().ok();
        });
    }
}
