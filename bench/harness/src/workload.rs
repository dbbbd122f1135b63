//! The work that every contender does, and its right answers, worked out on the CPU.

use bytemuck::{Pod, Zeroable};

use crate::{Ordinary, Result, THREADS, compare};

/// What a contender is asked to do.
pub enum Workload {
    /// Small draws in one pass.
    Scene(Scene),
    /// The same, where no draw has the [range of vertices](Scene::varied_vertices) of the one before.
    Ranges(Scene),
    /// Draws with an ordinary shader.
    Ordinary(Ordinary),
    /// Small dispatches.
    Steps(Steps),
    /// One dispatch, and its first word read back.
    Roundtrip(Steps),
    /// Render passes, each reading the one before.
    Passes(Passes),
    /// Buffers created and destroyed.
    Create(Create),
    /// These words copied to the GPU, and back into memory that is ready for them.
    Transfer(Vec<u32>),
    /// A device opened by a new process.
    Open,
    /// Work that has no peer, defined by the contender that does it.
    Other {
        /// The workload's name.
        name: String,
        /// Whether to do a small version.
        quick: bool,
    },
}

impl Workload {
    /// `quick` makes it small enough for a software driver.
    pub(crate) fn named(name: &str, quick: bool) -> Self {
        let size = |full: u32| if quick { full / 50 } else { full };
        let scene = |kind, draws, textures| Self::Scene(Scene::new(kind, draws, textures));
        match name {
            "draws" => scene(SceneKind::Colors, size(100_000), 0),
            "materials" => scene(SceneKind::Materials, size(100_000), size(10_000)),
            "materials_table" => scene(SceneKind::Table, size(100_000), size(10_000)),
            "ranges" => Self::Ranges(Scene::new(SceneKind::Materials, size(100_000), size(10_000))),
            "ordinary" => Self::Ordinary(Ordinary::new(size(100_000), size(10_000), None)),
            "cbuffer" => Self::Ordinary(Ordinary::new(1, 1, Some(size(1024)))),
            "one_draw" => scene(SceneKind::Table, 1, size(10_000)),
            "one_draw_100" => scene(SceneKind::Table, 1, size(100)),
            "one_draw_100k" => scene(SceneKind::Table, 1, size(100_000)),
            "threads" => scene(SceneKind::Threads(THREADS), size(100_000), 0),
            "threads_1" => scene(SceneKind::Threads(1), size(100_000), 0),
            "chain" => Self::Steps(Steps { waves: size(10_000), width: 1 }),
            "waves" => Self::Steps(Steps { waves: 10, width: size(1_000) }),
            "roundtrip" => Self::Roundtrip(Steps { waves: 1, width: 1 }),
            "passes" => Self::Passes(Passes { count: size(1_000) }),
            "create" => Self::Create(Create { count: size(10_000) }),
            "open" => Self::Open,
            "transfer" => Self::Transfer((0..size(64 << 20)).map(scramble).collect()),
            _ => Self::Other { name: name.to_owned(), quick },
        }
    }

    /// What a frame's host nanoseconds are divided by, and the unit that gives.
    pub(crate) fn host_unit(&self) -> Option<(f64, &'static str)> {
        match self {
            Self::Scene(scene) | Self::Ranges(scene) | Self::Ordinary(Ordinary { scene, .. })
                if scene.draws.len() > 1 =>
            {
                Some((scene.draws.len() as f64, "ns/draw"))
            }
            Self::Ordinary(_) | Self::Scene(_) | Self::Ranges(_) | Self::Roundtrip(_) | Self::Transfer(_) => {
                Some((1e3, "µs"))
            }
            Self::Steps(steps) => Some(((steps.waves * steps.width).into(), "ns/dispatch")),
            Self::Passes(passes) => Some((passes.count.into(), "ns/pass")),
            Self::Create(create) => Some((create.count.into(), "ns/buffer")),
            Self::Open | Self::Other { .. } => None,
        }
    }

    pub(crate) fn has_gpu_time(&self) -> bool {
        !matches!(self, Self::Create(_) | Self::Transfer(_) | Self::Roundtrip(_))
    }
}

/// A word that looks random and is never zero.
pub fn scramble(i: u32) -> u32 {
    (i + 1).wrapping_mul(0x9E37_79B1).rotate_left(13)
}

/// What the shaders do to a word. The order of such steps shows in the result.
fn step(word: u32, value: u32) -> u32 {
    word.wrapping_mul(1_664_525).wrapping_add(value)
}

/// The arguments of one draw: a triangle that covers one pixel.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Draw {
    /// The pixel, from the top left.
    pub pixel: [u32; 2],
    /// Its colour as RGBA8, in a scene without textures.
    pub color: u32,
    /// The texture that gives its colour, in a scene with them.
    pub material: u32,
}

/// How a scene's draws get their arguments.
#[derive(Clone, Copy, PartialEq)]
pub enum SceneKind {
    /// Each draw is given its colour.
    Colors,
    /// The same, recorded on this many threads.
    Threads(usize),
    /// Each draw is given its texture, in the library's usual way.
    Materials,
    /// Each draw finds its arguments in a table on the GPU, and can reach any texture.
    Table,
}

/// Draws into an RGBA8 target that is cleared to zero first.
#[derive(Clone)]
pub struct Scene {
    /// How the draws get their arguments.
    pub kind: SceneKind,
    /// One call for each.
    pub draws: Vec<Draw>,
    /// The one RGBA8 texel of each texture.
    pub texels: Vec<u32>,
}

impl Scene {
    /// The target's width and height.
    pub const SIZE: [u32; 2] = [512, 256];

    pub(crate) fn new(kind: SceneKind, draws: u32, textures: u32) -> Self {
        let [width, _] = Self::SIZE;
        let draw =
            |i| Draw { pixel: [i % width, i / width], color: scramble(i), material: scramble(i) % textures.max(1) };
        Self { kind, draws: (0..draws).map(draw).collect(), texels: (0..textures).map(|i| !scramble(i)).collect() }
    }

    /// How many vertices a draw of `ranges` has. Those after the third make no triangle.
    #[inline]
    pub fn varied_vertices(draw: usize) -> u32 {
        3 + (draw & 1) as u32
    }

    /// How many threads record the scene, if it is split at all.
    pub fn threads(&self) -> Option<usize> {
        if let SceneKind::Threads(threads) = self.kind { Some(threads) } else { None }
    }

    /// Each thread's draws.
    pub fn shares(&self) -> std::slice::Chunks<'_, Draw> {
        self.draws.chunks(self.draws.len().div_ceil(self.threads().unwrap_or(1)))
    }

    /// Checks every pixel of the target.
    pub fn check(&self, pixels: &[u32]) -> Result {
        let [width, height] = Self::SIZE;
        let mut expected = vec![0; (width * height) as usize];
        for Draw { pixel: [x, y], color, material } in &self.draws {
            expected[(y * width + x) as usize] = *self.texels.get(*material as usize).unwrap_or(color);
        }
        compare(pixels, &expected)
    }
}

/// Waves of dispatches on one buffer, which starts as zeros. Each has its own part, and needs the wave before.
#[derive(Clone, Copy)]
pub struct Steps {
    /// How many waves.
    pub waves: u32,
    /// The dispatches in each.
    pub width: u32,
}

/// The arguments of one dispatch.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Step {
    /// The first word of its part.
    pub first: u32,
    /// What it mixes in, with the thread's index.
    pub value: u32,
}

impl Steps {
    /// The words in a part, and the threads in a dispatch.
    pub const PART: u32 = 64;

    /// The buffer's length.
    pub fn words(self) -> usize {
        (self.width * Self::PART) as usize
    }

    /// The dispatches of one wave.
    pub fn wave(self, wave: u32) -> impl Iterator<Item = Step> {
        (0..self.width).map(move |part| Step { first: part * Self::PART, value: wave * self.width + part + 1 })
    }

    /// Checks the first words of the buffer.
    pub fn check(self, frames: u32, words: &[u32]) -> Result {
        let mut expected = vec![0; self.words()];
        for Step { first, value } in (0..frames).flat_map(|_| 0..self.waves).flat_map(|wave| self.wave(wave)) {
            for (word, thread) in expected[first as usize..].iter_mut().zip(0..Self::PART) {
                *word = step(*word, value + thread);
            }
        }
        compare(words, &expected[..words.len().max(1)])
    }
}

/// Passes between two R32Uint textures that start as zeros. Pass `i` reads texture `i % 2`, and clears and fills the other.
#[derive(Clone, Copy)]
pub struct Passes {
    /// An even number, so that the result is in texture 0.
    pub count: u32,
}

impl Passes {
    /// The textures' width and height.
    pub const SIDE: u32 = 64;

    /// Checks every texel of texture 0.
    pub fn check(self, frames: u32, texels: &[u32]) -> Result {
        let mut expected = vec![[0; Self::SIDE as usize]; Self::SIDE as usize];
        for pass in (0..frames).flat_map(|_| 0..self.count) {
            for (row, y) in expected.iter_mut().zip(0..) {
                row.rotate_left(1);
                row.iter_mut().zip(0..).for_each(|(texel, x)| *texel = step(*texel, pass + y * Self::SIDE + x));
            }
        }
        compare(texels, expected.as_flattened())
    }
}

/// Small buffers, all alive at once and then all destroyed.
#[derive(Clone, Copy)]
pub struct Create {
    /// How many.
    pub count: u32,
}

impl Create {
    /// The size of each.
    pub const BYTES: u64 = 256;

    /// Words to spread over such buffers and read back, which shows that they work and do not overlap.
    pub fn pattern(self) -> Vec<u32> {
        (0..self.count * Self::BYTES as u32 / 4).map(scramble).collect()
    }
}
