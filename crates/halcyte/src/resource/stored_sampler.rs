//! Samplers with a lifetime, which stored references need and a plain value lacks.

use std::fmt;
use std::sync::Arc;

use super::{AnySampler, ComparisonSampler, Sampler};
use crate::device::core::Core;
use crate::device::lifetimes::{Garbage, Native, TrackerIndex};
use crate::device::samplers::NativeSampler;
use crate::error::Name;
use crate::hal::abi;
use crate::{Device, Result, error};

mod sealed {
    pub trait Sealed {}
    impl Sealed for super::Sampler {}
    impl Sealed for super::ComparisonSampler {}
}

/// [`Sampler`] or [`ComparisonSampler`].
pub trait SamplerKind: sealed::Sealed + Into<AnySampler> + Copy + Send + Sync + 'static {
    /// Whether it is the second.
    const COMPARISON: bool;
}

impl SamplerKind for Sampler {
    const COMPARISON: bool = false;
}

impl SamplerKind for ComparisonSampler {
    const COMPARISON: bool = true;
}

/// A sampler that [stored references](Self::to_ref) reach for as long as it lives. From [`Device::store_sampler`].
///
/// Clones are the same one, and it is safe to drop while the GPU uses it.
#[derive(Clone)]
#[doc(alias = "SamplerHeap")]
pub struct StoredSampler<S = Sampler> {
    sampler: S,
    pub(crate) slot: Arc<SamplerSlot>,
}

pub(crate) struct SamplerSlot {
    core: Arc<Core>,
    native: Arc<NativeSampler>,
    pub reference: [u32; 2],
}

impl Drop for SamplerSlot {
    fn drop(&mut self) {
        // The cache releases the native sampler only after this clone is gone.
        let native = self.native.clone();
        let garbage = Garbage::new(Native::Other(Box::new(move |_| drop(native))), TrackerIndex::NEVER_MARKED);
        self.core.retire(Garbage { slot: Some(self.reference[0]), ..garbage });
    }
}

impl<S: SamplerKind> StoredSampler<S> {
    /// The sampler itself, for a field of `Args`.
    pub fn sampler(&self) -> S {
        self.sampler
    }
}

impl<S: fmt::Debug> fmt::Debug for StoredSampler<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("StoredSampler").field(&self.sampler).finish()
    }
}

impl Device {
    /// Lets a sampler, or a comparison sampler, give [stored references](StoredSampler::to_ref) until the result is
    /// dropped. Until then it counts towards [`Limits::max_samplers`](crate::Limits::max_samplers), equal ones only once.
    ///
    /// ```
    /// # use halcyte::*;
    /// # let device = Device::new()?;
    /// let tiling = device.create_sampler(&SamplerDesc::default().address_modes([AddressMode::Repeat; 3]))?;
    /// let stored = device.store_sampler(tiling)?;
    /// let table: Buffer<SamplerRef> = device.buffer_from(&[stored.to_ref()])?;
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::WrongDevice`](crate::Error::WrongDevice) for another device's sampler, and
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory) if the device has no more samplers or slots.
    #[doc(alias = "bindless")]
    pub fn store_sampler<S: SamplerKind>(&self, sampler: S) -> Result<StoredSampler<S>> {
        let (core, AnySampler { device, desc, .. }) = (&self.core, sampler.into());
        if device != core.id as u32 {
            return Err(error::WrongDevice { subject: "a sampler".into() }.into());
        }
        let native = core.native_sampler(&desc)?;
        let reference =
            core.allocate(Name("sampler", ""), 0, || core.reserve_slot(abi::sampler_kind(S::COMPARISON)))?;
        core.publish_slot(reference, native.handle, 0);
        Ok(StoredSampler { sampler, slot: Arc::new(SamplerSlot { core: core.clone(), native, reference }) })
    }
}
