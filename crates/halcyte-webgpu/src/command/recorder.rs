//! A list of the backend, with all that is known about what it has recorded.

use std::collections::HashSet;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut, Range};
use std::sync::Arc;

use halcyte::frontend::{HalCommands, ImplicitReads, ResourceAccess, StagingSlice};
use halcyte::hal::extension::BindingCommands;
use halcyte::hal::{self, Access, State};

use super::attachments::Attachments;
use super::binder::Binder;
use super::draws::Draws;
use super::hazards::Hazards;
use super::indirect::Validation;
use super::scope::Scope;
use super::stream::Stream;
use super::used::Used;
use crate::buffer::BufferInner;
use crate::destroyed::Ticket;
use crate::device::DeviceInner;
use crate::{Result, lock};

/// How many idle workspaces a device keeps.
const MOST_IDLE: usize = 64;

/// An encoder's memory, which the next one reuses.
#[derive(Default)]
pub(crate) struct Workspace {
    pub used: Used,
    pub(super) hazards: Hazards,
    pub(super) binder: Binder,
    pub(super) scope: Scope,
    pub(super) draws: Draws,
    pub(super) attachments: Attachments,
    /// The queries that the render pass writes inside itself, as in `queries`.
    pub(super) pass_queries: HashSet<(u32, u32)>,
    /// The statistics query that is counting.
    pub(super) statistics: Option<(hal::QuerySetId, u32)>,
    pub(super) stream: Stream,
    pub(super) validation: Validation,
    /// The position of a set and the index of a query that has been written, but not resolved.
    pub(super) queries: Vec<(u32, u32)>,
    /// Scratch memory that has been zeroed.
    pub(super) zeros: Option<StagingSlice>,
    pub(super) pass_label: String,
    /// How many debug groups are open.
    pub(super) encoder_groups: u32,
    pub(super) pass_groups: u32,
}

impl Workspace {
    #[inline]
    pub(super) fn begin_pass(&mut self, label: &str) {
        label.clone_into(&mut self.pass_label);
        self.pass_groups = 0;
        self.used.begin_scope();
        self.scope.clear();
        self.stream.clear();
        self.binder.reset();
    }

    fn clear(&mut self) {
        self.used.clear();
        self.hazards.clear();
        self.queries.clear();
        self.validation.clear();
        self.pass_queries.clear();
        self.statistics = None;
        self.attachments.discards.clear();
        (self.zeros, self.encoder_groups) = (None, 0);
    }
}

/// A workspace of the device's, and the ticket for the resources that it names.
pub(crate) struct Lent {
    work: ManuallyDrop<Box<Workspace>>,
    ticket: Ticket,
}

impl Lent {
    pub fn new(device: &Arc<DeviceInner>) -> Self {
        let work = lock(&device.workspaces).pop().unwrap_or_default();
        Self { work: ManuallyDrop::new(work), ticket: Ticket::new(device) }
    }
}

impl Deref for Lent {
    type Target = Workspace;

    #[inline]
    fn deref(&self) -> &Workspace {
        &self.work
    }
}

impl DerefMut for Lent {
    #[inline]
    fn deref_mut(&mut self) -> &mut Workspace {
        &mut self.work
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        // SAFETY: it is not used again.
        let mut work = unsafe { ManuallyDrop::take(&mut self.work) };
        work.clear();
        let mut idle = lock(&self.ticket.device.workspaces);
        if idle.len() < MOST_IDLE {
            idle.push(work);
        }
    }
}

pub(crate) struct Recorder {
    pub commands: HalCommands,
    pub work: Lent,
}

pub(super) fn binding_commands<'a>(list: &'a mut (dyn hal::CommandList + 'static)) -> &'a mut dyn BindingCommands {
    list.extension::<dyn BindingCommands>().expect("the lists of a backend with bind groups can set them")
}

impl Recorder {
    pub fn new(device: &Arc<DeviceInner>) -> Result<Self> {
        device.alive()?;
        Ok(Self { commands: device.halcyte.hal_commands()?, work: Lent::new(device) })
    }

    #[inline]
    pub fn device(&self) -> &DeviceInner {
        &self.work.ticket.device
    }

    #[inline]
    pub fn list(&mut self) -> &mut (dyn hal::CommandList + 'static) {
        self.parts().0
    }

    #[inline]
    pub(super) fn parts(&mut self) -> (&mut (dyn hal::CommandList + 'static), &mut Workspace) {
        // SAFETY: nothing in this crate begins or ends a list.
        (unsafe { self.commands.list() }, &mut self.work)
    }

    /// Records the barrier that a command with these accesses needs, and gives the list for the command.
    #[inline]
    pub fn synchronize(&mut self, accesses: &[ResourceAccess]) -> &mut (dyn hal::CommandList + 'static) {
        let (list, work) = self.parts();
        work.hazards.command(list, accesses, ImplicitReads::None);
        list
    }

    /// Holds a buffer, and gives the access by which a copy reads it.
    #[inline]
    pub fn copy_source(&mut self, buffer: &Arc<BufferInner>, bytes: &Range<u64>) -> Result<ResourceAccess> {
        self.work.used.buffer(buffer, false)?;
        Ok(buffer.access(bytes, Access::COPY_READ, State::Read))
    }

    /// The same for a copy that writes it. `solid` says whether that leaves none of the bytes as they were.
    #[inline]
    pub fn copy_target(
        &mut self,
        buffer: &Arc<BufferInner>,
        bytes: &Range<u64>,
        solid: bool,
    ) -> Result<ResourceAccess> {
        self.work.used.buffer(buffer, solid && *bytes == (0..buffer.size))?;
        self.work.hazards.note_write(buffer);
        Ok(buffer.access(bytes, Access::COPY_WRITE, State::CopyTarget))
    }

    pub fn finish(mut self) -> Result<(HalCommands, Lent)> {
        ensure!(self.work.encoder_groups == 0, State, "a debug group is still open");
        self.resolve_queries()?;
        let (list, work) = self.parts();
        work.hazards.finish(list);
        // SAFETY: it is consumed, and no pass or group is open.
        unsafe { self.commands.end() }?;
        Ok((self.commands, self.work))
    }
}
