//! Runs a request, and turns whatever goes wrong into an error that says where.

use std::mem::discriminant;
use std::path::Path;
use std::time::Instant;

use super::client::{Launch, Limits, Stopped};
use super::message::{Request, Task};
use super::pool;
use crate::bisect::{self, Probe};
use crate::language::Language;
use crate::reflect::Location;
use crate::source::{self, Sources};
use crate::{CompilerFailure, Error, Result, Watch};

pub(crate) struct Runner<'a> {
    pub launch: Launch,
    pub limits: Limits,
    pub watch: &'a mut Watch,
}

impl Runner<'_> {
    /// Afterwards the request's sources hold each file that the compiler asked for. `path` is the main file's.
    pub fn run(mut self, request: &mut Request, path: Option<&Path>) -> Result<Vec<u8>> {
        let mut error = match self.attempt(request) {
            Ok(bytes) => return Ok(bytes),
            Err(error) => error,
        };
        let is_slang = matches!(request.sources.language(), Language::Slang | Language::Hlsl);
        if is_slang && matches!(request.task, Task::Analyze(_)) && lacks_a_line(&error, &request.sources) {
            let found = self.culprits(request, &error);
            let quoted: String = found.iter().map(|at| request.sources.quote(&at.file, at.line)).collect();
            if let Error::CompilerFailed { statements, failure, .. } = &mut error {
                if let CompilerFailure::Crash(how) = failure {
                    *how += &quoted;
                }
                *statements = found.into();
            } else if !found.is_empty() {
                let lines: Vec<_> = found.iter().map(Location::to_string).collect();
                error = error.with_note(&format!("note: it comes from {}{quoted}", lines.join(" and ")));
            }
        }
        if let Error::Compile { dependencies, .. }
        | Error::CompilerFailed { dependencies, .. }
        | Error::Unsupported { dependencies, .. }
        | Error::NoEntryPoints { dependencies, .. } = &mut error
        {
            *dependencies = request.sources.dependencies(path, true);
        }
        Err(error)
    }

    fn attempt(&mut self, request: &mut Request) -> Result<Vec<u8>> {
        let (bytes, Sources { name, imports, .. }) = (request.to_bytes(), &mut request.sources);
        let mut read = |path: &str| {
            let text = imports.entry(path.into()).or_insert_with(|| self.watch.import(path).map(Into::into));
            text.as_deref().map(String::from)
        };
        pool::run(&self.launch, name, &bytes, self.limits, &mut read).unwrap_or_else(|Stopped { failure, entry }| {
            let (library, entry) = (name.clone(), entry.as_deref().or(request.task.entry()).map(Into::into));
            Err(Error::CompilerFailed { library, entry, statements: [].into(), failure, dependencies: Vec::new() })
        })
    }

    fn culprits(&mut self, request: &Request, error: &Error) -> Vec<Location> {
        let (limit, mut first) = (self.limits.time, true);
        bisect::culprits(&request.sources, |sources| {
            let (start, mut probe) = (Instant::now(), Request { sources, ..request.clone() });
            let outcome = self.attempt(&mut probe);
            // The first probe has no statements, and shows how fast the machine is. Later ones need not wait out a hang.
            if std::mem::take(&mut first) {
                self.limits.time = (start.elapsed() * 4).max(limit / 10).min(limit);
            }
            match outcome {
                Ok(_) => Probe::Compiles,
                Err(other) if discriminant(&other) == discriminant(error) && lacks_a_line(&other, &probe.sources) => {
                    Probe::Fails
                }
                Err(_) => Probe::Unclear,
            }
        })
    }
}

/// Whether the error is about the source, and names no line of it. Warnings before an error do not count.
fn lacks_a_line(error: &Error, sources: &Sources) -> bool {
    let names_a_line = |text: &str| {
        sources.files().any(|(path, _)| {
            let name = format!("{}:", source::file_name(path));
            text.split(&name).skip(1).any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
        })
    };
    match error {
        Error::CompilerFailed { .. } => true,
        Error::Compile { diagnostics, .. } => !names_a_line(&diagnostics[diagnostics.find("error").unwrap_or(0)..]),
        Error::Unsupported { problem, .. } => !names_a_line(problem),
        _ => false,
    }
}
