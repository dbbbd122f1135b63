//! What a worker does with each request.

use std::sync::Arc;

use halcyte_hal::ShaderFormat;

use super::message::{Request, Task};
use crate::format::{Analysis, Contents, Variant};
use crate::slang::{Compilation, Slang};
use crate::target::{run_dxc, spirv};
use crate::{EntryPoint, Error, Result, analyze, rewrite};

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
            let compilation = slang.compile(sources, arguments, None, caller.clone());
            Ok(analyze(&compilation, *debug_checks, &*caller)?.to_bytes())
        }
        Task::Emit { entry, stage } => match slang.compile(sources, arguments, Some((entry, *stage)), caller).code(0) {
            Ok(code) => Ok([code, vec![1]].concat()),
            Err(diagnostics) => Ok([diagnostics.into(), vec![0]].concat()),
        },
        Task::Dxc { entry, hlsl } => run_dxc(slang.path(), &sources.name, entry, hlsl, arguments),
    }
}

/// Reflects every entry point, and compiles it to SPIR-V to see what it reaches.
fn analyze(compilation: &Compilation, debug_checks: bool, caller: &dyn Caller) -> Result<Analysis> {
    let sources = compilation.sources();
    let library = || sources.name.clone();
    let failed = |diagnostics| Error::Compile { library: library(), diagnostics, dependencies: Vec::new() };
    let unsupported = |problem| Error::Unsupported { library: library(), problem, dependencies: Vec::new() };

    let program = compilation.program().map_err(failed)?;
    let mut contents = Contents { name: library(), debug_checks, ..Contents::default() };
    contents.constants = analyze::constants(program).map_err(unsupported)?;
    for entry in program.entries() {
        let entry = analyze::entry_point(entry, &sources).map_err(unsupported)?;
        if contents.entries.iter().any(|other| other.name == entry.name) {
            return Err(unsupported(format!("two entry points are called `{}`. Rename one", entry.name)));
        }
        contents.entries.push(entry);
    }
    if let Some(EntryPoint { name, .. }) = rewrite::called_entry(&sources, &contents.entries) {
        return Err(unsupported(format!(
            "the entry point `{name}` is called. Move its body to a function, and call that"
        )));
    }
    for (index, entry) in contents.entries.iter_mut().enumerate() {
        caller.begin_entry(&entry.name);
        let code = compilation.code(index).map_err(failed)?;
        spirv::inspect(&code, entry, &mut contents.constants).map_err(unsupported)?;
        if spirv::needs_no_edit(entry) {
            contents
                .code
                .insert(Variant { format: ShaderFormat::SpirV, entry: index as u32, batched: false }, code.into());
        }
    }
    if contents.entries.is_empty() {
        return Err(Error::NoEntryPoints { library: library(), dependencies: Vec::new() });
    }
    let mut warnings = rewrite::partial_stores(&sources, &contents.entries);
    warnings.extend(Some(compilation.diagnostics()).filter(|diagnostics| !diagnostics.is_empty()));
    Ok(Analysis { contents, sources, warnings })
}
