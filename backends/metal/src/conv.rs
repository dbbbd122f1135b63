//! From the interface's values to Metal's.

use halcyte_hal::*;
use objc2_foundation::{NSError, NSRange};
use objc2_metal::*;

pub fn error(what: &str, error: &NSError) -> Error {
    Error::Native(format!("{what}: {}", error.localizedDescription()))
}

pub fn pixel_format(format: Format) -> Result<MTLPixelFormat> {
    let number = crate::format::pixel_format(format);
    number.map(MTLPixelFormat).ok_or_else(|| Error::Unsupported(format!("the format {format:?}")))
}

pub fn size([width, height, depth]: [u32; 3]) -> MTLSize {
    MTLSize { width: width as usize, height: height as usize, depth: depth as usize }
}

pub fn origin([x, y, z]: [u32; 3]) -> MTLOrigin {
    MTLOrigin { x: x as usize, y: y as usize, z: z as usize }
}

pub fn range(range: std::ops::Range<impl Into<u64>>) -> NSRange {
    NSRange::from(range.start.into() as usize..range.end.into() as usize)
}

/// Layers always make an array, since that can be viewed as cubes too.
pub fn texture_type(desc: &TextureDesc<'_>) -> MTLTextureType {
    match desc.dimension {
        TextureDimension::D1 => MTLTextureType::Type1D,
        TextureDimension::D3 => MTLTextureType::Type3D,
        _ if desc.samples > 1 && desc.layers > 1 => MTLTextureType::Type2DMultisampleArray,
        _ if desc.samples > 1 => MTLTextureType::Type2DMultisample,
        _ if desc.layers > 1 => MTLTextureType::Type2DArray,
        _ => MTLTextureType::Type2D,
    }
}

pub fn view_type(dimension: ViewDimension) -> MTLTextureType {
    match dimension {
        ViewDimension::D1 => MTLTextureType::Type1D,
        ViewDimension::D2Array => MTLTextureType::Type2DArray,
        ViewDimension::D2Multisampled => MTLTextureType::Type2DMultisample,
        ViewDimension::D3 => MTLTextureType::Type3D,
        ViewDimension::Cube => MTLTextureType::TypeCube,
        ViewDimension::CubeArray => MTLTextureType::TypeCubeArray,
        _ => MTLTextureType::Type2D,
    }
}

pub fn texture_usage(desc: &TextureDesc<'_>) -> MTLTextureUsage {
    let storage = desc.usage.contains(TextureUsage::STORAGE);
    let mut usage = MTLTextureUsage::empty();
    // No bit at all would mean "unknown", which allows everything at a cost.
    usage.set(MTLTextureUsage::ShaderRead, desc.usage != TextureUsage::ATTACHMENT);
    usage.set(MTLTextureUsage::ShaderWrite, storage);
    usage.set(MTLTextureUsage::ShaderAtomic, storage && matches!(desc.format, Format::R32Uint | Format::R32Sint));
    usage.set(MTLTextureUsage::RenderTarget, desc.usage.contains(TextureUsage::ATTACHMENT));
    usage.set(MTLTextureUsage::PixelFormatView, crate::format::needs_format_views(desc));
    usage
}

pub fn blit_option(format: Format, aspect: Aspect) -> MTLBlitOption {
    match aspect {
        _ if format.aspects().len() == 1 => MTLBlitOption::empty(),
        Aspect::Stencil => MTLBlitOption::StencilFromDepthStencil,
        _ => MTLBlitOption::DepthFromDepthStencil,
    }
}

pub fn filter(filter: Filter) -> MTLSamplerMinMagFilter {
    if filter == Filter::Nearest { MTLSamplerMinMagFilter::Nearest } else { MTLSamplerMinMagFilter::Linear }
}

pub fn mip_filter(filter: Filter) -> MTLSamplerMipFilter {
    if filter == Filter::Nearest { MTLSamplerMipFilter::Nearest } else { MTLSamplerMipFilter::Linear }
}

pub fn address_mode(mode: AddressMode) -> MTLSamplerAddressMode {
    match mode {
        AddressMode::Repeat => MTLSamplerAddressMode::Repeat,
        AddressMode::MirrorRepeat => MTLSamplerAddressMode::MirrorRepeat,
        AddressMode::ClampToBorder => MTLSamplerAddressMode::ClampToBorderColor,
        _ => MTLSamplerAddressMode::ClampToEdge,
    }
}

pub fn border(border: Border) -> MTLSamplerBorderColor {
    match border {
        Border::Black => MTLSamplerBorderColor::OpaqueBlack,
        Border::White => MTLSamplerBorderColor::OpaqueWhite,
        _ => MTLSamplerBorderColor::TransparentBlack,
    }
}

pub fn compare(compare: Compare) -> MTLCompareFunction {
    match compare {
        Compare::Never => MTLCompareFunction::Never,
        Compare::Less => MTLCompareFunction::Less,
        Compare::Equal => MTLCompareFunction::Equal,
        Compare::LessEqual => MTLCompareFunction::LessEqual,
        Compare::Greater => MTLCompareFunction::Greater,
        Compare::NotEqual => MTLCompareFunction::NotEqual,
        Compare::GreaterEqual => MTLCompareFunction::GreaterEqual,
        Compare::Always => MTLCompareFunction::Always,
    }
}

pub fn stencil_op(op: StencilOp) -> MTLStencilOperation {
    match op {
        StencilOp::Keep => MTLStencilOperation::Keep,
        StencilOp::Zero => MTLStencilOperation::Zero,
        StencilOp::Replace => MTLStencilOperation::Replace,
        StencilOp::Invert => MTLStencilOperation::Invert,
        StencilOp::IncrementClamp => MTLStencilOperation::IncrementClamp,
        StencilOp::DecrementClamp => MTLStencilOperation::DecrementClamp,
        StencilOp::IncrementWrap => MTLStencilOperation::IncrementWrap,
        StencilOp::DecrementWrap => MTLStencilOperation::DecrementWrap,
    }
}

pub fn blend_factor(factor: BlendFactor) -> Result<MTLBlendFactor> {
    Ok(match factor {
        BlendFactor::Zero => MTLBlendFactor::Zero,
        BlendFactor::One => MTLBlendFactor::One,
        BlendFactor::Src => MTLBlendFactor::SourceColor,
        BlendFactor::OneMinusSrc => MTLBlendFactor::OneMinusSourceColor,
        BlendFactor::SrcAlpha => MTLBlendFactor::SourceAlpha,
        BlendFactor::OneMinusSrcAlpha => MTLBlendFactor::OneMinusSourceAlpha,
        BlendFactor::Dst => MTLBlendFactor::DestinationColor,
        BlendFactor::OneMinusDst => MTLBlendFactor::OneMinusDestinationColor,
        BlendFactor::DstAlpha => MTLBlendFactor::DestinationAlpha,
        BlendFactor::OneMinusDstAlpha => MTLBlendFactor::OneMinusDestinationAlpha,
        BlendFactor::SrcAlphaSaturated => MTLBlendFactor::SourceAlphaSaturated,
        BlendFactor::Constant => MTLBlendFactor::BlendColor,
        BlendFactor::OneMinusConstant => MTLBlendFactor::OneMinusBlendColor,
        BlendFactor::Src1 => MTLBlendFactor::Source1Color,
        BlendFactor::OneMinusSrc1 => MTLBlendFactor::OneMinusSource1Color,
        BlendFactor::Src1Alpha => MTLBlendFactor::Source1Alpha,
        BlendFactor::OneMinusSrc1Alpha => MTLBlendFactor::OneMinusSource1Alpha,
        _ => return Err(Error::Unsupported(format!("the blend factor {factor:?}"))),
    })
}

pub fn blend_op(op: BlendOp) -> Result<MTLBlendOperation> {
    Ok(match op {
        BlendOp::Add => MTLBlendOperation::Add,
        BlendOp::Subtract => MTLBlendOperation::Subtract,
        BlendOp::ReverseSubtract => MTLBlendOperation::ReverseSubtract,
        BlendOp::Min => MTLBlendOperation::Min,
        BlendOp::Max => MTLBlendOperation::Max,
        _ => return Err(Error::Unsupported(format!("the blend operation {op:?}"))),
    })
}

/// Metal's bits run the other way: red is the highest.
pub fn write_mask(mask: ColorMask) -> MTLColorWriteMask {
    let mut native = MTLColorWriteMask::empty();
    native.set(MTLColorWriteMask::Red, mask.contains(ColorMask::R));
    native.set(MTLColorWriteMask::Green, mask.contains(ColorMask::G));
    native.set(MTLColorWriteMask::Blue, mask.contains(ColorMask::B));
    native.set(MTLColorWriteMask::Alpha, mask.contains(ColorMask::A));
    native
}

pub fn topology(topology: Topology) -> Result<MTLPrimitiveType> {
    Ok(match topology {
        Topology::PointList => MTLPrimitiveType::Point,
        Topology::LineList => MTLPrimitiveType::Line,
        Topology::LineStrip => MTLPrimitiveType::LineStrip,
        Topology::TriangleList => MTLPrimitiveType::Triangle,
        Topology::TriangleStrip => MTLPrimitiveType::TriangleStrip,
        _ => return Err(Error::Unsupported(format!("the topology {topology:?}"))),
    })
}

pub fn cull_mode(cull: Option<Face>) -> MTLCullMode {
    match cull {
        None => MTLCullMode::None,
        Some(Face::Front) => MTLCullMode::Front,
        Some(Face::Back) => MTLCullMode::Back,
    }
}

pub fn winding(front: FrontFace) -> MTLWinding {
    match front {
        FrontFace::Ccw => MTLWinding::CounterClockwise,
        FrontFace::Cw => MTLWinding::Clockwise,
    }
}

/// The type, and the bytes in one index.
pub fn index_type(format: IndexFormat) -> (MTLIndexType, usize) {
    if format == IndexFormat::U16 { (MTLIndexType::UInt16, 2) } else { (MTLIndexType::UInt32, 4) }
}

/// The action, and the value to clear to.
pub fn load<T: Default>(load: Load<T>) -> (MTLLoadAction, T) {
    match load {
        Load::Clear(value) => (MTLLoadAction::Clear, value),
        _ => (MTLLoadAction::Load, T::default()),
    }
}

pub fn store(store: Store, resolves: bool) -> MTLStoreAction {
    match (store, resolves) {
        (Store::Discard, false) => MTLStoreAction::DontCare,
        (Store::Discard, true) => MTLStoreAction::MultisampleResolve,
        (_, false) => MTLStoreAction::Store,
        (_, true) => MTLStoreAction::StoreAndMultisampleResolve,
    }
}

pub fn depth_resolve(mode: DepthResolve) -> MTLMultisampleDepthResolveFilter {
    match mode {
        DepthResolve::Min => MTLMultisampleDepthResolveFilter::Min,
        DepthResolve::Max => MTLMultisampleDepthResolveFilter::Max,
        _ => MTLMultisampleDepthResolveFilter::Sample0,
    }
}

pub fn topology_class(topology: Topology) -> MTLPrimitiveTopologyClass {
    match topology {
        Topology::PointList => MTLPrimitiveTopologyClass::Point,
        _ if topology.is_triangles() => MTLPrimitiveTopologyClass::Triangle,
        _ => MTLPrimitiveTopologyClass::Line,
    }
}

/// The most that any Apple GPU amplifies a vertex.
pub const MAX_VIEWS: usize = 8;

/// View `n` goes to layer `n`.
pub fn view_mappings() -> [MTLVertexAmplificationViewMapping; MAX_VIEWS] {
    let at =
        |view| MTLVertexAmplificationViewMapping { viewportArrayIndexOffset: 0, renderTargetArrayIndexOffset: view };
    std::array::from_fn(|view| at(view as u32))
}

pub fn viewport(viewport: Viewport) -> MTLViewport {
    MTLViewport {
        originX: viewport.x.into(),
        originY: viewport.y.into(),
        width: viewport.width.into(),
        height: viewport.height.into(),
        znear: viewport.min_depth.into(),
        zfar: viewport.max_depth.into(),
    }
}

pub fn scissor(Rect { x, y, width, height }: Rect) -> MTLScissorRect {
    MTLScissorRect { x: x as usize, y: y as usize, width: width as usize, height: height as usize }
}
