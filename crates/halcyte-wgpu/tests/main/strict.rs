//! The instance's flag `STRICT_WEBGPU_COMPLIANCE`.

use halcyte_testing::block_on;
use wgpu::{Features, InstanceFlags, LoadOp, TextureFormat};

fn adapter(flags: InstanceFlags) -> wgpu::Adapter {
    let desc = wgpu::InstanceDescriptor { flags, ..wgpu::InstanceDescriptor::new_without_display_handle() };
    block_on(halcyte_wgpu::instance_with(desc).request_adapter(&Default::default())).unwrap()
}

#[test]
fn a_strict_instance_has_no_native_features_or_limits() {
    let [lax, strict] = [InstanceFlags::empty(), InstanceFlags::STRICT_WEBGPU_COMPLIANCE].map(adapter);
    assert!(lax.features().contains(Features::CLEAR_TEXTURE) && !strict.features().contains(Features::CLEAR_TEXTURE));
    assert_eq!(strict.features().features_webgpu, lax.features().features_webgpu);
    assert_eq!(strict.limits().max_binding_array_elements_per_shader_stage, 0);

    let desc = wgpu::DeviceDescriptor { required_features: Features::CLEAR_TEXTURE, ..Default::default() };
    let (device, queue) = block_on(strict.request_device(&desc)).unwrap();
    assert_eq!(device.features(), Features::empty());
    // A native limit on buffers is now 0, and must not apply.
    let buffer = crate::buffer(&device, 4, wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC);
    let source = "@group(0) @binding(0) var<storage, read_write> out: u32;
        @compute @workgroup_size(1) fn main() { out = 7; }";
    crate::dispatch(&device, &queue, source, &[buffer.as_entire_binding()]);
    assert_eq!(crate::read(&device, &queue, &buffer), [7]);
}

fn ops<T>(dont_care: bool) -> wgpu::Operations<T> {
    // SAFETY: nothing reads the attachments.
    let load = if dont_care { LoadOp::DontCare(unsafe { wgpu::LoadOpDontCare::enabled() }) } else { LoadOp::Load };
    wgpu::Operations { load, store: wgpu::StoreOp::Store }
}

#[test]
fn only_a_strict_instance_refuses_dont_care() {
    for flags in [InstanceFlags::empty(), InstanceFlags::STRICT_WEBGPU_COMPLIANCE] {
        let (device, _queue) = block_on(adapter(flags).request_device(&Default::default())).unwrap();
        let [color, depth] = [TextureFormat::R8Unorm, TextureFormat::Depth24PlusStencil8].map(|format| {
            let texture = device.create_texture(&wgpu::TextureDescriptor {
                label: None,
                size: Default::default(),
                mip_level_count: 1,
                sample_count: 1,
                dimension: wgpu::TextureDimension::D2,
                format,
                usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
                view_formats: &[],
            });
            texture.create_view(&Default::default())
        });
        for part in [None, Some("colour attachment 0"), Some("depth"), Some("stencil")] {
            let scope = device.push_error_scope(wgpu::ErrorFilter::Validation);
            let mut encoder = device.create_command_encoder(&Default::default());
            encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
                color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                    view: &color,
                    depth_slice: None,
                    resolve_target: None,
                    ops: ops(part == Some("colour attachment 0")),
                })],
                depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                    view: &depth,
                    depth_ops: Some(ops(part == Some("depth"))),
                    stencil_ops: Some(ops(part == Some("stencil"))),
                }),
                ..Default::default()
            });
            encoder.finish();
            let rule = "has LoadOp::DontCare, which STRICT_WEBGPU_COMPLIANCE forbids: clear it or load it";
            let expected = part
                .filter(|_| !flags.is_empty())
                .map(|part| format!("the command encoder: the render pass: {part} {rule}"));
            assert_eq!(block_on(scope.pop()).map(|error| error.to_string()), expected);
        }
    }
}
