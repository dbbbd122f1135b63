//! The checks on a surface.

use std::mem::ManuallyDrop;
use std::sync::Arc;

use halcyte_hal::extension::*;
use halcyte_hal::*;

use super::objects::{Id, Kind, Object, Texture};
use super::{Call, Check, Shared};

pub(super) struct ValidateSurface {
    inner: ManuallyDrop<Box<dyn Surface>>,
    shared: Arc<Shared>,
    textures: Vec<TextureId>,
    acquired: Option<TextureId>,
}

fn offers(capabilities: &SurfaceCapabilities, config: &SurfaceConfig) -> Check {
    let SurfaceConfig { size, format, color_space, present_mode, usage, .. } = *config;
    ensure!(!size.contains(&0), "the size is {size:?}");
    ensure!(capabilities.formats.contains(&(format, color_space)), "{format:?} in {color_space:?} is not offered");
    ensure!(capabilities.present_modes.contains(&present_mode), "{present_mode:?} is not offered");
    ensure!((capabilities.usage | TextureUsage::ATTACHMENT).contains(usage), "{usage:?} is not offered");
    Ok(())
}

impl ValidateSurface {
    pub(super) fn new(inner: Box<dyn Surface>, shared: Arc<Shared>) -> Self {
        Self { inner: ManuallyDrop::new(inner), shared, textures: Vec::new(), acquired: None }
    }

    fn release_textures(&mut self) -> Check {
        self.acquired = None;
        let mut registry = self.shared.registry();
        let checks: Vec<_> = self.textures.drain(..).map(|texture| registry.remove(Id::Texture(texture))).collect();
        checks.into_iter().collect()
    }

    fn change(&self, texture: TextureId, change: impl FnOnce(&mut Object)) {
        if let Some(object) = self.shared.registry().get_mut(Id::Texture(texture)) {
            change(object);
        }
    }

    fn presentable(&self) -> Check<TextureId> {
        let texture = self.acquired.ok_or("no frame is acquired")?;
        let registry = self.shared.registry();
        let state = registry.get(Id::Texture(texture))?.1.status.subresources[0].state;
        ensure!(state == State::Present || registry.clock.lost, "submitted work leaves the frame in {state:?}");
        Ok(texture)
    }
}

impl Drop for ValidateSurface {
    fn drop(&mut self) {
        match self.release_textures() {
            // SAFETY: it is not used again.
            Ok(()) => unsafe { ManuallyDrop::drop(&mut self.inner) },
            Err(rule) => self.shared.validation.report(format!("dropping a surface: {rule}")),
        }
    }
}

// SAFETY: a call is either refused or passed on unchanged.
unsafe impl Surface for ValidateSurface {
    fn capabilities(&self) -> Result<SurfaceCapabilities> {
        self.shared.watch(self.inner.capabilities())
    }

    unsafe fn configure(&mut self, config: &SurfaceConfig) -> Result<Option<Swapchain>> {
        let released = self.release_textures();
        self.shared.report(Call::Configure, released)?;
        let capabilities = self.capabilities()?;
        self.shared.report(Call::Configure, offers(&capabilities, config))?;
        let Some(swapchain) = self.shared.watch(self.inner.configure(config))? else { return Ok(None) };
        let desc = TextureDesc::new(config.format, swapchain.size[0], swapchain.size[1]).usage(config.usage);
        let texture = Texture { of_surface: true, can_copy: capabilities.copy, ..Texture::new(&desc) };
        self.textures.clone_from(&swapchain.textures);
        for (index, &id) in self.textures.iter().enumerate() {
            let (name, kind) = (format!("texture {index} of a surface"), Kind::Texture(texture.clone()));
            self.shared.registry().insert(Id::Texture(id), name, kind, None).withheld = true;
        }
        Ok(Some(swapchain))
    }

    unsafe fn acquire(&mut self) -> Result<Acquired> {
        let check = || {
            ensure!(!self.textures.is_empty(), "there is no swapchain");
            ensure!(self.acquired.is_none(), "a frame is acquired already");
            Ok(())
        };
        self.shared.report(Call::Acquire, check())?;
        let acquired = self.shared.watch(self.inner.acquire())?;
        if let Acquired::Frame(index) = acquired {
            self.acquired = Some(self.textures[index]);
            self.change(self.textures[index], |object| {
                object.withheld = false;
                object.status.subresources[0].state = State::Undefined;
            });
        }
        Ok(acquired)
    }

    unsafe fn present(&mut self) -> Result<()> {
        let texture = self.shared.report(Call::Present, self.presentable())?;
        self.acquired = None;
        self.change(texture, |object| object.withheld = true);
        self.shared.watch(self.inner.present())
    }
}
