//! All kernels together: in recordings, graphs and the debug mode, on other subgroup sizes, and given bad spans.

use std::sync::Mutex;

use halcyte::shader::CompilerOptions;
use halcyte_graph::Graph;

use crate::common::*;

/// Five parts of equal length, of which the first is the input.
pub fn record_all(kernels: &mut Kernels, encoder: &mut Encoder, memory: SpanMut<'_, u32>) -> Result<()> {
    let len = memory.len() / 5;
    let [input, sorted, sums, kept, rest] =
        std::array::from_fn(|part| memory.slice(part * len..(part + 1) * len).unwrap());
    encoder.fill(sorted, 5)?;
    kernels.select(encoder, input.into(), (Compare::Greater, 1 << 30), sorted, rest.slice(..1)?)?;
    kernels.sort(encoder, sorted, Sort::DESCENDING)?;
    kernels.inclusive_scan(encoder, sorted.into(), sums, Op::Sum)?;
    encoder.fill(kept, 1)?;
    kernels.exclusive_scan(encoder, kept.into(), kept, Op::Sum)?;
    kernels.reduce(encoder, input.into(), rest.slice(1..2)?, Op::Sum)?;
    kernels.histogram(encoder, input.cast::<f32>()?.into(), 1.0..2.0, rest.slice(2..3)?)
}

const LEN: usize = 20_001;

fn check_all(memory: &Buffer<u32>, seed: usize, run: impl FnOnce()) {
    let input = words(seed, LEN);
    memory.write(0, &input).unwrap();
    run();
    let mut sorted: Vec<_> = input.iter().copied().filter(|word| *word > 1 << 30).collect();
    let count = sorted.len() as u32;
    sorted.sort_by(|a, b| b.cmp(a));
    sorted.resize(LEN, 5);
    let sums = sorted
        .iter()
        .scan(0_u32, |sum, word| Some(std::mem::replace(sum, sum.wrapping_add(*word)).wrapping_add(*word)));
    let total = input.iter().fold(0_u32, |sum, word| sum.wrapping_add(*word));
    let in_bin = input.iter().filter(|word| (1.0..2.0).contains(&f32::from_bits(**word))).count() as u32;
    let expected =
        [&input[..], &sorted, &sums.collect::<Vec<_>>(), &Vec::from_iter(0..LEN as u32), &[count, total, in_bin]];
    assert_same(&memory.read().unwrap()[..4 * LEN + 3], &expected.concat());
}

#[test]
fn recordings_replay_on_new_data_between_other_calls_on_both_queues() -> Result<()> {
    let device = gpu();
    let mut kernels = Kernels::new(&device);
    for queue in [Queue::Main, Queue::Compute] {
        let memory = device.create_buffer(&BufferDesc::new("memory").queue(queue), 5 * LEN)?;
        let recording = device.record_on(queue, |encoder| record_all(&mut kernels, encoder, memory.span_mut()))?;
        for seed in 0..3 {
            check_all(&memory, seed, || _ = recording.submit().unwrap());
            // This outgrows the recording's scratch memory, or leaves its own data there.
            let other = device.buffer_from(&words(9, seed * 5 * LEN + 50))?;
            run(&device, |encoder| record_all(&mut kernels, encoder, other.span_mut()));
        }
        kernels.free_scratch();
        check_all(&memory, 4, || _ = recording.submit().unwrap());
    }
    Ok(())
}

#[test]
fn passes_of_a_graph_name_only_their_own_spans() -> halcyte_graph::Result<()> {
    let device = gpu();
    let memories = [device.buffer::<u32>(5 * LEN)?, device.buffer(5 * LEN)?];
    let (mut graph, kernels) = (Graph::<Mutex<Kernels>>::new(&device), Mutex::new(Kernels::new(&device)));
    // The graph sees nothing between the two, which share scratch memory.
    for (name, memory) in ["first", "second"].into_iter().zip(&memories) {
        let memory = graph.import_buffer(name, memory);
        graph.compute(name).write(memory).copy_to(memory).run(move |encoder, context| {
            Ok(record_all(&mut context.data.lock().unwrap(), encoder, context.span_mut(memory)?)?)
        });
    }
    check_all(&memories[0], 1, || check_all(&memories[1], 2, || _ = graph.run(&kernels).unwrap()));

    let scratch = graph.import_buffer("scratch", &device.create_buffer::<u32>(&BufferDesc::default().scratch(), 1)?);
    graph.clear_buffer(scratch);
    assert!(graph.run(&kernels).unwrap_err().to_string().contains("it is a scratch buffer"));
    Ok(())
}

#[test]
fn no_kernel_leaves_its_spans_or_sees_the_programs_macros() -> Result<()> {
    let compiler = CompilerOptions::default().define("T", "1").define("tile", "2");
    let device = gpu_with(&DeviceDesc::default().debug(true).compiler(compiler), |device| device);
    let memory = device.buffer(5 * LEN)?;
    check_all(&memory, 1, || run(&device, |encoder| record_all(&mut starved(&device), encoder, memory.span_mut())));
    let report = device.take_faults()?;
    assert_eq!(report.total, 0, "the first is {}", report.faults[0]);
    Ok(())
}

/// The software driver's subgroups are as wide as its vectors: eight lanes, or four. It crashes with 16. Others have the size that they have.
#[test]
fn all_kernels_are_right_at_each_subgroup_size() -> Result<()> {
    const WIDTH: &str = "LP_NATIVE_VECTOR_WIDTH";
    let (device, width) = (gpu(), std::env::var(WIDTH).ok());
    let is_adjustable = device.info().backend == "vulkan" && device.info().name.contains("llvmpipe");
    if let Some(width) = width.as_ref().filter(|_| is_adjustable) {
        assert_eq!((32 * device.limits().max_subgroup_size).to_string(), *width);
    }
    if is_adjustable && width.is_none() {
        let mut again = std::process::Command::new(std::env::current_exe().unwrap());
        let output = again.args(["at_each_subgroup_size", "collectives::"]).env(WIDTH, "128").output().unwrap();
        let text = String::from_utf8_lossy(&output.stdout);
        assert!(text.contains("ok. 2 passed"), "with four lanes: {text}");
    }
    let memory = device.buffer(5 * LEN)?;
    check_all(&memory, 1, || {
        run(&device, |encoder| record_all(&mut Kernels::new(&device), encoder, memory.span_mut()))
    });
    Ok(())
}

#[test]
fn a_call_that_is_refused_names_the_cause_and_changes_nothing() -> Result<()> {
    let (device, other) = (gpu(), gpu());
    let (mut kernels, before) = (Kernels::new(&device), words(1, 64));
    let (buffer, foreign) = (device.create_buffer_from(&BufferDesc::new("data"), &before)?, other.buffer::<u32>(8)?);
    let [a, b, overlapping, short, one] =
        [0..8, 8..16, 4..12, 16..20, 20..21].map(|range| buffer.slice_mut(range).unwrap());
    let (encoder, less) = (&mut device.encoder()?, (Compare::Less, 1));
    let floats = a.cast::<f32>()?.into();
    let refusals = [
        (kernels.reduce(encoder, a.into(), b, Op::Sum), "reduce: the length of its output is 8, and must be 1"),
        (kernels.inclusive_scan(encoder, a.into(), short, Op::Sum), "is 4, and must be 8"),
        (kernels.inclusive_scan(encoder, a.into(), overlapping, Op::Sum), "\"data\" is its input and also its output"),
        (kernels.select(encoder, a.into(), less, short, one), "is 4, and must be at least 8"),
        (kernels.select(encoder, a.into(), less, a, one), "its input and also its output"),
        (kernels.select(encoder, a.into(), less, b, b.slice(..1)?), "its output and also its count"),
        (kernels.select_flagged(encoder, a.into(), short.into(), b, one), "the number of its flags is 4"),
        (kernels.histogram(encoder, floats, 0.0..1.0, a), "its input and also its bins"),
        (kernels.histogram(encoder, floats, 0.0..1.0, b.slice(..0)?), "into 0 bins"),
        (kernels.histogram(encoder, floats, 0.0.., b), "cannot be cut"),
        (kernels.histogram(encoder, floats, 0.0..f32::NAN, b), "cannot be cut"),
        (kernels.histogram(encoder, floats, f32::MIN..f32::MAX, b), "cannot be cut"),
        (kernels.histogram(encoder, a.into(), 3..3, b), "cannot be cut"),
        (kernels.histogram(encoder, foreign.span().cast()?, 0.0..1.0, b), "another device"),
        (kernels.sort(encoder, a, Sort::ASCENDING.bits(8..33)), "8..33 is not a range of the bits"),
        (kernels.sort(encoder, a.cast::<i32>()?, Sort::ASCENDING.bits(0..8)), "of an unsigned key"),
        (kernels.sort_pairs(encoder, a, overlapping, Sort::ASCENDING), "its keys and also its values"),
        (kernels.sort_pairs(encoder, a, short.cast::<u16>()?, Sort::ASCENDING), "must be a multiple of 4"),
        (kernels.sort_pairs(encoder, a, foreign.span_mut(), Sort::ASCENDING), "another device"),
        (kernels.sort(&mut device.encoder_on(Queue::Transfer)?, a, Sort::ASCENDING), "used on the Transfer queue"),
    ];
    for (result, cause) in refusals {
        let message = result.expect_err(cause).to_string();
        assert!(message.contains(cause), "{message}");
    }
    std::mem::replace(encoder, device.encoder()?).submit()?;
    assert_eq!(buffer.read()?, before);
    Ok(())
}
