//! Buffers, textures and views, and the memory behind them. An id points at one of the records here.

mod aliasing;
mod buffer;
mod sampler;
mod texture;
mod view;

pub use aliasing::locate_heap;
use ash::vk;
pub use buffer::{BufferRecord, Origin};
use gpu_allocator::vulkan::{Allocation, AllocationScheme};
use halcyte_hal::{BufferId, Error, Result, TextureId, ViewId};
pub use sampler::Samplers;
pub use texture::TextureRecord;
pub use view::ViewRecord;

use crate::device::Shared;
use crate::from_id;
use crate::memory::{Backing, Placement};

const IN_BLOCK: AllocationScheme = AllocationScheme::GpuAllocatorManaged;

macro_rules! records {
    ($($id:ident: $record:ident),*) => {$(
        impl $record {
            /// The record of an id, which must stay alive while the record is used.
            #[inline(always)]
            pub unsafe fn of<'a>(id: $id) -> &'a Self {
                // SAFETY: a live id points at its record, which does not change.
                unsafe { &*from_id(id.0) }
            }
        }
    )*};
}

records!(BufferId: BufferRecord, TextureId: TextureRecord, ViewId: ViewRecord);

/// Runs a Vulkan query of memory requirements. Also gives the ways to allocate for the resource, the best first, where
/// `alone` is a memory object of its own.
fn requirements(
    alone: AllocationScheme,
    query: impl FnOnce(&mut vk::MemoryRequirements2<'_>),
) -> (vk::MemoryRequirements, [AllocationScheme; 2]) {
    let mut dedicated = vk::MemoryDedicatedRequirements::default();
    let mut requirements = vk::MemoryRequirements2::default().push_next(&mut dedicated);
    query(&mut requirements);
    let needs = requirements.memory_requirements;
    // Small resources are not given what the driver merely prefers: it allows only a few thousand memory objects.
    let schemes = if dedicated.requires_dedicated_allocation == vk::TRUE {
        [alone; 2]
    } else if dedicated.prefers_dedicated_allocation == vk::TRUE && needs.size >= 4 << 20 {
        [alone, IN_BLOCK]
    } else {
        [IN_BLOCK, alone]
    };
    (needs, schemes)
}

impl Shared {
    /// Allocates. When memory is short it gives up the empty blocks of small buffers, and then tries the second scheme: there may be room
    /// for a resource where there is none for a whole new block.
    fn allocate(
        &self,
        needs: vk::MemoryRequirements,
        placement: Placement,
        [first, second]: [AllocationScheme; 2],
    ) -> Result<Allocation> {
        if needs.size > self.max_allocation {
            return Err(Error::OutOfMemory);
        }
        let (first, second) = match (first, second) {
            (IN_BLOCK, alone) if needs.size > self.memories.max_shared && !self.memories.crowded() => (alone, IN_BLOCK),
            (alone, IN_BLOCK) if alone != IN_BLOCK && self.memories.crowded() => (IN_BLOCK, IN_BLOCK),
            schemes => schemes,
        };
        let attempt = |scheme| self.memories.allocate(needs, placement, scheme);
        attempt(first).or_else(|_| {
            self.trim();
            attempt(first).or_else(|_| attempt(second))
        })
    }

    fn release(&self, backing: Backing) {
        match backing {
            Backing::Allocated(allocation) => self.memories.free(allocation),
            // SAFETY: a backing is given up only after its resource, and owns this memory.
            Backing::External(memory) => unsafe { self.raw.free_memory(memory, None) },
            Backing::Foreign | Backing::Placed => {}
        }
    }
}
