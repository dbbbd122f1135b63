//! Task and mesh shaders, on `VK_EXT_mesh_shader`.

use ash::vk;
use halcyte_hal::extension::*;
use halcyte_hal::{Error, PipelineId, Result, Stage};

use crate::command::{GRAPHICS, locate};
use crate::spirv::{makes_triangles, mesh_outputs};
use crate::{CommandList, Device};

// SAFETY: the limits are the driver's, and pipelines are made as render pipelines are.
unsafe impl MeshShading for Device {
    fn mesh_limits(&self) -> MeshLimits {
        if self.0.mesh.is_none() {
            return MeshLimits::default();
        }
        let native: vk::PhysicalDeviceMeshShaderPropertiesEXT<'_> = self.0.adapter.properties();
        let task = GroupLimits::default()
            .max_workgroups(native.max_task_work_group_count)
            .max_total_workgroups(native.max_task_work_group_total_count)
            .max_workgroup_size(native.max_task_work_group_size)
            .max_workgroup_threads(native.max_task_work_group_invocations)
            .max_workgroup_memory(
                native.max_task_shared_memory_size.min(native.max_task_payload_and_shared_memory_size),
            );
        let mesh = GroupLimits::default()
            .max_workgroups(native.max_mesh_work_group_count)
            .max_total_workgroups(native.max_mesh_work_group_total_count)
            .max_workgroup_size(native.max_mesh_work_group_size)
            .max_workgroup_threads(native.max_mesh_work_group_invocations)
            .max_workgroup_memory(
                native.max_mesh_shared_memory_size.min(native.max_mesh_payload_and_shared_memory_size),
            );
        (MeshLimits::default().task(task).mesh(mesh))
            .max_vertices(native.max_mesh_output_vertices)
            .max_primitives(native.max_mesh_output_primitives)
            .max_payload(native.max_task_payload_size)
            .max_layers(native.max_mesh_output_layers)
    }

    unsafe fn create_mesh_pipelines(&self, descs: &[MeshPipelineDesc<'_>]) -> Vec<Result<PipelineId>> {
        let MeshLimits { max_vertices, max_primitives, .. } = self.mesh_limits();
        let create = |desc: &MeshPipelineDesc<'_>| {
            let [vertices, primitives] = mesh_outputs(&desc.mesh);
            if vertices > max_vertices || primitives > max_primitives {
                return Err(Error::Unsupported(format!(
                    "with limits of {max_vertices} and {max_primitives}, a mesh shader that makes {vertices} vertices \
                     and {primitives} primitives"
                )));
            }
            if desc.state.primitive.conservative && !makes_triangles(&desc.mesh) {
                return Err(Error::Unsupported("conservative rasterisation of a mesh of lines or points".into()));
            }
            let stages = [(Stage::Task, desc.task), (Stage::Mesh, Some(desc.mesh)), (Stage::Fragment, desc.fragment)];
            // SAFETY: the caller vouches for the shaders and the state.
            unsafe { self.0.create_graphics_pipeline(desc.label, &stages, desc.state, desc.layout, &[], false) }
        };
        descs.iter().map(create).collect()
    }
}

// SAFETY: each method records the Vulkan command of the same meaning.
unsafe impl MeshCommands for CommandList {
    #[inline]
    unsafe fn draw_mesh(&mut self, pipeline: PipelineId, args: &[u8], [x, y, z]: [u32; 3]) {
        // SAFETY: the caller vouches for the pipeline and the counts.
        unsafe {
            self.prepare(GRAPHICS, pipeline, args);
            if let Some(mesh) = &self.shared.mesh {
                mesh.cmd_draw_mesh_tasks(self.raw, x, y, z);
            }
        }
    }

    unsafe fn draw_mesh_indirect(&mut self, pipeline: PipelineId, args: &[u8], draws: &IndirectMeshDraws) {
        const STRIDE: u32 = size_of::<vk::DrawMeshTasksIndirectCommandEXT>() as u32;
        // SAFETY: the caller vouches for the pipeline and the records.
        unsafe {
            self.note_indirect();
            self.prepare(GRAPHICS, pipeline, args);
            let count = self.locate_count(draws.count_buffer);
            let Some(mesh) = &self.shared.mesh else { return };
            let (buffer, offset) = locate(draws.buffer, draws.offset);
            match count {
                None => mesh.cmd_draw_mesh_tasks_indirect(self.raw, buffer, offset, draws.count, STRIDE),
                Some((count, at)) => {
                    mesh.cmd_draw_mesh_tasks_indirect_count(self.raw, buffer, offset, count, at, draws.count, STRIDE);
                }
            }
        }
    }
}
