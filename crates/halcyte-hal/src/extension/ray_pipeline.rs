//! Ray-tracing pipelines. A backend that offers both traits, and those of [acceleration structures](super::RayQueries),
//! sets [`Features::RAY_TRACING_PIPELINES`](crate::Features).
//!
//! All of their stages count as the compute stage in an [`Access`](crate::Access).

use crate::{BufferId, PipelineId, Result, ShaderCode, Stage};

/// A shader group handle (a shader identifier in Direct3D), which is one record of a [`ShaderTable`].
pub type ShaderGroupHandle = [u8; 32];

/// What each offset in a [`ShaderTable`] is a multiple of.
pub const SHADER_TABLE_ALIGNMENT: u64 = 64;

/// The limits of ray-tracing pipelines. The default is what every device that has them offers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RayPipelineLimits {
    /// The greatest recursion depth. At 1, only a generation shader traces rays.
    pub max_depth: u32,
    /// The most bytes of hit attributes.
    pub max_attribute_size: u32,
    /// The most invocations of a generation shader in one command, along each axis.
    pub max_size: [u32; 3],
    /// The most of them in all.
    pub max_invocations: u32,
}

impl Default for RayPipelineLimits {
    fn default() -> Self {
        let max_size = [128, 128, 64].map(|threads| 65_535 * threads);
        Self { max_depth: 1, max_attribute_size: 32, max_size, max_invocations: 1 << 30 }
    }
}

impl RayPipelineLimits {
    setters!(max_depth: u32, max_attribute_size: u32, max_size: [u32; 3], max_invocations: u32);
}

/// The shaders that one record of a table runs, each by its position in [`RayPipelineDesc::stages`].
#[doc(alias = "VkRayTracingShaderGroupCreateInfoKHR")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ShaderGroup {
    /// A generation or a miss shader.
    General(u32),
    /// A hit group.
    Hit {
        /// With an intersection shader the group is for boxes, and without one for triangles.
        intersection: Option<u32>,
        /// Its any-hit shader.
        any_hit: Option<u32>,
        /// Its closest-hit shader.
        closest_hit: Option<u32>,
    },
}

/// A ray-tracing pipeline to create.
#[doc(alias = "VkRayTracingPipelineCreateInfoKHR")]
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RayPipelineDesc<'a> {
    /// Its name in tools.
    pub label: &'a str,
    /// Its shaders, of which at least one is a generation shader.
    pub stages: &'a [(Stage, ShaderCode<'a>)],
    /// Its shader groups.
    pub groups: &'a [ShaderGroup],
    /// How deeply calls of `TraceRay` nest: from 1 to the limit.
    pub max_depth: u32,
}

impl<'a> RayPipelineDesc<'a> {
    /// An unnamed pipeline in which only a generation shader traces rays.
    pub fn new(stages: &'a [(Stage, ShaderCode<'a>)], groups: &'a [ShaderGroup]) -> Self {
        Self { label: "", stages, groups, max_depth: 1 }
    }

    setters!(label: &'a str, max_depth: u32);
}

/// A shader binding table: three arrays of packed [`ShaderGroupHandle`]s, which shaders read as they do any buffer.
///
/// A miss runs the record that its ray names. A hit runs record `i + g * stride + offset`, where `i` is the instance's
/// [`table_offset`](super::InstanceRecord::table_offset), `g` is the position of the list in its bottom level, and the
/// other two are the low four bits of the ray's.
#[doc(alias = "SBT", alias = "VkStridedDeviceAddressRegionKHR")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ShaderTable {
    /// An upload buffer, or one in device memory whose size is a multiple of
    /// [`STRUCTURE_ALIGNMENT`](super::STRUCTURE_ALIGNMENT).
    pub buffer: BufferId,
    /// The offset of the generation shader's record.
    pub generation: u64,
    /// The offset and the number of the miss shaders' records.
    pub misses: (u64, u32),
    /// The offset and the number of the hit groups' records.
    pub hits: (u64, u32),
}

impl ShaderTable {
    /// A table with only a generation shader.
    #[inline]
    pub fn new(buffer: BufferId, generation: u64) -> Self {
        Self { buffer, generation, misses: (0, 0), hits: (0, 0) }
    }

    setters!(misses: (u64, u32), hits: (u64, u32));

    /// The offset and the size in bytes of each of the three arrays.
    #[inline]
    pub fn regions(&self) -> [(u64, u64); 3] {
        [(self.generation, 1), self.misses, self.hits]
            .map(|(offset, count)| (offset, u64::from(count) * size_of::<ShaderGroupHandle>() as u64))
    }
}

/// An extension of a device: ray-tracing pipelines. Its lists offer [`TraceCommands`].
///
/// # Safety
///
/// As for [`Device`](crate::Device). The caller upholds the [common contract](crate) and the rules on each type.
#[allow(clippy::missing_safety_doc, reason = "one contract, stated above, covers every method")]
pub unsafe trait RayPipelines: Send + Sync {
    /// The limits. They never change.
    fn ray_pipeline_limits(&self) -> RayPipelineLimits;

    /// Compiles pipelines, and gives one result for each, in order. They are destroyed like any others.
    ///
    /// # Errors
    ///
    /// As for [`create_compute_pipelines`](crate::Device::create_compute_pipelines).
    #[doc(alias = "vkCreateRayTracingPipelinesKHR")]
    unsafe fn create_ray_pipelines(&self, descs: &[RayPipelineDesc<'_>]) -> Vec<Result<PipelineId>>;

    /// The handles of the first `count` groups of a ray-tracing pipeline, which is at least 1.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory).
    #[doc(alias = "vkGetRayTracingShaderGroupHandlesKHR")]
    unsafe fn shader_group_handles(&self, pipeline: PipelineId, count: u32) -> Result<Vec<ShaderGroupHandle>>;
}

/// An extension of a list for the main or compute queue: running ray-tracing pipelines.
///
/// # Safety
///
/// As for [`CommandList`](crate::CommandList), outside a pass, and the size is within the [`RayPipelineLimits`].
///
/// Each record that a ray reaches is in the table, and is one of this pipeline's groups that suits what was hit. Its
/// shaders agree with the ray on the payload's type, and with each other on the attributes'. No ray is deeper than
/// [`RayPipelineDesc::max_depth`].
#[allow(clippy::missing_safety_doc, reason = "one contract, stated above, covers every method")]
pub unsafe trait TraceCommands {
    /// Runs the table's generation shader this many times along each axis. No count is 0.
    #[doc(alias = "vkCmdTraceRaysKHR", alias = "DispatchRays")]
    unsafe fn trace_rays(&mut self, pipeline: PipelineId, args: &[u8], table: &ShaderTable, size: [u32; 3]);

    /// The same, with a size that is three `u32`s in a buffer, at a multiple of 4. Any of them may be 0.
    #[doc(alias = "vkCmdTraceRaysIndirectKHR")]
    unsafe fn trace_rays_indirect(
        &mut self,
        pipeline: PipelineId,
        args: &[u8],
        table: &ShaderTable,
        buffer: BufferId,
        offset: u64,
    );
}
