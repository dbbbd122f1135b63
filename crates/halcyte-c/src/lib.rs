//! `libhalcyte_c`: Halcyte's safe API for C and C++. It has no Rust API.
//!
//! `include/halcyte.h` is generated from the declarations in this crate, and their comments are its comments. After
//! changing one, run this crate's tests with `HALCYTE_WRITE_HEADER=1`.
//!
//! The ABI only grows. New values go at the end of an enum, and new fields take the place of a struct's reserved words.

#[macro_use]
mod abi;

mod args;
mod buffer;
mod device;
mod draw;
mod encoder;
mod format;
mod logging;
mod pass;
mod pipeline;
mod readback;
mod reflect;
mod render_state;
mod sampler;
mod shader;
mod status;
mod submit;
mod surface;
mod texture;
mod vertex;
mod worker;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks a mutex whether or not it is poisoned: nothing under these locks leaves their data half changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
