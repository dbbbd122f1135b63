//! The library as its users meet it: from C, with the headers of the `wgpu` package, and from wgpu-py.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::PathBuf;
use std::process::Command;

#[cfg(unix)]
mod c;

/// Where `cargo xtask test` has installed the `wgpu` package.
fn package() -> PathBuf {
    let folder = std::env::var_os("HALCYTE_WGPU_PY");
    halcyte_testing::given("wgpu_py", folder.is_some());
    folder.unwrap().into()
}

/// Cargo leaves the libraries beside this program.
fn library(name: &str) -> PathBuf {
    std::env::current_exe().unwrap().with_file_name(name)
}

fn shared_library() -> PathBuf {
    library(&format!("{DLL_PREFIX}halcyte_webgpu{DLL_SUFFIX}"))
}

/// Runs a program that a validation message ends, and gives what it wrote to standard error.
#[track_caller]
fn succeed(command: &mut Command) -> String {
    if std::env::var_os("HALCYTE_VALIDATION").is_none_or(|value| value != "0") {
        command.env("HALCYTE_VALIDATION", "strict");
    }
    let output = command.output().unwrap();
    let log = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{}: {log}", output.status);
    log
}

#[test]
fn wgpu_py_finds_every_function_and_computes_and_logs_nothing_given_wgpu_py() {
    let mut python = Command::new(std::env::var_os("HALCYTE_PYTHON").unwrap_or("python3".into()));
    python.env("PYTHONPATH", package()).env("WGPU_LIB_PATH", shared_library());
    assert_eq!(succeed(python.args(["-c", include_str!("program.py")])), "");
}
