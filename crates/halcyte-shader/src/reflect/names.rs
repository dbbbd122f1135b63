//! How Slang and Rust spell each type, for messages.

use std::fmt;

use super::{SampleType, Scalar, TextureAccess, Type, ViewDimension};

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::U8 => "uint8_t",
            Self::I8 => "int8_t",
            Self::U16 => "uint16_t",
            Self::I16 => "int16_t",
            Self::F16 => "half",
            Self::Bf16 => "BFloat16",
            Self::U32 => "uint",
            Self::I32 => "int",
            Self::F32 => "float",
            Self::U64 => "uint64_t",
            Self::I64 => "int64_t",
            Self::F64 => "double",
            Self::Bool => "bool",
        })
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(scalar) => write!(f, "{scalar}"),
            Self::Vector(scalar, len) => write!(f, "{scalar}{len}"),
            Self::Matrix { scalar, rows, columns } | Self::PaddedMatrix { scalar, rows, columns, .. } => {
                write!(f, "{scalar}{rows}x{columns}")
            }
            Self::Array(element, len) => write!(f, "{element}[{len}]"),
            Self::Struct { name, .. } => f.write_str(name),
            Self::Span { element, writable } => write!(f, "{}<{element}>", span(*writable)),
            Self::SpanRef(element) => write!(f, "SpanRef<{element}>"),
            Self::Texture { dimension, sample, access } => {
                let name = texture(*dimension, *sample);
                match access {
                    TextureAccess::Sampled => write!(f, "{name}.Handle"),
                    TextureAccess::WriteOnly => write!(f, "W{name}.Handle"),
                    TextureAccess::ReadWrite => write!(f, "RW{name}.Handle"),
                    TextureAccess::Atomic => write!(f, "RW{}.Handle with atomics", name.replace("4>", ">")),
                    TextureAccess::Atomic64 => write!(f, "RW{}.Handle", name.replace("4>", "64_t>")),
                }
            }
            Self::TextureRef { dimension, sample } => write!(f, "TextureRef<{}>", texture(*dimension, *sample)),
            Self::Sampler { comparison: false } => f.write_str("SamplerState.Handle"),
            Self::Sampler { comparison: true } => f.write_str("SamplerComparisonState.Handle"),
            Self::SamplerRef { comparison: false } => f.write_str("SamplerRef"),
            Self::SamplerRef { comparison: true } => f.write_str("ComparisonSamplerRef"),
            Self::AccelerationStructure => f.write_str("RaytracingAccelerationStructure.Handle"),
            Self::Pointer => f.write_str("a pointer"),
            Self::Enclosing => f.write_str("Self"),
            Self::Padded(inner, _) => inner.fmt(f),
            Self::VertexBuffer { .. } => f.write_str(&rust(self)),
        }
    }
}

fn span(writable: bool) -> &'static str {
    if writable { "SpanMut" } else { "Span" }
}

fn texture(dimension: ViewDimension, sample: SampleType) -> String {
    let shape = match dimension {
        ViewDimension::D1 => "1D",
        ViewDimension::D2Array => "2DArray",
        ViewDimension::D2Multisampled => "2DMS",
        ViewDimension::D3 => "3D",
        ViewDimension::Cube => "Cube",
        ViewDimension::CubeArray => "CubeArray",
        _ => "2D",
    };
    let texel = match sample {
        SampleType::Uint => "uint4",
        SampleType::Sint => "int4",
        _ => "float4",
    };
    format!("Texture{shape}<{texel}>")
}

pub(crate) fn channel(sample: SampleType) -> &'static str {
    match sample {
        SampleType::Uint => "u32",
        SampleType::Sint => "i32",
        _ => "f32",
    }
}

/// The type of the Rust field that matches a texture.
pub(crate) fn texture_field(ty: &Type) -> Option<String> {
    let &Type::Texture { dimension, sample, access } = ty else { return None };
    let shape = match dimension {
        ViewDimension::D1 => "1D".into(),
        ViewDimension::D2Multisampled => "2DMs".into(),
        ViewDimension::D3 => "3D".into(),
        other => format!("{other:?}").replace("D2", "2D"),
    };
    let (prefix, channel) = match access {
        TextureAccess::Sampled => ("", channel(sample)),
        TextureAccess::WriteOnly => ("W", channel(sample)),
        TextureAccess::ReadWrite => ("Rw", channel(sample)),
        TextureAccess::Atomic => ("Atomic", channel(sample)),
        TextureAccess::Atomic64 => ("Atomic", "u64"),
    };
    Some(format!("{prefix}Texture{shape}<'a, {channel}>"))
}

/// The type as a Rust programmer would know it.
pub(crate) fn rust(ty: &Type) -> String {
    let number = |scalar: &Scalar| format!("{scalar:?}").to_lowercase();
    match ty {
        Type::Scalar(scalar) => number(scalar),
        Type::Vector(scalar, len) => format!("[{}; {len}]", number(scalar)),
        Type::Matrix { scalar, rows, columns } | Type::PaddedMatrix { scalar, rows, columns, .. } => {
            format!("[[{}; {rows}]; {columns}]", number(scalar))
        }
        Type::Array(element, len) => format!("[{}; {len}]", rust(element)),
        Type::Span { element, writable } => format!("{}<{}>", span(*writable), rust(element)),
        Type::SpanRef(element) => format!("SpanRef<{}>", rust(element)),
        Type::Padded(inner, _) => rust(inner),
        Type::VertexBuffer { element, per_instance } => {
            format!("{}<{}>", if *per_instance { "Instances" } else { "Vertices" }, rust(element))
        }
        Type::Texture { dimension, sample, access } => {
            let kind = match access {
                TextureAccess::Sampled => "a sampled",
                TextureAccess::WriteOnly => "a write-only storage",
                TextureAccess::ReadWrite => "a storage",
                TextureAccess::Atomic => "an atomic",
                TextureAccess::Atomic64 => "a 64-bit atomic",
            };
            format!("{kind} texture ({dimension:?}, {sample:?})")
        }
        Type::TextureRef { dimension, sample } => format!("a TextureRef ({dimension:?}, {sample:?})"),
        Type::Sampler { comparison: false } => "a sampler".into(),
        Type::Sampler { comparison: true } => "a comparison sampler".into(),
        Type::SamplerRef { comparison: false } => "SamplerRef".into(),
        Type::SamplerRef { comparison: true } => "SamplerRef<ComparisonSampler>".into(),
        Type::AccelerationStructure => "an acceleration structure".into(),
        Type::Struct { .. } | Type::Pointer | Type::Enclosing => ty.to_string(),
    }
}
