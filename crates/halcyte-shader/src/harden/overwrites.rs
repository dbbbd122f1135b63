//! Proves that a compute entry point [overwrites](Overwrite) a storage texture or a span.
//!
//! The code is run once on symbols, for a thread whose id lies inside the target. That decides the branches which guard
//! against spare threads, and every path that is left must pass a write at the id. Apart from that, the target's handle
//! must never reach an instruction that is not known to leave its contents unread. Any doubt means no proof.

use std::collections::{BTreeSet, HashMap, HashSet};

use rspirv::spirv::ImageOperands;

use crate::reflect::{Type, ViewDimension};
use crate::spirv::{Block, BuiltIn, Id, Inst, Layout, Marker, Module, Op, StorageClass};
use crate::{EntryPoint, Overwrite, Stage, ThreadBound};

/// These keep the time linear in the length of the code.
const MOST_TARGETS: usize = 16;
const MOST_BOUNDS: usize = 8;
const MOST_LOCALS: usize = 32;
const LARGEST_LOAD: u32 = 4096;

/// A field of the arguments that shaders can write.
#[derive(Clone, Copy)]
struct Target {
    offset: u32,
    /// How many numbers a texel's coordinates have.
    axes: u32,
    /// The size of a span's element.
    element: Option<u32>,
}

#[derive(Clone, Debug, PartialEq)]
enum Value {
    Unknown,
    /// A constant integer or `bool`.
    Number(u32),
    /// The number at this offset in the arguments.
    Argument(u32),
    /// The thread's id along an axis.
    Thread(u32),
    /// The texture's size along an axis.
    Size(u32),
    /// The texture, or a pointer to the thread's own element.
    Own,
    /// Any other pointer into the span.
    Other,
    Parts(Vec<Value>),
}

impl Value {
    /// A composite's part. A scalar is its own only lane.
    fn part(&self, index: u32) -> Self {
        match self {
            Self::Parts(parts) => parts.get(index as usize).cloned().unwrap_or(Self::Unknown),
            scalar => scalar.clone(),
        }
    }

    fn truth(&self) -> Option<bool> {
        if let Self::Number(bits) = self { Some(*bits != 0) } else { None }
    }

    fn of_truth(truth: Option<bool>) -> Self {
        truth.map_or(Self::Unknown, |truth| Self::Number(truth.into()))
    }

    /// The conjunction of some conditions or, if `decisive` is true, their disjunction.
    fn join(decisive: bool, conditions: &[Self]) -> Self {
        let all = conditions.iter().all(|condition| condition.truth().is_some());
        let any = conditions.iter().any(|condition| condition.truth() == Some(decisive));
        Self::of_truth(if any { Some(decisive) } else { all.then_some(!decisive) })
    }
}

/// What can be proved of an entry point whose spans and handles are still markers, and have been traced.
pub(super) fn prove(module: &Module, entry: &EntryPoint) -> Vec<Overwrite> {
    let mut targets = Vec::new();
    if let (Stage::Compute, Some(args)) = (entry.stage, &entry.args) {
        find_targets(args, 0, &mut targets);
    }
    let proofs = targets.into_iter().take(MOST_TARGETS).filter_map(|target| {
        let mut bounds = Run::prove(module, target, None)?;
        // A comparison that guards nothing would only restrict the dispatch.
        for bound in bounds.clone().into_iter().take(MOST_BOUNDS) {
            let fewer = bounds.iter().copied().filter(|other| *other != bound).collect();
            bounds = Run::prove(module, target, Some(&fewer)).unwrap_or(bounds);
        }
        Some(Overwrite { offset: target.offset, bounds: bounds.into_iter().collect() })
    });
    proofs.collect()
}

fn find_targets(ty: &Type, offset: u32, found: &mut Vec<Target>) {
    let (axes, element) = match ty.unpadded() {
        Type::Span { element, writable: true } => (1, Some(element.size())),
        Type::Texture { dimension, access, .. } if access.is_storage() => match dimension {
            ViewDimension::D1 => (1, None),
            ViewDimension::D2 => (2, None),
            ViewDimension::D2Array | ViewDimension::D3 => (3, None),
            _ => return,
        },
        other => return other.fields().iter().for_each(|field| find_targets(&field.ty, offset + field.offset, found)),
    };
    found.push(Target { offset, axes, element });
}

/// One run of the code, for one target.
struct Run<'a> {
    module: &'a Module,
    target: Target,
    /// The arguments that may be taken to be above the thread's id, or `None` for any, and those that were.
    allowed: Option<&'a BTreeSet<ThreadBound>>,
    assumed: BTreeSet<ThreadBound>,
    /// What is not here is unknown, or a constant.
    values: HashMap<Id, Value>,
    /// What is known of whole local variables, at the instruction in hand.
    locals: Locals,
    /// For each block that has been run, where the thread can go from it, and its locals then.
    exits: HashMap<Id, (Vec<Id>, Locals)>,
}

type Locals = HashMap<Id, Value>;

impl<'a> Run<'a> {
    /// Gives the bounds that the proof rests on.
    fn prove(
        module: &'a Module,
        target: Target,
        allowed: Option<&'a BTreeSet<ThreadBound>>,
    ) -> Option<BTreeSet<ThreadBound>> {
        let (assumed, values, locals, exits) = Default::default();
        let mut run = Self { module, target, allowed, assumed, values, locals, exits };
        let (blocks, mut predecessors) = (&module.functions[0].blocks, HashMap::<Id, Vec<Id>>::new());
        for block in blocks {
            targets_of(block).into_iter().for_each(|next| predecessors.entry(next).or_default().push(block.label));
        }
        let (first, mut writers) = (blocks.first()?.label, HashSet::new());
        for block in blocks {
            let entered = run.enter(block.label, predecessors.get(&block.label).map_or(&[], Vec::as_slice));
            for inst in &block.code {
                let value = match run.follow(inst)? {
                    Some(value) => value,
                    None if inst.ids().any(|id| run.reaches_target(id)) => return None,
                    None => run.compute(inst, block.label),
                };
                run.values.extend((value != Value::Unknown).then_some((inst.id, value)));
                run.change_locals(inst);
            }
            writers.extend(run.writes_own(block).then_some(block.label));
            let next = if entered || block.label == first { run.taken(block) } else { Vec::new() };
            run.exits.insert(block.label, (next, std::mem::take(&mut run.locals)));
        }
        // Only these have operands that come later in the code.
        if module.code().filter(|inst| inst.op == Op::Phi).flat_map(Inst::ids).any(|id| run.reaches_target(id)) {
            return None;
        }
        let mut open = vec![first];
        while let Some(label) = open.pop() {
            if writers.insert(label) {
                open.extend(run.exits.get(&label).map(|exit| &exit.0).filter(|next| !next.is_empty())?);
            }
        }
        Some(run.assumed)
    }

    /// Whether the thread may go from one block to another. It may from any that is yet to be run.
    fn leads(&self, from: Id, to: Id) -> bool {
        self.exits.get(&from).is_none_or(|(next, _)| next.contains(&to))
    }

    /// Starts a block with the locals on which all ways into it agree, and says whether there is any way.
    fn enter(&mut self, label: Id, predecessors: &[Id]) -> bool {
        let ways = predecessors.iter().filter(|&&from| self.leads(from, label));
        let known = ways.map(|from| self.exits.get(from).map(|exit| exit.1.clone()).unwrap_or_default());
        let agreed = known.reduce(|mut agreed, other| {
            agreed.retain(|variable, value| other.get(variable) == Some(value));
            agreed
        });
        agreed.map(|agreed| self.locals = agreed).is_some()
    }

    /// Anything but a load may change a variable that it has a pointer into.
    fn change_locals(&mut self, inst: &Inst) {
        let module = self.module;
        if inst.op == Op::Load || inst.is_chain() {
            return;
        }
        for pointer in inst.ids().filter(|&id| module.class_of(id) == Some(StorageClass::Function)) {
            let root = module.root(pointer).0;
            if module.def(root).op == Op::Variable {
                self.locals.remove(&root);
            } else {
                self.locals.clear();
            }
        }
        let (variable, is_store) = (inst.arg(0), inst.op == Op::Store && self.locals.len() < MOST_LOCALS);
        if is_store
            && module.def(variable).op == Op::Variable
            && module.class_of(variable) == Some(StorageClass::Function)
        {
            self.locals.extend(Some((variable, self.value(inst.arg(1)))).filter(|local| local.1 != Value::Unknown));
        }
    }

    fn value(&self, id: Id) -> Value {
        let def = self.module.def(id);
        match self.values.get(&id) {
            Some(value) => value.clone(),
            None if def.op == Op::ConstantComposite && self.module.lanes(def.ty) > 1 => {
                Value::Parts(def.ids().map(|lane| self.value(lane)).collect())
            }
            None => self.module.value(id).map_or(Value::Unknown, Value::Number),
        }
    }

    fn lanes(&self, id: Id) -> Vec<Value> {
        let value = self.value(id);
        (0..self.module.lanes(self.module.type_of(id))).map(|lane| value.part(lane)).collect()
    }

    /// Whether the target's contents could be read by way of this value.
    fn reaches_target(&self, id: Id) -> bool {
        fn reaches(value: &Value, offset: u32) -> bool {
            match value {
                Value::Argument(at) => (offset..offset + 8).contains(at),
                Value::Parts(parts) => parts.iter().any(|part| reaches(part, offset)),
                other => matches!(other, Value::Own | Value::Other),
            }
        }
        self.values.get(&id).is_some_and(|value| reaches(value, self.target.offset))
    }

    /// Whether a vector starts with this many words of the target's field.
    fn is_field(&self, id: Id, words: u32) -> bool {
        let value = self.value(id);
        (0..words).all(|word| value.part(word) == Value::Argument(self.target.offset + 4 * word))
    }

    /// The result of an instruction that may be given the target: it only moves it, measures it or writes to it. The
    /// inner `None` is for any other, and the outer for one that gets hold of the target in a way that cannot be followed.
    fn follow(&self, inst: &Inst) -> Option<Option<Value>> {
        let (module, first) = (self.module, inst.arg(0));
        if let Some(marked) = module.marker(inst) {
            return Some(match self.target.element {
                None if marked.kind == Marker::Resource && self.is_field(marked.a, 2) => Some(Value::Own),
                Some(size) if marked.is_element() && self.is_field(marked.a, 3) => {
                    let is_own = module.pointer_stride(inst.ty) == size && self.value(marked.b) == Value::Thread(0);
                    Some(if is_own { Value::Own } else { Value::Other })
                }
                _ => None,
            });
        }
        let is_vector = module.lanes(inst.ty) > 1;
        let is_target = || matches!(self.values.get(&first), Some(Value::Own | Value::Other));
        let only_first = || !inst.ids().skip(1).any(|id| self.reaches_target(id));
        Some(Some(match inst.op {
            Op::Load => return self.load(inst),
            Op::CopyObject | Op::CopyLogical => self.value(first),
            Op::Bitcast
                if module.lanes(inst.ty) == module.lanes(module.type_of(first))
                    && [inst.ty, module.type_of(first)].iter().all(|&ty| module.bits(ty) == 32) =>
            {
                self.value(first)
            }
            Op::CompositeExtract => inst.args_from(1).into_iter().fold(self.value(first), |whole, at| whole.part(at)),
            Op::CompositeConstruct if is_vector => Value::Parts(inst.ids().flat_map(|id| self.lanes(id)).collect()),
            Op::CompositeConstruct if module.is_aggregate(inst.ty) => {
                Value::Parts(inst.ids().map(|id| self.value(id)).collect())
            }
            Op::CompositeInsert if is_vector => {
                let mut lanes = self.lanes(inst.arg(1));
                *lanes.get_mut(inst.arg(2) as usize)? = self.value(first);
                Value::Parts(lanes)
            }
            Op::VectorShuffle => {
                let both = Value::Parts([self.lanes(first), self.lanes(inst.arg(1))].concat());
                Value::Parts(inst.args_from(2).into_iter().map(|lane| both.part(lane)).collect())
            }
            Op::ImageQuerySize if is_target() && is_vector => {
                Value::Parts((0..self.target.axes).map(Value::Size).collect())
            }
            Op::ImageQuerySize if is_target() => Value::Size(0),
            Op::ImageWrite | Op::Store if is_target() && only_first() => Value::Unknown,
            _ if inst.is_chain() && is_target() && only_first() => Value::Other,
            _ => return Some(None),
        }))
    }

    /// As [`follow`](Self::follow), for a load.
    fn load(&self, inst: &Inst) -> Option<Option<Value>> {
        let (module, (root, path)) = (self.module, self.module.root(inst.arg(0)));
        if module.built_in(root) == Some(BuiltIn::GlobalInvocationId) {
            return Some(Some(match path[..] {
                [axis] => module.value(axis).filter(|&axis| axis < 3).map_or(Value::Unknown, Value::Thread),
                _ => Value::Parts((0..3).map(Value::Thread).collect()),
            }));
        }
        if module.class_of(root) != Some(StorageClass::PushConstant) {
            return Some(None);
        }
        let (layout, offset, exact) = self.place(root, &path);
        let extent = module.extent(layout);
        if exact && extent <= LARGEST_LOAD {
            return Some(Some(self.arguments(layout, offset)));
        }
        (self.target.offset + 8 <= offset || offset.saturating_add(extent) <= self.target.offset).then_some(None)
    }

    /// Where the constant steps that start a path lead from `root`, and whether those are all of it.
    fn place(&self, root: Id, path: &[Id]) -> (Layout, u32, bool) {
        let (module, mut layout, mut offset) = (self.module, self.module.layout(root), 0);
        for &step in path {
            // An index past the end is clamped, and so may name any part.
            let Some(index) = module.value(step).filter(|&index| index < module.count(layout.ty)) else {
                return (layout, offset, false);
            };
            let (part, start) = module.inside(layout, index);
            (layout, offset) = (part, offset + start);
        }
        (layout, offset, true)
    }

    fn arguments(&self, layout: Layout, offset: u32) -> Value {
        let part = |index| {
            let (part, start) = self.module.inside(layout, index);
            self.arguments(part, offset + start)
        };
        match self.module.count(layout.ty) {
            0 => Value::Argument(offset),
            count => Value::Parts((0..count).map(part).collect()),
        }
    }

    /// The result of an instruction that is not given the target, in the block `label`.
    fn compute(&mut self, inst: &Inst, label: Id) -> Value {
        use Op::*;
        match inst.op {
            Load => {
                let (root, path) = self.module.root(inst.arg(0));
                let part = |whole: Value, step| Some(whole.part(self.module.value(step)?));
                self.locals
                    .get(&root)
                    .and_then(|whole| path.into_iter().try_fold(whole.clone(), part))
                    .unwrap_or(Value::Unknown)
            }
            Phi => {
                let pairs = inst.args_from(0);
                let mut values =
                    pairs.chunks(2).filter(|pair| self.leads(pair[1], label)).map(|pair| self.value(pair[0]));
                let first = values.next().unwrap_or(Value::Unknown);
                if values.all(|value| value == first) { first } else { Value::Unknown }
            }
            Select => self
                .value(inst.arg(0))
                .truth()
                .map_or(Value::Unknown, |is| self.value(inst.arg(if is { 1 } else { 2 }))),
            Any | All => Value::join(inst.op == Any, &self.lanes(inst.arg(0))),
            LogicalNot | LogicalAnd | LogicalOr | ULessThan | SLessThan | UGreaterThan | SGreaterThan
            | ULessThanEqual | SLessThanEqual | UGreaterThanEqual | SGreaterThanEqual => {
                let (a, b) = (self.value(inst.arg(0)), self.value(inst.arg(1)));
                let count = self.module.lanes(inst.ty);
                let lanes = (0..count).map(|lane| self.condition(inst.op, a.part(lane), b.part(lane)));
                let lanes = Value::Parts(lanes.collect());
                if count == 1 { lanes.part(0) } else { lanes }
            }
            _ => Value::Unknown,
        }
    }

    fn condition(&mut self, op: Op, a: Value, b: Value) -> Value {
        use Op::*;
        Value::of_truth(match op {
            LogicalAnd | LogicalOr => return Value::join(op == LogicalOr, &[a, b]),
            LogicalNot => a.truth().map(|truth| !truth),
            ULessThan | SLessThan => self.is_below(a, b).then_some(true),
            UGreaterThan | SGreaterThan => self.is_below(b, a).then_some(true),
            ULessThanEqual | SLessThanEqual => self.is_below(b, a).then_some(false),
            _ => self.is_below(a, b).then_some(false),
        })
    }

    /// Whether `low` is known to be less than `high`, with a sign or without: a dispatch keeps both under 2³¹.
    fn is_below(&mut self, low: Value, high: Value) -> bool {
        match (low, high) {
            (Value::Thread(axis), Value::Size(other)) => axis == other,
            (Value::Thread(0), Value::Argument(at))
                if self.target.element.is_some() && at == self.target.offset + 8 =>
            {
                true
            }
            (Value::Thread(axis), Value::Argument(offset)) => {
                let bound = ThreadBound { axis, offset };
                let allowed = self.allowed.is_none_or(|allowed| allowed.contains(&bound));
                self.assumed.extend(allowed.then_some(bound));
                allowed
            }
            _ => false,
        }
    }

    /// Whether a block that has been run writes all of the thread's own texel or element.
    fn writes_own(&self, block: &Block) -> bool {
        let is_own = |id: Id| self.values.get(&id) == Some(&Value::Own);
        let Some(size) = self.target.element else {
            return block.code.iter().any(|inst| {
                (inst.op == Op::ImageWrite && is_own(inst.arg(0)))
                    && (inst.offset().is_none() && inst.image_operand(ImageOperands::LOD).is_none())
                    && self.lanes(inst.arg(1)).into_iter().eq((0..self.target.axes).map(Value::Thread))
            });
        };
        // Slang stores a struct field by field. Padding is never written.
        let bytes = |store: &Inst| {
            let (root, path) = Some(self.module.root(store.arg(0))).filter(|pointer| is_own(pointer.0))?;
            let (layout, start, exact) = self.place(root, &path);
            let extent = self.module.extent(layout);
            (exact && self.module.size(layout.ty) == extent.into()).then(|| (start, start.saturating_add(extent)))
        };
        let stored: BTreeSet<_> = block.code.iter().filter(|inst| inst.op == Op::Store).filter_map(bytes).collect();
        stored.into_iter().fold(0, |reached, (start, end)| if start <= reached { reached.max(end) } else { reached })
            >= size
    }

    /// The blocks to which the thread can go from this one.
    fn taken(&self, block: &Block) -> Vec<Id> {
        let Some(last) = block.code.last() else { return Vec::new() };
        match (last.op, self.value(last.arg(0))) {
            (Op::BranchConditional, Value::Number(truth)) => vec![last.arg(if truth != 0 { 1 } else { 2 })],
            _ => targets_of(block),
        }
    }
}

fn targets_of(block: &Block) -> Vec<Id> {
    match block.code.last() {
        Some(last) if last.op == Op::Branch => vec![last.arg(0)],
        Some(last) if matches!(last.op, Op::BranchConditional | Op::Switch) => last.ids().skip(1).collect(),
        _ => Vec::new(),
    }
}
