//! Recording. It calls no Metal function, so it needs no autorelease pool and no lock.

use std::ffi::c_void;
use std::fmt;
use std::ptr::NonNull;

use halcyte_hal::extension::RequestMut;
use halcyte_hal::stream::{Command, Recorder, Recording};
use halcyte_hal::{CommandsId, ListDesc, Result};

use crate::target::Callback;

/// A list of commands. Any list of this backend gives itself as an [extension](halcyte_hal::extension).
pub struct CommandList {
    pub(crate) recording: Recording,
    /// Native calls, each after so many of the commands.
    pub(crate) callbacks: Vec<(usize, NativeScope, Callback)>,
}

impl fmt::Debug for CommandList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CommandList").field("commands", &self.recording.commands().len()).finish_non_exhaustive()
    }
}

/// The object that [`CommandList::encode_native`] lends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NativeScope {
    /// An `id<MTLBlitCommandEncoder>`, outside a pass.
    Blit,
    /// A concurrent `id<MTLComputeCommandEncoder>`, outside a pass.
    Compute,
    /// The `id<MTLRenderCommandEncoder>` of the open pass.
    Render,
    /// The `id<MTLCommandBuffer>` with no encoder open, as Metal Performance Shaders and MetalFX want it. What is
    /// encoded into it runs after all earlier commands and before all later ones, with no barrier.
    CommandBuffer,
}

impl CommandList {
    pub(crate) fn new() -> Self {
        Self { recording: Recording::default(), callbacks: Vec::new() }
    }

    /// Records a function that makes Metal calls of its own at this place, each time the list is submitted.
    ///
    /// Its commands in an encoder are ordered by barriers like any others. It may change the pipeline and the buffer
    /// bindings.
    ///
    /// # Safety
    ///
    /// The list is recording, and is in a pass if and only if the scope is [`NativeScope::Render`]. The function uses
    /// the object as Metal allows and only during the call. It neither ends nor commits it, ends any encoder that it
    /// opens, restores any other state of a pass that it changes, and does not submit to this device.
    pub unsafe fn encode_native(
        &mut self,
        scope: NativeScope,
        encode: impl Fn(NonNull<c_void>) + Send + Sync + 'static,
    ) {
        self.callbacks.push((self.recording.commands().len(), scope, Box::new(encode)));
    }

    /// The list that ended with this id.
    ///
    /// # Safety
    ///
    /// The list is not moved, begun again or dropped during `'a`.
    pub(crate) unsafe fn of<'a>(id: CommandsId) -> &'a Self {
        // SAFETY: the id is the address of the list, which the caller keeps alive and unchanged.
        unsafe { &*std::ptr::with_exposed_provenance(id.0 as usize) }
    }
}

// SAFETY: each command is kept as given, and `replay` orders them as the barriers say.
unsafe impl Recorder for CommandList {
    unsafe fn begin(&mut self, desc: &ListDesc) -> Result<()> {
        self.recording.begin(desc);
        self.callbacks.clear();
        Ok(())
    }

    #[inline(always)]
    unsafe fn record(&mut self, command: Command<'_>) {
        self.recording.push(command);
    }

    unsafe fn end(&mut self) -> Result<CommandsId> {
        Ok(CommandsId(std::ptr::from_ref(self).expose_provenance() as u64))
    }

    fn extensions<'a>(&'a mut self, request: &mut RequestMut<'a>) {
        request.offer::<Self>(self);
    }
}
