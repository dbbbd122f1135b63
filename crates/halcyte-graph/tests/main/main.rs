//! The graph through its public API, on the default adapter and on the null backend.

mod advice;
mod attachments;
mod errors;
mod explain;
mod extensions;
mod formats;
mod growth;
mod kernels;
mod nodes;
mod overwrites;
mod queries;
mod random;
mod references;
mod runs;
mod screen;

use halcyte::{DeviceDesc, Features, hal};
use halcyte_layers::Null;
use halcyte_testing::{CountingAllocator, TestDevice, validated};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

/// A backend that accepts every command, and runs only copies of buffers.
fn null() -> Null {
    Null::new().features(Features::COPY | Features::COMPUTE | Features::RENDER)
}

/// It checks every state, barrier and wait between queues.
fn checked(null: Null) -> TestDevice {
    validated(Box::new(null) as Box<dyn hal::Device>, &DeviceDesc::default(), |device| device)
}
