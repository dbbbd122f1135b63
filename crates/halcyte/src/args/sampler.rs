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
    };
}

field!(Sampler, false);
field!(ComparisonSampler, true);
