//! What the workspace's tests share: devices that fail a test on any validation message, and a few small tools.

mod allocations;
pub mod msl;
mod needs;
mod xvfb;

use std::ops::Deref;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

pub use allocations::{CountingAllocator, allocated_bytes, allocations};
use halcyte::{Device, DeviceDesc, Features, Instance, InstanceDesc, Validation, hal};
use halcyte_layers::Validate;
pub use needs::{excused_cases, given, require, shared};
pub use xvfb::Xvfb;

/// A device under test. When it is dropped, any validation message fails the test.
///
/// Declare it before what is made from it, so that it is dropped last and sees leaks too.
pub struct TestDevice {
    device: Option<Device>,
    validation: Validation,
}

/// The default adapter, under the native validation layer and under [`Validate`]. Without one, the test fails.
pub fn gpu() -> TestDevice {
    gpu_with(&DeviceDesc::default(), |device| device)
}

/// The same, with a description, and with the layers that `wrap` adds on top.
pub fn gpu_with(desc: &DeviceDesc, wrap: impl FnOnce(Box<dyn hal::Device>) -> Box<dyn hal::Device>) -> TestDevice {
    gpu_as(&hal::DeviceDesc::default(), desc, wrap)
}

/// The same, with features left out of the native device too, so that its validation layer reports any use of them.
pub fn gpu_without(features: Features, wrap: impl FnOnce(Box<dyn hal::Device>) -> Box<dyn hal::Device>) -> TestDevice {
    gpu_as(&hal::DeviceDesc::default().without(features), &DeviceDesc::default().without(features), wrap)
}

/// The same, with ray-tracing pipelines where they are offered, unless they are among `without`.
pub fn gpu_tracing(
    without: Features,
    desc: &DeviceDesc,
    wrap: impl FnOnce(Box<dyn hal::Device>) -> Box<dyn hal::Device>,
) -> TestDevice {
    gpu_as(&hal::DeviceDesc::default().with(Features::RAY_TRACING_PIPELINES).without(without), desc, wrap)
}

fn gpu_as(
    native: &hal::DeviceDesc<'static>,
    desc: &DeviceDesc,
    wrap: impl FnOnce(Box<dyn hal::Device>) -> Box<dyn hal::Device>,
) -> TestDevice {
    let validation = Validation::new();
    let device = Validate::new(validation.clone()).wrap(open_as(&validation, native));
    TestDevice::new(wrap(device), desc, validation)
}

/// The default adapter under the native validation layer alone, so that its native extensions can be reached.
pub fn bare_gpu() -> TestDevice {
    let validation = Validation::new();
    TestDevice::new(open(&validation), &DeviceDesc::default(), validation)
}

/// Any backend under [`Validate`], with the layers that `wrap` adds on top.
pub fn validated(
    device: Box<dyn hal::Device>,
    desc: &DeviceDesc,
    wrap: impl FnOnce(Box<dyn hal::Device>) -> Box<dyn hal::Device>,
) -> TestDevice {
    let validation = Validation::new();
    TestDevice::new(wrap(Validate::new(validation.clone()).wrap(device)), desc, validation)
}

/// Opens the default adapter, whose native layer reports to `validation`. `HALCYTE_VALIDATION=0` turns that off, for a
/// driver that has none.
pub fn open(validation: &Validation) -> Box<dyn hal::Device> {
    open_as(validation, &hal::DeviceDesc::default())
}

fn open_as(validation: &Validation, desc: &hal::DeviceDesc<'static>) -> Box<dyn hal::Device> {
    let native = std::env::var_os("HALCYTE_VALIDATION").is_none_or(|value| value != "0");
    let instance = Instance::new(&InstanceDesc::default().validation(native.then(|| validation.clone())));
    let adapter =
        instance.default_adapter().unwrap_or_else(|error| panic!("{error}. Run the tests with `cargo xtask test`"));
    // SAFETY: there is no pipeline cache.
    unsafe { adapter.hal().open(desc) }.expect("the adapter should open")
}

impl TestDevice {
    fn new(device: Box<dyn hal::Device>, desc: &DeviceDesc, validation: Validation) -> Self {
        Self { device: Some(Device::from_hal(device, desc).expect("the device should open")), validation }
    }
}

impl Deref for TestDevice {
    type Target = Device;

    fn deref(&self) -> &Device {
        self.device.as_ref().expect("the device is there until it is dropped")
    }
}

impl Drop for TestDevice {
    fn drop(&mut self) {
        // Pending writes are only checked once they are submitted. A lost device is its test's own business.
        let _ = self.wait_idle();
        self.device = None;
        let messages = self.validation.take().join("\n\n");
        if std::thread::panicking() {
            eprintln!("{messages}");
        } else {
            assert!(messages.is_empty(), "validation failed:\n{messages}");
        }
    }
}

/// Runs a future on this thread, which sleeps until it is woken.
pub fn block_on<F: IntoFuture>(future: F) -> F::Output {
    struct Unpark(std::thread::Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let waker = Waker::from(Arc::new(Unpark(std::thread::current())));
    let mut future = std::pin::pin!(future.into_future());
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => std::thread::park(),
        }
    }
}
