//! Surfaces of native windows.

use std::ffi::c_void;
use std::ptr::NonNull;

use halcyte::hal::extension::Window as Native;
use halcyte::{ColorSpace, Format, Frame, PresentMode};

use crate::abi::*;
use crate::device::Device;
use crate::texture::Texture;

pub struct Surface {
    /// It borrows `raw`.
    frame: Option<(Frame<'static>, Handle<Texture>)>,
    /// A box of its own.
    raw: NonNull<halcyte::Surface>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum WindowSystem {
    Xlib,
    Xcb,
    Wayland,
    Win32,
    Android,
    MetalLayer,
    Headless,
}

enums! {
    /// Whose handles a window has. The frames of a headless one go nowhere.
    WindowSystem from 1 { Xlib, Xcb, Wayland, Win32, Android, MetalLayer, Headless }
    /// When a frame is shown. The first is vertical sync.
    PresentMode from 0 { Fifo, FifoRelaxed, Mailbox, Immediate }
    /// How the display reads frames. The last two have high dynamic range.
    ColorSpace from 0 { Srgb, DisplayP3, ExtendedSrgbLinear, Hdr10 }
}

structs!(
    /// A native window.
    struct Window {
        system: Enum<WindowSystem>,
        /// The Display, xcb_connection_t, wl_display or HINSTANCE.
        display: *mut c_void,
        /// The wl_surface, HWND, ANativeWindow or CAMetalLayer.
        handle: *mut c_void,
        /// The Window of Xlib, or the xcb_window_t.
        id: u64,
        reserved: Reserved<2>,
    }

    /// The configuration of a surface's swapchain.
    struct SurfaceDesc {
        /// In pixels, unless the window dictates another size.
        width: u32,
        height: u32,
        /// The default is the best that the colour space offers.
        format: Enum<Format>,
        color_space: Enum<ColorSpace>,
        present_mode: Enum<PresentMode>,
        /// How many frames the host may be ahead of the GPU, up to 8. The default is 2.
        frames_in_flight: u32,
        /// Prefers a format that does not apply the sRGB curve to what shaders write.
        linear: Bool,
        /// Shaders can write the frames.
        storage: Bool,
        reserved: Reserved,
    }
);

impl Window {
    fn get(&self) -> Result<Native> {
        let needs = |name: &str| invalid(format!("the window needs its `{name}`"));
        let display = || NonNull::new(self.display).ok_or_else(|| needs("display"));
        let handle = || NonNull::new(self.handle).ok_or_else(|| needs("handle"));
        let id = || u32::try_from(self.id).ok().and_then(nonzero).ok_or_else(|| needs("id"));
        Ok(match self.system.get()? {
            WindowSystem::Xlib => Native::Xlib { display: display()?, window: id()?.into() },
            WindowSystem::Xcb => Native::Xcb { connection: display()?, window: id()? },
            WindowSystem::Wayland => Native::Wayland { display: display()?, surface: handle()? },
            WindowSystem::Win32 => {
                Native::Win32 { hinstance: self.display as isize, hwnd: handle()?.as_ptr() as isize }
            }
            WindowSystem::Android => Native::Android { window: handle()? },
            WindowSystem::MetalLayer => Native::MetalLayer { layer: handle()? },
            WindowSystem::Headless => Native::Headless,
        })
    }
}

impl SurfaceDesc {
    fn get(&self) -> Result<halcyte::SurfaceDesc> {
        let desc = halcyte::SurfaceDesc::new(self.width, self.height)
            .color_space(self.color_space.get()?)
            .present_mode(self.present_mode.get()?)
            .srgb(!self.linear.get());
        let desc = self.format.optional()?.map_or(desc, |format| desc.format(format));
        let desc = nonzero(self.frames_in_flight).map_or(desc, |frames| desc.frames_in_flight(frames));
        Ok(if self.storage.get() { desc.storage() } else { desc })
    }
}

impl Surface {
    /// Takes back the frame, and the handle of its texture unless C has released that.
    fn take_frame(&mut self) -> Option<Frame<'static>> {
        let (frame, texture) = self.frame.take()?;
        drop(texture.try_take());
        Some(frame)
    }

    /// The surface, with any frame given back unshown, until the end of this call or of the frame that the call acquires.
    fn raw<'a>(&mut self) -> &'a mut halcyte::Surface {
        drop(self.take_frame());
        // SAFETY: it is alive, and no frame borrows it.
        unsafe { self.raw.as_mut() }
    }
}

impl Drop for Surface {
    fn drop(&mut self) {
        drop(self.take_frame());
        // SAFETY: it was boxed for this struct, and no frame borrows it.
        drop(unsafe { Box::from_raw(self.raw.as_ptr()) });
    }
}

functions!(
    /// Creates a surface. The window must have no other, and must outlive it and any view of its frames.
    fn halcyte_surface_create(
        device: Handle<Device>,
        window: In<Window>,
        desc: In<SurfaceDesc>,
        out: Out<Handle<Surface>>,
    ) {
        out.fill(|| {
            let (device, window, desc) = (&device.get()?.raw, window.get("window")?.get()?, desc.get("desc")?.get()?);
            // SAFETY: the header passes the promise on to C.
            let raw = Box::new(unsafe { device.create_surface_from_raw(window, &desc) }?);
            Handle::new(Surface { frame: None, raw: Box::leak(raw).into() })
        })
    }

    /// Releases it, and any frame that it has given out.
    fn halcyte_surface_release(surface: Handle<Surface>) {
        surface.release()
    }

    /// Gives the format of its frames, for pipelines that draw to them.
    fn halcyte_surface_format(surface: Handle<Surface>, out: Out<Enum<Format>>) {
        out.fill(|| {
            let surface = surface.get_mut()?;
            let of_frame = surface.frame.as_ref().map(|(frame, _)| frame.format());
            Ok(of_frame.unwrap_or_else(|| surface.raw().format()).into())
        })
    }

    /// Reconfigures it, from the next frame on. A frame that it has given out is released unshown.
    fn halcyte_surface_configure(surface: Handle<Surface>, desc: In<SurfaceDesc>) {
        let (surface, desc) = (surface.get_mut()?, desc.get("desc")?.get()?);
        Ok(surface.raw().configure(&desc)?)
    }

    /// Says that the window has a new size, which may be 0. A frame that it has given out is released unshown.
    fn halcyte_surface_resize(surface: Handle<Surface>, width: u32, height: u32) {
        surface.get_mut()?.raw().resize(width, height);
        Ok(())
    }

    /// Gives the next frame, cleared to zero, or a null handle while there is none, as when the window is minimised. The
    /// surface owns the handle, and releases it at the next present or acquire. Take the size from the frame.
    fn halcyte_surface_acquire(surface: Handle<Surface>, out: Out<Handle<Texture>>) {
        out.fill(|| {
            let surface = surface.get_mut()?;
            let Some(frame) = surface.raw().acquire()? else { return Ok(Plain::zeroed()) };
            let texture = Texture::handle((*frame).clone())?;
            surface.frame = Some((frame, texture));
            Ok(texture)
        })
    }

    /// Shows the frame once what has been submitted is done.
    fn halcyte_surface_present(surface: Handle<Surface>) {
        let frame = surface.get_mut()?.take_frame();
        Ok(frame.ok_or_else(|| invalid("the surface has no frame: call halcyte_surface_acquire first"))?.present()?)
    }
);
