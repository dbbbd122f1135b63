//! Follows each span and handle back from its use, and refuses one that was made from data.
//!
//! Slang's `reinterpret`, `bit_cast` and casts of handles take any numbers, so types prove nothing. A true span or handle
//! is a whole vector that comes unchanged from a field of `Args` of the right kind, or from the `halcyte` module.

use std::collections::{HashMap, HashSet};

use halcyte_hal::abi;
use rspirv::spirv::Dim;

use super::Checks;
use super::prepare::{element_layout, layout};
use crate::reflect::{SampleType, TextureAccess, Type, ViewDimension};
use crate::spirv::{Flow, Id, Inst, Marked, Marker, Module, Op, Refusal, StorageClass};

/// The indices that lead to a part of a value. `None` is one that is known only at run time.
type Path = Vec<Option<u32>>;

#[derive(Clone, Debug)]
enum Origin<'a> {
    /// The field of this type, which is at this path in the push constants.
    Field(&'a Type, Path),
    Sealed(Marked),
    /// Zeros, or a variable that may not have been assigned.
    Zero,
    Data,
}

struct Tracer<'a> {
    module: &'a Module,
    flow: Flow<'a>,
    args: Option<&'a Type>,
    assigned: HashMap<Id, bool>,
}

/// What is to stand in for a handle that may be zero.
enum Substitute {
    Field(Path),
    Slot(Id),
}

/// For each lookup of a resource, the fields of `args` that its handle may have come from.
pub(super) fn fields<'a>(module: &'a Module, args: &'a Type) -> HashMap<Id, Vec<&'a Type>> {
    let mut tracer = Tracer { module, flow: Flow::new(module), args: Some(args), assigned: HashMap::new() };
    let field = |origin| if let Origin::Field(ty, _) = origin { Some(ty) } else { None };
    let lookups = module.code().filter_map(|inst| Some((inst.id, module.marker_of(inst.id, Marker::Resource)?.a)));
    lookups.map(|(id, handle)| (id, tracer.origins(handle).into_iter().filter_map(field).collect())).collect()
}

/// Also removes the markers that serve only this check.
pub(super) fn check(module: &mut Module, checks: Checks, args: Option<&Type>) {
    let mut tracer = Tracer { module, flow: Flow::new(module), args, assigned: HashMap::new() };
    let (mut substitutes, mut problems) = (HashMap::new(), Vec::new());
    for inst in module.code().filter(|_| checks.origins) {
        let traced = match module.marker(inst) {
            Some(marked) if marked.is_element() => tracer.span(inst, marked, element_layout(module, inst.ty)),
            Some(marked @ Marked { kind: Marker::Open, .. }) => tracer.span(inst, marked, layout_of(module, marked)),
            Some(marked @ Marked { kind: Marker::Resource, .. }) => tracer
                .handle(inst, marked)
                .map(|found| substitutes.extend(found.map(|substitute| (inst.id, substitute)))),
            _ => Ok(()),
        };
        problems.extend(traced.err());
    }
    module.report_all(problems);
    module.rewrite(|module, mut inst| match module.marker(&inst) {
        Some(Marked { kind: Marker::Open | Marker::Seal | Marker::SealHandle, a, .. }) => module.alias(inst.id, a),
        marked => {
            if let (Some(Marked { a: handle, .. }), Some(substitute)) = (marked, substitutes.remove(&inst.id)) {
                let (other, zeros) = (substitute.load(module), module.compare_to(Op::IEqual, handle, 0));
                let is_zero = module.all_of(&[zeros]);
                inst.set(3, module.select(is_zero, other, handle));
            }
            module.push(inst);
        }
    });
}

impl Substitute {
    fn load(self, module: &mut Module) -> Id {
        match self {
            Self::Field(path) => {
                let path: Vec<_> = path.into_iter().map(|index| index.unwrap_or(0)).collect();
                let pointer = module.chain_to(module.variables(StorageClass::PushConstant)[0], &path);
                module.load(pointer)
            }
            Self::Slot(index) => {
                let slot = module.slot(index);
                module.low_pair(slot)
            }
        }
    }
}

fn layout_of(module: &Module, marked: Marked) -> [u32; 2] {
    [0, 1].map(|index| module.value(module.def(marked.b).arg(index)).unwrap_or(0))
}

impl<'a> Tracer<'a> {
    fn span(&mut self, inst: &Inst, used: Marked, [stride, align]: [u32; 2]) -> Result<(), Refusal> {
        for origin in self.origins(used.a) {
            let (writable, found) = match origin {
                Origin::Zero => continue,
                Origin::Field(Type::Span { element, writable }, _) => {
                    (*writable, layout(element.size(), element.align()))
                }
                Origin::Sealed(sealed) if sealed.kind == Marker::Seal => (sealed.flag, layout_of(self.module, sealed)),
                _ => return self.forged(inst, "span", "`slice` and `cast` make one span from another"),
            };
            if found[0] != stride || found[1] < align || (used.flag && !writable) {
                return self.forged(
                    inst,
                    "span",
                    "`cast` changes its elements, and a `Span` cannot become a `SpanMut`",
                );
            }
        }
        Ok(())
    }

    fn handle(&mut self, inst: &Inst, used: Marked) -> Result<Option<Substitute>, Refusal> {
        let (mut substitute, mut may_be_zero) = (None, false);
        for origin in self.origins(used.a) {
            match origin {
                Origin::Zero => may_be_zero = true,
                Origin::Field(ty, path) if self.fits(ty, inst.ty, used.flag) => {
                    substitute = Some(Substitute::Field(path))
                }
                Origin::Sealed(Marked { kind: Marker::SealHandle, b, .. }) if self.suits(b, inst.ty, used.flag) => {
                    substitute = Some(Substitute::Slot(b))
                }
                _ => return self.forged(inst, "handle", "A buffer can hold a `TextureRef` or a `SamplerRef`"),
            }
        }
        match substitute {
            None => self.module.refuse(inst.line, "this uses a handle that was never given a value"),
            found => Ok(found.filter(|_| may_be_zero)),
        }
    }

    fn forged<T>(&self, inst: &Inst, what: &str, advice: &str) -> Result<T, Refusal> {
        self.module.refuse(
            inst.line,
            format!(
                "this uses a {what} that was made from data, and might point anywhere. It must come from a field of \
                 `Args` with its type unchanged, and cannot pass through `reinterpret`, `bit_cast`, a buffer, \
                 `groupshared` memory or an interface whose type is chosen at run time. {advice}"
            ),
        )
    }

    /// Whether a slot of the kind `kind` holds a sampler just if `used` is one, and then one that compares as it must.
    fn suits(&self, kind: Id, used: Id, compares: bool) -> bool {
        let is_sampler = |comparison| self.module.value(kind) == Some(abi::sampler_kind(comparison).into());
        if self.module.def(used).op == Op::TypeSampler {
            is_sampler(compares)
        } else {
            !is_sampler(false) && !is_sampler(true)
        }
    }

    /// Whether a field of type `field` holds handles of the SPIR-V type `used`.
    fn fits(&self, field: &Type, used: Id, compares: bool) -> bool {
        let (module, def) = (self.module, self.module.def(used));
        match (field, def.op) {
            (Type::AccelerationStructure, Op::TypeAccelerationStructureKHR) => true,
            (Type::Sampler { comparison }, Op::TypeSampler) => *comparison == compares,
            (Type::Texture { dimension, sample, access }, Op::TypeImage) => {
                let shape = match dimension {
                    ViewDimension::D1 => (Dim::Dim1D, 0, 0),
                    ViewDimension::D2Array => (Dim::Dim2D, 1, 0),
                    ViewDimension::D2Multisampled => (Dim::Dim2D, 0, 1),
                    ViewDimension::D3 => (Dim::Dim3D, 0, 0),
                    ViewDimension::Cube => (Dim::DimCube, 0, 0),
                    ViewDimension::CubeArray => (Dim::DimCube, 1, 0),
                    _ => (Dim::Dim2D, 0, 0),
                };
                let texel = (module.is_float(def.arg(0)), module.is_signed(def.arg(0)));
                (shape.0 as u32, shape.1, shape.2) == (def.arg(1), def.arg(3), def.arg(4))
                    && access.is_storage() == (def.arg(5) == 2)
                    && (*access == TextureAccess::Atomic64) == (module.bits(def.arg(0)) == 64)
                    && texel == (*sample == SampleType::Float, *sample == SampleType::Sint)
            }
            _ => false,
        }
    }

    /// Everything that a value may be a copy of.
    fn origins(&mut self, value: Id) -> Vec<Origin<'a>> {
        let (mut origins, mut seen) = (Vec::new(), HashSet::new());
        let mut open = vec![(value, Path::new())];
        while let Some((id, path)) = open.pop() {
            if seen.insert((id, path.clone())) {
                origins.extend(self.step(self.module.def(id), path, &mut open));
            }
        }
        origins
    }

    /// Gives the origin of the part of `def` at `path`, and adds to `open` the values that this part may be a copy of.
    fn step(&mut self, def: &Inst, path: Path, open: &mut Vec<(Id, Path)>) -> Option<Origin<'a>> {
        let module = self.module;
        let literals = |first| def.args_from(first).into_iter().map(Some);
        match def.op {
            Op::Undef | Op::ConstantNull => return Some(Origin::Zero),
            Op::CopyObject | Op::CopyLogical => open.push((def.arg(0), path)),
            Op::Phi => open.extend(def.ids().step_by(2).map(|id| (id, path.clone()))),
            Op::Select if module.lanes(module.type_of(def.arg(0))) == 1 => {
                open.extend([1, 2].map(|index| (def.arg(index), path.clone())));
            }
            Op::CompositeExtract => open.push((def.arg(0), literals(1).chain(path).collect())),
            Op::CompositeInsert => {
                let inserted: Path = literals(2).collect();
                open.extend((!path.starts_with(&inserted)).then(|| (def.arg(1), path.clone())));
                return written(&inserted, def.arg(0), &path, open);
            }
            Op::CompositeConstruct | Op::ConstantComposite => match path.split_first() {
                Some((Some(index), rest)) => open.push((def.arg(*index as usize), rest.into())),
                Some((None, rest)) => open.extend(def.ids().map(|id| (id, rest.into()))),
                None if def.ids().all(|id| module.value(id) == Some(0)) => return Some(Origin::Zero),
                None => return Some(Origin::Data),
            },
            Op::Load => {
                let (root, outer) = self.place(def.arg(0));
                let path = [outer, path].concat();
                match (module.def(root).op, module.class_of(root)) {
                    (_, Some(StorageClass::PushConstant)) => return Some(self.field(root, path)),
                    (Op::Variable, Some(StorageClass::Function | StorageClass::Private)) => open.push((root, path)),
                    _ => return Some(Origin::Data),
                }
            }
            Op::Variable => {
                for inst in self.flow.uses(def.id).filter(|inst| inst.op != Op::Load) {
                    let pointer = inst.ids().find(|&id| module.root(id).0 == def.id).unwrap_or(def.id);
                    let value = if inst.op == Op::Store && pointer == inst.arg(0) { inst.arg(1) } else { 0 };
                    if let Some(data) = written(&self.place(pointer).1, value, &path, open) {
                        return Some(data);
                    }
                }
                open.extend(def.ids().map(|initializer| (initializer, path.clone())));
                let assigned = *self.assigned.entry(def.id).or_insert_with(|| self.flow.is_assigned(def.id));
                return (!assigned).then_some(Origin::Zero);
            }
            _ => {
                let is_sealed = |marked: &Marked| matches!(marked.kind, Marker::Seal | Marker::SealHandle);
                return Some(module.marker(def).filter(is_sealed).map_or(Origin::Data, Origin::Sealed));
            }
        }
        None
    }

    fn place(&self, pointer: Id) -> (Id, Path) {
        let (root, steps) = self.module.root(pointer);
        // An index past the end is clamped, and so may name another part.
        let mut ty = self.module.pointee(root);
        let index = |step| {
            let index = self.module.value(step).filter(|&index| index < self.module.count(ty));
            ty = self.module.part(ty, index.unwrap_or(0));
            index
        };
        (root, steps.into_iter().map(index).collect())
    }

    /// The field of `Args` that starts where this part of the push constants does.
    fn field(&self, constants: Id, path: Path) -> Origin<'a> {
        let (mut layout, mut offset) = (self.module.layout(constants), 0);
        for index in &path {
            let part = self.module.inside(layout, index.unwrap_or(0));
            (layout, offset) = (part.0, offset + part.1);
        }
        let mut found = self.args;
        while let Some(outer @ (Type::Struct { .. } | Type::Array(..) | Type::Padded(..))) = found {
            (found, offset) = match outer {
                Type::Array(element, _) => (Some(&**element), offset % element.size()),
                Type::Padded(inner, _) => (Some(&**inner), offset),
                _ => match outer.fields().iter().rfind(|field| field.offset <= offset) {
                    Some(field) => (Some(&field.ty), offset - field.offset),
                    None => (None, 0),
                },
            };
        }
        found.filter(|_| offset == 0).map_or(Origin::Data, |ty| Origin::Field(ty, path))
    }
}

/// What writing `value` at `target` does to the part at `path`. A write to one of its words makes it data.
fn written(target: &Path, value: Id, path: &Path, open: &mut Vec<(Id, Path)>) -> Option<Origin<'static>> {
    let overlaps = target.iter().zip(path).all(|pair| !matches!(pair, (Some(a), Some(b)) if a != b));
    match path.get(target.len()..) {
        _ if !overlaps => {}
        Some(rest) => open.push((value, rest.into())),
        None => return Some(Origin::Data),
    }
    None
}
