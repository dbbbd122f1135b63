//! Renderers from their published packages draw the same picture on both.

mod interface;
mod vectors;

use std::collections::HashSet;

use halcyte_testing::{block_on, gpu};
use wgpu::{Device, Queue, TextureUsages};

const SIZE: u32 = 256;

/// The texels that `draw` leaves in a new texture.
fn picture(adapter: &wgpu::Adapter, usage: TextureUsages, draw: Draw) -> Vec<[u8; 4]> {
    let (device, queue) = block_on(adapter.request_device(&Default::default())).unwrap();
    let size = wgpu::Extent3d { width: SIZE, height: SIZE, depth_or_array_layers: 1 };
    let target = device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size,
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba8Unorm,
        usage: usage | TextureUsages::COPY_SRC,
        view_formats: &[],
    });
    draw(&device, &queue, &target.create_view(&Default::default()));

    let buffer = &device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: (SIZE * SIZE * 4).into(),
        usage: wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST,
        mapped_at_creation: false,
    });
    let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(SIZE * 4), ..Default::default() };
    let mut encoder = device.create_command_encoder(&Default::default());
    encoder.copy_texture_to_buffer(target.as_image_copy(), wgpu::TexelCopyBufferInfo { buffer, layout }, size);
    queue.submit([encoder.finish()]);
    buffer.map_async(wgpu::MapMode::Read, .., Result::unwrap);
    device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    bytemuck::pod_collect_to_vec(&buffer.get_mapped_range(..).unwrap())
}

type Draw = fn(&Device, &Queue, &wgpu::TextureView);

/// Draws on Halcyte, under validation, and on stock wgpu with the same driver. Gives the picture that both agree on.
fn compare(usage: TextureUsages, draw: Draw) -> Vec<[u8; 4]> {
    let gpu = gpu();
    let ours = block_on(halcyte_wgpu::instance_on(&gpu).unwrap().request_adapter(&Default::default())).unwrap();
    let (flags, desc) = (wgpu::InstanceFlags::empty(), wgpu::InstanceDescriptor::new_without_display_handle());
    let stock = wgpu::Instance::new(wgpu::InstanceDescriptor { flags, ..desc });
    let mut adapters = block_on(stock.enumerate_adapters(wgpu::Backends::all())).into_iter();
    let stock = adapters.find(|adapter| adapter.get_info().name == ours.get_info().name).expect("the same adapter");

    let (found, expected) = (picture(&ours, usage, draw), picture(&stock, usage, draw));
    for (i, (found, expected)) in (0..).zip(found.iter().zip(&expected)) {
        // Atomics add up coverage in any order, which can move the last bit.
        let close = found.iter().zip(expected).all(|(a, b)| a.abs_diff(*b) <= 1);
        assert!(close, "texel ({}, {}) is {found:?}, and {expected:?} on stock wgpu", i % SIZE, i / SIZE);
    }
    assert!(HashSet::<_>::from_iter(&found).len() > 100, "the picture is nearly blank");
    found
}

/// 8 by 8 opaque texels, each of its own colour.
fn swatch() -> Vec<u8> {
    (0..64).flat_map(|i| [i % 8 * 36, i / 8 * 36, 128, 255]).collect()
}
