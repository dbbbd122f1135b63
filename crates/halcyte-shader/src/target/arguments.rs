//! Reads `Args` from where the [ABI](halcyte_hal::abi) puts it. Slang takes all of it, whatever its size, for push
//! constants.

use halcyte_hal::{Stage, abi};

use super::packed::{self, Formats, Memory};
use crate::spirv::{BuiltIn, Capability, Decoration, Id, Layout, Marker, Module, Op, Operand, StorageClass, Ty};
use crate::{EntryPoint, harden};

/// How a draw of a batch learns its number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Batch {
    /// The vertex stage has it as a built-in, and passes it on as the varying at location 0.
    Varying,
    /// Both stages have it as a built-in.
    BuiltIn,
}

/// Afterwards the push constants, if there are any, are an array of words that is indexed by constants.
pub(super) fn lower(module: &mut Module, entry: &EntryPoint, batch: Option<Batch>, packed: Option<Formats<'_>>) {
    let args = module.variables(StorageClass::PushConstant).first().copied();
    let start = |module: &mut Module, batch| {
        let row = draw_number(module, entry.stage, batch);
        (row, packed.and(args).map(|_| Memory::addresses(module, entry, row)))
    };
    let (row, addresses) = batch.map(|batch| module.prepend(|module| start(module, batch))).unzip();
    let Some(args) = args else { return };
    // Some drivers have 8- and 16-bit numbers in buffers and not in push constants.
    module
        .capabilities
        .retain(|name| !matches!(name, Capability::StoragePushConstant8 | Capability::StoragePushConstant16));
    if let Some(formats) = packed {
        let memory = addresses.flatten().unwrap_or_else(|| Memory::variables(module, entry));
        packed::lower(module, entry, args, memory, formats);
    } else if batch.is_some() || entry.args_size() as usize > abi::INLINE_ARGS_SIZE {
        let words = inline_words(module, 2);
        by_address(module, args, words, row.map(|row| (row, abi::batch_stride(entry.args_size()))));
    } else {
        let words = inline_words(module, entry.args_size().div_ceil(4));
        Inline { words, copy: None }.replace(module, args);
    }
    module.remove_dead_code();
}

fn draw_number(module: &mut Module, stage: Stage, batch: Batch) -> Id {
    let built_in = |module: &mut Module| {
        module.capabilities.insert(Capability::DrawParameters);
        module.read_input(BuiltIn::DrawIndex)
    };
    if batch == Batch::BuiltIn {
        return built_in(module);
    }
    let class = if stage == Stage::Vertex { StorageClass::Output } else { StorageClass::Input };
    for variable in module.variables(class) {
        if let Some(location) = module.decoration(variable, Decoration::Location) {
            module.decorate(variable, Decoration::Location, Some(location + 1));
        }
    }
    let uint = module.words(1);
    let varying = module.variable(class, uint);
    module.decorate(varying, Decoration::Location, Some(0));
    module.decorate(varying, Decoration::Flat, None);
    if stage != Stage::Vertex {
        return module.load(varying);
    }
    let number = built_in(module);
    module.effect(Op::Store, &[varying, number]);
    number
}

fn word_array(module: &mut Module, count: u32) -> Id {
    let args = [module.words(1), module.uint(count)].map(Operand::IdRef);
    module.declare(Op::TypeArray, 0, args.into())
}

pub(super) fn inline_words(module: &mut Module, count: u32) -> Id {
    let word = module.words(1);
    let array = module.array(word, count, 4);
    module.block(StorageClass::PushConstant, &[(array, 0)])
}

pub(super) fn inline_word(module: &mut Module, words: Id, index: u32) -> Id {
    let pointer = module.chain_to(words, &[0, index]);
    module.load(pointer)
}

/// The inline words are the address of `args`, or of a table of them with this row and stride.
fn by_address(module: &mut Module, args: Id, words: Id, row: Option<(Id, u32)>) {
    let block = module.pointee(args);
    module.use_addresses();
    for (width, capability) in [(8, Capability::StorageBuffer8BitAccess), (16, Capability::StorageBuffer16BitAccess)] {
        if module.contains(block, &|ty| matches!(*ty, Ty::Int { bits, .. } | Ty::Float { bits } if bits == width)) {
            module.capabilities.insert(capability);
        }
    }
    module.rewrite(|module, mut inst| {
        let (root, path) = if inst.op == Op::Load { module.root(inst.arg(0)) } else { (0, Vec::new()) };
        if root == args {
            let pair = [0, 1].map(|index| inline_word(module, words, index));
            let mut address = module.gather(&pair);
            if let Some((row, stride)) = row {
                let offset = module.immediate(Op::IMul, row, stride.into());
                address = module.advance(address, offset);
            }
            let ty = module.pointer(StorageClass::PhysicalStorageBuffer, block);
            let start = module.mark(Marker::Address, false, ty, [address, address]);
            inst.args = vec![Operand::IdRef(module.chain(start, &path))];
            harden::align(module, &mut inst, 16);
        }
        module.push(inst);
    });
}

/// `Args` that travel with the command.
struct Inline {
    words: Id,
    /// A local copy of the words, since push constants take only an index that is the same in every thread.
    copy: Option<Id>,
}

impl Inline {
    fn replace(mut self, module: &mut Module, args: Id) {
        module.rewrite(|module, inst| {
            let (root, path) = if inst.op == Op::Load { module.root(inst.arg(0)) } else { (0, Vec::new()) };
            if root != args {
                return module.push(inst);
            }
            let (known, steps) = module.offset(module.layout(args), &path);
            let terms: Vec<_> =
                steps.iter().map(|&(index, stride)| module.immediate(Op::IMul, index, stride.into())).collect();
            let rest = terms.into_iter().reduce(|sum, term| module.binary(Op::IAdd, sum, term));
            let value = read(module, module.layout(inst.arg(0)), known, rest, &mut |module, known| {
                self.word(module, known, rest)
            });
            module.alias(inst.id, value);
        });
        let Some(copy) = self.copy else { return };
        module.prepend(|module| {
            let ty = module.pointee(copy);
            let words: Vec<_> = (0..module.count(ty)).map(|index| inline_word(module, self.words, index)).collect();
            let words = module.op(Op::CompositeConstruct, ty, &words);
            module.effect(Op::Store, &[copy, words]);
        });
    }

    fn word(&mut self, module: &mut Module, known: u32, rest: Option<Id>) -> Id {
        let Some(rest) = rest else { return inline_word(module, self.words, known / 4) };
        let copy = *self.copy.get_or_insert_with(|| {
            let array = word_array(module, module.count(module.part(module.pointee(self.words), 0)));
            module.variable(StorageClass::Function, array)
        });
        let offset = module.immediate(Op::IAdd, rest, known.into());
        let index = module.immediate(Op::ShiftRightLogical, offset, 2);
        let pointer = module.chain(copy, &[index]);
        module.load(pointer)
    }
}

/// The value that starts `known` bytes in, and as many more as the id `rest` says. `word` gives the word at such a place.
pub(super) fn read(
    module: &mut Module,
    layout: Layout,
    known: u32,
    rest: Option<Id>,
    word: &mut dyn FnMut(&mut Module, u32) -> Id,
) -> Id {
    let ty = layout.ty;
    if let count @ 1.. = module.count(ty) {
        let part = |index| {
            let (part, offset) = module.inside(layout, index);
            read(module, part, known + offset, rest, word)
        };
        let parts: Vec<_> = (0..count).map(part).collect();
        return module.op(Op::CompositeConstruct, ty, &parts);
    }
    let first = word(module, known);
    match module.bits(ty) {
        32 => module.bitcast(ty, first),
        64 => {
            let pair = [first, word(module, known + 4)];
            let pair = module.gather(&pair);
            module.bitcast(ty, pair)
        }
        bits => {
            let vector = module.vector(ty, 32 / bits);
            let lanes = module.bitcast(vector, first);
            let Some(rest) = rest else { return module.extract(lanes, known % 4 / (bits / 8)) };
            let offset = module.immediate(Op::IAdd, rest, known.into());
            let byte = module.immediate(Op::BitwiseAnd, offset, 3);
            let lane = module.immediate(Op::UDiv, byte, (bits / 8).into());
            module.op(Op::VectorExtractDynamic, ty, &[lanes, lane])
        }
    }
}
