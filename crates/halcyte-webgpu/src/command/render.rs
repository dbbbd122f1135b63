//! Render passes.

use std::fmt;

use halcyte::frontend::ImplicitReads;
use halcyte::hal::{self, QueryKind, Rect};

use super::attachments::RenderPassDescriptor;
use super::draws::Draws;
use super::queries::Timestamps;
use super::recorder::{Recorder, Workspace};
use super::scope::RENDER;
use super::stream::{Command, Stream};
use super::{CommandEncoder, Pass};
use crate::device::DeviceInner;
use crate::{Buffer, QuerySet, RenderBundle, Result};

/// Records draws. Its encoder is locked until it [ends](Self::end), which dropping it does not do.
#[doc(alias = "GPURenderPassEncoder")]
pub struct RenderPass(Pass<PassState>);

struct PassState {
    timestamps: Timestamps,
    /// The position of the set of occlusion queries, and the one that is counting.
    occlusion: Option<u32>,
    counting: Option<u32>,
    scissor: Rect,
    /// Backends take no viewport without an area, so an empty scissor stands for one.
    empty_viewport: bool,
}

impl CommandEncoder {
    /// Begins a render pass.
    pub fn begin_render_pass(&self, desc: &RenderPassDescriptor<'_>) -> RenderPass {
        RenderPass(self.begin_pass("render pass", desc.label, |recorder, device| {
            recorder.attach_all(device, desc)?;
            let occlusion = desc.occlusion_query_set.map(|set| {
                let set = set.get(device)?;
                ensure!(set.kind == QueryKind::Occlusion, Mismatch, "{} has no occlusion queries", set.head);
                recorder.work.used.query_set(set)
            });
            let [width, height] = recorder.work.attachments.size;
            Ok(PassState {
                occlusion: occlusion.transpose()?,
                timestamps: recorder.pass_timestamps(device, desc.timestamp_writes.as_ref())?,
                counting: None,
                scissor: Rect::new(0, 0, width, height),
                empty_viewport: false,
            })
        }))
    }
}

draw_commands!(RenderPass);

impl RenderPass {
    #[inline(always)]
    fn checked(&mut self, call: &'static str, record: impl FnOnce(&mut Workspace, &DeviceInner) -> Result<()>) {
        self.0.record(call, |recorder, _, device| record(&mut recorder.work, device));
    }

    fn push(&mut self, call: &'static str, command: Command) {
        self.checked(call, |work, _| {
            work.stream.commands.push(command);
            Ok(())
        });
    }

    /// Sets the viewport: the rectangle and depth range that clip space maps to.
    pub fn set_viewport(&mut self, x: f32, y: f32, width: f32, height: f32, min_depth: f32, max_depth: f32) {
        self.0.record("set_viewport", |recorder, state, device| {
            let negative = width < 0.0 || height < 0.0;
            ensure!(!negative, OutOfRange, "its size is {width} × {height}, and neither side may be less than zero");
            let most = device.limits.max_texture_dimension_2d as f32;
            let fits = |start: f32, side: f32| side <= most && start >= -2.0 * most && start + side <= 2.0 * most - 1.0;
            ensure!(
                fits(x, width) && fits(y, height),
                OutOfRange,
                "{width} × {height} at ({x}, {y}) is too large or too far out: max_texture_dimension_2d is {most}"
            );
            let rises = 0.0 <= min_depth && min_depth <= max_depth && max_depth <= 1.0;
            ensure!(rises, OutOfRange, "its depths are {min_depth} and {max_depth}, and must rise from 0 to 1");
            let (Stream { commands, viewports, .. }, empty) =
                (&mut recorder.work.stream, width == 0.0 || height == 0.0);
            if std::mem::replace(&mut state.empty_viewport, empty) != empty {
                commands.push(Command::Scissor(if empty { Rect::new(0, 0, 0, 0) } else { state.scissor }));
            }
            if !empty {
                viewports.push(hal::Viewport { x, y, width, height, min_depth, max_depth });
                commands.push(Command::Viewport);
            }
            Ok(())
        });
    }

    /// Sets the scissor rectangle, outside which nothing is drawn.
    pub fn set_scissor_rect(&mut self, x: u32, y: u32, width: u32, height: u32) {
        self.0.record("set_scissor_rect", |recorder, state, _| {
            let size = recorder.work.attachments.size;
            let inside = x.saturating_add(width) <= size[0] && y.saturating_add(height) <= size[1];
            ensure!(inside, OutOfRange, "{width} × {height} at ({x}, {y}) passes the attachments, which are {size:?}");
            state.scissor = Rect::new(x, y, width, height);
            recorder.work.stream.commands.extend((!state.empty_viewport).then_some(Command::Scissor(state.scissor)));
            Ok(())
        });
    }

    /// Sets the colour of the constant blend factors.
    pub fn set_blend_constant(&mut self, wgt::Color { r, g, b, a }: wgt::Color) {
        self.push("set_blend_constant", Command::BlendConstant([r, g, b, a].map(|channel| channel as f32)));
    }

    /// Sets the stencil reference, of which the low 8 bits count.
    pub fn set_stencil_reference(&mut self, reference: u32) {
        self.push("set_stencil_reference", Command::StencilReference(reference as u8));
    }

    /// Draws `count` records that follow each other. With a `counter`, a `u32` there says how many of them.
    pub fn multi_draw_indirect(&mut self, buffer: &Buffer, offset: u64, count: u32, counter: Option<(&Buffer, u64)>) {
        self.checked("multi_draw_indirect", |work, device| {
            work.draw_indirect(device, false, (buffer, offset, count), counter)
        });
    }

    /// The same, with indices.
    pub fn multi_draw_indexed_indirect(
        &mut self,
        buffer: &Buffer,
        offset: u64,
        count: u32,
        counter: Option<(&Buffer, u64)>,
    ) {
        self.checked("multi_draw_indexed_indirect", |work, device| {
            work.draw_indirect(device, true, (buffer, offset, count), counter)
        });
    }

    /// Draws bundles. Afterwards no pipeline, bind group, buffer or immediate is set. As in wgpu, an empty list
    /// changes nothing.
    pub fn execute_bundles<'a>(&mut self, bundles: impl IntoIterator<Item = &'a RenderBundle>) {
        self.checked("execute_bundles", |work, device| {
            let mut bundles = bundles.into_iter().peekable();
            if bundles.peek().is_some() {
                work.binder.reset();
                work.draws = Draws::new(work.draws.targets, work.draws.read_only);
            }
            bundles.try_for_each(|bundle| work.execute_bundle(bundle.get(device)?))
        });
    }

    /// Starts counting the samples that pass, into a query that the pass has not used yet.
    pub fn begin_occlusion_query(&mut self, index: u32) {
        self.0.record("begin_occlusion_query", |recorder, state, _| {
            let work = &mut *recorder.work;
            let Some(position) = state.occlusion else { bail!(State, "the pass has no set of occlusion queries") };
            let set = &work.used.query_sets[position as usize];
            set.check_query(QueryKind::Occlusion, index)?;
            ensure!(state.counting.replace(index).is_none(), State, "another query is still counting");
            let set = work.pass_query(position, index)?;
            work.stream.commands.push(Command::BeginOcclusion(set, index));
            Ok(())
        });
    }

    /// Stops counting.
    pub fn end_occlusion_query(&mut self) {
        self.0.record("end_occlusion_query", |recorder, state, _| {
            let Some((position, index)) = state.occlusion.zip(state.counting.take()) else {
                bail!(State, "no query is counting")
            };
            let set = recorder.work.used.query_sets[position as usize].raw;
            recorder.work.stream.commands.push(Command::EndOcclusion(set, index));
            Ok(())
        });
    }

    /// Writes the time at which all earlier commands have finished, to a query that the pass has not used yet.
    pub fn write_timestamp(&mut self, set: &QuerySet, index: u32) {
        self.checked("write_timestamp", |work, device| {
            device.require(wgt::Features::TIMESTAMP_QUERY_INSIDE_PASSES)?;
            let set = set.get(device)?;
            set.check_query(QueryKind::Timestamp, index)?;
            let set = work.used.query_set(set).and_then(|position| work.pass_query(position, index))?;
            work.stream.commands.push(Command::Timestamp(set, index));
            Ok(())
        });
    }

    /// Starts counting pipeline statistics, into a query that the pass has not used yet.
    pub fn begin_pipeline_statistics_query(&mut self, set: &QuerySet, index: u32) {
        self.checked("begin_pipeline_statistics_query", |work, device| {
            let set =
                work.begin_statistics(device, set, index).and_then(|position| work.pass_query(position, index))?;
            work.stream.commands.push(Command::BeginStatistics(set, index));
            Ok(())
        });
    }

    /// Stops counting them.
    pub fn end_pipeline_statistics_query(&mut self) {
        self.checked("end_pipeline_statistics_query", |work, _| {
            work.end_statistics().map(|(set, index)| work.stream.commands.push(Command::EndStatistics(set, index)))
        });
    }

    /// Ends it, and unlocks its encoder.
    pub fn end(&mut self) {
        self.0.end(end);
    }
}

fn end(recorder: &mut Recorder, state: &mut PassState, device: &DeviceInner) -> Result<()> {
    ensure!(state.counting.is_none(), State, "an occlusion query is still counting");
    recorder.resolve_scope(RENDER)?;
    recorder.validate_draws()?;
    recorder.reset_pass_queries(&state.timestamps)?;
    let view_mask = recorder.work.draws.targets.view_mask;
    let occlusion = state.occlusion.filter(|_| view_mask == 0).map(|at| recorder.work.used.query_sets[at as usize].raw);
    let (list, work) = recorder.parts();
    work.hazards.command(list, &work.scope.accesses, ImplicitReads::All);
    recorder.begin_timed(&state.timestamps);
    let (list, Workspace { attachments, stream, validation, .. }) = recorder.parts();
    let desc = hal::RenderPassDesc::new(attachments.size, &attachments.colors)
        .depth(attachments.depth)
        .occlusion(occlusion)
        .view_mask(view_mask);
    // SAFETY: the attachments and commands were checked and are held, and the barrier has given each its state.
    unsafe {
        list.begin_render_pass(&desc);
        stream.replay(list, &validation.draws, device.halcyte.limits().max_indirect_draws);
        list.end_render_pass();
    }
    recorder.end_timed(&state.timestamps);
    while let Some(discard) = recorder.work.attachments.discards.pop() {
        recorder.discard(&discard.texture, discard.part)?;
    }
    Ok(())
}

impl fmt::Debug for RenderPass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a render pass of {}", self.0.encoder)
    }
}
