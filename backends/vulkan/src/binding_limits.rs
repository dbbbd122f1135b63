//! How much a pipeline layout may hold beside the heap, and how robust its buffers can be.

use ash::{ext, vk};
use halcyte_hal::abi::handle::TWINS;
use halcyte_hal::extension::{BindingLimits, MAX_BIND_GROUPS};

use crate::Adapter;

/// More than this in one stage would only make limits hard to add up.
const MOST: u32 = 1 << 20;

impl Adapter {
    /// The sizes of the heap are already in `info`.
    pub(crate) fn binding_limits(&self, v12: &vk::PhysicalDeviceVulkan12Properties<'_>) -> BindingLimits {
        let (native, heap, least) = (&self.limits, &self.info.limits, BindingLimits::default());
        let (samplers, sampled, storage) = (heap.max_samplers + TWINS, heap.max_sampled_views, heap.max_storage_views);
        // Five types share a stage's resources with the slot table and the colour attachments.
        let resources = v12.max_per_stage_update_after_bind_resources.saturating_sub(samplers + sampled + storage);
        let share = resources.min(native.max_per_stage_resources).saturating_sub(9) / 5;
        // A type has limits for a stage, and for a layout, which has three stages. Only the second pair counts the heap.
        macro_rules! limit {
            ($least:ident, $in_heap:expr, $stage:ident $layout:ident, $heap_stage:ident $heap_layout:ident) => {
                (native.$stage.min(v12.$heap_stage.saturating_sub($in_heap)))
                    .min(native.$layout.min(v12.$heap_layout.saturating_sub($in_heap)) / 3)
                    .min(share)
                    .clamp(least.$least, MOST)
            };
        }
        let (v10, v12_features) = (&self.enabled.v10.features, &self.enabled.v12);
        let arrays = [
            v10.shader_uniform_buffer_array_dynamic_indexing,
            v10.shader_storage_buffer_array_dynamic_indexing,
            v12_features.shader_storage_buffer_array_non_uniform_indexing,
        ];
        let dynamic = |plain: u32, with_heap: u32| plain.min(with_heap).min(16);
        let sets = native.max_bound_descriptor_sets.min(MAX_BIND_GROUPS as u32);
        // A robust access may reach to the end of its range's last unit, which must be in the buffer still.
        let robust: vk::PhysicalDeviceRobustness2PropertiesEXT<'_> =
            if self.offers_extension(ext::robustness2::NAME) { self.properties() } else { Default::default() };
        let alignment = |offset: u64, unit: u64| offset.max(unit).max(32) as u32;
        least
            .max_bind_groups(sets - halcyte_hal::abi::groups::first_set(sets as usize))
            .max_uniform_buffers(limit!(max_uniform_buffers, 0,
                max_per_stage_descriptor_uniform_buffers max_descriptor_set_uniform_buffers,
                max_per_stage_descriptor_update_after_bind_uniform_buffers
                max_descriptor_set_update_after_bind_uniform_buffers))
            .max_storage_buffers(limit!(max_storage_buffers, 1,
                max_per_stage_descriptor_storage_buffers max_descriptor_set_storage_buffers,
                max_per_stage_descriptor_update_after_bind_storage_buffers
                max_descriptor_set_update_after_bind_storage_buffers))
            .max_sampled_textures(limit!(max_sampled_textures, sampled,
                max_per_stage_descriptor_sampled_images max_descriptor_set_sampled_images,
                max_per_stage_descriptor_update_after_bind_sampled_images
                max_descriptor_set_update_after_bind_sampled_images))
            .max_storage_textures(limit!(max_storage_textures, storage,
                max_per_stage_descriptor_storage_images max_descriptor_set_storage_images,
                max_per_stage_descriptor_update_after_bind_storage_images
                max_descriptor_set_update_after_bind_storage_images))
            .max_samplers(limit!(max_samplers, samplers,
                max_per_stage_descriptor_samplers max_descriptor_set_samplers,
                max_per_stage_descriptor_update_after_bind_samplers max_descriptor_set_update_after_bind_samplers))
            .max_dynamic_uniform_buffers(dynamic(
                native.max_descriptor_set_uniform_buffers_dynamic,
                v12.max_descriptor_set_update_after_bind_uniform_buffers_dynamic,
            ))
            .max_dynamic_storage_buffers(dynamic(
                native.max_descriptor_set_storage_buffers_dynamic,
                v12.max_descriptor_set_update_after_bind_storage_buffers_dynamic,
            ))
            .max_uniform_size(native.max_uniform_buffer_range)
            .max_storage_size(native.max_storage_buffer_range)
            .uniform_alignment(alignment(
                native.min_uniform_buffer_offset_alignment,
                robust.robust_uniform_buffer_access_size_alignment,
            ))
            .storage_alignment(alignment(
                native.min_storage_buffer_offset_alignment,
                robust.robust_storage_buffer_access_size_alignment,
            ))
            .buffer_arrays(!arrays.contains(&vk::FALSE))
            .robust_buffers(self.enabled.robustness.pipeline_robustness == vk::TRUE && self.offers_robust_access_2())
            // Storage images are always in `GENERAL`.
            .sampled_storage(true)
            .clip_distances(v10.shader_clip_distance == vk::TRUE)
            // `PrimitiveId` declares the capability `Geometry`.
            .primitive_index(v10.geometry_shader == vk::TRUE)
    }

    /// A pipeline may ask for `robustBufferAccess2` wherever it is offered. To enable it would slow all the others.
    fn offers_robust_access_2(&self) -> bool {
        let mut offered = vk::PhysicalDeviceRobustness2FeaturesEXT::default();
        if self.offers_extension(ext::robustness2::NAME) {
            let mut features = vk::PhysicalDeviceFeatures2::default().push_next(&mut offered);
            // SAFETY: the physical device is this instance's, and knows the chain.
            unsafe { self.instance.0.raw.get_physical_device_features2(self.raw, &mut features) };
        }
        offered.robust_buffer_access2 == vk::TRUE
    }
}
