//! Packages the published crates, and lets other projects use the result before any registry has it.

use std::fs;

use crate::{
    Result,
    cargo::{cargo, execute, root, target_dir},
};

/// Runs `cargo package`, which also unpacks and builds each package, and writes a configuration that leads to those.
pub fn run() -> Result {
    let (mut package, output) = (cargo("package", root()), std::path::absolute(target_dir().join("package"))?);
    let mut patches = Vec::new();
    for entry in fs::read_dir(root().join("crates"))? {
        let dir = entry?.path();
        if !fs::read_to_string(dir.join("Cargo.toml"))?.contains("publish = false") {
            let name = dir.file_name().unwrap_or_default().to_string_lossy();
            let unpacked = output.join(format!("{name}-{}", env!("CARGO_PKG_VERSION")));
            patches.push(format!("{name} = {{ path = {:?} }}\n", unpacked.to_string_lossy()));
            package.args(["--package", &name]);
        }
    }
    execute(&mut package)?;
    patches.sort();
    let config = output.join("config.toml");
    fs::write(&config, format!("[patch.crates-io]\n{}", patches.concat()))?;
    eprintln!("To use these packages in a crate, copy {} to its folder .cargo", config.display());
    Ok(())
}
