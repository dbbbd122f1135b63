//! Variables, and memory behind addresses, which is read and written as words.

use super::Writer;
use crate::spirv::{Id, Inst, Layout, Marked, Marker, Op, Refusal, StorageClass};

/// A larger array is copied by a loop.
const MOST_UNROLLED: u64 = 256;

/// A number's place, type and offset.
type Number = (String, Id, u32);

/// One load or store of an aggregate.
struct Transfer<'a> {
    /// The function of the prelude that does it.
    function: &'a str,
    address: &'a str,
    /// Those that are yet to be moved.
    numbers: Vec<Number>,
    /// What the open loops add to each offset.
    base: String,
}

impl Writer<'_> {
    pub(super) fn is_address(&self, pointer: Id) -> bool {
        self.module.class_of(pointer) == Some(StorageClass::PhysicalStorageBuffer)
    }

    pub(super) fn local(&mut self, variable: Id) {
        let ty = self.ty(self.module.pointee(variable));
        self.declare(&ty, &format!("v{variable}"));
        if let Some(initializer) = self.module.def(variable).ids().next() {
            let value = self.value(initializer);
            self.line(format!("v{variable} = {value};"));
        }
    }

    /// What a pointer into a variable leads to.
    fn place(&mut self, (root, path): (Id, Vec<Id>)) -> String {
        let module = self.module;
        if module.class_of(root) == Some(StorageClass::PushConstant) {
            let word = module.value(path[1]).unwrap_or(0);
            return self.pick(format!("halcyte_rows[{}][{}]", word / 4, word % 4), format!("halcyte_args[{word}]"));
        }
        if module.class_of(root) == Some(StorageClass::Uniform) {
            return format!("halcyte_uniforms[{}]", self.value(path[1]));
        }
        let (mut text, mut ty) = (format!("v{root}"), module.pointee(root));
        for step in path {
            let index = module.value(step).map_or_else(|| self.value(step), |index| index.to_string());
            text += &self.access(ty, index);
            ty = module.part_at(ty, &[step]);
        }
        text
    }

    /// Whether a pointer into a variable leads to a component of a vector.
    fn is_component(&self, (root, path): &(Id, Vec<Id>)) -> bool {
        let module = self.module;
        let is_vector = |outer| module.def(module.part_at(module.pointee(*root), outer)).op == Op::TypeVector;
        path.split_last().is_some_and(|(_, outer)| is_vector(outer))
    }

    /// The address in Metal of a number in workgroup memory, as a pointer to `ty`.
    fn threadgroup_address(&mut self, ty: &str, mut root: (Id, Vec<Id>)) -> String {
        // A vector's component has no address of its own.
        let is_component = self.is_component(&root);
        let lane = root.1.pop_if(|_| is_component).map_or("0".into(), |lane| self.value(lane));
        format!("reinterpret_cast<threadgroup {ty}*>(&{}) + {lane}", self.place(root))
    }

    pub(super) fn marker(&mut self, inst: &Inst, marked: Marked) -> Result<(), Refusal> {
        self.uses_slots |= marked.kind == Marker::Slot;
        let forms = match marked.kind {
            Marker::Slot => Some(["halcyte_readable[0].Load4($u0 * 16u)", "halcyte_slots[$u0]"]),
            Marker::Address => Some(["$0", "as_type<ulong>($0)"]),
            _ => None,
        };
        self.compute(inst, forms, &[marked.a], &format!("{:?}", marked.kind))
    }

    pub(super) fn memory(&mut self, inst: &Inst) -> Result<(), Refusal> {
        let (module, pointer) = (self.module, inst.arg(0));
        let root = module.root(pointer);
        if !self.is_address(pointer) && (module.def(root.0).op != Op::Variable || inst.op == Op::PtrAccessChain) {
            return self.lacks(inst, "pointers to variables");
        }
        match (inst.op, self.is_address(pointer)) {
            (Op::Load, false) => {
                let place = self.place(root);
                self.assign(inst, place);
            }
            (Op::Store, false) => {
                // Metal assigns to a vector's component by rewriting the vector, which would undo other threads' stores.
                let is_shared = !self.is_hlsl() && module.class_of(pointer) == Some(StorageClass::Workgroup);
                let place = if is_shared && self.is_component(&root) {
                    let number = self.ty(module.pointee(pointer));
                    format!("*({})", self.threadgroup_address(&number, root))
                } else {
                    self.place(root)
                };
                let value = self.value(inst.arg(1));
                self.line(format!("{place} = {value};"));
            }
            (_, false) => {}
            (Op::Load, true) => {
                // A buffer that the same command also writes is an unordered access view, even to a `Span`.
                let start =
                    if module.def(root.0).op == Op::PtrAccessChain { module.def(root.0).arg(0) } else { root.0 };
                let only_reads = module.marker_of(start, Marker::Address).is_some_and(|address| !address.flag);
                let name = self.result(inst);
                self.transfer(
                    if only_reads && self.is_hlsl() { "halcyte_read" } else { "halcyte_load" },
                    pointer,
                    name,
                );
            }
            (Op::Store, true) => {
                let value = self.value(inst.arg(1));
                self.transfer("halcyte_store", pointer, value);
            }
            (op, true) => {
                let (mut steps, mut terms) = (inst.args_from(1), String::new());
                if op == Op::PtrAccessChain {
                    let index = self.expand(self.pick("$u0", "ulong($s0)"), inst.ty, &[steps.remove(0)]);
                    terms += &format!(" + {index} * {}u", module.pointer_stride(module.type_of(pointer)));
                }
                let (known, rest) = module.offset(module.layout(pointer), &steps);
                terms.extend((known != 0).then(|| format!(" + {known}u")));
                terms.extend(
                    rest.into_iter().map(|(index, stride)| format!(" + {} * {stride}u", self.integer(index, false))),
                );
                let start = self.value(pointer);
                self.assign(
                    inst,
                    self.pick(format!("uint2({start}[0]{terms}, {start}[1])"), format!("{start}{terms}")),
                );
            }
        }
        Ok(())
    }

    fn transfer(&mut self, function: &str, pointer: Id, place: String) {
        let address = self.value(pointer);
        let mut transfer = Transfer { function, address: &address, numbers: Vec::new(), base: String::new() };
        self.visit(&mut transfer, place, self.module.layout(pointer), 0);
        self.flush(&mut transfer);
    }

    fn visit(&mut self, transfer: &mut Transfer<'_>, place: String, layout: Layout, offset: u32) {
        let (module, ty, count) = (self.module, layout.ty, self.module.count(layout.ty));
        if module.def(ty).op == Op::TypeArray && module.size(ty) > MOST_UNROLLED {
            self.flush(transfer);
            let (index, outer) = (format!("i{}", self.depth), transfer.base.len());
            self.line(format!("for (uint {index} = 0u; {index} < {count}u; {index}++) {{"));
            transfer.base += &format!(" + {index} * {}u", module.stride(layout));
            self.visit(transfer, place + &self.access(ty, index), module.inside(layout, 0).0, offset);
            self.flush(transfer);
            transfer.base.truncate(outer);
            return self.line("}");
        }
        for index in 0..count {
            let (part, start) = module.inside(layout, index);
            self.visit(transfer, format!("{place}{}", self.access(ty, index)), part, offset + start);
        }
        transfer.numbers.extend((count == 0).then_some((place, ty, offset)));
    }

    /// Moves the numbers. Words that lie side by side go up to four at a time.
    fn flush(&mut self, transfer: &mut Transfer<'_>) {
        let (module, mut numbers) = (self.module, std::mem::take(&mut transfer.numbers));
        numbers.sort_by_key(|number| number.2);
        let end = |number: &Number| number.2 + module.bits(number.1) / 8;
        for mut run in numbers.chunk_by(|a, b| end(a) == b.2 && module.bits(a.1).min(module.bits(b.1)) >= 32) {
            while let Some(first) = run.first() {
                let group;
                (group, run) = run.split_at(run.partition_point(|number| end(number) <= first.2 + 16));
                self.move_group(transfer, group);
            }
        }
    }

    fn move_group(&mut self, transfer: &Transfer<'_>, numbers: &[Number]) {
        let (module, (_, first, offset)) = (self.module, numbers[0].clone());
        let width = module.bits(first).min(32);
        let lanes = numbers.iter().map(|number| module.bits(number.1) / width).sum();
        let ty = self.unsigned(width, lanes);
        let packed = if lanes > 1 && !self.is_hlsl() { "packed_" } else { "" };
        let call = format!("{}<{packed}{ty}>({}, {offset}u{}", transfer.function, transfer.address, transfer.base);
        if transfer.function == "halcyte_store" {
            let pieces: Vec<_> = numbers.iter().flat_map(|(place, ty, _)| self.split(*ty, place, width)).collect();
            return self.line(format!("{call}, {});", self.gather(&format!("{packed}{ty}"), &pieces)));
        }
        let mut pieces = (0..lanes).map(|lane| if lanes == 1 { "bits".into() } else { format!("bits[{lane}]") });
        let mut statements = format!("{ty} bits = {call});");
        for &(ref place, ty, _) in numbers {
            let pieces: Vec<_> = pieces.by_ref().take((module.bits(ty) / width) as usize).collect();
            statements += &format!(" {place} = {};", self.join(ty, &pieces));
        }
        self.line(format!("{{ {statements} }}"));
    }

    pub(super) fn atomic(&mut self, inst: &Inst) -> Result<(), Refusal> {
        let (module, pointer) = (self.module, inst.arg(0));
        let (ty, last) = (module.pointee(pointer), inst.args.len() - 1);
        // The names in HLSL and in MSL, and the operand.
        let (hlsl, msl, form) = match inst.op {
            Op::AtomicLoad => ("Or", "load", "$T(0)"),
            Op::AtomicStore => ("Exchange", "store", "$0"),
            Op::AtomicExchange => ("Exchange", "exchange", "$0"),
            Op::AtomicCompareExchange => ("CompareExchange", "", "$0"),
            Op::AtomicIIncrement => ("Add", "fetch_add", "$T(1)"),
            Op::AtomicIDecrement => ("Add", "fetch_add", "$T(-1)"),
            Op::AtomicIAdd | Op::AtomicFAddEXT => ("Add", "fetch_add", "$0"),
            Op::AtomicISub => ("Add", "fetch_add", "$T(~$u0 + 1u)"),
            Op::AtomicSMin | Op::AtomicUMin => ("Min", "fetch_min", "$0"),
            Op::AtomicSMax | Op::AtomicUMax => ("Max", "fetch_max", "$0"),
            Op::AtomicAnd => ("And", "fetch_and", "$0"),
            Op::AtomicOr => ("Or", "fetch_or", "$0"),
            Op::AtomicXor => ("Xor", "fetch_xor", "$0"),
            op => return self.lacks(inst, format!("`{op:?}`")),
        };
        let (name, mut operands) = (self.ty(ty), self.expand(form, ty, &[inst.arg(last)]));
        if module.class_of(pointer) == Some(StorageClass::Image) {
            return self.texel_atomic(inst, self.pick(hlsl, msl), &operands);
        }
        if inst.op == Op::AtomicCompareExchange {
            operands += &format!(", {}", self.value(inst.arg(last - 1)));
        }
        let result = if inst.id == 0 { String::new() } else { format!("{} = ", self.result(inst)) };
        let root = module.root(pointer);

        if !self.is_hlsl() {
            let target = if self.is_address(pointer) {
                format!("reinterpret_cast<device atomic<{name}>*>({})", self.value(pointer))
            } else {
                self.threadgroup_address(&format!("atomic<{name}>"), root)
            };
            self.line(match msl {
                "" => format!("{result}halcyte_compare_exchange({target}, {operands});"),
                "load" => format!("{result}atomic_load_explicit({target}, memory_order_relaxed);"),
                _ => format!("{result}atomic_{msl}_explicit({target}, {operands}, memory_order_relaxed);"),
            });
            return Ok(());
        }
        let call = if self.is_address(pointer) {
            let (address, wide) = (self.value(pointer), if module.bits(ty) == 64 { "64" } else { "" });
            if inst.op == Op::AtomicFAddEXT {
                self.line(format!("{result}halcyte_add({address}, {operands});"));
                return Ok(());
            }
            format!("HALCYTE_WRITABLE({address}).Interlocked{hlsl}{wide}({address}[0]")
        } else {
            format!("Interlocked{hlsl}({}", self.place(root))
        };
        let (name, operands, before) = match module.is_float(ty) {
            true => ("uint", self.bits(ty, &operands), "asfloat(before)"),
            false => (&*name, operands, "before"),
        };
        let keep = if inst.id == 0 { String::new() } else { format!(" {result}{before};") };
        self.line(format!("{{ {name} before; {call}, {operands}, before);{keep} }}"));
        Ok(())
    }
}
