//! Phase 8: derive the one barrier before each step, and the one that puts a batch's resources back to rest.
//!
//! A transient goes back to rest before it gives up its memory, since Direct3D 12 must be told its true state when it
//! next takes memory over. That joins the next barrier, unless the memory changes hands in that very barrier: the two
//! changes of layout would then race, so the first gets a barrier of its own.

use std::ops::Range;

use halcyte::hal::{Access, State, Subresources};

use super::alias::Memory;
use super::cells::Cells;
use super::load_store::Nodes;
use super::queues::Schedule;
use super::{Effect, Model, NONE, Origin, Use, span};

#[derive(Clone, Debug, Default)]
pub(crate) struct Barrier {
    /// The position in the sequence that it precedes, or at which its batch ends.
    pub position: u32,
    pub before: Access,
    pub after: Access,
    pub transitions: Range<u32>,
    pub causes: Range<u32>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Transition {
    pub resource: u32,
    pub part: Subresources,
    pub before: State,
    pub after: State,
    pub discard: bool,
}

/// One reason for a barrier.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cause {
    pub node: u32,
    /// An index of the plan's uses.
    pub named: u32,
    pub hazard: Hazard,
    /// Whether the use is an earlier node's, and this one may read its part through a stored reference.
    pub by_reference: bool,
}

/// Why a use needs a barrier, with the latest node that it waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hazard {
    AfterWrite(u32),
    AfterRead(u32),
    /// It is the first of a transient, which takes over memory.
    FirstUse,
    /// It is the first of these mips and layers, which took over their memory with others.
    AfterActivation,
    /// It is the first in its batch, and needs another state than the resting one.
    FromRest,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Barriers {
    /// In the order of recording.
    pub list: Vec<Barrier>,
    /// Those of each batch.
    pub of_batches: Vec<Range<u32>>,
    pub transitions: Vec<Transition>,
    pub causes: Vec<Cause>,
}

/// What has happened to a cell in the current batch.
#[derive(Clone, Copy)]
struct Cell {
    state: State,
    /// The last write, and any change of state since.
    written: Access,
    /// What those have been made visible to.
    visible: Access,
    /// The reads since.
    read: Access,
    writer: u32,
    reader: u32,
}

const AT_REST: Cell = Cell {
    state: State::Read,
    written: Access::empty(),
    visible: Access::empty(),
    read: Access::empty(),
    writer: NONE,
    reader: NONE,
};

const KINDS: usize = Access::all().bits().count_ones() as usize;

/// What the batch has done to referenced resources as a class, so that a pass need not look at each of them.
#[derive(Default)]
struct References {
    /// The uses that have changed one, and for each kind of access how many of those it has been ordered after.
    changes: Vec<u32>,
    seen: [usize; KINDS],
    /// The reads through references in earlier steps, and the latest node to make any.
    read: Option<(Access, u32)>,
}

struct Walk<'a> {
    model: &'a Model,
    cells: &'a Cells,
    states: Vec<Cell>,
    /// For each resource, the last step that uses it, until that has come.
    last_step: Vec<u32>,
    /// The resources that the batch has used so far, and for each resource the last batch to list it there.
    used: Vec<u32>,
    used_in: Vec<u32>,
    /// Transients whose first use is in this step.
    activated: Vec<u32>,
    /// Transients whose last use was in the previous step, and which it did not leave at rest.
    expired: Vec<u32>,
    /// The last accesses of transients whose last use is past, for as long as some kind of access is not ordered after
    /// them. This stands in for the previous owners of each new transient's memory, at a cost that does not grow with
    /// them.
    released: [Access; KINDS],
    references: References,
    barrier: Barrier,
    out: Barriers,
}

pub(super) fn derive(model: &Model, cells: &Cells, work: &Nodes, schedule: &Schedule, memory: &Memory) -> Barriers {
    let mut walk = Walk::new(model, cells, work, schedule);
    let (mut position, referenced) = (0, model.resources.iter().any(|resource| resource.referenced));
    for (batch, batch_index) in schedule.batches.iter().zip(0..) {
        let first = walk.out.list.len() as u32;
        for step in batch.steps.clone() {
            let positions = &schedule.steps[step as usize].nodes;
            let nodes = &schedule.sequence[span(positions)];
            let uses = nodes.iter().flat_map(|&node| work.uses_of(node as usize));
            uses.clone().for_each(|named| walk.note_use(batch_index, named.resource));
            let apart = memory.may_overlap(model, &walk.expired, &walk.activated);
            let retired = walk.retire();
            if apart {
                walk.close(position, retired);
            }
            for &node in nodes {
                for at in work.nodes[node as usize].uses.clone() {
                    walk.prepare(node, at, &work.uses[at as usize].named, false);
                }
            }
            if referenced {
                walk.read_through_references(work, nodes);
            }
            walk.activate_the_rest();
            walk.close(position, retired && !apart);
            uses.for_each(|named| walk.note_last_use(step, named.resource));
            position = positions.end;
        }
        walk.end_batch(position);
        walk.out.of_batches.push(first..walk.out.list.len() as u32);
    }
    walk.out
}

fn kinds(access: Access) -> impl Iterator<Item = usize> {
    let mut bits = access.bits();
    std::iter::from_fn(move || {
        let kind = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        kind
    })
}

impl<'a> Walk<'a> {
    fn new(model: &'a Model, cells: &'a Cells, work: &Nodes, schedule: &Schedule) -> Self {
        let mut states = vec![AT_REST; cells.count];
        for (_, index) in model.resources.iter().zip(0..).filter(|(resource, _)| resource.origin == Origin::Transient) {
            states[cells.of_resource(index)].fill(Cell { state: State::Undefined, ..AT_REST });
        }
        let mut last_step = vec![NONE; model.resources.len()];
        for (step, index) in schedule.steps.iter().zip(0..) {
            for &node in &schedule.sequence[span(&step.nodes)] {
                work.uses_of(node as usize).for_each(|named| last_step[named.resource as usize] = index);
            }
        }
        let out = Barriers {
            list: Vec::with_capacity(schedule.steps.len() + schedule.batches.len()),
            of_batches: Vec::with_capacity(schedule.batches.len()),
            transitions: Vec::with_capacity(work.uses.len()),
            causes: Vec::with_capacity(work.uses.len()),
        };
        Self {
            model,
            cells,
            states,
            last_step,
            used: Vec::with_capacity(model.resources.len()),
            used_in: vec![NONE; model.resources.len()],
            activated: Vec::new(),
            expired: Vec::new(),
            released: Default::default(),
            references: References::default(),
            barrier: Barrier::default(),
            out,
        }
    }

    fn note_use(&mut self, batch: u32, resource: u32) {
        let last_batch = std::mem::replace(&mut self.used_in[resource as usize], batch);
        if last_batch != batch {
            self.used.push(resource);
        }
        if last_batch == NONE && self.model.resources[resource as usize].origin == Origin::Transient {
            self.activated.push(resource);
        }
    }

    /// Adds to the step's barrier what one use needs.
    fn prepare(&mut self, node: u32, at: u32, named: &Use, by_reference: bool) {
        let resource = &self.model.resources[named.resource as usize];
        let first_transition = self.out.transitions.len();
        let (mut cells, mut hazard) = (0, None);
        self.cells.each(named, |index| {
            let cell = &mut self.states[index];
            let (moves, writes) = (cell.state != named.state, named.effect.writes());
            cells += 1;
            if resource.referenced {
                if by_reference && (cell.writer == node || cell.reader == node) {
                    return;
                }
                if let Some((read, reader)) = self.references.read.filter(|_| named.changes()) {
                    cell.read |= read;
                    cell.reader = if (cell.reader, cell.writer) == (NONE, NONE) { reader } else { cell.reader };
                }
            }
            let before = match cell.state {
                State::Undefined => kinds(named.access).fold(Access::empty(), |all, kind| all | self.released[kind]),
                _ if moves || writes => cell.read | cell.written,
                _ if !cell.visible.contains(named.access) => cell.written,
                _ => Access::empty(),
            };
            if moves || !before.is_empty() {
                self.barrier.before |= before;
                self.barrier.after |= named.access;
                hazard = Some(match *cell {
                    Cell { state: State::Undefined, .. } => Hazard::FirstUse,
                    Cell { reader, .. } if reader != NONE && (moves || writes) => Hazard::AfterRead(reader),
                    Cell { writer: NONE, written, .. } if written.is_empty() => Hazard::FromRest,
                    Cell { writer: NONE, reader: NONE, .. } => Hazard::AfterActivation,
                    Cell { writer: NONE, reader, .. } => Hazard::AfterRead(reader),
                    Cell { writer, .. } => Hazard::AfterWrite(writer),
                });
            }
            if moves {
                let (before, after, discard) = (cell.state, named.state, named.effect == Effect::Clear);
                let part = self.cells.part(named.resource, resource, index);
                self.out.transitions.push(Transition { resource: named.resource, part, before, after, discard });
                (cell.state, cell.read, cell.visible) = (after, Access::empty(), Access::empty());
                cell.written |= named.access;
            }
            if writes {
                *cell = Cell { state: named.state, written: named.access, writer: node, ..AT_REST };
            } else {
                (cell.read, cell.visible, cell.reader) = (cell.read | named.access, cell.visible | named.access, node);
            }
        });
        self.merge(first_transition, cells, named.part);
        self.out.causes.extend(hazard.map(|hazard| Cause { node, named: at, hazard, by_reference }));
    }

    /// Adds to the step's barrier what its nodes need to follow stored references, once their own uses are prepared.
    fn read_through_references(&mut self, work: &Nodes, nodes: &[u32]) {
        for &node in nodes {
            let (access, end) = (work.ref_reads(self.model, node as usize), self.references.changes.len());
            let unseen = kinds(access).map(|kind| std::mem::replace(&mut self.references.seen[kind], end)).min();
            for change in unseen.unwrap_or(end)..end {
                let at = self.references.changes[change];
                let read = Use { state: State::Read, access, effect: Effect::Read, ..work.uses[at as usize].named };
                self.prepare(node, at, &read, true);
            }
            if !access.is_empty() {
                self.references.read = Some((self.references.read.map_or(access, |(read, _)| read | access), node));
            }
        }
        let uses = nodes.iter().flat_map(|&node| work.nodes[node as usize].uses.clone());
        self.references.changes.extend(uses.filter(|&at| {
            let named = &work.uses[at as usize].named;
            self.model.resources[named.resource as usize].referenced && named.changes()
        }));
    }

    /// Makes one transition of those from `first` on, if they move all the cells of `part` alike.
    fn merge(&mut self, first: usize, cells: usize, part: Subresources) {
        let made = &mut self.out.transitions[first..];
        if cells > 1 && made.len() == cells && made.iter().all(|other| other.before == made[0].before) {
            made[0].part = part;
            self.out.transitions.truncate(first + 1);
        }
    }

    /// A transient takes over its memory in one barrier, so the cells that are not used yet go to rest in it.
    fn activate_the_rest(&mut self) {
        while let Some(index) = self.activated.pop() {
            for at in self.cells.of_resource(index) {
                if self.states[at].state == State::Undefined {
                    let part = self.cells.part(index, &self.model.resources[index as usize], at);
                    let (before, after) = (State::Undefined, State::Read);
                    self.out.transitions.push(Transition { resource: index, part, before, after, discard: false });
                    self.states[at] = Cell { written: self.barrier.after, ..AT_REST };
                    self.barrier.before |=
                        kinds(self.barrier.after).fold(Access::empty(), |all, kind| all | self.released[kind]);
                }
            }
        }
    }

    /// Notes the last accesses of a transient, if this step is the last to use it.
    fn note_last_use(&mut self, step: u32, resource: u32) {
        let transient = self.model.resources[resource as usize].origin == Origin::Transient;
        if transient && self.last_step[resource as usize] == step {
            self.last_step[resource as usize] = NONE;
            let cells = &self.states[self.cells.of_resource(resource)];
            let accesses = cells.iter().fold(Access::empty(), |all, cell| all | cell.read | cell.written);
            self.released.iter_mut().for_each(|released| *released |= accesses);
            if cells.iter().any(|cell| cell.state != State::Read) {
                self.expired.push(resource);
            }
        }
    }

    /// Puts the expired to rest, and says whether there were any.
    fn retire(&mut self) -> bool {
        let any = !self.expired.is_empty();
        while let Some(resource) = self.expired.pop() {
            self.rest(resource);
        }
        any
    }

    fn rest(&mut self, index: u32) {
        let resource = &self.model.resources[index as usize];
        let first_transition = self.out.transitions.len();
        for at in self.cells.of_resource(index) {
            let cell = std::mem::replace(&mut self.states[at], AT_REST);
            if cell.state != State::Read {
                self.barrier.before |= cell.read | cell.written;
                let (part, before, after) = (self.cells.part(index, resource, at), cell.state, State::Read);
                self.out.transitions.push(Transition { resource: index, part, before, after, discard: false });
            }
        }
        self.merge(first_transition, self.cells.of_resource(index).len(), resource.whole());
    }

    /// The next batch starts after this one as a whole, so it inherits no hazards.
    fn end_batch(&mut self, position: u32) {
        while let Some(resource) = self.used.pop() {
            self.rest(resource);
        }
        self.close(position, false);
        self.expired.clear();
        (self.released, self.references) = Default::default();
    }

    /// Ends the barrier that is being built. If it `retires` transients, their memory is written by its transitions.
    fn close(&mut self, position: u32, retires: bool) {
        let ends = (self.out.transitions.len() as u32, self.out.causes.len() as u32);
        let next = Barrier { transitions: ends.0..ends.0, causes: ends.1..ends.1, ..Barrier::default() };
        let mut barrier = std::mem::replace(&mut self.barrier, next);
        (barrier.position, barrier.transitions.end, barrier.causes.end) = (position, ends.0, ends.1);
        if barrier.after.is_empty() {
            // No command waits for resources that only go to rest, but a transition needs some access to belong to.
            barrier.after = barrier.before;
        }
        kinds(barrier.after).for_each(|kind| self.released[kind].remove(barrier.before));
        if retires {
            self.released.iter_mut().for_each(|released| *released |= barrier.after);
        }
        if !barrier.after.is_empty() {
            self.out.list.push(barrier);
        }
    }
}
