//! From a checked stage to the code that the backend takes.

mod fit;
mod spirv;

pub use fit::Outputs;
use halcyte::hal;

use super::stage::Stage;
use crate::Result;
use crate::device::DeviceInner;
use crate::layout::PipelineLayoutInner;
use crate::shader::{Code, catch_panic};

/// What the rest of a pipeline asks of one stage.
pub struct Fit<'a> {
    pub layout: &'a PipelineLayoutInner,
    pub outputs: Outputs,
    /// Whether it is the vertex shader of a list of points.
    pub points: bool,
}

impl<'a> Fit<'a> {
    pub fn new(layout: &'a PipelineLayoutInner) -> Self {
        Self { layout, outputs: Outputs::All, points: false }
    }
}

pub struct Translated {
    bytes: Vec<u8>,
    entry: String,
    workgroup_size: [u32; 3],
}

impl Translated {
    pub fn native(&self) -> hal::ShaderCode<'_> {
        hal::ShaderCode::new(&self.bytes, &self.entry).workgroup_size(self.workgroup_size)
    }
}

pub fn translate(device: &DeviceInner, mut stage: Stage<'_>, fit: &Fit<'_>) -> Result<Translated> {
    let translated = catch_panic(|| {
        if let Some(shader) = &mut stage.reflected {
            fit::apply(shader, fit)?;
        }
        let (bytes, entry) = match (&stage.reflected, &stage.source.code, device.halcyte.info().shader_format) {
            (Some(shader), _, hal::ShaderFormat::SpirV) => {
                (spirv::write(device, &stage, shader, fit)?, stage.name.into())
            }
            (_, Code::SpirV { words, .. }, _) => (spirv::pass_through(words, fit)?, stage.name.into()),
            (.., format) => bail!(Internal, "shaders cannot be translated to {format:?}"),
        };
        let size = stage.reflected.as_ref().map_or([1; 3], |shader| shader.entry().workgroup_size);
        Ok(Translated { bytes, entry, workgroup_size: size.map(|side| side.max(1)) })
    });
    translated.map_err(|error| error.within(&stage))
}
