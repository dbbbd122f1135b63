//! Commands that are made of the library's own shaders.
//!
//! Their pipelines are created on first use and live as long as the device, which cannot hold handles to itself. So
//! these commands encode their arguments by hand.

mod blit;
mod indirect;

use std::sync::OnceLock;

use halcyte_shader::{Code, CodeRequest};
pub use indirect::IndirectDraws;
pub(crate) use indirect::{COUNT, ClampedCommand, MAX_DRAWS, single, source_words, span_words};

use crate::device::core::Core;
use crate::device::lifetimes::Native;
use crate::{Result, Shader, hal, lock};

const BUNDLE: &[u8] = include_bytes!("builtin.hcb");

impl Core {
    /// The pipeline in `cell`, which `create` makes from the code of `entries` if it is not there yet.
    fn builtin(
        &self,
        cell: &OnceLock<hal::PipelineId>,
        entries: &[&str],
        create: impl FnOnce(&[Code]) -> Vec<hal::Result<hal::PipelineId>>,
    ) -> Result<hal::PipelineId> {
        if let Some(id) = cell.get() {
            return Ok(*id);
        }
        let shader = Shader::from_bundle(BUNDLE)?;
        let code = entries.iter().map(|entry| shader.code(&CodeRequest::new(self.info.shader_format, entry)));
        let created = create(&code.collect::<Result<Vec<_>, _>>()?).pop();
        let created = created.unwrap_or_else(|| Err(hal::Error::Native("the backend gave no pipeline".into())));
        let id = created.map_err(|error| self.fail(format_args!("the built-in pipeline {:?}", entries[0]), error))?;
        // If another thread was first, this one is merely never used.
        lock(&self.permanent).push(Native::Pipeline(id, [None; 2]));
        Ok(*cell.get_or_init(|| id))
    }

    pub(crate) fn builtin_compute(&self, cell: &OnceLock<hal::PipelineId>, entry: &str) -> Result<hal::PipelineId> {
        // SAFETY: our compiler made the code, which needs no feature.
        self.builtin(cell, &[entry], |code| unsafe {
            self.hal().create_compute_pipelines(&[hal::ComputePipelineDesc::new(code[0].as_hal()).label(entry)])
        })
    }
}

/// A 64-bit value as two words of arguments.
fn words(value: u64) -> [u32; 2] {
    [value as u32, (value >> 32) as u32]
}

#[cfg(test)]
mod tests {
    use halcyte_shader::{CodeRequest, Compiler, ShaderFormat};

    #[test]
    fn the_bundle_is_compiled_from_its_source_for_every_backend() {
        let source = Compiler::default().compile("builtin.slang", include_str!("builtin.slang")).unwrap();
        let bundle = crate::Shader::from_bundle(super::BUNDLE).unwrap();
        for entry in source.entries() {
            let code = |shader: &crate::Shader, format| shader.code(&CodeRequest::new(format, &entry.name)).unwrap();
            let (fresh, stored) = (code(&source, ShaderFormat::SpirV), code(&bundle, ShaderFormat::SpirV));
            assert!(
                fresh.as_hal().bytes == stored.as_hal().bytes,
                "{} is stale: see the head of builtin.slang",
                entry.name
            );
            assert!(code(&bundle, ShaderFormat::Dxil).as_hal().bytes.starts_with(b"DXBC"));
            assert!(!code(&bundle, ShaderFormat::Msl).as_hal().bytes.is_empty());
        }
    }
}
