//! The shapes of cooperative matrix that some code needs. A driver may do anything with one that it does not offer.

use std::fmt;

use halcyte_hal::MatrixShape;
use rspirv::spirv::Scope;

use crate::spirv::{Id, Module, Op};

/// One type of matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Matrix {
    rows: u32,
    columns: u32,
    /// 0 for the left factor, 1 for the right, and 2 for a sum.
    role: u32,
    bits: u32,
    is_float: bool,
    is_of_subgroup: bool,
}

/// A type, or the types in one product, which must all belong to one shape.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct MatrixUse(Vec<Matrix>);

pub(super) fn uses(module: &Module) -> Vec<MatrixUse> {
    let matrix = |ty: Id| {
        let def = module.def(ty);
        let [scope, rows, columns, role] = [1, 2, 3, 4].map(|index| module.evaluate(def.arg(index)).unwrap_or(0));
        let (bits, is_float) = (module.bits(def.arg(0)), module.is_float(def.arg(0)));
        Matrix { rows, columns, role, bits, is_float, is_of_subgroup: scope == Scope::Subgroup as u32 }
    };
    let products = module.code().filter(|inst| inst.op == Op::CooperativeMatrixMulAddKHR);
    let products = products.map(|inst| inst.ids().chain([inst.id]).map(|id| matrix(module.type_of(id))).collect());
    let types = module.all(Op::TypeCooperativeMatrixKHR).into_iter().map(|def| vec![matrix(def.id)]);
    products.chain(types).map(MatrixUse).collect()
}

impl MatrixUse {
    pub fn fits(&self, shape: &MatrixShape) -> bool {
        let wanted = [(shape.m, shape.k, 16), (shape.k, shape.n, 16), (shape.m, shape.n, shape.accumulator_bits)];
        self.0.iter().all(|matrix| {
            let found = (matrix.rows, matrix.columns, matrix.bits);
            matrix.is_float && matrix.is_of_subgroup && wanted.get(matrix.role as usize) == Some(&found)
        })
    }
}

impl fmt::Display for MatrixUse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let describe = |Matrix { rows, columns, bits, is_float, is_of_subgroup, .. }: &Matrix| {
            let scope = if *is_of_subgroup { "" } else { " across a workgroup" };
            format!("{rows}×{columns} of {bits}-bit {}{scope}", if *is_float { "floats" } else { "integers" })
        };
        match &self.0.iter().map(describe).collect::<Vec<_>>()[..] {
            [a, b, _, sum] => write!(f, "a cooperative product of {a} and {b} into {sum}"),
            types => write!(f, "a cooperative matrix {}", types.concat()),
        }
    }
}
