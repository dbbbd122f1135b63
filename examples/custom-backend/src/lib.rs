//! A Halcyte backend that keeps resources in host memory, and copies them with the processor.

mod device;
mod list;
mod memory;

use halcyte_hal::{Adapter, AdapterInfo, AdapterKind, Device, DeviceDesc, Features, Instance, Result};

/// The way in to this backend.
pub struct Host;

impl Instance for Host {
    fn adapters(&self) -> Result<Vec<Box<dyn Adapter>>> {
        let info = AdapterInfo::new("host", "Host memory").kind(AdapterKind::Software).features(Features::COPY);
        Ok(vec![Box::new(HostAdapter(info))])
    }
}

struct HostAdapter(AdapterInfo);

impl Adapter for HostAdapter {
    fn info(&self) -> &AdapterInfo {
        &self.0
    }

    unsafe fn open(&self, _desc: &DeviceDesc<'_>) -> Result<Box<dyn Device>> {
        Ok(Box::new(device::HostDevice::new(self.0.clone())))
    }
}
