//! Finds the program that compiles shaders for the shared library, so that a compiler's crash is only an error.

use std::env::consts::{DLL_SUFFIX, EXE_SUFFIX};
use std::path::PathBuf;

/// The `halcyte` command that was built or installed with this library. There is none for code that is linked into an
/// executable, which is its own worker.
pub fn installed() -> Option<PathBuf> {
    let library = own_file()?.canonicalize().ok()?;
    library.file_name()?.to_string_lossy().contains(DLL_SUFFIX).then_some(())?;
    let folder = library.parent()?;
    let places = [folder.to_owned(), folder.parent()?.join("bin")];
    places.into_iter().map(|place| place.join(format!("halcyte{EXE_SUFFIX}"))).find(|program| program.is_file())
}

/// The library or the executable that this code is in.
#[cfg(unix)]
fn own_file() -> Option<PathBuf> {
    use std::ffi::{CStr, OsStr};
    use std::os::unix::ffi::OsStrExt;

    // SAFETY: zeros are a valid `Dl_info`, `dladdr` takes any address, and the name lasts while this code is loaded.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(own_file as *const _, &mut info);
        (!info.dli_fname.is_null()).then(|| OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes()).into())
    }
}

#[cfg(windows)]
fn own_file() -> Option<PathBuf> {
    use std::ffi::{OsString, c_void};
    use std::os::windows::ffi::OsStringExt;

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetModuleHandleExW(flags: u32, name: *const c_void, module: *mut *mut c_void) -> i32;
        fn GetModuleFileNameW(module: *mut c_void, name: *mut u16, size: u32) -> u32;
    }
    const UNCHANGED_REFCOUNT: u32 = 2;
    const FROM_ADDRESS: u32 = 4;
    let (mut module, mut name) = (std::ptr::null_mut(), vec![0; 1 << 15]);
    // SAFETY: the flag says that the name is an address, and the buffer has the size that is given.
    let len = unsafe {
        GetModuleHandleExW(FROM_ADDRESS | UNCHANGED_REFCOUNT, own_file as *const c_void, &mut module);
        GetModuleFileNameW(module, name.as_mut_ptr(), name.len() as u32)
    };
    (len > 0).then(|| OsString::from_wide(&name[..len as usize]).into())
}

functions!(
    /// Lets this program be a HalcyteDeviceDesc's `worker`: call it first in `main`. In a process that was started as
    /// one, it compiles shaders and never returns. In any other it does nothing.
    fn halcyte_run_worker_if_asked() {
        if std::env::var_os("HALCYTE_WORKER").is_some() {
            halcyte::shader::run_worker();
        }
        Ok(())
    }
);
