//! Where Metal's rules differ from those of the shader languages: in sampling, barriers and `discard`.

use halcyte_testing::msl::complaints_of_stand_in;

use super::{msl, run_as_cpp};
use crate::{assert_mentions, compile};

const ARGS: &str = "struct Args {
    SpanMut<uint> o; SamplerState.Handle s; Texture1D.Handle line; Texture2DArray.Handle layers; TextureCube.Handle cube;
    RWTexture2D<float4>.Handle image;
}\n";

fn kernel(body: &str) -> String {
    msl(&compile(&format!("{ARGS} @compute void main(uniform Args a) {{ {body} }}")).unwrap(), "main")
}

fn fragment(parameters: &str, body: &str) -> String {
    let source =
        format!("{ARGS} [shader(\"fragment\")] float4 main({parameters}, uniform Args a): SV_Target {{ {body} }}");
    msl(&compile(&source).unwrap(), "main")
}

/// The entry point's statements that hold one of these words.
fn statements<'a>(text: &'a str, words: &[&str]) -> Vec<&'a str> {
    let all = text[text.find(" entry_main(").unwrap()..].split([';', '\n']).map(str::trim);
    all.filter(|statement| words.iter().any(|word| statement.contains(word))).collect()
}

#[test]
fn only_a_barrier_with_a_sync_makes_threads_wait() {
    let (shared, device) = ("mem_flags::mem_threadgroup", "mem_flags::mem_device | mem_flags::mem_texture");
    let all = format!("{shared} | {device}");
    let fence =
        |flags: &str, scope| format!("atomic_thread_fence({flags}, memory_order_seq_cst, thread_scope_{scope})");
    for (call, expected) in [
        ("GroupMemoryBarrier", fence(shared, "threadgroup")),
        ("DeviceMemoryBarrier", fence(device, "device")),
        ("AllMemoryBarrier", fence(&all, "device")),
        ("GroupMemoryBarrierWithGroupSync", format!("threadgroup_barrier({shared})")),
        ("DeviceMemoryBarrierWithGroupSync", format!("threadgroup_barrier({device})")),
        ("AllMemoryBarrierWithGroupSync", format!("threadgroup_barrier({all})")),
        // Slang has it order all memory.
        ("GroupMemoryBarrierWithWaveSync", format!("simdgroup_barrier({all})")),
    ] {
        let text = kernel(&format!("a.o[0] = 1; {call}(); a.o[1] = a.o[2];"));
        assert_eq!(statements(&text, &["_barrier(", "_fence("]), [expected], "{call}");
    }
}

#[test]
fn a_barrier_before_a_signal_to_other_workgroups_reaches_the_whole_device() {
    let text = kernel("a.image[uint2(0)] = 1; DeviceMemoryBarrierWithGroupSync(); a.o.atomicAdd(0, 1);");
    let found = statements(&text, &["_barrier(", "_fence("]);
    let reaches = found.iter().map(|statement| statement.ends_with("thread_scope_device)"));
    assert_eq!(reaches.collect::<Vec<_>>(), [true, false, true], "{found:?}");
    assert_mentions(&text, &["HALCYTE_COHERENT coherent(device)", "access::read_write, memory_coherence_device>"]);
    assert!(!kernel("a.image[uint2(0)] = 1;").contains("memory_coherence_device"));
}

#[test]
fn each_interpolation_mode_has_its_attribute() {
    let modes = [
        ("", "center_perspective"),
        ("centroid", "centroid_perspective"),
        ("sample", "sample_perspective"),
        ("noperspective", "center_no_perspective"),
        ("nointerpolation", "flat"),
    ];
    let parameters: Vec<_> = modes.iter().enumerate().map(|(at, mode)| format!("{} float p{at}", mode.0)).collect();
    let text = fragment(&parameters.join(", "), "return p0 + p1 + p2 + p3 + p4;");
    for (at, (_, attribute)) in modes.iter().enumerate() {
        assert_mentions(&text, &[&format!("[[user(location{at}_0)]] [[{attribute}]];")]);
    }
}

#[test]
fn a_shader_that_runs_for_each_sample_sees_that_sample() {
    let inputs = "float4 at: SV_Position, uint mask: SV_Coverage, ";
    let [each, once] = ["sample float x", "float x"].map(|x| fragment(&[inputs, x].concat(), "return at * mask * x;"));
    assert_mentions(each, &["get_sample_position(in_sample_id)", "in_sample_mask & 1u << in_sample_id"]);
    assert!(!once.contains("sample_id"));
}

#[test]
#[ignore = "needs a C++ compiler; `cargo xtask cross` runs it"]
fn a_discarded_fragment_writes_nothing_on_the_stand_in() {
    let body = "a.o[0] = 1; if (x > 0) discard; a.o[1] = 1; a.o.atomicAdd(2, 1); return float(IsHelperLane());";
    // As on Apple's GPUs, the fragment runs on, and is not called a helper.
    let main = r#"
        void metal::discard_fragment() {}
        bool metal::simd_is_helper_thread() { return false; }
        int main() {
            for (float x : {0.0f, 1.0f}) {
                uint words[3] = {}, args[32] = { uint(ulong(words)), uint(ulong(words) >> 32), 3 };
                int is_helper = entry_main(Inputs{x}, args).at0[0];
                printf("%u%u%u %d\n", words[0], words[1], words[2], is_helper);
            }
        }"#;
    let printed = run_as_cpp(&[&fragment("float x", body), main].concat(), &[], &[]).unwrap();
    assert_eq!(str::from_utf8(&printed).unwrap(), "111 0\n100 1\n");
}

#[test]
#[ignore = "needs a C++ compiler; `cargo xtask cross` runs it"]
fn layers_cube_levels_and_casts_of_memory_follow_vulkan_on_the_stand_in() {
    let text = kernel(
        "let v = a.o.cast<float3>(); a.image[uint2(0)] = a.layers.SampleLevel(a.s, v[0], 0) + a.cube.SampleGrad(a.s, v[0], v[1], v[2]);",
    );
    assert_eq!(statements(&text, &["halcyte_layer(", "level(halcyte_cube_level("]).len(), 2);
    let main = r#"
        __attribute__((noipa)) uint mixed(ulong word, ulong low_half) {
            halcyte_store<uint>(word, 0u, 1u);
            halcyte_store<ushort>(low_half, 0u, 2);
            return halcyte_load<uint>(word, 0u);
        }
        int main() {
            for (float layer : {-3.0f, 0.5f, 0.7f, 1.5f, 2.5f, 1e20f, __builtin_nanf("")}) printf("%u ", halcyte_layer(layer));
            // A face of 64 texels spans 2 at a distance of 1.
            printf("%g ", halcyte_cube_level(64, float3(0, 0, 1), float3(0.25f, 0, 0), float3(0)));
            printf("%g ", halcyte_cube_level(64, float3(0, -4, 0), float3(0.125f, 0, 0), float3(0, 0, 0.5f)));
            // Off the centre, a step towards the face moves across it.
            printf("%g ", halcyte_cube_level(64, float3(1, 0.5f, 0), float3(0.125f, 0, 0), float3(0)));
            uint word;
            printf("%u", mixed(ulong(&word), ulong(&word)));
        }"#;
    let prelude = &text[..text.find("[[kernel]]").unwrap()];
    let printed = run_as_cpp(&[prelude, main].concat(), &["-O2"], &[]).unwrap();
    assert_eq!(str::from_utf8(&printed).unwrap(), "0 0 1 2 2 2047 0 3 2 1 2");
}

#[test]
#[ignore = "needs clang; `cargo xtask cross` runs it"]
fn the_stand_in_refuses_what_metal_does() {
    let inside = |body: &str| {
        format!(
            "[[kernel]] void f(device uint* d [[buffer(0)]], constant uint* c [[buffer(1)]]) {{
                threadgroup uint shared; sampler s; float2 uv; texture2d<float> color; depth2d<float> depth; {body}\n}}"
        )
    };
    let swapped = |template: &str, wrong, right| [wrong, right].map(|part| template.replace('#', part));
    let statement = |template: &str, wrong, right| swapped(template, wrong, right).map(|body| inside(&body));
    let add = "atomic_fetch_add_explicit";
    let pairs = [
        statement("# uint* p = d;", "constant", "device"),
        statement("# uint* p = c;", "const device", "constant"),
        statement("# uint* p = d;", "", "device"),
        statement("#[0] = 1;", "c", "d"),
        statement("auto p = reinterpret_cast<# atomic<uint>*>(&shared);", "device", "threadgroup"),
        statement(&format!("threadgroup atomic<#> a; {add}(&a, 1, memory_order_relaxed);"), "float", "int"),
        statement(&format!("threadgroup atomic<int> a; {add}(&a, 1, memory_order_#);"), "seq_cst", "relaxed"),
        statement("#.gather_compare(s, uv, 0.0f);", "color", "depth"),
        statement("#.sample_compare(s, uv, 0.0f);", "color", "depth"),
        statement("#.gather(s, uv, int2(0), component::y);", "depth", "color"),
        statement("color.sample(s, uv, #(1.0f), min_lod_clamp(1.0f));", "level", "bias"),
        statement("color.read(uint2(0u), 0u#);", ", int2(1)", ""),
        statement("texture2d_array<float>().sample(s, uv, 1#);", ".5f", "u"),
        statement("texture2d<float, access::#>().write(float4(0), uint2(0u));", "sample", "write"),
        statement("auto t = (#)(ulong(1));", "sampler", "uint"),
        statement("as_type<#>(packed_uint2());", "uint", "ulong"),
        statement("float2 v = #(1);", "uint2", "float2"),
        statement("float3 v = float3(#(1), 1);", "uint2", "float2"),
        statement("uv.#;", "z", "y"),
        statement("fma(#, #, #);", "1", "1.0f"),
        statement("simd_sum(#(1));", "ulong", "uint"),
        statement("# x;", "double", "float"),
        swapped("[[#]] void f() { dfdx(1.0f);\n}", "kernel", "fragment"),
        swapped("[[#]] void f() { threadgroup uint shared;\n}", "fragment", "kernel"),
        swapped("[[#]] void f(uint lane [[thread_index_in_simdgroup]]) {\n}", "vertex", "fragment"),
        swapped("[[fragment]] void f(# front [[front_facing]]) {\n}", "uint", "bool"),
        swapped("struct O { float4 v [[#]]; }; [[vertex]] O f() { return O();\n}", "user(a)", "position"),
    ];
    let complaints =
        |text: &str| complaints_of_stand_in(&format!("#include <metal_stdlib>\nusing namespace metal;\n{text}"));
    for [wrong, right] in pairs {
        assert!(complaints(&wrong).is_some(), "{wrong}");
        assert_eq!(complaints(&right), None, "{right}");
    }
}
