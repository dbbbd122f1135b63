//! Direct3D 12's rules for resource states, promotion, decay and aliasing, as Microsoft documents them in "Using
//! Resource Barriers to Synchronize Resource States" and under `CreatePlacedResource`.
//!
//! It shares no code and no constant with the backend's model, and knows nothing of the interface's states.

use std::collections::HashMap;
use std::ops::Range;

use halcyte_dx12::barrier::Resource;

pub const COMMON: u32 = 0;
const VERTEX_AND_CONSTANT_BUFFER: u32 = 0x1;
pub const INDEX_BUFFER: u32 = 0x2;
pub const RENDER_TARGET: u32 = 0x4;
pub const UNORDERED_ACCESS: u32 = 0x8;
pub const DEPTH_WRITE: u32 = 0x10;
pub const DEPTH_READ: u32 = 0x20;
pub const NON_PIXEL: u32 = 0x40;
pub const PIXEL: u32 = 0x80;
pub const INDIRECT_ARGUMENT: u32 = 0x200;
pub const COPY_DEST: u32 = 0x400;
pub const COPY_SOURCE: u32 = 0x800;
pub const RESOLVE_DEST: u32 = 0x1000;
pub const RESOLVE_SOURCE: u32 = 0x2000;

const WRITES: u32 = RENDER_TARGET | UNORDERED_ACCESS | DEPTH_WRITE | COPY_DEST | RESOLVE_DEST;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ListType {
    Direct,
    Compute,
    Copy,
}

impl ListType {
    fn states(self) -> u32 {
        let copy = COPY_DEST | COPY_SOURCE;
        match self {
            Self::Direct => u32::MAX,
            Self::Compute => copy | VERTEX_AND_CONSTANT_BUFFER | UNORDERED_ACCESS | NON_PIXEL | INDIRECT_ARGUMENT,
            Self::Copy => copy,
        }
    }
}

/// A rule that was broken.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Broken {
    BeforeIsNotTheState,
    BeforeEqualsAfter,
    WriteStateIsCombined,
    StateDoesNotSuitTheQueue,
    StateNeedsAResourceFlag,
    AccessInTheWrongState,
    NotCommonOnTheCopyQueue,
    NotActive,
    NotInitialized,
    NoSuchSubresource,
}

pub type Verdict = Result<(), Broken>;

/// What a resource is created as.
#[derive(Clone, Debug, Default)]
pub struct Creation {
    pub subresources: u32,
    pub state: u32,
    /// Those of `RENDER_TARGET`, `DEPTH_WRITE` and `UNORDERED_ACCESS` that its flags allow.
    pub allows: u32,
    /// Its heap and its bytes there, if it may overlap others.
    pub place: Option<(u64, Range<u64>)>,
}

#[derive(Clone, Copy)]
struct Subresource {
    state: u32,
    promoted: bool,
    initialized: bool,
    /// Whether the lists now running have touched it.
    touched: bool,
}

struct Tracked {
    creation: Creation,
    active: bool,
    parts: Vec<Subresource>,
}

#[derive(Default)]
pub struct Rules {
    resources: HashMap<Resource, Tracked>,
    touched: Vec<Resource>,
}

fn promotable(resource: Resource) -> u32 {
    match resource {
        Resource::Buffer(_) => !(DEPTH_WRITE | DEPTH_READ),
        _ => NON_PIXEL | PIXEL | COPY_DEST | COPY_SOURCE,
    }
}

fn require(holds: bool, otherwise: Broken) -> Verdict {
    if holds { Ok(()) } else { Err(otherwise) }
}

impl Subresource {
    /// Takes on `states` with no barrier, if it can. One promoted read state may gain others.
    fn promote(&mut self, resource: Resource, states: u32) -> bool {
        let open = self.state == COMMON || self.promoted && (self.state | states) & WRITES == 0;
        let can = open && states & !promotable(resource) == 0;
        if can {
            (self.state, self.promoted) = (self.state | states, true);
        }
        can
    }
}

impl Rules {
    pub fn create(&mut self, resource: Resource, creation: Creation) {
        let part = Subresource { state: creation.state, promoted: false, initialized: true, touched: false };
        let parts = vec![part; creation.subresources as usize];
        self.resources.insert(resource, Tracked { active: creation.place.is_none(), parts, creation });
    }

    pub fn destroy(&mut self, resource: Resource) {
        self.resources.remove(&resource);
    }

    /// Checks what holds for every use of `states`, and then gives each subresource to `check`.
    fn each(
        &mut self,
        list: ListType,
        (resource, subresource): (Resource, Option<u32>),
        states: &[u32],
        mut check: impl FnMut(&mut Subresource) -> Verdict,
    ) -> Verdict {
        let tracked = self.resources.get_mut(&resource).ok_or(Broken::NoSuchSubresource)?;
        let allows = tracked.creation.allows | if tracked.creation.allows & DEPTH_WRITE != 0 { DEPTH_READ } else { 0 };
        for &states in states {
            require(states & WRITES == 0 || states.is_power_of_two(), Broken::WriteStateIsCombined)?;
            require(states & !list.states() == 0, Broken::StateDoesNotSuitTheQueue)?;
            let flagged = RENDER_TARGET | DEPTH_WRITE | DEPTH_READ | UNORDERED_ACCESS;
            require(states & flagged & !allows == 0, Broken::StateNeedsAResourceFlag)?;
        }
        require(tracked.active, Broken::NotActive)?;
        self.touched.push(resource);
        let range = subresource.map_or(0..tracked.parts.len(), |index| index as usize..index as usize + 1);
        tracked.parts.get_mut(range).ok_or(Broken::NoSuchSubresource)?.iter_mut().try_for_each(|part| {
            let first = !std::mem::replace(&mut part.touched, true);
            require(!(first && list == ListType::Copy) || part.state == COMMON, Broken::NotCommonOnTheCopyQueue)?;
            require(part.state & !list.states() == 0, Broken::StateDoesNotSuitTheQueue)?;
            check(part)
        })
    }

    pub fn transition(&mut self, list: ListType, part: (Resource, Option<u32>), before: u32, after: u32) -> Verdict {
        require(before != after, Broken::BeforeEqualsAfter)?;
        self.each(list, part, &[before, after], |current| {
            // Of a resource in `COMMON`, a barrier may name any state that it could be promoted to.
            if current.state != before {
                current.promote(part.0, before);
            }
            require(current.state == before, Broken::BeforeIsNotTheState)?;
            (current.state, current.promoted) = (after, false);
            Ok(())
        })
    }

    /// A command uses a subresource in these states. One that `initializes` clears, discards or copies over all of it.
    pub fn access(&mut self, list: ListType, part: (Resource, Option<u32>), states: u32, initializes: bool) -> Verdict {
        self.each(list, part, &[states], |current| {
            require(
                current.state & states == states || current.promote(part.0, states),
                Broken::AccessInTheWrongState,
            )?;
            current.initialized |= initializes;
            require(current.initialized, Broken::NotInitialized)
        })
    }

    /// An aliasing barrier.
    pub fn activate(&mut self, resource: Resource) {
        let Some((heap, bytes)) = self.resources[&resource].creation.place.clone() else { return };
        for (other, tracked) in &mut self.resources {
            let overlaps =
                |(at, range): &(u64, Range<u64>)| *at == heap && range.start < bytes.end && bytes.start < range.end;
            if *other == resource && !tracked.active {
                let compressed = tracked.creation.allows & (RENDER_TARGET | DEPTH_WRITE) != 0;
                tracked.parts.iter_mut().for_each(|part| part.initialized = !compressed);
            }
            if tracked.creation.place.as_ref().is_some_and(overlaps) {
                tracked.active = *other == resource;
            }
        }
    }

    /// The end of one `ExecuteCommandLists`.
    pub fn decay(&mut self, list: ListType) {
        for resource in self.touched.drain(..) {
            let parts = self.resources.get_mut(&resource).into_iter().flat_map(|tracked| &mut tracked.parts);
            for part in parts.filter(|part| part.touched) {
                let promoted_to_read = part.promoted && part.state & WRITES == 0;
                if list == ListType::Copy || matches!(resource, Resource::Buffer(_)) || promoted_to_read {
                    part.state = COMMON;
                }
                (part.promoted, part.touched) = (false, false);
            }
        }
    }

    pub fn present(&self, resource: Resource) -> Verdict {
        require(self.resources[&resource].parts[0].state == COMMON, Broken::AccessInTheWrongState)
    }
}

mod tests {
    use halcyte_hal::{BufferId, TextureId};

    use super::{Broken::*, ListType::*, *};

    const BUFFER: (Resource, Option<u32>) = (Resource::Buffer(BufferId(1)), None);
    const TEXTURE: (Resource, Option<u32>) = (Resource::Texture(TextureId(1)), None);

    fn rules() -> Rules {
        let mut rules = Rules::default();
        rules.create(BUFFER.0, Creation { subresources: 1, allows: UNORDERED_ACCESS, ..Creation::default() });
        rules.create(TEXTURE.0, Creation { subresources: 2, allows: RENDER_TARGET, ..Creation::default() });
        rules
    }

    #[test]
    fn a_buffer_is_promoted_to_any_state_once_and_always_decays() {
        let mut rules = rules();
        assert_eq!(rules.access(Direct, BUFFER, UNORDERED_ACCESS, false), Ok(()));
        assert_eq!(rules.access(Direct, BUFFER, COPY_SOURCE, false), Err(AccessInTheWrongState));
        assert_eq!(rules.transition(Direct, BUFFER, COMMON, COPY_SOURCE), Err(BeforeIsNotTheState));
        assert_eq!(rules.transition(Direct, BUFFER, UNORDERED_ACCESS, COPY_SOURCE), Ok(()));
        assert_eq!(rules.access(Direct, BUFFER, INDEX_BUFFER, false), Err(AccessInTheWrongState));
        rules.decay(Direct);
        assert_eq!(rules.access(Direct, BUFFER, INDEX_BUFFER, false), Ok(()));
    }

    #[test]
    fn a_texture_decays_only_from_a_promoted_read_or_on_the_copy_queue() {
        let mut rules = rules();
        assert_eq!(rules.access(Direct, TEXTURE, RENDER_TARGET, false), Err(AccessInTheWrongState));
        assert_eq!(rules.access(Direct, TEXTURE, PIXEL, false), Ok(()));
        assert_eq!(rules.transition(Direct, TEXTURE, COMMON, COPY_DEST), Err(BeforeIsNotTheState));
        rules.decay(Direct);
        assert_eq!(rules.transition(Copy, TEXTURE, COMMON, COPY_DEST), Ok(()));
        rules.decay(Copy);
        assert_eq!(rules.access(Direct, TEXTURE, COPY_DEST, false), Ok(()));
        rules.decay(Direct);
        assert_eq!(rules.present(TEXTURE.0), Err(AccessInTheWrongState));
        assert_eq!(rules.access(Copy, TEXTURE, COPY_DEST, false), Err(NotCommonOnTheCopyQueue));
    }

    #[test]
    fn states_must_suit_each_other_the_queue_and_the_resource() {
        for (list, part, before, after, broken) in [
            (Direct, BUFFER, COPY_DEST, COPY_DEST, BeforeEqualsAfter),
            (Direct, BUFFER, COMMON, COPY_DEST | PIXEL, WriteStateIsCombined),
            (Compute, BUFFER, COMMON, NON_PIXEL | PIXEL, StateDoesNotSuitTheQueue),
            (Copy, BUFFER, NON_PIXEL, COPY_DEST, StateDoesNotSuitTheQueue),
            (Direct, TEXTURE, COMMON, UNORDERED_ACCESS, StateNeedsAResourceFlag),
            (Direct, TEXTURE, RENDER_TARGET, PIXEL, BeforeIsNotTheState),
            (Direct, (TEXTURE.0, Some(2)), COMMON, PIXEL, NoSuchSubresource),
        ] {
            assert_eq!(rules().transition(list, part, before, after), Err(broken));
        }
    }

    #[test]
    fn a_placed_attachment_needs_its_memory_and_then_a_clear() {
        let mut rules = Rules::default();
        let placed =
            |bytes| Creation { subresources: 1, state: RENDER_TARGET, allows: RENDER_TARGET, place: Some((0, bytes)) };
        rules.create(TEXTURE.0, placed(0..8));
        rules.create(BUFFER.0, placed(4..12));
        assert_eq!(rules.access(Direct, TEXTURE, RENDER_TARGET, true), Err(NotActive));
        rules.activate(TEXTURE.0);
        assert_eq!(rules.access(Direct, TEXTURE, RENDER_TARGET, false), Err(NotInitialized));
        assert_eq!(rules.access(Direct, TEXTURE, RENDER_TARGET, true), Ok(()));
        rules.activate(BUFFER.0);
        assert_eq!(rules.transition(Direct, TEXTURE, RENDER_TARGET, PIXEL), Err(NotActive));
    }
}
