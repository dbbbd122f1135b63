//! Phase 3: decide how each transient gets its first contents, and which attachments need not be stored.
//!
//! A transient starts as zeros. An attachment gets them free, from its load operation. Anything else that is not
//! overwritten gets a node that zeroes it just before its first use. So does a history, in place of a writer that does
//! not run.

use std::ops::Range;

use halcyte::hal::{Access, State};

use super::cells::Cells;
use super::cull::Culled;
use super::{Effect, Model, NONE, Origin, PassStatus, Resource, Use, Work, span};

/// Something to record.
#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub pass: u32,
    /// Whether this is not the pass itself, but the zeroing of one resource for it, or in its place.
    pub zeroes: bool,
    /// A pass's own uses keep their declared order.
    pub uses: Range<u32>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct NodeUse {
    /// As declared, except that an attachment with nothing to load has become [`Effect::Clear`].
    pub named: Use,
    /// Whether nothing needs what an attachment holds at the end of the pass.
    pub discard: bool,
}

/// Nodes in an order that respects the flow of data.
pub(super) struct Nodes {
    pub nodes: Vec<Node>,
    pub uses: Vec<NodeUse>,
}

impl Nodes {
    pub fn of_enabled_passes(model: &Model) -> Self {
        let enabled = model.passes.iter().zip(0..).filter(|(pass, _)| pass.enabled);
        Self {
            nodes: enabled.map(|(declared, pass)| Node { pass, zeroes: false, uses: declared.uses.clone() }).collect(),
            uses: model.uses.iter().map(|&named| NodeUse { named, discard: false }).collect(),
        }
    }

    pub fn uses_of(&self, node: usize) -> impl Iterator<Item = &Use> + Clone {
        self.uses[span(&self.nodes[node].uses)].iter().map(|planned| &planned.named)
    }

    /// Adds a node for `pass` that zeroes those cells of a use that are `wanted`.
    fn zero(&mut self, model: &Model, cells: &Cells, pass: usize, named: &Use, wanted: impl Fn(usize) -> bool) {
        let resource = &model.resources[named.resource as usize];
        let (state, access, effect) = match resource.attachment {
            Some(access) => (State::Attachment, access, Effect::Clear),
            None => (State::CopyTarget, Access::COPY_WRITE, Effect::Overwrite),
        };
        let zeroing = |part| NodeUse { named: Use { part, state, access, effect, ..*named }, discard: false };
        if cells.any(named, |cell| !wanted(cell)) {
            let part = |cell| cells.part(named.resource, resource, cell);
            cells.each(named, |cell| self.uses.extend(wanted(cell).then(|| zeroing(part(cell)))));
        } else {
            self.uses.push(zeroing(named.part));
        }
        self.close(pass, true);
    }

    /// How a node may read every referenced resource.
    pub fn ref_reads(&self, model: &Model, node: usize) -> Access {
        let node = &self.nodes[node];
        if node.zeroes { Access::empty() } else { model.passes[node.pass as usize].ref_reads }
    }

    /// Makes a node of the uses that no node has yet.
    fn close(&mut self, pass: usize, zeroes: bool) {
        let start = self.nodes.last().map_or(0, |node| node.uses.end);
        self.nodes.push(Node { pass: pass as u32, zeroes, uses: start..self.uses.len() as u32 });
    }
}

pub(super) fn infer(model: &Model, cells: &Cells, culled: &Culled) -> Nodes {
    let mut work = Nodes { nodes: Vec::with_capacity(model.passes.len()), uses: Vec::with_capacity(model.uses.len()) };
    let mut blank = vec![false; cells.count];
    for (resource, index) in model.resources.iter().zip(0..) {
        blank[cells.of_resource(index)].fill(resource.origin == Origin::Transient);
    }
    let mut own = Vec::new();
    let mut stale = stale_histories(model, cells, culled);
    for (index, pass) in model.passes.iter().enumerate() {
        if culled.statuses[index] != PassStatus::Runs {
            for named in model.uses_of(pass).iter().filter(|named| named.effect.writes()) {
                let is_stale = |cell: usize| stale.get(cell).is_some_and(|&until| (index as u32) < until);
                if cells.any(named, is_stale) {
                    work.zero(model, cells, index, named, is_stale);
                    cells.each(named, |cell| stale[cell] = 0);
                }
            }
            continue;
        }
        for at in span(&pass.uses) {
            let mut named = model.uses[at];
            let resource = &model.resources[named.resource as usize];
            let attached = named.state == State::Attachment && pass.work == Work::Render;
            if cells.any(&named, |cell| blank[cell]) {
                let all_blank = !cells.any(&named, |cell| !blank[cell]);
                // A load operation reaches neither the other slices of a 3D texture, nor an aspect that is only read.
                let can_clear = attached && resource.attachment.is_some() && !named.input;
                if can_clear && named.effect == Effect::Modify && all_blank {
                    named.effect = Effect::Clear;
                } else if named.effect.needs_contents() || needs_clearing(resource, &named) {
                    work.zero(model, cells, index, &named, |cell| blank[cell]);
                }
                cells.each(&named, |cell| blank[cell] = false);
            }
            let discard = attached && resource.origin == Origin::Transient && !culled.needed_after[at];
            own.push(NodeUse { named, discard });
        }
        work.uses.append(&mut own);
        work.close(index, false);
    }
    work
}

/// A new attachment must be cleared before any other use, unless all of it is resolved to.
fn needs_clearing(resource: &Resource, named: &Use) -> bool {
    let resolved = named.state == State::Attachment && named.part == resource.whole();
    resource.attachment.is_some() && named.effect != Effect::Clear && !resolved
}

/// For each cell, the pass before which a writer that does not run would leave an older run's contents to be seen, or
/// 0. It is empty if there is no history.
fn stale_histories(model: &Model, cells: &Cells, culled: &Culled) -> Vec<u32> {
    if !model.resources.iter().any(|resource| resource.origin == Origin::Previous) {
        return Vec::new();
    }
    let (mut used, mut written) = (vec![false; model.resources.len()], vec![false; cells.count]);
    // The first enabled pass to read each cell, and to write it.
    let mut first = vec![[NONE; 2]; cells.count];
    for (pass, index) in model.passes.iter().zip(0..).filter(|(pass, _)| pass.enabled) {
        let runs = culled.statuses[index as usize] == PassStatus::Runs;
        for named in model.uses_of(pass) {
            used[named.resource as usize] |= runs;
            cells.each(named, |cell| {
                let first = &mut first[cell][usize::from(named.effect.writes())];
                *first = index.min(*first);
                written[cell] |= runs && named.effect.writes();
            });
        }
    }
    let mut stale = vec![0; cells.count];
    for (resource, index) in model.resources.iter().zip(0..) {
        if matches!(resource.origin, Origin::History { previous } if used[index as usize] || used[previous as usize]) {
            for cell in cells.of_resource(index) {
                stale[cell] = match first[cell] {
                    _ if !written[cell] => NONE,
                    [read, write] if read < write => write,
                    _ => 0,
                };
            }
        }
    }
    stale
}
