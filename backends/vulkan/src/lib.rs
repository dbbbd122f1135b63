//! The Vulkan backend of Halcyte. It needs Vulkan 1.3, and loads it at run time.
//!
//! [`Instance::new`] gives an implementation of [`halcyte_hal`]. Its devices offer [`Device`] as an extension, and
//! their lists [`CommandList`]: those are the way to native handles and native commands.
//!
//! A native handle is a `u64`, whatever its type in Vulkan.
//!
//! ```
//! use halcyte_hal::{Instance as _, InstanceDesc};
//!
//! for adapter in halcyte_vulkan::Instance::new(&InstanceDesc::default())?.adapters()? {
//!     println!("{}: {:?}", adapter.info().name, adapter.info().lacks);
//! }
//! # Ok::<(), halcyte_hal::Error>(())
//! ```

#![warn(missing_debug_implementations)]

/// Gives a structure one builder method for each listed field.
macro_rules! setters {
    ($($field:ident: $ty:ty),*) => {$(
        #[doc = concat!("Sets [`", stringify!($field), "`](#structfield.", stringify!($field), ").")]
        #[must_use]
        pub fn $field(self, $field: $ty) -> Self {
            Self { $field, ..self }
        }
    )*};
}

/// Shows a type by its name and its native handle.
macro_rules! debug_as_handle {
    ($name:ident, |$this:ident| $handle:expr) => {
        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let $this = self;
                f.debug_tuple(stringify!($name)).field(&$handle).finish()
            }
        }
    };
}

mod adapter;
mod binding_limits;
mod bindings;
pub mod blocks;
mod capture;
mod command;
mod conv;
mod debug;
mod device;
mod external;
mod features;
mod format;
mod guarded_loads;
mod init;
mod matrices;
mod memory;
mod mesh;
mod native;
mod open;
#[cfg_attr(unix, path = "os/unix.rs")]
#[cfg_attr(windows, path = "os/windows.rs")]
mod os;
mod pipeline;
mod queue;
mod raster;
mod ray;
mod ray_pipeline;
mod resource;
mod saved;
mod setup_lock;
mod spirv;
mod surface;
#[cfg(test)]
mod testing;
#[cfg_attr(not(unix), path = "os/no_wayland.rs")]
mod wayland;
mod window;
mod workarounds;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use adapter::Adapter;
pub use capture::Capture;
pub use command::CommandList;
pub use device::Device;
pub use external::{ExternalMemory, ExternalSemaphore, MemoryKind, SemaphoreKind};
pub use init::{HostInstance, Instance, InstanceOptions};
pub use native::{RawBuffer, RawQueue, RawTexture, RawView};
pub use open::{DeviceOptions, HostDevice};
pub use os::OsHandle;
pub use queue::ExternalSync;
pub use saved::SavedPipeline;
pub use workarounds::Workarounds;

/// Locks a mutex. No critical section here leaves its data half changed, so poison means nothing.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Moves a record to the heap, and returns the id that points at it.
fn into_id<T>(record: T) -> u64 {
    Box::into_raw(Box::new(record)).expose_provenance() as u64
}

/// The record at which an id points.
#[inline(always)]
fn from_id<T>(id: u64) -> *mut T {
    std::ptr::with_exposed_provenance_mut(id as usize)
}
