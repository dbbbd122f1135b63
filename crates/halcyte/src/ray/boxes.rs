//! The boxes of a bottom level, and the kernel that makes them safe to build from.
//!
//! A build must never see a corner that is not a number, or a least corner beyond the greatest.

use super::lists::Gather;
use crate::args::element_size;
use crate::builtin::{source_words, span_words};
use crate::device::core::Core;
use crate::encoder::Recorder;
use crate::error::{Name, require, within};
use crate::hal::{Access, BufferId, State, extension};
use crate::track::{COMPUTE_WRITE, ResourceAccess};
use crate::{Data, Result, Span, UntypedSpan};

/// The bytes of a box's two corners.
const CORNERS: u64 = extension::Boxes::SIZE as u64;

/// A list of axis-aligned boxes for a [`BottomLevel`](crate::BottomLevel): procedural geometry, in which an intersection
/// shader or a ray query finds the hits. They are copied when it is built.
///
/// A box that is not finite, or is inside out, shrinks to a point at the origin.
#[derive(Clone, Copy, Debug)]
#[doc(alias("Aabbs", "procedural"))]
pub struct Boxes<'a> {
    elements: UntypedSpan<'a>,
    stride: u64,
    position: u32,
    opaque: bool,
    no_duplicates: bool,
    pub(super) hit_group: u32,
    unchecked: bool,
}

impl<'a> Boxes<'a> {
    /// An opaque box for each element, which starts with the least and then the greatest corner, as six `f32`s.
    pub fn new<B: Data>(elements: Span<'a, B>) -> Self {
        let (elements, stride) = (elements.bytes, element_size::<B>());
        Self { elements, stride, position: 0, opaque: true, no_duplicates: false, hit_group: 0, unchecked: false }
    }

    setters! {
        /// The byte of an element at which its corners start.
        position: u32,
        /// Whether a hit needs no confirmation by an any-hit shader.
        opaque: bool,
        /// As for [triangles](crate::Triangles::no_duplicates).
        no_duplicates: bool,
        /// As for [triangles](crate::Triangles::hit_group). The group must have an intersection shader.
        hit_group: u32,
    }

    /// Builds straight from the span, which saves a dispatch and a copy if the corners lie at multiples of 8 bytes.
    ///
    /// # Safety
    ///
    /// When it is built, every corner is finite, and no least corner is beyond its greatest along any axis.
    #[must_use]
    pub unsafe fn unchecked(self) -> Self {
        Self { unchecked: true, ..self }
    }

    fn count(&self) -> u64 {
        self.elements.size / self.stride
    }

    fn start(&self) -> u64 {
        self.elements.offset + u64::from(self.position)
    }

    /// An empty list goes through the kernel too, and comes out as one point, so that later lists keep their numbers.
    fn is_direct(&self) -> bool {
        self.unchecked && self.count() > 0 && (self.stride | self.start()).is_multiple_of(8)
    }

    /// Checks the list, and gives it as the backend will see it, but with no buffer.
    pub(super) fn shape(&self, name: Name<'_>) -> Result<extension::Boxes> {
        let position = u64::from(self.position);
        let fits = (self.stride | position).is_multiple_of(4) && position + CORNERS <= self.stride;
        require(fits, name, "a box must be six `f32`s inside an element that is made of whole 4-byte words")?;
        within(name, "the size in bytes of a list's boxes", self.elements.size, u32::MAX - 4)?;
        let shape = extension::Boxes::new((BufferId(0), 0), self.count().max(1) as u32);
        let shape = shape.opaque(self.opaque).no_duplicates(self.no_duplicates);
        Ok(if self.is_direct() { shape.stride(self.stride as u32) } else { shape })
    }
}

impl Recorder {
    /// Gives the shape of a list its buffer, and adds what a build of it reads to `reads`.
    pub(super) fn prepare_boxes(
        &mut self,
        core: &Core,
        list: &Boxes<'_>,
        shape: &mut extension::Boxes,
        reads: &mut Vec<ResourceAccess>,
    ) -> Result<Option<Gather>> {
        if list.is_direct() {
            reads.push(self.read_by(&list.elements, Access::BUILD_READ)?);
            shape.data = (list.elements.buffer.id(), list.start());
            return Ok(None);
        }
        let source = self.read_by(&list.elements, Access::COMPUTE_READ)?;
        let pipeline = core.builtin_compute(&core.builtins.gather_boxes, "gatherBoxes")?;
        let corners = self.scratch.take(core, u64::from(shape.count) * CORNERS, 16)?;
        let args = vec![
            source_words(&list.elements),
            span_words(corners.write_address, corners.range.size),
            [list.stride as u32 / 4, list.position / 4, 0, 0],
        ];
        reads.push(corners.access(Access::BUILD_READ, State::Read));
        shape.data = (corners.range.buffer, corners.range.offset);
        let accesses = vec![source, corners.access(COMPUTE_WRITE, State::Storage)];
        Ok(Some(Gather { pipeline, args, accesses, count: shape.count }))
    }
}
