//! A `VkSurfaceKHR` for each window system, and for a display with none.

use std::ffi::CStr;

use ash::{ext, khr, vk};
use halcyte_hal::extension::Window;
use halcyte_hal::{Error, Result};

use crate::{Adapter, conv};

/// The instance extension that a window needs, and the name of its kind.
fn needs(window: &Window) -> Option<(&'static CStr, &'static str)> {
    Some(match window {
        Window::Xlib { .. } => (khr::xlib_surface::NAME, "an Xlib surface"),
        Window::Xcb { .. } => (khr::xcb_surface::NAME, "an XCB surface"),
        Window::Wayland { .. } => (khr::wayland_surface::NAME, "a Wayland surface"),
        Window::Win32 { .. } => (khr::win32_surface::NAME, "a Win32 surface"),
        Window::Android { .. } => (khr::android_surface::NAME, "an Android surface"),
        Window::MetalLayer { .. } => (ext::metal_surface::NAME, "a Metal layer"),
        Window::Drm { .. } => (ext::acquire_drm_display::NAME, "a DRM surface"),
        Window::Headless => (ext::headless_surface::NAME, "a headless surface"),
        _ => return None,
    })
}

/// The handle of the program's own module.
fn own_module() -> isize {
    #[cfg(windows)]
    {
        #[link(name = "kernel32")]
        unsafe extern "system" {
            fn GetModuleHandleW(name: *const u16) -> isize;
        }
        // SAFETY: null asks for the executable.
        unsafe { GetModuleHandleW(std::ptr::null()) }
    }
    #[cfg(not(windows))]
    0
}

/// A display taken from DRM, which is given back when this is dropped.
pub struct Lease(Adapter, vk::DisplayKHR);

impl Drop for Lease {
    fn drop(&mut self) {
        let instance = &self.0.instance.0;
        let functions = ext::direct_mode_display::Instance::new(&instance.entry, &instance.raw);
        // SAFETY: the display was acquired, through an extension that needs this one.
        let _ = unsafe { (functions.fp().release_display_ext)(self.0.raw, self.1) };
    }
}

/// The window is valid, and outlives the surface. A lease is dropped after the surface is destroyed.
pub unsafe fn create_surface(adapter: &Adapter, window: Window) -> Result<(vk::SurfaceKHR, Option<Lease>)> {
    let (entry, instance) = (&adapter.instance.0.entry, &adapter.instance.0.raw);
    let (extension, what) = needs(&window).ok_or_else(|| Error::Unsupported(format!("the window {window:?}")))?;
    if !adapter.instance.0.has(extension) {
        return Err(Error::Unsupported(format!("without {}, {what}", extension.to_string_lossy())));
    }
    // SAFETY: the extension is enabled, and the caller vouches for the window.
    let created = unsafe {
        match window {
            Window::Xlib { display, window } => {
                let info = vk::XlibSurfaceCreateInfoKHR::default().dpy(display.as_ptr().cast()).window(window as _);
                khr::xlib_surface::Instance::new(entry, instance).create_xlib_surface(&info, None)
            }
            Window::Xcb { connection, window } => {
                let info = vk::XcbSurfaceCreateInfoKHR::default().connection(connection.as_ptr()).window(window);
                khr::xcb_surface::Instance::new(entry, instance).create_xcb_surface(&info, None)
            }
            Window::Wayland { display, surface } => {
                let info =
                    vk::WaylandSurfaceCreateInfoKHR::default().display(display.as_ptr()).surface(surface.as_ptr());
                khr::wayland_surface::Instance::new(entry, instance).create_wayland_surface(&info, None)
            }
            Window::Win32 { hinstance, hwnd } => {
                let hinstance = if hinstance == 0 { own_module() } else { hinstance };
                let info = vk::Win32SurfaceCreateInfoKHR::default().hinstance(hinstance).hwnd(hwnd);
                khr::win32_surface::Instance::new(entry, instance).create_win32_surface(&info, None)
            }
            Window::Android { window } => {
                let info = vk::AndroidSurfaceCreateInfoKHR::default().window(window.as_ptr());
                khr::android_surface::Instance::new(entry, instance).create_android_surface(&info, None)
            }
            Window::MetalLayer { layer } => {
                let info = vk::MetalSurfaceCreateInfoEXT::default().layer(layer.as_ptr());
                ext::metal_surface::Instance::new(entry, instance).create_metal_surface(&info, None)
            }
            Window::Drm { fd, connector, mode } => return create_drm_surface(adapter, fd, connector, mode),
            _ => {
                ext::headless_surface::Instance::new(entry, instance).create_headless_surface(&Default::default(), None)
            }
        }
    };
    Ok((created.map_err(conv::error)?, None))
}

/// The mode of the wanted size whose rate is nearest, within a hertz. With no wish, the display's own resolution at
/// its highest rate, or else its first mode. Modes are width, height and millihertz.
fn choose_mode(modes: &[[u32; 3]], own: [u32; 2], wanted: Option<[u32; 3]>) -> Result<usize> {
    let of_size = |size: [u32; 2]| (0..modes.len()).filter(move |&index| modes[index][..2] == size);
    let found = match wanted {
        Some([width, height, rate]) => of_size([width, height])
            .min_by_key(|&index| modes[index][2].abs_diff(rate))
            .filter(|&index| modes[index][2].abs_diff(rate) <= 1000),
        None => of_size(own).max_by_key(|&index| modes[index][2]).or((!modes.is_empty()).then_some(0)),
    };
    found.ok_or_else(|| Error::Unsupported(format!("on a display with the modes {modes:?}, the mode {wanted:?}")))
}

/// Of the planes that can show the display, one that shows it already, or else one that shows nothing.
fn choose_plane(planes: &[(vk::DisplayKHR, Vec<vk::DisplayKHR>)], display: vk::DisplayKHR) -> Result<usize> {
    let showing = |shown| planes.iter().position(|(current, able)| *current == shown && able.contains(&display));
    let found = showing(display).or_else(|| showing(vk::DisplayKHR::null()));
    found.ok_or_else(|| Error::Unsupported("a display with no free plane".into()))
}

unsafe fn create_drm_surface(
    adapter: &Adapter,
    fd: i32,
    connector: u32,
    wanted: Option<[u32; 3]>,
) -> Result<(vk::SurfaceKHR, Option<Lease>)> {
    let (entry, instance, physical) = (&adapter.instance.0.entry, &adapter.instance.0.raw, adapter.raw);
    let drm = ext::acquire_drm_display::Instance::new(entry, instance);
    let displays = khr::display::Instance::new(entry, instance);
    // SAFETY: the extensions are enabled, the caller vouches for the descriptor, and each handle comes from the driver.
    unsafe {
        let display = (drm.get_drm_display(physical, fd, connector).ok())
            .filter(|&display| display != vk::DisplayKHR::null())
            .ok_or_else(|| {
                Error::Unsupported(format!("DRM connector {connector}, which this adapter does not drive,"))
            })?;
        drm.acquire_drm_display(physical, fd, display).map_err(|_| {
            Error::Native(format!(
                "DRM connector {connector} was refused: stop the compositor, or take a lease from it"
            ))
        })?;

        let lease = Lease(adapter.clone(), display);
        let all = displays.get_physical_device_display_properties(physical).map_err(conv::error)?;
        let properties = all.into_iter().find(|other| other.display == display).unwrap_or_default();
        let own = [properties.physical_resolution.width, properties.physical_resolution.height];
        let modes = displays.get_display_mode_properties(physical, display).map_err(conv::error)?;
        let plain = |mode: &vk::DisplayModePropertiesKHR| {
            [mode.parameters.visible_region.width, mode.parameters.visible_region.height, mode.parameters.refresh_rate]
        };
        let mode = modes[choose_mode(&modes.iter().map(plain).collect::<Vec<_>>(), own, wanted)?];

        let planes = displays.get_physical_device_display_plane_properties(physical).map_err(conv::error)?;
        let able = |index| displays.get_display_plane_supported_displays(physical, index).unwrap_or_default();
        let uses: Vec<_> = planes.iter().zip(0..).map(|(plane, index)| (plane.current_display, able(index))).collect();
        let plane = choose_plane(&uses, display)?;

        use vk::DisplayPlaneAlphaFlagsKHR as Alpha;
        let offered = displays.get_display_plane_capabilities(physical, mode.display_mode, plane as u32);
        let alphas = offered.map_err(conv::error)?.supported_alpha;
        let alpha = [Alpha::OPAQUE, Alpha::GLOBAL, Alpha::PER_PIXEL, Alpha::PER_PIXEL_PREMULTIPLIED]
            .into_iter()
            .find(|&alpha| alphas.contains(alpha));
        // The lowest bit is the identity, wherever that is offered.
        let transform = vk::SurfaceTransformFlagsKHR::from_raw(
            1 << (properties.supported_transforms.as_raw().trailing_zeros() % 32),
        );

        let info = vk::DisplaySurfaceCreateInfoKHR::default()
            .display_mode(mode.display_mode)
            .plane_index(plane as u32)
            .plane_stack_index(planes[plane].current_stack_index)
            .transform(transform)
            .alpha_mode(alpha.unwrap_or(Alpha::OPAQUE))
            .global_alpha(1.0)
            .image_extent(mode.parameters.visible_region);
        Ok((displays.create_display_plane_surface(&info, None).map_err(conv::error)?, Some(lease)))
    }
}

#[cfg(test)]
mod tests {
    use ash::vk::Handle;

    use super::*;

    #[test]
    fn the_nearest_mode_is_chosen_and_a_missing_one_lists_those_there_are() {
        let modes = [[1280, 720, 60_000], [1920, 1080, 59_940], [1920, 1080, 144_000]];
        assert_eq!(choose_mode(&modes, [1920, 1080], None), Ok(2));
        assert_eq!(choose_mode(&modes, [0, 0], None), Ok(0));
        assert_eq!(choose_mode(&modes, [1920, 1080], Some([1920, 1080, 60_000])), Ok(1));
        let error = choose_mode(&modes, [1920, 1080], Some([1920, 1080, 75_000])).unwrap_err();
        assert!(error.to_string().contains("[1920, 1080, 144000]"), "{error}");
        assert!(choose_mode(&[], [0, 0], None).is_err());
    }

    #[test]
    fn a_plane_that_shows_another_display_is_never_taken() {
        let [none, ours, other] = [0, 1, 2].map(vk::DisplayKHR::from_raw);
        let planes = [(other, vec![ours, other]), (none, vec![other]), (none, vec![ours]), (ours, vec![ours])];
        assert_eq!(choose_plane(&planes, ours), Ok(3));
        assert_eq!(choose_plane(&planes[..3], ours), Ok(2));
        assert!(choose_plane(&planes[..2], ours).is_err());
    }
}
