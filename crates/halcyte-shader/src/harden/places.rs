//! Puts each access to a span's element behind its bounds check.

use halcyte_hal::Features;
use rspirv::spirv::MemoryAccess;

use super::prepare::element_layout;
use super::{Checks, copies, debug};
use crate::report::FaultKind;
use crate::spirv::{Decoration, Id, Inst, Marked, Marker, Module, Op, Operand, StorageClass};

/// Turns the value that an atomic's selector returns into the pointer to it.
pub(super) fn resolve_fields(module: &mut Module) {
    module.rewrite(|module, inst| {
        let Some(Marked { kind: Marker::Field, a: value, b: element, .. }) = module.marker(&inst) else {
            return module.push(inst);
        };
        let source = copies::source(module, value).map(|(load, path)| (load.arg(0), path));
        let Some((pointer, path)) = source.filter(|(pointer, _)| module.root(*pointer).0 == element) else {
            let problem = "an atomic's selector must name a field, as `(Cell cell) => cell.count` does";
            module.report(inst.line, problem);
            return module.push(inst);
        };
        let field = module.chain_to(pointer, &path);
        module.alias(inst.id, field);
    });
}

/// The element that a pointer leads into.
fn element(module: &Module, pointer: Id) -> Option<(Id, Marked)> {
    let root = module.def(module.root(pointer).0);
    match module.marker(root) {
        Some(marked) => marked.is_element().then_some((root.id, marked)),
        // Slang takes these steps to load or store a cooperative matrix.
        None if matches!(root.op, Op::PtrAccessChain | Op::Bitcast) => {
            element(module, root.arg(0)).filter(|(_, marked)| marked.kind == Marker::CheckedElement)
        }
        None => None,
    }
}

/// The address through which an instruction reads or writes.
fn address(module: &Module, inst: &Inst) -> Option<Id> {
    let is_address = |&id: &Id| module.class_of(id) == Some(StorageClass::PhysicalStorageBuffer);
    match inst.op {
        Op::Load | Op::Store => Some(inst.arg(0)).filter(is_address),
        Op::CopyMemory => inst.ids().find(is_address),
        _ => (inst.is_atomic() || inst.loads_matrix() || inst.stores_matrix()).then(|| inst.arg(0)).filter(is_address),
    }
}

/// Says whether any access is left unchecked.
pub(super) fn guard(module: &mut Module, checks: Checks, features: &mut Features) -> bool {
    let mut unchecked = false;
    // Loads from one element that follow each other share a check.
    let mut loads: Option<((Id, Marked), Vec<Inst>)> = None;
    module.rewrite(|module, mut inst| {
        let access = address(module, &inst).map(|pointer| element(module, pointer));
        let root = access.flatten().filter(|_| inst.op == Op::Load).map(|(root, _)| root);
        if let Some(((_, marked), code)) = loads.take_if(|(element, _)| Some(element.0) != root) {
            within_bounds(module, checks, marked, FaultKind::Read, code);
        }
        let Some(Some((root, marked))) = access else {
            if access.is_some() {
                unchecked = true;
                *features |= Features::RAW_POINTERS;
                align(module, &mut inst, 0);
            }
            return module.push(inst);
        };
        if !marked.flag && inst.op != Op::Load && !inst.loads_matrix() {
            module.report(inst.line, "this changes an element of a `Span`, which only reads. Use a `SpanMut`");
        }
        align(module, &mut inst, element_layout(module, module.type_of(root))[1]);
        // The check of one element does not cover a matrix that starts there.
        let is_matrix = inst.loads_matrix() || inst.stores_matrix();
        unchecked |= marked.kind == Marker::UncheckedElement || (is_matrix && marked.kind == Marker::Element);
        match inst.op {
            _ if marked.kind != Marker::Element => module.push(inst),
            Op::Load => loads.get_or_insert(((root, marked), Vec::new())).1.push(inst),
            _ if inst.is_atomic() => within_bounds(module, checks, marked, FaultKind::Atomic, vec![inst]),
            _ => within_bounds(module, checks, marked, FaultKind::Write, vec![inst]),
        }
    });
    module.rewrite(|module, mut inst| {
        if let Some(Marked { a: span, b: mut index, flag, .. }) = module.marker(&inst).filter(Marked::is_element) {
            let mut start = module.low_pair(span);
            // SPIR-V takes an element's index as signed, and only that of a byte can pass 2^31.
            if module.pointer_stride(inst.ty) == 1 {
                (start, index) = (module.advance(start, index), module.uint(0));
            }
            let first = module.mark(Marker::Address, flag, inst.ty, [start, start]);
            (inst.op, inst.args) = (Op::PtrAccessChain, [first, index].map(Operand::IdRef).into());
        }
        module.push(inst);
    });
    module.all(Op::TypePointer).iter().for_each(|pointer| module.undecorate(pointer.id, Decoration::Alignment));
    unchecked
}

fn within_bounds(module: &mut Module, checks: Checks, element: Marked, fault: FaultKind, code: Vec<Inst>) {
    let length = module.extract(element.a, 2);
    let inside = module.compare(Op::ULessThan, element.b, length);
    debug::expect(module, checks, inside, fault, [element.b, length]);
    module.guard(inside, code);
}

/// Promises the alignment that a load or a store has if the pointer that its access chains start from has `base`.
///
/// Slang promises only that of a number, which forbids wide loads. With a `base` of zero, that is all that is known.
pub(crate) fn align(module: &Module, inst: &mut Inst, base: u32) {
    let first = match inst.op {
        Op::Load => 1,
        Op::Store => 2,
        _ => return,
    };
    let (root, path) = module.root(inst.arg(0));
    let (known, rest) = module.offset(module.layout(root), &path);
    let (layout, multiple) =
        (module.layout(inst.arg(0)), rest.iter().fold(base | known, |all, (_, stride)| all | stride));
    // A driver may apply it to each number of a matrix's column, which lie apart.
    let is_strided = module.lanes(layout.ty) > 1 && module.stride(layout) != module.align(layout.ty);
    let bytes = if base == 0 || is_strided { module.align(layout.ty) } else { 1 << multiple.trailing_zeros() };
    match inst.args.get_mut(first + 1) {
        None => inst.args.extend([Operand::MemoryAccess(MemoryAccess::ALIGNED), Operand::LiteralBit32(bytes)]),
        Some(promised) if base != 0 => *promised = Operand::LiteralBit32(bytes),
        Some(_) => {}
    }
}

/// Reads one, two or four words at an offset from an address. Their place is a multiple of their size.
pub(crate) fn load_words(module: &mut Module, address: Id, offset: Id, lanes: u32) -> Id {
    module.use_addresses();
    let (address, ty) = (module.advance(address, offset), module.words(lanes));
    let pointer = module.pointer(StorageClass::PhysicalStorageBuffer, ty);
    let mut load =
        Inst::new(Op::Load, ty, 1, vec![Operand::IdRef(module.mark(Marker::Address, false, pointer, [address; 2]))]);
    align(module, &mut load, 4 * lanes);
    module.push_copy(load)
}
