//! A layer that checks the interface's safety contracts.

#![allow(unsafe_op_in_unsafe_fn, reason = "each method checks its contract, and then calls its twin")]

/// Returns a message unless a rule holds.
macro_rules! ensure {
    ($rule:expr, $($message:tt)*) => {
        let holds: bool = $rule;
        if !holds {
            return Err(format!($($message)*));
        }
    };
}

mod bindings;
mod clock;
mod descs;
mod device;
mod list;
mod objects;
mod pass;
mod queries;
mod ray;
mod ray_pipeline;
mod replay;
mod surface;

use std::sync::{Arc, Mutex, MutexGuard};

use halcyte_hal::{AdapterInfo, Device, Error, Result, Validation};

use self::objects::Registry;
use crate::{Call, Layer, lock};

/// The outcome of a check: on failure, the rule that was broken.
type Check<T = ()> = Result<T, String>;

/// A layer that checks the interface's safety contracts, for testing a frontend.
///
/// It checks descriptions, ids, ranges, alignments and the order of calls as they are made. At each submit it replays
/// the lists to check states, barriers, queries and the order between queues. Work counts as running until the frontend
/// has been told that it is done, so an early destroy is caught on every run, however fast the GPU is.
///
/// A call that breaks a rule is reported and is not passed on. If it can fail it does; a bad command fails its list's
/// `end`; and what is destroyed too early is leaked.
///
/// It does not read shaders, or memory. So of what a shader reaches it sees only the spans among the inline arguments,
/// and not those on Direct3D 12, where an address looks like any two small numbers. It cannot tell whether such a span
/// is written, and does not see the values in index, indirect and instance buffers. Recording takes a lock and allocates.
///
/// ```
/// use halcyte_hal::{BufferDesc, Validation};
/// use halcyte_layers::{Null, Validate};
///
/// let messages = Validation::new();
/// let device = Validate::new(messages.clone()).wrap(Box::new(Null::new()));
/// // SAFETY: the layer stops the call.
/// assert!(unsafe { device.create_buffer(&BufferDesc::new(10).label("odd")) }.is_err());
/// assert_eq!(messages.take(), [r#"CreateBuffer: buffer "odd": its size, 10, is not a multiple of 16"#]);
/// ```
#[doc(alias = "ValidationLayer")]
#[derive(Clone, Debug)]
pub struct Validate(Validation);

impl Validate {
    /// A layer that reports to `validation`.
    pub fn new(validation: Validation) -> Self {
        Self(validation)
    }

    /// Puts the layer on a device from which nothing has been made yet.
    pub fn wrap(&self, device: Box<dyn Device>) -> Box<dyn Device> {
        let shared = Shared { inner: device, validation: self.0.clone(), registry: Mutex::default() };
        device::ValidateLayer(Arc::new(shared)).into_device()
    }
}

struct Shared {
    inner: Box<dyn Device>,
    validation: Validation,
    registry: Mutex<Registry>,
}

impl Shared {
    fn registry(&self) -> MutexGuard<'_, Registry> {
        lock(&self.registry)
    }

    fn info(&self) -> &AdapterInfo {
        self.inner.info()
    }

    /// Reports a failed check.
    fn report<T>(&self, call: Call, check: Check<T>) -> Result<T> {
        check.map_err(|rule| {
            let message = format!("{call:?}: {rule}");
            self.validation.report(&message);
            Error::Native(message)
        })
    }

    /// Notes a loss, after which nothing counts as running.
    fn watch<T>(&self, result: Result<T>) -> Result<T> {
        if let Err(Error::DeviceLost(_)) = result {
            self.registry().clock.lose();
        }
        result
    }
}
