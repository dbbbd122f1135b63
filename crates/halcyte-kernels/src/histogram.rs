//! Counting samples into bins of equal width.

use std::ops::{Bound, RangeBounds};

use halcyte::{Args, Encoder, Error, Result, Span, SpanMut};

use self::sealed::Binning;
use crate::number::{Type, split};
use crate::pipelines::{Variant, Variants, slang};
use crate::spans::{apart, length, wide_tiles};
use crate::{Kernels, Number};

#[derive(Args)]
pub(crate) struct HistogramArgs<'a> {
    input: Span<'a, u32>,
    bins: SpanMut<'a, u32>,
    lowest: u32,
    highest: u32,
    scale: [u32; 3],
    groups: u32,
    wide_tiles: u32,
}

pub(crate) type Pipelines = Variants<Type, HistogramArgs<'static>>;

/// A number that a histogram can count: `u32`, `i32` or `f32`.
pub trait Sample: Number + sealed::Sample {}

mod sealed {
    use std::ops::Bound;

    /// As in the shader's arguments.
    pub struct Binning {
        pub lowest: u32,
        pub highest: u32,
        pub scale: [u32; 3],
    }

    pub trait Sample: Sized + std::fmt::Debug {
        /// `None` if the range cannot be cut into bins.
        fn binning(start: Bound<Self>, end: Bound<Self>, bins: u32) -> Option<Binning>;
    }
}

macro_rules! integers {
    ($($ty:ty),*) => {$(
        impl Sample for $ty {}

        impl sealed::Sample for $ty {
            fn binning(start: Bound<Self>, end: Bound<Self>, bins: u32) -> Option<Binning> {
                let inside = |bound: Bound<Self>, inwards, extreme: Self| match bound {
                    Bound::Included(number) => i64::from(number),
                    Bound::Excluded(number) => i64::from(number) + inwards,
                    Bound::Unbounded => extreme.into(),
                };
                let (lowest, highest) = (inside(start, 1, Self::MIN), inside(end, -1, Self::MAX));
                let width = u128::try_from(highest - lowest).ok()? + 1;
                // Rounded up, it errs by under 2^-32 bins at any sample, which is less than one over the width. So it is exact.
                let scale = (u128::from(bins) << 64).div_ceil(width);
                let [low, high] = split(scale as u64);
                Some(Binning { lowest: lowest as u32, highest: highest as u32, scale: [low, high, (scale >> 64) as u32] })
            }
        }
    )*};
}

integers!(u32, i32);

impl Sample for f32 {}

impl sealed::Sample for f32 {
    fn binning(start: Bound<Self>, end: Bound<Self>, bins: u32) -> Option<Binning> {
        // A GPU may take a subnormal for zero, so the neighbour of zero is the nearest normal number.
        let inside = |bound, inwards: fn(Self) -> Self| match bound {
            Bound::Included(edge) => Some((edge, edge)),
            Bound::Excluded(0.0) => Some((0.0, Self::MIN_POSITIVE.copysign(inwards(0.0)))),
            Bound::Excluded(edge) => Some((edge, inwards(edge))),
            Bound::Unbounded => None,
        };
        let ((start, lowest), (end, highest)) = (inside(start, Self::next_up)?, inside(end, Self::next_down)?);
        let scale = bins as Self / (end - start);
        let binning = Binning { lowest: lowest.to_bits(), highest: highest.to_bits(), scale: [scale.to_bits(), 0, 0] };
        (scale.is_normal() && scale > 0.0).then_some(binning)
    }
}

impl Kernels {
    /// Cuts `range` into as many equal parts as there are `bins`, and sets each bin to the number of samples in its part.
    /// Samples outside the range, and NaN, are not counted.
    ///
    /// An integer's bin is exact. A float's is
    /// `(sample - lowest) * (bins / width)` in `f32`, from the range's lowest float, and the last bin at most.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if there are no bins, or for a range that is empty, or of floats and not of finite width,
    /// [`Error::Conflict`] if the spans overlap, and those of [all calls](Self#errors).
    #[doc(alias("bincount", "HistogramEven"))]
    pub fn histogram<T: Sample>(
        &mut self,
        encoder: &mut Encoder,
        input: Span<'_, T>,
        range: impl RangeBounds<T>,
        bins: SpanMut<'_, u32>,
    ) -> Result<()> {
        let (len, count) = (length("histogram", input.len())?, length("histogram", bins.len())?);
        apart("histogram", ("its input", input.into()), ("its bins", bins.into()))?;
        let (start, end) = (range.start_bound().cloned(), range.end_bound().cloned());
        let Some(Binning { lowest, highest, scale }) = T::binning(start, end, count).filter(|_| count > 0) else {
            let problem =
                format!("the range from {start:?} to {end:?} cannot be cut into {count} bins of finite width");
            return Err(Error::invalid("histogram", problem));
        };
        let tile = self.tuning.histogram;
        let pipeline = self.histogram.get(T::TYPE, || {
            let variant = Variant::new(slang!("numbers", "histogram"), "histogram");
            let variant = variant.flag("WIDE", self.device.features().contains(halcyte::Features::SHADER_I64));
            variant.number(T::TYPE).tile(tile).create::<HistogramArgs>(&self.device)
        })?;
        let size = tile.size() * T::TYPE.pack();
        let groups = len.div_ceil(size).min(self.tuning.counting_groups);
        let wide_tiles = wide_tiles(&[input.into()], len, size);
        let args = HistogramArgs { input: input.cast()?, bins, lowest, highest, scale, groups, wide_tiles };
        // This records nothing, and fails wherever the last step would. So a failure leaves the bins as they were.
        encoder.dispatch(pipeline, &args, [0; 3])?;
        self.fill.zero(&self.device, encoder, bins)?;
        encoder.dispatch(pipeline, &args, [groups, 1, 1])
    }
}
