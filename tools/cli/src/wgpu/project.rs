//! What `cargo metadata` says of a project.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde_json::Value;

use super::cargo::Cargo;

const CRATES_IO: &str = "registry+https://github.com/rust-lang/crates.io-index";

#[derive(Clone)]
pub struct Package {
    pub name: String,
    pub version: String,
    /// None for a path.
    pub source: Option<String>,
    pub folder: PathBuf,
    /// Whether the packages that the command selects depend on it.
    used: bool,
}

pub struct Project(pub Vec<Package>);

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The packages that the command selects, and all that they depend on.
fn used<'a>(metadata: &'a Value, cargo: &Cargo<'_>) -> BTreeSet<&'a str> {
    let named = cargo.values(&["--package", "-p"]);
    let is_named = |package: &&Value| named.iter().any(|name| name == text(&package["name"]));
    let mut pending: Vec<_> = list(&metadata["packages"]).filter(is_named).map(|package| &package["id"]).collect();
    // A pattern or a full specification may stand for any member.
    if cargo.has("--workspace") || cargo.has("--all") || pending.len() < named.len() {
        pending.extend(list(&metadata["workspace_members"]));
    } else if named.is_empty() {
        pending.extend(list(&metadata["workspace_default_members"]));
    }
    let nodes: HashMap<_, _> = list(&metadata["resolve"]["nodes"]).map(|node| (text(&node["id"]), node)).collect();
    let mut used = BTreeSet::new();
    while let Some(id) = pending.pop().map(text) {
        if used.insert(id) {
            pending.extend(nodes.get(id).into_iter().flat_map(|node| list(&node["dependencies"])));
        }
    }
    used
}

impl Package {
    fn is_served(&self) -> bool {
        self.version.starts_with("30.") && self.source.as_deref() == Some(CRATES_IO)
    }

    fn describe(&self) -> String {
        match self.source.as_deref() {
            Some(CRATES_IO) => format!("wgpu {}", self.version),
            Some(source) => format!("wgpu {} from {source}", self.version),
            None => format!("wgpu {} from {}", self.version, self.folder.display()),
        }
    }
}

impl Project {
    pub fn new(metadata: Value, cargo: &Cargo<'_>) -> Self {
        let used = used(&metadata, cargo);
        let package = |package: &Value| Package {
            name: text(&package["name"]).into(),
            version: text(&package["version"]).into(),
            source: package["source"].as_str().map(String::from),
            folder: Path::new(text(&package["manifest_path"])).parent().map(PathBuf::from).unwrap_or_default(),
            used: used.contains(text(&package["id"])),
        };
        Self(list(&metadata["packages"]).map(package).collect())
    }

    /// The wgpu that can be served. Any other gets a warning.
    pub fn wgpu(&self) -> Result<Package> {
        let all = self.0.iter().filter(|package| package.used && package.name == "wgpu");
        let (served, others): (Vec<_>, Vec<_>) = all.partition(|package| package.is_served());
        let others = others.into_iter().map(Package::describe).collect::<Vec<_>>().join(" and ");
        match (served.first(), others.is_empty()) {
            (None, true) => bail!("the project does not use wgpu, with these packages and features"),
            (None, false) => bail!("the project uses {others}, and Halcyte serves only wgpu 30 from crates.io"),
            (Some(_), false) => log::warn!("what uses {others} will not run on Halcyte, which serves only wgpu 30"),
            (Some(_), true) => {}
        }
        Ok(served[0].clone())
    }

    /// Whether it depends on the package in this folder.
    pub fn uses(&self, folder: &Path) -> bool {
        let folder = folder.canonicalize().ok();
        self.0
            .iter()
            .any(|package| package.used && package.source.is_none() && package.folder.canonicalize().ok() == folder)
    }
}
