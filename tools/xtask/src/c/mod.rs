//! `cargo xtask install-c`: installs the C libraries, and what build systems need to find them.

mod packages;

use std::{
    env::{self, consts::EXE_SUFFIX},
    ffi::OsString,
    fs,
    path::{Component, Path, PathBuf},
    process::{Command, Stdio},
};

use serde_json::Value;

use crate::{
    Result,
    cargo::{cargo, execute, root, target_dir},
    environment::Environment,
};

const PACKAGES: [&str; 3] = ["--package=halcyte-c", "--package=halcyte-webgpu-c", "--package=halcyte-cli"];

/// Builds for release, or with `--debug` not, and installs in the prefix, which lies under `DESTDIR` if that is set.
pub fn install(args: &[OsString]) -> Result {
    let (prefix, profile) = match args {
        [prefix] => (prefix, "release"),
        [prefix, flag] | [flag, prefix] if flag == "--debug" => (prefix, "dev"),
        _ => return Err(USAGE.into()),
    };
    if prefix.is_empty() || prefix.as_encoded_bytes().starts_with(b"-") {
        return Err(USAGE.into());
    }
    let prefix = staged(env::var_os("DESTDIR").unwrap_or_default().as_ref(), &std::path::absolute(prefix)?);
    // A prefix that cannot be written is refused before the long build.
    at(&prefix, fs::create_dir_all(&prefix))?;
    copy(&build(cargo("build", root()).args(PACKAGES).args(["--profile", profile]))?, &prefix)?;
    eprintln!("Installed in {}. To compile Slang, HLSL or GLSL, run its `bin/halcyte setup` once", prefix.display());
    Ok(())
}

const USAGE: &str = "usage: cargo xtask install-c PREFIX [--debug]";

/// Installs the debug build for the tests that `args` choose, if they include those of the C library.
pub fn install_for_tests(args: &[OsString], environment: &mut Environment) -> Result {
    let mut command = cargo(if args.is_empty() { "test" } else { "build" }, root());
    match args {
        _ if !cfg!(target_os = "linux") || !has_tools() => return Ok(()),
        // This is the very build that the tests are about to use.
        [] => command.args(["--workspace", "--no-run"]),
        _ if args.iter().any(|arg| arg.to_string_lossy().ends_with("halcyte-c")) => command.args(PACKAGES),
        _ => return Ok(()),
    };
    let built = build(environment.apply(&mut command))?;
    let folder = std::path::absolute(target_dir().join("tmp/install-c"))?;
    if folder.exists() {
        at(&folder, fs::remove_dir_all(&folder))?;
    }
    // It is staged and then moved, so any path that an installed file held would be wrong.
    let (first, moved) = (staged(&folder, Path::new("/opt/halcyte")), folder.join("a prefix"));
    copy(&built, &first)?;
    at(&moved, fs::rename(first, &moved))?;
    environment.set("HALCYTE_C_PREFIX", moved);
    Ok(())
}

/// Whether this machine can build the tests' C and C++ programs, in each way, with AddressSanitizer and Xlib's headers.
pub fn has_tools() -> bool {
    let works = |program: &str, args: &[&str]| {
        Command::new(program).args(args).output().ok().filter(|output| output.status.success())
    };
    // A compiler prints a whole path only for a file that it has.
    let sanitizer = works("cc", &["-print-file-name=libasan.so"]).is_some_and(|found| found.stdout.starts_with(b"/"));
    sanitizer
        && ["c++", "cmake", "make"].iter().all(|program| works(program, &["--version"]).is_some())
        && works("pkg-config", &["--exists", "x11"]).is_some()
}

/// Where a prefix lies under a staging folder, which may be empty.
fn staged(destination: &Path, prefix: &Path) -> PathBuf {
    if destination.as_os_str().is_empty() {
        return prefix.into();
    }
    let within = prefix.components().filter(|part| !matches!(part, Component::Prefix(_) | Component::RootDir));
    destination.join(within.collect::<PathBuf>())
}

fn at<T>(path: &Path, result: std::io::Result<T>) -> Result<T> {
    result.map_err(|error| format!("{}: {error}", path.display()).into())
}

/// Runs cargo, and gives the files that it made for programs and for C libraries.
fn build(cargo: &mut Command) -> Result<Vec<PathBuf>> {
    let output = cargo.arg("--message-format=json-render-diagnostics").stderr(Stdio::inherit()).output()?;
    if !output.status.success() {
        return Err("the C libraries could not be built".into());
    }
    let text = String::from_utf8_lossy(&output.stdout);
    let messages = text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let products = messages.filter(|message| message["profile"]["test"] == false);
    let files = products.flat_map(|message| message["filenames"].as_array().cloned().unwrap_or_default());
    Ok(files.filter_map(|file| file.as_str().map(Into::into)).collect())
}

fn copy(built: &[PathBuf], prefix: &Path) -> Result {
    let place = |path: &str| {
        let target = prefix.join(path);
        at(&target, fs::create_dir_all(target.parent().unwrap_or(prefix)))?;
        // A running program may have the old file mapped, so that is unlinked and not overwritten.
        _ = fs::remove_file(&target);
        Result::Ok(target)
    };
    let install = |source: &Path, path: &str| place(path).and_then(|target| at(&target, fs::copy(source, &target)));
    let mut products = vec![format!("bin/halcyte{EXE_SUFFIX}")];
    products.extend(packages::LIBRARIES.iter().flat_map(packages::Library::files));
    for path in products {
        let name = Path::new(&path).file_name();
        let source = built.iter().find(|file| file.file_name() == name);
        install(source.ok_or_else(|| format!("cargo made nothing for {path}"))?, &path)?;
        // Its name would be its place in the build folder.
        if let Some(name) = path.strip_prefix("lib/").filter(|name| name.ends_with(".dylib")) {
            execute(
                Command::new("install_name_tool").args(["-id", &format!("@rpath/{name}")]).arg(prefix.join(&path)),
            )?;
        }
    }
    for header in ["include/halcyte.h", "include/halcyte.hpp"] {
        install(&root().join("crates/halcyte-c").join(header), header)?;
    }
    for license in ["LICENSE-APACHE", "LICENSE-MIT"] {
        install(&root().join(license), &format!("share/licenses/halcyte/{license}"))?;
    }
    for (path, text) in packages::files() {
        place(&path).and_then(|target| at(&target, fs::write(&target, text)))?;
    }
    Ok(())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_lies_under_destdir_if_there_is_one() {
        assert_eq!(staged("/a stage".as_ref(), "/usr/local".as_ref()), Path::new("/a stage/usr/local"));
        assert_eq!(staged("".as_ref(), "/usr/local".as_ref()), Path::new("/usr/local"));
    }
}
