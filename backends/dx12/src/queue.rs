//! A native queue, and the fence that is its timeline.

use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use halcyte_hal::{self as hal, CommandsId, Error, Result};
use windows::Win32::Foundation::HANDLE;
use windows::Win32::Graphics::Direct3D12::*;
use windows::Win32::System::Threading::{CreateEventW, INFINITE, WaitForSingleObject};

use crate::device::{Check, lock};
use crate::resource::Record;
use crate::{conv, debug};

/// What a [`CommandsId`] points to.
pub struct Commands {
    pub raw: ID3D12GraphicsCommandList,
    /// The value at which its last submission is done, or 0.
    pub done_at: AtomicU64,
}

pub struct Queue {
    device: ID3D12Device,
    pub raw: ID3D12CommandQueue,
    pub fence: ID3D12Fence,
    batch: Mutex<Batch>,
}

#[derive(Default)]
struct Batch {
    lists: Vec<Option<ID3D12CommandList>>,
    signalled: u64,
}

impl Queue {
    pub fn new(device: &ID3D12Device, queue: hal::Queue) -> Result<Self> {
        let desc = D3D12_COMMAND_QUEUE_DESC { Type: conv::list_type(queue), ..Default::default() };
        // SAFETY: the description is valid.
        let (raw, fence) =
            unsafe { (device.CreateCommandQueue(&desc), device.CreateFence(0, D3D12_FENCE_FLAG_SHARED)) };
        let raw: ID3D12CommandQueue = raw.check(device, "CreateCommandQueue")?;
        conv::name(&raw, &format!("{queue:?} queue"));
        Ok(Self { device: device.clone(), raw, fence: fence.check(device, "CreateFence")?, batch: Mutex::default() })
    }

    /// # Safety
    ///
    /// As for [`hal::Device::submit`].
    pub unsafe fn submit<'a>(
        &self,
        commands: &[CommandsId],
        waits: impl Iterator<Item = (&'a ID3D12Fence, u64)>,
    ) -> Result<u64> {
        // SAFETY: each id names a list that has ended.
        let commands = || commands.iter().map(|&id| unsafe { Commands::get(id) });
        // Direct3D removes the device if a list is submitted while it still runs, so a reusable one waits for itself.
        self.wait(commands().map(|list| list.done_at.load(Relaxed)).max().unwrap_or(0), None)?;

        let mut batch = lock(&self.batch);
        batch.lists.clear();
        for (fence, value) in waits {
            // SAFETY: the fence belongs to this device.
            unsafe { self.raw.Wait(fence, value) }.check(&self.device, "waiting for a fence")?;
        }
        for list in commands() {
            // It comes twice in this batch, or another thread has just submitted it.
            let done_at = list.done_at.load(Relaxed);
            if done_at > batch.signalled {
                self.execute(&mut batch)?;
            }
            if done_at != 0 {
                self.wait(done_at, None)?;
            }
            list.done_at.store(batch.signalled + 1, Relaxed);
            batch.lists.push(Some(list.raw.clone().into()));
        }
        self.execute(&mut batch)
    }

    fn execute(&self, batch: &mut Batch) -> Result<u64> {
        // SAFETY: the lists are closed, suit this queue and are not running.
        let signal = unsafe {
            if !batch.lists.is_empty() {
                self.raw.ExecuteCommandLists(&batch.lists);
            }
            self.raw.Signal(&self.fence, batch.signalled + 1)
        };
        batch.lists.clear();
        signal.check(&self.device, "signalling a fence")?;
        batch.signalled += 1;
        Ok(batch.signalled)
    }

    /// Blocks until all that the queue has been given is done, presents included.
    pub fn drain(&self) -> Result<()> {
        // SAFETY: nothing is submitted.
        self.wait(unsafe { self.submit(&[], std::iter::empty()) }?, None).map(drop)
    }

    pub fn reached(&self) -> Result<u64> {
        // SAFETY: it only reads.
        match unsafe { self.fence.GetCompletedValue() } {
            // Removing a device sets each of its fences to this, which also ends every wait.
            u64::MAX => Err(debug::lost(&self.device).unwrap_or(Error::DeviceLost("Direct3D gave no reason".into()))),
            value => Ok(value),
        }
    }

    pub fn wait(&self, value: u64, timeout: Option<Duration>) -> Result<bool> {
        let reached = self.reached()? >= value;
        if reached || timeout == Some(Duration::ZERO) {
            return Ok(reached);
        }
        let Some(deadline) = timeout.and_then(|timeout| Instant::now().checked_add(timeout)) else {
            // SAFETY: with no event, the call itself blocks.
            unsafe { self.fence.SetEventOnCompletion(value, HANDLE::default()) }
                .check(&self.device, "waiting for a fence")?;
            return Ok(self.reached()? >= value);
        };
        // SAFETY: the event is new, and so has no other owner.
        let event =
            unsafe { CreateEventW(None, false, false, None).map(|event| OwnedHandle::from_raw_handle(event.0)) };
        let event = event.check(&self.device, "CreateEvent")?;
        let handle = HANDLE(event.as_raw_handle());
        // SAFETY: the event is open. After a timeout the fence holds a reference of its own to it.
        unsafe { self.fence.SetEventOnCompletion(value, handle) }.check(&self.device, "waiting for a fence")?;
        loop {
            let left = deadline.saturating_duration_since(Instant::now());
            let reached = self.reached()? >= value;
            if reached || left.is_zero() {
                return Ok(reached);
            }
            // SAFETY: the event is open.
            unsafe { WaitForSingleObject(handle, left.as_micros().div_ceil(1000).min((INFINITE - 1).into()) as u32) };
        }
    }
}
