//! What a case works with: a device, and shortcuts for making, filling and reading resources.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::time::Duration;

use bytemuck::Pod;
use halcyte_hal::extension::{Aliasing, BindGroups, RayQueries, StructureId, Surface, Window};
use halcyte_hal::*;
use halcyte_shader::CodeRequest;

use crate::data::{cast, insist, note_read};
use crate::recorder::Recorder;
use crate::shaders;
use crate::suite::Open;

/// How long work may take before it counts as hung.
pub(crate) const PATIENCE: Option<Duration> = Some(Duration::from_secs(60));

/// Why a case ended early.
pub(crate) enum Stop {
    Failed(String),
    Lacks(String),
}

impl<E: std::error::Error> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Failed(error.to_string())
    }
}

pub(crate) type Verdict<T = ()> = Result<T, Stop>;

/// Something to destroy when the case ends.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Owned {
    Buffer(BufferId),
    Texture(TextureId),
    View(ViewId),
    Pipeline(PipelineId),
    QuerySet(QuerySetId),
    Heap(HeapId),
    Structure(StructureId),
    GroupLayout(BindGroupLayoutId),
    PipelineLayout(PipelineLayoutId),
    Group(BindGroupId),
}

#[derive(Clone, Copy)]
pub(crate) struct Texture {
    pub(crate) id: TextureId,
    pub(crate) format: Format,
    pub(crate) size: [u32; 3],
    pub(crate) all: Subresources,
}

impl Texture {
    pub(crate) fn new(id: TextureId, desc: &TextureDesc<'_>) -> Self {
        Self { id, format: desc.format, size: desc.size, all: desc.subresources() }
    }

    /// The whole of one mip of the first layer and aspect.
    pub(crate) fn mip(&self, mip: u32) -> TextureRegion {
        TextureRegion::new(self.id, mip_size(self.size, mip)).mip(mip).aspect(self.format.aspects()[0])
    }

    pub(crate) fn view(&self) -> ViewDesc {
        ViewDesc::new(self.id, self.format)
    }

    /// The bytes in a packed row of a region, and the number of rows.
    pub(crate) fn rows(&self, region: &TextureRegion) -> (usize, usize) {
        let ([width, height, depth], block) = (region.size, self.format.block_size());
        let row = width.div_ceil(block[0]) * self.format.block_bytes(region.aspect);
        (row as usize, (height.div_ceil(block[1]) * depth) as usize)
    }

    pub(crate) fn bytes(&self, region: &TextureRegion) -> usize {
        let (row, rows) = self.rows(region);
        row * rows
    }
}

pub(crate) struct Context<'a> {
    pub(crate) device: &'a (dyn Device + 'static),
    pub(crate) open: &'a Open<'a>,
    pub(crate) window: Window,
    pub(crate) surface: RefCell<Option<Box<dyn Surface>>>,
    /// What is still in [`State::Undefined`].
    pub(crate) undefined: RefCell<HashSet<Owned>>,
    /// Lists that may be running.
    pub(crate) lists: RefCell<Vec<Box<dyn CommandList>>>,
    owned: RefCell<Vec<Owned>>,
    submitted: RefCell<HashMap<Queue, u64>>,
}

impl<'a> Context<'a> {
    pub(crate) fn new(device: &'a (dyn Device + 'static), open: &'a Open<'a>, window: Window) -> Self {
        let (surface, undefined, lists, owned, submitted) = Default::default();
        Self { device, open, window, surface, undefined, lists, owned, submitted }
    }

    /// Waits for the case's work and destroys what it made. On failure all of that is leaked.
    pub(crate) unsafe fn clean(mut self) -> Verdict {
        self.idle()?;
        self.lists.get_mut().clear();
        while let Some(&last) = self.owned.get_mut().last() {
            self.destroy(last);
        }
        *self.surface.get_mut() = None;
        Ok(())
    }

    /// Runs part of a case on a device of its own.
    pub(crate) unsafe fn on_new_device<T>(&self, run: impl FnOnce(&Context<'_>) -> Verdict<T>) -> Verdict<T> {
        let device = std::mem::ManuallyDrop::new((self.open)()?);
        let context = Context::new(&**device, self.open, self.window);
        let verdict = run(&context);
        context.clean()?;
        drop(std::mem::ManuallyDrop::into_inner(device));
        verdict
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.device.info().limits
    }

    pub(crate) fn has(&self, features: Features) -> bool {
        self.device.info().features.contains(features)
    }

    pub(crate) fn needs(&self, features: Features) -> Verdict {
        let missing: Vec<_> = (features - self.device.info().features).iter_names().map(|(name, _)| name).collect();
        if missing.is_empty() { Ok(()) } else { Err(Stop::Lacks(missing.join(", "))) }
    }

    pub(crate) fn extension<T: ?Sized + 'static>(&self, name: &str) -> Verdict<&'a T> {
        self.device.extension().ok_or_else(|| Stop::Lacks(name.into()))
    }

    pub(crate) fn own(&self, owned: Owned) {
        self.owned.borrow_mut().push(owned);
    }

    pub(crate) unsafe fn destroy(&self, owned: Owned) {
        let mut all = self.owned.borrow_mut();
        if let Some(index) = all.iter().rposition(|&other| other == owned) {
            all.remove(index);
        }
        self.undefined.borrow_mut().remove(&owned);
        let groups = self.device.extension::<dyn BindGroups>().into_iter();
        match owned {
            Owned::GroupLayout(id) => groups.for_each(|it| it.destroy_bind_group_layout(id)),
            Owned::PipelineLayout(id) => groups.for_each(|it| it.destroy_pipeline_layout(id)),
            Owned::Group(id) => groups.for_each(|it| it.destroy_bind_group(id)),
            Owned::Buffer(buffer) => self.device.destroy_buffer(buffer),
            Owned::Texture(texture) => self.device.destroy_texture(texture),
            Owned::View(view) => self.device.destroy_view(view),
            Owned::Pipeline(pipeline) => self.device.destroy_pipeline(pipeline),
            Owned::QuerySet(set) => self.device.destroy_query_set(set),
            Owned::Structure(id) => {
                self.device.extension::<dyn RayQueries>().into_iter().for_each(|it| it.destroy_structure(id))
            }
            Owned::Heap(heap) => {
                self.device.extension::<dyn Aliasing>().into_iter().for_each(|it| it.destroy_heap(heap))
            }
        }
    }

    pub(crate) unsafe fn submit(&self, queue: Queue, submission: &Submission<'_>) -> Verdict<u64> {
        let value = self.device.submit(queue, submission)?;
        self.submitted.borrow_mut().insert(queue, value);
        Ok(value)
    }

    pub(crate) unsafe fn wait(&self, queue: Queue, value: u64) -> Verdict {
        insist(self.device.wait(queue, value, PATIENCE)?, format!("the {queue:?} queue never reached {value}"))
    }

    pub(crate) unsafe fn idle(&self) -> Verdict {
        self.submitted.borrow().iter().try_for_each(|(&queue, &value)| self.wait(queue, value))
    }

    pub(crate) unsafe fn recorder(&self) -> Verdict<Recorder<'_>> {
        Recorder::new(self, Queue::Main, ListDesc::default())
    }

    /// Records a list, and runs it to its end.
    pub(crate) unsafe fn run(&self, record: impl FnOnce(&mut Recorder<'_>)) -> Verdict {
        let mut recorder = self.recorder()?;
        record(&mut recorder);
        let value = recorder.submit(&[])?;
        self.wait(Queue::Main, value)
    }

    pub(crate) unsafe fn buffer_in(&self, memory: Memory, size: usize) -> Verdict<Buffer> {
        let buffer = self.device.create_buffer(&BufferDesc::new(size.next_multiple_of(16) as u64).memory(memory))?;
        self.own(Owned::Buffer(buffer.id));
        Ok(buffer)
    }

    pub(crate) unsafe fn upload<T: Pod>(&self, values: &[T]) -> Verdict<Buffer> {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        let buffer = self.buffer_in(Memory::Upload, bytes.len())?;
        mapped(&buffer)?.copy_from(bytes.as_ptr(), bytes.len());
        self.device.flush(buffer.id, 0..bytes.len() as u64)?;
        Ok(buffer)
    }

    /// A buffer in device memory that holds these values.
    pub(crate) unsafe fn buffer<T: Pod>(&self, values: &[T]) -> Verdict<Buffer> {
        self.needs(Features::COPY)?;
        let size = size_of_val(values);
        let (source, buffer) = (self.upload(values)?, self.buffer_in(Memory::Device, size)?);
        self.run(|list| list.copy(source, buffer, size))?;
        Ok(buffer)
    }

    /// The values in a readback buffer.
    pub(crate) unsafe fn fetch<T: Pod>(&self, buffer: Buffer, count: usize) -> Verdict<Vec<T>> {
        let size = count * size_of::<T>();
        note_read();
        self.device.invalidate(buffer.id, 0..size as u64)?;
        Ok(cast(std::slice::from_raw_parts(mapped(&buffer)?, size)))
    }

    /// The values in any other buffer.
    pub(crate) unsafe fn read<T: Pod>(&self, buffer: Buffer, count: usize) -> Verdict<Vec<T>> {
        self.needs(Features::COPY)?;
        let size = count * size_of::<T>();
        let target = self.buffer_in(Memory::Readback, size)?;
        self.run(|list| list.copy(buffer, target, size))?;
        self.fetch(target, count)
    }

    pub(crate) fn needs_format(&self, desc: &TextureDesc<'_>) -> Verdict {
        self.needs(desc.format.required_features())?;
        let (format, support) = (desc.format, self.device.format_support(desc.format));
        let viewed = desc.view_formats.iter().map(|&other| self.device.format_support(other).all_usage());
        match (desc.usage - support.all_usage() - viewed.collect()).iter_names().next() {
            Some((usage, _)) => Err(Stop::Lacks(format!("{format:?} with {usage} usage"))),
            None if desc.samples == 1 || support.has_samples(desc.samples) => Ok(()),
            None => Err(Stop::Lacks(format!("{format:?} with {} samples", desc.samples))),
        }
    }

    /// A format with both depth and stencil, of which a device may offer just one.
    pub(crate) fn depth_stencil_format(&self) -> Format {
        let offered = !self.device.format_support(Format::Depth32FloatStencil8).usage.is_empty();
        if offered { Format::Depth32FloatStencil8 } else { Format::Depth24UnormStencil8 }
    }

    pub(crate) unsafe fn texture(&self, desc: &TextureDesc<'_>) -> Verdict<Texture> {
        self.needs_format(desc)?;
        let id = self.device.create_texture(desc)?;
        self.own(Owned::Texture(id));
        self.undefined.borrow_mut().insert(Owned::Texture(id));
        Ok(Texture::new(id, desc))
    }

    /// A texture whose first mip and layer hold these values.
    pub(crate) unsafe fn texture_with<T: Pod>(&self, desc: &TextureDesc<'_>, values: &[T]) -> Verdict<Texture> {
        let texture = self.texture(desc)?;
        self.write_texture(texture, texture.mip(0), values)?;
        Ok(texture)
    }

    pub(crate) unsafe fn view(&self, desc: &ViewDesc) -> Verdict<View> {
        let view = self.device.create_view(desc)?;
        self.own(Owned::View(view.id));
        Ok(view)
    }

    /// The smallest pitch for rows of this many bytes.
    pub(crate) fn pitch(&self, row: usize) -> usize {
        row.next_multiple_of(self.limits().copy_row_alignment as usize)
    }

    /// An upload buffer that holds packed texels, ready to be copied to a region.
    pub(crate) unsafe fn stage(
        &self,
        texture: Texture,
        region: TextureRegion,
        bytes: &[u8],
    ) -> Verdict<BufferTextureCopy> {
        self.needs(Features::COPY)?;
        let (row, rows) = texture.rows(&region);
        let pitch = self.pitch(row);
        let mut padded = vec![0; pitch * rows];
        padded.chunks_mut(pitch).zip(bytes.chunks(row)).for_each(|(to, from)| to[..row].copy_from_slice(from));
        Ok(BufferTextureCopy::new(self.upload(&padded)?.id, 0, pitch as u32, region))
    }

    pub(crate) unsafe fn write_texture<T: Pod>(
        &self,
        texture: Texture,
        region: TextureRegion,
        values: &[T],
    ) -> Verdict {
        let copy = self.stage(texture, region, bytemuck::cast_slice(values))?;
        self.run(|list| {
            list.next(Access::COPY_READ | Access::COPY_WRITE, &[(texture.into(), State::CopyTarget)]);
            list.copy_buffer_to_texture(&copy);
        })
    }

    /// The texels of a region, packed.
    pub(crate) unsafe fn read_texture<T: Pod>(&self, texture: Texture, region: TextureRegion) -> Verdict<Vec<T>> {
        self.needs(Features::COPY)?;
        let (row, rows) = texture.rows(&region);
        let pitch = self.pitch(row);
        let target = self.buffer_in(Memory::Readback, pitch * rows)?;
        self.run(|list| {
            list.next(Access::COPY_READ | Access::COPY_WRITE, &[(texture.into(), State::CopySource)]);
            list.copy_texture_to_buffer(&BufferTextureCopy::new(target.id, 0, pitch as u32, region));
        })?;
        let padded = self.fetch::<u8>(target, pitch * rows)?;
        Ok(cast(&padded.chunks(pitch).flat_map(|padded| &padded[..row]).copied().collect::<Vec<_>>()))
    }

    /// Takes charge of a batch of new pipelines.
    pub(crate) fn pipelines(&self, results: Vec<Result<PipelineId>>, count: usize) -> Verdict<Vec<PipelineId>> {
        results.iter().flatten().for_each(|&pipeline| self.own(Owned::Pipeline(pipeline)));
        insist(results.len() == count, format!("{count} pipelines gave {} results", results.len()))?;
        Ok(results.into_iter().collect::<Result<_>>()?)
    }

    pub(crate) fn request<'r>(&self, entry: &'r str) -> CodeRequest<'r> {
        CodeRequest::new(self.device.info().shader_format, entry)
    }

    pub(crate) unsafe fn compute_pipeline(&self, entry: &str) -> Verdict<PipelineId> {
        self.compute_pipeline_of(&shaders::COMPUTE, entry)
    }

    pub(crate) unsafe fn compute_pipeline_of(
        &self,
        source: &'static shaders::Compiled,
        entry: &str,
    ) -> Verdict<PipelineId> {
        self.needs(Features::COMPUTE)?;
        let code = shaders::code(source, &self.request(entry))?;
        let results = self.device.create_compute_pipelines(&[ComputePipelineDesc::new(code.as_hal()).label(entry)]);
        Ok(self.pipelines(results, 1)?[0])
    }

    pub(crate) unsafe fn query_set(&self, kind: QueryKind, count: u32) -> Verdict<QuerySetId> {
        let set = self.device.create_query_set(kind, count)?;
        self.own(Owned::QuerySet(set));
        Ok(set)
    }
}

impl Drop for Context<'_> {
    fn drop(&mut self) {
        // Anything left here may still be in use by the GPU.
        std::mem::forget((self.lists.take(), self.surface.take()));
    }
}

pub(crate) fn mapped(buffer: &Buffer) -> Verdict<*mut u8> {
    buffer.mapped.map(|start| start.as_ptr()).ok_or_else(|| Stop::Failed("a buffer for the host is not mapped".into()))
}
