//! Creating, writing, mapping and destroying buffers.

use std::sync::mpsc::channel;

use crate::harness::*;

#[test]
fn what_is_written_at_creation_reaches_the_gpu_whatever_the_usage() {
    let gpu = gpu();
    for usage in [B::COPY_SRC, B::COPY_SRC | B::MAP_WRITE, B::COPY_SRC | B::STORAGE, B::MAP_READ] {
        let buffer = gpu.create_buffer(&BufferDescriptor { label: None, size: 12, usage, mapped_at_creation: true });
        buffer.write_mapped(4, &7_u32.to_le_bytes()).unwrap();
        buffer.unmap();
        let words: Vec<u32> = if usage == B::MAP_READ { gpu.map(&buffer, 3) } else { gpu.read(&buffer, 3) };
        assert_eq!(words, [0, 7, 0], "{usage:?}");
    }
}

#[test]
fn a_buffer_that_is_mapped_for_writing_keeps_its_other_bytes() {
    let gpu = gpu();
    let buffer = gpu.buffer(16, B::MAP_WRITE | B::COPY_SRC);
    for (offset, value) in [(0, 1_u32), (8, 2)] {
        buffer.map_async(MapMode::Write, offset, Some(8), |result| result.unwrap());
        assert_eq!(buffer.map_state(), MapState::Pending);
        gpu.wait();
        buffer.write_mapped(offset, &value.to_le_bytes()).unwrap();
        assert_eq!(buffer.write_mapped(8 - offset, &[0; 4]).unwrap_err().cause(), Cause::OutOfRange);
        buffer.unmap();
    }
    assert_eq!(gpu.read::<u32>(&buffer, 4), [1, 0, 2, 0]);
}

#[test]
fn a_write_larger_than_the_staging_memory_arrives_whole_and_in_order() {
    let gpu = gpu();
    let words: Vec<u32> = (0..5 << 20).collect();
    let buffer = gpu.buffer_from(&words, B::empty());
    gpu.queue.write_buffer(&buffer, 4, &[0xff; 4]);
    let found = gpu.read::<u32>(&buffer, words.len());
    assert!(found[..2] == [0, u32::MAX] && found[2..] == words[2..]);
}

#[test]
fn large_and_small_writes_land_in_the_order_of_their_calls_and_leave_zeros_around_them() {
    let (gpu, mut wanted) = (gpu(), vec![0; 3 << 20]);
    let buffer = gpu.buffer(12 << 20, B::COPY_DST | B::COPY_SRC);
    for (value, words) in (1..).zip([90..110, 100..(1 << 20) + 500, 105..120, 1 << 20..5 << 19, 1 << 21..(1 << 21) + 1])
    {
        wanted[words.clone()].fill(value);
        gpu.queue.write_buffer(&buffer, 4 * words.start as u64, bytemuck::cast_slice(&wanted[words]));
    }
    assert!(gpu.read::<u32>(&buffer, wanted.len()) == wanted);
}

#[test]
fn a_submit_between_the_pieces_of_a_write_does_not_zero_those_that_have_landed() {
    let gpu = gpu();
    let words: Vec<u32> = (1..=4 << 20).collect();
    // The submit does not always win the race with the later pieces.
    for _ in 0..8 {
        let (buffer, other) = (gpu.buffer(16 << 20, B::COPY_DST | B::COPY_SRC), gpu.buffer(4, B::COPY_DST));
        // Its copy is recorded now, and zeroes the buffer only if it finds it new when it is submitted.
        let reader = gpu.create_command_encoder(None);
        reader.copy_buffer_to_buffer(&buffer, 0, &other, 0, Some(4));
        let reader = reader.finish();
        let before = gpu.queue.submit::<CommandBuffer>([]);
        std::thread::scope(|scope| {
            let writer = scope.spawn(|| gpu.queue.write_buffer(&buffer, 0, bytemuck::cast_slice(&words)));
            let next = || wgt::PollType::Wait { submission_index: Some(before + 1), timeout: None };
            while gpu.poll(next()).is_err() && !writer.is_finished() {}
            gpu.queue.submit([reader]);
        });
        assert!(gpu.read::<u32>(&buffer, words.len()) == words);
    }
}

#[test]
fn threads_write_their_parts_of_a_new_buffer_at_once() {
    let gpu = gpu();
    let words: Vec<u32> = (1..=6 << 20).collect();
    let buffer = gpu.buffer(24 << 20, B::COPY_DST | B::COPY_SRC);
    std::thread::scope(|scope| {
        for (part, offset) in words.chunks(3 << 19).zip((0..).step_by(6 << 20)) {
            let (queue, buffer) = (&gpu.queue, &buffer);
            scope.spawn(move || queue.write_buffer(buffer, offset, bytemuck::cast_slice(part)));
        }
    });
    assert!(gpu.read::<u32>(&buffer, words.len()) == words);
}

#[test]
fn callbacks_run_in_the_order_of_their_work_and_may_use_the_queue() {
    let (gpu, (sender, calls)) = (gpu(), channel());
    let (buffer, queue) = (gpu.buffer(4, B::MAP_READ | B::COPY_DST), gpu.queue.clone());
    gpu.queue.write_buffer(&buffer, 0, &[1; 4]);
    let first = sender.clone();
    buffer.map_async(MapMode::Read, 0, None, move |result| first.send(result.map(|()| "mapped").unwrap()).unwrap());
    gpu.queue.on_submitted_work_done(move || {
        queue.submit::<CommandBuffer>([]);
        sender.send("done").unwrap();
    });
    assert!(calls.try_recv().is_err());
    gpu.wait();
    assert_eq!(calls.try_iter().collect::<Vec<_>>(), ["mapped", "done"]);
}

#[test]
fn unmapping_or_destroying_aborts_a_request() {
    let (gpu, (sender, results)) = (gpu(), channel());
    for end in [Buffer::unmap, Buffer::destroy] {
        let (buffer, sender) = (gpu.buffer(4, B::MAP_READ), sender.clone());
        buffer.map_async(MapMode::Read, 0, None, move |result| sender.send(result).unwrap());
        end(&buffer);
        gpu.wait();
        assert_eq!(results.try_recv().unwrap().unwrap_err().cause(), Cause::Aborted);
        assert_eq!(buffer.map_state(), MapState::Unmapped);
    }
}

#[test]
fn a_mapped_range_outlives_its_buffer() {
    let gpu = gpu();
    let buffer = gpu.buffer(4, B::MAP_READ | B::COPY_DST);
    gpu.queue.write_buffer(&buffer, 0, &[9; 4]);
    buffer.map_async(MapMode::Read, 0, None, drop);
    gpu.wait();
    let (_, range) = buffer.get_mapped_range(0, None).unwrap();
    buffer.destroy();
    drop(buffer);
    gpu.wait();
    gpu.map::<u8>(&gpu.buffer(4, B::MAP_READ), 4);
    // SAFETY: nothing writes it.
    assert_eq!(unsafe { range.as_ptr().as_ref() }, [9; 4]);
}

#[test]
fn destroying_frees_memory_once_no_encoder_could_name_it() {
    let gpu = gpu();
    let used = || {
        gpu.wait();
        gpu.halcyte().wait_idle().unwrap();
        gpu.halcyte().memory_report().unlabeled
    };
    let (before, buffer, encoder) = (used(), gpu.buffer(1 << 20, B::COPY_DST), gpu.create_command_encoder(None));
    encoder.clear_buffer(&buffer, 0, None);
    buffer.destroy();
    assert_eq!(used(), before + (1 << 20));
    let commands = encoder.finish();
    assert_eq!(used(), before);
    assert_eq!(gpu.cause(|| gpu.queue.submit([commands])), Some(Cause::Destroyed));
}

#[test]
fn work_in_flight_keeps_what_was_destroyed_after_its_submit() {
    let gpu = gpu();
    let (source, target) = (gpu.buffer_from(&[5_u32; 1024], B::empty()), gpu.buffer(4096, B::MAP_READ | B::COPY_DST));
    gpu.run(|encoder| encoder.copy_buffer_to_buffer(&source, 0, &target, 0, None));
    source.destroy();
    gpu.read::<u32>(&gpu.buffer_from(&[6_u32; 1024], B::empty()), 1);
    assert_eq!(gpu.map::<u32>(&target, 1024), [5; 1024]);
}

#[test]
fn mistakes_with_buffers_name_their_cause() {
    let gpu = gpu();
    let (plain, readable) = (gpu.buffer(16, B::COPY_SRC | B::COPY_DST), gpu.buffer(16, B::MAP_READ | B::COPY_DST));
    assert_eq!(gpu.cause(|| gpu.buffer(4, B::empty())), Some(Cause::Invalid));
    assert_eq!(gpu.cause(|| gpu.buffer(4, B::MAP_READ | B::STORAGE)), Some(Cause::Invalid));
    assert_eq!(gpu.cause(|| gpu.buffer(u64::MAX, B::COPY_DST)), Some(Cause::Limit));
    for (offset, cause) in [(2, Cause::Misaligned), (16, Cause::OutOfRange), (u64::MAX - 3, Cause::OutOfRange)] {
        assert_eq!(gpu.cause(|| gpu.queue.write_buffer(&plain, offset, &[0; 4])), Some(cause));
    }
    assert_eq!(gpu.cause(|| plain.map_async(MapMode::Read, 0, None, drop)), Some(Cause::MissingUsage));
    assert_eq!(gpu.cause(|| readable.map_async(MapMode::Read, 4, None, drop)), Some(Cause::Misaligned));
    readable.map_async(MapMode::Read, 0, None, drop);
    assert_eq!(gpu.cause(|| readable.map_async(MapMode::Read, 0, None, drop)), Some(Cause::State));
    assert_eq!(gpu.cause(|| gpu.queue.write_buffer(&readable, 0, &[0; 4])), Some(Cause::State));
    assert_eq!(gpu.cause(|| gpu.run(|encoder| encoder.clear_buffer(&readable, 0, None))), Some(Cause::State));
    let copy = |encoder: &CommandEncoder| encoder.copy_buffer_to_buffer(&plain, 0, &plain, 8, Some(4));
    assert_eq!(gpu.cause(|| gpu.run(copy)), Some(Cause::Conflict));
}

#[test]
fn a_callback_that_asks_again_waits_for_the_next_poll() {
    fn again(queue: Queue, calls: std::sync::mpsc::Sender<()>, left: u32) {
        queue.clone().on_submitted_work_done(move || {
            calls.send(()).unwrap();
            left.checked_sub(1).into_iter().for_each(|left| again(queue.clone(), calls.clone(), left));
        });
    }
    let (gpu, (sender, calls)) = (gpu(), channel());
    again(gpu.queue.clone(), sender, 1);
    let counts = [(); 3].map(|()| {
        gpu.wait();
        calls.try_iter().count()
    });
    assert_eq!(counts, [1, 1, 0]);
}

#[test]
fn a_write_that_is_never_submitted_holds_back_no_destroyed_memory() {
    let gpu = gpu();
    let _written = gpu.buffer_from(&[1_u32], B::empty());
    gpu.buffer(1 << 20, B::COPY_DST).destroy();
    gpu.wait();
    assert!(gpu.halcyte().memory_report().unlabeled < 1 << 20);
}
