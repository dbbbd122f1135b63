//! `ordinary` and `cbuffer`: a descriptor set for each texture, and a dynamic offset for each draw's constants.

use std::ffi::CString;

use ash::vk::{self, DescriptorType as Type};
use gpu_allocator::MemoryLocation;
use harness::{Clock, Ordinary, Result, Run};
use naga::back::spv;

use crate::arena::{Arena, Buffer, Image};
use crate::commands::{self, ANYTHING, COPY_WRITE, Frames};
use crate::gpu::Gpu;
use crate::pipeline::graphics;
use crate::render::{DRAWN, SAMPLED, SceneRun, images, pass, read_image, triangle};

pub struct OrdinaryRun {
    gpu: &'static Gpu,
    work: Ordinary,
    frames: Frames,
    target: Image,
    vertices: vk::Buffer,
    transforms: Buffer,
    /// The bytes from one draw's constants to the next.
    stride: usize,
    /// That of the constants, and then that of each texture.
    sets: Vec<vk::DescriptorSet>,
    pipeline: vk::Pipeline,
    layout: vk::PipelineLayout,
    set_layouts: [vk::DescriptorSetLayout; 2],
    pool: vk::DescriptorPool,
    sampler: vk::Sampler,
    arena: Arena,
}

/// naga adds no check of any kind.
fn compile(shader_stage: naga::ShaderStage, entry: &str) -> Result<Vec<u32>> {
    let module = naga::front::wgsl::parse_str(Ordinary::SHADER)?;
    let info = naga::valid::Validator::new(Default::default(), Default::default()).validate(&module)?;
    let options = spv::Options { flags: spv::WriterFlags::empty(), force_loop_bounding: false, ..Default::default() };
    Ok(spv::write_vec(
        &module,
        &info,
        &options,
        Some(&spv::PipelineOptions { shader_stage, entry_point: entry.into() }),
    )?)
}

fn upload(gpu: &'static Gpu, arena: &mut Arena, words: &[u32]) -> Result<vk::Buffer> {
    let (staging, size) = (arena.staging_with(words)?.raw, size_of_val(words) as u64);
    let buffer = arena.buffer(size, MemoryLocation::GpuOnly)?.raw;
    commands::once(gpu, |commands| {
        commands.copy((staging, 0), (buffer, 0), size);
        commands.barrier(COPY_WRITE, ANYTHING);
    })?;
    Ok(buffer)
}

impl OrdinaryRun {
    pub fn new(gpu: &'static Gpu, work: &Ordinary) -> Result<Self> {
        let (device, mut arena, stride) = (&gpu.device, Arena::new(gpu, 6), gpu.uniform_alignment.max(64));
        let (target, images) = images(gpu, &mut arena, &work.scene)?;
        let vertices = upload(gpu, &mut arena, bytemuck::cast_slice(&Ordinary::VERTICES))?;
        let rows = upload(gpu, &mut arena, work.rows.as_flattened())?;
        let transforms = arena.buffer((stride * work.transforms.len()) as u64, MemoryLocation::CpuToGpu)?;
        let types = [[Type::UNIFORM_BUFFER_DYNAMIC, Type::UNIFORM_BUFFER], [Type::SAMPLED_IMAGE, Type::SAMPLER]];
        let count = images.len() as u32 + 1;
        // SAFETY: the sets and the attributes match the shader's, and every handle is this device's.
        unsafe {
            let set_layout = |group: usize| {
                let stages = vk::ShaderStageFlags::VERTEX | vk::ShaderStageFlags::FRAGMENT;
                let binding = vk::DescriptorSetLayoutBinding::default().descriptor_count(1).stage_flags(stages);
                let bindings = [0, 1].map(|index| binding.binding(index).descriptor_type(types[group][index as usize]));
                device.create_descriptor_set_layout(
                    &vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings),
                    None,
                )
            };
            let set_layouts = [set_layout(0)?, set_layout(1)?];
            let sizes = Vec::from_iter(
                types.as_flattened().iter().map(|&ty| vk::DescriptorPoolSize { ty, descriptor_count: count }),
            );
            let pool = device.create_descriptor_pool(
                &vk::DescriptorPoolCreateInfo::default().max_sets(count).pool_sizes(&sizes),
                None,
            )?;
            let each = Vec::from_iter((0..count).map(|index| set_layouts[index.min(1) as usize]));
            let sets = device.allocate_descriptor_sets(
                &vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&each),
            )?;
            let write = |set: usize, binding: usize| {
                vk::WriteDescriptorSet::default()
                    .dst_set(sets[set])
                    .dst_binding(binding as u32)
                    .descriptor_type(types[set.min(1)][binding])
            };
            let buffers = [(transforms.raw, 64), (rows, vk::WHOLE_SIZE)]
                .map(|(buffer, range)| [vk::DescriptorBufferInfo { buffer, offset: 0, range }]);
            device.update_descriptor_sets(&[0, 1].map(|binding| write(0, binding).buffer_info(&buffers[binding])), &[]);
            let sampler = device.create_sampler(&Default::default(), None)?;
            for (set, image) in (1..).zip(&images) {
                let info = [vk::DescriptorImageInfo { sampler, image_view: image.view, image_layout: SAMPLED.1 }];
                device.update_descriptor_sets(&[0, 1].map(|binding| write(set, binding).image_info(&info)), &[]);
            }

            let layout = device
                .create_pipeline_layout(&vk::PipelineLayoutCreateInfo::default().set_layouts(&set_layouts), None)?;
            let module =
                |stage, entry| {
                    Result::Ok(device.create_shader_module(
                        &vk::ShaderModuleCreateInfo::default().code(&compile(stage, entry)?),
                        None,
                    )?)
                };
            let modules =
                [module(naga::ShaderStage::Vertex, "vertex")?, module(naga::ShaderStage::Fragment, work.fragment)?];
            let bindings = [vk::VertexInputBindingDescription::default().stride(16)];
            let attributes = [0, 1].map(|location| vk::VertexInputAttributeDescription {
                location,
                binding: 0,
                format: vk::Format::R32G32_SFLOAT,
                offset: 8 * location,
            });
            let input = vk::PipelineVertexInputStateCreateInfo::default()
                .vertex_binding_descriptions(&bindings)
                .vertex_attribute_descriptions(&attributes);
            let pipeline = graphics(
                device,
                modules,
                &CString::new(work.fragment)?,
                &input,
                layout,
                (SceneRun::FORMAT, target.extent),
            )?;
            modules.into_iter().for_each(|module| device.destroy_shader_module(module, None));
            let (work, frames) = (work.clone(), Frames::new(gpu, false)?);
            Ok(Self {
                gpu,
                work,
                frames,
                target,
                vertices,
                transforms,
                stride,
                sets,
                pipeline,
                layout,
                set_layouts,
                pool,
                sampler,
                arena,
            })
        }
    }
}

impl Run for OrdinaryRun {
    fn frame(&mut self, clock: &mut Clock) -> Result {
        let (device, point) = (&self.gpu.device, vk::PipelineBindPoint::GRAPHICS);
        let slots = self.arena.words(self.transforms).chunks_exact_mut(self.stride / 4);
        let draws = self.work.scene.draws.iter().zip(&self.work.transforms).zip(slots).zip((0..).step_by(self.stride));
        self.frames.run(clock, |commands| {
            // SAFETY: the command buffer is in the pass, the last frame is done, and each offset is inside the buffer.
            pass(commands, &self.target, DRAWN.1, Default::default(), || unsafe {
                device.cmd_bind_pipeline(commands.raw, point, self.pipeline);
                device.cmd_bind_vertex_buffers(commands.raw, 0, &[self.vertices], &[0]);
                for (((draw, transform), slot), offset) in draws {
                    slot[..16].copy_from_slice(bytemuck::cast_slice(transform));
                    let sets = [self.sets[0], self.sets[1 + draw.material as usize]];
                    device.cmd_bind_descriptor_sets(commands.raw, point, self.layout, 0, &sets, &[offset]);
                    triangle(commands, 0);
                }
            });
            Ok(())
        })
    }

    fn check(&mut self, _: u32) -> Result {
        self.work.check(&read_image(self.gpu, &self.target, DRAWN.1)?)
    }
}

impl Drop for OrdinaryRun {
    fn drop(&mut self) {
        let device = &self.gpu.device;
        // SAFETY: the GPU is idle between frames.
        unsafe {
            device.destroy_pipeline(self.pipeline, None);
            device.destroy_pipeline_layout(self.layout, None);
            device.destroy_descriptor_pool(self.pool, None);
            device.destroy_sampler(self.sampler, None);
            self.set_layouts.iter().for_each(|&layout| device.destroy_descriptor_set_layout(layout, None));
        }
    }
}
