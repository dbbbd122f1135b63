//! What a scope lets its commands use, and the tracking of hazards among them.
//!
//! Most scopes hold one command, which the frontend's barrier has already made ready. So the tracker is told nothing
//! until a second command comes, or one that needs another state.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::encoder::{ExternalSync, describe};
use crate::hal::{Access, Barrier, State, Subresources};
use crate::resource::{Ownership, Resource};
use crate::track::{AccessList, IdMap, ImplicitReads, Part, ResourceAccess, Tracker, step};
use crate::{Result, Texture, UntypedBuffer, error};

/// A buffer or a texture.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum ResourceRef<'a> {
    /// A buffer.
    Buffer(&'a UntypedBuffer),
    /// A texture.
    Texture(&'a Texture),
}

impl ResourceRef<'_> {
    fn address(self) -> u64 {
        match self {
            Self::Buffer(buffer) => address(&buffer.inner.resource),
            Self::Texture(texture) => address(&texture.texture.resource),
        }
    }
}

/// Tells a resource from every other live one, with no pointer to follow.
#[inline(always)]
fn address(resource: &Resource) -> u64 {
    std::ptr::from_ref(resource).addr() as u64
}

/// An access that a scope declares. It does not keep its resource alive.
#[derive(Clone, Copy, Debug)]
pub struct PlannedUse {
    address: u64,
    access: ResourceAccess,
    exclusive: bool,
    /// The accesses that it allows once it is [written](Self::unwritten). Until then its mask is empty.
    withheld: Access,
}

impl PlannedUse {
    /// Some mips and layers of a texture, or all of a buffer, which the scope finds in `state` and may use with any of
    /// `access`. If it is `exclusive`, commands may take it through other states, and the scope puts it back.
    pub fn new(resource: ResourceRef<'_>, range: Subresources, state: State, access: Access, exclusive: bool) -> Self {
        let access = match resource {
            ResourceRef::Buffer(buffer) => buffer.span().access(access, state),
            ResourceRef::Texture(texture) => texture.texture.access(range, access, state),
        };
        Self { address: resource.address(), access, exclusive, withheld: Access::empty() }
    }

    /// Marks its contents as undefined. The scope then fails unless its first use is by an
    /// [`Encoder::dispatch_overwriting`](crate::Encoder::dispatch_overwriting) that writes all of it, and refuses any
    /// other until then. It must be exclusive, and no other use of the scope may overlap it.
    #[must_use]
    pub fn unwritten(self) -> Self {
        let access = ResourceAccess { mask: Access::empty(), ..self.access };
        Self { access, withheld: self.access.mask | self.withheld, ..self }
    }

    fn is_unwritten(&self) -> bool {
        !self.withheld.is_empty()
    }

    #[inline]
    fn allows(&self, access: &ResourceAccess) -> bool {
        self.access.mask.contains(access.mask) && (self.exclusive || self.access.state == access.state)
    }
}

/// The open scope of a planned encoder. Between scopes it declares nothing.
#[derive(Default)]
pub(super) struct Scope {
    /// Sorted by address, unless there are few.
    uses: Vec<PlannedUse>,
    reads_others: bool,
    /// The addresses of resources that are never among those others.
    guarded: IdMap<()>,
    /// Whether one of those is a buffer, or a texture that is only ever sampled.
    guards_static: bool,
    /// Whether a command needs something in another state than it was declared in.
    changes_state: AtomicBool,
    /// Whether the command in hand uses a scratch buffer, which is tracked like the encoder's own memory.
    uses_scratch: AtomicBool,
    has_used_scratch: bool,
    progress: Progress,
    /// The accesses of the command that the tracker has not seen.
    first: Vec<ResourceAccess>,
    /// Whether the encoder has written memory of its own: ever, and since the last tracked render pass.
    pub wrote_internal: bool,
    unordered_internal: bool,
    /// Room for the arguments of a dispatch that overwrites.
    arguments: Vec<u8>,
}

#[derive(Clone, Copy, Default)]
enum Progress {
    #[default]
    Empty,
    OneCommand(ImplicitReads),
    Tracked,
}

impl Scope {
    /// Makes it ready for another encoder.
    pub fn reset(&mut self) {
        (self.guards_static, self.wrote_internal, self.unordered_internal) = (false, false, false);
        self.guarded.clear();
    }

    pub fn guard(&mut self, resource: ResourceRef<'_>) {
        self.guarded.insert(resource.address(), ());
        self.guards_static |= !matches!(resource, ResourceRef::Texture(texture) if texture.writable);
    }

    #[inline]
    pub fn open(&mut self, uses: &[PlannedUse], reads_others: bool) {
        self.uses.extend_from_slice(uses);
        self.reads_others = reads_others;
        if uses.len() > AccessList::SHORT {
            self.uses.sort_unstable_by_key(|declared| declared.address);
        }
    }

    /// Lets the next command have the unwritten uses that it `overwrites`, which is lent `size` bytes. It must be followed
    /// by [`settle_unwritten`](Self::settle_unwritten).
    pub fn allow_unwritten(
        &mut self,
        size: usize,
        overwrites: impl Fn(&ResourceAccess, &mut [u8]) -> Result<bool>,
    ) -> Result<()> {
        self.arguments.clear();
        self.arguments.resize(size, 0);
        for declared in self.uses.iter_mut().filter(|declared| declared.is_unwritten()) {
            if overwrites(&declared.access, &mut self.arguments)? {
                declared.access.mask = declared.withheld;
            }
        }
        Ok(())
    }

    /// Counts the uses that were allowed as written if the command was `recorded`, and withholds them again if not.
    pub fn settle_unwritten(&mut self, recorded: bool) {
        for declared in self.uses.iter_mut().filter(|declared| declared.is_unwritten()) {
            if recorded && !declared.access.mask.is_empty() {
                declared.withheld = Access::empty();
            } else {
                declared.access.mask = Access::empty();
            }
        }
    }

    /// Whether some use has bytes or texels that are still unwritten.
    #[inline]
    pub fn has_unwritten(&self) -> bool {
        let has_contents = |part: &Part| part.overlaps(part);
        self.uses.iter().any(|declared| declared.is_unwritten() && has_contents(&declared.access.part))
    }

    /// Hands what the scope declared back to the frontend. `record` gets any barrier that restores its states.
    #[inline]
    pub fn close(&mut self, tracker: &mut Tracker, mut record: impl FnMut(&Barrier<'_>)) {
        if matches!(self.progress, Progress::Tracked) {
            self.stop_tracking(tracker, &mut record);
        }
        (self.progress, self.reads_others, *self.changes_state.get_mut()) = (Progress::Empty, false, false);
        self.has_used_scratch = false;
        self.uses.clear();
    }

    #[inline(never)]
    fn stop_tracking(&mut self, tracker: &mut Tracker, record: &mut dyn FnMut(&Barrier<'_>)) {
        self.first.clear();
        let declared = self.uses.iter().map(|declared| declared.access);
        self.first.extend(declared.filter(|access| !tracker.is_ready(access)));
        if let Some(barrier) = tracker.command(&self.first, ImplicitReads::None) {
            record(&barrier);
        }
        self.uses.iter().for_each(|declared| tracker.assume(&declared.access, State::Read));
    }

    /// Whether the uses allow an access. A resource may be declared more than once, and a view may span parts that were
    /// declared one by one.
    fn declares(&self, address: u64, access: &ResourceAccess) -> bool {
        let mut uses = &self.uses[..];
        if uses.len() > AccessList::SHORT {
            uses = &uses[uses.partition_point(|declared| declared.address < address)..];
            uses = &uses[..uses.partition_point(|declared| declared.address == address)];
        }
        step(uses.len());
        let meets = |part: &Part| part.contains(&access.part) || part.overlaps(&access.part);
        let allowing = uses.iter().filter(|it| it.address == address && meets(&it.access.part) && it.allows(access));
        let holds = |part: Part| allowing.clone().any(|declared| declared.access.part.contains(&part));
        let covered = holds(access.part) || allowing.clone().next().is_some() && access.part.subresources().all(holds);
        if covered && allowing.clone().any(|declared| declared.access.state != access.state) {
            self.changes_state.store(true, Ordering::Relaxed);
        }
        covered
    }

    /// Tells the tracker all that it has missed of the scope, before a command that it must look at.
    #[inline(never)]
    fn start_tracking(&mut self, tracker: &mut Tracker, accesses: &[ResourceAccess], implicit: ImplicitReads) {
        let uses_scratch = std::mem::take(self.uses_scratch.get_mut());
        let writes_internal = uses_scratch || accesses.iter().any(|access| access.internal && access.writes());
        self.wrote_internal |= writes_internal;
        self.unordered_internal = writes_internal || (self.unordered_internal && implicit != ImplicitReads::All);
        let progress = std::mem::replace(&mut self.progress, Progress::Tracked);
        if !matches!(progress, Progress::Tracked) {
            self.uses.iter().for_each(|declared| tracker.assume(&declared.access, declared.access.state));
        }
        if let Progress::OneCommand(implicit) = progress {
            tracker.recall(&self.first, implicit);
        }
        // The draws of earlier scopes may have read it, and the tracker was not told of those.
        if uses_scratch && !std::mem::replace(&mut self.has_used_scratch, true) {
            tracker.recall(&[], ImplicitReads::All);
        }
    }
}

impl ExternalSync for Scope {
    fn covers(&self, resource: &Resource, range: Option<&Subresources>, mask: Access, state: State) -> bool {
        let few = if self.uses.len() <= AccessList::SHORT { &self.uses[..] } else { &[] };
        few.iter().find(|declared| declared.address == address(resource)).is_some_and(
            |PlannedUse { access, .. }| {
                let holds = |range: &Subresources| match access.part {
                    Part::Texture { range: declared, .. } => declared == *range || declared.contains(range),
                    Part::Buffer { .. } => false,
                };
                access.state == state && access.mask.contains(mask) && range.is_none_or(holds)
            },
        )
    }

    fn check(&self, resource: &Resource, access: &ResourceAccess) -> Result<bool> {
        if self.declares(address(resource), access) {
            return Ok(true);
        }
        let mut unwritten = self.uses.iter().filter(|it| it.is_unwritten() && it.address == address(resource));
        match unwritten.find(|it| it.access.part.overlaps(&access.part) || it.access.part.contains(&access.part)) {
            // An empty span reaches nothing.
            Some(_) if !access.part.overlaps(&access.part) => return Ok(true),
            Some(_) => return Err(super::overwrite::not_yet_written(resource)),
            None => {}
        }
        if resource.scratch {
            self.uses_scratch.store(true, Ordering::Relaxed);
            return Ok(false);
        }
        let aliased = matches!(resource.ownership, Ownership::Aliased { .. });
        if self.reads_others
            && access.state == State::Read
            && !aliased
            && !self.guarded.contains_key(&address(resource))
        {
            return Ok(false);
        }
        let how = match access.mask {
            Access::COPY_READ => describe(State::CopySource),
            Access::INDEX => "read for indices",
            Access::INDIRECT => "read for an indirect command",
            _ => describe(access.state),
        };
        let (subject, fix) = (resource.name().to_string(), "add it to the uses of the `ScopeDesc`");
        Err(error::NotNamed { subject, how, access: access.mask, fix }.into())
    }

    fn allows_static_reads(&self) -> bool {
        self.reads_others && !self.guards_static
    }

    fn synchronize(&mut self, tracker: &mut Tracker, accesses: &[ResourceAccess], implicit: ImplicitReads) -> bool {
        // What it reads implicitly must be at rest, so whatever is not must be one of its own accesses.
        let is_own = |PlannedUse { access: declared, .. }: &PlannedUse| {
            declared.state == State::Read
                || accesses.len() <= AccessList::SHORT && accesses.iter().any(|own| own.part.contains(&declared.part))
        };
        let ready = matches!(self.progress, Progress::Empty)
            && !*self.changes_state.get_mut()
            && !*self.uses_scratch.get_mut()
            && !accesses.iter().any(|access| access.internal)
            && match implicit {
                ImplicitReads::None => true,
                ImplicitReads::Refs(_) => self.uses.iter().filter(|declared| declared.access.gives_refs).all(is_own),
                ImplicitReads::All => !self.unordered_internal && self.uses.iter().all(is_own),
            };
        if ready {
            self.progress = Progress::OneCommand(implicit);
            self.first.clear();
            self.first.extend_from_slice(accesses);
        } else {
            self.start_tracking(tracker, accesses, implicit);
        }
        ready
    }
}
