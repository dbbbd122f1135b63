//! Writing and resolving queries, and what tools see of a pass.

use halcyte::hal::{self, Access, QueryKind, State};

use super::CommandEncoder;
use super::recorder::{Recorder, Workspace};
use crate::device::DeviceInner;
use crate::error::check_aligned;
use crate::{Buffer, QuerySet, Result};

/// The queries that get the times of a pass's start and end. There is at least one, and they differ.
#[derive(Clone, Copy, Debug)]
pub struct PassTimestampWrites<'a> {
    /// Their set.
    pub query_set: &'a QuerySet,
    /// The one for the start.
    pub beginning_of_pass_write_index: Option<u32>,
    /// The one for the end.
    pub end_of_pass_write_index: Option<u32>,
}

/// The position of a set, and the indices for the start and the end.
#[derive(Default)]
pub(super) struct Timestamps(u32, [Option<u32>; 2]);

impl Recorder {
    pub(super) fn pass_timestamps(
        &mut self,
        device: &DeviceInner,
        writes: Option<&PassTimestampWrites<'_>>,
    ) -> Result<Timestamps> {
        let Some(writes) = writes else { return Ok(Timestamps::default()) };
        let (set, indices) =
            (writes.query_set.get(device)?, [writes.beginning_of_pass_write_index, writes.end_of_pass_write_index]);
        ensure!(indices[0] != indices[1], Invalid, "its timestamps need at least one index, and may not share one");
        indices.iter().flatten().try_for_each(|&index| set.check_query(QueryKind::Timestamp, index))?;
        Ok(Timestamps(self.work.used.query_set(set)?, indices))
    }

    /// Opens a pass's label, and writes the time of its start.
    #[inline]
    pub(super) fn begin_timed(&mut self, timestamps: &Timestamps) {
        let (list, work) = self.parts();
        if !work.pass_label.is_empty() {
            // SAFETY: `end_timed` closes it, or else the list is never ended.
            unsafe { list.push_debug_group(&work.pass_label) };
        }
        timestamps.1[0].into_iter().for_each(|index| self.write_timestamp(timestamps.0, index));
    }

    #[inline]
    pub(super) fn end_timed(&mut self, timestamps: &Timestamps) {
        timestamps.1[1].into_iter().for_each(|index| self.write_timestamp(timestamps.0, index));
        if !self.work.pass_label.is_empty() {
            // SAFETY: `begin_timed` opened it.
            unsafe { self.list().pop_debug_group() };
        }
    }

    fn write_timestamp(&mut self, position: u32, index: u32) {
        let set = self.work.used.query_sets[position as usize].raw;
        self.work.queries.push((position, index));
        // SAFETY: the set is held and has this timestamp, and no pass of the backend is open.
        unsafe {
            self.list().reset_queries(set, index..index + 1);
            self.list().write_timestamp(set, index);
        }
    }

    pub(super) fn checked_timestamp(
        &mut self,
        device: &DeviceInner,
        needs: wgt::Features,
        set: &QuerySet,
        index: u32,
    ) -> Result<()> {
        device.require(needs)?;
        let set = set.get(device)?;
        set.check_query(QueryKind::Timestamp, index)?;
        self.work.used.query_set(set).map(|position| self.write_timestamp(position, index))
    }

    /// Resets the queries that a render pass writes inside itself, before it begins.
    #[inline]
    pub(super) fn reset_pass_queries(&mut self, timestamps: &Timestamps) -> Result<()> {
        let (list, work) = self.parts();
        if work.pass_queries.is_empty() {
            return Ok(());
        }
        if let Some(index) = timestamps.1[0].filter(|&index| work.pass_queries.contains(&(timestamps.0, index))) {
            bail!(State, "the pass has used query {index} for its start already");
        }
        let start = work.queries.len();
        work.queries.extend(work.pass_queries.drain());
        work.queries[start..].sort_unstable();
        for (position, run) in runs(&work.queries[start..]) {
            // SAFETY: the set is held and has these queries, and no pass of the backend is open.
            unsafe { list.reset_queries(work.used.query_sets[position as usize].raw, run) };
        }
        Ok(())
    }

    /// Copies the results of the queries that were written to their sets' buffers.
    pub(super) fn resolve_queries(&mut self) -> Result<()> {
        let mut written = std::mem::take(&mut self.work.queries);
        written.sort_unstable();
        written.dedup();
        for (position, run) in runs(&written) {
            let set = self.work.used.query_sets[position as usize].clone();
            let bytes = set.bytes(&run);
            let scratch = self.commands.scratch(bytes.end - bytes.start, wgt::QUERY_RESOLVE_BUFFER_ALIGNMENT)?;
            let target = self.copy_target(&set.results, &bytes, true)?;
            // SAFETY: this list wrote each query, and the scratch memory is aligned for their results.
            unsafe {
                let list = self.synchronize(&[scratch.access(Access::COPY_WRITE, State::CopyTarget)]);
                let hal::BufferRange { buffer, offset, .. } = scratch.range;
                match set.kind {
                    QueryKind::Statistics(counters) => list.resolve_statistics(set.raw, counters, run, buffer, offset),
                    _ => list.resolve_queries(set.raw, run, buffer, offset),
                }
                let list = self.synchronize(&[scratch.access(Access::COPY_READ, State::Read), target]);
                list.copy_buffer(scratch.range, set.results.raw.id, bytes.start);
            }
        }
        written.clear();
        self.work.queries = written;
        Ok(())
    }
}

impl Workspace {
    /// Notes that the render pass writes a query of the set at this position, which it may do once.
    pub(super) fn pass_query(&mut self, position: u32, index: u32) -> Result<hal::QuerySetId> {
        let set = &self.used.query_sets[position as usize];
        ensure!(self.draws.targets.view_mask == 0, State, "a multiview pass has no queries");
        ensure!(
            self.pass_queries.insert((position, index)),
            State,
            "the pass has used query {index} of {} already",
            set.head
        );
        Ok(set.raw)
    }

    /// Checks that a statistics query can start counting, and gives the position of its set.
    pub(super) fn begin_statistics(&mut self, device: &DeviceInner, set: &QuerySet, index: u32) -> Result<u32> {
        let set = set.get(device)?;
        ensure!(matches!(set.kind, QueryKind::Statistics(_)), Mismatch, "{} has no statistics queries", set.head);
        set.check_query(set.kind, index)?;
        ensure!(self.statistics.replace((set.raw, index)).is_none(), State, "another query is still counting");
        self.used.query_set(set)
    }

    /// Gives the query that was counting.
    pub(super) fn end_statistics(&mut self) -> Result<(hal::QuerySetId, u32)> {
        let Some(query) = self.statistics.take() else { bail!(State, "no query is counting") };
        Ok(query)
    }
}

/// Sorted queries, with neighbours joined.
fn runs(queries: &[(u32, u32)]) -> impl Iterator<Item = (u32, std::ops::Range<u32>)> {
    queries.chunk_by(|a, b| (a.0, a.1 + 1) == *b).map(|run| (run[0].0, run[0].1..run[0].1 + run.len() as u32))
}

impl CommandEncoder {
    /// Writes the time at which all earlier commands have finished.
    pub fn write_timestamp(&self, set: &QuerySet, index: u32) {
        self.record("write_timestamp", |recorder, device| {
            recorder.checked_timestamp(device, wgt::Features::TIMESTAMP_QUERY_INSIDE_ENCODERS, set, index)
        });
    }

    /// Copies the results of `count` queries to a buffer, as `u64`s. One that was never written gives 0.
    pub fn resolve_query_set(&self, set: &QuerySet, first: u32, count: u32, target: &Buffer, offset: u64) {
        self.record("resolve_query_set", |recorder, device| {
            let (set, target, end) = (set.get(device)?, target.get(device)?, u64::from(first) + u64::from(count));
            ensure!(
                end <= set.count.into(),
                OutOfRange,
                "{} has {} queries, and so not {first}..{end}",
                set.head,
                set.count
            );
            target.check_usage(wgt::BufferUsages::QUERY_RESOLVE)?;
            check_aligned("the offset", offset, wgt::QUERY_RESOLVE_BUFFER_ALIGNMENT)?;
            let results = set.bytes(&(first..first + count));
            let bytes = target.bytes(offset, Some(results.end - results.start))?;
            recorder.resolve_queries()?;
            recorder.copy_buffer(&set.results, results, target, bytes)
        });
    }
}
