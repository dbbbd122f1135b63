//! Buffers and textures of the backend whose memory the device accounts for and frees, and whose contents it leaves alone.

use std::fmt;
use std::sync::Arc;

use crate::device::lifetimes::TrackerIndex;
use crate::error::{Name, require};
use crate::hal::{self, Queue, TextureUsage};
use crate::resource::{Origin, Ownership, Resource, TextureInner};
use crate::{Device, Result, Texture, TextureDesc, UntypedBuffer, Usage, Use, lock};

/// A buffer of the backend. Once all clones are dropped, it is destroyed after the work submitted so far.
#[derive(Clone, Debug)]
pub struct HalBuffer(UntypedBuffer);

/// A texture of the backend, with its views. Once all clones are dropped, it is destroyed after the work submitted so far.
#[derive(Clone)]
pub struct HalTexture(Arc<TextureInner>);

impl Device {
    /// Creates a buffer with unspecified contents, within the device's budget. The first `visible` bytes are those that
    /// [`HalBuffer::to_tracked`] gives.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory) and [`Error::DeviceLost`](crate::Error::DeviceLost).
    ///
    /// # Safety
    ///
    /// As for [`hal::Device::create_buffer`], and `visible` is at most its size.
    #[inline]
    pub unsafe fn create_hal_buffer(&self, desc: &hal::BufferDesc<'_>, visible: u64) -> Result<HalBuffer> {
        let name = Name("buffer", desc.label);
        // SAFETY: passed on to the caller.
        let raw = self.core.allocate(name, desc.size, || unsafe { self.hal().create_buffer(desc) })?;
        Ok(HalBuffer(UntypedBuffer::new(self.foreign(name, desc.size), raw, visible, None)))
    }

    /// Creates a texture in no defined state, within the device's budget.
    ///
    /// # Errors
    ///
    /// As for [`create_hal_buffer`](Self::create_hal_buffer), and [`Error::Backend`](crate::Error::Backend) if the
    /// driver refuses.
    ///
    /// # Safety
    ///
    /// As for [`hal::Device::create_texture`].
    pub unsafe fn create_hal_texture(&self, desc: &hal::TextureDesc<'_>) -> Result<HalTexture> {
        let flat = desc.dimension == hal::TextureDimension::D2;
        let ours = TextureDesc {
            label: desc.label,
            dimension: desc.dimension,
            size: desc.size,
            layers: desc.layers,
            mips: desc.mips,
            samples: desc.samples,
            cube: desc.cube && desc.layers.is_multiple_of(6),
            usage: if flat { desc.usage } else { desc.usage - TextureUsage::ATTACHMENT },
            view_formats: desc.view_formats,
            ..TextureDesc::d2(desc.format, 0, 0)
        };
        // SAFETY: passed on to the caller.
        let id = self.core.allocate(ours.name(), ours.bytes(), || unsafe { self.hal().create_texture(desc) })?;
        Ok(HalTexture(TextureInner::new(self.foreign(ours.name(), ours.bytes()), id, &ours, ours.usage).into()))
    }

    #[inline]
    fn foreign(&self, name: Name<'_>, bytes: u64) -> Resource {
        Resource::with_origin(&self.core, name, bytes, Ownership::Queue(Queue::Main), Origin::Foreign)
    }

    /// Makes a resource of the safe API fit for lists that no encoder knows of.
    fn lend(&self, resource: &Resource, access: Use<'_>) -> Result<()> {
        let plain = matches!(resource.ownership, Ownership::Queue(Queue::Main)) && resource.index != TrackerIndex::RAYS;
        require(plain, resource.name(), "only what belongs to the main queue alone can be lent to another frontend")?;
        let mut encoder = self.encoder()?;
        // SAFETY: it records nothing. Naming the resource gives it its memory, if that was leased.
        unsafe { encoder.record_native(&[access], |_| ()) }?;
        encoder.submit().map(drop)
    }
}

impl HalBuffer {
    /// The same buffer as one of the safe API. It is at rest, and initialised, for all that is submitted from now on.
    ///
    /// # Errors
    ///
    /// [`Error::WrongDevice`](crate::Error::WrongDevice), or [`Error::Invalid`](crate::Error::Invalid) unless it belongs
    /// to the main queue alone.
    pub fn from_tracked(device: &Device, buffer: &UntypedBuffer) -> Result<Self> {
        device.lend(&buffer.inner.resource, Use::buffer(buffer.span(), Usage::CopySource))?;
        Ok(Self(buffer.clone()))
    }

    /// The same buffer, for the safe API.
    ///
    /// # Safety
    ///
    /// It is in device memory, and submitted work has initialised it.
    pub unsafe fn to_tracked(&self) -> UntypedBuffer {
        self.0.clone()
    }

    /// Its id, addresses and mapping.
    #[inline]
    pub fn raw(&self) -> hal::Buffer {
        self.0.hal()
    }
}

impl HalTexture {
    /// The same texture as one of the safe API. It is at rest, and initialised, for all that is submitted from now on.
    ///
    /// # Errors
    ///
    /// As for [`HalBuffer::from_tracked`], and [`Error::Invalid`](crate::Error::Invalid) if it is transient.
    pub fn from_tracked(device: &Device, texture: &Texture) -> Result<Self> {
        let inner = &texture.texture;
        require(!inner.desc.transient, inner.resource.name(), "a transient texture has no contents to lend")?;
        let usage = if inner.copyable { Usage::CopySource } else { Usage::Attachment };
        device.lend(&inner.resource, Use::texture(texture, usage))?;
        Ok(Self(inner.clone()))
    }

    /// The same texture, for the safe API.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory) if there is no room for its view.
    ///
    /// # Safety
    ///
    /// Submitted work has initialised it, and left it at rest.
    pub unsafe fn to_tracked(&self) -> Result<Texture> {
        Texture::from_shared(&self.0)
    }

    /// Its id.
    #[inline]
    pub fn id(&self) -> hal::TextureId {
        self.0.id
    }

    /// How it was created, as far as the safe API can use it.
    pub fn desc(&self) -> hal::TextureDesc<'_> {
        let TextureInner { desc, view_formats, native_usage, resource, .. } = &*self.0;
        desc.to_hal(*native_usage).label(resource.label()).view_formats(view_formats)
    }

    /// A view, which is cached and lives as long as the texture.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory) if the descriptor heap is full.
    ///
    /// # Safety
    ///
    /// As for [`hal::Device::create_view`], and it is of this texture.
    pub unsafe fn view(&self, desc: &hal::ViewDesc) -> Result<hal::View> {
        let (Resource { core, .. }, views) = (&self.0.resource, &self.0.native.frontends);
        if let Some(view) = lock(views).get(desc) {
            return Ok(*view);
        }
        // SAFETY: passed on to the caller.
        let made = core.allocate(self.0.resource.name(), 0, || unsafe { core.hal().create_view(desc) })?;
        let kept = *lock(views).entry(*desc).or_insert(made);
        if kept != made {
            // SAFETY: another thread was first, so nothing has seen ours.
            unsafe { core.hal().destroy_view(made.id) };
        }
        Ok(kept)
    }
}

impl fmt::Debug for HalTexture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.resource.fmt(f)
    }
}
