//! How fields hand their resources to whatever is recording the command.

use crate::device::lifetimes::TrackerIndex;
use crate::{AnySampler, Error, Field, Result, TextureView, UntypedSpan, error};

/// Checks and tracks the resources of one command. A dispatch and a draw each have their own.
pub trait Binder {
    /// Gives the address of a span that is under 4 GiB.
    fn span(&mut self, span: &UntypedSpan<'_>, write: bool) -> Result<u64>;

    /// Gives the handle of a view that allows this use.
    fn texture(&mut self, view: &TextureView, storage: bool) -> Result<u64>;

    /// Whether sampling a view with this key, which nothing can write, needs no call to [`texture`](Self::texture).
    /// If so, this has noted the use.
    #[inline(always)]
    fn plain_texture(&self, _key: u64, _index: TrackerIndex) -> bool {
        false
    }

    /// Gives the handle of a sampler, which is valid for this command alone.
    fn sampler(&mut self, sampler: &AnySampler) -> Result<u64>;
}

/// A struct that derives `Args` or `Data`.
///
/// # Safety
///
/// `Static` is this type with other lifetimes.
pub unsafe trait Struct: Field {
    /// This type with every lifetime `'static`.
    type Static: Struct + 'static;
}

/// The largest of `values`.
pub const fn max(values: &[usize]) -> usize {
    match values {
        [] => 1,
        [first, rest @ ..] => {
            let rest = max(rest);
            if *first > rest { *first } else { rest }
        }
    }
}

/// Writes a span's 16 bytes.
#[inline(always)]
pub(super) fn bind_span<B: Binder>(
    span: &UntypedSpan<'_>,
    element: u64,
    write: bool,
    out: &mut [u8],
    binder: &mut B,
) -> Result<()> {
    // It takes no reference to the span, which would force all of the arguments into memory.
    #[cold]
    fn too_long(buffer: &crate::UntypedBuffer, size: u64) -> Error {
        let (subject, what) = (buffer.name().to_string(), "the size in bytes of a shader's span");
        error::Limit { subject, what, value: size, limit: u32::MAX.into() }.into()
    }
    if span.size > u32::MAX.into() {
        return Err(too_long(span.buffer, span.size));
    }
    let address = binder.span(span, write)?;
    out[..8].copy_from_slice(&address.to_le_bytes());
    out[8..16].copy_from_slice(&(span.size / element).to_le_bytes());
    Ok(())
}

/// The address through which a shader reaches a span, given whether its command writes the span's buffer.
#[inline]
pub(crate) fn address(span: &UntypedSpan<'_>, written: bool) -> u64 {
    span.offset + if written { span.buffer.inner.raw.write_address } else { span.buffer.address }
}
