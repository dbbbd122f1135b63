//! Decides whether an encoder may use a resource.
//!
//! The common case is one comparison of keys. Everything else, from a wrong device to a recording that must hold a
//! reference, makes the keys differ and takes the slow path.

use std::fmt::Display;
use std::sync::Arc;

use super::ExternalSync;
use crate::hal::State;
use crate::resource::{Home, Resource, Tracked};
use crate::track::{IdMap, ResourceAccess, clear_map};
use crate::{Error, Queue, Result, TextureView, UntypedSpan, error};

/// Equals no resource's key, so every use takes the slow path.
pub(crate) const NO_KEY: u64 = 0;

const OTHER_ENCODER: &str = "Record the command in an encoder for that queue";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Mode {
    /// It is submitted once, and pins an epoch until then.
    #[default]
    Once,
    /// The same, and it goes on from the encoder before it in its batch.
    Continuation,
    /// It is submitted many times, and keeps what it names alive.
    Replay,
    /// It is the device's own, and may name any of the device's resources.
    Setup,
}

#[derive(Default)]
pub(crate) struct Rules {
    /// The key of the resources that need no further look.
    pub key: u64,
    pub device: u64,
    pub queue: Queue,
    pub mode: Mode,
    pub external: Option<Box<dyn ExternalSync>>,
}

/// The objects that a submit must look at or that a recording must keep, and whether each is written.
#[derive(Default)]
pub(crate) struct ResourceSet {
    positions: IdMap<u32>,
    objects: Vec<(Arc<dyn Tracked>, bool)>,
    /// How many of them a submit must look at.
    ordered: usize,
}

impl ResourceSet {
    pub fn add(&mut self, object: &Arc<impl Tracked>, write: bool) {
        let position = *self.positions.entry(Arc::as_ptr(object).addr() as u64).or_insert_with(|| {
            self.ordered += usize::from(object.resource().is_ordered());
            self.objects.push((object.clone(), false));
            self.objects.len() as u32 - 1
        });
        self.objects[position as usize].1 |= write;
    }

    pub fn ordered(&self) -> impl Iterator<Item = (&Resource, bool)> {
        let objects = self.objects.iter().map(|(object, write)| (object.resource(), *write));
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
    /// Every use of a buffer passes through here.
    #[inline(always)]
    pub fn check_buffer(&self, used: &mut ResourceSet, span: &UntypedSpan<'_>, access: &ResourceAccess) -> Result<()> {
        if span.buffer.key == self.key { Ok(()) } else { self.check_slowly(used, &span.buffer.inner, *access) }
    }

    /// Every use of a texture passes through here.
    #[inline(always)]
    pub fn check_texture(&self, used: &mut ResourceSet, view: &TextureView, access: &ResourceAccess) -> Result<()> {
        if view.key == self.key { Ok(()) } else { self.check_slowly(used, &view.texture, *access) }
    }

    /// Every use of a pipeline, which was made by `device`, passes through here.
    #[inline(always)]
    pub fn check_pipeline(&self, used: &mut ResourceSet, pipeline: &Arc<impl Tracked>, device: u64) -> Result<()> {
        if self.mode != Mode::Replay && device == self.device { Ok(()) } else { self.acquire(used, pipeline, false) }
    }

    /// The access is a copy, so that on the fast path the caller's can stay in registers.
    #[inline(always)]
    fn check_slowly(&self, used: &mut ResourceSet, object: &Arc<impl Tracked>, access: ResourceAccess) -> Result<()> {
        let resource = object.resource();
        if let Some(external) = self.external.as_ref().filter(|_| resource.core.id == self.device) {
            if external.covers(resource, &access) {
                return Ok(());
            }
            external.check_uncovered(resource, &access)?;
        }
        // A change of state counts as a write, since another queue must not see it half done.
        self.acquire(used, object, access.state != State::Read)
    }

    /// The key of the resources that draws may read with no further look.
    #[inline]
    pub fn read_key(&self, own: impl FnOnce() -> u64) -> u64 {
        if self.external.as_ref().is_some_and(|external| external.allows_static_reads()) { own() } else { self.key }
    }

    /// Checks that an object is for this device and queue, and adds it to `used` if a submit or a recording needs it.
    #[inline(never)]
    pub fn acquire(&self, used: &mut ResourceSet, object: &Arc<impl Tracked>, write: bool) -> Result<()> {
        let resource = object.resource();
        if resource.core.id != self.device {
            return Err(error::WrongDevice { subject: resource.name().to_string() }.into());
        }
        match (&resource.home, self.mode) {
            (Home::Planned { .. }, _) => {
                let fix = "it is aliased, and has memory only in the passes that name it";
                return Err(Error::usage(resource.name(), "used here", fix));
            }
            (_, Mode::Setup) => return Ok(()),
            (Home::Frame(_), Mode::Replay) => {
                return Err(Error::usage(
                    resource.name(),
                    "in a recording",
                    "draw to a texture, and blit that to each frame",
                ));
            }
            (Home::Queue(_) | Home::Frame(_), _) if resource.queue() != self.queue => {
                let subject = resource.name().to_string();
                let fix = if matches!(resource.home, Home::Frame(_)) {
                    OTHER_ENCODER
                } else {
                    "Record the command in an encoder for that queue, or, unless it has `.refs()`, create it as shared"
                };
                return Err(error::WrongQueue { subject, home: resource.queue(), used: self.queue, fix }.into());
            }
            _ => {}
        }
        if self.mode == Mode::Replay || resource.is_ordered() {
            used.add(object, write);
        }
        Ok(())
    }

    /// Fails unless the queue can do what `least` can.
    #[inline]
    pub fn require_queue(&self, subject: impl Display, least: Queue) -> Result<()> {
        if self.queue <= least {
            return Ok(());
        }
        Err(error::WrongQueue { subject: subject.to_string(), home: least, used: self.queue, fix: OTHER_ENCODER }
            .into())
    }

    /// Fails in a recording, which has no one submit to read back from.
    pub fn require_once(&self, what: &'static str) -> Result<()> {
        let problem = "a recording gives no results: record this in an encoder, which can share the recording's batch";
        crate::error::require(self.mode != Mode::Replay, what, problem)
    }
}
