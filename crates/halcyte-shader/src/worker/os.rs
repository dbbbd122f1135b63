//! What a worker needs from the operating system, and the standard library lacks.

use std::io;
use std::path::PathBuf;

pub(super) use self::platform::*;

/// Runs before `main`, and before the program's own constructors where the linker orders them.
#[used]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func,mod_init_funcs"))]
#[cfg_attr(all(unix, not(target_vendor = "apple")), unsafe(link_section = ".init_array.00101"))]
#[cfg_attr(windows, unsafe(link_section = ".CRT$XCT"))]
static CONSTRUCTOR: extern "C" fn() = {
    extern "C" fn take_over() {
        // A dynamic library's constructors run under the loader's lock, which loading Slang needs.
        if std::env::var_os(super::VARIABLE).is_some() && linked_into_executable() {
            super::run_worker();
        }
    }
    take_over
};

/// The running executable, unless this crate is in a dynamic library: that one's host would just run its `main`.
pub(super) fn own_executable() -> Option<io::Result<PathBuf>> {
    // The reference keeps the constructor in every program that can start a worker.
    std::hint::black_box(&CONSTRUCTOR);
    linked_into_executable().then(|| match started_by_loader().map_or_else(std::env::current_exe, Ok) {
        // A rebuild has replaced the file, and the kernel still has the old one.
        Ok(path) if cfg!(target_os = "linux") && !path.exists() => Ok("/proc/self/exe".into()),
        path => path,
    })
}

/// The program, if it was started as `ld.so PROGRAM`. The kernel then takes the loader for the executable.
#[cfg(target_os = "linux")]
fn started_by_loader() -> Option<PathBuf> {
    // SAFETY: it only reads what the process was given as it started.
    let [interpreter, entry] = [libc::AT_BASE, libc::AT_ENTRY].map(|key| unsafe { libc::getauxval(key) } as usize);
    let maps = (interpreter == 0).then(|| std::fs::read_to_string("/proc/self/maps"))?.ok()?;
    maps.lines().find_map(|line| {
        let (start, end) = line.split_once(' ')?.0.split_once('-')?;
        let range = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
        range.contains(&entry).then_some(&line[line.find('/')?..]).map(PathBuf::from)
    })
}

#[cfg(not(target_os = "linux"))]
fn started_by_loader() -> Option<PathBuf> {
    None
}

#[cfg(unix)]
mod platform {
    use std::ffi::c_void;
    use std::os::unix::process::CommandExt;
    use std::process::{Child, Command};

    pub fn linked_into_executable() -> bool {
        let image_of = |address: *const c_void| {
            // SAFETY: zeros are a valid `Dl_info`, and `dladdr` takes any address.
            unsafe {
                let mut info: libc::Dl_info = std::mem::zeroed();
                libc::dladdr(address, &mut info);
                info.dli_fbase
            }
        };
        image_of(address_in_executable()) == image_of(linked_into_executable as *const c_void)
    }

    #[cfg(target_vendor = "apple")]
    fn address_in_executable() -> *const c_void {
        unsafe extern "C" {
            safe fn _NSGetMachExecuteHeader() -> *const c_void;
        }
        _NSGetMachExecuteHeader()
    }

    #[cfg(not(target_vendor = "apple"))]
    fn address_in_executable() -> *const c_void {
        // SAFETY: it only reads what the kernel gave the process.
        unsafe { libc::getauxval(libc::AT_ENTRY) as _ }
    }

    /// Whether the process has more rights than whoever started it, as a set-user-ID program does.
    pub fn is_privileged() -> bool {
        // SAFETY: both only read what the kernel gave the process.
        unsafe {
            #[cfg(target_vendor = "apple")]
            return libc::issetugid() != 0;
            #[cfg(not(target_vendor = "apple"))]
            return libc::getauxval(libc::AT_SECURE) != 0;
        }
    }

    /// Gives the worker a process group, which Ctrl-C does not reach and which holds any `dxc` that it starts.
    pub fn detach(command: &mut Command) {
        command.process_group(0);
    }

    /// Keeps a crash from leaving a core dump: it is reported as an error.
    pub fn crash_quietly() {
        // SAFETY: the pointer is to a valid limit.
        unsafe { libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 }) };
    }

    /// Kills a worker that has not been waited for, and what it started.
    pub fn kill(worker: &mut Child) {
        // SAFETY: it touches no memory.
        unsafe { libc::kill(-worker.id().cast_signed(), libc::SIGKILL) };
    }

    /// Ends this worker and what it started. No destructor runs, since Slang may be at work on another thread.
    pub fn exit() -> ! {
        // SAFETY: neither touches memory. Only a group that this process leads has its id.
        unsafe {
            libc::kill(-libc::getpid(), libc::SIGKILL);
            libc::_exit(0)
        }
    }
}

#[cfg(windows)]
mod platform {
    use std::ffi::c_void;
    use std::os::windows::process::CommandExt;
    use std::process::{Child, Command};

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetModuleHandleExW(flags: u32, name: *const c_void, module: *mut *mut c_void) -> i32;
        safe fn GetCurrentProcess() -> *mut c_void;
        safe fn SetErrorMode(mode: u32) -> u32;
        fn AddVectoredExceptionHandler(
            first: u32,
            handler: unsafe extern "system" fn(*const *const u32) -> i32,
        ) -> usize;
        fn TerminateProcess(process: *mut c_void, code: u32) -> i32;
    }

    pub fn linked_into_executable() -> bool {
        const UNCHANGED_REFCOUNT: u32 = 2;
        const FROM_ADDRESS: u32 = 4;
        let module_of = |flags, name| {
            let mut module = std::ptr::null_mut();
            // SAFETY: `name` is null, which means the executable, or an address with the flag that says so.
            unsafe { GetModuleHandleExW(flags | UNCHANGED_REFCOUNT, name, &mut module) };
            module
        };
        module_of(0, std::ptr::null()) == module_of(FROM_ADDRESS, linked_into_executable as *const c_void)
    }

    /// Windows has no set-user-ID programs, and an elevated process does not inherit its starter's environment.
    pub fn is_privileged() -> bool {
        false
    }

    /// Gives the worker a hidden console of its own, which Ctrl-C does not reach.
    pub fn detach(command: &mut Command) {
        const CREATE_NO_WINDOW: u32 = 0x0800_0000;
        command.creation_flags(CREATE_NO_WINDOW);
    }

    /// Keeps a crash from opening a dialog: it is reported as an error.
    pub fn crash_quietly() {
        const FAIL_CRITICAL_ERRORS: u32 = 1;
        const NO_FAULT_ERROR_BOX: u32 = 2;
        SetErrorMode(FAIL_CRITICAL_ERRORS | NO_FAULT_ERROR_BOX);
        // SAFETY: the handler has the signature of a `PVECTORED_EXCEPTION_HANDLER`.
        unsafe { AddVectoredExceptionHandler(1, end_on_stack_overflow) };
    }

    /// Ends the worker at once. Under Wine, a stack overflow that is left to the system hangs it instead.
    unsafe extern "system" fn end_on_stack_overflow(exception: *const *const u32) -> i32 {
        const STACK_OVERFLOW: u32 = 0xc000_00fd;
        const CONTINUE_SEARCH: i32 = 0;
        // SAFETY: `EXCEPTION_POINTERS` starts with a pointer to a record that starts with its code.
        unsafe {
            if **exception == STACK_OVERFLOW {
                TerminateProcess(GetCurrentProcess(), STACK_OVERFLOW);
            }
        }
        CONTINUE_SEARCH
    }

    pub fn kill(worker: &mut Child) {
        // It fails only if the worker has ended.
        worker.kill().ok();
    }

    /// Ends this worker. No destructor runs, since Slang may be at work on another thread.
    pub fn exit() -> ! {
        // SAFETY: the handle is this process's own.
        unsafe { TerminateProcess(GetCurrentProcess(), 0) };
        std::process::abort()
    }
}
