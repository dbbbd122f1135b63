//! C's pointers, arrays, strings and chains.
//!
//! Rust cannot make one that points to anything but what it leaks, or lends for one call. Any other came from C, whose
//! side of the contract is that it is null or valid during the call. That is why reading them is safe.

use std::ffi::{CStr, c_char, c_void};
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::Arc;

use engine::{Label, Result};

use super::{Enum, SType};
use crate::logging::logged;

/// A `T const *`, or the handle of an object.
#[repr(transparent)]
pub struct Ptr<T>(*const T);

/// A pointer to what a call fills in.
pub type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

pub fn required<T>(out: Option<&mut T>) -> Result<&mut T> {
    out.ok_or_else(|| error!(Invalid, "the struct to fill in is null"))
}

pub fn fill<T>(out: Out<'_, T>, value: impl FnOnce() -> T) {
    if let Some(out) = logged(required(out)) {
        out.write(value());
    }
}

/// # Safety
///
/// C gave `count` with `items`, as an array that the call may write. The result does not outlive the call.
pub unsafe fn slice_mut<'a, T>(what: &str, items: *mut T, count: usize) -> Result<&'a mut [T]> {
    check_array(what, items, count)?;
    // SAFETY: passed on to the caller.
    Ok(if count == 0 { &mut [] } else { unsafe { std::slice::from_raw_parts_mut(items, count) } })
}

#[inline]
fn check_array<T>(what: &str, items: *const T, count: usize) -> Result<()> {
    let possible = count == 0 || !items.is_null() && count <= isize::MAX as usize / size_of::<T>();
    if possible { Ok(()) } else { Err(error!(Invalid, "there cannot be {count} {what} at the address {items:p}")) }
}

impl<T> Ptr<T> {
    #[inline]
    pub fn optional(&self) -> Option<&T> {
        // SAFETY: see the module.
        unsafe { self.0.as_ref() }
    }

    #[inline]
    pub fn required(&self, what: &str) -> Result<&T> {
        self.optional().ok_or_else(|| error!(Invalid, "{what} is null"))
    }

    /// # Safety
    ///
    /// `count` is the one that C gave with this pointer.
    #[inline]
    pub unsafe fn slice(&self, what: &str, count: usize) -> Result<&[T]> {
        check_array(what, self.0, count)?;
        // SAFETY: the caller vouches for the count.
        Ok(if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(self.0, count) } })
    }

    /// A handle that owns this reference.
    pub fn share(object: Arc<T>) -> Self {
        Self(Arc::into_raw(object))
    }

    /// The reference that a handle owns.
    ///
    /// # Safety
    ///
    /// It is null, or came from [`share`](Self::share) and its owner gives it up.
    pub unsafe fn unshare(self) -> Option<Arc<T>> {
        // SAFETY: passed on to the caller.
        (!self.0.is_null()).then(|| unsafe { Arc::from_raw(self.0) })
    }
}

impl Ptr<c_void> {
    /// # Safety
    ///
    /// `size` is the one that C gave with this pointer.
    #[inline]
    pub unsafe fn bytes(&self, size: usize) -> Result<&[u8]> {
        // SAFETY: passed on to the caller. The two kinds of pointer have one layout.
        unsafe { (*ptr::from_ref(self).cast::<Ptr<u8>>()).slice("bytes", size) }
    }
}

impl<T> Default for Ptr<T> {
    fn default() -> Self {
        Self(ptr::null())
    }
}

/// Two fields: a count, and then a pointer.
#[repr(C)]
pub struct Array<T>(usize, Ptr<T>);

impl<T> Array<T> {
    pub fn get(&self, what: &str) -> Result<&[T]> {
        // SAFETY: the two fields belong together.
        unsafe { self.1.slice(what, self.0) }
    }

    pub fn map<'a, U>(&'a self, what: &str, convert: impl FnMut(&'a T) -> Result<U>) -> Result<Vec<U>> {
        self.get(what)?.iter().map(convert).collect()
    }

    /// An array for C to keep, until it calls a `FreeMembers` function.
    pub fn leak(items: Vec<T>) -> Self {
        if items.is_empty() {
            Self(0, Ptr::default())
        } else {
            Self(items.len(), Ptr(Box::into_raw(items.into_boxed_slice()).cast()))
        }
    }

    /// # Safety
    ///
    /// It is null, or came from [`leak`](Self::leak) and has not been freed.
    pub unsafe fn free(self) {
        if !self.1.0.is_null() {
            // SAFETY: passed on to the caller.
            drop(unsafe { Box::from_raw(ptr::slice_from_raw_parts_mut(self.1.0.cast_mut(), self.0)) });
        }
    }
}

/// `WGPUStringView`.
#[repr(C)]
pub struct StringView {
    pub(super) data: Ptr<u8>,
    pub(super) length: usize,
}

impl StringView {
    /// The length of a string that ends with a zero, or of no string.
    pub(super) const STRLEN: usize = usize::MAX;

    fn bytes(&self) -> Result<Option<&[u8]>> {
        match self.length {
            Self::STRLEN if self.data.0.is_null() => Ok(None),
            // SAFETY: with this length, C promises a terminator.
            Self::STRLEN => Ok(Some(unsafe { CStr::from_ptr(self.data.0.cast::<c_char>()) }.to_bytes())),
            // SAFETY: the two fields belong together.
            length => unsafe { self.data.slice("bytes of a string", length) }.map(Some),
        }
    }

    pub fn optional(&self, what: &str) -> Result<Option<&str>> {
        let text = self.bytes()?.map(str::from_utf8).transpose();
        text.map_err(|error| error!(Invalid, "{what} is not UTF-8: {error}"))
    }

    /// The null value is the empty string.
    pub fn get(&self, what: &str) -> Result<&str> {
        Ok(self.optional(what)?.unwrap_or_default())
    }

    /// As much of it as is UTF-8, since no call should fail for a name.
    pub fn label(&self) -> Label<'_> {
        Some(self.bytes().ok()??.utf8_chunks().next()?.valid())
    }

    /// # Safety
    ///
    /// The result is not read once `text` has gone.
    pub unsafe fn lend(text: &str) -> Self {
        Self { data: Ptr(text.as_ptr()), length: text.len() }
    }

    /// A string for C to keep, until it calls a `FreeMembers` function. A zero follows it.
    pub fn leak(text: &str) -> Self {
        Self { data: Array::leak([text.as_bytes(), &[0]].concat()).1, length: text.len() }
    }

    /// # Safety
    ///
    /// It is null, or came from [`leak`](Self::leak) and has not been freed.
    pub unsafe fn free(self) {
        // SAFETY: passed on to the caller.
        unsafe { Array(self.length.wrapping_add(1), self.data).free() }
    }
}

/// `WGPUChainedStruct`.
#[repr(C)]
pub struct ChainedStruct {
    pub(super) next: Chain,
    pub(super) s_type: Enum<SType>,
}

/// A struct that can be chained to another.
///
/// # Safety
///
/// It has the layout of the header's struct of this type.
pub unsafe trait Extension {
    const TYPE: SType;
}

/// A `nextInChain`.
#[repr(transparent)]
#[derive(Default)]
pub struct Chain(*mut ChainedStruct);

/// A chain that is known to end.
pub struct Links<'a>(&'a Chain);

impl Chain {
    fn links(&self) -> impl Iterator<Item = (Enum<SType>, *mut ChainedStruct)> {
        let mut next = self.0;
        std::iter::from_fn(move || {
            // SAFETY: see the module.
            let link = unsafe { next.as_ref() }?;
            Some((link.s_type, std::mem::replace(&mut next, link.next.0)))
        })
    }

    /// Checks that it has only these structs, and none twice, which also finds a loop.
    #[inline]
    pub fn allow(&self, allowed: &[SType]) -> Result<Links<'_>> {
        let mut seen = 0u32;
        for (kind, _) in self.links() {
            let kind = kind.required()?;
            let Some(position) = allowed.iter().position(|allowed| *allowed == kind) else {
                return Err(error!(Invalid, "{kind:?} cannot be chained here"));
            };
            if seen & (1 << position) != 0 {
                return Err(error!(Invalid, "{kind:?} is chained twice"));
            }
            seen |= 1 << position;
        }
        Ok(Links(self))
    }

    #[inline]
    pub fn none(&self) -> Result<()> {
        self.allow(&[]).map(drop)
    }

    /// The one struct that it may have.
    pub fn only<T: Extension>(&self) -> Result<Option<&T>> {
        Ok(self.allow(&[T::TYPE])?.get())
    }
}

impl<'a> Links<'a> {
    fn find<T: Extension>(&self) -> Option<*mut T> {
        self.0.links().find(|link| link.0.required().is_ok_and(|kind| kind == T::TYPE)).map(|link| link.1.cast())
    }

    pub fn get<T: Extension>(&self) -> Option<&'a T> {
        // SAFETY: a link of this type starts such a struct.
        self.find().map(|link| unsafe { &*link })
    }

    /// # Safety
    ///
    /// The chain is that of a struct that the call fills in.
    pub unsafe fn get_mut<T: Extension>(&mut self) -> Option<&mut T> {
        // SAFETY: a link of this type starts such a struct, which the caller says may be written.
        self.find().map(|link| unsafe { &mut *link })
    }
}
