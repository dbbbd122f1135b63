//! What can go wrong between a shader's source and its code.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use halcyte_hal::ShaderFormat;

use crate::reflect::Location;

/// The result of loading or compiling a shader.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A shader could not be loaded or compiled.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each field appears in its variant's message")]
pub enum Error {
    /// The Slang library is in none of the places where it is looked for.
    #[error(
        "the Slang compiler was not found in {}. Run `halcyte setup`, or set HALCYTE_SLANG to the folder that holds it, \
         or load a bundle made by `halcyte compile`",
        list(searched.iter().map(|path| path.display()))
    )]
    #[non_exhaustive]
    CompilerNotFound { searched: Vec<PathBuf> },

    /// A compiler library was found and does not work.
    #[error("cannot use the shader compiler at {}: {reason}. Run `halcyte setup` to install one that works", path.display())]
    #[non_exhaustive]
    CompilerUnusable { path: PathBuf, reason: String },

    /// A file could not be read as a shader.
    #[error("cannot read shader {}: {reason}", path.display())]
    #[non_exhaustive]
    Read { path: PathBuf, kind: io::ErrorKind, reason: String },

    /// The compiler refused the source. `diagnostics` shows each file, line and source line.
    #[error("shader \"{library}\" does not compile:\n{diagnostics}")]
    #[non_exhaustive]
    Compile { library: String, diagnostics: String, dependencies: Vec<PathBuf> },

    /// The compiler crashed, or was stopped at a limit. This process is unharmed, and can go on compiling.
    ///
    /// `entry` is the entry point that it had reached, and `statements` are those without which it does not happen.
    #[error(
        "shader \"{library}\"{}{}: the compiler {failure}",
        entry.as_ref().map_or(String::new(), |entry| format!(", entry point `{entry}`")),
        statements.iter().map(|location| format!(", {location}")).collect::<String>()
    )]
    #[non_exhaustive]
    CompilerFailed {
        library: String,
        entry: Option<Box<str>>,
        statements: Box<[Location]>,
        failure: CompilerFailure,
        dependencies: Vec<PathBuf>,
    },

    /// The source is valid, and uses something that Halcyte lacks. `problem` has a paragraph for each such thing.
    #[error("shader \"{library}\": {problem}")]
    #[non_exhaustive]
    Unsupported { library: String, problem: String, dependencies: Vec<PathBuf> },

    /// The source has no function marked as an entry point.
    #[error(
        "shader \"{library}\" has no entry point. Mark one with an attribute such as [shader(\"compute\")] or @compute, or name it in `ShaderOptions`"
    )]
    #[non_exhaustive]
    NoEntryPoints { library: String, dependencies: Vec<PathBuf> },

    /// The library has no entry point of that name.
    #[error("shader \"{library}\" has no entry point \"{name}\". It has {}", list(available))]
    #[non_exhaustive]
    UnknownEntryPoint { library: String, name: String, available: Vec<String> },

    /// The library has no constant of that name.
    #[error(
        "shader \"{library}\" has no constant \"{name}\". It has {}. Declare one as `[SpecializationConstant] const uint NAME = 1;`, or with `constant_id` or `override`",
        list(available)
    )]
    #[non_exhaustive]
    UnknownConstant { library: String, name: String, available: Vec<String> },

    /// A constant cannot take the value that it was given.
    #[error("shader \"{library}\": constant \"{name}\" {problem}")]
    #[non_exhaustive]
    InvalidConstant { library: String, name: String, problem: String },

    /// The outputs of a vertex or mesh entry point do not feed the inputs of a fragment entry point.
    #[error(
        "\"{producer}\" does not feed \"{fragment}\": {problem}. Use one struct as the output of one and the input of the other"
    )]
    #[non_exhaustive]
    StageMismatch { producer: String, fragment: String, problem: String },

    /// The library cannot give the code that was asked for.
    #[error("shader \"{library}\" has no {format:?} code for \"{entry}\": {reason}")]
    #[non_exhaustive]
    CodeUnavailable { library: String, entry: String, format: ShaderFormat, reason: String },

    /// What was given to a [`LibraryBuilder`](crate::LibraryBuilder) does not make a shader module.
    #[error("shader \"{library}\": {problem}")]
    #[non_exhaustive]
    InvalidModule { library: String, problem: String },

    /// The bytes are not a whole, valid bundle.
    #[error("not a usable shader bundle: {reason}. Make it again with `halcyte compile`")]
    #[non_exhaustive]
    InvalidBundle { reason: String },

    /// The bundle was made by a later version of Halcyte.
    #[error(
        "the shader bundle has format version {found}, and this program reads up to {supported}. Update the program, or compile the bundle with its version of `halcyte`"
    )]
    #[non_exhaustive]
    BundleVersion { found: u32, supported: u32 },
}

/// How a run of the compiler ended without a result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CompilerFailure {
    /// Its process ended, with this status and last output.
    #[error("crashed. The fault is the compiler's, so write that code another way. It ended with {0}")]
    Crash(String),
    /// It ran for longer than [`CompilerOptions::time_limit`](crate::CompilerOptions::time_limit).
    #[error("did not finish in {0:?}. Write that code another way, or raise HALCYTE_COMPILE_SECONDS")]
    TimeLimit(Duration),
    /// It took more bytes than [`CompilerOptions::memory_limit`](crate::CompilerOptions::memory_limit).
    #[error("took over {} MiB. Make that code shorter, as with a loop, or raise HALCYTE_COMPILE_MIB", .0 >> 20)]
    MemoryLimit(u64),
}

impl Error {
    /// The files that a failed compile read or missed: an edit to one of them may mend it.
    pub fn dependencies(&self) -> &[PathBuf] {
        match self {
            Self::Compile { dependencies, .. }
            | Self::Unsupported { dependencies, .. }
            | Self::CompilerFailed { dependencies, .. }
            | Self::NoEntryPoints { dependencies, .. } => dependencies,
            Self::Read { path, .. } => std::slice::from_ref(path),
            _ => &[],
        }
    }

    /// Adds a line to what the compiler or a check said of the source.
    pub(crate) fn with_note(mut self, note: &str) -> Self {
        if let Self::Compile { diagnostics: text, .. } | Self::Unsupported { problem: text, .. } = &mut self
            && !note.is_empty()
        {
            text.extend(["\n", note]);
        }
        self
    }

    pub(crate) fn read(path: &Path, error: &io::Error) -> Self {
        Self::Read { path: path.to_owned(), kind: error.kind(), reason: error.to_string() }
    }
}

fn list(items: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| format!("\"{item}\"")).collect();
    if items.is_empty() { "none".into() } else { items.join(", ") }
}
