//! A WebGPU device under test, and short ways to fill and read its resources.

use std::ops::Deref;
use std::sync::{Arc, Mutex};

use halcyte_testing::TestDevice;
pub use halcyte_webgpu::wgt::{BufferUsages as B, Features, TextureFormat as Format, TextureUsages as T};
pub use halcyte_webgpu::*;

/// It runs under Halcyte's validation layer and the native one. An error that no scope captures fails the test.
pub struct Gpu {
    pub queue: Queue,
    pub device: Device,
    pub adapter: Adapter,
    uncaptured: Arc<Mutex<Vec<Error>>>,
    _validated: TestDevice,
}

pub fn gpu() -> Gpu {
    gpu_with(Features::empty())
}

/// With these features, and the adapter's best limits.
pub fn gpu_with(features: Features) -> Gpu {
    Gpu::on(halcyte_testing::gpu(), features)
}

/// The same, where those rest on features of the backend, which the test's name must hold.
#[track_caller]
pub fn gpu_needing(native: halcyte::Features, features: Features) -> Gpu {
    let validated = halcyte_testing::gpu();
    halcyte_testing::require(&validated, native);
    Gpu::on(validated, features)
}

impl Gpu {
    pub fn on(validated: TestDevice, required_features: Features) -> Self {
        let adapter = Adapter::from_halcyte(&validated).unwrap();
        let required_limits = adapter.limits().clone();
        // SAFETY: the tests give acceleration structures only finite positions.
        let experimental_features = unsafe { wgt::ExperimentalFeatures::enabled() };
        let desc =
            wgt::DeviceDescriptor { required_features, required_limits, experimental_features, ..Default::default() };
        let ((device, queue), uncaptured) = (adapter.request_device(&desc).unwrap(), Arc::<Mutex<Vec<_>>>::default());
        let sink = uncaptured.clone();
        device.on_uncaptured_error(move |error| sink.lock().unwrap().push(error));
        Self { queue, device, adapter, uncaptured, _validated: validated }
    }

    #[track_caller]
    fn assert_no_errors(&self) {
        let errors: Vec<_> = self.uncaptured.lock().unwrap().drain(..).map(|error| error.to_string()).collect();
        assert!(errors.is_empty(), "uncaptured errors: {errors:#?}");
    }

    /// The first validation error that `run` raises.
    pub fn error<R>(&self, run: impl FnOnce() -> R) -> Option<Error> {
        self.push_error_scope(wgt::error::ErrorType::Validation);
        drop(run());
        self.pop_error_scope().unwrap()
    }

    pub fn cause<R>(&self, run: impl FnOnce() -> R) -> Option<Cause> {
        self.error(run).map(|error| error.cause())
    }

    /// Records, finishes and submits.
    pub fn run(&self, record: impl FnOnce(&CommandEncoder)) {
        let encoder = self.create_command_encoder(None);
        record(&encoder);
        self.queue.submit([encoder.finish()]);
    }

    pub fn wait(&self) {
        self.poll(wgt::PollType::wait_indefinitely()).unwrap();
    }

    pub fn buffer(&self, size: u64, usage: B) -> Buffer {
        self.create_buffer(&BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
    }

    /// It can also be copied to and from.
    pub fn buffer_from<D: bytemuck::Pod>(&self, data: &[D], usage: B) -> Buffer {
        let buffer = self.buffer(size_of_val(data) as u64, usage | B::COPY_SRC | B::COPY_DST);
        self.queue.write_buffer(&buffer, 0, bytemuck::cast_slice(data));
        buffer
    }

    /// The first `len` elements of a buffer with `MAP_READ`.
    #[track_caller]
    pub fn map<D: bytemuck::Pod>(&self, buffer: &Buffer, len: usize) -> Vec<D> {
        let mut out = vec![D::zeroed(); len];
        buffer.map_async(MapMode::Read, 0, None, |result| result.unwrap());
        self.wait();
        self.assert_no_errors();
        buffer.read_mapped(0, bytemuck::cast_slice_mut(&mut out)).unwrap();
        buffer.unmap();
        out
    }

    /// The same of one with `COPY_SRC`.
    #[track_caller]
    pub fn read<D: bytemuck::Pod>(&self, buffer: &Buffer, len: usize) -> Vec<D> {
        let size = (len * size_of::<D>()) as u64;
        let staging = self.buffer(size, B::MAP_READ | B::COPY_DST);
        self.run(|encoder| encoder.copy_buffer_to_buffer(buffer, 0, &staging, 0, Some(size)));
        self.map(&staging, len)
    }

    /// A 2D texture that can also be copied from.
    pub fn texture(&self, format: Format, [width, height]: [u32; 2], usage: T) -> Texture {
        self.create_texture(&texture_desc(format, [width, height, 1], usage | T::COPY_SRC))
    }

    /// The first mip, with no padding.
    #[track_caller]
    pub fn texels<D: bytemuck::Pod>(&self, texture: &Texture) -> Vec<D> {
        self.texels_at(at(texture))
    }

    /// All of one aspect of one mip.
    #[track_caller]
    pub fn texels_at<D: bytemuck::Pod>(&self, source: TexelCopyTextureInfo<'_>) -> Vec<D> {
        let desc = source.texture.descriptor().unwrap();
        let size = desc.mip_level_size(source.mip_level).unwrap().physical_size(desc.format);
        let (across, down) = desc.format.block_dimensions();
        let row = size.width / across * desc.format.block_copy_size(Some(source.aspect)).unwrap();
        let (pitch, rows) = (row.next_multiple_of(256), size.height / down);
        let len = pitch * rows * size.depth_or_array_layers;
        let buffer = &self.buffer(len.into(), B::MAP_READ | B::COPY_DST);
        self.run(|encoder| encoder.copy_texture_to_buffer(source, linear(buffer, 0, pitch, rows), size));
        let bytes = self.map::<u8>(buffer, len as usize);
        let dense: Vec<_> = bytes.chunks(pitch as usize).flat_map(|padded| &padded[..row as usize]).copied().collect();
        dense.chunks(size_of::<D>()).map(bytemuck::pod_read_unaligned).collect()
    }

    pub fn shader(&self, wgsl: &str) -> ShaderModule {
        self.create_shader_module(ShaderModuleDescriptor { label: None, source: ShaderSource::Wgsl(wgsl.into()) })
    }

    /// A group whose bindings count from 0.
    pub fn group(&self, layout: &BindGroupLayout, resources: &[BindingResource<'_>]) -> BindGroup {
        let entry = |(resource, binding)| BindGroupEntry { binding, resource };
        let entries: Vec<_> = resources.iter().cloned().zip(0..).map(entry).collect();
        self.create_bind_group(&BindGroupDescriptor { label: None, layout, entries: &entries })
    }
}

impl Deref for Gpu {
    type Target = Device;

    fn deref(&self) -> &Device {
        &self.device
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.assert_no_errors();
        }
    }
}

pub fn extent([width, height, depth_or_array_layers]: [u32; 3]) -> wgt::Extent3d {
    wgt::Extent3d { width, height, depth_or_array_layers }
}

pub fn texture_desc(format: Format, size: [u32; 3], usage: T) -> TextureDescriptor<'static> {
    let (size, dimension) = (extent(size), wgt::TextureDimension::D2);
    TextureDescriptor {
        label: None,
        size,
        mip_level_count: 1,
        sample_count: 1,
        dimension,
        format,
        usage,
        view_formats: &[],
    }
}

/// The origin of a texture.
pub fn at(texture: &Texture) -> TexelCopyTextureInfo<'_> {
    TexelCopyTextureInfo { texture, mip_level: 0, origin: wgt::Origin3d::ZERO, aspect: wgt::TextureAspect::All }
}

pub fn layout(offset: u64, pitch: u32, rows: u32) -> wgt::TexelCopyBufferLayout {
    wgt::TexelCopyBufferLayout { offset, bytes_per_row: Some(pitch), rows_per_image: Some(rows) }
}

pub fn linear(buffer: &Buffer, offset: u64, pitch: u32, rows: u32) -> TexelCopyBufferInfo<'_> {
    TexelCopyBufferInfo { buffer, layout: layout(offset, pitch, rows) }
}

pub fn view(texture: &Texture) -> TextureView {
    texture.create_view(&Default::default())
}

pub fn whole(buffer: &Buffer) -> BindingResource<'_> {
    BindingResource::Buffer(BufferBinding { buffer, offset: 0, size: None })
}

pub fn part(buffer: &Buffer, offset: u64, size: u64) -> BindingResource<'_> {
    BindingResource::Buffer(BufferBinding { buffer, offset, size: Some(size) })
}

/// An attachment that is cleared to zeros, and stored.
pub fn color(view: &TextureView) -> RenderPassColorAttachment<'_> {
    let ops = wgt::Operations { load: wgt::LoadOp::Clear(wgt::Color::TRANSPARENT), store: wgt::StoreOp::Store };
    RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops }
}

/// A whole pass with one attachment.
pub fn render(encoder: &CommandEncoder, target: RenderPassColorAttachment<'_>, draw: impl FnOnce(&mut RenderPass)) {
    let mut pass =
        encoder.begin_render_pass(&RenderPassDescriptor { color_attachments: &[Some(target)], ..Default::default() });
    draw(&mut pass);
    pass.end();
}

pub fn compute(encoder: &CommandEncoder, dispatch: impl FnOnce(&mut ComputePass)) {
    let mut pass = encoder.begin_compute_pass(&Default::default());
    dispatch(&mut pass);
    pass.end();
}

/// A pipeline with the layout that its shader implies.
pub fn kernel(gpu: &Gpu, wgsl: &str, layout: Option<&PipelineLayout>) -> ComputePipeline {
    let (module, compilation_options) = (&gpu.shader(wgsl), Default::default());
    let desc =
        ComputePipelineDescriptor { label: None, layout, module, entry_point: None, compilation_options, cache: None };
    gpu.create_compute_pipeline(&desc)
}

/// A vertex shader whose three vertices cover the target.
pub const COVER: &str = "@vertex fn vertex(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
    return vec4f(f32(i % 3 % 2) * 4 - 1, f32(i % 3 / 2) * 4 - 1, 0.5, 1);
}";

/// A pipeline that draws to one target, after `change` has had its descriptor.
pub fn painter(
    gpu: &Gpu,
    wgsl: &str,
    format: Format,
    buffers: &[Option<VertexBufferLayout<'_>>],
    change: impl FnOnce(&mut RenderPipelineDescriptor<'_>),
) -> RenderPipeline {
    render_pipeline(gpu, wgsl, &[Some(format.into())], buffers, change)
}

pub fn render_pipeline(
    gpu: &Gpu,
    wgsl: &str,
    targets: &[Option<wgt::ColorTargetState>],
    buffers: &[Option<VertexBufferLayout<'_>>],
    change: impl FnOnce(&mut RenderPipelineDescriptor<'_>),
) -> RenderPipeline {
    let module = &gpu.shader(wgsl);
    let mut desc = render_desc(module, targets, buffers);
    change(&mut desc);
    gpu.create_render_pipeline(&desc)
}

pub fn render_desc<'a>(
    module: &'a ShaderModule,
    targets: &'a [Option<wgt::ColorTargetState>],
    buffers: &'a [Option<VertexBufferLayout<'a>>],
) -> RenderPipelineDescriptor<'a> {
    RenderPipelineDescriptor {
        label: None,
        layout: None,
        vertex: VertexState { module, entry_point: None, compilation_options: Default::default(), buffers },
        primitive: Default::default(),
        depth_stencil: None,
        multisample: Default::default(),
        fragment: Some(FragmentState { module, entry_point: None, compilation_options: Default::default(), targets }),
        multiview_mask: None,
        cache: None,
    }
}
