//! The threads that create pipelines asynchronously. There are none while there is nothing to create.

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
        match thread::Builder::new()
            .name("halcyte pipelines".into())
            .stack_size(STACK_SIZE)
            .spawn(move || work(&shared))
        {
            Ok(thread) => pool.threads.push(thread),
            Err(_) => {
                drop(pool);
                work(&self.0);
            }
        }
    }

    /// Waits for the jobs so far, so that no thread is in the driver when the program exits or unloads the library.
    pub fn finish(&self) {
        let threads = std::mem::take(&mut lock(&self.0).threads);
        for other in threads.into_iter().filter(|other| other.thread().id() != thread::current().id()) {
            _ = other.join();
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
