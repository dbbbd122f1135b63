//! Running cargo: the user's command, and the questions that come before it.

use std::env;
use std::ffi::OsString;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::signals::{Signals, exit_code};

pub struct Cargo<'a> {
    /// As in `+nightly`.
    toolchain: Option<&'a OsString>,
    arguments: &'a [OsString],
    signals: &'a Signals,
}

impl<'a> Cargo<'a> {
    pub fn new(all: &'a [OsString], signals: &'a Signals) -> Self {
        let toolchain = all.first().filter(|first| first.as_encoded_bytes().starts_with(b"+"));
        Self { toolchain, arguments: &all[usize::from(toolchain.is_some())..], signals }
    }

    /// The arguments that are cargo's, and not the program's.
    fn own(&self) -> impl Iterator<Item = &OsString> {
        self.arguments.iter().take_while(|argument| *argument != "--")
    }

    pub fn has(&self, flag: &str) -> bool {
        self.own().any(|argument| argument == flag)
    }

    /// Each value of the option that has these spellings.
    pub fn values(&self, names: &[&str]) -> Vec<OsString> {
        let (mut values, mut arguments) = (Vec::new(), self.own());
        while let Some(argument) = arguments.next() {
            let joined = |name: &&str| {
                let rest = argument.to_str()?.strip_prefix(name)?;
                rest.strip_prefix('=').or((!name.starts_with("--")).then_some(rest))
            };
            if names.iter().any(|name| argument == name) {
                values.extend(arguments.next().cloned());
            } else {
                values.extend(names.iter().find_map(joined).map(OsString::from));
            }
        }
        values
    }

    pub fn target(&self) -> String {
        let named = self.values(&["--target"]).pop().filter(|target| target != "host-tuple");
        named.map_or(env!("TARGET").into(), |target| target.to_string_lossy().into())
    }

    fn command(&self) -> Command {
        let mut command = Command::new("cargo");
        command.args(self.toolchain);
        command
    }

    /// A command with the user's configuration, and with their values of `options`.
    fn question(&self, name: &str, options: &[&[&str]]) -> Command {
        let mut command = self.command();
        // Otherwise it lists each package that it adds to a lock file which does not last.
        command.args([name, "--quiet"]).args((self.has("--offline") || self.has("--frozen")).then_some("--offline"));
        for names in [&["--config"][..], &["-Z"]].iter().chain(options) {
            for value in self.values(names) {
                command.arg(names[0]).arg(value);
            }
        }
        command
    }

    fn answer(&self, command: &mut Command) -> Result<Value> {
        let (mut output, mut text) = (tempfile::tempfile()?, String::new());
        let status = self.signals.run(command.stdin(Stdio::null()).stdout(output.try_clone()?))?;
        ensure!(status.success(), "cargo could not read the project");
        output.rewind()?;
        output.read_to_string(&mut text)?;
        serde_json::from_str(&text).context("reading cargo's answer")
    }

    /// The folder of the project's workspace.
    pub fn workspace(&self) -> Result<PathBuf> {
        let found = self.answer(self.question("locate-project", &[&["--manifest-path"]]).arg("--workspace"))?;
        let folder = found["root"].as_str().and_then(|manifest| Path::new(manifest).parent());
        Ok(folder.context("cargo named no workspace")?.into())
    }

    /// The project's packages: as they are, or with these `--config` values, which must be free to change the lock.
    pub fn metadata(&self, patch: Option<&[String]>) -> Result<Value> {
        let mut command = self.question("metadata", &[&["--manifest-path"], &["--features", "-F"]]);
        command.args(["--all-features", "--no-default-features"].into_iter().filter(|flag| self.has(flag)));
        match patch {
            Some(configs) => command.args(configs.iter().flat_map(|config| ["--config", config])),
            None => command.args((self.has("--locked") || self.has("--frozen")).then_some("--locked")),
        };
        self.answer(command.args(["--format-version=1", "--filter-platform", &self.target()]))
    }

    /// The packages of another manifest, found through the project's registries and patches.
    pub fn metadata_of(&self, manifest: &Path) -> Result<Value> {
        let mut command = self.question("metadata", &[]);
        command.arg("--manifest-path").arg(manifest);
        self.answer(command.args(["--format-version=1", "--filter-platform", &self.target()]))
    }

    /// Runs the user's command, with these `--config` values.
    pub fn run(&self, configs: &[String]) -> Result<i32> {
        // Cargo does not pass its own options on to a program such as cargo-clippy, so those follow its name.
        let is_option = |argument: &OsString| argument.as_encoded_bytes().starts_with(b"-");
        let position = match self.arguments.iter().position(|argument| !is_option(argument)) {
            Some(name) if self.arguments[name] == "nextest" => self.arguments.len().min(name + 2),
            Some(name) if is_external(&self.arguments[name]) => name + 1,
            _ => 0,
        };
        let ((before, after), mut command) = (self.arguments.split_at(position), self.command());
        command.args(before).args(configs.iter().flat_map(|config| ["--config", config])).args(after);
        Ok(exit_code(self.signals.run(&mut command)?))
    }
}

fn is_external(subcommand: &OsString) -> bool {
    let program = format!("cargo-{}{}", subcommand.display(), env::consts::EXE_SUFFIX);
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|folder| folder.join(&program).is_file())
}
