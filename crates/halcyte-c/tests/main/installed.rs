//! Builds the examples against what `cargo xtask test` has installed, as their users would.
//!
//! That prefix has a space in its name, and was staged elsewhere and then moved.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{FLAGS, run, source, tool};

fn prefix() -> PathBuf {
    let prefix = std::env::var_os("HALCYTE_C_PREFIX");
    halcyte_testing::given("c_install", prefix.is_some());
    prefix.unwrap().into()
}

/// Runs an example with an empty shader cache, so that it needs a compiler's worker. Without one it would log a warning.
fn example(program: &Path) -> String {
    let cache = tempfile::tempdir().unwrap();
    let mut command = Command::new(program);
    // Cargo's own folders are on this path, and have the library too.
    let inherited = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let path = std::env::split_paths(&inherited).filter(|dir| !dir.join("libhalcyte_c.so").exists());
    run(command.env("LD_LIBRARY_PATH", std::env::join_paths(path).unwrap()).env("HALCYTE_CACHE", cache.path()))
}

fn check_examples(folder: &Path) {
    assert_eq!(example(&folder.join("saxpy")), "1 3 5\n");
    // The triangle's apex is at the middle of the top, and it widens by two pixels on each side with each row.
    let pixel = |x: u8, y: u8| if (f32::from(x) + 0.5 - 8.0).abs() < 2.0 * (f32::from(y) + 0.5) { 'R' } else { '.' };
    let picture: String = (0..4).flat_map(|y| (0..16).map(move |x| pixel(x, y)).chain(['\n'])).collect();
    assert_eq!(example(&folder.join("triangle")), picture);
}

/// Builds with the flags of a package, which a shell splits as it does in a makefile.
fn build_with(package: &str, file: &Path, program: &Path) {
    let prefix = prefix();
    let mut pkg_config = Command::new("pkg-config");
    let flags =
        tool(pkg_config.args(["--cflags", "--libs", package]).env("PKG_CONFIG_PATH", prefix.join("lib/pkgconfig")));
    let mut cc = Command::new("sh");
    cc.args(["-c", &format!("cc \"$@\" {flags}"), "cc", "-std=c99"]).args(FLAGS).arg(file).arg("-o").arg(program);
    tool(cc.arg(format!("-Wl,-rpath,{}/lib", prefix.display())));
}

#[test]
fn the_examples_build_through_pkg_config_given_c_tools_given_c_install() {
    let folder = tempfile::tempdir().unwrap();
    for (name, package) in [("saxpy", "halcyte-static"), ("triangle", "halcyte")] {
        build_with(package, &source(&format!("examples/{name}.c")), &folder.path().join(name));
    }
    check_examples(folder.path());
}

fn cmake(project: &Path, folder: &Path) {
    let mut cmake = Command::new("cmake");
    cmake.arg("-S").arg(project).arg("-B").arg(folder).arg(format!("-DCMAKE_C_FLAGS={}", FLAGS.join(" ")));
    tool(cmake.arg(format!("-DCMAKE_PREFIX_PATH={}", prefix().display())));
    tool(Command::new("cmake").arg("--build").arg(folder));
}

#[test]
fn the_examples_build_through_cmake_given_c_tools_given_c_install() {
    let folder = tempfile::tempdir().unwrap();
    cmake(&source("examples"), folder.path());
    check_examples(folder.path());
}

#[test]
fn the_webgpu_library_is_found_in_the_same_ways_given_c_tools_given_c_install() {
    let folder = tempfile::tempdir().unwrap();
    let [program, project, build] = ["main.c", "CMakeLists.txt", "build"].map(|name| folder.path().join(name));
    std::fs::write(
        &program,
        "unsigned wgpuGetVersion(void);\nint main(void) { return wgpuGetVersion() >> 24 != 29; }\n",
    )
    .unwrap();
    let script = "cmake_minimum_required(VERSION 3.16)\nproject(webgpu C)\nfind_package(Halcyte REQUIRED)\n\
                  add_executable(main main.c)\ntarget_link_libraries(main Halcyte::webgpu)\n";
    std::fs::write(project, script).unwrap();
    cmake(folder.path(), &build);
    build_with("halcyte-webgpu", &program, &build.join("other"));
    assert_eq!([example(&build.join("main")), example(&build.join("other"))], ["", ""]);
}
