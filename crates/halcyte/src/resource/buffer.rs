//! Buffers, typed and untyped.

use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;
use std::sync::Arc;

use super::{Home, REFS_NEED_MAIN, Resource, Tracked, transfer};
use crate::args::{as_bytes, as_uninit_bytes, element_size, fill_vec};
use crate::device::reclaim::Native;
use crate::error::{Name, require, within};
use crate::hal::{self, Access, State, abi};
use crate::track::{Part, ResourceAccess};
use crate::{Data, Device, Error, Queue, Result, Span, SpanMut, SpanRef, UntypedSpan};

/// How to create a buffer. Any buffer can be used by shaders, for indices, for indirect commands and in copies.
#[derive(Clone, Copy, Debug, Default)]
pub struct BufferDesc<'a> {
    pub(crate) label: &'a str,
    pub(crate) queue: Queue,
    pub(crate) shared: bool,
    pub(crate) refs: bool,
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
    pub fn shared(self) -> Self {
        Self { shared: true, ..self }
    }

    /// Lets it give [stored references](Buffer::to_ref). It must be under 4 GiB.
    #[must_use]
    pub fn refs(self) -> Self {
        Self { refs: true, ..self }
    }

    /// Checks the description, and gives the size to allocate.
    #[inline]
    pub(crate) fn check(&self, device: &Device, size: u64) -> Result<u64> {
        let name = Name("buffer", self.label);
        within(name, "its size in bytes", size, device.limits().max_buffer_size & !15)?;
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
    pub reference: Option<[u32; 2]>,
    /// The acceleration structure that lives in it, which goes before it does.
    pub tenant: Option<Arc<dyn Send + Sync>>,
}

impl Tracked for BufferInner {
    fn resource(&self) -> &Resource {
        &self.resource
    }
}

impl Drop for BufferInner {
    fn drop(&mut self) {
        self.tenant = None;
        self.resource.retire(Native::Buffer(self.raw.id), self.reference.map(|[slot, _]| slot));
    }
}

/// Bytes in GPU memory: a [`Buffer`] without its element type. Clones are the same buffer.
#[derive(Clone)]
pub struct UntypedBuffer {
    pub(crate) inner: Arc<BufferInner>,
    // Copies of what a draw needs, so that it follows no pointer.
    pub(crate) key: u64,
    pub(crate) address: u64,
    size: u64,
}

impl UntypedBuffer {
    #[inline]
    pub(crate) fn new(resource: Resource, raw: hal::Buffer, size: u64, reference: Option<[u32; 2]>) -> Self {
        Self::from_inner(Arc::new(BufferInner { resource, raw, reference, tenant: None }), size)
    }

    #[inline]
    pub(crate) fn from_inner(inner: Arc<BufferInner>, size: u64) -> Self {
        Self { key: inner.resource.key(), address: inner.raw.read_address, size, inner }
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
    pub fn hal(&self) -> hal::Buffer {
        self.inner.raw
    }

    /// All of it.
    #[inline]
    pub fn span(&self) -> UntypedSpan<'_> {
        UntypedSpan { buffer: self, offset: 0, size: self.size }
    }

    /// The same buffer as elements of `T`, of which it must hold a whole number.
    pub fn typed<T: Data>(self) -> Result<Buffer<T>> {
        self.span().check_elements(element_size::<T>())?;
        Ok(Buffer::new(self))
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

impl UntypedSpan<'_> {
    #[inline]
    pub(crate) fn access(&self, access: Access, state: State) -> ResourceAccess {
        let inner = &*self.buffer.inner;
        let part = Part::Buffer { id: inner.raw.id, range: (self.offset, self.offset + self.size) };
        ResourceAccess {
            part,
            mask: access,
            state,
            gives_refs: inner.reference.is_some(),
            discard: false,
            internal: false,
        }
    }

    #[inline]
    pub(crate) fn hal(&self) -> hal::BufferRange {
        hal::BufferRange::new(self.buffer.id(), self.offset, self.size)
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

/// Elements in GPU memory. Clones are the same buffer, and it is safe to drop while the GPU uses it.
#[derive(Clone, Debug)]
pub struct Buffer<T> {
    bytes: UntypedBuffer,
    element: PhantomData<fn() -> T>,
}

impl<T: Data> Buffer<T> {
    #[inline]
    pub(crate) fn new(bytes: UntypedBuffer) -> Self {
        Self { bytes, element: PhantomData }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.span().len()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.bytes.size == 0
    }

    /// Its label.
    pub fn label(&self) -> &str {
        self.bytes.label()
    }

    /// The same buffer without its element type.
    pub fn untyped(&self) -> &UntypedBuffer {
        &self.bytes
    }

    /// All of it, for a command to read.
    #[inline]
    pub fn span(&self) -> Span<'_, T> {
        Span::new(self.bytes.span())
    }

    /// All of it, for a command to write.
    #[inline]
    pub fn span_mut(&self) -> SpanMut<'_, T> {
        SpanMut::new(self.bytes.span())
    }

    /// Some of it, for a command to read.
    #[inline]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Span<'_, T>> {
        self.span().slice(range)
    }

    /// Some of it, for a command to write.
    #[inline]
    pub fn slice_mut(&self, range: impl RangeBounds<usize>) -> Result<SpanMut<'_, T>> {
        self.span_mut().slice(range)
    }

    /// A reference that can be stored in GPU memory. The buffer must have been created with [`BufferDesc::refs`].
    pub fn to_ref(&self) -> Result<SpanRef<T>> {
        let missing = || Error::usage(self.bytes.name(), "stored as a reference", "create it with `.refs()`");
        Ok(SpanRef(self.bytes.inner.reference.ok_or_else(missing)?, PhantomData))
    }

    /// Overwrites elements from `start` on: after what has been submitted, and before what is submitted next.
    ///
    /// `data` may be of any size; staging memory stays bounded. To write between commands, use
    /// [`Encoder::write`](crate::Encoder::write).
    pub fn write(&self, start: usize, data: &[T]) -> Result<()> {
        let span = self.bytes.span().elements("write", start..start.saturating_add(data.len()), element_size::<T>())?;
        transfer::write(span, as_bytes(data))
    }

    /// Waits for what has been submitted, and gives all the elements.
    ///
    /// To read without waiting, use [`Encoder::read`](crate::Encoder::read).
    pub fn read(&self) -> Result<Vec<T>> {
        // SAFETY: a read that succeeds fills all of its output.
        unsafe { fill_vec(self.bytes.size, |out| transfer::read(self.bytes.span(), out)) }
    }

    /// Waits for what has been submitted, and fills `out` with the elements from `start` on.
    pub fn read_into(&self, start: usize, out: &mut [T]) -> Result<()> {
        let span = self.bytes.span().elements("read", start..start.saturating_add(out.len()), element_size::<T>())?;
        // SAFETY: a read writes only initialised bytes.
        transfer::read(span, unsafe { as_uninit_bytes(out) })
    }
}

impl<T> PartialEq for Buffer<T> {
    fn eq(&self, other: &Self) -> bool {
        self.bytes == other.bytes
    }
}

impl<T> Eq for Buffer<T> {}

impl<T> From<Buffer<T>> for UntypedBuffer {
    fn from(buffer: Buffer<T>) -> Self {
        buffer.bytes
    }
}

impl Device {
    /// A buffer of `len` zeros.
    pub fn buffer<T: Data>(&self, len: usize) -> Result<Buffer<T>> {
        self.create_buffer(&BufferDesc::default(), len)
    }

    /// A buffer that holds `data`.
    pub fn buffer_from<T: Data>(&self, data: &[T]) -> Result<Buffer<T>> {
        self.create_buffer_from(&BufferDesc::default(), data)
    }

    /// A buffer of `len` zeros, as `desc` says.
    pub fn create_buffer<T: Data>(&self, desc: &BufferDesc<'_>, len: usize) -> Result<Buffer<T>> {
        self.zeroed_buffer(desc, (len as u64).saturating_mul(element_size::<T>())).map(Buffer::new)
    }

    /// A buffer that holds `data`, as `desc` says.
    pub fn create_buffer_from<T: Data>(&self, desc: &BufferDesc<'_>, data: &[T]) -> Result<Buffer<T>> {
        let data = as_bytes(data);
        let buffer = self.raw_buffer(desc, data.len() as u64)?;
        transfer::upload(buffer.inner.resource.queue(), buffer.span(), data)?;
        buffer.inner.resource.publish_if_shared()?;
        buffer.publish();
        Ok(Buffer::new(buffer))
    }

    /// Takes over a buffer of the backend, as it is. It is destroyed like any other.
    ///
    /// # Safety
    ///
    /// `raw` is this device's, has at least `size` bytes of device memory, and is at rest whenever work that names
    /// the result starts. Nothing else destroys it, unless this fails.
    pub unsafe fn adopt_buffer(&self, desc: &BufferDesc<'_>, raw: hal::Buffer, size: u64) -> Result<UntypedBuffer> {
        desc.check(self, size)?;
        let name = Name("buffer", desc.label);
        let reference =
            desc.refs.then(|| self.core.allocate(name, 0, || self.core.reserve_slot(abi::BUFFER_KIND))).transpose()?;
        let buffer = UntypedBuffer::new(
            Resource::new(&self.core, name, 0, Home::new(desc.queue, desc.shared)),
            raw,
            size,
            reference,
        );
        buffer.publish();
        Ok(buffer)
    }

    fn zeroed_buffer(&self, desc: &BufferDesc<'_>, size: u64) -> Result<UntypedBuffer> {
        let buffer = self.raw_buffer(desc, size)?;
        if size > 0 {
            // With its padding, so that neighbours cut from one native buffer are zeroed by one command.
            let range = hal::BufferRange::new(buffer.id(), 0, size.next_multiple_of(16));
            self.core.zero_new_buffer(buffer.inner.resource.queue(), range);
        }
        buffer.inner.resource.publish_if_shared()?;
        buffer.publish();
        Ok(buffer)
    }

    /// A buffer that must be filled and published before a user sees it.
    #[inline]
    pub(crate) fn raw_buffer(&self, desc: &BufferDesc<'_>, size: u64) -> Result<UntypedBuffer> {
        let (core, name) = (&self.core, Name("buffer", desc.label));
        let padded = desc.check(self, size)?;
        let (raw, reference) = core.allocate(name, padded, || {
            // SAFETY: the size is a multiple of 16, above 0 and within the limit.
            let raw = unsafe { core.hal().create_buffer(&hal::BufferDesc::new(padded).label(desc.label)) }?;
            let reference = desc.refs.then(|| core.reserve_slot(abi::BUFFER_KIND)).transpose();
            // SAFETY: nothing has used it.
            Ok((raw, reference.inspect_err(|_| unsafe { core.hal().destroy_buffer(raw.id) })?))
        })?;
        Ok(UntypedBuffer::new(
            Resource::new(core, name, padded, Home::new(desc.queue, desc.shared)),
            raw,
            size,
            reference,
        ))
    }
}
