//! The profiler.

use halcyte::ProfileKind::{Dispatch, Group, Pass};
use halcyte_layers::Call;

use crate::common::*;

fn profiled() -> TestDevice {
    gpu_with(&DeviceDesc::default().profile(true), |device| device)
}

/// A kernel whose time grows with `amount`.
fn spinner(device: &Device, label: &str) -> Result<ComputePipeline<Add<'static>>> {
    let shader = compile(
        r#"import halcyte;
        struct Args { Span<uint> source; SpanMut<uint> target; uint amount; }
        [shader("compute"), numthreads(1, 1, 1)] void main(uniform Args args) {
            uint x = args.source[0];
            for (uint i = 0; i < args.amount; i++) x = x * x + i;
            args.target[1] = x;
            args.target[0] += 1;
        }"#,
    );
    device.create_compute_pipeline::<Add>(&ComputePipelineDesc::new(&shader, "main").label(label))
}

fn outline(profile: &Profile) -> Vec<(ProfileKind, &str)> {
    profile.events.iter().map(|event| (event.kind, &*event.label)).collect()
}

fn holds(outer: &ProfileEvent, inner: &ProfileEvent) -> bool {
    outer.start <= inner.start && inner.start + inner.duration <= outer.start + outer.duration
}

#[test]
fn each_dispatch_of_each_replay_has_its_own_time_which_agrees_with_timestamps() -> Outcome {
    let device = profiled();
    let (short, long, buffer) = (spinner(&device, "short")?, spinner(&device, "long")?, device.buffer::<u32>(2)?);
    let recording = device.record(|encoder| {
        encoder.push_debug_group("step");
        encoder.dispatch(&short, &add(&buffer, &buffer, 1), [1; 3])?;
        encoder.dispatch(&long, &add(&buffer, &buffer, 60_000), [1; 3])
    })?;
    let mut encoder = device.encoder()?;
    encoder.write_timestamp(0)?;
    encoder.dispatch(&long, &add(&buffer, &buffer, 60_000), [1; 3])?;
    encoder.write_timestamp(1)?;
    let own = encoder.read_timestamps(0..2)?;
    device.submit([Work::from(encoder), Work::from(&recording), Work::from(&recording)])?;
    (0..3).try_for_each(|_| recording.submit().map(drop))?;
    drop(recording);

    let (profile, own) = (device.take_profile()?, own.wait()?);
    println!("{profile}");
    assert_eq!(buffer.read()?[0], 11);
    assert_eq!(outline(&profile)[1..], [(Group, "step"), (Dispatch, "short"), (Dispatch, "long")].repeat(5));
    assert!(!profile.events[0].duration.is_zero() && profile.events[0].duration <= own[1].unwrap() - own[0].unwrap());
    let (steps, _) = profile.events[1..].as_chunks::<3>();
    assert!(
        steps.iter().all(|[step, short, long]| holds(step, short) && holds(step, long) && short.start < long.start)
    );
    assert!(steps.is_sorted_by(|[a, ..], [b, ..]| a.start + a.duration <= b.start));
    let [short, long] = ["short", "long"].map(|label| profile.row(Dispatch, label).unwrap());
    assert!((short.count, long.count) == (5, 6) && short.min < long.min);
    assert_eq!(device.take_profile()?, Profile::default());
    Ok(())
}

#[test]
fn passes_are_timed_under_their_labels_whole_or_split_and_draw_what_they_did() -> Outcome {
    let device = profiled();
    let (target, pipeline) = (target(&device, 2, 1)?, device.create_render_pipeline::<Flat>(&flat_desc().color(RGBA))?);
    let colors = [ColorAttachment::new(&target)];
    device.wait_idle()?;
    device.take_profile()?;
    run(&device, |encoder| {
        encoder.push_debug_group("frame");
        let mut pass = encoder.render_pass(&RenderPassDesc::new(&colors).label("whole"))?;
        pass.push_debug_group("inside");
        pass.draw(&pipeline, &flat(ALL, BLUE), Draw::new(0..6, 0..1))?;
        drop(pass);
        drop(pass_on(encoder, &target)?);
        let parts = encoder.split_render_pass(&RenderPassDesc::new(&colors).label("split"), 3)?;
        for (mut part, (rect, color)) in parts.zip([(ALL, BLUE), (LEFT, RED), (RIGHT, GREEN)]) {
            part.push_debug_group("part");
            part.draw(&pipeline, &flat(rect, color), Draw::new(0..6, 0..1))?;
        }
        Ok(())
    })?;
    let profile = device.take_profile()?;
    let mut expected = vec![(Group, "frame"), (Pass, "whole"), (Group, "inside"), (Pass, ""), (Pass, "split")];
    expected.extend([(Group, "part"); 3]);
    expected.retain(|event| {
        event.0 == Pass || event.1 == "frame" || device.features().contains(Features::TIMESTAMPS_IN_PASSES)
    });
    assert_eq!(outline(&profile), expected);
    assert!(profile.events.iter().all(|event| holds(&profile.events[0], event)));
    assert_eq!(target.read::<[u8; 4]>()?, [RED, GREEN]);
    Ok(())
}

#[test]
fn work_on_every_queue_is_timed_on_the_queue_that_runs_it() -> Outcome {
    let fake = Null::new().queues().features(Features::TIMESTAMPS | Features::COMPUTE_QUEUE | Features::TRANSFER_QUEUE);
    for device in [profiled(), null(fake, &DeviceDesc::default().profile(true)).0] {
        let mut expected = Vec::new();
        for queue in [Queue::Main, Queue::Compute, Queue::Transfer] {
            let buffer = device.create_buffer::<u32>(&BufferDesc::default().queue(queue), 2)?;
            let mut encoder = device.encoder_on(queue)?;
            encoder.push_debug_group(&format!("{queue:?}"));
            encoder.write(buffer.span_mut(), &[1, 2])?;
            device.wait(encoder.submit()?)?;
            assert_eq!(buffer.read()?, [1, 2]);
            expected.push((format!("{queue:?}"), device.hal_queue(queue)));
        }
        let events = device.take_profile()?.events;
        assert_eq!(events.iter().map(|event| (event.label.to_string(), event.queue)).collect::<Vec<_>>(), expected);
    }
    Ok(())
}

#[test]
fn an_encoder_may_have_more_dispatches_than_a_query_set_has_timestamps() -> Outcome {
    let device = profiled();
    let (pipeline, counter) = (device.compute_pipeline::<Count>(&SHADER, "count")?, device.buffer::<u32>(1)?);
    let args = Count { counter: counter.span_mut() };
    run(&device, |encoder| (0..2100).try_for_each(|_| encoder.dispatch(&pipeline, &args, [1; 3])))?;
    let events = device.take_profile()?.events;
    assert!(events.len() == 2100 && events.is_sorted_by(|a, b| a.start + a.duration <= b.start));
    assert_eq!(counter.read()?, [2100]);
    Ok(())
}

fn timed_null(desc: &DeviceDesc) -> (TestDevice, NullHandle, Stats) {
    null(Null::new().features(Features::TIMESTAMPS), desc)
}

fn frame(device: &Device, pipeline: &ComputePipeline<Add<'static>>, buffer: &Buffer<u32>) -> Result<Point> {
    run(device, |encoder| {
        encoder.push_debug_group("frame");
        (0..10).try_for_each(|_| encoder.dispatch(pipeline, &add(buffer, buffer, 0), [1; 3]))
    })
}

#[test]
fn when_it_is_off_it_is_not_there_and_adds_no_call() -> Outcome {
    let calls = |profile| -> Result<_> {
        let (device, _, stats) = timed_null(&DeviceDesc::default().profile(profile));
        let (pipeline, buffer) = (device.compute_pipeline::<Add>(&SHADER, "add")?, device.buffer::<u32>(1)?);
        device.wait_idle()?;
        stats.reset();
        frame(&device, &pipeline, &buffer)?;
        assert_eq!(device.hal().extension::<halcyte_layers::Profiler>().is_some(), profile);
        let counted = [Call::WriteTimestamp, Call::CreateQuerySet, Call::ResolveQueries, Call::Begin, Call::Submit];
        Ok((counted.map(|call| stats.counts().calls(call)), device.take_profile()))
    };
    let (off, on) = (calls(false)?, calls(true)?);
    assert_eq!([off.0, on.0], [[0, 0, 0, 1, 1], [22, 1, 1, 3, 1]]);
    refused!(off.1, Invalid, "HALCYTE_PROFILE");
    refused!(
        Device::from_hal(Box::new(Null::new()), &DeviceDesc::default().profile(true)),
        MissingFeatures,
        "TIMESTAMPS"
    );
    Ok(())
}

#[test]
fn a_long_run_takes_no_more_objects_than_a_short_one_and_leaves_none() -> Outcome {
    let (device, _, stats) = timed_null(&DeviceDesc::default().profile(true));
    let (pipeline, buffer) = (device.compute_pipeline::<Add>(&SHADER, "add")?, device.buffer::<u32>(1)?);
    let run_frames = |frames| (0..frames).try_for_each(|_| frame(&device, &pipeline, &buffer).map(drop));
    run_frames(10)?;
    let warm = stats.counts().live();
    run_frames(500)?;
    assert_eq!(stats.counts().live(), warm);
    assert_eq!(device.take_profile()?.row(Dispatch, "add").unwrap().count, 5100);
    drop((pipeline, buffer));
    drop(device);
    assert_eq!(stats.counts().live().count, 0);
    Ok(())
}
