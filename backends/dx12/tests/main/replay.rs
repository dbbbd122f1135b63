//! A layer that turns all that is submitted into Direct3D's terms, by the backend's barrier model, and holds it to the
//! [rules](crate::rules). It sees what a shader uses by finding addresses and handles in a command's inline bytes.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use halcyte_dx12::barrier::{self, Resource, States, Step, TextureTraits};
use halcyte_hal::extension::*;
use halcyte_hal::*;
use halcyte_layers::{Command, Layer, Recorder, Recording};

use crate::rules::*;

/// Marks in the high word of a handle, clear of the flags of [`abi::handle`], which are all that shaders read there.
const SAMPLED: u64 = 0x5a17_0100 << 32;
const STORAGE: u64 = 0x5a17_0200 << 32;

/// Alters or drops a step, to stand for a wrong model.
pub type Fault = fn(Step) -> Option<Step>;

/// What the replay has found so far.
#[derive(Clone, Default)]
pub struct Replay(Arc<Mutex<World>>);

#[derive(Default)]
struct World {
    rules: Rules,
    textures: HashMap<TextureId, Texture>,
    views: HashMap<ViewId, ViewDesc>,
    handles: HashMap<u64, ViewDesc>,
    /// Buffers in device memory. The others have no state.
    buffers: HashMap<BufferId, [u32; 2]>,
    /// By the high word of an address.
    addresses: HashMap<u32, BufferId>,
    made_up: u32,
    recordings: HashMap<CommandsId, Recording>,
    fault: Option<Fault>,
    broken: Vec<(Broken, String)>,
    transitions: usize,
    shader_uses: usize,
}

#[derive(Clone, Copy)]
struct Texture {
    traits: TextureTraits,
    mips: u32,
    layers: u32,
    planes: u32,
    depth: bool,
}

impl Replay {
    pub fn with_fault(fault: Fault) -> Self {
        Self(Arc::new(Mutex::new(World { fault: Some(fault), ..World::default() })))
    }

    pub fn wrap(&self, inner: Box<dyn Device>) -> Box<dyn Device> {
        Checked { inner, replay: self.clone() }.into_device()
    }

    fn world(&self) -> std::sync::MutexGuard<'_, World> {
        self.0.lock().unwrap()
    }

    pub fn broken(&self) -> Vec<(Broken, String)> {
        self.world().broken.clone()
    }

    /// Fails if a rule was broken, or if there was nothing to check.
    #[track_caller]
    pub fn assert_clean(&self) {
        let (broken, counts) = (self.broken(), {
            let world = self.world();
            [world.transitions, world.shader_uses]
        });
        assert!(broken.is_empty(), "{} broken rules, first {:#?}", broken.len(), &broken[..broken.len().min(5)]);
        println!("{} transitions and {} uses by shaders were checked", counts[0], counts[1]);
        assert!(!counts.contains(&0));
    }
}

impl World {
    fn add_texture(&mut self, id: TextureId, desc: &TextureDesc<'_>, place: Option<(u64, std::ops::Range<u64>)>) {
        let (depth, planes) = (!desc.format.has(Aspect::Color), 1 + u32::from(desc.format.has(Aspect::Stencil)));
        let traits = TextureTraits::new(desc, place.is_some());
        let flag = |holds, state| if holds { state } else { 0 };
        let allows = flag(depth, DEPTH_WRITE)
            | flag(!depth && desc.usage.contains(TextureUsage::ATTACHMENT), RENDER_TARGET)
            | flag(desc.usage.contains(TextureUsage::STORAGE), UNORDERED_ACCESS);
        let (subresources, state) = (desc.mips * desc.layers * planes, traits.initial().bits());
        self.rules.create(Resource::Texture(id), Creation { subresources, state, allows, place });
        self.textures.insert(id, Texture { traits, mips: desc.mips, layers: desc.layers, planes, depth });
    }

    fn add_buffer(&mut self, mut buffer: Buffer, place: Option<(u64, std::ops::Range<u64>)>) -> Buffer {
        if buffer.mapped.is_some() {
            return buffer;
        }
        // The null backend has one address for both uses, and no shader to follow it.
        if buffer.read_address == buffer.write_address {
            self.made_up += 1;
            buffer.read_address = u64::from(0x5a00_0000 + self.made_up) << 32;
            buffer.write_address = buffer.read_address | u64::from(abi::dxil::WRITABLE) << 32;
        }
        let words = [buffer.read_address, buffer.write_address].map(|address| (address >> 32) as u32);
        self.addresses.extend(words.map(|word| (word, buffer.id)));
        self.buffers.insert(buffer.id, words);
        let creation = Creation { subresources: 1, state: COMMON, allows: UNORDERED_ACCESS, place };
        self.rules.create(Resource::Buffer(buffer.id), creation);
        buffer
    }
}

/// One `ExecuteCommandLists`.
struct Run<'a> {
    world: &'a mut World,
    queue: Queue,
    list: ListType,
    indices: Option<BufferId>,
    /// The colour attachments and the depth attachment of a pass that ends in this list.
    ending: Option<(Vec<ColorAttachment>, Option<DepthAttachment>)>,
}

impl Run<'_> {
    fn note(&mut self, verdict: Verdict, what: impl std::fmt::Debug) {
        self.world.broken.extend(verdict.err().map(|broken| (broken, format!("{what:x?} on {:?}", self.queue))));
    }

    fn steps(&mut self, steps: impl IntoIterator<Item = Step>) {
        let fault = self.world.fault.unwrap_or(Some);
        for step in steps.into_iter().filter_map(fault) {
            let (rules, list) = (&mut self.world.rules, self.list);
            let verdict = match step {
                Step::Transition { resource, subresource, before, after } => {
                    self.world.transitions += 1;
                    rules.transition(list, (resource, subresource), before.bits(), after.bits())
                }
                Step::Aliasing(resource) => {
                    rules.activate(resource);
                    Ok(())
                }
                Step::Discard { texture, subresource } => {
                    let state = if self.world.textures[&texture].depth { DEPTH_WRITE } else { RENDER_TARGET };
                    rules.access(list, (Resource::Texture(texture), subresource), state, true)
                }
                Step::Uav if list == ListType::Copy => Err(Broken::StateDoesNotSuitTheQueue),
                _ => Ok(()),
            };
            self.note(verdict, step);
        }
    }

    fn buffer(&mut self, id: BufferId, states: u32) {
        if self.world.buffers.contains_key(&id) {
            let verdict = self.world.rules.access(self.list, (Resource::Buffer(id), None), states, false);
            self.note(verdict, ("use of", id, states));
        }
    }

    fn texture(&mut self, id: TextureId, range: Subresources, states: u32, initializes: bool) {
        let Texture { mips, layers, planes, .. } = self.world.textures[&id];
        for (plane, layer) in (0..planes).flat_map(|plane| range.layers().map(move |layer| (plane, layer))) {
            for index in range.mips().map(|mip| (plane * layers + layer) * mips + mip) {
                let verdict =
                    self.world.rules.access(self.list, (Resource::Texture(id), Some(index)), states, initializes);
                self.note(verdict, ("use of", id, index, states));
            }
        }
    }

    fn region(&mut self, TextureRegion { texture, mip, layer, .. }: TextureRegion, states: u32) {
        self.texture(texture, Subresources::new(mip..mip + 1, layer..layer + 1), states, states == COPY_DEST);
    }

    fn view(&mut self, view: ViewId, states: u32, initializes: bool) {
        let desc = self.world.views[&view];
        self.texture(desc.texture, desc.range, states, initializes);
    }

    fn shader(&mut self, args: &[u8], reads: u32) {
        let words: Vec<_> = args.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        for (at, pair) in words.windows(2).enumerate() {
            let handle = u64::from(pair[1]) << 32 | u64::from(pair[0]);
            let is_span = matches!(words.get(at + 2..at + 4), Some(&[len, 0]) if len > 0);
            if let Some(&desc) = self.world.handles.get(&handle) {
                let states = if handle & STORAGE == STORAGE { UNORDERED_ACCESS } else { reads };
                self.texture(desc.texture, desc.range, states, false);
            } else if let Some(&buffer) = self.world.addresses.get(&pair[1]).filter(|_| is_span) {
                self.buffer(buffer, if pair[1] & abi::dxil::WRITABLE == 0 { reads } else { UNORDERED_ACCESS });
            } else {
                continue;
            }
            self.world.shader_uses += 1;
        }
    }

    fn draw(&mut self, args: &[u8], indexed: bool) {
        self.shader(args, NON_PIXEL | PIXEL);
        self.indices.filter(|_| indexed).into_iter().for_each(|indices| self.buffer(indices, INDEX_BUFFER));
    }

    fn read_only_depth(&mut self, depth: Option<DepthAttachment>, end: bool) {
        if let Some(desc) = depth.filter(|depth| depth.read_only).map(|depth| self.world.views[&depth.view]) {
            let (traits, mut steps) = (self.world.textures[&desc.texture].traits, Vec::new());
            barrier::read_only_depth(desc.texture, &traits, desc.range, end, |step| steps.push(step));
            self.steps(steps);
        }
    }

    fn begin_pass(&mut self, desc: &RenderPassDesc<'_>) {
        self.read_only_depth(desc.depth.filter(|_| !desc.resumes), false);
        for color in desc.colors {
            self.view(color.view, RENDER_TARGET, color.load != Load::Keep);
        }
        if let Some(depth) = desc.depth {
            self.view(depth.view, if depth.read_only { DEPTH_READ } else { DEPTH_WRITE }, depth.depth != Load::Keep);
        }
        self.ending = (!desc.suspends).then(|| (desc.colors.to_vec(), desc.depth));
    }

    fn end_pass(&mut self) {
        let Some((colors, depth)) = self.ending.take() else { return };
        for (source, target) in colors.iter().filter_map(|color| Some((color.view, color.resolve?))) {
            let mut detours = Vec::new();
            for (view, states) in [(source, States::RESOLVE_SOURCE), (target, States::RESOLVE_DEST)] {
                let ViewDesc { texture, range, .. } = self.world.views[&view];
                let traits = self.world.textures[&texture].traits;
                let layers = range.layers().map(|layer| traits.subresource(range.base_mip, layer, 0));
                detours.extend(layers.map(|subresource| barrier::attachment_detour(texture, subresource, states)));
            }
            self.steps(detours.iter().map(|[there, _]| *there));
            self.view(source, RESOLVE_SOURCE, false);
            self.view(target, RESOLVE_DEST, false);
            self.steps(detours.iter().map(|[_, back]| *back));
        }
        self.read_only_depth(depth, true);
    }

    fn command(&mut self, command: Command<'_>) {
        match command {
            Command::Barrier { barrier } => {
                let mut steps = Vec::new();
                barrier::translate(self.queue, &barrier, |id| self.world.textures[&id].traits, |step| steps.push(step));
                self.steps(steps);
            }
            Command::CopyBuffer { source, target, .. } => {
                self.buffer(source.buffer, COPY_SOURCE);
                self.buffer(target, COPY_DEST);
            }
            Command::ZeroBuffers { ranges } => ranges.iter().for_each(|range| self.buffer(range.buffer, COPY_DEST)),
            Command::ResolveQueries { buffer, .. } => self.buffer(buffer, COPY_DEST),
            Command::CopyBufferToTexture { copy } => {
                self.buffer(copy.buffer, COPY_SOURCE);
                self.region(copy.region, COPY_DEST);
            }
            Command::CopyTextureToBuffer { copy } => {
                self.region(copy.region, COPY_SOURCE);
                self.buffer(copy.buffer, COPY_DEST);
            }
            Command::CopyTexture { source, target } => {
                self.region(source, COPY_SOURCE);
                self.region(target, COPY_DEST);
            }
            Command::Dispatch { args, .. } => self.shader(args, NON_PIXEL),
            Command::DispatchIndirect { args, buffer, .. } => {
                self.shader(args, NON_PIXEL);
                self.buffer(buffer, INDIRECT_ARGUMENT);
            }
            Command::BeginRenderPass { desc } => self.begin_pass(&desc),
            Command::EndRenderPass {} => self.end_pass(),
            Command::SetIndexBuffer { range, .. } => self.indices = Some(range.buffer),
            Command::Draw { args, .. } => self.draw(args, false),
            Command::DrawIndexed { args, .. } => self.draw(args, true),
            Command::DrawIndirect { args, draws, .. } => {
                self.draw(args, draws.indexed);
                self.buffer(draws.buffer, INDIRECT_ARGUMENT);
                draws.count_buffer.into_iter().for_each(|(count, _)| self.buffer(count, INDIRECT_ARGUMENT));
            }
            _ => {}
        }
    }
}

struct Checked {
    inner: Box<dyn Device>,
    replay: Replay,
}

impl Checked {
    fn aliasing(&self) -> &dyn Aliasing {
        self.inner.extension::<dyn Aliasing>().unwrap()
    }
}

#[allow(unsafe_op_in_unsafe_fn, reason = "each method calls its twin, whose contract is the same")]
// SAFETY: every call is passed on, and shaders ignore the marks.
unsafe impl Layer for Checked {
    fn inner(&self) -> &(dyn Device + 'static) {
        &*self.inner
    }

    unsafe fn create_buffer(&self, desc: &BufferDesc<'_>) -> Result<Buffer> {
        self.inner.create_buffer(desc).map(|buffer| self.replay.world().add_buffer(buffer, None))
    }

    unsafe fn place_buffer(&self, desc: &BufferDesc<'_>, heap: HeapId, offset: u64) -> Result<Buffer> {
        let place = Some((heap.0, offset..offset + self.aliasing().buffer_requirements(desc)?.size));
        self.aliasing().place_buffer(desc, heap, offset).map(|buffer| self.replay.world().add_buffer(buffer, place))
    }

    unsafe fn destroy_buffer(&self, buffer: BufferId) {
        let mut world = self.replay.world();
        for word in world.buffers.remove(&buffer).into_iter().flatten() {
            world.addresses.remove(&word);
        }
        world.rules.destroy(Resource::Buffer(buffer));
        self.inner.destroy_buffer(buffer);
    }

    unsafe fn create_texture(&self, desc: &TextureDesc<'_>) -> Result<TextureId> {
        self.inner.create_texture(desc).inspect(|&id| self.replay.world().add_texture(id, desc, None))
    }

    unsafe fn place_texture(&self, desc: &TextureDesc<'_>, heap: HeapId, offset: u64) -> Result<TextureId> {
        let place = Some((heap.0, offset..offset + self.aliasing().texture_requirements(desc)?.size));
        self.aliasing()
            .place_texture(desc, heap, offset)
            .inspect(|&id| self.replay.world().add_texture(id, desc, place))
    }

    unsafe fn destroy_texture(&self, texture: TextureId) {
        self.replay.world().rules.destroy(Resource::Texture(texture));
        self.inner.destroy_texture(texture);
    }

    unsafe fn create_view(&self, desc: &ViewDesc) -> Result<View> {
        let (view, mut world) = (self.inner.create_view(desc)?, self.replay.world());
        let view = View::new(view.id, view.sampled | SAMPLED, view.storage | STORAGE);
        for (usage, handle) in [(TextureUsage::SAMPLED, view.sampled), (TextureUsage::STORAGE, view.storage)] {
            world.handles.extend(desc.usage.contains(usage).then_some((handle, *desc)));
        }
        world.views.insert(view.id, *desc);
        Ok(view)
    }

    unsafe fn create_command_list(&self, queue: Queue) -> Result<Box<dyn CommandList>> {
        let inner = self.inner.create_command_list(queue)?;
        Ok(List { inner, recording: Recording::default(), replay: self.replay.clone() }.into_list())
    }

    unsafe fn submit(&self, queue: Queue, submission: &Submission<'_>) -> Result<u64> {
        let world = &mut *self.replay.world();
        let list = match queue {
            Queue::Compute => ListType::Compute,
            Queue::Transfer => ListType::Copy,
            _ => ListType::Direct,
        };
        let recordings: Vec<_> = submission.commands.iter().map(|id| world.recordings[id].clone()).collect();
        let mut run = Run { world, queue, list, indices: None, ending: None };
        recordings.iter().flat_map(Recording::commands).for_each(|command| run.command(command));
        world.rules.decay(list);
        self.inner.submit(queue, submission)
    }

    unsafe fn create_surface(&self, window: Window) -> Result<Box<dyn Surface>> {
        let inner = self.inner.extension::<dyn Presentation>().unwrap().create_surface(window)?;
        Ok(Box::new(Swapchains { inner, replay: self.replay.clone(), textures: Vec::new(), frame: 0 }))
    }
}

struct List {
    inner: Box<dyn CommandList>,
    recording: Recording,
    replay: Replay,
}

#[allow(unsafe_op_in_unsafe_fn, reason = "each method calls its twin, whose contract is the same")]
// SAFETY: every call is passed on.
unsafe impl Recorder for List {
    unsafe fn begin(&mut self, desc: &ListDesc) -> Result<()> {
        self.recording.begin(desc);
        self.inner.begin(desc)
    }

    unsafe fn record(&mut self, command: Command<'_>) {
        self.recording.push(command.clone());
        command.record(&mut *self.inner);
    }

    unsafe fn end(&mut self) -> Result<CommandsId> {
        self.inner.end().inspect(|&id| drop(self.replay.world().recordings.insert(id, self.recording.clone())))
    }
}

struct Swapchains {
    inner: Box<dyn Surface>,
    replay: Replay,
    textures: Vec<TextureId>,
    frame: usize,
}

#[allow(unsafe_op_in_unsafe_fn, reason = "each method calls its twin, whose contract is the same")]
// SAFETY: every call is passed on.
unsafe impl Surface for Swapchains {
    fn capabilities(&self) -> Result<SurfaceCapabilities> {
        self.inner.capabilities()
    }

    unsafe fn configure(&mut self, config: &SurfaceConfig) -> Result<Option<Swapchain>> {
        let swapchain = self.inner.configure(config)?;
        self.textures = swapchain.iter().flat_map(|swapchain| swapchain.textures.clone()).collect();
        let desc = TextureDesc::new(config.format, 1, 1).usage(config.usage | TextureUsage::ATTACHMENT);
        self.textures.iter().for_each(|&id| self.replay.world().add_texture(id, &desc, None));
        Ok(swapchain)
    }

    unsafe fn acquire(&mut self) -> Result<Acquired> {
        let acquired = self.inner.acquire()?;
        if let Acquired::Frame(frame) = acquired {
            self.frame = frame;
        }
        Ok(acquired)
    }

    unsafe fn present(&mut self) -> Result<()> {
        let verdict = self.replay.world().rules.present(Resource::Texture(self.textures[self.frame]));
        self.replay.world().broken.extend(verdict.err().map(|broken| (broken, "present".into())));
        self.inner.present()
    }
}
