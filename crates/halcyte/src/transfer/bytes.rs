//! The host's reads and writes of buffers, of any size.
//!
//! Data moves in pieces, so staging memory is bounded. One thread's `memcpy` is slower than the bus, so a large
//! transfer is shared among threads.

use std::mem::MaybeUninit;
use std::sync::atomic::Ordering;

use super::PIECE;
use crate::sync::Mutex;
use crate::{Queue, Readback, Result, UntypedSpan, lock};

const MOST_THREADS: usize = 8;

/// Writes in queue order.
pub(super) fn write(span: UntypedSpan<'_>, data: &[u8]) -> Result<()> {
    let resource = &span.buffer.inner.resource;
    if resource.is_ordered() {
        submit_writes(resource.queue(), span, data)
    } else {
        upload(resource.queue(), span, data)
    }
}

/// Writes through a queue, whichever the buffer belongs to. Small writes wait to go with its next submit.
pub(super) fn upload(queue: Queue, span: UntypedSpan<'_>, data: &[u8]) -> Result<()> {
    let resource = &span.buffer.inner.resource;
    if data.len() >= 4 * PIECE && queue == resource.queue() {
        return submit_writes(queue, span, data);
    }
    resource.uploaded.store(true, Ordering::Relaxed);
    let device = resource.device();
    for (index, data) in data.chunks(PIECE).enumerate() {
        let piece = span.part((index * PIECE) as u64, data.len() as u64);
        device.write_pending(queue, piece.size, |encoder| encoder.write_bytes(piece, data))?;
    }
    Ok(())
}

fn submit_writes(queue: Queue, span: UntypedSpan<'_>, data: &[u8]) -> Result<()> {
    let device = span.buffer.inner.resource.device();
    share(data.chunks(PIECE).enumerate(), |next| {
        std::iter::from_fn(next).try_for_each(|(index, data)| {
            let piece = span.part((index * PIECE) as u64, data.len() as u64);
            device.write_now(queue, data.len(), |encoder| encoder.write_bytes(piece, data))
        })
    })
}

/// Reads in queue order, and fills all of `out`.
pub(super) fn read(span: UntypedSpan<'_>, out: &mut [MaybeUninit<u8>]) -> Result<()> {
    let resource = &span.buffer.inner.resource;
    share(out.chunks_mut(PIECE).enumerate(), |next| {
        let mut under_way: Option<(Readback<u8>, &mut [MaybeUninit<u8>])> = None;
        loop {
            let started = next().map(|(index, out)| -> Result<_> {
                let mut encoder = resource.device().encoder_on(resource.queue())?;
                let readback = encoder.read_bytes(span.part((index * PIECE) as u64, out.len() as u64))?;
                encoder.submit()?;
                Ok((readback, out))
            });
            match std::mem::replace(&mut under_way, started.transpose()?) {
                Some((readback, out)) => readback.wait_for_bytes(out)?,
                None if under_way.is_none() => return Ok(()),
                None => {}
            }
        }
    })
}

/// Runs `work` on this thread and, if there are many pieces, on some more. Each takes pieces until none is left.
fn share<P>(
    pieces: impl ExactSizeIterator<Item = P> + Send,
    work: impl Fn(&dyn Fn() -> Option<P>) -> Result<()> + Sync,
) -> Result<()> {
    let wanted = (pieces.len() / 2).min(MOST_THREADS);
    let pieces = Mutex::new(pieces);
    let run = || work(&|| lock(&pieces).next());
    if wanted < 2 {
        return run();
    }
    let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(wanted));
    std::thread::scope(|scope| {
        // A thread that cannot be started leaves its share to the others.
        let others: Vec<_> =
            (1..threads).filter_map(|_| std::thread::Builder::new().spawn_scoped(scope, run).ok()).collect();
        let joined = |other: std::thread::ScopedJoinHandle<'_, _>| {
            other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        others.into_iter().map(joined).fold(run(), Result::and)
    })
}
