//! Metal Shading Language.

use halcyte_hal::Features;

use super::arguments::{self, Batch};
use super::packed::Formats;
use super::text::Language;
use super::{FORMAT_CONSTANTS, Job, LAYERS_CONSTANT, Move, PIPELINE_CONSTANT, Target};
use crate::spirv::Op;
use crate::{Code, Result, harden};

/// The first line of code that has no function constants left to set.
const BAKED: &str = "// Constants are fixed.\n";

/// What the backend never offers.
const LACKING: Features = Features::SHADER_F64
    .union(Features::PRIMITIVE_SHADING_RATE)
    .union(Features::ATOMIC_I64)
    .union(Features::TEXTURE_ATOMIC_I64)
    .union(Features::WORKGROUP_ATOMIC_I64)
    .union(Features::WORKGROUP_ATOMIC_F32)
    .union(Features::COOPERATIVE_MATRIX)
    .union(Features::MESH_SHADERS)
    .union(Features::RAY_TRACING_PIPELINES)
    .union(Features::RAY_QUERIES);

pub(super) struct Msl;

impl Target for Msl {
    fn bakes_constants(&self, compiled: &[u8]) -> bool {
        compiled.starts_with(BAKED.as_bytes())
    }

    fn compile(&self, job: &Job<'_>) -> Result<Vec<u8>> {
        let mut module = job.module("Metal", LACKING)?;
        // A function constant cannot size a workgroup or an array.
        let bakes = job.entry.workgroup_constants.iter().any(Option::is_some)
            || module.all(Op::TypeArray).iter().any(|array| module.value(array.arg(1)).is_none());
        if bakes {
            job.bake(&mut module)?;
        }
        arguments::lower(
            &mut module,
            job.entry,
            job.batched.then_some(Batch::BuiltIn),
            job.packed.then_some(Formats::Specialized),
        );
        if job.split {
            super::split::lower(&mut module);
        }
        if let Some(mask) = job.link.sample_mask {
            super::sample_mask::apply(&mut module, mask).map_err(|reason| job.unavailable(reason))?;
        }
        harden::guard_texels(&mut module);
        super::demotion::track(&mut module);
        let is_open = |constant| {
            !bakes
                || matches!(constant, PIPELINE_CONSTANT | LAYERS_CONSTANT)
                || (job.packed && constant >= FORMAT_CONSTANTS)
        };
        let text = job.write(&module, Language::Msl, &function_name(&job.entry.name), &is_open)?;
        Ok([if bakes { BAKED } else { "" }, &text].concat().into_bytes())
    }

    fn finish(&self, code: &mut Code, _moves: &[Move]) -> Result<(), String> {
        str::from_utf8(&code.bytes).map_err(|_| "its code is not text")?;
        code.entry = function_name(&code.entry);
        Ok(())
    }
}

/// Metal reserves names that entry points like to have, such as `main`, `vertex` and `fragment`.
fn function_name(entry: &str) -> String {
    format!("entry_{}", entry.replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
}
