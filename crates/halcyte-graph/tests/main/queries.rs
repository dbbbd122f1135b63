//! Occlusion queries.

use halcyte::{Args, DepthStencil, Format, RenderPipelineDesc};
use halcyte_graph::{Error, Graph, TextureSpec};
use halcyte_testing::gpu;

use crate::{checked, null};

/// The columns to the left of `right`, at some depth.
#[derive(Args)]
struct Wall {
    right: f32,
    depth: f32,
}

const WALL: &str = r#"
    struct Wall { float right; float depth; }
    [shader("vertex")]
    float4 main(uint id: SV_VertexID, uniform Wall wall) : SV_Position {
        return float4(id == 1 ? -100 : wall.right * 2 - 1, id == 0 ? -100 : id == 1 ? 0 : 100, wall.depth, 1);
    }"#;

#[test]
fn each_pass_counts_its_own_samples_in_each_run() {
    let device = gpu();
    let shader = device.compile_shader("wall.slang", WALL).unwrap();
    let desc = RenderPipelineDesc::vertex_only(&shader, "main").depth_stencil(Format::Depth32Float);
    let writes = device.create_render_pipeline::<Wall>(&desc).unwrap();
    let tests = device
        .create_render_pipeline::<Wall>(&desc.depth_stencil(DepthStencil::new(Format::Depth32Float).write(false)))
        .unwrap();

    let mut graph = Graph::<f32>::new(&device);
    let depth = graph.texture("depth", TextureSpec::new(Format::Depth32Float).size(8, 8));
    let occluder = graph
        .render("occluder")
        .clear_depth(depth, 1.0)
        .run(move |pass, context| Ok(pass.draw(&writes, &Wall { right: *context.data, depth: 0.5 }, 0..3)?));
    // The same numbers, in passes that write nothing.
    let [behind, before] = [(0.75, [0, 2]), (0.25, [1, 2])].map(|(at, queries)| {
        let tests = tests.clone();
        graph.render("probes").test_depth(depth).occlusion_queries(3).run(move |pass, _| {
            queries.into_iter().zip([1.0, 0.5]).try_for_each(|(query, right)| {
                pass.begin_occlusion_query(query)?;
                Ok(pass.draw(&tests, &Wall { right, depth: at }, 0..3)?)
            })
        })
    });
    let runs = [(0.25, 1), (0.75, 3)].map(|(hidden, parts)| {
        graph.run_parallel(&hidden, parts, |_| {}).unwrap();
        [behind, before].map(|pass| graph.take_occlusion(pass).unwrap().unwrap())
    });
    let unhidden = vec![None, Some(64), Some(32)];
    assert_eq!(
        runs.map(|run| run.map(|results| results.wait().unwrap())),
        [[vec![Some(48), None, Some(16)], unhidden.clone()], [vec![Some(16), None, Some(0)], unhidden]]
    );
    graph.run(&0.0).unwrap();
    graph.set_enabled(behind, false).unwrap();
    graph.run(&0.0).unwrap();
    let taken = [occluder, behind, before, before].map(|pass| graph.take_occlusion(pass).unwrap().is_some());
    assert_eq!(taken, [false, false, true, false]);
    assert!(matches!(Graph::<()>::new(&device).take_occlusion(before), Err(Error::WrongGraph { .. })));
}

#[test]
fn a_device_without_occlusion_queries_fails_the_pass_that_has_them() {
    let device = checked(null());
    let mut graph = Graph::new(&device);
    let depth = graph.texture("depth", TextureSpec::new(Format::Depth32Float).size(8, 8));
    graph.render("probes").depth(depth).occlusion_queries(1).run(|_, _| Ok(()));
    let message = graph.run(&()).unwrap_err().to_string();
    assert!(message.contains("\"probes\"") && message.contains("OCCLUSION_QUERIES"), "{message}");
}
