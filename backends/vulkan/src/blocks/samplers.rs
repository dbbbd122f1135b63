//! One native sampler for each distinct description.

use std::collections::HashMap;
use std::sync::Mutex;

use ash::vk::{self, Handle};
use halcyte_hal::{AddressMode, Border, Compare, Filter, Result, SamplerDesc};

use super::Functions;
use crate::{conv, lock};

type Key = ([Filter; 3], [AddressMode; 3], Border, [u32; 3], Option<Compare>);

fn key(desc: &SamplerDesc) -> Key {
    // Adding zero turns -0.0 into 0.0, which it equals.
    let numbers = [(desc.min_lod + 0.0).to_bits(), (desc.max_lod + 0.0).to_bits(), desc.anisotropy];
    ([desc.mag_filter, desc.min_filter, desc.mip_filter], desc.address_modes, desc.border, numbers, desc.compare)
}

/// Creates a `VkSampler` for each distinct description, and destroys them all when it is dropped. Beside each it keeps
/// a `T`, such as the sampler's index in a heap.
#[derive(Debug)]
pub struct SamplerCache<T = ()> {
    functions: Functions,
    samplers: Mutex<HashMap<Key, (vk::Sampler, T)>>,
}

impl<T: Copy> SamplerCache<T> {
    /// An empty cache.
    pub fn new(functions: Functions) -> Self {
        Self { functions, samplers: Mutex::default() }
    }

    /// The `VkSampler` for a description, and what `register` returned when it was new. If that fails, nothing is kept.
    ///
    /// # Safety
    ///
    /// The rules on [`SamplerDesc`]. No work uses the sampler when the cache is dropped.
    pub unsafe fn get(&self, desc: &SamplerDesc, register: impl FnOnce(u64) -> Result<T>) -> Result<(u64, T)> {
        let mut samplers = lock(&self.samplers);
        if let Some(&(sampler, value)) = samplers.get(&key(desc)) {
            return Ok((sampler.as_raw(), value));
        }
        let device = &self.functions.0;
        // SAFETY: the caller vouches for the description, and nothing has seen a sampler that failed to register.
        unsafe {
            let sampler = device.create_sampler(&conv::sampler(desc), None).map_err(conv::error)?;
            let value = register(sampler.as_raw()).inspect_err(|_| device.destroy_sampler(sampler, None))?;
            samplers.insert(key(desc), (sampler, value));
            Ok((sampler.as_raw(), value))
        }
    }

    /// How many native samplers there are.
    pub fn count(&self) -> usize {
        lock(&self.samplers).len()
    }
}

impl<T> Drop for SamplerCache<T> {
    fn drop(&mut self) {
        for (sampler, _) in lock(&self.samplers).values() {
            // SAFETY: by the contract of `get` no work uses it.
            unsafe { self.functions.0.destroy_sampler(*sampler, None) };
        }
    }
}
