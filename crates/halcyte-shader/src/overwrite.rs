//! What the compiler has proved that a compute entry point writes in full.

/// A storage texture or a `SpanMut` that a compute entry point never reads, and of which each thread writes the whole
/// texel or element at its `SV_DispatchThreadID`, if there is one.
///
/// So a dispatch with a thread for each replaces all of it, provided that no other argument is the same resource, that it
/// has under 2³¹ along each axis, and that the [`bounds`](Self::bounds) hold.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Overwrite {
    /// Where its field is, in bytes from the start of the arguments.
    pub offset: u32,
    /// The arguments by which the shader tells its spare threads.
    pub bounds: Vec<ThreadBound>,
}

/// A 32-bit argument that threads compare their id with. It must be at least the size of what is
/// [overwritten](Overwrite), and under 2³¹.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct ThreadBound {
    /// The axis of the id, from 0 to 2.
    pub axis: u32,
    /// Where the argument is, in bytes from the start of the arguments.
    pub offset: u32,
}

impl Overwrite {
    /// The same for another layout of the arguments, given where that has some bytes, if it has them.
    pub(crate) fn relocated(&self, find: impl Fn(u32) -> Option<u32>) -> Option<Self> {
        let bounds = self.bounds.iter().map(|bound| Some(ThreadBound { offset: find(bound.offset)?, ..*bound }));
        Some(Self { offset: find(self.offset)?, bounds: bounds.collect::<Option<_>>()? })
    }
}
