//! The swapchain's semaphores, which the validation layer follows.

use halcyte_hal::extension::*;
use halcyte_hal::{CommandList as _, Device as _, *};
use halcyte_vulkan as vulkan;

use crate::common::*;

pub fn surface(device: &vulkan::Device) -> (Box<dyn Surface>, SurfaceConfig) {
    let surface = unsafe { device.create_surface(Window::Headless) };
    halcyte_testing::given("headless_surfaces", !matches!(surface, Err(Error::Unsupported(_))));
    let surface = surface.unwrap();
    let (format, _) = surface.capabilities().unwrap().formats[0];
    assert!(format.is_srgb());
    (surface, SurfaceConfig::new([8, 8], format).images(5))
}

#[test]
fn a_thousand_frames_with_more_images_than_frames_in_flight_reuse_no_semaphore_early_given_headless_surfaces() {
    let (_silence, adapter) = adapter();
    let device = open(&adapter);
    let (mut surface, config) = surface(&device);
    unsafe {
        let swapchain = surface.configure(&config).unwrap().unwrap();
        assert!(swapchain.textures.len() >= 5);
        let mut lists = [(); 2].map(|()| (device.command_list(Queue::Main).unwrap(), 0));
        for frame in 0..1000 {
            let (list, done) = &mut lists[frame % 2];
            device.wait(Queue::Main, *done, None).unwrap();
            let Acquired::Frame(index) = surface.acquire().unwrap() else { panic!("no frame {frame}") };
            list.begin(&ListDesc::default()).unwrap();
            transition(list, swapchain.textures[index], State::Undefined, State::Read);
            transition(list, swapchain.textures[index], State::Read, State::Present);
            *done = device.submit(Queue::Main, &Submission::new(&[list.end().unwrap()])).unwrap();
            surface.present().unwrap();
        }
        device.wait(Queue::Main, lists[1].1, None).unwrap();
    }
}

#[test]
fn a_frame_can_be_given_up_by_resizing_or_by_dropping_the_surface_given_headless_surfaces() {
    let (_silence, adapter) = adapter();
    let device = open(&adapter);
    let (mut surface, mut config) = surface(&device);
    for side in 1..=100 {
        config.size = [side, 101 - side];
        assert_eq!(unsafe { surface.configure(&config) }.unwrap().unwrap().size, config.size);
        assert!(matches!(unsafe { surface.acquire() }, Ok(Acquired::Frame(_))));
    }
}

#[test]
fn a_drm_surface_with_no_display_behind_it_is_refused_by_name() {
    let (_silence, adapter) = adapter();
    let device = open(&adapter);
    let window = Window::Drm { fd: -1, connector: 1, mode: None };
    let error = unsafe { device.create_surface(window) }.err().unwrap();
    assert!(matches!(&error, Error::Unsupported(what) if what.contains("DRM")), "{error}");
}
