//! Reading from SPIR-V what a driver must not be given.

mod kept_attributes;
mod needs;
mod point_size;
mod pointer_casts;
mod writer;

use ash::vk;
use halcyte_hal::{Error, Result, ShaderCode};

pub use self::kept_attributes::keep_accepted_attributes;
pub use self::needs::stage_features;
pub use self::point_size::with_point_size;
pub use self::pointer_casts::cast_through_words;
pub use self::writer::Writer;
use crate::features::{FeatureSet, spelled};

const ENTRY_POINT: u32 = 15;
const CAPABILITY: u32 = 17;

/// The feature that a capability needs, if it is one that the backend enables where it can and the device lacks it.
fn lacking(enabled: &FeatureSet, capability: u32) -> Option<&'static str> {
    let (v10, v11, v12, v13) = (&enabled.v10.features, &enabled.v11, &enabled.v12, &enabled.v13);
    let (bfloat16, matrix_2) = (&enabled.bfloat16, &enabled.matrix_2);
    let ray_pipeline = &enabled.ray_pipeline;
    let image_int64 = &enabled.image_int64;
    macro_rules! needs {
        ($($capability:pat $(if $condition:expr)? => $part:ident.$field:ident,)*) => {
            match capability {
                $($capability $(if $condition)? => ($part.$field == vk::FALSE).then_some(stringify!($field)),)*
                _ => None,
            }
        };
    }
    needs! {
        2 => v10.geometry_shader,
        9 => v12.shader_float16,
        22 => v10.shader_int16,
        25 => v10.shader_image_gather_extended,
        32 => v10.shader_clip_distance,
        33 => v10.shader_cull_distance,
        35 | 52 => v10.sample_rate_shading,
        39 => v12.shader_int8,
        42 => v10.shader_resource_min_lod,
        69 => v12.shader_output_layer,
        70 => v12.shader_output_viewport_index,
        4433 => v11.storage_buffer16_bit_access,
        4434 => v11.uniform_and_storage_buffer16_bit_access,
        4435 => v11.storage_push_constant16,
        4436 => v11.storage_input_output16,
        4441 => v11.variable_pointers_storage_buffer,
        4442 => v11.variable_pointers,
        4448 => v12.storage_buffer8_bit_access,
        4449 => v12.uniform_and_storage_buffer8_bit_access,
        4450 => v12.storage_push_constant8,
        4478 if enabled.ray_query.ray_query == vk::FALSE => ray_pipeline.ray_traversal_primitive_culling,
        5016 => image_int64.shader_image_int64_atomics,
        5116 => bfloat16.shader_b_float16_type,
        5118 => bfloat16.shader_b_float16_cooperative_matrix,
        5345 => v12.vulkan_memory_model,
        5346 => v12.vulkan_memory_model_device_scope,
        5431 => matrix_2.cooperative_matrix_conversions,
        5433 | 5439 => matrix_2.cooperative_matrix_tensor_addressing,
        6016..=6019 => v13.shader_integer_dot_product,
    }
}

/// Where a device has subgroup operations, and which.
#[derive(Clone, Copy, Default)]
pub struct Subgroups {
    pub stages: vk::ShaderStageFlags,
    pub operations: vk::SubgroupFeatureFlags,
}

/// Refuses code that declares a capability which the device lacks. The interface's features are coarser than Vulkan's,
/// so a caller cannot tell, say, `half` in a buffer from `half` between stages.
pub fn check_capabilities(
    words: &[u32],
    stage: vk::ShaderStageFlags,
    enabled: &FeatureSet,
    subgroups: Subgroups,
) -> Result<()> {
    // With several entry points, a capability may be another stage's.
    let alone = has_one_entry(words);
    for instruction in instructions(words) {
        let (CAPABILITY, &[capability]) = instruction else { continue };
        if let Some(field) = lacking(enabled, capability) {
            return Err(Error::Unsupported(format!("a shader that needs the Vulkan feature {}", spelled(field))));
        }
        // The subgroup capabilities are numbered in the order of their flags.
        if let 61..=68 = capability {
            let kind = vk::SubgroupFeatureFlags::from_raw(1 << (capability - 61));
            if !subgroups.operations.contains(kind) || alone && !subgroups.stages.contains(stage) {
                return Err(Error::Unsupported(format!("a {kind:?} subgroup operation in a {stage:?} shader")));
            }
        }
    }
    Ok(())
}

/// Whether it reads a storage image whose type may name no format.
pub fn reads_without_format(words: &[u32]) -> bool {
    const IMAGE_READ: u32 = 98;
    const READ_WITHOUT_FORMAT: u32 = 55;
    instructions(words).any(|instruction| matches!(instruction, (CAPABILITY, [READ_WITHOUT_FORMAT])))
        && instructions(words).any(|(opcode, _)| opcode == IMAGE_READ)
}

/// Whether it may take the length of a storage buffer that it picks from an array by a non-uniform index.
pub fn has_non_uniform_length(words: &[u32]) -> bool {
    const ARRAY_LENGTH: u32 = 68;
    const STORAGE_BUFFER_ARRAY_NON_UNIFORM_INDEXING: u32 = 5308;
    instructions(words)
        .any(|instruction| matches!(instruction, (CAPABILITY, [STORAGE_BUFFER_ARRAY_NON_UNIFORM_INDEXING])))
        && instructions(words).any(|(opcode, _)| opcode == ARRAY_LENGTH)
}

fn has_one_entry(words: &[u32]) -> bool {
    instructions(words).filter(|(opcode, _)| *opcode == ENTRY_POINT).count() == 1
}

pub fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

/// The opcode and the operands of each instruction of SPIR-V.
pub fn instructions(words: &[u32]) -> impl Iterator<Item = (u32, &[u32])> {
    let mut rest = words.get(5..).unwrap_or_default();
    std::iter::from_fn(move || {
        let (instruction, after) = rest.split_at_checked((rest.first()? >> 16).max(1) as usize)?;
        rest = after;
        Some((instruction[0] & 0xffff, &instruction[1..]))
    })
}

/// Whether a mesh shader has the `OpExecutionMode` of `OutputTrianglesEXT`.
pub fn makes_triangles(code: &ShaderCode<'_>) -> bool {
    instructions(&words(code.bytes)).any(|instruction| matches!(instruction, (16, [_, 5298])))
}

/// The most vertices and primitives that a mesh shader declares in its `OpExecutionMode`s.
pub fn mesh_outputs(code: &ShaderCode<'_>) -> [u32; 2] {
    const OUTPUT_VERTICES: u32 = 26;
    const OUTPUT_PRIMITIVES: u32 = 5270;
    let words = words(code.bytes);
    [OUTPUT_VERTICES, OUTPUT_PRIMITIVES].map(|wanted| {
        let count = |instruction: (u32, &[u32])| match instruction {
            (16, &[_, mode, count]) if mode == wanted => count,
            _ => 0,
        };
        instructions(&words).map(count).max().unwrap_or(0)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subgroup_operation_needs_both_its_kind_and_its_stage() {
        use vk::{ShaderStageFlags as Stage, SubgroupFeatureFlags as Kind};
        let subgroups = Subgroups { stages: Stage::COMPUTE, operations: Kind::BASIC | Kind::SHUFFLE };
        let check = |capability, stage| {
            let words = [0x0723_0203, 0, 0, 0, 0, 2 << 16 | CAPABILITY, capability, 1 << 16 | ENTRY_POINT];
            check_capabilities(&words, stage, &FeatureSet::default(), subgroups).map_err(|error| error.to_string())
        };
        let [shuffle, quad] = [65, 68];
        assert_eq!(check(shuffle, Stage::COMPUTE), Ok(()));
        assert!(check(shuffle, Stage::VERTEX).unwrap_err().contains("SHUFFLE subgroup operation in a VERTEX"));
        assert!(check(quad, Stage::COMPUTE).unwrap_err().contains("QUAD"));
    }
}
