//! A backend with no GPU behind it.

mod memory;
mod surface;
mod timeline;

use std::collections::HashMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use halcyte_hal::extension::*;
use halcyte_hal::*;

use self::memory::{Bytes, Objects};
use self::timeline::Timeline;
use crate::deferred::Deferred;
use crate::{Command, QUEUES, Recording, lock, texture_bytes};

/// A buffer's address is its id, shifted past the largest offset, under bits that ordinary data is unlikely to have.
const ADDRESS_SHIFT: u32 = 34;
const ADDRESS_MARK: u64 = 0xa << 60;

/// A backend that runs no shaders, for testing frontends and for measuring what they cost.
///
/// Buffers are host memory, and copies and clears of them take effect. Everything else is accepted and does nothing, so
/// it claims none of [`Features::COPY`], `COMPUTE` and `RENDER` unless told to. A new buffer does not start as zeros.
/// Work is done when it is submitted, unless a [`NullHandle`] holds its queue. Recording and submitting allocate nothing
/// once warm, and no id is given twice.
pub struct Null {
    info: AdapterInfo,
    aliasing: bool,
    presentation: bool,
    log: bool,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<NullState>,
    progress: Condvar,
}

#[derive(Default)]
struct NullState {
    objects: Objects,
    views: HashMap<u64, ViewDesc>,
    samplers: util::SamplerTable<u64>,
    free_samplers: Vec<u64>,
    timelines: [Timeline; QUEUES.len()],
    log: Vec<Submitted>,
    window: Option<[u32; 2]>,
}

/// One entry of a [`Null`] device's log.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Submitted {
    /// The queue.
    pub queue: Queue,
    /// The value that the submit returned.
    pub value: u64,
    /// What it waits for.
    pub waits: Vec<(Queue, u64)>,
    /// Its lists, in order.
    pub lists: Vec<Recording>,
}

impl Submitted {
    /// The commands of all its lists.
    pub fn commands(&self) -> impl Iterator<Item = Command<'_>> {
        self.lists.iter().flat_map(Recording::commands)
    }

    /// The barriers of all its lists.
    pub fn barriers(&self) -> impl Iterator<Item = Barrier<'_>> {
        self.lists.iter().flat_map(Recording::barriers)
    }
}

impl Default for Null {
    fn default() -> Self {
        Self::new()
    }
}

impl Null {
    /// A device with one queue, the default limits and 4 GiB of memory, which takes SPIR-V. Its one feature is
    /// [`Features::SHADER_DRAW_INDEX`], so that a batch is recorded as most GPUs get it.
    pub fn new() -> Self {
        let info = AdapterInfo::new("null", "Null device").features(Features::SHADER_DRAW_INDEX);
        Self { info, aliasing: false, presentation: false, log: false, shared: Arc::default() }.memory_size(4 << 30)
    }

    /// Claims these features too, and offers the extensions that go with them.
    #[must_use]
    pub fn features(mut self, features: Features) -> Self {
        self.info.features |= features;
        self
    }

    /// Claims these limits.
    #[must_use]
    pub fn limits(mut self, limits: Limits) -> Self {
        self.info.limits = limits;
        self
    }

    /// Asks for shaders in this format.
    #[must_use]
    pub fn shader_format(mut self, format: ShaderFormat) -> Self {
        self.info.shader_format = format;
        self
    }

    /// Runs out of memory when buffers, textures and heaps would pass this many bytes.
    #[must_use]
    pub fn memory_size(mut self, bytes: u64) -> Self {
        self.info.memory = vec![MemoryHeap::new(bytes, true)];
        self.state().objects.capacity = bytes;
        self
    }

    /// Offers the compute and transfer queues.
    #[must_use]
    pub fn queues(self) -> Self {
        self.features(Features::COMPUTE_QUEUE | Features::TRANSFER_QUEUE)
    }

    /// Offers [`Aliasing`]. Buffers that overlap in a heap share their bytes.
    #[must_use]
    pub fn aliasing(self) -> Self {
        Self { aliasing: true, ..self }
    }

    /// Offers [`Presentation`], to any window. See [`NullHandle::resize_window`].
    #[must_use]
    pub fn presentation(self) -> Self {
        Self { presentation: true, ..self }
    }

    /// Keeps every submission for [`NullHandle::take_log`], which makes submits allocate.
    #[must_use]
    pub fn log(self) -> Self {
        Self { log: true, ..self }
    }

    /// A way to steer and inspect the device after a frontend has taken it.
    pub fn handle(&self) -> NullHandle {
        NullHandle(self.shared.clone())
    }

    fn state(&self) -> MutexGuard<'_, NullState> {
        lock(&self.shared.state)
    }

    fn pipelines(&self, count: usize) -> Vec<Result<PipelineId>> {
        let mut state = self.state();
        (0..count).map(|_| Ok(PipelineId(state.objects.next_id()))).collect()
    }
}

/// Steers and inspects a [`Null`] device. It may outlive the device.
#[derive(Clone)]
pub struct NullHandle(Arc<Shared>);

impl std::fmt::Debug for NullHandle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("NullHandle").finish_non_exhaustive()
    }
}

impl NullHandle {
    fn change(&self, change: impl FnOnce(&mut NullState)) {
        let mut state = lock(&self.0.state);
        change(&mut state);
        state.run();
        self.0.progress.notify_all();
    }

    /// Stops a queue: what is submitted to it from now on stays in flight, and its copies are not yet made.
    pub fn hold(&self, queue: Queue) {
        self.change(|state| state.timelines[queue as usize].hold());
    }

    /// Lets a held queue run as far as `value`.
    pub fn release_to(&self, queue: Queue, value: u64) {
        self.change(|state| state.timelines[queue as usize].allow(value));
    }

    /// Lets a queue run freely again.
    pub fn release(&self, queue: Queue) {
        self.release_to(queue, u64::MAX);
    }

    /// The value of the last submit to a queue.
    pub fn submitted(&self, queue: Queue) -> u64 {
        lock(&self.0.state).timelines[queue as usize].submitted
    }

    /// The value that a queue has reached.
    pub fn reached(&self, queue: Queue) -> u64 {
        lock(&self.0.state).timelines[queue as usize].reached
    }

    /// Removes and returns the submissions so far, if the device was made with [`Null::log`].
    pub fn take_log(&self) -> Vec<Submitted> {
        std::mem::take(&mut lock(&self.0.state).log)
    }

    /// Makes every window dictate this size. With a side of 0 they are minimised.
    pub fn resize_window(&self, size: [u32; 2]) {
        lock(&self.0.state).window = Some(size);
    }

    /// The live buffer and the offset that an address in a command's arguments stands for.
    pub fn buffer_at(&self, address: u64) -> Option<(BufferId, u64)> {
        let id = BufferId((address ^ ADDRESS_MARK) >> ADDRESS_SHIFT);
        lock(&self.0.state).objects.bytes(id.0).map(|_| (id, address & ((1 << ADDRESS_SHIFT) - 1)))
    }

    /// The live view that a handle in a command's arguments stands for. A view's handles equal its id.
    pub fn view(&self, handle: u64) -> Option<ViewDesc> {
        lock(&self.0.state).views.get(&handle).copied()
    }
}

fn buffer(id: u64) -> Buffer {
    Buffer::new(BufferId(id), (id << ADDRESS_SHIFT) ^ ADDRESS_MARK)
}

// SAFETY: a mapped pointer covers its buffer until that is destroyed, and a value is reached after its copies are made.
unsafe impl Device for Null {
    fn info(&self) -> &AdapterInfo {
        &self.info
    }

    fn format_support(&self, format: Format) -> FormatSupport {
        let color = format.has(Aspect::Color);
        let float = format.sample_type(format.aspects()[0]) == SampleType::Float;
        if !self.info.features.contains(format.required_features()) {
            FormatSupport::default()
        } else if format.is_compressed() {
            FormatSupport::new(TextureUsage::SAMPLED).filter(true)
        } else {
            let mut usage = TextureUsage::all();
            usage.set(TextureUsage::STORAGE, color && !format.is_srgb());
            FormatSupport::new(usage)
                .atomics(matches!(format, Format::R32Uint | Format::R32Sint | Format::R64Uint))
                .filter(float)
                .min_max(float && self.info.features.contains(Features::SAMPLER_MIN_MAX))
                .blend(color && float)
                .sample_counts(1 | 4)
        }
    }

    unsafe fn create_buffer(&self, desc: &BufferDesc<'_>) -> Result<Buffer> {
        let mut state = self.state();
        let id = state.objects.allocate(desc.size)?;
        let mapped = state.objects.bytes(id).filter(|_| desc.memory != Memory::Device).map(Bytes::start);
        Ok(buffer(id).mapped(mapped))
    }

    unsafe fn destroy_buffer(&self, buffer: BufferId) {
        self.state().objects.free(buffer.0);
    }

    unsafe fn create_texture(&self, desc: &TextureDesc<'_>) -> Result<TextureId> {
        self.state().objects.reserve(texture_bytes(desc)).map(TextureId)
    }

    unsafe fn destroy_texture(&self, texture: TextureId) {
        self.state().objects.free(texture.0);
    }

    unsafe fn create_view(&self, desc: &ViewDesc) -> Result<View> {
        let mut state = self.state();
        let id = state.objects.next_id();
        state.views.insert(id, *desc);
        Ok(View::new(ViewId(id), id, id))
    }

    unsafe fn destroy_view(&self, view: ViewId) {
        self.state().views.remove(&view.0);
    }

    unsafe fn sampler(&self, desc: &SamplerDesc) -> Result<u64> {
        let (NullState { samplers, free_samplers, .. }, limit) =
            (&mut *self.state(), self.info.limits.max_samplers.into());
        let create = |count| match free_samplers.pop().unwrap_or(count as u64) {
            index if index < limit => Ok(index),
            _ => Err(Error::Exhausted { what: "samplers", limit }),
        };
        samplers.acquire(desc, create).copied()
    }

    unsafe fn release_sampler(&self, desc: &SamplerDesc) {
        let NullState { samplers, free_samplers, .. } = &mut *self.state();
        free_samplers.extend(samplers.release(desc));
    }

    unsafe fn set_slot_table(&self, _buffer: BufferId) {}

    unsafe fn create_compute_pipelines(&self, descs: &[ComputePipelineDesc<'_>]) -> Vec<Result<PipelineId>> {
        self.pipelines(descs.len())
    }

    unsafe fn create_render_pipelines(&self, descs: &[RenderPipelineDesc<'_>]) -> Vec<Result<PipelineId>> {
        self.pipelines(descs.len())
    }

    unsafe fn destroy_pipeline(&self, _pipeline: PipelineId) {}

    unsafe fn create_query_set(&self, _kind: QueryKind, _count: u32) -> Result<QuerySetId> {
        Ok(QuerySetId(self.state().objects.next_id()))
    }

    unsafe fn create_command_list(&self, _queue: Queue) -> Result<Box<dyn CommandList>> {
        Ok(Deferred::list(if self.log { |_| true } else { timeline::has_effect }))
    }

    unsafe fn submit(&self, queue: Queue, submission: &Submission<'_>) -> Result<u64> {
        // SAFETY: the caller submits ended lists of this device, and nothing here outlives the call.
        let lists = submission.commands.iter().map(|&id| unsafe { Deferred::recording(id) });
        let mut state = self.state();
        let value = state.timelines[queue as usize].submit(submission.waits, lists.clone());
        if self.log {
            let (waits, lists) = (submission.waits.to_vec(), lists.cloned().collect());
            state.log.push(Submitted { queue, value, waits, lists });
        }
        // Nobody can be waiting for this value yet, and it cannot unblock an earlier one, so there is nobody to wake.
        state.run();
        Ok(value)
    }

    unsafe fn reached(&self, queue: Queue) -> Result<u64> {
        Ok(self.state().timelines[queue as usize].reached)
    }

    unsafe fn wait(&self, queue: Queue, value: u64, timeout: Option<Duration>) -> Result<bool> {
        let behind = |state: &mut NullState| state.timelines[queue as usize].reached < value;
        let waited = self.shared.progress.wait_timeout_while(self.state(), timeout.unwrap_or(Duration::MAX), behind);
        Ok(!waited.unwrap_or_else(PoisonError::into_inner).1.timed_out())
    }

    fn memory(&self) -> Vec<MemoryHeap> {
        vec![self.info.memory[0].used(self.state().objects.used)]
    }

    fn extensions<'a>(&'a self, request: &mut Request<'a>) {
        request.offer::<dyn BindGroups>(self);
        if self.aliasing {
            request.offer::<dyn Aliasing>(self);
        }
        if self.info.features.contains(Features::MESH_SHADERS) {
            request.offer::<dyn MeshShading>(self);
        }
        if self.info.features.intersects(STRUCTURE_FEATURES) {
            request.offer::<dyn RayQueries>(self);
        }
        if self.info.features.contains(Features::RAY_TRACING_PIPELINES) {
            request.offer::<dyn RayPipelines>(self);
        }
        if self.presentation {
            request.offer::<dyn Presentation>(self);
        }
    }
}

// SAFETY: they are ids and nothing more.
unsafe impl BindGroups for Null {
    fn binding_limits(&self) -> BindingLimits {
        BindingLimits::default().max_bind_groups(MAX_BIND_GROUPS as u32).max_uniform_size(64 << 10)
    }

    unsafe fn create_bind_group_layout(&self, _entries: &[BindGroupLayoutEntry]) -> Result<BindGroupLayoutId> {
        Ok(BindGroupLayoutId(self.state().objects.next_id()))
    }

    unsafe fn destroy_bind_group_layout(&self, _layout: BindGroupLayoutId) {}

    unsafe fn create_pipeline_layout(&self, _groups: &[BindGroupLayoutId]) -> Result<PipelineLayoutId> {
        Ok(PipelineLayoutId(self.state().objects.next_id()))
    }

    unsafe fn destroy_pipeline_layout(&self, _layout: PipelineLayoutId) {}

    unsafe fn create_bind_group(
        &self,
        _layout: BindGroupLayoutId,
        _resources: &[BindingResource],
    ) -> Result<BindGroupId> {
        Ok(BindGroupId(self.state().objects.next_id()))
    }

    unsafe fn destroy_bind_group(&self, _group: BindGroupId) {}
}

// SAFETY: a placed buffer keeps its heap's memory alive, and its copies are checked against its bounds.
unsafe impl Aliasing for Null {
    unsafe fn buffer_requirements(&self, desc: &BufferDesc<'_>) -> Result<Requirements> {
        Ok(Requirements::new(desc.size, 256, 0))
    }

    unsafe fn texture_requirements(&self, desc: &TextureDesc<'_>) -> Result<Requirements> {
        // Three classes and two alignments, so that a frontend meets what the strictest GPU asks.
        let class = 1 + u32::from(desc.usage.contains(TextureUsage::ATTACHMENT));
        Ok(Requirements::new(texture_bytes(desc).next_multiple_of(4096), 4096, class))
    }

    unsafe fn create_heap(&self, requirements: Requirements) -> Result<HeapId> {
        self.state().objects.allocate(requirements.size).map(HeapId)
    }

    unsafe fn destroy_heap(&self, heap: HeapId) {
        self.state().objects.free(heap.0);
    }

    unsafe fn place_buffer(&self, desc: &BufferDesc<'_>, heap: HeapId, offset: u64) -> Result<Buffer> {
        self.state().objects.place(heap.0, offset, desc.size).map(buffer)
    }

    unsafe fn place_texture(&self, _desc: &TextureDesc<'_>, _heap: HeapId, _offset: u64) -> Result<TextureId> {
        Ok(TextureId(self.state().objects.next_id()))
    }
}

// SAFETY: nothing runs.
unsafe impl MeshShading for Null {
    fn mesh_limits(&self) -> MeshLimits {
        MeshLimits::default()
    }

    unsafe fn create_mesh_pipelines(&self, descs: &[MeshPipelineDesc<'_>]) -> Vec<Result<PipelineId>> {
        self.pipelines(descs.len())
    }
}

// SAFETY: nothing runs.
unsafe impl RayPipelines for Null {
    fn ray_pipeline_limits(&self) -> RayPipelineLimits {
        RayPipelineLimits::default()
    }

    unsafe fn create_ray_pipelines(&self, descs: &[RayPipelineDesc<'_>]) -> Vec<Result<PipelineId>> {
        self.pipelines(descs.len())
    }

    unsafe fn shader_group_handles(&self, _pipeline: PipelineId, count: u32) -> Result<Vec<ShaderGroupHandle>> {
        Ok(vec![ShaderGroupHandle::default(); count as usize])
    }
}

// SAFETY: nothing is built.
unsafe impl RayQueries for Null {
    fn ray_limits(&self) -> RayLimits {
        RayLimits::default()
    }

    unsafe fn structure_sizes(&self, _geometry: &Geometry<'_>, _flags: BuildFlags) -> StructureSizes {
        StructureSizes::new(1, 1, 1)
    }

    unsafe fn create_structure(&self, _label: &str, _level: Level, _buffer: BufferId) -> Result<Structure> {
        let id = self.state().objects.next_id();
        Ok(Structure::new(StructureId(id), id))
    }

    unsafe fn destroy_structure(&self, _structure: StructureId) {}
}
