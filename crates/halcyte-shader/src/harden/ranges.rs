//! The most that each 32-bit integer can be, read as unsigned, so that a check which cannot fail is left out.
//!
//! The clamp of an index costs more than its one instruction: it keeps a driver from folding the constant part of the
//! index into the load.

use std::collections::HashMap;

use rspirv::spirv::ExecutionMode;

use crate::spirv::{BuiltIn, Glsl, Id, Inst, Module, Op, Ty};

pub(super) struct Ranges {
    most: HashMap<Id, u32>,
    /// The size of a workgroup, unless a specialization constant can change it.
    workgroup: Option<Vec<u32>>,
}

impl Ranges {
    pub fn new(module: &Module) -> Self {
        let workgroup = match module.mode(ExecutionMode::LocalSizeId) {
            Some(ids) => ids.into_iter().map(|id| module.value(id)).collect(),
            None => module.mode(ExecutionMode::LocalSize),
        };
        Self { most: HashMap::new(), workgroup }
    }

    /// Takes in the next instruction. What comes round a loop has not been seen, and so counts as anything.
    pub fn note(&mut self, module: &Module, inst: &Inst) {
        if matches!(module.ty(inst.ty), Ty::Int { bits: 32, .. }) {
            self.most.extend(self.bound(module, inst).map(|most| (inst.id, most)));
        }
    }

    pub fn most(&self, module: &Module, id: Id) -> u32 {
        let constant = module.value(id).filter(|_| matches!(module.ty(module.type_of(id)), Ty::Int { bits: 32, .. }));
        constant.or_else(|| self.most.get(&id).copied()).unwrap_or(u32::MAX)
    }

    fn bound(&self, module: &Module, inst: &Inst) -> Option<u32> {
        let most = |index| self.most(module, inst.arg(index));
        let constant = module.value(inst.arg(1));
        match (inst.op, module.glsl(inst)) {
            (Op::Bitcast | Op::CopyObject, _) => Some(most(0)),
            (Op::IAdd, _) => most(0).checked_add(most(1)),
            (Op::IMul, _) => most(0).checked_mul(most(1)),
            (Op::UDiv, _) => most(0).checked_div(constant?),
            (Op::UMod, _) => Some(most(0).min(constant?.checked_sub(1)?)),
            (Op::BitwiseAnd, _) => Some(most(0).min(most(1))),
            (Op::BitwiseOr | Op::BitwiseXor, _) => {
                let ones = u32::MAX.checked_shr((most(0) | most(1)).leading_zeros()).unwrap_or(0);
                Some(ones.min(most(0).saturating_add(most(1))))
            }
            (Op::ShiftRightLogical, _) => most(0).checked_shr(constant?),
            (Op::ShiftLeftLogical, _) => most(0).checked_mul(1_u32.checked_shl(constant?)?),
            (Op::Select, _) => Some(most(1).max(most(2))),
            (Op::Phi, _) => (0..inst.args.len()).step_by(2).map(most).max(),
            (_, Some(Glsl::UMin)) => Some(most(2).min(most(3))),
            (_, Some(Glsl::UMax)) => Some(most(2).max(most(3))),
            (Op::Load, _) => self.thread(module, inst.arg(0), None),
            (Op::CompositeExtract, _) => {
                let load = Some(module.def(inst.arg(0))).filter(|load| load.op == Op::Load)?;
                self.thread(module, load.arg(0), Some(inst.arg(1)))
            }
            _ => None,
        }
    }

    /// The last place in its workgroup that a thread can have, if that is what the pointer leads to.
    fn thread(&self, module: &Module, pointer: Id, lane: Option<u32>) -> Option<u32> {
        let (sides, (variable, path)) = (self.workgroup.as_ref()?, module.root(pointer));
        let count = match module.built_in(variable)? {
            BuiltIn::LocalInvocationIndex => sides.iter().try_fold(1_u32, |count, &side| count.checked_mul(side))?,
            BuiltIn::LocalInvocationId => *sides.get(lane.or_else(|| module.value(*path.first()?))? as usize)?,
            _ => return None,
        };
        count.checked_sub(1)
    }
}
