//! The bytes of a saved pipeline. Only the build that wrote them need read them.

use halcyte_hal::extension::{BindGroupLayoutEntry, BindingType, ShaderGroup, Visibility};
use halcyte_hal::*;

use super::{SavedCode, SavedPipeline, SavedVertices};

pub(super) trait Encoded: Sized {
    fn put(&self, out: &mut Vec<u8>);
    fn take(input: &mut &[u8]) -> Option<Self>;
}

macro_rules! numbers {
    ($($ty:ty)*) => {$(
        impl Encoded for $ty {
            fn put(&self, out: &mut Vec<u8>) {
                out.extend(self.to_le_bytes());
            }

            fn take(input: &mut &[u8]) -> Option<Self> {
                Some(Self::from_le_bytes(input.split_off(..size_of::<Self>())?.try_into().ok()?))
            }
        }
    )*};
}
numbers!(u8 u32 i32 u64 f32);

/// Each type is stored as another, from which it may not come back.
macro_rules! converted {
    ($($ty:ty: $to:expr, $from:expr;)*) => {$(
        impl Encoded for $ty {
            fn put(&self, out: &mut Vec<u8>) {
                $to(self).put(out);
            }

            fn take(input: &mut &[u8]) -> Option<Self> {
                $from(Encoded::take(input)?)
            }
        }
    )*};
}

converted! {
    bool: |&flag| u8::from(flag), |byte: u8| Some(byte != 0);
    String: |text: &String| text.clone().into_bytes(), |bytes| String::from_utf8(bytes).ok();
    [u32; 3]: Vec::from, |words: Vec<u32>| words.try_into().ok();
    (u32, u32): |&(id, bits)| vec![id, bits], |words: Vec<u32>| Some((*words.first()?, *words.get(1)?));
    Features: Features::bits, Features::from_bits;
    ColorMask: ColorMask::bits, ColorMask::from_bits;
    Visibility: Visibility::bits, Visibility::from_bits;
    Format: |&format| format as u8, |index: u8| Format::ALL.get(usize::from(index)).copied();
}

/// Enums, by the place of the variant in a list. One that is not listed cannot be read back.
macro_rules! enums {
    ($($ty:ident: $($variant:ident)*;)*) => {
        converted! {$(
            $ty: |value| [$($ty::$variant),*].iter().take_while(|listed| *listed != value).count() as u8,
                |index: u8| [$($ty::$variant),*].get(usize::from(index)).copied();
        )*}
    };
}

enums! {
    Stage: Compute Vertex Fragment Task Mesh RayGeneration Miss ClosestHit AnyHit Intersection;
    ShadingRate: Full Coarse1x2 Coarse2x1 Coarse2x2 Coarse2x4 Coarse4x2 Coarse4x4;
    Topology: PointList LineList LineStrip TriangleList TriangleStrip;
    Face: Front Back;
    FrontFace: Ccw Cw;
    IndexFormat: U16 U32;
    BlendFactor: Zero One Src OneMinusSrc SrcAlpha OneMinusSrcAlpha Dst OneMinusDst DstAlpha OneMinusDstAlpha
        SrcAlphaSaturated Constant OneMinusConstant Src1 OneMinusSrc1 Src1Alpha OneMinusSrc1Alpha;
    BlendOp: Add Subtract ReverseSubtract Min Max;
    Compare: Never Less Equal LessEqual Greater NotEqual GreaterEqual Always;
    StencilOp: Keep Zero Replace Invert IncrementClamp DecrementClamp IncrementWrap DecrementWrap;
    BindingType: UniformBuffer ReadOnlyStorageBuffer StorageBuffer SampledTexture StorageTexture Sampler
        AccelerationStructure;
    VertexComponent: Uint8 Sint8 Unorm8 Snorm8 Uint16 Sint16 Unorm16 Snorm16 Float16 Uint32 Sint32 Float32
        Unorm10_10_10_2 Unorm8Bgra;
}

/// Structs, as any value of the type and the fields that replace its own.
macro_rules! structs {
    ($($ty:ident = $start:expr => $($field:ident)*;)*) => {$(
        #[allow(clippy::field_reassign_with_default, reason = "most of these types have no literals outside their crate")]
        impl Encoded for $ty {
            fn put(&self, out: &mut Vec<u8>) {
                $(self.$field.put(out);)*
            }

            fn take(input: &mut &[u8]) -> Option<Self> {
                let mut value: Self = $start;
                $(value.$field = Encoded::take(input)?;)*
                Some(value)
            }
        }
    )*};
}

const FACE: StencilFace =
    StencilFace { compare: Compare::Never, fail: StencilOp::Keep, depth_fail: StencilOp::Keep, pass: StencilOp::Keep };

structs! {
    SavedPipeline = Default::default() => stages state groups vertex_buffers subgroup_size robust
        shader_groups max_depth;
    SavedCode = SavedCode::new(Stage::Compute, &ShaderCode::new(&[], "")) => stage bytes entry constants workgroup_size
        features;
    SavedVertices = Default::default() => stride per_instance attributes;
    RenderState = Default::default() => colors depth_stencil primitive samples alpha_to_coverage view_mask sample_mask
        layers viewport_array shading_rate primitive_shading_rate shading_rate_image;
    Primitive = Default::default() => topology cull front_face wireframe depth_clamp conservative strip_index_format;
    ColorTarget = Format::R8Unorm.into() => format blend write_mask;
    Blend = Blend::ADD => color alpha;
    BlendEquation = Blend::ADD.color => src dst op;
    DepthStencil = Format::Depth32Float.into() => format compare write bias stencil;
    DepthBias = Default::default() => constant slope clamp;
    Stencil = Stencil::new(FACE) => front back read_mask write_mask;
    StencilFace = FACE => compare fail depth_fail pass;
    BindGroupLayoutEntry = BindGroupLayoutEntry::new(0, BindingType::Sampler) => binding ty count dynamic visibility;
    VertexAttribute = VertexAttribute::new(0, 0, VertexComponent::Uint8, 1) => location offset component count;
}

impl Encoded for ShaderGroup {
    fn put(&self, out: &mut Vec<u8>) {
        match *self {
            Self::General(shader) => vec![Some(shader)],
            Self::Hit { intersection, any_hit, closest_hit } => vec![intersection, any_hit, closest_hit],
            _ => Vec::new(),
        }
        .put(out);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        match Vec::take(input)?[..] {
            [Some(shader)] => Some(Self::General(shader)),
            [intersection, any_hit, closest_hit] => Some(Self::Hit { intersection, any_hit, closest_hit }),
            _ => None,
        }
    }
}

impl<T: Encoded> Encoded for Vec<T> {
    fn put(&self, out: &mut Vec<u8>) {
        (self.len() as u32).put(out);
        self.iter().for_each(|item| item.put(out));
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        (0..u32::take(input)?).map(|_| T::take(input)).collect()
    }
}

impl<T: Encoded> Encoded for Option<T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.is_some().put(out);
        self.iter().for_each(|value| value.put(out));
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        if bool::take(input)? { T::take(input).map(Some) } else { Some(None) }
    }
}
