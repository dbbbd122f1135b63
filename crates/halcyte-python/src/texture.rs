//! Textures and samplers.

use halcyte::{AddressMode, AnySampler, Aspect, SampleType, SamplerDesc, TextureDesc, TextureRegion, TextureView};
use halcyte::{ViewDesc, ViewDimension, shape};
use pyo3::prelude::*;

use crate::buffer::words;
use crate::device::Device;
use crate::error::{Result, failure};
use crate::fork::Local;
use crate::names::{self, choose, name};

/// A format's usual name, its channels, and the bytes, width and height of one of its blocks.
#[pyfunction]
pub fn describe_format(format: &str) -> Result<(String, u32, u32, [u32; 2])> {
    let format = names::format(format)?;
    Ok((name(format), format.channels(), format.block_bytes(format.aspects()[0]), format.block_size()))
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Desc {
    label: String,
    format: String,
    dimension: String,
    /// The width, the height, and the depth or the number of layers.
    size: [u32; 3],
    /// With none, it has all.
    mips: Option<u32>,
    samples: u32,
    storage: bool,
    attachment: bool,
    refs: bool,
}

/// A view of a texture, or of all of it.
#[pyclass(frozen, module = "halcyte._native")]
pub struct Texture(pub Local<TextureView>);

impl Texture {
    /// Its first mip, for a copy. Of depth and stencil that is the depth.
    pub fn region<'a>(&self, texture: &'a halcyte::Texture) -> TextureRegion<'a> {
        texture.region().mip(self.0.mips().start).layers(self.0.layers()).aspect(self.0.format().aspects()[0])
    }
}

#[pymethods]
impl Texture {
    #[new]
    fn new(py: Python<'_>, device: &Device, desc: Desc) -> Result<Self> {
        let (context, format, [width, height, depth]) = (device.0.ours()?, names::format(&desc.format)?, desc.size);
        let dimension = names::dimension(&desc.dimension)?;
        let mut full = match dimension {
            ViewDimension::D1 => TextureDesc::d1(format, width),
            ViewDimension::D3 => TextureDesc::d3(format, width, height, depth),
            ViewDimension::Cube | ViewDimension::CubeArray if width != height => {
                return Err(failure(format!("a cube's faces are square, and these are {width} by {height}")));
            }
            ViewDimension::Cube | ViewDimension::CubeArray => TextureDesc::cube(format, width).layers(depth),
            _ => TextureDesc::d2(format, width, height).layers(depth),
        };
        full = desc.mips.map_or(full.all_mips(), |mips| full.mips(mips)).label(&desc.label);
        full = if desc.samples == 1 { full } else { full.samples(desc.samples) };
        full = if desc.storage { full.storage() } else { full };
        full = if desc.attachment { full.attachment() } else { full };
        full = if desc.refs { full.refs() } else { full };
        let texture = context.allocate(py, |device| device.create_texture(&full))?;
        let is_usual = texture.dimension() == dimension || desc.samples != 1;
        let view =
            if is_usual { (*texture).clone() } else { texture.view(&ViewDesc::default().dimension(dimension))? };
        Ok(Self(Local::new(view)))
    }

    /// Its label, format, dimension, size, first and last mip, first and last layer, and samples.
    #[allow(clippy::type_complexity, reason = "the stub names the parts")]
    fn describe(&self) -> (&str, String, String, [u32; 3], [u32; 2], [u32; 2], u32) {
        let (view, ends) = (&*self.0, |range: std::ops::Range<u32>| [range.start, range.end]);
        let (mips, layers) = (ends(view.mips()), ends(view.layers()));
        (view.label(), name(view.format()), name(view.dimension()), view.size(), mips, layers, view.samples())
    }

    /// A view of mips and layers, which are counted in the whole texture.
    fn view(&self, mips: [u32; 2], layers: [u32; 2], dimension: &str) -> Result<Self> {
        let desc = ViewDesc::default().mips(mips[0]..mips[1]).layers(layers[0]..layers[1]);
        Ok(Self(Local::new(self.0.ours()?.texture().view(&desc.dimension(names::dimension(dimension)?))?)))
    }

    /// The two words of a stored reference to the whole texture.
    fn reference(&self) -> Result<[u32; 2]> {
        let texture = self.0.ours()?.texture();
        if *texture != *self.0 {
            return Err(failure("a stored reference names a whole texture, and this is a view"));
        }
        macro_rules! by_shape {
            ($($shape:ident)*) => {
                match (texture.dimension(), texture.format().sample_type(Aspect::Color)) {
                    $(
                        (ViewDimension::$shape, SampleType::Float) => Ok(words(texture.to_ref::<shape::$shape, f32>()?)),
                        (ViewDimension::$shape, SampleType::Uint) => Ok(words(texture.to_ref::<shape::$shape, u32>()?)),
                        (ViewDimension::$shape, SampleType::Sint) => Ok(words(texture.to_ref::<shape::$shape, i32>()?)),
                    )*
                    _ => Err(failure("a multisampled texture gives no stored reference")),
                }
            };
        }
        by_shape!(D1 D2 D2Array D3 Cube CubeArray)
    }
}

/// How a texture is filtered.
#[pyclass(frozen, module = "halcyte._native")]
pub struct Sampler(pub AnySampler);

#[pymethods]
impl Sampler {
    #[new]
    fn new(device: &Device, filter: &str, address_mode: &str, anisotropy: u32, compare: Option<&str>) -> Result<Self> {
        use AddressMode::*;
        let mode = choose("address_mode", address_mode, &[ClampToEdge, Repeat, MirrorRepeat, ClampToBorder])?;
        let desc = SamplerDesc::default().filter(names::filter(filter)?).address_mode(mode).anisotropy(anisotropy);
        Ok(Self(match compare {
            Some(compare) => device.inner()?.create_comparison_sampler(&desc, names::compare(compare)?)?.into(),
            None => device.inner()?.create_sampler(&desc)?.into(),
        }))
    }
}
