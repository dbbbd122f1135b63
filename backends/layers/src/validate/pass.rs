//! The checks on a render pass and the commands in it.

use halcyte_hal::extension::{BindPoint, GroupLimits};
use halcyte_hal::*;

use super::Check;
use super::descs::{self, aligned};
use super::list::{Checker, Part, Step, Use};
use super::objects::{Id, Kind, Object};
use crate::Command;

const DRAW_ACCESS: Access =
    Access::VERTEX_READ.union(Access::VERTEX_WRITE).union(Access::FRAGMENT_READ).union(Access::FRAGMENT_WRITE);

/// What the parts of one pass must agree on.
#[derive(Clone, PartialEq)]
pub(super) struct Attachments {
    size: [u32; 2],
    view_mask: u32,
    layers: u32,
    shading_rate_image: Option<ViewId>,
    depth_resolve: Option<(ViewId, DepthResolve)>,
    colors: Vec<(ViewId, Option<ViewId>)>,
    /// With whether its depth and its stencil are read-only.
    depth: Option<(ViewId, [bool; 2])>,
}

#[derive(Clone, Copy, PartialEq)]
enum Input {
    Vertices,
    Indices,
    Meshes,
}

pub(super) struct Pass {
    attachments: Attachments,
    colors: Vec<Format>,
    depth: Option<Format>,
    samples: u32,
    suspends: bool,
    occlusion: Option<QuerySetId>,
    counting: Option<u32>,
    indices: Option<(IndexFormat, u64)>,
    /// Whether all viewports are set, and all scissors.
    arrays: [bool; 2],
    groups: u32,
}

/// Checks an attachment's view, and gives its format and sample count.
fn attachment(checker: &mut Checker<'_>, desc: &RenderPassDesc<'_>, id: ViewId, how: Use) -> Check<(Format, u32)> {
    let (_, Object { name, kind: Kind::View(view), .. }) = checker.object(Id::View(id))? else {
        return Err(format!("{id:?} is no view"));
    };
    let (serial, _, texture) = checker.registry.texture(view.texture)?;
    checker.object(Id::Texture(view.texture))?;
    ensure!(view.usage.contains(TextureUsage::ATTACHMENT), "{name} has no attachment usage");
    ensure!(
        view.format.has(Aspect::Color) == (how.access == Access::COLOR),
        "{name} is no {:?} attachment",
        how.access
    );
    let [width, height, _] = mip_size(texture.desc.size, view.range.base_mip);
    ensure!([width, height] == desc.size, "{name} is {width}×{height}, and the pass is {:?}", desc.size);
    let (needed, layers) = (desc.layer_count(), view.attachment_layers());
    ensure!(
        needed == layers || (needed < layers && checker.info.limits.selective_views),
        "{name} has {layers} layers, and the pass's layers or view mask reach {needed}"
    );
    // The first part stands for the whole pass.
    if !desc.resumes {
        // The slices of a 3D texture are one subresource, and several may be attached at once.
        let slices = (texture.desc.dimension == TextureDimension::D3)
            .then(|| TextureRegion::new(view.texture, [width, height, view.slices]).origin([0, 0, view.slice]));
        checker.step(Step::Use(serial, Part::Texels(view.range, slices), how))?;
    }
    Ok((view.format, texture.desc.samples))
}

/// Checks the resolve of a depth attachment that has this format and sample count.
fn depth_resolve(checker: &mut Checker<'_>, desc: &RenderPassDesc<'_>, (format, samples): (Format, u32)) -> Check {
    let Some(depth @ DepthAttachment { resolve: Some((view, mode)), .. }) = desc.depth else { return Ok(()) };
    descs::has(checker.info, mode.required_features())?;
    ensure!(format.has(Aspect::Depth), "{format:?} has no depth to resolve");
    ensure!(!depth.read_only && depth.read_only_aspect.is_none(), "a read-only attachment is not resolved");
    let target = attachment(checker, desc, view, Use::attachment(Access::DEPTH))?;
    ensure!(samples > 1 && target == (format, 1), "a resolve is from several samples to one, in one format");
    Ok(())
}

fn shading_rate_image(checker: &mut Checker<'_>, desc: &RenderPassDesc<'_>, id: ViewId) -> Check {
    let (_, Object { name, kind: Kind::View(view), .. }) = checker.object(Id::View(id))? else {
        return Err(format!("{id:?} is no view"));
    };
    let (_, _, texture) = checker.registry.texture(view.texture)?;
    let is_sampled = view.usage.contains(TextureUsage::SAMPLED) && view.format == Format::R8Uint;
    ensure!(texture.desc.shading_rate && is_sampled, "{name} is no sampled R8Uint view of a shading rate image");
    let tiles = desc.size.map(|side| side.div_ceil(checker.info.limits.shading_rate_tile));
    ensure!((0..2).all(|axis| tiles[axis] <= texture.desc.size[axis]), "{name} has fewer texels than {tiles:?} tiles");
    if desc.resumes { Ok(()) } else { checker.use_view(view, Use::read(Access::FRAGMENT_READ)) }
}

fn viewport(limits: &Limits, viewport: &Viewport) -> Check {
    let Viewport { x, y, width, height, min_depth, max_depth } = *viewport;
    let most = limits.max_texture_size as f32;
    let fits = [width, height].iter().all(|side| (0.0..=most).contains(side));
    ensure!(fits, "a side of {viewport:?} is not from 0 to {most}");
    let edges = -2.0 * most..=2.0 * most - 1.0;
    let near = [x, y, x + width, y + height].iter().all(|edge| edges.contains(edge));
    ensure!(near, "an edge of {viewport:?} is not within {edges:?}");
    let ordered = (0.0..=max_depth).contains(&min_depth) && max_depth <= 1.0;
    ensure!(ordered, "its depths, {min_depth} and {max_depth}, are not in order from 0 to 1");
    Ok(())
}

fn scissor([width, height]: [u32; 2], scissor: &Rect) -> Check {
    ensure!(
        scissor.x.saturating_add(scissor.width) <= width && scissor.y.saturating_add(scissor.height) <= height,
        "{scissor:?} is not within {width}×{height}"
    );
    Ok(())
}

fn whole_array(info: &AdapterInfo, len: usize) -> Check {
    ensure!(len == MAX_VIEWPORTS, "it sets {len}, and not all {MAX_VIEWPORTS}");
    descs::has(info, Features::VIEWPORT_ARRAYS)
}

/// Whether it writes depth, and stencil.
fn writes(state: &DepthStencil) -> [bool; 2] {
    let changes = |face: StencilFace| [face.fail, face.depth_fail, face.pass] != [StencilOp::Keep; 3];
    let stencil = state.stencil.is_some_and(|test| test.write_mask != 0 && (changes(test.front) || changes(test.back)));
    [state.write && state.format.has(Aspect::Depth), stencil && state.format.has(Aspect::Stencil)]
}

/// Checks the buffers of an indirect draw.
fn records(
    checker: &mut Checker<'_>,
    start: (BufferId, u64),
    count: u32,
    stride: u32,
    count_buffer: Option<(BufferId, u64)>,
) -> Check {
    let most = checker.info.limits.max_indirect_draws;
    ensure!((1..=most).contains(&count), "{count} draws are not from 1 to {most}");
    checker.indirect(start.0, start.1, u64::from(count) * u64::from(stride))?;
    let Some((buffer, offset)) = count_buffer else { return Ok(()) };
    descs::has(checker.info, Features::INDIRECT_COUNT)?;
    checker.indirect(buffer, offset, 4)
}

impl Pass {
    pub(super) fn begin(checker: &mut Checker<'_>, desc: &RenderPassDesc<'_>, is_first: bool) -> Check<Self> {
        ensure!(checker.recorded.queue == Queue::Main, "only the main queue has passes");
        descs::layers(checker.info, desc.view_mask, desc.layers)?;
        let counts = desc.occlusion.is_some() || checker.recorded.statistics.is_some();
        ensure!(desc.view_mask == 0 || !counts, "a pass with a view mask has no queries");
        let most = checker.info.limits.max_color_attachments as usize;
        ensure!(desc.colors.len() <= most, "it has {} colour attachments, and may have {most}", desc.colors.len());
        let (mut colors, mut depth, mut counts) = (Vec::new(), None, Vec::new());
        for color in desc.colors {
            let (format, samples) = attachment(checker, desc, color.view, Use::attachment(Access::COLOR))?;
            if let Some(resolve) = color.resolve {
                let target = attachment(checker, desc, resolve, Use::attachment(Access::COLOR))?;
                ensure!(
                    samples > 1 && target == (format, 1),
                    "a resolve is from several samples to one, in one format"
                );
            }
            colors.push(format);
            counts.push(samples);
        }
        if let Some(target) = desc.depth {
            let how = if target.read_only { Use::read(Access::DEPTH) } else { Use::attachment(Access::DEPTH) };
            let (format, samples) = attachment(checker, desc, target.view, how)?;
            let kept = (target.depth, target.stencil, target.store) == (Load::Keep, Load::Keep, Store::Keep);
            ensure!(kept || !target.read_only, "a read-only attachment is neither cleared nor discarded");
            if let Some(aspect) = target.read_only_aspect {
                ensure!(
                    !target.read_only && format.has(aspect) && format.aspects().len() == 2,
                    "a read-only aspect is one of two, in an attachment that is not read-only"
                );
                let kept =
                    if aspect == Aspect::Depth { target.depth == Load::Keep } else { target.stencil == Load::Keep };
                ensure!(kept, "a read-only aspect is not cleared");
                if let Kind::View(view) = checker.object(Id::View(target.view))?.1.kind {
                    checker.recorded.read_only_aspect = Some((view, aspect));
                }
            }
            if let Load::Clear(value) = target.depth {
                ensure!((0.0..=1.0).contains(&value), "depth is cleared to {value}, which is not from 0 to 1");
            }
            depth_resolve(checker, desc, (format, samples))?;
            depth = Some(format);
            counts.push(samples);
        }
        if counts.is_empty() {
            let (size, most) = (desc.size, checker.info.limits.max_texture_size);
            ensure!(size.iter().all(|side| (1..=most).contains(side)), "its size, {size:?}, is not from 1 to {most}");
            ensure!((desc.view_mask, desc.layers) == (0, 1), "with no attachment it has one layer and no view mask");
        }
        desc.shading_rate_image.map_or(Ok(()), |view| shading_rate_image(checker, desc, view))?;
        let samples = counts.first().copied().unwrap_or(1);
        ensure!(counts.iter().all(|&count| count == samples), "its attachments have {counts:?} samples");
        if let Some(set) = desc.occlusion {
            ensure!(!desc.resumes && !desc.suspends, "a pass in several parts has no occlusion queries");
            checker.queries(set, &(0..1), Some(QueryKind::Occlusion))?;
        }

        let attachments = Attachments {
            size: desc.size,
            view_mask: desc.view_mask,
            layers: desc.layers,
            shading_rate_image: desc.shading_rate_image,
            depth_resolve: desc.depth.and_then(|depth| depth.resolve),
            colors: desc.colors.iter().map(|color| (color.view, color.resolve)).collect(),
            depth: desc
                .depth
                .map(|depth| (depth.view, [Aspect::Depth, Aspect::Stencil].map(|it| depth.is_read_only(it)))),
        };
        if desc.resumes {
            ensure!(
                is_first && checker.recorded.desc.continues,
                "a pass resumes as the first command of a continuation"
            );
            checker.recorded.resumes = Some(attachments.clone());
        }
        let RenderPassDesc { suspends, occlusion, .. } = *desc;
        Ok(Self {
            attachments,
            colors,
            depth,
            samples,
            suspends,
            occlusion,
            counting: None,
            indices: None,
            arrays: [false; 2],
            groups: 0,
        })
    }

    pub(super) fn end(&self, checker: &mut Checker<'_>) -> Check {
        ensure!(self.counting.is_none(), "an occlusion query is still counting");
        ensure!(!matches!(checker.recorded.statistics, Some((.., true))), "a statistics query is still counting");
        ensure!(self.groups == 0, "a debug group that was opened in the pass is still open");
        checker.recorded.suspends = self.suspends.then(|| self.attachments.clone());
        Ok(())
    }

    /// Checks what all draws share, and gives the limits of a mesh pipeline.
    /// `ends` are those of its vertices and instances, where they are known.
    fn draw(
        &self,
        checker: &mut Checker<'_>,
        pipeline: PipelineId,
        args: &[u8],
        input: Input,
        ends: [u64; 2],
    ) -> Check<Option<GroupLimits>> {
        let (_, Object { name, kind, .. }) = checker.object(Id::Pipeline(pipeline))?;
        let Kind::Render(state, groups, inputs) = kind else { return Err(format!("{name} is no render pipeline")) };
        ensure!(groups.is_some() == (input == Input::Meshes), "{name} is for another kind of draw");
        let colors = || state.colors.iter().map(|color| color.format);
        let depth = state.depth_stencil.map(|depth| depth.format);
        ensure!(
            colors().eq(self.colors.iter().copied()) && (depth, state.samples) == (self.depth, self.samples),
            "{name} is for {:?} and {depth:?} with {} samples, and the pass has {:?} and {:?} with {}",
            colors().collect::<Vec<_>>(),
            state.samples,
            self.colors,
            self.depth,
            self.samples
        );
        ensure!(state.view_mask == self.attachments.view_mask, "{name} is for another view mask");
        ensure!(state.layers == self.attachments.layers, "{name} is for another number of layers");
        let obeys_image = state.shading_rate_image || self.attachments.shading_rate_image.is_none();
        ensure!(obeys_image, "{name} is not for a pass with a shading rate image");
        ensure!(!state.viewport_array || self.arrays == [true; 2], "{name} needs all viewports and scissors set");
        ensure!(input != Input::Meshes || checker.recorded.statistics.is_none(), "a statistics query is counting");
        let read_only = self.attachments.depth.map_or([false; 2], |(_, read_only)| read_only);
        let written = state.depth_stencil.as_ref().map_or([false; 2], writes);
        ensure!(!(0..2).any(|aspect| read_only[aspect] && written[aspect]), "{name} writes a read-only attachment");
        if input == Input::Indices {
            let (format, _) = self.indices.ok_or("no index buffer is set")?;
            let Primitive { topology, strip_index_format, .. } = state.primitive;
            ensure!(
                !topology.is_strip() || strip_index_format == Some(format),
                "{name} is for strips of {strip_index_format:?}, and the indices are {format:?}"
            );
        }
        checker.use_inputs(inputs, DRAW_ACCESS, ends)?;
        checker.args(args, DRAW_ACCESS).map(|()| *groups)
    }

    pub(super) fn check(&mut self, checker: &mut Checker<'_>, command: &Command<'_>) -> Check {
        let limits = &checker.info.limits;
        let end = |first, count| u64::from(first) + u64::from(count);
        match *command {
            Command::SetViewport { viewport: one } => {
                viewport(limits, &one)?;
                self.arrays[0] = false;
            }
            Command::SetScissor { scissor: one } => {
                scissor(self.attachments.size, &one)?;
                self.arrays[1] = false;
            }
            Command::SetViewports { viewports } => {
                whole_array(checker.info, viewports.len())?;
                viewports.iter().try_for_each(|each| viewport(limits, each))?;
                self.arrays[0] = true;
            }
            Command::SetScissors { scissors } => {
                whole_array(checker.info, scissors.len())?;
                scissors.iter().try_for_each(|each| scissor(self.attachments.size, each))?;
                self.arrays[1] = true;
            }
            Command::SetStencilReference { .. } | Command::SetBlendConstant { .. } => {}
            Command::SetIndexBuffer { range, format } => {
                let index = if format == IndexFormat::U16 { 2 } else { 4 };
                aligned("the offset", range.offset, index)?;
                aligned("the size", range.size, index)?;
                ensure!(range.size < 1 << 32, "the range is not under 4 GiB");
                checker.buffer(range, Use::read(Access::INDEX))?;
                self.indices = Some((format, range.size / index));
            }
            Command::SetBindGroup { slot, group, offsets } => {
                checker.set_bind_group(BindPoint::Render, slot, group, offsets)?
            }
            Command::SetVertexBuffer { slot, range, stride } => checker.set_vertex_buffer(slot, range, stride)?,
            Command::Draw { pipeline, args, draw } => {
                ensure!(draw.vertex_count > 0 && draw.instance_count > 0, "a count of {draw:?} is 0");
                self.draw(
                    checker,
                    pipeline,
                    args,
                    Input::Vertices,
                    [end(draw.first_vertex, draw.vertex_count), end(draw.first_instance, draw.instance_count)],
                )?;
            }
            Command::DrawIndexed { pipeline, args, draw } => {
                ensure!(draw.index_count > 0 && draw.instance_count > 0, "a count of {draw:?} is 0");
                self.draw(checker, pipeline, args, Input::Indices, [0, end(draw.first_instance, draw.instance_count)])?;
                let end = end(draw.first_index, draw.index_count);
                let count = self.indices.map_or(0, |(_, count)| count);
                ensure!(end <= count, "it needs {end} indices, and {count} are set");
            }
            Command::MultiDraw { pipeline, args, draws } => {
                descs::has(checker.info, Features::MULTI_DRAW)?;
                let (count, most) = (draws.ranges.len(), MultiDraw::MAX_DRAWS);
                ensure!((1..=most).contains(&count), "{count} draws are not from 1 to {most}");
                ensure!(draws.ranges.iter().all(|range| range.count > 0), "a count is 0");
                ensure!(args.len() >= 8, "its arguments do not start with the address of a table");
                let end = draws.ranges.iter().map(|range| end(range.first, range.count)).max().unwrap_or(0);
                let (input, vertices) = if draws.indexed { (Input::Indices, 0) } else { (Input::Vertices, end) };
                self.draw(checker, pipeline, args, input, [vertices, 1])?;
                let count = self.indices.map_or(0, |(_, count)| count);
                ensure!(!draws.indexed || end <= count, "it needs {end} indices, and {count} are set");
            }
            Command::DrawIndirect { pipeline, args, draws } => {
                let stride = draws.layout.stride(draws.indexed);
                records(checker, (draws.buffer, draws.offset), draws.count, stride, draws.count_buffer)?;
                self.draw(
                    checker,
                    pipeline,
                    args,
                    if draws.indexed { Input::Indices } else { Input::Vertices },
                    [0; 2],
                )?;
            }
            Command::DrawMesh { pipeline, args, groups } => {
                let limits = self.draw(checker, pipeline, args, Input::Meshes, [0; 2])?.unwrap_or_default();
                descs::grid("its workgroups", groups, limits.max_workgroups, limits.max_total_workgroups)?;
            }
            Command::DrawMeshIndirect { pipeline, args, draws } => {
                records(checker, (draws.buffer, draws.offset), draws.count, 12, draws.count_buffer)?;
                self.draw(checker, pipeline, args, Input::Meshes, [0; 2])?;
            }
            Command::BeginOcclusionQuery { set, query } => {
                ensure!(self.occlusion == Some(set), "the pass did not name this query set");
                ensure!(self.counting.replace(query).is_none(), "another query is counting");
                let set = checker.queries(set, &(query..query.saturating_add(1)), None)?;
                checker.step(Step::WriteQuery(set, query))?;
            }
            Command::EndOcclusionQuery { set, query } => {
                ensure!(
                    (self.occlusion, self.counting.take()) == (Some(set), Some(query)),
                    "that query is not counting"
                );
            }
            Command::WriteTimestamp { .. }
            | Command::BeginStatisticsQuery { .. }
            | Command::EndStatisticsQuery { .. } => {
                ensure!(self.attachments.view_mask == 0, "a pass with a view mask has no queries");
                checker.query_command(command, true)?;
            }
            Command::PushDebugGroup { .. } => self.groups += 1,
            Command::PopDebugGroup {} => {
                self.groups = self.groups.checked_sub(1).ok_or("no group was opened in this part of the pass")?;
            }
            _ => return Err("it is inside a pass".into()),
        }
        Ok(())
    }
}
