//! The scenes, and `passes`.

use std::num::NonZeroU32;

use harness::{Clock, Draw, Passes, Result, Run, Scene, SceneKind, in_parallel, wgsl};
use wgpu::{BindingResource, TextureFormat, TextureUsages};

use crate::gpu::Gpu;

fn texture(gpu: &Gpu, [width, height]: [u32; 2], format: TextureFormat, usage: TextureUsages) -> wgpu::TextureView {
    let texture = gpu.device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage,
        view_formats: &[],
        #[cfg(not(feature = "wgpu-30"))]
        texture_binding_view_dimension: None,
    });
    texture.create_view(&Default::default())
}

fn pipeline(
    gpu: &Gpu,
    source: &str,
    layout: Option<&wgpu::PipelineLayout>,
    format: TextureFormat,
) -> wgpu::RenderPipeline {
    let module = &gpu.shader(source);
    gpu.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout,
        vertex: wgpu::VertexState { module, entry_point: None, compilation_options: Default::default(), buffers: &[] },
        primitive: Default::default(),
        depth_stencil: None,
        multisample: Default::default(),
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            targets: &[Some(format.into())],
        }),
        multiview_mask: None,
        cache: None,
    })
}

pub fn begin_pass<'a>(
    encoder: &'a mut wgpu::CommandEncoder,
    view: &wgpu::TextureView,
    clear: bool,
    timestamp_writes: Option<wgpu::RenderPassTimestampWrites>,
) -> wgpu::RenderPass<'a> {
    let load = if clear { wgpu::LoadOp::Clear(wgpu::Color::TRANSPARENT) } else { wgpu::LoadOp::Load };
    let ops = wgpu::Operations { load, store: wgpu::StoreOp::Store };
    encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &[Some(wgpu::RenderPassColorAttachment {
            view,
            depth_slice: None,
            resolve_target: None,
            ops,
        })],
        timestamp_writes,
        ..Default::default()
    })
}

/// A binding array's length is not in the shader, so its layout cannot be derived.
fn table_layout(gpu: &Gpu, textures: usize) -> wgpu::PipelineLayout {
    let table = wgpu::BindGroupLayoutEntry {
        binding: 0,
        visibility: wgpu::ShaderStages::VERTEX,
        ty: wgpu::BindingType::Buffer {
            ty: wgpu::BufferBindingType::Storage { read_only: true },
            has_dynamic_offset: false,
            min_binding_size: wgpu::BufferSize::new(size_of::<Draw>() as u64),
        },
        count: None,
    };
    let textures = wgpu::BindGroupLayoutEntry {
        binding: 1,
        visibility: wgpu::ShaderStages::FRAGMENT,
        ty: wgpu::BindingType::Texture {
            sample_type: wgpu::TextureSampleType::Float { filterable: true },
            view_dimension: wgpu::TextureViewDimension::D2,
            multisampled: false,
        },
        count: NonZeroU32::new(textures as u32),
    };
    let group = gpu
        .device
        .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &[table, textures] });
    gpu.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
        bind_group_layouts: &[Some(&group)],
        ..Default::default()
    })
}

/// A scene's target, and its textures.
pub fn textures(gpu: &Gpu, scene: &Scene) -> (wgpu::TextureView, Vec<wgpu::TextureView>) {
    let format = TextureFormat::Rgba8Unorm;
    let material = |texel: &u32| {
        let view = texture(gpu, [1, 1], format, TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_DST);
        let texture = view.texture();
        gpu.queue.write_texture(texture.as_image_copy(), &texel.to_le_bytes(), Default::default(), texture.size());
        view
    };
    (
        texture(gpu, Scene::SIZE, format, TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC),
        scene.texels.iter().map(material).collect(),
    )
}

pub struct SceneRun {
    gpu: Gpu,
    scene: Scene,
    target: wgpu::TextureView,
    pipeline: wgpu::RenderPipeline,
    /// One for each material, or one for the whole table.
    groups: Vec<wgpu::BindGroup>,
}

impl SceneRun {
    pub fn new(gpu: Gpu, scene: &Scene) -> Self {
        let format = TextureFormat::Rgba8Unorm;
        let (target, views) = textures(&gpu, scene);
        let (pipeline, groups) = match scene.kind {
            SceneKind::Colors | SceneKind::Threads(_) => {
                (pipeline(&gpu, wgsl!("scene", "colors"), None, format), vec![])
            }
            SceneKind::Materials => {
                let pipeline = pipeline(&gpu, wgsl!("scene", "materials"), None, format);
                let layout = pipeline.get_bind_group_layout(0);
                (
                    pipeline,
                    views.iter().map(|view| gpu.bind_group(&layout, &[BindingResource::TextureView(view)])).collect(),
                )
            }
            SceneKind::Table => {
                let pipeline = pipeline(&gpu, wgsl!("scene", "table"), Some(&table_layout(&gpu, views.len())), format);
                let table = gpu.storage(size_of_val(&scene.draws[..]) as u64);
                gpu.queue.write_buffer(&table, 0, bytemuck::cast_slice(&scene.draws));
                let views: Vec<_> = views.iter().collect();
                let resources = [table.as_entire_binding(), BindingResource::TextureViewArray(&views)];
                let group = gpu.bind_group(&pipeline.get_bind_group_layout(0), &resources);
                (pipeline, vec![group])
            }
        };
        Self { gpu, scene: scene.clone(), target, pipeline, groups }
    }

    fn record(&self, draws: &[Draw], share: usize, timed: bool) -> wgpu::CommandBuffer {
        let mut encoder = self.gpu.encoder();
        let timer = self.gpu.pass_timer(timed, share, self.scene.shares().len());
        let mut pass = begin_pass(&mut encoder, &self.target, share == 0, timer);
        pass.set_pipeline(&self.pipeline);
        if self.scene.kind == SceneKind::Table {
            pass.set_bind_group(0, &self.groups[0], &[]);
            (0..draws.len() as u32).for_each(|i| pass.draw(0..3, i..i + 1));
        } else {
            for draw in draws {
                if let Some(material) = self.groups.get(draw.material as usize) {
                    pass.set_bind_group(0, material, &[]);
                }
                pass.set_immediates(0, bytemuck::bytes_of(draw));
                pass.draw(0..3, 0..1);
            }
        }
        drop(pass);
        encoder.finish()
    }
}

impl Run for SceneRun {
    fn frame(&mut self, clock: &mut Clock) -> Result {
        let timed = clock.wants_gpu_time();
        if self.scene.threads().is_none() {
            return self.gpu.finish_frame([self.record(&self.scene.draws, 0, timed)], clock);
        }
        // A pass cannot be shared, and bundles are replayed on one thread, so each thread has a pass of its own.
        let mut commands: Vec<_> = self.scene.shares().map(|_| None).collect();
        in_parallel(self.scene.shares().zip(&mut commands).enumerate(), |(share, (draws, commands))| {
            *commands = Some(self.record(draws, share, timed));
            Ok(())
        })?;
        self.gpu.finish_frame(commands.into_iter().flatten(), clock)
    }

    fn check(&mut self, _: u32) -> Result {
        self.scene.check(&self.gpu.read_texture(self.target.texture())?)
    }
}

pub struct PassesRun {
    gpu: Gpu,
    passes: Passes,
    pipeline: wgpu::RenderPipeline,
    views: [wgpu::TextureView; 2],
    groups: [wgpu::BindGroup; 2],
}

impl PassesRun {
    pub fn new(gpu: Gpu, passes: Passes) -> Self {
        let pipeline = pipeline(&gpu, wgsl!("passes"), None, TextureFormat::R32Uint);
        let usage = TextureUsages::RENDER_ATTACHMENT | TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_SRC;
        let views = [(); 2].map(|()| texture(&gpu, [Passes::SIDE; 2], TextureFormat::R32Uint, usage));
        let layout = pipeline.get_bind_group_layout(0);
        let groups = views.each_ref().map(|view| gpu.bind_group(&layout, &[BindingResource::TextureView(view)]));
        Self { gpu, passes, pipeline, views, groups }
    }
}

impl Run for PassesRun {
    fn frame(&mut self, clock: &mut Clock) -> Result {
        let (mut encoder, count) = (self.gpu.encoder(), self.passes.count as usize);
        for i in 0..count {
            let timer = self.gpu.pass_timer(clock.wants_gpu_time(), i, count);
            let mut pass = begin_pass(&mut encoder, &self.views[(i + 1) % 2], true, timer);
            pass.set_pipeline(&self.pipeline);
            pass.set_bind_group(0, &self.groups[i % 2], &[]);
            pass.set_immediates(0, &(i as u32).to_le_bytes());
            pass.draw(0..3, 0..1);
        }
        self.gpu.finish_frame([encoder.finish()], clock)
    }

    fn check(&mut self, frames: u32) -> Result {
        self.passes.check(frames, &self.gpu.read_texture(self.views[0].texture())?)
    }
}
