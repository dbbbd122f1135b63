//! Asking a library for code, and the answer.

use halcyte_hal::{Features, MatrixShape, ShaderCode, ShaderFormat};

use crate::pack::Packer;
use crate::rays::RayLink;
use crate::target::MatrixUse;
use crate::{EntryPoint, Value};

/// Which code to make of one entry point.
#[derive(Clone, Copy, Debug)]
pub struct CodeRequest<'a> {
    pub(crate) format: ShaderFormat,
    pub(crate) entry: &'a str,
    pub(crate) constants: &'a [(&'a str, Value)],
    pub(crate) batched: bool,
    pub(crate) split: bool,
    pub(crate) pipeline_id: u32,
    pub(crate) sample_mask: Option<u32>,
    pub(crate) layers: u32,
    pub(crate) packer: Option<&'a Packer>,
    pub(crate) producer: Option<&'a EntryPoint>,
    pub(crate) ray_link: Option<&'a RayLink>,
}

impl<'a> CodeRequest<'a> {
    /// The entry point as written, with every constant at its default.
    pub fn new(format: ShaderFormat, entry: &'a str) -> Self {
        Self {
            format,
            entry,
            constants: &[],
            batched: false,
            split: false,
            pipeline_id: 0,
            sample_mask: None,
            layers: 1,
            packer: None,
            producer: None,
            ray_link: None,
        }
    }

    /// Sets named constants. Where a name comes twice, the later value wins.
    #[must_use]
    pub fn constants(self, constants: &'a [(&'a str, Value)]) -> Self {
        Self { constants, ..self }
    }

    /// Reads the `Args` from a table, by the number of the draw. The vertex and fragment stages of a pipeline must agree on this.
    #[must_use]
    pub fn batched(self, batched: bool) -> Self {
        Self { batched, ..self }
    }

    /// The [split form](halcyte_hal::abi::split) of a compute entry point, which runs one part of a long dispatch.
    #[must_use]
    pub fn split(self, split: bool) -> Self {
        Self { split, ..self }
    }

    /// The [packed form](crate::pack), which reads what `packer` writes. An entry point that binds by name has no other.
    #[must_use]
    pub fn packed(self, packer: &'a Packer) -> Self {
        Self { packer: Some(packer), ..self }
    }

    /// Makes a fragment entry point read each input where this vertex or mesh entry point writes it.
    #[must_use]
    pub fn fed_by(self, producer: &'a EntryPoint) -> Self {
        Self { producer: Some(producer), ..self }
    }

    /// Fits a ray-tracing entry point to the pipeline that it was [linked](crate::rays::link) into. Without this, its rays
    /// go to whatever records of the shader binding table they name.
    #[must_use]
    pub fn linked(self, link: &'a RayLink) -> Self {
        Self { ray_link: Some(link), ..self }
    }

    /// The number of layers among which `SV_RenderTargetArrayIndex` chooses. Any other index means the first.
    #[must_use]
    pub fn layers(self, layers: u32) -> Self {
        Self { layers, ..self }
    }

    /// Makes a fragment entry point in MSL cover only these samples, since Metal's pipelines have no such state. It needs
    /// the source. Other formats ignore it.
    #[must_use]
    pub fn sample_mask(self, mask: u32) -> Self {
        Self { sample_mask: Some(mask), ..self }
    }

    /// The number by which debug checks [report](crate::report) this code. Without them it has no effect.
    #[must_use]
    pub fn pipeline_id(self, pipeline_id: u32) -> Self {
        Self { pipeline_id, ..self }
    }
}

/// One entry point, ready for a backend.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Code {
    pub(crate) bytes: Vec<u8>,
    pub(crate) entry: String,
    /// The id and bits of each constant that is left for the driver to fill in.
    pub(crate) constants: Vec<(u32, u32)>,
    pub(crate) workgroup_size: [u32; 3],
    pub(crate) workgroup_memory: Option<u64>,
    pub(crate) payload_size: Option<u64>,
    pub(crate) matrices: Vec<MatrixUse>,
    pub(crate) features: Features,
}

impl Code {
    /// The code as a backend takes it.
    pub fn as_hal(&self) -> ShaderCode<'_> {
        let code = ShaderCode::new(&self.bytes, &self.entry).constants(&self.constants);
        code.workgroup_size(self.workgroup_size).features(self.features)
    }

    /// The same code, writing nothing to the [report](crate::report), for a stage that cannot write memory.
    ///
    /// Its checks still hold. Only SPIR-V is changed: the other formats' stages can all write.
    #[must_use]
    pub fn without_reports(self) -> Self {
        Self { bytes: crate::report::silenced(&self.bytes).unwrap_or(self.bytes), ..self }
    }

    /// The size of a workgroup, with the constants applied.
    pub fn workgroup_size(&self) -> [u32; 3] {
        self.workgroup_size
    }

    /// The bytes of `groupshared` memory in a workgroup, with the constants applied, which must be within the device's limit.
    ///
    /// It is `None` for DXIL and MSL, whose compilers enforce that limit themselves.
    pub fn workgroup_memory(&self) -> Option<u64> {
        self.workgroup_memory
    }

    /// The bytes that a task shader passes on, or that a mesh shader takes. It is known when
    /// [`workgroup_memory`](Self::workgroup_memory) is, and is no part of it.
    pub fn payload_size(&self) -> Option<u64> {
        self.payload_size
    }

    /// Describes a cooperative matrix, or a product of them, that the code needs and that has none of these shapes.
    pub fn missing_matrix(&self, offered: &[MatrixShape]) -> Option<String> {
        self.matrices.iter().find(|used| !offered.iter().any(|shape| used.fits(shape))).map(MatrixUse::to_string)
    }
}
