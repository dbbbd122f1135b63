//! What a run does: culling, zeros, histories, changes between runs, and its costs.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use halcyte::hal::{Load, Store};
use halcyte::{Device, DeviceDesc, Draw, Format, Queue, TextureDesc};
use halcyte_graph::{Graph, GraphBuffer, PassId, TextureSpec};
use halcyte_layers::{Command, Faults, Stats};
use halcyte_testing::{allocations, gpu, validated};

use crate::kernels::{Inputs, Kernels};
use crate::{checked, null};

/// Adds a pass that writes the run's data to the first element of a buffer.
fn stamp(graph: &mut Graph<u32>, label: &str, buffer: GraphBuffer<u32>) -> PassId {
    let write = graph.compute(label).copy_to(buffer);
    write.run(move |encoder, context| Ok(encoder.write(context.span_mut(buffer)?.slice(..1)?, &[*context.data])?))
}

#[test]
fn memory_that_changes_hands_reads_as_zero() {
    let device = gpu();
    let (words, texels) = (
        device.buffer::<u32>(1024).unwrap(),
        device.create_texture(&TextureDesc::d2(Format::R32Uint, 32, 32)).unwrap(),
    );
    let mut graph = Graph::new(&device);
    let spec = TextureSpec::new(Format::R32Uint).size(32, 32);
    let [dirty_words, clean_words] = ["dirty words", "clean words"].map(|label| graph.buffer::<u32>(label, 1024));
    let [dirty_texels, clean_texels] = ["dirty texels", "clean texels"].map(|label| graph.texture(label, spec));
    let dirty =
        graph.compute("dirty").copy_to(dirty_words).copy_to(dirty_texels).keep().run(move |encoder, context| {
            encoder.write(context.span_mut(dirty_words)?, &[!0; 1024])?;
            Ok(encoder.write_texture(context.texture(dirty_texels)?, &[!0u32; 1024])?)
        });
    let late = graph.buffer::<u32>("late", 1);
    let between = graph.compute("between").copy_to(late).run(|_, _| Ok(()));
    graph.order(dirty, between).unwrap();
    let waits = graph.compute("waits").copy_from(late).copy_to(late).run(|_, _| Ok(()));
    graph.order(between, waits).unwrap();
    graph.compute("idle").copy_from(late).write(clean_words).write(clean_texels).run(|_, _| Ok(()));
    let outputs = (graph.import_buffer("words", &words), graph.import_texture("texels", &texels));
    graph.copy_buffer(clean_words, outputs.0);
    graph.copy_texture(clean_texels, outputs.1);
    graph.set_order(halcyte_graph::Order::Declared);

    let summary = graph.plan().unwrap();
    assert!(summary.transient_bytes < summary.unaliased_bytes);
    graph.run(&()).unwrap();
    assert_eq!((words.read().unwrap(), texels.read::<u32>().unwrap()), (vec![0; 1024], vec![0; 1024]));
}

#[test]
fn a_pass_runs_only_if_its_result_is_seen() {
    let device = checked(null());
    let (mut graph, ran) = (Graph::new(&device), Arc::new(Mutex::new(Vec::new())));
    let output = graph.import_buffer("output", &device.buffer::<u32>(4).unwrap());
    let [unread, feeds_unread, replaced] = ["a", "b", "c"].map(|label| graph.buffer::<u32>(label, 4));
    let note = |label: &'static str| {
        let ran = ran.clone();
        move |_: &mut halcyte::Encoder, _: &halcyte_graph::Context<'_, ()>| {
            ran.lock().unwrap().push(label);
            Ok(())
        }
    };
    graph.compute("feeds").write(feeds_unread).run(note("feeds"));
    graph.compute("unread").read(feeds_unread).write(unread).run(note("unread"));
    graph.compute("replaced").write(replaced).run(note("replaced"));
    graph.clear_buffer(replaced);
    graph.compute("kept").keep().run(note("kept"));
    graph.compute("seen").read(replaced).write(output).run(note("seen"));
    graph.run(&()).unwrap();
    assert_eq!(*ran.lock().unwrap(), ["kept", "seen"]);
}

#[test]
fn a_history_holds_what_the_last_run_wrote_through_recompiles_until_it_is_resized() {
    let device = gpu();
    let (mut graph, seen) = (Graph::new(&device), device.buffer::<u32>(2).unwrap());
    let (history, output) = (graph.history_buffer::<u32>("history", 2), graph.import_buffer("seen", &seen));
    stamp(&mut graph, "stamp", history.current);
    graph.compute("look").copy_from(history.previous).copy_to(output).run(move |encoder, context| {
        Ok(encoder.copy(context.span(history.previous)?.slice(..2)?, context.span_mut(output)?)?)
    });
    let other = graph.compute("other").keep().run(|_, _| Ok(()));
    let run = |graph: &mut Graph<u32>, value| graph.run(&value).map(|_| seen.read().unwrap()[0]).unwrap();
    assert_eq!([1, 2, 3].map(|value| run(&mut graph, value)), [0, 1, 2]);
    graph.set_enabled(other, false).unwrap();
    assert_eq!(run(&mut graph, 4), 3);
    graph.resize_buffer(history.previous, 3).unwrap();
    assert_eq!([5, 6].map(|value| run(&mut graph, value)), [0, 5]);
}

#[test]
fn a_history_whose_writer_is_disabled_reads_as_zero() {
    let device = gpu();
    let enabled = [true, true, true, false, false, true, true];
    // Which half is looked at, whether the reader is switched with the writer, and what each run then leaves.
    let cases = [
        (false, false, [1, 2, 3, 0, 0, 6, 7]),
        (true, false, [0, 1, 2, 3, 0, 0, 6]),
        (true, true, [0, 1, 2, 2, 2, 0, 6]),
    ];
    for (previous, together, expected) in cases {
        let (mut graph, seen) = (Graph::new(&device), device.buffer::<u32>(1).unwrap());
        let (history, output) = (graph.history_buffer::<u32>("history", 1), graph.import_buffer("seen", &seen));
        let writer = stamp(&mut graph, "stamp", history.current);
        let reader = graph.copy_buffer(if previous { history.previous } else { history.current }, output);
        let values = (1..).zip(enabled).map(|(value, enabled)| {
            graph.set_enabled(writer, enabled).unwrap();
            graph.set_enabled(reader, enabled || !together).unwrap();
            graph.run(&value).unwrap();
            seen.read().unwrap()[0]
        });
        assert_eq!(values.collect::<Vec<_>>(), expected);
    }
}

#[test]
fn only_the_layers_of_a_history_that_a_disabled_pass_would_write_are_zeroed() {
    let device = gpu();
    let seen = device.create_texture(&TextureDesc::d2(Format::R32Uint, 1, 1).layers(2)).unwrap();
    let mut graph = Graph::new(&device);
    let history = graph.history_texture("history", TextureSpec::new(Format::R32Uint).size(1, 1).layers(2));
    let output = graph.import_texture("seen", &seen);
    graph.clear_texture(history.current.layer(0), [5.0; 4]);
    let writer = graph.clear_texture(history.current.layer(1), [6.0; 4]);
    graph.copy_texture(history.previous, output);
    for (enabled, expected) in [(true, [0, 0]), (true, [5, 6]), (false, [5, 6]), (false, [5, 0]), (false, [5, 0])] {
        graph.set_enabled(writer, enabled).unwrap();
        graph.run(&()).unwrap();
        assert_eq!(seen.read::<u32>().unwrap(), expected);
    }
}

#[test]
fn mip_chains_that_compute_passes_write_one_after_another_share_their_memory() {
    for queues in [false, true] {
        let device = checked(if queues { null().aliasing().queues() } else { null().aliasing() });
        let mut graph = Graph::new(&device);
        let picture = graph.texture("picture", TextureSpec::new(Format::R32Float).size(1, 1));
        graph.clear_texture(picture, [0.0; 4]);
        for _ in 0..4 {
            let chain = graph.texture("chain", TextureSpec::new(Format::R32Float).size(256, 256).mips(4));
            for mip in 0..4 {
                let source = if mip == 0 { picture } else { chain.mip(mip - 1) };
                graph.compute("down").read(source).write(chain.mip(mip)).prefer_async().run(|_, _| Ok(()));
            }
            graph.render("apply").read(chain).color(picture).keep().run(|_, _| Ok(()));
            (0..3).for_each(|_| _ = graph.render("between").color(picture).run(|_, _| Ok(())));
        }
        let summary = graph.plan().unwrap();
        assert!(3 * summary.transient_bytes < summary.unaliased_bytes, "{}", graph.explain().unwrap());
        graph.run(&()).unwrap();
    }
}

#[test]
fn a_pass_that_names_many_resources_finds_each_of_them() {
    let device = gpu();
    let (mut graph, buffers) = (Graph::new(&device), [(); 40].map(|()| device.buffer::<u32>(1).unwrap()));
    let imports = buffers.each_ref().map(|buffer| graph.import_buffer("one of many", buffer));
    let named = (0..39).map(|index| imports[index * 7 % 39]).fold(graph.compute("many"), |pass, it| pass.copy_to(it));
    named.run(move |encoder, context| {
        assert!(context.span(imports[39]).is_err());
        (0..39).try_for_each(|at| Ok(encoder.write(context.span_mut(imports[at])?, &[at as u32 + 1])?))
    });
    graph.run(&()).unwrap();
    assert!(buffers.iter().map(|buffer| buffer.read().unwrap()[0]).eq((1..40).chain([0])));
}

#[test]
fn a_disabled_writer_leaves_zeros_or_the_clear_before_it() {
    let device = gpu();
    let result = device.create_texture(&TextureDesc::d2(Format::R32Uint, 1, 1)).unwrap();
    for (default, expected) in [(None, 0), (Some(3.0), 3)] {
        let mut graph = Graph::new(&device);
        let (effect, output) = (
            graph.texture("effect", TextureSpec::new(Format::R32Uint).size(1, 1)),
            graph.import_texture("output", &result),
        );
        default.into_iter().for_each(|default| _ = graph.clear_texture(effect, [default; 4]));
        let writer = graph.render("effect").clear_color(effect, [7.0; 4]).run(|_, _| Ok(()));
        graph.copy_texture(effect, output);
        for (enabled, expected) in [(true, 7), (false, expected), (true, 7)] {
            graph.set_enabled(writer, enabled).unwrap();
            graph.run(&()).unwrap();
            assert_eq!(result.read::<u32>().unwrap(), [expected]);
        }
    }
}

#[test]
fn after_a_resize_old_memory_is_freed_only_when_the_gpu_is_done_with_it() {
    let (null, stats) = (null().aliasing(), Stats::new());
    let gpu = null.handle();
    let device = validated(Box::new(null), &DeviceDesc::default(), |device| stats.wrap(device));
    let (mut graph, width) = (Graph::new(&device), Arc::new(AtomicU32::new(0)));
    let (half, seen) = (graph.texture("half", TextureSpec::new(Format::Rgba8Unorm).scaled(0.5).mips(3)), width.clone());
    graph.render("draw").color(half.mip(0)).keep().run(move |pass, _| {
        seen.store(pass.size()[0], Relaxed);
        Ok(())
    });
    gpu.hold(Queue::Main);
    for (count, (size, expected)) in (1..).zip([(101, 51), (640, 320), (0, 4)]) {
        graph.resize(size, size);
        graph.run(&()).unwrap();
        assert_eq!((width.load(Relaxed), stats.counts().heaps.count), (expected, count));
    }
    gpu.release(Queue::Main);
    device.wait_idle().unwrap();
    assert_eq!(stats.counts().heaps.count, 1);
    drop(graph);
    device.wait_idle().unwrap();
    assert_eq!(stats.counts().heaps.count, 0);
}

#[test]
fn a_surface_can_be_resized_between_runs_that_draw_its_frames() {
    let device = checked(null().presentation().aliasing());
    let mut surface = device.create_headless_surface(&halcyte::SurfaceDesc::new(8, 8)).unwrap();
    let (mut graph, width) = (Graph::new(&device), Arc::new(AtomicU32::new(0)));
    let (output, seen) = (graph.import_texture("screen", &surface.acquire().unwrap().unwrap()), width.clone());
    graph.render("draw").color(output).run(move |pass, _| {
        seen.store(pass.size()[0], Relaxed);
        Ok(())
    });
    for side in [8, 8, 20, 20, 5] {
        surface.resize(side, side);
        let frame = surface.acquire().unwrap().unwrap();
        graph.set_texture(output, &frame).unwrap();
        graph.run(&()).unwrap();
        frame.present().unwrap();
        assert_eq!(width.load(Relaxed), side);
        assert!(graph.run(&()).unwrap_err().to_string().contains("set_texture"));
    }
}

#[test]
fn an_async_pass_overlaps_the_passes_that_it_does_not_depend_on() {
    let null = null().queues().aliasing().log();
    let (log, device) = (null.handle(), checked(null));
    let mut graph = Graph::new(&device);
    let [depth, shadow, light] = ["depth", "shadow", "light"].map(|label| graph.buffer::<u32>(label, 4));
    graph.clear_buffer(depth);
    graph.clear_buffer(shadow);
    graph.compute("light").read(depth).write(light).prefer_async().run(|_, _| Ok(()));
    graph.compute("shade").read(light).read(shadow).keep().run(|_, _| Ok(()));
    let start = graph.run(&()).unwrap().value();
    log.take_log();
    graph.run(&()).unwrap();
    let log = log.take_log();
    let queues: Vec<_> = log.iter().map(|submitted| submitted.queue).collect();
    assert_eq!(queues, [Queue::Main, Queue::Main, Queue::Compute, Queue::Main]);
    assert!(log[0].value > start && log[1].waits.is_empty());
    assert_eq!([&log[2].waits[..], &log[3].waits], [[(Queue::Main, log[0].value)], [(Queue::Compute, log[2].value)]]);
}

#[test]
fn attachments_load_and_store_only_what_is_needed() {
    let null = null().aliasing().log();
    let (log, device) = (null.handle(), checked(null));
    let mut graph = Graph::new(&device);
    let output = graph.import_texture(
        "output",
        &device.create_texture(&TextureDesc::d2(Format::Rgba8Unorm, 8, 8).attachment()).unwrap(),
    );
    let depth = graph.texture("depth", TextureSpec::new(Format::Depth32Float).size(8, 8));
    graph.render("first").depth(depth).run(|_, _| Ok(()));
    graph.render("second").color(output).depth(depth).run(|_, _| Ok(()));
    device.wait_idle().unwrap();
    log.take_log();
    graph.run(&()).unwrap();
    let log = log.take_log();
    let passes = log.iter().flat_map(|submitted| submitted.commands()).filter_map(|command| match command {
        Command::BeginRenderPass { desc } => Some((
            desc.colors.first().map(|color| (color.load, color.store)),
            desc.depth.map(|depth| (depth.depth, depth.store)),
        )),
        _ => None,
    });
    let expected = [
        (None, Some((Load::Clear(0.0), Store::Keep))),
        (Some((Load::Keep, Store::Keep)), Some((Load::Keep, Store::Discard))),
    ];
    assert_eq!(passes.collect::<Vec<_>>(), expected);
}

#[test]
fn independent_chains_share_their_barriers() {
    let stats = Stats::new();
    let device = validated(Box::new(null()), &DeviceDesc::default(), |device| stats.wrap(device));
    let mut graph = Graph::new(&device);
    for _ in 0..10 {
        let buffer = graph.import_buffer("chain", &device.buffer::<u32>(1).unwrap());
        (0..5).for_each(|_| _ = stamp(&mut graph, "link", buffer));
    }
    device.wait_idle().unwrap();
    stats.reset();
    graph.run(&1).unwrap();
    // Four between the five steps, and one that puts the buffers back to rest.
    assert_eq!((stats.counts().barriers, stats.counts().submits), (5, 1));
}

#[test]
fn a_run_allocates_nothing_even_with_histories_swapped_imports_and_two_queues() {
    let device = Device::from_hal(Box::new(null().queues().aliasing()), &DeviceDesc::default()).unwrap();
    let kernels = Arc::new(Kernels::new(&device));
    let frames =
        [(); 2].map(|()| device.create_texture(&TextureDesc::d2(Format::Rgba8Unorm, 64, 64).attachment()).unwrap());
    let mut graph = Graph::new(&device);
    graph.resize(64, 64);
    let (history, words) =
        (graph.history_texture("history", TextureSpec::new(Format::R32Uint)), graph.buffer::<u32>("words", 64));
    let (glow, output) = (
        graph.texture("glow", TextureSpec::new(Format::Rgba8Unorm).all_mips()),
        graph.import_texture("output", &frames[0]),
    );
    let for_compute = kernels.clone();
    graph.compute("fill").read(history.previous).write(words).prefer_async().run(move |encoder, context| {
        let inputs = Inputs { words: context.span(words)?, texels: context.view(history.previous)?.sampled(), salt: 0 };
        for_compute.fill_buffer(encoder, inputs, context.span_mut(words)?, false)?;
        Ok(for_compute.fill_buffer(encoder, inputs, context.span_mut(words)?, false)?)
    });
    graph.render("draw").color(history.current).read(words).reads_static().keep().run(move |pass, context| {
        Ok(pass.draw(&kernels.draw, &Inputs { words: context.span(words)?, ..kernels.counting(0) }, 0..3)?)
    });
    graph.clear_texture(glow.mip(0), [0.5; 4]);
    graph.generate_mips(glow);
    graph.blit(glow.mip(2), output);
    assert!(graph.plan().unwrap().submissions > 1);

    let mut run = |count: usize| {
        for frame in frames.iter().cycle().take(count) {
            graph.set_texture(output, frame).unwrap();
            graph.run(&()).unwrap();
        }
    };
    run(20);
    let before = allocations().0;
    run(50);
    assert_eq!(allocations().0, before);
}

#[test]
fn draws_that_one_pass_describes_are_made_by_the_next() {
    let device = gpu();
    let (kernels, target) =
        (Kernels::new(&device), device.create_texture(&TextureDesc::d2(Format::R32Uint, 2, 1).attachment()).unwrap());
    let mut graph = Graph::<u32>::new(&device);
    let (draws, output) = (graph.buffer::<Draw>("draws", 1), graph.import_texture("output", &target));
    graph
        .compute("describe")
        .copy_to(draws)
        .run(move |encoder, context| Ok(encoder.write(context.span_mut(draws)?, &[Draw::from(0..*context.data)])?));
    graph.render("draw").clear_color(output, [1.0; 4]).read_indirect(draws).reads_static().run_prepared(
        move |mut start, context| {
            let prepared = start.prepare_draws(context.span(draws)?, None)?;
            Ok(start.begin()?.draw_indirect(&kernels.draw, &kernels.counting(40), &prepared)?)
        },
    );
    for (vertices, expected) in [(3, [40, 41]), (0, [1, 1])] {
        graph.run(&vertices).unwrap();
        assert_eq!(target.read::<u32>().unwrap(), expected);
    }
}

#[test]
fn a_pass_that_could_follow_a_reference_waits_for_the_write_to_what_it_reaches() {
    let device = checked(null());
    let mut graph = Graph::new(&device);
    let table = graph
        .import_buffer("table", &device.create_buffer::<u32>(&halcyte::BufferDesc::new("table").refs(), 4).unwrap());
    stamp(&mut graph, "update", table);
    graph.compute("follow").keep().run(|_, _| Ok(()));
    graph.run(&1).unwrap();
    assert!(graph.explain().unwrap().to_string().contains(r#""follow" reads "table", which "update" wrote"#));
}

#[test]
fn a_failed_allocation_is_an_error_and_the_next_run_works() {
    for failing in 0..4 {
        let faults = Faults::new();
        let device = validated(Box::new(null().aliasing()), &DeviceDesc::default(), |device| faults.wrap(device));
        let (mut graph, result) = (Graph::new(&device), device.buffer::<u32>(1).unwrap());
        let [first, second] = ["first", "second"].map(|label| graph.buffer::<u32>(label, 1));
        let output = graph.import_buffer("output", &result);
        stamp(&mut graph, "stamp", first);
        graph.copy_buffer(first, second);
        graph.copy_buffer(second, output);
        device.wait_idle().unwrap();
        // The device reclaims and tries once more.
        faults.fail_allocations(failing, 2);
        assert!(graph.run(&1).is_err(), "allocation {failing}");
        graph.run(&2).or_else(|_| graph.run(&2)).unwrap();
        assert_eq!(result.read().unwrap(), [2]);
    }
}

#[test]
fn the_profiler_times_each_pass_of_each_run_under_its_label() {
    use halcyte::ProfileKind::{Group, Pass};
    let device = halcyte_testing::gpu_with(&DeviceDesc::default().profile(true), |device| device);
    let (mut graph, result) = (Graph::new(&device), device.buffer::<u32>(1).unwrap());
    let output = graph.import_buffer("output", &result);
    let picture = graph.texture("picture", TextureSpec::new(Format::R32Uint).size(4, 4));
    stamp(&mut graph, "stamp", output);
    graph.render("sky").clear_color(picture, [7.0; 4]).keep().run(|_, _| Ok(()));
    (1..=3).for_each(|data| _ = graph.run(&data).unwrap());
    let profile = device.take_profile().unwrap();
    let counts = [(Group, "stamp"), (Pass, "sky")].map(|(kind, label)| profile.row(kind, label).map(|row| row.count));
    assert_eq!((counts, result.read().unwrap()), ([Some(3); 2], vec![3]), "{profile}");
}
