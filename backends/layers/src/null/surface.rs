//! The null device's surfaces, which show frames to nobody.

use std::sync::Arc;

use halcyte_hal::extension::*;
use halcyte_hal::{Format, Result, TextureId, TextureUsage};

use super::{Null, Shared};
use crate::lock;

struct NullSurface {
    shared: Arc<Shared>,
    size: [u32; 2],
    images: usize,
    frame: usize,
}

// SAFETY: the window is never touched.
unsafe impl Presentation for Null {
    unsafe fn create_surface(&self, _window: Window) -> Result<Box<dyn Surface>> {
        Ok(Box::new(NullSurface { shared: self.shared.clone(), size: [0; 2], images: 1, frame: 0 }))
    }
}

// SAFETY: its textures have no memory.
unsafe impl Surface for NullSurface {
    fn capabilities(&self) -> Result<SurfaceCapabilities> {
        let mut capabilities = SurfaceCapabilities::default();
        capabilities.formats = [Format::Bgra8UnormSrgb, Format::Bgra8Unorm].map(|f| (f, ColorSpace::Srgb)).into();
        capabilities.present_modes = vec![PresentMode::Fifo, PresentMode::Immediate];
        capabilities.usage = TextureUsage::all();
        capabilities.copy = true;
        capabilities.size = lock(&self.shared.state).window;
        Ok(capabilities)
    }

    unsafe fn configure(&mut self, config: &SurfaceConfig) -> Result<Option<Swapchain>> {
        let mut state = lock(&self.shared.state);
        self.size = state.window.unwrap_or(config.size);
        self.images = config.images.clamp(2, 8) as usize;
        let textures = (0..self.images).map(|_| TextureId(state.objects.next_id()));
        Ok((!self.size.contains(&0)).then(|| Swapchain::new(self.size, textures.collect())))
    }

    unsafe fn acquire(&mut self) -> Result<Acquired> {
        if lock(&self.shared.state).window.is_some_and(|size| size != self.size) {
            return Ok(Acquired::Outdated);
        }
        self.frame = (self.frame + 1) % self.images;
        Ok(Acquired::Frame(self.frame))
    }

    unsafe fn present(&mut self) -> Result<()> {
        Ok(())
    }
}
