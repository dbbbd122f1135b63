//! Turns SPIR-V's structured branches back into `if`, `switch` and `while`.

use std::collections::HashMap;

use rspirv::spirv::LoopControl;

use super::Writer;
use crate::spirv::{Block, Id, Inst, Op, Operand, Refusal};

/// A statement whose body is being written. `end` is its merge block.
#[derive(Clone, Copy)]
pub(super) enum Construct {
    If {
        end: Id,
    },
    /// `is_left` says that something in it leaves the loop around it too.
    Switch {
        end: Id,
        is_left: bool,
    },
    Loop {
        start: Id,
        end: Id,
    },
}

type Blocks<'a> = HashMap<Id, &'a Block>;

impl Writer<'_> {
    pub(super) fn function(&mut self) -> Result<(), Refusal> {
        let function = &self.module.functions[0];
        function.variables.iter().for_each(|&variable| self.local(variable));
        for phi in self.module.code().filter(|inst| inst.op == Op::Phi) {
            let ty = self.ty(phi.ty);
            self.declare(&ty, &format!("next{}", phi.id));
        }
        let blocks: Blocks<'_> = function.blocks.iter().map(|block| (block.label, block)).collect();
        for inst in self.module.code() {
            let first_target = match inst.op {
                Op::Branch | Op::LoopMerge | Op::SelectionMerge => 0,
                Op::BranchConditional | Op::Switch => 1,
                _ => continue,
            };
            if !inst.ids().skip(first_target).all(|target| blocks.contains_key(&target)) {
                return self.module.refuse(inst.line, "a branch leads out of its function");
            }
        }
        self.region(&blocks, Some(function.blocks[0].label))
    }

    /// Writes blocks until one leaves the innermost construct.
    fn region(&mut self, blocks: &Blocks<'_>, mut next: Option<Id>) -> Result<(), Refusal> {
        while let Some(label) = next {
            let block = blocks[&label];
            let Some(merge) = block.code.iter().find(|inst| inst.op == Op::LoopMerge) else {
                next = self.block(blocks, block)?;
                continue;
            };
            // DXC fails on a loop that it is told to unroll and cannot, so that is left to its judgement.
            if self.is_hlsl() && merge.arg(2) & LoopControl::DONT_UNROLL.bits() != 0 {
                self.line("[loop]");
            }
            self.declare_flag(label);
            self.line("while (true) {");
            self.constructs.push(Construct::Loop { start: label, end: merge.arg(0) });
            let inside = self.block(blocks, block)?;
            self.region(blocks, inside)?;
            self.constructs.pop();
            self.line("}");
            next = Some(merge.arg(0));
        }
        Ok(())
    }

    /// The variable by which a `switch` tells that the loop at `start` is to end.
    fn declare_flag(&mut self, start: Id) {
        if self.known.insert(start, String::new()).is_none() {
            self.declare("bool", &format!("done{start}"));
        }
        self.line(format!("done{start} = false;"));
    }

    /// Writes one block, and gives the one that follows it in the text.
    fn block(&mut self, blocks: &Blocks<'_>, block: &Block) -> Result<Option<Id>, Refusal> {
        let Some((last, code)) = block.code.split_last() else { return Ok(None) };
        let mut merge = None;
        for inst in code {
            match inst.op {
                Op::Phi => self.assign(inst, format!("next{}", inst.id)),
                Op::SelectionMerge => merge = Some(inst.arg(0)),
                Op::LoopMerge => {}
                _ => self.operation(inst)?,
            }
        }
        match (last.op, merge) {
            (Op::Branch, _) => return Ok(self.jump(blocks, block.label, last.arg(0))),
            (Op::BranchConditional, _) => {
                let condition = self.value(last.arg(0));
                self.constructs.extend(merge.map(|end| Construct::If { end }));
                self.line(format!("if ({condition}) {{"));
                self.arm(blocks, block.label, last.arg(1))?;
                self.line("} else {");
                let empty = self.body.len();
                self.arm(blocks, block.label, last.arg(2))?;
                if self.body.len() == empty {
                    self.body.truncate(empty - " else {\n".len());
                    self.body.push('\n');
                    self.depth -= 1;
                } else {
                    self.line("}");
                }
                self.constructs.pop_if(|_| merge.is_some());
            }
            (Op::Switch, Some(end)) => self.switch(blocks, block.label, last, end)?,
            (Op::Return | Op::Unreachable | Op::Kill | Op::TerminateInvocation, _) => {
                if matches!(last.op, Op::Kill | Op::TerminateInvocation) {
                    self.line(self.pick("discard;", "discard_fragment();"));
                }
                self.epilogue.clone().into_iter().for_each(|line| self.line(line));
            }
            (op, _) => return self.lacks(last, format!("{op:?}")),
        }
        Ok(merge)
    }

    fn arm(&mut self, blocks: &Blocks<'_>, from: Id, to: Id) -> Result<(), Refusal> {
        let next = self.jump(blocks, from, to);
        self.region(blocks, next)
    }

    /// A case that falls through gets a copy of the next.
    fn switch(&mut self, blocks: &Blocks<'_>, from: Id, switch: &Inst, end: Id) -> Result<(), Refusal> {
        let (selector, bits) =
            (self.integer(switch.arg(0), false), self.module.bits(self.module.type_of(switch.arg(0))));
        let mut cases = vec![(switch.arg(1), "default: ".to_owned())];
        for (pair, target) in switch.args[2..].chunks(2).zip(switch.ids().skip(2)) {
            let label = match pair[0] {
                Operand::LiteralBit64(value) => format!("case {value}{}: ", self.pick("ull", "ul")),
                Operand::LiteralBit32(value) => format!("case {}u: ", value << (32 - bits) >> (32 - bits)),
                _ => continue,
            };
            match cases.iter_mut().find(|case| case.0 == target) {
                Some(case) => case.1.insert_str(0, &label),
                None => cases.push((target, label)),
            }
        }
        self.line(format!("switch ({selector}) {{"));
        self.constructs.push(Construct::Switch { end, is_left: false });
        for (target, labels) in cases {
            self.line(format!("{labels}{{"));
            self.arm(blocks, from, target)?;
            self.line("}");
        }
        self.line("}");
        if let Some(Construct::Switch { is_left: true, .. }) = self.constructs.pop()
            && let Some(Construct::Loop { start, .. }) =
                self.constructs.iter().rfind(|construct| matches!(construct, Construct::Loop { .. }))
        {
            self.line(format!("if (done{start}) break;"));
        }
        Ok(())
    }

    /// Takes a branch. It gives the target if that is to be written next.
    ///
    /// That includes a loop's continue target, which so gets a copy for each branch to it.
    fn jump(&mut self, blocks: &Blocks<'_>, from: Id, to: Id) -> Option<Id> {
        for phi in blocks[&to].code.iter().take_while(|inst| inst.op == Op::Phi) {
            let incoming = phi.args_from(0);
            let value = self.value(incoming.chunks(2).find(|pair| pair[1] == from)?[0]);
            self.line(format!("next{} = {value};", phi.id));
        }
        let is_target = |construct: &Construct| match *construct {
            Construct::If { end } | Construct::Switch { end, .. } => end == to,
            Construct::Loop { start, end } => start == to || end == to,
        };
        let Some(index) = self.constructs.iter().rposition(is_target) else { return Some(to) };
        match self.constructs[index] {
            Construct::If { .. } => {}
            Construct::Switch { .. } => self.line("break;"),
            Construct::Loop { start, .. } if start == to => self.line("continue;"),
            Construct::Loop { start, .. } => {
                let mut in_switch = false;
                for construct in &mut self.constructs[index..] {
                    if let Construct::Switch { is_left, .. } = construct {
                        (*is_left, in_switch) = (true, true);
                    }
                }
                self.line(if in_switch { format!("done{start} = true; break;") } else { "break;".into() });
            }
        }
        None
    }
}
