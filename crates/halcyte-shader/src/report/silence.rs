//! Takes the writes to the report out of finished SPIR-V, so that bundles need no second form for it.

use std::collections::HashSet;

use halcyte_hal::abi::REPORT_SLOT;

use crate::spirv::{Inst, Module, Op, StorageClass};

/// The code with no store or atomic whose address comes from the report's slot, unless it is not SPIR-V.
pub(crate) fn silenced(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut module = Module::parse(bytes).ok()?;
    let is_slot = |inst: &Inst| {
        let (table, path) = module.root(inst.id);
        module.class_of(table) == Some(StorageClass::StorageBuffer)
            && path.get(1).and_then(|&index| module.value(index)) == Some(REPORT_SLOT)
    };
    // Nothing that comes from the slot reaches the shader's own values, or crosses the back edge of a loop.
    let mut of_report = HashSet::new();
    for inst in module.code().filter(|inst| inst.id != 0) {
        if is_slot(inst) || inst.ids().any(|id| of_report.contains(&id)) {
            of_report.insert(inst.id);
        }
    }
    module.rewrite(|module, inst| {
        if !(inst.op == Op::Store || inst.is_atomic()) || !of_report.contains(&inst.arg(0)) {
            module.push(inst);
        } else if inst.id != 0 {
            let zero = module.uint(0);
            module.alias(inst.id, zero);
        }
    });
    module.remove_dead_code();
    Some(module.to_bytes(false))
}
