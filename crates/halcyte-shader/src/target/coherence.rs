//! Makes plain accesses to spans and storage textures coherent, in a shader that passes data between workgroups.
//!
//! Each API lets a GPU keep those in a cache that other workgroups do not see, whatever fences there are, unless the
//! shader says otherwise. That may cost speed, so only a shader that needs it says so.

use rspirv::spirv::{ImageOperands, MemoryAccess, MemoryModel, MemorySemantics, Scope};

use crate::harden::COHERENT;
use crate::spirv::{Capability, Decoration, Id, Inst, Module, Op, Operand, StorageClass};

/// Whether its source says so, or it has both halves of a message between workgroups: an atomic on a buffer or a
/// texture, and a fence for the whole device.
pub(super) fn is_needed(module: &Module) -> bool {
    let is_wide_fence = |inst: &Inst| {
        inst.memory_scope().is_some_and(|at| {
            let [scope, semantics] = [at, at + 1].map(|index| module.value(inst.arg(index)).unwrap_or(0));
            [Scope::Device as u32, Scope::QueueFamily as u32].contains(&scope)
                && semantics & (MemorySemantics::UNIFORM_MEMORY | MemorySemantics::IMAGE_MEMORY).bits() != 0
        })
    };
    let signals = |inst: &Inst| {
        inst.is_atomic()
            && matches!(module.class_of(inst.arg(0)), Some(StorageClass::PhysicalStorageBuffer | StorageClass::Image))
    };
    module.extensions.contains(COHERENT) || (module.code().any(is_wide_fence) && module.code().any(signals))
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
    // Code that says `coherent` may have no fence for the whole device, so each access publishes or fetches by itself.
    let device = module.extensions.remove(COHERENT).then(|| module.uint(Scope::Device as u32));
    module.header[0].args[1] = Operand::MemoryModel(MemoryModel::Vulkan);
    // That model has operands in the place of this decoration, which some built-ins have.
    let mut volatile = module.variables(StorageClass::Input);
    volatile.retain(|&input| module.decoration(input, Decoration::Volatile).is_some());
    volatile.iter().for_each(|&input| module.undecorate(input, Decoration::Volatile));
    module.rewrite(|module, mut inst| {
        if let Some(at) = inst.memory_scope() {
            let semantics = publishing(MemorySemantics::from_bits_retain(module.value(inst.arg(at + 1)).unwrap_or(0)));
            inst.set(at + 1, module.uint(semantics.bits()));
        } else if matches!(inst.op, Op::ImageRead | Op::ImageWrite) {
            share_texel(&mut inst, device);
        } else if inst.op == Op::Load && volatile.contains(&module.root(inst.arg(0)).0) {
            add_access(&mut inst, MemoryAccess::VOLATILE);
        } else if let Some(Operand::IdRef(pointer)) = inst.args.first()
            && let Some(class @ (StorageClass::PhysicalStorageBuffer | StorageClass::Workgroup)) =
                module.class_of(*pointer)
        {
            share_memory(&mut inst, device.filter(|_| class != StorageClass::Workgroup));
        }
        module.push(inst);
    });
}

/// Lets fences order a read or a write of a texel. With a `scope`, it needs none to reach that far.
fn share_texel(inst: &mut Inst, scope: Option<Id>) {
    use ImageOperands as I;
    let (at, flag) = if inst.op == Op::ImageRead { (2, I::MAKE_TEXEL_VISIBLE) } else { (3, I::MAKE_TEXEL_AVAILABLE) };
    let given = I::from_bits_retain(inst.arg(at));
    let scope = scope.filter(|_| !given.contains(flag));
    let operands = Operand::ImageOperands(given | I::NON_PRIVATE_TEXEL | scope.map_or(I::NONE, |_| flag));
    inst.args.splice(at..inst.args.len().min(at + 1), [operands]);
    inst.args.extend(scope.map(Operand::IdScope));
}

/// The same, for an access through a pointer.
fn share_memory(inst: &mut Inst, scope: Option<Id>) {
    let flag = match inst.op {
        Op::Load | Op::CooperativeMatrixLoadKHR => Some(MemoryAccess::MAKE_POINTER_VISIBLE),
        Op::Store | Op::CooperativeMatrixStoreKHR => Some(MemoryAccess::MAKE_POINTER_AVAILABLE),
        _ => None,
    };
    add_access(inst, MemoryAccess::NON_PRIVATE_POINTER);
    if let Some((flag, scope)) = flag.filter(|&flag| !inst.accesses_with(flag)).zip(scope) {
        add_access(inst, flag);
        inst.args.push(Operand::IdScope(scope));
    }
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
