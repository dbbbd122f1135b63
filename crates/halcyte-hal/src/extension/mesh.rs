//! Task and mesh shaders. A backend that offers both traits sets [`Features::MESH_SHADERS`](crate::Features).

use crate::{BufferId, PipelineId, PipelineLayoutId, RenderState, Result, ShaderCode};

/// How large the workgroups of a task or mesh shader may be, and how many.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GroupLimits {
    /// The most workgroups in a draw, along each axis.
    pub max_workgroups: [u32; 3],
    /// The most workgroups in a draw.
    pub max_total_workgroups: u32,
    /// The most threads in a workgroup, along each axis.
    pub max_workgroup_size: [u32; 3],
    /// The most threads in a workgroup.
    pub max_workgroup_threads: u32,
    /// The most bytes of `groupshared` memory and payload together.
    pub max_workgroup_memory: u32,
}

impl Default for GroupLimits {
    fn default() -> Self {
        Self {
            max_workgroups: [65_535; 3],
            max_total_workgroups: 1 << 22,
            max_workgroup_size: [128; 3],
            max_workgroup_threads: 128,
            max_workgroup_memory: 28_672,
        }
    }
}

impl GroupLimits {
    setters!(max_workgroups: [u32; 3], max_total_workgroups: u32, max_workgroup_size: [u32; 3]);
    setters!(max_workgroup_threads: u32, max_workgroup_memory: u32);
}

/// The limits of mesh shading. The default is what every device that has it offers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MeshLimits {
    /// For task shaders.
    pub task: GroupLimits,
    /// For mesh shaders.
    pub mesh: GroupLimits,
    /// The most vertices that a mesh workgroup makes.
    pub max_vertices: u32,
    /// The most primitives that a mesh workgroup makes.
    pub max_primitives: u32,
    /// The most bytes that a task workgroup passes on.
    pub max_payload: u32,
    /// The most [layers](crate::RenderState::layers) among which a mesh shader chooses.
    pub max_layers: u32,
}

impl Default for MeshLimits {
    fn default() -> Self {
        let groups = GroupLimits::default();
        Self { task: groups, mesh: groups, max_vertices: 256, max_primitives: 256, max_payload: 16_384, max_layers: 8 }
    }
}

impl MeshLimits {
    setters!(task: GroupLimits, mesh: GroupLimits, max_vertices: u32, max_primitives: u32, max_payload: u32, max_layers: u32);
}

/// A mesh pipeline to create.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct MeshPipelineDesc<'a> {
    /// Its name in tools.
    pub label: &'a str,
    /// Its task shader. With one, a draw counts task workgroups, and otherwise mesh workgroups.
    pub task: Option<ShaderCode<'a>>,
    /// Its mesh shader.
    pub mesh: ShaderCode<'a>,
    /// Its fragment shader. Without one it has no colour targets.
    pub fragment: Option<ShaderCode<'a>>,
    /// Its fixed state. The mesh shader decides the topology, so that is ignored.
    pub state: &'a RenderState,
    /// The layout of its [bind groups](crate::extension::BindGroups), if it has any.
    pub layout: Option<PipelineLayoutId>,
}

impl<'a> MeshPipelineDesc<'a> {
    /// An unnamed pipeline with no task shader.
    pub fn new(mesh: ShaderCode<'a>, fragment: Option<ShaderCode<'a>>, state: &'a RenderState) -> Self {
        Self { label: "", task: None, mesh, fragment, state, layout: None }
    }

    setters!(label: &'a str, task: Option<ShaderCode<'a>>, layout: Option<PipelineLayoutId>);
}

/// Mesh draws whose records the GPU reads. A record is three `u32`s, and offsets are multiples of 4.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct IndirectMeshDraws {
    /// The buffer of records.
    pub buffer: BufferId,
    /// Where the first starts.
    pub offset: u64,
    /// How many there are.
    pub count: u32,
    /// As [`IndirectDraws::count_buffer`](crate::IndirectDraws::count_buffer).
    pub count_buffer: Option<(BufferId, u64)>,
}

impl IndirectMeshDraws {
    /// `count` records.
    #[inline]
    pub fn new(buffer: BufferId, offset: u64, count: u32) -> Self {
        Self { buffer, offset, count, count_buffer: None }
    }

    setters!(count_buffer: Option<(BufferId, u64)>);
}

/// An extension of a device: pipelines that begin with a task or mesh shader. Its lists offer [`MeshCommands`].
///
/// # Safety
///
/// As for [`Device`](crate::Device).
pub unsafe trait MeshShading: Send + Sync {
    /// The limits. They never change.
    fn mesh_limits(&self) -> MeshLimits;

    /// Compiles pipelines, and gives one result for each, in order. They are destroyed like any others.
    ///
    /// # Errors
    ///
    /// As for [`create_render_pipelines`](crate::Device::create_render_pipelines).
    ///
    /// # Safety
    ///
    /// As for [`create_render_pipelines`](crate::Device::create_render_pipelines), and the shaders are within the limits.
    unsafe fn create_mesh_pipelines(&self, descs: &[MeshPipelineDesc<'_>]) -> Vec<Result<PipelineId>>;
}

/// An extension of a list for the main queue: draws with mesh pipelines. Their first two stages count as the vertex
/// stage in an [`Access`](crate::Access).
///
/// # Safety
///
/// As for [`CommandList`](crate::CommandList), in a pass. The counts of workgroups are within the [`GroupLimits`] of the
/// pipeline's first stage.
#[allow(clippy::missing_safety_doc, reason = "one contract, stated above, covers every method")]
pub unsafe trait MeshCommands {
    /// Draws task or mesh workgroups. No count is 0.
    #[doc(alias = "vkCmdDrawMeshTasksEXT", alias = "DispatchMesh")]
    unsafe fn draw_mesh(&mut self, pipeline: PipelineId, args: &[u8], groups: [u32; 3]);

    /// Runs the workgroups that records in a buffer say, in order.
    unsafe fn draw_mesh_indirect(&mut self, pipeline: PipelineId, args: &[u8], draws: &IndirectMeshDraws);
}
