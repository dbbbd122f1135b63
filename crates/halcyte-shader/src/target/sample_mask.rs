//! A pipeline's sample mask as an output of its fragment shader, for Metal, which has no such state.

use rspirv::spirv::ExecutionMode;

use crate::spirv::{BuiltIn, Decoration, Module, Op, Operand, StorageClass};

/// Leaves the samples that `mask` lacks out of the shader's coverage.
pub(super) fn apply(module: &mut Module, mask: u32) -> Result<(), &'static str> {
    if module.mode(ExecutionMode::EarlyFragmentTests).is_some() {
        return Err("a sample mask is an output of the shader here, which is too late for `earlydepthstencil`");
    }
    let mut outputs = module.variables(StorageClass::Output).into_iter();
    let own = outputs.find(|&output| module.built_in(output) == Some(BuiltIn::SampleMask));
    let output = own.unwrap_or_else(|| {
        let shape = [module.words(1), module.uint(1)].map(Operand::IdRef);
        let ty = module.declare(Op::TypeArray, 0, shape.into());
        let output = module.variable(StorageClass::Output, ty);
        module.decorate(output, Decoration::BuiltIn, Some(BuiltIn::SampleMask as u32));
        output
    });
    module.rewrite(|module, inst| {
        if inst.op == Op::Return {
            let word = module.chain_to(output, &[0]);
            let mut covered = module.constant(module.pointee(word), mask.into());
            if own.is_some() {
                let written = module.load(word);
                covered = module.binary(Op::BitwiseAnd, written, covered);
            }
            module.effect(Op::Store, &[word, covered]);
        }
        module.push(inst);
    });
    Ok(())
}
