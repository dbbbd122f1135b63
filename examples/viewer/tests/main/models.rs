//! Real models from `../shared/models`, against the ray caster.

use image::RgbImage;

use crate::ray_caster::{RAYS, Scene};
use crate::{decode_srgb, difference, encode_srgb, screenshot};

fn matches_the_ray_caster(name: &str, [width, height]: [u32; 2], tolerance: f32) {
    let path = halcyte_testing::shared(&format!("models/{name}"));
    let expected = Scene::read(&path).picture(width, height);
    // With a pixel for each ray, mipmaps blur little more than the rays' average does.
    let large = screenshot(&path, &["--unlit", "--size", &format!("{}x{}", RAYS * width, RAYS * height)]);
    let actual = RgbImage::from_fn(width, height, |x, y| {
        let light = |channel| {
            (0..RAYS * RAYS)
                .map(|i| decode_srgb(large[(RAYS * x + i % RAYS, RAYS * y + i / RAYS)][channel]))
                .sum::<f32>()
        };
        [0, 1, 2].map(|channel| encode_srgb(light(channel) / (RAYS * RAYS) as f32)).into()
    });
    let error = difference(&actual, &expected);
    assert!(error < tolerance, "{name} is off by {error} of 255 on average");

    // The tolerance allows for mipmaps and sample positions, but not for being one pixel out.
    let mut shifted = expected.clone();
    image::imageops::replace(&mut shifted, &expected, 1, 0);
    assert!(difference(&actual, &shifted) > tolerance, "the comparison is too lax for {name}");
}

#[test]
fn the_flight_helmet_matches_the_ray_caster_given_shared_files() {
    matches_the_ray_caster("FlightHelmet/FlightHelmet.gltf", [160, 200], 3.0);
}

#[test]
fn the_fox_in_its_rest_pose_matches_the_ray_caster_given_shared_files() {
    matches_the_ray_caster("Fox.glb", [128, 200], 3.0);
}

#[test]
fn the_cesium_man_in_his_rest_pose_matches_the_ray_caster_given_shared_files() {
    // His sampler takes the nearest texel of a mip, which frays his stripes.
    matches_the_ray_caster("CesiumMan.gltf", [200, 160], 8.0);
}

#[test]
fn small_models_that_are_easy_to_miss_are_seen_given_shared_files() {
    let count = |name, wanted: fn([u8; 3]) -> bool| {
        let model = halcyte_testing::shared(&format!("faults/files/{name}.gltf"));
        screenshot(&model, &["--unlit", "--size", "64x64"]).pixels().filter(|pixel| wanted(pixel.0)).count()
    };
    assert!(count("spec-gloss", |pixel| pixel == [0, 255, 0]) > 1500);
    assert!(count("webp-texture", |pixel| pixel != crate::BACKGROUND && pixel != [255; 3]) > 2000);
    assert!(count("flat-floor", |pixel| pixel == [255; 3]) > 400);
    assert!((3 * 9..=3 * 16).contains(&count("points", |pixel| pixel == [255; 3])));
}
