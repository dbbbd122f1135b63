//! What follows the screen: the lengths of buffers, and histories at a camera cut.

use halcyte::{DeviceDesc, Format, Queue, TextureDesc};
use halcyte_graph::{BufferLen, Error, Graph, TextureSpec};
use halcyte_layers::Stats;
use halcyte_testing::{gpu, validated};

use crate::{checked, null};

#[test]
fn a_buffer_can_follow_the_size_of_the_graph() {
    let device = gpu();
    let (mut graph, lengths) = (Graph::new(&device), device.buffer::<u32>(3).unwrap());
    let output = graph.import_buffer("lengths", &lengths);
    let pixels = graph.buffer::<[f32; 3]>("pixels", BufferLen::per_pixel(2));
    let tiles = graph.history_buffer::<u32>("tiles", BufferLen::per_tile(16, 8, 3).plus(1));
    let measure = graph.compute("measure").copy_to(pixels).copy_to(tiles.current).copy_from(tiles.previous);
    measure.copy_to(output).run(move |encoder, context| {
        let (all, current) = (context.span_mut(output)?, context.span_mut(tiles.current)?);
        encoder.write(all.slice(..2)?, &[context.span(pixels)?.len() as u32, current.len() as u32])?;
        encoder.write(current.slice(..1)?, &[7])?;
        Ok(encoder.copy(context.span(tiles.previous)?.slice(..1)?, all.slice(2..)?)?)
    });
    assert!(graph.run(&()).unwrap_err().to_string().contains("call `resize` first"));
    // The history lasts for as long as its number of tiles.
    for (size, expected) in
        [([33, 8], [528, 10, 0]), ([48, 7], [672, 10, 7]), ([48, 9], [864, 19, 0]), ([0, 0], [2, 4, 0])]
    {
        graph.resize(size[0], size[1]);
        graph.run(&()).unwrap();
        assert_eq!(lengths.read().unwrap(), expected);
    }
    graph.resize_buffer(pixels, BufferLen::per_tile(0, 1, 1)).unwrap();
    assert!(matches!(graph.run(&()), Err(Error::InvalidResource { .. })));
    graph.resize(u32::MAX, u32::MAX);
    graph.resize_buffer(pixels, BufferLen::per_pixel(usize::MAX)).unwrap();
    assert!(matches!(graph.run(&()), Err(Error::Device(_))));
}

#[test]
fn after_a_reset_both_halves_of_that_history_alone_are_zero() {
    let device = gpu();
    let words = device.buffer::<u32>(2).unwrap();
    let texel = device.create_texture(&TextureDesc::d2(Format::R32Uint, 1, 1)).unwrap();
    let mut graph = Graph::<u32>::new(&device);
    let buffer = graph.history_buffer::<u32>("buffer", 2);
    let texture = graph.history_texture("texture", TextureSpec::new(Format::R32Uint).size(1, 1));
    let outputs = (graph.import_buffer("words", &words), graph.import_texture("texel", &texel));
    // Only the first two runs write the second word, so later ones pass on what their half held.
    graph.compute("stamp").copy_to(buffer.current).copy_to(texture.current).run(move |encoder, context| {
        let (run, len) = (*context.data, if *context.data <= 2 { 2 } else { 1 });
        encoder.write(context.span_mut(buffer.current)?.slice(..len)?, &[run; 2][..len])?;
        Ok(encoder.write_texture(context.texture(texture.current)?, &[run])?)
    });
    graph.copy_buffer(buffer.previous, outputs.0);
    graph.copy_texture(texture.previous, outputs.1);
    graph.reset_history(buffer).unwrap();
    let seen = (1..=7).map(|run| {
        match run {
            4 => graph.reset_history(buffer).unwrap(),
            6 => graph.reset_history(texture).unwrap(),
            _ => {}
        }
        graph.run(&run).unwrap();
        [words.read().unwrap(), texel.read::<u32>().unwrap()].concat()
    });
    let expected = [[0, 0, 0], [1, 1, 1], [2, 2, 2], [0, 0, 3], [4, 0, 4], [5, 0, 0], [6, 0, 6]];
    assert_eq!(seen.collect::<Vec<_>>(), expected);
    assert!(matches!(Graph::<()>::new(&device).reset_history(buffer), Err(Error::WrongGraph { .. })));
}

#[test]
fn a_reset_creates_nothing() {
    let stats = Stats::new();
    let device = validated(Box::new(null().aliasing()), &DeviceDesc::default(), |device| stats.wrap(device));
    let mut graph = Graph::new(&device);
    let spec = TextureSpec::new(Format::R32Uint).size(8, 8);
    let (history, transient) = (graph.history_texture("history", spec), graph.texture("transient", spec));
    graph.render("draw").color(history.current).color(transient).read(history.previous).keep().run(|_, _| Ok(()));
    // What a recompile replaced would stay alive behind this.
    let _open = device.encoder().unwrap();
    graph.run(&()).unwrap();
    let before = (stats.counts().textures.count, stats.counts().heaps.count);
    graph.reset_history(history).unwrap();
    graph.run(&()).unwrap();
    assert_eq!((stats.counts().textures.count, stats.counts().heaps.count), before);
}

#[test]
fn the_compute_queue_waits_for_a_reset() {
    let null = null().queues().log();
    let (log, device) = (null.handle(), checked(null));
    let mut graph = Graph::new(&device);
    let history = graph.history_buffer::<u32>("history", 4);
    graph.compute("step").read(history.previous).write(history.current).prefer_async().keep().run(|_, _| Ok(()));
    let before = graph.run(&()).unwrap().value();
    graph.reset_history(history).unwrap();
    log.take_log();
    graph.run(&()).unwrap();
    let log = log.take_log();
    let step = log.iter().find(|submitted| submitted.queue == Queue::Compute).unwrap();
    assert!(step.waits.iter().any(|&(queue, value)| queue == Queue::Main && value > before), "{:?}", step.waits);
}
