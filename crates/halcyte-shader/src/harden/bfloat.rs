//! `BFloat16` on every device: it is the upper half of a `float`, and is held as a 16-bit integer.
//!
//! Only a shader with cooperative matrices of it keeps the type, since those need it.

use crate::spirv::{Capability, Id, Inst, Module, Op, Operand};

pub(super) fn lower(module: &mut Module) {
    let Some(bfloat) = module.all(Op::TypeFloat).into_iter().map(|def| def.id).find(|&ty| module.is_bfloat(ty)) else {
        return;
    };
    let native = module.all(Op::TypeCooperativeMatrixKHR).iter().any(|matrix| matrix.arg(0) == bfloat);
    module.rewrite(|module, mut inst| {
        let (takes, gives) = (module.is_bfloat(module.type_of(inst.arg(0))), module.is_bfloat(inst.ty));
        let converts =
            matches!(inst.op, Op::FConvert | Op::ConvertFToS | Op::ConvertFToU | Op::ConvertSToF | Op::ConvertUToF);
        if !(takes || gives) || !(converts || inst.op == Op::Dot) {
            return module.push(inst);
        }
        // Everything goes by way of `float`.
        let (id, ty) = (inst.id, inst.ty);
        for index in (0..inst.args.len()).filter(|_| takes) {
            inst.set(index, widen(module, inst.arg(index), native));
        }
        inst.ty = if gives { floats(module, ty) } else { ty };
        let is_done = inst.op == Op::FConvert && module.type_of(inst.arg(0)) == inst.ty;
        let value = if is_done { inst.arg(0) } else { module.push_copy(inst) };
        let value = if gives { narrow(module, ty, value, native) } else { value };
        module.alias(id, value);
    });
    module.capabilities.remove(&Capability::BFloat16DotProductKHR);
    if native {
        module.capabilities.extend([Capability::BFloat16TypeKHR, Capability::BFloat16CooperativeMatrixKHR]);
        return;
    }
    module.capabilities.remove(&Capability::BFloat16TypeKHR);
    module.capabilities.remove(&Capability::BFloat16CooperativeMatrixKHR);
    module.extensions.remove("SPV_KHR_bfloat16");
    module.capabilities.insert(Capability::Int16);
    module.redefine_type(Inst::new(Op::TypeInt, 0, bfloat, [16, 0].map(Operand::LiteralBit32).into()));
    module.rewrite(|module, inst| match inst.op {
        Op::Bitcast if module.type_of(inst.arg(0)) == inst.ty => module.alias(inst.id, inst.arg(0)),
        _ => module.push(inst),
    });
}

/// As many floats as `ty` has numbers.
fn floats(module: &mut Module, ty: Id) -> Id {
    let float = module.float();
    module.vector(float, module.lanes(ty))
}

fn widen(module: &mut Module, value: Id, native: bool) -> Id {
    let (ty, words) = (floats(module, module.type_of(value)), module.words(module.lanes(module.type_of(value))));
    if native {
        return module.op(Op::FConvert, ty, &[value]);
    }
    let low = module.op(Op::UConvert, words, &[value]);
    let high = module.immediate(Op::ShiftLeftLogical, low, 16);
    module.bitcast(ty, high)
}

/// Rounds to the nearest, and a tie to the even one. A NaN stays one.
fn narrow(module: &mut Module, ty: Id, value: Id, native: bool) -> Id {
    if native {
        return module.op(Op::FConvert, ty, &[value]);
    }
    let words = module.words(module.lanes(ty));
    let bits = module.bitcast(words, value);
    let high = module.immediate(Op::ShiftRightLogical, bits, 16);
    let odd = module.immediate(Op::BitwiseAnd, high, 1);
    let half = module.immediate(Op::IAdd, odd, 0x7fff);
    let raised = module.binary(Op::IAdd, bits, half);
    let rounded = module.immediate(Op::ShiftRightLogical, raised, 16);
    let magnitude = module.immediate(Op::BitwiseAnd, bits, 0x7fff_ffff);
    let is_nan = module.compare_to(Op::UGreaterThan, magnitude, f32::INFINITY.to_bits().into());
    let quiet = module.immediate(Op::BitwiseOr, high, 0x40);
    let result = module.select(is_nan, quiet, rounded);
    module.op(Op::UConvert, ty, &[result])
}
