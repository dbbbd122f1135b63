//! Learns whether a source declares coherent memory, and makes its fences cover storage textures.
//!
//! Spans and handles pass through variables and functions, where no decoration can follow them. So all the memory of
//! such a shader is coherent. [`crate::target`] says so to each API.

use rspirv::spirv::{MemoryAccess, MemorySemantics};

use crate::spirv::{Decoration, Inst, Module, Operand, StorageClass};

/// An extension that only a hardened module has: its source declares coherent memory.
pub(crate) const COHERENT: &str = "halcyte_coherent";

/// Removes the decorations that say `coherent`, and tells whether those or the operands of an access did.
pub(super) fn take_declarations(module: &mut Module) -> bool {
    let is_decorated = std::cell::Cell::new(false);
    module.retain_notes(|note| {
        let says = note.args.contains(&Operand::Decoration(Decoration::Coherent));
        is_decorated.set(is_decorated.get() || says);
        !says
    });
    // This is what the word becomes under Vulkan's memory model.
    let is_shared = |inst: &Inst| {
        module.class_of(inst.arg(0)) == Some(StorageClass::StorageBuffer)
            && inst.accesses_with(MemoryAccess::NON_PRIVATE_POINTER)
    };
    is_decorated.get() || module.code().any(is_shared)
}

/// A fence that orders spans also orders storage textures, if the shader has any.
pub(super) fn widen_fences(module: &mut Module) {
    if module.uses_storage_textures() {
        module.widen_semantics(MemorySemantics::IMAGE_MEMORY, |old| old.contains(MemorySemantics::UNIFORM_MEMORY));
    }
}
