//! Keyframe animation of nodes.

use glam::Vec4;

use crate::error::{item, require};
use crate::file::File;
use crate::scene::unit_quaternion;
use crate::{Problem, Transform};

/// The part of a transform that a channel sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Property {
    /// In x, y and z.
    Translation,
    /// A quaternion.
    Rotation,
    /// In x, y and z.
    Scale,
}

/// What happens between two keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interpolation {
    /// The earlier one holds.
    Step,
    /// Constant speed.
    Linear,
    /// A Hermite spline. Each key has three values: the tangent in, the value, and the tangent out.
    Cubic,
}

/// One property of one node over time.
#[derive(Clone, Debug)]
pub struct Channel {
    /// An index into [`Model::nodes`](crate::Model::nodes).
    pub node: usize,
    /// What it sets.
    pub property: Property,
    /// What happens between keys.
    pub interpolation: Interpolation,
    /// In seconds, in order, and never empty.
    pub times: Vec<f32>,
    /// One for each time, or three for a spline.
    pub values: Vec<Vec4>,
}

/// Channels that play together.
#[derive(Clone, Debug)]
pub struct Animation {
    /// From the file, or else its number.
    pub name: String,
    /// Those that move nodes.
    pub channels: Vec<Channel>,
}

impl Animation {
    /// The time of the last key, in seconds.
    pub fn duration(&self) -> f32 {
        self.channels.iter().filter_map(|channel| channel.times.last()).fold(0.0, |end, &time| end.max(time))
    }
}

impl Channel {
    pub(crate) fn apply(&self, time: f32, transform: &mut Transform) {
        let (mut scale, mut turn, mut offset) = transform.parts();
        let value = self.sample(time);
        match self.property {
            Property::Translation => offset = value.truncate(),
            Property::Rotation => turn = unit_quaternion(value.into()),
            Property::Scale => scale = value.truncate(),
        }
        *transform = Transform::Parts(scale, turn, offset);
    }

    fn sample(&self, time: f32) -> Vec4 {
        let cubic = self.interpolation == Interpolation::Cubic;
        let value = |key: usize| self.values[if cubic { 3 * key + 1 } else { key }];
        let next = self.times.partition_point(|&key| key <= time);
        if next == 0 || next == self.times.len() || self.interpolation == Interpolation::Step {
            return value(next.saturating_sub(1));
        }
        let (from, to) = (value(next - 1), value(next));
        let span = self.times[next] - self.times[next - 1];
        let t = (time - self.times[next - 1]) / span;
        if cubic {
            let (leaving, arriving) = (span * self.values[3 * next - 1], span * self.values[3 * next]);
            from.lerp(to, t * t * (3.0 - 2.0 * t)) + t * (1.0 - t) * ((1.0 - t) * leaving - t * arriving)
        } else if self.property == Property::Rotation {
            unit_quaternion(from.into()).slerp(unit_quaternion(to.into()), t).into()
        } else {
            from.lerp(to, t)
        }
    }
}

pub(crate) fn read(file: &File, warnings: &mut Vec<String>) -> Result<Vec<Animation>, Problem> {
    let mut animations = Vec::new();
    for (index, animation) in file.json.animations.iter().enumerate() {
        let mut channels = Vec::new();
        for channel in &animation.channels {
            let (node, property) = match (channel.target.node, channel.target.path.as_str()) {
                (Some(node), "translation") => (node, Property::Translation),
                (Some(node), "rotation") => (node, Property::Rotation),
                (Some(node), "scale") => (node, Property::Scale),
                _ => {
                    warnings.push("animations of morph weights and of materials are not played".into());
                    continue;
                }
            };
            item(&file.json.nodes, node, "node")?;
            let curve = item(&animation.samplers, channel.sampler, "animation sampler")?;
            let (interpolation, values_per_key) = match curve.interpolation.as_str() {
                "STEP" => (Interpolation::Step, 1),
                "LINEAR" => (Interpolation::Linear, 1),
                "CUBICSPLINE" => (Interpolation::Cubic, 3),
                other => return Err(Problem::Invalid(format!("{other:?} is not an interpolation"))),
            };
            let times = file.floats(curve.input, [0.0])?.into_flattened();
            let values: Vec<_> = file.floats(curve.output, [0.0; 4])?.into_iter().map(Vec4::from).collect();
            require!(!times.is_empty() && times.is_sorted(), "the times of animation {index} are not in order");
            require!(values.len() >= values_per_key * times.len(), "animation {index} has fewer values than times");
            channels.push(Channel { node, property, interpolation, times, values });
        }
        let name = animation.name.clone().unwrap_or_else(|| format!("animation {index}"));
        animations.push(Animation { name, channels });
    }
    Ok(animations)
}
