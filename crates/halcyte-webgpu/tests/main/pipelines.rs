//! The rules on render pipelines.

use wgt::{BlendFactor, BlendOperation, ColorTargetState, CompareFunction, PrimitiveTopology, VertexFormat};

use crate::harness::*;
use crate::layouts::modest;

const WHITE: &str = "@fragment fn fragment() -> @location(0) vec4f { return vec4f(1); }";

/// A pipeline for these targets, after `change` has had its descriptor.
pub fn with_targets(
    gpu: &Gpu,
    source: &str,
    targets: &[Option<ColorTargetState>],
    change: impl FnOnce(&mut RenderPipelineDescriptor<'_>),
) -> RenderPipeline {
    render_pipeline(gpu, source, targets, &[], change)
}

pub fn blended(
    format: Format,
    src_factor: BlendFactor,
    dst_factor: BlendFactor,
    operation: BlendOperation,
) -> Option<ColorTargetState> {
    let both = wgt::BlendComponent { src_factor, dst_factor, operation };
    Some(ColorTargetState { blend: Some(wgt::BlendState { color: both, alpha: both }), ..format.into() })
}

pub fn depth(format: Format) -> wgt::DepthStencilState {
    wgt::DepthStencilState {
        format,
        depth_write_enabled: Some(true),
        depth_compare: Some(CompareFunction::Less),
        stencil: Default::default(),
        bias: Default::default(),
    }
}

pub fn attribute(shader_location: u32, format: VertexFormat, offset: u64) -> wgt::VertexAttribute {
    wgt::VertexAttribute { format, offset, shader_location }
}

pub fn slot(array_stride: u64, attributes: &[wgt::VertexAttribute]) -> Option<VertexBufferLayout<'_>> {
    Some(VertexBufferLayout { array_stride, step_mode: wgt::VertexStepMode::Vertex, attributes })
}

#[test]
fn mistakes_in_vertex_buffers_name_their_cause() {
    use VertexFormat::*;
    let gpu = modest(Features::empty());
    let source =
        format!("@vertex fn vertex(@location(1) at: vec4f) -> @builtin(position) vec4f {{ return at; }} {WHITE}");
    let cause = |buffers: &[Option<VertexBufferLayout<'_>>]| {
        gpu.cause(|| painter(&gpu, &source, Format::R8Unorm, buffers, |_| {}))
    };
    for (stride, (location, format, offset), wanted) in [
        (2048, (1, Unorm8x2, 2046), None),
        (0, (1, Float32, 2044), None),
        (2052, (1, Float32, 0), Some(Cause::Limit)),
        (6, (1, Float32, 0), Some(Cause::Misaligned)),
        (8, (1, Float32, 2), Some(Cause::Misaligned)),
        (8, (1, Float32x2, 4), Some(Cause::OutOfRange)),
        (0, (1, Float32, 2048), Some(Cause::OutOfRange)),
        (8, (1, Float32, u64::MAX - 3), Some(Cause::OutOfRange)),
        (8, (16, Float32, 0), Some(Cause::Limit)),
        (8, (1, Float64, 0), Some(Cause::MissingFeature)),
        (8, (0, Float32, 0), Some(Cause::Mismatch)),
        (8, (1, Uint32, 0), Some(Cause::Mismatch)),
    ] {
        assert_eq!(
            cause(&[None, slot(stride, &[attribute(location, format, offset)])]),
            wanted,
            "{format:?} at {offset} of {stride}"
        );
    }
    let one = [attribute(1, Float32, 0)];
    assert_eq!(cause(&[slot(4, &one), slot(4, &one)]), Some(Cause::Invalid));
    assert_eq!(cause(&vec![None; 9]), Some(Cause::Limit));
}

#[test]
fn mistakes_in_fixed_state_name_their_cause() {
    type Change = fn(&mut RenderPipelineDescriptor<'_>);
    let (gpu, source) = (modest(Features::empty()), format!("{COVER} {WHITE}"));
    let cases: [(Change, _); 11] = [
        (|desc| desc.primitive.strip_index_format = Some(wgt::IndexFormat::Uint16), Cause::Invalid),
        (|desc| desc.primitive.unclipped_depth = true, Cause::MissingFeature),
        (|desc| desc.primitive.polygon_mode = wgt::PolygonMode::Line, Cause::MissingFeature),
        (|desc| desc.primitive.polygon_mode = wgt::PolygonMode::Point, Cause::MissingFeature),
        (|desc| desc.primitive.conservative = true, Cause::MissingFeature),
        (|desc| desc.multiview_mask = std::num::NonZeroU32::new(3), Cause::MissingFeature),
        (|desc| desc.multisample.count = 0, Cause::Invalid),
        (|desc| desc.multisample.count = 3, Cause::Invalid),
        (|desc| desc.multisample.count = 8, Cause::Invalid),
        (|desc| desc.fragment = None, Cause::Invalid),
        (|desc| desc.vertex.entry_point = Some("fragment"), Cause::Invalid),
    ];
    for (index, (change, wanted)) in cases.into_iter().enumerate() {
        assert_eq!(gpu.cause(|| painter(&gpu, &source, Format::R8Unorm, &[], change)), Some(wanted), "case {index}");
    }
}

#[test]
fn mistakes_in_colour_targets_name_their_cause() {
    use {BlendFactor::*, BlendOperation::*};
    let (gpu, source) = (modest(Features::DUAL_SOURCE_BLENDING), format!("{COVER} {WHITE}"));
    let plain = |format: Format| Some(ColorTargetState::from(format));
    let second = blended(Format::Rgba8Unorm, One, Src1, Add);
    let masked = ColorTargetState { write_mask: wgt::ColorWrites::from_bits_retain(16), ..Format::R8Unorm.into() };
    for (targets, wanted) in [
        (vec![plain(Format::Rgba32Float); 2], None),
        (vec![plain(Format::R8Unorm), plain(Format::Rgba32Float), plain(Format::Rgba32Float)], Some(Cause::Limit)),
        (vec![None; 9], Some(Cause::Limit)),
        (vec![None], Some(Cause::Invalid)),
        (vec![plain(Format::Rgba8Snorm)], Some(Cause::Invalid)),
        (vec![plain(Format::Depth32Float)], Some(Cause::Invalid)),
        (vec![plain(Format::R16Unorm)], Some(Cause::MissingFeature)),
        (vec![plain(Format::R32Uint)], Some(Cause::Mismatch)),
        (vec![Some(masked)], Some(Cause::Invalid)),
        (vec![blended(Format::R32Float, One, One, Add)], Some(Cause::Invalid)),
        (vec![blended(Format::R8Unorm, One, One, Max)], None),
        (vec![blended(Format::R8Unorm, One, Zero, Max)], Some(Cause::Invalid)),
        (vec![second.clone()], Some(Cause::Mismatch)),
        (vec![second.clone(), None], Some(Cause::Invalid)),
    ] {
        assert_eq!(gpu.cause(|| with_targets(&gpu, &source, &targets, |_| {})), wanted, "{targets:?}");
    }
    let without = modest(Features::empty());
    assert_eq!(without.cause(|| with_targets(&without, &source, &[second], |_| {})), Some(Cause::MissingFeature));
}

#[test]
fn mistakes_in_depth_and_stencil_name_their_cause() {
    use wgt::DepthStencilState as State;
    let (gpu, source) = (modest(Features::empty()), format!("{COVER} {WHITE}"));
    let cause = |state: &State, topology| {
        let change = |desc: &mut RenderPipelineDescriptor<'_>| {
            (desc.depth_stencil, desc.primitive.topology) = (Some(state.clone()), topology)
        };
        gpu.cause(|| with_targets(&gpu, &source, &[], change))
    };
    let face = wgt::StencilFaceState { depth_fail_op: wgt::StencilOperation::Zero, ..Default::default() };
    let stencil = || wgt::StencilState { front: face, back: face, read_mask: !0, write_mask: !0 };
    let idle = |format| State { depth_write_enabled: Some(false), depth_compare: None, ..depth(format) };
    for (state, wanted) in [
        (idle(Format::Depth24Plus), None),
        (State::stencil(Format::Stencil8, stencil()), None),
        (depth(Format::R32Float), Some(Cause::Invalid)),
        (depth(Format::Stencil8), Some(Cause::Invalid)),
        (depth(Format::Depth32FloatStencil8), Some(Cause::MissingFeature)),
        (State { depth_write_enabled: None, ..depth(Format::Depth16Unorm) }, Some(Cause::Invalid)),
        (State { depth_compare: None, ..depth(Format::Depth16Unorm) }, Some(Cause::Invalid)),
        (State { stencil: stencil(), ..depth(Format::Depth24Plus) }, Some(Cause::Invalid)),
        (State { stencil: stencil(), ..idle(Format::Depth24PlusStencil8) }, Some(Cause::Invalid)),
    ] {
        assert_eq!(cause(&state, PrimitiveTopology::TriangleList), wanted, "{state:?}");
    }
    let biased =
        State { bias: wgt::DepthBiasState { constant: 1, ..Default::default() }, ..depth(Format::Depth16Unorm) };
    assert_eq!(cause(&biased, PrimitiveTopology::TriangleStrip), None);
    assert_eq!(cause(&biased, PrimitiveTopology::LineList), Some(Cause::Invalid));
}

#[test]
fn the_stages_agree_on_their_variables_and_keep_to_the_limit() {
    let gpu = modest(Features::CLIP_DISTANCES);
    let cause = |outputs: &str, inputs: &str, topology| {
        let source = format!(
            "enable clip_distances; struct Out {{ @builtin(position) at: vec4f, {outputs} }}
            @vertex fn vertex() -> Out {{ return Out(); }}
            @fragment fn fragment({inputs}) -> @location(0) vec4f {{ return vec4f(); }}"
        );
        gpu.cause(|| painter(&gpu, &source, Format::R8Unorm, &[], |desc| desc.primitive.topology = topology))
    };
    let sixteen: String = (0..16).map(|at| format!("@location({at}) v{at}: f32,")).collect();
    let facing = format!("{sixteen} @builtin(front_facing) front: bool");
    for (outputs, inputs, wanted) in [
        (&*sixteen, &*sixteen, None),
        (&sixteen, &facing, Some(Cause::Limit)),
        ("@location(16) a: f32", "", Some(Cause::Limit)),
        ("@location(15) a: f32, @builtin(clip_distances) d: array<f32, 1>", "", Some(Cause::Limit)),
        ("@location(0) a: f32", "@location(1) a: f32", Some(Cause::Mismatch)),
        ("@location(0) a: vec2f", "@location(0) a: vec3f", Some(Cause::Mismatch)),
        ("@location(0) @interpolate(flat) a: u32", "@location(0) @interpolate(flat) a: i32", Some(Cause::Mismatch)),
        ("@location(0) a: f32", "@location(0) @interpolate(linear) a: f32", Some(Cause::Mismatch)),
        ("@location(0) a: f32", "@location(0) @interpolate(perspective, centroid) a: f32", Some(Cause::Mismatch)),
    ] {
        assert_eq!(cause(outputs, inputs, PrimitiveTopology::TriangleList), wanted, "{outputs} to {inputs}");
    }
    assert_eq!(cause(&sixteen, "", PrimitiveTopology::PointList), Some(Cause::Limit));
}

#[test]
fn a_fragment_shader_gives_what_its_targets_need() {
    let gpu = modest(Features::empty());
    let cause = |output: &str, ty: &str, format, count| {
        let source = format!("{COVER} @fragment fn fragment() -> {output} {ty} {{ return {ty}(); }}");
        let multisample = wgt::MultisampleState { count, mask: !0, alpha_to_coverage_enabled: true };
        gpu.cause(|| painter(&gpu, &source, format, &[], |desc| desc.multisample = multisample))
    };
    assert_eq!(cause("@location(0)", "vec2f", Format::Rg8Unorm, 1), None);
    assert_eq!(cause("@location(0)", "f32", Format::Rg8Unorm, 1), Some(Cause::Mismatch));
    assert_eq!(cause("@location(8)", "f32", Format::R8Unorm, 1), Some(Cause::Limit));
    assert_eq!(cause("@builtin(frag_depth)", "f32", Format::R8Unorm, 1), Some(Cause::Mismatch));
    assert_eq!(cause("@location(0)", "vec4f", Format::R8Unorm, 4), None);
    assert_eq!(cause("@location(0)", "vec2f", Format::R8Unorm, 4), Some(Cause::Invalid));
}
