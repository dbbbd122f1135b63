//! Runs of commands that become few native calls.

mod dispatches;
mod draws;

use crate::common::*;

fn counted_gpu(needs: Features, desc: &DeviceDesc) -> (TestDevice, Stats) {
    let stats = Stats::new();
    let device = gpu_with(desc, |device| stats.wrap(device));
    halcyte_testing::require(&device, needs);
    (device, stats)
}

/// Gives numbers below the one that it is given.
fn random(mut seed: u64) -> impl FnMut(u32) -> u32 {
    move |end| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (seed >> 33) as u32 % end
    }
}
