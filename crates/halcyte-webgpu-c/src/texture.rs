//! Textures, their views, and samplers.

use std::ffi::c_void;

use engine::{Result, wgt};

use crate::abi::*;
use crate::object::{Device, Sampler, Texture, TextureView};

structs!(
    #[derive(Clone, Copy, Default)]
    struct Extent3d {
        width: u32,
        height: u32,
        depth_or_array_layers: u32,
    }

    struct TextureDescriptor {
        next_in_chain: Chain,
        label: StringView,
        usage: Flags<wgt::TextureUsages>,
        dimension: Enum<wgt::TextureDimension>,
        size: Extent3d,
        format: Enum<wgt::TextureFormat>,
        mip_level_count: u32,
        sample_count: u32,
        view_formats: Array<Enum<wgt::TextureFormat>>,
    }

    /// Only compatibility mode heeds it.
    struct TextureBindingViewDimension {
        chain: ChainedStruct,
        texture_binding_view_dimension: Enum<wgt::TextureViewDimension>,
    }

    struct TextureViewDescriptor {
        next_in_chain: Chain,
        label: StringView,
        format: Enum<wgt::TextureFormat>,
        dimension: Enum<wgt::TextureViewDimension>,
        base_mip_level: u32,
        mip_level_count: u32,
        base_array_layer: u32,
        array_layer_count: u32,
        aspect: Enum<wgt::TextureAspect>,
        usage: Flags<wgt::TextureUsages>,
    }

    struct TextureComponentSwizzle {
        r: Enum<ComponentSwizzle>,
        g: Enum<ComponentSwizzle>,
        b: Enum<ComponentSwizzle>,
        a: Enum<ComponentSwizzle>,
    }

    struct TextureComponentSwizzleDescriptor {
        chain: ChainedStruct,
        swizzle: TextureComponentSwizzle,
    }

    struct SamplerDescriptor {
        next_in_chain: Chain,
        label: StringView,
        address_mode_u: Enum<wgt::AddressMode>,
        address_mode_v: Enum<wgt::AddressMode>,
        address_mode_w: Enum<wgt::AddressMode>,
        mag_filter: Enum<wgt::FilterMode>,
        min_filter: Enum<wgt::FilterMode>,
        mipmap_filter: Enum<wgt::MipmapFilterMode>,
        lod_min_clamp: f32,
        lod_max_clamp: f32,
        compare: Enum<wgt::CompareFunction>,
        max_anisotropy: u16,
    }

    struct SamplerDescriptorExtras {
        chain: ChainedStruct,
        sampler_border_color: Enum<wgt::SamplerBorderColor>,
    }
);

pub struct State {
    pub raw: engine::Texture,
    device: engine::Device,
    properties: Properties,
}

/// What the getters give, which for an invalid texture is what was asked for.
#[derive(Default)]
struct Properties {
    size: Extent3d,
    dimension: Enum<wgt::TextureDimension>,
    format: Enum<wgt::TextureFormat>,
    usage: Flags<wgt::TextureUsages>,
    mip_level_count: u32,
    sample_count: u32,
}

pub struct ViewState {
    pub raw: engine::TextureView,
    /// Its texture's.
    pub format: Option<wgt::TextureFormat>,
}

impl State {
    /// A texture that no descriptor of the program's made.
    pub fn adopt(raw: engine::Texture, device: engine::Device) -> Self {
        let properties = raw.descriptor().map(|desc| {
            let wgt::Extent3d { width, height, depth_or_array_layers } = desc.size;
            Properties {
                size: Extent3d { width, height, depth_or_array_layers },
                dimension: Enum::of(desc.dimension).unwrap_or_default(),
                format: Enum::of(desc.format).unwrap_or_default(),
                usage: desc.usage.into(),
                mip_level_count: desc.mip_level_count,
                sample_count: desc.sample_count,
            }
        });
        Self { raw, device, properties: properties.unwrap_or_default() }
    }
}

impl Extent3d {
    pub fn get(&self) -> wgt::Extent3d {
        wgt::Extent3d { width: self.width, height: self.height, depth_or_array_layers: self.depth_or_array_layers }
    }
}

impl TextureViewDescriptor {
    fn get(&self) -> Result<wgt::TextureViewDescriptor<engine::Label<'_>>> {
        if let Some(extension) = self.next_in_chain.only::<TextureComponentSwizzleDescriptor>()? {
            use ComponentSwizzle::{A, B, G, R};
            let TextureComponentSwizzle { r, g, b, a } = extension.swizzle;
            if [r.or(R)?, g.or(G)?, b.or(B)?, a.or(A)?] != [R, G, B, A] {
                return Err(error!(MissingFeature, "the feature TextureComponentSwizzle is not offered"));
            }
        }
        Ok(wgt::TextureViewDescriptor {
            label: self.label.label(),
            format: self.format.optional()?,
            dimension: self.dimension.optional()?,
            usage: Some(self.usage.get()?).filter(|usage| !usage.is_empty()),
            aspect: self.aspect.or(wgt::TextureAspect::All)?,
            base_mip_level: self.base_mip_level,
            mip_level_count: defined(self.mip_level_count),
            base_array_layer: self.base_array_layer,
            array_layer_count: defined(self.array_layer_count),
        })
    }
}

impl SamplerDescriptor {
    fn get(&self) -> Result<wgt::SamplerDescriptor<engine::Label<'_>>> {
        let extras = self.next_in_chain.only::<SamplerDescriptorExtras>()?;
        Ok(wgt::SamplerDescriptor {
            label: self.label.label(),
            address_mode_u: self.address_mode_u.or(wgt::AddressMode::ClampToEdge)?,
            address_mode_v: self.address_mode_v.or(wgt::AddressMode::ClampToEdge)?,
            address_mode_w: self.address_mode_w.or(wgt::AddressMode::ClampToEdge)?,
            mag_filter: self.mag_filter.or(wgt::FilterMode::Nearest)?,
            min_filter: self.min_filter.or(wgt::FilterMode::Nearest)?,
            mipmap_filter: self.mipmap_filter.or(wgt::MipmapFilterMode::Nearest)?,
            lod_min_clamp: finite("lodMinClamp", self.lod_min_clamp)?,
            lod_max_clamp: finite("lodMaxClamp", self.lod_max_clamp)?,
            compare: self.compare.optional()?,
            anisotropy_clamp: self.max_anisotropy,
            border_color: extras.map_or(Ok(None), |extras| extras.sampler_border_color.optional())?,
        })
    }
}

methods!(
    impl Device {
        fn CreateTexture(&self, desc: Ptr<TextureDescriptor>) -> Ptr<Texture> {
            let raw = self.create(&desc, engine::Texture::invalid, |desc| {
                desc.next_in_chain.only::<TextureBindingViewDimension>()?;
                Ok(self.raw.create_texture(&engine::TextureDescriptor {
                    label: desc.label.label(),
                    size: desc.size.get(),
                    mip_level_count: desc.mip_level_count,
                    sample_count: desc.sample_count,
                    dimension: desc.dimension.or(wgt::TextureDimension::D2)?,
                    format: desc.format.required()?,
                    usage: desc.usage.get()?,
                    view_formats: &desc.view_formats.map("view formats", |format| format.required())?,
                }))
            });
            let properties = desc.optional().map(|desc| Properties {
                size: desc.size,
                dimension: desc.dimension.or(wgt::TextureDimension::D2).ok().and_then(Enum::of).unwrap_or_default(),
                format: desc.format,
                usage: desc.usage,
                mip_level_count: desc.mip_level_count,
                sample_count: desc.sample_count,
            });
            self.owner.handle(State { raw, device: self.raw.clone(), properties: properties.unwrap_or_default() })
        }

        fn CreateSampler(&self, desc: Ptr<SamplerDescriptor>) -> Ptr<Sampler> {
            self.owner.handle(match desc.optional() {
                Some(_) => {
                    self.create(&desc, engine::Sampler::invalid, |desc| Ok(self.raw.create_sampler(&desc.get()?)))
                }
                None => self.raw.create_sampler(&Default::default()),
            })
        }
    }

    impl Texture {
        fn CreateView(&self, desc: Ptr<TextureViewDescriptor>) -> Ptr<TextureView> {
            let desc = desc.optional();
            let raw = match desc.map(TextureViewDescriptor::get).transpose() {
                Ok(desc) => self.raw.create_view(&desc.unwrap_or_default()),
                Err(error) => {
                    engine::TextureView::invalid(&self.device, desc.and_then(|desc| desc.label.label()), error)
                }
            };
            self.owner.handle(ViewState { raw, format: self.properties.format.required().ok() })
        }

        fn Destroy(&self) {
            self.raw.destroy();
        }

        fn GetWidth(&self) -> u32 {
            self.properties.size.width
        }

        fn GetHeight(&self) -> u32 {
            self.properties.size.height
        }

        fn GetDepthOrArrayLayers(&self) -> u32 {
            self.properties.size.depth_or_array_layers
        }

        fn GetDimension(&self) -> Enum<wgt::TextureDimension> {
            self.properties.dimension
        }

        fn GetFormat(&self) -> Enum<wgt::TextureFormat> {
            self.properties.format
        }

        fn GetMipLevelCount(&self) -> u32 {
            self.properties.mip_level_count
        }

        fn GetSampleCount(&self) -> u32 {
            self.properties.sample_count
        }

        fn GetUsage(&self) -> Flags<wgt::TextureUsages> {
            self.properties.usage
        }

        /// On a core device, that is undefined.
        fn GetTextureBindingViewDimension(&self) -> Enum<wgt::TextureViewDimension> {
            Enum::default()
        }

        /// The engine gives out no native handles, which null says.
        fn GetNativeMetalTexture(&self) -> *mut c_void {
            std::ptr::null_mut()
        }
    }
);
