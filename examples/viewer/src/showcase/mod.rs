//! The built-in scene: a brass orrery above a basin of glazed columns, with crystals growing between them.

mod shapes;

use std::collections::BTreeMap;
use std::f32::consts::TAU;

use glam::{Mat4, Quat, Vec2, Vec3, vec2, vec3};
use halcyte_gltf::{Animation, Channel, Interpolation, Material, Mesh, Model, Primitive, Property, Transform};

use crate::camera::Camera;
use crate::stage::{Lights, Stage};
use shapes::{append, around, hoop, prism, sphere};

/// Where the orrery's sun hangs.
const CENTER: Vec3 = vec3(0.0, 0.62, 0.0);

/// Its radius.
const SUN: f32 = 0.115;

/// The side of the squares of ground that are each one mesh, and so are culled apart.
const PATCH: f32 = 0.7;

/// From the middle of a column to its corner.
const COLUMN: f32 = 0.105;

/// Seconds until the animation repeats.
const PERIOD: f32 = 60.0;

pub fn stage() -> Stage {
    let mut model = Model::default();
    columns(&mut model);
    crystals(&mut model);
    orrery(&mut model);
    let lights = Lights {
        sun_direction: vec3(-0.72, 0.62, 0.12).normalize(),
        sun_color: vec3(4.4, 3.7, 2.9),
        zenith: vec3(0.03, 0.06, 0.14),
        horizon: vec3(0.12, 0.14, 0.2),
        ground: vec3(0.03, 0.04, 0.045),
        lamps: 0.4,
        glow_position: CENTER,
        glow_color: vec3(3.4, 1.3, 0.3),
        night: vec3(0.001, 0.003, 0.012),
        haze: vec3(0.02, 0.15, 0.23),
        stars: 1.6,
        fog: 0.022,
    };
    let camera = Camera { target: vec3(0.0, 0.47, 0.0), distance: 2.5, yaw: 0.0, pitch: 0.22 };
    Stage::composed("Orrery", model, lights, camera, 2.9, 1.01 * SUN)
}

/// A repeatable number from 0 to 1.
fn random(seed: u32) -> f32 {
    let mixed = (0..3).fold(seed.wrapping_add(0x9e37_79b9), |x, _| (x ^ (x >> 15)).wrapping_mul(0x2c1b_3c6d));
    (mixed >> 8) as f32 / (1 << 24) as f32
}

fn finish(color: Vec3, metallic: f32, roughness: f32) -> Material {
    Material { base_color: color.extend(1.0).into(), metallic, roughness, ..Material::default() }
}

fn brass() -> Material {
    finish(vec3(1.0, 0.6, 0.2), 0.85, 0.3)
}

fn glowing(light: Vec3) -> Material {
    Material { emissive: light.into(), ..finish(Vec3::ZERO, 0.0, 0.4) }
}

/// Shows a shape at a node of its own.
fn add(model: &mut Model, parent: Option<usize>, shape: Primitive, material: Material, at: Vec3) -> usize {
    model.meshes.push(Mesh { primitives: vec![Primitive { material: model.materials.len(), ..shape }] });
    model.materials.push(material);
    model.add_node(parent, Transform::Parts(Vec3::ONE, Quat::IDENTITY, at), Some(model.meshes.len() - 1))
}

/// The height of the ground: a dais, a moat around it, and terraces that rise behind.
fn terrain(at: Vec2) -> f32 {
    let radius = at.length();
    let dais = 0.16 * (1.0 - radius / 0.62).clamp(0.0, 0.55);
    let bank = (radius - 0.9).clamp(0.0, 1.6) * (0.07 + 0.14 * (at.x / radius.max(0.1)).abs().powi(2));
    let swell = (2.1 * at.x + 0.7).sin() * (1.7 * at.y - 0.4).cos() * 0.07 * radius.min(1.5);
    dais + bank + swell - 0.08
}

fn columns(model: &mut Model) {
    let side = 0.965 * COLUMN;
    let column = prism(&[(side, -0.6), (side, -0.007), (side - 0.007, 0.0), (0.0, 0.0)]);
    let mut patches = BTreeMap::<[i32; 2], [Primitive; 2]>::new();
    for (seed, (row, place)) in (0..).zip((-32..=32).flat_map(|row| (-44..=44).map(move |place| (row, place)))) {
        let at = COLUMN * vec2(3f32.sqrt() * (place as f32 + row as f32 / 2.0), 1.5 * row as f32);
        let radius = at.length();
        if radius > 5.0 {
            continue;
        }
        let height = terrain(at) + (random(seed) - 0.5) * 0.17 * (radius - 0.25).clamp(0.1, 1.0);
        let transform = Mat4::from_translation(vec3(at.x, height, at.y));
        let [glazed, gilded] = patches.entry((at / PATCH).round().as_ivec2().into()).or_default();
        if radius < 0.1 || (random(seed + 10_000) < 0.045 && radius < 2.6) {
            append(gilded, &column, transform, Vec3::ONE);
        } else {
            let shade = (0.3 + 1.3 * height + 0.6 * (random(seed + 20_000) - 0.5)).clamp(0.0, 1.0);
            append(glazed, &column, transform, vec3(0.003, 0.025, 0.09).lerp(vec3(0.008, 0.19, 0.29), shade));
        }
    }
    let finishes = [finish(Vec3::ONE, 0.0, 0.34), Material { roughness: 0.42, ..brass() }];
    for (shape, material) in patches.into_values().flat_map(|shapes| shapes.into_iter().zip(finishes.clone())) {
        if !shape.indices.is_empty() {
            add(model, None, shape, material, Vec3::ZERO);
        }
    }
}

fn crystals(model: &mut Model) {
    let crystal = prism(&[(0.07, -0.6), (0.115, 0.78), (0.0, 1.0)]);
    let clusters = [(-1.1, -0.05, 0.5), (1.27, -0.35, 0.58), (0.74, 0.42, 0.24), (-1.55, -1.6, 0.4), (1.42, -2.3, 0.4)];
    let mut all = Primitive::default();
    for (cluster, (x, z, size)) in (0..).zip(clusters) {
        for spike in 0..15 {
            let seed = 100 * cluster + 3 * spike;
            let (out, lean) = (around(spike as f32 * 0.382 + random(cluster)), (spike as f32 / 15.0).sqrt());
            let turn = Quat::from_axis_angle(Vec3::Y.cross(out), 0.85 * lean) * Quat::from_rotation_y(random(seed));
            let scale = Vec3::splat(size * (1.0 - 0.6 * lean) * (0.85 + 0.3 * random(seed + 1)));
            let root = vec3(x, terrain(vec2(x, z)) + 0.01, z) + 0.17 * size * lean * out;
            let color = vec3(0.9, 0.1, 0.015).lerp(vec3(1.0, 0.36, 0.05), random(seed + 2));
            append(&mut all, &crystal, Mat4::from_scale_rotation_translation(scale, turn, root), color);
        }
    }
    add(model, None, all, Material { emissive: [0.14, 0.012, 0.001], ..finish(Vec3::ONE, 0.45, 0.3) }, Vec3::ZERO);
}

fn orrery(model: &mut Model) {
    let sun = add(model, None, sphere(SUN), glowing(vec3(24.0, 12.0, 3.2)), CENTER);
    // Each hoop: its radius and tilt, turns in a period, and its planet's place, radius and finish.
    let hoops = [
        (0.2, vec3(0.9, 0.0, 0.7), 5.0, 0.12, 0.028, finish(vec3(0.9, 0.2, 0.05), 0.0, 0.25)),
        (0.3, vec3(0.75, 0.0, -0.9), -3.0, 0.8, 0.042, finish(vec3(0.02, 0.4, 0.55), 0.0, 0.15)),
        (0.41, vec3(-1.0, 0.0, -0.35), 2.0, 0.3, 0.05, finish(Vec3::splat(0.95), 1.0, 0.12)),
        (0.6, vec3(0.1, 0.0, 0.24), -1.0, 0.88, 0.07, finish(vec3(0.85, 0.82, 0.75), 0.0, 0.2)),
    ];
    let mut channels = Vec::new();
    for (radius, tilt, turns, place, size, paint) in hoops {
        let mount =
            model.add_node(Some(sun), Transform::Parts(Vec3::ONE, Quat::from_scaled_axis(tilt), Vec3::ZERO), None);
        let section = if radius > 0.5 { vec2(0.03, 0.006) } else { vec2(0.006, 0.018) };
        let mut band = hoop(radius, section);
        let (stud, studs) = (prism(&[(0.006, 0.0), (0.005, 0.009), (0.0, 0.013)]), (radius * 120.0) as u32);
        for out in (0..studs).map(|index| around(index as f32 / studs as f32)) {
            let upright = Quat::from_rotation_arc(Vec3::Y, out);
            append(&mut band, &stud, Mat4::from_rotation_translation(upright, out * (radius + section.x)), Vec3::ONE);
        }
        let wheel = add(model, Some(mount), band, brass(), Vec3::ZERO);
        add(model, Some(wheel), sphere(size), paint, around(place) * radius);
        if radius > 0.5 {
            add(model, Some(wheel), hoop(radius - 0.05, Vec2::splat(0.0028)), glowing(vec3(0.3, 3.5, 5.0)), Vec3::ZERO);
        }
        channels.push(spin(wheel, turns));
    }
    model.animations.push(Animation { name: "Orbit".into(), channels });
}

/// Turns a node about its y axis.
fn spin(node: usize, turns: f32) -> Channel {
    let keys = (0..=24).map(|key| key as f32 / 24.0);
    Channel {
        node,
        property: Property::Rotation,
        interpolation: Interpolation::Linear,
        times: keys.clone().map(|key| key * PERIOD).collect(),
        values: keys.map(|key| Quat::from_rotation_y(key * turns * TAU).into()).collect(),
    }
}
