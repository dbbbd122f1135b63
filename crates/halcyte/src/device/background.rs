//! A thread for work that no frame should wait for. It starts with the first job.

use std::sync::OnceLock;
use std::sync::mpsc::{Sender, channel};
use std::thread::{self, JoinHandle};

/// It holds no handle to the device, so the device always closes on one of the user's threads.
type Job = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub(crate) struct Background(OnceLock<Option<(Sender<Job>, JoinHandle<()>)>>);

impl Background {
    /// Runs a job after the earlier ones. If no thread can be started, it is dropped.
    pub fn run(&self, job: impl FnOnce() + Send + 'static) {
        let start = || {
            let (sender, jobs) = channel::<Job>();
            let thread = thread::Builder::new().name("halcyte-compile".into());
            let thread = thread.spawn(move || jobs.into_iter().for_each(|job| job()));
            thread.map(|thread| (sender, thread)).inspect_err(|error| log::warn!("starting a thread: {error}")).ok()
        };
        if let Some((sender, _)) = self.0.get_or_init(start) {
            // It fails only if an earlier job has panicked, which has been reported.
            let _ = sender.send(Box::new(job));
        }
    }

    /// Waits for the jobs, and ends the thread.
    pub fn finish(&mut self) {
        if let Some((sender, thread)) = self.0.take().flatten() {
            drop(sender);
            let _ = thread.join();
        }
    }
}
