//! The Python package's wheel and tests, and the checks of all Python in the repository.

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use halcyte_setup::__xtask::{install, pip, python, run as output};

use crate::{
    Result,
    cargo::{execute, root, target_dir, without_package_variables},
    downloads::pip_install,
    environment::Environment,
};

const TOOLS: [&str; 5] = ["maturin==1.17.*", "mypy==1.18.*", "numpy==2.3.*", "pillow", "ruff==0.14.*"];
const TESTS: &str = "crates/halcyte-python/tests";

/// The folder of maturin, the linters, and the packages whose types those need.
fn tools() -> Result<PathBuf> {
    let version = output(python()?.args(["-c", "import sys; print(sys.implementation.cache_tag)"]))?;
    let name = format!("python-tools-2-{}", version.trim());
    Ok(install(&name, "maturin, ruff and mypy", |dir| pip_install(dir, &TOOLS))?)
}

/// Builds the wheel in `dir`. It is a debug build, which shares what it can with the tests'.
fn build_wheel(dir: &Path) -> Result<PathBuf> {
    let mut maturin = Command::new(tools()?.join("bin").join("maturin"));
    maturin.current_dir(root()).env("CARGO_TARGET_DIR", std::path::absolute(target_dir())?);
    execute(without_package_variables(&mut maturin).args(["build", "--compression-method=stored", "--out"]).arg(dir))?;
    let mut files = fs::read_dir(dir)?.flatten().map(|entry| entry.path());
    Ok(files.find(|path| path.to_string_lossy().contains("-abi3-")).ok_or("maturin made no abi3 wheel")?)
}

/// Installs the wheel in a new environment outside the checkout, and runs pytest there with `args`.
pub fn test(environment: &Environment, args: &[OsString]) -> Result {
    let scratch = tempfile::tempdir()?;
    let (wheel, venv) = (build_wheel(scratch.path())?, scratch.path().join("venv"));
    execute(python()?.args(["-m", "venv", "--without-pip"]).arg(&venv))?;
    let interpreter = venv.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" });
    let packages = ["install", "--only-binary=:all:", "--no-compile", "pytest"];
    execute(pip()?.arg("--python").arg(&interpreter).args(packages).arg(wheel))?;

    let mut pytest = Command::new(interpreter);
    pytest.current_dir(&scratch).args(["-I", "-B", "-m", "pytest", "-p", "no:cacheprovider"]).arg(root().join(TESTS));
    environment.apply(pytest.args(args));
    // With no other Slang to find, and no shader cached, the tests show that the compiler came with the wheel. Only the
    // latest macOS gets it that way.
    if !cfg!(target_os = "macos") {
        pytest.env_remove("HALCYTE_SLANG").env_remove("VULKAN_SDK");
    }
    execute(pytest.env("HALCYTE_CACHE", scratch.path().join("cache")))
}

/// Runs ruff on all the Python, mypy on all but the package's tests, and stubtest on its native module.
pub fn lint(check: &mut impl FnMut(String, Result)) -> Result {
    let (tools, scratch) = (tools()?, tempfile::tempdir()?);
    let files = output(Command::new("git").current_dir(root()).args(["ls-files", "*.py", "*.pyi"]))?;
    let typed = files.lines().filter(|file| !file.starts_with(TESTS));
    let tool = |args: &[&str]| -> Result<Command> {
        let mut command = python()?;
        command.current_dir(root()).env("PYTHONPATH", &tools).arg("-m").args(args);
        Ok(command)
    };
    check("ruff check".into(), execute(tool(&["ruff", "check", "--no-cache"])?.args(files.lines())));
    check("ruff format".into(), execute(tool(&["ruff", "format", "--no-cache", "--check"])?.args(files.lines())));
    check("mypy".into(), execute(tool(&["mypy", "--scripts-are-modules", "--cache-dir=target/mypy"])?.args(typed)));

    let stubtest = || {
        let (wheel, site) = (build_wheel(scratch.path())?, scratch.path().join("site"));
        execute(pip()?.args(["install", "--no-deps", "--target"]).arg(&site).arg(wheel))?;
        let mut stubtest = tool(&["mypy.stubtest", "halcyte._native", "--mypy-config-file"])?;
        execute(stubtest.arg(root().join("pyproject.toml")).current_dir(site))
    };
    check("stubtest".into(), stubtest());
    Ok(())
}
