//! Finds the faults in naga's SPIR-V that [`halcyte::shader::legalize_spirv`] mends, so that other shaders skip its parse.

use std::collections::HashSet;

use super::words::*;

const INPUT: u32 = 1;
const OUTPUT: u32 = 3;
const BLOCK: u32 = 2;
const BUILT_IN: u32 = 11;
const SAMPLE_MASK: u32 = 20;
const FIND_I_LSB: u32 = 73;
/// The memory semantics `UniformMemory`, `WorkgroupMemory` and `ImageMemory`.
const STORAGE_CLASSES: u32 = 0x940;

/// Whether it has a bit operation on, or an input or output of, integers of 16 or 64 bits; a barrier for no storage class;
/// a sample mask; or a struct that ends in a runtime array and is no block, which is what an unused buffer leaves.
pub fn has_rare_fault(words: &[u32]) -> bool {
    let [mut other_widths, mut classless, mut blocks, mut runtime_arrays] = [(); 4].map(|()| HashSet::new());
    instructions(words).any(|instruction| {
        match instruction {
            (DECORATE, &[id, BLOCK]) => blocks.insert(id),
            (TYPE_RUNTIME_ARRAY, &[id, _]) => runtime_arrays.insert(id),
            (TYPE_INT, &[id, 16 | 64, _]) => other_widths.insert(id),
            (TYPE_VECTOR, &[id, scalar, _]) if other_widths.contains(&scalar) => other_widths.insert(id),
            (CONSTANT, &[_, id, value]) if value & STORAGE_CLASSES == 0 => classless.insert(id),
            (DECORATE, [_, BUILT_IN, SAMPLE_MASK]) => return true,
            (TYPE_STRUCT, [id, .., last]) => return runtime_arrays.contains(last) && !blocks.contains(id),
            // The five operations on bits that are no logic or shift.
            (BIT_FIELD_INSERT..=BIT_COUNT, [ty, ..])
            | (EXT_INST, [ty, _, _, FIND_I_LSB, _])
            | (TYPE_POINTER, [_, INPUT | OUTPUT, ty]) => return other_widths.contains(ty),
            (CONTROL_BARRIER | MEMORY_BARRIER, [.., semantics]) => return classless.contains(semantics),
            _ => false,
        };
        false
    })
}
