//! The list of a backend that runs commands when they are submitted.

use halcyte_hal::*;

use crate::{Command, Recording};

/// A list that only keeps its commands.
pub(crate) struct Deferred {
    recording: Recording,
    keep: fn(&Command<'_>) -> bool,
}

impl Deferred {
    /// A list that keeps the commands for which `keep` holds.
    pub(crate) fn list(keep: fn(&Command<'_>) -> bool) -> Box<dyn CommandList> {
        crate::Recorder::into_list(Self { recording: Recording::default(), keep })
    }

    /// # Safety
    ///
    /// The id is from such a list, which is neither begun again nor dropped while the reference is in use.
    pub(crate) unsafe fn recording<'a>(id: CommandsId) -> &'a Recording {
        // SAFETY: `end` exposed this address, and the list is boxed, so it has not moved.
        unsafe { &*std::ptr::with_exposed_provenance(id.0 as usize) }
    }
}

// SAFETY: it touches no memory but its own.
unsafe impl crate::Recorder for Deferred {
    unsafe fn begin(&mut self, desc: &ListDesc) -> Result<()> {
        self.recording.begin(desc);
        Ok(())
    }

    #[inline]
    unsafe fn record(&mut self, command: Command<'_>) {
        if (self.keep)(&command) {
            self.recording.push(command);
        }
    }

    unsafe fn end(&mut self) -> Result<CommandsId> {
        Ok(CommandsId(std::ptr::from_ref(&self.recording).expose_provenance() as u64))
    }
}
