//! Cutting small buffers from blocks.

use std::ops::Range;

use halcyte_hal::Error;
use proptest::prelude::*;

use crate::pool::*;

const BLOCK: u64 = 16 * ALIGNMENT;

proptest! {
    #![proptest_config(super::seeded(100))]

    #[test]
    fn live_pieces_never_overlap_and_all_blocks_but_the_spare_come_back(
        steps in prop::collection::vec((1..=BLOCK / 4, any::<Option<prop::sample::Index>>()), 1..200),
        keep_spare: bool,
    ) {
        let mut pool = Pool::new(BLOCK, keep_spare);
        let (mut live, mut created, mut returned) = (Vec::<(u32, Piece)>::new(), 0, 0);
        for (size, victim) in steps {
            let create = |_| {
                created += 1;
                Ok(created)
            };
            let (block, piece) = pool.cut(size, create).unwrap().unwrap();
            let Range { start, end } = piece.range;
            prop_assert!(start.is_multiple_of(ALIGNMENT) && end - start >= size && end <= BLOCK);
            prop_assert!(live.iter().all(|(other, at)| *other != block || at.range.end <= start || end <= at.range.start));
            live.push((block, piece));
            if let Some(block) = victim.and_then(|victim| pool.free(live.swap_remove(victim.index(live.len())).1)) {
                prop_assert!(live.iter().all(|(other, _)| *other != block));
                returned += 1;
            }
        }
        returned += live.into_iter().filter_map(|(_, piece)| pool.free(piece)).count() as u32;
        prop_assert_eq!(created - returned, u32::from(keep_spare));
    }
}

#[test]
fn a_large_buffer_is_not_cut_and_a_failed_block_leaves_the_pool_working() {
    let mut pool = Pool::new(BLOCK, true);
    assert!(pool.cut(BLOCK / 4 + 1, |_| Err(Error::OutOfMemory)).unwrap().is_none());
    assert_eq!(pool.cut(16, |_| Err(Error::OutOfMemory)).unwrap_err(), Error::OutOfMemory);
    assert_eq!(pool.cut(16, Ok).unwrap().unwrap().0, BLOCK);
    assert_eq!(pool.cut(16, |_| Err(Error::OutOfMemory)).unwrap().unwrap().1.range, ALIGNMENT..2 * ALIGNMENT);
}

#[test]
fn ranges_join_only_where_they_touch_in_one_block() {
    let mut ranges = vec![('a', 8..12), ('b', 12..16), ('a', 0..4), ('a', 4..8), ('b', 20..24)];
    join_neighbours(&mut ranges);
    assert_eq!(ranges, [('a', 0..12), ('b', 12..16), ('b', 20..24)]);
}
