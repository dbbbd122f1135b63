//! Showing frames in windows.

mod desc;
mod hal_surface;
#[cfg(feature = "raw-window-handle-0-6")]
mod window;

use std::any::Any;
use std::collections::VecDeque;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::Ordering;

pub use desc::SurfaceDesc;
pub use hal_surface::HalSurface;
#[cfg(feature = "raw-window-handle-0-6")]
pub use window::native_window;

use crate::device::core::Core;
use crate::encoder::Mode;
use crate::error::{Name, require};
use crate::hal::extension::{Acquired, SurfaceConfig, Window};
use crate::hal::{self, Access, Barrier};
use crate::resource::{Ownership, Resource, Swapchain, TextureInner};
use crate::sync::Mutex;
use crate::{ColorSpace, Device, Encoder, Format, Queue, Result, SurfaceCapabilities, Texture, TextureDesc, lock};

const NAME: &str = "a surface";

/// The native surface. Frames keep it alive, so a texture that outlives its [`Surface`] is still a texture.
struct Native {
    raw: Mutex<HalSurface>,
    /// The views of frames that are no more. They must go before their swapchain.
    old_views: Mutex<Vec<hal::ViewId>>,
    _window: Option<Box<dyn Any + Send + Sync>>,
    core: Arc<Core>,
}

impl Native {
    /// Finishes the work that uses old frames, and destroys their views.
    fn destroy_old_views(&self) -> Result<()> {
        // This fails only if the device is lost, and then nothing runs.
        let finished = self.core.wait_for_queue(Queue::Main).and_then(|()| self.core.alive());
        // SAFETY: no handle or encoder holds their textures, and the work that used them is done.
        lock(&self.old_views).drain(..).for_each(|view| unsafe { self.core.hal().destroy_view(view) });
        finished
    }
}

impl Drop for Native {
    fn drop(&mut self) {
        let _ = self.destroy_old_views();
    }
}

impl Swapchain for Native {
    fn retire_views(&self, views: Vec<hal::ViewId>) {
        lock(&self.old_views).extend(views);
    }
}

/// A window's surface, with its swapchain. It rebuilds the swapchain when it must, and cleans up when it is dropped.
///
/// ```no_run
/// # use halcyte::*;
/// # fn redraw(device: &Device, surface: &mut Surface) -> Result<()> {
/// if let Some(frame) = surface.acquire()? {
///     let mut encoder = device.encoder()?;
///     encoder.render_pass(&RenderPassDesc::new(&[ColorAttachment::new(&frame).clear([0.1, 0.2, 0.3, 1.0])]))?;
///     encoder.submit()?;
///     frame.present()?;
/// }
/// # Ok(())
/// # }
/// ```
#[doc(alias("Swapchain", "VkSurfaceKHR", "CAMetalLayer"))]
pub struct Surface {
    textures: Vec<Texture>,
    /// The texture that is acquired from the backend. A frame that was dropped unshown is given out again.
    acquired: Option<usize>,
    outdated: bool,
    desc: SurfaceDesc,
    config: SurfaceConfig,
    /// The submits that ended the latest frames.
    in_flight: VecDeque<u64>,
    native: Arc<Native>,
    device: Device,
}

impl Device {
    /// A surface whose frames go nowhere, for tests. Not every driver has them.
    ///
    /// # Errors
    ///
    /// As for [`Surface::configure`], and [`Error::Backend`](crate::Error::Backend) if the driver has none.
    pub fn create_headless_surface(&self, desc: &SurfaceDesc) -> Result<Surface> {
        // SAFETY: there is no window to outlive.
        unsafe { self.open_surface(Window::Headless, None, desc) }
    }

    /// A surface for a window that is given by its native handles, or for a display with no compositor.
    ///
    /// # Errors
    ///
    /// As for [`Surface::configure`], and [`Error::Backend`](crate::Error::Backend) if the backend cannot present to
    /// the window.
    ///
    /// # Safety
    ///
    /// The window is valid, has no other surface, and outlives this one and every texture and view from it.
    pub unsafe fn create_surface_from_raw(&self, window: Window, desc: &SurfaceDesc) -> Result<Surface> {
        // SAFETY: passed on to the caller.
        unsafe { self.open_surface(window, None, desc) }
    }

    unsafe fn open_surface(
        &self,
        window: Window,
        owner: Option<Box<dyn Any + Send + Sync>>,
        desc: &SurfaceDesc,
    ) -> Result<Surface> {
        self.core.alive()?;
        let fail = |error| self.core.fail(NAME, error);
        // SAFETY: the caller vouches for the window, and `Native` is dropped before the device, after its frames.
        let raw = unsafe { self.hal_surface(window) }.map_err(fail)?;
        let native = Arc::new(Native {
            raw: Mutex::new(raw),
            old_views: Mutex::default(),
            _window: owner,
            core: self.core.clone(),
        });
        let offered = lock(&native.raw).capabilities().map_err(fail)?;
        let config = desc.resolve(self, &offered)?;
        let (textures, in_flight) = Default::default();
        Ok(Surface {
            textures,
            acquired: None,
            outdated: true,
            desc: *desc,
            config,
            in_flight,
            native,
            device: self.clone(),
        })
    }
}

impl Surface {
    /// What the surface offers now.
    ///
    /// # Errors
    ///
    /// [`Error::Backend`](crate::Error::Backend) if the window is gone.
    pub fn capabilities(&self) -> Result<SurfaceCapabilities> {
        lock(&self.native.raw).capabilities().map_err(|error| self.device.core.fail(NAME, error))
    }

    /// The format of its frames.
    pub fn format(&self) -> Format {
        self.config.format
    }

    /// How the display reads its frames.
    pub fn color_space(&self) -> ColorSpace {
        self.config.color_space
    }

    /// Reconfigures the swapchain, from the next frame on. If it fails, nothing changes.
    ///
    /// # Errors
    ///
    /// [`Error::Unsupported`](crate::Error::Unsupported) for a format, colour space, present mode or usage that the
    /// surface does not offer, with those that it does. [`Error::Invalid`](crate::Error::Invalid) for
    /// `frames_in_flight` outside 1 to 8.
    pub fn configure(&mut self, desc: &SurfaceDesc) -> Result<()> {
        let config = desc.resolve(&self.device, &self.capabilities()?)?;
        self.outdated |= config != self.config;
        (self.desc, self.config) = (*desc, config);
        Ok(())
    }

    /// Says that the window has a new size, which may be 0. Call it when the window says so.
    pub fn resize(&mut self, width: u32, height: u32) {
        self.outdated |= self.desc.size != [width, height];
        self.desc.size = [width, height];
        self.config.size = self.desc.size.map(|side| side.min(self.device.limits().max_texture_size));
    }

    /// Acquires the next swapchain image, cleared to zero. It gives `None` if there is none now, as when the window is
    /// minimised.
    ///
    /// It blocks while the GPU is a full set of frames behind. Take the size from the frame, since the window may have
    /// changed. The swapchain cannot be rebuilt while a clone or a view of an old frame, or an open encoder, holds it.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`](crate::Error::Invalid) if the swapchain must be rebuilt while an old frame is held, and
    /// [`Error::Backend`](crate::Error::Backend) if the window is gone. An out-of-date swapchain is no error.
    /// [`Error::Clamped`](crate::Error::Clamped) tells of an earlier frame, and the next call works.
    #[doc(alias("get_current_texture", "vkAcquireNextImageKHR", "nextDrawable"))]
    pub fn acquire(&mut self) -> Result<Option<Frame<'_>>> {
        self.device.core.alive()?;
        while self.in_flight.len() >= self.desc.frames_in_flight as usize
            && let Some(value) = self.in_flight.pop_front()
        {
            self.device.core.wait(Queue::Main, value, None)?;
        }
        self.device.core.check_clamps()?;
        let Some(index) = self.next_texture()? else { return Ok(None) };
        // A frame that is given out again was cleared once already, and so is at rest.
        let fresh = self.acquired.replace(index).is_none() && lock(&self.native.raw).starts_undefined();
        let frame = Frame { texture: self.textures[index].clone(), surface: self };
        let cleared = frame.clear(fresh);
        // Its state is not known after a failure, so it goes with its swapchain.
        frame.surface.outdated |= cleared.is_err();
        // Only now is it at rest, and so fit for a thread that kept a clone from its last turn.
        frame.set_acquired(cleared.is_ok());
        cleared.map(|()| Some(frame))
    }

    fn next_texture(&mut self) -> Result<Option<usize>> {
        // A window that is being dragged can outdate a swapchain as soon as it is built.
        for _ in 0..4 {
            if self.config.size.contains(&0) || self.outdated && !self.rebuild()? {
                return Ok(None);
            }
            if self.acquired.is_some() {
                return Ok(self.acquired);
            }
            // SAFETY: there is a swapchain, and no frame is acquired.
            match unsafe { lock(&self.native.raw).acquire() }.map_err(|error| self.device.core.fail(NAME, error))? {
                Acquired::Frame(index) => return Ok(Some(index)),
                Acquired::Outdated => self.outdated = true,
                _ => return Ok(None),
            }
        }
        Ok(None)
    }

    /// Builds the swapchain anew, and says whether the window has room for one.
    fn rebuild(&mut self) -> Result<bool> {
        let unshared = self.textures.iter().all(|texture| Arc::strong_count(&texture.texture) == 1);
        require(
            unshared,
            NAME,
            "it must be rebuilt, but an old frame is still held: drop its clones and views, and submit or drop encoders that use it",
        )?;
        self.textures.clear();
        self.acquired = None;
        self.native.destroy_old_views()?;
        let copy = self.capabilities()?.copy;
        // SAFETY: the configuration was resolved against the capabilities, and nothing is left of the old textures.
        let swapchain = unsafe { lock(&self.native.raw).configure(&self.config) }
            .map_err(|error| self.device.core.fail(NAME, error))?;
        let Some(swapchain) = swapchain else { return Ok(false) };
        let mut desc = TextureDesc::d2(self.config.format, swapchain.size[0], swapchain.size[1]);
        desc.usage = self.config.usage;
        for id in swapchain.textures {
            let resource =
                Resource::new(&self.device.core, Name("texture", "frame"), 0, Ownership::Swapchain(false.into()));
            let mut inner = TextureInner::new(resource, id, &desc, desc.usage);
            inner.copyable = copy;
            inner.swapchain = Some(self.native.clone());
            self.textures.push(Texture::new(inner)?);
        }
        self.outdated = false;
        Ok(true)
    }
}

impl fmt::Debug for Surface {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Surface").field("desc", &self.desc).finish_non_exhaustive()
    }
}

/// An acquired swapchain image, or back buffer: a texture to draw to and then [present](Self::present). If it is
/// dropped instead, it is the next frame too.
#[derive(Debug)]
#[doc(alias("SurfaceTexture", "BackBuffer", "Drawable"))]
pub struct Frame<'a> {
    texture: Texture,
    surface: &'a mut Surface,
}

impl Frame<'_> {
    /// Shows the frame once what has been submitted is done. Submit what draws it first. The driver may block here until
    /// the display has room for it.
    ///
    /// # Errors
    ///
    /// [`Error::Backend`](crate::Error::Backend) if the window is gone, and as for [`Device::submit`].
    pub fn present(self) -> Result<()> {
        let mut encoder = self.surface.device.encoder()?;
        let change = lock(&self.surface.native.raw).last_transition(self.texture.hal());
        // SAFETY: the texture is at rest, and from the next line on no other submit can name it.
        unsafe {
            encoder.recorder.list().barrier(&Barrier::new(Access::empty(), Access::COLOR).textures(change.as_slice()))
        };
        self.set_acquired(false);
        let point = encoder.submit()?;
        self.surface.in_flight.push_back(point.value);
        self.surface.acquired = None;
        // SAFETY: a frame is acquired, and was just made ready.
        let presented = unsafe { lock(&self.surface.native.raw).present() };
        self.surface.outdated |= presented.is_err();
        presented.map_err(|error| self.surface.device.core.fail(NAME, error))
    }

    fn clear(&self, undefined: bool) -> Result<()> {
        let mut encoder = Encoder::new(&self.surface.device.core, Queue::Main, Mode::Internal)?;
        if undefined {
            encoder.initialize_texture(&self.texture, 0..1)?
        } else {
            encoder.clear_texture(&self.texture)?
        }
        encoder.submit().map(drop)
    }

    fn set_acquired(&self, acquired: bool) {
        let _order = lock(&self.surface.device.core.shared_order);
        if let Ownership::Swapchain(flag) = &self.texture.texture.resource.ownership {
            flag.store(acquired, Ordering::Relaxed);
        }
    }
}

impl Drop for Frame<'_> {
    fn drop(&mut self) {
        self.set_acquired(false);
    }
}

impl Deref for Frame<'_> {
    type Target = Texture;

    fn deref(&self) -> &Texture {
        &self.texture
    }
}
