//! Pipelines. An id is the `VkPipeline`.

use std::ffi::CString;
use std::sync::{PoisonError, RwLockReadGuard};

use ash::vk::{self, Handle};
use halcyte_hal::*;

use crate::bindings::{layout_entries, pipeline_layout, vertex_format};
use crate::command::{COMPUTE, GRAPHICS};
use crate::device::Shared;
use crate::saved::{self, SavedCode, SavedPipeline};
use crate::spirv::{
    cast_through_words, check_capabilities, has_non_uniform_length, keep_accepted_attributes, reads_without_format,
    stage_features, with_point_size, words,
};
use crate::{Workarounds, conv, guarded_loads};

/// The layout that all pipelines of a bind point share: the heap, and the inline arguments as push constants. The
/// bind points differ in their stages alone, so that a push updates no stage that the command cannot run.
#[derive(Clone, Copy, Default)]
pub struct Layout {
    pub raw: vk::PipelineLayout,
    pub point: vk::PipelineBindPoint,
    pub stages: vk::ShaderStageFlags,
    /// Whether there is a word after the arguments, for [`Workarounds::NEGATIVE_PUSH`].
    pub spare_word: bool,
}

/// A shader module and its constants, for as long as a pipeline is being created.
pub struct Module<'a> {
    device: &'a ash::Device,
    raw: vk::ShaderModule,
    stage: vk::ShaderStageFlags,
    entry: CString,
    entries: Vec<vk::SpecializationMapEntry>,
    data: Vec<u8>,
}

impl Module<'_> {
    pub fn constants(&self) -> vk::SpecializationInfo<'_> {
        vk::SpecializationInfo::default().map_entries(&self.entries).data(&self.data)
    }

    pub fn stage<'a>(&'a self, constants: &'a vk::SpecializationInfo<'a>) -> vk::PipelineShaderStageCreateInfo<'a> {
        let info = vk::PipelineShaderStageCreateInfo::default().stage(self.stage).module(self.raw).name(&self.entry);
        if self.entries.is_empty() { info } else { info.specialization_info(constants) }
    }
}

impl Drop for Module<'_> {
    fn drop(&mut self) {
        // SAFETY: a pipeline does not need its modules once it is created.
        unsafe { self.device.destroy_shader_module(self.raw, None) };
    }
}

/// Whether saved pipelines start with this device's header. Two builds of a driver may share a name and a version, and
/// differ only in the UUID.
fn cache_suits(data: &[u8], device: &vk::PhysicalDeviceProperties) -> bool {
    let version = vk::PipelineCacheHeaderVersion::ONE.as_raw() as u32;
    let header = [32, version, device.vendor_id, device.device_id].map(u32::to_le_bytes);
    data.strip_prefix(header.as_flattened()).is_some_and(|rest| rest.starts_with(&device.pipeline_cache_uuid))
}

/// A driver has filled in `figure`.
unsafe fn statistic(figure: &vk::PipelineExecutableStatisticKHR<'_>) -> ShaderStatistic {
    use vk::PipelineExecutableStatisticFormatKHR as Format;
    let [name, description] = [figure.name_as_c_str(), figure.description_as_c_str()]
        .map(|text| text.unwrap_or_default().to_string_lossy().into_owned());
    // SAFETY: the format says which member holds the value.
    let value = unsafe {
        match figure.format {
            Format::BOOL32 => figure.value.b32.into(),
            Format::INT64 => figure.value.i64 as f64,
            // NVIDIA leaves other bits in the upper half of this one.
            Format::UINT64 if name == "Local Memory Size" => (figure.value.u64 as u32).into(),
            Format::UINT64 => figure.value.u64 as f64,
            _ => figure.value.f64,
        }
    };
    ShaderStatistic::new(name, description, value)
}

impl Shared {
    /// A cache that starts with `saved`, which is empty or came from a driver, if this one can use that.
    pub unsafe fn create_cache(&self, saved: &[u8]) -> Result<vk::PipelineCache> {
        let empty = vk::PipelineCacheCreateInfo::default();
        // SAFETY: the physical device is the instance's, and the caller vouches for the data.
        unsafe {
            let device = self.adapter.instance.0.raw.get_physical_device_properties(self.adapter.raw);
            let info = if cache_suits(saved, &device) { empty.initial_data(saved) } else { empty };
            let created = self.raw.create_pipeline_cache(&info, None);
            self.check(created.or_else(|_| self.raw.create_pipeline_cache(&empty, None)))
        }
    }

    /// `saved` came from a driver.
    pub unsafe fn merge_cache(&self, saved: &[u8]) -> Result<()> {
        self.alive()?;
        let cache = self.cache.write().unwrap_or_else(PoisonError::into_inner);
        if cache.is_null() {
            return Ok(());
        }
        // SAFETY: the caller vouches for the data, and the lock keeps other threads from the device's cache.
        unsafe {
            let source = self.create_cache(saved)?;
            let merged = self.raw.merge_pipeline_caches(*cache, &[source]);
            self.raw.destroy_pipeline_cache(source, None);
            self.check(merged)
        }
    }

    /// The cache guards itself against all but a merge.
    pub fn cache(&self) -> RwLockReadGuard<'_, vk::PipelineCache> {
        self.cache.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// What a pipeline that is `robust` asks for, if it can ask. Otherwise the whole device may be robust.
    fn robustness(&self, robust: bool) -> Option<vk::PipelineRobustnessCreateInfoEXT<'static>> {
        use vk::PipelineRobustnessBufferBehaviorEXT as Behavior;
        let info = vk::PipelineRobustnessCreateInfoEXT::default();
        let exact = Behavior::ROBUST_BUFFER_ACCESS_2;
        (robust && self.adapter.enabled.robustness.pipeline_robustness == vk::TRUE).then(|| {
            if self.adapter.bindings.robust_buffers {
                info.storage_buffers(exact).uniform_buffers(exact).vertex_inputs(exact)
            } else {
                info.vertex_inputs(Behavior::ROBUST_BUFFER_ACCESS)
            }
        })
    }

    pub unsafe fn create_layout(
        &self,
        point: vk::PipelineBindPoint,
        stages: vk::ShaderStageFlags,
        groups: &[vk::DescriptorSetLayout],
    ) -> Result<Layout> {
        let heap = [Handle::from_raw(self.heap.layout())];
        let sets = [&heap[..abi::groups::first_set(groups.len()) as usize], groups].concat();
        let spare_word = self.adapter.workarounds.contains(Workarounds::NEGATIVE_PUSH)
            && self.adapter.limits.max_push_constants_size as usize > abi::INLINE_ARGS_SIZE;
        let size = abi::INLINE_ARGS_SIZE as u32 + 4 * u32::from(spare_word);
        let ranges = [vk::PushConstantRange { stage_flags: stages, offset: 0, size }];
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&ranges);
        // SAFETY: every device takes 128 bytes of push constants, and the caller vouches for the stages.
        let raw = self.check(unsafe { self.raw.create_pipeline_layout(&info, None) })?;
        Ok(Layout { raw, point, stages, spare_word })
    }

    /// With `needs_size`, the stage makes points, and the driver has no default for their size.
    pub unsafe fn module(&self, stage: Stage, code: &ShaderCode<'_>, needs_size: bool) -> Result<Module<'_>> {
        self.alive()?;
        let stage = match stage {
            Stage::Vertex => vk::ShaderStageFlags::VERTEX,
            Stage::Fragment => vk::ShaderStageFlags::FRAGMENT,
            Stage::Task => vk::ShaderStageFlags::TASK_EXT,
            Stage::Mesh => vk::ShaderStageFlags::MESH_EXT,
            Stage::RayGeneration => vk::ShaderStageFlags::RAYGEN_KHR,
            Stage::Miss => vk::ShaderStageFlags::MISS_KHR,
            Stage::ClosestHit => vk::ShaderStageFlags::CLOSEST_HIT_KHR,
            Stage::AnyHit => vk::ShaderStageFlags::ANY_HIT_KHR,
            Stage::Intersection => vk::ShaderStageFlags::INTERSECTION_KHR,
            _ => vk::ShaderStageFlags::COMPUTE,
        };
        let entry = CString::new(code.entry).map_err(|_| Error::Unsupported("an entry point named with NUL".into()))?;
        let entries = (code.constants.iter().zip((0..).step_by(4)))
            .map(|(&(constant_id, _), offset)| vk::SpecializationMapEntry { constant_id, offset, size: 4 })
            .collect();
        let data = code.constants.iter().flat_map(|(_, bits)| bits.to_ne_bytes()).collect();
        let mut words = words(code.bytes);
        check_capabilities(&words, stage, &self.adapter.enabled, self.adapter.subgroups)?;
        let missing = stage_features(&words, stage) - self.adapter.info.features;
        if !missing.is_empty() {
            return Err(Error::MissingFeatures(missing));
        }
        // SwiftShader crashes on such code, though no texture could be given to it.
        if !self.formats.iter().any(|format| format.usage.contains(TextureUsage::STORAGE))
            && reads_without_format(&words)
        {
            let what = "on a device that reads no format without naming it, a shader that reads a storage texture";
            return Err(Error::Unsupported(what.into()));
        }
        if self.adapter.workarounds.contains(Workarounds::NO_NON_UNIFORM_LENGTHS) && has_non_uniform_length(&words) {
            let what = "on this driver, a shader that indexes buffers non-uniformly and takes the length of one";
            return Err(Error::Unsupported(what.into()));
        }
        if stage == vk::ShaderStageFlags::INTERSECTION_KHR
            && self.adapter.workarounds.contains(Workarounds::KEPT_ATTRIBUTES)
        {
            words = keep_accepted_attributes(&words);
        }
        if needs_size {
            words = with_point_size(words);
        }
        if self.adapter.workarounds.contains(Workarounds::CASTS_THROUGH_WORDS) {
            words = cast_through_words(&words);
        }
        if self.adapter.workarounds.contains(Workarounds::GUARDED_LOADS) {
            words = guarded_loads::vary_addresses(words, stage == vk::ShaderStageFlags::FRAGMENT);
        }
        let info = vk::ShaderModuleCreateInfo::default().code(&words);
        // SAFETY: the caller vouches for the code.
        let raw = self.check(unsafe { self.raw.create_shader_module(&info, None) })?;
        Ok(Module { device: &self.raw, raw, stage, entry, entries, data })
    }

    pub unsafe fn finish(
        &self,
        created: Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>,
        label: &str,
    ) -> Result<PipelineId> {
        let pipeline = self.check(created.map_err(|(_, result)| result))?[0];
        // SAFETY: the pipeline is new.
        unsafe { self.name(pipeline, label) };
        Ok(PipelineId(pipeline.as_raw()))
    }

    pub unsafe fn create_compute_pipeline(&self, desc: &ComputePipelineDesc<'_>) -> Result<PipelineId> {
        // SAFETY: the caller vouches for the description.
        unsafe {
            let pipeline = self.compile_compute(desc, Default::default(), *self.cache())?;
            self.note_layout(pipeline, desc.layout);
            saved::save(|| SavedPipeline {
                label: desc.label.into(),
                stages: vec![SavedCode::new(Stage::Compute, &desc.code)],
                groups: desc.layout.map(|layout| layout_entries(layout)),
                subgroup_size: desc.subgroup_size,
                robust: desc.robust,
                ..Default::default()
            });
            Ok(pipeline)
        }
    }

    pub unsafe fn shader_statistics(&self, desc: &ComputePipelineDesc<'_>) -> Result<Vec<ShaderStatistic>> {
        if self.adapter.enabled.executables.pipeline_executable_info == vk::FALSE {
            return self.alive().map(|()| Vec::new());
        }
        let functions = self.load(ash::khr::pipeline_executable_properties::Device::new);
        // SAFETY: the caller vouches for the description, the feature is enabled, and nothing else sees the pipeline.
        unsafe {
            // A pipeline from a cache may have lost its figures.
            let id = self.compile_compute(desc, vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR, Default::default())?;
            let pipeline = Handle::from_raw(id.0);
            let executables =
                functions.get_pipeline_executable_properties(&vk::PipelineInfoKHR::default().pipeline(pipeline));
            let figures = executables.and_then(|executables| match executables[..] {
                [] => Ok(Vec::new()),
                _ => functions
                    .get_pipeline_executable_statistics(&vk::PipelineExecutableInfoKHR::default().pipeline(pipeline))
                    .map(|figures| figures.iter().map(|figure| statistic(figure)).collect()),
            });
            self.raw.destroy_pipeline(pipeline, None);
            self.check(figures)
        }
    }

    unsafe fn compile_compute(
        &self,
        desc: &ComputePipelineDesc<'_>,
        flags: vk::PipelineCreateFlags,
        cache: vk::PipelineCache,
    ) -> Result<PipelineId> {
        // SAFETY: the caller vouches for the description, and all that `info` points at outlives the call.
        unsafe {
            let module = self.module(Stage::Compute, &desc.code, false)?;
            let constants = module.constants();
            let mut stage = module.stage(&constants);
            let mut subgroups = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
            if let Some(size) = desc.subgroup_size {
                let threads: u32 = desc.code.workgroup_size.iter().product();
                let most = self.adapter.max_workgroup_subgroups;
                if threads.div_ceil(size) > most {
                    return Err(Error::Unsupported(format!("a workgroup of more than {most} subgroups of {size}")));
                }
                subgroups.required_subgroup_size = size;
                stage = stage.push_next(&mut subgroups);
            }
            let layout = desc.layout.map_or(self.compute.raw, |layout| pipeline_layout(layout, COMPUTE));
            let mut robustness = self.robustness(desc.robust);
            let mut info = vk::ComputePipelineCreateInfo::default().flags(flags).stage(stage).layout(layout);
            if let Some(robustness) = &mut robustness {
                info = info.push_next(robustness);
            }
            self.finish(self.raw.create_compute_pipelines(cache, &[info], None), desc.label)
        }
    }

    pub unsafe fn create_graphics_pipeline(
        &self,
        label: &str,
        stages: &[(Stage, Option<ShaderCode<'_>>)],
        state: &RenderState,
        layout: Option<PipelineLayoutId>,
        buffers: &[VertexBufferLayout<'_>],
        robust: bool,
    ) -> Result<PipelineId> {
        let description = || SavedPipeline {
            label: label.into(),
            stages: stages.iter().filter_map(|(stage, code)| Some(SavedCode::new(*stage, code.as_ref()?))).collect(),
            state: Some(state.clone()),
            // SAFETY: the caller vouches for the layout.
            groups: layout.map(|layout| unsafe { layout_entries(layout) }),
            vertex_buffers: buffers.iter().map(Into::into).collect(),
            robust,
            ..Default::default()
        };
        let mut robustness = self.robustness(robust);
        let is_robust = robustness.is_some() || self.adapter.enabled.v10.features.robust_buffer_access == vk::TRUE;
        if robust && !is_robust && !buffers.is_empty() {
            let what = "robust vertex input, on a device with neither pipelineRobustness nor robustBufferAccess,";
            return Err(Error::Unsupported(what.into()));
        }
        let blending = |target: &ColorTarget| (target.blend, target.write_mask);
        if self.adapter.enabled.v10.features.independent_blend == vk::FALSE
            && !state.colors.is_sorted_by(|one, next| blending(one) == blending(next))
        {
            let what =
                "without the Vulkan feature independentBlend, a blend or a write mask that differs among targets";
            return Err(Error::Unsupported(what.into()));
        }
        let primitive = &state.primitive;
        let needs_size = primitive.topology == Topology::PointList && self.maintenance5.is_none();
        let modules = stages.iter().filter_map(|(stage, code)| {
            // SAFETY: the caller vouches for the code.
            code.as_ref().map(|code| unsafe { self.module(*stage, code, needs_size && *stage == Stage::Vertex) })
        });
        let modules = modules.collect::<Result<Vec<_>>>()?;
        let constants: Vec<_> = modules.iter().map(Module::constants).collect();
        let stages: Vec<_> =
            modules.iter().zip(&constants).map(|(module, constants)| module.stage(constants)).collect();

        let (mut bindings, mut attributes) = (Vec::new(), Vec::new());
        for (binding, buffer) in (0..).zip(buffers) {
            let input_rate =
                if buffer.per_instance { vk::VertexInputRate::INSTANCE } else { vk::VertexInputRate::VERTEX };
            bindings.push(vk::VertexInputBindingDescription { binding, stride: buffer.stride, input_rate });
            attributes.extend(buffer.attributes.iter().map(
                |attribute @ &VertexAttribute { location, offset, .. }| vk::VertexInputAttributeDescription {
                    location,
                    binding,
                    format: vertex_format(attribute),
                    offset,
                },
            ));
        }
        let vertex_input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&bindings)
            .vertex_attribute_descriptions(&attributes);
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(conv::topology(primitive.topology))
            .primitive_restart_enable(primitive.topology.is_strip() && primitive.strip_index_format.is_some());
        let viewports = if state.viewport_array { MAX_VIEWPORTS as u32 } else { 1 };
        let viewport =
            vk::PipelineViewportStateCreateInfo::default().viewport_count(viewports).scissor_count(viewports);
        let bias = state.depth_stencil.map(|target| target.bias).unwrap_or_default();
        let raster = vk::PipelineRasterizationStateCreateInfo::default()
            .depth_clamp_enable(primitive.depth_clamp)
            .polygon_mode(if primitive.wireframe { vk::PolygonMode::LINE } else { vk::PolygonMode::FILL })
            .cull_mode(match primitive.cull {
                None => vk::CullModeFlags::NONE,
                Some(Face::Front) => vk::CullModeFlags::FRONT,
                Some(Face::Back) => vk::CullModeFlags::BACK,
            })
            .front_face(match primitive.front_face {
                FrontFace::Ccw => vk::FrontFace::COUNTER_CLOCKWISE,
                FrontFace::Cw => vk::FrontFace::CLOCKWISE,
            })
            .depth_bias_enable(bias.constant != 0 || bias.slope != 0.0)
            .depth_bias_constant_factor(bias.constant as f32)
            .depth_bias_slope_factor(bias.slope)
            .depth_bias_clamp(bias.clamp)
            .line_width(1.0);
        let mut conservative = vk::PipelineRasterizationConservativeStateCreateInfoEXT::default()
            .conservative_rasterization_mode(vk::ConservativeRasterizationModeEXT::OVERESTIMATE);
        let raster = if primitive.conservative { raster.push_next(&mut conservative) } else { raster };
        let sample_mask = [state.sample_mask, u32::MAX];
        let multisample = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::from_raw(state.samples))
            .sample_mask(&sample_mask)
            .alpha_to_coverage_enable(state.alpha_to_coverage);

        let unused = state.colors.is_empty() && self.adapter.workarounds.contains(Workarounds::UNUSED_COLOR);
        let formats = state.colors.iter().map(|target| conv::format(target.format));
        let formats: Vec<_> = formats.chain(unused.then_some(vk::Format::UNDEFINED)).collect();
        let mut rendering =
            vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&formats).view_mask(state.view_mask);
        let mut tests = vk::PipelineDepthStencilStateCreateInfo::default();
        if let Some(target) = &state.depth_stencil {
            if target.format.has(Aspect::Depth) {
                rendering.depth_attachment_format = conv::format(target.format);
                tests = tests
                    .depth_test_enable(target.write || target.compare != Compare::Always)
                    .depth_write_enable(target.write)
                    .depth_compare_op(conv::compare(target.compare));
            }
            if target.format.has(Aspect::Stencil) {
                rendering.stencil_attachment_format = conv::format(target.format);
                if let Some(stencil) = &target.stencil {
                    tests = tests
                        .stencil_test_enable(true)
                        .front(conv::stencil_face(stencil.front, stencil))
                        .back(conv::stencil_face(stencil.back, stencil));
                }
            }
        }
        let targets: Vec<_> =
            state.colors.iter().map(conv::color_target).chain(unused.then(Default::default)).collect();
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&targets);
        // The same in every pipeline, so that binding one never disturbs what a list has set.
        use vk::DynamicState as Dynamic;
        let dynamic = [Dynamic::VIEWPORT, Dynamic::SCISSOR, Dynamic::STENCIL_REFERENCE, Dynamic::BLEND_CONSTANTS];
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&dynamic);

        // SAFETY: the caller vouches for the layout.
        let raw_layout = layout.map_or(self.graphics.raw, |layout| unsafe { pipeline_layout(layout, GRAPHICS) });
        let mut info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .multisample_state(&multisample)
            .depth_stencil_state(&tests)
            .color_blend_state(&blend)
            .dynamic_state(&dynamic)
            .layout(raw_layout)
            .push_next(&mut rendering);
        if let Some(robustness) = &mut robustness {
            info = info.push_next(robustness);
        }
        let mut shading_rate = crate::raster::shading_rate(state);
        if let Some(shading_rate) = &mut shading_rate {
            info = info.push_next(shading_rate);
        }
        if state.shading_rate_image {
            info.flags |= vk::PipelineCreateFlags::RENDERING_FRAGMENT_SHADING_RATE_ATTACHMENT_KHR;
        }
        if stages[0].stage == vk::ShaderStageFlags::VERTEX {
            info = info.vertex_input_state(&vertex_input).input_assembly_state(&assembly);
        }
        // SAFETY: the caller vouches for the state, and all that `info` points at outlives the call.
        unsafe {
            let created = self.finish(self.raw.create_graphics_pipelines(*self.cache(), &[info], None), label);
            created.inspect(|&pipeline| self.note_layout(pipeline, layout)).inspect(|_| saved::save(description))
        }
    }
}

#[cfg(test)]
mod tests {
    use halcyte_hal::Device as _;

    use super::cache_suits;
    use crate::testing::{adapter, open};

    #[test]
    fn a_saved_cache_is_taken_only_with_the_whole_of_this_drivers_header() {
        let adapter = adapter();
        let saved = open(&adapter, Default::default()).pipeline_cache().unwrap();
        // SAFETY: the physical device is the instance's.
        let device = unsafe { adapter.instance.0.raw.get_physical_device_properties(adapter.raw) };
        assert!(cache_suits(&saved, &device) && !cache_suits(&saved[..31], &device));
        for at in 0..32 {
            let mut other = saved.clone();
            other[at] ^= 1;
            assert!(!cache_suits(&other, &device), "byte {at}");
        }
    }
}
