//! What a worker does with each request.

use std::sync::Arc;

use halcyte_hal::{ShaderFormat, Stage};

use super::message::{Request, Task};
use crate::format::{Analysis, Contents, Variant};
use crate::slang::{Compilation, Slang};
use crate::source::Sources;
use crate::target::{run_dxc, spirv};
use crate::{Error, Result, analyze, harden, rewrite};

/// The process that sent the request.
pub(crate) trait Caller {
    /// The text of a file that the shader imports, if there is such a file.
    fn read(&self, path: &str) -> Option<String>;

    /// Says which entry point a crash would now be in, and starts the time limit again.
    fn begin_entry(&self, name: &str);
}

/// The caller fills in the dependencies of an error, and adds whatever the worker printed.
pub(super) fn perform(slang: &Slang, request: &Request, caller: Arc<dyn Caller>) -> Result<Vec<u8>> {
    let Request { task, arguments, sources } = request;
    match task {
        Task::Analyze { debug_checks } => {
            let compile = |sources: &Sources| slang.compile(sources, arguments, caller.clone());
            let diagnose = |probe: &Sources| compile(probe).diagnostics();
            let mut compilation = compile(sources);
            let (sources, mut edited) = (compilation.sources(), compilation.sources());
            if compilation.program().is_ok() && rewrite::merge_swizzles(&mut edited, &diagnose) {
                compilation = compile(&edited);
            }
            let analyze = |compilation| analyze(slang, &compilation, sources.clone(), *debug_checks, &*caller);
            let analysis = analyze(compilation).or_else(|error| {
                let can_mend =
                    error.to_string().contains(rewrite::ROW_FAULT) && rewrite::split_rows(&mut edited, &diagnose);
                if can_mend { analyze(compile(&edited)) } else { Err(error) }
            });
            Ok(analysis?.to_bytes())
        }
        Task::Dxc { entry, hlsl } => run_dxc(slang.path(), &sources.name, entry, hlsl, arguments),
    }
}

/// Reflects every entry point, hardens its SPIR-V, and validates the code for Vulkan that is made of that.
fn analyze(
    slang: &Slang,
    compilation: &Compilation,
    sources: Sources,
    debug_checks: bool,
    caller: &dyn Caller,
) -> Result<Analysis> {
    let library = || sources.name.clone();
    let failed = |diagnostics| Error::Compile { library: library(), diagnostics, dependencies: Vec::new() };
    let unsupported = |problem| Error::Unsupported { library: library(), problem, dependencies: Vec::new() };

    let program = compilation.program().map_err(failed)?;
    let mut contents = Contents { name: library(), debug_checks, ..Contents::default() };
    contents.constants = analyze::constants(program).map_err(unsupported)?;
    let mut signatures = Vec::new();
    for entry in program.entries() {
        let (entry, signature) = analyze::entry_point(entry, &sources).map_err(unsupported)?;
        if contents.entries.iter().any(|other| other.name == entry.name) {
            return Err(unsupported(format!("two entry points are called `{}`. Rename one", entry.name)));
        }
        contents.entries.push(entry);
        signatures.push(signature);
    }
    if let Some(name) = rewrite::called_entry(&sources, &signatures) {
        return Err(unsupported(format!(
            "the entry point `{name}` is called. Move its body to a function, and call that"
        )));
    }

    let options = harden::Options { debug: debug_checks, precise: rewrite::mentions(&sources, &["precise"]) };
    let has_assembly = rewrite::mentions(&sources, &["spirv_asm", "__intrinsic_asm", "__intrinsic_op"]);
    let mut modules = Vec::new();
    for (index, entry) in contents.entries.iter_mut().enumerate() {
        caller.begin_entry(&entry.name);
        let code = compilation.code(index).map_err(failed)?;
        let module = harden::harden(&code, entry, &mut contents.constants, options, |code| slang.tools.optimize(code))
            .map_err(|refusal| unsupported(sources.explain(refusal)))?;
        entry.uses_raw_pointers |= has_assembly;
        let draws = matches!(entry.stage, Stage::Vertex | Stage::Fragment);
        for batched in [false, true].into_iter().filter(|&batched| draws || !batched) {
            let code = spirv::lower(module.clone(), entry, batched);
            if !slang.tools.is_valid(&code) {
                return Err(unsupported(format!("the SPIR-V of `{}` is not valid", entry.name)));
            }
            contents.code.insert(Variant { format: ShaderFormat::SpirV, entry: index as u32, batched }, code.into());
        }
        modules.push(module.to_bytes(true));
    }
    if contents.entries.is_empty() {
        return Err(Error::NoEntryPoints { library: library(), dependencies: Vec::new() });
    }
    let warnings = Some(compilation.diagnostics()).into_iter().filter(|diagnostics| !diagnostics.is_empty()).collect();
    Ok(Analysis { contents, sources, warnings, modules })
}
