//! A backend made of closures.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use halcyte_hal::extension::{BindGroups, Request};
use halcyte_hal::*;

use crate::deferred::Deferred;
use crate::{Command, QUEUES, lock};

macro_rules! closures {
    ($($(#[$doc:meta])* $name:ident($($arg:ty),*) $(-> $result:ty)?;)*) => {
        #[derive(Default)]
        struct Closures {
            $($name: Option<Box<dyn Fn($($arg),*) $(-> $result)? + Send + Sync>>,)*
        }

        impl Callback {$(
            $(#[$doc])*
            ///
            /// # Safety
            ///
            /// As for [`new`](Self::new).
            #[must_use]
            pub unsafe fn $name(mut self, closure: impl Fn($($arg),*) $(-> $result)? + Send + Sync + 'static) -> Self {
                self.closures.$name = Some(Box::new(closure));
                self
            }
        )*}
    };
}

closures! {
    /// Says what each format can do. Without it, every format whose feature is claimed can be sampled.
    on_format_support(Format) -> FormatSupport;
    /// Creates views. Without it each gets a new number, which is also its handle.
    on_create_view(&ViewDesc) -> Result<View>;
    /// Destroys views.
    on_destroy_view(ViewId);
    /// Creates a sampler, once for each description. Without it they are numbered from 0.
    on_sampler(&SamplerDesc) -> Result<u64>;
    /// Learns which buffer is the slot table.
    on_set_slot_table(BufferId);
    /// Creates compute pipelines. Without it each gets a new number.
    on_create_compute_pipeline(&ComputePipelineDesc<'_>) -> Result<PipelineId>;
    /// Creates render pipelines. Without it each gets a new number.
    on_create_render_pipeline(&RenderPipelineDesc<'_>) -> Result<PipelineId>;
    /// Destroys pipelines.
    on_destroy_pipeline(PipelineId);
    /// Creates query sets. Without it there are none.
    on_create_query_set(QueryKind, u32) -> Result<QuerySetId>;
    /// Destroys query sets.
    on_destroy_query_set(QuerySetId);
    /// Carries out each submitted command, in order and one at a time, before the submit returns.
    on_command(Queue, Command<'_>);
}

type CreateBuffer = Box<dyn Fn(&BufferDesc<'_>) -> Result<Buffer> + Send + Sync>;
type CreateTexture = Box<dyn Fn(&TextureDesc<'_>) -> Result<TextureId> + Send + Sync>;

/// A backend made of closures, of which only the four that create and destroy resources are needed.
///
/// It keeps lists and timelines itself. A submit runs its commands at once, so its work is done when it returns.
///
/// ```
/// use std::sync::{Arc, Mutex};
///
/// use halcyte_hal::{AdapterInfo, BufferDesc, Device};
/// use halcyte_layers::{Callback, Null};
///
/// let (memory, labels) = (Arc::new(Null::new()), Arc::new(Mutex::new(Vec::new())));
/// let ([a, b, c, d], seen) = ([(); 4].map(|()| memory.clone()), labels.clone());
/// // SAFETY: the null backend keeps the promises, and the one call is valid.
/// unsafe {
///     let device = Callback::new(
///         AdapterInfo::new("spy", "Label spy"),
///         move |desc| {
///             seen.lock().unwrap().push(desc.label.to_owned());
///             a.create_buffer(desc)
///         },
///         move |buffer| b.destroy_buffer(buffer),
///         move |desc| c.create_texture(desc),
///         move |texture| d.destroy_texture(texture),
///     );
///     device.destroy_buffer(device.create_buffer(&BufferDesc::new(16).label("vertices"))?.id);
/// }
/// assert_eq!(*labels.lock().unwrap(), ["vertices"]);
/// # Ok::<(), halcyte_hal::Error>(())
/// ```
pub struct Callback {
    info: AdapterInfo,
    create_buffer: CreateBuffer,
    destroy_buffer: Box<dyn Fn(BufferId) + Send + Sync>,
    create_texture: CreateTexture,
    destroy_texture: Box<dyn Fn(TextureId) + Send + Sync>,
    closures: Closures,
    bind_groups: Option<Box<dyn BindGroups>>,
    samplers: Mutex<util::SamplerTable<u64>>,
    last_id: AtomicU64,
    running: Mutex<()>,
    reached: [AtomicU64; QUEUES.len()],
}

impl Callback {
    /// A backend that does nothing but create and destroy buffers and textures.
    ///
    /// # Safety
    ///
    /// Each closure keeps the promises of the [`Device`] method that it stands for, and may rely on that method's
    /// contract. Above all, a buffer that is not in device memory is mapped in full until it is destroyed.
    pub unsafe fn new(
        info: AdapterInfo,
        create_buffer: impl Fn(&BufferDesc<'_>) -> Result<Buffer> + Send + Sync + 'static,
        destroy_buffer: impl Fn(BufferId) + Send + Sync + 'static,
        create_texture: impl Fn(&TextureDesc<'_>) -> Result<TextureId> + Send + Sync + 'static,
        destroy_texture: impl Fn(TextureId) + Send + Sync + 'static,
    ) -> Self {
        Self {
            info,
            create_buffer: Box::new(create_buffer),
            destroy_buffer: Box::new(destroy_buffer),
            create_texture: Box::new(create_texture),
            destroy_texture: Box::new(destroy_texture),
            closures: Closures::default(),
            bind_groups: None,
            samplers: Mutex::default(),
            last_id: AtomicU64::new(0),
            running: Mutex::default(),
            reached: Default::default(),
        }
    }

    /// Offers this as the extension for bind groups. The commands that set them come to [`on_command`](Self::on_command).
    ///
    /// # Safety
    ///
    /// It takes the ids that the closures give, and they take those that it gives.
    #[must_use]
    pub unsafe fn bind_groups(self, extension: impl BindGroups + 'static) -> Self {
        Self { bind_groups: Some(Box::new(extension)), ..self }
    }

    fn next_id(&self) -> u64 {
        self.last_id.fetch_add(1, Ordering::Relaxed) + 1
    }
}

fn tell<T>(closure: &Option<Box<dyn Fn(T) + Send + Sync>>, value: T) {
    if let Some(closure) = closure {
        closure(value);
    }
}

// SAFETY: whoever gave the closures vouched for them, and a value is reached only after its commands have run.
unsafe impl Device for Callback {
    fn info(&self) -> &AdapterInfo {
        &self.info
    }

    fn format_support(&self, format: Format) -> FormatSupport {
        match &self.closures.on_format_support {
            Some(support) => support(format),
            None if self.info.features.contains(format.required_features()) => {
                FormatSupport::new(TextureUsage::SAMPLED)
            }
            None => FormatSupport::default(),
        }
    }

    unsafe fn create_buffer(&self, desc: &BufferDesc<'_>) -> Result<Buffer> {
        (self.create_buffer)(desc)
    }

    unsafe fn destroy_buffer(&self, buffer: BufferId) {
        (self.destroy_buffer)(buffer);
    }

    unsafe fn create_texture(&self, desc: &TextureDesc<'_>) -> Result<TextureId> {
        (self.create_texture)(desc)
    }

    unsafe fn destroy_texture(&self, texture: TextureId) {
        (self.destroy_texture)(texture);
    }

    unsafe fn create_view(&self, desc: &ViewDesc) -> Result<View> {
        let numbered = |id| Ok(View::new(ViewId(id), id, id));
        self.closures.on_create_view.as_ref().map_or_else(|| numbered(self.next_id()), |create| create(desc))
    }

    unsafe fn destroy_view(&self, view: ViewId) {
        tell(&self.closures.on_destroy_view, view);
    }

    unsafe fn sampler(&self, desc: &SamplerDesc) -> Result<u64> {
        let create = |count| self.closures.on_sampler.as_ref().map_or(Ok(count as u64), |create| create(desc));
        lock(&self.samplers).acquire(desc, create).copied()
    }

    unsafe fn set_slot_table(&self, buffer: BufferId) {
        tell(&self.closures.on_set_slot_table, buffer);
    }

    unsafe fn create_compute_pipelines(&self, descs: &[ComputePipelineDesc<'_>]) -> Vec<Result<PipelineId>> {
        let create = self.closures.on_create_compute_pipeline.as_ref();
        descs.iter().map(|desc| create.map_or_else(|| Ok(PipelineId(self.next_id())), |create| create(desc))).collect()
    }

    unsafe fn create_render_pipelines(&self, descs: &[RenderPipelineDesc<'_>]) -> Vec<Result<PipelineId>> {
        let create = self.closures.on_create_render_pipeline.as_ref();
        descs.iter().map(|desc| create.map_or_else(|| Ok(PipelineId(self.next_id())), |create| create(desc))).collect()
    }

    unsafe fn destroy_pipeline(&self, pipeline: PipelineId) {
        tell(&self.closures.on_destroy_pipeline, pipeline);
    }

    unsafe fn create_query_set(&self, kind: QueryKind, count: u32) -> Result<QuerySetId> {
        let create = self.closures.on_create_query_set.as_ref();
        create.ok_or_else(|| Error::Unsupported("a query set".into()))?(kind, count)
    }

    unsafe fn destroy_query_set(&self, set: QuerySetId) {
        tell(&self.closures.on_destroy_query_set, set);
    }

    unsafe fn create_command_list(&self, _queue: Queue) -> Result<Box<dyn CommandList>> {
        Ok(Deferred::list(if self.closures.on_command.is_some() { |_| true } else { |_| false }))
    }

    unsafe fn submit(&self, queue: Queue, submission: &Submission<'_>) -> Result<u64> {
        let _running = lock(&self.running);
        if let Some(run) = &self.closures.on_command {
            for &id in submission.commands {
                // SAFETY: the caller submits ended lists of this device, and leaves them alone while they run.
                unsafe { Deferred::recording(id) }.commands().for_each(|command| run(queue, command));
            }
        }
        Ok(self.reached[queue as usize].fetch_add(1, Ordering::Release) + 1)
    }

    unsafe fn reached(&self, queue: Queue) -> Result<u64> {
        Ok(self.reached[queue as usize].load(Ordering::Acquire))
    }

    unsafe fn wait(&self, queue: Queue, value: u64, _timeout: Option<Duration>) -> Result<bool> {
        Ok(self.reached[queue as usize].load(Ordering::Acquire) >= value)
    }

    fn extensions<'a>(&'a self, request: &mut Request<'a>) {
        if let Some(groups) = &self.bind_groups {
            request.offer::<dyn BindGroups>(&**groups);
        }
    }
}
