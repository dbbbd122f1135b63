//! Each of Slang's intrinsics, attributes and semantics compiles for a target, or is refused by name. The manual lists
//! the refused.

mod values;

use halcyte_shader::{CodeRequest, Compiler, Error, ShaderFormat};

use crate::{COMPUTE, msl};

const COMMON: &str = "import halcyte;
    struct Args {
        Span<float> i; SpanMut<float> o; SamplerState.Handle s; SamplerComparisonState.Handle c;
        Texture1D.Handle t1; Texture2D.Handle t2; Texture2DArray.Handle ta; Texture3D.Handle t3; Texture2DMS<float4>.Handle tm;
        TextureCube.Handle tc; TextureCubeArray.Handle tca; Texture2D<uint>.Handle tu;
        RWTexture1D<float>.Handle w1; RWTexture2D<float4>.Handle w2; RWTexture2DArray<uint>.Handle wa;
        RWTexture3D<float2>.Handle w3; RWTexture2D<unorm float4>.Handle wn;
    }
    groupshared uint tile[8];
    groupshared uint2 pair;\n";

/// The source of a case. One with parameters is written `parameters => expression`.
fn source(kind: &str, code: &str) -> String {
    let (parameters, value) = code.split_once(" => ").unwrap_or_default();
    let body = format!("float x = a.i[0]; uint u = asuint(a.i[1]); float3 v = a.i.cast<float3>()[1];\n{code}\n");
    let fragment = "[shader(\"fragment\")] float4 main";
    match kind {
        "compute" => format!("@compute void main(uniform Args a) {{ {body} a.o[0] = x; }}"),
        "fragment" => format!("{fragment}(float2 uv: UV, uniform Args a): SV_Target {{ {body} return x; }}"),
        "hit" => format!(
            "struct Rays {{ RaytracingAccelerationStructure.Handle scene; Args a; }}
            [shader(\"closesthit\")] void main(inout float payload, float2 at, uniform Rays r) {{
                let a = r.a; let ray = RayDesc(at.x, 0, 1, 9); {body} payload = x; }}"
        ),
        "thread" => format!("@compute void main({parameters}, uniform Args a) {{ a.o[0] = {value}; }}"),
        "vertex" => format!("[shader(\"vertex\")] float4 main({parameters}): SV_Position {{ {value}; return 0; }}"),
        "input" => format!("{fragment}({parameters}): SV_Target {{ return {value}; }}"),
        _ => code.into(),
    }
}

/// The names that the manual's table gives for a backend.
fn listed(backend: &str) -> Vec<&'static str> {
    let page = include_str!("../../../../../docs/using/slang-limits.md");
    let rows = page.lines().filter_map(|line| line.strip_prefix("| ")?.split_once(" | "));
    let rows = rows.filter(|(targets, _)| *targets == "All" || targets.split(", ").any(|target| target == backend));
    rows.flat_map(|(_, rest)| rest.split('|').next().unwrap().split('`').skip(1).step_by(2)).collect()
}

fn sweep(format: ShaderFormat, backend: &str, complaints: impl Fn(&[u8]) -> Option<String>) {
    let lines = include_str!("cases.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let cases = lines.map(|line| {
        let (name, rest) = line.split_once(' ').unwrap();
        let (kind, code) = rest.trim().split_once(' ').unwrap();
        (name, source(kind, code.trim()))
    });
    let (listed, mut wrong) = (listed(backend), Vec::new());
    for (name, source) in cases.chain(values::sources()) {
        let source = [COMMON, &source.replace("@compute", COMPUTE)].concat();
        let code = Compiler::default()
            .compile("case.slang", &source)
            .and_then(|library| library.code(&CodeRequest::new(format, "main")));
        let problem = match code {
            Ok(_) if listed.contains(&name) => Some("the manual says that it is refused".into()),
            Ok(code) => complaints(code.as_hal().bytes),
            // The manual lists the features that a backend lacks elsewhere.
            Err(Error::CodeUnavailable { reason, .. }) if reason.contains("backend does not offer") => None,
            Err(error) => {
                let is_named =
                    error.to_string().to_lowercase().contains(&name.split('(').next().unwrap().to_lowercase());
                (!is_named || !listed.contains(&name)).then(|| format!("named: {is_named}. {error}"))
            }
        };
        wrong.extend(problem.map(|problem| format!("{name}: {problem}")));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[test]
fn each_case_compiles_to_spirv_or_is_refused_by_name() {
    sweep(ShaderFormat::SpirV, "Vulkan", |_| None);
}

#[test]
#[cfg_attr(not(windows), ignore = "needs Microsoft's compiler, which `cargo xtask cross` sets up")]
fn each_case_compiles_to_dxil_or_is_refused_by_name() {
    sweep(ShaderFormat::Dxil, "Direct3D 12", |_| None);
}

#[test]
#[ignore = "needs a C++ compiler; `cargo xtask cross` runs it"]
fn each_case_passes_as_cpp_or_is_refused_by_name() {
    sweep(ShaderFormat::Msl, "Metal", |text| msl::complaints(str::from_utf8(text).unwrap()));
}
