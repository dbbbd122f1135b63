//! Creating and clearing textures.

use wgpu::{Extent3d, Features, TextureAspect, TextureDimension as D, TextureFormat as F, TextureUsages as U};

use super::program::Program;
use super::side::Id;

pub type Desc = wgpu::TextureDescriptor<'static>;

#[derive(Clone)]
pub struct Texture {
    pub id: Id,
    pub desc: Desc,
}

pub const COLORS: &[F] = &[
    F::R8Unorm,
    F::Rg8Uint,
    F::R16Sint,
    F::Rgba8Unorm,
    F::Rgba8UnormSrgb,
    F::Bgra8Unorm,
    F::Rgb10a2Unorm,
    F::R32Uint,
    F::R32Float,
    F::Rgba16Float,
    F::Rgba32Uint,
];
pub const DEPTHS: &[F] =
    &[F::Depth16Unorm, F::Depth24Plus, F::Depth32Float, F::Stencil8, F::Depth24PlusStencil8, F::Depth32FloatStencil8];
const OTHERS: &[F] = &[F::Rgba8Snorm, F::Rgb9e5Ufloat, F::Bc1RgbaUnorm, F::Bc1RgbaUnormSrgb, F::Bc5RgUnorm];

/// Few, so that attachments match. They give mips with parts of blocks, and rows on both sides of 256 bytes.
const SIZES: &[(u32, u32)] = &[(8, 8), (8, 8), (16, 16), (4, 4), (12, 20), (5, 3), (1, 1), (68, 4), (64, 4)];

/// The format that differs only in being sRGB, if there is one.
pub fn twin(format: F) -> &'static [F] {
    match format {
        F::Rgba8Unorm => &[F::Rgba8UnormSrgb],
        F::Rgba8UnormSrgb => &[F::Rgba8Unorm],
        F::Bgra8Unorm => &[F::Bgra8UnormSrgb],
        F::Bc1RgbaUnorm => &[F::Bc1RgbaUnormSrgb],
        _ => &[],
    }
}

impl Program<'_> {
    pub fn format_of(&mut self, formats: &[F]) -> F {
        loop {
            let format = self.one_of(formats);
            if self.has(format.required_features()) {
                return format;
            }
        }
    }

    fn texture_desc(&mut self) -> Desc {
        let formats = self.one_of(&[COLORS, COLORS, COLORS, DEPTHS, DEPTHS, OTHERS]);
        let format = self.format_of(formats);
        let offered = format.guaranteed_format_features(self.features);
        let plain = format.has_color_aspect() && !format.is_compressed();
        let dimension = if plain { self.one_of(&[D::D1, D::D2, D::D2, D::D2, D::D3, D::D3]) } else { D::D2 };
        let mut usage = U::empty();
        for one in [U::COPY_SRC, U::COPY_DST, U::TEXTURE_BINDING, U::STORAGE_BINDING, U::RENDER_ATTACHMENT] {
            let odds = if one == U::COPY_SRC { 12 } else { 4 };
            usage.set(one, offered.allowed_usages.contains(one) && !self.one_in(odds));
        }
        let (width, height) = self.one_of(SIZES);
        let mut size = Extent3d { width, height, depth_or_array_layers: self.one_of(&[1, 1, 2, 3, 6, 7, 12]) };
        size = size.physical_size(format);
        let (mut mip_level_count, mut sample_count) = (self.rng.u32(1..=size.max_mips(dimension)), 1);
        if dimension == D::D1 {
            (size.height, size.depth_or_array_layers, usage) = (1, 1, usage - U::RENDER_ATTACHMENT);
        } else if dimension == D::D2 && offered.flags.sample_count_supported(4) && self.one_in(5) {
            (size.depth_or_array_layers, mip_level_count, sample_count) = (1, 1, 4);
            usage = (usage | U::RENDER_ATTACHMENT) - U::STORAGE_BINDING;
        }
        // The validation layer misplaces the blocks of a mip that is several wide and less than one high, and finds hazards
        // between layers, and even textures, that have none.
        if format.is_compressed() && size.width > 4 * size.height {
            mip_level_count = 1;
        }
        let usage = if usage.is_empty() { U::COPY_SRC } else { usage };
        let view_formats = if self.rng.bool() { twin(format) } else { &[] };
        Desc { label: None, size, mip_level_count, sample_count, dimension, format, usage, view_formats }
    }

    pub fn any_texture(&mut self) -> Option<()> {
        let mut desc = self.texture_desc();
        match self.flaw_of(12) {
            Some(0) => desc.size.width = self.one_of(&[0, 132, 7]),
            Some(1) => desc.size.height = self.one_of(&[0, 132, 2]),
            Some(2) => desc.size.depth_or_array_layers = self.one_of(&[0, 2, 17, 129]),
            Some(3) => desc.mip_level_count = self.one_of(&[0, 2, desc.size.max_mips(desc.dimension) + 1]),
            Some(4 | 5) => desc.sample_count = self.one_of(&[0, 2, 3, 4, 4, 4]),
            Some(6) => desc.dimension = self.one_of(&[D::D1, D::D3]),
            Some(7) => desc.format = self.one_of(&[OTHERS, DEPTHS, &[F::R16Unorm, F::Etc2Rgb8Unorm]].concat()),
            Some(8) => desc.usage = self.one_of(&[U::empty(), U::COPY_SRC, U::STORAGE_ATOMIC]),
            Some(9) => desc.usage |= U::STORAGE_BINDING,
            Some(10) => desc.usage |= U::RENDER_ATTACHMENT,
            Some(_) => desc.view_formats = &[F::Rgba8Uint],
            None => {}
        }
        self.create_texture(desc);
        Some(())
    }

    fn create_texture(&mut self, desc: Desc) -> Texture {
        let texture = Texture { id: self.id(), desc: desc.clone() };
        let (id, Desc { format, dimension, usage, view_formats, .. }) = (texture.id, desc.clone());
        let (size, mips, samples) = (desc.size, desc.mip_level_count, desc.sample_count);
        let step = step!(
            CreateTexture,
            "create_texture"(id, format, dimension, size, mips, samples, usage, view_formats),
            |side| {
                let texture = side.device.create_texture(&desc);
                if side.is_stock {
                    side.quietly(|| {
                        let mut encoder = side.device.create_command_encoder(&Default::default());
                        encoder.clear_texture(&texture, &Default::default());
                        side.queue.submit([encoder.finish()]);
                    });
                }
                side.put(id, texture);
            }
        );
        self.create(id, step);
        self.objects.textures.push(texture.clone());
        texture
    }

    /// A new texture that `fits`, if chance finds one.
    pub fn new_texture(&mut self, fits: impl Fn(&Desc) -> bool) -> Option<Texture> {
        let desc = std::iter::repeat_with(|| self.texture_desc()).take(20_000).find(fits)?;
        Some(self.intact(|it| it.create_texture(desc)))
    }

    /// A texture that `fits`, or as a flaw one that does not, or is dead.
    pub fn texture(&mut self, fits: impl Fn(&Desc) -> bool) -> Option<Texture> {
        let wrong = self.flaw();
        // An invalid description may have no mips to choose from.
        let is_sane = |desc: &Desc| {
            desc.mip_level_count * desc.size.width * desc.size.height * desc.size.depth_or_array_layers > 0
        };
        let found =
            self.find(|all| &all.textures, |it, one| is_sane(&one.desc) && it.serves(one.id, fits(&one.desc), wrong));
        found.filter(|_| !self.one_in(12)).or_else(|| self.new_texture(fits))
    }

    pub fn aspect_of(&mut self, format: F) -> TextureAspect {
        let mut aspects = vec![TextureAspect::All];
        aspects.extend(format.has_depth_aspect().then_some(TextureAspect::DepthOnly));
        aspects.extend(format.has_stencil_aspect().then_some(TextureAspect::StencilOnly));
        self.one_of(&aspects)
    }

    pub fn clear_texture(&mut self) -> Option<()> {
        self.has(Features::CLEAR_TEXTURE).then_some(())?;
        let Texture { id, desc } = self.texture(|_| true)?;
        let (mips, layers) = (self.part(desc.mip_level_count), self.part(desc.array_layer_count()));
        // Asked for one aspect of two, wgpu clears both.
        let aspect = if desc.format.is_combined_depth_stencil_format() {
            TextureAspect::All
        } else {
            self.aspect_of(desc.format)
        };
        let mut range = wgpu::ImageSubresourceRange {
            aspect,
            base_mip_level: mips.start,
            mip_level_count: self.rng.bool().then_some(mips.len() as u32),
            base_array_layer: layers.start,
            array_layer_count: self.rng.bool().then_some(layers.len() as u32),
        };
        match self.flaw_of(3) {
            Some(0) => range.mip_level_count = Some(desc.mip_level_count - mips.start + 1),
            Some(1) => range.array_layer_count = Some(desc.array_layer_count() - layers.start + 1),
            Some(_) => range.aspect = TextureAspect::Plane0,
            None => {}
        }
        let encoder = self.encoder();
        let step = step!(ClearTexture, "clear_texture"(encoder, id, range), |side| {
            let texture = side.get(id)?;
            side.encoder(encoder)?.clear_texture(&texture, &range);
        });
        self.record(encoder, step)
    }
}
