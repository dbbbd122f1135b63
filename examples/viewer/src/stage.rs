//! A model with its lights and its first view, in a world where it is about one unit in radius.

use std::path::Path;

use glam::{Mat4, Vec3, vec3};
use halcyte_gltf::Model;

use crate::camera::Camera;

/// `Lights` in lighting.slang.
#[derive(Clone, Copy, Default, halcyte::Data)]
#[repr(C)]
pub struct Lights {
    pub sun_direction: Vec3,
    pub sun_color: Vec3,
    pub zenith: Vec3,
    pub horizon: Vec3,
    pub ground: Vec3,
    pub lamps: f32,
    pub glow_position: Vec3,
    pub glow_color: Vec3,
    pub night: Vec3,
    pub haze: Vec3,
    pub stars: f32,
    pub fog: f32,
}

enum FirstView {
    /// Frame a box of this half size, from this yaw and pitch.
    Framing(Vec3, [f32; 2]),
    Composed(Camera),
}

pub struct Stage {
    pub name: String,
    pub model: Model,
    pub model_to_world: Mat4,
    pub lights: Lights,
    /// Shadows are cast within this distance of the origin.
    pub shadow_radius: f32,
    /// What is this near the glow is its lamp, and casts no shadow of it.
    pub glow_radius: f32,
    pub floor_height: f32,
    first_view: FirstView,
}

impl Stage {
    /// The model at `path` in a neutral studio, or else the built-in scene.
    pub fn load(path: Option<&Path>, progress: &(dyn Fn(f32) + Sync)) -> Result<Self, halcyte_gltf::Error> {
        let Some(path) = path else { return Ok(crate::showcase::stage()) };
        let model = halcyte_gltf::load_with_progress(path, progress)?;
        let bounds = model.bounds(&model.rest_pose()).expect("a loaded model is not empty");
        let scale = if bounds.radius() > 0.0 { bounds.radius().recip() } else { 1.0 };
        let half_extent = (bounds.max - bounds.min) * scale / 2.0;
        let model_to_world = Mat4::from_scale(Vec3::splat(scale)) * Mat4::from_translation(-bounds.center());
        Ok(Self {
            name: path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            model_to_world,
            lights: Lights {
                sun_direction: vec3(-0.45, 0.7, 0.55).normalize(),
                sun_color: vec3(2.5, 2.4, 2.25),
                zenith: vec3(0.3, 0.33, 0.4),
                horizon: vec3(0.36, 0.38, 0.42),
                ground: vec3(0.14, 0.13, 0.12),
                lamps: 0.8,
                night: vec3(0.03, 0.034, 0.044),
                haze: vec3(0.11, 0.118, 0.135),
                ..Lights::default()
            },
            // An animation may reach beyond the rest pose.
            shadow_radius: if model.animations.is_empty() { 1.05 } else { 1.6 },
            glow_radius: 0.0,
            floor_height: -half_extent.y,
            first_view: FirstView::Framing(half_extent, crate::viewpoint::choose(&model, model_to_world, half_extent)),
            model,
        })
    }

    /// A scene that brings its own ground, lights and camera.
    pub fn composed(
        name: &str,
        model: Model,
        lights: Lights,
        camera: Camera,
        shadow_radius: f32,
        glow_radius: f32,
    ) -> Self {
        let (name, first_view) = (name.into(), FirstView::Composed(camera));
        Self {
            name,
            model,
            model_to_world: Mat4::IDENTITY,
            lights,
            shadow_radius,
            glow_radius,
            floor_height: f32::MAX,
            first_view,
        }
    }

    /// Where the camera starts in a picture of this size.
    pub fn camera(&self, size: [u32; 2]) -> Camera {
        match self.first_view {
            FirstView::Framing(half_extent, view) => Camera::framing(half_extent, view, size),
            FirstView::Composed(camera) => {
                let tall = (size[1] as f32 / size[0].max(1) as f32).max(1.0);
                Camera { distance: camera.distance * tall, ..camera }
            }
        }
    }

    /// Each node's matrix in the model's space: at a time in an animation, which repeats, or else at rest.
    pub fn pose(&self, animation: Option<usize>, time: f32) -> Vec<Mat4> {
        match animation.and_then(|index| self.model.animations.get(index)) {
            Some(animation) => self.model.pose(animation, time.rem_euclid(animation.duration().max(1e-6))),
            None => self.model.rest_pose(),
        }
    }
}
