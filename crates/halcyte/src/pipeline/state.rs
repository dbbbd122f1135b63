//! The checks on a render pipeline's fixed state.

use std::fmt;

use halcyte_shader::{EntryPoint, Stage};

use crate::error::{Name, list, require, within};
use crate::hal::extension::MeshShading;
use crate::resource::check_samples;
use crate::{Aspect, Device, Error, Features, Format, FormatSupport, RenderState, Result, StencilOp, TextureUsage};

/// What a pipeline and a pass must agree on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Targets {
    pub colors: [Option<Format>; 8],
    pub depth: Option<Format>,
    pub samples: u32,
    pub layers: u32,
    pub view_mask: u32,
}

impl fmt::Display for Targets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "colours [{}], depth [{}] and {} samples",
            list(self.colors.iter().flatten()),
            list(self.depth),
            self.samples
        )?;
        match (self.view_mask, self.layers) {
            (0, 1) => Ok(()),
            (0, layers) => write!(f, ", with `layers({layers})`"),
            (mask, _) => write!(f, ", with `views({})` in multiview", mask.count_ones()),
        }
    }
}

impl super::Pipeline {
    /// Takes in state that has been checked.
    pub fn set_state(&mut self, state: &RenderState) {
        (self.targets.samples, self.targets.layers, self.targets.view_mask) =
            (state.samples, state.layers, state.view_mask);
        (self.viewport_array, self.shading_rate_image) = (state.viewport_array, state.shading_rate_image);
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
            self.writes_depth = depth.write && depth.format.has(Aspect::Depth);
            self.writes_stencil = writes_stencil && depth.format.has(Aspect::Stencil);
        }
    }
}

impl Device {
    /// The state, with what follows from the system values that the stage before the rasteriser writes.
    pub(crate) fn complete_state(
        &self,
        name: Name<'_>,
        state: &RenderState,
        (first, fragment): (&EntryPoint, Option<&EntryPoint>),
    ) -> Result<RenderState> {
        let writes = |feature| first.features.contains(feature);
        let state = (state.clone())
            .viewport_array(writes(Features::VIEWPORT_ARRAYS))
            .primitive_shading_rate(writes(Features::PRIMITIVE_SHADING_RATE));
        self.check_state(name, &state, fragment)?;
        self.core.require(name, state.required_features())?;

        let (view_mask, layers, limits) = (state.view_mask, state.layers, self.limits());
        require(view_mask & view_mask.wrapping_add(1) == 0, name, "its `view_mask` has a gap: set it with `views`")?;
        within(name, "the number of views", view_mask.count_ones(), limits.max_views)?;
        require(layers > 0, name, "its number of layers cannot be 0")?;
        let is_mesh = first.stage == Stage::Mesh;
        let of_meshes = if is_mesh {
            self.hal().extension::<dyn MeshShading>().map_or(1, |mesh| mesh.mesh_limits().max_layers)
        } else {
            u32::MAX
        };
        within(name, "the number of layers", layers, limits.max_render_layers.min(of_meshes))?;
        require(
            view_mask == 0 || (layers == 1 && !is_mesh && !writes(Features::LAYERED_RENDERING)),
            name,
            "with `views` it has no `layers`, no `SV_RenderTargetArrayIndex` and no mesh shader",
        )?;
        let read = fragment.map_or(Features::empty(), |fragment| fragment.features);
        require(
            first.features.contains(read & (Features::LAYERED_RENDERING | Features::VIEWPORT_ARRAYS)),
            name,
            "its fragment shader reads a layer or a viewport index that the stage before does not write",
        )?;
        require(
            !state.viewport_array || !state.primitive_shading_rate,
            name,
            "a shader cannot write both `SV_ViewportArrayIndex` and `SV_ShadingRate`",
        )?;
        Ok(state)
    }

    fn check_state(&self, name: Name<'_>, state: &RenderState, fragment: Option<&EntryPoint>) -> Result<()> {
        require(
            !state.colors.is_empty() || state.depth_stencil.is_some() || state.samples == 1,
            name,
            "with no colour or depth target it has one sample",
        )?;
        within(
            name,
            "the number of colour targets",
            state.colors.len() as u64,
            self.limits().max_color_attachments.min(8),
        )?;
        let primitive = state.primitive;
        require(
            !primitive.conservative || (primitive.topology.is_triangles() && !primitive.wireframe),
            name,
            "only filled triangles are rasterised conservatively",
        )?;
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
        let rule = "blending with a second source colour allows only one target";
        require(!state.is_dual_source() || state.colors.len() == 1, name, rule)?;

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
            let fix = if state.is_dual_source() {
                "mark a second source colour with `[[vk::location(0), vk::index(1)]]`"
            } else {
                "add it with `.color(..)`"
            };
            return Err(Error::invalid(
                name,
                format!("its shader writes target {}, which it lacks: {fix}", output.location),
            ));
        }
        Ok(())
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
