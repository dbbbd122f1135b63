//! Conversions between the enums of WebGPU, of naga and of the backend interface.

use halcyte::hal;
use wgt::{AstcBlock, AstcChannel, TextureFormat};

/// Converts between two enums whose variants have the same names.
macro_rules! same {
    ($value:expr, $from:path => $to:path: $($name:ident)* $(, $other:pat => $result:expr)*) => {{
        use {$from as From, $to as To};
        match $value {
            $(From::$name => To::$name,)*
            $($other => $result,)*
        }
    }};
}

macro_rules! formats {
    (storage: $($storage:ident)*; plain: $($plain:ident)*; astc: $($block:ident $linear:ident $srgb:ident)*) => {
        /// The format that is first choice for holding it.
        pub(crate) fn format(format: TextureFormat) -> Option<hal::Format> {
            Some(match format {
                $(TextureFormat::$storage => hal::Format::$storage,)*
                $(TextureFormat::$plain => hal::Format::$plain,)*
                $(TextureFormat::Astc { block: AstcBlock::$block, channel: AstcChannel::Unorm } => hal::Format::$linear,)*
                $(TextureFormat::Astc { block: AstcBlock::$block, channel: AstcChannel::UnormSrgb } => hal::Format::$srgb,)*
                TextureFormat::Depth24Plus => hal::Format::Depth32Float,
                TextureFormat::Depth24PlusStencil8 => hal::Format::Depth24UnormStencil8,
                _ => return None,
            })
        }

        pub(crate) fn webgpu_format(format: hal::Format) -> Option<TextureFormat> {
            Some(match format {
                $(hal::Format::$storage => TextureFormat::$storage,)*
                $(hal::Format::$plain => TextureFormat::$plain,)*
                $(hal::Format::$linear => TextureFormat::Astc { block: AstcBlock::$block, channel: AstcChannel::Unorm },)*
                $(hal::Format::$srgb => TextureFormat::Astc { block: AstcBlock::$block, channel: AstcChannel::UnormSrgb },)*
                hal::Format::Depth24UnormStencil8 => TextureFormat::Depth24PlusStencil8,
                _ => return None,
            })
        }

        pub(crate) fn storage_format(format: naga::StorageFormat) -> TextureFormat {
            same!(format, naga::StorageFormat => TextureFormat: $($storage)*)
        }
    };
}

formats! {
    storage: R8Unorm R8Snorm R8Uint R8Sint Rg8Unorm Rg8Snorm Rg8Uint Rg8Sint Rgba8Unorm Rgba8Snorm Rgba8Uint Rgba8Sint
        Bgra8Unorm R16Unorm R16Snorm R16Uint R16Sint R16Float Rg16Unorm Rg16Snorm Rg16Uint Rg16Sint Rg16Float
        Rgba16Unorm Rgba16Snorm Rgba16Uint Rgba16Sint Rgba16Float R32Uint R32Sint R32Float Rg32Uint Rg32Sint Rg32Float
        Rgba32Uint Rgba32Sint Rgba32Float Rgb10a2Unorm Rgb10a2Uint Rg11b10Ufloat R64Uint;
    plain: Rgba8UnormSrgb Bgra8UnormSrgb Rgb9e5Ufloat Depth16Unorm Depth32Float Depth32FloatStencil8 Stencil8
        Bc1RgbaUnorm Bc1RgbaUnormSrgb Bc2RgbaUnorm Bc2RgbaUnormSrgb Bc3RgbaUnorm Bc3RgbaUnormSrgb Bc4RUnorm Bc4RSnorm
        Bc5RgUnorm Bc5RgSnorm Bc6hRgbUfloat Bc6hRgbFloat Bc7RgbaUnorm Bc7RgbaUnormSrgb Etc2Rgb8Unorm Etc2Rgb8UnormSrgb
        Etc2Rgb8A1Unorm Etc2Rgb8A1UnormSrgb Etc2Rgba8Unorm Etc2Rgba8UnormSrgb EacR11Unorm EacR11Snorm EacRg11Unorm
        EacRg11Snorm;
    astc: B4x4 Astc4x4Unorm Astc4x4UnormSrgb B5x4 Astc5x4Unorm Astc5x4UnormSrgb B5x5 Astc5x5Unorm Astc5x5UnormSrgb
        B6x5 Astc6x5Unorm Astc6x5UnormSrgb B6x6 Astc6x6Unorm Astc6x6UnormSrgb B8x5 Astc8x5Unorm Astc8x5UnormSrgb
        B8x6 Astc8x6Unorm Astc8x6UnormSrgb B8x8 Astc8x8Unorm Astc8x8UnormSrgb B10x5 Astc10x5Unorm Astc10x5UnormSrgb
        B10x6 Astc10x6Unorm Astc10x6UnormSrgb B10x8 Astc10x8Unorm Astc10x8UnormSrgb
        B10x10 Astc10x10Unorm Astc10x10UnormSrgb B12x10 Astc12x10Unorm Astc12x10UnormSrgb
        B12x12 Astc12x12Unorm Astc12x12UnormSrgb
}

pub(crate) fn compare(function: wgt::CompareFunction) -> hal::Compare {
    same!(function, wgt::CompareFunction => hal::Compare: Never Less Equal LessEqual Greater NotEqual GreaterEqual Always)
}

#[inline]
pub(crate) fn index_format(format: wgt::IndexFormat) -> hal::IndexFormat {
    match format {
        wgt::IndexFormat::Uint16 => hal::IndexFormat::U16,
        wgt::IndexFormat::Uint32 => hal::IndexFormat::U32,
    }
}

pub(crate) fn primitive(state: &wgt::PrimitiveState) -> hal::Primitive {
    let topology = same!(state.topology, wgt::PrimitiveTopology => hal::Topology:
        PointList LineList LineStrip TriangleList TriangleStrip);
    let mut primitive = hal::Primitive::default()
        .topology(topology)
        .front_face(same!(state.front_face, wgt::FrontFace => hal::FrontFace: Ccw Cw))
        .wireframe(state.polygon_mode == wgt::PolygonMode::Line)
        .depth_clamp(state.unclipped_depth);
    primitive.cull = state.cull_mode.map(|face| same!(face, wgt::Face => hal::Face: Front Back));
    primitive.strip_index_format = state.strip_index_format.map(index_format);
    primitive
}

pub(crate) fn blend(state: wgt::BlendState) -> hal::Blend {
    let factor = |factor| {
        same!(factor, wgt::BlendFactor => hal::BlendFactor: Zero One Src OneMinusSrc SrcAlpha OneMinusSrcAlpha Dst
            OneMinusDst DstAlpha OneMinusDstAlpha SrcAlphaSaturated Constant OneMinusConstant Src1 OneMinusSrc1
            Src1Alpha OneMinusSrc1Alpha)
    };
    let equation = |component: wgt::BlendComponent| hal::BlendEquation {
        src: factor(component.src_factor),
        dst: factor(component.dst_factor),
        op: same!(component.operation, wgt::BlendOperation => hal::BlendOp: Add Subtract ReverseSubtract Min Max),
    };
    hal::Blend { color: equation(state.color), alpha: equation(state.alpha) }
}

pub(crate) fn stencil_face(state: wgt::StencilFaceState) -> hal::StencilFace {
    let [fail, depth_fail, pass] = [state.fail_op, state.depth_fail_op, state.pass_op].map(|op| {
        same!(op, wgt::StencilOperation => hal::StencilOp:
            Keep Zero Replace Invert IncrementClamp DecrementClamp IncrementWrap DecrementWrap)
    });
    hal::StencilFace { compare: compare(state.compare), fail, depth_fail, pass }
}

/// Its component and how many it has. No backend takes 64-bit attributes.
pub(crate) fn vertex_format(format: wgt::VertexFormat) -> Option<(hal::VertexComponent, u32)> {
    use {hal::VertexComponent as C, wgt::VertexFormat::*};
    let component = match format {
        Uint8 | Uint8x2 | Uint8x4 => C::Uint8,
        Sint8 | Sint8x2 | Sint8x4 => C::Sint8,
        Unorm8 | Unorm8x2 | Unorm8x4 => C::Unorm8,
        Snorm8 | Snorm8x2 | Snorm8x4 => C::Snorm8,
        Uint16 | Uint16x2 | Uint16x4 => C::Uint16,
        Sint16 | Sint16x2 | Sint16x4 => C::Sint16,
        Unorm16 | Unorm16x2 | Unorm16x4 => C::Unorm16,
        Snorm16 | Snorm16x2 | Snorm16x4 => C::Snorm16,
        Float16 | Float16x2 | Float16x4 => C::Float16,
        Uint32 | Uint32x2 | Uint32x3 | Uint32x4 => C::Uint32,
        Sint32 | Sint32x2 | Sint32x3 | Sint32x4 => C::Sint32,
        Float32 | Float32x2 | Float32x3 | Float32x4 => C::Float32,
        Unorm10_10_10_2 => C::Unorm10_10_10_2,
        Unorm8x4Bgra => C::Unorm8Bgra,
        Float64 | Float64x2 | Float64x3 | Float64x4 => return None,
    };
    Some((component, format.size() as u32 / component.size()))
}

pub(crate) fn scalar_kind(sample: hal::SampleType) -> naga::ScalarKind {
    same!(sample, hal::SampleType => naga::ScalarKind: Float Uint Sint)
}

/// The backend's entry for one that is valid.
pub(crate) fn layout_entry(entry: &wgt::BindGroupLayoutEntry) -> hal::extension::BindGroupLayoutEntry {
    use hal::extension::BindingType as Native;
    use wgt::{BindingType::*, BufferBindingType::*};
    let ty = match entry.ty {
        Buffer { ty: Uniform, .. } => Native::UniformBuffer,
        Buffer { ty: Storage { read_only: true }, .. } => Native::ReadOnlyStorageBuffer,
        Buffer { .. } => Native::StorageBuffer,
        Sampler(_) => Native::Sampler,
        StorageTexture { .. } => Native::StorageTexture,
        AccelerationStructure { .. } => Native::AccelerationStructure,
        Texture { .. } | ExternalTexture => Native::SampledTexture,
    };
    hal::extension::BindGroupLayoutEntry::new(entry.binding, ty)
        .count(entry.count.map_or(1, u32::from))
        .dynamic(entry.ty.has_dynamic_offset())
        .visibility(visibility(entry.visibility))
}

pub(crate) fn visibility(stages: wgt::ShaderStages) -> hal::extension::Visibility {
    use hal::extension::Visibility;
    crate::capabilities::select(&[
        (Visibility::VERTEX, stages.contains(wgt::ShaderStages::VERTEX)),
        (Visibility::FRAGMENT, stages.contains(wgt::ShaderStages::FRAGMENT)),
        (Visibility::COMPUTE, stages.contains(wgt::ShaderStages::COMPUTE)),
    ])
}
