//! Keeps a forked process away from its parent's GPU objects, whose driver threads and locks it lacks.

use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::sync::atomic::{AtomicU32, Ordering};

use pyo3::pyfunction;

use crate::error::{Result, failure};

/// How many forks lie between the first process and this one.
static DEPTH: AtomicU32 = AtomicU32::new(0);

/// Disowns everything that was made so far. A forked child calls this.
#[pyfunction]
pub fn after_fork() {
    DEPTH.fetch_add(1, Ordering::Relaxed);
}

/// A value that only the process which made it destroys.
pub struct Local<T> {
    value: ManuallyDrop<T>,
    depth: u32,
}

impl<T> Local<T> {
    pub fn new(value: T) -> Self {
        Self { value: ManuallyDrop::new(value), depth: DEPTH.load(Ordering::Relaxed) }
    }

    fn is_ours(&self) -> bool {
        self.depth == DEPTH.load(Ordering::Relaxed)
    }

    /// The value, for a call that may reach the driver.
    pub fn ours(&self) -> Result<&T> {
        if self.is_ours() {
            return Ok(&self.value);
        }
        Err(failure("a device cannot be used after a fork: start the process with \"spawn\", and open one there"))
    }
}

impl<T> Deref for Local<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> Drop for Local<T> {
    fn drop(&mut self) {
        if self.is_ours() {
            // SAFETY: the field is never used again.
            unsafe { ManuallyDrop::drop(&mut self.value) }
        }
    }
}
