//! Globals as the fields of `Args`.

use halcyte_layers::Call;
use halcyte_testing::allocations;

use super::dispatch;
use crate::common::*;

#[test]
fn constants_are_packed_by_the_rules_of_their_block() -> Outcome {
    #[derive(Args)]
    struct Light {
        on: bool,
        color: [f32; 3],
    }
    #[derive(Args)]
    struct Scene<'a> {
        result: SpanMut<'a, f32>,
        unused: u8,
        weights: [f32; 5],
        lights: [Light; 3],
        basis: [[f32; 3]; 3],
        turn: [[f32; 2]; 2],
    }
    let glsl = "#version 450
        layout(local_size_x = 5) in;
        struct Light { vec3 color; bool on; };
        layout(binding = 0) uniform Scene { mat2 turn; float _pad; float weights[5]; mat3 basis; Light lights[3]; };
        layout(binding = 1) buffer Out { float result[]; };
        void main() {
            uint i = gl_LocalInvocationIndex;
            result[i] = weights[i] + (lights[i].on ? lights[i].color.z : 0.0) + (basis * vec3(0, 0, 1)).y + turn[1][i % 2];
        }";
    let hlsl = "struct Light { float3 color; bool on; };
        cbuffer Scene { float2x2 turn; float weights[5]; row_major float3x3 basis; }
        uniform Light lights[3];
        RWStructuredBuffer<float> result;
        [numthreads(5, 1, 1)] void main(uint i : SV_GroupIndex) {
            result[i] = weights[i] + (lights[i].on ? lights[i].color.z : 0) + basis[2].y + turn[i % 2][1];
        }";
    let wgsl = "struct Light { color: vec3f, on: u32 }
        @group(0) @binding(0) var<uniform> turn: mat2x2f;
        @group(0) @binding(1) var<uniform> basis: mat3x3f;
        @group(0) @binding(2) var<uniform> lights: array<Light, 3>;
        var<immediate> weights: array<f32, 5>;
        @group(0) @binding(3) var<storage, read_write> result: array<f32>;
        @compute @workgroup_size(5) fn main(@builtin(local_invocation_index) i: u32) {
            result[i] = weights[i] + select(0, lights[i].color.z, lights[i].on != 0) + basis[2].y + turn[1][i % 2];
        }";
    let device = gpu();
    for (name, source) in [("a.comp", glsl), ("a.hlsl", hlsl), ("a.wgsl", wgsl)] {
        let (result, lights) = (
            device.buffer(5)?,
            [(true, 10.0), (false, 20.0), (true, 30.0)].map(|(on, z)| Light { on, color: [0.5, 0.5, z] }),
        );
        let (basis, turn) = ([[0.5; 3], [0.5; 3], [0.5, 100.0, 0.5]], [[0.5; 2], [1000.0, 2000.0]]);
        let args =
            Scene { result: result.span_mut(), unused: 1, weights: [1.0, 2.0, 3.0, 4.0, 5.0], lights, basis, turn };
        dispatch(&device, &device.compile_shader(name, source)?, &args)?;
        // An index past the last light is that light's.
        assert_eq!(result.read()?, [1111.0, 2102.0, 1133.0, 2134.0, 1135.0], "{name}");
    }
    Ok(())
}

#[test]
fn one_struct_may_have_bools_padding_and_bare_resources() -> Outcome {
    #[derive(Args)]
    struct Mixed<'a> {
        flag: bool,
        target: SpanMut<'a, u32>,
        bytes: Span<'a, u32>,
        both: [(Texture2D<'a>, Sampler); 2],
    }
    let device = gpu();
    let shader = device.compile_shader(
        "a.slang",
        "import halcyte;
        struct Args { ByteAddressBuffer bytes; bool flag; Sampler2D both[2]; SpanMut<uint> target; }
        [shader(\"compute\"), numthreads(2, 1, 1)] void main(uint i: SV_GroupIndex, uniform Args args) {
            let texel = args.both[i].SampleLevel(float2(0.5), 0);
            if (args.flag) args.target[i] = args.bytes.Load2(4 + 8 * i).y + uint(round(texel.g * 255));
        }",
    )?;
    let texture = |green| device.create_texture_from(&TextureDesc::d2(RGBA, 1, 1), &[[0_u8, green, 0, 0]]);
    let (textures, sampler) = ([texture(10)?, texture(20)?], device.create_sampler(&SamplerDesc::default())?);
    let (target, bytes) = (device.buffer(2)?, device.buffer_from(&[1, 2, 3, 4, 5])?);
    let both = textures.each_ref().map(|texture| (texture.sampled(), sampler));
    dispatch(&device, &shader, &Mixed { flag: true, target: target.span_mut(), bytes: bytes.slice(..4)?, both })?;
    assert_eq!(target.read()?, [13, 20]);
    Ok(())
}

#[test]
fn an_array_of_textures_with_no_length_is_a_span_of_references() -> Outcome {
    #[derive(Args)]
    struct Table<'a> {
        textures: Span<'a, TextureRef>,
        target: SpanMut<'a, f32>,
    }
    let device = gpu();
    let shader = device.compile_shader("a.hlsl", "Texture2D textures[]; RWStructuredBuffer<float> target;
        [numthreads(3, 1, 1)] void main(uint i : SV_GroupIndex) { target[i] = textures[NonUniformResourceIndex(i)].Load(int3(0, 0, 0)).x + 1; }")?;
    let texture = |value: f32| device.create_texture_from(&TextureDesc::d2(Format::R32Float, 1, 1).refs(), &[value]);
    let textures = [texture(5.0)?, texture(7.0)?];
    let (table, target) = (device.buffer_from(&[textures[1].to_ref()?, textures[0].to_ref()?])?, device.buffer(3)?);
    dispatch(&device, &shader, &Table { textures: table.span(), target: target.span_mut() })?;
    assert_eq!(target.read()?, [8.0, 6.0, 1.0]);
    Ok(())
}

const PARTICLES: &str = "struct Particle { mass: f32, velocity: vec3f }
    struct World { count: atomic<u32>, particles: array<Particle> }
    @group(0) @binding(0) var<storage, read_write> world: World;
    var<workgroup> unset: f32;
    @compute @workgroup_size(8) fn main(@builtin(local_invocation_index) i: u32) {
        world.particles[i].velocity.z += world.particles[i].mass + unset;
        atomicAdd(&world.count, arrayLength(&world.particles));
    }";

#[derive(Args)]
struct World<'a, T: Data> {
    count: SpanMut<'a, u32>,
    particles: SpanMut<'a, T>,
}

#[derive(Args)]
struct Simulate<'a, T: Data> {
    world: World<'a, T>,
}

#[test]
fn a_wrong_element_is_an_error_that_gives_the_right_one() -> Outcome {
    #[derive(Clone, Copy, Data)]
    #[repr(C)]
    struct Tight {
        mass: f32,
        velocity: [f32; 3],
    }
    #[derive(Clone, Copy, Data)]
    #[repr(C)]
    struct Particle {
        mass: f32,
        _pad4: [u32; 3],
        velocity: [f32; 3],
        _pad28: [u32; 1],
    }
    let device = gpu();
    let shader = device.compile_shader("a.wgsl", PARTICLES)?;
    let fix =
        "struct Particle {\n    mass: f32,\n    _pad4: [u32; 3],\n    velocity: [f32; 3],\n    _pad28: [u32; 1],\n}";
    refused!(device.compute_pipeline::<Simulate<Tight>>(&shader, "main"), Layout, "world.particles", fix);
    refused!(
        device.compute_pipeline::<()>(&shader, "main"),
        Layout,
        "`world`",
        "count: SpanMut<'a, u32>",
        "particles: SpanMut<'a, Particle>"
    );

    let particles = device.buffer_from(&[1.0, 2.0, 3.0].map(|mass| Particle {
        mass,
        _pad4: [0; 3],
        velocity: [10.0; 3],
        _pad28: [0],
    }))?;
    let count = device.buffer(1)?;
    dispatch(
        &device,
        &shader,
        &Simulate { world: World { count: count.span_mut(), particles: particles.slice_mut(..2)? } },
    )?;
    let speeds: Vec<_> = particles.read()?.iter().map(|particle| particle.velocity[2]).collect();
    assert_eq!((speeds, count.read()?), (vec![11.0, 12.0, 10.0], vec![16]));
    Ok(())
}

const TABLE: &str = "cbuffer Table { uint4 rows[100]; uint row; }; RWStructuredBuffer<uint> sum;
    [numthreads(1, 1, 1)] void main() { sum[0] += rows[row].y; }";

#[derive(Args)]
struct Lookup<'a> {
    rows: &'a [[u32; 4]; 100],
    row: u32,
    sum: SpanMut<'a, u32>,
}

#[test]
fn each_dispatch_has_its_own_constants_among_others_and_across_chunks() -> Outcome {
    let device = gpu();
    let pipeline = device.compute_pipeline::<Lookup>(&device.compile_shader("a.hlsl", TABLE)?, "main")?;
    let (plain, untyped) = (device.compute_pipeline::<Add>(&SHADER, "add")?, pipeline.untyped());
    let (sum, groups, other) =
        (device.buffer(1)?, device.buffer_from(&[[1; 3]])?, [device.buffer(1)?, device.buffer(1)?]);
    let table = |step: u32| std::array::from_fn(|row| [0, step / 2 * 1000 + row as u32, 0, 0]);
    let (mut dynamic, retyped) = (untyped.args(), untyped.typed::<Lookup>()?);
    dynamic.set_span("sum", sum.span())?;
    run(&device, |encoder| {
        (0..200).try_for_each(|step| {
            let args = Lookup { rows: &table(step), row: step % 100, sum: sum.span_mut() };
            match step % 7 {
                0 => encoder.dispatch_indirect(&pipeline, &args, groups.span()),
                1 => encoder.dispatch(&untyped, dynamic.set("rows", *args.rows)?.set("row", args.row)?, [1; 3]),
                2 => encoder.dispatch(&retyped, &args, [1; 3]),
                4 => encoder
                    .dispatch(&plain, &add(&other[0], &other[1], 1), [1; 3])
                    .and(encoder.dispatch(&pipeline, &args, [1; 3])),
                _ => encoder.dispatch(&pipeline, &args, [1; 3]),
            }
        })
    })?;
    assert_eq!(sum.read()?, [(0..200).map(|step| step / 2 * 1000 + step % 100).sum::<u32>()]);
    Ok(())
}

#[test]
fn constants_that_stay_the_same_are_bound_once_and_warm_draws_allocate_nothing() -> Outcome {
    #[derive(Args)]
    struct Palette<'a> {
        colors: &'a [[f32; 4]; 64],
        depth: f32,
    }
    let (device, _, stats) = null(Null::new(), &DeviceDesc::default());
    let shader = device.compile_shader(
        "a.hlsl",
        "float depth; float4 colors[64];
        float4 vertex() : SV_Position { return depth; }
        float4 fragment(float4 at : SV_Position) : SV_Target { return colors[uint(at.x)]; }",
    )?;
    let desc = RenderPipelineDesc::new(&shader, "vertex", "fragment").color(RGBA);
    let record = |device: &Device, pipeline: &RenderPipeline<Palette<'static>>, target: &Texture| {
        let mut encoder = device.encoder()?;
        let mut pass = pass_on(&mut encoder, target)?;
        let draw = |index: u16| {
            pass.draw(pipeline, &Palette { colors: &[[f32::from(index / 250); 4]; 64], depth: index.into() }, 0..3)
        };
        let before = allocations().0;
        (0..1000).try_for_each(draw)?;
        let count = allocations().0 - before;
        drop(pass);
        device.wait(encoder.submit()?).map(|()| count)
    };
    record(&device, &device.create_render_pipeline::<Palette>(&desc)?, &target(&device, 1, 1)?)?;
    assert_eq!(stats.counts().calls(Call::SetBindGroup), 4);

    let bare = Device::from_hal(Box::new(Null::new()), &DeviceDesc::default())?;
    let (pipeline, target) = (bare.create_render_pipeline::<Palette>(&desc)?, target(&bare, 1, 1)?);
    record(&bare, &pipeline, &target)?;
    assert_eq!(record(&bare, &pipeline, &target)?, 0);
    Ok(())
}

#[test]
fn stages_may_take_different_structs() -> Outcome {
    #[derive(Args)]
    struct Both {
        color: [f32; 4],
        width: f32,
    }
    let device = gpu();
    let vertex = compile(
        "struct Args { float width; }
        [shader(\"vertex\")] float4 main(uint id: SV_VertexID, uniform Args args): SV_Position {
            return float4(id == 1 ? args.width - 1 : -1, id == 2 ? 100 : -1, 0, 1);
        }",
    );
    let fragment = compile(
        "struct Args { float4 color; }
        struct Colors { float4 second: SV_Target1; float4 first: SV_Target0; }
        [shader(\"fragment\")] Colors main(uniform Args args) { return { args.color.bgra, args.color }; }",
    );
    let pipeline = device.create_render_pipeline::<Both>(
        &RenderPipelineDesc::vertex_only(&vertex, "main").fragment(&fragment, "main").color(RGBA).color(RGBA),
    )?;
    let targets = [target(&device, 2, 1)?, target(&device, 2, 1)?];
    let attachments = targets.each_ref().map(|target| ColorAttachment::new(target));
    run(&device, |encoder| {
        encoder.render_pass(&RenderPassDesc::new(&attachments))?.draw(
            &pipeline,
            &Both { color: unorm(RED), width: 1.0 },
            0..3,
        )
    })?;
    assert_eq!([targets[0].read::<[u8; 4]>()?, targets[1].read()?], [[RED, NOTHING], [BLUE, NOTHING]]);
    Ok(())
}
