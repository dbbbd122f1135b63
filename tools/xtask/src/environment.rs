//! The environment variables that lead a program to the compiler, the software driver and the validation layer.

use std::{
    env,
    ffi::{OsStr, OsString},
    fmt, fs,
    path::{Path, PathBuf},
    process::Command,
};

use halcyte_setup::{
    __xtask::{install, python, run},
    install_slang,
};

use crate::{
    Result,
    downloads::{conda, pip_install},
};

const DRIVER: [&str; 2] = ["mesa-lavapipe>=26", "libvulkan-loader"];
const VALIDATION: [&str; 2] = ["vulkan-validation-layers", "spirv-tools"];
const WGPU_PY: &str = "0.33.0";

/// Whose Vulkan driver to use.
#[derive(Clone, Copy, PartialEq)]
pub enum Driver {
    /// Mesa's lavapipe, which runs on the CPU.
    Software,
    /// Whatever the machine has.
    Machine,
}

/// Variables to add to a program's environment. It displays as `export` lines for a POSIX shell.
#[derive(Default)]
pub struct Environment {
    values: Vec<(&'static str, OsString)>,
    /// Folders that go in front of what a search path already holds.
    prefixes: Vec<(&'static str, PathBuf)>,
}

impl Environment {
    /// What tests run under, with validation on. Installs what is missing.
    pub fn for_tests(driver: Driver) -> Result<Self> {
        let mut environment = Self::with_slang()?;
        let prefix = environment.add_vulkan(driver)?;
        match manifest(&prefix, "VkLayer_khronos_validation") {
            Some(layer) => environment.set("VK_LAYER_PATH", layer.parent().unwrap_or(&prefix)),
            None => eprintln!("note: Vulkan's validation layer must come from the Vulkan SDK on this system"),
        }
        environment.set("HALCYTE_VALIDATION", "strict");
        if let Err(error) = environment.add_wgpu_py() {
            eprintln!("note: the C library cannot be tested without wgpu-py, which needs Python 3.11: {error}");
        }
        Ok(environment)
    }

    /// The `wgpu` package, whose headers the C library is held to, and the Python that it was installed for.
    fn add_wgpu_py(&mut self) -> Result {
        let version = run(python()?.args(["-c", "import sys; print(sys.implementation.cache_tag)"]))?;
        let name = format!("wgpu-py-{WGPU_PY}-{}", version.trim());
        let dir = install(&name, "wgpu-py", |dir| pip_install(dir, &[&format!("wgpu=={WGPU_PY}")]))?;
        self.set("HALCYTE_WGPU_PY", dir);
        self.set("HALCYTE_PYTHON", python()?.get_program());
        Ok(())
    }

    /// What the demo and the benchmarks run under. The software driver is installed only for want of a GPU.
    pub fn for_speed(has_gpu: bool) -> Result<Self> {
        let mut environment = Self::with_slang()?;
        if !has_gpu {
            eprintln!("No GPU with Vulkan 1.3 was found, so the software driver is used");
            environment.add_vulkan(Driver::Software)?;
        }
        Ok(environment)
    }

    fn with_slang() -> Result<Self> {
        let mut environment = Self::default();
        match env::var_os("HALCYTE_SLANG").filter(|dir| !dir.is_empty()) {
            Some(dir) => environment.set("HALCYTE_SLANG", std::path::absolute(dir)?),
            None => environment.set("HALCYTE_SLANG", install_slang()?),
        }
        Ok(environment)
    }

    fn add_vulkan(&mut self, driver: Driver) -> Result<PathBuf> {
        let prefix = install("vulkan-1", "a software Vulkan driver and the validation layer", |dir| {
            let everything = conda(dir, &[DRIVER, VALIDATION].concat());
            // conda-forge does not build the layer for every system.
            if everything.is_err() && !cfg!(target_os = "linux") { conda(dir, &DRIVER) } else { everything }
        })?;
        if driver == Driver::Software {
            let missing = || format!("{} holds no driver: delete that folder and try again", prefix.display());
            self.set("VK_DRIVER_FILES", manifest(&prefix, "lvp_icd").ok_or_else(missing)?);
        }
        match env::consts::OS {
            "windows" => self.prefixes.push(("PATH", prefix.join("Library").join("bin"))),
            system => {
                let libraries = if system == "macos" { "DYLD_FALLBACK_LIBRARY_PATH" } else { "LD_LIBRARY_PATH" };
                self.prefixes.extend([(libraries, prefix.join("lib")), ("PATH", prefix.join("bin"))]);
            }
        }
        Ok(prefix)
    }

    /// Adds one variable.
    pub fn set(&mut self, name: &'static str, value: impl AsRef<OsStr>) {
        self.values.push((name, value.as_ref().to_owned()));
    }

    /// Whether it has this variable.
    pub fn has(&self, name: &str) -> bool {
        self.values.iter().any(|value| value.0 == name)
    }

    /// Gives `command` these variables.
    pub fn apply<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        for (name, dir) in &self.prefixes {
            let mut path = dir.clone().into_os_string();
            if let Some(rest) = env::var_os(name).filter(|rest| !rest.is_empty()) {
                path.push(if cfg!(windows) { ";" } else { ":" });
                path.push(rest);
            }
            command.env(name, path);
        }
        command.envs(self.values.iter().cloned())
    }
}

impl fmt::Display for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quote = |value: &OsStr| format!("'{}'", value.to_string_lossy().replace('\'', r"'\''"));
        for (name, value) in &self.values {
            writeln!(f, "export {name}={}", quote(value))?;
        }
        for (name, dir) in &self.prefixes {
            let dir = quote(dir.as_os_str());
            let dir = if cfg!(windows) { format!("\"$(cygpath {dir})\"") } else { dir };
            writeln!(f, "export {name}={dir}\"${{{name}:+:${name}}}\"")?;
        }
        Ok(())
    }
}

/// The driver's or layer's JSON file whose name starts with `stem`. Its folder and suffix depend on the system.
fn manifest(prefix: &Path, stem: &str) -> Option<PathBuf> {
    ["share/vulkan/icd.d", "share/vulkan/explicit_layer.d", "Library/share/vulkan/icd.d", "Library/bin"]
        .iter()
        .filter_map(|dir| fs::read_dir(prefix.join(dir)).ok())
        .flat_map(|entries| entries.flatten())
        .find(|entry| entry.file_name().to_str().is_some_and(|name| name.starts_with(stem) && name.ends_with(".json")))
        .map(|entry| entry.path())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_shell_reads_the_export_lines_back_whatever_the_paths_hold() {
        let odd = "/home/o'neil/$HOME and `more`";
        let mut environment = Environment::default();
        environment.set("ONE", odd);
        environment.prefixes.extend([("EMPTY", odd.into()), ("FULL", odd.into())]);
        let script = format!("{environment}printf '%s\\n' \"$ONE\" \"$EMPTY\" \"$FULL\"");
        let printed = run(Command::new("sh").args(["-c", &script]).env("FULL", "/lib")).unwrap();
        assert_eq!(printed, format!("{odd}\n{odd}\n{odd}:/lib\n"));
    }
}
