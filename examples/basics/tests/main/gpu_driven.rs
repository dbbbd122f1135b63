//! Culling changes how much is drawn, and neither the picture nor the host's work.

#[path = "../../examples/gpu_driven.rs"]
#[allow(dead_code, reason = "its `main` only times frames and saves the picture")]
mod example;

use example::City;
use glam::vec3;
use halcyte::DeviceDesc;
use halcyte_layers::Stats;
use halcyte_testing::{gpu, gpu_with};

#[test]
fn the_culled_city_looks_like_the_whole_one_from_the_first_frame_of_each_view() {
    let device = gpu();
    let city = City::new(&device, 50_000, [301, 173]).unwrap();
    // Above the roofs, across the city, and down in a street.
    for eye in [vec3(20.0, 8.0, 36.0), vec3(-61.0, 5.0, -90.0), vec3(0.5, 0.8, 30.0)] {
        let frame = |cull| {
            city.frame(&device, eye, cull).unwrap();
            (city.picture.read::<u32>().unwrap(), city.drawn().unwrap())
        };
        let (whole, all) = frame(false);
        assert_eq!(all, 50_000);
        assert!(whole.iter().filter(|&&pixel| pixel != whole[0]).count() > whole.len() / 3);
        let [first, _, settled] = [(); 3].map(|()| frame(true));
        assert!(first.0 == whole && settled.0 == whole, "the pictures from {eye} differ");
        assert!(settled.1 < 5_000, "{} drawn from {eye}", settled.1);
    }
}

#[test]
fn a_frame_makes_the_same_calls_for_5_000_and_50_000_buildings() {
    let stats = Stats::new();
    let device = gpu_with(&DeviceDesc::default(), |device| stats.wrap(device));
    let [small, large] = [5_000, 50_000].map(|count| {
        let city = City::new(&device, count, [64, 36]).unwrap();
        for _ in 0..3 {
            device.wait_idle().unwrap();
            stats.reset();
            city.frame(&device, vec3(20.0, 8.0, 36.0), true).unwrap();
        }
        let counts = stats.counts();
        let calls = halcyte_layers::Call::ALL.iter().map(|&call| counts.calls(call));
        (counts.draws, counts.dispatches, counts.barriers, calls.collect::<Vec<_>>())
    });
    assert_eq!(small, large);
    assert_eq!(large.0, 2);
}
