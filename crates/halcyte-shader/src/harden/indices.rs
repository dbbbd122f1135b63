//! Keeps every index inside its array, vector or matrix.

use super::ranges::Ranges;
use super::{Checks, debug};
use crate::report::FaultKind;
use crate::spirv::{Id, Inst, Module, Op, StorageClass, Ty};

/// Says whether any access is left unchecked.
pub(super) fn clamp(module: &mut Module, checks: Checks) -> bool {
    let (mut unchecked, mut ranges) = (false, Ranges::new(module));
    module.rewrite(|module, mut inst| {
        ranges.note(module, &inst);
        match inst.op {
            _ if inst.is_chain() => {
                let mut ty = module.pointee(inst.arg(0));
                for step in 1..inst.args.len() {
                    inst.set(step, inside(module, checks, &mut ranges, ty, inst.arg(step)));
                    ty = module.part_at(ty, &[inst.arg(step)]);
                }
            }
            Op::VectorExtractDynamic | Op::VectorInsertDynamic => {
                let last = inst.args.len() - 1;
                inst.set(last, inside(module, checks, &mut ranges, module.type_of(inst.arg(0)), inst.arg(last)));
            }
            Op::CooperativeMatrixLoadKHR | Op::CooperativeMatrixStoreKHR
                if checks.indices && module.class_of(inst.arg(0)) == Some(StorageClass::Workgroup) =>
            {
                match matrix_conditions(module, &ranges, &inst) {
                    Some(conditions) if conditions.is_empty() => {}
                    Some(conditions) => {
                        let fits = module.all_of(&conditions);
                        return module.guard(fits, vec![inst]);
                    }
                    None => unchecked = true,
                }
            }
            Op::CooperativeMatrixLoadTensorNV | Op::CooperativeMatrixStoreTensorNV => {
                unchecked |= module.class_of(inst.arg(0)) != Some(StorageClass::PhysicalStorageBuffer)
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
fn inside(module: &mut Module, checks: Checks, ranges: &mut Ranges, ty: Id, index: Id) -> Id {
    let Some(length) = length(module, ty) else { return index };
    if let (Some(index), Some(length)) = (module.value(index), module.value(length))
        && index < length
    {
        return module.uint(index);
    }
    let most = ranges.most(module, index);
    if module.value(length).is_some_and(|length| most < length) {
        let word = module.word_of(index);
        ranges.note(module, module.def(word));
        return word;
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

/// What must hold for all of a cooperative matrix to lie, aligned, in the array that it is loaded from or stored to.
/// What is known to hold is left out.
fn matrix_conditions(module: &mut Module, ranges: &Ranges, inst: &Inst) -> Option<Vec<Id>> {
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
    let number = module.size(matrix.arg(0));
    let is_inside = || {
        let [start, stride] = [start, stride].map(|count| u64::from(ranges.most(module, count)));
        let [lines, line, length] = [lines, line, length].map(|count| module.value(count).map(u64::from));
        let end =
            stride.checked_mul(lines?.checked_sub(1)?)?.checked_add(start + (line? * number).div_ceil(element))?;
        Some(end <= length?)
    };
    let is_inside = is_inside() == Some(true);
    let [lines, line, stride] = [lines, line, stride].map(|count| module.word_of(count));
    let bytes = module.immediate(Op::IMul, line, number);
    let mut conditions = Vec::new();
    if !is_load && module.value(stride).is_none_or(|stride| stride == 0) {
        conditions.push(module.compare_to(Op::INotEqual, stride, 0));
    }
    if !element.is_multiple_of(16) {
        // Vulkan asks for 16 bytes, or for a line's length if that is less.
        let (either, most) = (module.binary(Op::BitwiseOr, start, stride), module.uint(16));
        let (offsets, alignment) = (module.immediate(Op::IMul, either, element), module.min(bytes, most));
        let excess = module.binary(Op::UMod, offsets, alignment);
        conditions.push(module.compare_to(Op::IEqual, excess, 0));
    }
    if is_inside {
        return Some(conditions);
    }
    let rounded = module.immediate(Op::IAdd, bytes, element - 1);
    let line = module.immediate(Op::UDiv, rounded, element);
    let gaps = module.immediate(Op::ISub, lines, 1);
    let skipped = module.binary(Op::IMul, stride, gaps);
    let end = [start, line].into_iter().fold(skipped, |sum, term| module.binary(Op::IAdd, sum, term));
    conditions.extend([stride, end].map(|count| module.compare(Op::ULessThanEqual, count, length)));
    Some(conditions)
}
