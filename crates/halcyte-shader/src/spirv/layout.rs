//! Where the parts of a value lie in memory.

use super::{Decoration, Id, Module, Op};

/// A type in memory. The layout of a matrix is a decoration of the struct around it, so it is carried along.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    pub ty: Id,
    /// The bytes between a matrix's columns, and between the numbers of a column.
    matrix: Option<[u32; 2]>,
}

impl Layout {
    /// Of a type that is no matrix, nor an array of them.
    pub fn of(ty: Id) -> Self {
        Self { ty, matrix: None }
    }

    /// The bytes between a matrix's columns, and between the numbers of a column, if it is or holds one.
    pub fn matrix(self) -> Option<[u32; 2]> {
        self.matrix
    }
}

impl Module {
    /// What a pointer points to.
    pub fn layout(&self, pointer: Id) -> Layout {
        let (root, path) = self.root(pointer);
        let whole = Layout { ty: self.pointee(root), matrix: None };
        path.iter().fold(whole, |outer, &step| self.inside(outer, self.value(step).unwrap_or(0)).0)
    }

    /// The bytes from the start of a value to the end of its last number.
    pub fn extent(&self, layout: Layout) -> u32 {
        let count = self.count(layout.ty);
        let parts = if self.def(layout.ty).op == Op::TypeStruct { 0 } else { count.saturating_sub(1) }..count;
        let end = |index: u32| {
            let (part, offset) = self.inside(layout, index);
            let overflows =
                self.def(layout.ty).op != Op::TypeStruct && index.checked_mul(self.stride(layout)).is_none();
            if overflows { u32::MAX } else { offset.saturating_add(self.extent(part)) }
        };
        parts.map(end).max().unwrap_or(self.bits(layout.ty) / 8)
    }

    /// The bytes between the elements that a pointer of this type points to.
    pub fn pointer_stride(&self, ty: Id) -> u32 {
        self.decoration(ty, Decoration::ArrayStride).unwrap_or(0)
    }

    /// The bytes between the parts of an array, a matrix or a vector.
    pub fn stride(&self, Layout { ty, matrix }: Layout) -> u32 {
        match (self.def(ty).op, matrix) {
            (Op::TypeMatrix, Some([columns, _])) => columns,
            (Op::TypeVector, Some([_, numbers])) => numbers,
            _ => self.decoration(ty, Decoration::ArrayStride).unwrap_or(self.bits(ty) / 8),
        }
    }

    /// A composite's part, and its offset.
    pub fn inside(&self, whole: Layout, index: u32) -> (Layout, u32) {
        let ty = self.part(whole.ty, index);
        if self.def(whole.ty).op != Op::TypeStruct {
            return (Layout { ty, ..whole }, index.wrapping_mul(self.stride(whole)));
        }
        let find = |decoration| self.member_decoration(whole.ty, index, decoration);
        let matrix = find(Decoration::MatrixStride).map(|stride| match find(Decoration::RowMajor) {
            Some(_) => [self.align(ty), stride],
            None => [stride, self.align(ty)],
        });
        (Layout { ty, matrix }, find(Decoration::Offset).unwrap_or(0))
    }

    /// The offset that an access chain's steps add: its constant part, and each other index with its stride.
    pub fn offset(&self, mut layout: Layout, path: &[Id]) -> (u32, Vec<(Id, u32)>) {
        let (mut known, mut rest) = (0_u32, Vec::new());
        for &step in path {
            rest.extend(self.value(step).is_none().then(|| (step, self.stride(layout))));
            let (part, offset) = self.inside(layout, self.value(step).unwrap_or(0));
            (layout, known) = (part, known.wrapping_add(offset));
        }
        (known, rest)
    }
}
