//! Ends the program with a message and status 1 when memory runs out, where Rust would abort. The viewer shares this
//! file.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::Write;

struct ExitWhenFull;

#[global_allocator]
static ALLOCATOR: ExitWhenFull = ExitWhenFull;

unsafe extern "C" {
    /// Unlike `std::process::exit`, this runs no library's exit handlers, which may allocate or wait for this thread.
    safe fn _exit(status: std::ffi::c_int) -> !;
}

fn checked(memory: *mut u8, size: usize) -> *mut u8 {
    if memory.is_null() {
        // Standard error has no buffer, so this allocates nothing.
        let megabytes = size.div_ceil(1 << 20);
        let _ = writeln!(std::io::stderr(), "error: out of memory, with {megabytes} MiB more needed. Use smaller data");
        _exit(1);
    }
    memory
}

// SAFETY: each method gives what the system's allocator gives, or does not return.
#[allow(unsafe_op_in_unsafe_fn, reason = "each method calls its twin")]
unsafe impl GlobalAlloc for ExitWhenFull {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        checked(System.alloc(layout), layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        checked(System.alloc_zeroed(layout), layout.size())
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        checked(System.realloc(memory, layout, size), size)
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        System.dealloc(memory, layout);
    }
}
