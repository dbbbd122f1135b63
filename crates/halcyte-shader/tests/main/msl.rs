//! The Metal target. With no Metal compiler at hand, its text is read here, and type-checked and run as C++.

mod rules;

use std::process::Command;

use halcyte_hal::{Features, Stage, abi};
use halcyte_shader::{CodeRequest, Compiler, CompilerOptions, Library, ShaderFormat, Value};
use halcyte_testing::msl::compile_cpp;
pub use halcyte_testing::msl::complaints;

use crate::{assert_mentions, compile, generated};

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
            _ if parameter.contains("halcyte_args") => abi::msl::ARGS,
            _ if parameter.contains("halcyte_slots") => abi::msl::SLOT_TABLE,
            _ if parameter.contains("halcyte_uniforms") => {
                abi::groups::MSL_BUFFERS + u32::from(stage == Stage::Fragment)
            }
            _ => abi::msl::DRAW_NUMBER,
        };
        assert_mentions(parameter, &[&format!("[[buffer({index})]]")]);
    }
    assert!(!text.contains("[[texture(") && !text.contains("[[sampler("), "{}", signatures[0]);
}

/// Builds a program on the stand-in with these arguments, runs it on `input`, and gives its output.
fn run_as_cpp(source: &str, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>, String> {
    let dir = tempfile::tempdir().unwrap();
    let [program, file] = ["program", "input"].map(|name| dir.path().join(name));
    let source = format!("#include <cstdio>\n#include <initializer_list>\n{source}");
    compile_cpp(&source, &[arguments, &["-o", program.to_str().unwrap()]].concat()).map_or(Ok(()), Err)?;
    std::fs::write(&file, input).unwrap();
    let output = Command::new(program).stdin(std::fs::File::open(file).unwrap()).output().unwrap();
    if output.status.success() { Ok(output.stdout) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
}

/// Runs a generated kernel's threads on the words of standard input, and writes them out again.
const HARNESS: &str = "
    std::barrier<> all_threads(4);
    void metal::threadgroup_barrier(mem_flags) { all_threads.arrive_and_wait(); }
    int main() {
        alignas(16) static uint words[WORDS];
        fread(words, 4, WORDS, stdin);
        auto low = [](void* at) { return uint(ulong(at)); };
        auto high = [](void* at) { return uint(ulong(at) >> 32); };
        alignas(16) uint args[] = { ARGS }, address[] = { low(args), high(args) };
        std::vector<Thread> threads;
        for (uint id = 0; id < 4; id++) threads.emplace_back([&, id] { ENTRY(sizeof(args) > 128 ? address : args, id); });
        for (auto& each : threads) each.join();
        fwrite(words, 4, WORDS, stdout);
    }";

#[test]
#[ignore = "needs a C++ compiler; `cargo xtask cross` runs it"]
fn generated_kernels_agree_with_the_model_as_cpp() {
    generated::check(
        1000..1030,
        Features::SHADER_8BIT | Features::SHADER_16BIT | Features::SHADER_I64,
        |library, case| {
            let (text, entry) = text(library, request(&case.name));
            let spans = [0, 1, 2]
                .map(generated::span)
                .map(|span| format!("low(words + {0}), high(words + {0}), {1}, 0, ", span.start, span.len()));
            let (filler, inputs) =
                ("7, ".repeat(if case.is_large { 9 } else { 0 }), case.inputs.map(|word| format!("{word}u")));
            let source = format!(
                "#include <barrier>\n#include <thread>\n#include <vector>\nusing Thread = std::thread;\n\
             #define WORDS {}\n#define ENTRY {entry}\n#define ARGS {filler}{}1, {}\n{}{HARNESS}",
                case.before.len(),
                spans.concat(),
                inputs.join(", "),
                text.replace("    threadgroup ", "    static "),
            );
            // The sanitizer finds arithmetic that Metal, like C++, leaves undefined.
            let input: Vec<_> = case.before.iter().flat_map(|word| word.to_le_bytes()).collect();
            let output = run_as_cpp(&source, &["-fsanitize=undefined", "-fno-sanitize-recover", "-pthread"], &input)?;
            Ok(output.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect())
        },
    );
}

#[test]
#[ignore = "needs clang; `cargo xtask cross` runs it"]
fn the_msl_that_is_not_generated_passes_as_cpp() {
    let copy = concat!("#include <metal_stdlib>\n", include_str!("../../../../backends/metal/src/copy_bytes.metal"));
    for text in [copy, include_str!("../../../../tests/conformance/shaders/bindings.metal")] {
        assert_eq!(complaints(text), None);
    }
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

/// Each varying's name in Metal, with its type.
fn varyings(text: &str) -> Vec<(&str, &str)> {
    let lines =
        text.lines().filter(|line| line.contains("[[user(")).map(|line| line.split_whitespace().collect::<Vec<_>>());
    let mut varyings: Vec<_> = lines.map(|words| (words[2].trim_end_matches(';'), words[0])).collect();
    varyings.sort();
    varyings
}

#[test]
fn both_stages_give_each_varying_the_same_name() {
    let library = compile(STAGES).unwrap();
    library.entry("vertex").unwrap().check_feeds(library.entry("fragment").unwrap()).unwrap();
    let (vertex, fragment) = (msl(&library, "vertex"), msl(&library, "fragment"));
    // Five plain ones, two columns and two elements. The fragment stage leaves out the three that it does not read.
    let (written, read) = (varyings(&vertex), varyings(&fragment));
    assert_eq!((written.len(), read.len()), (9, 6));
    assert!(read.iter().all(|varying| written.contains(varying)), "{read:?} {written:?}");
    assert_eq!(fragment.lines().filter(|line| line.contains("[[user(") && line.contains("[[flat]]")).count(), 2);
}

#[test]
fn a_vertex_has_ids_with_their_bases_and_a_point_size() {
    let vertex = msl(&compile(STAGES).unwrap(), "vertex");
    assert_mentions(&vertex, &["[[vertex_id]]", "[[instance_id]]", "[[point_size]]", "outputs.size = 1.0f;"]);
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
        assert_mentions(&text, &["[[buffer(0)]]", "[[buffer(1)]]", &format!("* {stride}u")]);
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
    assert_mentions(text(&library, with_nine("array")).0, &["uint e[9];"]);
    assert_mentions(text(&library, with_nine("threads")).0, &["uint(9u)"]);

    let bundle = Library::from_bundle(&library.to_bundle(&[ShaderFormat::Msl]).unwrap()).unwrap();
    assert_eq!(bundle.code(&with_nine("value")).unwrap().as_hal().constants, [(0, 9)]);
    assert_mentions(msl(&bundle, "value"), &["[[function_constant(0)]]"]);
    assert_mentions(msl(&bundle, "array"), &["uint e[4];"]);
    assert_mentions(bundle.code(&with_nine("array")).unwrap_err(), &["fixes `N`"]);
}

#[test]
fn a_store_to_a_component_of_a_shared_vector_leaves_the_other_components_alone() {
    let library = compile(
        "struct Args { SpanMut<float4> out; }
        groupshared float4 rows[2];
        groupshared int2 pair;
        groupshared float2x2 square;
        @compute void main(uint i: SV_GroupIndex, uniform Args args) {
            rows[i / 4][i % 4] = i;
            if (i == 0) pair.y = 1;
            square[i / 2][i % 2] = i;
            GroupMemoryBarrierWithGroupSync();
            args.out[i] = rows[i] + pair.y + square[i].x;
        }",
    )
    .unwrap();
    let text = msl(&library, "main");
    let stores = |number: &str| text.matches(&format!("*(reinterpret_cast<threadgroup {number}*>(&v")).count();
    assert_eq!((stores("float"), stores("int")), (2, 1), "{text}");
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
    assert_mentions(msl(&library, "vertex"), &["[[position, invariant]]", "float2 at0 [[user(location0_0)]]"]);
    assert_mentions(msl(&library, "fragment"), &["[[color(0)]]", "[[color(1)]]", "[[depth(any)]]"]);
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
