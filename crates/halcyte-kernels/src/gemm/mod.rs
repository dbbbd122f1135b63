//! Matrix products.

mod matrix;
mod plan;

use std::any::Any;
use std::sync::Arc;

use halcyte::{Args, ComputePipeline, Data, Device, Encoder, Error, Result, Span, SpanMut, UntypedSpan};
use matrix::Layout;
pub use matrix::{Float, Matrix};
pub use plan::GemmTuning;
use plan::Plan;

use crate::Kernels;
use crate::pipelines::Cache;
use crate::spans::{apart, expect_length};

const CALL: &str = "gemm";

/// A function that is applied to each element of a product before it is stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Activation {
    /// The element as it is.
    #[default]
    Identity,
    /// Zero in the place of a negative number.
    Relu,
    /// The Gaussian error linear unit, in the form with `tanh` that GPT-2 uses.
    Gelu,
}

/// A product `c = activation(alpha × a × b + beta × c + bias)`, for [`Kernels::gemm`].
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Gemm<'a, T: Float, O: Float = T> {
    a: Matrix<Span<'a, T>>,
    b: Matrix<Span<'a, T>>,
    c: Matrix<SpanMut<'a, O>>,
    alpha: f32,
    beta: f32,
    bias: Option<Span<'a, T>>,
    activation: Activation,
}

impl<'a, T: Float, O: Float> Gemm<'a, T, O> {
    /// `c = a × b`. If `c` is a batch, each factor is a batch of as many, or one matrix that all of them use.
    pub fn new(a: Matrix<Span<'a, T>>, b: Matrix<Span<'a, T>>, c: Matrix<SpanMut<'a, O>>) -> Self {
        Self { a, b, c, alpha: 1.0, beta: 0.0, bias: None, activation: Activation::Identity }
    }

    /// Scales the product. With zero, the factors are not read.
    pub fn alpha(self, alpha: f32) -> Self {
        Self { alpha, ..self }
    }

    /// Adds this much of what `c` held. With zero, `c` is not read.
    pub fn beta(self, beta: f32) -> Self {
        Self { beta, ..self }
    }

    /// Adds a row, with an element for each column, to every row.
    pub fn bias(self, bias: Span<'a, T>) -> Self {
        Self { bias: Some(bias), ..self }
    }

    /// Applies a function to each element, last of all.
    pub fn activation(self, activation: Activation) -> Self {
        Self { activation, ..self }
    }

    /// Those of `a`, `b` and `c`, if they make a product.
    fn layouts(&self) -> Result<[Layout; 3]> {
        let a = Layout::of("a", &self.a, self.a.span.len())?;
        let b = Layout::of("b", &self.b, self.b.span.len())?;
        let c = Layout::of("c", &self.c, self.c.span.len())?;
        let batch = |factor: &Layout| if factor.count == 1 { c.count } else { factor.count };
        for (what, found, expected) in [
            ("the number of rows of `b`", b.rows, a.columns),
            ("the number of rows of `c`", c.rows, a.rows),
            ("the number of columns of `c`", c.columns, b.columns),
            ("the number of matrices in `a`", batch(&a), c.count),
            ("the number of matrices in `b`", batch(&b), c.count),
        ] {
            expect_length(CALL, what, found as usize, expected as usize)?;
        }
        if let Some(bias) = self.bias {
            expect_length(CALL, "the length of the bias", bias.len(), c.columns as usize)?;
        }
        if !c.is_disjoint() {
            return Err(Error::invalid(
                CALL,
                "the rows or the matrices of `c` overlap. Give it a larger stride or step",
            ));
        }
        Ok([a, b, c])
    }
}

#[derive(Args)]
struct GemmArgs<'a, T: Data, O: Data> {
    a: Span<'a, T>,
    b: Span<'a, T>,
    bias: Span<'a, T>,
    c: SpanMut<'a, O>,
    m: u32,
    n: u32,
    k: u32,
    strides: [u32; 3],
    steps: [u32; 3],
    alpha: f32,
    beta: f32,
    activation: u32,
}

/// Their arguments have the types that their plans name.
#[derive(Clone, Default)]
pub(crate) struct Pipelines(Cache<Plan, Arc<dyn Any + Send + Sync>>);

impl Pipelines {
    fn get<A: Args>(&mut self, device: &Device, plan: Plan) -> Result<&ComputePipeline<A::Static>> {
        let pipeline = self.0.get(plan, || Ok(Arc::new(plan.variant(device).create::<A>(device)?)))?;
        Ok(pipeline.downcast_ref().expect("a plan names the types of its arguments"))
    }
}

impl Kernels {
    /// Multiplies matrices of any sizes, in one dispatch. Sums are kept in `f32`, whatever the types.
    ///
    /// Factors of 16 bits use the device's cooperative matrices, if it has them. A result of one row or one column has a
    /// kernel of its own.
    ///
    /// ```
    /// use halcyte_kernels::{Gemm, Kernels, Matrix};
    ///
    /// let device = halcyte::Device::new()?;
    /// let (points, products) = (device.buffer_from(&[1.0_f32, 2.0, 3.0, 4.0, 5.0, 6.0])?, device.buffer::<f32>(4)?);
    /// let a = Matrix::new(points.span(), 2, 3);
    ///
    /// let mut encoder = device.encoder()?;
    /// Kernels::new(&device).gemm(&mut encoder, &Gemm::new(a, a.transposed(), Matrix::new(products.span_mut(), 2, 2)))?;
    /// encoder.submit()?;
    /// assert_eq!(products.read()?, [14.0, 32.0, 32.0, 77.0]);
    /// # Ok::<(), halcyte::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::SizeMismatch`] if the sizes make no product, [`Error::OutOfRange`] if a matrix passes the end of its span,
    /// [`Error::Invalid`] if `c` overlaps itself, [`Error::Conflict`] if it overlaps what is read,
    /// [`Error::MissingFeatures`] for `f16` without `SHADER_F16` or `bf16` without `SHADER_16BIT`, and those of
    /// [all calls](Self#errors).
    #[doc(alias("matmul", "gemv", "sgemm", "hgemm", "linear"))]
    pub fn gemm<T: Float, O: Float>(&mut self, encoder: &mut Encoder, gemm: &Gemm<'_, T, O>) -> Result<()> {
        let layouts @ [a, b, c] = gemm.layouts()?;
        let mut args = GemmArgs {
            a: gemm.a.span.slice(..a.extent)?,
            b: gemm.b.span.slice(..b.extent)?,
            bias: gemm.bias.map_or(gemm.b.span.slice(..0), Ok)?,
            c: gemm.c.span.slice(..c.extent)?,
            m: c.rows,
            n: c.columns,
            k: a.columns,
            strides: [a.stride, b.stride, c.row_stride()],
            steps: layouts.map(|layout| layout.step),
            alpha: gemm.alpha,
            beta: gemm.beta,
            activation: gemm.activation as u32,
        };
        for (role, read) in [("the matrix `a`", args.a), ("the matrix `b`", args.b), ("the bias", args.bias)] {
            apart(CALL, (role, read.into()), ("the matrix `c`", args.c.into()))?;
        }
        if c.extent == 0 {
            return Ok(());
        }
        if gemm.alpha == 0.0 {
            // The shaders take an empty factor for sums of no terms.
            (args.a, args.steps[0]) = (args.a.slice(..0)?, 0);
        }
        let bias_is_aligned =
            gemm.bias.is_none_or(|bias| UntypedSpan::from(bias).offset().is_multiple_of(4 * size_of::<T>() as u64));
        let plan = Plan::new::<T, O>(&self.device, &self.tuning.gemm, &layouts, bias_is_aligned);
        // No kernel has more workgroups than the result has elements.
        encoder.dispatch(self.gemm.get::<GemmArgs<T, O>>(&self.device, plan)?, &args, [plan.groups(&c) as u32, 1, 1])
    }
}
