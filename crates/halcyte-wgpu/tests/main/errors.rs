//! Mistakes arrive as wgpu's own errors.

use std::error::Error as _;

use halcyte_testing::{block_on, gpu};
use halcyte_wgpu::Cause;
use wgpu::{BufferUsages as Usages, rwh};

use crate::{buffer, open};

fn cause<T>(device: &wgpu::Device, mistake: impl FnOnce() -> T) -> Cause {
    let scope = device.push_error_scope(wgpu::ErrorFilter::Validation);
    mistake();
    let error = block_on(scope.pop()).expect("it is a mistake");
    error.source().unwrap().downcast_ref::<halcyte_wgpu::Error>().unwrap().cause()
}

#[test]
#[should_panic(expected = "wgpu error: creating the buffer")]
fn an_error_that_nothing_captures_panics() {
    let gpu = gpu();
    buffer(&open(&gpu).0, 4, Usages::empty());
}

#[test]
fn a_handler_replaces_the_panic() {
    let gpu = gpu();
    let (device, _queue) = open(&gpu);
    let (sender, errors) = std::sync::mpsc::channel();
    device.on_uncaptured_error(std::sync::Arc::new(move |error| sender.send(error).unwrap()));
    buffer(&device, 4, Usages::empty());
    assert!(matches!(errors.try_recv(), Ok(wgpu::Error::Validation { .. })));
}

#[test]
fn scopes_that_end_out_of_order_each_give_their_own_error() {
    let gpu = gpu();
    let (device, _queue) = open(&gpu);
    let push = || device.push_error_scope(wgpu::ErrorFilter::Validation);
    let failed = |scope: wgpu::ErrorScopeGuard| block_on(scope.pop()).is_some();
    let (first, second) = (push(), push());
    buffer(&device, 4, Usages::empty());
    assert!(!failed(first));
    let third = push();
    assert_eq!([second, third].map(failed), [true, false]);
}

#[test]
fn features_that_are_lacking_are_validation_errors() {
    let gpu = gpu();
    let (device, _queue) = open(&gpu);
    let tlas = wgpu::CreateTlasDescriptor {
        label: None,
        max_instances: 1,
        flags: wgpu::AccelerationStructureFlags::empty(),
        update_mode: wgpu::AccelerationStructureUpdateMode::Build,
    };
    assert_eq!(cause(&device, || device.create_tlas(&tlas)), Cause::MissingFeature);

    let mut encoder = device.create_command_encoder(&Default::default());
    let target = device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: Default::default(),
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba8Unorm,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
        view_formats: &[],
    });
    let (view, ops) = (&target.create_view(&Default::default()), Default::default());
    let color_attachments =
        &[Some(wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops })];
    let pass = wgpu::RenderPassDescriptor { color_attachments, ..Default::default() };
    encoder.begin_render_pass(&pass).draw_mesh_tasks(1, 1, 1);
    assert_eq!(cause(&device, || encoder.finish()), Cause::MissingFeature);
}

#[test]
fn a_range_that_is_not_mapped_yet_or_not_at_all_is_an_error() {
    let gpu = gpu();
    let (device, _queue) = open(&gpu);
    let staging = buffer(&device, 32, Usages::MAP_READ | Usages::COPY_DST);
    assert!(staging.get_mapped_range(..).is_err());
    staging.map_async(wgpu::MapMode::Read, ..16, Result::unwrap);
    assert!(staging.get_mapped_range(..16).is_err(), "it is pending");
    device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    assert_eq!(*staging.get_mapped_range(..16).unwrap(), [0; 16]);
    assert!(staging.get_mapped_range(8..24).is_err());
    assert!(staging.get_mapped_range(4..8).is_err(), "it is misaligned");
}

#[test]
fn a_window_of_an_unknown_kind_is_an_error() {
    let raw_window_handle = rwh::WebWindowHandle::new(1).into();
    for raw_display_handle in [None, Some(rwh::WebDisplayHandle::new().into())] {
        let target = wgpu::SurfaceTargetUnsafe::RawHandle { raw_display_handle, raw_window_handle };
        // SAFETY: these handles point to nothing.
        assert!(unsafe { halcyte_wgpu::instance().create_surface_unsafe(target) }.is_err());
    }
}
