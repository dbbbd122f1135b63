//! A queue and its timeline. A submit is one command buffer, which ends by signalling a shared event.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use halcyte_hal::*;
use objc2::rc::autoreleasepool;
use objc2::runtime::ProtocolObject;
use objc2_foundation::NSString;
use objc2_metal::*;

use crate::CommandList;
use crate::device::{Id, Shared, lock};
use crate::encode::{Encoding, QueueResources};
use crate::fences::Fences;
use crate::memory::Allocator;
use crate::replay::replay;

/// Asking for a command buffer blocks while this many are unfinished. Metal's default is 64.
const MAX_IN_FLIGHT: usize = 2048;

/// How often a wait looks for a failed command buffer, which may never signal.
const FAILURE_CHECK: Duration = Duration::from_millis(100);

pub struct Timeline {
    pub raw: Id<dyn MTLCommandQueue>,
    pub event: Id<dyn MTLSharedEvent>,
    /// Held for a whole submit. Nothing that waits or polls takes it.
    submitter: Mutex<Submitter>,
    progress: Mutex<Progress>,
}

struct Submitter {
    submitted: u64,
    fences: Fences,
    resources: QueueResources,
}

#[derive(Default)]
struct Progress {
    reached: u64,
    /// The command buffers of the values after `reached`. Only their status tells of a fault.
    running: VecDeque<Id<dyn MTLCommandBuffer>>,
}

/// A surface submits work that the caller does not know of, and so has not waited for.
impl Drop for Timeline {
    fn drop(&mut self) {
        self.finish();
    }
}

impl Timeline {
    pub fn new(device: &Id<dyn MTLDevice>, allocator: &Allocator, label: &str) -> Result<Self> {
        let raw = device.newCommandQueueWithMaxCommandBufferCount(MAX_IN_FLIGHT).ok_or(Error::OutOfMemory)?;
        raw.setLabel(Some(&NSString::from_str(label)));
        allocator.serve(&raw);
        let resources = QueueResources::new(device).ok_or(Error::OutOfMemory)?;
        Ok(Self {
            raw,
            event: device.newSharedEvent().ok_or(Error::OutOfMemory)?,
            submitter: Mutex::new(Submitter { submitted: 0, fences: Fences::default(), resources }),
            progress: Mutex::default(),
        })
    }

    /// Encodes and commits a batch, and then shows `drawable`.
    ///
    /// # Safety
    ///
    /// The lists keep the interface's contract.
    pub unsafe fn submit<'a>(
        &self,
        device: &Shared,
        lists: impl IntoIterator<Item = &'a CommandList>,
        waits: &[(Queue, u64)],
        drawable: Option<&ProtocolObject<dyn MTLDrawable>>,
    ) -> Result<u64> {
        // This also lets go of finished command buffers, for a caller that never asks how far the queue is.
        self.reached(device)?;

        let mut submitter = lock(&self.submitter);
        let commands = self.raw.commandBuffer().ok_or(Error::OutOfMemory)?;
        for &(queue, value) in waits {
            commands.encodeWaitForEvent_value(ProtocolObject::from_ref(&*device.timeline(queue).event), value);
        }
        // A command buffer that fails to encode is never committed, so its fences must not count.
        let mut fences = submitter.fences.clone();
        // SAFETY: passed on to the caller.
        replay(lists, &mut fences, &mut unsafe { Encoding::new(device, &commands, &mut submitter.resources) })?;
        submitter.fences = fences;
        submitter.submitted += 1;

        commands.encodeSignalEvent_value(ProtocolObject::from_ref(&*self.event), submitter.submitted);
        if let Some(drawable) = drawable {
            commands.presentDrawable(drawable);
        }
        device.allocator.commit();
        commands.commit();
        lock(&self.progress).running.push_back(commands);
        Ok(submitter.submitted)
    }

    pub fn reached(&self, device: &Shared) -> Result<u64> {
        let mut progress = lock(&self.progress);
        while let Some(oldest) = progress.running.front() {
            match oldest.status() {
                MTLCommandBufferStatus::Completed => {
                    progress.running.pop_front();
                    progress.reached += 1;
                }
                MTLCommandBufferStatus::Error => {
                    let why = oldest.error().map(|error| error.localizedDescription().to_string());
                    device.lose(why.unwrap_or_else(|| "Metal gave no reason".into()));
                    break;
                }
                _ => break,
            }
        }
        let reached = progress.reached;
        drop(progress);
        device.check().map(|()| reached)
    }

    /// Waits until every command buffer has ended, well or not.
    pub fn finish(&self) {
        let running = lock(&self.progress).running.clone();
        autoreleasepool(|_| running.iter().for_each(|commands| commands.waitUntilCompleted()));
    }

    pub fn wait(&self, device: &Shared, value: u64, timeout: Option<Duration>) -> Result<bool> {
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        while self.reached(device)? < value {
            let left = deadline.map_or(FAILURE_CHECK, |deadline| deadline.saturating_duration_since(Instant::now()));
            let milliseconds = left.min(FAILURE_CHECK).as_micros().div_ceil(1000) as u64;
            if self.event.waitUntilSignaledValue_timeoutMS(value, milliseconds) {
                // The signal comes a moment before the status, which says whether the work succeeded.
                let progress = lock(&self.progress);
                let oldest = progress.running.front().filter(|_| progress.reached < value).cloned();
                drop(progress);
                if let Some(oldest) = oldest {
                    device.check()?;
                    oldest.waitUntilCompleted();
                }
            } else if left.is_zero() {
                return Ok(false);
            } else {
                // This queue may be waiting for one that has failed.
                for queue in [Queue::Main, Queue::Compute, Queue::Transfer] {
                    device.timeline(queue).reached(device)?;
                }
            }
        }
        Ok(true)
    }

    /// Wakes every thread and queue that waits for this one, once the device is lost.
    pub fn release_waiters(&self) {
        self.event.setSignaledValue(u64::MAX);
    }
}
