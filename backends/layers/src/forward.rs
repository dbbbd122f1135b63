//! The base of every layer: a device whose methods go to another device unless they are overridden.

use std::ops::Range;
use std::time::Duration;

use halcyte_hal::extension::*;
use halcyte_hal::*;

use crate::Call;

/// What a method returns when [`Layer::before_call`] refuses it.
trait Refusal: Sized {
    /// `None` for a method that cannot fail, and so goes ahead. `count` is the number of results in a batch.
    fn refusal(_error: Error, _count: usize) -> Option<Self> {
        None
    }
}

impl Refusal for () {}
impl Refusal for FormatSupport {}
impl Refusal for Option<u64> {}
impl Refusal for Vec<MemoryHeap> {}
impl Refusal for BindingLimits {}
impl Refusal for MeshLimits {}
impl Refusal for RayLimits {}
impl Refusal for RayPipelineLimits {}
impl Refusal for StructureSizes {}

impl<T> Refusal for Result<T> {
    fn refusal(error: Error, _: usize) -> Option<Self> {
        Some(Err(error))
    }
}

impl Refusal for Vec<Result<PipelineId>> {
    fn refusal(error: Error, count: usize) -> Option<Self> {
        Some(vec![Err(error); count])
    }
}

struct Forward<L>(L);

fn device<'a>(inner: &'a (dyn Device + 'static)) -> &'a (dyn Device + 'static) {
    inner
}

/// The extension through which a layer passes a call on.
pub(crate) fn offered<'a, T: ?Sized + 'static>(inner: &'a (dyn Device + 'static)) -> &'a T {
    inner.extension().expect("a layer offers an extension only while the device under it does")
}

/// For each trait: how to reach it on the inner device, its safe methods, and its unsafe ones.
macro_rules! layer {
    ($(#[$doc:meta])* $(
        impl $interface:ident via $via:path { $($extra:item)* } {
            $($call:ident: $(@$unsafe:tt)? fn $method:ident($($arg:ident: $ty:ty),*) $(-> $result:ty)? $(where $batch:ident)?;)*
        }
    )*) => {
        $(#[$doc])*
        #[allow(clippy::missing_safety_doc, reason = "each method has the contract of the one that it stands for")]
        pub unsafe trait Layer: Send + Sync + Sized + 'static {
            /// The device under this layer.
            fn inner(&self) -> &(dyn Device + 'static);

            /// Runs before each of the methods below. If it fails, a method that can fail returns that error, and any
            /// other goes ahead.
            fn before_call(&self, _call: Call) -> Result<()> {
                Ok(())
            }

            $($(
                #[doc = concat!("See [`", stringify!($interface), "::", stringify!($method), "`].")]
                $($unsafe)? fn $method(&self, $($arg: $ty),*) $(-> $result)? {
                    #[allow(unused_unsafe)]
                    // SAFETY: the contract is the same.
                    unsafe { $interface::$method($via(self.inner()), $($arg),*) }
                }
            )*)*

            /// See [`Device::info`].
            fn info(&self) -> &AdapterInfo {
                self.inner().info()
            }

            /// Offers extensions of the layer's own. To pass on all of the inner device's, native access included, give
            /// the request to its [`extensions`](Device::extensions): what is done through those goes round this layer.
            fn extensions<'a>(&'a self, _request: &mut Request<'a>) {}

            /// Makes it a device.
            fn into_device(self) -> Box<dyn Device> {
                Box::new(Forward(self))
            }
        }

        $(
            // SAFETY: every call goes to the layer, which makes the same promises.
            unsafe impl<L: Layer> $interface for Forward<L> {
                $($extra)*
                $(
                    $($unsafe)? fn $method(&self, $($arg: $ty),*) $(-> $result)? {
                        if let Err(error) = self.0.before_call(Call::$call)
                            && let Some(result) = Refusal::refusal(error, 0 $(+ $batch.len())?)
                        {
                            return result;
                        }
                        #[allow(unused_unsafe)]
                        // SAFETY: the contract is the same.
                        unsafe { self.0.$method($($arg),*) }
                    }
                )*
            }
        )*
    };
}

layer! {
    /// A device that changes a few methods of another, and forwards the rest.
    ///
    /// It offers each of the interface's own extensions if the inner device does, and hides any other. To see commands,
    /// override [`create_command_list`](Self::create_command_list) and wrap the list in a [`Recorder`](crate::Recorder).
    ///
    /// ```
    /// use halcyte_hal::{Buffer, BufferDesc, Device, Error, Result};
    /// use halcyte_layers::{Layer, Null};
    ///
    /// /// Stands in for a GPU with little memory.
    /// struct Small(Box<dyn Device>);
    ///
    /// // SAFETY: it only adds a failure that any device may have.
    /// unsafe impl Layer for Small {
    ///     fn inner(&self) -> &(dyn Device + 'static) {
    ///         &*self.0
    ///     }
    ///
    ///     unsafe fn create_buffer(&self, desc: &BufferDesc<'_>) -> Result<Buffer> {
    ///         // SAFETY: the contract is the same.
    ///         if desc.size > 1024 { Err(Error::OutOfMemory) } else { unsafe { self.0.create_buffer(desc) } }
    ///     }
    /// }
    ///
    /// let device = Small(Box::new(Null::new())).into_device();
    /// // SAFETY: the size is a multiple of 16.
    /// assert_eq!(unsafe { device.create_buffer(&BufferDesc::new(4096)) }, Err(Error::OutOfMemory));
    /// ```
    ///
    /// # Safety
    ///
    /// As for [`Device`].
    impl Device via device {
        fn info(&self) -> &AdapterInfo {
            self.0.info()
        }

        fn extensions<'a>(&'a self, request: &mut Request<'a>) {
            self.0.extensions(request);
            self.pass_on::<dyn Aliasing>(self, request);
            self.pass_on::<dyn BindGroups>(self, request);
            self.pass_on::<dyn MeshShading>(self, request);
            self.pass_on::<dyn RayQueries>(self, request);
            self.pass_on::<dyn RayPipelines>(self, request);
            self.pass_on::<dyn Presentation>(self, request);
        }
    } {
        FormatSupport: fn format_support(format: Format) -> FormatSupport;
        CreateBuffer: @unsafe fn create_buffer(desc: &BufferDesc<'_>) -> Result<Buffer>;
        DestroyBuffer: @unsafe fn destroy_buffer(buffer: BufferId);
        Flush: @unsafe fn flush(buffer: BufferId, range: Range<u64>) -> Result<()>;
        Invalidate: @unsafe fn invalidate(buffer: BufferId, range: Range<u64>) -> Result<()>;
        CreateTexture: @unsafe fn create_texture(desc: &TextureDesc<'_>) -> Result<TextureId>;
        DestroyTexture: @unsafe fn destroy_texture(texture: TextureId);
        CreateView: @unsafe fn create_view(desc: &ViewDesc) -> Result<View>;
        DestroyView: @unsafe fn destroy_view(view: ViewId);
        Sampler: @unsafe fn sampler(desc: &SamplerDesc) -> Result<u64>;
        ReleaseSampler: @unsafe fn release_sampler(desc: &SamplerDesc);
        SetSlotTable: @unsafe fn set_slot_table(buffer: BufferId);
        CreateComputePipelines:
            @unsafe fn create_compute_pipelines(descs: &[ComputePipelineDesc<'_>]) -> Vec<Result<PipelineId>> where descs;
        ShaderStatistics: @unsafe fn shader_statistics(desc: &ComputePipelineDesc<'_>) -> Result<Vec<ShaderStatistic>>;
        CreateRenderPipelines:
            @unsafe fn create_render_pipelines(descs: &[RenderPipelineDesc<'_>]) -> Vec<Result<PipelineId>> where descs;
        DestroyPipeline: @unsafe fn destroy_pipeline(pipeline: PipelineId);
        PipelineCache: fn pipeline_cache() -> Result<Vec<u8>>;
        MergePipelineCache: @unsafe fn merge_pipeline_cache(data: &[u8]) -> Result<()>;
        CreateQuerySet: @unsafe fn create_query_set(kind: QueryKind, count: u32) -> Result<QuerySetId>;
        DestroyQuerySet: @unsafe fn destroy_query_set(set: QuerySetId);
        CreateCommandList: @unsafe fn create_command_list(queue: Queue) -> Result<Box<dyn CommandList>>;
        Submit: @unsafe fn submit(queue: Queue, submission: &Submission<'_>) -> Result<u64>;
        Reached: @unsafe fn reached(queue: Queue) -> Result<u64>;
        Wait: @unsafe fn wait(queue: Queue, value: u64, timeout: Option<Duration>) -> Result<bool>;
        Memory: fn memory() -> Vec<MemoryHeap>;
        AllocatedBytes: fn allocated_bytes() -> Option<u64>;
    }

    impl Aliasing via offered::<dyn Aliasing> {} {
        BufferRequirements: @unsafe fn buffer_requirements(desc: &BufferDesc<'_>) -> Result<Requirements>;
        TextureRequirements: @unsafe fn texture_requirements(desc: &TextureDesc<'_>) -> Result<Requirements>;
        CreateHeap: @unsafe fn create_heap(requirements: Requirements) -> Result<HeapId>;
        DestroyHeap: @unsafe fn destroy_heap(heap: HeapId);
        PlaceBuffer: @unsafe fn place_buffer(desc: &BufferDesc<'_>, heap: HeapId, offset: u64) -> Result<Buffer>;
        PlaceTexture: @unsafe fn place_texture(desc: &TextureDesc<'_>, heap: HeapId, offset: u64) -> Result<TextureId>;
    }

    impl BindGroups via offered::<dyn BindGroups> {} {
        BindingLimits: fn binding_limits() -> BindingLimits;
        CreateBindGroupLayout: @unsafe fn create_bind_group_layout(entries: &[BindGroupLayoutEntry])
            -> Result<BindGroupLayoutId>;
        DestroyBindGroupLayout: @unsafe fn destroy_bind_group_layout(layout: BindGroupLayoutId);
        CreatePipelineLayout: @unsafe fn create_pipeline_layout(groups: &[BindGroupLayoutId]) -> Result<PipelineLayoutId>;
        DestroyPipelineLayout: @unsafe fn destroy_pipeline_layout(layout: PipelineLayoutId);
        CreateBindGroup: @unsafe fn create_bind_group(layout: BindGroupLayoutId, resources: &[BindingResource])
            -> Result<BindGroupId>;
        DestroyBindGroup: @unsafe fn destroy_bind_group(group: BindGroupId);
    }
    impl MeshShading via offered::<dyn MeshShading> {} {
        MeshLimits: fn mesh_limits() -> MeshLimits;
        CreateMeshPipelines:
            @unsafe fn create_mesh_pipelines(descs: &[MeshPipelineDesc<'_>]) -> Vec<Result<PipelineId>> where descs;
    }

    impl RayQueries via offered::<dyn RayQueries> {} {
        RayLimits: fn ray_limits() -> RayLimits;
        StructureSizes: @unsafe fn structure_sizes(geometry: &Geometry<'_>, flags: BuildFlags) -> StructureSizes;
        CreateStructure: @unsafe fn create_structure(label: &str, level: Level, buffer: BufferId) -> Result<Structure>;
        DestroyStructure: @unsafe fn destroy_structure(structure: StructureId);
    }

    impl RayPipelines via offered::<dyn RayPipelines> {} {
        RayPipelineLimits: fn ray_pipeline_limits() -> RayPipelineLimits;
        CreateRayPipelines:
            @unsafe fn create_ray_pipelines(descs: &[RayPipelineDesc<'_>]) -> Vec<Result<PipelineId>> where descs;
        ShaderGroupHandles:
            @unsafe fn shader_group_handles(pipeline: PipelineId, count: u32) -> Result<Vec<ShaderGroupHandle>>;
    }

    impl Presentation via offered::<dyn Presentation> {} {
        CreateSurface: @unsafe fn create_surface(window: Window) -> Result<Box<dyn Surface>>;
    }
}

impl<L: Layer> Forward<L> {
    fn pass_on<'a, T: ?Sized + 'static>(&self, extension: &'a T, request: &mut Request<'a>) {
        if request.wants::<T>() && self.0.inner().extension::<T>().is_some() {
            request.offer(extension);
        }
    }
}

/// A surface that runs a layer's [`before_call`](Layer::before_call) before each method.
pub(crate) struct HookedSurface<F> {
    pub(crate) inner: Box<dyn Surface>,
    pub(crate) before_call: F,
}

// SAFETY: a call either fails or is passed on unchanged.
#[allow(unsafe_op_in_unsafe_fn, reason = "each method calls its twin, whose contract is the same")]
unsafe impl<F: Fn(Call) -> Result<()> + Send> Surface for HookedSurface<F> {
    fn capabilities(&self) -> Result<SurfaceCapabilities> {
        (self.before_call)(Call::Capabilities)?;
        self.inner.capabilities()
    }

    unsafe fn configure(&mut self, config: &SurfaceConfig) -> Result<Option<Swapchain>> {
        (self.before_call)(Call::Configure)?;
        self.inner.configure(config)
    }

    unsafe fn acquire(&mut self) -> Result<Acquired> {
        (self.before_call)(Call::Acquire)?;
        self.inner.acquire()
    }

    unsafe fn present(&mut self) -> Result<()> {
        (self.before_call)(Call::Present)?;
        self.inner.present()
    }
}
