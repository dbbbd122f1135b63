//! Decides whether an encoder may use a resource.
//!
//! The common case is one comparison of keys. Everything else, from a wrong device to a recording that must hold a
//! reference, makes the keys differ and takes the slow path.

use std::fmt::Display;
use std::sync::Arc;

use crate::hal::{Access, State};
use crate::planned::Scope;
use crate::resource::{Home, Resource, Tracked};
use crate::track::{IdMap, Touch};
use crate::{Error, Queue, Result, TextureView, UntypedSpan, error};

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
    /// The key of the resources that need no further look, or 0 if all do.
    pub key: u64,
    /// The same for what draws read, which a scope may let through.
    pub read_key: u64,
    pub device: u64,
    pub queue: Queue,
    pub mode: Mode,
    pub scope: Scope,
}

/// The objects that a submit must look at or that a recording must keep, and whether each is written.
#[derive(Default)]
pub(crate) struct Named {
    positions: IdMap<u32>,
    objects: Vec<(Arc<dyn Tracked>, bool)>,
    /// How many of them a submit must look at.
    ordered: usize,
    /// Whether a command of the open scope needs something in another state than it was named in.
    pub changes_state: bool,
}

impl Named {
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
        self.changes_state = false;
        if !self.objects.is_empty() {
            self.positions.clear();
            self.objects.clear();
            self.ordered = 0;
        }
    }
}

impl Rules {
    /// Every use of a buffer passes through here.
    #[inline(always)]
    pub fn admit_span(&self, named: &mut Named, span: &UntypedSpan<'_>, touch: &Touch) -> Result<()> {
        if span.buffer.key == self.key { Ok(()) } else { self.admit_touch(named, &span.buffer.inner, *touch) }
    }

    /// Every use of a texture passes through here.
    #[inline(always)]
    pub fn admit_view(&self, named: &mut Named, view: &TextureView, touch: &Touch) -> Result<()> {
        if view.key == self.key { Ok(()) } else { self.admit_touch(named, &view.texture, *touch) }
    }

    /// What a scope names is let through here. Any other encoder has no such uses.
    ///
    /// The touch is a copy, so that on the short path the caller's can stay in registers.
    #[inline(always)]
    fn admit_touch(&self, named: &mut Named, object: &Arc<impl Tracked>, touch: Touch) -> Result<()> {
        let touch = &touch;
        match self.scope.find(object, touch) {
            // An encoder that was swapped out of its scope outlives what that named, and an address can come again.
            Some(true) if object.resource().core.id == self.device => Ok(()),
            _ => self.admit(named, object, Some(touch)),
        }
    }

    /// The slow path. An object that has no memory, such as a pipeline, has no touch.
    #[inline(never)]
    pub fn admit(&self, named: &mut Named, object: &Arc<impl Tracked>, touch: Option<&Touch>) -> Result<()> {
        let resource = object.resource();
        if let Some(touch) = touch.filter(|_| self.scope.planned && resource.core.id == self.device) {
            if let Some(in_state) = self.scope.find(object, touch) {
                named.changes_state |= !in_state;
                return Ok(());
            }
            if !self.scope.lets_read(object, touch) || matches!(resource.home, Home::Planned { .. }) {
                return Err(error::NotNamed { subject: resource.name().to_string(), how: how(touch) }.into());
            }
        }
        // A change of state counts as a write, since another queue must not see it half done.
        self.admit_unplanned(named, object, touch.is_some_and(|touch| touch.state != State::Read))
    }

    /// The rules that hold outside scopes.
    #[inline]
    pub fn admit_unplanned(&self, named: &mut Named, object: &Arc<impl Tracked>, write: bool) -> Result<()> {
        let resource = object.resource();
        if resource.core.id != self.device {
            return Err(error::WrongDevice { subject: resource.name().to_string() }.into());
        }
        match (&resource.home, self.mode) {
            (Home::Planned { .. }, _) => {
                let fix = "it is a graph's transient, which has memory only in the passes that name it";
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
                let (subject, fix) = (resource.name().to_string(), "Create it for that queue, or as shared");
                return Err(error::WrongQueue { subject, home: resource.queue(), used: self.queue, fix }.into());
            }
            _ => {}
        }
        if self.mode == Mode::Replay || resource.is_ordered() {
            named.add(object, write);
        }
        Ok(())
    }

    /// Fails unless the queue can do what `least` can.
    #[inline]
    pub fn require_queue(&self, subject: impl Display, least: Queue) -> Result<()> {
        if self.queue <= least {
            return Ok(());
        }
        Err(error::WrongQueue {
            subject: subject.to_string(),
            home: least,
            used: self.queue,
            fix: "Record it in an encoder for that queue",
        }
        .into())
    }

    /// Fails in a recording, which has no one submit to read back from.
    pub fn require_once(&self, what: &'static str) -> Result<()> {
        let problem = "a recording cannot read back: submit an encoder that does in the same batch";
        crate::error::require(self.mode != Mode::Replay, what, problem)
    }
}

/// What is done to a resource, for a message.
fn how(touch: &Touch) -> &'static str {
    match touch.access {
        Access::COPY_READ => super::describe(State::CopySource),
        Access::INDEX => "read for indices",
        Access::INDIRECT => "read for an indirect command",
        _ => super::describe(touch.state),
    }
}
