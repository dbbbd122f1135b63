//! Phase 6: give each node a queue, and cut each queue's work into submissions where the queues wait for each other.

use std::ops::Range;

use halcyte::hal::{Queue, State};

use super::depend::Edges;
use super::load_store::Nodes;
use super::{Model, NONE, Pass, Work};

/// Which passes run on the compute queue, beside the others. On a device that has none, all run on the main queue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum AsyncCompute {
    /// None.
    Off,
    /// Those that ask for it.
    #[default]
    Marked,
    /// Those, and every compute pass that is scheduled beside a render pass. Each change of queue costs a submission,
    /// so measure before keeping this.
    Auto,
}

impl AsyncCompute {
    pub(crate) fn may_move(self, pass: &Pass) -> bool {
        pass.work == Work::Compute && (self == Self::Auto || (self == Self::Marked && pass.wants_async))
    }
}

/// A barrier, and then nodes that do not depend on each other.
#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub level: u32,
    /// Positions in the sequence.
    pub nodes: Range<u32>,
}

/// One submission. It begins and ends with every live resource at rest.
#[derive(Clone, Debug)]
pub(crate) struct Batch {
    pub queue: Queue,
    pub steps: Range<u32>,
    /// An earlier batch of the other queue.
    pub waits_for: Option<u32>,
}

pub(super) struct Schedule {
    pub sequence: Vec<u32>,
    pub steps: Vec<Step>,
    pub batches: Vec<Batch>,
}

pub(super) fn depth(steps: &[Step]) -> u32 {
    steps.iter().map(|step| step.level + 1).max().unwrap_or(0)
}

const QUEUES: [Queue; 2] = [Queue::Main, Queue::Compute];

/// Whether each node may go to the compute queue. Empty if none may.
pub(super) fn movable(model: &Model, work: &Nodes, policy: AsyncCompute) -> Vec<bool> {
    if !model.passes.iter().any(|pass| policy.may_move(pass)) {
        return Vec::new();
    }
    let movable = work.nodes.iter().enumerate().map(|(index, node)| {
        let pass = &model.passes[node.pass as usize];
        policy.may_move(pass)
            && model.uses_of(pass).iter().all(|named| model.resources[named.resource as usize].any_queue)
            && work.uses_of(index).all(|named| named.state != State::Attachment)
    });
    movable.collect()
}

/// One queue's share of one level.
#[derive(Clone, Copy, Default)]
struct Slot {
    nodes: u32,
    /// One more than the latest level of the other queue that it must wait for, or 0.
    waits: u32,
    ends_batch: bool,
    batch: u32,
    /// Where its next node goes in the sequence.
    position: u32,
}

pub(super) fn schedule(model: &Model, work: &Nodes, edges: &Edges, levels: &[u32], movable: &[bool]) -> Schedule {
    let depth = levels.iter().max().map_or(0, |&deepest| deepest as usize + 1);
    let queues = assign(model, work, edges, levels, depth, movable);
    let mut slots = vec![[Slot::default(); 2]; depth];
    for (node, (&level, &queue)) in levels.iter().zip(&queues).enumerate() {
        let slot = &mut slots[level as usize][queue];
        slot.nodes += 1;
        if !movable.is_empty() {
            let foreign = edges.before(node).iter().filter(|edge| queues[edge.from as usize] != queue);
            slot.waits = foreign.fold(slot.waits, |waits, edge| waits.max(levels[edge.from as usize] + 1));
        }
    }
    cut(&mut slots);
    let (steps, batches) = gather(&mut slots);
    let mut sequence = vec![0; levels.len()];
    for (node, (&level, &queue)) in levels.iter().zip(&queues).enumerate() {
        let slot = &mut slots[level as usize][queue];
        sequence[slot.position as usize] = node as u32;
        slot.position += 1;
    }
    Schedule { sequence, steps, batches }
}

/// The queue of each node, as an index of [`QUEUES`].
fn assign(model: &Model, work: &Nodes, edges: &Edges, levels: &[u32], depth: usize, movable: &[bool]) -> Vec<usize> {
    let mut queues = vec![0; levels.len()];
    if movable.is_empty() {
        return queues;
    }
    let pass_of = |node: usize| &model.passes[work.nodes[node].pass as usize];
    let mut renders = vec![false; depth];
    for (node, &level) in levels.iter().enumerate() {
        renders[level as usize] |= pass_of(node).work == Work::Render && !work.nodes[node].zeroes;
    }
    // Backwards, so that a zeroing follows the pass that it is for.
    let mut pass_moves = false;
    for node in (0..levels.len()).rev() {
        if !work.nodes[node].zeroes {
            pass_moves = pass_of(node).wants_async || renders[levels[node] as usize];
        }
        queues[node] = usize::from(pass_moves && movable[node]);
    }
    // If that pass must wait for the main queue anyway, a zeroing on the compute queue would be a submission of its
    // own.
    for node in (0..levels.len()).filter(|&node| !work.nodes[node].zeroes) {
        let before = edges.before(node).iter().map(|edge| edge.from as usize);
        let waited = before.clone().filter(|&from| queues[from] == 0).map(|from| levels[from]).max();
        before
            .filter(|&from| work.nodes[from].zeroes && Some(levels[from]) <= waited)
            .for_each(|from| queues[from] = 0);
    }
    queues
}

/// Drops each wait that an earlier one implies, and ends a batch wherever the other queue waits for it.
fn cut(slots: &mut [[Slot; 2]]) {
    let mut waited = [0; 2];
    for level in 0..slots.len() {
        for queue in 0..2 {
            let waits = slots[level][queue].waits;
            if waits > waited[queue] {
                waited[queue] = waits;
                slots[waits as usize - 1][1 - queue].ends_batch = true;
            } else {
                slots[level][queue].waits = 0;
            }
        }
    }
}

/// Makes batches in the order of their first levels, in which none waits for a later one, and lays out their steps.
fn gather(slots: &mut [[Slot; 2]]) -> (Vec<Step>, Vec<Batch>) {
    let mut batches: Vec<Batch> = Vec::new();
    let mut spans: Vec<Range<usize>> = Vec::new();
    let mut open = [NONE; 2];
    for level in 0..slots.len() {
        for queue in 0..2 {
            let slot = slots[level][queue];
            if slot.nodes == 0 {
                continue;
            }
            if open[queue] == NONE || slot.waits > 0 {
                let waits_for = slot.waits.checked_sub(1).map(|level| slots[level as usize][1 - queue].batch);
                open[queue] = batches.len() as u32;
                batches.push(Batch { queue: QUEUES[queue], steps: 0..0, waits_for });
                spans.push(level..level);
            }
            slots[level][queue].batch = open[queue];
            spans[open[queue] as usize].end = level + 1;
            if slot.ends_batch {
                open[queue] = NONE;
            }
        }
    }

    let mut steps = Vec::with_capacity(slots.len());
    let mut position = 0;
    for (batch, levels) in batches.iter_mut().zip(spans) {
        let start = steps.len() as u32;
        for level in levels {
            let slot = &mut slots[level][usize::from(batch.queue != Queue::Main)];
            if slot.nodes > 0 {
                slot.position = position;
                position += slot.nodes;
                steps.push(Step { level: level as u32, nodes: slot.position..position });
            }
        }
        batch.steps = start..steps.len() as u32;
    }

    // One point on the main queue must stand for the whole run.
    let last_compute = batches.iter().rposition(|batch| batch.queue != Queue::Main).map(|index| index as u32);
    let joined = batches.iter().any(|batch| batch.queue == Queue::Main && batch.waits_for == last_compute);
    if !joined {
        batches.push(Batch {
            queue: Queue::Main,
            steps: steps.len() as u32..steps.len() as u32,
            waits_for: last_compute,
        });
    }
    (steps, batches)
}
