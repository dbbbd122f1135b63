//! Blocking without the GIL.
//!
//! No Python code runs under any of this crate's locks, so a finalizer or a signal handler cannot come back to one.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use halcyte::{Device, Point};
use pyo3::Python;
use pyo3::sync::MutexExt;

use crate::error::{Result, failure};

/// How long Ctrl-C may go unnoticed.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(20);

/// Takes a lock whose holder may want the GIL.
pub fn lock<'a, T>(py: Python<'_>, mutex: &'a Mutex<T>) -> MutexGuard<'a, T> {
    mutex.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner)
}

/// Takes a lock whose holder never wants the GIL.
pub fn lock_briefly<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Waits for a submit, and says whether it finished in time.
pub fn for_point(py: Python<'_>, device: &Device, point: Point, timeout: Option<Duration>) -> Result<bool> {
    let start = Instant::now();
    loop {
        let left = timeout.map_or(Duration::MAX, |timeout| timeout.saturating_sub(start.elapsed()));
        let reached = py.detach(|| device.wait_timeout(point, left.min(SIGNAL_INTERVAL)))?;
        if reached || left <= SIGNAL_INTERVAL {
            return Ok(reached);
        }
        py.check_signals()?;
    }
}

/// Runs long work, such as a compile, on a thread. Ctrl-C leaves it to finish by itself.
pub fn for_work<T: Send + 'static>(py: Python<'_>, work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let (sender, mut receiver) = mpsc::channel();
    // A driver's compiler expects as much stack as a main thread has.
    let thread = std::thread::Builder::new().name("halcyte".into()).stack_size(8 << 20);
    thread.spawn(move || drop(sender.send(work()))).map_err(|error| failure(format!("no thread starts: {error}")))?;
    loop {
        let receiver = &mut receiver;
        match py.detach(move || receiver.recv_timeout(SIGNAL_INTERVAL)) {
            Ok(result) => return result,
            Err(RecvTimeoutError::Timeout) => py.check_signals()?,
            Err(RecvTimeoutError::Disconnected) => return Err(failure("a thread of Halcyte ended with no result")),
        }
    }
}

/// Runs a destructor's wait, on a thread that may or may not have the GIL, or after the interpreter has ended.
pub fn in_destructor(wait: impl Fn() + Sync) {
    if Python::try_attach(|py| py.detach(&wait)).is_none() {
        wait();
    }
}
