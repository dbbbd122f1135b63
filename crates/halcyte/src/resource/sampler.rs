//! Samplers. Each is made once for its description, and lives as long as its device.

use halcyte_shader::reflect::Type;

use crate::args::binding::Binder;
use crate::error::{Name, require};
use crate::{Compare, Device, Error, Field, Filter, Result, SamplerDesc, error};

/// A [`Sampler`] or a [`ComparisonSampler`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AnySampler {
    device: u64,
    handle: u64,
    pub(crate) comparison: bool,
}

impl AnySampler {
    /// The handle that the backend gave.
    pub fn hal(&self) -> u64 {
        self.handle
    }

    #[inline(always)]
    pub(crate) fn bind<B: Binder>(&self, out: &mut [u8], binder: &B) -> Result<()> {
        #[cold]
        fn foreign() -> Error {
            error::WrongDevice { subject: "a sampler".into() }.into()
        }
        out.copy_from_slice(&self.handle.to_le_bytes());
        if self.device == binder.device() { Ok(()) } else { Err(foreign()) }
    }
}

macro_rules! sampler {
    ($(#[$doc:meta])* $name:ident, $comparison:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name(AnySampler);

        impl From<$name> for AnySampler {
            fn from(sampler: $name) -> Self {
                sampler.0
            }
        }

        // SAFETY: it is a handle of the kind that the layout says, and is checked to be this device's.
        unsafe impl Field for $name {
            const SIZE: usize = 8;
            const ALIGN: usize = 4;

            fn layout() -> Type {
                Type::Sampler { comparison: $comparison }
            }

            #[inline(always)]
            fn bind<B: Binder>(&self, out: &mut [u8], binder: &mut B) -> Result<()> {
                self.0.bind(out, binder)
            }
        }
    };
}

sampler! {
    /// How a shader filters and wraps a texture: `SamplerState.Handle` in Slang.
    Sampler, false
}

sampler! {
    /// A sampler that compares depths, as for shadows: `SamplerComparisonState.Handle` in Slang.
    ComparisonSampler, true
}

impl Device {
    /// The sampler with this description. Anisotropy is lowered to the device's limit.
    pub fn create_sampler(&self, desc: &SamplerDesc) -> Result<Sampler> {
        require(
            desc.compare.is_none(),
            Name("sampler", ""),
            "it has a comparison, so make it with `create_comparison_sampler`",
        )?;
        self.any_sampler(*desc).map(Sampler)
    }

    /// The sampler with this description that gives the share of texels for which `reference compare texel` holds.
    pub fn create_comparison_sampler(&self, desc: &SamplerDesc, compare: Compare) -> Result<ComparisonSampler> {
        self.any_sampler(desc.compare(compare)).map(ComparisonSampler)
    }

    fn any_sampler(&self, desc: SamplerDesc) -> Result<AnySampler> {
        let name = Name("sampler", "");
        require(0.0 <= desc.min_lod && desc.min_lod <= desc.max_lod, name, "`min_lod` must be from 0 to `max_lod`")?;
        let linear = [desc.mag_filter, desc.min_filter, desc.mip_filter] == [Filter::Linear; 3];
        require(desc.anisotropy <= 1 || linear, name, "anisotropy needs all three filters to be linear")?;
        let desc = desc.anisotropy(desc.anisotropy.min(self.limits().max_anisotropy).max(1));
        self.core.alive()?;
        // SAFETY: the rules were just checked.
        let handle = unsafe { self.hal().sampler(&desc) }.map_err(|error| self.core.fail(name, error))?;
        Ok(AnySampler { device: self.core.id, handle, comparison: desc.compare.is_some() })
    }
}
