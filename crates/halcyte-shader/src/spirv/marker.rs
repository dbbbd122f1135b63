//! The operations of the binding model, which SPIR-V has no instruction for.
//!
//! Each is written `IMix kind a b`. That instruction of `GLSL.std.450` is reserved, so no compiler makes it, and the
//! optimiser neither folds it nor keeps it when its result is unused. None is left in the code that a driver gets.

use super::{Glsl, Id, Inst, Module};

/// `slang/halcyte_markers.slang` has the same numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Marker {
    /// The bytes between elements. `b` is a pointer to one, of which only the type counts.
    Stride,
    /// What the address of a span of such elements is a multiple of.
    Alignment,
    /// Leaves out the checks whose bits are set in `a`.
    Disable,
    /// The words of the span `a`, which must be a true one, with elements like `b`'s.
    Open,
    /// A true span, of elements like `b`'s, that the `halcyte` module has made from the words `a`.
    Seal,
    /// A pointer to element `b` of the span `a`. Past the end, nothing is read or written through it.
    Element,
    /// The same, where the `halcyte` module has checked the bounds.
    CheckedElement,
    /// The same, where the user has vouched for them.
    UncheckedElement,
    /// The pointer from which the value `a` was loaded, which must lie within the element at `b`.
    Field,
    /// The true handle `a`, which the `halcyte` module has found in the slot table. Slot `b` holds a blank of its kind.
    SealHandle,
    /// The texture, sampler or acceleration structure whose handle is `a`. For a sampler, `b` is the handle of the
    /// texture that it samples, unless that is not to be checked.
    Resource,
    /// The four words of entry `a` of the slot table.
    Slot,
    /// The pointer whose address is the pair of words `a`.
    Address,
}

const MARKERS: [Marker; 13] = {
    use Marker::*;
    [
        Stride,
        Alignment,
        Disable,
        Open,
        Seal,
        Element,
        CheckedElement,
        UncheckedElement,
        Field,
        SealHandle,
        Resource,
        Slot,
        Address,
    ]
};

/// The bit of `kind` that marks a `SpanMut`, a sampler that compares, or a storage texture that is only written.
const FLAG: u32 = 0x100;

/// One use of a marker.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Marked {
    pub kind: Marker,
    /// The span or the pointer is writable, the sampler compares, or the storage texture is only written.
    pub flag: bool,
    pub a: Id,
    pub b: Id,
}

impl Marked {
    pub fn is_element(&self) -> bool {
        matches!(self.kind, Marker::Element | Marker::CheckedElement | Marker::UncheckedElement)
    }
}

impl Module {
    pub fn marker(&self, inst: &Inst) -> Option<Marked> {
        self.glsl(inst).filter(|&op| op == Glsl::IMix)?;
        let kind = self.value(inst.arg(2))?;
        Some(Marked {
            kind: *MARKERS.get((kind & !FLAG) as usize)?,
            flag: kind & FLAG != 0,
            a: inst.arg(3),
            b: inst.arg(4),
        })
    }

    /// The marker that defines `id`, if it is of this kind.
    pub fn marker_of(&self, id: Id, kind: Marker) -> Option<Marked> {
        self.marker(self.def(id)).filter(|marked| marked.kind == kind)
    }

    pub fn mark(&mut self, kind: Marker, flag: bool, ty: Id, [a, b]: [Id; 2]) -> Id {
        let kind = self.uint(kind as u32 | if flag { FLAG } else { 0 });
        self.extended(Glsl::IMix, ty, &[kind, a, b])
    }

    /// The four words of an entry of the slot table.
    pub fn slot(&mut self, index: Id) -> Id {
        let ty = self.words(4);
        self.mark(Marker::Slot, false, ty, [index, index])
    }
}
