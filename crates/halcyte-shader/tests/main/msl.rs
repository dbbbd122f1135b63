//! The Metal target. With no Metal compiler at hand, its text is read here, and type-checked as C++.

use std::io::Write;
use std::process::{Command, Stdio};

use halcyte_hal::{Stage, abi};
use halcyte_shader::reflect::Type;
use halcyte_shader::{CodeRequest, Compiler, CompilerOptions, Library, ShaderFormat, Value};

use crate::{assert_mentions, compile};

fn text(library: &Library, request: CodeRequest<'_>) -> (String, String) {
    let code = library.code(&request).unwrap_or_else(|error| panic!("{error}"));
    (String::from_utf8(code.as_hal().bytes.to_vec()).unwrap(), code.as_hal().entry.into())
}

fn request(entry: &str) -> CodeRequest<'_> {
    CodeRequest::new(ShaderFormat::Msl, entry)
}

fn msl(library: &Library, entry: &str) -> String {
    text(library, request(entry)).0
}

/// Checks that `entry` is the one function of its stage, and that it takes only buffers that the backend binds.
#[track_caller]
pub fn assert_bound_as_the_backend_does(text: &str, entry: &str, stage: Stage) {
    let attribute = match stage {
        Stage::Compute => "[[kernel]]",
        Stage::Vertex => "[[vertex]]",
        _ => "[[fragment]]",
    };
    let signatures: Vec<_> = text.lines().filter(|line| line.contains(attribute)).collect();
    assert!(matches!(signatures[..], [only] if only.contains(&format!(" {entry}("))), "{signatures:?}");
    for parameter in signatures[0].split(", ").filter(|parameter| parameter.contains("[[buffer(")) {
        let index = match parameter {
            _ if parameter.contains("EntryPointParams") => abi::msl::ARGS,
            _ if parameter.contains("Slot") => abi::msl::SLOT_TABLE,
            _ => abi::msl::DRAW_NUMBER,
        };
        assert_mentions(parameter, &[&format!("[[buffer({index})]]")]);
    }
    assert!(!text.contains("[[texture(") && !text.contains("[[sampler("), "{}", signatures[0]);
}

/// What a C++ compiler has against the text, given the stand-in for Metal's library.
pub fn complaints(text: &str) -> Option<String> {
    let text = text.replace("#include <metal_math>", "").replace("#include <metal_texture>", "");
    // C++ wants a constant to have a value, where Metal takes it from the pipeline.
    let text = text.replace("[[function_constant(", "= {}; // ");
    let compiler = std::env::var_os("CXX").unwrap_or("c++".into());
    let mut child = Command::new(compiler)
        .args(["-xc++", "-std=c++20", "-fsyntax-only", "-fsingle-precision-constant", "-w", "-include", "metal_stdlib"])
        .args(["-I", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/msl"), "-"])
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("a C++20 compiler is installed, as `c++` or in CXX");
    let mut input = child.stdin.take().unwrap();
    let writer = std::thread::spawn(move || input.write_all(text.as_bytes()));
    let output = child.wait_with_output().unwrap();
    writer.join().unwrap().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    let errors: Vec<_> = errors.lines().filter(|line| line.contains("error")).take(5).collect();
    (!output.status.success()).then(|| errors.join("\n"))
}

const EVERYTHING: &str = "
    [SpecializationConstant] const float GAIN = 1.5;
    struct Item { float3 p; float w; float3x3 m; uint n; float2 q; half2 h; uint ids[2]; SpanRef<float3> r; TextureRef<float4> t; }
    struct Args {
        float first; Texture2D<float4>.Handle image; SamplerState.Handle linear; float3 tint;
        Span<Item> items; SpanMut<Item> copies; SpanMut<uint> counts; RWTexture2D<float4>.Handle target;
        Texture2D<float>.Handle shadow; SamplerComparisonState.Handle less; float last;
    }
    groupshared uint owner;
    @compute void main(uint3 id: SV_DispatchThreadID, uniform Args args) {
        let item = args.items[id.x];
        args.copies[1] = item;
        args.counts[1] = uint(args.items[2].p.x + args.items[3].q[0] + item.r.get()[0].x + args.items[4].m[0][0]);
        args.copies.store(2, (Item x) => x.p, mul(item.m, item.r.get().slice(1)[0]) * args.tint * args.last);
        uint a, b;
        InterlockedCompareExchange(owner, 0, 1, a);
        InterlockedCompareExchange(owner, a, 2, b);
        args.counts.atomicCompareExchange(0, b, WaveActiveSum(id.x));
        args.target[id.xy] = args.image.SampleLevel(args.linear, item.q, args.first) * GAIN + item.t.get().Load(int3(0))
            + args.shadow.SampleCmpLevelZero(args.less, item.q, 0.5);
    }";

#[test]
fn arguments_are_read_from_the_words_that_reflection_says() {
    let library = compile(EVERYTHING).unwrap();
    let (text, entry) = text(&library, request("main"));
    assert_bound_as_the_backend_does(&text, &entry, Stage::Compute);
    assert_mentions(&text, &["[[buffer(0)]]", "[[buffer(30)]]", "array<uint4, int(7)> rows_0"]);

    let unpack = text.split_once("Args_0 unpackAnyValue").unwrap().1.split_once("\n}").unwrap().0;
    for field in library.entry("main").unwrap().args.as_ref().unwrap().fields() {
        let line = unpack.lines().find(|line| line.contains(&format!("->{}_", field.name))).unwrap();
        let word = line.split_once("->field").unwrap().1.split_once('_').unwrap().0;
        assert_eq!(word.parse::<u32>().unwrap() * 4, field.offset, "{line}");
    }
}

#[test]
#[ignore = "needs a C++ compiler; `cargo xtask cross` runs it"]
fn elements_lie_where_reflection_says_when_laid_out_as_cpp() {
    let library = compile(EVERYTHING).unwrap();
    let mut text = msl(&library, "main");
    let args = library.entry("main").unwrap().args.as_ref().unwrap();
    let Type::Span { element: item, .. } = &args.fields()[4].ty else { panic!("`items` is a span") };
    let members = text.split_once("struct Item_natural_0\n{\n").unwrap().1.to_owned();
    text += &format!("static_assert(sizeof(Item_natural_0) == {});\n", item.size());
    for (field, line) in item.fields().iter().zip(members.lines()) {
        let member = line.trim_end_matches(';').rsplit(' ').next().unwrap();
        text += &format!("static_assert(offsetof(Item_natural_0, {member}) == {});\n", field.offset);
    }
    assert_eq!(complaints(&text), None);
}

#[test]
#[ignore = "needs a C++ compiler; `cargo xtask cross` runs it"]
fn what_slang_would_have_written_does_not_pass_as_cpp() {
    for body in [
        "auto t = (texture2d<float, access::sample>)(ulong(1));",
        "auto s = (sampler)(ulong(1));",
        "packed_uint2 at; as_type<uint>(at);",
        "float2 v = uint2(1);",
    ] {
        assert!(complaints(&format!("using namespace metal; void f() {{ {body} }}")).is_some(), "{body}");
    }
    assert_eq!(complaints("using namespace metal; void f() { float2 v = float2(uint2(1)); }"), None);
    assert_eq!(complaints(include_str!("../../../../backends/metal/src/copy_bytes.metal")), None);
}

const STAGES: &str = r#"
    struct Args { float scale; Texture2DMS<float4>.Handle image; Span<float4> positions; }
    struct Inner { float a; float b: B; }
    struct Vertex { float4 position: SV_Position; float2 uv; Inner inner; float z; float3x2 frame; nointerpolation uint ids[2]; }
    [shader("vertex")] Vertex vertex(uint id: SV_VertexID, uint instance: SV_InstanceID, out float3 extra, uniform Args args) {
        Vertex v = {};
        v.position = args.positions[id + instance] * args.scale;
        extra = 1;
        return v;
    }
    [shader("fragment")] float4 fragment(float3 extra, Vertex v, uniform Args args): SV_Target {
        uint width, height, samples;
        args.image.GetDimensions(width, height, samples);
        return args.image.Load(int2(v.ids[1], width), 1) * v.z + v.frame[2].y + extra.x;
    }"#;

/// Each varying's name in Metal, with its type and its place in the user's struct.
fn varyings(text: &str) -> Vec<(String, String, String)> {
    let (members, copies) = text.split_once("struct halcyte_Varyings\n{\n").unwrap().1.split_once("};").unwrap();
    let varying = |line: &str| {
        let [ty, member, name] = line.split_whitespace().collect::<Vec<_>>()[..3] else { unreachable!() };
        let uses_member = |line: &&str| line.split([' ', ';']).any(|word| word == format!("ours.{member}"));
        let path = copies.lines().find(uses_member).unwrap().split_once("theirs.").unwrap().1;
        (name.trim_end_matches(';').into(), ty.into(), path.split('_').next().unwrap().into())
    };
    let mut varyings: Vec<_> = members.lines().filter(|line| line.contains("[[user(")).map(varying).collect();
    varyings.sort();
    varyings
}

#[test]
fn both_stages_give_each_varying_the_same_name() {
    let library = compile(STAGES).unwrap();
    library.entry("vertex").unwrap().check_feeds(library.entry("fragment").unwrap()).unwrap();
    let (vertex, fragment) = (msl(&library, "vertex"), msl(&library, "fragment"));
    assert_eq!(varyings(&vertex), varyings(&fragment));
    // Five plain ones, three rows and two elements.
    assert_eq!(varyings(&vertex).len(), 10);
    assert_eq!(fragment.lines().filter(|line| line.contains("[[user(") && line.contains("[[flat]]")).count(), 2);
}

#[test]
fn a_vertex_has_ids_with_their_bases_and_a_point_size() {
    let vertex = msl(&compile(STAGES).unwrap(), "vertex");
    assert_mentions(&vertex, &["[[vertex_id]]", "[[instance_id]]", "[[point_size]]", "ours.size = 1.0;"]);
    // Metal's ids include the bases, so nothing may take them off again.
    assert!(!vertex.contains("base_vertex") && !vertex.contains("base_instance"));
}

#[test]
fn both_stages_of_a_batch_read_the_bound_draw_number() {
    let library = compile(STAGES).unwrap();
    for (name, stage) in [("vertex", Stage::Vertex), ("fragment", Stage::Fragment)] {
        let (text, entry) = text(&library, request(name).batched(true));
        assert_bound_as_the_backend_does(&text, &entry, stage);
        let stride = abi::batch_stride(library.entry(name).unwrap().args_size());
        assert_mentions(&text, &["[[buffer(0)]]", "[[buffer(1)]]", &format!("* {stride}U")]);
    }
}

#[test]
#[ignore = "needs a C++ compiler; `cargo xtask cross` runs it"]
fn wrapped_stages_pass_as_cpp() {
    let library = compile(STAGES).unwrap();
    for (name, batched) in [("vertex", false), ("vertex", true), ("fragment", false), ("fragment", true)] {
        assert_eq!(complaints(&text(&library, request(name).batched(batched)).0), None, "{name}");
    }
}

#[test]
fn a_bundle_keeps_its_constants_open_unless_they_size_something() {
    let library = compile(
        r#"[SpecializationConstant] const uint N = 4;
        struct Args { SpanMut<uint> out; }
        groupshared uint shared[N];
        @compute void value(uniform Args args) { args.out[0] = N; }
        @compute void array(uint i: SV_GroupIndex, uniform Args args) { shared[i] = i; args.out[0] = shared[1]; }
        [shader("compute"), numthreads(N, 1, 1)] void threads(uniform Args args) { args.out[0] = N; }"#,
    )
    .unwrap();
    let with_nine = |entry| request(entry).constants(&[("N", Value::U32(9))]);
    assert_mentions(text(&library, with_nine("array")).0, &["array<uint, int(9)>"]);
    assert_mentions(text(&library, with_nine("threads")).0, &["= 9U;"]);

    let bundle = Library::from_bundle(&library.to_bundle(&[ShaderFormat::Msl]).unwrap()).unwrap();
    assert_eq!(bundle.code(&with_nine("value")).unwrap().as_hal().constants, [(0, 9)]);
    assert_mentions(msl(&bundle, "value"), &["[[function_constant(0)]]"]);
    assert_mentions(msl(&bundle, "array"), &["array<uint, int(4)>"]);
    assert_mentions(bundle.code(&with_nine("array")).unwrap_err(), &["fixes `N`"]);
}

#[test]
fn out_parameters_become_members_of_the_result() {
    let library = compile(
        r#"[shader("vertex")] float2 vertex(out float4 position: SV_Position): UV { position = 0; return 0; }
        struct Second { uint id: SV_Target1; };
        [shader("fragment")]
        Second fragment(out float4 color: SV_Target, // A comment.
            out float depth: SV_Depth) { color = 1; depth = 0; return {3}; }"#,
    )
    .unwrap();
    assert_mentions(msl(&library, "vertex"), &["float4 v0 [[position, invariant]]", "float2 v1 [[user(location0_0)]]"]);
    assert_mentions(msl(&library, "fragment"), &["[[color(0)]]", "[[color(1)]]", "[[depth(any)]]"]);
}

#[test]
fn an_element_is_loaded_again_after_a_store() {
    let source = "struct Args { SpanMut<uint> x; }
        @compute void main(uniform Args args) { args.x[0] = args.x[0] + 1; args.x[1] = args.x[0]; }";
    let text = msl(&compile(source).unwrap(), "main");
    assert_eq!(text.split_once("[[kernel]]").unwrap().1.matches("loadMutable").count(), 2);
}

#[test]
#[ignore = "needs a C++ compiler; `cargo xtask cross` runs it"]
fn debug_checks_pass_as_cpp() {
    let source = "struct Args { SpanMut<uint> x; }
        [shader(\"compute\"), numthreads(1, 1, 1)] void main(uniform Args args) { args.x[9] = 1; }";
    let compiler = Compiler::new(CompilerOptions::default().debug_checks(true));
    let text = msl(&compiler.compile("checked.slang", source).unwrap(), "main");
    assert_mentions(&text, &["[[function_constant(65535)]]", "[[buffer(30)]]"]);
    assert_eq!(complaints(&text), None);
}
