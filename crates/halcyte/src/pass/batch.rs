//! Many draws, each with its own arguments, as one native multi-draw.
//!
//! The arguments go into a table, and a second form of the pipeline's shaders finds its own by the number of the draw.
//! Where shaders have no such number, the draws are made one by one.

use halcyte_shader::pack::BATCH_ROW;

use super::RenderPass;
use super::draw::{check_draw, check_indexed};
use crate::args::as_bytes;
use crate::encoder::arguments::Inline;
use crate::hal::{self, IndirectLayout, abi};
use crate::pipeline::Typed;
use crate::{Args, Data, Draw, DrawIndexed, Error, Features, Index, RenderPipeline, Result, Span};

impl RenderPass<'_> {
    /// Draws `draws[i]` with `args[i]`, in order, as one native multi-draw. The shaders need no change.
    ///
    /// It gives the picture that a [`draw`](Self::draw) of each would, for a small part of the host's time. A
    /// pipeline's first batch blocks to compile a second form of it, unless [`RenderPipeline::prepare_batches`] has.
    /// A device without [`Features::SHADER_DRAW_INDEX`] gets a native draw for each.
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
        let info = self.info;
        let record = |draw: &Draw| check_draw(draw, info).map(|()| (*draw, [draw.first_vertex, draw.first_instance]));
        let single = |pass: &mut Self, args: &A, draw| pass.draw(pipeline, args, draw);
        self.batch(&pipeline.inner, args, draws, false, record, single)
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
        let info = self.info;
        if indices.is_empty() {
            return draws.iter().try_for_each(|draw| check_indexed(draw, indices, info));
        }
        let record = |draw: &DrawIndexed| {
            check_indexed(draw, indices, info)?;
            Ok((
                DrawIndexed { first_index: draw.first_index + first, ..*draw },
                [draw.base_vertex.cast_unsigned(), draw.first_instance],
            ))
        };
        let single = |pass: &mut Self, args: &A, draw| pass.draw_indexed(pipeline, args, indices, draw);
        self.batch(&pipeline.inner, args, draws, true, record, single)
    }

    /// `record` checks a draw, and gives it as the GPU reads it, with its base vertex and first instance. `single`
    /// makes one draw.
    #[inline(always)]
    fn batch<A: Args, D: Data>(
        &mut self,
        pipeline: &Typed,
        args: &[A],
        draws: &[D],
        indexed: bool,
        record: impl Fn(&D) -> Result<(D, [u32; 2])>,
        single: impl Fn(&mut Self, &A, D) -> Result<()>,
    ) -> Result<()> {
        if args.len() != draws.len() {
            return Err(Error::size(pipeline.name(), "the number of a batch's arguments", args.len(), draws.len()));
        }
        let Some(first) = args.first() else { return Ok(()) };
        self.end_run();
        let (core, id) = (self.core, pipeline.batched()?);
        if !core.info.features.contains(Features::SHADER_DRAW_INDEX) {
            // A batch that is refused draws nothing, so all is checked first.
            for (args, draw) in args.iter().zip(draws) {
                self.bind(pipeline, args, &mut Inline::uninit())?;
                record(draw)?;
            }
            return args.iter().zip(draws).try_for_each(|(args, &draw)| single(self, args, draw));
        }
        let most = core.info.limits.max_indirect_draws.max(1) as usize;
        let layout = core.indirect_layout();
        let size = if pipeline.packing.is_some() { BATCH_ROW } else { first.size(pipeline.layout.as_ref())? };
        let (args_stride, draw_stride) = (abi::batch_stride(size as u32) as usize, layout.stride(indexed) as usize);

        let (mut check, upload) = self.checker();
        if let Some(packing) = &pipeline.packing {
            upload.pack_batch(core, pipeline, packing, args, &mut check)?;
        }
        let (piece, bytes) = upload.args.stage(core, (args.len() * (args_stride + draw_stride)) as u64, 16)?;
        let (table, records) = bytes.split_at_mut(args.len() * args_stride);
        if pipeline.packing.is_some() {
            table.copy_from_slice(upload.table.as_flattened());
        } else {
            fill_rows(table, args_stride, |number, out| {
                let size = args[number].size(pipeline.layout.as_ref())?;
                args[number].encode(&mut out[..size], &mut check)
            })?;
        }
        if layout == IndirectLayout::Plain {
            fill_rows(records, size_of::<D>(), |number, out| {
                out.copy_from_slice(as_bytes(&[record(&draws[number])?.0]));
                Ok(())
            })?;
        } else {
            fill_rows(records, draw_stride, |number, out| {
                let (draw, [vertex, instance]) = record(&draws[number])?;
                out[..12].copy_from_slice(as_bytes(&[vertex, instance, (number % most) as u32]));
                out[12..][..size_of::<D>()].copy_from_slice(as_bytes(&[draw]));
                Ok(())
            })?;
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

/// Has `fill` write each row of a table, given its number. The table may be across the bus, where small stores are
/// slow, so rows are gathered here and copied in blocks.
#[inline(always)]
fn fill_rows(table: &mut [u8], stride: usize, mut fill: impl FnMut(usize, &mut [u8]) -> Result<()>) -> Result<()> {
    const BLOCK: usize = 4096;
    let (stride, mut gathered) = (stride.max(1), [0; BLOCK]);
    let rows = (BLOCK / stride).max(1);
    for (block, first) in table.chunks_mut(rows * stride).zip((0..).step_by(rows)) {
        let is_gathered = block.len() <= BLOCK;
        let out = if is_gathered { &mut gathered[..block.len()] } else { &mut *block };
        out.chunks_exact_mut(stride).zip(first..).try_for_each(|(row, number)| fill(number, row))?;
        if is_gathered {
            block.copy_from_slice(&gathered[..block.len()]);
        }
    }
    Ok(())
}
