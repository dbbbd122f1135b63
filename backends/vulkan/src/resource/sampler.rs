//! Samplers, and the twins that shaders use in their place for a format with no linear filter.

use std::sync::atomic::{AtomicU32, Ordering};

use halcyte_hal::{Error, Result, SamplerDesc, abi};

use crate::blocks::{Functions, SamplerCache};
use crate::device::Shared;

/// Each is kept with its index in the heap.
pub struct Samplers {
    asked_for: SamplerCache<u32>,
    count: AtomicU32,
    /// These live as long as the device, and do not count against its limit.
    twins: SamplerCache<u32>,
}

impl Samplers {
    pub fn new(functions: Functions) -> Self {
        Self { asked_for: SamplerCache::new(functions.clone()), count: 0.into(), twins: SamplerCache::new(functions) }
    }
}

impl Shared {
    /// The `VkSampler` for a valid description, and its index in the heap.
    pub unsafe fn sampler(&self, desc: &SamplerDesc) -> Result<(u64, u32)> {
        self.alive()?;
        let (count, limit) = (&self.samplers.count, self.adapter.info.limits.max_samplers);
        // The cache's lock is held meanwhile.
        let register = |sampler| {
            if count.load(Ordering::Relaxed) >= limit {
                return Err(Error::Exhausted { what: "samplers", limit: limit.into() });
            }
            // SAFETY: the cache has just made it on this device.
            unsafe { self.heap.add_sampler(sampler) }.inspect(|_| _ = count.fetch_add(1, Ordering::Relaxed))
        };
        // SAFETY: the caller vouches for the description, and the cache lives as long as the device.
        unsafe { self.samplers.asked_for.get(desc, register) }
    }

    /// The handle for a valid description.
    pub unsafe fn sampler_handle(&self, desc: &SamplerDesc) -> Result<u64> {
        // SAFETY: the caller vouches for the description, and so for its twin's.
        unsafe {
            let twin = abi::handle::twin(desc)
                .map(|twin| self.samplers.twins.get(&twin, |sampler| self.heap.add_sampler(sampler)));
            let (twin, (_, index)) = (twin.transpose()?, self.sampler(desc)?);
            Ok(abi::handle::of_sampler(desc, index, twin.map_or(index, |twin| twin.1)))
        }
    }

    /// No unfinished work relies on the call that this undoes.
    pub unsafe fn release_sampler(&self, desc: &SamplerDesc) {
        // SAFETY: the caller's promise.
        unsafe {
            self.samplers.asked_for.release(desc, |index| {
                self.heap.remove_sampler(index);
                self.samplers.count.fetch_sub(1, Ordering::Relaxed);
            });
        }
    }
}
