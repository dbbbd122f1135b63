//! Clippy and rustdoc for Windows, macOS and iOS, which need no linker.

use super::toolchain::Rust;
use crate::{Result, cargo::execute};

const WINDOWS: (&str, &str) = ("x86_64-pc-windows-msvc", "halcyte-dx12");
const MACOS: (&str, &str) = ("aarch64-apple-darwin", "halcyte-metal");

/// Checks each system, even after one has failed: the whole `workspace`, or the packages with code for one system.
///
/// Clippy also checks the workspace's crates that those depend on, which through their tests include the safe API.
pub fn check(rust: &Rust, workspace: bool) -> Result {
    let clippy =
        |target, args: &[&str]| execute(rust.cargo("clippy", target).args(args).args(["--", "--deny=warnings"]));
    let desktop = |(target, backend)| {
        let some = ["--package", backend, "--package", "halcyte-vulkan", "--package", "xtask"];
        let packages = if workspace { &["--workspace"][..] } else { &some };
        clippy(target, &[packages, &["--all-targets", "--all-features", "--keep-going"]].concat())
    };
    let (windows, macos) = (desktop(WINDOWS), desktop(MACOS));
    let phone = ["--package", "halcyte", "--no-default-features", "--features", "metal,raw-window-handle-0-6"];
    windows.and(macos).and(clippy("aarch64-apple-ios", &phone)).and(document(rust))
}

/// Runs rustdoc on each backend for its own system.
fn document(rust: &Rust) -> Result {
    let document = |(target, backend)| {
        let mut doc = rust.cargo("doc", target);
        doc.args(["--package", backend, "--lib", "--all-features", "--no-deps"]);
        execute(doc.env("RUSTDOCFLAGS", "--deny=warnings"))
    };
    document(WINDOWS).and(document(MACOS))
}
