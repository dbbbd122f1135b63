//! A progress line on standard error: it ticks on a terminal, and is written once to a log.

use std::{
    io::{self, IsTerminal, Write},
    sync::mpsc::{self, RecvTimeoutError},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

/// Unlike `eprint!`, this does not panic if standard error is a closed pipe.
fn show(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

pub(crate) struct Progress {
    started: Instant,
    ticker: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

impl Progress {
    pub(crate) fn start(message: String) -> Self {
        let started = Instant::now();
        show(&format!("{message}\n"));
        let ticker = io::stderr().is_terminal().then(|| {
            let (stop, stopped) = mpsc::channel();
            let thread = thread::spawn(move || {
                for spoke in ['|', '/', '-', '\\'].iter().cycle() {
                    show(&format!("\r  {spoke} {} s", started.elapsed().as_secs()));
                    if stopped.recv_timeout(Duration::from_millis(120)) != Err(RecvTimeoutError::Timeout) {
                        break;
                    }
                }
                show(&format!("\r{:12}\r", ""));
            });
            (stop, thread)
        });
        Self { started, ticker }
    }

    pub(crate) fn finish(self) {
        let seconds = self.started.elapsed().as_secs();
        drop(self);
        show(&format!("  done in {seconds} s\n"));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.ticker.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}
