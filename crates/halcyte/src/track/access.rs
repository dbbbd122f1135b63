//! What a command does to resources, as the tracker is told it.

use crate::hal::{Access, BufferId, State, Subresources, TextureId};

/// Bytes of a buffer, or subresources of a texture.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "each variant says what its fields are")]
pub enum Part {
    /// The range is the first byte and the byte after the last.
    Buffer { id: BufferId, range: (u64, u64) },
    /// `whole` is the number of the texture's mips and layers.
    Texture { id: TextureId, range: Subresources, whole: [u32; 2] },
}

impl Part {
    /// Whether some byte or subresource is in both.
    #[inline]
    pub fn overlaps(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Buffer { id: a, range: x }, Self::Buffer { id: b, range: y }) => a == b && x.0 < y.1 && y.0 < x.1,
            (Self::Texture { id: a, range: x, .. }, Self::Texture { id: b, range: y, .. }) => a == b && x.overlaps(y),
            _ => false,
        }
    }

    /// Whether all of `other` is in this.
    #[inline]
    pub fn contains(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Buffer { id: a, range: x }, Self::Buffer { id: b, range: y }) => a == b && x.0 <= y.0 && y.1 <= x.1,
            (Self::Texture { id: a, range: x, .. }, Self::Texture { id: b, range: y, .. }) => {
                a == b && (x == y || x.contains(y))
            }
            _ => false,
        }
    }

    /// Each mip of each layer of part of a texture.
    pub(crate) fn subresources(self) -> impl Iterator<Item = Self> {
        let texture = if let Self::Texture { id, range, whole } = self { Some((id, range, whole)) } else { None };
        texture.into_iter().flat_map(|(id, range, whole)| {
            let one =
                move |mip, layer| Self::Texture { id, range: Subresources::new(mip..mip + 1, layer..layer + 1), whole };
            range.mips().flat_map(move |mip| range.layers().map(move |layer| one(mip, layer)))
        })
    }
}

/// One command's access to part of a resource.
#[derive(Clone, Copy, Debug)]
pub struct ResourceAccess {
    /// What is accessed.
    pub part: Part,
    /// By which stages, and how.
    pub mask: Access,
    /// The state that it must be in. Any but `Read` and `CopySource` makes the access a write.
    pub state: State,
    /// Whether [`ImplicitReads::Refs`] can reach the resource. All accesses to one resource agree on this.
    pub gives_refs: bool,
    /// Whether the command clears all of the part.
    pub discard: bool,
    /// Whether it is of memory that no user can name.
    pub(crate) internal: bool,
}

impl ResourceAccess {
    /// An access that keeps the contents, to a resource that no reference reaches.
    #[inline]
    pub fn new(part: Part, mask: Access, state: State) -> Self {
        Self { part, mask, state, gives_refs: false, discard: false, internal: false }
    }

    /// An access to a buffer that the encoder itself owns.
    #[inline]
    pub(crate) fn internal(id: BufferId, offset: u64, size: u64, mask: Access, state: State) -> Self {
        let part = Part::Buffer { id, range: (offset, offset + size) };
        Self { part, mask, state, gives_refs: false, discard: false, internal: true }
    }

    /// Whether it writes.
    #[inline]
    pub fn writes(&self) -> bool {
        is_write(self.state)
    }
}

#[inline]
pub(crate) fn is_write(state: State) -> bool {
    !matches!(state, State::Read | State::CopySource)
}

/// What a command may read beyond its listed accesses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ImplicitReads {
    /// Nothing.
    None,
    /// Whatever stored references reach, with these accesses.
    Refs(Access),
    /// Anything, as a render pass may.
    All,
}
