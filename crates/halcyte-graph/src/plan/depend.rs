//! Phase 4: find what each node must wait for.

use halcyte::hal::State;

use super::cells::Cells;
use super::load_store::Nodes;
use super::{Model, NONE, Origin, Use};

#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub from: u32,
    /// [`NONE`] for an order that the user gave.
    pub resource: u32,
}

/// For each node, the nodes that it waits for, each once.
pub(super) struct Edges {
    starts: Vec<u32>,
    edges: Vec<Edge>,
    /// Whether some node waits for a later one.
    pub point_back: bool,
}

impl Edges {
    pub fn nodes(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn before(&self, node: usize) -> &[Edge] {
        &self.edges[self.starts[node] as usize..self.starts[node + 1] as usize]
    }
}

/// The last two groups of nodes to use a cell, as lists of links. A group is one writer, or readers in one state:
/// readers in different states are ordered too, since the change of state between them is a write.
#[derive(Clone, Copy)]
struct Groups {
    earlier: u32,
    latest: u32,
    reading: Option<State>,
}

const UNUSED: Groups = Groups { earlier: NONE, latest: NONE, reading: None };

/// Past this many nodes in both of two groups, the rest of the later one wait for the earlier through a single node.
/// That costs a step, where an edge for each pair would cost quadratic time. Tests have small graphs, and must meet it.
const WIDE: u32 = if cfg!(test) { 2 } else { 32 };

#[derive(Clone, Copy)]
struct Link {
    node: u32,
    next: u32,
    /// The length of the list from here.
    len: u32,
}

impl Groups {
    /// Adds a node, which shares its group if `reading` is that group's, and calls `wait` with each that it must
    /// follow.
    #[inline(always)]
    fn join(&mut self, links: &mut Vec<Link>, node: u32, reading: Option<State>, wide: u32, mut wait: impl FnMut(u32)) {
        if reading.is_none() || reading != self.reading {
            *self = Groups { earlier: self.latest, latest: NONE, reading };
        }
        let mut link = self.earlier;
        while let Some(earlier) = links.get(link as usize) {
            wait(earlier.node);
            link = earlier.next;
        }
        let len = |link: u32| links.get(link as usize).map_or(0, |link| link.len);
        let joined = Link { node, next: self.latest, len: len(self.latest) + 1 };
        if joined.len > wide && len(self.earlier) > wide {
            self.earlier = links.len() as u32;
            links.push(Link { node, next: NONE, len: 1 });
        }
        self.latest = links.len() as u32;
        links.push(joined);
    }
}

/// `movable` says which nodes may go to the compute queue. It is empty if none may.
pub(super) fn edges(model: &Model, cells: &Cells, work: &Nodes, movable: &[bool]) -> Edges {
    let mut groups = vec![UNUSED; cells.count];
    // All referenced resources count as one, which passes that may follow references read.
    let mut references = model.resources.iter().any(|resource| resource.referenced).then_some(UNUSED);
    let mut links = Vec::with_capacity(work.uses.len());
    let activators = activators(model, work, movable);
    let orders = orders(model, work);
    let point_back = orders.iter().any(|(to, from)| from >= to);
    // An edge that no data calls for could close a cycle with such an order.
    let wide = if point_back { NONE } else { WIDE };
    let mut orders = orders.into_iter().peekable();
    // For each node, a referenced resource that it changes.
    let mut changed = Vec::new();

    let mut starts = Vec::with_capacity(work.nodes.len() + 1);
    let mut edges = Vec::with_capacity(work.uses.len());
    let mut last_waiter = vec![NONE; work.nodes.len()];
    for node in 0..work.nodes.len() as u32 {
        starts.push(edges.len() as u32);
        let mut wait = |from: u32, resource: u32| {
            let own_use = from == node && resource != NONE;
            if !own_use && std::mem::replace(&mut last_waiter[from as usize], node) != node {
                edges.push(Edge { from, resource });
            }
        };
        for named in work.uses_of(node as usize) {
            // Two queues can read together only in the resting state, since each would make its own change to another.
            let together = !named.effect.writes() && (named.state == State::Read || movable.is_empty());
            let reading = together.then_some(named.state);
            cells.each(named, |cell| {
                groups[cell].join(&mut links, node, reading, wide, |from| wait(from, named.resource));
            });
            if let Some(&activator) = activators.get(named.resource as usize).filter(|&&first| first != NONE) {
                wait(activator, named.resource);
            }
        }
        if let Some(references) = &mut references {
            let changes = |named: &&Use| model.resources[named.resource as usize].referenced && named.changes();
            let own = work.uses_of(node as usize).find(changes).map(|named| named.resource);
            changed.push(own);
            let group = match (work.ref_reads(model, node as usize).is_empty(), own) {
                (true, None) => None,
                // Those that only change them meet in their own cells, and are otherwise independent.
                (true, Some(_)) => Some(Some(State::CopyTarget)),
                (false, None) => Some(Some(State::Read)),
                (false, Some(_)) => Some(None),
            };
            if let Some(group) = group {
                references.join(&mut links, node, group, wide, |from| {
                    wait(from, changed[from as usize].or(own).unwrap_or(NONE))
                });
            }
        }
        while let Some((_, from)) = orders.next_if(|&(to, _)| to == node) {
            wait(from, NONE);
        }
    }
    starts.push(edges.len() as u32);
    Edges { starts, edges, point_back }
}

/// The first user of each transient that two queues may use. A transient takes over its memory all at once, so even
/// the users of its other mips and layers must wait for that node.
fn activators(model: &Model, work: &Nodes, movable: &[bool]) -> Vec<u32> {
    if movable.is_empty() {
        return Vec::new();
    }
    let mut first = vec![(NONE, false); model.resources.len()];
    for (node, &movable) in movable.iter().enumerate() {
        for named in work.uses_of(node) {
            let (first, moves) = &mut first[named.resource as usize];
            *first = (*first).min(node as u32);
            *moves |= movable && model.resources[named.resource as usize].origin == Origin::Transient;
        }
    }
    first.into_iter().map(|(first, moves)| if moves { first } else { NONE }).collect()
}

/// The user's orders between passes that run, as sorted pairs of the later node and the earlier.
fn orders(model: &Model, work: &Nodes) -> Vec<(u32, u32)> {
    let node_of = |pass: u32| {
        let node = work.nodes.partition_point(|node| node.pass <= pass).checked_sub(1)?;
        (work.nodes[node].pass == pass && !work.nodes[node].zeroes).then_some(node as u32)
    };
    let mut orders: Vec<_> =
        model.orders.iter().filter_map(|&(first, second)| Some((node_of(second)?, node_of(first)?))).collect();
    orders.sort_unstable();
    orders
}
