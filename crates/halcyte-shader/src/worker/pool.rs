//! The workers of this process, which all compilers share.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use super::client::{Launch, Limits, Stopped, Worker};
use crate::{CompilerFailure, Result};

/// A worker takes half a second and 200 MiB to start, so more of them would cost more than they save.
const MAX_WORKERS: usize = 4;
/// An allocator keeps much of what a large compile freed, so a worker that has grown past this is not kept.
const MAX_IDLE_MEMORY: u64 = 1 << 30;

struct Pool {
    /// The process that started the workers.
    owner: u32,
    idle: Vec<Worker>,
    busy: usize,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { owner: 0, idle: Vec::new(), busy: 0 });
static RETURNED: Condvar = Condvar::new();

fn pool() -> MutexGuard<'static, Pool> {
    let mut pool = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    if pool.owner != std::process::id() {
        // After a `fork`, they are the parent's to use and to end.
        std::mem::forget(std::mem::replace(&mut *pool, Pool { owner: std::process::id(), idle: Vec::new(), busy: 0 }));
    }
    pool
}

fn capacity() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from).min(MAX_WORKERS)
}

/// The right to keep one worker busy.
struct Permit;

impl Drop for Permit {
    fn drop(&mut self) {
        pool().busy -= 1;
        RETURNED.notify_one();
    }
}

/// Runs a request in an idle worker, a new one, or the next that comes back.
pub(super) fn run(
    launch: &Launch,
    library: &str,
    request: &[u8],
    limits: Limits,
    read: &mut dyn FnMut(&str) -> Option<String>,
) -> Result<Result<Vec<u8>>, Stopped> {
    let capacity = capacity();
    let (_permit, mut used) = {
        let mut pool =
            RETURNED.wait_while(pool(), |pool| pool.busy >= capacity).unwrap_or_else(PoisonError::into_inner);
        pool.busy += 1;
        (Permit, pool.idle.iter().rposition(|worker| worker.launch == *launch).map(|index| pool.idle.remove(index)))
    };
    loop {
        let is_new = used.is_none();
        let mut worker = match used.take().map_or_else(|| Worker::start(launch), Ok) {
            Ok(worker) => worker,
            Err(error) => return Ok(Err(error)),
        };
        match worker.run(library, request, limits, read) {
            // It may have been killed while idle, or damaged by an earlier shader. Only a new one's crash is this
            // one's.
            Err(Stopped { failure: CompilerFailure::Crash(_), .. }) if !is_new => {}
            Ok(result) if worker.memory <= MAX_IDLE_MEMORY => {
                let mut pool = pool();
                pool.idle.push(worker);
                if pool.idle.len() > capacity {
                    pool.idle.remove(0);
                }
                return Ok(result);
            }
            outcome => return outcome,
        }
    }
}
