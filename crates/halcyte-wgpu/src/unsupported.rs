//! What wgpu has and the engine lacks. To use any of it is a WebGPU error.

use wgpu::custom::*;

use crate::engine::{Cause, Error};

pub(crate) const MESH: &str = "mesh shaders";
pub(crate) const EXTERNAL_TEXTURES: &str = "external textures";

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
