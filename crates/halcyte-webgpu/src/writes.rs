//! The queue's writes. They are staged at once, and run before the next submit.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use halcyte::hal::BufferRange;

use crate::buffer::BufferInner;
use crate::command::{Recorder, Rows, Texels};
use crate::device::DeviceInner;
use crate::queue::{QueueInner, State};
use crate::{Buffer, Cause, Queue, Result, TexelCopyTextureInfo, lock};

/// Data is staged in pieces, and submitted early once there is much of it. So staging memory is bounded, and the GPU
/// copies one part while the host fills the next.
const PIECE: u64 = 4 << 20;
const FLUSH_BYTES: u64 = 16 << 20;
const FLUSH_WRITES: u32 = 16 << 10;
/// A piece of a buffer of this size is staged in a list of its own, outside the queue's lock. So threads copy at the same
/// time, and hold up no submit.
const LARGE: usize = 1 << 20;

fn stage(recorder: &mut Recorder, data: &[u8]) -> Result<BufferRange> {
    let (staged, bytes) = recorder.commands.stage(data.len() as u64, 16)?;
    bytes.copy_from_slice(data);
    Ok(staged.range)
}

impl State {
    fn write(&mut self, device: &Arc<DeviceInner>, record: impl FnOnce(&mut Recorder) -> Result<()>) -> Result<()> {
        self.pending_writes += 1;
        let recorder = self.pending(device)?;
        record(recorder)?;
        if recorder.commands.staged() >= FLUSH_BYTES || self.pending_writes >= FLUSH_WRITES {
            self.flush(device)?;
        }
        Ok(())
    }

    fn write_texture(
        &mut self,
        device: &Arc<DeviceInner>,
        texels: &Texels<'_>,
        data: &[u8],
        layout: &wgt::TexelCopyBufferLayout,
    ) -> Result<()> {
        let (texture, limits) = (texels.texture, device.halcyte.limits());
        let (aspect, given) = texels.linear(layout, data.len() as u64, true, limits)?;
        texture.check_alive()?;
        if texels.is_empty() {
            return Ok(());
        }
        let recorder = self.pending(device)?;
        recorder.define(texture)?;
        if !texture.is_clean() && !texels.covers() {
            for part in texels.parts().filter(|part| texture.with_stale(|stale| stale.has(*part))) {
                recorder.zero_texture(texture, part)?;
                texture.with_stale(|stale| stale.remove(part));
            }
        }
        for (band, [first_row, image]) in texels.bands(&texels.packed(aspect, limits), PIECE) {
            self.write(device, |recorder| {
                let rows = band.packed(aspect, limits);
                recorder.define(texture)?;
                let (staged, bytes) = recorder.commands.stage(rows.image_pitch, Texels::alignment(limits))?;
                for (row, out) in (first_row..first_row + rows.count[0]).zip(bytes.chunks_mut(rows.row_pitch as usize))
                {
                    let (start, len) = (given.start(row, image) as usize, rows.row_bytes as usize);
                    out[..len].copy_from_slice(&data[start..][..len]);
                }
                recorder.synchronize(&[band.access(true)]);
                // SAFETY: the rows were laid out for the backend, and the barrier has made the texture ready.
                unsafe {
                    recorder.transfer(
                        &band,
                        aspect,
                        (staged.range.buffer, &Rows { offset: staged.range.offset, ..rows }),
                        true,
                    )
                };
                Ok(())
            })?;
        }
        if !texture.is_clean() {
            texture.with_stale(|stale| texels.parts().for_each(|part| stale.remove(part)));
        }
        Ok(())
    }
}

impl QueueInner {
    /// Gives a buffer what was written while it was mapped at creation. It still counts as mapped.
    pub fn write_first_contents(&self, buffer: &Arc<BufferInner>, data: &[u8]) -> Result<()> {
        self.write_buffer(buffer, 0, data, true)
    }

    /// The data is whole words, which fit. Unless the buffer is `still_mapped`, others may use it between two pieces.
    fn write_buffer(&self, buffer: &Arc<BufferInner>, offset: u64, data: &[u8], still_mapped: bool) -> Result<()> {
        let overwrites = data.len() as u64 == buffer.size && (still_mapped || buffer.size <= PIECE);
        for (piece, start) in data.chunks(PIECE as usize).zip((offset..).step_by(PIECE as usize)) {
            let bytes = start..start + piece.len() as u64;
            let copy = |recorder: &mut Recorder, staged| {
                if !still_mapped {
                    buffer.check_available()?;
                }
                if !overwrites {
                    recorder.initialize_buffer(buffer)?;
                }
                let access = recorder.copy_target(buffer, &bytes, true)?;
                buffer.last_use.store(BufferInner::PENDING, Relaxed);
                // SAFETY: the range lies in a buffer that is held and now ready, and the recorder staged the source.
                unsafe { recorder.synchronize(&[access]).copy_buffer(staged, buffer.raw.id, start) };
                buffer.initialized.fetch_or(overwrites && bytes.end == buffer.size, Relaxed);
                Ok(())
            };
            if piece.len() < LARGE {
                lock(&self.state)
                    .write(&self.device, |recorder| stage(recorder, piece).and_then(|staged| copy(recorder, staged)))?;
            } else {
                let mut recorder = Recorder::new(&self.device)?;
                let staged = stage(&mut recorder, piece)?;
                let mut state = lock(&self.state);
                copy(state.follow_pending(recorder)?, staged)?;
                state.flush(&self.device)?;
            }
        }
        Ok(())
    }
}

impl Queue {
    fn check_write<'a>(&self, buffer: &'a Buffer, offset: u64, size: u64) -> Result<&'a Arc<BufferInner>> {
        let buffer = buffer.get(&self.0.device)?;
        buffer.check_usage(wgt::BufferUsages::COPY_DST)?;
        buffer.words(offset, Some(size))?;
        match buffer.check_available() {
            // wgpu accepts an empty write to a destroyed buffer.
            Err(error) if size == 0 && error.cause() == Cause::Destroyed => Ok(buffer),
            other => other.map(|()| buffer),
        }
    }

    /// Raises the error that such a write would, and says whether there is none.
    pub fn validate_write_buffer(&self, buffer: &Buffer, offset: u64, size: u64) -> bool {
        self.0.device.check("write_buffer", self.check_write(buffer, offset, size)).is_some()
    }

    /// Writes whole words of a buffer. Data of over 4 MiB goes in pieces, between which another thread's calls may come.
    pub fn write_buffer(&self, buffer: &Buffer, offset: u64, data: &[u8]) {
        let checked = self.check_write(buffer, offset, data.len() as u64);
        self.0
            .device
            .check("write_buffer", checked.and_then(|buffer| self.0.write_buffer(buffer, offset, data, false)));
    }

    /// Writes texels, whose rows need no alignment in `data`.
    pub fn write_texture(
        &self,
        target: TexelCopyTextureInfo<'_>,
        data: &[u8],
        layout: wgt::TexelCopyBufferLayout,
        size: wgt::Extent3d,
    ) {
        let device = &self.0.device;
        let texels = Texels::new(device, &target, size, wgt::TextureUsages::COPY_DST);
        let written = texels.and_then(|texels| lock(&self.0.state).write_texture(device, &texels, data, &layout));
        device.check("write_texture", written);
    }
}
