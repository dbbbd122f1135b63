//! The part of CUDA's driver API that sharing needs, loaded at run time.

use std::ffi::{CStr, c_char, c_void};
use std::sync::OnceLock;

use halcyte_vulkan::OsHandle;
use libloading::Library;

/// A context, a stream, an event, or imported memory or a semaphore. Each is a pointer that any thread may use.
pub type Handle = usize;

pub const STREAM_NON_BLOCKING: u32 = 1;
pub const EVENT_DISABLE_TIMING: u32 = 2;
pub const MEMORY_DEDICATED: u32 = 1;
pub const OPAQUE_MEMORY: u32 = if cfg!(windows) { 2 } else { 1 };
pub const TIMELINE_SEMAPHORE: u32 = if cfg!(windows) { 10 } else { 9 };

/// A union of a file descriptor, and of an NT handle with a name.
type NativeHandle = [usize; 2];

/// `CUDA_EXTERNAL_MEMORY_HANDLE_DESC`.
#[derive(Default)]
#[repr(C)]
pub struct MemoryDesc {
    pub kind: u32,
    pub handle: NativeHandle,
    pub size: u64,
    pub flags: u32,
    pub reserved: [u32; 16],
}

/// `CUDA_EXTERNAL_MEMORY_BUFFER_DESC`.
#[derive(Default)]
#[repr(C)]
pub struct RangeDesc {
    pub offset: u64,
    pub size: u64,
    pub flags: u32,
    pub reserved: [u32; 16],
}

/// `CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC`.
#[derive(Default)]
#[repr(C)]
pub struct SemaphoreDesc {
    pub kind: u32,
    pub handle: NativeHandle,
    pub flags: u32,
    pub reserved: [u32; 16],
}

/// `CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS` or `WAIT_PARAMS`. Both start with a timeline's value, and have 144 bytes.
#[derive(Default)]
#[repr(C)]
pub struct SemaphoreParams {
    pub value: u64,
    pub unused: [u64; 17],
}

/// Has `import` take a handle. A file descriptor then belongs to CUDA, and an NT handle is still ours to close.
pub fn import(handle: OsHandle, import: impl FnOnce(NativeHandle) -> Result<(), String>) -> Result<(), String> {
    #[cfg(unix)]
    return import([std::os::fd::AsRawFd::as_raw_fd(&handle) as usize, 0]).map(|()| std::mem::forget(handle));
    #[cfg(windows)]
    return import([std::os::windows::io::AsRawHandle::as_raw_handle(&handle) as usize, 0]);
}

macro_rules! functions {
    ($($name:ident($($parameter:ident: $ty:ty),*);)*) => {
        #[allow(non_snake_case)]
        pub struct Driver {
            $($name: unsafe extern "system" fn($($ty),*) -> i32,)*
            error_name: unsafe extern "system" fn(i32, *mut *const c_char) -> i32,
            _library: Library,
        }

        /// Each is the function of that name, with its contract.
        #[allow(non_snake_case)]
        impl Driver {
            unsafe fn from_library(library: Library) -> Result<Self, libloading::Error> {
                // SAFETY: the types are those of `cuda.h`, and the library is kept with its functions.
                unsafe {
                    Ok(Self {
                        $($name: *library.get(stringify!($name).as_bytes())?,)*
                        error_name: *library.get(b"cuGetErrorName")?,
                        _library: library,
                    })
                }
            }

            $(pub unsafe fn $name(&self, $($parameter: $ty),*) -> Result<(), String> {
                // SAFETY: the contract is the same.
                self.check(stringify!($name), unsafe { (self.$name)($($parameter),*) })
            })*
        }
    };
}

functions! {
    cuInit(flags: u32);
    cuDeviceGetCount(count: &mut i32);
    cuDeviceGet(device: &mut i32, index: i32);
    cuDeviceGetUuid_v2(uuid: &mut [u8; 16], device: i32);
    cuDevicePrimaryCtxRetain(context: &mut Handle, device: i32);
    cuCtxPushCurrent_v2(context: Handle);
    cuCtxPopCurrent_v2(context: *mut c_void);
    cuCtxSynchronize();
    cuStreamCreate(stream: &mut Handle, flags: u32);
    cuStreamDestroy_v2(stream: Handle);
    cuStreamWaitEvent(stream: Handle, event: Handle, flags: u32);
    cuEventCreate(event: &mut Handle, flags: u32);
    cuEventDestroy_v2(event: Handle);
    cuEventRecord(event: Handle, stream: Handle);
    cuImportExternalMemory(memory: &mut Handle, desc: &MemoryDesc);
    cuExternalMemoryGetMappedBuffer(address: &mut u64, memory: Handle, desc: &RangeDesc);
    cuMemFree_v2(address: u64);
    cuDestroyExternalMemory(memory: Handle);
    cuImportExternalSemaphore(semaphore: &mut Handle, desc: &SemaphoreDesc);
    cuSignalExternalSemaphoresAsync(semaphores: &Handle, params: &SemaphoreParams, count: u32, stream: Handle);
    cuWaitExternalSemaphoresAsync(semaphores: &Handle, params: &SemaphoreParams, count: u32, stream: Handle);
    cuDestroyExternalSemaphore(semaphore: Handle);
}

impl Driver {
    /// The driver, which stays loaded from the first call on.
    pub fn get() -> Result<&'static Self, String> {
        static DRIVER: OnceLock<Result<Driver, String>> = OnceLock::new();
        // SAFETY: the library of this name is NVIDIA's driver.
        let load = || unsafe {
            let library = Library::new(if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" });
            let driver = library.and_then(|library| Self::from_library(library)).map_err(|error| error.to_string())?;
            driver.cuInit(0).map(|()| driver)
        };
        DRIVER.get_or_init(load).as_ref().map_err(String::clone)
    }

    fn check(&self, function: &str, status: i32) -> Result<(), String> {
        if status == 0 {
            return Ok(());
        }
        let mut name = std::ptr::null();
        // SAFETY: where the call succeeds, it gives a static string.
        let name =
            unsafe { if (self.error_name)(status, &mut name) == 0 { CStr::from_ptr(name) } else { c"an error" } };
        Err(format!("{function} gave {} ({status})", name.to_string_lossy()))
    }
}
