//! The device, and the one queue that is used.

use std::{
    cell::{Cell, RefCell},
    time::{Duration, Instant},
};

use ash::{ext::multi_draw, vk};
use gpu_allocator::vulkan::{Allocator, AllocatorCreateDesc};
use harness::Result;

/// Lives as long as the process.
pub struct Gpu {
    pub adapter: String,
    pub device: ash::Device,
    pub family: u32,
    pub allocator: RefCell<Allocator>,
    pub timestamps: vk::QueryPool,
    pub timestamp_period: f32,
    pub uniform_alignment: usize,
    /// `VK_EXT_multi_draw`, and the most draws in one of its calls.
    pub multi_draw: Option<(multi_draw::DeviceFn, usize)>,
    queue: vk::Queue,
    timeline: vk::Semaphore,
    submitted: Cell<u64>,
    /// How long a wait polls before it sleeps, since being woken is slow. A software driver needs the core itself.
    poll: Duration,
    _entry: ash::Entry,
}

impl Gpu {
    /// With `side_queues` it also has a queue that only computes and one that only copies, where the GPU has those.
    pub fn new(side_queues: bool) -> Result<Self> {
        // SAFETY: the library is the system's Vulkan loader, and each call gets handles that were made just above it.
        unsafe {
            let entry = ash::Entry::load()?;
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
            let instance =
                entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None)?;
            let (physical_device, properties) = (instance.enumerate_physical_devices()?.into_iter())
                .map(|device| (device, instance.get_physical_device_properties(device)))
                .filter(|(_, properties)| properties.api_version >= vk::API_VERSION_1_3)
                .min_by_key(|(_, properties)| match properties.device_type {
                    vk::PhysicalDeviceType::DISCRETE_GPU => 0,
                    vk::PhysicalDeviceType::CPU => 2,
                    _ => 1,
                })
                .ok_or("no device has Vulkan 1.3")?;
            let families = instance.get_physical_device_queue_family_properties(physical_device);
            let both = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
            let find = |can| families.iter().position(|family| family.queue_flags & both == can).map(|at| at as u32);
            let family = find(both).ok_or("no queue can draw")?;
            let others = [vk::QueueFlags::COMPUTE, vk::QueueFlags::empty()].map(find).into_iter().flatten();
            let queue =
                |family| vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0]);
            let queues = Vec::from_iter([family].into_iter().chain(others.filter(|_| side_queues)).map(queue));

            let has_multi_draw = (instance.enumerate_device_extension_properties(physical_device)?.iter())
                .any(|extension| extension.extension_name_as_c_str() == Ok(multi_draw::NAME));
            let mut version_1_1 = vk::PhysicalDeviceVulkan11Features::default().shader_draw_parameters(true);
            let core = vk::PhysicalDeviceFeatures::default()
                .shader_sampled_image_array_dynamic_indexing(true)
                .shader_int64(true);
            let mut version_1_2 = vk::PhysicalDeviceVulkan12Features::default()
                .timeline_semaphore(true)
                .buffer_device_address(true)
                .scalar_block_layout(true)
                .runtime_descriptor_array(true)
                .shader_sampled_image_array_non_uniform_indexing(true);
            let mut version_1_3 =
                vk::PhysicalDeviceVulkan13Features::default().dynamic_rendering(true).synchronization2(true);
            let mut info = vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .enabled_features(&core)
                .push_next(&mut version_1_1)
                .push_next(&mut version_1_2)
                .push_next(&mut version_1_3);
            let mut feature = vk::PhysicalDeviceMultiDrawFeaturesEXT::default().multi_draw(true);
            let (names, mut limit) = ([multi_draw::NAME.as_ptr()], vk::PhysicalDeviceMultiDrawPropertiesEXT::default());
            if has_multi_draw {
                info = info.enabled_extension_names(&names).push_next(&mut feature);
                let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut limit);
                instance.get_physical_device_properties2(physical_device, &mut properties);
            }
            let device = instance.create_device(physical_device, &info, None)?;

            let mut timeline = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
            let queries = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(2);
            Ok(Self {
                adapter: properties.device_name_as_c_str()?.to_string_lossy().into_owned(),
                family,
                multi_draw: has_multi_draw.then(|| {
                    (multi_draw::Device::new(&instance, &device).fp().clone(), limit.max_multi_draw_count as usize - 1)
                }),
                allocator: RefCell::new(Allocator::new(&AllocatorCreateDesc {
                    instance,
                    device: device.clone(),
                    physical_device,
                    debug_settings: Default::default(),
                    buffer_device_address: true,
                    allocation_sizes: Default::default(),
                })?),
                timestamps: device.create_query_pool(&queries, None)?,
                timestamp_period: properties.limits.timestamp_period,
                uniform_alignment: properties.limits.min_uniform_buffer_offset_alignment as usize,
                queue: device.get_device_queue(family, 0),
                timeline: device
                    .create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut timeline), None)?,
                submitted: Cell::new(0),
                poll: Duration::from_micros(if properties.device_type == vk::PhysicalDeviceType::CPU { 0 } else { 60 }),
                device,
                _entry: entry,
            })
        }
    }

    /// Submits finished commands, and returns the timeline value that they reach.
    pub fn submit(&self, commands: vk::CommandBuffer) -> Result<u64> {
        self.submitted.update(|value| value + 1);
        let commands = [vk::CommandBufferSubmitInfo::default().command_buffer(commands)];
        let signal = [vk::SemaphoreSubmitInfo::default()
            .semaphore(self.timeline)
            .value(self.submitted.get())
            .stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)];
        let submit = vk::SubmitInfo2::default().command_buffer_infos(&commands).signal_semaphore_infos(&signal);
        // SAFETY: `Gpu` is not `Sync`, so no other thread has the queue.
        unsafe { self.device.queue_submit2(self.queue, &[submit], vk::Fence::null())? };
        Ok(self.submitted.get())
    }

    pub fn wait(&self, value: u64) -> Result {
        let start = Instant::now();
        while start.elapsed() < self.poll {
            // SAFETY: the semaphore is this device's timeline.
            if unsafe { self.device.get_semaphore_counter_value(self.timeline) }? >= value {
                return Ok(());
            }
            std::hint::spin_loop();
        }
        let (semaphores, values) = ([self.timeline], [value]);
        let info = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&values);
        // SAFETY: the semaphore is this device's timeline.
        Ok(unsafe { self.device.wait_semaphores(&info, u64::MAX) }?)
    }
}
