//! Defines the results that SPIR-V leaves undefined, and on which drivers differ.

use super::Checks;
use crate::spirv::{Glsl, Id, Inst, Module, Op, Operand};

pub(super) fn define(module: &mut Module, checks: Checks) {
    module.rewrite(|module, mut inst| {
        // A cooperative matrix has no comparisons.
        if module.def(inst.ty).op == Op::TypeCooperativeMatrixKHR {
            module.push(inst);
            return;
        }
        match inst.op {
            _ if !checks.arithmetic => {}
            Op::SDiv | Op::SRem | Op::UDiv | Op::UMod => inst.set(1, divisor(module, &inst)),
            Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic => {
                inst.set(1, module.immediate(Op::BitwiseAnd, inst.arg(1), (module.bits(inst.ty) - 1).into()));
            }
            Op::BitFieldInsert => clamp_field(module, &mut inst, 2),
            Op::BitFieldSExtract | Op::BitFieldUExtract => clamp_field(module, &mut inst, 1),
            Op::ConvertFToS | Op::ConvertFToU => return saturate(module, inst),
            _ => {}
        }
        let (a, b) = (inst.arg(0), inst.arg(1));
        let value = match (inst.op, module.glsl(&inst)) {
            // Vulkan leaves the remainder of a negative number undefined, and NVIDIA takes it as unsigned.
            (Op::SRem, _) => {
                let quotient = module.op(Op::SDiv, inst.ty, &[a, b]);
                let whole = module.binary(Op::IMul, quotient, b);
                module.op(Op::ISub, inst.ty, &[a, whole])
            }
            (Op::SNegate | Op::Not, _) if module.bits(inst.ty) < 32 => in_words(module, &inst),
            (Op::ISub | Op::IMul, _)
                if module.bits(inst.ty) < 32 && inst.ids().any(|id| module.def(id).op.is_constant()) =>
            {
                in_words(module, &inst)
            }
            (Op::SNegate, _) => negate(module, inst.ty, a),
            (Op::ISub, _) if module.bits(inst.ty) == 32 && is_all(module, a, 0) => negate(module, inst.ty, b),
            (Op::IMul, _) if module.bits(inst.ty) == 32 && is_all(module, a, u32::MAX.into()) => {
                negate(module, inst.ty, b)
            }
            (Op::IMul, _) if module.bits(inst.ty) == 32 && is_all(module, b, u32::MAX.into()) => {
                negate(module, inst.ty, a)
            }
            (Op::ConvertFToS | Op::ConvertFToU, _) => to_integer(module, &inst),
            (_, Some(op @ (Glsl::SMin | Glsl::SMax))) => extremum(module, op, inst.ty, [inst.arg(2), inst.arg(3)]),
            // The lower bound may be above the upper.
            (_, Some(clamp @ (Glsl::SClamp | Glsl::UClamp))) => {
                let [max, min] =
                    if clamp == Glsl::SClamp { [Glsl::SMax, Glsl::SMin] } else { [Glsl::UMax, Glsl::UMin] };
                let raised = extremum(module, max, inst.ty, [inst.arg(2), inst.arg(3)]);
                extremum(module, min, inst.ty, [raised, inst.arg(4)])
            }
            // Slang 2026.12 takes this for `mad` of integers too.
            (_, Some(Glsl::Fma)) if !module.is_float(inst.ty) => {
                let product = module.binary(Op::IMul, inst.arg(2), inst.arg(3));
                module.binary(Op::IAdd, product, inst.arg(4))
            }
            (_, Some(Glsl::PackDouble2x32 | Glsl::UnpackDouble2x32)) => module.bitcast(inst.ty, inst.arg(2)),
            // Either neighbour would do for a half.
            (_, Some(Glsl::Round)) => module.extended(Glsl::RoundEven, inst.ty, &[inst.arg(2)]),
            // Their second result becomes a store like any other.
            (_, Some(split @ (Glsl::Modf | Glsl::Frexp))) => {
                let members = [inst.ty, module.pointee(inst.arg(3))].map(Operand::IdRef);
                let pair = module.declare(Op::TypeStruct, 0, members.into());
                let op = if split == Glsl::Modf { Glsl::ModfStruct } else { Glsl::FrexpStruct };
                let both = module.extended(op, pair, &[inst.arg(2)]);
                let second = module.extract(both, 1);
                module.effect(Op::Store, &[inst.arg(3), second]);
                module.extract(both, 0)
            }
            _ => return module.push(inst),
        };
        module.alias(inst.id, value);
    });
}

/// Computes it in 32 bits, and cuts the result. NVIDIA's driver 580 keeps the upper bits of a narrow number that it has
/// negated or inverted, however that is written, and they show once the number is widened or compared.
fn in_words(module: &mut Module, inst: &Inst) -> Id {
    let words = module.words(module.lanes(inst.ty));
    let operands: Vec<_> = inst.ids().map(|id| module.op(Op::SConvert, words, &[id])).collect();
    let result = module.op(inst.op, words, &operands);
    cut(module, inst.ty, result)
}

/// The low bits of a word, by way of a bit field, so that the driver cannot move the cut to the operands.
pub(super) fn cut(module: &mut Module, ty: Id, word: Id) -> Id {
    let field = [word, module.uint(0), module.uint(module.bits(ty))];
    let low = module.op(Op::BitFieldSExtract, module.type_of(word), &field);
    module.op(Op::SConvert, ty, &[low])
}

/// The `min` or `max` of two integers. Narrow signed ones are compared as words: to compare one of 16 bits with zero,
/// NVIDIA's driver 580 looks at upper bits that are no part of it.
fn extremum(module: &mut Module, op: Glsl, ty: Id, operands: [Id; 2]) -> Id {
    if module.bits(ty) >= 32 || matches!(op, Glsl::UMin | Glsl::UMax) {
        return module.extended(op, ty, &operands);
    }
    let words = module.words(module.lanes(ty));
    let operands = operands.map(|id| module.op(Op::SConvert, words, &[id]));
    let result = module.extended(op, words, &operands);
    cut(module, ty, result)
}

/// Negates an integer in a way that neither the optimiser nor a driver takes for a negation.
///
/// The optimiser would move it into a constant divisor, which is wrong if that is unsigned or the lowest. NVIDIA's driver
/// 580 would lose it where it makes one instruction of `max(max(a, -b), c)`.
fn negate(module: &mut Module, ty: Id, x: Id) -> Id {
    let inverted = module.op(Op::Not, ty, &[x]);
    let negated = module.immediate(Op::IAdd, inverted, 1);
    if module.bits(ty) != 32 {
        return negated;
    }
    // This changes nothing, since a number is odd if its negation is.
    let odd = module.immediate(Op::BitwiseAnd, x, 1);
    module.binary(Op::BitwiseOr, negated, odd)
}

/// Whether it is a constant with these bits in every lane.
fn is_all(module: &Module, id: Id, bits: u64) -> bool {
    match module.def(id) {
        def @ Inst { op: Op::ConstantComposite | Op::CompositeConstruct, .. } => {
            def.ids().all(|part| is_all(module, part, bits))
        }
        _ => module.bits_of(id) == Some(bits),
    }
}

/// Converts a float to 64 bits a word at a time. Where only the low word is used, NVIDIA's driver 580 would convert to
/// 32 bits instead, which saturates.
fn to_integer(module: &mut Module, inst: &Inst) -> Id {
    let (x, lanes) = (inst.arg(0), module.lanes(inst.ty));
    let float = module.type_of(x);
    let [word, fraction] = match (module.bits(float), module.bits(inst.ty)) {
        (32, 64) => [32, -32].map(|power| 2f32.powi(power).to_bits().into()),
        (64, 64) => [32, -32].map(|power| 2f64.powi(power).to_bits()),
        _ => return module.push_copy(inst.clone()),
    };
    // Each step is exact.
    let (words, size) = (module.words(lanes), module.extended(Glsl::FAbs, float, &[x]));
    let scaled = module.immediate(Op::FMul, size, fraction);
    let high = module.op(Op::ConvertFToU, words, &[scaled]);
    let whole = module.op(Op::ConvertUToF, float, &[high]);
    let taken = module.immediate(Op::FMul, whole, word);
    let rest = module.binary(Op::FSub, size, taken);
    let low = module.op(Op::ConvertFToU, words, &[rest]);

    let mut value = module.join(high, low);
    if inst.op == Op::ConvertFToS {
        let (is_negative, zero) = (module.compare_to(Op::FOrdLessThan, x, 0), module.null(module.type_of(value)));
        let negated = module.binary(Op::ISub, zero, value);
        value = module.select(is_negative, negated, value);
    }
    module.bitcast(inst.ty, value)
}

/// One, where the division would be by zero or would overflow.
fn divisor(module: &mut Module, division: &Inst) -> Id {
    let (a, b, bits) = (division.arg(0), division.arg(1), module.bits(division.ty));
    if module.bits_of(b).is_some_and(|b| b != 0 && b >> (bits - 1) == 0) {
        return b;
    }
    let one = module.constant(module.type_of(b), 1);
    if matches!(division.op, Op::UDiv | Op::UMod) {
        return module.extended(Glsl::UMax, module.type_of(b), &[b, one]);
    }
    let (lowest, minus_one) = (module.compare_to(Op::IEqual, a, 1 << (bits - 1)), module.compare_to(Op::IEqual, b, !0));
    let (overflows, zero) = (module.binary(Op::LogicalAnd, lowest, minus_one), module.compare_to(Op::IEqual, b, 0));
    let undefined = module.binary(Op::LogicalOr, overflows, zero);
    module.select(undefined, one, b)
}

/// Cuts the offset, which is operand `first`, and the count that follows it, to the bits that exist.
fn clamp_field(module: &mut Module, inst: &mut Inst, first: usize) {
    let [offset, count] = [first, first + 1].map(|index| module.word_of(inst.arg(index)));
    let width = module.uint(module.bits(inst.ty));
    let offset = module.min(offset, width);
    let room = module.binary(Op::ISub, width, offset);
    inst.set(first, offset);
    inst.set(first + 1, module.min(count, room));
}

/// A float that does not fit gives the nearest integer that does, and NaN gives zero.
fn saturate(module: &mut Module, inst: Inst) {
    let (id, ty, x, signed) = (inst.id, inst.ty, inst.arg(0), inst.op == Op::ConvertFToS);
    let (float_bits, magnitude) = (module.bits(module.type_of(x)), module.bits(ty) - u32::from(signed));
    let (fraction, bias) = match float_bits {
        16 => (10, 15),
        32 => (23, 127),
        _ => (52, 1023),
    };
    // Two to the power of `magnitude`, or else infinity.
    let limit = u64::from((bias + magnitude).min(2 * bias + 1)) << fraction;
    let (converted, zero) = (to_integer(module, &inst), module.null(ty));
    let highest = module.constant(ty, u64::MAX >> (64 - magnitude));
    let too_high = module.compare_to(Op::FOrdGreaterThanEqual, x, limit);
    let mut value = module.select(too_high, highest, converted);
    let counts = if signed {
        let too_low = module.compare_to(Op::FOrdLessThanEqual, x, limit | 1 << (float_bits - 1));
        let lowest = module.constant(ty, 1 << magnitude);
        value = module.select(too_low, lowest, value);
        module.compare(Op::FOrdEqual, x, x)
    } else {
        module.compare_to(Op::FOrdGreaterThan, x, 0)
    };
    let value = module.select(counts, value, zero);
    module.alias(id, value);
}
