//! Acceleration structures. A backend that offers both traits sets one or both of the [`STRUCTURE_FEATURES`].
//!
//! A structure lives in a buffer, which stands for it in barriers. It is written in [`State::Storage`] with
//! [`Access::BUILD_WRITE`], and is read in [`State::Read`]: by a build with [`Access::BUILD_READ`], and by a shader as
//! that reads anything else. Reading a top level reads its bottom levels too.

#[cfg(doc)]
use crate::{Access, State};
use crate::{BufferId, Features, IndexFormat, Result, VertexComponent};

/// The two ways to trace rays. A device that has either has acceleration structures.
pub const STRUCTURE_FEATURES: Features = Features::RAY_QUERIES.union(Features::RAY_TRACING_PIPELINES);

/// What the size of a buffer that holds a structure or scratch memory, and an offset into the latter, are multiples of.
pub const STRUCTURE_ALIGNMENT: u64 = 256;

/// Names an acceleration structure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(transparent)]
pub struct StructureId(pub u64);

/// An acceleration structure, and its handle.
#[doc(alias = "AccelerationStructure", alias = "VkAccelerationStructureKHR")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Structure {
    /// Its id.
    pub id: StructureId,
    /// For a top level, the handle that shaders are given. For a bottom level, what an [`InstanceRecord`] holds.
    pub handle: u64,
}

impl Structure {
    /// The structure with these fields.
    pub fn new(id: StructureId, handle: u64) -> Self {
        Self { id, handle }
    }
}

/// The type of an acceleration structure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// A bottom-level acceleration structure (BLAS), of triangles or of boxes.
    #[doc(alias = "BLAS")]
    Bottom,
    /// A top-level acceleration structure (TLAS), of instances of bottom levels.
    #[doc(alias = "TLAS")]
    Top,
}

/// The limits of acceleration structures. The default is what every device that has them offers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RayLimits {
    /// The most lists of triangles or boxes in a bottom level.
    pub max_geometries: u32,
    /// The most triangles or boxes in a bottom level.
    pub max_triangles: u32,
    /// The most instances in a top level.
    pub max_instances: u32,
    /// The most top levels in the [bind groups](super::BindGroups) of a pipeline layout, which may be none.
    pub max_bound: u32,
    /// Whether instances with a mask of 0 or no bottom level must come after all others, for a fault in the driver.
    pub hidden_last: bool,
}

impl Default for RayLimits {
    fn default() -> Self {
        let most = (1 << 24) - 1;
        Self {
            max_geometries: most,
            max_triangles: (1 << 29) - 1,
            max_instances: most,
            max_bound: 0,
            hidden_last: false,
        }
    }
}

impl RayLimits {
    setters!(max_geometries: u32, max_triangles: u32, max_instances: u32, max_bound: u32, hidden_last: bool);
}

/// A triangle geometry of a bottom-level acceleration structure. Each vertex starts with a finite position, and each
/// index is below `vertex_count`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Triangles {
    /// A buffer, and the offset of the first vertex: a multiple of a component's size.
    pub vertices: (BufferId, u64),
    /// How many vertices there are: at least 1.
    pub vertex_count: u32,
    /// The bytes from one vertex to the next: a multiple of a component's size, and at least a position's.
    pub stride: u32,
    /// The type of a position's components: `Float32`, `Float16` or `Snorm16`.
    pub component: VertexComponent,
    /// Whether a position has only x and y, and lies at a z of 0.
    pub flat: bool,
    /// A buffer, the aligned offset of the first index, and its format. Without them, each three vertices are a triangle.
    pub indices: Option<(BufferId, u64, IndexFormat)>,
    /// How many triangles there are.
    pub count: u32,
    /// Whether a hit needs no confirmation by the shader.
    pub opaque: bool,
    /// Whether a ray must meet each triangle as a candidate at most once.
    pub no_duplicates: bool,
    /// A buffer and the offset, a multiple of 16, of the three rows of a matrix that the positions are multiplied by.
    pub transform: Option<(BufferId, u64)>,
}

impl Triangles {
    /// `count` opaque triangles, each of three packed positions.
    pub fn new(vertices: (BufferId, u64), count: u32) -> Self {
        let vertex_count = count.saturating_mul(3).max(1);
        Self {
            vertices,
            vertex_count,
            stride: 12,
            component: VertexComponent::Float32,
            flat: false,
            indices: None,
            count,
            opaque: true,
            no_duplicates: false,
            transform: None,
        }
    }

    setters!(vertex_count: u32, stride: u32, indices: Option<(BufferId, u64, IndexFormat)>, opaque: bool);
    setters!(component: VertexComponent, flat: bool, no_duplicates: bool, transform: Option<(BufferId, u64)>);

    /// The bytes of one position.
    pub fn position_size(&self) -> u32 {
        self.component.size() * if self.flat { 2 } else { 3 }
    }
}

/// A procedural geometry of a bottom-level acceleration structure: axis-aligned bounding boxes, inside which the shader
/// finds the hits. Each is six finite `f32`s: its least corner, and then its greatest.
#[doc(alias = "AABB")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Boxes {
    /// A buffer, and the offset of the first box: a multiple of 8.
    pub data: (BufferId, u64),
    /// How many boxes there are.
    pub count: u32,
    /// The bytes from one box to the next: a multiple of 8, and at least [`SIZE`](Self::SIZE).
    pub stride: u32,
    /// Whether rays that cull opaque geometry cull these, rather than rays that cull the rest.
    pub opaque: bool,
    /// Whether a ray must meet each box as a candidate at most once.
    pub no_duplicates: bool,
}

impl Boxes {
    /// The bytes of one box.
    pub const SIZE: u32 = 24;

    /// `count` opaque, packed boxes.
    pub fn new(data: (BufferId, u64), count: u32) -> Self {
        Self { data, count, stride: Self::SIZE, opaque: true, no_duplicates: false }
    }

    setters!(stride: u32, opaque: bool, no_duplicates: bool);
}

bitflags::bitflags! {
    /// How rays treat an instance.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct InstanceFlags: u8 {
        /// Neither face is culled, whatever the ray asks.
        const NO_CULLING = 1;
        /// The front is the side from which a triangle winds counter-clockwise in a left-handed space, and so
        /// clockwise in a right-handed one. Without this it is the other side, as in glTF.
        const FLIP_FACING = 2;
        /// Every triangle is opaque.
        const OPAQUE = 4;
        /// No triangle is opaque. It excludes `OPAQUE`.
        const NOT_OPAQUE = 8;
    }
}

/// An instance of a bottom-level acceleration structure in a top-level one.
#[doc(alias = "VkAccelerationStructureInstanceKHR")]
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct InstanceRecord {
    /// The rows of the matrix from the bottom level's space to the top level's. It is finite, and has an inverse.
    pub transform: [[f32; 4]; 3],
    /// The bottom level's [`Structure::handle`], or 0 for an instance that no ray hits and no refit may change.
    pub bottom: u64,
    /// The custom index (instance id in Direct3D): 24 bits that shaders can read.
    pub id: u32,
    /// A ray hits it only if the ray's mask shares a bit with this.
    pub mask: u8,
    /// How rays treat it.
    pub flags: InstanceFlags,
    /// Where its records start among the hit groups of a [`ShaderTable`](super::ShaderTable): 24 bits.
    #[doc(alias = "instanceShaderBindingTableRecordOffset", alias = "InstanceContributionToHitGroupIndex")]
    pub table_offset: u32,
}

impl InstanceRecord {
    /// The bytes from one record to the next.
    pub const SIZE: usize = 64;

    /// An instance that is not moved, and that every ray can hit.
    pub fn new(bottom: u64) -> Self {
        let transform = [[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]];
        Self { transform, bottom, id: 0, mask: 0xff, flags: InstanceFlags::empty(), table_offset: 0 }
    }

    setters!(transform: [[f32; 4]; 3], id: u32, mask: u8, flags: InstanceFlags, table_offset: u32);

    /// The record as a build reads it.
    pub fn to_bytes(&self) -> [u8; Self::SIZE] {
        let [id, flags] = [(self.id, self.mask), (self.table_offset, self.flags.bits())]
            .map(|(low, high)| low & 0xff_ffff | u32::from(high) << 24);
        let rest = [id, flags, self.bottom as u32, (self.bottom >> 32) as u32];
        let words = self.transform.as_flattened().iter().map(|number| number.to_bits()).chain(rest);
        let mut bytes = [0; Self::SIZE];
        bytes.chunks_exact_mut(4).zip(words).for_each(|(out, word)| out.copy_from_slice(&word.to_le_bytes()));
        bytes
    }
}

/// What a structure is built from. The buffers are in [`State::Read`], and are read with [`Access::BUILD_READ`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Geometry<'a> {
    /// For a bottom level: at least one list.
    Triangles(&'a [Triangles]),
    /// For a bottom level: at least one list.
    Boxes(&'a [Boxes]),
    /// For a top level: a buffer, the offset of packed [`InstanceRecord`]s as a multiple of 16, and their number.
    Instances(BufferId, u64, u32),
}

bitflags::bitflags! {
    /// What a structure is built for.
    #[doc(alias = "VkBuildAccelerationStructureFlagsKHR")]
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct BuildFlags: u32 {
        /// It can be refitted.
        const REFIT = 1 << 0;
        /// It can be compacted.
        const COMPACT = 1 << 1;
        /// A quick build matters more than quick rays.
        const FAST_BUILD = 1 << 2;
        /// Shaders can read the vertices of a triangle that was hit. It needs
        /// [`Features::RAY_POSITION_FETCH`].
        const POSITION_FETCH = 1 << 3;
    }
}

/// The bytes that a structure needs, each a multiple of [`STRUCTURE_ALIGNMENT`] above 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StructureSizes {
    /// For itself.
    pub structure: u64,
    /// As scratch memory for a build.
    pub build_scratch: u64,
    /// As scratch memory for a refit.
    pub refit_scratch: u64,
}

impl StructureSizes {
    /// These sizes, rounded up.
    pub fn new(structure: u64, build_scratch: u64, refit_scratch: u64) -> Self {
        let [structure, build_scratch, refit_scratch] =
            [structure, build_scratch, refit_scratch].map(|size| size.max(1).next_multiple_of(STRUCTURE_ALIGNMENT));
        Self { structure, build_scratch, refit_scratch }
    }
}

/// The building or refitting of one structure.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Build<'a> {
    /// The structure, which is large enough.
    pub target: StructureId,
    /// What it holds.
    pub geometry: Geometry<'a>,
    /// What it is built for.
    pub flags: BuildFlags,
    /// A buffer in device memory and an offset, written as the structure is.
    pub scratch: (BufferId, u64),
    /// Whether it is an update, which keeps the tree and moves only its bounds. The flags include
    /// [`BuildFlags::REFIT`], and all is as in its last build but the buffers, the positions, and the fields of
    /// instances.
    pub refit: bool,
}

impl<'a> Build<'a> {
    /// A build from nothing.
    pub fn new(target: StructureId, geometry: Geometry<'a>, flags: BuildFlags, scratch: (BufferId, u64)) -> Self {
        Self { target, geometry, flags, scratch, refit: false }
    }

    setters!(refit: bool);
}

/// An extension of a device: acceleration structures. Its lists offer [`RayCommands`].
///
/// # Safety
///
/// As for [`Device`](crate::Device). The caller upholds the [common contract](crate) and the rules on each type.
#[allow(clippy::missing_safety_doc, reason = "one contract, stated above, covers every method")]
pub unsafe trait RayQueries: Send + Sync {
    /// The limits. They never change.
    fn ray_limits(&self) -> RayLimits;

    /// The sizes of a structure and of its scratch memory. The geometry's buffers and offsets are ignored, and need not
    /// be valid.
    #[doc(alias = "vkGetAccelerationStructureBuildSizesKHR")]
    unsafe fn structure_sizes(&self, geometry: &Geometry<'_>, flags: BuildFlags) -> StructureSizes;

    /// Creates an unbuilt structure in all of a buffer of device memory, which has no other use and outlives it.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory).
    unsafe fn create_structure(&self, label: &str, level: Level, buffer: BufferId) -> Result<Structure>;

    /// Destroys a structure.
    unsafe fn destroy_structure(&self, structure: StructureId);
}

/// An extension of a list for the main or compute queue: building acceleration structures.
///
/// # Safety
///
/// As for [`CommandList`](crate::CommandList), outside a pass. Whatever is read has been built. After a bottom level
/// changes, a top level that holds it is built or refitted before it is read.
#[allow(clippy::missing_safety_doc, reason = "one contract, stated above, covers every method")]
pub unsafe trait RayCommands {
    /// Builds structures side by side. None holds another, and no two share a target or scratch memory.
    #[doc(alias = "vkCmdBuildAccelerationStructuresKHR")]
    unsafe fn build_structures(&mut self, builds: &[Build<'_>]);

    /// Writes, as `u64`s at an offset that is a multiple of 8, the bytes that structures built with
    /// [`BuildFlags::COMPACT`] would need once compacted. It reads them as a build does, and writes as a copy does.
    unsafe fn write_compacted_sizes(&mut self, structures: &[StructureId], buffer: BufferId, offset: u64);

    /// Makes `target`, which has at least that size and the same level, a compact copy of `source`. It counts as a build.
    unsafe fn compact_structure(&mut self, source: StructureId, target: StructureId);
}
