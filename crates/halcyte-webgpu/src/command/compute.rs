//! Compute passes. Each dispatch is a usage scope, and is recorded as it comes.

use std::fmt;

use halcyte::frontend::ImplicitReads;
use halcyte::hal::abi::INLINE_ARGS_SIZE;
use halcyte::hal::extension::BindPoint;
use halcyte::hal::{Access, PipelineId};

use super::indirect::Source;
use super::queries::Timestamps;
use super::recorder::{Recorder, Workspace, binding_commands};
use super::scope::COMPUTE;
use super::{CommandEncoder, Pass, PassTimestampWrites, close_group};
use crate::{BindGroup, Buffer, ComputePipeline, Error, Label, QuerySet, Result};

/// A compute pass to begin.
#[derive(Clone, Copy, Debug, Default)]
pub struct ComputePassDescriptor<'a> {
    /// Its name.
    pub label: Label<'a>,
    /// Where the times of its start and end go.
    pub timestamp_writes: Option<PassTimestampWrites<'a>>,
}

/// Records dispatches. Its encoder is locked until it [ends](Self::end), which dropping it does not do.
#[doc(alias = "GPUComputePassEncoder")]
pub struct ComputePass(Pass<PassState>);

struct PassState {
    timestamps: Timestamps,
    /// Its position, its id, and the bytes of immediates that it reads.
    pipeline: Option<(u32, PipelineId, usize)>,
    immediates: [u8; INLINE_ARGS_SIZE],
    implicit: ImplicitReads,
}

impl PassState {
    /// Checks the state for a dispatch, and gives the backend what has changed.
    #[inline(always)]
    fn prepare(&mut self, recorder: &mut Recorder) -> Result<(PipelineId, usize)> {
        let Some((position, id, size)) = self.pipeline else { bail!(State, "no pipeline is set") };
        // Zeroing what was discarded takes a render pass, after which the groups must be set again.
        while recorder.work.binder.changed {
            self.flush(recorder, position)?;
        }
        Ok((id, size))
    }

    fn flush(&mut self, recorder: &mut Recorder, position: u32) -> Result<()> {
        let (list, Workspace { used, binder, scope, .. }) = recorder.parts();
        let pipeline = &used.compute_pipelines[position as usize];
        // SAFETY: the group and its resources are held, and it has this layout and was given these offsets.
        let set = |slot, group, offsets: &[u32]| unsafe { binding_commands(list).set_bind_group(slot, group, offsets) };
        binder.flush(used, (&pipeline.head, &pipeline.interface), BindPoint::Compute, set)?;
        scope.clear();
        self.implicit = ImplicitReads::None;
        for position in binder.positions(&pipeline.interface.layout.keys) {
            let group = &used.groups[position as usize];
            scope.groups.extend(group.has_writable().then_some(position));
            if group.has_constant() {
                self.implicit = ImplicitReads::Refs(Access::COMPUTE_READ);
            }
        }
        recorder.resolve_scope(COMPUTE)
    }
}

impl CommandEncoder {
    /// Begins a compute pass.
    pub fn begin_compute_pass(&self, desc: &ComputePassDescriptor<'_>) -> ComputePass {
        ComputePass(self.begin_pass("compute pass", desc.label, |recorder, device| {
            let timestamps = recorder.pass_timestamps(device, desc.timestamp_writes.as_ref())?;
            recorder.begin_timed(&timestamps);
            Ok(PassState { timestamps, pipeline: None, immediates: [0; _], implicit: ImplicitReads::None })
        }))
    }
}

impl ComputePass {
    /// Sets the pipeline.
    #[inline]
    pub fn set_pipeline(&mut self, pipeline: &ComputePipeline) {
        self.0.record("set_pipeline", |recorder, state, device| {
            let pipeline = pipeline.get(device)?;
            let position = recorder.work.used.compute_pipeline(pipeline)?;
            let new = Some((position, pipeline.raw, pipeline.interface.immediate_bytes as usize));
            recorder.work.binder.changed |= std::mem::replace(&mut state.pipeline, new) != new;
            Ok(())
        });
    }

    /// Sets a bind group, with one offset for each dynamic binding in their order, or unsets it.
    #[inline]
    pub fn set_bind_group(&mut self, index: u32, group: Option<&BindGroup>, offsets: &[u32]) {
        self.0.record("set_bind_group", |recorder, _, device| {
            let Workspace { used, binder, .. } = &mut *recorder.work;
            binder
                .set_group((used, device), index, group, offsets)?
                .map_or(Ok(()), |position| used.hold_writable(position))
        });
    }

    /// Sets whole words of the immediates (push constants).
    #[inline]
    pub fn set_immediates(&mut self, offset: u32, data: &[u8]) {
        self.0.record("set_immediates", |recorder, state, device| {
            recorder.work.binder.set_immediates(device, offset, data)?;
            state.immediates[offset as usize..][..data.len()].copy_from_slice(data);
            Ok(())
        });
    }

    /// Dispatches workgroups.
    #[inline]
    pub fn dispatch_workgroups(&mut self, x: u32, y: u32, z: u32) {
        self.0.record("dispatch_workgroups", |recorder, state, device| {
            let (pipeline, size) = state.prepare(recorder)?;
            ensure_limit!(x.max(y).max(z), device.limits, max_compute_workgroups_per_dimension, "the largest count");
            if x.min(y).min(z) > 0 {
                let (list, work) = recorder.parts();
                work.hazards.command(list, &work.scope.accesses, state.implicit);
                // SAFETY: the pipeline has its groups, which are held and ready, and the counts are in range.
                unsafe { list.dispatch(pipeline, &state.immediates[..size], [x, y, z]) };
            }
            Ok(())
        });
    }

    /// Dispatches as many workgroups as three `u32`s in a buffer say, or none if one passes the limit.
    pub fn dispatch_workgroups_indirect(&mut self, buffer: &Buffer, offset: u64) {
        self.0.record("dispatch_workgroups_indirect", |recorder, state, device| {
            let buffer = buffer.get(device)?;
            let source = Source::new(buffer, offset, 12)?;
            recorder.work.used.buffer(buffer, false)?;
            let counts = recorder.validate_dispatch(source)?;
            recorder.work.binder.disturb();
            let (pipeline, size) = state.prepare(recorder)?;
            let (list, Workspace { scope, hazards, .. }) = recorder.parts();
            scope.check_read(buffer)?;
            scope.accesses.push(counts.access(Access::INDIRECT, halcyte::hal::State::Read));
            hazards.command(list, &scope.accesses, state.implicit);
            scope.accesses.pop();
            // SAFETY: as for a direct one, and the counts were validated on the GPU.
            unsafe {
                list.dispatch_indirect(pipeline, &state.immediates[..size], counts.range.buffer, counts.range.offset)
            };
            Ok(())
        });
    }

    /// Writes the time at which all earlier commands have finished.
    pub fn write_timestamp(&mut self, set: &QuerySet, index: u32) {
        self.0.record("write_timestamp", |recorder, _, device| {
            recorder.checked_timestamp(device, wgt::Features::TIMESTAMP_QUERY_INSIDE_PASSES, set, index)
        });
    }

    /// Starts counting pipeline statistics. They include the workgroup that validates each indirect dispatch.
    pub fn begin_pipeline_statistics_query(&mut self, set: &QuerySet, index: u32) {
        self.0.record("begin_pipeline_statistics_query", |recorder, _, device| {
            let (list, work) = recorder.parts();
            let position = work.begin_statistics(device, set, index)?;
            let set = work.used.query_sets[position as usize].raw;
            work.queries.push((position, index));
            // SAFETY: the set is held and has this query, no other is counting, and the pass does not end before it.
            unsafe {
                list.reset_queries(set, index..index + 1);
                list.begin_statistics_query(set, index);
            }
            Ok(())
        });
    }

    /// Stops counting them.
    pub fn end_pipeline_statistics_query(&mut self) {
        self.0.record("end_pipeline_statistics_query", |recorder, _, _| {
            let (set, index) = recorder.work.end_statistics()?;
            // SAFETY: it began in this list, outside any pass of the backend.
            unsafe { recorder.list().end_statistics_query(set, index) };
            Ok(())
        });
    }

    /// Opens a group of commands that tools show.
    pub fn push_debug_group(&mut self, label: &str) {
        self.0.record("push_debug_group", |recorder, _, _| {
            recorder.work.pass_groups += 1;
            // SAFETY: the pass does not end with it open.
            unsafe { recorder.list().push_debug_group(label) };
            Ok(())
        });
    }

    /// Closes the innermost group.
    pub fn pop_debug_group(&mut self) {
        self.0.record("pop_debug_group", |recorder, _, _| {
            // SAFETY: one is open.
            close_group(&mut recorder.work.pass_groups).map(|()| unsafe { recorder.list().pop_debug_group() })
        });
    }

    /// Leaves a mark that tools show.
    pub fn insert_debug_marker(&mut self, label: &str) {
        self.push_debug_group(label);
        self.pop_debug_group();
    }

    /// Fails it, for a binding that has itself refused a command.
    pub fn fail(&mut self, error: Error) {
        self.0.record("a command", |_, _, _| Err(error));
    }

    /// Ends it, and unlocks its encoder.
    pub fn end(&mut self) {
        self.0.end(|recorder, state, _| {
            recorder.end_timed(&state.timestamps);
            Ok(())
        });
    }
}

impl fmt::Debug for ComputePass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a compute pass of {}", self.0.encoder)
    }
}
