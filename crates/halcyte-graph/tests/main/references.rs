//! What passes use without naming it: stored references to what a graph writes, and scratch buffers.

use halcyte::hal::Access;
use halcyte::{
    Args, BufferDesc, Format, RenderPipelineDesc, RwTexture2D, SpanMut, SpanRef, TextureDesc, TextureRef, shape,
};
use halcyte_graph::{Graph, Order, Result, TextureSpec};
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

const MAPS: &str = r#"
    import halcyte;
    struct Maps { TextureRef<Texture2DArray<float>> shadows; TextureRef<float> probe; }
    struct Bake { Maps maps; RWTexture2D<float>.Handle target; }

    float total(Maps maps) {
        let shadows = maps.shadows.get();
        return shadows.Load(int4(0)) + 10 * shadows.Load(int4(0, 0, 1, 0)) + 100 * maps.probe.get().Load(int3(0));
    }

    [shader("vertex")]
    float4 cover(uint id: SV_VertexID): SV_Position { return float4(float2(id & 1, id >> 1) * 4 - 1, 0, 1); }

    [shader("fragment")]
    float shade(uniform Maps args): SV_Target { return total(args); }

    [shader("compute"), numthreads(1, 1, 1)]
    void bake(uniform Bake args) { args.target[uint2(0)] = total(args.maps); }
"#;

#[derive(Args, Clone, Copy)]
struct Maps {
    shadows: TextureRef<shape::D2Array>,
    probe: TextureRef,
}

#[derive(Args)]
struct Bake<'a> {
    maps: Maps,
    target: RwTexture2D<'a>,
}

#[test]
fn what_one_pass_draws_is_ordered_and_kept_for_a_later_one_that_reads_it_only_by_reference() -> Result<()> {
    let device = gpu();
    let shader = device.compile_shader("maps.slang", MAPS)?;
    let shade = RenderPipelineDesc::new(&shader, "cover", "shade").color(Format::R32Float);
    let (shade, bake) =
        (device.create_render_pipeline::<Maps>(&shade)?, device.compute_pipeline::<Bake>(&shader, "bake")?);
    let color = TextureDesc::d2(Format::R32Float, 1, 1).attachment();
    let textures = [
        TextureDesc::d2(Format::Depth32Float, 1, 1).layers(2).attachment().refs(),
        color.storage().refs(),
        color,
        color,
    ]
    .map(|desc| device.create_texture(&desc).unwrap());
    let maps = Maps { shadows: textures[0].to_ref()?, probe: textures[1].to_ref()? };

    let mut graph = Graph::<()>::new(&device);
    let [shadows, probe, first, second] = textures.each_ref().map(|texture| graph.import_texture("import", texture));
    let add_shade = |graph: &mut Graph, target| {
        let shade = shade.clone();
        graph.render("shade").color(target).run(move |pass, _| Ok(pass.draw(&shade, &maps, 0..3)?));
    };
    let add_shadow = |graph: &mut Graph, layer, depth| {
        graph.render("shadow").clear_depth(shadows.layer(layer), depth).run(|_, _| Ok(()));
    };
    add_shadow(&mut graph, 0, 0.25);
    add_shadow(&mut graph, 1, 0.5);
    add_shade(&mut graph, probe);
    add_shade(&mut graph, first);
    // It overwrites what no pass has named as read.
    add_shadow(&mut graph, 1, 1.0);
    graph.compute("bake").write(probe).run(move |encoder, context| {
        Ok(encoder.dispatch(&bake, &Bake { maps, target: context.texture(probe)?.storage() }, [1; 3])?)
    });
    add_shade(&mut graph, second);
    for run in 1..6 {
        graph.set_order(Order::Random(run));
        graph.run_parallel(&(), run as usize, |_| {})?;
        // The probe is blank to the passes that write it.
        assert_eq!([textures[2].read::<f32>()?, textures[3].read()?], [[5.25 * 101.0], [10.25 * 101.0]]);
    }
    Ok(())
}

#[test]
fn a_referenced_texture_follows_the_graphs_size_and_keeps_what_was_last_drawn() -> Result<()> {
    let device = gpu();
    let shader = device.compile_shader("maps.slang", MAPS)?;
    let shade = RenderPipelineDesc::new(&shader, "cover", "shade").color(Format::R32Float);
    let shade = device.create_render_pipeline::<Maps>(&shade)?;
    let picture = device.create_texture(&TextureDesc::d2(Format::R32Float, 1, 1).attachment())?;

    let mut graph = Graph::<()>::new(&device);
    let shadows = graph.referenced_texture("shadows", TextureSpec::new(Format::Depth32Float).size(2, 2).layers(2));
    let probe = graph.referenced_texture("probe", TextureSpec::new(Format::R32Float));
    let output = graph.import_texture("picture", &picture);
    let shadow = graph.render("shadow").clear_depth(shadows.layer(1), 0.5).run(|_, _| Ok(()));
    let bake = graph.clear_texture(probe, [2.0; 4]);
    graph.render("shade").color(output).run(move |pass, context| {
        let maps = Maps { shadows: context.texture_ref(shadows)?, probe: context.texture_ref(probe)? };
        Ok(pass.draw(&shade, &maps, 0..3)?)
    });
    // A resize makes the probe anew, and leaves the shadows alone.
    for (size, enabled, expected) in [(4, true, 205.0), (4, false, 205.0), (8, false, 5.0), (8, true, 205.0)] {
        graph.resize(size, size);
        [shadow, bake].into_iter().try_for_each(|pass| graph.set_enabled(pass, enabled))?;
        graph.run(&())?;
        assert_eq!(picture.read::<f32>()?, [expected]);
    }
    graph.set_spec(shadows, TextureSpec::new(Format::Depth16Unorm).layers(2))?;
    graph.set_enabled(shadow, false)?;
    graph.run(&())?;
    assert_eq!(picture.read::<f32>()?, [200.0]);

    let transient = graph.texture("transient", TextureSpec::new(Format::R32Float));
    let asking = graph.render("asks").color(transient).keep();
    asking.run(move |_, context| context.texture_ref::<shape::D2, f32>(transient).map(drop));
    let message = graph.run(&()).unwrap_err().to_string();
    assert!(message.contains("transient") && message.contains("`Graph::referenced_texture`"), "{message}");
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
    let target = graph.texture("target", TextureSpec::new(Format::Rgba8Unorm));
    graph.render("draws").clear_color(target, [0.0; 4]).reads_static().keep().run(|_, _| Ok(()));
    graph.compute("clear").keep().run(move |encoder, _| Ok(encoder.clear(scratch.span_mut())?));
    device.wait(graph.run(&())?)?;
    let waits = |barrier: halcyte::hal::Barrier<'_>| {
        barrier.before.contains(Access::VERTEX_READ) && barrier.after.contains(Access::COPY_WRITE)
    };
    assert!(log.take_log().iter().flat_map(|list| list.barriers()).any(waits));
    Ok(())
}
