//! Usage scopes, so that the generator can keep clear of a conflict, or seek one.

use std::ops::Range;

use super::side::Id;

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    /// Of a storage texture, which wgpu does not let be sampled too.
    StorageRead,
    Storage,
    Attachment,
}

/// A use of a buffer, or of some subresources.
#[derive(Clone)]
pub struct Use {
    pub resource: Id,
    pub mips: Range<u32>,
    pub layers: Range<u32>,
    pub access: Access,
}

impl Use {
    pub fn buffer(resource: Id, access: Access) -> Self {
        Self { resource, mips: 0..1, layers: 0..1, access }
    }

    fn conflicts_with(&self, other: &Self) -> bool {
        let meet = |a: &Range<u32>, b: &Range<u32>| a.start < b.end && b.start < a.end;
        let overlaps =
            self.resource == other.resource && meet(&self.mips, &other.mips) && meet(&self.layers, &other.layers);
        overlaps && (self.access != other.access || self.access == Access::Attachment)
    }
}

#[derive(Default)]
pub struct Scope {
    pub uses: Vec<Use>,
    /// Whether a conflict is wanted.
    pub seeks_conflict: bool,
    /// A texture that is not to be bound, not even as a flaw.
    pub off_limits: Option<Id>,
}

impl Scope {
    pub fn allows(&self, new: &Use) -> bool {
        !self.uses.iter().any(|old| old.conflicts_with(new))
    }

    pub fn is_off_limits(&self, uses: &[Use]) -> bool {
        uses.iter().any(|one| Some(one.resource) == self.off_limits)
    }

    pub fn add(&mut self, new: Use) {
        self.seeks_conflict &= self.allows(&new);
        self.uses.push(new);
    }
}
