//! A set of byte ranges.

use super::intervals::Intervals;
use super::step;

/// The most ranges that an insertion moves.
const MOST_MOVED: usize = if cfg!(test) { 1 } else { 64 };

/// Ranges that come in rising order cost constant time, and any others logarithmic time.
#[derive(Default)]
pub(super) struct Ranges {
    /// They neither overlap nor touch, and the last ends after every range of `scattered`.
    sorted: Vec<(u64, u64)>,
    /// Those that would have gone too far from the end of `sorted`.
    scattered: Intervals<u64>,
}

impl Ranges {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.sorted.is_empty()
    }

    #[inline]
    pub fn clear(&mut self) {
        self.sorted.clear();
        self.scattered.clear();
    }

    #[inline(always)]
    pub fn overlaps(&self, (start, end): (u64, u64)) -> bool {
        match self.sorted.last() {
            Some(last) if start < last.1 => end > last.0 || self.overlaps_inside(start, end),
            _ => false,
        }
    }

    #[inline(never)]
    fn overlaps_inside(&self, start: u64, end: u64) -> bool {
        self.sorted[self.sorted.partition_point(|range| range.1 <= start)].0 < end
            || self.scattered.overlaps((start, end))
    }

    #[inline]
    pub fn insert(&mut self, (start, end): (u64, u64)) {
        match self.sorted.last_mut() {
            Some(last) if start < last.0 => self.insert_inside(start, end),
            Some(last) if start <= last.1 => last.1 = last.1.max(end),
            _ => self.sorted.push((start, end)),
        }
    }

    #[inline(never)]
    fn insert_inside(&mut self, start: u64, end: u64) {
        let first = self.sorted.partition_point(|range| range.1 < start);
        let after = self.sorted.partition_point(|range| range.0 <= end);
        let moved = if after == first + 1 { 0 } else { self.sorted.len() - after };
        if moved > MOST_MOVED {
            if !self.scattered.contains((start, end)) {
                self.scattered.insert((start, end));
            }
            return;
        }
        step(moved);
        if first == after {
            self.sorted.insert(first, (start, end));
        } else {
            self.sorted[first] = (start.min(self.sorted[first].0), end.max(self.sorted[after - 1].1));
            self.sorted.drain(first + 1..after);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Ranges;

    #[test]
    fn ranges_agree_with_a_bit_for_each_byte() {
        let spans: Vec<(u64, u64)> = (0..7).flat_map(|start| (start + 1..=7).map(move |end| (start, end))).collect();
        let bits = |(start, end): (u64, u64)| (1u32 << end) - (1 << start);
        for &a in &spans {
            for &b in &spans {
                for &c in &spans {
                    let mut ranges = Ranges::default();
                    [a, b, c].into_iter().for_each(|range| ranges.insert(range));
                    let held = bits(a) | bits(b) | bits(c);
                    assert!(spans.iter().all(|&probe| ranges.overlaps(probe) == (held & bits(probe) != 0)));
                    assert!(ranges.sorted.windows(2).all(|pair| pair[0].1 < pair[1].0));
                }
            }
        }
    }
}
