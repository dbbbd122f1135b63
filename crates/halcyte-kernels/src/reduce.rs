//! Combining a span into one number.

use halcyte::{Args, Encoder, Result, Span, SpanMut};

use crate::number::Type;
use crate::pipelines::{Variant, Variants, slang};
use crate::spans::{expect_length, length, wide_tiles};
use crate::{Kernels, Number, Op};

#[derive(Args)]
pub(crate) struct ReduceArgs<'a> {
    input: Span<'a, u32>,
    output: SpanMut<'a, u32>,
    tiles: u32,
    wide_tiles: u32,
}

pub(crate) type Pipelines = Variants<(Type, Op), ReduceArgs<'static>>;

impl Kernels {
    /// Combines all of `input` into the one element of `output`. An empty input gives the operator's identity.
    ///
    /// Floats are combined in an order that depends only on the length and the device.
    ///
    /// # Errors
    ///
    /// [`Error::SizeMismatch`](halcyte::Error::SizeMismatch) unless `output` has one element, and those of [all
    /// calls](Self#errors).
    #[doc(alias("sum", "fold", "DeviceReduce"))]
    pub fn reduce<T: Number>(
        &mut self,
        encoder: &mut Encoder,
        input: Span<'_, T>,
        output: SpanMut<'_, T>,
        op: Op,
    ) -> Result<()> {
        expect_length("reduce", "the length of its output", output.len(), 1)?;
        let (len, tile) = (length("reduce", input.len())?, self.tuning.reduce);
        let pipeline = self.reduce.get((T::TYPE, op), || {
            let variant = Variant::new(slang!("numbers", "reduce"), "reduce");
            variant.number(T::TYPE).op(op).tile(tile).create::<ReduceArgs>(&self.device)
        })?;
        let size = tile.size() * T::TYPE.pack();
        let step = |encoder: &mut Encoder, input: Span<'_, T>, output: SpanMut<'_, T>| {
            let len = input.len() as u32;
            let (tiles, wide_tiles) = (len.div_ceil(size), wide_tiles(&[input.into()], len, size));
            let args = ReduceArgs { input: input.cast()?, output: output.cast()?, tiles, wide_tiles };
            encoder.dispatch(pipeline, &args, [output.len() as u32, 1, 1])
        };
        let groups = len.div_ceil(size).min(self.tuning.groups);
        if groups <= 1 {
            return step(encoder, input, output);
        }
        let [partials] = self.scratch.take(encoder, [(groups * T::TYPE.words) as usize])?;
        step(encoder, input, partials.cast()?)?;
        step(encoder, partials.cast()?.into(), output)
    }
}
