//! The checks on ray-tracing pipelines and their commands. What a table's records hold is not looked at.

use halcyte_hal::extension::*;
use halcyte_hal::*;

use super::Check;
use super::descs::aligned;
use super::list::{Checker, Use};
use super::objects::{Id, Kind, Object};

pub(super) fn desc(limits: &RayPipelineLimits, desc: &RayPipelineDesc<'_>) -> Check<Kind> {
    let (depth, most) = (desc.max_depth, limits.max_depth);
    ensure!((1..=most).contains(&depth), "its depth, {depth}, is not from 1 to {most}");
    desc.stages.iter().try_for_each(|(stage, _)| {
        ensure!(stage.is_ray_tracing(), "it has a {stage:?} shader");
        Ok::<_, String>(())
    })?;
    ensure!(desc.stages.iter().any(|(stage, _)| *stage == Stage::RayGeneration), "it has no generation shader");
    for (index, group) in desc.groups.iter().enumerate() {
        let names = |shader: Option<u32>, wanted: &[Stage]| {
            let is_wanted = |shader| desc.stages.get(shader as usize).is_some_and(|(stage, _)| wanted.contains(stage));
            ensure!(shader.is_none_or(is_wanted), "group {index} names no shader of {wanted:?}");
            Ok::<_, String>(())
        };
        match *group {
            ShaderGroup::General(shader) => names(Some(shader), &[Stage::RayGeneration, Stage::Miss])?,
            ShaderGroup::Hit { intersection, any_hit, closest_hit } => {
                names(intersection, &[Stage::Intersection])?;
                names(any_hit, &[Stage::AnyHit])?;
                names(closest_hit, &[Stage::ClosestHit])?;
            }
            _ => {}
        }
    }
    Ok(Kind::Rays { groups: desc.groups.len(), limits: *limits })
}

/// The number of a ray-tracing pipeline's groups, and its limits.
fn pipeline(object: &Object) -> Check<(usize, RayPipelineLimits)> {
    let Kind::Rays { groups, limits } = object.kind else {
        return Err(format!("{} is no ray-tracing pipeline", object.name));
    };
    Ok((groups, limits))
}

pub(super) fn handles(object: &Object, count: u32) -> Check {
    let (groups, _) = pipeline(object)?;
    ensure!((1..=groups).contains(&(count as usize)), "{count} handles are not from 1 to {groups}");
    Ok(())
}

impl Checker<'_> {
    /// An indirect command has no `size`.
    pub(super) fn trace(&mut self, id: PipelineId, args: &[u8], table: &ShaderTable, size: Option<[u32; 3]>) -> Check {
        ensure!(self.recorded.queue != Queue::Transfer, "the transfer queue does not trace rays");
        let (_, RayPipelineLimits { max_size, max_invocations, .. }) = pipeline(self.object(Id::Pipeline(id))?.1)?;
        if let Some(size) = size {
            let within = (0..3).all(|axis| (1..=max_size[axis]).contains(&size[axis]));
            ensure!(within, "the size, {size:?}, is not from 1 to {max_size:?}");
            let total: u128 = size.into_iter().map(u128::from).product();
            ensure!(total <= max_invocations.into(), "{total} invocations are more than {max_invocations}");
        }
        if let Kind::Buffer { size, memory: Memory::Device, .. } = self.object(Id::Buffer(table.buffer))?.1.kind {
            aligned("the size of the table's buffer", size, STRUCTURE_ALIGNMENT)?;
        }
        for (offset, size) in table.regions().into_iter().filter(|&(_, size)| size > 0) {
            aligned("an offset in the table", offset, SHADER_TABLE_ALIGNMENT)?;
            self.buffer(BufferRange::new(table.buffer, offset, size), Use::read(Access::COMPUTE_READ))?;
        }
        self.args(args, Access::COMPUTE_READ | Access::COMPUTE_WRITE)
    }
}
