//! What crosses the boundary: handles, pointers and enums, and the macros that declare them for Rust and for the header.

#[macro_use]
mod declare;

mod handle;
#[cfg(test)]
pub mod header;
mod pointers;
mod values;

pub use handle::{Handle, Object, kind_of, live_handles};
pub use pointers::{Array, Bytes, BytesMut, In, Out, Plain, Text, terminated};
pub use values::{Bool, CEnum, Enum, Reserved, nonzero};

pub use crate::status::{Failure, Result, Status, guard, invalid};
