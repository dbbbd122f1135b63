//! From a checked stage to the code that the backend takes.

mod fit;
#[cfg(windows)]
mod hlsl;
#[cfg(any(windows, test))]
mod hlsl_indices;
mod legalize;
mod loops;
#[cfg(target_vendor = "apple")]
mod msl;
mod outputs;
mod rare;
mod spirv;
mod words;

use halcyte::hal::{self, ShaderFormat};
pub use outputs::Outputs;

use super::VertexSlot;
use super::stage::Stage;
use crate::device::DeviceInner;
use crate::layout::PipelineLayoutInner;
use crate::shader::{Code, catch_panic, explain};
use crate::{Cause, Error, Result};

/// What the rest of a pipeline asks of one stage.
pub struct Fit<'a> {
    pub layout: &'a PipelineLayoutInner,
    pub outputs: Outputs,
    /// Whether it is the vertex shader of a list of points.
    pub points: bool,
    /// Those of a vertex shader, in the backend's order.
    #[allow(dead_code, reason = "only in MSL does a shader fetch its own vertices")]
    pub vertex_buffers: Vec<(VertexSlot, &'a [wgt::VertexAttribute])>,
    /// A mask that a fragment shader must apply itself.
    pub sample_mask: Option<u32>,
}

impl<'a> Fit<'a> {
    pub fn new(layout: &'a PipelineLayoutInner) -> Self {
        Self { layout, outputs: Outputs::All, points: false, vertex_buffers: Vec::new(), sample_mask: None }
    }
}

/// The fields of a [`hal::ShaderCode`].
#[derive(Default)]
pub struct Translated {
    bytes: Vec<u8>,
    entry: String,
    workgroup_size: [u32; 3],
    sized_buffers: Vec<u32>,
    counts_workgroups: bool,
}

impl Translated {
    fn new(bytes: Vec<u8>, entry: &str) -> Self {
        Self { bytes, entry: entry.into(), ..Self::default() }
    }

    pub fn native(&self) -> hal::ShaderCode<'_> {
        hal::ShaderCode::new(&self.bytes, &self.entry)
            .workgroup_size(self.workgroup_size)
            .sized_buffers(&self.sized_buffers)
            .counts_workgroups(self.counts_workgroups)
    }
}

pub fn translate(device: &DeviceInner, mut stage: Stage<'_>, fit: &Fit<'_>) -> Result<Translated> {
    let format = device.halcyte.info().shader_format;
    let translated = catch_panic(|| {
        if let Some(shader) = &mut stage.reflected {
            fit::apply(shader, fit, format)?;
        }
        let code = match (&stage.reflected, &stage.source.code, format) {
            (Some(shader), _, ShaderFormat::SpirV) => spirv::write(device, &stage, shader, fit)?,
            #[cfg(windows)]
            (Some(shader), _, ShaderFormat::Dxil) => hlsl::compile(device, &stage, shader, fit)?,
            #[cfg(target_vendor = "apple")]
            (Some(shader), _, ShaderFormat::Msl) => msl::write(&stage, shader, fit)?,
            (_, Code::SpirV { words, .. }, _) => Translated::new(spirv::pass_through(words, fit)?, stage.name),
            _ => bail!(Internal, "on this system, shaders cannot be translated to {format:?}"),
        };
        let size = stage.reflected.as_ref().map_or([1; 3], |shader| shader.entry().workgroup_size);
        Ok(Translated { workgroup_size: size.map(|side| side.max(1)), ..code })
    });
    translated.map_err(|error| error.within(&stage))
}

/// A failure to translate a shader that is valid.
fn internal(error: impl std::error::Error + 'static) -> Error {
    Error::new(Cause::Internal, explain(&error))
}
