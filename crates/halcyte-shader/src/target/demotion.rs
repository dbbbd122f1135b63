//! Keeps track of `discard` in the shader itself, for Apple's GPUs.
//!
//! A discarded fragment runs on as a helper. Metal's specification drops its writes from then on, but those GPUs make them
//! all the same, and do not call it a helper.

use crate::spirv::{BuiltIn, Module, Op, StorageClass};

pub(super) fn track(module: &mut Module) {
    if !module.code().any(|inst| inst.op == Op::DemoteToHelperInvocation) {
        return;
    }
    let (uint, one) = (module.words(1), module.uint(1));
    let discarded = module.variable(StorageClass::Private, uint);
    module.initialize(discarded);
    let test = |module: &mut Module, op| {
        let flag = module.load(discarded);
        module.compare_to(op, flag, 0)
    };
    module.rewrite(|module, inst| {
        let in_buffer = || module.class_of(inst.arg(0)) == Some(StorageClass::PhysicalStorageBuffer);
        let writes = inst.op == Op::ImageWrite || inst.is_atomic() || (inst.op == Op::Store && in_buffer());
        let asks = inst.op == Op::IsHelperInvocationEXT
            || (inst.op == Op::Load && module.built_in(inst.arg(0)) == Some(BuiltIn::HelperInvocation));
        if writes {
            let is_alive = test(module, Op::IEqual);
            module.guard(is_alive, vec![inst]);
        } else if asks {
            let (id, was_helper, is_discarded) = (inst.id, module.push_copy(inst), test(module, Op::INotEqual));
            let is_helper = module.binary(Op::LogicalOr, was_helper, is_discarded);
            module.alias(id, is_helper);
        } else {
            if inst.op == Op::DemoteToHelperInvocation {
                module.effect(Op::Store, &[discarded, one]);
            }
            module.push(inst);
        }
    });
}
