//! Finds the Slang library on disk, without loading it.

use std::env;
use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// The library's file, searched for in `preferred` and then in the usual places.
pub(crate) fn locate(preferred: Option<&Path>) -> Result<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let beside_program = env::current_exe().ok().and_then(|program| Some(program.parent()?.to_owned()));
    let places = [
        preferred.map(Path::to_owned),
        variable("HALCYTE_SLANG"),
        beside_program,
        halcyte_setup::slang_dir(),
        variable("VULKAN_SDK"),
    ];
    let searched: Vec<_> = places.into_iter().flatten().collect();
    // Slang's releases and the Vulkan SDK keep the library one folder down.
    let found = searched
        .iter()
        .flat_map(|place| ["", "lib", "bin"].map(|sub| place.join(sub)))
        .find_map(|dir| library_in(&dir, "slang-compiler"));
    found.map(|path| crate::source::absolute(&path)).ok_or(Error::CompilerNotFound { searched })
}

pub(super) fn library_in(dir: &Path, name: &str) -> Option<PathBuf> {
    use env::consts::{DLL_PREFIX, DLL_SUFFIX};
    // Versions go before or after the suffix: `libslang-compiler.so.0.2026.12`, `libslang-glslang-2026.12.dylib`.
    let stem = format!("{DLL_PREFIX}{name}");
    let names = dir.read_dir().ok()?.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
    let name =
        names.filter(|name| name.starts_with(&stem) && name.contains(DLL_SUFFIX) && !name.ends_with(".dwarf")).max()?;
    Some(dir.join(name))
}
