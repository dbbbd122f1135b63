//! Mends the `switch` that Slang 2026.12 makes when a variable's value depends on whether a case was fallen into.
//!
//! It gives the case a block of its own for the assignments, and lets the case before it branch past that block. Two cases
//! then share code, which is not valid. Here the one before falls into that block, and a flag skips the assignments.

use std::collections::{HashMap, HashSet};

use crate::spirv::{Id, Module, Op, StorageClass};

pub(super) fn mend(module: &mut Module) {
    let blocks: Vec<_> = module.functions.iter().flat_map(|function| &function.blocks).collect();
    let (mut switches, mut structural, mut sources) = (HashMap::new(), HashSet::new(), HashMap::<_, Vec<_>>::new());
    for block in &blocks {
        for inst in &block.code {
            match inst.op {
                Op::Switch => switches.extend(inst.ids().skip(1).map(|case| (case, block.label))),
                Op::SelectionMerge => structural.extend(inst.ids()),
                Op::LoopMerge => structural.extend(inst.ids().chain([block.label])),
                Op::Branch => sources.entry(inst.arg(0)).or_default().push(block.label),
                _ => {}
            }
        }
    }
    // Each block that is to fall into a case, with that case.
    let mut falls = HashMap::new();
    for (shared, sources) in sources {
        let are_cases = sources[1..].iter().all(|source| switches.contains_key(source));
        if are_cases && !structural.contains(&shared) && !switches.contains_key(&shared) {
            falls.extend(sources.windows(2).map(|pair| (pair[0], pair[1])));
        }
    }
    if falls.is_empty() {
        return;
    }
    let labels: Vec<_> = blocks.iter().map(|block| block.label).collect();
    let fallen_into: HashSet<Id> = falls.values().copied().collect();
    let (mut labels, mut skipped) = (labels.into_iter().peekable(), Vec::new());
    let mut flags: HashMap<Id, Id> = HashMap::new();
    module.rewrite(|module, mut inst| {
        let label = labels.peek().copied().unwrap_or(0);
        let ends_block = rspirv::grammar::reflect::is_block_terminator(inst.op);
        labels.next_if(|_| ends_block);
        let bool = module.bool();
        let mut flag = |module: &mut Module, case: Id| {
            *flags.entry(case).or_insert_with(|| module.variable(StorageClass::Function, bool))
        };
        if fallen_into.contains(&label) {
            if !ends_block {
                return skipped.push(inst);
            }
            let variable = flag(module, label);
            let is_direct = module.load(variable);
            module.when(is_direct, |module| skipped.drain(..).for_each(|inst| module.push(inst)));
        }
        let mut set = |module: &mut Module, case: Id, op: Op| {
            let operands = [flag(module, case), module.global(op, bool, Vec::new())];
            module.effect(Op::Store, &operands);
        };
        if inst.op == Op::SelectionMerge {
            let mut cases: Vec<_> = fallen_into.iter().filter(|case| switches[case] == label).collect();
            cases.sort();
            cases.into_iter().for_each(|&case| set(module, case, Op::ConstantTrue));
        } else if let Some(&case) = falls.get(&label).filter(|_| ends_block) {
            set(module, case, Op::ConstantFalse);
            inst.set(0, case);
        }
        module.push(inst);
    });
}
