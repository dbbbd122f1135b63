//! Packages the published crates, and lets other projects use the result before any registry has it.

use std::fs;

use halcyte_setup::__xtask::run as output_of;
use serde_json::Value;

use crate::{
    Result,
    cargo::{cargo, execute, root, target_dir},
};

/// Runs `cargo package`, which also unpacks and builds each package, and writes a configuration that leads to those.
pub fn run() -> Result {
    let output = std::path::absolute(target_dir().join("package"))?;
    let mut metadata = cargo("metadata", root());
    let metadata: Value = serde_json::from_str(&output_of(metadata.args(["--no-deps", "--format-version=1"]))?)?;
    let members = metadata["packages"].as_array().into_iter().flatten();
    let (mut package, mut patches) = (cargo("package", root()), Vec::new());
    for name in members.filter(|member| member["publish"].is_null()).filter_map(|member| member["name"].as_str()) {
        let unpacked = output.join(format!("{name}-{}", env!("CARGO_PKG_VERSION")));
        patches.push(format!("{name} = {{ path = {:?} }}\n", unpacked.to_string_lossy()));
        package.args(["--package", name]);
    }
    execute(&mut package)?;
    patches.sort();
    let config = output.join("config.toml");
    fs::write(&config, format!("[patch.crates-io]\n{}", patches.concat()))?;
    eprintln!("To use these packages in a crate, copy {} to its folder .cargo", config.display());
    Ok(())
}
