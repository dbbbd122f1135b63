//! Task and mesh shaders.

use std::sync::LazyLock;

use halcyte::*;
use halcyte_layers::Null;
use halcyte_testing::{TestDevice, gpu, require, validated};

const SIDE: u32 = 8;

/// Mesh workgroup (x, y) covers that pixel and counts itself.
static SHADER: LazyLock<Shader> = LazyLock::new(|| {
    let source = r#"
        import halcyte;
        struct Args { SpanMut<uint> ran; uint value; }
        struct Varyings { float4 position: SV_Position; }
        struct Payload { uint row; }
        groupshared Payload launched;

        Varyings corner(uint2 pixel, uint index) {
            let at = float2(pixel) + float2(index == 2 ? 1.4 : 0, index == 1 ? 1.4 : 0);
            return { float4(at.x / 4 - 1, 1 - at.y / 4, 0.5, 1) };
        }

        [shader("mesh"), numthreads(3, 1, 1), outputtopology("triangle")]
        void pixels(uint3 group: SV_GroupID, uint thread: SV_GroupIndex, uniform Args args,
                    out vertices Varyings vertices[3], out indices uint3 triangles[1]) {
            SetMeshOutputCounts(3, 1);
            vertices[thread] = corner(group.xy, thread);
            if (thread == 0) { triangles[0] = uint3(0, 1, 2); args.ran.atomicAdd(0, 1); }
        }

        [shader("amplification"), numthreads(1, 1, 1)]
        void staircase(uint3 group: SV_GroupID, uniform Args args) {
            launched.row = group.x;
            DispatchMesh(group.x, 1, 1, launched);
        }

        [shader("mesh"), numthreads(3, 1, 1), outputtopology("triangle")]
        void row(uint3 group: SV_GroupID, uint thread: SV_GroupIndex, in payload Payload given,
                 out vertices Varyings vertices[3], out indices uint3 triangles[1]) {
            SetMeshOutputCounts(3, 1);
            vertices[thread] = corner(uint2(group.x, given.row), thread);
            if (thread == 0) triangles[0] = uint3(0, 1, 2);
        }

        [shader("mesh"), numthreads(1, 1, 1), outputtopology("triangle")]
        void greedy(out vertices Varyings vertices[5000], out indices uint3 triangles[1]) { SetMeshOutputCounts(0, 0); }

        struct Hoard { uint words[100000]; }
        groupshared Hoard hoard;

        [shader("amplification"), numthreads(1, 1, 1)]
        void sends_too_much(uniform Args args) { hoard.words[args.value] = 1; DispatchMesh(1, 1, 1, hoard); }

        [shader("mesh"), numthreads(2, 1, 1), outputtopology("triangle")]
        void keeps_too_much(uint thread: SV_GroupIndex, uniform Args args,
                            out vertices Varyings vertices[3], out indices uint3 triangles[1]) {
            hoard.words[thread] = args.value;
            GroupMemoryBarrierWithGroupSync();
            SetMeshOutputCounts(hoard.words[args.value], 0);
        }

        [shader("fragment")]
        uint paint(uniform Args args): SV_Target { return args.value; }

        struct Plan { SpanMut<uint3> draws; SpanMut<uint> count; }

        [shader("compute"), numthreads(1, 1, 1)]
        void plan(uniform Plan args) {
            args.draws[0] = uint3(4, 1, 1);
            args.draws[1] = uint3(1, 5, 1);
            args.draws[2] = uint3(8, 8, 1);
            args.count[0] = 2;
        }
    "#;
    shader::Compiler::default().compile("mesh.slang", source).unwrap()
});

#[derive(Args)]
struct Paint<'a> {
    ran: SpanMut<'a, u32>,
    value: u32,
}

#[derive(Args)]
struct Plan<'a> {
    draws: SpanMut<'a, [u32; 3]>,
    count: SpanMut<'a, u32>,
}

fn desc(mesh: &'static str) -> RenderPipelineDesc<'static> {
    RenderPipelineDesc::new(&SHADER, mesh, "paint").color(Format::R32Uint)
}

/// The device if it has mesh shaders, as the software driver must.
fn offering(device: TestDevice) -> TestDevice {
    require(&device, Features::MESH_SHADERS);
    device
}

/// Submits one pass, and gives the pixels that it covered and how many workgroups of `pixels` ran.
fn run(
    mut encoder: Encoder,
    draw: impl FnOnce(&mut RenderPass<'_>, &Paint<'_>) -> Result<()>,
) -> Result<(Vec<bool>, u32)> {
    let device = encoder.device();
    let (target, ran) =
        (device.create_texture(&TextureDesc::d2(Format::R32Uint, SIDE, SIDE).attachment())?, device.buffer(1)?);
    let (colors, writes) = ([ColorAttachment::new(&target)], [ran.span_mut().into()]);
    let paint = Paint { ran: ran.span_mut(), value: 7 };
    draw(&mut encoder.render_pass(&RenderPassDesc::new(&colors).writes(&writes[..]))?, &paint)?;
    encoder.submit()?;
    Ok((target.read::<u32>()?.into_iter().map(|value| value == 7).collect(), ran.read()?[0]))
}

fn picture(covered: impl Fn(u32, u32) -> bool) -> Vec<bool> {
    (0..SIDE * SIDE).map(|index| covered(index % SIDE, index / SIDE)).collect()
}

#[test]
fn mesh_and_task_shaders_draw_with_the_same_args_as_any_other_given_mesh_shaders() -> Result<()> {
    let device = offering(gpu());
    let pipelines = device.create_mesh_pipelines::<Paint>(&[desc("pixels"), desc("row").task(&SHADER, "staircase")]);
    let pipelines = pipelines.into_iter().collect::<Result<Vec<_>>>()?;
    let drawn = run(device.encoder()?, |pass, paint| {
        pass.draw_mesh(&pipelines[0], paint, [8, 2, 1])?;
        pass.draw_mesh(&pipelines[0], paint, [8, 8, 0])?;
        pass.draw_mesh(&pipelines[1], paint, [6, 1, 1])
    })?;
    assert_eq!(drawn, (picture(|x, y| y < 2 || y < 6 && x < y), 16));
    Ok(())
}

#[test]
fn indirect_mesh_draws_use_the_counts_that_a_shader_just_wrote_given_mesh_shaders() -> Result<()> {
    let device = offering(gpu());
    let (pipeline, plan) =
        (device.create_mesh_pipeline::<Paint>(&desc("pixels"))?, device.compute_pipeline::<Plan>(&SHADER, "plan")?);
    let takes_counts = device.features().contains(Features::INDIRECT_COUNT);
    for unchecked in [false].into_iter().chain(takes_counts.then_some(true)) {
        let (draws, count, mut encoder) = (device.buffer(3)?, device.buffer(1)?, device.encoder()?);
        encoder.dispatch(&plan, &Plan { draws: draws.span_mut(), count: count.span_mut() }, [1; 3])?;
        let draws = match unchecked {
            // SAFETY: `plan` writes small counts.
            true => unsafe { MeshDraws::unchecked(draws.span(), Some(count.span())) }?,
            false => encoder.prepare_mesh_draws(draws.span(), Some(count.span()))?,
        };
        let drawn = run(encoder, |pass, paint| pass.draw_mesh_indirect(&pipeline, paint, &draws))?;
        assert_eq!(drawn, (picture(|x, y| matches!((x, y), (0..4, 0) | (0, 0..5))), 9));
    }
    Ok(())
}

#[test]
fn indirect_mesh_draws_past_every_limit_are_clamped_given_mesh_shaders() -> Result<()> {
    let bounded =
        halcyte_testing::gpu_with(&DeviceDesc::default().max_indirect_workgroups(100).allow_clamping(true), |device| {
            device
        });
    let device = offering(bounded);
    let pipeline = device.create_mesh_pipeline::<Paint>(&desc("pixels"))?;
    let draws = device.buffer_from(&[[u32::MAX; 3], [3, u32::MAX, 2], [0, u32::MAX, u32::MAX]])?;
    let (count, mut encoder) = (device.buffer_from(&[u32::MAX])?, device.encoder()?);
    let prepared = encoder.prepare_mesh_draws(draws.span(), Some(count.span()))?;
    let nothing = encoder.prepare_mesh_draws(draws.slice(..0)?, None)?;
    let drawn = run(encoder, |pass, paint| {
        [prepared, nothing].iter().try_for_each(|draws| pass.draw_mesh_indirect(&pipeline, paint, draws))
    })?;
    assert_eq!(drawn, (picture(|x, y| y == 0 || x < 3), 100 + 3 * 33));
    let stale = run(device.encoder()?, |pass, paint| pass.draw_mesh_indirect(&pipeline, paint, &prepared));
    assert!(stale.unwrap_err().to_string().contains("another encoder"));
    Ok(())
}

#[test]
fn a_clamped_mesh_draw_is_reported_given_mesh_shaders() -> Result<()> {
    let device =
        offering(halcyte_testing::gpu_with(&DeviceDesc::default().max_indirect_workgroups(100), |device| device));
    let draws = device.buffer_from(&[[10, 10, 1], [10, 11, 1]])?;
    for (count, expected) in [(1, ""), (2, "mesh draw did only part"), (2, "was 110, and the limit is 100")] {
        let (count, mut encoder) = (device.buffer_from(&[count])?, device.encoder()?);
        encoder.prepare_mesh_draws(draws.span(), Some(count.span()))?;
        let message = device.wait(encoder.submit()?).err().map_or(String::new(), |error| error.to_string());
        assert!(message.contains(expected) && message.is_empty() == expected.is_empty(), "{message}");
    }
    Ok(())
}

#[test]
fn a_mesh_pipeline_or_draw_that_breaks_a_rule_is_an_error_that_says_which_given_mesh_shaders() -> Result<()> {
    let device = offering(gpu());
    let refusal = |desc| device.create_mesh_pipeline::<Paint>(&desc).unwrap_err().to_string();
    assert!(refusal(desc("greedy")).contains("5000 vertices"));
    assert!(refusal(desc("row").task(&SHADER, "sends_too_much")).contains("its payload is 400000"));
    assert!(refusal(desc("keeps_too_much")).contains("`groupshared` memory and payload is 400000"));
    assert!(refusal(desc("staircase")).contains("a Mesh shader is needed"));
    assert!(refusal(desc("row").task(&SHADER, "pixels")).contains("a Task shader is needed"));
    assert!(matches!(device.create_mesh_pipeline::<Plan>(&desc("pixels")), Err(Error::Layout { .. })));

    let (pipeline, limits) = (device.create_mesh_pipeline::<Paint>(&desc("pixels"))?, device.mesh_limits()?.mesh);
    let drawn = run(device.encoder()?, |pass, paint| {
        for groups in [[1, limits.max_workgroups[1].saturating_add(1), 2], [65_535; 3]] {
            assert!(matches!(pass.draw_mesh(&pipeline, paint, groups), Err(Error::Limit { .. })));
        }
        pass.draw_mesh(&pipeline, paint, [1; 3])
    })?;
    assert_eq!(drawn.1, 1);
    Ok(())
}

#[test]
fn a_backend_without_mesh_shaders_names_the_feature() -> Result<()> {
    let device = validated(Box::new(Null::new()), &DeviceDesc::default(), |device| device);
    let draws = device.buffer(1)?;
    let errors = [
        device.create_mesh_pipeline::<Paint>(&desc("pixels")).unwrap_err(),
        device.mesh_limits().unwrap_err(),
        device.encoder()?.prepare_mesh_draws(draws.span(), None).unwrap_err(),
    ];
    assert!(errors.iter().all(|error| error.to_string().contains("needs MESH_SHADERS")), "{errors:?}");
    Ok(())
}
