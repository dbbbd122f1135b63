//! The lists of one bottom level, which are all of triangles or all of boxes.

use super::table::Row;
use super::{Boxes, Triangles};
use crate::Result;
use crate::args::as_bytes;
use crate::device::core::Core;
use crate::encoder::Recorder;
use crate::error::Name;
use crate::hal::PipelineId;
use crate::hal::extension::{self, Geometry};
use crate::track::{ImplicitReads, ResourceAccess};

/// One of the two is empty.
#[derive(Clone, Copy, Debug)]
pub(super) struct Lists<'a> {
    triangles: &'a [Triangles<'a>],
    boxes: &'a [Boxes<'a>],
}

/// The same, as the backend sees them.
#[derive(PartialEq)]
pub(super) struct Shapes {
    triangles: Vec<extension::Triangles>,
    boxes: Vec<extension::Boxes>,
}

impl<'a> Lists<'a> {
    pub fn triangles(triangles: &'a [Triangles<'a>]) -> Self {
        Self { triangles, boxes: &[] }
    }

    pub fn boxes(boxes: &'a [Boxes<'a>]) -> Self {
        Self { triangles: &[], boxes }
    }

    /// Checks each list. The shapes have no buffers yet.
    pub fn shapes(self, name: Name<'_>) -> Result<Shapes> {
        Ok(Shapes {
            triangles: self.triangles.iter().map(|list| list.shape(name)).collect::<Result<_>>()?,
            boxes: self.boxes.iter().map(|list| list.shape(name)).collect::<Result<_>>()?,
        })
    }

    /// What each list needs of a shader binding table.
    pub fn rows(self) -> impl Iterator<Item = Row> {
        let triangles = self.triangles.iter().map(|list| Row { hit_group: list.hit_group, boxes: false });
        triangles.chain(self.boxes.iter().map(|list| Row { hit_group: list.hit_group, boxes: true }))
    }
}

impl Shapes {
    pub fn geometry(&self) -> Geometry<'_> {
        if self.boxes.is_empty() { Geometry::Triangles(&self.triangles) } else { Geometry::Boxes(&self.boxes) }
    }

    /// The number of triangles or boxes in each list.
    pub fn counts(&self) -> impl Iterator<Item = u32> {
        self.triangles.iter().map(|shape| shape.count).chain(self.boxes.iter().map(|shape| shape.count))
    }
}

/// A run of the kernel that copies a list, with nothing left that can fail.
pub(super) struct Gather {
    pub pipeline: PipelineId,
    pub args: Vec<[u32; 4]>,
    pub accesses: Vec<ResourceAccess>,
    /// The number of triangles or boxes.
    pub count: u32,
}

impl Recorder {
    /// Gives lists their buffers. It adds what a build of them reads to `reads`, and what must run first to `gathers`.
    pub(super) fn prepare_lists(
        &mut self,
        core: &Core,
        name: Name<'_>,
        lists: Lists<'_>,
        reads: &mut Vec<ResourceAccess>,
        gathers: &mut Vec<Gather>,
    ) -> Result<Shapes> {
        let mut shapes = lists.shapes(name)?;
        for (list, shape) in lists.triangles.iter().zip(&mut shapes.triangles) {
            gathers.extend(self.prepare_triangles(core, list, shape, reads)?);
        }
        for (list, shape) in lists.boxes.iter().zip(&mut shapes.boxes) {
            gathers.extend(self.prepare_boxes(core, list, shape, reads)?);
        }
        Ok(shapes)
    }

    pub(super) fn gather(&mut self, gather: &Gather) {
        let (args, groups) = (gather.args.as_flattened(), gather.count.div_ceil(64).min(16_384));
        let list = self.synchronize(&gather.accesses, ImplicitReads::None);
        // SAFETY: these are the kernel's arguments, and the barrier readies its spans.
        unsafe { list.dispatch(gather.pipeline, as_bytes(args), [groups, 1, 1]) };
    }
}
