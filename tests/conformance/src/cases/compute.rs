//! Dispatches, and their arguments.

use super::prelude::*;
use crate::shaders;

/// The arguments of `affine`, which writes `source * scale + offset` to `target`.
pub(super) fn affine(source: Buffer, target: Buffer, length: usize, scale: u32, offset: u32) -> Args {
    Args::new().span(source.read_address, length).span(target.write_address, length).with([scale, offset])
}

/// What `grid` counts for these workgroups.
pub(super) fn grid_counts([x, y, z]: [u32; 3]) -> Vec<u32> {
    (0..4096).map(|i| u32::from(i % 16 < 2 * x && i / 16 % 16 < 3 * y && i / 256 < 4 * z)).collect()
}

unsafe fn a_dispatch_reads_device_and_upload_memory(cx: &Context<'_>) -> Verdict {
    let (pipeline, numbers) = (cx.compute_pipeline("affine")?, (0..1000).collect::<Vec<u32>>());
    for (source, scale) in [(cx.buffer(&numbers)?, 3), (cx.upload(&numbers)?, 5)] {
        let target = cx.buffer(&[0_u32; 1000])?;
        cx.run(|list| list.compute(pipeline, &affine(source, target, 1000, scale, 7), [16, 1, 1], target))?;
        same("the result", &cx.read(target, 1000)?, &numbers.iter().map(|n| n * scale + 7).collect::<Vec<_>>())?;
    }
    Ok(())
}

unsafe fn a_span_starts_at_any_word_and_stops_at_its_end(cx: &Context<'_>) -> Verdict {
    let pipeline = cx.compute_pipeline("affine")?;
    let (source, target) = (cx.buffer(&[1_u32, 2, 3, 4, 5, 6])?, cx.buffer(&[9_u32; 8])?);
    let args = Args::new().span(source.read_address + 12, 2).span(target.write_address + 4, 4).with([10_u32, 1]);
    cx.run(|list| list.compute(pipeline, &args, [1, 1, 1], target))?;
    same("the result", &cx.read::<u32>(target, 8)?, &[9, 41, 51, 1, 1, 9, 9, 9])
}

unsafe fn every_thread_of_a_grid_runs_once(cx: &Context<'_>) -> Verdict {
    let (pipeline, counts) = (cx.compute_pipeline("grid")?, cx.buffer(&[0_u32; 4096])?);
    cx.run(|list| list.compute(pipeline, &Args::new().span(counts.write_address, 4096), [5, 2, 3], counts))?;
    same("the counts", &cx.read(counts, 4096)?, &grid_counts([5, 2, 3]))
}

unsafe fn an_indirect_dispatch_reads_its_counts_at_an_offset(cx: &Context<'_>) -> Verdict {
    let (pipeline, counts) = (cx.compute_pipeline("grid")?, cx.buffer(&[0_u32; 4096])?);
    let records = cx.buffer(&[1_u32, 3, 4, 2, 0, 5, 5])?;
    cx.run(|list| {
        list.next(COMPUTE | Access::INDIRECT, &[(counts.into(), State::Storage)]);
        // The second has a count of 0, and does nothing.
        for offset in [4, 16] {
            list.dispatch_indirect(pipeline, &Args::new().span(counts.write_address, 4096), records.id, offset);
        }
    })?;
    same("the counts", &cx.read(counts, 4096)?, &grid_counts([3, 4, 2]))
}

unsafe fn an_indirect_dispatch_sees_the_counts_that_an_earlier_list_wrote(cx: &Context<'_>) -> Verdict {
    let (pipeline, wanted) = (cx.compute_pipeline("grid")?, cx.upload(&[3_u32, 4, 2])?);
    for in_continuation in [false, true] {
        let (records, counts) = (cx.buffer(&[0_u32; 3])?, cx.buffer(&[0_u32; 4096])?);
        let (mut first, mut second) = (cx.recorder()?, cx.recorder()?);
        first.copy(wanted, records, 12);
        if in_continuation {
            second.split()?;
        }
        second.next(COMPUTE | Access::INDIRECT, &[(counts.into(), State::Storage)]);
        second.dispatch_indirect(pipeline, &Args::new().span(counts.write_address, 4096), records.id, 0);
        cx.submit(Queue::Main, &Submission::new(&[first.finish_for(Access::COPY_READ)?, second.finish()?].concat()))?;
        same("the counts", &cx.read(counts, 4096)?, &grid_counts([3, 4, 2]))?;
    }
    Ok(())
}

unsafe fn each_dispatch_has_its_own_pipeline_and_all_128_bytes(cx: &Context<'_>) -> Verdict {
    let (echo, other) = (cx.compute_pipeline("echoInline")?, cx.compute_pipeline("affine")?);
    let words: Vec<[u32; 28]> = cast(&noise(1, 3 * 112));
    let (target, zeros) = (cx.buffer(&[0_u32; 88])?, cx.buffer(&[0_u32; 4])?);
    cx.run(|list| {
        list.next(COMPUTE, &[(target.into(), State::Storage)]);
        for (index, words) in (0..).zip(&words) {
            list.dispatch(echo, &Args::new().span(target.write_address + 16 + 112 * index, 28).with(*words), [1; 3]);
            if index == 1 {
                list.dispatch(other, &affine(zeros, target, 4, 0, 5), [1; 3]);
            }
        }
    })?;
    same("the words", &cx.read(target, 88)?, &[&[5; 4], words.as_flattened()].concat())
}

unsafe fn larger_arguments_are_read_through_an_address(cx: &Context<'_>) -> Verdict {
    let (pipeline, target) = (cx.compute_pipeline("echoSpilled")?, cx.buffer(&[0_u32; 36])?);
    let words = noise(1, 144);
    let spilled = cx.upload(&[&[0; 32], &*Args::new().span(target.write_address, 36), &words].concat())?;
    cx.run(|list| list.compute(pipeline, &Args::new().with(spilled.read_address + 32), [1; 3], target))?;
    same("the words", &cx.read(target, 144)?, &words)
}

unsafe fn a_batch_of_pipelines_comes_in_order_with_its_constants(cx: &Context<'_>) -> Verdict {
    cx.needs(Features::COMPUTE)?;
    let code = |bias: u32| shaders::code(&shaders::COMPUTE, &cx.request("affine").constants(&[("BIAS", bias.into())]));
    let codes = [code(100)?, code(0)?, code(200)?];
    let descs = codes.each_ref().map(|code| ComputePipelineDesc::new(code.as_hal()).label("a\0b"));
    let pipelines = cx.pipelines(cx.device.create_compute_pipelines(&descs), 3)?;
    check(cx.device.create_compute_pipelines(&[]).is_empty(), "an empty batch gave results")?;
    // Neither asking for statistics, saving the cache, adding to it, nor destroying a sibling may harm a pipeline.
    let statistics = cx.device.shader_statistics(&descs[0])?;
    check(statistics.iter().all(|figure| !figure.name.is_empty()), "a shader's statistic has no name")?;
    match cx.device.merge_pipeline_cache(&cx.device.pipeline_cache()?) {
        Err(Error::Unsupported(_)) => {}
        merged => merged?,
    }
    cx.destroy(Owned::Pipeline(pipelines[1]));
    let (source, target) = (cx.buffer(&[1_u32])?, cx.buffer(&[0_u32])?);
    for (pipeline, wanted) in [(pipelines[0], 101_u32), (pipelines[2], 201)] {
        cx.run(|list| list.compute(pipeline, &affine(source, target, 1, 1, 0), [1; 3], target))?;
        same("the result", &cx.read(target, 1)?, &[wanted])?;
    }
    Ok(())
}

unsafe fn stores_to_different_fields_of_one_element_are_both_kept(cx: &Context<'_>) -> Verdict {
    let (pipeline, pairs) = (cx.compute_pipeline("fields")?, cx.buffer(&[[0_u32; 2]; 4096])?);
    cx.run(|list| list.compute(pipeline, &Args::new().span(pairs.write_address, 4096), [64, 2, 1], pairs))?;
    same("the pairs", &cx.read(pairs, 4096)?, &(0..4096_u32).map(|n| [n, !n]).collect::<Vec<_>>())
}

unsafe fn the_compute_queue_dispatches(cx: &Context<'_>) -> Verdict {
    cx.needs(Features::COMPUTE_QUEUE)?;
    let (pipeline, source, target) = (cx.compute_pipeline("affine")?, cx.buffer(&[6_u32])?, cx.buffer(&[0_u32])?);
    let mut list = Recorder::new(cx, Queue::Compute, ListDesc::default())?;
    list.compute(pipeline, &affine(source, target, 1, 7, 0), [1; 3], target);
    cx.wait(Queue::Compute, list.submit(&[])?)?;
    same("the result", &cx.read::<u32>(target, 1)?, &[42])
}

cases![
    a_dispatch_reads_device_and_upload_memory,
    a_span_starts_at_any_word_and_stops_at_its_end,
    every_thread_of_a_grid_runs_once,
    an_indirect_dispatch_reads_its_counts_at_an_offset,
    an_indirect_dispatch_sees_the_counts_that_an_earlier_list_wrote,
    each_dispatch_has_its_own_pipeline_and_all_128_bytes,
    larger_arguments_are_read_through_an_address,
    a_batch_of_pipelines_comes_in_order_with_its_constants,
    stores_to_different_fields_of_one_element_are_both_kept,
    the_compute_queue_dispatches,
];
