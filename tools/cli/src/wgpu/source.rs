//! Finding the source of halcyte-webgpu and halcyte-wgpu, however this command was installed.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::cargo::Cargo;
use super::folder::{self, Files};
use super::project::Project;

/// The workspace that this command was built in. A published package has none.
const WORKSPACE: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/workspace.rs"));

pub struct Source {
    /// The line of a manifest that says where halcyte-webgpu is.
    pub engine: String,
    /// The folder of the package halcyte-wgpu.
    pub backend: PathBuf,
}

impl Source {
    pub fn find(project: &Project, cargo: &Cargo<'_>) -> Result<Self> {
        // A lock file cannot hold two paths to one package, so a project that uses a checkout is served from that.
        let hal = project.0.iter().find(|package| package.name == "halcyte-hal" && package.source.is_none());
        if let Some(hal) = hal {
            let crates = hal.folder.parent().filter(|crates| crates.join("halcyte-wgpu").is_dir());
            return crates.map_or_else(|| Self::published(cargo), Self::beside_each_other);
        }
        if WORKSPACE.is_empty() {
            return Self::published(cargo);
        }
        let mut files: Files = WORKSPACE.iter().map(|(name, bytes)| (name.to_string(), bytes.to_vec())).collect();
        // If the cache is inside the project, cargo would take the project's workspace for theirs.
        for (_, manifest) in files.iter_mut().filter(|(name, _)| name.ends_with("/Cargo.toml")) {
            *manifest =
                String::from_utf8_lossy(manifest).replace("[package]", "[package]\nworkspace = \"../..\"").into();
        }
        Self::beside_each_other(&folder::holding("halcyte", &files)?.join("crates"))
    }

    fn beside_each_other(crates: &Path) -> Result<Self> {
        let engine = format!("path = {}", folder::quoted(&crates.join("halcyte-webgpu"))?);
        Ok(Self { engine, backend: crates.join("halcyte-wgpu") })
    }

    /// Has cargo fetch the packages of this command's version.
    fn published(cargo: &Cargo<'_>) -> Result<Self> {
        let version = concat!("version = \"=", env!("CARGO_PKG_VERSION"), "\"");
        let manifest = format!(
            "[workspace]\n[package]\nname = \"fetch\"\nedition = \"2024\"\n[dependencies.halcyte-wgpu]\n{version}\n"
        );
        let files = Files::from([("Cargo.toml".into(), manifest.into()), ("src/lib.rs".into(), Vec::new())]);
        let metadata = cargo.metadata_of(&folder::holding("fetch", &files)?.join("Cargo.toml"));
        let packages = Project::new(metadata.context("fetching halcyte-wgpu")?, cargo).0;
        let backend = packages.into_iter().find(|package| package.name == "halcyte-wgpu");
        Ok(Self { engine: version.into(), backend: backend.context("cargo did not fetch halcyte-wgpu")?.folder })
    }
}
