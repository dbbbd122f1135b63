//! Hooks for a frontend that works out its own barriers ahead of time, as `halcyte-graph` does.
//!
//! Such a frontend keeps a [`RecordingContext`], and records through the [`PlannedEncoder`] that this begins. It puts
//! the barriers between *scopes*, and hands each scope's ordinary [`Encoder`](crate::Encoder) to safe code, which can
//! use only what the scope names. Its *planned resources* may alias in memory, and are an error to use anywhere but in
//! a scope that names them.

mod encoder;
mod overwrite;
mod resource;
mod scope;

pub use encoder::{PlannedEncoder, RecordingContext, ScopeDesc};
pub use resource::Heap;
pub use scope::{PlannedUse, ResourceRef};
