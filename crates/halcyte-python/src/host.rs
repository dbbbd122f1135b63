//! The bytes of a Python array, lent to a copy.
//!
//! The buffer protocol keeps them where they are, and the package pins NumPy's arrays, which ignore that. Another
//! thread may still write them. They only ever pass through `memcpy`, so the worst that it gets is a mix of old and new.

use std::ptr::NonNull;

use pyo3::buffer::PyBuffer;

use crate::error::{Result, failure};

fn locate(buffer: &PyBuffer<u8>) -> Result<NonNull<[u8]>> {
    if !buffer.is_c_contiguous() {
        return Err(failure("the bytes are not contiguous"));
    }
    let start = NonNull::new(buffer.buf_ptr().cast());
    Ok(NonNull::slice_from_raw_parts(start.unwrap_or(NonNull::dangling()), start.map_or(0, |_| buffer.len_bytes())))
}

/// The source of a copy.
pub fn source(buffer: &PyBuffer<u8>) -> Result<&[u8]> {
    // SAFETY: the exporter keeps these bytes for as long as `buffer` lives, and nothing depends on their values.
    Ok(unsafe { locate(buffer)?.as_ref() })
}

/// The target of a copy.
pub fn target(buffer: &mut PyBuffer<u8>) -> Result<&mut [u8]> {
    if buffer.readonly() {
        return Err(failure("the bytes are read-only"));
    }
    // SAFETY: as in `source`, and the exporter lets them be written.
    Ok(unsafe { locate(buffer)?.as_mut() })
}
