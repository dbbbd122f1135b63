//! Slang and HLSL.

use std::sync::Arc;

use super::{Output, optimize};
use crate::analyze::{self, Reflected};
use crate::format::Analysis;
use crate::options::Settings;
use crate::slang::{self, Compilation, Slang};
use crate::source::Sources;
use crate::spirv::{Decoration, Module, StorageClass};
use crate::worker::Caller;
use crate::{Result, harden, rewrite};

pub(super) fn analyze(
    slang: &Slang,
    settings: &Settings,
    sources: &Sources,
    caller: &Arc<dyn Caller>,
) -> Result<Analysis> {
    let (mut edited, entries) = (sources.clone(), &settings.shader.entries);
    let mut by_name = !rewrite::import_module(&mut edited);
    if entries.is_empty() {
        rewrite::mark_entries(&mut edited);
    }
    let compile = |sources: &Sources, by_name| {
        slang.compile(sources, &slang::arguments(settings, by_name), entries, caller.clone())
    };
    let mut compilation = compile(&edited, by_name);
    edited = compilation.sources();
    let mut sources = Sources { main: sources.main.clone(), ..edited.clone() };
    if let Some(errors) = compilation.program().err() {
        let attempt = |edited: &mut Sources| {
            let compilation = compile(edited, by_name);
            *edited = compilation.sources();
            // An error in one import keeps later ones from being read.
            for (path, text) in &edited.imports {
                sources.imports.entry(path.clone()).or_insert_with(|| text.clone());
            }
            compilation.program()?;
            Ok((compilation, edited.clone()))
        };
        (compilation, edited) =
            rewrite::hide_divisors(edited.clone(), errors, attempt).unwrap_or((compilation, edited));
    }

    // Only reflection tells whether the layout that was guessed is the right one.
    let needed = compilation.program().map(|program| {
        program
            .entries()
            .filter_map(|entry| analyze::entry_point(program, entry, &sources))
            .any(|found| found.entry.by_name)
    });
    let guess = by_name;
    by_name = *needed.as_ref().unwrap_or(&guess);
    let diagnose = |probe: &Sources| compile(probe, by_name).diagnostics();
    if needed.is_ok() && (rewrite::merge_swizzles(&mut edited, &diagnose) || by_name != guess) {
        compilation = compile(&edited, by_name);
    }
    let analyze = |compilation| {
        let mut output = Output::new(Some(&slang.tools), settings, &sources, &**caller);
        add(&mut output, slang, &compilation, &sources);
        output.finish()
    };
    let with_rows = |compilation, edited: &mut Sources| {
        analyze(compilation).or_else(|error| {
            let can_mend = error.to_string().contains(rewrite::ROW_FAULT) && rewrite::split_rows(edited, &diagnose);
            if can_mend { analyze(compile(edited, by_name)) } else { Err(error) }
        })
    };
    // Slang propagates constants again once it has linked and specialized an entry point.
    with_rows(compilation, &mut edited).or_else(|error| {
        let attempt =
            |edited: &mut Sources| with_rows(compile(edited, by_name), edited).map_err(|error| error.to_string());
        needed.ok().and_then(|_| rewrite::hide_divisors(edited, error.to_string(), attempt)).ok_or(error)
    })
}

fn add(output: &mut Output<'_>, slang: &Slang, compilation: &Compilation, sources: &Sources) {
    let program = match compilation.program() {
        Ok(program) => program,
        Err(diagnostics) => return output.diagnostics.push(diagnostics),
    };
    for constant in analyze::constants(program, sources) {
        match constant {
            Ok(constant) => output.analysis.contents.constants.push(constant),
            Err(problem) => output.problems.push(problem),
        }
    }
    let (mut entries, mut signatures) = (Vec::new(), Vec::new());
    for (index, function) in program.entries().enumerate() {
        let Some(Reflected { mut entry, signature, declarations, misplaced, problems }) =
            analyze::entry_point(program, function, sources)
        else {
            output.skipped.push(function.name());
            continue;
        };
        signatures.push(signature);
        // Reflection leaves out the arguments of a generic function.
        output.settings.shader.entries.get(index).inspect(|named| entry.name.clone_from(&named.0));
        entries.extend(problems.is_empty().then_some((index, entry, declarations, misplaced)));
        output.problems.extend(problems);
    }
    if let Some(name) = rewrite::called_entry(sources, &signatures) {
        return output
            .problems
            .push(format!("the entry point `{name}` is called. Move its body to a function, and call that"));
    }

    if let Some(place) = rewrite::find_row_major_pragma(sources) {
        output
            .problems
            .push(format!("{place}: Slang ignores `#pragma pack_matrix`. Declare each matrix `row_major` instead"));
    }

    output.hardening.precise = rewrite::mentions(sources, &["precise"]);
    let has_assembly = rewrite::mentions(sources, &["spirv_asm", "__intrinsic_asm", "__intrinsic_op"]);
    for (index, mut entry, declarations, misplaced) in entries {
        output.caller.begin_entry(&entry.name);
        entry.uses_raw_pointers |= has_assembly;
        match compilation.code(index).map(|code| harden::read_slang(&code)) {
            Ok(Ok(mut module)) => {
                place_colors(&mut module, &misplaced);
                output.add(entry, module, Some(&declarations), |module| optimize(&slang.tools, &module));
            }
            Ok(Err(problem)) => output.problems.push(problem),
            Err(diagnostics) => output.diagnostics.push(diagnostics),
        }
    }
    output.analysis.warnings.extend(Some(compilation.diagnostics()).filter(|diagnostics| !diagnostics.is_empty()));
}

/// Slang numbers colour outputs in their order, whatever their semantics say.
fn place_colors(module: &mut Module, misplaced: &[[u32; 2]]) {
    for output in module.variables(StorageClass::Output) {
        if let Some(&[_, right]) =
            misplaced.iter().find(|[wrong, _]| module.decoration(output, Decoration::Location) == Some(*wrong))
        {
            module.decorate(output, Decoration::Location, Some(right));
        }
    }
}
