//! What can run before what, and what has no effect, in a module whose functions have been inlined into one.

use std::collections::{HashMap, HashSet};

use super::{Block, Id, Inst, Module, Op, StorageClass};

/// The index of a block, and of an instruction in it.
type Position = (usize, usize);

/// The control flow graph, and the uses of each local variable.
pub(crate) struct Flow<'a> {
    module: &'a Module,
    blocks: &'a [Block],
    predecessors: HashMap<Id, Vec<usize>>,
    /// The instructions that take a pointer into a variable, other than to make another.
    uses: HashMap<Id, Vec<Position>>,
}

impl<'a> Flow<'a> {
    pub fn new(module: &'a Module) -> Self {
        let blocks = &module.functions[0].blocks;
        let mut flow = Self { module, blocks, predecessors: HashMap::new(), uses: HashMap::new() };
        for (index, block) in blocks.iter().enumerate() {
            for target in block.code.last().into_iter().flat_map(Inst::ids) {
                flow.predecessors.entry(target).or_default().push(index);
            }
            for (at, inst) in block.code.iter().enumerate().filter(|(_, inst)| !inst.is_chain()) {
                let roots = inst.ids().filter(|&id| module.class_of(id).is_some()).map(|id| module.root(id).0);
                roots.for_each(|root| flow.uses.entry(root).or_default().push((index, at)));
            }
        }
        flow
    }

    fn at(&self, (block, index): Position) -> &'a Inst {
        &self.blocks[block].code[index]
    }

    fn positions(&self, variable: Id) -> impl Iterator<Item = Position> {
        self.uses.get(&variable).into_iter().flatten().copied()
    }

    pub fn uses(&self, variable: Id) -> impl Iterator<Item = &'a Inst> {
        self.positions(variable).map(|position| self.at(position))
    }

    /// Whether every path to a read of `variable` passes an instruction that is `wanted`, and none that is `barred` after it.
    pub fn reads_follow(&self, variable: Id, wanted: impl Fn(&Inst) -> bool, barred: impl Fn(&Inst) -> bool) -> bool {
        let mut open: Vec<_> = self.positions(variable).filter(|&position| self.at(position).op != Op::Store).collect();
        let mut seen = HashSet::new();
        while let Some((block, end)) = open.pop() {
            match self.blocks[block].code[..end].iter().rfind(|inst| wanted(inst) || barred(inst)) {
                Some(found) if wanted(found) => continue,
                Some(_) => return false,
                None if block == 0 => return false,
                None => {}
            }
            let before = self.predecessors.get(&self.blocks[block].label).into_iter().flatten();
            open.extend(
                before.filter(|&&index| seen.insert(index)).map(|&index| (index, self.blocks[index].code.len())),
            );
        }
        true
    }

    /// Whether all of a variable is written before any of it is read.
    pub fn is_assigned(&self, variable: Id) -> bool {
        self.module.def(variable).args.len() > 1
            || self.reads_follow(variable, |inst| inst.op == Op::Store && inst.arg(0) == variable, |_| false)
    }
}

impl Module {
    /// Removes the instructions and local variables that nothing depends on.
    pub fn remove_dead_code(&mut self) {
        let local_target = |inst: &Inst| {
            let is_local = inst.op == Op::Store && self.class_of(inst.arg(0)) == Some(StorageClass::Function);
            is_local.then(|| self.root(inst.arg(0)).0).filter(|&root| self.def(root).op == Op::Variable)
        };
        let has_effect = |inst: &Inst| {
            inst.id == 0
                || inst.is_atomic()
                || matches!(inst.op, Op::RayQueryProceedKHR | Op::ReportIntersectionKHR)
                || self.is_print(inst)
        };
        let (mut stores, mut open) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        for inst in self.code() {
            match local_target(inst) {
                Some(variable) => stores.entry(variable).or_default().extend(inst.ids()),
                None if has_effect(inst) => open.extend(inst.ids().chain([inst.id])),
                None => {}
            }
        }
        let mut live = HashSet::new();
        while let Some(id) = open.pop() {
            if live.insert(id) {
                open.extend(self.def(id).ids().chain(stores.remove(&id).unwrap_or_default()));
            }
        }
        let mut functions = self.functions.clone();
        for function in &mut functions {
            function.variables.retain(|id| live.contains(id));
            for block in &mut function.blocks {
                block.code.retain(|inst| live.contains(&local_target(inst).unwrap_or(inst.id)));
            }
        }
        self.functions = functions;
    }
}
