//! Specialization constants, whose values are chosen when a pipeline is created.

use std::fmt;

/// The value of a specialization constant.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "named as in Rust")]
pub enum Value {
    U32(u32),
    I32(i32),
    F32(f32),
    Bool(bool),
}

macro_rules! value_from {
    ($($variant:ident($ty:ty)),*) => {$(
        impl From<$ty> for Value {
            fn from(value: $ty) -> Self {
                Self::$variant(value)
            }
        }
    )*};
}
value_from!(U32(u32), I32(i32), F32(f32), Bool(bool));

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::U32(value) => write!(f, "{value}"),
            Self::I32(value) => write!(f, "{value}"),
            Self::F32(value) => write!(f, "{value:?}"),
            Self::Bool(value) => write!(f, "{value}"),
        }
    }
}

impl Value {
    pub(crate) fn bits(self) -> u32 {
        match self {
            Self::U32(value) => value,
            Self::I32(value) => value.cast_unsigned(),
            Self::F32(value) => value.to_bits(),
            Self::Bool(value) => value.into(),
        }
    }

    /// A value of this one's type.
    pub(crate) fn with_bits(self, bits: u32) -> Self {
        match self {
            Self::U32(_) => Self::U32(bits),
            Self::I32(_) => Self::I32(bits.cast_signed()),
            Self::F32(_) => Self::F32(f32::from_bits(bits)),
            Self::Bool(_) => Self::Bool(bits != 0),
        }
    }

    pub(crate) fn type_name(self) -> &'static str {
        match self {
            Self::U32(_) => "uint",
            Self::I32(_) => "int",
            Self::F32(_) => "float",
            Self::Bool(_) => "bool",
        }
    }

    /// The same number in the type of `like`. An integer converts where that is exact, since a bare `64` is an `i32`.
    pub(crate) fn convert(self, like: Self) -> Option<Self> {
        let integer = match (self, like) {
            (Self::F32(_), Self::F32(_)) | (Self::Bool(_), Self::Bool(_)) => return Some(self),
            (Self::U32(value), _) => i64::from(value),
            (Self::I32(value), _) => i64::from(value),
            _ => return None,
        };
        match like {
            Self::U32(_) => integer.try_into().ok().map(Self::U32),
            Self::I32(_) => integer.try_into().ok().map(Self::I32),
            Self::F32(_) => (integer as f32 as i64 == integer).then_some(Self::F32(integer as f32)),
            Self::Bool(_) => None,
        }
    }
}

/// A specialization constant, which Slang declares as `[SpecializationConstant] const uint NAME = 64;`.
#[doc(alias("SpecializationConstant", "override", "function_constant"))]
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Constant {
    /// Its name.
    pub name: String,
    /// The value in the source, which also gives its type.
    pub default: Value,
    /// Its `SpecId` in SPIR-V.
    pub(crate) id: u32,
}

impl Constant {
    /// A constant for a [`LibraryBuilder`](crate::LibraryBuilder). `id` is its `SpecId` in SPIR-V, and the index of its
    /// function constant in MSL.
    pub fn new(name: impl Into<String>, id: u32, default: impl Into<Value>) -> Self {
        Self { name: name.into(), default: default.into(), id }
    }
}
