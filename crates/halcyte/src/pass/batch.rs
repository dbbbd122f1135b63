//! Many draws, each with its own arguments, as one native multi-draw.
//!
//! The arguments go into a table, and a second form of the pipeline's shaders finds its own by the number of the draw.

use halcyte_shader::pack::BATCH_ROW;

use super::RenderPass;
use super::draw::{check_draw, check_indexed};
use crate::args::as_bytes;
use crate::hal::{self, IndirectLayout, abi};
use crate::pipeline::Typed;
use crate::{Args, Data, Draw, DrawIndexed, Error, Index, RenderPipeline, Result, Span};

impl RenderPass<'_> {
    /// Draws `draws[i]` with `args[i]`, in order, as one native multi-draw. The shaders need no change.
    ///
    /// It gives the picture that a [`draw`](Self::draw) of each would, for a small part of the host's time. A
    /// pipeline's first batch blocks to compile a second form of it, unless [`RenderPipeline::prepare_batches`] has.
    ///
    /// # Errors
    ///
    /// As for [`draw`](Self::draw), and then none is drawn. [`Error::SizeMismatch`] if the slices differ in length.
    #[doc(alias = "multi_draw")]
    pub fn draw_batch<A: Args>(
        &mut self,
        pipeline: &RenderPipeline<A::Static>,
        args: &[A],
        draws: &[Draw],
    ) -> Result<()> {
        self.use_pipeline(&pipeline.inner)?;
        let record = |draw: &Draw| check_draw(draw).map(|()| (*draw, [draw.first_vertex, draw.first_instance]));
        self.batch(&pipeline.inner, args, draws, false, record)
    }

    /// As [`draw_batch`](Self::draw_batch), for draws of some of `indices`.
    ///
    /// # Errors
    ///
    /// As for [`draw_batch`](Self::draw_batch) and [`draw_indexed`](Self::draw_indexed).
    pub fn draw_indexed_batch<A: Args, I: Index>(
        &mut self,
        pipeline: &RenderPipeline<A::Static>,
        args: &[A],
        indices: Span<'_, I>,
        draws: &[DrawIndexed],
    ) -> Result<()> {
        self.use_pipeline(&pipeline.inner)?;
        let first = self.bind_indices(&pipeline.inner, &indices.bytes, I::FORMAT)?;
        if indices.is_empty() {
            return draws.iter().try_for_each(|draw| check_indexed(draw, indices));
        }
        let record = |draw: &DrawIndexed| {
            check_indexed(draw, indices)?;
            Ok((
                DrawIndexed { first_index: draw.first_index + first, ..*draw },
                [draw.base_vertex.cast_unsigned(), draw.first_instance],
            ))
        };
        self.batch(&pipeline.inner, args, draws, true, record)
    }

    /// `record` checks a draw, and gives it as the GPU reads it, with its base vertex and first instance.
    #[inline(always)]
    fn batch<A: Args, D: Data>(
        &mut self,
        pipeline: &Typed,
        args: &[A],
        draws: &[D],
        indexed: bool,
        record: impl Fn(&D) -> Result<(D, [u32; 2])>,
    ) -> Result<()> {
        if args.len() != draws.len() {
            return Err(Error::size(pipeline.name(), "the number of a batch's arguments", args.len(), draws.len()));
        }
        let Some(first) = args.first() else { return Ok(()) };
        let (core, id) = (self.core, pipeline.batched()?);
        let most = core.info.limits.max_indirect_draws.max(1) as usize;
        let layout = core.indirect_layout();
        let size = if pipeline.packing.is_some() { BATCH_ROW } else { first.size(pipeline.layout.as_ref())? };
        let (args_stride, draw_stride) = (abi::batch_stride(size as u32) as usize, layout.stride(indexed) as usize);

        let (mut check, upload) = self.checker();
        if let Some(packing) = &pipeline.packing {
            upload.pack_batch(core, pipeline, packing, args, &mut check)?;
        }
        let (piece, bytes) = upload.belt.stage(core, (args.len() * (args_stride + draw_stride)) as u64, 16)?;
        let (table, records) = bytes.split_at_mut(args.len() * args_stride);
        if pipeline.packing.is_some() {
            table.copy_from_slice(upload.table.as_flattened());
        } else {
            for (args, out) in args.iter().zip(table.chunks_exact_mut(args_stride.max(1))) {
                let size = args.size(pipeline.layout.as_ref())?;
                args.encode(&mut out[..size], &mut check)?;
            }
        }
        if layout == IndirectLayout::Plain {
            for (draw, out) in draws.iter().zip(records.chunks_exact_mut(size_of::<D>())) {
                out.copy_from_slice(as_bytes(&[record(draw)?.0]));
            }
        } else {
            for (number, (draw, out)) in draws.iter().zip(records.chunks_exact_mut(draw_stride)).enumerate() {
                let (draw, [vertex, instance]) = record(draw)?;
                out[..12].copy_from_slice(as_bytes(&[vertex, instance, (number % most) as u32]));
                out[12..][..size_of::<D>()].copy_from_slice(as_bytes(&[draw]));
            }
        }

        for start in (0..args.len()).step_by(most) {
            let address = piece.read_address + (start * args_stride) as u64;
            let offset = piece.range.offset + (args.len() * args_stride + start * draw_stride) as u64;
            let count = most.min(args.len() - start) as u32;
            let draws = hal::IndirectDraws::new(piece.range.buffer, offset, count).indexed(indexed).layout(layout);
            // SAFETY: each record and each set of arguments was checked as a single draw's would be, and the table is
            // where the batched shaders look for it.
            unsafe { self.cmd.list.draw_indirect(id, &address.to_le_bytes(), &draws) };
        }
        Ok(())
    }
}
