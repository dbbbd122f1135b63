//! An encoder whose barriers its user puts in.

use super::scope::address;
use super::{PlannedUse, ResourceRef};
use crate::encoder::Mode;
use crate::hal::{Access, Barrier};
use crate::{Device, Encoder, Error, Queue, Result};

/// A key that no resource has, so that every use is looked at.
const PLANNED_KEY: u64 = u64::MAX - 1;

/// Records scopes, and the barriers between them. From [`Device::planned_encoder`].
#[derive(Debug)]
pub struct PlannedEncoder {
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
    /// A scope that may use these, and nothing else. Uses that overlap agree on their state, and are not exclusive.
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

impl Device {
    /// A planned encoder for a queue.
    ///
    /// If it `continues`, it goes on from the encoder before it in its batch, with that one's states and hazards.
    /// Otherwise it starts after all earlier work on its queue, as any encoder does.
    pub fn planned_encoder(&self, queue: Queue, continues: bool) -> Result<PlannedEncoder> {
        let mut encoder = Encoder::new(&self.core, queue, if continues { Mode::Continuation } else { Mode::Once })?;
        let rules = &mut encoder.recorder.rules;
        (rules.key, rules.read_key, rules.scope.planned) = (PLANNED_KEY, PLANNED_KEY, true);
        Ok(PlannedEncoder { serial: encoder.recorder.serial, encoder })
    }
}

impl PlannedEncoder {
    /// Checks that an ordinary resource may be used on this queue, and has the submit ordered for it if it is shared.
    /// `changes` says whether the batch writes it or changes its state.
    pub fn claim(&mut self, resource: ResourceRef<'_>, changes: bool) -> Result<()> {
        let (rules, named) = self.encoder.recorder.gate();
        match resource {
            ResourceRef::Buffer(buffer) => rules.admit_unplanned(named, &buffer.inner, changes),
            ResourceRef::Texture(texture) => rules.admit_unplanned(named, &texture.texture, changes),
        }
    }

    /// Keeps scopes from reading an ordinary resource unless they name it.
    pub fn guard(&mut self, resource: ResourceRef<'_>) {
        let (address, plain) = match resource {
            ResourceRef::Buffer(buffer) => (address(&buffer.inner), true),
            ResourceRef::Texture(texture) => (address(&texture.texture), !texture.writable),
        };
        let scope = &mut self.encoder.recorder.rules.scope;
        scope.guarded.insert(address, ());
        scope.guards_plain |= plain;
    }

    /// Records a barrier.
    ///
    /// # Safety
    ///
    /// The contract of [`Barrier`]. Each of its resources is a planned one, or is claimed by this batch.
    #[inline]
    pub unsafe fn barrier(&mut self, barrier: &Barrier<'_>) {
        if self.is_whole() {
            // SAFETY: the list is recording, outside a pass. The rest is passed on to the caller.
            unsafe { self.encoder.recorder.list().barrier(barrier) };
        }
    }

    /// Lends the encoder for commands that are ordered among themselves as usual, and against nothing else.
    ///
    /// It fails if `record` puts another encoder in the place of the one that it is lent. Neither can then be submitted.
    ///
    /// # Safety
    ///
    /// Each use is of a live resource that is planned, or claimed by this batch. It is in its state, and barriers order
    /// all of its accesses against those of other scopes, with an exclusive use counting as a write. If it may be read,
    /// its contents are defined. Whatever else the scope can read, by `reads_others` or by a stored reference, is at
    /// rest and not written by the batch.
    #[inline]
    pub unsafe fn scope<R>(&mut self, desc: &ScopeDesc<'_>, record: impl FnOnce(&mut Encoder) -> R) -> Result<R> {
        self.check_whole()?;
        let (core, recorder) = self.encoder.parts();
        let rules = &mut recorder.rules;
        rules.scope.uses.extend_from_slice(desc.uses);
        rules.scope.reads_others = desc.reads_others;
        rules.read_key =
            if desc.reads_others && !rules.scope.guards_plain { core.key(rules.queue) } else { PLANNED_KEY };
        let groups = recorder.groups;
        if !desc.label.is_empty() {
            self.encoder.push_debug_group(desc.label);
        }
        let result = record(&mut self.encoder);
        self.check_whole()?;
        self.encoder.parts().1.leave_scope();
        while self.encoder.recorder.groups > groups {
            self.encoder.pop_debug_group()?;
        }
        Ok(result)
    }

    /// Lends the encoder for what uses no resource, such as timestamps and waits.
    #[inline]
    pub fn empty_scope<R>(&mut self, record: impl FnOnce(&mut Encoder) -> Result<R>) -> Result<R> {
        // SAFETY: it names nothing. A dispatch could follow stored references, but to no effect, having nothing to write.
        unsafe { self.scope(&ScopeDesc::default(), record) }?
    }

    /// Ends the recording, and gives an encoder that can be submitted.
    ///
    /// # Safety
    ///
    /// The result is only submitted or dropped. If it is submitted, each continuation comes right after what it
    /// continues, and the last of them leaves every resource at rest.
    pub unsafe fn finish(mut self) -> Result<Encoder> {
        self.check_whole()?;
        let (core, recorder) = self.encoder.parts();
        recorder.rules.scope.planned = false;
        recorder.finish(core)?;
        Ok(self.encoder)
    }

    #[inline]
    fn is_whole(&self) -> bool {
        self.encoder.recorder.serial == self.serial
    }

    #[inline]
    fn check_whole(&self) -> Result<()> {
        if self.is_whole() {
            Ok(())
        } else {
            Err(Error::invalid("an encoder", "it was only lent, and cannot be swapped for another"))
        }
    }
}

/// Ends an encoder that wrote memory of which the frontend knows nothing, such as an acceleration structure's.
pub(crate) fn full_barrier() -> Barrier<'static> {
    Barrier::new(Access::ANY, Access::ANY)
}
