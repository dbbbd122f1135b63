//! One command list, with all that a thread needs to record into it alone.

use super::arguments::Uploads;
use super::draw_run::{DrawRun, Output};
use super::rules::{Mode, ResourceSet, Rules};
use crate::Result;
use crate::device::core::Core;
use crate::hal::extension::BindPoint;
use crate::hal::{self, CommandList};
use crate::pipeline::Typed;

#[derive(Debug, PartialEq)]
pub(crate) enum Phase {
    /// It has not been begun.
    Idle,
    Recording,
    InPass,
    Ended(hal::Result<hal::CommandsId>),
}

pub(crate) struct CommandBuffer {
    pub list: Box<dyn CommandList>,
    pub phase: Phase,
    pub upload: Uploads,
    pub used: ResourceSet,
    /// Draws that the list has yet to get, before any other command of its pass.
    pub run: DrawRun,
    /// Debug groups open in the pass, and the occlusion query.
    pub pass_groups: u32,
    pub occlusion: Option<(hal::QuerySetId, u32)>,
}

// SAFETY: every method of the list takes `&mut self`, so nothing can be done to it through a shared reference.
unsafe impl Sync for CommandBuffer {}

impl CommandBuffer {
    pub fn new(core: &Core, rules: &Rules) -> Result<Self> {
        // SAFETY: the native queue exists. Recorders are dropped before the device, and only when they are not running.
        let list = unsafe { core.hal().create_command_list(core.queue(rules.queue).native) };
        Ok(Self {
            list: list.map_err(|error| core.fail("an encoder", error))?,
            phase: Phase::Idle,
            upload: Uploads::new(rules.mode),
            run: DrawRun::new(),
            used: ResourceSet::default(),
            pass_groups: 0,
            occlusion: None,
        })
    }

    /// Begins an idle list. A failure is also kept, and fails the submit.
    pub fn begin(&mut self, mode: Mode, continues: bool) -> hal::Result<()> {
        self.upload.uniforms.forget();
        self.run.reset();
        // SAFETY: a recorder is reused only when the GPU is done with it.
        let result =
            unsafe { self.list.begin(&hal::ListDesc::default().reusable(mode == Mode::Replay).continues(continues)) };
        self.phase = result.clone().map_or_else(|error| Phase::Ended(Err(error)), |()| Phase::Recording);
        result
    }

    /// Gives the list any uniform buffers of the command whose arguments were encoded last.
    ///
    /// # Safety
    ///
    /// That command is of `pipeline`, and the list is ready for one at `point`.
    #[inline(always)]
    pub unsafe fn set_uniforms(&mut self, pipeline: &Typed, point: BindPoint) {
        if let Some(packing) = &pipeline.packing {
            // SAFETY: passed on to the caller.
            unsafe { self.upload.uniforms.set(&mut *self.list, packing, point) };
        }
    }

    /// The run of draws, and where it goes.
    #[inline(always)]
    pub fn run<'a>(&'a mut self, core: &'a Core) -> (&'a mut DrawRun, Output<'a>) {
        (&mut self.run, Output { core, list: &mut *self.list, belt: &mut self.upload.args })
    }

    /// Ends the pass, if one is open, and whatever is open inside it.
    #[inline]
    pub fn end_pass(&mut self) {
        if self.phase == Phase::InPass {
            // SAFETY: each of these is open.
            unsafe {
                // Only a pass that was leaked has any left.
                self.run.end_plainly(&mut *self.list);
                if let Some((set, query)) = self.occlusion.take() {
                    self.list.end_occlusion_query(set, query);
                }
                (0..std::mem::take(&mut self.pass_groups)).for_each(|_| self.list.pop_debug_group());
                self.list.end_render_pass();
            }
            self.phase = Phase::Recording;
        }
    }

    /// Ends the list, if it is open.
    pub fn end(&mut self) {
        self.end_pass();
        if self.phase == Phase::Recording {
            // SAFETY: it is recording, outside a pass.
            self.phase = Phase::Ended(unsafe { self.list.end() });
        }
    }

    /// Gives any failure of a list that is not open, and makes its uploads visible to the GPU.
    pub fn check(&self, core: &Core) -> Result<()> {
        match &self.phase {
            Phase::Ended(Err(error)) => Err(core.fail("an encoder", error.clone())),
            _ => self.upload.belt.flush(core).and_then(|()| self.upload.args.flush(core)),
        }
    }
}
