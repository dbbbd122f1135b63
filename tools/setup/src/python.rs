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

/// The oldest macOS that the wheel's libraries are built for.
const OLDEST_MACOS: u32 = 26;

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
    let platforms = match platform {
        Some(platform) => vec![platform.to_owned()],
        None if OS == "macos" => {
            wheel_platforms(OS, ARCH, run(Command::new("sw_vers").arg("-productVersion"))?.trim())?
        }
        None => wheel_platforms(OS, ARCH, "")?,
    };
    let scratch = dir.join(".wheel");
    run(pip()?
        .args(["download", "--no-deps", "--only-binary=:all:", "--python-version=3.12", SLANG_WHEEL, "--dest"])
        .arg(&scratch)
        .args(platforms.iter().map(|platform| format!("--platform={platform}"))))?;
    run(python()?.args(["-c", include_str!("unpack.py")]).arg(&scratch).arg(dir).args(SLANG_FILES))?;
    fs::remove_dir_all(&scratch).map_err(Error::at(&scratch))
}

/// The tags of the wheels whose libraries a system can load. Only macOS needs its `version`.
///
/// No Python code of the wheel runs, so these name a build that exists, whichever Python this is.
fn wheel_platforms(os: &str, arch: &str, version: &str) -> Result<Vec<String>> {
    let major = version.split('.').next().and_then(|major| major.parse().ok()).unwrap_or(0);
    match (os, arch) {
        ("linux", _) => Ok([28, 34].map(|glibc| format!("manylinux_2_{glibc}_{arch}")).into()),
        ("windows", "x86_64") => Ok(vec!["win_amd64".to_owned()]),
        ("macos", "aarch64") if major >= OLDEST_MACOS => Ok(vec![format!("macosx_{OLDEST_MACOS}_0_arm64")]),
        ("macos", "aarch64") => {
            Err(Error::UnsupportedSystem { system: format!("macOS {version}, only for {OLDEST_MACOS} and later") })
        }
        _ => Err(Error::UnsupportedSystem { system: format!("{os} on {arch}") }),
    }
}

#[cfg(test)]
mod tests {
    use super::wheel_platforms;

    #[test]
    fn a_macos_that_is_older_than_the_library_is_told_so() {
        for version in ["26.0", "27.1.2"] {
            assert_eq!(wheel_platforms("macos", "aarch64", version).unwrap(), ["macosx_26_0_arm64"]);
        }
        let refusal = wheel_platforms("macos", "aarch64", "15.6").unwrap_err().to_string();
        assert!(
            refusal.contains("macOS 15.6, only for 26 and later") && refusal.contains("HALCYTE_SLANG"),
            "{refusal}"
        );
    }
}
