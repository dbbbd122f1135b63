//! Render pipelines.

use std::sync::Arc;

use halcyte::hal;
use naga::ShaderStage;
use wgt::Features;

use super::stage::Stage;
use super::translate::{Fit, Outputs, translate};
use super::vertex::VertexInput;
use super::{Interface, RenderPipelineDescriptor, Targets, VertexSlot, only, pipeline, targets, varyings};
use crate::Result;
use crate::device::DeviceInner;
use crate::object::Head;

handle! {
    /// Vertex and fragment shaders, with their layout and all the fixed state of a draw.
    RenderPipeline, RenderPipelineInner, "render pipeline"
}

pipeline! {
    RenderPipeline, RenderPipelineInner, RenderPipelineDescriptor, "render pipeline",
    create_render_pipeline, try_create_render_pipeline
}

pub(crate) struct RenderPipelineInner {
    pub head: Head,
    pub raw: hal::PipelineId,
    pub interface: Interface,
    pub targets: Targets,
    /// One for each slot that is not null.
    pub vertex_buffers: Vec<VertexSlot>,
    pub strip_index_format: Option<wgt::IndexFormat>,
    pub is_strip: bool,
    pub writes_depth: bool,
    pub writes_stencil: bool,
}

impl RenderPipelineInner {
    fn new(head: Head, desc: &RenderPipelineDescriptor<'_>) -> Result<Arc<Self>> {
        let (device, limits, primitive) = (&head.device, &head.device.limits, &desc.primitive);
        desc.cache.map(|cache| cache.get(device)).transpose()?;
        check_rasterization(device, desc)?;
        let (targets, mut state) = targets::check_state(device, desc)?;
        let points = primitive.topology == wgt::PrimitiveTopology::PointList;

        let vertex = &desc.vertex;
        let vertex =
            Stage::new(device, ShaderStage::Vertex, vertex.module, vertex.entry_point, &vertex.compilation_options)?;
        let input = VertexInput::new(limits, desc.vertex.buffers, &vertex)?;
        vertex.check(|shader| varyings::check_vertex_outputs(shader, limits, points))?;
        let fragment = desc.fragment.as_ref().map(|state| {
            Stage::new(device, ShaderStage::Fragment, state.module, state.entry_point, &state.compilation_options)
        });
        let fragment = fragment.transpose()?;
        if let Some(fragment) = &fragment {
            fragment.check(|shader| varyings::check_fragment_inputs(shader, vertex.reflected.as_ref(), limits))?;
            fragment.check(|shader| targets::check_outputs(shader, limits, desc, &mut state))?;
        } else {
            ensure!(!state.alpha_to_coverage, Invalid, "alpha to coverage needs a fragment shader");
        }
        let stages: Vec<_> = [&vertex].into_iter().chain(&fragment).collect();
        let interface = Interface::new(&head, desc.layout, &stages)?;
        let slots = interface.layout.end + desc.vertex.buffers.len();
        ensure_limit!(slots, limits, max_bind_groups_plus_vertex_buffers, "the number of groups and vertex buffers");

        // Metal has neither robust vertex input nor a sample mask, so there the shaders see to both.
        let is_msl = device.halcyte.info().shader_format == hal::ShaderFormat::Msl;
        let buffers = if is_msl { Vec::new() } else { input.native() };
        let masks = is_msl && fragment.is_some() && state.sample_mask.trailing_ones() < state.samples;
        let sample_mask = masks.then(|| std::mem::replace(&mut state.sample_mask, u32::MAX));

        let (fit, outputs) = (Fit::new(&interface.layout), Outputs::for_stage(fragment.as_ref()));
        let vertex_buffers = input.fetched(desc.vertex.buffers).collect();
        let vertex = translate(device, vertex, &Fit { outputs, points, vertex_buffers, ..fit })?;
        let outputs = Outputs::Targets { colors: targets.colors, dual_source: targets::blends_two_sources(desc) };
        let fit = Fit { outputs, sample_mask, ..Fit::new(&interface.layout) };
        let fragment = fragment.map(|stage| translate(device, stage, &fit)).transpose()?;
        let native = hal::RenderPipelineDesc::new(vertex.native(), fragment.as_ref().map(|code| code.native()), &state)
            .label(&head.label)
            .layout(Some(interface.layout.raw))
            .vertex_buffers(&buffers)
            .robust(true);
        // SAFETY: naga validated the code against the device's features, and it has been checked against the state and
        // the layout, as they have against the limits.
        let raw = only(unsafe { device.hal().create_render_pipelines(&[native]) })?;

        let tests = desc.depth_stencil.as_ref();
        Ok(Arc::new(Self {
            head,
            raw,
            interface,
            targets,
            vertex_buffers: input.slots,
            strip_index_format: primitive.strip_index_format,
            is_strip: primitive.topology.is_strip(),
            writes_depth: tests.is_some_and(|tests| !tests.is_depth_read_only()),
            writes_stencil: tests.is_some_and(|tests| !tests.is_stencil_read_only(primitive.cull_mode)),
        }))
    }
}

fn check_rasterization(device: &DeviceInner, desc: &RenderPipelineDescriptor<'_>) -> Result<()> {
    let wgt::PrimitiveState { topology, strip_index_format, polygon_mode, .. } = desc.primitive;
    ensure!(topology.is_strip() || strip_index_format.is_none(), Invalid, "a {topology:?} has no strip index format");
    device.require(crate::capabilities::select(&[
        (Features::DEPTH_CLIP_CONTROL, desc.primitive.unclipped_depth),
        (Features::POLYGON_MODE_LINE, polygon_mode == wgt::PolygonMode::Line),
        (Features::POLYGON_MODE_POINT, polygon_mode == wgt::PolygonMode::Point),
        (Features::CONSERVATIVE_RASTERIZATION, desc.primitive.conservative),
    ]))
}
