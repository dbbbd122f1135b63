//! Shader modules that Slang did not make, and arguments that are set by index.

use halcyte::shader::reflect::{Field, Scalar, Type};
use halcyte::shader::{Constant, EntryPoint, LibraryBuilder, ShaderFormat, Stage};
use halcyte_testing::allocations;

use crate::common::*;

const SCALE: &[u8] = include_bytes!("../spirv/scale.spv");
const FLOAT: Type = Type::Scalar(Scalar::F32);
const FLOAT4: Type = Type::Vector(Scalar::F32, 4);

fn span(element: Type, writable: bool) -> Type {
    Type::Span { element: Box::new(element), writable }
}

fn structure<const N: usize>(fields: [(&str, u32, Type); N]) -> Type {
    Type::Struct { name: "Args".into(), fields: fields.map(|(name, offset, ty)| Field::new(name, offset, ty)).into() }
}

fn scale() -> EntryPoint {
    let args = structure([("factor", 0, FLOAT), ("values", 16, span(FLOAT, true))]);
    EntryPoint::new("scale", Stage::Compute).args(args).workgroup_size([64, 1, 1])
}

fn module() -> Result<Shader> {
    let args = structure([("color", 0, FLOAT4), ("corners", 16, span(Type::Vector(Scalar::F32, 2), false))]);
    let builder = LibraryBuilder::new("assembled")
        .entry(scale())
        .entry(EntryPoint::new("vertex", Stage::Vertex).args(args).varying("color", 0, FLOAT4))
        .entry(EntryPoint::new("fragment", Stage::Fragment).varying("color", 0, FLOAT4).color_output(0, Scalar::F32, 4))
        .constant(Constant::new("OFFSET", 7, 0.0))
        .code("scale", ShaderFormat::SpirV, SCALE)
        .code("vertex", ShaderFormat::SpirV, include_bytes!("../spirv/vertex.spv"))
        .code("fragment", ShaderFormat::SpirV, include_bytes!("../spirv/fragment.spv"));
    // SAFETY: the code is as described, and checks each index.
    Ok(unsafe { builder.build() }?)
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "its code is SPIR-V")]
fn a_module_of_spirv_dispatches_with_no_slang_as_built_and_as_a_bundle() -> Outcome {
    #[derive(Args)]
    struct Scale<'a> {
        factor: f32,
        _gap: [u32; 3],
        values: SpanMut<'a, f32>,
    }
    let (device, built) = (gpu(), module()?);
    for shader in [Shader::from_bundle(&built.to_bundle(&[ShaderFormat::SpirV])?)?, built] {
        let desc = ComputePipelineDesc::new(&shader, "scale").constant("OFFSET", 0.5);
        let pipeline = device.create_compute_pipeline::<DynArgs>(&desc)?;
        let (buffer, mut args) = (device.buffer_from(&[1.0f32, 2.0, 3.0])?, pipeline.args());
        let (factor, values) = (args.index_of("factor")?, args.index_of("values")?);
        run(&device, |encoder| {
            args.set_span(values, buffer.slice(..2)?)?;
            for value in [2.0f32, 10.0] {
                encoder.dispatch_dyn(&pipeline, args.set(factor, value)?, [1; 3])?;
            }
            let typed = Scale { factor: -1.0, _gap: [0; 3], values: buffer.slice_mut(1..)? };
            encoder.dispatch(&pipeline.typed::<Scale>()?, &typed, [1; 3])
        })?;
        assert_eq!(buffer.read()?, [25.5, -45.0, -2.5]);
    }
    assert_eq!(device.compiler().runs(), 0);
    Ok(())
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "its code is SPIR-V")]
fn a_module_of_spirv_draws_with_no_slang_and_is_checked_like_any_other() -> Outcome {
    let (device, shader) = (gpu(), module()?);
    let desc = RenderPipelineDesc::new(&shader, "vertex", "fragment");
    refused!(device.create_render_pipeline::<DynArgs>(&desc.clone().color(Format::Rg32Uint)), Invalid, "writes F32");
    let (pipeline, image) = (device.create_render_pipeline::<DynArgs>(&desc.color(RGBA))?, target(&device, 4, 1)?);
    // One thin triangle over each of the four pixels.
    let corners = [-1.0f32, -0.5, 0.0, 0.5].map(|left| [[left, -1.0], [left + 0.5, -1.0], [left + 0.25, 3.0]]);
    let corners = device.buffer_from(corners.as_flattened())?;
    let (narrow, wide) = (device.buffer_from(&[3u16, 4, 5])?, device.buffer_from(&[9u32, 10, 11])?);
    let (mut args, mut encoder) = (pipeline.args(), device.encoder()?);
    let mut pass = pass_on(&mut encoder, &image)?;
    refused!(pass.draw_dyn(&pipeline, &args, (0..3).into()), Invalid, "`corners` has not been set");
    pass.draw_dyn(&pipeline, args.set(0, unorm(RED))?.set_span(1, corners.span())?, (0..3).into())?;
    args.set(0, unorm(GREEN))?;
    pass.draw_indexed_dyn(&pipeline, &args, narrow.span().into(), IndexFormat::U16, (0..3).into())?;
    args.set(0, unorm(BLUE))?;
    pass.draw_indexed_dyn(&pipeline, &args, wide.span().into(), IndexFormat::U32, (0..3).into())?;
    refused!(pass.draw_indexed_dyn(&pipeline, &args, wide.span().into(), IndexFormat::U32, (0..4).into()), OutOfRange);
    refused!(pass.draw_batch(&pipeline, &[args.clone()], &[(6..9).into()]), Shader, "made without it");
    let elsewhere = gpu().buffer::<[f32; 2]>(3)?;
    refused!(pass.draw_dyn(&pipeline, args.set_span(1, elsewhere.span())?, (0..3).into()), WrongDevice);
    drop(pass);
    encoder.submit()?;
    assert_eq!(image.read::<[u8; 4]>()?, [RED, GREEN, NOTHING, BLUE]);
    assert_eq!(device.compiler().runs(), 0);
    Ok(())
}

#[test]
fn a_module_whose_parts_disagree_is_refused_with_the_cause() {
    let with = |entry, code: &[u8]| LibraryBuilder::new("bad").entry(entry).code("scale", ShaderFormat::SpirV, code);
    let taking = |args| with(scale().args(args), SCALE);
    let huge = Type::Array(Box::new(FLOAT), u32::MAX);
    let cases = [
        (taking(structure([("a", 0, FLOAT4), ("b", 8, FLOAT)])), "`Args.b` is at byte 8"),
        (taking(structure([("a", 2, FLOAT)])), "a multiple of 4"),
        (taking(structure([("a", 0, FLOAT), ("a", 4, FLOAT)])), "`a` twice"),
        (taking(structure([("a", 0, span(span(FLOAT, false), false))])), "cannot be in a buffer"),
        (taking(structure([("a", 0, huge)])), "4 GiB"),
        (taking(FLOAT), "not a struct"),
        (with(scale().workgroup_size([32, 1, 1]), SCALE), "workgroups of [64, 1, 1]"),
        (with(EntryPoint::new("scale", Stage::Compute), include_bytes!("../spirv/vertex.spv")), "not a Compute shader"),
        (with(scale(), b"#version 450\nvoid main() {}"), "does not start as SPIR-V"),
        (with(scale(), &SCALE[..24]), "cut short"),
        (with(scale(), SCALE).entry(scale()), "`scale` twice"),
        (with(scale(), SCALE).entry(EntryPoint::new("other", Stage::Compute)), "`other` has no code"),
        (with(scale(), SCALE).code("other", ShaderFormat::Msl, ""), "no such entry point"),
        (with(scale(), SCALE).code("scale", ShaderFormat::Dxil, SCALE), "not a DXIL container"),
    ];
    for (builder, cause) in cases {
        // SAFETY: none is built.
        let error = unsafe { builder.build() }.unwrap_err();
        assert!(matches!(error, shader::Error::InvalidModule { .. }) && error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn indices_reach_every_resource_and_setting_by_one_allocates_nothing() -> Outcome {
    let shader = compile(
        "import halcyte;
         struct Source { Span<uint> values; uint weight; }
         struct Args { Source sources[2]; uint2 extra[2]; SpanMut<uint> sum; }
         [shader(\"compute\"), numthreads(1, 1, 1)] void main(uniform Args args) {
             args.sum[0] = args.sources[0].values[0] * args.sources[0].weight
                 + args.sources[1].values[0] * args.sources[1].weight + args.extra[0].x + args.extra[1].y;
         }",
    );
    let device = gpu();
    let (pipeline, numbers) =
        (device.compute_pipeline::<DynArgs>(&shader, "main")?, device.buffer_from(&[2u32, 3, 0])?);
    let mut args = pipeline.args();
    let paths: Vec<_> = args.arguments().iter().map(|argument| argument.path.as_str()).collect();
    assert_eq!(
        paths,
        ["sources[0].values", "sources[0].weight", "sources[1].values", "sources[1].weight", "extra", "sum"]
    );
    refused!(args.index_of("extra[1]"), Layout, "no index of its own");
    refused!(args.set(6, 0u32), Layout, "no index 6");
    refused!(args.set(1, 1u32)?.set(1, 1.0f32), Layout, "`sources[0].weight` is a uint");
    refused!(args.set_bytes(0, &[0; 16]), Layout, "`sources[0].values`");
    refused!(args.set_bytes("sources[1]", &[0; 20]), Layout, "plain data");
    refused!(args.set_span(1, numbers.span()), Layout, "a span");

    let mut set_all = || -> Outcome {
        args.set_span(0, numbers.slice(..1)?)?.set(1, 10u32)?.set_span(2, numbers.slice(1..2)?)?;
        args.set_bytes(3, &100u32.to_le_bytes())?
            .set(4, [[1000u32, 0], [0, 7]])?
            .set_span(5, numbers.slice(2..)?)
            .map(drop)
    };
    set_all()?;
    let before = allocations();
    set_all()?;
    assert_eq!(allocations(), before);
    args.set(&String::from("extra[1]"), [0u32, 5])?;
    run(&device, |encoder| encoder.dispatch_dyn(&pipeline, &args, [1; 3]))?;
    assert_eq!(numbers.read()?[2], 1325);
    Ok(())
}
