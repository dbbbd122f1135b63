//! The checks on a device's methods.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use halcyte_hal::extension::*;
use halcyte_hal::*;

use super::bindings;
use super::descs::{self, of};
use super::list::ValidateList;
use super::objects::{Id, Kind, Serial, Texture, name};
use super::replay::replay;
use super::surface::ValidateSurface;
use super::{Call, Check, Shared};
use super::{ray, ray_pipeline};
use crate::forward::offered;
use crate::{Layer, Recorder};

pub(super) struct ValidateLayer(pub(super) Arc<Shared>);

impl ValidateLayer {
    fn aliasing(&self) -> &dyn Aliasing {
        offered::<dyn Aliasing>(self.inner())
    }

    fn groups(&self) -> &dyn BindGroups {
        offered::<dyn BindGroups>(self.inner())
    }

    fn destroy(&self, call: Call, id: Id, destroy: impl FnOnce()) {
        let check = self.0.registry().remove(id);
        if self.0.report(call, check).is_ok() {
            destroy();
        }
    }

    /// Checks a buffer's description, and gives its name.
    fn buffer_desc(&self, call: Call, desc: &BufferDesc<'_>) -> Result<String> {
        let name = name("buffer", desc.label);
        let mut check = descs::buffer(self.info(), desc);
        if call != Call::CreateBuffer && desc.memory != Memory::Device {
            check = Err("only device memory can be placed".into());
        }
        self.0.report(call, of(&name, check)).map(|()| name)
    }

    fn texture_desc(&self, call: Call, desc: &TextureDesc<'_>) -> Result<String> {
        let name = name("texture", desc.label);
        self.0.report(call, of(&name, descs::texture(self.inner(), desc))).map(|()| name)
    }

    fn mapped(&self, buffer: BufferId, range: &Range<u64>, wanted: Memory) -> Check {
        let registry = self.0.registry();
        let (serial, name, memory) =
            registry.range(BufferRange::new(buffer, range.start, range.end.saturating_sub(range.start)))?;
        ensure!(memory == wanted, "{name} is in {memory:?} memory, not {wanted:?} memory");
        let hidden = |(written, bytes): &(Serial, Range<u64>)| {
            *written == serial && bytes.start < range.end && range.start < bytes.end
        };
        ensure!(!registry.unpublished.iter().any(hidden), "no barrier with HOST_READ followed the writes to {name}");
        Ok(())
    }

    fn placement(&self, needs: Requirements, heap: HeapId, offset: u64) -> Check<(Serial, Range<u64>)> {
        let registry = self.0.registry();
        let (serial, object) = registry.get(Id::Heap(heap))?;
        let Kind::Heap(heap) = object.kind else { return Err(format!("{heap:?} is no heap")) };
        ensure!(needs.class == heap.class, "it needs a heap of class {}, not {}", needs.class, heap.class);
        ensure!(needs.alignment <= heap.alignment, "it needs a heap that is aligned to {}", needs.alignment);
        descs::aligned("its offset", offset, needs.alignment)?;
        let end = offset.saturating_add(needs.size);
        ensure!(end <= heap.size, "it would end at {end}, in a heap of {} bytes", heap.size);
        Ok((serial, offset..end))
    }

    /// Creates those pipelines of a batch that pass their checks.
    fn pipelines<D: Copy>(
        &self,
        call: Call,
        descs: &[D],
        describe: impl Fn(&D) -> (String, Check<Kind>),
        create: impl FnOnce(&[D]) -> Vec<Result<PipelineId>>,
    ) -> Vec<Result<PipelineId>> {
        let report =
            |(name, kind): (String, Check<Kind>)| self.0.report(call, of(&name, kind)).map(|kind| (name, kind));
        let judged: Vec<_> = descs.iter().map(describe).map(report).collect();
        let good: Vec<D> =
            descs.iter().zip(&judged).filter(|(_, judged)| judged.is_ok()).map(|(desc, _)| *desc).collect();
        let mut created = create(&good).into_iter();
        let register = |judged: Result<(String, Kind)>| {
            let (name, kind) = judged?;
            let pipeline = created.next().ok_or_else(|| "the backend gave too few results".into());
            let pipeline = self.0.watch(self.0.report(call, pipeline)?)?;
            self.0.registry().insert(Id::Pipeline(pipeline), name, kind, None);
            Ok(pipeline)
        };
        judged.into_iter().map(register).collect()
    }

    fn can_set_slot_table(&self, buffer: BufferId) -> Check {
        let registry = self.0.registry();
        let size = u64::from(abi::SLOT_COUNT) * size_of::<abi::Slot>() as u64;
        let (_, name, memory) = registry.range(BufferRange::new(buffer, 0, size))?;
        ensure!(memory == Memory::Device, "{name} is not in device memory");
        registry.clock.is_done("the slot table", registry.clock.submitted)
    }

    fn can_be_dropped(&self) -> Check {
        let registry = self.0.registry();
        registry.clock.is_done("it", registry.clock.submitted)?;
        let mut names: Vec<_> = registry.objects.values().map(|object| &*object.name).collect();
        names.sort_unstable();
        ensure!(
            names.is_empty(),
            "{} objects were not destroyed: {}",
            names.len(),
            names[..names.len().min(8)].join(", ")
        );
        ensure!(registry.leaked || Arc::strong_count(&self.0) == 1, "a list or a surface is still alive");
        Ok(())
    }
}

impl Drop for ValidateLayer {
    fn drop(&mut self) {
        let check = self.can_be_dropped();
        if check.is_err() || self.0.registry().leaked {
            std::mem::forget(self.0.clone());
        }
        // A test that is failing already leaves things behind, and its own message is the one to see.
        if let (Err(rule), false) = (check, std::thread::panicking()) {
            self.0.validation.report(format!("dropping the device: {rule}"));
        }
    }
}

// SAFETY: a call is either refused or passed on unchanged, with the same lists under other ids.
unsafe impl Layer for ValidateLayer {
    fn inner(&self) -> &(dyn Device + 'static) {
        &*self.0.inner
    }

    unsafe fn create_buffer(&self, desc: &BufferDesc<'_>) -> Result<Buffer> {
        let name = self.buffer_desc(Call::CreateBuffer, desc)?;
        let buffer = self.0.watch(self.inner().create_buffer(desc))?;
        let kind = Kind::Buffer { size: desc.size, memory: desc.memory, address: buffer.read_address };
        self.0.registry().insert(Id::Buffer(buffer.id), name, kind, None);
        Ok(buffer)
    }

    unsafe fn destroy_buffer(&self, buffer: BufferId) {
        self.destroy(Call::DestroyBuffer, Id::Buffer(buffer), || self.inner().destroy_buffer(buffer));
    }

    unsafe fn flush(&self, buffer: BufferId, range: Range<u64>) -> Result<()> {
        self.0.report(Call::Flush, self.mapped(buffer, &range, Memory::Upload))?;
        self.0.watch(self.inner().flush(buffer, range))
    }

    unsafe fn invalidate(&self, buffer: BufferId, range: Range<u64>) -> Result<()> {
        self.0.report(Call::Invalidate, self.mapped(buffer, &range, Memory::Readback))?;
        self.0.watch(self.inner().invalidate(buffer, range))
    }

    unsafe fn create_texture(&self, desc: &TextureDesc<'_>) -> Result<TextureId> {
        let name = self.texture_desc(Call::CreateTexture, desc)?;
        let texture = self.0.watch(self.inner().create_texture(desc))?;
        self.0.registry().insert(Id::Texture(texture), name, Kind::Texture(Texture::new(desc)), None);
        Ok(texture)
    }

    unsafe fn destroy_texture(&self, texture: TextureId) {
        if self.0.registry().texture(texture).is_ok_and(|(_, _, texture)| texture.of_surface) {
            let _ = self.0.report::<()>(Call::DestroyTexture, Err("a surface destroys its own textures".into()));
            return;
        }
        self.destroy(Call::DestroyTexture, Id::Texture(texture), || self.inner().destroy_texture(texture));
    }

    unsafe fn create_view(&self, desc: &ViewDesc) -> Result<View> {
        let check = self.0.registry().texture(desc.texture).and_then(|(serial, name, texture)| {
            of(name, descs::view(self.inner(), texture, desc)).map(|()| (serial, format!("a view of {name}")))
        });
        let (texture, name) = self.0.report(Call::CreateView, check)?;
        let view = self.0.watch(self.inner().create_view(desc))?;
        self.0.registry().insert(Id::View(view.id), name, Kind::View(*desc), Some(texture));
        Ok(view)
    }

    unsafe fn destroy_view(&self, view: ViewId) {
        self.destroy(Call::DestroyView, Id::View(view), || self.inner().destroy_view(view));
    }

    unsafe fn sampler(&self, desc: &SamplerDesc) -> Result<u64> {
        self.0.report(Call::Sampler, descs::sampler(self.info(), desc))?;
        self.0.watch(self.inner().sampler(desc))
    }

    unsafe fn set_slot_table(&self, buffer: BufferId) {
        if self.0.report(Call::SetSlotTable, self.can_set_slot_table(buffer)).is_ok() {
            self.0.registry().slot_tables += 1;
            self.inner().set_slot_table(buffer);
        }
    }

    unsafe fn create_compute_pipelines(&self, descs: &[ComputePipelineDesc<'_>]) -> Vec<Result<PipelineId>> {
        self.pipelines(
            Call::CreateComputePipelines,
            descs,
            |desc| {
                let inputs = descs::compute_pipeline(self.info(), desc).and(self.0.registry().inputs(desc.layout, &[]));
                (name("pipeline", desc.label), inputs.map(Kind::Compute))
            },
            |descs| self.inner().create_compute_pipelines(descs),
        )
    }

    unsafe fn create_render_pipelines(&self, descs: &[RenderPipelineDesc<'_>]) -> Vec<Result<PipelineId>> {
        self.pipelines(
            Call::CreateRenderPipelines,
            descs,
            |desc| {
                let inputs = descs::render_pipeline(self.inner(), desc)
                    .and(self.0.registry().inputs(desc.layout, desc.vertex_buffers))
                    .map(|inputs| inputs.robust(desc.robust));
                (name("pipeline", desc.label), inputs.map(|inputs| Kind::Render(desc.state.clone(), None, inputs)))
            },
            |descs| self.inner().create_render_pipelines(descs),
        )
    }

    unsafe fn destroy_pipeline(&self, pipeline: PipelineId) {
        self.destroy(Call::DestroyPipeline, Id::Pipeline(pipeline), || self.inner().destroy_pipeline(pipeline));
    }

    unsafe fn create_query_set(&self, kind: QueryKind, count: u32) -> Result<QuerySetId> {
        self.0.report(Call::CreateQuerySet, descs::query_set(self.info(), kind, count))?;
        let set = self.0.watch(self.inner().create_query_set(kind, count))?;
        let name = format!("a set of {count} {kind:?} queries");
        self.0.registry().insert(Id::QuerySet(set), name, Kind::QuerySet(kind, count), None);
        Ok(set)
    }

    unsafe fn destroy_query_set(&self, set: QuerySetId) {
        self.destroy(Call::DestroyQuerySet, Id::QuerySet(set), || self.inner().destroy_query_set(set));
    }

    unsafe fn create_command_list(&self, queue: Queue) -> Result<Box<dyn CommandList>> {
        self.0.report(Call::CreateCommandList, descs::queue(self.info(), queue))?;
        let inner = self.0.watch(self.inner().create_command_list(queue))?;
        Ok(ValidateList::new(inner, self.0.clone(), queue).into_list())
    }

    unsafe fn submit(&self, queue: Queue, submission: &Submission<'_>) -> Result<u64> {
        let mut queues = submission.waits.iter().map(|wait| wait.0).chain([queue]);
        self.0.report(Call::Submit, queues.try_for_each(|queue| descs::queue(self.info(), queue)))?;
        // The lock is held throughout, so that submits are replayed in the order in which they run.
        let mut registry = self.0.registry();
        if registry.clock.lost {
            // What the frontend believes of states has parted from the truth, so there is nothing left to check.
            return self.inner().submit(queue, &Submission::default());
        }
        let outcome = self.0.report(Call::Submit, replay(&registry, queue, submission))?;
        let commands: Vec<_> = submission.commands.iter().map(|id| registry.ended[id].inner).collect();
        let result = self.inner().submit(queue, &Submission::new(&commands).waits(submission.waits));
        if let Ok(value) = result {
            outcome.commit(&mut registry, submission, value);
        }
        drop(registry);
        self.0.watch(result)
    }

    unsafe fn reached(&self, queue: Queue) -> Result<u64> {
        self.0.report(Call::Reached, descs::queue(self.info(), queue))?;
        self.0.watch(self.inner().reached(queue)).inspect(|&value| self.0.registry().clock.observe(queue, value))
    }

    unsafe fn wait(&self, queue: Queue, value: u64, timeout: Option<Duration>) -> Result<bool> {
        let check = descs::queue(self.info(), queue).and(self.0.registry().clock.was_submitted(queue, value));
        self.0.report(Call::Wait, check)?;
        let reached = self.0.watch(self.inner().wait(queue, value, timeout))?;
        if reached {
            self.0.registry().clock.observe(queue, value);
        }
        Ok(reached)
    }

    unsafe fn buffer_requirements(&self, desc: &BufferDesc<'_>) -> Result<Requirements> {
        self.buffer_desc(Call::BufferRequirements, desc)?;
        self.0.watch(self.aliasing().buffer_requirements(desc))
    }

    unsafe fn texture_requirements(&self, desc: &TextureDesc<'_>) -> Result<Requirements> {
        self.texture_desc(Call::TextureRequirements, desc)?;
        self.0.watch(self.aliasing().texture_requirements(desc))
    }

    unsafe fn create_heap(&self, requirements: Requirements) -> Result<HeapId> {
        let valid = requirements.size > 0 && requirements.alignment.is_power_of_two();
        let rule = || "a heap is not empty, and its alignment is a power of two".into();
        self.0.report(Call::CreateHeap, valid.then_some(()).ok_or_else(rule))?;
        let heap = self.0.watch(self.aliasing().create_heap(requirements))?;
        let name = format!("a heap of {} bytes", requirements.size);
        self.0.registry().insert(Id::Heap(heap), name, Kind::Heap(requirements), None);
        Ok(heap)
    }

    unsafe fn destroy_heap(&self, heap: HeapId) {
        self.destroy(Call::DestroyHeap, Id::Heap(heap), || self.aliasing().destroy_heap(heap));
    }

    unsafe fn place_buffer(&self, desc: &BufferDesc<'_>, heap: HeapId, offset: u64) -> Result<Buffer> {
        let name = self.buffer_desc(Call::PlaceBuffer, desc)?;
        let needs = self.0.watch(self.aliasing().buffer_requirements(desc))?;
        let (parent, bytes) = self.0.report(Call::PlaceBuffer, of(&name, self.placement(needs, heap, offset)))?;
        let buffer = self.0.watch(self.aliasing().place_buffer(desc, heap, offset))?;
        let kind = Kind::Buffer { size: desc.size, memory: desc.memory, address: buffer.read_address };
        self.0.registry().insert(Id::Buffer(buffer.id), name, kind, Some(parent)).placed = Some(bytes);
        Ok(buffer)
    }

    unsafe fn place_texture(&self, desc: &TextureDesc<'_>, heap: HeapId, offset: u64) -> Result<TextureId> {
        let name = self.texture_desc(Call::PlaceTexture, desc)?;
        let needs = self.0.watch(self.aliasing().texture_requirements(desc))?;
        let (parent, bytes) = self.0.report(Call::PlaceTexture, of(&name, self.placement(needs, heap, offset)))?;
        let texture = self.0.watch(self.aliasing().place_texture(desc, heap, offset))?;
        let kind = Kind::Texture(Texture::new(desc));
        self.0.registry().insert(Id::Texture(texture), name, kind, Some(parent)).placed = Some(bytes);
        Ok(texture)
    }

    unsafe fn create_bind_group_layout(&self, entries: &[BindGroupLayoutEntry]) -> Result<BindGroupLayoutId> {
        self.0.report(Call::CreateBindGroupLayout, bindings::group_layout(self.info(), entries))?;
        let layout = self.0.watch(self.groups().create_bind_group_layout(entries))?;
        let kind = Kind::BindGroupLayout(entries.into());
        self.0.registry().insert(Id::BindGroupLayout(layout), "a bind group layout".into(), kind, None);
        Ok(layout)
    }

    unsafe fn destroy_bind_group_layout(&self, layout: BindGroupLayoutId) {
        self.destroy(Call::DestroyBindGroupLayout, Id::BindGroupLayout(layout), || {
            self.groups().destroy_bind_group_layout(layout)
        });
    }

    unsafe fn create_pipeline_layout(&self, groups: &[BindGroupLayoutId]) -> Result<PipelineLayoutId> {
        let check = self.0.registry().pipeline_layout(&self.groups().binding_limits(), groups);
        self.0.report(Call::CreatePipelineLayout, check)?;
        let layout = self.0.watch(self.groups().create_pipeline_layout(groups))?;
        let kind = Kind::PipelineLayout(groups.into());
        self.0.registry().insert(Id::PipelineLayout(layout), "a pipeline layout".into(), kind, None);
        Ok(layout)
    }

    unsafe fn destroy_pipeline_layout(&self, layout: PipelineLayoutId) {
        self.destroy(Call::DestroyPipelineLayout, Id::PipelineLayout(layout), || {
            self.groups().destroy_pipeline_layout(layout)
        });
    }

    unsafe fn create_bind_group(
        &self,
        layout: BindGroupLayoutId,
        resources: &[BindingResource],
    ) -> Result<BindGroupId> {
        let check = self.0.registry().bind_group(&self.groups().binding_limits(), layout, resources);
        let parent = self.0.report(Call::CreateBindGroup, check)?;
        let group = self.0.watch(self.groups().create_bind_group(layout, resources))?;
        let kind = Kind::BindGroup(layout, resources.into());
        self.0.registry().insert(Id::BindGroup(group), "a bind group".into(), kind, Some(parent));
        Ok(group)
    }

    unsafe fn destroy_bind_group(&self, group: BindGroupId) {
        self.destroy(Call::DestroyBindGroup, Id::BindGroup(group), || self.groups().destroy_bind_group(group));
    }

    unsafe fn create_mesh_pipelines(&self, descs: &[MeshPipelineDesc<'_>]) -> Vec<Result<PipelineId>> {
        let mesh = offered::<dyn MeshShading>(self.inner());
        let limits = mesh.mesh_limits();
        let describe = |desc: &MeshPipelineDesc<'_>| {
            let groups = Some(if desc.task.is_some() { limits.task } else { limits.mesh });
            let inputs =
                descs::mesh_pipeline(self.inner(), &limits, desc).and(self.0.registry().inputs(desc.layout, &[]));
            (name("pipeline", desc.label), inputs.map(|inputs| Kind::Render(desc.state.clone(), groups, inputs)))
        };
        self.pipelines(Call::CreateMeshPipelines, descs, describe, |descs| mesh.create_mesh_pipelines(descs))
    }

    unsafe fn create_ray_pipelines(&self, descs: &[RayPipelineDesc<'_>]) -> Vec<Result<PipelineId>> {
        let rays = offered::<dyn RayPipelines>(self.inner());
        let limits = rays.ray_pipeline_limits();
        let describe = |desc: &RayPipelineDesc<'_>| (name("pipeline", desc.label), ray_pipeline::desc(&limits, desc));
        self.pipelines(Call::CreateRayPipelines, descs, describe, |descs| rays.create_ray_pipelines(descs))
    }

    unsafe fn shader_group_handles(&self, pipeline: PipelineId, count: u32) -> Result<Vec<ShaderGroupHandle>> {
        let check = self.0.registry().get(Id::Pipeline(pipeline)).and_then(|(_, it)| ray_pipeline::handles(it, count));
        self.0.report(Call::ShaderGroupHandles, check)?;
        self.0.watch(offered::<dyn RayPipelines>(self.inner()).shader_group_handles(pipeline, count))
    }

    unsafe fn structure_sizes(&self, geometry: &Geometry<'_>, flags: BuildFlags) -> StructureSizes {
        let sizes = ray::sizes(self.inner(), geometry, flags);
        self.0.report(Call::StructureSizes, sizes).unwrap_or(StructureSizes::new(1, 1, 1))
    }

    unsafe fn create_structure(&self, label: &str, level: Level, buffer: BufferId) -> Result<Structure> {
        let name = name("acceleration structure", label);
        let backing_range = ray::backing_range(&self.0.registry(), buffer);
        let (parent, range) = self.0.report(Call::CreateStructure, of(&name, backing_range))?;
        let structure = self.0.watch(offered::<dyn RayQueries>(self.inner()).create_structure(label, level, buffer))?;
        self.0.registry().insert(Id::Structure(structure.id), name, Kind::Structure(level, range), Some(parent));
        Ok(structure)
    }

    unsafe fn destroy_structure(&self, structure: StructureId) {
        let destroy = || offered::<dyn RayQueries>(self.inner()).destroy_structure(structure);
        self.destroy(Call::DestroyStructure, Id::Structure(structure), destroy);
    }

    unsafe fn create_surface(&self, window: Window) -> Result<Box<dyn Surface>> {
        let inner = self.0.watch(offered::<dyn Presentation>(self.inner()).create_surface(window))?;
        Ok(Box::new(ValidateSurface::new(inner, self.0.clone())))
    }
}
