//! Ray-tracing shaders: what they pass to each other, and linking them into a pipeline that no ray can break.
//!
//! [`link`] checks all that is known before the shaders run. For the rest it gives each a [`RayLink`], with which its
//! [code](crate::CodeRequest::linked) skips any `TraceRay` that would reach the wrong record or go too deep.
//!
//! Linked code has one layout of the shader binding table. Each list of an instance has [`RAY_TYPES`] records in a row,
//! and a ray's type picks one of them.

mod link;

pub use self::link::{HitShaders, LinkError, Linked, RayLink, RayShaders, link};
use crate::reflect::Type;

/// How many ray types there are. `TraceRay` takes one as its contribution to the index of the hit group.
pub const RAY_TYPES: usize = 8;

/// The most miss shaders in a pipeline.
pub const MAX_MISSES: usize = 32;

/// What a ray-tracing entry point exchanges with the other stages. It leaves out what the code does not use.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct RayInterface {
    /// The payload of the ray that runs it.
    pub payload: Option<Type>,
    /// The hit attributes that it reads or, in an intersection shader, reports.
    pub attributes: Option<Type>,
    /// Each call of `TraceRay`, in the order of the code.
    pub traces: Vec<Trace>,
}

/// One call of `TraceRay`. Its numbers are `None` where they are not known until it runs.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Trace {
    /// The payload of its ray.
    pub payload: Type,
    /// The ray flags.
    pub flags: Option<u32>,
    /// The ray type.
    pub ray_type: Option<u32>,
    /// The index of the miss shader.
    pub miss: Option<u32>,
}

/// The positions of operands of `OpTraceRayKHR`.
pub(crate) mod operand {
    pub const FLAGS: usize = 1;
    pub const RAY_TYPE: usize = 3;
    pub const STRIDE: usize = 4;
    pub const MISS: usize = 5;
    pub const ORIGIN: usize = 6;
    pub const PAYLOAD: usize = 10;
}
