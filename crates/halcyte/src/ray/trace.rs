//! The commands that run ray-tracing pipelines. To the hazard tracker they are dispatches.

use super::RayPipeline;
use crate::builtin::{ClampedCommand, single};
use crate::encoder::Recorder;
use crate::encoder::arguments::Inline;
use crate::error::check_box;
use crate::hal::extension::TraceCommands;
use crate::hal::{Access, State};
use crate::pipeline::{RayGroups, Typed};
use crate::track::ImplicitReads;
use crate::{Args, Encoder, Result, Span};

/// How many invocations count as one of [`DeviceDesc::max_indirect_workgroups`](crate::DeviceDesc::max_indirect_workgroups).
const WORKGROUP: u32 = 64;

fn groups(pipeline: &Typed) -> &RayGroups {
    pipeline.ray_groups.as_deref().expect("a ray-tracing pipeline has its groups")
}

impl Recorder {
    /// Records the barrier for the command that was bound last, and then `record`.
    fn trace(&mut self, implicit: ImplicitReads, record: impl FnOnce(&mut dyn TraceCommands)) {
        // The pipeline is this device's, so its lists have the extension.
        if let Some(commands) = self.synchronize_accesses(implicit).extension::<dyn TraceCommands>() {
            record(commands);
        }
    }
}

impl Encoder {
    /// Runs the pipeline's generation shader this many times along each axis, on the main or the compute queue.
    ///
    /// It builds the shader binding table from the [`TopLevel`](crate::TopLevel) in `args`.
    ///
    /// # Errors
    ///
    /// Those of [`dispatch`](Self::dispatch), with [`Error::Limit`](crate::Error::Limit) for a size past the
    /// [limits](crate::Device::ray_pipeline_limits). [`Error::Invalid`](crate::Error::Invalid) if the top level names a
    /// hit group that the pipeline lacks or has for the other kind of geometry, or if two top levels differ in their
    /// hit groups.
    #[doc(alias("vkCmdTraceRaysKHR", "DispatchRays"))]
    pub fn trace_rays<A: Args>(&mut self, pipeline: &RayPipeline<A::Static>, args: &A, size: [u32; 3]) -> Result<()> {
        let ((core, recorder), pipeline, mut inline) = (self.parts(), &pipeline.inner, Inline::uninit());
        let groups = groups(pipeline);
        let what = ["the number of invocations along one axis", "the number of invocations"];
        check_box(pipeline.name(), what, size, groups.limits.max_size, groups.limits.max_invocations)?;
        let (bytes, implicit) = recorder.bind_compute(core, pipeline, args, &mut inline)?;
        let table = recorder.stage_table(core, pipeline, groups, args)?;
        if !size.contains(&0) {
            // SAFETY: the arguments match the pipeline, and the size is within the limits. The table has a group of the
            // right kind for each list that the top level can hold, and linked code keeps its rays to those.
            recorder.trace(implicit, |list| unsafe { list.trace_rays(pipeline.id, bytes, &table, size) });
        }
        Ok(())
    }

    /// As [`trace_rays`](Self::trace_rays), with the size that the one element of `size` has when the GPU gets there.
    ///
    /// That is clamped to the [limits](crate::Device::ray_pipeline_limits), and to 64 invocations for each of
    /// [`DeviceDesc::max_indirect_workgroups`](crate::DeviceDesc::max_indirect_workgroups). If that leaves out any, a
    /// later wait gives [`Error::Clamped`](crate::Error::Clamped).
    ///
    /// # Errors
    ///
    /// As there, and [`Error::SizeMismatch`](crate::Error::SizeMismatch) unless `size` has one element.
    #[doc(alias = "vkCmdTraceRaysIndirectKHR")]
    pub fn trace_rays_indirect<A: Args>(
        &mut self,
        pipeline: &RayPipeline<A::Static>,
        args: &A,
        size: Span<'_, [u32; 3]>,
    ) -> Result<()> {
        let ((core, recorder), pipeline, mut inline) = (self.parts(), &pipeline.inner, Inline::uninit());
        let (groups, size) = (groups(pipeline), single(size, "the length of the span that holds the size")?);
        let (bytes, implicit) = recorder.bind_compute(core, pipeline, args, &mut inline)?;
        let table = recorder.stage_table(core, pipeline, groups, args)?;
        let in_all = groups.limits.max_invocations.min(core.builtins.max_workgroups.saturating_mul(WORKGROUP));
        let clamped = recorder.clamp_counts(core, ClampedCommand::Trace, &size, groups.limits.max_size, in_all)?;
        recorder.accesses.push(clamped.access(Access::INDIRECT, State::Read));
        let (buffer, offset) = (clamped.range.buffer, clamped.range.offset);
        // SAFETY: as in `trace_rays`, and the kernel has put the size within the limits.
        recorder
            .trace(implicit, |list| unsafe { list.trace_rays_indirect(pipeline.id, bytes, &table, buffer, offset) });
        Ok(())
    }
}
