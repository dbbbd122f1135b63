//! Surfaces: showing textures in windows.

mod config;
mod swapchain;

use std::fmt;
use std::sync::{Arc, Mutex};

use halcyte::hal::extension::Window;
use raw_window_handle::{RawDisplayHandle, RawWindowHandle};
pub(crate) use swapchain::Frame;
use swapchain::{Configured, Native};

use crate::{Adapter, Device, Instance, Result, Texture, lock};

/// A window's swapchain. Clones are the same surface.
#[derive(Clone)]
#[doc(alias = "GPUCanvasContext")]
pub struct Surface(Arc<Mutex<State>>);

struct State {
    configured: Option<Configured>,
    /// Backends make a surface for a device, so there is none until an adapter asks.
    native: Option<Arc<Native>>,
    /// Until it is closed.
    window: Option<Window>,
    _layer: Option<Box<dyn std::any::Any + Send + Sync>>,
}

// SAFETY: the window's handles are only given to the backend, whose surfaces may move between threads.
unsafe impl Send for State {}

/// The outcome of asking a surface for a texture.
#[derive(Debug)]
pub struct SurfaceTexture {
    /// What to draw to, if the status is good.
    pub texture: Option<Texture>,
    /// Why there is none.
    pub status: wgt::SurfaceStatus,
}

impl Instance {
    /// Creates the surface of a window.
    ///
    /// # Errors
    ///
    /// For a kind of handle that Halcyte does not know.
    ///
    /// # Safety
    ///
    /// The window is valid, has no other surface, and outlives this one unless that is [closed](Surface::close).
    pub unsafe fn create_surface(&self, display: RawDisplayHandle, window: RawWindowHandle) -> Result<Surface> {
        // SAFETY: passed on to the caller.
        let (window, layer) = unsafe { halcyte::frontend::native_window(display, window) }?;
        Ok(Surface::new(window, layer))
    }

    /// The same, from a handle as the backend interface takes it.
    ///
    /// # Safety
    ///
    /// As for [`create_surface`](Self::create_surface).
    pub unsafe fn create_surface_from_raw(&self, window: Window) -> Surface {
        Surface::new(window, None)
    }
}

impl State {
    fn native(&mut self, device: &halcyte::Device) -> Result<&mut Arc<Native>> {
        if self.native.as_ref().is_some_and(|native| native.device != *device) {
            let idle = self.configured.is_none() && self.native.as_mut().and_then(Arc::get_mut).is_some();
            ensure!(idle, State, "the surface is in use by another adapter");
            self.native = None;
        }
        let Some(window) = self.window else { bail!(State, "the surface is closed") };
        match &mut self.native {
            Some(native) => Ok(native),
            // SAFETY: the window outlives this state, which has just dropped its only other surface.
            none => Ok(none.insert(unsafe { Native::new(device, window) }?.into())),
        }
    }

    fn close(&mut self) {
        (self.configured, self.window) = (None, None);
        // An encoder still has a frame, and the window may go before it does. A leak is then all that is safe.
        self.native.take().filter(|native| Arc::strong_count(native) > 1).into_iter().for_each(std::mem::forget);
    }
}

impl Drop for State {
    fn drop(&mut self) {
        self.close();
    }
}

impl Surface {
    fn new(window: Window, layer: Option<Box<dyn std::any::Any + Send + Sync>>) -> Self {
        Self(Arc::new(Mutex::new(State { configured: None, native: None, window: Some(window), _layer: layer })))
    }

    /// What it offers on an adapter: no formats, if that cannot present to it.
    pub fn capabilities(&self, adapter: &Adapter) -> wgt::SurfaceCapabilities {
        let offered = lock(&self.0).native(&adapter.0.halcyte).and_then(|native| native.capabilities());
        offered
            .inspect_err(|error| log::warn!("{error}"))
            .map(|offered| config::capabilities(&offered))
            .unwrap_or_default()
    }

    /// Builds its swapchain, and destroys the current texture.
    pub fn configure(&self, device: &Device, config: &wgt::SurfaceConfiguration<Vec<wgt::TextureFormat>>) {
        let configured = (|| {
            let mut state = lock(&self.0);
            state.configured = None;
            state.configured = Some(Configured::new(&device.0, state.native(&device.0.halcyte)?, config)?);
            Ok(())
        })();
        device.0.check("configuring a surface", configured);
    }

    /// Undoes [`configure`](Self::configure).
    pub fn unconfigure(&self) {
        lock(&self.0).configured = None;
    }

    /// Lets go of the window, which may then be destroyed though clones of the surface remain. Those do nothing.
    pub fn close(&self) {
        lock(&self.0).close();
    }

    /// Whether this is the texture that [`present`](Self::present) would show.
    pub fn is_current(&self, texture: &Texture) -> bool {
        lock(&self.0).configured.as_ref().is_some_and(|configured| configured.is_current(texture))
    }

    fn configured<T>(&self, call: &str, run: impl FnOnce(&mut Configured, &mut Arc<Native>) -> Result<T>) -> Option<T> {
        let mut state = lock(&self.0);
        let State { configured: Some(configured), native: Some(native), .. } = &mut *state else { return None };
        let (result, device) = (run(configured, native), configured.device.clone());
        drop(state);
        device.check(call, result)
    }

    /// The texture to draw to. It is the same until it is presented or discarded.
    pub fn get_current_texture(&self) -> SurfaceTexture {
        let none = SurfaceTexture { texture: None, status: wgt::SurfaceStatus::Validation };
        self.configured("get_current_texture", Configured::acquire).unwrap_or(none)
    }

    /// Shows the current texture once submitted work is done, and destroys it. Says whether it did.
    pub fn present(&self) -> bool {
        self.configured("present", |configured, _| configured.present()).is_some()
    }

    /// Destroys the current texture without showing it.
    pub fn discard(&self) {
        if let Some(configured) = &mut lock(&self.0).configured {
            configured.release();
        }
    }
}

impl fmt::Debug for Surface {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Surface").finish_non_exhaustive()
    }
}
