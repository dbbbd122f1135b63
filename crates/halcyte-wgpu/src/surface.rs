//! Surfaces, and the frames that they lend.

use wgpu::custom::*;

use crate::engine;
use crate::handles::{Handle, Texture};
use crate::instance::Display;

/// A surface, and the instance's display, which must outlive it.
#[derive(Clone, Debug)]
pub(crate) struct Surface(pub engine::Surface, #[allow(dead_code, reason = "it is only kept alive")] Option<Display>);

held_by!(Surface: DispatchSurface, wgpu::Surface<'_>, DispatchSurfaceOutputDetail);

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
        (texture.map(Texture).map(DispatchTexture::custom), status, DispatchSurfaceOutputDetail::custom(self.clone()))
    }
}

impl SurfaceOutputDetailInterface for Surface {
    fn texture_discard(&self) {
        self.0.discard();
    }

    fn texture_release(&self) {
        self.0.discard();
    }
}
