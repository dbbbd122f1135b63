//! No attachment, slices of a volume, one read-only aspect, resolved depth and a sample mask.

use halcyte_testing::require;

use super::*;

#[derive(Args)]
struct Cells<'a> {
    cells: SpanMut<'a, u32>,
}

#[derive(Args)]
struct Depths<'a> {
    depths: Texture2D<'a>,
}

fn covering(fragment: &str) -> RenderPipelineDesc<'_> {
    RenderPipelineDesc::new(&PASSES, "cover", fragment)
}

fn depth_stencil_format(device: &Device) -> Format {
    let offered = |format: &Format| !device.format_support(*format).usage.is_empty();
    [Format::Depth32FloatStencil8, Format::Depth24UnormStencil8].into_iter().find(offered).unwrap()
}

#[test]
fn a_pass_with_no_attachment_shades_its_size() -> Outcome {
    let device = gpu();
    let (pipeline, cells) =
        (device.create_render_pipeline::<Cells>(&covering("number"))?, device.buffer_from(&[99; 12])?);
    run(&device, |encoder| {
        let writes = [cells.span_mut().into()];
        let desc = RenderPassDesc::new(&[]).writes(&writes);
        refused!(encoder.render_pass(&desc.size(0, 2)), Invalid, "cannot be 0");
        refused!(encoder.render_pass(&desc.size(1, u32::MAX)), Limit, "longest side");
        encoder.render_pass(&desc.size(3, 2))?.draw(&pipeline, &Cells { cells: cells.span_mut() }, 0..3)
    })?;
    assert_eq!(cells.read()?, [0, 1, 2, 99, 10, 11, 12, 99, 99, 99, 99, 99]);
    refused!(device.create_render_pipeline::<Cells>(&covering("number").samples(4)), Invalid, "one sample");
    let (other, mut encoder) = (target(&device, 2, 2)?, device.encoder()?);
    refused!(
        encoder.render_pass(&RenderPassDesc::new(&[ColorAttachment::new(&other)]).size(3, 2)),
        SizeMismatch,
        "3×2"
    );
    Ok(())
}

#[test]
fn drawing_to_slices_keeps_the_others_given_layered_rendering() -> Outcome {
    let device = gpu();
    require(&device, Features::LAYERED_RENDERING);
    let plain = device.create_render_pipeline::<Mark>(&marks("plain"))?;
    let layered = device.create_render_pipeline::<Mark>(&marks("toLayer").layers(2))?;
    let volume = device.create_texture(&TextureDesc::d3(Format::R32Uint, WIDTH, 1, 5).attachment())?;
    for slice in [0, 1, 4] {
        run(&device, |encoder| {
            let view = volume.slice(slice)?;
            let mut pass = encoder.render_pass(&RenderPassDesc::new(&[ColorAttachment::new(&view).clear([0; 4])]))?;
            pass.draw(&plain, &Mark { x: slice, target: 7 }, 0..1)
        })?;
    }
    run(&device, |encoder| {
        encoder.clear_texture(&volume.slice(1)?)?;
        pass_on(encoder, &volume.view(&ViewDesc::default().slices(2..4))?)?.draw(
            &layered,
            &Mark { x: 9, target: 1 },
            0..1,
        )
    })?;
    assert_eq!(marked(&volume)?, [[0, 0, 7], [3, 9, 1], [4, 4, 7]]);
    refused!(volume.slice(5), OutOfRange, "5 slices");
    refused!(target(&device, 1, 1)?.slice(0), Invalid, "only a 3D texture");
    refused!(pass_on(&mut device.encoder()?, &volume), WrongUsage, "`.slice(z)`");
    Ok(())
}

#[test]
fn depth_is_sampled_and_tested_while_its_stencil_is_written() -> Outcome {
    let device = gpu();
    let format = depth_stencil_format(&device);
    let tests = DepthStencil::new(format);
    let depth = device.create_texture(&TextureDesc::d2(format, 2, 1).attachment())?;
    let seen = device.create_texture(&TextureDesc::d2(Format::R32Float, 2, 1).attachment())?;
    let shown = target(&device, 2, 1)?;
    let fill = device
        .create_render_pipeline::<Flat>(&RenderPipelineDesc::vertex_only(&SHADER, "flatVertex").depth_stencil(tests))?;
    let with_stencil = |compare, op| tests.write(false).stencil(Stencil::new(StencilFace::new(compare, op)));
    let marking =
        covering("readDepth").color(Format::R32Float).depth_stencil(with_stencil(Compare::Always, StencilOp::Replace));
    let mark = device.create_render_pipeline::<Depths>(&marking)?;
    let showing =
        flat_desc().color(RGBA).depth_stencil(with_stencil(Compare::Equal, StencilOp::Keep).compare(Compare::Always));
    let show = device.create_render_pipeline::<Flat>(&showing)?;
    run(&device, |encoder| {
        let (attachment, alone) = (DepthAttachment::new(&depth), RenderPassDesc::new(&[]));
        encoder.render_pass(&alone.depth(attachment.clear(1.0)))?.draw(
            &fill,
            &Flat { depth: 0.0, ..flat(LEFT, RED) },
            0..6,
        )?;

        let stencil_only = attachment.read_only_aspect(Aspect::Depth);
        refused!(encoder.render_pass(&alone.depth(stencil_only.clear(1.0))), Invalid, "cannot be cleared");
        refused!(
            encoder.render_pass(&alone.depth(stencil_only))?.draw(&fill, &flat(LEFT, RED), 0..6),
            IncompatiblePass,
            "read-only"
        );
        let (colors, args) = ([ColorAttachment::new(&seen).clear([9.0; 4])], Depths { depths: depth.sampled() });
        let depth_only = RenderPassDesc::new(&colors).depth(attachment.read_only_aspect(Aspect::Stencil));
        refused!(encoder.render_pass(&depth_only)?.draw(&mark, &args, 0..3), IncompatiblePass, "read-only");
        let mut pass = encoder.render_pass(&RenderPassDesc::new(&colors).depth(stencil_only.clear_stencil(1)))?;
        pass.set_stencil_reference(5)?;
        pass.draw(&mark, &args, 0..3)?;
        drop(pass);

        let colors = [ColorAttachment::new(&shown)];
        let mut pass = encoder.render_pass(&RenderPassDesc::new(&colors).depth(attachment.read_only()))?;
        [(1, GREEN), (5, BLUE)].into_iter().try_for_each(|(stencil, color)| {
            pass.set_stencil_reference(stencil)?;
            pass.draw(&show, &flat(ALL, color), 0..6)
        })
    })?;
    assert_eq!((seen.read::<f32>()?, shown.read::<[u8; 4]>()?), (vec![9.0, 1.0], vec![GREEN, BLUE]));
    Ok(())
}

#[test]
fn transient_depth_is_resolved_given_depth_resolve_sample_zero() -> Outcome {
    let device = gpu();
    require(&device, Features::DEPTH_RESOLVE_SAMPLE_ZERO);
    let desc = TextureDesc::d2(Format::Depth32Float, 2, 1).attachment();
    let (samples, resolved) = (device.create_texture(&desc.samples(4).transient())?, device.create_texture(&desc)?);
    let pipeline = device
        .create_render_pipeline::<()>(&covering("depthOfSample").depth_stencil(Format::Depth32Float).samples(4))?;
    run(&device, |encoder| {
        let depth = DepthAttachment::new(&samples).clear(1.0).resolve(&resolved, DepthResolve::SampleZero);
        let mut pass = encoder.render_pass(&RenderPassDesc::new(&[]).depth(depth))?;
        pass.set_scissor(Rect::new(0, 0, 1, 1))?;
        pass.draw(&pipeline, &(), 0..3)
    })?;
    assert_eq!(resolved.read::<f32>()?, [0.5, 1.0]);
    Ok(())
}

#[test]
fn a_depth_resolve_that_cannot_be_made_says_why() -> Outcome {
    let device = null_with(Features::DEPTH_RESOLVE_MIN_MAX);
    let desc = TextureDesc::d2(Format::Depth32Float, 2, 1).attachment();
    let (samples, single) = (device.create_texture(&desc.samples(4))?, device.create_texture(&desc)?);
    let narrow = device.create_texture(&TextureDesc::d2(Format::Depth16Unorm, 2, 1).attachment())?;
    let (source, mut encoder) = (DepthAttachment::new(&samples), device.encoder()?);
    let mut begin = |depth| encoder.render_pass(&RenderPassDesc::new(&[]).depth(depth)).map(drop);
    refused!(begin(source.resolve(&single, DepthResolve::SampleZero)), MissingFeatures, "DEPTH_RESOLVE_SAMPLE_ZERO");
    refused!(begin(source.read_only().resolve(&single, DepthResolve::Min)), Invalid, "read-only");
    refused!(begin(source.resolve(&narrow, DepthResolve::Min)), Invalid, "format");
    refused!(begin(DepthAttachment::new(&narrow).resolve(&single, DepthResolve::Min)), Invalid, "multisampled");
    begin(source.resolve(&single, DepthResolve::Max))?;
    encoder.submit().map(drop)
}

#[test]
fn a_sample_mask_covers_its_share_of_a_pixel() -> Outcome {
    let device = gpu();
    let pipeline = device.create_render_pipeline::<Flat>(&flat_desc().color(RGBA).samples(4).sample_mask(0b1011))?;
    let (samples, resolved) = (device.create_texture(&TextureDesc::d2(RGBA, 1, 1).samples(4))?, target(&device, 1, 1)?);
    run(&device, |encoder| {
        let colors = [ColorAttachment::new(&samples).resolve(&resolved)];
        encoder.render_pass(&RenderPassDesc::new(&colors))?.draw(&pipeline, &flat(ALL, [200, 100, 40, 0]), 0..6)
    })?;
    assert_eq!(resolved.read::<[u8; 4]>()?, [[150, 75, 30, 0]]);
    Ok(())
}
