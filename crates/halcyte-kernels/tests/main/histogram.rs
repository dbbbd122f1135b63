use std::ops::{Bound, RangeBounds};

use crate::common::*;

fn count<T: Sample + Default + PartialEq + std::fmt::Debug>(
    (device, kernels): (&Device, &mut Kernels),
    (offset, samples): (usize, &[T]),
    range: impl RangeBounds<T>,
    bins: usize,
) -> Vec<u32> {
    let (input, bins) =
        (Guarded::new(device, offset, samples, T::default()), Guarded::new(device, 1, &vec![7; bins], 7));
    run(device, |encoder| kernels.histogram(encoder, input.span(), range, bins.span_mut()));
    bins.read()
}

/// By division, over `start..end`.
fn expected(samples: impl Iterator<Item = i64>, start: i64, end: i64, bins: usize) -> Vec<u32> {
    let mut counts = vec![0; bins];
    for sample in samples.filter(|sample| (start..end).contains(sample)) {
        counts[((sample - start) * bins as i64 / (end - start)) as usize] += 1;
    }
    counts
}

#[test]
fn every_sample_is_counted_at_any_length_into_few_bins_or_many() {
    let device = gpu();
    let kernels = &mut Kernels::with_tuning(&device, Tuning { counting_groups: 7, ..Tuning::of(&device) });
    for len in lengths(&device, 4096) {
        let samples = words(len, len);
        for (offset, bins) in [(0, 1), (1, 256), (4, 4096), (0, 4097)] {
            let expected = expected(samples.iter().copied().map(i64::from), 0, 1 << 32, bins);
            assert_same(&count((&device, kernels), (offset, &samples), .., bins), &expected);
        }
    }
}

#[test]
fn an_integer_at_the_edge_of_a_bin_is_on_the_right_side_with_or_without_64_bit_numbers() {
    for without in [Features::empty(), Features::SHADER_I64] {
        check_edges(&halcyte_testing::gpu_with(&DeviceDesc::default().without(without), |device| device));
    }
}

fn check_edges(device: &Device) {
    let kernels = &mut Kernels::new(device);
    for (start, end, bins) in [(i32::MIN, i32::MAX, 1000), (-7, 2_000_000_011, 4999), (-3, 4, 7), (0, 3, 10), (5, 6, 1)]
    {
        let edges =
            (0..=bins as i64).map(|bin| i64::from(start) + bin * (i64::from(end) - i64::from(start)) / bins as i64);
        let samples: Vec<_> = edges.flat_map(|edge| [edge - 1, edge, edge + 1]).flat_map(i32::try_from).collect();
        let expected = expected(samples.iter().copied().map(i64::from), start.into(), end.into(), bins);
        assert_same(&count((device, kernels), (0, &samples), start..end, bins), &expected);
    }
}

#[test]
fn a_range_of_floats_keeps_its_ends_as_it_says_and_never_holds_nan() {
    let device = gpu();
    let kernels = &mut Kernels::new(&device);
    let samples = [-1.0, -0.0, 0.0, 0.24, 0.25, 0.99, 1.0, 1.0_f32.next_up(), f32::NAN, f32::INFINITY];
    assert_eq!(count((&device, kernels), (0, &samples), 0.0..1.0, 4), [3, 1, 0, 1]);
    assert_eq!(count((&device, kernels), (0, &samples), 0.0..=1.0, 4), [3, 1, 0, 2]);
    assert_eq!(count((&device, kernels), (0, &samples), (Bound::Excluded(0.0), Bound::Included(1.0)), 1), [4]);
    assert_eq!(count((&device, kernels), (0, &samples), -1.0..0.0, 2), [1, 0]);
}
