//! Layers that make a backend harder to please, and that break it on purpose.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use halcyte::hal::*;
use halcyte_layers::{Command, Layer, Recorder};

/// A fault to plant under the safe API.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Sabotage {
    /// Some barriers wait for nothing.
    Barrier,
    /// Some copies between buffers are not made.
    Copy,
}

struct Pose {
    inner: Box<dyn Device>,
    info: AdapterInfo,
}

// SAFETY: stricter alignments and the longer layout of indirect draws are valid on every backend.
unsafe impl Layer for Pose {
    fn inner(&self) -> &(dyn Device + 'static) {
        &*self.inner
    }

    fn info(&self) -> &AdapterInfo {
        &self.info
    }
}

/// Makes a backend claim Direct3D 12's limits, and so few draws for each command that batches are cut.
pub fn with_direct3d_limits(inner: Box<dyn Device>) -> Box<dyn Device> {
    let mut info = inner.info().clone();
    let limits = &mut info.limits;
    (limits.copy_offset_alignment, limits.copy_row_alignment) = (512, 256);
    (limits.indirect_needs_ids, limits.max_indirect_draws) = (true, 3);
    Pose { inner, info }.into_device()
}

thread_local!(static SQUEEZED: Cell<bool> = const { Cell::new(false) });

/// Runs `create` while this thread finds no memory for resources. So what it gives has reused an encoder's.
pub fn squeezed<T>(create: impl FnOnce() -> halcyte::Result<T>) -> halcyte::Result<Option<T>> {
    SQUEEZED.set(true);
    let created = create();
    SQUEEZED.set(false);
    if let Err(halcyte::Error::OutOfMemory(_)) = created { Ok(None) } else { created.map(Some) }
}

struct Tamper {
    inner: Box<dyn Device>,
    sabotage: Option<Sabotage>,
    /// The commands that could have been broken, in all lists, since many a list is short-lived.
    chances: Arc<AtomicU64>,
    polls: AtomicU64,
    shown: [AtomicU64; 3],
}

/// Makes a backend slow to say that work is done, so that much stays in flight, and plants a fault in it.
pub fn tamper(inner: Box<dyn Device>, sabotage: Option<Sabotage>) -> Box<dyn Device> {
    Tamper { inner, sabotage, chances: Arc::default(), polls: AtomicU64::new(0), shown: Default::default() }
        .into_device()
}

// SAFETY: an older value of a timeline is still one that was reached. A planted fault only spoils data on the GPU.
unsafe impl Layer for Tamper {
    fn inner(&self) -> &(dyn Device + 'static) {
        &*self.inner
    }

    unsafe fn create_buffer(&self, desc: &BufferDesc<'_>) -> Result<Buffer> {
        let refused = SQUEEZED.get() && desc.label != "staging";
        // SAFETY: the contract is the same.
        if refused { Err(Error::OutOfMemory) } else { unsafe { self.inner.create_buffer(desc) } }
    }

    unsafe fn create_texture(&self, desc: &TextureDesc<'_>) -> Result<TextureId> {
        // SAFETY: the contract is the same.
        if SQUEEZED.get() { Err(Error::OutOfMemory) } else { unsafe { self.inner.create_texture(desc) } }
    }

    unsafe fn reached(&self, queue: Queue) -> Result<u64> {
        let shown = &self.shown[queue as usize];
        if self.polls.fetch_add(1, Ordering::Relaxed).is_multiple_of(7) {
            // SAFETY: the contract is the same.
            shown.fetch_max(unsafe { self.inner.reached(queue) }?, Ordering::AcqRel);
        }
        Ok(shown.load(Ordering::Acquire))
    }

    unsafe fn wait(&self, queue: Queue, value: u64, timeout: Option<Duration>) -> Result<bool> {
        // SAFETY: the contract is the same.
        let reached = unsafe { self.inner.wait(queue, value, timeout) }?;
        self.shown[queue as usize].fetch_max(if reached { value } else { 0 }, Ordering::AcqRel);
        Ok(reached)
    }

    unsafe fn create_command_list(&self, queue: Queue) -> Result<Box<dyn CommandList>> {
        // SAFETY: the contract is the same.
        let inner = unsafe { self.inner.create_command_list(queue) }?;
        Ok(match self.sabotage {
            Some(sabotage) => Saboteur { inner, sabotage, chances: self.chances.clone() }.into_list(),
            None => inner,
        })
    }
}

struct Saboteur {
    inner: Box<dyn CommandList>,
    sabotage: Sabotage,
    chances: Arc<AtomicU64>,
}

impl Saboteur {
    fn strikes(&mut self, sabotage: Sabotage) -> bool {
        sabotage == self.sabotage && self.chances.fetch_add(1, Ordering::Relaxed) % 23 == 22
    }
}

// SAFETY: as for `Tamper`.
unsafe impl Recorder for Saboteur {
    unsafe fn begin(&mut self, desc: &ListDesc) -> Result<()> {
        // SAFETY: the contract is the same.
        unsafe { self.inner.begin(desc) }
    }

    unsafe fn record(&mut self, mut command: Command<'_>) {
        match &mut command {
            Command::Barrier { barrier }
                if !barrier.after.contains(Access::HOST_READ) && self.strikes(Sabotage::Barrier) =>
            {
                barrier.before = Access::empty();
            }
            Command::CopyBuffer { .. } if self.strikes(Sabotage::Copy) => return,
            _ => {}
        }
        // SAFETY: the contract is the same.
        unsafe { command.record(&mut *self.inner) }
    }

    unsafe fn end(&mut self) -> Result<CommandsId> {
        // SAFETY: the contract is the same.
        unsafe { self.inner.end() }
    }
}
