//! Heaps, and resources placed in them. A heap's id points at its allocation.

use ash::vk;
use gpu_allocator::vulkan::{Allocation, AllocationScheme};
use halcyte_hal::extension::{Aliasing, Requirements, STRUCTURE_ALIGNMENT};
use halcyte_hal::*;

use super::{IN_BLOCK, requirements};
use crate::device::Shared;
use crate::memory::{Backing, Placement};
use crate::{Device, from_id, into_id};

impl Shared {
    /// Rounded to the granularity at which buffers and images may be neighbours, so that they can share a heap.
    fn placement(&self, query: impl FnOnce(&mut vk::MemoryRequirements2<'_>)) -> Result<Requirements> {
        let (needs, schemes) = requirements(AllocationScheme::DedicatedImage(vk::Image::null()), query);
        if !schemes.contains(&IN_BLOCK) {
            return Err(Error::Unsupported("placing a resource that the driver wants in memory of its own".into()));
        }
        let granularity = self.adapter.limits.buffer_image_granularity.next_power_of_two();
        // Like any other buffer, a placed one may hold an acceleration structure or be scratch memory.
        let alignment = needs.alignment.max(granularity).max(STRUCTURE_ALIGNMENT);
        let class = self.memories.device_type(needs.memory_type_bits)?;
        Ok(Requirements::new(needs.size.next_multiple_of(alignment), alignment, class))
    }
}

/// The memory of a live heap, and where the heap starts in it.
pub unsafe fn locate_heap(heap: HeapId) -> (vk::DeviceMemory, u64) {
    // SAFETY: a live heap's id points at its allocation.
    unsafe {
        let heap = &*from_id::<Allocation>(heap.0);
        (heap.memory(), heap.offset())
    }
}

unsafe fn in_heap(heap: HeapId, offset: u64) -> Result<(vk::DeviceMemory, u64, Backing)> {
    // SAFETY: the caller vouches for the id.
    let (memory, start) = unsafe { locate_heap(heap) };
    Ok((memory, start + offset, Backing::Placed))
}

// SAFETY: a class is a memory type that the resource accepts, and `placement` keeps neighbours apart.
unsafe impl Aliasing for Device {
    unsafe fn buffer_requirements(&self, desc: &BufferDesc<'_>) -> Result<Requirements> {
        self.0.alive()?;
        let buffer = self.0.buffer_info(desc);
        let info = vk::DeviceBufferMemoryRequirements::default().create_info(&buffer);
        // SAFETY: the caller vouches for the description.
        self.0.placement(|out| unsafe { self.0.raw.get_device_buffer_memory_requirements(&info, out) })
    }

    unsafe fn texture_requirements(&self, desc: &TextureDesc<'_>) -> Result<Requirements> {
        // SAFETY: the caller vouches for the description.
        unsafe {
            self.0.with_image_info(desc, None, |image, _| {
                let info = vk::DeviceImageMemoryRequirements::default().create_info(&image);
                self.0.placement(|out| self.0.raw.get_device_image_memory_requirements(&info, out))
            })
        }
    }

    unsafe fn create_heap(&self, requirements: Requirements) -> Result<HeapId> {
        self.0.alive()?;
        let Requirements { size, alignment, class, .. } = requirements;
        let needs = vk::MemoryRequirements { size, alignment, memory_type_bits: 1 << class };
        Ok(HeapId(into_id(self.0.allocate(needs, Placement::IMAGE, [IN_BLOCK; 2])?)))
    }

    unsafe fn destroy_heap(&self, heap: HeapId) {
        // SAFETY: the id came from `into_id`, and is not used again.
        self.0.memories.free(*unsafe { Box::from_raw(from_id::<Allocation>(heap.0)) });
    }

    unsafe fn place_buffer(&self, desc: &BufferDesc<'_>, heap: HeapId, offset: u64) -> Result<Buffer> {
        // SAFETY: the caller vouches for the description and the place.
        unsafe { self.0.build_buffer(desc, &self.0.buffer_info(desc), |_| in_heap(heap, offset)) }
    }

    unsafe fn place_texture(&self, desc: &TextureDesc<'_>, heap: HeapId, offset: u64) -> Result<TextureId> {
        // SAFETY: the caller vouches for the description and the place.
        unsafe {
            self.0.with_image_info(desc, None, |info, _| {
                self.0.build_texture(desc, &info, false, |_| in_heap(heap, offset))
            })
        }
    }
}
