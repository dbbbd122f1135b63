//! Compute pipelines: what is refused, and what their shaders compute.

use halcyte_testing::given;
use wgt::BufferBindingType;

use crate::harness::*;
use crate::layouts::{FLOAT, READ_ONLY, SAMPLER, STORAGE, buffer, modest, one_group};

pub const OUT: &str = "@group(0) @binding(0) var<storage, read_write> out: array<u32>;";

pub fn describe<'a>(module: &'a ShaderModule, constants: &'a [(&str, f64)]) -> ComputePipelineDescriptor<'a> {
    let compilation_options = PipelineCompilationOptions { constants, ..Default::default() };
    ComputePipelineDescriptor { label: None, layout: None, module, entry_point: None, compilation_options, cache: None }
}

/// What a pass leaves in `out`, which starts as `start`. The other resources follow it in the group.
pub fn results(
    gpu: &Gpu,
    pipeline: &ComputePipeline,
    (start, others): (&[u32], &[BindingResource<'_>]),
    dispatch: impl FnOnce(&mut ComputePass),
) -> Vec<u32> {
    let out = gpu.buffer_from(start, B::STORAGE);
    let group = gpu.group(&pipeline.get_bind_group_layout(0), &[&[whole(&out)], others].concat());
    gpu.run(|encoder| {
        compute(encoder, |pass| {
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, Some(&group), &[]);
            dispatch(pass);
        })
    });
    gpu.read(&out, start.len())
}

pub fn once(pass: &mut ComputePass) {
    pass.dispatch_workgroups(1, 1, 1);
}

/// The same for one workgroup of a shader with no other resource.
fn computed(gpu: &Gpu, source: &str, start: &[u32]) -> Vec<u32> {
    results(gpu, &kernel(gpu, &format!("{source} {OUT}"), None), (start, &[]), once)
}

pub fn require_vulkan(gpu: &Gpu) {
    given("vulkan", gpu.adapter_info().backend == wgt::Backend::Vulkan);
}

#[test]
fn mistakes_in_a_compute_stage_name_their_cause() {
    let gpu = modest(Features::IMMEDIATES);
    let cause = |source: &str, entry_point, constants| {
        let module = gpu.shader(source);
        let desc = ComputePipelineDescriptor { entry_point, ..describe(&module, constants) };
        gpu.try_create_compute_pipeline(&desc).err().map(|error| error.cause())
    };
    let two = format!("@compute @workgroup_size(1) fn a() {{}} @compute @workgroup_size(1) fn b() {{}} {COVER}");
    assert_eq!(cause(&two, Some("b"), &[]), None);
    for (source, name) in [(&*two, None), (&two, Some("c")), (&two, Some("vertex")), (COVER, None)] {
        assert_eq!(cause(source, name, &[]), Some(Cause::Invalid), "{name:?}");
    }
    let sized = "override x: u32; override y = 1u; override z = 1u; override words = 1u;
        var<workgroup> memory: array<u32, words>;
        @compute @workgroup_size(x, y, z) fn main() { memory[0] = 1; }";
    for (constants, wanted) in [
        (&[("x", 256.0), ("words", 4096.0)][..], None),
        (&[], Some(Cause::Invalid)),
        (&[("x", 1.0), ("w", 1.0)], Some(Cause::Invalid)),
        (&[("x", -1.0)], Some(Cause::Invalid)),
        (&[("x", 0.0)], Some(Cause::Invalid)),
        (&[("x", 257.0)], Some(Cause::Limit)),
        (&[("x", 1.0), ("z", 65.0)], Some(Cause::Limit)),
        (&[("x", 16.0), ("y", 17.0)], Some(Cause::Limit)),
        (&[("x", 1.0), ("words", 4097.0)], Some(Cause::Limit)),
    ] {
        assert_eq!(cause(sized, None, constants), wanted, "{constants:?}");
    }
    let immediate = |ty| format!("var<immediate> x: {ty}; @compute @workgroup_size(1) fn main() {{ let y = x; }}");
    assert_eq!(cause(&immediate("mat2x4f"), None, &[]), Some(Cause::Limit));
    assert_eq!(gpu.cause(|| kernel(&gpu, &immediate("u32"), Some(&one_group(&gpu, &[])))), Some(Cause::Mismatch));
}

#[test]
fn overrides_and_immediates_reach_a_module_from_naga() {
    let gpu = gpu_with(Features::IMMEDIATES);
    let source = "@id(7) override scale = 1u; override width = 1u; var<immediate> terms: vec2u;
        @compute @workgroup_size(width) fn main(@builtin(local_invocation_index) i: u32) { out[i] = scale * i + terms.y; }";
    let module = naga::front::wgsl::parse_str(&format!("{source} {OUT}")).unwrap();
    let source = ShaderSource::Naga(std::borrow::Cow::Owned(module));
    let module = gpu.create_shader_module(ShaderModuleDescriptor { label: None, source });
    let pipeline = gpu.create_compute_pipeline(&describe(&module, &[("7", 10.0), ("width", 3.0)]));
    let found = results(&gpu, &pipeline, (&[0; 4], &[]), |pass| {
        pass.set_immediates(0, bytemuck::bytes_of(&[1_u32, 2]));
        once(pass);
    });
    assert_eq!(found, [2, 12, 22, 0]);
}

#[test]
fn a_shader_counts_its_workgroups_whether_or_not_they_are_indirect() {
    let gpu = gpu();
    let source =
        "@compute @workgroup_size(1) fn main(@builtin(num_workgroups) n: vec3u) { out[0] = dot(n, vec3(100, 10, 1)); }";
    let (pipeline, counts) =
        (kernel(&gpu, &format!("{source} {OUT}"), None), gpu.buffer_from(&[0_u32, 4, 1, 5], B::INDIRECT));
    assert_eq!(results(&gpu, &pipeline, (&[0], &[]), |pass| pass.dispatch_workgroups(2, 3, 4)), [234]);
    assert_eq!(results(&gpu, &pipeline, (&[0], &[]), |pass| pass.dispatch_workgroups_indirect(&counts, 4)), [415]);
}

#[test]
fn workgroup_memory_starts_as_zeros_and_division_by_zero_is_defined() {
    let gpu = gpu();
    let source = "var<workgroup> memory: array<u32, 8>;
        @compute @workgroup_size(1) fn main() {
            let index = out[0];
            out[1] = memory[index];
            memory[index] = 9;
            out[2] = index / out[3];
        }";
    for _ in 0..2 {
        assert_eq!(computed(&gpu, source, &[5, 1, 1, 0]), [5, 0, 5, 0]);
    }
}

#[test]
fn structs_and_arrays_pass_whole_between_buffers_and_other_memory() {
    let gpu = gpu();
    let source = "struct Part { turn: mat2x2f, words: array<vec4u, 1> }
        struct Parts { first: Part, rest: array<Part> }
        @group(0) @binding(0) var<storage, read_write> parts: Parts;
        @group(0) @binding(1) var<uniform> given: Part;
        var<workgroup> pair: array<Part, 2>;
        var<private> own: Part;
        @compute @workgroup_size(1) fn main() {
            pair = array(given, parts.first);
            own = pair[1];
            var local = pair[0];
            local.words = own.words;
            parts.rest[0] = local;
            parts.first.turn = transpose(own.turn);
        }";
    let part = |from: u32| [[1_f32, 2.0, 3.0, 4.0].map(|x| (x + from as f32).to_bits()), [from; 4]].concat();
    let (given, mut wanted) = (gpu.buffer_from(&part(20), B::UNIFORM), [part(10), part(20)].concat());
    let found = results(&gpu, &kernel(&gpu, source, None), (&[part(10), part(0)].concat(), &[whole(&given)]), once);
    wanted.swap(1, 2);
    wanted[12..].fill(10);
    assert_eq!(found, wanted);
}

#[test]
fn a_shader_sees_the_length_of_a_dynamic_range_and_reaches_nothing_outside_it() {
    let gpu = gpu();
    let source = "@group(0) @binding(1) var<uniform> table: array<vec4u, 2>;
        @compute @workgroup_size(1) fn main() {
            let length = arrayLength(&out);
            var own = array(2u, 2u);
            for (var i = length; i < 200; i++) { out[i] = 0; }
            out[0] = length;
            out[1] = max(max(out[length + 1], table[length + 14].x), own[length << 20]);
        }";
    let dynamic = [BufferBindingType::Storage { read_only: false }, BufferBindingType::Uniform];
    let layout = one_group(&gpu, &dynamic.map(|ty| (buffer(ty, true, 0), 0)));
    let pipeline = kernel(&gpu, &format!("{source} {OUT}"), Some(&layout));
    let mut words = [77_u32; 192];
    words[64..72].fill(0);
    let (out, table) = (gpu.buffer_from(&words, B::STORAGE), gpu.buffer_from(&words, B::UNIFORM));
    let part = |buffer| BindingResource::Buffer(BufferBinding { buffer, offset: 0, size: Some(32) });
    let group = gpu.group(&pipeline.get_bind_group_layout(0), &[part(&out), part(&table)]);
    gpu.run(|encoder| {
        compute(encoder, |pass| {
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, Some(&group), &[256, 256]);
            once(pass);
        })
    });
    words[64..66].copy_from_slice(&[8, 2]);
    assert_eq!(gpu.read::<u32>(&out, 192), words);
}

#[test]
fn an_array_of_ten_thousand_textures_is_indexed_within_its_count() {
    let gpu = gpu_with(
        Features::TEXTURE_BINDING_ARRAY | Features::SAMPLED_TEXTURE_AND_STORAGE_BUFFER_ARRAY_NON_UNIFORM_INDEXING,
    );
    let source = "enable wgpu_binding_array;
        @group(0) @binding(1) var textures: binding_array<texture_2d<f32>>;
        @group(0) @binding(2) var samplers: binding_array<sampler>;
        @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {
            out[i] = u32(round(255 * textureSampleLevel(textures[out[i]], samplers[i], vec2(0.5), 0).r));
        }";
    let layout = one_group(&gpu, &[(STORAGE, 0), (FLOAT, 10_000), (SAMPLER, 2)]);
    let views = [10, 11, 12, 13, 14, 15, 16].map(|red| {
        let texture = gpu.texture(Format::R8Unorm, [1, 1], T::TEXTURE_BINDING | T::COPY_DST);
        gpu.queue.write_texture(at(&texture), &[red], Default::default(), extent([1; 3]));
        view(&texture)
    });
    let sampler = gpu.create_sampler(&Default::default());
    let arrays = [
        BindingResource::TextureViewArray(views.iter().cycle().take(10_000).collect()),
        BindingResource::SamplerArray(vec![&sampler; 2]),
    ];
    let pipeline = kernel(&gpu, &format!("{source} {OUT}"), Some(&layout));
    let wanted = [1, 300, 9998, 9999].map(|index| 10 + index % 7);
    assert_eq!(results(&gpu, &pipeline, (&[1, 300, 9998, 3_000_000_000], &arrays), once), wanted);
}

/// What each thread makes of its index `n`, where list `n` has the `n + 2` words from `10 * (n + 1)` on, and there are three.
fn from_lists(expression: &str, checks: wgt::ShaderRuntimeChecks, indices: [u32; 4]) -> Vec<u32> {
    require_vulkan(&gpu());
    let arrays = Features::BUFFER_BINDING_ARRAY | Features::STORAGE_RESOURCE_BINDING_ARRAY;
    let gpu = gpu_with(arrays | Features::SAMPLED_TEXTURE_AND_STORAGE_BUFFER_ARRAY_NON_UNIFORM_INDEXING);
    let source = format!(
        "enable wgpu_binding_array; {OUT}
        struct List {{ words: array<u32> }}
        @group(0) @binding(1) var<storage> lists: binding_array<List>;
        @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {{
            let n = out[i];
            out[i] = {expression};
        }}"
    );
    let desc = ShaderModuleDescriptor { label: None, source: ShaderSource::Wgsl(source.into()) };
    // SAFETY: a test that leaves checks out keeps its indices in range.
    let module = unsafe { gpu.create_shader_module_trusted(desc, checks) };
    let layout = one_group(&gpu, &[(STORAGE, 0), (READ_ONLY, 3)]);
    let pipeline =
        gpu.create_compute_pipeline(&ComputePipelineDescriptor { layout: Some(&layout), ..describe(&module, &[]) });
    let lists = [&[10_u32, 11][..], &[20, 21, 22], &[30, 31, 32, 33]].map(|words| gpu.buffer_from(words, B::STORAGE));
    let lists = lists.iter().map(|buffer| BufferBinding { buffer, offset: 0, size: None }).collect();
    results(&gpu, &pipeline, (&indices, &[BindingResource::BufferArray(lists)]), once)
}

#[test]
fn an_array_of_buffers_is_indexed_within_its_count_and_each_to_its_own_end_given_vulkan() {
    for (expression, wanted) in [
        ("lists[n].words[min(n, 2) + 1]", [11, 22, 33, 33]),
        ("lists[i32(n)].words[1]", [11, 21, 31, 31]),
        ("lists[1].words[min(n, 2)]", [20, 21, 22, 22]),
        ("lists[1000].words[i]", [30, 31, 32, 33]),
    ] {
        let computed = from_lists(expression, wgt::ShaderRuntimeChecks::checked(), [0, 1, 3, 1 << 31]);
        assert_eq!(computed, wanted, "{expression}");
    }
}

/// The threads agree on the index, since lavapipe gives a whole subgroup the length that its first thread asks for.
#[test]
fn the_length_of_a_buffer_past_the_end_of_its_array_is_that_of_the_last_given_vulkan() {
    let lengths =
        "arrayLength(&lists[n].words) + 10 * arrayLength(&lists[0].words) + 100 * arrayLength(&lists[9].words)";
    for (index, wanted) in [(1, 423), (3, 424), (1 << 31, 424)] {
        assert_eq!(from_lists(lengths, wgt::ShaderRuntimeChecks::checked(), [index; 4]), [wanted; 4]);
    }
}

#[test]
fn a_trusted_shader_reads_and_measures_an_array_of_buffers_given_vulkan() {
    let trusted = |expression, indices| from_lists(expression, wgt::ShaderRuntimeChecks::unchecked(), indices);
    assert_eq!(
        trusted("lists[n].words[n + 1] + 100 * arrayLength(&lists[1].words)", [0, 2, 1, 0]),
        [311, 333, 322, 311]
    );
    assert_eq!(trusted("arrayLength(&lists[n].words)", [2; 4]), [4; 4]);
}

#[test]
fn each_optional_type_computes_or_is_refused_as_the_adapter_says() {
    let wide = "var<workgroup> sum: atomic<u64>;";
    for (feature, head, body, wanted) in [
        (Features::SHADER_F16, "enable f16;", "out[0] = u32(f16(out[0]) + 2048h);", 2052),
        (Features::SHADER_I16, "enable wgpu_int16;", "out[0] = u32(u16(out[0]) * u16(30000));", 90_000 - 65_536),
        (Features::SHADER_F64, "", "out[0] = u32(f64(out[0]) + 16777216lf);", 16_777_219),
        (Features::SHADER_INT64, "", "out[0] = u32((u64(out[0]) << 40) >> 38);", 12),
        (
            Features::SHADER_INT64 | Features::SHADER_INT64_ATOMIC_ALL_OPS,
            wide,
            "atomicAdd(&sum, u64(out[0]) << 33); out[0] = u32(atomicLoad(&sum) >> 32);",
            6,
        ),
        (Features::SUBGROUP, "", "out[0] = subgroupAdd(out[0]) + subgroupBallot(true).x;", 4),
        (Features::empty(), "", "out[0] = dot4U8Packed(out[0] * 0x101, pack4xU8(vec4(1, 2, 3, out[0])));", 9),
    ] {
        let source = format!("{head} @compute @workgroup_size(1) fn main() {{ {body} }}");
        let gpu = gpu_with(feature & gpu().adapter.features());
        if gpu.features() == feature {
            assert_eq!(computed(&gpu, &source, &[3]), [wanted], "{feature}");
        } else {
            assert_eq!(gpu.cause(|| gpu.shader(&format!("{source} {OUT}"))), Some(Cause::Shader), "{feature}");
        }
    }
}

#[test]
fn bits_of_short_and_long_integers_are_counted_and_moved_given_shader_16bit_given_shader_i64() {
    let native = halcyte::Features::SHADER_16BIT | halcyte::Features::SHADER_I64;
    let gpu = gpu_needing(native, Features::SHADER_I16 | Features::SHADER_INT64);
    for (head, ty, bits) in [("enable wgpu_int16;", "u16", 16), ("", "u64", 64)] {
        // `x` has 0b1011 as its top four bits, and `top` is where those start.
        for (expression, wanted) in [
            ("countOneBits(x)", 3),
            ("countOneBits(vec2(x, ~x)).y", bits - 3),
            ("reverseBits(x)", 0b1101),
            ("firstTrailingBit(x)", bits - 4),
            ("extractBits(x, top + 1, 3)", 0b101),
            ("insertBits(x, x >> top, top + 2, 2) >> top", 0b1111),
        ] {
            let source = format!(
                "{head} @compute @workgroup_size(1) fn main() {{
                    let top = out[1];
                    let x = {ty}(out[0]) << top;
                    out[0] = u32({expression});
                }}"
            );
            assert_eq!(computed(&gpu, &source, &[0b1011, bits - 4])[0], wanted, "{expression} in {ty}");
        }
    }
}

#[test]
fn a_buffer_that_ends_in_a_runtime_array_may_go_unused() {
    let gpu = gpu();
    for unused in ["struct List { count: u32, words: array<u32> }", "alias List = array<vec2u>;"] {
        let source = format!(
            "{unused} @group(0) @binding(1) var<storage> list: List;
            @compute @workgroup_size(1) fn main() {{ out[0] += 1; }}"
        );
        assert_eq!(computed(&gpu, &source, &[3]), [4]);
    }
}

#[test]
fn a_subgroup_barrier_orders_workgroup_memory_given_vulkan() {
    require_vulkan(&gpu());
    let gpu = gpu_with(Features::SUBGROUP | Features::SUBGROUP_BARRIER);
    let source = "var<workgroup> words: array<u32, 4>;
        @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {
            words[i] = out[i];
            subgroupBarrier();
            out[i] = words[3 - i];
        }";
    assert_eq!(computed(&gpu, source, &[5, 6, 7, 8]), [8, 7, 6, 5]);
}

#[test]
fn atomics_add_to_a_texel() {
    let gpu = gpu_with(Features::TEXTURE_ATOMIC);
    let source = "@group(0) @binding(1) var sums: texture_storage_2d<r32uint, atomic>;
        @compute @workgroup_size(8) fn main() { textureAtomicAdd(sums, vec2(1, 0), out[0]); }";
    let sums = gpu.texture(Format::R32Uint, [2, 1], T::STORAGE_BINDING | T::STORAGE_ATOMIC);
    let pipeline = kernel(&gpu, &format!("{source} {OUT}"), None);
    results(&gpu, &pipeline, (&[3], &[BindingResource::TextureView(&view(&sums))]), once);
    assert_eq!(gpu.texels::<u32>(&sums), [0, 24]);
}

#[test]
fn atomics_keep_the_greatest_wide_texel_given_vulkan_given_texture_atomic_i64() {
    let features = Features::TEXTURE_ATOMIC | Features::TEXTURE_INT64_ATOMIC | Features::SHADER_INT64;
    halcyte_testing::given("texture_atomic_i64", gpu().adapter.features().contains(features));
    let gpu = gpu_with(features);
    let source = "@group(0) @binding(1) var most: texture_storage_2d<r64uint, atomic>;
        @compute @workgroup_size(8) fn main(@builtin(local_invocation_index) lane: u32) {
            textureAtomicMax(most, vec2(1, 0), (u64(lane) << 32u) + u64(out[0] - lane));
        }";
    let most = gpu.texture(Format::R64Uint, [2, 1], T::STORAGE_BINDING | T::STORAGE_ATOMIC);
    let pipeline = kernel(&gpu, &format!("{source} {OUT}"), None);
    results(&gpu, &pipeline, (&[9], &[BindingResource::TextureView(&view(&most))]), once);
    assert_eq!(gpu.texels::<u64>(&most), [0, 7 << 32 | 2]);
}
