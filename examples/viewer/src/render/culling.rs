//! The depth pass, with occlusion culling in two phases.
//!
//! The first phase draws what the last frame showed, and one dispatch makes a pyramid of that depth. The second tests
//! every instance against it, and draws those that have come into view. So the last frame is only a guess that saves
//! work, and nothing appears late.

use halcyte::{DrawIndexed, Format};
use halcyte_graph::{Graph, GraphBuffer, GraphTexture, History, PassId, RenderBuilder, Result, TextureSpec};

use super::Frame;
use super::args::{FirstPhase, Pyramid, SecondPhase};
use super::pipelines::{DEPTH, MOTION};

/// The side of the square of pixels that one workgroup of the pyramid starts from.
const TILE: u32 = 64;

/// What the camera sees.
#[derive(Clone, Copy)]
pub struct Surfaces {
    /// Of what is opaque.
    pub depth: GraphTexture,
    pub motion: GraphTexture,
    /// A draw for each instance, which is empty if that is hidden.
    pub shown: GraphBuffer<DrawIndexed>,
}

pub struct Culling {
    pub surfaces: Surfaces,
    pyramid: GraphTexture,
    pyramid_pass: PassId,
}

impl Culling {
    pub fn add_passes(graph: &mut Graph<Frame>, frame: &Frame) -> Self {
        let instances = frame.meshes.candidates.len();
        let visible = graph.history_buffer::<u32>("visibility", instances);
        let [early, late, shown] = ["early draws", "late draws", "shown draws"].map(|it| graph.buffer(it, instances));
        let depth = graph.texture("depth", TextureSpec::new(DEPTH));
        let motion = graph.texture("motion", TextureSpec::new(MOTION));
        let pyramid = graph.texture("depth pyramid", pyramid_spec([1; 2]));
        let count = graph.import_buffer("count of shown instances", &frame.shown);

        first_phase(graph, visible.previous, early);
        draw(graph.render("depth: first phase").clear_color(motion, [0.0; 4]).clear_depth(depth, 0.0), early, true);
        let pyramid_pass = build_pyramid(graph, depth, pyramid);
        graph.clear_buffer(count);
        second_phase(graph, pyramid, visible, [late, shown], count);
        draw(graph.render("depth: second phase").color(motion).depth(depth), late, false);
        Self { surfaces: Surfaces { depth, motion, shown }, pyramid, pyramid_pass }
    }

    pub fn update(&self, graph: &mut Graph<Frame>, frame: &Frame) -> Result<()> {
        graph.set_spec(self.pyramid, pyramid_spec(frame.size))?;
        graph.set_enabled(self.pyramid_pass, frame.settings.culling)
    }
}

/// Its sides are powers of two, so that each texel covers exactly four of the mip before it.
fn pyramid_spec(size: [u32; 2]) -> TextureSpec {
    let [width, height] = size.map(|side| side.div_ceil(2).next_power_of_two());
    TextureSpec::new(Format::R32Float).size(width, height).all_mips()
}

fn first_phase(graph: &mut Graph<Frame>, was_visible: GraphBuffer<u32>, draws: GraphBuffer<DrawIndexed>) {
    let pass = graph.compute("culling: first phase").read(was_visible).checked_overwrite(draws);
    pass.reads_static().run(move |encoder, context| {
        let candidates = context.data.meshes.candidates.span();
        let args = FirstPhase { candidates, was_visible: context.span(was_visible)?, draws: context.span_mut(draws)? };
        Ok(encoder.dispatch_overwriting(
            &context.data.pipelines.culling.first,
            &args,
            [candidates.len() as u32, 1, 1],
        )?)
    });
}

/// Points and lines are never culled, so one phase draws them all.
fn draw(pass: RenderBuilder<'_, Frame>, draws: GraphBuffer<DrawIndexed>, with_lines: bool) {
    pass.read_indirect(draws).reads_static().run_prepared(move |mut start, context| {
        let frame = context.data;
        let draws = frame.meshes.prepare(&mut start, context.span(draws)?)?;
        Ok(frame.meshes.draw_motion(
            &mut start.begin()?,
            &frame.pipelines.scene,
            frame.view.span(),
            &draws,
            with_lines,
        )?)
    });
}

fn build_pyramid(graph: &mut Graph<Frame>, depth: GraphTexture, pyramid: GraphTexture) -> PassId {
    let finished = graph.buffer::<u32>("finished tiles", 1);
    graph.compute("culling: pyramid").read(depth).write(pyramid).write(finished).run(move |encoder, context| {
        let (frame, pyramid) = (context.data, context.texture(pyramid)?);
        let mips = pyramid.mips().map(|mip| pyramid.mip(mip)).collect::<halcyte::Result<Vec<_>>>()?;
        let args = Pyramid {
            depth: context.texture(depth)?.sampled(),
            sampler: frame.minimum.unwrap_or(frame.smooth),
            samples_minimum: frame.minimum.is_some().into(),
            mip_count: mips.len() as u32,
            size: frame.size,
            mips: std::array::from_fn(|mip| mips[mip.min(mips.len() - 1)].storage()),
            finished: context.span_mut(finished)?,
        };
        let [columns, rows] = frame.size.map(|side| side.div_ceil(TILE));
        Ok(encoder.dispatch(&frame.pipelines.culling.pyramid, &args, [columns, rows, 1])?)
    })
}

fn second_phase(
    graph: &mut Graph<Frame>,
    pyramid: GraphTexture,
    visible: History<GraphBuffer<u32>>,
    [late, shown]: [GraphBuffer<DrawIndexed>; 2],
    count: GraphBuffer<u32>,
) {
    let pass = graph.compute("culling: second phase").read(pyramid).read(visible.previous).write(count);
    let pass = pass.checked_overwrite(visible.current).checked_overwrite(late).checked_overwrite(shown);
    pass.reads_static().run(move |encoder, context| {
        let (frame, candidates) = (context.data, context.data.meshes.candidates.span());
        let args = SecondPhase {
            world_to_clip: frame.world_to_clip,
            candidates,
            was_visible: context.span(visible.previous)?,
            visible: context.span_mut(visible.current)?,
            late: context.span_mut(late)?,
            shown: context.span_mut(shown)?,
            count: context.span_mut(count)?,
            pyramid: context.texture(pyramid)?.sampled(),
            size: frame.size,
            enabled: frame.settings.culling.into(),
        };
        Ok(encoder.dispatch_overwriting(&frame.pipelines.culling.second, &args, [candidates.len() as u32, 1, 1])?)
    });
}
