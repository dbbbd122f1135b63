//! Samplers, as plain values. `device::samplers` has the native ones.

use crate::error::{Name, require};
use crate::{Compare, Device, Filter, Reduction, Result, SamplerDesc};

/// A [`Sampler`] or a [`ComparisonSampler`].
#[derive(Clone, Copy, Debug)]
pub struct AnySampler {
    /// That of the native sampler which it first had. Command lists know it by this.
    pub(crate) serial: u64,
    /// The low bits of its device's id. A mistake is harmless, since any device can make a sampler from `desc`.
    pub(crate) device: u32,
    pub(crate) desc: SamplerDesc,
}

impl AnySampler {
    /// Its description.
    pub fn desc(&self) -> &SamplerDesc {
        &self.desc
    }
}

impl PartialEq for AnySampler {
    fn eq(&self, other: &Self) -> bool {
        (self.device, self.desc) == (other.device, other.desc)
    }
}

// No checked description holds a NaN.
impl Eq for AnySampler {}

macro_rules! sampler {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        ///
        /// It is a plain value, and any number may be made. Only those that unfinished work uses count towards
        /// [`Limits::max_samplers`](crate::Limits::max_samplers).
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name(pub(crate) AnySampler);

        impl From<$name> for AnySampler {
            fn from(sampler: $name) -> Self {
                sampler.0
            }
        }
    };
}

sampler! {
    /// A sampler: how a shader filters and wraps a texture. In Slang it is `SamplerState.Handle`.
    #[doc(alias("VkSampler", "SamplerState"))]
    Sampler
}

sampler! {
    /// A sampler that compares depths, as for shadow maps (PCF). In Slang it is `SamplerComparisonState.Handle`.
    #[doc(alias("SamplerComparisonState", "ShadowSampler"))]
    ComparisonSampler
}

impl Device {
    /// The sampler with this description. Anisotropy and the bias are clamped to the device's limits.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`](crate::Error::Invalid) if the description breaks a rule of [`SamplerDesc`], or has a comparison.
    /// [`Error::MissingFeatures`](crate::Error::MissingFeatures) for a bias or a reduction that the device lacks.
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory) if open encoders and recordings use all the samplers that the
    /// device has. Before it says so, it blocks until submitted work is done.
    pub fn create_sampler(&self, desc: &SamplerDesc) -> Result<Sampler> {
        require(desc.compare.is_none(), NAME, "it has a comparison, so make it with `create_comparison_sampler`")?;
        self.any_sampler(*desc).map(Sampler)
    }

    /// The sampler with this description that gives the share of texels for which `reference compare texel` holds.
    ///
    /// # Errors
    ///
    /// As for [`create_sampler`](Self::create_sampler).
    pub fn create_comparison_sampler(&self, desc: &SamplerDesc, compare: Compare) -> Result<ComparisonSampler> {
        self.any_sampler(desc.compare(compare)).map(ComparisonSampler)
    }

    fn any_sampler(&self, desc: SamplerDesc) -> Result<AnySampler> {
        require(0.0 <= desc.min_lod && desc.min_lod <= desc.max_lod, NAME, "`min_lod` must be from 0 to `max_lod`")?;
        let linear = [desc.mag_filter, desc.min_filter, desc.mip_filter] == [Filter::Linear; 3];
        require(desc.anisotropy <= 1 || linear, NAME, "anisotropy needs all three filters to be linear")?;
        require(desc.lod_bias.is_finite(), NAME, "`lod_bias` must be a finite number")?;
        let averages = desc.reduction == Reduction::Average;
        require(averages || desc.compare.is_none(), NAME, "a comparison sampler takes no minimum or maximum")?;
        self.core.require(NAME, desc.required_features())?;
        let native = self.core.native_sampler(&desc)?;
        Ok(AnySampler { serial: native.serial, device: self.core.id as u32, desc: native.desc })
    }
}

const NAME: Name<'_> = Name("sampler", "");
