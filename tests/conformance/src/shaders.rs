//! The suite's shaders, compiled on first use.

use std::sync::LazyLock;

use halcyte_shader::{Code, CodeRequest, Compiler, Library, ShaderFormat, Stage};

use crate::context::{Stop, Verdict};

pub(crate) type Compiled = LazyLock<Result<Library, String>>;

fn compile(name: &str, source: &str) -> Result<Library, String> {
    static COMPILER: LazyLock<Compiler> = LazyLock::new(Compiler::default);
    COMPILER.compile(name, source).map_err(|error| error.to_string())
}

pub(crate) static COMPUTE: Compiled =
    LazyLock::new(|| compile("compute.slang", include_str!("../shaders/compute.slang")));
pub(crate) static WIDE: Compiled = LazyLock::new(|| compile("wide.slang", include_str!("../shaders/wide.slang")));
pub(crate) static DRAW: Compiled = LazyLock::new(|| compile("draw.slang", include_str!("../shaders/draw.slang")));
pub(crate) static FRAGMENTS: Compiled =
    LazyLock::new(|| compile("fragments.slang", include_str!("../shaders/fragments.slang")));
pub(crate) static LAYERED: Compiled =
    LazyLock::new(|| compile("layered.slang", include_str!("../shaders/layered.slang")));
pub(crate) static MESH: Compiled = LazyLock::new(|| compile("mesh.slang", include_str!("../shaders/mesh.slang")));
pub(crate) static RAYS: Compiled = LazyLock::new(|| compile("rays.slang", include_str!("../shaders/rays.slang")));
pub(crate) static TRACED_RAYS: Compiled =
    LazyLock::new(|| compile("traced_rays.slang", include_str!("../shaders/traced_rays.slang")));

pub(crate) fn library(compiled: &'static Compiled) -> Verdict<&'static Library> {
    compiled.as_ref().map_err(|error| Stop::Failed(error.clone()))
}

pub(crate) fn code(compiled: &'static Compiled, request: &CodeRequest<'_>) -> Verdict<Code> {
    Ok(library(compiled)?.code(request)?)
}

/// An entry point that uses bind groups, which Halcyte's compiler would replace with spans and handles.
pub(crate) fn with_bind_groups(format: ShaderFormat, entry: &str, stage: Stage) -> Verdict<Vec<u8>> {
    let profile = match stage {
        Stage::Vertex => "vs_6_0",
        Stage::Fragment => "ps_6_0",
        _ => "cs_6_0",
    };
    match format {
        ShaderFormat::SpirV => from_wgsl(format, include_str!("../shaders/bindings.wgsl"), entry),
        ShaderFormat::Dxil => Ok(Compiler::default().dxil(include_str!("../shaders/bindings.hlsl"), entry, profile)?),
        ShaderFormat::Msl => Ok(include_bytes!("../shaders/bindings.metal").into()),
        other => Err(Stop::Lacks(format!("a known shader format, unlike {other:?}"))),
    }
}

/// An entry point of WGSL, for a backend that takes SPIR-V.
pub(crate) fn from_wgsl(format: ShaderFormat, source: &str, entry: &str) -> Verdict<Vec<u8>> {
    use naga::back::spv;
    use naga::valid::{Capabilities, Validator};
    if format != ShaderFormat::SpirV {
        return Err(Stop::Lacks("SPIR-V, the one format that this case has its shader in".into()));
    }
    let module = naga::front::wgsl::parse_str(source)?;
    let info = Validator::new(Default::default(), Capabilities::all()).validate(&module)?;
    let found = module.entry_points.iter().find(|point| point.name == entry);
    let stage = spv::PipelineOptions {
        shader_stage: found.expect("a case names its own entry point").stage,
        entry_point: entry.into(),
    };
    // After 1.4, SPIR-V forbids the explicit layouts that naga gives to local variables.
    let options = spv::Options { lang_version: (1, 4), flags: spv::WriterFlags::empty(), ..Default::default() };
    Ok(bytemuck::cast_slice(&spv::write_vec(&module, &info, &options, Some(&stage))?).to_vec())
}
