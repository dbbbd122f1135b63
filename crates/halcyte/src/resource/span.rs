//! Ranges of a buffer, as bytes.

use std::ops::{Bound, RangeBounds};

use crate::error::within;
use crate::hal::{self, Access, State};
use crate::track::{Part, ResourceAccess};
use crate::{Error, Result, UntypedBuffer};

/// A range of a buffer, in bytes.
#[derive(Clone, Copy, Debug)]
#[doc(alias = "BufferSlice")]
pub struct UntypedSpan<'a> {
    pub(crate) buffer: &'a UntypedBuffer,
    pub(crate) offset: u64,
    pub(crate) size: u64,
}

impl<'a> UntypedSpan<'a> {
    /// The buffer.
    pub fn buffer(&self) -> &'a UntypedBuffer {
        self.buffer
    }

    /// The position of its first byte in the buffer.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Its size in bytes.
    pub fn size(&self) -> u64 {
        self.size
    }

    #[inline]
    pub(crate) fn check_elements(&self, element: u64) -> Result<()> {
        let alignment = 1 << element.trailing_zeros().min(4);
        if self.size.is_multiple_of(element) && self.offset.is_multiple_of(alignment) {
            // Only a 32-bit host can fail this.
            return within(self.buffer.name(), "the number of elements", self.size / element, usize::MAX as u64);
        }
        self.refuse_elements(element, alignment)
    }

    #[cold]
    fn refuse_elements(&self, element: u64, alignment: u64) -> Result<()> {
        let Self { offset, size, .. } = self;
        let rule = format!("they must be whole elements, and start at a multiple of {alignment}");
        Err(Error::invalid(
            self.buffer.name(),
            format!("{size} bytes at {offset} cannot be elements of {element} bytes: {rule}"),
        ))
    }

    /// Bytes that are known to lie inside.
    #[inline]
    pub(crate) fn part(self, offset: u64, size: u64) -> Self {
        debug_assert!(offset + size <= self.size);
        Self { offset: self.offset + offset, size, ..self }
    }

    #[inline]
    pub(crate) fn elements(self, what: &str, range: impl RangeBounds<usize>, element: u64) -> Result<Self> {
        let len = self.size / element;
        let start = match range.start_bound() {
            Bound::Included(&start) => start as u64,
            Bound::Excluded(&start) => (start as u64).saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => (end as u64).saturating_add(1),
            Bound::Excluded(&end) => end as u64,
            Bound::Unbounded => len.max(start),
        };
        if start <= end && end <= len {
            Ok(self.part(start * element, (end - start) * element))
        } else {
            Err(self.bad_range(what, start, end, len))
        }
    }

    #[cold]
    fn bad_range(self, what: &str, start: u64, end: u64, len: u64) -> Error {
        let name = self.buffer.name();
        match end.checked_sub(start) {
            Some(count) => {
                Error::out_of_range(name, format!("{what} of {count} elements at {start}"), format!("{len} elements"))
            }
            None => Error::invalid(name, format!("the range {start}..{end} ends before it starts")),
        }
    }

    #[inline]
    pub(crate) fn access(&self, access: Access, state: State) -> ResourceAccess {
        let inner = &*self.buffer.inner;
        let part = Part::Buffer { id: inner.raw.id, range: (self.offset, self.offset + self.size) };
        ResourceAccess {
            part,
            mask: access,
            state,
            gives_refs: inner.reference.is_some(),
            discard: false,
            internal: false,
        }
    }

    #[inline]
    pub(crate) fn hal(&self) -> hal::BufferRange {
        hal::BufferRange::new(self.buffer.id(), self.offset, self.size)
    }
}
