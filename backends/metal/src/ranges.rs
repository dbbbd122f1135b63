//! Joins the ranges that one command can zero.

use std::ops::Range;

/// Sorts ranges of blocks, and joins those that touch.
pub fn join_neighbours<B: Ord + Copy>(ranges: &mut Vec<(B, Range<u64>)>) {
    ranges.sort_unstable_by_key(|(block, range)| (*block, range.start));
    ranges.dedup_by(|(block, range), (last_block, last)| {
        let touches = block == last_block && range.start == last.end;
        if touches {
            last.end = range.end;
        }
        touches
    });
}

#[cfg(test)]
mod tests {
    #[test]
    fn ranges_join_only_where_they_touch_in_one_block() {
        let mut ranges = vec![('a', 8..12), ('b', 12..16), ('a', 0..4), ('a', 4..8), ('b', 20..24)];
        super::join_neighbours(&mut ranges);
        assert_eq!(ranges, [('a', 0..12), ('b', 12..16), ('b', 20..24)]);
    }
}
