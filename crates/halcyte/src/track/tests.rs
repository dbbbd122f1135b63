//! The tracker's sets, against answers found by brute force.

use std::cell::Cell;

use super::ranges::Ranges;
use super::{AccessList, Part, ResourceAccess, is_write};
use crate::hal::{Access, BufferId, State, Subresources, TextureId};

thread_local!(pub(crate) static STEPS: Cell<usize> = const { Cell::new(0) });

fn random(mut seed: u64) -> impl FnMut(u64) -> u64 {
    move |end| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (seed >> 33) % end
    }
}

#[test]
fn scattered_ranges_agree_with_a_flag_for_each_byte() {
    let (mut below, mut ranges) = (random(1), Ranges::default());
    for _ in 0..50 {
        let mut held = [false; 1010];
        ranges.clear();
        for _ in 0..200 {
            let start = below(1000);
            let end = start + 1 + below(9);
            let bytes = &mut held[start as usize..end as usize];
            assert_eq!(ranges.overlaps((start, end)), bytes.contains(&true));
            bytes.fill(true);
            ranges.insert((start, end));
        }
    }
}

#[test]
fn an_indexed_list_gives_the_answers_of_a_scan() {
    let (mut below, mut list) = (random(2), AccessList::default());
    for _ in 0..50 {
        list.clear();
        for _ in 0..below(120) {
            let (id, start, mip) = (below(4), below(40), below(3) as u32);
            let (end, mips) = (start + 1 + below(6), 1 + u32::from(below(4) == 0));
            let part = if below(2) == 0 {
                Part::Buffer { id: BufferId(id), range: (start, end) }
            } else {
                let range = Subresources::new(mip..mip + mips, start as u32..end as u32);
                Part::Texture { id: TextureId(id), range, whole: [4, 46] }
            };
            let writes = list.iter().any(|other| other.writes() && other.part.overlaps(&part));
            assert_eq!(list.overlap(&part, is_write).is_some(), writes);
            let stores = list.iter().any(|other| other.state == State::Storage && other.part.contains(&part));
            assert!(mips > 1 || list.has_storage(&part) == stores);
            let state = [State::Read, State::Storage, State::Attachment][below(3) as usize];
            list.push(ResourceAccess { part, ..ResourceAccess::internal(BufferId(0), 0, 0, Access::empty(), state) });
            if below(3) > 0 {
                list.index();
            }
        }
    }
}
