//! Native handles, native commands, and objects that the host program owns.

use std::ffi::{CStr, c_void};

use ash::vk::{self, Handle};
use halcyte_hal::extension::StructureId;
use halcyte_hal::*;

use crate::blocks::{DescriptorHeap, Functions};
use crate::memory::Backing;
use crate::resource::{BufferRecord, Origin, TextureRecord, ViewRecord, locate_heap};
use crate::{Adapter, CommandList, Device, ExternalSync, Instance, Workarounds, conv, into_id, lock};

/// Where a buffer lies. Small buffers share a `VkBuffer`, so native commands must add the offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RawBuffer {
    /// The `VkBuffer`.
    pub buffer: u64,
    /// Where it starts there.
    pub offset: u64,
    /// Its size in bytes.
    pub size: u64,
}

impl RawBuffer {
    /// The range with these fields.
    pub fn new(buffer: u64, offset: u64, size: u64) -> Self {
        Self { buffer, offset, size }
    }
}

/// The image of a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RawTexture {
    /// The `VkImage`.
    pub image: u64,
    /// Its format.
    pub format: Format,
    /// The `VkImageUsageFlags` that it was created with.
    pub usage: u32,
    /// Whether it stays in `GENERAL` although it is no storage image. See [`Workarounds`].
    pub general: bool,
    /// Whether it is 3D, which matters if it is drawn to.
    pub volume: bool,
}

impl RawTexture {
    /// The image with these fields.
    pub fn new(image: u64, format: Format, usage: u32) -> Self {
        Self { image, format, usage, general: false, volume: false }
    }

    setters!(general: bool, volume: bool);

    /// The `VkImageLayout` that it has in a state.
    pub fn layout(&self, state: State) -> i32 {
        let usage = conv::layout_usage(vk::ImageUsageFlags::from_raw(self.usage), self.general);
        conv::layout(state, usage, self.format.has(Aspect::Color)).as_raw()
    }
}

/// The image views of a view. Each is 0 if the view lacks that usage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RawView {
    /// The `VkImageView` that shaders see.
    pub shader: u64,
    /// The `VkImageView` that passes draw to.
    pub attachment: u64,
}

/// One of a device's queues.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RawQueue {
    /// The `VkQueue`. Use it inside [`Device::with_queue`].
    pub queue: u64,
    /// The index of its family.
    pub family: u32,
    /// The timeline `VkSemaphore` whose values submits return. Others may wait for it, but never signal it.
    pub timeline: u64,
}

impl Instance {
    /// The `VkInstance`.
    pub fn raw(&self) -> u64 {
        self.0.raw.handle().as_raw()
    }

    /// The `vkGetInstanceProcAddr` through which any binding of Vulkan can load its entry points.
    pub fn get_instance_proc_addr(&self) -> *const c_void {
        self.0.entry.static_fn().get_instance_proc_addr as *const c_void
    }

    /// Whether an instance extension is enabled.
    pub fn has_extension(&self, name: &CStr) -> bool {
        self.0.has(name)
    }

    /// The loader's entry points and the instance's.
    #[cfg(feature = "ash-0-38")]
    pub fn ash(&self) -> (&ash::Entry, &ash::Instance) {
        (&self.0.entry, &self.0.raw)
    }
}

impl Adapter {
    /// The `VkPhysicalDevice`.
    pub fn raw(&self) -> u64 {
        self.raw.as_raw()
    }

    /// The instance that it came from.
    pub fn instance(&self) -> &Instance {
        &self.instance
    }

    /// The `deviceUUID`. Opaque handles work only between devices that agree on this and the driver's.
    pub fn device_uuid(&self) -> [u8; 16] {
        self.properties::<vk::PhysicalDeviceIDProperties<'_>>().device_uuid
    }

    /// The `driverUUID`.
    pub fn driver_uuid(&self) -> [u8; 16] {
        self.properties::<vk::PhysicalDeviceIDProperties<'_>>().driver_uuid
    }

    /// The workarounds in force.
    pub fn workarounds(&self) -> Workarounds {
        self.workarounds
    }
}

impl Device {
    /// The `VkDevice`.
    pub fn raw(&self) -> u64 {
        self.0.raw.handle().as_raw()
    }

    /// The adapter that it was opened on, and through that the instance.
    pub fn adapter(&self) -> &Adapter {
        &self.0.adapter
    }

    /// Whether a device extension is enabled.
    pub fn has_extension(&self, name: &CStr) -> bool {
        self.0.adapter.enabled.has(name)
    }

    /// The device's entry points.
    #[cfg(feature = "ash-0-38")]
    pub fn ash(&self) -> &ash::Device {
        &self.0.raw
    }

    /// The device's entry points, for the [building blocks](crate::blocks).
    ///
    /// # Safety
    ///
    /// The device outlives all that is made from the result.
    pub unsafe fn functions(&self) -> Functions {
        Functions(self.0.raw.clone())
    }

    /// The heap that every pipeline sees as set 0. Images added to it can be reached by Halcyte's shaders.
    pub fn descriptor_heap(&self) -> &DescriptorHeap {
        &self.0.heap
    }

    /// The `VkPipelineLayout` of every pipeline with this stage, and the `VkShaderStageFlags` of its push constants.
    pub fn raw_pipeline_layout(&self, stage: Stage) -> (u64, u32) {
        let layout = match stage {
            Stage::Compute => self.0.compute,
            _ if stage.is_ray_tracing() => self.0.ray_layout,
            _ => self.0.graphics,
        };
        (layout.raw.as_raw(), layout.stages.as_raw())
    }

    /// A queue, if the device has it.
    pub fn raw_queue(&self, queue: Queue) -> Option<RawQueue> {
        let found = self.0.timelines.get(queue as usize).filter(|timeline| !timeline.raw.is_null())?;
        found.lent.store(true, std::sync::atomic::Ordering::Relaxed);
        Some(RawQueue { queue: found.raw.as_raw(), family: found.family, timeline: found.semaphore.as_raw() })
    }

    /// Calls `call` with a `VkQueue` that nothing else uses meanwhile, if the device has the queue. `call` must not
    /// submit or present through Halcyte, which would wait for itself.
    pub fn with_queue<T>(&self, queue: Queue, call: impl FnOnce(u64) -> T) -> Option<T> {
        let native = self.raw_queue(queue)?;
        let _queue = lock(&self.0.timeline(queue).pending);
        Some(call(native.queue))
    }

    /// [`submit`](halcyte_hal::Device::submit), with semaphores and a fence of the host program's. An empty batch is
    /// enough to make later work wait, or to signal the end of earlier work.
    ///
    /// # Errors
    ///
    /// Those of `submit`.
    ///
    /// # Safety
    ///
    /// As for `submit`, and `external` is valid in a `vkQueueSubmit2`.
    pub unsafe fn submit_with(
        &self,
        queue: Queue,
        submission: &Submission<'_>,
        external: &ExternalSync<'_>,
    ) -> Result<u64> {
        // SAFETY: the contract is the same.
        unsafe { self.0.submit(queue, submission, external) }
    }

    /// Where a buffer lies.
    ///
    /// # Safety
    ///
    /// The id is this device's, and alive.
    pub unsafe fn raw_buffer(&self, buffer: BufferId) -> RawBuffer {
        // SAFETY: the caller vouches for the id.
        let buffer = unsafe { BufferRecord::of(buffer) };
        RawBuffer::new(buffer.raw.as_raw(), buffer.offset, buffer.size)
    }

    /// The image of a texture.
    ///
    /// # Safety
    ///
    /// The id is this device's, and alive.
    pub unsafe fn raw_texture(&self, texture: TextureId) -> RawTexture {
        // SAFETY: the caller vouches for the id.
        let texture = unsafe { TextureRecord::of(texture) };
        RawTexture::new(texture.raw.as_raw(), texture.format, texture.usage.as_raw())
            .general(texture.general)
            .volume(texture.volume)
    }

    /// The image views of a view.
    ///
    /// # Safety
    ///
    /// The id is this device's, and alive.
    pub unsafe fn raw_view(&self, view: ViewId) -> RawView {
        // SAFETY: the caller vouches for the id.
        let view = unsafe { ViewRecord::of(view) };
        RawView { shader: view.shader.as_raw(), attachment: view.attachment.as_raw() }
    }

    /// The `VkDeviceMemory` of a heap, and the offset at which the heap starts there.
    ///
    /// # Safety
    ///
    /// The id is this device's, and alive.
    pub unsafe fn raw_heap(&self, heap: HeapId) -> (u64, u64) {
        // SAFETY: the caller vouches for the id.
        let (memory, offset) = unsafe { locate_heap(heap) };
        (memory.as_raw(), offset)
    }

    /// The `VkPipeline` of a pipeline.
    ///
    /// # Safety
    ///
    /// The id is this device's, and alive.
    pub unsafe fn raw_pipeline(&self, pipeline: PipelineId) -> u64 {
        pipeline.0
    }

    /// The `VkQueryPool` of a set of queries.
    ///
    /// # Safety
    ///
    /// The id is this device's, and alive.
    pub unsafe fn raw_query_set(&self, set: QuerySetId) -> u64 {
        set.0
    }

    /// The `VkAccelerationStructureKHR` of a structure.
    ///
    /// # Safety
    ///
    /// The id is this device's, and alive.
    pub unsafe fn raw_structure(&self, structure: StructureId) -> u64 {
        structure.0
    }

    /// Takes over a `VkPipeline`, and gives it an id. Destroying the id destroys it.
    ///
    /// # Safety
    ///
    /// It is this device's, and has the [layout](Self::raw_pipeline_layout) of its stages. A graphics pipeline has a
    /// dynamic viewport, scissor, stencil reference and blend constant, and no other dynamic state.
    pub unsafe fn pipeline_from_raw(&self, pipeline: u64) -> PipelineId {
        PipelineId(pipeline)
    }

    /// The `VkSampler` for a description.
    ///
    /// # Errors
    ///
    /// Those of [`sampler`](halcyte_hal::Device::sampler).
    ///
    /// # Safety
    ///
    /// The rules on [`SamplerDesc`].
    pub unsafe fn raw_sampler(&self, desc: &SamplerDesc) -> Result<u64> {
        // SAFETY: the caller vouches for the description.
        Ok(unsafe { self.0.sampler(desc) }?.0)
    }

    /// Gives an id to part of the host program's buffer. Destroying the id leaves the `VkBuffer` alone.
    ///
    /// # Safety
    ///
    /// The buffer is this device's, is bound to memory, and outlives the id. It has `SHADER_DEVICE_ADDRESS` usage and
    /// that of each use made of it. The range lies inside it, at an address that is a multiple of 16.
    pub unsafe fn adopt_buffer(&self, buffer: RawBuffer) -> Buffer {
        let (raw, RawBuffer { offset, size, .. }) = (vk::Buffer::from_raw(buffer.buffer), buffer);
        // SAFETY: the caller vouches for the buffer and its usage.
        let start =
            unsafe { self.0.raw.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(raw)) };
        let (address, origin) = (start + offset, Origin::Whole(Box::new(Backing::Foreign)));
        let record = BufferRecord { raw, offset, size, room: size, address, mapped: None, incoherent: None, origin };
        Buffer::new(BufferId(into_id(record)), address)
    }

    /// Gives an id to the host program's image. Destroying the id leaves the `VkImage` alone.
    ///
    /// # Safety
    ///
    /// The image is this device's, is bound to memory, is as `texture` says, and outlives the id. It has the usage of
    /// each use made of it, and the [`layout`](RawTexture::layout) of whatever state it is taken to be in.
    pub unsafe fn adopt_texture(&self, texture: RawTexture) -> TextureId {
        TextureRecord::foreign(texture)
    }
}

impl CommandList {
    /// The `VkCommandBuffer`, to record native commands into before the list's next method is called.
    ///
    /// They may bind what they like: the list binds its pipelines and its heap anew afterwards. Inside a pass, set the
    /// viewport, scissor, stencil reference, blend constant and indices again if they were disturbed. Images are left
    /// in the layouts that they had.
    pub fn raw(&mut self) -> u64 {
        self.bound = Default::default();
        // Native commands may use any stage.
        self.note_indirect();
        self.raw.as_raw()
    }

    /// The queue that the list was made for.
    pub fn queue(&self) -> Queue {
        self.queue
    }
}
