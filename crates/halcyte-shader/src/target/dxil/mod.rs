//! DXIL, for Direct3D 12: HLSL is written, and given to Microsoft's compiler.

mod dxc;
#[cfg(windows)]
mod library;

use halcyte_hal::{Features, Stage};

pub(crate) use self::dxc::run_dxc;
use super::arguments::{self, Batch};
use super::packed::{self, Formats};
use super::text::Language;
use super::{Job, Move, Target};

use crate::{Code, Result, harden};

pub(super) struct Dxil;

/// What the backend never offers.
const LACKING: Features = Features::SHADER_8BIT
    .union(Features::COOPERATIVE_MATRIX)
    .union(Features::RAW_POINTERS)
    .union(Features::WORKGROUP_ATOMIC_I64)
    .union(Features::WORKGROUP_ATOMIC_F32)
    .union(Features::MESH_SHADERS)
    .union(Features::RAY_TRACING_PIPELINES)
    .union(Features::RAY_QUERIES);

impl Target for Dxil {
    fn bakes_constants(&self, _compiled: &[u8]) -> bool {
        true
    }

    fn compile(&self, job: &Job<'_>) -> Result<Vec<u8>> {
        let mut module = job.module("Direct3D 12", LACKING)?;
        job.bake(&mut module)?;
        // DXIL has no specialization constants.
        let formats = job.link.formats.map_or(Formats::Read, Formats::Known);
        arguments::lower(&mut module, job.entry, job.batched.then_some(Batch::Varying), job.packed.then_some(formats));
        if job.packed {
            packed::load_group_counts(&mut module);
        }
        if job.split {
            super::split::lower(&mut module);
        }
        harden::guard_formats(&mut module);
        let hlsl = job.write(&module, Language::Hlsl, "main", &|_| false)?;

        let stage = match job.entry.stage {
            Stage::Compute => "cs",
            Stage::Vertex => "vs",
            _ => "ps",
        };
        let features = job.entry.features;
        // The oldest model that will do runs on the most drivers.
        let small = features.intersects(Features::SHADER_F16 | Features::SHADER_16BIT);
        let model = if features.intersects(Features::ATOMIC_I64 | Features::TEXTURE_ATOMIC_I64) {
            6
        } else if (features | job.link.producer_features).contains(Features::PRIMITIVE_SHADING_RATE) {
            4
        } else if small {
            2
        } else if features.intersects(Features::MULTIVIEW | Features::BARYCENTRICS) {
            1
        } else {
            0
        };
        let arguments = format!("-T {stage}_6_{model} -HV 2021 -no-warnings -Qstrip_reflect");
        let arguments: Vec<_> =
            arguments.split(' ').chain(small.then_some("-enable-16bit-types")).map(String::from).collect();
        job.compiler.dxc(job.sources, &job.entry.name, &hlsl, &arguments)
    }

    fn finish(&self, code: &mut Code, _moves: &[Move]) -> Result<(), String> {
        code.constants.clear();
        dxc::check_container(&code.bytes)
    }
}
