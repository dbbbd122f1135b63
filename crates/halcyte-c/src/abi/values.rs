//! Values that C may have given any bits.

use std::marker::PhantomData;

use super::{Plain, Result, invalid};

/// C's `bool`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Bool(u8);

impl Bool {
    pub fn get(self) -> bool {
        self.0 != 0
    }
}

impl From<bool> for Bool {
    fn from(value: bool) -> Self {
        Self(value.into())
    }
}

// SAFETY: it is a number.
unsafe impl Plain for Bool {}

/// Room for later fields, whose zeros will be their defaults. The last word can become a pointer to more.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Reserved<const N: usize = 4>([u64; N]);

// SAFETY: it is numbers.
unsafe impl<const N: usize> Plain for Reserved<N> {
    fn is_known(&self) -> bool {
        self.0 == [0; N]
    }
}

/// A Rust enum that C knows by numbers.
pub trait CEnum: Copy + PartialEq + 'static {
    const NAME: &str;
    /// The number of the first of `VALUES`.
    const FIRST: u32;
    const VALUES: &[Self];
}

/// The number of a variant of `T`, or any other.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub struct Enum<T>(u32, PhantomData<T>);

// SAFETY: it is a number.
unsafe impl<T: CEnum> Plain for Enum<T> {}

impl<T> Enum<T> {
    pub const ZERO: Self = Self(0, PhantomData);
}

impl<T: CEnum> Enum<T> {
    /// The variant, or `None` for a 0 that stands for none.
    #[inline]
    pub fn optional(self) -> Result<Option<T>> {
        if self.0 < T::FIRST { Ok(None) } else { self.get().map(Some) }
    }

    pub fn or(self, default: T) -> Result<T> {
        Ok(self.optional()?.unwrap_or(default))
    }

    #[inline]
    pub fn get(self) -> Result<T> {
        T::VALUES.get(self.0.wrapping_sub(T::FIRST) as usize).copied().ok_or_else(|| self.unknown())
    }

    #[cold]
    fn unknown(self) -> super::Failure {
        match self.0 {
            0 => invalid(format!("a Halcyte{} must be given: it has no default here", T::NAME)),
            value => invalid(format!("{value} is not a value of Halcyte{}", T::NAME)),
        }
    }
}

/// A variant that C does not know becomes 0.
impl<T: CEnum> From<T> for Enum<T> {
    fn from(value: T) -> Self {
        Self(T::VALUES.iter().position(|known| *known == value).map_or(0, |index| index as u32 + T::FIRST), PhantomData)
    }
}

/// A number whose 0 stands for a default.
pub fn nonzero<T: Default + PartialEq>(value: T) -> Option<T> {
    (value != T::default()).then_some(value)
}
