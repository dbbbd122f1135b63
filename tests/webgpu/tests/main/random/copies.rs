//! Copies that involve a texture, from the host too.

use wgpu::{
    BufferUsages, Extent3d, Origin3d, TexelCopyBufferLayout, TextureAspect, TextureFormat as F, TextureUsages as U,
};

use super::program::{Program, data};
use super::side::{Id, Side};
use super::textures::{Desc, Texture};

/// One end of a copy.
#[derive(Clone, Copy, Debug)]
struct End {
    texture: Id,
    mip: u32,
    origin: Origin3d,
    aspect: TextureAspect,
}

impl End {
    fn resolve(self, side: &Side) -> Option<wgpu::TexelCopyTextureInfoBase<wgpu::Texture>> {
        let Self { texture, mip: mip_level, origin, aspect } = self;
        Some(wgpu::TexelCopyTextureInfoBase { texture: side.get(texture)?, mip_level, origin, aspect })
    }
}

fn borrow(end: &wgpu::TexelCopyTextureInfoBase<wgpu::Texture>) -> wgpu::TexelCopyTextureInfo<'_> {
    wgpu::TexelCopyTextureInfo {
        texture: &end.texture,
        mip_level: end.mip_level,
        origin: end.origin,
        aspect: end.aspect,
    }
}

/// The aspects that can be copied from a buffer, if `upload`, or else to one.
pub fn linear_aspects(format: F, upload: bool) -> &'static [TextureAspect] {
    use TextureAspect::*;
    match format {
        F::Depth24Plus => &[],
        F::Depth32Float if upload => &[],
        F::Depth32FloatStencil8 if !upload => &[DepthOnly, StencilOnly],
        F::Depth24PlusStencil8 | F::Depth32FloatStencil8 => &[StencilOnly],
        _ => &[All],
    }
}

fn mip_extent(desc: &Desc, mip: u32) -> [u32; 3] {
    let size = desc.size.mip_level_size(mip, desc.dimension).physical_size(desc.format);
    [size.width, size.height, size.depth_or_array_layers]
}

fn is_copied_whole(desc: &Desc) -> bool {
    desc.format.is_depth_stencil_format() || desc.sample_count > 1
}

fn blocks(format: F) -> [u32; 3] {
    let (width, height) = format.block_dimensions();
    [width, height, 1]
}

impl Program<'_> {
    /// A mip, and the size of a box that it holds, which is empty at times.
    fn copy_size(&mut self, desc: &Desc) -> (u32, [u32; 3]) {
        let mip = self.rng.u32(..desc.mip_level_count);
        let (mut size, block) = (mip_extent(desc, mip), blocks(desc.format));
        let (first, whole) = (if is_copied_whole(desc) { 2 } else { 0 }, self.one_in(3));
        for axis in first..if whole { 0 } else { 3 } {
            size[axis] = block[axis] * self.part(size[axis] / block[axis]).len() as u32;
        }
        if self.one_in(16) {
            size[self.rng.usize(first..3)] = 0;
        }
        (mip, size)
    }

    fn copy_end(&mut self, texture: &Texture, mip: u32, size: [u32; 3], aspect: TextureAspect) -> End {
        let (room, block) = (mip_extent(&texture.desc, mip), blocks(texture.desc.format));
        let spare = [0, 1, 2].map(|axis| room[axis].saturating_sub(size[axis]));
        let mut origin = [0, 1, 2].map(|axis| self.multiple(block[axis].into(), spare[axis].into()) as u32);
        let (mut mip, mut aspect, axis) = (mip, aspect, self.rng.usize(..3));
        match self.flaw_of(5) {
            Some(0) => origin[axis] = spare[axis] + block[axis],
            Some(1) => origin[axis] = self.one_of(&[origin[axis] + 1, u32::MAX - 3]),
            Some(2) => mip = self.one_of(&[texture.desc.mip_level_count, 40]),
            Some(_) => {
                aspect = self.one_of(&[TextureAspect::All, TextureAspect::DepthOnly, TextureAspect::StencilOnly])
            }
            None => {}
        }
        End { texture: texture.id, mip, origin: Origin3d { x: origin[0], y: origin[1], z: origin[2] }, aspect }
    }

    fn extent(&mut self, mut size: [u32; 3]) -> Extent3d {
        let axis = self.rng.usize(..3);
        size[axis] = self.or(size[axis], &[size[axis].saturating_sub(1), size[axis] + 1, size[axis] + 4, u32::MAX - 3]);
        Extent3d { width: size[0], height: size[1], depth_or_array_layers: size[2] }
    }

    /// The texture's end of a copy, its size, a layout whose rows have this alignment, and the bytes that it needs.
    fn linear_copy(&mut self, upload: bool, alignment: u32) -> Option<(End, Extent3d, TexelCopyBufferLayout, u64)> {
        let usage = if upload { U::COPY_DST } else { U::COPY_SRC };
        let texture = self.texture(|desc| {
            desc.usage.contains(usage) && desc.sample_count == 1 && !linear_aspects(desc.format, upload).is_empty()
        })?;
        let (format, (mip, size)) = (texture.desc.format, self.copy_size(&texture.desc));
        let aspect = self.rng.choice(linear_aspects(format, upload)).copied().unwrap_or(TextureAspect::All);
        let (bytes, block) = (format.block_copy_size(Some(aspect)).unwrap_or(4), blocks(format));
        let (row, rows, images) = (size[0].div_ceil(block[0]) * bytes, size[1].div_ceil(block[1]), size[2]);
        let pitch = row.next_multiple_of(alignment) + alignment * self.one_of(&[0, 0, 0, 1, 3]);
        let height = rows + self.one_of(&[0, 0, 1, 2]);
        let unit = if alignment == 1 {
            1
        } else if format.is_depth_stencil_format() {
            4
        } else {
            bytes
        };
        let offset = u64::from(unit * self.one_of(&[0, 0, 1, 3, 64, 129]));
        let mut layout = TexelCopyBufferLayout {
            offset,
            bytes_per_row: Some(pitch).filter(|_| rows > 1 || images > 1 || self.rng.bool()),
            rows_per_image: Some(height).filter(|_| images > 1 || self.rng.bool()),
        };
        let last = if rows == 0 { 0 } else { (rows - 1) * pitch + row };
        let needed = offset + u64::from(if images == 0 { 0 } else { (images - 1) * height * pitch + last });
        match self.flaw_of(6) {
            Some(0) => layout.offset = self.one_of(&[offset + 1, offset + 2, 1 << 20, u64::MAX - 15]),
            Some(1) => layout.bytes_per_row = None,
            Some(2) => {
                layout.bytes_per_row =
                    Some(self.one_of(&[pitch + 4, row.saturating_sub(1) / alignment * alignment, 1 << 31]))
            }
            Some(3) => layout.rows_per_image = None,
            Some(_) => layout.rows_per_image = Some(self.one_of(&[rows.saturating_sub(1), u32::MAX])),
            None => {}
        }
        Some((self.copy_end(&texture, mip, size, aspect), self.extent(size), layout, needed))
    }

    pub fn write_texture(&mut self) -> Option<()> {
        let (end, size, layout, needed) = self.linear_copy(true, 1)?;
        let length = needed + self.one_of(&[0, 0, 5]);
        let (length, seed) = (self.or(length, &[needed.saturating_sub(1)]), self.rng.u16(..));
        self.run(step!(WriteTexture, "write_texture"(end, size, layout, length, seed), |side| {
            side.queue.write_texture(borrow(&end.resolve(side)?), &data(seed, length as usize), layout, size);
        }));
        Some(())
    }

    pub fn copy_buffer_and_texture(&mut self, upload: bool) -> Option<()> {
        let (end, size, mut layout, needed) = self.linear_copy(upload, 256)?;
        let buffer = self.buffer(if upload { BufferUsages::COPY_SRC } else { BufferUsages::COPY_DST }, needed)?;
        // At times the last row ends as near to the end of the buffer as it can.
        let spare = buffer.size.saturating_sub(needed) & !15;
        let shift = if self.one_in(3) { spare } else { 0 };
        layout.offset = layout.offset.saturating_add(self.or(shift, &[spare + 16]));
        let (encoder, buffer) = (self.encoder(), buffer.id);
        let kind = if upload { super::program::Kind::BufferToTexture } else { super::program::Kind::TextureToBuffer };
        let step = step!(kind, "copy"(encoder, kind, buffer, layout, end, size), |side| {
            let (buffer, end) = (side.get(buffer)?, end.resolve(side)?);
            let buffer = wgpu::TexelCopyBufferInfo { buffer: &buffer, layout };
            match upload {
                true => side.encoder(encoder)?.copy_buffer_to_texture(buffer, borrow(&end), size),
                false => side.encoder(encoder)?.copy_texture_to_buffer(borrow(&end), buffer, size),
            }
        });
        self.record_copy(encoder, step, size)
    }

    pub fn copy_texture(&mut self) -> Option<()> {
        let from = self.texture(|desc| desc.usage.contains(U::COPY_SRC))?;
        let (mip, size) = self.copy_size(&from.desc);
        let holds = |desc: &Desc, mip| {
            let room = mip_extent(desc, mip);
            (0..3).all(|axis| size[axis] <= room[axis]) && (!is_copied_whole(desc) || size[..2] == room[..2])
        };
        let family = |desc: &Desc| (desc.format.remove_srgb_suffix(), desc.sample_count);
        let to = self.texture(|desc| {
            desc.usage.contains(U::COPY_DST)
                && family(desc) == family(&from.desc)
                && (0..desc.mip_level_count).any(|mip| holds(desc, mip))
        })?;
        let mips: Vec<_> = (0..to.desc.mip_level_count).filter(|&mip| holds(&to.desc, mip)).collect();
        let to_mip = self.rng.choice(mips).unwrap_or(0);
        let source = self.copy_end(&from, mip, size, TextureAspect::All);
        let target = self.copy_end(&to, to_mip, size, TextureAspect::All);
        let is_apart = source.origin.z.abs_diff(target.origin.z) >= size[2];
        if (from.id, mip) == (to.id, to_mip) && !is_apart && !self.flaw() {
            return None;
        }
        let (encoder, size) = (self.encoder(), self.extent(size));
        // Stock wgpu takes depth slices that partly overlap, for which no driver defines a result.
        let shifted = (1..size.depth_or_array_layers).contains(&source.origin.z.abs_diff(target.origin.z));
        if (from.id, mip) == (to.id, to_mip) && shifted && from.desc.dimension == wgpu::TextureDimension::D3 {
            return None;
        }
        let step = step!(CopyTexture, "copy_texture"(encoder, source, target, size), |side| {
            let (mut source, mut target, mut size) = (source.resolve(side)?, target.resolve(side)?, size);
            // Between layers and depth slices stock wgpu copies only the first, so it is given one at a time.
            let splits = side.is_stock && source.texture.dimension() != target.texture.dimension();
            let count = if splits { size.depth_or_array_layers.clamp(1, 200) } else { 1 };
            size.depth_or_array_layers /= count;
            for _ in 0..count {
                side.encoder(encoder)?.copy_texture_to_texture(borrow(&source), borrow(&target), size);
                [&mut source, &mut target].into_iter().for_each(|end| end.origin.z = end.origin.z.saturating_add(1));
            }
        });
        self.record_copy(encoder, step, size)
    }
}
