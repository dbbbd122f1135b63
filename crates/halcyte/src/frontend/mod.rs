//! The device's building blocks, for a frontend that records on the [backend interface](crate::hal) itself, as WebGPU does.
//!
//! Such a frontend shares the device's allocation, staging, command lists, timeline and deferred destruction, so its
//! work and its resources mix with the safe API's. It may find its hazards with the same [`Tracker`].
//!
//! It holds whatever its commands use until it has submitted them. From then on it may drop anything at once.

mod commands;
mod resource;

pub use commands::HalCommands;
pub use resource::{HalBuffer, HalTexture};

use crate::device::lifetimes::{Garbage, Native, TrackerIndex};
pub use crate::device::staging::StagingSlice;
pub use crate::surface::HalSurface;
#[cfg(feature = "raw-window-handle-0-6")]
pub use crate::surface::native_window;
pub use crate::track::{AccessList, ImplicitReads, Part, ResourceAccess, Tracker};
use crate::{Device, hal};

impl Device {
    /// Runs `destroy` once all that has been submitted is done. Calls run in order, on any thread, and must not use the
    /// safe API.
    pub fn defer(&self, destroy: impl FnOnce(&(dyn hal::Device + 'static)) + Send + 'static) {
        self.core.retire(Garbage::new(Native::Other(Box::new(destroy)), TrackerIndex::NEVER_MARKED));
    }

    /// Destroys the dropped objects whose work is done. It does not wait for the GPU.
    pub fn maintain(&self) {
        self.core.maintain();
    }
}
