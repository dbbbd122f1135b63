//! Copies that involve a texture, and zeroing.

use halcyte_hal::{Aspect, BufferRange, BufferTextureCopy, TextureRegion, mip_size};
use windows::Win32::Graphics::Direct3D12::*;

use super::CommandList;
use crate::device::{ZEROS, borrowed};
use crate::resource::{Buffer, Record, Texture};
use crate::{conv, format};

impl CommandList {
    pub(super) unsafe fn zero(&mut self, range: &BufferRange) {
        unsafe {
            let target = Buffer::get(range.buffer);
            for done in (0..range.size).step_by(ZEROS as usize) {
                let (offset, size) = (target.offset + range.offset + done, ZEROS.min(range.size - done));
                self.raw.CopyBufferRegion(&target.backed.raw, offset, &self.shared.zeros.raw, 0, size);
            }
        }
    }

    pub(super) unsafe fn upload_texels(&mut self, copy: &BufferTextureCopy) {
        unsafe { self.upload_from(Buffer::get(copy.buffer), copy.offset, copy.row_pitch, &copy.region) }
    }

    pub(super) unsafe fn upload_from(&mut self, buffer: &Buffer, offset: u64, row_pitch: u32, region: &TextureRegion) {
        let [x, y, z] = region.origin;
        unsafe {
            self.raw.CopyTextureRegion(
                &in_texture(region),
                x,
                y,
                z,
                &in_buffer(buffer, offset, row_pitch, region),
                None,
            )
        }
    }

    pub(super) unsafe fn download_texels(&mut self, copy: &BufferTextureCopy) {
        unsafe {
            let target = in_buffer(Buffer::get(copy.buffer), copy.offset, copy.row_pitch, &copy.region);
            self.copy_from(&copy.region, &target, [0; 3]);
        }
    }

    pub(super) unsafe fn copy_texels(&mut self, source: &TextureRegion, target: &TextureRegion) {
        unsafe { self.copy_from(source, &in_texture(target), target.origin) }
    }

    unsafe fn copy_from(&mut self, source: &TextureRegion, target: &D3D12_TEXTURE_COPY_LOCATION, [x, y, z]: [u32; 3]) {
        let texture = unsafe { Texture::get(source.texture) };
        let ([left, top, front], [width, height, depth]) = (source.origin, whole_blocks(texture, source));
        // Depth and stencil allow no box, even one around everything.
        let part = (source.size != mip_size(texture.size, source.mip)).then_some(D3D12_BOX {
            left,
            top,
            front,
            right: left + width,
            bottom: top + height,
            back: front + depth,
        });
        unsafe {
            self.raw.CopyTextureRegion(target, x, y, z, &in_texture(source), part.as_ref().map(std::ptr::from_ref))
        }
    }
}

/// Direct3D measures a compressed mip in whole blocks, even where they pass its edge.
fn whole_blocks(texture: &Texture, region: &TextureRegion) -> [u32; 3] {
    let ([width, height, depth], [across, down]) = (region.size, texture.format.block_size());
    [width.next_multiple_of(across), height.next_multiple_of(down), depth]
}

unsafe fn in_texture(region: &TextureRegion) -> D3D12_TEXTURE_COPY_LOCATION {
    let texture = unsafe { Texture::get(region.texture) };
    let subresource = texture.traits.subresource(region.mip, region.layer, (region.aspect == Aspect::Stencil).into());
    D3D12_TEXTURE_COPY_LOCATION {
        pResource: borrowed(&texture.backed.raw),
        Type: D3D12_TEXTURE_COPY_TYPE_SUBRESOURCE_INDEX,
        Anonymous: D3D12_TEXTURE_COPY_LOCATION_0 { SubresourceIndex: subresource },
    }
}

unsafe fn in_buffer(
    buffer: &Buffer,
    offset: u64,
    row_pitch: u32,
    region: &TextureRegion,
) -> D3D12_TEXTURE_COPY_LOCATION {
    let texture = unsafe { Texture::get(region.texture) };
    let [width, height, depth] = whole_blocks(texture, region);
    let format = conv::dxgi(format::footprint(texture.format, region.aspect, texture.native_format));
    let footprint =
        D3D12_SUBRESOURCE_FOOTPRINT { Format: format, Width: width, Height: height, Depth: depth, RowPitch: row_pitch };
    let placed = D3D12_PLACED_SUBRESOURCE_FOOTPRINT { Offset: buffer.offset + offset, Footprint: footprint };
    D3D12_TEXTURE_COPY_LOCATION {
        pResource: borrowed(&buffer.backed.raw),
        Type: D3D12_TEXTURE_COPY_TYPE_PLACED_FOOTPRINT,
        Anonymous: D3D12_TEXTURE_COPY_LOCATION_0 { PlacedFootprint: placed },
    }
}
