//! Lists, submits, timelines and queues.

use std::time::Duration;

use super::prelude::*;

unsafe fn values_start_above_zero_and_grow(cx: &Context<'_>) -> Verdict {
    let others = [(Queue::Compute, Features::COMPUTE_QUEUE), (Queue::Transfer, Features::TRANSFER_QUEUE)];
    for queue in others.into_iter().filter(|it| cx.has(it.1)).map(|it| it.0).chain([Queue::Main]) {
        let mut last = cx.device.reached(queue)?;
        for _ in 0..4 {
            let value = cx.submit(queue, &Submission::default())?;
            check(value > last, format!("{value} came after {last}"))?;
            check(cx.device.reached(queue)? <= value, "a value that was never submitted is reached")?;
            last = value;
        }
        cx.wait(queue, last)?;
        same("the value reached after a wait", &[cx.device.reached(queue)?], &[last])?;
    }
    Ok(())
}

unsafe fn a_wait_for_finished_work_succeeds_with_any_timeout(cx: &Context<'_>) -> Verdict {
    let (first, second) = (cx.recorder()?.submit(&[])?, cx.recorder()?.submit(&[])?);
    cx.wait(Queue::Main, second)?;
    for timeout in [Some(Duration::ZERO), Some(Duration::MAX), None] {
        for value in [0, first, second] {
            check(cx.device.wait(Queue::Main, value, timeout)?, format!("a wait for {value} in {timeout:?} failed"))?;
        }
    }
    Ok(())
}

unsafe fn a_value_is_reached_only_when_its_work_is_done(cx: &Context<'_>) -> Verdict {
    const SIZE: usize = 8 << 20;
    let (source, target) = (cx.buffer(&vec![0x5a_u8; SIZE])?, cx.buffer_in(Memory::Readback, SIZE)?);
    let mut list = cx.recorder()?;
    list.copy(source, target, SIZE);
    let (value, start) = (list.submit(&[])?, std::time::Instant::now());
    while cx.device.reached(Queue::Main)? < value {
        check(Some(start.elapsed()) < crate::context::PATIENCE, "polling never saw the work finish")?;
        std::thread::yield_now();
    }
    cx.device.invalidate(target.id, SIZE as u64 - 16..SIZE as u64)?;
    same("the last byte", &[crate::context::mapped(&target)?.add(SIZE - 1).read_volatile()], &[0x5a])
}

/// Buffers of one word, of which the first holds 7.
unsafe fn relay(cx: &Context<'_>, length: u32) -> Verdict<Vec<Buffer>> {
    (0..length).map(|index| cx.buffer(&[if index == 0 { 7_u32 } else { 0 }])).collect()
}

unsafe fn lists_run_in_the_order_of_submission_not_of_recording(cx: &Context<'_>) -> Verdict {
    let (buffers, mut lists) = (relay(cx, 5)?, Vec::new());
    for pair in buffers.windows(2).rev() {
        let mut list = cx.recorder()?;
        list.copy(pair[0], pair[1], 4);
        lists.splice(0..0, list.finish()?);
    }
    for batch in lists.chunks(2) {
        cx.submit(Queue::Main, &Submission::new(batch))?;
    }
    same("the end of the relay", &cx.read::<u32>(buffers[4], 1)?, &[7])
}

unsafe fn a_continuation_goes_on_with_states_hazards_and_groups(cx: &Context<'_>) -> Verdict {
    let buffers = relay(cx, 4)?;
    let mut list = cx.recorder()?;
    list.push_debug_group("several lists");
    for pair in buffers.windows(2) {
        list.copy(pair[0], pair[1], 4);
        list.split()?;
    }
    list.pop_debug_group();
    list.submit(&[])?;
    same("the end of the relay", &cx.read::<u32>(buffers[3], 1)?, &[7])
}

unsafe fn a_reusable_list_runs_each_time_even_while_it_runs(cx: &Context<'_>) -> Verdict {
    let buffers = relay(cx, 6)?;
    // Each run moves the word one buffer on.
    let mut list = Recorder::new(cx, Queue::Main, ListDesc::default().reusable(true))?;
    buffers.windows(2).rev().for_each(|pair| list.copy(pair[0], pair[1], 4));
    let commands = list.finish()?;
    cx.submit(Queue::Main, &Submission::new(&commands))?;
    cx.submit(Queue::Main, &Submission::new(&commands))?;
    cx.submit(Queue::Main, &Submission::new(&commands.repeat(2)))?;
    same("after four runs", &[cx.read::<u32>(buffers[4], 1)?[0], cx.read::<u32>(buffers[5], 1)?[0]], &[7, 0])
}

unsafe fn beginning_a_list_forgets_what_it_held(cx: &Context<'_>) -> Verdict {
    cx.needs(Features::COPY)?;
    let words: Vec<u32> = (0..300).collect();
    let (source, zeros) = (cx.upload(&words)?, cx.upload(&[0_u32; 300])?);
    let target = cx.buffer_in(Memory::Readback, 1200)?;
    cx.run(|list| list.copy(zeros, target, 1200))?;
    let mut lists = cx.lists.borrow_mut();
    lists.insert(0, cx.device.create_command_list(Queue::Main)?);
    let list = &mut lists[0];
    // Of every three recordings, one is left unended, one is ended, and one is submitted.
    for index in 0..300 {
        list.begin(&ListDesc::default())?;
        list.copy_buffer(BufferRange::new(source.id, 4 * index, 4), target.id, 4 * index);
        list.barrier(&Barrier::new(Access::COPY_WRITE, Access::HOST_READ));
        match index % 3 {
            0 => {}
            1 => _ = list.end()?,
            _ => cx.wait(Queue::Main, cx.submit(Queue::Main, &Submission::new(&[list.end()?]))?)?,
        }
    }
    let wanted: Vec<u32> = words.iter().map(|&word| if word % 3 == 2 { word } else { 0 }).collect();
    same("the copies that ran", &cx.fetch(target, 300)?, &wanted)
}

/// Passes a buffer and a texture from the main queue to another and back, with no wait on the host.
unsafe fn round_trip_through(cx: &Context<'_>, queue: Queue) -> Verdict {
    let (bytes, texels) = (noise(1, 4 << 20), noise(2, 256));
    let source = cx.buffer(&bytes)?;
    let (there, back) = (cx.buffer_in(Memory::Device, bytes.len())?, cx.buffer_in(Memory::Device, bytes.len())?);
    let texture = cx.texture(&TextureDesc::new(Format::Rgba8Unorm, 8, 8).shared(true))?;
    let upload = cx.stage(texture, texture.mip(0), &texels)?;

    let mut list = cx.recorder()?;
    list.copy(source, there, bytes.len());
    let sent = list.submit(&[])?;
    let mut list = Recorder::new(cx, queue, ListDesc::default())?;
    list.copy(there, back, bytes.len());
    list.next(COPY, &[(back.into(), State::CopyTarget), (texture.into(), State::CopyTarget)]);
    list.zero_buffers(&[BufferRange::new(back.id, 0, 64)]);
    list.copy_buffer_to_texture(&upload);
    let returned = list.submit(&[(Queue::Main, sent)])?;
    // The wait is in a submission of its own, and holds for later ones.
    cx.submit(Queue::Main, &Submission::default().waits(&[(queue, returned)]))?;
    same("the buffer", &cx.read(back, bytes.len())?, &[&[0; 64], &bytes[64..]].concat())?;
    same("the texture", &cx.read_texture(texture, texture.mip(0))?, &texels)
}

unsafe fn the_transfer_queue_waits_and_is_waited_for(cx: &Context<'_>) -> Verdict {
    cx.needs(Features::TRANSFER_QUEUE)?;
    round_trip_through(cx, Queue::Transfer)
}

unsafe fn the_compute_queue_waits_and_is_waited_for(cx: &Context<'_>) -> Verdict {
    cx.needs(Features::COMPUTE_QUEUE)?;
    round_trip_through(cx, Queue::Compute)
}

cases![
    values_start_above_zero_and_grow,
    a_wait_for_finished_work_succeeds_with_any_timeout,
    a_value_is_reached_only_when_its_work_is_done,
    lists_run_in_the_order_of_submission_not_of_recording,
    a_continuation_goes_on_with_states_hazards_and_groups,
    a_reusable_list_runs_each_time_even_while_it_runs,
    beginning_a_list_forgets_what_it_held,
    the_transfer_queue_waits_and_is_waited_for,
    the_compute_queue_waits_and_is_waited_for,
];
