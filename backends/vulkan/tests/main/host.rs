//! A plain `ash` program: its own instance, device, queue and memory, under the validation layer.

use std::ffi::{CStr, c_void};

use ash::vk::{self, Handle};
use halcyte_hal::{DeviceDesc, Validation};
use halcyte_vulkan as vulkan;

use crate::common::Silence;

const EXTENSIONS: [&CStr; 1] = [ash::ext::debug_utils::NAME];

pub struct Host {
    pub entry: ash::Entry,
    pub instance: ash::Instance,
    pub physical: vk::PhysicalDevice,
    pub device: ash::Device,
    pub queue: vk::Queue,
    messenger: vk::DebugUtilsMessengerEXT,
    _silence: Box<Silence>,
}

unsafe extern "system" fn receive(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    silence: *mut c_void,
) -> vk::Bool32 {
    unsafe { (*silence.cast::<Silence>()).0.report((*data).message_as_c_str().unwrap().to_string_lossy()) };
    vk::FALSE
}

/// Calls `call` with a description of a device that has one queue, and only the features that the backend needs.
fn with_create_info<T>(addresses: bool, call: impl FnOnce(&vk::DeviceCreateInfo<'_>) -> T) -> T {
    let v10 = vk::PhysicalDeviceFeatures::default()
        .full_draw_index_uint32(true)
        .image_cube_array(true)
        .draw_indirect_first_instance(true)
        .shader_sampled_image_array_dynamic_indexing(true)
        .shader_storage_image_array_dynamic_indexing(true);
    let mut v12 = vk::PhysicalDeviceVulkan12Features::default()
        .buffer_device_address(addresses)
        .timeline_semaphore(true)
        .scalar_block_layout(true)
        .runtime_descriptor_array(true)
        .descriptor_binding_partially_bound(true)
        .descriptor_binding_update_unused_while_pending(true)
        .descriptor_binding_sampled_image_update_after_bind(true)
        .descriptor_binding_storage_image_update_after_bind(true)
        .shader_sampled_image_array_non_uniform_indexing(true)
        .shader_storage_image_array_non_uniform_indexing(true);
    let mut v13 = vk::PhysicalDeviceVulkan13Features::default()
        .dynamic_rendering(true)
        .synchronization2(true)
        .maintenance4(true)
        .robust_image_access(true)
        .shader_demote_to_helper_invocation(true);
    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_features(&v10);
    call(&info.push_next(&mut v12).push_next(&mut v13))
}

impl Host {
    pub fn new() -> Self {
        use vk::DebugUtilsMessageSeverityFlagsEXT as Severity;
        let silence = Box::new(Silence(Validation::new()));
        let messenger = vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(Severity::ERROR | Severity::WARNING)
            .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
            .pfn_user_callback(Some(receive))
            .user_data(std::ptr::from_ref(&*silence).cast_mut().cast());
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let (layers, extensions) = ([c"VK_LAYER_KHRONOS_validation".as_ptr()], EXTENSIONS.map(CStr::as_ptr));
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        let info = info.enabled_layer_names(&layers).enabled_extension_names(&extensions);
        unsafe {
            let entry = ash::Entry::load().unwrap();
            // This loads the driver under the loader's lock. NVIDIA's crashes if two threads first create instances at once.
            entry.enumerate_instance_extension_properties(None).unwrap();
            let instance = entry.create_instance(&info, None).unwrap();
            let utils = ash::ext::debug_utils::Instance::new(&entry, &instance);
            let messenger = utils.create_debug_utils_messenger(&messenger, None).unwrap();
            let physical = instance.enumerate_physical_devices().unwrap()[0];
            let device = with_create_info(true, |info| instance.create_device(physical, info, None)).unwrap();
            let queue = device.get_device_queue(0, 0);
            Self { entry, instance, physical, device, queue, messenger, _silence: silence }
        }
    }

    /// The backend inside this program's device. Without `addresses`, it is told that the device lacks them.
    pub fn lend(&self, addresses: bool) -> halcyte_hal::Result<vulkan::Device> {
        let get = self.entry.static_fn().get_instance_proc_addr as *const c_void;
        let host = vulkan::HostInstance::new(get, self.instance.handle().as_raw(), &EXTENSIONS);
        let adapters = unsafe { vulkan::Instance::adopt(&host) }.enumerate_adapters()?;
        let adapter = adapters.iter().find(|adapter| adapter.raw() == self.physical.as_raw()).unwrap();
        with_create_info(addresses, |info| {
            let host = vulkan::HostDevice::new(self.device.handle().as_raw(), std::ptr::from_ref(info).cast(), (0, 0));
            unsafe { adapter.adopt(&DeviceDesc::default(), &host) }
        })
    }

    pub fn allocate(&self, needs: vk::MemoryRequirements, wanted: vk::MemoryPropertyFlags) -> vk::DeviceMemory {
        let types = unsafe { self.instance.get_physical_device_memory_properties(self.physical) }.memory_types;
        let fits =
            |&index: &usize| needs.memory_type_bits >> index & 1 == 1 && types[index].property_flags.contains(wanted);
        let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).push_next(&mut flags);
        unsafe { self.device.allocate_memory(&info.memory_type_index((0..32).find(fits).unwrap() as u32), None) }
            .unwrap()
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        unsafe {
            self.device.destroy_device(None);
            let utils = ash::ext::debug_utils::Instance::new(&self.entry, &self.instance);
            utils.destroy_debug_utils_messenger(self.messenger, None);
            self.instance.destroy_instance(None);
        }
    }
}
