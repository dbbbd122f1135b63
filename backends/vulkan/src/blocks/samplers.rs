//! One native sampler for each distinct description.

use std::sync::Mutex;

use ash::vk::{self, Handle};
use halcyte_hal::util::SamplerTable;
use halcyte_hal::{Reduction, Result, SamplerDesc};

use super::Functions;
use crate::{conv, lock};

/// Creates a `VkSampler` for each distinct description, and destroys them all when it is dropped. Beside each it keeps
/// a `T`, such as the sampler's index in a heap.
#[derive(Debug)]
pub struct SamplerCache<T = ()> {
    functions: Functions,
    samplers: Mutex<SamplerTable<(vk::Sampler, T)>>,
}

impl<T: Copy> SamplerCache<T> {
    /// An empty cache.
    pub fn new(functions: Functions) -> Self {
        Self { functions, samplers: Mutex::default() }
    }

    /// The `VkSampler` for a description, and what `register` returned when it was new.
    ///
    /// # Errors
    ///
    /// Those of `vkCreateSampler` and of `register`. Nothing is kept then.
    ///
    /// # Safety
    ///
    /// The rules on [`SamplerDesc`]. No work uses the sampler when the cache is dropped.
    pub unsafe fn get(&self, desc: &SamplerDesc, register: impl FnOnce(u64) -> Result<T>) -> Result<(u64, T)> {
        let device = &self.functions.0;
        let mut reduction = vk::SamplerReductionModeCreateInfo::default().reduction_mode(match desc.reduction {
            Reduction::Min => vk::SamplerReductionMode::MIN,
            Reduction::Max => vk::SamplerReductionMode::MAX,
            _ => vk::SamplerReductionMode::WEIGHTED_AVERAGE,
        });
        let info = conv::sampler(desc).mip_lod_bias(desc.lod_bias);
        let info = if desc.reduction == Reduction::Average { info } else { info.push_next(&mut reduction) };
        // SAFETY: the caller vouches for the description, and nothing has seen a sampler that failed to register.
        let create = |_| unsafe {
            let sampler = device.create_sampler(&info, None).map_err(conv::error)?;
            Ok((sampler, register(sampler.as_raw()).inspect_err(|_| device.destroy_sampler(sampler, None))?))
        };
        lock(&self.samplers).acquire(desc, create).map(|&(sampler, value)| (sampler.as_raw(), value))
    }

    /// Undoes one [`get`](Self::get). After the last, it destroys the sampler and gives `unregister` its `T`.
    ///
    /// # Safety
    ///
    /// No unfinished work relies on that call.
    pub unsafe fn release(&self, desc: &SamplerDesc, unregister: impl FnOnce(T)) {
        if let Some((sampler, value)) = lock(&self.samplers).release(desc) {
            // SAFETY: the caller's promise.
            unsafe { self.functions.0.destroy_sampler(sampler, None) };
            unregister(value);
        }
    }

    /// How many native samplers there are.
    pub fn count(&self) -> usize {
        lock(&self.samplers).values().len()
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
