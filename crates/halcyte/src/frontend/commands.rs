//! A command list of the backend, with staging memory, from the device's pool.

use std::fmt;
use std::sync::Arc;

use crate::device::core::Core;
use crate::device::pool::Commands;
use crate::device::queue::FenceValues;
use crate::device::staging::{StagingBelt, StagingSlice};
use crate::error::require;
use crate::hal::{self, CommandsId, Memory, Queue};
use crate::{Device, Point, Result};

const NAME: &str = "a command list";

struct Parts {
    list: Box<dyn hal::CommandList>,
    upload: StagingBelt,
    scratch: StagingBelt,
    staged: u64,
    ended: Option<CommandsId>,
}

impl Commands for Parts {
    fn finish(&mut self, core: &Core) -> Result<()> {
        // SAFETY: `HalCommands::end` passes this on to its caller.
        let ended = unsafe { self.list.end() }.map_err(|error| core.fail(NAME, error))?;
        self.upload.flush(core).map(|()| self.ended = Some(ended))
    }

    fn append_to(&self, commands: &mut Vec<CommandsId>) {
        commands.extend(self.ended);
    }

    fn release(&mut self, _: &Core, _: Option<u64>) {}

    fn staging_bytes(&self) -> u64 {
        self.upload.bytes() + self.scratch.bytes()
    }

    fn free_staging(&mut self) {
        self.upload.free();
        self.scratch.free();
    }
}

/// A command list of the main queue, and memory that lasts until it has run. Both are reused, so a warm one allocates
/// nothing.
pub struct HalCommands {
    core: Arc<Core>,
    /// Until it is submitted or dropped.
    parts: Option<Box<Parts>>,
}

impl HalCommands {
    #[inline]
    fn parts(&mut self) -> (&Core, &mut Parts) {
        (&self.core, self.parts.as_mut().expect("only its end takes its parts"))
    }

    /// The list, which has been begun.
    ///
    /// # Safety
    ///
    /// The caller neither begins nor ends it.
    #[inline]
    pub unsafe fn list(&mut self) -> &mut (dyn hal::CommandList + 'static) {
        &mut *self.parts().1.list
    }

    /// Takes bytes of upload memory at a multiple of `alignment`, and lends them to be filled.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory), or [`Error::Invalid`](crate::Error::Invalid) unless the
    /// alignment is a power of two.
    #[inline]
    pub fn stage(&mut self, size: u64, alignment: u64) -> Result<(StagingSlice, &mut [u8])> {
        let (core, parts) = self.parts();
        require(alignment.is_power_of_two(), NAME, "an alignment is a power of two")?;
        parts.staged = parts.staged.saturating_add(size);
        parts.upload.stage(core, size, alignment)
    }

    /// How many bytes have been staged.
    pub fn staged(&self) -> u64 {
        self.parts.as_ref().map_or(0, |parts| parts.staged)
    }

    /// Takes bytes of device memory, with unspecified contents, which the list must leave at rest.
    ///
    /// # Errors
    ///
    /// As for [`stage`](Self::stage).
    pub fn scratch(&mut self, size: u64, alignment: u64) -> Result<StagingSlice> {
        let (core, parts) = self.parts();
        require(alignment.is_power_of_two(), NAME, "an alignment is a power of two")?;
        parts.scratch.take(core, size, alignment)
    }

    /// Ends the list, and makes what was staged visible to the GPU.
    ///
    /// # Errors
    ///
    /// The first failure of a command, such as [`Error::OutOfMemory`](crate::Error::OutOfMemory).
    ///
    /// # Safety
    ///
    /// It is called once, with no pass or debug group open.
    pub unsafe fn end(&mut self) -> Result<()> {
        let (core, parts) = self.parts();
        parts.finish(core)
    }
}

impl Drop for HalCommands {
    fn drop(&mut self) {
        if let Some(parts) = self.parts.take() {
            self.core.queue(Queue::Main).hal_lists.put(&self.core, parts, None);
        }
    }
}

impl fmt::Debug for HalCommands {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HalCommands").finish_non_exhaustive()
    }
}

impl Device {
    /// Begins a command list of the main queue, for a [frontend](crate::frontend).
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory) and [`Error::DeviceLost`](crate::Error::DeviceLost).
    pub fn hal_commands(&self) -> Result<HalCommands> {
        let core = &self.core;
        let mut parts = match core.queue(Queue::Main).hal_lists.take::<Parts>(core)? {
            Some(idle) => idle,
            None => Box::new(Parts {
                // SAFETY: the main queue exists. Pools are emptied before the device, and only of what is not running.
                list: unsafe { core.hal().create_command_list(Queue::Main) }.map_err(|error| core.fail(NAME, error))?,
                upload: StagingBelt::new(Memory::Upload),
                scratch: StagingBelt::new(Memory::Device),
                staged: 0,
                ended: None,
            }),
        };
        parts.upload.reset();
        parts.scratch.reset();
        (parts.staged, parts.ended) = (0, None);
        // SAFETY: the GPU is done with it.
        unsafe { parts.list.begin(&hal::ListDesc::default()) }.map_err(|error| core.fail(NAME, error))?;
        Ok(HalCommands { core: core.clone(), parts: Some(parts) })
    }

    /// Submits the main queue's pending writes and then these lists, which it takes. It first waits while the queue
    /// has much staged data to read, so that staging memory is bounded.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory) and [`Error::DeviceLost`](crate::Error::DeviceLost). The lists
    /// are then left in `lists`.
    ///
    /// # Safety
    ///
    /// They are this device's, have been ended, uphold the backend's contract, and leave every resource at rest. All
    /// that they use is alive until this returns.
    pub unsafe fn submit_hal(&self, lists: &mut Vec<HalCommands>) -> Result<Point> {
        let core = &self.core;
        let staged = lists.iter().map(HalCommands::staged).sum();
        if staged > 0 {
            core.throttle_writes(Queue::Main)?;
        }
        let append = |ids: &mut _| lists.iter().flat_map(|list| &list.parts).for_each(|parts| parts.append_to(ids));
        // SAFETY: passed on to the caller.
        let point = unsafe { core.submit_native(Queue::Main, FenceValues::default(), append) }?;
        for parts in lists.drain(..).filter_map(|mut list| list.parts.take()) {
            core.queue(Queue::Main).hal_lists.put(core, parts, Some(point.value));
        }
        if staged > 0 {
            core.note_writes(point, staged);
        }
        Ok(point)
    }
}
