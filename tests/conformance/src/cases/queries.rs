//! Timestamps, occlusion queries and pipeline statistics.

use super::prelude::*;

unsafe fn timestamps_grow_across_work_and_across_resets(cx: &Context<'_>) -> Verdict {
    cx.needs(Features::TIMESTAMPS | Features::COPY)?;
    const SIZE: usize = 4 << 20;
    let (set, results) = (cx.query_set(QueryKind::Timestamp, 4)?, cx.buffer_in(Memory::Readback, 16)?);
    let (source, target) = (cx.buffer_in(Memory::Device, SIZE)?, cx.buffer_in(Memory::Device, SIZE)?);
    let mut times: Vec<u64> = Vec::new();
    for _ in 0..2 {
        let mut list = cx.recorder()?;
        list.reset_queries(set, 1..3);
        list.write_timestamp(set, 1);
        list.copy(source, target, SIZE);
        list.write_timestamp(set, 2);
        list.split()?;
        list.resolve_queries(set, 1..3, results.id, 0);
        cx.wait(Queue::Main, list.submit(&[])?)?;
        times.extend(cx.fetch::<u64>(results, 2)?);
    }
    check(times.is_sorted() && times[0] < times[1] && times[2] < times[3], format!("the times are {times:?}"))?;
    let seconds = (times[1] - times[0]) as f64 * cx.limits().timestamp_period / 1e9;
    check(seconds < 60.0, format!("one copy is said to take {seconds} s"))
}

unsafe fn occlusion_queries_count_the_samples_that_pass(cx: &Context<'_>) -> Verdict {
    cx.needs(Features::OCCLUSION_QUERIES)?;
    let (target, depth) = (Target::new(cx)?, Target::of(cx, Format::Depth32Float)?);
    let pipeline = cx.render_pipeline("plain", one_target().depth_stencil(Format::Depth32Float))?;
    let uniforms =
        Uniforms::new(cx, &[quad(0..3, 0..8, 0.25), quad(0..8, 0..2, 0.5), quad(0..2, 0..8, 0.75)].concat())?;
    let (set, results) = (cx.query_set(QueryKind::Occlusion, 5)?, cx.buffer(&[9_u64; 37])?);
    // The second round shows that a reset query starts from nothing.
    for _ in 0..2 {
        cx.run(|list| {
            list.reset_queries(set, 0..5);
            list.next(PASS, &[target.attached(), depth.attached()]);
            let (colors, tested) =
                ([target.color(clear_to(CLEAR))], DepthAttachment::new(depth.view.id, Load::Clear(1.0), Load::Keep));
            list.begin_render_pass(&RenderPassDesc::new([SIDE; 2], &colors).depth(Some(tested)).occlusion(Some(set)));
            for query in 1..5 {
                list.begin_occlusion_query(set, query);
                if query < 4 {
                    list.draw(pipeline, &uniforms.paint(RED), nth_quad(query - 1));
                }
                list.end_occlusion_query(set, query);
            }
            list.end_render_pass();
            list.next(COPY, &[(results.into(), State::CopyTarget)]);
            list.resolve_queries(set, 1..5, results.id, 256);
        })?;
        same("the counts, between words left alone", &cx.read::<u64>(results, 37)?[31..], &[9, 24, 10, 0, 0, 9])?;
    }
    Ok(())
}

unsafe fn timestamps_inside_a_pass_lie_between_those_around_it(cx: &Context<'_>) -> Verdict {
    cx.needs(Features::TIMESTAMPS_IN_PASSES)?;
    let (target, pipeline, uniforms) =
        (Target::new(cx)?, cx.render_pipeline("plain", one_target())?, Uniforms::full(cx)?);
    let (set, results) = (cx.query_set(QueryKind::Timestamp, 3)?, cx.buffer_in(Memory::Readback, 32)?);
    cx.run(|list| {
        list.reset_queries(set, 0..3);
        list.write_timestamp(set, 0);
        target.begin(list, clear_to(CLEAR));
        list.draw(pipeline, &uniforms.paint(RED), nth_quad(0));
        list.write_timestamp(set, 1);
        list.end_render_pass();
        list.write_timestamp(set, 2);
        list.next(COPY, &[]);
        list.resolve_queries(set, 0..3, results.id, 0);
    })?;
    let times = cx.fetch::<u64>(results, 3)?;
    check(times.is_sorted() && times[0] < times[1], format!("the times are {times:?}"))
}

unsafe fn statistics_count_the_primitives_drawn_while_they_are_open(cx: &Context<'_>) -> Verdict {
    cx.needs(Features::PIPELINE_STATISTICS)?;
    let (target, pipeline) = (Target::new(cx)?, cx.render_pipeline("plain", one_target())?);
    let uniforms = Uniforms::new(cx, &columns(0..SIDE))?;
    let counters = Statistics::CLIPPER_INPUTS | Statistics::COMPUTE_INVOCATIONS;
    let (set, results) = (cx.query_set(QueryKind::Statistics(counters), 3)?, cx.buffer(&[9_u64; 6])?);
    cx.run(|list| {
        list.reset_queries(set, 1..3);
        target.begin(list, clear_to(CLEAR));
        for (query, quads) in [(1, 3), (2, 5)] {
            list.draw(pipeline, &uniforms.paint(RED), nth_quad(7));
            list.begin_statistics_query(set, query);
            list.draw(pipeline, &uniforms.paint(RED), (0..6 * quads).into());
            list.end_statistics_query(set, query);
        }
        list.end_render_pass();
        list.next(COPY, &[(results.into(), State::CopyTarget)]);
        list.resolve_statistics(set, counters, 1..3, results.id, 0);
    })?;
    same("the counts, before words left alone", &cx.read::<u64>(results, 6)?, &[6, 0, 10, 0, 9, 9])
}

cases![
    timestamps_grow_across_work_and_across_resets,
    occlusion_queries_count_the_samples_that_pass,
    timestamps_inside_a_pass_lie_between_those_around_it,
    statistics_count_the_primitives_drawn_while_they_are_open,
];
