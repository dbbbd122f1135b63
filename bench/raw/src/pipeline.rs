//! A pipeline, with a descriptor set only if it reads images. Halcyte's compiler makes the SPIR-V, and does no more.

use ash::vk::{self, ShaderStageFlags as Stages};
use halcyte_shader::{CodeRequest, Compiler, ShaderFormat};
use harness::Result;

use crate::{arena::Image, commands::Commands, gpu::Gpu};

/// Where compiled shaders look for sampled images.
const IMAGES: u32 = 2;

#[derive(Default)]
pub struct PipelineDesc<'a> {
    pub source: &'a str,
    /// The target's format and size, or `None` for compute.
    pub target: Option<(vk::Format, vk::Extent2D)>,
    /// The size of the push constants.
    pub constants: usize,
    /// Whether those are the address of a table of arguments, which the shaders index with the number of the draw.
    pub batched: bool,
    pub images: &'a [Image],
    pub image_layout: vk::ImageLayout,
}

pub struct Pipeline {
    device: &'static ash::Device,
    raw: vk::Pipeline,
    bind_point: vk::PipelineBindPoint,
    layout: vk::PipelineLayout,
    stage: Stages,
    set: Option<vk::DescriptorSet>,
    set_layout: vk::DescriptorSetLayout,
    pool: vk::DescriptorPool,
}

impl Pipeline {
    pub fn new(gpu: &'static Gpu, desc: &PipelineDesc) -> Result<Self> {
        let (device, library) = (&gpu.device, Compiler::default().compile("bench.slang", desc.source)?);
        let module = |entry| {
            let code = library.code(&CodeRequest::new(ShaderFormat::SpirV, entry).batched(desc.batched))?;
            let words = ash::util::read_spv(&mut std::io::Cursor::new(code.as_hal().bytes))?;
            // SAFETY: the code is valid SPIR-V.
            Result::Ok(unsafe {
                device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&words), None)
            }?)
        };
        let image =
            |image: &Image| vk::DescriptorImageInfo::default().image_view(image.view).image_layout(desc.image_layout);
        let images: Vec<_> = desc.images.iter().map(image).collect();
        let (ty, count) = (vk::DescriptorType::SAMPLED_IMAGE, images.len() as u32);
        let binding = vk::DescriptorSetLayoutBinding::default().binding(IMAGES).descriptor_type(ty);
        let bindings = [binding.descriptor_count(count).stage_flags(Stages::FRAGMENT)];
        let sizes = [vk::DescriptorPoolSize { ty, descriptor_count: count.max(1) }];
        let stage = if desc.target.is_some() { Stages::VERTEX | Stages::FRAGMENT } else { Stages::COMPUTE };
        let constants = [vk::PushConstantRange { stage_flags: stage, offset: 0, size: desc.constants as u32 }];

        // SAFETY: the set matches the shader's bindings, and every handle is this device's.
        unsafe {
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            let set_layouts = [device.create_descriptor_set_layout(&info, None)?];
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
            let pool = device.create_descriptor_pool(&info, None)?;
            let mut info = vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&constants);
            let mut set = None;
            if count > 0 {
                info = info.set_layouts(&set_layouts);
                let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&set_layouts);
                let write =
                    vk::WriteDescriptorSet::default().dst_set(*set.insert(device.allocate_descriptor_sets(&info)?[0]));
                device
                    .update_descriptor_sets(&[write.dst_binding(IMAGES).descriptor_type(ty).image_info(&images)], &[]);
            }
            let layout = device.create_pipeline_layout(&info, None)?;
            let (bind_point, raw, modules) = match desc.target {
                Some(target) => {
                    let modules = [module("vertex")?, module("fragment")?];
                    (
                        vk::PipelineBindPoint::GRAPHICS,
                        graphics(device, modules, c"fragment", &Default::default(), layout, target)?,
                        modules.to_vec(),
                    )
                }
                None => {
                    let module = module("main")?;
                    let info = vk::ComputePipelineCreateInfo::default().stage(entry(module, Stages::COMPUTE, c"main"));
                    let pipelines =
                        device.create_compute_pipelines(vk::PipelineCache::null(), &[info.layout(layout)], None);
                    (vk::PipelineBindPoint::COMPUTE, pipelines.map_err(|(_, error)| error)?[0], vec![module])
                }
            };
            modules.into_iter().for_each(|module| device.destroy_shader_module(module, None));
            Ok(Self { device, raw, bind_point, layout, stage, set, set_layout: set_layouts[0], pool })
        }
    }

    pub fn bind(&self, commands: &Commands) {
        // SAFETY: the command buffer is recording, and the set was made for this layout.
        unsafe {
            self.device.cmd_bind_pipeline(commands.raw, self.bind_point, self.raw);
            if let Some(set) = self.set {
                self.device.cmd_bind_descriptor_sets(commands.raw, self.bind_point, self.layout, 0, &[set], &[]);
            }
        }
    }

    #[inline]
    pub fn push(&self, commands: &Commands, constants: &impl bytemuck::Pod) {
        // SAFETY: the command buffer is recording, and callers push the type whose size they gave.
        unsafe {
            self.device.cmd_push_constants(commands.raw, self.layout, self.stage, 0, bytemuck::bytes_of(constants))
        }
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        // SAFETY: the GPU is idle between frames.
        unsafe {
            self.device.destroy_pipeline(self.raw, None);
            self.device.destroy_pipeline_layout(self.layout, None);
            self.device.destroy_descriptor_pool(self.pool, None);
            self.device.destroy_descriptor_set_layout(self.set_layout, None);
        }
    }
}

fn entry(module: vk::ShaderModule, stage: Stages, name: &std::ffi::CStr) -> vk::PipelineShaderStageCreateInfo<'_> {
    vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(name)
}

/// The viewport is part of the pipeline, so that no pass has to set it.
pub fn graphics(
    device: &ash::Device,
    [vertex, fragment]: [vk::ShaderModule; 2],
    name: &std::ffi::CStr,
    vertices: &vk::PipelineVertexInputStateCreateInfo,
    layout: vk::PipelineLayout,
    (format, extent): (vk::Format, vk::Extent2D),
) -> Result<vk::Pipeline> {
    let stages = [entry(vertex, Stages::VERTEX, c"vertex"), entry(fragment, Stages::FRAGMENT, name)];
    // Upside down, so that y points up as the shared shaders expect.
    let (width, height) = (extent.width as f32, extent.height as f32);
    let viewports = [vk::Viewport::default().y(height).width(width).height(-height).max_depth(1.0)];
    let (scissors, formats) = ([extent.into()], [format]);
    let blends = [vk::PipelineColorBlendAttachmentState::default().color_write_mask(vk::ColorComponentFlags::RGBA)];

    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(vk::PrimitiveTopology::TRIANGLE_LIST);
    let viewport = vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
    let rasterization = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
    let multisample =
        vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(vk::SampleCountFlags::TYPE_1);
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&blends);
    let mut rendering = vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&formats);
    let info = vk::GraphicsPipelineCreateInfo::default()
        .stages(&stages)
        .vertex_input_state(vertices)
        .input_assembly_state(&assembly)
        .viewport_state(&viewport)
        .rasterization_state(&rasterization)
        .multisample_state(&multisample)
        .color_blend_state(&blend)
        .layout(layout)
        .push_next(&mut rendering);
    // SAFETY: the module and the layout are this device's, and all the state is given.
    Ok(unsafe { device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) }
        .map_err(|(_, error)| error)?[0])
}
