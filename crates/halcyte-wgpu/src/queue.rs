//! The queue: writes, submits and presents.

use std::borrow::Borrow;

use wgpu::WriteOnly;
use wgpu::custom::*;

use crate::encoder::texels;
use crate::engine::{self, Cause, Error, Result};
use crate::handles::{Handle, foreign};
use crate::ray;
use crate::surface::Frame;

#[derive(Debug)]
pub(crate) struct Queue {
    pub queue: engine::Queue,
    pub device: engine::Device,
}

impl Queue {
    fn check<T>(&self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.device.report_error(error)).ok()
    }
}

/// A command buffer that is known to be the engine's.
struct Submitted(DispatchCommandBuffer);

impl Borrow<engine::CommandBuffer> for Submitted {
    fn borrow(&self) -> &engine::CommandBuffer {
        self.0.object().expect("it was checked")
    }
}

/// The bytes of a `write_buffer_with`, until its view is dropped.
#[derive(Debug)]
struct Staging(Vec<u8>);

impl QueueWriteBufferInterface for Staging {
    fn len(&self) -> usize {
        self.0.len()
    }

    unsafe fn write_slice(&mut self) -> WriteOnly<'_, [u8]> {
        WriteOnly::from_mut(&mut self.0[..])
    }
}

impl QueueInterface for Queue {
    fn write_buffer(&self, buffer: &DispatchBuffer, offset: u64, data: &[u8]) {
        if let Some(buffer) = self.check(buffer.object()) {
            self.queue.write_buffer(buffer, offset, data);
        }
    }

    fn create_staging_buffer(&self, size: wgpu::BufferSize) -> Option<DispatchQueueWriteBuffer> {
        let mut bytes = Vec::new();
        let reserved = usize::try_from(size.get()).ok().filter(|size| bytes.try_reserve_exact(*size).is_ok());
        let no_room = || Error::new(Cause::OutOfMemory, format_args!("the host has no room for {size} bytes"));
        bytes.resize(self.check(reserved.ok_or_else(no_room))?, 0);
        Some(DispatchQueueWriteBuffer::custom(Staging(bytes)))
    }

    fn validate_write_buffer(&self, buffer: &DispatchBuffer, offset: u64, size: wgpu::BufferSize) -> Option<()> {
        self.queue.validate_write_buffer(self.check(buffer.object())?, offset, size.get()).then_some(())
    }

    fn write_staging_buffer(&self, buffer: &DispatchBuffer, offset: u64, staging: &DispatchQueueWriteBuffer) {
        if let Some(Staging(bytes)) = self.check(staging.as_custom().ok_or_else(|| foreign("staging buffer"))) {
            self.write_buffer(buffer, offset, bytes);
        }
    }

    fn write_texture(
        &self,
        target: wgpu::TexelCopyTextureInfo<'_>,
        data: &[u8],
        layout: wgpu::TexelCopyBufferLayout,
        size: wgpu::Extent3d,
    ) {
        if let Some(target) = self.check(texels(target)) {
            self.queue.write_texture(target, data, layout, size);
        }
    }

    fn submit(&self, buffers: &mut dyn Iterator<Item = DispatchCommandBuffer>) -> u64 {
        // One of another backend's stops them all, and wgpu needs the iterator drained even then.
        let mut buffers: Vec<_> = buffers.map(Submitted).collect();
        if self.check(buffers.iter().try_for_each(|buffer| buffer.0.object().map(drop))).is_none() {
            buffers.clear();
        }
        self.queue.submit(buffers)
    }

    fn get_timestamp_period(&self) -> f32 {
        self.queue.timestamp_period()
    }

    fn on_submitted_work_done(&self, callback: BoxSubmittedWorkDoneCallback) {
        self.queue.on_submitted_work_done(callback);
    }

    fn compact_blas(&self, blas: &DispatchBlas) -> (Option<u64>, DispatchBlas) {
        let invalid = |error| engine::Blas::invalid(&self.device, None, error);
        ray::blas(blas.object().map_or_else(invalid, |blas| self.queue.compact_blas(blas)))
    }

    fn present(&self, frame: &DispatchSurfaceOutputDetail) {
        let frame = frame.as_custom::<Frame>().ok_or_else(|| foreign("frame"));
        let stale = || Error::new(Cause::State, "present: the frame is no longer its surface's current one");
        self.check(frame.and_then(|frame| frame.surface().ok_or_else(stale))).map(engine::Surface::present);
    }
}
