//! Queues and their timelines.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use ash::vk::{self, Handle};
use halcyte_hal::{Access, AdapterKind, Error, Features, Queue, Result, Submission};

use crate::blocks::SemaphoreList;
use crate::device::Shared;
use crate::{conv, lock};

/// Set in the id of a list that continues another. A `VkCommandBuffer` is a pointer, so its two lowest bits are free.
pub(crate) const CONTINUES: u64 = 1;
/// Set in the id of a list that may have an indirect command.
pub(crate) const INDIRECT: u64 = 2;

/// How long a wait polls before it sleeps. Being woken takes as long again as a small dispatch and its readback.
const POLL: Duration = Duration::from_micros(60);

/// Semaphores and a fence of the host program's, for [`Device::submit_with`](crate::Device::submit_with).
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct ExternalSync<'a> {
    /// `VkSemaphore`s and their values, which this batch and all later ones wait for. A binary one ignores its value.
    pub waits: &'a [(u64, u64)],
    /// `VkSemaphore`s and their values, signalled when this batch and all earlier ones are done.
    pub signals: &'a [(u64, u64)],
    /// A `VkFence` that is signalled then too, or 0.
    pub fence: u64,
}

impl<'a> ExternalSync<'a> {
    setters!(waits: &'a [(u64, u64)], signals: &'a [(u64, u64)], fence: u64);
}

#[derive(Default)]
pub(crate) struct Timeline {
    pub raw: vk::Queue,
    pub family: u32,
    pub semaphore: vk::Semaphore,
    /// The pool of `barriers`.
    pub pool: vk::CommandPool,
    /// A submit puts one before each list that must start after earlier work. A list does not hold its own, because it is
    /// not needed when the queue is idle, and costs a quarter of a small dispatch's round trip. Only the second holds up
    /// indirect commands, which takes an H200 4 µs more.
    barriers: [vk::CommandBuffer; 2],
    /// Whether the host program can submit to `raw` too, so that the timeline does not tell when it is idle.
    pub lent: AtomicBool,
    pub submitted: AtomicU64,
    /// The highest value seen, which spares calls to the driver.
    reached: AtomicU64,
    /// The highest value that has been waited for since the device was lost.
    stopped: AtomicU64,
    /// Also the lock that Vulkan asks for around every use of `raw`.
    pub pending: Mutex<Pending>,
}

#[derive(Default)]
pub(crate) struct Pending {
    /// The semaphores of frames acquired since the last submit, which the next one waits for.
    pub acquired: Vec<vk::Semaphore>,
    waits: SemaphoreList,
    signals: SemaphoreList,
    commands: Vec<vk::CommandBufferSubmitInfo<'static>>,
}

impl Timeline {
    /// Fills in `pool` and `barriers`. The family and the features are the device's.
    pub unsafe fn record_barriers(
        &mut self,
        device: &ash::Device,
        queue: Queue,
        features: Features,
    ) -> Result<(), vk::Result> {
        let after = |stages, access| {
            vk::MemoryBarrier2::default()
                .src_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
                .src_access_mask(vk::AccessFlags2::MEMORY_WRITE)
                .dst_stage_mask(stages)
                .dst_access_mask(access)
        };
        let direct = Access::all() - Access::INDIRECT - Access::HOST_READ - Access::ANY;
        let [direct, any] = [direct, Access::ANY].map(|access| conv::scope(access, queue, features));
        let [mut first, second] = [direct, any].map(|scope| vec![after(scope.stages, scope.reads | scope.writes)]);
        if !direct.structures.is_empty() {
            first.push(after(direct.structures, vk::AccessFlags2::ACCELERATION_STRUCTURE_READ_KHR));
        }
        // SAFETY: the caller vouches for the family and the features, and the pool is new.
        unsafe {
            let info = vk::CommandPoolCreateInfo::default().queue_family_index(self.family);
            self.pool = device.create_command_pool(&info, None)?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(self.pool).command_buffer_count(2);
            self.barriers.copy_from_slice(&device.allocate_command_buffers(&info)?);
            let info = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE);
            for (commands, barriers) in self.barriers.into_iter().zip([first, second]) {
                device.begin_command_buffer(commands, &info)?;
                device.cmd_pipeline_barrier2(commands, &vk::DependencyInfo::default().memory_barriers(&barriers));
                device.end_command_buffer(commands)?;
            }
        }
        Ok(())
    }
}

impl Shared {
    #[inline]
    pub fn timeline(&self, queue: Queue) -> &Timeline {
        &self.timelines[queue as usize]
    }

    pub unsafe fn submit(&self, queue: Queue, submission: &Submission<'_>, external: &ExternalSync<'_>) -> Result<u64> {
        self.alive()?;
        let timeline = self.timeline(queue);
        let Pending { acquired, waits, signals, commands } = &mut *lock(&timeline.pending);
        let value = timeline.submitted.load(Ordering::Relaxed) + 1;

        waits.clear();
        let others = submission.waits.iter().map(|&(other, value)| (self.timeline(other).semaphore.as_raw(), value));
        let frames = acquired.iter().map(|semaphore| (semaphore.as_raw(), 0));
        for (semaphore, value) in others.chain(frames).chain(external.waits.iter().copied()) {
            waits.push(semaphore, value);
        }
        signals.clear();
        signals.push(timeline.semaphore.as_raw(), value);
        for &(semaphore, value) in external.signals {
            signals.push(semaphore, value);
        }
        commands.clear();
        let info = vk::CommandBufferSubmitInfo::default();
        // A signal that the host has seen made all earlier writes available, and this submit makes them visible.
        let mut idle = timeline.reached.load(Ordering::Acquire) >= value - 1 && !timeline.lent.load(Ordering::Relaxed);
        for lists in submission.commands.chunk_by(|_, next| next.0 & CONTINUES != 0) {
            if !std::mem::take(&mut idle) {
                let indirect = lists.iter().any(|id| id.0 & INDIRECT != 0);
                commands.push(info.command_buffer(timeline.barriers[usize::from(indirect)]));
            }
            commands
                .extend(lists.iter().map(|id| info.command_buffer(Handle::from_raw(id.0 & !(CONTINUES | INDIRECT)))));
        }

        // One batch, since a render pass can be suspended and resumed only within one.
        let batch = vk::SubmitInfo2::default()
            .wait_semaphore_infos(&waits.0)
            .command_buffer_infos(commands)
            .signal_semaphore_infos(&signals.0);
        // SAFETY: the caller vouches for the commands and the semaphores, and the queue is locked.
        let submitted = unsafe { self.raw.queue_submit2(timeline.raw, &[batch], Handle::from_raw(external.fence)) };
        if submitted == Err(vk::Result::ERROR_DEVICE_LOST) {
            // SAFETY: the queue is locked. Such a batch counts as submitted, and has no value to be waited for.
            let _ = unsafe { self.raw.queue_wait_idle(timeline.raw) };
        }
        self.check(submitted)?;
        acquired.clear();
        timeline.submitted.store(value, Ordering::Release);
        Ok(value)
    }

    /// The error of a lost device. Its work counts as pending until it has been waited for, and those who see the error
    /// go on to destroy what that work uses. Vulkan promises that such a wait ends.
    #[cold]
    pub fn lost(&self) -> Error {
        for timeline in &self.timelines {
            let (semaphores, values) = ([timeline.semaphore], [timeline.submitted.load(Ordering::Acquire)]);
            if timeline.stopped.load(Ordering::Acquire) < values[0] {
                let info = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&values);
                // SAFETY: the queue has been submitted to, so it has a semaphore. Failure is as good as success.
                let _ = unsafe { self.raw.wait_semaphores(&info, u64::MAX) };
                timeline.stopped.fetch_max(values[0], Ordering::AcqRel);
            }
        }
        conv::error(vk::Result::ERROR_DEVICE_LOST)
    }

    pub fn reached(&self, queue: Queue) -> Result<u64> {
        self.alive()?;
        let timeline = self.timeline(queue);
        let seen = timeline.reached.load(Ordering::Acquire);
        if seen >= timeline.submitted.load(Ordering::Acquire) {
            return Ok(seen);
        }
        // SAFETY: the queue has been submitted to, so it has a semaphore.
        let value = match unsafe { self.raw.get_semaphore_counter_value(timeline.semaphore) } {
            // Some drivers release every waiter of a lost device in this way, and report success.
            Ok(u64::MAX) => Err(vk::Result::ERROR_DEVICE_LOST),
            other => other,
        };
        let value = self.check(value)?;
        Ok(timeline.reached.fetch_max(value, Ordering::AcqRel).max(value))
    }

    /// `value` was returned by a submit to the queue, or is 0.
    pub unsafe fn wait(&self, queue: Queue, value: u64, timeout: Option<Duration>) -> Result<bool> {
        self.alive()?;
        let timeline = self.timeline(queue);
        if timeline.reached.load(Ordering::Acquire) >= value {
            return Ok(true);
        }
        let start = Instant::now();
        // A software driver needs the core for the work itself.
        if self.adapter.info.kind != AdapterKind::Software {
            let poll = timeout.map_or(POLL, |timeout| timeout.min(POLL));
            while start.elapsed() < poll {
                if self.reached(queue)? >= value {
                    return Ok(true);
                }
                std::hint::spin_loop();
            }
        }
        let timeout = timeout.map(|timeout| timeout.saturating_sub(start.elapsed()));
        let (semaphores, values) = ([timeline.semaphore], [value]);
        let info = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&values);
        let nanoseconds = timeout.and_then(|timeout| timeout.as_nanos().try_into().ok()).unwrap_or(u64::MAX);
        // SAFETY: the queue has been submitted to, so it has a semaphore.
        match unsafe { self.raw.wait_semaphores(&info, nanoseconds) } {
            Err(vk::Result::TIMEOUT) => Ok(false),
            other => {
                self.check(other)?;
                timeline.reached.fetch_max(value, Ordering::AcqRel);
                Ok(true)
            }
        }
    }
}
