//! Prefix sums, and their like for other operators.

use halcyte::{Args, Encoder, Result, Span, SpanMut, UntypedSpan};

use crate::number::{Kind, Type};
use crate::pipelines::{Variant, Variants, slang};
use crate::spans::{apart, expect_length, length, wide_tiles};
use crate::{Kernels, Number, Op, lookback};

#[derive(Args)]
pub(crate) struct ScanArgs<'a> {
    input: Span<'a, u32>,
    output: SpanMut<'a, u32>,
    states: SpanMut<'a, u32>,
    wide_tiles: u32,
    inclusive: u32,
}

/// The flag says whether the output is the input.
pub(crate) type Pipelines = Variants<(Type, Op, bool), ScanArgs<'static>>;

impl Kernels {
    /// Sets each `output[i]` to `input[..=i]` combined. The two may be the same span.
    ///
    /// Floats are combined in an order that depends only on the device, so a scan gives the same bits in every run.
    ///
    /// # Errors
    ///
    /// [`Error::SizeMismatch`](halcyte::Error::SizeMismatch) if the lengths differ,
    /// [`Error::Conflict`](halcyte::Error::Conflict) if the spans overlap in part, and those of [all calls](Self#errors).
    #[doc(alias("cumsum", "DeviceScan"))]
    pub fn inclusive_scan<T: Number>(
        &mut self,
        encoder: &mut Encoder,
        input: Span<'_, T>,
        output: SpanMut<'_, T>,
        op: Op,
    ) -> Result<()> {
        self.scan(encoder, input, output, op, true)
    }

    /// Sets each `output[i]` to `input[..i]` combined, so the first to the operator's identity. It is otherwise as
    /// [`inclusive_scan`](Self::inclusive_scan).
    ///
    /// # Errors
    ///
    /// As for [`inclusive_scan`](Self::inclusive_scan).
    #[doc(alias = "prefix_sum")]
    pub fn exclusive_scan<T: Number>(
        &mut self,
        encoder: &mut Encoder,
        input: Span<'_, T>,
        output: SpanMut<'_, T>,
        op: Op,
    ) -> Result<()> {
        self.scan(encoder, input, output, op, false)
    }

    fn scan<T: Number>(
        &mut self,
        encoder: &mut Encoder,
        input: Span<'_, T>,
        output: SpanMut<'_, T>,
        op: Op,
        inclusive: bool,
    ) -> Result<()> {
        expect_length("scan", "the length of its output", output.len(), input.len())?;
        let (len, from, to) = (length("scan", input.len())?, UntypedSpan::from(input), UntypedSpan::from(output));
        let in_place = from.buffer() == to.buffer() && from.offset() == to.offset();
        if !in_place {
            apart("scan", ("its input", from), ("its output, at another offset", to))?;
        }
        let pipeline = self.scan.get((T::TYPE, op, in_place), || {
            let rounds = T::TYPE.kind == Kind::Float && matches!(op, Op::Sum | Op::Product);
            let variant = Variant::new(slang!("numbers", "tiles", "scan", "lookback"), "scan").number(T::TYPE).op(op);
            let variant = variant.tile(self.tuning.scan).chained(&self.tuning);
            variant.flag("IN_PLACE", in_place).flag("ROUNDS", rounds).create::<ScanArgs>(&self.device)
        })?;
        let size = self.tuning.scan.size() * T::TYPE.pack();
        let (tiles, wide_tiles) = (len.div_ceil(size), wide_tiles(&[input.into(), output.into()], len, size));
        let states = lookback::states((&self.device, &mut self.scratch, &mut self.fill), encoder, tiles)?;
        let args =
            ScanArgs { input: input.cast()?, output: output.cast()?, states, wide_tiles, inclusive: inclusive.into() };
        encoder.dispatch(pipeline, &args, [tiles, 1, 1])
    }
}
