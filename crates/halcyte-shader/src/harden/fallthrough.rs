//! Mends the `switch` that Slang 2026.12 makes when a variable's value depends on whether a case was fallen into.
//!
//! It gives the case a block of its own for the assignments, and lets the case before it branch past that block. Two cases
//! then share code, which is not valid. Here the one before falls into that block, and a flag skips the assignments.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::spirv::{Block, Id, Inst, Module, Op, Operand};

pub(super) fn mend(module: &mut Module) {
    let mut flags = HashSet::new();
    for function in 0..module.functions.len() {
        let mut blocks = std::mem::take(&mut module.functions[function].blocks);
        let switches = blocks.iter().filter(|block| last(block).op == Op::Switch).map(|block| block.label);
        for switch in switches.collect::<Vec<_>>() {
            flags.extend(chain_cases(module, &mut blocks, switch));
        }
        module.functions[function].blocks = blocks;
    }
    let mut skipped: Option<(Id, Vec<Inst>)> = None;
    module.rewrite(|module, inst| {
        if let Some((is_direct, code)) = skipped.take_if(|_| inst.op == Op::Branch) {
            module.when(is_direct, |module| code.into_iter().for_each(|inst| module.push(inst)));
        } else if let Some((_, code)) = &mut skipped {
            return code.push(inst);
        }
        skipped = flags.contains(&inst.id).then(|| (inst.id, Vec::new()));
        module.push(inst);
    });
}

fn last(block: &Block) -> &Inst {
    &block.code[block.code.len() - 1]
}

fn merge(block: &Block) -> Option<&Inst> {
    block.code.iter().rev().nth(1).filter(|inst| matches!(inst.op, Op::SelectionMerge | Op::LoopMerge))
}

fn branch(target: Id) -> Inst {
    Inst::new(Op::Branch, 0, 0, vec![Operand::IdRef(target)])
}

/// Makes the cases that share code fall into one another. Gives the flag of each that is now fallen into.
fn chain_cases(module: &mut Module, blocks: &mut Vec<Block>, switch: Id) -> Vec<Id> {
    let position = |blocks: &[Block], label| blocks.iter().position(|block| block.label == label).unwrap_or(0);
    let start = position(blocks, switch);
    // A block comes after those that dominate it, so these are the ways out of the constructs around the cases.
    let exits: HashSet<_> = blocks[..=start].iter().filter_map(merge).flat_map(Inst::ids).collect();
    let targets: HashSet<_> = blocks[start + 1..].iter().flat_map(|block| last(block).ids()).collect();
    let cases: Vec<_> = last(&blocks[start]).ids().skip(1).collect();
    let mut stubs = BTreeMap::<_, Vec<_>>::new();
    for block in blocks.iter().filter(|block| cases.contains(&block.label) && !targets.contains(&block.label)) {
        let is_stub = last(block).op == Op::Branch && merge(block).is_none() && !exits.contains(&block.label);
        if is_stub && !exits.contains(&last(block).arg(0)) {
            stubs.entry(last(block).arg(0)).or_default().push(block.label);
        }
    }

    let mut flags = Vec::new();
    for (shared, mut chain) in stubs {
        let own = loop_body(blocks, shared);
        let enters = |block: &Block| last(block).ids().any(|id| id == shared) && !own.contains(&block.label);
        let others =
            || blocks.iter().enumerate().filter(|(_, block)| block.label != switch && !chain.contains(&block.label));
        if let Some((end, _)) = others().rfind(|(_, block)| enters(block)) {
            let label = module.fresh();
            let outside = |block: &&mut Block| !chain.contains(&block.label) && !own.contains(&block.label);
            let code = blocks[start + 1..].iter_mut().filter(outside).flat_map(|block| &mut block.code);
            let ids = code.flat_map(|inst| &mut inst.args).filter_map(Operand::id_ref_any_mut);
            ids.filter(|id| **id == shared).for_each(|id| *id = label);
            blocks.insert(end + 1, Block { label, code: vec![branch(shared)] });
            chain.insert(0, label);
        }
        for pair in chain.windows(2) {
            let [before, case] = [0, 1].map(|index| position(blocks, pair[index]));
            blocks[before].code.pop();
            blocks[before].code.push(branch(pair[1]));
            let bool = module.bool();
            let [yes, no] = [Op::ConstantTrue, Op::ConstantFalse].map(|op| module.global(op, bool, Vec::new()));
            let flag = Inst::new(Op::Phi, bool, module.fresh(), [yes, switch, no, pair[0]].map(Operand::IdRef).into());
            flags.push(flag.id);
            blocks[case].code.insert(0, flag);
        }
    }
    if !flags.is_empty() {
        order_cases(blocks, start, &exits);
    }
    flags
}

/// The blocks that can be reached from `start` without passing a block at which to `stop`.
fn reach(blocks: &[Block], start: Id, stop: impl Fn(Id) -> bool) -> HashSet<Id> {
    let by_label: HashMap<_, _> = blocks.iter().map(|block| (block.label, block)).collect();
    let (mut seen, mut open) = (HashSet::new(), vec![start]);
    while let Some(label) = open.pop() {
        if let Some(block) = by_label.get(&label).filter(|_| seen.insert(label) && (label == start || !stop(label))) {
            open.extend(last(block).ids());
        }
    }
    seen
}

/// The blocks of the loop that starts at `header`, if one does.
fn loop_body(blocks: &[Block], header: Id) -> HashSet<Id> {
    let merge = blocks.iter().find(|block| block.label == header).and_then(merge);
    let end = merge.filter(|merge| merge.op == Op::LoopMerge).map(|merge| merge.arg(0));
    end.map_or_else(HashSet::new, |end| reach(blocks, header, |label| label == end))
}

/// Lists each case just before the one that it falls into, as SPIR-V demands.
fn order_cases(blocks: &mut [Block], switch: usize, exits: &HashSet<Id>) {
    let cases: Vec<_> = last(&blocks[switch]).ids().skip(1).filter(|case| !exits.contains(case)).collect();
    let falls_into = |&case: &Id| {
        let reached = reach(blocks, case, |label| exits.contains(&label) || cases.contains(&label));
        Some((case, *cases.iter().find(|&other| *other != case && reached.contains(other))?))
    };
    let next: HashMap<_, _> = cases.iter().filter_map(falls_into).collect();
    let Some(inst) = blocks[switch].code.last_mut() else { return };
    inst.args[2..].as_chunks_mut().0.sort_by_key(|[_, case]| {
        let chain = std::iter::successors(case.id_ref_any(), |case| next.get(case).copied());
        let chain: Vec<_> = chain.take(cases.len() + 1).collect();
        (chain.last().copied(), std::cmp::Reverse(chain.len()))
    });
}
