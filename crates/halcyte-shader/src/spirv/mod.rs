//! A SPIR-V module with one entry point, in a form that passes can query and edit. `rspirv` reads and writes it.

mod binary;
mod edit;
mod flow;
mod inline;
mod layout;
mod marker;
mod plain;
mod types;

use std::collections::{BTreeSet, HashMap};

use rspirv::binary::Assemble;
pub(crate) use rspirv::dr::Operand;
pub(crate) use rspirv::spirv::{BuiltIn, Capability, Decoration, GlslStd450Op as Glsl, Op, StorageClass};
use rspirv::spirv::{ExecutionMode, ImageOperands, MemoryAccess};

pub(crate) use self::binary::{Binary, split, to_bytes, to_words};
pub(crate) use self::flow::Flow;
pub(crate) use self::layout::Layout;
pub(crate) use self::marker::{Marked, Marker};
pub(crate) use self::types::Ty;

/// The id of a result. Zero stands for none.
pub(crate) type Id = u32;

/// The line of the user's source that an instruction came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Line {
    /// An `OpString`.
    file: Id,
    number: u32,
}

/// One instruction.
#[derive(Clone, Debug)]
pub(crate) struct Inst {
    pub op: Op,
    pub ty: Id,
    pub id: Id,
    pub args: Vec<Operand>,
    pub line: Line,
}

static NOTHING: Inst = Inst::new(Op::Nop, 0, 0, Vec::new());

impl Inst {
    pub const fn new(op: Op, ty: Id, id: Id, args: Vec<Operand>) -> Self {
        Self { op, ty, id, args, line: Line { file: 0, number: 0 } }
    }

    /// The first word of operand `index`, be it an id, a literal or an enumerant. It is zero if there is none.
    pub fn arg(&self, index: usize) -> u32 {
        match self.args.get(index) {
            Some(Operand::IdRef(word) | Operand::LiteralBit32(word)) => *word,
            other => other.and_then(|operand| operand.assemble().first().copied()).unwrap_or(0),
        }
    }

    /// The operands from `first` on, as words.
    pub fn args_from(&self, first: usize) -> Vec<u32> {
        (first..self.args.len()).map(|index| self.arg(index)).collect()
    }

    /// The operands that are ids.
    pub fn ids(&self) -> impl Iterator<Item = Id> {
        self.args.iter().filter_map(Operand::id_ref_any)
    }

    pub fn set(&mut self, index: usize, id: Id) {
        self.args[index] = Operand::IdRef(id);
    }

    pub fn is_chain(&self) -> bool {
        matches!(self.op, Op::AccessChain | Op::InBoundsAccessChain)
    }

    pub fn is_atomic(&self) -> bool {
        (Op::AtomicLoad as u32..=Op::AtomicXor as u32).contains(&(self.op as u32))
            || matches!(self.op, Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT)
    }

    /// The position of a barrier's memory scope, which its semantics follow.
    pub fn memory_scope(&self) -> Option<usize> {
        [Op::MemoryBarrier, Op::ControlBarrier].iter().position(|&op| op == self.op)
    }

    /// Whether it has a memory operand with any of these flags.
    pub fn accesses_with(&self, flags: MemoryAccess) -> bool {
        self.args.iter().any(|operand| matches!(operand, Operand::MemoryAccess(given) if given.intersects(flags)))
    }

    /// Whether it loads a cooperative matrix through the pointer that is its first operand.
    pub fn loads_matrix(&self) -> bool {
        matches!(self.op, Op::CooperativeMatrixLoadKHR | Op::CooperativeMatrixLoadTensorNV)
    }

    /// Whether it stores one there.
    pub fn stores_matrix(&self) -> bool {
        matches!(self.op, Op::CooperativeMatrixStoreKHR | Op::CooperativeMatrixStoreTensorNV)
    }

    /// Whether it samples, reads, writes or asks about the texture that is its first operand.
    pub fn is_image(&self) -> bool {
        (Op::ImageSampleImplicitLod as u32..=Op::ImageQuerySamples as u32).contains(&(self.op as u32))
    }

    /// Whether it does that, or makes a pointer to one of its texels for an atomic.
    pub fn takes_texture(&self) -> bool {
        self.is_image() || self.op == Op::ImageTexelPointer
    }

    /// Whether it samples with a comparison.
    pub fn compares(&self) -> bool {
        matches!(self.op, Op::ImageSampleDrefImplicitLod | Op::ImageSampleDrefExplicitLod | Op::ImageDrefGather)
    }

    /// The ids from that of the image operand `wanted` on, if there is one. Only `Grad` has two.
    pub fn image_operands(&self, wanted: ImageOperands) -> Option<Vec<Id>> {
        self.args.iter().enumerate().find_map(|(index, operand)| match operand {
            Operand::ImageOperands(given) if given.contains(wanted) => {
                let before = given.bits() & (wanted.bits() - 1);
                let skipped = before.count_ones() + u32::from(before & ImageOperands::GRAD.bits() != 0);
                Some(self.args_from(index + 1 + skipped as usize))
            }
            _ => None,
        })
    }

    pub fn image_operand(&self, wanted: ImageOperands) -> Option<Id> {
        self.image_operands(wanted)?.first().copied()
    }

    /// What is added to a texture's coordinates, in texels.
    pub fn offset(&self) -> Option<Id> {
        self.image_operand(ImageOperands::CONST_OFFSET).or(self.image_operand(ImageOperands::OFFSET))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Block {
    pub label: Id,
    pub code: Vec<Inst>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Function {
    /// Its `OpFunction` and parameters.
    pub head: Vec<Inst>,
    pub variables: Vec<Id>,
    pub blocks: Vec<Block>,
}

/// Why a shader cannot be compiled, and where.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Refusal {
    /// A file as the compiler names it, and a line.
    pub place: Option<(String, u32)>,
    pub problem: String,
}

impl From<Refusal> for Vec<Refusal> {
    fn from(refusal: Refusal) -> Self {
        vec![refusal]
    }
}

impl From<String> for Refusal {
    fn from(problem: String) -> Self {
        Self { place: None, problem }
    }
}

/// Types, constants and global variables have no order here. Writing the module sorts them, and leaves out the unused.
#[derive(Clone, Debug, Default)]
pub(crate) struct Module {
    version: (u8, u8),
    bound: Id,
    pub capabilities: BTreeSet<Capability>,
    pub extensions: BTreeSet<String>,
    /// Its `OpMemoryModel`, its `OpEntryPoint` and its execution modes.
    pub header: Vec<Inst>,
    pub functions: Vec<Function>,
    /// The definition of every id.
    defs: HashMap<Id, Inst>,
    /// The decorations and names of each id.
    notes: HashMap<Id, Vec<Inst>>,
    /// The globals that need no second copy, by their opcode, type and operands.
    unique: HashMap<(Op, Id, Vec<Operand>), Id>,
    cursor: edit::Cursor,
    /// What is wrong with it, as far as has been found.
    problems: Vec<Refusal>,
}

impl Module {
    pub fn def(&self, id: Id) -> &Inst {
        self.defs.get(&id).unwrap_or(&NOTHING)
    }

    pub fn type_of(&self, id: Id) -> Id {
        self.def(id).ty
    }

    /// The instructions of every function, in order.
    pub fn code(&self) -> impl Iterator<Item = &Inst> {
        self.functions.iter().flat_map(|function| &function.blocks).flat_map(|block| &block.code)
    }

    pub fn uses_storage_textures(&self) -> bool {
        self.code().any(|inst| matches!(inst.op, Op::ImageRead | Op::ImageWrite | Op::ImageTexelPointer))
    }

    /// The definitions with this opcode, used or not, by rising id.
    pub fn all(&self, op: Op) -> Vec<Inst> {
        let mut found: Vec<_> = self.defs.values().filter(|def| def.op == op).cloned().collect();
        found.sort_by_key(|def| def.id);
        found
    }

    pub fn variables(&self, class: StorageClass) -> Vec<Id> {
        self.all(Op::Variable).iter().filter(|def| def.arg(0) == class as u32).map(|def| def.id).collect()
    }

    /// The first operand of a decoration of `id`, which is zero if it takes none.
    pub fn decoration(&self, id: Id, decoration: Decoration) -> Option<u32> {
        let mut notes = self.notes.get(&id)?.iter();
        notes.find(|note| note.op == Op::Decorate && note.arg(1) == decoration as u32).map(|note| note.arg(2))
    }

    /// The same, of a struct's member.
    pub fn member_decoration(&self, ty: Id, member: u32, decoration: Decoration) -> Option<u32> {
        let mut notes = self.notes.get(&ty)?.iter().filter(|note| note.op == Op::MemberDecorate);
        notes.find(|note| [note.arg(1), note.arg(2)] == [member, decoration as u32]).map(|note| note.arg(3))
    }

    /// The name in the source of `id`, or of one of its members. It is empty if there is none.
    pub fn name(&self, id: Id, member: Option<u32>) -> &str {
        let names = |note: &&Inst| {
            member.map_or(note.op == Op::Name, |member| (note.op, note.arg(1)) == (Op::MemberName, member))
        };
        match self.notes.get(&id).and_then(|notes| notes.iter().find(names)?.args.last()) {
            Some(Operand::LiteralString(name)) => name,
            _ => "",
        }
    }

    pub fn built_in(&self, id: Id) -> Option<BuiltIn> {
        BuiltIn::from_u32(self.decoration(id, Decoration::BuiltIn)?)
    }

    /// Each specialization constant, with the number by which it is set.
    pub fn spec_ids(&self) -> Vec<(Id, u32)> {
        self.notes.keys().filter_map(|&id| Some((id, self.decoration(id, Decoration::SpecId)?))).collect()
    }

    /// The operands of an execution mode.
    pub fn mode(&self, mode: ExecutionMode) -> Option<Vec<u32>> {
        let is_mode = |inst: &&Inst| matches!(inst.op, Op::ExecutionMode | Op::ExecutionModeId);
        self.header.iter().filter(is_mode).find(|inst| inst.arg(1) == mode as u32).map(|inst| inst.args_from(2))
    }

    /// The size of a workgroup, with each specialization constant at its default.
    pub fn workgroup_size(&self) -> [u32; 3] {
        let ids = self.mode(ExecutionMode::LocalSizeId);
        let sizes = ids.map(|ids| ids.iter().filter_map(|&id| self.evaluate(id)).collect());
        sizes.or(self.mode(ExecutionMode::LocalSize)).and_then(|sizes| sizes.try_into().ok()).unwrap_or([1; 3])
    }

    /// The bits of a constant number or `bool`.
    pub fn bits_of(&self, id: Id) -> Option<u64> {
        let def = self.def(id);
        match (def.op, def.args.first()) {
            (Op::Constant, Some(Operand::LiteralBit64(bits))) => Some(*bits),
            (Op::Constant, _) => Some(def.arg(0).into()),
            (Op::ConstantNull | Op::ConstantFalse, _) => Some(0),
            (Op::ConstantTrue, _) => Some(1),
            _ => None,
        }
    }

    /// The value of a constant that fits 32 bits.
    pub fn value(&self, id: Id) -> Option<u32> {
        self.bits_of(id)?.try_into().ok()
    }

    /// The text of an `OpString`, or the name of an imported instruction set.
    pub fn string(&self, id: Id) -> &str {
        match self.def(id).args.first() {
            Some(Operand::LiteralString(text)) => text,
            _ => "",
        }
    }

    /// Which instruction of `GLSL.std.450` this is. Its operands start at 2.
    pub fn glsl(&self, inst: &Inst) -> Option<Glsl> {
        (inst.op == Op::ExtInst && self.string(inst.arg(0)) == GLSL).then(|| Glsl::from_u32(inst.arg(1)))?
    }

    /// Whether this is a `printf`. Its format is operand 2.
    pub fn is_print(&self, inst: &Inst) -> bool {
        inst.op == Op::ExtInst && self.string(inst.arg(0)) == PRINTF
    }

    /// What a pointer was derived from by access chains, and the ids of their indices.
    pub fn root(&self, mut pointer: Id) -> (Id, Vec<Id>) {
        let mut path = Vec::new();
        loop {
            let def = self.def(pointer);
            if !def.is_chain() && def.op != Op::CopyObject {
                return (pointer, path);
            }
            path.splice(0..0, def.args_from(1));
            pointer = def.arg(0);
        }
    }

    /// The storage class of a pointer.
    pub fn class_of(&self, pointer: Id) -> Option<StorageClass> {
        match self.ty(self.type_of(pointer)) {
            Ty::Pointer(class, _) => Some(class),
            _ => None,
        }
    }

    pub fn refusal(&self, line: Line, problem: impl Into<String>) -> Refusal {
        Refusal {
            place: (line.file != 0).then(|| (self.string(line.file).into(), line.number)),
            problem: problem.into(),
        }
    }

    pub fn refuse<T>(&self, line: Line, problem: impl Into<String>) -> Result<T, Refusal> {
        Err(self.refusal(line, problem))
    }

    /// Notes a problem, so that a pass can go on to find others.
    pub fn report(&mut self, line: Line, problem: impl Into<String>) {
        self.problems.push(self.refusal(line, problem));
    }

    pub fn report_all(&mut self, problems: impl IntoIterator<Item = Refusal>) {
        self.problems.extend(problems);
    }

    /// Fails if any problem has been noted.
    pub fn check(&mut self) -> Result<(), Vec<Refusal>> {
        if self.problems.is_empty() { Ok(()) } else { Err(std::mem::take(&mut self.problems)) }
    }

    /// The line of the first instruction that uses `id`.
    pub fn first_use(&self, id: Id) -> Line {
        self.code().find(|inst| inst.ids().any(|used| used == id)).map_or(Line::default(), |inst| inst.line)
    }

    /// The global variables of a class that the code uses.
    pub fn used_variables(&self, class: StorageClass) -> Vec<Id> {
        let used: BTreeSet<_> = self.code().flat_map(Inst::ids).collect();
        self.variables(class).into_iter().filter(|id| used.contains(id)).collect()
    }
}

const GLSL: &str = "GLSL.std.450";
const PRINTF: &str = "NonSemantic.DebugPrintf";
