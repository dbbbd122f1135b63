//! Cuts a module down to one entry point, and inlines its functions where there is no optimiser to do so.

use std::collections::HashSet;

use super::{Id, Module, Op, Operand};

impl Module {
    /// Keeps the entry point whose `OpEntryPoint` is `index` in the header, and the functions that it calls.
    pub fn keep_entry(&mut self, index: usize) {
        let (main, mut positions) = (self.header[index].arg(1), 0..);
        self.header.retain(|inst| {
            positions.next() == Some(index)
                || inst.op == Op::MemoryModel
                || (inst.op != Op::EntryPoint && inst.arg(0) == main)
        });
        let (mut called, mut open) = (HashSet::new(), vec![main]);
        while let Some(id) = open.pop() {
            let function =
                self.functions.iter().find(|function| function.head[0].id == id).filter(|_| called.insert(id));
            let code = function.iter().flat_map(|function| &function.blocks).flat_map(|block| &block.code);
            open.extend(code.filter(|inst| inst.op == Op::FunctionCall).map(|inst| inst.arg(0)));
        }
        self.functions.retain(|function| called.contains(&function.head[0].id));
    }

    /// Each function comes after those that it calls. A call of one with several returns stays.
    #[cfg_attr(not(feature = "wgsl"), allow(dead_code))]
    pub fn inline_calls(&mut self) {
        self.rewrite(|module, call| {
            let is_called =
                |function: &&super::Function| call.op == Op::FunctionCall && function.head[0].id == call.arg(0);
            let returns = |function: &super::Function| {
                function
                    .blocks
                    .iter()
                    .flat_map(|block| &block.code)
                    .filter(|inst| matches!(inst.op, Op::Return | Op::ReturnValue))
                    .count()
            };
            let Some(callee) = module.functions.iter().find(is_called).filter(|callee| returns(callee) <= 1).cloned()
            else {
                return module.push(call);
            };
            let mut ids: std::collections::HashMap<Id, Id> =
                callee.head[1..].iter().map(|inst| inst.id).zip(call.args_from(1)).collect();
            for &variable in &callee.variables {
                let copy = module.variable(super::StorageClass::Function, module.pointee(variable));
                ids.insert(variable, copy);
                // A call in a loop starts afresh each time.
                if let Some(value) = module.def(variable).clone().ids().next() {
                    module.effect(Op::Store, &[copy, value]);
                }
            }
            for block in &callee.blocks {
                let own = block.code.iter().map(|inst| inst.id).filter(|&id| id != 0).chain([block.label]);
                ids.extend(own.map(|id| (id, module.fresh())));
            }
            let (after, mut result) = (module.fresh(), None);
            module.effect(Op::Branch, &[ids[&callee.blocks[0].label]]);
            for block in callee.blocks {
                module.start(ids[&block.label]);
                for mut inst in block.code {
                    let operands = inst.args.iter_mut().filter_map(Operand::id_ref_any_mut).chain([&mut inst.id]);
                    operands.for_each(|id| *id = *ids.get(id).unwrap_or(id));
                    module.cursor.line = inst.line;
                    if matches!(inst.op, Op::Return | Op::ReturnValue) {
                        result = inst.ids().next();
                        module.effect(Op::Branch, &[after]);
                    } else {
                        module.push(inst);
                    }
                }
            }
            module.start(after);
            let result = result.unwrap_or_else(|| module.declare(Op::Undef, call.ty, Vec::new()));
            module.alias(call.id, result);
        });
        self.functions.drain(..self.functions.len() - 1);
    }
}
