//! The suite's shaders, compiled on first use.

use std::sync::LazyLock;

use halcyte_shader::{Code, CodeRequest, Compiler, Library, ShaderFormat, Stage};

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

/// An entry point that uses bind groups, which Halcyte's compiler would replace with spans and handles.
pub(crate) fn with_bind_groups(format: ShaderFormat, entry: &str, stage: Stage) -> Verdict<Vec<u8>> {
    let (profile, shader_stage) = match stage {
        Stage::Vertex => ("vs_6_0", naga::ShaderStage::Vertex),
        Stage::Fragment => ("ps_6_0", naga::ShaderStage::Fragment),
        _ => ("cs_6_0", naga::ShaderStage::Compute),
    };
    match format {
        ShaderFormat::SpirV => {
            use naga::back::spv;
            let module = naga::front::wgsl::parse_str(include_str!("../shaders/bindings.wgsl"))?;
            let info = naga::valid::Validator::new(Default::default(), Default::default()).validate(&module)?;
            let options = spv::Options { flags: spv::WriterFlags::empty(), ..Default::default() };
            let words = spv::write_vec(
                &module,
                &info,
                &options,
                Some(&spv::PipelineOptions { shader_stage, entry_point: entry.into() }),
            )?;
            Ok(bytemuck::cast_slice(&words).to_vec())
        }
        ShaderFormat::Dxil => Ok(Compiler::default().dxil(include_str!("../shaders/bindings.hlsl"), entry, profile)?),
        ShaderFormat::Msl => Ok(include_bytes!("../shaders/bindings.metal").into()),
        other => Err(Stop::Lacks(format!("a known shader format, unlike {other:?}"))),
    }
}
