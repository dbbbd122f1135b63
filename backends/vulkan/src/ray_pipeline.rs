//! Ray-tracing pipelines, on `VK_KHR_ray_tracing_pipeline`.
//!
//! The size of the stack is left to the driver, which derives one that is large enough from the depth.

use ash::vk::{self, Handle};
use halcyte_hal::extension::*;
use halcyte_hal::{BufferId, Error, PipelineId, Result};

use crate::command::RAYS;
use crate::device::Shared;
use crate::pipeline::Module;
use crate::resource::BufferRecord;
use crate::saved::{self, SavedCode, SavedPipeline};
use crate::{CommandList, Device, setup_lock};

/// The stages that see the inline arguments.
pub(crate) const STAGES: vk::ShaderStageFlags = {
    use vk::ShaderStageFlags as S;
    let hits = S::INTERSECTION_KHR.as_raw() | S::ANY_HIT_KHR.as_raw() | S::CLOSEST_HIT_KHR.as_raw();
    S::from_raw(S::RAYGEN_KHR.as_raw() | S::MISS_KHR.as_raw() | hits)
};

/// Vulkan fixes the size of a handle at this. It lets a driver ask for no more than that between records, and for no
/// more than [`SHADER_TABLE_ALIGNMENT`] of an array's start.
const RECORD: usize = size_of::<ShaderGroupHandle>();

fn native_group(group: &ShaderGroup) -> Result<vk::RayTracingShaderGroupCreateInfoKHR<'static>> {
    use vk::RayTracingShaderGroupTypeKHR as Type;
    let (ty, shaders) = match *group {
        ShaderGroup::General(shader) => (Type::GENERAL, [Some(shader), None, None, None]),
        ShaderGroup::Hit { intersection, any_hit, closest_hit } => {
            let ty = if intersection.is_some() { Type::PROCEDURAL_HIT_GROUP } else { Type::TRIANGLES_HIT_GROUP };
            (ty, [None, intersection, any_hit, closest_hit])
        }
        other => return Err(Error::Unsupported(format!("the shader group {other:?}"))),
    };
    let [general, intersection, any_hit, closest_hit] = shaders.map(|shader| shader.unwrap_or(vk::SHADER_UNUSED_KHR));
    let info = vk::RayTracingShaderGroupCreateInfoKHR::default().ty(ty).general_shader(general);
    Ok(info.intersection_shader(intersection).any_hit_shader(any_hit).closest_hit_shader(closest_hit))
}

impl Shared {
    fn ray_pipelines(&self) -> Result<&ash::khr::ray_tracing_pipeline::Device> {
        self.alive()?;
        self.ray_pipelines.as_ref().ok_or_else(|| Error::Unsupported("a ray-tracing pipeline".into()))
    }

    unsafe fn create_ray_pipeline(&self, desc: &RayPipelineDesc<'_>) -> Result<PipelineId> {
        let functions = self.ray_pipelines()?;
        // SAFETY: the caller vouches for the code.
        let modules = desc.stages.iter().map(|(stage, code)| unsafe { self.module(*stage, code, false) });
        let modules = modules.collect::<Result<Vec<_>>>()?;
        let constants: Vec<_> = modules.iter().map(Module::constants).collect();
        let stages: Vec<_> =
            modules.iter().zip(&constants).map(|(module, constants)| module.stage(constants)).collect();
        let groups = desc.groups.iter().map(native_group).collect::<Result<Vec<_>>>()?;
        let info = vk::RayTracingPipelineCreateInfoKHR::default()
            .stages(&stages)
            .groups(&groups)
            .max_pipeline_ray_recursion_depth(desc.max_depth)
            .layout(self.ray_layout.raw);
        // SAFETY: the caller vouches for the groups and the depth, and all that `info` points at outlives the call.
        let pipeline = unsafe {
            let _shared = setup_lock::shared();
            let created = functions.create_ray_tracing_pipelines(Default::default(), *self.cache(), &[info], None);
            self.finish(created, desc.label)?
        };
        saved::save(|| SavedPipeline {
            label: desc.label.into(),
            stages: desc.stages.iter().map(|(stage, code)| SavedCode::new(*stage, code)).collect(),
            shader_groups: desc.groups.into(),
            max_depth: desc.max_depth,
            ..Default::default()
        });
        Ok(pipeline)
    }
}

// SAFETY: each method makes the Vulkan calls of the same meaning.
unsafe impl RayPipelines for Device {
    fn ray_pipeline_limits(&self) -> RayPipelineLimits {
        if self.0.ray_pipelines.is_none() {
            return RayPipelineLimits::default();
        }
        let native: vk::PhysicalDeviceRayTracingPipelinePropertiesKHR<'_> = self.0.adapter.properties();
        let vk::PhysicalDeviceLimits { max_compute_work_group_count: count, max_compute_work_group_size: size, .. } =
            self.0.adapter.limits;
        (RayPipelineLimits::default().max_depth(native.max_ray_recursion_depth))
            .max_attribute_size(native.max_ray_hit_attribute_size)
            .max_size([0, 1, 2].map(|axis| count[axis].saturating_mul(size[axis])))
            .max_invocations(native.max_ray_dispatch_invocation_count)
    }

    unsafe fn create_ray_pipelines(&self, descs: &[RayPipelineDesc<'_>]) -> Vec<Result<PipelineId>> {
        // SAFETY: the contract is the same.
        descs.iter().map(|desc| unsafe { self.0.create_ray_pipeline(desc) }).collect()
    }

    unsafe fn shader_group_handles(&self, pipeline: PipelineId, count: u32) -> Result<Vec<ShaderGroupHandle>> {
        let (functions, pipeline) = (self.0.ray_pipelines()?, Handle::from_raw(pipeline.0));
        // SAFETY: the caller vouches for the pipeline and the count.
        let bytes =
            unsafe { functions.get_ray_tracing_shader_group_handles(pipeline, 0, count, count as usize * RECORD) };
        Ok(self.0.check(bytes)?.as_chunks().0.to_vec())
    }
}

/// The regions of a table whose buffer is alive: for generation, misses, hits and, always empty, callable shaders.
unsafe fn regions(table: &ShaderTable) -> [vk::StridedDeviceAddressRegionKHR; 4] {
    // SAFETY: the caller vouches for the id.
    let start = unsafe { BufferRecord::of(table.buffer) }.address;
    let [generation, misses, hits] = table.regions();
    [generation, misses, hits, (0, 0)].map(|(offset, size)| match size {
        0 => vk::StridedDeviceAddressRegionKHR::default(),
        _ => vk::StridedDeviceAddressRegionKHR { device_address: start + offset, stride: RECORD as u64, size },
    })
}

// SAFETY: each method records the Vulkan command of the same meaning.
unsafe impl TraceCommands for CommandList {
    unsafe fn trace_rays(&mut self, pipeline: PipelineId, args: &[u8], table: &ShaderTable, [x, y, z]: [u32; 3]) {
        // SAFETY: the caller vouches for the pipeline, the table and the size.
        unsafe {
            self.prepare(RAYS, pipeline, args);
            let [generation, misses, hits, callable] = &regions(table);
            if let Some(functions) = &self.shared.ray_pipelines {
                functions.cmd_trace_rays(self.raw, generation, misses, hits, callable, x, y, z);
            }
        }
    }

    unsafe fn trace_rays_indirect(
        &mut self,
        pipeline: PipelineId,
        args: &[u8],
        table: &ShaderTable,
        buffer: BufferId,
        offset: u64,
    ) {
        // SAFETY: the caller vouches for the pipeline, the table and the range.
        unsafe {
            self.note_indirect();
            self.prepare(RAYS, pipeline, args);
            let ([generation, misses, hits, callable], size) = (&regions(table), BufferRecord::of(buffer).address);
            if let Some(functions) = &self.shared.ray_pipelines {
                let trace = functions.fp().cmd_trace_rays_indirect_khr;
                trace(self.raw, generation, misses, hits, callable, size + offset);
            }
        }
    }
}
