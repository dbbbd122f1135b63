//! Matrices in spans.

use halcyte::hal::MatrixElement;
use halcyte::{Data, Error, Result, Span, UntypedSpan};

use super::CALL;
use crate::spans::length;

mod sealed {
    pub trait Sealed {
        /// Its name in Slang.
        const NAME: &str;
        const ELEMENT: Option<super::MatrixElement>;
    }
}

/// The numbers of a matrix: `f32`, and with the feature `half-2`, `half::f16` and `half::bf16`.
pub trait Float: Data + sealed::Sealed {}

macro_rules! floats {
    ($($ty:ty: $name:literal, $element:expr;)*) => {$(
        impl Float for $ty {}
        impl sealed::Sealed for $ty {
            const NAME: &str = $name;
            const ELEMENT: Option<MatrixElement> = $element;
        }
    )*};
}

floats!(f32: "float", None;);
#[cfg(feature = "half-2")]
floats! {
    half::f16: "half", Some(MatrixElement::F16);
    half::bf16: "BFloat16", Some(MatrixElement::Bf16);
}

/// A matrix, or a batch of them, in a [`Span`] or a [`SpanMut`](halcyte::SpanMut).
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Matrix<S> {
    pub(super) span: S,
    /// The rows and the columns as they are stored.
    lines: usize,
    length: usize,
    stride: usize,
    count: usize,
    step: usize,
    is_transposed: bool,
}

impl<S> Matrix<S> {
    /// One matrix at the start of `span`, stored row after row.
    pub fn new(span: S, rows: usize, columns: usize) -> Self {
        Self { span, lines: rows, length: columns, stride: columns, count: 1, step: 0, is_transposed: false }
    }

    /// Sets the elements from the start of one stored row to the next, as for a block of a larger matrix.
    #[doc(alias("lda", "leading_dimension", "pitch"))]
    pub fn stride(self, stride: usize) -> Self {
        Self { stride, ..self }
    }

    /// Makes it `count` matrices, which start `step` elements apart.
    pub fn batch(self, count: usize, step: usize) -> Self {
        Self { count, step, ..self }
    }
}

impl<T> Matrix<Span<'_, T>> {
    /// Its transpose. Nothing is copied.
    pub fn transposed(self) -> Self {
        Self { is_transposed: !self.is_transposed, ..self }
    }
}

/// Where the numbers of a matrix lie, as the shaders take it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    pub rows: u32,
    pub columns: u32,
    pub by_rows: bool,
    /// These two are zero where nothing follows.
    pub stride: u32,
    pub step: u32,
    pub count: u32,
    /// The elements from its first to its last.
    pub extent: usize,
    /// The byte in its buffer at which it starts.
    offset: u64,
}

impl Layout {
    /// Checks that all of the matrix `name` is in its span, which has `len` elements.
    pub fn of<'a, S: Copy + Into<UntypedSpan<'a>>>(name: &str, matrix: &Matrix<S>, len: usize) -> Result<Self> {
        let &Matrix { span, lines, length: line, stride, count, step, is_transposed } = matrix;
        let [lines, line, count] = [length(CALL, lines)?, length(CALL, line)?, length(CALL, count)?];
        let is_empty = [lines, line, count].contains(&0);
        let [stride, step] =
            [(stride, lines), (step, count)].map(|(gap, of)| if of > 1 && !is_empty { gap } else { 0 });
        let reach = |gap: usize, of: u32| gap as u128 * u128::from(of - 1);
        let extent = if is_empty { 0 } else { reach(step, count) + reach(stride, lines) + u128::from(line) };
        if extent > len as u128 {
            let what = format!("the matrix `{name}`, which takes {extent} elements,");
            return Err(Error::out_of_range(CALL, what, format!("{len} elements")));
        }
        let (extent, offset) = (length(CALL, extent as usize)? as usize, span.into().offset());
        let (rows, columns) = if is_transposed { (line, lines) } else { (lines, line) };
        // A vector whose elements lie side by side is one line, however it was described.
        let (by_rows, stride) = if line == 1 && stride == 1 { (is_transposed, 0) } else { (!is_transposed, stride) };
        Ok(Self { rows, columns, by_rows, stride: stride as u32, step: step as u32, count, extent, offset })
    }

    /// Whether all of its lines are made of aligned vectors of `width` elements.
    pub fn is_wide<T>(&self, width: u32) -> bool {
        let line = if self.by_rows { self.columns } else { self.rows };
        [line, self.stride, self.step].iter().all(|count| count.is_multiple_of(width))
            && self.offset.is_multiple_of(u64::from(width) * size_of::<T>() as u64)
    }

    /// The elements between rows.
    pub fn row_stride(&self) -> u32 {
        if self.by_rows { self.stride } else { 1 }
    }

    /// Whether no element has two places. The matrices of a batch may follow each other, or lie side by side.
    pub fn is_disjoint(&self) -> bool {
        let fits = |axes: [(u32, u32); 2]| {
            let end = |end: u64, (count, gap): (u32, u32)| {
                (count == 1 || u64::from(gap) >= end).then(|| end + u64::from(count - 1) * u64::from(gap))
            };
            axes.into_iter().try_fold(self.columns.into(), end).is_some()
        };
        let (rows, matrices) = ((self.rows, self.row_stride()), (self.count, self.step));
        self.extent == 0 || fits([rows, matrices]) || fits([matrices, rows])
    }
}
