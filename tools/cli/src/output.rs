//! Standard output.

use std::io::{self, Write};

use anyhow::{Context, Result};

/// Writes to standard output. A reader that has stopped, as `head` does, is no error.
pub fn print(text: &str) -> Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}
