//! Pipeline statistics queries.
//!
//! A native query ends in the list where it began, and an encoder may go on in another list. So each of its queries is
//! a run of native ones, whose counts are added up.

use std::ops::Range;

use super::Recorder;
use super::query::QuerySet;
use crate::device::core::Core;
use crate::error::require;
use crate::hal::{QueryKind, Statistics};
use crate::resource::Rows;
use crate::{Encoder, QueryResults, Queue, Result};

const NAME: &str = "a statistics query";
const COUNTERS: Statistics = Statistics::VERTEX_INVOCATIONS
    .union(Statistics::CLIPPER_INPUTS)
    .union(Statistics::CLIPPER_OUTPUTS)
    .union(Statistics::FRAGMENT_INVOCATIONS)
    .union(Statistics::COMPUTE_INVOCATIONS);
/// The words of one native query.
const WORDS: u32 = COUNTERS.bits().count_ones();

/// What the GPU did during a [statistics query](Encoder::begin_statistics_query).
///
/// The counts are for profiling, and differ among GPUs: each reuses vertices, clips and tests depth early in its own way.
#[doc(alias = "D3D12_QUERY_DATA_PIPELINE_STATISTICS")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PipelineStatistics {
    /// Invocations of vertex shaders.
    pub vertex_invocations: u64,
    /// Primitives that reached clipping.
    pub clipper_inputs: u64,
    /// Primitives that left clipping.
    pub clipper_outputs: u64,
    /// Invocations of fragment shaders.
    pub fragment_invocations: u64,
    /// Invocations of compute shaders.
    pub compute_invocations: u64,
}

impl PipelineStatistics {
    fn sum(words: &[u64]) -> Self {
        let sum = |counter| words.iter().skip(counter).step_by(WORDS as usize).fold(0, |a: u64, b| a.wrapping_add(*b));
        let [vertex_invocations, clipper_inputs, clipper_outputs, fragment_invocations, compute_invocations] =
            std::array::from_fn(sum);
        Self { vertex_invocations, clipper_inputs, clipper_outputs, fragment_invocations, compute_invocations }
    }
}

#[derive(Default)]
pub(crate) struct StatisticsQueries {
    pub(super) set: Option<QuerySet>,
    /// The native queries of each of the user's.
    runs: Vec<Range<u32>>,
    /// How many native queries have been begun.
    begun: u32,
    counting: Option<u32>,
}

impl StatisticsQueries {
    #[inline]
    pub fn clear(&mut self) {
        self.runs.clear();
        (self.begun, self.counting) = (0, None);
    }

    #[inline]
    pub fn is_counting(&self) -> bool {
        self.counting.is_some()
    }
}

impl Recorder {
    /// Adds a native query to the run of `query`, which is the last run.
    pub(super) fn count_statistics(&mut self, core: &Core, query: u32) -> Result<()> {
        let native = self.queries.statistics.begun;
        let set = self.queries.set(core, QueryKind::Statistics(COUNTERS), native + 1)?.id;
        let queries = &mut self.queries.statistics;
        (queries.runs[query as usize].end, queries.begun, queries.counting) = (native + 1, native + 1, Some(query));
        let list = self.list();
        // SAFETY: the list is outside a pass. The query is in the set, and no other is counting.
        unsafe {
            list.reset_queries(set, native..native + 1);
            list.begin_statistics_query(set, native);
        }
        Ok(())
    }

    /// Ends any native query, and gives the user's query that it belongs to.
    #[inline]
    pub(super) fn stop_statistics(&mut self) -> Option<u32> {
        let queries = &mut self.queries.statistics;
        let (query, set, native) = (queries.counting.take()?, queries.set.as_ref()?.id, queries.begun - 1);
        // SAFETY: it began in this list, outside a pass, which is where the list is.
        unsafe { self.list().end_statistics_query(set, native) };
        Some(query)
    }
}

impl Encoder {
    /// Begins a pipeline statistics query, as this encoder's number `query`. It ends any other.
    ///
    /// It counts the work of the passes and dispatches that follow, with that of the library's own shaders, such as a
    /// blit's. Until it ends, multiview passes, split passes and mesh draws are refused.
    ///
    /// # Errors
    ///
    /// [`Error::MissingFeatures`](crate::Error::MissingFeatures) without
    /// [`Features::PIPELINE_STATISTICS`](crate::Features::PIPELINE_STATISTICS), [`Error::Limit`](crate::Error::Limit)
    /// past [`MAX_QUERIES`](crate::hal::MAX_QUERIES), [`Error::WrongQueue`](crate::Error::WrongQueue) off the main queue, and
    /// [`Error::Invalid`](crate::Error::Invalid) in a recording.
    #[doc(alias = "begin_pipeline_statistics_query")]
    pub fn begin_statistics_query(&mut self, query: u32) -> Result<()> {
        let (core, recorder) = self.parts();
        recorder.rules.require_queue(NAME, Queue::Main)?;
        recorder.rules.require_once(NAME)?;
        let native = recorder.queries.statistics.begun;
        recorder.queries.set(core, QueryKind::Statistics(COUNTERS), query.max(native).saturating_add(1))?;
        recorder.stop_statistics();
        let runs = &mut recorder.queries.statistics.runs;
        runs.resize(runs.len().max(query as usize + 1), 0..0);
        runs[query as usize] = native..native;
        recorder.count_statistics(core, query)
    }

    /// Ends the statistics query that is counting, if there is one. So does the end of the encoder.
    pub fn end_statistics_query(&mut self) {
        self.parts().1.stop_statistics();
    }

    /// Reads this encoder's [statistics queries](Self::begin_statistics_query).
    ///
    /// # Errors
    ///
    /// As for [`read_timestamps`](Self::read_timestamps), and [`Error::Invalid`](crate::Error::Invalid) if one of them
    /// is still counting.
    pub fn read_statistics(&mut self, queries: Range<u32>) -> Result<QueryResults<PipelineStatistics>> {
        let (core, recorder) = self.parts();
        let set = recorder.queries.set(core, QueryKind::Statistics(COUNTERS), queries.end)?.id;
        let StatisticsQueries { runs, counting, .. } = &recorder.queries.statistics;
        require(
            counting.is_none_or(|query| !queries.contains(&query)),
            NAME,
            "it is read while it counts: end it first",
        )?;
        let runs: Vec<_> = queries.map(|query| runs.get(query as usize).cloned().unwrap_or(0..0)).collect();
        let written = runs.iter().filter(|run| !run.is_empty()).cloned();
        let natives = written.reduce(|all, run| all.start.min(run.start)..all.end.max(run.end)).unwrap_or(0..0);
        let (piece, readback) = self.readback(Rows::flat(natives.len() as u64 * COUNTERS.result_size()), 256)?;
        if !natives.is_empty() {
            let (list, range) = (self.recorder.list(), piece.range);
            // SAFETY: every native query below one that has ended has ended too. The piece has room, and is aligned.
            unsafe { list.resolve_statistics(set, COUNTERS, natives.clone(), range.buffer, range.offset) };
        }
        let word = |native: u32| native.saturating_sub(natives.start) * WORDS;
        let positions = runs.into_iter().map(|run| word(run.start)..word(run.end)).collect();
        Ok(QueryResults::new(readback, positions, |_, _, runs| runs.into_iter().map(PipelineStatistics::sum).collect()))
    }
}
