//! The parts that the backend is built from. Each works alone, on any Vulkan 1.3 device, given its [`Functions`].

pub mod convert;
mod heap;
mod samplers;
mod semaphores;
mod slots;

use std::ffi::c_void;
use std::sync::Arc;

use ash::vk::{self, Handle};
pub use heap::{DescriptorHeap, HeapSizes};
pub use samplers::SamplerCache;
pub use semaphores::SemaphoreList;
pub use slots::SlotAllocator;

/// A `VkDevice` and its entry points. It does not own the device, and is cheap to clone.
#[derive(Clone)]
pub struct Functions(pub(crate) Arc<ash::Device>);

debug_as_handle!(Functions, |this| this.0.handle());

impl Functions {
    /// Looks up a device's entry points.
    ///
    /// # Safety
    ///
    /// `get_device_proc_addr` is the `vkGetDeviceProcAddr` of `device`, which outlives all that is made from the result.
    pub unsafe fn load(get_device_proc_addr: *const c_void, device: u64) -> Self {
        let device = vk::Device::from_raw(device);
        // SAFETY: the caller vouches for the function and the handle.
        unsafe {
            let get = std::mem::transmute::<*const c_void, vk::PFN_vkGetDeviceProcAddr>(get_device_proc_addr);
            let load = |name: &std::ffi::CStr| get(device, name.as_ptr()).map_or(std::ptr::null(), |f| f as *const _);
            Self(Arc::new(ash::Device::load_with(load, device)))
        }
    }
}
