//! Phase 7: place transients in heaps, so that those that are never live together share memory.
//!
//! The largest goes first, and each takes the lowest offset that is free for all its life. That is the usual greedy
//! rule; where few are live together [`Neighbours`] finds the offset, and otherwise [`Taken`], which need not
//! look at each.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use halcyte::hal::Queue;

use super::load_store::Nodes;
use super::neighbours::Neighbours;
use super::queues::{self, Schedule};
use super::{Footprint, Model, NONE, Options, Origin, span};

#[derive(Clone, Debug)]
pub(crate) struct Placement {
    pub resource: u32,
    /// The levels during which nothing else may use its memory.
    pub life: Range<u32>,
    pub heap: u32,
    pub offset: u64,
}

impl Placement {
    pub fn bytes(&self, model: &Model) -> Range<u64> {
        self.offset..self.offset + model.resources[self.resource as usize].footprint.size
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Memory {
    pub heaps: Vec<Footprint>,
    /// One for each transient that is used, in the order of the resources.
    pub placements: Vec<Placement>,
}

impl Memory {
    pub fn placement(&self, resource: u32) -> Option<&Placement> {
        let index = self.placements.binary_search_by_key(&resource, |placement| placement.resource).ok()?;
        Some(&self.placements[index])
    }

    /// For each resource, the transients that were the last to use some of its bytes before it, the latest first.
    pub fn previous_owners(&self, model: &Model) -> Vec<Vec<u32>> {
        let mut placements: Vec<_> = self.placements.iter().collect();
        placements.sort_by_key(|placed| placed.life.start);
        let mut owners = vec![Vec::new(); model.resources.len()];
        // Runs of bytes that lie apart: by heap and start, their end and their latest owner.
        let mut runs: BTreeMap<(u32, u64), (u64, &Placement)> = BTreeMap::new();
        for new in placements {
            let (heap, bytes, mut found) = (new.heap, new.bytes(model), Vec::new());
            while let Some((&(_, start), &(end, old))) =
                runs.range((heap, 0)..(heap, bytes.end)).next_back().filter(|(_, run)| run.0 > bytes.start)
            {
                runs.remove(&(heap, start));
                runs.extend((start < bytes.start).then_some(((heap, start), (bytes.start, old))));
                runs.extend((bytes.end < end).then_some(((heap, bytes.end), (end, old))));
                found.push((old.life.end, old.resource));
            }
            runs.insert((heap, bytes.start), (bytes.end, new));
            found.sort_unstable();
            found.dedup();
            owners[new.resource as usize] = found.into_iter().rev().map(|(_, resource)| resource).collect();
        }
        owners
    }

    /// Whether two transients have a byte in common.
    fn overlap(&self, model: &Model, a: u32, b: u32) -> bool {
        let placed = self.placement(a).zip(self.placement(b));
        placed.is_some_and(|(a, b)| a.heap == b.heap && a.offset < b.bytes(model).end && b.offset < a.bytes(model).end)
    }

    /// Whether one of `these` may overlap one of `those`. For large groups it says yes, in constant time.
    pub(super) fn may_overlap(&self, model: &Model, these: &[u32], those: &[u32]) -> bool {
        these.len() * those.len() > 16 || these.iter().any(|&a| those.iter().any(|&b| self.overlap(model, a, b)))
    }
}

enum Finder {
    Few(Neighbours),
    Many(Taken),
}

pub(super) fn place(model: &Model, work: &Nodes, schedule: &Schedule, options: &Options) -> Memory {
    let depth = queues::depth(&schedule.steps);
    let mut placements = lives(model, work, schedule, depth);
    let footprint = |placement: &Placement| model.resources[placement.resource as usize].footprint;
    let mut heaps = Vec::new();
    if !options.alias {
        for placement in &mut placements {
            placement.heap = heaps.len() as u32;
            heaps.push(footprint(placement));
        }
        return Memory { heaps, placements };
    }

    // Sizes that are nearly equal go in order of time, so that neighbours in memory tend to be neighbours in time.
    let mut order: Vec<_> = (placements.iter().zip(0u32..))
        .map(|(placement, index)| {
            let Footprint { size, class, .. } = footprint(placement);
            (class, Reverse((size as f32).to_bits() >> 20), placement.life.start, index)
        })
        .collect();
    order.sort_unstable();

    let longest = placements.iter().map(|placement| placement.life.len()).max().unwrap_or(1);
    let largest = placements.iter().map(|placement| footprint(placement).size).max().unwrap_or(1);
    // Heaps of one class are laid end to end. A power of two keeps offsets aligned in each.
    let stride = (1 << options.heap_limit.max(1).ilog2()).max(largest.next_power_of_two());
    let mut finder = match Neighbours::new(&placements, depth, longest) {
        Some(neighbours) => Finder::Few(neighbours),
        None => Finder::Many(Taken::new(depth, longest, placements.len())),
    };
    for class in order.chunk_by(|a, b| a.0 == b.0) {
        if let Finder::Many(taken) = &mut finder {
            taken.clear();
        }
        let first_heap = heaps.len();
        for &(class, _, _, index) in class {
            let placement = &mut placements[index as usize];
            let footprint = footprint(placement);
            let start = match &mut finder {
                Finder::Few(neighbours) => neighbours.take(index, &placement.life, footprint, stride),
                Finder::Many(taken) => taken.take(&placement.life, footprint, stride),
            };
            let heap = first_heap + (start / stride) as usize;
            (placement.heap, placement.offset) = (heap as u32, start % stride);
            if heap >= heaps.len() {
                heaps.resize(heap + 1, Footprint { size: 0, alignment: 1, class });
            }
            heaps[heap].size = heaps[heap].size.max(placement.offset + footprint.size);
            heaps[heap].alignment = heaps[heap].alignment.max(footprint.alignment);
        }
    }
    Memory { heaps, placements }
}

/// The life of each transient that is used.
///
/// Levels order only the steps of one queue. A compute batch may run at any time between the main batch that it waits
/// for and the one that waits for it, so whatever it uses is live for all of that.
fn lives(model: &Model, work: &Nodes, schedule: &Schedule, depth: u32) -> Vec<Placement> {
    let Schedule { sequence, steps, batches } = schedule;
    let mut joins = vec![depth; batches.len()];
    for batch in batches.iter().filter(|batch| batch.queue == Queue::Main && !batch.steps.is_empty()) {
        if let Some(waited) = batch.waits_for {
            joins[waited as usize] = steps[batch.steps.start as usize].level;
        }
    }
    for index in (1..joins.len()).rev() {
        joins[index - 1] = joins[index - 1].min(joins[index]);
    }

    let mut lives = vec![(NONE, 0); model.resources.len()];
    let mut fork = 0;
    for (batch, join) in batches.iter().zip(joins) {
        let compute = batch.queue != Queue::Main;
        if let Some(waited) = batch.waits_for.filter(|_| compute) {
            fork = steps[batches[waited as usize].steps.end as usize - 1].level + 1;
        }
        for step in &steps[span(&batch.steps)] {
            let (from, to) = if compute { (fork, join) } else { (step.level, step.level + 1) };
            for &node in &sequence[span(&step.nodes)] {
                for named in work.uses_of(node as usize) {
                    let (start, end) = &mut lives[named.resource as usize];
                    (*start, *end) = (from.min(*start), to.max(*end));
                }
            }
        }
    }
    let mut placements = Vec::with_capacity(lives.len());
    for ((start, end), resource) in lives.into_iter().zip(0..) {
        if start != NONE && model.resources[resource as usize].origin == Origin::Transient {
            placements.push(Placement { resource, life: start..end, heap: 0, offset: 0 });
        }
    }
    placements
}

/// Bounds the cost of placing a transient, however many are live beside it.
const MOST_GAPS: usize = 24;

/// Bytes that are taken, as a link of a sorted list in which touching runs are merged.
#[derive(Clone, Copy)]
struct Run {
    start: u64,
    end: u64,
    next: u32,
}

/// The lists of one block of levels.
#[derive(Clone, Copy)]
struct Block {
    /// The bytes of lives that cover all of the block, and not all of its parent.
    throughout: u32,
    /// Those, and the bytes of every smaller block inside it.
    sometime: u32,
}

/// Which bytes are taken at which levels: a segment tree over levels, as tall as the longest life needs.
struct Taken {
    /// The block of `1 << height` levels that holds `level` is at `(leaves + level) >> height`.
    blocks: Vec<Block>,
    leaves: usize,
    top: u32,
    runs: Vec<Run>,
    /// Runs before this belong to an earlier class. A list that starts with one counts as empty.
    first_run: u32,
    /// The blocks that a life meets, and whether it covers each.
    met: Vec<(usize, bool)>,
    cursors: Vec<u32>,
}

impl Taken {
    fn new(depth: u32, longest: usize, count: usize) -> Self {
        let leaves = (depth as usize).next_power_of_two();
        Self {
            blocks: vec![Block { throughout: NONE, sometime: NONE }; 2 * leaves],
            leaves,
            top: longest.ilog2(),
            runs: Vec::with_capacity(4 * count),
            first_run: 0,
            met: Vec::new(),
            cursors: Vec::new(),
        }
    }

    fn clear(&mut self) {
        self.first_run = self.runs.len() as u32;
    }

    fn list(&self, head: u32) -> u32 {
        if head < self.first_run { NONE } else { head }
    }

    /// Takes the lowest bytes that are free for all of `life` and cross no multiple of `stride`.
    fn take(&mut self, life: &Range<u32>, footprint: Footprint, stride: u64) -> u64 {
        self.meet(life);
        self.cursors.clear();
        for &(block, covered) in &self.met {
            let Block { throughout, sometime } = self.blocks[block];
            let head = self.list(if covered { sometime } else { throughout });
            if head != NONE {
                self.cursors.push(head);
            }
        }
        let start = self.lowest_gap(footprint, stride);
        for index in 0..self.met.len() {
            let (block, covered) = self.met[index];
            self.blocks[block].sometime = self.insert(self.blocks[block].sometime, start, start + footprint.size);
            // A single level is never met in part, so its second list is never read.
            if covered && block < self.leaves {
                self.blocks[block].throughout =
                    self.insert(self.blocks[block].throughout, start, start + footprint.size);
            }
        }
        start
    }

    /// Lists the largest blocks that a life covers, and those that it only reaches into.
    fn meet(&mut self, life: &Range<u32>) {
        self.met.clear();
        let (first, end) = (self.leaves + life.start as usize, self.leaves + life.end as usize);
        let (mut left, mut right) = (first, end);
        for height in 0..=self.top {
            let (low, high) = (first >> height, (end - 1) >> height);
            let (low_partly, high_partly) = (low << height != first, (high + 1) << height != end);
            if low_partly {
                self.met.push((low, false));
            }
            if high_partly && !(low_partly && low == high) {
                self.met.push((high, false));
            }
            if left < right && left % 2 == 1 {
                self.met.push((left, true));
                left += 1;
            }
            if left < right && right % 2 == 1 {
                right -= 1;
                self.met.push((right, true));
            }
            (left, right) = (left / 2, right / 2);
        }
    }

    fn lowest_gap(&mut self, footprint: Footprint, stride: u64) -> u64 {
        let mut start = 0;
        loop {
            let tried = start;
            for cursor in &mut self.cursors {
                while let Some(run) = self.runs.get(*cursor as usize).filter(|run| run.start < start + footprint.size) {
                    start = start.max((run.end + footprint.alignment - 1) & !(footprint.alignment - 1));
                    *cursor = run.next;
                }
            }
            if (start ^ (start + footprint.size - 1)) >= stride {
                start = start.next_multiple_of(stride);
            }
            if start == tried {
                return start;
            }
        }
    }

    /// Adds bytes to a list, and returns its head.
    fn insert(&mut self, head: u32, start: u64, end: u64) -> u32 {
        let head = self.list(head);
        let (mut previous, mut at) = (NONE, head);
        while let Some(run) = self.runs.get(at as usize).filter(|run| run.end < start) {
            (previous, at) = (at, run.next);
        }
        if let Some(&run) = self.runs.get(at as usize).filter(|run| run.start <= end) {
            let mut merged = Run { start: run.start.min(start), end: run.end.max(end), next: run.next };
            while let Some(next) = self.runs.get(merged.next as usize).filter(|next| next.start <= merged.end) {
                (merged.end, merged.next) = (merged.end.max(next.end), next.next);
            }
            self.runs[at as usize] = merged;
            return head;
        }
        let new = self.runs.len() as u32;
        self.runs.push(Run { start, end, next: at });
        let head = self.runs.get_mut(previous as usize).map_or(new, |previous| {
            previous.next = new;
            head
        });
        self.shorten(head);
        head
    }

    /// Gives up the smallest gap of a list that has grown too long.
    fn shorten(&mut self, head: u32) {
        let (mut at, mut gaps, mut smallest) = (head as usize, 0, (u64::MAX, 0));
        while let Some(next) = self.runs.get(self.runs[at].next as usize) {
            smallest = smallest.min((next.start - self.runs[at].end, at));
            (at, gaps) = (self.runs[at].next as usize, gaps + 1);
        }
        if gaps > MOST_GAPS {
            let run = self.runs[smallest.1];
            self.runs[smallest.1] = Run { start: run.start, ..self.runs[run.next as usize] };
        }
    }
}
