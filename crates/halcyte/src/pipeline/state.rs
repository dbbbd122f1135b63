//! The checks on a render pipeline's fixed state.

use std::fmt;

use halcyte_shader::EntryPoint;

use crate::error::{Name, list, require, within};
use crate::resource::check_samples;
use crate::{
    Aspect, BlendFactor, Device, Error, Features, Format, FormatSupport, RenderState, Result, StencilOp, TextureUsage,
};

/// What a pipeline and a pass must agree on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Targets {
    pub colors: [Option<Format>; 8],
    pub depth: Option<Format>,
    pub samples: u32,
}

impl fmt::Display for Targets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "colours [{}], depth [{}] and {} samples",
            list(self.colors.iter().flatten()),
            list(self.depth),
            self.samples
        )
    }
}

impl super::Pipeline {
    /// Takes in state that has been checked.
    pub fn set_state(&mut self, state: &RenderState) {
        self.targets.samples = state.samples;
        self.targets.colors.iter_mut().zip(&state.colors).for_each(|(format, color)| *format = Some(color.format));
        self.strip_indices = state.primitive.topology.is_strip().then_some(state.primitive.strip_index_format);
        if let Some(depth) = state.depth_stencil {
            let faces = depth
                .stencil
                .iter()
                .filter(|stencil| stencil.write_mask != 0)
                .flat_map(|stencil| [stencil.front, stencil.back]);
            let writes_stencil =
                faces.flat_map(|face| [face.fail, face.depth_fail, face.pass]).any(|op| op != StencilOp::Keep);
            self.targets.depth = Some(depth.format);
            self.writes_depth =
                depth.write && depth.format.has(Aspect::Depth) || writes_stencil && depth.format.has(Aspect::Stencil);
        }
    }
}

impl Device {
    pub(crate) fn check_state(&self, name: Name<'_>, state: &RenderState, fragment: Option<&EntryPoint>) -> Result<()> {
        require(
            !state.colors.is_empty() || state.depth_stencil.is_some(),
            name,
            "it needs a colour or a depth target",
        )?;
        within(
            name,
            "the number of colour targets",
            state.colors.len() as u64,
            self.limits().max_color_attachments.min(8),
        )?;
        require(state.view_mask == 0, name, "its `view_mask` must be 0, since a pass draws to one layer")?;
        let primitive = state.primitive;
        require(
            primitive.topology.is_strip() || primitive.strip_index_format.is_none(),
            name,
            "only a strip has a `strip_index_format`",
        )?;
        let outputs = fragment.map_or(&[][..], |fragment| &fragment.color_outputs);
        let has_alpha = outputs.iter().any(|output| output.location == 0 && output.components == 4);
        let rule =
            "alpha to coverage needs several samples, and a shader that writes four channels to the first target";
        require(!state.alpha_to_coverage || state.samples > 1 && has_alpha, name, rule)?;
        let mut features = Features::empty();
        features.set(Features::WIREFRAME, primitive.wireframe);
        features.set(
            Features::DEPTH_CLAMP,
            primitive.depth_clamp || state.depth_stencil.is_some_and(|depth| depth.bias.clamp != 0.0),
        );

        if let Some(depth) = state.depth_stencil {
            self.check_target(name, depth.format, state.samples, "a depth target", |format, _| {
                !format.has(Aspect::Color)
            })?;
            require(
                depth.bias.slope.is_finite() && depth.bias.clamp.is_finite(),
                name,
                "its depth bias must be finite",
            )?;
        }
        for (location, color) in (0..).zip(&state.colors) {
            let what = if color.blend.is_some() { "a blended colour target" } else { "a colour target" };
            self.check_target(name, color.format, state.samples, what, |format, support| {
                format.has(Aspect::Color) && (support.blend || color.blend.is_none())
            })?;
            let mut factors = color
                .blend
                .iter()
                .flat_map(|blend| [blend.color, blend.alpha])
                .flat_map(|equation| [equation.src, equation.dst]);
            if factors.any(|factor| {
                matches!(
                    factor,
                    BlendFactor::Src1
                        | BlendFactor::OneMinusSrc1
                        | BlendFactor::Src1Alpha
                        | BlendFactor::OneMinusSrc1Alpha
                )
            }) {
                features |= Features::DUAL_SOURCE_BLENDING;
                require(state.colors.len() == 1, name, "blending with a second source colour allows only one target")?;
            }
            let fragment = fragment
                .ok_or_else(|| Error::invalid(name, "it has a colour target, and so needs a fragment shader"))?;
            let output = outputs.iter().find(|output| output.location == location);
            let problem = match output {
                None if color.write_mask.is_empty() => continue,
                None => "does not write it: add that output, or give the target an empty write mask".into(),
                Some(output) if output.scalar.sample_type() != color.format.sample_type(Aspect::Color) => {
                    format!("writes {:?} to it", output.scalar)
                }
                Some(output) if output.components < color.format.channels() => {
                    format!("writes only {} channels to it", output.components)
                }
                Some(_) => continue,
            };
            return Err(Error::invalid(
                name,
                format!("target {location} is {:?}, and `{}` {problem}", color.format, fragment.name),
            ));
        }
        if let Some(output) = outputs.iter().find(|output| output.location as usize >= state.colors.len()) {
            let fix = if features.contains(Features::DUAL_SOURCE_BLENDING) {
                "mark a second source colour with `[[vk::location(0), vk::index(1)]]`"
            } else {
                "add it with `.color(..)`"
            };
            return Err(Error::invalid(
                name,
                format!("its shader writes target {}, which it lacks: {fix}", output.location),
            ));
        }
        self.core.require(name, features)
    }

    fn check_target(
        &self,
        name: Name<'_>,
        format: Format,
        samples: u32,
        what: &str,
        suits: impl Fn(Format, FormatSupport) -> bool,
    ) -> Result<()> {
        let able = |format: &Format| {
            let support = self.format_support(*format);
            support.usage.contains(TextureUsage::ATTACHMENT) && suits(*format, support)
        };
        if !able(&format) {
            return Err(Error::unsupported(
                name,
                format!("{format:?} as {what}"),
                list(Format::ALL.iter().copied().filter(able)),
            ));
        }
        check_samples(self, name, format, samples)
    }
}
