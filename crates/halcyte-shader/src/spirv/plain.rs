//! Keeps the types that have a layout inside buffers, as SPIR-V 1.5 demands. naga and older compilers use them anywhere.

use std::collections::HashMap;

use super::{Decoration, Id, Inst, Module, Op, Operand, StorageClass, Ty};

fn has_layout(class: StorageClass) -> bool {
    use StorageClass::*;
    matches!(class, Uniform | PushConstant | StorageBuffer | PhysicalStorageBuffer)
}

impl Module {
    /// Gives every value, and every variable that is no buffer, a type with no offsets or strides. There is one function.
    pub fn strip_layouts(&mut self) {
        let mut twins = HashMap::new();
        for def in [Op::Variable, Op::ConstantComposite, Op::SpecConstantComposite, Op::ConstantNull, Op::Undef]
            .map(|op| self.all(op))
            .concat()
        {
            let ty = self.plain(def.ty, &mut twins);
            if ty != def.ty {
                self.define(Inst { ty, ..def });
            }
        }
        self.rewrite(|module, mut inst| {
            let (ty, in_buffer) =
                (module.plain(inst.ty, &mut twins), module.class_of(inst.arg(0)).is_some_and(has_layout));
            match inst.op {
                Op::Load if in_buffer && ty != inst.ty => {
                    let (id, stored) = (inst.id, module.push_copy(inst));
                    return module.push(Inst::new(Op::CopyLogical, ty, id, vec![Operand::IdRef(stored)]));
                }
                Op::Store if in_buffer && module.type_of(inst.arg(1)) != module.pointee(inst.arg(0)) => {
                    inst.set(1, module.op(Op::CopyLogical, module.pointee(inst.arg(0)), &[inst.arg(1)]));
                }
                _ => inst.ty = ty,
            }
            module.push(inst);
        });
    }

    fn plain(&mut self, ty: Id, twins: &mut HashMap<Id, Id>) -> Id {
        if let Some(&twin) = twins.get(&ty) {
            return twin;
        }
        let mut twin = ty;
        if let Ty::Pointer(class, pointee) = self.ty(ty)
            && !has_layout(class)
        {
            let plain = self.plain(pointee, twins);
            twin = if plain == pointee { ty } else { self.pointer(class, plain) };
        } else if self.is_aggregate(ty) {
            let def = self.def(ty).clone();
            let parts: Vec<_> = def.ids().map(|part| Operand::IdRef(self.plain(part, twins))).collect();
            let is_laid_out = self
                .decoration(ty, Decoration::ArrayStride)
                .or(self.member_decoration(ty, 0, Decoration::Offset))
                .is_some();
            twin = if is_laid_out || parts != def.args { self.declare(def.op, 0, parts) } else { ty };
        }
        twins.insert(ty, twin);
        twin
    }
}
