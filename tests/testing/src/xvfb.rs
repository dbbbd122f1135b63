//! A virtual X display, for tests that open a window.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

/// An X server of the test's own, which ends when this is dropped.
pub struct Xvfb {
    server: Child,
    name: String,
}

impl Xvfb {
    /// Starts one with a screen such as `128x128x24`. The test's name must hold `given_xvfb`.
    #[track_caller]
    pub fn start(screen: &str) -> Self {
        let mut command = Command::new("Xvfb");
        command.args(["-displayfd", "1", "-nolisten", "tcp", "-screen", "0", screen]);
        let server = command.stdout(Stdio::piped()).spawn();
        crate::given("xvfb", server.is_ok());
        let mut display = Self { server: server.unwrap(), name: String::new() };
        let number = BufReader::new(display.server.stdout.take().unwrap()).lines().next();
        display.name = format!(":{}", number.expect("Xvfb starts").unwrap());
        display
    }

    /// The value for `DISPLAY`.
    pub fn name(&self) -> &str {
        &self.name
    }
}

impl Drop for Xvfb {
    fn drop(&mut self) {
        _ = self.server.kill();
        _ = self.server.wait();
    }
}
