//! The command's folders in the user's cache.

use std::collections::BTreeMap;
use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// Files by their paths within a folder, with `/` between the parts.
pub type Files = BTreeMap<String, Vec<u8>>;

/// The path of the folder of this kind that belongs to `key`. Its parent exists.
pub fn named(kind: &str, key: impl Hash) -> Result<PathBuf> {
    let parent = std::path::absolute(halcyte_setup::cache_dir().ok_or(halcyte_setup::Error::NoCache)?.join("wgpu"))?;
    fs::create_dir_all(&parent).with_context(|| format!("{} (HALCYTE_CACHE chooses another)", parent.display()))?;
    Ok(parent.join(format!("{kind}-{:016x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(key))))
}

/// A folder with these files. It is written once, so cargo finds nothing to rebuild the next time.
pub fn holding(kind: &str, files: &Files) -> Result<PathBuf> {
    let folder = named(kind, files)?;
    let write = || {
        let scratch = tempfile::tempdir_in(folder.parent().unwrap_or(&folder))?;
        for (name, bytes) in files {
            let path = scratch.path().join(name);
            path.parent().map(fs::create_dir_all).transpose()?;
            fs::write(path, bytes)?;
        }
        // Another process may have been first.
        fs::rename(scratch.path(), &folder).or_else(|error| if folder.is_dir() { Ok(()) } else { Err(error) })
    };
    if !folder.is_dir() {
        write().with_context(|| format!("writing {}", folder.display()))?;
    }
    Ok(folder)
}

/// Every file under `folder`.
pub fn read(folder: &Path) -> Result<Files> {
    let mut files = Files::new();
    for entry in fs::read_dir(folder).with_context(|| format!("reading {}", folder.display()))? {
        let entry = entry?;
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
        if path.is_dir() {
            files.extend(read(&path)?.into_iter().map(|(inner, bytes)| (format!("{name}/{inner}"), bytes)));
        } else {
            files.insert(name, fs::read(&path).with_context(|| format!("reading {}", path.display()))?);
        }
    }
    Ok(files)
}

/// A path as a TOML string, whose escapes are JSON's.
pub fn quoted(path: &Path) -> Result<String> {
    serde_json::to_string(path).with_context(|| format!("cargo cannot be given {}", path.display()))
}
