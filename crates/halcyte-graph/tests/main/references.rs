//! What passes use without naming it: stored references to what a graph writes, and scratch buffers.

use halcyte::hal::Access;
use halcyte::{Args, BufferDesc, SpanMut, SpanRef};
use halcyte_graph::{Graph, Order, Result};
use halcyte_testing::gpu;

const SOURCE: &str = r#"
    import halcyte;
    struct Sum { SpanRef<uint> a; SpanRef<uint> b; SpanMut<uint> target; }

    [shader("compute"), numthreads(1, 1, 1)]
    void sum(uniform Sum args) { args.target[1] = args.a.get()[0] + args.b.get()[0]; }
"#;

#[derive(Args)]
struct Sum<'a> {
    a: SpanRef<u32>,
    b: SpanRef<u32>,
    target: SpanMut<'a, u32>,
}

#[test]
fn a_reference_sees_the_latest_earlier_write_even_in_a_pass_that_writes_its_buffer() -> Result<()> {
    let device = gpu();
    let pipeline = device.compute_pipeline::<Sum>(&device.compile_shader("sum.slang", SOURCE)?, "sum")?;
    let buffers = [(); 2].map(|()| device.create_buffer::<u32>(&BufferDesc::default().refs(), 2).unwrap());
    let (result, source) = (device.buffer::<u32>(2)?, device.buffer_from(&[7u32, 0])?);
    let (a, b) = (buffers[0].to_ref()?, buffers[1].to_ref()?);

    let mut graph = Graph::<u32>::new(&device);
    let [own, other, output, seven] =
        [&buffers[0], &buffers[1], &result, &source].map(|buffer| graph.import_buffer("import", buffer));
    let add_sum = |graph: &mut Graph<u32>, target| {
        let pipeline = pipeline.clone();
        graph.compute("sum").write(target).run(move |encoder, context| {
            Ok(encoder.dispatch(&pipeline, &Sum { a, b, target: context.span_mut(target)? }, [1; 3])?)
        });
    };
    graph
        .compute("stamp")
        .copy_to(own)
        .run(move |encoder, context| Ok(encoder.write(context.span_mut(own)?, &[*context.data, 0])?));
    graph.copy_buffer(seven, other);
    add_sum(&mut graph, own);
    graph.clear_buffer(other);
    add_sum(&mut graph, output);
    for run in 1..8 {
        graph.set_order(Order::Random(run.into()));
        graph.run(&run)?;
        assert_eq!([buffers[0].read()?[1], result.read()?[1]], [run + 7, run]);
    }
    Ok(())
}

#[test]
fn a_write_to_a_scratch_buffer_waits_for_the_draws_of_earlier_passes() -> Result<()> {
    let null = crate::null().log();
    let (log, device) = (null.handle(), crate::checked(null));
    let scratch = device.create_buffer::<u32>(&BufferDesc::default().scratch(), 4)?;
    let mut graph = Graph::<()>::new(&device);
    graph.set_order(Order::Declared);
    graph.resize(4, 4);
    let target = graph.texture("target", halcyte_graph::TextureSpec::new(halcyte::Format::Rgba8Unorm));
    graph.render("draws").clear_color(target, [0.0; 4]).reads_static().keep().run(|_, _| Ok(()));
    graph.compute("clear").keep().run(move |encoder, _| Ok(encoder.clear(scratch.span_mut())?));
    device.wait(graph.run(&())?)?;
    let waits = |barrier: halcyte::hal::Barrier<'_>| {
        barrier.before.contains(Access::VERTEX_READ) && barrier.after.contains(Access::COPY_WRITE)
    };
    assert!(log.take_log().iter().flat_map(|list| list.barriers()).any(waits));
    Ok(())
}
