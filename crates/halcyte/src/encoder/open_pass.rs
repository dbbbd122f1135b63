//! The state of a pass that has begun, and how each of its parts is entered and left.

use std::ops::Range;

use super::Mode;
use super::command_buffer::{CommandBuffer, Phase};
use crate::hal;
use crate::pipeline::Targets;
use crate::track::AccessList;

/// The open pass, as all its parts see it.
#[derive(Default)]
pub(crate) struct PassInfo {
    pub size: [u32; 2],
    pub targets: Targets,
    /// The depth attachment's texture and its read-only aspect, if the other aspect is written.
    pub sampled_aspect: Option<(hal::TextureId, hal::Aspect)>,
    pub shading_rate_image: Option<hal::ViewId>,
    /// Whether a statistics query is counting.
    pub counts_statistics: bool,
    /// Its attachments, and what its shaders write.
    pub accesses: AccessList,
    pub writes_buffers: bool,
    pub occlusion: Option<(hal::QuerySetId, Range<u32>)>,
    pub(super) colors: Vec<hal::ColorAttachment>,
    pub depth: Option<hal::DepthAttachment>,
    /// The command buffers that it is recorded in.
    pub(super) cmds: Range<usize>,
    pub split: bool,
    /// The command buffer in which its label's debug group must still be closed.
    pub(super) labeled: Option<usize>,
}

impl PassInfo {
    /// Begins the pass, or its part, in command buffer number `position`, unless that has been done.
    pub fn enter(&self, mode: Mode, cmd: &mut CommandBuffer, position: usize) -> hal::Result<()> {
        match &cmd.phase {
            Phase::Idle => cmd.begin(mode, true)?,
            Phase::Recording => {}
            Phase::InPass => return Ok(()),
            Phase::Ended(result) => return result.clone().map(drop),
        }
        let desc = hal::RenderPassDesc::new(self.size, &self.colors)
            .depth(self.depth)
            .layers(self.targets.layers)
            .view_mask(self.targets.view_mask)
            .shading_rate_image(self.shading_rate_image)
            .occlusion(self.occlusion.as_ref().map(|(set, _)| *set))
            .resumes(position > self.cmds.start)
            .suspends(position + 1 < self.cmds.end);
        // SAFETY: the attachments were checked and made ready. A part is alone in its list.
        unsafe { cmd.list.begin_render_pass(&desc) };
        cmd.phase = Phase::InPass;
        Ok(())
    }

    /// Ends the pass, or its part, in command buffer number `position`, unless that has been done.
    #[inline]
    pub fn leave(&self, mode: Mode, cmd: &mut CommandBuffer, position: usize) {
        if self.split {
            // A failure stays in the command buffer, and fails the submit.
            let _ = self.enter(mode, cmd, position);
            cmd.end();
        } else {
            cmd.end_pass();
        }
    }

    /// Ends whatever is left of the pass: all of it, if its `RenderPass` was leaked.
    pub fn close(&mut self, mode: Mode, cmds: &mut [CommandBuffer]) {
        self.cmds.clone().for_each(|position| self.leave(mode, &mut cmds[position], position));
        self.cmds.end = 0;
        if let Some(position) = self.labeled.take() {
            // SAFETY: the group was opened just before the pass, in this command buffer or in one that it continues.
            unsafe { cmds[position].list.pop_debug_group() };
        }
    }
}
