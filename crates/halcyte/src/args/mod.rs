//! The struct that a draw or dispatch takes, and the types of its fields.

pub(crate) mod binding;
mod data;
mod dynamic;
mod raw;
mod refs;
mod sampler;
mod span;
mod texture;
mod vertex;

use std::sync::Arc;

use halcyte_shader::reflect::{ArgsLayout, Scalar, Type};

use crate::Result;
use binding::{Binder, Struct};
pub use data::Data;
pub(crate) use data::{as_bytes, as_uninit_bytes, element_size, fill_vec};
pub use dynamic::{ArgKey, DynArgs};
pub use raw::{PlainTexture, RawArgs, RawLayout, Resolver, ResourceKinds};
pub use refs::{SamplerRef, SpanRef, TextureRef};
pub use span::{Index, Span, SpanMut};
pub use texture::*;
pub use vertex::{Bgra8, Half, Instances, Norm, Unorm1010102, Vertices};

/// The arguments of a shader. Derive it, for a struct whose fields match the shader's.
///
/// A shader that takes one `uniform` struct needs the same fields in the same order:
///
/// | In Rust | In Slang |
/// |---|---|
/// | [`Span<T>`], [`SpanMut<T>`] | `Span<T>`, `SpanMut<T>` |
/// | [`Texture2D`], [`RwTexture2D`] and their kin | `Texture2D<float4>.Handle`, `RWTexture2D<float4>.Handle` |
/// | [`WTexture2D`] and its kin | `WTexture2D<float4>.Handle` |
/// | [`AtomicTexture2D`] and its kin | `RWTexture2D<uint>.Handle`, if the shader uses atomics on it |
/// | [`Sampler`](crate::Sampler), [`ComparisonSampler`](crate::ComparisonSampler) | `SamplerState.Handle`, `SamplerComparisonState.Handle` |
/// | [`&TopLevel`](crate::TopLevel) | `RaytracingAccelerationStructure.Handle` |
/// | `f32`, `[f32; 3]`, `[[f32; 4]; 4]` and other [`Data`] | `float`, `float3`, `float4x4` |
/// | arrays of these, and structs that derive `Args` | arrays and structs |
///
/// Any other shader's globals and parameters are found by name, in any order, and the struct may have more:
///
/// | In Rust | In the shader |
/// |---|---|
/// | [`Span<T>`], [`SpanMut<T>`] | A structured or storage buffer. A byte-address buffer is one of `u32` |
/// | [`Texture2D`], [`Sampler`](crate::Sampler) and their kin | A texture or a sampler |
/// | `(Texture2D, Sampler)` | A combined image sampler |
/// | `Span<TextureRef>` | An array of textures with no fixed length |
/// | Numbers, `bool`, arrays, structs, and `&` any of them | Constants, in a block or by themselves |
/// | [`Vertices<T>`], [`Instances<T>`] | Vertex attributes |
///
/// The match is checked when a pipeline is created. Up to 128 bytes are push constants, and a larger struct goes
/// through upload memory. `()` is the arguments of a shader that has none, and [`DynArgs`] those of one that is only
/// known at run time.
///
/// ```
/// use halcyte::{Args, ComputePipeline, RwTexture2D, Sampler, Texture2D};
///
/// #[derive(Args)]
/// struct Blur<'a> { source: Texture2D<'a>, target: RwTexture2D<'a>, sampler: Sampler, radius: f32 }
///
/// // A pipeline's type names its arguments with the lifetime `'static`, and takes them with any.
/// struct Renderer { blur: ComputePipeline<Blur<'static>> }
/// ```
///
/// # Safety
///
/// Only the derive implements this. Its hidden items are not part of the API.
#[doc(alias("BindGroup", "DescriptorSet", "PipelineLayout", "PushConstants", "RootConstants", "Uniforms"))]
pub unsafe trait Args {
    /// This type with every lifetime `'static`.
    type Static: Args + 'static;

    /// The layout that every value has, or `None` if each has its own.
    #[doc(hidden)]
    fn fixed_layout() -> Option<Option<Type>>;

    /// Gives the value's size, having checked it against the shader's layout if that was not done beforehand.
    #[doc(hidden)]
    fn size(&self, shader: Option<&Arc<ArgsLayout>>) -> Result<usize>;

    /// Writes the value to `out`, which is `size` long.
    #[doc(hidden)]
    fn encode<B: Binder>(&self, out: &mut [u8], binder: &mut B) -> Result<()>;
}

/// A type that can be a field of [`Args`], which lists them.
///
/// # Safety
///
/// Only this crate and its derives implement this. Its hidden items are not part of the API.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed to a shader",
    note = "use a sized number, an array, a span, a texture, a sampler, or a struct that derives `Data` or `Args`"
)]
pub unsafe trait Field {
    /// The size that the shader sees.
    #[doc(hidden)]
    const SIZE: usize;

    /// The alignment that the shader sees.
    #[doc(hidden)]
    const ALIGN: usize;

    /// The type that the shader must have.
    #[doc(hidden)]
    fn layout() -> Type;

    /// Writes the value to `out`, which is `SIZE` long, and shows `binder` each resource in it.
    #[doc(hidden)]
    fn bind<B: Binder>(&self, out: &mut [u8], binder: &mut B) -> Result<()>;
}

// SAFETY: size, layout and bytes all come from one implementation of `Field`.
unsafe impl<T: Struct> Args for T {
    type Static = T::Static;

    fn fixed_layout() -> Option<Option<Type>> {
        Some(Some(T::layout()))
    }

    #[inline(always)]
    fn size(&self, _: Option<&Arc<ArgsLayout>>) -> Result<usize> {
        Ok(T::SIZE)
    }

    #[inline(always)]
    fn encode<B: Binder>(&self, out: &mut [u8], binder: &mut B) -> Result<()> {
        self.bind(out, binder)
    }
}

// SAFETY: it has no bytes, and matches only a shader that reads none.
unsafe impl Args for () {
    type Static = ();

    fn fixed_layout() -> Option<Option<Type>> {
        Some(None)
    }

    #[inline(always)]
    fn size(&self, _: Option<&Arc<ArgsLayout>>) -> Result<usize> {
        Ok(0)
    }

    #[inline(always)]
    fn encode<B: Binder>(&self, _: &mut [u8], _: &mut B) -> Result<()> {
        Ok(())
    }
}

// SAFETY: the elements lie end to end, as in the shader.
unsafe impl<T: Field, const N: usize> Field for [T; N] {
    const SIZE: usize = T::SIZE * N;
    const ALIGN: usize = T::ALIGN;

    fn layout() -> Type {
        Type::Array(Box::new(T::layout()), N as u32)
    }

    #[inline(always)]
    fn bind<B: Binder>(&self, out: &mut [u8], binder: &mut B) -> Result<()> {
        for (index, element) in self.iter().enumerate() {
            element.bind(&mut out[index * T::SIZE..][..T::SIZE], binder)?;
        }
        Ok(())
    }
}

// SAFETY: it writes the word that its layout says.
unsafe impl Field for bool {
    const SIZE: usize = 4;
    const ALIGN: usize = 4;

    fn layout() -> Type {
        Type::Scalar(Scalar::Bool)
    }

    #[inline(always)]
    fn bind<B: Binder>(&self, out: &mut [u8], binder: &mut B) -> Result<()> {
        u32::from(*self).bind(out, binder)
    }
}

// SAFETY: it is all that `T` is.
unsafe impl<T: Field> Field for &T {
    const SIZE: usize = T::SIZE;
    const ALIGN: usize = T::ALIGN;

    fn layout() -> Type {
        T::layout()
    }

    #[inline(always)]
    fn bind<B: Binder>(&self, out: &mut [u8], binder: &mut B) -> Result<()> {
        T::bind(self, out, binder)
    }
}
