//! Copies, writes and clears of textures.

use std::ops::Range;

use super::Recorder;
use crate::args::as_bytes;
use crate::device::core::Core;
use crate::error::require;
use crate::hal::{self, Access, BufferRange, State};
use crate::resource::{Rows, Texels};
use crate::track::{ImplicitReads, ResourceAccess};
use crate::{
    Aspect, Data, Encoder, Error, Result, SampleType, Span, SpanMut, Texture, TextureDimension, TextureRegion,
    TextureUsage, TextureView, UntypedSpan,
};

/// Which way texels go between a texture and a buffer.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Way {
    ToTexture,
    ToBuffer,
}

impl Recorder {
    /// Checks the texture's end of a copy.
    pub(super) fn texel_end(&mut self, texels: &Texels<'_>, write: bool) -> Result<ResourceAccess> {
        self.check_texture(texels.texture, texels.access(write))
    }

    /// Copies between texels and `rows` that start at `linear`.
    ///
    /// # Safety
    ///
    /// The rows suit the backend and lie in the buffer, the texels are not empty, and `accesses` are the two ends.
    pub(super) unsafe fn copy_texels(
        &mut self,
        accesses: &[ResourceAccess],
        texels: &Texels<'_>,
        linear: BufferRange,
        rows: &Rows,
        way: Way,
    ) {
        let list = self.synchronize(accesses, ImplicitReads::None);
        for (region, layer) in texels.regions().zip(0..) {
            let copy = hal::BufferTextureCopy::new(
                linear.buffer,
                linear.offset + layer * rows.layer_pitch,
                rows.pitch as u32,
                region,
            );
            // SAFETY: passed on to the caller.
            unsafe {
                if way == Way::ToTexture {
                    list.copy_buffer_to_texture(&copy)
                } else {
                    list.copy_texture_to_buffer(&copy)
                }
            };
        }
    }

    /// Copies blocks of one size through scratch memory, where the backend cannot copy between their formats.
    fn copy_bounced(
        &mut self,
        core: &Core,
        ends: [ResourceAccess; 2],
        from: &Texels<'_>,
        to: &Texels<'_>,
    ) -> Result<()> {
        let (limits, rows) = (&core.info.limits, from.native_rows(&core.info.limits));
        let scratch = self.bounce(core, rows.size(), from.offset_alignment(limits))?;
        let (filled, emptied) =
            (scratch.access(Access::COPY_WRITE, State::CopyTarget), scratch.access(Access::COPY_READ, State::Read));
        // SAFETY: both ends have the same native rows, which the scratch memory holds, and a barrier orders the steps.
        unsafe {
            self.copy_texels(&[ends[0], filled], from, scratch.range, &rows, Way::ToBuffer);
            self.copy_texels(&[emptied, ends[1]], to, scratch.range, &rows, Way::ToTexture);
        }
        Ok(())
    }

    /// Copies between texels and a user's buffer, through scratch memory if its rows do not suit the backend.
    fn copy_linear(&mut self, core: &Core, texels: &Texels<'_>, span: UntypedSpan<'_>, way: Way) -> Result<()> {
        let to_texture = way == Way::ToTexture;
        let (texture, buffer) = (self.texel_end(texels, to_texture)?, self.copy_end(&span, !to_texture)?);
        if texels.is_empty() {
            return Ok(());
        }
        let (limits, user) = (&core.info.limits, texels.user_rows());
        let alignment = texels.offset_alignment(limits);
        let aligned = span.offset.is_multiple_of(alignment)
            && user.pitch.is_multiple_of(texels.pitch_alignment(limits))
            && (user.layers == 1 || user.layer_pitch.is_multiple_of(alignment));
        if aligned && span.size == user.size() && user.pitch < 1 << 24 {
            // SAFETY: just checked.
            unsafe { self.copy_texels(&[texture, buffer], texels, span.hal(), &user, way) };
            return Ok(());
        }

        let native = texels.native_rows(limits);
        let scratch = self.bounce(core, native.size(), alignment)?;
        let (filled, emptied) =
            (scratch.access(Access::COPY_WRITE, State::CopyTarget), scratch.access(Access::COPY_READ, State::Read));
        // SAFETY: the scratch rows are native ones, each run lies inside both its ends, and barriers order the two
        // steps.
        unsafe {
            if to_texture {
                let list = self.synchronize(&[buffer, filled], ImplicitReads::None);
                for (from, to, size) in user.runs(&native) {
                    list.copy_buffer(span.part(from, size).hal(), scratch.range.buffer, scratch.range.offset + to);
                }
                self.copy_texels(&[emptied, texture], texels, scratch.range, &native, way);
            } else {
                self.copy_texels(&[texture, filled], texels, scratch.range, &native, way);
                let list = self.synchronize(&[emptied, buffer], ImplicitReads::None);
                for (from, to, size) in native.runs(&user) {
                    list.copy_buffer(scratch.part(from, size), span.buffer.id(), span.offset + to);
                }
            }
        }
        Ok(())
    }
}

impl Encoder {
    /// Uploads texels through a staging buffer, at this point among the commands. `data` is rows of texels or blocks,
    /// then slices or layers.
    ///
    /// # Errors
    ///
    /// As for [`copy_to_texture`](Self::copy_to_texture), and [`Error::OutOfMemory`] if there is no staging memory.
    pub fn write_texture<'a, T: Data>(&mut self, target: impl Into<TextureRegion<'a>>, data: &[T]) -> Result<()> {
        let texels = target.into().resolve(self.queue())?;
        texels.check_source(size_of_val(data) as u64)?;
        self.write_texels(&texels, as_bytes(data))
    }

    pub(crate) fn write_texels(&mut self, texels: &Texels<'_>, data: &[u8]) -> Result<()> {
        let (core, recorder) = self.parts();
        let access = recorder.texel_end(texels, true)?;
        if texels.is_empty() {
            return Ok(());
        }
        let native = texels.native_rows(&core.info.limits);
        let (piece, bytes) =
            recorder.cmd().upload.belt.stage(core, native.size(), texels.offset_alignment(&core.info.limits))?;
        for (from, to, size) in texels.user_rows().runs(&native) {
            bytes[to as usize..][..size as usize].copy_from_slice(&data[from as usize..][..size as usize]);
        }
        // SAFETY: the staged rows are native ones.
        unsafe { recorder.copy_texels(&[access], texels, piece.range, &native, Way::ToTexture) };
        Ok(())
    }

    /// Copies a span, which holds just these texels at the region's row pitch, to a texture.
    ///
    /// # Errors
    ///
    /// As for [`copy_from_texture`](Self::copy_from_texture), and [`Error::WrongUsage`] for depth of more than 16 bits.
    #[doc(alias("copy_buffer_to_texture", "vkCmdCopyBufferToImage"))]
    pub fn copy_to_texture<'a, T: Data>(
        &mut self,
        source: Span<'_, T>,
        target: impl Into<TextureRegion<'a>>,
    ) -> Result<()> {
        let texels = target.into().resolve(self.queue())?;
        texels.check_source(source.bytes.size)?;
        let (core, recorder) = self.parts();
        recorder.copy_linear(core, &texels, source.bytes, Way::ToTexture)
    }

    /// Copies texels to a span that has just the room for them at the region's row pitch.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfRange`] or [`Error::Invalid`] for a region that is not whole blocks inside the texture,
    /// [`Error::SizeMismatch`] for data of another size, and [`Error::WrongUsage`] for a multisampled or transient
    /// texture. [`Error::WrongDevice`] or [`Error::WrongQueue`] for a resource that this encoder cannot use.
    #[doc(alias("copy_texture_to_buffer", "vkCmdCopyImageToBuffer"))]
    pub fn copy_from_texture<'a, T: Data>(
        &mut self,
        source: impl Into<TextureRegion<'a>>,
        target: SpanMut<'_, T>,
    ) -> Result<()> {
        let texels = source.into().resolve(self.queue())?;
        texels.check_data(target.bytes.size)?;
        let (core, recorder) = self.parts();
        recorder.copy_linear(core, &texels, target.bytes, Way::ToBuffer)
    }

    /// Copies texels, bit for bit, between regions of one size.
    ///
    /// The formats may differ, if the target has colours and their texels have as many bytes. A compressed block then
    /// stands for one texel of an uncompressed end. Where the device has no such copy, it goes through a buffer.
    ///
    /// # Errors
    ///
    /// As for [`copy_from_texture`](Self::copy_from_texture) at each end. [`Error::Invalid`] if the sizes of the texels
    /// or the dimensions differ, and [`Error::Conflict`] if the ends share a mip of a layer.
    #[doc(alias("copy_texture_to_texture", "vkCmdCopyImage"))]
    pub fn copy_texture<'a>(
        &mut self,
        source: impl Into<TextureRegion<'a>>,
        target: impl Into<TextureRegion<'a>>,
    ) -> Result<()> {
        let (source, target) = (source.into(), target.into());
        let (from, to) = (source.texture.format(), target.texture.format());
        if !from.can_view_as(to) {
            if !from.is_size_compatible(source.aspect.unwrap_or(from.aspects()[0]), to) {
                return Err(self.cannot_convert(source.texture, target.texture));
            }
            return self.copy_aspect(source.resolve(self.queue())?, target.resolve(self.queue())?);
        }
        // Not every API can copy one aspect of a texture that has two.
        let whole =
            |region: &TextureRegion<'_>| region.aspect.is_none() || region.texture.format().aspects().len() == 1;
        require(
            whole(&source) && whole(&target),
            target.texture.name(),
            "a copy between textures takes both depth and stencil",
        )?;
        for &aspect in source.texture.format().aspects() {
            let end = |region: TextureRegion<'a>| {
                let both = region.texture.format().aspects().len() > 1;
                if both { region.aspect(aspect) } else { region }.resolve(self.queue())
            };
            self.copy_aspect(end(source)?, end(target)?)?;
        }
        Ok(())
    }

    #[cold]
    fn cannot_convert(&self, source: &TextureView, target: &TextureView) -> Error {
        let (from, to) = (source.format(), target.format());
        let is_float_2d = |view: &TextureView| {
            view.sample_type() == SampleType::Float && view.texture.desc.dimension == TextureDimension::D2
        };
        let drawn =
            to.has(Aspect::Color) && self.core.hal().format_support(to).usage.contains(TextureUsage::ATTACHMENT);
        let fix = if drawn && is_float_2d(source) && is_float_2d(target) {
            "use `blit`, which converts"
        } else if to.is_compressed() {
            "no command compresses, so make the blocks on the host or in a buffer, and copy them to it"
        } else {
            "convert it in a shader"
        };
        Error::invalid(target.name(), format!("{from:?} cannot be copied to {to:?}: {fix}"))
    }

    fn copy_aspect(&mut self, source: Texels<'_>, target: Texels<'_>) -> Result<()> {
        let (from, to, name) = (&source.texture.texture.desc, &target.texture.texture.desc, target.texture.name());
        require(from.dimension == to.dimension, name, "a copy joins textures of one dimension")?;
        let in_blocks = from.format.is_compressed() != to.format.is_compressed();
        let extent = |texels: &Texels<'_>| {
            let size = texels.region.size;
            (if in_blocks { texels.texture.format().blocks(size) } else { size }, texels.layers)
        };
        if extent(&source) != extent(&target) {
            let describe = |(size, layers)| format!("{size:?} in {layers} layers");
            return Err(Error::size(
                name,
                if in_blocks { "the size in blocks of a copy's target" } else { "the size of a copy's target" },
                describe(extent(&target)),
                describe(extent(&source)),
            ));
        }
        let (core, recorder) = self.parts();
        let accesses = [recorder.texel_end(&source, false)?, recorder.texel_end(&target, true)?];
        if accesses[0].part.overlaps(&accesses[1].part) {
            let fix = "copy through another texture";
            return Err(Error::conflict(name, "the source of a copy", "its target, in the same mip and layer", fix));
        }
        if source.is_empty() {
            return Ok(());
        }
        if from.format.features_to_copy_to(to.format).is_none_or(|features| !core.info.features.contains(features)) {
            return recorder.copy_bounced(core, accesses, &source, &target);
        }
        let list = recorder.synchronize(&accesses, ImplicitReads::None);
        // SAFETY: the rules were just checked, and the barrier readies both ends.
        source.regions().zip(target.regions()).for_each(|(from, to)| unsafe { list.copy_texture(&from, &to) });
        Ok(())
    }

    /// Sets every texel of a view's mips and layers, or slices, to zero. To clear to a colour, begin a pass.
    ///
    /// # Errors
    ///
    /// [`Error::WrongDevice`] or [`Error::WrongQueue`] for a resource that this encoder cannot use. Depth and
    /// multisampled textures need the main queue.
    #[doc(alias = "vkCmdClearColorImage")]
    pub fn clear_texture(&mut self, view: &TextureView) -> Result<()> {
        if view.slices().is_some() { self.clear_by_drawing(view) } else { self.zero_texture(view, view.mips()) }
    }

    /// Takes in a texture whose contents are undefined, and zeroes some mips. The caller fills the others.
    pub(crate) fn initialize_texture(&mut self, texture: &Texture, zeroed_mips: Range<u32>) -> Result<()> {
        let inner = &texture.texture;
        self.recorder.rules.usage.mark(texture.index);
        self.parts().1.tracker.add_undefined(inner.id, [inner.desc.mips, inner.desc.layers], inner.reference.is_some());
        self.zero_texture(texture, zeroed_mips)
    }

    fn zero_texture(&mut self, view: &TextureView, mips: Range<u32>) -> Result<()> {
        let inner = &view.texture;
        if view.is_cleared_by_drawing(self.queue()) {
            if !mips.is_empty() {
                view.prepare_clear(self.queue())?;
            }
            return mips.flat_map(|mip| view.layers().map(move |layer| (mip, layer))).try_for_each(|(mip, layer)| {
                self.clear_by_drawing(&view.subresource(mip, layer, inner.desc.format)?)
            });
        }
        let (texture, queue) = (view.texture(), self.queue());
        let (core, recorder) = self.parts();
        for mip in mips {
            let texels = texture.region().mip(mip).layers(view.layers()).resolve(queue)?;
            let (limits, access) = (&core.info.limits, recorder.texel_end(&texels, true)?);
            let one_layer = |piece: &Texels<'_>| Rows { layers: 1, ..piece.native_rows(limits) };
            let largest = texels.pieces(1 << 20).next().map_or(0, |(piece, _)| one_layer(&piece).size());
            let zeros = recorder.zeros(core, largest)?;
            let accesses = [zeros.access(Access::COPY_READ, State::Read), access];
            for (index, (piece, _)) in texels.pieces(1 << 20).enumerate() {
                let rows = Rows { layer_pitch: 0, ..one_layer(&piece) };
                // SAFETY: the zeros hold the largest piece's native rows, and every layer reads the same ones. The
                // pieces lie apart, so the first barrier serves them all.
                unsafe {
                    recorder.copy_texels(
                        if index == 0 { &accesses } else { &[] },
                        &piece,
                        zeros.range,
                        &rows,
                        Way::ToTexture,
                    )
                };
            }
        }
        Ok(())
    }
}
