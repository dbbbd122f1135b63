//! Mapping buffers into the host's memory.

use std::alloc::{self, Layout};
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use halcyte::frontend::HalBuffer;
use wgt::BufferUsages as Usages;

use crate::buffer::BufferInner;
use crate::error::check_aligned;
use crate::{Buffer, Cause, Error, Result, lock};

/// What a mapping is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MapMode {
    /// Reading what the GPU wrote.
    Read,
    /// Writing what the GPU will read.
    Write,
}

/// Whether the host or the GPU has a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MapState {
    /// The GPU has it.
    Unmapped,
    /// The host has asked for it.
    Pending,
    /// The host has it.
    Mapped,
}

pub(crate) type Callback = Box<dyn FnOnce(Result<()>) + Send>;

#[derive(Default)]
pub(crate) enum Mapping {
    #[default]
    Unmapped,
    /// It waits for the submission with this index.
    Pending(MapMode, Range<u64>, u64, Callback),
    Mapped(MapMode, Range<u64>, Arc<HostMemory>),
}

/// All of a buffer, as the host sees it.
pub(crate) enum HostMemory {
    Native(HalBuffer, NonNull<u8>),
    /// The first contents of a buffer that the host cannot write.
    Heap(Layout, NonNull<u8>),
}

// SAFETY: the pointer is only carried here. Whoever follows it holds the buffer's lock, or vouches for the access.
unsafe impl Send for HostMemory {}
// SAFETY: as above.
unsafe impl Sync for HostMemory {}

impl HostMemory {
    fn native(buffer: &BufferInner) -> Result<Self> {
        let Some(start) = buffer.raw.mapped else { bail!(Internal, "the backend cannot map buffers") };
        Ok(Self::Native(buffer.native.get(&buffer.head)?, start))
    }

    fn heap(size: u64) -> Result<Self> {
        let layout = usize::try_from(size.max(1)).ok().and_then(|size| Layout::from_size_align(size, 16).ok());
        // SAFETY: the size is not 0.
        let made =
            layout.and_then(|layout| Some(Self::Heap(layout, NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?)));
        made.ok_or_else(|| Error::new(Cause::OutOfMemory, format_args!("the host has no room for {size} bytes")))
    }

    fn start(&self) -> NonNull<u8> {
        let (Self::Native(_, start) | Self::Heap(_, start)) = self;
        *start
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        if let Self::Heap(layout, start) = self {
            // SAFETY: it was allocated with this layout.
            unsafe { alloc::dealloc(start.as_ptr(), *layout) };
        }
    }
}

impl Mapping {
    pub fn at_creation(buffer: &BufferInner) -> Result<Self> {
        let direct = buffer.usage.contains(Usages::MAP_WRITE);
        let memory = if direct { HostMemory::native(buffer) } else { HostMemory::heap(buffer.size) }?;
        Ok(Self::Mapped(MapMode::Write, 0..buffer.size, memory.into()))
    }

    fn part(&self, buffer: &BufferInner, offset: u64, size: Option<u64>) -> Result<(MapMode, MappedRange)> {
        let Self::Mapped(mode, mapped, memory) = self else { bail!(State, "{} is not mapped", buffer.head) };
        let bytes = buffer.bytes(offset, size)?;
        let inside = mapped.start <= bytes.start && bytes.end <= mapped.end;
        ensure!(inside, OutOfRange, "bytes {bytes:?} of {} are not among those mapped, {mapped:?}", buffer.head);
        Ok((*mode, MappedRange { memory: memory.clone(), bytes }))
    }
}

/// Mapped bytes of a buffer. The memory lives as long as this does, even if the buffer is destroyed.
pub struct MappedRange {
    memory: Arc<HostMemory>,
    bytes: Range<u64>,
}

impl MappedRange {
    /// The bytes, which are initialised. They may be used until the buffer is unmapped, by one writer or many readers.
    pub fn as_ptr(&self) -> NonNull<[u8]> {
        // SAFETY: the range lies in the memory.
        let start = unsafe { self.memory.start().add(self.bytes.start as usize) };
        NonNull::slice_from_raw_parts(start, (self.bytes.end - self.bytes.start) as usize)
    }
}

impl std::fmt::Debug for MappedRange {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("MappedRange").field(&self.bytes).finish()
    }
}

impl BufferInner {
    fn check_request(&self, mode: MapMode, offset: u64, size: Option<u64>) -> Result<Range<u64>> {
        self.head.device.alive()?;
        self.check_alive()?;
        self.check_usage(if mode == MapMode::Read { Usages::MAP_READ } else { Usages::MAP_WRITE })?;
        check_aligned("the offset", offset, wgt::MAP_ALIGNMENT)?;
        self.words(offset, size)
    }

    /// Takes it from the GPU, and gives the last submission that used it. The caller holds the queue's lock.
    pub fn begin_mapping(&self, mode: MapMode, bytes: Range<u64>, callback: &mut Option<Callback>) -> Result<u64> {
        let (mut mapping, last_use) = (lock(&self.mapping), self.last_use.load(Relaxed));
        ensure!(!self.mapped.load(Acquire), State, "{} is mapped already, or is being mapped", self.head);
        *mapping = callback.take().map_or(Mapping::Unmapped, |done| Mapping::Pending(mode, bytes, last_use, done));
        self.mapped.store(true, Release);
        Ok(last_use)
    }

    /// Answers a request that waits for no submission after `reached`, and gives the call of its callback.
    pub fn finish_mapping(&self, reached: u64) -> Option<Box<dyn FnOnce() + Send>> {
        let mut mapping = lock(&self.mapping);
        let (mode, bytes, callback) = match std::mem::take(&mut *mapping) {
            Mapping::Pending(mode, bytes, last_use, callback) if last_use <= reached => (mode, bytes, callback),
            other => {
                *mapping = other;
                return None;
            }
        };
        let result = self.show(mode, &bytes).map(|memory| *mapping = Mapping::Mapped(mode, bytes, memory.into()));
        self.mapped.store(result.is_ok(), Release);
        Some(Box::new(move || callback(result)))
    }

    fn show(&self, mode: MapMode, bytes: &Range<u64>) -> Result<HostMemory> {
        self.head.device.alive()?;
        if !self.initialized.load(Relaxed) {
            // The host may not write readback memory, and the GPU has not.
            return self.check_alive().and_then(|()| HostMemory::heap(bytes.end));
        }
        let memory = HostMemory::native(self)?;
        if mode == MapMode::Read && !bytes.is_empty() {
            // SAFETY: `memory` keeps the buffer alive, and each list that writes one ends with a barrier for the host.
            unsafe { self.head.device.hal().invalidate(self.raw.id, bytes.clone()) }?;
        }
        Ok(memory)
    }

    /// Unmaps it without keeping what was written.
    pub fn end_mapping(&self) {
        let mut mapping = lock(&self.mapping);
        let ended = std::mem::take(&mut *mapping);
        // If it was unmapped already, its first contents may still be on their way.
        self.mapped.fetch_and(matches!(ended, Mapping::Unmapped), Release);
        drop(mapping);
        if let Mapping::Pending(.., callback) = ended {
            callback(Err(Error::new(Cause::Aborted, format_args!("{} was unmapped or destroyed first", self.head))));
        }
    }

    fn unmap(self: &Arc<Self>) -> Result<()> {
        let mut mapping = lock(&self.mapping);
        let Mapping::Mapped(MapMode::Write, bytes, memory) = &*mapping else {
            drop(mapping);
            self.end_mapping();
            return Ok(());
        };
        let written = MappedRange { memory: memory.clone(), bytes: bytes.clone() };
        if let HostMemory::Native(native, _) = &*written.memory {
            if !written.bytes.is_empty() {
                // SAFETY: the range is inside an upload buffer that is alive.
                unsafe { self.head.device.hal().flush(native.raw().id, written.bytes.clone()) }?;
            }
            *mapping = Mapping::Unmapped;
            self.mapped.store(false, Release);
            return Ok(());
        }
        // The queue's lock comes before this one.
        *mapping = Mapping::Unmapped;
        drop(mapping);
        // SAFETY: now that it is unmapped, nothing may write these bytes.
        let data = unsafe { written.as_ptr().as_ref() };
        let result = self.head.device.queue().map_or(Ok(()), |queue| queue.write_first_contents(self, data));
        self.mapped.store(false, Release);
        result
    }

    /// Checks that the GPU may use it.
    #[inline]
    pub fn check_available(&self) -> Result<()> {
        self.check_alive()?;
        ensure!(!self.mapped.load(Acquire), State, "{} is still mapped", self.head);
        Ok(())
    }
}

impl Buffer {
    fn inner(&self) -> Result<&Arc<BufferInner>> {
        self.get(&self.head().device)
    }

    /// Asks for `size` bytes, or for all from `offset` on. `callback` runs in a poll or a submit, once the GPU is done
    /// with the buffer, or at once if the request is refused.
    pub fn map_async(
        &self,
        mode: MapMode,
        offset: u64,
        size: Option<u64>,
        callback: impl FnOnce(Result<()>) + Send + 'static,
    ) {
        let (device, mut callback) = (&self.head().device, Some(Box::new(callback) as Callback));
        let requested = self.inner().and_then(|buffer| {
            let bytes = buffer.check_request(mode, offset, size)?;
            match device.queue() {
                Some(queue) => queue.request_mapping(buffer, || buffer.begin_mapping(mode, bytes, &mut callback)),
                // A queue finishes its work before it goes.
                None => buffer
                    .begin_mapping(mode, bytes, &mut callback)
                    .map(|_| buffer.finish_mapping(u64::MAX).into_iter().for_each(|call| call())),
            }
        });
        if let Err(error) = requested {
            callback.into_iter().for_each(|callback| callback(Err(error.clone())));
            device.report(error.within("map_async"));
        }
    }

    /// Whether it is mapped.
    pub fn map_state(&self) -> MapState {
        self.0.as_ref().map_or(MapState::Unmapped, |buffer| match *lock(&buffer.mapping) {
            Mapping::Unmapped => MapState::Unmapped,
            Mapping::Pending(..) => MapState::Pending,
            Mapping::Mapped(..) => MapState::Mapped,
        })
    }

    /// Some of the mapped bytes, and what they were mapped for.
    ///
    /// # Errors
    ///
    /// If they are not mapped, or the offset is not a multiple of 8 or the size one of 4.
    pub fn get_mapped_range(&self, offset: u64, size: Option<u64>) -> Result<(MapMode, MappedRange)> {
        let buffer = self.inner()?;
        check_aligned("the offset", offset, wgt::MAP_ALIGNMENT)?;
        buffer.words(offset, size)?;
        lock(&buffer.mapping).part(buffer, offset, size)
    }

    /// Copies mapped bytes out.
    ///
    /// # Errors
    ///
    /// If they are not mapped.
    pub fn read_mapped(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        let buffer = self.inner()?;
        let mapping = lock(&buffer.mapping);
        let (_, range) = mapping.part(buffer, offset, Some(out.len() as u64))?;
        // SAFETY: the lock keeps the bytes mapped, and keeps `write_mapped` out.
        out.copy_from_slice(unsafe { range.as_ptr().as_ref() });
        Ok(())
    }

    /// Copies bytes in.
    ///
    /// # Errors
    ///
    /// If they are not mapped for writing.
    pub fn write_mapped(&self, offset: u64, data: &[u8]) -> Result<()> {
        let buffer = self.inner()?;
        let mapping = lock(&buffer.mapping);
        let (mode, range) = mapping.part(buffer, offset, Some(data.len() as u64))?;
        ensure!(mode == MapMode::Write, State, "{} is mapped for reading", buffer.head);
        // SAFETY: the lock keeps the bytes mapped, and keeps other copies out.
        unsafe { range.as_ptr().as_mut() }.copy_from_slice(data);
        Ok(())
    }

    /// Gives it back to the GPU, and cancels a request that is pending.
    pub fn unmap(&self) {
        if let Ok(buffer) = &self.0 {
            buffer.head.device.check("unmap", buffer.unmap());
        }
    }
}
