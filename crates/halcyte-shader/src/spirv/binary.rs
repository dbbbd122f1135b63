//! Reading and writing the binary form.

use std::collections::HashSet;

use rspirv::binary::{Assemble, Consumer, ParseAction};
use rspirv::dr;
use rspirv::spirv::ExecutionMode;

use super::{Block, Function, Id, Inst, Line, Module, Op, Operand, StorageClass, Ty};

/// Reads little-endian words. Bytes after the last whole one are dropped.
pub(crate) fn to_words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

pub(crate) fn to_bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// A module's instructions as they were read. It can hold any module, and writing it loses nothing.
#[derive(Default)]
pub(crate) struct Binary {
    version: (u8, u8),
    bound: Id,
    pub code: Vec<Inst>,
}

impl Consumer for Binary {
    fn initialize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn finalize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_header(&mut self, header: dr::ModuleHeader) -> ParseAction {
        (self.version, self.bound) = (header.version(), header.bound);
        ParseAction::Continue
    }

    fn consume_instruction(&mut self, read: dr::Instruction) -> ParseAction {
        let (ty, id) = (read.result_type.unwrap_or(0), read.result_id.unwrap_or(0));
        self.code.push(Inst::new(read.class.opcode, ty, id, read.operands));
        ParseAction::Continue
    }
}

impl Binary {
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let (mut binary, words) = (Self::default(), to_words(bytes));
        // `rspirv` panics on an instruction that passes the end, or on an expression of constants that has a literal.
        let is_odd = |inst: &&[u32]| {
            let has_literal =
                [Op::Constant, Op::SpecConstant, Op::SpecConstantOp, Op::Switch].map(|op| Some(op as u32));
            inst[0] & 0xffff == Op::SpecConstantOp as u32 && has_literal.contains(&inst.get(3).copied())
        };
        let code = split(&words).filter(|(_, code)| bytes.len().is_multiple_of(4) && !code.iter().any(is_odd));
        if code.is_none_or(|(_, code)| code.last().is_none_or(|last| last[0] & 0xffff != Op::FunctionEnd as u32)) {
            return Err(format!("{DAMAGED}: its instructions are not whole"));
        }
        rspirv::binary::parse_words(words, &mut binary).map_err(|error| format!("{DAMAGED}: {error}"))?;
        Ok(binary)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut words = header(self.version, self.bound);
        self.code.iter().for_each(|inst| inst.write(&mut words));
        to_bytes(&words)
    }
}

const DAMAGED: &str = "its SPIR-V is damaged";

/// The header and each instruction, if the words are just those.
pub(crate) fn split(words: &[u32]) -> Option<(&[u32], Vec<&[u32]>)> {
    let ((header, mut rest), mut code) = (words.split_at_checked(5)?, Vec::new());
    while let Some(&first) = rest.first() {
        code.push(rest.split_off(..first as usize >> 16).filter(|inst| !inst.is_empty())?);
    }
    Some((header, code))
}

fn header((major, minor): (u8, u8), bound: Id) -> Vec<u32> {
    vec![rspirv::spirv::MAGIC_NUMBER, u32::from_be_bytes([0, major, minor, 0]), 0, bound, 0]
}

struct Loader {
    module: Module,
    line: Line,
    in_function: bool,
    /// The pointer types that were declared ahead.
    declared: HashSet<Id>,
}

impl Loader {
    fn load(&mut self, inst: Inst) -> Option<()> {
        let module = &mut self.module;
        // A type or a constant that contained itself would never be measured. Only a pointer can come before its definition.
        let is_known = |id: Id| module.defs.contains_key(&id) || self.declared.contains(&id);
        if (inst.op.is_type() || inst.op.is_constant()) && inst.id != 0 && !inst.ids().all(is_known)
            || (self.declared.contains(&inst.id) && inst.op != Op::TypePointer)
        {
            return None;
        }
        if inst.id != 0 && module.defs.insert(inst.id, inst.clone()).is_some() {
            return None;
        }
        match (inst.op, inst.args.first()) {
            (Op::Capability, Some(Operand::Capability(capability))) => drop(module.capabilities.insert(*capability)),
            (Op::Extension, Some(Operand::LiteralString(name))) => drop(module.extensions.insert(name.clone())),
            (Op::MemoryModel | Op::EntryPoint | Op::ExecutionMode | Op::ExecutionModeId, _) => module.header.push(inst),
            // Code of the `halcyte` module, and code with no line, counts as part of the user's line before it.
            (Op::Line, _) if !crate::module::owns(module.string(inst.arg(0))) => {
                self.line = Line { file: inst.arg(0), number: inst.arg(1) };
            }
            (Op::TypeForwardPointer, _) => _ = self.declared.insert(inst.arg(0)),
            (Op::Line | Op::NoLine | Op::Source, _) => {}
            (op, _) if op.is_annotation() || matches!(op, Op::Name | Op::MemberName) => {
                module.notes.entry(inst.arg(0)).or_default().push(inst);
            }
            (Op::Function, _) => {
                (self.in_function, self.line) = (true, Line::default());
                module.functions.push(Function { head: vec![inst], ..Function::default() });
            }
            (Op::FunctionEnd, _) => self.in_function = false,
            (Op::FunctionParameter, _) => module.functions.last_mut()?.head.push(inst),
            (Op::Label, _) => module.functions.last_mut()?.blocks.push(Block { label: inst.id, code: Vec::new() }),
            (Op::Variable, _) if self.in_function => module.functions.last_mut()?.variables.push(inst.id),
            // It is written among the globals.
            (Op::Undef, _) => {}
            _ if self.in_function => module.functions.last_mut()?.blocks.last_mut()?.code.push(inst),
            (op, _) if is_unique(op) => drop(module.unique.entry((op, inst.ty, inst.args)).or_insert(inst.id)),
            _ => {}
        }
        Some(())
    }
}

/// Whether two globals with this opcode and the same operands are the same thing. The others may differ in decorations.
fn is_unique(op: Op) -> bool {
    use Op::*;
    !matches!(
        op,
        TypeStruct | TypeArray | TypeRuntimeArray | Variable | SpecConstant | SpecConstantTrue | SpecConstantFalse
    )
}

impl Module {
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        Self::new(&Binary::parse(bytes)?)
    }

    pub fn new(binary: &Binary) -> Result<Self, String> {
        let module = Self { version: binary.version, bound: binary.bound, ..Self::default() };
        let mut loader = Loader { module, line: Line::default(), in_function: false, declared: HashSet::new() };
        for inst in &binary.code {
            let loaded = loader.load(Inst { line: loader.line, ..inst.clone() });
            loaded.ok_or_else(|| format!("{DAMAGED}: an `Op{:?}` is out of place", inst.op))?;
        }
        Ok(loader.module)
    }

    /// The binary form. Without `lines` it names no file.
    pub fn to_bytes(&self, lines: bool) -> Vec<u8> {
        let mut globals = Globals { module: self, seen: HashSet::new(), deferred: Vec::new(), sorted: Vec::new() };
        let mut locals = Vec::new();
        for function in &self.functions {
            locals.extend(function.head.iter().map(|inst| inst.id).chain(function.variables.iter().copied()));
            for block in &function.blocks {
                locals.extend([block.label].into_iter().chain(block.code.iter().map(|inst| inst.id)));
            }
        }
        globals.seen.extend(locals.iter().copied().chain([0]));

        // The size of the workgroup must come before any matrix that the workgroup shares.
        self.mode(ExecutionMode::LocalSizeId).into_iter().flatten().for_each(|id| globals.add(id));

        let mut code = Vec::new();
        let mut write = |inst: &Inst| {
            inst.ids().chain([inst.ty]).for_each(|id| globals.add(id));
            inst.write(&mut code);
        };
        for function in &self.functions {
            function.head.iter().for_each(&mut write);
            for (index, block) in function.blocks.iter().enumerate() {
                write(&Inst::new(Op::Label, 0, block.label, Vec::new()));
                function.variables.iter().filter(|_| index == 0).for_each(|&id| write(self.def(id)));
                let (mut line, mut previous) = (Line::default(), Op::Label);
                for inst in &block.code {
                    let may_come_between = !matches!(previous, Op::SelectionMerge | Op::LoopMerge);
                    if lines && inst.line != line && inst.line.file != 0 && may_come_between {
                        line = inst.line;
                        let [number, column] = [line.number, 0].map(Operand::LiteralBit32);
                        write(&Inst::new(Op::Line, 0, 0, vec![Operand::IdRef(line.file), number, column]));
                    }
                    write(inst);
                    previous = inst.op;
                }
            }
            write(&Inst::new(Op::FunctionEnd, 0, 0, Vec::new()));
        }
        for inst in &self.header {
            // The next stage may read an output that this one never writes.
            let is_kept = |&id: &Id| inst.op != Op::EntryPoint || self.class_of(id) == Some(StorageClass::Output);
            inst.ids().filter(is_kept).for_each(|id| globals.add(id));
        }
        let globals = globals.sorted;

        let mut out = header(self.version, self.bound);
        let capabilities = self.capabilities.iter().map(|&name| (Op::Capability, Operand::Capability(name)));
        let extensions = self.extensions.iter().map(|name| (Op::Extension, name.as_str().into()));
        capabilities.chain(extensions).for_each(|(op, name)| Inst::new(op, 0, 0, vec![name]).write(&mut out));
        let of = |op: Op| globals.iter().filter(move |inst| inst.op == op);
        of(Op::ExtInstImport).for_each(|inst| inst.write(&mut out));
        for mut inst in self.header.iter().cloned() {
            if inst.op == Op::EntryPoint {
                inst.args.truncate(3);
                inst.args.extend(of(Op::Variable).map(|variable| Operand::IdRef(variable.id)));
            }
            inst.write(&mut out);
        }
        of(Op::String).for_each(|inst| inst.write(&mut out));
        let ids = globals.iter().map(|inst| inst.id).chain(locals);
        let mut notes: Vec<_> = ids.filter_map(|id| self.notes.get(&id)).flatten().collect();
        notes.sort_by_key(|note| note.op.is_annotation());
        let rest = globals.iter().filter(|inst| !matches!(inst.op, Op::ExtInstImport | Op::String));
        notes.into_iter().chain(rest).for_each(|inst| inst.write(&mut out));
        out.extend(code);
        to_bytes(&out)
    }
}

impl Inst {
    fn write(&self, out: &mut Vec<u32>) {
        let start = out.len();
        out.push(self.op as u32);
        out.extend([self.ty, self.id].into_iter().filter(|&id| id != 0));
        self.args.iter().for_each(|operand| operand.assemble_into(out));
        out[start] |= ((out.len() - start) as u32) << 16;
    }
}

/// Puts each global after those that it refers to.
struct Globals<'a> {
    module: &'a Module,
    seen: HashSet<Id>,
    /// Pointers that have been declared and not yet defined, since their struct may contain them.
    deferred: Vec<Id>,
    sorted: Vec<Inst>,
}

impl Globals<'_> {
    fn add(&mut self, id: Id) {
        self.visit(id, false);
        while let Some(pointer) = self.deferred.pop() {
            self.define(pointer, true);
        }
    }

    fn visit(&mut self, id: Id, in_struct: bool) {
        if !self.seen.insert(id) {
            return;
        }
        match self.module.ty(id) {
            Ty::Pointer(class @ StorageClass::PhysicalStorageBuffer, pointee)
                if self.module.def(pointee).op == Op::TypeStruct && (in_struct || self.module.has_pointer(pointee)) =>
            {
                let args = vec![Operand::IdRef(id), Operand::StorageClass(class)];
                self.sorted.push(Inst::new(Op::TypeForwardPointer, 0, 0, args));
                if in_struct { self.deferred.push(id) } else { self.define(id, false) }
            }
            _ => self.define(id, in_struct),
        }
    }

    fn define(&mut self, id: Id, in_struct: bool) {
        let def = self.module.def(id);
        def.ids().chain([def.ty]).for_each(|id| self.visit(id, in_struct || def.op == Op::TypeStruct));
        self.sorted.push(def.clone());
    }
}
