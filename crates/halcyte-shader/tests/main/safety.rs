//! Ordinary code computes what it says, and safe code stays inside its spans.

use halcyte::{
    Args, ComparisonSampler, ComputePipelineDesc, Device, DeviceDesc, Features, Format, Sampler, SamplerDesc, Span,
    SpanMut, Texture2D, TextureDesc,
};
use halcyte_shader::report::FaultKind;
use halcyte_shader::{CodeRequest, Error, ShaderFormat};
use halcyte_testing::{gpu, gpu_with, require};
use rspirv::spirv::{Decoration, Op};

use crate::{assert_mentions, compile, spirv};

#[derive(Args)]
struct Words<'a> {
    i: Span<'a, u32>,
    o: SpanMut<'a, u32>,
}

/// `body` is line 4 of a kernel of `width` threads, each of which is `id`, and `lane` of its `group`.
fn source(declarations: &str, width: impl std::fmt::Display, body: &str) -> String {
    format!(
        "struct Args {{ Span<uint> i; SpanMut<uint> o; }}; {declarations}
        [shader(\"compute\"), numthreads({width}, 1, 1)] void main(uint id: SV_DispatchThreadID, uint group: SV_GroupID, uint lane: SV_GroupIndex, uniform Args a) {{
        {body} }}"
    )
}

/// Runs a kernel on an output of `len` words that start as 9, and checks the words on both sides of it.
fn run(device: &Device, source: &str, groups: u32, input: &[u32], len: usize) -> Vec<u32> {
    const GUARD: usize = 256;
    let shader = device
        .compile_shader("test.slang", &format!("import halcyte;\n{source}"))
        .unwrap_or_else(|error| panic!("{error}"));
    let pipeline = device.compute_pipeline::<Words>(&shader, "main").unwrap();
    let (input, output) = (device.buffer_from(input).unwrap(), device.buffer_from(&vec![9; len + 2 * GUARD]).unwrap());
    let mut encoder = device.encoder().unwrap();
    let args = Words { i: input.span(), o: output.slice_mut(GUARD..GUARD + len).unwrap() };
    encoder.dispatch(&pipeline, &args, [groups, 1, 1]).unwrap();
    encoder.submit().unwrap();
    let words = output.read().unwrap();
    assert!(words[..GUARD].iter().chain(&words[GUARD + len..]).all(|&word| word == 9), "a guard was written");
    words[GUARD..GUARD + len].into()
}

/// One thread.
fn run_once(declarations: &str, body: &str, input: &[u32], len: usize) -> Vec<u32> {
    run(&gpu(), &source(declarations, 1, body), 1, input, len)
}

fn instructions(source: &str) -> Vec<rspirv::dr::Instruction> {
    rspirv::dr::load_bytes(spirv(&compile(source).unwrap(), "main")).unwrap().all_inst_iter().cloned().collect()
}

#[track_caller]
fn assert_refused(declarations: &str, body: &str, parts: &[&str]) {
    let error = compile(&source(declarations, 1, body)).unwrap_err();
    assert!(matches!(error, Error::Unsupported { .. }), "{error}");
    assert_mentions(error, &[&["test.slang:4"], parts].concat());
}

#[test]
fn workgroups_that_write_different_parts_of_an_element_lose_no_write() {
    let item = "struct Item { uint a; uint b; uint list[2]; uint4 v; float2x2 m; uint n; uint pad[3]; };";
    let body = "let items = a.o.cast<Item>(); let i = group / 2 * 256 + lane; let side = group % 2;
        if (side == 0) { items[i].a = 1; items[i].v.zx = uint2(7, 5); } else { items[i].b = 2; items[i].v.yw = uint2(6, 8); }
        items[i].list[side] += 1 + side;
        items[i].m[side] = asfloat(uint2(20, 30) + side + 0x3f800000);
        InterlockedAdd(items[i].n, 1);";
    let expected = [1, 2, 10, 11, 5, 6, 7, 8, 0x3f80_0014, 0x3f80_0015, 0x3f80_001e, 0x3f80_001f, 11, 9, 9, 9];
    let found = run(&gpu(), &source(item, 256, body), 2 * 257, &[0], 16 << 16);
    assert_eq!(found.chunks(16).find(|item| **item != expected), None);
}

#[test]
fn a_swizzle_of_a_matrix_row_is_a_place_too() {
    let body = "let m = a.o.cast<float3x3>(); m[0][2].zx = asfloat(uint2(a.i[0], 2 * a.i[0])); twice(m[0][a.i[1]]);";
    let found =
        run_once("void twice(inout float3 row) { row = asfloat(asuint(row) + 0x800000); }", body, &[0x1000_0000, 1], 9);
    assert_eq!(found, [9, 0x80_0009, 0x2000_0000, 9, 0x80_0009, 9, 9, 0x80_0009, 0x1000_0000]);
}

#[test]
fn integer_arithmetic_is_defined_at_its_edges() {
    let cases: [(i32, &str, i32, i32); 11] = [
        (-1, "%", 6, -1),
        (7, "%", -4, 3),
        (-7, "/", 2, -3),
        (7, "/", 0, 7),
        (7, "%", 0, 0),
        (i32::MIN, "/", -1, i32::MIN),
        (i32::MIN, "%", -1, 0),
        (1, "<<", 33, 2),
        (-8, ">>", 34, -2),
        (1, "<<", -1, i32::MIN),
        (i32::MAX, "+", 1, i32::MIN),
    ];
    let line = |(index, case): (usize, &(_, &str, _, _))| {
        format!("a.o[{index}] = i[2 * {index}] {} i[2 * {index} + 1];", case.1)
    };
    let body = format!(
        "let i = a.i.cast<int>(); {} a.o[11] = i[0] % 6;",
        cases.iter().enumerate().map(line).collect::<String>()
    );
    let input: Vec<_> = cases.iter().flat_map(|case| [case.0, case.2]).map(i32::cast_unsigned).collect();
    let expected: Vec<_> = cases.iter().map(|case| case.3).chain([-1]).map(i32::cast_unsigned).collect();
    assert_eq!(run_once("", &body, &input, 12), expected);
}

#[test]
fn a_float_that_does_not_fit_an_integer_gives_the_nearest() {
    let floats = [f32::NAN, f32::INFINITY, -3e9, 3e9, -0.9, -1.5];
    let body =
        "for (uint k = 0; k < 6; k++) { let x = asfloat(a.i[k]); a.o[2 * k] = int(x); a.o[2 * k + 1] = uint(x); }";
    let expected = floats.map(|x| [(x as i32).cast_unsigned(), x as u32]);
    assert_eq!(run_once("", body, &floats.map(f32::to_bits), 12), expected.as_flattened());
}

#[test]
fn a_byte_is_an_index_without_a_sign_given_shader_8bit() {
    let device = gpu();
    require(&device, Features::SHADER_8BIT);
    let body = "int table[256]; for (int k = 0; k < 256; k++) table[k] = k; a.o[id] = table[a.i.cast<uint8_t>()[id]];";
    assert_eq!(run(&device, &source("", 3, body), 1, &[u32::from_le_bytes([127, 128, 200, 0])], 3), [127, 128, 200]);
}

#[test]
fn indices_stay_inside_local_shared_and_stored_arrays() {
    let declarations = "groupshared uint tile[3]; groupshared uint next[3]; struct Row { uint list[3]; uint after; };";
    let body = "let far = a.i[0]; let below = int(a.i[1]);
        uint local[3] = { 1, 2, 3 }; uint4 v = uint4(4, 5, 6, 7);
        tile[far] = 8; a.o.cast<Row>()[1].list[far] = 10; local[below] += 10;
        a.o[0] = local[far]; a.o[1] = v[far]; a.o[2] = tile[2]; a.o[3] = next[a.i[2]];";
    assert_eq!(run_once(declarations, body, &[3, u32::MAX, 0], 8), [13, 7, 8, 0, 9, 9, 10, 9]);
}

#[test]
fn an_index_past_an_array_of_spans_gives_the_last() {
    #[derive(Args)]
    struct Outs<'a> {
        outs: [SpanMut<'a, u32>; 2],
        which: u32,
        after: [u32; 7],
    }
    let source = "struct Args { SpanMut<uint> outs[2]; uint which; uint after[7]; };
        @compute void main(uniform Args args) { args.outs[args.which][0] = 7; }";
    let device = gpu();
    let pipeline = device.compute_pipeline::<Outs>(&compile(source).unwrap(), "main").unwrap();
    let buffers = [(); 2].map(|()| device.buffer::<u32>(1).unwrap());
    let mut encoder = device.encoder().unwrap();
    let args = Outs { outs: buffers.each_ref().map(|buffer| buffer.span_mut()), which: 2, after: [64; 7] };
    encoder.dispatch(&pipeline, &args, [1; 3]).unwrap();
    encoder.submit().unwrap();
    assert_eq!(buffers.map(|buffer| buffer.read().unwrap()), [[0], [7]]);
}

#[test]
fn a_cast_to_a_padded_struct_counts_its_padding_given_shader_i64() {
    let device = gpu();
    require(&device, Features::SHADER_I64);
    let body = "let items = a.o.cast<Padded>(); for (uint k = 0; k < items.len; k++) items[k] = Padded(1, items.len);";
    let found = run(&device, &source("struct Padded { uint64_t a; uint b; };", 1, body), 1, &[0], 15);
    assert_eq!(found, [1, 0, 3, 9, 1, 0, 3, 9, 1, 0, 3, 9, 9, 9, 9]);
}

#[test]
fn a_span_cannot_be_made_from_data() {
    for body in [
        "var words = reinterpret<uint4>(a.o); words.z = 128; reinterpret<SpanMut<uint>>(words)[100] = 1;",
        "bit_cast<SpanMut<uint>>(a.i.cast<uint4>()[0])[0] = 1;",
        "a.i.cast<SpanMut<uint>>()[0].slice(1).atomicAdd(0, 1);",
        "reinterpret<SpanMut<uint>>(a.i)[0] = 1;",
        "bit_cast<SpanMut<uint4>>(a.o)[0] = 1;",
        "var s = a.o; if (id > 0) s = reinterpret<SpanMut<uint>>(uint4(id)); s[0] = 1;",
        "SpanMut<uint> all[2] = { a.o, a.o }; all[id] = a.i.cast<SpanMut<uint>>()[0]; all[a.i[9]][0] = 1;",
        "shared = a.o; GroupMemoryBarrierWithGroupSync(); shared[0] = 1;",
    ] {
        assert_refused("groupshared SpanMut<uint> shared;", body, &["span that was made from data"]);
    }
}

#[test]
fn a_handle_cannot_be_made_from_data() {
    for body in [
        "a.o[0] = Texture2D<uint>.Handle(uint2(a.i[0], 0)).Load(int3(0));",
        "a.o[0] = a.i.cast<Texture2D<uint>.Handle>()[0].Load(int3(0));",
        "reinterpret<RWTexture2D<uint>.Handle>(reinterpret<uint4>(a.o).xy)[uint2(0)] = 1;",
    ] {
        assert_refused("", body, &["handle that was made from data"]);
    }
    assert_refused("", "Texture2D<uint>.Handle none; a.o[0] = none.Load(int3(0));", &["never given a value"]);
    let retyped = "struct Args { Texture2D.Handle flat; SpanMut<float4> o; };
        @compute void main(uniform Args a) { a.o[0] = Texture3D.Handle(uint2(a.flat)).Load(int4(0)); }";
    assert_mentions(compile(retyped).unwrap_err(), &["test.slang:4", "with its type unchanged"]);
}

#[test]
fn spans_pass_through_variables_structs_and_functions() {
    let declarations = "struct Pair { SpanMut<uint> first; SpanMut<uint> second; };
        Pair halves(SpanMut<uint> s) { return { s.slice(0, 2), s.slice(2) }; }
        [noinline] void swap(inout Pair p) { let t = p.first; p.first = p.second; p.second = t; }";
    let body = "var p = halves(a.o); if (a.i[0] == 1) swap(p);
        SpanMut<uint> some[3]; some[a.i[0] % 3] = p.first; some[1][1] = 5; some[2][0] = 6; (id == 0 ? p.second : p.first)[0] = 7;";
    assert_eq!(run_once(declarations, body, &[1], 4), [7, 9, 9, 5]);
}

#[test]
fn spans_can_be_swapped_in_a_loop() {
    let body = "var from = a.o.slice(0, 1); var to = a.o.slice(1);
        for (uint k = 0; k < a.i[0]; k++) { to[0] = 2 * from[0]; let last = to; to = from; from = last; }";
    assert_eq!(run_once("", body, &[3], 2), [36, 72]);
}

#[test]
fn a_selector_must_name_a_field_and_a_span_is_not_written() {
    let cell = "struct S { uint p; uint q; };";
    for selector in ["v.q * 2", "7", "a.i[0]"] {
        assert_refused(
            cell,
            &format!("a.o.cast<S>().atomicAdd(0, (S v) => uint({selector}), 1u);"),
            &["must name a field"],
        );
    }
    assert_refused("", "a.o.atomicAdd(0, (uint v) => uint64_t(v), 1ull);", &["must name a field"]);
    assert_refused("", "a.i[0] = 1;", &["`Span`", "`SpanMut`"]);
    assert_refused("", "InterlockedAdd(a.i[0], 1);", &["`Span`", "`SpanMut`"]);
    let error = compile(&source("", 1, "a.o.cast<float4>().store(0, (float4 x) => x.zx, float2(8, 9));")).unwrap_err();
    assert_mentions(error, &["test.slang:4", "items[i].a = v"]);
}

#[test]
fn pointers_and_assembly_need_an_unsafe_pipeline() {
    let needs_unsafe = |body| compile(&source("", 1, body)).unwrap().entries()[0].uses_raw_pointers;
    for body in [
        "*(uint*)uint64_t(a.i[0]) = 1;",
        "(&a.o[0])[id] = 1;",
        "a.o[0] = spirv_asm { result:$$uint = OpUndef };",
        "disableChecks(Checks.Indices | Checks.Zeroing); a.o[0] = 1;",
        "disableChecks(Checks.Origins); a.o[0] = Texture2D<uint>.Handle(uint2(a.i[0], 0)).Load(int3(0));",
    ] {
        assert!(needs_unsafe(body), "{body}");
    }
    assert!(!needs_unsafe("InterlockedMax(a.o.cast<uint2>()[id].y, 1);"));
}

#[test]
fn disabled_checks_leave_the_code() {
    let count = |first: &str, op: Op| {
        let body = format!("{first} tile[a.i[0]] = int(a.i[1]) / int(a.i[2]); a.o[0] = tile[a.i[3]];");
        let code = instructions(&source("groupshared int tile[9];", 1, &body));
        code.iter().filter(|inst| inst.class.opcode == op).count()
    };
    for (check, op, expected) in
        [("Indices", Op::ExtInst, 2), ("Arithmetic", Op::Select, 1), ("Zeroing", Op::ControlBarrier, 1)]
    {
        assert_eq!([count("", op), count(&format!("disableChecks(Checks.{check});"), op)], [expected, 0], "{check}");
    }
}

#[test]
fn shared_memory_and_local_arrays_start_as_zeros() {
    let declarations =
        "struct Cell { uint count; float2 sums[3]; }; groupshared uint tile[64]; groupshared Cell cells[5][2];";
    let body = "uint local[8]; local[a.i[0]] = 1;
        a.o[id] = tile[lane] + local[a.i[0] + 1] + asuint(cells[lane % 5][lane % 2].sums[lane % 3].y);
        GroupMemoryBarrierWithGroupSync(); tile[63 - lane] = id + 1; cells[lane % 5][lane % 2].sums[lane % 3] = 1;";
    assert_eq!(run(&gpu(), &source(declarations, 64, body), 4096, &[2], 64 * 4096).iter().max(), Some(&0));
}

#[test]
fn one_entry_of_an_array_in_an_element_is_all_that_is_loaded() {
    let palette = "struct Palette { uint4 bones[768]; uint4 at(uint k) { return bones[k]; } };
        uint4 pick(Palette palette, uint k) { return palette.bones[k]; }";
    let input: Vec<_> = (0..4 * 768).collect();
    for read in ["p[0].bones[k]", "copy.bones[k]", "p[0].at(k)", "pick(p[0], k)"] {
        let body = format!("let p = a.i.cast<Palette>(); let copy = p[0]; let k = id * 7 % 768; a.o[id] = {read}.y;");
        let source = source(palette, 64, &body);
        let code = instructions(&source);
        let op_of = |id| code.iter().find(|inst| inst.result_id == id).unwrap().class.opcode;
        let mut loads = code.iter().filter(|inst| inst.class.opcode == Op::Load && inst.operands.len() > 1);
        assert!(loads.all(|load| matches!(op_of(load.result_type), Op::TypeInt | Op::TypeVector)), "{read}");
        assert_eq!(run(&gpu(), &source, 2, &input, 128), Vec::from_iter((0..128).map(|id| id * 7 % 768 * 4 + 1)));
    }
}

#[test]
fn a_copy_of_an_element_keeps_its_value_when_the_element_changes() {
    let body = "let rows = a.o.cast<Row>(); let old = rows[0]; rows[0].list[a.i[0]] = 1; rows[0].list[0] = old.list[a.i[0]] + 1;";
    assert_eq!(run_once("struct Row { uint list[40]; };", body, &[2], 40)[..3], [10, 9, 1]);
}

#[test]
fn assigning_to_a_swizzle_of_a_swizzle_writes_what_it_names() {
    let body =
        "uint4 v = a.i.cast<uint4>()[0]; v.rgb.bgr = uint3(7, 8, 6); v.wz.x += 1; Color c = { v.xyz, 0 }; c.rgb.r = 5;
        let o = a.o.cast<uint4>(); o[0] = v; o[1].wzy.yx.x = 3; o[2] = uint4(c.rgb, c.r);";
    assert_eq!(
        run_once("struct Color { uint3 rgb; uint r; };", body, &[1, 2, 3, 4], 12),
        [6, 8, 7, 5, 9, 9, 3, 9, 5, 8, 7, 0]
    );
}

#[test]
fn a_variable_keeps_its_value_as_cases_fall_through() {
    let body = "uint v = a.i[0];
        switch (id) {
        case 0: if (v > 1) v += 100; else return;
        case 1: case 2: v *= 2;
        default: v += 1;
        case 4: break;
        case 5: v = 0;
        case 6: v += 7;
        }
        a.o[id] = v;";
    assert_eq!(run(&gpu(), &source("", 7, body), 1, &[5], 7), [211, 11, 11, 6, 5, 7, 12]);
    let body = "uint v = a.i[0]; switch (id) { case 0: v += 100; case 1: case 2: break; case 3: v *= 2;
        case 4: a.o[6] = 1; case 5: break; default: v = 3; } a.o[id] += v;";
    assert_eq!(run(&gpu(), &source("", 6, body), 1, &[5], 7), [114, 14, 14, 19, 14, 14, 1]);
    let body = "uint v = a.i[0], w = 1; switch (id) { case 0: v += 100; case 1: a.o[6] = 2;
        case 2: for (uint n = 0; n < a.i[0]; n++) w += n; default: v += 3; break;
        case 3: switch (v) { case 4: w = 7; case 5: w += 20; default: a.o[7] = w; } case 4: for (; w < 30; w += 8) v++; }
        a.o[id] = v * 100 + w;";
    assert_eq!(run(&gpu(), &source("", 6, body), 1, &[5], 8), [10811, 811, 811, 737, 933, 801, 2, 21]);
}

#[test]
fn the_negation_of_a_quotient_by_a_constant_has_its_sign() {
    let body = "a.o[0] = -(int(a.i[0]) / int(0x80000000)); a.o[1] = -(a.i[0] / 4u);";
    assert_eq!(run_once("", body, &[1 << 31], 2), [u32::MAX, 0xe000_0000]);
}

#[test]
fn a_switch_on_a_bool_and_a_unorm_field_give_their_values() {
    let body = "switch (a.i[id] > 0) { case true: a.o[id] = 10; break; case false: a.o[id] = 20; break; }
        a.o[id] += asuint(a.i.cast<unorm float>()[id]) + asuint(a.i.cast<Shade>()[id].level);";
    let found = run(&gpu(), &source("struct Shade { snorm float level; };", 2, body), 1, &[0, 0x1000_0000], 2);
    assert_eq!(found, [20, 0x2000_000a]);
}

#[test]
fn a_double_is_a_bool_and_has_no_exponential_given_shader_f64() {
    let device = gpu();
    require(&device, Features::SHADER_F64);
    let body = "a.o[id] = bool(a.i.cast<double>()[id]) ? 7 : 3;";
    assert_eq!(run(&device, &source("", 2, body), 1, &[0, 0, 0, 0x1000_0000], 2), [3, 7]);
    assert_refused("", "a.o[0] = uint(exp(a.i.cast<double>()[0]));", &["`exp`", "`double`"]);
}

#[test]
fn precise_arithmetic_keeps_its_rounding_errors() {
    let body = "let x = a.i.cast<float>(); precise float s = x[0] + x[1]; precise float e = s - x[0];
        precise float r = x[1] - e; a.o[0] = asuint(r);";
    let (large, small) = (16_777_216_f32, 1.25_f32);
    assert_eq!(
        run_once("", body, &[large, small].map(f32::to_bits), 1),
        [(small - ((large + small) - large)).to_bits()]
    );
    let kept = rspirv::dr::Operand::Decoration(Decoration::NoContraction);
    assert_eq!(instructions(&source("", 1, body)).iter().filter(|inst| inst.operands.contains(&kept)).count(), 3);
}

#[test]
fn the_debug_mode_prints_and_reports_each_index_out_of_range() {
    let device = gpu_with(&DeviceDesc::default().debug(true), |device| device);
    let body = r#"printf("x=%.1f of %d at (%u)\n", asfloat(a.i[id]), -3, uint2(id, 8)); uint pair[2] = { 1, 2 }; a.o[id] = pair[2 * id];"#;
    assert_eq!(run(&device, &source("", 2, body), 1, &[1.5_f32, 2.0].map(f32::to_bits), 2), [1, 2]);
    let mut report = device.take_faults().unwrap();
    report.printed.sort();
    assert_eq!(report.printed, ["x=1.5 of -3 at (0, 8)\n", "x=2.0 of -3 at (1, 8)\n"]);
    let faults: Vec<_> = report.faults.iter().map(|fault| (fault.kind(), fault.index(), fault.length())).collect();
    assert_eq!((faults, report.total), (vec![(FaultKind::Index, 2, 2)], 1));
    assert_eq!(run(&gpu(), &source("", 2, body), 1, &[0, 0], 2), [1, 2]);
}

#[test]
fn textures_can_be_chosen_and_what_they_lack_is_defined() {
    #[derive(Args)]
    struct Textures<'a> {
        first: Texture2D<'a>,
        second: Texture2D<'a>,
        linear: Sampler,
        less: ComparisonSampler,
        o: SpanMut<'a, f32>,
    }
    let source = "struct Args {
            Texture2D<float4>.Handle first, second;
            SamplerState.Handle linear; SamplerComparisonState.Handle less; SpanMut<float> o;
        };
        [shader(\"compute\"), numthreads(2, 1, 1)] void main(uint id: SV_GroupIndex, uniform Args a) {
            Texture2D<float4> both[2] = { a.first, a.second };
            a.o[id] = both[id].Load(int3(0)).x;
            Texture2D<float4>.Handle some[2];
            some[id] = a.second;
            a.o[2 + id] = some[0].Load(int3(0)).x;
            uint width, height, levels;
            a.first.GetDimensions(40 * id, width, height, levels);
            a.o[4 + id] = a.first.Load(int3(0, 0, 40 * id)).x + 10 * width + a.first.Load(int3(id + 2, 0, 0)).x;
            a.o[6 + id] = a.second.Gather(a.linear, float2(0.5))[id];
            a.o[8 + id] = a.first.SampleCmpLevelZero(a.less, float2(0.5), -1);
        }";
    let device = gpu();
    let pipeline = device.compute_pipeline::<Textures>(&compile(source).unwrap(), "main").unwrap();
    let [first, second] = [3_f32, 4.0]
        .map(|texel| device.create_texture_from(&TextureDesc::d2(Format::R32Float, 2, 1), &[texel; 2]).unwrap());
    let linear = device.create_sampler(&SamplerDesc::default()).unwrap();
    let less = device.create_comparison_sampler(&SamplerDesc::default(), halcyte::Compare::Less).unwrap();
    let (output, mut encoder) = (device.buffer(10).unwrap(), device.encoder().unwrap());
    let (first, second) = (first.sampled(), second.sampled());
    encoder.dispatch(&pipeline, &Textures { first, second, linear, less, o: output.span_mut() }, [1; 3]).unwrap();
    encoder.submit().unwrap();
    assert_eq!(output.read().unwrap(), [3.0, 4.0, 4.0, 4.0, 23.0, 0.0, 4.0, 4.0, 0.0, 0.0]);
}

#[test]
fn integers_are_gathered_whatever_the_sampler_filters() {
    #[derive(Args)]
    struct Gathered<'a> {
        counts: Texture2D<'a, u32>,
        sampler: Sampler,
        o: SpanMut<'a, [u32; 4]>,
    }
    let source = "struct Args { Texture2D<uint>.Handle counts; SamplerState.Handle sampler; SpanMut<uint4> o; };
        @compute void main(uniform Args a) { a.o[0] = a.counts.Gather(a.sampler, float2(0.5)); }";
    let device = gpu();
    let pipeline = device.compute_pipeline::<Gathered>(&compile(source).unwrap(), "main").unwrap();
    let counts = device.create_texture_from(&TextureDesc::d2(Format::R32Uint, 2, 1), &[5_u32, 6]).unwrap();
    let found = [halcyte::Filter::Nearest, halcyte::Filter::Linear].map(|filter| {
        let sampler = device.create_sampler(&SamplerDesc::default().filter(filter)).unwrap();
        let (output, mut encoder) = (device.buffer(1).unwrap(), device.encoder().unwrap());
        let args = Gathered { counts: counts.sampled(), sampler, o: output.span_mut() };
        encoder.dispatch(&pipeline, &args, [1; 3]).unwrap();
        encoder.submit().unwrap();
        output.read().unwrap()[0]
    });
    assert_eq!(found, [[5, 6, 6, 5]; 2]);
}

#[test]
fn a_matrix_that_the_device_lacks_is_an_error_when_the_pipeline_is_made_given_cooperative_matrix() {
    let device = gpu();
    require(&device, Features::COOPERATIVE_MATRIX);
    let (limits, width) = (device.limits(), device.limits().max_subgroup_size);
    let shape = limits.cooperative_matrices.iter().find(|shape| shape.accumulator_bits == 32).unwrap();
    let create = |[m, n, k]: [u32; 3], width| {
        let matrix = |ty, rows, columns, role| {
            format!(
                "linalg.CoopMat<{ty}, MemoryScope.Subgroup, {rows}, {columns}, linalg.CoopMatMatrixUse.Matrix{role}>(1)"
            )
        };
        let [a, b, sum] = [matrix("half", m, k, "A"), matrix("half", k, n, "B"), matrix("float", m, n, "Accumulator")];
        let body =
            format!("a.o.cast<float>().storeMatrix(0, {n}, linalg.coopMatMulAdd<float, false>({a}, {b}, {sum}));");
        device.compute_pipeline::<Words>(&compile(&source("", width, &body)).unwrap(), "main").map(drop)
    };
    create([shape.m, shape.n, shape.k], width).unwrap();
    assert_mentions(
        create([24, 40, shape.k], width).unwrap_err(),
        &["24×40 of float", &format!("{}×{}", shape.m, shape.k)],
    );
    assert_mentions(
        create([shape.m, shape.n, shape.k], width / 2).unwrap_err(),
        &["whole subgroups", &width.to_string()],
    );
}

#[test]
fn an_index_is_clamped_unless_it_cannot_be_outside() {
    let device = gpu();
    // Each index with whether it is clamped, and what it comes to in the last thread when `x` is all ones.
    for (index, is_clamped, last) in [
        ("lane", false, 63),
        ("lane / 8 * 8 + x % 8", false, 63),
        ("(x >> 27 << 1) ^ (lane & 1)", false, 63),
        ("select(x > 5, min(x, 40), lane)", false, 40),
        ("lane + 1", true, 63),
        ("lane - 64", true, 63),
        ("x % 100", true, 63),
        ("(x & 32) | (lane + 1)", true, 63),
        ("(x >> 1) * 4 / 0x2000000", true, 63),
        ("uint(int(x) >> 30)", true, 63),
    ] {
        let body = format!(
            "let x = a.i[0]; table[lane] = lane; GroupMemoryBarrierWithGroupSync(); if (lane == 63) a.o[0] = table[{index}];"
        );
        let source = source("groupshared uint table[64];", 64, &body);
        let code = crate::spirv(&compile(&source).unwrap(), "main");
        let words: Vec<_> = code.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        // `OpExtInst` with two operands, of `UMin`.
        let count = words.windows(5).filter(|inst| inst[0] == 7 << 16 | 12 && inst[4] == 38).count();
        let count = count - index.matches("min").count();
        assert_eq!((count, run(&device, &source, 1, &[u32::MAX], 1)), (is_clamped.into(), vec![last]), "{index}");
    }
}

#[test]
fn no_bound_is_assumed_of_a_loop_a_branch_or_a_constant_that_a_pipeline_can_change() {
    let device = gpu();
    let declarations = "groupshared uint table[64]; [SpecializationConstant] const uint COUNT = 1;";
    for (width, index) in [
        ("64", "var index = 0u; for (uint i = 0; i < a.i[0]; i++) index += 40"),
        ("64", "var index = 5u; if (a.i[0] == 2) { index = lane + 17; a.o[0] = 0; }"),
        ("64", "let index = COUNT"),
        ("COUNT", "let index = lane"),
    ] {
        let body = format!(
            "if (lane < 64) table[lane] = lane; GroupMemoryBarrierWithGroupSync(); {index};
            if (lane == {width} - 1) a.o[0] = table[index];"
        );
        let shader = compile(&source(declarations, width, &body)).unwrap();
        let desc = ComputePipelineDesc::new(&shader, "main").constant("COUNT", 80_u32);
        let (input, output) = (device.buffer_from(&[2]).unwrap(), device.buffer(1).unwrap());
        let (pipeline, mut encoder) =
            (device.create_compute_pipeline::<Words>(&desc).unwrap(), device.encoder().unwrap());
        encoder.dispatch(&pipeline, &Words { i: input.span(), o: output.span_mut() }, [1; 3]).unwrap();
        encoder.submit().unwrap();
        assert_eq!(output.read().unwrap(), [63], "{index}");
    }
}

#[test]
fn a_wide_atomic_in_shared_memory_runs_or_is_an_error_that_names_its_feature() {
    let body = "best.max(uint64_t(lane) << 32); GroupMemoryBarrierWithGroupSync(); a.o[0] = uint(best.load() >> 32);";
    let source = source("groupshared Atomic<uint64_t> best;", 64, body);
    let (device, shader) = (gpu(), compile(&source).unwrap());
    assert!(shader.entries()[0].features.contains(Features::WORKGROUP_ATOMIC_I64));
    if device.features().contains(shader.entries()[0].features) {
        assert_eq!(run(&device, &source, 1, &[0], 1), [63]);
    } else {
        let error = device.create_compute_pipeline::<Words>(&ComputePipelineDesc::new(&shader, "main")).unwrap_err();
        assert_mentions(error, &["WORKGROUP_ATOMIC_I64"]);
    }
    assert_mentions(shader.code(&CodeRequest::new(ShaderFormat::Dxil, "main")).unwrap_err(), &["WORKGROUP_ATOMIC_I64"]);
}

#[test]
fn a_read_far_past_the_end_by_every_thread_gives_zero() {
    for width in [1, 64] {
        for read in ["a.i[a.o.len * 300000000]", "a.i.cast<uint2>()[a.o.len << 28].y", "a.i[group - 1]"] {
            let source = source("", width, &format!("a.o[0] = asuint(asfloat({read}) + 1);"));
            assert_eq!(run(&gpu(), &source, 1, &[5, 5], 1), [1f32.to_bits()], "{read}");
        }
    }
}

#[test]
fn a_load_that_every_thread_has_skipped_touches_no_memory() {
    // The driver can tell that the bounds check passes wherever it is reached, and drops it.
    let body = "uint sum = 0;
        for (uint k = 0; k < a.i[0]; k++) { let far = a.i[k + 1]; if (far >= a.i.len) continue; sum += a.i[far]; }
        for (uint k = 0; ; k++) { let far = a.i[k + 1]; if (far >= a.i.len) break; sum += 100 * a.i[far]; }
        a.o[id] = sum;";
    for width in [1, 64] {
        assert_eq!(run(&gpu(), &source("", width, body), 1, &[4, 0, 1 << 30, 4, 1 << 29], 1), [404 + (1 << 29)]);
    }
}

#[test]
fn large_arguments_are_read_in_loops_that_every_thread_has_left() {
    #[derive(Args)]
    struct Large<'a> {
        o: SpanMut<'a, u32>,
        list: [u32; 40],
    }
    let source = "import halcyte; struct Large { SpanMut<uint> o; uint list[40]; };
        [shader(\"compute\"), numthreads(4, 1, 1)] void main(uint id: SV_GroupIndex, uniform Large a) {
            uint sum = 0;
            for (uint i = 0; i < id; i++) { uint j = 0; while (a.list[j] != 7) j++; sum += a.list[j + 1]; }
            a.o[id] = sum;
        }";
    let device = gpu();
    let pipeline =
        device.compute_pipeline::<Large>(&device.compile_shader("test.slang", source).unwrap(), "main").unwrap();
    let (output, mut encoder) = (device.buffer_from(&[9; 4]).unwrap(), device.encoder().unwrap());
    let list = std::array::from_fn(|index| 5 + index as u32);
    encoder.dispatch(&pipeline, &Large { o: output.slice_mut(..).unwrap(), list }, [1; 3]).unwrap();
    encoder.submit().unwrap();
    assert_eq!(output.read().unwrap(), [0, 8, 16, 24]);
}

#[test]
fn a_divisor_that_is_zero_on_only_some_paths_compiles() {
    let declarations = "static const uint N = 6, M = 3; groupshared uint tile[N / M];
        uint steps<let FIRST : uint>(uint end) { uint sum = 0; for (uint k = FIRST; k < end; k++) sum += 100 % (k - 1); return sum; }";
    let body = "uint x = 100; x %= (a.i[0] > 0 ? a.i[1] : 7) >> 3; a.o[0] = x;
        a.o[1] = 100 / ((a.i[0] > 0 ? a.i[1] : 7) - 7);
        a.o[2] = 0; for (uint k = 1; k < a.i[0]; k++) a.o[2] += 100 % (k - 1);
        a.o[3] = steps<1>(a.i[0]);";
    let sum = (1..8).map(|k| 100 % k).sum();
    assert_eq!(run_once(declarations, body, &[9, 56], 4), [100 % (56 >> 3), 100 / (56 - 7), sum, sum]);

    let inlined = "#define RATIO(x, y) x / y\n[ForceInline] uint ratio(uint x, uint y) { return x / y; }";
    let body = "uint zero = 0; a.o[0] = ratio(a.i[0], zero);\na.o[1] = RATIO(a.i[0], zero + 2);";
    assert_eq!(run_once(&format!("\n{inlined}"), body, &[9], 2), [9, 11]);
    assert_mentions(compile(&source("", 1, "a.o[0] = a.i[0] / 0;")).unwrap_err(), &["divide by zero", "test.slang:4"]);
}

#[test]
fn a_float_made_a_wide_integer_keeps_its_low_bits_given_shader_i64_and_given_shader_16bit() {
    let device = gpu();
    require(&device, Features::SHADER_I64 | Features::SHADER_16BIT);
    let floats = [0.75, -3.5, 70_000.5, 4e9, -3e9, 5e9, -7e12, 1e19, -1e19, 1e20, f32::NAN];
    let body = "let x = asfloat(a.i[id]); let o = a.o.slice(8 * id);
        o[0] = uint(uint64_t(x) % 4096); o[1] = uint(uint64_t(x + 1)); o[2] = uint(int64_t(x));
        o[3] = uint(uint64_t(2 * x) >> 32); o[4] = uint(int64_t(2 * x) >> 32);
        o[5] = uint16_t(uint(x)); o[6] = uint16_t(int(x)); o[7] = uint16_t(uint64_t(4 * x));";
    let expected = floats.map(|x| {
        let wide = [x as u64 % 4096, (x + 1.0) as u64, x as i64 as u64];
        let high = [(2.0 * x) as u64 >> 32, (2.0 * x) as i64 as u64 >> 32];
        let short = [x as u32 as u16, x as i32 as u16, (4.0 * x) as u64 as u16].map(u64::from);
        [&wide[..], &high, &short].concat().into_iter().map(|number| number as u32).collect::<Vec<_>>()
    });
    let found = run(&device, &source("", floats.len() as u32, body), 1, &floats.map(f32::to_bits), 8 * floats.len());
    assert_eq!(found, expected.concat());
}

/// Runs `statement` in four threads, which are `id`, with each set of three inline arguments. `o[id]` starts as `before`.
fn run_inline<const N: usize>(statement: &str, before: [i32; 4], operands: [[i32; 3]; N]) -> [Vec<i32>; N] {
    #[derive(Args)]
    struct Inline<'a> {
        o: SpanMut<'a, i32>,
        x: [i32; 3],
    }
    let source = format!(
        "import halcyte; struct Inline {{ SpanMut<int> o; int x[3]; }}; [shader(\"compute\"), numthreads(4, 1, 1)]
        void main(uint id: SV_GroupIndex, uniform Inline a) {{ let o = a.o; int x = a.x[0], y = a.x[1], z = a.x[2]; {statement} }}"
    );
    let device = gpu();
    let shader = device.compile_shader("test.slang", &source).unwrap_or_else(|error| panic!("{error}"));
    let pipeline = device.compute_pipeline::<Inline>(&shader, "main").unwrap();
    operands.map(|x| {
        let (output, mut encoder) = (device.buffer_from(&before).unwrap(), device.encoder().unwrap());
        encoder.dispatch(&pipeline, &Inline { o: output.slice_mut(..).unwrap(), x }, [1; 3]).unwrap();
        encoder.submit().unwrap();
        output.read().unwrap()
    })
}

#[test]
fn narrow_integers_are_ordered_without_the_bits_that_were_cut_given_shader_16bit() {
    require(&gpu(), Features::SHADER_16BIT);
    let (dividends, operands) =
        ([-5, 8, 127, 30_000], [0x1803_b0e9, -0x1803_b0e9, 0x7000_0005].map(|x| [x, 0x1_0009, 0]));
    // A kernel for each, since the driver goes wrong only where nothing else needs the extended number.
    for (divisor, model) in [
        ("min(int16_t(0), int16_t(x))", (|x, _| x.min(0)) as fn(i16, i16) -> i16),
        ("max(int16_t(0), int16_t(x))", |x, _| x.max(0)),
        ("min(int16_t(x), int16_t(y))", i16::min),
        ("clamp(int16_t(x), int16_t(0), int16_t(100))", |x, _| x.clamp(0, 100)),
    ] {
        let remainders =
            |[x, y, _]: [i32; 3]| dividends.map(|n: i32| n.checked_rem(model(x as i16, y as i16).into()).unwrap_or(0));
        let found = run_inline(&format!("o[id] = int16_t(o[id]) % {divisor};"), dividends, operands);
        assert_eq!(found, operands.map(remainders), "{divisor}");
    }
}

#[test]
fn the_greatest_or_least_of_three_keeps_a_negation() {
    let operands = [[-9, -5, 128], [9, 6, -128], [0, i32::MIN, 0]];
    for (name, model) in [("max", i32::max as fn(i32, i32) -> i32), ("min", i32::min)] {
        for negation in ["-y", "0 - y", "y * -1"] {
            let found = run_inline(&format!("o[id] = {name}({name}(x, {negation}), ~z);"), [0; 4], operands);
            assert_eq!(
                found,
                operands.map(|[x, y, z]| [model(model(x, y.wrapping_neg()), !z); 4]),
                "{name}, {negation}"
            );
        }
    }
}

#[test]
fn an_unsigned_number_is_its_own_absolute_value() {
    let body = "a.o[0] = abs(a.i[0]); a.o[1] = abs(uint2(1, a.i[0])).y; a.o[2] = abs(int(a.i[0]));";
    assert_eq!(run_once("", body, &[u32::MAX - 4], 3), [u32::MAX - 4, u32::MAX - 4, 5]);
}
