//! Where primitives land, and how their colours are blended.

use super::prelude::*;

unsafe fn y_is_up_in_clip_space_and_down_in_pixels(cx: &Context<'_>) -> Verdict {
    let (target, pipeline) = (Target::new(cx)?, cx.render_pipeline("plain", one_target())?);
    let corners = [[0.0, 1.0], [0.0, 0.5], [1.0, 1.0], [1.0, 1.0], [0.0, 0.5], [1.0, 0.5]];
    let uniforms = Uniforms::new(cx, &corners.map(|[x, y]| [x, y, 0.0, 1.0]))?;
    target.draw(cx, |list| list.draw(pipeline, &uniforms.paint([10, 20, 30, 40]), nth_quad(0)))?;
    target.expect(cx, |x, y| if x >= 4 && y < 2 { [10, 20, 30, 40] } else { CLEAR })
}

unsafe fn winding_is_judged_as_the_picture_is_seen(cx: &Context<'_>) -> Verdict {
    let (target, uniforms) = (Target::new(cx)?, Uniforms::new(cx, &columns(0..SIDE))?);
    let culls = [Face::Back, Face::Front].map(|face| [FrontFace::Ccw, FrontFace::Cw].map(|front| (face, front)));
    let state = |&(face, front): &(Face, _)| one_target().primitive(Primitive::default().cull(face).front_face(front));
    let pipelines = cx.render_pipelines("plain", &culls.as_flattened().iter().map(state).collect::<Vec<_>>(), false)?;
    target
        .draw(cx, |list| (0..).zip(pipelines).for_each(|(x, it)| list.draw(it, &uniforms.paint(RED), nth_quad(x))))?;
    target.expect(cx, |x, _| if x == 0 || x == 3 { RED } else { CLEAR })
}

unsafe fn the_viewport_moves_the_picture_and_the_scissor_cuts_it(cx: &Context<'_>) -> Verdict {
    let (target, pipeline) = (Target::new(cx)?, cx.render_pipeline("plain", one_target())?);
    let uniforms = Uniforms::new(cx, &[quad(0..8, 0..8, 0.5), quad(0..8, 0..4, 0.5)].concat())?;
    target.draw(cx, |list| {
        list.set_scissor(Rect::new(5, 1, 2, 3));
        list.draw(pipeline, &uniforms.paint(GREEN), nth_quad(0));
        list.set_scissor(Rect::new(1, 1, 0, 0));
        list.draw(pipeline, &uniforms.paint(BLUE), nth_quad(0));
        list.set_scissor(Rect::new(0, 0, SIDE, SIDE));
        list.set_viewport(&Viewport::new(-1.0, 2.0, 4.0, 6.0));
        list.draw(pipeline, &uniforms.paint(RED), nth_quad(1));
    })?;
    target.expect(cx, |x, y| match (x, y) {
        (5..7, 1..4) => GREEN,
        (0..3, 2..5) => RED,
        _ => CLEAR,
    })
}

fn blended(blend: Blend) -> RenderState {
    RenderState::default().color(ColorTarget::new(Format::Rgba8Unorm).blend(blend))
}

unsafe fn a_pass_starts_with_its_own_viewport_scissor_and_constant(cx: &Context<'_>) -> Verdict {
    let (target, uniforms) = (Target::new(cx)?, Uniforms::full(cx)?);
    let equation = BlendEquation::add(BlendFactor::OneMinusConstant, BlendFactor::Zero);
    let pipeline = cx.render_pipeline("plain", blended(Blend::both(equation)))?;
    cx.run(|list| {
        target.begin(list, clear_to(CLEAR));
        list.set_viewport(&Viewport::new(0.0, 0.0, 2.0, 2.0));
        list.set_scissor(Rect::new(0, 0, 1, 1));
        list.set_blend_constant([0.5; 4]);
        list.draw(pipeline, &uniforms.paint(RED), nth_quad(0));
        list.end_render_pass();
        // The pipeline and the arguments are the same, so a backend that skips binding them must know of the new pass.
        target.begin(list, clear_to(CLEAR));
        list.draw(pipeline, &uniforms.paint(RED), nth_quad(0));
        list.end_render_pass();
    })?;
    target.expect(cx, |_, _| RED)
}

unsafe fn draw_as(cx: &Context<'_>, primitive: Primitive, points: &[(f32, f32)]) -> Verdict<Target> {
    let (target, pipeline) = (Target::new(cx)?, cx.render_pipeline("plain", one_target().primitive(primitive))?);
    let uniforms = Uniforms::new(cx, &points.iter().map(|&(x, y)| point(x, y, 0.5)).collect::<Vec<_>>())?;
    target.draw(cx, |list| list.draw(pipeline, &uniforms.paint(RED), (0..points.len() as u32).into()))?;
    Ok(target)
}

unsafe fn a_point_is_one_pixel(cx: &Context<'_>) -> Verdict {
    let target = draw_as(cx, Primitive::default().topology(Topology::PointList), &[(1.5, 2.5), (6.5, 4.5)])?;
    target.expect(cx, |x, y| if matches!((x, y), (1, 2) | (6, 4)) { RED } else { CLEAR })
}

unsafe fn lines_are_joined_in_pairs_or_in_a_strip(cx: &Context<'_>) -> Verdict {
    // The ends lie outside the picture, since GPUs differ on a line's last pixel.
    let points = [(-2.0, 1.5), (12.5, 1.5), (12.5, 5.5), (-2.0, 5.5)];
    let target = draw_as(cx, Primitive::default().topology(Topology::LineList), &points)?;
    target.expect(cx, |_, y| if y == 1 || y == 5 { RED } else { CLEAR })?;
    let points = [(-2.0, -2.0), (3.5, -2.0), (3.5, 12.0)];
    let target = draw_as(cx, Primitive::default().topology(Topology::LineStrip), &points)?;
    target.expect(cx, |x, _| if x == 3 { RED } else { CLEAR })
}

unsafe fn a_wireframe_has_edges_and_no_inside(cx: &Context<'_>) -> Verdict {
    cx.needs(Features::WIREFRAME)?;
    let target = draw_as(cx, Primitive::default().wireframe(true), &[(0.5, 0.5), (0.5, 7.5), (7.5, 0.5)])?;
    let pixels: Vec<Pixel> = cx.read_texture(target.texture, target.texture.mip(0))?;
    same("two edges and the inside", &[pixels[3], pixels[3 * 8], pixels[2 * 8 + 2]], &[RED, RED, CLEAR])
}

const SOURCE: Pixel = [204, 102, 51, 153];
const DESTINATION: Pixel = [51, 76, 230, 178];
const CONSTANT: [f32; 4] = [0.1, 0.9, 0.4, 0.3];
const SECOND: [f32; 4] = [0.7, 0.2, 0.5, 0.25];

/// The blend, worked out on the host.
fn mix(blend: Blend) -> Pixel {
    use BlendFactor::*;
    let (source, destination) = (unit(SOURCE), unit(DESTINATION));
    std::array::from_fn(|channel| {
        let equation = if channel == 3 { blend.alpha } else { blend.color };
        let factor = |factor| match factor {
            One => 1.0,
            Src => source[channel],
            OneMinusSrc => 1.0 - source[channel],
            SrcAlpha => source[3],
            OneMinusSrcAlpha => 1.0 - source[3],
            Dst => destination[channel],
            OneMinusDst => 1.0 - destination[channel],
            DstAlpha => destination[3],
            OneMinusDstAlpha => 1.0 - destination[3],
            SrcAlphaSaturated if channel == 3 => 1.0,
            SrcAlphaSaturated => source[3].min(1.0 - destination[3]),
            Constant => CONSTANT[channel],
            OneMinusConstant => 1.0 - CONSTANT[channel],
            Src1 => SECOND[channel],
            OneMinusSrc1 => 1.0 - SECOND[channel],
            Src1Alpha => SECOND[3],
            OneMinusSrc1Alpha => 1.0 - SECOND[3],
            _ => 0.0,
        };
        let (s, d) = (source[channel] * factor(equation.src), destination[channel] * factor(equation.dst));
        let value = match equation.op {
            BlendOp::Subtract => s - d,
            BlendOp::ReverseSubtract => d - s,
            BlendOp::Min => source[channel].min(destination[channel]),
            BlendOp::Max => source[channel].max(destination[channel]),
            _ => s + d,
        };
        (value * 255.0).round() as u8
    })
}

/// Draws a column with each blend.
unsafe fn expect_blends(cx: &Context<'_>, fragment: &str, blends: &[Blend]) -> Verdict {
    let (target, uniforms) = (Target::new(cx)?, Uniforms { second: SECOND, ..Uniforms::new(cx, &columns(0..SIDE))? });
    let pipelines = cx.render_pipelines(fragment, &blends.iter().copied().map(blended).collect::<Vec<_>>(), false)?;
    cx.run(|list| {
        target.begin(list, clear_to(DESTINATION));
        list.set_blend_constant(CONSTANT);
        (0..).zip(pipelines).for_each(|(x, pipeline)| list.draw(pipeline, &uniforms.paint(SOURCE), nth_quad(x)));
        list.end_render_pass();
    })?;
    target.expect_within(cx, 2, |x, _| blends.get(x as usize).map_or(DESTINATION, |&blend| mix(blend)))
}

unsafe fn every_blend_factor_and_operation_follows_its_formula(cx: &Context<'_>) -> Verdict {
    use BlendFactor::*;
    let both = |src, dst, op| Blend::both(BlendEquation { src, dst, op });
    let extremes = [BlendOp::Min, BlendOp::Max].map(|op| BlendEquation { src: Zero, dst: Zero, op });
    let blends = [
        Blend::ALPHA,
        both(Src, OneMinusSrc, BlendOp::Add),
        both(Dst, OneMinusDst, BlendOp::Add),
        both(DstAlpha, OneMinusDstAlpha, BlendOp::Subtract),
        both(Constant, OneMinusConstant, BlendOp::Add),
        both(SrcAlphaSaturated, One, BlendOp::ReverseSubtract),
        both(One, Zero, BlendOp::Add),
        Blend { color: extremes[0], alpha: extremes[1] },
    ];
    expect_blends(cx, "plain", &blends)
}

unsafe fn a_second_source_can_be_a_factor(cx: &Context<'_>) -> Verdict {
    use BlendFactor::*;
    cx.needs(Features::DUAL_SOURCE_BLENDING)?;
    let equations = [BlendEquation::add(Src1, OneMinusSrc1), BlendEquation::add(Src1Alpha, OneMinusSrc1Alpha)];
    expect_blends(cx, "twoSources", &equations.map(Blend::both))
}

unsafe fn a_viewport_may_be_empty_or_lie_far_outside(cx: &Context<'_>) -> Verdict {
    let (target, pipeline) = (Target::new(cx)?, cx.render_pipeline("plain", one_target())?);
    let (uniforms, most) = (Uniforms::full(cx)?, cx.limits().max_texture_size as f32);
    let viewports = [
        (Viewport::new(3.0, 2.0, most, most), RED),
        (Viewport::new(-2.0 * most, -2.0 * most, most, most), BLUE),
        (Viewport::new(most - 1.0, most - 1.0, most, most), BLUE),
        (Viewport::new(1.0, 0.0, 0.0, 8.0), BLUE),
        (Viewport::new(0.0, 1.0, 8.0, 0.0), BLUE),
    ];
    target.draw(cx, |list| {
        for (viewport, color) in &viewports {
            list.set_viewport(viewport);
            list.draw(pipeline, &uniforms.paint(*color), nth_quad(0));
        }
    })?;
    target.expect(cx, |x, y| if x >= 3 && y >= 2 { RED } else { CLEAR })
}

cases![
    y_is_up_in_clip_space_and_down_in_pixels,
    winding_is_judged_as_the_picture_is_seen,
    the_viewport_moves_the_picture_and_the_scissor_cuts_it,
    a_pass_starts_with_its_own_viewport_scissor_and_constant,
    a_point_is_one_pixel,
    lines_are_joined_in_pairs_or_in_a_strip,
    a_wireframe_has_edges_and_no_inside,
    every_blend_factor_and_operation_follows_its_formula,
    a_second_source_can_be_a_factor,
    a_viewport_may_be_empty_or_lie_far_outside,
];
