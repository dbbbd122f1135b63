//! Memory aliasing: placed resources that take turns in the same memory.

use crate::{Buffer, BufferDesc, HeapId, Result, TextureDesc, TextureId};

/// The memory requirements of a placed resource.
#[doc(alias = "VkMemoryRequirements")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Requirements {
    /// Its size in bytes.
    pub size: u64,
    /// What its offset must be a multiple of: a power of two.
    pub alignment: u64,
    /// The sort of heap that it needs. Any resources of one class may lie side by side, or overlap.
    pub class: u32,
}

impl Requirements {
    /// The requirements with these fields.
    pub fn new(size: u64, alignment: u64, class: u32) -> Self {
        Self { size, alignment, class }
    }
}

/// An extension of a device, for memory aliasing: resources placed in heaps of device memory, where they may overlap.
///
/// A placed resource takes over its memory by a transition from [`State::Undefined`](crate::State::Undefined), in a
/// barrier that orders it after the last user of that memory. Its contents are then unspecified, and an attachment is
/// cleared before any other use, unless all of it goes straight to [`State::Attachment`](crate::State::Attachment) and is
/// resolved to. It is destroyed like any other resource, before its heap.
///
/// # Safety
///
/// As for [`Device`](crate::Device). The caller upholds the contracts of its `create_buffer` and `create_texture`, asks
/// only for device memory, and places each resource inside a heap of its class, at a multiple of its alignment.
#[doc(alias = "PlacedResource")]
#[allow(clippy::missing_safety_doc, reason = "one contract, stated above, covers every method")]
pub unsafe trait Aliasing: Send + Sync {
    /// A buffer's memory requirements.
    ///
    /// # Errors
    ///
    /// As for [`Device::create_buffer`](crate::Device::create_buffer).
    unsafe fn buffer_requirements(&self, desc: &BufferDesc<'_>) -> Result<Requirements>;

    /// A texture's memory requirements.
    ///
    /// # Errors
    ///
    /// As for [`Device::create_texture`](crate::Device::create_texture).
    unsafe fn texture_requirements(&self, desc: &TextureDesc<'_>) -> Result<Requirements>;

    /// Allocates a heap of this size and class, for resources of at most this alignment.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory), or [`Error::Exhausted`](crate::Error::Exhausted) if memory
    /// objects have run out.
    #[doc(alias = "vkAllocateMemory")]
    unsafe fn create_heap(&self, requirements: Requirements) -> Result<HeapId>;

    /// Frees a heap.
    unsafe fn destroy_heap(&self, heap: HeapId);

    /// Creates a buffer in a heap.
    ///
    /// # Errors
    ///
    /// As for [`Device::create_buffer`](crate::Device::create_buffer).
    unsafe fn place_buffer(&self, desc: &BufferDesc<'_>, heap: HeapId, offset: u64) -> Result<Buffer>;

    /// Creates a texture in a heap.
    ///
    /// # Errors
    ///
    /// As for [`Device::create_texture`](crate::Device::create_texture).
    #[doc(alias = "CreatePlacedResource")]
    unsafe fn place_texture(&self, desc: &TextureDesc<'_>, heap: HeapId, offset: u64) -> Result<TextureId>;
}
