//! The device: it owns the other parts, and passes the interface's calls on to them.

use std::fmt;
use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use halcyte_hal::extension::{Aliasing, BindGroups, Presentation, Request, Requirements};
use halcyte_hal::{self as hal, *};
use windows::Win32::Foundation::E_POINTER;
use windows::Win32::Graphics::{Direct3D12::*, Dxgi::*};
use windows::core::Interface;

use crate::barrier::States;
use crate::debug::{self, Messages};
use crate::descriptor::Descriptors;
use crate::memory::{Backed, Heaps, Place};
use crate::pipeline::{Pipeline, Pipelines};
use crate::resource::{self, QuerySet, Record, SmallBuffers, Texture};
use crate::{conv, init, queue};

/// The size of the buffer from which zeros are copied.
pub const ZEROS: u64 = 2 << 20;

/// An open Direct3D 12 device. It offers itself as an extension, for [native access](crate::native).
pub struct Device(pub(crate) Arc<Shared>);

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Device").field("adapter", &self.0.info.name).finish_non_exhaustive()
    }
}

/// What a device shares with its lists and surfaces.
pub struct Shared {
    pub info: AdapterInfo,
    /// Direct3D has no command that fills a buffer on every type of queue, so zeros are copied from here.
    pub zeros: ManuallyDrop<Backed>,
    pub small_buffers: SmallBuffers,
    pub pipelines: Pipelines,
    pub descriptors: Descriptors,
    pub heaps: Heaps,
    queues: [queue::Queue; 3],
    messages: Option<Messages>,
    pub raw: ID3D12Device,
    pub adapter: IDXGIAdapter3,
    pub luid: u64,
    /// It is dropped last, since Wine unloads the driver with the last factory.
    pub factory: IDXGIFactory4,
}

impl Device {
    pub(crate) fn new(adapter: &init::Adapter, raw: ID3D12Device, desc: &DeviceDesc<'_>) -> Result<Self> {
        let works_around = |name| adapter.info.workarounds.iter().any(|workaround| workaround == name);
        let heaps = Heaps::new(&raw, desc, works_around(init::COMMITTED_RESOURCES))?;
        let queue = |queue| queue::Queue::new(&raw, queue);
        Ok(Self(Arc::new(Shared {
            info: adapter.info.clone(),
            small_buffers: SmallBuffers::new(desc),
            pipelines: Pipelines::new(&raw, desc.pipeline_cache, works_around(init::IDS_IN_BUFFER))?,
            descriptors: Descriptors::new(&raw)?,
            queues: [queue(Queue::Main)?, queue(Queue::Compute)?, queue(Queue::Transfer)?],
            zeros: ManuallyDrop::new(zeros(&raw, &heaps, works_around(init::HOST_ZEROS))?),
            heaps,
            messages: Messages::new(&raw, adapter.validation.as_ref()),
            raw,
            adapter: adapter.raw.clone(),
            luid: adapter.luid,
            factory: adapter.factory.clone(),
        })))
    }
}

fn zeros(device: &ID3D12Device, heaps: &Heaps, on_host: bool) -> Result<Backed> {
    let desc = conv::buffer_desc(ZEROS, Memory::Upload);
    // SAFETY: the description is valid, and the mapping is as long as the buffer. A committed resource starts zeroed.
    unsafe {
        if !on_host {
            return heaps.create(&desc, States::empty(), Place::Committed(D3D12_HEAP_FLAG_NONE));
        }
        let (zeros, mut mapped) =
            (heaps.create(&desc, States::empty(), Place::Anywhere(Memory::Upload))?, std::ptr::null_mut());
        zeros.raw.Map(0, Some(&D3D12_RANGE::default()), Some(&mut mapped)).check(device, "Map")?;
        mapped.cast::<u8>().write_bytes(0, ZEROS as usize);
        Ok(zeros)
    }
}

impl Shared {
    pub fn queue(&self, queue: Queue) -> &queue::Queue {
        &self.queues[queue as usize]
    }

    /// Passes on what the debug layer has said, and then `result`.
    pub fn reported<T>(&self, result: T) -> T {
        if let Some(messages) = &self.messages {
            messages.forward();
        }
        result
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.release_small_buffers();
        // SAFETY: the field is not used again.
        let zeros = unsafe { ManuallyDrop::take(&mut self.zeros) };
        self.heaps.destroy(zeros);
        self.reported(());
    }
}

// SAFETY: mapped memory is coherent and stays mapped, and a fence is signalled only after the work before it. The
// unsafe blocks below rest on the contract of the method that they are in.
#[allow(clippy::undocumented_unsafe_blocks)]
unsafe impl hal::Device for Device {
    fn info(&self) -> &AdapterInfo {
        &self.0.info
    }

    fn format_support(&self, format: Format) -> FormatSupport {
        init::format_support(&self.0.raw, format)
    }

    unsafe fn create_buffer(&self, desc: &BufferDesc<'_>) -> Result<Buffer> {
        self.0.reported(unsafe { self.0.create_buffer(desc, Place::Anywhere(desc.memory)) })
    }

    unsafe fn destroy_buffer(&self, buffer: BufferId) {
        self.0.destroy_buffer(unsafe { resource::Buffer::take(buffer) });
    }

    unsafe fn create_texture(&self, desc: &TextureDesc<'_>) -> Result<TextureId> {
        self.0.reported(unsafe { self.0.create_texture(desc, Place::Anywhere(Memory::Device)) })
    }

    unsafe fn destroy_texture(&self, texture: TextureId) {
        self.0.heaps.destroy(unsafe { Texture::take(texture) }.backed);
    }

    unsafe fn create_view(&self, desc: &ViewDesc) -> Result<View> {
        self.0.reported(unsafe { self.0.create_view(desc) })
    }

    unsafe fn destroy_view(&self, view: ViewId) {
        self.0.destroy_view(&unsafe { resource::View::take(view) });
    }

    unsafe fn sampler(&self, desc: &SamplerDesc) -> Result<u64> {
        unsafe { self.0.descriptors.sampler(&self.0.raw, desc) }
    }

    unsafe fn release_sampler(&self, desc: &SamplerDesc) {
        self.0.descriptors.release_sampler(desc);
    }

    unsafe fn set_slot_table(&self, buffer: BufferId) {
        let descriptor = self.0.descriptors.resources.at(abi::dxil::SLOT_TABLE);
        unsafe {
            let table = resource::Buffer::get(buffer);
            self.0.raw.CreateShaderResourceView(&table.backed.raw, Some(&conv::raw_srv(table.size)), descriptor);
        }
    }

    unsafe fn create_compute_pipelines(&self, descs: &[ComputePipelineDesc<'_>]) -> Vec<Result<PipelineId>> {
        self.0.reported(descs.iter().map(|desc| unsafe { self.0.pipelines.compute(desc) }).collect())
    }

    unsafe fn create_render_pipelines(&self, descs: &[RenderPipelineDesc<'_>]) -> Vec<Result<PipelineId>> {
        self.0.reported(descs.iter().map(|desc| unsafe { self.0.pipelines.render(desc) }).collect())
    }

    unsafe fn destroy_pipeline(&self, pipeline: PipelineId) {
        drop(unsafe { Pipeline::take(pipeline) });
    }

    fn pipeline_cache(&self) -> Result<Vec<u8>> {
        self.0.pipelines.cache_data()
    }

    unsafe fn create_query_set(&self, kind: QueryKind, count: u32) -> Result<QuerySetId> {
        self.0.create_query_set(kind, count)
    }

    unsafe fn destroy_query_set(&self, set: QuerySetId) {
        unsafe { QuerySet::take(set).statistics.into_iter().for_each(|buffer| self.destroy_buffer(buffer)) }
    }

    unsafe fn create_command_list(&self, queue: Queue) -> Result<Box<dyn hal::CommandList>> {
        Ok(Box::new(crate::CommandList::new(self.0.clone(), queue)?))
    }

    unsafe fn submit(&self, queue: Queue, submission: &Submission<'_>) -> Result<u64> {
        let waits = submission.waits.iter().map(|&(other, value)| (&self.0.queue(other).fence, value));
        self.0.reported(unsafe { self.0.queue(queue).submit(submission.commands, waits) })
    }

    unsafe fn reached(&self, queue: Queue) -> Result<u64> {
        self.0.queue(queue).reached()
    }

    unsafe fn wait(&self, queue: Queue, value: u64, timeout: Option<Duration>) -> Result<bool> {
        self.0.reported(self.0.queue(queue).wait(value, timeout))
    }

    fn memory(&self) -> Vec<MemoryHeap> {
        init::budgets(&self.0.adapter, &self.0.info.memory)
    }

    fn allocated_bytes(&self) -> Option<u64> {
        Some(self.0.heaps.allocated_bytes())
    }

    fn extensions<'a>(&'a self, request: &mut Request<'a>) {
        request
            .offer::<Self>(self)
            .offer::<dyn Aliasing>(self)
            .offer::<dyn BindGroups>(self)
            .offer::<dyn Presentation>(self);
    }
}

// SAFETY: as for the device.
#[allow(clippy::undocumented_unsafe_blocks)]
unsafe impl Aliasing for Device {
    unsafe fn buffer_requirements(&self, desc: &BufferDesc<'_>) -> Result<Requirements> {
        self.0.heaps.requirements(&conv::buffer_desc(desc.size, desc.memory))
    }

    unsafe fn texture_requirements(&self, desc: &TextureDesc<'_>) -> Result<Requirements> {
        self.0.heaps.texture_requirements(desc)
    }

    unsafe fn create_heap(&self, requirements: Requirements) -> Result<HeapId> {
        self.0.heaps.create_heap(requirements).map(Record::into_id)
    }

    unsafe fn destroy_heap(&self, heap: HeapId) {
        self.0.heaps.destroy_heap(unsafe { ID3D12Heap::take(heap) });
    }

    unsafe fn place_buffer(&self, desc: &BufferDesc<'_>, heap: HeapId, offset: u64) -> Result<Buffer> {
        self.0.reported(unsafe { self.0.create_buffer(desc, Place::In(ID3D12Heap::get(heap), offset)) })
    }

    unsafe fn place_texture(&self, desc: &TextureDesc<'_>, heap: HeapId, offset: u64) -> Result<TextureId> {
        self.0.reported(unsafe { self.0.create_texture(desc, Place::In(ID3D12Heap::get(heap), offset)) })
    }
}

/// Locks a mutex whose contents no panic can leave half changed.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The object that a native call returns through a pointer.
pub fn created<T>(create: impl FnOnce(*mut Option<T>) -> windows::core::Result<()>) -> windows::core::Result<T> {
    let mut object = None;
    create(&mut object)?;
    object.ok_or_else(|| E_POINTER.into())
}

/// An interface as a field of a native struct, with no reference counted. The struct must not outlive it.
#[inline]
pub fn borrowed<T: Interface>(interface: &T) -> ManuallyDrop<Option<T>> {
    // SAFETY: the pointer is an interface of this type, and is never released through the copy.
    ManuallyDrop::new(Some(unsafe { T::from_raw(interface.as_raw()) }))
}

pub trait Check<T> {
    /// Turns the failure of a native `call` into the interface's error.
    fn check(self, device: &ID3D12Device, call: &str) -> Result<T>;
}

impl<T> Check<T> for windows::core::Result<T> {
    fn check(self, device: &ID3D12Device, call: &str) -> Result<T> {
        self.map_err(|error| debug::error(device, call, &error))
    }
}
