//! The semaphores that a submit waits for, or signals.

use std::ffi::c_void;

use ash::vk::{self, Handle};

/// An array of `VkSemaphoreSubmitInfo` for all stages, which keeps its memory when it is cleared. Binary and timeline
/// semaphores mix.
#[derive(Clone, Debug, Default)]
pub struct SemaphoreList(pub(crate) Vec<vk::SemaphoreSubmitInfo<'static>>);

impl SemaphoreList {
    /// An empty list.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a `VkSemaphore`. A binary one ignores `value`. A semaphore appears once, with its highest value.
    pub fn push(&mut self, semaphore: u64, value: u64) {
        match self.0.iter_mut().find(|info| info.semaphore.as_raw() == semaphore) {
            Some(info) => info.value = info.value.max(value),
            None => {
                let info = vk::SemaphoreSubmitInfo::default().semaphore(Handle::from_raw(semaphore)).value(value);
                self.0.push(info.stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS));
            }
        }
    }

    /// Each semaphore and its value.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (u64, u64)> {
        self.0.iter().map(|info| (info.semaphore.as_raw(), info.value))
    }

    /// The count and the pointer for a `VkSubmitInfo2`, valid until the list changes.
    pub fn as_raw(&self) -> (u32, *const c_void) {
        (self.0.len() as u32, self.0.as_ptr().cast())
    }

    /// Empties the list.
    pub fn clear(&mut self) {
        self.0.clear();
    }
}
