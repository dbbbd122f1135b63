//! What the drawing cases share: a small target, quads to draw on it, and a check of its pixels.

use std::ops::Range;

use halcyte_hal::*;

use crate::context::{Context, Texture, Verdict};
use crate::data::{Args, check};
use crate::recorder::{Recorder, Resource};
use crate::shaders;

/// The width and height of a target.
pub(crate) const SIDE: u32 = 8;
pub(crate) const PIXELS: usize = (SIDE * SIDE) as usize;

pub(crate) type Pixel = [u8; 4];
pub(crate) const CLEAR: Pixel = [0; 4];
pub(crate) const RED: Pixel = [255, 0, 0, 255];
pub(crate) const GREEN: Pixel = [0, 255, 0, 255];
pub(crate) const BLUE: Pixel = [0, 0, 255, 255];

/// All that a pass of the suite may do.
pub(crate) const PASS: Access = Access::COLOR
    .union(Access::DEPTH)
    .union(Access::INDEX)
    .union(Access::VERTEX_INPUT)
    .union(Access::UNIFORM)
    .union(Access::INDIRECT)
    .union(Access::VERTEX_READ)
    .union(Access::FRAGMENT_READ)
    .union(Access::FRAGMENT_WRITE);

pub(crate) fn unit(pixel: Pixel) -> [f32; 4] {
    pixel.map(|channel| f32::from(channel) / 255.0)
}

pub(crate) fn clear_to(pixel: Pixel) -> Load<[f64; 4]> {
    Load::Clear(unit(pixel).map(f64::from))
}

/// The clip position of a point that is given in pixels from the top left.
pub(crate) fn point(x: f32, y: f32, depth: f32) -> [f32; 4] {
    [2.0 * x / SIDE as f32 - 1.0, 1.0 - 2.0 * y / SIDE as f32, depth, 1.0]
}

/// Two counter-clockwise triangles that cover these columns and rows.
pub(crate) fn quad(x: Range<u32>, y: Range<u32>, depth: f32) -> [[f32; 4]; 6] {
    let (left, right, top, bottom) = (x.start, x.end, y.start, y.end);
    [(left, top), (left, bottom), (right, top), (right, top), (left, bottom), (right, bottom)]
        .map(|(x, y)| point(x as f32, y as f32, depth))
}

/// Quad `n` covers column `n`.
pub(crate) fn columns(y: Range<u32>) -> Vec<[f32; 4]> {
    (0..SIDE).flat_map(|x| quad(x..x + 1, y.clone(), 0.5)).collect()
}

/// The draw of one quad among several.
pub(crate) fn nth_quad(n: u32) -> Draw {
    (6 * n..6 * n + 6).into()
}

/// The fields of `Args` in `draw.slang`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Uniforms {
    pub(crate) positions: (u64, usize),
    pub(crate) color: [f32; 4],
    pub(crate) second: [f32; 4],
    pub(crate) counter: Option<Buffer>,
    pub(crate) picture: u64,
}

impl Uniforms {
    pub(crate) fn at(positions: Buffer, count: usize) -> Self {
        Self { positions: (positions.read_address, count), ..Self::default() }
    }

    pub(crate) unsafe fn new(context: &Context<'_>, positions: &[[f32; 4]]) -> Verdict<Self> {
        Ok(Self::at(context.upload(positions)?, positions.len()))
    }

    /// One quad over the whole target.
    pub(crate) unsafe fn full(context: &Context<'_>) -> Verdict<Self> {
        Self::new(context, &quad(0..SIDE, 0..SIDE, 0.5))
    }

    pub(crate) fn args(self) -> Args {
        let (counter, length) = self.counter.map_or((0, 0), |counter| (counter.write_address, 1));
        let args = Args::new().span(self.positions.0, self.positions.1).with(self.color).with(self.second);
        args.span(counter, length).with(self.picture)
    }

    pub(crate) fn paint(self, color: Pixel) -> Args {
        Self { color: unit(color), ..self }.args()
    }
}

/// A texture that is drawn to, and a view of it for every use.
#[derive(Clone, Copy)]
pub(crate) struct Target {
    pub(crate) texture: Texture,
    pub(crate) view: View,
}

impl Target {
    pub(crate) fn desc(format: Format) -> TextureDesc<'static> {
        TextureDesc::new(format, SIDE, SIDE).usage(TextureUsage::ATTACHMENT | TextureUsage::SAMPLED)
    }

    pub(crate) unsafe fn with(context: &Context<'_>, desc: &TextureDesc<'_>) -> Verdict<Self> {
        context.needs(Features::RENDER)?;
        let texture = context.texture(desc)?;
        let dimension = if desc.samples > 1 { ViewDimension::D2Multisampled } else { ViewDimension::D2 };
        Ok(Self { texture, view: context.view(&texture.view().usage(desc.usage).dimension(dimension))? })
    }

    pub(crate) unsafe fn of(context: &Context<'_>, format: Format) -> Verdict<Self> {
        Self::with(context, &Self::desc(format))
    }

    pub(crate) unsafe fn new(context: &Context<'_>) -> Verdict<Self> {
        Self::of(context, Format::Rgba8Unorm)
    }

    pub(crate) fn attached(&self) -> (Resource, State) {
        (self.texture.into(), State::Attachment)
    }

    pub(crate) fn color(&self, load: Load<[f64; 4]>) -> ColorAttachment {
        ColorAttachment::new(self.view.id, load)
    }

    /// Starts a step that is a pass on this target alone.
    pub(crate) unsafe fn begin(&self, list: &mut Recorder<'_>, load: Load<[f64; 4]>) {
        list.next(PASS, &[self.attached()]);
        list.begin_render_pass(&RenderPassDesc::new([SIDE; 2], &[self.color(load)]));
    }

    /// Runs one pass, which starts clear.
    pub(crate) unsafe fn draw(&self, context: &Context<'_>, draw: impl FnOnce(&mut Recorder<'_>)) -> Verdict {
        context.run(|list| {
            self.begin(list, clear_to(CLEAR));
            draw(list);
            list.end_render_pass();
        })
    }

    /// Runs one pass with depth and stencil, which start at 1 and 0.
    pub(crate) unsafe fn draw_with(
        &self,
        depth: Self,
        context: &Context<'_>,
        draw: impl FnOnce(&mut Recorder<'_>),
    ) -> Verdict {
        context.run(|list| {
            list.next(PASS, &[self.attached(), depth.attached()]);
            let depth = DepthAttachment::new(depth.view.id, Load::Clear(1.0), Load::Clear(0));
            list.begin_render_pass(&RenderPassDesc::new([SIDE; 2], &[self.color(clear_to(CLEAR))]).depth(Some(depth)));
            draw(list);
            list.end_render_pass();
        })
    }

    pub(crate) unsafe fn expect(&self, context: &Context<'_>, wanted: impl Fn(u32, u32) -> Pixel) -> Verdict {
        self.expect_within(context, 0, wanted)
    }

    pub(crate) unsafe fn expect_within(
        &self,
        context: &Context<'_>,
        error: u8,
        wanted: impl Fn(u32, u32) -> Pixel,
    ) -> Verdict {
        let pixels: Vec<Pixel> = context.read_texture(self.texture, self.texture.mip(0))?;
        (0..).zip(pixels).try_for_each(|(index, got)| {
            let (x, y) = (index % SIDE, index / SIDE);
            let wanted = wanted(x, y);
            let close = got.iter().zip(wanted).all(|(got, wanted)| got.abs_diff(wanted) <= error);
            check(close, format!("pixel ({x}, {y}) is {got:?}, not {wanted:?}"))
        })
    }
}

/// The state for one [`Target::new`].
pub(crate) fn one_target() -> RenderState {
    RenderState::default().color(Format::Rgba8Unorm)
}

impl Context<'_> {
    /// A pipeline for each state, made in one batch. An empty name means no fragment shader.
    pub(crate) unsafe fn render_pipelines(
        &self,
        fragment: &str,
        states: &[RenderState],
        batched: bool,
    ) -> Verdict<Vec<PipelineId>> {
        self.needs(Features::RENDER)?;
        let code = |entry| shaders::code(&shaders::DRAW, &self.request(entry).batched(batched));
        let (vertex, fragment) = (code("place")?, (!fragment.is_empty()).then(|| code(fragment)).transpose()?);
        let desc = |state| RenderPipelineDesc::new(vertex.as_hal(), fragment.as_ref().map(|code| code.as_hal()), state);
        let descs: Vec<_> = states.iter().map(desc).collect();
        self.pipelines(self.device.create_render_pipelines(&descs), descs.len())
    }

    /// A pipeline of a vertex and a fragment entry point of any library.
    pub(crate) unsafe fn pipeline_of(
        &self,
        library: &'static shaders::Compiled,
        [vertex, fragment]: [&str; 2],
        state: &RenderState,
    ) -> Verdict<PipelineId> {
        self.needs(Features::RENDER)?;
        self.needs(state.required_features())?;
        let producer = shaders::library(library)?.entry(vertex)?;
        let vertex = shaders::code(library, &self.request(vertex).layers(state.layers))?;
        let fragment = shaders::code(library, &self.request(fragment).fed_by(producer))?;
        let desc = RenderPipelineDesc::new(vertex.as_hal(), Some(fragment.as_hal()), state);
        Ok(self.pipelines(self.device.create_render_pipelines(&[desc]), 1)?[0])
    }

    pub(crate) unsafe fn render_pipeline(&self, fragment: &str, state: RenderState) -> Verdict<PipelineId> {
        Ok(self.render_pipelines(fragment, &[state], false)?[0])
    }
}
