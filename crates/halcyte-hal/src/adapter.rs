//! Finding a GPU, learning what it can do, and opening it.

use crate::{Device, MatrixShape, Result, ShaderFormat, Validation};

/// A loaded native API. It may be dropped before the adapters and devices that came from it.
#[doc(alias = "VkInstance", alias = "IDXGIFactory")]
pub trait Instance: Send + Sync {
    /// Every adapter, including those that cannot be opened.
    ///
    /// # Errors
    ///
    /// [`Error::Native`](crate::Error::Native) if the driver cannot list them.
    #[doc(alias = "enumerate_adapters", alias = "vkEnumeratePhysicalDevices")]
    fn adapters(&self) -> Result<Vec<Box<dyn Adapter>>>;
}

/// A physical device: a GPU, or a software driver.
#[doc(alias = "PhysicalDevice", alias = "VkPhysicalDevice")]
pub trait Adapter: Send + Sync {
    /// What it is and what it offers.
    fn info(&self) -> &AdapterInfo;

    /// Creates a logical device, with every offered feature enabled.
    ///
    /// # Errors
    ///
    /// [`Error::Unsupported`](crate::Error::Unsupported) if [`AdapterInfo::lacks`] is not empty, or the driver's
    /// failure.
    ///
    /// # Safety
    ///
    /// [`DeviceDesc::pipeline_cache`] is empty, or came from [`Device::pipeline_cache`] on an adapter of the same
    /// backend, vendor, device and driver.
    #[doc(alias = "request_device", alias = "vkCreateDevice")]
    unsafe fn open(&self, desc: &DeviceDesc<'_>) -> Result<Box<dyn Device>>;
}

/// How to load a native API.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct InstanceDesc {
    /// Turns on the native validation layer, which must then be installed, and collects what it says.
    /// The default is [`Validation::from_env`].
    pub validation: Option<Validation>,
}

impl Default for InstanceDesc {
    fn default() -> Self {
        Self { validation: Validation::from_env() }
    }
}

impl InstanceDesc {
    setters!(validation: Option<Validation>);
}

/// How to open a device.
#[doc(alias = "DeviceDescriptor")]
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DeviceDesc<'a> {
    /// How to trade memory for speed.
    pub memory_hint: MemoryHint,
    /// The bytes that the frontend means to stay within. The backend only sizes its blocks of memory by it.
    pub memory_budget: Option<u64>,
    /// Compiled pipelines from an earlier run.
    pub pipeline_cache: &'a [u8],
    /// Features that the caller will not use. A backend may leave out those that make a device slower.
    pub without: Features,
    /// Those of [`Features::ON_REQUEST`] that the caller will use. A backend may leave out the others.
    pub with: Features,
}

impl<'a> DeviceDesc<'a> {
    setters!(memory_hint: MemoryHint, memory_budget: Option<u64>, pipeline_cache: &'a [u8], without: Features, with: Features);

    /// All that a backend may leave out.
    pub fn unwanted(&self) -> Features {
        self.without | (Features::ON_REQUEST - self.with)
    }

    /// With a budget, the largest block of memory that a backend should take from the driver for resources to share: a
    /// sixteenth of it, from 4 to 256 MiB. A resource above a quarter of that should get memory of its own.
    pub fn budget_block_size(&self) -> Option<u64> {
        self.memory_budget.map(|budget| 1 << (budget / 16).clamp(4 << 20, 256 << 20).ilog2())
    }
}

/// How to trade memory for speed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum MemoryHint {
    /// Take memory from the driver in large blocks, and keep some for reuse.
    #[default]
    Speed,
    /// Take small blocks, and give them back early.
    Thrift,
}

/// The type of a physical device, the most preferred first.
#[doc(alias = "DeviceType", alias = "VkPhysicalDeviceType")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum AdapterKind {
    /// A GPU with memory of its own.
    Discrete,
    /// A GPU that shares the host's memory.
    Integrated,
    /// A GPU seen through a virtual machine.
    Virtual,
    /// The host's processor.
    Software,
    /// None of these, or not known.
    Other,
}

/// An adapter's properties, features and limits.
#[doc(alias = "VkPhysicalDeviceProperties")]
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct AdapterInfo {
    /// The backend's name, as `HALCYTE_BACKEND` spells it: `vulkan`, `dx12`, `metal`, or a custom one.
    pub backend: String,
    /// The product's name.
    pub name: String,
    /// The sort of hardware.
    pub kind: AdapterKind,
    /// The PCI vendor id, or 0.
    pub vendor: u32,
    /// The PCI device id, or 0.
    pub device: u32,
    /// The driver's name and version.
    pub driver: String,
    /// The code that pipelines are made from.
    pub shader_format: ShaderFormat,
    /// Its optional features.
    pub features: Features,
    /// How large things may be.
    pub limits: Limits,
    /// Its memory, as it was when the adapter was listed.
    pub memory: Vec<MemoryHeap>,
    /// Why it cannot be opened, one phrase for each reason: "has Vulkan 1.2, and 1.3 is needed".
    pub lacks: Vec<String>,
    /// The names of the driver workarounds in force.
    pub workarounds: Vec<String>,
}

impl AdapterInfo {
    /// An adapter with no features and the default limits, which takes SPIR-V.
    pub fn new(backend: impl Into<String>, name: impl Into<String>) -> Self {
        Self {
            backend: backend.into(),
            name: name.into(),
            kind: AdapterKind::Other,
            vendor: 0,
            device: 0,
            driver: String::new(),
            shader_format: ShaderFormat::SpirV,
            features: Features::empty(),
            limits: Limits::default(),
            memory: Vec::new(),
            lacks: Vec::new(),
            workarounds: Vec::new(),
        }
    }

    setters!(kind: AdapterKind, shader_format: ShaderFormat, features: Features, limits: Limits);
}

/// A memory heap, with its budget. Sizes are in bytes.
#[doc(alias = "VkMemoryHeap")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryHeap {
    /// How much there is.
    pub size: u64,
    /// How much the driver advises this process to use at most.
    pub budget: u64,
    /// How much this process uses.
    pub used: u64,
    /// Whether it is the GPU's own.
    pub device_local: bool,
}

impl MemoryHeap {
    /// An unused heap whose budget is all of it.
    pub fn new(size: u64, device_local: bool) -> Self {
        Self { size, budget: size, used: 0, device_local }
    }

    setters!(budget: u64, used: u64);
}

bitflags::bitflags! {
    /// The optional features of a device.
    #[doc(alias = "VkPhysicalDeviceFeatures")]
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Features: u64 {
        /// Copies and clears take effect. Every real GPU has this and the next two; a stand-in may not.
        const COPY = 1 << 0;
        /// Compute shaders run.
        const COMPUTE = 1 << 1;
        /// Render passes and their draws run.
        const RENDER = 1 << 2;
        /// [`Queue::Compute`](crate::Queue::Compute) exists.
        const COMPUTE_QUEUE = 1 << 3;
        /// [`Queue::Transfer`](crate::Queue::Transfer) exists.
        const TRANSFER_QUEUE = 1 << 4;
        /// Timestamp queries, on the main and compute queues.
        const TIMESTAMPS = 1 << 5;
        /// Occlusion queries, which count samples.
        const OCCLUSION_QUERIES = 1 << 6;
        /// Indirect draws can take their count from a buffer.
        const INDIRECT_COUNT = 1 << 7;
        /// [Multi-draws](crate::CommandList::multi_draw) that the host describes.
        const MULTI_DRAW = 1 << 14;
        /// It pays to merge small dispatches, with SPIR-V that is derived from their pipeline's.
        const MERGED_DISPATCHES = 1 << 15;
        /// Shaders can read the number of their draw (`SV_DrawIndex`). Without it a batch is a native draw for each.
        const SHADER_DRAW_INDEX = 1 << 59;
        /// Shaders can read a draw's base vertex and first instance (`SV_StartVertexLocation`, `SV_StartInstanceLocation`).
        const SHADER_BASE_IDS = 1 << 60;
        /// Vertex shaders can write memory, and have storage textures.
        const VERTEX_STORES = 1 << 61;
        /// Fragment shaders can write memory, and have storage textures.
        const FRAGMENT_STORES = 1 << 62;
        /// A native [fill](crate::CommandList::fill_buffer) of a buffer with one byte.
        const BYTE_FILL = 1 << 38;
        /// The same with any four bytes. It comes with [`BYTE_FILL`](Self::BYTE_FILL).
        const WORD_FILL = 1 << 39;
        /// [`Primitive::wireframe`](crate::Primitive::wireframe).
        const WIREFRAME = 1 << 8;
        /// [`Primitive::depth_clamp`](crate::Primitive::depth_clamp) and [`DepthBias::clamp`](crate::DepthBias::clamp).
        const DEPTH_CLAMP = 1 << 9;
        /// The blend factors that read a second colour.
        const DUAL_SOURCE_BLENDING = 1 << 10;
        /// The BC formats.
        const TEXTURE_COMPRESSION_BC = 1 << 11;
        /// The ETC2 and EAC formats.
        const TEXTURE_COMPRESSION_ETC2 = 1 << 12;
        /// The ASTC formats.
        const TEXTURE_COMPRESSION_ASTC = 1 << 13;
        /// `half` arithmetic.
        const SHADER_F16 = 1 << 16;
        /// `double` arithmetic.
        const SHADER_F64 = 1 << 17;
        /// 8-bit integers, in arithmetic and in memory.
        const SHADER_8BIT = 1 << 18;
        /// 16-bit integer arithmetic, and 16-bit values in memory.
        const SHADER_16BIT = 1 << 19;
        /// 64-bit integer arithmetic.
        const SHADER_I64 = 1 << 20;
        /// Atomics on 64-bit integers.
        const ATOMIC_I64 = 1 << 21;
        /// Atomic addition of 32-bit floats.
        const ATOMIC_F32 = 1 << 22;
        /// Subgroup (wave) operations: votes, ballots, shuffles and arithmetic, in compute and fragment shaders.
        const SUBGROUPS = 1 << 23;
        /// [`ComputePipelineDesc::subgroup_size`](crate::ComputePipelineDesc::subgroup_size).
        const SUBGROUP_SIZE_CONTROL = 1 << 24;
        /// Cooperative matrices, in the shapes of [`Limits::cooperative_matrices`] and [`Limits::integer_matrices`].
        const COOPERATIVE_MATRIX = 1 << 25;
        /// Cooperative matrices of `BFloat16`, in the shapes of [`Limits::bf16_matrices`].
        const COOPERATIVE_MATRIX_BF16 = 1 << 40;
        /// `VK_NV_cooperative_matrix2`: the shapes of [`Limits::flexible_matrices`], matrices that a workgroup shares,
        /// tensor addressing, and the conversion of a sum to a factor.
        const COOPERATIVE_MATRIX_2 = 1 << 41;
        /// Buffer device addresses are real pointers, which a shader may follow.
        const RAW_POINTERS = 1 << 26;
        /// Task and mesh shaders.
        const MESH_SHADERS = 1 << 27;
        /// Acceleration structures and ray queries.
        const RAY_QUERIES = 1 << 28;
        /// Acceleration structures and ray-tracing pipelines. A device has them only [on request](Self::ON_REQUEST).
        const RAY_TRACING_PIPELINES = 1 << 56;
        /// Ray queries give the vertices of the triangle that they hit.
        const RAY_POSITION_FETCH = 1 << 48;
        /// [`QueryKind::Statistics`](crate::QueryKind::Statistics), on the main queue.
        const PIPELINE_STATISTICS = 1 << 49;
        /// Timestamps can be written inside a render pass.
        const TIMESTAMPS_IN_PASSES = 1 << 50;
        /// Multiview: a [view mask](crate::RenderPassDesc::view_mask), and `SV_ViewID`.
        const MULTIVIEW = 1 << 51;
        /// A texture with several samples can have several layers, and array views.
        const MULTISAMPLED_LAYERS = 1 << 52;
        /// Passes of several [layers](crate::RenderPassDesc::layers), and `SV_RenderTargetArrayIndex`.
        const LAYERED_RENDERING = 1 << 42;
        /// [Viewport arrays](crate::CommandList::set_viewports), and `SV_ViewportArrayIndex`.
        const VIEWPORT_ARRAYS = 1 << 43;
        /// [`Primitive::conservative`](crate::Primitive::conservative).
        const CONSERVATIVE_RASTERIZATION = 1 << 44;
        /// `SV_Barycentrics` and, but for Metal, `GetAttributeAtVertex`.
        const BARYCENTRICS = 1 << 45;
        /// Variable rate shading, with [one rate for a pipeline](crate::RenderState::shading_rate).
        const SHADING_RATE = 1 << 46;
        /// `SV_ShadingRate`, which a vertex or mesh shader writes, and a fragment shader reads.
        const PRIMITIVE_SHADING_RATE = 1 << 47;
        /// [Shading rate images](crate::RenderPassDesc::shading_rate_image).
        const SHADING_RATE_IMAGE = 1 << 53;
        /// [`DepthResolve::SampleZero`](crate::DepthResolve::SampleZero).
        const DEPTH_RESOLVE_SAMPLE_ZERO = 1 << 54;
        /// [`DepthResolve::Min`](crate::DepthResolve::Min) and [`Max`](crate::DepthResolve::Max).
        const DEPTH_RESOLVE_MIN_MAX = 1 << 55;
        /// Atomics on 64-bit integers in workgroup (`groupshared`) memory.
        const WORKGROUP_ATOMIC_I64 = 1 << 29;
        /// Atomics on 32-bit floats in workgroup (`groupshared`) memory.
        const WORKGROUP_ATOMIC_F32 = 1 << 30;
        /// [`SamplerDesc::lod_bias`](crate::SamplerDesc::lod_bias).
        const SAMPLER_LOD_BIAS = 1 << 31;
        /// [`SamplerDesc::reduction`](crate::SamplerDesc::reduction): the minimum or maximum of the texels that are filtered.
        const SAMPLER_MIN_MAX = 1 << 32;
        /// [`Format::R64Uint`](crate::Format::R64Uint), and atomics on its texels.
        const TEXTURE_ATOMIC_I64 = 1 << 33;
        /// Views in any uncompressed colour format whose texels have the size of the texture's own.
        const REINTERPRETING_VIEWS = 1 << 34;
        /// Uncompressed views of a compressed texture, with a texel for each block.
        const BLOCK_VIEWS = 1 << 35;
        /// Native copies between colour formats whose texels or blocks have one size.
        const REINTERPRETING_COPIES = 1 << 36;
        /// Native copies between a compressed format and `Rg32Uint` or `Rgba32Uint`.
        const BLOCK_COPIES = 1 << 37;
    }
}

impl Features {
    /// Those that a device has only if its description asks for them. With ray-tracing pipelines, NVIDIA's driver takes
    /// twice as long to open one.
    pub const ON_REQUEST: Self = Self::RAY_TRACING_PIPELINES;
}

/// A device's limits. The default is what every supported GPU offers.
#[doc(alias = "VkPhysicalDeviceLimits")]
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Limits {
    /// The most bytes in a buffer.
    pub max_buffer_size: u64,
    /// The longest side of a 1D, 2D or cube texture.
    pub max_texture_size: u32,
    /// The longest side of a 3D texture.
    pub max_texture_size_3d: u32,
    /// The most layers in a texture.
    pub max_texture_layers: u32,
    /// The most colour attachments in a pass, at most 8.
    pub max_color_attachments: u32,
    /// With [`Features::LAYERED_RENDERING`], the most layers in a pass.
    pub max_render_layers: u32,
    /// With [`Features::MULTIVIEW`], the most views: how many low bits of a view mask may be set.
    pub max_views: u32,
    /// Whether a pass may leave out some layers of its attachments: by a gap in its view mask, or after its last.
    pub selective_views: bool,
    /// With [`Features::SHADING_RATE_IMAGE`], the side in pixels of the tile that one texel of such an image covers.
    pub shading_rate_tile: u32,
    /// The most locations that a vertex or mesh shader passes on. A number or a vector takes one.
    pub max_varyings: u32,
    /// The most views that can be sampled, alive at once.
    pub max_sampled_views: u32,
    /// The most storage views alive at once.
    pub max_storage_views: u32,
    /// The most distinct samplers at one time.
    pub max_samplers: u32,
    /// The highest [`SamplerDesc::anisotropy`](crate::SamplerDesc::anisotropy) that has an effect.
    pub max_anisotropy: u32,
    /// The largest [`SamplerDesc::lod_bias`](crate::SamplerDesc::lod_bias), of either sign.
    pub max_lod_bias: f32,
    /// The most workgroups in a dispatch, along each axis.
    pub max_workgroups: [u32; 3],
    /// The most threads in a workgroup, along each axis.
    pub max_workgroup_size: [u32; 3],
    /// The most threads in a workgroup.
    pub max_workgroup_threads: u32,
    /// The most bytes of `groupshared` memory.
    pub max_workgroup_memory: u32,
    /// The smallest size of a subgroup.
    pub min_subgroup_size: u32,
    /// The largest size of a subgroup.
    pub max_subgroup_size: u32,
    /// The most draws in one indirect command.
    pub max_indirect_draws: u32,
    /// What [`BufferTextureCopy::offset`](crate::BufferTextureCopy::offset) must be a multiple of: a power of two.
    pub copy_offset_alignment: u32,
    /// What [`BufferTextureCopy::row_pitch`](crate::BufferTextureCopy::row_pitch) must be a multiple of: a power of two.
    pub copy_row_alignment: u32,
    /// Nanoseconds in a tick of a timestamp.
    pub timestamp_period: f64,
    /// How many low bits of a timestamp are valid, from 1 to 64. The clock wraps past them.
    pub timestamp_bits: u32,
    /// Whether indirect draws need [`IndirectLayout::WithIds`](crate::IndirectLayout::WithIds) for shaders to see their
    /// base vertex, first instance and draw number.
    pub indirect_needs_ids: bool,
    /// The cooperative products of `half` that have fixed sides, across a subgroup.
    pub cooperative_matrices: Vec<MatrixShape>,
    /// The same, of `BFloat16`.
    pub bf16_matrices: Vec<MatrixShape>,
    /// The same, of 8-bit integers.
    pub integer_matrices: Vec<MatrixShape>,
    /// The cooperative products of any type whose sides are multiples, across a subgroup or a workgroup.
    pub flexible_matrices: Vec<MatrixShape>,
    /// The bytes of `max_workgroup_memory` that the driver keeps in a shader that needs
    /// [`Features::COOPERATIVE_MATRIX_2`].
    pub matrix_workgroup_memory: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_buffer_size: 1 << 30,
            max_texture_size: 4096,
            max_texture_size_3d: 256,
            max_texture_layers: 256,
            max_color_attachments: 4,
            max_render_layers: 256,
            max_views: 2,
            selective_views: false,
            shading_rate_tile: 16,
            max_varyings: 12,
            max_sampled_views: 400_000,
            max_storage_views: 65_536,
            max_samplers: 1024,
            max_anisotropy: 1,
            max_lod_bias: 2.0,
            max_workgroups: [65_535; 3],
            max_workgroup_size: [256, 256, 64],
            max_workgroup_threads: 256,
            max_workgroup_memory: 16_384,
            min_subgroup_size: 4,
            max_subgroup_size: 128,
            max_indirect_draws: 65_535,
            copy_offset_alignment: 4,
            copy_row_alignment: 1,
            timestamp_period: 1.0,
            timestamp_bits: 64,
            indirect_needs_ids: false,
            cooperative_matrices: Vec::new(),
            bf16_matrices: Vec::new(),
            integer_matrices: Vec::new(),
            flexible_matrices: Vec::new(),
            matrix_workgroup_memory: 0,
        }
    }
}

impl Limits {
    /// Every shape of cooperative matrix product on offer.
    pub fn matrix_shapes(&self) -> impl Iterator<Item = &MatrixShape> {
        [&self.cooperative_matrices, &self.bf16_matrices, &self.integer_matrices, &self.flexible_matrices]
            .into_iter()
            .flatten()
    }
}
