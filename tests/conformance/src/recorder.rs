//! A command list that works out its own transitions, so that a case says only what it does next.

use std::ops::{Deref, DerefMut};

use halcyte_hal::*;

use crate::context::{Context, Owned, Texture, Verdict};

pub(crate) const COPY: Access = Access::COPY_READ.union(Access::COPY_WRITE);
pub(crate) const COMPUTE: Access = Access::COMPUTE_READ.union(Access::COMPUTE_WRITE);

/// A whole buffer or texture.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Resource {
    Buffer(BufferId),
    /// An upload or readback buffer, which has no state.
    Mapped,
    Texture(TextureId, Subresources),
}

impl From<Buffer> for Resource {
    fn from(buffer: Buffer) -> Self {
        if buffer.mapped.is_some() { Self::Mapped } else { Self::Buffer(buffer.id) }
    }
}

impl From<Texture> for Resource {
    fn from(texture: Texture) -> Self {
        Self::Texture(texture.id, texture.all)
    }
}

pub(crate) struct Recorder<'a> {
    context: &'a Context<'a>,
    queue: Queue,
    desc: ListDesc,
    list: Box<dyn CommandList>,
    /// The lists that this one continues.
    earlier: Vec<CommandsId>,
    /// Every access so far.
    done: Access,
    /// The states of the present step. All else is at rest.
    states: Vec<(Resource, State)>,
}

impl Deref for Recorder<'_> {
    type Target = dyn CommandList;

    fn deref(&self) -> &Self::Target {
        &*self.list
    }
}

impl DerefMut for Recorder<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut *self.list
    }
}

impl<'a> Recorder<'a> {
    pub(crate) unsafe fn new(context: &'a Context<'a>, queue: Queue, desc: ListDesc) -> Verdict<Self> {
        let mut list = context.device.create_command_list(queue)?;
        list.begin(&desc)?;
        Ok(Self { context, queue, desc, list, earlier: Vec::new(), done: Access::empty(), states: Vec::new() })
    }

    /// Starts a step that makes these accesses, with these resources in these states and all others at rest.
    pub(crate) unsafe fn next(&mut self, access: Access, states: &[(Resource, State)]) {
        let find = |states: &[(Resource, State)], resource| states.iter().find(|it| it.0 == resource).map(|it| it.1);
        let leaving = self.states.iter().filter(|(resource, _)| find(states, *resource).is_none());
        let (mut buffers, mut textures) = (Vec::new(), Vec::new());
        for (resource, after) in leaving.map(|&(resource, _)| (resource, State::Read)).chain(states.iter().copied()) {
            let before = |owned| {
                let is_new = self.context.undefined.borrow_mut().remove(&owned);
                if is_new { State::Undefined } else { find(&self.states, resource).unwrap_or(State::Read) }
            };
            match resource {
                Resource::Buffer(id) => buffers.push(BufferTransition::new(id, before(Owned::Buffer(id)), after)),
                Resource::Texture(id, all) => {
                    textures.push(TextureTransition::new(id, all, before(Owned::Texture(id)), after));
                }
                Resource::Mapped => {}
            }
        }
        buffers.retain(|transition| transition.before != transition.after);
        textures.retain(|transition| transition.before != transition.after);
        self.list.barrier(&Barrier::new(self.done, access).buffers(&buffers).textures(&textures));
        self.done |= access;
        self.states = states.iter().copied().filter(|(_, state)| *state != State::Present).collect();
    }

    /// A step that copies the start of one buffer to the start of another.
    pub(crate) unsafe fn copy(&mut self, source: Buffer, target: Buffer, size: usize) {
        self.next(COPY, &[(target.into(), State::CopyTarget)]);
        self.list.copy_buffer(BufferRange::new(source.id, 0, size as u64), target.id, 0);
    }

    /// A step that dispatches a shader which writes one resource.
    pub(crate) unsafe fn compute(
        &mut self,
        pipeline: PipelineId,
        args: &[u8],
        groups: [u32; 3],
        written: impl Into<Resource>,
    ) {
        self.next(COMPUTE, &[(written.into(), State::Storage)]);
        self.list.dispatch(pipeline, args, groups);
    }

    /// Goes on in another list.
    pub(crate) unsafe fn split(&mut self) -> Verdict {
        let mut next = self.context.device.create_command_list(self.queue)?;
        next.begin(&self.desc.continues(true))?;
        self.earlier.push(self.list.end()?);
        self.context.lists.borrow_mut().push(std::mem::replace(&mut self.list, next));
        Ok(())
    }

    /// Puts everything to rest, shows the host what was written, and ends the list.
    pub(crate) unsafe fn finish(self) -> Verdict<Vec<CommandsId>> {
        self.finish_for(Access::ANY | Access::HOST_READ)
    }

    /// The same, with a last barrier that serves only this access.
    pub(crate) unsafe fn finish_for(mut self, access: Access) -> Verdict<Vec<CommandsId>> {
        self.next(access, &[]);
        self.earlier.push(self.list.end()?);
        self.context.lists.borrow_mut().push(self.list);
        Ok(self.earlier)
    }

    pub(crate) unsafe fn submit(self, waits: &[(Queue, u64)]) -> Verdict<u64> {
        let (context, queue) = (self.context, self.queue);
        context.submit(queue, &Submission::new(&self.finish()?).waits(waits))
    }
}
