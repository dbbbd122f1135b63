//! Mistakes. Each is an error that names its cause, and leaves the encoder working.

use crate::common::*;

fn device() -> TestDevice {
    null(Null::new(), &DeviceDesc::default()).0
}

#[test]
fn what_belongs_to_another_device_is_named() -> Outcome {
    let (device, other) = (device(), device());
    let (ours, theirs) = (device.buffer_from(&[1u32])?, other.create_buffer::<u32>(&BufferDesc::new("theirs"), 1)?);
    let (pipeline, draw) = (device.compute_pipeline::<Add>(&SHADER, "add")?, textured_pipeline(&device)?);
    let (our_target, their_target) = (target(&device, 1, 1)?, target(&other, 1, 1)?);
    let (image, sampler) =
        (device.create_texture(&TextureDesc::d2(RGBA, 1, 1))?, device.create_sampler(&SamplerDesc::default())?);
    let mut encoder = device.encoder()?;
    refused!(encoder.dispatch(&pipeline, &add(&theirs, &ours, 1), [1; 3]), WrongDevice, "buffer \"theirs\"");
    refused!(
        encoder.dispatch(&other.compute_pipeline::<Add>(&SHADER, "add")?, &add(&ours, &ours, 1), [1; 3]),
        WrongDevice,
        "pipeline \"add\""
    );
    refused!(encoder.copy(ours.span(), theirs.span_mut()), WrongDevice, "theirs");
    refused!(pass_on(&mut encoder, &their_target), WrongDevice, "target");
    let (mut pass, args) =
        (pass_on(&mut encoder, &our_target)?, Textured { rect: ALL, source: image.sampled(), sampler });
    refused!(pass.draw(&draw, &Textured { source: their_target.sampled(), ..args }, 0..6), WrongDevice, "target");
    refused!(
        pass.draw(&draw, &Textured { sampler: other.create_sampler(&SamplerDesc::default())?, ..args }, 0..6),
        WrongDevice,
        "sampler"
    );
    refused!(pass.draw(&textured_pipeline(&other)?, &args, 0..6), WrongDevice, "pipeline");
    refused!(pass.draw_indexed(&draw, &args, theirs.span(), 0..1), WrongDevice, "theirs");
    drop(pass);
    refused!(device.wait(other.encoder()?.submit()?), WrongDevice);
    refused!(device.submit([other.encoder()?]), WrongDevice);
    let readback = encoder.read(ours.span())?;
    encoder.submit()?;
    assert_eq!(readback.wait()?, [1]);
    Ok(())
}

#[test]
fn what_belongs_to_another_queue_is_named_even_where_the_queues_are_one() -> Outcome {
    let device = device();
    let (buffer, target) = (device.create_buffer::<u32>(&BufferDesc::new("vertices"), 1)?, target(&device, 1, 1)?);
    let mut compute = device.encoder_on(Queue::Compute)?;
    refused!(compute.clear(buffer.span_mut()), WrongQueue, "buffer \"vertices\"", "Main", "Compute", "shared");
    refused!(pass_on(&mut compute, &target), WrongQueue, "render pass");
    let pipeline = device.compute_pipeline::<Add>(&SHADER, "add")?;
    refused!(
        device.encoder_on(Queue::Transfer)?.dispatch(&pipeline, &add(&buffer, &buffer, 0), [1; 3]),
        WrongQueue,
        "a dispatch"
    );
    refused!(device.submit([device.encoder()?, compute]), WrongQueue);
    Ok(())
}

#[test]
fn a_pass_cannot_sample_its_attachment_or_write_what_it_did_not_name() -> Outcome {
    let device = device();
    let (textured, counting, sampler) =
        (textured_pipeline(&device)?, counting_pipeline(&device)?, device.create_sampler(&SamplerDesc::default())?);
    let texture = device.create_texture(&TextureDesc::d2(RGBA, 2, 2).all_mips().attachment().label("bloom"))?;
    let (small, large, counters) =
        (texture.mip(1)?, texture.mip(0)?, device.create_buffer::<u32>(&BufferDesc::new("counters"), 4)?);
    let (colors, writes, mut encoder) =
        ([ColorAttachment::new(&small)], [counters.slice_mut(..2)?.into()], device.encoder()?);
    let mut pass = encoder.render_pass(&RenderPassDesc::new(&colors).writes(&writes))?;
    refused!(
        pass.draw(&textured, &Textured { rect: ALL, source: texture.sampled(), sampler }, 0..6),
        Conflict,
        "texture \"bloom\"",
        "attachment"
    );
    pass.draw(&textured, &Textured { rect: ALL, source: large.sampled(), sampler }, 0..6)?;
    refused!(pass.draw(&counting, &Count { counter: counters.slice_mut(1..3)? }, 0..6), NotNamed, "counters");
    let named = Count { counter: counters.slice_mut(1..2)? };
    refused!(pass.draw_indexed(&counting, &named, counters.slice(3..)?, 0..1), Conflict, "counters", "indices");
    pass.draw(&counting, &named, 0..6)?;
    drop(pass);
    encoder.submit().map(drop)
}

#[test]
fn a_pass_and_its_pipelines_must_agree() -> Outcome {
    let device = device();
    let (small, large, mut encoder) = (target(&device, 1, 1)?, target(&device, 2, 2)?, device.encoder()?);
    let (plain, transient) = (
        device.create_texture(&TextureDesc::d2(RGBA, 1, 1))?,
        device.create_texture(&TextureDesc::d2(RGBA, 1, 1).transient())?,
    );
    let both = |a, b| [ColorAttachment::new(a), ColorAttachment::new(b)];
    refused!(encoder.render_pass(&RenderPassDesc::new(&[])), Invalid, "at least one attachment");
    refused!(encoder.render_pass(&RenderPassDesc::new(&both(&small, &large))), SizeMismatch, "2×2", "1×1");
    refused!(encoder.render_pass(&RenderPassDesc::new(&both(&small, &small))), Conflict);
    refused!(
        encoder.render_pass(&RenderPassDesc::new(&[]).depth(DepthAttachment::new(&small))),
        Invalid,
        "colour texture"
    );
    refused!(pass_on(&mut encoder, &plain), WrongUsage, ".attachment()");
    refused!(pass_on(&mut encoder, &transient), Invalid, "clear");
    refused!(transient.read::<u8>(), WrongUsage, "transient");
    let (float, indices) =
        (device.create_render_pipeline::<Flat>(&flat_desc().color(Format::Rgba16Float))?, device.buffer::<u16>(5)?);
    let strip = device.create_render_pipeline::<Flat>(&flat_desc().color(RGBA).topology(Topology::TriangleStrip))?;
    let mut pass = pass_on(&mut encoder, &small)?;
    refused!(pass.draw(&float, &flat(ALL, RED), 0..6), IncompatiblePass, "Rgba16Float", "Rgba8Unorm");
    refused!(
        pass.draw_indexed(&strip, &flat(ALL, RED), indices.span(), 3..6),
        OutOfRange,
        "3 indices at 3",
        "5 indices"
    );
    refused!(pass.draw_indexed(&strip, &flat(ALL, RED), indices.span(), 0..3), Invalid, "strip_index_format");
    refused!(pass.set_viewport(Viewport::new(0.0, 0.0, f32::NAN, 1.0)), Invalid, "viewport");
    refused!(pass.pop_debug_group(), Invalid);
    drop(pass);
    encoder.submit().map(drop)
}

#[test]
fn ranges_and_sizes_are_checked() -> Outcome {
    let device = device();
    let (buffer, texture) = (device.create_buffer::<u32>(&BufferDesc::new("vertices"), 100)?, target(&device, 4, 4)?);
    let message = buffer.write(32, &[0; 96]).unwrap_err().to_string();
    assert_eq!(message, "buffer \"vertices\": write of 96 elements at 32 passes its end (100 elements)");
    refused!(buffer.write(usize::MAX, &[0; 2]), OutOfRange);
    refused!(buffer.slice(..=usize::MAX), OutOfRange);
    refused!(buffer.slice(101..), OutOfRange);
    refused!(buffer.read_into(99, &mut [0; 2]), OutOfRange);
    refused!(buffer.slice(1..5)?.cast::<[u32; 4]>(), Invalid, "multiple of 16");
    refused!(device.encoder()?.copy(buffer.slice(..2)?, buffer.slice_mut(..3)?), SizeMismatch);
    refused!(texture.write(&[0u8; 63]), SizeMismatch, "63", "64");
    refused!(texture.region().origin([u32::MAX, 0, 0]).size([2, 1, 1]).read::<u8>(), OutOfRange);
    refused!(texture.region().row_pitch(15).write(&[0u8; 64]), Limit, "row pitch");
    refused!(texture.mip(1), OutOfRange, "1 mips");
    refused!(texture.view(&ViewDesc::default().format(Format::Rgba8UnormSrgb)), Invalid, "view_formats");
    refused!(
        device.create_texture_from(&TextureDesc::d2(RGBA, 2, 2).all_mips(), &[0u8; 17]),
        SizeMismatch,
        "16, or 20"
    );
    let pipeline = device.compute_pipeline::<Add>(&SHADER, "add")?;
    refused!(device.encoder()?.dispatch(&pipeline, &add(&buffer, &buffer, 0), [1, 65_536, 1]), Limit, "65536", "65535");
    Ok(())
}

#[test]
fn a_field_takes_only_a_view_that_fits() -> Outcome {
    let device = device();
    let (fetch, paint) =
        (device.compute_pipeline::<Fetch>(&SHADER, "fetch")?, device.compute_pipeline::<Paint>(&SHADER, "paint")?);
    let (out, mut encoder) = (device.buffer(1)?, device.encoder()?);
    for (desc, found) in [(TextureDesc::cube(RGBA, 1), "TextureCube"), (TextureDesc::d2(Format::R32Uint, 1, 1), "uint")]
    {
        let texture = device.create_texture(&desc)?;
        refused!(
            encoder.dispatch(&fetch, &Fetch { source: texture.sampled(), target: out.span_mut() }, [1; 3]),
            WrongTextureType,
            found
        );
        refused!(
            encoder.dispatch(&paint, &Paint { target: texture.storage(), color: ALL }, [1; 3]),
            WrongUsage,
            ".storage()"
        );
    }
    Ok(())
}

#[test]
fn what_is_not_supported_says_what_is() {
    let device = gpu();
    refused!(device.create_texture(&TextureDesc::d2(RGBA, 1, 1).samples(3)), Unsupported, "3 samples", "1, ", "4");
    refused!(
        device.create_render_pipeline::<Flat>(&flat_desc().color(RGBA).samples(64)),
        Unsupported,
        "64 samples",
        "4"
    );
    refused!(
        device.create_texture(&TextureDesc::d2(Format::Bc7RgbaUnorm, 4, 4).storage()),
        Unsupported,
        "Bc7RgbaUnorm",
        "Rgba8Unorm"
    );
    refused!(
        device.create_render_pipeline::<Flat>(&flat_desc().color(Format::Depth32Float)),
        Unsupported,
        "colour target",
        "Rgba8Unorm"
    );
    let limit = device.limits().max_texture_size;
    refused!(device.create_texture(&TextureDesc::d2(RGBA, limit + 1, 1)), Limit, &limit.to_string());
    refused!(device.create_texture(&TextureDesc::d2(RGBA, 4, 4).mips(4)), Limit, "the limit is 3");
    refused!(device.create_texture(&TextureDesc::d2(RGBA, 0, 4)), Invalid, "cannot be 0");
    refused!(device.create_render_pipeline::<Flat>(&flat_desc().color(Format::Rgba8Uint)), Invalid, "Rgba8Uint", "F32");
    refused!(device.create_sampler(&SamplerDesc::default().min_lod(f32::NAN)), Invalid, "min_lod");
    let wireframe = flat_desc().color(RGBA).primitive(Primitive::default().wireframe(true));
    refused!(self::device().create_render_pipeline::<Flat>(&wireframe), MissingFeatures, "WIREFRAME");
    refused!(Instance::default().backend("glide").default_adapter(), NoAdapter, "\"glide\"", "vulkan");
}

#[test]
fn a_readback_whose_encoder_was_dropped_says_so_when_it_is_polled() -> Outcome {
    let (device, ..) = null(Null::new(), &DeviceDesc::default());
    let (buffer, mut encoder) = (device.buffer::<u32>(1)?, device.encoder()?);
    let readback = encoder.read(buffer.span())?;
    assert_eq!(readback.try_get()?, None);
    drop(encoder);
    refused!(readback.try_get(), NotSubmitted);
    Ok(())
}

#[test]
fn outputs_must_suit_alpha_to_coverage_and_a_second_source() {
    let device = gpu();
    let shader = compile(
        r#"struct Two { float4 first: SV_Target0; float4 second: SV_Target1; }
        [shader("fragment")] float red(): SV_Target { return 1; }
        [shader("fragment")] Two two() { return { float4(1), float4(1) }; }"#,
    );
    let desc = |entry| RenderPipelineDesc::vertex_only(&SHADER, "coverVertex").fragment(&shader, entry);
    let covered = desc("red").color(Format::R8Unorm).samples(4).alpha_to_coverage(true);
    refused!(device.create_render_pipeline::<()>(&covered), Invalid, "four channels");
    let layered = desc("red").state(halcyte::RenderState::default().color(Format::R8Unorm).view_mask(3));
    refused!(self::device().create_render_pipeline::<()>(&layered), MissingFeatures, "MULTIVIEW");
    let dual = ColorTarget::new(RGBA).blend(Blend::both(BlendEquation::add(BlendFactor::One, BlendFactor::Src1)));
    refused!(device.create_render_pipeline::<()>(&desc("two").color(dual)), Invalid, "vk::index(1)");
}

#[test]
fn an_error_that_main_returns_is_shown_as_its_message() {
    let error = halcyte_testing::gpu().buffer::<u32>(1).unwrap().slice(..2).unwrap_err();
    assert_eq!(format!("{error:?}"), error.to_string());
}
