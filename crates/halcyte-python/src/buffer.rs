//! Buffers, and ranges of them.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use halcyte::{Buffer, BufferDesc, Data, SpanMut, UntypedSpan};
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;

use crate::cuda::Mapping;
use crate::error::{Result, failure};
use crate::fork::Local;
use crate::host;
use crate::wait::lock_briefly;

/// The memory that a buffer and all its slices share.
pub struct Storage {
    /// Where CUDA sees it, once it is in memory that can be shared.
    pub mapping: OnceLock<Mapping>,
    /// Whether CUDA's users have been given its address.
    pub is_exported: AtomicBool,
    /// How many encoders and recordings name the present buffer, which must then not be replaced.
    holds: AtomicUsize,
    buffer: Mutex<Buffer<u8>>,
}

impl Storage {
    pub fn new(buffer: Buffer<u8>) -> Arc<Local<Self>> {
        let (mapping, buffer) = (OnceLock::new(), Mutex::new(buffer));
        Arc::new(Local::new(Self { mapping, is_exported: false.into(), holds: 0.into(), buffer }))
    }

    pub fn buffer(&self) -> Buffer<u8> {
        lock_briefly(&self.buffer).clone()
    }

    pub fn is_exported(&self) -> bool {
        self.is_exported.load(Ordering::Relaxed)
    }

    /// Whether another buffer may take the place of the present one.
    pub fn can_move(&self) -> bool {
        self.holds.load(Ordering::Relaxed) == 0 && self.buffer().to_ref().is_err()
    }

    pub fn replace(&self, buffer: Buffer<u8>) -> Buffer<u8> {
        std::mem::replace(&mut lock_briefly(&self.buffer), buffer)
    }
}

/// Keeps a storage from moving.
pub struct Hold(pub Arc<Local<Storage>>);

impl Hold {
    pub fn new(storage: &Arc<Local<Storage>>) -> Self {
        storage.holds.fetch_add(1, Ordering::Relaxed);
        Self(storage.clone())
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.holds.fetch_sub(1, Ordering::Relaxed);
    }
}

/// A range of a buffer, in bytes.
#[pyclass(frozen, module = "halcyte._native")]
pub struct Span {
    pub storage: Arc<Local<Storage>>,
    #[pyo3(get)]
    pub offset: usize,
    #[pyo3(get)]
    pub size: usize,
    /// Stands for the device, the dtype and the shape of a row, so that a kernel checks those once. Zero stands for none.
    pub kind: u64,
}

impl Span {
    pub fn whole(storage: Arc<Local<Storage>>) -> Self {
        Self { offset: 0, size: storage.buffer().len(), kind: 0, storage }
    }

    pub fn resolve(&self) -> Result<Range> {
        Ok(Range { buffer: self.storage.ours()?.buffer(), bytes: self.offset..self.offset + self.size })
    }
}

#[pymethods]
impl Span {
    /// Some of its bytes.
    pub fn part(&self, offset: usize, size: usize, kind: u64) -> Result<Self> {
        if offset.checked_add(size).is_none_or(|end| end > self.size) {
            return Err(failure(format!("{size} bytes at {offset} pass the end of {} bytes", self.size)));
        }
        Ok(Self { storage: self.storage.clone(), offset: self.offset + offset, size, kind })
    }

    /// The two words of a stored reference to all of its buffer.
    fn reference(&self) -> Result<[u32; 2]> {
        let buffer = self.storage.ours()?.buffer();
        if self.size != buffer.len() {
            return Err(failure("a stored reference names a whole buffer, and this is a slice"));
        }
        Ok(words(buffer.to_ref()?))
    }
}

/// The bits of a stored reference.
pub fn words<T: Data>(reference: T) -> [u32; 2] {
    const { assert!(size_of::<T>() == size_of::<[u32; 2]>()) };
    // SAFETY: the sizes are equal, and `Data` has no padding.
    unsafe { std::mem::transmute_copy(&reference) }
}

/// A [`Span`] in the buffer that its storage has now.
pub struct Range {
    pub buffer: Buffer<u8>,
    bytes: std::ops::Range<usize>,
}

impl Range {
    pub fn untyped(&self) -> halcyte::Result<UntypedSpan<'_>> {
        self.buffer.slice(self.bytes.clone()).map(Into::into)
    }

    pub fn write<T: Data>(&self) -> halcyte::Result<SpanMut<'_, T>> {
        self.untyped()?.typed()
    }

    pub fn read<T: Data>(&self) -> halcyte::Result<halcyte::Span<'_, T>> {
        self.write().map(Into::into)
    }
}

/// Bytes on their way from the GPU.
#[pyclass(frozen, module = "halcyte._native")]
pub struct Readback(pub Local<halcyte::Readback<u8>>);

#[pymethods]
impl Readback {
    /// Copies them out, once their submit is done.
    fn copy_to(&self, py: Python<'_>, mut out: PyBuffer<u8>) -> Result {
        let (readback, out) = (self.0.ours()?, host::target(&mut out)?);
        Ok(py.detach(|| readback.wait_into(out))?)
    }
}

/// Describes a buffer of the main queue.
pub fn buffer_desc(label: &str, refs: bool) -> BufferDesc<'_> {
    if refs { BufferDesc::new(label).refs() } else { BufferDesc::new(label) }
}
