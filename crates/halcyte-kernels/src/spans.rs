//! Checks of the spans that a call is given.

use halcyte::error::within;
use halcyte::{Error, Result, UntypedSpan};

/// The sort counts in 30 bits. No more elements fit the 4 GiB that a shader can be given.
const MAX_LEN: usize = (1 << 30) - 1;

/// A length as the shaders take it.
pub(crate) fn length(call: &str, len: usize) -> Result<u32> {
    within(call, "the number of elements", len as u64, MAX_LEN as u64).map(|()| len as u32)
}

pub(crate) fn expect_length(call: &str, what: &'static str, found: usize, expected: usize) -> Result<()> {
    if found == expected { Ok(()) } else { Err(Error::size(call, what, found, expected)) }
}

/// How many words an element has, which the shaders move one by one.
pub(crate) fn words_of<T>(call: &str) -> Result<u32> {
    match size_of::<T>() {
        size if size.is_multiple_of(4) => Ok((size / 4) as u32),
        size => Err(Error::invalid(call, format!("its elements have {size} bytes, which must be a multiple of 4"))),
    }
}

/// Refuses two spans that share a byte. Each comes with its role, such as "the input".
pub(crate) fn apart(call: &str, a: (&'static str, UntypedSpan<'_>), b: (&'static str, UntypedSpan<'_>)) -> Result<()> {
    let (start, end) = (a.1.offset().max(b.1.offset()), (a.1.offset() + a.1.size()).min(b.1.offset() + b.1.size()));
    if start < end && a.1.buffer() == b.1.buffer() {
        let subject = format!("{call}: part of buffer {:?}", a.1.buffer().label());
        return Err(Error::conflict(subject, a.0, b.0, "give each its own range or buffer"));
    }
    Ok(())
}

/// How many tiles of `size` elements a shader can move 16 bytes at a time, of the `len` that each span has.
pub(crate) fn wide_tiles(spans: &[UntypedSpan<'_>], len: u32, size: u32) -> u32 {
    if spans.iter().all(|span| span.offset().is_multiple_of(16)) { len / size } else { 0 }
}
