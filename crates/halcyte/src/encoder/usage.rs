//! Uses that are declared, not found in arguments: for a pass's writes, and for native commands.

use super::Recorder;
use crate::device::lifetimes::TrackerIndex;
use crate::hal::{self, Access, State};
use crate::track::{ImplicitReads, RENDER_READ, RENDER_WRITE, ResourceAccess};
use crate::{Aspect, Data, Encoder, Error, Result, SpanMut, Storage, TextureUsage, TextureView, UntypedSpan};

/// A way of using a resource, from which its pipeline stages, access mask and image layout follow.
#[doc(alias("ResourceState", "ImageLayout"))]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Usage {
    /// A compute shader reads it.
    ComputeRead,
    /// A compute shader reads and writes it.
    ComputeWrite,
    /// Draws read it: in shaders, as indices or as indirect arguments.
    RenderRead,
    /// The shaders of draws read and write it.
    RenderWrite,
    /// A pass draws to it, or resolves to it.
    Attachment,
    /// A copy reads it.
    CopySource,
    /// A copy or a clear writes it.
    CopyTarget,
}

/// Part of a resource, and how it is used. A [`SpanMut`] or a [`Storage`] converts to its [`Usage::RenderWrite`].
#[derive(Clone, Copy, Debug)]
pub struct Use<'a> {
    pub(crate) target: Target<'a>,
    pub(crate) usage: Usage,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Target<'a> {
    Buffer(UntypedSpan<'a>),
    Texture(&'a TextureView),
}

impl<'a> Use<'a> {
    /// A use of part of a buffer.
    pub fn buffer(span: impl Into<UntypedSpan<'a>>, usage: Usage) -> Self {
        Self { target: Target::Buffer(span.into()), usage }
    }

    /// A use of a view's mips and layers.
    pub fn texture(view: &'a TextureView, usage: Usage) -> Self {
        Self { target: Target::Texture(view), usage }
    }

    fn access(&self) -> Result<ResourceAccess> {
        let (access, state, needs) = match self.usage {
            Usage::ComputeRead => (Access::COMPUTE_READ, State::Read, TextureUsage::SAMPLED),
            Usage::ComputeWrite => {
                (Access::COMPUTE_READ | Access::COMPUTE_WRITE, State::Storage, TextureUsage::STORAGE)
            }
            Usage::RenderRead => (RENDER_READ, State::Read, TextureUsage::SAMPLED),
            Usage::RenderWrite => (RENDER_WRITE, State::Storage, TextureUsage::STORAGE),
            Usage::Attachment => (Access::COLOR, State::Attachment, TextureUsage::ATTACHMENT),
            Usage::CopySource => (Access::COPY_READ, State::CopySource, TextureUsage::empty()),
            Usage::CopyTarget => (Access::COPY_WRITE, State::CopyTarget, TextureUsage::empty()),
        };
        match self.target {
            Target::Buffer(span) => match self.usage {
                Usage::Attachment => Err(Error::usage(span.buffer.name(), "an attachment", "only a texture can")),
                Usage::RenderRead => Ok(span.access(access | Access::INDEX | Access::INDIRECT, state)),
                Usage::CopySource => Ok(span.access(access, State::Read)),
                _ => Ok(span.access(access, state)),
            },
            Target::Texture(view) if !view.texture.desc.usage.contains(needs) => {
                Err(view.lacks(needs, describe(state)))
            }
            Target::Texture(view) if needs.is_empty() && !view.texture.copyable => Err(view.not_copyable()),
            Target::Texture(view) if state == State::Attachment && !view.format().has(Aspect::Color) => {
                Ok(view.access(Access::DEPTH, state))
            }
            Target::Texture(view) => Ok(view.access(access, state)),
        }
    }
}

impl<'a, T: Data> From<SpanMut<'a, T>> for Use<'a> {
    fn from(span: SpanMut<'a, T>) -> Self {
        Self::buffer(span, Usage::RenderWrite)
    }
}

impl<'a, S, T> From<Storage<'a, S, T>> for Use<'a> {
    fn from(storage: Storage<'a, S, T>) -> Self {
        Self::texture(storage.view, Usage::RenderWrite)
    }
}

impl Recorder {
    /// Checks a declared use, alone and against those in `accesses`, and adds it to them.
    pub(crate) fn declare(&mut self, declared: &Use<'_>) -> Result<()> {
        let access = declared.access()?;
        match declared.target {
            Target::Texture(view) => self.declare_view(view, access),
            Target::Buffer(span) => {
                self.check_buffer(&span, access)?;
                self.accesses.extend((span.size > 0).then_some(access));
                if access.gives_refs && access.state == State::Storage {
                    self.redirects.add_span(&span);
                }
                Ok(())
            }
        }
    }

    #[inline(always)]
    pub(crate) fn declare_view(&mut self, view: &TextureView, access: ResourceAccess) -> Result<()> {
        self.check_texture(view, access)?;
        self.accesses.index();
        let clashes = |other| other != access.state || other == State::Attachment;
        if let Some(other) = self.accesses.overlap(&access.part, clashes) {
            let fix = "give each use its own mip, layer or texture";
            return Err(Error::conflict(view.name(), describe(other), describe(access.state), fix));
        }
        self.accesses.push(access);
        if access.gives_refs && access.state != State::Read {
            self.redirects.add_texture(view);
        }
        Ok(())
    }
}

/// What is done to a texture in this state, for a message.
pub(crate) fn describe(state: State) -> &'static str {
    match state {
        State::Storage => "written by shaders",
        State::Attachment => "an attachment",
        State::CopySource => "the source of a copy",
        State::CopyTarget => "the target of a copy",
        _ => "read",
    }
}

impl Encoder {
    /// Lends the backend's command buffer, for commands of the interface or, through its extensions, of the native API.
    ///
    /// The commands are ordered against the rest of the encoder by `uses`, whose resources are put in the states that
    /// their usages need. They are ordered as if they could be of any kind, so one call is one full barrier where it
    /// depends on earlier work. A recording keeps the resources of `uses` alive, and nothing else that `record` names.
    /// Any other encoder keeps everything that is dropped from now until it is submitted.
    ///
    /// # Errors
    ///
    /// [`Error::WrongUsage`] for a use that its resource does not allow, [`Error::Conflict`] for two that need one
    /// subresource in different states, and [`Error::WrongDevice`] or [`Error::WrongQueue`] for a resource that this
    /// encoder cannot use.
    ///
    /// # Safety
    ///
    /// `record` upholds the contract of each call that it makes, touches no tracked resource but as `uses` says, leaves
    /// those in the states that it found them in, and leaves no pass, query or debug group open.
    #[doc(alias = "as_hal_mut")]
    pub unsafe fn record_native<R>(
        &mut self,
        uses: &[Use<'_>],
        record: impl FnOnce(&mut dyn hal::CommandList) -> R,
    ) -> Result<R> {
        let (_, recorder) = self.parts();
        recorder.accesses.clear();
        recorder.redirects.clear();
        uses.iter().try_for_each(|declared| recorder.declare(declared))?;
        recorder.accesses.iter_mut().for_each(|access| access.mask |= Access::ANY);
        recorder.rules.usage.mark(TrackerIndex::ANYTHING);
        recorder.restore_references();
        Ok(record(recorder.synchronize_accesses(ImplicitReads::None)))
    }
}
