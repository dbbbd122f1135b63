//! Direct, indexed and indirect draws, and the ids that their shaders see.

use super::prelude::*;
use crate::shaders;

/// Shows in red which quad drew a pixel, and in green which instance. Quad `x` of instance `y` covers pixel (`x`, `y`).
struct Ids {
    target: Target,
    pipeline: PipelineId,
    args: Args,
}

impl Ids {
    unsafe fn new(cx: &Context<'_>) -> Verdict<Self> {
        let uniforms = Uniforms { second: [0.0, -2.0 / SIDE as f32, 0.0, 0.0], ..Uniforms::new(cx, &columns(0..1))? };
        Ok(Self {
            target: Target::new(cx)?,
            pipeline: cx.render_pipeline("showIds", one_target())?,
            args: uniforms.args(),
        })
    }

    unsafe fn expect(&self, cx: &Context<'_>, drawn: impl Fn(u32, u32) -> bool) -> Verdict {
        self.target.expect(cx, |x, y| if drawn(x, y) { [x as u8, y as u8, 0, 255] } else { CLEAR })
    }
}

/// Indirect records, given as their plain words, laid out as the device needs them for ids to be right.
fn records(cx: &Context<'_>, plain: &[&[u32]]) -> (IndirectLayout, Vec<u32>) {
    if cx.limits().indirect_needs_ids { with_ids(plain) } else { (IndirectLayout::Plain, plain.concat()) }
}

fn with_ids(plain: &[&[u32]]) -> (IndirectLayout, Vec<u32>) {
    let record = |(number, words): (u32, &&[u32])| {
        let mut record = [&words[words.len() - 2..], &[number], words].concat();
        record.resize(8, 0);
        record
    };
    (IndirectLayout::WithIds, (0..).zip(plain).flat_map(record).collect())
}

unsafe fn ids_include_the_first_vertex_and_instance(cx: &Context<'_>) -> Verdict {
    let ids = Ids::new(cx)?;
    ids.target.draw(cx, |list| {
        list.draw(ids.pipeline, &ids.args, Draw::new(12..30, 3..5));
        list.draw(ids.pipeline, &ids.args, Draw::new(0..6, 0..1));
    })?;
    ids.expect(cx, |x, y| matches!((x, y), (2..5, 3..5) | (0, 0)))
}

unsafe fn indices_of_both_widths_add_the_base_vertex(cx: &Context<'_>) -> Verdict {
    let ids = Ids::new(cx)?;
    // Each has a quad that the offset skips, one that the first index skips, and the one that is drawn.
    let short: Vec<u16> = (0..18).collect();
    let long: Vec<u32> = (0..18).map(|index| 100_000 + index).collect();
    let (short, long) = (cx.buffer(&short)?, cx.upload(&long)?);
    ids.target.draw(cx, |list| {
        list.set_index_buffer(BufferRange::new(short.id, 12, 24), IndexFormat::U16);
        list.draw_indexed(ids.pipeline, &ids.args, DrawIndexed::new(6..12, 18, 1..3));
        list.set_index_buffer(BufferRange::new(long.id, 24, 48), IndexFormat::U32);
        list.draw_indexed(ids.pipeline, &ids.args, DrawIndexed::new(6..12, -100_006, 7..8));
    })?;
    ids.expect(cx, |x, y| matches!((x, y), (5, 1..3) | (1, 7)))
}

unsafe fn indirect_draws_see_their_ids_in_both_layouts(cx: &Context<'_>) -> Verdict {
    let (ids, indices) = (Ids::new(cx)?, cx.buffer(&(0..12).collect::<Vec<u32>>())?);
    let plain: [&[u32]; 3] = [&[6, 2, 6, 1], &[0, 1, 0, 0], &[6, 1, 18, 0]];
    let indexed: [&[u32]; 2] = [&[6, 1, 6, 24, 4], &[6, 1, 0, 42, 6]];
    for layouts in [[records(cx, &plain), records(cx, &indexed)], [with_ids(&plain), with_ids(&indexed)]] {
        let [(layout, plain), (_, indexed)] = layouts;
        let buffer = cx.buffer(&[&[0], &plain[..], &indexed].concat())?;
        ids.target.draw(cx, |list| {
            list.set_index_buffer(BufferRange::new(indices.id, 0, 48), IndexFormat::U32);
            list.draw_indirect(ids.pipeline, &ids.args, &IndirectDraws::new(buffer.id, 4, 3).layout(layout));
            let draws = IndirectDraws::new(buffer.id, 4 + 4 * plain.len() as u64, 2).layout(layout).indexed(true);
            list.draw_indirect(ids.pipeline, &ids.args, &draws);
            // The ids of the last record must not linger.
            list.draw(ids.pipeline, &ids.args, nth_quad(0));
        })?;
        ids.expect(cx, |x, y| matches!((x, y), (1, 1..3) | (3, 0) | (5, 4) | (7, 6) | (0, 0)))?;
    }
    Ok(())
}

unsafe fn a_plain_record_that_starts_at_zero_is_right_on_every_device(cx: &Context<'_>) -> Verdict {
    let (ids, buffer) = (Ids::new(cx)?, cx.upload(&[12_u32, 2, 0, 0])?);
    ids.target.draw(cx, |list| {
        list.draw(ids.pipeline, &ids.args, Draw::new(30..36, 5..6));
        list.draw_indirect(ids.pipeline, &ids.args, &IndirectDraws::new(buffer.id, 0, 1));
    })?;
    ids.expect(cx, |x, y| matches!((x, y), (0..2, 0..2) | (5, 5)))
}

unsafe fn a_count_in_a_buffer_limits_the_draws(cx: &Context<'_>) -> Verdict {
    cx.needs(Features::INDIRECT_COUNT)?;
    let (ids, (layout, words)) = (Ids::new(cx)?, records(cx, &[&[6, 1, 0, 0], &[6, 1, 6, 0], &[6, 1, 12, 0]]));
    let (buffer, counts) = (cx.buffer(&words)?, cx.buffer(&[3_u32, 2, 0])?);
    for (offset, count) in [(4, 2), (8, 0)] {
        let draws = IndirectDraws::new(buffer.id, 0, 3).layout(layout).count_buffer(Some((counts.id, offset)));
        ids.target.draw(cx, |list| list.draw_indirect(ids.pipeline, &ids.args, &draws))?;
        ids.expect(cx, |x, y| x < count && y == 0)?;
    }
    // A count holds for its own draw alone.
    let all = IndirectDraws::new(buffer.id, 0, 3).layout(layout);
    ids.target.draw(cx, |list| {
        list.draw_indirect(ids.pipeline, &ids.args, &all.count_buffer(Some((counts.id, 8))));
        list.draw_indirect(ids.pipeline, &ids.args, &all);
    })?;
    ids.expect(cx, |x, y| x < 3 && y == 0)
}

/// Arguments whose table paints column 0 red, 1 green and 2 blue, and the stride of that table. Each row has two quads,
/// of which the second is the lower half of the column.
unsafe fn table_of_columns(cx: &Context<'_>) -> Verdict<(Args, u32)> {
    let (mut table, mut stride) = (Vec::new(), 0);
    for (x, color) in (0..).zip([RED, GREEN, BLUE]) {
        let quads = [quad(x..x + 1, 0..SIDE, 0.5), quad(x..x + 1, SIDE / 2..SIDE, 0.5)].concat();
        let args = Uniforms::new(cx, &quads)?.paint(color);
        stride = abi::batch_stride(args.len() as u32);
        table.extend_from_slice(&args);
        table.resize(((x + 1) * stride) as usize, 0);
    }
    Ok((Args::new().with(cx.upload(&table)?.read_address), stride))
}

unsafe fn each_draw_of_a_batch_reads_its_own_arguments(cx: &Context<'_>) -> Verdict {
    cx.needs(Features::SHADER_DRAW_INDEX)?;
    let (target, pipeline) = (Target::new(cx)?, cx.render_pipelines("plain", &[one_target()], true)?[0]);
    let (layout, words) = records(cx, &[&[6, 1, 0, 0][..]; 3]);
    let ((args, _), buffer) = (table_of_columns(cx)?, cx.upload(&words)?);
    target.draw(cx, |list| list.draw_indirect(pipeline, &args, &IndirectDraws::new(buffer.id, 0, 3).layout(layout)))?;
    target.expect(cx, |x, _| *[RED, GREEN, BLUE].get(x as usize).unwrap_or(&CLEAR))
}

/// `record` makes three draws, of which the second is of its row's second quad.
unsafe fn check_multi_draws(
    cx: &Context<'_>,
    record: impl Fn(&mut dyn CommandList, PipelineId, &[u8], &MultiDraw<'_>),
) -> Verdict {
    cx.needs(Features::SHADER_DRAW_INDEX)?;
    let (target, pipeline) = (Target::new(cx)?, cx.render_pipelines("plain", &[one_target()], true)?[0]);
    let ((args, stride), indices) = (table_of_columns(cx)?, cx.buffer(&(10..22).collect::<Vec<u32>>())?);
    for (indexed, starts) in [(false, [(0, 0), (6, 0), (0, 0)]), (true, [(0, -10), (0, -4), (6, -16)])] {
        let ranges = starts.map(|(first, base_vertex)| DrawRange { first, count: 6, base_vertex });
        target.draw(cx, |list| {
            list.set_index_buffer(BufferRange::new(indices.id, 0, 48), IndexFormat::U32);
            record(&mut **list, pipeline, &args, &MultiDraw::new(&ranges, stride).indexed(indexed));
        })?;
        let column = |x, y| [RED, GREEN, BLUE].get(x as usize).copied().filter(|_| x != 1 || y >= SIDE / 2);
        target.expect(cx, |x, y| column(x, y).unwrap_or(CLEAR))?;
    }
    Ok(())
}

unsafe fn each_draw_of_a_multi_draw_has_its_own_range_and_row(cx: &Context<'_>) -> Verdict {
    cx.needs(Features::MULTI_DRAW)?;
    check_multi_draws(cx, |list, pipeline, args, draws| list.multi_draw(pipeline, args, draws))
}

unsafe fn a_direct_draw_reads_the_first_row_of_a_table(cx: &Context<'_>) -> Verdict {
    check_multi_draws(cx, |list, pipeline, args, draws| draws.record_each(list, pipeline, args))
}

unsafe fn one_buffer_gives_both_indices_and_vertices(cx: &Context<'_>) -> Verdict {
    let (target, pipeline) = (Target::new(cx)?, cx.render_pipeline("plain", one_target())?);
    let vertices: Vec<u32> = cast(&quad(2..5, 1..3, 0.5));
    let buffer = cx.buffer(&[&vertices[..], &[0, 1, 2, 2, 1, 5]].concat())?;
    target.draw(cx, |list| {
        list.set_index_buffer(BufferRange::new(buffer.id, 96, 24), IndexFormat::U32);
        list.draw_indexed(pipeline, &Uniforms::at(buffer, 6).paint(RED), (0..6).into());
    })?;
    target.expect(cx, |x, y| if matches!((x, y), (2..5, 1..3)) { RED } else { CLEAR })
}

unsafe fn the_largest_index_restarts_a_strip(cx: &Context<'_>) -> Verdict {
    let (target, uniforms) = (Target::new(cx)?, Uniforms::new(cx, &columns(0..SIDE))?);
    let indices = [0, 1, 2, 5, u32::MAX, 30, 31, 32, 35];
    for (format, bytes) in [(IndexFormat::U16, cast(&indices.map(|it| it as u16))), (IndexFormat::U32, cast(&indices))]
    {
        let primitive = Primitive::default().topology(Topology::TriangleStrip).strip_index_format(format);
        let (pipeline, buffer) =
            (cx.render_pipeline("plain", one_target().primitive(primitive))?, cx.buffer::<u8>(&bytes)?);
        target.draw(cx, |list| {
            list.set_index_buffer(BufferRange::new(buffer.id, 0, bytes.len() as u64), format);
            list.draw_indexed(pipeline, &uniforms.paint(RED), (0..9).into());
        })?;
        target.expect(cx, |x, _| if x == 0 || x == 5 { RED } else { CLEAR })?;
    }
    Ok(())
}

/// A software driver may take a short cut when every word of the arguments could be a colour.
unsafe fn arguments_that_are_all_fractions_reach_the_fragment_shader(cx: &Context<'_>) -> Verdict {
    let (target, state) = (Target::new(cx)?, one_target());
    let code = |entry| shaders::code(&shaders::DRAW, &cx.request(entry));
    let (vertex, fragment) = (code("cover")?, code("plain")?);
    let desc = RenderPipelineDesc::new(vertex.as_hal(), Some(fragment.as_hal()), &state);
    let pipeline = cx.pipelines(cx.device.create_render_pipelines(&[desc]), 1)?[0];
    target.draw(cx, |list| list.draw(pipeline, &Uniforms::default().paint([10, 20, 30, 40]), nth_quad(0)))?;
    target.expect(cx, |_, _| [10, 20, 30, 40])
}

cases![
    arguments_that_are_all_fractions_reach_the_fragment_shader,
    ids_include_the_first_vertex_and_instance,
    indices_of_both_widths_add_the_base_vertex,
    indirect_draws_see_their_ids_in_both_layouts,
    a_plain_record_that_starts_at_zero_is_right_on_every_device,
    a_count_in_a_buffer_limits_the_draws,
    each_draw_of_a_batch_reads_its_own_arguments,
    each_draw_of_a_multi_draw_has_its_own_range_and_row,
    a_direct_draw_reads_the_first_row_of_a_table,
    one_buffer_gives_both_indices_and_vertices,
    the_largest_index_restarts_a_strip,
];
