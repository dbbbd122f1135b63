//! Filling a buffer with a value: natively, and by copies.

use std::fmt::Debug;

use halcyte_layers::Call;

use crate::common::*;

/// Fills spans of `value`'s type among bytes that must not change.
fn check<T: Data + PartialEq + Debug>(device: &Device, queue: Queue, value: T, lengths: &[usize]) -> Outcome {
    let element: Vec<u8> = device.buffer_from(std::slice::from_ref(&value))?.untyped().clone().typed()?.read()?;
    let starts = (0..4).map(|start| start << size_of::<T>().trailing_zeros().min(4));
    for (start, len) in starts.flat_map(|start| lengths.iter().map(move |&len| (start, len))) {
        let expected = [vec![0xee; start], element.repeat(len), vec![0xee; 5]].concat();
        let buffer = device.create_buffer_from(&BufferDesc::default().queue(queue), &vec![0xee_u8; expected.len()])?;
        let mut encoder = device.encoder_on(queue)?;
        encoder.fill(buffer.slice_mut(start..expected.len() - 5)?.cast()?, value)?;
        encoder.submit()?;
        assert!(buffer.read()? == expected, "{len} of {value:?} from byte {start}");
    }
    Ok(())
}

#[test]
fn elements_of_any_size_are_filled_at_any_offset_with_or_without_a_native_fill() -> Outcome {
    let fills = Features::WORD_FILL | Features::BYTE_FILL;
    let devices = [
        (gpu(), Queue::Transfer),
        (gpu_with(&DeviceDesc::default().without(fills), |device| device), Queue::Main),
        (null(Null::new().features(fills), &DeviceDesc::default()).0, Queue::Main),
    ];
    for (device, queue) in &devices {
        let (queue, few) = (*queue, &[0, 1, 2, 7]);
        check(device, queue, 7_u8, few)?;
        check(device, queue, [1_u8, 2], few)?;
        check(device, queue, [1_u8, 2, 3, 4], few)?;
        check(device, queue, [0_u8; 3], few)?;
        check(device, queue, [1_u8, 2, 3, 4, 1, 2], few)?;
        check(device, queue, [-1.5_f32; 2], few)?;
        // One run and a part, and enough runs to be repeated in the GPU's memory.
        check(device, queue, [1_u8, 2, 3], &[30_001, 500_001])?;
        check(device, queue, std::array::from_fn::<u32, 300, _>(|index| index as u32), &[1, 100])?;
    }
    Ok(())
}

#[test]
fn a_fill_is_one_native_command_where_the_device_has_one_and_otherwise_few_copies() -> Outcome {
    const RUNS: usize = 400;
    let calls = |features, value: u32| -> Result<_> {
        let (device, _, stats) = null(Null::new().features(features), &DeviceDesc::default());
        let buffer = device.buffer((RUNS << 16) / 4)?;
        device.wait_idle()?;
        stats.reset();
        run(&device, |encoder| encoder.fill(buffer.span_mut(), value))?;
        Ok([Call::ZeroBuffers, Call::FillBuffer, Call::CopyBuffer].map(|call| stats.counts().calls(call)))
    };
    let copies = [0, 0, 2 * RUNS.isqrt() as u64];
    assert_eq!(calls(Features::empty(), 0)?, [1, 0, 0]);
    assert_eq!(calls(Features::empty(), !0)?, copies);
    assert_eq!(calls(Features::BYTE_FILL, !0)?, [0, 1, 0]);
    assert_eq!(calls(Features::BYTE_FILL, 1)?, copies);
    assert_eq!(calls(Features::BYTE_FILL | Features::WORD_FILL, 1)?, [0, 1, 0]);
    Ok(())
}
