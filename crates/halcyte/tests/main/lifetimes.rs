//! Dropping things, at any time and in any order.

use std::any::Any;

use halcyte_testing::allocations;

use crate::common::*;

#[test]
fn dropping_what_was_recorded_keeps_it_until_the_gpu_is_done() -> Outcome {
    let device = gpu();
    for before_submit in [true, false] {
        let (fetch, compute) =
            (device.compute_pipeline::<Fetch>(&SHADER, "fetch")?, device.compute_pipeline::<Add>(&SHADER, "add")?);
        let (texture, buffer) =
            (device.create_texture_from(&TextureDesc::d2(RGBA, 1, 1), &[GREEN])?, device.buffer_from(&[7])?);
        let (color, sum, mut encoder) = (device.buffer(1)?, device.buffer(1)?, device.encoder()?);
        encoder.dispatch(&fetch, &Fetch { source: texture.sampled(), target: color.span_mut() }, [1; 3])?;
        encoder.dispatch(&compute, &add(&buffer, &sum, 1), [1; 3])?;
        let mut doomed = Some((fetch, compute, texture, buffer));
        doomed.take_if(|_| before_submit);
        // Whatever was freed too early would now be taken and overwritten.
        device.wait_idle()?;
        let _usurpers =
            (device.create_texture_from(&TextureDesc::d2(RGBA, 1, 1), &[RED])?, device.buffer_from(&[99u32])?);
        encoder.submit()?;
        drop(doomed);
        assert_eq!((color.read()?, sum.read()?), (vec![unorm(GREEN)], vec![8]));
    }
    Ok(())
}

#[test]
fn a_dropped_buffer_waits_for_the_encoders_that_used_it_and_their_submits_alone() -> Outcome {
    let (device, backend, stats) = null(Null::new(), &DeviceDesc::default());
    let live = || stats.counts().buffers.count;
    let (base, buffer) = (live(), device.buffer::<u32>(100)?);
    let (_idle, mut older) = (device.encoder()?, device.encoder()?);
    older.set_label("loading");
    older.clear(buffer.span_mut())?;
    drop(buffer);
    let _newer = device.encoder()?;
    device.wait_idle()?;
    let report = device.memory_report();
    assert_eq!(
        (live(), report.garbage, report.oldest_encoder.as_deref()),
        (base + 1, 400, Some("encoder \"loading\""))
    );

    backend.hold(Queue::Main);
    let point = older.submit()?;
    let later = run(&device, |_| Ok(()))?;
    assert_eq!(live(), base + 1);
    backend.release_to(Queue::Main, point.value());
    device.wait(point)?;
    assert_eq!((live(), device.is_reached(later)?), (base, false));
    backend.release(Queue::Main);
    Ok(())
}

#[test]
fn open_encoders_and_stalled_queues_hold_back_nothing_that_they_have_not_used() -> Outcome {
    let (device, backend, stats) = null(Null::new().queues(), &DeviceDesc::default());
    let (textured, sampler) = (textured_pipeline(&device)?, device.create_sampler(&SamplerDesc::default())?);
    let (target, base) = (target(&device, 1, 1)?, stats.counts().buffers.bytes);
    let draw = |encoder: &mut Encoder, image: &Texture| {
        pass_on(encoder, &target)?.draw(&textured, &Textured { rect: ALL, source: image.sampled(), sampler }, 0..6)
    };
    let image = || device.create_texture(&TextureDesc::d2(RGBA, 16, 16));
    let (unused, _other_queue, mut same_queue) = (image()?, device.encoder_on(Queue::Compute)?, device.encoder()?);
    draw(&mut same_queue, &image()?)?;
    drop(unused);
    backend.hold(Queue::Transfer);
    device.encoder_on(Queue::Transfer)?.submit()?;
    for _ in 0..300 {
        let buffer = device.buffer::<u8>(4 << 20)?;
        device.wait(run(&device, |encoder| encoder.clear(buffer.span_mut()).and(draw(encoder, &image()?)))?)?;
    }
    backend.release(Queue::Transfer);
    assert!(stats.counts().buffers.peak_bytes - base <= 9 << 20, "{:?}", stats.counts().buffers);
    device.wait_idle()?;
    assert_eq!((device.memory_report().garbage, device.memory_report().garbage_objects), (16 * 16 * 4, 1));
    same_queue.submit().map(drop)
}

#[test]
fn resources_that_share_a_tracker_index_are_still_kept_for_their_encoder() -> Outcome {
    let stats = Stats::new();
    let device = Device::from_hal(stats.wrap(Box::new(Null::new())), &DeviceDesc::default())?;
    let buffers = (0..70_000).map(|_| device.buffer::<u32>(1)).collect::<Result<Vec<_>>>()?;
    let mut encoder = device.encoder()?;
    buffers[69_999].write(0, &[7])?;
    let seen = encoder.read(buffers[69_999].span())?;
    drop(buffers);
    device.wait_idle()?;
    assert_eq!(device.memory_report().garbage_objects, 2, "it, and the one other with its index");
    encoder.submit()?;
    device.wait_idle()?;
    assert_eq!((seen.wait()?, device.memory_report().garbage_objects), (vec![7], 0));
    Ok(())
}

#[test]
fn pipelines_and_recordings_are_reclaimed_in_a_program_that_never_submits() -> Outcome {
    let (device, _, stats) = null(Null::new(), &DeviceDesc::default());
    let (buffer, _open) = (device.buffer::<u32>(1)?, device.encoder()?);
    (0..200).try_for_each(|_| device.compute_pipeline::<Add>(&SHADER, "add").map(drop))?;
    assert!(
        stats.counts().pipelines.count <= 2 && device.memory_report().garbage_objects == stats.counts().pipelines.count
    );
    let lists = stats.counts().lists.count;
    (0..200).try_for_each(|_| device.record(|encoder| encoder.clear(buffer.span_mut())).map(drop))?;
    assert_eq!((stats.counts().lists.count, device.memory_report().garbage_objects), (lists + 1, 1));
    Ok(())
}

#[test]
fn everything_can_be_dropped_in_every_order_and_nothing_leaks() -> Outcome {
    for order in 0..720 {
        let (stats, validation) = (Stats::new(), Validation::new());
        let backend = halcyte_layers::Validate::new(validation.clone()).wrap(Box::new(Null::new().presentation()));
        let device = Device::from_hal(stats.wrap(backend), &DeviceDesc::default())?;
        let (mut surface, buffer) =
            (device.create_headless_surface(&SurfaceDesc::new(4, 4))?, device.buffer::<u32>(4)?);
        let frame = Texture::clone(&surface.acquire()?.unwrap());
        let recording = device.record(|encoder| encoder.clear(buffer.span_mut()))?;
        recording.submit()?;
        let mut encoder = device.encoder()?;
        pass_on(&mut encoder, &frame)?;
        let readback = encoder.read(buffer.span())?;
        let mut things: Vec<Box<dyn Any>> = vec![
            Box::new(device),
            Box::new(surface),
            Box::new(frame),
            Box::new((buffer, readback)),
            Box::new(recording),
            Box::new(encoder),
        ];
        let mut choice = order;
        while !things.is_empty() {
            let count = things.len();
            drop(things.remove(choice % count));
            choice /= count;
        }
        assert_eq!((stats.counts().live().count, validation.take()), (0, vec![]), "in order {order}");
    }
    Ok(())
}

#[test]
fn a_hundred_thousand_encoders_leave_memory_flat() -> Outcome {
    let stats = Stats::new();
    let device = Device::from_hal(stats.wrap(Box::new(Null::new())), &DeviceDesc::default())?;
    // Or the pending writes would keep a second recorder, which gets its staging memory at some later time.
    device.wait_idle()?;
    let churn = |count: u32| -> Result<_> {
        for index in 0..count {
            let (buffer, mut encoder) = (device.buffer::<u32>(1)?, device.encoder()?);
            encoder.write(buffer.span_mut(), &[index])?;
            if index % 2 == 0 {
                encoder.submit()?;
            }
        }
        device.wait_idle()?;
        Ok((allocations().1, stats.counts().live().count, stats.counts().live().bytes))
    };
    let (early, late) = (churn(1000)?, churn(100_000)?);
    assert_eq!((early.1, early.2), (late.1, late.2));
    // The heap differs by a kilobyte or two between runs. A byte for each encoder would show.
    assert!(late.0 - early.0 < 10_000, "the heap grew from {} to {} bytes", early.0, late.0);
    Ok(())
}

#[test]
fn resources_are_reclaimed_in_a_program_that_never_submits() -> Outcome {
    let (device, _, stats) = null(Null::new(), &DeviceDesc::default());
    (0..1000).try_for_each(|_| device.buffer::<u8>(1 << 20).map(drop))?;
    assert!(stats.counts().buffers.peak_bytes < 160 << 20, "{:?}", stats.counts().buffers);
    Ok(())
}

#[test]
fn a_new_textures_first_use_may_be_dropped_or_submitted_last() -> Outcome {
    let device = gpu();
    let pipeline = device.create_render_pipeline::<Flat>(&flat_desc().color(RGBA))?;
    for submit_first_user in [false, true] {
        let texture = target(&device, 4, 1)?;
        let (mut first, mut second) = (device.encoder()?, device.encoder()?);
        pass_on(&mut first, &texture)?.draw(&pipeline, &flat([0.0, 0.0, 0.25, 1.0], RED), 0..6)?;
        let before = second.read_texture::<[u8; 4]>(&texture)?;
        pass_on(&mut second, &texture)?.draw(&pipeline, &flat(RIGHT, GREEN), 0..6)?;
        second.submit()?;
        if submit_first_user {
            first.submit()?;
        }
        assert_eq!(before.wait()?, [NOTHING; 4]);
        assert_eq!(texture.read::<[u8; 4]>()?, [if submit_first_user { RED } else { NOTHING }, NOTHING, GREEN, GREEN]);
    }
    Ok(())
}

#[test]
fn reused_memory_reads_as_zero() -> Outcome {
    let device = gpu();
    let descs = [
        TextureDesc::d2(RGBA, 64, 64),
        TextureDesc::d2(RGBA, 64, 64).attachment(),
        TextureDesc::d3(RGBA, 16, 16, 16).storage(),
    ];
    let dirty =
        (device.buffer_from(&[!0u8; 1001])?, descs.map(|desc| device.create_texture_from(&desc, &[!0u32; 4096])));
    device.wait_idle()?;
    drop(dirty);
    device.wait_idle()?;
    assert_eq!(device.buffer::<u8>(1001)?.read()?, [0; 1001]);
    for desc in descs {
        assert_eq!(device.create_texture(&desc)?.read::<u32>()?, [0; 4096]);
    }
    Ok(())
}

#[test]
fn a_recording_keeps_what_it_names_and_holds_nothing_else_back() -> Outcome {
    let device = gpu();
    let total = device.buffer::<u32>(2)?;
    let recording = {
        let pipeline = device.compute_pipeline::<Add>(&SHADER, "add")?;
        let between = device.buffer::<u32>(2)?;
        device.record(|encoder| {
            refused!(encoder.read(total.span()), Invalid, "recording");
            encoder.dispatch(&pipeline, &add(&total, &between, 1), [1; 3])?;
            encoder.dispatch(&pipeline, &add(&between, &total, 2), [1; 3])
        })?
    };
    drop(device.buffer::<u32>(1000)?);
    device.wait_idle()?;
    assert_eq!(device.memory_report().garbage, 0);
    total.write(1, &[100])?;
    device.submit([&recording; 3])?;
    recording.submit()?;
    drop(recording);
    assert_eq!(total.read()?, [12, 112]);
    Ok(())
}

#[test]
fn what_is_created_in_a_recording_starts_each_replay_as_it_would_in_an_encoder() -> Outcome {
    let device = gpu();
    let (pipeline, out, texels) =
        (device.compute_pipeline::<Add>(&SHADER, "add")?, device.buffer::<u32>(3)?, device.buffer(1)?);
    let mut input = None;
    let recording = device.record(|encoder| {
        let temporaries = [device.buffer::<u32>(1)?, device.buffer_from(&[10])?];
        for (at, temporary) in temporaries.iter().enumerate() {
            encoder.dispatch(&pipeline, &add(temporary, temporary, 1), [1; 3])?;
            encoder.copy(temporary.span(), out.slice_mut(at..=at)?)?;
        }
        encoder.copy(input.insert(device.buffer::<u32>(1)?).span(), out.slice_mut(2..)?)?;
        let texture = device.create_texture_from(&TextureDesc::d2(RGBA, 1, 1), &[GREEN])?;
        encoder.copy_from_texture::<[u8; 4]>(&texture, texels.span_mut())?;
        encoder.write_texture(&texture, &[RED])
    })?;
    for replay in 0..3 {
        // What the recording only reads is left alone.
        input.iter().try_for_each(|input| input.write(0, &[replay]))?;
        recording.submit()?;
        assert_eq!((out.read()?, texels.read()?), (vec![1, 11, replay], vec![GREEN]));
    }
    Ok(())
}

#[test]
fn a_future_that_was_polled_leaves_no_thread_to_close_the_device() -> Outcome {
    for _ in 0..50 {
        let (backend, stats) = (Null::new(), Stats::new());
        let queues = backend.handle();
        let device = Device::from_hal(stats.wrap(Box::new(backend)), &DeviceDesc::default())?;
        let (buffer, mut encoder) = (device.buffer::<u32>(1)?, device.encoder()?);
        let mut readback = encoder.read(buffer.span())?.into_future();
        queues.hold(Queue::Main);
        encoder.submit()?;
        assert!(readback.as_mut().poll(&mut std::task::Context::from_waker(std::task::Waker::noop())).is_pending());
        queues.release(Queue::Main);
        drop((readback, buffer, device));
        // If `main` returned here, a thread that was still at this would run into the driver's exit handlers.
        assert_eq!(stats.counts().live().count, 0);
    }
    Ok(())
}

#[test]
fn a_leaked_pass_is_ended_by_the_next_command() -> Outcome {
    let device = gpu();
    let (target, mut encoder) = (target(&device, 1, 1)?, device.encoder()?);
    let colors = [ColorAttachment::new(&target).clear(unorm(BLUE))];
    let desc = RenderPassDesc::new(&colors).label("leaked");
    std::mem::forget(encoder.render_pass(&desc)?);
    encoder.split_render_pass(&desc, 3)?.for_each(std::mem::forget);
    let readback = encoder.read_texture::<[u8; 4]>(&target)?;
    encoder.submit()?;
    assert_eq!(readback.wait()?, [BLUE]);
    Ok(())
}
