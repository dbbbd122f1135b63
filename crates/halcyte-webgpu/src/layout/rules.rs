//! What makes the entries of a layout valid: each by itself, and all together against the limits.

use wgt::{BindGroupLayoutEntry as Entry, BindingType, BufferBindingType, Features, ShaderStages};
use wgt::{StorageTextureAccess as Access, TextureFormatFeatureFlags as Flags, TextureViewDimension as Dimension};

use crate::device::DeviceInner;
use crate::{Result, conv};

/// Checks entries that are sorted by binding.
pub fn check_group(device: &DeviceInner, entries: &[Entry]) -> Result<()> {
    for pair in entries.windows(2) {
        ensure!(pair[0].binding != pair[1].binding, Invalid, "binding {} has two entries", pair[0].binding);
    }
    for entry in entries {
        check_entry(device, entry).map_err(|error| error.within(format_args!("binding {}", entry.binding)))?;
    }
    if entries.iter().any(|entry| entry.count.is_some()) {
        for entry in entries {
            let clashes = entry.ty.has_dynamic_offset() || is_uniform(entry) && entry.count.is_none();
            let binding = entry.binding;
            ensure!(!clashes, Invalid, "binding {binding} is uniform or dynamic, in a group with a binding array");
        }
    }
    check_counts(device, entries.iter())
}

fn is_uniform(entry: &Entry) -> bool {
    matches!(entry.ty, BindingType::Buffer { ty: BufferBindingType::Uniform, .. })
}

fn is_storage(entry: &Entry) -> bool {
    matches!(entry.ty, BindingType::Buffer { ty: BufferBindingType::Storage { .. }, .. })
}

fn is_structure(entry: &Entry) -> bool {
    matches!(entry.ty, BindingType::AccelerationStructure { .. })
}

fn check_entry(device: &DeviceInner, entry: &Entry) -> Result<()> {
    let most = device.limits.max_bindings_per_bind_group;
    ensure!(entry.binding < most, Limit, "its number must be below max_bindings_per_bind_group, which is {most}");
    ensure!(ShaderStages::all().contains(entry.visibility), Invalid, "its visibility has bits that name no stage");
    let (array_features, writable) = match entry.ty {
        BindingType::Buffer { ty: BufferBindingType::Uniform, .. } => (Features::BUFFER_BINDING_ARRAY, false),
        BindingType::Buffer { ty: BufferBindingType::Storage { read_only }, .. } => {
            (Features::BUFFER_BINDING_ARRAY | Features::STORAGE_RESOURCE_BINDING_ARRAY, !read_only)
        }
        BindingType::Texture { multisampled: true, sample_type, view_dimension } => {
            let filterable = sample_type == wgt::TextureSampleType::Float { filterable: true };
            ensure!(!filterable, Invalid, "a multisampled texture cannot be filterable");
            let layered = view_dimension == Dimension::D2Array && device.features.contains(Features::MULTISAMPLE_ARRAY);
            ensure!(
                view_dimension == Dimension::D2 || layered,
                Invalid,
                "a multisampled texture cannot be {view_dimension:?}"
            );
            (Features::TEXTURE_BINDING_ARRAY, false)
        }
        BindingType::Texture { .. } | BindingType::Sampler(_) => (Features::TEXTURE_BINDING_ARRAY, false),
        BindingType::StorageTexture { access, format, view_dimension } => {
            let is_cube = matches!(view_dimension, Dimension::Cube | Dimension::CubeArray);
            ensure!(!is_cube, Invalid, "a storage texture cannot be {view_dimension:?}");
            let needed = match access {
                Access::WriteOnly => Flags::STORAGE_WRITE_ONLY,
                Access::ReadOnly => Flags::STORAGE_READ_ONLY,
                Access::ReadWrite => Flags::STORAGE_READ_WRITE,
                Access::Atomic => device.require(Features::TEXTURE_ATOMIC).map(|()| Flags::STORAGE_ATOMIC)?,
            };
            let allowed = device.format_features(format)?.flags.contains(needed);
            ensure!(allowed, Invalid, "a storage texture of {format:?} cannot have {access:?} access");
            (Features::TEXTURE_BINDING_ARRAY | Features::STORAGE_RESOURCE_BINDING_ARRAY, access != Access::ReadOnly)
        }
        BindingType::AccelerationStructure { vertex_return } => {
            device.require(Features::EXPERIMENTAL_RAY_QUERY)?;
            if vertex_return {
                device.require(Features::EXPERIMENTAL_RAY_HIT_VERTEX_RETURN)?;
            }
            (Features::ACCELERATION_STRUCTURE_BINDING_ARRAY, false)
        }
        BindingType::ExternalTexture => bail!(MissingFeature, "external textures are not offered"),
    };
    if entry.count.is_some() {
        device.require(array_features)?;
    }
    if writable && entry.visibility.contains(ShaderStages::VERTEX) {
        device.require(Features::VERTEX_WRITABLE_STORAGE)?;
    }
    Ok(())
}

/// Checks how many entries there are of each type, in a group or in all the groups of a pipeline layout.
pub fn check_counts<'a>(device: &DeviceInner, entries: impl Iterator<Item = &'a Entry> + Clone) -> Result<()> {
    check_stages(device, entries.clone())?;
    // An array has its descriptors whether or not a stage sees it.
    let visibility = ShaderStages::VERTEX_FRAGMENT | ShaderStages::COMPUTE;
    let is_hidden = |entry: &Entry| entry.count.is_some() && !entry.visibility.intersects(visibility);
    if !entries.clone().any(is_hidden) {
        return Ok(());
    }
    let shown: Vec<_> =
        entries.map(|&entry| if is_hidden(&entry) { Entry { visibility, ..entry } } else { entry }).collect();
    check_stages(device, shown.iter())
        .map_err(|error| error.within("an array that no stage sees counts for every stage"))
}

fn check_stages<'a>(device: &DeviceInner, entries: impl Iterator<Item = &'a Entry> + Clone) -> Result<()> {
    let limits = &device.limits;
    let dynamic = |is: fn(&Entry) -> bool| entries.clone().filter(|e| e.ty.has_dynamic_offset() && is(e)).count();
    let (uniform, storage) = (dynamic(is_uniform), dynamic(is_storage));
    ensure_limit!(uniform, limits, max_dynamic_uniform_buffers_per_pipeline_layout, "the number of dynamic uniforms");
    ensure_limit!(storage, limits, max_dynamic_storage_buffers_per_pipeline_layout, "the number of dynamic buffers");

    let stages =
        [(ShaderStages::VERTEX, "vertex"), (ShaderStages::FRAGMENT, "fragment"), (ShaderStages::COMPUTE, "compute")];
    for (stage, name) in stages {
        let seen = entries.clone().filter(|entry| entry.visibility.contains(stage));
        let singles = |is: fn(&Entry) -> bool| seen.clone().filter(|e| e.count.is_none() && is(e)).count() as u64;
        let elements = |is: fn(&Entry) -> bool| {
            seen.clone().filter(|e| is(e)).filter_map(|e| e.count).map(|count| u64::from(count.get())).sum::<u64>()
        };
        let is_sampler = |entry: &Entry| matches!(entry.ty, BindingType::Sampler(_));
        // The specification has no limit on their sum, so a strict device gives it as 0.
        let buffers =
            if device.caps.strict { 0 } else { singles(|e| is_uniform(e) || is_storage(e) || is_structure(e)) };
        macro_rules! check {
            ($($count:expr, $what:literal, $limit:ident;)*) => {
                $(ensure_limit!($count, limits, $limit, "the number of {} that the {name} stage sees", $what);)*
            };
        }
        check! {
            singles(is_uniform), "uniform buffers", max_uniform_buffers_per_shader_stage;
            singles(is_storage), "storage buffers", max_storage_buffers_per_shader_stage;
            singles(is_sampler), "samplers", max_samplers_per_shader_stage;
            singles(|e| matches!(e.ty, BindingType::Texture { .. })), "textures", max_sampled_textures_per_shader_stage;
            singles(|e| matches!(e.ty, BindingType::StorageTexture { .. })), "storage textures",
                max_storage_textures_per_shader_stage;
            singles(is_structure), "acceleration structures", max_acceleration_structures_per_shader_stage;
            buffers, "buffers and acceleration structures", max_buffers_and_acceleration_structures_per_shader_stage;
            elements(|_| true), "array elements", max_binding_array_elements_per_shader_stage;
            elements(is_structure), "acceleration structures in arrays",
                max_binding_array_acceleration_structure_elements_per_shader_stage;
            elements(is_sampler), "samplers in arrays", max_binding_array_sampler_elements_per_shader_stage;
        }
    }
    let structures: u64 =
        entries.clone().filter(|e| is_structure(e)).map(|e| u64::from(e.count.map_or(1, u32::from))).sum();
    let most = device.caps.limits.max_acceleration_structures_per_shader_stage;
    ensure!(
        structures <= most.into(),
        Limit,
        "it has {structures} acceleration structures, and the device allows {most}"
    );
    // WebGPU counts arrays apart from single bindings, and a backend counts them together.
    if let Some((what, count, most)) =
        device.caps.bindings.exceeded(&entries.map(conv::layout_entry).collect::<Vec<_>>())
    {
        bail!(Limit, "a stage sees {count} {what}, with those in arrays, and the device allows {most}");
    }
    Ok(())
}
