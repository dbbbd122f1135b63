//! The merged form of a pipeline's stages, with which one native call makes many draws or dispatches.
//!
//! It is derived from the SPIR-V of the plain form, whose push constants are an array of words that is indexed by
//! constants. So it needs no compiler and nothing in a bundle, and serves every way of passing arguments.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use halcyte_hal::abi::INLINE_ARGS_SIZE;
use rspirv::spirv::MemoryAccess;

use crate::spirv::{BuiltIn, Capability, Decoration, Id, Inst, Module, Op, Operand, StorageClass};
use crate::target::split;
use crate::{Code, EntryPoint};

/// Stages that read what would be each command's inline bytes from a row of a table, and give what the plain form gives.
///
/// The inline bytes of a call are the address of its table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MergedCode {
    /// The stages, in the order in which they were given.
    pub stages: Vec<Code>,
    /// How many of the inline bytes start each row. A draw's instance follows, if the stride leaves room.
    pub args_size: u32,
    /// The bytes from one row to the next. It is a multiple of 16, and so is the table's address.
    pub stride: u32,
}

impl MergedCode {
    /// Derives it from the plain SPIR-V of a vertex and a fragment stage. It may use one more varying than they do.
    ///
    /// It is for draws of one instance. One call is either a multi-draw, or one range with an instance for each draw,
    /// from instance 0. The shaders see the draw's own instance, and a draw number of 0.
    ///
    /// There is none for code that Halcyte did not compile, or for shaders that could tell: a subgroup may hold several
    /// draws, and some drivers count primitives on through a multi-draw.
    pub fn draws(vertex: (&EntryPoint, &Code), fragment: Option<(&EntryPoint, &Code)>) -> Option<Self> {
        let (location, mut first) = (vertex.0.varying_locations(), Stage::of_draws(vertex)?);
        let mut second = match fragment {
            Some(fragment) => Some(Stage::of_draws(fragment)?),
            None => None,
        };
        let args_size = second.iter().map(Stage::args_size).fold(first.args_size(), u32::max);
        let reads_instance = first.ids.values().any(|&id| id != BuiltIn::DrawIndex);
        let stride = (args_size + 4 * u32::from(reads_instance)).max(1).next_multiple_of(16);

        let reader = second.as_mut().filter(|stage| !stage.words.is_empty());
        let location = reader.is_some().then_some(location);
        first.merge_vertex(stride, args_size / 4, location);
        reader.zip(location).into_iter().for_each(|(stage, location)| stage.merge_fragment(location));
        Some(Self { stages: [first].into_iter().chain(second).map(Stage::finish).collect(), args_size, stride })
    }

    /// Derives it from the plain SPIR-V of a compute stage, for dispatches that have one workgroup along z.
    ///
    /// One call has a layer of workgroups along z for each dispatch.
    /// There is none for foreign code that reads its arguments in another way than Halcyte's does.
    pub fn dispatches(code: &Code) -> Option<Self> {
        let mut stage = Stage::new(code)?;
        let args_size = stage.args_size();
        let stride = args_size.max(1).next_multiple_of(16);
        stage.merge_compute(stride);
        Some(Self { stages: vec![stage.finish()], args_size, stride })
    }
}

struct Stage<'a> {
    code: &'a Code,
    module: Module,
    /// The loads of the inline bytes, each with its word.
    words: HashMap<Id, u32>,
    /// The loads of the built-ins that merging changes.
    ids: HashMap<Id, BuiltIn>,
}

impl<'a> Stage<'a> {
    fn new(code: &'a Code) -> Option<Self> {
        let module = Module::parse(&code.bytes).ok().filter(split::is_possible)?;
        let (mut words, mut ids) = (HashMap::new(), HashMap::new());
        for inst in module.code().filter(|inst| inst.op == Op::Load) {
            let (root, path) = module.root(inst.arg(0));
            if module.class_of(root) == Some(StorageClass::PushConstant) {
                words.insert(inst.id, module.value(path[1]).filter(|&word| (word as usize) < INLINE_ARGS_SIZE / 4)?);
            } else if let Some(id @ (BuiltIn::InstanceIndex | BuiltIn::BaseInstance | BuiltIn::DrawIndex)) =
                module.built_in(root)
            {
                ids.insert(inst.id, id);
            }
        }
        Some(Self { code, module, words, ids })
    }

    fn of_draws((entry, code): (&EntryPoint, &'a Code)) -> Option<Self> {
        // Only hardened code has pieces, and only that takes every handle to vary within a call.
        entry.pieces.as_ref()?;
        let is_of_subgroups = |inst: &Inst| format!("{:?}", inst.op).starts_with("GroupNonUniform");
        let stage = Self::new(code)?;
        let inputs = stage.module.used_variables(StorageClass::Input);
        let counts_primitives =
            inputs.into_iter().any(|input| stage.module.built_in(input) == Some(BuiltIn::PrimitiveId));
        (!counts_primitives && !stage.module.code().any(is_of_subgroups)).then_some(stage)
    }

    fn args_size(&self) -> u32 {
        self.words.values().max().map_or(0, |last| 4 * (last + 1))
    }

    /// `location` is that of a varying for the row's offset.
    fn merge_vertex(&mut self, stride: u32, instance_word: u32, location: Option<u32>) {
        self.module.capabilities.insert(Capability::DrawParameters);
        let row = self.module.prepend(|module| {
            let [draw, instance] = [BuiltIn::DrawIndex, BuiltIn::InstanceIndex].map(|id| module.read_input(id));
            let (table, number) = (table(module), module.binary(Op::IAdd, draw, instance));
            let offset = module.immediate(Op::IMul, number, stride.into());
            if let Some(location) = location {
                let output = varying(module, StorageClass::Output, location);
                module.effect(Op::Store, &[output, offset]);
            }
            module.advance(table, offset)
        });
        let ids = std::mem::take(&mut self.ids);
        self.module.rewrite(|module, inst| {
            let value = match ids.get(&inst.id) {
                None => return module.push(inst),
                Some(BuiltIn::DrawIndex) => module.uint(0),
                Some(_) => row_word(module, row, instance_word),
            };
            let value = module.bitcast(inst.ty, value);
            module.alias(inst.id, value);
        });
        self.read_from(row);
    }

    fn merge_fragment(&mut self, location: u32) {
        let row = self.module.prepend(|module| {
            let (table, input) = (table(module), varying(module, StorageClass::Input, location));
            let offset = module.load(input);
            module.advance(table, offset)
        });
        self.read_from(row);
    }

    /// A kernel's loops write memory, past which a driver cannot move a load. So all arguments are loaded at the start.
    fn merge_compute(&mut self, stride: u32) {
        let (module, depth) = (&mut self.module, self.code.workgroup_size[2]);
        let mut copies = Vec::new();
        for input in module.used_variables(StorageClass::Input) {
            if let Some(id @ (BuiltIn::WorkgroupId | BuiltIn::GlobalInvocationId | BuiltIn::NumWorkgroups)) =
                module.built_in(input)
            {
                let copy = module.variable(StorageClass::Private, module.pointee(input));
                module.redirect_loads(input, copy);
                copies.push((id, copy));
            }
        }
        let words: BTreeSet<_> = self.words.values().copied().collect();
        let values: BTreeMap<_, _> = module.prepend(|module| {
            let ty = module.words(3);
            let group = module.read_built_in(BuiltIn::WorkgroupId, ty);
            let layer = module.extract(group, 2);
            let layer = module.word_of(layer);
            for (id, copy) in copies {
                let native = module.read_built_in(id, module.pointee(copy));
                let [x, y, z] = [0, 1, 2].map(|axis| module.extract(native, axis));
                let own = if id == BuiltIn::GlobalInvocationId {
                    let (z, before) = (module.word_of(z), module.immediate(Op::IMul, layer, depth.into()));
                    module.binary(Op::ISub, z, before)
                } else {
                    module.uint((id == BuiltIn::NumWorkgroups).into())
                };
                let z = module.bitcast(module.type_of(z), own);
                let whole = module.op(Op::CompositeConstruct, module.type_of(native), &[x, y, z]);
                let whole = module.bitcast(module.pointee(copy), whole);
                module.effect(Op::Store, &[copy, whole]);
            }
            let (table, offset) = (table(module), module.immediate(Op::IMul, layer, stride.into()));
            let row = module.advance(table, offset);
            words.into_iter().map(|word| (word, row_word(module, row, word))).collect()
        });
        self.replace_words(|_, word| values[&word]);
    }

    /// A load where each word is used keeps few of them in registers.
    fn read_from(&mut self, row: Id) {
        self.replace_words(|module, word| row_word(module, row, word));
    }

    fn replace_words(&mut self, value: impl Fn(&mut Module, u32) -> Id) {
        self.module.rewrite(|module, inst| {
            let Some(&word) = self.words.get(&inst.id) else { return module.push(inst) };
            let value = value(module, word);
            let value = module.bitcast(inst.ty, value);
            module.alias(inst.id, value);
        });
        self.module.remove_dead_code();
    }

    fn finish(self) -> Code {
        Code { bytes: self.module.to_bytes(false), ..self.code.clone() }
    }
}

/// The address of the call's table.
fn table(module: &mut Module) -> Id {
    let word = module.words(1);
    let array = module.array(word, 2, 4);
    let block = module.block(StorageClass::PushConstant, &[(array, 0)]);
    let halves = [0, 1].map(|index| {
        let pointer = module.chain_to(block, &[0, index]);
        module.load(pointer)
    });
    module.gather(&halves)
}

fn varying(module: &mut Module, class: StorageClass, location: u32) -> Id {
    let word = module.words(1);
    let variable = module.variable(class, word);
    module.decorate(variable, Decoration::Location, Some(location));
    module.decorate(variable, Decoration::Flat, None);
    variable
}

/// It loads the word's neighbours too, so that a driver makes one wide load for four.
fn row_word(module: &mut Module, row: Id, word: u32) -> Id {
    module.use_addresses();
    let (offset, ty) = (module.uint(word / 4 * 16), module.words(4));
    let (address, pointer) = (module.advance(row, offset), module.pointer(StorageClass::PhysicalStorageBuffer, ty));
    let pointer = Operand::IdRef(module.bitcast(pointer, address));
    let args = vec![pointer, Operand::MemoryAccess(MemoryAccess::ALIGNED), Operand::LiteralBit32(16)];
    let four = module.op_with(Op::Load, ty, args);
    module.extract(four, word % 4)
}
