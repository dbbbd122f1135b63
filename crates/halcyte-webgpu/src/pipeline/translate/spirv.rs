//! SPIR-V, for Vulkan.

use halcyte::hal;
use naga::back::spv::{self, Capability, WriterFlags, ZeroInitializeWorkgroupMemoryMode as Zeroing};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};

use super::legalize::legalize;
use super::rare::has_rare_fault;
use super::words::{DECORATE, HEADER};
use super::{Fit, Outputs, Translated, internal};
use crate::device::DeviceInner;
use crate::pipeline::stage::{Reflected, Stage};
use crate::{Cause, Error, Result};

/// What naga may declare. It uses some only if they are listed, and validation has refused the others where a feature
/// is not enabled.
const CAPABILITIES: &[Capability] = {
    use Capability::*;
    &[
        Shader,
        Matrix,
        Sampled1D,
        Image1D,
        ImageQuery,
        DerivativeControl,
        StorageImageExtendedFormats,
        StorageImageReadWithoutFormat,
        StorageImageWriteWithoutFormat,
        SampledCubeArray,
        SampleRateShading,
        Geometry,
        ClipDistance,
        DrawParameters,
        ShaderNonUniform,
        Float16,
        Float64,
        Int16,
        Int64,
        Int64Atomics,
        Int64ImageEXT,
        AtomicFloat32AddEXT,
        GroupNonUniform,
        GroupNonUniformVote,
        GroupNonUniformArithmetic,
        GroupNonUniformBallot,
        GroupNonUniformShuffle,
        GroupNonUniformShuffleRelative,
        GroupNonUniformQuad,
        MultiView,
        RayQueryKHR,
        RayQueryPositionFetchKHR,
        DotProduct,
        DotProductInputAll,
        DotProductInput4x8Bit,
        DotProductInput4x8BitPacked,
    ]
};

/// The descriptor set of a group.
fn set(fit: &Fit<'_>, group: u32) -> u32 {
    let first = halcyte::hal::abi::groups::first_set(fit.layout.groups.iter().flatten().count());
    fit.layout.native_index.get(group as usize).unwrap_or(&group) + first
}

pub fn write(device: &DeviceInner, stage: &Stage<'_>, shader: &Reflected<'_>, fit: &Fit<'_>) -> Result<Translated> {
    let checks = shader.written.checks;
    let clamp = if checks.bounds_checks { BoundsCheckPolicy::Restrict } else { BoundsCheckPolicy::Unchecked };
    let places = shader.module.global_variables.iter().filter_map(|(_, variable)| variable.binding);
    let target = |place: naga::ResourceBinding| {
        (
            place,
            spv::BindingInfo {
                descriptor_set: set(fit, place.group),
                binding: place.binding,
                binding_array_size: None,
            },
        )
    };
    let mut flags = WriterFlags::CLAMP_FRAG_DEPTH;
    flags.set(WriterFlags::FORCE_POINT_SIZE, fit.points);
    let bytes = device.halcyte.info().features.contains(hal::Features::SHADER_8BIT).then_some(Capability::Int8);
    let options = spv::Options {
        lang_version: (1, 6),
        flags,
        fake_missing_bindings: false,
        binding_map: places.map(target).collect(),
        capabilities: Some(CAPABILITIES.iter().copied().chain(bytes).collect()),
        bounds_check_policies: BoundsCheckPolicies {
            index: clamp,
            // No driver checks an index into an array of buffers, so `legalize` does.
            buffer: if device.caps.bindings.robust_buffers { BoundsCheckPolicy::Unchecked } else { clamp },
            // Every device has robust images.
            image_load: BoundsCheckPolicy::Unchecked,
            binding_array: clamp,
        },
        zero_initialize_workgroup_memory: if stage.zero_workgroup_memory { Zeroing::Native } else { Zeroing::None },
        force_loop_bounding: checks.force_loop_bounding && super::loops::may_run_forever(&shader.module),
        emit_int_div_checks: checks.int_div_checks,
        ray_query_initialization_tracking: checks.ray_query_initialization_tracking,
        use_storage_input_output_16: false,
        ..Default::default()
    };
    let entry = spv::PipelineOptions { shader_stage: stage.kind, entry_point: stage.name.into() };
    let words = spv::write_vec(&shader.module, &shader.info, &options, Some(&entry));
    let words = legalize(&words.map_err(internal)?, checks.bounds_checks);
    let mut bytes = to_bytes(&words);
    if has_rare_fault(&words) {
        let mended = halcyte::shader::legalize_spirv(&bytes);
        bytes = mended.ok_or_else(|| Error::new(Cause::Internal, "naga's SPIR-V cannot be parsed"))?;
    }
    Ok(Translated::new(bytes, stage.name))
}

/// Moves the descriptor sets of passthrough code to where the backend has its groups.
pub fn pass_through(words: &[u32], fit: &Fit<'_>) -> Result<Vec<u8>> {
    const DECORATE_WITH_ONE_LITERAL: u32 = 4 << 16 | DECORATE;
    const DESCRIPTOR_SET: u32 = 34;
    if let Outputs::Targets { colors, .. } = &fit.outputs {
        let has_hole = colors.windows(2).any(|pair| pair[0].is_none() && pair[1].is_some());
        ensure!(!has_hole, MissingFeature, "passthrough code cannot have a null colour target before another");
    }
    let (mut words, mut at) = (words.to_vec(), HEADER);
    while let Some(rest @ [_, ..]) = words.get_mut(at..) {
        if let [DECORATE_WITH_ONE_LITERAL, _, DESCRIPTOR_SET, group, ..] = rest {
            *group = set(fit, *group);
        }
        at += (rest[0] >> 16).max(1) as usize;
    }
    Ok(to_bytes(&words))
}

fn to_bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
