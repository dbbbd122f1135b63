//! The colour, depth and stencil targets of a render pipeline, and the outputs that its fragment shader gives them.

use std::num::NonZeroU32;

use halcyte::hal;
use naga::{Binding, BuiltIn};
use wgt::{ColorTargetState, DepthStencilState, TextureFormat, TextureFormatFeatureFlags as Flags};

use super::RenderPipelineDescriptor;
use super::stage::Reflected;
use crate::device::DeviceInner;
use crate::{Result, conv};

/// The formats, sample count and view mask, which a pipeline, a bundle and a pass must agree on.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Targets {
    pub colors: [Option<TextureFormat>; 8],
    pub depth_stencil: Option<TextureFormat>,
    pub samples: u32,
    pub view_mask: u32,
}

impl DeviceInner {
    /// Checks the view mask of a pipeline, a bundle or a pass, and gives it, or 0.
    #[inline]
    pub fn view_mask(&self, mask: Option<NonZeroU32>) -> Result<u32> {
        let Some(mask) = mask else { return Ok(0) };
        self.require(wgt::Features::MULTIVIEW)?;
        ensure_limit!(mask.ilog2() + 1, self.limits, max_multiview_view_count, "the number of its views");
        if !(mask.get() + 1).is_power_of_two() {
            self.require(wgt::Features::SELECTIVE_MULTIVIEW)?;
        }
        Ok(mask.get())
    }
}

pub fn colors<'a>(desc: &RenderPipelineDescriptor<'a>) -> &'a [Option<ColorTargetState>] {
    desc.fragment.as_ref().map_or(&[], |fragment| fragment.targets)
}

/// Checks the fixed state, and gives the backend's.
pub fn check_state(device: &DeviceInner, desc: &RenderPipelineDescriptor<'_>) -> Result<(Targets, hal::RenderState)> {
    let (colors, samples) = (colors(desc), desc.multisample.count);
    ensure!(samples.is_power_of_two() && samples <= 32, Invalid, "a sample count of {samples} is not possible");
    ensure_limit!(colors.len(), device.limits, max_color_attachments, "the number of colour targets");
    let mut targets = Targets { samples, view_mask: device.view_mask(desc.multiview_mask)?, ..Targets::default() };
    let mut state = hal::RenderState::default()
        .primitive(conv::primitive(&desc.primitive))
        .samples(samples)
        .sample_mask(desc.multisample.mask as u32)
        .view_mask(targets.view_mask)
        .alpha_to_coverage(desc.multisample.alpha_to_coverage_enabled && samples > 1);

    let mut bytes = 0_u32;
    for (index, target) in colors.iter().enumerate() {
        let Some(target) = target else { continue };
        let native = color_target(device, target, samples, colors.len());
        state.colors.push(native.map_err(|error| error.within(format_args!("colour target {index}")))?);
        targets.colors[index] = Some(target.format);
        bytes = bytes.next_multiple_of(target.format.target_component_alignment().unwrap_or(1))
            + target.format.target_pixel_byte_cost().unwrap_or(0);
    }
    ensure_limit!(bytes, device.limits, max_color_attachment_bytes_per_sample, "the size of a sample");

    if let Some(target) = &desc.depth_stencil {
        let native = depth_stencil(device, target, &desc.primitive, samples);
        state.depth_stencil = Some(native.map_err(|error| error.within("its depth and stencil state"))?);
        targets.depth_stencil = Some(target.format);
    }
    ensure!(!state.colors.is_empty() || state.depth_stencil.is_some(), Invalid, "it has no target");
    Ok((targets, state))
}

fn attachment_format(device: &DeviceInner, format: TextureFormat, samples: u32) -> Result<(hal::Format, Flags)> {
    let features = device.format_features(format)?;
    let renderable = features.allowed_usages.contains(wgt::TextureUsages::RENDER_ATTACHMENT);
    let Some(native) = device.caps.native_format(format).filter(|_| renderable) else {
        bail!(Invalid, "{format:?} is not renderable")
    };
    ensure!(features.flags.sample_count_supported(samples), Invalid, "{format:?} cannot have {samples} samples");
    Ok((native, features.flags))
}

fn is_dual_source(target: &ColorTargetState) -> bool {
    let components = target.blend.iter().flat_map(|blend| [blend.color, blend.alpha]);
    components.flat_map(|each| [each.src_factor, each.dst_factor]).any(|factor| factor.ref_second_blend_source())
}

fn color_target(
    device: &DeviceInner,
    target: &ColorTargetState,
    samples: u32,
    count: usize,
) -> Result<hal::ColorTarget> {
    let format = target.format;
    ensure!(wgt::ColorWrites::ALL.contains(target.write_mask), Invalid, "its write mask has bits that name no channel");
    let (native, flags) = attachment_format(device, format, samples)?;
    ensure!(format.has_color_aspect(), Invalid, "{format:?} is not a colour format");
    let mask = hal::ColorMask::from_bits_truncate(target.write_mask.bits() as u8);
    let native = hal::ColorTarget::new(native).write_mask(mask);
    let Some(blend) = target.blend else { return Ok(native) };
    ensure!(flags.contains(Flags::BLENDABLE), Invalid, "{format:?} cannot be blended");
    for wgt::BlendComponent { src_factor, dst_factor, operation } in [blend.color, blend.alpha] {
        let ignores_factors = matches!(operation, wgt::BlendOperation::Min | wgt::BlendOperation::Max);
        let are_one = [src_factor, dst_factor] == [wgt::BlendFactor::One; 2];
        ensure!(!ignores_factors || are_one, Invalid, "both factors of a {operation:?} blend must be One");
    }
    if is_dual_source(target) {
        device.require(wgt::Features::DUAL_SOURCE_BLENDING)?;
        ensure!(count == 1, Invalid, "dual-source blending takes one target, and there are {count}");
    }
    Ok(native.blend(conv::blend(blend)))
}

fn depth_stencil(
    device: &DeviceInner,
    target: &DepthStencilState,
    primitive: &wgt::PrimitiveState,
    samples: u32,
) -> Result<hal::DepthStencil> {
    let DepthStencilState { format, depth_write_enabled: write, depth_compare: compare, ref stencil, bias } = *target;
    ensure!(format.is_depth_stencil_format(), Invalid, "{format:?} has neither depth nor stencil");
    let (native, _) = attachment_format(device, format, samples)?;
    if format.has_depth_aspect() {
        ensure!(write.is_some(), Invalid, "{format:?} needs depth_write_enabled");
        let depends =
            [stencil.front, stencil.back].iter().any(|face| face.depth_fail_op != wgt::StencilOperation::Keep);
        ensure!(compare.is_some() || write != Some(true) && !depends, Invalid, "it needs depth_compare");
    } else {
        ensure!(!target.is_depth_enabled(), Invalid, "{format:?} has no depth to test or write");
    }
    ensure!(format.has_stencil_aspect() || !stencil.is_enabled(), Invalid, "{format:?} has no stencil to test");
    if bias.is_enabled() || bias.clamp != 0.0 {
        ensure!(primitive.topology.is_triangles(), Invalid, "a {:?} can have no depth bias", primitive.topology);
        let clamps = device.caps.downlevel.flags.contains(wgt::DownlevelFlags::DEPTH_BIAS_CLAMP);
        ensure!(clamps || bias.clamp == 0.0, MissingFeature, "this device cannot clamp a depth bias");
    }
    let native = hal::DepthStencil::new(native)
        .compare(compare.map_or(hal::Compare::Always, conv::compare))
        .write(write == Some(true))
        .bias(hal::DepthBias { constant: bias.constant, slope: bias.slope_scale, clamp: bias.clamp });
    if !stencil.is_enabled() {
        return Ok(native);
    }
    // A backend judges by the mask alone whether a read-only attachment would be written.
    let write_mask = if target.is_stencil_read_only(primitive.cull_mode) { 0 } else { stencil.write_mask as u8 };
    let test = hal::Stencil::new(conv::stencil_face(stencil.front)).back(conv::stencil_face(stencil.back));
    Ok(native.stencil(test.read_mask(stencil.read_mask as u8).write_mask(write_mask)))
}

/// Checks a fragment shader's outputs against the targets, and masks the targets that it leaves unwritten.
pub fn check_outputs(
    shader: &Reflected<'_>,
    limits: &wgt::Limits,
    desc: &RenderPipelineDescriptor<'_>,
    state: &mut hal::RenderState,
) -> Result<()> {
    let (outputs, most) = (shader.outputs(), limits.max_color_attachments);
    if let Some(location) = outputs.iter().filter_map(|output| output.location()).find(|&location| location >= most) {
        bail!(Limit, "it has an output at @location({location}), and max_color_attachments is {most}");
    }
    let has_depth = desc.depth_stencil.as_ref().is_some_and(|target| target.format.has_depth_aspect());
    let writes_depth = outputs.iter().any(|output| *output.binding == Binding::BuiltIn(BuiltIn::FragDepth));
    ensure!(has_depth || !writes_depth, Mismatch, "it writes frag_depth, and there is no depth target");

    let targets = (0..).zip(colors(desc)).filter_map(|(location, target)| Some((location, target.as_ref()?)));
    for ((location, target), native) in targets.zip(&mut state.colors) {
        let has_second = shader.uses.dual_source_blending;
        ensure!(has_second || !is_dual_source(target), Mismatch, "it has no @blend_src(1) for its target to blend");
        // WebGPU wants an empty write mask here, and wgpu's programs often leave it full.
        let Some(output) = outputs.iter().find(|output| output.location() == Some(location)) else {
            native.write_mask = hal::ColorMask::empty();
            continue;
        };
        let kind = conv::scalar_kind(native.format.sample_type(hal::Aspect::Color));
        let suits = output.ty.scalar().is_some_and(|scalar| scalar.kind == kind && scalar.width <= 4);
        ensure!(
            suits && output.components() >= target.format.components(),
            Mismatch,
            "@location({location}) is {}, and its target is {:?}",
            output.type_name(),
            target.format
        );
    }
    if state.alpha_to_coverage {
        let has_alpha = outputs.iter().any(|output| output.location() == Some(0) && output.components() == 4);
        let has_target = matches!(colors(desc), [Some(_), ..]);
        ensure!(has_alpha && has_target, Invalid, "alpha to coverage needs a target and an alpha at @location(0)");
    }
    Ok(())
}

pub fn blends_two_sources(desc: &RenderPipelineDescriptor<'_>) -> bool {
    colors(desc).iter().flatten().any(is_dual_source)
}
