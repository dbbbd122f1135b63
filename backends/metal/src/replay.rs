//! Turns the streams of a batch into the calls of one command buffer: it switches encoders, places fences, joins the
//! parts of a pass, and leaves out bindings that would change nothing.

use halcyte_hal::*;

use crate::NativeScope;
use crate::fences::{Before, Fences};
use crate::stream::*;

/// An encoder to open.
#[derive(Clone, Copy, Debug)]
pub enum Encoder<'a> {
    Blit,
    /// A blit encoder that samples the clock when it ends.
    Timestamp(QuerySetId, u32),
    Compute,
    Render(&'a Pass),
}

/// A command buffer. Each method but `begin` acts on the open encoder, which is of the kind that it needs; groups and
/// callbacks act on the command buffer when none is open.
pub trait Target {
    fn begin(&mut self, encoder: Encoder<'_>) -> Result<()>;
    fn wait(&mut self, fence: usize, before: Before);
    /// Updates a fence after all of the encoder's work, and ends it.
    fn end(&mut self, fence: usize);
    /// Orders the dispatches so far before later ones.
    fn memory_barrier(&mut self);
    /// With no encoder open: orders all so far before all that follows, including encoders that use no fence.
    fn full_stop(&mut self);

    fn blit(&mut self, blit: &Blit) -> Result<()>;
    fn zero(&mut self, ranges: &[BufferRange]);
    /// Copies with a kernel, which replaces the pipeline and the arguments.
    fn copy_bytes(&mut self, copy: &ByteCopy) -> Result<()>;

    fn bind_slot_table(&mut self);
    fn bind_pipeline(&mut self, pipeline: PipelineId);
    fn bind_args(&mut self, args: &[u8]);
    fn bind_draw_number(&mut self, number: u32);
    fn set(&mut self, state: PassState);

    fn dispatch(&mut self, groups: Groups);
    fn draw(&mut self, draw: Draw);
    fn draw_indexed(&mut self, draw: DrawIndexed);
    fn draw_indirect(&mut self, buffer: BufferId, offset: u64, indexed: bool);

    fn push_group(&mut self, label: &str);
    fn pop_group(&mut self);
    fn call(&mut self, callback: &Callback);
}

/// Encodes a batch. It makes at least one encoder, so that what the command buffer signals follows all earlier work.
pub fn replay<'a>(
    streams: impl IntoIterator<Item = &'a Stream>,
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
        bound: Bound::default(),
        groups: Depths::default(),
    };
    for stream in streams {
        if !stream.continues {
            replay.barrier(true);
        }
        stream.commands.iter().try_for_each(|command| replay.command(stream, command))?;
    }
    if replay.needs_filler {
        replay.enter(Kind::Blit)?;
        replay.target.blit(&Blit::Filler)?;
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
struct Bound<'a> {
    pipeline: Option<PipelineId>,
    args: &'a [u8],
    draw_number: Option<u32>,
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
    bound: Bound<'a>,
    groups: Depths,
}

impl<'a, T: Target> Replay<'a, '_, T> {
    #[inline]
    fn command(&mut self, stream: &'a Stream, command: &Command) -> Result<()> {
        match *command {
            Command::Barrier { vertex } => self.barrier(vertex),
            Command::Blit(index) => {
                self.enter(Kind::Blit)?;
                self.target.blit(&stream.blits[index])?;
            }
            Command::Zero(ref ranges) => {
                self.enter(Kind::Blit)?;
                self.target.zero(&stream.zeroed[ranges.clone()]);
            }
            Command::CopyBytes(index) => {
                self.enter(Kind::Compute)?;
                self.target.copy_bytes(&stream.byte_copies[index])?;
                self.bound = Bound::default();
            }
            Command::Dispatch(call, groups) => self.dispatch(stream, call, Groups::Direct(groups))?,
            Command::DispatchIndirect(call, buffer, offset) => {
                self.dispatch(stream, call, Groups::Indirect(buffer, offset))?;
            }
            Command::BeginPass(index) => self.begin(Kind::Render, Encoder::Render(&stream.passes[index]))?,
            Command::ResumePass([width, height]) => {
                self.target.set(PassState::Viewport(Viewport::new(0.0, 0.0, width as f32, height as f32)));
                self.target.set(PassState::Scissor(Rect::new(0, 0, width, height)));
                self.target.set(PassState::StencilReference(0));
                self.target.set(PassState::BlendConstant([0.0; 4]));
            }
            Command::EndPass => self.close(),
            Command::Set(state) => self.target.set(state),
            Command::Draw(call, draw) => {
                self.bind(stream, call);
                self.number_draw(0);
                self.target.draw(draw);
            }
            Command::DrawIndexed(call, draw) => {
                self.bind(stream, call);
                self.number_draw(0);
                self.target.draw_indexed(draw);
            }
            Command::DrawIndirect { call, buffer, offset, count, stride, indexed } => {
                self.bind(stream, call);
                for number in 0..count {
                    self.number_draw(number);
                    self.target.draw_indirect(buffer, offset + u64::from(number) * u64::from(stride), indexed);
                }
            }
            Command::Timestamp(set, query) => {
                // Apple's GPUs sample the clock only where an encoder starts or ends.
                self.fences.barrier(false);
                self.begin(Kind::Blit, Encoder::Timestamp(set, query))?;
                self.target.blit(&Blit::Filler)?;
                self.close();
            }
            Command::FullStop => {
                self.close();
                self.target.full_stop();
            }
            Command::PushGroup(ref label) => self.push_group(&stream.labels[label.clone()]),
            Command::PopGroup => self.pop_group(),
            Command::Native(scope, index) => self.native(scope, &stream.callbacks[index])?,
        }
        Ok(())
    }

    fn is_in(&self, kind: Kind) -> bool {
        self.open.is_some_and(|(open, _)| open == kind)
    }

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
        self.bound = Bound::default();
    }

    fn dispatch(&mut self, stream: &'a Stream, call: Call, groups: Groups) -> Result<()> {
        self.enter(Kind::Compute)?;
        self.bind(stream, call);
        self.target.dispatch(groups);
        Ok(())
    }

    #[inline]
    fn bind(&mut self, stream: &'a Stream, call: Call) {
        if self.bound.pipeline.replace(call.pipeline) != Some(call.pipeline) {
            self.target.bind_pipeline(call.pipeline);
        }
        let args = stream.args_of(call);
        if !args.is_empty() && std::mem::replace(&mut self.bound.args, args) != args {
            self.target.bind_args(args);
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
                // The stop knows only this command buffer. An encoder in it brings in the earlier ones, by its fences.
                if self.needs_filler {
                    self.enter(Kind::Blit)?;
                    self.target.blit(&Blit::Filler)?;
                }
                self.close();
                self.target.full_stop();
                self.target.call(callback);
                self.target.full_stop();
                // Later command buffers know only fences, so one must be updated after this.
                self.fences.barrier(true);
                self.needs_filler = true;
                return Ok(());
            }
        }
        self.target.call(callback);
        self.bound = Bound::default();
        if scope != NativeScope::Blit {
            self.target.bind_slot_table();
        }
        Ok(())
    }
}
