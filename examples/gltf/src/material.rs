//! Materials, and the images that they use.

use std::io::Cursor;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use glam::{Affine2, Vec2};
use image::{DynamicImage, ImageDecoder, ImageError, ImageReader};

use crate::error::item;
use crate::file::File;
use crate::{Problem, schema};

/// The most pixels in an image: 16,384 on a side, which is 1 GiB.
const MAX_PIXELS: u64 = 1 << 28;

/// A decoded picture.
#[derive(Clone, Debug)]
pub struct Image {
    /// In pixels.
    pub width: u32,
    /// In pixels.
    pub height: u32,
    /// Four bytes for each pixel, row by row from the top.
    pub rgba: Vec<u8>,
}

/// What lies outside a texture.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Wrap {
    /// Copies of it.
    #[default]
    Repeat,
    /// Copies of it, every second one mirrored.
    Mirror,
    /// Its edge.
    Clamp,
}

/// How a texture is filtered. The default is trilinear and repeating.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sampler {
    /// Show texels as squares when enlarged.
    pub nearest_magnify: bool,
    /// Take one texel of a mip when reduced.
    pub nearest_minify: bool,
    /// Read the full-size image alone.
    pub no_mips: bool,
    /// Along u and v.
    pub wrap: [Wrap; 2],
}

/// A texture as one material uses it.
#[derive(Clone, Copy, Debug, Default)]
pub struct TextureUse {
    /// An index into [`Model::images`](crate::Model::images).
    pub image: usize,
    /// How it is filtered.
    pub sampler: Sampler,
    /// An index into [`Vertex::uv`](crate::Vertex::uv).
    pub uv_set: usize,
    /// Applied to the coordinates.
    pub transform: Affine2,
}

/// What the base colour's alpha means.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AlphaMode {
    /// Nothing.
    Opaque,
    /// There is a hole where it is below this.
    Mask(f32),
    /// Coverage.
    Blend,
}

/// What `KHR_materials_pbrSpecularGlossiness` has in place of metalness and roughness.
#[derive(Clone, Copy, Debug)]
pub struct SpecularGlossiness {
    /// The reflectance at normal incidence, linear.
    pub specular: [f32; 3],
    /// One minus roughness.
    pub glossiness: f32,
    /// Reflectance in sRGB, and glossiness in alpha.
    pub texture: Option<TextureUse>,
}

/// A metallic-roughness material. Each factor multiplies its texture.
#[derive(Clone, Debug)]
pub struct Material {
    /// Linear, with alpha.
    pub base_color: [f32; 4],
    /// In sRGB.
    pub base_color_texture: Option<TextureUse>,
    /// From 0 to 1.
    pub metallic: f32,
    /// From 0 to 1.
    pub roughness: f32,
    /// Roughness in green and metalness in blue.
    pub metallic_roughness_texture: Option<TextureUse>,
    /// If present, the base colour is its diffuse colour, and `metallic` and `roughness` only approximate it.
    pub specular_glossiness: Option<SpecularGlossiness>,
    /// In tangent space.
    pub normal_texture: Option<TextureUse>,
    /// Scales the normal map's x and y.
    pub normal_scale: f32,
    /// In red.
    pub occlusion_texture: Option<TextureUse>,
    /// From 0 to 1.
    pub occlusion_strength: f32,
    /// Linear, and may pass one.
    pub emissive: [f32; 3],
    /// In sRGB.
    pub emissive_texture: Option<TextureUse>,
    /// The share of light that passes through, as with glass.
    pub transmission: f32,
    /// What alpha means.
    pub alpha: AlphaMode,
    /// Whether back faces show.
    pub double_sided: bool,
    /// Whether it shows its base colour whatever the light.
    pub unlit: bool,
}

/// The material that glTF gives a primitive that names none.
impl Default for Material {
    fn default() -> Self {
        Self {
            base_color: [1.0; 4],
            base_color_texture: None,
            metallic: 1.0,
            roughness: 1.0,
            metallic_roughness_texture: None,
            specular_glossiness: None,
            normal_texture: None,
            normal_scale: 1.0,
            occlusion_texture: None,
            occlusion_strength: 1.0,
            emissive: [0.0; 3],
            emissive_texture: None,
            transmission: 0.0,
            alpha: AlphaMode::Opaque,
            double_sided: false,
            unlit: false,
        }
    }
}

#[derive(Default)]
pub(crate) struct Materials {
    /// The file's, and then the default.
    pub list: Vec<Material>,
    /// For each material, the file's coordinate sets that it uses.
    pub uv_sets: Vec<Vec<u32>>,
    /// The file's images that are used.
    pub images: Vec<usize>,
}

pub(crate) fn read(file: &File) -> Result<Materials, Problem> {
    let mut out = Materials::default();
    for source in file.json.materials.iter().chain([&schema::Material::default()]) {
        let mut uv_sets = Vec::new();
        let mut texture = |info: &Option<schema::TextureInfo>| match info {
            Some(info) => texture_use(file, info, &mut out.images, &mut uv_sets),
            None => Ok(None),
        };
        let (pbr, extensions) = (&source.pbr_metallic_roughness, &source.extensions);
        // Beside this extension, `pbr` is only a fallback for viewers that lack it.
        let old = extensions.specular_glossiness.as_ref();
        let material = Material {
            base_color: old.map_or(pbr.base_color_factor, |old| old.diffuse_factor),
            base_color_texture: texture(old.map_or(&pbr.base_color_texture, |old| &old.diffuse_texture))?,
            metallic: old.map_or(pbr.metallic_factor, |_| 0.0),
            roughness: old.map_or(pbr.roughness_factor, |old| 1.0 - old.glossiness_factor),
            metallic_roughness_texture: texture(old.map_or(&pbr.metallic_roughness_texture, |_| &None))?,
            specular_glossiness: match old {
                Some(old) => Some(SpecularGlossiness {
                    specular: old.specular_factor,
                    glossiness: old.glossiness_factor,
                    texture: texture(&old.specular_glossiness_texture)?,
                }),
                None => None,
            },
            normal_texture: texture(&source.normal_texture)?,
            normal_scale: source.normal_texture.as_ref().map_or(1.0, |info| info.scale),
            occlusion_texture: texture(&source.occlusion_texture)?,
            occlusion_strength: source.occlusion_texture.as_ref().map_or(1.0, |info| info.strength),
            emissive: source.emissive_factor.map(|channel| channel * extensions.emissive.emissive_strength),
            emissive_texture: texture(&source.emissive_texture)?,
            transmission: extensions.transmission.transmission_factor.clamp(0.0, 1.0),
            alpha: match source.alpha_mode.as_str() {
                "OPAQUE" => AlphaMode::Opaque,
                "MASK" => AlphaMode::Mask(source.alpha_cutoff),
                "BLEND" => AlphaMode::Blend,
                other => return Err(Problem::Invalid(format!("{other:?} is not an alpha mode"))),
            },
            double_sided: source.double_sided,
            unlit: extensions.unlit.is_some(),
        };
        out.list.push(material);
        out.uv_sets.push(if uv_sets.is_empty() { vec![0] } else { uv_sets });
    }
    Ok(out)
}

/// The place of `value` in `list`, to which it is added if it is new.
fn intern<T: PartialEq>(list: &mut Vec<T>, value: T) -> usize {
    list.iter().position(|known| *known == value).unwrap_or_else(|| {
        list.push(value);
        list.len() - 1
    })
}

fn texture_use(
    file: &File,
    info: &schema::TextureInfo,
    images: &mut Vec<usize>,
    uv_sets: &mut Vec<u32>,
) -> Result<Option<TextureUse>, Problem> {
    let texture = item(&file.json.textures, info.index, "texture")?;
    let Some(source) = texture.extensions.webp.source.or(texture.source) else { return Ok(None) };
    let sampler = texture.sampler.map(|index| item(&file.json.samplers, index, "sampler")).transpose()?;
    let wrap = |code| match code {
        33071 => Wrap::Clamp,
        33648 => Wrap::Mirror,
        _ => Wrap::Repeat,
    };
    let sampler = sampler.map_or_else(Sampler::default, |sampler| Sampler {
        nearest_magnify: sampler.mag_filter == 9728,
        nearest_minify: matches!(sampler.min_filter, 9728 | 9984 | 9986),
        no_mips: matches!(sampler.min_filter, 9728 | 9729),
        wrap: [wrap(sampler.wrap_s), wrap(sampler.wrap_t)],
    });
    let moved = &info.extensions.transform;
    let uv_set = intern(uv_sets, moved.tex_coord.unwrap_or(info.tex_coord));
    if uv_set > 1 {
        let what = "a material with more than two sets of texture coordinates".into();
        return Err(Problem::Unsupported { what, fix: "Bake its textures to two sets" });
    }
    // The angle is counter-clockwise as the picture is seen, and v points down.
    let transform =
        Affine2::from_scale_angle_translation(moved.scale.into(), -moved.rotation, Vec2::from(moved.offset));
    Ok(Some(TextureUse { image: intern(images, source), sampler, uv_set, transform }))
}

/// Decodes the file's images of these indices, on every core.
pub(crate) fn decode_images(
    file: &File,
    indices: &[usize],
    progress: &(dyn Fn(f32) + Sync),
) -> Result<Vec<Image>, Problem> {
    let done = AtomicUsize::new(0);
    let decode = |&index: &usize| {
        let (bytes, name) = file.image(index)?;
        let damaged = |error: ImageError| Problem::Image(name.clone(), error.to_string().replace('\n', " "));
        let format = image::guess_format(&bytes).map_err(damaged)?;
        let decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder().map_err(damaged)?;
        let (width, height) = decoder.dimensions();
        if u64::from(width) * u64::from(height) > MAX_PIXELS {
            let fix = "Scale it down to 16384x16384 or less";
            return Err(Problem::Unsupported { what: format!("{name}, of {width}x{height} pixels,"), fix });
        }
        let pixels = DynamicImage::from_decoder(decoder).map_err(damaged)?.into_rgba8();
        progress((done.fetch_add(1, Ordering::Relaxed) + 1) as f32 / indices.len() as f32);
        Ok(Image { width, height, rgba: pixels.into_raw() })
    };
    let share = indices.len().div_ceil(thread::available_parallelism().map_or(1, usize::from)).max(1);
    thread::scope(|scope| {
        let spawn = |part: &'_ [usize]| {
            let part = part.to_vec();
            scope.spawn(move || part.iter().map(decode).collect::<Vec<_>>())
        };
        let workers: Vec<_> = indices.chunks(share).map(spawn).collect();
        workers.into_iter().flat_map(|worker| worker.join().expect("decoding returns its errors")).collect()
    })
}
