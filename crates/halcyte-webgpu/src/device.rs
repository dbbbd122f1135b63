//! The device: what all objects share, and its loss.

use std::fmt;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use halcyte::frontend::HalBuffer;
use halcyte::hal::extension::{BindGroups, MAX_VERTEX_STRIDE};
use halcyte::hal::{self, BufferRange};

use crate::capabilities::Capabilities;
use crate::command::Workspace;
use crate::destroyed::Destroyed;
use crate::interop::Crossed;
use crate::layout::LayoutCache;
use crate::object::Indices;
use crate::queue::QueueInner;
use crate::scopes::ErrorScopes;
use crate::{Adapter, Cause, Error, Label, Result, lock};

/// A logical device, which creates everything else. Clones are the same device.
#[derive(Clone)]
#[doc(alias = "GPUDevice")]
pub struct Device(pub(crate) Arc<DeviceInner>);

type LostCallback = Box<dyn FnOnce(wgt::DeviceLostReason, String) + Send>;

/// Every object keeps this alive, so nothing in it may hold an object.
pub(crate) struct DeviceInner {
    pub caps: Arc<Capabilities>,
    pub features: wgt::Features,
    pub limits: wgt::Limits,
    pub layouts: LayoutCache,
    pub indices: Mutex<Indices>,
    pub crossed: Mutex<Crossed>,
    pub errors: Mutex<ErrorScopes>,
    pub queue: OnceLock<Weak<QueueInner>>,
    pub destroyed: Mutex<Destroyed>,
    /// Moves on when a resource of any bind group is destroyed, so a group need not look at its own until then.
    pub epoch: AtomicU64,
    #[allow(clippy::vec_box, reason = "encoders move them about")]
    pub workspaces: Mutex<Vec<Box<Workspace>>>,
    pub indirect_kernel: OnceLock<Result<hal::PipelineId>>,
    zeros: HalBuffer,
    lost: OnceLock<(wgt::DeviceLostReason, String)>,
    on_lost: Mutex<Option<LostCallback>>,
    /// Through it the instance finds the device.
    _adapter: Adapter,
    pub halcyte: halcyte::Device,
}

const ZEROS: u64 = 2 * MAX_VERTEX_STRIDE as u64;

impl DeviceInner {
    pub fn new(adapter: &Adapter, desc: &wgt::DeviceDescriptor<Label<'_>>) -> Result<Arc<Self>> {
        let halcyte = adapter.0.halcyte.clone();
        Ok(Arc::new(Self {
            caps: adapter.0.caps.clone(),
            features: desc.required_features,
            limits: desc.required_limits.clone(),
            layouts: LayoutCache::default(),
            indices: Mutex::default(),
            crossed: Mutex::default(),
            errors: Mutex::default(),
            queue: OnceLock::new(),
            destroyed: Mutex::default(),
            epoch: AtomicU64::new(1),
            workspaces: Mutex::default(),
            indirect_kernel: OnceLock::new(),
            zeros: crate::buffer::zeroed_upload(&halcyte, &hal::BufferDesc::new(ZEROS).label("zeros"))?,
            lost: OnceLock::new(),
            on_lost: Mutex::default(),
            _adapter: adapter.clone(),
            halcyte,
        }))
    }

    #[inline]
    pub fn hal(&self) -> &(dyn hal::Device + 'static) {
        self.halcyte.hal()
    }

    pub fn bindings(&self) -> &(dyn BindGroups + 'static) {
        self.hal().extension::<dyn BindGroups>().expect("an adapter's backend has bind groups")
    }

    pub fn defer(&self, destroy: impl FnOnce(&(dyn hal::Device + 'static)) + Send + 'static) {
        self.halcyte.defer(destroy);
    }

    /// Stands for an empty vertex or index buffer, which backends do not take.
    pub fn zeros(&self) -> BufferRange {
        BufferRange::new(self.zeros.raw().id, 0, ZEROS)
    }

    pub fn queue(&self) -> Option<Arc<QueueInner>> {
        self.queue.get()?.upgrade()
    }

    #[inline]
    pub fn require(&self, features: wgt::Features) -> Result<()> {
        ensure!(self.features.contains(features), MissingFeature, "it needs {}", features - self.features);
        Ok(())
    }

    #[inline]
    pub fn alive(&self) -> Result<()> {
        self.lost.get().map_or(Ok(()), |(_, message)| Err(Error::new(Cause::DeviceLost, message)))
    }

    /// Gives an error to the error scopes. It may run a callback, so no lock is held. A lost device has no errors.
    #[cold]
    pub fn report(&self, error: Error) {
        if error.cause() == Cause::DeviceLost {
            self.lose(wgt::DeviceLostReason::Unknown, error.to_string());
        } else if self.lost.get().is_none() {
            ErrorScopes::capture(&self.errors, error);
        }
    }

    /// Reports a failure, as one of this call.
    #[inline]
    pub fn check<T>(&self, call: &str, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.report(error.within(call))).ok()
    }

    fn lose(&self, reason: wgt::DeviceLostReason, message: String) {
        let (reason, message) = self.lost.get_or_init(|| (reason, message));
        let callback = lock(&self.on_lost).take();
        callback.into_iter().for_each(|callback| callback(*reason, message.clone()));
    }
}

impl Drop for DeviceInner {
    fn drop(&mut self) {
        if let Some(&Ok(kernel)) = self.indirect_kernel.get() {
            // SAFETY: no encoder is left, and submitted work is done when this runs.
            self.defer(move |hal| unsafe { hal.destroy_pipeline(kernel) });
        }
        self.halcyte.maintain();
    }
}

impl Device {
    /// The features that it was requested with.
    pub fn features(&self) -> wgt::Features {
        self.0.features
    }

    /// The limits that it was requested with.
    pub fn limits(&self) -> &wgt::Limits {
        &self.0.limits
    }

    /// Its adapter's name, kind and driver.
    pub fn adapter_info(&self) -> &wgt::AdapterInfo {
        &self.0.caps.info
    }

    /// Runs the callbacks whose work is done, and frees what was dropped, after waiting if it is told to.
    ///
    /// # Errors
    ///
    /// If the time is up, or the index is of no submission.
    pub fn poll(&self, poll_type: wgt::PollType<u64>) -> Result<wgt::PollStatus, wgt::PollError> {
        let status = self.0.queue().map_or(Ok(wgt::PollStatus::QueueEmpty), |queue| queue.poll(poll_type));
        self.0.halcyte.maintain();
        status
    }

    /// Calls `callback` once the device is lost or destroyed: at once, if it is already. It replaces an earlier one.
    pub fn set_device_lost_callback(&self, callback: impl FnOnce(wgt::DeviceLostReason, String) + Send + 'static) {
        let earlier = lock(&self.0.on_lost).replace(Box::new(callback));
        drop(earlier);
        if let Some((reason, message)) = self.0.lost.get() {
            self.0.lose(*reason, message.clone());
        }
    }

    /// Loses the device. What was submitted still runs; later calls do nothing, and raise no error.
    pub fn destroy(&self) {
        self.0.lose(wgt::DeviceLostReason::Destroyed, "the device was destroyed".into());
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Device").field(&self.adapter_info().name).finish()
    }
}
