//! Temporal anti-aliasing: the jitter of each frame, and the pass that averages the frames.

use glam::{Mat4, Vec2};
use halcyte_graph::{Graph, GraphTexture, History, TextureSpec};

use super::Frame;
use super::args::Resolve;
use super::culling::Surfaces;
use super::pipelines::LIGHT;

/// A still picture takes in this many frames, and then stays as it is.
pub const MOST_FRAMES: u32 = 32;

/// How many frames the history counts for while anything moves.
const MOVING_WEIGHT: f32 = 7.0;

/// What has become of the picture since the last frame.
#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    Nothing,
    Motion,
    /// The last frame tells nothing about this one.
    Cut,
}

/// Where a frame stands in the sequence of samples.
#[derive(Clone, Copy, Default)]
pub struct Phase {
    /// Which sample it takes. The first after a cut is the pixel's centre.
    sample: u32,
    /// How many frames before it were of the same picture.
    still: u32,
    moved: bool,
}

impl Phase {
    pub fn next(self, change: Change) -> Self {
        let sample = (self.sample + 1) % MOST_FRAMES;
        match change {
            Change::Nothing => Self { sample, still: MOST_FRAMES.min(self.still + 1), moved: false },
            Change::Motion => Self { sample, still: 0, moved: true },
            Change::Cut => Self::default(),
        }
    }

    /// Whether further frames of the same picture would change nothing.
    pub fn has_converged(self) -> bool {
        self.still + 1 >= MOST_FRAMES
    }

    /// How far the picture is shifted, in pixels: the Halton sequence, wrapped so that it starts at zero.
    pub fn jitter(self) -> Vec2 {
        let point = Vec2::new(radical_inverse(self.sample, 2), radical_inverse(self.sample, 3));
        (point + 0.5).fract() - 0.5
    }

    /// From 0 to 1. It turns the taps of filters, so that the frames average more of them.
    pub fn turn(self) -> f32 {
        radical_inverse(self.sample, 5)
    }

    fn weights(self) -> Vec2 {
        Vec2::new(f32::from(self.still < MOST_FRAMES), if self.moved { MOVING_WEIGHT } else { f32::MAX })
    }
}

/// The digits of `index`, mirrored about the point.
fn radical_inverse(index: u32, base: u32) -> f32 {
    if index == 0 { 0.0 } else { ((index % base) as f32 + radical_inverse(index / base, base)) / base as f32 }
}

/// Takes clip space in this frame to that of the last.
pub fn clip_to_previous(world_to_clip: Mat4, world_to_previous: Mat4) -> Mat4 {
    (world_to_previous.as_dmat4() * world_to_clip.as_dmat4().inverse()).as_mat4()
}

/// Averages `light` into a history, whose current half is the result.
pub fn add_pass(graph: &mut Graph<Frame>, light: GraphTexture, surfaces: Surfaces) -> History<GraphTexture> {
    let (history, Surfaces { depth, motion, .. }) =
        (graph.history_texture("mean light", TextureSpec::new(LIGHT)), surfaces);
    let pass = graph.compute("anti-aliasing").read(light).read(depth).read(motion).read(history.previous);
    pass.checked_overwrite(history.current).run(move |encoder, context| {
        let (frame, target) = (context.data, context.texture(history.current)?);
        let args = Resolve {
            clip_to_previous: frame.clip_to_previous,
            light: context.texture(light)?.sampled(),
            depth: context.texture(depth)?.sampled(),
            motion: context.texture(motion)?.sampled(),
            history: context.texture(history.previous)?.sampled(),
            target: target.write_only(),
            sampler: frame.smooth,
            size: [target.width(), target.height()],
            weights: frame.phase.weights(),
            moved: frame.phase.moved.into(),
        };
        Ok(encoder.dispatch_overwriting(&frame.pipelines.temporal, &args, target.size())?)
    });
    history
}
