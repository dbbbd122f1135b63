//! Render passes, and the state inside one.

mod batch;
mod begin;
mod check;
mod draw;
mod raw;
mod viewports;

use std::fmt;

pub(crate) use draw::index_range;

use crate::device::core::Core;
use crate::encoder::command_buffer::{CommandBuffer, Phase};
use crate::encoder::rules::{NO_KEY, Rules};
use crate::encoder::{PassInfo, Queries};
use crate::hal::{self, CommandList};
use crate::{Error, IndexFormat, Rect, Result, Viewport};

/// Records the draws of a render pass. It ends when it is dropped. From
/// [`Encoder::render_pass`](crate::Encoder::render_pass).
///
/// Each draw names its own pipeline and arguments, so there is nothing to bind. Redundant state is filtered out. The
/// viewport and the scissor start as the whole of the attachments.
///
/// # Merged draws
///
/// With [`Features::MULTI_DRAW`](crate::Features::MULTI_DRAW), a long run of [`draw`](Self::draw) or
/// [`draw_indexed`](Self::draw_indexed) with one pipeline and index buffer, of one instance each, becomes a few native
/// calls. The order, the results and the ids that shaders see stay the same. That takes a second form of the pipeline,
/// which is compiled in the background while draws are made one by one.
#[doc(alias("RenderPassEncoder", "RenderCommandEncoder"))]
pub struct RenderPass<'a> {
    pub(crate) core: &'a Core,
    rules: &'a Rules,
    info: &'a PassInfo,
    pub(crate) cmd: &'a mut CommandBuffer,
    position: usize,
    /// The serial of the encoder.
    pub(crate) encoder: u64,
    queries: Option<&'a mut Queries>,
    buffer_key: u64,
    texture_key: u64,
    /// The serial of the pipeline that was last checked against the pass.
    pipeline: u64,
    indices: Option<(hal::BufferRange, IndexFormat)>,
    viewport: Viewport,
    scissor: Rect,
    /// Whether the list has an array of viewports and of scissors. The two fields above are then stale.
    has_viewport_array: bool,
    stencil_reference: u8,
    blend_constant: [f32; 4],
}

const NAME: &str = "a render pass";

impl<'a> RenderPass<'a> {
    #[inline]
    fn new(
        core: &'a Core,
        rules: &'a Rules,
        info: &'a PassInfo,
        cmd: &'a mut CommandBuffer,
        position: usize,
        encoder: u64,
    ) -> Self {
        let ([width, height], read_key) = (info.size, rules.read_key(|| core.key(rules.queue)));
        Self {
            core,
            rules,
            info,
            cmd,
            position,
            encoder,
            queries: None,
            buffer_key: if info.writes_buffers { NO_KEY } else { read_key },
            texture_key: read_key,
            pipeline: 0,
            indices: None,
            viewport: Viewport::new(0.0, 0.0, width as f32, height as f32),
            scissor: Rect::new(0, 0, width, height),
            has_viewport_array: false,
            stencil_reference: 0,
            blend_constant: [0.0; 4],
        }
    }

    /// The [list](Self::list), inside the pass. A part of a split pass begins here, on the thread that records it.
    #[inline]
    fn enter(&mut self) -> Result<&mut dyn CommandList> {
        if self.cmd.phase != Phase::InPass {
            self.info.enter(self.rules.mode, self.cmd, self.position).map_err(|error| self.core.fail(NAME, error))?;
        }
        Ok(self.list())
    }

    /// The list, once it has all draws so far.
    #[inline(always)]
    fn list(&mut self) -> &mut dyn CommandList {
        let (run, output) = self.cmd.run(self.core);
        // SAFETY: it is this list's run.
        unsafe { run.flush(output) };
        &mut *self.cmd.list
    }

    /// Gives the list all draws so far, before one that cannot follow them in a run.
    #[inline(always)]
    fn end_run(&mut self) {
        let (run, output) = self.cmd.run(self.core);
        // SAFETY: it is this list's run.
        unsafe { run.end(output) };
    }

    /// The width and height of the attachments.
    pub fn size(&self) -> [u32; 2] {
        self.info.size
    }

    /// Sets the stencil reference: the value that the stencil test compares and writes. It starts as 0.
    ///
    /// # Errors
    ///
    /// As for [`set_scissor`](Self::set_scissor).
    pub fn set_stencil_reference(&mut self, reference: u8) -> Result<()> {
        if reference != self.stencil_reference {
            // SAFETY: the list is in the pass.
            unsafe { self.enter()?.set_stencil_reference(reference) };
            self.stencil_reference = reference;
        }
        Ok(())
    }

    /// Sets the blend constant: the colour of [`BlendFactor::Constant`](crate::BlendFactor::Constant). It starts as
    /// zeros.
    ///
    /// # Errors
    ///
    /// As for [`set_scissor`](Self::set_scissor).
    pub fn set_blend_constant(&mut self, color: [f32; 4]) -> Result<()> {
        if color != self.blend_constant {
            // SAFETY: the list is in the pass.
            unsafe { self.enter()?.set_blend_constant(color) };
            self.blend_constant = color;
        }
        Ok(())
    }

    /// Begins an occlusion query, which counts the samples that pass the depth and stencil tests. It ends any other.
    ///
    /// `query` is one of the pass's [`occlusion_queries`](crate::RenderPassDesc::occlusion_queries).
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if `query` is not one of those, or was begun before.
    pub fn begin_occlusion_query(&mut self, query: u32) -> Result<()> {
        let set = self.queries.as_mut().and_then(|queries| queries.occlusion.as_mut());
        let declared = self.info.occlusion.as_ref().is_some_and(|(_, queries)| queries.contains(&query));
        let Some(set) = set.filter(|set| declared && !set.is_written(query)) else {
            return Err(Error::invalid(
                NAME,
                format!("occlusion query {query} is not among its `occlusion_queries`, or was begun before"),
            ));
        };
        set.mark(query..query + 1, true);
        let set = set.id;
        self.end_occlusion_query();
        // SAFETY: a pass with queries is not split, and so has begun. The query was reset, and no other is counting.
        unsafe { self.list().begin_occlusion_query(set, query) };
        self.cmd.occlusion = Some((set, query));
        Ok(())
    }

    /// Ends the active occlusion query, if there is one.
    pub fn end_occlusion_query(&mut self) {
        if let Some((set, query)) = self.cmd.occlusion.take() {
            // SAFETY: it is counting.
            unsafe { self.list().end_occlusion_query(set, query) };
        }
    }

    /// Opens a debug group, which tools such as RenderDoc show under this label. Any still open at the end are closed.
    pub fn push_debug_group(&mut self, label: &str) {
        // A list that could not begin fails the submit.
        if let Ok(list) = self.enter() {
            // SAFETY: the list is in the pass, whose end closes the group.
            unsafe { list.push_debug_group(label) };
            self.cmd.pass_groups += 1;
        }
    }

    /// Closes the innermost group that was opened in the pass.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if none is open.
    pub fn pop_debug_group(&mut self) -> Result<()> {
        self.cmd.pass_groups =
            self.cmd.pass_groups.checked_sub(1).ok_or_else(|| Error::invalid(NAME, "no debug group is open"))?;
        // SAFETY: a group is open in the pass.
        unsafe { self.list().pop_debug_group() };
        Ok(())
    }
}

impl Drop for RenderPass<'_> {
    #[inline]
    fn drop(&mut self) {
        self.end_run();
        self.info.leave(self.rules.mode, self.cmd, self.position);
        if !self.info.split {
            self.rules.usage.allow_gaps();
        }
    }
}

impl fmt::Debug for RenderPass<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RenderPass").field("size", &self.info.size).finish_non_exhaustive()
    }
}
