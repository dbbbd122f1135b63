//! GLSL for Vulkan. The glslang that comes with Slang takes one string, so includes and defines are written into that.

use std::fmt::Write;
use std::path::Path;

use halcyte_hal::Stage;

use super::{Output, optimize, spirv};
use crate::language::directive;
use crate::slang::SpirvTools;
use crate::source;

/// How deeply includes may nest.
const MAX_DEPTH: usize = 64;

pub(super) fn add(output: &mut Output<'_>, tools: &SpirvTools) {
    let sources = output.analysis.sources.clone();
    let named = output.settings.shader.entries.first().map(|entry| entry.1);
    let Some(stage) = named.or(sources.stage()).or_else(|| sources.main.lines().find_map(pragma_stage)) else {
        let problem =
            "nothing tells its stage. Name it as in `blur.comp.glsl`, or give the stage to `ShaderOptions::entry`";
        return output.problems.push(problem.into());
    };
    let mut expander = Expander { output, text: String::new(), open: Vec::new(), once: Vec::new() };
    expander.expand(&sources.name, &sources.main);
    match tools.compile_glsl(&label(&sources.name), &expander.text, stage) {
        Ok(code) => spirv::add(output, &code, |module| optimize(tools, &module)),
        Err(diagnostics) => output.diagnostics.push(diagnostics),
    }
}

fn pragma_stage(line: &str) -> Option<Stage> {
    let name = directive(line, "pragma")?.strip_prefix("shader_stage")?.trim_matches(['(', ')', ' ']);
    crate::format::STAGES.into_iter().find(|stage| format!("{stage:?}").to_lowercase() == name)
}

/// A file's name, as a `#line` directive can hold it.
fn label(path: &str) -> String {
    source::file_name(path).replace(|c: char| c == '"' || c.is_control(), "_")
}

struct Expander<'a, 'b> {
    output: &'a mut Output<'b>,
    text: String,
    /// The files that are being expanded.
    open: Vec<String>,
    /// Those that have said `#pragma once`.
    once: Vec<String>,
}

impl Expander<'_, '_> {
    fn expand(&mut self, path: &str, text: &str) {
        self.open.push(path.into());
        let mut in_comment = false;
        for (next, line) in (2..).zip(text.lines()) {
            let code = if in_comment { "" } else { line };
            let wanted = directive(code, "include").and_then(|rest| rest.split(['"', '<', '>']).nth(1));
            match wanted {
                Some(wanted) => self.include(path, wanted, next - 1),
                None if directive(code, "pragma") == Some("once") => self.once.push(path.into()),
                None => self.text += line,
            }
            self.text.push('\n');
            in_comment = wanted.is_none() && ends_in_comment(line, in_comment);
            let is_version = directive(code, "version").is_some();
            for (name, value) in self.output.settings.shader.defines.iter().filter(|_| is_version) {
                let _ = writeln!(self.text, "{}", format!("#define {name} {value} ").replace(['\n', '\r'], " "));
            }
            // An include that the preprocessor skips has its `#line` skipped too.
            if !in_comment
                && !line.ends_with('\\')
                && ["version", "include", "el", "endif"].iter().any(|name| directive(code, name).is_some())
            {
                let _ = writeln!(self.text, "#line {next} \"{}\"", label(path));
            }
        }
        self.open.pop();
    }

    /// What cannot be included is an error only if the preprocessor gets there.
    fn include(&mut self, from: &str, wanted: &str, line: u32) {
        let beside = Path::new(from).parent().into_iter();
        let mut paths =
            beside.chain(self.output.settings.include_dirs.iter().map(Path::new)).map(|dir| dir.join(wanted));
        let found = paths.find_map(|path| {
            let path = path.to_string_lossy().into_owned();
            let imports = &mut self.output.analysis.sources.imports;
            let text = imports.entry(path.clone()).or_insert_with(|| self.output.caller.read(&path).map(Into::into));
            Some((path, text.clone()?))
        });
        let problem = match found {
            // Its guard would leave nothing of a file that includes itself.
            Some((path, _)) if self.open.contains(&path) || self.once.contains(&path) => return,
            Some((path, text)) if self.open.len() < MAX_DEPTH => {
                let _ = writeln!(self.text, "#line 1 \"{}\"", label(&path));
                return self.expand(&path, &text);
            }
            Some(_) => "includes nest too deeply at",
            None => "cannot find",
        };
        let _ = write!(self.text, "#line {line} \"{}\"\n#error {problem} \"{}\"", label(from), label(wanted));
    }
}

fn ends_in_comment(line: &str, in_comment: bool) -> bool {
    let marks = (0..line.len()).map(|start| &line.as_bytes()[start..]);
    let (mut open, mut skip) = (in_comment, false);
    for rest in marks {
        match (std::mem::take(&mut skip), open, rest) {
            (false, false, [b'/', b'/', ..]) => break,
            (false, false, [b'/', b'*', ..]) | (false, true, [b'*', b'/', ..]) => (open, skip) = (!open, true),
            _ => {}
        }
    }
    open
}
