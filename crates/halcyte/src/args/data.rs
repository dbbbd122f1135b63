//! Plain data: what can be stored in a buffer.

use std::mem::MaybeUninit;

use halcyte_shader::reflect::{Scalar, Type};

use super::binding::Binder;
use crate::{Draw, DrawIndexed, Field, Result, error};

/// Plain data, which can be stored in a buffer: numbers, arrays, [stored references](crate::SpanRef), and structs of
/// them.
///
/// Derive it for a `#[repr(C)]` struct. Padding and `bool`, on which GPUs disagree, do not compile. A struct that
/// derives `Data` can also be a shader's [`Args`](crate::Args). The features `glam-0-30`, `mint-0-5` and `half-2` add
/// those crates' types. A matrix is its columns, so `m * v` in `glam` is `mul(m, v)` in Slang.
/// Rust aligns `glam`'s `Vec4`, `Quat`, `Mat2` and `Mat4` to 16 bytes, so put those first and fill the end to 16.
///
/// ```
/// #[derive(Clone, Copy, halcyte::Data)]
/// #[repr(C)]
/// struct Vertex { position: [f32; 3], color: u32 }
/// ```
///
/// # Safety
///
/// Only this crate and the derive implement this. Every bit pattern is a value, and no byte is padding.
#[doc(alias("Pod", "ShaderType"))]
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be stored in a buffer",
    note = "use a sized number, an array, a `SpanRef`, a `TextureRef`, or a struct that derives `Data`"
)]
pub unsafe trait Data: Field + Copy + Send + Sync + 'static {
    /// Fails to compile for a generic struct that turns out to have padding.
    #[doc(hidden)]
    const CHECK: () = ();
}

/// The size of an element of a buffer. Whatever views a `T` as bytes calls this, to run its checks.
#[inline(always)]
pub(crate) const fn element_size<T: Data>() -> u64 {
    const {
        let () = T::CHECK;
        assert!(size_of::<T>() > 0, "a buffer's elements cannot be empty");
        size_of::<T>() as u64
    }
}

#[inline(always)]
pub(crate) fn as_bytes<T: Data>(values: &[T]) -> &[u8] {
    // SAFETY: `Data` has no padding, so every byte is initialised.
    unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), values.len() * element_size::<T>() as usize) }
}

/// # Safety
///
/// Only initialised bytes are written to the result.
pub(crate) unsafe fn as_uninit_bytes<T: Data>(values: &mut [T]) -> &mut [MaybeUninit<u8>] {
    // SAFETY: any initialised bytes are a valid `T`.
    unsafe { std::slice::from_raw_parts_mut(values.as_mut_ptr().cast(), values.len() * element_size::<T>() as usize) }
}

/// Makes a vector out of `size` bytes, without zeroing them first.
///
/// # Safety
///
/// If `fill` succeeds, it has initialised every byte.
pub(crate) unsafe fn fill_vec<T: Data>(
    size: u64,
    fill: impl FnOnce(&mut [MaybeUninit<u8>]) -> Result<()>,
) -> Result<Vec<T>> {
    let len = usize::try_from(size / element_size::<T>()).unwrap_or(usize::MAX);
    let mut values = Vec::<T>::new();
    values.try_reserve_exact(len).map_err(|_| error::OutOfMemory {
        subject: "a readback".into(),
        cause: format!("the host has no room for {size} bytes"),
        oldest_encoder: None,
    })?;
    // SAFETY: the capacity is there, the caller fills it, and any bytes are a valid `T`.
    unsafe {
        fill(std::slice::from_raw_parts_mut(values.as_mut_ptr().cast(), len * size_of::<T>()))?;
        values.set_len(len);
    }
    Ok(values)
}

// SAFETY: an array adds no padding.
unsafe impl<T: Data, const N: usize> Data for [T; N] {
    const CHECK: () = T::CHECK;
}

/// Implements `Data` for types that are nothing but numbers of one size.
macro_rules! numbers {
    ($($ty:ty: $scalar:ident x $count:literal => $layout:expr;)*) => {$(
        // SAFETY: the layout describes these very bytes.
        unsafe impl Field for $ty {
            const SIZE: usize = size_of::<Self>();
            const ALIGN: usize = Scalar::$scalar.size() as usize;

            fn layout() -> Type {
                ($layout)(Scalar::$scalar, $count)
            }

            #[inline(always)]
            fn bind<B: Binder>(&self, out: &mut [u8], _: &mut B) -> Result<()> {
                out.copy_from_slice(as_bytes(std::slice::from_ref(self)));
                Ok(())
            }
        }

        // SAFETY: any bits are a number, and the check shows that the numbers fill the type.
        unsafe impl Data for $ty {
            const CHECK: () = assert!(size_of::<Self>() == $count * Self::ALIGN);
        }
    )*};
}

fn scalar(scalar: Scalar, _: u32) -> Type {
    Type::Scalar(scalar)
}

#[cfg(any(feature = "glam-0-30", feature = "mint-0-5"))]
fn square(scalar: Scalar, count: u32) -> Type {
    Type::Matrix { scalar, rows: count.isqrt(), columns: count.isqrt() }
}

fn draw(name: &str, fields: &[&str]) -> Type {
    let ty = |field| if field == "base_vertex" { i32::layout() } else { u32::layout() };
    Type::structure(name, fields.iter().map(|&field| (field, ty(field))).collect())
}

numbers! {
    u8: U8 x 1 => scalar;
    i8: I8 x 1 => scalar;
    u16: U16 x 1 => scalar;
    i16: I16 x 1 => scalar;
    u32: U32 x 1 => scalar;
    i32: I32 x 1 => scalar;
    f32: F32 x 1 => scalar;
    u64: U64 x 1 => scalar;
    i64: I64 x 1 => scalar;
    f64: F64 x 1 => scalar;
    Draw: U32 x 4 => |_, _| draw("Draw", &["vertex_count", "instance_count", "first_vertex", "first_instance"]);
    DrawIndexed: U32 x 5 => |_, _| {
        draw("DrawIndexed", &["index_count", "instance_count", "first_index", "base_vertex", "first_instance"])
    };
}

#[cfg(feature = "half-2")]
numbers! {
    half::f16: F16 x 1 => scalar;
    half::bf16: Bf16 x 1 => scalar;
}

#[cfg(feature = "glam-0-30")]
numbers! {
    glam::Vec2: F32 x 2 => Type::Vector;
    glam::Vec3: F32 x 3 => Type::Vector;
    glam::Vec4: F32 x 4 => Type::Vector;
    glam::Quat: F32 x 4 => Type::Vector;
    glam::UVec2: U32 x 2 => Type::Vector;
    glam::UVec3: U32 x 3 => Type::Vector;
    glam::UVec4: U32 x 4 => Type::Vector;
    glam::IVec2: I32 x 2 => Type::Vector;
    glam::IVec3: I32 x 3 => Type::Vector;
    glam::IVec4: I32 x 4 => Type::Vector;
    glam::Mat2: F32 x 4 => square;
    glam::Mat3: F32 x 9 => square;
    glam::Mat4: F32 x 16 => square;
}

#[cfg(feature = "mint-0-5")]
numbers! {
    mint::Vector2<f32>: F32 x 2 => Type::Vector;
    mint::Vector3<f32>: F32 x 3 => Type::Vector;
    mint::Vector4<f32>: F32 x 4 => Type::Vector;
    mint::Point2<f32>: F32 x 2 => Type::Vector;
    mint::Point3<f32>: F32 x 3 => Type::Vector;
    mint::Quaternion<f32>: F32 x 4 => Type::Vector;
    mint::Vector2<u32>: U32 x 2 => Type::Vector;
    mint::Vector3<u32>: U32 x 3 => Type::Vector;
    mint::Vector4<u32>: U32 x 4 => Type::Vector;
    mint::Vector2<i32>: I32 x 2 => Type::Vector;
    mint::Vector3<i32>: I32 x 3 => Type::Vector;
    mint::Vector4<i32>: I32 x 4 => Type::Vector;
    mint::ColumnMatrix2<f32>: F32 x 4 => square;
    mint::ColumnMatrix3<f32>: F32 x 9 => square;
    mint::ColumnMatrix4<f32>: F32 x 16 => square;
}
