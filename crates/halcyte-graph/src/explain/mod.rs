//! A compiled graph's account of itself.

mod picture;
mod text;

use std::fmt;
use std::ops::Range;
use std::time::Duration;

use halcyte::hal::{Queue, Subresources};

use crate::plan::{Model, Node, PassStatus, Plan, span};

/// Why each barrier exists, why each culled pass was culled, and what shares memory.
///
/// It prints as text, and [`svg`](Self::svg) draws it.
#[derive(Clone, Debug)]
pub struct Explanation {
    pub(crate) model: Model,
    pub(crate) plan: Plan,
    pub(crate) pass_labels: Vec<String>,
    pub(crate) resource_labels: Vec<String>,
    /// Whether the compute queue may be used at all.
    pub(crate) has_compute_queue: bool,
    /// When the GPU ran what is at each position of the sequence. Empty if that was not measured.
    pub(crate) times: Vec<Range<Duration>>,
    /// See [`Memory::previous_owners`](crate::plan::Memory::previous_owners).
    pub(crate) owners: Vec<Vec<u32>>,
}

/// The size of a compiled graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// The passes that run.
    pub passes: usize,
    /// The passes that do not, disabled ones included.
    pub culled: usize,
    /// The barriers between passes, in one run.
    pub barriers: usize,
    /// The submissions of one run.
    pub submissions: usize,
    /// The memory that transients are given.
    pub transient_bytes: u64,
    /// The most bytes of transients that are live together, which no placement can go below.
    pub peak_bytes: u64,
    /// The memory that transients would need if none shared it.
    pub unaliased_bytes: u64,
}

/// A pass that runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ScheduledPass<'a> {
    /// Its label.
    pub label: &'a str,
    /// Its queue.
    pub queue: Queue,
    /// Passes of one step do not depend on each other, and have no barrier between them.
    pub step: u32,
    /// What it took in the latest run that was [timed](crate::Graph::set_timing) and has finished.
    pub gpu_time: Option<Duration>,
}

impl Summary {
    pub(crate) fn new(model: &Model, plan: &Plan) -> Self {
        let passes = plan.statuses.iter().filter(|&&status| status == PassStatus::Runs).count();
        let mut changes = vec![0i64; plan.depth() as usize + 1];
        let mut unaliased_bytes = 0;
        for placement in &plan.memory.placements {
            let size = model.resources[placement.resource as usize].footprint.size;
            changes[placement.life.start as usize] += size as i64;
            changes[placement.life.end as usize] -= size as i64;
            unaliased_bytes += size;
        }
        let peak = changes.iter().fold((0, 0), |(live, peak), change| (live + change, peak.max(live + change))).1;
        Self {
            passes,
            culled: plan.statuses.len() - passes,
            barriers: plan.barriers.list.len(),
            submissions: plan.batches.len(),
            transient_bytes: plan.memory.heaps.iter().map(|heap| heap.size).sum(),
            peak_bytes: peak as u64,
            unaliased_bytes,
        }
    }
}

/// A node, with its place in the schedule.
struct Slot<'a> {
    node: &'a Node,
    queue: Queue,
    level: u32,
    time: Option<&'a Range<Duration>>,
}

impl Explanation {
    /// The figures that head the text.
    pub fn summary(&self) -> Summary {
        Summary::new(&self.model, &self.plan)
    }

    /// The passes that run, in the order in which they are recorded.
    pub fn passes(&self) -> impl Iterator<Item = ScheduledPass<'_>> {
        self.slots().filter(|slot| !slot.node.zeroes).map(|slot| ScheduledPass {
            label: &self.pass_labels[slot.node.pass as usize],
            queue: slot.queue,
            step: slot.level,
            gpu_time: slot.time.map(|time| time.end - time.start),
        })
    }

    /// A picture of the passes on their queues, their GPU times, and the life and memory of each resource, as a whole
    /// SVG document. Resting the pointer on a barrier shows its reasons.
    pub fn svg(&self) -> String {
        picture::Picture::new(self).to_string()
    }

    fn slots(&self) -> impl Iterator<Item = Slot<'_>> {
        let plan = &self.plan;
        let steps = plan
            .batches
            .iter()
            .flat_map(|batch| plan.steps[span(&batch.steps)].iter().zip([batch.queue].into_iter().cycle()));
        steps.flat_map(move |(step, queue)| {
            span(&step.nodes).map(move |position| Slot {
                node: &plan.nodes[plan.sequence[position] as usize],
                queue,
                level: step.level,
                time: self.times.get(position),
            })
        })
    }

    fn pass(&self, pass: u32) -> Label<'_> {
        Label(&self.pass_labels[pass as usize])
    }

    fn resource(&self, resource: u32) -> Label<'_> {
        Label(&self.resource_labels[resource as usize])
    }

    fn part(&self, resource: u32, part: Subresources) -> String {
        format!("{}{}", self.resource(resource), Part { part, whole: self.model.resources[resource as usize].whole() })
    }

    fn node(&self, node: &Node) -> String {
        match self.plan.uses_of(node) {
            [zeroed, ..] if node.zeroes => format!("the zeroing of {}", self.resource(zeroed.named.resource)),
            _ => self.pass(node.pass).to_string(),
        }
    }
}

/// A label in quotes, on one line and of bounded length, whatever it holds.
pub(crate) struct Label<'a>(pub &'a str);

impl fmt::Display for Label<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.char_indices().nth(80) {
            Some((end, _)) => write!(f, "{:?}…", &self.0[..end]),
            None => write!(f, "{:?}", self.0),
        }
    }
}

/// Words that follow a label, and say which mips and layers are meant unless all are.
pub(crate) struct Part {
    pub part: Subresources,
    pub whole: Subresources,
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { part, whole } = self;
        for (axis, some, all) in [("mip", part.mips(), whole.mips()), ("layer", part.layers(), whole.layers())] {
            match some.len() {
                _ if some == all => {}
                1 => write!(f, " {axis} {}", some.start)?,
                _ => write!(f, " {axis}s {some:?}")?,
            }
        }
        Ok(())
    }
}

struct Bytes(u64);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match [(30, "GiB"), (20, "MiB"), (10, "KiB")].into_iter().find(|&(bits, _)| self.0 >> bits > 0) {
            Some((bits, unit)) => write!(f, "{:.1} {unit}", self.0 as f64 / (1u64 << bits) as f64),
            None => write!(f, "{} B", self.0),
        }
    }
}

fn milliseconds(time: Duration) -> String {
    format!("{:.3} ms", time.as_secs_f64() * 1e3)
}

fn queue_name(queue: Queue) -> &'static str {
    if queue == Queue::Main { "main" } else { "compute" }
}
