//! Installs the Slang compiler in Halcyte's per-user cache, with no root. `halcyte setup` is [`install_slang`].
//!
//! The download goes through `pip`, so it needs Python 3 and follows the user's settings for mirrors and certificates.
//! Two installs may run at once, and one that was interrupted starts again from nothing.

mod cache;
mod process;
mod progress;
mod python;

use std::{io, path::PathBuf};

pub use cache::cache_dir;

/// What the repository's `cargo xtask` installs its other tools with. It is not part of the API.
#[doc(hidden)]
pub mod __xtask {
    pub use crate::cache::install;
    pub use crate::process::run;
    pub use crate::python::{pip, python, slang_files};
}

/// The version of Slang that [`install_slang`] installs. A later release of Halcyte may have a later one.
pub const SLANG_VERSION: &str = "2026.12";

/// Why something could not be installed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No environment variable says where the user's files are.
    #[error("this user has no cache folder: set HALCYTE_CACHE to a folder that can be written")]
    NoCache,
    /// Python is missing or too old.
    #[error("downloading needs Python 3.10 or newer, and none is on PATH: install python3")]
    NoPython,
    /// Python has neither `pip` nor a `venv` that can supply it.
    #[error("downloading needs pip, and this Python has neither pip nor venv: install python3-pip")]
    NoPip,
    /// Slang's makers publish no compiler for this system.
    #[error("no Slang compiler is published for {system}: build Slang, and set HALCYTE_SLANG to its library's folder")]
    #[non_exhaustive]
    UnsupportedSystem {
        /// The operating system and the processor.
        system: String,
    },
    /// A file or folder could not be used.
    #[error("{}: {source}. HALCYTE_CACHE chooses another cache folder", path.display())]
    #[non_exhaustive]
    File {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// A program could not start, or failed.
    #[error("`{program}` failed:\n{output}")]
    #[non_exhaustive]
    Program {
        /// The program's name.
        program: String,
        /// The end of what it printed.
        output: String,
    },
}

impl Error {
    /// For `map_err`: names the path that an I/O error is about.
    fn at(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::File { path: path.into(), source }
    }
}

/// The result of installing something.
pub type Result<T, E = Error> = std::result::Result<T, E>;

fn slang_name() -> String {
    format!("slang-{SLANG_VERSION}")
}

/// Where [`install_slang`] puts the compiler. This touches no file, and the folder may not exist.
pub fn slang_dir() -> Option<PathBuf> {
    Some(cache_dir()?.join(slang_name()))
}

/// Installs the Slang compiler unless it is there already, and returns its folder.
///
/// While it downloads, it shows its progress on standard error.
///
/// # Errors
///
/// If Python or `pip` is missing, no compiler is published for this system, the download fails, or the cache cannot be
/// written.
pub fn install_slang() -> Result<PathBuf> {
    cache::install(&slang_name(), "the Slang compiler", |dir| python::slang_files(dir, None))
}
