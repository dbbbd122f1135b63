//! Changing a module: new globals, and rewriting its functions one instruction at a time.

use std::collections::{BTreeSet, HashMap};
use std::convert::Infallible;
use std::mem;

use rspirv::spirv::{AddressingModel, LoopControl, MemorySemantics, SelectionControl};

use super::Operand::{IdRef, LiteralBit32};
use super::{
    Block, BuiltIn, Capability, Decoration, GLSL, Glsl, Id, Inst, Line, Module, Op, Operand, PRINTF, StorageClass, Ty,
};

/// The function that is being rewritten.
#[derive(Clone, Debug, Default)]
pub(super) struct Cursor {
    blocks: Vec<Block>,
    variables: Vec<Id>,
    /// The values that take the place of others.
    aliases: HashMap<Id, Id>,
    pub(super) line: Line,
}

fn refs(ids: &[Id]) -> Vec<Operand> {
    ids.iter().copied().map(IdRef).collect()
}

/// Globals.
impl Module {
    pub fn fresh(&mut self) -> Id {
        self.bound += 1;
        self.bound - 1
    }

    /// Defines an id that is in no block, or defines it anew.
    pub fn define(&mut self, inst: Inst) -> Id {
        let id = inst.id;
        if let Some(old) = self.defs.insert(id, inst) {
            self.unique.remove(&(old.op, old.ty, old.args));
        }
        id
    }

    /// Defines a type anew. The types that thereby become the same are merged, since SPIR-V allows no second copy.
    pub fn redefine_type(&mut self, ty: Inst) {
        self.define(ty);
        for op in [Op::TypeInt, Op::TypeVector, Op::TypeFunction] {
            let mut first = HashMap::new();
            let merged: HashMap<_, _> =
                self.all(op).into_iter().map(|def| (def.id, *first.entry(def.args).or_insert(def.id))).collect();
            self.defs.retain(|id, _| merged.get(id).is_none_or(|kept| kept == id));
            let functions = self.functions.iter_mut().flat_map(|function| {
                function.head.iter_mut().chain(function.blocks.iter_mut().flat_map(|block| &mut block.code))
            });
            for inst in functions.chain(self.defs.values_mut()) {
                let ids = inst.args.iter_mut().filter_map(Operand::id_ref_any_mut).chain([&mut inst.ty]);
                ids.for_each(|id| *id = *merged.get(id).unwrap_or(id));
            }
        }
        let known = mem::take(&mut self.unique).into_values().collect::<BTreeSet<_>>().into_iter();
        let types = [Op::TypeInt, Op::TypeVector].into_iter().flat_map(|op| self.all(op));
        let defs: Vec<_> = known.filter_map(|id| self.defs.get(&id).cloned()).chain(types).collect();
        self.unique = defs.into_iter().map(|def| ((def.op, def.ty, def.args), def.id)).collect();
    }

    /// A new global, distinct from any like it.
    pub fn declare(&mut self, op: Op, ty: Id, args: Vec<Operand>) -> Id {
        let id = self.fresh();
        self.define(Inst::new(op, ty, id, args))
    }

    /// The one global with these operands.
    pub fn global(&mut self, op: Op, ty: Id, args: Vec<Operand>) -> Id {
        let key = (op, ty, args);
        self.unique.get(&key).copied().unwrap_or_else(|| {
            let id = self.declare(op, ty, key.2.clone());
            self.unique.insert(key, id);
            id
        })
    }

    /// Gives `id` a decoration, in the place of any of the same kind.
    pub fn decorate(&mut self, id: Id, decoration: Decoration, value: Option<u32>) {
        let mut args = vec![IdRef(id), Operand::Decoration(decoration)];
        let notes = self.notes.entry(id).or_default();
        notes.retain(|note| !note.args.starts_with(&args));
        let built_in = value.and_then(BuiltIn::from_u32).filter(|_| decoration == Decoration::BuiltIn);
        args.extend(built_in.map(Operand::BuiltIn).or(value.map(LiteralBit32)));
        notes.push(Inst::new(Op::Decorate, 0, 0, args));
    }

    /// Gives a struct's member a decoration.
    pub fn decorate_member(&mut self, ty: Id, member: u32, decoration: Decoration, value: Option<u32>) {
        let args = [IdRef(ty), LiteralBit32(member), Operand::Decoration(decoration)];
        let args = args.into_iter().chain(value.map(LiteralBit32)).collect();
        self.notes.entry(ty).or_default().push(Inst::new(Op::MemberDecorate, 0, 0, args));
    }

    pub fn undecorate(&mut self, id: Id, decoration: Decoration) {
        self.notes.entry(id).or_default().retain(|note| (note.op, note.arg(1)) != (Op::Decorate, decoration as u32));
    }

    /// Keeps only the names and decorations that pass `keep`.
    pub fn retain_notes(&mut self, keep: impl Fn(&Inst) -> bool) {
        self.notes.values_mut().for_each(|notes| notes.retain(&keep));
    }

    /// Gives `to` the name and the decorations of a struct's member.
    pub fn inherit(&mut self, to: Id, ty: Id, member: u32) {
        let inherited = |note: &Inst| {
            let op = [(Op::MemberName, Op::Name), (Op::MemberDecorate, Op::Decorate)]
                .into_iter()
                .find(|op| op.0 == note.op)?
                .1;
            (note.arg(1) == member).then(|| Inst::new(op, 0, 0, [&[IdRef(to)], &note.args[2..]].concat()))
        };
        let notes: Vec<_> = self.notes.get(&ty).into_iter().flatten().filter_map(inherited).collect();
        self.notes.entry(to).or_default().extend(notes);
    }

    /// Removes a global that no code uses any more.
    pub fn forget(&mut self, id: Id) {
        self.defs.remove(&id);
        self.header
            .iter_mut()
            .filter(|inst| inst.op == Op::EntryPoint)
            .for_each(|inst| inst.args.retain(|arg| *arg != IdRef(id)));
    }

    /// Makes it a module of SPIR-V 1.6, which every pass writes.
    pub fn upgrade(&mut self) {
        self.version = (1, 6);
    }

    /// A struct in memory, of these members at these offsets.
    pub fn structure(&mut self, members: &[(Id, u32)]) -> Id {
        let ty = self.declare(Op::TypeStruct, 0, members.iter().map(|member| IdRef(member.0)).collect());
        (0..)
            .zip(members)
            .for_each(|(index, member)| self.decorate_member(ty, index, Decoration::Offset, Some(member.1)));
        ty
    }

    /// An array in memory.
    pub fn array(&mut self, element: Id, count: u32, stride: u32) -> Id {
        let args = refs(&[element, self.uint(count)]);
        let array = self.declare(Op::TypeArray, 0, args);
        self.decorate(array, Decoration::ArrayStride, Some(stride));
        array
    }

    /// A global variable whose type is a block with these members at these offsets.
    pub fn block(&mut self, class: StorageClass, members: &[(Id, u32)]) -> Id {
        let block = self.structure(members);
        self.decorate(block, Decoration::Block, None);
        self.variable(class, block)
    }

    /// A variable. One of the class `Function` can be made only while that function is rewritten.
    pub fn variable(&mut self, class: StorageClass, ty: Id) -> Id {
        let pointer = self.pointer(class, ty);
        let id = self.declare(Op::Variable, pointer, vec![Operand::StorageClass(class)]);
        self.cursor.variables.extend((class == StorageClass::Function).then_some(id));
        id
    }

    /// Makes a variable start as zeros.
    pub fn initialize(&mut self, variable: Id) {
        let (mut def, zero) = (self.def(variable).clone(), self.null(self.pointee(variable)));
        def.args.push(IdRef(zero));
        self.define(def);
    }

    /// Changes the defaults of specialization constants, each given by its number and its bits.
    pub fn set_constants(&mut self, values: &[(u32, u32)]) -> Result<(), String> {
        for (id, spec_id) in self.spec_ids() {
            let Some(&(_, bits)) = values.iter().find(|value| value.0 == spec_id) else { continue };
            let (op, args) = match (self.def(id).op, bits) {
                (Op::SpecConstant, _) => (Op::SpecConstant, vec![LiteralBit32(bits)]),
                (_, 0) => (Op::SpecConstantFalse, Vec::new()),
                _ => (Op::SpecConstantTrue, Vec::new()),
            };
            self.define(Inst::new(op, self.type_of(id), id, args));
        }
        let mut lengths =
            self.all(Op::TypeArray).into_iter().map(|array| self.evaluate(array.arg(1)).map(u32::cast_signed));
        match lengths.find(|length| length.is_none_or(|length| length < 1)) {
            Some(Some(length)) => Err(format!("its constants give an array the length {length}")),
            Some(None) => Err("its constants give an array no length, as dividing by zero does".into()),
            None => Ok(()),
        }
    }

    /// Lets the module hold addresses.
    pub fn use_addresses(&mut self) {
        self.capabilities.insert(Capability::PhysicalStorageBufferAddresses);
        self.header[0].args[0] = Operand::AddressingModel(AddressingModel::PhysicalStorageBuffer64);
    }

    pub fn bool(&mut self) -> Id {
        self.global(Op::TypeBool, 0, Vec::new())
    }

    pub fn float(&mut self) -> Id {
        self.global(Op::TypeFloat, 0, vec![LiteralBit32(32)])
    }

    pub fn unsigned(&mut self, bits: u32) -> Id {
        self.global(Op::TypeInt, 0, vec![LiteralBit32(bits), LiteralBit32(0)])
    }

    /// A vector, or with one lane the number itself.
    pub fn vector(&mut self, scalar: Id, lanes: u32) -> Id {
        if lanes == 1 { scalar } else { self.global(Op::TypeVector, 0, vec![IdRef(scalar), LiteralBit32(lanes)]) }
    }

    /// `uint`, or a vector of them.
    pub fn words(&mut self, lanes: u32) -> Id {
        let uint = self.unsigned(32);
        self.vector(uint, lanes)
    }

    pub fn pointer(&mut self, class: StorageClass, pointee: Id) -> Id {
        self.global(Op::TypePointer, 0, vec![Operand::StorageClass(class), IdRef(pointee)])
    }

    pub fn null(&mut self, ty: Id) -> Id {
        self.global(Op::ConstantNull, ty, Vec::new())
    }

    /// The number with these bits, or a vector of it. The bits that do not fit are dropped.
    pub fn constant(&mut self, ty: Id, bits: u64) -> Id {
        let (scalar, unused) = (self.scalar(ty), 64 - self.bits(ty));
        let literal = match (unused, self.is_signed(ty)) {
            (0, _) => Operand::LiteralBit64(bits),
            (_, true) => LiteralBit32(((bits << unused).cast_signed() >> unused) as u32),
            (_, false) => LiteralBit32((bits << unused >> unused) as u32),
        };
        let number = self.global(Op::Constant, scalar, vec![literal]);
        let lanes = vec![IdRef(number); self.lanes(ty) as usize];
        if scalar == ty { number } else { self.global(Op::ConstantComposite, ty, lanes) }
    }

    pub fn uint(&mut self, value: u32) -> Id {
        let ty = self.words(1);
        self.constant(ty, value.into())
    }

    pub(super) fn import(&mut self, name: &str) -> Id {
        self.global(Op::ExtInstImport, 0, vec![name.into()])
    }
}

/// Functions.
impl Module {
    /// Gives each instruction to `each`, which pushes it, or whatever is to take its place.
    pub fn try_rewrite<E>(&mut self, mut each: impl FnMut(&mut Self, Inst) -> Result<(), E>) -> Result<(), E> {
        for index in 0..self.functions.len() {
            let (old_bound, mut last_blocks) = (self.bound, HashMap::new());
            for block in mem::take(&mut self.functions[index].blocks) {
                self.start(block.label);
                for mut inst in block.code {
                    self.resolve(&mut inst);
                    self.cursor.line = inst.line;
                    each(self, inst)?;
                }
                last_blocks.insert(block.label, self.label());
            }
            let mut blocks = mem::take(&mut self.cursor.blocks);
            // Only a phi can name what comes after it. Its predecessors may have been split.
            for phi in blocks.iter_mut().flat_map(|block| &mut block.code).filter(|inst| inst.op == Op::Phi) {
                self.resolve(phi);
                if phi.id < old_bound {
                    let labels = phi.args.iter_mut().filter_map(Operand::id_ref_any_mut);
                    labels.for_each(|label| *label = *last_blocks.get(label).unwrap_or(label));
                }
                self.defs.insert(phi.id, phi.clone());
            }
            self.functions[index].blocks = blocks;
            self.functions[index].variables.extend(mem::take(&mut self.cursor).variables);
        }
        Ok(())
    }

    pub fn rewrite(&mut self, mut each: impl FnMut(&mut Self, Inst)) {
        let Ok(()) = self.try_rewrite::<Infallible>(|module, inst| {
            each(module, inst);
            Ok(())
        });
    }

    /// Adds storage classes to the memory semantics of each instruction whose semantics pass the test.
    pub fn widen_semantics(&mut self, classes: MemorySemantics, test: impl Fn(MemorySemantics) -> bool) {
        self.rewrite(|module, mut inst| {
            if let Some(at) = inst.memory_scope()
                && let Some(semantics) = module.value(inst.arg(at + 1))
                && test(MemorySemantics::from_bits_retain(semantics))
            {
                inst.set(at + 1, module.uint(semantics | classes.bits()));
            }
            module.push(inst);
        });
    }

    /// Makes the code read the variable `to` in the place of `from`, which is then gone.
    pub fn redirect_loads(&mut self, from: Id, to: Id) {
        self.rewrite(|module, mut inst| {
            let (root, path) = module.root(inst.arg(0));
            if inst.op == Op::Load && root == from {
                inst.set(0, module.chain(to, &path));
            }
            if !inst.is_chain() || root != from {
                module.push(inst);
            }
        });
        self.forget(from);
    }

    /// Runs the code that `build` pushes before all else. The module has one function.
    pub fn prepend<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        let label = self.fresh();
        self.start(label);
        let result = build(self);
        self.effect(Op::Branch, &[self.functions[0].blocks[0].label]);
        let cursor = mem::take(&mut self.cursor);
        self.functions[0].blocks.splice(0..0, cursor.blocks);
        self.functions[0].variables.extend(cursor.variables);
        result
    }

    fn resolve(&self, inst: &mut Inst) {
        for id in inst.args.iter_mut().filter_map(Operand::id_ref_any_mut) {
            *id = *self.cursor.aliases.get(id).unwrap_or(id);
        }
    }

    pub(super) fn start(&mut self, label: Id) {
        self.cursor.blocks.push(Block { label, code: Vec::new() });
    }

    fn label(&self) -> Id {
        self.cursor.blocks.last().map_or(0, |block| block.label)
    }

    /// Makes all later code use `value` for `id`.
    pub fn alias(&mut self, id: Id, value: Id) {
        self.cursor.aliases.insert(id, value);
    }

    pub fn push(&mut self, mut inst: Inst) {
        inst.line = self.cursor.line;
        self.resolve(&mut inst);
        if inst.id != 0 {
            self.defs.insert(inst.id, inst.clone());
        }
        self.cursor.blocks.last_mut().expect("a function is being rewritten").code.push(inst);
    }

    /// Pushes an instruction under a new id, so that its own can be given to another value.
    pub fn push_copy(&mut self, inst: Inst) -> Id {
        let id = if inst.id == 0 { 0 } else { self.fresh() };
        self.push(Inst { id, ..inst });
        id
    }

    pub fn op_with(&mut self, op: Op, ty: Id, args: Vec<Operand>) -> Id {
        let id = self.fresh();
        self.push(Inst::new(op, ty, id, args));
        id
    }

    pub fn op(&mut self, op: Op, ty: Id, args: &[Id]) -> Id {
        self.op_with(op, ty, refs(args))
    }

    /// An instruction with no result.
    pub fn effect(&mut self, op: Op, args: &[Id]) {
        self.push(Inst::new(op, 0, 0, refs(args)));
    }

    /// An operation whose result has the type of its first operand.
    pub fn binary(&mut self, op: Op, a: Id, b: Id) -> Id {
        self.op(op, self.type_of(a), &[a, b])
    }

    /// The same, with a constant of that type for its second.
    pub fn immediate(&mut self, op: Op, a: Id, bits: u64) -> Id {
        let b = self.constant(self.type_of(a), bits);
        self.binary(op, a, b)
    }

    /// An operation that gives a `bool` for each lane.
    pub fn compare(&mut self, op: Op, a: Id, b: Id) -> Id {
        let bool = self.bool();
        let ty = self.vector(bool, self.lanes(self.type_of(a)));
        self.op(op, ty, &[a, b])
    }

    pub fn compare_to(&mut self, op: Op, a: Id, bits: u64) -> Id {
        let b = self.constant(self.type_of(a), bits);
        self.compare(op, a, b)
    }

    /// Whether every lane of every one is true.
    pub fn all_of(&mut self, conditions: &[Id]) -> Id {
        let (bool, mut all) = (self.bool(), None);
        for &lanes in conditions {
            let one = if self.type_of(lanes) == bool { lanes } else { self.op(Op::All, bool, &[lanes]) };
            all = Some(all.map_or(one, |all| self.binary(Op::LogicalAnd, all, one)));
        }
        all.unwrap_or_else(|| self.global(Op::ConstantTrue, bool, Vec::new()))
    }

    pub fn select(&mut self, condition: Id, yes: Id, no: Id) -> Id {
        self.op(Op::Select, self.type_of(yes), &[condition, yes, no])
    }

    /// An instruction of `GLSL.std.450`.
    pub fn extended(&mut self, op: Glsl, ty: Id, args: &[Id]) -> Id {
        let head = [IdRef(self.import(GLSL)), Operand::LiteralExtInstInteger(op as u32)];
        self.op_with(Op::ExtInst, ty, head.into_iter().chain(refs(args)).collect())
    }

    /// The smaller of two integers of one width, read as unsigned.
    pub fn min(&mut self, a: Id, b: Id) -> Id {
        self.extended(Glsl::UMin, self.type_of(a), &[a, b])
    }

    pub fn print(&mut self, format: &str, values: &[Id]) {
        let (void, format) =
            (self.global(Op::TypeVoid, 0, Vec::new()), self.global(Op::String, 0, vec![format.into()]));
        let head = [IdRef(self.import(PRINTF)), Operand::LiteralExtInstInteger(1), IdRef(format)];
        self.op_with(Op::ExtInst, void, head.into_iter().chain(refs(values)).collect());
    }

    pub fn extract(&mut self, composite: Id, index: u32) -> Id {
        let ty = self.part(self.type_of(composite), index);
        self.op_with(Op::CompositeExtract, ty, vec![IdRef(composite), LiteralBit32(index)])
    }

    /// A vector of `uint`.
    pub fn gather(&mut self, words: &[Id]) -> Id {
        let ty = self.words(words.len() as u32);
        self.op(Op::CompositeConstruct, ty, words)
    }

    /// The first two words of four, which in a span or a slot are an address or a handle.
    pub fn low_pair(&mut self, words: Id) -> Id {
        let pair = [0, 1].map(|index| self.extract(words, index));
        self.gather(&pair)
    }

    /// The same bits as a value of another type.
    pub fn bitcast(&mut self, ty: Id, value: Id) -> Id {
        if self.type_of(value) == ty { value } else { self.op(Op::Bitcast, ty, &[value]) }
    }

    /// An integer as a `uint`, extended as its type says, or cut.
    pub fn word_of(&mut self, integer: Id) -> Id {
        let (ty, uint) = (self.type_of(integer), self.words(1));
        match (self.bits(ty), self.is_signed(ty)) {
            (32, _) => self.bitcast(uint, integer),
            (_, signed) => self.op(if signed { Op::SConvert } else { Op::UConvert }, uint, &[integer]),
        }
    }

    /// The unsigned 64-bit integers that have these words as their halves.
    pub fn join(&mut self, high: Id, low: Id) -> Id {
        let long = self.unsigned(64);
        let longs = self.vector(long, self.lanes(self.type_of(low)));
        let [high, low] = [high, low].map(|half| self.op(Op::UConvert, longs, &[half]));
        let high = self.immediate(Op::ShiftLeftLogical, high, 32);
        self.binary(Op::BitwiseOr, high, low)
    }

    /// An address, which is a pair of words so that a shader needs no 64-bit integers, plus some bytes.
    pub fn advance(&mut self, address: Id, bytes: Id) -> Id {
        let [low, high] = [0, 1].map(|index| self.extract(address, index));
        let sum = self.binary(Op::IAdd, low, bytes);
        let (wrapped, one, zero) = (self.compare(Op::ULessThan, sum, low), self.uint(1), self.uint(0));
        let carry = self.select(wrapped, one, zero);
        let high = self.binary(Op::IAdd, high, carry);
        self.gather(&[sum, high])
    }

    /// A pointer to the part at `path`, whose steps are ids.
    pub fn chain(&mut self, pointer: Id, path: &[Id]) -> Id {
        let Some(class) = self.class_of(pointer).filter(|_| !path.is_empty()) else { return pointer };
        let ty = self.pointer(class, self.part_at(self.pointee(pointer), path));
        self.op(Op::AccessChain, ty, &[&[pointer], path].concat())
    }

    /// The same, with steps that are known.
    pub fn chain_to(&mut self, pointer: Id, path: &[u32]) -> Id {
        let path: Vec<_> = path.iter().map(|&index| self.uint(index)).collect();
        self.chain(pointer, &path)
    }

    pub fn load(&mut self, pointer: Id) -> Id {
        self.op(Op::Load, self.pointee(pointer), &[pointer])
    }

    /// The value of a built-in, which is declared as a `ty` if the module lacks it.
    pub fn read_built_in(&mut self, built_in: BuiltIn, ty: Id) -> Id {
        let known = self.variables(StorageClass::Input).into_iter().find(|&id| self.built_in(id) == Some(built_in));
        let variable = known.unwrap_or_else(|| {
            let variable = self.variable(StorageClass::Input, ty);
            self.decorate(variable, Decoration::BuiltIn, Some(built_in as u32));
            variable
        });
        self.load(variable)
    }

    /// The value of a built-in `uint`.
    pub fn read_input(&mut self, built_in: BuiltIn) -> Id {
        let uint = self.words(1);
        let value = self.read_built_in(built_in, uint);
        self.word_of(value)
    }

    /// All zeros. SPIR-V has no such constant for an address.
    pub fn zero(&mut self, ty: Id) -> Id {
        if let Ty::Pointer(..) = self.ty(ty) {
            let pair = self.words(2);
            let zeros = self.null(pair);
            self.op(Op::Bitcast, ty, &[zeros])
        } else if self.has_pointer(ty) {
            let parts: Vec<_> = (0..self.count(ty)).map(|index| self.zero(self.part(ty, index))).collect();
            self.op(Op::CompositeConstruct, ty, &parts)
        } else {
            self.null(ty)
        }
    }

    /// Runs the code that `build` pushes only if `condition` holds.
    pub fn when(&mut self, condition: Id, build: impl FnOnce(&mut Self)) {
        let (inside, after) = (self.fresh(), self.fresh());
        let control = Operand::SelectionControl(SelectionControl::NONE);
        self.push(Inst::new(Op::SelectionMerge, 0, 0, vec![IdRef(after), control]));
        self.effect(Op::BranchConditional, &[condition, inside, after]);
        self.start(inside);
        build(self);
        self.effect(Op::Branch, &[after]);
        self.start(after);
    }

    /// Runs the code that `build` pushes for each `uint` from `start` up to `end`, `step` apart.
    pub fn repeat(&mut self, [start, end, step]: [Id; 3], build: impl FnOnce(&mut Self, Id)) {
        let (before, [header, test, body, again, after, next]) = (self.label(), [(); 6].map(|()| self.fresh()));
        self.effect(Op::Branch, &[header]);
        self.start(header);
        let index = self.op(Op::Phi, self.type_of(start), &[start, before, next, again]);
        let merge = vec![IdRef(after), IdRef(again), Operand::LoopControl(LoopControl::NONE)];
        self.push(Inst::new(Op::LoopMerge, 0, 0, merge));
        self.effect(Op::Branch, &[test]);
        self.start(test);
        let goes_on = self.compare(Op::ULessThan, index, end);
        self.effect(Op::BranchConditional, &[goes_on, body, after]);
        self.start(body);
        build(self, index);
        self.effect(Op::Branch, &[again]);
        self.start(again);
        self.push(Inst::new(Op::IAdd, self.type_of(start), next, refs(&[index, step])));
        self.effect(Op::Branch, &[header]);
        self.start(after);
    }

    /// The value that `build` computes if `condition` holds, or else `otherwise`.
    pub fn choose(&mut self, condition: Id, otherwise: Id, build: impl FnOnce(&mut Self) -> Id) -> Id {
        let (before, mut inside) = (self.label(), [0; 2]);
        self.when(condition, |module| inside = [build(module), module.label()]);
        self.op(Op::Phi, self.type_of(otherwise), &[inside[0], inside[1], otherwise, before])
    }

    /// Runs instructions that do not use each other only if `condition` holds. Otherwise their results are zero.
    pub fn guard(&mut self, condition: Id, code: Vec<Inst>) {
        let results: Vec<_> = code.iter().map(|inst| (inst.id, inst.ty)).collect();
        let zeros: Vec<_> = results.iter().map(|&(id, ty)| if id == 0 { 0 } else { self.zero(ty) }).collect();
        let (before, mut inside, mut values) = (self.label(), 0, Vec::new());
        self.when(condition, |module| {
            values.extend(code.into_iter().map(|inst| module.push_copy(inst)));
            inside = module.label();
        });
        for (index, (id, ty)) in results.into_iter().enumerate().filter(|(_, result)| result.0 != 0) {
            let phi = self.op(Op::Phi, ty, &[values[index], inside, zeros[index], before]);
            self.alias(id, phi);
        }
    }
}
