//! Runs the `halcyte` binary as a user would.

mod arrays;
mod commands;
mod conformance;
mod images;
mod languages;
#[cfg(target_os = "linux")]
mod large;
mod timing;
mod wgpu;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

const SAXPY: &str = r#"import halcyte;
struct Args { Span<float> x; SpanMut<float> y; float a; }
[shader("compute"), numthreads(64, 1, 1)]
void main(uint3 id: SV_DispatchThreadID, uniform Args args) { args.y[id.x] += args.a * args.x[id.x]; }
"#;

/// A folder to run commands in.
struct Folder(tempfile::TempDir);

impl Folder {
    /// A folder in which `shader.slang` holds `source`.
    fn new(source: &str) -> Self {
        let folder = Self(tempfile::Builder::new().prefix("halcyte é ").tempdir().unwrap());
        folder.write("shader.slang", source);
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The command for `arguments`, which are split at spaces.
    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_halcyte"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command
    }

    #[track_caller]
    fn succeeds(&self, arguments: &str) -> Output {
        succeeds(&mut self.command(arguments))
    }

    #[track_caller]
    fn fails(&self, arguments: &str, status: i32, parts: &[&str]) {
        fails(&mut self.command(arguments), status, parts);
    }

    /// The shape and values of an `.npy` file.
    fn array<T: npyz::Deserialize>(&self, name: &str) -> (Vec<u64>, Vec<T>) {
        let bytes = self.read(name);
        let file = npyz::NpyFile::new(&bytes[..]).unwrap();
        (file.shape().to_vec(), file.into_vec().unwrap())
    }

    /// Writes an `.npy` file from the parts of its header, as Python spells them.
    fn write_array(&self, name: &str, descr: &str, fortran: bool, shape: &str, data: impl IntoIterator<Item = u8>) {
        let order = if fortran { "True" } else { "False" };
        let header = format!("{{'descr': {descr}, 'fortran_order': {order}, 'shape': ({shape}), }}\n");
        let start = [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes()].concat();
        self.write(name, start.into_iter().chain(data).collect::<Vec<_>>());
    }
}

#[track_caller]
fn succeeds(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output
}

#[track_caller]
fn fails(command: &mut Command, status: i32, parts: &[&str]) {
    let output = command.output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(status), "{message}");
    assert_eq!(message.lines().filter(|line| line.starts_with("error: ")).count(), 1, "{message}");
    for part in parts {
        assert!(message.contains(part), "expected {part:?} in: {message}");
    }
}
