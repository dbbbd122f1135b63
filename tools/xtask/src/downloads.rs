//! Installs packages from PyPI and conda-forge, through their own Python clients.

use std::path::Path;

use halcyte_setup::__xtask::{install, pip, python, run};
use halcyte_setup::Result;

/// Installs Python packages in `dir`. Put `dir` in `PYTHONPATH` to use them.
pub fn pip_install(dir: &Path, requirements: &[&str]) -> Result<()> {
    run(pip()?.args(["install", "--only-binary=:all:", "--target"]).arg(dir).args(requirements)).map(drop)
}

/// Installs conda-forge's `packages`, and all that they need, with `dir` as their prefix.
pub fn conda(dir: &Path, packages: &[&str]) -> Result<()> {
    let rattler = install("rattler-0.28", "a conda client", |dir| pip_install(dir, &["py-rattler==0.28.*"]))?;
    let script = include_str!("conda.py");
    run(python()?.env("PYTHONPATH", rattler).args(["-c", script]).arg(dir).args(packages)).map(drop)
}
