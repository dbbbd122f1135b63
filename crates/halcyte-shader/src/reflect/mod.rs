//! The layout of `Args`, in one vocabulary for Rust and Slang, and the check that two layouts agree.
//!
//! Every type is laid out as `#[repr(C)]` lays it out, but for the gaps that a shader's language may add: between the
//! [fields](Field::offset) of a struct, and in a [`Type::Padded`] or a [`Type::PaddedMatrix`].

mod check;
mod layout;
pub(crate) mod names;

use std::fmt;

pub use check::{Mismatch, check};
pub(crate) use check::{as_array, letters, same_name, same_number};
pub use halcyte_hal::{SampleType, ViewDimension};
pub use layout::{ArgsLayout, Argument};

/// A number type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "named as in Rust")]
pub enum Scalar {
    U8,
    I8,
    U16,
    I16,
    F16,
    U32,
    I32,
    F32,
    U64,
    I64,
    F64,
    /// A 32-bit integer that is true unless it is zero.
    Bool,
    /// The upper half of an `F32`, which Slang calls `BFloat16`.
    Bf16,
}

impl Scalar {
    /// The size in bytes, which is also the alignment.
    pub const fn size(self) -> u32 {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 | Self::Bf16 => 2,
            Self::U32 | Self::I32 | Self::F32 | Self::Bool => 4,
            Self::U64 | Self::I64 | Self::F64 => 8,
        }
    }

    /// The kind of texture or attachment that this number is read from and written to.
    pub const fn sample_type(self) -> SampleType {
        match self {
            Self::F16 | Self::Bf16 | Self::F32 | Self::F64 => SampleType::Float,
            Self::U8 | Self::U16 | Self::U32 | Self::U64 | Self::Bool => SampleType::Uint,
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => SampleType::Sint,
        }
    }
}

/// What a shader does with a texture, or what a field of the host's allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "StorageTextureAccess")]
pub enum TextureAccess {
    /// It samples or loads it.
    Sampled,
    /// It writes a storage texture, and never reads it.
    WriteOnly,
    /// It reads and writes a storage texture.
    ReadWrite,
    /// It does that, and uses 32-bit atomics on it.
    Atomic,
    /// It takes the texels of a storage texture as `uint64_t`, with atomics or without.
    Atomic64,
}

impl TextureAccess {
    /// Whether the shader may write the texture.
    pub const fn is_storage(self) -> bool {
        !matches!(self, Self::Sampled)
    }

    /// Whether a texture that allows this also allows `other`.
    pub fn covers(self, other: Self) -> bool {
        use TextureAccess::{Atomic, ReadWrite, WriteOnly};
        self == other || matches!((self, other), (ReadWrite | Atomic, WriteOnly) | (Atomic, ReadWrite))
    }
}

/// The type of an `Args` struct or of something in it. It displays as Slang spells it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Type {
    /// One number.
    Scalar(Scalar),
    /// Two to four numbers, aligned as one of them.
    Vector(Scalar, u32),
    /// A matrix, stored one column after another.
    Matrix {
        /// The type of each number.
        scalar: Scalar,
        /// The length of a column.
        rows: u32,
        /// The number of columns.
        columns: u32,
    },
    /// A fixed number of elements.
    Array(Box<Type>, u32),
    /// Named fields.
    Struct {
        /// The struct's name, for messages.
        name: String,
        /// The fields, in the order of their offsets.
        fields: Vec<Field>,
    },
    /// `Span<T>` or `SpanMut<T>`.
    Span {
        /// `T`.
        element: Box<Type>,
        /// Whether it is a `SpanMut`.
        writable: bool,
    },
    /// `SpanRef<T>`.
    SpanRef(Box<Type>),
    /// A texture handle.
    Texture {
        /// The shape that the shader sees.
        dimension: ViewDimension,
        /// The kind of number in a texel.
        sample: SampleType,
        /// What the shader does with it.
        access: TextureAccess,
    },
    /// `TextureRef<T>`.
    TextureRef {
        /// The shape that the shader sees.
        dimension: ViewDimension,
        /// The kind of number in a texel.
        sample: SampleType,
    },
    /// A sampler handle.
    Sampler {
        /// Whether it is a `SamplerComparisonState`.
        comparison: bool,
    },
    /// `SamplerRef` or `ComparisonSamplerRef`.
    SamplerRef {
        /// Whether it is the second.
        comparison: bool,
    },
    /// The handle of a top-level acceleration structure.
    AccelerationStructure,
    /// A raw pointer. It matches a `u64` in Rust.
    Pointer,
    /// As the element of a [`Type::SpanRef`], a struct that encloses it, as in `struct Node { SpanRef<Node> children;
    /// }`.
    Enclosing,
    /// A value and the padding after it, which make this many bytes. The elements of a `float3[]` have 16 in `std430`.
    Padded(Box<Type>, u32),
    /// A matrix among a shader's constants, with padding after each column. The host gives a [`Type::Matrix`] for it.
    PaddedMatrix {
        /// The type of each number.
        scalar: Scalar,
        /// The length of a column.
        rows: u32,
        /// The number of columns.
        columns: u32,
        /// The bytes from one column to the next.
        stride: u32,
    },
    /// A span whose elements give a vertex shader its attributes. Only the host has this type.
    VertexBuffer {
        /// An attribute, or a struct of them.
        element: Box<Type>,
        /// Whether it has an element for each instance, and not for each vertex.
        per_instance: bool,
    },
}

/// One field of a struct.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Field {
    /// Its name.
    pub name: String,
    /// Bytes from the start of the struct.
    pub offset: u32,
    /// Its type.
    pub ty: Type,
    /// Where a shader declares it.
    pub location: Option<Location>,
}

impl Field {
    /// A field with no source location.
    pub fn new(name: impl Into<String>, offset: u32, ty: Type) -> Self {
        Self { name: name.into(), offset, ty, location: None }
    }
}

/// A line of a shader. It displays as `file:line`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Location {
    /// The file's name, without its folder.
    pub file: String,
    /// Counted from 1.
    pub line: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

impl Type {
    /// A struct whose fields have the offsets that `#[repr(C)]` gives them.
    pub fn structure(name: impl Into<String>, fields: Vec<(&str, Type)>) -> Self {
        let mut end = 0;
        let fields = fields.into_iter().map(|(name, ty)| {
            let offset = align_up(end, ty.align());
            end = offset.saturating_add(ty.size());
            Field::new(name, offset, ty)
        });
        Self::Struct { name: name.into(), fields: fields.collect() }
    }

    /// The size in bytes, with any padding at the end. It stops at `u32::MAX`.
    pub fn size(&self) -> u32 {
        match self {
            Self::Scalar(scalar) => scalar.size(),
            Self::Vector(scalar, len) => scalar.size().saturating_mul(*len),
            Self::Matrix { scalar, rows, columns } => scalar.size().saturating_mul(*rows).saturating_mul(*columns),
            Self::Array(element, len) => element.size().saturating_mul(*len),
            Self::Struct { fields, .. } => {
                let end = fields.iter().map(|field| field.offset.saturating_add(field.ty.size())).max();
                align_up(end.unwrap_or(0), self.align())
            }
            Self::Span { .. } | Self::VertexBuffer { .. } => 16,
            Self::Padded(_, size) => *size,
            Self::PaddedMatrix { columns, stride, .. } => stride.saturating_mul(*columns),
            Self::Enclosing => 0,
            _ => 8,
        }
    }

    /// The alignment in bytes.
    pub fn align(&self) -> u32 {
        match self {
            Self::Scalar(scalar)
            | Self::Vector(scalar, _)
            | Self::Matrix { scalar, .. }
            | Self::PaddedMatrix { scalar, .. } => scalar.size(),
            Self::Array(element, _) | Self::Padded(element, _) => element.align(),
            Self::Struct { fields, .. } => fields.iter().map(|field| field.ty.align()).max().unwrap_or(1),
            Self::Pointer => 8,
            _ => 4,
        }
    }

    /// The fields of a struct. Other types have none.
    pub fn fields(&self) -> &[Field] {
        match self {
            Self::Struct { fields, .. } => fields,
            _ => &[],
        }
    }

    /// The value in a [`Type::Padded`], or else the type itself.
    pub fn unpadded(&self) -> &Type {
        if let Self::Padded(inner, _) = self { inner } else { self }
    }

    /// Whether it is a span, a texture, a sampler or an acceleration structure: something that a command binds and
    /// tracks.
    pub fn is_resource(&self) -> bool {
        matches!(
            self,
            Self::Span { .. }
                | Self::VertexBuffer { .. }
                | Self::Texture { .. }
                | Self::Sampler { .. }
                | Self::AccelerationStructure
        )
    }

    /// Whether `test` holds for this type or one stored inside it. The elements of spans are stored elsewhere.
    pub fn contains(&self, test: impl Fn(&Type) -> bool + Copy) -> bool {
        test(self)
            || match self {
                Self::Array(element, _) | Self::Padded(element, _) => element.contains(test),
                _ => self.fields().iter().any(|field| field.ty.contains(test)),
            }
    }
}

fn align_up(offset: u32, align: u32) -> u32 {
    offset.checked_next_multiple_of(align).unwrap_or(u32::MAX)
}
