//! Ten times the passes take about ten times the work. Each table that compiling, running and explaining fills is on
//! the heap, so the bytes that they allocate stand for their work.

use halcyte::{BufferDesc, Device, DeviceDesc, Format, TextureDesc};
use halcyte_graph::{Graph, TextureSpec};
use halcyte_testing::allocated_bytes;

use crate::null;

#[track_caller]
fn assert_linear(build: impl Fn(&mut Graph, usize)) {
    let [small, large] = [200, 2000].map(|passes| {
        let device = Device::from_hal(Box::new(null().aliasing()), &DeviceDesc::default()).unwrap();
        let mut graph = Graph::new(&device);
        build(&mut graph, passes);
        device.wait_idle().unwrap();
        let before = allocated_bytes();
        graph.run(&()).unwrap();
        let explanation = graph.explain().unwrap();
        assert!(explanation.summary().passes >= passes);
        drop((explanation.to_string(), explanation.svg()));
        allocated_bytes() - before
    });
    assert!(large < 15 * small, "{small} bytes, and then {large}");
}

fn with_refs(graph: &mut Graph) -> halcyte_graph::GraphBuffer<u32> {
    let buffer = graph.device().create_buffer(&BufferDesc::default().refs(), 1).unwrap();
    graph.import_buffer("referenced", &buffer)
}

#[test]
fn passes_that_each_write_an_import_with_references() {
    assert_linear(|graph, passes| {
        for _ in 0..passes {
            let buffer = with_refs(graph);
            graph.compute("write").write(buffer).run(|_, _| Ok(()));
        }
    });
}

#[test]
fn many_copies_to_imports_with_references_and_then_many_passes_that_may_follow_them() {
    assert_linear(|graph, passes| {
        for _ in 0..passes {
            let buffer = with_refs(graph);
            graph.clear_buffer(buffer);
        }
        (0..passes).for_each(|_| _ = graph.compute("follow").keep().run(|_, _| Ok(())));
        assert!(graph.plan().unwrap().barriers <= 2);
    });
}

#[test]
fn many_passes_that_sample_a_texture_and_then_many_that_copy_it() {
    assert_linear(|graph, passes| {
        let texture = graph.device().create_texture(&TextureDesc::d2(Format::R32Uint, 1, 1)).unwrap();
        let texture = graph.import_texture("texture", &texture);
        (0..passes).for_each(|_| _ = graph.compute("sample").read(texture).keep().run(|_, _| Ok(())));
        (0..passes).for_each(|_| _ = graph.compute("copy").copy_from(texture).keep().run(|_, _| Ok(())));
    });
}

#[test]
fn a_chain_of_transients_that_take_over_each_others_memory() {
    assert_linear(|graph, passes| {
        let mut last = graph.texture("first", TextureSpec::new(Format::R32Uint).size(1, 1));
        graph.clear_texture(last, [0.0; 4]);
        for _ in 0..passes {
            let next = graph.texture("next", TextureSpec::new(Format::R32Uint).size(1, 1));
            graph.render("link").read(std::mem::replace(&mut last, next)).color(next).keep().run(|_, _| Ok(()));
        }
    });
}

#[test]
fn a_chain_of_histories_that_each_delay_the_one_before() {
    assert_linear(|graph, passes| {
        let histories: Vec<_> = (0..=passes).map(|_| graph.history_buffer::<u32>("delay", 1)).collect();
        histories.windows(2).for_each(|pair| _ = graph.copy_buffer(pair[0].previous, pair[1].current));
        graph.compute("look").read(histories[passes].previous).keep().run(|_, _| Ok(()));
    });
}
