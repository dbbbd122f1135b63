//! From source to a module that naga has validated against the device's features.

use naga::valid::{Capabilities as Caps, ModuleInfo, ValidationFlags, Validator};
use wgt::Features;

use super::{CompilationMessage, ShaderModuleDescriptor, ShaderSource, explain};
use crate::capabilities::select;
use crate::device::DeviceInner;
use crate::{Cause, Error, Result};

pub fn parse(
    device: &DeviceInner,
    desc: ShaderModuleDescriptor<'_>,
    messages: &mut Vec<CompilationMessage>,
) -> Result<(naga::Module, ModuleInfo)> {
    let (capabilities, path) = (capabilities(device.features), desc.label.unwrap_or("shader"));
    let mut fail = |message: String, location| {
        let error = Error::new(Cause::Shader, message.trim_end());
        messages.push(CompilationMessage { message, location });
        error
    };
    let implicit_flat = matches!(desc.source, ShaderSource::WgslImplicitFlat(_));
    let (mut module, text) = match desc.source {
        ShaderSource::Wgsl(text) | ShaderSource::WgslImplicitFlat(text) => {
            let mut options = naga::front::wgsl::Options::new();
            options.capabilities = capabilities;
            let parsed = naga::front::wgsl::Frontend::new_with_options(options).parse(&text);
            let explain = |error: naga::front::wgsl::ParseError| {
                fail(error.emit_to_string_with_path(&text, path), error.location(&text))
            };
            (parsed.map_err(explain)?, Some(text))
        }
        ShaderSource::Naga(module) => (module.into_owned(), None),
        #[cfg(feature = "spirv")]
        ShaderSource::SpirV(words) => {
            let options = naga::front::spv::Options { adjust_coordinate_space: false, ..Default::default() };
            let parsed = naga::front::spv::Frontend::new(words.iter().copied(), &options).parse();
            (parsed.map_err(|error| fail(explain(&error), None))?, None)
        }
        #[cfg(feature = "glsl")]
        ShaderSource::Glsl { shader, stage, defines } => {
            let defines = defines.iter().map(|&(name, value)| (name.into(), value.into())).collect();
            let parsed =
                naga::front::glsl::Frontend::default().parse(&naga::front::glsl::Options { stage, defines }, &shader);
            let explain = |all: naga::front::glsl::ParseErrors| {
                fail(all.emit_to_string(&shader), all.errors.first().and_then(|first| first.location(&shader)))
            };
            (parsed.map_err(explain)?, Some(shader))
        }
    };
    if implicit_flat {
        make_integers_flat(&mut module);
    }
    let info = Validator::new(ValidationFlags::all(), capabilities).validate(&module).map_err(|error| match &text {
        Some(text) => fail(error.emit_to_string_with_path(text, path), error.location(text)),
        None => fail(explain(error.as_inner()), None),
    })?;
    for binding in module.global_variables.iter().filter_map(|(_, variable)| variable.binding) {
        let (group, count) = (binding.group, device.limits.max_bind_groups);
        ensure!(group < count, Limit, "it declares a resource in group {group}, and max_bind_groups is {count}");
    }
    Ok((module, info))
}

/// Parsing gives every float an interpolation, so the locations that still have none are of integers.
fn make_integers_flat(module: &mut naga::Module) {
    let flatten = |binding: &mut Option<naga::Binding>| {
        if let Some(naga::Binding::Location { interpolation, .. }) = binding {
            interpolation.get_or_insert(naga::Interpolation::Flat);
        }
    };
    for function in module.entry_points.iter_mut().map(|entry| &mut entry.function) {
        function.arguments.iter_mut().for_each(|argument| flatten(&mut argument.binding));
        function.result.iter_mut().for_each(|result| flatten(&mut result.binding));
    }
    for (handle, mut ty) in module.types.iter().map(|(handle, ty)| (handle, ty.clone())).collect::<Vec<_>>() {
        if let naga::TypeInner::Struct { members, .. } = &mut ty.inner {
            members.iter_mut().for_each(|member| flatten(&mut member.binding));
        }
        if module.types.get(&ty).is_none() {
            module.types.replace(handle, ty);
        }
    }
}

fn capabilities(features: Features) -> Caps {
    let has = |needed| features.contains(needed);
    let (textures, buffers) = (Features::TEXTURE_BINDING_ARRAY, Features::BUFFER_BINDING_ARRAY);
    let storage = Features::STORAGE_RESOURCE_BINDING_ARRAY;
    select(&[
        (Caps::MULTISAMPLED_SHADING | Caps::CUBE_ARRAY_TEXTURES | Caps::SHADER_FLOAT16_IN_FLOAT32, true),
        (Caps::IMMEDIATES, has(Features::IMMEDIATES)),
        (Caps::SHADER_FLOAT16, has(Features::SHADER_F16)),
        (Caps::FLOAT64, has(Features::SHADER_F64)),
        (Caps::SHADER_INT16, has(Features::SHADER_I16)),
        (Caps::SHADER_INT64, has(Features::SHADER_INT64)),
        (Caps::SHADER_INT64_ATOMIC_MIN_MAX, has(Features::SHADER_INT64_ATOMIC_MIN_MAX)),
        (
            Caps::SHADER_INT64_ATOMIC_MIN_MAX | Caps::SHADER_INT64_ATOMIC_ALL_OPS,
            has(Features::SHADER_INT64_ATOMIC_ALL_OPS),
        ),
        (Caps::SHADER_FLOAT32_ATOMIC, has(Features::SHADER_FLOAT32_ATOMIC)),
        (Caps::TEXTURE_ATOMIC, has(Features::TEXTURE_ATOMIC)),
        (Caps::TEXTURE_INT64_ATOMIC, has(Features::TEXTURE_INT64_ATOMIC)),
        (Caps::STORAGE_TEXTURE_16BIT_NORM_FORMATS, has(Features::TEXTURE_FORMAT_16BIT_NORM)),
        (Caps::PRIMITIVE_INDEX, has(Features::PRIMITIVE_INDEX)),
        (Caps::DRAW_INDEX, has(Features::SHADER_DRAW_INDEX)),
        (Caps::CLIP_DISTANCES, has(Features::CLIP_DISTANCES)),
        (Caps::EARLY_DEPTH_TEST, has(Features::SHADER_EARLY_DEPTH_TEST)),
        (Caps::DUAL_SOURCE_BLENDING, has(Features::DUAL_SOURCE_BLENDING)),
        (Caps::MULTIVIEW, has(Features::MULTIVIEW)),
        (Caps::RAY_QUERY, has(Features::EXPERIMENTAL_RAY_QUERY)),
        (Caps::RAY_HIT_VERTEX_POSITION, has(Features::EXPERIMENTAL_RAY_HIT_VERTEX_RETURN)),
        (Caps::ACCELERATION_STRUCTURE_BINDING_ARRAY, has(Features::ACCELERATION_STRUCTURE_BINDING_ARRAY)),
        (Caps::SUBGROUP, has(Features::SUBGROUP)),
        (Caps::SUBGROUP_BARRIER, has(Features::SUBGROUP_BARRIER)),
        (Caps::MEMORY_DECORATION_COHERENT, has(Features::MEMORY_DECORATION_COHERENT)),
        (Caps::MEMORY_DECORATION_VOLATILE, has(Features::MEMORY_DECORATION_VOLATILE)),
        (Caps::TEXTURE_AND_SAMPLER_BINDING_ARRAY, has(textures)),
        (Caps::STORAGE_TEXTURE_BINDING_ARRAY, has(textures | storage)),
        (Caps::BUFFER_BINDING_ARRAY, has(buffers)),
        (Caps::STORAGE_BUFFER_BINDING_ARRAY, has(buffers | storage)),
        (
            Caps::TEXTURE_AND_SAMPLER_BINDING_ARRAY_NON_UNIFORM_INDEXING
                | Caps::STORAGE_BUFFER_BINDING_ARRAY_NON_UNIFORM_INDEXING,
            has(Features::SAMPLED_TEXTURE_AND_STORAGE_BUFFER_ARRAY_NON_UNIFORM_INDEXING),
        ),
        (
            Caps::STORAGE_TEXTURE_BINDING_ARRAY_NON_UNIFORM_INDEXING,
            has(Features::STORAGE_TEXTURE_ARRAY_NON_UNIFORM_INDEXING),
        ),
        (Caps::BUFFER_BINDING_ARRAY_NON_UNIFORM_INDEXING, has(Features::UNIFORM_BUFFER_BINDING_ARRAYS)),
    ])
}
