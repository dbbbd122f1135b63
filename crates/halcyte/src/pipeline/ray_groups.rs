//! What a ray-tracing pipeline keeps for its shader binding tables.

use crate::hal::extension::{RayPipelineLimits, ShaderGroupHandle};

pub(crate) struct RayGroups {
    pub generation: ShaderGroupHandle,
    pub misses: Vec<ShaderGroupHandle>,
    pub hit_groups: Vec<HitHandles>,
    /// Whether any of its shaders traces a ray.
    pub traces: bool,
    pub limits: RayPipelineLimits,
}

/// One hit group.
pub(crate) struct HitHandles {
    /// Whether it has an intersection shader.
    pub boxes: bool,
    /// One for each ray type that the pipeline traces.
    pub handles: Vec<ShaderGroupHandle>,
}
