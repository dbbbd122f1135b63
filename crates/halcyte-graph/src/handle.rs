//! The names by which passes refer to a graph's resources, and to each other.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, Range, RangeBounds};

use halcyte::hal::Subresources;

use crate::plan::{Model, Plan, span};

/// A resource or a pass of one graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Id {
    pub(crate) graph: u32,
    pub(crate) index: u32,
}

/// A pass of a graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PassId(pub(crate) Id);

/// Some mips or layers. An `end` of `u32::MAX` stands for however many there are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Interval {
    start: u32,
    end: u32,
}

impl Interval {
    const ALL: Self = Self { start: 0, end: u32::MAX };

    fn new(range: impl RangeBounds<u32>) -> Self {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end.saturating_add(1).min(u32::MAX - 1),
            Bound::Excluded(&end) => end.min(u32::MAX - 1),
            Bound::Unbounded => u32::MAX,
        };
        Self { start, end }
    }

    pub(crate) fn among(self, count: u32) -> Range<u32> {
        self.start..if self.end == u32::MAX { count } else { self.end }
    }
}

/// A texture of a graph, or some of its mips and layers. Passes that use different parts do not wait for each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GraphTexture(pub(crate) Target);

impl GraphTexture {
    /// One mip. Mips and layers count from the texture's first, whichever part this is.
    #[must_use]
    pub fn mip(self, mip: u32) -> Self {
        self.mips(mip..=mip)
    }

    /// Some mips.
    #[must_use]
    pub fn mips(self, mips: impl RangeBounds<u32>) -> Self {
        Self(Target { mips: Interval::new(mips), ..self.0 })
    }

    /// One layer.
    #[must_use]
    pub fn layer(self, layer: u32) -> Self {
        self.layers(layer..=layer)
    }

    /// Some layers.
    #[must_use]
    pub fn layers(self, layers: impl RangeBounds<u32>) -> Self {
        Self(Target { layers: Interval::new(layers), ..self.0 })
    }

    /// One depth slice of a 3D texture, as a colour attachment. For ordering, the pass uses all slices of the mip.
    #[must_use]
    pub fn slice(self, slice: u32) -> Self {
        self.slices(slice..=slice)
    }

    /// Some depth slices, as the layers of a colour attachment.
    #[must_use]
    pub fn slices(self, slices: impl RangeBounds<u32>) -> Self {
        Self(Target { slices: Some(Interval::new(slices)), ..self.0 })
    }
}

/// A buffer of a graph. Passes use it as a whole.
pub struct GraphBuffer<T>(pub(crate) Id, pub(crate) PhantomData<fn() -> T>);

impl<T> Clone for GraphBuffer<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for GraphBuffer<T> {}

impl<T> fmt::Debug for GraphBuffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("GraphBuffer").field(&self.0).finish()
    }
}

/// An acceleration structure that a graph has imported. Passes can only trace it and update it.
#[derive(Clone, Copy, Debug)]
pub struct GraphTopLevel(pub(crate) GraphBuffer<u8>);

/// A resource whose contents are kept from one run to the next.
///
/// Its two halves trade places after each run. Both start as zeros, and again after a resize, a
/// [reset](crate::Graph::reset_history), or a run in which no pass used either.
#[doc(alias = "ping_pong")]
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct History<R> {
    /// What this run writes, and may then read. What only disabled passes write is zero. Anything else that the run
    /// does not write keeps what it held two runs ago.
    pub current: R,
    /// What the last run wrote. It can only be read.
    pub previous: R,
}

/// What a pass uses: part of a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub(crate) id: Id,
    mips: Interval,
    layers: Interval,
    pub(crate) slices: Option<Interval>,
}

impl Target {
    pub(crate) fn whole(id: Id) -> Self {
        Self { id, mips: Interval::ALL, layers: Interval::ALL, slices: None }
    }

    /// The part that is meant, in a resource with this many mips and layers. It may be empty, or pass the end.
    pub(crate) fn part(&self, mips: u32, layers: u32) -> Subresources {
        Subresources::new(self.mips.among(mips), self.layers.among(layers))
    }

    /// The index of the one of `uses` that is of just this part. The target is of the plan's graph.
    #[inline]
    pub(crate) fn find(&self, model: &Model, plan: &Plan, uses: &Range<u32>) -> Option<usize> {
        let resource = &model.resources[self.id.index as usize];
        let wanted = (self.id.index, self.part(resource.mips, resource.layers));
        span(uses).find(|&at| (plan.uses[at].named.resource, plan.uses[at].named.part) == wanted)
    }
}

/// A [`GraphTexture`] or a [`GraphBuffer`].
pub trait GraphResource: sealed::Sealed + Copy {}

pub(crate) mod sealed {
    pub trait Sealed {
        fn target(self) -> super::Target;
    }
}

impl GraphResource for GraphTexture {}

impl sealed::Sealed for GraphTexture {
    fn target(self) -> Target {
        self.0
    }
}

impl<T> GraphResource for GraphBuffer<T> {}

impl<T> sealed::Sealed for GraphBuffer<T> {
    fn target(self) -> Target {
        Target::whole(self.0)
    }
}
