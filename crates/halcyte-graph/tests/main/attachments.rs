//! Passes with layers, views, slices, a read-only or resolved depth, or no attachment, and their statistics.

use std::sync::LazyLock;

use halcyte::*;
use halcyte_graph::{Graph, GraphTexture, TextureSpec};
use halcyte_testing::{gpu, require};

use crate::{checked, null};

const SOURCE: &str = r#"import halcyte;
    float4 corner(uint id) { return float4(id == 2 ? 3 : -1, id == 1 ? -3 : 1, 0.5, 1); }
    [shader("vertex")] float4 cover(uint id: SV_VertexID): SV_Position { return corner(id); }
    [shader("vertex")]
    float4 toLayer(uint id: SV_VertexID, uint instance: SV_InstanceID, out uint layer: SV_RenderTargetArrayIndex): SV_Position {
        layer = instance;
        return corner(id);
    }
    [shader("fragment")] float ofView(uint view: SV_ViewID): SV_Target { return view + 1; }
    struct Depths { Texture2D<float4>.Handle depths; }
    [shader("fragment")] float readDepth(uniform Depths args): SV_Target { return args.depths.Load(int3(0)).r; }
    struct Count { SpanMut<uint> counter; }
    [shader("fragment")] void count(uniform Count args) { args.counter.atomicAdd(0, 1); }"#;
static SHADER: LazyLock<Shader> = LazyLock::new(|| shader::Compiler::default().compile("a.slang", SOURCE).unwrap());

#[derive(Args)]
struct Depths<'a> {
    depths: Texture2D<'a>,
}

#[derive(Args)]
struct Count<'a> {
    counter: SpanMut<'a, u32>,
}

type Outcome = halcyte_graph::Result<()>;

fn one_pixel(format: Format) -> TextureSpec {
    TextureSpec::new(format).size(1, 1)
}

/// Copies a transient to a texture like `desc`, and gives what that holds after two runs.
fn texels(graph: &mut Graph, source: GraphTexture, desc: TextureDesc<'_>) -> halcyte_graph::Result<Vec<f32>> {
    let copy = graph.device().create_texture(&desc)?;
    let target = graph.import_texture("copy", &copy);
    graph.copy_texture(source, target);
    graph.run(&())?;
    graph.run(&())?;
    Ok(copy.read()?)
}

#[test]
fn one_pass_draws_to_some_layers_given_layered_rendering() -> Outcome {
    let device = gpu();
    require(&device, Features::LAYERED_RENDERING);
    let desc = RenderPipelineDesc::vertex_only(&SHADER, "toLayer").depth_stencil(Format::Depth32Float).layers(3);
    let (pipeline, mut graph) = (device.create_render_pipeline::<()>(&desc)?, Graph::new(&device));
    let shadows = graph.texture("shadows", one_pixel(Format::Depth32Float).layers(4));
    let pass = graph.render("shadows").clear_depth(shadows.layers(1..), 1.0);
    pass.run(move |pass, _| Ok(pass.draw(&pipeline, &(), Draw::new(0..3, 1..3))?));
    assert_eq!(
        texels(&mut graph, shadows, TextureDesc::d2(Format::Depth32Float, 1, 1).layers(4))?,
        [0.0, 1.0, 0.5, 0.5]
    );
    Ok(())
}

#[test]
fn a_multiview_pass_draws_each_view_given_multiview() -> Outcome {
    let device = gpu();
    require(&device, Features::MULTIVIEW);
    let desc = RenderPipelineDesc::new(&SHADER, "cover", "ofView").color(Format::R32Float).views(2);
    let (pipeline, mut graph) = (device.create_render_pipeline::<()>(&desc)?, Graph::new(&device));
    let eyes = graph.texture("eyes", one_pixel(Format::R32Float).layers(2));
    graph.render("eyes").color(eyes).multiview().run(move |pass, _| Ok(pass.draw(&pipeline, &(), 0..3)?));
    assert_eq!(texels(&mut graph, eyes, TextureDesc::d2(Format::R32Float, 1, 1).layers(2))?, [1.0, 2.0]);
    Ok(())
}

#[test]
fn slices_that_no_pass_draws_are_zeros_given_layered_rendering() -> Outcome {
    let device = gpu();
    require(&device, Features::LAYERED_RENDERING);
    let mut graph = Graph::new(&device);
    let volume = graph.texture("volume", TextureSpec::new(Format::R32Float).size_3d(1, 1, 5));
    graph.render("first").color(volume.slice(0)).run(|_, _| Ok(()));
    graph.render("second").clear_color(volume.slice(1), [7.0; 4]).run(|_, _| Ok(()));
    graph.render("last").clear_color(volume.slices(3..), [9.0; 4]).run(|_, _| Ok(()));
    assert_eq!(texels(&mut graph, volume, TextureDesc::d3(Format::R32Float, 1, 1, 5))?, [0.0, 7.0, 0.0, 9.0, 9.0]);
    graph.render("beyond").color(volume.slice(5)).run(|_, _| Ok(()));
    let message = graph.run(&()).unwrap_err().to_string();
    assert!(message.contains("has 5 slices"), "{message}");
    Ok(())
}

#[test]
fn resolved_depth_is_sampled_while_its_stencil_is_written_given_depth_resolve_sample_zero() -> Outcome {
    let device = gpu();
    require(&device, Features::DEPTH_RESOLVE_SAMPLE_ZERO);
    let format = Format::Depth32FloatStencil8;
    // It draws only where the stencil was cleared to 3, and then moves that on.
    let stencil = Stencil::new(StencilFace::new(Compare::Equal, StencilOp::IncrementClamp));
    let desc = RenderPipelineDesc::new(&SHADER, "cover", "readDepth").color(ColorTarget::new(Format::R32Float));
    let pipeline = device.create_render_pipeline::<Depths>(
        &desc.depth_stencil(DepthStencil::new(format).write(false).stencil(stencil)),
    )?;
    let mut graph = Graph::new(&device);
    let (samples, depth) =
        (graph.texture("samples", one_pixel(format).samples(4)), graph.texture("depth", one_pixel(format)));
    let seen = graph.texture("seen", one_pixel(Format::R32Float).layers(2));
    graph
        .render("depth")
        .clear_depth(samples, 0.75)
        .resolve_depth_to(depth, DepthResolve::SampleZero)
        .run(|_, _| Ok(()));
    for (layer, clear, reference) in [(0, Some(3), 3), (1, None, 4)] {
        let pipeline = pipeline.clone();
        let pass = graph.render("decals").color(seen.layer(layer)).test_depth_write_stencil(depth, clear).read(depth);
        pass.run(move |pass, context| {
            pass.set_stencil_reference(reference)?;
            Ok(pass.draw(&pipeline, &Depths { depths: context.view(depth)?.sampled() }, 0..3)?)
        });
    }
    assert_eq!(texels(&mut graph, seen, TextureDesc::d2(Format::R32Float, 1, 1).layers(2))?, [0.75; 2]);
    Ok(())
}

#[test]
fn a_pass_with_no_attachment_has_the_graphs_size_or_its_own_given_pipeline_statistics() -> Outcome {
    let device = gpu();
    require(&device, Features::PIPELINE_STATISTICS);
    let pipeline = device.create_render_pipeline::<Count>(&RenderPipelineDesc::new(&SHADER, "cover", "count"))?;
    let (total, mut graph) = (device.buffer::<u32>(1)?, Graph::new(&device));
    let counter = graph.import_buffer("counter", &total);
    graph.resize(5, 3);
    let passes = [(false, 1), (true, 2)].map(|(own_size, triangles)| {
        let (pipeline, pass) = (pipeline.clone(), graph.render("count").write(counter).statistics());
        if own_size { pass.size(10, 10) } else { pass }.run(move |pass, context| {
            Ok(pass.draw(&pipeline, &Count { counter: context.span_mut(counter)? }, Draw::new(0..3, 0..triangles))?)
        })
    });
    graph.run(&())?;
    assert_eq!(total.read()?, [5 * 3 + 2 * 100]);
    let primitives =
        passes.map(|pass| graph.take_statistics(pass).unwrap().unwrap().wait().unwrap()[0].unwrap().clipper_inputs);
    assert_eq!(primitives, [1, 2]);
    Ok(())
}

#[test]
fn a_shading_rate_image_is_ready_for_its_pass_and_an_import_needs_the_usage() -> Outcome {
    let device = checked(null().features(Features::SHADING_RATE_IMAGE));
    let mut graph = Graph::new(&device);
    let (rates, color) =
        (graph.texture("rates", one_pixel(Format::R8Uint)), graph.texture("color", one_pixel(Format::R8Unorm)));
    graph
        .compute("rates")
        .copy_to(rates)
        .run(move |encoder, context| Ok(encoder.write_texture(context.texture(rates)?, &[5_u8])?));
    graph.render("shade").color(color).shading_rate_image(rates).keep().run(|_, _| Ok(()));
    graph.run(&())?;
    let plain = graph.import_texture("plain", &device.create_texture(&TextureDesc::d2(Format::R8Uint, 1, 1))?);
    graph.render("shade").color(color).shading_rate_image(plain).keep().run(|_, _| Ok(()));
    let message = graph.run(&()).unwrap_err().to_string();
    assert!(message.contains("`.shading_rate()`"), "{message}");
    Ok(())
}
