//! Passes and queue writes.

use halcyte_testing::{allocations, gpu};
use wgpu::BufferUsages as Usages;

use crate::{buffer, kernel, open, read};

#[test]
fn the_commands_of_a_warm_pass_allocate_nothing() {
    let gpu = halcyte::Device::new().unwrap();
    let (device, queue) = open(&gpu);
    let count = buffer(&device, 4, Usages::STORAGE | Usages::COPY_SRC);
    let source = "@group(0) @binding(0) var<storage, read_write> count: u32;
        @compute @workgroup_size(1) fn main() { count += 1; }";
    let (pipeline, group) = kernel(&device, source, &[count.as_entire_binding()]);
    let frame = || {
        let mut encoder = device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        let before = allocations().0;
        for _ in 0..100 {
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &group, &[]);
            pass.dispatch_workgroups(1, 1, 1);
        }
        let allocated = allocations().0 - before;
        drop(pass);
        queue.submit([encoder.finish()]);
        device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        allocated
    };
    let allocated: Vec<_> = (0..6).map(|_| frame()).collect();
    assert_eq!(allocated[4..], [0, 0]);
    assert_eq!(read(&device, &queue, &count), [600]);
}

#[test]
fn views_of_the_queue_and_of_a_new_buffer_write_their_bytes() {
    let gpu = gpu();
    let (device, queue) = open(&gpu);
    let usage = Usages::COPY_SRC | Usages::COPY_DST;
    let words =
        device.create_buffer(&wgpu::BufferDescriptor { label: None, size: 16, usage, mapped_at_creation: true });
    words.get_mapped_range_mut(8..).unwrap().copy_from_slice(bytemuck::bytes_of(&[3u32, 4]));
    words.unmap();
    let size = wgpu::BufferSize::new(8).unwrap();
    queue.write_buffer_with(&words, 4, size).unwrap().copy_from_slice(bytemuck::bytes_of(&[7u32, 8]));
    assert_eq!(read(&device, &queue, &words), [0, 7, 8, 4]);
}
