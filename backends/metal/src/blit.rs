//! Copies, on a blit encoder.
//!
//! # Safety
//!
//! Each function needs a copy that keeps the interface's contract, between live resources.

use halcyte_hal::*;
use objc2::runtime::ProtocolObject;
use objc2_metal::*;

use crate::device::Record;
use crate::resource::Texture;
use crate::{conv, format};

type Encoder = ProtocolObject<dyn MTLBlitCommandEncoder>;

/// A native buffer, and an offset in it.
type Place<'a> = (&'a ProtocolObject<dyn MTLBuffer>, usize);

pub unsafe fn buffer(encoder: &Encoder, source: Place<'_>, target: Place<'_>, size: u64) {
    // SAFETY: both ranges lie in their buffers, and are whole words.
    unsafe {
        encoder.copyFromBuffer_sourceOffset_toBuffer_destinationOffset_size(
            source.0,
            source.1,
            target.0,
            target.1,
            size as usize,
        );
    }
}

/// `start` is where the copy's buffer starts.
pub unsafe fn to_texture(encoder: &Encoder, start: Place<'_>, copy: &BufferTextureCopy) -> Result<()> {
    // SAFETY: the id is live.
    let texture = unsafe { Texture::get(copy.region.texture.0) };
    let raw = texture.raw()?;
    let is_volume = raw.textureType() == MTLTextureType::Type3D;
    // SAFETY: each part lies in the buffer and the texture, as the whole does.
    format::split_copy(texture.format, is_volume, copy, |part, slice_pitch| unsafe {
        encoder.copyFromBuffer_sourceOffset_sourceBytesPerRow_sourceBytesPerImage_sourceSize_toTexture_destinationSlice_destinationLevel_destinationOrigin_options(
            start.0,
            start.1 + part.offset as usize,
            part.row_pitch as usize,
            slice_pitch as usize,
            conv::size(part.region.size),
            &raw,
            part.region.layer as usize,
            part.region.mip as usize,
            conv::origin(part.region.origin),
            conv::blit_option(texture.format, part.region.aspect),
        );
    });
    Ok(())
}

/// `start` is where the copy's buffer starts.
pub unsafe fn from_texture(encoder: &Encoder, start: Place<'_>, copy: &BufferTextureCopy) -> Result<()> {
    // SAFETY: the id is live.
    let texture = unsafe { Texture::get(copy.region.texture.0) };
    let raw = texture.raw()?;
    let is_volume = raw.textureType() == MTLTextureType::Type3D;
    // SAFETY: each part lies in the buffer and the texture, as the whole does.
    format::split_copy(texture.format, is_volume, copy, |part, slice_pitch| unsafe {
        encoder.copyFromTexture_sourceSlice_sourceLevel_sourceOrigin_sourceSize_toBuffer_destinationOffset_destinationBytesPerRow_destinationBytesPerImage_options(
            &raw,
            part.region.layer as usize,
            part.region.mip as usize,
            conv::origin(part.region.origin),
            conv::size(part.region.size),
            start.0,
            start.1 + part.offset as usize,
            part.row_pitch as usize,
            slice_pitch as usize,
            conv::blit_option(texture.format, part.region.aspect),
        );
    });
    Ok(())
}

pub unsafe fn texture(encoder: &Encoder, source: &TextureRegion, target: &TextureRegion) -> Result<()> {
    // SAFETY: the ids are live.
    let (from, to) = unsafe { (Texture::get(source.texture.0), Texture::get(target.texture.0)) };
    let mut raw = from.raw()?;
    // No buffer can hold samples, so both aspects go at once, and a view makes the formats equal.
    let multisampled = raw.sampleCount() > 1;
    if multisampled && source.aspect != from.format.aspects()[0] {
        return Ok(());
    }
    if multisampled && from.format != to.format {
        raw = raw.newTextureViewWithPixelFormat(conv::pixel_format(to.format)?).ok_or(Error::OutOfMemory)?;
    }
    if multisampled || (from.format == to.format && from.format.aspects().len() == 1) {
        // SAFETY: the regions lie in their textures, which have one format.
        unsafe {
            encoder.copyFromTexture_sourceSlice_sourceLevel_sourceOrigin_sourceSize_toTexture_destinationSlice_destinationLevel_destinationOrigin(
                &raw,
                source.layer as usize,
                source.mip as usize,
                conv::origin(source.origin),
                conv::size(source.size),
                &*to.raw()?,
                target.layer as usize,
                target.mip as usize,
                conv::origin(target.origin),
            );
        }
        return Ok(());
    }

    // Between textures Metal copies all aspects, of one format. Any other copy goes through a buffer, which Metal
    // tracks, so that the two halves are ordered, and which the command buffer keeps alive.
    let (row_bytes, rows) = format::rows(from.format, source);
    let size = row_bytes as usize * rows as usize * source.size[2] as usize;
    let options = MTLResourceOptions::StorageModePrivate | MTLResourceOptions::HazardTrackingModeTracked;
    let between = encoder.device().newBufferWithLength_options(size, options).ok_or(Error::OutOfMemory)?;
    let half = |region: &TextureRegion| BufferTextureCopy::new(BufferId(0), 0, row_bytes, *region);
    // SAFETY: the buffer holds the region, and the formats have blocks of one size.
    unsafe {
        from_texture(encoder, (&between, 0), &half(source))?;
        to_texture(encoder, (&between, 0), &half(target))
    }
}
