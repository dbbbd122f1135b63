//! An encoder whose barriers its user puts in.

use std::any::Any;
use std::fmt;

use super::scope::Scope;
use super::{PlannedUse, ResourceRef};
use crate::device::pool::Commands;
use crate::encoder::rules::Effect;
use crate::encoder::{ExternalSync, Mode};
use crate::hal::{Access, Barrier};
use crate::track::Tracker;
use crate::{Device, Encoder, Error, Queue, Result};

/// A frontend's state for recording one encoder at a time. Keep it from frame to frame, and recording allocates
/// nothing.
#[derive(Default)]
pub struct RecordingContext {
    /// `None` until the first encoder is finished, and while an encoder has it.
    scope: Option<Box<Scope>>,
}

/// Records scopes, and the barriers between them. From [`RecordingContext::begin`].
#[derive(Debug)]
pub struct PlannedEncoder<'a> {
    context: &'a mut RecordingContext,
    encoder: Encoder,
    /// Safe code can swap the encoder that it is lent for another. This is how that is noticed.
    serial: u64,
}

/// What the commands of a scope may use.
#[derive(Clone, Copy, Debug, Default)]
pub struct ScopeDesc<'a> {
    uses: &'a [PlannedUse],
    reads_others: bool,
    label: &'a str,
}

impl<'a> ScopeDesc<'a> {
    /// A scope that may use these, and nothing else. Uses that overlap agree on their state, and on being exclusive.
    #[inline]
    pub fn new(uses: &'a [PlannedUse]) -> Self {
        Self { uses, ..Self::default() }
    }

    setters! {
        /// Whether it may also read ordinary resources that are not [guarded](PlannedEncoder::guard).
        reads_others: bool,
        /// The debug group that holds its commands. If it is empty there is none.
        label: &'a str,
    }
}

impl RecordingContext {
    /// Begins a planned encoder for a queue.
    ///
    /// If it `continues`, it goes on from the encoder before it in its batch, with that one's states and hazards.
    /// Otherwise it starts after all earlier work on its queue, as any encoder does.
    ///
    /// # Errors
    ///
    /// As for [`Device::encoder_on`].
    pub fn begin(&mut self, device: &Device, queue: Queue, continues: bool) -> Result<PlannedEncoder<'_>> {
        let mut encoder = Encoder::new(&device.core, queue, if continues { Mode::Continuation } else { Mode::Once })?;
        let mut scope = self.scope.take().unwrap_or_default();
        scope.reset();
        encoder.recorder.set_external(scope);
        Ok(PlannedEncoder { context: self, serial: encoder.recorder.serial, encoder })
    }
}

impl fmt::Debug for RecordingContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RecordingContext").finish_non_exhaustive()
    }
}

impl PlannedEncoder<'_> {
    /// Checks that an ordinary resource may be used on this queue, and has the submit ordered for it if it is shared.
    /// `changes` says whether the batch writes it or changes its state.
    ///
    /// # Errors
    ///
    /// [`Error::WrongDevice`] or [`Error::WrongQueue`], and [`Error::WrongUsage`] for a planned resource or a
    /// [scratch buffer](crate::BufferDesc::scratch).
    pub fn claim(&mut self, resource: ResourceRef<'_>, changes: bool) -> Result<()> {
        let recorder = &mut **self.encoder.recorder;
        let (rules, used) = (&recorder.rules, &mut recorder.cmds[recorder.current].used);
        let effect = if changes { Effect::Write } else { Effect::Read };
        match resource {
            ResourceRef::Buffer(buffer) if buffer.inner.resource.scratch => {
                Err(Error::usage(buffer.name(), "imported", "it is a scratch buffer, which any pass may use unnamed"))
            }
            ResourceRef::Buffer(buffer) => rules.acquire(used, &buffer.inner, effect),
            ResourceRef::Texture(texture) => rules.acquire(used, &texture.texture, effect),
        }
    }

    /// Keeps scopes from reading an ordinary resource unless they name it.
    pub fn guard(&mut self, resource: ResourceRef<'_>) {
        if let Ok((scope, ..)) = self.parts() {
            scope.guard(resource);
        }
    }

    /// Records a barrier.
    ///
    /// # Safety
    ///
    /// The contract of [`Barrier`]. Each of its resources is a planned one, or is claimed by this batch.
    #[inline]
    pub unsafe fn barrier(&mut self, barrier: &Barrier<'_>) {
        if let Ok((.., mut record)) = self.parts() {
            record(barrier);
        }
    }

    /// Lends the encoder for commands that are ordered among themselves as usual, and against nothing else.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if `record` puts another encoder in the place of the one that it is lent, which can then
    /// never be submitted, or if it leaves a use [unwritten](PlannedUse::unwritten), after which this encoder must be
    /// dropped.
    ///
    /// # Safety
    ///
    /// Each use is of a live resource that is planned, or claimed by this batch. It is in its state, and barriers order
    /// all of its accesses against those of other scopes, with an exclusive use counting as a write. If it may be read,
    /// its contents are defined, or it is marked as unwritten.
    ///
    /// Whatever else the scope can read, by `reads_others` or by a stored reference, is at rest, and barriers order it
    /// against every write.
    #[inline]
    pub unsafe fn scope<R>(&mut self, desc: &ScopeDesc<'_>, record: impl FnOnce(&mut Encoder) -> R) -> Result<R> {
        self.parts()?.0.open(desc.uses, desc.reads_others);
        let groups = self.encoder.recorder.groups;
        if !desc.label.is_empty() {
            self.encoder.push_debug_group(desc.label);
        }
        let result = record(&mut self.encoder);
        self.encoder.recorder.end_command();
        let (scope, tracker, record) = self.parts()?;
        let unwritten = scope.has_unwritten();
        scope.close(tracker, record);
        while self.encoder.recorder.groups > groups {
            self.encoder.pop_debug_group()?;
        }
        let promise = "it has said that it overwrites a resource, which no `dispatch_overwriting` in it does";
        crate::error::require(!unwritten, "the pass", promise)?;
        Ok(result)
    }

    /// Lends the encoder for what uses no resource, such as timestamps and waits.
    ///
    /// # Errors
    ///
    /// Those of `record`, and as for [`scope`](Self::scope).
    #[inline]
    pub fn empty_scope<R>(&mut self, record: impl FnOnce(&mut Encoder) -> Result<R>) -> Result<R> {
        // SAFETY: it names nothing. A dispatch could follow stored references, but to no effect, having nothing to
        // write.
        unsafe { self.scope(&ScopeDesc::default(), record) }?
    }

    /// Ends the recording, and gives an encoder that can be submitted.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if a scope's encoder was swapped, and any failure of the backend while it recorded.
    ///
    /// # Safety
    ///
    /// The result is only submitted or dropped. If it is submitted, each continuation comes right after what it
    /// continues, and the last of them leaves every resource at rest.
    pub unsafe fn finish(mut self) -> Result<Encoder> {
        if let (Scope { wrote_internal: true, .. }, tracker, mut record) = self.parts()? {
            tracker.finish(false).iter().for_each(&mut record);
            // The frontend knows nothing of that memory, which may be an acceleration structure's.
            record(&Barrier::new(Access::ANY, Access::ANY));
        }
        let (core, recorder) = self.encoder.parts();
        self.context.scope = recorder.rules.external.take().and_then(|scope| (scope as Box<dyn Any>).downcast().ok());
        recorder.finish(core)?;
        Ok(self.encoder)
    }

    /// The scope, the tracker, and what records a barrier. It fails if the encoder has been swapped.
    #[inline(always)]
    fn parts(&mut self) -> Result<(&mut Scope, &mut Tracker, impl FnMut(&Barrier<'_>))> {
        let recorder = &mut **self.encoder.recorder;
        match recorder.rules.external.as_deref_mut() {
            Some(external) if recorder.serial == self.serial => {
                // SAFETY: `begin` gave the encoder with this serial a `Scope`, which only `finish` takes away.
                let scope = unsafe { &mut *std::ptr::from_mut::<dyn ExternalSync>(external).cast::<Scope>() };
                let (cmds, current) = (&mut recorder.cmds, &recorder.current);
                // SAFETY: the list is recording, outside a pass. A barrier is the tracker's, or its giver vouches for
                // it.
                let record = move |barrier: &Barrier<'_>| unsafe { cmds[*current].list.barrier(barrier) };
                Ok((scope, &mut recorder.tracker, record))
            }
            _ => Err(Error::invalid("an encoder", "it was only lent, and cannot be swapped for another")),
        }
    }
}
