//! Formatting, lints and documentation, for all the code in the repository.

use crate::{
    Result,
    cargo::{cargo, execute, root},
    python,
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

    python::lint(&mut check)?;

    if failed.is_empty() { Ok(()) } else { Err(format!("these failed: {}", failed.join(", ")).into()) }
}
