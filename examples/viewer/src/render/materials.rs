//! The material table: one buffer, whose entries reach their textures by stored reference.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use halcyte::{
    AddressMode, Buffer, BufferDesc, Device, Filter, Format, Result, Sampler, SamplerDesc, Texture, TextureDesc,
};
use halcyte_gltf::{AlphaMode, Image, Model, TextureUse, Wrap};

use super::args::{Map, Material};

pub struct Materials {
    pub table: Buffer<Material>,
    /// For each material, in the order of its maps.
    pub samplers: Vec<[Sampler; 5]>,
    /// References keep nothing alive, so this does.
    _textures: HashMap<(usize, Format), Texture>,
}

impl Materials {
    pub fn upload(device: &Device, model: &Model) -> Result<Self> {
        let mut textures = HashMap::new();
        let mut map = |texture: Option<TextureUse>, format: Format| -> Result<Map> {
            let Some(TextureUse { image, uv_set, transform, .. }) = texture else { return Ok(Map::default()) };
            let texture = match textures.entry((image, format)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(upload(device, &model.images[image], format)?),
            };
            Ok(Map { texture: texture.to_ref()?, transform: transform.to_cols_array_2d(), uv_set: uv_set as u32 })
        };
        let (mut table, mut samplers) = (Vec::new(), Vec::new());
        for source in &model.materials {
            let (finish, finish_format) = match source.specular_glossiness {
                Some(glossy) => (glossy.texture, Format::Rgba8UnormSrgb),
                None => (source.metallic_roughness_texture, Format::Rgba8Unorm),
            };
            table.push(Material {
                base_color: source.base_color,
                emissive: source.emissive,
                metallic: source.metallic,
                roughness: source.roughness,
                specular: source.specular_glossiness.map_or([0.0; 3], |glossy| glossy.specular),
                specular_glossiness: source.specular_glossiness.is_some().into(),
                normal_scale: source.normal_scale,
                occlusion_strength: source.occlusion_strength,
                alpha_cutoff: match source.alpha {
                    AlphaMode::Opaque => f32::MIN,
                    AlphaMode::Mask(cutoff) => cutoff,
                    // It decides what casts a shadow.
                    AlphaMode::Blend => 0.5,
                },
                transmission: source.transmission,
                blended: (source.alpha == AlphaMode::Blend).into(),
                unlit: source.unlit.into(),
                base_color_map: map(source.base_color_texture, Format::Rgba8UnormSrgb)?,
                metallic_roughness_map: map(finish, finish_format)?,
                normal_map: map(source.normal_texture, Format::Rgba8Unorm)?,
                occlusion_map: map(source.occlusion_texture, Format::Rgba8Unorm)?,
                emissive_map: map(source.emissive_texture, Format::Rgba8UnormSrgb)?,
            });
            samplers.push([
                sampler(device, source.base_color_texture)?,
                sampler(device, finish)?,
                sampler(device, source.normal_texture)?,
                sampler(device, source.occlusion_texture)?,
                sampler(device, source.emissive_texture)?,
            ]);
        }
        let table = device.create_buffer_from(&BufferDesc::new("materials"), &table)?;
        Ok(Self { table, samplers, _textures: textures })
    }
}

fn upload(device: &Device, image: &Image, format: Format) -> Result<Texture> {
    let largest = device.limits().max_texture_size;
    let (width, height) = (image.width.min(largest), image.height.min(largest));
    let desc = TextureDesc::d2(format, width, height).label("material").all_mips().refs();
    let texture = if (width, height) == (image.width, image.height) {
        device.create_texture_from(&desc, &image.rgba)?
    } else {
        log::warn!("a {}×{} texture is reduced to this GPU's limit of {largest}", image.width, image.height);
        let whole = image::RgbaImage::from_raw(image.width, image.height, image.rgba.clone());
        let whole = image::DynamicImage::from(whole.expect("a pixel is four bytes"));
        device.create_texture_from(&desc, whole.thumbnail_exact(width, height).as_bytes())?
    };
    let mut encoder = device.encoder()?;
    encoder.generate_mips(&texture)?;
    encoder.submit()?;
    Ok(texture)
}

fn sampler(device: &Device, texture: Option<TextureUse>) -> Result<Sampler> {
    let source = texture.unwrap_or_default().sampler;
    let filter = |nearest| if nearest { Filter::Nearest } else { Filter::Linear };
    let [u, v] = source.wrap.map(|wrap| match wrap {
        Wrap::Repeat => AddressMode::Repeat,
        Wrap::Mirror => AddressMode::MirrorRepeat,
        Wrap::Clamp => AddressMode::ClampToEdge,
    });
    let mut desc = SamplerDesc::default().address_modes([u, v, v]);
    desc = desc.mag_filter(filter(source.nearest_magnify)).min_filter(filter(source.nearest_minify));
    if source.no_mips {
        // At a limit of zero, the filter for magnifying would always be chosen.
        desc = desc.mip_filter(Filter::Nearest).max_lod(0.25);
    } else if !source.nearest_magnify && !source.nearest_minify {
        desc = desc.anisotropy(8u32);
    }
    device.create_sampler(&desc)
}
