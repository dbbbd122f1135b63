//! Dispatches and draws with no type parameters, for bindings to other languages. They are compiled once, here, and
//! make the same checks as the typed ones.

use crate::{ComputePipeline, Draw, DrawIndexed, DynArgs, Encoder, IndexFormat, RenderPass, RenderPipeline};
use crate::{Result, UntypedSpan};

impl Encoder {
    /// [`dispatch`](Self::dispatch), with arguments that are only known at run time.
    ///
    /// # Errors
    ///
    /// Those of `dispatch`, [`Error::Layout`](crate::Error::Layout) if the arguments have another layout than the
    /// pipeline's, and [`Error::Invalid`](crate::Error::Invalid) if a resource has not been set.
    pub fn dispatch_dyn(
        &mut self,
        pipeline: &ComputePipeline<DynArgs>,
        args: &DynArgs,
        groups: [u32; 3],
    ) -> Result<()> {
        self.dispatch(pipeline, args, groups)
    }
}

impl RenderPass<'_> {
    /// [`draw`](Self::draw), with arguments that are only known at run time.
    ///
    /// # Errors
    ///
    /// Those of `draw`, and those that [`Encoder::dispatch_dyn`] adds.
    pub fn draw_dyn(&mut self, pipeline: &RenderPipeline<DynArgs>, args: &DynArgs, draw: Draw) -> Result<()> {
        self.draw(pipeline, args, draw)
    }

    /// [`draw_indexed`](Self::draw_indexed), with arguments and a type of index that are only known at run time.
    ///
    /// # Errors
    ///
    /// Those of `draw_indexed` and of [`UntypedSpan::typed`], and those that [`Encoder::dispatch_dyn`] adds.
    pub fn draw_indexed_dyn(
        &mut self,
        pipeline: &RenderPipeline<DynArgs>,
        args: &DynArgs,
        indices: UntypedSpan<'_>,
        format: IndexFormat,
        draw: DrawIndexed,
    ) -> Result<()> {
        if format == IndexFormat::U16 {
            self.draw_indexed(pipeline, args, indices.typed::<u16>()?.into(), draw)
        } else {
            self.draw_indexed(pipeline, args, indices.typed::<u32>()?.into(), draw)
        }
    }
}
