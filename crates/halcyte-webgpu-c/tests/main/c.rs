//! Builds the C programs in the folder `c`, and runs them. Each checks its own results.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{package, shared_library, succeed};

fn build(source: &str, name: &str, library: &Path, system: &[&str]) -> PathBuf {
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("webgpu-{name}"));
    let mut cc = Command::new("cc");
    cc.args(["-std=gnu11", "-Wall", "-Werror", "-Wno-unused-function", "-I"]).arg(package().join("wgpu/resources"));
    cc.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/main/c/{source}.c")));
    succeed(cc.arg(library).args(system).arg("-o").arg(&program));
    program
}

fn run(source: &str) -> String {
    succeed(&mut Command::new(build(source, source, &shared_library(), &[])))
}

#[test]
fn a_c_program_computes_and_draws_a_triangle_given_wgpu_py() {
    assert_eq!(run("work"), "");
}

#[test]
#[cfg(target_os = "linux")]
fn the_static_library_does_the_same_given_wgpu_py() {
    let program = build("work", "static", &crate::library("libhalcyte_webgpu.a"), &["-lm", "-ldl", "-lpthread"]);
    assert_eq!(succeed(&mut Command::new(program)), "");
}

#[test]
fn each_callback_runs_once_and_when_its_mode_allows_given_wgpu_py() {
    run("futures");
}

#[test]
fn releasing_a_device_after_its_instance_waits_for_its_pipelines_given_wgpu_py() {
    assert_eq!(run("releases"), "");
}

#[test]
fn bad_input_is_an_error_that_names_its_cause_given_wgpu_py() {
    assert_eq!(run("mistakes"), "");
}

#[test]
#[cfg(target_os = "linux")]
fn a_window_shows_what_was_presented_given_wgpu_py_given_xvfb() {
    let program = build("window", "window", &shared_library(), &["-l:libX11.so.6"]);
    let display = halcyte_testing::Xvfb::start("128x128x24");
    succeed(Command::new(program).env("DISPLAY", display.name()));
}
