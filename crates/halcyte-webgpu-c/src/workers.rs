//! The threads that create pipelines asynchronously. There are none while there is nothing to create.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use crate::lock;

#[derive(Default)]
pub struct Workers(Arc<Mutex<Pool>>);

#[derive(Default)]
struct Pool {
    jobs: VecDeque<Box<dyn FnOnce() + Send>>,
    working: usize,
    threads: Vec<JoinHandle<()>>,
}

/// Shader compilers recurse, and are used to a main thread's stack.
const STACK_SIZE: usize = 8 << 20;

thread_local! {
    static IS_WORKER: Cell<bool> = const { Cell::new(false) };
}

impl Workers {
    /// Runs `job`, which does not panic, on another thread: or on this one, if none can be started.
    pub fn run(&self, job: impl FnOnce() + Send + 'static) {
        let mut pool = lock(&self.0);
        pool.jobs.push_back(Box::new(job));
        if pool.working >= thread::available_parallelism().map_or(1, usize::from) {
            return;
        }
        pool.working += 1;
        pool.threads.retain(|thread| !thread.is_finished());
        let shared = self.0.clone();
        match thread::Builder::new().name("halcyte pipelines".into()).stack_size(STACK_SIZE).spawn(move || {
            IS_WORKER.set(true);
            work(&shared);
        }) {
            Ok(thread) => pool.threads.push(thread),
            Err(_) => {
                drop(pool);
                work(&self.0);
            }
        }
    }

    /// Waits for the jobs so far, so that no thread is in the driver when the program exits or unloads the library.
    ///
    /// A worker gets here if a callback releases a last reference. It waits for none, since two could wait for each other,
    /// and leaves them all to a later release.
    pub fn finish(&self) {
        while !IS_WORKER.get() {
            // A callback may start more jobs meanwhile.
            let Some(worker) = lock(&self.0).threads.pop() else { break };
            _ = worker.join();
        }
    }
}

fn work(pool: &Mutex<Pool>) {
    loop {
        let mut pool = lock(pool);
        let Some(job) = pool.jobs.pop_front() else { return pool.working -= 1 };
        drop(pool);
        job();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::channel;

    use super::*;

    #[test]
    fn a_worker_that_finishes_the_pool_is_left_for_another_thread_to_join() {
        let (workers, (sender, finished)) = (Arc::new(Workers::default()), channel());
        let inner = workers.clone();
        workers.run(move || {
            inner.finish();
            sender.send(()).unwrap();
        });
        finished.recv().unwrap();
        assert_eq!(lock(&workers.0).threads.len(), 1);
        workers.finish();
        assert_eq!(Arc::strong_count(&workers), 1);
    }
}
