//! Optional parts of the interface, and the way to ask for them.
//!
//! An extension is any type, usually a trait object, that a device or a list hands out on request. So a new one needs
//! no change to the core traits, and may live in any crate. A backend offers its own type in the same way, which is
//! how native handles are reached. A layer hides every extension that it does not pass on.
//!
//! ```
//! use halcyte_hal::{Device, extension::Presentation};
//!
//! fn can_present(device: &dyn Device) -> bool {
//!     device.extension::<dyn Presentation>().is_some()
//! }
//! ```

mod aliasing;
mod bindings;
mod mesh;
mod present;
mod ray;
mod ray_pipeline;

use std::any::TypeId;
use std::marker::PhantomData;

pub use aliasing::*;
pub use bindings::*;
pub use mesh::*;
pub use present::*;
pub use ray::*;
pub use ray_pipeline::*;

use crate::{CommandList, Device};

/// The type that was asked for, and where the asker keeps an `Option` of a reference to it.
struct Wanted {
    ty: TypeId,
    answer: *mut (),
}

impl Wanted {
    fn new<T: ?Sized + 'static, R>(answer: &mut Option<R>) -> Self {
        Self { ty: TypeId::of::<T>(), answer: std::ptr::from_mut(answer).cast() }
    }
}

/// A request for one extension of a [`Device`].
///
/// An implementation answers it or passes it on, and does not exchange it with another request.
pub struct Request<'a>(Wanted, PhantomData<fn(&'a ()) -> &'a ()>);

impl<'a> Request<'a> {
    /// Whether `T` is what was asked for.
    pub fn wants<T: ?Sized + 'static>(&self) -> bool {
        self.0.ty == TypeId::of::<T>()
    }

    /// Answers the request, if it is for `T`.
    pub fn offer<T: ?Sized + 'static>(&mut self, extension: &'a T) -> &mut Self {
        if self.wants::<T>() {
            // SAFETY: only `extension::<T>` makes a request for `T`, pointing at an `Option<&'a T>` that outlives it.
            // The request is invariant in `'a`, so the reference lives as long as the asker expects.
            unsafe { *self.0.answer.cast::<Option<&'a T>>() = Some(extension) };
        }
        self
    }
}

/// A request for one extension of a [`CommandList`].
pub struct RequestMut<'a>(Wanted, PhantomData<fn(&'a ()) -> &'a ()>);

impl<'a> RequestMut<'a> {
    /// Whether `T` is what was asked for. Ask first, since a list can be lent only once.
    pub fn wants<T: ?Sized + 'static>(&self) -> bool {
        self.0.ty == TypeId::of::<T>()
    }

    /// Answers the request, if it is for `T`.
    pub fn offer<T: ?Sized + 'static>(&mut self, extension: &'a mut T) {
        if self.wants::<T>() {
            // SAFETY: as in `Request::offer`, with an `Option<&'a mut T>`.
            unsafe { *self.0.answer.cast::<Option<&'a mut T>>() = Some(extension) };
        }
    }
}

impl dyn Device {
    /// The device's extension of type `T`, if it has one.
    pub fn extension<T: ?Sized + 'static>(&self) -> Option<&T> {
        let mut answer: Option<&T> = None;
        self.extensions(&mut Request(Wanted::new::<T, _>(&mut answer), PhantomData));
        answer
    }
}

impl dyn CommandList {
    /// The list's extension of type `T`, if it has one.
    pub fn extension<T: ?Sized + 'static>(&mut self) -> Option<&mut T> {
        let mut answer: Option<&mut T> = None;
        self.extensions(&mut RequestMut(Wanted::new::<T, _>(&mut answer), PhantomData));
        answer
    }
}
