//! Vertex input.

use halcyte::shader::reflect::{Scalar, Type};

use crate::common::*;

/// Draws a point for each vertex, in a row of four pixels.
fn shader(device: &Device, ty: &str) -> Result<Shader> {
    device.compile_shader(
        "points.wgsl",
        &format!(
            "struct Point {{ @builtin(position) position: vec4f, @location(0) @interpolate(flat) color: vec4f }}
        @vertex fn vertex(@builtin(vertex_index) id: u32, @location(0) value: {ty}) -> Point {{
            return Point(vec4((f32(id) + 0.5) / 2 - 1, 0, 0, 1), vec4f(value));
        }}
        @fragment fn fragment(point: Point) -> @location(0) vec4f {{ return point.color; }}"
        ),
    )
}

fn desc(shader: &Shader) -> RenderPipelineDesc<'_> {
    RenderPipelineDesc::new(shader, "vertex", "fragment").color(Format::Rgba32Float).topology(Topology::PointList)
}

fn points<A: Args>(device: &Device, pipeline: &RenderPipeline<A::Static>, args: &A) -> Result<Vec<[f32; 4]>> {
    let row = device.create_texture(&TextureDesc::d2(Format::Rgba32Float, 4, 1).attachment())?;
    run(device, |encoder| {
        encoder.render_pass(&RenderPassDesc::new(&[ColorAttachment::new(&row).clear([9.0; 4])]))?.draw(
            pipeline,
            args,
            0..4,
        )
    })?;
    row.read()
}

#[derive(Args)]
struct One<'a, T: Data> {
    value: Vertices<'a, T>,
}

/// The span starts at the second element of its buffer, and ends before the last vertex.
#[track_caller]
fn check<T: Data + Default>(device: &Device, shader: &Shader, stored: T, read: [f32; 4]) -> Outcome {
    let buffer = device.buffer_from(&[T::default(), stored, stored, stored, stored])?;
    let found = points(
        device,
        &device.create_render_pipeline::<One<T>>(&desc(shader))?,
        &One { value: buffer.slice(1..4)?.into() },
    )?;
    let close =
        found.as_flattened().iter().zip([read, read, read, [0.0; 4]].as_flattened()).all(|(a, b)| (a - b).abs() < 1e-3);
    assert!(close, "{found:?}, not {read:?}");
    Ok(())
}

#[test]
fn each_format_is_unpacked_and_a_vertex_past_the_end_is_zero() -> Outcome {
    let device = gpu();
    let [floats, unsigned, signed] = [shader(&device, "vec4f")?, shader(&device, "vec4u")?, shader(&device, "vec4i")?];
    check(&device, &floats, [1.5_f32, -2.0, 3.0, 4.0], [1.5, -2.0, 3.0, 4.0])?;
    check(&device, &floats, [1.5_f32, -2.0, 3.0], [1.5, -2.0, 3.0, 1.0])?;
    check(&device, &floats, Norm([255_u8, 51, 102]), [1.0, 0.2, 0.4, 1.0])?;
    check(&device, &floats, Norm([-128_i8, -127, 0, 127]), [-1.0, -1.0, 0.0, 1.0])?;
    check(&device, &floats, Norm(13107_u16), [0.2, 0.0, 0.0, 1.0])?;
    check(&device, &floats, Norm([-16384_i16, 32767, 0]), [-0.5, 1.0, 0.0, 1.0])?;
    check(&device, &floats, Half([0x3e00_u16, 0xc400]), [1.5, -4.0, 0.0, 1.0])?;
    check(&device, &floats, Bgra8([255, 51, 0, 102]), [0.0, 0.2, 1.0, 0.4])?;
    check(&device, &floats, Unorm1010102(1023 | 341 << 20 | 2 << 30), [1.0, 0.0, 0.333, 0.667])?;
    check(&device, &unsigned, 200_u8, [200.0, 0.0, 0.0, 1.0])?;
    check(&device, &unsigned, [40000_u16, 1, 2, 3], [40000.0, 1.0, 2.0, 3.0])?;
    check(&device, &unsigned, [70000_u32, 5], [70000.0, 5.0, 0.0, 1.0])?;
    check(&device, &signed, [-100_i8, 3], [-100.0, 3.0, 0.0, 1.0])?;
    check(&device, &signed, [-300_i16, 3, -1], [-300.0, 3.0, -1.0, 1.0])?;
    check(&device, &signed, -70000_i32, [-70000.0, 0.0, 0.0, 1.0])
}

#[test]
fn arguments_that_are_set_at_run_time_have_vertex_buffers_too() -> Outcome {
    let device = gpu();
    let (shader, values) = (shader(&device, "vec4u")?, device.buffer_from(&[[1_u32, 2, 3, 4]])?);
    let plain = device.create_render_pipeline::<DynArgs>(&desc(&shader))?;
    assert_eq!(points(&device, &plain, plain.args().set_span("vertices", values.span())?)?[0], [1.0, 2.0, 3.0, 4.0]);
    let pipeline = device.create_render_pipeline::<DynArgs>(&desc(&shader).vertex_buffer(
        "value",
        Type::Scalar(Scalar::U32),
        false,
    ))?;
    assert_eq!(points(&device, &pipeline, pipeline.args().set_span("value", values.span())?)?[2], [3.0, 0.0, 0.0, 1.0]);
    pipeline.typed::<One<u32>>()?;
    refused!(pipeline.typed::<One<u16>>(), Layout, "other vertex types");
    Ok(())
}

#[test]
fn an_attribute_that_is_missing_or_of_another_kind_is_named() -> Outcome {
    let device = gpu();
    let shader = shader(&device, "vec4f")?;
    refused!(
        device.create_render_pipeline::<()>(&desc(&shader)),
        Layout,
        "`value`",
        "Vertices<'a, Vertex>",
        "value: [f32; 4]"
    );
    refused!(device.create_render_pipeline::<One<[u8; 4]>>(&desc(&shader)), Layout, "`value`", "`Norm`");
    refused!(device.create_render_pipeline::<One<f64>>(&desc(&shader)), Layout, "no vertex format");
    Ok(())
}
