//! The shapes of cooperative matrix that some code needs. A driver may do anything with one that it does not offer.

use std::fmt;

use halcyte_hal::{MatrixElement, MatrixShape};
use rspirv::spirv::{CooperativeMatrixOperands, Scope};

use crate::reflect::Scalar;
use crate::spirv::{Id, Inst, Module, Op};

/// One type of matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Matrix {
    rows: u32,
    columns: u32,
    /// 0 for the left factor, 1 for the right, and 2 for a sum.
    role: u32,
    /// It is `None` for a type that no device has.
    number: Option<Scalar>,
    /// The size of the workgroup that shares it, unless a subgroup does.
    threads: Option<u32>,
}

/// A type, or the types in one product, which must all belong to one shape.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct MatrixUse {
    matrices: Vec<Matrix>,
    /// Whether its sums saturate, if it is a product.
    saturating: Option<bool>,
}

pub(super) fn uses(module: &Module) -> Vec<MatrixUse> {
    let threads = module.workgroup_size().into_iter().fold(1, u32::saturating_mul);
    let matrix = |ty: Id, signed: bool| {
        let def = module.def(ty);
        let [scope, rows, columns, role] = [1, 2, 3, 4].map(|index| module.evaluate(def.arg(index)).unwrap_or(0));
        let number = match (module.is_float(def.arg(0)), module.bits(def.arg(0))) {
            _ if module.is_bfloat(def.arg(0)) => Some(Scalar::Bf16),
            (true, 16) => Some(Scalar::F16),
            (true, 32) => Some(Scalar::F32),
            (false, 8) => Some(if signed { Scalar::I8 } else { Scalar::U8 }),
            (false, 32) => Some(if signed { Scalar::I32 } else { Scalar::U32 }),
            _ => None,
        };
        Matrix { rows, columns, role, number, threads: (scope != Scope::Subgroup as u32).then_some(threads) }
    };
    // In a product, the first four flags say which of A, B, C and the result are signed, whatever their types say.
    let product = |inst: &Inst| {
        let (flags, operands) = (inst.arg(3), inst.ids().chain([inst.id]).enumerate());
        MatrixUse {
            matrices: operands.map(|(index, id)| matrix(module.type_of(id), flags >> index & 1 != 0)).collect(),
            saturating: Some(flags & CooperativeMatrixOperands::SATURATING_ACCUMULATION_KHR.bits() != 0),
        }
    };
    let alone =
        |def: Inst| MatrixUse { matrices: vec![matrix(def.id, module.is_signed(def.arg(0)))], saturating: None };
    let products = module.code().filter(|inst| inst.op == Op::CooperativeMatrixMulAddKHR).map(product);
    products.chain(module.all(Op::TypeCooperativeMatrixKHR).into_iter().map(alone)).collect()
}

impl MatrixUse {
    pub fn fits(&self, shape: &MatrixShape) -> bool {
        let (factor, wide) = match shape.element {
            MatrixElement::F16 => (Scalar::F16, Scalar::F32),
            MatrixElement::Bf16 => (Scalar::Bf16, Scalar::F32),
            MatrixElement::U8 => (Scalar::U8, Scalar::U32),
            MatrixElement::I8 => (Scalar::I8, Scalar::I32),
            _ => return false,
        };
        let fits = |&Matrix { rows, columns, role, number, threads }: &Matrix| {
            let (sides, wanted) = match role {
                0 => ([rows, shape.n, columns], factor),
                1 => ([shape.m, columns, rows], factor),
                _ => ([rows, columns, shape.k], if shape.accumulator_bits == 32 { wide } else { factor }),
            };
            role <= 2 && shape.allows(sides) && number == Some(wanted) && threads == shape.workgroup_threads
        };
        self.matrices.iter().all(fits) && self.saturating.is_none_or(|saturating| saturating == shape.saturating)
    }
}

impl fmt::Display for MatrixUse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let describe = |Matrix { rows, columns, number, .. }: &Matrix| match number {
            Some(number) => format!("{rows}×{columns} of {number}"),
            None => format!("{rows}×{columns} of numbers that no device multiplies"),
        };
        let saturating = if self.saturating == Some(true) { "saturating " } else { "" };
        match &self.matrices.iter().map(describe).collect::<Vec<_>>()[..] {
            [a, b, _, sum] => write!(f, "a {saturating}cooperative product of {a} and {b} into {sum}")?,
            types => write!(f, "a cooperative matrix {}", types.concat())?,
        }
        let threads = self.matrices.first().and_then(|matrix| matrix.threads);
        threads.map_or(Ok(()), |threads| write!(f, " across a workgroup of {threads}"))
    }
}
