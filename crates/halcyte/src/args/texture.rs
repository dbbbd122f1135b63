//! Textures as fields. The field's type says what the shader expects, and the view is checked against it.

use std::marker::PhantomData;

use halcyte_shader::reflect::{TextureAccess, Type};

use super::binding::Binder;
use crate::device::lifetimes::TrackerIndex;
use crate::hal::abi;
use crate::{Error, Field, Format, Result, SampleType, TextureUsage, TextureView, ViewDimension, error};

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

/// The type of a texel that has atomics: `u32`, `i32` or `u64`.
pub trait AtomicChannel: sealed::Sealed + Copy + Send + Sync + 'static {
    /// What sampling such a texture gives.
    const SAMPLE_TYPE: SampleType;
    /// What shaders do with it.
    const ACCESS: TextureAccess;
}

macro_rules! atomic_channels {
    ($($ty:ty: $sample:ident, $access:ident;)*) => {$(
        impl AtomicChannel for $ty {
            const SAMPLE_TYPE: SampleType = SampleType::$sample;
            const ACCESS: TextureAccess = TextureAccess::$access;
        }
    )*};
}
atomic_channels!(u32: Uint, Atomic; i32: Sint, Atomic; u64: Uint, Atomic64;);
impl sealed::Sealed for u64 {}

/// Checks that a view has this shape and sample type, and allows this access.
#[inline(always)]
pub(crate) fn check_view(
    view: &TextureView,
    dimension: ViewDimension,
    sample: SampleType,
    access: TextureAccess,
) -> Result<()> {
    if matches(view, dimension, sample, access) { Ok(()) } else { Err(mismatch(view, dimension, sample, access)) }
}

#[inline(always)]
fn matches(view: &TextureView, dimension: ViewDimension, sample: SampleType, access: TextureAccess) -> bool {
    view.kind == abi::texture_kind(dimension, sample) && view.allows(access)
}

#[cold]
fn mismatch(view: &TextureView, dimension: ViewDimension, sample: SampleType, access: TextureAccess) -> Error {
    let (usage, wanted) = match access {
        TextureAccess::Sampled => (TextureUsage::SAMPLED, "sampled"),
        _ => (TextureUsage::STORAGE, "written by a shader"),
    };
    if !view.usage.contains(usage) {
        return view.lacks(usage, wanted);
    }
    let found = match access {
        TextureAccess::Sampled => access,
        _ if view.format() == Format::R64Uint => TextureAccess::Atomic64,
        TextureAccess::Atomic64 => TextureAccess::ReadWrite,
        _ => access,
    };
    let found = Type::Texture { dimension: view.dimension(), sample: view.sample_type(), access: found };
    let expected = Type::Texture { dimension, sample, access };
    if found != expected {
        let (found, expected) = (found.to_string(), expected.to_string());
        return error::WrongTextureType { subject: view.name().to_string(), found, expected }.into();
    }
    if access == TextureAccess::Atomic {
        let fix = "its format has none: create it as `R32Uint` or `R32Sint`, and view it in one of those";
        return Error::usage(view.name(), "changed by atomics", fix);
    }
    let fix = "on this device shaders can only write its format: pass it as a `WTexture2D` or the like, \
               or choose a format with `STORAGE` in `FormatSupport::usage`";
    Error::usage(view.name(), "read as a storage texture", fix)
}

macro_rules! field {
    ($(#[$doc:meta])* $name:ident, $method:ident, $channel:ident = $default:ty, $access:expr) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name<'a, S, T = $default> {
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
            pub fn $method<S: Shape, T: $channel>(&self) -> $name<'_, S, T> {
                let plain = !$access.is_storage() && !self.writable && matches(self, S::DIMENSION, T::SAMPLE_TYPE, $access);
                let plain_key = if plain { self.key } else { u64::MAX };
                $name { view: self, plain_key, index: self.index, handle: self.raw.sampled, kind: PhantomData }
            }
        }

        // SAFETY: only a view of the layout's shape and type is let through.
        unsafe impl<S: Shape, T: $channel> Field for $name<'_, S, T> {
            const SIZE: usize = 8;
            const ALIGN: usize = 4;

            fn layout() -> Type {
                Type::Texture { dimension: S::DIMENSION, sample: T::SAMPLE_TYPE, access: $access }
            }

            #[inline(always)]
            fn bind<B: Binder>(&self, out: &mut [u8], binder: &mut B) -> Result<()> {
                let handle = if binder.plain_texture(self.plain_key, self.index) {
                    self.handle
                } else {
                    check_view(self.view, S::DIMENSION, T::SAMPLE_TYPE, $access)?;
                    binder.texture(self.view, $access.is_storage())?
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
    Sampled, sampled, Channel = f32, TextureAccess::Sampled
}

field! {
    /// A storage texture, which a shader may read and write. Its type is usually an alias such as [`RwTexture2D`].
    #[doc(alias("StorageImage", "StorageTexture", "UAV"))]
    Storage, storage, Channel = f32, TextureAccess::ReadWrite
}

field! {
    /// A storage texture that a shader only writes, which [more formats](crate::FormatSupport::write_only) allow. Its
    /// type is usually an alias such as [`WTexture2D`].
    #[doc(alias("writeonly", "NonReadable"))]
    WriteOnly, write_only, Channel = f32, TextureAccess::WriteOnly
}

field! {
    /// A storage texture on which a shader may also use atomics. Its format is `R32Uint`, `R32Sint` or `R64Uint`, and
    /// its type is usually an alias such as [`AtomicTexture2D`].
    #[doc(alias("imageAtomicAdd", "textureAtomicAdd", "InterlockedAdd"))]
    AtomicStorage, atomic, AtomicChannel = u32, T::ACCESS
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

aliases! {
    WTexture1D = WriteOnly<D1>, "WTexture1D";
    WTexture2D = WriteOnly<D2>, "WTexture2D";
    WTexture2DArray = WriteOnly<D2Array>, "WTexture2DArray";
    WTexture3D = WriteOnly<D3>, "WTexture3D";
}

macro_rules! atomic_aliases {
    ($($alias:ident = $shape:ident, $slang:literal;)*) => {$(
        #[doc = concat!("`", $slang, "<uint>.Handle` in Slang, with atomics. `T` is `i32` for `int`, and `u64` for `uint64_t`.")]
        pub type $alias<'a, T = u32> = AtomicStorage<'a, shape::$shape, T>;
    )*};
}

atomic_aliases! {
    AtomicTexture1D = D1, "RWTexture1D";
    AtomicTexture2D = D2, "RWTexture2D";
    AtomicTexture2DArray = D2Array, "RWTexture2DArray";
    AtomicTexture3D = D3, "RWTexture3D";
}
