//! Shared memory and semaphores as file descriptors. A successful import gives the descriptor to the driver.
//!
//! Each function needs its extension to be enabled, and arguments that are valid for the Vulkan call that it makes.

use std::ffi::CStr;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use ash::khr::{external_memory_fd as memory_fd, external_semaphore_fd as semaphore_fd};
use ash::vk::{self, ExternalMemoryHandleTypeFlags as MemoryType, ExternalSemaphoreHandleTypeFlags as SemaphoreType};
use halcyte_hal::Result;

use crate::device::Shared;

/// A handle of the operating system: a file descriptor, or on Windows an NT handle.
pub type OsHandle = OwnedFd;

pub const OPAQUE_MEMORY: (&CStr, MemoryType) = (memory_fd::NAME, MemoryType::OPAQUE_FD);
pub const OPAQUE_SEMAPHORE: (&CStr, SemaphoreType) = (semaphore_fd::NAME, SemaphoreType::OPAQUE_FD);

pub unsafe fn export_memory(shared: &Shared, memory: vk::DeviceMemory, ty: MemoryType) -> Result<OsHandle> {
    let info = vk::MemoryGetFdInfoKHR::default().memory(memory).handle_type(ty);
    // SAFETY: the module's contract. Each export gives a new descriptor.
    unsafe { Ok(OwnedFd::from_raw_fd(shared.check(shared.load(memory_fd::Device::new).get_memory_fd(&info))?)) }
}

pub unsafe fn memory_types(shared: &Shared, handle: &OsHandle, ty: MemoryType) -> Result<u32> {
    let (functions, mut properties) = (shared.load(memory_fd::Device::new), Default::default());
    // SAFETY: the module's contract.
    shared.check(unsafe { functions.get_memory_fd_properties(ty, handle.as_raw_fd(), &mut properties) })?;
    Ok(properties.memory_type_bits)
}

pub unsafe fn import_memory(
    shared: &Shared,
    info: vk::MemoryAllocateInfo<'_>,
    handle: OsHandle,
    ty: MemoryType,
) -> Result<vk::DeviceMemory> {
    let mut import = vk::ImportMemoryFdInfoKHR::default().handle_type(ty).fd(handle.as_raw_fd());
    // SAFETY: the module's contract.
    let memory = shared.check(unsafe { shared.raw.allocate_memory(&info.push_next(&mut import), None) })?;
    std::mem::forget(handle);
    Ok(memory)
}

pub unsafe fn export_semaphore(shared: &Shared, raw: vk::Semaphore, ty: SemaphoreType) -> Result<Option<OsHandle>> {
    let info = vk::SemaphoreGetFdInfoKHR::default().semaphore(raw).handle_type(ty);
    // SAFETY: the module's contract. Each export gives a new descriptor, or -1.
    unsafe {
        let fd = shared.check(shared.load(semaphore_fd::Device::new).get_semaphore_fd(&info))?;
        Ok((fd >= 0).then(|| OwnedFd::from_raw_fd(fd)))
    }
}

pub unsafe fn import_semaphore(
    shared: &Shared,
    raw: vk::Semaphore,
    ty: SemaphoreType,
    handle: Option<OsHandle>,
) -> Result<()> {
    let mut info = vk::ImportSemaphoreFdInfoKHR::default().semaphore(raw).handle_type(ty);
    info.fd = handle.as_ref().map_or(-1, AsRawFd::as_raw_fd);
    if ty == SemaphoreType::SYNC_FD {
        info.flags = vk::SemaphoreImportFlags::TEMPORARY;
    }
    // SAFETY: the module's contract.
    shared.check(unsafe { shared.load(semaphore_fd::Device::new).import_semaphore_fd(&info) })?;
    std::mem::forget(handle);
    Ok(())
}

/// RenderDoc's library, if it is in the process already.
pub fn renderdoc() -> Option<libloading::Library> {
    use libloading::os::unix::{Library, RTLD_NOW};
    /// As on Linux and Android, the only such systems that RenderDoc runs on.
    const RTLD_NOLOAD: i32 = 4;
    if !cfg!(any(target_os = "linux", target_os = "android")) {
        return None;
    }
    let name = if cfg!(target_os = "android") { "libVkLayer_GLES_RenderDoc.so" } else { "librenderdoc.so" };
    // SAFETY: a library that is loaded already runs no code on being opened.
    unsafe { Library::open(Some(name), RTLD_NOW | RTLD_NOLOAD) }.ok().map(Into::into)
}
