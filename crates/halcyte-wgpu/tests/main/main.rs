//! Halcyte through wgpu's API.

mod errors;
mod interop;
mod recording;
mod strict;

use halcyte_testing::{CountingAllocator, block_on};
use wgpu::BufferUsages;

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

fn open(gpu: &halcyte::Device) -> (wgpu::Device, wgpu::Queue) {
    let adapter = block_on(halcyte_wgpu::instance_on(gpu).unwrap().request_adapter(&Default::default())).unwrap();
    block_on(adapter.request_device(&Default::default())).unwrap()
}

fn buffer(device: &wgpu::Device, size: u64, usage: BufferUsages) -> wgpu::Buffer {
    device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
}

fn read(device: &wgpu::Device, queue: &wgpu::Queue, source: &wgpu::Buffer) -> Vec<u32> {
    let staging = buffer(device, source.size(), BufferUsages::MAP_READ | BufferUsages::COPY_DST);
    let mut encoder = device.create_command_encoder(&Default::default());
    encoder.copy_buffer_to_buffer(source, 0, &staging, 0, None);
    encoder.map_buffer_on_submit(&staging, wgpu::MapMode::Read, .., Result::unwrap);
    queue.submit([encoder.finish()]);
    device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    bytemuck::pod_collect_to_vec(&staging.get_mapped_range(..).unwrap())
}

/// A compute pipeline, and its group 0 of these resources.
fn kernel(
    device: &wgpu::Device,
    source: &str,
    resources: &[wgpu::BindingResource],
) -> (wgpu::ComputePipeline, wgpu::BindGroup) {
    let source = wgpu::ShaderSource::Wgsl(source.into());
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let entry = |(resource, binding)| wgpu::BindGroupEntry { binding, resource };
    let entries = &resources.iter().cloned().zip(0..).map(entry).collect::<Vec<_>>();
    let layout = &pipeline.get_bind_group_layout(0);
    let group = device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries });
    (pipeline, group)
}

/// Submits one dispatch of one workgroup.
fn dispatch(device: &wgpu::Device, queue: &wgpu::Queue, source: &str, resources: &[wgpu::BindingResource]) {
    let (pipeline, group) = kernel(device, source, resources);
    let mut encoder = device.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.set_pipeline(&pipeline);
    pass.set_bind_group(0, &group, &[]);
    pass.dispatch_workgroups(1, 1, 1);
    drop(pass);
    queue.submit([encoder.finish()]);
}

#[test]
fn an_instance_has_only_the_backends_that_were_asked_for() {
    let adapter = block_on(halcyte_wgpu::instance().request_adapter(&Default::default())).unwrap().get_info();
    assert!(adapter.driver_info.contains("Halcyte"), "{adapter:?}");

    let desc = wgpu::InstanceDescriptor::new_without_display_handle();
    let instance = halcyte_wgpu::instance_with(wgpu::InstanceDescriptor { backends: wgpu::Backends::GL, ..desc });
    let error = block_on(instance.request_adapter(&Default::default())).unwrap_err().to_string();
    assert!(error.contains(&format!("{} not requested", adapter.backend)), "{error}");
}
