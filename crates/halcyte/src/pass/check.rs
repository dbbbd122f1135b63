//! Checks the fields of a draw. A pass has already waited for everything, so there are no hazards to track.

use crate::args::binding::{Binder, address};
use crate::device::core::Core;
use crate::device::lifetimes::TrackerIndex;
use crate::encoder::rules::{ResourceSet, Rules};
use crate::encoder::{PassInfo, describe};
use crate::hal::{Access, State};
use crate::track::{RENDER_READ, RENDER_WRITE, ResourceAccess, is_write};
use crate::{AnySampler, Aspect, Error, Result, TextureView, UntypedBuffer, UntypedSpan, error};

pub(crate) struct Check<'a> {
    pub core: &'a Core,
    /// The key of the buffers that can be read with no further look.
    pub buffer_key: u64,
    pub texture_key: u64,
    pub rules: &'a Rules,
    pub pass: &'a PassInfo,
    pub used: &'a mut ResourceSet,
}

impl Check<'_> {
    /// A copy for a slow path to take, so that the original can stay in registers.
    #[inline(always)]
    fn reborrow(&mut self) -> Check<'_> {
        Check { used: self.used, ..*self }
    }

    #[inline]
    fn is_written(&self, span: &UntypedSpan<'_>) -> bool {
        self.pass.writes_buffers && self.pass.accesses.writes_buffer(span.buffer.id())
    }

    fn require_declared(&self, access: &ResourceAccess, subject: impl ToString) -> Result<()> {
        if self.pass.accesses.has_storage(&access.part) {
            return Ok(());
        }
        let (subject, fix) = (subject.to_string(), "list all of what is written in `RenderPassDesc::writes`");
        Err(error::NotNamed { subject, how: "written by a shader", access: access.mask, fix }.into())
    }

    /// The span comes in pieces, since its address would force all of the arguments into memory.
    #[inline(never)]
    fn check_span(self, buffer: &UntypedBuffer, offset: u64, size: u64, write: bool) -> Result<u64> {
        let span = &UntypedSpan { buffer, offset, size };
        let access =
            if write { span.access(RENDER_WRITE, State::Storage) } else { span.access(RENDER_READ, State::Read) };
        self.rules.check_buffer(self.used, span, &access)?;
        if write && span.size > 0 {
            return self.require_declared(&access, span.buffer.name()).map(|()| address(span, true));
        }
        Ok(address(span, self.is_written(span)))
    }

    #[inline(never)]
    fn check_texture(self, view: &TextureView, storage: bool) -> Result<u64> {
        if !storage && self.pass.sampled_aspect == Some((view.texture.id, view.aspect())) {
            return self.check_read_only_aspect(view);
        }
        let access =
            if storage { view.access(RENDER_WRITE, State::Storage) } else { view.access(RENDER_READ, State::Read) };
        self.rules.check_texture(self.used, view, &access)?;
        if storage {
            self.require_declared(&access, view.name())?;
            return Ok(view.raw.storage);
        }
        match self.pass.accesses.overlap(&access.part, is_write) {
            Some(state) => Err(sampled_and_written(view, state)),
            None => Ok(view.raw.sampled),
        }
    }

    /// Sampling the part that is attached belongs to the pass's use of it. Any other part is at rest.
    fn check_read_only_aspect(self, view: &TextureView) -> Result<u64> {
        for part in view.access(RENDER_READ, State::Read).part.subresources() {
            if self.pass.accesses.overlap(&part, is_write).is_none() {
                self.rules.check_texture(
                    self.used,
                    view,
                    &ResourceAccess { part, ..view.access(RENDER_READ, State::Read) },
                )?;
            }
        }
        Ok(view.raw.sampled)
    }

    /// Checks a span that the fixed stages read: indices, or the records of indirect draws.
    #[inline(always)]
    pub fn input(&mut self, span: &UntypedSpan<'_>, access: Access) -> Result<()> {
        if self.rules.admits(self.buffer_key, span.buffer.key, span.buffer.index) {
            Ok(())
        } else {
            self.reborrow().check_input(*span, access)
        }
    }

    #[inline(never)]
    fn check_input(self, span: UntypedSpan<'_>, access: Access) -> Result<()> {
        let span = &span;
        self.rules.check_buffer(self.used, span, &span.access(access, State::Read))?;
        if self.is_written(span) {
            return Err(Error::conflict(
                span.buffer.name(),
                "read for a pass's indices or indirect draws",
                "written by its shaders",
                "write it before the pass, or keep those in a buffer of their own",
            ));
        }
        Ok(())
    }
}

#[cold]
fn sampled_and_written(view: &TextureView, state: State) -> Error {
    let fix = match state {
        State::Storage => "load it through its storage field, or sample it in a later pass",
        _ if !view.format().has(Aspect::Color) => {
            "only test it, as a read-only attachment, or sample it in a later pass"
        }
        _ => "sample a copy of it, or sample it in a later pass",
    };
    Error::conflict(view.name(), "sampled in a pass", describe(state), fix)
}

impl Binder for Check<'_> {
    #[inline(always)]
    fn span(&mut self, span: &UntypedSpan<'_>, write: bool) -> Result<u64> {
        if !write && self.rules.admits(self.buffer_key, span.buffer.key, span.buffer.index) {
            Ok(address(span, false))
        } else {
            self.reborrow().check_span(span.buffer, span.offset, span.size, write)
        }
    }

    #[inline(always)]
    fn texture(&mut self, view: &TextureView, storage: bool) -> Result<u64> {
        let key = if view.writable { self.rules.key } else { self.texture_key };
        let at_rest = || !view.writable || !self.pass.accesses.may_include(view.texture.id);
        if !storage && self.rules.admits(key, view.key, view.index) && at_rest() {
            Ok(view.raw.sampled)
        } else {
            self.reborrow().check_texture(view, storage)
        }
    }

    #[inline(always)]
    fn plain_texture(&self, key: u64, index: TrackerIndex) -> bool {
        self.rules.admits(self.texture_key, key, index)
    }

    #[inline(always)]
    fn sampler(&mut self, sampler: &AnySampler) -> Result<u64> {
        self.used.samplers.handle(self.core, sampler)
    }
}
