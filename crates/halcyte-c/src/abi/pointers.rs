//! Pointers from C. One that is not null is trusted to be valid for the call, for as many elements as its count says.
//!
//! Only C, or the methods that lend it something, can make these types. That is why their methods are safe.

use std::ffi::{CStr, CString, c_char, c_void};
use std::{ptr, slice};

use super::{Result, invalid};

/// A type that C can fill.
///
/// # Safety
///
/// Any bits are a value of it.
pub unsafe trait Plain: Copy {
    /// Whether its reserved words, if it has any, are zero.
    #[inline(always)]
    fn is_known(&self) -> bool {
        true
    }

    fn zeroed() -> Self {
        // SAFETY: any bits are a value.
        unsafe { std::mem::zeroed() }
    }
}

macro_rules! plain {
    ($($(for<$parameter:ident>)? ($ty:ty)),+) => {$(
        // SAFETY: it is a number or a raw pointer.
        unsafe impl$(<$parameter: Copy>)? Plain for $ty {}
    )+};
}
plain!((u8), (u32), (i32), (u64), (usize), (f32), (f64), (*mut c_void), (Text), (Bytes), for<T> (In<T>));

// SAFETY: its elements are plain.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {}

#[cold]
#[inline(never)]
fn bad_pointer(name: &str, is_null: bool) -> super::Failure {
    invalid(format!("`{name}` is {}", if is_null { "null" } else { "misaligned, or has too many elements" }))
}

#[inline(always)]
fn check<T>(pointer: *const T, count: usize, name: &str) -> Result {
    if pointer.is_null() || !pointer.is_aligned() || count > isize::MAX as usize / size_of::<T>() {
        return Err(bad_pointer(name, pointer.is_null()));
    }
    Ok(())
}

/// `const T *`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct In<T>(*const T);

/// The same, beside a count.
pub type Array<T> = In<T>;

impl<T: Plain> In<T> {
    /// Lends C a value that its owner keeps for as long as the header says.
    pub fn lend(value: Option<&T>) -> Self {
        Self(value.map_or(ptr::null(), ptr::from_ref))
    }

    #[inline(always)]
    pub fn slice(&self, count: usize, name: &str) -> Result<&[T]> {
        if count == 0 {
            return Ok(&[]);
        }
        check(self.0, count, name)?;
        // SAFETY: it is aligned and not null, and C vouches for the rest.
        let values = unsafe { slice::from_raw_parts(self.0, count) };
        if values.iter().all(T::is_known) { Ok(values) } else { Err(unknown_fields(name)) }
    }

    #[inline(always)]
    pub fn get(&self, name: &str) -> Result<&T> {
        Ok(&self.slice(1, name)?[0])
    }

    pub fn optional(&self, name: &str) -> Result<Option<&T>> {
        Ok(self.slice((!self.0.is_null()).into(), name)?.first())
    }

    /// The descriptor, or for null one of zeros.
    pub fn or_default(&self, name: &str) -> Result<T> {
        Ok(self.optional(name)?.map_or_else(T::zeroed, |value| *value))
    }
}

#[cold]
fn unknown_fields(name: &str) -> super::Failure {
    invalid(format!("`{name}` has reserved words that are not zero. Start it as zeros, or link a newer Halcyte"))
}

/// `T *`, for a result.
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T: Plain> Out<T> {
    /// Gives C what `make` gives, or zeros if that fails. With nowhere to put it, `make` is not called.
    pub fn fill(self, make: impl FnOnce() -> Result<T>) -> Result {
        check(self.0, 1, "out")?;
        self.fill_optional(make)
    }

    /// The same, for an array of `count` results. If `make` fails, the array is left as it was.
    pub fn fill_all(self, count: usize, make: impl FnOnce() -> Result<Vec<T>>) -> Result {
        check(self.0, count, "out")?;
        let values = make()?;
        // SAFETY: it is aligned and not null, and C vouches for `count` elements.
        unsafe { self.0.copy_from_nonoverlapping(values.as_ptr(), values.len().min(count)) };
        Ok(())
    }

    /// As `fill`, for a result that C need not take.
    pub fn fill_optional(self, make: impl FnOnce() -> Result<T>) -> Result {
        if self.0.is_null() {
            return make().map(drop);
        }
        check(self.0, 1, "out")?;
        let made = make();
        // SAFETY: it is aligned and not null, and C vouches for the rest. Only now is it written, as it may be an input too.
        unsafe { self.0.write(made.as_ref().map_or_else(|_| T::zeroed(), |value| *value)) };
        made.map(drop)
    }
}

/// `const void *`, beside a size.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Bytes(In<u8>);

impl Bytes {
    #[cfg(test)]
    pub fn lend<T>(value: &T) -> Self {
        Self(In(ptr::from_ref(value).cast()))
    }

    #[inline(always)]
    pub fn get(&self, size: usize, name: &str) -> Result<&[u8]> {
        self.0.slice(size, name)
    }

    #[inline(always)]
    pub fn is_null(self) -> bool {
        self.0.0.is_null()
    }
}

/// `void *`, beside a size, for a result.
#[repr(transparent)]
pub struct BytesMut(*mut u8);

impl BytesMut {
    pub fn get<'a>(self, size: usize, name: &str) -> Result<&'a mut [u8]> {
        if size == 0 {
            return Ok(&mut []);
        }
        check(self.0, size, name)?;
        // SAFETY: it is not null, and C vouches for the rest. The bytes are only written.
        Ok(unsafe { slice::from_raw_parts_mut(self.0, size) })
    }
}

/// `const char *`, which ends in a zero and must be UTF-8.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    /// Lends C a text that its owner keeps for as long as the header says.
    pub const fn lend(text: &CStr) -> Self {
        Self(text.as_ptr())
    }

    pub fn optional(&self, name: &str) -> Result<Option<&str>> {
        if self.0.is_null() {
            return Ok(None);
        }
        // SAFETY: it is not null, and C vouches for the rest.
        let text = unsafe { CStr::from_ptr(self.0) }.to_str();
        text.map(Some).map_err(|error| invalid(format!("`{name}` is not UTF-8: {error}")))
    }

    pub fn get(&self, name: &str) -> Result<&str> {
        self.optional(name)?.ok_or_else(|| bad_pointer(name, true))
    }

    pub fn or_empty(&self, name: &str) -> Result<&str> {
        Ok(self.optional(name)?.unwrap_or_default())
    }
}

/// A text for C, with a replacement character for each zero in it.
pub fn terminated(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default()
}
