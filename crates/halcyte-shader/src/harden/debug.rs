//! The debug mode: appends faults and the output of `printf` to the [report](crate::report).

use halcyte_hal::abi;
use rspirv::spirv::Scope;

use super::{Checks, align};
use crate::report::{self, FaultKind, Number};
use crate::spirv::{
    Capability, Decoration, Id, Inst, Marker, Module, Op, Operand, Refusal, StorageClass, Ty, to_words,
};
use crate::target::PIPELINE_CONSTANT;

/// Until the report is written, a fault is a `printf` of its kind, index and length with this format.
const FAULT: &str = "halcyte_fault";

/// Reports a fault unless `holds`.
pub(super) fn expect(module: &mut Module, checks: Checks, holds: Id, kind: FaultKind, [index, length]: [Id; 2]) {
    if checks.debug {
        let (failed, kind) = (module.op(Op::LogicalNot, module.type_of(holds), &[holds]), module.uint(kind as u32));
        module.when(failed, |module| module.print(FAULT, &[kind, index, length]));
    }
}

pub(super) fn write_reports(module: &mut Module) -> Result<(), Refusal> {
    let (uint, mut pipeline) = (module.words(1), None);
    module.extensions.remove("SPV_KHR_non_semantic_info");
    module.try_rewrite(|module, inst| {
        if !module.is_print(&inst) {
            module.push(inst);
            return Ok(());
        }
        let pipeline = *pipeline.get_or_insert_with(|| {
            let constant = module.declare(Op::SpecConstant, uint, vec![Operand::LiteralBit32(0)]);
            module.decorate(constant, Decoration::SpecId, Some(PIPELINE_CONSTANT));
            constant
        });
        if module.string(inst.arg(2)) == FAULT {
            append(module, &[[inst.arg(3), pipeline, inst.arg(4), inst.arg(5)]]);
            return Ok(());
        }
        let records = print_records(module, &inst, pipeline)?;
        let slot = append(module, &records);
        add(module, slot, 1, records.len() as u32);
        add(module, slot, 2, 1);
        Ok(())
    })
}

/// A heading, the bytes of the format, and each number.
fn print_records(module: &mut Module, print: &Inst, pipeline: Id) -> Result<Vec<[Id; 4]>, Refusal> {
    let mut format = module.string(print.arg(2)).as_bytes().to_vec();
    let length = format.len() as u32;
    format.resize(format.len().next_multiple_of(16), 0);
    let words: Vec<_> = to_words(&format).into_iter().map(|word| module.uint(word)).collect();

    let mut numbers = Vec::new();
    for value in print.args_from(3) {
        let lanes = module.lanes(module.type_of(value));
        for lane in 0..lanes {
            let number = if lanes == 1 { value } else { module.extract(value, lane) };
            let Some([kind, low, high]) = number_record(module, number) else {
                return module.refuse(print.line, "`printf` takes numbers and vectors");
            };
            numbers.push([kind, low, high, module.uint(lane)]);
        }
    }
    let [kind, length, count] = [report::PRINT, length, numbers.len() as u32].map(|word| module.uint(word));
    Ok([&[[kind, pipeline, length, count]], words.as_chunks().0, &numbers].concat())
}

/// Which kind of [`Number`] it is, and its bits.
fn number_record(module: &mut Module, number: Id) -> Option<[Id; 3]> {
    let [uint, pair] = [1, 2].map(|lanes| module.words(lanes));
    let [zero, one] = [0, 1].map(|value| module.uint(value));
    let (kind, bits) = match module.ty(module.type_of(number)) {
        Ty::Bool => (Number::U32, module.select(number, one, zero)),
        Ty::Int { bits: 64, signed } => (if signed { Number::I64 } else { Number::U64 }, module.bitcast(pair, number)),
        Ty::Int { signed, .. } => (if signed { Number::I32 } else { Number::U32 }, module.word_of(number)),
        Ty::Float { bits: 64 } => (Number::F64, module.bitcast(pair, number)),
        Ty::Float { bits } => {
            let float = module.float();
            let number = if bits == 32 { number } else { module.op(Op::FConvert, float, &[number]) };
            (Number::F32, module.bitcast(uint, number))
        }
        _ => return None,
    };
    let is_wide = module.type_of(bits) == pair;
    let [low, high] = if is_wide { [0, 1].map(|index| module.extract(bits, index)) } else { [bits, zero] };
    Some([module.uint(kind as u32), low, high])
}

/// A pointer to a `ty` at this offset in the report.
fn pointer(module: &mut Module, slot: Id, ty: Id, offset: Id) -> Id {
    module.use_addresses();
    let (start, ty) = (module.low_pair(slot), module.pointer(StorageClass::PhysicalStorageBuffer, ty));
    let address = module.advance(start, offset);
    module.mark(Marker::Address, true, ty, [address, address])
}

/// Adds to a word of the report's first record, if there is a report, and gives its value from before.
fn add(module: &mut Module, slot: Id, word: u32, count: u32) -> Id {
    if module.capabilities.contains(&Capability::VulkanMemoryModel) {
        module.capabilities.insert(Capability::VulkanMemoryModelDeviceScope);
    }
    let [offset, scope, zero, count] = [4 * word, Scope::Device as u32, 0, count].map(|word| module.uint(word));
    let (uint, bytes) = (module.words(1), module.extract(slot, 2));
    let (counter, exists) = (pointer(module, slot, uint, offset), module.compare_to(Op::INotEqual, bytes, 0));
    module.choose(exists, zero, |module| module.op(Op::AtomicIAdd, uint, &[counter, scope, zero, count]))
}

/// Writes all of the records, or none if they do not fit. Gives the report's slot.
fn append(module: &mut Module, records: &[[Id; 4]]) -> Id {
    let index = module.uint(abi::REPORT_SLOT);
    let slot = module.slot(index);
    let (first, bytes) = (add(module, slot, 0, records.len() as u32), module.extract(slot, 2));
    let (room, end) = (module.immediate(Op::UDiv, bytes, 16), module.immediate(Op::IAdd, first, records.len() as u64));
    let fits = [first, end].map(|record| module.compare(Op::ULessThan, record, room));
    let fits = module.all_of(&fits);
    module.when(fits, |module| {
        for (number, record) in (1..).zip(records) {
            let index = module.immediate(Op::IAdd, first, number);
            let (offset, record) = (module.immediate(Op::IMul, index, 16), module.gather(record));
            let target = pointer(module, slot, module.type_of(record), offset);
            let mut store = Inst::new(Op::Store, 0, 0, [target, record].map(Operand::IdRef).into());
            align(module, &mut store, 16);
            module.push(store);
        }
    });
    slot
}
