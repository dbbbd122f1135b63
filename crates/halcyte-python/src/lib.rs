//! `halcyte._native`, the module under Halcyte's Python package.
//!
//! It deals in bytes and handles, and holds the locks, the waits and all that is `unsafe`. The package's Python code
//! knows NumPy's types and shapes. `_native.pyi` describes this interface.

mod arguments;
mod buffer;
mod call;
mod context;
mod cuda;
mod device;
mod encoder;
mod error;
mod fork;
mod host;
mod kernels;
mod names;
mod pass;
mod pipeline;
mod shader;
mod texture;
mod wait;

use std::ffi::OsString;
use std::path::PathBuf;

use halcyte::shader::CompilerOptions;
use pyo3::prelude::*;

/// Says where Slang is, and which command line starts a worker for it.
#[pyfunction]
fn configure(slang_dir: Option<PathBuf>, worker: Vec<OsString>) {
    let options = slang_dir.into_iter().fold(CompilerOptions::default(), CompilerOptions::slang_dir);
    match worker.split_first() {
        Some((program, arguments)) => options.worker(program, arguments).host_process(),
        None => options.host_process(),
    }
}

/// Serves the process that started this one as a shader compiler, and never returns.
#[pyfunction]
fn run_worker() {
    halcyte::shader::run_worker()
}

/// Runs the `halcyte` command.
#[pyfunction]
fn main(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| halcyte_cli::main(arguments))
}

#[pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use super::{
        buffer::{Readback, Span},
        call::Callable,
        configure,
        device::{Device, Submission, adapters},
        encoder::{Encoder, Recording},
        error::{CompileError, DeviceLostError, Error, OutOfMemoryError},
        fork::after_fork,
        kernels::Kernels,
        main,
        pass::RenderPass,
        pipeline::{ComputePipeline, RenderPipeline},
        run_worker,
        shader::Shader,
        texture::{Sampler, Texture, describe_format},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
