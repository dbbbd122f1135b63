//! Loading Vulkan and opening devices.

use ash::vk::{self, Handle};
use halcyte_hal::{CommandList as _, Device as _, *};
use halcyte_vulkan::{self as vulkan, DeviceOptions};

use crate::common::*;
use crate::host::Host;

#[test]
fn a_device_that_does_without_mesh_shaders_lacks_their_commands_given_mesh_shaders() {
    let (_silence, adapter) = adapter();
    let has = |without| unsafe {
        let device = adapter.open_with(&DeviceDesc::default().without(without), &Default::default()).unwrap();
        let instance = load_instance(adapter.instance());
        let command = instance.get_device_proc_addr(Handle::from_raw(device.raw()), c"vkCmdDrawMeshTasksEXT".as_ptr());
        [device.info().features.contains(Features::MESH_SHADERS), command.is_some()]
    };
    assert_eq!([has(Features::empty()), has(Features::MESH_SHADERS)], [[true; 2], [false; 2]]);
}

/// NVIDIA's driver crashes here unless the backend has them take turns.
#[test]
fn threads_create_and_destroy_instances_and_devices_at_once() {
    std::thread::scope(|scope| {
        for thread in 0..4 {
            scope.spawn(move || {
                for round in 0..3 {
                    let (_silence, adapter) = adapter();
                    let device = open(&adapter);
                    let buffer = unsafe { device.create_buffer(&BufferDesc::new(4)) }.unwrap().id;
                    write(&device, buffer, &[thread, round, 7, 9]);
                    assert_eq!(read(&device, buffer, 4), [thread, round, 7, 9]);
                    unsafe { device.destroy_buffer(buffer) };
                }
            });
        }
    });
}

#[test]
fn a_missing_driver_or_validation_layer_is_an_error_that_says_what_to_install() {
    const NAME: &str = "init::a_missing_driver_or_validation_layer_is_an_error_that_says_what_to_install";
    if let Ok(expected) = std::env::var("EXPECTED_ERROR") {
        let adapters =
            vulkan::Instance::new(&InstanceDesc::default()).and_then(|instance| instance.enumerate_adapters());
        let Err(Error::Unavailable(text)) = adapters else { panic!("Vulkan loaded") };
        return assert!(text.contains(&expected) && text.contains("install"), "{text}");
    }
    // The loader reads the environment, which only a new process can safely be given.
    let empty = tempfile::tempdir().unwrap();
    for (variable, validation, expected) in
        [("VK_DRIVER_FILES", "0", "no Vulkan driver"), ("VK_LAYER_PATH", "1", "validation layer")]
    {
        let mut child = std::process::Command::new(std::env::current_exe().unwrap());
        child.args(["--exact", NAME]).env(variable, empty.path()).env_remove("VK_ADD_LAYER_PATH");
        let output = child.env("HALCYTE_VALIDATION", validation).env("EXPECTED_ERROR", expected).output().unwrap();
        let text = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && text.contains("1 passed"), "{text}");
    }
}

#[test]
fn validation_reports_a_missing_barrier() {
    let (silence, adapter) = adapter();
    let device = open(&adapter);
    unsafe {
        let buffer = device.create_buffer(&BufferDesc::new(64)).unwrap().id;
        let mut list = device.command_list(Queue::Main).unwrap();
        list.begin(&ListDesc::default()).unwrap();
        for _ in 0..2 {
            list.zero_buffers(&[BufferRange::new(buffer, 0, 64)]);
        }
        drop(list);
        device.destroy_buffer(buffer);
    }
    let messages = silence.0.take();
    assert!(messages.len() == 1 && messages[0].contains("WRITE-AFTER-WRITE"), "{messages:?}");
}

#[test]
fn extra_extensions_and_features_can_be_used() {
    let (_silence, adapter) = adapter();
    // The backend enables neither: one is merged into its own structures, and the other is chained to them.
    let mut core = vk::PhysicalDeviceVulkan12Features::default().host_query_reset(true);
    let mut extra = vk::PhysicalDeviceCustomBorderColorFeaturesEXT::default()
        .custom_border_colors(true)
        .custom_border_color_without_format(true);
    let (extensions, features) =
        ([ash::ext::custom_border_color::NAME], [(&raw mut core).cast(), (&raw mut extra).cast()]);
    unsafe {
        let options = DeviceOptions::default().extensions(&extensions).features(&features);
        let device = adapter.open_with(&DeviceDesc::default(), &options).unwrap();
        assert!(device.has_extension(extensions[0]) && !open(&adapter).has_extension(extensions[0]));
        let (raw, set) = (load(&device), device.create_query_set(QueryKind::Timestamp, 1).unwrap());
        let pool = vk::QueryPool::from_raw(device.raw_query_set(set));
        raw.reset_query_pool(pool, 0, 1);
        run(&device, |list| list.write_timestamp(set, 0));
        let mut time = [0u64];
        raw.get_query_pool_results(pool, 0, &mut time, vk::QueryResultFlags::TYPE_64).unwrap();
        assert_ne!(time, [0]);
        device.destroy_query_set(set);
        let mut color = vk::SamplerCustomBorderColorCreateInfoEXT::default();
        let info =
            vk::SamplerCreateInfo::default().border_color(vk::BorderColor::FLOAT_CUSTOM_EXT).push_next(&mut color);
        raw.destroy_sampler(raw.create_sampler(&info, None).unwrap(), None);

        let error = adapter.open_with(&DeviceDesc::default(), &options.extensions(&[c"VK_EXT_nothing"])).err().unwrap();
        assert_eq!(error.to_string(), "the device extension VK_EXT_nothing is not supported");
    }
}

#[test]
fn an_adopted_device_offers_only_what_its_host_enabled_and_names_what_it_must() {
    let host = Host::new();
    let error = host.lend(false).err().unwrap();
    assert_eq!(error.to_string(), "adopting a device created without bufferDeviceAddress is not supported");
    let device = host.lend(true).unwrap();
    assert!(!device.info().features.intersects(Features::WIREFRAME | Features::MESH_SHADERS | Features::COMPUTE_QUEUE));
    assert_eq!(device.with_queue(Queue::Main, |queue| queue), Some(host.queue.as_raw()));
    assert_eq!(device.raw_queue(Queue::Transfer), None);
}
