//! Recording commands.

mod attachments;
mod begin_pass;
pub(crate) mod command_buffer;
mod compute;
mod copy;
mod external;
mod open_pass;
mod query;
mod readback;
mod recorder;
mod references;
mod replay;
pub(crate) mod rules;
pub(crate) mod staging;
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
pub use replay::Recording;
pub(crate) use rules::Mode;
pub(crate) use usage::describe;
pub use usage::{Usage, Use};

use crate::device::core::Core;
use crate::device::queue::index;
use crate::{Device, Error, Point, Queue, Result};

/// Records commands for one queue, and puts barriers between those that depend on each other.
///
/// It starts after all that was submitted to its queue before it. Encoders share no lock while they record, so give
/// each thread its own. A command that fails records nothing, and the encoder goes on.
///
/// Resources that are dropped while an encoder is open are not freed until it is submitted or dropped, so do not keep
/// one for long. To submit the same commands many times, use [`Device::record`].
#[doc(alias("CommandEncoder", "CommandBuffer"))]
#[must_use = "its commands do nothing until it is submitted"]
pub struct Encoder {
    pub(crate) core: Arc<Core>,
    pub(crate) recorder: ManuallyDrop<Box<Recorder>>,
}

impl Device {
    /// An encoder for the main queue.
    pub fn encoder(&self) -> Result<Encoder> {
        self.encoder_on(Queue::Main)
    }

    /// An encoder for a queue. Where the hardware lacks that queue the main one does its work, under the same rules.
    pub fn encoder_on(&self, queue: Queue) -> Result<Encoder> {
        Encoder::new(&self.core, queue, Mode::Once)
    }
}

impl Encoder {
    pub(crate) fn new(core: &Arc<Core>, queue: Queue, mode: Mode) -> Result<Self> {
        core.alive()?;
        let mut recorder = core.idle_recorder(queue)?.unwrap_or_default();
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
        self.recorder.end_command();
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
        let label = Some(label.into());
        if let Some(epoch) = self.recorder.epoch {
            crate::lock(&self.core.epochs).rename(epoch, label);
        }
    }

    /// Makes the batch that this is submitted in wait, on the GPU, for a point on another queue.
    pub fn wait_for(&mut self, point: Point) -> Result<()> {
        let wait = &mut self.recorder.waits[index(self.core.check_point(point)?.queue)];
        *wait = point.value.max(*wait);
        Ok(())
    }

    /// Opens a group of commands, which tools show under this label. Groups still open at the end are closed.
    pub fn push_debug_group(&mut self, label: &str) {
        let (_, recorder) = self.parts();
        recorder.groups += 1;
        // SAFETY: the list is recording, and `finish` closes the group.
        unsafe { recorder.list().push_debug_group(label) };
    }

    /// Closes the innermost group.
    pub fn pop_debug_group(&mut self) -> Result<()> {
        let (_, recorder) = self.parts();
        recorder.groups =
            recorder.groups.checked_sub(1).ok_or_else(|| Error::invalid("an encoder", "no debug group is open"))?;
        // SAFETY: a group is open, outside any pass.
        unsafe { recorder.list().pop_debug_group() };
        Ok(())
    }

    /// Submits the commands, and gives the point at which they are done. [`Device::submit`] takes several at once.
    pub fn submit(self) -> Result<Point> {
        let core = self.core.clone();
        core.submit(std::iter::once(self.into()))
    }
}

impl Drop for Encoder {
    fn drop(&mut self) {
        // SAFETY: the field is never used again.
        let mut recorder = unsafe { ManuallyDrop::take(&mut self.recorder) };
        recorder.end_command();
        recorder.release(&self.core, None);
        self.core.return_recorder(recorder.rules.queue, recorder);
    }
}

impl fmt::Debug for Encoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Encoder").field("queue", &self.queue()).finish_non_exhaustive()
    }
}
