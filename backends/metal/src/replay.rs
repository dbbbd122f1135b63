//! Turns the lists of a batch into the calls of one command buffer: it switches encoders, places fences, joins the
//! parts of a pass, and leaves out bindings that would change nothing.

use halcyte_hal::extension::{BindPoint, GroupSlot, MAX_BIND_GROUPS};
use halcyte_hal::stream::Command;
use halcyte_hal::*;

use crate::fences::Fences;
use crate::target::*;
use crate::{CommandList, NativeScope};

/// Accesses that a pass does not make before its fragment stage.
const NOT_VERTEX: Access = Access::FRAGMENT_READ
    .union(Access::FRAGMENT_WRITE)
    .union(Access::COLOR)
    .union(Access::DEPTH)
    .union(Access::COMPUTE_READ)
    .union(Access::COMPUTE_WRITE)
    .union(Access::COPY_READ)
    .union(Access::COPY_WRITE)
    .union(Access::HOST_READ);

/// Encodes a batch. It makes at least one encoder, so that what the command buffer signals follows all earlier work.
pub fn replay<'a>(
    lists: impl IntoIterator<Item = &'a CommandList>,
    fences: &mut Fences,
    target: &mut impl Target,
) -> Result<()> {
    fences.barrier(true);
    let mut replay = Replay {
        target,
        fences,
        open: None,
        needs_filler: true,
        needs_memory_barrier: false,
        suspends: false,
        depth_read_only: false,
        bound: Bindings::default(),
        groups: Depths::default(),
        compute_groups: Default::default(),
    };
    for list in lists {
        if !list.recording.desc().continues {
            replay.barrier(true);
        }
        let (mut commands, mut done) = (list.recording.commands(), 0);
        for &(after, scope, ref callback) in &list.callbacks {
            commands.by_ref().take(after - done).try_for_each(|command| replay.command(command))?;
            replay.native(scope, callback)?;
            done = after;
        }
        commands.try_for_each(|command| replay.command(command))?;
    }
    if replay.needs_filler {
        replay.blit(Blit::Filler)?;
    }
    replay.close();
    (0..replay.groups.outside).for_each(|_| replay.target.pop_group());
    Ok(())
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Blit,
    Compute,
    Render,
}

/// What the open encoder is known to hold.
#[derive(Default)]
struct Bindings<'a> {
    pipeline: Option<PipelineId>,
    args: &'a [u8],
    draw_number: Option<u32>,
    /// Which of the compute bind groups it has.
    compute_groups: [bool; MAX_BIND_GROUPS],
}

/// The command buffer and each encoder have their own stack of debug groups.
#[derive(Default)]
struct Depths {
    outside: u32,
    in_pass: u32,
    /// Groups from outside that were closed during the pass.
    closed_early: u32,
}

struct Replay<'a, 't, T> {
    target: &'t mut T,
    fences: &'t mut Fences,
    /// The open encoder, and the fence that it will update.
    open: Option<(Kind, usize)>,
    needs_filler: bool,
    needs_memory_barrier: bool,
    /// Of the open pass, or of its current part.
    suspends: bool,
    depth_read_only: bool,
    bound: Bindings<'a>,
    groups: Depths,
    /// They outlast a compute encoder, so each new one is given them again.
    compute_groups: [Option<(GroupSlot, BindGroupId, &'a [u32])>; MAX_BIND_GROUPS],
}

impl<'a, T: Target> Replay<'a, '_, T> {
    #[inline]
    fn command(&mut self, command: Command<'a>) -> Result<()> {
        match command {
            // Metal's resources have no states, and the host sees shared memory once a command buffer completes.
            Command::Barrier { barrier } if barrier.before.is_empty() || barrier.after == Access::HOST_READ => {}
            Command::Barrier { barrier } => self.barrier(!NOT_VERTEX.contains(barrier.after)),
            Command::CopyBuffer { source, target, target_offset } => {
                let copy = ByteCopy { source, target, target_offset };
                if (source.offset | source.size | target_offset).is_multiple_of(4) {
                    return self.blit(Blit::Buffer(copy));
                }
                // macOS's blit encoder refuses a copy that is not made of aligned words.
                self.enter(Kind::Compute)?;
                self.target.copy_bytes(&copy)?;
                self.bound = Bindings::default();
            }
            Command::ZeroBuffers { ranges: [] } => {}
            Command::ZeroBuffers { ranges } => {
                self.enter(Kind::Blit)?;
                self.target.zero(ranges);
            }
            Command::FillBuffer { range, word } => self.blit(Blit::Fill(range, word as u8))?,
            Command::CopyBufferToTexture { copy } => self.blit(Blit::BufferToTexture(copy))?,
            Command::CopyTextureToBuffer { copy } => self.blit(Blit::TextureToBuffer(copy))?,
            Command::CopyTexture { source, target } => self.blit(Blit::Texture(source, target))?,
            Command::Dispatch { pipeline, args, groups } => self.dispatch(pipeline, args, Groups::Direct(groups))?,
            Command::DispatchIndirect { pipeline, args, buffer, offset } => {
                self.dispatch(pipeline, args, Groups::Indirect(buffer, offset))?;
            }
            Command::BeginRenderPass { desc } => self.begin_pass(&desc)?,
            Command::EndRenderPass {} if self.suspends => {}
            Command::EndRenderPass {} if self.depth_read_only => self.barrier(true),
            Command::EndRenderPass {} => self.close(),
            Command::SetViewport { viewport } => self.target.set(PassState::Viewport(viewport)),
            Command::SetScissor { scissor } => self.target.set(PassState::Scissor(scissor)),
            Command::SetViewports { viewports } => self.target.set_viewports(viewports),
            Command::SetScissors { scissors } => self.target.set_scissors(scissors),
            Command::SetStencilReference { reference } => self.target.set(PassState::StencilReference(reference)),
            Command::SetBlendConstant { color } => self.target.set(PassState::BlendConstant(color)),
            Command::SetIndexBuffer { range, format } => {
                self.target.set(PassState::Indices(range.buffer, range.offset, format));
            }
            Command::SetBindGroup { slot, group, offsets } if slot.point == BindPoint::Compute => {
                self.compute_groups.iter_mut().for_each(|set| _ = set.take_if(|set| set.0.layout != slot.layout));
                self.compute_groups[slot.index as usize] = Some((slot, group, offsets));
                self.bound.compute_groups[slot.index as usize] = false;
            }
            Command::SetBindGroup { slot, group, offsets } => self.target.bind_group(slot, group, offsets),
            Command::SetVertexBuffer { slot, range, .. } => self.target.bind_vertices(slot, range),
            Command::Draw { pipeline, args, draw } => {
                self.bind(pipeline, args);
                self.number_draw(0);
                self.target.draw(draw);
            }
            Command::DrawIndexed { pipeline, args, draw } => {
                self.bind(pipeline, args);
                self.number_draw(0);
                self.target.draw_indexed(draw);
            }
            Command::DrawIndirect { pipeline, args, draws } => {
                let IndirectDraws { buffer, offset, count, indexed, layout, .. } = draws;
                let (first, stride) = (offset + u64::from(layout.record_offset()), u64::from(layout.stride(indexed)));
                self.bind(pipeline, args);
                for number in 0..count {
                    self.number_draw(number);
                    self.target.draw_indirect(buffer, first + u64::from(number) * stride, indexed);
                }
            }
            Command::ResetQueries { set, .. } if set.0 & OCCLUSION_BIT == 0 => {}
            // The caller's barriers do not know of the work on queries, so it has its own.
            Command::ResetQueries { set, queries } => {
                self.barrier(false);
                self.blit(Blit::ResetOcclusion(set, queries))?;
                self.barrier(false);
            }
            Command::WriteTimestamp { set, query } => {
                // Apple's GPUs sample the clock only where an encoder starts or ends.
                self.fences.barrier(false);
                self.begin(Kind::Blit, Encoder::Timestamp(set, query))?;
                self.target.blit(&Blit::Filler)?;
                self.close();
            }
            Command::BeginOcclusionQuery { query, .. } => self.target.set(PassState::Occlusion(Some(query))),
            Command::EndOcclusionQuery { .. } => self.target.set(PassState::Occlusion(None)),
            Command::ResolveQueries { set, queries, buffer, offset } => {
                self.barrier(false);
                if set.0 & OCCLUSION_BIT == 0 {
                    // The clock is sampled as its encoder ends, which may be after that has updated its fence.
                    self.close();
                    self.target.full_barrier();
                }
                self.blit(Blit::ResolveQueries(set, queries, buffer, offset))?;
            }
            Command::PushDebugGroup { label } => self.push_group(label),
            Command::PopDebugGroup {} => self.pop_group(),
            other => return Err(Error::Unsupported(format!("{:?} on Metal", other.call()))),
        }
        Ok(())
    }

    fn blit(&mut self, blit: Blit) -> Result<()> {
        self.enter(Kind::Blit)?;
        self.target.blit(&blit)
    }

    fn begin_pass(&mut self, desc: &RenderPassDesc<'_>) -> Result<()> {
        self.suspends = desc.suspends;
        self.depth_read_only = desc.depth.is_some_and(|depth| depth.read_only || depth.read_only_aspect.is_some());
        let samples_what_was_drawn = desc.depth.is_some_and(|depth| depth.read_only_aspect.is_some());
        if desc.resumes {
            // The open encoder goes on, with its state as at its beginning.
            let [width, height] = desc.size;
            self.target.set(PassState::Viewport(Viewport::new(0.0, 0.0, width as f32, height as f32)));
            self.target.set(PassState::Scissor(Rect::new(0, 0, width, height)));
            self.target.set(PassState::StencilReference(0));
            self.target.set(PassState::BlendConstant([0.0; 4]));
            return Ok(());
        }
        // Metal has no read-only attachment: it loads the depth and stores it again, which is a write.
        if self.depth_read_only {
            self.barrier(samples_what_was_drawn);
        }
        self.begin(Kind::Render, Encoder::Render(desc))
    }

    fn is_in(&self, kind: Kind) -> bool {
        self.open.is_some_and(|(open, _)| open == kind)
    }

    /// `vertex` says whether the vertex stage of later passes must wait too.
    fn barrier(&mut self, vertex: bool) {
        self.fences.barrier(vertex);
        if self.is_in(Kind::Compute) && self.fences.is_alone() {
            self.needs_memory_barrier = true;
        } else {
            self.close();
        }
    }

    /// Makes sure that a blit or compute encoder is open, and that its next command follows any barrier.
    #[inline]
    fn enter(&mut self, kind: Kind) -> Result<()> {
        if !self.is_in(kind) {
            self.begin(kind, if kind == Kind::Blit { Encoder::Blit } else { Encoder::Compute })?;
        } else if std::mem::take(&mut self.needs_memory_barrier) {
            self.target.memory_barrier();
        }
        Ok(())
    }

    fn begin(&mut self, kind: Kind, encoder: Encoder<'_>) -> Result<()> {
        self.close();
        self.target.begin(encoder)?;
        let fence = self.fences.next(kind == Kind::Render, |fence, before| self.target.wait(fence, before));
        self.open = Some((kind, fence));
        self.needs_filler = false;
        if kind != Kind::Blit {
            self.target.bind_slot_table();
        }
        Ok(())
    }

    fn close(&mut self) {
        let Some((_, fence)) = self.open.take() else { return };
        (0..std::mem::take(&mut self.groups.in_pass)).for_each(|_| self.target.pop_group());
        self.target.end(fence);
        (0..std::mem::take(&mut self.groups.closed_early)).for_each(|_| self.target.pop_group());
        self.needs_memory_barrier = false;
        self.bound = Bindings::default();
    }

    fn dispatch(&mut self, pipeline: PipelineId, args: &'a [u8], groups: Groups) -> Result<()> {
        self.enter(Kind::Compute)?;
        self.bind(pipeline, args);
        for &(slot, group, offsets) in self.compute_groups.iter().flatten() {
            if !std::mem::replace(&mut self.bound.compute_groups[slot.index as usize], true) {
                self.target.bind_group(slot, group, offsets);
            }
        }
        self.target.dispatch(groups);
        Ok(())
    }

    #[inline]
    fn bind(&mut self, pipeline: PipelineId, args: &'a [u8]) {
        if self.bound.pipeline.replace(pipeline) != Some(pipeline) {
            self.target.bind_pipeline(pipeline);
        }
        if !args.is_empty() && std::mem::replace(&mut self.bound.args, args) != args {
            // Metal wants a binding to cover the shader's whole struct, which is made of 16-byte rows.
            let mut rows = [0; abi::INLINE_ARGS_SIZE];
            rows[..args.len()].copy_from_slice(args);
            self.target.bind_args(&rows[..args.len().next_multiple_of(16)]);
        }
    }

    #[inline]
    fn number_draw(&mut self, number: u32) {
        if self.bound.draw_number.replace(number) != Some(number) {
            self.target.bind_draw_number(number);
        }
    }

    fn push_group(&mut self, label: &str) {
        if self.is_in(Kind::Render) {
            self.groups.in_pass += 1;
        } else {
            self.close();
            self.groups.outside += 1;
        }
        self.target.push_group(label);
    }

    fn pop_group(&mut self) {
        if self.groups.in_pass > 0 {
            self.groups.in_pass -= 1;
            self.target.pop_group();
        } else if self.groups.outside > 0 {
            self.groups.outside -= 1;
            if self.is_in(Kind::Render) {
                self.groups.closed_early += 1;
            } else {
                self.close();
                self.target.pop_group();
            }
        }
    }

    fn native(&mut self, scope: NativeScope, callback: &Callback) -> Result<()> {
        match scope {
            NativeScope::Blit => self.enter(Kind::Blit)?,
            NativeScope::Compute => self.enter(Kind::Compute)?,
            NativeScope::Render => {}
            NativeScope::CommandBuffer => {
                // The full barrier knows only this command buffer. An encoder in it brings in the earlier ones, by its fences.
                if self.needs_filler {
                    self.blit(Blit::Filler)?;
                }
                self.close();
                self.target.full_barrier();
                self.target.call(callback);
                self.target.full_barrier();
                // Later command buffers know only fences, so one must be updated after this.
                self.fences.barrier(true);
                self.needs_filler = true;
                return Ok(());
            }
        }
        self.target.call(callback);
        self.bound = Bindings::default();
        if scope != NativeScope::Blit {
            self.target.bind_slot_table();
        }
        Ok(())
    }
}
