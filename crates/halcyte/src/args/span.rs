//! Spans: ranges of a buffer, as shaders and copies take them.

use std::marker::PhantomData;
use std::ops::RangeBounds;

use halcyte_shader::reflect::Type;

use super::binding::{Binder, bind_span};
use super::element_size;
use crate::{Data, Field, IndexFormat, Result, UntypedSpan};

impl<'a> UntypedSpan<'a> {
    /// The same bytes as elements of `T`. They must be whole elements, and start at a multiple of the largest power of
    /// two, up to 16, that divides the size of one.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`](crate::Error::Invalid) if they are not.
    pub fn typed<T: Data>(self) -> Result<SpanMut<'a, T>> {
        self.check_elements(element_size::<T>())?;
        Ok(SpanMut::new(self))
    }
}

macro_rules! span {
    ($(#[$doc:meta])* $name:ident, $writable:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name<'a, T> {
            pub(crate) bytes: UntypedSpan<'a>,
            element: PhantomData<T>,
        }

        impl<'a, T: Data> $name<'a, T> {
            #[inline]
            pub(crate) fn new(bytes: UntypedSpan<'a>) -> Self {
                Self { bytes, element: PhantomData }
            }

            /// The number of elements.
            #[inline]
            pub fn len(&self) -> usize {
                (self.bytes.size / element_size::<T>()) as usize
            }

            /// Whether it has no elements.
            pub fn is_empty(&self) -> bool {
                self.bytes.size == 0
            }

            /// A range of its elements.
            ///
            /// # Errors
            ///
            /// [`Error::OutOfRange`](crate::Error::OutOfRange) if the range passes its end, and
            /// [`Error::Invalid`](crate::Error::Invalid) if the range ends before it starts.
            #[inline]
            pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
                self.bytes.elements("a slice", range, element_size::<T>()).map(Self::new)
            }

            /// The same bytes as another type.
            ///
            /// # Errors
            ///
            /// Those of [`UntypedSpan::typed`].
            pub fn cast<U: Data>(self) -> Result<$name<'a, U>> {
                self.bytes.check_elements(element_size::<U>())?;
                Ok($name::new(self.bytes))
            }
        }

        impl<'a, T> From<$name<'a, T>> for UntypedSpan<'a> {
            fn from(span: $name<'a, T>) -> Self {
                span.bytes
            }
        }

        // SAFETY: the length counts elements of `T`, whose layout the shader must share.
        unsafe impl<T: Data> Field for $name<'_, T> {
            const SIZE: usize = 16;
            const ALIGN: usize = 4;

            fn layout() -> Type {
                Type::Span { element: Box::new(T::layout()), writable: $writable }
            }

            #[inline(always)]
            fn bind<B: Binder>(&self, out: &mut [u8], binder: &mut B) -> Result<()> {
                bind_span(&self.bytes, element_size::<T>(), $writable, out, binder)
            }
        }
    };
}

span! {
    /// A range of a buffer that a command reads: a read-only storage buffer, or vertices, indices or indirect
    /// arguments.
    ///
    /// In a shader, a read past its end gives zero.
    #[doc(alias("BufferSlice", "BufferBinding", "StructuredBuffer", "VertexBuffer", "SRV"))]
    Span, false
}

span! {
    /// A range of a buffer that a command may read and write: a writable storage buffer. In a shader, a write past its
    /// end does nothing.
    ///
    /// In Slang `items[i]` is a place, so `items[i].a = v` leaves another thread's write to `items[i].b` alone.
    #[doc(alias("RWStructuredBuffer", "StorageBuffer", "SSBO", "UAV"))]
    SpanMut, true
}

impl<'a, T: Data> From<SpanMut<'a, T>> for Span<'a, T> {
    fn from(span: SpanMut<'a, T>) -> Self {
        Self::new(span.bytes)
    }
}

/// The type of an index buffer's elements: `u16` or `u32`.
#[doc(alias = "IndexType")]
pub trait Index: Data + sealed::Sealed {
    /// Its format.
    const FORMAT: IndexFormat;
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for u16 {}
    impl Sealed for u32 {}
}

impl Index for u16 {
    const FORMAT: IndexFormat = IndexFormat::U16;
}

impl Index for u32 {
    const FORMAT: IndexFormat = IndexFormat::U32;
}
