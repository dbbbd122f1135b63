//! Turns the mouse into camera moves.

use glam::Vec2;
use winit::event::{MouseButton, MouseScrollDelta, WindowEvent};

use crate::camera::Camera;

#[derive(Default)]
pub struct Mouse {
    position: Option<Vec2>,
    held: Option<MouseButton>,
}

impl Mouse {
    /// Moves `camera` as the event says. `taken` means that the event was over the panel.
    pub fn event(&mut self, event: &WindowEvent, taken: bool, height: u32, camera: &mut Camera) {
        match *event {
            WindowEvent::MouseInput { state, button, .. } => {
                self.held = (state.is_pressed() && !taken).then_some(button)
            }
            WindowEvent::Focused(false) => self.held = None,
            WindowEvent::CursorMoved { position, .. } => {
                let now = Vec2::new(position.x as f32, position.y as f32);
                let drag = (now - self.position.replace(now).unwrap_or(now)) / height.max(1) as f32;
                match self.held {
                    Some(MouseButton::Left) => camera.orbit(drag),
                    Some(MouseButton::Right | MouseButton::Middle) => camera.pan(drag),
                    _ => {}
                }
            }
            WindowEvent::MouseWheel { delta, .. } if !taken => camera.zoom(match delta {
                MouseScrollDelta::LineDelta(_, lines) => lines,
                MouseScrollDelta::PixelDelta(pixels) => pixels.y as f32 / 50.0,
            }),
            WindowEvent::PinchGesture { delta, .. } if !taken && delta.is_finite() => camera.zoom(10.0 * delta as f32),
            _ => {}
        }
    }
}
