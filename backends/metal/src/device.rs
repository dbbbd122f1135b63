//! The device. Each method that reaches Metal does so inside an autorelease pool, since the calling thread may have none.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Once, OnceLock, PoisonError};
use std::time::Duration;

use halcyte_hal::extension::{Aliasing, BindGroups, Presentation, Request};
use halcyte_hal::{self as hal, *};
use objc2::rc::{Retained, autoreleasepool};
use objc2::runtime::ProtocolObject;
use objc2_metal::*;

use crate::CommandList;
use crate::handles::Handles;
use crate::init::{Adapter, memory_heap};
use crate::memory::Allocator;
use crate::pipeline::{Compiler, Pipeline};
use crate::query::QuerySet;
use crate::queue::Timeline;
use crate::resource::{self, Sampler};

/// An owned Metal object.
pub type Id<P> = Retained<ProtocolObject<P>>;

/// No code here panics between two changes that belong together, so a poisoned lock still guards good data.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Something whose id is its address.
pub trait Record: Sized {
    fn into_id(self) -> u64 {
        Box::into_raw(Box::new(self)).expose_provenance() as u64
    }

    /// # Safety
    ///
    /// `id` came from this type's `into_id`, and is not taken during `'a`.
    unsafe fn get<'a>(id: u64) -> &'a Self {
        // SAFETY: it points into a live box.
        unsafe { &*std::ptr::with_exposed_provenance(id as usize) }
    }

    /// # Safety
    ///
    /// `id` came from this type's `into_id`, and is never used again.
    unsafe fn take(id: u64) -> Self {
        // SAFETY: the box is live, and this is its last use.
        *unsafe { Box::from_raw(std::ptr::with_exposed_provenance_mut(id as usize)) }
    }
}

/// An open Metal device. Any device of this backend gives itself as an [extension](halcyte_hal::extension), which is
/// the way to its native objects.
pub struct Device(pub(crate) Arc<Shared>);

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Device").field(&self.0.adapter.info.name).finish()
    }
}

/// The device's state, which its surfaces hold too.
pub struct Shared {
    pub adapter: Adapter,
    pub allocator: Allocator,
    pub handles: Handles,
    timelines: [Timeline; 3],
    pub samplers: Mutex<util::SamplerTable<Sampler>>,
    /// The slot table's id, or 0.
    pub slot_table: AtomicU64,
    /// Compiled when a copy first needs it.
    pub byte_copier: OnceLock<Id<dyn MTLComputePipelineState>>,
    /// Why the device was lost.
    lost: OnceLock<String>,
}

// SAFETY: Metal's objects belong to no thread. Those that one thread at a time may use, which are the residency set and
// command buffers being encoded, are behind locks. Resources are only read and retained once they are made.
unsafe impl Send for Shared {}
// SAFETY: as above.
unsafe impl Sync for Shared {}

impl Shared {
    pub fn raw(&self) -> &Id<dyn MTLDevice> {
        &self.adapter.raw
    }

    pub fn timeline(&self, queue: Queue) -> &Timeline {
        &self.timelines[queue as usize]
    }

    /// Fails if the device is lost.
    pub fn check(&self) -> Result<()> {
        let Some(why) = self.lost.get() else { return Ok(()) };
        // Other command buffers run on, and those who see the error go on to destroy what they use.
        self.timelines.iter().for_each(Timeline::finish);
        Err(Error::DeviceLost(why.clone()))
    }

    /// Runs `work` in an autorelease pool, unless the device is lost.
    pub fn run<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.check()?;
        autoreleasepool(|_| work())
    }

    /// A command buffer failed, so what it should have written is unknown and no later work can be trusted.
    pub fn lose(&self, why: String) {
        if self.lost.set(why.clone()).is_ok() {
            log::error!("a Metal command buffer failed: {why}");
            self.timelines.iter().for_each(Timeline::release_waiters);
            if let Some(validation) = &self.adapter.validation {
                validation.report(why);
            }
        }
    }
}

impl Device {
    pub(crate) fn open(adapter: Adapter, desc: &DeviceDesc<'_>) -> Result<Self> {
        let AdapterInfo { name, lacks, .. } = &adapter.info;
        if !lacks.is_empty() {
            return Err(Error::Unsupported(format!("{name:?}, which {},", lacks.join(" and "))));
        }
        static UNPROVEN: Once = Once::new();
        UNPROVEN.call_once(|| {
            log::warn!(
                "Halcyte's Metal backend is unproven: it has not passed conformance on real hardware. \
                 To use Vulkan over MoltenVK instead, install the Vulkan SDK and set HALCYTE_BACKEND=vulkan"
            );
        });
        autoreleasepool(|_| {
            let allocator = Allocator::new(&adapter.raw, desc)?;
            let timeline = |label| Timeline::new(&adapter.raw, &allocator, label);
            let timelines = [timeline("main")?, timeline("compute")?, timeline("transfer")?];
            Ok(Self(Arc::new(Shared {
                adapter,
                allocator,
                handles: Handles::default(),
                timelines,
                samplers: Mutex::default(),
                slot_table: AtomicU64::new(0),
                byte_copier: OnceLock::new(),
                lost: OnceLock::new(),
            })))
        })
    }
}

// SAFETY: mapped pointers are those of shared buffers, and a value is reached once its command buffer has completed.
// Each `unsafe` block below relies on the interface's contract: ids are this device's, and are live.
unsafe impl hal::Device for Device {
    fn info(&self) -> &AdapterInfo {
        &self.0.adapter.info
    }

    fn format_support(&self, format: Format) -> FormatSupport {
        self.0.adapter.formats.support(format)
    }

    unsafe fn create_buffer(&self, desc: &BufferDesc<'_>) -> Result<Buffer> {
        self.0.run(|| Ok(self.0.allocator.buffer(desc)?.publish()))
    }

    unsafe fn destroy_buffer(&self, buffer: BufferId) {
        // Encoders bind the table whether or not their shaders read it.
        let _ = self.0.slot_table.compare_exchange(buffer.0, 0, Ordering::AcqRel, Ordering::Relaxed);
        // SAFETY: the contract.
        autoreleasepool(|_| self.0.allocator.free(unsafe { Record::take(buffer.0) }));
    }

    unsafe fn create_texture(&self, desc: &TextureDesc<'_>) -> Result<TextureId> {
        // SAFETY: the contract makes the description valid.
        self.0.run(|| Ok(TextureId(unsafe { resource::Texture::new(&self.0, desc) }?.into_id())))
    }

    unsafe fn destroy_texture(&self, texture: TextureId) {
        // SAFETY: the contract.
        autoreleasepool(|_| unsafe { resource::Texture::take(texture.0) }.destroy(&self.0));
    }

    unsafe fn create_view(&self, desc: &ViewDesc) -> Result<View> {
        // SAFETY: the contract.
        self.0.run(|| unsafe { resource::View::create(&self.0, desc) })
    }

    unsafe fn destroy_view(&self, view: ViewId) {
        // SAFETY: the contract.
        autoreleasepool(|_| unsafe { resource::View::take(view.0) }.destroy(&self.0));
    }

    unsafe fn sampler(&self, desc: &SamplerDesc) -> Result<u64> {
        self.0.run(|| resource::sampler(&self.0, desc))
    }

    unsafe fn release_sampler(&self, desc: &SamplerDesc) {
        autoreleasepool(|_| resource::release_sampler(&self.0, desc));
    }

    unsafe fn set_slot_table(&self, buffer: BufferId) {
        self.0.slot_table.store(buffer.0, Ordering::Release);
    }

    unsafe fn create_compute_pipelines(&self, descs: &[ComputePipelineDesc<'_>]) -> Vec<Result<PipelineId>> {
        let mut compiler = Compiler::new(self.0.raw());
        let compiled = descs.iter().map(|desc| self.0.run(|| compiler.compute(desc)));
        compiled.map(|pipeline| Ok(PipelineId(Pipeline::Compute(pipeline?).into_id()))).collect()
    }

    unsafe fn create_render_pipelines(&self, descs: &[RenderPipelineDesc<'_>]) -> Vec<Result<PipelineId>> {
        let mut compiler = Compiler::new(self.0.raw());
        let compiled = descs.iter().map(|desc| self.0.run(|| compiler.render(desc)));
        compiled.map(|pipeline| Ok(PipelineId(Pipeline::Render(pipeline?).into_id()))).collect()
    }

    unsafe fn destroy_pipeline(&self, pipeline: PipelineId) {
        // SAFETY: the contract.
        autoreleasepool(|_| drop(unsafe { Pipeline::take(pipeline.0) }));
    }

    unsafe fn create_query_set(&self, kind: QueryKind, count: u32) -> Result<QuerySetId> {
        self.0.run(|| QuerySet::create(self.0.raw(), kind, count))
    }

    unsafe fn destroy_query_set(&self, set: QuerySetId) {
        // SAFETY: the contract.
        autoreleasepool(|_| unsafe { QuerySet::destroy(set) });
    }

    unsafe fn create_command_list(&self, _queue: Queue) -> Result<Box<dyn hal::CommandList>> {
        self.0.check()?;
        Ok(stream::Recorder::into_list(CommandList::new()))
    }

    unsafe fn submit(&self, queue: Queue, submission: &Submission<'_>) -> Result<u64> {
        // SAFETY: the contract keeps the lists as they ended.
        let lists = submission.commands.iter().map(|&id| unsafe { CommandList::of(id) });
        // SAFETY: it also makes their commands valid.
        self.0.run(|| unsafe { self.0.timeline(queue).submit(&self.0, lists, submission.waits, None) })
    }

    unsafe fn reached(&self, queue: Queue) -> Result<u64> {
        self.0.run(|| self.0.timeline(queue).reached(&self.0))
    }

    unsafe fn wait(&self, queue: Queue, value: u64, timeout: Option<Duration>) -> Result<bool> {
        self.0.run(|| self.0.timeline(queue).wait(&self.0, value, timeout))
    }

    fn memory(&self) -> Vec<MemoryHeap> {
        autoreleasepool(|_| {
            self.0.allocator.commit();
            vec![memory_heap(self.0.raw())]
        })
    }

    fn allocated_bytes(&self) -> Option<u64> {
        Some(self.0.allocator.allocated_bytes())
    }

    fn extensions<'a>(&'a self, request: &mut Request<'a>) {
        request
            .offer::<Self>(self)
            .offer::<dyn Aliasing>(self)
            .offer::<dyn BindGroups>(self)
            .offer::<dyn Presentation>(self);
    }
}
