//! Creating texture views and samplers.

use std::ops::Range;

use wgpu::{
    AddressMode, CompareFunction, Features, FilterMode, MipmapFilterMode, SamplerBindingType, TextureAspect,
    TextureDimension as D, TextureFormat as F, TextureUsages as U, TextureViewDimension as V,
};

use super::program::Program;
use super::scope::{Access, Use};
use super::side::Id;
use super::textures::{Desc, Texture};

/// A view, with all defaults filled in.
#[derive(Clone)]
pub struct View {
    pub id: Id,
    pub texture: Texture,
    pub format: F,
    pub dimension: V,
    pub aspect: TextureAspect,
    pub mips: Range<u32>,
    pub layers: Range<u32>,
    pub usage: U,
}

impl View {
    pub fn used_as(&self, access: Access) -> Use {
        Use { resource: self.texture.id, mips: self.mips.clone(), layers: self.layers.clone(), access }
    }

    pub fn size(&self) -> wgpu::Extent3d {
        self.texture.desc.size.mip_level_size(self.mips.start, self.texture.desc.dimension)
    }
}

#[derive(Clone, Copy)]
pub struct Sampler {
    pub id: Id,
    pub ty: SamplerBindingType,
}

/// The dimensions that a texture's views can have.
pub fn dimensions(desc: &Desc) -> &'static [V] {
    match desc.dimension {
        D::D1 => &[V::D1],
        D::D3 => &[V::D3],
        D::D2 if desc.sample_count > 1 => &[V::D2],
        D::D2 if desc.size.width == desc.size.height && desc.array_layer_count() >= 6 => {
            &[V::D2, V::D2, V::D2Array, V::Cube, V::CubeArray]
        }
        D::D2 => &[V::D2, V::D2, V::D2Array],
    }
}

impl Program<'_> {
    /// A view that is yet to be created.
    fn plan_view(&mut self, texture: &Texture) -> View {
        let (desc, all) = (&texture.desc, texture.desc.array_layer_count());
        let dimension = self.one_of(dimensions(desc));
        let count = match dimension {
            V::D2Array => self.rng.u32(1..=all),
            V::Cube => 6,
            V::CubeArray => 6 * self.rng.u32(1..=all / 6),
            _ => 1,
        };
        let (first, mut mips) = (self.rng.u32(..=all - count), self.part(desc.mip_level_count));
        if self.rng.bool() {
            mips.end = mips.start + 1;
        }
        let format = desc.view_formats.first().copied().filter(|_| self.rng.bool()).unwrap_or(desc.format);
        let mut usage = desc.usage & format.guaranteed_format_features(self.features).allowed_usages;
        if self.one_in(5) {
            usage -= self.one_of(&[U::TEXTURE_BINDING, U::STORAGE_BINDING, U::RENDER_ATTACHMENT]);
        }
        let (aspect, usage) = (self.aspect_of(format), if usage.is_empty() { desc.usage } else { usage });
        View {
            id: Id(0),
            texture: texture.clone(),
            format,
            dimension,
            aspect,
            mips,
            layers: first..first + count,
            usage,
        }
    }

    fn create_view(&mut self, mut view: View) -> View {
        view.id = self.id();
        let (id, texture, whole) = (view.id, view.texture.id, &view.texture.desc);
        let usual = match whole.dimension {
            D::D2 if whole.array_layer_count() > 1 => V::D2Array,
            _ => dimensions(whole)[0],
        };
        let takes_the_rest = matches!(view.dimension, V::D2Array | V::CubeArray);
        let mut states = |is_default: bool| !is_default || self.one_in(3);
        let mut desc = wgpu::TextureViewDescriptor {
            label: None,
            format: view.format.aspect_specific_format(view.aspect).filter(|_| states(view.format == whole.format)),
            dimension: states(view.dimension == usual).then_some(view.dimension),
            usage: states(view.usage == whole.usage).then_some(view.usage),
            aspect: view.aspect,
            base_mip_level: view.mips.start,
            mip_level_count: states(view.mips.end == whole.mip_level_count).then_some(view.mips.len() as u32),
            base_array_layer: view.layers.start,
            array_layer_count: states(!takes_the_rest || view.layers.end == whole.array_layer_count())
                .then_some(view.layers.len() as u32),
        };
        let flaw = self.flaw_of(9);
        match flaw {
            Some(0) => {
                desc.format = Some(self.one_of(&[F::Rgba8UnormSrgb, F::Rgba8Uint, F::Depth24PlusStencil8, F::Stencil8]))
            }
            Some(1 | 2) => {
                desc.dimension = Some(self.one_of(&[V::D1, V::D2, V::D2Array, V::Cube, V::CubeArray, V::D3]))
            }
            Some(3) => {
                desc.usage = Some(self.one_of(&[U::STORAGE_BINDING, U::RENDER_ATTACHMENT, U::empty(), whole.usage]))
            }
            Some(4) => {
                desc.aspect =
                    self.one_of(&[TextureAspect::DepthOnly, TextureAspect::StencilOnly, TextureAspect::Plane0])
            }
            Some(5) => desc.base_mip_level = self.one_of(&[whole.mip_level_count, u32::MAX]),
            Some(6) => desc.mip_level_count = Some(self.one_of(&[0, whole.mip_level_count + 1, u32::MAX])),
            Some(7) => desc.base_array_layer = self.one_of(&[whole.array_layer_count(), u32::MAX]),
            Some(_) => desc.array_layer_count = Some(self.one_of(&[0, 5, 13, u32::MAX])),
            None => {}
        }
        let step = step!(CreateView, "create_view"(id, texture, desc), |side| {
            side.put(id, side.get::<wgpu::Texture>(texture)?.create_view(&desc));
        });
        // A flawed view that is valid after all is not the one that was planned.
        if !self.create(id, step) || flaw.is_none() {
            self.objects.views.push(view.clone());
        }
        view
    }

    pub fn any_view(&mut self) -> Option<()> {
        let texture = self.texture(|_| true)?;
        let view = self.plan_view(&texture);
        self.create_view(view);
        Some(())
    }

    /// A view that `fits`, of a texture that `suits`, and that the usage scope allows. As a flaw it is any other.
    pub fn view(
        &mut self,
        access: Access,
        suits: impl Fn(&Desc) -> bool,
        fits: impl Fn(&View) -> bool,
    ) -> Option<View> {
        let serves = |it: &Self, view: &View| {
            it.scope.off_limits != Some(view.texture.id)
                && it.is_usable(view.id)
                && it.is_usable(view.texture.id)
                && suits(&view.texture.desc)
                && fits(view)
        };
        if self.flaw() {
            // One of the right texture breaks fewer rules at once.
            let near = self.rng.bool();
            return self.find(
                |all| &all.views,
                |it, view| {
                    let fits = it.is_usable(view.id) && suits(&view.texture.desc) && fits(view);
                    it.serves(view.texture.id, fits, true) && (!near || suits(&view.texture.desc))
                },
            );
        }
        for conflict in [self.scope.seeks_conflict, false] {
            let good = |it: &Self, view: &View| serves(it, view) && it.scope.allows(&view.used_as(access)) != conflict;
            if let Some(view) = self.find(|all| &all.views, good).filter(|_| conflict || self.rng.bool()) {
                return Some(view);
            }
            for attempt in 0..4 {
                let old =
                    self.find(|all| &all.textures, |it, texture| it.is_usable(texture.id) && suits(&texture.desc));
                let texture = old.filter(|_| attempt < 3).or_else(|| (!conflict).then(|| self.new_texture(&suits))?);
                let Some(texture) = texture else { break };
                for _ in 0..100 {
                    let view = self.plan_view(&texture);
                    if good(self, &view) {
                        return Some(self.intact(|it| it.create_view(view)));
                    }
                }
            }
        }
        None
    }

    pub fn create_sampler(&mut self, ty: SamplerBindingType) -> Option<Sampler> {
        let mut linear = || ty != SamplerBindingType::NonFiltering && self.rng.bool();
        let [mag_filter, min_filter] =
            [(); 2].map(|()| if linear() { FilterMode::Linear } else { FilterMode::Nearest });
        let mipmap_filter = if linear() { MipmapFilterMode::Linear } else { MipmapFilterMode::Nearest };
        let modes =
            [AddressMode::ClampToEdge, AddressMode::Repeat, AddressMode::MirrorRepeat, AddressMode::ClampToBorder];
        let modes = &modes[..3 + usize::from(self.has(Features::ADDRESS_MODE_CLAMP_TO_BORDER))];
        let [address_mode_u, address_mode_v, address_mode_w] = [(); 3].map(|()| self.one_of(modes));
        let compares = [CompareFunction::Less, CompareFunction::GreaterEqual, CompareFunction::Always];
        let borders = [wgpu::SamplerBorderColor::OpaqueWhite, wgpu::SamplerBorderColor::TransparentBlack];
        let mut desc = wgpu::SamplerDescriptor {
            label: None,
            address_mode_u,
            address_mode_v,
            address_mode_w,
            mag_filter,
            min_filter,
            mipmap_filter,
            lod_min_clamp: self.one_of(&[0.0, 0.0, 1.0]),
            lod_max_clamp: self.one_of(&[1.0, 32.0, 1000.0]),
            compare: (ty == SamplerBindingType::Comparison).then(|| self.one_of(&compares)),
            anisotropy_clamp: 1,
            border_color: (modes.len() == 4).then(|| self.one_of(&borders)),
        };
        match self.flaw_of(4) {
            Some(0) => desc.lod_min_clamp = self.one_of(&[-1.0, 2000.0]),
            Some(1) => desc.lod_max_clamp = -0.5,
            Some(2) => (desc.anisotropy_clamp, desc.min_filter) = (self.one_of(&[0, 2]), FilterMode::Nearest),
            Some(_) => desc.border_color = Some(wgpu::SamplerBorderColor::Zero),
            None => {}
        }
        let id = self.id();
        self.create(
            id,
            step!(CreateSampler, "create_sampler"(id, desc), |side| side.put(id, side.device.create_sampler(&desc))),
        );
        self.objects.samplers.push(Sampler { id, ty });
        Some(Sampler { id, ty })
    }

    pub fn sampler(&mut self, ty: SamplerBindingType) -> Option<Sampler> {
        let wrong = self.flaw();
        let found =
            self.find(|all| &all.samplers, |it, sampler| (it.is_usable(sampler.id) && sampler.ty == ty) != wrong);
        found.or_else(|| self.intact(|it| it.create_sampler(ty)))
    }
}
