//! Several queues and threads, and waiting on them.

use std::time::Duration;

use halcyte_testing::block_on;

use crate::common::*;

fn on(device: &Device, queue: Queue, record: impl FnOnce(&mut Encoder) -> Outcome) -> Result<Point> {
    let mut encoder = device.encoder_on(queue)?;
    record(&mut encoder)?;
    encoder.submit()
}

#[test]
fn submits_that_name_a_shared_buffer_run_in_order_on_any_queue() -> Outcome {
    let device = gpu();
    let (pipeline, len) = (device.compute_pipeline::<Add>(&SHADER, "add")?, 1 << 16);
    let shared = BufferDesc::new("shared").shared();
    let (a, b) = (device.create_buffer_from(&shared, &vec![1u32; len])?, device.create_buffer(&shared, len)?);
    for _ in 0..10 {
        on(&device, Queue::Compute, |encoder| {
            encoder.dispatch_threads(&pipeline, &add(&a, &b, 1), [len as u32, 1, 1])
        })?;
        on(&device, Queue::Transfer, |encoder| encoder.copy(b.span(), a.span_mut()))?;
        on(&device, Queue::Main, |encoder| encoder.dispatch_threads(&pipeline, &add(&a, &a, 10), [len as u32, 1, 1]))?;
    }
    a.write(0, &[0])?;
    assert!(a.read()? == [vec![0], vec![111; len - 1]].concat());
    Ok(())
}

#[test]
fn a_shared_texture_passes_from_compute_to_drawing_to_transfer() -> Outcome {
    let device = gpu();
    let (paint, textured) = (device.compute_pipeline::<Paint>(&SHADER, "paint")?, textured_pipeline(&device)?);
    let desc = TextureDesc::d2(RGBA, 256, 256).shared();
    let (image, target, sampler) = (
        device.create_texture(&desc.storage())?,
        device.create_texture(&desc.attachment())?,
        device.create_sampler(&SamplerDesc::default())?,
    );
    let mut seen = Vec::new();
    for color in [RED, GREEN, BLUE] {
        on(&device, Queue::Compute, |encoder| {
            encoder.dispatch(&paint, &Paint { target: image.storage(), color: unorm(color) }, [32, 32, 1])
        })?;
        run(&device, |encoder| {
            pass_on(encoder, &target)?.draw(&textured, &Textured { rect: ALL, source: image.sampled(), sampler }, 0..6)
        })?;
        on(&device, Queue::Transfer, |encoder| {
            encoder.read_texture::<[u8; 4]>(&target).map(|readback| seen.push((readback, color)))
        })?;
    }
    for (readback, color) in seen {
        assert!(readback.wait()? == [color; 65_536]);
    }
    Ok(())
}

#[test]
fn only_real_dependencies_between_queues_become_waits() -> Outcome {
    let (device, backend, _) = null(Null::new().queues().log(), &DeviceDesc::default());
    let shared = device.create_buffer::<u32>(&BufferDesc::default().shared(), 1)?;
    let (private, zeroed) = (device.buffer::<u32>(1)?, backend.submitted(Queue::Main));
    let waits = |queue, record: &dyn Fn(&mut Encoder) -> Outcome| {
        let point = on(&device, queue, record).unwrap();
        (point, backend.take_log().pop().unwrap().waits)
    };
    let (written, first) = waits(Queue::Compute, &|encoder| encoder.clear(shared.span_mut()));
    assert_eq!(first, [(Queue::Main, zeroed)]);
    assert_eq!(waits(Queue::Main, &|encoder| encoder.clear(private.span_mut())).1, []);
    let (read, _) = waits(Queue::Transfer, &|encoder| encoder.read(shared.span()).map(drop));
    assert_eq!(
        waits(Queue::Main, &|encoder| encoder.read(shared.span()).map(drop)).1,
        [(Queue::Compute, written.value())]
    );
    assert!(
        waits(Queue::Main, &|encoder| encoder.clear(shared.span_mut())).1.contains(&(Queue::Transfer, read.value()))
    );
    assert_eq!(waits(Queue::Main, &|encoder| encoder.wait_for(read)).1, [(Queue::Transfer, read.value())]);
    Ok(())
}

#[test]
fn a_queue_works_on_resources_of_its_own() -> Outcome {
    let device = gpu();
    for queue in [Queue::Compute, Queue::Transfer] {
        let buffer = device.create_buffer::<u32>(&BufferDesc::default().queue(queue), 4)?;
        let texture = device.create_texture(&TextureDesc::d2(Format::R32Uint, 2, 2).all_mips().queue(queue))?;
        buffer.write(1, &[5, 6])?;
        on(&device, queue, |encoder| encoder.copy_to_texture(buffer.span(), &texture))?;
        assert_eq!((texture.read::<u32>()?, texture.region().mip(1).read::<u32>()?), (vec![0, 5, 6, 0], vec![0]));
    }
    Ok(())
}

#[test]
fn textures_stream_in_on_one_thread_while_another_draws_them() -> Outcome {
    let device = gpu();
    let (pipeline, target, sampler) =
        (textured_pipeline(&device)?, target(&device, 1, 1)?, device.create_sampler(&SamplerDesc::default())?);
    let (sender, receiver) = std::sync::mpsc::sync_channel(2);
    std::thread::scope(|scope| {
        let device = &*device;
        scope.spawn(move || {
            for value in 1..=24u8 {
                let desc = TextureDesc::d2(RGBA, 1024, 1024).all_mips();
                sender.send((value, device.upload_texture(&desc, &vec![value; 4 << 20]).unwrap())).unwrap();
            }
        });
        for (value, pending) in receiver {
            let texture = match value % 3 {
                0 => pending.wait()?,
                1 => block_on(pending)?,
                _ => pending.wait_on_gpu(),
            };
            run(device, |encoder| {
                pass_on(encoder, &target)?.draw(
                    &pipeline,
                    &Textured { rect: ALL, source: texture.sampled(), sampler },
                    0..6,
                )
            })?;
            assert_eq!(target.read::<u8>()?, [value; 4]);
        }
        Ok(())
    })
}

#[test]
fn a_thread_that_waits_holds_up_no_other() -> Outcome {
    let (device, backend, _) = null(Null::new().queues(), &DeviceDesc::default());
    let buffer = device.buffer_from(&[7u32])?;
    backend.hold(Queue::Main);
    let mut encoder = device.encoder()?;
    let readback = encoder.read(buffer.span())?;
    let stuck = encoder.submit()?;
    std::thread::scope(|scope| {
        let waiters = [scope.spawn(|| device.wait(stuck)), scope.spawn(|| block_on(device.reached(stuck)))];
        assert!(!device.wait_timeout(stuck, Duration::from_millis(20))? && readback.try_get()?.is_none());
        // With the main queue stuck for good, any of this that waited for it would hang.
        for _ in 0..100 {
            let other = device.buffer_from(&[1u32])?;
            run(&device, |encoder| encoder.copy(other.span(), buffer.span_mut()))?;
        }
        assert_eq!(device.create_buffer_from(&BufferDesc::default().queue(Queue::Compute), &[3u32])?.read()?, [3]);
        assert!(waiters.iter().all(|waiter| !waiter.is_finished()));
        // A readback waits for its own submit, and not for the hundred behind it.
        backend.release_to(Queue::Main, stuck.value());
        assert_eq!(block_on(readback)?, [7]);
        waiters.into_iter().try_for_each(|waiter| waiter.join().unwrap())?;
        backend.release(Queue::Main);
        Ok(())
    })
}

#[test]
fn threads_create_record_submit_and_read_at_once() {
    let device = gpu();
    let pipeline = device.compute_pipeline::<Add>(&SHADER, "add").unwrap();
    let work = |thread: u32| -> Outcome {
        for round in 0..25 {
            let (source, target) = (device.buffer_from(&[thread; 100])?, device.buffer(100)?);
            run(&device, |encoder| encoder.dispatch(&pipeline, &add(&source, &target, round), [2, 1, 1]))?;
            drop(source);
            assert_eq!(target.read()?, [thread + round; 100]);
        }
        Ok(())
    };
    std::thread::scope(|scope| (0..8).for_each(|thread| drop(scope.spawn(move || work(thread * 1000).unwrap()))));
}

#[test]
fn a_waker_that_panics_strands_no_other_future() -> Outcome {
    struct Fragile;
    impl std::task::Wake for Fragile {
        fn wake(self: std::sync::Arc<Self>) {
            panic!("on purpose");
        }
    }
    let (device, queues, _) = null(Null::new(), &DeviceDesc::default());
    queues.hold(Queue::Main);
    let (first, second) = (run(&device, |_| Ok(()))?, run(&device, |_| Ok(()))?);
    let (mut fragile, mut other) = (Box::pin(device.reached(first)), Box::pin(device.reached(second)));
    let (sender, woken) = std::sync::mpsc::channel();
    struct Tell(std::sync::mpsc::Sender<()>);
    impl std::task::Wake for Tell {
        fn wake(self: std::sync::Arc<Self>) {
            self.0.send(()).unwrap();
        }
    }
    let wakers = [std::sync::Arc::new(Fragile).into(), std::sync::Arc::new(Tell(sender)).into()];
    for (future, waker) in [&mut fragile, &mut other].into_iter().zip(wakers) {
        assert!(future.as_mut().poll(&mut std::task::Context::from_waker(&waker)).is_pending());
    }
    queues.release(Queue::Main);
    assert_eq!(woken.recv(), Ok(()));
    Ok(())
}

#[test]
fn a_thread_that_waits_for_faults_holds_up_no_submit() -> Outcome {
    let (device, queues, stats) = null(Null::new(), &DeviceDesc::default().debug(true));
    queues.hold(Queue::Main);
    run(&device, |_| Ok(()))?;
    std::thread::scope(|scope| {
        let waiter = scope.spawn(|| device.take_faults());
        while stats.counts().calls(halcyte_layers::Call::Wait) == 0 {
            std::thread::yield_now();
        }
        let submitted = run(&device, |_| Ok(()));
        queues.release(Queue::Main);
        assert_eq!(waiter.join().unwrap()?.total, 0);
        submitted.map(drop)
    })
}

#[test]
fn each_of_twenty_thousand_futures_is_woken_once_and_only_when_its_point_is_reached() -> Outcome {
    struct Notify(u64, std::sync::mpsc::Sender<u64>);
    impl std::task::Wake for Notify {
        fn wake(self: std::sync::Arc<Self>) {
            self.1.send(self.0).unwrap();
        }
    }
    let (device, backend, _) = null(Null::new(), &DeviceDesc::default());
    backend.hold(Queue::Main);
    let (points, (sender, woken)) =
        ([run(&device, |_| Ok(()))?, run(&device, |_| Ok(()))?], std::sync::mpsc::channel());
    let mut futures: Vec<_> = (0..20_000).map(|index| Box::pin(device.reached(points[index % 2]))).collect();
    for (future, point) in futures.iter_mut().zip(points.iter().cycle()) {
        let waker = std::sync::Arc::new(Notify(point.value(), sender.clone())).into();
        assert!((0..2).all(|_| future.as_mut().poll(&mut std::task::Context::from_waker(&waker)).is_pending()));
    }
    drop((sender, futures.split_off(19_000)));
    for point in points {
        backend.release_to(Queue::Main, point.value());
        assert_eq!(woken.iter().take(9500).filter(|value| *value == point.value()).count(), 9500);
    }
    backend.release(Queue::Main);
    assert_eq!(woken.iter().count(), 0);
    Ok(())
}

#[test]
fn a_device_opened_without_its_slow_features_lacks_them_and_still_serves_every_queue_given_vulkan() -> Outcome {
    let (slow, validation) =
        (Features::COMPUTE_QUEUE | Features::TRANSFER_QUEUE | Features::RAY_QUERIES, Validation::new());
    let native = std::env::var_os("HALCYTE_VALIDATION").is_none_or(|value| value != "0");
    let instance = Instance::new(&InstanceDesc::default().validation(native.then(|| validation.clone())));
    let device = instance.default_adapter()?.open(&DeviceDesc::default().without(slow))?;
    assert!(!(device.features() | device.hal().info().features).intersects(slow));
    let buffer = device.create_buffer::<u32>(&BufferDesc::default().queue(Queue::Transfer), 2)?;
    buffer.write(0, &[3, 4])?;
    assert_eq!(buffer.read()?, [3, 4]);
    drop((buffer, device));
    assert_eq!(validation.take(), Vec::<String>::new());
    Ok(())
}
