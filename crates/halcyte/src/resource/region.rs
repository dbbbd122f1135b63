//! The texels that a copy reads or writes, and how they lie in linear memory.

use std::ops::Range;

use crate::error::{list, require, within};
use crate::hal::{self, Access, State, Subresources};
use crate::track::ResourceAccess;
use crate::{Aspect, Error, Format, Limits, Queue, Result, Texture, error};

/// A box of texels in one mip of some layers of a texture. `&texture` converts to its first mip, with every layer.
///
/// In a compressed texture the box starts on a block, and ends on one or at the mip's edge. For depth or stencil, and
/// on the transfer queue, it is the whole mip.
#[derive(Clone, Copy, Debug)]
#[doc(alias("TexelCopyTextureInfo", "ImageCopyTexture", "VkBufferImageCopy"))]
pub struct TextureRegion<'a> {
    pub(crate) texture: &'a Texture,
    mip: u32,
    layers: Option<(u32, u32)>,
    origin: [u32; 3],
    size: Option<[u32; 3]>,
    pub(crate) aspect: Option<Aspect>,
    row_pitch: Option<u32>,
}

impl<'a> From<&'a Texture> for TextureRegion<'a> {
    fn from(texture: &'a Texture) -> Self {
        Self { texture, mip: 0, layers: None, origin: [0; 3], size: None, aspect: None, row_pitch: None }
    }
}

impl<'a> TextureRegion<'a> {
    setters! {
        /// The mip level.
        mip: u32,
        /// The first texel.
        origin: [u32; 3],
        /// The size in texels. By default the box reaches the mip's far edges.
        size: [u32; 3],
        /// The aspect, which a copy to or from bytes must choose where a format has both depth and stencil.
        aspect: Aspect,
        /// The bytes from one row of texels or blocks to the next, in the data that is written or in the buffer at the
        /// other end of a copy. It may be any number that holds a row. By default rows are tightly packed.
        row_pitch: u32,
    }

    /// A range of array layers.
    #[must_use]
    pub fn layers(self, layers: Range<u32>) -> Self {
        Self { layers: Some((layers.start, layers.end)), ..self }
    }

    /// One layer, or one face of a cube.
    #[must_use]
    pub fn layer(self, layer: u32) -> Self {
        self.layers(layer..layer.saturating_add(1))
    }

    pub(crate) fn packed(self) -> Self {
        Self { row_pitch: None, ..self }
    }

    pub(crate) fn resolve(self, queue: Queue) -> Result<Texels<'a>> {
        let (texture, name, mip) = (self.texture, self.texture.name(), self.mip);
        let desc = &texture.texture.desc;
        if !texture.texture.copyable {
            return Err(texture.not_copyable());
        }
        let aspect = match (self.aspect, desc.format.aspects()) {
            (Some(aspect), aspects) if aspects.contains(&aspect) => aspect,
            (None, &[aspect]) => aspect,
            (None, _) => {
                return Err(Error::invalid(name, "it has depth and stencil, so choose one with `region().aspect(..)`"));
            }
            (Some(aspect), aspects) => {
                return Err(Error::unsupported(name, format!("the {aspect:?} aspect"), list(aspects)));
            }
        };
        if aspect != Aspect::Color && queue != Queue::Main {
            let (subject, fix) = (format!("a copy of {name}"), "Only that queue copies depth and stencil");
            return Err(error::WrongQueue { subject, expected: Queue::Main, used: queue, fix }.into());
        }
        if mip >= desc.mips {
            return Err(Error::out_of_range(name, format!("mip {mip}"), format!("{} mips", desc.mips)));
        }
        let layers = self.layers.map_or(0..desc.layers, |(start, end)| start..end);
        if layers.start > layers.end || layers.end > desc.layers {
            return Err(Error::out_of_range(
                name,
                format!("a copy of layers {layers:?}"),
                format!("{} layers", desc.layers),
            ));
        }

        let (whole, origin) = (hal::mip_size(desc.size, mip), self.origin);
        let size = self.size.unwrap_or([0, 1, 2].map(|axis| whole[axis].saturating_sub(origin[axis])));
        if (0..3).any(|axis| origin[axis].checked_add(size[axis]).is_none_or(|end| end > whole[axis])) {
            return Err(Error::out_of_range(
                name,
                format!("a copy of {size:?} texels at {origin:?}"),
                format!("mip {mip} is {whole:?}"),
            ));
        }
        let block = desc.format.block_size();
        let on_blocks = |axis: usize| {
            origin[axis].is_multiple_of(block[axis])
                && (size[axis].is_multiple_of(block[axis]) || origin[axis] + size[axis] == whole[axis])
        };
        require(
            on_blocks(0) && on_blocks(1),
            name,
            "a copy must start on a block, and end on one or at the mip's edge",
        )?;
        let divisible = aspect == Aspect::Color && queue != Queue::Transfer;
        require(
            divisible || size == whole || size.contains(&0),
            name,
            "a copy of depth or stencil, or on the transfer queue, is a whole mip",
        )?;

        let row_bytes = size[0].div_ceil(block[0]) * desc.format.block_bytes(aspect);
        let row_pitch = self.row_pitch.unwrap_or(row_bytes);
        within(name, "the size of a row in bytes, which the row pitch limits,", row_bytes, row_pitch)?;
        let region =
            hal::TextureRegion::new(texture.hal(), size).aspect(aspect).mip(mip).layer(layers.start).origin(origin);
        Ok(Texels { texture, region, layers: layers.len() as u32, row_bytes, row_pitch, divisible })
    }
}

/// A region that has been checked.
#[derive(Clone, Copy)]
pub(crate) struct Texels<'a> {
    pub texture: &'a Texture,
    /// The box in the first layer.
    pub region: hal::TextureRegion,
    pub layers: u32,
    row_bytes: u32,
    /// The pitch at the user's end.
    row_pitch: u32,
    divisible: bool,
}

/// Where the rows of some layers lie in linear memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Rows {
    pub row_bytes: u64,
    pub pitch: u64,
    /// In each layer, counting every slice.
    pub rows: u64,
    pub layer_pitch: u64,
    pub layers: u64,
}

impl Rows {
    /// One row.
    pub fn flat(size: u64) -> Self {
        Self { row_bytes: size, pitch: size, rows: 1, layer_pitch: size, layers: 1 }
    }

    pub fn packed(&self) -> Self {
        Self { pitch: self.row_bytes, layer_pitch: self.row_bytes * self.rows, ..*self }
    }

    /// Its size with every row at its full pitch.
    pub fn size(&self) -> u64 {
        self.layer_pitch * self.layers
    }

    /// The runs that copy these rows to the same rows laid out as `target`: an offset in each, and a size.
    pub fn runs(&self, target: &Self) -> impl Iterator<Item = (u64, u64, u64)> + use<> {
        let (from, to) = (*self, *target);
        let (rows, size) = if from.pitch == from.row_bytes && to.pitch == to.row_bytes {
            (1, from.row_bytes * from.rows)
        } else {
            (from.rows, from.row_bytes)
        };
        (0..from.layers).flat_map(move |layer| {
            (0..rows).map(move |row| {
                (layer * from.layer_pitch + row * from.pitch, layer * to.layer_pitch + row * to.pitch, size)
            })
        })
    }
}

impl<'a> Texels<'a> {
    fn format(&self) -> Format {
        self.texture.texture.desc.format
    }

    pub fn is_empty(&self) -> bool {
        self.layers == 0 || self.region.size.contains(&0)
    }

    fn rows_in_slice(&self) -> u32 {
        self.region.size[1].div_ceil(self.format().block_size()[1])
    }

    /// How the rows lie at the user's end.
    pub fn user_rows(&self) -> Rows {
        let (pitch, rows) =
            (u64::from(self.row_pitch), u64::from(self.rows_in_slice()) * u64::from(self.region.size[2]));
        Rows { row_bytes: self.row_bytes.into(), pitch, rows, layer_pitch: pitch * rows, layers: self.layers.into() }
    }

    /// What the offset of a layer in a buffer must be a multiple of.
    pub fn offset_alignment(&self, limits: &Limits) -> u64 {
        self.format().block_bytes(self.region.aspect).max(limits.copy_offset_alignment).max(4).into()
    }

    pub fn pitch_alignment(&self, limits: &Limits) -> u64 {
        self.format().block_bytes(self.region.aspect).max(limits.copy_row_alignment).into()
    }

    /// How the rows must lie for the backend.
    pub fn native_rows(&self, limits: &Limits) -> Rows {
        let rows = self.user_rows();
        let pitch = rows.row_bytes.next_multiple_of(self.pitch_alignment(limits));
        Rows { pitch, layer_pitch: (pitch * rows.rows).next_multiple_of(self.offset_alignment(limits)), ..rows }
    }

    /// The bytes at the user's end, up to the end of the last row.
    pub fn data_size(&self) -> u64 {
        if self.is_empty() { 0 } else { self.user_rows().size() - u64::from(self.row_pitch - self.row_bytes) }
    }

    /// Checks the size of the user's end, which may hold the last row's padding or not.
    pub fn check_data(&self, size: u64) -> Result<()> {
        let least = self.data_size();
        if (least..=least.max(self.user_rows().size())).contains(&size) {
            Ok(())
        } else {
            Err(Error::size(self.texture.name(), "the size of the data in bytes", size, least))
        }
    }

    /// Checks that `size` bytes can be written to these texels.
    pub fn check_source(&self, size: u64) -> Result<()> {
        // Depth outside 0 to 1 is undefined on Vulkan, and only 16-bit depth cannot hold any.
        if self.region.aspect == Aspect::Depth && self.format() != Format::Depth16Unorm {
            return Err(Error::usage(
                self.texture.name(),
                "written from bytes",
                "draw its depth, copy another texture, or use Depth16Unorm",
            ));
        }
        self.check_data(size)
    }

    pub fn check_elements(&self, element: u64) -> Result<()> {
        let size = self.user_rows().packed().size();
        if size.is_multiple_of(element) {
            Ok(())
        } else {
            Err(Error::size(
                self.texture.name(),
                "the size of the texels in bytes",
                size,
                format!("a multiple of {element}"),
            ))
        }
    }

    pub fn access(&self, write: bool) -> ResourceAccess {
        let hal::TextureRegion { mip, layer, .. } = self.region;
        let (access, state) =
            if write { (Access::COPY_WRITE, State::CopyTarget) } else { (Access::COPY_READ, State::CopySource) };
        self.texture.texture.access(Subresources::new(mip..mip + 1, layer..layer + self.layers), access, state)
    }

    /// The box in each layer.
    pub fn regions(&self) -> impl Iterator<Item = hal::TextureRegion> + use<> {
        let region = self.region;
        (0..self.layers).map(move |layer| region.layer(region.layer + layer))
    }

    /// Cuts it into pieces of about `limit` bytes, as far as the rules allow, each with its offset at the user's end.
    pub fn pieces(self, limit: u64) -> impl Iterator<Item = (Texels<'a>, u64)> {
        let (rows, [_, height, depth]) = (self.user_rows(), self.region.size);
        let (slice_rows, block_height) = (self.rows_in_slice(), self.format().block_size()[1]);
        let fit = move |bytes: u64, count: u32| (limit / bytes.max(1)).clamp(1, count.max(1).into()) as u32;
        let layer_step = fit(rows.row_bytes * rows.rows, self.layers);
        let (slice_step, row_step) = if self.divisible {
            (fit(rows.row_bytes * u64::from(slice_rows), depth), fit(rows.row_bytes, slice_rows))
        } else {
            (depth.max(1), slice_rows.max(1))
        };
        let steps = |count: u32, step: u32| (0..count).step_by(step as usize);
        let layers = steps(if self.is_empty() { 0 } else { self.layers }, layer_step);
        let starts = layers.flat_map(move |layer| {
            steps(depth, slice_step).flat_map(move |z| steps(slice_rows, row_step).map(move |row| (layer, z, row)))
        });
        starts.map(move |(layer, z, row)| {
            let (mut piece, y) = (self, row * block_height);
            piece.layers = layer_step.min(self.layers - layer);
            piece.region.layer += layer;
            piece.region.origin[1] += y;
            piece.region.origin[2] += z;
            piece.region.size[1] = (row_step * block_height).min(height - y);
            piece.region.size[2] = slice_step.min(depth - z);
            let rows_before = u64::from(z) * u64::from(slice_rows) + u64::from(row);
            (piece, u64::from(layer) * rows.layer_pitch + rows_before * rows.pitch)
        })
    }
}
