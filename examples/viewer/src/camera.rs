//! The orbit camera.

use glam::{Mat3, Mat4, Quat, Vec2, Vec3};

/// Half of the vertical field of view, which is 35°.
const HALF_VIEW: f32 = 17.5f32.to_radians();

/// The room left around a framed box.
const MARGIN: f32 = 1.08;

/// Looks at `target` from `distance` away. With no yaw or pitch it is on +Z with +Y up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camera {
    pub target: Vec3,
    pub distance: f32,
    pub yaw: f32,
    /// Positive from above.
    pub pitch: f32,
}

impl Camera {
    /// Fits a box at the origin into a picture of this size, as seen from `[yaw, pitch]`.
    pub fn framing(half_extent: Vec3, [yaw, pitch]: [f32; 2], size: [u32; 2]) -> Self {
        let seen = Mat3::from_quat(orientation([yaw, pitch]).inverse()).abs() * half_extent;
        let fit = (seen.truncate() / tan_half_view(size)).max_element();
        Self { target: Vec3::ZERO, distance: seen.z + (MARGIN * fit).max(0.1), yaw, pitch }
    }

    fn orientation(&self) -> Quat {
        orientation([self.yaw, self.pitch])
    }

    pub fn eye(&self) -> Vec3 {
        self.target + self.orientation() * Vec3::Z * self.distance
    }

    pub fn near(&self) -> f32 {
        self.distance / 200.0
    }

    /// Depth is reversed: 1 at the near plane, and 0 at infinity.
    pub fn world_to_clip(&self, size: [u32; 2]) -> Mat4 {
        let projection = Mat4::perspective_infinite_reverse_rh(2.0 * HALF_VIEW, aspect(size), self.near());
        projection * Mat4::from_rotation_translation(self.orientation(), self.eye()).inverse()
    }

    /// The ray through clip-space (x, y) is x times the first, plus y times the second, plus the third.
    pub fn rays(&self, size: [u32; 2]) -> [Vec3; 3] {
        let tan = tan_half_view(size);
        [Vec3::X * tan.x, Vec3::Y * tan.y, Vec3::NEG_Z].map(|axis| self.orientation() * axis)
    }

    /// Turns the model with a drag, measured in heights of the window.
    pub fn orbit(&mut self, drag: Vec2) {
        self.yaw -= drag.x * std::f32::consts::PI;
        self.pitch = (self.pitch + drag.y * std::f32::consts::PI).clamp(-1.55, 1.55);
    }

    /// Moves the model with a drag, measured in heights of the window.
    pub fn pan(&mut self, drag: Vec2) {
        self.target += self.orientation() * Vec3::new(-drag.x, drag.y, 0.0) * (2.0 * HALF_VIEW.tan() * self.distance);
    }

    /// Comes closer by some steps of a mouse wheel.
    pub fn zoom(&mut self, steps: f32) {
        self.distance = (self.distance * 0.9f32.powf(steps)).clamp(0.01, 1000.0);
    }
}

/// Turns +Z towards the eye.
pub fn orientation([yaw, pitch]: [f32; 2]) -> Quat {
    Quat::from_rotation_y(yaw) * Quat::from_rotation_x(-pitch)
}

fn aspect([width, height]: [u32; 2]) -> f32 {
    width.max(1) as f32 / height.max(1) as f32
}

/// Half of the view's width and height at a distance of one.
pub fn tan_half_view(size: [u32; 2]) -> Vec2 {
    Vec2::new(aspect(size), 1.0) * HALF_VIEW.tan()
}
