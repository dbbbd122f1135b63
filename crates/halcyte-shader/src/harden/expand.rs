//! Writes some instructions in simpler ones, so that no later pass and no target need know them.

use rspirv::spirv::MemorySemantics;

use crate::spirv::{Capability, Glsl, Id, Inst, Module, Op, StorageClass};

pub(super) fn run(module: &mut Module) {
    module.capabilities.remove(&Capability::SparseResidency);
    relax_atomics(module);
    module.rewrite(|module, mut inst| {
        let (a, b) = (inst.arg(0), inst.arg(1));
        let value = match (inst.op, module.glsl(&inst)) {
            (Op::CopyMemory, _) => {
                let value = module.load(b);
                return module.effect(Op::Store, &[a, value]);
            }
            (
                Op::ImageSampleProjImplicitLod
                | Op::ImageSampleProjExplicitLod
                | Op::ImageSampleProjDrefImplicitLod
                | Op::ImageSampleProjDrefExplicitLod,
                _,
            ) => {
                project(module, &mut inst);
                return module.push(inst);
            }
            // Here it takes the texture as a value, as every other access does.
            (Op::ImageTexelPointer, _) if module.class_of(a).is_some() => {
                inst.set(0, module.load(a));
                return module.push(inst);
            }
            // No texture is sparse, so every texel is resident.
            (Op::ImageSparseTexelsResident, _) => module.global(Op::ConstantTrue, inst.ty, Vec::new()),
            (op, _) if without_residency(op) != op => {
                let (pair, code) = (inst.ty, module.null(module.part(inst.ty, 0)));
                let texel = module.op_with(without_residency(op), module.part(pair, 1), inst.args);
                module.op(Op::CompositeConstruct, pair, &[code, texel])
            }
            // Its sign is the divisor's.
            (Op::SMod, _) => {
                let rest = module.op(Op::SRem, inst.ty, &[a, b]);
                let signs = module.binary(Op::BitwiseXor, rest, b);
                let (differ, is_inexact) =
                    (module.compare_to(Op::SLessThan, signs, 0), module.compare_to(Op::INotEqual, rest, 0));
                let (wraps, wrapped) =
                    (module.binary(Op::LogicalAnd, differ, is_inexact), module.binary(Op::IAdd, rest, b));
                module.select(wraps, wrapped, rest)
            }
            (Op::OuterProduct, _) => {
                let count = module.count(inst.ty);
                let column = |index| {
                    let factor = module.extract(b, index);
                    module.binary(Op::VectorTimesScalar, a, factor)
                };
                let columns: Vec<_> = (0..count).map(column).collect();
                module.op(Op::CompositeConstruct, inst.ty, &columns)
            }
            (Op::IAddCarry | Op::ISubBorrow, _) => {
                let adds = inst.op == Op::IAddCarry;
                let result = module.binary(if adds { Op::IAdd } else { Op::ISub }, a, b);
                let wrapped =
                    if adds { module.compare(Op::ULessThan, result, a) } else { module.compare(Op::ULessThan, a, b) };
                let [one, zero] = [1, 0].map(|bits| module.constant(module.type_of(a), bits));
                let carry = module.select(wrapped, one, zero);
                module.op(Op::CompositeConstruct, inst.ty, &[result, carry])
            }
            (Op::UMulExtended | Op::SMulExtended, _) => {
                let halves = [module.binary(Op::IMul, a, b), high_product(module, a, b, inst.op == Op::SMulExtended)];
                module.op(Op::CompositeConstruct, inst.ty, &halves)
            }
            (_, Some(Glsl::MatrixInverse)) => inverse(module, inst.arg(2)),
            _ => return module.push(inst),
        };
        module.alias(inst.id, value);
    });
}

/// Turns the order of each atomic into fences around it, since Direct3D and Metal have only relaxed ones.
fn relax_atomics(module: &mut Module) {
    use MemorySemantics as S;
    module.rewrite(|module, mut inst| {
        let bits = inst.is_atomic().then(|| module.value(inst.arg(2))).flatten();
        let given = S::from_bits_retain(bits.unwrap_or(0));
        let has = |order| given.intersects(order | S::ACQUIRE_RELEASE | S::SEQUENTIALLY_CONSISTENT);
        let (releases, acquires) =
            (has(S::RELEASE) && inst.op != Op::AtomicLoad, has(S::ACQUIRE) && inst.op != Op::AtomicStore);
        if !has(S::RELEASE | S::ACQUIRE) {
            return module.push(inst);
        }
        let is_shared = module.class_of(inst.arg(0)) == Some(StorageClass::Workgroup);
        let memory = (given & (S::UNIFORM_MEMORY | S::WORKGROUP_MEMORY | S::IMAGE_MEMORY))
            | if is_shared { S::WORKGROUP_MEMORY } else { S::UNIFORM_MEMORY };
        let (scope, relaxed) = (inst.arg(1), module.uint(0));
        let fence = |module: &mut Module, order: S| {
            let semantics = module.uint((order | memory).bits());
            module.effect(Op::MemoryBarrier, &[scope, semantics]);
        };
        (2..if inst.op == Op::AtomicCompareExchange { 4 } else { 3 }).for_each(|index| inst.set(index, relaxed));
        if releases {
            fence(module, S::RELEASE);
        }
        module.push(inst);
        if acquires {
            fence(module, S::ACQUIRE);
        }
    });
}

fn without_residency(op: Op) -> Op {
    use Op::*;
    match op {
        ImageSparseSampleImplicitLod => ImageSampleImplicitLod,
        ImageSparseSampleExplicitLod => ImageSampleExplicitLod,
        ImageSparseSampleDrefImplicitLod => ImageSampleDrefImplicitLod,
        ImageSparseSampleDrefExplicitLod => ImageSampleDrefExplicitLod,
        ImageSparseFetch => ImageFetch,
        ImageSparseGather => ImageGather,
        ImageSparseDrefGather => ImageDrefGather,
        ImageSparseRead => ImageRead,
        other => other,
    }
}

/// Divides the coordinates, and what is compared, by the coordinate that follows the texture's axes.
fn project(module: &mut Module, inst: &mut Inst) {
    let image = module.def(module.part(module.type_of(inst.arg(0)), 0));
    // The first three values of `Dim` are those of one, two and three axes.
    let (at, axes) = (inst.arg(1), image.arg(1).min(2) + 1);
    let (divisor, ty) = (module.extract(at, axes), module.scalar(module.type_of(at)));
    let quotient = |axis| {
        let lane = module.extract(at, axis);
        module.binary(Op::FDiv, lane, divisor)
    };
    let (lanes, vector): (Vec<_>, _) = ((0..axes).map(quotient).collect(), module.vector(ty, axes));
    inst.set(1, if axes == 1 { lanes[0] } else { module.op(Op::CompositeConstruct, vector, &lanes) });
    inst.op = Op::from_u32(inst.op as u32 - Op::ImageSampleProjImplicitLod as u32 + Op::ImageSampleImplicitLod as u32)
        .unwrap_or(inst.op);
    if inst.compares() {
        inst.set(2, module.binary(Op::FDiv, inst.arg(2), divisor));
    }
}

/// The upper half of a product, from the products of the halves of its factors.
fn high_product(module: &mut Module, a: Id, b: Id, signed: bool) -> Id {
    let half = u64::from(module.bits(module.type_of(a)) / 2);
    let split = |module: &mut Module, x: Id| {
        [module.immediate(Op::BitwiseAnd, x, (1 << half) - 1), module.immediate(Op::ShiftRightLogical, x, half)]
    };
    let multiply_add = |module: &mut Module, x: Id, y: Id, term: Id| {
        let product = module.binary(Op::IMul, x, y);
        module.binary(Op::IAdd, product, term)
    };
    let ([a0, a1], [b0, b1]) = (split(module, a), split(module, b));
    let lowest = module.binary(Op::IMul, a0, b0);
    let [_, carry] = split(module, lowest);
    let first = multiply_add(module, a1, b0, carry);
    let [middle, carry] = split(module, first);
    let second = multiply_add(module, a0, b1, middle);
    let ([_, other_carry], highest) = (split(module, second), multiply_add(module, a1, b1, carry));
    let unsigned = module.binary(Op::IAdd, highest, other_carry);
    [(a, b), (b, a)].into_iter().filter(|_| signed).fold(unsigned, |high, (x, y)| {
        let sign = module.immediate(Op::ShiftRightArithmetic, x, 2 * half - 1);
        let excess = module.binary(Op::BitwiseAnd, sign, y);
        module.binary(Op::ISub, high, excess)
    })
}

/// The adjugate, over the determinant.
fn inverse(module: &mut Module, matrix: Id) -> Id {
    let (ty, size) = (module.type_of(matrix), module.count(module.type_of(matrix)));
    let column = |index| {
        let column = module.extract(matrix, index);
        (0..size).map(|row| module.extract(column, row)).collect()
    };
    let numbers: Vec<Vec<_>> = (0..size).map(column).collect();
    let whole = determinant(module, &numbers);
    let mut columns = Vec::new();
    for column in 0..size as usize {
        let entry = |row| {
            let cofactor = cofactor(module, &numbers, row, column);
            module.binary(Op::FDiv, cofactor, whole)
        };
        let entries: Vec<_> = (0..size as usize).map(entry).collect();
        columns.push(module.op(Op::CompositeConstruct, module.part(ty, 0), &entries));
    }
    module.op(Op::CompositeConstruct, ty, &columns)
}

fn determinant(module: &mut Module, columns: &[Vec<Id>]) -> Id {
    if let [only] = columns {
        return only[0];
    }
    let term = |row| {
        let cofactor = cofactor(module, columns, 0, row);
        module.binary(Op::FMul, columns[0][row], cofactor)
    };
    let terms: Vec<_> = (0..columns.len()).map(term).collect();
    terms[1..].iter().fold(terms[0], |sum, &term| module.binary(Op::FAdd, sum, term))
}

fn cofactor(module: &mut Module, columns: &[Vec<Id>], column: usize, row: usize) -> Id {
    let mut minor = columns.to_vec();
    minor.remove(column);
    minor.iter_mut().for_each(|numbers| _ = numbers.remove(row));
    let value = determinant(module, &minor);
    if (column + row).is_multiple_of(2) { value } else { module.op(Op::FNegate, module.type_of(value), &[value]) }
}
