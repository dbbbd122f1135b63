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
    assert_args_refused(&element("half a; float b;"), &["`Item.b`", "`uint16_t pad;` before"]);
}

#[test]
fn types_whose_layout_would_be_wrong_are_refused() {
    assert_args_refused(
        "struct Item { row_major float3x4 m; }; struct Args { Span<Item> items; }",
        &["`Item.m`", "row_major"],
    );
    assert_args_refused("typedef row_major float2x2 M;\nstruct Args { Span<M> m; }", &["`args.m`", "test.slang:2"]);
    assert_args_refused(
        "struct Base { float a; }\nstruct Item : Base { float b; }; struct Args { Span<Item> items; }",
        &["inherits from `Base`"],
    );
    assert_args_refused("struct Args { Span<Optional<float>> b; }", &["`args.b`", "Optional"]);
    let reads = |len| {
        format!(
            "uniform float a[{len}]; RWStructuredBuffer<float> b; @compute void main(uint i: SV_GroupIndex) {{ b[0] = a[i]; }}"
        )
    };
    assert_refused(&reads(100_000_000), &["1 MiB", "spans"]);
    assert_refused(&reads(16_385), &["64 KiB", "spans"]);
    compile(&reads(16_384)).unwrap();
}

#[test]
fn a_buffer_holds_references_and_no_spans_or_handles() {
    assert_args_refused("struct Args { Sampler2D.Handle both; }", &["`args.both`", "separate handles"]);
    assert_args_refused("struct Args { Span<Span<float>> rows; }", &["`args.rows`", "`SpanRef<T>`"]);
    assert_args_refused("struct Args { Span<Texture2D.Handle> images; }", &["`args.images`", "`TextureRef`"]);
}

#[test]
fn what_differs_between_targets_is_refused() {
    assert_refused(
        "[shader(\"fragment\")] float4 main(uint inner: SV_InnerCoverage): SV_Target { return inner; }",
        &["does not offer", "SV_INNERCOVERAGE"],
    );
    assert_refused("[shader(\"callable\")] void main(inout float x) {}", &["`main`", "stage"]);
    assert_refused(
        "struct Args { RWTexture2D<float>.Handle image; }
         @compute void main(uniform Args args) { InterlockedAdd(args.image[uint2(0)], 1); }",
        &["atomic on a texture", "`asuint`"],
    );
}

#[test]
fn habits_from_other_stages_and_binding_models_are_told_what_to_write() {
    assert_refused("@compute float main() { return 1; }", &["`main` is an output", "`void`"]);
    let args = "struct Args { Texture2D.Handle image; SamplerState.Handle sampler; SpanMut<uint> out; }\n";
    let with =
        |body| format!("{args}[shader(\"compute\"), numthreads(8, 8, 1)] void main(uniform Args args) {{ {body} }}");
    assert_refused(&with("args.out[0] = uint(args.image.Sample(args.sampler, float2(0)).x);"), &["SampleLevel"]);
    assert_mentions(compile("@compute void main<T>() {}").unwrap_err(), &["main<float>"]);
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
