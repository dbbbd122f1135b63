//! Zeroing. What is new or was discarded is zeroed only if it may be read before it is overwritten.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use halcyte::frontend::StagingSlice;
use halcyte::hal::{self, Access, Aspect, Load, State, Subresources, TextureUsage};

use super::recorder::Recorder;
use super::texels::{Rows, Texels};
use crate::Result;
use crate::buffer::BufferInner;
use crate::stale::{Aspects, Subresource};
use crate::texture::TextureInner;

/// The most scratch memory that is zeroed for textures to be copied from. The longest row fits.
const ZEROS: u64 = 4 << 20;

impl Recorder {
    /// Holds a texture whose contents a command may see.
    #[inline]
    pub fn read_texture(&mut self, texture: &Arc<TextureInner>) -> Result<()> {
        self.work.used.texture(texture)?.read = true;
        while let Some(part) = self.work.used.texture(texture)?.discarded.pop() {
            self.zero_texture(texture, part)?;
        }
        Ok(())
    }

    /// Holds a texture, part of which a command is about to overwrite.
    #[inline]
    pub fn overwrite_texture(&mut self, texture: &Arc<TextureInner>, part: Subresource) -> Result<()> {
        let uses = self.work.used.texture(texture)?;
        uses.overwritten.extend((!uses.read).then_some(part));
        uses.discarded.retain_mut(|other| {
            other.aspects =
                other.aspects.without(part.aspects.when((other.mip, other.layer) == (part.mip, part.layer)));
            !other.aspects.is_empty()
        });
        Ok(())
    }

    /// Makes part of an attachment, or a depth slice of one, read as zeros from now on.
    pub(super) fn discard(&mut self, texture: &Arc<TextureInner>, part: Subresource) -> Result<()> {
        if texture.desc.dimension == wgt::TextureDimension::D3 || texture.shared.load(Relaxed) {
            return self.clear_attachment(texture, part);
        }
        self.work.used.texture(texture).map(|uses| uses.discarded.push(part))
    }

    pub fn zero_buffer(&mut self, buffer: &Arc<BufferInner>, bytes: Range<u64>) -> Result<()> {
        let access = self.copy_target(buffer, &bytes, true)?;
        if !bytes.is_empty() {
            // SAFETY: the range is whole words of a buffer that is held and now ready.
            unsafe { self.synchronize(&[access]).zero_buffers(&[buffer.range(&bytes)]) };
        }
        Ok(())
    }

    /// Checks a program's range of a texture, and zeroes it.
    pub(super) fn clear_texture(
        &mut self,
        texture: &Arc<TextureInner>,
        range: &wgt::ImageSubresourceRange,
    ) -> Result<()> {
        let (aspects, [mips, layers]) = (Aspects::of(texture.desc.format, range.aspect), texture.extent());
        ensure!(!aspects.is_empty(), Mismatch, "the format {:?} has no aspect {:?}", texture.desc.format, range.aspect);
        let span = |base: u32, count: Option<u32>, all| base..count.map_or(all, |count| base.saturating_add(count));
        let range = [
            span(range.base_mip_level, range.mip_level_count, mips),
            span(range.base_array_layer, range.array_layer_count, layers),
        ];
        let inside = range.iter().zip([mips, layers]).all(|(part, all)| part.start <= part.end && part.end <= all);
        ensure!(inside, OutOfRange, "{} has {mips} mips and {layers} layers, and so not {range:?}", texture.head);
        let range = Subresources::new(range[0].clone(), range[1].clone());
        self.work.used.texture(texture)?;
        for part in range.mips().flat_map(|mip| range.layers().map(move |layer| Subresource { mip, layer, aspects })) {
            self.overwrite_texture(texture, part)?;
            self.zero_texture(texture, part)?;
        }
        Ok(())
    }

    /// Zeroes part of a texture that is held.
    pub fn zero_texture(&mut self, texture: &Arc<TextureInner>, part: Subresource) -> Result<()> {
        let flat = texture.desc.dimension == wgt::TextureDimension::D2;
        if flat && texture.native_usage.contains(TextureUsage::ATTACHMENT) {
            return self.clear_attachment(texture, part);
        }
        let (texels, limits) = (Texels::whole(texture, part), self.device().halcyte.limits());
        let (rows, alignment) = (texels.packed(Aspect::Color, limits), Texels::alignment(limits));
        let zeros = self.zeros(rows.image_pitch.min(ZEROS), alignment)?;
        self.synchronize(&[zeros.access(Access::COPY_READ, State::Read), texels.access(true)]);
        for (band, _) in texels.bands(&rows, ZEROS) {
            let rows = Rows { offset: zeros.range.offset, count: [rows.count[0], 1], ..rows };
            // SAFETY: the zeros are aligned and hold the band, and the barrier has made both ends ready.
            unsafe { self.transfer(&band, Aspect::Color, (zeros.range.buffer, &rows), true) };
        }
        Ok(())
    }

    fn zeros(&mut self, size: u64, alignment: u64) -> Result<StagingSlice> {
        if let Some(zeros) = self.work.zeros.filter(|zeros| zeros.range.size >= size) {
            return Ok(zeros);
        }
        let zeros = self.commands.scratch(size.next_power_of_two(), alignment)?;
        // SAFETY: the range is whole words, which the barrier makes ready.
        unsafe {
            self.synchronize(&[zeros.access(Access::COPY_WRITE, State::CopyTarget)]).zero_buffers(&[zeros.range])
        };
        Ok(*self.work.zeros.insert(zeros))
    }

    /// Clears one layer or depth slice with a pass.
    fn clear_attachment(
        &mut self,
        texture: &TextureInner,
        Subresource { mip, layer, aspects }: Subresource,
    ) -> Result<()> {
        // SAFETY: the texture has the usage, and this part.
        let view = unsafe { texture.attachment(texture.native_format, mip, layer..layer + 1) }?;
        let ([width, height, _], kept) = (texture.mip_size(mip), texture.aspects.without(aspects));
        let layer = if texture.desc.dimension == wgt::TextureDimension::D3 { 0 } else { layer };
        let color = [hal::ColorAttachment::new(view, Load::Clear([0.0; 4]))];
        let (desc, mask) = if aspects == Aspects::COLOR {
            (hal::RenderPassDesc::new([width, height], &color), Access::COLOR)
        } else {
            let depth = if kept.has(Aspects::DEPTH) { Load::Keep } else { Load::Clear(0.0) };
            let stencil = if kept.has(Aspects::STENCIL) { Load::Keep } else { Load::Clear(0) };
            (
                hal::RenderPassDesc::new([width, height], &[])
                    .depth(Some(hal::DepthAttachment::new(view, depth, stencil))),
                Access::DEPTH,
            )
        };
        let list = self.synchronize(&[texture.access(
            Subresources::new(mip..mip + 1, layer..layer + 1),
            mask,
            State::Attachment,
        )]);
        // SAFETY: the attachment is held and now ready, and no other pass of the backend is open.
        unsafe {
            list.begin_render_pass(&desc);
            list.end_render_pass();
        }
        self.work.binder.disturb();
        Ok(())
    }

    /// Holds a texture for the queue's own list, and gives it a defined state.
    pub fn define(&mut self, texture: &Arc<TextureInner>) -> Result<()> {
        self.work.used.texture(texture)?;
        if !texture.is_clean() && texture.with_stale(|stale| std::mem::take(&mut stale.undefined)) {
            self.work.hazards.add_undefined(texture);
        }
        Ok(())
    }

    /// Zeroes all that is stale in a texture. This is the queue's own list.
    pub fn initialize_texture(&mut self, texture: &Arc<TextureInner>) -> Result<()> {
        self.define(texture)?;
        let parts: Vec<_> = texture.with_stale(|stale| stale.drain().collect());
        parts.into_iter().try_for_each(|part| self.zero_texture(texture, part))
    }

    /// The same for a buffer.
    pub fn initialize_buffer(&mut self, buffer: &Arc<BufferInner>) -> Result<()> {
        if !buffer.initialized.load(Relaxed) {
            self.zero_buffer(buffer, 0..buffer.size.next_multiple_of(4))?;
            buffer.initialized.store(true, Relaxed);
        }
        Ok(())
    }
}
