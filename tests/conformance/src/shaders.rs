//! The suite's shaders, compiled on first use.

use std::sync::LazyLock;

use halcyte_shader::{Code, CodeRequest, Compiler, Library};

use crate::context::{Stop, Verdict};

type Compiled = LazyLock<Result<Library, String>>;

fn compile(name: &str, source: &str) -> Result<Library, String> {
    static COMPILER: LazyLock<Compiler> = LazyLock::new(Compiler::default);
    COMPILER.compile(name, source).map_err(|error| error.to_string())
}

pub(crate) static COMPUTE: Compiled =
    LazyLock::new(|| compile("compute.slang", include_str!("../shaders/compute.slang")));
pub(crate) static DRAW: Compiled = LazyLock::new(|| compile("draw.slang", include_str!("../shaders/draw.slang")));
pub(crate) static MESH: Compiled = LazyLock::new(|| compile("mesh.slang", include_str!("../shaders/mesh.slang")));
pub(crate) static RAYS: Compiled = LazyLock::new(|| compile("rays.slang", include_str!("../shaders/rays.slang")));

pub(crate) fn library(compiled: &'static Compiled) -> Verdict<&'static Library> {
    compiled.as_ref().map_err(|error| Stop::Failed(error.clone()))
}

pub(crate) fn code(compiled: &'static Compiled, request: &CodeRequest<'_>) -> Verdict<Code> {
    Ok(library(compiled)?.code(request)?)
}
