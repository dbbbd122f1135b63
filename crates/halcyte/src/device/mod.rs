//! The device: the state that every handle shares. It knows only the backend's objects, and no handle or encoder.

mod background;
pub(crate) mod builtins;
pub(crate) mod clamps;
pub(crate) mod core;
mod debug;
mod future;
mod init_list;
pub(crate) mod lifetimes;
mod memory;
mod pending_writes;
pub(crate) mod pool;
mod profile;
pub(crate) mod queue;
pub(crate) mod samplers;
mod slots;
pub(crate) mod staging;
mod timestamps;
pub(crate) mod uniforms;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use halcyte_shader::CompilerOptions;

use self::core::Core;
pub use debug::{FaultReport, ShaderFault};
pub use future::Reached;
pub use halcyte_shader::report::FaultKind;
pub use memory::{LabelUsage, MemoryReport};
pub use queue::Point;

use crate::{AdapterInfo, Features, Format, FormatSupport, Limits, MemoryHint, hal};

/// How to open a [`Device`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DeviceDesc {
    pub(crate) memory_hint: MemoryHint,
    pub(crate) memory_budget: Option<u64>,
    pub(crate) driver_budget_share: Option<f32>,
    pub(crate) max_indirect_workgroups: Option<u32>,
    pub(crate) max_indirect_vertices: Option<u32>,
    pub(crate) allow_clamping: bool,
    pub(crate) cache_dir: Option<PathBuf>,
    pub(crate) compiler: CompilerOptions,
    pub(crate) debug: Option<bool>,
    pub(crate) with: Features,
    pub(crate) without: Features,
    pub(crate) profile: Option<bool>,
}

impl DeviceDesc {
    setters! {
        /// How to trade memory for speed.
        memory_hint: MemoryHint,
        /// The most bytes that buffers and textures may take. Past it, creating one is an error. With their padding
        /// and the free parts of the blocks that they share, they may take an eighth more, or 16 MiB if that is more.
        memory_budget: u64,
        /// The share of the driver's budget for the GPU's own memory, from 0 to 1, past which creating a resource is an
        /// error. Without it the driver decides, and may page memory out.
        driver_budget_share: f32,
        /// The most workgroups that one indirect dispatch runs, so that a wild count cannot hang the GPU. The default
        /// is 2²⁴.
        max_indirect_workgroups: u32,
        /// The most vertices, times instances, that one indirect draw has. The default is 2²⁸.
        max_indirect_vertices: u32,
        /// Lets indirect counts and the indices of bottom levels be clamped with no
        /// [`Error::Clamped`](crate::Error::Clamped), for a program that relies on it. That also saves a small copy at
        /// the end of each encoder that has them.
        allow_clamping: bool,
        /// Those of [`Features::ON_REQUEST`] to enable, where the adapter has them. All other features are on by default.
        with: Features,
        /// Features to do without, as if the adapter lacked them. Some drivers take tens of milliseconds to open the
        /// compute or the transfer queue, and hundreds for ray queries.
        without: Features,
        /// How shaders are compiled.
        compiler: CompilerOptions,
        /// Makes the shaders that this device compiles report each access past the end of a span, and each stale
        /// reference. Faults are logged, and [`Device::take_faults`] gives them. Unless this is called,
        /// `HALCYTE_DEBUG=1` turns it on. It slows shaders, and runs the compute queue's work on the main queue.
        debug: bool,
        /// Measures the GPU time of each dispatch, render pass and debug group, for [`Device::take_profile`]. Unless
        /// this is called, `HALCYTE_PROFILE=trace.json` turns it on, and writes a trace there. It needs
        /// [`Features::TIMESTAMPS`], and runs the transfer queue's work on the main queue.
        profile: bool,
    }

    /// Keeps compiled shaders and pipelines in this folder. A damaged or foreign file there is ignored.
    /// Pipelines are saved by [`Device::save_pipeline_cache`].
    #[must_use]
    pub fn cache_dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.cache_dir = Some(dir.into());
        self
    }
}

/// A logical device: an open GPU with its queues, which creates everything else. Clones are the same device, and any
/// thread may use it at any time.
///
/// Each `create_` method takes a description. [`buffer`](Self::buffer), [`buffer_from`](Self::buffer_from) and
/// [`compute_pipeline`](Self::compute_pipeline) are short for those with the default one.
///
/// It closes when it and all that was made from it are dropped, and that last drop blocks until the GPU is idle.
#[derive(Clone)]
#[doc(alias("VkDevice", "ID3D12Device", "MTLDevice", "Context"))]
pub struct Device {
    pub(crate) core: Arc<Core>,
}

impl Device {
    /// The backend's device, for its extensions and native handles.
    pub fn hal(&self) -> &dyn hal::Device {
        self.core.hal()
    }

    /// What the device is and what it offers.
    pub fn info(&self) -> &AdapterInfo {
        &self.core.info
    }

    /// Its optional features. All of it is enabled.
    pub fn features(&self) -> Features {
        self.info().features
    }

    /// Its limits.
    pub fn limits(&self) -> &Limits {
        &self.info().limits
    }

    /// What can be done with a format.
    pub fn format_support(&self, format: Format) -> FormatSupport {
        self.hal().format_support(format)
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.core.id == other.core.id
    }
}

impl Eq for Device {}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Device").field("backend", &self.info().backend).field("name", &self.info().name).finish()
    }
}
