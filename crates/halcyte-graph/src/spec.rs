//! Descriptions of the resources that a graph creates.

use halcyte::hal::{Access, Subresources};
use halcyte::{Aspect, Format, TextureDimension, TextureUsage};

const NO_SIZE: &str = "its size follows the graph's, which has none: call `resize` first";

/// The number of elements in a buffer that a graph creates: a `usize`, or one that follows the
/// [graph's size](crate::Graph::resize).
///
/// ```
/// # use halcyte_graph::{BufferLen, Graph};
/// # let mut graph = Graph::<()>::new(&halcyte::Device::new()?);
/// // A count for the frame, and then room for 64 lights in each tile of 16 × 16 pixels.
/// let lights = graph.buffer::<u32>("light lists", BufferLen::per_tile(16, 16, 64).plus(1));
/// # Ok::<(), halcyte_graph::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferLen {
    fixed: usize,
    /// The size of a tile, and the elements for each.
    tiled: Option<([u32; 2], usize)>,
}

impl BufferLen {
    /// This many elements for each pixel.
    pub fn per_pixel(count: usize) -> Self {
        Self::per_tile(1, 1, count)
    }

    /// `count` elements for each tile of `width` by `height` pixels. The tiles at the edges count, though they overhang.
    pub fn per_tile(width: u32, height: u32, count: usize) -> Self {
        Self { fixed: 0, tiled: Some(([width, height], count)) }
    }

    /// Adds some elements, whatever the size.
    #[must_use]
    pub fn plus(self, count: usize) -> Self {
        Self { fixed: self.fixed.saturating_add(count), ..self }
    }

    /// The length in a graph of this size, which like a texture has at least one pixel.
    pub(crate) fn count(self, graph_size: Option<[u32; 2]>) -> Result<u64, &'static str> {
        let Some((tile, each)) = self.tiled else { return Ok(self.fixed as u64) };
        if tile.contains(&0) {
            return Err("the sides of its tiles must be above 0");
        }
        let size = graph_size.ok_or(NO_SIZE)?;
        let [columns, rows] = [0, 1].map(|axis| u64::from(size[axis].max(1).div_ceil(tile[axis])));
        Ok((columns * rows).saturating_mul(each as u64).saturating_add(self.fixed as u64))
    }
}

impl From<usize> for BufferLen {
    fn from(fixed: usize) -> Self {
        Self { fixed, tiled: None }
    }
}

/// A texture for a graph to create. Its usage follows from the passes that name it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TextureSpec {
    format: Format,
    size: Size,
    dimension: TextureDimension,
    /// `None` for as many as there can be.
    mips: Option<u32>,
    layers: u32,
    samples: u32,
    cube: bool,
    view_format: Option<Format>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Size {
    Scaled(f32),
    Fixed([u32; 3]),
}

impl TextureSpec {
    /// A 2D texture with one mip, whose size is the [graph's](crate::Graph::resize).
    pub fn new(format: Format) -> Self {
        let (size, dimension) = (Size::Scaled(1.0), TextureDimension::D2);
        Self { format, size, dimension, mips: Some(1), layers: 1, samples: 1, cube: false, view_format: None }
    }

    /// Makes it this many times the graph's size, rounded up. However small the graph, it has room for its mips.
    #[must_use]
    pub fn scaled(self, scale: f32) -> Self {
        Self { size: Size::Scaled(scale), ..self }
    }

    /// Gives it a size of its own.
    #[must_use]
    pub fn size(self, width: u32, height: u32) -> Self {
        Self { size: Size::Fixed([width, height, 1]), ..self }
    }

    /// Makes it a volume.
    #[must_use]
    pub fn size_3d(self, width: u32, height: u32, depth: u32) -> Self {
        Self { size: Size::Fixed([width, height, depth]), dimension: TextureDimension::D3, ..self }
    }

    /// Makes it a cube of six layers.
    #[must_use]
    pub fn cube(self, side: u32) -> Self {
        Self { layers: 6, cube: true, ..self.size(side, side) }
    }

    /// Sets the number of mips.
    #[must_use]
    pub fn mips(self, mips: u32) -> Self {
        Self { mips: Some(mips), ..self }
    }

    /// Gives it mips down to one texel.
    #[must_use]
    pub fn all_mips(self) -> Self {
        Self { mips: None, ..self }
    }

    /// Sets the number of layers.
    #[must_use]
    pub fn layers(self, layers: u32) -> Self {
        Self { layers, ..self }
    }

    /// Sets the number of samples in a texel.
    #[must_use]
    pub fn samples(self, samples: u32) -> Self {
        Self { samples, ..self }
    }

    /// Lets it have views in one [other format](halcyte::TextureDesc::view_formats), which a pass makes from
    /// [`Context::texture`](crate::Context::texture). A pass can then write it if shaders can write either format.
    #[must_use]
    pub fn view_format(self, format: Format) -> Self {
        Self { view_format: Some(format), ..self }
    }

    /// The texture for a graph of this size, with no usage yet.
    pub(crate) fn shape(&self, graph_size: Option<[u32; 2]>) -> Result<TextureShape, &'static str> {
        let size = match self.size {
            Size::Fixed(size) => size,
            Size::Scaled(scale) if scale > 0.0 && scale.is_finite() => {
                let sides = graph_size.ok_or(NO_SIZE)?;
                let [width, height] = sides.map(|side| ((side as f32 * scale).ceil() as u32).max(1));
                let least = 1 << (self.mips.unwrap_or(1).clamp(1, 32) - 1);
                if width >= height { [width.max(least), height, 1] } else { [width, height.max(least), 1] }
            }
            Size::Scaled(_) => return Err("its scale must be above 0"),
        };
        let most_mips = size.into_iter().fold(1, u32::max).ilog2() + 1;
        let Self { format, dimension, layers, samples, cube, view_format, .. } = *self;
        let (mips, usage) = (self.mips.unwrap_or(most_mips), TextureUsage::SAMPLED);
        let usage = if samples > 1 || !format.has(Aspect::Color) { usage | TextureUsage::ATTACHMENT } else { usage };
        Ok(TextureShape {
            format,
            dimension,
            size,
            mips,
            layers,
            samples,
            cube,
            usage,
            view_format,
            shading_rate: false,
        })
    }
}

/// All that a plan can depend on in a resource. Transients of equal shape can stand in for each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Shape {
    pub form: Form,
    /// Whether any queue can use it.
    pub shared: bool,
    /// Whether stored references can reach it.
    pub gives_refs: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Form {
    Buffer { bytes: u64 },
    Texture(TextureShape),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TextureShape {
    pub format: Format,
    pub dimension: TextureDimension,
    pub size: [u32; 3],
    pub mips: u32,
    pub layers: u32,
    pub samples: u32,
    pub cube: bool,
    pub usage: TextureUsage,
    /// An import has none here, since the graph does not create it.
    pub view_format: Option<Format>,
    pub shading_rate: bool,
}

impl TextureShape {
    /// Whether a render pass zeroes it, and not a copy. A pass draws to only some slices of a 3D texture.
    pub fn is_cleared_by_drawing(&self) -> bool {
        self.usage.contains(TextureUsage::ATTACHMENT) && self.dimension == TextureDimension::D2
    }

    /// The access of a pass that draws to it.
    pub fn attachment_access(&self) -> Access {
        if self.format.has(Aspect::Color) { Access::COLOR } else { Access::DEPTH }
    }
}

impl Shape {
    pub fn texture(&self) -> Option<&TextureShape> {
        match &self.form {
            Form::Buffer { .. } => None,
            Form::Texture(texture) => Some(texture),
        }
    }

    pub fn whole(&self) -> Subresources {
        let (mips, layers) = self.texture().map_or((1, 1), |texture| (texture.mips, texture.layers));
        Subresources::new(0..mips, 0..layers)
    }
}
