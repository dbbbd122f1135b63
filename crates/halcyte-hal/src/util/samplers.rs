//! One native sampler for each distinct description.

use std::collections::hash_map::{Entry, HashMap};

use crate::{AddressMode, Border, Compare, Filter, Reduction, Result, SamplerDesc};

type Key = ([Filter; 3], [AddressMode; 3], Border, [u32; 3], u32, Reduction, Option<Compare>);

fn key(desc: &SamplerDesc) -> Key {
    // Adding zero turns -0.0 into 0.0, which it equals.
    let levels = [desc.min_lod, desc.max_lod, desc.lod_bias].map(|level| (level + 0.0).to_bits());
    let filters = [desc.mag_filter, desc.min_filter, desc.mip_filter];
    (filters, desc.address_modes, desc.border, levels, desc.anisotropy, desc.reduction, desc.compare)
}

/// A reference-counted `T` for each distinct [`SamplerDesc`], as [`Device::sampler`](crate::Device::sampler) and
/// [`Device::release_sampler`](crate::Device::release_sampler) need.
#[derive(Debug)]
pub struct SamplerTable<T>(HashMap<Key, (T, u64)>);

impl<T> Default for SamplerTable<T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<T> SamplerTable<T> {
    /// Adds a reference to a description's value. If there is none, `create` makes it, given how many others there are.
    ///
    /// # Errors
    ///
    /// What `create` returns. Nothing is added then.
    pub fn acquire(&mut self, desc: &SamplerDesc, create: impl FnOnce(usize) -> Result<T>) -> Result<&T> {
        let count = self.0.len();
        let (value, references) = match self.0.entry(key(desc)) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert((create(count)?, 0)),
        };
        *references += 1;
        Ok(value)
    }

    /// Removes a reference, and returns the value if that was the last.
    pub fn release(&mut self, desc: &SamplerDesc) -> Option<T> {
        let Entry::Occupied(mut entry) = self.0.entry(key(desc)) else { return None };
        entry.get_mut().1 -= 1;
        (entry.get().1 == 0).then(|| entry.remove().0)
    }

    /// A description's value, if it has one.
    pub fn get(&self, desc: &SamplerDesc) -> Option<&T> {
        self.0.get(&key(desc)).map(|(value, _)| value)
    }

    /// The values, in no order.
    pub fn values(&self) -> impl ExactSizeIterator<Item = &T> {
        self.0.values().map(|(value, _)| value)
    }
}
