//! The primitives of `halcyte-kernels`, for types that are named at run time.

use std::ops::Bound::{Excluded, Included};
use std::sync::Arc;

use halcyte_kernels::{Activation, Gemm, Matrix, Op, Sort};
use half::{bf16, f16};
use pyo3::prelude::*;

use crate::buffer::{Range, Span};
use crate::encoder::{Encoder, Target};
use crate::error::{Result, failure};
use crate::names::{self, choose};
use crate::wait::lock;

/// Evaluates `$body` with `$T` as the type that NumPy calls `$dtype`.
macro_rules! by_dtype {
    ($dtype:expr, $T:ident => $body:expr) => {
        by_dtype!($dtype, $T in
            ["uint32" u32, "int32" i32, "float32" f32, "uint64" u64, "int64" i64, "float64" f64] => $body)
    };
    ($dtype:expr, $T:ident in [$($name:literal $ty:ty),*] => $body:expr) => {
        match $dtype {
            $($name => {
                type $T = $ty;
                $body
            })*
            other => Err(failure(format!("the dtype is {other}, and must be one of: {}", [$($name),*].join(", ")))),
        }
    };
}

/// Evaluates `$body` with `$T` as a type of `$size` bytes, for elements that are only moved.
macro_rules! by_size {
    ($size:expr, $T:ident in [$($bytes:literal)*] => $body:expr) => {
        match $size {
            $($bytes => {
                type $T = [u32; $bytes / 4];
                $body
            })*
            other => Err(failure(format!("an element has {other} bytes, and must have one of {:?}", [$($bytes),*]))),
        }
    };
}

fn operator(name: &str) -> Result<Op> {
    choose("op", name, &[Op::Sum, Op::Product, Op::Min, Op::Max])
}

/// A batch of matrices as they are stored: their count, rows and columns.
type Sizes = [usize; 3];

fn matrix<S>(span: S, [count, rows, columns]: Sizes) -> Matrix<S> {
    Matrix::new(span, rows, columns).batch(count, rows.saturating_mul(columns))
}

/// All of a matrix product but its buffers.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Product {
    /// Of the factors, and of the result.
    dtypes: [String; 2],
    /// Of the two factors and the result.
    sizes: [Sizes; 3],
    transposed: [bool; 2],
    alpha: f32,
    beta: f32,
    activation: String,
}

/// Records primitives where an encoder records.
#[pyclass(frozen, module = "halcyte._native")]
pub struct Kernels(Arc<Target>);

impl Kernels {
    /// Records without the GIL, since the first call of each kind compiles.
    fn record(
        &self,
        py: Python<'_>,
        spans: &[&Span],
        record: impl FnOnce(&mut halcyte_kernels::Kernels, &mut halcyte::Encoder, &[Range]) -> halcyte::Result<()> + Send,
    ) -> Result {
        let ranges = spans.iter().map(|span| span.resolve()).collect::<Result<Vec<_>>>()?;
        self.0.record(py, spans.iter().map(|span| &span.storage), 0, |encoder| {
            let kernels = &mut *lock(py, &self.0.context.kernels);
            Ok(py.detach(|| record(kernels, encoder, &ranges))?)
        })
    }
}

#[pymethods]
impl Kernels {
    #[new]
    fn new(encoder: &Encoder) -> Self {
        Self(encoder.0.clone())
    }

    fn fill(&self, py: Python<'_>, target: &Span, element: &[u8]) -> Result {
        by_size!(element.len(), T in [4 8 12 16 20 24 28 32 48 64] => {
            let value: T = std::array::from_fn(|word| u32::from_ne_bytes(element.as_chunks().0[word]));
            self.record(py, &[target], |_, encoder, spans| encoder.fill(spans[0].write()?, value))
        })
    }

    fn reduce(&self, py: Python<'_>, dtype: &str, input: &Span, output: &Span, op: &str) -> Result {
        let op = operator(op)?;
        by_dtype!(dtype, T => self.record(py, &[input, output], |kernels, encoder, spans| {
            kernels.reduce::<T>(encoder, spans[0].read()?, spans[1].write()?, op)
        }))
    }

    fn scan(&self, py: Python<'_>, dtype: &str, input: &Span, output: &Span, op: &str, exclusive: bool) -> Result {
        let op = operator(op)?;
        by_dtype!(dtype, T => self.record(py, &[input, output], |kernels, encoder, spans| match exclusive {
            true => kernels.exclusive_scan::<T>(encoder, spans[0].read()?, spans[1].write()?, op),
            false => kernels.inclusive_scan::<T>(encoder, spans[0].read()?, spans[1].write()?, op),
        }))
    }

    fn select(
        &self,
        dtype: &str,
        input: &Span,
        compare: &str,
        operand: &Bound<'_, PyAny>,
        output: &Span,
        count: &Span,
    ) -> Result {
        by_dtype!(dtype, T => {
            let test = (names::compare(compare)?, operand.extract::<T>()?);
            self.record(operand.py(), &[input, output, count], |kernels, encoder, spans| {
                kernels.select(encoder, spans[0].read()?, test, spans[1].write()?, spans[2].write()?)
            })
        })
    }

    fn select_flagged(
        &self,
        py: Python<'_>,
        size: usize,
        input: &Span,
        flags: &Span,
        output: &Span,
        count: &Span,
    ) -> Result {
        by_size!(size, T in [4 8 12 16 20 24 28 32 48 64] => {
            self.record(py, &[input, flags, output, count], |kernels, encoder, spans| {
                let (output, count) = (spans[2].write()?, spans[3].write()?);
                kernels.select_flagged::<T>(encoder, spans[0].read()?, spans[1].read()?, output, count)
            })
        })
    }

    fn histogram(&self, dtype: &str, input: &Span, range: &Bound<'_, PyAny>, bins: &Span) -> Result {
        by_dtype!(dtype, T in ["uint32" u32, "int32" i32, "float32" f32] => {
            let (low, high, is_closed) = range.extract::<(T, T, bool)>()?;
            let ends = (Included(low), if is_closed { Included(high) } else { Excluded(high) });
            self.record(range.py(), &[input, bins], |kernels, encoder, spans| {
                kernels.histogram::<T>(encoder, spans[0].read()?, ends, spans[1].write()?)
            })
        })
    }

    /// Values come with the size of each.
    fn sort(
        &self,
        py: Python<'_>,
        dtype: &str,
        keys: &Span,
        values: Option<(Bound<'_, Span>, usize)>,
        descending: bool,
        bits: Option<(u32, u32)>,
    ) -> Result {
        let order = if descending { Sort::DESCENDING } else { Sort::ASCENDING };
        let order = bits.map_or(order, |(low, high)| order.bits(low..high));
        by_dtype!(dtype, K => match values {
            None => self.record(py, &[keys], |kernels, encoder, spans| kernels.sort::<K>(encoder, spans[0].write()?, order)),
            Some((values, size)) => by_size!(size, V in [4 8 12 16] => {
                self.record(py, &[keys, values.get()], |kernels, encoder, spans| {
                    kernels.sort_pairs::<K, V>(encoder, spans[0].write()?, spans[1].write()?, order)
                })
            }),
        })
    }

    fn gemm(&self, py: Python<'_>, a: &Span, b: &Span, c: &Span, bias: Option<&Span>, product: Product) -> Result {
        let Product { dtypes, sizes, transposed, alpha, beta, activation } = product;
        let activation =
            choose("activation", &activation, &[Activation::Identity, Activation::Relu, Activation::Gelu])?;
        let spans: Vec<_> = [a, b, c].into_iter().chain(bias).collect();
        by_dtype!(&*dtypes[0], T in ["float32" f32, "float16" f16, "bfloat16" bf16] => {
            by_dtype!(&*dtypes[1], O in ["float32" f32, "float16" f16, "bfloat16" bf16] => {
                self.record(py, &spans, |kernels, encoder, spans| {
                    let [a, b] = [0, 1].map(|index| {
                        let factor = spans[index].read::<T>().map(|span| matrix(span, sizes[index]));
                        factor.map(|factor| if transposed[index] { factor.transposed() } else { factor })
                    });
                    let gemm = Gemm::new(a?, b?, matrix(spans[2].write::<O>()?, sizes[2]));
                    let gemm = spans.get(3).map(Range::read).transpose()?.into_iter().fold(gemm, Gemm::bias);
                    kernels.gemm(encoder, &gemm.alpha(alpha).beta(beta).activation(activation))
                })
            })
        })
    }

    fn free_scratch(&self, py: Python<'_>) -> Result {
        lock(py, &self.0.context.ours()?.kernels).free_scratch();
        Ok(())
    }
}
