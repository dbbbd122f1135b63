//! A set of intervals that may be added in any order.

use super::step;

/// Half-open intervals in sorted runs, one for each set bit of their count. As in a binary counter, an insertion merges
/// the runs that it carries into. So it and a search take O(log² n), and a cleared set keeps its memory.
///
/// Within a run each end is raised to the largest before it, which adds no point to the set.
pub(super) struct Intervals<K>(Vec<(K, K)>);

impl<K> Default for Intervals<K> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<K: Copy + Ord> Intervals<K> {
    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn insert(&mut self, interval: (K, K)) {
        self.0.push(interval);
        let first = self.0.len() & (self.0.len() - 1);
        let run = &mut self.0[first..];
        run.sort_unstable_by(|a, b| {
            step(1);
            a.0.cmp(&b.0)
        });
        (1..run.len()).for_each(|at| run[at].1 = run[at].1.max(run[at - 1].1));
    }

    pub fn overlaps(&self, (start, end): (K, K)) -> bool {
        self.furthest_end(|other| other < end).is_some_and(|furthest| furthest > start)
    }

    /// Whether one of the intervals holds all of this one.
    pub fn contains(&self, (start, end): (K, K)) -> bool {
        self.furthest_end(|other| other <= start).is_some_and(|furthest| furthest >= end)
    }

    /// The largest end of the intervals whose start is `early`.
    fn furthest_end(&self, early: impl Fn(K) -> bool) -> Option<K> {
        let (mut rest, mut furthest) = (&self.0[..], None);
        while !rest.is_empty() {
            let (before, run) = rest.split_at(rest.len() & (rest.len() - 1));
            let count = run.partition_point(|interval| {
                step(1);
                early(interval.0)
            });
            (rest, furthest) = (before, furthest.max(run[..count].last().map(|interval| interval.1)));
        }
        furthest
    }
}
