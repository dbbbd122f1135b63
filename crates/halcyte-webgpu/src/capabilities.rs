//! What a backend's device can do, as WebGPU's features, limits and format capabilities.

use halcyte::hal::extension::{self, BindGroups, BindingLimits, RayLimits, RayQueries};
use halcyte::hal::{self, ShaderFormat};
use wgt::{Features, TextureFormat, TextureFormatFeatureFlags as Flags, TextureFormatFeatures, TextureUsages};

use crate::device::DeviceInner;
use crate::planes::plane_formats;
use crate::{Result, conv};

const FLOAT32: [hal::Format; 3] = [hal::Format::R32Float, hal::Format::Rg32Float, hal::Format::Rgba32Float];

pub(crate) struct Capabilities {
    pub info: wgt::AdapterInfo,
    pub features: Features,
    pub limits: wgt::Limits,
    pub downlevel: wgt::DownlevelCapabilities,
    pub bindings: BindingLimits,
    /// Whether the instance has `STRICT_WEBGPU_COMPLIANCE`.
    pub strict: bool,
    /// In the order of [`hal::Format::ALL`].
    formats: Vec<hal::FormatSupport>,
}

pub(crate) fn adapter_info(native: &hal::AdapterInfo) -> wgt::AdapterInfo {
    let kind = match native.kind {
        hal::AdapterKind::Discrete => wgt::DeviceType::DiscreteGpu,
        hal::AdapterKind::Integrated => wgt::DeviceType::IntegratedGpu,
        hal::AdapterKind::Virtual => wgt::DeviceType::VirtualGpu,
        hal::AdapterKind::Software => wgt::DeviceType::Cpu,
        _ => wgt::DeviceType::Other,
    };
    let backend = match &*native.backend {
        "vulkan" => wgt::Backend::Vulkan,
        "dx12" => wgt::Backend::Dx12,
        "metal" => wgt::Backend::Metal,
        _ => wgt::Backend::Noop,
    };
    wgt::AdapterInfo {
        name: native.name.clone(),
        vendor: native.vendor,
        device: native.device,
        driver: native.driver.clone(),
        driver_info: format!("Halcyte {} on {}", env!("CARGO_PKG_VERSION"), native.driver),
        subgroup_min_size: native.limits.min_subgroup_size,
        subgroup_max_size: native.limits.max_subgroup_size,
        transient_saves_memory: Some(false),
        ..wgt::AdapterInfo::new(kind, backend)
    }
}

impl Capabilities {
    pub fn new(device: &halcyte::Device) -> Self {
        let (hal, native) = (device.hal(), device.info());
        let bindings = hal.extension::<dyn BindGroups>().map(BindGroups::binding_limits).unwrap_or_default();
        let mut downlevel = wgt::DownlevelCapabilities::default();
        let flags = &mut downlevel.flags;
        flags.set(wgt::DownlevelFlags::DEPTH_BIAS_CLAMP, native.features.contains(hal::Features::DEPTH_CLAMP));
        let fragment_stores = native.features.contains(hal::Features::FRAGMENT_STORES);
        flags.set(wgt::DownlevelFlags::FRAGMENT_WRITABLE_STORAGE, fragment_stores);
        flags.set(wgt::DownlevelFlags::ANISOTROPIC_FILTERING, native.limits.max_anisotropy > 1);
        let mut caps = Self {
            info: adapter_info(native),
            features: Features::empty(),
            limits: Default::default(),
            downlevel,
            bindings,
            strict: false,
            formats: hal::Format::ALL.iter().map(|&format| hal.format_support(format)).collect(),
        };
        caps.features = device_features(native, &bindings) | caps.features_of_formats();
        caps.limits = limits(&native.limits, &bindings, caps.features);
        if let Some(rays) =
            hal.extension::<dyn RayQueries>().map(RayQueries::ray_limits).filter(|rays| rays.max_bound > 0)
        {
            caps.offer_rays(native, &rays);
        }
        caps
    }

    /// Leaves only what the specification has. It fails if the adapter has less than the specification demands.
    pub fn make_strict(&mut self) -> Result<()> {
        self.strict = true;
        remove_native(&mut self.features, &mut self.limits);
        let missing = wgt::DownlevelFlags::compliant() - self.downlevel.flags;
        let mut lacks: Vec<_> = missing.iter_names().map(|(name, _)| name.to_owned()).collect();
        let mut least = wgt::Limits::defaults();
        least.zero_native_only();
        least.check_limits_with_fail_fn(&self.limits, false, |name, wanted, _| {
            lacks.push(format!("a {name} of {wanted}"));
        });
        let (name, lacks) = (&self.info.name, lacks.join(", "));
        ensure!(lacks.is_empty(), MissingFeature, "{name:?} lacks {lacks}, which STRICT_WEBGPU_COMPLIANCE demands");
        Ok(())
    }

    fn offer_rays(&mut self, native: &hal::AdapterInfo, rays: &RayLimits) {
        self.features |= Features::EXPERIMENTAL_RAY_QUERY
            | Features::EXTENDED_ACCELERATION_STRUCTURE_VERTEX_FORMATS
            | Features::ACCELERATION_STRUCTURE_BINDING_ARRAY;
        let positions = native.features.contains(hal::Features::RAY_POSITION_FETCH);
        self.features.set(Features::EXPERIMENTAL_RAY_HIT_VERTEX_RETURN, positions);
        let limits = &mut self.limits;
        limits.max_blas_primitive_count = rays.max_triangles;
        limits.max_blas_geometry_count = rays.max_geometries;
        limits.max_tlas_instance_count = rays.max_instances;
        limits.max_acceleration_structures_per_shader_stage = rays.max_bound;
        limits.max_binding_array_acceleration_structure_elements_per_shader_stage = rays.max_bound;
    }

    fn support(&self, format: hal::Format) -> hal::FormatSupport {
        self.formats[format as usize]
    }

    fn features_of_formats(&self) -> Features {
        use hal::{Format::*, TextureUsage as Usage};
        let all = |formats: &[_], usage| formats.iter().all(|&format| self.support(format).all_usage().contains(usage));
        let normalized = [R16Unorm, R16Snorm, Rg16Unorm, Rg16Snorm, Rgba16Unorm, Rgba16Snorm];
        let packed = self.support(Rg11b10Ufloat);
        select(&[
            (Features::DEPTH32FLOAT_STENCIL8, all(&[Depth32FloatStencil8], Usage::ATTACHMENT)),
            (Features::TEXTURE_FORMAT_16BIT_NORM, all(&normalized, Usage::STORAGE)),
            (Features::TEXTURE_FORMAT_NV12, true),
            (Features::TEXTURE_FORMAT_P010, all(&[R16Unorm, Rg16Unorm], Usage::SAMPLED)),
            (Features::BGRA8UNORM_STORAGE, all(&[Bgra8Unorm], Usage::STORAGE)),
            (Features::RG11B10UFLOAT_RENDERABLE, packed.blend && packed.has_samples(4)),
            (Features::FLOAT32_FILTERABLE, FLOAT32.iter().all(|&format| self.support(format).filter)),
            (Features::FLOAT32_BLENDABLE, FLOAT32.iter().all(|&format| self.support(format).blend)),
        ])
    }

    /// The format that holds its textures. For depth and stencil, that may have more bits, or another aspect too.
    pub fn native_format(&self, format: TextureFormat) -> Option<hal::Format> {
        let fallbacks: &[_] = match format {
            TextureFormat::Depth24Plus | TextureFormat::Depth24PlusStencil8 | TextureFormat::Stencil8 => {
                &[hal::Format::Depth24UnormStencil8, hal::Format::Depth32FloatStencil8]
            }
            _ => &[],
        };
        let needed =
            if format.is_depth_stencil_format() { hal::TextureUsage::ATTACHMENT } else { hal::TextureUsage::SAMPLED };
        let mut choices = conv::format(format).into_iter().chain(fallbacks.iter().copied());
        choices.find(|&choice| self.support(choice).usage.contains(needed))
    }

    pub fn format_features(&self, format: TextureFormat) -> TextureFormatFeatures {
        if let Some([luma, chroma]) =
            plane_formats(format).map(|planes| planes.map(|plane| self.format_features(plane)))
        {
            let unshared = TextureUsages::STORAGE_BINDING | TextureUsages::TRANSIENT_ATTACHMENT;
            let allowed_usages = (luma.allowed_usages & chroma.allowed_usages) - unshared;
            return TextureFormatFeatures { allowed_usages, flags: luma.flags & chroma.flags & Flags::FILTERABLE };
        }
        let Some(native) = self.native_format(format) else {
            return TextureFormatFeatures { allowed_usages: TextureUsages::empty(), flags: Flags::empty() };
        };
        let support = self.support(native);
        let reads = support.usage.contains(hal::TextureUsage::STORAGE);
        let attachment = support.usage.contains(hal::TextureUsage::ATTACHMENT)
            && (format.is_depth_stencil_format() || format.target_pixel_byte_cost().is_some());
        let atomic = self.features.contains(Features::TEXTURE_ATOMIC) && support.atomics;
        let resolve = attachment && format.has_color_aspect() && support.filter && support.sample_counts > 1;
        TextureFormatFeatures {
            allowed_usages: select(&[
                (TextureUsages::COPY_SRC | TextureUsages::COPY_DST | TextureUsages::TEXTURE_BINDING, true),
                (TextureUsages::STORAGE_BINDING, support.write_only),
                (TextureUsages::STORAGE_ATOMIC, atomic),
                (TextureUsages::RENDER_ATTACHMENT | TextureUsages::TRANSIENT_ATTACHMENT, attachment),
            ]),
            flags: select(&[
                (Flags::FILTERABLE, support.filter),
                (Flags::BLENDABLE, support.blend),
                (Flags::MULTISAMPLE_X2, support.has_samples(2)),
                (Flags::MULTISAMPLE_X4, support.has_samples(4)),
                (Flags::MULTISAMPLE_X8, support.has_samples(8)),
                (Flags::MULTISAMPLE_X16, support.has_samples(16)),
                (Flags::MULTISAMPLE_RESOLVE, resolve),
                (Flags::STORAGE_WRITE_ONLY, support.write_only),
                (Flags::STORAGE_READ_ONLY | Flags::STORAGE_READ_WRITE, reads),
                (Flags::STORAGE_ATOMIC, atomic),
            ]),
        }
    }
}

impl DeviceInner {
    /// What a program may do with a format, given the features that it enabled.
    pub fn format_features(&self, format: TextureFormat) -> Result<TextureFormatFeatures> {
        self.require(format.required_features())?;
        let mut features = self.caps.format_features(format);
        if !self.features.contains(Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES)
            && !format.is_multi_planar_format()
        {
            let guaranteed = format.guaranteed_format_features(self.features);
            features.allowed_usages &= guaranteed.allowed_usages;
            features.flags &= guaranteed.flags;
        } else if !self.features.contains(Features::FLOAT32_FILTERABLE)
            && format.has_color_aspect()
            && conv::format(format).is_some_and(|native| FLOAT32.contains(&native))
        {
            features.flags -= Flags::FILTERABLE;
        }
        Ok(features)
    }
}

/// Removes the features and limits that the specification lacks, but for the formats of video, which wgpu keeps too.
pub(crate) fn remove_native(features: &mut Features, limits: &mut wgt::Limits) {
    let video = Features::TEXTURE_FORMAT_NV12 | Features::TEXTURE_FORMAT_P010 | Features::TEXTURE_FORMAT_16BIT_NORM;
    *features &= Features::all_webgpu_mask() | video;
    limits.zero_native_only();
}

/// The union of the flags whose conditions hold.
pub(crate) fn select<F: bitflags::Flags + Copy>(rows: &[(F, bool)]) -> F {
    rows.iter().filter(|(_, holds)| *holds).fold(F::empty(), |all, &(flags, _)| all.union(flags))
}

fn device_features(native: &hal::AdapterInfo, bindings: &BindingLimits) -> Features {
    use hal::Features as Native;
    let has = |features| native.features.contains(features);
    let (spirv, msl) = (native.shader_format == ShaderFormat::SpirV, native.shader_format == ShaderFormat::Msl);
    let everywhere = Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES
        | Features::CLEAR_TEXTURE
        | Features::INDIRECT_FIRST_INSTANCE
        | Features::MULTI_DRAW_INDIRECT_COUNT
        | Features::IMMEDIATES
        | Features::ADDRESS_MODE_CLAMP_TO_BORDER
        | Features::ADDRESS_MODE_CLAMP_TO_ZERO
        | Features::MEMORY_DECORATION_COHERENT;
    let arrays = Features::TEXTURE_BINDING_ARRAY
        | Features::STORAGE_RESOURCE_BINDING_ARRAY
        | Features::PARTIALLY_BOUND_BINDING_ARRAY
        | Features::STORAGE_TEXTURE_ARRAY_NON_UNIFORM_INDEXING;
    select(&[
        (everywhere, true),
        (arrays | Features::TEXTURE_ATOMIC, !msl),
        (Features::BUFFER_BINDING_ARRAY, bindings.buffer_arrays),
        // In Direct3D there are no arrays of buffers for this to speak of.
        (
            Features::SAMPLED_TEXTURE_AND_STORAGE_BUFFER_ARRAY_NON_UNIFORM_INDEXING,
            bindings.buffer_arrays || !spirv && !msl,
        ),
        (Features::CLIP_DISTANCES, bindings.clip_distances),
        (Features::PRIMITIVE_INDEX, bindings.primitive_index),
        (Features::PIPELINE_CACHE, native.backend == "vulkan"),
        (Features::VERTEX_WRITABLE_STORAGE, has(Native::VERTEX_STORES)),
        (Features::SHADER_EARLY_DEPTH_TEST, spirv),
        (Features::SHADER_DRAW_INDEX, spirv && has(Native::SHADER_DRAW_INDEX)),
        (Features::PASSTHROUGH_SHADERS | Features::MEMORY_DECORATION_VOLATILE, spirv),
        (Features::TIMESTAMP_QUERY | Features::TIMESTAMP_QUERY_INSIDE_ENCODERS, has(Native::TIMESTAMPS)),
        (Features::TIMESTAMP_QUERY_INSIDE_PASSES, has(Native::TIMESTAMPS_IN_PASSES)),
        (Features::PIPELINE_STATISTICS_QUERY, has(Native::PIPELINE_STATISTICS)),
        (Features::MULTIVIEW | Features::SELECTIVE_MULTIVIEW, has(Native::MULTIVIEW) && native.limits.selective_views),
        (Features::MULTISAMPLE_ARRAY, has(Native::MULTISAMPLED_LAYERS)),
        (Features::POLYGON_MODE_LINE, has(Native::WIREFRAME)),
        (Features::DEPTH_CLIP_CONTROL, has(Native::DEPTH_CLAMP)),
        (Features::DUAL_SOURCE_BLENDING, has(Native::DUAL_SOURCE_BLENDING)),
        (Features::TEXTURE_COMPRESSION_BC, has(Native::TEXTURE_COMPRESSION_BC)),
        (Features::TEXTURE_COMPRESSION_ETC2, has(Native::TEXTURE_COMPRESSION_ETC2)),
        (Features::TEXTURE_COMPRESSION_ASTC, has(Native::TEXTURE_COMPRESSION_ASTC)),
        (Features::SHADER_F16, has(Native::SHADER_F16)),
        (Features::SHADER_F64, has(Native::SHADER_F64)),
        (Features::SHADER_I16, has(Native::SHADER_16BIT)),
        (Features::SHADER_INT64, has(Native::SHADER_I64)),
        (Features::SHADER_INT64_ATOMIC_MIN_MAX, has(Native::ATOMIC_I64)),
        (Features::SHADER_INT64_ATOMIC_ALL_OPS, has(Native::ATOMIC_I64 | Native::WORKGROUP_ATOMIC_I64)),
        (Features::TEXTURE_INT64_ATOMIC, has(Native::TEXTURE_ATOMIC_I64) && spirv),
        (Features::SHADER_FLOAT32_ATOMIC, has(Native::ATOMIC_F32)),
        (Features::SUBGROUP, has(Native::SUBGROUPS)),
        (Features::SUBGROUP_BARRIER, has(Native::SUBGROUPS) && (spirv || msl)),
    ])
}

fn limits(native: &hal::Limits, bindings: &BindingLimits, features: Features) -> wgt::Limits {
    let in_arrays = |most| if features.contains(Features::TEXTURE_BINDING_ARRAY) { most } else { 0 };
    let [max_compute_workgroup_size_x, max_compute_workgroup_size_y, max_compute_workgroup_size_z] =
        native.max_workgroup_size;
    wgt::Limits {
        max_texture_dimension_1d: native.max_texture_size,
        max_texture_dimension_2d: native.max_texture_size,
        max_texture_dimension_3d: native.max_texture_size_3d,
        max_texture_array_layers: native.max_texture_layers,
        max_bind_groups: bindings.max_bind_groups,
        max_dynamic_uniform_buffers_per_pipeline_layout: bindings.max_dynamic_uniform_buffers,
        max_dynamic_storage_buffers_per_pipeline_layout: bindings.max_dynamic_storage_buffers,
        max_sampled_textures_per_shader_stage: bindings.max_sampled_textures,
        max_samplers_per_shader_stage: bindings.max_samplers,
        max_storage_buffers_per_shader_stage: bindings.max_storage_buffers,
        max_storage_textures_per_shader_stage: bindings.max_storage_textures,
        max_uniform_buffers_per_shader_stage: bindings.max_uniform_buffers,
        max_binding_array_elements_per_shader_stage: in_arrays(bindings.max_sampled_textures),
        max_binding_array_sampler_elements_per_shader_stage: in_arrays(bindings.max_samplers),
        max_uniform_buffer_binding_size: bindings.max_uniform_size.into(),
        max_storage_buffer_binding_size: u64::from(bindings.max_storage_size & !3).min(native.max_buffer_size),
        min_uniform_buffer_offset_alignment: bindings.uniform_alignment,
        min_storage_buffer_offset_alignment: bindings.storage_alignment,
        max_buffer_size: native.max_buffer_size,
        max_vertex_buffers: extension::MAX_VERTEX_BUFFERS,
        max_vertex_attributes: extension::MAX_VERTEX_ATTRIBUTES,
        max_vertex_buffer_array_stride: extension::MAX_VERTEX_STRIDE,
        max_inter_stage_shader_variables: native.max_varyings,
        max_color_attachments: native.max_color_attachments,
        max_color_attachment_bytes_per_sample: (16 * native.max_color_attachments).min(128),
        max_compute_workgroup_storage_size: native.max_workgroup_memory,
        max_compute_invocations_per_workgroup: native.max_workgroup_threads,
        max_compute_workgroup_size_x,
        max_compute_workgroup_size_y,
        max_compute_workgroup_size_z,
        max_compute_workgroups_per_dimension: native.max_workgroups.into_iter().min().unwrap_or_default(),
        max_multiview_view_count: if features.contains(Features::MULTIVIEW) { native.max_views } else { 0 },
        max_immediate_size: hal::abi::INLINE_ARGS_SIZE as u32,
        max_buffers_and_acceleration_structures_per_shader_stage: u32::MAX,
        ..wgt::Limits::defaults()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clip_distances_and_the_primitive_index_are_offered_only_where_the_backend_has_each() {
        let (native, least) = (hal::AdapterInfo::new("vulkan", "a GPU"), BindingLimits::default());
        let offered =
            |bindings| device_features(&native, &bindings) & (Features::CLIP_DISTANCES | Features::PRIMITIVE_INDEX);
        assert_eq!(offered(least), Features::empty());
        assert_eq!(offered(least.clip_distances(true)), Features::CLIP_DISTANCES);
        assert_eq!(offered(least.primitive_index(true)), Features::PRIMITIVE_INDEX);
    }
}
