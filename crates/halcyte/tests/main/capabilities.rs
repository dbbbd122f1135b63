//! What shaders may use beyond the floor. Each kernel gives the right values with its features, and is refused by
//! name without. The null backend stands in for a device that lacks one.

mod matrices;

use half::f16;

use crate::common::*;

#[derive(Args)]
struct Kernel<'a, I: Data, O: Data> {
    input: Span<'a, I>,
    output: SpanMut<'a, O>,
}

/// A kernel from `input` to `output`, whose elements have these Slang types, and whose threads know their `id`.
fn kernel(input: &str, output: &str, body: &str) -> Shader {
    compile(&format!(
        "import halcyte;
        struct Args {{ Span<{input}> input; SpanMut<{output}> output; }}
        [SpecializationConstant] const uint WIDTH = 64;
        [shader(\"compute\"), numthreads(WIDTH, 1, 1)]
        void main(uint3 thread: SV_DispatchThreadID, uniform Args args) {{
            let id = thread.x; let input = args.input; let output = args.output;
            {body}
        }}"
    ))
}

fn desc(shader: &Shader) -> ComputePipelineDesc<'_> {
    ComputePipelineDesc::new(shader, "main")
}

fn dispatch<I: Data, O: Data>(
    device: &Device,
    desc: &ComputePipelineDesc<'_>,
    input: &[I],
    output: &[O],
    threads: u32,
) -> Result<Vec<O>> {
    let pipeline = device.create_compute_pipeline::<Kernel<I, O>>(desc)?;
    let (input, output) = (device.buffer_from(input)?, device.buffer_from(output)?);
    let args = Kernel { input: input.span(), output: output.span_mut() };
    run(device, |encoder| encoder.dispatch_threads(&pipeline, &args, [threads, 1, 1]))?;
    output.read()
}

/// Checks that `desc` is refused without each of `features`, and fails the test unless `device` has them all.
fn needs(device: &Device, desc: &ComputePipelineDesc<'_>, features: Features) {
    for (name, feature) in features.iter_names() {
        let optional =
            Features::COMPUTE_QUEUE | Features::TRANSFER_QUEUE | Features::MESH_SHADERS | Features::RAY_QUERIES;
        let (lacking, ..) = null(Null::new().features(Features::all() - optional - feature), &DeviceDesc::default());
        refused!(lacking.create_compute_pipeline::<DynArgs>(desc), MissingFeatures, name);
    }
    halcyte_testing::require(device, features);
}

#[test]
fn half_floats_round_to_half_precision_given_shader_f16() -> Outcome {
    let (device, shader) = (gpu(), kernel("half", "half", "output[id] = input[id] * input[id + 1];"));
    needs(&device, &desc(&shader), Features::SHADER_F16);
    let input = [1.5, -0.333, 7.01, 100.3, 0.25].map(f16::from_f32);
    let output = dispatch(&device, &desc(&shader), &input, &[f16::ONE; 4], 4)?;
    for (pair, found) in input.windows(2).zip(output) {
        // Devices may round to nearest or towards zero.
        let exact = f16::from_f32(pair[0].to_f32() * pair[1].to_f32());
        assert!(found.to_bits().abs_diff(exact.to_bits()) <= 1, "{found} is not {exact}");
    }
    Ok(())
}

const STORE_MOST: &str = "if (id % 5 != 0) output.slice(1)[id] = input.slice(3)[id] + input[0];";

fn is_stored(index: usize) -> bool {
    index > 0 && !(index - 1).is_multiple_of(5)
}

#[test]
fn threads_that_store_neighbouring_bytes_keep_them_all_given_shader_8bit() -> Outcome {
    let (device, shader) = (gpu(), kernel("uint8_t", "uint8_t", STORE_MOST));
    needs(&device, &desc(&shader), Features::SHADER_8BIT);
    let input: Vec<_> = (0..1003_u32).map(|i| (i * 7 + 200) as u8).collect();
    let expected = (0..1001).map(|i| if is_stored(i) { input[i + 2].wrapping_add(200) } else { 9 });
    assert_eq!(dispatch(&device, &desc(&shader), &input, &[9_u8; 1001], 1024)?, expected.collect::<Vec<_>>());
    Ok(())
}

#[test]
fn threads_that_store_neighbouring_shorts_keep_them_all_given_shader_16bit() -> Outcome {
    let (device, shader) = (gpu(), kernel("int16_t", "int16_t", STORE_MOST));
    needs(&device, &desc(&shader), Features::SHADER_16BIT);
    let input: Vec<_> = (0..1003_i16).map(|i| i * 31 - 300).collect();
    let expected = (0..1001).map(|i| if is_stored(i) { input[i + 2] - 300 } else { 9 });
    assert_eq!(dispatch(&device, &desc(&shader), &input, &[9_i16; 1001], 1024)?, expected.collect::<Vec<_>>());
    Ok(())
}

const MULTIPLY_ADD: &str = "output[id] = input[id] * input[id + 1] + input[id];";

#[test]
fn long_integers_keep_all_their_bits_given_shader_i64() -> Outcome {
    let (device, shader) = (gpu(), kernel("int64_t", "int64_t", MULTIPLY_ADD));
    needs(&device, &desc(&shader), Features::SHADER_I64);
    let output = dispatch(&device, &desc(&shader), &[(1_i64 << 40) + 1, -3_000_001, 1 << 33], &[0_i64; 2], 2)?;
    assert_eq!(output, [((1 << 40) + 1) * -3_000_000, -3_000_001 * ((1 << 33) + 1)]);
    Ok(())
}

#[test]
fn doubles_keep_all_their_bits_given_shader_f64() -> Outcome {
    let (device, shader) = (gpu(), kernel("double", "double", MULTIPLY_ADD));
    needs(&device, &desc(&shader), Features::SHADER_F64);
    let odd = f64::from(1 << 30) + 1.0;
    assert_eq!(dispatch(&device, &desc(&shader), &[odd, 1025.0], &[0_f64], 1)?, [odd * 1026.0]);
    Ok(())
}

/// Runs every integer atomic on the elements of a span, and on the second field of the same bytes as pairs.
macro_rules! atomics {
    ($name:ident, $rust:ty, $slang:literal, $features:expr) => {
        #[test]
        fn $name() -> Outcome {
            let body = concat!(
                "typealias T = ", $slang, ";
                struct Pair { T other; T field; };
                let v = input[id];
                output.atomicAdd(0, v); output.atomicSub(1, v); output.atomicMin(2, v); output.atomicMax(3, v);
                output.atomicAnd(4, v); output.atomicOr(5, v << 3); output.atomicXor(6, v);
                output.atomicAdd(8, output.atomicExchange(7, v));
                if (output.atomicCompareExchange(9, 0, -5) == 0) output.atomicStore(10, output.atomicLoad(11) + output.atomicLoad(10));

                let pairs = output.slice(12).cast<Pair>();
                #define F (Pair p) => p.field
                pairs.atomicAdd(0, F, v); pairs.atomicSub(1, F, v); pairs.atomicMin(2, F, v); pairs.atomicMax(3, F, v);
                pairs.atomicAnd(4, F, v); pairs.atomicOr(5, F, v << 3); pairs.atomicXor(6, F, v);
                pairs.atomicAdd(8, F, pairs.atomicExchange(7, F, v));
                if (pairs.atomicCompareExchange(9, F, T(0), T(-5)) == 0) pairs.atomicStore(10, F, pairs.atomicLoad(11, F) + pairs.atomicLoad(10, F));"
            );
            let (device, shader) = (gpu(), kernel($slang, $slang, body));
            needs(&device, &desc(&shader), $features);
            let input: Vec<_> = (1..=512_u64).map(|i| i.wrapping_mul(0x9e37_79b9_7f4a_7c15) as $rust | 4).collect();
            let start: [$rust; 12] = [0, 0, <$rust>::MAX, <$rust>::MIN, !0, 0, 0, 0, 0, 0, 0, 7];
            let start = [&start[..], start.map(|field| [77, field]).as_flattened()].concat();
            let output = dispatch(&device, &desc(&shader), &input, &start, 512)?;

            let fold = |combine: fn($rust, $rust) -> $rust| input.iter().copied().reduce(combine).unwrap();
            let sum = fold(<$rust>::wrapping_add);
            let (others, fields): (Vec<_>, Vec<_>) = output[12..].chunks(2).map(|pair| (pair[0], pair[1])).unzip();
            assert_eq!(others, [77; 12]);
            for found in [&output[..12], &fields] {
                let folds = [fold(Ord::min), fold(Ord::max), 4, fold(|a, b| a | b) << 3, fold(|a, b| a ^ b)];
                assert_eq!((&found[..2], &found[2..7]), (&[sum, sum.wrapping_neg()][..], &folds[..]));
                // Whichever exchange came last, each value was either handed back once or is still there.
                assert_eq!((found[7].wrapping_add(found[8]), input.contains(&found[7])), (sum, true));
                assert_eq!(found[9..], [!4, 7, 7]);
            }
            Ok(())
        }
    };
}

atomics!(every_atomic_on_uint_matches_a_serial_loop, u32, "uint", Features::empty());
atomics!(every_atomic_on_int_matches_a_serial_loop, i32, "int", Features::empty());
atomics!(every_atomic_on_uint64_matches_a_serial_loop_given_atomic_i64, u64, "uint64_t", Features::ATOMIC_I64);
atomics!(every_atomic_on_int64_matches_a_serial_loop_given_atomic_i64, i64, "int64_t", Features::ATOMIC_I64);

#[test]
fn every_atomic_on_float_matches_a_serial_loop_given_atomic_f32() -> Outcome {
    let body = "
        struct Pair { float other; float field; };
        output.atomicAdd(0, input[id]);
        output.atomicAdd(2, output.atomicExchange(1, input[id]));
        if (id == 9) output.atomicStore(3, 2 * output.atomicLoad(4));
        output.cast<Pair>().atomicAdd(2, (Pair p) => p.field, -input[id]);";
    let (device, shader) = (gpu(), kernel("float", "float", body));
    needs(&device, &desc(&shader), Features::ATOMIC_F32);
    // Quarters add up exactly in any order.
    let input: Vec<_> = (0..512).map(|i| i as f32 / 4.0).collect();
    let sum: f32 = input.iter().sum();
    let found = dispatch(&device, &desc(&shader), &input, &[0_f32, 0.0, 0.0, 0.0, 1.5, 0.0], 512)?;
    assert_eq!([found[0], found[1] + found[2], found[3], found[4], found[5]], [sum, sum, 3.0, 1.5, -sum]);
    Ok(())
}

#[test]
fn workgroups_that_store_different_fields_of_the_same_elements_keep_both() -> Outcome {
    let body = "
        struct Item { uint a; float2 b; uint c; };
        let items = output.cast<Item>();
        let index = id / 128 * 64 + id % 64;
        if (id / 64 % 2 == 0) items[index].a = index;
        else items[index].c = index + input[0];";
    let (device, shader) = (gpu(), kernel("uint", "uint", body));
    let output = dispatch(&device, &desc(&shader), &[5_u32], &vec![9_u32; 4 << 14], 2 << 14)?;
    assert!(output.into_iter().eq((0..1 << 14).flat_map(|index| [index, 9, 9, index + 5])));
    Ok(())
}

#[test]
fn subgroups_combine_their_own_lanes_given_subgroups() -> Outcome {
    subgroups_combine_their_own_lanes(false)
}

#[test]
fn subgroups_have_the_size_asked_for_given_subgroups_and_given_subgroup_size_control() -> Outcome {
    subgroups_combine_their_own_lanes(true)
}

fn subgroups_combine_their_own_lanes(at_each_size: bool) -> Outcome {
    // Which threads share a subgroup is the driver's choice, so each names its own by its first thread.
    let body = "
        let v = input[id];
        output[2 * id] = uint4(WaveGetLaneCount(), WaveReadLaneFirst(id), WaveGetLaneIndex(), WaveActiveSum(v));
        output[2 * id + 1] = uint4(WavePrefixSum(v), WaveActiveMax(v), WaveActiveCountBits(v % 2 == 1), WaveReadLaneAt(v, 1));";
    let (device, shader) = (gpu(), kernel("uint", "uint4", body));
    let limits = device.limits();
    let (any, offered) = (desc(&shader).constant("WIDTH", 128), limits.min_subgroup_size..=limits.max_subgroup_size);
    needs(&device, &any, Features::SUBGROUPS);
    let mut sizes = vec![None];
    if at_each_size {
        needs(&device, &any.clone().subgroup_size(limits.max_subgroup_size), Features::SUBGROUP_SIZE_CONTROL);
        sizes = offered.clone().filter(|size| size.is_power_of_two()).map(Some).collect();
        refused!(device.create_compute_pipeline::<DynArgs>(&any.clone().subgroup_size(24)), Unsupported, "24");
    }
    let input: Vec<_> = (0..256_u32).map(|i| i * i % 101).collect();
    for size in sizes {
        let desc = size.map_or(any.clone(), |size| any.clone().subgroup_size(size));
        let output = dispatch(&device, &desc, &input, &[[0_u32; 4]; 512], 256)?;
        for thread in output.chunks(2) {
            let [count, first, lane, sum] = thread[0];
            let mut lanes: Vec<_> = (0..256).filter(|id| output[2 * id][1] == first).collect();
            lanes.sort_by_key(|id| output[2 * id][2]);
            let values: Vec<_> = lanes.iter().map(|&id| input[id]).collect();
            assert!(size.map_or(offered.contains(&count), |size| count == size && values.len() == size as usize));
            let (before, odd) = (values[..lane as usize].iter().sum(), values.iter().map(|v| v % 2).sum());
            assert_eq!(sum, values.iter().sum());
            assert_eq!(thread[1], [before, *values.iter().max().unwrap(), odd, values[1]]);
        }
    }
    Ok(())
}

#[test]
fn raw_pointers_need_unsafe_and_reach_the_elements_of_a_slice_given_raw_pointers() -> Outcome {
    let body = "if (id < 3) output.slice(1).ptr()[id] = *(input.ptr() + 2 * id) + input.loadUnchecked(1);";
    let (device, shader) = (gpu(), kernel("uint", "uint", body));
    refused!(device.create_compute_pipeline::<DynArgs>(&desc(&shader)), Invalid, "unchecked");
    // SAFETY: it reads the first five elements and writes the second to the fourth, and both spans have five.
    let desc = unsafe { desc(&shader).unchecked() };
    needs(&device, &desc, Features::RAW_POINTERS);
    assert_eq!(dispatch(&device, &desc, &[1_u32, 20, 3, 4, 5], &[9_u32; 5], 3)?, [9, 21, 23, 25, 9]);
    Ok(())
}

#[test]
fn eight_threads_compile_and_run_their_own_kernels_at_once() -> Outcome {
    let desc = DeviceDesc::default().compiler(shader::CompilerOptions::default().no_cache());
    let (device, start) = (gpu_with(&desc, |device| device), std::sync::Barrier::new(8));
    let work = |thread: u32| -> Outcome {
        let source = format!(
            "import halcyte;
            [SpecializationConstant] const uint WIDTH = 1;
            struct Args {{ SpanMut<uint> output; uint value{thread}; }}
            [shader(\"compute\"), numthreads(WIDTH, 2, 1)]
            void main(uint lane: SV_GroupIndex, uniform Args args) {{ args.output[lane] = args.value{thread} * {thread} + lane; }}"
        );
        start.wait();
        let shader = device.compile_shader("generated.slang", &source)?;
        for width in [thread + 1, 32] {
            let desc = ComputePipelineDesc::new(&shader, "main").constant("WIDTH", width);
            let (pipeline, output) = (device.create_compute_pipeline::<DynArgs>(&desc)?, device.buffer::<u32>(70)?);
            let mut args = pipeline.args();
            args.set_span("output", output.span_mut())?.set(&format!("value{thread}"), 1000_u32)?;
            run(&device, |encoder| encoder.dispatch(&pipeline, &args, [1, 1, 1]))?;
            let expected = (0..70).map(|lane| if lane < 2 * width { 1000 * thread + lane } else { 0 });
            assert_eq!((pipeline.workgroup_size(), output.read()?), ([width, 2, 1], expected.collect()));
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..8).map(|thread| scope.spawn(move || work(thread))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().unwrap())
    })
}

#[test]
fn groupshared_memory_may_reach_the_limit_and_not_pass_it() -> Outcome {
    let device = gpu();
    let words = device.limits().max_workgroup_memory / 4;
    let shader = |words: u32| {
        compile(&format!(
            "import halcyte;
            struct Args {{ SpanMut<uint> counter; }}
            groupshared uint words[{words}];
            [shader(\"compute\"), numthreads(2, 1, 1)]
            void main(uint lane: SV_GroupIndex, uniform Args args) {{
                words[{words} - 1 - lane] = lane + 5;
                GroupMemoryBarrierWithGroupSync();
                args.counter[lane] = words[{words} - 2 + lane];
            }}"
        ))
    };
    let (pipeline, counter) = (device.compute_pipeline::<Count>(&shader(words), "main")?, device.buffer(2)?);
    run(&device, |encoder| encoder.dispatch(&pipeline, &Count { counter: counter.span_mut() }, [1; 3]))?;
    assert_eq!(counter.read()?, [6, 5]);
    // The other formats' compilers refuse it themselves.
    let error = device.compute_pipeline::<Count>(&shader(words + 1), "main").unwrap_err();
    assert!(device.info().shader_format != hal::ShaderFormat::SpirV || error.to_string().contains("`groupshared`"));
    Ok(())
}

#[test]
fn varyings_may_reach_the_limit_and_not_pass_it() -> Outcome {
    let device = gpu();
    let pipeline = |count: u32| {
        let shader = compile(&format!(
            "struct Varyings {{ float4 position: SV_Position; nointerpolation uint4 values[{count}]: VALUES; }}
            [shader(\"vertex\")] Varyings vertex() {{
                Varyings out;
                out.position = float4(0, 0, 0, 1);
                for (uint i = 0; i < {count}; i++) out.values[i] = i;
                return out;
            }}
            [shader(\"fragment\")] uint fragment(Varyings given): SV_Target {{ return given.values[{count} - 1].w; }}"
        ));
        let desc = RenderPipelineDesc::new(&shader, "vertex", "fragment").color(Format::R32Uint);
        device.create_render_pipeline::<()>(&desc.topology(Topology::PointList))
    };
    let most = device.limits().max_varyings;
    let (fits, pixel) = (pipeline(most)?, device.create_texture(&TextureDesc::d2(Format::R32Uint, 1, 1).attachment())?);
    run(&device, |encoder| pass_on(encoder, &pixel)?.draw(&fits, &(), Draw::new(0..1, 0..1)))?;
    assert_eq!(pixel.read::<u32>()?, [most - 1]);
    refused!(pipeline(most + 1), Limit, "varyings");
    Ok(())
}
