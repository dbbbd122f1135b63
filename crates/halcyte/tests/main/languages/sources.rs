//! What is particular to each language: constants, defines, includes and control flow.

use super::{bundled, dispatch};
use crate::common::*;

#[derive(Args)]
struct Out<'a> {
    result: SpanMut<'a, u32>,
}

fn results(device: &Device, desc: &ComputePipelineDesc<'_>) -> Result<Vec<u32>> {
    let (pipeline, result) = (device.create_compute_pipeline::<Out>(desc)?, device.buffer(4)?);
    run(device, |encoder| encoder.dispatch(&pipeline, &Out { result: result.span_mut() }, [1; 3]))?;
    result.read()
}

#[test]
fn halves_in_wgsl_need_no_16_bit_varyings_given_shader_f16() -> Outcome {
    let source = "enable f16;
        @group(0) @binding(0) var<storage, read_write> result: array<u32>;
        @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {
            result[i] = u32(f16(2 * i) + 2048h);
        }";
    let device = gpu();
    halcyte_testing::require(&device, Features::SHADER_F16);
    let shader = device.compile_shader("a.wgsl", source)?;
    assert_eq!(results(&device, &ComputePipelineDesc::new(&shader, "main"))?, [2048, 2050, 2052, 2054]);
    Ok(())
}

#[test]
fn overrides_size_workgroups_and_arrays_and_follow_each_other() -> Outcome {
    let source = "override threads: u32; @id(7) override first = 10u; override step = first * 2;
        var<workgroup> slots: array<u32, threads>;
        @group(0) @binding(0) var<storage, read_write> result: array<u32>;
        @compute @workgroup_size(threads) fn main(@builtin(local_invocation_index) i: u32) {
            slots[i] = first + step * i;
            workgroupBarrier();
            result[i] = slots[threads - 1 - i];
        }";
    let device = gpu();
    let shader = device.compile_shader("a.wgsl", source)?;
    let desc = ComputePipelineDesc::new(&shader, "main");
    refused!(results(&device, &desc), Shader, "threads", "no default");
    assert_eq!(results(&device, &desc.clone().constant("threads", 3))?, [50, 30, 10, 0]);
    assert_eq!(results(&device, &desc.constant("threads", 2).constant("first", 1))?, [3, 1, 0, 0]);

    let bundle =
        bundled(&device, &device.compile_shader_with("a.wgsl", source, &ShaderOptions::new().define("threads", "2"))?)?;
    assert_eq!(results(&device, &ComputePipelineDesc::new(&bundle, "main"))?, [30, 10, 0, 0]);
    refused!(
        results(&device, &ComputePipelineDesc::new(&bundle, "main").constant("first", 1)),
        Shader,
        "first",
        "fixed as 10"
    );
    Ok(())
}

#[test]
fn a_wgsl_function_returns_from_any_depth_each_time_that_it_is_called() -> Outcome {
    let device = gpu();
    let shader = device.compile_shader(
        "a.wgsl",
        "@group(0) @binding(0) var<storage, read_write> result: array<u32>;
        fn find(wanted: u32, calls: ptr<function, u32>) -> u32 {
            var steps: u32;
            *calls += 1;
            for (var a = 1u; a < 5; a++) {
                for (var b = 1u; b < 5; b++) {
                    steps++;
                    switch a * b - wanted { case 0u: { return steps; } case 100u: { break; } default: {} }
                }
                if a == wanted / 8 { return 77; }
            }
            return 99;
        }
        @compute @workgroup_size(1) fn main() {
            var calls = 0u;
            for (var i = 0; i < 3; i++) { result[i] = find(array(6u, 17, 7)[i], &calls); }
            result[3] = calls + 7 / (calls - 3);
        }",
    )?;
    assert_eq!(results(&device, &ComputePipelineDesc::new(&shader, "main"))?, [7, 77, 99, 10]);
    Ok(())
}

#[test]
fn glsl_has_includes_defines_and_constants_and_is_reloaded() -> Outcome {
    let (device, dir) = (gpu(), tempfile::tempdir().unwrap());
    let write = |name: &str, text: &str| std::fs::write(dir.path().join(name), text).unwrap();
    write("twice.glsl", "#pragma once\r\nuint twice(uint x) { return 2 * x; }");
    write(
        "a.comp.glsl",
        "\u{feff}#version 450
        #extension GL_GOOGLE_include_directive : require
        #include \"twice.glsl\"
        #include \"twice.glsl\"
        #if 0
        #include \"missing.glsl\"
        #endif
        /*
        #include \"missing.glsl\"
        */
        layout(local_size_x_id = 3) in;
        layout(constant_id = 0) const int BASE = 5;
        layout(binding = 0) buffer Out { uint result[]; };
        void main() { result[gl_LocalInvocationIndex] = twice(BASE) + EXTRA + gl_WorkGroupSize.x; }",
    );
    let mut watched = device.watch_shader_with(
        dir.path().join("a.comp.glsl"),
        &ShaderOptions::new().define("EXTRA", "100"),
        |device, shader| {
            results(device, &ComputePipelineDesc::new(shader, "main").constant("BASE", 10).constant("local_size_x", 2))
        },
    )?;
    assert_eq!(*watched, [122, 122, 0, 0]);
    write("twice.glsl", "#pragma once\nuint twice(uint x) {\n return oops; }");
    assert!(watched.poll() && watched.error().unwrap().to_string().contains("twice.glsl:3"), "{:?}", watched.error());
    write("twice.glsl", "#pragma once\nuint twice(uint x) { return x; }");
    assert!(watched.poll());
    assert_eq!(*watched, [112, 112, 0, 0]);
    Ok(())
}

#[test]
fn glsl_arithmetic_that_slang_never_makes_gives_the_right_values() -> Outcome {
    let device = gpu();
    let shader = device.compile_shader(
        "a.comp",
        "#version 450
        layout(binding = 0) buffer Out { uint result[]; };
        void main() {
            uint x = result[0], high, low, carry;
            umulExtended(x, 0xfffffff0u, high, low);
            uaddCarry(x, x, carry);
            float two = float(result[1]);
            mat3 inverted = inverse(mat3(two, 0, 0, 0, 4, 0, 6, 8, 1));
            result[0] = high;
            result[1] = carry;
            result[2] = uint(round(-10 * inverted[2][0] - inverted[2][1]));
            result[3] = uint(outerProduct(vec2(two, 3), vec3(5, 7, 11))[2][0]);
        }",
    )?;
    let result = device.buffer_from(&[0x9000_0001, 2, 0, 0])?;
    dispatch(&device, &shader, &Out { result: result.span_mut() })?;
    assert_eq!(result.read()?, [((0x9000_0001 * 0xffff_fff0_u64) >> 32) as u32, 1, 32, 22]);
    Ok(())
}

#[test]
fn the_number_of_workgroups_is_that_of_a_direct_or_an_indirect_dispatch() -> Outcome {
    let device = gpu();
    let shader = device.compile_shader(
        "a.wgsl",
        "@group(0) @binding(0) var<storage, read_write> result: array<atomic<u32>>;
        @compute @workgroup_size(1) fn main(@builtin(num_workgroups) count: vec3u) {
            atomicMax(&result[0], 100 * count.x + 10 * count.y + count.z);
        }",
    )?;
    let (pipeline, result, groups) = (
        device.compute_pipeline::<Out>(&shader, "main")?,
        device.buffer(3)?,
        device.buffer_from(&[[4, 5, 1], [1, 2, 6]])?,
    );
    run(&device, |encoder| {
        encoder.dispatch(&pipeline, &Out { result: result.slice_mut(0..)? }, [2, 1, 3])?;
        encoder.dispatch_indirect(&pipeline, &Out { result: result.slice_mut(1..)? }, groups.slice(..1)?)?;
        // SAFETY: the counts are small.
        unsafe {
            encoder.dispatch_indirect_unchecked(&pipeline, &Out { result: result.slice_mut(2..)? }, groups.slice(1..)?)
        }
    })?;
    assert_eq!(result.read()?, [213, 451, 126]);
    Ok(())
}

#[test]
fn a_sample_mask_from_wgsl_covers_its_share_of_a_pixel() -> Outcome {
    let source = "struct Out { @location(0) color: vec4f, @builtin(sample_mask) mask: u32 }
        @fragment fn main() -> Out { return Out(vec4(0.8), 11); }";
    let device = gpu();
    let shader = device.compile_shader("a.wgsl", source)?;
    let pipeline =
        device.create_render_pipeline::<Flat>(&flat_desc().fragment(&shader, "main").color(RGBA).samples(4))?;
    let (samples, resolved) = (device.create_texture(&TextureDesc::d2(RGBA, 1, 1).samples(4))?, target(&device, 1, 1)?);
    run(&device, |encoder| {
        let colors = [ColorAttachment::new(&samples).resolve(&resolved)];
        encoder.render_pass(&RenderPassDesc::new(&colors))?.draw(&pipeline, &flat(ALL, [0; 4]), 0..6)
    })?;
    assert_eq!(resolved.read::<[u8; 4]>()?, [[153; 4]]);
    Ok(())
}

#[test]
fn every_texel_is_resident() -> Outcome {
    #[derive(Args)]
    struct Read<'a> {
        picture: Texture2D<'a, u32>,
        result: SpanMut<'a, u32>,
    }
    let device = gpu();
    let shader = device.compile_shader(
        "a.hlsl",
        "Texture2D<uint> picture; RWStructuredBuffer<uint> result;
        [numthreads(1, 1, 1)] void main() {
            uint status;
            result[0] = picture.Load(int3(0, 0, 0), int2(0, 0), status);
            result[1] = CheckAccessFullyMapped(status);
        }",
    )?;
    let (picture, result) =
        (device.create_texture_from(&TextureDesc::d2(Format::R32Uint, 1, 1), &[42_u32])?, device.buffer(2)?);
    dispatch(&device, &shader, &Read { picture: picture.sampled(), result: result.span_mut() })?;
    assert_eq!(result.read()?, [42, 1]);
    Ok(())
}

#[test]
fn a_generic_entry_point_is_named_with_its_arguments() -> Outcome {
    let options = ShaderOptions::new().entry("fill<3>", Stage::Compute).entry("fill<2>", Stage::Compute);
    let device = gpu();
    let shader = device.compile_shader_with(
        "a.slang",
        "RWStructuredBuffer<uint> result;
        [numthreads(4, 1, 1)] void fill<let N : uint>(uint i: SV_GroupIndex) { result[i] = i * N; }",
        &options,
    )?;
    assert_eq!(results(&device, &ComputePipelineDesc::new(&shader, "fill<3>"))?, [0, 3, 6, 9]);
    assert_eq!(results(&device, &ComputePipelineDesc::new(&shader, "fill<2>"))?, [0, 2, 4, 6]);
    Ok(())
}

#[test]
fn hlsl_loops_may_each_declare_the_same_counter() -> Outcome {
    let device = gpu();
    let shader = device.compile_shader(
        "a.hlsl",
        "RWStructuredBuffer<uint> result;
        [numthreads(1, 1, 1)] void main() {
            for (uint i = 0; i < 4; i++) result[i] = i;
            for (uint i = 0; i < 2; i++) result[i] += 10;
            
        }",
    )?;
    assert_eq!(results(&device, &ComputePipelineDesc::new(&shader, "main"))?, [10, 11, 2, 3]);
    Ok(())
}

#[test]
fn a_constant_is_cast_to_the_other_sign() -> Outcome {
    let device = gpu();
    let shader = device.compile_shader(
        "a.slang",
        "[SpecializationConstant] const int N = 5; RWStructuredBuffer<uint> result;
        [shader(\"compute\"), numthreads(1, 1, 1)] void main() {
            uint n = N;
            for (uint i = 0; i < 4; i++) if (result[i] > 0) { n = i; break; }
            result[0] = n;
        }",
    )?;
    assert_eq!(
        results(&device, &ComputePipelineDesc::new(&shader, "main").constant("N", -2))?,
        [u32::MAX - 1, 0, 0, 0]
    );
    Ok(())
}

#[test]
fn wgsl_for_an_older_wgpu_needs_no_directive_and_no_flat() -> Outcome {
    #[derive(Args)]
    struct Two<'a> {
        buffers: [SpanMut<'a, u32>; 2],
    }
    let device = gpu();
    let shader = device.compile_shader(
        "a.wgsl",
        "struct Varyings { @builtin(position) position: vec4f, @location(0) id: u32 }
        @vertex fn vertex() -> Varyings { return Varyings(); }
        @fragment fn fragment(@location(0) id: u32) -> @location(0) u32 { return id; }
        struct Words { words: array<u32> }
        @group(0) @binding(0) var<storage, read_write> buffers: binding_array<Words, 2>;
        @compute @workgroup_size(2) fn main(@builtin(local_invocation_index) i: u32) { buffers[i].words[i] = 7 + i; }",
    )?;
    let (a, b) = (device.buffer::<u32>(2)?, device.buffer::<u32>(2)?);
    dispatch(&device, &shader, &Two { buffers: [a.span_mut(), b.span_mut()] })?;
    assert_eq!([a.read()?, b.read()?], [[7, 0], [0, 8]]);
    Ok(())
}

#[test]
fn a_glsl_array_may_be_as_long_as_a_workgroup_that_a_constant_sizes() -> Outcome {
    let device = gpu();
    let shader = device.compile_shader(
        "a.comp",
        "#version 450
        layout(local_size_x_id = 0) in;
        layout(binding = 0) buffer Out { uint result[]; };
        shared uint slots[gl_WorkGroupSize.x];
        void main() {
            uint i = gl_LocalInvocationIndex;
            slots[i] = i + 1;
            barrier();
            result[i] = slots[gl_WorkGroupSize.x - 1 - i];
        }",
    )?;
    assert_eq!(results(&device, &ComputePipelineDesc::new(&shader, "main").constant("local_size_x", 4))?, [4, 3, 2, 1]);
    Ok(())
}

#[test]
fn a_constant_called_padding_must_be_given_if_it_is_read() -> Outcome {
    let source = "cbuffer C { uint padding; } RWStructuredBuffer<uint> result;
        [numthreads(1, 1, 1)] void main() { result[0] = padding; }";
    let device = gpu();
    refused!(device.compute_pipeline::<Out>(&device.compile_shader("a.hlsl", source)?, "main"), Layout, "padding");
    Ok(())
}
