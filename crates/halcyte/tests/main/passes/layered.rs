//! Layers, viewport arrays and views.

use halcyte_testing::{allocations, require};

use super::*;

#[test]
fn each_way_of_drawing_keeps_the_layer_and_the_instance_given_layered_rendering() -> Outcome {
    let device = gpu();
    require(&device, Features::LAYERED_RENDERING);
    let pipeline = device.create_render_pipeline::<Mark>(&marks("toLayer").layers(3))?;
    assert_eq!(pipeline.prepare_merged_draws(), device.features().contains(Features::MULTI_DRAW));
    // Layers 3 and 4 do not exist.
    let args: Vec<_> = (0..WIDTH).map(|x| Mark { x, target: x % 4 }).collect();
    let draws: Vec<_> = (0..WIDTH).map(|x| Draw::new(0..1, x / 32..x / 32 + 1)).collect();
    let mut wanted: Vec<_> =
        (0..WIDTH).map(|x| [Some(x % 4 + x / 32).filter(|&at| at < 3).unwrap_or(0), x, x / 32 + 1]).collect();
    wanted.sort_unstable();
    for way in ["merged", "batched", "split"] {
        let texture = device.create_texture(&rows(3))?;
        run(&device, |encoder| match way {
            "merged" => {
                let mut pass = pass_on(encoder, &texture)?;
                args.iter().zip(&draws).try_for_each(|(args, draw)| pass.draw(&pipeline, args, *draw))
            }
            "batched" => pass_on(encoder, &texture)?.draw_batch(&pipeline, &args, &draws),
            _ => {
                let parts = encoder.split_render_pass(&RenderPassDesc::new(&[ColorAttachment::new(&texture)]), 4)?;
                let shares = args.chunks(16).zip(draws.chunks(16));
                parts.zip(shares).try_for_each(|(mut part, (args, draws))| part.draw_batch(&pipeline, args, draws))
            }
        })?;
        assert_eq!(marked(&texture)?, wanted, "{way}");
    }
    Ok(())
}

#[test]
fn the_debug_mode_reports_a_layer_that_does_not_exist_given_layered_rendering_given_vulkan() -> Outcome {
    let device = gpu_with(&DeviceDesc::default().debug(true), |device| device);
    require(&device, Features::LAYERED_RENDERING);
    let shader = device.compile_shader("passes.slang", include_str!("passes.slang"))?;
    let desc =
        RenderPipelineDesc::new(&shader, "toLayer", "value").color(Format::R32Uint).topology(Topology::PointList);
    let (pipeline, texture) =
        (device.create_render_pipeline::<Mark>(&desc.layers(2))?, device.create_texture(&rows(2))?);
    run(&device, |encoder| {
        pass_on(encoder, &texture)?.draw(&pipeline, &Mark { x: 0, target: 1 }, Draw::new(0..1, 0..2))
    })?;
    let faults: Vec<_> = device.take_faults()?.faults.iter().map(ToString::to_string).collect();
    assert!(matches!(&faults[..], [only] if only.contains("index 2 of an array of 2")), "{faults:?}");
    Ok(())
}

#[test]
fn a_cube_is_cleared_and_drawn_in_one_pass_given_layered_rendering() -> Outcome {
    let device = gpu();
    require(&device, Features::LAYERED_RENDERING);
    let desc = RenderPipelineDesc::vertex_only(&PASSES, "toLayer").depth_stencil(Format::Depth32Float);
    let pipeline = device.create_render_pipeline::<Mark>(&desc.topology(Topology::PointList).layers(6))?;
    let cube = device.create_texture(&TextureDesc::cube(Format::Depth32Float, 1).attachment())?;
    run(&device, |encoder| {
        let mut pass = encoder.render_pass(&RenderPassDesc::new(&[]).depth(DepthAttachment::new(&cube).clear(1.0)))?;
        pass.draw(&pipeline, &Mark { x: 32, target: 3 }, Draw::new(0..1, 0..2))
    })?;
    assert_eq!(cube.read::<f32>()?, [1.0, 1.0, 1.0, 0.5, 0.5, 1.0]);
    Ok(())
}

#[test]
fn a_viewport_index_with_no_viewport_means_the_first_given_viewport_arrays() -> Outcome {
    let device = gpu();
    require(&device, Features::VIEWPORT_ARRAYS);
    let [chooses, plain] = ["toViewport", "plain"].map(|entry| device.create_render_pipeline::<Mark>(&marks(entry)));
    let (chooses, plain, row) = (chooses?, plain?, device.create_texture(&rows(1))?);
    let moved = |x| Viewport::new(x, 0.0, WIDTH as f32, 1.0);
    run(&device, |encoder| {
        let mut pass = pass_on(encoder, &row)?;
        pass.draw(&chooses, &Mark { x: 0, target: 9 }, 0..1)?;
        pass.set_viewports(&[moved(10.0), moved(20.0), moved(30.0)])?;
        pass.set_scissors(&[Rect::new(0, 0, 999, 1), Rect::new(0, 0, 22, 1)])?;
        for (x, target) in [(0, 0), (1, 1), (2, 1), (3, 2), (4, 3), (5, 99)] {
            pass.draw(&chooses, &Mark { x, target }, 0..1)?;
        }
        pass.draw(&plain, &Mark { x: 6, target: 50 }, 0..1)?;
        pass.set_viewport(moved(0.0))?;
        pass.draw(&chooses, &Mark { x: 7, target: 2 }, 0..1)
    })?;
    let wanted = [[0, 10], [7, 3], [10, 1], [14, 4], [15, 100], [16, 50], [21, 2], [33, 3]];
    assert_eq!(marked(&row)?, wanted.map(|[x, value]| [0, x, value]));
    Ok(())
}

#[test]
fn merged_and_batched_draws_reach_each_view_given_multiview() -> Outcome {
    let device = gpu();
    require(&device, Features::MULTIVIEW);
    let pipeline = device.create_render_pipeline::<Mark>(&marks("inView").views(2))?;
    pipeline.prepare_merged_draws();
    let texture = device.create_texture(&rows(4))?;
    let args: Vec<_> = (0..WIDTH).map(|x| Mark { x, target: 10 * x + 1 }).collect();
    run(&device, |encoder| {
        let eyes = texture.view(&ViewDesc::default().layers(1..3))?;
        let mut pass = encoder.render_pass(&RenderPassDesc::new(&[ColorAttachment::new(&eyes)]).multiview())?;
        args[..60].iter().try_for_each(|args| pass.draw(&pipeline, args, 0..1))?;
        let far = Draw::new(0..1, 1 << 27..(1 << 27) + 1);
        refused!(pass.draw(&pipeline, &args[0], far), Limit, "multiview draw's instances");
        refused!(pass.draw_batch(&pipeline, &args[..1], &[far]), Limit, "multiview draw's instances");
        pass.draw_batch(&pipeline, &args[60..], &[(0..1).into(); 4])
    })?;
    let wanted: Vec<_> = (0..2).flat_map(|view| (0..WIDTH).map(move |x| [view + 1, x, 10 * x + 1 + view])).collect();
    assert_eq!(marked(&texture)?, wanted);
    Ok(())
}

#[test]
fn transient_samples_are_resolved_to_each_view_given_multiview_given_multisampled_layers() -> Outcome {
    let device = gpu();
    require(&device, Features::MULTIVIEW | Features::MULTISAMPLED_LAYERS);
    let desc = TextureDesc::d2(RGBA, 2, 1).layers(2).attachment();
    let (samples, resolved) = (device.create_texture(&desc.samples(4).transient())?, device.create_texture(&desc)?);
    let pipeline = device.create_render_pipeline::<Flat>(&flat_desc().color(RGBA).samples(4).views(2))?;
    run(&device, |encoder| {
        let colors = [ColorAttachment::new(&samples).clear(unorm(BLUE)).resolve(&resolved)];
        encoder.render_pass(&RenderPassDesc::new(&colors).multiview())?.draw(&pipeline, &flat(LEFT, RED), 0..6)
    })?;
    assert_eq!(resolved.read::<[u8; 4]>()?, [RED, BLUE, RED, BLUE]);
    Ok(())
}

const ROUTES: Features = Features::LAYERED_RENDERING.union(Features::MULTIVIEW).union(Features::VIEWPORT_ARRAYS);

#[test]
fn a_pipeline_that_cannot_route_its_primitives_says_why() {
    let (device, bare) = (null_with(ROUTES), null_with(Features::empty()));
    let create = |device: &Device, desc| device.create_render_pipeline::<Mark>(&desc);
    refused!(create(&bare, marks("toLayer")), MissingFeatures, "LAYERED_RENDERING");
    refused!(create(&bare, marks("plain").layers(2)), MissingFeatures, "LAYERED_RENDERING");
    refused!(create(&bare, marks("toViewport")), MissingFeatures, "VIEWPORT_ARRAYS");
    refused!(create(&bare, marks("inView")), MissingFeatures, "MULTIVIEW");
    refused!(create(&device, marks("toLayer").layers(0)), Invalid, "cannot be 0");
    refused!(create(&device, marks("toLayer").layers(257)), Limit, "layers");
    refused!(create(&device, marks("inView").views(u32::MAX)), Limit, "views");
    refused!(create(&device, marks("toLayer").views(2)), Invalid, "SV_RenderTargetArrayIndex");
    refused!(create(&device, marks("plain").fragment(&PASSES, "layer")), Invalid, "does not write");
    refused!(
        create(&device, marks("plain").state(RenderState::default().color(Format::R32Uint).view_mask(2))),
        Invalid,
        "gap"
    );
}

#[test]
fn a_pass_agrees_with_its_attachments_and_pipelines_on_layers_and_views() -> Outcome {
    let device = null_with(ROUTES | Features::OCCLUSION_QUERIES);
    let (two, three, mut encoder) =
        (device.create_texture(&rows(2))?, device.create_texture(&rows(3))?, device.encoder()?);
    let both = [ColorAttachment::new(&two), ColorAttachment::new(&three)];
    refused!(encoder.render_pass(&RenderPassDesc::new(&both)), SizeMismatch, "layers");
    refused!(encoder.render_pass(&RenderPassDesc::new(&both[1..]).multiview()), Limit, "views");
    let views = RenderPassDesc::new(&both[..1]).multiview();
    refused!(encoder.render_pass(&views.occlusion_queries(0..1)), Invalid, "no occlusion queries");
    let (mark, plain) = (Mark { x: 0, target: 0 }, device.create_render_pipeline::<Mark>(&marks("plain"))?);
    refused!(encoder.render_pass(&views)?.draw(&plain, &mark, 0..1), IncompatiblePass, "`views(2)`");
    refused!(pass_on(&mut encoder, &three)?.draw(&plain, &mark, 0..1), IncompatiblePass, "`layers(3)`");
    let (source, layers) =
        (target(&device, 1, 1)?, device.create_texture(&TextureDesc::d2(RGBA, 1, 1).layers(2).attachment())?);
    refused!(encoder.blit(&source, &layers, Filter::Nearest), WrongUsage, "`.layer(n)`");

    let (mut pass, whole) = (pass_on(&mut encoder, &two)?, Viewport::new(0.0, 0.0, 1.0, 1.0));
    refused!(pass.set_viewports(&[]), Invalid, "at least one");
    refused!(pass.set_viewports(&[whole; 17]), Limit, "the limit is 16");
    refused!(pass.set_viewports(&[whole, Viewport { width: f32::NAN, ..whole }]), Invalid, "size above 0");
    let bare = null_with(Features::empty());
    let (row, mut encoder) = (bare.create_texture(&rows(1))?, bare.encoder()?);
    refused!(pass_on(&mut encoder, &row)?.set_viewports(&[whole]), MissingFeatures, "VIEWPORT_ARRAYS");
    Ok(())
}

#[test]
fn layers_and_viewports_are_recorded_with_no_allocation() -> Outcome {
    let device = Device::from_hal(Box::new(Null::new().features(ROUTES)), &DeviceDesc::default())?;
    let (texture, pipeline) =
        (device.create_texture(&rows(2))?, device.create_render_pipeline::<Mark>(&marks("toViewport").layers(2))?);
    let frame = || {
        run(&device, |encoder| {
            let mut pass = pass_on(encoder, &texture)?;
            pass.set_viewports(&[Viewport::new(0.0, 0.0, 1.0, 1.0); 3])?;
            pass.draw(&pipeline, &Mark { x: 0, target: 0 }, 0..1)
        })
    };
    (0..4).try_for_each(|_| frame().map(drop))?;
    let before = allocations().0;
    frame()?;
    assert_eq!(allocations().0, before);
    Ok(())
}
