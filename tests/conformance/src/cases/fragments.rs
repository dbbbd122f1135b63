//! Which fragments a triangle makes and what they know, and resolving the depths of their samples.

use super::prelude::*;
use crate::shaders::FRAGMENTS;

/// A triangle whose corners are given in pixels, each with a w.
fn triangle(corners: [[f32; 3]; 3], rate: ShadingRate) -> Args {
    Args::new().with(corners.map(|[x, y, w]| [x, y, f32::from(rate as u8), w]))
}

/// The w of each corner of `whole`.
const W: [f32; 3] = [1.0, 2.0, 4.0];

/// A triangle over the whole target.
fn whole(rate: ShadingRate) -> Args {
    let far = 2.0 * SIDE as f32;
    triangle([[0.0, 0.0, W[0]], [0.0, far, W[1]], [far, 0.0, W[2]]], rate)
}

unsafe fn drawn(cx: &Context<'_>, entries: [&str; 2], state: &RenderState, args: &Args) -> Verdict<Target> {
    let (pipeline, target) = (cx.pipeline_of(&FRAGMENTS, entries, state)?, Target::new(cx)?);
    target.draw(cx, |list| list.draw(pipeline, args, (0..3).into()))?;
    Ok(target)
}

/// What `showCentre` gives a pixel at a rate.
fn centre(rate: ShadingRate, x: u32, y: u32) -> Pixel {
    let [x, y] = [(x, rate.size()[0]), (y, rate.size()[1])].map(|(at, side)| (at / side * side * 2 + side) as u8);
    [x, y, 0, 255]
}

unsafe fn a_pass_with_no_attachment_shades_each_pixel_of_its_size(cx: &Context<'_>) -> Verdict {
    cx.needs(Features::FRAGMENT_STORES)?;
    let pipeline = cx.pipeline_of(&FRAGMENTS, ["cover", "count"], &RenderState::default())?;
    let counter = cx.buffer(&[0_u32])?;
    cx.run(|list| {
        list.next(PASS, &[(counter.into(), State::Storage)]);
        list.begin_render_pass(&RenderPassDesc::new([3, 13], &[]));
        list.draw(pipeline, &Args::new().span(counter.write_address, 1), (0..3).into());
        list.end_render_pass();
    })?;
    same("the count", &cx.read::<u32>(counter, 1)?, &[3 * 13])
}

unsafe fn conservative_rasterisation_covers_a_pixel_whose_centre_is_missed(cx: &Context<'_>) -> Verdict {
    let sliver = triangle([[2.1, 3.1, 1.0], [2.1, 3.3, 1.0], [2.3, 3.1, 1.0]], ShadingRate::Full);
    let conservative = one_target().primitive(Primitive::default().conservative(true));
    let target = drawn(cx, ["plain", "showCentre"], &conservative, &sliver)?;
    // A device may take a triangle for up to half a pixel larger.
    let pixels = (0..).zip(cx.read_texture::<Pixel>(target.texture, target.texture.mip(0))?);
    let covered: Vec<_> = pixels.filter(|(_, pixel)| *pixel != CLEAR).map(|(at, _)| (at % SIDE, at / SIDE)).collect();
    let is_near = |&(x, y): &(u32, u32)| (1..=2).contains(&x) && (2..=3).contains(&y);
    check(covered.contains(&(2, 3)) && covered.iter().all(is_near), format!("it covers {covered:?}"))?;
    drawn(cx, ["plain", "showCentre"], &one_target(), &sliver)?.expect(cx, |_, _| CLEAR)
}

unsafe fn barycentrics_weigh_the_corners_with_and_without_perspective(cx: &Context<'_>) -> Verdict {
    cx.needs(Features::BARYCENTRICS)?;
    [("showWeights", W), ("showLinearWeights", [1.0; 3])].into_iter().try_for_each(|(entry, w)| {
        drawn(cx, ["plain", entry], &one_target(), &whole(ShadingRate::Full))?.expect_within(cx, 1, |x, y| {
            let [right, down] = [x, y].map(|at| (at as f32 + 0.5) / (2 * SIDE) as f32);
            let weights = [(1.0 - right - down) / w[0], down / w[1], right / w[2]];
            let [a, b, c] = weights.map(|weight| (255.0 * weight / weights.iter().sum::<f32>()).round() as u8);
            [a, b, c, 255]
        })
    })
}

unsafe fn barycentrics_come_with_the_value_at_each_corner(cx: &Context<'_>) -> Verdict {
    cx.needs(Features::BARYCENTRICS)?;
    if cx.device.info().shader_format == ShaderFormat::Msl {
        return Err(Stop::Lacks("`GetAttributeAtVertex`, which MSL lacks".into()));
    }
    let [a, b, c] = W.map(|w| w as u8);
    drawn(cx, ["plain", "showCorners"], &one_target(), &whole(ShadingRate::Full))?.expect(cx, |_, _| [a, b, c, 255])
}

unsafe fn a_shading_rate_of_a_pipeline_shades_once_for_each_block(cx: &Context<'_>) -> Verdict {
    use ShadingRate::{Coarse2x1, Coarse2x2, Full};
    let rates = [Coarse2x2, Full, Coarse2x1, Full];
    let pipeline = |rate| cx.pipeline_of(&FRAGMENTS, ["plain", "showCentre"], &one_target().shading_rate(rate));
    let (pipelines, target) = (rates.into_iter().map(pipeline).collect::<Verdict<Vec<_>>>()?, Target::new(cx)?);
    target.draw(cx, |list| {
        for (band, &pipeline) in (0..).zip(&pipelines) {
            list.set_scissor(Rect::new(0, 2 * band, SIDE, 2));
            list.draw(pipeline, &whole(Full), (0..3).into());
        }
    })?;
    target.expect(cx, |x, y| centre(rates[y as usize / 2], x, y))
}

unsafe fn a_shading_rate_of_a_primitive_joins_that_of_its_pipeline(cx: &Context<'_>) -> Verdict {
    let state = one_target().primitive_shading_rate(true).shading_rate(ShadingRate::Coarse1x2);
    drawn(cx, ["withRate", "showRate"], &state, &whole(ShadingRate::Coarse2x1))?.expect(cx, |x, y| {
        let [x, y, ..] = centre(ShadingRate::Coarse2x2, x, y);
        [x, y, ShadingRate::Coarse2x2 as u8, 255]
    })
}

unsafe fn a_shading_rate_image_gives_each_tile_its_rate(cx: &Context<'_>) -> Verdict {
    let pipeline = cx.pipeline_of(&FRAGMENTS, ["plain", "showCentre"], &one_target().shading_rate_image(true))?;
    let (tile, rates) = (cx.limits().shading_rate_tile, [ShadingRate::Coarse2x2, ShadingRate::Full]);
    let desc = TextureDesc::new(Format::R8Uint, 2, 1).usage(TextureUsage::SAMPLED).shading_rate(true);
    let image = cx.view(&cx.texture_with(&desc, &rates.map(|rate| rate as u8))?.view())?;
    let target = Target::with(cx, &Target::desc(Format::Rgba8Unorm).size([2 * tile, tile, 1]))?;
    // The second pass shows that the image ends with the first.
    [Some(image.id), None].into_iter().try_for_each(|image| {
        cx.run(|list| {
            list.next(PASS, &[target.attached()]);
            let colors = [target.color(clear_to(CLEAR))];
            list.begin_render_pass(&RenderPassDesc::new([2 * tile, tile], &colors).shading_rate_image(image));
            list.draw(pipeline, &whole(ShadingRate::Full), (0..3).into());
            list.end_render_pass();
        })?;
        let rate = |x: u32| image.map_or(ShadingRate::Full, |_| rates[(x / tile) as usize]);
        let pixels = (0..2 * tile * tile).map(|at| (at % (2 * tile), at / (2 * tile)));
        let wanted: Vec<_> = pixels.map(|(x, y)| centre(rate(x), x, y)).collect();
        same("the picture", &cx.read_texture(target.texture, target.texture.mip(0))?, &wanted)
    })
}

/// The left half of the picture has four depths in each texel, and the rest is cleared.
unsafe fn resolves(cx: &Context<'_>, mode: DepthResolve, wanted: f32) -> Verdict {
    cx.needs(mode.required_features())?;
    for format in [Format::Depth32Float, cx.depth_stencil_format()] {
        let state = RenderState::default().depth_stencil(format).samples(4);
        let pipeline = cx.pipeline_of(&FRAGMENTS, ["plain", "depthOfSample"], &state)?;
        let (source, target) = (Target::with(cx, &Target::desc(format).samples(4))?, Target::of(cx, format)?);
        cx.run(|list| {
            list.next(PASS, &[source.attached(), target.attached()]);
            let depth = DepthAttachment::new(source.view.id, Load::Clear(1.0), Load::Clear(7));
            let depth = depth.resolve(Some((target.view.id, mode))).store(Store::Discard);
            list.begin_render_pass(&RenderPassDesc::new([SIDE; 2], &[]).depth(Some(depth)));
            list.set_scissor(Rect::new(0, 0, SIDE / 2, SIDE));
            list.draw(pipeline, &whole(ShadingRate::Full), (0..3).into());
            list.end_render_pass();
        })?;
        let (texture, mip) = (target.texture, target.texture.mip(0));
        if format.has(Aspect::Stencil) {
            same("the stencil", &cx.read_texture::<u8>(texture, mip.aspect(Aspect::Stencil))?, &[7; PIXELS])?;
        } else {
            let depths: Vec<_> = (0..SIDE * SIDE).map(|at| if at % SIDE < SIDE / 2 { wanted } else { 1.0 }).collect();
            same("the depth", &cx.read_texture(texture, mip)?, &depths)?;
        }
    }
    Ok(())
}

unsafe fn depth_resolves_to_its_first_sample(cx: &Context<'_>) -> Verdict {
    resolves(cx, DepthResolve::SampleZero, 0.5)
}

unsafe fn depth_resolves_to_its_least_and_greatest_samples(cx: &Context<'_>) -> Verdict {
    resolves(cx, DepthResolve::Min, 0.25)?;
    resolves(cx, DepthResolve::Max, 0.75)
}

cases![
    a_pass_with_no_attachment_shades_each_pixel_of_its_size,
    conservative_rasterisation_covers_a_pixel_whose_centre_is_missed,
    barycentrics_weigh_the_corners_with_and_without_perspective,
    barycentrics_come_with_the_value_at_each_corner,
    a_shading_rate_of_a_pipeline_shades_once_for_each_block,
    a_shading_rate_of_a_primitive_joins_that_of_its_pipeline,
    a_shading_rate_image_gives_each_tile_its_rate,
    depth_resolves_to_its_first_sample,
    depth_resolves_to_its_least_and_greatest_samples,
];
