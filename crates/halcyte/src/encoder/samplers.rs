//! The native samplers that one command list uses. It keeps them from one encoder to the next, so a warm list takes no
//! lock to find one.

use std::sync::Arc;

use crate::device::core::Core;
use crate::device::samplers::NativeSampler;
use crate::track::IdMap;
use crate::{AnySampler, Result, error};

#[derive(Default)]
pub(crate) struct UsedSamplers {
    /// The serials and handles of some in `held`, each at the low bits of its serial.
    recent: [(u64, u64); 8],
    held: IdMap<Arc<NativeSampler>>,
    sweeps: u64,
}

impl UsedSamplers {
    #[inline(always)]
    pub fn handle(&mut self, core: &Core, sampler: &AnySampler) -> Result<u64> {
        match self.recent[sampler.serial as usize % 8] {
            (serial, handle) if serial == sampler.serial => Ok(handle),
            _ => self.find(core, sampler),
        }
    }

    #[inline(never)]
    fn find(&mut self, core: &Core, sampler: &AnySampler) -> Result<u64> {
        let handle = match self.held.get(&sampler.serial) {
            Some(native) => native.handle,
            None if sampler.device != core.id as u32 => {
                return Err(error::WrongDevice { subject: "a sampler".into() }.into());
            }
            None => self.held.entry(sampler.serial).or_insert(core.native_sampler(&sampler.desc)?).handle,
        };
        self.recent[sampler.serial as usize % 8] = (sampler.serial, handle);
        Ok(handle)
    }

    /// Lets go of them all if the device has looked for unused ones since it last did. The GPU is done with the list.
    #[inline]
    pub fn reset(&mut self, core: &Core) {
        let sweeps = core.samplers.sweeps();
        if sweeps != self.sweeps {
            *self = Self { sweeps, ..Self::default() };
        }
    }
}
