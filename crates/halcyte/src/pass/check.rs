//! Checks the fields of a draw. A pass has already waited for everything, so there is nothing to track.

use super::PassInfo;
use crate::args::binding::{Binder, address, is_written};
use crate::encoder::describe;
use crate::encoder::rules::{Named, Rules};
use crate::hal::{Access, State};
use crate::track::{RENDER_READ, RENDER_WRITE, Touch};
use crate::{Error, Result, TextureView, UntypedSpan, error};

pub(crate) struct Check<'a> {
    /// The key of the buffers that can be read with no further look.
    pub buffer_key: u64,
    pub texture_key: u64,
    pub rules: &'a Rules,
    pub pass: &'a PassInfo,
    pub named: &'a mut Named,
}

impl Check<'_> {
    fn require_named(&self, touch: &Touch, subject: impl ToString) -> Result<()> {
        if self.pass.touches.iter().any(|named| named.state == State::Storage && named.part.contains(&touch.part)) {
            return Ok(());
        }
        Err(error::NotNamed { subject: subject.to_string(), how: "written by a shader" }.into())
    }

    #[inline(never)]
    fn look_at_span(&mut self, span: &UntypedSpan<'_>, write: bool) -> Result<u64> {
        let touch = if write { span.touch(RENDER_WRITE, State::Storage) } else { span.touch(RENDER_READ, State::Read) };
        self.rules.admit_span(self.named, span, &touch)?;
        if write && span.size > 0 {
            self.require_named(&touch, span.buffer.name())?;
        }
        Ok(address(span, self.pass.writes_buffers && is_written(span, &self.pass.touches)))
    }

    #[inline(never)]
    fn look_at_texture(&mut self, view: &TextureView, storage: bool) -> Result<u64> {
        let touch =
            if storage { view.touch(RENDER_WRITE, State::Storage) } else { view.touch(RENDER_READ, State::Read) };
        self.rules.admit_view(self.named, view, &touch)?;
        if storage {
            self.require_named(&touch, view.name())?;
            return Ok(view.raw.storage);
        }
        match self.pass.touches.iter().find(|named| named.writes() && named.part.overlaps_texture(&touch.part)) {
            Some(named) => Err(Error::conflict(view.name(), "sampled in a pass", describe(named.state))),
            None => Ok(view.raw.sampled),
        }
    }

    /// Checks a span that the fixed stages read: indices, or the records of indirect draws.
    #[inline(always)]
    pub fn input(&mut self, span: &UntypedSpan<'_>, access: Access) -> Result<()> {
        if span.buffer.key == self.buffer_key { Ok(()) } else { self.look_at_input(span, access) }
    }

    #[inline(never)]
    fn look_at_input(&mut self, span: &UntypedSpan<'_>, access: Access) -> Result<()> {
        self.rules.admit_span(self.named, span, &span.touch(access, State::Read))?;
        if is_written(span, &self.pass.touches) {
            return Err(Error::conflict(
                span.buffer.name(),
                "read for a pass's indices or indirect draws",
                "written by its shaders",
            ));
        }
        Ok(())
    }
}

impl Binder for Check<'_> {
    #[inline(always)]
    fn span(&mut self, span: &UntypedSpan<'_>, write: bool) -> Result<u64> {
        if !write && span.buffer.key == self.buffer_key {
            Ok(address(span, false))
        } else {
            self.look_at_span(span, write)
        }
    }

    #[inline(always)]
    fn texture(&mut self, view: &TextureView, storage: bool) -> Result<u64> {
        if !view.writable && !storage && view.key == self.texture_key {
            Ok(view.raw.sampled)
        } else {
            self.look_at_texture(view, storage)
        }
    }

    #[inline(always)]
    fn is_plain_texture(&self, key: u64) -> bool {
        key == self.texture_key
    }

    #[inline(always)]
    fn device(&self) -> u64 {
        self.rules.device
    }
}
