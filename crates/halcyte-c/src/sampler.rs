//! Samplers.

use halcyte::{AddressMode, AnySampler, Border, Compare, Filter};

use crate::abi::*;
use crate::device::Device;

pub struct Sampler(pub AnySampler);

enums! {
    /// How texels are filtered.
    Filter from 0 { Linear, Nearest }
    /// What a coordinate outside a texture reads.
    AddressMode from 0 { ClampToEdge, Repeat, MirrorRepeat, ClampToBorder }
    /// The colour that HALCYTE_ADDRESS_MODE_CLAMP_TO_BORDER reads.
    Border from 0 { Transparent, Black, White }
    /// A comparison of a new value with a stored one.
    Compare from 1 { Never, Less, Equal, LessEqual, Greater, NotEqual, GreaterEqual, Always }
}

structs!(
    /// How to create a sampler.
    struct SamplerDesc {
        mag_filter: Enum<Filter>,
        min_filter: Enum<Filter>,
        mip_filter: Enum<Filter>,
        address_modes: [Enum<AddressMode>; 3],
        border: Enum<Border>,
        min_lod: f32,
        /// The default is no limit.
        max_lod: f32,
        /// The default is 1. It is lowered to the device's limit.
        anisotropy: u32,
        /// With one, it is a comparison sampler.
        compare: Enum<Compare>,
        reserved: Reserved,
    }
);

impl SamplerDesc {
    fn create(&self, device: &halcyte::Device) -> Result<AnySampler> {
        let (mut desc, [u, v, w]) = (halcyte::SamplerDesc::default(), self.address_modes);
        desc.mag_filter = self.mag_filter.get()?;
        desc.min_filter = self.min_filter.get()?;
        desc.mip_filter = self.mip_filter.get()?;
        desc.address_modes = [u.get()?, v.get()?, w.get()?];
        desc.border = self.border.get()?;
        desc.min_lod = self.min_lod;
        desc.max_lod = nonzero(self.max_lod).unwrap_or(desc.max_lod);
        desc.anisotropy = self.anisotropy.max(1);
        Ok(match self.compare.optional()? {
            Some(compare) => device.create_comparison_sampler(&desc, compare)?.into(),
            None => device.create_sampler(&desc)?.into(),
        })
    }
}

functions!(
    /// Creates a sampler. `desc` may be null.
    fn halcyte_sampler_create(device: Handle<Device>, desc: In<SamplerDesc>, out: Out<Handle<Sampler>>) {
        out.fill(|| Handle::new(Sampler(desc.or_default("desc")?.create(&device.get()?.raw)?)))
    }

    /// Commands that have used it still work.
    fn halcyte_sampler_release(sampler: Handle<Sampler>) {
        sampler.release()
    }
);
