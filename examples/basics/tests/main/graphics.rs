//! The triangle, the cube and the particles, each against the same thing worked out on the CPU.

#[path = "../../examples/cube.rs"]
#[allow(dead_code, reason = "its `main` only saves the picture")]
mod cube;
#[path = "../../examples/particles.rs"]
#[allow(dead_code, reason = "its `main` only saves the picture")]
mod particles;
#[path = "../../examples/triangle.rs"]
#[allow(dead_code, reason = "its `main` only saves the picture")]
mod triangle;

use glam::{Vec2, Vec3, vec2, vec3};
use halcyte_testing::gpu;

const SIZE: u32 = 96;

fn linear(rgba: &[u8]) -> Vec3 {
    let decode = |value: f32| if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) };
    (vec3(rgba[0].into(), rgba[1].into(), rgba[2].into()) / 255.0).map(decode)
}

/// Each pixel's centre in clip space, and its linear colour.
fn pixels(rgba: &[u8]) -> impl Iterator<Item = (Vec2, Vec3)> {
    let center = |index: u32| (vec2((index % SIZE) as f32, (index / SIZE) as f32) + 0.5) / SIZE as f32 * 2.0 - 1.0;
    (0..).zip(rgba.chunks(4)).map(move |(index, pixel)| (center(index) * vec2(1.0, -1.0), linear(pixel)))
}

#[test]
fn the_triangle_shows_its_barycentric_coordinates() {
    let picture = triangle::render(&gpu(), SIZE).unwrap();
    assert_eq!(picture.len() as u32, 4 * SIZE * SIZE);
    for (at, color) in pixels(&picture) {
        let top = (at.y + 0.8) / 1.6;
        let weights = vec3(top, (1.0 - top - at.x / 0.8) / 2.0, (1.0 - top + at.x / 0.8) / 2.0);
        let expected = if weights.min_element() > 0.0 { weights } else { Vec3::ZERO };
        assert!(
            weights.min_element().abs() < 1e-3 || color.abs_diff_eq(expected, 0.01),
            "{at}: {color}, not {expected}"
        );
    }
}

#[test]
fn the_triangle_takes_under_60_lines() {
    let lines = [include_str!("../../examples/triangle.rs"), include_str!("../../examples/triangle.slang")];
    assert!(lines.concat().lines().count() < 60);
}

#[test]
fn the_cube_matches_rays_cast_at_it() {
    let picture = cube::render(&gpu(), SIZE).unwrap();
    let forward = -cube::EYE.normalize();
    let right = forward.cross(Vec3::Y).normalize();
    // The lit face that a ray meets and whether its square there is odd, or nothing.
    let cast = |at: Vec2| {
        let ray = forward + 0.35f32.tan() * (at.x * right + at.y * right.cross(forward));
        let (enter, leave) = ((-ray.signum() - cube::EYE) / ray, (ray.signum() - cube::EYE) / ray);
        let (axis, hit) = (enter.max_position(), cube::EYE + ray * enter.max_element());
        let square = (2.0 * hit[(axis + 1) % 3]).floor() + (2.0 * hit[(axis + 2) % 3]).floor();
        (enter.max_element() < leave.min_element()).then_some((axis, square as i32))
    };
    let mut on_cube = 0;
    for (at, color) in pixels(&picture) {
        // Filtering blurs the edges, so look only where the neighbours agree.
        let hit = cast(at);
        if [vec2(1.0, 1.0), vec2(1.0, -1.0)].iter().all(|&d| cast(at + 0.035 * d) == hit && cast(at - 0.035 * d) == hit)
        {
            let expected = hit.map_or(Vec3::ZERO, |(axis, square)| {
                linear(&cube::SQUARES[(square + 1).rem_euclid(2) as usize]) * (0.2 + 0.8 * cube::TO_LIGHT[axis])
            });
            assert!(color.abs_diff_eq(expected, 0.05), "{at}: {color}, not {expected}");
            on_cube += u32::from(hit.is_some());
        }
    }
    assert!(on_cube > 500, "{on_cube}");
}

#[test]
fn particles_move_as_on_the_cpu_and_light_the_pixels_around_them() {
    let mut expected = particles::arms(301);
    let (actual, picture) = particles::render(&gpu(), &expected, 40, SIZE).unwrap();
    for (particle, actual) in expected.iter_mut().zip(actual) {
        for _ in 0..40 {
            particle.velocity -= particles::SECONDS * particle.position / (particle.position.length_squared() + 0.01);
            particle.position += particles::SECONDS * particle.velocity;
        }
        assert!(particle.position.abs_diff_eq(actual.position, 1e-4), "{actual:?}, not {particle:?}");
    }
    for (at, color) in pixels(&picture) {
        let nearest = expected.iter().map(|particle| particle.position.distance(at)).fold(f32::MAX, f32::min);
        let pixels_away = nearest * SIZE as f32 / 2.0;
        assert!(if color == Vec3::ZERO { pixels_away > 1.1 } else { pixels_away < 1.25 }, "{at}: {pixels_away}");
    }
}
