//! The device, and submitting, timing and reading back.

use harness::{Clock, Result, copy_in_parallel};
use wgpu::{BufferUsages, Features};

use crate::backend;

#[derive(Clone)]
pub struct Gpu {
    pub adapter: String,
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    timestamps: wgpu::QuerySet,
}

impl Gpu {
    pub fn new() -> Result<Self> {
        let instance = backend::instance(wgpu::InstanceDescriptor {
            backends: wgpu::Backends::VULKAN,
            flags: wgpu::InstanceFlags::empty(),
            ..wgpu::InstanceDescriptor::new_without_display_handle()
        });
        let power_preference = wgpu::PowerPreference::HighPerformance;
        let options = wgpu::RequestAdapterOptions { power_preference, ..Default::default() };
        let adapter = pollster::block_on(instance.request_adapter(&options))?;
        let (device, queue) = pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
            required_features: Features::IMMEDIATES
                | Features::TEXTURE_BINDING_ARRAY
                | Features::SAMPLED_TEXTURE_AND_STORAGE_BUFFER_ARRAY_NON_UNIFORM_INDEXING
                | Features::TIMESTAMP_QUERY,
            required_limits: adapter.limits(),
            ..Default::default()
        }))?;
        let timestamps = device.create_query_set(&wgpu::QuerySetDescriptor {
            label: None,
            ty: wgpu::QueryType::Timestamp,
            count: 2,
        });
        Ok(Self { adapter: adapter.get_info().name, device, queue, timestamps })
    }

    pub fn buffer(&self, size: u64, usage: BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
    }

    pub fn storage(&self, size: u64) -> wgpu::Buffer {
        self.buffer(size, BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST)
    }

    pub fn staging(&self, size: u64) -> wgpu::Buffer {
        self.buffer(size, BufferUsages::MAP_READ | BufferUsages::COPY_DST)
    }

    pub fn encoder(&self) -> wgpu::CommandEncoder {
        self.device.create_command_encoder(&Default::default())
    }

    pub fn shader(&self, source: &str) -> wgpu::ShaderModule {
        let source = wgpu::ShaderSource::Wgsl(source.into());
        self.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source })
    }

    pub fn bind_group(&self, layout: &wgpu::BindGroupLayout, resources: &[wgpu::BindingResource]) -> wgpu::BindGroup {
        let entry = |(resource, binding)| wgpu::BindGroupEntry { binding, resource };
        let entries: Vec<_> = resources.iter().cloned().zip(0..).map(entry).collect();
        self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
    }

    /// The timestamps of pass `index` of `count`: the frame's first pass starts the timer, and its last stops it.
    pub fn pass_timer(&self, timed: bool, index: usize, count: usize) -> Option<wgpu::RenderPassTimestampWrites<'_>> {
        let (first, last) = (index == 0, index == count - 1);
        (timed && (first || last)).then_some(wgpu::RenderPassTimestampWrites {
            query_set: &self.timestamps,
            beginning_of_pass_write_index: first.then_some(0),
            end_of_pass_write_index: last.then_some(1),
        })
    }

    pub fn compute_timer(&self, timed: bool) -> Option<wgpu::ComputePassTimestampWrites<'_>> {
        timed.then_some(wgpu::ComputePassTimestampWrites {
            query_set: &self.timestamps,
            beginning_of_pass_write_index: Some(0),
            end_of_pass_write_index: Some(1),
        })
    }

    /// `poll` both waits and cleans up. Waiting on the Vulkan device first tells the two apart.
    pub fn wait(&self, clock: &mut Clock) -> Result {
        // SAFETY: no other thread uses the queue now.
        clock.wait(|| unsafe { backend::wait_idle(&self.device) })?;
        self.poll()
    }

    /// Submits a frame, waits for it, and reports its timestamps if the clock asked for them.
    pub fn finish_frame(&self, commands: impl IntoIterator<Item = wgpu::CommandBuffer>, clock: &mut Clock) -> Result {
        self.queue.submit(commands);
        self.wait(clock)?;
        if clock.wants_gpu_time() {
            let resolved = self.buffer(16, BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC);
            let words = self.read(16, |encoder, staging| {
                encoder.resolve_query_set(&self.timestamps, 0..2, &resolved, 0);
                encoder.copy_buffer_to_buffer(&resolved, 0, staging, 0, 16);
            })?;
            let [start, end]: [u64; 2] = bytemuck::pod_read_unaligned(bytemuck::cast_slice(&words));
            clock.gpu_time(end.wrapping_sub(start) as f64 * f64::from(self.queue.get_timestamp_period()));
        }
        Ok(())
    }

    /// Submits `encoder`, which fills `staging`, and copies that to `words` once `wait` returns.
    pub fn download(
        &self,
        encoder: wgpu::CommandEncoder,
        staging: &wgpu::Buffer,
        words: &mut [u32],
        wait: impl FnOnce() -> Result,
    ) -> Result {
        self.queue.submit([encoder.finish()]);
        staging.map_async(wgpu::MapMode::Read, .., drop);
        wait()?;
        copy_in_parallel(words, bytemuck::cast_slice(&staging.get_mapped_range(..)?));
        staging.unmap();
        Ok(())
    }

    pub fn poll(&self) -> Result {
        Ok(self.device.poll(wgpu::PollType::wait_indefinitely()).map(drop)?)
    }

    /// The `bytes` that `copy` puts in the buffer it is given.
    pub fn read(&self, bytes: u64, copy: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer)) -> Result<Vec<u32>> {
        let (staging, mut encoder, mut words) = (self.staging(bytes), self.encoder(), vec![0; bytes as usize / 4]);
        copy(&mut encoder, &staging);
        self.download(encoder, &staging, &mut words, || self.poll())?;
        Ok(words)
    }

    pub fn read_texture(&self, texture: &wgpu::Texture) -> Result<Vec<u32>> {
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(texture.width() * 4), ..Default::default() };
        self.read((texture.width() * texture.height() * 4).into(), |encoder, buffer| {
            let destination = wgpu::TexelCopyBufferInfo { buffer, layout };
            encoder.copy_texture_to_buffer(texture.as_image_copy(), destination, texture.size());
        })
    }
}
