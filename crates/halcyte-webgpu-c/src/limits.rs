//! Limits, in both directions.

use engine::{Result, wgt};

use crate::abi::*;

/// Declares structs of limits that have the engine's names.
macro_rules! limits {
    ($($name:ident { $head:ident: $link:ty; $($limit:ident: $type:ty,)* })*) => {
        structs! {
            $(struct $name { $head: $link, $($limit: $type),* })*

            struct CompatibilityModeLimits {
                chain: ChainedStruct,
                max_storage_buffers_in_vertex_stage: u32,
                max_storage_textures_in_vertex_stage: u32,
                max_storage_buffers_in_fragment_stage: u32,
                max_storage_textures_in_fragment_stage: u32,
            }
        }

        $(impl $name {
            fn write(&mut self, limits: &wgt::Limits) {
                // The largest value stands for "undefined".
                $(self.$limit = limits.$limit.min(<$type>::MAX - 1);)*
            }

            fn read(&self, limits: &mut wgt::Limits) {
                $(if self.$limit != <$type>::MAX {
                    limits.$limit = self.$limit;
                })*
            }
        })*
    };
}

limits! {
    Limits {
        next_in_chain: Chain;
        max_texture_dimension_1d: u32,
        max_texture_dimension_2d: u32,
        max_texture_dimension_3d: u32,
        max_texture_array_layers: u32,
        max_bind_groups: u32,
        max_bind_groups_plus_vertex_buffers: u32,
        max_bindings_per_bind_group: u32,
        max_dynamic_uniform_buffers_per_pipeline_layout: u32,
        max_dynamic_storage_buffers_per_pipeline_layout: u32,
        max_sampled_textures_per_shader_stage: u32,
        max_samplers_per_shader_stage: u32,
        max_storage_buffers_per_shader_stage: u32,
        max_storage_textures_per_shader_stage: u32,
        max_uniform_buffers_per_shader_stage: u32,
        max_uniform_buffer_binding_size: u64,
        max_storage_buffer_binding_size: u64,
        min_uniform_buffer_offset_alignment: u32,
        min_storage_buffer_offset_alignment: u32,
        max_vertex_buffers: u32,
        max_buffer_size: u64,
        max_vertex_attributes: u32,
        max_vertex_buffer_array_stride: u32,
        max_inter_stage_shader_variables: u32,
        max_color_attachments: u32,
        max_color_attachment_bytes_per_sample: u32,
        max_compute_workgroup_storage_size: u32,
        max_compute_invocations_per_workgroup: u32,
        max_compute_workgroup_size_x: u32,
        max_compute_workgroup_size_y: u32,
        max_compute_workgroup_size_z: u32,
        max_compute_workgroups_per_dimension: u32,
        max_immediate_size: u32,
    }
    NativeLimits {
        chain: ChainedStruct;
        max_non_sampler_bindings: u32,
        max_binding_array_elements_per_shader_stage: u32,
        max_binding_array_sampler_elements_per_shader_stage: u32,
        max_multiview_view_count: u32,
    }
}

const EXTENSIONS: [SType; 2] = [SType::NativeLimits, SType::CompatibilityModeLimits];

/// WebGPU's default. The engine's is 0, as wgpu has immediates for a native feature.
const IMMEDIATE_SIZE: u32 = 64;

/// `GetLimits`.
pub fn give(limits: &wgt::Limits, out: Option<&mut Limits>) -> Status {
    status(required(out).and_then(|out| {
        let mut links = out.next_in_chain.allow(&EXTENSIONS)?;
        // SAFETY: the call fills these in.
        if let Some(native) = unsafe { links.get_mut::<NativeLimits>() } {
            native.write(limits);
        }
        // SAFETY: as above.
        if let Some(stages) = unsafe { links.get_mut::<CompatibilityModeLimits>() } {
            stages.max_storage_buffers_in_vertex_stage = limits.max_storage_buffers_per_shader_stage;
            stages.max_storage_buffers_in_fragment_stage = limits.max_storage_buffers_per_shader_stage;
            stages.max_storage_textures_in_vertex_stage = limits.max_storage_textures_per_shader_stage;
            stages.max_storage_textures_in_fragment_stage = limits.max_storage_textures_per_shader_stage;
        }
        out.write(limits);
        Ok(())
    }))
}

/// The limits of a device that asks for these. WebGPU raises one that is worse than its default, and wgpu-native keeps
/// it, as `exact` does.
pub fn requested(asked: Option<&Limits>, adapter: &wgt::Limits, exact: bool) -> Result<wgt::Limits> {
    let defaults = wgt::Limits { max_immediate_size: IMMEDIATE_SIZE, ..wgt::Limits::defaults() };
    let defaults = defaults.or_worse_values_from(adapter);
    let Some(asked) = asked else { return Ok(defaults) };
    let (links, mut limits) = (asked.next_in_chain.allow(&EXTENSIONS)?, defaults.clone());
    asked.read(&mut limits);
    if let Some(native) = links.get::<NativeLimits>() {
        native.read(&mut limits);
    }
    if let Some(stages) = links.get::<CompatibilityModeLimits>() {
        let raise =
            |limit: &mut u32, stages: [u32; 2]| *limit = stages.into_iter().filter_map(defined).fold(*limit, u32::max);
        let buffers = [stages.max_storage_buffers_in_vertex_stage, stages.max_storage_buffers_in_fragment_stage];
        let textures = [stages.max_storage_textures_in_vertex_stage, stages.max_storage_textures_in_fragment_stage];
        raise(&mut limits.max_storage_buffers_per_shader_stage, buffers);
        raise(&mut limits.max_storage_textures_per_shader_stage, textures);
    }
    let alignments = [limits.min_uniform_buffer_offset_alignment, limits.min_storage_buffer_offset_alignment];
    match alignments.into_iter().find(|alignment| !alignment.is_power_of_two()) {
        Some(alignment) => Err(error!(Limit, "the offset alignment {alignment} is not a power of 2")),
        None if exact => Ok(limits),
        None => Ok(limits.or_better_values_from(&defaults)),
    }
}
