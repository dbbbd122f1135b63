//! Command encoders. Each checks a command and records it into a list of the backend at once. Only a render pass is
//! kept until its end, since its barrier depends on all of it.

#[macro_use]
mod draws;

mod attachments;
mod binder;
mod build;
mod bundle;
mod compute;
mod copy;
mod hazards;
mod indirect;
mod queries;
mod recorder;
mod render;
mod scope;
mod stream;
mod texels;
mod used;
mod zero;

use std::fmt;
use std::sync::{Arc, Mutex};

pub use attachments::{RenderPassColorAttachment, RenderPassDepthStencilAttachment, RenderPassDescriptor};
pub use bundle::{RenderBundle, RenderBundleEncoder, RenderBundleEncoderDescriptor};
pub use compute::{ComputePass, ComputePassDescriptor};
pub use copy::{TexelCopyBufferInfo, TexelCopyTextureInfo};
use halcyte::frontend::HalCommands;
pub use queries::PassTimestampWrites;
pub(crate) use recorder::{Lent, Recorder, Workspace};
pub use render::RenderPass;
pub(crate) use texels::{Rows, Texels};

use crate::device::DeviceInner;
use crate::object::{Name, NewLabel};
use crate::{Cause, Device, Error, Label, Result, lock};

/// Records commands. After a mistake it ignores the rest, and [`finish`](Self::finish) reports the first.
#[doc(alias = "GPUCommandEncoder")]
pub struct CommandEncoder(Arc<Shared>);

struct Shared {
    device: Arc<DeviceInner>,
    label: Box<str>,
    new_label: NewLabel,
    stage: Mutex<Stage>,
}

const LOCKED: &str = "the encoder is locked, since a pass has not ended";

enum Stage {
    Open(Recorder),
    /// A pass has the recorder.
    Locked,
    Failed(Error),
    Finished,
}

impl Shared {
    /// Runs `record` on the stage, which is open.
    #[inline]
    fn if_open<T>(&self, call: &str, record: impl FnOnce(&mut Stage) -> Result<T>) -> Option<T> {
        let mut stage = lock(&self.stage);
        let error = match *stage {
            Stage::Open(_) => match record(&mut stage) {
                Ok(result) => return Some(result),
                Err(error) => error,
            },
            Stage::Locked => Error::new(Cause::State, LOCKED),
            Stage::Failed(_) => return None,
            Stage::Finished => {
                drop(stage);
                self.device.report(Error::new(Cause::State, format_args!("{call}: {self} is finished")));
                return None;
            }
        };
        *stage = Stage::Failed(error.within(call));
        None
    }
}

impl fmt::Display for Shared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.new_label.fmt(Name("command encoder", &self.label), f)
    }
}

impl Device {
    /// Creates a command encoder.
    pub fn create_command_encoder(&self, label: Label<'_>) -> CommandEncoder {
        let stage = Recorder::new(&self.0).map_or_else(Stage::Failed, Stage::Open).into();
        let (label, new_label) = (label.unwrap_or_default().into(), NewLabel::default());
        CommandEncoder(Arc::new(Shared { device: self.0.clone(), label, new_label, stage }))
    }
}

impl CommandEncoder {
    #[inline]
    fn record(&self, call: &str, record: impl FnOnce(&mut Recorder, &DeviceInner) -> Result<()>) {
        self.0.if_open(call, |stage| match stage {
            Stage::Open(recorder) => record(recorder, &self.0.device),
            _ => Ok(()),
        });
    }

    /// Lends the recorder to a pass, which `begin` starts.
    #[inline]
    fn begin_pass<T>(
        &self,
        noun: &'static str,
        label: Label<'_>,
        begin: impl FnOnce(&mut Recorder, &DeviceInner) -> Result<T>,
    ) -> Pass<T> {
        let open = self.0.if_open(noun, |stage| {
            let Stage::Open(mut recorder) = std::mem::replace(stage, Stage::Locked) else { return Ok(None) };
            recorder.work.begin_pass(label.unwrap_or_default());
            let begun = begin(&mut recorder, &self.0.device);
            Ok(Some(
                begun
                    .map(|state| (recorder, state))
                    .map_err(|error| error.within(Name(noun, label.unwrap_or_default()))),
            ))
        });
        let state = match open.flatten() {
            Some(Ok((recorder, state))) => PassStage::Open(recorder, state),
            Some(Err(error)) => PassStage::Failed(Some(error)),
            None => PassStage::Failed(None),
        };
        Pass { encoder: self.0.clone(), noun, stage: state }
    }

    /// Changes its name in errors.
    pub fn set_label(&self, label: &str) {
        self.0.new_label.set(label);
    }

    /// Fails it, for a binding that has itself refused a command.
    pub fn fail(&self, error: Error) {
        self.record("a command", |_, _| Err(error));
    }

    /// Opens a group of commands that tools show.
    pub fn push_debug_group(&self, label: &str) {
        self.record("push_debug_group", |recorder, _| {
            recorder.work.encoder_groups += 1;
            // SAFETY: the list is not ended with it open.
            unsafe { recorder.list().push_debug_group(label) };
            Ok(())
        });
    }

    /// Closes the innermost group.
    pub fn pop_debug_group(&self) {
        self.record("pop_debug_group", |recorder, _| {
            close_group(&mut recorder.work.encoder_groups)?;
            // SAFETY: one is open.
            unsafe { recorder.list().pop_debug_group() };
            Ok(())
        });
    }

    /// Leaves a mark that tools show.
    pub fn insert_debug_marker(&self, label: &str) {
        self.push_debug_group(label);
        self.pop_debug_group();
    }

    /// Ends it, and reports its first error. If that is a destroyed resource, only submitting the commands reports it.
    pub fn finish(&self) -> CommandBuffer {
        let stage = std::mem::replace(&mut *lock(&self.0.stage), Stage::Finished);
        let finished = match stage {
            // The submit checks again. Failing now frees the memory of what was destroyed.
            Stage::Open(recorder) => recorder.work.used.check_alive().and_then(|()| recorder.finish()),
            Stage::Locked => Err(Error::new(Cause::State, LOCKED)),
            Stage::Failed(error) => Err(error),
            Stage::Finished => Err(Error::new(Cause::State, "it is finished already")),
        };
        let commands = match finished.map_err(|error| error.within(&self.0)) {
            Err(error) if error.cause() != Cause::Destroyed => {
                self.0.device.report(error);
                None
            }
            other => Some(other),
        };
        CommandBuffer { encoder: self.0.clone(), new_label: NewLabel::default(), commands: Mutex::new(commands) }
    }
}

impl fmt::Debug for CommandEncoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

fn close_group(open: &mut u32) -> Result<()> {
    ensure!(*open > 0, State, "no debug group is open");
    *open -= 1;
    Ok(())
}

/// Commands that can be submitted, once.
#[doc(alias = "GPUCommandBuffer")]
pub struct CommandBuffer {
    encoder: Arc<Shared>,
    new_label: NewLabel,
    commands: Mutex<Option<Result<(HalCommands, Lent)>>>,
}

impl CommandBuffer {
    /// Changes its name in errors, which starts as its encoder's.
    pub fn set_label(&self, label: &str) {
        self.new_label.set(label);
    }

    pub(crate) fn take(&self, device: &DeviceInner) -> Result<(HalCommands, Lent)> {
        let Some(commands) = lock(&self.commands).take() else {
            bail!(InvalidObject, "{self:?} is invalid, or was submitted before");
        };
        ensure!(std::ptr::eq(&*self.encoder.device, device), WrongDevice, "{self:?} belongs to another device");
        commands
    }
}

impl fmt::Debug for CommandBuffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.new_label.fmt(Name("command buffer", &self.encoder.label), f)
    }
}

/// A pass of either kind. It owns the recorder, so its commands take no lock.
struct Pass<T> {
    encoder: Arc<Shared>,
    noun: &'static str,
    stage: PassStage<T>,
}

// SAFETY: the command list, which alone is not `Sync`, is reached only through `&mut self`.
unsafe impl<T: Sync> Sync for Pass<T> {}

enum PassStage<T> {
    Open(Recorder, T),
    /// With no error, its encoder had failed before it began.
    Failed(Option<Error>),
    Ended,
}

impl<T> Pass<T> {
    #[inline(always)]
    fn record(&mut self, call: &'static str, record: impl FnOnce(&mut Recorder, &mut T, &DeviceInner) -> Result<()>) {
        let result = match &mut self.stage {
            PassStage::Open(recorder, state) => record(recorder, state, &self.encoder.device),
            _ => Err(Error::new(Cause::State, "it has ended")),
        };
        if let Err(error) = result {
            self.fail(call, error);
        }
    }

    #[cold]
    fn fail(&mut self, call: &str, error: Error) {
        let error = error.within(call);
        match &self.stage {
            PassStage::Open(recorder, _) => {
                self.stage = PassStage::Failed(Some(error.within(Name(self.noun, &recorder.work.pass_label))));
            }
            PassStage::Failed(_) => {}
            PassStage::Ended => self.encoder.device.report(error.within(Name(self.noun, ""))),
        }
    }

    #[inline]
    fn end(&mut self, end: impl FnOnce(&mut Recorder, &mut T, &DeviceInner) -> Result<()>) {
        self.record("end", |recorder, state, device| {
            ensure!(recorder.work.pass_groups == 0, State, "a debug group is still open");
            ensure!(recorder.work.statistics.is_none(), State, "a statistics query is still counting");
            end(recorder, state, device)
        });
        let next = match std::mem::replace(&mut self.stage, PassStage::Ended) {
            PassStage::Open(recorder, _) => Stage::Open(recorder),
            PassStage::Failed(Some(error)) => Stage::Failed(error),
            PassStage::Failed(None) | PassStage::Ended => return,
        };
        let mut stage = lock(&self.encoder.stage);
        match *stage {
            Stage::Locked => *stage = next,
            Stage::Finished => {
                drop(stage);
                let message = format_args!("{} was finished before its {} ended", self.encoder, self.noun);
                self.encoder.device.report(Error::new(Cause::State, message));
            }
            _ => {}
        }
    }
}
