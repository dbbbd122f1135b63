//! Making the copy of wgpu.
//!
//! halcyte-wgpu depends on wgpu, so the copy cannot depend on it. It gets that crate's source as a module instead.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::folder::{self, Files};
use super::project::Package;
use super::source::Source;

/// wgpu is `no_std`, so its modules lack these.
const PRELUDE: &str = "\nuse std::{borrow::ToOwned, boxed::Box, format, string::{String, ToString}, vec, vec::Vec};\n";

/// A patch cannot turn features on, so the copy's build script does.
const FEATURES: &str = r#"
    println!("cargo::rustc-cfg=custom");
    println!("cargo::rustc-cfg=feature=\"custom\"");
    println!("cargo::rustc-cfg=feature=\"wgsl\"");"#;

fn insert_after(files: &mut Files, name: &str, anchor: &str, text: &str) -> Result<()> {
    let file = files.get_mut(name).with_context(|| format!("it has no {name}"))?;
    let old = String::from_utf8_lossy(file);
    ensure!(old.matches(anchor).count() == 1, "its {name} does not have one `{}`", anchor.trim());
    *file = old.replace(anchor, &format!("{anchor}{text}")).into();
    Ok(())
}

fn append(files: &mut Files, name: &str, text: &str) {
    files.entry(name.into()).or_default().extend(text.as_bytes());
}

fn patch(files: &mut Files, engine: &str) -> Result<()> {
    let new = "pub fn new(desc: InstanceDescriptor) -> Self {";
    insert_after(files, "src/api/instance.rs", new, " return crate::on_halcyte::instance_with(desc);")?;
    insert_after(files, "build.rs", "fn main() {", FEATURES)?;
    for language in ["spirv", "glsl"] {
        insert_after(files, "Cargo.toml", &format!("\n{language} = ["), &format!("\"halcyte-webgpu/{language}\","))?;
    }
    append(files, "Cargo.toml", &format!("\n[dependencies.halcyte-webgpu]\n{engine}\n\n[workspace]\n"));
    // Cargo hides the warnings of a registry's packages, but not those of a path's.
    insert_after(files, "src/lib.rs", "\n#![no_std]", " #![allow(warnings)]")?;
    append(files, "src/lib.rs", "\nextern crate self as wgpu;\nmod on_halcyte;\n");
    Ok(())
}

/// The folder of a copy of `wgpu` whose instances are Halcyte's.
pub fn copy(wgpu: &Package, source: &Source) -> Result<PathBuf> {
    let mut files = folder::read(&wgpu.folder)?;
    patch(&mut files, &source.engine).with_context(|| format!("Halcyte cannot serve wgpu {}", wgpu.version))?;
    for (name, bytes) in folder::read(&source.backend.join("src"))? {
        let module = String::from_utf8_lossy(&bytes).replace("crate::", "crate::on_halcyte::") + PRELUDE;
        append(&mut files, &format!("src/on_halcyte/{}", if name == "lib.rs" { "mod.rs" } else { &name }), &module);
    }
    folder::holding(&format!("wgpu-{}", wgpu.version), &files)
}
