//! A layer that counts.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use halcyte_hal::extension::*;
use halcyte_hal::*;

use crate::forward::{HookedSurface, offered};
use crate::{Call, Command, Layer, Recorder, lock, texture_bytes};

/// One counter for each [`Call`], and then one for barriers that order something.
const COUNTERS: usize = Call::ALL.len() + 1;
const ORDERING: usize = Call::ALL.len();

/// A layer that counts calls, barriers, objects and bytes. Clones share their counts.
///
/// A list keeps its counts to itself, so that recording stays free of contention, and adds them when it ends.
#[derive(Clone, Debug, Default)]
pub struct Stats(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    counters: [AtomicU64; COUNTERS],
    live: Mutex<[Live; Kind::Heap as usize + 1]>,
}

impl Default for Shared {
    fn default() -> Self {
        Self { counters: [const { AtomicU64::new(0) }; COUNTERS], live: Mutex::default() }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Buffer,
    Upload,
    Readback,
    Texture,
    View,
    Sampler,
    Pipeline,
    QuerySet,
    Structure,
    List,
    Heap,
}

/// The live objects of one kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Live {
    /// How many there are.
    pub count: u64,
    /// The bytes that were asked for. A placed resource has none: they are its heap's.
    pub bytes: u64,
    /// The most that `bytes` has been.
    pub peak_bytes: u64,
}

/// What a [`Stats`] has counted.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// Barriers that order something: their `before` is not empty.
    pub barriers: u64,
    /// Barriers that only change states.
    pub state_barriers: u64,
    /// Draw commands of any kind. An indirect one counts once.
    pub draws: u64,
    /// Dispatches, direct or indirect.
    pub dispatches: u64,
    /// Submits.
    pub submits: u64,
    /// Buffers in device memory.
    pub buffers: Live,
    /// Upload buffers.
    pub upload_buffers: Live,
    /// Readback buffers.
    pub readback_buffers: Live,
    /// Textures, without those of surfaces.
    pub textures: Live,
    /// Views.
    pub views: Live,
    /// Distinct samplers.
    pub samplers: Live,
    /// Pipelines.
    pub pipelines: Live,
    /// Query sets.
    pub query_sets: Live,
    /// Acceleration structures. Their bytes are those of their buffers.
    pub structures: Live,
    /// Command lists.
    pub lists: Live,
    /// Heaps.
    pub heaps: Live,
    calls: [u64; COUNTERS],
}

impl Counts {
    /// How often a method was called.
    pub fn calls(&self, call: Call) -> u64 {
        self.calls[call as usize]
    }

    /// The live objects of all kinds together. Its peak is the sum of theirs.
    pub fn live(&self) -> Live {
        let buffers = [self.buffers, self.upload_buffers, self.readback_buffers, self.structures];
        let others =
            [self.textures, self.views, self.samplers, self.pipelines, self.query_sets, self.lists, self.heaps];
        buffers.into_iter().chain(others).fold(Live::default(), |a, b| Live {
            count: a.count + b.count,
            bytes: a.bytes + b.bytes,
            peak_bytes: a.peak_bytes + b.peak_bytes,
        })
    }
}

impl Stats {
    /// Counts that start at zero.
    pub fn new() -> Self {
        Self::default()
    }

    /// Counts what is asked of a device. Several devices may share one `Stats`.
    pub fn wrap(&self, device: Box<dyn Device>) -> Box<dyn Device> {
        StatsLayer { inner: device, stats: self.clone(), objects: Mutex::default(), samplers: Mutex::default() }
            .into_device()
    }

    /// The counts so far.
    pub fn counts(&self) -> Counts {
        let calls = self.0.counters.each_ref().map(|counter| counter.load(Relaxed));
        let sum = |group: &[Call]| group.iter().map(|&call| calls[call as usize]).sum();
        let live = *lock(&self.0.live);
        Counts {
            barriers: calls[ORDERING],
            state_barriers: calls[Call::Barrier as usize].saturating_sub(calls[ORDERING]),
            draws: sum(&[
                Call::Draw,
                Call::DrawIndexed,
                Call::MultiDraw,
                Call::DrawIndirect,
                Call::DrawMesh,
                Call::DrawMeshIndirect,
            ]),
            dispatches: sum(&[Call::Dispatch, Call::DispatchIndirect, Call::TraceRays, Call::TraceRaysIndirect]),
            submits: sum(&[Call::Submit]),
            buffers: live[Kind::Buffer as usize],
            upload_buffers: live[Kind::Upload as usize],
            readback_buffers: live[Kind::Readback as usize],
            textures: live[Kind::Texture as usize],
            views: live[Kind::View as usize],
            samplers: live[Kind::Sampler as usize],
            pipelines: live[Kind::Pipeline as usize],
            query_sets: live[Kind::QuerySet as usize],
            structures: live[Kind::Structure as usize],
            lists: live[Kind::List as usize],
            heaps: live[Kind::Heap as usize],
            calls,
        }
    }

    /// Sets the counts of calls to zero, and each peak to the present use.
    pub fn reset(&self) {
        self.0.counters.iter().for_each(|counter| counter.store(0, Relaxed));
        lock(&self.0.live).iter_mut().for_each(|live| live.peak_bytes = live.bytes);
    }

    fn count(&self, call: Call) -> Result<()> {
        self.0.counters[call as usize].fetch_add(1, Relaxed);
        Ok(())
    }

    fn add(&self, kind: Kind, bytes: u64) {
        let live = &mut lock(&self.0.live)[kind as usize];
        live.count += 1;
        live.bytes += bytes;
        live.peak_bytes = live.peak_bytes.max(live.bytes);
    }

    fn remove(&self, kind: Kind, bytes: u64) {
        let live = &mut lock(&self.0.live)[kind as usize];
        live.count -= 1;
        live.bytes -= bytes;
    }
}

struct StatsLayer {
    inner: Box<dyn Device>,
    stats: Stats,
    /// The bytes of each live object.
    objects: Mutex<HashMap<(Kind, u64), u64>>,
    samplers: Mutex<util::SamplerTable<u64>>,
}

impl StatsLayer {
    fn created(&self, kind: Kind, id: u64, bytes: u64) {
        if lock(&self.objects).insert((kind, id), bytes).is_none() {
            self.stats.add(kind, bytes);
        }
    }

    /// Called before the inner device hears of it, since another thread may then be given the same id.
    fn destroyed(&self, kind: Kind, id: u64) {
        if let Some(bytes) = lock(&self.objects).remove(&(kind, id)) {
            self.stats.remove(kind, bytes);
        }
    }

    fn pipelines(&self, results: Vec<Result<PipelineId>>) -> Vec<Result<PipelineId>> {
        results.iter().flatten().for_each(|pipeline| self.created(Kind::Pipeline, pipeline.0, 0));
        results
    }
}

impl Drop for StatsLayer {
    fn drop(&mut self) {
        // Samplers go with their device. Anything else that is left has leaked, and stays counted.
        let samplers = lock(&self.objects).keys().filter(|(kind, _)| *kind == Kind::Sampler).count();
        (0..samplers).for_each(|_| self.stats.remove(Kind::Sampler, 0));
    }
}

// SAFETY: every call and every result is passed on unchanged.
#[allow(unsafe_op_in_unsafe_fn, reason = "each method calls its twin, whose contract is the same")]
unsafe impl Layer for StatsLayer {
    fn inner(&self) -> &(dyn Device + 'static) {
        &*self.inner
    }

    fn before_call(&self, call: Call) -> Result<()> {
        self.stats.count(call)
    }

    unsafe fn create_buffer(&self, desc: &BufferDesc<'_>) -> Result<Buffer> {
        let kind = match desc.memory {
            Memory::Upload => Kind::Upload,
            Memory::Readback => Kind::Readback,
            _ => Kind::Buffer,
        };
        self.inner.create_buffer(desc).inspect(|buffer| self.created(kind, buffer.id.0, desc.size))
    }

    unsafe fn destroy_buffer(&self, buffer: BufferId) {
        [Kind::Buffer, Kind::Upload, Kind::Readback].into_iter().for_each(|kind| self.destroyed(kind, buffer.0));
        self.inner.destroy_buffer(buffer);
    }

    unsafe fn create_texture(&self, desc: &TextureDesc<'_>) -> Result<TextureId> {
        self.inner.create_texture(desc).inspect(|texture| self.created(Kind::Texture, texture.0, texture_bytes(desc)))
    }

    unsafe fn destroy_texture(&self, texture: TextureId) {
        self.destroyed(Kind::Texture, texture.0);
        self.inner.destroy_texture(texture);
    }

    unsafe fn create_view(&self, desc: &ViewDesc) -> Result<View> {
        self.inner.create_view(desc).inspect(|view| self.created(Kind::View, view.id.0, 0))
    }

    unsafe fn destroy_view(&self, view: ViewId) {
        self.destroyed(Kind::View, view.0);
        self.inner.destroy_view(view);
    }

    unsafe fn sampler(&self, desc: &SamplerDesc) -> Result<u64> {
        let handle = self.inner.sampler(desc)?;
        self.created(Kind::Sampler, handle, 0);
        lock(&self.samplers).acquire(desc, |_| Ok(handle)).copied()
    }

    unsafe fn release_sampler(&self, desc: &SamplerDesc) {
        if let Some(handle) = lock(&self.samplers).release(desc) {
            self.destroyed(Kind::Sampler, handle);
        }
        self.inner.release_sampler(desc);
    }

    unsafe fn create_compute_pipelines(&self, descs: &[ComputePipelineDesc<'_>]) -> Vec<Result<PipelineId>> {
        self.pipelines(self.inner.create_compute_pipelines(descs))
    }

    unsafe fn create_render_pipelines(&self, descs: &[RenderPipelineDesc<'_>]) -> Vec<Result<PipelineId>> {
        self.pipelines(self.inner.create_render_pipelines(descs))
    }

    unsafe fn destroy_pipeline(&self, pipeline: PipelineId) {
        self.destroyed(Kind::Pipeline, pipeline.0);
        self.inner.destroy_pipeline(pipeline);
    }

    unsafe fn create_query_set(&self, kind: QueryKind, count: u32) -> Result<QuerySetId> {
        self.inner.create_query_set(kind, count).inspect(|set| self.created(Kind::QuerySet, set.0, 0))
    }

    unsafe fn destroy_query_set(&self, set: QuerySetId) {
        self.destroyed(Kind::QuerySet, set.0);
        self.inner.destroy_query_set(set);
    }

    unsafe fn create_command_list(&self, queue: Queue) -> Result<Box<dyn CommandList>> {
        let inner = self.inner.create_command_list(queue)?;
        self.stats.add(Kind::List, 0);
        Ok(StatsList { inner, stats: self.stats.clone(), counters: [0; COUNTERS] }.into_list())
    }

    unsafe fn create_heap(&self, requirements: Requirements) -> Result<HeapId> {
        let heap = offered::<dyn Aliasing>(self.inner()).create_heap(requirements);
        heap.inspect(|heap| self.created(Kind::Heap, heap.0, requirements.size))
    }

    unsafe fn destroy_heap(&self, heap: HeapId) {
        self.destroyed(Kind::Heap, heap.0);
        offered::<dyn Aliasing>(self.inner()).destroy_heap(heap);
    }

    unsafe fn place_buffer(&self, desc: &BufferDesc<'_>, heap: HeapId, offset: u64) -> Result<Buffer> {
        let buffer = offered::<dyn Aliasing>(self.inner()).place_buffer(desc, heap, offset);
        buffer.inspect(|buffer| self.created(Kind::Buffer, buffer.id.0, 0))
    }

    unsafe fn place_texture(&self, desc: &TextureDesc<'_>, heap: HeapId, offset: u64) -> Result<TextureId> {
        let texture = offered::<dyn Aliasing>(self.inner()).place_texture(desc, heap, offset);
        texture.inspect(|texture| self.created(Kind::Texture, texture.0, 0))
    }

    unsafe fn create_mesh_pipelines(&self, descs: &[MeshPipelineDesc<'_>]) -> Vec<Result<PipelineId>> {
        self.pipelines(offered::<dyn MeshShading>(self.inner()).create_mesh_pipelines(descs))
    }

    unsafe fn create_ray_pipelines(&self, descs: &[RayPipelineDesc<'_>]) -> Vec<Result<PipelineId>> {
        self.pipelines(offered::<dyn RayPipelines>(self.inner()).create_ray_pipelines(descs))
    }

    unsafe fn create_structure(&self, label: &str, level: Level, buffer: BufferId) -> Result<Structure> {
        let structure = offered::<dyn RayQueries>(self.inner()).create_structure(label, level, buffer);
        structure.inspect(|structure| self.created(Kind::Structure, structure.id.0, 0))
    }

    unsafe fn destroy_structure(&self, structure: StructureId) {
        self.destroyed(Kind::Structure, structure.0);
        offered::<dyn RayQueries>(self.inner()).destroy_structure(structure);
    }

    unsafe fn create_surface(&self, window: Window) -> Result<Box<dyn Surface>> {
        let (inner, stats) = (offered::<dyn Presentation>(self.inner()).create_surface(window)?, self.stats.clone());
        Ok(Box::new(HookedSurface { inner, before_call: move |call| stats.count(call) }))
    }
}

struct StatsList {
    inner: Box<dyn CommandList>,
    stats: Stats,
    counters: [u64; COUNTERS],
}

// SAFETY: every call and every result is passed on unchanged.
#[allow(unsafe_op_in_unsafe_fn, reason = "each method calls its twin, whose contract is the same")]
unsafe impl Recorder for StatsList {
    unsafe fn begin(&mut self, desc: &ListDesc) -> Result<()> {
        self.counters = [0; COUNTERS];
        self.stats.count(Call::Begin)?;
        self.inner.begin(desc)
    }

    #[inline]
    unsafe fn record(&mut self, command: Command<'_>) {
        self.counters[command.call() as usize] += 1;
        if matches!(&command, Command::Barrier { barrier } if !barrier.before.is_empty()) {
            self.counters[ORDERING] += 1;
        }
        command.record(&mut *self.inner);
    }

    unsafe fn end(&mut self) -> Result<CommandsId> {
        self.counters[Call::End as usize] += 1;
        for (total, &count) in self.stats.0.counters.iter().zip(&self.counters).filter(|(_, count)| **count > 0) {
            total.fetch_add(count, Relaxed);
        }
        self.inner.end()
    }
}

impl Drop for StatsList {
    fn drop(&mut self) {
        self.stats.remove(Kind::List, 0);
    }
}
