//! The accesses of one command or pass, which can be searched however many there are.

use std::ops::{Deref, DerefMut};

use super::intervals::Intervals;
use super::{Part, ResourceAccess, is_write, step};
use crate::hal::{BufferId, State, TextureId};

const STATES: [State; 5] = [State::Read, State::Storage, State::CopySource, State::CopyTarget, State::Attachment];

/// Whether the resource is a texture, its id, and a byte or a subresource of it.
type Position = (bool, u64, u64);

/// Accesses that can be searched. Most lists are short and are scanned. A long one is [indexed](Self::index).
#[derive(Default)]
pub struct AccessList {
    list: Vec<ResourceAccess>,
    /// How many of the first accesses `by_state` holds. If none, it is stale.
    indexed: usize,
    by_state: Option<Box<[Intervals<Position>; STATES.len()]>>,
}

impl AccessList {
    /// The most accesses that are worth scanning.
    pub(crate) const SHORT: usize = 16;

    /// Empties it, and keeps its memory.
    #[inline]
    pub fn clear(&mut self) {
        self.list.clear();
        self.indexed = 0;
    }

    /// Adds an access.
    #[inline]
    pub fn push(&mut self, access: ResourceAccess) {
        self.list.push(access);
    }

    /// Makes searches take logarithmic time. Call it after adding accesses.
    #[inline]
    pub fn index(&mut self) {
        if self.list.len() > Self::SHORT {
            self.index_the_rest();
        }
    }

    #[cold]
    fn index_the_rest(&mut self) {
        let by_state = self.by_state.get_or_insert_default();
        if self.indexed == 0 {
            by_state.iter_mut().for_each(Intervals::clear);
        }
        for access in &self.list[self.indexed..] {
            for (set, _) in by_state.iter_mut().zip(STATES).filter(|(_, state)| *state == access.state) {
                intervals(&access.part).for_each(|interval| set.insert(interval));
            }
        }
        self.indexed = self.list.len();
    }

    /// The state of some access that overlaps `part` and whose state is `wanted`.
    #[inline(always)]
    pub fn overlap(&self, part: &Part, wanted: impl Fn(State) -> bool) -> Option<State> {
        if self.indexed > 0 {
            return self.search(*part, &wanted, Part::overlaps, Intervals::overlaps);
        }
        step(self.list.len());
        self.list.iter().find(|other| other.part.overlaps(part) && wanted(other.state)).map(|other| other.state)
    }

    /// Whether one access lets shaders write all of `part`, which is bytes of a buffer or layers of one mip.
    #[inline(always)]
    pub(crate) fn has_storage(&self, part: &Part) -> bool {
        if self.indexed > 0 {
            return self.search(*part, &|state| state == State::Storage, Part::contains, Intervals::contains).is_some();
        }
        step(self.list.len());
        self.list.iter().any(|other| other.state == State::Storage && other.part.contains(part))
    }

    /// Whether there may be an access to a texture. For a long list it says yes.
    #[inline(always)]
    pub(crate) fn may_include(&self, texture: TextureId) -> bool {
        self.indexed > 0
            || self.list.iter().any(|access| matches!(access.part, Part::Texture { id, .. } if id == texture))
    }

    /// Whether any access writes some of a buffer.
    #[inline]
    pub(crate) fn writes_buffer(&self, id: BufferId) -> bool {
        self.overlap(&Part::Buffer { id, range: (0, u64::MAX) }, is_write).is_some()
    }

    /// Looks for an access that `meets` the part, which for the index means that it passes `test`.
    #[cold]
    fn search(
        &self,
        part: Part,
        wanted: &dyn Fn(State) -> bool,
        meets: fn(&Part, &Part) -> bool,
        test: fn(&Intervals<Position>, (Position, Position)) -> bool,
    ) -> Option<State> {
        step(self.list.len() - self.indexed);
        if let Some(other) =
            self.list[self.indexed..].iter().find(|other| wanted(other.state) && meets(&other.part, &part))
        {
            return Some(other.state);
        }
        let mut sets = self.by_state.as_ref()?.iter().zip(STATES).filter(|(_, state)| wanted(*state));
        sets.find(|(set, _)| intervals(&part).any(|interval| test(set, interval))).map(|(_, state)| state)
    }
}

/// One interval for a buffer, and one for each mip of a texture.
fn intervals(part: &Part) -> impl Iterator<Item = (Position, Position)> {
    let (texture, id, mips, (start, end)) = match *part {
        Part::Buffer { id, range } => (false, id.0, 0..1, range),
        Part::Texture { id, range, .. } => {
            (true, id.0, range.mips(), (range.layers().start.into(), range.layers().end.into()))
        }
    };
    mips.map(|mip| u64::from(mip) << 32).map(move |mip| ((texture, id, mip + start), (texture, id, mip + end)))
}

impl Extend<ResourceAccess> for AccessList {
    #[inline]
    fn extend<I: IntoIterator<Item = ResourceAccess>>(&mut self, accesses: I) {
        self.list.extend(accesses);
    }
}

impl Deref for AccessList {
    type Target = [ResourceAccess];

    #[inline]
    fn deref(&self) -> &[ResourceAccess] {
        &self.list
    }
}

/// Only for changing masks: the index holds parts and states.
impl DerefMut for AccessList {
    #[inline]
    fn deref_mut(&mut self) -> &mut [ResourceAccess] {
        &mut self.list
    }
}
