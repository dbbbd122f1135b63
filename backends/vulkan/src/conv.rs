//! Conversions between the interface's values and Vulkan's.

use ash::vk;
use halcyte_hal::extension::{ColorSpace, PresentMode};
use halcyte_hal::*;

pub fn error(result: vk::Result) -> Error {
    match result {
        vk::Result::ERROR_OUT_OF_HOST_MEMORY
        | vk::Result::ERROR_OUT_OF_DEVICE_MEMORY
        | vk::Result::ERROR_OUT_OF_POOL_MEMORY
        | vk::Result::ERROR_FRAGMENTATION
        | vk::Result::ERROR_TOO_MANY_OBJECTS
        | vk::Result::ERROR_MEMORY_MAP_FAILED => Error::OutOfMemory,
        vk::Result::ERROR_DEVICE_LOST => Error::DeviceLost("the driver returned VK_ERROR_DEVICE_LOST".into()),
        vk::Result::ERROR_SURFACE_LOST_KHR => Error::SurfaceLost,
        other => Error::Native(format!("the driver returned VK_{other:?}: {other}")),
    }
}

macro_rules! formats {
    ($($ours:ident $theirs:ident,)*) => {
        /// `UNDEFINED` for a format that is newer than this backend.
        pub fn format(format: Format) -> vk::Format {
            match format {
                $(Format::$ours => vk::Format::$theirs,)*
                _ => vk::Format::UNDEFINED,
            }
        }

        pub fn format_from(format: vk::Format) -> Option<Format> {
            match format {
                $(vk::Format::$theirs => Some(Format::$ours),)*
                _ => None,
            }
        }
    };
}

formats! {
    R8Unorm R8_UNORM,
    R8Snorm R8_SNORM,
    R8Uint R8_UINT,
    R8Sint R8_SINT,
    Rg8Unorm R8G8_UNORM,
    Rg8Snorm R8G8_SNORM,
    Rg8Uint R8G8_UINT,
    Rg8Sint R8G8_SINT,
    Rgba8Unorm R8G8B8A8_UNORM,
    Rgba8UnormSrgb R8G8B8A8_SRGB,
    Rgba8Snorm R8G8B8A8_SNORM,
    Rgba8Uint R8G8B8A8_UINT,
    Rgba8Sint R8G8B8A8_SINT,
    Bgra8Unorm B8G8R8A8_UNORM,
    Bgra8UnormSrgb B8G8R8A8_SRGB,
    R16Unorm R16_UNORM,
    R16Snorm R16_SNORM,
    R16Uint R16_UINT,
    R16Sint R16_SINT,
    R16Float R16_SFLOAT,
    Rg16Unorm R16G16_UNORM,
    Rg16Snorm R16G16_SNORM,
    Rg16Uint R16G16_UINT,
    Rg16Sint R16G16_SINT,
    Rg16Float R16G16_SFLOAT,
    Rgba16Unorm R16G16B16A16_UNORM,
    Rgba16Snorm R16G16B16A16_SNORM,
    Rgba16Uint R16G16B16A16_UINT,
    Rgba16Sint R16G16B16A16_SINT,
    Rgba16Float R16G16B16A16_SFLOAT,
    R32Uint R32_UINT,
    R32Sint R32_SINT,
    R32Float R32_SFLOAT,
    Rg32Uint R32G32_UINT,
    Rg32Sint R32G32_SINT,
    Rg32Float R32G32_SFLOAT,
    Rgba32Uint R32G32B32A32_UINT,
    Rgba32Sint R32G32B32A32_SINT,
    Rgba32Float R32G32B32A32_SFLOAT,
    R64Uint R64_UINT,
    Rgb10a2Unorm A2B10G10R10_UNORM_PACK32,
    Bgr10a2Unorm A2R10G10B10_UNORM_PACK32,
    Rgb10a2Uint A2B10G10R10_UINT_PACK32,
    Rg11b10Ufloat B10G11R11_UFLOAT_PACK32,
    Rgb9e5Ufloat E5B9G9R9_UFLOAT_PACK32,
    Depth16Unorm D16_UNORM,
    Depth32Float D32_SFLOAT,
    Depth24UnormStencil8 D24_UNORM_S8_UINT,
    Depth32FloatStencil8 D32_SFLOAT_S8_UINT,
    Stencil8 S8_UINT,
    Bc1RgbaUnorm BC1_RGBA_UNORM_BLOCK,
    Bc1RgbaUnormSrgb BC1_RGBA_SRGB_BLOCK,
    Bc2RgbaUnorm BC2_UNORM_BLOCK,
    Bc2RgbaUnormSrgb BC2_SRGB_BLOCK,
    Bc3RgbaUnorm BC3_UNORM_BLOCK,
    Bc3RgbaUnormSrgb BC3_SRGB_BLOCK,
    Bc4RUnorm BC4_UNORM_BLOCK,
    Bc4RSnorm BC4_SNORM_BLOCK,
    Bc5RgUnorm BC5_UNORM_BLOCK,
    Bc5RgSnorm BC5_SNORM_BLOCK,
    Bc6hRgbUfloat BC6H_UFLOAT_BLOCK,
    Bc6hRgbFloat BC6H_SFLOAT_BLOCK,
    Bc7RgbaUnorm BC7_UNORM_BLOCK,
    Bc7RgbaUnormSrgb BC7_SRGB_BLOCK,
    Etc2Rgb8Unorm ETC2_R8G8B8_UNORM_BLOCK,
    Etc2Rgb8UnormSrgb ETC2_R8G8B8_SRGB_BLOCK,
    Etc2Rgb8A1Unorm ETC2_R8G8B8A1_UNORM_BLOCK,
    Etc2Rgb8A1UnormSrgb ETC2_R8G8B8A1_SRGB_BLOCK,
    Etc2Rgba8Unorm ETC2_R8G8B8A8_UNORM_BLOCK,
    Etc2Rgba8UnormSrgb ETC2_R8G8B8A8_SRGB_BLOCK,
    EacR11Unorm EAC_R11_UNORM_BLOCK,
    EacR11Snorm EAC_R11_SNORM_BLOCK,
    EacRg11Unorm EAC_R11G11_UNORM_BLOCK,
    EacRg11Snorm EAC_R11G11_SNORM_BLOCK,
    Astc4x4Unorm ASTC_4X4_UNORM_BLOCK,
    Astc4x4UnormSrgb ASTC_4X4_SRGB_BLOCK,
    Astc5x4Unorm ASTC_5X4_UNORM_BLOCK,
    Astc5x4UnormSrgb ASTC_5X4_SRGB_BLOCK,
    Astc5x5Unorm ASTC_5X5_UNORM_BLOCK,
    Astc5x5UnormSrgb ASTC_5X5_SRGB_BLOCK,
    Astc6x5Unorm ASTC_6X5_UNORM_BLOCK,
    Astc6x5UnormSrgb ASTC_6X5_SRGB_BLOCK,
    Astc6x6Unorm ASTC_6X6_UNORM_BLOCK,
    Astc6x6UnormSrgb ASTC_6X6_SRGB_BLOCK,
    Astc8x5Unorm ASTC_8X5_UNORM_BLOCK,
    Astc8x5UnormSrgb ASTC_8X5_SRGB_BLOCK,
    Astc8x6Unorm ASTC_8X6_UNORM_BLOCK,
    Astc8x6UnormSrgb ASTC_8X6_SRGB_BLOCK,
    Astc8x8Unorm ASTC_8X8_UNORM_BLOCK,
    Astc8x8UnormSrgb ASTC_8X8_SRGB_BLOCK,
    Astc10x5Unorm ASTC_10X5_UNORM_BLOCK,
    Astc10x5UnormSrgb ASTC_10X5_SRGB_BLOCK,
    Astc10x6Unorm ASTC_10X6_UNORM_BLOCK,
    Astc10x6UnormSrgb ASTC_10X6_SRGB_BLOCK,
    Astc10x8Unorm ASTC_10X8_UNORM_BLOCK,
    Astc10x8UnormSrgb ASTC_10X8_SRGB_BLOCK,
    Astc10x10Unorm ASTC_10X10_UNORM_BLOCK,
    Astc10x10UnormSrgb ASTC_10X10_SRGB_BLOCK,
    Astc12x10Unorm ASTC_12X10_UNORM_BLOCK,
    Astc12x10UnormSrgb ASTC_12X10_SRGB_BLOCK,
    Astc12x12Unorm ASTC_12X12_UNORM_BLOCK,
    Astc12x12UnormSrgb ASTC_12X12_SRGB_BLOCK,
}

#[inline]
pub fn aspect(aspect: Aspect) -> vk::ImageAspectFlags {
    match aspect {
        Aspect::Depth => vk::ImageAspectFlags::DEPTH,
        Aspect::Stencil => vk::ImageAspectFlags::STENCIL,
        _ => vk::ImageAspectFlags::COLOR,
    }
}

pub fn aspects(format: Format) -> vk::ImageAspectFlags {
    format.aspects().iter().fold(vk::ImageAspectFlags::empty(), |all, &one| all | aspect(one))
}

#[inline]
pub fn subresources(range: Subresources, aspect_mask: vk::ImageAspectFlags) -> vk::ImageSubresourceRange {
    vk::ImageSubresourceRange {
        aspect_mask,
        base_mip_level: range.base_mip,
        level_count: range.mip_count,
        base_array_layer: range.base_layer,
        layer_count: range.layer_count,
    }
}

pub fn extent([width, height, depth]: [u32; 3]) -> vk::Extent3D {
    vk::Extent3D { width, height, depth }
}

pub fn offset([x, y, z]: [u32; 3]) -> vk::Offset3D {
    vk::Offset3D { x: x as i32, y: y as i32, z: z as i32 }
}

pub fn layers(region: &TextureRegion) -> vk::ImageSubresourceLayers {
    vk::ImageSubresourceLayers {
        aspect_mask: aspect(region.aspect),
        mip_level: region.mip,
        base_array_layer: region.layer,
        layer_count: 1,
    }
}

pub fn image_usage(usage: TextureUsage, format: Format) -> vk::ImageUsageFlags {
    use vk::ImageUsageFlags as U;
    let attachment = if format.has(Aspect::Color) { U::COLOR_ATTACHMENT } else { U::DEPTH_STENCIL_ATTACHMENT };
    [(TextureUsage::SAMPLED, U::SAMPLED), (TextureUsage::STORAGE, U::STORAGE), (TextureUsage::ATTACHMENT, attachment)]
        .into_iter()
        .filter(|(ours, _)| usage.contains(*ours))
        .fold(U::empty(), |all, (_, theirs)| all | theirs)
}

pub const COPY_USAGE: vk::ImageUsageFlags = vk::ImageUsageFlags::from_raw(
    vk::ImageUsageFlags::TRANSFER_SRC.as_raw() | vk::ImageUsageFlags::TRANSFER_DST.as_raw(),
);

/// The layout of an image with this native usage in a state. Storage images never leave `GENERAL`, so that passing
/// from one dispatch to the next needs no image barrier.
#[inline]
pub fn layout(state: State, usage: vk::ImageUsageFlags, color: bool) -> vk::ImageLayout {
    use vk::{ImageLayout as L, ImageUsageFlags as U};
    match state {
        State::Undefined => L::UNDEFINED,
        State::Present => L::PRESENT_SRC_KHR,
        // No other layout of a shading rate image serves both shaders and the rasteriser.
        _ if usage.intersects(U::STORAGE | U::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR) => L::GENERAL,
        State::Read if !color && usage.contains(U::DEPTH_STENCIL_ATTACHMENT) => L::DEPTH_STENCIL_READ_ONLY_OPTIMAL,
        State::Read if usage.contains(U::SAMPLED) => L::SHADER_READ_ONLY_OPTIMAL,
        State::CopySource => L::TRANSFER_SRC_OPTIMAL,
        State::CopyTarget => L::TRANSFER_DST_OPTIMAL,
        State::Attachment if color => L::COLOR_ATTACHMENT_OPTIMAL,
        State::Attachment => L::DEPTH_STENCIL_ATTACHMENT_OPTIMAL,
        _ => L::GENERAL,
    }
}

/// The usage that decides an image's layouts. One that stays in `GENERAL` has those of a storage image.
#[inline]
pub fn layout_usage(usage: vk::ImageUsageFlags, general: bool) -> vk::ImageUsageFlags {
    if general { usage | vk::ImageUsageFlags::STORAGE } else { usage }
}

/// One side of a barrier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Scope {
    pub stages: vk::PipelineStageFlags2,
    pub reads: vk::AccessFlags2,
    pub writes: vk::AccessFlags2,
    /// Without ray queries, the stages that read acceleration structures. Vulkan then forbids naming that access along
    /// with any other shader stage, so it is not among `reads`, and takes a memory barrier of its own.
    pub structures: vk::PipelineStageFlags2,
}

/// The stages and accesses of `access`, without those that the queue or the device lacks.
pub fn scope(access: Access, queue: Queue, features: Features) -> Scope {
    use vk::{AccessFlags2 as A, PipelineStageFlags2 as S};
    let (graphics, compute) = (queue == Queue::Main, queue != Queue::Transfer);
    let (rays, queries) =
        (features.intersects(extension::STRUCTURE_FEATURES), features.contains(Features::RAY_QUERIES));
    let tracing = if features.contains(Features::RAY_TRACING_PIPELINES) { S::RAY_TRACING_SHADER_KHR } else { S::NONE };
    let mut vertex = S::VERTEX_SHADER;
    if features.contains(Features::MESH_SHADERS) {
        vertex |= S::TASK_SHADER_EXT | S::MESH_SHADER_EXT;
    }
    let read = if queries { A::SHADER_READ | A::ACCELERATION_STRUCTURE_READ_KHR } else { A::SHADER_READ };
    let (write, build) = (A::SHADER_WRITE, S::ACCELERATION_STRUCTURE_BUILD_KHR);
    let tests = S::EARLY_FRAGMENT_TESTS | S::LATE_FRAGMENT_TESTS;
    // Whatever writes through a storage view or a write address may also read through it.
    let rows = [
        (Access::INDIRECT, compute, S::DRAW_INDIRECT, A::INDIRECT_COMMAND_READ, A::NONE),
        (Access::INDEX, graphics, S::INDEX_INPUT, A::INDEX_READ, A::NONE),
        (Access::VERTEX_INPUT, graphics, S::VERTEX_ATTRIBUTE_INPUT, A::VERTEX_ATTRIBUTE_READ, A::NONE),
        (Access::UNIFORM, graphics, vertex | S::FRAGMENT_SHADER, A::UNIFORM_READ, A::NONE),
        (Access::UNIFORM, compute, S::COMPUTE_SHADER | tracing, A::UNIFORM_READ, A::NONE),
        (Access::VERTEX_READ, graphics, vertex, read, A::NONE),
        (Access::VERTEX_WRITE, graphics, vertex, A::SHADER_READ, write),
        (Access::FRAGMENT_READ, graphics, S::FRAGMENT_SHADER, read, A::NONE),
        (Access::FRAGMENT_WRITE, graphics, S::FRAGMENT_SHADER, A::SHADER_READ, write),
        (Access::COMPUTE_READ, compute, S::COMPUTE_SHADER | tracing, read, A::NONE),
        (Access::COMPUTE_WRITE, compute, S::COMPUTE_SHADER | tracing, A::SHADER_READ, write),
        (Access::COLOR, graphics, S::COLOR_ATTACHMENT_OUTPUT, A::COLOR_ATTACHMENT_READ, A::COLOR_ATTACHMENT_WRITE),
        (Access::DEPTH, graphics, tests, A::DEPTH_STENCIL_ATTACHMENT_READ, A::DEPTH_STENCIL_ATTACHMENT_WRITE),
        (Access::COPY_READ, true, S::ALL_TRANSFER, A::TRANSFER_READ, A::NONE),
        (Access::COPY_WRITE, true, S::ALL_TRANSFER, A::NONE, A::TRANSFER_WRITE),
        (Access::HOST_READ, true, S::HOST, A::HOST_READ, A::NONE),
        (Access::BUILD_READ, compute && rays, build, read, A::NONE),
        (Access::BUILD_WRITE, compute && rays, build, read, A::ACCELERATION_STRUCTURE_WRITE_KHR),
        (Access::ANY, true, S::ALL_COMMANDS, A::MEMORY_READ, A::MEMORY_WRITE),
    ];
    // An access that is newer than this backend could be anything.
    let known = rows.iter().fold(Access::empty(), |all, row| all | row.0);
    let access = if known.contains(access) { access } else { access | Access::ANY };
    let readers = if queries { S::NONE } else { tracing | build };
    rows.iter().filter(|row| row.1 && access.contains(row.0)).fold(Scope::default(), |all, row| Scope {
        stages: all.stages | row.2,
        reads: all.reads | row.3,
        writes: all.writes | row.4,
        structures: all.structures | row.2 & readers,
    })
}

pub fn view_type(dimension: ViewDimension) -> vk::ImageViewType {
    match dimension {
        ViewDimension::D1 => vk::ImageViewType::TYPE_1D,
        ViewDimension::D2Array => vk::ImageViewType::TYPE_2D_ARRAY,
        ViewDimension::D3 => vk::ImageViewType::TYPE_3D,
        ViewDimension::Cube => vk::ImageViewType::CUBE,
        ViewDimension::CubeArray => vk::ImageViewType::CUBE_ARRAY,
        _ => vk::ImageViewType::TYPE_2D,
    }
}

pub fn image_type(dimension: TextureDimension) -> vk::ImageType {
    match dimension {
        TextureDimension::D1 => vk::ImageType::TYPE_1D,
        TextureDimension::D3 => vk::ImageType::TYPE_3D,
        _ => vk::ImageType::TYPE_2D,
    }
}

pub fn sampler(desc: &SamplerDesc) -> vk::SamplerCreateInfo<'static> {
    let filter = |filter| if filter == Filter::Nearest { vk::Filter::NEAREST } else { vk::Filter::LINEAR };
    let [u, v, w] = desc.address_modes.map(|mode| match mode {
        AddressMode::Repeat => vk::SamplerAddressMode::REPEAT,
        AddressMode::MirrorRepeat => vk::SamplerAddressMode::MIRRORED_REPEAT,
        AddressMode::ClampToBorder => vk::SamplerAddressMode::CLAMP_TO_BORDER,
        _ => vk::SamplerAddressMode::CLAMP_TO_EDGE,
    });
    vk::SamplerCreateInfo::default()
        .mag_filter(filter(desc.mag_filter))
        .min_filter(filter(desc.min_filter))
        .mipmap_mode(match desc.mip_filter {
            Filter::Nearest => vk::SamplerMipmapMode::NEAREST,
            _ => vk::SamplerMipmapMode::LINEAR,
        })
        .address_mode_u(u)
        .address_mode_v(v)
        .address_mode_w(w)
        .border_color(match desc.border {
            Border::Black => vk::BorderColor::FLOAT_OPAQUE_BLACK,
            Border::White => vk::BorderColor::FLOAT_OPAQUE_WHITE,
            _ => vk::BorderColor::FLOAT_TRANSPARENT_BLACK,
        })
        .min_lod(desc.min_lod)
        .max_lod(desc.max_lod)
        .anisotropy_enable(desc.anisotropy > 1)
        .max_anisotropy(desc.anisotropy as f32)
        .compare_enable(desc.compare.is_some())
        .compare_op(desc.compare.map_or(vk::CompareOp::NEVER, compare))
}

pub fn compare(compare: Compare) -> vk::CompareOp {
    match compare {
        Compare::Never => vk::CompareOp::NEVER,
        Compare::Less => vk::CompareOp::LESS,
        Compare::Equal => vk::CompareOp::EQUAL,
        Compare::LessEqual => vk::CompareOp::LESS_OR_EQUAL,
        Compare::Greater => vk::CompareOp::GREATER,
        Compare::NotEqual => vk::CompareOp::NOT_EQUAL,
        Compare::GreaterEqual => vk::CompareOp::GREATER_OR_EQUAL,
        Compare::Always => vk::CompareOp::ALWAYS,
    }
}

pub fn stencil_face(face: StencilFace, stencil: &Stencil) -> vk::StencilOpState {
    let op = |op| match op {
        StencilOp::Keep => vk::StencilOp::KEEP,
        StencilOp::Zero => vk::StencilOp::ZERO,
        StencilOp::Replace => vk::StencilOp::REPLACE,
        StencilOp::Invert => vk::StencilOp::INVERT,
        StencilOp::IncrementClamp => vk::StencilOp::INCREMENT_AND_CLAMP,
        StencilOp::DecrementClamp => vk::StencilOp::DECREMENT_AND_CLAMP,
        StencilOp::IncrementWrap => vk::StencilOp::INCREMENT_AND_WRAP,
        StencilOp::DecrementWrap => vk::StencilOp::DECREMENT_AND_WRAP,
    };
    vk::StencilOpState {
        fail_op: op(face.fail),
        pass_op: op(face.pass),
        depth_fail_op: op(face.depth_fail),
        compare_op: compare(face.compare),
        compare_mask: stencil.read_mask.into(),
        write_mask: stencil.write_mask.into(),
        reference: 0,
    }
}

pub fn color_target(target: &ColorTarget) -> vk::PipelineColorBlendAttachmentState {
    use vk::BlendFactor as F;
    let factor = |factor| match factor {
        BlendFactor::Zero => F::ZERO,
        BlendFactor::Src => F::SRC_COLOR,
        BlendFactor::OneMinusSrc => F::ONE_MINUS_SRC_COLOR,
        BlendFactor::SrcAlpha => F::SRC_ALPHA,
        BlendFactor::OneMinusSrcAlpha => F::ONE_MINUS_SRC_ALPHA,
        BlendFactor::Dst => F::DST_COLOR,
        BlendFactor::OneMinusDst => F::ONE_MINUS_DST_COLOR,
        BlendFactor::DstAlpha => F::DST_ALPHA,
        BlendFactor::OneMinusDstAlpha => F::ONE_MINUS_DST_ALPHA,
        BlendFactor::SrcAlphaSaturated => F::SRC_ALPHA_SATURATE,
        BlendFactor::Constant => F::CONSTANT_COLOR,
        BlendFactor::OneMinusConstant => F::ONE_MINUS_CONSTANT_COLOR,
        BlendFactor::Src1 => F::SRC1_COLOR,
        BlendFactor::OneMinusSrc1 => F::ONE_MINUS_SRC1_COLOR,
        BlendFactor::Src1Alpha => F::SRC1_ALPHA,
        BlendFactor::OneMinusSrc1Alpha => F::ONE_MINUS_SRC1_ALPHA,
        _ => F::ONE,
    };
    let op = |op| match op {
        BlendOp::Subtract => vk::BlendOp::SUBTRACT,
        BlendOp::ReverseSubtract => vk::BlendOp::REVERSE_SUBTRACT,
        BlendOp::Min => vk::BlendOp::MIN,
        BlendOp::Max => vk::BlendOp::MAX,
        _ => vk::BlendOp::ADD,
    };
    let state = vk::PipelineColorBlendAttachmentState::default()
        .color_write_mask(vk::ColorComponentFlags::from_raw(target.write_mask.bits().into()));
    let Some(Blend { color, alpha }) = target.blend else { return state };
    state
        .blend_enable(true)
        .src_color_blend_factor(factor(color.src))
        .dst_color_blend_factor(factor(color.dst))
        .color_blend_op(op(color.op))
        .src_alpha_blend_factor(factor(alpha.src))
        .dst_alpha_blend_factor(factor(alpha.dst))
        .alpha_blend_op(op(alpha.op))
}

pub fn topology(topology: Topology) -> vk::PrimitiveTopology {
    match topology {
        Topology::PointList => vk::PrimitiveTopology::POINT_LIST,
        Topology::LineList => vk::PrimitiveTopology::LINE_LIST,
        Topology::LineStrip => vk::PrimitiveTopology::LINE_STRIP,
        Topology::TriangleStrip => vk::PrimitiveTopology::TRIANGLE_STRIP,
        _ => vk::PrimitiveTopology::TRIANGLE_LIST,
    }
}

pub fn statistics(counters: Statistics) -> vk::QueryPipelineStatisticFlags {
    use vk::QueryPipelineStatisticFlags as Native;
    let rows = [
        (Statistics::VERTEX_INVOCATIONS, Native::VERTEX_SHADER_INVOCATIONS),
        (Statistics::CLIPPER_INPUTS, Native::CLIPPING_INVOCATIONS),
        (Statistics::CLIPPER_OUTPUTS, Native::CLIPPING_PRIMITIVES),
        (Statistics::FRAGMENT_INVOCATIONS, Native::FRAGMENT_SHADER_INVOCATIONS),
        (Statistics::COMPUTE_INVOCATIONS, Native::COMPUTE_SHADER_INVOCATIONS),
    ];
    rows.iter().filter(|row| counters.contains(row.0)).fold(Native::empty(), |all, row| all | row.1)
}

#[inline]
pub fn index_type(format: IndexFormat) -> vk::IndexType {
    if format == IndexFormat::U16 { vk::IndexType::UINT16 } else { vk::IndexType::UINT32 }
}

/// A negative height turns Vulkan's y-down clip space into the interface's y-up.
#[inline]
pub fn viewport(viewport: &Viewport) -> vk::Viewport {
    let &Viewport { x, y, width, height, min_depth, max_depth } = viewport;
    // Vulkan allows a height of 0, but not a width.
    vk::Viewport { x, y: y + height, width: width.max(f32::MIN_POSITIVE), height: -height, min_depth, max_depth }
}

#[inline]
pub fn rect(Rect { x, y, width, height }: Rect) -> vk::Rect2D {
    vk::Rect2D { offset: vk::Offset2D { x: x as i32, y: y as i32 }, extent: vk::Extent2D { width, height } }
}

#[inline]
pub fn clear_color(color: [f64; 4], sample: SampleType) -> vk::ClearColorValue {
    match sample {
        SampleType::Float => vk::ClearColorValue { float32: color.map(|channel| channel as f32) },
        SampleType::Uint => vk::ClearColorValue { uint32: color.map(|channel| channel as u32) },
        SampleType::Sint => vk::ClearColorValue { int32: color.map(|channel| channel as i32) },
    }
}

pub const PRESENT_MODES: [(PresentMode, vk::PresentModeKHR); 4] = [
    (PresentMode::Fifo, vk::PresentModeKHR::FIFO),
    (PresentMode::FifoRelaxed, vk::PresentModeKHR::FIFO_RELAXED),
    (PresentMode::Mailbox, vk::PresentModeKHR::MAILBOX),
    (PresentMode::Immediate, vk::PresentModeKHR::IMMEDIATE),
];

pub const COLOR_SPACES: [(ColorSpace, vk::ColorSpaceKHR); 4] = [
    (ColorSpace::Srgb, vk::ColorSpaceKHR::SRGB_NONLINEAR),
    (ColorSpace::DisplayP3, vk::ColorSpaceKHR::DISPLAY_P3_NONLINEAR_EXT),
    (ColorSpace::ExtendedSrgbLinear, vk::ColorSpaceKHR::EXTENDED_SRGB_LINEAR_EXT),
    (ColorSpace::Hdr10, vk::ColorSpaceKHR::HDR10_ST2084_EXT),
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_format_converts_there_and_back() {
        for &ours in Format::ALL {
            assert_eq!(format_from(format(ours)), Some(ours));
        }
    }

    #[test]
    fn an_adopted_shading_rate_image_rests_where_a_pass_can_read_it() {
        let usage = vk::ImageUsageFlags::SAMPLED | vk::ImageUsageFlags::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR;
        let adopted = crate::RawTexture::new(1, Format::R8Uint, usage.as_raw());
        assert_eq!(adopted.layout(State::Read), vk::ImageLayout::GENERAL.as_raw());
    }

    #[test]
    fn without_ray_queries_only_builds_and_ray_tracing_stages_read_structures() {
        use vk::PipelineStageFlags2 as S;
        let found = scope(Access::all(), Queue::Main, Features::RAY_TRACING_PIPELINES);
        assert!(!found.reads.contains(vk::AccessFlags2::ACCELERATION_STRUCTURE_READ_KHR));
        assert_eq!(found.structures, S::RAY_TRACING_SHADER_KHR | S::ACCELERATION_STRUCTURE_BUILD_KHR);
        assert!(scope(Access::all(), Queue::Main, Features::all()).structures.is_empty());
    }

    #[test]
    fn a_queue_is_never_given_a_stage_that_it_lacks() {
        use vk::PipelineStageFlags2 as S;
        let stages = |queue| scope(Access::all() - Access::ANY, queue, Features::all()).stages;
        let transfer = S::ALL_TRANSFER | S::HOST;
        assert_eq!(stages(Queue::Transfer), transfer);
        let compute = S::COMPUTE_SHADER | S::DRAW_INDIRECT | S::ACCELERATION_STRUCTURE_BUILD_KHR;
        assert_eq!(stages(Queue::Compute), transfer | compute | S::RAY_TRACING_SHADER_KHR);
        assert_eq!(scope(Access::FRAGMENT_WRITE, Queue::Compute, Features::all()), Scope::default());
        assert_eq!(scope(Access::VERTEX_READ, Queue::Main, Features::empty()).stages, S::VERTEX_SHADER);
    }
}
