//! Finds the hazards in one encoder, and gives each command at most one barrier.
//!
//! The work for a command depends on what it names, and on what the encoder has left out of its resting state; never on
//! how many resources exist.

mod access;
mod clock;
mod intervals;
mod list;
mod ranges;
mod records;
mod table;
#[cfg(test)]
pub(crate) mod tests;

pub(crate) use access::is_write;
pub use access::{ImplicitReads, Part, ResourceAccess};
use clock::{COMPUTE, Clock, Stages, access_mask, stages};
pub(crate) use clock::{COMPUTE_WRITE, RENDER_READ, RENDER_WRITE};
pub use list::AccessList;
use records::{BufferRecord, SubresourceState, TextureRecord};
use table::Table;
pub(crate) use table::{IdMap, clear_map};

use crate::hal::{Access, Barrier, BufferId, BufferTransition, State, Subresources, TextureId, TextureTransition};

/// Counts work that is done in a loop, for the tests of how it grows.
#[inline(always)]
pub(crate) fn step(_count: usize) {
    #[cfg(test)]
    tests::STEPS.set(tests::STEPS.get() + _count);
}

/// For each class of access, the stages that have not waited for the latest one.
#[derive(Default)]
struct Unsynchronized {
    writes: Stages,
    buffer_writes: Stages,
    ref_writes: Stages,
    /// Reads of everything, and of everything that gives references.
    reads: Stages,
    ref_reads: Stages,
}

impl Unsynchronized {
    /// The stages that have not waited for commands which may have read the resource without naming it.
    #[inline]
    fn readers(&self, access: &ResourceAccess) -> Stages {
        self.reads | if access.gives_refs { self.ref_reads } else { 0 }
    }
}

/// Finds the hazards among the commands of one list, which starts with every resource at rest. It reuses its memory.
///
/// It leaves out [`Access::VERTEX_INPUT`] and [`Access::UNIFORM`]. A frontend that writes such data adds the first to the
/// masks that have [`Access::INDEX`], and the second to those that have a shader's reads.
#[derive(Default)]
pub struct Tracker {
    clock: Clock,
    unsynchronized: Unsynchronized,
    buffers: Table<BufferRecord>,
    textures: Table<TextureRecord>,
    /// Positions of records that may be out of their resting state: first those that give no references, then the rest.
    transitioned_buffers: [Vec<u32>; 2],
    transitioned_textures: [Vec<(u32, Subresources)>; 2],
    /// For the command in hand, the position of each access's record.
    positions: Vec<u32>,
    buffer_changes: Vec<BufferTransition>,
    texture_changes: Vec<TextureTransition>,
}

impl Tracker {
    /// Starts again, with everything at rest and ordered.
    pub fn clear(&mut self) {
        (self.clock, self.unsynchronized) = Default::default();
        self.buffers.clear(|record| record.id);
        self.textures.clear(|record| record.id);
        self.transitioned_buffers.iter_mut().for_each(Vec::clear);
        self.transitioned_textures.iter_mut().for_each(Vec::clear);
    }

    /// Notes that a texture, which nothing has touched, is in [`State::Undefined`].
    pub fn add_undefined(&mut self, id: TextureId, whole: [u32; 2], gives_refs: bool) {
        let mut new = false;
        let position = self.textures.find(id.0, |_| new = true) as u32;
        if !new {
            // The id was another texture's.
            self.transitioned_textures.iter_mut().for_each(|list| list.retain(|entry| entry.0 != position));
        }
        let record = &mut self.textures.records[position as usize];
        record.reset(id.0, whole, State::Undefined);
        self.transitioned_textures[usize::from(gives_refs)].push((position, record.whole()));
    }

    /// Forgets what was done to a part, and takes it to be in `state` and ordered.
    pub(crate) fn assume(&mut self, access: &ResourceAccess, state: State) {
        let (class, moved) = (usize::from(access.gives_refs), state != State::Read);
        match access.part {
            Part::Buffer { id, .. } => {
                let position = self.buffers.find(id.0, |record| record.listed = false);
                let record = &mut self.buffers.records[position];
                let listed = record.listed;
                record.reset(id.0);
                (record.state, record.listed) = (state, listed || moved);
                self.transitioned_buffers[class].extend((moved && !listed).then_some(position as u32));
            }
            Part::Texture { id, range, whole } => {
                let position = self.textures.find(id.0, |record| record.reset(id.0, whole, State::Read));
                let mut listed = true;
                self.textures.records[position].visit(range, |subresource, _| {
                    listed &= subresource.listed;
                    *subresource = SubresourceState::new(state, subresource.listed || moved);
                });
                self.transitioned_textures[class].extend((moved && !listed).then_some((position as u32, range)));
            }
        }
    }

    /// Whether a part that was [assumed](Self::assume) is in the state that `touch` needs.
    pub(crate) fn is_ready(&mut self, access: &ResourceAccess) -> bool {
        match access.part {
            Part::Buffer { id, .. } => {
                let position = self.buffers.find(id.0, |record| record.reset(id.0));
                self.buffers.records[position].state == access.state
            }
            Part::Texture { id, range, whole } => {
                let position = self.textures.find(id.0, |record| record.reset(id.0, whole, State::Read));
                let mut ready = true;
                self.textures.records[position]
                    .visit(range, |subresource, _| ready &= subresource.state == access.state);
                ready
            }
        }
    }

    /// Takes in a command that has been recorded, and that needed no barrier.
    pub(crate) fn recall(&mut self, accesses: &[ResourceAccess], implicit: ImplicitReads) {
        let (used, _) = self.find_hazards(accesses);
        self.change_states(accesses, used);
        self.note(accesses, implicit);
    }

    /// Takes in a command, and gives the barrier that must come before it.
    ///
    /// Accesses to one subresource agree on its state. Accesses to one buffer agree, or the one that writes wins.
    #[inline(always)]
    pub fn command(&mut self, accesses: &[ResourceAccess], implicit: ImplicitReads) -> Option<Barrier<'_>> {
        let (before, after) = self.prepare(accesses, implicit, Access::empty());
        self.note(accesses, implicit);
        self.barrier(before, after)
    }

    /// [`command`](Self::command) for its commonest case: a dispatch that names only buffers, and changes no state.
    ///
    /// It gives what a barrier before [`COMPUTE_WRITE`] must wait for, which is empty if none is needed. For any other
    /// dispatch it gives `None`, and looking has changed nothing that matters.
    #[inline(always)]
    pub(crate) fn plain_dispatch(&mut self, accesses: &[ResourceAccess]) -> Option<Access> {
        let (mut positions, mut hazard) = ([0_u32; 8], false);
        for (index, access) in accesses.iter().enumerate() {
            debug_assert_eq!(stages(access.mask), COMPUTE);
            let Part::Buffer { id, range } = access.part else { return None };
            let position = self.buffers.find(id.0, |record| record.reset(id.0));
            *positions.get_mut(index)? = position as u32;
            let (record, write) = (&mut self.buffers.records[position], access.writes());
            if record.state != access.state || write && !record.listed {
                return None;
            }
            hazard |= record.conflicts(range, write, COMPUTE, &self.clock);
            hazard |= write && self.unsynchronized.readers(access) & COMPUTE != 0;
        }
        let before = if hazard { self.order(COMPUTE) } else { Access::empty() };
        for (access, position) in accesses.iter().zip(&positions) {
            self.note_access(access, *position as usize);
        }
        Some(before)
    }

    /// Makes these stages wait for all that they have not, and gives what that is.
    #[inline(always)]
    fn order(&mut self, stages: Stages) -> Access {
        let Unsynchronized { writes, buffer_writes, ref_writes, reads, ref_reads } = &mut self.unsynchronized;
        [writes, buffer_writes, ref_writes, reads, ref_reads]
            .into_iter()
            .for_each(|unsynchronized| *unsynchronized &= !stages);
        self.clock.order(stages)
    }

    /// Puts everything back to rest, and makes copies visible to the host if it is to read them.
    pub fn finish(&mut self, host_reads: bool) -> Option<Barrier<'_>> {
        let (mut before, mut after) = self.prepare(&[], ImplicitReads::None, Access::COPY_READ);
        if host_reads {
            (before, after) = (before | Access::COPY_WRITE, after | Access::HOST_READ);
        }
        self.barrier(before, after)
    }

    #[inline]
    fn barrier(&self, before: Access, after: Access) -> Option<Barrier<'_>> {
        let needed = !(before.is_empty() && self.buffer_changes.is_empty() && self.texture_changes.is_empty());
        needed.then(|| Barrier::new(before, after).buffers(&self.buffer_changes).textures(&self.texture_changes))
    }

    /// Finds hazards and changes states, and gives the barrier's two masks. If `rest_for` is not empty, everything is
    /// put back to rest for that access.
    #[inline(always)]
    fn prepare(&mut self, accesses: &[ResourceAccess], implicit: ImplicitReads, rest_for: Access) -> (Access, Access) {
        let (mut used, mut hazard) = self.find_hazards(accesses);
        let first_class = match implicit {
            ImplicitReads::None if rest_for.is_empty() => 2,
            ImplicitReads::None => {
                used |= stages(rest_for);
                0
            }
            ImplicitReads::Refs(access) => {
                used |= stages(access);
                hazard |= self.unsynchronized.ref_writes & stages(access) != 0;
                1
            }
            ImplicitReads::All => {
                // Only a buffer can give indices or indirect arguments, so after mere textures that stage need not
                // wait.
                let input = self.unsynchronized.buffer_writes & stages(Access::INDEX);
                used |= stages(RENDER_READ) | input;
                hazard |= input != 0 || self.unsynchronized.writes & stages(RENDER_READ) != 0;
                0
            }
        };
        self.buffer_changes.clear();
        self.texture_changes.clear();
        if first_class < 2 {
            hazard |= self.rest(first_class, used);
        }

        let before = if hazard { self.order(used) } else { Access::empty() };
        self.change_states(accesses, used);
        if !self.texture_changes.is_empty() {
            // A change of layout is a write, which only this barrier's stages wait for.
            self.clock.note(access_mask(used));
            self.unsynchronized.writes |= !used;
            self.unsynchronized.ref_writes |= !used;
        }
        (before, access_mask(used))
    }

    /// Looks up each access's record, and gives the stages of the command and whether it must wait.
    #[inline(always)]
    fn find_hazards(&mut self, accesses: &[ResourceAccess]) -> (Stages, bool) {
        let (mut used, mut hazard) = (0, false);
        self.positions.clear();
        for access in accesses {
            let (stages, write) = (stages(access.mask), access.writes());
            let mut disturbs = write;
            let position = match access.part {
                Part::Buffer { id, range } => {
                    let position = self.buffers.find(id.0, |record| record.reset(id.0));
                    let record = &mut self.buffers.records[position];
                    hazard |= record.conflicts(range, write, stages, &self.clock);
                    if write || record.wanted.is_none() {
                        record.wanted = Some(access.state);
                    }
                    position
                }
                Part::Texture { id, range, whole } => {
                    let position = self.textures.find(id.0, |record| record.reset(id.0, whole, State::Read));
                    self.textures.records[position].visit(range, |subresource, _| {
                        hazard |= subresource.conflicts(access.state, write, stages, &self.clock);
                        subresource.wanted = true;
                        disturbs |= subresource.state != access.state;
                    });
                    position
                }
            };
            hazard |= disturbs && self.unsynchronized.readers(access) & stages != 0;
            used |= stages;
            self.positions.push(position as u32);
        }
        (used, hazard)
    }

    /// Puts the classes from `first_class` on back to rest, apart from what the command names, and says whether that
    /// must wait.
    fn rest(&mut self, first_class: usize, used: Stages) -> bool {
        let mut hazard = false;
        for class in first_class..2 {
            for &position in &self.transitioned_buffers[class] {
                let record = &mut self.buffers.records[position as usize];
                record.listed = false;
                if record.wanted.is_none() && record.state != State::Read {
                    self.buffer_changes.push(BufferTransition::new(BufferId(record.id), record.state, State::Read));
                    record.state = State::Read;
                }
            }
            for &(position, range) in &self.transitioned_textures[class] {
                let record = &mut self.textures.records[position as usize];
                let id = TextureId(record.id);
                record.visit(range, |subresource, part| {
                    subresource.listed = false;
                    if !subresource.wanted && subresource.state != State::Read {
                        hazard |= subresource.conflicts(State::Read, false, used, &self.clock);
                        let change = TextureTransition::new(id, part, subresource.state, State::Read);
                        // Dated to the next segment, in case this barrier starts one. That can only add a wait.
                        subresource.transition(change, (self.clock.now + 1, used), &mut self.texture_changes);
                    }
                });
            }
            self.transitioned_buffers[class].clear();
            self.transitioned_textures[class].clear();
        }
        hazard
    }

    #[inline(always)]
    fn change_states(&mut self, accesses: &[ResourceAccess], used: Stages) {
        for (access, &position) in accesses.iter().zip(&self.positions) {
            let (class, moved) = (usize::from(access.gives_refs), access.state != State::Read);
            match access.part {
                Part::Buffer { id, .. } => {
                    let record = &mut self.buffers.records[position as usize];
                    if let Some(state) = record.wanted.take().filter(|state| *state != record.state) {
                        self.buffer_changes.push(BufferTransition::new(id, record.state, state));
                        record.state = state;
                    }
                    if moved && !std::mem::replace(&mut record.listed, true) {
                        self.transitioned_buffers[class].push(position);
                    }
                }
                Part::Texture { id, range, .. } => {
                    let mut listed = true;
                    self.textures.records[position as usize].visit(range, |subresource, part| {
                        let change =
                            TextureTransition::new(id, part, subresource.state, access.state).discard(access.discard);
                        subresource.transition(change, (self.clock.now, used), &mut self.texture_changes);
                        listed &= subresource.listed;
                        (subresource.wanted, subresource.listed) = (false, subresource.listed || moved);
                    });
                    if moved && !listed {
                        self.transitioned_textures[class].push((position, range));
                    }
                }
            }
        }
    }

    /// Notes the accesses of the command that was just prepared.
    #[inline(always)]
    fn note(&mut self, accesses: &[ResourceAccess], implicit: ImplicitReads) {
        let access = match implicit {
            ImplicitReads::None => Access::empty(),
            ImplicitReads::Refs(access) => {
                self.unsynchronized.ref_reads = !0;
                access
            }
            ImplicitReads::All => {
                self.unsynchronized.reads = !0;
                RENDER_READ | Access::INDEX | Access::INDIRECT
            }
        };
        self.clock.note(access);
        for (index, access) in accesses.iter().enumerate() {
            self.note_access(access, self.positions[index] as usize);
        }
    }

    #[inline(always)]
    fn note_access(&mut self, access: &ResourceAccess, position: usize) {
        let (now, write) = (self.clock.now, access.writes());
        let written = if write { !0 } else { 0 };
        match access.part {
            Part::Buffer { range, .. } => {
                self.buffers.records[position].note(range, write, now);
                self.unsynchronized.buffer_writes |= written;
            }
            Part::Texture { range, .. } => {
                self.textures.records[position].visit(range, |subresource, _| {
                    *if write { &mut subresource.write } else { &mut subresource.read } = now
                });
            }
        }
        self.unsynchronized.writes |= written;
        self.unsynchronized.ref_writes |= if access.gives_refs { written } else { 0 };
        self.clock.note(access.mask);
    }
}
