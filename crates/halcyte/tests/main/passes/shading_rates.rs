//! The rules of shading rates and conservative rasterisation. The conformance suite has their pictures.

use super::*;

#[test]
fn each_option_of_the_rasteriser_needs_its_feature() -> Outcome {
    let desc = flat_desc().color(RGBA);
    let options = [
        (desc.clone().conservative(true), Features::CONSERVATIVE_RASTERIZATION, "CONSERVATIVE_RASTERIZATION"),
        (desc.clone().shading_rate(ShadingRate::Coarse2x2), Features::SHADING_RATE, "SHADING_RATE"),
        (desc.clone().shading_rate_image(true), Features::SHADING_RATE_IMAGE, "SHADING_RATE_IMAGE"),
    ];
    for (desc, feature, name) in options {
        refused!(null_with(Features::empty()).create_render_pipeline::<Flat>(&desc), MissingFeatures, name);
        null_with(feature).create_render_pipeline::<Flat>(&desc)?;
    }
    let lines = desc.conservative(true).topology(Topology::LineList);
    refused!(
        null_with(Features::CONSERVATIVE_RASTERIZATION).create_render_pipeline::<Flat>(&lines),
        Invalid,
        "triangles"
    );
    Ok(())
}

#[test]
fn a_shading_rate_image_covers_the_pass_and_is_ready_for_it() -> Outcome {
    let (device, desc) =
        (null_with(Features::SHADING_RATE_IMAGE), TextureDesc::d2(Format::R8Uint, 2, 1).shading_rate());
    refused!(null_with(Features::empty()).create_texture(&desc), MissingFeatures, "SHADING_RATE_IMAGE");
    refused!(device.create_texture(&desc.mips(2)), Invalid, "one mip");
    refused!(device.create_texture(&desc.shared()), Invalid, "main queue");
    let (image, tile) = (device.create_texture(&desc)?, device.limits().shading_rate_tile);
    let (fitting, taller) = (target(&device, 2 * tile, tile)?, target(&device, 2 * tile, tile + 1)?);
    let [obeys, ignores] = [true, false]
        .map(|obeys| device.create_render_pipeline::<Flat>(&flat_desc().color(RGBA).shading_rate_image(obeys)));
    let (obeys, ignores, colors) = (obeys?, ignores?, [ColorAttachment::new(&fitting), ColorAttachment::new(&taller)]);
    // The validate layer checks the barrier between the write and the pass.
    run(&device, |encoder| {
        encoder.write_texture(&image, &[ShadingRate::Coarse2x2 as u8; 2])?;
        let (fitting, taller) = (RenderPassDesc::new(&colors[..1]), RenderPassDesc::new(&colors[1..]));
        refused!(encoder.render_pass(&taller.shading_rate_image(&image)), SizeMismatch, "2×2 or more");
        refused!(
            encoder.render_pass(&fitting.shading_rate_image(&*target(&device, 2, 1)?)),
            WrongUsage,
            "`.shading_rate()`"
        );
        let mut pass = encoder.render_pass(&fitting.shading_rate_image(&image))?;
        refused!(pass.draw(&ignores, &flat(ALL, RED), 0..6), IncompatiblePass, "shading_rate_image");
        pass.draw(&obeys, &flat(ALL, RED), 0..6)
    })
    .map(drop)
}
