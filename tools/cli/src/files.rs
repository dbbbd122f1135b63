//! Writes a command's results all or not at all. The viewer shares this file.

use std::fmt::Display;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};

/// A file that the command will write.
pub struct Output {
    /// The path with links followed, so that a link is written through and not replaced.
    pub target: PathBuf,
    /// What is there now.
    existing: Option<fs::Metadata>,
}

impl Output {
    /// Checks, before any work is done, that `path` can be written.
    pub fn new(path: &Path) -> io::Result<Self> {
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path));
        let output =
            Self { target: target.map_err(|error| cannot_write(path, error))?, existing: fs::metadata(path).ok() };
        match &output.existing {
            Some(existing) if existing.is_dir() => Err(cannot_write(path, "it is a folder")),
            Some(existing) if existing.permissions().readonly() => Err(cannot_write(path, "it is read-only")),
            _ if output.is_stream() => Ok(output),
            _ if !output.dir().is_dir() => {
                Err(cannot_write(path, format_args!("there is no folder {}", output.dir().display())))
            }
            _ => output.write_beside(&[]).map(|_| output),
        }
    }

    fn dir(&self) -> &Path {
        self.target.parent().unwrap_or(Path::new("."))
    }

    /// Whether it is a device or a pipe, which cannot be replaced.
    fn is_stream(&self) -> bool {
        self.existing.as_ref().is_some_and(|existing| !existing.is_file())
    }

    fn beside<T>(&self, make: impl FnMut(&Path) -> io::Result<T>) -> io::Result<NamedTempFile<T>> {
        tempfile::Builder::new().prefix(".halcyte").make_in(self.dir(), make)
    }

    fn write_beside(&self, parts: &[Vec<u8>]) -> io::Result<TempPath> {
        let write = || {
            // Opened by hand, because a temporary file is otherwise private to its user.
            let mut file = self.beside(|path| fs::File::create_new(path))?;
            if let Some(existing) = &self.existing {
                file.as_file().set_permissions(existing.permissions())?;
            }
            parts.iter().try_for_each(|part| file.as_file_mut().write_all(part))?;
            file.as_file().sync_data().map(|()| file.into_temp_path())
        };
        write().map_err(|error| cannot_write(&self.target, error))
    }

    /// Puts `new` in place. With `keep`, gives the old file, if there was one, under a temporary name.
    fn replace(&self, new: TempPath, keep: bool) -> io::Result<Option<TempPath>> {
        // Some file systems have no hard links.
        let link = |path: &Path| fs::hard_link(&self.target, path).or_else(|_| fs::copy(&self.target, path).map(drop));
        let old = (keep && self.existing.is_some()).then(|| self.beside(link)).transpose()?;
        new.persist(&self.target)?;
        Ok(old.map(NamedTempFile::into_temp_path))
    }
}

/// Writes each output from its parts. If any fails, every file is left as it was.
pub fn write(outputs: &[(Output, Vec<Vec<u8>>)]) -> io::Result<()> {
    let (streams, files): (Vec<_>, Vec<_>) = outputs.iter().partition(|(output, _)| output.is_stream());
    let staged: Vec<_> = files.iter().map(|(output, parts)| output.write_beside(parts)).collect::<io::Result<_>>()?;
    for (output, parts) in streams {
        let send = |mut stream: fs::File| parts.iter().try_for_each(|part| stream.write_all(part));
        fs::File::create(&output.target).and_then(send).map_err(|error| cannot_write(&output.target, error))?;
    }
    let mut replaced = Vec::new();
    for ((output, _), new) in files.iter().zip(staged) {
        match output.replace(new, replaced.len() + 1 < files.len()) {
            Ok(old) => replaced.push((&output.target, old)),
            Err(error) => {
                replaced.into_iter().for_each(|(target, old)| restore(target, old));
                return Err(cannot_write(&output.target, error));
            }
        }
    }
    outputs.iter().for_each(|(output, _)| log::info!("wrote {}", output.target.display()));
    Ok(())
}

fn restore(target: &Path, old: Option<TempPath>) {
    let Some(old) = old else { return drop(fs::remove_file(target)) };
    if let Err(mut failed) = old.persist(target) {
        failed.path.disable_cleanup(true);
        log::warn!("the old {} is now {}", target.display(), failed.path.display());
    }
}

fn cannot_write(path: &Path, cause: impl Display) -> io::Error {
    io::Error::other(format!("cannot write {}: {cause}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_that_were_already_replaced_come_back_when_a_later_one_cannot_be() {
        let folder = tempfile::tempdir().unwrap();
        let [old, new, blocked] = ["old", "new", "blocked"].map(|name| folder.path().join(name));
        fs::write(&old, "precious").unwrap();
        let outputs = [&old, &new, &blocked].map(|path| (Output::new(path).unwrap(), vec![b"a".into(), b"b".into()]));
        fs::create_dir(&blocked).unwrap();
        assert!(write(&outputs).unwrap_err().to_string().contains("blocked"));
        let entries = || fs::read_dir(folder.path()).unwrap().count();
        assert_eq!((fs::read(&old).unwrap(), new.exists(), entries()), (b"precious".into(), false, 2));

        fs::remove_dir(&blocked).unwrap();
        write(&outputs).unwrap();
        assert_eq!(([old, new, blocked].map(|path| fs::read(path).unwrap() == b"ab"), entries()), ([true; 3], 3));
    }
}
