//! The building blocks of the C interface: its pointers, its enumerations, and the macros that declare the rest.

#[macro_use]
mod declare;

#[cfg(test)]
pub mod check;
mod enums;
mod features;
mod pointers;

use std::marker::PhantomData;

pub use declare::{Export, guard};
use engine::{Result, wgt};
pub use enums::*;
pub use features::Feature;
pub use pointers::*;

/// The sentinel of a count, an index, a stride or a limit that is not given.
pub const UNDEFINED: u32 = u32::MAX;
/// The sentinel of a size that reaches to the end of its buffer.
pub const WHOLE_SIZE: u64 = u64::MAX;

pub fn defined(value: u32) -> Option<u32> {
    (value != UNDEFINED).then_some(value)
}

pub fn sized(size: u64) -> Option<u64> {
    (size != WHOLE_SIZE).then_some(size)
}

/// JavaScript's `float` and `double` hold no infinity or NaN, and the header makes them errors.
pub fn finite<T: Copy + Into<f64>>(what: &str, value: T) -> Result<T> {
    if value.into().is_finite() { Ok(value) } else { Err(error!(Invalid, "{what} is {}", value.into())) }
}

/// The status of a call that raises no error on a device. The reason for a failure goes to the log.
pub fn status(result: Result<()>) -> Status {
    crate::logging::logged(result).map_or(Status::Error, |()| Status::Success)
}

/// `WGPUBool`.
#[repr(transparent)]
#[derive(Clone, Copy, Default)]
pub struct Bool(u32);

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

/// A Rust type that stands for one of the header's enumerations.
pub trait Table: Copy + PartialEq {
    /// The header's name for it, after `WGPU`.
    const NAME: &str;

    fn values() -> impl Iterator<Item = (u32, Self)>;
}

/// Any number that C gives for an enumeration.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Enum<T>(u32, PhantomData<T>);

impl<T: Table> Enum<T> {
    pub fn required(self) -> Result<T> {
        let found = T::values().find(|entry| entry.0 == self.0);
        found.map(|entry| entry.1).ok_or_else(|| error!(Invalid, "{:#x} is not a supported WGPU{}", self.0, T::NAME))
    }

    /// `None` for `Undefined`.
    pub fn optional(self) -> Result<Option<T>> {
        (self.0 != 0).then(|| self.required()).transpose()
    }

    pub fn or(self, default: T) -> Result<T> {
        Ok(self.optional()?.unwrap_or(default))
    }

    /// `None` if the header has no name for it.
    pub fn of(value: T) -> Option<Self> {
        T::values().find(|entry| entry.1 == value).map(|entry| Self(entry.0, PhantomData))
    }

    /// The values that pass a test.
    pub fn all(test: impl Fn(T) -> bool) -> Vec<Self> {
        T::values().filter(|entry| test(entry.1)).map(|entry| Self(entry.0, PhantomData)).collect()
    }
}

impl<T> Default for Enum<T> {
    fn default() -> Self {
        Self(0, PhantomData)
    }
}

/// Flags whose bits are the same in C.
pub trait FlagTable: bitflags::Flags<Bits = u32> + Copy {
    /// The header's name for them, after `WGPU`.
    const NAME: &str;
    /// Those that the header has.
    const MASK: u32;
}

macro_rules! flags {
    ($($name:ident: $flags:ident = $mask:literal;)*) => {$(
        impl FlagTable for wgt::$flags {
            const NAME: &str = stringify!($name);
            const MASK: u32 = $mask;
        }
    )*};
}

flags! {
    BufferUsage: BufferUsages = 0x3ff;
    ColorWriteMask: ColorWrites = 0xf;
    ShaderStage: ShaderStages = 0x7;
    TextureUsage: TextureUsages = 0x3f;
}

/// Any bits that C gives for `WGPUFlags`.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Flags<T>(u64, PhantomData<T>);

impl<T: FlagTable> Flags<T> {
    pub fn get(self) -> Result<T> {
        match self.0 & !u64::from(T::MASK) {
            0 => Ok(T::from_bits_retain(self.0 as u32)),
            unknown => Err(error!(Invalid, "WGPU{} has no bits {unknown:#x}", T::NAME)),
        }
    }
}

impl<T: FlagTable> From<T> for Flags<T> {
    fn from(flags: T) -> Self {
        Self((flags.bits() & T::MASK).into(), PhantomData)
    }
}

impl<T> Default for Flags<T> {
    fn default() -> Self {
        Self(0, PhantomData)
    }
}
