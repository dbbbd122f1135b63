//! Compute pipelines.

use std::sync::Arc;

use halcyte::hal;

use super::stage::{Reflected, Stage};
use super::translate::{Fit, translate};
use super::{ComputePipelineDescriptor, Interface, only, pipeline};
use crate::Result;
use crate::object::Head;

handle! {
    /// A compute shader with its layout.
    ComputePipeline, ComputePipelineInner, "compute pipeline"
}

pipeline! {
    ComputePipeline, ComputePipelineInner, ComputePipelineDescriptor, "compute pipeline",
    create_compute_pipeline, try_create_compute_pipeline
}

pub(crate) struct ComputePipelineInner {
    pub head: Head,
    pub raw: hal::PipelineId,
    pub interface: Interface,
}

impl ComputePipelineInner {
    fn new(head: Head, desc: &ComputePipelineDescriptor<'_>) -> Result<Arc<Self>> {
        let device = &head.device;
        desc.cache.map(|cache| cache.get(device)).transpose()?;
        let kind = naga::ShaderStage::Compute;
        let stage = Stage::new(device, kind, desc.module, desc.entry_point, &desc.compilation_options)?;
        stage.check(|shader| check_workgroup(shader, &device.limits))?;
        let interface = Interface::new(&head, desc.layout, &[&stage])?;
        let code = translate(device, stage, &Fit::new(&interface.layout))?;
        let native = hal::ComputePipelineDesc::new(code.native())
            .label(&head.label)
            .layout(Some(interface.layout.raw))
            .robust(true);
        // SAFETY: naga validated the code against the device's features, and it has been checked against the layout.
        let raw = only(unsafe { device.hal().create_compute_pipelines(&[native]) })?;
        Ok(Arc::new(Self { head, raw, interface }))
    }
}

fn check_workgroup(shader: &Reflected<'_>, limits: &wgt::Limits) -> Result<()> {
    let size @ [x, y, z] = shader.entry().workgroup_size;
    ensure!(!size.contains(&0), Invalid, "its workgroup size is {size:?}, and has no invocations");
    ensure_limit!(x, limits, max_compute_workgroup_size_x, "the width of its workgroup");
    ensure_limit!(y, limits, max_compute_workgroup_size_y, "the height of its workgroup");
    ensure_limit!(z, limits, max_compute_workgroup_size_z, "the depth of its workgroup");
    let invocations = size.into_iter().map(u64::from).fold(1, u64::saturating_mul);
    ensure_limit!(invocations, limits, max_compute_invocations_per_workgroup, "the size of its workgroup");

    let (module, uses) = (&shader.module, shader.info.get_entry_point(0));
    let bytes: u64 = (module.global_variables.iter())
        .filter(|&(handle, variable)| variable.space == naga::AddressSpace::WorkGroup && !uses[handle].is_empty())
        .map(|(_, variable)| module.types[variable.ty].inner.try_size(module.to_ctx()).unwrap_or(u32::MAX))
        .map(|size| u64::from(size).next_multiple_of(16))
        .sum();
    ensure_limit!(bytes, limits, max_compute_workgroup_storage_size, "the size of its workgroup memory");
    Ok(())
}
