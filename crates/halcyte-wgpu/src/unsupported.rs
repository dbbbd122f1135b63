//! What wgpu has and the engine lacks. To use any of it is a WebGPU error.

use wgpu::custom::*;

use crate::engine::{Cause, Error};

pub(crate) const RAYS: &str = "acceleration structures";
pub(crate) const MESH: &str = "mesh shaders";
pub(crate) const MULTIVIEW: &str = "multiview";
pub(crate) const EXTERNAL_TEXTURES: &str = "external textures";
pub(crate) const STATISTICS: &str = "pipeline statistics";

#[cold]
pub(crate) fn lacks(feature: &str) -> Error {
    Error::new(Cause::MissingFeature, format_args!("WebGPU on Halcyte has no {feature}"))
}

/// An invalid object of a kind that the engine lacks.
#[derive(Debug)]
pub(crate) struct Unsupported;

impl ExternalTextureInterface for Unsupported {
    fn destroy(&self) {}
}

impl BlasInterface for Unsupported {
    fn prepare_compact_async(&self, callback: BlasCompactCallback) {
        callback(Err(wgpu::BlasAsyncError));
    }

    fn ready_for_compaction(&self) -> bool {
        false
    }
}

impl TlasInterface for Unsupported {}
