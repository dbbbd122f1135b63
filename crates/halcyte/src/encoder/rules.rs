//! Decides whether an encoder may use a resource.
//!
//! The common case is one comparison of keys, and a mark in the usage table. Everything else, from a wrong device to a
//! recording that must hold a reference, makes the keys differ and takes the slow path.

use std::fmt::Display;
use std::sync::Arc;

use super::ExternalSync;
use super::samplers::UsedSamplers;
use crate::device::lifetimes::{TrackerIndex, UsageTable};
use crate::device::staging::StagingBelt;
use crate::hal::{Memory, State};
use crate::pipeline::Pipeline;
use crate::resource::{Ownership, Resource, Tracked};
use crate::track::{IdMap, Part, ResourceAccess, clear_map};
use crate::{Error, Queue, Result, TextureView, UntypedSpan, error};

/// Equals no resource's key, so every use takes the slow path.
pub(crate) const NO_KEY: u64 = 0;

const OTHER_ENCODER: &str = "Record the command in an encoder for that queue";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Mode {
    /// It is submitted once, and until then keeps the dropped resources that it has marked.
    #[default]
    Once,
    /// The same, and it goes on from the encoder before it in its batch.
    Continuation,
    /// It is submitted many times, and keeps what it names alive.
    Replay,
    /// It is the device's own, and may name any of the device's resources.
    Internal,
}

impl Mode {
    pub fn belt(self, memory: Memory) -> StagingBelt {
        if self == Self::Replay { StagingBelt::compact(memory) } else { StagingBelt::new(memory) }
    }
}

#[derive(Default)]
pub(crate) struct Rules {
    /// The key of the resources that need no further look.
    pub key: u64,
    pub device: u64,
    pub queue: Queue,
    pub mode: Mode,
    /// How the lifetime tracker knows the encoder, and what it has used. A recording has neither.
    pub holder: u64,
    pub usage: UsageTable,
    pub external: Option<Box<dyn ExternalSync>>,
}

/// The objects that a submit must look at or that a recording must keep.
#[derive(Default)]
pub(crate) struct ResourceSet {
    positions: IdMap<u32>,
    objects: Vec<(Arc<dyn Tracked>, Effect)>,
    /// How many of them a submit must look at.
    ordered: usize,
    pub samplers: UsedSamplers,
}

/// The most that commands do to an object.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Effect {
    Read,
    /// Its state changes, which another queue must not see half done.
    Transition,
    Write,
}

impl ResourceSet {
    pub fn add(&mut self, object: &Arc<impl Tracked>, effect: Effect) {
        let position = *self.positions.entry(Arc::as_ptr(object).addr() as u64).or_insert_with(|| {
            self.ordered += usize::from(object.resource().is_ordered());
            self.objects.push((object.clone(), effect));
            self.objects.len() as u32 - 1
        });
        let most = &mut self.objects[position as usize].1;
        *most = effect.max(*most);
    }

    pub fn written(&self) -> impl Iterator<Item = &Arc<dyn Tracked>> {
        self.objects.iter().filter(|(_, effect)| *effect == Effect::Write).map(|(object, _)| object)
    }

    /// Those that a submit must look at, and whether each changes.
    pub fn ordered(&self) -> impl Iterator<Item = (&Resource, bool)> {
        let objects = self.objects.iter().map(|(object, effect)| (object.resource(), *effect > Effect::Read));
        objects.filter(|(resource, _)| resource.is_ordered()).take(self.ordered)
    }

    #[inline]
    pub fn clear(&mut self) {
        if !self.objects.is_empty() {
            let keys = self.objects.iter().map(|(object, _)| Arc::as_ptr(object).addr() as u64);
            clear_map(&mut self.positions, keys);
            self.objects.clear();
            self.ordered = 0;
        }
    }
}

impl Rules {
    /// The fast path: whether a resource's key is the `expected` one. If so, this has marked it as used.
    #[inline(always)]
    pub fn admits(&self, expected: u64, key: u64, index: TrackerIndex) -> bool {
        if key == expected {
            self.usage.mark(index);
        }
        key == expected
    }

    /// Every use of a buffer passes through here.
    #[inline(always)]
    pub fn check_buffer(&self, used: &mut ResourceSet, span: &UntypedSpan<'_>, access: &ResourceAccess) -> Result<()> {
        if self.admits(self.key, span.buffer.key, span.buffer.index) {
            Ok(())
        } else {
            self.check_slowly(used, &span.buffer.inner, *access)
        }
    }

    /// Every use of a texture passes through here.
    #[inline(always)]
    pub fn check_texture(&self, used: &mut ResourceSet, view: &TextureView, access: &ResourceAccess) -> Result<()> {
        if self.admits(self.key, view.key, view.index) {
            Ok(())
        } else {
            self.check_slowly(used, &view.texture, *access)
        }
    }

    /// Every use of a pipeline passes through here.
    #[inline(always)]
    pub fn check_pipeline(&self, used: &mut ResourceSet, pipeline: &Arc<Pipeline>) -> Result<()> {
        if self.mode == Mode::Replay || !self.admits(self.device, pipeline.device, pipeline.resource().index) {
            return self.acquire(used, pipeline, Effect::Read);
        }
        if pipeline.uses_refs {
            self.usage.mark(TrackerIndex::REFERENCES);
        }
        Ok(())
    }

    #[inline(always)]
    fn check_slowly(&self, used: &mut ResourceSet, object: &Arc<impl Tracked>, access: ResourceAccess) -> Result<()> {
        let (resource, ResourceAccess { part, mask, state, .. }) = (object.resource(), access);
        let range = if let Part::Texture { range, .. } = part { Some(range) } else { None };
        match &self.external {
            // What it covers is known by address, and an encoder that was lent out can outlive that.
            Some(external)
                if external.covers(resource, range.as_ref(), mask, state) && resource.core.id == self.device =>
            {
                Ok(())
            }
            _ => self.check_in_full(used, object, access),
        }
    }

    /// The access is a copy, so that on the faster paths the caller's can stay in registers.
    #[inline(never)]
    fn check_in_full(&self, used: &mut ResourceSet, object: &Arc<impl Tracked>, access: ResourceAccess) -> Result<()> {
        let resource = object.resource();
        if let Some(external) = self.external.as_ref().filter(|_| resource.core.id == self.device)
            && external.check(resource, &access)?
        {
            return Ok(());
        }
        let effect = match access.state {
            State::Read => Effect::Read,
            State::CopySource => Effect::Transition,
            _ => Effect::Write,
        };
        self.acquire(used, object, effect)
    }

    /// The key of the resources that draws may read with no further look.
    #[inline]
    pub fn read_key(&self, own: impl FnOnce() -> u64) -> u64 {
        if self.external.as_ref().is_some_and(|external| external.allows_static_reads()) { own() } else { self.key }
    }

    /// Checks that an object is for this device and queue, and adds it to `used` if a submit or a recording needs it.
    #[inline(never)]
    pub fn acquire(&self, used: &mut ResourceSet, object: &Arc<impl Tracked>, effect: Effect) -> Result<()> {
        let resource = object.resource();
        if resource.core.id != self.device {
            return Err(error::WrongDevice { subject: resource.name().to_string() }.into());
        }
        match (&resource.ownership, self.mode) {
            (Ownership::Aliased { .. }, _) => {
                let fix = "it is aliased, and has memory only in the passes that name it";
                return Err(Error::usage(resource.name(), "used here", fix));
            }
            (_, Mode::Internal) => {}
            (Ownership::Swapchain(_), Mode::Replay) => {
                return Err(Error::usage(
                    resource.name(),
                    "in a recording",
                    "draw to a texture, and blit that to each frame",
                ));
            }
            (Ownership::Queue(_) | Ownership::Swapchain(_), _) if resource.queue() != self.queue => {
                let subject = resource.name().to_string();
                let fix = if matches!(resource.ownership, Ownership::Swapchain(_)) {
                    OTHER_ENCODER
                } else {
                    "Record the command in an encoder for that queue, or, unless it has `.refs()`, create it as shared"
                };
                return Err(error::WrongQueue { subject, expected: resource.queue(), used: self.queue, fix }.into());
            }
            _ => {}
        }
        self.usage.mark(resource.index);
        // An encoder must not keep alive what it has leased memory to, or that could never be leased again.
        let ordered = resource.is_ordered() && resource.open_lease().is_none_or(|lease| lease.holder != self.holder);
        if self.mode == Mode::Replay || ordered && self.mode != Mode::Internal {
            used.add(object, effect);
        }
        Ok(())
    }

    /// Fails unless the queue can do what `least` can.
    #[inline]
    pub fn require_queue(&self, subject: impl Display, least: Queue) -> Result<()> {
        if self.queue <= least {
            return Ok(());
        }
        Err(error::WrongQueue { subject: subject.to_string(), expected: least, used: self.queue, fix: OTHER_ENCODER }
            .into())
    }

    /// Fails in a recording, which has no one submit to read back from.
    pub fn require_once(&self, what: &'static str) -> Result<()> {
        let problem = "a recording gives no results: record this in an encoder, which can share the recording's batch";
        crate::error::require(self.mode != Mode::Replay, what, problem)
    }
}
