//! The null device's memory: real for buffers and heaps, only counted for textures.

use std::alloc::{self, Layout};
use std::collections::HashMap;
use std::ptr::NonNull;
use std::sync::Arc;

use halcyte_hal::{BufferRange, Error, Result};

/// How much of a new block is filled with junk. The rest is left untouched, so that a huge one costs no real memory.
const JUNK_BYTES: usize = 64 << 10;

struct Block {
    start: NonNull<u8>,
    layout: Layout,
}

// SAFETY: the block owns its memory, and the interface's contract orders every access to it.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

impl Block {
    fn new(size: u64) -> Option<Self> {
        let layout = Layout::from_size_align(usize::try_from(size).ok()?.max(1), 16).ok()?;
        // SAFETY: the layout is not empty.
        let start = NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?;
        // SAFETY: this is within the allocation.
        unsafe { start.write_bytes(0xcd, layout.size().min(JUNK_BYTES)) };
        Some(Self { start, layout })
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout.
        unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) };
    }
}

/// A range that lies within a block.
pub(super) struct Bytes {
    block: Arc<Block>,
    offset: usize,
    size: u64,
}

impl Bytes {
    pub(super) fn start(&self) -> NonNull<u8> {
        // SAFETY: the offset is within the block.
        unsafe { self.block.start.add(self.offset) }
    }

    fn slice(&self, offset: u64, size: u64) -> Option<Self> {
        (offset.checked_add(size)? <= self.size).then(|| Self {
            block: self.block.clone(),
            offset: self.offset + offset as usize,
            size,
        })
    }
}

#[derive(Default)]
pub(super) struct Objects {
    pub(super) capacity: u64,
    pub(super) used: u64,
    last_id: u64,
    /// What each object counts for, and its memory if it has any.
    live: HashMap<u64, (u64, Option<Bytes>)>,
}

impl Objects {
    pub(super) fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    fn insert(&mut self, cost: u64, bytes: impl FnOnce() -> Result<Option<Bytes>>) -> Result<u64> {
        let used = self.used.checked_add(cost).filter(|&used| used <= self.capacity).ok_or(Error::OutOfMemory)?;
        let id = self.next_id();
        self.live.insert(id, (cost, bytes()?));
        self.used = used;
        Ok(id)
    }

    pub(super) fn reserve(&mut self, size: u64) -> Result<u64> {
        self.insert(size, || Ok(None))
    }

    pub(super) fn allocate(&mut self, size: u64) -> Result<u64> {
        let block = || Block::new(size).map(Arc::new).ok_or(Error::OutOfMemory);
        self.insert(size, || Ok(Some(Bytes { block: block()?, offset: 0, size })))
    }

    pub(super) fn place(&mut self, heap: u64, offset: u64, size: u64) -> Result<u64> {
        let bytes = self.bytes(heap).and_then(|heap| heap.slice(offset, size)).ok_or(Error::OutOfMemory)?;
        self.insert(0, || Ok(Some(bytes)))
    }

    pub(super) fn free(&mut self, id: u64) {
        self.used -= self.live.remove(&id).map_or(0, |(cost, _)| cost);
    }

    pub(super) fn bytes(&self, id: u64) -> Option<&Bytes> {
        self.live.get(&id)?.1.as_ref()
    }

    /// `None` if the range has gone or never was. The command then has no effect, which a test of a faulty frontend sees.
    fn range(&self, range: BufferRange) -> Option<Bytes> {
        self.bytes(range.buffer.0)?.slice(range.offset, range.size)
    }

    pub(super) fn copy(&mut self, source: BufferRange, target: BufferRange) {
        if let (Some(source), Some(target)) = (self.range(source), self.range(target)) {
            // SAFETY: both ranges lie in live blocks, and the host does not touch what submitted work uses.
            unsafe { source.start().copy_to(target.start(), source.size.min(target.size) as usize) };
        }
    }

    pub(super) fn fill(&mut self, range: BufferRange, word: u32) {
        if let Some(bytes) = self.range(range) {
            // SAFETY: as in `copy`.
            unsafe {
                if word == 0 {
                    return bytes.start().write_bytes(0, bytes.size as usize);
                }
                (0..bytes.size as usize / 4).for_each(|at| bytes.start().cast::<u32>().add(at).write_unaligned(word));
            }
        }
    }
}
