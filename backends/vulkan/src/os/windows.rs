//! Shared memory and semaphores as NT handles. An import leaves the handle with its owner, which then closes it.
//!
//! Each function needs its extension to be enabled, and arguments that are valid for the Vulkan call that it makes.

use std::ffi::CStr;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};

use ash::khr::{external_memory_win32 as memory_win32, external_semaphore_win32 as semaphore_win32};
use ash::vk::{self, ExternalMemoryHandleTypeFlags as MemoryType, ExternalSemaphoreHandleTypeFlags as SemaphoreType};
use halcyte_hal::{Error, Result};

use crate::device::Shared;

/// A handle of the operating system: an NT handle, or on Unix a file descriptor.
pub type OsHandle = OwnedHandle;

pub const OPAQUE_MEMORY: (&CStr, MemoryType) = (memory_win32::NAME, MemoryType::OPAQUE_WIN32);
pub const OPAQUE_SEMAPHORE: (&CStr, SemaphoreType) = (semaphore_win32::NAME, SemaphoreType::OPAQUE_WIN32);

pub unsafe fn export_memory(shared: &Shared, memory: vk::DeviceMemory, ty: MemoryType) -> Result<OsHandle> {
    let info = vk::MemoryGetWin32HandleInfoKHR::default().memory(memory).handle_type(ty);
    // SAFETY: the module's contract. An exported NT handle belongs to the caller.
    unsafe {
        let handle = shared.check(shared.load(memory_win32::Device::new).get_memory_win32_handle(&info))?;
        Ok(OwnedHandle::from_raw_handle(handle as _))
    }
}

pub unsafe fn memory_types(_: &Shared, _: &OsHandle, _: MemoryType) -> Result<u32> {
    Err(Error::Unsupported("on Windows, a dma-buf".into()))
}

pub unsafe fn import_memory(
    shared: &Shared,
    info: vk::MemoryAllocateInfo<'_>,
    handle: OsHandle,
    ty: MemoryType,
) -> Result<vk::DeviceMemory> {
    let mut import = vk::ImportMemoryWin32HandleInfoKHR::default().handle_type(ty).handle(handle.as_raw_handle() as _);
    // SAFETY: the module's contract.
    shared.check(unsafe { shared.raw.allocate_memory(&info.push_next(&mut import), None) })
}

pub unsafe fn export_semaphore(shared: &Shared, raw: vk::Semaphore, ty: SemaphoreType) -> Result<Option<OsHandle>> {
    let info = vk::SemaphoreGetWin32HandleInfoKHR::default().semaphore(raw).handle_type(ty);
    // SAFETY: the module's contract. An exported NT handle belongs to the caller.
    unsafe {
        let handle = shared.check(shared.load(semaphore_win32::Device::new).get_semaphore_win32_handle(&info))?;
        Ok(Some(OwnedHandle::from_raw_handle(handle as _)))
    }
}

pub unsafe fn import_semaphore(
    shared: &Shared,
    raw: vk::Semaphore,
    ty: SemaphoreType,
    handle: Option<OsHandle>,
) -> Result<()> {
    let handle = handle.ok_or_else(|| Error::Unsupported("on Windows, a sync file".into()))?;
    let info = vk::ImportSemaphoreWin32HandleInfoKHR::default().semaphore(raw).handle_type(ty);
    let info = info.handle(handle.as_raw_handle() as _);
    // SAFETY: the module's contract.
    shared.check(unsafe { shared.load(semaphore_win32::Device::new).import_semaphore_win32_handle(&info) })
}

/// RenderDoc's library, if it is in the process already.
pub fn renderdoc() -> Option<libloading::Library> {
    libloading::os::windows::Library::open_already_loaded("renderdoc.dll").ok().map(Into::into)
}
