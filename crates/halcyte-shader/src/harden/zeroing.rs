//! Gives a value to whatever could be read before it is written.

use std::collections::HashSet;

use rspirv::spirv::{ExecutionMode, MemorySemantics, Scope};

use super::Checks;
use crate::spirv::{BuiltIn, Flow, Id, Inst, Module, Op, StorageClass, Ty};

/// Addresses and ray queries have no zero.
fn has_zero(module: &Module, ty: Id) -> bool {
    match module.ty(ty) {
        Ty::Array(element, _) => has_zero(module, element),
        Ty::Struct(members) => members.iter().all(|&member| has_zero(module, member)),
        Ty::Pointer(..) => false,
        Ty::Other => module.def(ty).op == Op::TypeCooperativeMatrixKHR,
        _ => true,
    }
}

pub(super) fn run(module: &mut Module, checks: Checks) {
    for undefined in module.all(Op::Undef) {
        if has_zero(module, undefined.ty) {
            module.define(Inst { op: Op::ConstantNull, ..undefined });
        }
    }
    if !checks.zeroing {
        return;
    }
    let flow = Flow::new(module);
    let locals = module.functions[0].variables.iter().filter(|&&variable| !flow.is_assigned(variable)).copied();
    let unset = |&variable: &Id| module.def(variable).args.len() == 1 && has_zero(module, module.pointee(variable));
    let unset: Vec<_> = locals.chain(module.variables(StorageClass::Private)).filter(unset).collect();
    unset.into_iter().for_each(|variable| module.initialize(variable));

    // A mesh shader only reads its payload.
    let is_task = module.code().any(|inst| inst.op == Op::EmitMeshTasksEXT);
    let used: HashSet<_> = module.code().flat_map(Inst::ids).collect();
    let mut shared = module.variables(StorageClass::Workgroup);
    shared.extend(module.variables(StorageClass::TaskPayloadWorkgroupEXT).into_iter().filter(|_| is_task));
    shared.retain(|variable| used.contains(variable));
    if !shared.is_empty() {
        module.prepend(|module| clear_shared(module, &shared));
    }
}

/// A step into an aggregate.
#[derive(Clone, Copy)]
enum Step {
    Member(u32),
    /// Each element of an array with this length, which is an id.
    Element(Id),
}

/// The paths to everything in a type that is no aggregate.
fn leaves(module: &Module, ty: Id, path: &[Step]) -> Vec<Vec<Step>> {
    let inside = |part, step| leaves(module, part, &[path, &[step]].concat());
    match module.ty(ty) {
        Ty::Array(element, length) => inside(element, Step::Element(length)),
        Ty::Struct(members) => {
            (0..).zip(members).flat_map(|(index, member)| inside(member, Step::Member(index))).collect()
        }
        _ => vec![path.into()],
    }
}

/// The threads of the workgroup share the work, and then wait for each other.
fn clear_shared(module: &mut Module, variables: &[Id]) {
    let product = |module: &mut Module, factors: Vec<Id>| {
        factors.into_iter().fold(module.uint(1), |product, factor| {
            match (module.value(product), module.value(factor)) {
                (Some(a), Some(b)) => module.uint(a.wrapping_mul(b)),
                _ => module.binary(Op::IMul, product, factor),
            }
        })
    };
    let sides = module.mode(ExecutionMode::LocalSizeId);
    let sides = sides.unwrap_or_else(|| module.workgroup_size().map(|side| module.uint(side)).into());
    let (thread, threads) = (module.read_input(BuiltIn::LocalInvocationIndex), product(module, sides));
    for &variable in variables {
        for path in leaves(module, module.pointee(variable), &[]) {
            let lengths =
                path.iter().filter_map(|step| if let Step::Element(length) = *step { Some(length) } else { None });
            let count = product(module, lengths.collect());
            let clear = |module: &mut Module, leaf| clear_leaf(module, variable, &path, leaf);
            // Drivers unroll a loop that every thread goes round a known number of times.
            let whole = module
                .value(count)
                .zip(module.value(threads))
                .map_or(0, |(count, threads)| count - count.checked_rem(threads).unwrap_or(count));
            let [zero, end] = [0, whole].map(|number| module.uint(number));
            if whole > 0 {
                module.repeat([zero, end, threads], |module, first| {
                    let leaf = module.binary(Op::IAdd, first, thread);
                    clear(module, leaf);
                });
            }
            if module.value(count) != Some(whole) {
                let start = module.binary(Op::IAdd, end, thread);
                module.repeat([start, count, threads], clear);
            }
        }
    }
    let semantics = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY;
    let operands = [Scope::Workgroup as u32, Scope::Workgroup as u32, semantics.bits()].map(|word| module.uint(word));
    module.effect(Op::ControlBarrier, &operands);
}

/// Zeroes the leaf with this number, among those at the end of `path`.
fn clear_leaf(module: &mut Module, variable: Id, path: &[Step], mut rest: Id) {
    let outermost = path.iter().position(|step| matches!(step, Step::Element(_)));
    let index = |(depth, &step): (usize, &Step)| match step {
        Step::Member(index) => module.uint(index),
        Step::Element(_) if Some(depth) == outermost => rest,
        Step::Element(length) => {
            let length = module.word_of(length);
            let index = module.binary(Op::UMod, rest, length);
            rest = module.binary(Op::UDiv, rest, length);
            index
        }
    };
    let mut indices: Vec<_> = path.iter().enumerate().rev().map(index).collect();
    indices.reverse();
    let pointer = module.chain(variable, &indices);
    let zero = module.zero(module.pointee(pointer));
    module.effect(Op::Store, &[pointer, zero]);
}
