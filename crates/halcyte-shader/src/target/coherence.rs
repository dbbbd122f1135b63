//! Makes plain accesses to spans take part in the ordering of fences, in a shader that passes data between workgroups.
//!
//! Each API lets a GPU keep those in a cache that other workgroups do not see, whatever fences there are, unless the
//! shader says otherwise. That may cost speed, so only a shader that needs it says so.

use rspirv::spirv::{ImageOperands, MemoryAccess, MemoryModel, MemorySemantics, Scope};

use crate::spirv::{Capability, Decoration, Inst, Module, Op, Operand, StorageClass};

/// The position of a barrier's memory scope, which its semantics follow.
fn memory_scope(inst: &Inst) -> Option<usize> {
    [Op::MemoryBarrier, Op::ControlBarrier].iter().position(|&op| op == inst.op)
}

/// Whether it has both halves of a message between workgroups: an atomic on a buffer, and a fence for the whole device.
pub(super) fn is_needed(module: &Module) -> bool {
    let is_wide_fence = |inst: &Inst| {
        memory_scope(inst).is_some_and(|at| {
            let [scope, semantics] = [at, at + 1].map(|index| module.value(inst.arg(index)).unwrap_or(0));
            [Scope::Device as u32, Scope::QueueFamily as u32].contains(&scope)
                && semantics & MemorySemantics::UNIFORM_MEMORY.bits() != 0
        })
    };
    let signals =
        |inst: &Inst| inst.is_atomic() && module.class_of(inst.arg(0)) == Some(StorageClass::PhysicalStorageBuffer);
    module.code().any(is_wide_fence) && module.code().any(signals)
}

/// In SPIR-V, only Vulkan's memory model can say it of an address. So the module moves to that, if it is not there yet.
pub(super) fn declare_in_spirv(module: &mut Module) {
    let is_needed = is_needed(module);
    if is_needed || (module.capabilities.contains(&Capability::VulkanMemoryModel) && module.code().any(Inst::is_atomic))
    {
        module.capabilities.extend([Capability::VulkanMemoryModel, Capability::VulkanMemoryModelDeviceScope]);
    }
    if !is_needed {
        return;
    }
    module.header[0].args[1] = Operand::MemoryModel(MemoryModel::Vulkan);
    // That model has operands in the place of this decoration, which some built-ins have.
    let mut volatile = module.variables(StorageClass::Input);
    volatile.retain(|&input| module.decoration(input, Decoration::Volatile).is_some());
    volatile.iter().for_each(|&input| module.undecorate(input, Decoration::Volatile));
    module.rewrite(|module, mut inst| {
        if let Some(at) = memory_scope(&inst) {
            let semantics = publishing(MemorySemantics::from_bits_retain(module.value(inst.arg(at + 1)).unwrap_or(0)));
            inst.set(at + 1, module.uint(semantics.bits()));
        } else if matches!(inst.op, Op::ImageRead | Op::ImageWrite) {
            let flag = ImageOperands::NON_PRIVATE_TEXEL;
            match inst.args.iter_mut().find(|operand| matches!(operand, Operand::ImageOperands(_))) {
                Some(Operand::ImageOperands(given)) => *given |= flag,
                _ => inst.args.push(Operand::ImageOperands(flag)),
            }
        } else if inst.op == Op::Load && volatile.contains(&module.root(inst.arg(0)).0) {
            add_access(&mut inst, MemoryAccess::VOLATILE);
        } else if let Some(Operand::IdRef(pointer)) = inst.args.first()
            && let Some(StorageClass::PhysicalStorageBuffer | StorageClass::Workgroup) = module.class_of(*pointer)
        {
            add_access(&mut inst, MemoryAccess::NON_PRIVATE_POINTER);
        }
        module.push(inst);
    });
}

/// Semantics under which a release makes writes available, and an acquire makes them visible.
fn publishing(mut semantics: MemorySemantics) -> MemorySemantics {
    use MemorySemantics as S;
    if semantics.contains(S::SEQUENTIALLY_CONSISTENT) {
        semantics = (semantics - S::SEQUENTIALLY_CONSISTENT) | S::ACQUIRE_RELEASE;
    }
    semantics.set(S::MAKE_AVAILABLE, semantics.intersects(S::RELEASE | S::ACQUIRE_RELEASE));
    semantics.set(S::MAKE_VISIBLE, semantics.intersects(S::ACQUIRE | S::ACQUIRE_RELEASE));
    semantics
}

/// Adds to the memory operand of an instruction, if it takes one.
fn add_access(inst: &mut Inst, flag: MemoryAccess) {
    let is_optional =
        matches!(inst.op, Op::Load | Op::Store | Op::CooperativeMatrixLoadKHR | Op::CooperativeMatrixStoreKHR);
    match inst.args.iter_mut().find(|operand| matches!(operand, Operand::MemoryAccess(_))) {
        Some(Operand::MemoryAccess(given)) => *given |= flag,
        _ => inst.args.extend(is_optional.then_some(Operand::MemoryAccess(flag))),
    }
}
