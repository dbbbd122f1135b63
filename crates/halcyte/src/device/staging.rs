//! Memory that lasts for one command list: for uploads, for readbacks, and as scratch space on the GPU.
//!
//! A belt keeps its chunks from one recording to the next, so a warm one takes no lock and allocates nothing.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::core::{Backend, Core};
use super::memory::is_exhaustion;
use super::uniforms::UniformGroups;
use crate::Result;
use crate::error::within;
use crate::hal::{self, Access, Memory, State};
use crate::track::ResourceAccess;

/// A buffer that is destroyed as soon as it is dropped. Its belt drops it only when the GPU is not using it.
pub(crate) struct Chunk {
    backend: Arc<Backend>,
    pub raw: hal::Buffer,
    size: u64,
    /// For a readback: the value of the submit that fills it, or 0 until there is one.
    pub submit: AtomicU64,
    pub groups: UniformGroups,
}

const NAME: &str = "staging memory";
/// A larger chunk has no room to spare, since the offset of a uniform buffer in it would not fit 32 bits.
const MOST_SHARED: u64 = 1 << 32;

impl Chunk {
    /// Stands for the submit of an encoder that was dropped instead.
    pub const NEVER: u64 = u64::MAX;

    fn new(core: &Core, memory: Memory, in_place: bool, size: u64) -> Result<Self> {
        within(NAME, "the size in bytes of one command's data", size, core.info.limits.max_buffer_size & !15)?;
        let desc = hal::BufferDesc::new(size).label("staging").memory(memory).read_in_place(in_place);
        // SAFETY: the size is a multiple of 16 and within the limit.
        let create = || unsafe { core.hal().create_buffer(&desc) };
        let mut created = create();
        if created.as_ref().is_err_and(is_exhaustion) {
            core.reclaim()?;
            created = create();
        }
        let raw = created.map_err(|error| core.fail(format_args!("{size} bytes of {NAME}"), error))?;
        core.backend.staging.fetch_add(size, Ordering::Relaxed);
        let chunk = Self {
            backend: core.backend.clone(),
            raw,
            size,
            submit: AtomicU64::new(0),
            groups: UniformGroups::default(),
        };
        if memory != Memory::Device && raw.mapped.is_none() {
            return Err(core.fail(NAME, hal::Error::Unsupported("mapping".into())));
        }
        Ok(chunk)
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        // SAFETY: see the type. A `Readback` outlives the belt's hold only after the same moment.
        unsafe {
            self.groups.destroy(&self.backend);
            self.backend.raw.destroy_buffer(self.raw.id);
        }
        self.backend.staging.fetch_sub(self.size, Ordering::Relaxed);
    }
}

/// Some bytes of staging or scratch memory.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct StagingSlice {
    /// Where they are.
    pub range: hal::BufferRange,
    /// The address through which shaders read them.
    pub read_address: u64,
    /// The address through which shaders write them.
    pub write_address: u64,
}

impl StagingSlice {
    /// Some of them.
    #[inline]
    pub fn part(&self, offset: u64, size: u64) -> hal::BufferRange {
        hal::BufferRange::new(self.range.buffer, self.range.offset + offset, size)
    }

    /// An access to scratch memory. Uploads and readbacks are used once, have no state, and need none.
    pub fn access(&self, mask: Access, state: State) -> ResourceAccess {
        ResourceAccess::internal(self.range.buffer, self.range.offset, self.range.size, mask, state)
    }
}

/// Chunks are powers of two between these sizes. A larger request gets one of about its own size.
const SMALLEST: u64 = 256;
const LARGEST: u64 = 4 << 20;
const CLASSES: usize = (LARGEST / SMALLEST).ilog2() as usize + 2;
/// A `Readback` keeps its chunk alive, so only chunks of this size are shared by several.
const SHARED_READBACK: u64 = 4 << 10;
/// How many chunks that are still held by a `Readback` a belt hopes to get back.
const MOST_LENT: usize = 64;

/// A linear allocator over chunks.
pub(crate) struct StagingBelt {
    memory: Memory,
    in_place: bool,
    /// The size of a recording's first chunk. Each further one is twice as large.
    first_size: u64,
    /// Each with the number of its bytes that are taken. The last has room.
    active: Vec<(Arc<Chunk>, u64)>,
    /// By [`class`].
    spare: [Vec<Arc<Chunk>>; CLASSES],
    lent: VecDeque<Arc<Chunk>>,
    bytes: u64,
}

fn class(size: u64) -> usize {
    if size > LARGEST { CLASSES - 1 } else { (size / SMALLEST).ilog2() as usize }
}

impl StagingBelt {
    pub fn new(memory: Memory) -> Self {
        let (active, spare, lent) = Default::default();
        Self { memory, in_place: false, first_size: 64 << 10, active, spare, lent, bytes: 0 }
    }

    /// A belt for commands that are kept, which takes little more than they need.
    pub fn compact(memory: Memory) -> Self {
        Self { first_size: SMALLEST, ..Self::new(memory) }
    }

    /// Makes a new upload belt one that shaders [read in place](hal::BufferDesc::read_in_place).
    pub fn read_in_place(self) -> Self {
        Self { in_place: true, ..self }
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Makes all of it free again. The GPU is done with it.
    #[inline]
    pub fn reset(&mut self) {
        if !self.active.is_empty() {
            self.recycle();
        }
    }

    fn recycle(&mut self) {
        self.lent.extend(self.active.drain(..).map(|(chunk, _)| chunk));
        for _ in 0..self.lent.len() {
            let Some(mut chunk) = self.lent.pop_front() else { break };
            if self.memory != Memory::Readback || Arc::get_mut(&mut chunk).is_some() {
                self.spare[class(chunk.size)].push(chunk);
            } else {
                self.lent.push_back(chunk);
            }
        }
        let excess = self.lent.len().saturating_sub(MOST_LENT);
        self.bytes -= self.lent.drain(..excess).map(|chunk| chunk.size).sum::<u64>();
    }

    pub fn free(&mut self) {
        *self = Self { first_size: self.first_size, in_place: self.in_place, ..Self::new(self.memory) };
    }

    pub fn active(&self) -> impl ExactSizeIterator<Item = &Arc<Chunk>> {
        self.active.iter().map(|(chunk, _)| chunk)
    }

    /// The chunk of the slice that was taken last.
    pub fn last_chunk(&self) -> &Arc<Chunk> {
        &self.active[self.active.len() - 1].0
    }

    /// Makes room for `size` bytes at a multiple of `alignment` in the [last chunk](Self::last_chunk), and gives their offset.
    #[inline]
    pub fn reserve(&mut self, core: &Core, size: u64, alignment: u64) -> Result<u64> {
        let room = self.active.last().map(|(chunk, taken)| (taken.next_multiple_of(alignment), chunk.size));
        match room {
            Some((offset, end)) if offset.saturating_add(size) <= end => Ok(offset),
            _ => self.next_chunk(core, size).map(|()| 0),
        }
    }

    /// Takes `size` bytes at a multiple of `alignment`.
    #[inline]
    pub fn take(&mut self, core: &Core, size: u64, alignment: u64) -> Result<StagingSlice> {
        let offset = self.reserve(core, size, alignment)?;
        let last = self.active.len() - 1;
        let (chunk, taken) = &mut self.active[last];
        *taken = offset + size;
        let hal::Buffer { id, read_address, write_address, .. } = chunk.raw;
        Ok(StagingSlice {
            range: hal::BufferRange::new(id, offset, size),
            read_address: read_address + offset,
            write_address: write_address + offset,
        })
    }

    /// Takes bytes of a readback belt, in a chunk that is at most about twice their size, or small.
    pub fn take_to_keep(&mut self, core: &Core, size: u64, alignment: u64) -> Result<StagingSlice> {
        if self.active.last().is_some_and(|(chunk, _)| chunk.size > SHARED_READBACK) {
            self.next_chunk(core, size)?;
        }
        self.take(core, size, alignment)
    }

    /// Takes bytes of an upload belt, and lends them to be filled.
    #[inline]
    pub fn stage(&mut self, core: &Core, size: u64, alignment: u64) -> Result<(StagingSlice, &mut [u8])> {
        assert!(self.memory == Memory::Upload);
        let slice = self.take(core, size, alignment)?;
        // SAFETY: an upload chunk is mapped. Nothing else has these bytes, and the GPU reads them only after the submit.
        let bytes = unsafe {
            let start = self.last_chunk().raw.mapped.unwrap_unchecked().add(slice.range.offset as usize);
            std::slice::from_raw_parts_mut(start.as_ptr(), size as usize)
        };
        Ok((slice, bytes))
    }

    /// Makes what was staged in an upload belt visible to the GPU.
    pub fn flush(&self, core: &Core) -> Result<()> {
        self.active.iter().filter(|(_, taken)| *taken > 0).try_for_each(|(chunk, taken)| {
            // SAFETY: the range is inside an upload buffer.
            unsafe { core.hal().flush(chunk.raw.id, 0..*taken) }.map_err(|error| core.fail(NAME, error))
        })
    }

    #[cold]
    fn next_chunk(&mut self, core: &Core, needed: u64) -> Result<()> {
        let kept = self.memory == Memory::Readback;
        let usual = if kept { SHARED_READBACK } else { (self.first_size << self.active.len().min(16)).min(LARGEST) };
        let size = match needed.max(usual) {
            size @ ..=LARGEST => size.next_power_of_two(),
            size @ ..MOST_SHARED => size.next_multiple_of(64 << 10),
            size => size.checked_next_multiple_of(16).unwrap_or(u64::MAX),
        };
        let (classes, most) = if kept { (1, size.saturating_mul(2)) } else { (CLASSES, u64::MAX) };
        let spare = self.spare[class(size)..].iter_mut().take(classes).find_map(|chunks| {
            let position = chunks.iter().rposition(|chunk| (size..=most).contains(&chunk.size))?;
            Some(chunks.swap_remove(position))
        });
        let chunk = match spare {
            Some(chunk) => chunk,
            None => Arc::new(Chunk::new(core, self.memory, self.in_place, size).inspect(|_| self.bytes += size)?),
        };
        chunk.submit.store(0, Ordering::Relaxed);
        self.active.push((chunk, 0));
        Ok(())
    }
}

#[cfg(all(test, target_pointer_width = "64"))]
mod tests {
    use super::*;
    use crate::{Device, DeviceDesc, Limits};

    #[test]
    fn nothing_is_staged_at_an_offset_past_32_bits() {
        let mut model = loom::model::Builder::new();
        (model.preemption_bound, model.max_branches) = (Some(0), 1 << 20);
        let test = || {
            let mut limits = Limits::default();
            limits.max_buffer_size = 8 << 30;
            let backend = halcyte_layers::Null::new().limits(limits).memory_size(8 << 30);
            let device = Device::from_hal(Box::new(backend), &DeviceDesc::default()).unwrap();
            let mut belt = StagingBelt::new(Memory::Upload);
            belt.take(&device.core, (4 << 30) + 100, 16).unwrap();
            assert_eq!(belt.take(&device.core, 256, 256).unwrap().range.offset, 0);
        };
        model.check(move || loom::thread::Builder::new().stack_size(1 << 18).spawn(test).unwrap().join().unwrap());
    }
}
