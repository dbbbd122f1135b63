//! Code generation. Each target starts from an entry point's [hardened](crate::harden) SPIR-V.

mod arguments;
mod coherence;
mod demotion;
mod dxil;
pub(crate) mod link;
mod matrices;
mod msl;
mod packed;
pub(crate) mod pieces;
pub(crate) mod rays;
mod sample_mask;
pub(crate) mod spirv;
pub(crate) mod split;
mod text;

use halcyte_hal::{Features, ShaderFormat};

pub(crate) use self::dxil::run_dxc;
pub(crate) use self::link::Link;
use self::link::Move;
pub(crate) use self::matrices::MatrixUse;
use crate::source::Sources;
use crate::spirv::{Decoration, Module, StorageClass};
use crate::{Code, Compiler, Constant, EntryPoint, Error, Result, Value};

/// The id of the constant that tells debug checks which pipeline they are in.
pub(crate) const PIPELINE_CONSTANT: u32 = 65535;

/// The id of the constant that holds the number of layers among which a shader chooses.
pub(crate) const LAYERS_CONSTANT: u32 = 65534;

/// The id of the constant that holds the format of the first attribute. The others follow.
pub(crate) const FORMAT_CONSTANTS: u32 = 65400;

/// One kind of code.
pub(crate) trait Target: Sync {
    /// Whether `compile` put the values of constants into this result. Other values then need the source.
    fn bakes_constants(&self, compiled: &[u8]) -> bool;

    /// Compiles an entry point into the bytes that bundles hold.
    fn compile(&self, job: &Job<'_>) -> Result<Vec<u8>>;

    /// Makes the result of `compile` ready for a driver, with no compiler. The bytes may come from a damaged bundle.
    ///
    /// `code` starts with those bytes, the entry point's name, its workgroup size and the constants that were set.
    /// Only SPIR-V can still have its inputs moved.
    fn finish(&self, code: &mut Code, moves: &[Move]) -> Result<(), String>;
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
    /// Its hardened SPIR-V.
    pub module: &'a [u8],
    pub format: ShaderFormat,
    pub entry: &'a EntryPoint,
    /// Whether it reads its `Args` from a table, by the number of the draw.
    pub batched: bool,
    /// Whether it is the split form. That of SPIR-V is made [from the usual form](spirv::split) instead.
    pub split: bool,
    pub packed: bool,
    pub link: Link<'a>,
    /// Every constant of the library, with its value.
    pub constants: &'a [(&'a Constant, Value)],
    pub pipeline_id: u32,
}

impl Job<'_> {
    /// The module, unless it needs a feature that `backend` never offers.
    fn module(&self, backend: &str, lacking: Features) -> Result<Module> {
        let names: Vec<_> = (self.entry.features & lacking).iter_names().map(|(name, _)| name).collect();
        if !names.is_empty() {
            return Err(self.unavailable(format!("the {backend} backend does not offer {}", names.join(" or "))));
        }
        let mut module = Module::parse(self.module).map_err(|reason| self.unavailable(reason))?;
        for input in module.variables(StorageClass::Input) {
            if let Some(location) = module.decoration(input, Decoration::Location) {
                module.decorate(input, Decoration::Location, Some(Move::apply(self.link.moves, location)));
            }
        }
        Ok(module)
    }

    /// Makes the value of each constant its default.
    fn bake(&self, module: &mut Module) -> Result<()> {
        let values = self.constants.iter().map(|(constant, value)| (constant.id, value.bits()));
        let values: Vec<_> = values.chain([(PIPELINE_CONSTANT, self.pipeline_id)]).collect();
        module.set_constants(&values).map_err(|reason| self.unavailable(reason))
    }

    fn write(
        &self,
        module: &Module,
        language: text::Language,
        name: &str,
        is_open: &dyn Fn(u32) -> bool,
    ) -> Result<String> {
        let passes_draw_number = self.batched && language == text::Language::Hlsl;
        let request = text::Request {
            language,
            entry: self.entry,
            varyings: self.link.producer.unwrap_or(&self.entry.varyings),
            name,
            producer_features: self.link.producer_features,
            passes_draw_number,
            is_open,
        };
        text::write(module, &request).map_err(|refusal| self.unavailable(self.sources.explain(refusal)))
    }

    fn unavailable(&self, reason: impl Into<String>) -> Error {
        let (library, entry) = (self.sources.name.clone(), self.entry.name.clone());
        Error::CodeUnavailable { library, entry, format: self.format, reason: reason.into() }
    }
}
