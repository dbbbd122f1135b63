//! The backend interface, or hardware abstraction layer (HAL), of Halcyte: unsafe, untracked, and close to the native APIs.
//!
//! A backend implements four traits: [`Instance`], [`Adapter`], [`Device`] and [`CommandList`]. Anything optional is
//! an [extension]. A frontend, such as the safe `halcyte` crate, calls them and upholds their contracts.
//!
//! # The contract of every `unsafe` method
//!
//! - Each id was made by this device and has not been destroyed.
//! - Nothing is destroyed while submitted work uses it, or while a list that names it may yet be submitted.
//! - Every range lies inside its resource and is not empty. Every value is within the device's [`Limits`], and every
//!   format and option is one that its [`Features`] and [`FormatSupport`] offer.
//! - Each resource is in the [`State`] that its use needs, and hazards are separated by a [`Barrier`].
//!
//! New memory holds unspecified bytes. After [`Error::DeviceLost`] every method may still be called: those that can
//! fail return that error, and the others do no harm.

/// Gives a descriptor one builder method for each listed field.
macro_rules! setters {
    ($($field:ident: $ty:ty),* $(,)?) => {$(
        #[doc = concat!("Sets [`", stringify!($field), "`](#structfield.", stringify!($field), ").")]
        #[must_use]
        #[inline]
        pub fn $field(mut self, $field: $ty) -> Self {
            self.$field = $field.into();
            self
        }
    )*};
}

pub mod abi;
mod adapter;
mod barrier;
mod command;
mod device;
mod error;
pub mod extension;
mod format;
mod id;
mod matrix;
mod pass;
mod pipeline;
mod resource;
pub mod stream;
pub mod util;
mod validation;
mod vertex;

pub use adapter::*;
pub use barrier::*;
pub use command::*;
pub use device::*;
pub use error::*;
pub use format::*;
pub use id::*;
pub use matrix::*;
pub use pass::*;
pub use pipeline::*;
pub use resource::*;
pub use validation::*;
pub use vertex::*;
