//! Storage buffers as spans.
//!
//! A struct of fixed size is a span of which the shader sees the first element. In any other block, each member is a span
//! of its own: of the elements of an array, or else of that one value.

use rspirv::spirv::MemoryAccess;

use super::types::{Reflector, is_wrapper, member_name, padded};
use super::{Slot, arrays};
use crate::harden::prepare;
use crate::reflect::Type;
use crate::spirv::{Decoration, Id, Inst, Layout, Marker, Module, Op, Operand, StorageClass};

pub(super) struct Buffer {
    /// How many steps of a path choose among an array of buffers.
    levels: usize,
    parts: Vec<Part>,
}

/// A part of a block that is one span.
struct Part {
    /// The members that lead to it.
    members: Vec<u32>,
    slot: u32,
    /// The type of a pointer to an element.
    pointer: Id,
    is_array: bool,
    /// Whether the element is in a struct of its own, which says how its matrices lie.
    is_wrapped: bool,
    /// Whether the span is of words, which this sees as other elements.
    is_cast: bool,
    writable: bool,
}

type Use = (Inst, Vec<Id>);

/// The members that a use passes through, as far as `count` of them.
fn members_of(module: &Module, (inst, path): &Use, levels: usize, count: usize) -> Vec<u32> {
    let known = path.iter().skip(levels).map(|&step| module.value(step).unwrap_or(0));
    known.chain((inst.op == Op::ArrayLength).then(|| inst.arg(1))).take(count).collect()
}

impl Buffer {
    pub fn new(
        module: &mut Module,
        reflector: &Reflector<'_>,
        variable: Id,
        uses: &[Use],
        slots: &mut Vec<Slot>,
    ) -> Result<Self, String> {
        let ((block, lengths), path) = (arrays(module, module.pointee(variable)), reflector.path(module, variable));
        let (levels, mut outer, mut members) = (lengths.len(), Layout::of(block), Vec::new());
        refuse_volatile(module, variable, block, uses)?;
        if is_wrapper(module, block) && module.def(module.part(block, 0)).op == Op::TypeStruct {
            (outer, members) = (module.inside(outer, 0).0, vec![0]);
        }
        let count = module.count(outer.ty);
        let is_open = module.def(module.part(outer.ty, count.saturating_sub(1))).op == Op::TypeRuntimeArray;
        let is_used_whole =
            uses.iter().any(|each| members_of(module, each, levels, members.len() + 1).len() <= members.len());
        let mut candidates = vec![(members.clone(), outer, path.clone())];
        if !is_used_whole && (is_open || path.is_empty() || count == 1) {
            let member = |index| {
                let name = (!is_wrapper(module, outer.ty)).then(|| member_name(module, outer.ty, index));
                (
                    [&members[..], &[index]].concat(),
                    module.inside(outer, index).0,
                    path.iter().cloned().chain(name).collect(),
                )
            };
            candidates = (0..count).map(member).collect();
        } else if path.is_empty() {
            candidates[0].2.push(reflector.describe(module, variable));
        }
        [Decoration::Block, Decoration::BufferBlock].into_iter().for_each(|name| module.undecorate(outer.ty, name));

        let mut parts = Vec::new();
        for (members, layout, path) in candidates {
            let own: Vec<_> =
                uses.iter().filter(|each| members_of(module, each, levels, members.len()) == members).collect();
            if own.is_empty() {
                continue;
            }
            let is_indexed = own.iter().all(|(_, path)| path.len() > levels + members.len());
            let is_array = module.def(layout.ty).op == Op::TypeRuntimeArray
                || (module.def(layout.ty).op == Op::TypeArray && is_indexed);
            let (element, key) = (if is_array { module.inside(layout, 0).0 } else { layout }, path.join("."));
            let ty = reflector.convert(module, element, &key)?;
            let stride = if is_array { module.stride(layout) } else { ty.size() };
            let writable = own.iter().any(|(inst, _)| !matches!(inst.op, Op::Load | Op::ArrayLength));
            let words = reflector.declarations.types.get(&key).filter(|declared| matches!(declared, Type::Span { .. }));
            let span = match words {
                Some(Type::Span { element, .. }) => Type::Span { element: element.clone(), writable },
                _ => Type::Span { element: Box::new(padded(ty, stride)?), writable },
            };
            let slot = Slot { path, ty: span, spirv: module.words(4) }.push(module, &lengths, slots)?;
            let pointer = pointer_to(module, element, stride);
            if words.is_some() {
                module.decorate(pointer, Decoration::Alignment, Some(module.align(element.ty)));
            }
            parts.push(Part {
                members,
                slot,
                pointer,
                is_array,
                is_wrapped: element.matrix().is_some(),
                is_cast: words.is_some(),
                writable,
            });
        }
        Ok(Self { levels, parts })
    }

    /// Pushes a load, a store, an atomic or an `OpArrayLength`, whose pointer has this path.
    pub fn access(&self, module: &mut Module, args: Id, mut inst: Inst, path: &[Id]) {
        let this = (inst.clone(), path.to_vec());
        let is_used = |part: &&Part| members_of(module, &this, self.levels, part.members.len()) == part.members;
        let Some(part) = self.parts.iter().find(is_used) else { return module.push(inst) };
        let spans = module.chain_to(args, &[part.slot]);
        let span = module.chain(spans, &path[..self.levels]);
        let mut span = module.load(span);
        if part.is_cast {
            span = part.cast(module, span);
        }
        if inst.op == Op::ArrayLength {
            let length = module.extract(span, 2);
            return module.alias(inst.id, length);
        }
        let (mut rest, zero) = (&path[self.levels + part.members.len()..], module.uint(0));
        let index =
            part.is_array.then(|| rest.split_off_first()).flatten().map_or(zero, |&index| saturate(module, index));
        let element = module.mark(Marker::Element, part.writable, part.pointer, [span, index]);
        let steps: Vec<_> = part.is_wrapped.then_some(zero).into_iter().chain(rest.iter().copied()).collect();
        inst.set(0, module.chain(element, &steps));
        inst.args.truncate(match inst.op {
            Op::Load => 1,
            Op::Store => 2,
            _ => usize::MAX,
        });
        module.push(inst);
    }
}

impl Part {
    /// A span of words as one of this part's elements. As with `cast`, it is empty if they would be misaligned.
    fn cast(&self, module: &mut Module, words: Id) -> Id {
        let [stride, align] = prepare::element_layout(module, self.pointer);
        let [low, high, count, zero] = [0, 1, 2, 3].map(|index| module.extract(words, index));
        let bytes = module.immediate(Op::IMul, count, 4);
        let (count, excess) =
            (module.immediate(Op::UDiv, bytes, stride.into()), module.immediate(Op::UMod, low, align.into()));
        let is_aligned = module.compare_to(Op::IEqual, excess, 0);
        let count = module.select(is_aligned, count, zero);
        let (span, layout) = (module.gather(&[low, high, count, zero]), prepare::layout_constant(module, self.pointer));
        module.mark(Marker::Seal, self.writable, module.type_of(span), [span, layout])
    }
}

/// Neither Direct3D nor Metal promises to repeat a plain load.
pub(super) const VOLATILE: &str = "is `volatile`, which is not offered. Use atomics";

fn refuse_volatile(module: &Module, variable: Id, block: Id, uses: &[Use]) -> Result<(), String> {
    let of_member = |member| module.member_decoration(block, member, Decoration::Volatile);
    let decoration = module.decoration(variable, Decoration::Volatile).or((0..module.count(block)).find_map(of_member));
    let is_volatile = |inst: &Inst| decoration.is_some() || inst.accesses_with(MemoryAccess::VOLATILE);
    if uses.iter().any(|(inst, _)| matches!(inst.op, Op::Load | Op::Store) && is_volatile(inst)) {
        return Err(VOLATILE.into());
    }
    Ok(())
}

fn pointer_to(module: &mut Module, element: Layout, stride: u32) -> Id {
    let mut ty = element.ty;
    if let Some([columns, rows]) = element.matrix() {
        let by_rows = rows > columns;
        ty = module.structure(&[(ty, 0)]);
        module.decorate_member(ty, 0, if by_rows { Decoration::RowMajor } else { Decoration::ColMajor }, None);
        module.decorate_member(ty, 0, Decoration::MatrixStride, Some(columns.max(rows)));
    }
    element_pointer(module, ty, stride)
}

pub(super) fn element_pointer(module: &mut Module, element: Id, stride: u32) -> Id {
    let args = vec![Operand::StorageClass(StorageClass::PhysicalStorageBuffer), Operand::IdRef(element)];
    let pointer = module.declare(Op::TypePointer, 0, args);
    module.decorate(pointer, Decoration::ArrayStride, Some(stride));
    pointer
}

/// An index as a `uint`, which is past the end of any span if it does not fit.
pub(super) fn saturate(module: &mut Module, index: Id) -> Id {
    let ty = module.type_of(index);
    let most = (module.bits(ty) == 64).then(|| module.constant(ty, u32::MAX.into()));
    let index = most.map_or(index, |most| module.min(index, most));
    module.word_of(index)
}
