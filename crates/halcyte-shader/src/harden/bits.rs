//! Lowers bit operations on integers of 8, 16 and 64 bits, since Vulkan has them for 32 bits alone.

use super::arithmetic::cut;
use crate::spirv::{Glsl, Id, Inst, Module, Op};

pub(super) fn lower(module: &mut Module) {
    module.rewrite(|module, inst| {
        let base = match inst.op {
            Op::BitCount | Op::BitReverse | Op::BitFieldInsert | Op::BitFieldSExtract | Op::BitFieldUExtract => {
                inst.arg(0)
            }
            _ if module.glsl(&inst) == Some(Glsl::FindILsb) => inst.arg(2),
            _ => return module.push(inst),
        };
        let value = match module.bits(module.type_of(base)) {
            8 | 16 => narrow(module, &inst, base),
            64 => wide(module, &inst, base),
            _ => return module.push(inst),
        };
        let value = match (module.bits(module.type_of(value)), module.bits(inst.ty)) {
            (from, to) if from == to => module.bitcast(inst.ty, value),
            (_, 64) => module.op(Op::SConvert, inst.ty, &[value]),
            _ => cut(module, inst.ty, value),
        };
        module.alias(inst.id, value);
    });
}

/// Does the operation on each integer as a word, which it is cut or zero-extended to.
fn on_words(module: &mut Module, inst: &Inst, base: Id) -> Id {
    let words = module.words(module.lanes(inst.ty));
    let word = module.op(Op::UConvert, words, &[base]);
    match inst.op {
        Op::ExtInst => module.extended(Glsl::FindILsb, words, &[word]),
        Op::BitFieldInsert => {
            let field = module.op(Op::UConvert, words, &[inst.arg(1)]);
            module.op(inst.op, words, &[word, field, inst.arg(2), inst.arg(3)])
        }
        _ => module.op(inst.op, words, &[vec![word], inst.args_from(1)].concat()),
    }
}

/// Gives the result in words.
fn narrow(module: &mut Module, inst: &Inst, base: Id) -> Id {
    let result = on_words(module, inst, base);
    match inst.op {
        Op::BitReverse => module.immediate(Op::ShiftRightLogical, result, (32 - module.bits(inst.ty)).into()),
        _ => result,
    }
}

/// Gives a count or a position in words, and any other result in 64 bits.
fn wide(module: &mut Module, inst: &Inst, base: Id) -> Id {
    let long = module.unsigned(64);
    let longs = module.vector(long, module.lanes(inst.ty));
    let base = module.bitcast(longs, base);
    if !matches!(inst.op, Op::BitCount | Op::BitReverse | Op::ExtInst) {
        return wide_field(module, inst, base);
    }
    let upper = module.immediate(Op::ShiftRightLogical, base, 32);
    let [low, high] = [base, upper].map(|half| on_words(module, inst, half));
    match inst.op {
        Op::BitCount => module.binary(Op::IAdd, low, high),
        // The halves change places.
        Op::BitReverse => module.join(low, high),
        // A half with no bit set gives all ones.
        _ => {
            let high = module.immediate(Op::BitwiseOr, high, 32);
            module.min(low, high)
        }
    }
}

/// Inserts or extracts by shifts. Only an empty field needs one by 64, which is undefined.
fn wide_field(module: &mut Module, inst: &Inst, base: Id) -> Id {
    let (longs, inserts) = (module.type_of(base), inst.op == Op::BitFieldInsert);
    let [offset, count] = [1, 2].map(|index| {
        let word = module.word_of(inst.arg(index + usize::from(inserts)));
        let long = module.op(Op::UConvert, module.scalar(longs), &[word]);
        match module.lanes(longs) {
            1 => long,
            lanes => module.op(Op::CompositeConstruct, longs, &vec![long; lanes as usize]),
        }
    });
    let shift = |module: &mut Module, op, value, by| {
        let by = module.immediate(Op::BitwiseAnd, by, 63);
        module.binary(op, value, by)
    };
    let (width, is_empty) = (module.constant(longs, 64), module.compare_to(Op::IEqual, count, 0));
    let others = module.binary(Op::ISub, width, count);
    if inserts {
        let (ones, field) = (module.constant(longs, u64::MAX), module.bitcast(longs, inst.arg(1)));
        let mask = shift(module, Op::ShiftRightLogical, ones, others);
        let [mask, field] = [mask, field].map(|value| shift(module, Op::ShiftLeftLogical, value, offset));
        let differing = module.binary(Op::BitwiseXor, base, field);
        let flipped = module.binary(Op::BitwiseAnd, differing, mask);
        let inserted = module.binary(Op::BitwiseXor, base, flipped);
        return module.select(is_empty, base, inserted);
    }
    let above = module.binary(Op::ISub, others, offset);
    let raised = shift(module, Op::ShiftLeftLogical, base, above);
    let down = if inst.op == Op::BitFieldSExtract { Op::ShiftRightArithmetic } else { Op::ShiftRightLogical };
    let (field, zero) = (shift(module, down, raised, others), module.null(longs));
    module.select(is_empty, zero, field)
}
