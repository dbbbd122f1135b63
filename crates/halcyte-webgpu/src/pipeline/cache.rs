//! Pipeline caches. A backend has one for its whole device, and each of these is a way in and out of that.

use std::sync::Arc;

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

impl PipelineCache {
    /// What the driver has compiled so far.
    pub fn get_data(&self) -> Option<Vec<u8>> {
        self.0.as_ref().ok()?.head.device.hal().pipeline_cache().ok()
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
            Ok(Arc::new(PipelineCacheInner { head }))
        })
    }
}
