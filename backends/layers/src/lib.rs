//! Backends and layers that need no GPU API, written with the public items of [`halcyte_hal`] alone.
//!
//! | Item | What it is |
//! |---|---|
//! | [`Null`] | A backend that runs no shaders, whose timelines a test moves by hand |
//! | [`Callback`] | A backend made of closures |
//! | [`Layer`], [`Recorder`] | The base for changing a few methods of another backend |
//! | [`Validate`] | A layer that checks the interface's safety contracts |
//! | [`Stats`] | A layer that counts calls, barriers, objects and bytes |
//! | [`Profiler`] | A layer that measures GPU time |
//! | [`Faults`] | A layer that runs out of memory, or loses the device, on demand |
//!
//! A layer takes a `Box<dyn Device>` and gives one, so layers stack in any order on any backend.
//!
//! ```
//! use halcyte_hal::BufferDesc;
//! use halcyte_layers::{Null, Stats};
//!
//! let stats = Stats::new();
//! let device = stats.wrap(Box::new(Null::new()));
//! // SAFETY: the size is a multiple of 16, and the buffer is destroyed before the device.
//! unsafe {
//!     let buffer = device.create_buffer(&BufferDesc::new(64))?;
//!     assert_eq!(stats.counts().buffers.bytes, 64);
//!     device.destroy_buffer(buffer.id);
//! }
//! # Ok::<(), halcyte_hal::Error>(())
//! ```

mod callback;
mod deferred;
mod faults;
mod forward;
mod null;
mod profile;
mod stats;
mod validate;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use callback::Callback;
pub use faults::Faults;
pub use forward::Layer;
pub use halcyte_hal::stream::{Call, Command, Recorder, Recording};
use halcyte_hal::{Queue, TextureDesc, mip_size};
pub use null::{Null, NullHandle, Submitted};
pub use profile::{Profile, ProfileEvent, ProfileKind, ProfileRow, Profiler};
pub use stats::{Counts, Live, Stats};
pub use validate::Validate;

/// Every queue, in the order of their numbers.
const QUEUES: [Queue; 3] = [Queue::Main, Queue::Compute, Queue::Transfer];

/// A test that fails while it holds a lock must still be able to drop its device.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The bytes in a texture's texels, packed.
fn texture_bytes(desc: &TextureDesc<'_>) -> u64 {
    let [block_width, block_height] = desc.format.block_size();
    let block: u32 = desc.format.aspects().iter().map(|&aspect| desc.format.block_bytes(aspect)).sum();
    let mip = |mip| {
        let [width, height, depth] = mip_size(desc.size, mip);
        [width.div_ceil(block_width), height.div_ceil(block_height), depth, desc.layers, desc.samples, block]
            .into_iter()
            .fold(1, |bytes: u64, factor| bytes.saturating_mul(factor.into()))
    };
    (0..desc.mips.min(32)).map(mip).fold(0, u64::saturating_add)
}
