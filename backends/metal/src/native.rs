//! The way down to Metal's objects, and the way up from them.
//!
//! Objects are plain pointers, so that no binding's version is part of this API. One that is given out is borrowed:
//! it lives as long as what it came from, unless the caller retains it.

use std::ffi::c_void;
use std::ptr::NonNull;

use halcyte_hal::{self as hal, *};
use objc2::Message;
use objc2::rc::{Retained, autoreleasepool};
use objc2::runtime::ProtocolObject;
use objc2_metal::MTLBuffer;

use crate::device::{Device, Id, Record};
use crate::init::Adapter;
use crate::memory::{Block, Buffer, Heap, Origin};
use crate::pipeline::Pipeline;
use crate::resource::{Texture, View};

fn lend<T: Message>(object: &Retained<T>) -> NonNull<c_void> {
    NonNull::from(&**object).cast()
}

/// # Safety
///
/// `object` is live, and is a `T`.
unsafe fn retain<T: Message>(object: NonNull<c_void>) -> Retained<T> {
    // SAFETY: passed on to the caller.
    unsafe { object.cast::<T>().as_ref() }.retain()
}

impl Device {
    /// Opens a device on an `id<MTLDevice>` that the program already has, and retains that.
    ///
    /// # Errors
    ///
    /// Those of [`Adapter::open`](halcyte_hal::Adapter::open).
    ///
    /// # Safety
    ///
    /// The pointer is a live `id<MTLDevice>`.
    pub unsafe fn adopt(device: NonNull<c_void>, desc: &DeviceDesc<'_>) -> Result<Self> {
        // SAFETY: passed on to the caller.
        Self::open(autoreleasepool(|_| Adapter::new(unsafe { retain(device) }, Validation::from_env())), desc)
    }

    /// The `id<MTLDevice>`.
    pub fn raw(&self) -> NonNull<c_void> {
        lend(self.0.raw())
    }

    /// A queue's `id<MTLCommandQueue>`. Command buffers that others commit to it are ordered only by events.
    pub fn raw_queue(&self, queue: Queue) -> NonNull<c_void> {
        lend(&self.0.timeline(queue).raw)
    }

    /// The `id<MTLSharedEvent>` that holds a queue's timeline. Others may wait for it, and must not signal it.
    pub fn raw_event(&self, queue: Queue) -> NonNull<c_void> {
        lend(&self.0.timeline(queue).event)
    }

    /// The `id<MTLBuffer>` that holds a buffer, and the offset at which it starts there.
    ///
    /// # Safety
    ///
    /// The id is a live one of this device.
    pub unsafe fn raw_buffer(&self, buffer: BufferId) -> (NonNull<c_void>, u64) {
        // SAFETY: passed on to the caller.
        let buffer = unsafe { Buffer::get(buffer.0) };
        (lend(&buffer.block.raw), buffer.offset)
    }

    /// A texture's `id<MTLTexture>`. That of a surface is there only from `acquire` to `present`.
    ///
    /// # Safety
    ///
    /// The id is a live one of this device.
    pub unsafe fn raw_texture(&self, texture: TextureId) -> Option<NonNull<c_void>> {
        // SAFETY: passed on to the caller.
        unsafe { Texture::get(texture.0) }.raw().ok().as_ref().map(lend)
    }

    /// A view's `id<MTLTexture>`. A view that is only an attachment, in its texture's format, has none.
    ///
    /// # Safety
    ///
    /// The id is a live one of this device.
    pub unsafe fn raw_view(&self, view: ViewId) -> Option<NonNull<c_void>> {
        // SAFETY: passed on to the caller.
        unsafe { View::get(view.0) }.raw.as_ref().map(lend)
    }

    /// A pipeline's `id<MTLComputePipelineState>` or `id<MTLRenderPipelineState>`.
    ///
    /// # Safety
    ///
    /// The id is a live one of this device.
    pub unsafe fn raw_pipeline(&self, pipeline: PipelineId) -> NonNull<c_void> {
        // SAFETY: passed on to the caller.
        match unsafe { Pipeline::get(pipeline.0) } {
            Pipeline::Compute(compute) => lend(&compute.raw),
            Pipeline::Render(render) => lend(&render.raw),
        }
    }

    /// A heap's `id<MTLHeap>`.
    ///
    /// # Safety
    ///
    /// The id is a live one of this device.
    pub unsafe fn raw_heap(&self, heap: HeapId) -> NonNull<c_void> {
        // SAFETY: passed on to the caller.
        lend(&unsafe { Heap::get(heap.0) }.0)
    }

    /// Retains an `id<MTLBuffer>` and makes it resident, until the result is destroyed like any other buffer.
    ///
    /// # Safety
    ///
    /// The pointer is a live buffer of this `MTLDevice`, in shared or private storage, that is not adopted already.
    pub unsafe fn adopt_buffer(&self, buffer: NonNull<c_void>) -> hal::Buffer {
        autoreleasepool(|_| {
            // SAFETY: passed on to the caller.
            let raw: Id<dyn MTLBuffer> = unsafe { retain(buffer) };
            self.0.allocator.add(ProtocolObject::from_ref(&*raw));
            let size = raw.length() as u64;
            Buffer::whole(Block::new(raw), size, Origin::Whole).publish()
        })
    }

    /// Retains an `id<MTLTexture>`, such as one over an `IOSurface`, and makes it resident, until the result is
    /// destroyed like any other texture.
    ///
    /// # Safety
    ///
    /// The pointer is a live texture of this `MTLDevice` and this format, that is not adopted already. It has the
    /// `MTLTextureUsage` that its views will need.
    pub unsafe fn adopt_texture(&self, texture: NonNull<c_void>, format: Format) -> TextureId {
        // SAFETY: passed on to the caller.
        autoreleasepool(|_| TextureId(Texture::whole(&self.0, unsafe { retain(texture) }, format).into_id()))
    }
}
