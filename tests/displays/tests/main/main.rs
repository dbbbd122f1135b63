//! Real windows, on servers of the tests' own.
#![cfg(target_os = "linux")]

mod wayland;
mod x11;

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

const PROGRAM: &str = env!("CARGO_BIN_EXE_window");
/// How long anything may take before it counts as hung.
const LIMIT: Duration = Duration::from_secs(60);

/// A process that ends with the test.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

/// The crate's program.
struct Window {
    process: Running,
    answers: Receiver<String>,
}

impl Window {
    fn open(command: &mut Command) -> Self {
        let mut process = Running(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
        let (lines, (sender, answers)) = (BufReader::new(process.0.stdout.take().unwrap()).lines(), mpsc::channel());
        thread::spawn(move || lines.map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Self { process, answers }
    }

    #[track_caller]
    fn tell(&mut self, line: &str) {
        writeln!(self.process.0.stdin.as_mut().unwrap(), "{line}").unwrap();
        assert_eq!(self.answers.recv_timeout(LIMIT).as_deref(), Ok("done"), "after `{line}`");
    }

    /// Fails if the program does, as it does on any validation message.
    #[track_caller]
    fn close(mut self) {
        self.process.0.stdin = None;
        eventually("the program ends", || self.process.0.try_wait().unwrap().is_some());
        assert!(self.process.0.wait().unwrap().success());
    }
}

#[track_caller]
fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < LIMIT, "it never came about that {what}");
        thread::sleep(Duration::from_millis(50));
    }
}

/// Linear light of 0.2 or more, on the sRGB curve.
fn srgb(linear: f64) -> f64 {
    1.055 * linear.powf(1.0 / 2.4) - 0.055
}
