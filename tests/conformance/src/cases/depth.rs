//! The depth and stencil tests.

use super::prelude::*;

const DEPTH: Format = Format::Depth32Float;

unsafe fn each_depth_test_puts_the_new_value_on_the_left(cx: &Context<'_>) -> Verdict {
    use Compare::*;
    let compares = [Never, Less, Equal, LessEqual, Greater, NotEqual, GreaterEqual, Always];
    let state = |compare, write| one_target().depth_stencil(DepthStencil::new(DEPTH).compare(compare).write(write));
    let (target, depth) = (Target::new(cx)?, Target::of(cx, DEPTH)?);
    let tests = cx.render_pipelines("plain", &compares.map(|compare| state(compare, false)), false)?;
    let fill = cx.render_pipeline("plain", state(Always, true))?;
    // Column `x` has test `x`, and its first three rows are nearer than, level with and further than the stored depth.
    let cells = (0..SIDE).flat_map(|x| (0..3).flat_map(move |y| quad(x..x + 1, y..y + 1, 0.25 * (y + 1) as f32)));
    let (full, cells) = (Uniforms::full(cx)?, Uniforms::new(cx, &cells.collect::<Vec<_>>())?);
    target.draw_with(depth, cx, |list| {
        list.draw(fill, &full.paint(BLUE), nth_quad(0));
        (0..).zip(tests).for_each(|(x, test)| list.draw(test, &cells.paint(RED), (18 * x..18 * x + 18).into()));
    })?;
    // The tests are listed so that the bits of `x` say whether less, equal and greater pass.
    target.expect(cx, |x, y| if x >> y & 1 == 1 { RED } else { BLUE })?;
    same("depth that no test wrote", &cx.read_texture(depth.texture, depth.texture.mip(0))?, &[0.5_f32; PIXELS])
}

/// Draws quads at these depths into the first columns with no fragment shader, and reads the first row.
unsafe fn depths(cx: &Context<'_>, state: RenderState, viewport: Viewport, quads: &[f32]) -> Verdict<Vec<f32>> {
    let (depth, pipeline) = (Target::of(cx, DEPTH)?, cx.render_pipeline("", state)?);
    let vertices: Vec<_> = (0..).zip(quads).flat_map(|(x, &z)| quad(x..x + 1, 0..SIDE, z)).collect();
    let uniforms = Uniforms::new(cx, &vertices)?;
    cx.run(|list| {
        list.next(PASS, &[depth.attached()]);
        let attachment = DepthAttachment::new(depth.view.id, Load::Clear(0.875), Load::Keep);
        list.begin_render_pass(&RenderPassDesc::new([SIDE; 2], &[]).depth(Some(attachment)));
        list.set_viewport(&viewport);
        list.draw(pipeline, &uniforms.args(), (0..vertices.len() as u32).into());
        list.end_render_pass();
    })?;
    Ok(cx.read_texture(depth.texture, depth.texture.mip(0))?[..quads.len()].to_vec())
}

fn always() -> DepthStencil {
    DepthStencil::new(DEPTH).compare(Compare::Always)
}

fn depth_range(min_depth: f32, max_depth: f32) -> Viewport {
    Viewport { min_depth, max_depth, ..Viewport::new(0.0, 0.0, SIDE as f32, SIDE as f32) }
}

unsafe fn depth_from_zero_to_one_is_mapped_and_the_rest_is_clipped(cx: &Context<'_>) -> Verdict {
    let state = RenderState::default().depth_stencil(always());
    near("depth", &depths(cx, state, depth_range(0.25, 0.75), &[-0.5, 0.0, 0.25, 1.5])?, &[0.875, 0.25, 0.375, 0.875])
}

unsafe fn depth_is_clamped_when_asked(cx: &Context<'_>) -> Verdict {
    cx.needs(Features::DEPTH_CLAMP)?;
    let state = RenderState::default().depth_stencil(always()).primitive(Primitive::default().depth_clamp(true));
    near("depth", &depths(cx, state, depth_range(0.25, 0.75), &[-0.5, 1.5])?, &[0.25, 0.75])
}

unsafe fn a_bias_is_counted_in_the_smallest_steps(cx: &Context<'_>) -> Verdict {
    // From 0.5 to 1, a step of a 32-bit float is 2⁻²⁴.
    let state =
        RenderState::default().depth_stencil(always().bias(DepthBias { constant: 1 << 20, slope: 0.0, clamp: 0.0 }));
    near("depth", &depths(cx, state, depth_range(0.0, 1.0), &[0.625])?, &[0.6875])
}

unsafe fn read_only_depth_is_tested_and_sampled_at_once(cx: &Context<'_>) -> Verdict {
    let (target, depth) = (Target::new(cx)?, Target::of(cx, DEPTH)?);
    let stored: Vec<f32> = (0..PIXELS).map(|index| if index % 8 < 3 { 0.2 } else { 0.8 }).collect();
    cx.write_texture(depth.texture, depth.texture.mip(0), &stored)?;
    let red = ColorTarget::new(Format::Rgba8Unorm).write_mask(ColorMask::R);
    let state = RenderState::default().color(red).depth_stencil(DepthStencil::new(DEPTH).write(false));
    let (pipeline, uniforms) =
        (cx.render_pipeline("textured", state)?, Uniforms { picture: depth.view.sampled, ..Uniforms::full(cx)? });
    cx.run(|list| {
        list.next(PASS, &[target.attached()]);
        let tested = DepthAttachment::new(depth.view.id, Load::Keep, Load::Keep).read_only(true);
        list.begin_render_pass(&RenderPassDesc::new([SIDE; 2], &[target.color(clear_to(CLEAR))]).depth(Some(tested)));
        list.draw(pipeline, &uniforms.args(), nth_quad(0));
        list.end_render_pass();
    })?;
    target.expect(cx, |x, _| if x < 3 { CLEAR } else { [204, 0, 0, 0] })?;
    same("depth", &cx.read_texture(depth.texture, depth.texture.mip(0))?, &stored)
}

/// Draws a column with each test and a reference of `0x35`, over a depth of 1 and this stencil. Gives the first row.
unsafe fn stencils(cx: &Context<'_>, start: u8, tests: &[(Compare, Stencil)], flip: bool) -> Verdict<Vec<u8>> {
    let format = cx.depth_stencil_format();
    let (depth, uniforms) = (Target::of(cx, format)?, Uniforms::new(cx, &columns(0..SIDE))?);
    let primitive = Primitive::default().front_face(if flip { FrontFace::Cw } else { FrontFace::Ccw });
    let state = |&(compare, stencil): &(Compare, Stencil)| {
        RenderState::default()
            .primitive(primitive)
            .depth_stencil(DepthStencil::new(format).compare(compare).stencil(stencil))
    };
    let pipelines = cx.render_pipelines("", &tests.iter().map(state).collect::<Vec<_>>(), false)?;
    cx.run(|list| {
        list.next(PASS, &[depth.attached()]);
        let attachment = DepthAttachment::new(depth.view.id, Load::Clear(1.0), Load::Clear(start));
        list.begin_render_pass(&RenderPassDesc::new([SIDE; 2], &[]).depth(Some(attachment)));
        list.set_stencil_reference(0x35);
        (0..).zip(pipelines).for_each(|(x, pipeline)| list.draw(pipeline, &uniforms.args(), nth_quad(x)));
        list.end_render_pass();
    })?;
    Ok(cx.read_texture(depth.texture, depth.texture.mip(0).aspect(Aspect::Stencil))?[..tests.len()].to_vec())
}

unsafe fn every_stencil_operation_follows_its_formula(cx: &Context<'_>) -> Verdict {
    use StencilOp::*;
    let tests = [Keep, Zero, Replace, Invert, IncrementClamp, DecrementClamp, IncrementWrap, DecrementWrap]
        .map(|op| (Compare::Always, Stencil::new(StencilFace::new(Compare::Always, op))));
    same("from 255", &stencils(cx, 255, &tests, false)?, &[255, 0, 0x35, 0, 255, 254, 0, 254])?;
    same("from 0", &stencils(cx, 0, &tests, false)?, &[0, 0, 0x35, 255, 1, 0, 1, 255])
}

unsafe fn stencil_outcomes_masks_and_faces_are_told_apart(cx: &Context<'_>) -> Verdict {
    let face = |compare| StencilFace {
        compare,
        fail: StencilOp::Zero,
        depth_fail: StencilOp::IncrementClamp,
        pass: StencilOp::Replace,
    };
    let test = |compare| Stencil::new(face(compare));
    let tests = [
        (Compare::Always, test(Compare::Less)),
        (Compare::Always, test(Compare::Greater)),
        (Compare::Never, test(Compare::Less)),
        (Compare::Always, test(Compare::Equal).read_mask(0x0f)),
        (Compare::Always, test(Compare::Always).write_mask(0x10)),
        (Compare::Always, test(Compare::Always).back(face(Compare::Never))),
    ];
    same("front faces", &stencils(cx, 0x45, &tests, false)?, &[0x35, 0, 0x46, 0x35, 0x55, 0x35])?;
    same("a back face", &stencils(cx, 0x45, &tests[5..], true)?, &[0])
}

unsafe fn one_aspect_is_sampled_while_the_other_is_written(cx: &Context<'_>) -> Verdict {
    let format = cx.depth_stencil_format();
    let bits = |depth: f32| {
        if format == Format::Depth32FloatStencil8 { depth.to_bits() } else { (depth * 16_777_216.0) as u32 }
    };
    let (target, depth) = (Target::new(cx)?, Target::of(cx, format)?);
    let (depths, stencils) = (depth.texture.mip(0), depth.texture.mip(0).aspect(Aspect::Stencil));
    let left = |index: usize| index % 8 < 3;
    cx.write_texture(
        depth.texture,
        depths,
        &(0..PIXELS).map(|i| bits(if left(i) { 0.2 } else { 0.8 })).collect::<Vec<_>>(),
    )?;
    let stencil_view = cx.view(&depth.texture.view().aspect(Aspect::Stencil))?;
    let run = |fragment, mask, tests, view: View, attachment| {
        let state = RenderState::default().color(ColorTarget::new(Format::Rgba8Unorm).write_mask(mask));
        let pipeline = cx.render_pipeline(fragment, state.depth_stencil(tests))?;
        let uniforms = Uniforms { picture: view.sampled, ..Uniforms::full(cx)? };
        cx.run(|list| {
            list.next(PASS, &[target.attached(), depth.attached()]);
            let colors = [target.color(clear_to(CLEAR))];
            list.begin_render_pass(&RenderPassDesc::new([SIDE; 2], &colors).depth(Some(attachment)));
            list.set_stencil_reference(9);
            list.draw(pipeline, &uniforms.args(), nth_quad(0));
            list.end_render_pass();
        })
    };
    let attachment = |load, stencil| DepthAttachment::new(depth.view.id, load, stencil);

    let marks = DepthStencil::new(format)
        .write(false)
        .stencil(Stencil::new(StencilFace::new(Compare::Always, StencilOp::Replace)));
    run(
        "textured",
        ColorMask::R,
        marks,
        depth.view,
        attachment(Load::Keep, Load::Clear(4)).read_only_aspect(Some(Aspect::Depth)),
    )?;
    target.expect(cx, |x, _| if x < 3 { CLEAR } else { [204, 0, 0, 0] })?;

    let finds = DepthStencil::new(format).stencil(Stencil::new(StencilFace::new(Compare::Equal, StencilOp::Keep)));
    let read_only_stencil = attachment(Load::Clear(0.75), Load::Keep).read_only_aspect(Some(Aspect::Stencil));
    run("integers", ColorMask::R, finds, stencil_view, read_only_stencil)?;
    target.expect(cx, |x, _| if x < 3 { CLEAR } else { [9, 0, 0, 0] })?;
    let wanted: Vec<u8> = (0..PIXELS).map(|index| if left(index) { 4 } else { 9 }).collect();
    same("stencil", &cx.read_texture(depth.texture, stencils)?, &wanted)?;
    near("depth", &super::sampling::middle(cx, &depth.texture.view())?[..1], &[0.5])
}

cases![
    each_depth_test_puts_the_new_value_on_the_left,
    depth_from_zero_to_one_is_mapped_and_the_rest_is_clipped,
    depth_is_clamped_when_asked,
    a_bias_is_counted_in_the_smallest_steps,
    read_only_depth_is_tested_and_sampled_at_once,
    every_stencil_operation_follows_its_formula,
    stencil_outcomes_masks_and_faces_are_told_apart,
    one_aspect_is_sampled_while_the_other_is_written,
];
