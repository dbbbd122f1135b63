//! Commands that depend on each other, in one list.

use super::compute::{affine, grid_counts};
use super::prelude::*;
use super::sampling::painted;

unsafe fn a_chain_of_dispatches_on_one_buffer_is_ordered_by_masks_alone(cx: &Context<'_>) -> Verdict {
    const HALF: usize = 1 << 14;
    let (pipeline, buffer) = (cx.compute_pipeline("affine")?, cx.buffer(&vec![0_u32; 2 * HALF])?);
    let half = |n: u64| buffer.write_address + n % 2 * 4 * HALF as u64;
    cx.run(|list| {
        list.next(COMPUTE, &[(buffer.into(), State::Storage)]);
        // Each reads one half of the buffer, and writes the other.
        for step in 0..20 {
            let args = Args::new().span(half(step), HALF).span(half(step + 1), HALF).with([2_u32, 1]);
            list.dispatch(pipeline, &args, [HALF as u32 / 64, 1, 1]);
            list.barrier(&Barrier::new(COMPUTE, COMPUTE));
        }
    })?;
    same("the last half written", &cx.read(buffer, HALF)?, &vec![(1_u32 << 20) - 1; HALF])
}

unsafe fn the_host_sees_what_a_shader_wrote_between_two_copies(cx: &Context<'_>) -> Verdict {
    let (pipeline, upload) = (cx.compute_pipeline("affine")?, cx.upload(&[4_u32; 64])?);
    let (source, target, readback) =
        (cx.buffer(&[0_u32; 64])?, cx.buffer(&[0_u32; 64])?, cx.buffer_in(Memory::Readback, 256)?);
    // The second round finds the first round's bytes in the host's cache.
    for scale in [2, 3] {
        cx.run(|list| {
            list.copy(upload, source, 256);
            list.compute(pipeline, &affine(source, target, 64, scale, 0), [1; 3], target);
            list.copy(target, readback, 256);
        })?;
        same("the result", &cx.fetch(readback, 64)?, &[4 * scale; 64])?;
    }
    Ok(())
}

unsafe fn indirect_commands_use_what_a_shader_just_wrote(cx: &Context<'_>) -> Verdict {
    let (write, grid) = (cx.compute_pipeline("affine")?, cx.compute_pipeline("grid")?);
    let (target, pipeline) = (Target::new(cx)?, cx.render_pipeline("plain", one_target())?);
    // A dispatch, an indexed draw, and its indices.
    let words = [2_u32, 1, 3, 6, 1, 0, 0, 0, 18, 19, 20, 21, 22, 23];
    let (source, records, counts) = (cx.upload(&words)?, cx.buffer(&[0_u32; 14])?, cx.buffer(&[0_u32; 4096])?);
    let uniforms = Uniforms::new(cx, &columns(0..SIDE))?;
    cx.run(|list| {
        list.compute(write, &affine(source, records, 14, 1, 0), [1; 3], records);
        list.next(COMPUTE | Access::INDIRECT, &[(counts.into(), State::Storage)]);
        list.dispatch_indirect(grid, &Args::new().span(counts.write_address, 4096), records.id, 0);
        target.begin(list, clear_to(CLEAR));
        list.set_index_buffer(BufferRange::new(records.id, 32, 24), IndexFormat::U32);
        list.draw_indirect(pipeline, &uniforms.paint(RED), &IndirectDraws::new(records.id, 12, 1).indexed(true));
        list.end_render_pass();
    })?;
    same("the dispatch", &cx.read(counts, 4096)?, &grid_counts([2, 1, 3]))?;
    target.expect(cx, |x, _| if x == 3 { RED } else { CLEAR })
}

unsafe fn a_dispatch_reads_what_a_fragment_shader_wrote(cx: &Context<'_>) -> Verdict {
    cx.needs(Features::FRAGMENT_STORES)?;
    let (target, pipeline) = (Target::new(cx)?, cx.render_pipeline("counting", one_target())?);
    let (double, counter, result) = (cx.compute_pipeline("affine")?, cx.buffer(&[0_u32])?, cx.buffer(&[0_u32])?);
    let uniforms = Uniforms { counter: Some(counter), ..Uniforms::new(cx, &quad(1..6, 2..5, 0.5))? };
    cx.run(|list| {
        list.next(PASS, &[target.attached(), (counter.into(), State::Storage)]);
        list.begin_render_pass(&RenderPassDesc::new([SIDE; 2], &[target.color(clear_to(CLEAR))]));
        list.draw(pipeline, &uniforms.paint(RED), nth_quad(0));
        list.end_render_pass();
        list.compute(double, &affine(counter, result, 1, 2, 0), [1; 3], result);
    })?;
    same("twice the number of fragments", &cx.read::<u32>(result, 1)?, &[30])
}

unsafe fn a_pass_overwrites_what_the_pass_before_it_sampled(cx: &Context<'_>) -> Verdict {
    let (first, second) = (Target::new(cx)?, Target::new(cx)?);
    let (pipeline, uniforms) = (cx.render_pipeline("textured", one_target())?, Uniforms::full(cx)?);
    cx.run(|list| {
        first.begin(list, clear_to(RED));
        list.end_render_pass();
        second.begin(list, clear_to(CLEAR));
        list.draw(pipeline, &Uniforms { picture: first.view.sampled, ..uniforms }.args(), nth_quad(0));
        list.end_render_pass();
        first.begin(list, clear_to(GREEN));
        list.end_render_pass();
    })?;
    second.expect(cx, |_, _| RED)?;
    first.expect(cx, |_, _| GREEN)
}

unsafe fn the_last_draw_of_a_pass_samples_what_a_dispatch_wrote(cx: &Context<'_>) -> Verdict {
    let (target, paint) = (Target::new(cx)?, cx.compute_pipeline("paint")?);
    let picture =
        Target::with(cx, &Target::desc(Format::Rgba8Unorm).usage(TextureUsage::SAMPLED | TextureUsage::STORAGE))?;
    let (plain, textured) = (cx.render_pipeline("plain", one_target())?, cx.render_pipeline("textured", one_target())?);
    let uniforms = Uniforms { picture: picture.view.sampled, ..Uniforms::full(cx)? };
    cx.run(|list| {
        list.compute(paint, &Args::new().with(picture.view.storage), [1; 3], picture.texture);
        target.begin(list, clear_to(CLEAR));
        (0..10).for_each(|_| list.draw(plain, &uniforms.paint(RED), nth_quad(0)));
        list.draw(textured, &uniforms.args(), nth_quad(0));
        list.end_render_pass();
    })?;
    target.expect(cx, painted)
}

unsafe fn a_dispatch_repeats_exactly_after_a_pass_and_a_copy(cx: &Context<'_>) -> Verdict {
    let (grid, counts) = (cx.compute_pipeline("grid")?, cx.buffer(&[0_u32; 4])?);
    let (target, pipeline, uniforms) =
        (Target::new(cx)?, cx.render_pipeline("plain", one_target())?, Uniforms::full(cx)?);
    let (args, spare) = (Args::new().span(counts.write_address, 1), cx.buffer(&[0_u32; 4])?);
    cx.run(|list| {
        list.compute(grid, &args, [1; 3], counts);
        target.begin(list, clear_to(CLEAR));
        list.draw(pipeline, &uniforms.paint(RED), nth_quad(0));
        list.end_render_pass();
        list.compute(grid, &args, [1; 3], counts);
        list.copy(counts, spare, 16);
        list.compute(grid, &args, [1; 3], counts);
    })?;
    same("the copy and the end", &[cx.read::<u32>(spare, 1)?[0], cx.read::<u32>(counts, 1)?[0]], &[2, 3])
}

cases![
    a_chain_of_dispatches_on_one_buffer_is_ordered_by_masks_alone,
    the_host_sees_what_a_shader_wrote_between_two_copies,
    indirect_commands_use_what_a_shader_just_wrote,
    a_dispatch_reads_what_a_fragment_shader_wrote,
    a_pass_overwrites_what_the_pass_before_it_sampled,
    the_last_draw_of_a_pass_samples_what_a_dispatch_wrote,
    a_dispatch_repeats_exactly_after_a_pass_and_a_copy,
];
