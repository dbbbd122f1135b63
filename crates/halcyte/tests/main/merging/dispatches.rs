//! Runs of small dispatches that become few native ones, and still give what a call for each gives.

use halcyte_layers::{Call, Faults};
use halcyte_testing::allocations;

use super::counted_gpu;
use crate::common::*;

const FEATURE: Features = Features::MERGED_DISPATCHES;

#[derive(Args)]
struct Mix<'a> {
    words: SpanMut<'a, u32>,
    value: u32,
}

/// Each thread mixes its ids, and a word that a neighbour has shared, into a word of its own.
const MIX: &str = r#"
    import halcyte;
    struct Mix { SpanMut<uint> words; uint value; }
    groupshared uint shared[4];

    [shader("compute"), numthreads(2, 1, 2)]
    void main(uint3 id: SV_DispatchThreadID, uint3 group: SV_GroupID, uint thread: SV_GroupIndex, uniform Mix args) {
        shared[thread] = args.value + thread;
        GroupMemoryBarrierWithGroupSync();
        let count = WorkgroupCount();
        let at = ((group.z * count.y + group.y) * count.x + group.x) * 4 + thread;
        args.words[at] = args.words[at] * 31 + shared[thread ^ 1] + id.x + 10 * id.y + 100 * id.z + 1000 * count.z;
    }"#;

/// The words that each dispatch has to itself.
const PART: usize = 16;
const PARTS: usize = 150;

fn mix(words: &mut [u32], value: u32, [width, height, depth]: [u32; 3]) {
    for (at, word) in (0..4 * width * height * depth).zip(words) {
        let (group, thread) = (at / 4, at % 4);
        let id = [group % width * 2 + thread % 2, group / width % height, group / width / height * 2 + thread / 2];
        *word =
            word.wrapping_mul(31).wrapping_add(value + (thread ^ 1) + id[0] + 10 * id[1] + 100 * id[2] + 1000 * depth);
    }
}

enum Step {
    Mix { pipeline: usize, part: usize, value: u32, groups: [u32; 3] },
    Clear(usize),
    Refused,
}

/// Runs of every length over parts in turn, so that a long one comes to depend on itself.
fn program(seed: u64) -> Vec<Step> {
    let (mut below, mut steps, mut part) = (super::random(seed), Vec::new(), 0);
    for _ in 0..16 {
        let groups = [[1, 1, 1], [4, 1, 1], [2, 2, 1], [1, 2, 2]][below(4) as usize];
        let pipeline = below(4).min(1) as usize;
        for _ in 0..[1, 16, 17, 48, 49, 400][below(6) as usize] {
            part = (part + 1) % PARTS;
            steps.push(Step::Mix { pipeline, part, value: below(1 << 20), groups });
        }
        steps.extend([Step::Clear(part), Step::Refused].into_iter().nth(below(4) as usize));
    }
    steps
}

fn model(words: &mut [u32], steps: &[Step]) {
    for step in steps {
        match *step {
            Step::Mix { part, value, groups, .. } => mix(&mut words[part * PART..], value, groups),
            Step::Clear(part) => words[part * PART..][..PART].fill(0),
            Step::Refused => {}
        }
    }
}

fn prepared<A: Args>(device: &Device, shader: &Shader, entry: &str) -> Result<ComputePipeline<A::Static>> {
    let pipeline = device.compute_pipeline::<A>(shader, entry)?;
    assert!(pipeline.prepare_merged_dispatches());
    Ok(pipeline)
}

#[test]
fn dispatches_keep_their_order_arguments_and_ids_given_merged_dispatches() -> Outcome {
    let ((device, stats), shader) = (counted_gpu(FEATURE, &DeviceDesc::default()), compile(MIX));
    let pipelines = [prepared::<Mix>(&device, &shader, "main")?, prepared::<Mix>(&device, &shader, "main")?];
    let (words, mut expected, mut total) = (device.buffer(PARTS * PART)?, vec![0; PARTS * PART], 0);
    for (seed, steps) in (0..6).map(program).enumerate() {
        let part = |part| words.slice_mut(part * PART..(part + 1) * PART);
        let record = |encoder: &mut Encoder| {
            steps.iter().try_for_each(|step| match *step {
                Step::Mix { pipeline, part: at, value, groups } => {
                    encoder.dispatch(&pipelines[pipeline], &Mix { words: part(at)?, value }, groups)
                }
                Step::Clear(at) => encoder.clear(part(at)?),
                Step::Refused => {
                    refused!(encoder.dispatch(&pipelines[1], &Mix { words: part(0)?, value: 1 }, [1, !0, 1]), Limit);
                    Ok(())
                }
            })
        };
        // What an encoder holds back when it is dropped is never run.
        record(&mut device.encoder()?)?;
        stats.reset();
        if seed % 2 == 0 {
            run(&device, record)?;
        } else {
            let recording = device.record(record)?;
            recording.submit().and_then(|_| recording.submit())?;
            model(&mut expected, &steps);
        }
        model(&mut expected, &steps);
        assert_eq!(words.read()?, expected, "seed {seed}");
        total += steps.len() as u64 - stats.counts().dispatches.min(steps.len() as u64);
    }
    assert!(total > 2000, "only {total} calls were saved");
    Ok(())
}

#[test]
fn a_run_that_samples_textures_is_done_before_what_depends_on_it_given_merged_dispatches() -> Outcome {
    let (device, stats) = counted_gpu(FEATURE, &DeviceDesc::default());
    let (fetch, colors) = (prepared::<Fetch>(&device, &SHADER, "fetch")?, device.buffer::<[f32; 4]>(40)?);
    let texture = |at| device.create_texture_from(&TextureDesc::d2(Format::Rgba32Float, 1, 1), &[[at as f32; 4]]);
    let textures = (0..40).map(texture).collect::<Result<Vec<_>>>()?;
    run(&device, |encoder| {
        (0..40).zip(0..40).chain([(7, 39)]).try_for_each(|(from, to)| {
            let args = Fetch { source: textures[from].sampled(), target: colors.slice_mut(to..=to)? };
            encoder.dispatch(&fetch, &args, [1; 3])
        })
    })?;
    assert_eq!(colors.read()?, Vec::from_iter((0..39).chain([7]).map(|at| [at as f32; 4])));
    assert_eq!(stats.counts().dispatches, 16 + 1 + 1);
    Ok(())
}

fn wave(
    encoder: &mut Encoder,
    pipeline: &ComputePipeline<Count<'static>>,
    words: &Buffer<u32>,
    groups: [u32; 3],
) -> Outcome {
    (0..words.len())
        .try_for_each(|at| encoder.dispatch(pipeline, &Count { counter: words.slice_mut(at..=at)? }, groups))
}

const COUNT: &str = r#"import halcyte; struct Count { SpanMut<uint> counter; }
    [shader("compute"), numthreads(1, 1, 1)] void main(uniform Count args) { args.counter[0] += 1; }"#;

#[test]
fn a_wave_of_small_dispatches_is_a_few_calls_and_any_other_is_left_alone() -> Outcome {
    let (faults, stats, shader) = (Faults::new(), Stats::new(), compile(COUNT));
    let backend = Box::new(Null::new().features(FEATURE));
    let device = halcyte_testing::validated(backend, &DeviceDesc::default(), |device| stats.wrap(faults.wrap(device)));
    let pipeline = prepared::<Count>(&device, &shader, "main")?;
    let apart =
        device.create_compute_pipeline::<Count>(&ComputePipelineDesc::new(&shader, "main").merge_dispatches(false))?;
    let calls = |pipeline, (waves, width), groups, failures| -> Result<u64> {
        let words = device.buffer(width)?;
        device.wait_idle()?;
        stats.reset();
        run(&device, |encoder| {
            faults.fail_allocations(0, failures);
            (0..waves).try_for_each(|_| wave(encoder, pipeline, &words, groups))
        })?;
        Ok(stats.counts().calls(Call::Dispatch))
    };
    assert_eq!(calls(&pipeline, (1, 30), [1; 3], 2)?, 30, "with no memory for a table");
    assert_eq!(calls(&pipeline, (10, 1000), [8, 8, 1], 0)?, 10 * (16 + 5));
    assert_eq!(calls(&pipeline, (100, 1), [1; 3], 0)?, 100);
    assert_eq!([calls(&pipeline, (1, 100), [65, 1, 1], 0)?, calls(&pipeline, (1, 100), [1, 1, 2], 0)?], [100; 2]);
    assert!(!apart.prepare_merged_dispatches() && calls(&apart, (1, 100), [1; 3], 0)? == 100);
    Ok(())
}

#[test]
fn a_device_that_does_without_the_feature_or_is_profiled_merges_nothing_given_merged_dispatches() -> Outcome {
    drop(counted_gpu(FEATURE, &DeviceDesc::default()));
    for desc in [DeviceDesc::default().without(FEATURE), DeviceDesc::default().profile(true)] {
        let device = gpu_with(&desc, |device| device);
        assert!(!device.compute_pipeline::<Add>(&SHADER, "add")?.prepare_merged_dispatches());
    }
    Ok(())
}

#[test]
fn merging_allocates_nothing_once_warm() -> Outcome {
    let device = Device::from_hal(Box::new(Null::new().features(FEATURE)), &DeviceDesc::default())?;
    let (pipeline, words) = (prepared::<Count>(&device, &compile(COUNT), "main")?, device.buffer(20_000)?);
    let frame = |_| device.wait(run(&device, |encoder| wave(encoder, &pipeline, &words, [1; 3]))?);
    (0..4).try_for_each(frame)?;
    let before = allocations().0;
    (0..2).try_for_each(frame)?;
    assert_eq!(allocations().0, before);
    Ok(())
}
