//! Questions about types.

use rspirv::spirv::FPEncoding;

use super::{Id, Module, Op, Operand, StorageClass};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Ty {
    Bool,
    Int {
        bits: u32,
        signed: bool,
    },
    Float {
        bits: u32,
    },
    /// Of this many components.
    Vector(Id, u32),
    /// Of this many columns.
    Matrix(Id, u32),
    /// With the id of its length, which may be a specialization constant.
    Array(Id, Id),
    Struct(Vec<Id>),
    Pointer(StorageClass, Id),
    Other,
}

impl Module {
    pub fn ty(&self, ty: Id) -> Ty {
        let def = self.def(ty);
        match (def.op, def.args.first()) {
            (Op::TypeBool, _) => Ty::Bool,
            (Op::TypeInt, _) => Ty::Int { bits: def.arg(0), signed: def.arg(1) != 0 },
            (Op::TypeFloat, _) => Ty::Float { bits: def.arg(0) },
            (Op::TypeVector, _) => Ty::Vector(def.arg(0), def.arg(1)),
            (Op::TypeMatrix, _) => Ty::Matrix(def.arg(0), def.arg(1)),
            (Op::TypeArray, _) => Ty::Array(def.arg(0), def.arg(1)),
            (Op::TypeStruct, _) => Ty::Struct(def.args_from(0)),
            (Op::TypePointer, Some(Operand::StorageClass(class))) => Ty::Pointer(*class, def.arg(1)),
            _ => Ty::Other,
        }
    }

    /// The type that a pointer value points to.
    pub fn pointee(&self, pointer: Id) -> Id {
        self.def(self.type_of(pointer)).arg(1)
    }

    /// The type of a vector's or a matrix's numbers, or else the type itself.
    pub fn scalar(&self, ty: Id) -> Id {
        match self.ty(ty) {
            Ty::Vector(part, _) | Ty::Matrix(part, _) => self.scalar(part),
            _ => ty,
        }
    }

    /// The components of a vector. Anything else has one.
    pub fn lanes(&self, ty: Id) -> u32 {
        if let Ty::Vector(_, lanes) = self.ty(ty) { lanes } else { 1 }
    }

    /// The width of a number, of a vector's numbers or of a pointer.
    pub fn bits(&self, ty: Id) -> u32 {
        match self.ty(self.scalar(ty)) {
            Ty::Int { bits, .. } | Ty::Float { bits } => bits,
            Ty::Pointer(..) => 64,
            _ => 32,
        }
    }

    pub fn is_signed(&self, ty: Id) -> bool {
        matches!(self.ty(self.scalar(ty)), Ty::Int { signed: true, .. })
    }

    pub fn is_float(&self, ty: Id) -> bool {
        matches!(self.ty(self.scalar(ty)), Ty::Float { .. })
    }

    /// Whether it is `BFloat16`, or a vector of it.
    pub fn is_bfloat(&self, ty: Id) -> bool {
        self.def(self.scalar(ty)).args.get(1) == Some(&Operand::FPEncoding(FPEncoding::BFloat16KHR))
    }

    pub fn is_aggregate(&self, ty: Id) -> bool {
        matches!(self.def(ty).op, Op::TypeArray | Op::TypeStruct)
    }

    /// How many members, elements, columns or components a composite has. It is zero for anything else.
    pub fn count(&self, ty: Id) -> u32 {
        match self.ty(ty) {
            Ty::Vector(_, count) | Ty::Matrix(_, count) => count,
            Ty::Array(_, length) => self.evaluate(length).unwrap_or(1),
            Ty::Struct(members) => members.len() as u32,
            _ => 0,
        }
    }

    /// The type of a composite's part.
    pub fn part(&self, ty: Id, index: u32) -> Id {
        let def = self.def(ty);
        def.arg(if def.op == Op::TypeStruct { index as usize } else { 0 })
    }

    /// The type of the part that an access chain with these ids leads to.
    pub fn part_at(&self, ty: Id, path: &[Id]) -> Id {
        path.iter().fold(ty, |ty, &step| self.part(ty, self.value(step).unwrap_or(0)))
    }

    /// Whether the type, or any part of it, passes `test`.
    pub fn contains(&self, ty: Id, test: &impl Fn(&Ty) -> bool) -> bool {
        let found = self.ty(ty);
        test(&found)
            || match found {
                Ty::Vector(part, _) | Ty::Matrix(part, _) | Ty::Array(part, _) => self.contains(part, test),
                Ty::Struct(members) => members.iter().any(|&member| self.contains(member, test)),
                _ => false,
            }
    }

    pub fn has_pointer(&self, ty: Id) -> bool {
        self.contains(ty, &|ty| matches!(ty, Ty::Pointer(..)))
    }

    /// The bytes of its numbers, without padding.
    pub fn size(&self, ty: Id) -> u64 {
        match self.ty(ty) {
            Ty::Struct(members) => members.iter().map(|&member| self.size(member)).fold(0, u64::saturating_add),
            Ty::Vector(part, _) | Ty::Matrix(part, _) | Ty::Array(part, _) => {
                self.size(part).saturating_mul(self.count(ty).into())
            }
            _ => (self.bits(ty) / 8).into(),
        }
    }

    /// The size of its widest number.
    pub fn align(&self, ty: Id) -> u32 {
        match self.ty(ty) {
            Ty::Struct(members) => members.iter().map(|&member| self.align(member)).max().unwrap_or(1),
            Ty::Array(element, _) => self.align(element),
            _ => self.bits(ty) / 8,
        }
    }

    /// The value of a 32-bit constant or of an expression of them, with each specialization constant at its default.
    pub fn evaluate(&self, id: Id) -> Option<u32> {
        let def = self.def(id);
        let op = match (def.op, def.args.first()) {
            (Op::SpecConstant, _) => return Some(def.arg(0)),
            (Op::SpecConstantTrue | Op::SpecConstantFalse, _) => return Some((def.op == Op::SpecConstantTrue).into()),
            (Op::SpecConstantOp, Some(Operand::LiteralSpecConstantOpInteger(op))) => *op,
            _ => return self.value(id),
        };
        if let (Op::CompositeExtract, [_, _, Operand::LiteralBit32(lane)]) = (op, &def.args[..]) {
            return self.evaluate(self.def(def.arg(1)).ids().nth(*lane as usize)?);
        }
        let operands: Vec<_> = def.ids().map(|id| self.evaluate(id)).collect::<Option<_>>()?;
        let [a, b, c] = [0, 1, 2].map(|index| operands.get(index).copied().unwrap_or(0));
        let (signed_a, signed_b) = (a.cast_signed(), b.cast_signed());
        Some(match op {
            Op::UConvert | Op::SConvert | Op::Bitcast => a,
            Op::SNegate => a.wrapping_neg(),
            Op::Not => !a,
            Op::IAdd => a.wrapping_add(b),
            Op::ISub => a.wrapping_sub(b),
            Op::IMul => a.wrapping_mul(b),
            Op::UDiv => a.checked_div(b)?,
            Op::SDiv => signed_a.checked_div(signed_b)?.cast_unsigned(),
            Op::UMod => a.checked_rem(b)?,
            Op::SRem => signed_a.checked_rem(signed_b)?.cast_unsigned(),
            Op::SMod => signed_a.checked_rem(signed_b)?.wrapping_add(signed_b).checked_rem(signed_b)?.cast_unsigned(),
            Op::ShiftRightLogical => a.checked_shr(b)?,
            Op::ShiftRightArithmetic => signed_a.checked_shr(b)?.cast_unsigned(),
            Op::ShiftLeftLogical => a.checked_shl(b)?,
            Op::BitwiseOr | Op::LogicalOr => a | b,
            Op::BitwiseXor => a ^ b,
            Op::BitwiseAnd | Op::LogicalAnd => a & b,
            Op::LogicalNot => (a == 0).into(),
            Op::IEqual | Op::LogicalEqual => (a == b).into(),
            Op::INotEqual | Op::LogicalNotEqual => (a != b).into(),
            Op::ULessThan => (a < b).into(),
            Op::ULessThanEqual => (a <= b).into(),
            Op::UGreaterThan => (a > b).into(),
            Op::UGreaterThanEqual => (a >= b).into(),
            Op::SLessThan => (signed_a < signed_b).into(),
            Op::SLessThanEqual => (signed_a <= signed_b).into(),
            Op::SGreaterThan => (signed_a > signed_b).into(),
            Op::SGreaterThanEqual => (signed_a >= signed_b).into(),
            Op::Select => [c, b][usize::from(a != 0)],
            _ => return None,
        })
    }
}
