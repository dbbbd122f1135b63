//! Memory that lasts for one encoder: for uploads, for readbacks, and as scratch space on the GPU.
//!
//! A recorder keeps its chunks from one encoder to the next, so a warm one takes no lock and allocates nothing.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::device::core::{Backend, Core};
use crate::device::memory::is_exhaustion;
use crate::error::within;
use crate::hal::{self, Access, Memory, State};
use crate::track::ResourceAccess;
use crate::{Result, error};

/// A buffer that is destroyed as soon as it is dropped. Its recorder drops it only when the GPU is not using it.
pub(crate) struct Chunk {
    backend: Arc<Backend>,
    pub raw: hal::Buffer,
    size: u64,
    /// For a readback: the value of the submit that fills it, or 0 until there is one.
    pub submit: AtomicU64,
}

impl Chunk {
    /// Stands for the submit of an encoder that was dropped instead.
    pub const NEVER: u64 = u64::MAX;

    fn new(core: &Core, memory: Memory, size: u64) -> Result<Self> {
        within(
            "staging memory",
            "the size in bytes of one command's data",
            size,
            core.info.limits.max_buffer_size & !15,
        )?;
        // SAFETY: the size is a multiple of 16 and within the limit.
        let create =
            || unsafe { core.hal().create_buffer(&hal::BufferDesc::new(size).label("staging").memory(memory)) };
        let mut created = create();
        if created.as_ref().is_err_and(is_exhaustion) {
            // A queue's locks may be held, so this reclaims what it can without submitting.
            core.wait_for_all()?;
            core.collect(true);
            core.trim_pools();
            created = create();
        }
        let raw = created.map_err(|error| core.fail(format_args!("{size} bytes of staging memory"), error))?;
        core.backend.staging.fetch_add(size, Ordering::Relaxed);
        let chunk = Self { backend: core.backend.clone(), raw, size, submit: AtomicU64::new(0) };
        if memory != Memory::Device && raw.mapped.is_none() {
            return Err(error::Backend {
                subject: "staging memory".into(),
                error: hal::Error::Unsupported("mapping".into()),
            }
            .into());
        }
        Ok(chunk)
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        self.backend.staging.fetch_sub(self.size, Ordering::Relaxed);
        // SAFETY: see the type. A `Readback` outlives the recorder's hold only after the same moment.
        unsafe { self.backend.raw.destroy_buffer(self.raw.id) };
    }
}

/// Some bytes of a chunk.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Piece {
    pub range: hal::BufferRange,
    pub read_address: u64,
    pub write_address: u64,
}

impl Piece {
    pub fn part(&self, offset: u64, size: u64) -> hal::BufferRange {
        hal::BufferRange::new(self.range.buffer, self.range.offset + offset, size)
    }

    /// A use of scratch memory. Uploads and readbacks are used once, have no state, and need none.
    pub fn access(&self, access: Access, state: State) -> ResourceAccess {
        ResourceAccess::internal(self.range.buffer, self.range.offset, self.range.size, access, state)
    }
}

pub(crate) struct Ring {
    memory: Memory,
    /// Each with the number of its bytes that are taken. Those in use come first, and the last of them has room.
    chunks: Vec<(Arc<Chunk>, u64)>,
    used: usize,
    bytes: u64,
}

impl Ring {
    const SMALLEST: u64 = 64 << 10;
    /// Chunks double until they are this large. A larger request gets one of its own size.
    const LARGEST: u64 = 4 << 20;

    pub fn new(memory: Memory) -> Self {
        Self { memory, chunks: Vec::new(), used: 0, bytes: 0 }
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Makes all of it free again. The GPU is done with it.
    pub fn reset(&mut self) {
        self.used = 0;
    }

    pub fn free(&mut self) {
        *self = Self::new(self.memory);
    }

    pub fn in_use(&self) -> impl ExactSizeIterator<Item = (&Arc<Chunk>, u64)> {
        self.chunks[..self.used].iter().map(|(chunk, taken)| (chunk, *taken))
    }

    /// The chunk of the piece that was taken last.
    pub fn last_chunk(&self) -> &Arc<Chunk> {
        &self.chunks[self.used - 1].0
    }

    /// Takes `size` bytes at a multiple of `alignment`.
    #[inline]
    pub fn take(&mut self, core: &Core, size: u64, alignment: u64) -> Result<Piece> {
        let room =
            self.chunks[..self.used].last().map(|(chunk, taken)| (taken.next_multiple_of(alignment), chunk.size));
        let offset = match room {
            Some((offset, end)) if offset.saturating_add(size) <= end => offset,
            _ => self.next_chunk(core, size).map(|()| 0)?,
        };
        let (chunk, taken) = &mut self.chunks[self.used - 1];
        *taken = offset + size;
        let hal::Buffer { id, read_address, write_address, .. } = chunk.raw;
        Ok(Piece {
            range: hal::BufferRange::new(id, offset, size),
            read_address: read_address + offset,
            write_address: write_address + offset,
        })
    }

    /// Takes bytes of an upload ring, and lends them to be filled.
    #[inline]
    pub fn stage(&mut self, core: &Core, size: u64, alignment: u64) -> Result<(Piece, &mut [u8])> {
        assert!(self.memory == Memory::Upload);
        let piece = self.take(core, size, alignment)?;
        // SAFETY: an upload chunk is mapped. Nothing else has these bytes, and the GPU reads them only after the submit.
        let bytes = unsafe {
            let start = self.last_chunk().raw.mapped.unwrap_unchecked().add(piece.range.offset as usize);
            std::slice::from_raw_parts_mut(start.as_ptr(), size as usize)
        };
        Ok((piece, bytes))
    }

    #[cold]
    fn next_chunk(&mut self, core: &Core, size: u64) -> Result<()> {
        // A chunk that a `Readback` still holds is passed over.
        let spare = self.chunks.iter_mut().enumerate().skip(self.used).filter_map(|(position, (chunk, _))| {
            Arc::get_mut(chunk).filter(|chunk| chunk.size >= size).map(|chunk| (chunk.size, position))
        });
        let position = match spare.min() {
            Some((_, position)) => position,
            None => {
                let usual = (Self::SMALLEST << self.used.min(16)).min(Self::LARGEST);
                let size = size.max(usual).checked_next_multiple_of(Self::SMALLEST).unwrap_or(u64::MAX);
                self.chunks.push((Arc::new(Chunk::new(core, self.memory, size)?), 0));
                self.bytes += size;
                self.chunks.len() - 1
            }
        };
        self.chunks.swap(self.used, position);
        self.chunks[self.used].0.submit.store(0, Ordering::Relaxed);
        self.used += 1;
        Ok(())
    }
}
