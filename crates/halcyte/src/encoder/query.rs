//! Timestamps and occlusion queries. Each encoder has its own, numbered from 0, so there is nothing to create or reset.

use std::ops::Range;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::statistics::StatisticsQueries;
use crate::device::core::{Backend, Core};
use crate::error::within;
use crate::hal::{self, MAX_QUERIES, QueryKind};
use crate::resource::Rows;
use crate::{Encoder, Features, Queue, Readback, Result, lock};

/// A native set, and which of its queries this encoder has written.
pub(crate) struct QuerySet {
    backend: Arc<Backend>,
    pub id: hal::QuerySetId,
    written: Vec<bool>,
}

impl QuerySet {
    pub fn is_written(&self, query: u32) -> bool {
        self.written.get(query as usize).is_some_and(|written| *written)
    }

    pub fn mark(&mut self, queries: Range<u32>, written: bool) {
        self.written.resize(self.written.len().max(queries.end as usize), false);
        self.written[queries.start as usize..queries.end as usize].fill(written);
    }
}

impl Drop for QuerySet {
    fn drop(&mut self) {
        // SAFETY: a recorder is dropped only when the GPU is done with it.
        unsafe { self.backend.raw.destroy_query_set(self.id) };
    }
}

#[derive(Default)]
pub(crate) struct Queries {
    timestamps: Option<QuerySet>,
    pub occlusion: Option<QuerySet>,
    pub statistics: StatisticsQueries,
}

impl Queries {
    pub fn clear(&mut self) {
        self.timestamps.iter_mut().chain(&mut self.occlusion).for_each(|set| set.written.clear());
        self.statistics.clear();
    }

    /// The set of one kind, which must have `count` queries.
    pub fn set(&mut self, core: &Core, kind: QueryKind, count: u32) -> Result<&mut QuerySet> {
        let (set, name, feature) = match kind {
            QueryKind::Timestamp => (&mut self.timestamps, "a timestamp", Features::TIMESTAMPS),
            QueryKind::Statistics(_) => (&mut self.statistics.set, "a statistics query", Features::PIPELINE_STATISTICS),
            _ => (&mut self.occlusion, "an occlusion query", Features::OCCLUSION_QUERIES),
        };
        within(name, "the number of queries in one encoder", count, MAX_QUERIES)?;
        match set {
            Some(set) => Ok(set),
            None => {
                core.require(name, feature)?;
                // SAFETY: the device has the feature.
                let id = unsafe { core.hal().create_query_set(kind, MAX_QUERIES) }
                    .map_err(|error| core.fail(name, error))?;
                Ok(set.insert(QuerySet { backend: core.backend.clone(), id, written: Vec::new() }))
            }
        }
    }
}

/// The results of queries, on their way from the GPU. A query that was never written gives `None`.
///
/// They can also be awaited.
#[doc(alias("QuerySet", "QueryPool"))]
#[derive(Debug)]
#[must_use = "the results are only reached through this"]
pub struct QueryResults<T> {
    readback: Readback<u64>,
    /// The words of the readback that make each query's result. One that was not written has none.
    positions: Vec<Range<u32>>,
    recorded: Instant,
    convert: Convert<T>,
    /// Converting timestamps moves the queue's clock on, so it is done once.
    results: OnceLock<Vec<Option<T>>>,
}

/// Makes results of the words of written queries, which were recorded at about some time.
type Convert<T> = fn(&Readback<u64>, Instant, Vec<&[u64]>) -> Vec<T>;

impl<T> QueryResults<T> {
    pub(super) fn new(readback: Readback<u64>, positions: Vec<Range<u32>>, convert: Convert<T>) -> Self {
        Self { readback, positions, recorded: Instant::now(), convert, results: OnceLock::new() }
    }
}

impl<T: Clone> QueryResults<T> {
    /// The results if they have arrived, and `None` if not. It does not block.
    ///
    /// # Errors
    ///
    /// As for [`Readback::try_get`].
    pub fn try_get(&self) -> Result<Option<Vec<Option<T>>>> {
        Ok(self.readback.try_get()?.map(|values| self.pick(&values)))
    }

    /// Blocks until the results have arrived, and gives them.
    ///
    /// # Errors
    ///
    /// As for [`Readback::wait`].
    pub fn wait(&self) -> Result<Vec<Option<T>>> {
        Ok(self.pick(&self.readback.wait()?))
    }

    fn pick(&self, values: &[u64]) -> Vec<Option<T>> {
        let convert = || {
            let written = self.positions.iter().filter(|words| !words.is_empty());
            let written = written.map(|words| &values[words.start as usize..words.end as usize]).collect();
            let mut results = (self.convert)(&self.readback, self.recorded, written).into_iter();
            self.positions.iter().map(|words| if words.is_empty() { None } else { results.next() }).collect()
        };
        self.results.get_or_init(convert).clone()
    }
}

impl<T: Clone + Send + 'static> IntoFuture for QueryResults<T> {
    type Output = Result<Vec<Option<T>>>;
    type IntoFuture = Pin<Box<dyn Future<Output = Self::Output> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move {
            self.readback.device.reached(self.readback.point()?).await?;
            self.wait()
        })
    }
}

impl Encoder {
    /// Writes a timestamp query: the time at which all earlier commands have finished, as this encoder's number
    /// `query`.
    ///
    /// ```
    /// # let device = halcyte::Device::new()?;
    /// # let buffer = device.buffer::<u32>(1024)?;
    /// let mut encoder = device.encoder()?;
    /// encoder.write_timestamp(0)?;
    /// encoder.clear(buffer.span_mut())?;
    /// encoder.write_timestamp(1)?;
    /// let times = encoder.read_timestamps(0..2)?;
    /// encoder.submit()?;
    /// if let [Some(start), Some(end)] = times.wait()?[..] {
    ///     println!("the clear took {:?}", end.saturating_sub(start));
    /// }
    /// # Ok::<(), halcyte::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::MissingFeatures`](crate::Error::MissingFeatures) without [`Features::TIMESTAMPS`],
    /// [`Error::Limit`](crate::Error::Limit) for a number past [`MAX_QUERIES`],
    /// [`Error::WrongQueue`](crate::Error::WrongQueue) on the transfer queue, and
    /// [`Error::Invalid`](crate::Error::Invalid) in a recording.
    #[doc(alias = "vkCmdWriteTimestamp")]
    pub fn write_timestamp(&mut self, query: u32) -> Result<()> {
        let (core, recorder) = self.parts();
        recorder.rules.require_queue("a timestamp", Queue::Compute)?;
        recorder.rules.require_once("a timestamp")?;
        let set = recorder.queries.set(core, QueryKind::Timestamp, query.saturating_add(1))?;
        set.mark(query..query + 1, true);
        let (set, list) = (set.id, recorder.list());
        // SAFETY: the query is in the set, and is reset before it is written.
        unsafe {
            list.reset_queries(set, query..query + 1);
            list.write_timestamp(set, query);
        }
        Ok(())
    }

    /// Reads this encoder's timestamps so far. Each is the time since some moment that is the same for the whole queue.
    /// They do not wrap, however few valid bits the device's clock has.
    ///
    /// # Errors
    ///
    /// [`Error::MissingFeatures`](crate::Error::MissingFeatures) without that kind of query,
    /// [`Error::Limit`](crate::Error::Limit) for numbers past [`MAX_QUERIES`], and
    /// [`Error::Invalid`](crate::Error::Invalid) in a recording.
    #[doc(alias = "resolve_query_set")]
    pub fn read_timestamps(&mut self, queries: Range<u32>) -> Result<QueryResults<Duration>> {
        self.read_queries(QueryKind::Timestamp, queries, |Readback { device, queue, .. }, recorded, timestamps| {
            lock(&device.core.clock).times(device.limits(), *queue, recorded, timestamps.concat().into_iter())
        })
    }

    /// Reads how many samples passed in each of this encoder's [occlusion
    /// queries](crate::RenderPass::begin_occlusion_query).
    ///
    /// # Errors
    ///
    /// As for [`read_timestamps`](Self::read_timestamps).
    pub fn read_occlusion(&mut self, queries: Range<u32>) -> Result<QueryResults<u64>> {
        self.read_queries(QueryKind::Occlusion, queries, |_, _, samples| samples.concat())
    }

    fn read_queries<T>(
        &mut self,
        kind: QueryKind,
        queries: Range<u32>,
        convert: Convert<T>,
    ) -> Result<QueryResults<T>> {
        /// Each run of written queries is resolved to a multiple of 256 bytes.
        const RUN_ALIGNMENT: u32 = 32;
        let (core, recorder) = self.parts();
        let set = recorder.queries.set(core, kind, queries.end)?;
        let (mut end, mut in_run) = (0u32, false);
        let place = |query| {
            let starts_run = !std::mem::replace(&mut in_run, set.is_written(query));
            in_run.then(|| {
                end = if starts_run { end.next_multiple_of(RUN_ALIGNMENT) } else { end } + 1;
                end - 1
            })
        };
        let (positions, set): (Vec<_>, _) = (queries.clone().map(place).collect(), set.id);
        let (piece, readback) = self.readback(Rows::flat(u64::from(end) * 8), 256)?;
        let mut first = queries.start;
        for run in positions.chunk_by(|a, b| a.is_some() == b.is_some()) {
            let run_queries = first..first + run.len() as u32;
            first = run_queries.end;
            if let Some(position) = run[0] {
                let offset = piece.range.offset + u64::from(position) * 8;
                // SAFETY: each of these queries was written, and the piece has room at an aligned offset.
                unsafe { self.recorder.list().resolve_queries(set, run_queries, piece.range.buffer, offset) };
            }
        }
        let words = positions.into_iter().map(|position| position.map_or(0..0, |at| at..at + 1));
        Ok(QueryResults::new(readback, words.collect(), convert))
    }
}
