//! Metal Shading Language, for Metal. Nothing there is robust, so the shader checks every access, and fetches its own
//! vertices.

use halcyte::hal::abi::{groups, msl as abi};
use halcyte::hal::extension::BindingType;
use naga::back::msl::{self, BindSamplerTarget, BindTarget, VertexBufferStepMode as Step};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};

use super::{Fit, Translated, internal};
use crate::layout::PipelineLayoutInner;
use crate::pipeline::VertexSlot;
use crate::pipeline::stage::{Reflected, Stage};
use crate::{Result, conv};

pub fn write(stage: &Stage<'_>, shader: &Reflected<'_>, fit: &Fit<'_>) -> Result<Translated> {
    let (checks, module, resources) = (shader.written.checks, &shader.module, indices(fit.layout, stage.visibility()));
    let vertex_buffer_mappings: Vec<_> =
        fit.vertex_buffers.iter().zip(groups::MSL_VERTEX_BUFFERS..).map(mapping).collect();
    // These are in the order of the members of naga's struct of sizes.
    let sized = (module.global_variables.iter())
        .filter(|(_, variable)| module.types[variable.ty].inner.is_dynamically_sized(&module.types))
        .filter_map(|(_, variable)| resources.get(&variable.binding?)?.buffer.map(u32::from));
    let sized_buffers = sized.chain(vertex_buffer_mappings.iter().map(|mapping| mapping.id)).collect();

    let (immediates_buffer, sizes_buffer) = (Some(abi::ARGS as u8), Some(groups::MSL_SIZES as u8));
    let clamp = if checks.bounds_checks { BoundsCheckPolicy::Restrict } else { BoundsCheckPolicy::Unchecked };
    let options = msl::Options {
        lang_version: (3, 2),
        per_entry_point_map: [(
            stage.name.into(),
            msl::EntryPointResources { resources, immediates_buffer, sizes_buffer },
        )]
        .into(),
        fake_missing_bindings: false,
        bounds_check_policies: BoundsCheckPolicies {
            index: clamp,
            buffer: clamp,
            image_load: clamp,
            binding_array: clamp,
        },
        zero_initialize_workgroup_memory: stage.zero_workgroup_memory,
        force_loop_bounding: checks.force_loop_bounding && super::loops::may_run_forever(&shader.module),
        emit_int_div_checks: checks.int_div_checks,
        ..Default::default()
    };
    let pipeline = msl::PipelineOptions {
        allow_and_force_point_size: fit.points,
        vertex_pulling_transform: true,
        vertex_buffer_mappings,
        ..Default::default()
    };
    let (mut text, written) = msl::write_string(module, &shader.info, &options, &pipeline).map_err(internal)?;
    let entry = written.entry_point_names.into_iter().next().transpose().map_err(internal)?.unwrap_or_default();

    // naga counts whole strides, and in WebGPU the last element may end with its last attribute.
    for ((slot, _), mapping) in fit.vertex_buffers.iter().zip(&pipeline.vertex_buffer_mappings) {
        let (size, stride) = (format!("_buffer_sizes.buffer_size{}", mapping.id), mapping.stride);
        text = text.replace(&format!("({size} / "), &format!("(({size} + {}) / ", stride - slot.last_stride));
    }
    Ok(Translated { sized_buffers, ..Translated::new(declare_workgroup_memory(&text).into(), &entry) })
}

/// Moves each `threadgroup` argument of a kernel into its body. As an argument it would need the encoder to give it a size.
fn declare_workgroup_memory(text: &str) -> String {
    let (mut out, mut declarations, mut in_arguments) = (String::new(), String::new(), false);
    for line in text.lines() {
        in_arguments |= line.contains("kernel void ");
        let argument = line.strip_prefix([',', ' ']).map(str::trim).filter(|_| in_arguments);
        if let Some(declaration) = argument.filter(|argument| argument.starts_with("threadgroup ")) {
            declarations += &format!("    {};\n", declaration.replacen('&', "", 1));
            continue;
        }
        // The argument that now comes first has no comma before it.
        out += argument.filter(|_| out.ends_with("(\n")).unwrap_or(line);
        out.push('\n');
        if in_arguments && line.starts_with(") {") {
            (out, in_arguments) = (out + &declarations, false);
        }
    }
    out
}

/// Where [`groups`] puts each binding that the stage sees.
fn indices(layout: &PipelineLayoutInner, stage: wgt::ShaderStages) -> msl::BindingMap {
    let (mut map, mut before) = (msl::BindingMap::new(), Vec::new());
    for (group, inner) in (0..).zip(&layout.groups) {
        for entry in inner.iter().flat_map(|inner| &inner.entries).filter(|entry| entry.visibility.contains(stage)) {
            let native = conv::layout_entry(entry);
            let (index, mut target) = (groups::msl_index(&before, native.ty) as u8, BindTarget::default());
            match native.ty {
                BindingType::Sampler => target.sampler = Some(BindSamplerTarget::Resource(index)),
                ty if ty.is_buffer() => target.buffer = Some(index),
                _ => target.texture = Some(index),
            }
            target.mutable = matches!(native.ty, BindingType::StorageBuffer | BindingType::StorageTexture);
            map.insert(naga::ResourceBinding { group, binding: entry.binding }, target);
            before.push(native);
        }
    }
    map
}

fn mapping((&(slot, attributes), id): (&(VertexSlot, &[wgt::VertexAttribute]), u32)) -> msl::VertexBufferMapping {
    let attribute = |&wgt::VertexAttribute { format, offset, shader_location }: &_| msl::AttributeMapping {
        shader_location,
        offset: offset as u32,
        format,
    };
    let (stride, step_mode) = match slot {
        VertexSlot { stride: 0, last_stride, .. } => (last_stride, Step::Constant),
        VertexSlot { stride, per_instance: true, .. } => (stride, Step::ByInstance),
        VertexSlot { stride, .. } => (stride, Step::ByVertex),
    };
    msl::VertexBufferMapping { id, stride, step_mode, attributes: attributes.iter().map(attribute).collect() }
}
