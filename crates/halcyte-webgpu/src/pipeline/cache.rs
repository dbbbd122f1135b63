//! Pipeline caches. A backend has one for its whole device, and each of these is a way in and out of that.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use crate::device::DeviceInner;
use crate::object::Head;
use crate::{Device, Label};

/// Describes a [`PipelineCache`].
#[derive(Clone, Debug, Default)]
pub struct PipelineCacheDescriptor<'a> {
    /// Its name in errors.
    pub label: Label<'a>,
    /// What [`PipelineCache::get_data`] gave in an earlier run.
    pub data: Option<&'a [u8]>,
    /// Whether data that does not suit this device is ignored. Otherwise it is an error.
    pub fallback: bool,
}

handle! {
    /// Compiled pipelines that can be saved for the next run.
    PipelineCache, PipelineCacheInner, "pipeline cache"
}

pub(crate) struct PipelineCacheInner {
    pub head: Head,
}

/// What saved data starts with. It tells another driver's data, and damaged data, which a driver may crash on.
fn digest(device: &DeviceInner, data: &[u8]) -> [u8; 8] {
    let (info, mut hasher) = (&device.caps.info, DefaultHasher::new());
    (info.backend, info.vendor, info.device, &info.name, &info.driver, data).hash(&mut hasher);
    hasher.finish().to_le_bytes()
}

impl PipelineCache {
    /// What the driver has compiled so far.
    pub fn get_data(&self) -> Option<Vec<u8>> {
        let device = &self.0.as_ref().ok()?.head.device;
        let data = device.hal().pipeline_cache().ok()?;
        Some([&digest(device, &data)[..], &data].concat())
    }
}

impl Device {
    /// Creates a pipeline cache.
    ///
    /// # Safety
    ///
    /// The data, if there is any, came from [`PipelineCache::get_data`].
    pub unsafe fn create_pipeline_cache(&self, desc: &PipelineCacheDescriptor<'_>) -> PipelineCache {
        PipelineCache::create(&self.0, desc.label, |head| {
            self.0.require(wgt::Features::PIPELINE_CACHE)?;
            let saved = desc.data.and_then(<[u8]>::split_first_chunk);
            if let Some((_, data)) = saved.filter(|(saved, data)| **saved == digest(&self.0, data)) {
                // SAFETY: the caller says that a driver gave it, and the digest that it was this one.
                unsafe { self.0.hal().merge_pipeline_cache(data) }?;
            } else {
                ensure!(desc.data.is_none() || desc.fallback, Invalid, "its data is damaged, or is another driver's");
            }
            Ok(Arc::new(PipelineCacheInner { head }))
        })
    }
}
