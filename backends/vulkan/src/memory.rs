//! Device memory: choosing a type for each use, and taking blocks of it from `gpu-allocator`.

use std::collections::hash_map::{Entry, HashMap};
use std::sync::Mutex;

use ash::vk::{self, MemoryPropertyFlags as Flags};
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc};
use gpu_allocator::{AllocationError, AllocationSizes, MemoryLocation};
use halcyte_hal::{AdapterKind, BufferDesc, DeviceDesc, Error, Memory, MemoryHint, Result};

use crate::{Adapter, Workarounds, lock};

/// What holds a resource's memory.
pub enum Backing {
    /// The resource belongs to someone else, and is not destroyed.
    Foreign,
    /// The resource lies in a heap.
    Placed,
    Allocated(Allocation),
    /// Exported or imported memory of its own.
    External(vk::DeviceMemory),
}

/// Where a resource wants its memory.
#[derive(Clone, Copy)]
pub struct Placement {
    memory: Memory,
    /// For buffers, which may have to keep a distance from images.
    linear: bool,
    /// Whether upload memory should be the GPU's own.
    near: bool,
}

impl Placement {
    pub const IMAGE: Self = Self { memory: Memory::Device, linear: false, near: false };

    /// Small upload buffers are taken to hold arguments, and large ones to be staging, which a copy reads once.
    pub fn of_buffer(desc: &BufferDesc<'_>) -> Self {
        Self { memory: desc.memory, linear: true, near: desc.read_in_place || desc.size <= 1 << 20 }
    }
}

/// The types among `bits` that suit a use, the best first. With `near`, upload memory prefers the GPU's own, and device
/// memory takes the host's to be as near.
fn rank(types: &[vk::MemoryType], bits: u32, memory: Memory, near: bool) -> Vec<u32> {
    let never = Flags::LAZILY_ALLOCATED | Flags::PROTECTED | Flags::DEVICE_COHERENT_AMD;
    let needed = if memory == Memory::Device { Flags::DEVICE_LOCAL } else { Flags::HOST_VISIBLE };
    let flags = |index: &u32| types[*index as usize].property_flags;
    let allowed = (0..types.len() as u32).filter(|index| bits >> index & 1 == 1 && !flags(index).intersects(never));
    let mut ranked: Vec<_> = allowed.clone().filter(|index| flags(index).contains(needed)).collect();
    // Spilling across a bus when the GPU's memory is full would be slow in silence, so it is done only if forced.
    if memory == Memory::Device && (near || ranked.is_empty()) {
        ranked = allowed.collect();
    }
    ranked.sort_by_key(|index| {
        let lacks = |flag| !flags(index).contains(flag);
        match memory {
            Memory::Upload => [lacks(Flags::DEVICE_LOCAL) == near, lacks(Flags::HOST_COHERENT), false],
            Memory::Readback => [lacks(Flags::HOST_CACHED), !lacks(Flags::DEVICE_LOCAL), lacks(Flags::HOST_COHERENT)],
            _ => [lacks(Flags::DEVICE_LOCAL), !lacks(Flags::HOST_VISIBLE), !lacks(Flags::HOST_CACHED)],
        }
    });
    ranked
}

/// Out of address space, lavapipe reports success and maps the block at `MAP_FAILED`, where its own commands would
/// crash too. Seen in Mesa 26.2. No driver can mean that address, so all are checked.
fn is_unbacked(allocation: &Allocation) -> bool {
    allocation.mapped_ptr().is_some_and(|start| start.addr().get().wrapping_sub(allocation.offset() as usize) == !0)
}

struct Blocks {
    allocator: Allocator,
    /// How many allocations each memory object holds.
    objects: HashMap<vk::DeviceMemory, u32>,
    /// The allocator's capacity, which takes a while to add up, if it has not changed since.
    capacity: Option<u64>,
}

impl Blocks {
    fn free(&mut self, allocation: Allocation) {
        if let Err(error) = self.allocator.free(allocation) {
            log::error!("freeing device memory: {error}");
        }
    }
}

pub struct Memories {
    blocks: Mutex<Blocks>,
    /// The largest resource that shares a block by choice.
    pub max_shared: u64,
    max_objects: usize,
    /// Whether the GPU has no memory but the host's, of which a driver may call only a small part device-local.
    unified: bool,
    properties: vk::PhysicalDeviceMemoryProperties,
    atom: u64,
    near_uploads: bool,
    always_flush: bool,
}

impl Memories {
    pub fn new(adapter: &Adapter, device: &ash::Device, desc: &DeviceDesc<'_>) -> Result<Self> {
        const MIB: u64 = 1 << 20;
        let allocation_sizes = match (desc.budget_block_size(), desc.memory_hint) {
            (Some(block), MemoryHint::Speed) => AllocationSizes::new(block, block.min(32 * MIB)),
            (Some(block), _) => AllocationSizes::new(block.min(8 * MIB), 4 * MIB),
            (None, MemoryHint::Thrift) => {
                AllocationSizes::new(8 * MIB, 4 * MIB).with_max_device_memblock_size(32 * MIB)
            }
            _ => AllocationSizes::new(64 * MIB, 32 * MIB)
                .with_max_device_memblock_size(256 * MIB)
                .with_max_host_memblock_size(64 * MIB),
        };
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: adapter.instance.0.raw.clone(),
            device: device.clone(),
            physical_device: adapter.raw,
            debug_settings: Default::default(),
            buffer_device_address: true,
            allocation_sizes,
        });
        let allocator = allocator.map_err(|error| Error::Native(error.to_string()))?;
        let most = adapter.limits.max_memory_allocation_count as usize;
        Ok(Self {
            blocks: Mutex::new(Blocks { allocator, objects: HashMap::new(), capacity: None }),
            max_shared: desc.budget_block_size().map_or(u64::MAX, |block| block / 4),
            // The rest is for what is not counted: shared memory, and the empty blocks that the allocator keeps.
            max_objects: most - most / 16,
            unified: adapter.info.kind == AdapterKind::Integrated,
            // SAFETY: the physical device is the instance's.
            properties: unsafe { adapter.instance.0.raw.get_physical_device_memory_properties(adapter.raw) },
            atom: adapter.limits.non_coherent_atom_size,
            always_flush: adapter.workarounds.contains(Workarounds::ALWAYS_FLUSH),
            near_uploads: !adapter.workarounds.contains(Workarounds::HOST_UPLOADS),
        })
    }

    pub fn needs_flush(&self, flags: Flags) -> bool {
        self.always_flush || !flags.contains(Flags::HOST_COHERENT)
    }

    /// Whether memory objects are too scarce to give one to a resource that only prefers it.
    pub fn crowded(&self) -> bool {
        lock(&self.blocks).objects.len() >= self.max_objects / 2
    }

    /// The best type of device memory among `bits`.
    pub fn device_type(&self, bits: u32) -> Result<u32> {
        let ranked = rank(self.properties.memory_types_as_slice(), bits, Memory::Device, false);
        ranked.first().copied().ok_or_else(|| Error::Unsupported("a resource that fits no type of memory".into()))
    }

    /// The types that a heap for a resource of these `bits` may have: the best, and those among `common` that an ordinary
    /// resource would spill to.
    pub fn heap_types(&self, bits: u32, common: u32) -> Result<u32> {
        let ranked = rank(self.properties.memory_types_as_slice(), bits, Memory::Device, self.unified);
        Ok(ranked.iter().fold(0, |types, index| types | 1 << index) & common | 1 << self.device_type(bits)?)
    }

    pub fn allocate(
        &self,
        needs: vk::MemoryRequirements,
        Placement { memory, linear, near }: Placement,
        allocation_scheme: AllocationScheme,
    ) -> Result<Allocation> {
        let types = self.properties.memory_types_as_slice();
        let near = if memory == Memory::Device { self.unified } else { self.near_uploads && near };
        let mut blocks = lock(&self.blocks);
        for index in rank(types, needs.memory_type_bits, memory, near) {
            let mut requirements = needs.memory_type_bits(1 << index).alignment(needs.alignment.max(16));
            if memory != Memory::Device && self.needs_flush(types[index as usize].property_flags) {
                // A flush covers whole atoms, which must be inside the allocation.
                requirements.alignment = requirements.alignment.max(self.atom);
                requirements.size = requirements.size.next_multiple_of(self.atom);
            }
            let location = MemoryLocation::Unknown;
            let desc = AllocationCreateDesc { name: "", requirements, location, linear, allocation_scheme };
            match blocks.allocator.allocate(&desc) {
                Ok(allocation) if is_unbacked(&allocation) => blocks.free(allocation),
                Ok(allocation) => {
                    // SAFETY: the handle is only compared.
                    let object = unsafe { allocation.memory() };
                    let new = !blocks.objects.contains_key(&object);
                    blocks.capacity.take_if(|_| new);
                    if new && blocks.objects.len() == self.max_objects {
                        blocks.free(allocation);
                        return Err(Error::Exhausted { what: "memory objects", limit: self.max_objects as u64 });
                    }
                    *blocks.objects.entry(object).or_default() += 1;
                    return Ok(allocation);
                }
                Err(AllocationError::OutOfMemory) => {}
                // Such as running out of host memory or of address space, which the allocator reports as text.
                Err(other) => log::debug!("allocating {} bytes of memory type {index}: {other}", needs.size),
            }
        }
        Err(Error::OutOfMemory)
    }

    pub fn free(&self, allocation: Allocation) {
        let mut blocks = lock(&self.blocks);
        // SAFETY: the handle is only compared.
        if let Entry::Occupied(mut count) = blocks.objects.entry(unsafe { allocation.memory() }) {
            *count.get_mut() -= 1;
            if *count.get() == 0 {
                count.remove();
                blocks.capacity = None;
            }
        }
        blocks.free(allocation);
    }

    /// The bytes taken from the driver.
    pub fn capacity(&self) -> u64 {
        let Blocks { allocator, capacity, .. } = &mut *lock(&self.blocks);
        *capacity.get_or_insert_with(|| allocator.capacity())
    }

    /// The whole atoms that hold some bytes of a memory object.
    pub fn atoms(&self, memory: vk::DeviceMemory, start: u64, end: u64) -> vk::MappedMemoryRange<'static> {
        let start = start - start % self.atom;
        vk::MappedMemoryRange::default().memory(memory).offset(start).size(end.next_multiple_of(self.atom) - start)
    }
}

#[cfg(test)]
mod tests {
    use halcyte_hal::Device as _;

    use super::*;
    use crate::testing::{adapter, open};

    fn types(flags: &[Flags]) -> Vec<vk::MemoryType> {
        flags.iter().map(|&property_flags| vk::MemoryType { property_flags, heap_index: 0 }).collect()
    }

    #[test]
    fn each_use_gets_its_best_memory_on_a_discrete_gpu() {
        let host = Flags::HOST_VISIBLE | Flags::HOST_COHERENT;
        let local = Flags::DEVICE_LOCAL;
        let types = types(&[Flags::empty(), local, host, host | Flags::HOST_CACHED, host | local]);
        assert_eq!(rank(&types, !0, Memory::Device, false), [1, 4]);
        assert_eq!(rank(&types, 0b1, Memory::Device, false), [0]);
        assert_eq!(rank(&types, !0, Memory::Upload, false), [2, 3, 4]);
        assert_eq!(rank(&types, !0, Memory::Upload, true), [4, 2, 3]);
        assert_eq!(rank(&types, !0, Memory::Readback, true), [3, 2, 4]);
    }

    #[test]
    fn a_large_upload_buffer_is_near_only_if_it_is_read_in_place() {
        let near = |size, in_place| Placement::of_buffer(&BufferDesc::new(size).read_in_place(in_place)).near;
        assert_eq!([near(1 << 20, false), near(4 << 20, false), near(4 << 20, true)], [true, false, true]);
    }

    #[test]
    fn an_integrated_gpu_goes_on_into_the_hosts_memory_when_its_own_part_is_full() {
        let (host, local) = (Flags::HOST_VISIBLE | Flags::HOST_COHERENT, Flags::DEVICE_LOCAL);
        let types = types(&[local, host | Flags::HOST_CACHED, host, host | local, local | Flags::PROTECTED]);
        assert_eq!(rank(&types, !0, Memory::Device, true), [0, 3, 2, 1]);
    }

    #[test]
    fn the_drivers_count_of_memory_objects_is_never_passed() {
        let mut adapter = adapter();
        adapter.limits.max_memory_allocation_count = 16;
        let device = open(&adapter, MemoryHint::Thrift);
        // SAFETY: the sizes are multiples of 16, and each buffer is destroyed once.
        unsafe {
            let create = |size| device.create_buffer(&BufferDesc::new(size).memory(Memory::Readback)).map(|new| new.id);
            let (shares_a_block, needs_its_own) = (128 << 10, 5 << 20);
            let mut buffers = vec![create(shares_a_block).unwrap()];
            assert!(!device.0.memories.crowded());
            buffers.extend((0..14).map(|_| create(needs_its_own).unwrap()));
            assert!(device.0.memories.crowded());
            assert_eq!(create(needs_its_own), Err(Error::Exhausted { what: "memory objects", limit: 15 }));
            device.destroy_buffer(buffers.pop().unwrap());
            buffers.extend([needs_its_own, shares_a_block].map(|size| create(size).unwrap()));
            buffers.into_iter().for_each(|buffer| device.destroy_buffer(buffer));
        }
        assert!(!device.0.memories.crowded());
    }

    #[test]
    fn readback_prefers_cached_memory_to_coherent_memory() {
        let shared = Flags::DEVICE_LOCAL | Flags::HOST_VISIBLE;
        let types = types(&[shared | Flags::HOST_COHERENT, shared | Flags::HOST_CACHED]);
        assert_eq!(rank(&types, !0, Memory::Readback, false), [1, 0]);
        assert_eq!(rank(&types, !0, Memory::Upload, false), [0, 1]);
    }
}
