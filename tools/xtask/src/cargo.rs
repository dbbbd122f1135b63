//! Running cargo and other programs in the user's sight.

use std::{
    env,
    error::Error,
    fmt,
    path::{Path, PathBuf},
    process::{Command, ExitCode, ExitStatus},
};

use crate::Result;

/// The top of the repository.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("xtask is in tools/xtask")
}

/// Where cargo builds. All the workspaces share one folder, so that what they have in common is built once.
pub fn target_dir() -> PathBuf {
    env::var_os("CARGO_TARGET_DIR").map_or_else(|| root().join("target"), PathBuf::from)
}

/// `cargo SUBCOMMAND` on the workspace in `dir`. The current folder stays, so the user's relative paths hold.
pub fn cargo(subcommand: &str, dir: &Path) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.arg(subcommand).arg("--manifest-path").arg(dir.join("Cargo.toml"));
    command.env("CARGO_TARGET_DIR", target_dir());
    without_package_variables(&mut command);
    command
}

/// `cargo run` describes xtask in these. Build scripts that watch them would run again after a plain `cargo build`.
pub fn without_package_variables(command: &mut Command) -> &mut Command {
    for (name, _) in env::vars_os() {
        if name.to_str().is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")) {
            command.env_remove(name);
        }
    }
    command
}

/// A program ended with an error, and has said why itself.
#[derive(Debug)]
struct Failed(ExitStatus);

impl fmt::Display for Failed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the program ended with {}", self.0)
    }
}

impl Error for Failed {}

/// Runs `command` with this process's terminal.
pub fn execute(command: &mut Command) -> Result {
    match command.status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(Failed(status).into()),
        Err(error) => Err(format!("cannot start {}: {error}", command.get_program().display()).into()),
    }
}

/// Passes on a program's own exit status with no second message, and prints any other error.
pub fn report(error: Box<dyn Error>) -> ExitCode {
    let code = error.downcast_ref().and_then(|Failed(status)| u8::try_from(status.code()?).ok());
    code.map_or_else(
        || {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        ExitCode::from,
    )
}
