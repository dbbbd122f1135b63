//! Buffers, as bytes.

use std::fmt;
use std::sync::Arc;

use super::{AnyResource, Origin, Ownership, REFS_NEED_MAIN, Resource, Tracked};
use crate::device::lifetimes::{BUFFERS, Native, TrackerIndex};
use crate::error::{Name, require, within};
use crate::hal::{self, abi};
use crate::{Device, Queue, Result, UntypedSpan};

/// How to create a buffer. Any buffer can be used by shaders, for indices, for indirect commands and in copies.
#[derive(Clone, Copy, Debug, Default)]
#[doc(alias = "BufferDescriptor")]
pub struct BufferDesc<'a> {
    pub(crate) label: &'a str,
    pub(crate) queue: Queue,
    pub(crate) shared: bool,
    pub(crate) refs: bool,
    pub(crate) scratch: bool,
}

impl<'a> BufferDesc<'a> {
    /// A buffer of the main queue, with this name in errors, in the memory report and in tools.
    pub fn new(label: &'a str) -> Self {
        Self { label, ..Self::default() }
    }

    setters! {
        /// The one queue that may use it.
        queue: Queue,
    }

    /// Lets any queue use it. Submits that name it then run in the order in which they are made, unless all only read.
    #[must_use]
    #[doc(alias = "concurrent")]
    pub fn shared(self) -> Self {
        Self { shared: true, ..self }
    }

    /// Lets it give [stored references](crate::Buffer::to_ref). It must be under 4 GiB.
    #[must_use]
    #[doc(alias = "bindless")]
    pub fn refs(self) -> Self {
        Self { refs: true, ..self }
    }

    /// Makes it temporary storage for a library's commands, whose contents matter only from one of those to the next.
    ///
    /// Any pass of a render graph may then use it unnamed, and a [`Recording`](crate::Recording) that creates it does not
    /// restore it before each replay. It belongs to one queue, gives no references, and cannot be imported into a graph.
    #[must_use]
    #[doc(alias("workspace", "temp_storage"))]
    pub fn scratch(self) -> Self {
        Self { scratch: true, ..self }
    }

    /// Checks the description, and gives the size to allocate.
    #[inline]
    pub(crate) fn check(&self, device: &Device, size: u64) -> Result<u64> {
        let name = Name("buffer", self.label);
        within(name, "its size in bytes", size, device.limits().max_buffer_size & !15)?;
        require(
            !self.scratch || !(self.shared || self.refs),
            name,
            "a scratch buffer is not shared, and gives no references",
        )?;
        if self.refs {
            require(self.queue == Queue::Main && !self.shared, name, REFS_NEED_MAIN)?;
            within(name, "the size of a buffer that gives references", size, u32::MAX)?;
        }
        Ok(size.next_multiple_of(16).max(16))
    }
}

pub(crate) struct BufferInner {
    pub resource: Resource,
    pub raw: hal::Buffer,
    size: u64,
    pub reference: Option<[u32; 2]>,
    /// The acceleration structure that lives in it, which goes before it does.
    pub structure: Option<Arc<dyn std::any::Any + Send + Sync>>,
}

impl Tracked for BufferInner {
    fn resource(&self) -> &Resource {
        &self.resource
    }

    fn handle(self: Arc<Self>) -> Option<AnyResource> {
        Some(AnyResource::Buffer(UntypedBuffer::from_inner(self)))
    }
}

impl Drop for BufferInner {
    fn drop(&mut self) {
        self.structure = None;
        self.resource.retire(Native::Buffer(self.raw), self.reference.map(|[slot, _]| slot), true);
    }
}

/// Bytes in GPU memory: a [`Buffer`](crate::Buffer) without its element type. Clones are the same buffer.
#[derive(Clone)]
pub struct UntypedBuffer {
    pub(crate) inner: Arc<BufferInner>,
    // Copies of what a draw needs, so that it follows no pointer.
    pub(crate) key: u64,
    pub(crate) index: TrackerIndex,
    pub(crate) address: u64,
    size: u64,
}

impl UntypedBuffer {
    #[inline]
    pub(crate) fn new(resource: Resource, raw: hal::Buffer, size: u64, reference: Option<[u32; 2]>) -> Self {
        Self::from_inner(Arc::new(BufferInner { resource, raw, size, reference, structure: None }))
    }

    #[inline]
    pub(crate) fn from_inner(inner: Arc<BufferInner>) -> Self {
        let BufferInner { resource, raw, size, .. } = &*inner;
        Self { key: resource.key(), index: resource.index, address: raw.read_address, size: *size, inner }
    }

    /// Its size in bytes.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Its label.
    pub fn label(&self) -> &str {
        self.inner.resource.label()
    }

    /// The backend's buffer, which lives as long as this one.
    ///
    /// Its memory may be [reused](crate::Encoder#memory). So before work that no encoder knows of uses a new buffer,
    /// submit a command that names it.
    pub fn hal(&self) -> hal::Buffer {
        self.inner.raw
    }

    /// All of it.
    #[inline]
    pub fn span(&self) -> UntypedSpan<'_> {
        UntypedSpan { buffer: self, offset: 0, size: self.size }
    }

    #[inline]
    pub(crate) fn id(&self) -> hal::BufferId {
        self.inner.raw.id
    }

    pub(crate) fn name(&self) -> Name<'_> {
        self.inner.resource.name()
    }

    /// Makes references to it resolve, from the main queue's next submit.
    #[inline]
    pub(crate) fn publish(&self) {
        if let Some(reference) = self.inner.reference {
            self.inner.resource.core.publish_slot(reference, self.address, self.size as u32);
        }
    }
}

impl PartialEq for UntypedBuffer {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.inner, &other.inner)
    }
}

impl Eq for UntypedBuffer {}

impl fmt::Debug for UntypedBuffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} bytes", self.name(), self.size)
    }
}

impl Device {
    /// Takes over a buffer of the backend, as it is. It is destroyed like any other.
    ///
    /// # Errors
    ///
    /// As for [`create_buffer`](Self::create_buffer).
    ///
    /// # Safety
    ///
    /// `raw` is this device's, has at least `size` bytes of device memory, and is at rest whenever work that names
    /// the result starts. Nothing else destroys it, unless this fails.
    #[doc(alias("create_buffer_from_hal", "import"))]
    pub unsafe fn adopt_buffer(&self, desc: &BufferDesc<'_>, raw: hal::Buffer, size: u64) -> Result<UntypedBuffer> {
        desc.check(self, size)?;
        let name = Name("buffer", desc.label);
        let reference =
            desc.refs.then(|| self.core.allocate(name, 0, || self.core.reserve_slot(abi::BUFFER_KIND))).transpose()?;
        let mut resource = Resource::new(&self.core, name, 0, Ownership::new(desc.queue, desc.shared));
        resource.scratch = desc.scratch;
        let buffer = UntypedBuffer::new(resource, raw, size, reference);
        buffer.publish();
        Ok(buffer)
    }

    /// A buffer of zeros that reuses one which an open encoder is done with, if there is such.
    #[inline]
    pub(crate) fn leased_buffer(&self, desc: &BufferDesc<'_>, size: u64, urgent: bool) -> Option<UntypedBuffer> {
        let padded = desc.check(self, size).ok().filter(|_| !desc.shared && !desc.refs && !desc.scratch && size > 0)?;
        let handle = |resource, native: &Native| {
            let Native::Buffer(raw) = native else { unreachable!("only buffers have this class") };
            AnyResource::Buffer(UntypedBuffer::new(resource, *raw, size, None))
        };
        match Resource::lease(&self.core, Name("buffer", desc.label), (desc.queue, BUFFERS, padded), urgent, handle)? {
            AnyResource::Buffer(buffer) => Some(buffer),
            AnyResource::Texture(_) => None,
        }
    }

    /// A buffer that must be filled and published before a user sees it.
    #[inline]
    pub(crate) fn raw_buffer(&self, desc: &BufferDesc<'_>, size: u64, origin: Origin) -> Result<UntypedBuffer> {
        let (core, name) = (&self.core, Name("buffer", desc.label));
        let padded = desc.check(self, size)?;
        let bytes = if matches!(origin, Origin::Scratch) { 0 } else { padded };
        let (raw, reference) = core.allocate(name, bytes, || {
            // SAFETY: the size is a multiple of 16, above 0 and within the limit.
            let raw = unsafe { core.hal().create_buffer(&hal::BufferDesc::new(padded).label(desc.label)) }?;
            let reference = desc.refs.then(|| core.reserve_slot(abi::BUFFER_KIND)).transpose();
            // SAFETY: nothing has used it.
            Ok((raw, reference.inspect_err(|_| unsafe { core.hal().destroy_buffer(raw.id) })?))
        })?;
        let mut resource = Resource::with_origin(core, name, bytes, Ownership::new(desc.queue, desc.shared), origin);
        resource.scratch = desc.scratch;
        Ok(UntypedBuffer::new(resource, raw, size, reference))
    }
}
