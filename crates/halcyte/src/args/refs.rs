//! Stored references: plain data that names a resource through the device's slot table.

use std::cell::RefCell;
use std::fmt;
use std::marker::PhantomData;

use halcyte_shader::reflect::{TextureAccess, Type};

use super::binding::Binder;
use super::{Channel, Shape, as_bytes, check_view, shape};
use crate::{Data, Field, Result, Sampler, SamplerKind, StoredSampler, Texture};

/// A bindless reference to a whole buffer, which can be stored in GPU memory. From
/// [`Buffer::to_ref`](crate::Buffer::to_ref).
///
/// Like a `Weak`, it keeps nothing alive. Once the buffer is dropped and reclaimed it gives an empty span, and so does
/// the default. Shaders only read through it, and only on the main queue.
#[doc(alias("BufferDeviceAddress", "binding_array"))]
#[repr(transparent)]
pub struct SpanRef<T>(pub(crate) [u32; 2], pub(crate) PhantomData<fn() -> T>);

/// A bindless reference to a whole texture, which can be stored in GPU memory. From
/// [`Texture::to_ref`](crate::Texture::to_ref).
///
/// Like a `Weak`, it keeps nothing alive. Once the texture is dropped and reclaimed it gives a blank one, all zeros,
/// and so does the default. In Slang it is `TextureRef<Texture2D<float4>>`, or the like for its shape and channel.
///
/// Shaders only sample through it. The texture may be an attachment, a depth texture or a storage texture: a reference
/// sees what earlier commands wrote, and gives the blank texture in a pass or a dispatch that writes any part of it.
#[doc(alias("DescriptorIndex", "binding_array"))]
#[repr(transparent)]
pub struct TextureRef<S = shape::D2, T = f32>(pub(crate) [u32; 2], pub(crate) PhantomData<(S, T)>);

/// A bindless reference to a sampler, which can be stored in GPU memory. From [`StoredSampler::to_ref`].
///
/// Like a `Weak`, it keeps nothing alive. Once the [`StoredSampler`] is dropped and reclaimed it gives a sampler that
/// clamps and takes the nearest texel, or whose comparison never holds, and so does the default. In Slang it is
/// `SamplerRef`, and `SamplerRef<ComparisonSampler>` is `ComparisonSamplerRef`.
#[doc(alias("SamplerDescriptorHeap", "binding_array", "ComparisonSamplerRef"))]
#[repr(transparent)]
pub struct SamplerRef<S = Sampler>([u32; 2], PhantomData<S>);

impl<S: SamplerKind> StoredSampler<S> {
    /// A bindless reference, which can be stored in GPU memory.
    pub fn to_ref(&self) -> SamplerRef<S> {
        SamplerRef(self.slot.reference, PhantomData)
    }
}

impl Texture {
    /// A bindless reference, which can be stored in GPU memory.
    ///
    /// # Errors
    ///
    /// [`Error::WrongUsage`](crate::Error::WrongUsage) unless the texture was created with
    /// [`TextureDesc::refs`](crate::TextureDesc::refs), and [`Error::WrongTextureType`](crate::Error::WrongTextureType)
    /// unless it has this shape and channel.
    #[doc(alias = "bindless")]
    pub fn to_ref<S: Shape, T: Channel>(&self) -> Result<TextureRef<S, T>> {
        let inner = &self.texture;
        let missing = || inner.resource.gives_no_refs(inner.desc.can_give_refs() && inner.swapchain.is_none());
        let reference = self.texture.reference.ok_or_else(missing)?;
        check_view(self, S::DIMENSION, T::SAMPLE_TYPE, TextureAccess::Sampled)?;
        Ok(TextureRef(reference, PhantomData))
    }
}

macro_rules! reference {
    ($name:ident<$($parameter:ident: $bound:ident),*>, $layout:expr) => {
        impl<$($parameter),*> Clone for $name<$($parameter),*> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<$($parameter),*> Copy for $name<$($parameter),*> {}

        impl<$($parameter),*> Default for $name<$($parameter),*> {
            fn default() -> Self {
                Self([0; 2], PhantomData)
            }
        }

        impl<$($parameter),*> PartialEq for $name<$($parameter),*> {
            fn eq(&self, other: &Self) -> bool {
                self.0 == other.0
            }
        }

        impl<$($parameter),*> Eq for $name<$($parameter),*> {}

        impl<$($parameter),*> fmt::Debug for $name<$($parameter),*> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).field("slot", &self.0[0]).field("tag", &self.0[1]).finish()
            }
        }

        // SAFETY: it is the slot and the tag that the shader expects.
        unsafe impl<$($parameter: $bound),*> Field for $name<$($parameter),*> {
            const SIZE: usize = 8;
            const ALIGN: usize = 4;

            fn layout() -> Type {
                $layout
            }

            #[inline(always)]
            fn bind<B: Binder>(&self, out: &mut [u8], _: &mut B) -> Result<()> {
                out.copy_from_slice(as_bytes(&self.0));
                Ok(())
            }
        }

        // SAFETY: it is two words, and the shader checks whatever they hold against the slot table.
        unsafe impl<$($parameter: $bound),*> Data for $name<$($parameter),*> {}
    };
}

/// The layout of a reference's element. This ends the recursion when `T` holds references to its own type.
fn element_layout<T: Data>() -> Type {
    thread_local!(static OPEN: RefCell<Vec<&'static str>> = const { RefCell::new(Vec::new()) });
    let name = std::any::type_name::<T>();
    if OPEN.with_borrow(|open| open.contains(&name)) {
        return Type::Enclosing;
    }
    OPEN.with_borrow_mut(|open| open.push(name));
    let element = T::layout();
    OPEN.with_borrow_mut(Vec::pop);
    element
}

reference!(SpanRef<T: Data>, Type::SpanRef(Box::new(element_layout::<T>())));
reference!(TextureRef<S: Shape, T: Channel>, Type::TextureRef { dimension: S::DIMENSION, sample: T::SAMPLE_TYPE });
reference!(SamplerRef<S: SamplerKind>, Type::SamplerRef { comparison: S::COMPARISON });
