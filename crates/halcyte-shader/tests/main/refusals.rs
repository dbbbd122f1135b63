//! Valid Slang that the binding model lacks gets an error that says what to write.

use halcyte_shader::Error;

use crate::{assert_mentions, compile};

#[track_caller]
fn assert_refused(source: &str, parts: &[&str]) {
    let error = compile(source).unwrap_err();
    assert!(matches!(error, Error::Unsupported { .. }), "{error}");
    assert_mentions(error, parts);
}

#[track_caller]
fn assert_args_refused(types: &str, parts: &[&str]) {
    assert_refused(&format!("{types} @compute void main(uniform Args args) {{}}"), parts);
}

#[test]
fn padding_and_bool_name_the_field() {
    let element = |fields| format!("struct Item {{ {fields} }}\nstruct Args {{ Span<Item> items; }}");
    assert_args_refused(&element("uint64_t key; uint value;"), &["`Item.value` (test.slang:2)", "`uint pad;` after"]);
    assert_args_refused(&element("bool alive;"), &["`Item.alive`", "`uint`"]);
    assert_args_refused("struct Args { half a; float b; }", &["`Args.b`", "`uint16_t pad;` before"]);
}

#[test]
fn types_whose_layout_would_be_wrong_are_refused() {
    assert_args_refused("struct Args { row_major float3x4 m; }", &["`Args.m`", "row_major"]);
    assert_args_refused("typedef row_major float2x2 M;\nstruct Args { M m; }", &["`Args.m`", "test.slang:2"]);
    assert_args_refused("struct Args { float a[100000000]; }", &["16 MiB", "spans"]);
    assert_args_refused("struct Base { float a; }\nstruct Args : Base { float b; }", &["inherits from `Base`"]);
    assert_args_refused("struct Args { float a; Optional<float> b; }", &["`Args.b`", "Optional"]);
}

#[test]
fn resources_must_be_spans_handles_or_refs() {
    assert_args_refused("struct Args { Texture2D<float4> image; }", &["`Args.image`", "`.Handle`"]);
    assert_args_refused("struct Args { RWStructuredBuffer<float> data; }", &["`Args.data`", "`SpanMut<T>`"]);
    assert_args_refused("struct Args { Sampler2D.Handle both; }", &["`Args.both`", "separate handles"]);
    assert_args_refused("struct Args { Span<Span<float>> rows; }", &["`Args.rows`", "`SpanRef<T>`"]);
    assert_args_refused("struct Args { Span<Texture2D.Handle> images; }", &["`Args.images`", "`TextureRef`"]);
}

#[test]
fn arguments_come_in_one_struct() {
    assert_refused(
        "RWStructuredBuffer<float> data; @compute void main() {}",
        &["`data` is a global", "`uniform` struct"],
    );
    assert_refused("@compute void main(uniform float gain) {}", &["`gain`", "one struct"]);
    assert_refused("struct A { float a; } @compute void main(uniform A a, uniform A b) {}", &["`a` and `b`"]);
}

#[test]
fn what_differs_between_targets_is_refused() {
    assert_refused(
        "[shader(\"vertex\")] float4 main(float4 p: POSITION): SV_Position { return p; }",
        &["`p`", "vertex attribute", "SV_VertexID"],
    );
    assert_refused(
        "struct O { float4 a: SV_Target0; float4 b: SV_Target2; }\n[shader(\"fragment\")] O main() { O o = {}; return o; }",
        &["`result.b`", "SV_Target1"],
    );
    assert_refused(
        "[shader(\"fragment\")] float4 main(float3 weights: SV_Barycentrics): SV_Target { return weights.xyzz; }",
        &["does not offer", "SV_BARYCENTRICS"],
    );
    assert_refused("[shader(\"raygeneration\")] void main() {}", &["`main`", "stage"]);
    assert_refused(
        "struct Args { RWTexture2D<uint>.Handle image; }
         @compute void main(uniform Args args) { InterlockedAdd(args.image[uint2(0)], 1); }",
        &["atomic on a texture", "`SpanMut`"],
    );
}

#[test]
fn habits_from_other_stages_and_binding_models_are_told_what_to_write() {
    assert_refused("@compute float main() { return 1; }", &["`main` has an output", "`void`"]);
    let args = "struct Args { Texture2D.Handle image; SamplerState.Handle sampler; SpanMut<uint> out; }\n";
    let with =
        |body| format!("{args}[shader(\"compute\"), numthreads(8, 8, 1)] void main(uniform Args args) {{ {body} }}");
    assert_refused(&with("args.out[0] = uint(args.image.Sample(args.sampler, float2(0)).x);"), &["SampleLevel"]);
    assert_mentions(compile("@compute void main<T>() {}").unwrap_err(), &["cannot be generic"]);
}

#[test]
fn the_primitives_that_take_addresses_cannot_be_called() {
    assert_mentions(compile("@compute void main() { uint.Add(nullptr, 1); }").unwrap_err(), &["not accessible"]);
}

#[test]
fn calling_an_entry_point_is_refused_and_calling_its_namesake_is_not() {
    let max = "struct Args { SpanMut<float> a; }
         @compute void max(uint id: SV_GroupIndex, uniform Args args) { args.a[id] = max(args.a[id], 0); }";
    compile(max).unwrap();
    assert_refused(&format!("{max} @compute void main(uniform Args args) {{ max(0, args); }}"), &["`max` is called"]);
}
