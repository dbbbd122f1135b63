//! One device, used by many threads.

use std::time::{Duration, Instant};

use super::compute::affine;
use super::prelude::*;
use crate::context::PATIENCE;

/// Runs a part of a case on each of eight threads at once.
unsafe fn on_threads(cx: &Context<'_>, part: unsafe fn(&Context<'_>, u32) -> Verdict) -> Verdict {
    let (device, start, judging) = (cx.device, &std::sync::Barrier::new(8), JUDGING.get());
    let run = move |thread| {
        let open = || Err(Error::Unsupported("opening a device from a case's thread".into()));
        let cx = Context::new(device, &open, extension::Window::Headless);
        JUDGING.set(judging);
        start.wait();
        let verdict = part(&cx, thread);
        cx.clean().and(verdict)
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..8).map(|thread| scope.spawn(move || run(thread))).collect();
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

unsafe fn eight_threads_create_record_submit_and_wait(cx: &Context<'_>) -> Verdict {
    on_threads(cx, |cx, thread| {
        (0..8).try_for_each(|round| {
            let bytes = noise(8 * thread + round, 256);
            let (buffer, texture) =
                (cx.buffer(&bytes)?, cx.texture_with(&TextureDesc::new(Format::Rgba8Unorm, 8, 8), &bytes)?);
            cx.destroy(Owned::View(cx.view(&texture.view())?.id));
            same("a buffer", &cx.read(buffer, 256)?, &bytes)?;
            cx.destroy(Owned::Buffer(buffer.id));
            same("a texture", &cx.read_texture(texture, texture.mip(0))?, &bytes)
        })
    })
}

unsafe fn eight_threads_create_pipelines(cx: &Context<'_>) -> Verdict {
    on_threads(cx, |cx, thread| {
        let (pipeline, source, result) = (cx.compute_pipeline("affine")?, cx.buffer(&[thread])?, cx.buffer(&[0_u32])?);
        cx.run(|list| list.compute(pipeline, &affine(source, result, 1, 3, 1), [1; 3], result))?;
        same("the result", &cx.read(result, 1)?, &[3 * thread + 1])
    })
}

unsafe fn a_wait_blocks_no_other_call(cx: &Context<'_>) -> Verdict {
    const SIZE: usize = 32 << 20;
    cx.needs(Features::COPY)?;
    let (source, target) = (cx.buffer_in(Memory::Device, SIZE)?, cx.buffer_in(Memory::Device, SIZE)?);
    let (device, start, mut blocked) = (cx.device, Instant::now(), 0);
    // The work grows until the calls finish ahead of it, so a busy machine makes this slower and not wrong.
    for copies in (2..14).map(|power| 1 << power).take_while(|_| start.elapsed() < Duration::from_secs(10)) {
        let mut list = cx.recorder()?;
        (0..copies).for_each(|_| list.copy(source, target, SIZE));
        let value = list.submit(&[])?;
        let (was_running, still_running) = std::thread::scope(|scope| -> Verdict<_> {
            scope.spawn(move || device.wait(Queue::Main, value, PATIENCE));
            let was_running = !device.wait(Queue::Main, value, Some(Duration::ZERO))?;
            std::thread::sleep(Duration::from_millis(2));
            cx.buffer_in(Memory::Upload, 16)?;
            cx.recorder()?.submit(&[])?;
            Ok((was_running, device.reached(Queue::Main)? < value))
        })?;
        blocked += u32::from(was_running);
        // A backend that finishes its work within the submit has no waits to block on.
        if still_running || (blocked == 0 && copies >= 16) {
            return Ok(());
        }
    }
    Err(Stop::Failed(format!("in {blocked} tries, other calls never returned before the wait did")))
}

cases![eight_threads_create_record_submit_and_wait, eight_threads_create_pipelines, a_wait_blocks_no_other_call];
