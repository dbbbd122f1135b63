//! Writes hardened SPIR-V as HLSL or as Metal Shading Language. They differ in little but names.
//!
//! Every value is a variable that is declared first and assigned once in each pass of its loop. The compilers that come
//! next make registers of them again.

mod barriers;
mod control;
mod convert;
mod images;
mod interface;
mod memory;
mod operations;
mod subgroups;

use std::collections::HashMap;
use std::fmt::Write;

use crate::spirv::{Decoration, Id, Inst, Module, Op, Refusal, Ty};
use crate::{EntryPoint, Varying};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Language {
    Hlsl,
    Msl,
}

/// What to write.
pub(super) struct Request<'a> {
    pub language: Language,
    pub entry: &'a EntryPoint,
    /// What passes between the stages.
    pub varyings: &'a [Varying],
    /// What the stage before needs, if that is known. It tells which system values that stage writes.
    pub producer_features: halcyte_hal::Features,
    /// The name of the function.
    pub name: &'a str,
    /// Whether location 0 holds the number of the draw, and the entry point's varyings come one later.
    pub passes_draw_number: bool,
    /// Whether the constant with this number is left for the pipeline to set.
    pub is_open: &'a dyn Fn(u32) -> bool,
}

struct Writer<'a> {
    module: &'a Module,
    request: &'a Request<'a>,
    /// Types, constants and resources.
    globals: String,
    /// The name of each of those, by its definition. Types that differ only in layout share one.
    names: HashMap<String, String>,
    /// The names and literals that have been worked out.
    known: HashMap<Id, String>,
    locals: String,
    body: String,
    depth: usize,
    /// What must run before the function returns.
    epilogue: Vec<String>,
    constructs: Vec<control::Construct>,
    heaps: images::Heaps,
    uses_slots: bool,
    /// Whether it [passes data between workgroups](super::coherence).
    is_coherent: bool,
}

pub(super) fn write(module: &Module, request: &Request<'_>) -> Result<String, Refusal> {
    let mut writer = Writer {
        module,
        request,
        globals: String::new(),
        names: HashMap::new(),
        known: HashMap::new(),
        locals: String::new(),
        body: String::new(),
        depth: 1,
        epilogue: Vec::new(),
        constructs: Vec::new(),
        heaps: images::Heaps::default(),
        uses_slots: false,
        is_coherent: super::coherence::is_needed(module),
    };
    let interface = writer.enter()?;
    writer.function()?;
    let signature = writer.signature(interface);
    let prelude = writer.pick(include_str!("prelude.hlsl"), include_str!("prelude.metal"));
    let is_precise = module.code().any(|inst| module.decoration(inst.id, Decoration::NoContraction).is_some());
    let pragmas = writer.pick("", "#pragma METAL fp math_mode(safe)\n#pragma METAL fp contract(off)\n");
    let coherent = writer.is_coherent.then(|| writer.pick(" globallycoherent", " coherent(device)"));
    let prelude = format!("#define HALCYTE_COHERENT{}\n{prelude}", coherent.unwrap_or_default());
    let Writer { globals, locals, body, .. } = writer;
    Ok(format!("{prelude}{}\n{globals}\n{signature}\n{{\n{locals}{body}}}\n", if is_precise { pragmas } else { "" }))
}

impl Writer<'_> {
    fn is_hlsl(&self) -> bool {
        self.request.language == Language::Hlsl
    }

    fn pick<T>(&self, hlsl: T, msl: T) -> T {
        if self.is_hlsl() { hlsl } else { msl }
    }

    fn lacks<T>(&self, inst: &Inst, what: impl std::fmt::Display) -> Result<T, Refusal> {
        self.module.refuse(inst.line, format!("{} has no {what}", self.pick("Direct3D 12", "Metal")))
    }

    fn line(&mut self, text: impl AsRef<str>) {
        let text = text.as_ref();
        self.depth -= usize::from(text.starts_with('}'));
        // Deeper than this, indentation would be most of the text.
        let _ = writeln!(self.body, "{:1$}{text}", "", 4 * self.depth.min(16));
        self.depth += usize::from(text.ends_with('{'));
    }

    fn declare(&mut self, ty: &str, name: &str) {
        let _ = writeln!(self.locals, "    {ty} {name};");
    }

    /// Declares the variable of an instruction's result, and gives its name.
    fn result(&mut self, inst: &Inst) -> String {
        if let Some(name) = self.known.get(&inst.id) {
            return name.clone();
        }
        let is_precise = self.is_hlsl() && self.module.decoration(inst.id, Decoration::NoContraction).is_some();
        let (ty, name) = (self.ty(inst.ty), format!("v{}", inst.id));
        self.declare(&format!("{}{ty}", if is_precise { "precise " } else { "" }), &name);
        self.known.insert(inst.id, name.clone());
        name
    }

    fn assign(&mut self, inst: &Inst, value: impl AsRef<str>) {
        let name = self.result(inst);
        self.line(format!("{name} = {};", value.as_ref()));
    }

    /// Assigns a number or a vector that may be of another type.
    fn assign_cast(&mut self, inst: &Inst, value: impl AsRef<str>) {
        let ty = self.ty(inst.ty);
        self.assign(inst, self.cast(&ty, value.as_ref()));
    }

    /// The name of the global that `definition` defines, with `@` for that name.
    fn global(&mut self, prefix: &str, definition: String) -> String {
        let fresh = format!("{prefix}{}", self.names.len());
        let defined = self.names.entry(definition).or_insert_with_key(|definition| {
            let _ = writeln!(self.globals, "{}", definition.replace('@', &fresh));
            fresh
        });
        defined.clone()
    }

    /// A number, or a vector of them.
    fn numeric(&self, scalar: &Ty, lanes: u32) -> String {
        let name = match *scalar {
            Ty::Int { bits, signed } => {
                let (hlsl, msl) = match bits {
                    8 => ("", "char"),
                    16 => ("int16_t", "short"),
                    32 => ("int", "int"),
                    _ => ("int64_t", "long"),
                };
                format!("{}{}", if signed { "" } else { "u" }, self.pick(hlsl, msl))
            }
            Ty::Float { bits: 16 } => "half".into(),
            Ty::Float { bits: 32 } => "float".into(),
            Ty::Float { .. } => "double".into(),
            _ => "bool".into(),
        };
        if lanes == 1 { name } else { format!("{name}{lanes}") }
    }

    fn ty(&mut self, ty: Id) -> String {
        if let Some(name) = self.known.get(&ty) {
            return name.clone();
        }
        let name = match self.module.ty(ty) {
            Ty::Vector(scalar, lanes) => self.numeric(&self.module.ty(scalar), lanes),
            // A row of HLSL's holds a column, so the factors of a product change places there.
            Ty::Matrix(column, columns) => {
                format!("{}{columns}x{}", self.ty(self.module.scalar(column)), self.module.lanes(column))
            }
            // In a struct, an array can be copied.
            Ty::Array(element, _) => {
                let element = self.ty(element);
                self.global("Array", format!("struct @ {{ {element} e[{}]; }};", self.module.count(ty)))
            }
            Ty::Struct(members) => {
                let member = |(index, &member): (usize, &Id)| format!("{} m{index}; ", self.ty(member));
                let members: String = members.iter().enumerate().map(member).collect();
                self.global("Struct", format!("struct @ {{ {members}}};"))
            }
            Ty::Pointer(..) => self.pick("uint2", "ulong").into(),
            scalar => self.numeric(&scalar, 1),
        };
        self.known.insert(ty, name.clone());
        name
    }

    /// What follows a composite to name its part. Only a struct needs `index` to be a literal.
    fn access(&self, ty: Id, index: impl std::fmt::Display) -> String {
        match self.module.def(ty).op {
            Op::TypeStruct => format!(".m{index}"),
            Op::TypeArray => format!(".e[{index}]"),
            _ => format!("[{index}]"),
        }
    }

    /// An expression for a value. It can be used more than once.
    fn value(&mut self, id: Id) -> String {
        if let Some(text) = self.known.get(&id) {
            return text.clone();
        }
        let (module, def) = (self.module, self.module.def(id));
        let text = match (def.op, module.decoration(id, Decoration::SpecId)) {
            (Op::ConstantNull | Op::Undef, _) => self.zero(def.ty),
            (Op::ConstantComposite, _) if module.is_aggregate(def.ty) => {
                let (ty, list) = (self.ty(def.ty), self.initializer(id));
                self.global("table", format!("{} {ty} @ = {list};", self.pick("static const", "constant")))
            }
            (Op::ConstantComposite, _) => {
                let parts: Vec<_> = def.ids().map(|part| self.value(part)).collect();
                format!("{}({})", self.ty(def.ty), parts.join(", "))
            }
            (_, Some(number)) if (self.request.is_open)(number) => {
                let (ty, default) = (self.ty(def.ty), self.literal(def.ty, module.evaluate(id).unwrap_or(0).into()));
                let given = self.global("given", format!("constant {ty} @ [[function_constant({number})]];"));
                let chosen = format!("is_function_constant_defined({given}) ? {given} : {default}");
                self.global("chosen", format!("constant {ty} @ = {chosen};"))
            }
            _ => match module.bits_of(id).or_else(|| module.evaluate(id).map(u64::from)) {
                Some(bits) => self.literal(def.ty, bits),
                None => return format!("v{id}"),
            },
        };
        self.known.insert(id, text.clone());
        text
    }

    /// A constant as an item of an initialiser list.
    fn initializer(&mut self, id: Id) -> String {
        let def = self.module.def(id);
        if !self.module.is_aggregate(def.ty) || def.op != Op::ConstantComposite {
            return self.value(id);
        }
        let list = def.ids().map(|part| self.initializer(part)).collect::<Vec<_>>().join(", ");
        if self.module.def(def.ty).op == Op::TypeArray { format!("{{{{{list}}}}}") } else { format!("{{{list}}}") }
    }

    fn zero(&mut self, ty: Id) -> String {
        let name = self.ty(ty);
        if self.module.is_aggregate(ty) && !self.is_hlsl() { format!("{name}{{}}") } else { self.cast(&name, "0") }
    }
}
