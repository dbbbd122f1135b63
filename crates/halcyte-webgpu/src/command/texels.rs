//! The two ends of a copy of texels: a box in a texture, and rows in a buffer.

use std::ops::Range;
use std::sync::Arc;

use halcyte::frontend::ResourceAccess;
use halcyte::hal::{self, Access, Aspect, State, Subresources};
use wgt::{TextureFormat as Format, TextureUsages as Usages};

use super::TexelCopyTextureInfo;
use super::recorder::Recorder;
use crate::Result;
use crate::device::DeviceInner;
use crate::error::check_aligned;
use crate::stale::{Aspects, Subresource};
use crate::texture::TextureInner;

/// A box in one mip. Its third axis is of layers, or of depth slices.
#[derive(Clone, Copy)]
pub(crate) struct Texels<'a> {
    pub texture: &'a Arc<TextureInner>,
    pub aspects: Aspects,
    pub mip: u32,
    pub origin: [u32; 3],
    /// Whole blocks, which may reach past the edge of a small mip.
    pub size: [u32; 3],
}

/// Where the blocks of a box lie among bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rows {
    pub offset: u64,
    pub row_bytes: u64,
    pub row_pitch: u64,
    pub image_pitch: u64,
    /// Rows of blocks in an image, and images.
    pub count: [u32; 2],
}

impl Rows {
    pub fn start(&self, row: u32, image: u32) -> u64 {
        self.offset + u64::from(image) * self.image_pitch + u64::from(row) * self.row_pitch
    }

    /// From the first byte to the last, if there are any.
    pub fn bytes(&self) -> Range<u64> {
        self.offset..self.start(self.count[0] - 1, self.count[1] - 1) + self.row_bytes
    }

    /// Whether each image follows the last row of the one before, at its full pitch.
    fn images_follow(&self) -> bool {
        self.count[1] == 1 || self.image_pitch == self.row_pitch * u64::from(self.count[0])
    }

    pub fn is_solid(&self) -> bool {
        self.bytes().end - self.offset == self.row_bytes * u64::from(self.count[0]) * u64::from(self.count[1])
    }

    /// Whether a backend can copy straight between a texture and these bytes of a buffer with `capacity`.
    pub fn suit(&self, limits: &hal::Limits, capacity: u64) -> bool {
        let alignment = u64::from(limits.copy_offset_alignment.max(4));
        self.offset.is_multiple_of(alignment)
            && (self.count[1] == 1 || self.image_pitch.is_multiple_of(alignment))
            && self.row_pitch.is_multiple_of(limits.copy_row_alignment.into())
            && self.start(self.count[0], self.count[1] - 1) <= capacity
    }
}

impl<'a> Texels<'a> {
    /// All of a mip of one layer.
    pub fn whole(texture: &'a Arc<TextureInner>, part: Subresource) -> Self {
        let ([width, height, depth], [across, down]) = (texture.mip_size(part.mip), texture.native_format.block_size());
        let size = [width.next_multiple_of(across), height.next_multiple_of(down), depth];
        Self { texture, aspects: part.aspects, mip: part.mip, origin: [0, 0, part.layer], size }
    }

    pub fn new(
        device: &DeviceInner,
        info: &TexelCopyTextureInfo<'a>,
        size: wgt::Extent3d,
        usage: Usages,
    ) -> Result<Self> {
        let ((texture, aspect), mip) = (info.texture.plane(device, info.aspect)?, info.mip_level);
        let (desc, name) = (&texture.desc, &texture.head);
        texture.check_usage(usage)?;
        let aspects = Aspects::of(desc.format, aspect);
        ensure!(!aspects.is_empty(), Mismatch, "the format {:?} has no aspect {:?}", desc.format, info.aspect);
        ensure!(
            mip < desc.mip_level_count,
            OutOfRange,
            "{name} has {} mips, and so no mip {mip}",
            desc.mip_level_count
        );
        let mut most = Self::whole(texture, Subresource { mip, layer: 0, aspects }).size;
        most[2] *= desc.array_layer_count();
        let (origin, size) =
            ([info.origin.x, info.origin.y, info.origin.z], [size.width, size.height, size.depth_or_array_layers]);
        let inside = (0..3).all(|axis| origin[axis].saturating_add(size[axis]) <= most[axis]);
        ensure!(
            inside,
            OutOfRange,
            "{size:?} texels at {origin:?} pass the end of {name}, whose mip {mip} is {most:?}"
        );
        for (axis, block) in texture.native_format.block_size().into_iter().enumerate() {
            check_aligned("a side of the origin", origin[axis].into(), block.into())?;
            check_aligned("a side of the size", size[axis].into(), block.into())?;
        }
        let partial = aspects == Aspects::COLOR && desc.sample_count == 1;
        ensure!(
            partial || size[..2] == most[..2],
            Invalid,
            "depth, stencil and multisampled textures are copied in whole mips"
        );
        Ok(Self { texture, aspects, mip, origin, size })
    }

    pub fn is_empty(&self) -> bool {
        self.size.contains(&0)
    }

    pub fn shares_mip(&self, other: &Self) -> bool {
        Arc::ptr_eq(self.texture, other.texture) && self.mip == other.mip
    }

    fn is_volume(&self) -> bool {
        self.texture.desc.dimension == wgt::TextureDimension::D3
    }

    pub fn range(&self) -> Subresources {
        let layers = if self.is_volume() { 0..1 } else { self.origin[2]..self.origin[2] + self.size[2] };
        Subresources::new(self.mip..self.mip + 1, layers)
    }

    pub fn parts(&self) -> impl Iterator<Item = Subresource> + use<> {
        let Self { mip, aspects, .. } = *self;
        self.range().layers().map(move |layer| Subresource { mip, layer, aspects })
    }

    /// Whether it is all of each subresource that it touches.
    pub fn covers(&self) -> bool {
        let whole = Self::whole(self.texture, Subresource { mip: self.mip, layer: 0, aspects: self.aspects }).size;
        self.size[..2] == whole[..2] && (!self.is_volume() || self.size[2] == whole[2])
    }

    pub fn access(&self, write: bool) -> ResourceAccess {
        let (mask, state) =
            if write { (Access::COPY_WRITE, State::CopyTarget) } else { (Access::COPY_READ, State::CopySource) };
        self.texture.access(self.range(), mask, state)
    }

    /// Its images, or one region for all those of a volume if they are `joined`. They end at the edge of the mip.
    pub fn regions(&self, aspect: Aspect, joined: bool) -> impl Iterator<Item = hal::TextureRegion> + use<> {
        let ([x, y, z], [width, height, _], volume) = (self.origin, self.texture.mip_size(self.mip), self.is_volume());
        let depth = if volume && joined { self.size[2] } else { 1 };
        let size = [self.size[0].min(width - x), self.size[1].min(height - y), depth];
        let region = hal::TextureRegion::new(self.texture.id, size).aspect(aspect).mip(self.mip);
        let place = move |z| if volume { region.origin([x, y, z]) } else { region.origin([x, y, 0]).layer(z) };
        (z..z + self.size[2]).step_by(depth as usize).map(place)
    }

    /// Its rows from offset 0, as closely as a backend takes them.
    pub fn packed(&self, aspect: Aspect, limits: &hal::Limits) -> Rows {
        let (format, [across, down]) = (self.texture.native_format, self.texture.native_format.block_size());
        let (row_bytes, rows) =
            (u64::from(self.size[0] / across) * u64::from(format.block_bytes(aspect)), self.size[1] / down);
        let row_pitch = row_bytes.next_multiple_of(limits.copy_row_alignment.into());
        let image_pitch = (row_pitch * u64::from(rows)).next_multiple_of(Self::alignment(limits));
        Rows { offset: 0, row_bytes, row_pitch, image_pitch, count: [rows, self.size[2]] }
    }

    /// An alignment of staged texels that suits every format.
    pub fn alignment(limits: &hal::Limits) -> u64 {
        limits.copy_offset_alignment.max(16).into()
    }

    /// Bands of rows of single images, with at most about `bytes` each where the format allows, and the row and the image
    /// at which each starts.
    pub fn bands(&self, rows: &Rows, bytes: u64) -> impl Iterator<Item = (Self, [u32; 2])> + use<'a> {
        let (whole, [count, images], down) = (*self, rows.count, self.texture.native_format.block_size()[1]);
        let step =
            if self.aspects == Aspects::COLOR { (bytes / rows.row_pitch).clamp(1, count.into()) as u32 } else { count };
        (0..images).flat_map(move |image| {
            (0..count).step_by(step as usize).map(move |row| {
                let ([x, y, z], size) = (whole.origin, [whole.size[0], step.min(count - row) * down, 1]);
                (Self { origin: [x, y + row * down, z + image], size, ..whole }, [row, image])
            })
        })
    }

    /// Checks a program's layout of it among `size` bytes, and gives its one aspect. `upload` is the direction.
    pub fn linear(
        &self,
        layout: &wgt::TexelCopyBufferLayout,
        size: u64,
        upload: bool,
        limits: &hal::Limits,
    ) -> Result<(Aspect, Rows)> {
        let (format, name) = (self.texture.desc.format, &self.texture.head);
        ensure!(self.texture.desc.sample_count == 1, Invalid, "{name} is multisampled, and so has no layout in bytes");
        let Some(aspect) = self.aspects.single() else { bail!(Invalid, "it must name one aspect of {format:?}") };
        let exact = aspect != Aspect::Depth || format == Format::Depth16Unorm;
        let readable = exact || matches!(format, Format::Depth32Float | Format::Depth32FloatStencil8);
        ensure!(exact || readable && !upload, Invalid, "the depth of {format:?} cannot be copied in this direction");

        let packed = self.packed(aspect, limits);
        let (Rows { row_bytes, count: [rows, images], .. }, offset) = (packed, layout.offset);
        ensure!(
            layout.bytes_per_row.is_some() || rows <= 1 && images <= 1,
            Invalid,
            "it has several rows, and so needs bytes_per_row"
        );
        ensure!(
            layout.rows_per_image.is_some() || images <= 1,
            Invalid,
            "it has several images, and so needs rows_per_image"
        );
        let (pitch, image_rows) =
            (layout.bytes_per_row.map_or(row_bytes, u64::from), layout.rows_per_image.unwrap_or(rows));
        ensure!(pitch >= row_bytes, Invalid, "bytes_per_row is {pitch}, and a row has {row_bytes}");
        ensure!(image_rows >= rows, Invalid, "rows_per_image is {image_rows}, and an image has {rows}");
        let image_pitch = pitch * u64::from(image_rows);
        let last_image = if rows == 0 { 0 } else { u64::from(rows - 1) * pitch + row_bytes };
        let needed = images
            .checked_sub(1)
            .map_or(0, |before| u128::from(before) * u128::from(image_pitch) + u128::from(last_image));
        ensure!(
            u128::from(offset) + needed <= size.into(),
            OutOfRange,
            "it takes {needed} bytes at {offset}, and there are {size}"
        );
        Ok((
            aspect,
            Rows { offset, row_pitch: if rows <= 1 { packed.row_pitch } else { pitch }, image_pitch, ..packed },
        ))
    }
}

impl Recorder {
    /// Records a copy between texels and rows of a buffer, with no barrier.
    ///
    /// # Safety
    ///
    /// Neither is empty, the rows [suit](Rows::suit) the buffer, and both are held and in their states for the copy.
    pub unsafe fn transfer(
        &mut self,
        texels: &Texels<'_>,
        aspect: Aspect,
        (buffer, rows): (hal::BufferId, &Rows),
        upload: bool,
    ) {
        for (region, image) in texels.regions(aspect, rows.images_follow()).zip(0..) {
            let copy = hal::BufferTextureCopy::new(buffer, rows.start(0, image), rows.row_pitch as u32, region);
            // SAFETY: passed on to the caller.
            unsafe {
                if upload {
                    self.list().copy_buffer_to_texture(&copy)
                } else {
                    self.list().copy_texture_to_buffer(&copy)
                }
            }
        }
    }
}
