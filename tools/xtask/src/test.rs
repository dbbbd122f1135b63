//! `cargo xtask test`: runs the tests, and says which of them this machine cannot run.

use std::{env, ffi::OsString, fs, path::PathBuf, process::Command};

use halcyte_hal::Features;
use halcyte_setup::__xtask::run as output;
use serde_json::Value;

use crate::{
    Result, c,
    cargo::{cargo, execute, root, target_dir},
    environment::{Driver, Environment},
    messages::Messages,
    probe, python,
};

/// Runs `cargo test` with `args`, or with none, the tests of every workspace and of Python, even after one has failed.
pub fn run(driver: Driver, args: &[OsString]) -> Result {
    let mut environment = Environment::for_tests(driver)?;
    c::install_for_tests(args, &mut environment)?;
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    if driver == Driver::Software && installed("weston") {
        match crate::drivers::Launchers::install() {
            Ok(launchers) => environment.set("HALCYTE_WAYLAND_LAUNCHER", launchers.get("lavapipe")?),
            Err(error) => eprintln!("note: Wayland cannot be tested without Debian's software driver: {error}"),
        }
    }
    let lacking = lacking(driver, &environment)?;
    if let Ok(allowed) = env::var("HALCYTE_MAY_LACK")
        && let Some(need) = lacking.iter().find(|need| !allowed.split(',').any(|allowed| allowed == *need))
    {
        return Err(format!("some tests cannot run for want of {need}, which HALCYTE_MAY_LACK does not list").into());
    }
    if args.is_empty() && saved_pipelines()?.exists() {
        fs::remove_dir_all(saved_pipelines()?)?;
    }
    environment.set("HALCYTE_VULKAN_SAVE_PIPELINES", saved_pipelines()?);
    // Whoever has Windows at hand may have it for one run. Elsewhere the first message ends its test, where it arose.
    let goes_on = cfg!(windows) || args.iter().any(|arg| arg == "--no-fail-fast");
    let messages = goes_on.then(|| Messages::collect(&mut environment)).transpose()?;
    let test = |workspace: &str, args: &[OsString]| {
        let mut test = cargo("test", &root().join(workspace));
        test.args(args).args((!args.iter().any(|arg| arg == "--")).then_some("--"));
        execute(environment.apply(leave_out(&mut test, &lacking)))
    };
    let outcome = if args.is_empty() {
        let all = [(".", "--workspace"), ("examples/custom-backend", "--workspace"), ("bench", "--package=bench")];
        let outcomes = all.map(|(dir, packages)| test(dir, &[packages.into(), "--no-fail-fast".into()]));
        outcomes.into_iter().chain([python::test(&environment, &[])]).collect()
    } else {
        test(".", args)
    };
    report(&lacking);
    messages.map_or(Ok(()), Messages::check).and(outcome)
}

/// Where the tests save their pipelines, for `cargo xtask drivers`. A run of all the tests starts it afresh.
pub fn saved_pipelines() -> Result<PathBuf> {
    Ok(std::path::absolute(target_dir().join("pipelines"))?)
}

/// Tells a test harness to leave out the tests that have one of these needs.
pub fn leave_out<'a>(harness: &'a mut Command, needs: &[impl AsRef<str>]) -> &'a mut Command {
    harness.args(needs.iter().map(|need| format!("--skip=given_{}", need.as_ref())))
}

/// Says what [`leave_out`] has left out.
pub fn report(needs: &[impl AsRef<str>]) {
    for need in needs {
        eprintln!("Not run: any test whose name holds `given_{}`", need.as_ref());
    }
}

fn installed(program: &str) -> bool {
    Command::new(program).arg("--help").output().is_ok()
}

/// What a test may need and this machine lacks, by the names that `halcyte_testing::given` takes.
fn lacking(driver: Driver, environment: &Environment) -> Result<Vec<String>> {
    let needs = [
        ("shared_files", root().join("../shared").exists()),
        ("xvfb", installed("Xvfb") && installed("xdotool")),
        ("weston", installed("weston") && (driver == Driver::Machine || environment.has("HALCYTE_WAYLAND_LAUNCHER"))),
        ("wgpu_py", environment.has("HALCYTE_WGPU_PY")),
        ("c_tools", c::has_tools()),
        ("c_install", environment.has("HALCYTE_C_PREFIX")),
        ("headless_surfaces", driver == Driver::Software || probe::has_headless_surfaces()),
    ];
    let mut lacking: Vec<_> = needs.iter().filter(|(_, met)| !met).map(|(need, _)| need.to_string()).collect();
    // Only on Linux is the software driver the default adapter. It must have every feature that a test needs.
    if driver == Driver::Machine || !cfg!(target_os = "linux") {
        let mut info = cargo("run", root());
        info.args(["--quiet", "--package=halcyte-cli", "--", "info", "--json"]);
        let info: Value = serde_json::from_str(&output(environment.apply(&mut info))?)?;
        let default = info["adapters"].as_array().into_iter().flatten().find(|adapter| adapter["default"] == true);
        lacking.extend(default.filter(|adapter| adapter["backend"] != "vulkan").map(|_| "vulkan".into()));
        let offered = default.and_then(|adapter| adapter["features"].as_array()).ok_or("there is no usable adapter")?;
        let names = Features::all().iter_names().map(|(name, _)| name);
        lacking.extend(names.filter(|name| !offered.iter().any(|offered| offered == name)).map(str::to_lowercase));
    }
    Ok(lacking)
}
