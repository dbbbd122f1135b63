//! The usual case of a draw from another language, in few enough instructions to make up for the call.

use super::RenderPass;
use super::check::Check;
use crate::args::RawArgs;
use crate::encoder::command_buffer::CommandBuffer;
use crate::encoder::draw_run::DrawKind;
use crate::hal::{DrawRange, abi};
use crate::{Args, DynArgs, RawLayout, RenderPipeline, Resolver, ResourceKinds, Result};

impl RawLayout {
    /// The layout of a render pipeline, whose arguments also serve [`try_draw_raw`](RenderPass::try_draw_raw).
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new).
    pub fn for_draws(pipeline: &RenderPipeline<DynArgs>) -> Result<Self> {
        let (layout, pipeline) = (Self::new(&pipeline.args())?, &pipeline.inner);
        let is_inline =
            pipeline.packing.is_none() && layout.size() <= abi::INLINE_ARGS_SIZE && layout.size().is_multiple_of(4);
        Ok(if is_inline { layout.inline_in(pipeline.serial) } else { layout })
    }
}

impl RenderPass<'_> {
    /// Draws one instance of some vertices, with the pipeline that the arguments' [layout](crate::RawLayout::for_draws) is
    /// for, if that only adds a valid draw to a [run](Self#merged-draws). It says whether it did.
    ///
    /// If not, nothing has changed: call [`draw`](Self::draw), which also gives any error. Unless the struct has
    /// [any resource](ResourceKinds::Any), this calls nothing, so a function of C's that wraps it needs no stack frame.
    #[inline(always)]
    pub fn try_draw_raw<R: Resolver>(&mut self, args: &RawArgs<'_, R>, first: u32, count: u32) -> bool {
        let Self { core, buffer_key, texture_key, rules, info: pass, pipeline, .. } = *self;
        let CommandBuffer { used, run, .. } = &mut *self.cmd;
        let is_valid = count > 0 && first.checked_add(count).is_some();
        if args.layout.inline_for != pipeline || !run.has_room(DrawKind::new(false, 1)) || !is_valid {
            return false;
        }
        // SAFETY: a layout is `inline_for` a pipeline only if its struct fits there. A run's rows are initialised.
        let out = unsafe { std::slice::from_raw_parts_mut(run.next_args().as_mut_ptr().cast(), args.bytes.len()) };
        let mut check = Check { core, buffer_key, texture_key, rules, pass, used };
        let is_encoded = match args.kinds {
            ResourceKinds::Any => args.encode(out, &mut check).is_ok(),
            _ => args.encode_plain(out, &check),
        };
        if is_encoded {
            // SAFETY: the run is that of this pipeline, which suits the pass, and the arguments were just checked.
            unsafe { run.hold(DrawRange { first, count, base_vertex: 0 }, 0) };
        }
        is_encoded
    }
}
