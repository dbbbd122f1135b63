//! Keeps every index inside its array, vector or matrix.

use super::{Checks, debug};
use crate::report::FaultKind;
use crate::spirv::{Id, Inst, Module, Op, StorageClass, Ty};

/// Says whether any access is left unchecked.
pub(super) fn clamp(module: &mut Module, checks: Checks) -> bool {
    let mut unchecked = false;
    module.rewrite(|module, mut inst| {
        match inst.op {
            _ if inst.is_chain() => {
                let mut ty = module.pointee(inst.arg(0));
                for step in 1..inst.args.len() {
                    inst.set(step, inside(module, checks, ty, inst.arg(step)));
                    ty = module.part_at(ty, &[inst.arg(step)]);
                }
            }
            Op::VectorExtractDynamic | Op::VectorInsertDynamic => {
                let last = inst.args.len() - 1;
                inst.set(last, inside(module, checks, module.type_of(inst.arg(0)), inst.arg(last)));
            }
            Op::CooperativeMatrixLoadKHR | Op::CooperativeMatrixStoreKHR
                if checks.indices && module.class_of(inst.arg(0)) == Some(StorageClass::Workgroup) =>
            {
                match holds_matrix(module, &inst) {
                    Some(fits) => return module.guard(fits, vec![inst]),
                    None => unchecked = true,
                }
            }
            // This is arithmetic on the address of a local or of `groupshared` memory.
            Op::PtrAccessChain => unchecked |= module.class_of(inst.id) != Some(StorageClass::PhysicalStorageBuffer),
            _ => {}
        }
        module.push(inst);
    });
    unchecked
}

/// How many parts a type has, as a `uint`.
fn length(module: &mut Module, ty: Id) -> Option<Id> {
    let uint = module.words(1);
    match module.ty(ty) {
        Ty::Array(_, length) if module.value(length).is_none() => Some(module.word_of(length)),
        Ty::Array(..) | Ty::Vector(..) | Ty::Matrix(..) => Some(module.uint(module.count(ty))),
        _ if module.def(ty).op == Op::TypeCooperativeMatrixKHR => {
            Some(module.op(Op::CooperativeMatrixLengthKHR, uint, &[ty]))
        }
        _ => None,
    }
}

/// The index as a `uint`, or the last one if it is outside `ty`. SPIR-V itself would take a `uint8_t` as signed.
fn inside(module: &mut Module, checks: Checks, ty: Id, index: Id) -> Id {
    let Some(length) = length(module, ty) else { return index };
    if let (Some(index), Some(length)) = (module.value(index), module.value(length))
        && index < length
    {
        return module.uint(index);
    }
    let wide = module.bits(module.type_of(index)) == 64;
    let most = wide.then(|| module.constant(module.type_of(index), i32::MAX as u64));
    let index = most.map_or(index, |most| module.min(index, most));
    let index = module.word_of(index);
    if !checks.indices {
        return index;
    }
    let holds = module.compare(Op::ULessThan, index, length);
    debug::expect(module, checks, holds, FaultKind::Index, [index, length]);
    let last = match module.value(length) {
        Some(length) => module.uint(length - 1),
        None => module.immediate(Op::ISub, length, 1),
    };
    module.min(index, last)
}

/// Whether all of a cooperative matrix lies in the array that it is loaded from or stored to.
fn holds_matrix(module: &mut Module, inst: &Inst) -> Option<Id> {
    let is_load = inst.op == Op::CooperativeMatrixLoadKHR;
    let matrix = module.def(if is_load { inst.ty } else { module.type_of(inst.arg(1)) }).clone();
    let [layout, stride] = [0, 1].map(|index| inst.arg(index + if is_load { 1 } else { 2 }));
    let [rows, columns] = [2, 3].map(|index| matrix.arg(index));
    let [lines, line] = if module.value(layout)? == 0 { [rows, columns] } else { [columns, rows] };
    let (root, path) = module.root(inst.arg(0));
    let (&start, outer) = path.split_last()?;
    let array = module.part_at(module.pointee(root), outer);
    let (length, element) = (length(module, array)?, module.size(module.part(array, 0)));

    // The start and the stride count the array's elements, which may be wider than the matrix's.
    let [lines, line, stride] = [lines, line, stride].map(|count| module.word_of(count));
    let bytes = module.immediate(Op::IMul, line, module.size(matrix.arg(0)));
    let rounded = module.immediate(Op::IAdd, bytes, element - 1);
    let line = module.immediate(Op::UDiv, rounded, element);
    let gaps = module.immediate(Op::ISub, lines, 1);
    let skipped = module.binary(Op::IMul, stride, gaps);
    let end = [start, line].into_iter().fold(skipped, |sum, term| module.binary(Op::IAdd, sum, term));
    let fits = [stride, end].map(|count| module.compare(Op::ULessThanEqual, count, length));
    Some(module.all_of(&fits))
}
