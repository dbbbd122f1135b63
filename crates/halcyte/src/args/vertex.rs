//! Vertex buffers, and the packed formats of their attributes.

use halcyte_shader::reflect::Type;

use super::binding::Binder;
use crate::{Data, Field, Result, Span};

macro_rules! vertex_buffer {
    ($(#[$doc:meta])* $name:ident, $per_instance:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name<'a, T>(pub Span<'a, T>);

        impl<'a, T> From<Span<'a, T>> for $name<'a, T> {
            fn from(span: Span<'a, T>) -> Self {
                Self(span)
            }
        }

        // SAFETY: it is a span, whose length the shader checks for each element that it fetches.
        unsafe impl<T: Data> Field for $name<'_, T> {
            const SIZE: usize = 16;
            const ALIGN: usize = 4;

            fn layout() -> Type {
                Type::VertexBuffer { element: Box::new(T::layout()), per_instance: $per_instance }
            }

            #[inline(always)]
            fn bind<B: Binder>(&self, out: &mut [u8], binder: &mut B) -> Result<()> {
                self.0.bind(out, binder)
            }
        }
    };
}

vertex_buffer! {
    /// A vertex buffer with an element for each vertex, as a field of [`Args`](crate::Args).
    ///
    /// The fields of `T` are attributes, which match the shader's by name or else by location. If `T` is no struct, it
    /// is one attribute with this field's name. A vertex past the end has zeros for all its attributes.
    ///
    /// ```
    /// use halcyte::{Args, Data, Instances, Norm, Vertices};
    ///
    /// #[derive(Clone, Copy, Data)]
    /// #[repr(C)]
    /// struct Vertex { position: [f32; 3], color: Norm<[u8; 4]> }
    ///
    /// #[derive(Args)]
    /// struct Mesh<'a> { vertices: Vertices<'a, Vertex>, model: Instances<'a, [[f32; 4]; 4]> }
    /// ```
    #[doc(alias("VertexBuffer", "VertexBufferLayout", "InputLayout"))]
    Vertices, false
}

vertex_buffer! {
    /// As [`Vertices`], with an element for each instance.
    #[doc(alias("VertexStepMode", "VertexInputRate"))]
    Instances, true
}

macro_rules! packed {
    ($(#[$doc:meta])* $name:ident$(<$parameter:ident>)?($inner:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[repr(transparent)]
        pub struct $name$(<$parameter>)?(pub $inner);

        // SAFETY: it has the bytes of its one field.
        unsafe impl$(<$parameter: Data>)? Field for $name$(<$parameter>)? {
            const SIZE: usize = <$inner>::SIZE;
            const ALIGN: usize = <$inner>::ALIGN;

            fn layout() -> Type {
                Type::structure(stringify!($name), vec![("0", <$inner>::layout())])
            }

            #[inline(always)]
            fn bind<B: Binder>(&self, out: &mut [u8], binder: &mut B) -> Result<()> {
                self.0.bind(out, binder)
            }
        }

        // SAFETY: its one field is data.
        unsafe impl$(<$parameter: Data>)? Data for $name$(<$parameter>)? {
            const CHECK: () = <$inner as Data>::CHECK;
        }
    };
}

packed! {
    /// An attribute of one to four integers of 8 or 16 bits, which the shader reads as floats: from 0 to 1 if they are
    /// unsigned, and otherwise from -1 to 1.
    #[doc(alias("Unorm8x4", "Snorm16x2", "VertexFormat"))]
    Norm<T>(T)
}

packed! {
    /// An attribute of one to four 16-bit floats, given as the `u16`s with their bits. `half::f16` needs no such wrapper.
    #[doc(alias = "Float16x4")]
    Half<T>(T)
}

packed! {
    /// An attribute of blue, green, red and alpha, which the shader reads as red, green, blue and alpha from 0 to 1.
    Bgra8([u8; 4])
}

packed! {
    /// An attribute of 10, 10, 10 and 2 bits, the lowest first, which the shader reads as four floats from 0 to 1.
    Unorm1010102(u32)
}
