//! Outliving Ctrl-C, so that the lock file can be put back once cargo has stopped.

use std::process::{Child, Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use signal_hook::consts::signal;

#[cfg(unix)]
const ENDING: &[i32] = &[signal::SIGINT, signal::SIGTERM, signal::SIGHUP, signal::SIGQUIT];
#[cfg(not(unix))]
const ENDING: &[i32] = &[signal::SIGINT, signal::SIGTERM];

/// Signals that would have ended this process.
#[derive(Default)]
pub struct Signals {
    last: Arc<AtomicUsize>,
    /// One that the child has not been sent yet.
    fresh: Arc<AtomicUsize>,
}

impl Signals {
    pub fn catch() -> Result<Self> {
        let signals = Self::default();
        for &signal in ENDING {
            for flag in [&signals.last, &signals.fresh] {
                signal_hook::flag::register_usize(signal, flag.clone(), signal as usize)?;
            }
        }
        Ok(signals)
    }

    /// What a shell would report, had the last signal ended this process.
    pub fn exit_code(&self) -> Option<i32> {
        Some(self.last.load(Relaxed)).filter(|signal| *signal != 0).map(|signal| 128 + signal as i32)
    }

    /// Runs cargo to its end, and passes signals on to it.
    pub fn run(&self, command: &mut Command) -> Result<ExitStatus> {
        ensure!(self.exit_code().is_none(), "interrupted");
        log::debug!("{command:?}");
        let mut child = command.spawn().context("starting cargo")?;
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok(status);
            }
            match self.fresh.swap(0, Relaxed) {
                0 => std::thread::sleep(Duration::from_millis(20)),
                signal => forward(&child, signal as i32),
            }
        }
    }
}

#[cfg(unix)]
fn forward(child: &Child, signal: i32) {
    use rustix::process::{Pid, Signal, getpgrp, kill_process};
    // The terminal sends these to its whole foreground group, and some programs take a second one as "quit now".
    let in_front = |terminal| rustix::termios::tcgetpgrp(terminal).is_ok_and(|group| group == getpgrp());
    if [signal::SIGINT, signal::SIGQUIT].contains(&signal) && std::fs::File::open("/dev/tty").is_ok_and(in_front) {
        return;
    }
    if let Some(signal) = Signal::from_named_raw(signal) {
        kill_process(Pid::from_child(child), signal).ok();
    }
}

/// The console has sent it to the child too.
#[cfg(not(unix))]
fn forward(_: &Child, _: i32) {}

/// A child's status as this process's: its code, or 128 and the signal that ended it.
pub fn exit_code(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal;
    }
    status.code().unwrap_or(1)
}
