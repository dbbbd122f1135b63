//! Rewrites what compilers emit and Vulkan refuses.

use rspirv::spirv::MemorySemantics;

use super::{bits, needs};
use crate::spirv::{BuiltIn, Capability, Inst, Module, Op, Operand, StorageClass};

/// Rewrites what Vulkan refuses in naga's SPIR-V, for a frontend that hands its own code to the backend.
///
/// - Bit operations on integers of 8, 16 or 64 bits are made from those on 32.
/// - A barrier that orders no storage class orders them all.
/// - A sample mask that is an integer becomes an array of one.
/// - 16-bit inputs and outputs get their capability.
/// - Unused declarations are dropped.
///
/// The code must be valid otherwise: it is neither checked nor hardened. Gives `None` if it cannot be parsed.
pub fn legalize_spirv(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut module = Module::parse(bytes).ok()?;
    run(&mut module);
    module.capabilities.extend(needs::passes_16_bits(&module).then_some(Capability::StorageInputOutput16));
    Some(module.to_bytes(false))
}

pub(super) fn run(module: &mut Module) {
    bits::lower(module);
    name_storage_classes(module);
    for class in [StorageClass::Input, StorageClass::Output] {
        wrap_sample_mask(module, class);
    }
}

/// Vulkan refuses a barrier that acquires or releases no storage class, as naga's `subgroupBarrier` does. It gets them all.
fn name_storage_classes(module: &mut Module) {
    let classes = MemorySemantics::UNIFORM_MEMORY | MemorySemantics::WORKGROUP_MEMORY | MemorySemantics::IMAGE_MEMORY;
    module.widen_semantics(classes, |old| old - MemorySemantics::SUBGROUP_MEMORY == MemorySemantics::ACQUIRE_RELEASE);
}

fn wrap_sample_mask(module: &mut Module, class: StorageClass) {
    for mask in module.variables(class) {
        let integer = module.pointee(mask);
        if module.built_in(mask) != Some(BuiltIn::SampleMask) || module.is_aggregate(integer) {
            continue;
        }
        let shape = [integer, module.uint(1)].map(Operand::IdRef);
        let array = module.declare(Op::TypeArray, 0, shape.into());
        let pointer = module.pointer(class, array);
        module.define(Inst { ty: pointer, ..module.def(mask).clone() });
        module.rewrite(|module, mut inst| {
            if matches!(inst.op, Op::Load | Op::Store) && inst.arg(0) == mask {
                inst.set(0, module.chain_to(mask, &[0]));
            }
            module.push(inst);
        });
    }
}
