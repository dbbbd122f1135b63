//! `cargo xtask drivers`: compiles and records on other vendors' Vulkan drivers, and runs conformance on SwiftShader.

mod install;

use std::{
    ffi::OsString,
    path::PathBuf,
    process::{Command, Stdio},
};

use halcyte_setup::__xtask::run as output;
use serde_json::Value;

use self::install::CHECKED;
pub use self::install::Launchers;
use crate::{
    Result,
    cargo::{cargo, execute, root},
    environment::{Driver, Environment},
    test::saved_pipelines,
};

const USAGE: &str = "\
usage: cargo xtask drivers [--pipelines DIR] [--driver TEXT]... [--verbose] [FILTER]...
       cargo xtask drivers exec DRIVER PROGRAM [ARGS]...

On each driver, builds the pipelines that `cargo xtask test` has saved, and records the kernels and the conformance cases.
Only SwiftShader executes them.

  --pipelines  Builds those that a program has saved in DIR, by HALCYTE_VULKAN_SAVE_PIPELINES
  --driver     Only the drivers whose names contain this
  --verbose    Shows each outcome, and not only the failures
  FILTER       Only what has this in its name, such as `pipeline`, `kernels` or `depth::`
  exec         Runs the program at a path on one driver, or on Debian's `lavapipe`

The drivers:";

/// Runs the command.
pub fn run(args: &[OsString]) -> Result {
    match args {
        [flag] if flag == "--help" || flag == "-h" => {
            println!("{USAGE} {}", CHECKED.map(|driver| driver.name).join(", "));
            Ok(())
        }
        [word, driver, program @ ..] if word == "exec" && !program.is_empty() => {
            let launcher = Launchers::install()?.get(&driver.to_string_lossy())?;
            execute(Environment::for_tests(Driver::Software)?.apply(Command::new(launcher).args(program)))
        }
        [word, ..] if word == "exec" => Err("`cargo xtask drivers exec` takes a driver and a program".into()),
        _ => {
            let (launchers, environment) = (Launchers::install()?, Environment::for_tests(Driver::Software)?);
            let mut check = Command::new(build(&environment)?);
            for driver in CHECKED {
                check.arg(if driver.executes() { "--executes" } else { "--records" }).arg(launchers.get(driver.name)?);
            }
            // The last such option counts.
            check.arg("--pipelines").arg(saved_pipelines()?).args(args);
            execute(environment.apply(&mut check))
        }
    }
}

/// The program in `tests/drivers`. It is built as `cargo xtask test` builds it, so that nothing is compiled twice.
fn build(environment: &Environment) -> Result<PathBuf> {
    let mut test = cargo("test", root());
    test.args(["--workspace", "--test", "main", "--no-run", "--message-format=json-render-diagnostics"]);
    let messages = output(environment.apply(&mut test).stderr(Stdio::inherit()))?;
    let mut artifacts = messages.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let program = artifacts
        .find(|artifact| artifact["target"]["name"] == "drivers" && artifact["executable"].is_string())
        .unwrap_or_default();
    Ok(program["executable"].as_str().ok_or("cargo did not build the program `drivers`")?.into())
}
