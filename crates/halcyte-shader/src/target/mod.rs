//! Code generation. Each target has a file here, and its primitives in `slang/halcyte/`.

mod dxil;
mod msl;
pub(crate) mod spirv;

use halcyte_hal::{ShaderFormat, Stage, abi};

pub(crate) use self::dxil::run_dxc;
use crate::rewrite::{self, Edit};
use crate::source::Sources;
use crate::{Code, Compiler, Constant, EntryPoint, Error, Result, Value};

/// The id of the constant that tells debug checks which pipeline they are in.
pub(crate) const PIPELINE_CONSTANT: u32 = 65535;

/// One kind of code.
pub(crate) trait Target: Sync {
    /// Whether `compile` put the values of constants into this result. Other values then need the source.
    fn bakes_constants(&self, compiled: &[u8]) -> bool;

    /// Compiles an entry point into the bytes that bundles hold.
    fn compile(&self, job: &Job<'_>) -> Result<Vec<u8>>;

    /// Makes the result of `compile` ready for a driver, with no compiler. The bytes may come from a damaged bundle.
    ///
    /// `code` starts with those bytes, the entry point's name, its workgroup size and the constants that were set.
    fn finish(&self, code: &mut Code) -> Result<(), String>;
}

pub(crate) fn of(format: ShaderFormat) -> Option<&'static dyn Target> {
    match format {
        ShaderFormat::SpirV => Some(&spirv::SpirV),
        ShaderFormat::Dxil => Some(&dxil::Dxil),
        ShaderFormat::Msl => Some(&msl::Msl),
        _ => None,
    }
}

/// One entry point to compile.
pub(crate) struct Job<'a> {
    pub compiler: &'a Compiler,
    pub sources: &'a Sources,
    pub format: ShaderFormat,
    pub entry: &'a EntryPoint,
    /// Whether it reads its `Args` from a table, by the number of the draw.
    pub batched: bool,
    /// Every constant of the library, with its value.
    pub constants: &'a [(&'a Constant, Value)],
    pub pipeline_id: u32,
}

impl Job<'_> {
    /// Whether the inline bytes are an address, of the `Args` or of a table of them.
    pub fn is_indirect(&self) -> bool {
        self.entry.args.is_some() && (self.batched || self.entry.args_size() as usize > abi::INLINE_ARGS_SIZE)
    }

    /// An edit that takes the `Args` from a new uniform parameter, `halcyte_inline`, which holds the inline bytes.
    ///
    /// A batched vertex stage evaluates `draw_index`, and passes it to the fragment stage as the first varying.
    pub fn edit(&self, draw_index: &str) -> Edit {
        let mut edit = Edit::default();
        let mut row = "0";
        if self.batched {
            let varying = "nointerpolation uint halcyte_draw: HALCYTE_DRAW";
            if self.entry.stage == Stage::Vertex {
                edit.leading.push(format!("out {varying}"));
                edit.prologue = format!("halcyte_draw = {draw_index};");
                row = draw_index;
            } else {
                edit.leading.push(varying.into());
                row = "halcyte_draw";
            }
        }
        if self.is_indirect() {
            edit.trailing.push("uniform halcyte_Table halcyte_inline".into());
            edit.args = Some(format!("halcyte_inline.load<$T>({row})"));
        } else if self.entry.args.is_some() {
            edit.trailing
                .push(format!("uniform halcyte_Words<{}> halcyte_inline", self.entry.args_size().div_ceil(16)));
            edit.args = Some("halcyte_inline.unpack<$T>()".into());
        }
        edit
    }

    /// The sources after `edit`.
    pub fn edited(&self, edit: &Edit) -> Result<Sources> {
        let mut sources = self.sources.clone();
        if edit.apply(&mut sources, self.entry) {
            return Ok(sources);
        }
        Err(self.unavailable(
            "its definition could not be found to pass it its arguments. Write its `[shader]` attribute, its parameters \
             and its opening brace in one place, either all outside macros or all inside one",
        ))
    }

    /// Makes every constant in `sources` a `static const` of its value.
    pub fn inline_constants(&self, sources: &mut Sources) -> Result<()> {
        match self.constants.iter().find(|(constant, value)| !rewrite::inline_constant(sources, &constant.name, *value))
        {
            Some((constant, _)) => {
                Err(self.unavailable(format!("declare `{}` on its own, outside macros", constant.name)))
            }
            None => Ok(()),
        }
    }

    /// Runs Slang on `sources`, unless the cache has the result. `arguments` are those of `slangc`.
    pub fn emit(&self, sources: &Sources, arguments: &[&str]) -> Result<Vec<u8>> {
        self.compiler.emit(sources, self.entry, arguments)
    }

    pub fn unavailable(&self, reason: impl Into<String>) -> Error {
        let (library, entry) = (self.sources.name.clone(), self.entry.name.clone());
        Error::CodeUnavailable { library, entry, format: self.format, reason: reason.into() }
    }
}
