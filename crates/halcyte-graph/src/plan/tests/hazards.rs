//! Checks that a plan is properly synchronised, by the contract of the backend interface alone.
//!
//! It shares nothing with the phases. It flattens the plan into what each queue would be given, follows every mip of
//! every layer by itself, and takes lifetimes from the commands, not from the placements.

use std::collections::HashMap;

use halcyte::hal::{Access, Queue, State, Subresources};

use crate::plan::{Model, Origin, Plan, Work, span};

pub type Checked<T = ()> = Result<T, String>;

/// A resource, a mip and a layer.
pub type Texels = (u32, u32, u32);

pub fn texels(resource: u32, part: Subresources) -> impl Iterator<Item = Texels> {
    part.mips().flat_map(move |mip| part.layers().map(move |layer| (resource, mip, layer)))
}

/// What a pass may read through stored references, beyond what it names.
pub fn reached(model: &Model, pass: usize) -> impl Iterator<Item = Texels> {
    let pass = &model.passes[pass];
    let referenced = model.resources.iter().zip(0..).filter(|(it, _)| it.referenced && !pass.ref_reads.is_empty());
    referenced
        .flat_map(|(resource, index)| texels(index, resource.whole()))
        .filter(|at| !model.uses_of(pass).iter().any(|named| texels(named.resource, named.part).any(|own| own == *at)))
}

#[derive(Clone, Copy, Debug)]
pub enum Command {
    Barrier(usize),
    Node(usize),
}

/// The commands of each batch.
pub fn commands(plan: &Plan) -> Vec<Vec<Command>> {
    let batches = plan.batches.iter().zip(&plan.barriers.of_batches).map(|(batch, barriers)| {
        let barriers = span(barriers).map(|index| (plan.barriers.list[index].position, 0, Command::Barrier(index)));
        let nodes = plan.positions(batch).map(|at| (at, 1, Command::Node(plan.sequence[at as usize] as usize)));
        let mut commands: Vec<_> = barriers.chain(nodes).collect();
        commands.sort_by_key(|&(position, rank, _)| (position, rank));
        commands.into_iter().map(|(_, _, command)| command).collect()
    });
    batches.collect()
}

/// An access by a command. For a transition, `access` is all that its barrier holds back.
#[derive(Clone, Copy, Debug)]
struct Event {
    batch: usize,
    index: usize,
    access: Access,
    transition: bool,
}

struct Timeline<'a> {
    plan: &'a Plan,
    commands: Vec<Vec<Command>>,
    /// For each batch, the batches that are over when it starts.
    follows: Vec<Vec<bool>>,
}

impl<'a> Timeline<'a> {
    fn new(plan: &'a Plan) -> Checked<Self> {
        let mut follows: Vec<Vec<bool>> = Vec::new();
        for (index, batch) in plan.batches.iter().enumerate() {
            let mut over = vec![false; plan.batches.len()];
            let same_queue = plan.batches[..index].iter().rposition(|other| other.queue == batch.queue);
            for earlier in same_queue.into_iter().chain(batch.waits_for.map(|waited| waited as usize)) {
                let implied = follows.get(earlier).ok_or(format!("batch {index} waits for a later one"))?;
                over.iter_mut().zip(implied).for_each(|(over, implied)| *over |= implied);
                over[earlier] = true;
            }
            follows.push(over);
        }
        let last = plan.batches.len() - 1;
        if plan.batches[last].queue != Queue::Main || follows[last][..last].contains(&false) {
            return Err("the last batch does not end the run".into());
        }
        Ok(Self { plan, commands: commands(plan), follows })
    }

    /// Whether `first` is finished and visible before `second` starts.
    fn ordered(&self, first: Event, second: Event) -> bool {
        if first.batch != second.batch {
            return self.follows[second.batch][first.batch];
        }
        if first.index >= second.index {
            return false;
        }
        let barriers = self.commands[first.batch][first.index + 1..=second.index].iter().filter_map(|command| {
            let Command::Barrier(index) = command else { return None };
            Some(&self.plan.barriers.list[*index])
        });
        // A transition belongs to some access of its barrier, and each kind of a command's accesses stands alone.
        let sources: Vec<Access> = if first.transition { vec![first.access] } else { first.access.iter().collect() };
        sources.into_iter().all(|source| {
            let mut visible = if first.transition { source } else { Access::empty() };
            let (mut chained, mut reaches_last) = (source, false);
            for barrier in barriers.clone() {
                reaches_last = barrier.before.intersects(chained);
                if reaches_last {
                    chained |= barrier.after;
                }
                if barrier.before.intersects(source) {
                    visible |= barrier.after;
                }
            }
            match second.transition {
                true => reaches_last || (visible.contains(second.access) && !first.transition),
                false => visible.contains(second.access),
            }
        })
    }
}

#[derive(Clone)]
struct History {
    state: State,
    write: Option<Event>,
    reads: Vec<Event>,
}

/// Every hazard is ordered, every state is right, and no two transients use a byte at once.
///
/// Returns the lower bound on memory: the most bytes that are live together, summed over the classes of memory.
pub fn check(model: &Model, plan: &Plan) -> Checked<u64> {
    let timeline = Timeline::new(plan)?;
    let mut histories: HashMap<Texels, History> = HashMap::new();
    let mut events: Vec<Vec<Event>> = vec![Vec::new(); model.resources.len()];
    let mut of_passes = vec![None; model.passes.len()];
    for (batch, commands) in timeline.commands.iter().enumerate() {
        for (index, &command) in commands.iter().enumerate() {
            let mut touch = |at: Texels, event: Event, states: (State, State), writes: bool| {
                let transient = model.resources[at.0 as usize].origin == Origin::Transient;
                let state = if transient { State::Undefined } else { State::Read };
                let history = histories.entry(at).or_insert(History { state, write: None, reads: Vec::new() });
                if history.state != states.0 {
                    return Err(format!("{command:?} takes {at:?} to be {:?}, not {:?}", states.0, history.state));
                }
                let seen = &mut events[at.0 as usize];
                if state == states.0 && transient && seen.iter().any(|seen| (seen.batch, seen.index) != (batch, index))
                {
                    return Err(format!("{command:?} activates {at:?} apart from the rest of its resource"));
                }
                let is_own = |other: Event| !event.transition && (other.batch, other.index) == (batch, index);
                let conflicts = history.write.iter().chain(history.reads.iter().filter(|_| writes));
                // After reads that waited for it, a write is ordered through them.
                let skip = usize::from(writes && history.write.is_some() && !history.reads.is_empty());
                if let Some(earlier) =
                    conflicts.skip(skip).find(|&&earlier| !is_own(earlier) && !timeline.ordered(earlier, event))
                {
                    return Err(format!("{command:?} races on {at:?}: {earlier:?} and {event:?}"));
                }
                if writes {
                    *history = History { state: states.1, write: Some(event), reads: Vec::new() };
                } else {
                    history.reads.push(event);
                }
                seen.push(event);
                Ok(())
            };
            match command {
                Command::Barrier(barrier) => {
                    let barrier = &plan.barriers.list[barrier];
                    let event = Event { batch, index, access: barrier.after, transition: true };
                    for moved in &plan.barriers.transitions[span(&barrier.transitions)] {
                        texels(moved.resource, moved.part)
                            .try_for_each(|at| touch(at, event, (moved.before, moved.after), true))?;
                    }
                }
                Command::Node(node) => {
                    let node = &plan.nodes[node];
                    let on_main = plan.batches[batch].queue == Queue::Main;
                    if !node.zeroes {
                        of_passes[node.pass as usize] = Some((batch, index));
                        let event = Event {
                            batch,
                            index,
                            access: model.passes[node.pass as usize].ref_reads,
                            transition: false,
                        };
                        reached(model, node.pass as usize)
                            .try_for_each(|at| touch(at, event, (State::Read, State::Read), false))?;
                    }
                    for named in plan.uses_of(node).iter().map(|planned| planned.named) {
                        let resource = &model.resources[named.resource as usize];
                        let main_only = matches!(model.passes[node.pass as usize].work, Work::Render | Work::Main);
                        if !on_main && (main_only || !resource.any_queue || named.state == State::Attachment) {
                            return Err(format!("{command:?} cannot run on the compute queue"));
                        }
                        let event = Event { batch, index, access: named.access, transition: false };
                        texels(named.resource, named.part)
                            .try_for_each(|at| touch(at, event, (named.state, named.state), named.effect.writes()))?;
                    }
                }
            }
        }
        if let Some((at, _)) = histories.iter().find(|(_, history)| history.state != State::Read) {
            return Err(format!("batch {batch} does not leave {at:?} at rest"));
        }
    }
    for &(first, second) in &model.orders {
        if let (Some(a), Some(b)) = (of_passes[first as usize], of_passes[second as usize])
            && !(timeline.follows[b.0][a.0] || (a.0 == b.0 && a.1 < b.1))
        {
            return Err(format!("pass {second} does not follow pass {first}"));
        }
    }
    check_memory(model, &timeline, &events)?;
    Ok(peak(model, &timeline, &events))
}

fn check_memory(model: &Model, timeline: &Timeline<'_>, events: &[Vec<Event>]) -> Checked {
    let mut placed = Vec::new();
    for (index, (resource, events)) in model.resources.iter().zip(events).enumerate() {
        let Some(&activation) = events.first().filter(|_| resource.origin == Origin::Transient) else { continue };
        let memory = &timeline.plan.memory;
        let placement = memory.placement(index as u32).ok_or(format!("resource {index} has no place"))?;
        let (heap, footprint) = (memory.heaps[placement.heap as usize], resource.footprint);
        let bytes = placement.offset..placement.offset + footprint.size;
        let aligned = bytes.start.is_multiple_of(footprint.alignment) && heap.alignment >= footprint.alignment;
        if heap.class != footprint.class || bytes.end > heap.size || !aligned {
            return Err(format!("resource {index} does not fit its heap"));
        }
        let own_barrier = |event: &Event| (event.batch, event.index) == (activation.batch, activation.index);
        let follows =
            |event: &Event| event.batch == activation.batch || timeline.follows[event.batch][activation.batch];
        if !events.iter().all(|event| own_barrier(event) || follows(event)) {
            return Err(format!("resource {index} may be used before it has its memory"));
        }
        placed.push((index, placement.heap, bytes));
    }
    // Each use of an earlier owner, or something that is itself ordered after that use, precedes the activation.
    let over_before = |a: usize, b: usize| {
        let mut over: Vec<Event> = vec![events[b][0]];
        events[a].iter().rev().all(|&event| {
            let same_barrier =
                |later: &Event| event.transition && (later.batch, later.index) == (event.batch, event.index);
            let ordered =
                over.iter().any(|&later| timeline.ordered(event, later)) || over[1..].iter().any(same_barrier);
            over.push(event);
            ordered
        })
    };
    for (at, (a, heap, bytes)) in placed.iter().enumerate() {
        for (b, other_heap, other) in &placed[..at] {
            let overlap = heap == other_heap && bytes.start < other.end && other.start < bytes.end;
            if overlap && !over_before(*b, *a) && !over_before(*a, *b) {
                return Err(format!("resources {a} and {b} overlap while both live"));
            }
        }
    }
    Ok(())
}

/// A transient is live at a command of the main queue unless the GPU must have finished with it by then, or cannot have
/// begun. Commands with no barrier between them may run together.
fn peak(model: &Model, timeline: &Timeline<'_>, events: &[Vec<Event>]) -> u64 {
    let mut peaks: HashMap<u32, u64> = HashMap::new();
    for (batch, commands) in timeline.commands.iter().enumerate() {
        let is_barrier = |command: &Command| matches!(command, Command::Barrier(_));
        let mut start = 0;
        for group in commands.chunk_by(|a, b| is_barrier(a) == is_barrier(b)) {
            let indices = start..start + group.len();
            start = indices.end;
            if timeline.plan.batches[batch].queue != Queue::Main || is_barrier(&group[0]) {
                continue;
            }
            let over =
                |e: &Event| if e.batch == batch { e.index < indices.start } else { timeline.follows[batch][e.batch] };
            let ahead =
                |e: &Event| if e.batch == batch { e.index >= indices.end } else { timeline.follows[e.batch][batch] };
            let mut live: HashMap<u32, u64> = HashMap::new();
            for (resource, events) in model.resources.iter().zip(events) {
                let mut uses = events.iter().filter(|event| !event.transition);
                if resource.origin == Origin::Transient && !uses.clone().all(over) && !uses.all(ahead) {
                    *live.entry(resource.footprint.class).or_default() += resource.footprint.size;
                }
            }
            for (class, bytes) in live {
                let peak = peaks.entry(class).or_default();
                *peak = bytes.max(*peak);
            }
        }
    }
    peaks.values().sum()
}
