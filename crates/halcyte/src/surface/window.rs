//! Turns the handles of `raw-window-handle` into the interface's plain values.

use std::any::Any;
use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Mutex, PoisonError};

use raw_window_handle::{HasDisplayHandle, HasWindowHandle, RawDisplayHandle as Display, RawWindowHandle as Raw};

use crate::error::require;
use crate::hal::extension::Window;
use crate::{Device, Error, Result, Surface, SurfaceDesc};

impl Device {
    /// A surface that shows frames in a window, which it keeps alive: pass an `Arc` of a `winit` window, say.
    ///
    /// A window has one surface at a time. On Apple's systems, call this on the main thread.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if the window has a surface already or gives no handle, and as for
    /// [`create_surface_from_raw`](Self::create_surface_from_raw).
    pub fn create_surface(
        &self,
        window: impl HasWindowHandle + HasDisplayHandle + Send + Sync + 'static,
        desc: &SurfaceDesc,
    ) -> Result<Surface> {
        // Boxed first, since a handle is promised to be valid only where its owner is not moved.
        let window = Box::new(window);
        let unavailable = |error| Error::invalid(super::NAME, format!("the window has no handle now: {error}"));
        let (display, raw) = (
            window.display_handle().map_err(unavailable)?.as_raw(),
            window.window_handle().map_err(unavailable)?.as_raw(),
        );
        // SAFETY: the window lends its handles, and is alive.
        let (native, layer) = unsafe { native_window(display, raw) }?;
        let claim = Claim::new(native)?;
        // SAFETY: the handles are valid while the window lives, and the surface keeps it and its claim to it.
        unsafe { self.open_surface(native, Some(Box::new((claim, layer, window))), desc) }
    }
}

/// The hashes of the windows that have a surface, on any device.
static CLAIMED: Mutex<BTreeSet<u64>> = Mutex::new(BTreeSet::new());

/// One surface's sole right to its window.
struct Claim(u64);

impl Claim {
    fn new(window: Window) -> Result<Self> {
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(window);
        let free = CLAIMED.lock().unwrap_or_else(PoisonError::into_inner).insert(hash);
        require(free, super::NAME, "its window has one already: drop that, and any clones of its frames, first")?;
        Ok(Self(hash))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        CLAIMED.lock().unwrap_or_else(PoisonError::into_inner).remove(&self.0);
    }
}

/// A window as the backend interface takes it, and anything that had to be made for it and must outlive its surface.
///
/// # Errors
///
/// [`Error::Unsupported`] for an unknown kind of handle, and [`Error::Invalid`] off the main thread on Apple's systems.
///
/// # Safety
///
/// The handles are valid.
pub unsafe fn native_window(display: Display, window: Raw) -> Result<(Window, Option<Box<dyn Any + Send + Sync>>)> {
    let window = match (display, window) {
        (Display::Xlib(display), Raw::Xlib(window)) =>
        {
            #[allow(clippy::useless_conversion, reason = "`c_ulong` has 32 bits on some targets")]
            display.display.map(|display| Window::Xlib { display, window: window.window.into() })
        }
        (Display::Xcb(display), Raw::Xcb(window)) => {
            display.connection.map(|connection| Window::Xcb { connection, window: window.window.get() })
        }
        (Display::Wayland(display), Raw::Wayland(window)) => {
            Some(Window::Wayland { display: display.display, surface: window.surface })
        }
        (_, Raw::Win32(window)) => {
            Some(Window::Win32 { hinstance: window.hinstance.map_or(0, isize::from), hwnd: window.hwnd.get() })
        }
        (_, Raw::AndroidNdk(window)) => Some(Window::Android { window: window.a_native_window }),
        #[cfg(target_vendor = "apple")]
        (_, Raw::AppKit(_) | Raw::UiKit(_)) => return apple::layer(window),
        _ => None,
    };
    let supported = "Xlib and XCB with their connection, Wayland, Win32, Android, AppKit, UIKit";
    window
        .map(|window| (window, None))
        .ok_or_else(|| Error::unsupported(super::NAME, "this kind of window handle", supported))
}

#[cfg(target_vendor = "apple")]
mod apple {
    use super::*;

    unsafe extern "C" {
        safe fn pthread_main_np() -> std::ffi::c_int;
    }

    pub fn layer(window: Raw) -> Result<(Window, Option<Box<dyn Any + Send + Sync>>)> {
        require(pthread_main_np() != 0, crate::surface::NAME, "on this system it must be created on the main thread")?;
        // SAFETY: the handle is that of a live view, and this is the main thread.
        let layer = unsafe {
            match window {
                Raw::AppKit(window) => raw_window_metal::Layer::from_ns_view(window.ns_view),
                Raw::UiKit(window) => raw_window_metal::Layer::from_ui_view(window.ui_view),
                _ => return Err(Error::invalid(crate::surface::NAME, "the window is not a view")),
            }
        };
        Ok((Window::MetalLayer { layer: layer.as_ptr() }, Some(Box::new(layer))))
    }
}
