//! Error scopes, the states of encoders, and the loss of a device.

use std::sync::mpsc::channel;

use halcyte::hal::stream::Call;

use wgt::error::ErrorType;

use crate::harness::*;

#[test]
fn the_innermost_scope_of_the_right_type_and_thread_gets_the_first_error() {
    let gpu = gpu();
    assert_eq!(gpu.pop_error_scope().unwrap_err().cause(), Cause::State);
    assert_eq!([ErrorType::Validation, ErrorType::OutOfMemory].map(|filter| gpu.push_error_scope(filter)), [0, 1]);
    std::thread::scope(|threads| {
        threads.spawn(|| assert_eq!(gpu.cause(|| gpu.buffer(4, B::empty())), Some(Cause::Invalid)));
    });
    gpu.buffer(u64::MAX, B::COPY_DST);
    gpu.buffer(4, B::empty());
    assert!(gpu.pop_error_scope().unwrap().is_none());
    assert_eq!(gpu.pop_error_scope().unwrap().unwrap().cause(), Cause::Limit);
}

#[test]
fn an_error_says_what_was_done_to_what() {
    let gpu = gpu();
    let buffer = gpu.create_buffer(&BufferDescriptor {
        label: Some("bones"),
        size: 8,
        usage: B::COPY_DST,
        mapped_at_creation: false,
    });
    let encoder = gpu.create_command_encoder(Some("frame"));
    encoder.clear_buffer(&buffer, 4, Some(8));
    let expected = r#"command encoder "frame": clear_buffer: 8 bytes at 4 pass the end of buffer "bones" (8 bytes)"#;
    assert_eq!(gpu.error(|| encoder.finish()).unwrap().to_string(), expected);
}

#[test]
fn invalid_and_foreign_objects_are_refused() {
    let gpu = gpu();
    gpu.push_error_scope(ErrorType::Validation);
    let invalid = gpu.buffer(4, B::empty());
    assert!(gpu.pop_error_scope().unwrap().is_some() && !invalid.is_valid());
    assert_eq!(gpu.cause(|| gpu.queue.write_buffer(&invalid, 0, &[])), Some(Cause::InvalidObject));
    let (other, _queue) = gpu.adapter.request_device(&Default::default()).unwrap();
    let foreign =
        other.create_buffer(&BufferDescriptor { label: None, size: 4, usage: B::COPY_DST, mapped_at_creation: false });
    assert_eq!(gpu.cause(|| gpu.queue.write_buffer(&foreign, 0, &[0; 4])), Some(Cause::WrongDevice));
    assert_eq!(gpu.cause(|| gpu.queue.submit([other.create_command_encoder(None).finish()])), Some(Cause::WrongDevice));
}

#[test]
fn an_encoder_is_locked_by_its_pass_and_closed_by_finishing() {
    let gpu = gpu();
    let encoder = gpu.create_command_encoder(None);
    let mut pass = encoder.begin_compute_pass(&Default::default());
    assert_eq!(gpu.cause(|| encoder.insert_debug_marker("early")), None);
    pass.end();
    assert_eq!(gpu.cause(|| pass.dispatch_workgroups(1, 1, 1)), Some(Cause::State));
    assert_eq!(gpu.cause(|| encoder.finish()), Some(Cause::State));
    assert_eq!(gpu.cause(|| encoder.insert_debug_marker("late")), Some(Cause::State));
    assert_eq!(
        gpu.cause(|| gpu.run(|encoder| drop(encoder.begin_compute_pass(&Default::default())))),
        Some(Cause::State)
    );
    assert_eq!(gpu.cause(|| gpu.run(|encoder| encoder.push_debug_group("open"))), Some(Cause::State));
    assert_eq!(gpu.cause(|| gpu.run(|encoder| compute(encoder, ComputePass::pop_debug_group))), Some(Cause::State));
}

#[test]
fn a_submit_with_one_bad_command_buffer_runs_none() {
    let gpu = gpu();
    let buffer = gpu.buffer_from(&[3_u32], B::empty());
    let (used, good) = (gpu.create_command_encoder(None).finish(), gpu.create_command_encoder(None));
    gpu.queue.submit([&used]);
    good.clear_buffer(&buffer, 0, None);
    assert_eq!(gpu.cause(|| gpu.queue.submit([&good.finish(), &used])), Some(Cause::InvalidObject));
    assert_eq!(gpu.read::<u32>(&buffer, 1), [3]);
}

#[test]
fn a_destroyed_device_says_so_once_and_then_raises_no_error() {
    let (gpu, (sender, reasons)) = (gpu(), channel());
    let buffer = gpu.buffer(4, B::MAP_READ);
    gpu.set_device_lost_callback(move |reason, _| sender.send(reason).unwrap());
    gpu.destroy();
    gpu.destroy();
    assert_eq!(reasons.iter().collect::<Vec<_>>(), [wgt::DeviceLostReason::Destroyed]);
    assert_eq!(gpu.cause(|| gpu.run(|encoder| encoder.clear_buffer(&gpu.buffer(4, B::empty()), 0, None))), None);
    let (sender, results) = channel();
    buffer.map_async(MapMode::Read, 0, None, move |result| sender.send(result).unwrap());
    assert_eq!(results.try_recv().unwrap().unwrap_err().cause(), Cause::DeviceLost);
}

#[test]
fn a_failure_of_the_driver_is_an_error_of_its_kind_or_a_loss() {
    let (faults, (sender, reasons)) = (halcyte_layers::Faults::new(), channel());
    let gpu = Gpu::on(halcyte_testing::gpu_with(&Default::default(), |device| faults.wrap(device)), Features::empty());
    gpu.set_device_lost_callback(move |reason, _| sender.send(reason).unwrap());
    gpu.push_error_scope(ErrorType::OutOfMemory);
    // It is tried again once garbage has been freed.
    faults.fail_allocations(0, 2);
    assert!(!gpu.texture(Format::R8Unorm, [1, 1], T::empty()).is_valid());
    assert_eq!(gpu.pop_error_scope().unwrap().unwrap().cause(), Cause::OutOfMemory);
    faults.lose_device_at(Call::Submit);
    gpu.run(|_| ());
    assert_eq!(reasons.try_recv(), Ok(wgt::DeviceLostReason::Unknown));
    gpu.wait();
}

#[test]
fn a_device_gets_no_more_than_its_adapter_has() {
    let gpu = gpu();
    let request = |desc| gpu.adapter.request_device(&desc).unwrap_err().cause();
    let required_limits = wgt::Limits { max_bind_groups: 64, ..Default::default() };
    assert_eq!(request(wgt::DeviceDescriptor { required_limits, ..Default::default() }), Cause::Limit);
    assert_eq!(
        request(wgt::DeviceDescriptor { required_features: Features::all(), ..Default::default() }),
        Cause::MissingFeature
    );
    assert!(gpu.adapter.info().driver_info.contains("Halcyte"));
}

#[test]
fn using_a_destroyed_resource_is_an_error_only_at_the_submit() {
    let gpu = gpu();
    let (buffer, encoder) = (gpu.buffer(4, B::COPY_DST), gpu.create_command_encoder(None));
    buffer.destroy();
    encoder.clear_buffer(&buffer, 0, None);
    let mut commands = None;
    assert_eq!(gpu.cause(|| commands = Some(encoder.finish())), None);
    assert_eq!(gpu.cause(|| gpu.queue.submit(commands)), Some(Cause::Destroyed));
}

#[test]
fn a_submit_is_refused_if_any_pass_or_bundle_set_a_group_whose_resource_was_then_destroyed() {
    let gpu = gpu();
    let entry = |binding, ty| wgt::BindGroupLayoutEntry {
        binding,
        visibility: wgt::ShaderStages::FRAGMENT | wgt::ShaderStages::COMPUTE,
        ty,
        count: None,
    };
    let entries = &[
        entry(
            0,
            wgt::BindingType::Buffer { ty: Default::default(), has_dynamic_offset: false, min_binding_size: None },
        ),
        entry(
            1,
            wgt::BindingType::Texture {
                sample_type: Default::default(),
                view_dimension: Default::default(),
                multisampled: false,
            },
        ),
    ];
    let layout = gpu.create_bind_group_layout(&BindGroupLayoutDescriptor { label: None, entries });
    let target = view(&gpu.texture(Format::R8Unorm, [1, 1], T::RENDER_ATTACHMENT));
    let color_formats = &[Some(Format::R8Unorm)];
    let bundle_desc = RenderBundleEncoderDescriptor {
        label: None,
        color_formats,
        depth_stencil: None,
        sample_count: 1,
        multiview: None,
    };
    for place in ["compute", "render", "bundle"] {
        // The second group replaces the first, and nothing draws with either.
        for (victim, noun) in [(0, "buffer"), (0, "texture"), (1, "buffer"), (1, "texture")] {
            let resources = [(); 2]
                .map(|()| (gpu.buffer(16, B::UNIFORM), gpu.texture(Format::R8Unorm, [1, 1], T::TEXTURE_BINDING)));
            let groups = resources.each_ref().map(|(buffer, texture)| {
                gpu.group(&layout, &[whole(buffer), BindingResource::TextureView(&view(texture))])
            });
            let encoder = gpu.create_command_encoder(None);
            match place {
                "compute" => {
                    compute(&encoder, |pass| groups.iter().for_each(|it| pass.set_bind_group(0, Some(it), &[])))
                }
                "render" => render(&encoder, color(&target), |pass| {
                    groups.iter().for_each(|it| pass.set_bind_group(0, Some(it), &[]))
                }),
                _ => {
                    let mut bundle = gpu.create_render_bundle_encoder(&bundle_desc);
                    groups.iter().for_each(|it| bundle.set_bind_group(0, Some(it), &[]));
                    render(&encoder, color(&target), |pass| pass.execute_bundles([&bundle.finish(None)]));
                }
            }
            let (buffer, texture) = &resources[victim];
            if noun == "buffer" {
                buffer.destroy()
            } else {
                texture.destroy()
            }
            let commands = encoder.finish();
            let error = gpu.error(|| gpu.queue.submit([commands])).map(|error| error.to_string());
            let expected = format!("submit: the command encoder: the {noun} has been destroyed");
            assert_eq!(error, Some(expected), "group {victim} in {place}");
        }
    }
}
