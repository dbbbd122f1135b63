//! Reads the arguments from where a [`Packer`](crate::pack::Packer) puts them.

use super::FORMAT_CONSTANTS;
use super::arguments::{inline_word, inline_words, read};
use crate::pack::vertex::Table;
use crate::pack::{BATCH_ROW, UNIFORM, binding};
use crate::spirv::{Decoration, Id, Module, Op, Operand, StorageClass};
use crate::{EntryPoint, harden};

/// How the code learns the formats of its attributes.
#[derive(Clone, Copy)]
pub(super) enum Formats<'a> {
    Specialized,
    Known(&'a [u32]),
    /// From its uniform buffer.
    Read,
}

/// The inline bytes and the uniform buffer.
#[derive(Clone, Copy)]
pub(super) enum Memory {
    Variables {
        words: Id,
        rows: Id,
    },
    /// In a batch, the address of each.
    Addresses {
        words: Id,
        rows: Id,
    },
}

pub(super) fn lower(module: &mut Module, entry: &EntryPoint, args: Id, memory: Memory, formats: Formats<'_>) {
    let (mut by_source, table) = (entry.pieces.clone().unwrap_or_default(), Table::of(entry));
    by_source.sort_by_key(|piece| piece.source);
    module.rewrite(|module, inst| {
        let (root, path) = if inst.op == Op::Load { module.root(inst.arg(0)) } else { (0, Vec::new()) };
        if root != args {
            return module.push(inst);
        }
        let (known, steps) = module.offset(module.layout(args), &path);
        match (table.format_at(known), formats) {
            (Some(index), Formats::Specialized) => {
                let constant = module.declare(Op::SpecConstant, inst.ty, vec![Operand::LiteralBit32(0)]);
                module.decorate(constant, Decoration::SpecId, Some(FORMAT_CONSTANTS + index as u32));
                return module.alias(inst.id, constant);
            }
            (Some(index), Formats::Known(formats)) => {
                let constant = module.uint(formats.get(index).copied().unwrap_or(0));
                return module.alias(inst.id, constant);
            }
            _ => {}
        }
        let piece = by_source[by_source.partition_point(|piece| piece.source <= known) - 1];

        let whole_rows = steps.iter().all(|(_, stride)| stride.is_multiple_of(16));
        let [rows, bytes] = [16, 1].map(|unit| {
            let terms: Vec<_> = steps
                .iter()
                .map(|&(index, stride)| module.immediate(Op::IMul, index, (stride / unit).into()))
                .collect();
            terms.into_iter().reduce(|sum, term| module.binary(Op::IAdd, sum, term))
        });
        let mut last_row = None;
        let mut word = |module: &mut Module, known: u32| match (known.checked_sub(UNIFORM), bytes) {
            (None, _) => memory.word(module, known / 4),
            (Some(known), Some(bytes)) if !whole_rows => {
                let offset = module.immediate(Op::IAdd, bytes, known.into());
                let [row, word] = [4, 2].map(|shift| module.immediate(Op::ShiftRightLogical, offset, shift));
                let (row, lane, uint) =
                    (memory.row(module, row), module.immediate(Op::BitwiseAnd, word, 3), module.words(1));
                module.op(Op::VectorExtractDynamic, uint, &[row, lane])
            }
            (Some(known), _) => {
                last_row.take_if(|(index, _)| *index != known / 16);
                let (_, row) = *last_row.get_or_insert_with(|| {
                    let first = module.uint(known / 16);
                    let index = rows.map_or(first, |rows| module.binary(Op::IAdd, rows, first));
                    (known / 16, memory.row(module, index))
                });
                module.extract(row, known / 4 % 4)
            }
        };
        let value = read(module, module.layout(inst.arg(0)), known - piece.source + piece.target, bytes, &mut word);
        module.alias(inst.id, value);
    });
}

/// Reads the number of workgroups at the address that [starts the inline bytes](crate::pack::GROUP_COUNTS).
pub(super) fn load_group_counts(module: &mut Module) {
    let (Some(input), Some(&words)) =
        (super::pieces::group_counts(module), module.used_variables(StorageClass::PushConstant).first())
    else {
        return;
    };
    let (ty, copy) = (module.pointee(input), module.variable(StorageClass::Private, module.pointee(input)));
    module.redirect_loads(input, copy);
    module.prepend(|module| {
        let pair = [0, 1].map(|index| inline_word(module, words, index));
        let address = module.gather(&pair);
        let counts = [0, 4, 8].map(|offset| {
            let offset = module.uint(offset);
            harden::load_words(module, address, offset, 1)
        });
        let counts = module.gather(&counts);
        let counts = module.bitcast(ty, counts);
        module.effect(Op::Store, &[copy, counts]);
    });
}

impl Memory {
    pub fn variables(module: &mut Module, entry: &EntryPoint) -> Self {
        let pieces = entry.pieces.as_deref().unwrap_or_default();
        let end = |is_inline| {
            pieces
                .iter()
                .filter(|piece| (piece.target < UNIFORM) == is_inline)
                .map(|piece| piece.target + piece.size)
                .max()
        };
        let (words, row) = (inline_words(module, end(true).unwrap_or(4) / 4), module.words(4));
        let array = module.array(row, end(false).map_or(1, |end| (end - UNIFORM).div_ceil(16)), 16);
        let rows = module.block(StorageClass::Uniform, &[(array, 0)]);
        module.decorate(rows, Decoration::DescriptorSet, Some(1));
        module.decorate(rows, Decoration::Binding, Some(binding(entry.stage) as u32));
        Self::Variables { words, rows }
    }

    /// Those of a draw of a batch, whose table the inline words point to.
    pub fn addresses(module: &mut Module, entry: &EntryPoint, draw: Id) -> Self {
        let table = inline_words(module, 2);
        let pair = [0, 1].map(|index| inline_word(module, table, index));
        let (table, offset) = (module.gather(&pair), module.immediate(Op::IMul, draw, BATCH_ROW as u64));
        let (words, offset) = (module.advance(table, offset), module.uint(UNIFORM + 8 * binding(entry.stage) as u32));
        Self::Addresses { words, rows: harden::load_words(module, words, offset, 2) }
    }

    fn word(self, module: &mut Module, index: u32) -> Id {
        match self {
            Self::Variables { words, .. } => inline_word(module, words, index),
            Self::Addresses { words, .. } => {
                let offset = module.uint(index / 4 * 16);
                let row = harden::load_words(module, words, offset, 4);
                module.extract(row, index % 4)
            }
        }
    }

    fn row(self, module: &mut Module, index: Id) -> Id {
        match self {
            Self::Variables { rows, .. } => {
                let member = module.uint(0);
                let pointer = module.chain(rows, &[member, index]);
                module.load(pointer)
            }
            Self::Addresses { rows, .. } => {
                let offset = module.immediate(Op::IMul, index, 16);
                harden::load_words(module, rows, offset, 4)
            }
        }
    }
}
