//! Phase 5: put each node on a level. Nodes of one level are independent, so one barrier serves them all.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::depend::Edges;
use super::load_store::Nodes;
use super::random::Random;
use super::{Model, NONE, Origin};

/// How passes are ordered. Every order gives the results of running them one by one, as they were added.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Order {
    /// With as few barriers as their dependencies allow. Within that, a pass that needs new memory runs as late as it
    /// can, and any other as early as it can without making a transient live longer.
    #[default]
    FewestBarriers,
    /// As they were added. Independent chains of passes then take turns, which costs barriers and saves memory.
    Declared,
    /// In a legal order picked from this seed, for finding a dependency that no pass names.
    Random(u64),
}

/// The level of each node, from 0 and with no gaps. The edges have no cycle.
pub(super) fn levels(model: &Model, work: &Nodes, edges: &Edges, order: Order) -> Vec<u32> {
    match order {
        Order::FewestBarriers => by_depth(model, work, edges, &earliest_first(edges)),
        Order::Declared => in_runs(edges, &earliest_first(edges)),
        Order::Random(seed) => in_runs(edges, &sort(edges, AtRandom(Vec::new(), Random(seed)))),
    }
}

/// A legal order that is as near to the declared one as can be. It leaves out whatever waits for a cycle.
pub(super) fn earliest_first(edges: &Edges) -> Vec<u32> {
    if edges.point_back { sort(edges, BinaryHeap::new()) } else { (0..edges.nodes() as u32).collect() }
}

/// Keeps the order, and starts a level at each node that waits for one in the current level.
fn in_runs(edges: &Edges, order: &[u32]) -> Vec<u32> {
    let mut levels = vec![0; order.len()];
    let mut level = 0;
    for &node in order {
        level = level.max(earliest(edges, &levels, node));
        levels[node as usize] = level;
    }
    levels
}

fn earliest(edges: &Edges, levels: &[u32], node: u32) -> u32 {
    edges.before(node as usize).iter().map(|edge| levels[edge.from as usize] + 1).max().unwrap_or(0)
}

/// Uses as many levels as the longest chain has nodes, and spends each node's slack on keeping lifetimes short.
fn by_depth(model: &Model, work: &Nodes, edges: &Edges, order: &[u32]) -> Vec<u32> {
    let mut heights = vec![0u32; order.len()];
    for &node in order.iter().rev() {
        for edge in edges.before(node as usize) {
            heights[edge.from as usize] = heights[edge.from as usize].max(heights[node as usize] + 1);
        }
    }
    let deepest = heights.iter().copied().max().unwrap_or(0);
    let growth = growth(model, work);
    let mut levels = vec![0; order.len()];
    // The first level of each transient so far. Its other mips and layers have no reason to be written before that.
    let mut starts = vec![NONE; model.resources.len()];
    for &node in order {
        let (at, latest) = (node as usize, deepest - heights[node as usize]);
        let transients = work.uses_of(at).map(|named| named.resource as usize).filter(|&resource| {
            let resource = &model.resources[resource];
            resource.origin == Origin::Transient && (resource.mips, resource.layers) != (1, 1)
        });
        let start = transients.clone().map(|resource| starts[resource]).filter(|&start| start != NONE).max();
        let level =
            if growth[at] > 0 { latest } else { earliest(edges, &levels, node).max(latest.min(start.unwrap_or(0))) };
        transients.for_each(|resource| starts[resource] = starts[resource].min(level));
        levels[at] = level;
    }
    levels
}

/// For each node, the bytes of the transients that it is first to use, less those that it is last to use.
fn growth(model: &Model, work: &Nodes) -> Vec<i64> {
    let mut users = vec![(NONE, NONE); model.resources.len()];
    for node in 0..work.nodes.len() {
        for named in work.uses_of(node) {
            let (first, last) = &mut users[named.resource as usize];
            (*first, *last) = ((*first).min(node as u32), node as u32);
        }
    }
    let mut growth = vec![0i64; work.nodes.len()];
    for (resource, (first, last)) in model.resources.iter().zip(users) {
        if resource.origin == Origin::Transient && first != NONE {
            growth[first as usize] += resource.footprint.size as i64;
            growth[last as usize] -= resource.footprint.size as i64;
        }
    }
    growth
}

/// The nodes that wait for nothing more.
trait Ready {
    fn add(&mut self, node: u32);
    fn pick(&mut self) -> Option<u32>;
}

impl Ready for BinaryHeap<Reverse<u32>> {
    fn add(&mut self, node: u32) {
        self.push(Reverse(node));
    }

    fn pick(&mut self) -> Option<u32> {
        self.pop().map(|node| node.0)
    }
}

struct AtRandom(Vec<u32>, Random);

impl Ready for AtRandom {
    fn add(&mut self, node: u32) {
        self.0.push(node);
    }

    fn pick(&mut self) -> Option<u32> {
        (!self.0.is_empty()).then(|| self.0.swap_remove(self.1.below(self.0.len())))
    }
}

/// Kahn's algorithm.
fn sort(edges: &Edges, mut ready: impl Ready) -> Vec<u32> {
    let mut first_link = vec![NONE; edges.nodes()];
    let mut links = Vec::new();
    let mut waiting = Vec::with_capacity(edges.nodes());
    for node in 0..edges.nodes() {
        for edge in edges.before(node) {
            links.push((node as u32, first_link[edge.from as usize]));
            first_link[edge.from as usize] = links.len() as u32 - 1;
        }
        waiting.push(edges.before(node).len());
        if waiting[node] == 0 {
            ready.add(node as u32);
        }
    }
    let mut order = Vec::with_capacity(edges.nodes());
    while let Some(node) = ready.pick() {
        order.push(node);
        let mut link = first_link[node as usize];
        while let Some(&(waiter, next)) = links.get(link as usize) {
            waiting[waiter as usize] -= 1;
            if waiting[waiter as usize] == 0 {
                ready.add(waiter);
            }
            link = next;
        }
    }
    order
}
