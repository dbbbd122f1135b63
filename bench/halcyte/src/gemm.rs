//! The product of two matrices of 4,096 × 4,096 random numbers, from `halcyte-kernels`, with sums in `f32`.

use halcyte::{Buffer, Device, Encoder};
use halcyte_kernels::{Float, Gemm, Kernels, Matrix};
use half::f16;
use harness::{Clock, Result, Run};

use crate::frames::Frames;
use crate::primitives::uniform;

struct Product<T> {
    kernels: Kernels,
    side: usize,
    matrices: [Buffer<T>; 3],
}

/// The number is the error that the sum of a row of the result may have, for each of its elements.
struct ProductRun<T>(Frames, Product<T>, f64);

pub fn prepare(device: &Device, workload: &str, quick: bool) -> Result<Option<Box<dyn Run>>> {
    let side = if quick { 128 } else { 4096 };
    // The first would not let TF32 pass.
    Ok(Some(match workload {
        "gemm_f32" => Box::new(ProductRun::new(device, side, f32::from, 1e-5)?),
        "gemm_f16" => Box::new(ProductRun::new(device, side, f16::from_f32, 5e-4)?),
        _ => return Ok(None),
    }))
}

impl<T: Float> ProductRun<T> {
    fn new(device: &Device, side: usize, convert: fn(f32) -> T, tolerance: f64) -> Result<Self> {
        let len = side * side;
        let factor = |first: usize| device.buffer_from(&Vec::from_iter((first..first + len).map(uniform).map(convert)));
        let matrices = [factor(0)?, factor(len)?, device.buffer(len)?];
        Ok(Self(
            Frames::new(device.clone(), false),
            Product { kernels: Kernels::new(device), side, matrices },
            tolerance,
        ))
    }
}

impl<T: Float> Product<T> {
    fn record(&mut self, encoder: &mut Encoder) -> halcyte::Result<()> {
        let ([a, b, c], side) = (&self.matrices, self.side);
        let [a, b] = [a, b].map(|factor| Matrix::new(factor.span(), side, side));
        self.kernels.gemm(encoder, &Gemm::new(a, b, Matrix::new(c.span_mut(), side, side)))
    }
}

impl<T: Float + Into<f64>> Run for ProductRun<T> {
    fn frame(&mut self, clock: &mut Clock) -> Result {
        let Self(frames, product, _) = self;
        // The same untimed work comes first as for `cuda`.
        let mut before = frames.device.encoder()?;
        product.record(&mut before)?;
        before.submit()?;
        frames.run(clock, |encoder| Ok(product.record(encoder)?))
    }

    /// Freivalds' test, which every element takes part in: `c x` must be `a (b x)`, for random signs `x`.
    fn check(&mut self, _: u32) -> Result {
        let Self(_, Product { matrices: [a, b, c], side, .. }, tolerance) = &*self;
        let times = |matrix: &Buffer<T>, x: &[f64]| -> Result<Vec<f64>> {
            let dot = |row: &[T]| row.iter().zip(x).map(|(&element, x)| element.into() * x).sum();
            Ok(matrix.read()?.chunks(*side).map(dot).collect())
        };
        let signs: Vec<_> = (0..*side).map(|i| f64::from(uniform(i).signum())).collect();
        let (found, expected) = (times(c, &signs)?, times(a, &times(b, &signs)?)?);
        let is_right = |row: &usize| (found[*row] - expected[*row]).abs() <= tolerance * *side as f64;
        match (0..*side).find(|row| !is_right(row)) {
            Some(row) => Err(format!("wrong result: row {row} comes to {}, not {}", found[row], expected[row]).into()),
            None => Ok(()),
        }
    }
}
