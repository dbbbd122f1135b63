//! Commands whose sizes come from the GPU.

use crate::common::*;

#[test]
fn a_dispatch_and_a_draw_use_what_a_shader_just_wrote() -> Outcome {
    let device = gpu();
    let (compute, count) =
        (device.compute_pipeline::<Add>(&SHADER, "add")?, device.compute_pipeline::<Count>(&SHADER, "count")?);
    let (pixels, (row, pipeline)) = (device.buffer_from(&(0..16).collect::<Vec<u32>>())?, points(&device)?);
    // Each less one: three counts of groups, a count of draws, and two draws.
    let source = device.buffer_from(&[1, 2, 3, 0, 1, 0, 4, 2, 0, 0, 11, 0])?;
    for checked in [true, false] {
        let (written, counter) = (device.buffer::<u32>(12)?, device.buffer(1)?);
        let (groups, draws, how_many) =
            (written.slice(..3)?.cast()?, written.slice(4..)?.cast()?, Some(written.slice(3..4)?));
        let args = Count { counter: counter.span_mut() };
        run(&device, |encoder| {
            encoder.clear_texture(&row)?;
            encoder.dispatch(&compute, &add(&source, &written, 1), [1; 3])?;
            let draws = if checked {
                encoder.dispatch_indirect(&count, &args, groups)?;
                encoder.prepare_draws(draws, how_many)?
            } else {
                // SAFETY: the counts are small, and so is the one draw.
                unsafe {
                    encoder.dispatch_indirect_unchecked(&count, &args, groups)?;
                    IndirectDraws::unchecked(draws.slice(..1)?, None)?
                }
            };
            pass_on(encoder, &row)?.draw_indirect(&pipeline, &Points { pixels: pixels.span() }, &draws)
        })?;
        assert_eq!(counter.read()?, [2 * 3 * 4]);
        if checked || !device.limits().indirect_needs_ids {
            assert_eq!(drawn(&row)?, [(5, [5, 3]), (6, [6, 3])]);
        }
    }
    Ok(())
}

#[test]
fn a_slice_of_prepared_draws_makes_only_those() -> Outcome {
    let device = gpu();
    let (pixels, (row, pipeline)) = (device.buffer_from(&(0..16).collect::<Vec<u32>>())?, points(&device)?);
    let plain = device.buffer_from(&[1, 2, 3, 4].map(|at| Draw::new(at..at + 1, at..at + 1)))?;
    let indexed = device.buffer_from(&[9, 10, 11].map(|at| DrawIndexed::new(at..at + 1, 0, 7..8)))?;
    run(&device, |encoder| {
        let counted = encoder.prepare_draws(plain.span(), Some(pixels.slice(4..5)?))?;
        refused!(counted.slice(0..1), Invalid, "have a count");
        let plain = encoder.prepare_draws(plain.span(), None)?.slice(1..4)?;
        let indexed = encoder.prepare_indexed_draws(indexed.span(), None, pixels.span())?;
        refused!(plain.slice(2..4), OutOfRange, "3 draws");
        let mut pass = pass_on(encoder, &row)?;
        [plain.slice(1..2)?, plain.slice(3..3)?, indexed.slice(1..3)?]
            .iter()
            .try_for_each(|draws| pass.draw_indirect(&pipeline, &Points { pixels: pixels.span() }, draws))
    })?;
    assert_eq!(drawn(&row)?, [(3, [3, 3]), (10, [10, 7]), (11, [11, 7])]);
    Ok(())
}

fn bounded() -> DeviceDesc {
    DeviceDesc::default().max_indirect_workgroups(1000).max_indirect_vertices(600)
}

/// The value and the limit of a clamp whose message has these words, or nothing if the call worked.
#[track_caller]
fn clamp<T>(result: Result<T>, words: &str) -> Option<(u32, u32)> {
    match result.err()? {
        Error::Clamped(clamp) if clamp.to_string().contains(words) => Some((clamp.value, clamp.limit)),
        other => panic!("{other}"),
    }
}

#[test]
fn an_indirect_dispatch_of_100_000_groups_runs_them_all_or_says_that_it_did_not() -> Outcome {
    let device = gpu();
    let count = device.compute_pipeline::<Count>(&SHADER, "count")?;
    let (groups, counter) = (device.buffer_from(&[[100_000, 1, 1]])?, device.buffer(1)?);
    run(&device, |encoder| encoder.dispatch_indirect(&count, &Count { counter: counter.span_mut() }, groups.span()))?;
    let limit = device.limits().max_workgroups[0];
    assert_eq!(clamp(counter.read(), "workgroups along x"), (limit < 100_000).then_some((100_000, limit)));
    assert_eq!(counter.read()?, [limit.min(100_000)]);
    Ok(())
}

#[test]
fn each_replay_that_is_clamped_is_reported_once_on_any_queue_and_no_other() -> Outcome {
    let device = gpu_with(&bounded(), |device| device);
    let count = device.compute_pipeline::<Count>(&SHADER, "count")?;
    for queue in [Queue::Main, Queue::Compute] {
        let desc = BufferDesc::new("counts").queue(queue);
        let (groups, counter) = (device.create_buffer(&desc, 1)?, device.create_buffer(&desc, 1)?);
        let args = Count { counter: counter.span_mut() };
        let recording = device.record_on(queue, |encoder| encoder.dispatch_indirect(&count, &args, groups.span()))?;
        let (over, fits) = (Some((1100, 1000)), None);
        for (counts, expected) in
            [([10; 3], fits), ([10, 11, 10], over), ([10, 11, 10], over), ([!0, 0, !0], fits), ([1000, 1, 1], fits)]
        {
            groups.write(0, &[counts])?;
            assert_eq!(clamp(device.wait(recording.submit()?), "max_indirect_workgroups"), expected, "{counts:?}");
            device.wait_idle()?;
        }
    }
    Ok(())
}

#[test]
fn each_way_in_which_a_draw_is_clamped_is_reported() -> Outcome {
    let device = gpu_with(&bounded(), |device| device);
    let plain = |draw: Draw, count: u32, words| -> Result<_> {
        let (draws, count) = (device.buffer_from(&[draw])?, device.buffer_from(&[count])?);
        run(&device, |encoder| encoder.prepare_draws(draws.span(), Some(count.span())).map(drop))?;
        Ok(clamp(device.wait_idle(), words))
    };
    let draw = |first_vertex, vertex_count, first_instance, instance_count| Draw {
        first_vertex,
        vertex_count,
        first_instance,
        instance_count,
    };
    assert_eq!(plain(draw(0, 6, 0, 100), 1, "")?, None);
    assert_eq!(plain(draw(0, 6, 0, 101), 1, "max_indirect_vertices")?, Some((606, 600)));
    assert_eq!(plain(draw(0, 6, 0, 1), 2, "count of draws")?, Some((2, 1)));
    assert_eq!(plain(draw(!2, 6, 0, 1), 1, "32 bits")?, Some((6, 2)));
    assert_eq!(plain(draw(0, 6, !3, 4), 1, "32 bits")?, Some((4, 3)));
    // Neither of these would draw anything.
    assert_eq!((plain(draw(0, !0, 0, 0), 1, "")?, plain(draw(0, !0, 0, !0), 0, "")?), (None, None));

    let indices = device.buffer::<u16>(12)?;
    for (range, expected) in [(6..12, None), (9..15, Some((15, 12)))] {
        let draws = device.buffer_from(&[DrawIndexed::from(range)])?;
        let point =
            run(&device, |encoder| encoder.prepare_indexed_draws(draws.span(), None, indices.span()).map(drop))?;
        assert_eq!(clamp(device.wait_timeout(point, std::time::Duration::MAX), "range of indices"), expected);
    }
    Ok(())
}

#[test]
fn reporting_clamps_costs_one_copy_and_no_barrier_for_each_command() -> Outcome {
    let [reporting, silent] = [false, true].map(|allow| {
        let (device, _, stats) = null(Null::new(), &DeviceDesc::default().allow_clamping(allow));
        let draws = device.buffer::<Draw>(1).unwrap();
        let prepare =
            |encoder: &mut Encoder| (0..50).try_for_each(|_| encoder.prepare_draws(draws.span(), None).map(drop));
        run(&device, prepare).unwrap();
        stats.reset();
        run(&device, prepare).unwrap();
        (stats.counts().barriers, stats.counts().calls(halcyte_layers::Call::CopyBuffer))
    });
    assert!(reporting.0 <= silent.0 + 2 && reporting.1 == silent.1 + 1, "{reporting:?} against {silent:?}");
    Ok(())
}

#[test]
fn counts_past_every_limit_are_clamped_in_silence_where_that_is_allowed() -> Outcome {
    let device = gpu_with(&bounded().allow_clamping(true), |device| device);
    let (count, counting) = (device.compute_pipeline::<Count>(&SHADER, "count")?, counting_pipeline(&device)?);
    let target = target(&device, 2, 2)?;
    for (groups, expected) in [([!0; 3], 1000), ([30, !0, !0], 990), ([0, !0, !0], 0)] {
        let (groups, counter) = (device.buffer_from(&[groups])?, device.buffer(1)?);
        run(&device, |encoder| {
            encoder.dispatch_indirect(&count, &Count { counter: counter.span_mut() }, groups.span())
        })?;
        assert_eq!(counter.read()?, [expected]);
    }

    // Six vertices cover the four pixels once.
    let wild = |first| Draw { vertex_count: !0, instance_count: !0, first_vertex: first, first_instance: 0 };
    let plain = device.buffer_from(&[
        wild(0),
        Draw { vertex_count: 6, ..wild(0) },
        wild(!0),
        Draw { first_instance: !0, ..wild(0) },
    ])?;
    let wild = |first| DrawIndexed {
        index_count: !0,
        instance_count: 1,
        first_index: first,
        base_vertex: 0,
        first_instance: 0,
    };
    let indexed = device.buffer_from(&[wild(0), wild(6), wild(13), wild(!0)])?;
    let (indices, too_many, counters) =
        (device.buffer_from(&(0..60).collect::<Vec<u32>>())?, device.buffer_from(&[!0u32])?, device.buffer(2)?);
    run(&device, |encoder| {
        let draws = [
            encoder.prepare_draws(plain.span(), Some(too_many.span()))?,
            encoder.prepare_indexed_draws(indexed.span(), None, indices.slice(6..18)?)?,
        ];
        let (colors, writes) = ([ColorAttachment::new(&target)], [counters.span_mut().into()]);
        let mut pass = encoder.render_pass(&RenderPassDesc::new(&colors).writes(&writes))?;
        (0..2).try_for_each(|index| {
            pass.draw_indirect(&counting, &Count { counter: counters.slice_mut(index..)? }, &draws[index])
        })
    })?;
    assert_eq!(counters.read()?, [4 * (100 + 100), 4 * (2 + 1)]);
    Ok(())
}

#[test]
fn prepared_draws_belong_to_their_encoder() -> Outcome {
    let (device, ..) = null(Null::new(), &DeviceDesc::default());
    let (pipeline, target) = (device.create_render_pipeline::<Flat>(&flat_desc().color(RGBA))?, target(&device, 1, 1)?);
    let (draws, counts) = (device.buffer::<Draw>(1)?, device.buffer::<u32>(2)?);
    refused!(device.encoder()?.prepare_draws(draws.span(), Some(counts.span())), SizeMismatch, "count of draws");
    let prepared = device.encoder()?.prepare_draws(draws.span(), None)?;
    refused!(
        pass_on(&mut device.encoder()?, &target)?.draw_indirect(&pipeline, &flat(ALL, RED), &prepared),
        Invalid,
        "another encoder"
    );
    Ok(())
}
