//! The checks on a submission: states, hazards, queries, and the order between queues.

use std::collections::{HashMap, HashSet, VecDeque};
use std::ops::Range;

use halcyte_hal::*;

use super::Check;
use super::clock::TimelineValues;
use super::list::{ListState, Part, Step, Transition, Use};
use super::objects::{Kind, Object, Registry, Serial, Status, Subresource};
use crate::{Call, QUEUES};

/// Stands for the submit's own value, which is not known yet.
const THIS_SUBMIT: u64 = u64::MAX;

/// How many of a resource's latest accesses are compared with a new one, so that long lists stay quick.
const HISTORY_LENGTH: usize = 32;

/// An earlier access.
struct PriorAccess {
    call: Call,
    part: Part,
    how: Use,
    /// The accesses that it is known to come before, as of barrier number `barriers`.
    precedes: Access,
    barriers: usize,
}

fn widen(access: Access) -> Access {
    if access.contains(Access::ANY) { access | !Access::HOST_READ } else { access }
}

impl PriorAccess {
    fn precedes(&mut self, access: Access, barriers: &[(Access, Access)]) -> bool {
        for &(before, after) in &barriers[self.barriers..] {
            if before.intersects(self.how.access | self.precedes) {
                self.precedes |= after;
            }
        }
        self.barriers = barriers.len();
        self.precedes.intersects(access)
    }
}

/// What a submission changes. Nothing is changed until the backend has accepted it.
pub(super) struct Outcome {
    queue: Queue,
    before: TimelineValues,
    status: HashMap<Serial, Status>,
    unpublished: Vec<(Serial, Range<u64>)>,
}

impl Outcome {
    pub(super) fn commit(self, registry: &mut Registry, submission: &Submission<'_>, value: u64) {
        let queue = self.queue as usize;
        registry.clock.submit(self.queue, value, self.before);
        registry.unpublished = self.unpublished;
        for (serial, mut status) in self.status {
            let points = status
                .subresources
                .iter_mut()
                .flat_map(|subresource| [&mut subresource.used[queue], &mut subresource.written[queue]]);
            points.filter(|point| **point == THIS_SUBMIT).for_each(|point| *point = value);
            registry.objects.entry(serial).and_modify(|object| object.status = status);
        }
        for id in submission.commands {
            let Some(list) = registry.ended.get_mut(id) else { continue };
            list.used[queue] = value;
            for &serial in list.recorded.referenced.keys() {
                registry.objects.entry(serial).and_modify(|object| object.used[queue] = value);
            }
        }
    }
}

/// A list and its continuations.
struct Chain<'a> {
    registry: &'a Registry,
    outcome: &'a mut Outcome,
    barriers: Vec<(Access, Access)>,
    history: HashMap<Serial, VecDeque<PriorAccess>>,
    /// What may have left its resting state.
    moved: HashSet<Serial>,
    written_queries: HashSet<(Serial, u32)>,
    groups: u32,
}

pub(super) fn replay(registry: &Registry, queue: Queue, submission: &Submission<'_>) -> Check<Outcome> {
    submission.waits.iter().try_for_each(|&(queue, value)| registry.clock.was_submitted(queue, value))?;
    let mut lists = Vec::new();
    for (index, id) in submission.commands.iter().enumerate() {
        let list = registry.ended.get(id).ok_or("a list has been begun again or dropped, or is from another device")?;
        let recorded = &list.recorded;
        ensure!(
            recorded.queue == queue,
            "a list for the {:?} queue is submitted to the {queue:?} queue",
            recorded.queue
        );
        let again = list.used != TimelineValues::default() || submission.commands[..index].contains(id);
        ensure!(recorded.desc.reusable || !again, "a list that is not reusable is submitted twice");
        ensure!(recorded.slot_tables == registry.slot_tables, "the slot table was set after a list was begun");
        for (serial, name) in &recorded.referenced {
            let object =
                registry.objects.get(serial).ok_or_else(|| format!("{name} was destroyed after it was recorded"))?;
            ensure!(!object.withheld, "{name} is not acquired");
        }
        lists.push(recorded);
    }
    ensure!(!lists.first().is_some_and(|recorded| recorded.desc.continues), "the first list is a continuation");

    let before = registry.clock.before(queue, submission.waits);
    let mut outcome = Outcome { queue, before, status: HashMap::new(), unpublished: registry.unpublished.clone() };
    for lists in lists.chunk_by(|_, next| next.desc.continues) {
        let chain = Chain {
            registry,
            outcome: &mut outcome,
            barriers: Vec::new(),
            history: HashMap::new(),
            moved: HashSet::new(),
            written_queries: HashSet::new(),
            groups: 0,
        };
        chain.run(lists)?;
    }
    Ok(outcome)
}

impl<'a> Chain<'a> {
    fn run(mut self, lists: &[&ListState]) -> Check {
        let mut suspended = &None;
        for recorded in lists {
            ensure!(*suspended == recorded.resumes, "a list resumes a pass other than the one that the last suspended");
            suspended = &recorded.suspends;
            for (call, step) in &recorded.steps {
                self.step(*call, step).map_err(|rule| format!("{call:?}: {rule}"))?;
            }
        }
        ensure!(suspended.is_none(), "a pass is suspended and not resumed");
        ensure!(self.groups == 0, "a debug group is not closed");
        for serial in &self.moved {
            let mut states = self.outcome.status[serial].subresources.iter().map(|subresource| subresource.state);
            if let Some(state) = states.find(|state| !matches!(state, State::Read | State::Undefined | State::Present))
            {
                return Err(format!("{} is left in {state:?}, and must rest in Read", self.object(*serial).name));
            }
        }
        Ok(())
    }

    fn object(&self, serial: Serial) -> &'a Object {
        &self.registry.objects[&serial]
    }

    fn status(&mut self, serial: Serial) -> &mut Status {
        let object = self.object(serial);
        self.outcome.status.entry(serial).or_insert_with(|| object.status.clone())
    }

    fn step(&mut self, call: Call, step: &Step) -> Check {
        match *step {
            Step::Use(serial, ref part, how) => self.access(call, serial, part, how)?,
            Step::Barrier(before, after, ref transitions) => self.barrier(before, after, transitions)?,
            Step::ResetQueries(set, ref queries) => {
                self.status(set).ready[queries.start as usize..queries.end as usize].fill(true);
                self.written_queries.retain(|(other, query)| *other != set || !queries.contains(query));
            }
            Step::WriteQuery(set, query) => {
                let ready = std::mem::take(&mut self.status(set).ready[query as usize]);
                ensure!(ready, "query {query} of {} was not reset", self.object(set).name);
                self.written_queries.insert((set, query));
            }
            Step::ResolveQueries(set, ref queries) => {
                if let Some(query) = queries.clone().find(|&query| !self.written_queries.contains(&(set, query))) {
                    return Err(format!("query {query} of {} was not written in this list", self.object(set).name));
                }
            }
            Step::WriteStructure(structure) => self.status(structure).built = true,
            Step::ReadStructure(structure) => {
                ensure!(self.status(structure).built, "{} has not been built", self.object(structure).name);
            }
            Step::PushGroup => self.groups += 1,
            Step::PopGroup => self.groups = self.groups.checked_sub(1).ok_or("no group is open")?,
        }
        Ok(())
    }

    /// Checks that this queue may access a part now, and visits its subresources.
    fn subresources(
        &mut self,
        serial: Serial,
        part: &Part,
        writes: bool,
        mut visit: impl FnMut(&mut Subresource) -> Check,
    ) -> Check {
        let (Object { name, kind, .. }, queue, before) = (self.object(serial), self.outcome.queue, self.outcome.before);
        let status = self.status(serial);
        let indices: Vec<usize> = match (kind, part) {
            (Kind::Texture(texture), Part::Texels(range, _)) => {
                let first = *status.queue.get_or_insert(queue);
                ensure!(
                    texture.desc.shared || first == queue,
                    "{name} is not shared, and the {first:?} queue has used it"
                );
                texture.subresources(*range).collect()
            }
            _ => (0..status.subresources.len()).collect(),
        };
        for index in indices {
            let subresource = &mut status.subresources[index];
            let earlier = if writes { subresource.used } else { subresource.written };
            if let Some(other) = QUEUES.into_iter().find(|&q| q != queue && earlier[q as usize] > before[q as usize]) {
                let value = earlier[other as usize];
                return Err(format!(
                    "{name} is in use by submit {value} of the {other:?} queue, which is not waited for"
                ));
            }
            subresource.used[queue as usize] = THIS_SUBMIT;
            if writes {
                subresource.written[queue as usize] = THIS_SUBMIT;
            }
            visit(subresource)?;
        }
        Ok(())
    }

    /// Checks that whatever conflicts with an access is ordered before it.
    fn order(&mut self, serial: Serial, part: Option<&Part>, how: Use) -> Check {
        let name = &self.object(serial).name;
        for prior in self.history.get_mut(&serial).into_iter().flatten() {
            let conflicts = (how.writes || prior.how.writes) && part.is_none_or(|part| part.overlaps(&prior.part));
            ensure!(
                !conflicts || prior.precedes(how.access, &self.barriers),
                "no barrier orders {:?} of {name} after {:?} by {:?}",
                how.access,
                prior.how.access,
                prior.call
            );
        }
        Ok(())
    }

    fn remember(&mut self, call: Call, serial: Serial, part: &Part, how: Use, precedes: Access) {
        let history = self.history.entry(serial).or_default();
        if history.len() == HISTORY_LENGTH {
            history.pop_front();
        }
        history.push_back(PriorAccess { call, part: part.clone(), how, precedes, barriers: self.barriers.len() });
    }

    fn access(&mut self, call: Call, serial: Serial, part: &Part, how: Use) -> Check {
        let Object { name, kind, .. } = self.object(serial);
        self.subresources(serial, part, how.writes, |subresource| {
            ensure!(
                how.states.contains(&subresource.state),
                "{name} is in {:?}, and must be in {:?}",
                subresource.state,
                how.states[0]
            );
            Ok(())
        })?;
        match (kind, part) {
            // The GPU never writes it, so it has no hazards.
            (Kind::Buffer { memory: Memory::Upload, .. }, _) => return Ok(()),
            (Kind::Buffer { memory: Memory::Readback, .. }, Part::Bytes(bytes)) => {
                self.outcome.unpublished.push((serial, bytes.clone()));
            }
            _ => {}
        }
        self.order(serial, Some(part), how)?;
        self.remember(call, serial, part, how, Access::empty());
        Ok(())
    }

    fn barrier(&mut self, before: Access, after: Access, transitions: &[Transition]) -> Check {
        let (mut before, after) = (widen(before), widen(after));
        if before.intersects(Access::VERTEX_READ | Access::FRAGMENT_READ | Access::COMPUTE_READ) {
            before |= Access::UNIFORM;
        }
        self.barriers.push((before, after));
        if before.contains(Access::COPY_WRITE) && after.contains(Access::HOST_READ) {
            self.outcome.unpublished.clear();
        }
        let how = Use { states: &[], access: after, writes: true };
        for &Transition { object: serial, ref part, before, after: state } in transitions {
            let Object { name, placed, .. } = self.object(serial);
            self.subresources(serial, part, true, |subresource| {
                let takes_over = placed.is_some() && (before, subresource.state) == (State::Undefined, State::Read);
                ensure!(
                    subresource.state == before || takes_over,
                    "{name} is in {:?}, not {before:?}",
                    subresource.state
                );
                subresource.state = state;
                Ok(())
            })?;
            self.moved.insert(serial);
            if let Part::Texels(range, _) = part {
                self.order(serial, Some(part), how)?;
                // Whatever comes after the transition comes after these too.
                let covered =
                    |prior: &PriorAccess| matches!(&prior.part, Part::Texels(part, _) if range.contains(part));
                self.history.entry(serial).or_default().retain(|prior| !covered(prior));
                self.remember(Call::Barrier, serial, part, how, after);
            }
        }
        let mut first_uses = transitions.iter().filter(|transition| transition.before == State::Undefined);
        first_uses.try_for_each(|transition| self.take_over(transition.object, how))
    }

    /// Takes a placed resource's memory from whatever else lies there.
    fn take_over(&mut self, serial: Serial, how: Use) -> Check {
        let Object { name, parent: Some(heap), placed: Some(bytes), .. } = self.object(serial) else { return Ok(()) };
        let Some(heap) = self.registry.objects.get(heap) else { return Ok(()) };
        for &other in heap.children.iter().filter(|&&other| other != serial) {
            let neighbour = self.object(other);
            if neighbour.placed.as_ref().is_some_and(|its| its.start < bytes.end && bytes.start < its.end) {
                for subresource in &mut self.status(other).subresources {
                    let state = std::mem::replace(&mut subresource.state, State::Undefined);
                    let rests = matches!(state, State::Read | State::Undefined);
                    ensure!(rests, "{name} takes the memory of {}, which is still in {state:?}", neighbour.name);
                }
                self.order(other, None, how)?;
                self.history.remove(&other);
            }
        }
        Ok(())
    }
}
