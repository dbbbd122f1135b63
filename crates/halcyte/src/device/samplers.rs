//! Native samplers, of which a device has only a few thousand.
//!
//! A user's sampler is a plain value, so nothing says when it is dropped. The native ones are therefore a cache: a
//! command list holds those that it uses and a stored sampler its own, the others are released as new ones are made, and
//! one that is used again is created again.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering, fence};

use super::core::{Core, unique};
use super::memory::is_exhaustion;
use crate::Result;
use crate::hal::util::SamplerTable;
use crate::hal::{self, SamplerDesc};
use crate::sync::{Mutex, lock};

/// How many native samplers are created from one sweep to the next.
const SWEEP_EVERY: u32 = 256;

/// It is not released while a clone of its `Arc` exists outside the cache.
pub(crate) struct NativeSampler {
    /// Tells it from every other, of any device and at any time.
    pub serial: u64,
    pub handle: u64,
    pub desc: SamplerDesc,
}

#[derive(Default)]
pub(crate) struct SamplerCache {
    /// With the number that were created since the last sweep.
    table: Mutex<(SamplerTable<Arc<NativeSampler>>, u32)>,
    sweeps: AtomicU64,
}

impl SamplerCache {
    /// Command lists keep their samplers from one encoder to the next, until this changes.
    #[inline]
    pub fn sweeps(&self) -> u64 {
        self.sweeps.load(Ordering::Relaxed)
    }

    fn get(&self, hal: &dyn hal::Device, desc: &SamplerDesc, sweep: bool) -> hal::Result<Arc<NativeSampler>> {
        let (table, created) = &mut *lock(&self.table);
        if let Some(sampler) = table.get(desc) {
            return Ok(sampler.clone());
        }
        *created += 1;
        if sweep || *created > SWEEP_EVERY {
            let unused = table.values().filter(|sampler| Arc::strong_count(sampler) == 1);
            let unused: Vec<_> = unused.map(|sampler| sampler.desc).collect();
            fence(Ordering::Acquire);
            for desc in unused {
                table.release(&desc);
                // SAFETY: no command list holds it, and one lets go only when the GPU is done with it.
                unsafe { hal.release_sampler(&desc) };
            }
            *created = 0;
            self.sweeps.fetch_add(1, Ordering::Relaxed);
        }
        // SAFETY: the callers have checked the description.
        let handle = unsafe { hal.sampler(desc) }?;
        table.acquire(desc, |_| Ok(Arc::new(NativeSampler { serial: unique(), handle, desc: *desc }))).cloned()
    }
}

impl Core {
    /// The native sampler for a description that keeps the rules. If there is no room, it waits for the GPU.
    pub fn native_sampler(&self, desc: &SamplerDesc) -> Result<Arc<NativeSampler>> {
        self.alive()?;
        let hal::Limits { max_anisotropy, max_lod_bias, .. } = self.info.limits;
        let desc = desc
            .anisotropy(desc.anisotropy.min(max_anisotropy).max(1))
            .lod_bias(desc.lod_bias.min(max_lod_bias).max(-max_lod_bias));
        let mut sampler = self.samplers.get(self.hal(), &desc, false);
        if sampler.as_ref().is_err_and(is_exhaustion) {
            self.drain()?;
            sampler = self.samplers.get(self.hal(), &desc, true);
        }
        sampler.map_err(|error| self.fail("a sampler", error))
    }
}
