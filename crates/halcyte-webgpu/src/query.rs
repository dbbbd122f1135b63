//! Query sets.
//!
//! A backend resolves only the queries that the same list wrote. So each list copies those to the set's own buffer of
//! results, and `resolve_query_set` copies from there. One that was never written is 0.

use std::ops::Range;
use std::sync::Arc;

use halcyte::hal::{self, QueryKind};

use crate::buffer::BufferInner;
use crate::object::Head;
use crate::{Device, Label, Result};

handle!(
    /// Timestamps, counts of the samples that passed, or pipeline statistics.
    #[doc(alias = "GPUQuerySet")]
    QuerySet, QuerySetInner, "query set"
);

pub(crate) struct QuerySetInner {
    pub raw: hal::QuerySetId,
    pub kind: QueryKind,
    pub count: u32,
    /// It is destroyed when the set is.
    pub results: Arc<BufferInner>,
    pub head: Head,
}

fn result_size(kind: QueryKind) -> u64 {
    if let QueryKind::Statistics(counters) = kind { counters.result_size() } else { 8 }
}

impl QuerySetInner {
    /// Where the results of these queries lie.
    pub fn bytes(&self, queries: &Range<u32>) -> Range<u64> {
        let size = result_size(self.kind);
        u64::from(queries.start) * size..u64::from(queries.end) * size
    }

    pub fn check_query(&self, kind: QueryKind, index: u32) -> Result<()> {
        ensure!(self.kind == kind, Mismatch, "{} has {:?} queries, not {kind:?} ones", self.head, self.kind);
        ensure!(index < self.count, OutOfRange, "{} has {} queries, and so no query {index}", self.head, self.count);
        Ok(())
    }
}

impl Drop for QuerySetInner {
    fn drop(&mut self) {
        let raw = self.raw;
        // SAFETY: no encoder has it, and submitted work is done when this runs.
        self.head.device.defer(move |hal| unsafe { hal.destroy_query_set(raw) });
    }
}

impl Device {
    /// Creates a query set.
    pub fn create_query_set(&self, desc: &wgt::QuerySetDescriptor<Label<'_>>) -> QuerySet {
        QuerySet::create(&self.0, desc.label, |head| {
            let (kind, count) = match desc.ty {
                wgt::QueryType::Occlusion => (QueryKind::Occlusion, desc.count),
                wgt::QueryType::Timestamp => (QueryKind::Timestamp, desc.count),
                wgt::QueryType::PipelineStatistics(types) => {
                    self.0.require(wgt::Features::PIPELINE_STATISTICS_QUERY)?;
                    let counters = hal::Statistics::from_bits(types.bits()).filter(|counters| !counters.is_empty());
                    let Some(counters) = counters else { bail!(Invalid, "it counts nothing, or something unknown") };
                    (QueryKind::Statistics(counters), desc.count)
                }
            };
            ensure!(count <= hal::MAX_QUERIES, Limit, "it has {count} queries, and {} is the most", hal::MAX_QUERIES);
            if kind == QueryKind::Timestamp {
                self.0.require(wgt::Features::TIMESTAMP_QUERY)?;
            } else if kind == QueryKind::Occlusion {
                let counts = self.0.halcyte.features().contains(hal::Features::OCCLUSION_QUERIES);
                ensure!(counts, Internal, "the adapter has no occlusion queries");
            }
            let (size, usage) =
                (u64::from(count) * result_size(kind), wgt::BufferUsages::COPY_SRC | wgt::BufferUsages::COPY_DST);
            let results = BufferInner::allocate(Head::new(&self.0, "query set", desc.label), size, usage)?.into();
            // SAFETY: the device has the feature, and the count is in range.
            let raw = unsafe { self.0.hal().create_query_set(kind, count.max(1)) }?;
            Ok(Arc::new(QuerySetInner { raw, kind, count, results, head }))
        })
    }
}

impl QuerySet {
    /// Makes any later use of it an error.
    pub fn destroy(&self) {
        if let Ok(set) = &self.0 {
            set.results.native.destroy(&set.head.device);
        }
    }
}
