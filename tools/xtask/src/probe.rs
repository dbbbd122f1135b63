//! What this machine's own drivers offer.

use ash::vk;

/// Whether the system's default backend has an adapter without help. Windows always has at least WARP.
pub fn has_native_gpu() -> bool {
    cfg!(any(windows, target_vendor = "apple")) || has_vulkan_gpu()
}

/// Whether the system's Vulkan loader lists a device with Vulkan 1.3 that is not a CPU.
pub fn has_vulkan_gpu() -> bool {
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
    let info = vk::InstanceCreateInfo::default().application_info(&application);
    // SAFETY: the library is the system's Vulkan loader, and it outlives the instance, which is destroyed after its last use.
    unsafe {
        let Ok(entry) = ash::Entry::load() else { return false };
        let Ok(instance) = entry.create_instance(&info, None) else { return false };
        let found = instance.enumerate_physical_devices().unwrap_or_default().into_iter().any(|device| {
            let properties = instance.get_physical_device_properties(device);
            properties.api_version >= vk::API_VERSION_1_3 && properties.device_type != vk::PhysicalDeviceType::CPU
        });
        instance.destroy_instance(None);
        found
    }
}

/// Whether the system's Vulkan loader has `VK_EXT_headless_surface`.
pub fn has_headless_surfaces() -> bool {
    // SAFETY: the library is the system's Vulkan loader.
    let listed = unsafe { ash::Entry::load().map(|entry| entry.enumerate_instance_extension_properties(None)) };
    let mut extensions = listed.into_iter().flatten().flatten();
    extensions.any(|extension| extension.extension_name_as_c_str() == Ok(ash::ext::headless_surface::NAME))
}
