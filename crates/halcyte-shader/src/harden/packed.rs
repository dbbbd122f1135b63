//! Lets `f16tof32`, `f32tof16` and `unpack_u8u32` run on every device, as they do in HLSL.
//!
//! Slang writes them with types of 8 and 16 bits, which are features.

use crate::spirv::{Capability, Glsl, Id, Inst, Module, Op};

/// Computes them with 32-bit types alone.
pub(super) fn widen(module: &mut Module) {
    module.rewrite(|module, inst| match without_narrow_types(module, &inst) {
        Some(lanes) if lanes.len() == 1 => module.alias(inst.id, lanes[0]),
        Some(lanes) => {
            let vector = module.op(Op::CompositeConstruct, inst.ty, &lanes);
            module.alias(inst.id, vector);
        }
        None => module.push(inst),
    });
}

/// The lanes of a conversion to 32 bits, if it converts what was just cut from 32 bits.
fn without_narrow_types(module: &mut Module, inst: &Inst) -> Option<Vec<Id>> {
    if !matches!(inst.op, Op::FConvert | Op::UConvert | Op::SConvert) || module.bits(inst.ty) != 32 {
        return None;
    }
    let cast = Some(module.def(inst.arg(0)).clone()).filter(|cast| cast.op == Op::Bitcast)?;
    let (cut, scalar, lanes) = (module.def(cast.arg(0)).clone(), module.scalar(inst.ty), module.lanes(inst.ty));
    if (module.bits(cast.ty), lanes, module.bits(cut.ty)) == (8, 4, 32) {
        let extract = if inst.op == Op::SConvert { Op::BitFieldSExtract } else { Op::BitFieldUExtract };
        let (word, eight) = (module.bitcast(scalar, cut.id), module.uint(8));
        let offsets = [0, 8, 16, 24].map(|offset| module.uint(offset));
        return Some(offsets.map(|offset| module.op(extract, scalar, &[word, offset, eight])).into());
    }
    let unpacks = match (cut.op, inst.op) {
        (Op::UConvert, Op::FConvert) => true,
        (Op::FConvert, Op::UConvert) => false,
        _ => return None,
    };
    let wide = cut.arg(0);
    if [cast.ty, cut.ty, module.type_of(wide)].map(|ty| module.bits(ty)) != [16, 16, 32] {
        return None;
    }
    let float = if unpacks { scalar } else { module.scalar(module.type_of(wide)) };
    let (pair, uint, zero) = (module.vector(float, 2), module.words(1), module.null(float));
    let convert = |lane| {
        let value = if lanes == 1 { wide } else { module.extract(wide, lane) };
        if unpacks {
            let both = module.extended(Glsl::UnpackHalf2x16, pair, &[value]);
            return module.extract(both, 0);
        }
        let both = module.op(Op::CompositeConstruct, pair, &[value, zero]);
        let word = module.extended(Glsl::PackHalf2x16, uint, &[both]);
        module.bitcast(scalar, word)
    };
    Some((0..lanes).map(convert).collect())
}

/// Drops the capability of each narrow type that the optimiser has found no use for.
pub(super) fn drop_capabilities(module: &mut Module) {
    use Capability::{Float16, Int8, Int16};
    for (capability, op, bits) in [(Int8, Op::TypeInt, 8), (Int16, Op::TypeInt, 16), (Float16, Op::TypeFloat, 16)] {
        if module.all(op).iter().all(|ty| ty.arg(0) != bits) {
            module.capabilities.remove(&capability);
        }
    }
}
