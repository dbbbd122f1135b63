//! The types and the operators that the kernels compute with.

use halcyte::Data;

use crate::pipelines::Variant;

/// A number that the kernels compute with: `u32`, `i32`, `f32`, `u64`, `i64` or `f64`.
///
/// Arithmetic on the last three needs [`SHADER_I64`](halcyte::Features::SHADER_I64) or
/// [`SHADER_F64`](halcyte::Features::SHADER_F64). Sorting them needs neither.
pub trait Number: Data + sealed::Number {}

/// How values are combined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Op {
    /// Addition, from 0. Integers wrap.
    Sum,
    /// Multiplication, from 1. Integers wrap.
    Product,
    /// The lowest, from the type's highest value or infinity. NaN is skipped.
    Min,
    /// The highest, from the type's lowest value or minus infinity. NaN is skipped.
    Max,
}

pub(crate) mod sealed {
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub enum Kind {
        Unsigned,
        Signed,
        Float,
    }

    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Type {
        /// In Slang.
        pub name: &'static str,
        pub kind: Kind,
        pub words: u32,
    }

    pub trait Number {
        const TYPE: Type;

        /// Its bits, with the low word first.
        fn words(self) -> [u32; 2];
    }
}
pub(crate) use sealed::{Kind, Type};

macro_rules! numbers {
    ($($ty:ty: $name:literal, $kind:ident, $bits:expr;)*) => {$(
        impl Number for $ty {}

        impl sealed::Number for $ty {
            const TYPE: Type = Type { name: $name, kind: Kind::$kind, words: size_of::<Self>() as u32 / 4 };

            fn words(self) -> [u32; 2] {
                split($bits(self).into())
            }
        }
    )*};
}

numbers! {
    u32: "uint", Unsigned, u64::from;
    i32: "int", Signed, i32::cast_unsigned;
    f32: "float", Float, f32::to_bits;
    u64: "uint64_t", Unsigned, std::convert::identity::<u64>;
    i64: "int64_t", Signed, i64::cast_unsigned;
    f64: "double", Float, f64::to_bits;
}

/// The low word and the high word.
pub(crate) fn split(bits: u64) -> [u32; 2] {
    [bits as u32, (bits >> 32) as u32]
}

impl Type {
    /// How many fit in one load of 16 bytes.
    pub(crate) fn pack(self) -> u32 {
        4 / self.words
    }
}

impl Variant {
    /// Defines what `numbers.slang` needs.
    pub fn number(self, ty: Type) -> Self {
        self.define("NUMBER", ty.name).define("WORDS", ty.words).flag("FLOAT", ty.kind == Kind::Float)
    }

    pub fn op(self, op: Op) -> Self {
        self.define("OPERATOR", format_args!("{op:?}"))
    }
}
