//! The device: resources, pipelines and queues.

use std::ops::Range;
use std::time::Duration;

use crate::extension::Request;
use crate::*;

/// A logical device, with its queues. Any thread may call any method at any time, and a wait blocks no other call.
///
/// Before it is dropped, its work is finished and all that was made from it is destroyed, samplers aside.
///
/// # Safety
///
/// Safe frontends rely on an implementation to do as documented here: for example, mapped pointers are valid for the
/// whole buffer, and a point is reported reached only when its work has stopped touching memory.
#[doc(alias = "VkDevice", alias = "ID3D12Device", alias = "MTLDevice")]
pub unsafe trait Device: Send + Sync + 'static {
    /// What the device is and offers. It never changes.
    fn info(&self) -> &AdapterInfo;

    /// The usages, filtering, blending and sample counts that a format supports.
    #[doc(alias = "vkGetPhysicalDeviceFormatProperties")]
    fn format_support(&self, format: Format) -> FormatSupport;

    /// Creates a buffer, in [`State::Read`], and binds memory to it. Small ones should be
    /// [suballocated](util::Suballocator).
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`] if memory has run out, and [`Error::Exhausted`] if descriptors or memory objects have.
    ///
    /// # Safety
    ///
    /// The [common contract](crate), and the size is a multiple of 16.
    unsafe fn create_buffer(&self, desc: &BufferDesc<'_>) -> Result<Buffer>;

    /// Destroys a buffer.
    ///
    /// # Safety
    ///
    /// The [common contract](crate).
    unsafe fn destroy_buffer(&self, buffer: BufferId);

    /// Flushes a mapped range: makes the host's writes to an upload buffer visible to later submissions. Free on
    /// coherent memory.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`] if memory has run out.
    ///
    /// # Safety
    ///
    /// The [common contract](crate).
    #[doc(alias = "vkFlushMappedMemoryRanges")]
    unsafe fn flush(&self, _buffer: BufferId, _range: Range<u64>) -> Result<()> {
        Ok(())
    }

    /// Invalidates a mapped range: makes finished writes to a readback buffer visible to the host. Free on coherent
    /// memory.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`] if memory has run out.
    ///
    /// # Safety
    ///
    /// The [common contract](crate), and a barrier with [`Access::HOST_READ`] followed the writes.
    #[doc(alias = "vkInvalidateMappedMemoryRanges")]
    unsafe fn invalidate(&self, _buffer: BufferId, _range: Range<u64>) -> Result<()> {
        Ok(())
    }

    /// Creates a texture (an image in Vulkan), in [`State::Undefined`], and binds memory to it.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`] if memory has run out, [`Error::Exhausted`] if memory objects have, and
    /// [`Error::Unsupported`] if the driver refuses this size with this format and usage.
    ///
    /// # Safety
    ///
    /// The [common contract](crate), and the rules on [`TextureDesc`].
    #[doc(alias = "vkCreateImage")]
    unsafe fn create_texture(&self, desc: &TextureDesc<'_>) -> Result<TextureId>;

    /// Destroys a texture.
    ///
    /// # Safety
    ///
    /// The [common contract](crate), and its views are destroyed.
    unsafe fn destroy_texture(&self, texture: TextureId);

    /// Creates a texture view, and a bindless descriptor for each way that shaders may use it.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`] if memory has run out, and [`Error::Exhausted`] if the descriptor heap is full.
    ///
    /// # Safety
    ///
    /// The [common contract](crate), and the rules on [`ViewDesc`].
    #[doc(alias = "vkCreateImageView", alias = "create_texture_view")]
    unsafe fn create_view(&self, desc: &ViewDesc) -> Result<View>;

    /// Destroys a view. Its handles may be given out again at once.
    ///
    /// # Safety
    ///
    /// The [common contract](crate).
    unsafe fn destroy_view(&self, view: ViewId);

    /// Creates or finds a sampler, and returns its bindless handle. Equal descriptions share one native sampler, which
    /// lives until each call has been matched by [`release_sampler`](Self::release_sampler), or as long as the device.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`] if memory has run out, and [`Error::Exhausted`] past [`Limits::max_samplers`].
    ///
    /// # Safety
    ///
    /// The rules on [`SamplerDesc`].
    #[doc(alias = "create_sampler", alias = "vkCreateSampler")]
    unsafe fn sampler(&self, desc: &SamplerDesc) -> Result<u64>;

    /// Undoes one call of [`sampler`](Self::sampler). After the last, the handle may be given out again at once.
    ///
    /// # Safety
    ///
    /// That call succeeded, had an equal description, and no unfinished work relies on it.
    unsafe fn release_sampler(&self, _desc: &SamplerDesc) {}

    /// Names the buffer that every shader sees as the [slot table](abi::Slot).
    ///
    /// # Safety
    ///
    /// No list is being recorded, is waiting to be submitted or is running. The buffer is in device memory, holds
    /// [`abi::SLOT_COUNT`] entries, and outlives all work that resolves references. Until this is called, no shader may.
    unsafe fn set_slot_table(&self, buffer: BufferId);

    /// Compiles compute pipelines, and gives one result for each, in order. It blocks while the driver compiles.
    ///
    /// # Errors
    ///
    /// Each may be [`Error::Native`] with the driver's message, [`Error::Unsupported`] if its code needs what the
    /// device lacks, or [`Error::OutOfMemory`].
    ///
    /// # Safety
    ///
    /// The [common contract](crate), and the rules on [`ShaderCode`].
    unsafe fn create_compute_pipelines(&self, descs: &[ComputePipelineDesc<'_>]) -> Vec<Result<PipelineId>>;

    /// Compiles a compute shader, and gives what the driver tells about the result, which may be nothing. It blocks
    /// while the driver compiles, and creates no pipeline.
    ///
    /// # Errors
    ///
    /// As for [`create_compute_pipelines`](Self::create_compute_pipelines).
    ///
    /// # Safety
    ///
    /// As there.
    #[doc(alias = "vkGetPipelineExecutableStatisticsKHR")]
    unsafe fn shader_statistics(&self, _desc: &ComputePipelineDesc<'_>) -> Result<Vec<ShaderStatistic>> {
        Ok(Vec::new())
    }

    /// Compiles render (graphics) pipelines, and gives one result for each, in order. It blocks while the driver
    /// compiles.
    ///
    /// # Errors
    ///
    /// As for [`create_compute_pipelines`](Self::create_compute_pipelines).
    ///
    /// # Safety
    ///
    /// The [common contract](crate), and the rules on [`ShaderCode`] and [`RenderState`].
    #[doc(alias = "vkCreateGraphicsPipelines")]
    unsafe fn create_render_pipelines(&self, descs: &[RenderPipelineDesc<'_>]) -> Vec<Result<PipelineId>>;

    /// Destroys a pipeline of any kind.
    ///
    /// # Safety
    ///
    /// The [common contract](crate).
    unsafe fn destroy_pipeline(&self, pipeline: PipelineId);

    /// The pipeline cache's data, for [`DeviceDesc::pipeline_cache`]. Empty if the backend keeps none.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`] if memory has run out, or [`Error::Native`] if the driver cannot save it.
    #[doc(alias = "vkGetPipelineCacheData")]
    fn pipeline_cache(&self) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    /// Adds saved pipelines to the cache of a device that is already open.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`] if memory has run out, and [`Error::Unsupported`] from a backend that cannot.
    ///
    /// # Safety
    ///
    /// The data is as [`Adapter::open`] takes it.
    #[doc(alias = "vkMergePipelineCaches")]
    unsafe fn merge_pipeline_cache(&self, _data: &[u8]) -> Result<()> {
        Err(Error::Unsupported("adding to the pipeline cache of an open device".into()))
    }

    /// Creates a query pool (a query heap in Direct3D) of `count` queries.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`] if memory has run out, and [`Error::Unsupported`] from a backend with no queries.
    ///
    /// # Safety
    ///
    /// The device has the feature for this kind, and `count` is from 1 to [`MAX_QUERIES`].
    #[doc(alias = "vkCreateQueryPool")]
    unsafe fn create_query_set(&self, _kind: QueryKind, _count: u32) -> Result<QuerySetId> {
        Err(Error::Unsupported("a query set".into()))
    }

    /// Destroys a set of queries.
    ///
    /// # Safety
    ///
    /// The [common contract](crate).
    unsafe fn destroy_query_set(&self, _set: QuerySetId) {}

    /// Creates a command buffer for one queue, with its own command pool or allocator. It keeps its memory from one
    /// recording to the next, so pool and reuse it.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`] if memory has run out.
    ///
    /// # Safety
    ///
    /// The queue exists. The list is dropped before the device, and not while its commands run.
    #[doc(alias = "create_command_encoder", alias = "vkAllocateCommandBuffers")]
    unsafe fn create_command_list(&self, queue: Queue) -> Result<Box<dyn CommandList>>;

    /// Submits command lists, and returns the value that the queue's timeline semaphore (a fence in Direct3D) reaches
    /// when they and all before them are done. Values start above 0 and grow. It allocates nothing once warm.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`] or [`Error::DeviceLost`]. Nothing was submitted.
    ///
    /// # Safety
    ///
    /// The [common contract](crate). The lists were made for this queue. The first is not a
    /// [continuation](ListDesc::continues). Only a [reusable](ListDesc::reusable) one is submitted twice. Each value
    /// waited for was returned by an earlier submit.
    #[doc(alias = "vkQueueSubmit2", alias = "ExecuteCommandLists")]
    unsafe fn submit(&self, queue: Queue, submission: &Submission<'_>) -> Result<u64>;

    /// The current value of a queue's timeline semaphore. It does not block.
    ///
    /// # Errors
    ///
    /// [`Error::DeviceLost`].
    ///
    /// # Safety
    ///
    /// The queue exists.
    #[doc(alias = "vkGetSemaphoreCounterValue", alias = "GetCompletedValue")]
    unsafe fn reached(&self, queue: Queue) -> Result<u64>;

    /// Blocks until a queue's timeline semaphore reaches `value` or the time is up, and says whether it did.
    ///
    /// # Errors
    ///
    /// [`Error::DeviceLost`].
    ///
    /// # Safety
    ///
    /// `value` is no greater than one that a submit to this queue returned.
    #[doc(alias = "vkWaitSemaphores")]
    unsafe fn wait(&self, queue: Queue, value: u64, timeout: Option<Duration>) -> Result<bool>;

    /// The present use and budget of each memory heap. It costs a driver call.
    fn memory(&self) -> Vec<MemoryHeap> {
        self.info().memory.clone()
    }

    /// The bytes that this device has taken from the driver for buffers, textures and heaps, with their padding and the
    /// free parts of its blocks, or `None` if it does not count them. It makes no driver call.
    fn allocated_bytes(&self) -> Option<u64> {
        None
    }

    /// Offers the device's [extensions](crate::extension).
    fn extensions<'a>(&'a self, _request: &mut Request<'a>) {}
}

/// One of a device's queues. Each runs beside the others, and has a timeline semaphore of its own.
#[doc(alias = "VkQueue")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Queue {
    /// The graphics (direct) queue. It does everything, and always exists.
    #[default]
    Main,
    /// The async compute queue: dispatches and copies, but no copies of depth or stencil. It needs
    /// [`Features::COMPUTE_QUEUE`].
    Compute,
    /// The transfer (copy) queue: the same copies alone. It needs [`Features::TRANSFER_QUEUE`].
    Transfer,
}

/// A batch of command lists, and the semaphore values that it waits for.
#[doc(alias = "VkSubmitInfo2")]
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Submission<'a> {
    /// What to run, in order. It may be empty.
    pub commands: &'a [CommandsId],
    /// Values on other queues' timelines. This batch and all later ones run after them, and see what they wrote.
    pub waits: &'a [(Queue, u64)],
}

impl<'a> Submission<'a> {
    /// A batch that waits for no other queue.
    pub fn new(commands: &'a [CommandsId]) -> Self {
        Self { commands, waits: &[] }
    }

    setters!(waits: &'a [(Queue, u64)]);
}

/// What a query measures. Each result is a `u64`.
#[doc(alias = "QueryType", alias = "VkQueryType")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum QueryKind {
    /// The GPU's clock, in ticks of [`Limits::timestamp_period`].
    Timestamp,
    /// How many samples passed the depth and stencil tests.
    Occlusion,
    /// One count for each of these, which are not none.
    Statistics(Statistics),
}

bitflags::bitflags! {
    /// The counters of a pipeline statistics query. Results are in this order.
    #[doc(alias = "VkQueryPipelineStatisticFlags")]
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Statistics: u8 {
        /// Invocations of vertex shaders.
        const VERTEX_INVOCATIONS = 1 << 0;
        /// Primitives that reach clipping.
        const CLIPPER_INPUTS = 1 << 1;
        /// Primitives that leave clipping.
        const CLIPPER_OUTPUTS = 1 << 2;
        /// Invocations of fragment shaders.
        const FRAGMENT_INVOCATIONS = 1 << 3;
        /// Invocations of compute shaders.
        const COMPUTE_INVOCATIONS = 1 << 4;
    }
}

impl Statistics {
    /// The bytes of one query's results: a `u64` for each counter.
    pub fn result_size(self) -> u64 {
        8 * u64::from(self.bits().count_ones())
    }
}

/// The most queries in a set.
pub const MAX_QUERIES: u32 = 4096;
