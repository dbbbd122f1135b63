//! `libhalcyte_webgpu`: the standard `webgpu.h`, and wgpu-native's `wgpu.h`, on Halcyte.
//!
//! The ABI is that of wgpu-native 29.0.1.1, whose headers are in the `wgpu` package on PyPI. A test compares every
//! declaration here with them.
//!
//! The caller keeps C's side of the contract: a pointer is null or valid, a count is that of its array, a handle has
//! not been released, and a pass or a bundle encoder is used by one thread at a time. Any other mistake, such as a null
//! handle, an unknown value or an unknown chained struct, is a WebGPU error or an error status. Where there is no
//! device to raise it on, it is logged.

#[macro_use]
mod abi;

mod adapter;
mod binding;
mod buffer;
mod callbacks;
mod commands;
mod device;
mod encoder;
mod events;
mod instance;
mod limits;
mod logging;
mod object;
mod pass;
mod pipeline;
mod queue;
mod shader;
mod surface;
mod texture;
mod workers;

use std::sync::{Mutex, MutexGuard, PoisonError};

use abi::{Export, StringView};

fn exports() -> impl Iterator<Item = &'static Export> {
    let modules = [
        FUNCTIONS,
        adapter::FUNCTIONS,
        adapter::METHODS,
        binding::METHODS,
        buffer::METHODS,
        device::METHODS,
        encoder::METHODS,
        instance::FUNCTIONS,
        instance::METHODS,
        logging::FUNCTIONS,
        pass::METHODS,
        pipeline::METHODS,
        queue::METHODS,
        shader::METHODS,
        surface::FUNCTIONS,
        surface::METHODS,
        texture::METHODS,
    ];
    modules.into_iter().chain(commands::ALL_METHODS.iter().chain(object::ALL_METHODS).copied()).flatten()
}

functions!(
    fn wgpuGetProcAddress(name: StringView) -> Option<unsafe extern "C" fn()> {
        let export = exports().find(|export| Some(export.name) == name.label())?;
        // SAFETY: it is a function's address, which the caller casts to that function's type.
        Some(unsafe { std::mem::transmute::<*const (), unsafe extern "C" fn()>(export.address) })
    }

    /// The version of wgpu-native whose ABI this is, which bindings compare with that of their headers.
    fn wgpuGetVersion() -> u32 {
        u32::from_be_bytes([29, 0, 1, 1])
    }
);

/// Locks a mutex whether or not it is poisoned: no callback runs under our locks.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
