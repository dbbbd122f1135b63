//! `cargo xtask cross`: checks the code for other systems, and runs the Direct3D 12 backend under Wine.

mod clippy;
pub mod debian;
mod toolchain;
mod vkd3d;
mod wine;

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::Command,
    thread,
    time::Instant,
};

use self::{
    toolchain::{Mingw, Rust},
    wine::Wine,
};
use crate::{
    Result,
    cargo::{cargo, execute, root},
    environment::{Driver, Environment},
    test::{leave_out, report},
};

const USAGE: &str = "\
usage: cargo xtask cross [--check | cargo SUBCOMMAND ARGS... | exec PROGRAM ARGS...]

  (nothing)    The checks, then the Direct3D 12 tests under Wine
  --check      Clippy for Windows and Apple's systems, and every shader through Microsoft's validator
  cargo        Build for Windows, and run what was built under Wine: `cargo xtask cross cargo run -p viewer`
  exec         Run a Linux program that can make DXIL";

/// The features that some test needs and Direct3D 12 lacks under Wine. A test that finds any other missing fails.
const LACKING: &[&str] = &[
    "cooperative_matrix",
    "depth_resolve_sample_zero",
    "merged_dispatches",
    "mesh_shaders",
    "multi_draw",
    "multiview",
    "raw_pointers",
    "ray_queries",
    "ray_tracing_pipelines",
    "shader_8bit",
    "subgroup_size_control",
    "timestamps_in_passes",
    "vulkan",
    // Windows has these on most GPUs.
    "atomic_i64",
    "block_views",
    "sampler_min_max",
    "layered_rendering",
    "shader_16bit",
    "shader_f16",
    "texture_atomic_i64",
    "viewport_arrays",
];

/// Other tests that are not run under Wine. `cargo xtask cross cargo test` runs them.
const SKIPPED: &[&str] = &[
    // Wine's Direct3D 12 takes a stencil plane for an array layer in a copy.
    "depth_and_stencil_are_read_separately",
    "every_offered_format_starts_as_zeros",
    "discarding_depth_keeps_stencil",
    "a_read_only_aspect_is_sampled_while_the_other_is_written",
    // It lets vertices pass the size of their view, and crashes on a shader that reads its coverage.
    "no_index_reaches_past_the_range_of_a_vertex_buffer",
    "a_fragment_shader_reads_its_coverage",
    // It assigns a loop's phis one after another, so two variables that trade values end up equal.
    "spans_can_be_swapped_in_a_loop",
    "the_tiles_of_larger_devices_are_right",
    // It fails to create the pipelines of these, which compute with 64-bit numbers.
    "wide_numbers_are",
    "wide_sums_carry",
    // These are slow, and never reach Direct3D.
    "a_hundred_thousand_encoders",
    "everything_can_be_dropped_in_every_order",
    "bundles::",
    "cache::",
    "compile::",
    "faults::",
    "msl::",
    "refusals::",
    // The checks have done these.
    "project::",
    "sweep::each_case",
];

/// Runs the command.
pub fn run(args: &[OsString]) -> Result {
    match args {
        [] => {
            let rust = Rust::install()?;
            let (runner, checked) = check(&rust)?;
            checked.and(timed("the tests under Wine", || test(&rust, &runner)))
        }
        [flag] if flag == "--check" => check(&Rust::install()?)?.1,
        [word, subcommand, args @ ..] if word == "cargo" => {
            let (rust, runner) = (Rust::install()?, Runner::start()?);
            execute(runner.cargo(&rust, &subcommand.to_string_lossy()).args(args))
        }
        [word, program, args @ ..] if word == "exec" => {
            let runner = Runner::start()?;
            execute(runner.apply(Command::new(program).args(args)))
        }
        [flag] if flag == "--help" || flag == "-h" => {
            println!("{USAGE}");
            Ok(())
        }
        _ => Err(USAGE.into()),
    }
}

/// Runs every check, even after one has failed. Gives the stand-in that it started, and their outcome.
fn check(rust: &Rust) -> Result<(Runner, Result)> {
    // Installing waits on the network and on one core, so clippy runs meanwhile.
    let (runner, clippy) = thread::scope(|scope| {
        let clippy = || timed("clippy", || clippy::check(rust)).map_err(|_| "clippy failed");
        let clippy = scope.spawn(clippy);
        (Runner::start(), clippy.join().expect("running a program cannot panic"))
    });
    let runner = runner?;
    // Built as `cargo xtask test` builds it, so that nothing is compiled twice.
    let mut test = cargo("test", root());
    test.args(["--workspace", "--test", "main", "--no-fail-fast", "--", "--ignored"]);
    // Every ignored test runs here, but for those that need RenderDoc.
    test.arg("--skip=capture::");
    let shaders = timed("the shaders", || execute(runner.apply(&mut test)));
    Ok((runner, clippy.map_err(Into::into).and(shaders)))
}

/// Runs the backend's tests, and those of the Slang module, the safe API, the kernels and WebGPU on it.
fn test(rust: &Rust, runner: &Runner) -> Result {
    let mut test = runner.cargo(rust, "test");
    test.args(["--package", "halcyte-dx12", "--package", "halcyte-shader", "--package", "halcyte"]);
    test.args(["--package", "halcyte-webgpu", "--package", "halcyte-kernels"]);
    test.args(["--test", "main", "--no-fail-fast", "--"]);
    let outcome = execute(leave_out(&mut test, LACKING).args(SKIPPED.iter().flat_map(|name| ["--skip", name])));
    let outcome = outcome.and(execute(runner.cargo(rust, "test").args(["--package", "halcyte-dx12", "--lib"])));
    report(LACKING);
    eprintln!("Not run under Wine: any test whose name holds one of {SKIPPED:?}");
    outcome
}

fn timed(what: &str, run: impl FnOnce() -> Result) -> Result {
    let (start, result) = (Instant::now(), run());
    eprintln!("{} {what} in {} s", if result.is_ok() { "Passed" } else { "FAILED" }, start.elapsed().as_secs());
    result
}

/// Wine over the software Vulkan driver.
struct Runner {
    environment: Environment,
    mingw: Mingw,
    wine: Wine,
}

impl Runner {
    fn start() -> Result<Self> {
        let mingw = Mingw::install()?;
        Ok(Self { environment: Environment::for_tests(Driver::Software)?, wine: Wine::start(&mingw)?, mingw })
    }

    fn apply<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        // The software driver's shortcut for rectangles misdraws some, and Wine does nothing to avoid it.
        self.wine.apply(self.environment.apply(command)).env("LP_PERF", "no_rast_linear")
    }

    /// A cargo command that builds for Windows, and whose programs run on Direct3D 12.
    fn cargo(&self, rust: &Rust, subcommand: &str) -> Command {
        let mut cargo = rust.cargo(subcommand, "x86_64-pc-windows-gnu");
        // No registry has this target's standard library, and the other Windows target needs Microsoft's linker.
        self.apply(&mut cargo).arg("-Zbuild-std=std,panic_unwind");
        let dlltool = format!("-Cdlltool={}", self.mingw.dlltool_path().display());
        cargo.arg("--config").arg(format!("target.x86_64-pc-windows-gnu.rustflags=[{dlltool:?}]"));
        cargo.env("CARGO_TARGET_X86_64_PC_WINDOWS_GNU_LINKER", self.mingw.gcc_path());
        cargo.env("CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER", self.wine.loader());
        cargo.env("HALCYTE_SLANG", &self.wine.compilers).env("HALCYTE_BACKEND", "dx12").env_remove("HALCYTE_DXC");
        cargo
    }
}

/// The files of `dir` whose names end with `suffix`, in order.
fn files_in(dir: &Path, suffix: &str) -> Result<Vec<PathBuf>> {
    let mut files = fs::read_dir(dir)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.retain(|path| path.to_string_lossy().ends_with(suffix));
    files.sort();
    Ok(files)
}
