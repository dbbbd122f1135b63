//! Clippy and rustdoc for Windows, macOS and iOS, which need no linker.

use super::toolchain::Rust;
use crate::{Result, cargo::execute};

const WINDOWS: (&str, &str) = ("x86_64-pc-windows-msvc", "halcyte-dx12");
const MACOS: (&str, &str) = ("aarch64-apple-darwin", "halcyte-metal");

/// Checks each system, even after one has failed.
///
/// Windows gets the whole workspace, which also holds all of it to the oldest supported Rust. macOS gets the packages
/// with code of its own, and the workspace's crates that those depend on, which include the safe API.
pub fn check(rust: &Rust) -> Result {
    let clippy =
        |target, args: &[&str]| execute(rust.cargo("clippy", target).args(args).args(["--", "--deny=warnings"]));
    let desktop = |target, packages: &[&str]| clippy(target, &[packages, &["--all-targets", "--keep-going"]].concat());
    // The features of gpt2's program need a C compiler for the target.
    let windows = desktop(WINDOWS.0, &["--workspace", "--features=halcyte-dx12/windows-0-62,halcyte-vulkan/ash-0-38"]);
    let apple = ["--package=halcyte-metal", "--package=halcyte-vulkan", "--package=xtask", "--all-features"];
    let macos = desktop(MACOS.0, &apple);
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
