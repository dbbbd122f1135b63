//! The drawing calls, which only collect shapes.

/// Red, green, blue and alpha, from 0 to 1.
pub type Color = [f32; 4];

/// `Shape` in `canvas.slang`.
pub(crate) type Shape = [f32; 12];

/// Takes the shapes of one frame. Positions are in pixels from the top left, and later shapes cover earlier ones.
#[derive(Debug, Default)]
pub struct Painter {
    pub(crate) shapes: Vec<Shape>,
}

impl Painter {
    fn shape(&mut self, center: [f32; 2], axis: [f32; 2], extent: [f32; 2], radius: f32, [r, g, b, a]: Color) {
        let radius = radius.min(extent[0]).min(extent[1]);
        self.shapes.push([center[0], center[1], axis[0], axis[1], extent[0], extent[1], radius, 0.0, r, g, b, a]);
    }

    /// Fills a rectangle whose corners have this radius.
    pub fn rect(&mut self, [x, y]: [f32; 2], [width, height]: [f32; 2], radius: f32, color: Color) {
        self.shape([x + width / 2.0, y + height / 2.0], [1.0, 0.0], [width / 2.0, height / 2.0], radius, color);
    }

    /// Fills a circle.
    pub fn circle(&mut self, center: [f32; 2], radius: f32, color: Color) {
        self.shape(center, [1.0, 0.0], [radius; 2], radius, color);
    }

    /// Draws a line with round ends.
    pub fn line(&mut self, from: [f32; 2], to: [f32; 2], width: f32, color: Color) {
        let (x, y) = (to[0] - from[0], to[1] - from[1]);
        let (sin, cos) = y.atan2(x).sin_cos();
        let extent = [(x.hypot(y) + width) / 2.0, width / 2.0];
        self.shape([from[0] + x / 2.0, from[1] + y / 2.0], [cos, sin], extent, width / 2.0, color);
    }
}
