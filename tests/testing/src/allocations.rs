//! Counts each thread's heap allocations.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

/// The system's allocator, with counts. A test binary installs it with `#[global_allocator]`.
pub struct CountingAllocator;

thread_local!(static COUNTS: Cell<(u64, i64)> = const { Cell::new((0, 0)) });
thread_local!(static TOTAL: Cell<u64> = const { Cell::new(0) });

/// How many allocations this thread has made, and how many more bytes it has allocated than freed.
pub fn allocations() -> (u64, i64) {
    COUNTS.get()
}

/// How many bytes this thread has allocated, freed since or not.
pub fn allocated_bytes() -> u64 {
    TOTAL.get()
}

fn count(calls: u64, bytes: i64) {
    let (all_calls, all_bytes) = COUNTS.get();
    TOTAL.set(TOTAL.get() + bytes.max(0) as u64);
    COUNTS.set((all_calls + calls, all_bytes + bytes));
}

// SAFETY: every call goes to the system's allocator unchanged. Counting allocates nothing.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(1, layout.size() as i64);
        // SAFETY: passed on to the caller.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(1, layout.size() as i64);
        // SAFETY: passed on to the caller.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(0, -(layout.size() as i64));
        // SAFETY: passed on to the caller.
        unsafe { System.dealloc(pointer, layout) }
    }
}
