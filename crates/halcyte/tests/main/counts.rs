//! Counts that keep the fast path fast: barriers, native calls and heap allocations.

use halcyte_layers::Call;
use halcyte_testing::allocations;

use crate::common::*;

/// The barriers that order something among the commands of one encoder.
fn barriers(device: &Device, stats: &Stats, record: impl FnOnce(&mut Encoder) -> Outcome) -> u64 {
    device.wait_idle().unwrap();
    stats.reset();
    run(device, record).unwrap();
    stats.counts().barriers
}

#[test]
fn independent_dispatches_get_no_barrier_and_a_wave_gets_one() -> Outcome {
    let (device, _, stats) = null(Null::new(), &DeviceDesc::default());
    let pipeline = device.compute_pipeline::<Add>(&SHADER, "add")?;
    let large = [device.buffer::<u32>(100)?, device.buffer(100)?];
    let small = (0..200).map(|_| device.buffer::<u32>(1)).collect::<Result<Vec<_>>>()?;
    for waves in [1, 2, 10] {
        let in_ranges = barriers(&device, &stats, |encoder| {
            // Out of order, so that ranges are not merely appended.
            for (wave, at) in (0..waves).flat_map(|wave| (0..100).map(move |index| (wave, index * 37 % 100))) {
                let (source, target) = (large[wave % 2].slice(at..=at)?, large[1 - wave % 2].slice_mut(at..=at)?);
                encoder.dispatch(&pipeline, &Add { source, target, amount: 1 }, [1; 3])?;
            }
            Ok(())
        });
        let in_buffers = barriers(&device, &stats, |encoder| {
            for (wave, pair) in (0..waves).flat_map(|wave| small.chunks(2).map(move |pair| (wave, pair))) {
                encoder.dispatch(&pipeline, &add(&pair[wave % 2], &pair[1 - wave % 2], 1), [1; 3])?;
            }
            Ok(())
        });
        assert_eq!([in_ranges, in_buffers], [waves as u64 - 1; 2]);
    }
    Ok(())
}

#[test]
fn a_barrier_waits_for_no_more_than_its_hazard() -> Outcome {
    let (device, backend, _) = null(Null::new().log(), &DeviceDesc::default());
    let pipeline = device.compute_pipeline::<Add>(&SHADER, "add")?;
    let (a, b) = (device.buffer(1)?, device.buffer(1)?);
    device.wait_idle()?;
    backend.take_log();
    run(&device, |encoder| {
        encoder.dispatch(&pipeline, &add(&a, &b, 1), [1; 3])?;
        encoder.dispatch(&pipeline, &add(&b, &a, 1), [1; 3])
    })?;
    let log = backend.take_log();
    let masks: Vec<_> = log[0]
        .barriers()
        .filter(|barrier| !barrier.before.is_empty())
        .map(|barrier| (barrier.before, barrier.after))
        .collect();
    let compute = hal::Access::COMPUTE_READ | hal::Access::COMPUTE_WRITE;
    assert_eq!(masks, [(compute, compute)]);
    Ok(())
}

#[test]
fn dispatches_that_write_different_textures_or_mips_get_no_barrier_between_them() -> Outcome {
    let (device, _, stats) = null(Null::new(), &DeviceDesc::default());
    let pipeline = device.compute_pipeline::<Paint>(&SHADER, "paint")?;
    let desc = TextureDesc::d2(RGBA, 8, 8).all_mips().storage();
    let textures = [device.create_texture(&desc)?, device.create_texture(&desc)?];
    let views = textures.iter().flat_map(|texture| (0..4).map(|mip| texture.mip(mip))).collect::<Result<Vec<_>>>()?;
    let count = barriers(&device, &stats, |encoder| {
        views
            .iter()
            .try_for_each(|view| encoder.dispatch(&pipeline, &Paint { target: view.storage(), color: ALL }, [1; 3]))
    });
    assert_eq!(count, 1, "only the one that puts them back to rest");
    Ok(())
}

#[test]
fn state_is_set_only_when_it_changes_and_a_batch_is_one_call() -> Outcome {
    let (device, _, stats) = null(Null::new(), &DeviceDesc::default());
    let (pipeline, target) = (device.create_render_pipeline::<Flat>(&flat_desc().color(RGBA))?, target(&device, 4, 4)?);
    let indices = device.buffer::<u16>(600)?;
    barriers(&device, &stats, |encoder| {
        let mut pass = pass_on(encoder, &target)?;
        for mesh in 0..100 {
            pass.set_viewport(Viewport::new(0.0, 0.0, 2.0, 2.0))?;
            pass.set_scissor(Rect::new(0, 0, 4, 4))?;
            pass.draw_indexed(&pipeline, &flat(ALL, RED), indices.slice(mesh * 6..mesh * 6 + 6)?, 0..6)?;
        }
        pass.draw_batch(&pipeline, &[flat(ALL, RED); 1000], &[Draw::from(0..6); 1000])
    });
    let calls = [Call::SetViewport, Call::SetScissor, Call::SetIndexBuffer, Call::DrawIndexed, Call::DrawIndirect];
    assert_eq!(calls.map(|call| stats.counts().calls(call)), [1, 0, 1, 100, 1]);
    Ok(())
}

#[test]
fn a_replay_records_nothing_and_new_buffers_are_zeroed_by_one_call() -> Outcome {
    let (device, _, stats) = null(Null::new(), &DeviceDesc::default());
    let buffers = (0..1000).map(|_| device.buffer::<u32>(64)).collect::<Result<Vec<_>>>()?;
    let recording = device.record(|encoder| encoder.copy(buffers[0].span(), buffers[1].span_mut()))?;
    recording.submit()?;
    assert_eq!((stats.counts().calls(Call::ZeroBuffers), stats.counts().submits), (1, 1));
    stats.reset();
    recording.submit()?;
    assert_eq!((stats.counts().calls(Call::Begin), stats.counts().submits), (0, 1));
    Ok(())
}

/// The heap allocations of ten frames that use every kind of command, after some to warm up.
fn allocations_of_warm_frames(device: &Device) -> Result<u64> {
    let (compute, paint) =
        (device.compute_pipeline::<Add>(&SHADER, "add")?, device.compute_pipeline::<Paint>(&SHADER, "paint")?);
    let (textured, sampler) = (textured_pipeline(device)?, device.create_sampler(&SamplerDesc::default())?);
    let (a, b, draws) = (device.buffer(64)?, device.buffer(64)?, device.buffer_from(&[Draw::from(0..6)])?);
    let (target, image) =
        (target(device, 4, 4)?, device.create_texture(&TextureDesc::d2(RGBA, 4, 4).all_mips().storage())?);
    let top = image.mip(0)?;
    textured.prepare_merged_draws();
    let frame = || -> Outcome {
        a.write(0, &[1, 2, 3])?;
        let mut encoder = device.encoder()?;
        encoder.write(b.slice_mut(..2)?, &[4, 5])?;
        for _ in 0..10 {
            encoder.dispatch(&compute, &add(&a, &b, 1), [1; 3])?;
            encoder.dispatch(&compute, &add(&b, &a, 1), [1; 3])?;
        }
        encoder.dispatch(&paint, &Paint { target: top.storage(), color: ALL }, [1; 3])?;
        encoder.generate_mips(&image)?;
        let indirect = encoder.prepare_draws(draws.span(), None)?;
        let args = [Textured { rect: ALL, source: image.sampled(), sampler }];
        let mut pass =
            encoder.render_pass(&RenderPassDesc::new(&[ColorAttachment::new(&target).clear(ALL)]).label("scene"))?;
        (0..100).try_for_each(|_| pass.draw(&textured, &args[0], 0..6))?;
        pass.draw_batch(&textured, &args, &[Draw::from(0..6)])?;
        pass.draw_indirect(&textured, &args[0], &indirect)?;
        drop(pass);
        let readback = encoder.read(a.slice(..1)?)?;
        encoder.submit()?;
        readback.wait_into(&mut [0])
    };
    (0..8).try_for_each(|_| frame())?;
    let before = allocations().0;
    (0..10).try_for_each(|_| frame())?;
    Ok(allocations().0 - before)
}

#[test]
fn a_warm_frame_makes_no_heap_allocation() -> Outcome {
    assert_eq!(allocations_of_warm_frames(&Device::from_hal(Box::new(Null::new()), &DeviceDesc::default())?)?, 0);
    assert_eq!(allocations_of_warm_frames(&halcyte_testing::bare_gpu())?, 0);
    Ok(())
}
