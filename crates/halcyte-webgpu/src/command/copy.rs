//! Copies and clears. What a backend cannot copy directly goes through scratch memory.

use std::ops::Range;
use std::sync::Arc;

use halcyte::frontend::StagingSlice;
use halcyte::hal::{Access, Aspect, BufferRange, State};
use wgt::{BufferUsages, TextureUsages};

use super::CommandEncoder;
use super::recorder::Recorder;
use super::texels::{Rows, Texels};
use crate::buffer::BufferInner;
use crate::device::DeviceInner;
use crate::error::check_aligned;
use crate::{Buffer, Result, Texture, planes};

/// A buffer, and how texels lie in it.
pub type TexelCopyBufferInfo<'a> = wgt::TexelCopyBufferInfo<&'a Buffer>;
/// A texture, and where a copy starts in it.
pub type TexelCopyTextureInfo<'a> = wgt::TexelCopyTextureInfo<&'a Texture>;

/// The copies that move rows from one layout to another, as their offsets in each and their sizes.
fn row_copies([from, to]: [Rows; 2]) -> impl Iterator<Item = (u64, u64, u64)> {
    let [rows, images] = from.count;
    let step = if [from.row_pitch, to.row_pitch] == [from.row_bytes; 2] { rows } else { 1 };
    let copy = move |row, image| (from.start(row, image), to.start(row, image), from.row_bytes * u64::from(step));
    (0..images).flat_map(move |image| (0..rows).step_by(step as usize).map(move |row| copy(row, image)))
}

impl Recorder {
    /// The buffers differ, and the ranges have one size.
    pub(super) fn copy_buffer(
        &mut self,
        source: &Arc<BufferInner>,
        from: Range<u64>,
        target: &Arc<BufferInner>,
        to: Range<u64>,
    ) -> Result<()> {
        let accesses = [self.copy_source(source, &from)?, self.copy_target(target, &to, true)?];
        if !from.is_empty() {
            // SAFETY: the ranges lie in buffers that are held and now ready.
            unsafe { self.synchronize(&accesses).copy_buffer(source.range(&from), target.raw.id, to.start) };
        }
        Ok(())
    }

    /// Holds the texture that a copy writes.
    fn write_texels(&mut self, texels: &Texels<'_>) -> Result<()> {
        if !texels.covers() {
            return self.read_texture(texels.texture);
        }
        texels.parts().try_for_each(|part| self.overwrite_texture(texels.texture, part))
    }

    fn scratch_rows(&mut self, texels: &Texels<'_>, aspect: Aspect) -> Result<(StagingSlice, Rows)> {
        let limits = self.device().halcyte.limits();
        let (rows, alignment) = (texels.packed(aspect, limits), Texels::alignment(limits));
        let scratch = self.commands.scratch(rows.image_pitch * u64::from(rows.count[1]), alignment)?;
        Ok((scratch, Rows { offset: scratch.range.offset, ..rows }))
    }

    /// Copies between texels and scratch memory.
    fn through_scratch(
        &mut self,
        texels: &Texels<'_>,
        aspect: Aspect,
        (scratch, rows): &(StagingSlice, Rows),
        upload: bool,
    ) {
        self.synchronize(&[texels.access(upload), scratch_access(scratch, !upload)]);
        // SAFETY: the rows were laid out for the backend, and the barrier has made both ends ready.
        unsafe { self.transfer(texels, aspect, (scratch.range.buffer, rows), upload) };
    }

    fn copy_linear(
        &mut self,
        device: &DeviceInner,
        linear: &TexelCopyBufferInfo<'_>,
        texels: &Texels<'_>,
        upload: bool,
    ) -> Result<()> {
        let (buffer, layout, limits) = (linear.buffer.get(device)?, &linear.layout, device.halcyte.limits());
        buffer.check_usage(if upload { BufferUsages::COPY_SRC } else { BufferUsages::COPY_DST })?;
        let (aspect, rows) = texels.linear(layout, buffer.size, upload, limits)?;
        let block = if aspect == Aspect::Color { texels.texture.native_format.block_bytes(aspect) } else { 4 };
        check_aligned("the offset", layout.offset, block.into())?;
        check_aligned(
            "bytes_per_row",
            layout.bytes_per_row.unwrap_or(0).into(),
            wgt::COPY_BYTES_PER_ROW_ALIGNMENT.into(),
        )?;
        // As in wgpu, a copy of no texels is no use of its resources, which may be mapped or destroyed before the submit.
        if texels.is_empty() {
            return buffer.check_alive().and(texels.texture.check_alive());
        }
        if upload { self.write_texels(texels) } else { self.read_texture(texels.texture) }?;
        let bytes = rows.bytes();
        let access =
            if upload { self.copy_source(buffer, &bytes) } else { self.copy_target(buffer, &bytes, rows.is_solid()) }?;
        if rows.suit(limits, buffer.capacity) {
            self.synchronize(&[access, texels.access(upload)]);
            // SAFETY: that was just checked, and the barrier has made both ends ready.
            unsafe { self.transfer(texels, aspect, (buffer.raw.id, &rows), upload) };
            return Ok(());
        }
        let staged = self.scratch_rows(texels, aspect)?;
        let (mut ids, mut layouts) = ([buffer.raw.id, staged.0.range.buffer], [rows, staged.1]);
        if !upload {
            self.through_scratch(texels, aspect, &staged, false);
            ids.reverse();
            layouts.reverse();
        }
        let list = self.synchronize(&[access, scratch_access(&staged.0, upload)]);
        // SAFETY: each row lies in both buffers, which the barrier has made ready.
        row_copies(layouts)
            .for_each(|(from, to, size)| unsafe { list.copy_buffer(BufferRange::new(ids[0], from, size), ids[1], to) });
        if upload {
            self.through_scratch(texels, aspect, &staged, true);
        }
        Ok(())
    }

    fn copy_between(
        &mut self,
        device: &DeviceInner,
        [source, target]: [TexelCopyTextureInfo<'_>; 2],
        size: wgt::Extent3d,
    ) -> Result<()> {
        let source = Texels::new(device, &source, size, TextureUsages::COPY_SRC)?;
        let target = Texels::new(device, &target, size, TextureUsages::COPY_DST)?;
        let [from, to] = [source, target].map(|texels| (texels.texture.desc.format, texels.texture.desc.sample_count));
        let suit = (from.0.remove_srgb_suffix(), from.1) == (to.0.remove_srgb_suffix(), to.1);
        ensure!(suit, Mismatch, "{:?} with {} samples cannot be copied to {:?} with {}", from.0, from.1, to.0, to.1);
        let whole = [source.aspects, target.aspects] == [source.texture.aspects; 2];
        ensure!(whole, Invalid, "a copy between textures has all aspects of {:?}", from.0);
        // wgpu also copies between the depth slices of one mip, which WebGPU does not.
        let depth = source.size[2].max((source.texture.desc.dimension == wgt::TextureDimension::D3).into());
        let overlap = source.shares_mip(&target) && source.origin[2].abs_diff(target.origin[2]) < depth;
        ensure!(
            !overlap,
            Conflict,
            "one layer or slice of {} is both the source and the destination",
            source.texture.head
        );
        self.copy_texels(&source, &target)
    }

    pub fn copy_texels(&mut self, source: &Texels<'_>, target: &Texels<'_>) -> Result<()> {
        if source.is_empty() {
            return source.texture.check_alive().and(target.texture.check_alive());
        }
        self.read_texture(source.texture)?;
        self.write_texels(target)?;
        // A block that passes the edge of one mip may lie inside the other.
        let shape = |texels: &Texels<'_>| {
            (texels.texture.desc.dimension, texels.regions(Aspect::Color, true).next().map(|first| first.size))
        };
        if shape(source) != shape(target) || (source.shares_mip(target) && source.range() == target.range()) {
            let staged = self.scratch_rows(source, Aspect::Color)?;
            self.through_scratch(source, Aspect::Color, &staged, false);
            self.through_scratch(target, Aspect::Color, &staged, true);
            return Ok(());
        }
        for aspect in source.aspects.iter() {
            let list = self.synchronize(&[source.access(false), target.access(true)]);
            let pairs = source.regions(aspect, true).zip(target.regions(aspect, true));
            // SAFETY: the regions have one shape, in different subresources that are held and now ready.
            pairs.for_each(|(from, to)| unsafe { list.copy_texture(&from, &to) });
        }
        Ok(())
    }
}

fn scratch_access(scratch: &StagingSlice, write: bool) -> halcyte::frontend::ResourceAccess {
    if write {
        scratch.access(Access::COPY_WRITE, State::CopyTarget)
    } else {
        scratch.access(Access::COPY_READ, State::Read)
    }
}

impl CommandEncoder {
    /// Copies whole words to another buffer: `size` bytes, or all of the source from its offset on.
    pub fn copy_buffer_to_buffer(
        &self,
        source: &Buffer,
        source_offset: u64,
        target: &Buffer,
        target_offset: u64,
        size: Option<u64>,
    ) {
        self.record("copy_buffer_to_buffer", |recorder, device| {
            let (source, target) = (source.get(device)?, target.get(device)?);
            ensure!(!Arc::ptr_eq(source, target), Conflict, "{} is both the source and the destination", source.head);
            source.check_usage(BufferUsages::COPY_SRC)?;
            target.check_usage(BufferUsages::COPY_DST)?;
            let from = source.words(source_offset, size)?;
            let to = target.words(target_offset, Some(from.end - from.start))?;
            recorder.copy_buffer(source, from, target, to)
        });
    }

    /// Copies texels from a buffer to a texture.
    pub fn copy_buffer_to_texture(
        &self,
        source: TexelCopyBufferInfo<'_>,
        target: TexelCopyTextureInfo<'_>,
        size: wgt::Extent3d,
    ) {
        self.record("copy_buffer_to_texture", |recorder, device| {
            recorder.copy_linear(device, &source, &Texels::new(device, &target, size, TextureUsages::COPY_DST)?, true)
        });
    }

    /// Copies texels from a texture to a buffer.
    pub fn copy_texture_to_buffer(
        &self,
        source: TexelCopyTextureInfo<'_>,
        target: TexelCopyBufferInfo<'_>,
        size: wgt::Extent3d,
    ) {
        self.record("copy_texture_to_buffer", |recorder, device| {
            recorder.copy_linear(device, &target, &Texels::new(device, &source, size, TextureUsages::COPY_SRC)?, false)
        });
    }

    /// Copies texels between different subresources, whose formats differ in sRGB at most.
    pub fn copy_texture_to_texture(
        &self,
        source: TexelCopyTextureInfo<'_>,
        target: TexelCopyTextureInfo<'_>,
        size: wgt::Extent3d,
    ) {
        self.record("copy_texture_to_texture", |recorder, device| {
            source.texture.split(source.aspect).try_for_each(|aspect| {
                let (ends, size) = planes::share([source, target], size, aspect)?;
                recorder.copy_between(device, ends, size)
            })
        });
    }

    /// Zeroes whole words: `size` bytes, or all from the offset on.
    pub fn clear_buffer(&self, buffer: &Buffer, offset: u64, size: Option<u64>) {
        self.record("clear_buffer", |recorder, device| {
            let buffer = buffer.get(device)?;
            buffer.check_usage(BufferUsages::COPY_DST)?;
            let bytes = buffer.words(offset, size)?;
            recorder.zero_buffer(buffer, bytes)
        });
    }

    /// Zeroes subresources. It needs the feature `CLEAR_TEXTURE`.
    pub fn clear_texture(&self, texture: &Texture, range: &wgt::ImageSubresourceRange) {
        self.record("clear_texture", |recorder, device| {
            device.require(wgt::Features::CLEAR_TEXTURE)?;
            texture.split(range.aspect).try_for_each(|aspect| {
                let (texture, aspect) = texture.plane(device, aspect)?;
                recorder.clear_texture(texture, &wgt::ImageSubresourceRange { aspect, ..*range })
            })
        });
    }
}
