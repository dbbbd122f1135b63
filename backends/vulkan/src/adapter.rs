//! Physical devices, and what they offer.

use std::ffi::{CStr, CString};

use ash::{ext, khr, vk};
use halcyte_hal::{self as hal, *};

use crate::features::FeatureSet;
use crate::spirv::Subgroups;
use crate::{DeviceOptions, Instance, Workarounds, conv, init, os};

/// The queues, in the order in which arrays hold them.
pub(crate) const QUEUES: [Queue; 3] = [Queue::Main, Queue::Compute, Queue::Transfer];

/// A `VkPhysicalDevice`. A device keeps a copy, narrowed to what was enabled.
#[derive(Clone)]
pub struct Adapter {
    pub(crate) instance: Instance,
    pub(crate) raw: vk::PhysicalDevice,
    pub(crate) info: AdapterInfo,
    pub(crate) enabled: FeatureSet,
    pub(crate) workarounds: Workarounds,
    /// The family and index of each of `QUEUES`.
    pub(crate) queues: [Option<(u32, u32)>; 3],
    pub(crate) limits: vk::PhysicalDeviceLimits,
    pub(crate) max_workgroup_subgroups: u32,
    pub(crate) stencil_resolves: vk::ResolveModeFlags,
    pub(crate) subgroups: Subgroups,
    pub(crate) bindings: extension::BindingLimits,
    families: Vec<vk::QueueFamilyProperties>,
    offered: Vec<CString>,
}

debug_as_handle!(Adapter, |this| this.raw);

/// Work runs beside the main queue only in a family of its own, so a second queue of the main family is not taken.
fn choose_queues(families: &[vk::QueueFamilyProperties]) -> [Option<(u32, u32)>; 3] {
    use vk::QueueFlags as F;
    let find = |has: F, lacks: F| {
        let fits = |family: &vk::QueueFamilyProperties| {
            family.queue_count > 0 && family.queue_flags.contains(has) && !family.queue_flags.intersects(lacks)
        };
        families.iter().position(fits).map(|family| (family as u32, 0))
    };
    let special = F::VIDEO_DECODE_KHR | F::VIDEO_ENCODE_KHR | F::OPTICAL_FLOW_NV;
    [
        find(F::GRAPHICS | F::COMPUTE, F::empty()),
        find(F::COMPUTE, F::GRAPHICS),
        find(F::TRANSFER, F::GRAPHICS | F::COMPUTE | special),
    ]
}

fn text(text: Result<&CStr, std::ffi::FromBytesUntilNulError>) -> String {
    text.unwrap_or_default().to_string_lossy().into_owned()
}

impl Adapter {
    pub(crate) fn new(instance: Instance, raw: vk::PhysicalDevice) -> Result<Self> {
        let native = &instance.0.raw;
        // SAFETY: the physical device is this instance's.
        let (properties, families, offered) = unsafe {
            let offered = native.enumerate_device_extension_properties(raw).map_err(conv::error)?;
            let families = native.get_physical_device_queue_family_properties(raw);
            (native.get_physical_device_properties(raw), families, init::names(&offered))
        };
        let mut info = AdapterInfo::new("vulkan", text(properties.device_name_as_c_str()));
        (info.vendor, info.device) = (properties.vendor_id, properties.device_id);
        info.kind = match properties.device_type {
            vk::PhysicalDeviceType::DISCRETE_GPU => AdapterKind::Discrete,
            vk::PhysicalDeviceType::INTEGRATED_GPU => AdapterKind::Integrated,
            vk::PhysicalDeviceType::VIRTUAL_GPU => AdapterKind::Virtual,
            vk::PhysicalDeviceType::CPU => AdapterKind::Software,
            _ => AdapterKind::Other,
        };
        let mut adapter = Self {
            instance,
            raw,
            info,
            enabled: FeatureSet::default(),
            workarounds: Workarounds::empty(),
            queues: choose_queues(&families),
            limits: properties.limits,
            max_workgroup_subgroups: 0,
            stencil_resolves: vk::ResolveModeFlags::NONE,
            subgroups: Subgroups::default(),
            bindings: Default::default(),
            families,
            offered,
        };
        let version = properties.api_version;
        if version < vk::API_VERSION_1_3 {
            let (major, minor) = (vk::api_version_major(version), vk::api_version_minor(version));
            let why = match os::renderdoc() {
                Some(_) => " (RenderDoc hides 1.3 on a driver without bufferDeviceAddressCaptureReplay)",
                None => "",
            };
            adapter.info.lacks.push(format!("has Vulkan {major}.{minor}, and 1.3 is needed{why}"));
            return Ok(adapter);
        }

        let mut offered = FeatureSet::default();
        offered.extensions.clone_from(&adapter.offered);
        let query = adapter.instance.0.raw.fp_v1_1().get_physical_device_features2;
        // SAFETY: the chain starts with `VkPhysicalDeviceFeatures2`, and holds only what the device knows.
        offered.chained(std::ptr::null_mut(), |chain| unsafe { query(raw, chain.cast()) });
        adapter.enabled = offered.wanted(adapter.instance.0.has(khr::surface::NAME));

        let v12: vk::PhysicalDeviceVulkan12Properties<'_> = adapter.properties();
        adapter.info.driver = format!("{} {}", text(v12.driver_name_as_c_str()), text(v12.driver_info_as_c_str()));
        let hardware = (properties.vendor_id, properties.device_id);
        adapter.workarounds = Workarounds::for_driver(hardware, v12.driver_id.as_raw(), properties.driver_version)
            .changed_by(&std::env::var("HALCYTE_VULKAN_WORKAROUNDS").unwrap_or_default());
        adapter.describe();
        Ok(adapter)
    }

    /// One structure of properties, which the device must know.
    pub(crate) fn properties<T: vk::ExtendsPhysicalDeviceProperties2 + Default>(&self) -> T {
        let mut wanted = T::default();
        let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut wanted);
        // SAFETY: the physical device is this instance's, and the chain is valid.
        unsafe { self.instance.0.raw.get_physical_device_properties2(self.raw, &mut properties) };
        wanted
    }

    /// Works out `info` from the enabled features, the queues and the workarounds.
    pub(crate) fn describe(&mut self) {
        let v11: vk::PhysicalDeviceVulkan11Properties<'_> = self.properties();
        let v12: vk::PhysicalDeviceVulkan12Properties<'_> = self.properties();
        let v13: vk::PhysicalDeviceVulkan13Properties<'_> = self.properties();
        if self.workarounds.contains(Workarounds::ONE_QUEUE) {
            self.queues[1..].fill(None);
        }
        let native = &self.limits;
        let mut limits = Limits::default();
        limits.max_buffer_size = v13.max_buffer_size.min(v11.max_memory_allocation_size) & !15;
        limits.max_texture_size = [native.max_image_dimension1_d, native.max_image_dimension_cube]
            .into_iter()
            .chain([native.max_framebuffer_width, native.max_framebuffer_height])
            .fold(native.max_image_dimension2_d, u32::min);
        limits.max_texture_size_3d = native.max_image_dimension3_d;
        limits.max_texture_layers = native.max_image_array_layers;
        limits.max_color_attachments = native.max_color_attachments.min(8);
        // Four are kept for the position, the point size, clip distances and a batch's draw number.
        limits.max_varyings =
            (native.max_vertex_output_components.min(native.max_fragment_input_components) / 4).saturating_sub(4);
        // Bind groups, the slot table and the colour attachments count against the same limits as the heap.
        const BESIDE_HEAP: u32 = 96;
        limits.max_samplers = (v12.max_per_stage_descriptor_update_after_bind_samplers)
            .min(v12.max_descriptor_set_update_after_bind_samplers)
            // The sampler that finds the heap full exists for a moment too.
            .min(native.max_sampler_allocation_count.saturating_sub(1))
            .saturating_sub(halcyte_hal::abi::handle::TWINS + BESIDE_HEAP)
            .min(2048);
        let total = (v12.max_per_stage_update_after_bind_resources)
            .min(v12.max_update_after_bind_descriptors_in_all_pools)
            .saturating_sub(limits.max_samplers + halcyte_hal::abi::handle::TWINS + BESIDE_HEAP);
        limits.max_storage_views = (v12.max_per_stage_descriptor_update_after_bind_storage_images)
            .min(v12.max_descriptor_set_update_after_bind_storage_images)
            .saturating_sub(BESIDE_HEAP)
            .min(total / 2)
            .min(limits.max_storage_views);
        limits.max_sampled_views = (v12.max_per_stage_descriptor_update_after_bind_sampled_images)
            .min(v12.max_descriptor_set_update_after_bind_sampled_images)
            .saturating_sub(BESIDE_HEAP)
            .min(total - limits.max_storage_views)
            .min(500_000);
        if self.workarounds.contains(Workarounds::SMALL_HEAP) {
            limits.max_sampled_views = limits.max_sampled_views.min(1 << 15);
            limits.max_storage_views = limits.max_storage_views.min(1 << 13);
        }
        if self.enabled.v10.features.sampler_anisotropy == vk::TRUE {
            limits.max_anisotropy = native.max_sampler_anisotropy as u32;
        }
        limits.max_lod_bias = native.max_sampler_lod_bias;
        limits.max_workgroups = native.max_compute_work_group_count;
        limits.max_workgroup_size = native.max_compute_work_group_size;
        limits.max_workgroup_threads = native.max_compute_work_group_invocations;
        limits.max_workgroup_memory = native.max_compute_shared_memory_size;
        (limits.min_subgroup_size, limits.max_subgroup_size) = (v13.min_subgroup_size, v13.max_subgroup_size);
        if self.enabled.v10.features.multi_draw_indirect == vk::TRUE {
            limits.max_indirect_draws = native.max_draw_indirect_count;
        }
        limits.timestamp_period = native.timestamp_period.into();
        self.max_workgroup_subgroups = v13.max_compute_workgroup_subgroups;
        self.subgroups =
            Subgroups { stages: v11.subgroup_supported_stages, operations: v11.subgroup_supported_operations };

        let mut features = self.enabled.features() | Features::BYTE_FILL | Features::WORD_FILL;
        features.set(Features::COMPUTE_QUEUE, self.queues[1].is_some());
        features.set(Features::TRANSFER_QUEUE, self.queues[2].is_some());
        let valid_bits = |(family, _): &(u32, u32)| self.families[*family as usize].timestamp_valid_bits;
        let timestamp_bits = self.queues[..2].iter().flatten().map(valid_bits).min().unwrap_or(0);
        features.set(Features::TIMESTAMPS | Features::TIMESTAMPS_IN_PASSES, timestamp_bits > 0);
        self.info.limits.timestamp_bits = if timestamp_bits > 0 { timestamp_bits } else { 64 };
        use vk::{ShaderStageFlags as Stages, SubgroupFeatureFlags as Ops};
        let operations = Ops::BASIC | Ops::VOTE | Ops::BALLOT | Ops::SHUFFLE | Ops::ARITHMETIC;
        features.set(
            Features::SUBGROUPS,
            v11.subgroup_supported_operations.contains(operations)
                && v11.subgroup_supported_stages.contains(Stages::COMPUTE | Stages::FRAGMENT),
        );
        if !v13.required_subgroup_size_stages.contains(Stages::COMPUTE) {
            features.remove(Features::SUBGROUP_SIZE_CONTROL);
        }
        if self.workarounds.contains(Workarounds::NO_COMPRESSED_FORMATS) {
            features -= Features::TEXTURE_COMPRESSION_BC
                | Features::TEXTURE_COMPRESSION_ETC2
                | Features::TEXTURE_COMPRESSION_ASTC;
        }
        if self.workarounds.contains(Workarounds::NO_INDIRECT_COUNT) {
            features.remove(Features::INDIRECT_COUNT);
        }
        if self.workarounds.contains(Workarounds::NO_DRAW_INDEX) {
            features.remove(Features::SHADER_DRAW_INDEX);
        }
        if !features.contains(Features::SHADER_DRAW_INDEX) {
            features.remove(Features::MULTI_DRAW);
        }
        self.describe_matrices(&mut features, &mut limits);
        self.describe_passes(&mut features, &mut limits);

        let missing = self.enabled.missing();
        self.info.lacks = missing.iter().map(|name| format!("lacks the Vulkan feature {name}")).collect();
        if self.queues[0].is_none() {
            self.info.lacks.push("has no queue for both graphics and compute".into());
        }
        (self.info.features, self.info.limits) = (features, limits);
        self.bindings = self.binding_limits(&v12);
        self.info.workarounds = self.workarounds.names();
        self.info.memory = self.memory();
    }

    pub(crate) fn has_budgets(&self) -> bool {
        self.offered.iter().any(|name| **name == *ext::memory_budget::NAME)
    }

    /// The heaps. Where the driver gives no budgets, each is shown as unused.
    pub(crate) fn memory(&self) -> Vec<MemoryHeap> {
        let mut budgets = vk::PhysicalDeviceMemoryBudgetPropertiesEXT::default();
        let mut properties = vk::PhysicalDeviceMemoryProperties2::default();
        if self.has_budgets() {
            properties = properties.push_next(&mut budgets);
        }
        // SAFETY: the physical device is this instance's, and knows the chain.
        unsafe { self.instance.0.raw.get_physical_device_memory_properties2(self.raw, &mut properties) };
        let properties = properties.memory_properties;
        let heap = |(index, heap): (usize, &vk::MemoryHeap)| {
            let budget = if self.has_budgets() { budgets.heap_budget[index] } else { heap.size };
            let device_local = heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL);
            MemoryHeap::new(heap.size, device_local).budget(budget).used(budgets.heap_usage[index])
        };
        properties.memory_heaps_as_slice().iter().enumerate().map(heap).collect()
    }

    /// Whether the adapter offers a device extension.
    pub fn offers_extension(&self, name: &CStr) -> bool {
        self.offered.iter().any(|offer| **offer == *name)
    }

    /// The same adapter with these workarounds in force, in place of [its own](Self::workarounds).
    #[must_use]
    pub fn with_workarounds(mut self, workarounds: Workarounds) -> Self {
        if self.info.lacks.is_empty() {
            (self.workarounds, self.queues) = (workarounds, choose_queues(&self.families));
            self.describe();
        }
        self
    }
}

impl hal::Adapter for Adapter {
    fn info(&self) -> &AdapterInfo {
        &self.info
    }

    unsafe fn open(&self, desc: &DeviceDesc<'_>) -> Result<Box<dyn hal::Device>> {
        // SAFETY: the contract is the same, and there are no options.
        Ok(Box::new(unsafe { self.open_with(desc, &DeviceOptions::default()) }?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn side_queues_come_from_families_of_their_own() {
        use vk::QueueFlags as F;
        let family = |queue_flags| vk::QueueFamilyProperties { queue_flags, queue_count: 1, ..Default::default() };
        let all = F::GRAPHICS | F::COMPUTE | F::TRANSFER;
        let discrete = [all, F::TRANSFER | F::VIDEO_DECODE_KHR, F::TRANSFER, F::COMPUTE | F::TRANSFER];
        assert_eq!(choose_queues(&discrete.map(family)), [Some((0, 0)), Some((3, 0)), Some((2, 0))]);
        assert_eq!(choose_queues(&[all, all].map(family)), [Some((0, 0)), None, None]);
    }
}
