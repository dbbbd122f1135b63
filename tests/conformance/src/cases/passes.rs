//! Attachments: loading, storing and resolving them, and passes in several parts.

use super::prelude::*;

unsafe fn a_clear_colour_is_converted_to_each_format(cx: &Context<'_>) -> Verdict {
    let formats: [(Format, [f64; 4], Vec<u8>); 6] = [
        (Format::Rgba8Unorm, [0.2, 0.4, 0.6, 0.8], vec![51, 102, 153, 204]),
        (Format::Bgra8Unorm, [0.2, 0.4, 0.6, 0.8], vec![153, 102, 51, 204]),
        (Format::Rgba8UnormSrgb, [srgb_to_linear(128).into(), 0.0, 1.0, 0.2], vec![128, 0, 255, 51]),
        (Format::Rgba16Float, [1.0, -2.0, 0.5, 4.0], cast(&[0x3c00_u16, 0xc000, 0x3800, 0x4400])),
        (Format::R32Uint, [70_000.0, 0.0, 0.0, 0.0], cast(&[70_000_u32])),
        (Format::Rg16Sint, [-300.0, 5.0, 0.0, 0.0], cast(&[-300_i16, 5])),
    ];
    formats.into_iter().try_for_each(|(format, color, bytes)| {
        let target = Target::of(cx, format)?;
        cx.run(|list| {
            target.begin(list, Load::Clear(color));
            list.end_render_pass();
        })?;
        same(&format!("{format:?}"), &cx.read_texture(target.texture, target.texture.mip(0))?, &bytes.repeat(PIXELS))
    })
}

unsafe fn a_pass_that_keeps_draws_over_what_was_there(cx: &Context<'_>) -> Verdict {
    let (target, pipeline) = (Target::new(cx)?, cx.render_pipeline("plain", one_target())?);
    let uniforms = Uniforms::new(cx, &columns(0..SIDE))?;
    cx.write_texture(target.texture, target.texture.mip(0), &[BLUE; PIXELS])?;
    cx.run(|list| {
        for (column, color) in [(1, RED), (5, GREEN)] {
            target.begin(list, Load::Keep);
            list.push_debug_group("in a pass");
            list.draw(pipeline, &uniforms.paint(color), nth_quad(column));
            list.pop_debug_group();
            list.end_render_pass();
        }
    })?;
    target.expect(cx, |x, _| [BLUE, RED, BLUE, BLUE, BLUE, GREEN, BLUE, BLUE][x as usize])
}

unsafe fn a_discarded_attachment_can_be_cleared_again(cx: &Context<'_>) -> Verdict {
    let target = Target::new(cx)?;
    cx.run(|list| {
        list.next(PASS, &[target.attached()]);
        list.begin_render_pass(&RenderPassDesc::new([SIDE; 2], &[target.color(clear_to(RED)).store(Store::Discard)]));
        list.end_render_pass();
    })?;
    let change = |before, after| [TextureTransition::new(target.texture.id, target.texture.all, before, after)];
    cx.run(|list| {
        let discard = change(State::Read, State::Attachment).map(|transition| transition.discard(true));
        list.barrier(&Barrier::new(Access::empty(), Access::COLOR).textures(&discard));
        list.begin_render_pass(&RenderPassDesc::new([SIDE; 2], &[target.color(clear_to(GREEN))]));
        list.end_render_pass();
        list.barrier(&Barrier::new(Access::COLOR, Access::ANY).textures(&change(State::Attachment, State::Read)));
    })?;
    target.expect(cx, |_, _| GREEN)
}

unsafe fn discarding_a_wide_colour_after_a_multisampled_pass_keeps_the_other(cx: &Context<'_>) -> Verdict {
    let depth = Target::with(cx, &Target::desc(Format::Depth32Float).samples(4))?;
    let (kept, wide) = (Target::new(cx)?, Target::of(cx, Format::Rgba32Uint)?);
    let state = RenderState::default().samples(4).depth_stencil(Format::Depth32Float);
    let (pipeline, uniforms) = (cx.render_pipeline("", state)?, Uniforms::full(cx)?);
    cx.write_texture(kept.texture, kept.texture.mip(0), &[BLUE; PIXELS])?;
    cx.run(|list| {
        list.next(PASS, &[depth.attached()]);
        let depth = DepthAttachment::new(depth.view.id, Load::Clear(1.0), Load::Keep);
        list.begin_render_pass(&RenderPassDesc::new([SIDE; 2], &[]).depth(Some(depth)));
        list.draw(pipeline, &uniforms.args(), nth_quad(0));
        list.end_render_pass();
        list.next(PASS, &[kept.attached(), wide.attached()]);
        let colors = [kept.color(Load::Keep), wide.color(Load::Clear([76.0, 94.0, 42.0, 61.0])).store(Store::Discard)];
        list.begin_render_pass(&RenderPassDesc::new([SIDE; 2], &colors));
        list.end_render_pass();
    })?;
    kept.expect(cx, |_, _| BLUE)
}

unsafe fn a_pass_draws_to_one_mip_of_one_layer(cx: &Context<'_>) -> Verdict {
    cx.needs(Features::RENDER)?;
    let texture = cx.texture(&Target::desc(Format::Rgba8Unorm).mips(2).layers(2))?;
    let regions = [0, 1, 2, 3].map(|n| texture.mip(n % 2).layer(n / 2));
    let filled = |region: &TextureRegion, color: Pixel| vec![color; texture.bytes(region) / 4];
    regions.iter().try_for_each(|region| cx.write_texture(texture, *region, &filled(region, BLUE)))?;
    let view = cx.view(&texture.view().range(Subresources::new(1..2, 1..2)).usage(TextureUsage::ATTACHMENT))?;
    cx.run(|list| {
        list.next(PASS, &[(texture.into(), State::Attachment)]);
        list.begin_render_pass(&RenderPassDesc::new([SIDE / 2; 2], &[ColorAttachment::new(view.id, clear_to(RED))]));
        list.end_render_pass();
    })?;
    let mut wanted = regions.iter().zip([BLUE, BLUE, BLUE, RED]);
    wanted.try_for_each(|(region, color)| same("a part", &cx.read_texture(texture, *region)?, &filled(region, color)))
}

unsafe fn each_output_goes_to_its_own_attachment(cx: &Context<'_>) -> Verdict {
    let (first, second) = (Target::new(cx)?, Target::of(cx, Format::Bgra8Unorm)?);
    let masked = ColorTarget::new(Format::Bgra8Unorm).write_mask(ColorMask::R | ColorMask::A);
    let pipeline = cx.render_pipeline("twoTargets", one_target().color(masked))?;
    let uniforms = Uniforms { second: unit([10, 20, 30, 40]), ..Uniforms::full(cx)? };
    cx.run(|list| {
        list.next(PASS, &[first.attached(), second.attached()]);
        let colors = [first.color(clear_to(CLEAR)), second.color(clear_to(GREEN))];
        list.begin_render_pass(&RenderPassDesc::new([SIDE; 2], &colors));
        list.draw(pipeline, &uniforms.paint(RED), nth_quad(0));
        list.end_render_pass();
    })?;
    first.expect(cx, |_, _| RED)?;
    second.expect(cx, |_, _| [0, 255, 10, 40])
}

unsafe fn a_pass_with_no_colours_leaves_each_later_target_its_own_state(cx: &Context<'_>) -> Verdict {
    let (first, second, depth) = (Target::new(cx)?, Target::new(cx)?, Target::of(cx, Format::Depth32Float)?);
    let masked = ColorTarget::new(Format::Rgba8Unorm).write_mask(ColorMask::R);
    let colored = cx.render_pipeline("twoTargets", one_target().color(masked))?;
    let colorless = cx.render_pipeline("", RenderState::default().depth_stencil(Format::Depth32Float))?;
    let uniforms = Uniforms { second: unit([10, 20, 30, 40]), ..Uniforms::full(cx)? };
    cx.run(|list| {
        list.next(PASS, &[depth.attached()]);
        let tested = DepthAttachment::new(depth.view.id, Load::Clear(1.0), Load::Keep);
        list.begin_render_pass(&RenderPassDesc::new([SIDE; 2], &[]).depth(Some(tested)));
        list.draw(colorless, &uniforms.args(), nth_quad(0));
        list.end_render_pass();
        list.next(PASS, &[first.attached(), second.attached()]);
        let colors = [first.color(clear_to(CLEAR)), second.color(clear_to(CLEAR))];
        list.begin_render_pass(&RenderPassDesc::new([SIDE; 2], &colors));
        list.draw(colored, &uniforms.paint(RED), nth_quad(0));
        list.end_render_pass();
    })?;
    second.expect(cx, |_, _| [10, 0, 0, 0])
}

unsafe fn multisampled(cx: &Context<'_>) -> Verdict<Target> {
    Target::with(cx, &Target::desc(Format::Rgba8Unorm).samples(4))
}

/// Columns, and then a quad over the left half of column 0, which holds two of the four standard samples.
fn columns_and_a_half() -> Vec<[f32; 4]> {
    let half = quad(0..1, 0..SIDE, 0.5).map(|[x, y, z, w]| [(x - 1.0) / 2.0, y, z, w]);
    [&columns(0..SIDE), &half[..]].concat()
}

unsafe fn samples_are_kept_between_passes_and_then_resolved(cx: &Context<'_>) -> Verdict {
    let (samples, target) = (multisampled(cx)?, Target::new(cx)?);
    let (pipeline, uniforms) =
        (cx.render_pipeline("plain", one_target().samples(4))?, Uniforms::new(cx, &columns_and_a_half())?);
    cx.run(|list| {
        samples.begin(list, clear_to(CLEAR));
        list.draw(pipeline, &uniforms.paint(RED), nth_quad(SIDE));
        list.end_render_pass();
        list.next(PASS, &[samples.attached(), target.attached()]);
        let color = samples.color(Load::Keep).resolve(Some(target.view.id)).store(Store::Discard);
        list.begin_render_pass(&RenderPassDesc::new([SIDE; 2], &[color]));
        list.draw(pipeline, &uniforms.paint(GREEN), nth_quad(1));
        list.end_render_pass();
    })?;
    target.expect_within(cx, 1, |x, _| *[[128, 0, 0, 128], GREEN].get(x as usize).unwrap_or(&CLEAR))
}

unsafe fn a_shader_reads_each_sample(cx: &Context<'_>) -> Verdict {
    let (samples, load) = (multisampled(cx)?, cx.compute_pipeline("loadSamples")?);
    let (pipeline, uniforms) =
        (cx.render_pipeline("plain", one_target().samples(4))?, Uniforms::new(cx, &columns_and_a_half())?);
    samples.draw(cx, |list| list.draw(pipeline, &uniforms.paint(RED), nth_quad(SIDE)))?;
    let reds = cx.buffer(&[9.0_f32; 4])?;
    cx.run(|list| {
        list.compute(load, &Args::new().span(reds.write_address, 4).with(samples.view.sampled), [1; 3], reds)
    })?;
    let mut reds = cx.read(reds, 4)?;
    reds.sort_by(f32::total_cmp);
    near("the samples, sorted", &reds, &[0.0, 0.0, 1.0, 1.0])
}

unsafe fn alpha_decides_coverage_when_asked(cx: &Context<'_>) -> Verdict {
    let (samples, uniforms) = (multisampled(cx)?, Uniforms::new(cx, &columns(0..SIDE))?);
    let (pipeline, target) =
        (cx.render_pipeline("plain", one_target().samples(4).alpha_to_coverage(true))?, Target::new(cx)?);
    cx.run(|list| {
        list.next(PASS, &[samples.attached(), target.attached()]);
        list.begin_render_pass(&RenderPassDesc::new(
            [SIDE; 2],
            &[samples.color(clear_to(BLUE)).resolve(Some(target.view.id))],
        ));
        list.draw(pipeline, &uniforms.paint(RED), nth_quad(0));
        list.draw(pipeline, &uniforms.paint([0, 255, 0, 0]), nth_quad(1));
        list.end_render_pass();
    })?;
    target.expect(cx, |x, _| if x == 0 { RED } else { BLUE })
}

unsafe fn a_sample_mask_leaves_its_other_samples_as_they_were(cx: &Context<'_>) -> Verdict {
    let (samples, uniforms, target) = (multisampled(cx)?, Uniforms::full(cx)?, Target::new(cx)?);
    let pipeline = cx.render_pipeline("plain", one_target().samples(4).sample_mask(0b0100));
    if cx.device.info().shader_format == ShaderFormat::Msl {
        return check(pipeline.is_err(), "Metal cannot apply a sample mask, and took one");
    }
    let pipeline = pipeline?;
    cx.run(|list| {
        list.next(PASS, &[samples.attached(), target.attached()]);
        let color = samples.color(clear_to(BLUE)).resolve(Some(target.view.id));
        list.begin_render_pass(&RenderPassDesc::new([SIDE; 2], &[color]));
        list.draw(pipeline, &uniforms.paint(RED), nth_quad(0));
        list.end_render_pass();
    })?;
    target.expect_within(cx, 1, |_, _| [64, 0, 191, 255])
}

unsafe fn a_pass_in_parts_loads_once_and_resolves_once(cx: &Context<'_>) -> Verdict {
    let (samples, target) = (multisampled(cx)?, Target::new(cx)?);
    let depth = Target::with(cx, &Target::desc(Format::Depth32Float).samples(4))?;
    let pipeline = cx.render_pipeline("plain", one_target().samples(4).depth_stencil(Format::Depth32Float))?;
    // Each part reaches further right than the last, and lies behind it.
    let uniforms =
        Uniforms::new(cx, &[quad(0..2, 0..8, 0.25), quad(0..4, 0..8, 0.5), quad(0..6, 0..8, 0.75)].concat())?;
    // Nothing is stored, so the parts must hand over what they drew in another way.
    let colors = [samples.color(clear_to([9; 4])).resolve(Some(target.view.id)).store(Store::Discard)];
    let tested = DepthAttachment::new(depth.view.id, Load::Clear(1.0), Load::Keep).store(Store::Discard);
    let pass = RenderPassDesc::new([SIDE; 2], &colors).depth(Some(tested));
    let mut list = cx.recorder()?;
    list.next(PASS, &[samples.attached(), target.attached(), depth.attached()]);
    for (part, color) in (0..).zip([RED, GREEN, BLUE]) {
        list.begin_render_pass(&pass.resumes(part > 0).suspends(part < 2));
        list.draw(pipeline, &uniforms.paint(color), nth_quad(part));
        list.end_render_pass();
        list.split()?;
    }
    list.submit(&[])?;
    target.expect(cx, |x, _| [RED, GREEN, BLUE, [9; 4]][x as usize / 2])
}

unsafe fn a_pass_draws_to_one_slice_of_a_volume(cx: &Context<'_>) -> Verdict {
    let (pipeline, uniforms) = (cx.render_pipeline("plain", one_target())?, Uniforms::new(cx, &columns(0..SIDE))?);
    let desc = Target::desc(Format::Rgba8Unorm).dimension(TextureDimension::D3).size([2 * SIDE, 2 * SIDE, 6]);
    let texture = cx.texture(&desc.mips(2))?;
    cx.write_texture(texture, texture.mip(1), &[BLUE; 3 * PIXELS])?;
    let mip = texture.view().range(Subresources::new(1..2, 0..1)).usage(TextureUsage::ATTACHMENT);
    let passes = [(cx.view(&mip.slice(2))?, clear_to(GREEN)), (cx.view(&mip.slice(1))?, Load::Keep)];
    cx.run(|list| {
        for (view, load) in passes {
            list.next(PASS, &[(texture.into(), State::Attachment)]);
            list.begin_render_pass(&RenderPassDesc::new([SIDE; 2], &[ColorAttachment::new(view.id, load)]));
            list.draw(pipeline, &uniforms.paint(RED), nth_quad(3));
            list.end_render_pass();
        }
    })?;
    let pixel = |index| if index >= PIXELS && index % 8 == 3 { RED } else { [BLUE, BLUE, GREEN][index / PIXELS] };
    same("the slices", &cx.read_texture(texture, texture.mip(1))?, &(0..3 * PIXELS).map(pixel).collect::<Vec<_>>())
}

unsafe fn one_pass_draws_to_two_slices_of_a_volume(cx: &Context<'_>) -> Verdict {
    let pipeline = cx.render_pipeline("twoTargets", one_target().color(ColorTarget::new(Format::Rgba8Unorm)))?;
    let uniforms = Uniforms { second: unit(GREEN), ..Uniforms::full(cx)? };
    let texture =
        cx.texture(&Target::desc(Format::Rgba8Unorm).dimension(TextureDimension::D3).size([SIDE, SIDE, 3]))?;
    cx.write_texture(texture, texture.mip(0), &[BLUE; 3 * PIXELS])?;
    let slice = |slice| cx.view(&texture.view().usage(TextureUsage::ATTACHMENT).slice(slice));
    let colors = [slice(2)?, slice(0)?].map(|view| ColorAttachment::new(view.id, clear_to(CLEAR)));
    cx.run(|list| {
        list.next(PASS, &[(texture.into(), State::Attachment)]);
        list.begin_render_pass(&RenderPassDesc::new([SIDE; 2], &colors));
        list.draw(pipeline, &uniforms.paint(RED), nth_quad(0));
        list.end_render_pass();
    })?;
    let wanted = [GREEN, BLUE, RED].map(|color| [color; PIXELS]);
    same("the slices", &cx.read_texture(texture, texture.mip(0))?, wanted.as_flattened())
}

unsafe fn a_copy_keeps_each_sample_of_colour_depth_and_stencil(cx: &Context<'_>) -> Verdict {
    cx.needs(Features::COPY)?;
    let format = cx.depth_stencil_format();
    let pair = || Verdict::Ok([multisampled(cx)?, Target::with(cx, &Target::desc(format).samples(4))?]);
    let (from, to, target) = (pair()?, pair()?, Target::new(cx)?);
    let pipeline = |mask, compare, op| {
        let tests = DepthStencil::new(format).compare(compare).stencil(Stencil::new(StencilFace::new(compare, op)));
        let color = ColorTarget::new(Format::Rgba8Unorm).write_mask(mask);
        cx.render_pipeline("plain", RenderState::default().color(color).samples(4).depth_stencil(tests))
    };
    let mark = pipeline(ColorMask::all(), Compare::Always, StencilOp::Replace)?;
    let find = pipeline(ColorMask::G, Compare::Equal, StencilOp::Keep)?;
    let (half, full) = (Uniforms::new(cx, &columns_and_a_half())?, Uniforms::full(cx)?);
    cx.run(|list| {
        list.next(PASS, &from.map(|it| it.attached()));
        let depth = DepthAttachment::new(from[1].view.id, Load::Clear(1.0), Load::Clear(0));
        list.begin_render_pass(&RenderPassDesc::new([SIDE; 2], &[from[0].color(clear_to(CLEAR))]).depth(Some(depth)));
        list.set_stencil_reference(7);
        list.draw(mark, &half.paint(RED), nth_quad(SIDE));
        list.end_render_pass();
        for (from, to) in std::iter::zip(from, to).map(|(from, to)| (from.texture, to.texture)) {
            list.next(COPY, &[(from.into(), State::CopySource), (to.into(), State::CopyTarget)]);
            for &aspect in from.format.aspects() {
                list.copy_texture(&from.mip(0).aspect(aspect), &to.mip(0).aspect(aspect));
            }
        }
        list.next(PASS, &[to[0].attached(), to[1].attached(), target.attached()]);
        let depth = DepthAttachment::new(to[1].view.id, Load::Keep, Load::Keep);
        let color = to[0].color(Load::Keep).resolve(Some(target.view.id));
        list.begin_render_pass(&RenderPassDesc::new([SIDE; 2], &[color]).depth(Some(depth)));
        list.set_stencil_reference(7);
        list.draw(find, &full.paint(GREEN), nth_quad(0));
        list.end_render_pass();
    })?;
    target.expect_within(cx, 1, |x, _| if x == 0 { [128, 128, 0, 128] } else { CLEAR })
}

fn needs_selective_views(cx: &Context<'_>) -> Verdict {
    cx.needs(Features::MULTIVIEW)?;
    if cx.limits().selective_views { Ok(()) } else { Err(Stop::Lacks("view masks that leave out layers".into())) }
}

unsafe fn a_view_mask_draws_and_resolves_its_layers_alone(cx: &Context<'_>) -> Verdict {
    needs_selective_views(cx)?;
    cx.needs(Features::MULTISAMPLED_LAYERS)?;
    let desc = Target::desc(Format::Rgba8Unorm).layers(4);
    let (plain, multisampled) = (cx.texture(&desc)?, cx.texture(&desc.samples(4))?);
    let view = |texture: Texture| {
        let view = texture.view().dimension(ViewDimension::D2Array).usage(TextureUsage::ATTACHMENT);
        cx.view(&view.range(Subresources::new(0..1, 0..4)))
    };
    let (resolved, drawn) = (view(plain)?.id, view(multisampled)?.id);
    let states = [one_target().samples(4).view_mask(0b011), one_target().view_mask(0b101)];
    let pipelines = cx.render_pipelines("plain", &states, false)?;
    let uniforms = Uniforms::full(cx)?;
    cx.run(|list| {
        list.next(PASS, &[(plain.into(), State::Attachment)]);
        let colors = [ColorAttachment::new(resolved, clear_to(BLUE))];
        list.begin_render_pass(&RenderPassDesc::new([SIDE; 2], &colors).view_mask(0b1111));
        list.end_render_pass();
        list.next(PASS, &[(plain.into(), State::Attachment), (multisampled.into(), State::Attachment)]);
        let colors = [ColorAttachment::new(drawn, clear_to(CLEAR)).resolve(Some(resolved))];
        list.begin_render_pass(&RenderPassDesc::new([SIDE; 2], &colors).view_mask(0b011));
        list.draw(pipelines[0], &uniforms.paint(RED), nth_quad(0));
        list.end_render_pass();
        list.next(PASS, &[(plain.into(), State::Attachment)]);
        let colors = [ColorAttachment::new(resolved, Load::Keep)];
        list.begin_render_pass(&RenderPassDesc::new([SIDE; 2], &colors).view_mask(0b101));
        list.draw(pipelines[1], &uniforms.paint(GREEN), nth_quad(0));
        list.end_render_pass();
    })?;
    (0..).zip([GREEN, RED, GREEN, BLUE]).try_for_each(|(layer, color)| {
        same("a layer", &cx.read_texture::<Pixel>(plain, plain.mip(0).layer(layer))?, &[color; PIXELS])
    })
}

unsafe fn a_view_mask_clears_and_discards_its_layers_alone(cx: &Context<'_>) -> Verdict {
    needs_selective_views(cx)?;
    let texture = cx.texture(&Target::desc(Format::Rgba8Unorm).layers(3))?;
    let view = texture.view().dimension(ViewDimension::D2Array).usage(TextureUsage::ATTACHMENT);
    let view = cx.view(&view.range(Subresources::new(0..1, 0..3)))?.id;
    let (pipelines, uniforms) =
        (cx.render_pipelines("plain", &[one_target().view_mask(0b101)], false)?, Uniforms::full(cx)?);
    cx.run(|list| {
        let keep = |color| ColorAttachment::new(view, clear_to(color));
        let discard = ColorAttachment::new(view, Load::Keep).store(Store::Discard);
        for (mask, attachment) in [(0b111, keep(BLUE)), (0b001, discard), (0b101, keep(GREEN))] {
            list.next(PASS, &[(texture.into(), State::Attachment)]);
            list.begin_render_pass(&RenderPassDesc::new([SIDE; 2], &[attachment]).view_mask(mask));
            if mask == 0b101 {
                list.draw(pipelines[0], &uniforms.paint(RED), nth_quad(0));
            }
            list.end_render_pass();
        }
    })?;
    (0..).zip([RED, BLUE, RED]).try_for_each(|(layer, color)| {
        same("a layer", &cx.read_texture::<Pixel>(texture, texture.mip(0).layer(layer))?, &[color; PIXELS])
    })
}

cases![
    a_view_mask_clears_and_discards_its_layers_alone,
    a_view_mask_draws_and_resolves_its_layers_alone,
    a_clear_colour_is_converted_to_each_format,
    a_pass_that_keeps_draws_over_what_was_there,
    a_discarded_attachment_can_be_cleared_again,
    discarding_a_wide_colour_after_a_multisampled_pass_keeps_the_other,
    a_pass_draws_to_one_mip_of_one_layer,
    each_output_goes_to_its_own_attachment,
    a_pass_with_no_colours_leaves_each_later_target_its_own_state,
    samples_are_kept_between_passes_and_then_resolved,
    a_shader_reads_each_sample,
    alpha_decides_coverage_when_asked,
    a_sample_mask_leaves_its_other_samples_as_they_were,
    a_pass_in_parts_loads_once_and_resolves_once,
    a_pass_draws_to_one_slice_of_a_volume,
    one_pass_draws_to_two_slices_of_a_volume,
    a_copy_keeps_each_sample_of_colour_depth_and_stencil,
];
