//! Buffers in memory that CUDA has mapped.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use halcyte::{Buffer, BufferDesc, hal};
use halcyte_vulkan::MemoryKind;
use pyo3::prelude::*;

use super::driver::{self, Handle, MemoryDesc, RangeDesc};
use super::{Cuda, DEFAULT_STREAM, dlpack, vulkan};
use crate::buffer::{Span, Storage, buffer_desc};
use crate::context::Context;
use crate::error::{Result, failure};
use crate::fork::Local;
use crate::wait::{self, lock_briefly};

/// How many dropped buffers are kept for reuse, and how many bytes. Making one takes far longer than a kernel call.
const MOST_SPARES: usize = 32;
const MOST_SPARE_BYTES: usize = 256 << 20;

/// A buffer, and CUDA's import of its memory. The handles are zero until they are made.
#[derive(Clone)]
pub struct Import {
    buffer: Buffer<u8>,
    memory: Handle,
    address: u64,
}

impl Import {
    /// Whether nothing but its size tells it from another.
    fn is_plain(&self) -> bool {
        self.buffer.label().is_empty() && self.buffer.to_ref().is_err()
    }
}

/// Owns an import.
pub struct Mapping {
    cuda: Arc<Cuda>,
    import: Import,
}

impl Drop for Mapping {
    fn drop(&mut self) {
        let Self { cuda, import } = &*self;
        lock_briefly(&cuda.mapped).remove(&import.address);
        wait::in_destructor(|| {
            // SAFETY: the context is current. A tensor may be dropped while its kernels are still queued.
            if cuda.enter(|| unsafe { cuda.driver.cuCtxSynchronize() }).is_err() {
                return;
            }
            if import.is_plain() && import.buffer.len() <= MOST_SPARE_BYTES {
                lock_briefly(&cuda.spares).push(import.clone());
                cuda.trim_spares(MOST_SPARES);
            } else {
                cuda.unmap(import);
            }
        });
    }
}

impl Cuda {
    /// Ends an import that CUDA is done with, and that nothing else owns.
    fn unmap(&self, &Import { memory, address, .. }: &Import) {
        // SAFETY: the context is current, and nothing uses the memory.
        let unmap = || unsafe {
            (address != 0).then(|| self.driver.cuMemFree_v2(address)).transpose()?;
            (memory != 0).then(|| self.driver.cuDestroyExternalMemory(memory)).transpose()
        };
        self.enter(unmap).ok();
    }

    /// Frees the oldest spares, until there are at most so many.
    pub(super) fn trim_spares(&self, most: usize) {
        let mut spares = lock_briefly(&self.spares);
        while spares.len() > most || spares.iter().map(|spare| spare.buffer.len()).sum::<usize>() > MOST_SPARE_BYTES {
            self.unmap(&spares.remove(0));
        }
    }

    /// A buffer of undefined contents. Whatever last used a spare one has been submitted, or is a queued call.
    fn allocate(self: &Arc<Self>, label: &str, refs: bool, size: usize) -> Result<Mapping> {
        let mut spares = lock_briefly(&self.spares);
        let found = spares.iter().rposition(|spare| label.is_empty() && !refs && spare.buffer.len() == size);
        if let Some(index) = found {
            return Ok(Mapping { cuda: self.clone(), import: spares.remove(index) });
        }
        drop(spares);
        self.create(&buffer_desc(label, refs), size as u64).inspect_err(|_| self.trim_spares(0))
    }

    fn create(self: &Arc<Self>, desc: &BufferDesc<'_>, size: u64) -> Result<Mapping> {
        let device = &self.device;
        halcyte::error::within("a buffer", "its size in bytes", size, device.limits().max_buffer_size & !15)?;
        let padded = hal::BufferDesc::new(size.next_multiple_of(16).max(16));
        // SAFETY: the size is a multiple of 16, above 0 and within the limit. The buffer is new, and has one owner.
        let (buffer, exported) = unsafe {
            let (raw, exported) = vulkan(device).map_err(failure)?.export_buffer(&padded, MemoryKind::Opaque)?;
            (device.adopt_buffer(desc, raw, size).inspect_err(|_| device.hal().destroy_buffer(raw.id))?, exported)
        };
        let mut import = Import { buffer: buffer.typed()?, memory: 0, address: 0 };
        // SAFETY: the context is current, and the handle is of a dedicated allocation of this size on its GPU.
        let map = || unsafe {
            let (kind, size, flags) = (driver::OPAQUE_MEMORY, exported.size, driver::MEMORY_DEDICATED);
            driver::import(exported.handle, |handle| {
                let desc = MemoryDesc { kind, handle, size, flags, ..Default::default() };
                self.driver.cuImportExternalMemory(&mut import.memory, &desc)
            })?;
            let whole = RangeDesc { size, ..Default::default() };
            self.driver.cuExternalMemoryGetMappedBuffer(&mut import.address, import.memory, &whole)
        };
        self.enter(map).inspect_err(|_| self.unmap(&import)).map_err(failure)?;
        Ok(Mapping { cuda: self.clone(), import })
    }

    fn register(&self, storage: &Arc<Local<Storage>>, mapping: Mapping) {
        lock_briefly(&self.mapped).insert(mapping.import.address, Arc::downgrade(storage));
        storage.mapping.get_or_init(|| mapping);
    }

    /// The range that is mapped at an address, if all of it is one buffer's.
    pub fn find(&self, address: u64, size: usize) -> Option<Span> {
        let nearest =
            lock_briefly(&self.mapped).range(..=address).next_back().map(|(&start, weak)| (start, weak.clone()));
        let (start, storage) = nearest?;
        Span::whole(storage.upgrade()?).part((address - start).try_into().ok()?, size, 0).ok()
    }
}

/// A buffer of zeros that never has to move.
pub fn zeros(py: Python<'_>, context: &Context, label: &str, refs: bool, size: usize) -> Result<Span> {
    let cuda = context.cuda(py)?;
    let mapping = py.detach(|| cuda.allocate(label, refs, size))?;
    let buffer = mapping.import.buffer.clone();
    // Every submit, and so every use, comes after the queued calls.
    context.queue(py, 0, None, |encoder| Ok(encoder.clear(buffer.span_mut())?))?;
    let storage = Storage::new(buffer);
    cuda.register(&storage, mapping);
    Ok(Span::whole(storage))
}

/// Moves a buffer into shared memory unless it is there, and gives its address.
///
/// Ordinary buffers are cut from blocks that cannot be exported, which makes them far cheaper to create.
fn share(py: Python<'_>, context: &Context, storage: &Arc<Local<Storage>>) -> Result<u64> {
    let cuda = context.cuda(py)?;
    // The queue's lock keeps two threads from both moving it.
    context.queue(py, 0, None, |encoder| {
        if let Some(mapping) = storage.mapping.get() {
            return Ok(mapping.import.address);
        }
        if !storage.can_move() {
            return Err(failure(
                "the buffer cannot move to memory that CUDA shares, since a recording or an open encoder names it, \
                 or it gives references: create it with cuda=True",
            ));
        }
        let old = storage.buffer();
        let mapping = py.detach(|| cuda.allocate(old.label(), false, old.len()))?;
        let Import { buffer: new, address, .. } = mapping.import.clone();
        encoder.copy(old.span(), new.span_mut())?;
        storage.replace(new);
        cuda.register(storage, mapping);
        Ok(address)
    })
}

/// A DLPack capsule of a span, whose numbers have a type code and a number of bits.
///
/// Its contents are ready for `stream`. With none, the consumer orders nothing but through the current streams.
pub fn export<'py>(
    py: Python<'py>,
    context: &Context,
    span: &Span,
    shape: Vec<i64>,
    number: (u8, u8),
    stream: Option<usize>,
) -> Result<Bound<'py, PyAny>> {
    let layout = dlpack::Layout::new(shape, number, span)?;
    span.storage.ours()?;
    let address = share(py, context, &span.storage)?;
    span.storage.is_exported.store(true, Ordering::Relaxed);
    let cuda = context.cuda(py)?;
    let current = cuda.current_streams(py)?;
    if stream.is_none_or(|stream| current.streams.contains(&stream.max(DEFAULT_STREAM))) {
        context.submit(py, Vec::new(), Some(&current))?;
    } else {
        context.finish(py, Some(&current))?;
    }
    Ok(dlpack::capsule(py, layout, cuda.index, address + span.offset as u64, span.storage.clone())?)
}
