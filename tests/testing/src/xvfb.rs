//! A virtual X display, for tests that open a window.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

/// An X server of the test's own, which ends when this is dropped.
pub struct Xvfb {
    server: Child,
    name: String,
    /// Holds the screen, as a file.
    folder: tempfile::TempDir,
}

impl Xvfb {
    /// Starts one with a screen such as `128x128x24`. The test's name must hold `given_xvfb`.
    #[track_caller]
    pub fn start(screen: &str) -> Self {
        let (mut command, folder) = (Command::new("Xvfb"), tempfile::tempdir().unwrap());
        command.args(["-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", screen, "-fbdir"]);
        let server = command.arg(folder.path()).stdout(Stdio::piped()).spawn();
        crate::given("xvfb", server.is_ok());
        let mut display = Self { server: server.unwrap(), name: String::new(), folder };
        let number = BufReader::new(display.server.stdout.take().unwrap()).lines().next();
        display.name = format!(":{}", number.expect("Xvfb starts").unwrap());
        display
    }

    /// The value for `DISPLAY`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The rows of the screen. With no window manager, a window opens at its top left.
    pub fn pixels(&self) -> Vec<Vec<u32>> {
        let xwd = std::fs::read(self.folder.path().join("Xvfb_screen0")).unwrap();
        let field = |index: usize| u32::from_be_bytes(xwd.as_chunks().0[index]) as usize;
        let (start, width, pitch) = (field(0) + 12 * field(19), field(4), field(12));
        let row = |row: &[u8]| row.as_chunks().0[..width].iter().map(|pixel| u32::from_le_bytes(*pixel)).collect();
        xwd[start..].chunks_exact(pitch).map(row).collect()
    }
}

impl Drop for Xvfb {
    fn drop(&mut self) {
        _ = self.server.kill();
        _ = self.server.wait();
    }
}
