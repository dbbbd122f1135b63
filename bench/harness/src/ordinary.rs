//! Draws with `shaders/ordinary.wgsl`.

use crate::{Result, Scene, SceneKind, compare, scramble};

/// Triangles from a vertex buffer, each with a transform of its own.
#[derive(Clone)]
pub struct Ordinary {
    /// The pixel and the texture of each draw.
    pub scene: Scene,
    /// The matrix of each draw.
    pub transforms: Vec<[[f32; 4]; 4]>,
    /// The entry point of the fragment shader.
    pub fragment: &'static str,
    /// The constants that `looping` loops over.
    pub rows: Box<[[u32; 4]; 1024]>,
}

impl Ordinary {
    /// The source.
    pub const SHADER: &str = include_str!("../../shaders/ordinary.wgsl");
    /// The position and the texture coordinates of each corner.
    pub const VERTICES: [[f32; 4]; 3] = [[0.0, 0.0, 0.0, 0.0], [1.5, 0.0, 1.0, 0.0], [0.0, 1.5, 0.0, 1.0]];

    /// With `steps`, each triangle covers the target and loops over that many rows. Otherwise it covers one pixel.
    pub(crate) fn new(draws: u32, textures: u32, steps: Option<u32>) -> Self {
        let (scene, side) =
            (Scene::new(SceneKind::Materials, draws, textures), if steps.is_some() { 1024.0 } else { 1.0 });
        let transform = |draw: &crate::Draw| {
            let [x, y] = draw.pixel.map(|at| at as f32);
            // Each column differs from one draw to the next, by too little to show.
            let z = x / 1e7;
            [
                [side / 256.0 + z / 1e3, 0.0, z, 0.0],
                [0.0, -side / 128.0, z, 0.0],
                [z; 4],
                [x / 256.0 - 1.0, 1.0 - y / 128.0, 0.0, 1.0],
            ]
        };
        let row =
            |i: usize| [scramble(i as u32) | 1, scramble(i as u32 + 5000), !scramble(i as u32), steps.unwrap_or(0)];
        let fragment = if steps.is_some() { "looping" } else { "textured" };
        Self {
            transforms: scene.draws.iter().map(transform).collect(),
            scene,
            fragment,
            rows: Box::new(std::array::from_fn(row)),
        }
    }

    /// Checks every pixel of the target.
    pub fn check(&self, pixels: &[u32]) -> Result {
        if self.fragment == "textured" {
            return self.scene.check(pixels);
        }
        let ([width, height], rows) = (Scene::SIZE, &self.rows[..self.rows[0][3] as usize]);
        let word =
            |seed: u32| rows.iter().fold(seed, |word, row| word.wrapping_mul(row[0]).wrapping_add(row[1]) ^ row[2]);
        let words: Vec<_> = (0..width + height).map(word).collect();
        compare(pixels, &Vec::from_iter((0..width * height).map(|i| words[(i % width + i / width) as usize])))
    }
}
