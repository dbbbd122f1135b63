//! The queue: submits, and the callbacks that wait for them.

use std::collections::VecDeque;
use std::fmt;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, Mutex};

use halcyte::frontend::HalCommands;
use halcyte::hal;

use crate::buffer::BufferInner;
use crate::command::{Lent, Recorder};
use crate::device::DeviceInner;
use crate::ray::Builds;
use crate::{Cause, CommandBuffer, Error, Result, lock};

/// A device's queue. Clones are the same queue, and the last to be dropped waits for its work.
#[derive(Clone)]
#[doc(alias = "GPUQueue")]
pub struct Queue(pub(crate) Arc<QueueInner>);

/// It holds objects, so their device refers to it only weakly.
pub(crate) struct QueueInner {
    pub state: Mutex<State>,
    pub device: Arc<DeviceInner>,
}

#[derive(Default)]
pub(crate) struct State {
    /// The queue's own list: its writes, and the zeroing that the next command buffer needs.
    pending: Option<Recorder>,
    pub pending_writes: u32,
    /// The submission in hand.
    lists: Vec<HalCommands>,
    held: Vec<Lent>,
    commands: Vec<(HalCommands, Lent)>,
    /// The index of the last submission: a value of the main queue's timeline.
    last: u64,
    builds: Builds,
    /// In the order of the submissions that they wait for.
    waiting: VecDeque<(u64, Waiter)>,
}

enum Waiter {
    Mapping(Arc<BufferInner>),
    WorkDone(Box<dyn FnOnce() + Send>),
}

/// After such a failure resources are in no known state.
pub(crate) fn fatal(error: Error) -> Error {
    Error::new(Cause::DeviceLost, error)
}

fn check_available(work: &Lent, epoch: u64) -> Result<()> {
    work.used.buffers.iter().try_for_each(|(buffer, _)| buffer.check_available())?;
    work.used.textures.iter().try_for_each(|texture| texture.check_alive())?;
    work.used.groups.iter().filter(|group| group.ready.load(Relaxed) != epoch).try_for_each(|group| {
        group.resources.constant_buffers.iter().try_for_each(|buffer| buffer.check_available())?;
        group.check_alive()
    })
}

impl State {
    pub fn pending(&mut self, device: &Arc<DeviceInner>) -> Result<&mut Recorder> {
        match &mut self.pending {
            Some(pending) => Ok(pending),
            none => Ok(none.insert(Recorder::new(device)?)),
        }
    }

    /// Makes `recorder` the queue's own list, after the one that was.
    pub fn follow_pending(&mut self, recorder: Recorder) -> Result<&mut Recorder> {
        self.close_pending().map(|()| self.pending.insert(recorder))
    }

    pub fn close_pending(&mut self) -> Result<()> {
        if let Some((list, work)) = self.pending.take().map(Recorder::finish).transpose()? {
            self.lists.push(list);
            self.held.push(work);
        }
        self.pending_writes = 0;
        Ok(())
    }

    /// Adds a command buffer to the submission, after the zeroing that it needs.
    fn add(&mut self, device: &Arc<DeviceInner>, (list, mut work): (HalCommands, Lent), epoch: u64) -> Result<()> {
        work.used.structures.iter_mut().for_each(|action| self.builds.commit(action));
        let used = &work.used;
        for (buffer, _) in
            used.buffers.iter().filter(|(buffer, overwritten)| !overwritten && !buffer.initialized.load(Relaxed))
        {
            self.pending(device)?.initialize_buffer(buffer)?;
        }
        for group in used.groups.iter().filter(|group| group.ready.load(Relaxed) != epoch) {
            for buffer in group.resources.constant_buffers.iter().filter(|buffer| !buffer.initialized.load(Relaxed)) {
                self.pending(device)?.initialize_buffer(buffer)?;
            }
            for texture in group.resources.constant_textures.iter().filter(|texture| !texture.is_clean()) {
                self.pending(device)?.initialize_texture(texture)?;
            }
            group.ready.store(epoch, Relaxed);
        }
        used.buffers.iter().filter(|entry| entry.1).for_each(|(buffer, _)| buffer.initialized.store(true, Relaxed));
        for (texture, uses) in used.textures.iter().zip(&used.texture_uses) {
            // The usual frame clears what the one before discarded, and needs no list of the queue's.
            let clean = texture.is_clean() || texture.with_stale(|stale| stale.remove_all(&uses.overwritten));
            if !clean {
                self.pending(device)?.initialize_texture(texture)?;
            }
            if !uses.discarded.is_empty() {
                texture.with_stale(|stale| uses.discarded.iter().for_each(|part| stale.insert(*part)));
            }
        }
        self.close_pending()?;
        self.lists.push(list);
        // One that crossed over after the pass was recorded may not stay stale.
        let mut crossed = used.textures.iter().filter(|texture| texture.shared.load(Relaxed) && !texture.is_clean());
        let zeroed = crossed.try_for_each(|texture| self.pending(device)?.initialize_texture(texture));
        self.held.push(work);
        zeroed
    }

    /// Submits the queue's own list and those that were added.
    pub fn flush(&mut self, device: &DeviceInner) -> Result<u64> {
        let submitted = self.close_pending().and_then(|()| {
            device.alive()?;
            // SAFETY: each list was checked and ended by a recorder, whose workspace holds what it uses.
            Ok(unsafe { device.halcyte.submit_hal(&mut self.lists) }?.value())
        });
        self.lists.clear();
        self.last = *submitted.as_ref().unwrap_or(&self.last);
        for work in self.held.drain(..) {
            let mappable = work.used.buffers.iter().filter(|(buffer, _)| buffer.is_mappable());
            mappable.for_each(|(buffer, _)| buffer.last_use.store(self.last, Relaxed));
        }
        submitted.map_err(fatal)
    }

    fn submit(&mut self, device: &Arc<DeviceInner>, commands: &mut Vec<(HalCommands, Lent)>) -> Result<u64> {
        let epoch = device.epoch.load(SeqCst);
        commands.iter().try_for_each(|(_, work)| check_available(work, epoch))?;
        if commands.iter().any(|(_, work)| !work.used.structures.is_empty()) {
            self.builds.check(commands.iter().flat_map(|(_, work)| &work.used.structures))?;
        }
        if let Err(error) = commands.drain(..).try_for_each(|commands| self.add(device, commands, epoch)) {
            self.lists.clear();
            self.pending = None;
            return Err(fatal(error));
        }
        self.flush(device)
    }

    fn wait_for(&mut self, index: u64, waiter: Waiter) {
        self.waiting.insert(self.waiting.partition_point(|entry| entry.0 <= index), (index, waiter));
    }
}

impl QueueInner {
    /// `begin` starts the request, and gives the submission that it must wait for.
    pub fn request_mapping(&self, buffer: &Arc<BufferInner>, begin: impl FnOnce() -> Result<u64>) -> Result<()> {
        let mut state = lock(&self.state);
        if buffer.last_use.load(Relaxed) == BufferInner::PENDING {
            state.flush(&self.device)?;
        }
        begin().map(|index| state.wait_for(index, Waiter::Mapping(buffer.clone())))
    }

    /// How far the GPU has come, after waiting for a submission. Nothing runs on a GPU that was lost.
    fn reached(&self, wait: Option<(u64, Option<std::time::Duration>)>) -> u64 {
        let (hal, main) = (self.device.hal(), hal::Queue::Main);
        // SAFETY: the main queue exists, and callers give an index that a submit returned.
        let reached = unsafe {
            wait.map_or(Ok(true), |(index, timeout)| hal.wait(main, index, timeout)).and_then(|_| hal.reached(main))
        };
        reached.map_err(|error| self.device.report(fatal(error.into()))).unwrap_or(u64::MAX)
    }

    fn run_callbacks(&self, reached: u64) {
        // Buffers are mapped under the lock, so that no other thread's poll returns before they are. What the callbacks
        // add waits for the next poll.
        let mut state = lock(&self.state);
        let due = state.waiting.partition_point(|entry| entry.0 <= reached);
        let call = |(_, waiter)| match waiter {
            Waiter::Mapping(buffer) => buffer.finish_mapping(reached),
            Waiter::WorkDone(callback) => Some(callback),
        };
        let calls: Vec<_> = state.waiting.drain(..due).filter_map(call).collect();
        drop(state);
        calls.into_iter().for_each(|call| call());
    }

    /// Submits the queue's own list, if there is one.
    fn flush_pending(&self, call: &str) {
        let mut state = lock(&self.state);
        let flushed = state.pending.is_some().then(|| state.flush(&self.device));
        drop(state);
        flushed.map(|flushed| self.device.check(call, flushed));
    }

    pub fn poll(&self, poll_type: wgt::PollType<u64>) -> Result<wgt::PollStatus, wgt::PollError> {
        if lock(&self.device.destroyed).is_waiting() {
            // The queue's own list holds a ticket.
            self.flush_pending("poll");
        }
        let last = lock(&self.state).last;
        let wait = match poll_type {
            wgt::PollType::Wait { submission_index: Some(index), .. } if index > last => {
                return Err(wgt::PollError::WrongSubmissionIndex(index, last));
            }
            wgt::PollType::Wait { submission_index, timeout } => Some((submission_index.unwrap_or(last), timeout)),
            wgt::PollType::Poll => None,
        };
        let reached = self.reached(wait);
        self.run_callbacks(reached);
        match wait {
            _ if reached >= last => Ok(wgt::PollStatus::QueueEmpty),
            Some((index, _)) if reached >= index => Ok(wgt::PollStatus::WaitSucceeded),
            Some(_) => Err(wgt::PollError::Timeout),
            None => Ok(wgt::PollStatus::Poll),
        }
    }
}

impl Drop for QueueInner {
    fn drop(&mut self) {
        // A buffer that is mapped later must see the writes that are pending.
        self.flush_pending("dropping the queue");
        _ = self.poll(wgt::PollType::wait_indefinitely());
    }
}

impl Queue {
    pub(crate) fn new(device: Arc<DeviceInner>) -> Self {
        let queue = Arc::new(QueueInner { state: Mutex::default(), device });
        queue.device.queue.get_or_init(|| Arc::downgrade(&queue));
        Self(queue)
    }

    /// Submits the queue's writes and then these commands, and gives the index that [`poll`](crate::Device::poll) can
    /// wait for. If one is invalid, or uses a resource that is mapped or destroyed, none runs.
    pub fn submit<B: std::borrow::Borrow<CommandBuffer>>(&self, buffers: impl IntoIterator<Item = B>) -> u64 {
        let QueueInner { state, device } = &*self.0;
        // The iterator is the program's code, and so runs under no lock.
        let (mut commands, mut taken) = (std::mem::take(&mut lock(state).commands), device.alive());
        for buffer in buffers {
            taken = taken.and(buffer.borrow().take(device).map(|one| commands.push(one)));
        }
        let mut state = lock(state);
        let submitted = taken.and_then(|()| state.submit(device, &mut commands));
        commands.clear();
        state.commands = commands;
        let (last, waiting) = (state.last, !state.waiting.is_empty());
        drop(state);
        device.check("submit", submitted);
        if waiting {
            self.0.run_callbacks(self.0.reached(None));
        }
        device.halcyte.maintain();
        last
    }

    /// Runs `callback` in a poll or a submit, once all that has been submitted or written is done.
    pub fn on_submitted_work_done(&self, callback: impl FnOnce() + Send + 'static) {
        self.0.flush_pending("on_submitted_work_done");
        let mut state = lock(&self.0.state);
        let last = state.last;
        state.wait_for(last, Waiter::WorkDone(Box::new(callback)));
    }

    /// Nanoseconds in a tick of a timestamp.
    pub fn timestamp_period(&self) -> f32 {
        self.0.device.halcyte.limits().timestamp_period as f32
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Queue").field(&self.0.device.caps.info.name).finish()
    }
}
