//! The library as its users meet it: from C and C++ programs, under AddressSanitizer.

#![cfg(target_os = "linux")]

mod installed;
mod programs;

use std::path::{Path, PathBuf};
use std::process::Command;

const FLAGS: [&str; 6] = ["-g", "-fsanitize=address", "-pedantic-errors", "-Wall", "-Wextra", "-Werror"];

fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Runs a compiler or another tool, and gives what it printed.
#[track_caller]
fn tool(command: &mut Command) -> String {
    // The software driver's folder has libraries that are not the ones that the system's tools were built with.
    let output = command.env_remove("LD_LIBRARY_PATH").output();
    halcyte_testing::given("c_tools", output.is_ok());
    let output = output.unwrap();
    let [printed, log] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text).into_owned());
    assert!(output.status.success(), "{command:?}: {}\n{printed}{log}", output.status);
    printed
}

/// Runs a program that a validation message ends, and that must log nothing. It gives what that printed.
#[track_caller]
fn run(command: &mut Command) -> String {
    if std::env::var_os("HALCYTE_VALIDATION").is_none_or(|value| value != "0") {
        command.env("HALCYTE_VALIDATION", "strict");
    }
    // Drivers keep memory to the end, and are unloaded before leaks are looked for. The programs count handles instead.
    // Some drivers also map memory where the sanitizer would keep a gap.
    let output = command.env("ASAN_OPTIONS", "detect_leaks=0:protect_shadow_gap=0").output().unwrap();
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && log.is_empty(), "{command:?}: {}\n{log}", output.status);
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_manual_shows_only_code_that_these_tests_build() {
    let read = |path| std::fs::read_to_string(source(path)).unwrap();
    let files = ["examples/saxpy.c", "examples/triangle.c", "examples/CMakeLists.txt", "tests/main/c/manual.cpp"];
    let lines = |text: &str| text.lines().map(|line| format!("{}\n", line.trim())).collect::<String>();
    let (manual, files) = (read("../../docs/using/c.md"), files.map(|file| lines(&read(file))));
    let blocks = manual.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    let blocks: Vec<_> = blocks.filter(|(language, _)| ["c", "cpp", "cmake"].contains(language)).collect();
    assert!(!blocks.is_empty());
    for (_, code) in blocks {
        assert!(files.iter().any(|file| file.contains(&lines(code))), "no tested file has:\n{code}");
    }
}
