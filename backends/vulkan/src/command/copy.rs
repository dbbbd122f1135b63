//! Fills, and copies that involve a texture.

use std::ops::Range;

use ash::vk;
use halcyte_hal::{CommandList as _, *};

use super::{CommandList, locate};
use crate::resource::{BufferRecord, TextureRecord};
use crate::{Workarounds, conv};

/// Joins ranges of one native buffer that have nothing but padding between them.
fn merge_fills(fills: &mut Vec<(vk::Buffer, u64, u64, u64)>) {
    fills.sort_unstable_by_key(|&(buffer, start, ..)| (buffer, start));
    fills.dedup_by(|next, run| {
        let touches = next.0 == run.0 && next.1 == run.3;
        if touches {
            (run.2, run.3) = (next.2, next.3);
        }
        touches
    });
}

/// The objects and the native region of a copy whose ids are alive.
#[inline]
unsafe fn image_copy<'a>(copy: &BufferTextureCopy) -> (vk::Buffer, &'a TextureRecord, [vk::BufferImageCopy; 1]) {
    let region = &copy.region;
    // SAFETY: the caller vouches for the ids.
    let ((buffer, offset), texture) = unsafe { (locate(copy.buffer, copy.offset), TextureRecord::of(region.texture)) };
    let native = vk::BufferImageCopy {
        buffer_offset: offset,
        buffer_row_length: copy.row_pitch / texture.format.block_bytes(region.aspect) * texture.format.block_size()[0],
        buffer_image_height: 0,
        image_subresource: conv::layers(region),
        image_offset: conv::offset(region.origin),
        image_extent: conv::extent(region.size),
    };
    (buffer, texture, [native])
}

#[allow(clippy::undocumented_unsafe_blocks, reason = "the interface's contract implies each command's valid usage")]
impl CommandList {
    /// Waits for queries, and writes their results `stride` bytes apart.
    pub(super) unsafe fn copy_results(
        &mut self,
        set: QuerySetId,
        queries: Range<u32>,
        to: (BufferId, u64),
        stride: u64,
    ) {
        let (pool, first, count) = (vk::Handle::from_raw(set.0), queries.start, queries.len() as u32);
        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
        unsafe {
            let (buffer, offset) = locate(to.0, to.1);
            self.shared.raw.cmd_copy_query_pool_results(self.raw, pool, first, count, buffer, offset, stride, flags);
        }
    }

    #[inline(always)]
    pub(super) unsafe fn record_zeroing(&mut self, ranges: &[BufferRange]) {
        self.fills.clear();
        self.fills.extend(ranges.iter().map(|range| {
            let (buffer, end) = (unsafe { BufferRecord::of(range.buffer) }, range.offset + range.size);
            let padded = if end == buffer.size { buffer.room } else { end };
            (buffer.raw, buffer.offset + range.offset, buffer.offset + end, buffer.offset + padded)
        }));
        merge_fills(&mut self.fills);
        for &(buffer, start, end, _) in &self.fills {
            unsafe { self.record_fill(buffer, start, end, 0) };
        }
    }

    pub(super) unsafe fn record_fill(&self, buffer: vk::Buffer, start: u64, end: u64, word: u32) {
        let aligned = self.shared.adapter.workarounds.contains(Workarounds::ALIGNED_FILLS);
        let split = if aligned && end - start >= 4096 { start.next_multiple_of(16) } else { start };
        for part in [start..split, split..end].into_iter().filter(|part| !part.is_empty()) {
            unsafe { self.shared.raw.cmd_fill_buffer(self.raw, buffer, part.start, part.end - part.start, word) };
        }
    }

    #[inline(always)]
    pub(super) unsafe fn record_upload(&mut self, copy: &BufferTextureCopy) {
        unsafe {
            let (buffer, texture, regions) = image_copy(copy);
            self.prepare_copy_to(texture);
            let layout = texture.layout(State::CopyTarget);
            self.shared.raw.cmd_copy_buffer_to_image(self.raw, buffer, texture.raw, layout, &regions);
        }
    }

    #[inline(always)]
    pub(super) unsafe fn record_download(&mut self, copy: &BufferTextureCopy) {
        unsafe {
            let (buffer, texture, regions) = image_copy(copy);
            let layout = texture.layout(State::CopySource);
            self.shared.raw.cmd_copy_image_to_buffer(self.raw, texture.raw, layout, buffer, &regions);
        }
    }

    #[inline(always)]
    pub(super) unsafe fn record_texture_copy(&mut self, source: &TextureRegion, target: &TextureRegion) {
        let mut region = vk::ImageCopy {
            src_subresource: conv::layers(source),
            src_offset: conv::offset(source.origin),
            dst_subresource: conv::layers(target),
            dst_offset: conv::offset(target.origin),
            extent: conv::extent(source.size),
        };
        unsafe {
            let (from, to) = (TextureRecord::of(source.texture), TextureRecord::of(target.texture));
            if from.format.aspects().len() > 1
                && self.shared.adapter.workarounds.contains(Workarounds::BUFFERED_ASPECT_COPIES)
            {
                if !from.multisampled {
                    return self.copy_through_buffer(source, target, from.format);
                }
                // No buffer can hold samples, so both aspects go at once.
                if source.aspect == Aspect::Stencil {
                    return;
                }
                (region.src_subresource.aspect_mask, region.dst_subresource.aspect_mask) = (from.aspects, to.aspects);
            }
            self.prepare_copy_to(to);
            let (from_layout, to_layout) = (from.layout(State::CopySource), to.layout(State::CopyTarget));
            self.shared.raw.cmd_copy_image(self.raw, from.raw, from_layout, to.raw, to_layout, &[region]);
        }
    }

    #[inline(always)]
    unsafe fn prepare_copy_to(&mut self, target: &TextureRecord) {
        if target.aspects.intersects(vk::ImageAspectFlags::DEPTH | vk::ImageAspectFlags::STENCIL)
            && self.shared.adapter.workarounds.contains(Workarounds::PASS_BEFORE_DEPTH_COPIES)
            && let Err(error) = unsafe { self.clear_spare_target() }
        {
            self.failure = Some(error);
        }
    }

    /// Only the main queue copies depth and stencil, so a pass can begin before such a copy.
    #[cold]
    unsafe fn clear_spare_target(&mut self) -> Result<()> {
        // SAFETY: the descriptions are valid, and the list keeps both objects until it is dropped.
        let (texture, view) = match self.spare_target {
            Some(target) => target,
            None => unsafe {
                let (format, usage) = (Format::Rgba8Unorm, TextureUsage::ATTACHMENT);
                let texture = self.shared.create_texture(&TextureDesc::new(format, 1, 1).usage(usage))?;
                let view = self.shared.create_view(&ViewDesc::new(texture, format).usage(usage));
                *self.spare_target.insert((texture, view.inspect_err(|_| self.shared.destroy_texture(texture))?.id))
            },
        };
        let whole = Subresources::new(0..1, 0..1);
        let transition = TextureTransition::new(texture, whole, State::Undefined, State::Attachment);
        // SAFETY: the barrier readies the attachment, after its last clear.
        unsafe {
            self.barrier(&Barrier::new(Access::COLOR, Access::COLOR).textures(&[transition]));
            self.begin_rendering(&RenderPassDesc::new([1; 2], &[ColorAttachment::new(view, Load::Clear([0.0; 4]))]));
            self.end_rendering();
        }
        Ok(())
    }

    #[cold]
    unsafe fn copy_through_buffer(&mut self, source: &TextureRegion, target: &TextureRegion, format: Format) {
        let pitch = source.size[0] * format.block_bytes(source.aspect);
        let size = (u64::from(pitch) * u64::from(source.size[1])).next_multiple_of(16);
        // SAFETY: the caller vouches for the regions, and the buffer holds one of them until the list is begun again.
        unsafe {
            let buffer = match self.create_scratch(&BufferDesc::new(size)) {
                Ok(buffer) => buffer.id,
                Err(error) => return self.failure = Some(error),
            };
            self.copy_texture_to_buffer(&BufferTextureCopy::new(buffer, 0, pitch, *source));
            self.barrier(&Barrier::new(Access::COPY_WRITE, Access::COPY_READ | Access::COPY_WRITE));
            self.copy_buffer_to_texture(&BufferTextureCopy::new(buffer, 0, pitch, *target));
        }
    }
}

#[cfg(test)]
mod tests {
    use ash::vk::Handle;

    use super::*;

    #[test]
    fn fills_merge_across_padding_and_across_nothing_else() {
        let [a, b] = [1, 2].map(vk::Buffer::from_raw);
        let mut fills =
            vec![(a, 64, 112, 128), (b, 128, 144, 144), (a, 0, 48, 64), (a, 128, 132, 132), (a, 136, 192, 192)];
        merge_fills(&mut fills);
        assert_eq!(fills, [(a, 0, 132, 132), (a, 136, 192, 192), (b, 128, 144, 144)]);
    }
}
