//! Sizes, from nothing to too much, and where memory goes.

use halcyte_layers::Layer;

use crate::common::*;

#[test]
fn empty_things_do_nothing_successfully() -> Outcome {
    let device = gpu();
    let (compute, draw) = (
        device.compute_pipeline::<Add>(&SHADER, "add")?,
        device.create_render_pipeline::<Flat>(&flat_desc().color(RGBA))?,
    );
    let (empty, full, target) = (device.buffer::<u32>(0)?, device.buffer_from(&[5u32])?, target(&device, 1, 1)?);
    let (no_draws, mut encoder) = (device.buffer::<Draw>(0)?, device.encoder()?);
    empty.write(0, &[])?;
    full.write(1, &[])?;
    encoder.dispatch(&compute, &add(&empty, &empty, 1), [1; 3])?;
    encoder.dispatch(&compute, &add(&empty, &full, 1), [1, 0, 1])?;
    encoder.dispatch_threads(&compute, &add(&empty, &full, 1), [0, 1, 1])?;
    encoder.copy(empty.span(), full.slice_mut(1..)?)?;
    encoder.clear(empty.span_mut())?;
    encoder.write(empty.span_mut(), &[])?;
    encoder.write_texture(target.region().size([0, 1, 1]), &[0u8; 0])?;
    encoder.copy_texture(target.region().layers(0..0), target.region().layers(1..1))?;
    let indirect = encoder.prepare_draws(no_draws.span(), None)?;
    let (mut pass, args) = (pass_on(&mut encoder, &target)?, flat(ALL, RED));
    pass.draw(&draw, &args, 0..0)?;
    pass.draw(&draw, &args, Draw::new(0..6, 0..0))?;
    pass.draw_indexed(&draw, &args, empty.span(), 0..0)?;
    pass.draw_batch::<Flat>(&draw, &[], &[])?;
    pass.draw_indirect(&draw, &args, &indirect)?;
    drop(pass);
    let readback = encoder.read(empty.span())?;
    encoder.submit()?;
    device.submit(Vec::<Encoder>::new())?;
    assert_eq!((readback.wait()?, empty.read()?, device.buffer_from::<u32>(&[])?.len()), (vec![], vec![], 0));
    assert_eq!((full.read()?, target.read()?), (vec![5], vec![NOTHING]));
    Ok(())
}

#[test]
fn six_hundred_mebibytes_move_through_bounded_staging_and_too_much_is_an_error() -> Outcome {
    let stats = Stats::new();
    let device = gpu_with(&DeviceDesc::default(), |device| stats.wrap(device));
    // Its length is prime to the size of a piece, so a piece in the wrong place shows.
    let data = (0..1_000_003u32).collect::<Vec<_>>().repeat(158);
    let buffer = device.buffer_from(&data)?;
    assert!(size_of_val(&data[..]) > 600 << 20 && buffer.read()? == data);
    let counts = stats.counts();
    assert!(counts.upload_buffers.peak_bytes + counts.readback_buffers.peak_bytes < 200 << 20, "{counts:?}");

    refused!(device.buffer::<u32>(usize::MAX), Limit, "size in bytes");
    let side = device.limits().max_texture_size;
    let huge = TextureDesc::d2(Format::Rgba32Float, side, side).layers(256).label("huge");
    refused!(device.create_texture(&huge), OutOfMemory, "huge", "the device's memory");
    assert_eq!(device.buffer_from(&[1u8, 2, 3])?.read()?, [1, 2, 3]);
    Ok(())
}

#[test]
fn a_large_texture_moves_in_pieces() -> Outcome {
    let stats = Stats::new();
    let device = gpu_with(&DeviceDesc::default(), |device| stats.wrap(device));
    let data = (0..1_000_003u32).collect::<Vec<_>>().repeat(34);
    for (desc, texels) in [
        (TextureDesc::d2(RGBA, 4001, 4001).layers(2), 4001 * 4001 * 2),
        (TextureDesc::d3(RGBA, 201, 201, 201), 201 * 201 * 201),
    ] {
        assert!(device.create_texture_from(&desc, &data[..texels])?.read::<u32>()? == data[..texels]);
    }
    assert!(stats.counts().upload_buffers.peak_bytes < 110 << 20, "{:?}", stats.counts());
    Ok(())
}

#[test]
fn every_kind_of_upload_has_bounded_staging_however_slow_the_gpu() -> Outcome {
    let data = vec![7u8; 256 << 20];
    let desc = TextureDesc::d2(Format::Rgba32Uint, 4096, 4096);
    let uploads: [&(dyn Fn(&Device) -> Outcome + Sync); 4] = [
        &|device| device.upload_texture(&desc, &data).map(drop),
        &|device| device.create_texture(&desc.shared())?.write(&data),
        &|device| {
            data.chunks(1 << 20).try_for_each(|part| device.upload_buffer(&BufferDesc::default(), part).map(drop))
        },
        &|device| {
            let shared = device.create_buffer(&BufferDesc::default().shared(), 1 << 20)?;
            data.chunks(1 << 20).try_for_each(|part| shared.write(0, part))
        },
    ];
    for (number, upload) in uploads.into_iter().enumerate() {
        let (backend, stats) = (Null::new().queues(), Stats::new());
        let queues = backend.handle();
        let device = Device::from_hal(
            OnDemand(stats.wrap(Box::new(backend)), queues.clone()).into_device(),
            &DeviceDesc::default(),
        )?;
        [Queue::Main, Queue::Compute, Queue::Transfer].into_iter().for_each(|queue| queues.hold(queue));
        upload(&device)?;
        assert!(
            stats.counts().upload_buffers.peak_bytes <= 90 << 20,
            "upload {number}: {:?}",
            stats.counts().upload_buffers
        );
    }
    Ok(())
}

/// A GPU that finishes work only when the host blocks for it.
struct OnDemand(Box<dyn hal::Device>, NullHandle);

// SAFETY: every call is passed on.
unsafe impl Layer for OnDemand {
    fn inner(&self) -> &(dyn hal::Device + 'static) {
        &*self.0
    }

    unsafe fn wait(&self, queue: Queue, value: u64, timeout: Option<std::time::Duration>) -> hal::Result<bool> {
        self.1.release_to(queue, value);
        // SAFETY: the contract is the same.
        unsafe { self.0.wait(queue, value, timeout) }
    }
}

#[test]
fn small_recordings_and_readbacks_that_are_kept_hold_kilobytes_each() -> Outcome {
    let (device, _, stats) = null(Null::new(), &DeviceDesc::default());
    let (large, small) = (device.buffer::<u8>(12 << 20)?, device.buffer::<u32>(1)?);
    let (data, mut recordings, mut readbacks) = (vec![1; large.len()], Vec::new(), Vec::new());
    let mut staging = Vec::new();
    for round in 0..100 {
        large.write(0, &data)?;
        small.write(0, &[round])?;
        let mut encoder = device.encoder()?;
        let _whole = encoder.read(large.slice(..3 << 20)?)?;
        readbacks.push(encoder.read(small.span())?);
        device.wait(encoder.submit()?)?;
        recordings.push(device.record(|encoder| encoder.clear(small.span_mut()))?);
        recordings.push(device.record(|encoder| encoder.write(small.span_mut(), &[round]))?);
        staging.push(stats.counts().upload_buffers.bytes + stats.counts().readback_buffers.bytes);
    }
    assert!(staging[99] - staging[9] <= 90 * (5 << 10), "{staging:?}");
    assert!(
        device.memory_report().staging.abs_diff(staging[99]) <= 64 << 10,
        "only scratch memory is in one and not the other"
    );
    assert!(readbacks.iter().zip(0..).all(|(readback, round)| readback.wait().unwrap() == [round]));
    Ok(())
}

#[test]
fn copies_that_go_through_scratch_memory_share_it() -> Outcome {
    let device = gpu();
    let mut expected: Vec<u32> = (0..1 << 16).collect();
    let (buffer, mut encoder) = (device.buffer_from(&expected)?, device.encoder()?);
    let texture = device.create_texture(&TextureDesc::d2(Format::R32Uint, 255, 200))?;
    for step in 0..100 {
        let len = 60_000 + step;
        encoder.copy(buffer.slice(1..=len)?, buffer.slice_mut(..len)?)?;
        expected.copy_within(1..=len, 0);
        // The last row lacks its padding, so the rows are repacked.
        encoder.copy_to_texture(buffer.slice(..256 * 200 - 1)?, texture.region().row_pitch(1024))?;
    }
    assert!(device.memory_report().staging < 2 << 20, "{}", device.memory_report());
    encoder.submit()?;
    assert!(buffer.read()? == expected);
    assert!(texture.read::<u32>()?.chunks(255).zip(expected.chunks(256)).all(|(row, words)| row == &words[..255]));
    Ok(())
}

#[test]
fn a_budget_bounds_what_is_taken_from_the_driver_and_the_report_adds_up_to_that() -> Outcome {
    const BUDGET: u64 = 64 << 20;
    // Falling sizes fit in the holes that the last round left. Rising ones do not, and must be refused.
    for (kibibytes, least_used) in [([32, 16, 8, 4], BUDGET - (1 << 20)), ([16, 300, 900, 3000], 0)] {
        let device = Device::with_desc(&DeviceDesc::default().memory_budget(BUDGET))?;
        // On Direct3D even a small buffer takes 64 KiB, so the bound holds and most of it is padding.
        let least_used = if device.info().backend == "dx12" { 0 } else { least_used };
        let table = u64::from(hal::abi::SLOT_COUNT) * size_of::<hal::abi::Slot>() as u64;
        let mut kept = Vec::new();
        for size in kibibytes.map(|size| (size << 10) + 1) {
            let all: Vec<_> = std::iter::from_fn(|| device.buffer::<u8>(size).ok()).collect();
            refused!(device.buffer::<u8>(size), OutOfMemory, "the budget");
            let report = device.memory_report();
            let taken = device.hal().allocated_bytes().unwrap() - table - report.staging;
            assert_eq!(report.unlabeled + report.garbage + report.overhead, taken);
            // The last to be let in may have started a block.
            assert!(report.unlabeled >= least_used && taken <= BUDGET + (16 << 20) + (4 << 20), "{size}:\n{report}");
            kept.extend(all.into_iter().step_by(16));
        }
    }
    Ok(())
}

#[test]
fn allocation_reclaims_before_it_fails_and_names_the_encoder_in_the_way() -> Outcome {
    let by_budget = (Null::new(), DeviceDesc::default().memory_budget(10 << 20));
    let by_driver = (Null::new().memory_size(64 << 20), DeviceDesc::default().driver_budget_share(0.42));
    let by_running_out = (Null::new().memory_size(27 << 20), DeviceDesc::default());
    for (backend, desc) in [by_budget, by_driver, by_running_out] {
        let (device, ..) = null(backend, &desc);
        let large = || device.create_buffer::<u8>(&BufferDesc::new("large"), 8 << 20);
        (0..5).try_for_each(|_| large().map(drop))?;

        let (held, mut encoder) = (large()?, device.encoder()?);
        refused!(large(), OutOfMemory, "buffer \"large\"", "8388608");
        encoder.set_label("forgotten");
        encoder.clear(held.span_mut())?;
        drop(held);
        // Its contents would be written before the encoder runs, so it cannot reuse that memory.
        refused!(device.buffer_from(&vec![1u8; 8 << 20]), OutOfMemory, "encoder \"forgotten\"");
        drop(encoder);
        assert_eq!(large()?.len(), 8 << 20);
    }
    Ok(())
}

#[test]
fn the_report_sums_memory_by_label() -> Outcome {
    let (device, ..) = null(Null::new(), &DeviceDesc::default());
    let mesh = || device.create_buffer::<u32>(&BufferDesc::new("mesh"), 100);
    let _kept = (
        mesh()?,
        mesh()?,
        device.create_texture(&TextureDesc::d2(RGBA, 16, 16).label("sky").all_mips())?,
        device.buffer::<u8>(32)?,
    );
    drop(mesh()?);
    let report = device.memory_report();
    let labels: Vec<_> = report.labels.iter().map(|usage| (usage.label.as_str(), usage.count, usage.bytes)).collect();
    assert_eq!(labels, [("sky", 1, 4 * (256 + 64 + 16 + 4 + 1)), ("mesh", 2, 800)]);
    assert_eq!((report.unlabeled, report.garbage), (32, 400));
    assert!(report.to_string().contains("\"mesh\" × 2"));
    Ok(())
}

#[test]
fn thrift_gives_staging_memory_back() -> Outcome {
    let staging = |hint| -> Result<u64> {
        let (device, ..) = null(Null::new(), &DeviceDesc::default().memory_hint(hint));
        let buffer = device.buffer::<u8>(32 << 20)?;
        device.wait(run(&device, |encoder| encoder.write_with(buffer.span_mut(), |_| ()))?)?;
        drop(device.encoder()?);
        Ok(device.memory_report().staging)
    };
    assert!(staging(MemoryHint::Speed)? >= 32 << 20 && staging(MemoryHint::Thrift)? <= 8 << 20);
    Ok(())
}

#[test]
fn ten_thousand_samplers_of_ten_kinds_are_ten() -> Outcome {
    let stats = Stats::new();
    let device = gpu_with(&DeviceDesc::default(), |device| stats.wrap(device));
    let own = stats.counts().samplers.count;
    (0..10_000)
        .try_for_each(|index| device.create_sampler(&SamplerDesc::default().max_lod((index % 10) as f32)).map(drop))?;
    assert_eq!(stats.counts().samplers.count, own + 10);
    Ok(())
}

#[test]
fn a_new_sampler_each_frame_never_runs_out_and_old_ones_still_work() -> Outcome {
    let stats = Stats::new();
    let device = gpu_with(&DeviceDesc::default(), |device| stats.wrap(device));
    let (pipeline, target) = (textured_pipeline(&device)?, target(&device, 1, 1)?);
    let image = device.create_texture_from(&TextureDesc::d2(RGBA, 2, 2).mips(2), &[RED, RED, RED, RED, GREEN])?;
    let from_lod =
        |lod| device.create_sampler(&SamplerDesc::default().filter(Filter::Nearest).min_lod(lod).max_lod(lod));
    let draw = |encoder: &mut Encoder, sampler| {
        pass_on(encoder, &target)?.draw(&pipeline, &Textured { rect: ALL, source: image.sampled(), sampler }, 0..6)
    };
    // Each gives the second mip, and none of the others does.
    let (idle, mut open) = (from_lod(1.0)?, device.encoder()?);
    draw(&mut open, from_lod(1.1)?)?;
    let recording = device.record(|encoder| draw(encoder, from_lod(1.2)?))?;
    let mut most = 0;
    for frame in 0..device.limits().max_samplers.min(4096) + 500 {
        let sampler = from_lod(frame as f32 / 20_000.0)?;
        if frame % 16 == 0 {
            run(&device, |encoder| draw(encoder, sampler))?;
        }
        most = most.max(stats.counts().samplers.count);
    }
    assert!(most < 600, "{most}");
    let mut late = device.encoder()?;
    draw(&mut late, idle)?;
    for work in [Work::from(open), Work::from(&recording), Work::from(late)] {
        run(&device, |encoder| draw(encoder, from_lod(0.0)?))?;
        assert_eq!(target.read::<[u8; 4]>()?, [RED]);
        device.submit([work])?;
        assert_eq!(target.read::<[u8; 4]>()?, [GREEN]);
    }
    Ok(())
}

#[test]
fn only_the_samplers_of_unfinished_work_count_towards_the_limit() -> Outcome {
    let mut limits = Limits::default();
    // The device has two of its own, for stale references.
    limits.max_samplers = 2 + 4;
    let (device, ..) = null(Null::new().limits(limits), &DeviceDesc::default());
    let (pipeline, target, image) = (textured_pipeline(&device)?, target(&device, 1, 1)?, target(&device, 1, 1)?);
    let samplers = (0..20u8).map(|lod| device.create_sampler(&SamplerDesc::default().min_lod(lod.into())));
    let samplers = samplers.collect::<Result<Vec<_>>>()?;
    let draw = |encoder: &mut Encoder, samplers: &[Sampler]| {
        let mut pass = pass_on(encoder, &target)?;
        samplers.iter().try_for_each(|&sampler| {
            pass.draw(&pipeline, &Textured { rect: ALL, source: image.sampled(), sampler }, 0..6)
        })
    };
    samplers.chunks(4).try_for_each(|four| run(&device, |encoder| draw(encoder, four)).map(drop))?;
    refused!(run(&device, |encoder| draw(encoder, &samplers[..5])), OutOfMemory, "samplers");
    Ok(())
}
