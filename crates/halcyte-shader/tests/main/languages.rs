//! The other languages: their errors, their code for Metal, and their bundles.

use halcyte_shader::pack::{Packer, merge};
use halcyte_shader::{CodeRequest, Error, Library, ShaderFormat, ShaderOptions, Stage};

use crate::{assert_mentions, compiler, msl};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../halcyte/tests/main/languages");

#[test]
fn one_compile_reports_every_problem_with_its_line() {
    let hlsl = "Buffer<float> texels;
        RWTexture2D<float> counts;
        RWStructuredBuffer<float> result;
        [numthreads(1, 1, 1)] void first() {
            result[0] = texels[0];
            InterlockedAdd(counts[uint2(0, 0)], 1);
        }
        float4 second(uint inner : SV_InnerCoverage,
            uint device : SV_DeviceIndex) : SV_Target { return inner + device; }";
    let lines = [
        "a.hlsl:5: `texels` is a texel buffer",
        "a.hlsl:6: an atomic on a texture",
        "a.hlsl:8: `inner`",
        "a.hlsl:9: `device`",
    ];
    assert_mentions(compiler().compile("a.hlsl", hlsl).unwrap_err(), &lines);

    let glsl = "#version 450
        layout(binding = 0) volatile buffer A { uint a[]; };
        layout(binding = 1, r32f) uniform image2D counts;
        void main() {
            a[0] = 1;
            imageAtomicExchange(counts, ivec2(0), 1.0);
        }";
    assert_mentions(
        compiler().compile("a.comp", glsl).unwrap_err(),
        &["a.comp:5: `A` is `volatile`", "a.comp:6: an atomic on a texture"],
    );
    let defined = compiler().with(&ShaderOptions::new().define("A", "1\n2"));
    assert_mentions(
        defined.compile("a.frag", "#version 450\nvoid main() {\n oops; }").unwrap_err(),
        &["a.frag:3", "oops"],
    );
    assert_mentions(
        compiler().compile("a.wgsl", "@compute @workgroup_size(1)\nfn main() { oops(); }").unwrap_err(),
        &["a.wgsl:2", "oops"],
    );
}

#[test]
fn a_stage_that_is_unknown_or_lacking_is_named() {
    let glsl = "#version 450\nvoid main() {}";
    assert_mentions(compiler().compile("a.glsl", glsl).unwrap_err(), &["nothing tells its stage"]);
    assert_mentions(compiler().compile("a.geom", glsl).unwrap_err(), &["geometry"]);
    let named = compiler().with(&ShaderOptions::new().entry("main", Stage::Vertex));
    assert_eq!(named.compile("a.glsl", glsl).unwrap().entries()[0].stage, Stage::Vertex);
    assert_mentions(
        named.compile("a.wgsl", "@compute @workgroup_size(1) fn main() {}").unwrap_err(),
        &["no Vertex entry point `main`"],
    );

    let mixed = compiler()
        .compile(
            "a.slang",
            "uniform float x; [shader(\"raygeneration\")] void rays() {} [shader(\"compute\"), numthreads(1, 1, 1)] void main() {}",
        )
        .unwrap();
    assert_eq!(mixed.entries().len(), 1);
    assert_mentions(mixed.warnings().concat(), &["`rays`", "ray-tracing"]);
}

#[test]
fn spirv_loads_in_either_byte_order_and_is_refused_when_damaged() {
    let whole = std::fs::read(format!("{FOLDER}/saxpy.comp.spv")).unwrap();
    let swapped: Vec<_> = whole.chunks(4).flat_map(|word| word.iter().rev()).copied().collect();
    let load = |bytes: &[u8]| compiler().compile_spirv("a.spv", bytes);
    assert_eq!(load(&swapped).unwrap().entries(), load(&whole).unwrap().entries());
    for len in [0, 3, 20, 21, whole.len() / 8 * 4, whole.len() - 4] {
        assert!(matches!(load(&whole[..len]), Err(Error::Read { .. } | Error::Compile { .. })), "{len} bytes");
    }
    let (mut random, mut refused) = (fastrand::Rng::with_seed(17), 0);
    for _ in 0..100 {
        let mut damaged = whole.clone();
        damaged[random.usize(20..whole.len())] ^= 1 << random.u8(..8);
        refused += u32::from(load(&damaged).is_err());
    }
    assert!(refused > 50, "only {refused} were refused");
}

#[test]
fn a_buffer_reference_needs_unsafe() {
    let glsl = "#version 450
        #extension GL_EXT_buffer_reference : require
        layout(buffer_reference) buffer Words { uint words[]; };
        layout(push_constant) uniform Args { Words target; };
        void main() { target.words[0] = 1; }";
    assert!(compiler().compile("a.comp", glsl).unwrap().entries()[0].uses_raw_pointers);
}

#[test]
#[ignore = "needs a C++ compiler; `cargo xtask cross` runs it"]
fn metal_code_of_each_language_type_checks() {
    let load = |name: &str| compiler().load(format!("{FOLDER}/{name}")).unwrap();
    let pipelines: [&[&str]; 7] = [
        &["saxpy.hlsl"],
        &["saxpy.wgsl"],
        &["saxpy.comp.spv"],
        &["mesh.slang"],
        &["mesh.hlsl"],
        &["mesh.wgsl"],
        &["mesh.vert", "mesh.frag.spv"],
    ];
    for names in pipelines {
        let libraries: Vec<Library> = names.iter().map(|name| load(name)).collect();
        let stages: Vec<_> = libraries.iter().flat_map(Library::entries).collect();
        let packer = Packer::new(&merge(&stages, &[]), &stages).unwrap();
        for (library, entry) in
            libraries.iter().flat_map(|library| library.entries().iter().map(move |entry| (library, entry)))
        {
            for batched in [false, entry.stage != Stage::Compute] {
                let request = CodeRequest::new(ShaderFormat::Msl, &entry.name).packed(&packer).batched(batched);
                let code = library
                    .code(&if entry.stage == Stage::Fragment { request.fed_by(stages[0]) } else { request })
                    .unwrap();
                let text = str::from_utf8(code.as_hal().bytes).unwrap();
                msl::assert_bound_as_the_backend_does(text, code.as_hal().entry, entry.stage);
                assert_eq!(msl::complaints(text), None, "{text}");
            }
        }
    }
}

#[test]
fn registers_give_no_warning_and_a_pragma_that_would_be_ignored_is_refused() {
    let hlsl = "RWStructuredBuffer<float> o : register(u0); cbuffer C : register(b0) { float2x2 m; }
        [numthreads(1, 1, 1)] void main() { o[0] = m[0][1]; }";
    assert_eq!(compiler().compile("a.hlsl", hlsl).unwrap().warnings(), [""; 0]);
    let error = compiler().compile("a.hlsl", &format!("#pragma pack_matrix(row_major)\n{hlsl}")).unwrap_err();
    assert_mentions(error, &["a.hlsl:1", "pack_matrix"]);
}

#[test]
fn a_bundle_says_when_its_metal_code_has_its_inputs_elsewhere() {
    let source = compiler().load(format!("{FOLDER}/mesh.hlsl")).unwrap();
    let bundle = Library::from_bundle(&source.to_bundle(&[ShaderFormat::Msl]).unwrap()).unwrap();
    assert_eq!(bundle.entries(), source.entries());
    let request = CodeRequest::new(ShaderFormat::Msl, "fragment").fed_by(&bundle.entries()[0]);
    assert_mentions(bundle.code(&request).unwrap_err(), &["Load the source"]);
}
