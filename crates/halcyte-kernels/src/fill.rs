//! Filling a span with one value.

use halcyte::{Args, ComputePipeline, Data, Device, Encoder, Result, Span, SpanMut, UntypedSpan};

use crate::pipelines::{Variant, Variants, slang};
use crate::{Kernels, Tile};

const TILE: Tile = Tile { threads: 256, loads: 8 };

#[derive(Args)]
struct FillArgs<'a> {
    pattern: Span<'a, u32>,
    target: SpanMut<'a, u32>,
}

#[derive(Clone, Default)]
pub(crate) struct Fill(Variants<(), FillArgs<'static>>);

impl Fill {
    fn pipeline(&mut self, device: &Device) -> Result<&ComputePipeline<FillArgs<'static>>> {
        self.0.get((), || Variant::new(slang!("fill"), "fill").tile(TILE).create::<FillArgs>(device))
    }

    /// Repeats a pattern over `target`, which copies one of the same length. A dispatch does that faster than a transfer
    /// command does.
    pub fn repeat(
        &mut self,
        device: &Device,
        encoder: &mut Encoder,
        pattern: Span<'_, u32>,
        target: SpanMut<'_, u32>,
    ) -> Result<()> {
        let groups = (target.len() as u32).div_ceil(TILE.size());
        encoder.dispatch(self.pipeline(device)?, &FillArgs { pattern, target }, [groups, 1, 1])
    }

    pub fn zero(&mut self, device: &Device, encoder: &mut Encoder, target: SpanMut<'_, u32>) -> Result<()> {
        self.repeat(device, encoder, target.slice(..0)?.into(), target)
    }
}

impl Kernels {
    /// Sets every element of `target`, of any type and length, to `value`.
    ///
    /// # Errors
    ///
    /// Those of [all calls](Self#errors).
    #[doc(alias("memset", "vkCmdFillBuffer"))]
    pub fn fill<T: Data>(&mut self, encoder: &mut Encoder, target: SpanMut<'_, T>, value: T) -> Result<()> {
        // The host writes the first elements, which hold a whole period of words, and the last, which need not end one.
        let (len, size) = (target.len(), size_of::<T>());
        let (head, tail) = if size.is_multiple_of(4) { (1, 0) } else { (7, 3) };
        let write = |encoder: &mut Encoder, span: SpanMut<'_, T>| {
            (0..span.len()).try_for_each(|at| encoder.write(span.slice(at..=at)?, std::slice::from_ref(&value)))
        };
        if len <= head + tail {
            return write(encoder, target);
        }
        let skipped = UntypedSpan::from(target).offset().wrapping_neg() as usize % 4;
        let end = skipped + (len * size - skipped) / 4 * 4;
        let words = target.cast::<u8>()?.slice(skipped..end)?.cast()?;
        // This records nothing, and fails wherever the last step would. So a failure leaves the target as it was.
        self.fill.zero(&self.device, encoder, words.slice(..0)?)?;
        write(encoder, target.slice(..head)?)?;
        write(encoder, target.slice(len - tail..)?)?;
        let period = size >> size.trailing_zeros().min(2);
        let (pattern, step) = (words.slice(..period)?.into(), (1_usize << 29).next_multiple_of(period));
        (period..words.len()).step_by(step).try_for_each(|start| {
            self.fill.repeat(&self.device, encoder, pattern, words.slice(start..words.len().min(start + step))?)
        })
    }
}
