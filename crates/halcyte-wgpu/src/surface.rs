//! Surfaces, and the frames that they lend.

use wgpu::custom::*;

use crate::engine;
use crate::handles::{Handle, Texture};
use crate::instance::Display;

/// A surface, and the instance's display, which must outlive it.
#[derive(Debug)]
pub(crate) struct Surface(pub engine::Surface, #[allow(dead_code, reason = "it is only kept alive")] Option<Display>);

held_by!(Surface: DispatchSurface, wgpu::Surface<'_>);

impl Drop for Surface {
    fn drop(&mut self) {
        // wgpu drops the window next, whatever frames the program still has.
        self.0.close();
    }
}

/// One frame of a surface. The program may keep it after the next has been acquired.
#[derive(Debug)]
pub(crate) struct Frame(engine::Surface, Option<engine::Texture>);

impl Frame {
    /// Its surface, unless that has moved on.
    pub fn surface(&self) -> Option<&engine::Surface> {
        self.1.as_ref().filter(|texture| self.0.is_current(texture)).map(|_| &self.0)
    }
}

impl Surface {
    pub fn new(surface: engine::Surface, display: Option<Display>) -> Self {
        Self(surface, display)
    }
}

impl SurfaceInterface for Surface {
    fn get_capabilities(&self, adapter: &DispatchAdapter) -> wgpu::SurfaceCapabilities {
        adapter.object().map(|adapter| self.0.capabilities(adapter)).unwrap_or_default()
    }

    fn configure(&self, device: &DispatchDevice, config: &wgpu::SurfaceConfiguration) {
        match device.object() {
            Ok(device) => self.0.configure(device, config),
            // There is no device to report to. The next frame's status is `Validation`.
            Err(error) => {
                log::error!("configuring a surface: {error}");
                self.0.unconfigure();
            }
        }
    }

    fn get_current_texture(&self) -> (Option<DispatchTexture>, wgpu::SurfaceStatus, DispatchSurfaceOutputDetail) {
        let engine::SurfaceTexture { texture, status } = self.0.get_current_texture();
        let frame = DispatchSurfaceOutputDetail::custom(Frame(self.0.clone(), texture.clone()));
        (texture.map(Texture).map(DispatchTexture::custom), status, frame)
    }
}

impl SurfaceOutputDetailInterface for Frame {
    fn texture_discard(&self) {
        self.surface().inspect(|surface| surface.discard());
    }

    fn texture_release(&self) {
        self.texture_discard();
    }
}
