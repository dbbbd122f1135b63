//! Buffers, heaps, and the residency set through which shaders may reach any of them.

use std::ptr::NonNull;
use std::sync::Mutex;

use halcyte_hal::extension::{Aliasing, Requirements};
use halcyte_hal::util::{Suballocation, Suballocator};
use halcyte_hal::{
    self as hal, BufferDesc, BufferId, DeviceDesc, Error, HeapId, Memory, MemoryHint, Result, TextureDesc, TextureId,
};
use objc2::rc::autoreleasepool;
use objc2::runtime::ProtocolObject;
use objc2_foundation::NSString;
use objc2_metal::*;

use crate::conv;
use crate::device::{Device, Id, Record, lock};
use crate::resource::{Texture, set_label, texture_descriptor};

/// What every buffer's start and room are multiples of: the strictest alignment that Metal asks of an offset.
const ALIGNMENT: u64 = 256;

/// A whole `MTLBuffer`, with what is worth asking it only once.
#[derive(Clone)]
pub struct Block {
    pub raw: Id<dyn MTLBuffer>,
    address: u64,
    mapped: Option<NonNull<u8>>,
}

impl Block {
    pub fn new(raw: Id<dyn MTLBuffer>) -> Self {
        let mapped = (raw.storageMode() == MTLStorageMode::Shared).then(|| raw.contents().cast());
        Self { address: raw.gpuAddress(), mapped, raw }
    }
}

/// What must be undone when a buffer is destroyed.
pub enum Origin {
    Cut(Memory, Suballocation),
    /// It is in the residency set by itself.
    Whole,
    Placed,
}

pub struct Buffer {
    pub block: Block,
    pub offset: u64,
    size: u64,
    origin: Origin,
}

impl Record for Buffer {}

impl Buffer {
    pub fn whole(block: Block, size: u64, origin: Origin) -> Self {
        Self { block, offset: 0, size, origin }
    }

    pub fn publish(self) -> hal::Buffer {
        let (address, mapped) = (self.address(), self.mapped());
        hal::Buffer::new(BufferId(self.into_id()), address).mapped(mapped)
    }

    pub fn mapped(&self) -> Option<NonNull<u8>> {
        // SAFETY: the offset lies inside the block.
        self.block.mapped.map(|start| unsafe { start.add(self.offset as usize) })
    }

    pub fn address(&self) -> u64 {
        self.block.address + self.offset
    }

    /// The native buffer, and where `offset` is in it.
    pub fn at(&self, offset: u64) -> (&ProtocolObject<dyn MTLBuffer>, usize) {
        (&self.block.raw, (self.offset + offset) as usize)
    }

    /// Where in the block a range that ends at `end` may be zeroed to. Taking in the padding lets it touch the next.
    pub fn zeroable_end(&self, end: u64) -> u64 {
        match &self.origin {
            Origin::Cut(_, piece) if end == self.size => piece.offset + piece.size,
            _ => self.offset + end,
        }
    }
}

/// Metal would track a whole block as one, and cannot see uses by address at all. Fences order them instead.
fn options(memory: Memory) -> MTLResourceOptions {
    MTLResourceOptions::HazardTrackingModeUntracked
        | match memory {
            Memory::Device => MTLResourceOptions::StorageModePrivate,
            Memory::Upload => MTLResourceOptions::StorageModeShared | MTLResourceOptions::CPUCacheModeWriteCombined,
            _ => MTLResourceOptions::StorageModeShared,
        }
}

struct Residency {
    set: Id<dyn MTLResidencySet>,
    changed: bool,
    /// Bytes that the set will let go of when it is next committed.
    leaving: usize,
    /// The bytes of all that is in it.
    bytes: usize,
}

impl Residency {
    fn commit(&mut self) {
        if std::mem::take(&mut self.changed) {
            self.set.commit();
            self.leaving = 0;
        }
    }
}

pub struct Allocator {
    device: Id<dyn MTLDevice>,
    pools: [Suballocator<Block>; 3],
    /// A residency set is not thread-safe.
    residency: Mutex<Residency>,
    block_size: u64,
}

impl Allocator {
    pub fn new(device: &Id<dyn MTLDevice>, desc: &DeviceDesc<'_>) -> Result<Self> {
        let set = device
            .newResidencySetWithDescriptor_error(&MTLResidencySetDescriptor::new())
            .map_err(|error| conv::error("creating the residency set", &error))?;
        let thrifty = desc.memory_hint == MemoryHint::Thrift || desc.memory_budget.is_some();
        let block_size = if thrifty { 1 << 20 } else { 8 << 20 };
        Ok(Self {
            device: device.clone(),
            pools: std::array::from_fn(|_| Suballocator::new(block_size as u32, desc)),
            residency: Mutex::new(Residency { set, changed: false, leaving: 0, bytes: 0 }),
            block_size,
        })
    }

    /// Makes all that is in the set resident for every command buffer of a queue.
    pub fn serve(&self, queue: &ProtocolObject<dyn MTLCommandQueue>) {
        queue.addResidencySet(&lock(&self.residency).set);
    }

    pub fn add(&self, allocation: &ProtocolObject<dyn MTLAllocation>) {
        let mut residency = lock(&self.residency);
        residency.set.addAllocation(allocation);
        residency.bytes += allocation.allocatedSize();
        residency.changed = true;
    }

    pub fn remove(&self, allocation: &ProtocolObject<dyn MTLAllocation>) {
        let mut residency = lock(&self.residency);
        residency.set.removeAllocation(allocation);
        residency.bytes = residency.bytes.saturating_sub(allocation.allocatedSize());
        residency.changed = true;
        // The set keeps the memory until it is committed, and the next submit may be far off.
        residency.leaving += allocation.allocatedSize();
        if residency.leaving as u64 >= self.block_size {
            residency.commit();
        }
    }

    pub fn allocated_bytes(&self) -> u64 {
        lock(&self.residency).bytes as u64
    }

    /// Applies the changes to the set, if there are any.
    pub fn commit(&self) {
        lock(&self.residency).commit();
    }

    /// Refuses to pass the budget. Metal would hand out the memory, but every command buffer needs all of it resident.
    pub fn check_budget(&self, bytes: u64) -> Result<()> {
        let fits = || {
            (self.device.currentAllocatedSize() as u64).saturating_add(bytes)
                <= self.device.recommendedMaxWorkingSetSize()
        };
        if !fits() {
            self.commit();
        }
        fits().then_some(()).ok_or(Error::OutOfMemory)
    }

    fn block(&self, size: u64, memory: Memory, label: &str) -> Result<Block> {
        self.check_budget(size)?;
        let raw = self.device.newBufferWithLength_options(size as usize, options(memory)).ok_or(Error::OutOfMemory)?;
        set_label(ProtocolObject::from_ref(&*raw), label);
        self.add(ProtocolObject::from_ref(&*raw));
        Ok(Block::new(raw))
    }

    pub fn buffer(&self, desc: &BufferDesc<'_>) -> Result<Buffer> {
        let &BufferDesc { label, size, memory, .. } = desc;
        let pool = &self.pools[memory as usize];
        if size > pool.max_size() {
            return Ok(Buffer::whole(self.block(size, memory, label)?, size, Origin::Whole));
        }
        let (block, piece) = pool.allocate(size, ALIGNMENT as u32, |size| self.block(size, memory, "small buffers"))?;
        Ok(Buffer { block, offset: piece.offset, size, origin: Origin::Cut(memory, piece) })
    }

    pub fn free(&self, buffer: Buffer) {
        let unused = match buffer.origin {
            Origin::Cut(memory, piece) => self.pools[memory as usize].free(&piece),
            Origin::Whole => Some(buffer.block),
            Origin::Placed => None,
        };
        if let Some(block) = unused {
            self.remove(ProtocolObject::from_ref(&*block.raw));
        }
    }
}

pub struct Heap(pub Id<dyn MTLHeap>);

impl Record for Heap {}

/// One heap takes buffers and textures of every kind, so there is one class.
fn requirements(native: MTLSizeAndAlign) -> Requirements {
    Requirements::new(native.size as u64, (native.align as u64).max(ALIGNMENT), 0)
}

// SAFETY: a placement heap puts each resource where it is told. A barrier's fences order all memory, aliased or not.
unsafe impl Aliasing for Device {
    unsafe fn buffer_requirements(&self, desc: &BufferDesc<'_>) -> Result<Requirements> {
        let (size, options) = (desc.size as usize, options(Memory::Device));
        self.0.run(|| Ok(requirements(self.0.raw().heapBufferSizeAndAlignWithLength_options(size, options))))
    }

    unsafe fn texture_requirements(&self, desc: &TextureDesc<'_>) -> Result<Requirements> {
        self.0.run(|| {
            // SAFETY: the contract makes the description valid.
            let descriptor = unsafe { texture_descriptor(desc, MTLHazardTrackingMode::Untracked) }?;
            Ok(requirements(self.0.raw().heapTextureSizeAndAlignWithDescriptor(&descriptor)))
        })
    }

    unsafe fn create_heap(&self, requirements: Requirements) -> Result<HeapId> {
        self.0.run(|| {
            self.0.allocator.check_budget(requirements.size)?;
            let descriptor = MTLHeapDescriptor::new();
            descriptor.setType(MTLHeapType::Placement);
            descriptor.setResourceOptions(options(Memory::Device));
            descriptor.setSize(requirements.size as usize);
            let raw = self.0.raw().newHeapWithDescriptor(&descriptor).ok_or(Error::OutOfMemory)?;
            raw.setLabel(Some(&NSString::from_str("aliased resources")));
            self.0.allocator.add(ProtocolObject::from_ref(&*raw));
            Ok(HeapId(Heap(raw).into_id()))
        })
    }

    unsafe fn destroy_heap(&self, heap: HeapId) {
        // SAFETY: the contract makes this the id's last use.
        autoreleasepool(|_| self.0.allocator.remove(ProtocolObject::from_ref(&*unsafe { Heap::take(heap.0) }.0)));
    }

    unsafe fn place_buffer(&self, desc: &BufferDesc<'_>, heap: HeapId, offset: u64) -> Result<hal::Buffer> {
        self.0.run(|| {
            let (size, options) = (desc.size as usize, options(Memory::Device));
            // SAFETY: the contract makes the heap live, and the buffer aligned and inside it.
            let raw = unsafe { Heap::get(heap.0).0.newBufferWithLength_options_offset(size, options, offset as usize) };
            let raw = raw.ok_or(Error::OutOfMemory)?;
            set_label(ProtocolObject::from_ref(&*raw), desc.label);
            Ok(Buffer::whole(Block::new(raw), desc.size, Origin::Placed).publish())
        })
    }

    unsafe fn place_texture(&self, desc: &TextureDesc<'_>, heap: HeapId, offset: u64) -> Result<TextureId> {
        self.0.run(|| {
            // SAFETY: the contract makes the description valid, the heap live, and the texture aligned and inside it.
            let raw = unsafe {
                let descriptor = texture_descriptor(desc, MTLHazardTrackingMode::Untracked)?;
                Heap::get(heap.0).0.newTextureWithDescriptor_offset(&descriptor, offset as usize)
            };
            let raw = raw.ok_or(Error::OutOfMemory)?;
            set_label(ProtocolObject::from_ref(&*raw), desc.label);
            Ok(TextureId(Texture::placed(raw, desc.format).into_id()))
        })
    }
}
