//! Ray-tracing pipelines, their shader binding tables, and boxes. `rays` tests the structures themselves with these too.

use std::sync::LazyLock;

use glam::{Mat4, Vec3};
use halcyte::*;
use halcyte_layers::{Call, Null, Stats};
use halcyte_testing::{TestDevice, allocations, gpu, gpu_tracing, require, validated};

static SHADER: LazyLock<Shader> = LazyLock::new(|| {
    shader::Compiler::default().compile("ray_pipelines.slang", include_str!("ray_pipelines.slang")).unwrap()
});

#[derive(Clone, Copy, Data)]
#[repr(C)]
struct Ray {
    origin: Vec3,
    near: f32,
    direction: Vec3,
    far: f32,
    flags: u32,
    r#type: u32,
    miss: u32,
}

#[derive(Args)]
struct Cast<'a> {
    scene: &'a TopLevel,
    rays: Span<'a, Ray>,
    found: SpanMut<'a, u32>,
}

/// A ray that looks down on a column from a height of 10.
fn down(column: u32) -> Ray {
    let origin = Vec3::new(column as f32 + 0.25, 0.25, 10.0);
    Ray { origin, near: 0.0, direction: Vec3::NEG_Z, far: 100.0, flags: 0, r#type: 0, miss: 0 }
}

fn triangle(column: u32, height: f32) -> [Vec3; 3] {
    [Vec3::ZERO, 0.9 * Vec3::X, 0.9 * Vec3::Y].map(|corner| corner + Vec3::new(column as f32, 0.0, height))
}

fn cube(column: u32) -> [Vec3; 2] {
    [Vec3::ZERO, Vec3::splat(0.9)].map(|corner| corner + column as f32 * Vec3::X)
}

fn at(bottom: &BottomLevel, column: u32) -> RayInstance<'_> {
    RayInstance::new(bottom).transform(Mat4::from_translation(column as f32 * Vec3::X).to_cols_array_2d())
}

/// A bottom level with a list for each triangle, in the hit group that goes with it.
fn mesh(device: &Device, triangles: &[([Vec3; 3], u32)], opaque: bool) -> Result<BottomLevel> {
    let corners = triangles.iter().map(|(corners, _)| device.buffer_from(corners)).collect::<Result<Vec<_>>>()?;
    let lists =
        corners.iter().zip(triangles).map(|(corners, (_, group))| Triangles::new(corners.span()).hit_group(*group));
    let lists: Vec<_> = lists.map(|list| list.opaque(opaque).no_duplicates(true)).collect();
    device.create_bottom_level(&BottomLevelDesc::new(&lists))
}

fn scene(device: &Device, instances: &[RayInstance<'_>]) -> Result<TopLevel> {
    device.create_top_level(&TopLevelDesc::new(instances).label("scene"))
}

fn trace(device: &Device, pipeline: &RayPipeline<Cast<'static>>, scene: &TopLevel, rays: &[Ray]) -> Result<Vec<u32>> {
    let (found, size) = (device.buffer_from(&vec![u32::MAX; rays.len()])?, [rays.len() as u32, 1, 1]);
    let (rays, mut encoder) = (device.buffer_from(rays)?, device.encoder()?);
    encoder.trace_rays(pipeline, &Cast { scene, rays: rays.span(), found: found.span_mut() }, size)?;
    encoder.submit()?;
    found.read()
}

/// A device with no ray queries, as some have.
fn only_pipelines() -> TestDevice {
    let device = gpu_tracing(Features::RAY_QUERIES, &DeviceDesc::default(), |device| device);
    require(&device, Features::RAY_TRACING_PIPELINES);
    device
}

fn null(stats: &Stats) -> TestDevice {
    let null = Null::new().queues().features(Features::RAY_TRACING_PIPELINES);
    validated(Box::new(null), &DeviceDesc::default(), |device| stats.wrap(device))
}

fn solid(closest_hit: &str) -> HitGroup<'_> {
    HitGroup::triangles().closest_hit(0, closest_hit)
}

/// Red, green and blue are the hit groups 0, 1 and 2. For ray type 1, red is a veil and green is red.
fn colours(shader: &Shader) -> RayPipelineDesc<'_> {
    (RayPipelineDesc::new(shader, "generate").miss("sky").miss("wideMiss").miss("space"))
        .hit_group(solid("red").any_hit(1, "veil").closest_hit(2, "wideHit"))
        .hit_group(solid("green").closest_hit(1, "red"))
        .hit_group(HitGroup::boxes("ball").closest_hit(0, "blue"))
}

#[track_caller]
fn says<T>(result: Result<T>, text: &str) -> Error {
    let error = result.err().expect(text);
    assert!(error.to_string().contains(text), "{error}");
    error
}

#[test]
fn each_list_of_each_instance_runs_its_hit_group_through_updates_and_replays_given_ray_tracing_pipelines() -> Result<()>
{
    let device = only_pipelines();
    let pipeline = device.create_ray_pipeline::<Cast>(&colours(&SHADER).constant("SKY", 3))?;
    let mixed = mesh(&device, &[(triangle(0, 1.0), 1), (triangle(1, 1.0), 0), (triangle(2, 1.0), 1)], false)?;
    let (plain, cubes) = (mesh(&device, &[(triangle(0, 1.0), 0)], true)?, device.buffer_from(&[cube(0), cube(1)])?);
    let balls = device.create_bottom_level(&BottomLevelDesc::boxes(&[Boxes::new(cubes.span())]))?;
    let [mixed, balls] = device.compact_bottom_levels(&[mixed, balls])?.try_into().unwrap();
    let (first, spare) = ([at(&mixed, 0), at(&plain, 3), at(&balls, 4).hit_group(2)], [at(&plain, 0).hit_group(1)]);
    let scene = device.create_top_level(&TopLevelDesc::new(&first).spares(&spare))?;

    let rays: Vec<_> = (0..7).map(down).chain((0..5).map(|column| Ray { r#type: 1, ..down(column) })).collect();
    let (rays, found) = (device.buffer_from(&rays)?, device.buffer(12)?);
    let cast = Cast { scene: &scene, rays: rays.span(), found: found.span_mut() };
    let recording = device.record(|encoder| encoder.trace_rays(&pipeline, &cast, [12, 1, 1]))?;
    drop(pipeline);
    recording.submit()?;
    // The kind of a ball's hit is cut to 7 bits. For type 1 the veil hides nothing, and an opaque triangle skips it.
    assert_eq!(found.read()?, [20, 10, 20, 10, 530, 631, 3, 10, 103, 10, 0, 0]);

    let mut encoder = device.encoder()?;
    encoder.update_top_level(&scene, &[at(&balls, 1).hit_group(2), spare[0]], Update::Refit)?;
    device.submit([Work::from(encoder), Work::from(&recording)])?;
    assert_eq!(found.read()?, [20, 530, 631, 3, 3, 3, 3, 10, 0, 0, 3, 3]);
    Ok(())
}

#[test]
fn a_ray_that_names_no_fit_shader_is_skipped_and_an_invalid_one_misses_given_ray_tracing_pipelines() -> Result<()> {
    const CULL_FRONT: u32 = 0x20;
    let device = only_pipelines();
    // A bundle is linked with no compiler.
    let bundle = Shader::from_bundle(&SHADER.to_bundle(&[shader::ShaderFormat::SpirV])?)?;
    let pipeline = device.create_ray_pipeline::<Cast>(&colours(&bundle))?;
    let scene = scene(&device, &[at(&mesh(&device, &[(triangle(0, 1.0), 0)], true)?, 0)])?;
    let (hit, clear) = (down(0), down(1));

    // Miss shader 1 and ray type 2 take another payload. The others would wrap around in the driver.
    let misses = [0, 2, 1, 3, 32, 1 << 16, u32::MAX].map(|miss| Ray { miss, ..clear });
    assert_eq!(trace(&device, &pipeline, &scene, &misses)?, [1, 7000, 0, 0, 0, 0, 0]);
    let types = [0, 7, 2, 8, 16, 32].map(|r#type| [Ray { r#type, ..hit }, Ray { r#type, ..clear }]);
    assert_eq!(trace(&device, &pipeline, &scene, types.as_flattened())?, [10, 1, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0]);

    let flags = [1 | 2, 1 | 0x80, 0x10 | 0x100, 0x100 | 0x200, 0x400, CULL_FRONT].map(|flags| Ray { flags, ..hit });
    let numbers = [
        Ray { origin: hit.origin.with_z(f32::INFINITY), ..hit },
        Ray { direction: hit.direction.with_x(f32::NAN), ..hit },
        Ray { near: -1.0, ..hit },
        Ray { far: f32::NAN, ..hit },
        Ray { near: 101.0, ..hit },
    ];
    let valid = [Ray { flags: 1 | 0x10 | 0x200, ..hit }, Ray { far: f32::INFINITY, ..hit }];
    let found = trace(&device, &pipeline, &scene, &[&flags[..], &numbers, &valid].concat())?;
    assert_eq!(found, [&[1; 11][..], &[10; 2]].concat());
    Ok(())
}

#[test]
fn rays_between_two_mirrors_stop_at_the_declared_depth_given_ray_tracing_pipelines() -> Result<()> {
    let device = only_pipelines();
    let mirrors = [(triangle(0, 1.0), 0), (triangle(0, 11.0), 0), (triangle(1, 1.0), 0)];
    let (scene, rays) = (scene(&device, &[at(&mesh(&device, &mirrors, true)?, 0)])?, [0, 1, 2].map(down));
    let desc = RayPipelineDesc::new(&SHADER, "fixed").miss("sky");
    let most = device.ray_pipeline_limits()?.max_depth;
    for (depth, wanted) in [(1, [7, 7, 1]), (4, [7777, 17, 1])].into_iter().filter(|(depth, _)| *depth <= most) {
        let pipeline = device.create_ray_pipeline::<Cast>(&desc.clone().hit_group(solid("mirror")).max_depth(depth))?;
        assert_eq!(trace(&device, &pipeline, &scene, &rays)?, wanted);
    }
    // With no cycle the depth is found, and then a device that lacks it says so.
    match device.create_ray_pipeline::<Cast>(&desc.miss("wideMiss").hit_group(solid("lit"))) {
        Ok(pipeline) => assert_eq!(trace(&device, &pipeline, &scene, &rays)?, [40, 41, 1]),
        Err(error) => assert!(most == 1 && matches!(error, Error::Limit(_)), "{error}"),
    }
    Ok(())
}

#[test]
fn an_indirect_trace_is_clamped_and_has_its_time_in_the_profile_given_ray_tracing_pipelines() -> Result<()> {
    let desc = DeviceDesc::default().max_indirect_workgroups(1).profile(true);
    let device = gpu_tracing(Features::empty(), &desc, |device| device);
    require(&device, Features::RAY_TRACING_PIPELINES);
    let pipeline = device.create_ray_pipeline::<DynArgs>(&RayPipelineDesc::new(&SHADER, "fixed").miss("sky"))?;
    let (rays, found, size) = (device.buffer_from(&[down(0); 70])?, device.buffer::<u32>(70)?, device.buffer(1)?);
    let mut args = pipeline.args();
    args.set_top_level("scene", &scene(&device, &[])?)?
        .set_span("rays", rays.span())?
        .set_span("found", found.span())?;
    for (asked, run) in [(0, 0), (5, 5), (u32::MAX, 64)] {
        let mut encoder = device.encoder()?;
        encoder.write(size.span_mut(), &[[asked, 1, 1]])?;
        encoder.trace_rays_indirect(&pipeline, &args, size.span())?;
        encoder.submit()?;
        let clamp = device.wait_idle().err().map(|error| error.to_string());
        assert_eq!(clamp.is_some_and(|text| text.contains("an indirect trace of rays")), asked > run);
        assert_eq!(found.read()?, Vec::from_iter((0..70).map(|ray| u32::from(ray < run))));
    }
    assert_eq!(device.take_profile()?.events.iter().filter(|event| &*event.label == "fixed").count(), 3);
    Ok(())
}

#[test]
fn a_device_has_them_only_on_request_given_ray_tracing_pipelines() -> Result<()> {
    let pipelines = Features::RAY_TRACING_PIPELINES;
    let has = |desc| Device::with_desc(&desc).map(|device| device.features().contains(pipelines));
    let asking = DeviceDesc::default().with(pipelines);
    assert_eq!(
        [has(DeviceDesc::default())?, has(asking.clone())?, has(asking.without(pipelines))?],
        [false, true, false]
    );
    Ok(())
}

/// NVIDIA's driver deadlocks here unless the backend keeps the two apart.
#[test]
fn threads_trace_on_devices_of_their_own_while_others_open_and_close_given_ray_tracing_pipelines() -> Result<()> {
    let hit = || {
        let device = only_pipelines();
        let pipeline = device.create_ray_pipeline::<Cast>(&colours(&SHADER))?;
        let scene = scene(&device, &[at(&mesh(&device, &[(triangle(0, 1.0), 0)], true)?, 0)])?;
        trace(&device, &pipeline, &scene, &[down(0)])
    };
    std::thread::scope(|scope| {
        let name = std::thread::current().name().unwrap_or_default().to_owned();
        let start =
            || std::thread::Builder::new().name(name.clone()).spawn_scoped(scope, || [hit(), hit(), hit()]).unwrap();
        for found in [start(), start(), start()].into_iter().flat_map(|thread| thread.join().unwrap()) {
            assert_eq!(found?, [10]);
        }
        Ok(())
    })
}

#[test]
fn a_query_meets_only_sound_boxes_and_commits_only_hits_on_its_ray_given_ray_queries() -> Result<()> {
    let device = gpu();
    require(&device, Features::RAY_QUERIES);
    let pipeline = device.compute_pipeline::<Cast>(&SHADER, "query")?;
    let ([least, greatest], [start, end]) = (cube(1), cube(2));
    let cubes = [cube(0), [greatest, least], [start, end.with_y(f32::NAN)], cube(3)];
    // The corners of the first list follow another field, and the last list is built as it is.
    let padded =
        |cubes: [[Vec3; 2]; 4]| device.buffer_from(&cubes.map(|[least, greatest]| [Vec3::NAN, least, greatest]));
    let (spoilt, mended, last) = (padded(cubes)?, padded([2, 0, 1, 3].map(cube))?, device.buffer_from(&[cube(4)])?);
    // SAFETY: the box is sound.
    let others = [Boxes::new(last.slice(..0)?), unsafe { Boxes::new(last.span()).unchecked() }];
    let [before, after] = [&spoilt, &mended].map(|first| [Boxes::new(first.span()).position(12), others[0], others[1]]);
    let bottom = device.create_bottom_level(&BottomLevelDesc::boxes(&before).deforming())?;
    let scene = scene(&device, &[at(&bottom, 0)])?;

    let rays: Vec<_> = (0..5).map(down).chain([Ray { flags: 1 | 2, ..down(0) }]).collect();
    let (rays, found, mut encoder) = (device.buffer_from(&rays)?, device.buffer(12)?, device.encoder()?);
    encoder.dispatch(&pipeline, &Cast { scene: &scene, rays: rays.span(), found: found.slice_mut(..6)? }, [6, 1, 1])?;
    encoder.update_boxes(&[(&bottom, &after)], Update::Refit)?;
    encoder.dispatch(&pipeline, &Cast { scene: &scene, rays: rays.span(), found: found.slice_mut(6..)? }, [6, 1, 1])?;
    says(encoder.update_boxes(&[(&bottom, &after.map(|list| list.hit_group(1)))], Update::Refit), "keeps its options");
    says(encoder.update_boxes(&[(&bottom, &after.map(|list| list.position(16)))], Update::Refit), "inside an element");
    encoder.submit()?;
    assert_eq!(found.read()?, [9, 0, 0, 0, 209, 0, 19, 29, 9, 0, 209, 0]);
    Ok(())
}

#[test]
fn a_pipeline_whose_shaders_do_not_fit_together_says_how() {
    let (device, start) = (null(&Stats::new()), |entry| RayPipelineDesc::new(&SHADER, entry));
    let (fixed, create) = (start("fixed").miss("sky"), |desc| device.create_ray_pipeline::<Cast>(&desc));
    let with = |group| fixed.clone().hit_group(group);
    let other = device.compile_shader(
        "other.slang",
        "import halcyte; struct Found { int value; }
        struct Args { uint other; }
        [shader(\"miss\")] void signed(inout Found found) { found.value = -1; }
        [shader(\"miss\")] void alien(inout uint found, uniform Args args) { found = args.other; }",
    );
    let other = other.unwrap();
    for (desc, text) in [
        (
            start("fixed").miss("wideMiss"),
            "gives miss shader 0 the payload `Found { uint }`, and `wideMiss` takes `float4`",
        ),
        (start("fixed").miss((&other, "signed")), "`signed` takes `Found { int }`"),
        (start("generate").miss("wideMiss"), "`wideMiss` takes `float4`"),
        (with(solid("wideHit")), "gives ray type 0 the payload"),
        (with(solid("blue")), "`blue` reads the attributes `Ball { uint }`, and a triangle has"),
        (with(HitGroup::boxes("ball").closest_hit(3, "wideHit")), "and `ball` reports `Ball { uint }`"),
        (fixed.clone().miss((&other, "alien")), "all stages must take the same struct"),
    ] {
        assert!(matches!(says(create(desc), text), Error::Layout(_)), "{text}");
    }
    for (desc, text) in [
        (start("fixed"), "traces a ray with miss shader 0, and there are 0"),
        (start("sky"), "is a Miss shader, and a RayGeneration shader is needed"),
        (with(HitGroup::triangles().any_hit(0, "red")), "is a ClosestHit shader"),
        (with(HitGroup::triangles().closest_hit(8, "red")), "a ray type is 8, and the limit is 7"),
        (with(solid("mirror")), "`mirror` traces rays that can run it again"),
        (with(solid("mirror")).max_depth(0), "its `max_depth` is 0"),
        (with(solid("mirror")).max_depth(2), "the depth of its rays is 2, and the limit is 1"),
        (with(solid("lit")).miss("wideMiss"), "the depth of its rays is 2"),
        (with(HitGroup::boxes("large")), "its hit attributes is 64, and the limit is 32"),
        ((0..32).fold(fixed.clone(), |desc, _| desc.miss("sky")), "33 miss shaders"),
        (fixed.clone().constant("SEA", 1), "SEA"),
    ] {
        says(create(desc), text);
    }
    says(device.create_ray_pipeline::<()>(&fixed), "Rust has `()`");
    let plain = validated(Box::new(Null::new()), &DeviceDesc::default(), |device| device);
    says(
        plain.create_ray_pipeline::<Cast>(&fixed),
        "RAY_TRACING_PIPELINES, which this device lacks: ask for it with `DeviceDesc::with`",
    );
}

#[test]
fn a_trace_whose_scene_does_not_fit_its_pipeline_says_how_and_records_nothing() -> Result<()> {
    #[derive(Args)]
    struct Pair<'a> {
        scenes: [&'a TopLevel; 2],
    }

    let stats = Stats::new();
    let device = null(&stats);
    let pipeline = device.create_ray_pipeline::<Cast>(&colours(&SHADER).label("colours"))?;
    let (plain, cubes) = (mesh(&device, &[(triangle(0, 1.0), 1)], true)?, device.buffer_from(&[cube(0)])?);
    let balls = device.create_bottom_level(&BottomLevelDesc::boxes(&[Boxes::new(cubes.span())]))?;
    let (rays, found, mut encoder) = (device.buffer(1)?, device.buffer(1)?, device.encoder()?);
    let cast = |encoder: &mut Encoder, scene: &TopLevel, size| {
        encoder.trace_rays(&pipeline, &Cast { scene, rays: rays.span(), found: found.span_mut() }, size)
    };
    for (instance, text) in [
        (at(&balls, 0), "it has boxes in hit group 0, which has no intersection shader in pipeline \"colours\""),
        (at(&plain, 0).hit_group(1), "it has triangles in hit group 2, which is for boxes"),
        (at(&plain, 0).hit_group(2), "in hit group 3, and pipeline \"colours\" has 3 hit groups"),
        (at(&plain, 0).hit_group(u32::MAX), "in hit group 4294967295"),
    ] {
        says(cast(&mut encoder, &scene(&device, &[at(&plain, 1), instance])?, [1; 3]), text);
    }
    let (first, second) = ([at(&plain, 0)], [at(&balls, 0).hit_group(2)]);
    let fit = scene(&device, &first)?;
    says(
        encoder.update_top_level(&fit, &[at(&plain, 0).hit_group(1)], Update::Refit),
        "add such a one to its `spares`",
    );
    says(cast(&mut encoder, &fit, [1, 1, u32::MAX]), "along one axis");
    says(cast(&mut encoder, &fit, [1 << 15, 1 << 15, 2]), "the number of invocations is 2147483648");
    says(cast(&mut device.encoder_on(Queue::Transfer)?, &fit, [1; 3]), "the Compute queue");
    says(cast(&mut null(&Stats::new()).encoder()?, &fit, [1; 3]), "another device");
    cast(&mut encoder, &fit, [4, 0, 1])?;

    let source = "import halcyte; struct Pair { RaytracingAccelerationStructure.Handle scenes[2]; }
        [shader(\"raygeneration\")] void main(uniform Pair args) {
            uint found;
            TraceRay(args.scenes[DispatchRaysIndex().x], 0, 0xff, 0, 0, 0, RayDesc(0, 0, 1, 1), found);
        }
        [shader(\"miss\")] void miss(inout uint found) {}";
    let shader = device.compile_shader("pair.slang", source)?;
    let desc = RayPipelineDesc::new(&shader, "main").miss("miss").hit_group(HitGroup::triangles());
    let desc = desc.hit_group(HitGroup::triangles()).hit_group(HitGroup::boxes((&*SHADER, "ball")));
    let (pair, unlike) = (device.create_ray_pipeline::<Pair>(&desc)?, scene(&device, &second)?);
    says(encoder.trace_rays(&pair, &Pair { scenes: [&fit, &unlike] }, [1; 3]), "has other hit groups");
    let [a, b] = [(&first, &second), (&second, &first)]
        .map(|(instances, spares)| device.create_top_level(&TopLevelDesc::new(instances).spares(spares)));
    encoder.trace_rays(&pair, &Pair { scenes: [&a?, &b?] }, [1; 3])?;
    encoder.submit()?;
    assert_eq!(stats.counts().calls(Call::TraceRays), 1);
    Ok(())
}

#[test]
fn a_trace_waits_only_for_what_it_depends_on_and_allocates_nothing() -> Result<()> {
    let stats = Stats::new();
    let null = Null::new().features(Features::RAY_TRACING_PIPELINES);
    let device = Device::from_hal(stats.wrap(Box::new(null)), &DeviceDesc::default())?;
    let pipeline = device.create_ray_pipeline::<Cast>(&colours(&SHADER))?;
    let scene = scene(&device, &[at(&mesh(&device, &[(triangle(0, 1.0), 0)], true)?, 0)])?;
    let (rays, found) = (device.buffer(1)?, device.buffer(3)?);
    let frame = |targets: [usize; 3]| {
        stats.reset();
        let (mut encoder, before) = (device.encoder()?, allocations().0);
        for at in targets {
            let cast = Cast { scene: &scene, rays: rays.span(), found: found.slice_mut(at..=at)? };
            encoder.trace_rays(&pipeline, &cast, [1; 3])?;
        }
        let allocated = allocations().0 - before;
        encoder.submit()?;
        device.wait_idle()?;
        Ok::<_, Error>((stats.counts().barriers, allocated))
    };
    (0..8).try_for_each(|_| frame([0, 1, 2]).and(frame([0; 3])).map(drop))?;
    assert_eq!([frame([0, 1, 2])?, frame([0; 3])?], [(0, 0), (2, 0)]);
    Ok(())
}
