//! The private compilers: the oldest Rust that Halcyte supports, with other systems' standard libraries, and MinGW.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
};

use halcyte_setup::__xtask::install;

use super::debian::Release;
use crate::{
    Result,
    cargo::{root, target_dir},
    downloads::conda,
};

const RUST: &str = "1.94.0";
/// The targets that can be checked, but not linked.
const TARGETS: [&str; 3] = ["x86_64-pc-windows-msvc", "aarch64-apple-darwin", "aarch64-apple-ios"];

/// The private Rust.
pub struct Rust {
    prefix: PathBuf,
}

impl Rust {
    /// Installs it unless it is there already.
    pub fn install() -> Result<Self> {
        let prefix = install(&format!("cross-rust-{RUST}"), "Rust for other systems", |dir| {
            let names = ["rust".to_owned(), "rust-src".to_owned()].into_iter();
            let names = names.chain(TARGETS.map(|target| format!("rust-std-{target}")));
            let packages: Vec<_> = names.map(|name| format!("{name}={RUST}")).collect();
            conda(dir, &packages.iter().map(String::as_str).collect::<Vec<_>>())
        })?;
        Ok(Self { prefix })
    }

    /// `cargo SUBCOMMAND --target TARGET` on the workspace.
    pub fn cargo(&self, subcommand: &str, target: &str) -> Command {
        let bin = self.prefix.join("bin");
        // Cargo would find rustup's `cargo-clippy` before the one beside it.
        let mut cargo = Command::new(bin.join(if subcommand == "clippy" { "cargo-clippy" } else { "cargo" }));
        cargo.args([subcommand, "--target", target, "--manifest-path"]).arg(root().join("Cargo.toml"));
        cargo.env("CARGO", bin.join("cargo")).env("RUSTC", bin.join("rustc")).env("RUSTDOC", bin.join("rustdoc"));
        // A folder apart, since two versions of Rust would each rebuild what the other left.
        cargo.env("CARGO_TARGET_DIR", target_dir().join("cross"));
        // Building the standard library needs this. Build scripts watch it, so it is set for every command alike.
        cargo.env("RUSTC_BOOTSTRAP", "1");
        if env::var_os("CARGO_PROFILE_DEV_DEBUG").is_none() {
            cargo.env("CARGO_PROFILE_DEV_DEBUG", "false");
        }
        cargo
    }
}

/// The C compiler and linker for Windows, with the other tools that building the stand-in takes.
pub struct Mingw {
    root: PathBuf,
}

impl Mingw {
    /// Installs it unless it is there already.
    pub fn install() -> Result<Self> {
        let root = install("cross-mingw-1", "a linker for Windows", |dir| {
            let packages = [
                "binutils-mingw-w64-x86-64",
                "gcc-mingw-w64-x86-64-win32",
                "gcc-mingw-w64-x86-64-win32-runtime",
                "mingw-w64-common",
                "mingw-w64-x86-64-dev",
                "bison",
                "flex",
                "m4",
                "patchelf",
            ];
            // The oldest release that is supported, so that its programs run on the newer ones too.
            Release::open("bookworm", dir)?.unpack(&packages, dir)
        })?;
        Ok(Self { root })
    }

    fn bin(&self) -> PathBuf {
        self.root.join("usr/bin")
    }

    /// The path of the C compiler, which also links.
    pub fn gcc_path(&self) -> PathBuf {
        self.bin().join("x86_64-w64-mingw32-gcc-win32")
    }

    /// The path of the program that makes import libraries.
    pub fn dlltool_path(&self) -> PathBuf {
        self.bin().join("x86_64-w64-mingw32-dlltool")
    }

    /// A command that starts one of the tools, by name or path.
    pub fn tool(&self, name: impl AsRef<Path>) -> Command {
        let mut tool = Command::new(self.bin().join(name));
        tool.env("M4", self.bin().join("m4")).env("BISON_PKGDATADIR", self.root.join("usr/share/bison"));
        tool
    }

    /// A command that starts the C compiler.
    pub fn gcc(&self) -> Command {
        self.tool(self.gcc_path())
    }
}
