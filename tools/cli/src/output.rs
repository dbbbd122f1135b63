//! Writes results so that a failed command leaves every existing file whole.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

/// Writes to standard output. A reader that has stopped, as `head` does, is no error.
pub fn print(text: &str) -> Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

/// A file that the command will write.
pub struct Output {
    /// The path with links followed, so that a link is written through and not replaced.
    target: PathBuf,
    /// What is there now.
    existing: Option<fs::Metadata>,
}

/// The new contents of a file, which replace the old only at `commit`.
pub struct Staged<'a> {
    target: &'a Path,
    contents: Contents,
}

enum Contents {
    Beside(NamedTempFile),
    /// For a device or a pipe, which cannot be replaced.
    Held(Vec<u8>),
}

impl Output {
    /// Checks, before any work is done, that `path` can be written.
    pub fn new(path: &Path) -> Result<Self> {
        let existing = fs::metadata(path).ok();
        let target =
            fs::canonicalize(path).or_else(|_| std::path::absolute(path)).with_context(|| cannot_write(path))?;
        if let Some(existing) = &existing {
            ensure!(!existing.is_dir(), "{}: it is a folder", cannot_write(path));
            ensure!(!existing.permissions().readonly(), "{}: it is read-only", cannot_write(path));
        }
        let output = Self { target, existing };
        ensure!(output.dir().is_dir(), "{}: there is no folder {}", cannot_write(path), output.dir().display());
        output.stage(Vec::new())?;
        Ok(output)
    }

    pub fn target(&self) -> &Path {
        &self.target
    }

    fn dir(&self) -> &Path {
        self.target.parent().unwrap_or(Path::new("."))
    }

    pub fn stage(&self, bytes: Vec<u8>) -> Result<Staged<'_>> {
        let contents = match &self.existing {
            Some(existing) if !existing.is_file() => Contents::Held(bytes),
            _ => Contents::Beside(self.write_beside(&bytes).with_context(|| cannot_write(&self.target))?),
        };
        Ok(Staged { target: &self.target, contents })
    }

    fn write_beside(&self, bytes: &[u8]) -> io::Result<NamedTempFile> {
        // Opened by hand, because a temporary file is otherwise private to its user.
        let mut file =
            tempfile::Builder::new().prefix(".halcyte").make_in(self.dir(), |path| fs::File::create_new(path))?;
        if let Some(existing) = &self.existing {
            file.as_file().set_permissions(existing.permissions())?;
        }
        file.write_all(bytes)?;
        file.as_file().sync_data()?;
        Ok(file)
    }
}

impl Staged<'_> {
    pub fn commit(self) -> Result<()> {
        let result = match self.contents {
            Contents::Beside(file) => file.persist(self.target).map(drop).map_err(|error| error.error),
            Contents::Held(bytes) => fs::write(self.target, bytes),
        };
        result.with_context(|| cannot_write(self.target))?;
        log::info!("wrote {}", self.target.display());
        Ok(())
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
