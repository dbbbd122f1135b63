//! Phase 2: keep only the passes whose results are seen.

use super::cells::Cells;
use super::{Model, NONE, Origin, Use, span};

/// What becomes of a pass, and why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PassStatus {
    Runs,
    Disabled,
    WritesNothing,
    /// No pass that runs reads what it writes.
    Unread,
    /// This pass overwrites some of what it writes, and the rest is not read either.
    Overwritten {
        by: u32,
    },
}

pub(super) struct Culled {
    pub statuses: Vec<PassStatus>,
    /// For each use, whether something later needs the contents that it leaves.
    pub needed_after: Vec<bool>,
}

/// The resources whose contents at the end of a run are needed: imports, and each history whose previous contents a
/// pass that runs reads. That brings the history's writers to life, which may read further histories.
fn outputs(model: &Model, cells: &Cells) -> Vec<bool> {
    let mut outputs: Vec<bool> = model.resources.iter().map(|resource| resource.origin == Origin::Imported).collect();
    if !model.resources.iter().any(|resource| resource.origin == Origin::Previous) {
        return outputs;
    }
    let (mut last_writer, mut running) = (vec![NONE; cells.count], Vec::new());
    let mut sources = vec![Vec::new(); model.passes.len()];
    for (pass, index) in model.passes.iter().zip(0..).filter(|(pass, _)| pass.enabled) {
        running.extend(pass.keep.then_some(index));
        for named in model.uses_of(pass) {
            cells.each(named, |cell| {
                sources[index as usize].extend(needs_contents(model, named).then_some(last_writer[cell]));
                last_writer[cell] = if named.effect.writes() { index } else { last_writer[cell] };
            });
        }
    }
    let mut current = vec![NONE; model.resources.len()];
    for (resource, index) in model.resources.iter().zip(0..) {
        match resource.origin {
            Origin::History { previous } => current[previous as usize] = index,
            Origin::Imported => running.extend(&last_writer[cells.of_resource(index)]),
            _ => {}
        }
    }
    let mut seen = vec![false; model.passes.len()];
    while let Some(pass) = running.pop() {
        if pass == NONE || std::mem::replace(&mut seen[pass as usize], true) {
            continue;
        }
        running.extend(&sources[pass as usize]);
        for history in model.uses_of(&model.passes[pass as usize]).iter().map(|named| current[named.resource as usize])
        {
            if history != NONE && !std::mem::replace(&mut outputs[history as usize], true) {
                running.extend(&last_writer[cells.of_resource(history)]);
            }
        }
    }
    outputs
}

/// Whether what the part held before this use may be read: by it, or by an earlier pass through a stored reference.
fn needs_contents(model: &Model, named: &Use) -> bool {
    named.effect.needs_contents() || model.resources[named.resource as usize].referenced
}

/// Walks from the last pass to the first, knowing at each which cells are still to be read.
pub(super) fn cull(model: &Model, cells: &Cells) -> Culled {
    let mut needed = vec![false; cells.count];
    let mut overwriter = vec![NONE; cells.count];
    for (resource, _) in outputs(model, cells).into_iter().enumerate().filter(|(_, output)| *output) {
        needed[cells.of_resource(resource as u32)].fill(true);
    }
    let mut statuses = vec![PassStatus::Disabled; model.passes.len()];
    let mut needed_after = vec![false; model.uses.len()];
    for (index, pass) in model.passes.iter().enumerate().rev().filter(|(_, pass)| pass.enabled) {
        let (mut runs, mut status) = (pass.keep, PassStatus::WritesNothing);
        for at in span(&pass.uses).filter(|&at| model.uses[at].effect.writes()) {
            if status == PassStatus::WritesNothing {
                status = PassStatus::Unread;
            }
            cells.each(&model.uses[at], |cell| {
                needed_after[at] |= needed[cell];
                if overwriter[cell] != NONE {
                    status = PassStatus::Overwritten { by: overwriter[cell] };
                }
            });
            runs |= needed_after[at];
        }
        statuses[index] = if runs { PassStatus::Runs } else { status };
        for named in model.uses_of(pass).iter().filter(|_| runs) {
            let reads = needs_contents(model, named);
            cells.each(named, |cell| (needed[cell], overwriter[cell]) = (reads, index as u32));
        }
    }
    Culled { statuses, needed_after }
}
