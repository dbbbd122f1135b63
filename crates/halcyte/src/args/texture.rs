//! Textures as fields. The field's type says what the shader expects, and the view is checked against it.

use std::marker::PhantomData;

use halcyte_shader::reflect::Type;

use super::binding::Binder;
use crate::device::lifetimes::TrackerIndex;
use crate::hal::abi;
use crate::{Error, Field, Result, SampleType, TextureUsage, TextureView, ViewDimension, error};

mod sealed {
    pub trait Sealed {}
}

/// The view dimension in which a shader sees a texture: one of the types in [`shape`].
#[doc(alias("TextureViewDimension", "ImageViewType"))]
pub trait Shape: sealed::Sealed + Copy + Send + Sync + 'static {
    /// The same, as a value.
    const DIMENSION: ViewDimension;
}

/// View dimensions, as types.
pub mod shape {
    macro_rules! shapes {
        ($($name:ident)*) => {$(
            #[doc = concat!("[`ViewDimension::", stringify!($name), "`](crate::ViewDimension::", stringify!($name), ").")]
            #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
            pub enum $name {}
            impl super::sealed::Sealed for $name {}
            impl super::Shape for $name {
                const DIMENSION: crate::ViewDimension = crate::ViewDimension::$name;
            }
        )*};
    }
    shapes!(D1 D2 D2Array D2Multisampled D3 Cube CubeArray);
}

/// A texture's sample type, which a shader gets from each channel: `f32`, `u32` or `i32`.
#[doc(alias = "TextureSampleType")]
pub trait Channel: sealed::Sealed + Copy + Send + Sync + 'static {
    /// The same, as a value.
    const SAMPLE_TYPE: SampleType;
}

macro_rules! channels {
    ($($ty:ty: $sample:ident),*) => {$(
        impl sealed::Sealed for $ty {}
        impl Channel for $ty {
            const SAMPLE_TYPE: SampleType = SampleType::$sample;
        }
    )*};
}
channels!(f32: Float, u32: Uint, i32: Sint);

/// Checks that a view has this shape and sample type, and can be sampled or else stored to.
#[inline(always)]
pub(crate) fn check_view(
    view: &TextureView,
    dimension: ViewDimension,
    sample: SampleType,
    storage: bool,
) -> Result<()> {
    if matches(view, dimension, sample, storage) { Ok(()) } else { Err(mismatch(view, dimension, sample, storage)) }
}

#[inline(always)]
fn matches(view: &TextureView, dimension: ViewDimension, sample: SampleType, storage: bool) -> bool {
    let usage = if storage { TextureUsage::STORAGE } else { TextureUsage::SAMPLED };
    view.kind == abi::texture_kind(dimension, sample) && view.usage.contains(usage)
}

#[cold]
fn mismatch(view: &TextureView, dimension: ViewDimension, sample: SampleType, storage: bool) -> Error {
    if storage && !view.usage.contains(TextureUsage::STORAGE) {
        view.lacks(TextureUsage::STORAGE, "written by a shader")
    } else if !storage && !view.usage.contains(TextureUsage::SAMPLED) {
        view.lacks(TextureUsage::SAMPLED, "sampled")
    } else {
        let found = Type::Texture { dimension: view.dimension(), sample: view.sample_type(), storage }.to_string();
        let expected = Type::Texture { dimension, sample, storage }.to_string();
        error::WrongTextureType { subject: view.name().to_string(), found, expected }.into()
    }
}

macro_rules! field {
    ($(#[$doc:meta])* $name:ident, $method:ident, $storage:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name<'a, S, T = f32> {
            pub(crate) view: &'a TextureView,
            /// The view's key if it fits the field and needs no other look, and otherwise one that nothing has. With
            /// the handle beside it, a draw from an array of arguments does not wait for each view to reach the cache.
            plain_key: u64,
            index: TrackerIndex,
            handle: u64,
            kind: PhantomData<(S, T)>,
        }

        impl TextureView {
            #[doc = concat!("The view as a [`", stringify!($name), "`] field. The command checks that it fits.")]
            #[inline]
            pub fn $method<S: Shape, T: Channel>(&self) -> $name<'_, S, T> {
                let plain = !$storage && !self.writable && matches(self, S::DIMENSION, T::SAMPLE_TYPE, false);
                let plain_key = if plain { self.key } else { u64::MAX };
                $name { view: self, plain_key, index: self.index, handle: self.raw.sampled, kind: PhantomData }
            }
        }

        // SAFETY: only a view of the layout's shape and type is let through.
        unsafe impl<S: Shape, T: Channel> Field for $name<'_, S, T> {
            const SIZE: usize = 8;
            const ALIGN: usize = 4;

            fn layout() -> Type {
                Type::Texture { dimension: S::DIMENSION, sample: T::SAMPLE_TYPE, storage: $storage }
            }

            #[inline(always)]
            fn bind<B: Binder>(&self, out: &mut [u8], binder: &mut B) -> Result<()> {
                let handle = if binder.plain_texture(self.plain_key, self.index) {
                    self.handle
                } else {
                    check_view(self.view, S::DIMENSION, T::SAMPLE_TYPE, $storage)?;
                    binder.texture(self.view, $storage)?
                };
                out.copy_from_slice(&handle.to_le_bytes());
                Ok(())
            }
        }
    };
}

field! {
    /// A sampled texture, which a shader samples or loads. Its type is usually an alias such as [`Texture2D`].
    #[doc(alias("SampledImage", "TextureBinding", "SRV"))]
    Sampled, sampled, false
}

field! {
    /// A storage texture, which a shader may read and write. Its type is usually an alias such as [`RwTexture2D`].
    #[doc(alias("StorageImage", "StorageTexture", "UAV"))]
    Storage, storage, true
}

macro_rules! aliases {
    ($($alias:ident = $field:ident<$shape:ident>, $slang:literal;)*) => {$(
        #[doc = concat!("`", $slang, "<float4>.Handle` in Slang. `T` is `u32` for `uint4`, and `i32` for `int4`.")]
        pub type $alias<'a, T = f32> = $field<'a, shape::$shape, T>;
    )*};
}

aliases! {
    Texture1D = Sampled<D1>, "Texture1D";
    Texture2D = Sampled<D2>, "Texture2D";
    Texture2DArray = Sampled<D2Array>, "Texture2DArray";
    Texture2DMs = Sampled<D2Multisampled>, "Texture2DMS";
    Texture3D = Sampled<D3>, "Texture3D";
    TextureCube = Sampled<Cube>, "TextureCube";
    TextureCubeArray = Sampled<CubeArray>, "TextureCubeArray";
    RwTexture1D = Storage<D1>, "RWTexture1D";
    RwTexture2D = Storage<D2>, "RWTexture2D";
    RwTexture2DArray = Storage<D2Array>, "RWTexture2DArray";
    RwTexture3D = Storage<D3>, "RWTexture3D";
}
