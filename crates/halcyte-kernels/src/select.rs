//! Stream compaction: keeping some elements, in their order.

use halcyte::{Args, Compare, Data, Encoder, Error, Result, Span, SpanMut};

use crate::number::Type;
use crate::pipelines::{Variant, Variants, slang};
use crate::spans::{apart, expect_length, length, wide_tiles, words_of};
use crate::{Kernels, Number, lookback};

#[derive(Args)]
pub(crate) struct SelectArgs<'a> {
    tested: Span<'a, u32>,
    input: Span<'a, u32>,
    output: SpanMut<'a, u32>,
    count: SpanMut<'a, u32>,
    states: SpanMut<'a, u32>,
    operand: [u32; 2],
    words: u32,
    last_tile: u32,
    wide_tiles: u32,
}

/// The flag says whether what is tested is not the input.
pub(crate) type Pipelines = Variants<(Type, Compare, bool), SelectArgs<'static>>;

/// An element is kept if its number compares with the operand in this way.
struct Test<'a, N> {
    numbers: Span<'a, N>,
    compare: Compare,
    operand: N,
    flagged: bool,
}

/// As Slang, of `a` and `b`.
fn expression(compare: Compare) -> &'static str {
    match compare {
        Compare::Never => "false",
        Compare::Less => "a<b",
        Compare::Equal => "a==b",
        Compare::LessEqual => "a<=b",
        Compare::Greater => "a>b",
        Compare::NotEqual => "!(a==b)",
        Compare::GreaterEqual => "a>=b",
        Compare::Always => "true",
    }
}

impl Kernels {
    /// Copies the numbers of `input` that pass a comparison to the start of `output`, in order, and writes how many
    /// there are to `count`. With `(Compare::Less, 5)` those are the numbers below 5. The rest of `output` is unchanged.
    ///
    /// # Errors
    ///
    /// [`Error::SizeMismatch`] if `output` is shorter than `input`, or unless `count` has one element,
    /// [`Error::Conflict`] if either overlaps another span, and those of [all calls](Self#errors).
    #[doc(alias("filter", "compact", "copy_if", "DeviceSelect"))]
    pub fn select<T: Number>(
        &mut self,
        encoder: &mut Encoder,
        input: Span<'_, T>,
        (compare, operand): (Compare, T),
        output: SpanMut<'_, T>,
        count: SpanMut<'_, u32>,
    ) -> Result<()> {
        self.compact(encoder, input, Test { numbers: input, compare, operand, flagged: false }, output, count)
    }

    /// As [`select`](Self::select), for the elements whose flag is not zero. Their size is any multiple of 4 bytes.
    ///
    /// # Errors
    ///
    /// Those of [`select`](Self::select), [`Error::SizeMismatch`] unless each element has a flag, and [`Error::Invalid`]
    /// for elements of another size.
    pub fn select_flagged<T: Data>(
        &mut self,
        encoder: &mut Encoder,
        input: Span<'_, T>,
        flags: Span<'_, u32>,
        output: SpanMut<'_, T>,
        count: SpanMut<'_, u32>,
    ) -> Result<()> {
        expect_length("select", "the number of its flags", flags.len(), input.len())?;
        let test = Test { numbers: flags, compare: Compare::NotEqual, operand: 0, flagged: true };
        self.compact(encoder, input, test, output, count)
    }

    fn compact<T: Data, N: Number>(
        &mut self,
        encoder: &mut Encoder,
        input: Span<'_, T>,
        Test { numbers, compare, operand, flagged }: Test<'_, N>,
        output: SpanMut<'_, T>,
        count: SpanMut<'_, u32>,
    ) -> Result<()> {
        let (len, words) = (length("select", input.len())?, words_of::<T>("select")?);
        expect_length("select", "the length of its count", count.len(), 1)?;
        if output.len() < input.len() {
            return Err(Error::size(
                "select",
                "the length of its output",
                output.len(),
                format_args!("at least {len}"),
            ));
        }
        let output = output.slice(..input.len())?;
        let written = [("its output", output.into()), ("its count", count.into())];
        apart("select", written[0], written[1])?;
        for read in [("its input", input.into()), ("its flags", numbers.into())] {
            written.into_iter().try_for_each(|written| apart("select", read, written))?;
        }

        let tile = self.tuning.select;
        let pipeline = self.select.get((N::TYPE, compare, flagged), || {
            let variant = Variant::new(slang!("numbers", "tiles", "select", "lookback"), "compact").number(N::TYPE);
            let variant = variant.tile(tile).chained(&self.tuning).define("TEST", expression(compare));
            variant.flag("FLAGGED", flagged).create::<SelectArgs>(&self.device)
        })?;
        // An empty input has a tile too, which writes the count.
        let size = tile.size() * N::TYPE.pack();
        let tiles = len.div_ceil(size).max(1);
        let args = SelectArgs {
            tested: numbers.cast()?,
            input: input.cast()?,
            output: output.cast()?,
            count,
            states: lookback::states((&self.device, &mut self.scratch, &mut self.fill), encoder, tiles)?,
            operand: operand.words(),
            words,
            last_tile: tiles - 1,
            wide_tiles: wide_tiles(&[numbers.into()], len, size),
        };
        encoder.dispatch(pipeline, &args, [tiles, 1, 1])
    }
}
