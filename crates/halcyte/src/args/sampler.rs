//! Samplers as fields.

use halcyte_shader::reflect::Type;

use super::binding::Binder;
use crate::{ComparisonSampler, Field, Result, Sampler};

macro_rules! field {
    ($name:ident, $comparison:literal) => {
        // SAFETY: the binder gives a live handle of its own device, of the kind that the layout says.
        unsafe impl Field for $name {
            const SIZE: usize = 8;
            const ALIGN: usize = 4;

            fn layout() -> Type {
                Type::Sampler { comparison: $comparison }
            }

            #[inline(always)]
            fn bind<B: Binder>(&self, out: &mut [u8], binder: &mut B) -> Result<()> {
                out.copy_from_slice(&binder.sampler(&self.0)?.to_le_bytes());
                Ok(())
            }
        }

        // SAFETY: the two lie end to end, as the layout says.
        unsafe impl<T: Field> Field for (T, $name) {
            const SIZE: usize = (T::SIZE.next_multiple_of(4) + 8).next_multiple_of(Self::ALIGN);
            const ALIGN: usize = super::binding::max(&[T::ALIGN, 4]);

            fn layout() -> Type {
                Type::structure("TextureAndSampler", vec![("texture", T::layout()), ("sampler", $name::layout())])
            }

            #[inline(always)]
            fn bind<B: Binder>(&self, out: &mut [u8], binder: &mut B) -> Result<()> {
                self.0.bind(&mut out[..T::SIZE], binder)?;
                self.1.bind(&mut out[T::SIZE.next_multiple_of(4)..][..8], binder)
            }
        }
    };
}

field!(Sampler, false);
field!(ComparisonSampler, true);
