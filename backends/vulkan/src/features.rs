//! Vulkan's feature structures: which features are needed, which are taken if offered, and what they add up to.

use std::ffi::{CStr, CString, c_void};
use std::mem::offset_of;

use ash::vk::{self, TaggedStructure};
use ash::{ext, khr};
use halcyte_hal::Features;

use crate::matrices;

/// The features of a structure, which are all `VkBool32`s that follow its header.
struct Part {
    extension: Option<&'static CStr>,
    head: *mut vk::BaseOutStructure<'static>,
    ty: vk::StructureType,
    count: usize,
}

const HEADER: usize = size_of::<vk::BaseOutStructure<'_>>();

macro_rules! feature_set {
    ($($part:ident: $from:ident::$ty:ident, $extension:expr, up to $($last:ident).+;)*) => {
        /// Features and extensions: those offered, or those enabled.
        #[derive(Clone, Default)]
        pub struct FeatureSet {
            $(pub $part: $from::$ty<'static>,)*
            pub extensions: Vec<CString>,
        }

        impl FeatureSet {
            fn parts(&mut self) -> Vec<Part> {
                vec![$(Part {
                    extension: $extension,
                    head: (&raw mut self.$part).cast(),
                    ty: $from::$ty::STRUCTURE_TYPE,
                    count: (offset_of!($from::$ty<'_>, $($last).+) - HEADER) / 4 + 1,
                }),*]
            }
        }
    };
}

feature_set! {
    v10: vk::PhysicalDeviceFeatures2, None, up to features.inherited_queries;
    v11: vk::PhysicalDeviceVulkan11Features, None, up to shader_draw_parameters;
    v12: vk::PhysicalDeviceVulkan12Features, None, up to subgroup_broadcast_dynamic_id;
    v13: vk::PhysicalDeviceVulkan13Features, None, up to maintenance4;
    maintenance5: vk::PhysicalDeviceMaintenance5FeaturesKHR, Some(khr::maintenance5::NAME), up to maintenance5;
    atomic_float: vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT, Some(ext::shader_atomic_float::NAME),
        up to sparse_image_float32_atomic_add;
    image_int64: vk::PhysicalDeviceShaderImageAtomicInt64FeaturesEXT, Some(ext::shader_image_atomic_int64::NAME),
        up to sparse_image_int64_atomics;
    matrix: vk::PhysicalDeviceCooperativeMatrixFeaturesKHR, Some(khr::cooperative_matrix::NAME),
        up to cooperative_matrix_robust_buffer_access;
    matrix_2: matrices::Matrix2Features, Some(matrices::MATRIX_2), up to cooperative_matrix_block_loads;
    bfloat16: matrices::Bfloat16Features, Some(matrices::BFLOAT16), up to shader_b_float16_cooperative_matrix;
    mesh: vk::PhysicalDeviceMeshShaderFeaturesEXT, Some(ext::mesh_shader::NAME), up to mesh_shader_queries;
    structures: vk::PhysicalDeviceAccelerationStructureFeaturesKHR, Some(khr::acceleration_structure::NAME),
        up to descriptor_binding_acceleration_structure_update_after_bind;
    ray_query: vk::PhysicalDeviceRayQueryFeaturesKHR, Some(khr::ray_query::NAME), up to ray_query;
    ray_pipeline: vk::PhysicalDeviceRayTracingPipelineFeaturesKHR, Some(khr::ray_tracing_pipeline::NAME),
        up to ray_traversal_primitive_culling;
    position_fetch: vk::PhysicalDeviceRayTracingPositionFetchFeaturesKHR, Some(khr::ray_tracing_position_fetch::NAME),
        up to ray_tracing_position_fetch;
    robustness: vk::PhysicalDevicePipelineRobustnessFeaturesEXT, Some(ext::pipeline_robustness::NAME),
        up to pipeline_robustness;
    barycentrics: vk::PhysicalDeviceFragmentShaderBarycentricFeaturesKHR, Some(khr::fragment_shader_barycentric::NAME),
        up to fragment_shader_barycentric;
    shading_rate: vk::PhysicalDeviceFragmentShadingRateFeaturesKHR, Some(khr::fragment_shading_rate::NAME),
        up to attachment_fragment_shading_rate;
    multi_draw: vk::PhysicalDeviceMultiDrawFeaturesEXT, Some(ext::multi_draw::NAME), up to multi_draw;
    executables: vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR,
        Some(khr::pipeline_executable_properties::NAME), up to pipeline_executable_info;
    portability: vk::PhysicalDevicePortabilitySubsetFeaturesKHR, Some(khr::portability_subset::NAME),
        up to vertex_attribute_access_beyond_stride;
}

/// Device extensions that are enabled wherever they are offered.
const OPTIONAL: &[&CStr] = &[
    khr::swapchain::NAME,
    khr::maintenance5::NAME,
    // A device that offers this one may not be opened without it.
    khr::portability_subset::NAME,
    ext::memory_budget::NAME,
    ext::multi_draw::NAME,
    ext::conservative_rasterization::NAME,
    khr::fragment_shader_barycentric::NAME,
    khr::fragment_shading_rate::NAME,
    khr::pipeline_executable_properties::NAME,
    ext::pipeline_robustness::NAME,
    ext::shader_atomic_float::NAME,
    ext::shader_image_atomic_int64::NAME,
    khr::cooperative_matrix::NAME,
    matrices::MATRIX_2,
    matrices::BFLOAT16,
    ext::mesh_shader::NAME,
    khr::external_memory_fd::NAME,
    khr::external_memory_win32::NAME,
    ext::external_memory_dma_buf::NAME,
    khr::external_semaphore_fd::NAME,
    khr::external_semaphore_win32::NAME,
];

/// What both ways to trace rays need.
const STRUCTURES: [&CStr; 2] = [khr::deferred_host_operations::NAME, khr::acceleration_structure::NAME];
const RAY_QUERIES: [&CStr; 2] = [khr::ray_query::NAME, khr::ray_tracing_position_fetch::NAME];

// SAFETY: the structures' pointers are set only for the length of `chained`, which borrows the set.
unsafe impl Send for FeatureSet {}
// SAFETY: as above.
unsafe impl Sync for FeatureSet {}

/// Calls `$each!(part.field)` for every feature without which a device cannot be opened.
macro_rules! required {
    ($each:ident) => {
        // The host sees neither indices nor indirect records, and every device has a blank cube array.
        $each!(v10.features: full_draw_index_uint32 draw_indirect_first_instance image_cube_array
            shader_sampled_image_array_dynamic_indexing shader_storage_image_array_dynamic_indexing);
        // Robust images make a load or store outside a texture harmless, as spans do for buffers.
        $each!(v13: dynamic_rendering synchronization2 maintenance4 shader_demote_to_helper_invocation
            robust_image_access);
        $each!(v12: buffer_device_address timeline_semaphore scalar_block_layout runtime_descriptor_array
            descriptor_binding_partially_bound descriptor_binding_update_unused_while_pending
            descriptor_binding_sampled_image_update_after_bind descriptor_binding_storage_image_update_after_bind
            shader_sampled_image_array_non_uniform_indexing shader_storage_image_array_non_uniform_indexing);
    };
}

/// `shader_int64` as the specification spells it: `shaderInt64`.
pub fn spelled(field: &str) -> String {
    let mut words = field.split('_');
    let first = words.next().unwrap_or_default().to_owned();
    words.fold(first, |name, word| name + &word[..1].to_uppercase() + &word[1..])
}

impl FeatureSet {
    pub fn has(&self, extension: &CStr) -> bool {
        self.extensions.iter().any(|name| **name == *extension)
    }

    /// Calls `call` with the structures chained, leaving out those whose extensions the set lacks. `tail` ends the chain.
    pub fn chained<T>(&mut self, tail: *mut c_void, call: impl FnOnce(*mut c_void) -> T) -> T {
        let extensions = self.extensions.clone();
        let mut parts = self.parts();
        parts.retain(|part| part.extension.is_none_or(|name| extensions.iter().any(|have| **have == *name)));
        let link = |part: &Part, next: *mut c_void| {
            // SAFETY: `head` points at a field of `self`, which is borrowed.
            unsafe { (*part.head).p_next = next.cast() };
            part.head.cast()
        };
        let result = call(parts.iter().rev().fold(tail, |next, part| link(part, next)));
        for part in &parts {
            link(part, std::ptr::null_mut());
        }
        result
    }

    /// Adds the features that a structure turns on, and says whether the set has a structure of that type.
    ///
    /// # Safety
    ///
    /// `structure` points at a valid Vulkan structure.
    pub unsafe fn merge(&mut self, structure: *const c_void) -> bool {
        // SAFETY: both structures have one type, so `count` words follow the header of each.
        unsafe {
            let ty = (*structure.cast::<vk::BaseInStructure<'_>>()).s_type;
            let Some(part) = self.parts().into_iter().find(|part| part.ty == ty) else { return false };
            let (ours, theirs) = (part.head.byte_add(HEADER).cast::<u32>(), structure.byte_add(HEADER).cast::<u32>());
            for index in 0..part.count {
                *ours.add(index) |= *theirs.add(index);
            }
        }
        true
    }

    /// The names of the needed features that the set lacks.
    pub fn missing(&self) -> Vec<String> {
        let mut missing = Vec::new();
        macro_rules! check {
            ($($part:ident).+: $($field:ident)*) => {
                let part = &self.$($part).+;
                $(if part.$field == vk::FALSE { missing.push(spelled(stringify!($field))); })*
            };
        }
        required!(check);
        missing
    }

    /// Those of an adapter's features that the backend enables. It leaves out what no shader needs, and what costs
    /// speed. So robust buffer access is on for the whole device only where a pipeline cannot ask for it.
    pub fn wanted(&self, surfaces: bool) -> Self {
        let mut wanted = Self::default();
        macro_rules! take {
            ($($part:ident).+: $($field:ident)*) => {
                let (to, from) = (&mut wanted.$($part).+, &self.$($part).+);
                $(to.$field = from.$field;)*
            };
        }
        required!(take);
        take!(v10.features: independent_blend multi_draw_indirect fragment_stores_and_atomics
            vertex_pipeline_stores_and_atomics shader_int64);
        take!(v11: shader_draw_parameters);
        take!(v10.features: sample_rate_shading dual_src_blend depth_clamp depth_bias_clamp fill_mode_non_solid
            sampler_anisotropy texture_compression_bc texture_compression_etc2 texture_compression_astc_ldr
            occlusion_query_precise pipeline_statistics_query shader_image_gather_extended shader_storage_image_extended_formats
            shader_storage_image_read_without_format shader_storage_image_write_without_format shader_clip_distance
            shader_cull_distance shader_float64 shader_int16 shader_resource_min_lod
            shader_uniform_buffer_array_dynamic_indexing shader_storage_buffer_array_dynamic_indexing
            // Not for the stage itself: `SV_PrimitiveID` declares its capability.
            geometry_shader);
        take!(v11: storage_buffer16_bit_access uniform_and_storage_buffer16_bit_access storage_push_constant16
            storage_input_output16 variable_pointers variable_pointers_storage_buffer multiview);
        take!(v12: draw_indirect_count storage_buffer8_bit_access uniform_and_storage_buffer8_bit_access
            storage_push_constant8 shader_buffer_int64_atomics shader_shared_int64_atomics shader_float16 shader_int8
            shader_subgroup_extended_types uniform_buffer_standard_layout vulkan_memory_model
            vulkan_memory_model_device_scope subgroup_broadcast_dynamic_id sampler_filter_minmax shader_output_layer
            shader_storage_buffer_array_non_uniform_indexing);
        take!(v13: subgroup_size_control compute_full_subgroups shader_terminate_invocation
            shader_integer_dot_product shader_zero_initialize_workgroup_memory);
        take!(maintenance5: maintenance5);
        take!(atomic_float: shader_buffer_float32_atomics shader_buffer_float32_atomic_add
            shader_shared_float32_atomics shader_shared_float32_atomic_add);
        take!(image_int64: shader_image_int64_atomics);
        take!(matrix: cooperative_matrix);
        take!(matrix_2: cooperative_matrix_workgroup_scope cooperative_matrix_flexible_dimensions
            cooperative_matrix_conversions cooperative_matrix_tensor_addressing);
        take!(bfloat16: shader_b_float16_type shader_b_float16_cooperative_matrix);
        take!(mesh: task_shader mesh_shader);
        take!(multi_draw: multi_draw);
        take!(v10.features: multi_viewport);
        take!(v12: shader_output_viewport_index);
        take!(barycentrics: fragment_shader_barycentric);
        take!(shading_rate: pipeline_fragment_shading_rate primitive_fragment_shading_rate
            attachment_fragment_shading_rate);
        if self.shading_rate.primitive_fragment_shading_rate == vk::TRUE {
            take!(mesh: primitive_fragment_shading_rate_mesh_shader);
        }
        take!(executables: pipeline_executable_info);
        take!(robustness: pipeline_robustness);
        if self.robustness.pipeline_robustness == vk::FALSE {
            take!(v10.features: robust_buffer_access);
        }
        wanted.portability = self.portability;

        let optional = OPTIONAL.iter().filter(|&&name| self.has(name) && (surfaces || name != khr::swapchain::NAME));
        wanted.extensions.extend(optional.copied().map(CString::from));
        // ANV has the extension without flexible dimensions. Once it is enabled, their limit of 0 holds for every matrix.
        if !wanted.features().contains(Features::COOPERATIVE_MATRIX_2) {
            wanted.extensions.retain(|name| **name != *matrices::MATRIX_2);
            wanted.matrix_2 = Default::default();
        }
        if STRUCTURES.iter().all(|name| self.has(name)) {
            take!(structures: acceleration_structure);
            take!(ray_query: ray_query);
            take!(position_fetch: ray_tracing_position_fetch);
            take!(ray_pipeline: ray_tracing_pipeline ray_tracing_pipeline_trace_rays_indirect
                ray_traversal_primitive_culling);
            let all = STRUCTURES.into_iter().chain(RAY_QUERIES).chain([khr::ray_tracing_pipeline::NAME]);
            wanted.extensions.extend(all.filter(|name| self.has(name)).map(CString::from));
            wanted.remove_rays(Features::empty());
        }
        wanted
    }

    /// Leaves out mesh shaders. With them, each draw that binds a uniform buffer takes an H200 a cycle more.
    pub fn remove_mesh_shaders(&mut self) {
        self.mesh = Default::default();
        self.extensions.retain(|name| **name != *ext::mesh_shader::NAME);
    }

    /// Leaves out those ways to trace rays that are `unwanted` or incomplete, and acceleration structures if neither is left.
    pub fn remove_rays(&mut self, unwanted: Features) {
        let (kept, mut removed) = (self.features() - unwanted, Vec::new());
        if !kept.contains(Features::RAY_QUERIES) {
            (self.ray_query, self.position_fetch) = Default::default();
            removed.extend(RAY_QUERIES);
        }
        if !kept.contains(Features::RAY_TRACING_PIPELINES) {
            self.ray_pipeline = Default::default();
            removed.push(khr::ray_tracing_pipeline::NAME);
        }
        if !kept.intersects(halcyte_hal::extension::STRUCTURE_FEATURES) {
            self.structures = Default::default();
            removed.extend(STRUCTURES);
        }
        self.extensions.retain(|name| !removed.contains(&&**name));
    }

    /// What the set amounts to in the interface's terms, queues and limits aside.
    pub fn features(&self) -> Features {
        let (v10, v11, v12, v13) = (&self.v10.features, &self.v11, &self.v12, &self.v13);
        let multisampled_layers =
            !self.has(khr::portability_subset::NAME) || self.portability.multisample_array_image == vk::TRUE;
        let reinterprets =
            !self.has(khr::portability_subset::NAME) || self.portability.image_view_format_reinterpretation == vk::TRUE;
        let lod_bias = !self.has(khr::portability_subset::NAME) || self.portability.sampler_mip_lod_bias == vk::TRUE;
        let rows: &[(Features, &[vk::Bool32])] = &[
            (Features::COPY | Features::COMPUTE | Features::RENDER | Features::RAW_POINTERS, &[]),
            (Features::OCCLUSION_QUERIES, &[v10.occlusion_query_precise]),
            (Features::PIPELINE_STATISTICS, &[v10.pipeline_statistics_query]),
            (Features::MULTIVIEW, &[v11.multiview]),
            (Features::LAYERED_RENDERING, &[v12.shader_output_layer]),
            (Features::VIEWPORT_ARRAYS, &[v10.multi_viewport, v12.shader_output_viewport_index]),
            (Features::CONSERVATIVE_RASTERIZATION, &[self.has(ext::conservative_rasterization::NAME).into()]),
            (Features::BARYCENTRICS, &[self.barycentrics.fragment_shader_barycentric]),
            (Features::SHADING_RATE, &[self.shading_rate.pipeline_fragment_shading_rate]),
            (
                Features::PRIMITIVE_SHADING_RATE,
                &[
                    self.shading_rate.primitive_fragment_shading_rate,
                    (self.mesh.mesh_shader <= self.mesh.primitive_fragment_shading_rate_mesh_shader).into(),
                ],
            ),
            (Features::SHADING_RATE_IMAGE, &[self.shading_rate.attachment_fragment_shading_rate]),
            (Features::DEPTH_RESOLVE_SAMPLE_ZERO, &[]),
            (Features::MULTISAMPLED_LAYERS, &[multisampled_layers.into()]),
            (Features::REINTERPRETING_COPIES | Features::BLOCK_COPIES, &[]),
            (Features::REINTERPRETING_VIEWS, &[reinterprets.into()]),
            // Metal, which is under most portability subsets, has no such views.
            (Features::BLOCK_VIEWS, &[(!self.has(khr::portability_subset::NAME)).into()]),
            (
                Features::TEXTURE_ATOMIC_I64,
                &[self.image_int64.shader_image_int64_atomics, v12.shader_buffer_int64_atomics],
            ),
            (Features::SAMPLER_LOD_BIAS, &[lod_bias.into()]),
            (Features::SAMPLER_MIN_MAX, &[v12.sampler_filter_minmax]),
            (Features::INDIRECT_COUNT, &[v12.draw_indirect_count, v10.multi_draw_indirect]),
            (Features::SHADER_DRAW_INDEX, &[v11.shader_draw_parameters, v10.multi_draw_indirect]),
            (Features::SHADER_BASE_IDS, &[v11.shader_draw_parameters]),
            (Features::VERTEX_STORES, &[v10.vertex_pipeline_stores_and_atomics]),
            (Features::FRAGMENT_STORES, &[v10.fragment_stores_and_atomics]),
            (Features::MULTI_DRAW, &[self.multi_draw.multi_draw]),
            (Features::MERGED_DISPATCHES, &[]),
            (Features::WIREFRAME, &[v10.fill_mode_non_solid]),
            (Features::DEPTH_CLAMP, &[v10.depth_clamp, v10.depth_bias_clamp]),
            (Features::DUAL_SOURCE_BLENDING, &[v10.dual_src_blend]),
            (Features::TEXTURE_COMPRESSION_BC, &[v10.texture_compression_bc]),
            (Features::TEXTURE_COMPRESSION_ETC2, &[v10.texture_compression_etc2]),
            (Features::TEXTURE_COMPRESSION_ASTC, &[v10.texture_compression_astc_ldr]),
            (Features::SHADER_F16, &[v12.shader_float16, v11.storage_buffer16_bit_access]),
            (Features::SHADER_F64, &[v10.shader_float64]),
            (Features::SHADER_8BIT, &[v12.shader_int8, v12.storage_buffer8_bit_access]),
            (Features::SHADER_16BIT, &[v10.shader_int16, v11.storage_buffer16_bit_access]),
            (Features::SHADER_I64, &[v10.shader_int64]),
            (Features::ATOMIC_I64, &[v12.shader_buffer_int64_atomics]),
            (
                Features::ATOMIC_F32,
                &[self.atomic_float.shader_buffer_float32_atomics, self.atomic_float.shader_buffer_float32_atomic_add],
            ),
            (Features::WORKGROUP_ATOMIC_I64, &[v12.shader_shared_int64_atomics]),
            (
                Features::WORKGROUP_ATOMIC_F32,
                &[self.atomic_float.shader_shared_float32_atomics, self.atomic_float.shader_shared_float32_atomic_add],
            ),
            (Features::SUBGROUP_SIZE_CONTROL, &[v13.subgroup_size_control]),
            (
                Features::COOPERATIVE_MATRIX,
                &[self.matrix.cooperative_matrix, v12.vulkan_memory_model, v12.shader_float16],
            ),
            (
                Features::COOPERATIVE_MATRIX_BF16,
                &[self.bfloat16.shader_b_float16_type, self.bfloat16.shader_b_float16_cooperative_matrix],
            ),
            (
                Features::COOPERATIVE_MATRIX_2,
                &[
                    self.matrix_2.cooperative_matrix_workgroup_scope,
                    self.matrix_2.cooperative_matrix_flexible_dimensions,
                    self.matrix_2.cooperative_matrix_conversions,
                    self.matrix_2.cooperative_matrix_tensor_addressing,
                ],
            ),
            (Features::MESH_SHADERS, &[self.mesh.task_shader, self.mesh.mesh_shader, v10.multi_draw_indirect]),
            (Features::RAY_QUERIES, &[self.structures.acceleration_structure, self.ray_query.ray_query]),
            (
                Features::RAY_TRACING_PIPELINES,
                &[
                    self.structures.acceleration_structure,
                    self.ray_pipeline.ray_tracing_pipeline,
                    self.ray_pipeline.ray_tracing_pipeline_trace_rays_indirect,
                ],
            ),
            (Features::RAY_POSITION_FETCH, &[self.position_fetch.ray_tracing_position_fetch]),
        ];
        rows.iter().filter(|(_, needs)| !needs.contains(&vk::FALSE)).map(|(features, _)| *features).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_portability_subset_is_enabled_with_all_that_it_offers() {
        let mut offered = FeatureSet { extensions: vec![khr::portability_subset::NAME.into()], ..Default::default() };
        offered.portability.mutable_comparison_samplers = vk::TRUE;
        let wanted = offered.wanted(true);
        assert!(wanted.has(khr::portability_subset::NAME));
        assert_eq!(wanted.portability.mutable_comparison_samplers, vk::TRUE);
        assert!(FeatureSet::default().wanted(true).extensions.is_empty());
    }

    #[test]
    fn the_second_extension_of_cooperative_matrices_is_left_out_where_only_part_of_it_is_offered() {
        let mut offered = FeatureSet { extensions: vec![matrices::MATRIX_2.into()], ..Default::default() };
        offered.matrix_2.cooperative_matrix_conversions = vk::TRUE;
        let wanted = offered.wanted(true);
        assert!(!wanted.has(matrices::MATRIX_2) && wanted.matrix_2.cooperative_matrix_conversions == vk::FALSE);
    }

    #[test]
    fn buffers_are_robust_throughout_a_device_only_if_no_pipeline_can_ask_for_that() {
        let mut offered = FeatureSet::default();
        offered.v10.features.robust_buffer_access = vk::TRUE;
        assert_eq!(offered.wanted(true).v10.features.robust_buffer_access, vk::TRUE);
        offered.robustness.pipeline_robustness = vk::TRUE;
        assert_eq!(offered.wanted(true).v10.features.robust_buffer_access, vk::FALSE);
    }

    #[test]
    fn acceleration_structures_are_enabled_with_either_way_to_trace_rays_and_not_alone() {
        let mut offered = FeatureSet { extensions: STRUCTURES.map(CString::from).into(), ..Default::default() };
        offered.structures.acceleration_structure = vk::TRUE;
        assert!(offered.wanted(true).extensions.is_empty());
        offered.extensions.push(khr::ray_tracing_pipeline::NAME.into());
        offered.ray_pipeline =
            offered.ray_pipeline.ray_tracing_pipeline(true).ray_tracing_pipeline_trace_rays_indirect(true);
        let mut wanted = offered.wanted(true);
        wanted.remove_rays(Features::RAY_QUERIES);
        assert!(wanted.extensions == offered.extensions && wanted.features().contains(Features::RAY_TRACING_PIPELINES));
        wanted.remove_rays(Features::RAY_TRACING_PIPELINES);
        assert!(wanted.extensions.is_empty() && wanted.structures.acceleration_structure == vk::FALSE);
    }

    #[test]
    fn missing_features_are_named_as_the_specification_spells_them() {
        let mut set = FeatureSet::default();
        assert!(set.missing().contains(&"bufferDeviceAddress".into()));
        let more = vk::PhysicalDeviceVulkan12Features::default().buffer_device_address(true);
        // SAFETY: the structure is valid.
        assert!(unsafe { set.merge(std::ptr::from_ref(&more).cast()) });
        assert!(!set.missing().contains(&"bufferDeviceAddress".into()));
    }
}
