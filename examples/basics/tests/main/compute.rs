//! The compute examples agree with the CPU at the edges of their blocks, and stay inside their spans.

#[path = "../../examples/matmul.rs"]
#[allow(dead_code, reason = "its `main` only tries one more size")]
mod matmul;
#[path = "../../examples/radix_sort.rs"]
#[allow(dead_code, reason = "its `main` only tries one more size")]
mod radix_sort;

use halcyte::{Device, DeviceDesc};
use halcyte_testing::gpu_with;
use radix_sort::RadixSort;
use radix_sort::prefix_sum::{self, PrefixSum, scrambled};

fn without_faults(test: impl FnOnce(&Device)) {
    let device = gpu_with(&DeviceDesc::default().debug(true), |device| device);
    test(&device);
    assert_eq!(device.take_faults().unwrap().faults.first(), None);
}

#[test]
fn prefix_sums_of_up_to_three_levels_match_the_cpu() {
    without_faults(|device| {
        let kernels = PrefixSum::new(device).unwrap();
        for len in [0, 1, 1023, 1024, 1025, 1024 * 1024 + 1] {
            assert!(prefix_sum::agrees(device, &kernels, &scrambled(len)).unwrap(), "{len} values");
        }
    });
}

#[test]
fn random_and_repeated_keys_sort_as_on_the_cpu() {
    without_faults(|device| {
        let sort = RadixSort::new(device).unwrap();
        for (len, mask) in [(0, !0), (1, !0), (2048, !0), (2049, !0), (30_001, !0), (5000, 0x8001_0001), (3000, 0)] {
            let keys = scrambled(len).into_iter().map(|key| key & mask).collect();
            assert!(radix_sort::agrees(device, &sort, keys).unwrap(), "{len} keys under {mask:#x}");
        }
    });
}

#[test]
fn products_of_awkward_shapes_match_the_cpu_with_either_tile() {
    without_faults(|device| {
        for side in [8, 16] {
            let pipeline = matmul::pipeline(device, side).unwrap();
            for shape in [[1, 1, 1], [64, 64, 16], [67, 130, 35], [3, 5, 0]] {
                assert!(matmul::agrees(device, &pipeline, shape).unwrap(), "{shape:?} with a side of {side}");
            }
        }
    });
}
