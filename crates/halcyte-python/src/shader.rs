//! Shader modules.

use std::path::PathBuf;

use halcyte::shader::{Compiler, CompilerOptions};
use halcyte::{ShaderOptions, Stage};
use pyo3::prelude::*;

use crate::device::Device;
use crate::error::Result;
use crate::names::{choose, name};
use crate::wait;

/// Text, or the bytes of SPIR-V.
#[derive(FromPyObject)]
enum Source {
    Text(String),
    Binary(Vec<u8>),
}

/// A compiled file.
#[pyclass(frozen, module = "halcyte._native")]
pub struct Shader(pub halcyte::Shader);

#[pymethods]
impl Shader {
    /// Compiles `source`, or with none the file at `path`.
    #[new]
    fn new(
        py: Python<'_>,
        device: &Device,
        path: PathBuf,
        source: Option<Source>,
        defines: Vec<(String, String)>,
        entries: Vec<(String, String)>,
        include_dirs: Vec<PathBuf>,
    ) -> Result<Self> {
        let mut options = ShaderOptions::new();
        for (name, value) in defines {
            options = options.define(name, value);
        }
        for (name, stage) in entries {
            options = options.entry(name, choose("stage", &stage, &[Stage::Compute, Stage::Vertex, Stage::Fragment])?);
        }
        let usual = device.inner()?.compiler().options().clone();
        let compiler = Compiler::new(include_dirs.into_iter().fold(usual, CompilerOptions::include_dir)).with(&options);
        wait::for_work(py, move || {
            Ok(Self(match source {
                None => compiler.load(path),
                Some(Source::Text(text)) => compiler.compile(&path.to_string_lossy(), &text),
                Some(Source::Binary(bytes)) => compiler.compile_spirv(&path.to_string_lossy(), &bytes),
            }?))
        })
    }

    #[staticmethod]
    fn from_bundle(bytes: &[u8]) -> Result<Self> {
        Ok(Self(halcyte::Shader::from_bundle(bytes)?))
    }

    /// Its name, the name and stage of each entry point, and the compiler's warnings.
    fn describe(&self) -> (&str, Vec<(&str, String)>, Vec<String>) {
        let entries = self.0.entries().iter().map(|entry| (&*entry.name, name(entry.stage)));
        (self.0.name(), entries.collect(), self.0.warnings().to_vec())
    }
}
