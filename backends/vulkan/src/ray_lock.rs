//! The one lock of the process that [`Workarounds::SERIAL_RAY_DEVICES`] needs.
//!
//! NVIDIA's driver traces rays with CUDA. To open or close such a device, it takes a lock of its own and then CUDA's. To
//! create a ray-tracing pipeline, on any device, it takes them in the other order.

use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use halcyte_hal::extension::STRUCTURE_FEATURES;

use crate::{Adapter, Workarounds};

/// It does nothing for a device that has no need of it.
#[derive(Clone, Copy)]
pub struct RayLock(Option<&'static RwLock<()>>);

impl Adapter {
    pub(crate) fn ray_lock(&self) -> RayLock {
        static LOCK: RwLock<()> = RwLock::new(());
        let has_rays = self.info.features.intersects(STRUCTURE_FEATURES);
        RayLock((has_rays && self.workarounds.contains(Workarounds::SERIAL_RAY_DEVICES)).then_some(&LOCK))
    }
}

impl RayLock {
    /// For creating or destroying a device.
    pub fn exclusive(self) -> Option<RwLockWriteGuard<'static, ()>> {
        self.0.map(|lock| lock.write().unwrap_or_else(PoisonError::into_inner))
    }

    /// For creating or destroying a pipeline.
    pub fn shared(self) -> Option<RwLockReadGuard<'static, ()>> {
        self.0.map(|lock| lock.read().unwrap_or_else(PoisonError::into_inner))
    }
}
