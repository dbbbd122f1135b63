//! Counts that keep the kernels fast.

use halcyte_layers::{Call, Null, Stats};
use halcyte_testing::allocations;

use crate::common::*;
use crate::uses::record_all;

/// It runs nothing, and takes the code that other tests have left in the cache.
fn null(backend: Null) -> (Device, Stats) {
    let (stats, backend) = (Stats::new(), backend.features(Features::all()).limits(gpu().limits().clone()));
    (Device::from_hal(stats.wrap(Box::new(backend)), &DeviceDesc::default()).unwrap(), stats)
}

#[test]
fn warm_calls_allocate_nothing() -> Result<()> {
    let (device, _) = null(Null::new());
    let (mut kernels, memory) = (Kernels::new(&device), device.buffer(500_000)?);
    let mut frame = || {
        let (mut encoder, before) = (device.encoder().unwrap(), allocations().0);
        record_all(&mut kernels, &mut encoder, memory.span_mut()).unwrap();
        let made = allocations().0 - before;
        device.wait(encoder.submit().unwrap()).map(|()| made)
    };
    assert!(frame()? > 0);
    frame()?;
    assert_eq!(frame()?, 0);
    Ok(())
}

#[test]
fn the_number_of_dispatches_does_not_grow_with_the_length() -> Result<()> {
    let (device, stats) = null(Null::new());
    for len in [100_000, 4_000_000] {
        let (mut kernels, input, output) = (Kernels::new(&device), device.buffer::<u32>(len)?, device.buffer(len)?);
        let mut calls = |record: &dyn Fn(&mut Kernels, &mut Encoder) -> Result<()>| {
            stats.reset();
            device.record(|encoder| record(&mut kernels, encoder)).unwrap();
            stats.counts().calls(Call::Dispatch)
        };
        assert_eq!(
            calls(&|kernels, encoder| kernels.reduce(encoder, input.span(), output.slice_mut(..1)?, Op::Sum)),
            2
        );
        assert_eq!(
            calls(&|kernels, encoder| kernels.inclusive_scan(encoder, input.span(), output.span_mut(), Op::Sum)),
            2
        );
        assert_eq!(calls(&|kernels, encoder| kernels.sort(encoder, input.span_mut(), Sort::ASCENDING)), 7);
        assert_eq!(calls(&|kernels, encoder| kernels.sort(encoder, input.span_mut(), Sort::ASCENDING.bits(0..16))), 5);
    }
    Ok(())
}

#[test]
fn a_replay_does_not_clear_the_scratch_memory_that_its_recording_created() -> Result<()> {
    let backend = Null::new().log();
    let (log, (device, _)) = (backend.handle(), null(backend));
    let keys = device.buffer::<u32>(100_000)?;
    let recording = device.record(|encoder| Kernels::new(&device).sort(encoder, keys.span_mut(), Sort::ASCENDING))?;
    device.wait(recording.submit()?)?;
    log.take_log();
    device.wait(recording.submit()?)?;
    let submitted = log.take_log();
    let count =
        |call| submitted.iter().flat_map(|list| list.commands()).filter(|command| command.call() == call).count();
    assert_eq!([Call::Dispatch, Call::ZeroBuffers].map(count), [7, 0]);
    Ok(())
}
