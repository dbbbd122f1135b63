//! The explanation as text.

use std::collections::HashSet;
use std::fmt::{self, Display, Formatter};

use halcyte::hal::{Access, Queue, State};

use super::{Bytes, Explanation, Summary, milliseconds, queue_name};
use crate::plan::{Barrier, Cause, Effect, Hazard, Node, NodeUse, PassStatus, Work, span};

fn count(number: usize, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}

impl Display for Summary {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} ({} culled), {}, {}. Transients take {}: {} are live at the peak, and all come to {}",
            count(self.passes, "pass", "passes"),
            self.culled,
            count(self.barriers, "barrier", "barriers"),
            count(self.submissions, "submission", "submissions"),
            Bytes(self.transient_bytes),
            Bytes(self.peak_bytes),
            Bytes(self.unaliased_bytes),
        )
    }
}

impl Display for Explanation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.summary())?;
        for index in 0..self.plan.batches.len() {
            self.write_batch(f, index)?;
        }
        for (index, line) in self.culled().enumerate() {
            writeln!(f, "{}  {line}", if index == 0 { "\nculled\n" } else { "" })?;
        }
        self.write_memory(f)
    }
}

fn accesses(access: Access) -> String {
    let names: Vec<_> = access.iter_names().map(|(name, _)| name.to_lowercase().replace('_', " ")).collect();
    if names.is_empty() { "nothing".into() } else { names.join(", ") }
}

impl Explanation {
    fn write_batch(&self, f: &mut Formatter<'_>, index: usize) -> fmt::Result {
        let (plan, batch) = (&self.plan, &self.plan.batches[index]);
        write!(f, "\nsubmission {index}, on the {} queue", queue_name(batch.queue))?;
        batch.waits_for.map_or(Ok(()), |waited| write!(f, ", waits for submission {waited}"))?;
        writeln!(f)?;
        let mut barriers = plan.barriers.list[span(&plan.barriers.of_batches[index])].iter().peekable();
        for step in &plan.steps[span(&batch.steps)] {
            writeln!(f, "  step {}", step.level)?;
            while let Some(barrier) = barriers.next_if(|barrier| barrier.position == step.nodes.start) {
                writeln!(f, "    {}", self.barrier(barrier).join("\n      "))?;
            }
            for position in span(&step.nodes) {
                let node = &plan.nodes[plan.sequence[position] as usize];
                let time = self.times.get(position).map(|time| format!(" ({})", milliseconds(time.end - time.start)));
                writeln!(f, "    run {}{}", self.node(node), time.unwrap_or_default())?;
                self.notes(node, batch.queue).iter().try_for_each(|note| writeln!(f, "      {note}"))?;
            }
        }
        barriers.try_for_each(|barrier| writeln!(f, "  end\n    {}", self.barrier(barrier).join("\n      ")))
    }

    /// A heading, and then a line for each reason.
    pub(super) fn barrier(&self, barrier: &Barrier) -> Vec<String> {
        let barriers = &self.plan.barriers;
        let causes = &barriers.causes[span(&barrier.causes)];
        let mut lines = vec![format!("barrier: {} → {}", accesses(barrier.before), accesses(barrier.after))];
        lines.extend(causes.iter().map(|cause| self.cause(cause)));
        let caused: HashSet<_> =
            causes.iter().map(|cause| self.plan.uses[cause.named as usize].named.resource).collect();
        let transitions = &barriers.transitions[span(&barrier.transitions)];
        for moved in transitions.iter().filter(|moved| !caused.contains(&moved.resource)) {
            lines.push(format!("{} goes back to rest", self.part(moved.resource, moved.part)));
        }
        lines
    }

    fn cause(&self, cause: &Cause) -> String {
        let named = self.plan.uses[cause.named as usize].named;
        let node = |node: u32| self.node(&self.plan.nodes[node as usize]);
        let verb = match (named.state, named.effect) {
            _ if cause.by_reference => "reads",
            (State::Attachment, _) => "draws to",
            (State::CopySource, _) => "copies from",
            (_, Effect::Read) => "reads",
            _ => "writes",
        };
        let why = match cause.hazard {
            Hazard::AfterWrite(writer) => format!("which {} wrote", node(writer)),
            Hazard::AfterRead(reader) => format!("which {} read", node(reader)),
            Hazard::AfterActivation => "which has just taken over its memory".into(),
            Hazard::FromRest => "which was at rest".into(),
            Hazard::FirstUse => match self.previous_owners(named.resource) {
                Some(owners) => format!("which takes over memory from {owners}"),
                None => "which is new".into(),
            },
        };
        let condition = if cause.by_reference { ", if it follows a stored reference" } else { "" };
        format!("{} {verb} {}, {why}{condition}", node(cause.node), self.part(named.resource, named.part))
    }

    /// The transients, if any, that were the last to use some of the bytes that this one takes.
    fn previous_owners(&self, resource: u32) -> Option<String> {
        let owners = self.owners[resource as usize].iter().map(|&owner| self.resource(owner).to_string());
        owners.reduce(|list, owner| list + ", " + &owner)
    }

    /// What was decided for a node: its load and store operations, and why it is not on the queue that it asked for.
    pub(super) fn notes(&self, node: &Node, queue: Queue) -> Vec<String> {
        let pass = &self.model.passes[node.pass as usize];
        if self.plan.statuses[node.pass as usize] != PassStatus::Runs {
            return vec![format!("because {}, which would write it, does not run", self.pass(node.pass))];
        }
        if node.zeroes {
            return vec![format!("because {} is its first user, and may not replace all of it", self.pass(node.pass))];
        }
        let uses = self.plan.uses_of(node).iter().zip(self.model.uses_of(pass));
        let attachments =
            uses.filter(|(planned, _)| planned.named.state == State::Attachment && pass.work == Work::Render);
        let mut notes: Vec<String> = attachments
            .map(|(&NodeUse { named, discard }, declared)| {
                let load = match (declared.effect, named.effect) {
                    (Effect::Modify, Effect::Clear) => "cleared to zero, being new",
                    (_, Effect::Clear) => "cleared",
                    (_, Effect::Overwrite) => "resolved to",
                    _ => "loaded",
                };
                let store = if discard { "not stored, since nothing reads it" } else { "stored" };
                format!("{} is {load}, and {store}", self.part(named.resource, named.part))
            })
            .collect();
        if pass.wants_async && queue == Queue::Main {
            let mut resources = self.model.uses_of(pass).iter().map(|named| named.resource);
            let why = match resources.find(|&resource| !self.model.resources[resource as usize].any_queue) {
                _ if !self.has_compute_queue => "there is no compute queue, or its use is off".into(),
                _ if !pass.ref_reads.is_empty() => "it may follow a stored reference to what the graph writes".into(),
                _ if pass.work != Work::Compute => {
                    "it copies depth, updates an acceleration structure, or has `reads_static`".into()
                }
                Some(resource) => format!("{} was not created as shared", self.resource(resource)),
                None => "it draws".into(),
            };
            notes.push(format!("it stays on the main queue: {why}"));
        }
        notes
    }

    /// A line for each pass that does not run.
    pub(super) fn culled(&self) -> impl Iterator<Item = String> {
        (self.plan.statuses.iter().zip(&self.model.passes).zip(0..)).filter_map(|((status, pass), index)| {
            let written = self.model.uses_of(pass).iter().filter(|named| named.effect.writes());
            let written = written.map(|named| self.part(named.resource, named.part)).collect::<Vec<_>>().join(" or ");
            let why = match *status {
                PassStatus::Runs => return None,
                PassStatus::Disabled => "it is disabled".into(),
                PassStatus::WritesNothing => "it writes nothing, and is not marked with `keep`".into(),
                PassStatus::Unread => format!("no pass that runs reads {written} after it"),
                PassStatus::Overwritten { by } => {
                    format!("{} writes over its result before anything reads {written}", self.pass(by))
                }
            };
            Some(format!("{}: {why}", self.pass(index)))
        })
    }

    fn write_memory(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let memory = &self.plan.memory;
        let mut placements: Vec<_> = memory.placements.iter().collect();
        placements.sort_by_key(|placed| (placed.heap, placed.life.start, placed.offset));
        for of_heap in placements.chunk_by(|a, b| a.heap == b.heap) {
            writeln!(f, "\nheap {}, of {}", of_heap[0].heap, Bytes(memory.heaps[of_heap[0].heap as usize].size))?;
            for placed in of_heap {
                let resource = &self.model.resources[placed.resource as usize];
                let (label, size, offset) =
                    (self.resource(placed.resource), Bytes(resource.footprint.size), Bytes(placed.offset));
                write!(f, "  {label}: {size} at {offset}, steps {} to {}", placed.life.start, placed.life.end - 1)?;
                match self.previous_owners(placed.resource) {
                    None => writeln!(f)?,
                    Some(owners) => writeln!(f, ", sharing memory with {owners}")?,
                }
            }
        }
        Ok(())
    }
}
