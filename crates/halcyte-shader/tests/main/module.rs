//! The Slang module, run on a GPU.

use halcyte::shader::Value;
use halcyte::{
    Args, BufferDesc, ColorAttachment, ComputePipeline, ComputePipelineDesc, Data, Device, Draw, Features, Format,
    RenderPassDesc, RenderPipelineDesc, Span, SpanMut, SpanRef, TextureDesc, TextureRef,
};
use halcyte_testing::{gpu, require};

/// A kernel of `body`, whose threads know themselves as `id`. `declarations` must declare `Args`.
fn pipeline<A: Args>(
    device: &Device,
    declarations: &str,
    body: &str,
    width: u32,
) -> halcyte::Result<ComputePipeline<A::Static>> {
    let source = format!(
        "import halcyte;\n{declarations}\n[shader(\"compute\"), numthreads({width}, 1, 1)]
         void main(uint3 thread: SV_DispatchThreadID, uniform Args args) {{ let id = thread.x; {body} }}"
    );
    device.compute_pipeline::<A>(&device.compile_shader("test.slang", &source)?, "main")
}

fn run<A: Args>(device: &Device, declarations: &str, body: &str, args: &A, threads: u32) {
    let pipeline = pipeline::<A>(device, declarations, body, threads.min(64)).unwrap();
    let mut encoder = device.encoder().unwrap();
    encoder.dispatch_threads(&pipeline, args, [threads, 1, 1]).unwrap();
    encoder.submit().unwrap();
}

#[derive(Args)]
struct InOut<'a> {
    input: Span<'a, u32>,
    output: SpanMut<'a, u32>,
}
const IN_OUT: &str = "struct Args { Span<uint> input; SpanMut<uint> output; }";

#[test]
fn past_the_end_reads_give_zero_and_writes_do_nothing() {
    let device = gpu();
    let (input, output) = (device.buffer_from(&[1, 2, 3, 4]).unwrap(), device.buffer_from(&[9; 6]).unwrap());
    let args = InOut { input: input.slice(1..3).unwrap(), output: output.slice_mut(1..5).unwrap() };
    let body = "args.output[id] = args.input[id] + args.input[0xffffffff - id] + args.output.atomicAdd(4 + id, 5);";
    run(&device, IN_OUT, body, &args, 8);
    assert_eq!(output.read().unwrap(), [9, 2, 3, 0, 0, 9]);
}

#[test]
fn slices_are_cut_to_what_exists_and_casts_keep_their_alignment() {
    let device = gpu();
    let (input, output) = (device.buffer_from(&Vec::from_iter(100..111)).unwrap(), device.buffer(12).unwrap());
    let body = "
        let input = args.input;
        let output = args.output;
        output[0] = input.slice(2, 3)[2];
        output[1] = input.slice(2, 3)[3];
        output[2] = input.slice(9, 0xffffffff).len;
        output[3] = input.slice(12).len;
        output[4] = input.cast<uint4>().len;
        output[5] = input.slice(4).cast<uint4>()[0].w;
        output[6] = input.slice(1).cast<uint4>().len;
        output[7] = input.slice(1).cast<uint3>()[2].z;
        output.slice(8, 2).cast<float2>()[0] = asfloat(uint2(0x3f800000, 0x40000000));
        Span<uint> view = output;
        output[10] = view.len + Span<uint>().len;";
    run(&device, IN_OUT, body, &InOut { input: input.span(), output: output.span_mut() }, 1);
    assert_eq!(output.read().unwrap(), [104, 0, 2, 0, 2, 107, 0, 109, 0x3f80_0000, 0x4000_0000, 12, 0]);
}

#[test]
fn every_32_bit_atomic_matches_a_serial_loop() {
    #[derive(Args)]
    struct Atomics<'a> {
        u: SpanMut<'a, u32>,
        i: SpanMut<'a, i32>,
    }
    let device = gpu();
    let u = device.buffer_from(&[0, 0, u32::MAX, 0, u32::MAX, 0, 0, 0, 0, 0, 0, 7]).unwrap();
    let i = device.buffer_from(&[0, 0, 0]).unwrap();
    let body = "
        let value = id * 2654435761u | 4;
        args.u.atomicAdd(0, value);
        args.u.atomicSub(1, value);
        args.u.atomicMin(2, value);
        args.u.atomicMax(3, value);
        args.u.atomicAnd(4, value);
        args.u.atomicOr(5, value << 3);
        args.u.atomicXor(6, value);
        args.u.atomicAdd(8, args.u.atomicExchange(7, 1));
        if (args.u.atomicCompareExchange(9, 0, 5) == 0) args.u.atomicStore(10, args.u.atomicLoad(11) + args.u.atomicLoad(10));
        args.i.atomicAdd(0, -3);
        args.i.atomicMin(1, int(value));
        args.i.atomicMax(2, int(value));";
    run(
        &device,
        "struct Args { SpanMut<uint> u; SpanMut<int> i; }",
        body,
        &Atomics { u: u.span_mut(), i: i.span_mut() },
        256,
    );

    let values = (0..256_u32).map(|id| id.wrapping_mul(2_654_435_761) | 4);
    let fold = |combine: fn(u32, u32) -> u32| values.clone().reduce(combine).unwrap();
    let sum = fold(u32::wrapping_add);
    let folded =
        [sum, sum.wrapping_neg(), fold(u32::min), fold(u32::max), 4, fold(|a, b| a | b) << 3, fold(|a, b| a ^ b)];
    assert_eq!(u.read().unwrap(), [&folded[..], &[1, 255, 5, 7, 7]].concat());
    let signed = values.map(u32::cast_signed);
    assert_eq!(i.read().unwrap(), [-768, signed.clone().min().unwrap(), signed.max().unwrap()]);
}

#[test]
fn wide_and_float_atomics_add_up_given_atomic_i64_and_given_atomic_f32() {
    #[derive(Args)]
    struct Wide<'a> {
        longs: SpanMut<'a, i64>,
        floats: SpanMut<'a, f32>,
    }
    let device = gpu();
    let declarations = "struct Args { SpanMut<int64_t> longs; SpanMut<float> floats; }";
    let body = "args.longs.atomicAdd(0, 1ll << 33); args.longs.atomicMin(1, -(int64_t(id) << 40)); args.floats.atomicAdd(0, 0.5);";
    require(&device, Features::ATOMIC_I64 | Features::ATOMIC_F32);
    let (longs, floats) = (device.buffer(2).unwrap(), device.buffer(1).unwrap());
    run(&device, declarations, body, &Wide { longs: longs.span_mut(), floats: floats.span_mut() }, 128);
    assert_eq!((longs.read().unwrap(), floats.read().unwrap()), (vec![128 << 33, -(127 << 40)], vec![64.0]));
}

#[test]
fn threads_that_write_different_fields_keep_every_write() {
    #[derive(Clone, Copy, Debug, PartialEq, Data)]
    #[repr(C)]
    struct Item {
        a: f32,
        b: [f32; 3],
        count: u32,
        lowest: i32,
    }
    #[derive(Args)]
    struct Items<'a> {
        items: SpanMut<'a, Item>,
    }
    let device = gpu();
    let items = device.buffer::<Item>(256).unwrap();
    let declarations =
        "struct Item { float a; float3 b; uint count; int lowest; }\nstruct Args { SpanMut<Item> items; }";
    let body = "
        let index = id / 2;
        if (id % 2 == 0) args.items[index].a = float(index);
        else args.items[index].b = float3(1, 2, index);
        args.items.atomicAdd(index, (Item x) => x.count, 3);
        args.items.atomicMin(index, (Item x) => x.lowest, -int(id));";
    run(&device, declarations, body, &Items { items: items.span_mut() }, 576);
    let expected = (0..256).map(|i| Item { a: i as f32, b: [1.0, 2.0, i as f32], count: 6, lowest: -(2 * i + 1) });
    assert_eq!(items.read().unwrap(), expected.collect::<Vec<_>>());
}

#[test]
fn matrices_are_columns_in_args_in_spans_and_when_spilled() {
    type Matrix = [[f32; 3]; 2];
    #[derive(Args)]
    struct Small<'a> {
        skew: f32,
        matrix: Matrix,
        stored: Span<'a, Matrix>,
        output: SpanMut<'a, [f32; 3]>,
    }
    #[derive(Args)]
    struct Large<'a> {
        filler: [f32; 99],
        small: Small<'a>,
    }
    let device = gpu();
    let matrix = [[1.0, 2.0, 3.0], [10.0, 20.0, 30.0]];
    let stored = device.buffer_from(&[[[0.0; 3]; 2], matrix]).unwrap();
    let small = "struct Small { float skew; float3x2 matrix; Span<float3x2> stored; SpanMut<float3> output; }\n";
    let body = "s.output[1] = mul(s.matrix, float2(s.skew, 1)); s.output[2] = mul(s.stored[1], float2(1, last));";
    let expected = [[0.0; 3], [12.0, 24.0, 36.0], [51.0, 102.0, 153.0]];

    let output = device.buffer(3).unwrap();
    let args = Small { skew: 2.0, matrix, stored: stored.span(), output: output.span_mut() };
    run(&device, &small.replace("Small", "Args"), &format!("let s = args; let last = 5; {body}"), &args, 1);
    assert_eq!(output.read().unwrap(), expected);

    let output = device.buffer(3).unwrap();
    let args =
        Large { filler: std::array::from_fn(|i| i as f32 - 27.0), small: Small { output: output.span_mut(), ..args } };
    let large = format!("{small}struct Args {{ float filler[99]; Small small; }}");
    run(&device, &large, &format!("let s = args.small; let last = args.filler[32 - id]; {body}"), &args, 1);
    assert_eq!(output.read().unwrap(), expected);
}

#[test]
fn args_just_past_the_inline_bytes_arrive_whole() {
    #[derive(Args)]
    struct Spilled<'a> {
        values: [u32; 29],
        output: SpanMut<'a, u32>,
    }
    let device = gpu();
    let (values, output) = (std::array::from_fn(|i| 7 * i as u32 + 1), device.buffer(29).unwrap());
    let declarations = "struct Args { uint values[29]; SpanMut<uint> output; }";
    run(
        &device,
        declarations,
        "args.output[id] = args.values[id];",
        &Spilled { values, output: output.span_mut() },
        29,
    );
    assert_eq!(output.read().unwrap(), values);
}

#[test]
fn narrow_numbers_keep_their_places_given_shader_16bit() {
    #[derive(Args)]
    struct Narrow<'a> {
        a: u16,
        b: i16,
        shorts: SpanMut<'a, i16>,
    }
    let device = gpu();
    let (declarations, body) = (
        "struct Args { uint16_t a; int16_t b; SpanMut<int16_t> shorts; }",
        "args.shorts[id] += args.b * int16_t(args.a);",
    );
    require(&device, Features::SHADER_16BIT);
    let shorts = device.buffer_from(&[1, 2, 3, 4, 5]).unwrap();
    run(&device, declarations, body, &Narrow { a: 3, b: -100, shorts: shorts.slice_mut(1..4).unwrap() }, 8);
    assert_eq!(shorts.read().unwrap(), [1, -298, -297, -296, 5]);
}

#[test]
fn a_reference_that_is_null_or_of_the_wrong_kind_gives_nothing() {
    #[derive(Args)]
    struct Refs<'a> {
        buffer: SpanRef<u32>,
        texture: TextureRef,
        null: TextureRef,
        output: SpanMut<'a, u32>,
    }
    let device = gpu();
    let buffer = device.create_buffer_from(&BufferDesc::new("stored").refs(), &[5, 6, 7]).unwrap();
    let texture = device.create_texture_from(&TextureDesc::d2(Format::R32Float, 1, 1).refs(), &[8_f32]).unwrap();
    let output = device.buffer_from(&[99; 8]).unwrap();
    let declarations = "struct Args { SpanRef<uint> buffer; TextureRef<float> texture; TextureRef<Texture2D<float4>> null; SpanMut<uint> output; }";
    let body = "
        args.output[0] = args.buffer.get()[2] + 10 * args.buffer.get().len;
        args.output[1] = uint(args.texture.get().Load(int3(0)));
        args.output[2] = uint(dot(args.null.get().Load(int3(0)), float4(1)));
        args.output[3] = uint(args.null.isNull) + 2 * uint(args.texture.isNull);
        args.output[4] = reinterpret<SpanRef<uint>>(args.texture).get().len;
        args.output[5] = uint(reinterpret<TextureRef<float>>(args.buffer).get().Load(int3(0)));
        args.output[6] = reinterpret<TextureRef<uint>>(args.texture).get().Load(int3(0));
        args.output[7] = reinterpret<SpanRef<uint>>(reinterpret<uint2>(args.buffer) + uint2(0, 256)).get().len;";
    let args = Refs {
        buffer: buffer.to_ref().unwrap(),
        texture: texture.to_ref().unwrap(),
        null: TextureRef::default(),
        output: output.span_mut(),
    };
    run(&device, declarations, body, &args, 1);
    assert_eq!(output.read().unwrap(), [37, 8, 0, 1, 0, 0, 0, 0]);
}

#[test]
fn constants_size_the_workgroup_and_its_memory() {
    let device = gpu();
    let source = format!(
        "import halcyte;\n{IN_OUT}
        [SpecializationConstant] const uint WIDTH = 2;
        [SpecializationConstant] const float GAIN = 1;
        [SpecializationConstant] const bool REVERSE = false;
        groupshared uint tile[WIDTH];
        [shader(\"compute\"), numthreads(WIDTH, 1, 1)]
        void main(uint lane: SV_GroupIndex, uniform Args args) {{
            tile[lane] = args.input[lane];
            GroupMemoryBarrierWithGroupSync();
            args.output[lane] = uint(tile[REVERSE ? WIDTH - 1 - lane : lane] * GAIN);
        }}"
    );
    let shader = device.compile_shader("tile.slang", &source).unwrap();
    let input = device.buffer_from(&[2, 4, 6, 8, 10]).unwrap();
    let result = |constants: &[(&'static str, Value)]| {
        let desc = constants
            .iter()
            .fold(ComputePipelineDesc::new(&shader, "main"), |desc, &(name, value)| desc.constant(name, value));
        let (pipeline, output) = (device.create_compute_pipeline::<InOut>(&desc).unwrap(), device.buffer(5).unwrap());
        let mut encoder = device.encoder().unwrap();
        encoder.dispatch(&pipeline, &InOut { input: input.span(), output: output.span_mut() }, [1, 1, 1]).unwrap();
        encoder.submit().unwrap();
        output.read().unwrap()
    };
    assert_eq!(result(&[]), [2, 4, 0, 0, 0]);
    assert_eq!(result(&[("WIDTH", 4.into()), ("GAIN", 1.5.into()), ("REVERSE", true.into())]), [12, 9, 6, 3, 0]);
}

#[test]
fn each_draw_of_a_batch_gets_its_own_args_and_ids_in_both_stages() {
    #[derive(Args)]
    struct Dot {
        x: f32,
        tag: u32,
        extra: [u32; 3],
    }
    let source = r#"
        struct Args { float x; uint tag; uint3 extra; }
        struct Ids { uint vertex: SV_VertexID; uint instance: SV_InstanceID; }
        struct Varyings { float4 position: SV_Position; nointerpolation uint2 ids: IDS; }
        [shader("vertex")] Varyings vs(Ids ids, uniform Args args) {
            // A triangle around the centre of one pixel.
            let corner = ids.vertex % 3;
            let x = (args.x + (corner == 0 ? 0.5 : corner == 1 ? 0.1 : 0.9)) / 2 - 1;
            return { float4(x, corner == 0 ? 1 : -1, 0, 1), uint2(ids.vertex / 3, ids.instance) };
        }
        [shader("fragment")] uint4 fs(Varyings input, uniform Args args): SV_Target { return uint4(input.ids, args.tag, args.extra.z); }"#;
    let device = gpu();
    let shader = device.compile_shader("dots.slang", source).unwrap();
    let pipeline = device
        .create_render_pipeline::<Dot>(&RenderPipelineDesc::new(&shader, "vs", "fs").color(Format::Rgba32Uint))
        .unwrap();
    let target = device.create_texture(&TextureDesc::d2(Format::Rgba32Uint, 4, 1).attachment()).unwrap();
    let dots = [0, 1, 2, 3].map(|i| Dot { x: i as f32, tag: 10 + i, extra: [0, 0, 20 + i] });
    let draws = [0, 1, 2, 3].map(|i| Draw::new(6 * i..6 * i + 3, 7 + i..8 + i));

    let mut encoder = device.encoder().unwrap();
    let mut pass = encoder.render_pass(&RenderPassDesc::new(&[ColorAttachment::new(&target)])).unwrap();
    pass.draw_batch(&pipeline, &dots[..3], &draws[..3]).unwrap();
    pass.draw(&pipeline, &dots[3], draws[3]).unwrap();
    drop(pass);
    encoder.submit().unwrap();
    assert_eq!(target.read::<[u32; 4]>().unwrap(), [0, 1, 2, 3].map(|i| [2 * i, 7 + i, 10 + i, 20 + i]));
}

#[test]
fn a_large_element_past_the_end_is_zero_whatever_its_initialisers() {
    #[derive(Clone, Copy, Data)]
    #[repr(C)]
    struct Table {
        scale: u32,
        values: [u32; 1023],
    }
    #[derive(Args)]
    struct Tables<'a> {
        tables: Span<'a, Table>,
        output: SpanMut<'a, u32>,
    }
    let device = gpu();
    let tables = device.buffer_from(&[Table { scale: 2, values: std::array::from_fn(|i| i as u32) }]).unwrap();
    let output = device.buffer_from(&[9; 2]).unwrap();
    let declarations = "struct Table { uint scale = 1; uint values[1023]; }\nstruct Args { Span<Table> tables; SpanMut<uint> output; }";
    let body = "args.output[id] = args.tables[id].scale + args.tables[id].values[1000];";
    run(&device, declarations, body, &Tables { tables: tables.span(), output: output.span_mut() }, 2);
    assert_eq!(output.read().unwrap(), [1002, 0]);
}

#[test]
fn a_clamped_load_gives_the_last_element_past_the_end_and_zero_from_an_empty_span() {
    let device = gpu();
    let (input, output) = (device.buffer_from(&[5, 6, 7, 8]).unwrap(), device.buffer_from(&[9; 5]).unwrap());
    let body = "args.output[id] = args.input.slice(0, id < 4 ? 3 : 0).loadClamped(id == 3 ? ~0u : id + 1);";
    run(&device, IN_OUT, body, &InOut { input: input.span(), output: output.span_mut() }, 5);
    assert_eq!(output.read().unwrap(), [6, 7, 7, 7, 0]);
}

#[test]
fn a_cooperative_matrix_moves_only_when_it_is_wholly_inside_its_span_given_cooperative_matrix() {
    #[derive(Args)]
    struct Matrices<'a> {
        input: Span<'a, f32>,
        output: SpanMut<'a, f32>,
    }
    let device = gpu();
    require(&device, Features::COOPERATIVE_MATRIX);
    let shape = device.limits().cooperative_matrices.iter().find(|shape| shape.accumulator_bits == 32);
    let (m, n) = shape.map(|shape| (shape.m, shape.n)).expect("some shape sums in 32 bits");
    let declarations = "struct Args { Span<float> input; SpanMut<float> output; }";
    let body = format!(
        "static const let USE = linalg.CoopMatMatrixUse.MatrixAccumulator;
         let inside = args.input.loadMatrix<{m}, {n}, USE>(4, {n});
         args.output.storeMatrix(0, {n}, inside);
         args.output.storeMatrix({m} * {n}, {n}, args.input.loadMatrix<{m}, {n}, USE>(8, {n}));
         args.output.storeMatrix(2 * {m} * {n} + 4, {n}, inside);
         args.output.storeMatrix(2 * {m} * {n}, 0, inside);
         args.output.storeMatrix(2 * {m} * {n}, 0x80000000, inside);"
    );
    let len = (m * n) as usize;
    let values: Vec<_> = (0..len + 4).map(|i| i as f32).collect();
    let (input, output) = (device.buffer_from(&values).unwrap(), device.buffer_from(&vec![-1.0; 4 * len]).unwrap());
    let args = Matrices { input: input.span(), output: output.slice_mut(..3 * len).unwrap() };
    run(&device, declarations, &body, &args, device.limits().max_subgroup_size);
    assert_eq!(output.read().unwrap(), [&values[4..], &vec![0.0; len], &vec![-1.0; 2 * len]].concat());
}

#[derive(Clone, Copy, Data)]
#[repr(C)]
struct Range {
    low: f32,
    high: f32,
}

#[derive(Args)]
struct Extremes<'a> {
    values: Span<'a, f32>,
    ranges: SpanMut<'a, Range>,
    before: SpanMut<'a, Range>,
}
const EXTREMES: &str = "struct Range { float low; float high; }
    struct Args { Span<float> values; SpanMut<Range> ranges; SpanMut<Range> before; };";

/// IEEE 754's `minimumNumber` and `maximumNumber`, as bits. Of two NaNs, the stored one stays.
fn widened(range: [f32; 2], value: f32) -> [f32; 2] {
    let wins = |held: f32, order| !value.is_nan() && (held.is_nan() || value.total_cmp(&held) == order);
    [(range[0], std::cmp::Ordering::Less), (range[1], std::cmp::Ordering::Greater)]
        .map(|(held, order)| if wins(held, order) { value } else { held })
}

fn bits(range: Range) -> [u32; 2] {
    [range.low, range.high].map(f32::to_bits)
}

#[test]
fn the_minimum_and_maximum_of_each_pair_of_floats_are_defined_and_need_no_feature() {
    let device = gpu();
    let sizes = [0.0, f32::from_bits(1), 1.0, 1.5, f32::MAX, f32::INFINITY, f32::NAN, f32::from_bits(0x7fff_ffff)];
    let floats: Vec<_> = sizes.into_iter().flat_map(|size| [size, -size]).collect();
    let (held, given): (Vec<_>, Vec<_>) = floats
        .iter()
        .flat_map(|&held| floats.iter().map(move |&given| (Range { low: held, high: held }, given)))
        .unzip();
    let (values, ranges) = (device.buffer_from(&given).unwrap(), device.buffer_from(&held).unwrap());
    let before = device.buffer_from(&[Range { low: 7.0, high: 7.0 }; 257]).unwrap();
    let body = "
        args.before[id].low = args.ranges.cast<float>().atomicMin(2 * id, args.values[id]);
        args.before[id].high = args.ranges.atomicMax(id, (Range range) => range.high, args.values[id]);";
    let alone = crate::compile(&format!("{EXTREMES} @compute void main(uniform Args args) {{ let id = 0; {body} }}"));
    assert_eq!(alone.unwrap().entry("main").unwrap().features, Features::empty());
    let args = Extremes { values: values.span(), ranges: ranges.span_mut(), before: before.span_mut() };
    run(&device, EXTREMES, body, &args, 257);
    let (ranges, before) = (ranges.read().unwrap(), before.read().unwrap());
    for (index, (held, given)) in held.into_iter().zip(given).enumerate() {
        let expected = widened([held.low; 2], given).map(f32::to_bits);
        assert_eq!([bits(ranges[index]), bits(before[index])], [expected, bits(held)], "{} and {given}", held.low);
    }
    assert_eq!(bits(before[256]), [0; 2], "past the end");
}

#[test]
fn threads_that_race_for_extremes_lose_no_value_even_where_they_start_from_nan() {
    let device = gpu();
    let value = |n: u32| if n.is_multiple_of(7) { f32::NAN } else { n.wrapping_mul(0x9e37_79b9).cast_signed() as f32 };
    let given: Vec<_> = (0..64 * 1024).map(value).collect();
    let start = |cell: usize| [f32::NAN, -f32::NAN, 0.0, -0.0][cell % 4];
    let held: Vec<_> = (0..2048).map(|cell| Range { low: start(cell), high: start(cell) }).collect();
    let (values, ranges) = (device.buffer_from(&given).unwrap(), device.buffer_from(&held).unwrap());
    let body = "
        InterlockedMin(args.ranges[id / 32].low, args.values[id]);
        args.ranges.atomicMax(id / 32, (Range range) => range.high, args.values[id], MemoryOrder.Release);";
    let args = Extremes { values: values.span(), ranges: ranges.span_mut(), before: ranges.slice_mut(..0).unwrap() };
    run(&device, EXTREMES, body, &args, 64 * 1024);
    for (cell, (range, given)) in ranges.read().unwrap().into_iter().zip(given.chunks(32)).enumerate() {
        assert_eq!(bits(range), given.iter().copied().fold([start(cell); 2], widened).map(f32::to_bits), "{cell}");
    }
}
