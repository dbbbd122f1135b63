//! The registers of generated vertex and pixel shaders agree. Windows demands that, and Wine does not.

use halcyte_dx12::container::check_signatures;
use halcyte_shader::pack::{Packer, merge};
use halcyte_shader::{CodeRequest, Compiler, Library, Result, ShaderFormat};

const SLANG: &str = r#"
    struct Args { float4 x; }
    struct Plain { float4 at: SV_Position; float2 uv: UV; float depth: DEPTH; nointerpolation uint id: ID; float3 normal: NORMAL; }
    [shader("vertex")] Plain plain(uniform Args args) { return { args.x, args.x.xy, args.x.z, 7, args.x.xyz }; }
    [shader("vertex")] Plain unwritten(uniform Args args) { Plain only; only.at = args.x; return only; }

    [shader("fragment")] float4 modes(
        centroid float2 uv: UV, noperspective float depth: DEPTH, nointerpolation uint id: ID, sample float3 normal: NORMAL
    ): SV_Target { return float4(normal, id) + uv.x + depth; }
    [shader("fragment")] float4 last(Plain all): SV_Target { return all.normal.z; }
    [shader("fragment")] float4 reordered(float3 normal: NORMAL, float2 uv: UV): SV_Target { return float4(normal, uv.x); }
    [shader("fragment")] float4 narrower(float u: UV): SV_Target { return u; }
    [shader("fragment")] float4 generated(
        bool front: SV_IsFrontFace, uint primitive: SV_PrimitiveID, uint index: SV_SampleIndex, float2 uv: UV, uniform Args args
    ): SV_Target { return front ? args.x * uv.x : primitive + index; }

    struct Wide {
        float4 at: SV_Position; float clips[5]: SV_ClipDistance; float culls[3]: SV_CullDistance;
        float2x3 frame: FRAME; half2 small: SMALL; nointerpolation int ids[2]: IDS; float tail: TAIL;
    }
    [shader("vertex")] Wide wide(uniform Args args) { Wide all = {}; all.at = args.x; return all; }
    [shader("fragment")] float4 parts(Wide all): SV_Target { return all.frame[1].z + all.small.y + all.ids[1] + all.tail; }
    [shader("fragment")] float4 distances(bool front: SV_IsFrontFace, Wide all): SV_Target {
        return front ? all.clips[4] : all.culls[2] + all.frame[0].x;
    }
    [shader("fragment")] float4 distances_alone(float clips[5]: SV_ClipDistance): SV_Target { return clips[0]; }"#;

const WGSL: &str = "
    struct Varyings {
        @builtin(position) at: vec4f,
        @location(0) @interpolate(flat) id: u32,
        @location(2) @interpolate(linear, centroid) uv: vec2f,
    }
    @vertex fn sparse() -> Varyings { return Varyings(vec4f(), 1, vec2f()); }
    @fragment fn both(all: Varyings) -> @location(0) vec4f { return all.uv.xyxy * f32(all.id); }
    @fragment fn skips(@location(2) @interpolate(linear, centroid) uv: vec2f) -> @location(0) vec4f { return uv.xyxy; }";

const GLSL: [(&str, &str); 2] = [
    (
        "flat.vert",
        "layout(location = 0) out vec2 v; invariant gl_Position; void main() { gl_Position = vec4(v = vec2(1), 0, 1); }",
    ),
    (
        "flat.frag",
        "layout(location = 0) flat centroid in vec2 v; layout(location = 0) out vec4 c; void main() { c = v.xyxy; }",
    ),
];

/// The outcome of the check, on the code that a pipeline of these entry points gets.
fn link(stages: [(&Library, &str); 2], batched: bool) -> Result<Result<(), String>> {
    let entries = stages.map(|(library, name)| library.entry(name).unwrap());
    let packer = entries[0].by_name.then(|| Packer::new(&merge(&entries, &[]), &entries).unwrap());
    let [vertex, pixel] = stages.map(|(_, name)| {
        let request = CodeRequest::new(ShaderFormat::Dxil, name).batched(batched);
        packer.as_ref().map_or(request, |packer| request.packed(packer))
    });
    let (vertex, pixel) = (stages[0].0.code(&vertex)?, stages[1].0.code(&pixel.fed_by(entries[0]))?);
    Ok(check_signatures(vertex.as_hal().bytes, pixel.as_hal().bytes))
}

#[test]
#[cfg_attr(not(windows), ignore = "needs Microsoft's compiler, which `cargo xtask cross` sets up")]
fn stages_agree_whatever_they_read_and_however_they_interpolate() -> Result<()> {
    let compiler = Compiler::default();
    let (slang, wgsl) = (compiler.compile("stages.slang", SLANG)?, compiler.compile("stages.wgsl", WGSL)?);
    let pairs = [
        (&slang, "plain", &["modes", "last", "reordered", "narrower", "generated"][..]),
        (&slang, "unwritten", &["last"]),
        (&slang, "wide", &["parts", "distances"]),
        (&wgsl, "sparse", &["both", "skips"]),
    ];
    for (library, vertex, pixels) in pairs {
        for (pixel, batched) in pixels.iter().flat_map(|pixel| [(pixel, false), (pixel, true)]) {
            assert_eq!(link([(library, vertex), (library, pixel)], batched)?, Ok(()), "{vertex}, {pixel}, {batched}");
        }
    }
    let [vertex, pixel] = GLSL.map(|(name, source)| compiler.compile(name, &format!("#version 450\n{source}")));
    assert_eq!(link([(&vertex?, "main"), (&pixel?, "main")], false)?, Ok(()));
    Ok(())
}

#[test]
#[cfg_attr(not(windows), ignore = "needs Microsoft's compiler, which `cargo xtask cross` sets up")]
fn stages_agree_on_the_layer_the_viewport_and_the_rate_whichever_are_read() -> Result<()> {
    let source = r#"
        struct Args { float4 x; }
        struct Routed {
            float4 at: SV_Position; float2 uv: UV; float fog: FOG; float clip[1]: SV_ClipDistance;
            uint layer: SV_RenderTargetArrayIndex; uint viewport: SV_ViewportArrayIndex; uint rate: SV_ShadingRate;
        }
        [shader("vertex")] Routed routed(uniform Args a) { return { a.x, a.x.xy, a.x.z, { a.x.w }, 1, 2, 5 }; }
        [shader("fragment")] float all_three(Routed r): SV_Target { return r.uv.x + r.layer + r.viewport + r.rate; }
        [shader("fragment")] float viewport(uint index: SV_ViewportArrayIndex): SV_Target { return index; }
        [shader("fragment")] float rate(float2 uv: UV, uint rate: SV_ShadingRate): SV_Target { return uv.y + rate; }
        [shader("fragment")] float none(float2 uv: UV, float3 weights: SV_Barycentrics): SV_Target { return uv.y + weights.z; }"#;
    let library = Compiler::default().compile("routed.slang", source)?;
    for (pixel, batched) in [("all_three", false), ("viewport", false), ("rate", true), ("none", false)] {
        assert_eq!(link([(&library, "routed"), (&library, pixel)], batched)?, Ok(()), "{pixel}");
    }
    Ok(())
}

#[test]
#[cfg_attr(not(windows), ignore = "needs Microsoft's compiler, which `cargo xtask cross` sets up")]
fn stages_that_cannot_agree_are_told_why() -> Result<()> {
    let compiler = Compiler::default();
    let (slang, wgsl) = (compiler.compile("stages.slang", SLANG)?, compiler.compile("stages.wgsl", WGSL)?);
    let moved = link([(&slang, "wide"), (&slang, "distances_alone")], false)?.unwrap_err();
    assert!(
        moved.contains("SV_CLIPDISTANCE0 is written to register") && moved.contains("read from register 1.xyzw"),
        "{moved}"
    );

    let code = |library: &Library, name| library.code(&CodeRequest::new(ShaderFormat::Dxil, name));
    let (vertex, bundle) = (code(&slang, "plain")?, Library::from_bundle(&wgsl.to_bundle(&[ShaderFormat::Dxil])?)?);
    for (pixel, problem) in [(code(&slang, "parts")?, "is written as one type"), (code(&wgsl, "both")?, "VARYING0_0")] {
        let (vertex, pixel) = (vertex.as_hal().bytes, pixel.as_hal().bytes);
        let found = check_signatures(vertex, pixel).unwrap_err();
        assert!(found.contains(problem), "{found}");
        // Damaged code is for Direct3D to refuse.
        (0..200).for_each(|len| assert_eq!(check_signatures(&vertex[..len], &pixel[..len]), Ok(())));
    }

    // A bundle's code took the location that it skips for floats.
    assert_eq!(link([(&bundle, "sparse"), (&bundle, "both")], false)?, Ok(()));
    let refused = link([(&bundle, "sparse"), (&bundle, "skips")], false).unwrap_err().to_string();
    assert!(refused.contains("give both stages the same varyings"), "{refused}");
    Ok(())
}
