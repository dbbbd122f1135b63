//! Embeds the source that `halcyte wgpu` compiles, since a checkout may be gone by the time that the command runs.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// halcyte-wgpu, and the packages of this workspace that it depends on.
const PACKAGES: [&str; 11] = [
    "backends/dx12",
    "backends/layers",
    "backends/metal",
    "backends/vulkan",
    "crates/halcyte",
    "crates/halcyte-derive",
    "crates/halcyte-hal",
    "crates/halcyte-shader",
    "crates/halcyte-webgpu",
    "crates/halcyte-wgpu",
    "tools/setup",
];

fn list(root: &Path, name: String, files: &mut Vec<String>) -> io::Result<()> {
    if root.join(&name).is_file() {
        files.push(name);
        return Ok(());
    }
    for entry in fs::read_dir(root.join(&name))? {
        list(root, format!("{name}/{}", entry?.file_name().to_string_lossy()), files)?;
    }
    Ok(())
}

fn main() -> io::Result<()> {
    let variable = |name| env::var_os(name).expect("cargo sets it");
    let (root, mut files) = (PathBuf::from(variable("CARGO_MANIFEST_DIR")).join("../.."), Vec::new());
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-env=TARGET={}", variable("TARGET").display());
    // A published package has no workspace around it, and finds the others where it came from.
    if root.join("crates/halcyte-wgpu").is_dir() && !Path::new("Cargo.toml.orig").exists() {
        let parts = |package| ["Cargo.toml", "build.rs", "slang", "src"].map(|part| format!("{package}/{part}"));
        let names = PACKAGES.into_iter().flat_map(parts).chain(["Cargo.toml".into()]);
        for name in names.filter(|name| root.join(name).exists()) {
            println!("cargo::rerun-if-changed={}", root.join(&name).display());
            list(&root, name, &mut files)?;
        }
    }
    files.sort();
    let entries: String =
        files.iter().map(|name| format!("({name:?}, include_bytes!({:?})),", root.join(name))).collect();
    fs::write(Path::new(&variable("OUT_DIR")).join("workspace.rs"), format!("&[{entries}]"))
}
