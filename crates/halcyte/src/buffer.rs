//! Typed buffers.

use std::marker::PhantomData;
use std::ops::RangeBounds;

use crate::args::element_size;
use crate::{Data, Result, Span, SpanMut, SpanRef, UntypedBuffer};

/// A buffer: an array of `T` in GPU memory. Clones are the same buffer, and it is safe to drop while the GPU uses it.
///
/// It has no usage flags: any buffer can be a storage, vertex, index or indirect buffer, and either end of a copy.
#[derive(Clone, Debug)]
#[doc(alias("VkBuffer", "StorageBuffer", "StructuredBuffer", "VertexBuffer", "IndexBuffer", "UniformBuffer"))]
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
        self.bytes.size() == 0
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
    ///
    /// # Errors
    ///
    /// [`Error::OutOfRange`](crate::Error::OutOfRange) if the range passes the end, and [`Error::Invalid`](crate::Error::Invalid) if it ends before it starts.
    #[inline]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Span<'_, T>> {
        self.span().slice(range)
    }

    /// Some of it, for a command to write.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfRange`](crate::Error::OutOfRange) if the range passes the end, and [`Error::Invalid`](crate::Error::Invalid) if it ends before it starts.
    #[inline]
    pub fn slice_mut(&self, range: impl RangeBounds<usize>) -> Result<SpanMut<'_, T>> {
        self.span_mut().slice(range)
    }

    /// A bindless reference, which can be stored in GPU memory.
    ///
    /// # Errors
    ///
    /// [`Error::WrongUsage`](crate::Error::WrongUsage) unless the buffer was created with [`BufferDesc::refs`](crate::BufferDesc::refs).
    #[doc(alias("bindless", "device_address"))]
    pub fn to_ref(&self) -> Result<SpanRef<T>> {
        let missing = || self.bytes.inner.resource.gives_no_refs(self.bytes.size() <= u32::MAX.into());
        Ok(SpanRef(self.bytes.inner.reference.ok_or_else(missing)?, PhantomData))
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

impl UntypedBuffer {
    /// The same buffer as elements of `T`.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`](crate::Error::Invalid) unless it holds a whole number of them.
    pub fn typed<T: Data>(self) -> Result<Buffer<T>> {
        self.span().check_elements(element_size::<T>())?;
        Ok(Buffer::new(self))
    }
}
