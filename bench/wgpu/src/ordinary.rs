//! `ordinary` and `cbuffer`: a bind group for each texture, and a dynamic offset for each draw's constants.

use harness::{Clock, Ordinary, Result, Run};
use wgpu::{BindingResource, BindingType, BufferUsages};

use crate::gpu::Gpu;
use crate::render::{begin_pass, textures};

pub struct OrdinaryRun {
    gpu: Gpu,
    work: Ordinary,
    target: wgpu::TextureView,
    pipeline: wgpu::RenderPipeline,
    vertices: wgpu::Buffer,
    transforms: wgpu::Buffer,
    /// The contents of that, with each draw's at its alignment.
    staged: Vec<u8>,
    constants: wgpu::BindGroup,
    materials: Vec<wgpu::BindGroup>,
}

impl OrdinaryRun {
    pub fn new(gpu: Gpu, work: &Ordinary) -> Self {
        let (device, (target, views)) = (&gpu.device, textures(&gpu, &work.scene));
        let upload = |bytes: &[u8], usage| {
            let buffer = gpu.buffer(bytes.len() as u64, usage | BufferUsages::COPY_DST);
            gpu.queue.write_buffer(&buffer, 0, bytes);
            buffer
        };
        let staged =
            vec![0; work.transforms.len() * device.limits().min_uniform_buffer_offset_alignment.max(64) as usize];
        let vertices = upload(bytemuck::cast_slice(&Ordinary::VERTICES), BufferUsages::VERTEX);
        let [transforms, rows] =
            [&staged[..], bytemuck::cast_slice(&work.rows[..])].map(|bytes| upload(bytes, BufferUsages::UNIFORM));

        let uniform = |has_dynamic_offset, size| BindingType::Buffer {
            ty: wgpu::BufferBindingType::Uniform,
            has_dynamic_offset,
            min_binding_size: wgpu::BufferSize::new(size),
        };
        let texture = BindingType::Texture {
            sample_type: Default::default(),
            view_dimension: Default::default(),
            multisampled: false,
        };
        let layouts = [
            [uniform(true, 64), uniform(false, rows.size())],
            [texture, BindingType::Sampler(wgpu::SamplerBindingType::Filtering)],
        ]
        .map(|types| {
            let visibility = wgpu::ShaderStages::VERTEX_FRAGMENT;
            let entries = [0, 1].map(|binding| wgpu::BindGroupLayoutEntry {
                binding,
                visibility,
                ty: types[binding as usize],
                count: None,
            });
            device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries })
        });
        let first = wgpu::BufferBinding {
            buffer: &transforms,
            offset: 0,
            size: Some(64_u64.try_into().expect("it is not zero")),
        };
        let constants = gpu.bind_group(&layouts[0], &[BindingResource::Buffer(first), rows.as_entire_binding()]);
        let sampler = device.create_sampler(&Default::default());
        let material = |view| {
            gpu.bind_group(&layouts[1], &[BindingResource::TextureView(view), BindingResource::Sampler(&sampler)])
        };
        let materials = views.iter().map(material).collect();

        let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &layouts.each_ref().map(Some),
            ..Default::default()
        });
        let (module, attributes) =
            (&gpu.shader(Ordinary::SHADER), &wgpu::vertex_attr_array![0 => Float32x2, 1 => Float32x2]);
        let buffers =
            &[Some(wgpu::VertexBufferLayout { array_stride: 16, step_mode: wgpu::VertexStepMode::Vertex, attributes })];
        let targets = &[Some(target.texture().format().into())];
        let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: Some(&layout),
            vertex: wgpu::VertexState { module, entry_point: None, compilation_options: Default::default(), buffers },
            primitive: Default::default(),
            depth_stencil: None,
            multisample: Default::default(),
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point: Some(work.fragment),
                compilation_options: Default::default(),
                targets,
            }),
            multiview_mask: None,
            cache: None,
        });
        Self { gpu, work: work.clone(), target, pipeline, vertices, transforms, staged, constants, materials }
    }
}

impl Run for OrdinaryRun {
    fn frame(&mut self, clock: &mut Clock) -> Result {
        let (mut encoder, stride) = (self.gpu.encoder(), self.staged.len() / self.work.transforms.len());
        let mut pass = begin_pass(&mut encoder, &self.target, true, self.gpu.pass_timer(clock.wants_gpu_time(), 0, 1));
        pass.set_pipeline(&self.pipeline);
        pass.set_vertex_buffer(0, self.vertices.slice(..));
        for ((draw, transform), offset) in
            self.work.scene.draws.iter().zip(&self.work.transforms).zip((0..).step_by(stride))
        {
            self.staged[offset..][..64].copy_from_slice(bytemuck::cast_slice(transform));
            pass.set_bind_group(0, &self.constants, &[offset as u32]);
            pass.set_bind_group(1, &self.materials[draw.material as usize], &[]);
            pass.draw(0..3, 0..1);
        }
        drop(pass);
        self.gpu.queue.write_buffer(&self.transforms, 0, &self.staged);
        self.gpu.finish_frame([encoder.finish()], clock)
    }

    fn check(&mut self, _: u32) -> Result {
        self.work.check(&self.gpu.read_texture(self.target.texture())?)
    }
}
