//! Lazy zeroing: which parts of a texture must read as zeros, though nothing has cleared them yet.

use halcyte::hal::Aspect;

/// A set of a texture's aspects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Aspects(u8);

impl Aspects {
    pub const COLOR: Self = Self(1);
    pub const DEPTH: Self = Self(2);
    pub const STENCIL: Self = Self(4);
    const EACH: [(Self, Aspect); 3] =
        [(Self::COLOR, Aspect::Color), (Self::DEPTH, Aspect::Depth), (Self::STENCIL, Aspect::Stencil)];

    /// Those of a format that `wanted` names.
    pub fn of(format: wgt::TextureFormat, wanted: wgt::TextureAspect) -> Self {
        use wgt::TextureAspect::{All, DepthOnly, StencilOnly};
        Self::COLOR.when(format.has_color_aspect() && wanted == All)
            | Self::DEPTH.when(format.has_depth_aspect() && matches!(wanted, All | DepthOnly))
            | Self::STENCIL.when(format.has_stencil_aspect() && matches!(wanted, All | StencilOnly))
    }

    pub fn when(self, condition: bool) -> Self {
        if condition { self } else { Self(0) }
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn iter(self) -> impl Iterator<Item = Aspect> {
        Self::EACH.into_iter().filter(move |(one, _)| self.has(*one)).map(|(_, aspect)| aspect)
    }

    pub fn single(self) -> Option<Aspect> {
        self.iter().next().filter(|_| self.0.is_power_of_two())
    }
}

impl std::ops::BitOr for Aspects {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// Some aspects of one mip of one layer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Subresource {
    pub mip: u32,
    pub layer: u32,
    pub aspects: Aspects,
}

/// What of a texture is new or was discarded, as of the work that has been submitted or is pending.
pub(crate) struct Stale {
    /// Whether it has yet to leave `State::Undefined`.
    pub undefined: bool,
    layers: u32,
    /// For each layer of each mip.
    aspects: Vec<Aspects>,
    /// How many of those are not empty.
    count: usize,
}

impl Stale {
    pub fn new([mips, layers]: [u32; 2], aspects: Aspects, undefined: bool) -> Self {
        let len = mips as usize * layers as usize;
        Self { undefined, layers, aspects: vec![aspects; len], count: if aspects.is_empty() { 0 } else { len } }
    }

    pub fn is_clean(&self) -> bool {
        self.count == 0 && !self.undefined
    }

    fn update(&mut self, part: Subresource, change: impl FnOnce(Aspects) -> Aspects) {
        let entry = &mut self.aspects[(part.mip * self.layers + part.layer) as usize];
        let before = std::mem::replace(entry, change(*entry));
        self.count = self.count + usize::from(!entry.is_empty()) - usize::from(!before.is_empty());
    }

    pub fn insert(&mut self, part: Subresource) {
        self.update(part, |aspects| aspects | part.aspects);
    }

    pub fn remove(&mut self, part: Subresource) {
        self.update(part, |aspects| aspects.without(part.aspects));
    }

    /// Says whether that leaves it clean.
    pub fn remove_all(&mut self, parts: &[Subresource]) -> bool {
        parts.iter().for_each(|part| self.remove(*part));
        self.is_clean()
    }

    pub fn has(&self, part: Subresource) -> bool {
        self.aspects[(part.mip * self.layers + part.layer) as usize].has(part.aspects)
    }

    pub fn drain(&mut self) -> impl Iterator<Item = Subresource> {
        let (layers, count) = (self.layers, std::mem::take(&mut self.count));
        let part = move |(aspects, at): (&mut _, u32)| Subresource {
            mip: at / layers,
            layer: at % layers,
            aspects: std::mem::take(aspects),
        };
        self.aspects.iter_mut().zip(0..).filter(|(aspects, _)| !aspects.is_empty()).map(part).take(count)
    }
}
