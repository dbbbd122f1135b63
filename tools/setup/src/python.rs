//! Downloads from PyPI, through `pip`.

use std::{
    env::consts::{ARCH, OS},
    fs,
    path::Path,
    process::Command,
};

use crate::{Error, Result, cache::install, process::run};

/// The wheel, from Slang's makers, that holds the compiler library of [`SLANG_VERSION`](crate::SLANG_VERSION).
const SLANG_WHEEL: &str = "slangpy==0.43.1";

/// How the names of the compiler's libraries start, on any system. The last two turn HLSL into DXIL.
const SLANG_FILES: &[&str] =
    &["libslang-compiler", "libslang-glslang", "slang-compiler.", "slang-glslang.", "dxcompiler.", "dxil."];

/// A command that starts the machine's Python 3.
pub fn python() -> Result<Command> {
    let recent = |name: &&str| run(Command::new(name).args(["-c", "import sys; assert sys.version_info >= (3, 10)"]));
    ["python3", "python", "py"].into_iter().find(|name| recent(name).is_ok()).map(Command::new).ok_or(Error::NoPython)
}

/// A command that starts `pip`, which is installed first if Python lacks it.
pub fn pip() -> Result<Command> {
    let mut pip = python()?;
    if run(python()?.args(["-m", "pip", "--version"])).is_err() {
        let venv = install("pip", "pip", |dir| {
            run(python()?.args(["-m", "venv"]).arg(dir)).map(drop).map_err(|_| Error::NoPip)
        })?;
        pip = Command::new(venv.join(if cfg!(windows) { "Scripts/python" } else { "bin/python" }));
    }
    pip.args(["-m", "pip", "--quiet", "--disable-pip-version-check"]);
    Ok(pip)
}

/// Puts the compiler's libraries in `dir`.
///
/// `platform` is a wheel tag such as `win_amd64`, or `None` for this system's.
pub fn slang_files(dir: &Path, platform: Option<&str>) -> Result<()> {
    // No Python code of the wheel runs, so ask for a build that exists, whichever Python and system version this is.
    let platforms = match (platform, OS, ARCH) {
        (Some(platform), ..) => vec![platform.to_owned()],
        (None, "linux", _) => [28, 34].map(|glibc| format!("manylinux_2_{glibc}_{ARCH}")).into(),
        (None, "windows", "x86_64") => vec!["win_amd64".to_owned()],
        (None, "macos", "aarch64") => vec!["macosx_26_0_arm64".to_owned()],
        (None, ..) => return Err(Error::UnsupportedSystem { system: format!("{OS} on {ARCH}") }),
    };
    let scratch = dir.join(".wheel");
    run(pip()?
        .args(["download", "--no-deps", "--only-binary=:all:", "--python-version=3.12", SLANG_WHEEL, "--dest"])
        .arg(&scratch)
        .args(platforms.iter().map(|platform| format!("--platform={platform}"))))?;
    run(python()?.args(["-c", include_str!("unpack.py")]).arg(&scratch).arg(dir).args(SLANG_FILES))?;
    fs::remove_dir_all(&scratch).map_err(Error::at(&scratch))
}
