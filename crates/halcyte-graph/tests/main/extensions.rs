//! Mesh shaders and rays in a graph.

use halcyte::{
    Args, BottomLevelDesc, Features, Format, HitGroup, RayInstance, RayPipelineDesc, RenderPipelineDesc, RwTexture2D,
    Span, SpanMut, TextureDesc, TopLevel, TopLevelDesc, Triangles, Update,
};
use halcyte_graph::{AsyncCompute, Graph, Order, Result, TextureSpec};
use halcyte_testing::{gpu, gpu_tracing, require};

const MESH: &str = r#"
    import halcyte;
    struct Plan { SpanMut<uint3> groups; SpanMut<uint> values; uint count; }
    struct Paint { Span<uint> values; }
    struct Varyings { float4 position: SV_Position; nointerpolation uint value: VALUE; }

    [shader("compute"), numthreads(8, 1, 1)]
    void plan(uint3 id: SV_DispatchThreadID, uniform Plan args) {
        args.groups[id.x] = uint3(args.count, 1, 1);
        args.values[id.x] = 10 * args.count + id.x;
    }

    // Workgroup x covers pixel x of a row of 8.
    [shader("mesh"), numthreads(3, 1, 1), outputtopology("triangle")]
    void pixel(uint3 group: SV_GroupID, uint thread: SV_GroupIndex, uniform Paint args,
               out vertices Varyings vertices[3], out indices uint3 triangles[1]) {
        SetMeshOutputCounts(3, 1);
        let x = group.x + (thread == 2 ? 1.4 : 0);
        vertices[thread] = { float4(x / 4 - 1, thread == 1 ? -1.8 : 1, 0, 1), args.values[group.x] };
        if (thread == 0) triangles[0] = uint3(0, 1, 2);
    }

    [shader("fragment")]
    uint paint(Varyings input): SV_Target { return input.value; }
"#;

#[test]
fn a_mesh_pass_draws_what_a_compute_pass_planned_in_transients_given_mesh_shaders() -> Result<()> {
    #[derive(Args)]
    struct Plan<'a> {
        groups: SpanMut<'a, [u32; 3]>,
        values: SpanMut<'a, u32>,
        count: u32,
    }
    #[derive(Args)]
    struct Paint<'a> {
        values: Span<'a, u32>,
    }

    let device = gpu();
    require(&device, Features::MESH_SHADERS);
    let shader = device.compile_shader("mesh.slang", MESH)?;
    let plan = device.compute_pipeline::<Plan>(&shader, "plan")?;
    let paint = device
        .create_mesh_pipeline::<Paint>(&RenderPipelineDesc::new(&shader, "pixel", "paint").color(Format::R32Uint))?;
    let picture = device.create_texture(&TextureDesc::d2(Format::R32Uint, 8, 1).attachment())?;

    let mut graph = Graph::<u32>::new(&device);
    let (groups, values) = (graph.buffer("groups", 1), graph.buffer("values", 8));
    let target = graph.import_texture("picture", &picture);
    graph.compute("plan").write(groups).write(values).prefer_async().run(move |encoder, cx| {
        let args = Plan { groups: cx.span_mut(groups)?, values: cx.span_mut(values)?, count: *cx.data };
        Ok(encoder.dispatch(&plan, &args, [1; 3])?)
    });
    graph.render("paint").clear_color(target, [0.0; 4]).read_indirect(groups).read(values).run_prepared(
        move |mut start, cx| {
            let draws = start.prepare_mesh_draws(cx.span(groups)?, None)?;
            Ok(start.begin()?.draw_mesh_indirect(&paint, &Paint { values: cx.span(values)? }, &draws)?)
        },
    );
    for count in [5, 2] {
        graph.run(&count)?;
        let expected: Vec<u32> = (0..8).map(|x| if x < count { 10 * count + x } else { 0 }).collect();
        assert_eq!(picture.read::<u32>()?, expected);
    }
    Ok(())
}

const RAYS: &str = r#"
    import halcyte;
    struct Lift { SpanMut<float3> corners; float height; }
    struct Measure { RaytracingAccelerationStructure.Handle scene; SpanMut<float> height; }

    [shader("compute"), numthreads(3, 1, 1)]
    void lift(uint3 id: SV_DispatchThreadID, uniform Lift args) {
        args.corners[id.x] = float3(id.x == 1 ? 3 : -1, id.x == 2 ? 3 : -1, args.height);
    }

    [shader("compute"), numthreads(1, 1, 1)]
    void measure(uniform Measure args) {
        RayQuery<RAY_FLAG_NONE> query;
        query.TraceRayInline(args.scene, RAY_FLAG_NONE, 0xff, RayDesc(float3(0, 0, 64), 0, float3(0, 0, -1), 100));
        query.Proceed();
        args.height[0] = round(64 - query.CommittedRayT());
    }
"#;

#[test]
fn rays_see_a_structure_as_the_passes_before_them_left_it_in_any_legal_order_given_ray_queries() -> Result<()> {
    #[derive(Args)]
    struct Lift<'a> {
        corners: SpanMut<'a, [f32; 3]>,
        height: f32,
    }
    #[derive(Args)]
    struct Measure<'a> {
        scene: &'a TopLevel,
        height: SpanMut<'a, f32>,
    }

    let device = gpu();
    require(&device, Features::RAY_QUERIES);
    let shader = device.compile_shader("rays.slang", RAYS)?;
    let (lift, measure) =
        (device.compute_pipeline::<Lift>(&shader, "lift")?, device.compute_pipeline::<Measure>(&shader, "measure")?);
    let flat = device.buffer_from(&[[-1.0f32, -1.0, 0.0], [3.0, -1.0, 0.0], [-1.0, 3.0, 0.0]])?;
    let bottom = device.create_bottom_level(&BottomLevelDesc::new(&[Triangles::new(flat.span())]).deforming())?;
    let scene = device.create_top_level(&TopLevelDesc::new(&[RayInstance::new(&bottom)]).label("scene"))?;
    let results = [device.buffer::<f32>(1)?, device.buffer(1)?];

    let mut graph = Graph::<f32>::new(&device);
    graph.set_async_compute(AsyncCompute::Auto);
    let (top, corners) = (graph.import_top_level("scene", &scene), graph.buffer("corners", 3));
    let add_measure = |graph: &mut Graph<f32>, index: usize| {
        let (result, measure, scene) = (graph.import_buffer("result", &results[index]), measure.clone(), scene.clone());
        graph.compute("measure").trace(top).write(result).run(move |encoder, cx| {
            Ok(encoder.dispatch(&measure, &Measure { scene: &scene, height: cx.span_mut(result)? }, [1; 3])?)
        })
    };
    add_measure(&mut graph, 0);
    graph.compute("lift").write(corners).run(move |encoder, cx| {
        Ok(encoder.dispatch(&lift, &Lift { corners: cx.span_mut(corners)?, height: *cx.data }, [1; 3])?)
    });
    let deformed = bottom.clone();
    graph.compute("refit").read(corners).update(top).run(move |encoder, cx| {
        Ok(encoder.update_bottom_levels(&[(&deformed, &[Triangles::new(cx.span(corners)?)])], Update::Refit)?)
    });
    add_measure(&mut graph, 1);
    for run in 1..8u8 {
        graph.set_order(Order::Random(run.into()));
        graph.run(&run.into())?;
        assert_eq!([results[0].read()?, results[1].read()?], [[f32::from(run - 1)], [f32::from(run)]]);
    }

    // Updating a bottom level refits the top levels that hold it, so a pass must name those.
    graph.compute("unnamed").reads_static().keep().run(move |encoder, _| {
        Ok(encoder.update_bottom_levels(&[(&bottom, &[Triangles::new(flat.span())])], Update::Refit)?)
    });
    let message = graph.run(&0.0).unwrap_err().to_string();
    assert!(message.contains("\"scene\"") && message.contains("does not name"), "{message}");
    Ok(())
}

#[test]
fn a_pipeline_traces_the_updated_scene_into_a_transient_texture_given_ray_tracing_pipelines() -> Result<()> {
    const SHADER: &str = r#"
        import halcyte;
        struct Args { RaytracingAccelerationStructure.Handle scene; RWTexture2D<float>.Handle heights; }

        [shader("raygeneration")]
        void measure(uniform Args args) {
            let id = DispatchRaysIndex().xy;
            float height = 0;
            TraceRay(args.scene, RAY_FLAG_NONE, 0xff, 0, 0, 0, RayDesc(float3(4 * id, 10), 0, float3(0, 0, -1), 20), height);
            args.heights[id] = height;
        }

        [shader("miss")] void miss(inout float height) { height = -1; }
        [shader("closesthit")] void hit(inout float height, float2 corners) { height = round(10 - RayTCurrent()); }
    "#;
    #[derive(Args)]
    struct Measure<'a> {
        scene: &'a TopLevel,
        heights: RwTexture2D<'a, f32>,
    }

    let device = gpu_tracing(Features::RAY_QUERIES, &Default::default(), |device| device);
    require(&device, Features::RAY_TRACING_PIPELINES);
    let shader = device.compile_shader("heights.slang", SHADER)?;
    let desc =
        RayPipelineDesc::new(&shader, "measure").miss("miss").hit_group(HitGroup::triangles().closest_hit(0, "hit"));
    let pipeline = device.create_ray_pipeline::<Measure>(&desc)?;
    let flat = device.buffer_from(&[[-1.0f32, -1.0, 0.0], [3.0, -1.0, 0.0], [-1.0, 3.0, 0.0]])?;
    let bottom = device.create_bottom_level(&BottomLevelDesc::new(&[Triangles::new(flat.span())]))?;
    let scene = device.create_top_level(&TopLevelDesc::new(&[RayInstance::new(&bottom)]))?;
    let result = device.create_texture(&TextureDesc::d2(Format::R32Float, 2, 1))?;

    let mut graph = Graph::<f32>::new(&device);
    let (top, moved) = (graph.import_top_level("scene", &scene), scene.clone());
    let (heights, copy) = (
        graph.texture("heights", TextureSpec::new(Format::R32Float).size(2, 1)),
        graph.import_texture("result", &result),
    );
    graph.compute("move").update(top).run(move |encoder, cx| {
        let lift = [[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0], [0.0, 0.0, *cx.data, 1.0]];
        Ok(encoder.update_top_level(&moved, &[RayInstance::new(&bottom).transform(lift)], Update::Refit)?)
    });
    graph.compute("measure").trace(top).write(heights).run(move |encoder, cx| {
        Ok(encoder.trace_rays(
            &pipeline,
            &Measure { scene: &scene, heights: cx.view(heights)?.storage() },
            [2, 1, 1],
        )?)
    });
    graph.copy_texture(heights, copy);
    for height in [2.0, 5.0] {
        graph.run(&height)?;
        assert_eq!(result.read::<f32>()?, [height, -1.0]);
    }
    Ok(())
}
