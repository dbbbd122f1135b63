//! Passes of several layers, viewports or views.

use halcyte_hal::extension::{MeshCommands, MeshPipelineDesc, MeshShading};

use super::prelude::*;
use crate::shaders::{self, LAYERED};

const RGBA: Format = Format::Rgba8Unorm;

fn targets(targets: [u32; 4]) -> Args {
    Args::new().with(targets)
}

fn instances(count: u32) -> Draw {
    Draw::new(0..3, 0..count)
}

unsafe fn layers_of(cx: &Context<'_>, texture: Texture, layers: std::ops::Range<u32>) -> Verdict<ViewId> {
    let view = texture.view().dimension(ViewDimension::D2Array).usage(TextureUsage::ATTACHMENT);
    Ok(cx.view(&view.range(Subresources::new(0..1, layers)))?.id)
}

/// A picture whose columns are each of one colour.
fn picture(column: impl Fn(u32) -> Pixel) -> Vec<Pixel> {
    (0..SIDE * SIDE).map(|index| column(index % SIDE)).collect()
}

/// A layer that was cleared to blue, when primitive `n` has drawn its number to column `n` of layer `layers[n]`.
fn numbered(layers: &[u32], layer: u32, green: u8) -> Vec<Pixel> {
    picture(|x| if layers.get(x as usize) == Some(&layer) { [x as u8 + 1, green, 0, 255] } else { BLUE })
}

/// Draws to layers 1 to 3 of five, and gives those three. The others must stay as they were.
unsafe fn draw_layers(cx: &Context<'_>, draw: impl FnOnce(&mut Recorder<'_>)) -> Verdict<Vec<Vec<Pixel>>> {
    let texture = cx.texture(&Target::desc(RGBA).layers(5))?;
    (0..5).try_for_each(|layer| cx.write_texture(texture, texture.mip(0).layer(layer), &[GREEN; PIXELS]))?;
    let colors = [ColorAttachment::new(layers_of(cx, texture, 1..4)?, clear_to(BLUE))];
    cx.run(|list| {
        list.next(PASS, &[(texture.into(), State::Attachment)]);
        list.begin_render_pass(&RenderPassDesc::new([SIDE; 2], &colors).layers(3));
        draw(list);
        list.end_render_pass();
    })?;
    let read = |layer| cx.read_texture::<Pixel>(texture, texture.mip(0).layer(layer));
    [0, 4].into_iter().try_for_each(|layer| same("a layer outside the view", &read(layer)?, &[GREEN; PIXELS]))?;
    (1..4).map(read).collect()
}

/// Draws to layers 1 and 2 of a multisampled texture, and gives layers 0 and 1 of the one that they resolve to.
unsafe fn resolve_layers(cx: &Context<'_>, draw: impl FnOnce(&mut Recorder<'_>)) -> Verdict<Vec<Vec<Pixel>>> {
    let desc = Target::desc(RGBA).layers(3);
    let (plain, multisampled) = (cx.texture(&desc)?, cx.texture(&desc.samples(4))?);
    let drawn = ColorAttachment::new(layers_of(cx, multisampled, 1..3)?, clear_to(BLUE));
    let colors = [drawn.resolve(Some(layers_of(cx, plain, 0..2)?))];
    cx.run(|list| {
        list.next(PASS, &[(plain.into(), State::Attachment), (multisampled.into(), State::Attachment)]);
        list.begin_render_pass(&RenderPassDesc::new([SIDE; 2], &colors).layers(2));
        draw(list);
        list.end_render_pass();
    })?;
    (0..2).map(|layer| cx.read_texture(plain, plain.mip(0).layer(layer))).collect()
}

unsafe fn with_no_draw_every_layer_is_cleared_and_resolved(cx: &Context<'_>) -> Verdict {
    cx.needs(Features::LAYERED_RENDERING | Features::MULTISAMPLED_LAYERS)?;
    draw_layers(cx, |_| ())?.iter().try_for_each(|got| same("a cleared layer", got, &[BLUE; PIXELS]))?;
    resolve_layers(cx, |_| ())?.iter().try_for_each(|got| same("a resolved layer", got, &[BLUE; PIXELS]))
}

unsafe fn a_vertex_shader_chooses_the_layer_and_a_fragment_shader_reads_it(cx: &Context<'_>) -> Verdict {
    let (pipeline, chosen) =
        (cx.pipeline_of(&LAYERED, ["toLayer", "showLayer"], &one_target().layers(3))?, [2, 0, 1, 2]);
    let layers = draw_layers(cx, |list| list.draw(pipeline, &targets(chosen), instances(4)))?;
    (0..).zip(layers).try_for_each(|(layer, got)| same("a layer", &got, &numbered(&chosen, layer, layer as u8)))
}

unsafe fn a_layer_that_does_not_exist_means_the_first(cx: &Context<'_>) -> Verdict {
    let pipeline = cx.pipeline_of(&LAYERED, ["toLayer", "showNumber"], &one_target().layers(3))?;
    let layers = draw_layers(cx, |list| list.draw(pipeline, &targets([3, 2, u32::MAX, 1 << 16 | 1]), instances(4)))?;
    (0..).zip(layers).try_for_each(|(layer, got)| same("a layer", &got, &numbered(&[0, 2, 0, 0], layer, 0)))
}

unsafe fn a_mesh_shader_chooses_the_layer_of_each_primitive(cx: &Context<'_>) -> Verdict {
    cx.needs(Features::MESH_SHADERS | Features::LAYERED_RENDERING)?;
    let code = |entry| shaders::code(&LAYERED, &cx.request(entry).layers(3));
    let (mesh, fragment, state) = (code("meshToLayer")?, code("showNumber")?, one_target().layers(3));
    let desc = MeshPipelineDesc::new(mesh.as_hal(), Some(fragment.as_hal()), &state);
    let pipeline = cx.pipelines(cx.extension::<dyn MeshShading>("MeshShading")?.create_mesh_pipelines(&[desc]), 1)?[0];
    let layers = draw_layers(cx, |list| {
        let commands = list.extension::<dyn MeshCommands>();
        commands.into_iter().for_each(|list| list.draw_mesh(pipeline, &targets([1, 2, 3, 1]), [1; 3]));
    })?;
    (0..).zip(layers).try_for_each(|(layer, got)| same("a layer", &got, &numbered(&[1, 2, 0, 1], layer, 0)))
}

unsafe fn each_layer_has_its_own_depth(cx: &Context<'_>) -> Verdict {
    let state = one_target().layers(2).depth_stencil(Format::Depth32Float);
    let pipeline = cx.pipeline_of(&LAYERED, ["toLayer", "showNumber"], &state)?;
    let desc = |format| Target::desc(format).layers(2);
    let (color, depth) = (cx.texture(&desc(RGBA))?, cx.texture(&desc(Format::Depth32Float))?);
    let colors = [ColorAttachment::new(layers_of(cx, color, 0..2)?, clear_to(BLUE))];
    let tests = DepthAttachment::new(layers_of(cx, depth, 0..2)?, Load::Clear(0.75), Load::Keep);
    cx.run(|list| {
        list.next(PASS, &[(color.into(), State::Attachment), (depth.into(), State::Attachment)]);
        list.begin_render_pass(&RenderPassDesc::new([SIDE; 2], &colors).depth(Some(tests)).layers(2));
        list.draw(pipeline, &targets([1, 0, 1, 0]), instances(3));
        list.end_render_pass();
    })?;
    (0..).zip([0b010, 0b101]).try_for_each(|(layer, columns): (u32, u32)| {
        let wanted: Vec<f32> =
            (0..SIDE * SIDE).map(|at| if columns >> (at % SIDE) & 1 == 1 { 0.5 } else { 0.75 }).collect();
        same("a layer's depth", &cx.read_texture(depth, depth.mip(0).layer(layer))?, &wanted)
    })
}

unsafe fn the_slices_of_a_volume_are_layers(cx: &Context<'_>) -> Verdict {
    let pipeline = cx.pipeline_of(&LAYERED, ["toLayer", "showNumber"], &one_target().layers(2))?;
    let desc = Target::desc(RGBA).dimension(TextureDimension::D3).size([SIDE, SIDE, 4]);
    let volume = cx.texture_with(&desc, &[GREEN; 4 * PIXELS])?;
    let view = volume.view().dimension(ViewDimension::D2Array).usage(TextureUsage::ATTACHMENT).slice(1).slices(2);
    let colors = [ColorAttachment::new(cx.view(&view)?.id, clear_to(BLUE))];
    cx.run(|list| {
        list.next(PASS, &[(volume.into(), State::Attachment)]);
        list.begin_render_pass(&RenderPassDesc::new([SIDE; 2], &colors).layers(2));
        list.draw(pipeline, &targets([1, 0, 1, 0]), instances(3));
        list.end_render_pass();
    })?;
    let [first, second] = [0, 1].map(|layer| numbered(&[1, 0, 1], layer, 0));
    let wanted = [picture(|_| GREEN), first, second, picture(|_| GREEN)].concat();
    same("the volume", &cx.read_texture(volume, volume.mip(0))?, &wanted)
}

unsafe fn each_multisampled_layer_is_cleared_and_resolved(cx: &Context<'_>) -> Verdict {
    cx.needs(Features::MULTISAMPLED_LAYERS)?;
    let pipeline = cx.pipeline_of(&LAYERED, ["toLayer", "showNumber"], &one_target().layers(2).samples(4))?;
    let layers = resolve_layers(cx, |list| {
        // A triangle reaches some samples of the next column.
        list.set_scissor(Rect::new(0, 0, 1, SIDE));
        list.draw(pipeline, &targets([1; 4]), instances(1));
    })?;
    (0..).zip(layers).try_for_each(|(layer, got)| same("a layer", &got, &numbered(&[1], layer, 0)))
}

unsafe fn a_shader_chooses_a_viewport_with_its_scissor(cx: &Context<'_>) -> Verdict {
    let pipeline = cx.pipeline_of(&LAYERED, ["toViewport", "showNumber"], &one_target().viewport_array(true))?;
    let (plain, full) = (cx.render_pipeline("plain", one_target())?, Uniforms::full(cx)?);
    // Viewport `n` is a square of 2 by 2, and the scissor of the last leaves it its top row.
    let corner = |index: usize| [index as u32 % 4 * 2, index as u32 / 4 * 2];
    let viewports: [_; MAX_VIEWPORTS] =
        std::array::from_fn(|index| corner(index).map(|at| at as f32)).map(|[x, y]| Viewport::new(x, y, 2.0, 2.0));
    let mut scissors = [Rect::new(0, 0, SIDE, SIDE); MAX_VIEWPORTS];
    scissors[15].height = SIDE - 1;
    let target = Target::new(cx)?;
    target.draw(cx, |list| {
        list.set_viewports(&viewports);
        list.set_scissors(&scissors);
        list.draw(plain, &full.paint(RED), nth_quad(0));
        list.draw(pipeline, &targets([5, 15, 2, 0]), instances(3));
    })?;
    let wanted = |first| {
        move |x: u32, y: u32| match x / 2 + y / 2 * 4 {
            0 => first,
            5 => [1, 0, 0, 255],
            15 if y < SIDE - 1 => [2, 0, 0, 255],
            2 => [3, 0, 0, 255],
            _ => CLEAR,
        }
    };
    target.expect(cx, wanted(RED))?;
    target.draw(cx, |list| {
        list.set_viewports(&viewports);
        list.set_scissors(&scissors);
        list.draw(pipeline, &targets([5, 15, 2, 16 + 7]), instances(4));
    })?;
    target.expect(cx, wanted([4, 0, 0, 255]))
}

unsafe fn each_view_draws_to_its_layer_with_its_id(cx: &Context<'_>) -> Verdict {
    let pipeline = cx.pipeline_of(&LAYERED, ["ofView", "showView"], &one_target().view_mask(0b11))?;
    let texture = cx.texture(&Target::desc(RGBA).layers(3))?;
    let colors = [ColorAttachment::new(layers_of(cx, texture, 1..3)?, clear_to(BLUE))];
    cx.run(|list| {
        list.next(PASS, &[(texture.into(), State::Attachment)]);
        list.begin_render_pass(&RenderPassDesc::new([SIDE; 2], &colors).view_mask(0b11));
        list.draw(pipeline, &targets([6, 3, 0, 0]), instances(1));
        list.end_render_pass();
    })?;
    [(0, 6), (1, 3)].into_iter().try_for_each(|(view, column): (u8, u32)| {
        let got = cx.read_texture(texture, texture.mip(0).layer(1 + u32::from(view)))?;
        same("a view", &got, &picture(|x| if x == column { [1, view, 0, 255] } else { BLUE }))
    })
}

cases![
    with_no_draw_every_layer_is_cleared_and_resolved,
    a_vertex_shader_chooses_the_layer_and_a_fragment_shader_reads_it,
    a_layer_that_does_not_exist_means_the_first,
    a_mesh_shader_chooses_the_layer_of_each_primitive,
    each_layer_has_its_own_depth,
    the_slices_of_a_volume_are_layers,
    each_multisampled_layer_is_cleared_and_resolved,
    a_shader_chooses_a_viewport_with_its_scissor,
    each_view_draws_to_its_layer_with_its_id,
];
