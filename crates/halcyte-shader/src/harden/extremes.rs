//! Writes the atomic minimum and maximum of floats as atomics of integers, which every device has.

use crate::spirv::{Capability, Id, Inst, Module, Op, StorageClass};

/// No driver will see them. This comes before the optimiser, most of whose passes skip a module with that extension.
pub(super) fn undeclare(module: &mut Module) {
    module.capabilities.remove(&Capability::AtomicFloat32MinMaxEXT);
    module.extensions.remove("SPV_EXT_shader_atomic_float_min_max");
}

/// Their addresses have been checked.
///
/// The bits of a float with no sign are in the order of signed integers, and those of one with a sign in the reverse
/// order of unsigned ones. So one integer atomic does, and puts -0 below +0.
pub(super) fn lower(module: &mut Module) {
    module.rewrite(|module, inst| {
        if !matches!(inst.op, Op::AtomicFMinEXT | Op::AtomicFMaxEXT) {
            return module.push(inst);
        }
        let before = extreme(module, &inst);
        let before = module.bitcast(inst.ty, before);
        module.alias(inst.id, before);
    });
}

const INFINITY: u64 = 0x7f80_0000;
const SIGN: u64 = 1 << 31;

/// Gives the bits from before.
fn extreme(module: &mut Module, inst: &Inst) -> Id {
    let (is_min, [scope, relaxed]) = (inst.op == Op::AtomicFMinEXT, [1, 2].map(|index| inst.arg(index)));
    let (uint, int) = (module.words(1), module.global(Op::TypeInt, 0, vec![32_u32.into(), 1_u32.into()]));
    let [unsigned, signed] = [uint, int].map(|ty| {
        let pointer = module.pointer(StorageClass::PhysicalStorageBuffer, ty);
        module.bitcast(pointer, inst.arg(0))
    });

    // A NaN that is given becomes the one that loses to everything.
    let given = module.bitcast(uint, inst.arg(3));
    let size = module.immediate(Op::BitwiseAnd, given, SIGN - 1);
    let is_number = module.compare_to(Op::ULessThanEqual, size, INFINITY);
    let loser = module.constant(uint, if is_min { SIGN - 1 } else { u32::MAX.into() });
    let bits = module.select(is_number, given, loser);
    let has_sign = module.compare_to(Op::UGreaterThanEqual, bits, SIGN);
    let has_no_sign = module.compare_to(Op::ULessThan, bits, SIGN);
    let update = |module: &mut Module| {
        let [reversed, ordered] =
            if is_min { [Op::AtomicUMax, Op::AtomicSMin] } else { [Op::AtomicUMin, Op::AtomicSMax] };
        let before =
            module.choose(has_sign, bits, |module| module.op(reversed, uint, &[unsigned, scope, relaxed, bits]));
        module.choose(has_no_sign, before, |module| {
            let bits = module.bitcast(int, bits);
            let before = module.op(ordered, int, &[signed, scope, relaxed, bits]);
            module.bitcast(uint, before)
        })
    };
    let before = update(module);

    // In that order, a stored NaN of one sign beats every number. The first thread to find it replaces it.
    let turned = module.immediate(Op::BitwiseXor, before, if is_min { SIGN } else { 0 });
    let [is_nan, has_that_sign] =
        [(Op::UGreaterThan, INFINITY), (Op::ULessThan, SIGN)].map(|(op, bound)| module.compare_to(op, turned, bound));
    let is_stuck = module.all_of(&[is_number, is_nan, has_that_sign]);
    module.choose(is_stuck, before, |module| {
        let seen = module.op(Op::AtomicCompareExchange, uint, &[unsigned, scope, relaxed, relaxed, bits, before]);
        let came_late = module.compare(Op::INotEqual, seen, before);
        module.choose(came_late, before, update)
    })
}
