//! Acceleration structures as ray queries and ray-tracing pipelines see them, against a ray caster on the host.

use std::sync::{Arc, LazyLock, Mutex};

use glam::{Mat4, Quat, Vec3};
use halcyte::*;
use halcyte_layers::{Layer, Null, Stats};
use halcyte_testing::{TestDevice, gpu, gpu_tracing, gpu_with, require, validated};

const SIDE: u32 = 24;
const EYE: Vec3 = Vec3::new(0.0, 0.0, 6.0);

/// Casts a fan of rays from `EYE`, in the compute stage, in the vertex and fragment stages, or in a pipeline.
static SHADER: LazyLock<Shader> = LazyLock::new(|| {
    let source = r#"
        import halcyte;
        struct Hit { float distance; uint id; uint list; uint triangle; }
        struct Args { RaytracingAccelerationStructure.Handle scene; SpanMut<Hit> hits; }

        RayDesc through(uint2 pixel) { return RayDesc(float3(0, 0, 6), 0, float3((float2(pixel) - 11.5) / 32, -1), 100); }

        [shader("raygeneration")]
        void generate(uniform Args args) {
            let id = DispatchRaysIndex().xy;
            TraceRay(args.scene, RAY_FLAG_NONE, 0xff, 0, 0, 0, through(id), args.hits[id.y * 24 + id.x]);
        }

        [shader("miss")] void miss(inout Hit hit) { hit = { 0, 0, 0, 0 }; }

        [shader("closesthit")]
        void closest(inout Hit hit, BuiltInTriangleIntersectionAttributes corners) {
            hit = { RayTCurrent(), InstanceID(), GeometryIndex(), PrimitiveIndex() };
        }

        Hit cast(Args args, uint2 pixel) {
            RayQuery<RAY_FLAG_NONE> query;
            query.TraceRayInline(args.scene, RAY_FLAG_NONE, 0xff, through(pixel));
            while (query.Proceed()) {}
            if (query.CommittedStatus() == COMMITTED_NOTHING) return { 0, 0, 0, 0 };
            return { query.CommittedRayT(), query.CommittedInstanceID(), query.CommittedGeometryIndex(),
                     query.CommittedPrimitiveIndex() };
        }

        [shader("compute"), numthreads(8, 8, 1)]
        void main(uint3 id: SV_DispatchThreadID, uniform Args args) { args.hits[id.y * 24 + id.x] = cast(args, id.xy); }

        [shader("vertex")]
        float4 cover(uint id: SV_VertexID, uniform Args args): SV_Position {
            if (id == 0) args.hits[12 * 24 + 12] = cast(args, uint2(12, 12));
            return float4(id == 1 ? 3 : -1, id == 2 ? 3 : -1, 0, 1);
        }

        [shader("fragment")]
        float shade(float4 position: SV_Position, uniform Args args): SV_Target {
            let pixel = uint2(position.xy);
            if (any(pixel != 12)) args.hits[pixel.y * 24 + pixel.x] = cast(args, pixel);
            return 1;
        }
    "#;
    shader::Compiler::default().compile("rays.slang", source).unwrap()
});

#[derive(Clone, Copy, Debug, Default, PartialEq, Data)]
#[repr(C)]
struct Hit {
    distance: f32,
    id: u32,
    list: u32,
    triangle: u32,
}

#[derive(Args)]
struct Cast<'a> {
    scene: &'a TopLevel,
    hits: SpanMut<'a, Hit>,
}

type Triangle = [Vec3; 3];

/// Triangles scattered through a box around the origin.
fn scatter(seed: u32, count: usize) -> Vec<Triangle> {
    let mut state = seed;
    let mut point = move || {
        Vec3::from([(); 3].map(|()| {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            (state >> 8) as f32 / (1 << 23) as f32 - 1.0
        }))
    };
    let triangle = || {
        let center = 1.5 * point();
        [(); 3].map(|()| center + 0.7 * point())
    };
    std::iter::repeat_with(triangle).take(count).collect()
}

/// Checks hits against instances, each an id, a transform and lists of triangles.
#[track_caller]
fn check(hits: &[Hit], scene: &[(u32, Mat4, &[&[Triangle]])]) {
    let (mut compared, mut found) = (0, 0);
    for (pixel, got) in (0..).zip(hits) {
        let direction = Vec3::new(((pixel % SIDE) as f32 - 11.5) / 32.0, ((pixel / SIDE) as f32 - 11.5) / 32.0, -1.0);
        let (mut nearest, mut grazes) = (None::<Hit>, false);
        for &(id, transform, lists) in scene {
            for (list, triangles) in (0..).zip(lists) {
                for (triangle, corners) in (0..).zip(*triangles) {
                    // Solves `a + u (b - a) + v (c - a) = EYE + t direction`.
                    let [a, b, c] = corners.map(|corner| transform.transform_point3(corner));
                    let [u, v, distance] =
                        (glam::Mat3::from_cols(b - a, c - a, -direction).inverse() * (EYE - a)).into();
                    let inside = u.min(v).min(1.0 - u - v);
                    grazes |= inside.abs() < 1e-4;
                    if inside > 0.0 && nearest.is_none_or(|hit| distance < hit.distance) {
                        nearest = Some(Hit { distance, id, list, triangle });
                    }
                }
            }
        }
        if !grazes {
            let wanted = nearest.unwrap_or_default();
            let same =
                (got.distance - wanted.distance).abs() < 1e-3 && *got == Hit { distance: got.distance, ..wanted };
            assert!(same, "ray {pixel} gave {got:?}, not {wanted:?}");
            (compared, found) = (compared + 1, found + u32::from(nearest.is_some()));
        }
    }
    assert!(compared > SIDE * SIDE * 9 / 10 && (found > 20 || scene.is_empty()), "{found} of {compared} rays hit");
}

/// Makes two tests of each function, which it gives a feature that its device is to do without.
macro_rules! either_way {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[test]
            fn given_ray_queries() -> halcyte::Result<()> {
                super::$test(halcyte::Features::RAY_TRACING_PIPELINES)
            }

            #[test]
            fn given_ray_tracing_pipelines() -> halcyte::Result<()> {
                super::$test(halcyte::Features::RAY_QUERIES)
            }
        }
    )*};
}

either_way! {
    hits_match_the_host_before_and_after_an_update_in_the_same_encoder,
    triangles_with_a_bad_index_or_position_are_never_hit_and_can_come_back,
    a_top_level_or_a_recording_keeps_what_it_needs_and_no_longer,
    an_update_reaches_a_dropped_top_level_whose_rays_are_submitted_later,
    an_instance_can_be_hidden_before_others_and_shown_again,
}

enum Caster {
    Queries(ComputePipeline<Cast<'static>>),
    Pipeline(RayPipeline<Cast<'static>>),
}

struct Rays {
    caster: Caster,
    device: TestDevice,
}

impl Rays {
    fn on(device: TestDevice) -> Self {
        require(&device, Features::RAY_QUERIES);
        Self { caster: Caster::Queries(device.compute_pipeline::<Cast>(&SHADER, "main").unwrap()), device }
    }

    fn without(feature: Features, wrap: impl FnOnce(Box<dyn hal::Device>) -> Box<dyn hal::Device>) -> Self {
        let device = gpu_tracing(feature, &DeviceDesc::default(), wrap);
        if feature != Features::RAY_QUERIES {
            return Self::on(device);
        }
        require(&device, Features::RAY_TRACING_PIPELINES);
        let desc = RayPipelineDesc::new(&SHADER, "generate").miss("miss");
        let desc = desc.hit_group(HitGroup::triangles().closest_hit(0, "closest"));
        Self { caster: Caster::Pipeline(device.create_ray_pipeline::<Cast>(&desc).unwrap()), device }
    }

    fn corners(&self, triangles: &[Triangle]) -> Result<Buffer<Vec3>> {
        self.device.buffer_from(triangles.as_flattened())
    }

    fn bottom(&self, triangles: &[Triangle], deforming: bool) -> Result<BottomLevel> {
        let corners = self.corners(triangles)?;
        let lists = [Triangles::new(corners.span())];
        let desc = BottomLevelDesc::new(&lists).label("mesh");
        self.device.create_bottom_level(&if deforming { desc.deforming() } else { desc })
    }

    fn top(&self, bottom: &BottomLevel) -> Result<TopLevel> {
        self.device.create_top_level(&TopLevelDesc::new(&[RayInstance::new(bottom)]).label("scene"))
    }

    fn record(&self, encoder: &mut Encoder, scene: &TopLevel) -> Result<Buffer<Hit>> {
        let hits = self.device.buffer((SIDE * SIDE) as usize)?;
        let (cast, size) = (Cast { scene, hits: hits.span_mut() }, [SIDE, SIDE, 1]);
        match &self.caster {
            Caster::Queries(pipeline) => encoder.dispatch_threads(pipeline, &cast, size)?,
            Caster::Pipeline(pipeline) => encoder.trace_rays(pipeline, &cast, size)?,
        }
        Ok(hits)
    }

    fn cast(&self, scene: &TopLevel) -> Result<Vec<Hit>> {
        let mut encoder = self.device.encoder()?;
        let hits = self.record(&mut encoder, scene)?;
        encoder.submit()?;
        hits.read()
    }
}

fn alone<'a>(lists: &'a [&'a [Triangle]]) -> [(u32, Mat4, &'a [&'a [Triangle]]); 1] {
    [(0, Mat4::IDENTITY, lists)]
}

fn placement(turn: f32) -> Mat4 {
    Mat4::from_scale_rotation_translation(
        Vec3::new(1.0, 0.5, -0.8),
        Quat::from_rotation_z(turn),
        Vec3::new(turn, 0.2, 0.0),
    )
}

#[test]
fn hits_match_the_host_for_every_layout_of_triangles_and_from_every_stage_given_ray_queries() -> Result<()> {
    let rays = Rays::on(gpu());
    let (device, [plain, short, long]) = (&rays.device, [1, 2, 3].map(|seed| scatter(seed, 15)));
    // The indices run backwards, and the short ones start in the middle of a word. Positions follow another field.
    let backwards = |triangles: &[Triangle]| {
        triangles.iter().flatten().rev().map(|at| [9.0, at.x, at.y, at.z, 9.0]).collect::<Vec<_>>()
    };
    let (first, second, third) =
        (rays.corners(&plain)?, device.buffer_from(&backwards(&short))?, device.buffer_from(&backwards(&long))?);
    let short_indices = device.buffer_from(&(0..46u16).rev().collect::<Vec<_>>())?;
    let long_indices = device.buffer_from(&(0..45u32).rev().collect::<Vec<_>>())?;
    let lists = [
        Triangles::new(first.span()),
        Triangles::new(first.slice(..0)?),
        Triangles::new(second.span()).position(4).indices(short_indices.slice(1..)?),
        Triangles::new(third.span()).position(4).indices(long_indices.span()),
    ];
    // SAFETY: the indices are in range, and the positions finite.
    let unchecked = lists.map(|list| unsafe { list.unchecked() });
    let bottoms = device.create_bottom_levels(&[BottomLevelDesc::new(&lists), BottomLevelDesc::new(&unchecked)])?;
    let instances = [
        RayInstance::new(&bottoms[0]).id(5),
        RayInstance::new(&bottoms[1]).id(6).transform(placement(0.7).to_cols_array_2d()),
        RayInstance::new(&bottoms[0]).transform(placement(-1.0).to_cols_array_2d()).mask(0),
    ];
    let scene = device.create_top_level(&TopLevelDesc::new(&instances))?;
    let lists: &[&[Triangle]] = &[&plain, &[], &short, &long];
    let expected = [(5, Mat4::IDENTITY, lists), (6, placement(0.7), lists)];
    check(&rays.cast(&scene)?, &expected);

    let desc = RenderPipelineDesc::new(&SHADER, "cover", "shade").color(Format::R32Float);
    let (pipeline, hits) =
        (device.create_render_pipeline::<DynArgs>(&desc)?, device.buffer::<Hit>((SIDE * SIDE) as usize)?);
    let (mut args, mut encoder) = (pipeline.args(), device.encoder()?);
    args.set_top_level("scene", &scene)?.set_span("hits", hits.span())?;
    let target = device.create_texture(&TextureDesc::d2(Format::R32Float, SIDE, SIDE).attachment())?;
    let (colors, writes) = ([ColorAttachment::new(&target)], [hits.span_mut().into()]);
    encoder.render_pass(&RenderPassDesc::new(&colors).writes(&writes[..]))?.draw(&pipeline, &args, 0..3)?;
    encoder.submit()?;
    check(&hits.read()?, &expected);
    Ok(())
}

fn hits_match_the_host_before_and_after_an_update_in_the_same_encoder(without: Features) -> Result<()> {
    let rays = Rays::without(without, |device| device);
    let (before, after, other) = (scatter(4, 30), scatter(5, 30), scatter(6, 10));
    for how in [Update::Refit, Update::Rebuild] {
        let (bottom, spare, moved) =
            (rays.bottom(&before, true)?, [rays.bottom(&other, false)?], rays.corners(&after)?);
        let scene = rays
            .device
            .create_top_level(&TopLevelDesc::new(&[RayInstance::new(&bottom)]).capacity(3).bottoms(&spare))?;
        let second_scene = rays.top(&bottom)?;

        let mut encoder = rays.device.encoder()?;
        let first = rays.record(&mut encoder, &scene)?;
        encoder.update_bottom_levels(&[(&bottom, &[Triangles::new(moved.span())])], how)?;
        let deformed = [rays.record(&mut encoder, &scene)?, rays.record(&mut encoder, &second_scene)?];
        let placed = RayInstance::new(&bottom).transform(placement(0.5).to_cols_array_2d()).id(2);
        encoder.update_top_level(&scene, &[RayInstance::new(&spare[0]).id(1), placed], how)?;
        let rearranged = rays.record(&mut encoder, &scene)?;
        encoder.update_top_level(&scene, &[], how)?;
        encoder.submit()?;

        check(&first.read()?, &alone(&[&before]));
        check(&deformed[0].read()?, &alone(&[&after]));
        check(&deformed[1].read()?, &alone(&[&after]));
        check(&rearranged.read()?, &[(1, Mat4::IDENTITY, &[&other]), (2, placement(0.5), &[&after])]);
        check(&rays.cast(&scene)?, &[]);
    }
    Ok(())
}

fn triangles_with_a_bad_index_or_position_are_never_hit_and_can_come_back(without: Features) -> Result<()> {
    let rays = Rays::without(without, |device| device);
    let all = scatter(7, 40);
    let (mut spoilt, mut indices) = (all.clone(), (0..120).collect::<Vec<u32>>());
    for triangle in 20..40 {
        match triangle % 4 {
            0 => spoilt[triangle][0].x = f32::NAN,
            1 => spoilt[triangle][2].z = f32::INFINITY,
            2 => indices[3 * triangle + 1] = 120,
            _ => indices[3 * triangle] = u32::MAX / 3 + 1,
        }
    }
    let (vertices, indices) = (rays.corners(&spoilt)?, rays.device.buffer_from(&indices)?);
    let lists = [Triangles::new(vertices.span()).indices(indices.span())];
    let bottom = rays.device.create_bottom_level(&BottomLevelDesc::new(&lists).deforming())?;
    assert!(matches!(rays.device.wait_idle(), Err(Error::Clamped(clamp)) if clamp.limit == 120 && clamp.value > 120));
    let scene = rays.top(&bottom)?;
    check(&rays.cast(&scene)?, &alone(&[&all[..20]]));

    let (mended, mut encoder) = (rays.corners(&all)?, rays.device.encoder()?);
    encoder.update_bottom_levels(&[(&bottom, &[Triangles::new(mended.span())])], Update::Refit)?;
    encoder.submit()?;
    check(&rays.cast(&scene)?, &alone(&[&all]));
    Ok(())
}

fn an_instance_can_be_hidden_before_others_and_shown_again(without: Features) -> Result<()> {
    let rays = Rays::without(without, |device| device);
    let triangles = scatter(12, 30);
    let (bottom, lists) = (rays.bottom(&triangles, false)?, [&triangles[..]]);
    let place = |id: u32| placement(id as f32 / 4.0 - 0.5);
    let instances = |shown: &[u32]| {
        let placed = |id| RayInstance::new(&bottom).id(id).transform(place(id).to_cols_array_2d());
        Vec::from_iter((0..5).map(|id| placed(id).mask(shown.contains(&id).into())))
    };
    let seen = |shown: &[u32]| Vec::from_iter(shown.iter().map(|&id| (id, place(id), &lists[..])));
    let scene = rays.device.create_top_level(&TopLevelDesc::new(&instances(&[1, 4])).capacity(7))?;
    check(&rays.cast(&scene)?, &seen(&[1, 4]));
    for (shown, how) in [(&[0, 2, 3][..], Update::Refit), (&[3], Update::Rebuild), (&[0, 1, 2, 3, 4], Update::Refit)] {
        let mut encoder = rays.device.encoder()?;
        encoder.update_top_level(&scene, &instances(shown), how)?;
        encoder.submit()?;
        check(&rays.cast(&scene)?, &seen(shown));
    }
    Ok(())
}

fn a_top_level_or_a_recording_keeps_what_it_needs_and_no_longer(without: Features) -> Result<()> {
    let stats = Stats::new();
    let rays = Rays::without(without, |device| stats.wrap(device));
    let alive = || rays.device.wait_idle().map(|()| stats.counts().structures.count);
    let triangles = scatter(8, 300);
    let (source, deforming) = (rays.bottom(&triangles, false)?, rays.bottom(&triangles[..1], true)?);
    let compact = rays.device.compact_bottom_levels(&[deforming.clone(), source.clone()])?;
    assert!(compact[0].hal() == deforming.hal() && compact[1].size() <= source.size());
    let scene = rays.top(&compact[1])?;
    drop((source, deforming, compact));
    assert_eq!(alive()?, 2);

    let mut hits = None;
    let recording = rays.device.record(|encoder| rays.record(encoder, &scene).map(|buffer| hits = Some(buffer)))?;
    drop(scene);
    assert_eq!(alive()?, 2);
    recording.submit()?;
    check(&hits.unwrap().read()?, &alone(&[&triangles]));
    drop(recording);
    assert_eq!(alive()?, 0);
    Ok(())
}

fn an_update_reaches_a_dropped_top_level_whose_rays_are_submitted_later(without: Features) -> Result<()> {
    let rays = Rays::without(without, |device| device);
    let (small, large) =
        (scatter(9, 30).iter().map(|corners| corners.map(|at| at / 10.0)).collect::<Vec<_>>(), scatter(10, 30));
    let (bottom, moved) = (rays.bottom(&small, true)?, rays.corners(&large)?);
    let (mut casting, mut updating) = (rays.device.encoder()?, rays.device.encoder()?);
    let hits = rays.record(&mut casting, &rays.top(&bottom)?)?;
    updating.update_bottom_levels(&[(&bottom, &[Triangles::new(moved.span())])], Update::Refit)?;
    // That update could not refit a top level made now.
    assert!(rays.top(&bottom).unwrap_err().to_string().contains("holds an update of it"));
    rays.device.submit([updating, casting])?;
    check(&hits.read()?, &alone(&[&large]));
    check(&rays.cast(&rays.top(&bottom)?)?, &alone(&[&large]));
    Ok(())
}

#[test]
fn a_build_or_update_that_breaks_a_rule_says_which_and_changes_nothing_given_ray_queries() -> Result<()> {
    let rays = Rays::on(gpu());
    let (device, triangles) = (&rays.device, scatter(11, 30));
    let (fixed, deforming, corners) =
        (rays.bottom(&triangles, false)?, rays.bottom(&triangles, true)?, rays.corners(&triangles)?);
    let (scene, list, mut encoder) = (rays.top(&deforming)?, Triangles::new(corners.span()), device.encoder()?);
    let says = |result: Result<()>, text: &str| {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(text), "{message}");
    };

    let instance = RayInstance::new(&deforming);
    let nowhere = Mat4::from_translation(Vec3::NAN).to_cols_array_2d();
    for (instances, text) in [
        (&[instance, instance][..], "is 2, and the limit is 1"),
        (&[RayInstance::new(&fixed)], "add that to its `bottoms`"),
        (&[instance.transform(Mat4::from_scale(Vec3::X).to_cols_array_2d())], "has no inverse"),
        (&[instance.transform(nowhere)], "is not finite"),
        (&[instance.id(1 << 24)], "24 bits"),
        (&[instance.flags(InstanceFlags::OPAQUE | InstanceFlags::NOT_OPAQUE)], "do not go together"),
    ] {
        says(encoder.update_top_level(&scene, instances, Update::Refit), text);
    }
    for (updates, text) in [
        (&[(&fixed, &[list][..])][..], "`.deforming()`"),
        (&[(&deforming, &[list, list])], "the number of its lists is 2"),
        (&[(&deforming, &[Triangles::new(corners.slice(3..)?)])], "is 29, and must be 30"),
        (&[(&deforming, &[list.opaque(false)])], "keeps its options"),
        (&[(&deforming, &[list.position(4)])], "inside a vertex"),
        (&[(&deforming, &[list]), (&deforming, &[list])], "twice"),
    ] {
        says(encoder.update_bottom_levels(updates, Update::Refit), text);
    }
    says(device.create_bottom_level(&BottomLevelDesc::new(&[])).map(drop), "at least one list");
    says(device.create_top_level(&TopLevelDesc::new(&[]).capacity(usize::MAX)).map(drop), "the limit is");
    says(device.encoder_on(Queue::Compute)?.update_top_level(&scene, &[], Update::Refit), "the Main queue");

    let other = gpu();
    says(other.create_top_level(&TopLevelDesc::new(&[instance])).map(drop), "another device");
    says(other.create_bottom_level(&BottomLevelDesc::new(&[list])).map(drop), "another device");
    says(other.compact_bottom_levels(&[fixed]).map(drop), "another device");
    says(other.encoder()?.update_top_level(&scene, &[], Update::Refit), "another device");

    encoder.submit()?;
    check(&rays.cast(&scene)?, &alone(&[&triangles]));
    check(&rays.cast(&device.create_top_level(&TopLevelDesc::new(&[]))?)?, &[]);
    Ok(())
}

#[test]
fn a_backend_without_ray_queries_names_the_feature() -> Result<()> {
    let device = validated(Box::new(Null::new()), &DeviceDesc::default(), |device| device);
    let corners = device.buffer::<Vec3>(3)?;
    let errors = [
        device.create_bottom_level(&BottomLevelDesc::new(&[Triangles::new(corners.span())])).unwrap_err(),
        device.create_top_level(&TopLevelDesc::new(&[])).unwrap_err(),
        device.compute_pipeline::<Cast>(&SHADER, "main").unwrap_err(),
    ];
    assert!(
        errors.iter().all(|error| error.to_string().contains("RAY_QUERIES, which this device lacks")),
        "{errors:?}"
    );
    Ok(())
}

/// Shows a compute queue, runs its work on the main one, and notes what each submit waits for.
struct TwoQueues {
    inner: Box<dyn hal::Device>,
    info: AdapterInfo,
    waits: Arc<Mutex<Vec<(Queue, u64)>>>,
}

// SAFETY: one queue orders more than two would, and its timeline serves for both.
#[allow(unsafe_op_in_unsafe_fn, reason = "each method calls its twin")]
unsafe impl Layer for TwoQueues {
    fn inner(&self) -> &(dyn hal::Device + 'static) {
        &*self.inner
    }

    fn info(&self) -> &AdapterInfo {
        &self.info
    }

    unsafe fn create_command_list(&self, _: Queue) -> hal::Result<Box<dyn hal::CommandList>> {
        self.inner.create_command_list(Queue::Main)
    }

    unsafe fn submit(&self, _: Queue, submission: &hal::Submission<'_>) -> hal::Result<u64> {
        *self.waits.lock().unwrap() = submission.waits.to_vec();
        self.inner.submit(Queue::Main, &hal::Submission::new(submission.commands))
    }

    unsafe fn reached(&self, _: Queue) -> hal::Result<u64> {
        self.inner.reached(Queue::Main)
    }

    unsafe fn wait(&self, _: Queue, value: u64, timeout: Option<std::time::Duration>) -> hal::Result<bool> {
        self.inner.wait(Queue::Main, value, timeout)
    }
}

#[test]
fn an_update_waits_for_another_queues_rays_though_their_top_level_was_dropped_given_ray_queries() -> Result<()> {
    let waits = Arc::<Mutex<Vec<_>>>::default();
    let device = gpu_with(&DeviceDesc::default(), |inner| {
        let info = inner.info().clone().features(inner.info().features | Features::COMPUTE_QUEUE);
        TwoQueues { inner, info, waits: waits.clone() }.into_device()
    });
    require(&device, Features::RAY_QUERIES);
    let pipeline = device.compute_pipeline::<Cast>(&SHADER, "main")?;
    let corners = device.buffer_from(scatter(1, 4).as_flattened())?;
    let lists = [Triangles::new(corners.span())];
    let bottom = device.create_bottom_level(&BottomLevelDesc::new(&lists).deforming())?;
    let scene = device.create_top_level(&TopLevelDesc::new(&[RayInstance::new(&bottom)]))?;
    let hits = device.create_buffer(&BufferDesc::default().queue(Queue::Compute), 1)?;
    let mut rays = device.encoder_on(Queue::Compute)?;
    rays.dispatch(&pipeline, &Cast { scene: &scene, hits: hits.span_mut() }, [1; 3])?;
    let cast = rays.submit()?;
    drop(scene);

    let mut update = device.encoder()?;
    update.update_bottom_levels(&[(&bottom, &lists)], Update::Rebuild)?;
    update.submit()?;
    assert_eq!(*waits.lock().unwrap(), [(Queue::Compute, cast.value())]);
    Ok(())
}
