//! Resources that both WebGPU and Halcyte's own API use.

use crate::compute::STEP;
use crate::harness::*;

#[test]
fn each_api_sees_what_the_other_did_to_a_buffer() {
    let gpu = gpu();
    let (pipeline, step) = (kernel(&gpu, STEP, None), gpu.buffer_from(&[4_u32], B::UNIFORM));
    let theirs = gpu.halcyte().buffer_from(&[7_u32; 64]).unwrap();
    let total = gpu.import_buffer(theirs.untyped(), B::STORAGE).unwrap();
    let group = gpu.group(&pipeline.get_bind_group_layout(0), &[whole(&step), whole(&total)]);
    let mut encoder = gpu.halcyte().encoder().unwrap();
    encoder.copy(theirs.slice(1..2).unwrap(), step.to_halcyte().unwrap().typed::<u32>().unwrap().span_mut()).unwrap();
    encoder.submit().unwrap();
    gpu.run(|encoder| {
        compute(encoder, |pass| {
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, Some(&group), &[]);
            pass.dispatch_workgroups(1, 1, 1);
        })
    });
    total.destroy();
    assert_eq!(theirs.read().unwrap()[..2], [77, 7]);
}

#[test]
fn a_texture_crosses_both_ways_and_is_zeros_where_webgpu_says_so() {
    let gpu = gpu();
    let ours = gpu.texture(Format::R32Uint, [2, 1], T::RENDER_ATTACHMENT);
    let theirs = ours.to_halcyte().unwrap();
    assert_eq!(theirs.read::<u32>().unwrap(), [0, 0]);
    theirs.write(&[1_u32, 2]).unwrap();
    assert_eq!(gpu.texels::<u32>(&ours), [1, 2]);
    let ops = wgt::Operations { load: wgt::LoadOp::Load, store: wgt::StoreOp::Discard };
    gpu.run(|encoder| render(encoder, RenderPassColorAttachment { ops, ..color(&view(&ours)) }, |_| ()));
    assert_eq!(theirs.read::<u32>().unwrap(), [0, 0]);

    let theirs = gpu.halcyte().create_texture(&halcyte::TextureDesc::d2(halcyte::Format::R8Uint, 2, 1)).unwrap();
    theirs.write(&[3_u8, 4]).unwrap();
    assert_eq!(gpu.import_texture(&theirs, T::RENDER_ATTACHMENT).unwrap_err().cause(), Cause::MissingUsage);
    let ours = gpu.import_texture(&theirs, T::COPY_SRC).unwrap();
    drop(theirs);
    assert_eq!(gpu.texels::<u8>(&ours), [3, 4]);
}

#[test]
fn what_cannot_cross_is_refused() {
    let gpu = gpu();
    let (small, other) = (gpu.halcyte().buffer::<u32>(1).unwrap(), halcyte_testing::gpu());
    assert_eq!(gpu.import_buffer(small.untyped(), B::STORAGE).unwrap_err().cause(), Cause::Misaligned);
    let foreign = other.buffer::<u32>(1).unwrap();
    assert_eq!(gpu.import_buffer(foreign.untyped(), B::VERTEX).unwrap_err().cause(), Cause::WrongDevice);
    let shared = gpu.halcyte().create_buffer::<u32>(&halcyte::BufferDesc::default().shared(), 1).unwrap();
    assert_eq!(gpu.import_buffer(shared.untyped(), B::VERTEX).unwrap_err().cause(), Cause::Invalid);
    assert_eq!(gpu.buffer(4, B::MAP_READ).to_halcyte().unwrap_err().cause(), Cause::Invalid);
}

#[test]
fn a_resource_has_one_object_at_a_time() {
    let gpu = gpu();
    let (buffer, texture) = (gpu.buffer(4, B::COPY_SRC), gpu.texture(Format::R8Uint, [1, 1], T::empty()));
    let theirs = (buffer.to_halcyte().unwrap(), texture.to_halcyte().unwrap());
    let import = || [gpu.import_buffer(&theirs.0, B::COPY_DST).err(), gpu.import_texture(&theirs.1, T::COPY_DST).err()];
    assert_eq!(import().map(|error| error.unwrap().cause()), [Cause::Conflict; 2]);
    buffer.destroy();
    drop(texture);
    assert!(import().iter().all(Option::is_none));
}

#[test]
fn a_discard_that_was_recorded_before_crossing_wipes_nothing_later() {
    let gpu = gpu();
    let (ours, encoder) =
        (gpu.texture(Format::R32Uint, [1, 1], T::RENDER_ATTACHMENT), gpu.create_command_encoder(None));
    let ops = wgt::Operations { load: wgt::LoadOp::Clear(wgt::Color::RED), store: wgt::StoreOp::Discard };
    render(&encoder, RenderPassColorAttachment { ops, ..color(&view(&ours)) }, |_| ());
    let theirs = ours.to_halcyte().unwrap();
    gpu.queue.submit([encoder.finish()]);
    assert_eq!(theirs.read::<u32>().unwrap(), [0]);
    theirs.write(&[6_u32]).unwrap();
    assert_eq!(gpu.texels::<u32>(&ours), [6]);
}

#[test]
fn the_profiler_times_dispatches_passes_and_debug_groups() {
    use halcyte::ProfileKind::{Dispatch, Group, Pass};
    let profiled = halcyte_testing::gpu_with(&halcyte::DeviceDesc::default().profile(true), |device| device);
    let gpu = Gpu::on(profiled, Features::empty());
    let (pipeline, target) = (kernel(&gpu, STEP, None), gpu.texture(Format::R32Uint, [2, 1], T::RENDER_ATTACHMENT));
    let (step, total) = (gpu.buffer_from(&[4_u32], B::UNIFORM), gpu.buffer_from(&[0_u32], B::STORAGE));
    let group = gpu.group(&pipeline.get_bind_group_layout(0), &[whole(&step), whole(&total)]);
    gpu.run(|encoder| {
        encoder.push_debug_group("frame");
        compute(encoder, |pass| {
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, Some(&group), &[]);
            (0..2).for_each(|_| pass.dispatch_workgroups(1, 1, 1));
        });
        render(encoder, color(&view(&target)), |_| ());
        encoder.pop_debug_group();
    });
    assert_eq!(gpu.read::<u32>(&total, 1), [44]);
    let events = gpu.halcyte().take_profile().unwrap().events;
    let frame: Vec<_> = events.iter().skip_while(|event| *event.label != *"frame").map(|event| event.kind).collect();
    assert_eq!(frame, [Group, Dispatch, Dispatch, Pass]);
}
