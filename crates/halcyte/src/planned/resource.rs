//! Resources that only scopes can use, and the heaps in which they may overlap.

use std::sync::Arc;

use crate::device::lifetimes::Native;
use crate::error::Name;
use crate::hal::extension::{Aliasing, Requirements};
use crate::resource::{Ownership, Resource, TextureInner};
use crate::{Aspect, BufferDesc, Device, Error, Queue, Result, Texture, TextureDesc, TextureUsage, UntypedBuffer, hal};

/// A heap of device memory, to place aliased resources in. It lives until they and all its clones are dropped, and the
/// GPU is done with them.
#[doc(alias("VkDeviceMemory", "ID3D12Heap"))]
#[derive(Clone, Debug)]
pub struct Heap(Arc<HeapInner>);

#[derive(Debug)]
struct HeapInner {
    resource: Resource,
    id: hal::HeapId,
}

impl Drop for HeapInner {
    fn drop(&mut self) {
        let id = self.id;
        let destroy = move |device: &dyn hal::Device| {
            // SAFETY: its resources were dropped before it, and garbage is destroyed in that order.
            device.extension::<dyn Aliasing>().into_iter().for_each(|aliasing| unsafe { aliasing.destroy_heap(id) });
        };
        self.resource.retire(Native::Other(Box::new(destroy)), None, false);
    }
}

impl Device {
    fn aliasing(&self) -> Option<&dyn Aliasing> {
        self.hal().extension()
    }

    fn require_aliasing(&self, name: Name<'_>) -> Result<&dyn Aliasing> {
        self.aliasing().ok_or_else(|| Error::unsupported(name, "placing resources in heaps", "resources of their own"))
    }

    /// An ordinary texture may be given usages that it did not ask for. One that is placed is not, since it would then
    /// have to be cleared as an attachment.
    fn planned_desc<'a>(&self, desc: &TextureDesc<'a>) -> Result<hal::TextureDesc<'a>> {
        crate::error::require(!desc.refs, desc.name(), "a planned texture gives no references")?;
        let depth = if desc.format.has(Aspect::Color) { TextureUsage::empty() } else { TextureUsage::ATTACHMENT };
        Ok(desc.check(self)?.usage(desc.usage | depth))
    }

    /// The memory requirements of a [planned buffer](Self::create_planned_buffer). Without [`Aliasing`] it is an
    /// estimate.
    ///
    /// # Errors
    ///
    /// [`Error::Limit`] for a size that no buffer can have.
    pub fn buffer_requirements(&self, label: &str, size: u64) -> Result<Requirements> {
        let padded = BufferDesc::new(label).check(self, size)?;
        let Some(aliasing) = self.aliasing() else { return Ok(Requirements::new(padded, 1, 0)) };
        // SAFETY: the size is a multiple of 16, above 0 and within the limit.
        let requirements = unsafe { aliasing.buffer_requirements(&hal::BufferDesc::new(padded)) };
        requirements.map_err(|error| self.core.fail(Name("buffer", label), error))
    }

    /// The memory requirements of a [planned texture](Self::create_planned_texture). Without [`Aliasing`] it is an
    /// estimate.
    ///
    /// # Errors
    ///
    /// As for [`create_texture`](Self::create_texture), and [`Error::Invalid`] if it is to give references.
    pub fn texture_requirements(&self, desc: &TextureDesc<'_>) -> Result<Requirements> {
        let native = self.planned_desc(desc)?;
        let Some(aliasing) = self.aliasing() else { return Ok(Requirements::new(desc.bytes(), 1, 0)) };
        // SAFETY: the description has been checked.
        unsafe { aliasing.texture_requirements(&native) }.map_err(|error| self.core.fail(desc.name(), error))
    }

    /// A heap, which counts in the memory report in place of its resources. The backend must have [`Aliasing`].
    ///
    /// # Errors
    ///
    /// [`Error::Unsupported`] without [`Aliasing`], and [`Error::OutOfMemory`].
    ///
    /// # Safety
    ///
    /// The size is above 0, and the class and the alignment are those of some resource of this device.
    pub unsafe fn create_heap(&self, label: &str, requirements: Requirements) -> Result<Heap> {
        let name = Name("heap", label);
        let aliasing = self.require_aliasing(name)?;
        // SAFETY: passed on to the caller.
        let id = self.core.allocate(name, requirements.size, || unsafe { aliasing.create_heap(requirements) })?;
        Ok(Heap(Arc::new(HeapInner {
            resource: Resource::new(&self.core, name, requirements.size, Ownership::Aliased { _heap: None }),
            id,
        })))
    }

    /// A buffer that only [scopes](crate::planned) can use, on any queue. Its contents are unspecified.
    ///
    /// With a `place`, it lies at that offset of that heap and is undefined. Without one it has memory of its own, and
    /// is at rest.
    ///
    /// # Errors
    ///
    /// As for [`buffer_requirements`](Self::buffer_requirements) and [`create_heap`](Self::create_heap).
    ///
    /// # Safety
    ///
    /// The heap is this device's, and the place meets the buffer's [requirements](Self::buffer_requirements).
    #[doc(alias = "CreatePlacedResource")]
    pub unsafe fn create_planned_buffer(
        &self,
        label: &str,
        size: u64,
        place: Option<(&Heap, u64)>,
    ) -> Result<UntypedBuffer> {
        let name = Name("buffer", label);
        let desc = hal::BufferDesc::new(BufferDesc::new(label).check(self, size)?).label(label);
        let (aliasing, bytes) =
            if place.is_some() { (Some(self.require_aliasing(name)?), 0) } else { (None, desc.size) };
        // SAFETY: the size has been checked, and the caller vouches for the place.
        let raw = self.core.allocate(name, bytes, || unsafe {
            match aliasing.zip(place) {
                Some((aliasing, (heap, offset))) => aliasing.place_buffer(&desc, heap.0.id, offset),
                None => self.hal().create_buffer(&desc),
            }
        })?;
        Ok(UntypedBuffer::new(Resource::new(&self.core, name, bytes, aliased(place)), raw, size, None))
    }

    /// A texture that only [scopes](crate::planned) can use, as [`create_planned_buffer`](Self::create_planned_buffer)
    /// makes a buffer. One with memory of its own is at rest from the main queue's next submit.
    ///
    /// # Errors
    ///
    /// As for [`texture_requirements`](Self::texture_requirements) and [`create_heap`](Self::create_heap).
    ///
    /// # Safety
    ///
    /// The heap is this device's, and the place meets the texture's [requirements](Self::texture_requirements).
    pub unsafe fn create_planned_texture(
        &self,
        desc: &TextureDesc<'_>,
        place: Option<(&Heap, u64)>,
    ) -> Result<Texture> {
        let (name, native) = (desc.name(), self.planned_desc(desc)?);
        let (aliasing, bytes) =
            if place.is_some() { (Some(self.require_aliasing(name)?), 0) } else { (None, desc.bytes()) };
        // SAFETY: the description has been checked, and the caller vouches for the place.
        let id = self.core.allocate(name, bytes, || unsafe {
            match aliasing.zip(place) {
                Some((aliasing, (heap, offset))) => aliasing.place_texture(&native, heap.0.id, offset),
                None => self.hal().create_texture(&native),
            }
        })?;
        let resource = Resource::new(&self.core, name, bytes, aliased(place));
        let texture = self.finish_texture(TextureInner::new(resource, id, desc, native.usage))?;
        if place.is_none() {
            self.write_pending(Queue::Main, 0, |encoder| encoder.initialize_texture(&texture, 0..0))?;
        }
        Ok(texture)
    }
}

fn aliased(place: Option<(&Heap, u64)>) -> Ownership {
    Ownership::Aliased { _heap: place.map(|(heap, _)| heap.0.clone() as _) }
}

impl UntypedBuffer {
    /// Whether it was created as [shared](BufferDesc::shared).
    pub fn is_shared(&self) -> bool {
        matches!(self.inner.resource.ownership, Ownership::Shared(_))
    }

    /// Whether it was created to give [stored references](BufferDesc::refs).
    pub fn gives_refs(&self) -> bool {
        self.inner.reference.is_some()
    }
}

impl Texture {
    /// Whether it was created as [shared](TextureDesc::shared).
    pub fn is_shared(&self) -> bool {
        matches!(self.texture.resource.ownership, Ownership::Shared(_))
    }

    /// Whether it was created to give [stored references](TextureDesc::refs).
    pub fn gives_refs(&self) -> bool {
        self.texture.reference.is_some()
    }

    /// Whether it was created as a [shading rate image](TextureDesc::shading_rate).
    pub fn is_shading_rate_image(&self) -> bool {
        self.texture.desc.shading_rate
    }

    /// Whether it is a frame of a surface, which must not be held once it has been presented.
    pub fn is_frame(&self) -> bool {
        matches!(self.texture.resource.ownership, Ownership::Swapchain(_))
    }

    /// What it was created for. A view, even that of all of it, may allow less.
    pub fn texture_usage(&self) -> TextureUsage {
        self.texture.desc.usage
    }
}
