//! What the device keeps for the commands that are made of its own shaders.

use std::sync::OnceLock;

use super::clamps::ClampReports;
use super::core::Core;
use crate::hal::{self, IndirectLayout};
use crate::{DeviceDesc, Format};

pub(crate) struct Builtins {
    pub max_workgroups: u32,
    pub max_vertices: u32,
    pub clamps: ClampReports,
    pub clamp_groups: OnceLock<hal::PipelineId>,
    pub clamp_draws: OnceLock<hal::PipelineId>,
    pub clamp_mesh_draws: OnceLock<hal::PipelineId>,
    pub gather_triangles: OnceLock<hal::PipelineId>,
    pub gather_boxes: OnceLock<hal::PipelineId>,
    /// One for each format of target.
    pub blits: Box<[OnceLock<hal::PipelineId>]>,
    /// Nearest, then linear.
    pub samplers: [OnceLock<u64>; 2],
}

impl Builtins {
    pub fn new(desc: &DeviceDesc) -> Self {
        Self {
            max_workgroups: desc.max_indirect_workgroups.unwrap_or(1 << 24),
            max_vertices: desc.max_indirect_vertices.unwrap_or(1 << 28),
            clamps: (!desc.allow_clamping).then(Default::default),
            clamp_groups: OnceLock::new(),
            clamp_draws: OnceLock::new(),
            clamp_mesh_draws: OnceLock::new(),
            gather_triangles: OnceLock::new(),
            gather_boxes: OnceLock::new(),
            blits: Format::ALL.iter().map(|_| OnceLock::new()).collect(),
            samplers: Default::default(),
        }
    }
}

impl Core {
    /// How the records of indirect draws must lie for the backend.
    pub fn indirect_layout(&self) -> IndirectLayout {
        if self.info.limits.indirect_needs_ids { IndirectLayout::WithIds } else { IndirectLayout::Plain }
    }
}
