//! Clippy and rustdoc for Windows, macOS and iOS, which need no linker.

use super::toolchain::Rust;
use crate::{Result, cargo::execute};

const WINDOWS: (&str, &str) = ("x86_64-pc-windows-msvc", "halcyte-dx12");
const MACOS: (&str, &str) = ("aarch64-apple-darwin", "halcyte-metal");

/// Checks each system, even after one has failed.
///
/// The libraries and programs of the whole workspace are checked for Windows, which also holds them to the oldest
/// supported Rust. Tests are checked only in packages with code for one system: others need a C compiler for it.
pub fn check(rust: &Rust) -> Result {
    let clippy = |target, args: &[&str]| {
        execute(rust.cargo("clippy", target).args(args).args(["--keep-going", "--", "--deny=warnings"]))
    };
    let desktop = |(target, backend)| {
        let packages = [backend, "halcyte", "halcyte-shader", "halcyte-vulkan", "halcyte-webgpu", "xtask"]
            .map(|name| ["-p", name]);
        clippy(target, &[packages.as_flattened(), &["--all-targets", "--all-features"]].concat())
    };
    let (windows, macos) = (clippy(WINDOWS.0, &["--workspace"]).and(desktop(WINDOWS)), desktop(MACOS));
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
