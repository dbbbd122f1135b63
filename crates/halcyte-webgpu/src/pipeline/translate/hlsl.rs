//! DXIL, for Direct3D 12: naga writes HLSL, and Microsoft's compiler takes it from there.

use halcyte::hal::abi::{dxil, groups};
use naga::back::hlsl::{self, BindTarget, ShaderModel};
use naga::{ArraySize, ShaderStage, TypeInner};

use super::fit::IMMEDIATES;
use super::hlsl_indices::clamp_indices;
use super::{Fit, Translated, internal};
use crate::device::DeviceInner;
use crate::layout::PipelineLayoutInner;
use crate::pipeline::stage::{Reflected, Stage};
use crate::{Result, conv};

/// What naga writes for `num_workgroups`: the registers that hold a draw's ids.
const NAGA_WORKGROUPS: &str = "uint3(_NagaConstants.first_vertex, _NagaConstants.first_instance, _NagaConstants.other)";

pub fn compile(device: &DeviceInner, stage: &Stage<'_>, shader: &Reflected<'_>, fit: &Fit<'_>) -> Result<Translated> {
    let (checks, mut module) = (shader.written.checks, shader.module.clone());
    let mut arrays = Vec::new();
    for (handle, variable) in module.global_variables.iter_mut() {
        if let TypeInner::BindingArray { size: ArraySize::Constant(count), .. } = module.types[variable.ty].inner {
            arrays.push((variable.name.insert(format!("halcyteBinding{}Array", handle.index())).clone(), count.get()));
        }
    }
    let shader_model = shader_model(&module);
    let options = hlsl::Options {
        shader_model,
        zero_initialize_workgroup_memory: stage.zero_workgroup_memory,
        restrict_indexing: checks.bounds_checks,
        force_loop_bounding: checks.force_loop_bounding && super::loops::may_run_forever(&shader.module),
        ..registers(fit.layout)
    };
    let (mut text, entry) = (String::new(), hlsl::PipelineOptions::default());
    let written =
        hlsl::Writer::new(&mut text, &options, &entry).write(&module, &shader.info, None).map_err(internal)?;
    let entry = written.entry_point_names.into_iter().next().transpose().map_err(internal)?.unwrap_or_default();

    for (name, count) in arrays.iter().filter(|_| checks.bounds_checks) {
        text = clamp_indices(&text, name, *count);
    }
    // The counts of an indirect dispatch are in a buffer, so shaders always read them from one.
    let counts_workgroups = text.contains(NAGA_WORKGROUPS);
    if counts_workgroups {
        let (register, rest) = (groups::DXIL_WORKGROUPS, text.replace(NAGA_WORKGROUPS, "__workgroups.Load3(0)"));
        text = format!("ByteAddressBuffer __workgroups : register(t{register});\n{rest}");
    }

    let profile = match stage.kind {
        ShaderStage::Vertex => "vs",
        ShaderStage::Fragment => "ps",
        _ => "cs",
    };
    let profile = format!("{profile}_{}", shader_model.to_str());
    // naga writes the older language, in which `&&` and `?:` take vectors.
    let mut arguments = vec!["-HV", "2018", "-no-warnings", "-Qstrip_reflect"];
    arguments.extend(has_scalar(&module, |scalar| scalar.width == 2).then_some("-enable-16bit-types"));
    let bytes = device.halcyte.compiler().dxil_with(&text, &entry, &profile, &arguments).map_err(internal)?;
    Ok(Translated { counts_workgroups, ..Translated::new(bytes, &entry) })
}

/// Whether a type, a literal or a conversion has such a scalar.
fn has_scalar(module: &naga::Module, is: impl Fn(naga::Scalar) -> bool) -> bool {
    let functions =
        module.functions.iter().map(|(_, each)| each).chain(module.entry_points.iter().map(|e| &e.function));
    let arenas = functions.map(|function| &function.expressions).chain([&module.global_expressions]);
    let made = arenas.flat_map(|arena| arena.iter()).filter_map(|(_, expression)| match *expression {
        naga::Expression::Literal(literal) => Some(literal.scalar()),
        naga::Expression::As { kind, convert: Some(width), .. } => Some(naga::Scalar { kind, width }),
        _ => None,
    });
    module.types.iter().filter_map(|(_, ty)| ty.inner.scalar()).chain(made).any(is)
}

/// The oldest model that will do, since that runs on the most drivers.
fn shader_model(module: &naga::Module) -> ShaderModel {
    if module.types.iter().any(|(_, ty)| matches!(ty.inner, TypeInner::Atomic(naga::Scalar { width: 8, .. }))) {
        ShaderModel::V6_6
    } else if has_scalar(module, |scalar| scalar.width == 2) {
        ShaderModel::V6_2
    } else {
        ShaderModel::V6_0
    }
}

/// Options that put everything where [`groups`] has it.
fn registers(layout: &PipelineLayoutInner) -> hlsl::Options {
    // A root descriptor has no size, so indices into uniform buffers are clamped where one may hold them.
    let at = |space: u32, register, restrict_indexing| BindTarget {
        space: space as u8,
        register,
        restrict_indexing,
        ..Default::default()
    };
    let mut options = hlsl::Options {
        fake_missing_bindings: false,
        binding_map: [(IMMEDIATES, at(0, dxil::ARGS, true))].into(),
        special_constants_binding: Some(at(0, dxil::DRAW_IDS, false)),
        sampler_heap_target: hlsl::SamplerHeapBindTargets {
            standard_samplers: at(1, 0, false),
            comparison_samplers: at(2, 0, false),
        },
        ..Default::default()
    };
    for ((group, inner), index) in (0..).zip(&layout.groups).zip(layout.native_index) {
        let Some(inner) = inner else { continue };
        let (space, entries): (_, Vec<_>) =
            (groups::DXIL_SPACE + index, inner.entries.iter().map(conv::layout_entry).collect());
        let samplers = at(space, groups::DXIL_SAMPLERS, false);
        options.sampler_buffer_binding_map.insert(hlsl::SamplerIndexBufferKey { group }, samplers);
        for (index, entry) in entries.iter().enumerate() {
            let target = at(space, groups::dxil_register(&entries[..index], entry.ty), entry.dynamic);
            options.binding_map.insert(naga::ResourceBinding { group, binding: entry.binding }, target);
        }
    }
    options
}
