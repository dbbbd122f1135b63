//! Makes a vertex shader fetch its own attributes, as their [formats](crate::pack::vertex) say.
//!
//! A vertex or an instance that is past the end of any of its buffers has zeros for all of them.

use halcyte_hal::VertexComponent::{self, *};

use super::{load_words, varyings};
use crate::EntryPoint;
use crate::pack::vertex::{COMPONENTS, MAX_LOCATIONS, Table, format};
use crate::spirv::{BuiltIn, Decoration, Glsl, Id, Module, Op, StorageClass};

/// The inputs that are used and are no built-ins, by their locations.
fn variables(module: &Module) -> Vec<Id> {
    let mut variables = module.used_variables(StorageClass::Input);
    variables.retain(|&variable| module.built_in(variable).is_none());
    variables.sort_by_key(|&variable| module.decoration(variable, Decoration::Location));
    variables
}

/// Makes `entry.attributes` those that the code reads, and gives their variables. What was there gives their semantics.
pub(super) fn reflect(module: &mut Module, entry: &mut EntryPoint) -> Vec<Id> {
    let (declared, variables) = (std::mem::take(&mut entry.attributes), variables(module));
    for &variable in &variables {
        let Some(mut attribute) = varyings::reflect(module, variable, false) else { continue };
        if let Some(declared) = declared.iter().find(|declared| declared.location == attribute.location) {
            (attribute.name, attribute.semantic) = (declared.name.clone(), declared.semantic.clone());
        }
        let (name, line) = (attribute.name.clone(), module.first_use(variable));
        entry.attributes.push(attribute);
        if module.align(module.pointee(variable)) == 8 || Table::of(entry).formats > MAX_LOCATIONS {
            module.report(
                line,
                format!("the attribute `{name}` has 64-bit numbers, or passes the limit of {MAX_LOCATIONS} locations"),
            );
            entry.attributes.pop();
        }
    }
    variables
}

/// The path to each number or vector in a type.
fn leaves(module: &Module, ty: Id) -> Vec<Vec<u32>> {
    if module.count(ty) == 0 || module.lanes(ty) > 1 {
        return vec![Vec::new()];
    }
    let inner = leaves(module, module.part(ty, 0));
    (0..module.count(ty)).flat_map(|index| inner.iter().map(move |rest| [&[index], &rest[..]].concat())).collect()
}

pub(super) fn fetch(module: &mut Module, entry: &EntryPoint, inputs: &[Id]) {
    let Some(&args) = module.variables(StorageClass::PushConstant).first().filter(|_| !inputs.is_empty()) else {
        return;
    };
    let copies: Vec<_> =
        inputs.iter().map(|&input| module.variable(StorageClass::Private, module.pointee(input))).collect();
    inputs.iter().zip(&copies).for_each(|(&input, &copy)| module.redirect_loads(input, copy));
    copies.iter().for_each(|&copy| module.initialize(copy));

    let table = Table::of(entry);
    let first = module.count(module.pointee(args)) - table.buffers - table.formats;
    module.prepend(|module| {
        let mut members = (first..).take((table.buffers + table.formats) as usize).map(|member| {
            let pointer = module.chain_to(args, &[member]);
            module.load(pointer)
        });
        let (spans, formats): (Vec<_>, Vec<_>) =
            (members.by_ref().take(table.buffers as usize).collect(), members.collect());
        let ids = [BuiltIn::VertexIndex, BuiltIn::InstanceIndex].map(|id| module.read_input(id));
        let sources: Vec<_> = formats.iter().map(|&format| Source::new(module, format, &spans, ids)).collect();
        let inside = module.all_of(&sources.iter().map(|source| source.inside).collect::<Vec<_>>());
        // With one check for all, a driver can join the loads of neighbours.
        module.when(inside, |module| {
            let mut sources = sources.iter();
            for &copy in &copies {
                for (path, source) in leaves(module, module.pointee(copy)).into_iter().zip(&mut sources) {
                    let pointer = module.chain_to(copy, &path);
                    let ty = module.pointee(pointer);
                    let lanes: Vec<_> =
                        (0..module.lanes(ty)).map(|lane| source.lane(module, module.scalar(ty), lane)).collect();
                    let value =
                        if let [only] = lanes[..] { only } else { module.op(Op::CompositeConstruct, ty, &lanes) };
                    module.effect(Op::Store, &[pointer, value]);
                }
            }
        });
    });
}

/// Where one location is read. All that follows from its format alone is a constant to the driver.
struct Source {
    format: Id,
    inside: Id,
    /// The address of the element, rounded down to a word.
    element: Id,
    /// The bytes from there to the attribute.
    offset: Id,
    /// Whether that address is a multiple of 16.
    is_wide: Id,
}

fn part(module: &mut Module, format: Id, (shift, width): format::Part) -> Id {
    let shifted = module.immediate(Op::ShiftRightLogical, format, shift.into());
    module.immediate(Op::BitwiseAnd, shifted, (1 << width) - 1)
}

fn is_multiple(module: &mut Module, value: Id, of: u64) -> Id {
    let rest = module.immediate(Op::BitwiseAnd, value, of - 1);
    module.compare_to(Op::IEqual, rest, 0)
}

impl Source {
    fn new(module: &mut Module, format: Id, spans: &[Id], [vertex, instance]: [Id; 2]) -> Self {
        let [buffer, per_instance, offset, stride] =
            [format::BUFFER, format::PER_INSTANCE, format::OFFSET, format::STRIDE]
                .map(|each| part(module, format, each));
        let span = (1..).zip(&spans[1..]).fold(spans[0], |other, (index, &span)| {
            let is_this = module.compare_to(Op::IEqual, buffer, index);
            module.select(is_this, span, other)
        });
        let (per_instance, stride) =
            (module.compare_to(Op::INotEqual, per_instance, 0), module.immediate(Op::IAdd, stride, 1));
        let (index, length) = (module.select(per_instance, instance, vertex), module.extract(span, 2));
        let (start, bytes) = (module.low_pair(span), module.binary(Op::IMul, index, stride));
        let address = module.advance(start, bytes);
        let [low, high] = [0, 1].map(|index| module.extract(address, index));
        // A span starts at a multiple of each power of two, up to 16, that divides its stride.
        let (is_aligned, excess, zero) =
            (is_multiple(module, stride, 4), module.immediate(Op::BitwiseAnd, low, 3), module.uint(0));
        let excess = module.select(is_aligned, zero, excess);
        let low = module.binary(Op::ISub, low, excess);
        Self {
            format,
            inside: module.compare(Op::ULessThan, index, length),
            element: module.gather(&[low, high]),
            offset: module.binary(Op::IAdd, offset, excess),
            is_wide: is_multiple(module, stride, 16),
        }
    }

    /// Whether its component is one that passes `test`.
    fn is(&self, module: &mut Module, test: impl Fn(VertexComponent) -> bool) -> Id {
        let set = (0..).zip(COMPONENTS).map(|(bit, component)| u32::from(test(component)) << bit).sum();
        let (set, component) = (module.uint(set), part(module, self.format, format::COMPONENT));
        let shifted = module.binary(Op::ShiftRightLogical, set, component);
        let bit = module.immediate(Op::BitwiseAnd, shifted, 1);
        module.compare_to(Op::INotEqual, bit, 0)
    }

    /// The `uint` that `of` gives for its component.
    fn choose(&self, module: &mut Module, of: impl Fn(VertexComponent) -> u32) -> Id {
        let values = std::collections::BTreeSet::from(COMPONENTS.map(&of));
        values.into_iter().fold(module.uint(0), |other, value| {
            let (is_this, value) = (self.is(module, |component| of(component) == value), module.uint(value));
            module.select(is_this, value, other)
        })
    }

    /// The `lanes` words that hold the byte at this offset.
    fn load(&self, module: &mut Module, byte: Id, lanes: u32) -> Id {
        let offset = module.immediate(Op::BitwiseAnd, byte, (!(4 * lanes - 1)).into());
        load_words(module, self.element, offset, lanes)
    }

    /// One component, as a number of type `ty`.
    fn lane(&self, module: &mut Module, ty: Id, lane: u32) -> Id {
        let (uint, last) = (module.words(1), part(module, self.format, format::LAST));
        let stored = self.choose(module, |component| if component == Unorm8Bgra && lane < 3 { 2 - lane } else { lane });
        let (stored, step) = (
            module.min(stored, last),
            self.choose(module, |component| if component == Unorm10_10_10_2 { 10 } else { 8 * component.size() }),
        );
        let (start, skipped) = (module.immediate(Op::IMul, self.offset, 8), module.binary(Op::IMul, stored, step));
        let bit = module.binary(Op::IAdd, start, skipped);
        // The word of a packed format is aligned, since it is a `u32` to the host.
        let (byte, zero) = (module.immediate(Op::ShiftRightLogical, bit, 3), module.uint(0));
        let wide = module.choose(self.is_wide, zero, |module| {
            let (row, index) = (self.load(module, byte, 4), part(module, byte, (2, 2)));
            module.op(Op::VectorExtractDynamic, uint, &[row, index])
        });
        let is_narrow = module.op(Op::LogicalNot, module.type_of(self.is_wide), &[self.is_wide]);
        let word = module.choose(is_narrow, wide, |module| self.load(module, byte, 1));

        let width = |component: VertexComponent| {
            if component == Unorm10_10_10_2 { [10, 10, 10, 2][lane as usize] } else { 8 * component.size() }
        };
        let field = [word, module.immediate(Op::BitwiseAnd, bit, 31), self.choose(module, width)];
        let [unsigned, signed] = [Op::BitFieldUExtract, Op::BitFieldSExtract].map(|op| module.op(op, uint, &field));
        let is_signed = |component| matches!(component, Sint8 | Sint16 | Sint32 | Snorm8 | Snorm16);
        let has_sign = self.is(module, is_signed);
        let (mut value, mut default) = (module.select(has_sign, signed, unsigned), u64::from(lane == 3));
        if module.is_float(ty) {
            let most = self
                .choose(module, |component| (1 << (width(component).min(16) - u32::from(is_signed(component)))) - 1);
            (value, default) = (self.to_float(module, value, most), default * u64::from(1_f32.to_bits()));
        }
        let (exists, default) = (
            module.compare_to(Op::UGreaterThanEqual, last, lane.into()),
            module.constant(module.type_of(value), default),
        );
        let value = module.select(exists, value, default);
        match (module.bits(ty), module.is_float(ty)) {
            (32, _) => module.bitcast(ty, value),
            (_, true) => module.op(Op::FConvert, ty, &[value]),
            _ => module.op(Op::SConvert, ty, &[value]),
        }
    }

    /// The float that these bits stand for. A normalised one is a share of `most`.
    fn to_float(&self, module: &mut Module, bits: Id, most: Id) -> Id {
        let float = module.float();
        let (pair, lowest) = (module.vector(float, 2), module.constant(float, (-1_f32).to_bits().into()));
        let [number, most] = [bits, most].map(|integer| module.op(Op::ConvertSToF, float, &[integer]));
        let (share, halves) =
            (module.binary(Op::FDiv, number, most), module.extended(Glsl::UnpackHalf2x16, pair, &[bits]));
        let floats = [(Float16, module.extract(halves, 0)), (Float32, module.bitcast(float, bits))];
        floats.into_iter().fold(module.extended(Glsl::FMax, float, &[share, lowest]), |other, (wanted, value)| {
            let is_this = self.is(module, |component| component == wanted);
            module.select(is_this, value, other)
        })
    }
}
