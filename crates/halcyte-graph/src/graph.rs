//! The graph: declaring resources and passes, and changing them between runs.

use std::fmt;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, Ordering};

use halcyte::{Buffer, Data, Device, Features, PipelineStatistics, Point, QueryResults, Queue, Texture, TopLevel};

use crate::compiled::{Bindings, Compiled};
use crate::declared::{Declared, Physical, Resource, Source};
use crate::handle::{Id, Target};
use crate::lower::{Lowered, explain_fault, lower};
use crate::memory::{self, RequirementsCache};
use crate::node::NodeOverrides;
use crate::pass::{Body, Kind, Pass};
use crate::plan::{self, Origin, Plan};
use crate::spec::Shape;
use crate::timing::Timing;
use crate::{
    AsyncCompute, BufferLen, ComputeBuilder, Explanation, GraphBuffer, GraphTexture, GraphTopLevel, History, Order,
    PassId, RenderBuilder, Result, Summary, TextureSpec,
};

/// A render graph: passes and the resources that they use. Build it once, and [`run`](Self::run) it each frame.
///
/// `T` is what each run is given, and each pass sees as [`Context::data`](crate::Context::data).
///
/// It compiles itself when it runs, if it has changed. Mistakes in adding passes are reported then. Its resources are
/// destroyed only when the GPU is done with them, so it can be changed or dropped at any time.
#[doc(alias("FrameGraph", "RenderGraph", "TaskGraph"))]
pub struct Graph<T = ()> {
    pub(crate) declared: Declared,
    /// One for each pass, unless it is lent to `compiled`.
    bodies: Vec<Body<T>>,
    requirements: RequirementsCache,
    pub(crate) histories: Vec<Option<(Shape, Physical)>>,
    /// The imports that may be a surface's frames.
    pub(crate) frames: Vec<u32>,
    pub(crate) compiled: Option<Compiled<T>>,
    /// What the compute queue must wait for before it touches the graph's memory.
    pub(crate) last_point: Option<Point>,
    pub(crate) timing: Timing,
    /// The occlusion queries of the latest run that have not been taken, by pass.
    pub(crate) occlusion: Vec<(u32, QueryResults<u64>)>,
    pub(crate) statistics: Vec<(u32, QueryResults<PipelineStatistics>)>,
    pub(crate) debug_groups: bool,
}

fn take_results<R>(by_pass: &mut Vec<(u32, R)>, pass: usize) -> Option<R> {
    let at = by_pass.iter().position(|(index, _)| *index as usize == pass)?;
    Some(by_pass.swap_remove(at).1)
}

impl<T> Graph<T> {
    /// A graph with no passes.
    pub fn new(device: &Device) -> Self {
        static NEXT_ID: AtomicU32 = AtomicU32::new(0);
        let declared = Declared {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            resources: Vec::new(),
            passes: Vec::new(),
            orders: Vec::new(),
            overrides: NodeOverrides::new(device.clone(), None),
            size: None,
            order: order_from_env().unwrap_or_default(),
            async_compute: AsyncCompute::default(),
            alias: true,
        };
        Self {
            declared,
            bodies: Vec::new(),
            requirements: RequirementsCache::default(),
            histories: Vec::new(),
            frames: Vec::new(),
            compiled: None,
            last_point: None,
            timing: Timing::default(),
            occlusion: Vec::new(),
            statistics: Vec::new(),
            debug_groups: cfg!(debug_assertions) || device.is_profiling(),
        }
    }

    /// The device that it runs on.
    pub fn device(&self) -> &Device {
        &self.declared.overrides.device
    }

    /// A transient texture: it starts each run as zeros, and has memory only between its first use and its last.
    pub fn texture(&mut self, label: &str, spec: TextureSpec) -> GraphTexture {
        GraphTexture(Target::whole(self.resource(label, Origin::Transient, Source::Texture(spec))))
    }

    /// A transient buffer of `len` elements: a number, or a [`BufferLen`] that follows the graph's size.
    pub fn buffer<E: Data>(&mut self, label: &str, len: impl Into<BufferLen>) -> GraphBuffer<E> {
        GraphBuffer(self.resource(label, Origin::Transient, buffer_source::<E>(len)), PhantomData)
    }

    /// A texture that keeps its contents for the next run.
    #[doc(alias("persistent", "temporal"))]
    pub fn history_texture(&mut self, label: &str, spec: TextureSpec) -> History<GraphTexture> {
        self.history(label, Source::Texture(spec), |id| GraphTexture(Target::whole(id)))
    }

    /// A buffer that keeps its contents for the next run.
    pub fn history_buffer<E: Data>(&mut self, label: &str, len: impl Into<BufferLen>) -> History<GraphBuffer<E>> {
        self.history(label, buffer_source::<E>(len), |id| GraphBuffer(id, PhantomData))
    }

    /// A texture that any later pass may sample through a [stored reference](crate::Context::texture_ref), without
    /// naming it, as a shadow map in a table is.
    ///
    /// The graph sizes it and infers its usage, but treats it as an import: it has memory of its own, keeps its contents
    /// from run to run, and its writers are never culled. When its size or usage changes it is created again, as zeros.
    #[doc(alias = "bindless")]
    pub fn referenced_texture(&mut self, label: &str, spec: TextureSpec) -> GraphTexture {
        GraphTexture(Target::whole(self.resource(label, Origin::Imported, Source::Texture(spec))))
    }

    /// Imports an external texture. What passes write to it is an output of the graph, so they are not culled.
    ///
    /// A surface's frame is held only until the end of the next run, so [set](Self::set_texture) one before each.
    #[doc(alias = "external")]
    pub fn import_texture(&mut self, label: &str, texture: &Texture) -> GraphTexture {
        let id = self.resource(label, Origin::Imported, Source::Import(Physical::Texture(texture.clone())));
        self.frames.extend(texture.is_frame().then_some(id.index));
        GraphTexture(Target::whole(id))
    }

    /// Imports an external buffer, as [`import_texture`](Self::import_texture) does a texture.
    pub fn import_buffer<E: Data>(&mut self, label: &str, buffer: &Buffer<E>) -> GraphBuffer<E> {
        let source = Source::Import(Physical::Buffer(buffer.untyped().clone()));
        GraphBuffer(self.resource(label, Origin::Imported, source), PhantomData)
    }

    /// Imports a top-level acceleration structure (TLAS). One that no pass updates can be traced without this, by a
    /// pass that [reads static resources](crate::ComputeBuilder::reads_static).
    #[doc(alias = "TLAS")]
    pub fn import_top_level(&mut self, label: &str, top: &TopLevel) -> GraphTopLevel {
        // SAFETY: the handle is no `GraphResource`, so nothing can name the buffer but as the structure.
        let source = Source::Import(Physical::Buffer(unsafe { top.memory() }.clone()));
        GraphTopLevel(GraphBuffer(self.resource(label, Origin::Imported, source), PhantomData))
    }

    /// Puts another texture in the place of an import, as each frame of a surface needs. If it differs from the last in
    /// more than its contents, the graph recompiles.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidResource`](crate::Error::InvalidResource) if it is not an import, and
    /// [`Error::WrongGraph`](crate::Error::WrongGraph) for another graph's handle.
    pub fn set_texture(&mut self, import: GraphTexture, texture: &Texture) -> Result<()> {
        self.set_import(import.0.id, Physical::Texture(texture.clone()))
    }

    /// Puts another buffer in the place of an import.
    ///
    /// # Errors
    ///
    /// As for [`set_texture`](Self::set_texture).
    pub fn set_buffer<E: Data>(&mut self, import: GraphBuffer<E>, buffer: &Buffer<E>) -> Result<()> {
        self.set_import(import.0, Physical::Buffer(buffer.untyped().clone()))
    }

    /// Sets the size that textures follow unless they have their own, and that a [`BufferLen`] may follow.
    pub fn resize(&mut self, width: u32, height: u32) {
        if self.declared.size != Some([width, height]) {
            self.change().size = Some([width, height]);
        }
    }

    /// Changes the length of a transient buffer, or of both halves of a history.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidResource`](crate::Error::InvalidResource) if it is an import, and
    /// [`Error::WrongGraph`](crate::Error::WrongGraph) for another graph's handle.
    pub fn resize_buffer<E: Data>(&mut self, buffer: GraphBuffer<E>, len: impl Into<BufferLen>) -> Result<()> {
        self.set_source(buffer.0, buffer_source::<E>(len))
    }

    /// Changes the description of a transient or a referenced texture, or of both halves of a history.
    ///
    /// # Errors
    ///
    /// As for [`resize_buffer`](Self::resize_buffer).
    pub fn set_spec(&mut self, texture: GraphTexture, spec: TextureSpec) -> Result<()> {
        self.set_source(texture.0.id, Source::Texture(spec))
    }

    /// Starts to add a pass of dispatches and copies.
    pub fn compute(&mut self, label: &str) -> ComputeBuilder<'_, T> {
        ComputeBuilder { graph: self, pass: Pass::new(label, Kind::Compute) }
    }

    /// Starts to add a render pass.
    pub fn render(&mut self, label: &str) -> RenderBuilder<'_, T> {
        RenderBuilder { graph: self, pass: Pass::new(label, Kind::Render) }
    }

    /// Switches a pass on or off. What only disabled passes write reads as zero, in a transient or a history.
    ///
    /// # Errors
    ///
    /// [`Error::WrongGraph`](crate::Error::WrongGraph) for another graph's pass.
    pub fn set_enabled(&mut self, pass: PassId, enabled: bool) -> Result<()> {
        let index = self.declared.pass_index(pass.0)?;
        if self.declared.passes[index].enabled != enabled {
            self.change().passes[index].enabled = enabled;
        }
        Ok(())
    }

    /// Makes `first` run before `second`, whenever both run, though they have no resource in common.
    ///
    /// # Errors
    ///
    /// [`Error::WrongGraph`](crate::Error::WrongGraph) for another graph's pass. A cycle is reported when the graph
    /// compiles.
    #[doc(alias = "add_dependency")]
    pub fn order(&mut self, first: PassId, second: PassId) -> Result<()> {
        let pair = (self.declared.pass_index(first.0)? as u32, self.declared.pass_index(second.0)? as u32);
        self.change().orders.push(pair);
        Ok(())
    }

    /// Sets how passes are ordered. `HALCYTE_GRAPH_SEED=n` makes the default [`Order::Random`].
    pub fn set_order(&mut self, order: Order) {
        if self.declared.order != order {
            self.change().order = order;
        }
    }

    /// Sets which passes run on the compute queue.
    pub fn set_async_compute(&mut self, policy: AsyncCompute) {
        if self.declared.async_compute != policy {
            self.change().async_compute = policy;
        }
    }

    /// Sets whether transients alias, which is to share memory. They do by default; a capture is easier to read when
    /// they do not.
    #[doc(alias = "memory_aliasing")]
    pub fn set_aliasing(&mut self, alias: bool) {
        if self.declared.alias != alias {
            self.change().alias = alias;
        }
    }

    /// Sets whether each pass is a debug group, which tools show. By default it is in debug builds, and on a
    /// device that is being [profiled](halcyte::DeviceDesc::profile).
    pub fn set_debug_groups(&mut self, groups: bool) {
        self.debug_groups = groups;
    }

    /// Sets whether runs measure each pass on the GPU, for [`explain`](Self::explain). A timed run allocates.
    /// On a device with no timestamps this does nothing.
    pub fn set_timing(&mut self, timing: bool) {
        self.timing.enable(timing && self.device().features().contains(Features::TIMESTAMPS));
    }

    /// Takes the results of a pass's [occlusion queries](RenderBuilder::occlusion_queries) in the latest run, which
    /// arrive when the GPU has finished that. Keep them for a frame or two, and ask with [`QueryResults::try_get`].
    ///
    /// There are none if the pass has no queries or did not run, if the run failed, or if they have been taken.
    ///
    /// # Errors
    ///
    /// [`Error::WrongGraph`](crate::Error::WrongGraph) for another graph's pass.
    pub fn take_occlusion(&mut self, pass: PassId) -> Result<Option<QueryResults<u64>>> {
        Ok(take_results(&mut self.occlusion, self.declared.pass_index(pass.0)?))
    }

    /// The same, for the one result of a pass that counts its [statistics](RenderBuilder::statistics).
    ///
    /// # Errors
    ///
    /// [`Error::WrongGraph`](crate::Error::WrongGraph) for another graph's pass.
    pub fn take_statistics(&mut self, pass: PassId) -> Result<Option<QueryResults<PipelineStatistics>>> {
        Ok(take_results(&mut self.statistics, self.declared.pass_index(pass.0)?))
    }

    /// Checks and schedules the graph as it is now, and creates nothing.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidUse`](crate::Error::InvalidUse), [`Error::NeverWritten`](crate::Error::NeverWritten) or
    /// [`Error::Cycle`](crate::Error::Cycle) for a mistake in the passes.
    /// [`Error::InvalidResource`](crate::Error::InvalidResource) or [`Error::Device`](crate::Error::Device) for a
    /// resource that the device cannot have.
    pub fn plan(&mut self) -> Result<Summary> {
        self.make_plan().map(|(lowered, plan)| Summary::new(&lowered.model, &plan))
    }

    /// Plans the graph and creates its resources, unless that has been done. [`run`](Self::run) starts with this.
    ///
    /// # Errors
    ///
    /// Those of [`plan`](Self::plan), and [`Error::Device`](crate::Error::Device) if memory runs out.
    pub fn compile(&mut self) -> Result<()> {
        if self.compiled.is_none() {
            let (lowered, plan) = self.make_plan()?;
            let physical = memory::create(&self.declared, &lowered, &plan, &mut self.histories)?;
            let bindings = Bindings::new(&self.declared, lowered, plan, physical)?;
            if bindings.plan.batches.iter().any(|batch| batch.queue != Queue::Main) {
                // New resources are set up on the main queue.
                self.last_point = Some(self.device().encoder()?.submit()?);
            }
            self.compiled = Some(Compiled::new(bindings, &mut self.bodies));
        }
        Ok(())
    }

    /// Describes the schedule, barriers and memory of the graph as it is now. It creates nothing, and does not block.
    ///
    /// # Errors
    ///
    /// Those of [`plan`](Self::plan).
    pub fn explain(&mut self) -> Result<Explanation> {
        let (model, plan) = match &self.compiled {
            Some(Compiled { bindings, .. }) => (bindings.model.clone(), bindings.plan.clone()),
            None => self.make_plan().map(|(lowered, plan)| (lowered.model, plan))?,
        };
        Ok(Explanation {
            owners: plan.memory.previous_owners(&model),
            model,
            plan,
            pass_labels: self.declared.passes.iter().map(|pass| pass.label.clone()).collect(),
            resource_labels: self.declared.resources.iter().map(|resource| resource.label.clone()).collect(),
            has_compute_queue: self.async_compute() != AsyncCompute::Off,
            times: self.timing.latest()?,
        })
    }

    pub(crate) fn add(&mut self, pass: Pass, body: Body<T>) -> PassId {
        self.change().passes.push(pass);
        self.bodies.push(body);
        PassId(Id { graph: self.declared.id, index: self.bodies.len() as u32 - 1 })
    }

    /// Drops what was compiled, so that the declaration can change.
    pub(crate) fn change(&mut self) -> &mut Declared {
        if let Some(compiled) = self.compiled.take() {
            compiled.return_bodies(&mut self.bodies);
            self.timing.forget();
        }
        &mut self.declared
    }

    fn async_compute(&self) -> AsyncCompute {
        let exists = self.device().features().contains(Features::COMPUTE_QUEUE);
        if exists { self.declared.async_compute } else { AsyncCompute::Off }
    }

    fn make_plan(&mut self) -> Result<(Lowered, Plan)> {
        let (declared, device, async_compute) = (&self.declared, &self.declared.overrides.device, self.async_compute());
        let mut lowered = lower(declared, async_compute)?;
        self.requirements.measure(device, declared, &mut lowered)?;
        let heap_limit = if memory::places(device) { device.limits().max_buffer_size } else { u64::MAX };
        let options = plan::Options { order: declared.order, async_compute, alias: declared.alias, heap_limit };
        let plan =
            plan::compile(&lowered.model, &options).map_err(|fault| explain_fault(declared, &lowered.model, fault))?;
        Ok((lowered, plan))
    }

    fn resource(&mut self, label: &str, origin: Origin, source: Source) -> Id {
        let declared = self.change();
        declared.resources.push(Resource { label: label.into(), origin, source });
        Id { graph: declared.id, index: declared.resources.len() as u32 - 1 }
    }

    /// The previous half comes right before the current one.
    fn history<R>(&mut self, label: &str, source: Source, handle: impl Fn(Id) -> R) -> History<R> {
        let previous = self.resource(&format!("previous {label}"), Origin::Previous, source.clone());
        let current = self.resource(label, Origin::History { previous: previous.index }, source);
        History { current: handle(current), previous: handle(previous) }
    }

    fn set_source(&mut self, id: Id, source: Source) -> Result<()> {
        let (resource, index) = (self.declared.resource(id)?, id.index as usize);
        let halves = match resource.origin {
            _ if resource.is_external() => {
                return Err(resource.invalid("it is imported: create another, and set that in its place"));
            }
            _ if resource.source == source => return Ok(()),
            Origin::Transient | Origin::Imported => index..=index,
            Origin::Previous => index..=index + 1,
            Origin::History { .. } => index - 1..=index,
        };
        self.change().resources[halves].iter_mut().for_each(|half| half.source = source.clone());
        Ok(())
    }

    fn set_import(&mut self, id: Id, new: Physical) -> Result<()> {
        let (resource, index) = (self.declared.resource(id)?, id.index as usize);
        let same_shape = match &resource.source {
            Source::Import(old) if *old == new => return Ok(()),
            Source::Import(old) => old.shape() == new.shape(),
            Source::Released(shape) => *shape == new.shape(),
            _ => return Err(resource.invalid("it is the graph's own, not an import")),
        };
        self.frames.extend(new.is_frame().then_some(id.index));
        let rebound = self
            .compiled
            .as_mut()
            .filter(|_| same_shape)
            .map(|compiled| compiled.bindings.rebind(id.index, new.clone()));
        // If rebinding fails, the next compile meets the same fault and reports it.
        let declared = if matches!(rebound, Some(Ok(()))) { &mut self.declared } else { self.change() };
        declared.resources[index].source = Source::Import(new);
        Ok(())
    }
}

fn buffer_source<E: Data>(len: impl Into<BufferLen>) -> Source {
    Source::Buffer { len: len.into(), element: size_of::<E>() as u64 }
}

fn order_from_env() -> Option<Order> {
    std::env::var("HALCYTE_GRAPH_SEED").ok()?.parse().ok().map(Order::Random)
}

impl<T> fmt::Debug for Graph<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (passes, resources) = (self.declared.passes.len(), self.declared.resources.len());
        f.debug_struct("Graph").field("passes", &passes).field("resources", &resources).finish_non_exhaustive()
    }
}
