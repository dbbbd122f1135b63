//! The one layout of the pipelines that read uniform buffers, and the bind groups that point it at staging memory.

use std::sync::OnceLock;

use halcyte_shader::pack::{MAX_UNIFORM_SIZE, UNIFORM_BUFFERS};

use super::core::{Backend, Core};
use crate::hal::extension::{BINDING_ALIGNMENT, BindGroupLayoutEntry, BindGroups, BindingResource, BindingType};
use crate::hal::{self, BindGroupId, BindGroupLayoutId, PipelineLayoutId};
use crate::{Error, Result};

const NAME: &str = "the constants of a shader";

/// One group of uniform buffers, each with a dynamic offset.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct UniformLayout {
    group: BindGroupLayoutId,
    pub pipeline: PipelineLayoutId,
}

impl UniformLayout {
    fn new(device: &dyn BindGroups) -> hal::Result<Self> {
        let entries: [_; UNIFORM_BUFFERS] = std::array::from_fn(|binding| {
            BindGroupLayoutEntry::new(binding as u32, BindingType::UniformBuffer).dynamic(true)
        });
        // SAFETY: every device takes this many, and nothing has seen a layout that is destroyed here.
        unsafe {
            let group = device.create_bind_group_layout(&entries)?;
            let pipeline =
                device.create_pipeline_layout(&[group]).inspect_err(|_| device.destroy_bind_group_layout(group))?;
            Ok(Self { group, pipeline })
        }
    }

    /// # Safety
    ///
    /// Nothing that was made with it is left.
    unsafe fn destroy(self, device: &dyn BindGroups) {
        // SAFETY: passed on to the caller.
        unsafe {
            device.destroy_pipeline_layout(self.pipeline);
            device.destroy_bind_group_layout(self.group);
        }
    }
}

impl Core {
    pub fn bind_groups(&self) -> Result<&dyn BindGroups> {
        let groups = self.hal().extension::<dyn BindGroups>();
        groups.ok_or_else(|| Error::unsupported(NAME, "a uniform buffer on this backend", "one `uniform` struct"))
    }

    pub fn uniform_layout(&self) -> Result<UniformLayout> {
        if let Some(layout) = self.backend.uniform_layout.get() {
            return Ok(*layout);
        }
        let device = self.bind_groups()?;
        let layout = UniformLayout::new(device).map_err(|error| self.fail(NAME, error))?;
        if let Err(spare) = self.backend.uniform_layout.set(layout) {
            // SAFETY: another thread was first, so nothing has seen ours.
            unsafe { spare.destroy(device) };
        }
        self.uniform_layout()
    }
}

impl Drop for Backend {
    fn drop(&mut self) {
        if let Some((layout, device)) = self.uniform_layout.take().zip(self.raw.extension::<dyn BindGroups>()) {
            // SAFETY: each chunk holds the backend, and so does the core, which has destroyed the pipelines.
            unsafe { layout.destroy(device) };
        }
    }
}

/// The bind groups of one chunk of staging memory. The range of each is another power of two.
#[derive(Default)]
pub(crate) struct UniformGroups(
    [OnceLock<BindGroupId>; (MAX_UNIFORM_SIZE as u64 / BINDING_ALIGNMENT).ilog2() as usize + 1],
);

impl UniformGroups {
    /// `range` is such a power of two, and at most the size of `chunk`.
    pub fn get(&self, core: &Core, chunk: hal::BufferId, range: u64) -> Result<BindGroupId> {
        let slot = &self.0[(range / BINDING_ALIGNMENT).ilog2() as usize];
        if let Some(group) = slot.get() {
            return Ok(*group);
        }
        let resources = [BindingResource::Buffer(hal::BufferRange::new(chunk, 0, range)); UNIFORM_BUFFERS];
        // SAFETY: the ranges are inside the chunk, which destroys the group first.
        let group = unsafe { core.bind_groups()?.create_bind_group(core.uniform_layout()?.group, &resources) };
        let group = group.map_err(|error| core.fail(NAME, error))?;
        // Only the thread that has the chunk's belt gets here.
        Ok(*slot.get_or_init(|| group))
    }

    /// # Safety
    ///
    /// The GPU is done with the chunk.
    pub unsafe fn destroy(&mut self, backend: &Backend) {
        for group in self.0.iter_mut().filter_map(OnceLock::take) {
            // SAFETY: passed on to the caller.
            backend.raw.extension::<dyn BindGroups>().inspect(|device| unsafe { device.destroy_bind_group(group) });
        }
    }
}
