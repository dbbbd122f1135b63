//! Chooses the direction from which a model is first seen.

use glam::{Mat4, Vec3};
use halcyte_gltf::{Model, Topology};

use crate::camera::orientation;

/// The front is kept unless it shows less than this share of what the best view does.
const TOO_LITTLE: f32 = 0.08;

/// A yaw and a pitch: those of the front, unless the model is edge-on from there or faces away.
pub fn choose(model: &Model, model_to_world: Mat4, half_extent: Vec3) -> [f32; 2] {
    let faces = faces(model, model_to_world);
    let area_from = |view: [f32; 2]| {
        let to_eye = orientation(view) * Vec3::Z;
        let area: f32 = faces.iter().map(|face| face.dot(to_eye).max(0.0)).sum();
        // A straight line has no area from anywhere, and is best seen from its side.
        area + 1e-6 * half_extent.cross(to_eye).length()
    };
    let front = area_from([0.0; 2]);
    // No view shows more than the whole surface, so most models need no search.
    if front > TOO_LITTLE * faces.iter().map(|face| face.length()).sum::<f32>() {
        return [0.0; 2];
    }
    let yaws = [0.0, 45.0, -45.0, 90.0, -90.0, 135.0, -135.0, 180.0];
    let views = [0.0, 45.0, -45.0].into_iter().flat_map(|pitch| yaws.map(|yaw| [yaw, pitch].map(f32::to_radians)));
    let views: Vec<_> = views.map(|view| (view, area_from(view))).collect();
    let best = views.iter().map(|view| view.1).fold(0.0, f32::max);
    let enough = if front >= TOO_LITTLE * best { 0.0 } else { 0.9 * best };
    views.into_iter().find(|view| view.1 >= enough).map_or([0.0; 2], |view| view.0)
}

/// For each side of a triangle that is drawn, its normal times twice its area.
///
/// Points and lines stand for the triangles that join each to the next and to the middle, which lie in their plane.
fn faces(model: &Model, model_to_world: Mat4) -> Vec<Vec3> {
    let (pose, mut faces) = (model.rest_pose(), Vec::new());
    for (node, primitive) in model.instances() {
        let positions = model.world_positions(node, primitive, &pose);
        let at = |index: u32| model_to_world.transform_point3(positions[index as usize]);
        let start = faces.len();
        if primitive.topology == Topology::Triangles {
            let sign = pose[node].as_dmat4().determinant().signum() as f32;
            let face = |[a, b, c]: [Vec3; 3]| (b - a).cross(c - a) * sign;
            faces.extend(primitive.indices.as_chunks().0.iter().map(|corners| face(corners.map(at))));
        } else {
            faces.extend(primitive.indices.windows(2).map(|pair| at(pair[0]).cross(at(pair[1]))));
        }
        if primitive.topology != Topology::Triangles || model.materials[primitive.material].double_sided {
            (start..faces.len()).for_each(|front| faces.push(-faces[front]));
        }
    }
    faces
}
