//! A device for unit tests, which can first give its adapter the limits of other hardware.

use halcyte_hal::{DeviceDesc, InstanceDesc, MemoryHint};

use crate::{Adapter, Device, Instance};

pub fn adapter() -> Adapter {
    let adapters = Instance::new(&InstanceDesc::default()).unwrap().enumerate_adapters().unwrap();
    let usable = adapters.into_iter().filter(|adapter| adapter.info.lacks.is_empty());
    usable.min_by_key(|adapter| adapter.info.kind).expect("no usable adapter")
}

pub fn open(adapter: &Adapter, hint: MemoryHint) -> Device {
    // SAFETY: there is no cache, and there are no options.
    unsafe { adapter.open_with(&DeviceDesc::default().memory_hint(hint), &Default::default()) }.unwrap()
}
