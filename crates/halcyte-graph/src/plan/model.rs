//! What the phases are given: passes and resources as plain data, with no labels, closures or device.

use std::ops::Range;

use halcyte::hal::{Access, State, Subresources};

/// A graph as it was declared. Passes are in the order in which they were added, which gives each read its writer.
#[derive(Clone, Debug, Default)]
pub(crate) struct Model {
    pub resources: Vec<Resource>,
    pub passes: Vec<Pass>,
    /// Within a pass, uses that overlap are in one state, and none of them was declared as a write.
    pub uses: Vec<Use>,
    /// Pairs of passes that the user has ordered: the first runs before the second.
    pub orders: Vec<(u32, u32)>,
}

impl Model {
    pub fn uses_of(&self, pass: &Pass) -> &[Use] {
        &self.uses[span(&pass.uses)]
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Resource {
    pub origin: Origin,
    /// A buffer has one of each.
    pub mips: u32,
    pub layers: u32,
    /// How passes draw to it, if they can. Such a texture must be cleared as an attachment before any other use.
    pub attachment: Option<Access>,
    /// Whether the compute queue may use it.
    pub any_queue: bool,
    /// Whether stored references can reach it while the graph changes it. Only an import of the main queue can be so.
    pub referenced: bool,
    /// What a transient needs of a heap.
    pub footprint: Footprint,
}

impl Resource {
    pub fn whole(&self) -> Subresources {
        Subresources::new(0..self.mips, 0..self.layers)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// It lives within one run, and starts as zeros.
    Transient,
    /// It is the user's, who sees what is written to it. So is a referenced texture, which any later run may read.
    Imported,
    /// What is written to it is read in the next run, as the resource `previous`.
    History { previous: u32 },
    /// What the last run left in a history.
    Previous,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Footprint {
    pub size: u64,
    pub alignment: u64,
    /// Only resources of one class share a heap.
    pub class: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct Pass {
    pub uses: Range<u32>,
    pub enabled: bool,
    /// Whether it runs even if nothing reads what it writes.
    pub keep: bool,
    pub work: Work,
    /// Whether the user asked for the compute queue.
    pub wants_async: bool,
    /// How its shaders may read every [referenced](Resource::referenced) resource. Its own uses of those include this,
    /// and a pass for which it is not empty stays on the main queue.
    pub ref_reads: Access,
}

/// What sort of commands a pass records, which decides where it can run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Work {
    Render,
    /// Other commands that only the main queue can run.
    Main,
    /// Dispatches and copies.
    Compute,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Use {
    pub resource: u32,
    pub part: Subresources,
    /// The state in which the pass finds the part, and leaves it.
    pub state: State,
    pub access: Access,
    pub effect: Effect,
    /// Whether the pass names it as an input, which something must then have written.
    pub input: bool,
}

impl Use {
    /// Whether it writes its part or takes it out of its resting state.
    pub fn changes(&self) -> bool {
        self.state != State::Read || self.effect.writes()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    Read,
    /// Some of it may change, and the rest stays.
    Modify,
    /// All of it is written, and nothing read.
    Overwrite,
    /// An attachment is overwritten by its load operation.
    Clear,
}

impl Effect {
    pub fn writes(self) -> bool {
        self != Self::Read
    }

    pub fn needs_contents(self) -> bool {
        matches!(self, Self::Read | Self::Modify)
    }
}

/// Why a model has no plan.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    NeverWritten {
        pass: u32,
        resource: u32,
        part: Subresources,
        later: Option<u32>,
    },
    /// Each pass must run before the next, and the last before the first: for a resource, or by the user's order.
    Cycle(Vec<(u32, Option<u32>)>),
}

/// A stored range, for slicing.
pub(crate) fn span(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}
