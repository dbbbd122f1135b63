//! Mapping buffers.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::OnceLock;

use wgpu::custom::*;
use wgpu::{MapRangeError, WriteOnly};

use crate::device::Device;
use crate::engine::{self, Cause};
use crate::handles::Buffer;

/// wgpu's error for a buffer that is not mapped. Only wgpu can construct one, so it is made to, once.
static NOT_MAPPED: OnceLock<Option<MapRangeError>> = OnceLock::new();

pub(crate) fn prepare_map_error(device: &engine::Device) {
    NOT_MAPPED.get_or_init(|| {
        let unmapped = Device::adopt(device, DispatchBuffer::custom(Unmapped), 4, wgpu::BufferUsages::MAP_READ);
        unmapped.get_mapped_range(..).err()
    });
}

impl BufferInterface for Buffer {
    fn map_async(&self, mode: wgpu::MapMode, range: Range<u64>, callback: BufferMapCallback) {
        let mode = match mode {
            wgpu::MapMode::Read => engine::MapMode::Read,
            wgpu::MapMode::Write => engine::MapMode::Write,
        };
        let done = |result: engine::Result<()>| callback(result.map_err(|_| wgpu::BufferAsyncError));
        self.0.map_async(mode, range.start, Some(range.end - range.start), done);
    }

    fn get_mapped_range(&self, range: Range<u64>) -> Result<DispatchBufferMappedRange, MapRangeError> {
        let error = match self.0.get_mapped_range(range.start, Some(range.end - range.start)) {
            Ok((_, bytes)) => return Ok(DispatchBufferMappedRange::custom(MappedRange(Some(bytes)))),
            Err(error) => error,
        };
        log::warn!("get_mapped_range: {error}");
        match NOT_MAPPED.get() {
            Some(Some(not_mapped)) if error.cause() != Cause::OutOfRange => Err(not_mapped.clone()),
            // wgpu checks the range next, and its error says more.
            _ => Unmapped.get_mapped_range(range),
        }
    }

    fn unmap(&self) {
        self.0.unmap();
    }

    fn destroy(&self) {
        self.0.destroy();
    }
}

/// A buffer with no bytes, which leaves it to wgpu to refuse a range.
#[derive(Debug)]
struct Unmapped;

impl BufferInterface for Unmapped {
    fn map_async(&self, _: wgpu::MapMode, _: Range<u64>, callback: BufferMapCallback) {
        callback(Err(wgpu::BufferAsyncError));
    }

    fn get_mapped_range(&self, _: Range<u64>) -> Result<DispatchBufferMappedRange, MapRangeError> {
        Ok(DispatchBufferMappedRange::custom(MappedRange(None)))
    }

    fn unmap(&self) {}

    fn destroy(&self) {}
}

#[derive(Debug)]
struct MappedRange(Option<engine::MappedRange>);

impl MappedRange {
    fn bytes(&self) -> NonNull<[u8]> {
        self.0.as_ref().map_or(NonNull::slice_from_raw_parts(NonNull::dangling(), 0), engine::MappedRange::as_ptr)
    }
}

impl BufferMappedRangeInterface for MappedRange {
    fn len(&self) -> usize {
        self.bytes().len()
    }

    unsafe fn read_slice(&self) -> &[u8] {
        // SAFETY: wgpu lets no writable view overlap this one, and does not unmap a buffer that has views.
        unsafe { self.bytes().as_ref() }
    }

    unsafe fn write_slice(&mut self) -> WriteOnly<'_, [u8]> {
        // SAFETY: wgpu lets no view overlap a writable one, and does not unmap a buffer that has views.
        unsafe { WriteOnly::new(self.bytes()) }
    }
}
