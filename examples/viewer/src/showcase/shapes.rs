//! Meshes made by formula.

use std::f32::consts::{PI, TAU};

use glam::{Mat4, Vec2, Vec3};
use halcyte_gltf::{Primitive, Vertex};

/// A smooth surface over the unit square. It faces the side from which u runs right and v runs up.
fn sheet(columns: u32, rows: u32, at: impl Fn(f32, f32) -> (Vec3, Vec3)) -> Primitive {
    let vertices = (0..=rows).flat_map(|row| (0..=columns).map(move |column| (column, row))).map(|(column, row)| {
        let (position, normal) = at(column as f32 / columns as f32, row as f32 / rows as f32);
        Vertex::new(position.into(), normal.into())
    });
    let above = columns + 1;
    let corners = (0..rows).flat_map(|row| (0..columns).map(move |column| row * above + column));
    let indices = corners.flat_map(|a| [a, a + 1, a + above + 1, a, a + above + 1, a + above]).collect();
    Primitive { vertices: vertices.collect(), indices, ..Primitive::default() }
}

/// The horizontal direction at a fraction of a turn, counter-clockwise from above.
pub fn around(turn: f32) -> Vec3 {
    Vec3::new((turn * TAU).sin(), 0.0, (turn * TAU).cos())
}

pub fn sphere(radius: f32) -> Primitive {
    sheet(40, 20, |u, v| {
        let normal = around(u) * (v * PI).sin() - Vec3::Y * (v * PI).cos();
        (normal * radius, normal)
    })
}

/// A hoop around the y axis, whose section is a rounded rectangle of these half sides.
pub fn hoop(radius: f32, section: Vec2) -> Primitive {
    sheet(128, 16, |u, v| {
        let circle = Vec2::from_angle((v + 1.0 / 32.0) * TAU);
        let edge = circle.signum() * circle.abs().powf(0.35) * section;
        let normal = (circle.signum() * circle.abs().powf(1.65) / section).normalize();
        (around(u) * (radius + edge.x) + Vec3::Y * edge.y, around(u) * normal.x + Vec3::Y * normal.y)
    })
}

/// A six-sided solid through rings of a radius and a height, from the bottom up, with flat faces.
pub fn prism(rings: &[(f32, f32)]) -> Primitive {
    let rows = rings.len() - 1;
    let mut prism = sheet(6, rows as u32, |u, v| {
        let (radius, height) = rings[(v * rows as f32).round() as usize];
        (around(u) * radius + Vec3::Y * height, Vec3::ZERO)
    });
    // A ring of no radius leaves triangles of no area.
    let position = |index: u32| prism.vertices[index as usize].position;
    let faces = prism.indices.chunks(3).filter(|face| (0..3).all(|i| position(face[i]) != position(face[(i + 1) % 3])));
    prism.indices = faces.flatten().copied().collect();
    prism.shade_flat();
    prism
}

/// Adds a moved and tinted copy of `part` to `whole`.
pub fn append(whole: &mut Primitive, part: &Primitive, transform: Mat4, color: Vec3) {
    let (base, for_normals) = (whole.vertices.len() as u32, transform.inverse().transpose());
    whole.indices.extend(part.indices.iter().map(|index| base + index));
    whole.vertices.extend(part.vertices.iter().map(|vertex| Vertex {
        position: transform.transform_point3(vertex.position.into()).into(),
        normal: for_normals.transform_vector3(vertex.normal.into()).normalize().into(),
        color: color.extend(1.0).into(),
        ..*vertex
    }));
}
