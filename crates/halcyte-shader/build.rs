//! Hashes the crate's sources. The hash keys the shader cache and tells a worker process of this build from any other,
//! which the version number cannot do for a dependency on a git branch or a path.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

fn hash(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.is_dir() {
        let mut paths = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        paths.sort();
        return paths.iter().try_for_each(|path| hash(path, hasher));
    }
    // An editor's lock file may be a link to nothing.
    fs::read(path).ok().hash(hasher);
    Ok(())
}

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    for folder in ["src", "slang"] {
        println!("cargo::rerun-if-changed={folder}");
        hash(folder.as_ref(), &mut hasher)?;
    }
    println!("cargo::rustc-env=HALCYTE_SHADER_BUILD={}+{:016x}", env!("CARGO_PKG_VERSION"), hasher.finish());
    Ok(())
}
