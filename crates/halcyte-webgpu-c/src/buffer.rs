//! Buffers, and mapping them.

use std::alloc::{self, Layout};
use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::{Arc, Mutex};

use engine::{Cause, MapMode, MapState, Result, wgt};

use crate::abi::*;
use crate::callbacks::{BufferMapCallbackInfo, CANCELLED};
use crate::events::Future;
use crate::lock;
use crate::logging::logged;
use crate::object::{Buffer, Device};

structs!(
    struct BufferDescriptor {
        next_in_chain: Chain,
        label: StringView,
        usage: Flags<wgt::BufferUsages>,
        size: u64,
        mapped_at_creation: Bool,
    }
);

pub const WHOLE_MAP_SIZE: usize = usize::MAX;

/// The bits of `WGPUMapMode`.
pub const MAP_MODES: [(u64, MapMode); 2] = [(1, MapMode::Read), (2, MapMode::Write)];

pub struct State {
    pub raw: engine::Buffer,
    size: u64,
    usage: Flags<wgt::BufferUsages>,
    requests: Arc<Mutex<Requests>>,
    stand_in: Mutex<Option<StandIn>>,
}

/// The engine maps a buffer when it is polled, but to the program it is pending until the callback runs.
#[derive(Default)]
struct Requests {
    count: u64,
    undelivered: Option<u64>,
}

/// What an invalid buffer shows while it is mapped at creation, since a program writes that before it sees the error.
struct StandIn(NonNull<u8>, Layout);

impl StandIn {
    fn new(size: u64) -> Option<Self> {
        let layout = Layout::from_size_align(usize::try_from(size.max(1)).ok()?, 16).ok()?;
        // SAFETY: the size is not 0.
        Some(Self(NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?, layout))
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout.
        unsafe { alloc::dealloc(self.0.as_ptr(), self.1) }
    }
}

fn map_size(size: usize) -> Option<u64> {
    (size != WHOLE_MAP_SIZE).then_some(size as u64)
}

impl State {
    fn mapped(&self, offset: usize, size: Option<u64>) -> Result<(MapMode, *mut u8)> {
        let offset = offset as u64;
        let Some(stand_in) = &*lock(&self.stand_in) else {
            let (mode, range) = self.raw.get_mapped_range(offset, size)?;
            return Ok((mode, range.as_ptr().as_ptr().cast()));
        };
        if offset > self.size || size.is_some_and(|size| size > self.size - offset) {
            return Err(error!(OutOfRange, "the range at {offset} passes the end of {:?}", self.raw));
        }
        Ok((MapMode::Write, stand_in.0.as_ptr().wrapping_add(offset as usize)))
    }

    fn end_mapping(&self) {
        lock(&self.requests).undelivered = None;
        *lock(&self.stand_in) = None;
    }
}

methods!(
    impl Device {
        /// Null if it is to be mapped at creation and the host has no room for that.
        fn CreateBuffer(&self, desc: Ptr<BufferDescriptor>) -> Ptr<Buffer> {
            let raw = self.create(&desc, engine::Buffer::invalid, |desc| {
                desc.next_in_chain.none()?;
                Ok(self.raw.create_buffer(&engine::BufferDescriptor {
                    label: desc.label.label(),
                    size: desc.size,
                    usage: desc.usage.get()?,
                    mapped_at_creation: desc.mapped_at_creation.get(),
                }))
            });
            let given = desc.optional().map(|desc| (desc.size, desc.usage, desc.mapped_at_creation.get()));
            let (size, usage, mapped) = given.unwrap_or_default();
            match (mapped && !raw.is_valid()).then(|| StandIn::new(size)) {
                Some(None) => Ptr::default(),
                made => self.owner.handle(State {
                    raw,
                    size,
                    usage,
                    requests: Arc::default(),
                    stand_in: made.flatten().into(),
                }),
            }
        }
    }

    impl Buffer {
        fn GetSize(&self) -> u64 {
            self.size
        }

        fn GetUsage(&self) -> Flags<wgt::BufferUsages> {
            self.usage
        }

        fn GetMapState(&self) -> BufferMapState {
            match self.raw.map_state() {
                MapState::Unmapped if lock(&self.stand_in).is_none() => BufferMapState::Unmapped,
                MapState::Mapped if lock(&self.requests).undelivered.is_some() => BufferMapState::Pending,
                MapState::Pending => BufferMapState::Pending,
                _ => BufferMapState::Mapped,
            }
        }

        fn MapAsync(&self, mode: u64, offset: usize, size: usize, callback: BufferMapCallbackInfo) -> Future {
            let (requests, was_unmapped) = (self.requests.clone(), self.raw.map_state() == MapState::Unmapped);
            let request = {
                let mut requests = lock(&requests);
                requests.count += 1;
                requests.count
            };
            let promise = self.owner.promise(callback, move |callback, outcome: Option<Result<()>>| {
                let wanted = lock(&requests).undelivered.take_if(|undelivered| *undelivered == request).is_some();
                let (status, message) = match outcome {
                    Some(Ok(())) if wanted => (MapAsyncStatus::Success, String::new()),
                    Some(Ok(())) => (MapAsyncStatus::Aborted, "the buffer was unmapped or destroyed first".into()),
                    Some(Err(error)) => match error.cause() {
                        Cause::Aborted | Cause::DeviceLost => (MapAsyncStatus::Aborted, error.to_string()),
                        _ => (MapAsyncStatus::Error, error.to_string()),
                    },
                    None => (MapAsyncStatus::CallbackCancelled, CANCELLED.into()),
                };
                callback.call(status, &message);
            });
            let Some(promise) = promise else { return Future::default() };
            let Some(&(_, mode)) = MAP_MODES.iter().find(|known| known.0 == mode) else {
                let error = error!(Invalid, "the map mode is {mode:#x}, and must be either Read or Write");
                self.owner.report(error.clone());
                return promise.resolve(Err(error));
            };
            if was_unmapped {
                lock(&self.requests).undelivered = Some(request);
            }
            let future = promise.future;
            // The callback may release the buffer.
            self.raw.clone().map_async(mode, offset as u64, map_size(size), |result| _ = promise.resolve(result));
            future
        }

        fn GetConstMappedRange(&self, offset: usize, size: usize) -> *const c_void {
            self.GetMappedRange(offset, size)
        }

        /// The header keeps this for writing, but wgpu-native allows it for reading too, and wgpu-py relies on that.
        fn GetMappedRange(&self, offset: usize, size: usize) -> *mut c_void {
            logged(self.mapped(offset, map_size(size))).map_or(ptr::null_mut(), |(_, start)| start.cast())
        }

        fn ReadMappedRange(&self, offset: usize, data: *mut c_void, size: usize) -> Status {
            status(self.mapped(offset, Some(size as u64)).and_then(|(_, start)| {
                // SAFETY: C gave the size with the pointer, and that many bytes are mapped.
                unsafe { slice_mut("bytes", data.cast::<u8>(), size).map(|out| start.copy_to(out.as_mut_ptr(), size)) }
            }))
        }

        fn WriteMappedRange(&self, offset: usize, data: Ptr<c_void>, size: usize) -> Status {
            status(self.mapped(offset, Some(size as u64)).and_then(|mapped| match mapped {
                (MapMode::Read, _) => Err(error!(State, "{:?} is mapped for reading", self.raw)),
                // SAFETY: C gave the size with the pointer, and that many bytes are mapped for writing.
                (MapMode::Write, start) => unsafe { data.bytes(size).map(|data| start.copy_from(data.as_ptr(), size)) },
            }))
        }

        fn Unmap(&self) {
            self.end_mapping();
            self.raw.clone().unmap();
        }

        fn Destroy(&self) {
            self.end_mapping();
            self.raw.clone().destroy();
        }
    }
);
