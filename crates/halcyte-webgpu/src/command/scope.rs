//! Usage scopes: a render pass, or one dispatch. What a scope writes, it may not use in another way.

use std::fmt::Display;

use halcyte::frontend::{AccessList, Part, ResourceAccess};
use halcyte::hal::{Access, State, Subresources};

use super::recorder::Recorder;
use super::used::Used;
use crate::Result;
use crate::bind_group::Use;
use crate::buffer::BufferInner;
use crate::stale::Aspects;

pub(super) const COMPUTE: Access = Access::COMPUTE_READ.union(Access::COMPUTE_WRITE);
pub(super) const RENDER: Access =
    Access::VERTEX_READ.union(Access::VERTEX_WRITE).union(Access::FRAGMENT_READ).union(Access::FRAGMENT_WRITE);
const WRITES: Access = Access::COMPUTE_WRITE.union(Access::VERTEX_WRITE).union(Access::FRAGMENT_WRITE);

#[derive(Default)]
pub(super) struct Scope {
    /// The positions of its groups that have writable resources, and of the writable buffers that it reads directly.
    pub groups: Vec<u32>,
    pub buffers: Vec<u32>,
    /// What the tracker is told. For a render pass that leaves out reads, since it counts as reading everything.
    pub accesses: Vec<ResourceAccess>,
    /// Attachments, and what shaders write. Here a buffer is all or nothing.
    pub written: AccessList,
    /// An attachment of which only these aspects are written. It is not among the others, as the rest may be sampled.
    pub partly_written: Option<(Part, Aspects)>,
    storage_reads: AccessList,
}

fn whole(buffer: &BufferInner) -> Part {
    Part::Buffer { id: buffer.raw.id, range: (0, u64::MAX) }
}

impl Scope {
    #[inline]
    pub fn clear(&mut self) {
        self.groups.clear();
        self.buffers.clear();
        self.accesses.clear();
        self.written.clear();
        self.partly_written = None;
        self.storage_reads.clear();
    }

    #[inline]
    fn check(&self, part: &Part, name: &dyn Display, clashes: impl Fn(State) -> bool) -> Result<()> {
        match self.written.overlap(part, clashes) {
            Some(State::Attachment) => bail!(Conflict, "{name} is an attachment, and is also in a bind group"),
            Some(_) => bail!(Conflict, "{name} is written as storage, and is also read in another way"),
            None => Ok(()),
        }
    }

    #[inline]
    pub fn check_read(&self, buffer: &BufferInner) -> Result<()> {
        self.check(&whole(buffer), &buffer.head, |_| true)
    }

    /// Checks its groups against each other and its attachments, and adds their accesses by these stages.
    pub fn resolve(&mut self, used: &Used, stages: Access) -> Result<()> {
        let groups = std::mem::take(&mut self.groups);
        let result = self.resolve_groups(groups.iter().map(|&at| &used.groups[at as usize].resources), stages);
        self.groups = groups;
        result?;
        self.buffers.iter().try_for_each(|&at| self.check_read(&used.buffers[at as usize].0))
    }

    fn resolve_groups<'a>(
        &mut self,
        groups: impl Iterator<Item = &'a crate::bind_group::Resources> + Clone,
        stages: Access,
    ) -> Result<()> {
        let buffers = groups.clone().flat_map(|group| &group.writable_buffers);
        let textures = groups.flat_map(|group| &group.writable_textures);
        for (buffer, bytes, _) in buffers.clone().filter(|entry| entry.2 == Use::Write) {
            self.accesses.push(buffer.access(bytes, stages, State::Storage));
            self.written.push(ResourceAccess::new(whole(buffer), stages, State::Storage));
        }
        for (texture, range, usage, _) in textures.clone().filter(|entry| entry.2 != Use::Read) {
            let access = texture.access(*range, stages, State::Storage);
            self.written.index();
            self.check(&access.part, &texture.head, |state| state == State::Attachment)?;
            self.accesses.push(access);
            if *usage == Use::Write { &mut self.written } else { &mut self.storage_reads }.push(access);
        }
        self.written.index();
        self.storage_reads.index();
        let (reads, listed) = (stages - WRITES, stages == COMPUTE);
        for (buffer, bytes, _) in buffers.filter(|entry| entry.2 == Use::Read) {
            self.check_read(buffer)?;
            self.accesses.extend(listed.then(|| buffer.access(bytes, reads, State::Read)));
        }
        for (texture, range, usage, aspects) in textures.filter(|entry| entry.2 != Use::Write) {
            let access = texture.access(*range, reads, State::Read);
            self.check(&access.part, &texture.head, |_| true)?;
            let clashes =
                self.partly_written.is_some_and(|(part, written)| written.has(*aspects) && part.overlaps(&access.part));
            ensure!(
                !clashes,
                Conflict,
                "an aspect of {} is written as an attachment, and is also in a bind group",
                texture.head
            );

            // A subresource has one state, and one that is also read as storage is sampled in that.
            let is_storage = |access: &ResourceAccess| self.storage_reads.overlap(&access.part, |_| true).is_some();
            let both = *usage == Use::Read && is_storage(&access);
            let allowed = !both || texture.head.device.caps.bindings.sampled_storage;
            ensure!(allowed, Internal, "this backend cannot both sample {} and read it as storage", texture.head);
            if !listed || *usage != Use::Read {
                continue;
            }
            if both {
                let one =
                    |mip, layer| texture.access(Subresources::new(mip..mip + 1, layer..layer + 1), reads, State::Read);
                let each = range.mips().flat_map(|mip| range.layers().map(move |layer| one(mip, layer)));
                self.accesses.extend(each.filter(|access| !is_storage(access)));
            } else {
                self.accesses.push(access);
            }
        }
        Ok(())
    }
}

impl Recorder {
    /// Holds the writable resources of the scope's groups, and resolves it.
    #[inline]
    pub(super) fn resolve_scope(&mut self, stages: Access) -> Result<()> {
        if self.work.scope.groups.is_empty() {
            return Ok(());
        }
        let (groups, positions) =
            (std::mem::take(&mut self.work.used.groups), std::mem::take(&mut self.work.scope.groups));
        let held = positions.iter().map(|&at| &groups[at as usize].resources).try_for_each(|group| {
            for (buffer, _, usage) in &group.writable_buffers {
                self.work.used.buffer(buffer, false)?;
                if *usage == Use::Write {
                    self.work.hazards.note_write(buffer);
                }
            }
            group.structures.iter().try_for_each(|tlas| self.work.used.trace(tlas))?;
            group.writable_textures.iter().try_for_each(|(texture, ..)| self.read_texture(texture))
        });
        let work = &mut *self.work;
        (work.used.groups, work.scope.groups) = (groups, positions);
        held.and_then(|()| work.scope.resolve(&work.used, stages))
    }
}
