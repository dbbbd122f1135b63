//! Keeping the system's scheduler out of the figures.

use std::{
    sync::{
        LazyLock,
        atomic::{AtomicBool, Ordering},
    },
    thread,
};

use crate::Result;

/// The threads that the `threads` workload records on, and the most that `transfer` copies on.
pub const THREADS: usize = 8;

static POOL: LazyLock<rayon::ThreadPool> =
    LazyLock::new(|| rayon::ThreadPoolBuilder::new().num_threads(THREADS - 1).build().expect("threads start"));

/// Runs `work` on all `items` at once: the first here, the others on threads that stay alive between frames.
pub fn in_parallel<T: Send>(items: impl IntoIterator<Item = T>, work: impl Fn(T) -> Result + Sync) -> Result {
    let mut results = [const { Ok(()) }; THREADS];
    let mut jobs = items.into_iter().zip(&mut results);
    POOL.in_place_scope(|scope| {
        let (first, work) = (jobs.next(), &work);
        jobs.for_each(|(item, result)| scope.spawn(move |_| *result = work(item)));
        if let Some((item, result)) = first {
            *result = work(item);
        }
    });
    results.into_iter().collect()
}

/// How many of `words` each thread copies. There are as many threads as Halcyte has for a large transfer.
pub fn copy_share(words: usize) -> usize {
    static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
    words.div_ceil(CORES.min(THREADS))
}

/// Copies between slices of one length: on those threads, unless they are small.
#[inline]
pub fn copy_in_parallel(to: &mut [u32], from: &[u32]) {
    if size_of_val(from) < 4 << 20 {
        return to.copy_from_slice(from);
    }
    let share = copy_share(from.len());
    let copied = in_parallel(to.chunks_mut(share).zip(from.chunks(share)), |(to, from)| {
        to.copy_from_slice(from);
        Ok(())
    });
    copied.expect("a copy cannot fail");
}

/// Runs `frames` with the pool's threads polling for work, as a game's job system does, if there are cores for that.
pub(crate) fn with_pool_awake<T>(frames: impl FnOnce() -> T) -> T {
    static AWAKE: AtomicBool = AtomicBool::new(false);
    AWAKE.store(thread::available_parallelism().is_ok_and(|cores| cores.get() >= THREADS), Ordering::Relaxed);
    POOL.spawn_broadcast(|_| {
        while AWAKE.load(Ordering::Relaxed) {
            rayon::yield_now();
        }
    });
    let result = frames();
    AWAKE.store(false, Ordering::Relaxed);
    result
}

/// Runs `frames` on the last core that this thread may use. Cores differ in speed, so every contender gets the same.
#[cfg(target_os = "linux")]
pub(crate) fn on_one_core<T>(frames: impl FnOnce() -> T) -> T {
    let size = size_of::<libc::cpu_set_t>();
    // SAFETY: a `cpu_set_t` is plain bits, each pointer is to one, and each core's number is below its capacity.
    unsafe {
        let (mut allowed, mut one) = std::mem::zeroed();
        libc::sched_getaffinity(0, size, &mut allowed);
        if let Some(core) = (0..size * 8).rfind(|core| libc::CPU_ISSET(*core, &allowed)) {
            libc::CPU_SET(core, &mut one);
            libc::sched_setaffinity(0, size, &one);
        }
        let result = frames();
        libc::sched_setaffinity(0, size, &allowed);
        result
    }
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn on_one_core<T>(frames: impl FnOnce() -> T) -> T {
    frames()
}
