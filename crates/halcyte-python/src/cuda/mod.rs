//! Sharing buffers with CUDA, in order with its streams.
//!
//! Vulkan allocates the memory and two timeline semaphores, and CUDA's primary context imports them. A batch that names
//! an exported buffer waits for the current streams, and they then wait for it. Each signal is submitted before its wait.

mod dlpack;
mod driver;
mod memory;

use std::collections::BTreeMap;
use std::sync::{Mutex, Weak};

use driver::{Driver, Handle, SemaphoreDesc, SemaphoreParams};
use halcyte::hal::Submission;
use halcyte::{Device, Queue};
use halcyte_vulkan::{ExternalSemaphore, ExternalSync, SemaphoreKind};
pub use memory::{Mapping, export, zeros};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::buffer::Storage;
use crate::error::{Result, failure};
use crate::fork::Local;
use crate::wait::{self, lock_briefly};

/// `CU_STREAM_LEGACY`. PyTorch and CuPy call it 0.
const DEFAULT_STREAM: Handle = 1;
const NVIDIA: u32 = 0x10de;

/// A timeline semaphore that both APIs have.
struct Timeline {
    vulkan: ExternalSemaphore,
    cuda: Handle,
    value: u64,
}

/// What orders the two APIs. Its handles are zero until they are made.
#[derive(Default)]
struct Order {
    to_vulkan: Option<Timeline>,
    to_cuda: Option<Timeline>,
    /// The one stream that signals, so that the values rise in order.
    stream: Handle,
    event: Handle,
    /// The main queue's last submit that named a semaphore.
    submitted: u64,
}

/// CUDA on the GPU of a device.
pub struct Cuda {
    driver: &'static Driver,
    /// CUDA's number for the GPU.
    pub index: i32,
    /// It is never released, since tensors may outlive everything here.
    context: Handle,
    order: Mutex<Order>,
    /// What is mapped, by its address.
    mapped: Mutex<BTreeMap<u64, Weak<Local<Storage>>>>,
    /// Dropped buffers that CUDA is done with, the oldest first.
    spares: Mutex<Vec<memory::Import>>,
    device: Device,
}

fn vulkan(device: &Device) -> std::result::Result<&halcyte_vulkan::Device, String> {
    let vulkan = device.hal().extension::<halcyte_vulkan::Device>().filter(|_| device.info().vendor == NVIDIA);
    let info = device.info();
    vulkan.ok_or_else(|| format!("that takes an NVIDIA GPU on Vulkan, and this is {:?} on {}", info.name, info.backend))
}

impl Cuda {
    pub fn open(device: &Device) -> std::result::Result<Self, String> {
        let (vulkan, driver) = (vulkan(device)?, Driver::get()?);
        let (mut count, mut found, mut context) = (0, None, 0);
        // SAFETY: the driver has been initialised, and each device is one that it gave.
        let index = unsafe {
            driver.cuDeviceGetCount(&mut count)?;
            for index in 0..count {
                let (mut gpu, mut uuid) = (0, [0; 16]);
                driver.cuDeviceGet(&mut gpu, index)?;
                driver.cuDeviceGetUuid_v2(&mut uuid, gpu)?;
                found = found.or((uuid == vulkan.adapter().device_uuid()).then_some((index, gpu)));
            }
            let (index, gpu) = found.ok_or("CUDA does not list this GPU: see CUDA_VISIBLE_DEVICES")?;
            driver.cuDevicePrimaryCtxRetain(&mut context, gpu)?;
            index
        };
        let (order, mapped, spares) = Default::default();
        let cuda = Self { driver, index, context, order, mapped, spares, device: device.clone() };
        // SAFETY: the context is current. The semaphores are new, and `drop` waits for their users.
        cuda.enter(|| unsafe {
            let timeline = || {
                let made = vulkan.create_external_semaphore(SemaphoreKind::Timeline);
                let mut timeline = Timeline { vulkan: made.map_err(|error| error.to_string())?, cuda: 0, value: 0 };
                let handle = timeline.vulkan.export().map_err(|error| error.to_string())?;
                driver::import(handle.ok_or("a semaphore has no handle")?, |handle| {
                    let desc = SemaphoreDesc { kind: driver::TIMELINE_SEMAPHORE, handle, ..Default::default() };
                    driver.cuImportExternalSemaphore(&mut timeline.cuda, &desc)
                })?;
                Ok::<_, String>(Some(timeline))
            };
            let order = &mut *lock_briefly(&cuda.order);
            order.to_vulkan = timeline()?;
            order.to_cuda = timeline()?;
            driver.cuStreamCreate(&mut order.stream, driver::STREAM_NON_BLOCKING)?;
            driver.cuEventCreate(&mut order.event, driver::EVENT_DISABLE_TIMING)
        })?;
        Ok(cuda)
    }

    /// Makes calls with the context current, and leaves the thread with the one that it had.
    fn enter<T>(&self, calls: impl FnOnce() -> std::result::Result<T, String>) -> std::result::Result<T, String> {
        // SAFETY: the context is retained.
        unsafe { self.driver.cuCtxPushCurrent_v2(self.context) }?;
        let result = calls();
        // SAFETY: it was pushed above, and the output may be null.
        unsafe { self.driver.cuCtxPopCurrent_v2(std::ptr::null_mut()) }.and(result)
    }

    /// The streams on which PyTorch and CuPy would run this thread's next operation.
    ///
    /// No other stream is ever given to the driver: nothing could tell a live one from any other number.
    pub fn current_streams(&self, py: Python<'_>) -> Result<Streams<'_>> {
        static QUERY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let query = QUERY.import(py, "halcyte._cuda", "current_streams")?;
        let mut streams: Vec<Handle> = query.call1((self.index,))?.extract()?;
        streams.iter_mut().for_each(|stream| *stream = DEFAULT_STREAM.max(*stream));
        streams.dedup();
        Ok(Streams { cuda: self, streams })
    }

    fn submit(&self, order: &mut Order, sync: &ExternalSync<'_>) -> Result {
        let vulkan = vulkan(&self.device).map_err(failure)?;
        // SAFETY: the batch has no commands. A wait's signal has been submitted, and a signal's value is the highest yet.
        order.submitted = unsafe { vulkan.submit_with(Queue::Main, &Submission::new(&[]), sync) }?;
        Ok(())
    }
}

impl Drop for Cuda {
    fn drop(&mut self) {
        // SAFETY: both APIs are done with each object before it is destroyed. If the driver has shut down, nothing runs.
        wait::in_destructor(|| unsafe {
            self.trim_spares(0);
            let order = lock_briefly(&self.order);
            self.device.hal().wait(Queue::Main, order.submitted, None).ok();
            let destroy = || {
                self.driver.cuCtxSynchronize()?;
                let timelines = order.to_vulkan.iter().chain(&order.to_cuda);
                timelines.into_iter().try_for_each(|timeline| self.driver.cuDestroyExternalSemaphore(timeline.cuda))?;
                (order.stream != 0).then(|| self.driver.cuStreamDestroy_v2(order.stream)).transpose()?;
                (order.event != 0).then(|| self.driver.cuEventDestroy_v2(order.event)).transpose()
            };
            self.enter(destroy).ok();
        });
    }
}

/// Streams that are alive.
pub struct Streams<'a> {
    cuda: &'a Cuda,
    streams: Vec<Handle>,
}

impl Streams<'_> {
    /// Makes the device's later work wait for what the streams have been given.
    pub fn run_before(&self) -> Result {
        let (driver, order) = (self.cuda.driver, &mut *lock_briefly(&self.cuda.order));
        let timeline = order.to_vulkan.as_mut().expect("`open` made it");
        timeline.value += 1;
        let params = SemaphoreParams { value: timeline.value, ..Default::default() };
        // SAFETY: the context is current, and all the handles are alive. A wait takes the event as it is at the call.
        let signal = || unsafe {
            for &stream in &self.streams {
                driver.cuEventRecord(order.event, stream)?;
                driver.cuStreamWaitEvent(order.stream, order.event, 0)?;
            }
            driver.cuSignalExternalSemaphoresAsync(&timeline.cuda, &params, 1, order.stream)
        };
        self.cuda.enter(signal).map_err(failure)?;
        let waits = [(timeline.vulkan.raw(), timeline.value)];
        self.cuda.submit(order, &ExternalSync::default().waits(&waits))
    }

    /// Makes the streams' later work wait for what the device has been given.
    pub fn run_after(&self) -> Result {
        let (driver, order) = (self.cuda.driver, &mut *lock_briefly(&self.cuda.order));
        let timeline = order.to_cuda.as_mut().expect("`open` made it");
        timeline.value += 1;
        let (semaphore, signals) = (timeline.cuda, [(timeline.vulkan.raw(), timeline.value)]);
        let params = SemaphoreParams { value: timeline.value, ..Default::default() };
        self.cuda.submit(order, &ExternalSync::default().signals(&signals))?;
        // SAFETY: the context is current, the handles are alive, and the signal has been submitted.
        let wait = |&stream| unsafe { driver.cuWaitExternalSemaphoresAsync(&semaphore, &params, 1, stream) };
        self.cuda.enter(|| self.streams.iter().try_for_each(wait)).map_err(failure)
    }
}
