//! Records part of a compiled graph into one encoder.

use std::ops::Range;
use std::time::Duration;

use halcyte::hal::{Barrier, State};
use halcyte::planned::{PlannedEncoder, RecordingContext, ScopeDesc};
use halcyte::{
    Aspect, ColorAttachment, DepthAttachment, Encoder, PipelineStatistics, QueryResults, RenderPass, RenderPassDesc,
    Usage, Use, ViewDesc,
};

use crate::compiled::Bindings;
use crate::declared::{Declared, Physical};
use crate::node::NodeKind;
use crate::pass::{Body, Kind, Pass};
use crate::plan::span;
use crate::timing::FIRST_QUERY;
use crate::{Context, GraphTexture, Operation, Result};

/// What one encoder holds: all of a batch, or a run of its nodes that continues the segment before it.
pub(crate) struct Segment {
    pub batch: usize,
    pub positions: Range<u32>,
    pub barriers: Range<u32>,
    pub continues: bool,
    pub context: RecordingContext,
    pub recorded: Option<Result<Recorded>>,
}

pub(crate) struct Recorded {
    pub encoder: Encoder,
    /// A timestamp before the segment, and one after each of its nodes.
    pub times: Option<QueryResults<Duration>>,
    /// By pass.
    pub occlusion: Vec<(u32, QueryResults<u64>)>,
    pub statistics: Vec<(u32, QueryResults<PipelineStatistics>)>,
}

/// What all the parts of one run share.
pub(crate) struct RunData<'a, T> {
    pub data: &'a T,
    pub declared: &'a Declared,
    pub bindings: &'a Bindings,
    pub timed: bool,
    pub debug_groups: bool,
}

/// A share of a run's passes, for one thread to record. From [`Graph::run_parallel`](crate::Graph::run_parallel).
pub struct Part<'a, T> {
    pub(crate) frame: &'a RunData<'a, T>,
    pub(crate) segment: &'a mut Segment,
    pub(crate) bodies: &'a mut [Body<T>],
}

impl<T> Part<'_, T> {
    /// Records its passes. An error is kept, and the run returns it.
    pub fn record(mut self) {
        if self.segment.recorded.is_none() {
            self.segment.recorded = Some(self.try_record());
        }
    }

    fn try_record(&mut self) -> Result<Recorded> {
        let (RunData { data, declared, bindings, timed, debug_groups }, segment) = (self.frame, &mut *self.segment);
        let plan = &bindings.plan;
        let mut encoder =
            segment.context.begin(&declared.overrides.device, plan.batches[segment.batch].queue, segment.continues)?;
        // A claim also keeps a frame's swapchain alive, which an encoder that a pass has swapped out still needs.
        let due = |claim: &&(u32, bool)| !segment.continues || bindings.physical(claim.0).is_frame();
        for &(resource, changes) in bindings.claims[segment.batch].iter().filter(due) {
            let claimed = encoder.claim(bindings.physical(resource).borrow(), changes);
            claimed.map_err(|error| declared.resources[resource as usize].invalid(error))?;
        }
        bindings.guarded.iter().for_each(|&resource| encoder.guard(bindings.physical(resource).borrow()));

        let (mut barriers, mut occlusion, mut statistics) = (segment.barriers.clone(), Vec::new(), Vec::new());
        let mut query = FIRST_QUERY;
        let mut timestamp = |encoder: &mut PlannedEncoder<'_>| {
            query += 1;
            encoder.empty_scope(|encoder| encoder.write_timestamp(query - 1))
        };
        if *timed {
            timestamp(&mut encoder)?;
        }
        for (position, body) in segment.positions.clone().zip(self.bodies.iter_mut()) {
            record_barriers(&mut encoder, bindings, &mut barriers, position);
            let job = &bindings.jobs[position as usize];
            let context = Context { data: *data, declared, bindings, job };
            let label = if *debug_groups { context.label() } else { "" };
            let scope = ScopeDesc::new(&bindings.uses[span(&job.uses)]).reads_others(job.reads_static).label(label);
            if job.statistics {
                let begun = encoder.empty_scope(|encoder| encoder.begin_statistics_query(0));
                begun.map_err(|error| context.blame(error.into()))?;
            }
            // An error is large, so it is not passed back through the scope.
            let mut failure = None;
            // SAFETY: the plan's barriers put each use in its state and order it. Its contents come from an earlier
            // node, or the pass clears or overwrites it. What the graph changes is guarded, and is at rest and ordered
            // for every pass that could reach it by reference.
            let closed = unsafe {
                encoder.scope(&scope, |encoder| {
                    context.record(encoder, body).unwrap_or_else(|error| failure = Some(error))
                })
            };
            // A pass that fails early also leaves its promises open, which is not the cause.
            if let Some(error) = failure {
                return Err(context.blame(error));
            }
            closed.map_err(|error| context.blame(error.into()))?;
            if job.statistics {
                let results = encoder.empty_scope(|encoder| {
                    encoder.end_statistics_query();
                    encoder.read_statistics(0..1)
                });
                statistics.push((job.pass, results.map_err(|error| context.blame(error.into()))?));
            }
            if job.queries > 0 {
                // The next pass has the same numbers.
                let results = encoder.empty_scope(|encoder| encoder.read_occlusion(0..job.queries));
                occlusion.push((job.pass, results.map_err(|error| context.blame(error.into()))?));
            }
            if *timed {
                timestamp(&mut encoder)?;
            }
        }
        record_barriers(&mut encoder, bindings, &mut barriers, segment.positions.end);
        let times =
            timed.then(|| encoder.empty_scope(|encoder| encoder.read_timestamps(FIRST_QUERY..query))).transpose()?;
        // SAFETY: the segments of a batch are submitted together and in order, and its last barrier puts all to rest.
        Ok(Recorded { encoder: unsafe { encoder.finish() }?, times, occlusion, statistics })
    }
}

/// Records, and takes from `barriers`, those that come at `position`.
#[inline]
fn record_barriers(encoder: &mut PlannedEncoder<'_>, bindings: &Bindings, barriers: &mut Range<u32>, position: u32) {
    for index in span(barriers) {
        let planned = &bindings.plan.barriers.list[index];
        if planned.position != position {
            break;
        }
        let [buffers, textures] = &bindings.transitions[index];
        let barrier = Barrier::new(planned.before, planned.after)
            .buffers(&bindings.buffer_transitions[span(buffers)])
            .textures(&bindings.texture_transitions[span(textures)]);
        // SAFETY: the plan knows each state, and the first segment of the batch has claimed what is not the graph's
        // own.
        unsafe { encoder.barrier(&barrier) };
        barriers.start += 1;
    }
}

/// Gathers items without allocating, unless there are very many.
#[inline(always)]
fn gathered<I: Copy, R>(mut items: impl Iterator<Item = I>, then: impl FnOnce(&[I]) -> R) -> R {
    let Some(first) = items.next() else { return then(&[]) };
    let Some(second) = items.next() else { return then(&[first]) };
    let (mut few, mut count) = ([second; 8], 2);
    few[0] = first;
    for (slot, item) in few[2..].iter_mut().zip(&mut items) {
        (*slot, count) = (item, count + 1);
    }
    match items.next() {
        None => then(&few[..count]),
        Some(next) => then(&few.into_iter().chain([next]).chain(items).collect::<Vec<_>>()),
    }
}

impl<T> Context<'_, T> {
    #[inline]
    fn record(&self, encoder: &mut Encoder, body: &mut Body<T>) -> Result<()> {
        match body {
            Body::Encode(record) => record(encoder, self),
            Body::Node => self.record_node(encoder),
            Body::Zero => span(&self.job.uses).try_for_each(|at| {
                let cleared = match self.bindings.physical(self.bindings.plan.uses[at].named.resource) {
                    Physical::Buffer(buffer) => encoder.clear(buffer.span().typed::<u8>()?),
                    Physical::Texture(texture) => {
                        encoder.clear_texture(self.bindings.views[at].as_ref().unwrap_or(texture))
                    }
                };
                Ok(cleared?)
            }),
        }
    }

    /// Begins a render pass, with the load and store operations of the plan.
    pub(crate) fn begin_render_pass<'e>(&self, encoder: &'e mut Encoder) -> Result<RenderPass<'e>> {
        let (bindings, job) = (self.bindings, self.job);
        let view = |at: u32| bindings.views[at as usize].as_ref().expect("an attachment is a texture");
        let planned_colors = &bindings.attachments[span(&job.colors)];
        let mut slices = [const { None }; 8];
        for (own, planned) in slices.iter_mut().zip(planned_colors) {
            let (Some(slices), mip) = (planned.slices, view(planned.at)) else { continue };
            *own = Some(mip.texture().view(&ViewDesc::default().mips(mip.mips()).slices(slices.among(mip.size()[2])))?);
        }
        let colors = planned_colors.iter().enumerate().map(|(index, planned)| {
            let slices = slices.get(index).and_then(Option::as_ref);
            let mut attachment = ColorAttachment::new(slices.unwrap_or_else(|| view(planned.at)));
            attachment = planned.clear.map_or(attachment, |color| attachment.clear(color));
            attachment = planned.resolve.map_or(attachment, |target| attachment.resolve(view(target)));
            // SAFETY: the plan discards only what no later pass reads.
            if planned.discard { unsafe { attachment.discard() } } else { attachment }
        });
        let depth = job.has_depth.then(|| {
            let planned = &bindings.attachments[job.colors.end as usize];
            let mut attachment = DepthAttachment::new(view(planned.at));
            if let Some([depth, stencil, ..]) = planned.clear {
                attachment = attachment.clear_stencil(stencil as u8);
                attachment = if planned.writes_stencil { attachment } else { attachment.clear(depth as f32) };
            }
            attachment = if planned.writes_stencil { attachment.read_only_aspect(Aspect::Depth) } else { attachment };
            attachment = planned.depth_resolve.map_or(attachment, |(at, mode)| attachment.resolve(view(at), mode));
            attachment = if planned.read_only { attachment.read_only() } else { attachment };
            // SAFETY: as above.
            if planned.discard { unsafe { attachment.discard() } } else { attachment }
        });
        let stored =
            job.uses.clone().filter(|&at| job.stores && bindings.plan.uses[at as usize].named.state == State::Storage);
        let writes = stored.map(|at| match bindings.physical(bindings.plan.uses[at as usize].named.resource) {
            Physical::Buffer(buffer) => Use::buffer(buffer.span(), Usage::RenderWrite),
            Physical::Texture(_) => Use::texture(view(at), Usage::RenderWrite),
        });
        Ok(gathered(colors, |colors| {
            gathered(writes, |writes| {
                let mut desc = RenderPassDesc::new(colors).writes(writes).occlusion_queries(0..job.queries);
                desc = if job.multiview { desc.multiview() } else { desc };
                desc = job.size.map_or(desc, |[width, height]| desc.size(width, height));
                desc = job.shading_rate_image.map_or(desc, |at| desc.shading_rate_image(view(at)));
                encoder.render_pass(&depth.map_or(desc, |depth| desc.depth(depth)))
            })
        })?)
    }

    fn record_node(&self, encoder: &mut Encoder) -> Result<()> {
        let Pass { named, kind: Kind::Node(node), .. } = &self.declared.passes[self.job.pass as usize] else {
            unreachable!("only a node has this body")
        };
        let (source, target) = (named[0].target, named[named.len() - 1].target);
        let view = |end| self.view(GraphTexture(end));
        let with_its_mips;
        let operation = match node.kind {
            NodeKind::ClearBuffer => Operation::ClearBuffer { target: self.bytes(target.id)? },
            NodeKind::ClearTexture => Operation::ClearTexture { target: view(target)?, color: node.color },
            NodeKind::CopyBuffer => {
                Operation::CopyBuffer { source: self.bytes(source.id)?, target: self.bytes(target.id)? }
            }
            NodeKind::CopyTexture => Operation::CopyTexture { source: view(source)?, target: view(target)? },
            NodeKind::Blit => Operation::Blit { source: view(source)?, target: view(target)? },
            NodeKind::Resolve => Operation::Resolve { source: view(source)?, target: view(target)? },
            NodeKind::GenerateMips => {
                let texture = self.texture(GraphTexture(target))?;
                let part = target.part(texture.mips().end, texture.layers().end);
                with_its_mips = texture.view(&ViewDesc::default().mips(part.mips()).layers(part.layers()))?;
                Operation::GenerateMips { texture: &with_its_mips }
            }
        };
        match self.declared.overrides.find(node.kind) {
            Some((nodes, _)) => nodes.record(encoder, operation),
            None => Ok(operation.record(encoder)?),
        }
    }
}
