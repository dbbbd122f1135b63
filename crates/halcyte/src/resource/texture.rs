//! Textures.

use std::ops::Deref;
use std::sync::Arc;

use super::{AnyResource, Origin, Ownership, Resource, Tracked};
use crate::device::lifetimes::{Native, NativeTexture};
use crate::hal::{self, abi};
use crate::{Device, Format, Queue, Result, TextureDesc, TextureRegion, TextureUsage, TextureView, ViewDesc};

/// The owner of textures that are a surface's frames. It must outlive them, and destroys them itself.
pub(crate) trait Swapchain: Send + Sync {
    /// Takes the views of a frame that is no more.
    fn retire_views(&self, views: Vec<hal::ViewId>);
}

pub(crate) struct TextureInner {
    pub resource: Resource,
    pub id: hal::TextureId,
    pub native: Arc<NativeTexture>,
    pub desc: TextureDesc<'static>,
    pub view_formats: Box<[Format]>,
    /// What the backend was asked for, which may be more than the user may do.
    pub native_usage: TextureUsage,
    pub copyable: bool,
    pub reference: Option<[u32; 2]>,
    pub swapchain: Option<Arc<dyn Swapchain>>,
}

impl TextureInner {
    pub fn new(resource: Resource, id: hal::TextureId, desc: &TextureDesc<'_>, native_usage: TextureUsage) -> Self {
        Self::from_native(resource, NativeTexture::new(id, desc.class()), desc, native_usage)
    }

    fn from_native(
        resource: Resource,
        native: Arc<NativeTexture>,
        desc: &TextureDesc<'_>,
        native_usage: TextureUsage,
    ) -> Self {
        Self {
            resource,
            id: native.id,
            native,
            desc: TextureDesc { label: "", view_formats: &[], ..*desc },
            view_formats: desc.view_formats.into(),
            native_usage,
            copyable: desc.samples == 1 && !desc.transient,
            reference: None,
            swapchain: None,
        }
    }
}

impl Tracked for TextureInner {
    fn resource(&self) -> &Resource {
        &self.resource
    }

    fn handle(self: Arc<Self>) -> Option<AnyResource> {
        (!self.desc.transient).then(|| AnyResource::Texture(Texture(TextureView::whole(&self))))
    }
}

impl Drop for TextureInner {
    fn drop(&mut self) {
        if let Some(swapchain) = &self.swapchain {
            return swapchain.retire_views(self.native.views());
        }
        let reusable = self.copyable && self.view_formats.is_empty() && self.native.whole.get().is_some();
        self.resource.retire(Native::Texture(self.native.clone()), self.reference.map(|[slot, _]| slot), reusable);
    }
}

/// A texture, or image: texels in GPU memory. Clones are the same texture, and it is safe to drop while the GPU uses it.
///
/// It dereferences to a [view](TextureView) of all of itself, so `texture.sampled()` makes a field of `Args`, and
/// `&texture` can be an attachment.
#[derive(Clone, Debug, PartialEq, Eq)]
#[doc(alias("Image", "VkImage"))]
pub struct Texture(TextureView);

impl Deref for Texture {
    type Target = TextureView;

    #[inline]
    fn deref(&self) -> &TextureView {
        &self.0
    }
}

impl Texture {
    pub(crate) fn new(inner: TextureInner) -> Result<Self> {
        Self::from_shared(&Arc::new(inner))
    }

    pub(crate) fn from_shared(inner: &Arc<TextureInner>) -> Result<Self> {
        TextureView::first(inner).map(Self)
    }

    /// The backend's texture, which lives as long as this one and its views.
    ///
    /// Its memory may be [reused](crate::Encoder#memory). So before work that no encoder knows of uses a new texture,
    /// submit a command that names it.
    pub fn hal(&self) -> hal::TextureId {
        self.texture.id
    }

    /// A view of part of it, or of it in another shape or format. Views are cached, and keep the texture alive.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfRange`](crate::Error::OutOfRange) for mips or layers that it lacks, [`Error::Invalid`](crate::Error::Invalid)
    /// for a shape or a format that does not suit it, and [`Error::OutOfMemory`](crate::Error::OutOfMemory) when the
    /// descriptor heap is full.
    #[doc(alias = "create_view")]
    pub fn view(&self, desc: &ViewDesc) -> Result<TextureView> {
        TextureView::new(&self.texture, desc)
    }

    /// A view of one mip level.
    ///
    /// # Errors
    ///
    /// As for [`view`](Self::view).
    pub fn mip(&self, mip: u32) -> Result<TextureView> {
        self.view(&ViewDesc::default().mips(mip..mip.saturating_add(1)))
    }

    /// A 2D view of one array layer, or of one face of a cube.
    ///
    /// # Errors
    ///
    /// As for [`view`](Self::view).
    pub fn layer(&self, layer: u32) -> Result<TextureView> {
        self.view(&ViewDesc::default().layers(layer..layer.saturating_add(1)))
    }

    /// A view of one depth slice of a 3D texture's first mip, for a pass to draw to.
    ///
    /// # Errors
    ///
    /// As for [`view`](Self::view).
    #[doc(alias = "depth_slice")]
    pub fn slice(&self, slice: u32) -> Result<TextureView> {
        self.view(&ViewDesc::default().slices(slice..slice.saturating_add(1)))
    }

    /// The first mip of every layer, for a copy. Its methods choose other texels.
    pub fn region(&self) -> TextureRegion<'_> {
        self.into()
    }

    /// Makes references to it resolve, from the main queue's next submit.
    pub(crate) fn publish(&self) {
        if let Some(reference) = self.texture.reference {
            self.texture.resource.core.publish_slot(reference, self.raw.sampled, 0);
        }
    }

    /// Leaves the texture and its views, of which none may be held, to the device until it closes.
    pub(crate) fn make_permanent(mut self) {
        if let Some(TextureInner { resource, .. }) = Arc::get_mut(&mut self.0.texture) {
            resource.origin = Origin::Permanent;
            resource.core.memory.dropped(resource.label.as_deref(), resource.bytes);
            resource.core.memory.freed(resource.bytes);
        }
    }
}

impl TextureView {
    /// The texture that it is a view of.
    pub fn texture(&self) -> Texture {
        Texture(Self::whole(&self.texture))
    }
}

impl Device {
    /// Takes over a texture of the backend, as it is. It is destroyed like any other.
    ///
    /// # Errors
    ///
    /// As for [`create_texture`](Self::create_texture).
    ///
    /// # Safety
    ///
    /// `raw` is this device's, was created as `desc` says, and is at rest whenever work that names the result starts.
    /// Nothing else destroys it, unless this fails because `desc` breaks a rule.
    #[doc(alias("create_texture_from_hal", "import"))]
    pub unsafe fn adopt_texture(&self, desc: &TextureDesc<'_>, raw: hal::TextureId) -> Result<Texture> {
        desc.check(self)?;
        let resource = Resource::new(&self.core, desc.name(), 0, Ownership::new(desc.queue, desc.shared));
        let texture = self.finish_texture(TextureInner::new(resource, raw, desc, desc.usage))?;
        texture.publish();
        Ok(texture)
    }

    /// A texture in no defined state, which the queue `via` must initialise. It counts as `bytes` in the budget.
    pub(crate) fn raw_texture(&self, desc: &TextureDesc<'_>, via: Queue, bytes: u64) -> Result<Texture> {
        let native = desc.check(self)?.shared(desc.shared || via != desc.queue);
        // SAFETY: `check` has upheld the rules.
        let id = self.core.allocate(desc.name(), bytes, || unsafe { self.hal().create_texture(&native) })?;
        let origin = if via == desc.queue && bytes > 0 { Origin::Allocated } else { Origin::Foreign };
        let resource =
            Resource::with_origin(&self.core, desc.name(), bytes, Ownership::new(desc.queue, desc.shared), origin);
        self.finish_texture(TextureInner::new(resource, id, desc, native.usage))
    }

    /// A texture of zeros that reuses one which an open encoder is done with, if there is such.
    pub(crate) fn leased_texture(&self, desc: &TextureDesc<'_>, urgent: bool) -> Option<Texture> {
        let usage = desc.check(self).ok().filter(|_| !desc.shared && !desc.refs && desc.view_formats.is_empty())?.usage;
        let handle = |resource, native: &Native| {
            let Native::Texture(native) = native else { unreachable!("only textures have this class") };
            let inner = TextureInner::from_native(resource, native.clone(), desc, usage);
            AnyResource::Texture(Texture(TextureView::whole(&Arc::new(inner))))
        };
        match Resource::lease(&self.core, desc.name(), (desc.queue, desc.class(), desc.bytes()), urgent, handle)? {
            AnyResource::Texture(texture) => Some(texture),
            AnyResource::Buffer(_) => None,
        }
    }

    /// Gives a new texture its slot and its first view.
    pub(crate) fn finish_texture(&self, mut inner: TextureInner) -> Result<Texture> {
        if inner.desc.refs {
            let (dimension, format) = (ViewDesc::natural_dimension(&inner.desc, inner.desc.layers), inner.desc.format);
            let kind = abi::texture_kind(dimension, format.sample_type(format.aspects()[0]));
            inner.reference = Some(self.core.allocate(inner.resource.name(), 0, || self.core.reserve_slot(kind))?);
        }
        Texture::new(inner)
    }
}
