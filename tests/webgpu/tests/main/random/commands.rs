//! The commands that compute passes, render passes and bundles share, as data.

use std::ops::Range;

use wgpu::util::RenderEncoder;
use wgpu::{Buffer, ComputePass, IndexFormat, RenderPass};

use super::groups::Group;
use super::pipelines::Pipeline;
use super::program::{Kind, Program, data};
use super::side::{Id, Side};

#[derive(Clone, Debug)]
pub enum Command {
    SetPipeline(Id),
    SetGroup(u32, Option<Id>, Vec<u32>),
    /// An offset, a length, and the seed of the data.
    SetImmediates(u32, usize, u16),
    SetVertexBuffer(u32, Option<(Id, Range<u64>)>),
    SetIndexBuffer(Id, Range<u64>, IndexFormat),
    Draw(Range<u32>, Range<u32>),
    DrawIndexed(Range<u32>, i32, Range<u32>),
    DrawIndirect {
        buffer: Id,
        offset: u64,
        indexed: bool,
        count: Option<u32>,
    },
    Dispatch([u32; 3]),
    DispatchIndirect(Id, u64),
}

impl Command {
    pub fn kind(&self) -> Kind {
        match self {
            Self::SetPipeline(_) => Kind::SetPipeline,
            Self::SetGroup(..) => Kind::SetGroup,
            Self::SetImmediates(..) => Kind::SetImmediates,
            Self::SetVertexBuffer(..) => Kind::SetVertexBuffer,
            Self::SetIndexBuffer(..) => Kind::SetIndexBuffer,
            Self::Draw(..) => Kind::Draw,
            Self::DrawIndexed(..) => Kind::DrawIndexed,
            Self::DrawIndirect { .. } => Kind::DrawIndirect,
            Self::Dispatch(_) => Kind::Dispatch,
            Self::DispatchIndirect(..) => Kind::DispatchIndirect,
        }
    }

    fn compute(&self, side: &Side, pass: &mut ComputePass<'_>) -> Option<()> {
        match *self {
            Self::SetPipeline(id) => pass.set_pipeline(side.borrow(id)?),
            Self::SetGroup(index, id, ref offsets) => pass.set_bind_group(index, side.optional(id)?.as_ref(), offsets),
            Self::SetImmediates(offset, length, seed) => pass.set_immediates(offset, &data(seed, length)),
            Self::Dispatch([x, y, z]) => pass.dispatch_workgroups(x, y, z),
            Self::DispatchIndirect(id, offset) => pass.dispatch_workgroups_indirect(side.borrow(id)?, offset),
            _ => unreachable!("{self:?} is for rendering"),
        }
        Some(())
    }

    pub fn render<'a>(&self, side: &'a Side, encoder: &mut impl RenderEncoder<'a>) -> Option<()> {
        let slice = |id, range| side.borrow::<Buffer>(id).map(|buffer| buffer.slice(range));
        match self.clone() {
            Self::SetPipeline(id) => encoder.set_pipeline(side.borrow(id)?),
            Self::SetGroup(index, None, offsets) => encoder.set_bind_group(index, None, &offsets),
            Self::SetGroup(index, Some(id), offsets) => encoder.set_bind_group(index, Some(side.borrow(id)?), &offsets),
            Self::SetImmediates(offset, length, seed) => encoder.set_immediates(offset, &data(seed, length)),
            Self::SetVertexBuffer(slot, None) => encoder.set_vertex_buffer(slot, None),
            Self::SetVertexBuffer(slot, Some((id, range))) => encoder.set_vertex_buffer(slot, Some(slice(id, range)?)),
            Self::SetIndexBuffer(id, range, format) => encoder.set_index_buffer(slice(id, range)?, format),
            Self::Draw(vertices, instances) => encoder.draw(vertices, instances),
            Self::DrawIndexed(indices, base, instances) => encoder.draw_indexed(indices, base, instances),
            Self::DrawIndirect { buffer, offset, indexed: true, .. } => {
                encoder.draw_indexed_indirect(side.borrow(buffer)?, offset)
            }
            Self::DrawIndirect { buffer, offset, .. } => encoder.draw_indirect(side.borrow(buffer)?, offset),
            _ => unreachable!("{self:?} is for compute"),
        }
        Some(())
    }

    fn in_render_pass<'a>(&self, side: &'a Side, pass: &mut RenderPass<'a>) -> Option<()> {
        let Self::DrawIndirect { buffer, offset, indexed, count: Some(count) } = *self else {
            return self.render(side, pass);
        };
        match indexed {
            true => pass.multi_draw_indexed_indirect(side.borrow(buffer)?, offset, count),
            false => pass.multi_draw_indirect(side.borrow(buffer)?, offset, count),
        }
        Some(())
    }
}

/// Where commands go, and what they have set.
#[derive(Default)]
pub struct Recording {
    /// The encoder and its pass. A bundle has neither.
    pub pass: Option<(Id, Id)>,
    /// The commands of a bundle.
    pub commands: Vec<Command>,
    pub pipeline: Option<Id>,
    /// Whether a pipeline's immediates may still be set.
    pub had_pipeline: bool,
    pub groups: [Option<Group>; 4],
    pub vertex_buffers: [Option<u64>; 4],
    pub indices: Option<(IndexFormat, u32)>,
}

impl Recording {
    pub fn in_pass(encoder: Id, pass: Id) -> Self {
        Self { pass: Some((encoder, pass)), ..Self::default() }
    }
}

impl Program<'_> {
    pub fn command(&mut self, recording: &mut Recording, command: Command) {
        let Some((encoder, pass)) = recording.pass else { return recording.commands.push(command) };
        let kind = command.kind();
        let step = step!(kind, "command"(pass, command), |side| {
            if side.borrow::<ComputePass<'_>>(pass).is_some() {
                let mut open = side.take(pass)?;
                command.compute(side, &mut open);
                side.put(pass, open);
            } else {
                let mut open: RenderPass<'_> = side.take::<RenderPass<'static>>(pass)?;
                command.in_render_pass(side, &mut open);
                let open = open.forget_lifetime();
                side.put(pass, open);
            }
        });
        self.record(encoder, step);
    }

    /// Sets a pipeline, its bind groups and its immediates.
    pub fn bind(&mut self, recording: &mut Recording, pipeline: &Pipeline) -> Option<()> {
        let is_new = recording.pipeline.replace(pipeline.id) != Some(pipeline.id);
        let had_pipeline = std::mem::replace(&mut recording.had_pipeline, true);
        self.tempt(pipeline.groups.len() as u32 + 2);
        // The pipeline may come before its groups, or after them.
        let turn = self.rng.usize(..=pipeline.groups.len());
        for index in 0..=pipeline.groups.len() {
            if index == turn && (is_new || self.one_in(4)) {
                self.set_pipeline(recording, pipeline);
            }
            if index < pipeline.groups.len()
                && let Some(command) = self.set_group(pipeline, index, &mut recording.groups[index])?
            {
                self.command(recording, command);
            }
        }
        if pipeline.immediates && (is_new || self.rng.bool()) {
            let part = if is_new { (0, 16) } else { self.one_of(&[(0, 16), (4, 8), (12, 4)]) };
            // Stock wgpu zeroes what another layout's pipeline was given, where WebGPU keeps it.
            let too_few = if is_new && had_pipeline { part } else { (0, 8) };
            let ((offset, length), seed) = (self.or(part, &[(2, 4), (0, 6), (8, 12), too_few]), self.rng.u16(..));
            self.command(recording, Command::SetImmediates(offset, length, seed));
        }
        Some(())
    }

    fn set_pipeline(&mut self, recording: &mut Recording, pipeline: &Pipeline) {
        let id = match self.flaw() {
            // A pipeline for other targets cannot draw, so it is no matter what its draws would cost.
            true => self.find(
                |all| &all.pipelines,
                |it, other| match (&other.render, &pipeline.render) {
                    (Some(one), Some(wanted)) => !it.is_usable(other.id) || one.targets != wanted.targets,
                    (one, wanted) => one.is_none() && wanted.is_none() && other.id != pipeline.id,
                },
            ),
            false => None,
        };
        self.command(recording, Command::SetPipeline(id.map_or(pipeline.id, |other| other.id)));
    }
}
