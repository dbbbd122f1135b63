//! `halcyte wgpu`: runs cargo with a copy of the project's wgpu whose `Instance::new` gives Halcyte.

mod cargo;
mod folder;
mod lock;
mod patch;
mod project;
mod signals;
mod source;

use std::ffi::OsString;

use anyhow::{Result, ensure};

use cargo::Cargo;
use lock::Lockfile;
use project::Project;
use signals::Signals;
use source::Source;

#[derive(clap::Args)]
pub struct Options {
    /// What would follow `cargo`, such as `run --release`
    #[arg(value_name = "CARGO-ARGUMENTS", required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

/// Gives the exit status of cargo.
pub fn wgpu(options: &Options) -> Result<i32> {
    let signals = Signals::catch()?;
    let result = run(&Cargo::new(&options.arguments, &signals));
    // What an interrupted step reports is no fault of the project's.
    result.or_else(|error| signals.exit_code().ok_or(error))
}

fn run(cargo: &Cargo<'_>) -> Result<i32> {
    let target = cargo.target();
    ensure!(!target.starts_with("wasm"), "Halcyte does not run on {target}");
    let mut lockfile = Lockfile::borrow(&cargo.workspace()?)?;
    let project = Project::new(cargo.metadata(None)?, cargo);
    let wgpu = project.wgpu()?;
    let copy = patch::copy(&wgpu, &Source::find(&project, cargo)?)?;
    log::info!("wgpu {} is replaced by {}", wgpu.version, copy.display());

    let config = format!("patch.crates-io.wgpu-on-halcyte.path={}", folder::quoted(&copy)?);
    let configs = [config, "patch.crates-io.wgpu-on-halcyte.package=\"wgpu\"".into()];
    lockfile.resolve(|| {
        let patched = Project::new(cargo.metadata(Some(&configs))?, cargo);
        ensure!(patched.uses(&copy), "cargo did not take the copy of wgpu {}: is it patched already?", wgpu.version);
        Ok(())
    })?;
    let status = cargo.run(&configs);
    lockfile.give_back()?;
    status
}
