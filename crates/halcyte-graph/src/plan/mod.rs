//! Compilation: a row of pure phases that turn a [`Model`] into a [`Plan`].
//!
//! Each phase is in a file of its own, touches no device, and takes time close to linear in the number of uses.

mod alias;
mod barriers;
mod cells;
mod cull;
mod depend;
mod load_store;
mod model;
mod neighbours;
mod order;
mod queues;
mod random;
#[cfg(test)]
mod tests;
mod validate;

use std::ops::Range;

pub(crate) use alias::{Memory, Placement};
pub(crate) use barriers::{Barrier, Barriers, Cause, Hazard};
pub(crate) use cull::PassStatus;
pub(crate) use load_store::{Node, NodeUse};
pub(crate) use model::*;
pub use order::Order;
pub use queues::AsyncCompute;
pub(crate) use queues::{Batch, Step};

/// Stands for no index, where an `Option` would double the size of a hot table.
pub(crate) const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Options {
    pub order: Order,
    /// [`AsyncCompute::Off`] if the device has no compute queue.
    pub async_compute: AsyncCompute,
    /// Whether transients share memory.
    pub alias: bool,
    /// No heap is larger, unless one resource is.
    pub heap_limit: u64,
}

/// What to record, in what order, on which queue and in which memory.
///
/// A *node* is a pass, or the zeroing of a transient. A *step* is a barrier and then nodes that do not depend on each
/// other. A *batch* is the steps of one submission.
#[derive(Clone, Debug)]
pub(crate) struct Plan {
    /// For each declared pass.
    pub statuses: Vec<PassStatus>,
    pub nodes: Vec<Node>,
    pub uses: Vec<NodeUse>,
    /// The nodes in the order of recording.
    pub sequence: Vec<u32>,
    pub steps: Vec<Step>,
    /// In the order of submission. The last is on the main queue, and comes after all the others.
    pub batches: Vec<Batch>,
    pub barriers: Barriers,
    pub memory: Memory,
}

impl Plan {
    pub fn uses_of(&self, node: &Node) -> &[NodeUse] {
        &self.uses[span(&node.uses)]
    }

    /// How many levels there are.
    pub fn depth(&self) -> u32 {
        queues::depth(&self.steps)
    }

    /// The positions in [`sequence`](Self::sequence) that a batch covers.
    pub fn positions(&self, batch: &Batch) -> Range<u32> {
        match &self.steps[span(&batch.steps)] {
            [] => self.sequence.len() as u32..self.sequence.len() as u32,
            steps => steps[0].nodes.start..steps[steps.len() - 1].nodes.end,
        }
    }
}

pub(crate) fn compile(model: &Model, options: &Options) -> Result<Plan, Fault> {
    let cells = cells::Cells::new(model);
    validate::reads_have_writers(model, &cells)?;
    validate::no_cycle(model, &cells)?;
    let culled = cull::cull(model, &cells);
    let work = load_store::infer(model, &cells, &culled);
    let movable = queues::movable(model, &work, options.async_compute);
    let edges = depend::edges(model, &cells, &work, &movable);
    let levels = order::levels(model, &work, &edges, options.order);
    let schedule = queues::schedule(model, &work, &edges, &levels, &movable);
    let memory = alias::place(model, &work, &schedule, options);
    let barriers = barriers::derive(model, &cells, &work, &schedule, &memory);
    let (load_store::Nodes { nodes, uses }, queues::Schedule { sequence, steps, batches }) = (work, schedule);
    Ok(Plan { statuses: culled.statuses, nodes, uses, sequence, steps, batches, barriers, memory })
}
