//! Buffers: cut from shared blocks when they are small, and otherwise objects of their own.

use std::ops::Range;
use std::ptr::NonNull;

use ash::vk;
use gpu_allocator::vulkan::AllocationScheme;
use halcyte_hal::extension::{STRUCTURE_ALIGNMENT, STRUCTURE_FEATURES};
use halcyte_hal::util::Suballocation;
use halcyte_hal::*;

use super::requirements;
use crate::device::Shared;
use crate::memory::{Backing, Placement};
use crate::{Workarounds, from_id, into_id};

pub enum Origin {
    Block(Memory, Suballocation),
    Whole(Box<Backing>),
}

pub struct BufferRecord {
    pub raw: vk::Buffer,
    /// Where it starts in `raw`.
    pub offset: u64,
    pub size: u64,
    /// Its size with the padding up to its neighbour.
    pub room: u64,
    pub address: u64,
    pub mapped: Option<NonNull<u8>>,
    /// For memory that needs flushing: the memory, and where `raw` starts in it.
    pub incoherent: Option<(vk::DeviceMemory, u64)>,
    pub origin: Origin,
}

impl Shared {
    pub fn buffer_info(&self, desc: &BufferDesc<'_>) -> vk::BufferCreateInfo<'_> {
        use vk::BufferUsageFlags as U;
        let mut usage = U::TRANSFER_SRC | U::TRANSFER_DST | U::STORAGE_BUFFER | U::SHADER_DEVICE_ADDRESS;
        // Vertex and uniform usage cost nothing, and let native commands use the buffer in those ways.
        usage |= U::INDEX_BUFFER | U::INDIRECT_BUFFER | U::VERTEX_BUFFER | U::UNIFORM_BUFFER;
        if self.adapter.info.features.intersects(STRUCTURE_FEATURES) {
            usage |= U::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR;
            // Structures live only there, and the usage lets a driver rule out other memory.
            if desc.memory == Memory::Device {
                usage |= U::ACCELERATION_STRUCTURE_STORAGE_KHR;
            }
        }
        if self.ray_pipelines.is_some() && desc.memory != Memory::Readback {
            usage |= U::SHADER_BINDING_TABLE_KHR;
        }
        let info = vk::BufferCreateInfo::default().size(desc.size.max(16)).usage(usage);
        if self.families.len() == 1 {
            return info;
        }
        info.sharing_mode(vk::SharingMode::CONCURRENT).queue_family_indices(&self.families)
    }

    pub fn trim(&self) {
        for whole in self.small_buffers.iter().flat_map(|blocks| blocks.trim()) {
            // SAFETY: no buffer is cut from it any more.
            unsafe { self.destroy_buffer(whole) };
        }
    }

    #[inline]
    pub unsafe fn create_buffer(&self, desc: &BufferDesc<'_>) -> Result<Buffer> {
        self.alive()?;
        let own = self.adapter.workarounds.contains(Workarounds::OWN_BUFFERS);
        let blocks =
            self.small_buffers.get(desc.memory as usize).filter(|blocks| !own && desc.size <= blocks.max_size());
        // SAFETY: the caller vouches for the description. A block lives while a part of it does.
        unsafe {
            let Some(blocks) = blocks else { return self.create_whole_buffer(desc) };
            // The host's buffers are whole cache lines and non-coherent atoms, so that neighbours never share one. A
            // buffer of such a size may hold an acceleration structure, or be in a bind group.
            let wide = desc.memory != Memory::Device || desc.size.is_multiple_of(STRUCTURE_ALIGNMENT);
            let (block, part) = blocks.allocate(desc.size, if wide { 256 } else { 16 }, |size| {
                Ok(self.create_whole_buffer(&BufferDesc::new(size).memory(desc.memory).label("small buffers"))?.id)
            })?;
            let (block, offset, room) = (BufferRecord::of(block), part.offset, part.size);
            let (address, mapped) = (block.address + offset, block.mapped.map(|start| start.add(offset as usize)));
            let origin = Origin::Block(desc.memory, part);
            let record = BufferRecord { offset, size: desc.size, room, address, mapped, origin, ..*block };
            Ok(Buffer::new(BufferId(into_id(record)), address).mapped(mapped))
        }
    }

    #[inline(never)]
    pub unsafe fn create_whole_buffer(&self, desc: &BufferDesc<'_>) -> Result<Buffer> {
        // SAFETY: the caller vouches for the description, and the memory meets the buffer's own requirements.
        unsafe {
            self.build_buffer(desc, &self.buffer_info(desc), |raw| {
                let info = vk::BufferMemoryRequirementsInfo2::default().buffer(raw);
                let (needs, schemes) = requirements(AllocationScheme::DedicatedBuffer(raw), |out| {
                    self.raw.get_buffer_memory_requirements2(&info, out)
                });
                let needs = needs.alignment(needs.alignment.max(STRUCTURE_ALIGNMENT));
                let allocation = self.allocate(needs, Placement::of_buffer(desc), schemes)?;
                Ok((allocation.memory(), allocation.offset(), Backing::Allocated(allocation)))
            })
        }
    }

    /// Creates a native buffer, and binds it to the memory and the offset that `back` gives.
    pub unsafe fn build_buffer(
        &self,
        desc: &BufferDesc<'_>,
        info: &vk::BufferCreateInfo<'_>,
        back: impl FnOnce(vk::Buffer) -> Result<(vk::DeviceMemory, u64, Backing)>,
    ) -> Result<Buffer> {
        self.alive()?;
        // SAFETY: the caller vouches for the description and the memory. Nothing has seen a buffer that failed.
        unsafe {
            let raw = self.check(self.raw.create_buffer(info, None))?;
            let (memory, offset, backing) = back(raw).inspect_err(|_| self.raw.destroy_buffer(raw, None))?;
            if let Err(error) = self.check(self.raw.bind_buffer_memory(raw, memory, offset)) {
                self.raw.destroy_buffer(raw, None);
                self.release(backing);
                return Err(error);
            }
            self.name(raw, desc.label);
            let (mut mapped, mut incoherent) = (None, None);
            if let Backing::Allocated(allocation) = &backing
                && desc.memory != Memory::Device
            {
                mapped = allocation.mapped_ptr().map(NonNull::cast);
                incoherent = self.memories.needs_flush(allocation.memory_properties()).then_some((memory, offset));
            }
            let address = self.raw.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(raw));
            let (size, origin) = (desc.size, Origin::Whole(Box::new(backing)));
            let record = BufferRecord { raw, offset: 0, size, room: size, address, mapped, incoherent, origin };
            Ok(Buffer::new(BufferId(into_id(record)), address).mapped(mapped))
        }
    }

    #[inline]
    pub unsafe fn destroy_buffer(&self, buffer: BufferId) {
        // SAFETY: the id came from `into_id`, and nothing uses the buffer, or a block that is given up.
        unsafe {
            let record = Box::from_raw(from_id::<BufferRecord>(buffer.0));
            match record.origin {
                Origin::Block(memory, part) => {
                    if let Some(block) = self.small_buffers[memory as usize].free(&part) {
                        self.destroy_buffer(block);
                    }
                }
                Origin::Whole(backing) if matches!(*backing, Backing::Foreign) => {}
                Origin::Whole(backing) => {
                    self.raw.destroy_buffer(record.raw, None);
                    self.release(*backing);
                }
            }
        }
    }

    /// The native range to flush or invalidate, unless the memory is coherent.
    #[inline]
    pub unsafe fn incoherent(&self, buffer: BufferId, range: Range<u64>) -> Option<vk::MappedMemoryRange<'static>> {
        // SAFETY: the caller vouches for the id.
        let buffer = unsafe { BufferRecord::of(buffer) };
        let (memory, start) = buffer.incoherent?;
        Some(self.memories.atoms(memory, start + buffer.offset + range.start, start + buffer.offset + range.end))
    }

    /// Makes the host's writes to a range of a live, mapped buffer visible to the GPU.
    #[inline]
    pub unsafe fn flush(&self, buffer: BufferId, range: Range<u64>) -> Result<()> {
        // SAFETY: the caller vouches for the buffer and the range.
        unsafe {
            let Some(range) = self.incoherent(buffer, range) else { return Ok(()) };
            self.check(self.raw.flush_mapped_memory_ranges(&[range]))
        }
    }
}
