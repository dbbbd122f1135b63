//! The way down to Direct3D's own objects, and across to other processes and APIs.
//!
//! A device offers [`Device`] as an extension, and a list [`CommandList`]. Each object comes as a [`Com`] pointer, which
//! the feature `windows-0-62` turns into an interface of that version of the `windows` crate.
//!
//! ```no_run
//! # fn example(device: &dyn halcyte_hal::Device) -> Option<()> {
//! let id3d12_device = device.extension::<halcyte_dx12::Device>()?.raw().as_ptr();
//! # None }
//! ```
//!
//! Native commands find resources in the states that the [`barrier`](crate::barrier) model gives, and leave them so.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::os::windows::io::{AsRawHandle, BorrowedHandle, FromRawHandle, OwnedHandle};

use halcyte_hal::{
    self as hal, BufferDesc, BufferId, HeapId, PipelineId, QuerySetId, Queue, Result, TextureDesc, TextureId,
};
use windows::Win32::Foundation::{GENERIC_ALL, HANDLE};
use windows::Win32::Graphics::Direct3D12::*;
use windows::core::Interface;

use crate::device::{Check, created};
use crate::memory::Place;
use crate::pipeline::Pipeline;
use crate::resource::{Buffer, QuerySet, Record, Texture};
use crate::{CommandList, Device};

/// A borrowed pointer to a COM interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Com<'a>(*mut c_void, PhantomData<&'a ()>);

impl<'a> Com<'a> {
    fn of(interface: &'a impl Interface) -> Self {
        Self(interface.as_raw(), PhantomData)
    }

    /// Borrows an interface of the caller's, from any binding.
    ///
    /// # Safety
    ///
    /// The pointer is to a COM interface that lives for `'a`.
    pub unsafe fn from_ptr(interface: *mut c_void) -> Self {
        Self(interface, PhantomData)
    }

    /// Borrows an interface of the caller's.
    #[cfg(feature = "windows-0-62")]
    pub fn new(interface: impl Into<&'a windows::core::IUnknown>) -> Self {
        Self::of(interface.into())
    }

    /// The pointer. No reference is counted for it.
    pub fn as_ptr(self) -> *mut c_void {
        self.0
    }

    /// A counted reference to one of the object's interfaces, if it has that one.
    #[cfg(feature = "windows-0-62")]
    pub fn cast<T: Interface>(self) -> Option<T> {
        self.query().ok()
    }

    fn query<T: Interface>(self) -> windows::core::Result<T> {
        // SAFETY: the interface is alive, and every interface starts as `IUnknown` does.
        let unknown = unsafe { windows::core::IUnknown::from_raw_borrowed(&self.0) };
        unknown.ok_or(windows::core::Error::empty())?.cast()
    }
}

/// A fence of another device, process or API.
#[derive(Clone, Debug)]
pub struct ExternalFence(ID3D12Fence);

impl CommandList {
    /// The `ID3D12GraphicsCommandList`. Asking the list for this extension makes it forget what it has bound.
    pub fn raw(&mut self) -> Com<'_> {
        Com::of(&self.raw)
    }
}

impl Device {
    /// The `ID3D12Device`.
    pub fn raw(&self) -> Com<'_> {
        Com::of(&self.0.raw)
    }

    /// The `IDXGIAdapter3`.
    pub fn raw_adapter(&self) -> Com<'_> {
        Com::of(&self.0.adapter)
    }

    /// The adapter's `LUID`, as [`Instance::adapter_with_luid`](crate::Instance::adapter_with_luid) takes it.
    pub fn adapter_luid(&self) -> u64 {
        self.0.luid
    }

    /// A queue's `ID3D12CommandQueue`.
    pub fn raw_queue(&self, queue: Queue) -> Com<'_> {
        Com::of(&self.0.queue(queue).raw)
    }

    /// The `ID3D12Fence` that is a queue's timeline. Only the backend may signal it.
    pub fn raw_fence(&self, queue: Queue) -> Com<'_> {
        Com::of(&self.0.queue(queue).fence)
    }

    /// The `ID3D12RootSignature` of every pipeline.
    pub fn raw_root_signature(&self) -> Com<'_> {
        Com::of(&self.0.pipelines.plain.root)
    }

    /// The `ID3D12DescriptorHeap`s that shaders see: of resources, and of samplers.
    pub fn raw_descriptor_heaps(&self) -> [Com<'_>; 2] {
        [&self.0.descriptors.resources, &self.0.descriptors.samplers].map(|heap| Com::of(&heap.raw))
    }

    /// A buffer's `ID3D12Resource`, and the offset at which it starts there.
    ///
    /// # Safety
    ///
    /// The id was made by this device, and outlives the pointer.
    pub unsafe fn raw_buffer(&self, buffer: BufferId) -> (Com<'_>, u64) {
        // SAFETY: the caller's promise.
        let buffer = unsafe { Buffer::get(buffer) };
        (Com::of(&buffer.backed.raw), buffer.offset)
    }

    /// A texture's `ID3D12Resource`.
    ///
    /// # Safety
    ///
    /// The id was made by this device, and outlives the pointer.
    pub unsafe fn raw_texture(&self, texture: TextureId) -> Com<'_> {
        // SAFETY: the caller's promise.
        Com::of(&unsafe { Texture::get(texture) }.backed.raw)
    }

    /// A pipeline's `ID3D12PipelineState`.
    ///
    /// # Safety
    ///
    /// The id was made by this device, and outlives the pointer.
    pub unsafe fn raw_pipeline(&self, pipeline: PipelineId) -> Com<'_> {
        // SAFETY: the caller's promise.
        Com::of(&unsafe { Pipeline::get(pipeline) }.raw)
    }

    /// A heap's `ID3D12Heap`.
    ///
    /// # Safety
    ///
    /// The id was made by this device, and outlives the pointer.
    pub unsafe fn raw_heap(&self, heap: HeapId) -> Com<'_> {
        // SAFETY: the caller's promise.
        Com::of(unsafe { ID3D12Heap::get(heap) })
    }

    /// A query set's `ID3D12QueryHeap`.
    ///
    /// # Safety
    ///
    /// The id was made by this device, and outlives the pointer.
    pub unsafe fn raw_query_set(&self, set: QuerySetId) -> Com<'_> {
        // SAFETY: the caller's promise.
        Com::of(&unsafe { QuerySet::get(set) }.raw)
    }

    /// Makes a buffer in device memory of a native resource, and holds a reference to it until it is destroyed.
    ///
    /// # Errors
    ///
    /// [`Error::Native`](halcyte_hal::Error::Native) if it is not an `ID3D12Resource`, and
    /// [`Error::Exhausted`](halcyte_hal::Error::Exhausted) if the descriptor heap is full.
    ///
    /// # Safety
    ///
    /// It is a buffer of this device that allows unordered access. `size` is a multiple of 16, and no more than it has.
    pub unsafe fn adopt_buffer(&self, resource: Com<'_>, size: u64) -> Result<hal::Buffer> {
        // SAFETY: the caller's promise.
        unsafe { self.0.adopt_buffer(resource.query().check(&self.0.raw, "adopting a resource")?, size) }
    }

    /// Makes a texture of a native resource, and holds a reference to it until it is destroyed. Its first transition
    /// is from [`State::Undefined`](hal::State::Undefined), which here keeps the contents.
    ///
    /// # Errors
    ///
    /// [`Error::Native`](halcyte_hal::Error::Native) if it is not an `ID3D12Resource`.
    ///
    /// # Safety
    ///
    /// It is a texture of this device, in the state `COMMON`, that allows all that `desc` describes.
    pub unsafe fn adopt_texture(&self, resource: Com<'_>, desc: &TextureDesc<'_>) -> Result<TextureId> {
        let raw: ID3D12Resource = resource.query().check(&self.0.raw, "adopting a resource")?;
        Ok(Texture::new(raw.into(), desc, false).into_id())
    }

    /// Creates a buffer, and a shared handle to it.
    ///
    /// # Errors
    ///
    /// Those of creating a buffer and of `CreateSharedHandle`.
    ///
    /// # Safety
    ///
    /// As for [`hal::Device::create_buffer`], and the buffer is in device memory.
    pub unsafe fn export_buffer(&self, desc: &BufferDesc<'_>) -> Result<(hal::Buffer, OwnedHandle)> {
        // SAFETY: the caller's promise, and the id is new.
        unsafe {
            let buffer = self.0.create_buffer(desc, Place::Committed(D3D12_HEAP_FLAG_SHARED))?;
            let handle = self.share(&Buffer::get(buffer.id).backed.raw);
            Ok((buffer, handle.inspect_err(|_| hal::Device::destroy_buffer(self, buffer.id))?))
        }
    }

    /// Creates a texture, and a shared handle to it. It is [`shared`](TextureDesc::shared) whatever `desc` says, and so
    /// rests in `COMMON`, where others expect it.
    ///
    /// # Errors
    ///
    /// Those of creating a texture and of `CreateSharedHandle`.
    ///
    /// # Safety
    ///
    /// As for [`hal::Device::create_texture`].
    pub unsafe fn export_texture(&self, desc: &TextureDesc<'_>) -> Result<(TextureId, OwnedHandle)> {
        // SAFETY: the caller's promise, and the id is new.
        unsafe {
            let texture = self.0.create_texture(&desc.shared(true), Place::Committed(D3D12_HEAP_FLAG_SHARED))?;
            let handle = self.share(&Texture::get(texture).backed.raw);
            Ok((texture, handle.inspect_err(|_| hal::Device::destroy_texture(self, texture))?))
        }
    }

    /// A shared handle to the fence that is a queue's timeline, for others to wait on.
    ///
    /// # Errors
    ///
    /// Those of `CreateSharedHandle`.
    pub fn export_timeline(&self, queue: Queue) -> Result<OwnedHandle> {
        self.share(&self.0.queue(queue).fence)
    }

    /// Opens a shared buffer.
    ///
    /// # Errors
    ///
    /// Those of `OpenSharedHandle` and of [`adopt_buffer`](Self::adopt_buffer).
    ///
    /// # Safety
    ///
    /// As for [`adopt_buffer`](Self::adopt_buffer), of the resource behind the handle.
    pub unsafe fn import_buffer(&self, handle: BorrowedHandle<'_>, size: u64) -> Result<hal::Buffer> {
        // SAFETY: the caller's promise.
        unsafe { self.0.adopt_buffer(self.open(handle)?, size) }
    }

    /// Opens a shared texture. Like an exported one, it rests in `COMMON`.
    ///
    /// # Errors
    ///
    /// Those of `OpenSharedHandle`.
    ///
    /// # Safety
    ///
    /// As for [`adopt_texture`](Self::adopt_texture), of the resource behind the handle.
    pub unsafe fn import_texture(&self, handle: BorrowedHandle<'_>, desc: &TextureDesc<'_>) -> Result<TextureId> {
        Ok(Texture::new(self.open::<ID3D12Resource>(handle)?.into(), &desc.shared(true), false).into_id())
    }

    /// Opens a shared fence.
    ///
    /// # Errors
    ///
    /// Those of `OpenSharedHandle`.
    pub fn import_fence(&self, handle: BorrowedHandle<'_>) -> Result<ExternalFence> {
        self.open(handle).map(ExternalFence)
    }

    /// Makes all that is submitted to `queue` from now on wait until `fence` reaches `value`.
    ///
    /// # Errors
    ///
    /// Those of `ID3D12CommandQueue::Wait`, such as a lost device.
    ///
    /// # Safety
    ///
    /// This device imported the fence, which outlives the wait and will reach the value.
    pub unsafe fn wait_external(&self, queue: Queue, fence: &ExternalFence, value: u64) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.0.queue(queue).raw.Wait(&fence.0, value) }.check(&self.0.raw, "waiting for a fence")
    }

    /// Sets `fence` to `value` once all that has been submitted to `queue` is done.
    ///
    /// # Errors
    ///
    /// Those of `ID3D12CommandQueue::Signal`, such as a lost device.
    ///
    /// # Safety
    ///
    /// This device imported the fence, which outlives the signal and is no queue's timeline.
    pub unsafe fn signal_external(&self, queue: Queue, fence: &ExternalFence, value: u64) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.0.queue(queue).raw.Signal(&fence.0, value) }.check(&self.0.raw, "signalling a fence")
    }

    fn share(&self, object: &ID3D12DeviceChild) -> Result<OwnedHandle> {
        // SAFETY: the object is this device's, and the handle is new.
        unsafe {
            self.0
                .raw
                .CreateSharedHandle(object, None, GENERIC_ALL.0, None)
                .map(|handle| OwnedHandle::from_raw_handle(handle.0))
        }
        .check(&self.0.raw, "CreateSharedHandle")
    }

    fn open<T: Interface>(&self, handle: BorrowedHandle<'_>) -> Result<T> {
        // SAFETY: the handle is open, and one to another kind of object is an error.
        created(|object| unsafe { self.0.raw.OpenSharedHandle(HANDLE(handle.as_raw_handle()), object) })
            .check(&self.0.raw, "OpenSharedHandle")
    }
}
