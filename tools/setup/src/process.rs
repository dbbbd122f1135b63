//! Running a program quietly.

use std::process::{Command, Stdio};

use crate::{Error, Result};

/// Lines of a failed program's output that go into the error.
const LINES_KEPT: usize = 12;

/// Runs `command` and returns its standard output. It prints nothing; if it fails, the error holds its last lines.
pub fn run(command: &mut Command) -> Result<String> {
    let output = match command.stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() => return Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        Ok(output) => {
            let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
            let lines: Vec<_> = text.lines().collect();
            format!("{}\n{}", lines[lines.len().saturating_sub(LINES_KEPT)..].join("\n"), output.status)
        }
        Err(error) => format!("it could not start: {error}"),
    };
    Err(Error::Program { program: command.get_program().to_string_lossy().into_owned(), output })
}
