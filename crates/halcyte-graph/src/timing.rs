//! The GPU's time for each pass, gathered without waiting for it.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use halcyte::QueryResults;
use halcyte::hal::MAX_QUERIES;

use crate::Result;

/// The timestamps of an encoder below this are left to the passes.
pub(crate) const FIRST_QUERY: u32 = MAX_QUERIES / 2;
/// The most nodes in one encoder.
pub(crate) const MOST_TIMED: usize = (MAX_QUERIES - FIRST_QUERY - 1) as usize;
/// If the GPU is further behind than this many timed runs, more are not timed.
const MOST_PENDING: usize = 8;

#[derive(Default)]
pub(crate) struct Timing {
    enabled: bool,
    /// For each run that may not have finished, the timestamps of each of its segments.
    pending: VecDeque<Vec<QueryResults<Duration>>>,
    latest: Vec<Range<Duration>>,
}

impl Timing {
    pub fn enable(&mut self, enabled: bool) {
        self.enabled = enabled;
    }

    /// Drops the times of a plan that is no more.
    pub fn forget(&mut self) {
        self.pending.clear();
        self.latest.clear();
    }

    /// Whether to time the run that is starting.
    pub fn wanted(&mut self) -> Result<bool> {
        self.poll()?;
        Ok(self.enabled && self.pending.len() < MOST_PENDING)
    }

    pub fn add(&mut self, run: Vec<QueryResults<Duration>>) {
        self.pending.extend((!run.is_empty()).then_some(run));
    }

    /// When each position of the sequence ran, in the latest timed run that has finished, from that run's start.
    pub fn latest(&mut self) -> Result<Vec<Range<Duration>>> {
        self.poll()?;
        Ok(self.latest.clone())
    }

    fn poll(&mut self) -> Result<()> {
        while let Some(run) = self.pending.front() {
            let Some(segments) = run.iter().map(QueryResults::try_get).collect::<Result<Option<Vec<_>>, _>>()? else {
                break;
            };
            let origin = segments.iter().flatten().flatten().min().copied().unwrap_or_default();
            let since = |time: Option<Duration>| time.unwrap_or(origin) - origin;
            let pairs = segments.iter().flat_map(|segment| segment.windows(2));
            self.latest = pairs.map(|pair| since(pair[0])..since(pair[1]).max(since(pair[0]))).collect();
            self.pending.pop_front();
        }
        Ok(())
    }
}
