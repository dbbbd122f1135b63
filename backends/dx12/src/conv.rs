//! The interface's enums and descriptions, as Direct3D spells them.

use halcyte_hal::{extension::ColorSpace, *};
use windows::Win32::Foundation::RECT;
use windows::Win32::Graphics::{Direct3D::*, Direct3D12::*, Dxgi::Common::*};
use windows::core::HSTRING;

use crate::{barrier::States, format};

pub fn dxgi(number: u32) -> DXGI_FORMAT {
    DXGI_FORMAT(number as i32)
}

pub fn typed(format: Format) -> DXGI_FORMAT {
    dxgi(format::typed(format))
}

#[inline]
pub fn states(states: States) -> D3D12_RESOURCE_STATES {
    D3D12_RESOURCE_STATES(states.bits() as i32)
}

/// A label as UTF-16 with no NUL in it, which would cut it short.
pub fn wide(label: &str) -> impl Iterator<Item = u16> {
    label.encode_utf16().map(|unit| if unit == 0 { 0xfffd } else { unit })
}

/// Gives an object its name in tools.
pub fn name(object: &ID3D12Object, label: &str) {
    // SAFETY: the string ends with NUL and is copied. A failure only leaves the object unnamed.
    let _ = unsafe { object.SetName(&HSTRING::from_wide(&wide(label).collect::<Vec<_>>())) };
}

pub fn list_type(queue: Queue) -> D3D12_COMMAND_LIST_TYPE {
    match queue {
        Queue::Compute => D3D12_COMMAND_LIST_TYPE_COMPUTE,
        Queue::Transfer => D3D12_COMMAND_LIST_TYPE_COPY,
        _ => D3D12_COMMAND_LIST_TYPE_DIRECT,
    }
}

pub fn buffer_desc(size: u64, memory: Memory) -> D3D12_RESOURCE_DESC {
    let writable = memory == Memory::Device;
    D3D12_RESOURCE_DESC {
        Dimension: D3D12_RESOURCE_DIMENSION_BUFFER,
        Width: size,
        Height: 1,
        DepthOrArraySize: 1,
        MipLevels: 1,
        SampleDesc: DXGI_SAMPLE_DESC { Count: 1, Quality: 0 },
        Layout: D3D12_TEXTURE_LAYOUT_ROW_MAJOR,
        Flags: if writable { D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS } else { D3D12_RESOURCE_FLAG_NONE },
        ..Default::default()
    }
}

pub fn texture_desc(desc: &TextureDesc<'_>) -> D3D12_RESOURCE_DESC {
    let mut flags = D3D12_RESOURCE_FLAG_NONE;
    if !desc.format.has(Aspect::Color) {
        flags |= D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL;
    } else if desc.usage.contains(TextureUsage::ATTACHMENT) {
        flags |= D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET;
    }
    if desc.usage.contains(TextureUsage::STORAGE) {
        flags |= D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS;
    }
    let (dimension, depth) = match desc.dimension {
        TextureDimension::D1 => (D3D12_RESOURCE_DIMENSION_TEXTURE1D, desc.layers),
        TextureDimension::D3 => (D3D12_RESOURCE_DIMENSION_TEXTURE3D, desc.size[2]),
        _ => (D3D12_RESOURCE_DIMENSION_TEXTURE2D, desc.layers),
    };
    D3D12_RESOURCE_DESC {
        Dimension: dimension,
        Width: desc.size[0].into(),
        Height: desc.size[1],
        DepthOrArraySize: depth as u16,
        MipLevels: desc.mips as u16,
        Format: dxgi(format::resource(desc)),
        SampleDesc: DXGI_SAMPLE_DESC { Count: desc.samples, Quality: 0 },
        Flags: flags,
        ..Default::default()
    }
}

pub fn raw_srv(size: u64) -> D3D12_SHADER_RESOURCE_VIEW_DESC {
    let buffer =
        D3D12_BUFFER_SRV { NumElements: (size / 4) as u32, Flags: D3D12_BUFFER_SRV_FLAG_RAW, ..Default::default() };
    D3D12_SHADER_RESOURCE_VIEW_DESC {
        Format: DXGI_FORMAT_R32_TYPELESS,
        ViewDimension: D3D12_SRV_DIMENSION_BUFFER,
        Shader4ComponentMapping: D3D12_DEFAULT_SHADER_4_COMPONENT_MAPPING,
        Anonymous: D3D12_SHADER_RESOURCE_VIEW_DESC_0 { Buffer: buffer },
    }
}

pub fn raw_uav(size: u64) -> D3D12_UNORDERED_ACCESS_VIEW_DESC {
    let buffer =
        D3D12_BUFFER_UAV { NumElements: (size / 4) as u32, Flags: D3D12_BUFFER_UAV_FLAG_RAW, ..Default::default() };
    D3D12_UNORDERED_ACCESS_VIEW_DESC {
        Format: DXGI_FORMAT_R32_TYPELESS,
        ViewDimension: D3D12_UAV_DIMENSION_BUFFER,
        Anonymous: D3D12_UNORDERED_ACCESS_VIEW_DESC_0 { Buffer: buffer },
    }
}

pub fn srv(desc: &ViewDesc, multisampled: bool) -> D3D12_SHADER_RESOURCE_VIEW_DESC {
    let Subresources { base_mip, mip_count, base_layer, layer_count } = desc.range;
    let stencil = desc.aspect == Aspect::Stencil;
    // Every member starts with the first mip and the number of mips, so the longest one fills in those of the short.
    let mut shape = D3D12_SHADER_RESOURCE_VIEW_DESC_0 {
        Texture2DArray: D3D12_TEX2D_ARRAY_SRV { MostDetailedMip: base_mip, MipLevels: mip_count, ..Default::default() },
    };
    let dimension = match desc.dimension {
        ViewDimension::D1 => D3D12_SRV_DIMENSION_TEXTURE1D,
        ViewDimension::D3 => D3D12_SRV_DIMENSION_TEXTURE3D,
        _ if multisampled && (base_layer > 0 || desc.dimension == ViewDimension::D2Array) => {
            shape.Texture2DMSArray = D3D12_TEX2DMS_ARRAY_SRV { FirstArraySlice: base_layer, ArraySize: layer_count };
            D3D12_SRV_DIMENSION_TEXTURE2DMSARRAY
        }
        ViewDimension::D2Multisampled => D3D12_SRV_DIMENSION_TEXTURE2DMS,
        ViewDimension::Cube if base_layer == 0 => D3D12_SRV_DIMENSION_TEXTURECUBE,
        ViewDimension::D2 if base_layer == 0 => {
            shape.Texture2D.PlaneSlice = stencil.into();
            D3D12_SRV_DIMENSION_TEXTURE2D
        }
        // Only an array view can start past the first layer. A shader that expects no array sees its first element.
        ViewDimension::Cube | ViewDimension::CubeArray => {
            shape.TextureCubeArray.First2DArrayFace = base_layer;
            shape.TextureCubeArray.NumCubes = layer_count / 6;
            D3D12_SRV_DIMENSION_TEXTURECUBEARRAY
        }
        _ => {
            shape.Texture2DArray.FirstArraySlice = base_layer;
            shape.Texture2DArray.ArraySize = layer_count;
            shape.Texture2DArray.PlaneSlice = stencil.into();
            D3D12_SRV_DIMENSION_TEXTURE2DARRAY
        }
    };
    // Three bits for each channel, and one that is always set: (green, 0, 0, 1).
    const FROM_GREEN: u32 = 1 | 4 << 3 | 4 << 6 | 5 << 9 | 1 << 12;
    D3D12_SHADER_RESOURCE_VIEW_DESC {
        Format: dxgi(format::sampled(desc.format, desc.aspect)),
        ViewDimension: dimension,
        Shader4ComponentMapping: if stencil { FROM_GREEN } else { D3D12_DEFAULT_SHADER_4_COMPONENT_MAPPING },
        Anonymous: shape,
    }
}

pub fn uav(desc: &ViewDesc) -> D3D12_UNORDERED_ACCESS_VIEW_DESC {
    let Subresources { base_mip, base_layer, layer_count, .. } = desc.range;
    let mut shape = D3D12_UNORDERED_ACCESS_VIEW_DESC_0::default();
    let dimension = match desc.dimension {
        ViewDimension::D1 => D3D12_UAV_DIMENSION_TEXTURE1D,
        ViewDimension::D3 => {
            shape.Texture3D = D3D12_TEX3D_UAV { MipSlice: base_mip, FirstWSlice: 0, WSize: u32::MAX };
            D3D12_UAV_DIMENSION_TEXTURE3D
        }
        ViewDimension::D2 if base_layer == 0 => {
            shape.Texture2D = D3D12_TEX2D_UAV { MipSlice: base_mip, PlaneSlice: 0 };
            D3D12_UAV_DIMENSION_TEXTURE2D
        }
        _ => {
            shape.Texture2DArray = D3D12_TEX2D_ARRAY_UAV {
                MipSlice: base_mip,
                FirstArraySlice: base_layer,
                ArraySize: layer_count,
                PlaneSlice: 0,
            };
            D3D12_UAV_DIMENSION_TEXTURE2DARRAY
        }
    };
    D3D12_UNORDERED_ACCESS_VIEW_DESC { Format: typed(desc.format), ViewDimension: dimension, Anonymous: shape }
}

pub fn rtv(desc: &ViewDesc, multisampled: bool, volume: bool) -> D3D12_RENDER_TARGET_VIEW_DESC {
    let Subresources { base_mip, base_layer, layer_count, .. } = desc.range;
    let mut shape = D3D12_RENDER_TARGET_VIEW_DESC_0::default();
    let dimension = if volume {
        shape.Texture3D = D3D12_TEX3D_RTV { MipSlice: base_mip, FirstWSlice: desc.slice, WSize: desc.slices };
        D3D12_RTV_DIMENSION_TEXTURE3D
    } else if multisampled {
        shape.Texture2DMSArray = D3D12_TEX2DMS_ARRAY_RTV { FirstArraySlice: base_layer, ArraySize: layer_count };
        D3D12_RTV_DIMENSION_TEXTURE2DMSARRAY
    } else {
        shape.Texture2DArray = D3D12_TEX2D_ARRAY_RTV {
            MipSlice: base_mip,
            FirstArraySlice: base_layer,
            ArraySize: layer_count,
            PlaneSlice: 0,
        };
        D3D12_RTV_DIMENSION_TEXTURE2DARRAY
    };
    D3D12_RENDER_TARGET_VIEW_DESC { Format: typed(desc.format), ViewDimension: dimension, Anonymous: shape }
}

pub fn dsv(desc: &ViewDesc, multisampled: bool, read_only: &[Aspect]) -> D3D12_DEPTH_STENCIL_VIEW_DESC {
    let Subresources { base_mip, base_layer, layer_count, .. } = desc.range;
    let mut shape = D3D12_DEPTH_STENCIL_VIEW_DESC_0::default();
    let dimension = if multisampled {
        shape.Texture2DMSArray = D3D12_TEX2DMS_ARRAY_DSV { FirstArraySlice: base_layer, ArraySize: layer_count };
        D3D12_DSV_DIMENSION_TEXTURE2DMSARRAY
    } else {
        shape.Texture2DArray =
            D3D12_TEX2D_ARRAY_DSV { MipSlice: base_mip, FirstArraySlice: base_layer, ArraySize: layer_count };
        D3D12_DSV_DIMENSION_TEXTURE2DARRAY
    };
    D3D12_DEPTH_STENCIL_VIEW_DESC {
        Format: typed(desc.format),
        ViewDimension: dimension,
        Flags: read_only.iter().fold(D3D12_DSV_FLAG_NONE, |flags, &aspect| match aspect {
            Aspect::Stencil => flags | D3D12_DSV_FLAG_READ_ONLY_STENCIL,
            _ => flags | D3D12_DSV_FLAG_READ_ONLY_DEPTH,
        }),
        Anonymous: shape,
    }
}

pub fn viewport(viewport: &Viewport) -> D3D12_VIEWPORT {
    let Viewport { x, y, width, height, min_depth, max_depth } = *viewport;
    D3D12_VIEWPORT { TopLeftX: x, TopLeftY: y, Width: width, Height: height, MinDepth: min_depth, MaxDepth: max_depth }
}

pub fn rect(Rect { x, y, width, height }: Rect) -> RECT {
    RECT { left: x as i32, top: y as i32, right: (x + width) as i32, bottom: (y + height) as i32 }
}

pub fn sampler(desc: &SamplerDesc) -> D3D12_SAMPLER_DESC {
    let linear = |filter, shift: u32| i32::from(filter == Filter::Linear) << shift;
    let filter = if desc.anisotropy > 1 {
        D3D12_FILTER_ANISOTROPIC.0
    } else {
        linear(desc.min_filter, D3D12_MIN_FILTER_SHIFT)
            | linear(desc.mag_filter, D3D12_MAG_FILTER_SHIFT)
            | linear(desc.mip_filter, D3D12_MIP_FILTER_SHIFT)
    };
    let [u, v, w] = desc.address_modes.map(|mode| match mode {
        AddressMode::Repeat => D3D12_TEXTURE_ADDRESS_MODE_WRAP,
        AddressMode::MirrorRepeat => D3D12_TEXTURE_ADDRESS_MODE_MIRROR,
        AddressMode::ClampToBorder => D3D12_TEXTURE_ADDRESS_MODE_BORDER,
        _ => D3D12_TEXTURE_ADDRESS_MODE_CLAMP,
    });
    let reduction = match desc.reduction {
        _ if desc.compare.is_some() => D3D12_FILTER_REDUCTION_TYPE_COMPARISON,
        Reduction::Min => D3D12_FILTER_REDUCTION_TYPE_MINIMUM,
        Reduction::Max => D3D12_FILTER_REDUCTION_TYPE_MAXIMUM,
        _ => D3D12_FILTER_REDUCTION_TYPE_STANDARD,
    };
    D3D12_SAMPLER_DESC {
        Filter: D3D12_FILTER(filter | reduction.0 << D3D12_FILTER_REDUCTION_TYPE_SHIFT),
        AddressU: u,
        AddressV: v,
        AddressW: w,
        MipLODBias: desc.lod_bias,
        MaxAnisotropy: desc.anisotropy,
        ComparisonFunc: compare(desc.compare.unwrap_or(Compare::Never)),
        BorderColor: match desc.border {
            Border::Black => [0.0, 0.0, 0.0, 1.0],
            Border::White => [1.0; 4],
            _ => [0.0; 4],
        },
        MinLOD: desc.min_lod,
        MaxLOD: desc.max_lod,
    }
}

fn compare(compare: Compare) -> D3D12_COMPARISON_FUNC {
    match compare {
        Compare::Never => D3D12_COMPARISON_FUNC_NEVER,
        Compare::Less => D3D12_COMPARISON_FUNC_LESS,
        Compare::Equal => D3D12_COMPARISON_FUNC_EQUAL,
        Compare::LessEqual => D3D12_COMPARISON_FUNC_LESS_EQUAL,
        Compare::Greater => D3D12_COMPARISON_FUNC_GREATER,
        Compare::NotEqual => D3D12_COMPARISON_FUNC_NOT_EQUAL,
        Compare::GreaterEqual => D3D12_COMPARISON_FUNC_GREATER_EQUAL,
        Compare::Always => D3D12_COMPARISON_FUNC_ALWAYS,
    }
}

pub fn topology(topology: Topology) -> (D3D12_PRIMITIVE_TOPOLOGY_TYPE, D3D_PRIMITIVE_TOPOLOGY) {
    match topology {
        Topology::PointList => (D3D12_PRIMITIVE_TOPOLOGY_TYPE_POINT, D3D_PRIMITIVE_TOPOLOGY_POINTLIST),
        Topology::LineList => (D3D12_PRIMITIVE_TOPOLOGY_TYPE_LINE, D3D_PRIMITIVE_TOPOLOGY_LINELIST),
        Topology::LineStrip => (D3D12_PRIMITIVE_TOPOLOGY_TYPE_LINE, D3D_PRIMITIVE_TOPOLOGY_LINESTRIP),
        Topology::TriangleStrip => (D3D12_PRIMITIVE_TOPOLOGY_TYPE_TRIANGLE, D3D_PRIMITIVE_TOPOLOGY_TRIANGLESTRIP),
        _ => (D3D12_PRIMITIVE_TOPOLOGY_TYPE_TRIANGLE, D3D_PRIMITIVE_TOPOLOGY_TRIANGLELIST),
    }
}

pub fn strip_cut(primitive: &Primitive) -> D3D12_INDEX_BUFFER_STRIP_CUT_VALUE {
    match primitive.strip_index_format.filter(|_| primitive.topology.is_strip()) {
        None => D3D12_INDEX_BUFFER_STRIP_CUT_VALUE_DISABLED,
        Some(IndexFormat::U16) => D3D12_INDEX_BUFFER_STRIP_CUT_VALUE_0xFFFF,
        Some(_) => D3D12_INDEX_BUFFER_STRIP_CUT_VALUE_0xFFFFFFFF,
    }
}

pub fn rasterizer(state: &RenderState) -> D3D12_RASTERIZER_DESC {
    let primitive = &state.primitive;
    let triangles = topology(primitive.topology).0 == D3D12_PRIMITIVE_TOPOLOGY_TYPE_TRIANGLE;
    let bias = state.depth_stencil.filter(|_| triangles).map(|depth| depth.bias).unwrap_or_default();
    D3D12_RASTERIZER_DESC {
        FillMode: if primitive.wireframe { D3D12_FILL_MODE_WIREFRAME } else { D3D12_FILL_MODE_SOLID },
        CullMode: match primitive.cull {
            None => D3D12_CULL_MODE_NONE,
            Some(Face::Front) => D3D12_CULL_MODE_FRONT,
            Some(Face::Back) => D3D12_CULL_MODE_BACK,
        },
        FrontCounterClockwise: (primitive.front_face == FrontFace::Ccw).into(),
        DepthBias: bias.constant,
        DepthBiasClamp: bias.clamp,
        SlopeScaledDepthBias: bias.slope,
        DepthClipEnable: (!primitive.depth_clamp).into(),
        MultisampleEnable: (state.samples > 1).into(),
        ConservativeRaster: D3D12_CONSERVATIVE_RASTERIZATION_MODE(primitive.conservative.into()),
        ..Default::default()
    }
}

pub fn depth_stencil(depth: Option<&DepthStencil>) -> D3D12_DEPTH_STENCIL_DESC {
    let stencil = depth.filter(|depth| depth.format.has(Aspect::Stencil)).and_then(|depth| depth.stencil);
    let depth = depth.filter(|depth| depth.format.has(Aspect::Depth));
    let tests = stencil.unwrap_or(Stencil::new(StencilFace::new(Compare::Always, StencilOp::Keep)));
    let face = |face: StencilFace| D3D12_DEPTH_STENCILOP_DESC {
        StencilFailOp: stencil_op(face.fail),
        StencilDepthFailOp: stencil_op(face.depth_fail),
        StencilPassOp: stencil_op(face.pass),
        StencilFunc: compare(face.compare),
    };
    let write = depth.is_some_and(|depth| depth.write);
    D3D12_DEPTH_STENCIL_DESC {
        DepthEnable: depth.is_some().into(),
        DepthWriteMask: if write { D3D12_DEPTH_WRITE_MASK_ALL } else { D3D12_DEPTH_WRITE_MASK_ZERO },
        DepthFunc: compare(depth.map_or(Compare::Always, |depth| depth.compare)),
        StencilEnable: stencil.is_some().into(),
        StencilReadMask: tests.read_mask,
        StencilWriteMask: tests.write_mask,
        FrontFace: face(tests.front),
        BackFace: face(tests.back),
    }
}

fn stencil_op(op: StencilOp) -> D3D12_STENCIL_OP {
    match op {
        StencilOp::Keep => D3D12_STENCIL_OP_KEEP,
        StencilOp::Zero => D3D12_STENCIL_OP_ZERO,
        StencilOp::Replace => D3D12_STENCIL_OP_REPLACE,
        StencilOp::Invert => D3D12_STENCIL_OP_INVERT,
        StencilOp::IncrementClamp => D3D12_STENCIL_OP_INCR_SAT,
        StencilOp::DecrementClamp => D3D12_STENCIL_OP_DECR_SAT,
        StencilOp::IncrementWrap => D3D12_STENCIL_OP_INCR,
        StencilOp::DecrementWrap => D3D12_STENCIL_OP_DECR,
    }
}

pub fn blend(state: &RenderState) -> D3D12_BLEND_DESC {
    let target = |index: usize| {
        let target = state.colors.get(index);
        let blend = target.and_then(|target| target.blend);
        let Blend { color, alpha } =
            blend.unwrap_or(Blend::both(BlendEquation::add(BlendFactor::One, BlendFactor::Zero)));
        // These two ignore their factors, and the debug layer warns of any but ones.
        let [color, alpha] = [color, alpha].map(|mut equation| {
            if matches!(equation.op, BlendOp::Min | BlendOp::Max) {
                (equation.src, equation.dst) = (BlendFactor::One, BlendFactor::One);
            }
            equation
        });
        D3D12_RENDER_TARGET_BLEND_DESC {
            BlendEnable: blend.is_some().into(),
            LogicOpEnable: false.into(),
            SrcBlend: blend_factor(color.src, false),
            DestBlend: blend_factor(color.dst, false),
            BlendOp: blend_op(color.op),
            SrcBlendAlpha: blend_factor(alpha.src, true),
            DestBlendAlpha: blend_factor(alpha.dst, true),
            BlendOpAlpha: blend_op(alpha.op),
            LogicOp: D3D12_LOGIC_OP_NOOP,
            RenderTargetWriteMask: target.map_or(0, |target| target.write_mask.bits()),
        }
    };
    D3D12_BLEND_DESC {
        AlphaToCoverageEnable: state.alpha_to_coverage.into(),
        IndependentBlendEnable: (state.colors.len() > 1).into(),
        RenderTarget: std::array::from_fn(target),
    }
}

/// Direct3D refuses a factor that names a colour in the equation for `alpha`.
fn blend_factor(factor: BlendFactor, alpha: bool) -> D3D12_BLEND {
    match factor {
        BlendFactor::Zero => D3D12_BLEND_ZERO,
        BlendFactor::Src if !alpha => D3D12_BLEND_SRC_COLOR,
        BlendFactor::OneMinusSrc if !alpha => D3D12_BLEND_INV_SRC_COLOR,
        BlendFactor::Dst if !alpha => D3D12_BLEND_DEST_COLOR,
        BlendFactor::OneMinusDst if !alpha => D3D12_BLEND_INV_DEST_COLOR,
        BlendFactor::Src1 if !alpha => D3D12_BLEND_SRC1_COLOR,
        BlendFactor::OneMinusSrc1 if !alpha => D3D12_BLEND_INV_SRC1_COLOR,
        BlendFactor::Src | BlendFactor::SrcAlpha => D3D12_BLEND_SRC_ALPHA,
        BlendFactor::OneMinusSrc | BlendFactor::OneMinusSrcAlpha => D3D12_BLEND_INV_SRC_ALPHA,
        BlendFactor::Dst | BlendFactor::DstAlpha => D3D12_BLEND_DEST_ALPHA,
        BlendFactor::OneMinusDst | BlendFactor::OneMinusDstAlpha => D3D12_BLEND_INV_DEST_ALPHA,
        BlendFactor::Src1 | BlendFactor::Src1Alpha => D3D12_BLEND_SRC1_ALPHA,
        BlendFactor::OneMinusSrc1 | BlendFactor::OneMinusSrc1Alpha => D3D12_BLEND_INV_SRC1_ALPHA,
        BlendFactor::SrcAlphaSaturated => D3D12_BLEND_SRC_ALPHA_SAT,
        BlendFactor::Constant => D3D12_BLEND_BLEND_FACTOR,
        BlendFactor::OneMinusConstant => D3D12_BLEND_INV_BLEND_FACTOR,
        _ => D3D12_BLEND_ONE,
    }
}

fn blend_op(op: BlendOp) -> D3D12_BLEND_OP {
    match op {
        BlendOp::Subtract => D3D12_BLEND_OP_SUBTRACT,
        BlendOp::ReverseSubtract => D3D12_BLEND_OP_REV_SUBTRACT,
        BlendOp::Min => D3D12_BLEND_OP_MIN,
        BlendOp::Max => D3D12_BLEND_OP_MAX,
        _ => D3D12_BLEND_OP_ADD,
    }
}

pub fn color_space(space: ColorSpace) -> DXGI_COLOR_SPACE_TYPE {
    match space {
        ColorSpace::ExtendedSrgbLinear => DXGI_COLOR_SPACE_RGB_FULL_G10_NONE_P709,
        ColorSpace::Hdr10 => DXGI_COLOR_SPACE_RGB_FULL_G2084_NONE_P2020,
        _ => DXGI_COLOR_SPACE_RGB_FULL_G22_NONE_P709,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_min_and_max_lose_their_blend_factors() {
        let sum = BlendEquation::add(BlendFactor::SrcAlpha, BlendFactor::Zero);
        let [min, max] = [BlendOp::Min, BlendOp::Max].map(|op| BlendEquation { op, ..sum });
        let targets = [Blend { color: min, alpha: sum }, Blend { color: sum, alpha: max }]
            .map(|blend| ColorTarget::new(Format::Rgba8Unorm).blend(blend));
        let native = blend(&targets.into_iter().fold(RenderState::default(), RenderState::color)).RenderTarget;
        let factors = native.map(|each| [[each.SrcBlend, each.DestBlend], [each.SrcBlendAlpha, each.DestBlendAlpha]]);
        let (ones, kept) = ([D3D12_BLEND_ONE; 2], [D3D12_BLEND_SRC_ALPHA, D3D12_BLEND_ZERO]);
        assert_eq!(factors[..2], [[ones, kept], [kept, ones]]);
    }

    #[test]
    fn the_plain_states_have_the_values_of_the_native_ones() {
        let native = [
            D3D12_RESOURCE_STATE_VERTEX_AND_CONSTANT_BUFFER,
            D3D12_RESOURCE_STATE_INDEX_BUFFER,
            D3D12_RESOURCE_STATE_RENDER_TARGET,
            D3D12_RESOURCE_STATE_UNORDERED_ACCESS,
            D3D12_RESOURCE_STATE_DEPTH_WRITE,
            D3D12_RESOURCE_STATE_DEPTH_READ,
            D3D12_RESOURCE_STATE_NON_PIXEL_SHADER_RESOURCE,
            D3D12_RESOURCE_STATE_PIXEL_SHADER_RESOURCE,
            D3D12_RESOURCE_STATE_INDIRECT_ARGUMENT,
            D3D12_RESOURCE_STATE_COPY_DEST,
            D3D12_RESOURCE_STATE_COPY_SOURCE,
            D3D12_RESOURCE_STATE_RESOLVE_DEST,
            D3D12_RESOURCE_STATE_RESOLVE_SOURCE,
            D3D12_RESOURCE_STATE_SHADING_RATE_SOURCE,
        ];
        assert_eq!(States::all().iter().map(states).collect::<Vec<_>>(), native);
    }
}
