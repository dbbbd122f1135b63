//! Samplers.

use std::sync::Arc;

use halcyte::hal::{self, AddressMode, Border, Filter};

use crate::object::Head;
use crate::{Device, Label, Result, conv};

handle!(
    /// How a shader filters a texture, and what it finds outside it.
    #[doc(alias = "GPUSampler")]
    Sampler, SamplerInner, "sampler"
);

pub(crate) struct SamplerInner {
    pub desc: hal::SamplerDesc,
    pub head: Head,
}

impl SamplerInner {
    pub fn filters(&self) -> bool {
        [self.desc.mag_filter, self.desc.min_filter, self.desc.mip_filter].contains(&Filter::Linear)
    }
}

impl Drop for SamplerInner {
    fn drop(&mut self) {
        let desc = self.desc;
        // SAFETY: this undoes the call that created it, once no bind group or submitted work has it.
        self.head.device.defer(move |hal| unsafe { hal.release_sampler(&desc) });
    }
}

fn convert(device: &Device, desc: &wgt::SamplerDescriptor<Label<'_>>) -> Result<hal::SamplerDesc> {
    let modes = [desc.address_mode_u, desc.address_mode_v, desc.address_mode_w].map(|mode| match mode {
        wgt::AddressMode::ClampToEdge => AddressMode::ClampToEdge,
        wgt::AddressMode::Repeat => AddressMode::Repeat,
        wgt::AddressMode::MirrorRepeat => AddressMode::MirrorRepeat,
        wgt::AddressMode::ClampToBorder => AddressMode::ClampToBorder,
    });
    if modes.contains(&AddressMode::ClampToBorder) {
        device.0.require(wgt::Features::ADDRESS_MODE_CLAMP_TO_BORDER)?;
    }
    let border = match desc.border_color {
        Some(wgt::SamplerBorderColor::OpaqueBlack) => Border::Black,
        Some(wgt::SamplerBorderColor::OpaqueWhite) => Border::White,
        Some(wgt::SamplerBorderColor::Zero) => {
            device.0.require(wgt::Features::ADDRESS_MODE_CLAMP_TO_ZERO).map(|()| Border::Transparent)?
        }
        _ => Border::Transparent,
    };
    let (min, max, anisotropy) = (desc.lod_min_clamp, desc.lod_max_clamp, u32::from(desc.anisotropy_clamp));
    ensure!(0.0 <= min && min <= max, Invalid, "its levels of detail are from {min} to {max}, and must rise from 0");
    let linear = [
        desc.mag_filter == wgt::FilterMode::Linear,
        desc.min_filter == wgt::FilterMode::Linear,
        desc.mipmap_filter == wgt::MipmapFilterMode::Linear,
    ];
    ensure!(anisotropy >= 1, Invalid, "its anisotropy is 0, and must be at least 1");
    ensure!(anisotropy == 1 || linear == [true; 3], Invalid, "anisotropy needs all three filters to be linear");
    let [mag_filter, min_filter, mip_filter] =
        linear.map(|linear| if linear { Filter::Linear } else { Filter::Nearest });
    let mut native = hal::SamplerDesc::default()
        .mag_filter(mag_filter)
        .min_filter(min_filter)
        .mip_filter(mip_filter)
        .address_modes(modes)
        .border(border)
        .min_lod(min.min(32.0))
        .max_lod(max.min(32.0))
        .anisotropy(anisotropy.min(device.0.halcyte.limits().max_anisotropy));
    native.compare = desc.compare.map(conv::compare);
    Ok(native)
}

impl Device {
    /// Creates a sampler. Equal ones share a native sampler.
    pub fn create_sampler(&self, desc: &wgt::SamplerDescriptor<Label<'_>>) -> Sampler {
        Sampler::create(&self.0, desc.label, |head| {
            let desc = convert(self, desc)?;
            // SAFETY: `convert` has upheld the rules.
            unsafe { self.0.hal().sampler(&desc) }?;
            Ok(Arc::new(SamplerInner { desc, head }))
        })
    }
}
