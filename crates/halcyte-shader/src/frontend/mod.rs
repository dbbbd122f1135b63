//! From each language to hardened SPIR-V and its reflection. This runs in a [worker](crate::worker).

mod glsl;
mod slang;
mod spirv;
#[cfg(feature = "wgsl")]
mod wgsl;

use std::sync::Arc;

use halcyte_hal::{ShaderFormat, Stage};

use crate::format::{Analysis, Contents, Variant};
use crate::harden::{self, Declarations};
use crate::language::{Language, NO_SUCH_STAGE};
use crate::options::Settings;
use crate::slang::{Slang, SpirvTools};
use crate::source::{self, Sources};
use crate::spirv::{Module, Refusal};
use crate::target::{self, FORMAT_CONSTANTS};
use crate::worker::Caller;
use crate::{EntryPoint, Error, Result};

pub(crate) fn analyze(
    slang: Option<&Slang>,
    settings: &Settings,
    sources: &Sources,
    caller: Arc<dyn Caller>,
) -> Result<Analysis> {
    let mut output = Output::new(slang.map(|slang| &slang.tools), settings, sources, &*caller);
    match (sources.language(), slang) {
        (Language::Glsl | Language::Hlsl, _) if sources.names_another_stage() => {
            output.problems.push(format!("it {NO_SUCH_STAGE}"))
        }
        #[cfg(feature = "wgsl")]
        (Language::Wgsl, _) => wgsl::add(&mut output),
        #[cfg(not(feature = "wgsl"))]
        (Language::Wgsl, _) => output.problems.push("it is WGSL, which needs the feature `wgsl`".into()),
        (_, None) => return Err(Error::CompilerNotFound { searched: Vec::new() }),
        (Language::Slang | Language::Hlsl, Some(slang)) => return slang::analyze(slang, settings, sources, &caller),
        (Language::Glsl, Some(slang)) => glsl::add(&mut output, &slang.tools),
        (Language::SpirV, Some(slang)) => spirv::add_foreign(&mut output, &slang.tools),
    }
    output.finish()
}

/// A library that is being made. It goes on past a problem, so that one compile reports them all.
struct Output<'a> {
    tools: Option<&'a SpirvTools>,
    settings: &'a Settings,
    caller: &'a dyn Caller,
    analysis: Analysis,
    hardening: harden::Options,
    /// What the language's compiler refuses.
    diagnostics: Vec<String>,
    /// What is valid in the language, and is not offered.
    problems: Vec<String>,
    /// The entry points of stages that Halcyte lacks.
    skipped: Vec<String>,
}

impl<'a> Output<'a> {
    fn new(tools: Option<&'a SpirvTools>, settings: &'a Settings, sources: &Sources, caller: &'a dyn Caller) -> Self {
        let contents =
            Contents { name: sources.name.clone(), debug_checks: settings.debug_checks, ..Contents::default() };
        let analysis = Analysis { contents, sources: sources.clone(), warnings: Vec::new(), modules: Vec::new() };
        let hardening = harden::Options { debug: settings.debug_checks, precise: false };
        Self {
            tools,
            settings,
            caller,
            analysis,
            hardening,
            diagnostics: Vec::new(),
            problems: Vec::new(),
            skipped: Vec::new(),
        }
    }

    /// Hardens an entry point, and validates the code for Vulkan that is made of it. `inline` leaves one function.
    fn add(
        &mut self,
        entry: EntryPoint,
        module: Module,
        declarations: Option<&Declarations>,
        inline: impl FnOnce(Module) -> Result<Module, String>,
    ) {
        if let Err(refusals) = self.try_add(entry, module, declarations, inline) {
            self.problems.extend(refusals.into_iter().map(|refusal| self.analysis.sources.explain(refusal)));
        }
    }

    fn try_add(
        &mut self,
        mut entry: EntryPoint,
        module: Module,
        declarations: Option<&Declarations>,
        inline: impl FnOnce(Module) -> Result<Module, String>,
    ) -> Result<(), Vec<Refusal>> {
        let (contents, name) = (&mut self.analysis.contents, entry.name.clone());
        let refuse = |problem: String| Err(vec![problem.into()]);
        if contents.entries.iter().any(|other| other.name == name) {
            return refuse(format!("two entry points are called `{name}`. Rename one"));
        }
        let module = harden::harden(module, &mut entry, declarations, &mut contents.constants, self.hardening, inline)?;
        if let Some(constant) =
            contents.constants.iter().find(|constant| entry.by_name && constant.id >= FORMAT_CONSTANTS)
        {
            return refuse(format!(
                "the constant `{}` has an id of {FORMAT_CONSTANTS} or more, and those are reserved",
                constant.name
            ));
        }
        match target::pieces::plan(&module, &entry) {
            Err(problem) if entry.by_name => return refuse(problem),
            pieces => {
                entry.pieces = pieces
                    .ok()
                    .filter(|_| entry.by_name || !(entry.stage == Stage::Compute || entry.stage.is_ray_tracing()))
            }
        }
        let draws = matches!(entry.stage, Stage::Vertex | Stage::Fragment);
        for batched in [false, true].into_iter().filter(|&batched| draws || !batched) {
            let variant = Variant {
                format: ShaderFormat::SpirV,
                entry: contents.entries.len() as u32,
                batched,
                packed: entry.by_name,
            };
            let code = target::spirv::lower(module.clone(), &entry, batched, variant.packed);
            if self.tools.is_some_and(|tools| !tools.is_valid(&code)) {
                return refuse(format!("the SPIR-V of `{name}` is not valid"));
            }
            contents.code.insert(variant, code.into());
        }
        contents.entries.push(entry);
        self.analysis.modules.push(module.to_bytes(true));
        Ok(())
    }

    fn finish(mut self) -> Result<Analysis> {
        let Analysis { contents, warnings, .. } = &mut self.analysis;
        let (library, dependencies) = (contents.name.clone(), Vec::new());
        let skipped = self.skipped.iter().map(|name| format!("`{name}` {NO_SUCH_STAGE}"));
        if contents.entries.is_empty() {
            self.problems.extend(skipped);
        } else {
            warnings.extend(skipped.map(|problem| format!("{}: {problem}", source::file_name(&library))));
        }
        if self.diagnostics.is_empty() && self.problems.is_empty() {
            let missing = self
                .settings
                .shader
                .entries
                .iter()
                .filter(|(name, _)| contents.entries.iter().all(|entry| entry.name != *name));
            self.problems.extend(missing.map(|(name, stage)| format!("it has no {stage:?} entry point `{name}`")));
        }
        let (is_valid, mut seen) = (self.diagnostics.is_empty(), std::collections::HashSet::new());
        let all = self.diagnostics.iter().chain(&self.problems).filter(|&problem| seen.insert(problem));
        match all.map(String::as_str).collect::<Vec<_>>().join("\n") {
            diagnostics if !is_valid => Err(Error::Compile { library, diagnostics, dependencies }),
            problem if !problem.is_empty() => Err(Error::Unsupported { library, problem, dependencies }),
            _ if contents.entries.is_empty() => Err(Error::NoEntryPoints { library, dependencies }),
            _ => Ok(self.analysis),
        }
    }
}

fn optimize(tools: &SpirvTools, module: &Module) -> Result<Module, String> {
    Module::parse(&tools.optimize(&module.to_bytes(true))?)
}
