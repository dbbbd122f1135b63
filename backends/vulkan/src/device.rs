//! The device: what its objects share, and the interface's methods.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, RwLock};
use std::time::Duration;

use ash::vk::{self, Handle};
use ash::{ext, khr};
use halcyte_hal::extension::{
    Aliasing, BindGroups, MeshShading, Presentation, RayPipelines, RayQueries, Request, STRUCTURE_FEATURES,
};
use halcyte_hal::{self as hal, *};

use crate::adapter::QUEUES;
use crate::blocks::{DescriptorHeap, Functions, HeapSizes};
use crate::debug::Label;
use crate::memory::Memories;
use crate::pipeline::Layout;
use crate::queue::Timeline;
use crate::resource::{BufferRecord, Samplers};
use crate::{Adapter, CommandList, ExternalSync, Workarounds, conv};

/// A `VkDevice`. Beside implementing the interface, it is the extension that gives native access:
/// `device.extension::<halcyte_vulkan::Device>()`.
pub struct Device(pub(crate) Arc<Shared>);

debug_as_handle!(Device, |this| this.0.raw.handle());

pub(crate) struct Shared {
    pub raw: Arc<ash::Device>,
    lost: AtomicBool,
    pub timelines: [Timeline; 3],
    /// The distinct families of the queues.
    pub families: Vec<u32>,
    pub graphics: Layout,
    pub compute: Layout,
    /// Null without ray-tracing pipelines.
    pub ray_layout: Layout,
    pub cache: RwLock<vk::PipelineCache>,
    /// For each kind of [`Memory`].
    pub small_buffers: [util::Suballocator<BufferId>; 3],
    pub memories: Memories,
    pub max_allocation: u64,
    pub samplers: Samplers,
    pub heap: DescriptorHeap,
    /// The pipelines whose layouts have a bind group in the heap's place.
    pub heapless: Mutex<HashSet<u64>>,
    pub formats: Vec<FormatSupport>,
    pub labels: Option<ext::debug_utils::Device>,
    pub maintenance5: Option<khr::maintenance5::Device>,
    pub mesh: Option<ext::mesh_shader::Device>,
    pub rays: Option<khr::acceleration_structure::Device>,
    pub ray_pipelines: Option<khr::ray_tracing_pipeline::Device>,
    // Fields are dropped in order, so these two come after all that needs the device.
    _owner: Owner,
    pub adapter: Adapter,
}

/// Destroys the device, unless it is the host program's.
struct Owner(Option<Arc<ash::Device>>);

impl Drop for Owner {
    fn drop(&mut self) {
        if let Some(device) = &self.0 {
            let _alone = crate::setup_lock::exclusive();
            // SAFETY: it is dropped after all of the device's children.
            unsafe { device.destroy_device(None) };
        }
    }
}

impl Device {
    /// `raw` has the adapter's enabled features and queues.
    pub(crate) unsafe fn new(adapter: Adapter, raw: ash::Device, owned: bool, desc: &DeviceDesc<'_>) -> Result<Self> {
        let raw = Arc::new(raw);
        let owner = Owner(owned.then(|| raw.clone()));
        let (instance, limits) = (&adapter.instance.0, &adapter.info.limits);
        let sizes = HeapSizes::new(
            limits.max_samplers + halcyte_hal::abi::handle::TWINS,
            limits.max_sampled_views,
            limits.max_storage_views,
        );
        let mut families: Vec<_> = adapter.queues.iter().flatten().map(|&(family, _)| family).collect();
        families.sort_unstable();
        families.dedup();
        // SAFETY: the device has the needed features, and the caller vouches for the cache. On failure, dropping
        // `shared` destroys what was made.
        unsafe {
            let mut shared = Shared {
                lost: AtomicBool::new(false),
                timelines: Default::default(),
                families,
                graphics: Layout::default(),
                compute: Layout::default(),
                ray_layout: Layout::default(),
                heapless: Mutex::default(),
                cache: RwLock::default(),
                small_buffers: std::array::from_fn(|_| util::Suballocator::new(1 << 20, desc)),
                memories: Memories::new(&adapter, &raw, desc)?,
                max_allocation: adapter.properties::<vk::PhysicalDeviceVulkan11Properties>().max_memory_allocation_size,
                samplers: Samplers::new(Functions(raw.clone())),
                heap: DescriptorHeap::new(Functions(raw.clone()), sizes)?,
                formats: Format::ALL.iter().map(|&format| adapter.format_support(format)).collect(),
                labels: (instance.has(ext::debug_utils::NAME))
                    .then(|| ext::debug_utils::Device::new(&instance.raw, &raw)),
                maintenance5: (adapter.enabled.maintenance5.maintenance5 == vk::TRUE)
                    .then(|| khr::maintenance5::Device::new(&instance.raw, &raw)),
                mesh: (adapter.info.features.contains(Features::MESH_SHADERS))
                    .then(|| ext::mesh_shader::Device::new(&instance.raw, &raw)),
                rays: (adapter.info.features.intersects(STRUCTURE_FEATURES))
                    .then(|| khr::acceleration_structure::Device::new(&instance.raw, &raw)),
                ray_pipelines: (adapter.info.features.contains(Features::RAY_TRACING_PIPELINES))
                    .then(|| khr::ray_tracing_pipeline::Device::new(&instance.raw, &raw)),
                raw: raw.clone(),
                _owner: owner,
                adapter,
            };
            for (timeline, queue) in shared.timelines.iter_mut().zip(QUEUES) {
                let Some((family, index)) = shared.adapter.queues[queue as usize] else { continue };
                let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
                let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
                timeline.semaphore = raw.create_semaphore(&info, None).map_err(conv::error)?;
                (timeline.raw, timeline.family) = (raw.get_device_queue(family, index), family);
                timeline.lent = AtomicBool::new(!owned);
                timeline.record_barriers(&raw, queue, shared.adapter.info.features).map_err(conv::error)?;
            }
            use vk::ShaderStageFlags as Stages;
            let mut stages = Stages::VERTEX | Stages::FRAGMENT;
            if shared.adapter.info.features.contains(Features::MESH_SHADERS) {
                stages |= Stages::TASK_EXT | Stages::MESH_EXT;
            }
            shared.graphics = shared.create_layout(vk::PipelineBindPoint::GRAPHICS, stages, &[])?;
            shared.compute = shared.create_layout(vk::PipelineBindPoint::COMPUTE, Stages::COMPUTE, &[])?;
            if shared.ray_pipelines.is_some() {
                let point = vk::PipelineBindPoint::RAY_TRACING_KHR;
                shared.ray_layout = shared.create_layout(point, crate::ray_pipeline::STAGES, &[])?;
            }
            if !shared.adapter.workarounds.contains(Workarounds::NO_PIPELINE_CACHE) {
                shared.cache = shared.create_cache(desc.pipeline_cache)?.into();
            }
            log::info!("opened {} ({})", shared.adapter.info.name, shared.adapter.info.driver);
            Ok(Self(Arc::new(shared)))
        }
    }
}

impl Shared {
    /// Fails once the device is lost. Vulkan itself may report the loss once, and then succeed again.
    #[inline]
    pub fn alive(&self) -> Result<()> {
        if self.lost.load(Ordering::Relaxed) { Err(self.lost()) } else { Ok(()) }
    }

    /// Converts the result of a native call, and remembers a loss.
    #[inline]
    pub fn check<T>(&self, result: Result<T, vk::Result>) -> Result<T> {
        result.map_err(|result| {
            if result == vk::Result::ERROR_DEVICE_LOST {
                self.lost.store(true, Ordering::Relaxed);
                return self.lost();
            }
            conv::error(result)
        })
    }

    /// Fails unless a device extension is enabled.
    pub fn need(&self, extension: &std::ffi::CStr, what: &str) -> Result<()> {
        if self.adapter.enabled.has(extension) {
            return self.alive();
        }
        Err(Error::Unsupported(format!("without {}, {what}", extension.to_string_lossy())))
    }

    /// The entry points of a device extension.
    pub fn load<T>(&self, new: fn(&ash::Instance, &ash::Device) -> T) -> T {
        new(&self.adapter.instance.0.raw, &self.raw)
    }

    /// Names a new object of this device, which no other thread has seen.
    pub unsafe fn name(&self, object: impl Handle, label: &str) {
        if let Some(labels) = &self.labels
            && !label.is_empty()
        {
            let label = Label::new(label);
            let info = vk::DebugUtilsObjectNameInfoEXT::default().object_handle(object).object_name(label.as_c_str());
            // SAFETY: the caller vouches for the object. One without a name works as well, so failure is ignored.
            let _ = unsafe { labels.set_debug_utils_object_name(&info) };
        }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        // SAFETY: the waits cover submits that the backend made for itself, after which nothing uses these objects.
        // Null handles are ignored.
        unsafe {
            for queue in QUEUES {
                let _ = self.wait(queue, self.timeline(queue).submitted.load(Ordering::Acquire), None);
            }
            self.trim();
            for timeline in &self.timelines {
                self.raw.destroy_semaphore(timeline.semaphore, None);
                self.raw.destroy_command_pool(timeline.pool, None);
            }
            self.raw.destroy_pipeline_layout(self.graphics.raw, None);
            self.raw.destroy_pipeline_layout(self.compute.raw, None);
            self.raw.destroy_pipeline_layout(self.ray_layout.raw, None);
            self.raw.destroy_pipeline_cache(*self.cache(), None);
        }
    }
}

// SAFETY: each method does what the interface says with the Vulkan calls of the same meaning.
#[allow(clippy::undocumented_unsafe_blocks, reason = "each block passes on its method's own contract")]
unsafe impl hal::Device for Device {
    fn info(&self) -> &AdapterInfo {
        &self.0.adapter.info
    }

    fn format_support(&self, format: Format) -> FormatSupport {
        self.0.formats[format as usize]
    }

    #[inline]
    unsafe fn create_buffer(&self, desc: &BufferDesc<'_>) -> Result<Buffer> {
        unsafe { self.0.create_buffer(desc) }
    }

    #[inline]
    unsafe fn destroy_buffer(&self, buffer: BufferId) {
        unsafe { self.0.destroy_buffer(buffer) }
    }

    unsafe fn flush(&self, buffer: BufferId, range: Range<u64>) -> Result<()> {
        self.0.alive()?;
        unsafe { self.0.flush(buffer, range) }
    }

    unsafe fn invalidate(&self, buffer: BufferId, range: Range<u64>) -> Result<()> {
        self.0.alive()?;
        let Some(range) = (unsafe { self.0.incoherent(buffer, range) }) else { return Ok(()) };
        self.0.check(unsafe { self.0.raw.invalidate_mapped_memory_ranges(&[range]) })
    }

    unsafe fn create_texture(&self, desc: &TextureDesc<'_>) -> Result<TextureId> {
        unsafe { self.0.create_texture(desc) }
    }

    unsafe fn destroy_texture(&self, texture: TextureId) {
        unsafe { self.0.destroy_texture(texture) }
    }

    unsafe fn create_view(&self, desc: &ViewDesc) -> Result<View> {
        unsafe { self.0.create_view(desc) }
    }

    unsafe fn destroy_view(&self, view: ViewId) {
        unsafe { self.0.destroy_view(view) }
    }

    unsafe fn sampler(&self, desc: &SamplerDesc) -> Result<u64> {
        unsafe { self.0.sampler_handle(desc) }
    }

    unsafe fn release_sampler(&self, desc: &SamplerDesc) {
        unsafe { self.0.release_sampler(desc) }
    }

    unsafe fn set_slot_table(&self, buffer: BufferId) {
        let buffer = unsafe { BufferRecord::of(buffer) };
        let size = u64::from(abi::SLOT_COUNT) * size_of::<abi::Slot>() as u64;
        unsafe { self.0.heap.set_slot_table(buffer.raw.as_raw(), buffer.offset, size) }
    }

    unsafe fn create_compute_pipelines(&self, descs: &[ComputePipelineDesc<'_>]) -> Vec<Result<PipelineId>> {
        descs.iter().map(|desc| unsafe { self.0.create_compute_pipeline(desc) }).collect()
    }

    unsafe fn create_render_pipelines(&self, descs: &[RenderPipelineDesc<'_>]) -> Vec<Result<PipelineId>> {
        let create = |desc: &RenderPipelineDesc<'_>| {
            let stages = [(Stage::Vertex, Some(desc.vertex)), (Stage::Fragment, desc.fragment)];
            unsafe {
                self.0.create_graphics_pipeline(
                    desc.label,
                    &stages,
                    desc.state,
                    desc.layout,
                    desc.vertex_buffers,
                    desc.robust,
                )
            }
        };
        descs.iter().map(create).collect()
    }

    unsafe fn shader_statistics(&self, desc: &ComputePipelineDesc<'_>) -> Result<Vec<ShaderStatistic>> {
        unsafe { self.0.shader_statistics(desc) }
    }

    unsafe fn destroy_pipeline(&self, pipeline: PipelineId) {
        crate::lock(&self.0.heapless).remove(&pipeline.0);
        let _shared = self.0.ray_pipelines.is_some().then(crate::setup_lock::shared);
        unsafe { self.0.raw.destroy_pipeline(Handle::from_raw(pipeline.0), None) }
    }

    fn pipeline_cache(&self) -> Result<Vec<u8>> {
        self.0.alive()?;
        let cache = self.0.cache();
        if cache.is_null() {
            return Ok(Vec::new());
        }
        // SAFETY: the cache is this device's, and guards itself.
        self.0.check(unsafe { self.0.raw.get_pipeline_cache_data(*cache) })
    }

    unsafe fn merge_pipeline_cache(&self, data: &[u8]) -> Result<()> {
        unsafe { self.0.merge_cache(data) }
    }

    unsafe fn create_query_set(&self, kind: QueryKind, count: u32) -> Result<QuerySetId> {
        self.0.alive()?;
        let ty = match kind {
            QueryKind::Timestamp => vk::QueryType::TIMESTAMP,
            QueryKind::Occlusion => vk::QueryType::OCCLUSION,
            QueryKind::Statistics(_) => vk::QueryType::PIPELINE_STATISTICS,
            other => return Err(Error::Unsupported(format!("a query of kind {other:?}"))),
        };
        let mut info = vk::QueryPoolCreateInfo::default().query_type(ty).query_count(count);
        if let QueryKind::Statistics(counters) = kind {
            info.pipeline_statistics = conv::statistics(counters);
        }
        Ok(QuerySetId(self.0.check(unsafe { self.0.raw.create_query_pool(&info, None) })?.as_raw()))
    }

    unsafe fn destroy_query_set(&self, set: QuerySetId) {
        unsafe { self.0.raw.destroy_query_pool(Handle::from_raw(set.0), None) }
    }

    unsafe fn create_command_list(&self, queue: Queue) -> Result<Box<dyn hal::CommandList>> {
        Ok(Box::new(unsafe { self.command_list(queue) }?))
    }

    unsafe fn submit(&self, queue: Queue, submission: &Submission<'_>) -> Result<u64> {
        unsafe { self.0.submit(queue, submission, &ExternalSync::default()) }
    }

    unsafe fn reached(&self, queue: Queue) -> Result<u64> {
        self.0.reached(queue)
    }

    unsafe fn wait(&self, queue: Queue, value: u64, timeout: Option<Duration>) -> Result<bool> {
        unsafe { self.0.wait(queue, value, timeout) }
    }

    fn memory(&self) -> Vec<MemoryHeap> {
        let mut heaps = self.0.adapter.memory();
        if !self.0.adapter.has_budgets()
            && let Some(heap) = heaps.iter_mut().find(|heap| heap.device_local)
        {
            heap.used = self.0.memories.capacity();
        }
        heaps
    }

    fn allocated_bytes(&self) -> Option<u64> {
        Some(self.0.memories.capacity())
    }

    fn extensions<'a>(&'a self, request: &mut Request<'a>) {
        request.offer::<Self>(self).offer::<dyn Aliasing>(self).offer::<dyn BindGroups>(self);
        if self.0.adapter.enabled.has(khr::swapchain::NAME) {
            request.offer::<dyn Presentation>(self);
        }
        if self.0.mesh.is_some() {
            request.offer::<dyn MeshShading>(self);
        }
        if self.0.rays.is_some() {
            request.offer::<dyn RayQueries>(self);
        }
        if self.0.ray_pipelines.is_some() {
            request.offer::<dyn RayPipelines>(self);
        }
    }
}

impl Device {
    /// [`create_command_list`](hal::Device::create_command_list) without the box, for static dispatch.
    ///
    /// # Errors
    ///
    /// Those of that method.
    ///
    /// # Safety
    ///
    /// The same.
    pub unsafe fn command_list(&self, queue: Queue) -> Result<CommandList> {
        // SAFETY: the caller vouches for the queue.
        unsafe { CommandList::new(self.0.clone(), queue) }
    }
}
