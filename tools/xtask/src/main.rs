//! The project's own commands. Each sets up what it needs, in the per-user cache.

mod c;
mod cargo;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod cross;
mod downloads;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod drivers;
mod environment;
mod lint;
mod messages;
mod package;
mod probe;
mod python;
mod test;

use std::{env, ffi::OsString, process::ExitCode};

use crate::{
    cargo::{cargo, execute, root},
    environment::{Driver, Environment},
};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "\
Usage: cargo xtask COMMAND

  demo [MODEL] [--screenshot OUT.png] [--size WxH] [--unlit]
                            Run the viewer, on this machine's GPU if it has one
  test [--gpu] [ARGS...]    Run all tests with validation on, or `cargo test ARGS`.
                            They use the software Vulkan driver unless --gpu is given
  python [--gpu] [ARGS...]  Build the wheel, install it in a new environment, and run `pytest ARGS` there
  env [--gpu]               Print the `export` lines that the tests run under
  bench [--quick] [--json]  Run Halcyte and its peers in turns; --help shows more
  lint                      Run rustfmt, clippy, rustdoc, ruff, mypy and stubtest
  install-c PREFIX [--debug]
                            Install the C libraries and headers, for pkg-config and CMake. DESTDIR stages them
  package                   Package the published crates, in target/package
  cross [--check]           Test Direct3D 12 under Wine, and check the Apple targets; --help shows more
  drivers                   Compile and record on AMD's, Intel's, Qualcomm's and Apple's Vulkan drivers, and run
                            conformance on SwiftShader; --help shows more

What is missing is installed in the per-user cache, or in HALCYTE_CACHE. That needs Python 3, and no root.";

fn main() -> ExitCode {
    let args: Vec<OsString> = env::args_os().skip(1).collect();
    let (command, args) = args.split_first().map_or((None, &[][..]), |(first, rest)| (first.to_str(), rest));
    let (driver, after_driver) = match args {
        [first, rest @ ..] if first == "--gpu" => (Driver::Machine, rest),
        _ => (Driver::Software, args),
    };
    let result = match command {
        Some("demo") => demo(args),
        Some("test") => test::run(driver, after_driver),
        Some("env") if after_driver.is_empty() => Environment::for_tests(driver).map(|tests| print!("{tests}")),
        Some("python") => Environment::for_tests(driver).and_then(|tests| python::test(&tests, after_driver)),
        Some("bench") => bench(args),
        Some("lint") if args.is_empty() => lint::run(),
        Some("install-c") => c::install(args),
        Some("package") if args.is_empty() => package::run(),
        #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
        Some("cross") => cross::run(args),
        #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
        Some("drivers") => drivers::run(args),
        #[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
        Some(name @ ("cross" | "drivers")) => Err(format!("`cargo xtask {name}` needs Linux on x86-64").into()),
        Some("help" | "--help" | "-h") => {
            println!("{USAGE}");
            Ok(())
        }
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    result.map_or_else(cargo::report, |()| ExitCode::SUCCESS)
}

fn demo(args: &[OsString]) -> Result {
    let environment = Environment::for_speed(probe::has_native_gpu())?;
    let mut viewer = cargo("run", root());
    execute(environment.apply(viewer.args(["--release", "--package", "viewer", "--"]).args(args)))
}

fn bench(args: &[OsString]) -> Result {
    let mut environment = Environment::for_speed(probe::has_vulkan_gpu())?;
    environment.set("HALCYTE_BACKEND", "vulkan");
    let bench = root().join("bench");
    execute(cargo("build", &bench).arg("--release"))?;
    execute(
        environment.apply(cargo("run", &bench).args(["--release", "--quiet", "--package", "bench", "--"]).args(args)),
    )
}
