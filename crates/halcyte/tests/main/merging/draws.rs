//! Runs of draws that become few native calls, and still give what a call for each gives.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{LazyLock, Mutex};

use halcyte_layers::{Call, Faults, Layer};
use halcyte_testing::allocations;

use super::counted_gpu;
use crate::common::*;

const SOURCE: &str = include_str!("draws.slang");
static MARKS: LazyLock<Shader> = LazyLock::new(|| compile(SOURCE));
const SIDE: u32 = 64;

#[derive(Args, Clone, Copy)]
struct Mark {
    seed: u32,
    value: u32,
}

#[derive(Args)]
struct LargeMark {
    seed: u32,
    padding: [u32; 40],
    value: u32,
}

fn points_desc<'a>(shader: &'a Shader, vertex: &'a str, fragment: &'a str) -> RenderPipelineDesc<'a> {
    RenderPipelineDesc::new(shader, vertex, fragment).color(Format::Rgba32Uint).topology(Topology::PointList)
}

fn marks_desc(shader: &Shader) -> RenderPipelineDesc<'_> {
    points_desc(shader, "vertex", "fragment")
}

fn canvas(device: &Device) -> Result<Texture> {
    device.create_texture(&TextureDesc::d2(Format::Rgba32Uint, SIDE, SIDE).attachment())
}

fn prepared<A: Args>(device: &Device, desc: &RenderPipelineDesc<'_>) -> Result<RenderPipeline<A::Static>> {
    let pipeline = device.create_render_pipeline::<A>(desc)?;
    assert!(pipeline.prepare_merged_draws());
    Ok(pipeline)
}

fn merging_null() -> (TestDevice, Stats) {
    let (device, _, stats) = null(Null::new().features(Features::MULTI_DRAW), &DeviceDesc::default());
    (device, stats)
}

enum Step {
    /// With the number of its index buffer, if it has one. Otherwise its indices are its vertices.
    Draw(Mark, Option<usize>, DrawIndexed),
    Pipeline(usize),
    Scissor(Rect),
    Group,
    /// A draw that fails its checks, after its arguments have been taken.
    Refused,
}

/// What index buffer number `buffer` holds at a position.
fn index(buffer: usize, position: u32) -> u32 {
    (position * 5 + buffer as u32) % 61 + 10
}

/// Runs of every length and kind, with one of each thing that can come between two.
fn program(seed: u64) -> Vec<Step> {
    let mut below = super::random(seed);
    let (mut steps, mut indices, mut instances) = (Vec::new(), None, 1);
    for _ in 0..24 {
        let (length, repeats) =
            ([1, 15, 17, 32, 33, 70, 273, 300][below(8) as usize], [1, 15, 16, 999][below(4) as usize]);
        let (mut range, length) = ((0, 0, 0), if instances == 1 { length } else { length.min(17) });
        for number in 0..length {
            if number % repeats == 0 {
                range =
                    (below(50), below(40).min(1) + below(2), if indices.is_some() { below(20) as i32 - 10 } else { 0 });
            }
            let ((first, count, base), instance) = (range, below(3) * below(100));
            let draw = DrawIndexed::new(first..first + count, base, instance..instance + instances);
            steps.push(Step::Draw(Mark { seed: below(4096), value: steps.len() as u32 + 1 }, indices, draw));
        }
        match below(7) {
            0 => steps.push(Step::Pipeline(below(2) as usize)),
            1 => steps.push(Step::Scissor(Rect::new(below(16), below(16), 48, 48))),
            2 => steps.push(Step::Group),
            3 => steps.push(Step::Refused),
            4 => instances = if instances == 1 { 3 } else { 1 },
            _ => indices = [None, Some(0), Some(1)][below(3) as usize],
        }
    }
    steps
}

/// The picture of the parts of a pass, point by point.
fn model(parts: &[&[Step]]) -> Vec<[u32; 4]> {
    let mut pixels = vec![[0; 4]; (SIDE * SIDE) as usize];
    for steps in parts {
        let mut scissor = Rect::new(0, 0, SIDE, SIDE);
        for step in *steps {
            let &Step::Draw(mark, indices, draw) = step else {
                scissor = if let Step::Scissor(rect) = step { *rect } else { scissor };
                continue;
            };
            let base = if indices.is_some() { draw.base_vertex.cast_unsigned() } else { draw.first_index };
            for instance in (draw.first_instance..).take(draw.instance_count as usize) {
                for primitive in 0..draw.index_count {
                    let vertex = base
                        .wrapping_add(indices.map_or(primitive, |buffer| index(buffer, draw.first_index + primitive)));
                    let pixel = (mark.seed + 7 * vertex + 131 * instance) % (SIDE * SIDE);
                    let (x, y) = ((pixel % SIDE).wrapping_sub(scissor.x), (pixel / SIDE).wrapping_sub(scissor.y));
                    if x < scissor.width && y < scissor.height {
                        pixels[pixel as usize] =
                            [mark.value, vertex | base << 16, instance | draw.first_instance << 16, mark.seed];
                    }
                }
            }
        }
    }
    pixels
}

struct Painter<A: Args> {
    pipelines: [RenderPipeline<A::Static>; 2],
    indices: [Buffer<u32>; 2],
    args: fn(Mark) -> A,
}

impl<A: Args> Painter<A> {
    fn new(device: &Device, shader: &Shader, args: fn(Mark) -> A) -> Result<Self> {
        let indices = |buffer| device.buffer_from(&Vec::from_iter((0..64).map(|position| index(buffer, position))));
        let pipeline = || prepared::<A>(device, &marks_desc(shader));
        Ok(Self { pipelines: [pipeline()?, pipeline()?], indices: [indices(0)?, indices(1)?], args })
    }

    fn paint(&self, pass: &mut RenderPass<'_>, steps: &[Step]) -> Outcome {
        let mut pipeline = &self.pipelines[0];
        for step in steps {
            match *step {
                Step::Draw(mark, Some(buffer), draw) => {
                    pass.draw_indexed(pipeline, &(self.args)(mark), self.indices[buffer].span(), draw)?
                }
                Step::Draw(mark, None, draw) => {
                    let vertices = draw.first_index..draw.first_index + draw.index_count;
                    let instances = draw.first_instance..draw.first_instance + draw.instance_count;
                    pass.draw(pipeline, &(self.args)(mark), Draw::new(vertices, instances))?
                }
                Step::Pipeline(number) => pipeline = &self.pipelines[number],
                Step::Scissor(rect) => pass.set_scissor(rect)?,
                Step::Group => pass.push_debug_group("group"),
                Step::Refused => {
                    let args = (self.args)(Mark { seed: 1, value: !0 });
                    refused!(pass.draw_indexed(pipeline, &args, self.indices[0].span(), 0..65), OutOfRange);
                }
            }
        }
        Ok(())
    }
}

#[track_caller]
fn assert_picture(target: &Texture, expected: &[[u32; 4]]) -> Outcome {
    let found = target.read::<[u32; 4]>()?;
    let wrong = found.iter().zip(expected).enumerate().find(|(_, (found, expected))| found != expected);
    assert_eq!(wrong, None, "a pixel, what it is, and what it should be");
    Ok(())
}

fn check_programs<A: Args>(source: &str, args: fn(Mark) -> A, seeds: std::ops::Range<u64>) -> Outcome {
    let (device, stats) = counted_gpu(Features::MULTI_DRAW, &DeviceDesc::default());
    let (painter, mut draws) = (Painter::new(&device, &compile(source), args)?, 0);
    for steps in seeds.map(program) {
        let target = canvas(&device)?;
        run(&device, |encoder| painter.paint(&mut pass_on(encoder, &target)?, &steps))?;
        assert_picture(&target, &model(&[&steps]))?;
        draws += steps.len() as u64;
    }
    assert!(stats.counts().calls(Call::MultiDraw) > 0 && stats.counts().draws < draws / 4, "{:?}", stats.counts());
    Ok(())
}

#[test]
fn merged_draws_keep_their_order_arguments_and_ids_given_multi_draw() -> Outcome {
    check_programs(SOURCE, |mark| mark, 0..8)
}

#[test]
fn arguments_too_large_for_a_command_are_merged_too_given_multi_draw() -> Outcome {
    let large = |Mark { seed, value }| LargeMark { seed, padding: [!0; 40], value };
    check_programs(&format!("#define LARGE\n{SOURCE}"), large, 8..10)
}

#[test]
fn a_batch_of_many_blocks_gives_the_same_picture() -> Outcome {
    let device = gpu();
    let (pipeline, target) = (device.create_render_pipeline::<Mark>(&marks_desc(&MARKS))?, canvas(&device)?);
    let marks = Vec::from_iter((0..700).map(|value| Mark { seed: value * 11, value }));
    let draws = Vec::from_iter((0..700).map(|first| Draw::from(first..first + 2)));
    run(&device, |encoder| pass_on(encoder, &target)?.draw_batch(&pipeline, &marks, &draws))?;
    let step = |&mark: &Mark| Step::Draw(mark, None, (mark.value..mark.value + 2).into());
    // Only in a batch do shaders see the number of the draw.
    let expected = model(&[&Vec::from_iter(marks.iter().map(step))]).into_iter();
    assert_picture(&target, &Vec::from_iter(expected.map(|[value, ids, _, seed]| [value, ids, value << 16, seed])))
}

#[test]
fn recordings_split_passes_and_leaked_passes_lose_no_draw_given_multi_draw() -> Outcome {
    let (device, stats) = counted_gpu(Features::MULTI_DRAW, &DeviceDesc::default());
    let shader = Shader::from_bundle(&MARKS.to_bundle(&[shader::ShaderFormat::SpirV])?)?;
    let (painter, first, second) = (Painter::new(&device, &shader, |mark| mark)?, program(10), program(11));

    let target = canvas(&device)?;
    let recording = device.record(|encoder| painter.paint(&mut pass_on(encoder, &target)?, &first))?;
    assert!(stats.counts().draws < first.len() as u64 / 3);
    for _ in 0..2 {
        run(&device, |encoder| painter.paint(&mut pass_on(encoder, &target)?, &second))?;
        recording.submit()?;
        assert_picture(&target, &model(&[&second, &first]))?;
    }

    let target = canvas(&device)?;
    run(&device, |encoder| {
        let colors = [ColorAttachment::new(&target)];
        let mut parts: Vec<_> = encoder.split_render_pass(&RenderPassDesc::new(&colors), 2)?.collect();
        painter.paint(&mut parts[1], &second)?;
        painter.paint(&mut parts[0], &first)
    })?;
    assert_picture(&target, &model(&[&first, &second]))?;

    let target = canvas(&device)?;
    let step = |value| Step::Draw(Mark { seed: value, value }, None, DrawIndexed::new(1..2, 0, value..value + 1));
    let steps = Vec::from_iter((1..100).map(step));
    run(&device, |encoder| {
        let mut pass = pass_on(encoder, &target)?;
        painter.paint(&mut pass, &steps)?;
        std::mem::forget(pass);
        drop(painter);
        Ok(())
    })?;
    assert_picture(&target, &model(&[&steps]))
}

#[test]
fn a_run_comes_before_the_batch_or_indirect_draw_that_follows_it_and_within_its_query_given_multi_draw() -> Outcome {
    let (device, _) = counted_gpu(Features::MULTI_DRAW, &DeviceDesc::default());
    let (pipeline, target) = (prepared::<Flat>(&device, &flat_desc().color(RGBA))?, target(&device, 2, 1)?);
    let records = device.buffer_from(&[Draw::from(0..6)])?;
    let mut encoder = device.encoder()?;
    let (colors, indirect) = ([ColorAttachment::new(&target)], encoder.prepare_draws(records.span(), None)?);
    let mut pass = encoder.render_pass(&RenderPassDesc::new(&colors).occlusion_queries(0..2))?;
    let red = |pass: &mut RenderPass<'_>, rect, count| {
        (0..count).try_for_each(|_| pass.draw(&pipeline, &flat(rect, RED), 0..6))
    };
    red(&mut pass, ALL, 50)?;
    pass.begin_occlusion_query(0)?;
    red(&mut pass, ALL, 70)?;
    pass.begin_occlusion_query(1)?;
    red(&mut pass, LEFT, 90)?;
    pass.end_occlusion_query();
    red(&mut pass, LEFT, 50)?;
    pass.draw_batch(&pipeline, &[flat(LEFT, GREEN)], &[Draw::from(0..6)])?;
    red(&mut pass, RIGHT, 50)?;
    pass.draw_indirect(&pipeline, &flat(RIGHT, BLUE), &indirect)?;
    drop(pass);
    let samples = encoder.read_occlusion(0..2)?;
    encoder.submit()?;
    assert_eq!((samples.wait()?, target.read::<[u8; 4]>()?), (vec![Some(140), Some(90)], vec![GREEN, BLUE]));
    Ok(())
}

#[test]
fn ordinary_shaders_blend_the_same_bits_merged_or_not_given_multi_draw() -> Outcome {
    #[derive(Args)]
    struct Sprite<'a> {
        corner: Vertices<'a, [f32; 2]>,
        transform: [[f32; 4]; 4],
        image: Texture2D<'a>,
        tints: [[f32; 4]; 16],
    }
    let (device, stats) = counted_gpu(Features::MULTI_DRAW, &DeviceDesc::default());
    let shader = device.compile_shader(
        "sprite.wgsl",
        "@group(0) @binding(0) var<uniform> transform: mat4x4f;
        @group(0) @binding(1) var<uniform> tints: array<vec4f, 16>;
        @group(0) @binding(2) var image: texture_2d<f32>;
        @vertex fn vertex(@location(0) corner: vec2f) -> @builtin(position) vec4f { return transform * vec4(corner, 0, 1); }
        @fragment fn fragment(@builtin(position) at: vec4f) -> @location(0) vec4f {
            return textureLoad(image, vec2(0), 0) * tints[u32(at.x) % 16] * at.z;
        }",
    )?;
    let corners = device.buffer_from(&[[0.0, 0.0], [1.0, 0.1], [0.2, 1.0], [-0.7, 0.3], [0.4, -0.9]])?;
    let image = |color| device.create_texture_from(&TextureDesc::d2(RGBA, 1, 1), &[color]);
    let images = [image(RED)?, image(GREEN)?, image(BLUE)?];
    let picture = |merge| -> Result<(Vec<[u16; 4]>, u64)> {
        let blended = ColorTarget::new(Format::Rgba16Float).blend(Blend::ALPHA);
        let desc = RenderPipelineDesc::new(&shader, "vertex", "fragment").color(blended).merge_draws(merge);
        let pipeline = device.create_render_pipeline::<Sprite>(&desc)?;
        assert_eq!(pipeline.prepare_merged_draws(), merge);
        let target = device.create_texture(&TextureDesc::d2(Format::Rgba16Float, SIDE, SIDE).attachment())?;
        device.wait_idle()?;
        stats.reset();
        run(&device, |encoder| {
            let mut pass = pass_on(encoder, &target)?;
            (0..400).try_for_each(|number: usize| {
                let (sin, cos) = (number as f32 * 0.37).sin_cos();
                let transform =
                    [[cos, sin, 0.1, 0.2], [-sin, cos, 0.05, 0.1], [0.0; 4], [sin * cos, sin * 0.3, 0.4, 1.1]];
                // These are in a uniform buffer, which changes in the middle of runs.
                let tints = std::array::from_fn(|at| [0.3 + (at + number / 90) as f32 / 30.0; 4]);
                let corner = corners.slice(number % 3..)?.into();
                pass.draw(
                    &pipeline,
                    &Sprite { corner, transform, image: images[number / 2 % 3].sampled(), tints },
                    0..3,
                )
            })
        })?;
        Ok((target.read()?, stats.counts().draws))
    };
    let ((plain, plain_calls), (merged, merged_calls)) = (picture(false)?, picture(true)?);
    assert!(plain == merged && plain.iter().filter(|&&pixel| pixel != [0; 4]).count() > 1000);
    assert_eq!((plain_calls, merged_calls), (400, 16 + 5));
    Ok(())
}

#[test]
fn the_debug_mode_reports_a_merged_draw_under_its_pipeline_given_multi_draw() -> Outcome {
    #[derive(Args)]
    struct Lookup<'a> {
        values: Span<'a, u32>,
        index: u32,
    }
    let (device, stats) = counted_gpu(Features::MULTI_DRAW, &DeviceDesc::default().debug(true));
    let (shader, values) = (device.compile_shader("draws.slang", SOURCE)?, device.buffer_from(&[6; 59])?);
    let desc = points_desc(&shader, "lookupVertex", "lookupFragment").label("lookup");
    let (pipeline, target) = (prepared::<Lookup>(&device, &desc)?, canvas(&device)?);
    run(&device, |encoder| {
        let mut pass = pass_on(encoder, &target)?;
        (0..60).try_for_each(|index| pass.draw(&pipeline, &Lookup { values: values.span(), index }, 0..1))
    })?;
    assert_eq!((stats.counts().draws, &target.read::<[u32; 4]>()?[58..61]), (17, &[[7; 4], [1; 4], [0; 4]][..]));
    let faults = Vec::from_iter(device.take_faults()?.faults.iter().map(ToString::to_string));
    assert!(matches!(&faults[..], [fault] if fault.contains("\"lookup\"") && fault.contains("59")), "{faults:?}");
    Ok(())
}

/// The plain draws and the multi-draws that a pass gives the backend.
fn calls(device: &Device, stats: &Stats, record: impl FnOnce(&mut RenderPass<'_>) -> Outcome) -> Result<[u64; 2]> {
    let target = canvas(device)?;
    device.wait_idle()?;
    stats.reset();
    run(device, |encoder| record(&mut pass_on(encoder, &target)?))?;
    Ok([Call::Draw, Call::MultiDraw].map(|call| stats.counts().calls(call)))
}

fn draw_marks(
    pass: &mut RenderPass<'_>,
    pipeline: &RenderPipeline<Mark>,
    count: u32,
    draw: fn(u32) -> Draw,
) -> Outcome {
    (0..count).try_for_each(|value| pass.draw(pipeline, &Mark { seed: value, value }, draw(value)))
}

const SAME: fn(u32) -> Draw = |_| (0..3).into();
const VARIED: fn(u32) -> Draw = |number| (number..number + 3).into();

#[test]
fn a_long_run_is_a_call_for_each_256_draws_and_a_short_or_heavy_one_is_left_alone() -> Outcome {
    let (device, stats) = merging_null();
    let pipeline = prepared::<Mark>(&device, &marks_desc(&MARKS))?;
    let count = |draws, draw| calls(&device, &stats, |pass| draw_marks(pass, &pipeline, draws, draw));
    assert_eq!(count(16 + 2560, SAME)?, [16 + 10, 0]);
    assert_eq!(count(16 + 2560, |number| Draw::new(0..3, number..number + 1))?, [16 + 10, 0]);
    assert_eq!(count(16 + 2560, VARIED)?, [16, 10]);
    assert_eq!(count(16 + 256, |_| Draw::new(0..3, 0..2))?, [16 + 256, 0]);
    assert_eq!(count(16 + 256, |number| if (100..200).contains(&number) { SAME(0) } else { VARIED(number) })?, [17, 2]);
    assert_eq!([count(31, VARIED)?, count(32, VARIED)?], [[31, 0], [16, 1]]);
    assert_eq!(count(300, |_| (0..6000).into())?, [300, 0]);
    let clipped = |run| {
        calls(&device, &stats, |pass| {
            (0..10)
                .try_for_each(|x| pass.set_scissor(Rect::new(x, 0, 9, 9)).and(draw_marks(pass, &pipeline, run, VARIED)))
        })
    };
    assert_eq!([clipped(10)?, clipped(100)?], [[100, 0], [16, 10]]);
    Ok(())
}

#[test]
fn draws_stay_apart_without_the_feature_or_if_a_shader_could_tell() -> Outcome {
    let all = Features::MULTI_DRAW | Features::SUBGROUPS;
    for (features, fragment) in [(Features::empty(), "fragment"), (all, "inSubgroup"), (all, "ofPrimitive")] {
        let (device, _, stats) = null(Null::new().features(features), &DeviceDesc::default());
        let pipeline = device.create_render_pipeline::<Mark>(&points_desc(&MARKS, "vertex", fragment))?;
        assert!(!pipeline.prepare_merged_draws());
        assert_eq!(calls(&device, &stats, |pass| draw_marks(pass, &pipeline, 100, SAME))?, [100, 0]);
    }
    Ok(())
}

#[test]
fn draws_are_made_one_by_one_if_the_merged_form_or_its_table_cannot_be_created() -> Outcome {
    let (faults, stats) = (Faults::new(), Stats::new());
    let backend = Box::new(Null::new().features(Features::MULTI_DRAW));
    let device = halcyte_testing::validated(backend, &DeviceDesc::default(), |device| stats.wrap(faults.wrap(device)));
    let (whole, plain) =
        (prepared::<Mark>(&device, &marks_desc(&MARKS))?, device.create_render_pipeline::<Mark>(&marks_desc(&MARKS))?);
    faults.fail_call(Call::CreateRenderPipelines, 0, hal::Error::OutOfMemory);
    assert!(!plain.prepare_merged_draws());
    assert_eq!(calls(&device, &stats, |pass| draw_marks(pass, &plain, 100, SAME))?, [100, 0]);
    let starved = calls(&device, &stats, |pass| {
        faults.fail_allocations(0, 2);
        draw_marks(pass, &whole, 100, SAME)
    });
    assert_eq!((starved?, faults.injected()), ([100, 0], 3));
    Ok(())
}

/// Makes each render pipeline of the background thread say that it has begun, and then wait to be let through.
struct Gate(Box<dyn hal::Device>, Mutex<(Sender<()>, Receiver<()>)>);

// SAFETY: every call is passed on as it is.
unsafe impl Layer for Gate {
    fn inner(&self) -> &(dyn hal::Device + 'static) {
        &*self.0
    }

    fn before_call(&self, call: Call) -> hal::Result<()> {
        if call == Call::CreateRenderPipelines && std::thread::current().name() == Some("halcyte-compile") {
            let (begun, open) = &*self.1.lock().unwrap();
            let _ = (begun.send(()), open.recv());
        }
        Ok(())
    }
}

#[test]
fn neither_a_frame_nor_dropping_a_pipeline_waits_for_the_merged_form() -> Outcome {
    let (stats, (begun, has_begun), (let_through, open)) = (Stats::new(), channel(), channel());
    let gate = |device| Gate(stats.wrap(device), (begun, open).into()).into_device();
    let backend = Box::new(Null::new().features(Features::MULTI_DRAW));
    let device = halcyte_testing::validated(backend, &DeviceDesc::default(), gate);
    // A failure then opens the gate before the device waits for its thread.
    let let_through = let_through;
    let frame = |pipeline: &_| calls(&device, &stats, |pass| draw_marks(pass, pipeline, 100, SAME));

    let kept = device.create_render_pipeline::<Mark>(&marks_desc(&MARKS))?;
    assert_eq!(frame(&kept)?, [100, 0]);
    has_begun.recv().unwrap();
    assert_eq!(frame(&kept)?, [100, 0]);
    let_through.send(()).unwrap();

    // Jobs run in order, so the first is done when the second has begun. The device checks that nothing leaks.
    let dropped = device.create_render_pipeline::<Mark>(&marks_desc(&MARKS))?;
    assert_eq!(frame(&dropped)?, [100, 0]);
    has_begun.recv().unwrap();
    drop(dropped);
    assert_eq!(frame(&kept)?, [17, 0]);
    let_through.send(()).unwrap();
    Ok(())
}

#[test]
fn a_reloaded_shader_has_a_merged_form_of_its_own_given_multi_draw() -> Outcome {
    let ((device, _), dir) = (counted_gpu(Features::MULTI_DRAW, &DeviceDesc::default()), tempfile::tempdir().unwrap());
    let (path, target) = (dir.path().join("marks.slang"), canvas(&device)?);
    std::fs::write(&path, SOURCE).unwrap();
    let mut pipeline = device.watch_shader(&path, |device, shader| prepared::<Mark>(device, &marks_desc(shader)))?;
    let last_value = |pipeline: &_| -> Result<u32> {
        run(&device, |encoder| draw_marks(&mut pass_on(encoder, &target)?, pipeline, 100, |_| (0..1).into()))?;
        Ok(target.read::<[u32; 4]>()?[99][0])
    };
    assert_eq!(last_value(&pipeline)?, 99);
    std::fs::write(&path, SOURCE.replace("uint4(args.value,", "uint4(2 * args.value,")).unwrap();
    assert_eq!((pipeline.poll(), last_value(&pipeline)?), (true, 198));
    Ok(())
}

#[test]
fn merging_allocates_nothing_once_warm() -> Outcome {
    let device = Device::from_hal(Box::new(Null::new().features(Features::MULTI_DRAW)), &DeviceDesc::default())?;
    let (pipeline, target) = (prepared::<Mark>(&device, &marks_desc(&MARKS))?, canvas(&device)?);
    let frame = |draw| {
        device.wait(run(&device, |encoder| draw_marks(&mut pass_on(encoder, &target)?, &pipeline, 20_000, draw))?)
    };
    [SAME, VARIED, SAME, VARIED].into_iter().try_for_each(frame)?;
    let before = allocations().0;
    [SAME, VARIED].into_iter().try_for_each(frame)?;
    assert_eq!(allocations().0, before);
    Ok(())
}
