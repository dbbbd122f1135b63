//! The device: requesting it, its errors, and its loss.

use std::ffi::c_void;
use std::sync::{Arc, OnceLock};

use engine::{Error, Label, Result, wgt};

use crate::abi::*;
use crate::adapter::{self, AdapterInfo, SupportedFeatures};
use crate::callbacks::*;
use crate::events::Future;
use crate::limits::{self, Limits};
use crate::object::{Adapter, Device, Owner, Queue};

structs!(
    struct QueueDescriptor {
        next_in_chain: Chain,
        label: StringView,
    }

    struct DeviceDescriptor {
        next_in_chain: Chain,
        label: StringView,
        required_features: Array<Enum<Feature>>,
        required_limits: Ptr<Limits>,
        default_queue: QueueDescriptor,
        device_lost_callback_info: DeviceLostCallbackInfo,
        uncaptured_error_callback_info: UncapturedErrorCallbackInfo,
    }

    struct DeviceExtras {
        chain: ChainedStruct,
        trace_path: StringView,
    }
);

pub struct State {
    pub raw: engine::Device,
    queue: Arc<Queue>,
    /// Those that the program asked for.
    features: wgt::Features,
    lost: OnceLock<Future>,
}

impl Drop for State {
    fn drop(&mut self) {
        self.raw.destroy();
        // Until the instance has gone, its release is still to come, and waits for them.
        let shared = &self.queue.owner.shared;
        if shared.events.is_closed() {
            shared.workers.finish();
        }
    }
}

/// A descriptor that has a label.
pub trait Descriptor {
    fn label(&self) -> Label<'_>;
}

macro_rules! descriptors {
    ($($name:ty),*) => {$(
        impl Descriptor for $name {
            fn label(&self) -> Label<'_> {
                self.label.label()
            }
        }
    )*};
}

descriptors!(
    crate::binding::BindGroupDescriptor,
    crate::binding::BindGroupLayoutDescriptor,
    crate::binding::PipelineLayoutDescriptor,
    crate::buffer::BufferDescriptor,
    crate::pipeline::ComputePipelineDescriptor,
    crate::pipeline::RenderPipelineDescriptor,
    crate::queue::QuerySetDescriptor,
    crate::shader::ShaderModuleDescriptor,
    crate::shader::ShaderModuleDescriptorSpirV,
    crate::texture::SamplerDescriptor,
    crate::texture::TextureDescriptor
);

impl State {
    /// What `create` makes of a descriptor, or an invalid object if it refuses that.
    pub fn create<D: Descriptor, T>(
        &self,
        desc: &Ptr<D>,
        invalid: fn(&engine::Device, Label<'_>, Error) -> T,
        create: impl FnOnce(&D) -> Result<T>,
    ) -> T {
        let created = desc.required("the descriptor").and_then(create);
        created.unwrap_or_else(|error| invalid(&self.raw, desc.optional().and_then(D::label), error))
    }
}

fn error_type(error: &Error) -> ErrorType {
    match error.error_type() {
        wgt::error::ErrorType::Validation => ErrorType::Validation,
        wgt::error::ErrorType::OutOfMemory => ErrorType::OutOfMemory,
        wgt::error::ErrorType::Internal => ErrorType::Internal,
        wgt::error::ErrorType::DeviceLost => ErrorType::Unknown,
    }
}

fn open(adapter: &Adapter, desc: Option<&DeviceDescriptor>) -> Result<Arc<Device>> {
    let mut features = wgt::Features::empty();
    if let Some(desc) = desc {
        if let Some(extras) = desc.next_in_chain.only::<DeviceExtras>()?
            && extras.trace_path.label().is_some()
        {
            log::warn!("Halcyte writes no traces, so tracePath is ignored");
        }
        desc.default_queue.next_in_chain.none()?;
        desc.uncaptured_error_callback_info.next_in_chain.none()?;
        desc.device_lost_callback_info.mode()?;
        for feature in desc.required_features.get("features")? {
            features |= feature.required()?.0;
        }
    }
    let asked = desc.and_then(|desc| desc.required_limits.optional());
    let (raw, queue) = adapter.request_device(&wgt::DeviceDescriptor {
        label: desc.and_then(|desc| desc.label.label()),
        // In `webgpu.h`, immediates need no feature.
        required_features: features | (adapter.features() & wgt::Features::IMMEDIATES),
        required_limits: limits::requested(asked, adapter.limits(), desc.is_some_and(is_for_wgpu_native))?,
        ..Default::default()
    })?;
    let owner = Arc::new(Owner { shared: adapter.owner.shared.clone(), device: Some(raw.clone()) });
    Ok(owner.object(State { raw, queue: owner.object(queue), features, lost: Default::default() }))
}

/// A program that chains wgpu-native's extras gets that library's ways where they are not the standard's: its limits as
/// it asked for them, and no callback for a loss that it brought about. wgpu-py would log each as an error.
fn is_for_wgpu_native(desc: &DeviceDescriptor) -> bool {
    desc.next_in_chain.only::<DeviceExtras>().is_ok_and(|extras| extras.is_some())
}

/// Gives a new device its callbacks. They hold no reference, or it could never be released.
fn connect(device: &Arc<Device>, desc: Option<&DeviceDescriptor>) {
    let weak = Arc::downgrade(device);
    let uncaptured = desc.map(|desc| desc.uncaptured_error_callback_info.copy());
    if let Some(callback) = uncaptured.filter(|info| info.callback.is_some()) {
        let weak = weak.clone();
        device.raw.on_uncaptured_error(move |error| {
            if let Some(device) = weak.upgrade() {
                callback.call(&Arc::as_ptr(&device), error_type(&error), &error.to_string());
            }
        });
    }
    let quiet = desc.is_some_and(is_for_wgpu_native);
    let callback = desc.map(|desc| desc.device_lost_callback_info.copy()).unwrap_or_default();
    let promise = device.owner.promise(callback, move |callback, outcome: Option<(DeviceLostReason, String)>| {
        let (reason, message) = outcome.unwrap_or_else(|| (DeviceLostReason::CallbackCancelled, CANCELLED.into()));
        if !quiet || reason == DeviceLostReason::Unknown {
            let device = weak.upgrade();
            callback.call(&device.as_ref().map_or(std::ptr::null(), Arc::as_ptr), reason, &message);
        }
    });
    if let Some(promise) = promise {
        device.lost.get_or_init(|| promise.future);
        device.raw.set_device_lost_callback(move |reason, message| {
            let destroyed = reason == wgt::DeviceLostReason::Destroyed;
            promise.resolve((if destroyed { DeviceLostReason::Destroyed } else { DeviceLostReason::Unknown }, message));
        });
    }
}

/// Tells the program's callback for loss that there never was a device.
fn fail_creation(owner: &Arc<Owner>, desc: &DeviceDescriptor, error: &Error) {
    let callback = desc.device_lost_callback_info.copy();
    if !is_for_wgpu_native(desc) && callback.mode().is_ok() {
        owner.resolved(
            callback,
            || error.to_string(),
            |callback, message| match message {
                Some(message) => callback.call(&std::ptr::null(), DeviceLostReason::FailedCreation, &message),
                None => callback.call(&std::ptr::null(), DeviceLostReason::CallbackCancelled, CANCELLED),
            },
        );
    }
}

methods!(
    impl Adapter {
        fn RequestDevice(&self, desc: Ptr<DeviceDescriptor>, callback: RequestDeviceCallbackInfo) -> Future {
            let promise = self.owner.promise(callback, |callback, outcome: Option<Result<_>>| match outcome {
                Some(Ok(device)) => callback.call(RequestDeviceStatus::Success, Ptr::share(device), ""),
                Some(Err(error)) => callback.call(RequestDeviceStatus::Error, Ptr::default(), &error.to_string()),
                None => callback.call(RequestDeviceStatus::CallbackCancelled, Ptr::default(), CANCELLED),
            });
            let Some(promise) = promise else { return Future::default() };
            let (desc, owner) = (desc.optional(), self.owner.clone());
            let opened = open(self, desc).inspect(|device| connect(device, desc));
            let failure = opened.as_ref().err().cloned();
            let future = promise.resolve(opened);
            if let Some((desc, error)) = desc.zip(failure) {
                fail_creation(&owner, desc, &error);
            }
            future
        }
    }

    impl Device {
        fn Destroy(&self) {
            self.raw.destroy();
        }

        fn GetAdapterInfo(&self, out: Option<&mut AdapterInfo>) -> Status {
            adapter::give_info(self.raw.adapter_info(), out)
        }

        fn GetFeatures(&self, out: Out<'_, SupportedFeatures>) {
            adapter::give_features(self.features, out);
        }

        fn HasFeature(&self, feature: Enum<Feature>) -> Bool {
            adapter::has_feature(self.features, feature)
        }

        fn GetLimits(&self, out: Option<&mut Limits>) -> Status {
            limits::give(self.raw.limits(), out)
        }

        fn GetLostFuture(&self) -> Future {
            self.lost.get().copied().unwrap_or_default()
        }

        fn GetQueue(&self) -> Ptr<Queue> {
            Ptr::share(self.queue.clone())
        }

        fn PushErrorScope(&self, filter: Enum<ErrorFilter>) {
            self.raw.push_error_scope(match self.owner.check(filter.required()) {
                Some(ErrorFilter::Validation) => wgt::error::ErrorType::Validation,
                Some(ErrorFilter::OutOfMemory) => wgt::error::ErrorType::OutOfMemory,
                Some(ErrorFilter::Internal) => wgt::error::ErrorType::Internal,
                // This one captures nothing, and leaves the program a scope to pop.
                None => wgt::error::ErrorType::DeviceLost,
            });
        }

        fn PopErrorScope(&self, callback: PopErrorScopeCallbackInfo) -> Future {
            use PopErrorScopeStatus::*;
            self.owner.resolved(
                callback,
                || self.raw.pop_error_scope(),
                |callback, outcome| match outcome {
                    Some(Ok(Some(error))) => callback.call(Success, error_type(&error), &error.to_string()),
                    Some(Ok(None)) => callback.call(Success, ErrorType::NoError, ""),
                    Some(Err(error)) => callback.call(Error, ErrorType::NoError, &error.to_string()),
                    None => callback.call(CallbackCancelled, ErrorType::NoError, CANCELLED),
                },
            )
        }

        /// Like `ProcessEvents`, it runs the callbacks that allow that: but only this device's.
        fn Poll(&self, wait: Bool, index: Ptr<u64>) -> Bool {
            // A callback may release the device.
            let (raw, owner) = (self.raw.clone(), self.owner.clone());
            let waiting = wgt::PollType::Wait { submission_index: index.optional().copied(), timeout: None };
            let status = raw.poll(if wait.get() { waiting } else { wgt::PollType::Poll });
            let status = owner.check(status.map_err(|error| error!(Invalid, "wgpuDevicePoll: {error}")));
            owner.shared.events.process(Some(&owner));
            status.is_some_and(|status| status.is_queue_empty()).into()
        }

        /// The engine starts no captures, and the result says so.
        fn StartGraphicsDebuggerCapture(&self) -> Bool {
            false.into()
        }

        fn StopGraphicsDebuggerCapture(&self) {}

        /// The engine gives out no native handles, which null says.
        fn GetNativeMetalDevice(&self) -> *mut c_void {
            std::ptr::null_mut()
        }
    }
);
