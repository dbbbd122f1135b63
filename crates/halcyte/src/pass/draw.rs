//! Draws, one at a time.

use std::sync::Arc;

use super::check::Check;
use super::{NAME, RenderPass};
use crate::encoder::PassInfo;
use crate::encoder::arguments::{Inline, Uploads};
use crate::encoder::command_buffer::CommandBuffer;
use crate::encoder::draw_run::DrawKind;
use crate::hal::extension::BindPoint;
use crate::hal::{self, Access, DrawRange};
use crate::pipeline::{Pipeline, Typed};
use crate::{
    Args, Aspect, Draw, DrawIndexed, Error, Index, IndexFormat, RenderPipeline, Result, Span, UntypedSpan, error,
};

impl RenderPass<'_> {
    /// The checker of fields, and the place for arguments that do not travel inline.
    #[inline(always)]
    pub(crate) fn checker(&mut self) -> (Check<'_>, &mut Uploads) {
        let Self { core, buffer_key, texture_key, rules, info: pass, .. } = *self;
        (Check { core, buffer_key, texture_key, rules, pass, used: &mut self.cmd.used }, &mut self.cmd.upload)
    }

    /// Checks that a pipeline suits the pass, which has then begun.
    #[inline(always)]
    pub(crate) fn use_pipeline(&mut self, pipeline: &Arc<Pipeline>) -> Result<()> {
        if pipeline.serial == self.pipeline { Ok(()) } else { self.change_pipeline(pipeline) }
    }

    #[inline(never)]
    fn change_pipeline(&mut self, pipeline: &Arc<Pipeline>) -> Result<()> {
        self.rules.check_pipeline(&mut self.cmd.used, pipeline)?;
        if pipeline.targets != self.info.targets {
            let (subject, pass) = (pipeline.name().to_string(), self.info.targets.to_string());
            return Err(error::IncompatiblePass { subject, pipeline: pipeline.targets.to_string(), pass }.into());
        }
        let mismatch = |made_for: &str, pass: &str| {
            let subject = pipeline.name().to_string();
            Err(error::IncompatiblePass { subject, pipeline: made_for.into(), pass: pass.into() }.into())
        };
        let is_read_only = |aspect| self.info.depth.is_some_and(|depth| depth.is_read_only(aspect));
        if pipeline.writes_depth && is_read_only(Aspect::Depth)
            || pipeline.writes_stencil && is_read_only(Aspect::Stencil)
        {
            return mismatch("writing depth or stencil", "a read-only attachment");
        }
        if self.info.shading_rate_image.is_some() && !pipeline.shading_rate_image {
            return mismatch("passes with no `shading_rate_image`", "one");
        }
        if self.info.counts_statistics && pipeline.mesh_groups.is_some() {
            return Err(Error::invalid(pipeline.name(), "no mesh is drawn while a statistics query counts"));
        }
        if pipeline.viewport_array {
            self.use_viewport_array()?;
        }
        self.end_run();
        self.enter()?;
        self.pipeline = pipeline.serial;
        self.cmd.upload.uniforms.forget();
        Ok(())
    }

    /// Checks the pipeline and arguments of a draw that goes straight to the list, and gives the inline bytes.
    #[inline(always)]
    pub(crate) fn bind<'i, A: Args>(&mut self, pipeline: &Typed, args: &A, inline: &'i mut Inline) -> Result<&'i [u8]> {
        self.use_pipeline(pipeline)?;
        self.end_run();
        let (core, (mut check, upload)) = (self.core, self.checker());
        let bytes = upload.encode(core, pipeline, args, inline, &mut check)?;
        // SAFETY: the list is in the pass.
        unsafe { self.cmd.set_uniforms(pipeline, BindPoint::Render) };
        Ok(bytes)
    }

    /// The same for a draw that may join the run, in which it leaves the inline bytes. It gives their number.
    #[inline(always)]
    fn bind_in_run<A: Args>(&mut self, pipeline: &Typed, args: &A) -> Result<usize> {
        self.use_pipeline(pipeline)?;
        let Self { core, buffer_key, texture_key, rules, info: pass, .. } = *self;
        let CommandBuffer { upload, used, run, .. } = &mut *self.cmd;
        let mut check = Check { core, buffer_key, texture_key, rules, pass, used };
        let len = upload.encode(core, pipeline, args, run.next_args(), &mut check)?.len();
        if pipeline.packing.as_ref().is_some_and(|packing| upload.uniforms.are_unset(packing)) {
            self.list();
            // SAFETY: the list is in the pass.
            unsafe { self.cmd.set_uniforms(pipeline, BindPoint::Render) };
        }
        Ok(len)
    }

    /// Makes `indices` the index buffer, for a pipeline that is in use, and gives the position of their first in it.
    #[inline(always)]
    pub(crate) fn bind_indices(
        &mut self,
        pipeline: &Pipeline,
        indices: &UntypedSpan<'_>,
        format: IndexFormat,
    ) -> Result<u32> {
        self.checker().0.input(indices, Access::INDEX)?;
        if pipeline.strip_indices.is_some_and(|wanted| wanted != Some(format)) {
            let problem = format!("an indexed strip needs `strip_index_format` to be that of its indices, {format:?}");
            return Err(Error::invalid(pipeline.name(), problem));
        }
        let (first, _) = index_range(indices, format)?;
        let size = if is_bound_whole(indices) { indices.buffer.size() & !(format.size() - 1) } else { indices.size };
        let offset = indices.offset - u64::from(first) * format.size();
        let binding = (hal::BufferRange::new(indices.buffer.id(), offset, size), format);
        if self.indices != Some(binding) && indices.size > 0 {
            // SAFETY: the list is in the pass, and the range is whole indices of a buffer that is at rest.
            unsafe { self.list().set_index_buffer(binding.0, format) };
            self.indices = Some(binding);
        }
        Ok(first)
    }

    /// Draws vertices, such as `0..3`, or [instances](Draw::new) of them. Any vertex buffers are
    /// [fields](crate::Vertices) of `args`.
    ///
    /// # Errors
    ///
    /// [`Error::IncompatiblePass`] for a pipeline that was made for other attachments. [`Error::WrongDevice`] or
    /// [`Error::WrongQueue`] for a resource that this encoder cannot use. [`Error::WrongUsage`] or
    /// [`Error::WrongTextureType`] for a view that does not fit its field. [`Error::NotNamed`] for a write that is not
    /// among the pass's [`writes`](crate::RenderPassDesc::writes), and [`Error::Conflict`] for sampling what the pass
    /// writes.
    #[doc(alias("set_pipeline", "set_bind_group", "set_vertex_buffer", "vkCmdDraw"))]
    #[inline(always)]
    pub fn draw<A: Args>(
        &mut self,
        pipeline: &RenderPipeline<A::Static>,
        args: &A,
        draw: impl Into<Draw>,
    ) -> Result<()> {
        let (draw, len) = (draw.into(), self.bind_in_run(&pipeline.inner, args)?);
        check_draw(&draw, self.info)?;
        if draw.vertex_count > 0 && draw.instance_count > 0 {
            let range = DrawRange { first: draw.first_vertex, count: draw.vertex_count, base_vertex: 0 };
            let (kind, (run, output)) = (DrawKind::new(false, draw.instance_count), self.cmd.run(self.core));
            // SAFETY: the pipeline suits the pass and the arguments, whose resources are ready for it.
            unsafe { run.draw(output, &pipeline.inner, len, kind, (range, draw.first_instance)) };
        }
        Ok(())
    }

    /// Draws with `indices` as the index buffer: some of them, such as `0..36`, or [instances](DrawIndexed::new) of
    /// them.
    ///
    /// # Errors
    ///
    /// As for [`draw`](Self::draw). [`Error::OutOfRange`] if the draw passes the end of `indices`, and
    /// [`Error::Conflict`] if the pass writes their buffer.
    #[doc(alias("set_index_buffer", "vkCmdDrawIndexed"))]
    #[inline(always)]
    pub fn draw_indexed<A: Args, I: Index>(
        &mut self,
        pipeline: &RenderPipeline<A::Static>,
        args: &A,
        indices: Span<'_, I>,
        draw: impl Into<DrawIndexed>,
    ) -> Result<()> {
        let (draw, len) = (draw.into(), self.bind_in_run(&pipeline.inner, args)?);
        check_indexed(&draw, indices, self.info)?;
        let first = draw.first_index + self.bind_indices(&pipeline.inner, &indices.bytes, I::FORMAT)?;
        if draw.index_count > 0 && draw.instance_count > 0 {
            let range = DrawRange { first, count: draw.index_count, base_vertex: draw.base_vertex };
            let (kind, (run, output)) = (DrawKind::new(true, draw.instance_count), self.cmd.run(self.core));
            // SAFETY: as in `draw`, and the indices lie in the bound range.
            unsafe { run.draw(output, &pipeline.inner, len, kind, (range, draw.first_instance)) };
        }
        Ok(())
    }
}

/// Where it can be, the whole buffer is bound, so that meshes that share one share the binding.
#[inline(always)]
fn is_bound_whole(indices: &UntypedSpan<'_>) -> bool {
    indices.buffer.size() <= u32::MAX.into()
}

/// The position of a span's first index in the range that is bound for it, and its number of indices.
#[inline(always)]
pub(crate) fn index_range(indices: &UntypedSpan<'_>, format: IndexFormat) -> Result<(u32, u32)> {
    let offset = if is_bound_whole(indices) {
        indices.offset
    } else {
        crate::error::within(indices.buffer.name(), "the size in bytes of a draw's indices", indices.size, u32::MAX)?;
        0
    };
    Ok(((offset / format.size()) as u32, (indices.size / format.size()) as u32))
}

#[cold]
fn ids_overflow() -> Error {
    Error::invalid(NAME, "a draw's vertex and instance ids must fit in 32 bits")
}

#[inline(always)]
fn check_instances(first: u32, count: u32, pass: &PassInfo) -> Result<()> {
    /// A GPU may make views of instances. This many is what Vulkan promises with that, and all that NVIDIA's have.
    const WITH_VIEWS: u64 = 1 << 27;
    #[cold]
    fn many(end: u64, pass: &PassInfo) -> Result<()> {
        if pass.targets.view_mask != 0 {
            return error::within(NAME, "the end of a multiview draw's instances", end, WITH_VIEWS);
        }
        u32::try_from(end).map(drop).map_err(|_| ids_overflow())
    }
    let end = u64::from(first) + u64::from(count);
    if end <= WITH_VIEWS { Ok(()) } else { many(end, pass) }
}

#[inline(always)]
pub(super) fn check_draw(draw: &Draw, pass: &PassInfo) -> Result<()> {
    draw.first_vertex.checked_add(draw.vertex_count).ok_or_else(ids_overflow)?;
    check_instances(draw.first_instance, draw.instance_count, pass)
}

#[inline(always)]
pub(super) fn check_indexed<I: Index>(draw: &DrawIndexed, indices: Span<'_, I>, pass: &PassInfo) -> Result<()> {
    #[cold]
    fn past_end(draw: &DrawIndexed, indices: &UntypedSpan<'_>, len: usize) -> Error {
        let what = format!("a draw of {} indices at {}", draw.index_count, draw.first_index);
        Error::out_of_range(indices.buffer.name(), what, format!("{len} indices"))
    }
    if u64::from(draw.first_index) + u64::from(draw.index_count) > indices.len() as u64 {
        return Err(past_end(draw, &indices.bytes, indices.len()));
    }
    check_instances(draw.first_instance, draw.instance_count, pass)
}
