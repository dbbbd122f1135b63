//! The triangles of a bottom level, and the kernel that makes them safe to build from.
//!
//! A build must never see an index past the vertices or a position that is not a number, and a refit must see the
//! indices of its build. A copy of each triangle's corners, with no indices, meets all three.

use super::lists::Gather;
use crate::args::element_size;
use crate::builtin::{source_words, span_words};
use crate::device::core::Core;
use crate::device::staging::StagingSlice;
use crate::encoder::Recorder;
use crate::error::{Name, require, within};
use crate::hal::{Access, BufferId, State, extension};
use crate::track::ResourceAccess;
use crate::{Data, Index, IndexFormat, Result, Span, UntypedSpan};

/// The bytes of a triangle's three corners.
pub(super) const CORNERS: u64 = 36;

/// A list of triangles for a [`BottomLevel`](crate::BottomLevel). They are copied when it is built.
///
/// No ray hits a triangle that has an index past the vertices, or a position that is not finite.
#[derive(Clone, Copy, Debug)]
pub struct Triangles<'a> {
    vertices: UntypedSpan<'a>,
    stride: u64,
    position: u32,
    indices: Option<(UntypedSpan<'a>, IndexFormat)>,
    opaque: bool,
    unchecked: bool,
    no_duplicates: bool,
    pub(super) hit_group: u32,
}

impl<'a> Triangles<'a> {
    /// Opaque triangles, each of three vertices in turn. A vertex starts with its position, as three `f32`s.
    pub fn new<V: Data>(vertices: Span<'a, V>) -> Self {
        let (vertices, stride) = (vertices.bytes, element_size::<V>());
        Self {
            vertices,
            stride,
            position: 0,
            indices: None,
            opaque: true,
            unchecked: false,
            no_duplicates: false,
            hit_group: 0,
        }
    }

    /// Makes a triangle of each three indices.
    #[must_use]
    pub fn indices<I: Index>(self, indices: Span<'a, I>) -> Self {
        Self { indices: Some((indices.bytes, I::FORMAT)), ..self }
    }

    setters! {
        /// The byte of a vertex at which its position starts.
        position: u32,
        /// Whether a hit needs no confirmation by the shader, as it does for cut-outs.
        opaque: bool,
        /// Whether a ray meets each one that is not opaque at most once, as a shader that adds up their effect needs.
        no_duplicates: bool,
        /// The [hit group](crate::RayPipelineDesc::hit_group) of this list, to which each instance adds
        /// [its own](crate::RayInstance::hit_group). It is 0 by default, and ray queries ignore it.
        hit_group: u32,
    }

    /// Builds straight from the spans, which saves a dispatch and a copy of 36 bytes for each triangle.
    ///
    /// # Safety
    ///
    /// When it is built, every index is below the number of vertices and every position is finite. In a refit, the
    /// indices are those of the last build.
    #[must_use]
    pub unsafe fn unchecked(self) -> Self {
        Self { unchecked: true, ..self }
    }

    fn vertex_count(&self) -> u64 {
        self.vertices.size / self.stride
    }

    fn count(&self) -> u64 {
        self.indices.map_or(self.vertex_count(), |(span, format)| span.size / format.size()) / 3
    }

    /// An empty list goes through the kernel too, and comes out as one point, so that later lists keep their numbers.
    fn is_direct(&self) -> bool {
        self.unchecked && self.count() > 0 && self.vertex_count() > 0
    }

    /// Checks the list, and gives it as the backend will see it, but with no buffers.
    pub(super) fn shape(&self, name: Name<'_>) -> Result<extension::Triangles> {
        let end = u64::from(self.position) + 12;
        let fits = self.stride.is_multiple_of(4) && self.position.is_multiple_of(4) && end <= self.stride;
        require(fits, name, "a position must be three `f32`s inside a vertex that is made of whole 4-byte words")?;
        let spans = self.vertices.size.max(self.indices.map_or(0, |(span, _)| span.size));
        within(name, "the size in bytes of a list's vertices or indices", spans, u32::MAX - 4)?;
        within(name, "the number of triangles in a list", self.count(), u64::from(u32::MAX) / CORNERS)?;
        let shape = extension::Triangles::new((BufferId(0), 0), self.count().max(1) as u32);
        let shape = shape.opaque(self.opaque).no_duplicates(self.no_duplicates);
        if !self.is_direct() {
            return Ok(shape);
        }
        let indices = self.indices.map(|(_, format)| (BufferId(0), 0, format));
        Ok(shape.vertex_count(self.vertex_count() as u32).stride(self.stride as u32).indices(indices))
    }
}

impl Recorder {
    /// Gives the shape of a list its buffers, and adds what a build of it reads to `reads`.
    pub(super) fn prepare_triangles(
        &mut self,
        core: &Core,
        list: &Triangles<'_>,
        shape: &mut extension::Triangles,
        reads: &mut Vec<ResourceAccess>,
    ) -> Result<Option<Gather>> {
        let (vertices, indices) = (list.vertices, list.indices.map_or(list.vertices.part(0, 0), |(span, _)| span));
        if list.is_direct() {
            reads.extend([self.read_by(&vertices, Access::BUILD_READ)?, self.read_by(&indices, Access::BUILD_READ)?]);
            shape.indices = list.indices.map(|(span, format)| (span.buffer.id(), span.offset, format));
            shape.vertices = (vertices.buffer.id(), vertices.offset + u64::from(list.position));
            return Ok(None);
        }
        // The kernel reads whole words. A buffer's memory is padded to them.
        let skew = indices.offset % 4;
        let words =
            UntypedSpan { offset: indices.offset - skew, size: (skew + indices.size).next_multiple_of(4), ..indices };
        let sources = [self.read_by(&vertices, Access::COMPUTE_READ)?, self.read_by(&words, Access::COMPUTE_READ)?];
        let pipeline = core.builtin_compute(&core.builtins.gather_triangles, "gatherTriangles")?;
        let corners: StagingSlice = self.scratch.take(core, u64::from(shape.count) * CORNERS, 16)?;
        let width = list.indices.map_or(0, |(_, format)| format.size());
        let (report, writes) = self.clamp_into(core, &corners)?;
        let args = vec![
            report[0],
            report[1],
            source_words(&vertices),
            source_words(&words),
            span_words(corners.write_address, corners.range.size),
            [list.count() as u32, list.vertex_count() as u32, list.stride as u32 / 4, list.position / 4],
            [width as u32, skew as u32, 0, 0],
        ];
        let accesses = vec![sources[0], sources[1], writes[0], writes[1]];
        reads.push(corners.access(Access::BUILD_READ, State::Read));
        shape.vertices = (corners.range.buffer, corners.range.offset);
        Ok(Some(Gather { pipeline, args, accesses, count: shape.count }))
    }
}
