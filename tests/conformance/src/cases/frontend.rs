//! The safe API on top of the backend, each case on a device of its own.

use halcyte::hal::Features;
use halcyte::*;

use crate::context::{Context, Verdict};
use crate::data::{cast, check, noise, note_read, same};
use crate::drawing::{BLUE, CLEAR, GREEN, Pixel, RED, SIDE, columns, nth_quad, unit};
use crate::shaders;

fn open(cx: &Context<'_>, needs: Features) -> Verdict<Device> {
    cx.needs(needs | Features::COPY)?;
    Ok(Device::from_hal((cx.open)()?, &DeviceDesc::default())?)
}

#[derive(Args)]
struct Affine<'a> {
    source: Span<'a, u32>,
    target: SpanMut<'a, u32>,
    scale: u32,
    offset: u32,
}

#[derive(Args)]
struct Flat<'a> {
    positions: Span<'a, [f32; 4]>,
    color: [f32; 4],
}

/// A target, and a pipeline that paints its columns.
struct ColumnPainter {
    device: Device,
    target: Texture,
    pipeline: RenderPipeline<Flat<'static>>,
    columns: Buffer<[f32; 4]>,
}

impl ColumnPainter {
    fn new(cx: &Context<'_>) -> Verdict<Self> {
        let device = open(cx, Features::RENDER)?;
        let desc = RenderPipelineDesc::new(shaders::library(&shaders::DRAW)?, "flatVertex", "flatFragment");
        Ok(Self {
            target: device.create_texture(&TextureDesc::d2(Format::Rgba8Unorm, SIDE, SIDE).attachment())?,
            pipeline: device.create_render_pipeline::<Flat>(&desc.color(Format::Rgba8Unorm))?,
            columns: device.buffer_from(&columns(0..SIDE))?,
            device,
        })
    }

    fn args(&self, color: Pixel) -> Flat<'_> {
        Flat { positions: self.columns.span(), color: unit(color) }
    }

    /// Checks the first columns, and that the rest are clear.
    fn expect(&self, columns: &[Pixel]) -> Verdict {
        let wanted = (0..SIDE * SIDE).map(|index| *columns.get((index % SIDE) as usize).unwrap_or(&CLEAR));
        same("the pixels", &cast(&self.target.read::<u32>()?), &wanted.collect::<Vec<_>>())
    }
}

unsafe fn new_resources_read_as_zero(cx: &Context<'_>) -> Verdict {
    cx.needs_format(&hal::TextureDesc::new(Format::Rgba8Unorm, 1, 1))?;
    let (device, desc) = (open(cx, Features::empty())?, TextureDesc::d2(Format::Rgba8Unorm, 9, 7));
    // These leave their bytes in memory that the next ones may be given.
    drop((device.buffer_from(&[u32::MAX; 63])?, device.create_texture_from(&desc, &[u32::MAX; 63])?));
    device.wait_idle()?;
    same("a buffer", &device.buffer::<u32>(63)?.read()?, &[0; 63])?;
    same("a texture", &device.create_texture(&desc)?.read::<u32>()?, &[0; 63])
}

unsafe fn a_large_upload_works_and_one_past_all_memory_is_an_error(cx: &Context<'_>) -> Verdict {
    let (device, bytes) = (open(cx, Features::empty())?, noise(1, 4099).repeat(10_000));
    check(device.buffer::<[u32; 1 << 16]>(1 << 30).is_err(), "a buffer of 256 TiB was created")?;
    note_read();
    check(device.buffer_from(&bytes)?.read()? == bytes, "40 MB came back changed, not as they were written")
}

unsafe fn resources_dropped_in_flight_last_until_their_work_is_done(cx: &Context<'_>) -> Verdict {
    let device = open(cx, Features::COMPUTE)?;
    let (result, mut encoder) = (device.buffer::<u32>(64)?, device.encoder()?);
    let pipeline = device.compute_pipeline::<Affine>(shaders::library(&shaders::COMPUTE)?, "affine")?;
    let source = device.buffer_from(&[5_u32; 64])?;
    encoder.dispatch(
        &pipeline,
        &Affine { source: source.span(), target: result.span_mut(), scale: 2, offset: 1 },
        [1; 3],
    )?;
    drop((pipeline, source));
    let _successor = device.buffer_from(&[0_u32; 64])?;
    encoder.submit()?;
    drop(device);
    same("the result", &result.read()?, &[11; 64])
}

unsafe fn a_recording_is_replayed_on_what_its_last_run_left(cx: &Context<'_>) -> Verdict {
    let device = open(cx, Features::COMPUTE)?;
    let pipeline = device.compute_pipeline::<Affine>(shaders::library(&shaders::COMPUTE)?, "affine")?;
    let (value, next) = (device.buffer::<u32>(1)?, device.buffer::<u32>(1)?);
    let step = device.record(|encoder| {
        encoder.dispatch(
            &pipeline,
            &Affine { source: value.span(), target: next.span_mut(), scale: 2, offset: 1 },
            [1; 3],
        )?;
        encoder.copy(next.span(), value.span_mut())
    })?;
    (0..7).try_for_each(|_| step.submit().map(drop))?;
    device.submit([&step; 3])?;
    same("after ten runs", &value.read()?, &[1023])
}

unsafe fn a_batch_draws_in_order_with_each_draws_arguments(cx: &Context<'_>) -> Verdict {
    let painter = ColumnPainter::new(cx)?;
    let indices = painter.device.buffer_from(&[0_u16, 1, 2, 3, 4, 5])?;
    let mut encoder = painter.device.encoder()?;
    let mut pass = encoder.render_pass(&RenderPassDesc::new(&[ColorAttachment::new(&painter.target)]))?;
    let args = [RED, GREEN, BLUE].map(|color| painter.args(color));
    pass.draw_batch(&painter.pipeline, &args, &[(0..18).into(), nth_quad(1), nth_quad(2)])?;
    let draws = [24, 18].map(|base| DrawIndexed::new(0..6, base, 0..1));
    pass.draw_indexed_batch(&painter.pipeline, &args[..2], indices.span(), &draws)?;
    pass.draw(&painter.pipeline, &args[2], nth_quad(5))?;
    drop(pass);
    encoder.submit()?;
    painter.expect(&[RED, GREEN, BLUE, GREEN, RED, BLUE])
}

unsafe fn a_split_pass_is_drawn_in_the_order_of_its_parts(cx: &Context<'_>) -> Verdict {
    let painter = &ColumnPainter::new(cx)?;
    painter.target.write(&[u32::MAX; (SIDE * SIDE) as usize])?;
    let mut encoder = painter.device.encoder()?;
    let colors = [ColorAttachment::new(&painter.target).clear([0.0; 4])];
    let parts = encoder.split_render_pass(&RenderPassDesc::new(&colors), 3)?;
    std::thread::scope(|scope| {
        let draw = |(mut part, (color, vertices)): (RenderPass<'_>, _)| {
            part.draw(&painter.pipeline, &painter.args(color), 0..vertices)
        };
        let threads: Vec<_> =
            parts.zip([(RED, 18), (GREEN, 12), (BLUE, 6)]).map(|part| scope.spawn(move || draw(part))).collect();
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })?;
    encoder.submit()?;
    painter.expect(&[BLUE, GREEN, RED])
}

unsafe fn a_recorded_pass_draws_what_its_buffers_hold_when_it_runs(cx: &Context<'_>) -> Verdict {
    let painter = ColumnPainter::new(cx)?;
    let frame = painter.device.record(|encoder| {
        let colors = [ColorAttachment::new(&painter.target).clear([0.0; 4])];
        encoder.render_pass(&RenderPassDesc::new(&colors))?.draw_batch(
            &painter.pipeline,
            &[painter.args(RED)],
            &[nth_quad(0)],
        )
    })?;
    frame.submit()?;
    painter.expect(&[RED])?;
    painter.columns.write(0, &columns(0..SIDE)[12..18])?;
    frame.submit()?;
    painter.expect(&[CLEAR, CLEAR, RED])
}

unsafe fn indirect_arguments_past_every_limit_are_clamped(cx: &Context<'_>) -> Verdict {
    cx.needs(Features::COMPUTE)?;
    let painter = ColumnPainter::new(cx)?;
    let indices = painter.device.buffer_from(&[6_u32, 7, 8, 9, 10, 11])?;
    let wild = DrawIndexed {
        index_count: u32::MAX,
        instance_count: 1,
        first_index: u32::MAX,
        base_vertex: 0,
        first_instance: 0,
    };
    let records = painter.device.buffer_from(&[wild, DrawIndexed::new(0..6, 6, 0..1)])?;
    let mut encoder = painter.device.encoder()?;
    let draws = encoder.prepare_indexed_draws(records.span(), None, indices.span())?;
    let colors = [ColorAttachment::new(&painter.target)];
    encoder.render_pass(&RenderPassDesc::new(&colors))?.draw_indirect(&painter.pipeline, &painter.args(RED), &draws)?;
    note_read();
    check(matches!(painter.device.wait(encoder.submit()?), Err(Error::Clamped(_))), "the clamp was not reported")?;
    painter.expect(&[CLEAR, CLEAR, RED])
}

unsafe fn a_timestamp_that_was_never_written_is_none(cx: &Context<'_>) -> Verdict {
    let mut encoder = open(cx, Features::TIMESTAMPS)?.encoder()?;
    encoder.write_timestamp(1)?;
    let times = encoder.read_timestamps(0..3)?;
    encoder.submit()?;
    same("which are there", &times.wait()?.iter().map(Option::is_some).collect::<Vec<_>>(), &[false, true, false])
}

unsafe fn dropped_frames_lose_no_image(cx: &Context<'_>) -> Verdict {
    super::present::needs_surface(cx)?;
    let device = open(cx, Features::RENDER)?;
    let mut surface = device.create_surface_from_raw(cx.window, &SurfaceDesc::new(16, 16))?;
    for number in 0..100 {
        let frame = surface.acquire()?;
        check(frame.is_some(), format!("frame {number} did not come"))?;
        frame.filter(|_| number % 10 == 9).map(Frame::present).transpose()?;
    }
    Ok(())
}

cases![
    new_resources_read_as_zero,
    a_large_upload_works_and_one_past_all_memory_is_an_error,
    resources_dropped_in_flight_last_until_their_work_is_done,
    a_recording_is_replayed_on_what_its_last_run_left,
    a_batch_draws_in_order_with_each_draws_arguments,
    a_split_pass_is_drawn_in_the_order_of_its_parts,
    a_recorded_pass_draws_what_its_buffers_hold_when_it_runs,
    indirect_arguments_past_every_limit_are_clamped,
    a_timestamp_that_was_never_written_is_none,
    dropped_frames_lose_no_image,
];
