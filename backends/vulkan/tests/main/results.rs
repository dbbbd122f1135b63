//! Results that no driver here gives when asked. They are put in place of the driver's own, above the validation layer.

use std::cell::Cell;
use std::ffi::{CStr, c_char};
use std::mem::transmute;
use std::time::Duration;

use ash::vk::{self, Handle};
use halcyte_hal::extension::*;
use halcyte_hal::{Device as _, *};
use halcyte_vulkan as vulkan;

use crate::common::*;

type Function = unsafe extern "system" fn();

thread_local! {
    static INSTANCE_LOADER: Cell<Option<vk::PFN_vkGetInstanceProcAddr>> = const { Cell::new(None) };
    static DEVICE_LOADER: Cell<Option<(vk::PFN_vkGetDeviceProcAddr, vk::Device)>> = const { Cell::new(None) };
    /// A function, and what its next call returns once the driver has done its work.
    static NEXT: Cell<Option<(&'static CStr, vk::Result)>> = const { Cell::new(None) };
}

macro_rules! replaced {
    ($($name:literal as $function:ident($($argument:ident: $ty:ty),*);)*) => {
        $(unsafe extern "system" fn $function($($argument: $ty),*) -> vk::Result {
            let (loader, device) = DEVICE_LOADER.get().unwrap();
            let result = unsafe {
                let real = loader(device, $name.as_ptr()).unwrap();
                transmute::<Function, unsafe extern "system" fn($($ty),*) -> vk::Result>(real)($($argument),*)
            };
            let planned = NEXT.get().filter(|(name, _)| *name == $name);
            planned.inspect(|_| NEXT.set(None)).map_or(result, |(_, result)| result)
        })*

        unsafe extern "system" fn device_function(device: vk::Device, name: *const c_char) -> Option<Function> {
            let (loader, _) = DEVICE_LOADER.get().unwrap();
            DEVICE_LOADER.set(Some((loader, device)));
            unsafe {
                $(if CStr::from_ptr(name) == $name {
                    return Some(transmute::<*const (), Function>($function as *const ()));
                })*
                loader(device, name)
            }
        }
    };
}

replaced! {
    c"vkQueuePresentKHR" as present(queue: vk::Queue, info: *const vk::PresentInfoKHR<'_>);
    c"vkQueueSubmit2" as submit(queue: vk::Queue, count: u32, batches: *const vk::SubmitInfo2<'_>, fence: vk::Fence);
    c"vkGetSemaphoreCounterValue" as counter(device: vk::Device, semaphore: vk::Semaphore, value: *mut u64);
}

unsafe extern "system" fn instance_function(instance: vk::Instance, name: *const c_char) -> Option<Function> {
    unsafe {
        let real = INSTANCE_LOADER.get().unwrap()(instance, name)?;
        if CStr::from_ptr(name) != c"vkGetDeviceProcAddr" {
            return Some(real);
        }
        DEVICE_LOADER.set(Some((transmute::<Function, vk::PFN_vkGetDeviceProcAddr>(real), vk::Device::null())));
        Some(transmute::<*const (), Function>(device_function as *const ()))
    }
}

/// A device of `adapter` whose results `NEXT` replaces, on this thread.
fn open_replacing(adapter: &vulkan::Adapter, extensions: &[&CStr]) -> vulkan::Device {
    let instance = adapter.instance();
    let host = vulkan::HostInstance::new(instance_function as *const _, instance.raw(), extensions);
    let adapters = unsafe {
        let loader = transmute::<*const _, vk::PFN_vkGetInstanceProcAddr>(instance.get_instance_proc_addr());
        INSTANCE_LOADER.set(Some(loader));
        vulkan::Instance::adopt(&host).enumerate_adapters().unwrap()
    };
    open(adapters.iter().find(|other| other.raw() == adapter.raw()).unwrap())
}

#[test]
fn a_loss_is_reported_only_once_the_pending_work_has_ended() {
    let (_silence, adapter) = adapter();
    for function in [c"vkQueueSubmit2", c"vkGetSemaphoreCounterValue"] {
        let device = open_replacing(&adapter, &[]);
        let native = load(&device);
        unsafe {
            let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
            let gate = native.create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut kind), None).unwrap();
            std::thread::scope(|scope| {
                scope.spawn(|| {
                    std::thread::sleep(Duration::from_millis(200));
                    native.signal_semaphore(&vk::SemaphoreSignalInfo::default().semaphore(gate).value(1)).unwrap();
                });
                NEXT.set(Some((function, vk::Result::ERROR_DEVICE_LOST)));
                let waits = [(gate.as_raw(), 1)];
                let sync = vulkan::ExternalSync::default().waits(&waits);
                let submitted = device.submit_with(Queue::Main, &Submission::default(), &sync);
                let outcome = submitted.and_then(|_| device.reached(Queue::Main));
                assert!(matches!(outcome, Err(Error::DeviceLost(_))), "{function:?} gave {outcome:?}");
                let timeline = Handle::from_raw(device.raw_queue(Queue::Main).unwrap().timeline);
                assert_eq!(native.get_semaphore_counter_value(timeline), Ok(1), "after {function:?}");
            });
            native.destroy_semaphore(gate, None);
        }
    }
}

#[test]
fn a_swapchain_that_turns_suboptimal_is_rebuilt_but_not_twice_in_vain_given_headless_surfaces() {
    let (_silence, adapter) = adapter();
    drop(crate::present::surface(&open(&adapter)));
    let device = open_replacing(&adapter, &[ash::khr::surface::NAME, ash::ext::headless_surface::NAME]);
    let (mut surface, config) = crate::present::surface(&device);
    let mut swapchain = unsafe { surface.configure(&config) }.unwrap().unwrap();
    let mut rebuilt_before = Vec::new();
    // Like Wayland's, a headless surface does not dictate a size.
    for frame in 0..75 {
        let suboptimal = [1, 2, 5, 70, 71].contains(&frame);
        let mut acquired = unsafe { surface.acquire() }.unwrap();
        if acquired == Acquired::Outdated {
            rebuilt_before.push(frame);
            swapchain = unsafe { surface.configure(&config) }.unwrap().unwrap();
            acquired = unsafe { surface.acquire() }.unwrap();
        }
        let Acquired::Frame(index) = acquired else { panic!("frame {frame} is {acquired:?}") };
        run(&device, |list| transition(list, swapchain.textures[index], State::Undefined, State::Present));
        NEXT.set(suboptimal.then_some((c"vkQueuePresentKHR", vk::Result::SUBOPTIMAL_KHR)));
        unsafe { surface.present() }.unwrap();
    }
    assert_eq!(rebuilt_before, [2, 71]);
}
