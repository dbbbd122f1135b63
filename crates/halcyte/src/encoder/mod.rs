//! Recording commands.

pub(crate) mod arguments;
mod attachments;
mod begin_pass;
pub(crate) mod command_buffer;
mod compute;
mod copy;
mod dispatch_run;
pub(crate) mod draw_run;
mod external;
mod fill;
mod gaps;
mod open_pass;
mod packed;
mod query;
mod readback;
mod recorder;
mod references;
pub(crate) mod rules;
mod samplers;
mod statistics;
mod texels;
mod usage;

use std::borrow::Cow;
use std::fmt;
use std::mem::ManuallyDrop;
use std::sync::Arc;

pub use attachments::{ColorAttachment, DepthAttachment, RenderPassDesc};
pub(crate) use external::ExternalSync;
pub(crate) use open_pass::PassInfo;
pub(crate) use query::Queries;
pub use query::QueryResults;
pub use readback::Readback;
pub(crate) use recorder::Recorder;
pub(crate) use rules::Mode;
pub use statistics::PipelineStatistics;
pub(crate) use usage::describe;
pub use usage::{Usage, Use};

use crate::device::core::Core;
use crate::device::pool::Commands;
use crate::device::queue::index;
use crate::{Device, Error, Point, Queue, Result};

/// Records a command buffer for one queue, and puts pipeline barriers between commands that depend on each other.
///
/// It starts after all that was submitted to its queue before it. Encoders share no lock while they record, so give
/// each thread its own. A command that fails records nothing, and the encoder goes on.
///
/// To submit the same commands many times, use [`Device::record`].
///
/// # Merged dispatches
///
/// With [`Features::MERGED_DISPATCHES`](crate::Features::MERGED_DISPATCHES), a long run of small dispatches that have
/// one pipeline and size, and need no barrier between them, becomes a few native ones. The results and the ids that
/// shaders see stay the same. That takes a second form of the pipeline, which is compiled in the background while
/// dispatches are made one by one.
///
/// # Memory
///
/// An open encoder keeps a dropped resource only if its commands use that. Once it keeps 32 MiB, or memory runs out,
/// new buffers and textures of zeros reuse that memory, as with a stream-ordered allocator. So a loop that makes and
/// drops a temporary at each step can be of any length.
#[doc(alias("CommandEncoder", "CommandBuffer"))]
#[must_use = "its commands do nothing until it is submitted"]
pub struct Encoder {
    pub(crate) core: Arc<Core>,
    pub(crate) recorder: ManuallyDrop<Box<Recorder>>,
}

impl Device {
    /// Begins a command encoder for the main (graphics) queue.
    ///
    /// # Errors
    ///
    /// [`Error::DeviceLost`], or [`Error::OutOfMemory`] if there is none for a command buffer.
    #[doc(alias = "create_command_encoder")]
    pub fn encoder(&self) -> Result<Encoder> {
        self.encoder_on(Queue::Main)
    }

    /// Begins an encoder for a queue. Where the hardware lacks that queue the main one does its work, under the same
    /// rules.
    ///
    /// # Errors
    ///
    /// As for [`encoder`](Self::encoder).
    pub fn encoder_on(&self, queue: Queue) -> Result<Encoder> {
        Encoder::new(&self.core, queue, Mode::Once)
    }
}

impl Encoder {
    pub(crate) fn new(core: &Arc<Core>, queue: Queue, mode: Mode) -> Result<Self> {
        core.alive()?;
        // A recording is kept for long, so it takes none of the staging memory that pooled recorders have gathered.
        let idle = if mode == Mode::Replay { None } else { core.queue(queue).recorders.take(core)? };
        let mut recorder = idle.unwrap_or_else(|| Box::new(Recorder::new(mode)));
        recorder.begin(core, queue, mode)?;
        Ok(Self::from_recorder(core.clone(), recorder))
    }

    pub(crate) fn from_recorder(core: Arc<Core>, recorder: Box<Recorder>) -> Self {
        Self { core, recorder: ManuallyDrop::new(recorder) }
    }

    pub(crate) fn into_recorder(self) -> Box<Recorder> {
        let mut this = ManuallyDrop::new(self);
        // SAFETY: each field is taken out once, and `this` is never used again.
        unsafe {
            drop(std::ptr::read(&raw const this.core));
            ManuallyDrop::take(&mut this.recorder)
        }
    }

    /// The device and the recorder, with the last command ended. Every command starts here.
    #[inline]
    pub(crate) fn parts(&mut self) -> (&Core, &mut Recorder) {
        self.recorder.end_dispatches();
        self.parts_for_dispatch()
    }

    /// The same, for a command that may join a run of dispatches.
    #[inline]
    fn parts_for_dispatch(&mut self) -> (&Core, &mut Recorder) {
        self.recorder.undo_last_command();
        if self.recorder.rules.usage.wants_gap() {
            self.recorder.leave_gap(&self.core);
        }
        (&self.core, &mut self.recorder)
    }

    /// The device that made it.
    pub fn device(&self) -> Device {
        Device { core: self.core.clone() }
    }

    /// The queue that it records for.
    pub fn queue(&self) -> Queue {
        self.recorder.rules.queue
    }

    /// Names it, in the memory report and in out-of-memory errors.
    pub fn set_label(&mut self, label: impl Into<Cow<'static, str>>) {
        let label = label.into();
        crate::lock(&self.core.lifetimes).set_label(self.recorder.rules.holder, label);
    }

    /// Makes the batch that this is submitted in wait, on the GPU, for a point on another queue: a semaphore wait.
    ///
    /// # Errors
    ///
    /// [`Error::WrongDevice`] for another device's point.
    #[doc(alias = "wait_semaphore")]
    pub fn wait_for(&mut self, point: Point) -> Result<()> {
        let wait = &mut self.recorder.waits[index(self.core.check_point(point)?.queue)];
        *wait = point.value.max(*wait);
        Ok(())
    }

    /// Opens a debug group, which tools such as RenderDoc show under this label. Any still open at the end are closed.
    pub fn push_debug_group(&mut self, label: &str) {
        let (_, recorder) = self.parts();
        recorder.groups += 1;
        // SAFETY: the list is recording, and `finish` closes the group.
        unsafe { recorder.list().push_debug_group(label) };
    }

    /// Closes the innermost debug group.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if none is open.
    pub fn pop_debug_group(&mut self) -> Result<()> {
        let (_, recorder) = self.parts();
        recorder.groups =
            recorder.groups.checked_sub(1).ok_or_else(|| Error::invalid("an encoder", "no debug group is open"))?;
        // SAFETY: a group is open, outside any pass.
        unsafe { recorder.list().pop_debug_group() };
        Ok(())
    }
}

impl Drop for Encoder {
    fn drop(&mut self) {
        // SAFETY: the field is never used again.
        let mut recorder = unsafe { ManuallyDrop::take(&mut self.recorder) };
        recorder.end_command();
        if recorder.rules.mode == Mode::Replay {
            recorder.release(&self.core, None);
        } else {
            self.core.queue(recorder.rules.queue).recorders.put(&self.core, recorder, None);
        }
    }
}

impl fmt::Debug for Encoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Encoder").field("queue", &self.queue()).finish_non_exhaustive()
    }
}
