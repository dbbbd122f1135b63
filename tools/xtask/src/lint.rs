//! Formatting, lints and documentation, for all the code in the repository.

use halcyte_setup::__xtask::{install, python, run as output};

use crate::{
    Result,
    cargo::{cargo, execute, root},
    downloads::pip_install,
};

/// Runs every check, even after one has failed, and then names those that did.
pub fn run() -> Result {
    let mut failed = Vec::new();
    let mut check = |name: String, result: Result| {
        if let Err(error) = result {
            failed.push(format!("{name} ({error})"));
        }
    };
    for workspace in [".", "examples/custom-backend", "bench"] {
        let dir = root().join(workspace);
        check(format!("rustfmt in {workspace}"), execute(cargo("fmt", &dir).args(["--all", "--check"])));
        let everything = ["--workspace", "--all-targets", "--all-features", "--keep-going", "--", "--deny=warnings"];
        check(format!("clippy in {workspace}"), execute(cargo("clippy", &dir).args(everything)));
        let mut doc = cargo("doc", &dir);
        doc.args(["--workspace", "--lib", "--all-features", "--no-deps", "--keep-going"]);
        // The C library has the name of the WebGPU engine, whose pages it would replace.
        doc.args((workspace == ".").then_some("--exclude=halcyte-webgpu-c"));
        check(format!("rustdoc in {workspace}"), execute(doc.env("RUSTDOCFLAGS", "--deny=warnings")));
    }

    let tools = install("python-lint-1", "ruff and mypy", |dir| pip_install(dir, &["ruff==0.14.*", "mypy==1.18.*"]))?;
    let files = output(std::process::Command::new("git").current_dir(root()).args(["ls-files", "*.py"]))?;
    let ruff = ["ruff", "check", "--no-cache", "--extend-select=ANN,B,I,UP", "--line-length=120"];
    let format = ["ruff", "format", "--no-cache", "--check", "--line-length=120"];
    let mypy = ["mypy", "--strict", "--scripts-are-modules", "--ignore-missing-imports", "--cache-dir=target/mypy"];
    for args in [&ruff[..], &format, &mypy] {
        let mut command = python()?;
        command.current_dir(root()).env("PYTHONPATH", &tools).arg("-m").args(args).args(files.lines());
        check(args[..2].join(" "), execute(&mut command));
    }
    if failed.is_empty() { Ok(()) } else { Err(format!("these failed: {}", failed.join(", ")).into()) }
}
