//! A stable radix sort, from the least significant digit.

use std::ops::Range;

use halcyte::{Args, Data, Encoder, Error, Result, Span, SpanMut};

use crate::number::{Kind, Type, split};
use crate::pipelines::{Variant, Variants, slang};
use crate::spans::{apart, expect_length, length, words_of};
use crate::{Kernels, Number, Tile};

const RADIX: usize = 256;

/// The order of a sort. Either way, equal keys keep their order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sort {
    descending: bool,
    bits: Option<(u32, u32)>,
}

impl Sort {
    /// The lowest key first.
    pub const ASCENDING: Self = Self { descending: false, bits: None };
    /// The highest key first.
    pub const DESCENDING: Self = Self { descending: true, bits: None };

    /// Looks only at these bits of unsigned keys. A sort makes one pass over memory for every eight.
    #[must_use]
    pub fn bits(self, bits: Range<u32>) -> Self {
        Self { bits: Some((bits.start, bits.end)), ..self }
    }

    fn range(self, ty: Type) -> Result<Range<u32>> {
        match self.bits {
            None => Ok(0..32 * ty.words),
            Some((start, end)) if ty.kind == Kind::Unsigned && start <= end && end <= 32 * ty.words => Ok(start..end),
            Some((start, end)) => {
                Err(Error::invalid("sort", format!("{start}..{end} is not a range of the bits of an unsigned key")))
            }
        }
    }

    /// `flip` of `keys.slang`, and the key that comes last.
    fn flip_and_padding(self, ty: Type) -> ([u32; 2], [u32; 2]) {
        let sign = 1_u64 << (32 * ty.words - 1);
        let flip = if ty.kind == Kind::Unsigned { 0 } else { sign } ^ if self.descending { u64::MAX } else { 0 };
        let padding = !flip ^ if ty.kind == Kind::Float && !flip & sign != 0 { sign - 1 } else { 0 };
        (split(flip), split(padding))
    }
}

#[derive(Args)]
struct CountArgs<'a> {
    keys: Span<'a, u32>,
    counts: SpanMut<'a, u32>,
    flip: [u32; 2],
    first_bit: u32,
    bits: u32,
    groups: u32,
}

#[derive(Args)]
struct PassArgs<'a> {
    keys: Span<'a, u32>,
    sorted_keys: SpanMut<'a, u32>,
    values: Span<'a, u32>,
    sorted_values: SpanMut<'a, u32>,
    states: SpanMut<'a, u32>,
    flip: [u32; 2],
    padding: [u32; 2],
    shift: u32,
    mask: u32,
    pass: u32,
    value_words: u32,
}

/// A key's words, and whether it is a float. Signed and unsigned keys differ only in `flip`.
type Key = (u32, bool);

#[derive(Clone, Default)]
pub(crate) struct Pipelines {
    count: Variants<Key, CountArgs<'static>>,
    offsets: Variants<(), CountArgs<'static>>,
    /// The flag says whether there are values.
    pass: Variants<(Key, bool), PassArgs<'static>>,
}

impl Kernels {
    /// Sorts `keys` where they are. Floats have the order of [`f32::total_cmp`].
    ///
    /// It takes scratch memory of their size, and a kilobyte for each tile: 7% more on a large GPU.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for [bits](Sort::bits) that the keys lack, and those of [all calls](Self#errors).
    #[doc(alias("radix_sort", "DeviceRadixSort"))]
    pub fn sort<K: Number>(&mut self, encoder: &mut Encoder, keys: SpanMut<'_, K>, order: Sort) -> Result<()> {
        self.sort_words(encoder, keys, keys.slice(..0)?.cast()?, 0, order)
    }

    /// As [`sort`](Self::sort), and moves each value with its key. The size of a value is any multiple of 4 bytes.
    ///
    /// # Errors
    ///
    /// Those of [`sort`](Self::sort), [`Error::SizeMismatch`] if the lengths differ, [`Error::Conflict`] if the spans
    /// overlap, and [`Error::Invalid`] for values of another size.
    #[doc(alias("sort_by_key", "argsort"))]
    pub fn sort_pairs<K: Number, V: Data>(
        &mut self,
        encoder: &mut Encoder,
        keys: SpanMut<'_, K>,
        values: SpanMut<'_, V>,
        order: Sort,
    ) -> Result<()> {
        expect_length("sort", "the number of its values", values.len(), keys.len())?;
        apart("sort", ("its keys", keys.into()), ("its values", values.into()))?;
        let words = words_of::<V>("sort")?;
        self.sort_words(encoder, keys, values.cast()?, words, order)
    }

    fn sort_words<K: Number>(
        &mut self,
        encoder: &mut Encoder,
        keys: SpanMut<'_, K>,
        values: SpanMut<'_, u32>,
        value_words: u32,
        order: Sort,
    ) -> Result<()> {
        let (len, bits, ty) = (length("sort", keys.len())?, order.range(K::TYPE)?, K::TYPE);
        let (key, pairs, tuning) = ((ty.words, ty.kind == Kind::Float), value_words > 0, &self.tuning);
        let tile = Tile { loads: tuning.sort.loads.div_ceil(ty.words), ..tuning.sort };
        let counter = |entry| {
            let variant = Variant::new(slang!("sort/keys", "sort/count"), entry);
            variant.number(ty).tile(tuning.digits).create::<CountArgs>(&self.device)
        };
        let count = self.sort.count.get(key, || counter("sortCount"))?;
        let offsets = self.sort.offsets.get((), || counter("sortOffsets"))?;
        let scatter = self.sort.pass.get((key, pairs), || {
            let variant = Variant::new(slang!("sort/keys", "tiles", "sort/pass"), "sortPass").number(ty).tile(tile);
            let variant = variant.define("LEAST_LANES", tuning.lanes[0]).define("MOST_LANES", tuning.lanes[1]);
            let variant = variant.subgroup_size(tuning.subgroup_size).chained(tuning);
            variant.flag("PAIRS", pairs).create::<PassArgs>(&self.device)
        })?;

        let (keys, tiles, passes) = (keys.cast::<u32>()?, len.div_ceil(tile.size()), bits.len().div_ceil(8));
        let states = (1 + 4 * ty.words + tiles) as usize * RADIX;
        let [states, other_keys, other_values] = self.scratch.take(encoder, [states, keys.len(), values.len()])?;
        self.fill.zero(&self.device, encoder, states)?;
        let ((flip, padding), groups) =
            (order.flip_and_padding(ty), len.div_ceil(tuning.digits.size()).min(tuning.counting_groups));
        let counts = states.slice(RADIX..(1 + passes) * RADIX)?;
        let args =
            CountArgs { keys: keys.into(), counts, flip, first_bit: bits.start, bits: bits.len() as u32, groups };
        encoder.dispatch(count, &args, [groups, 1, 1])?;
        encoder.dispatch(offsets, &args, [passes as u32, 1, 1])?;

        let mut sides = [(keys, values), (other_keys, other_values)];
        for (pass, shift) in (0..).zip(bits.clone().step_by(8)) {
            let ([(keys, values), (sorted_keys, sorted_values)], mask) = (sides, (1 << (bits.end - shift).min(8)) - 1);
            let (keys, values) = (keys.into(), values.into());
            let args = PassArgs {
                keys,
                sorted_keys,
                values,
                sorted_values,
                states,
                flip,
                padding,
                shift,
                mask,
                pass,
                value_words,
            };
            encoder.dispatch(scatter, &args, [tiles, 1, 1])?;
            sides.reverse();
        }
        if passes % 2 == 1 {
            self.fill.copy(&self.device, encoder, other_keys.into(), keys)?;
            self.fill.copy(&self.device, encoder, other_values.into(), values)?;
        }
        Ok(())
    }
}
