//! Argument structs: their layout, their checks, and their dynamic twin.

use glam::{Mat3, Mat4, Vec3, Vec4};

use crate::common::*;

#[test]
fn reads_past_a_span_give_zero_and_writes_do_nothing() -> Outcome {
    let device = gpu();
    let pipeline = device.compute_pipeline::<Add>(&SHADER, "add")?;
    let (source, target) = (device.buffer_from(&[1, 2, 3, 4, 5])?, device.buffer_from(&[9; 8])?);
    let args = Add { source: source.slice(1..3)?, target: target.slice_mut(3..7)?, amount: 10 };
    run(&device, |encoder| encoder.dispatch(&pipeline, &args, [2, 1, 1]))?;
    assert_eq!(target.read()?, [9, 9, 9, 12, 13, 10, 10, 9]);
    Ok(())
}

#[test]
fn large_arguments_and_matrices_arrive_as_glam_means_them() -> Outcome {
    #[derive(Data, Clone, Copy)]
    #[repr(C)]
    struct Light {
        direction: Vec3,
        basis: Mat3,
    }
    #[derive(Args)]
    struct Large<'a> {
        scale: f32,
        transform: Mat4,
        lights: [Light; 2],
        point: mint::Vector4<f32>,
        stored: Span<'a, Light>,
        out: SpanMut<'a, Vec4>,
    }
    let shader = compile(
        "import halcyte;
        struct Light { float3 direction; float3x3 basis; }
        struct Large { float scale; float4x4 transform; Light lights[2]; float4 point; Span<Light> stored; SpanMut<float4> out; }
        [shader(\"compute\"), numthreads(1, 1, 1)] void main(uniform Large args) {
            args.out[0] = mul(args.transform, args.point) * args.scale;
            args.out[1] = float4(mul(args.lights[1].basis, args.lights[0].direction), 0);
            args.out[2] = float4(mul(args.stored[1].basis, args.stored[0].direction), 0);
        }",
    );
    let device = gpu();
    let numbers = |start: usize| (start..).map(|number| (number * number % 17) as f32);
    let light = |start| Light {
        direction: Vec3::new(1.0, 2.0, start as f32),
        basis: Mat3::from_cols_slice(&numbers(start).take(9).collect::<Vec<_>>()),
    };
    let (transform, lights) = (Mat4::from_cols_slice(&numbers(1).take(16).collect::<Vec<_>>()), [light(3), light(5)]);
    let (stored, out) = (device.buffer_from(&lights)?, device.buffer(3)?);
    let args = Large {
        scale: 2.0,
        transform,
        lights,
        point: [1.0, 2.0, 3.0, 4.0].into(),
        stored: stored.span(),
        out: out.span_mut(),
    };
    let pipeline = device.compute_pipeline::<Large>(&shader, "main")?;
    run(&device, |encoder| encoder.dispatch(&pipeline, &args, [1; 3]))?;
    let lit = (lights[1].basis * lights[0].direction).extend(0.0);
    assert_eq!(out.read()?, [transform * Vec4::new(1.0, 2.0, 3.0, 4.0) * 2.0, lit, lit]);
    Ok(())
}

#[test]
fn a_wrong_layout_names_the_field_and_both_sides() {
    #[derive(Args)]
    struct WrongScalar<'a> {
        source: Span<'a, u32>,
        target: SpanMut<'a, u32>,
        amount: f32,
    }
    #[derive(Args)]
    struct WrongElement<'a> {
        source: Span<'a, u16>,
        target: SpanMut<'a, u32>,
        amount: u32,
    }
    #[derive(Args)]
    struct NotWritable<'a> {
        source: Span<'a, u32>,
        target: Span<'a, u32>,
        amount: u32,
    }
    let (device, ..) = null(Null::new(), &DeviceDesc::default());
    refused!(
        device.compute_pipeline::<WrongScalar>(&SHADER, "add"),
        Layout,
        "pipeline \"add\"",
        "amount",
        "f32",
        "uint",
        "test.slang:3"
    );
    refused!(device.compute_pipeline::<WrongElement>(&SHADER, "add"), Layout, "source", "u16");
    refused!(device.compute_pipeline::<NotWritable>(&SHADER, "add"), Layout, "target", "SpanMut");
    refused!(device.compute_pipeline::<()>(&SHADER, "add"), Layout, "derive `Args`");
    refused!(device.compute_pipeline::<DynArgs>(&SHADER, "add").unwrap().typed::<Count>(), Layout);
    let bundle = Shader::from_bundle(&SHADER.to_bundle(&[shader::ShaderFormat::SpirV]).unwrap()).unwrap();
    refused!(device.compute_pipeline::<WrongScalar>(&bundle, "add"), Layout, "amount");
}

#[test]
fn an_element_with_padding_or_a_bool_is_refused_by_name() {
    let (device, ..) = null(Null::new(), &DeviceDesc::default());
    for (fields, word) in [("uint64_t big; uint small;", "small"), ("uint a; bool flag;", "flag")] {
        let source = format!(
            "import halcyte; struct Item {{ {fields} }} struct Args {{ SpanMut<Item> items; }}
            [shader(\"compute\"), numthreads(1, 1, 1)] void main(uniform Args args) {{ args.items[0] = args.items[1]; }}"
        );
        let pipeline = device
            .compile_shader("bad.slang", &source)
            .and_then(|shader| device.compute_pipeline::<DynArgs>(&shader, "main"));
        refused!(pipeline, Shader, word);
    }
}

#[test]
fn each_pipeline_of_a_batch_has_its_own_result() -> Outcome {
    let device = gpu();
    let descs = ["add", "missing", "flatVertex", "count"].map(|entry| ComputePipelineDesc::new(&SHADER, entry));
    let [_, missing, vertex, count] = <[_; 4]>::try_from(device.create_compute_pipelines::<DynArgs>(&descs)).unwrap();
    refused!(missing, Shader, "missing");
    refused!(vertex, Invalid, "Vertex", "Compute");
    let (count, counter) = (count?.typed::<Count>()?, device.buffer(1)?);
    run(&device, |encoder| encoder.dispatch(&count, &Count { counter: counter.span_mut() }, [2, 3, 4]))?;
    assert_eq!(counter.read()?, [24]);
    Ok(())
}

#[test]
fn dynamic_arguments_are_checked_and_tracked_like_structs() -> Outcome {
    let device = gpu();
    let pipeline = device.compute_pipeline::<DynArgs>(&SHADER, "add")?;
    let other = device.compute_pipeline::<DynArgs>(&SHADER, "count")?;
    let (a, b) = (device.buffer_from(&[1u32, 2])?, device.buffer::<u32>(2)?);
    let (mut args, mut encoder) = (pipeline.args(), device.encoder()?);
    refused!(args.set("amont", 1u32), Layout, "amont", "amount");
    refused!(args.set("amount", 1.0f32), Layout, "uint");
    refused!(args.set_bytes("source", &[0; 16]), Layout, "source");
    refused!(args.set_span("source", a.span().cast::<u8>()?.slice(1..5)?), Invalid, "multiple of 4");
    args.set("amount", 5u32)?.set_span("source", a.span())?;
    refused!(encoder.dispatch(&pipeline, &args, [1; 3]), Invalid, "`target` has not been set");
    args.set_span("target", b.span())?;
    refused!(encoder.dispatch(&other, &args, [1; 3]), Layout, "another struct");
    encoder.dispatch(&pipeline, &args, [1; 3])?;
    encoder.dispatch(&pipeline, args.set_span("source", b.span())?.set_span("target", a.span())?, [1; 3])?;
    encoder.submit()?;
    assert_eq!(a.read()?, [11, 12]);
    Ok(())
}

#[test]
fn handles_convert_between_all_three_levels() -> Outcome {
    let device = gpu();
    // SAFETY: the size is a multiple of 16. The buffer is new, so at rest, and is handed over once.
    let untyped = unsafe {
        let raw = device.hal().create_buffer(&hal::BufferDesc::new(16)).unwrap();
        device.adopt_buffer(&BufferDesc::new("adopted"), raw, 16)?
    };
    refused!(untyped.clone().typed::<[u32; 3]>(), Invalid, "adopted");
    let (typed, copy) = (untyped.typed::<u32>()?, device.buffer::<u32>(4)?);
    typed.write(0, &[1, 2, 3, 4])?;
    let uses = [Use::buffer(typed.span(), Usage::CopySource), Use::buffer(copy.span(), Usage::CopyTarget)];
    let (from, to) = (typed.untyped().hal().id, copy.untyped().hal().id);
    // SAFETY: the copy lies inside the two buffers, whose uses are declared.
    run(&device, |encoder| unsafe {
        encoder.record_native(&uses, |list| list.copy_buffer(hal::BufferRange::new(from, 4, 8), to, 0))
    })?;
    assert_eq!(copy.read()?, [2, 3, 0, 0]);
    Ok(())
}
