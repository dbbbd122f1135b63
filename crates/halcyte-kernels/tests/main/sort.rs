use std::cmp::Ordering;

use crate::common::*;

/// Sorts keys that are given as their bits, with their indices as values.
fn check<K: Number, B: Data + Default + PartialEq + std::fmt::Debug>(
    (device, kernels): (&Device, &mut Kernels),
    bits: &[B],
    order: Sort,
    compare: impl Fn(B, B) -> Ordering,
) {
    let mut indices: Vec<_> = (0..bits.len() as u32).collect();
    let (keys, values) = (Guarded::new(device, 1, bits, B::default()), Guarded::new(device, 3, &indices, 9));
    run(device, |encoder| kernels.sort_pairs(encoder, keys.span_mut().cast::<K>()?, values.span_mut(), order));
    indices.sort_by(|a, b| compare(bits[*a as usize], bits[*b as usize]));
    assert_same(&values.read(), &indices);
    assert_same(&keys.read(), &indices.iter().map(|index| bits[*index as usize]).collect::<Vec<_>>());
}

fn tile(device: &Device) -> u32 {
    let Tile { threads, loads } = Tuning::of(device).sort;
    threads * loads
}

#[test]
fn keys_are_sorted_at_any_length_however_tiles_are_scheduled() {
    let device = gpu();
    let mut both = [Kernels::new(&device), starved(&device)];
    for len in lengths(&device, tile(&device)) {
        let (unsorted, mut expected) = (words(len, len), words(len, len));
        expected.sort_unstable();
        for kernels in &mut both {
            let keys = Guarded::new(&device, 1, &unsorted, 9);
            run(&device, |encoder| kernels.sort(encoder, keys.span_mut(), Sort::ASCENDING));
            assert_same(&keys.read(), &expected);
        }
    }
}

#[test]
fn equal_keys_keep_their_order_in_both_directions() {
    let device = gpu();
    let kernels = &mut Kernels::new(&device);
    // All equal, the extremes that pad the last tile, and few distinct keys.
    for mask in [0, 0x8000_0000, 0x8103_0001] {
        for flip in [0, 0x7fff_ffff] {
            let keys: Vec<_> =
                words(1, 5 * tile(&device) as usize + 3).into_iter().map(|word| word & mask ^ flip).collect();
            check::<u32, _>((&device, kernels), &keys, Sort::ASCENDING, |a, b| a.cmp(&b));
            check::<u32, _>((&device, kernels), &keys, Sort::DESCENDING, |a, b| b.cmp(&a));
            check::<i32, _>((&device, kernels), &keys, Sort::ASCENDING, |a, b| a.cast_signed().cmp(&b.cast_signed()));
            check::<i32, _>((&device, kernels), &keys, Sort::DESCENDING, |a, b| b.cast_signed().cmp(&a.cast_signed()));
        }
    }
}

#[test]
fn floats_of_both_widths_have_their_total_order() {
    let device = gpu();
    let kernels = &mut Kernels::new(&device);
    let special = [0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN, -f64::NAN];
    let extremes = [u64::MAX, u64::MAX >> 1];
    let wide: Vec<_> = random(2, 9000).chain(special.map(f64::to_bits)).chain(extremes).collect();
    let narrow: Vec<_> = wide.iter().map(|bits| (bits >> 32) as u32).chain([0x7f80_0000, 0xff80_0000]).collect();
    for (order, turn) in [(Sort::ASCENDING, (|it| it) as fn(_) -> _), (Sort::DESCENDING, Ordering::reverse)] {
        check::<f32, _>((&device, kernels), &narrow, order, |a, b| {
            turn(f32::from_bits(a).total_cmp(&f32::from_bits(b)))
        });
        check::<f64, _>((&device, kernels), &wide, order, |a, b| turn(f64::from_bits(a).total_cmp(&f64::from_bits(b))));
    }
}

#[test]
fn wide_keys_are_sorted_whole_or_by_some_of_their_bits() {
    let device = gpu();
    let kernels = &mut Kernels::new(&device);
    let keys: Vec<_> = random(3, 9000).collect();
    check::<i64, _>((&device, kernels), &keys, Sort::ASCENDING, |a, b| a.cast_signed().cmp(&b.cast_signed()));
    for bits in [0..64, 0..0, 0..1, 3..11, 27..46, 32..48, 59..64] {
        let part = |key: u64| u128::from(key) >> bits.start & ((1 << bits.len()) - 1);
        check::<u64, _>((&device, kernels), &keys, Sort::DESCENDING.bits(bits.clone()), |a, b| part(b).cmp(&part(a)));
    }
}

#[test]
fn values_of_several_words_move_with_their_keys() {
    let device = gpu();
    let mut records: Vec<_> = words(4, 7000).into_iter().map(|word| [word % 500, word, !word]).collect();
    let keys = device.buffer_from(&records.iter().map(|record| record[0]).collect::<Vec<_>>()).unwrap();
    let values = Guarded::new(&device, 1, &records, [9; 3]);
    let order = Sort::ASCENDING.bits(0..17);
    run(&device, |encoder| Kernels::new(&device).sort_pairs(encoder, keys.span_mut(), values.span_mut(), order));
    records.sort_by_key(|record| record[0]);
    assert_same(&values.read(), &records);
}

#[test]
fn a_sort_is_right_where_the_subgroup_size_is_known_only_to_lie_in_a_range() {
    let device = gpu();
    let tuning =
        Tuning { lanes: [4, 128], subgroup_size: None, sort: Tile { threads: 32, loads: 4 }, ..Tuning::of(&device) };
    let keys: Vec<_> = words(5, 3000).into_iter().map(|word| word & 0x0300_0f0f).collect();
    check::<u32, _>((&device, &mut Kernels::with_tuning(&device, tuning)), &keys, Sort::ASCENDING, |a, b| a.cmp(&b));
}
