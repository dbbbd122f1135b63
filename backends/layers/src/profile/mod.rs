//! A layer that measures the GPU time of dispatches, render passes and debug groups.
//!
//! A list writes timestamps into query sets of its own. Each submit puts a list before it that resets those, and one after
//! it that copies them to the host, so every replay of a reusable list has its own results.

mod flight;
mod list;
mod report;
mod results;
mod trace;

use std::collections::HashMap;
use std::fmt;
use std::io::{Seek, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use halcyte_hal::extension::{RayPipelineDesc, RayPipelines, Request};
use halcyte_hal::*;

use self::flight::Flights;
use self::list::{Ended, TimedList};
pub use self::report::{Profile, ProfileEvent, ProfileKind, ProfileRow};
use self::results::Results;
use crate::{Layer, Recorder, lock};

/// The queues that have timestamps.
const TIMED: [Queue; 2] = [Queue::Main, Queue::Compute];
/// Past this many timed submits that are not done, the next gives the GPU up to a second to catch up.
const MOST_IN_FLIGHT: usize = 256;

/// A layer that times each dispatch, render pass and debug group. Reach it with `device.extension::<Profiler>()`.
///
/// It hides the transfer queue, which has no timestamps, and passes on every extension.
pub struct Profiler {
    shared: Arc<Shared>,
    info: AdapterInfo,
    flights: [Mutex<Flights>; TIMED.len()],
    results: Mutex<Results>,
}

/// What the lists need.
struct Shared {
    device: Box<dyn Device>,
    /// The labels of compute pipelines.
    labels: Mutex<HashMap<PipelineId, Arc<str>>>,
    ended: Mutex<HashMap<CommandsId, Arc<Ended>>>,
}

impl Shared {
    /// Remembers the label of each of these pipelines that was created.
    fn note_labels<'a>(
        &self,
        results: Vec<Result<PipelineId>>,
        labels: impl Iterator<Item = &'a str>,
    ) -> Vec<Result<PipelineId>> {
        let labels = results.iter().zip(labels).filter_map(|(id, text)| Some((*id.as_ref().ok()?, label(text))));
        lock(&self.labels).extend(labels);
        results
    }
}

impl Profiler {
    /// Times a device. With a `trace`, each event is also written there as it arrives, as by [`Profile::write_trace`].
    /// For none, pass `None::<File>`.
    ///
    /// # Errors
    ///
    /// [`Error::Unsupported`] without [`Features::TIMESTAMPS`].
    pub fn wrap(device: Box<dyn Device>, trace: Option<impl Write + Seek + Send + 'static>) -> Result<Box<dyn Device>> {
        let mut info = device.info().clone();
        if !info.features.contains(Features::TIMESTAMPS) {
            return Err(Error::Unsupported("profiling a device that has no timestamps".into()));
        }
        info.features -= Features::TRANSFER_QUEUE;
        let shared = Arc::new(Shared { device, labels: Mutex::default(), ended: Mutex::default() });
        let results = Mutex::new(Results::new(&info.limits, trace.map(|out| Box::new(out) as _)));
        Ok(Self { shared, info, flights: Default::default(), results }.into_device())
    }

    /// Blocks until submitted work is done, and gives what was measured since the last call.
    ///
    /// # Errors
    ///
    /// [`Error::DeviceLost`].
    pub fn take(&self) -> Result<Profile> {
        for (queue, flights) in TIMED.into_iter().zip(&self.flights) {
            let last = lock(flights).values().next_back();
            // SAFETY: the value is a submit's.
            last.map(|value| unsafe { Layer::wait(self, queue, value, None) }).transpose()?;
        }
        Ok(lock(&self.results).take())
    }

    fn flights(&self, queue: Queue) -> &Mutex<Flights> {
        &self.flights[usize::from(queue != Queue::Main)]
    }

    /// Takes in the times of the submits up to a value that has been reached.
    fn collect(&self, queue: Queue, reached: u64) -> Result<()> {
        lock(self.flights(queue)).land(self.inner(), queue, reached, &self.results)
    }
}

impl fmt::Debug for Profiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Profiler").field(&self.info.name).finish()
    }
}

impl Drop for Profiler {
    fn drop(&mut self) {
        // It fails only if the device is lost, and then nothing runs.
        let _ = self.take();
        // SAFETY: the device's work is finished.
        self.flights.iter().for_each(|flights| unsafe { std::mem::take(&mut *lock(flights)).destroy(self.inner()) });
    }
}

// SAFETY: every call is passed on. What it adds touches only queries and buffers of its own.
#[allow(unsafe_op_in_unsafe_fn, reason = "each method calls its twin, whose contract is the same")]
unsafe impl Layer for Profiler {
    fn inner(&self) -> &(dyn Device + 'static) {
        &*self.shared.device
    }

    fn info(&self) -> &AdapterInfo {
        &self.info
    }

    fn extensions<'a>(&'a self, request: &mut Request<'a>) {
        self.inner().extensions(request);
        request.offer(self);
    }

    unsafe fn create_compute_pipelines(&self, descs: &[ComputePipelineDesc<'_>]) -> Vec<Result<PipelineId>> {
        self.shared.note_labels(self.inner().create_compute_pipelines(descs), descs.iter().map(|desc| desc.label))
    }

    unsafe fn create_ray_pipelines(&self, descs: &[RayPipelineDesc<'_>]) -> Vec<Result<PipelineId>> {
        let results = crate::forward::offered::<dyn RayPipelines>(self.inner()).create_ray_pipelines(descs);
        self.shared.note_labels(results, descs.iter().map(|desc| desc.label))
    }

    unsafe fn destroy_pipeline(&self, pipeline: PipelineId) {
        lock(&self.shared.labels).remove(&pipeline);
        self.inner().destroy_pipeline(pipeline);
    }

    unsafe fn create_command_list(&self, queue: Queue) -> Result<Box<dyn CommandList>> {
        Ok(TimedList::new(self.inner().create_command_list(queue)?, self.shared.clone()).into_list())
    }

    unsafe fn submit(&self, queue: Queue, submission: &Submission<'_>) -> Result<u64> {
        let backlog = lock(self.flights(queue)).values().nth_back(MOST_IN_FLIGHT - 1);
        if let Some(value) = backlog {
            self.inner().wait(queue, value, Some(Duration::from_secs(1)))?;
        }
        Layer::reached(self, queue)?;
        let lists: Vec<_> = {
            let ended = lock(&self.shared.ended);
            submission.commands.iter().map(|id| (*id, ended.get(id).cloned())).collect()
        };
        lock(self.flights(queue)).submit(self.inner(), queue, submission, &lists)
    }

    unsafe fn reached(&self, queue: Queue) -> Result<u64> {
        let reached = self.inner().reached(queue)?;
        self.collect(queue, reached).map(|()| reached)
    }

    unsafe fn wait(&self, queue: Queue, value: u64, timeout: Option<Duration>) -> Result<bool> {
        let is_reached = self.inner().wait(queue, value, timeout)?;
        self.collect(queue, if is_reached { value } else { 0 }).map(|()| is_reached)
    }
}

/// A label as it is kept: its first 256 bytes, so that what is kept has a bound.
fn label(text: &str) -> Arc<str> {
    text[..text.floor_char_boundary(256)].into()
}
