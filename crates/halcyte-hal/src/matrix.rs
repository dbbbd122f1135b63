//! The cooperative matrix products that a device offers.

use std::fmt;

/// The type of the numbers in the factors of a cooperative product.
#[doc(alias = "VkComponentTypeKHR")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MatrixElement {
    /// `half`.
    F16,
    /// `BFloat16`.
    Bf16,
    /// `uint8_t`, summed in `uint`.
    U8,
    /// `int8_t`, summed in `int`.
    I8,
}

/// A cooperative product of an `m`×`k` and a `k`×`n` matrix. It displays as a phrase for messages.
#[doc(alias("VkCooperativeMatrixPropertiesKHR", "VkCooperativeMatrixFlexibleDimensionsPropertiesNV"))]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MatrixShape {
    /// Rows of the result.
    pub m: u32,
    /// Columns of the result.
    pub n: u32,
    /// The length of each sum.
    pub k: u32,
    /// The width in which sums are kept: 16 for the factors' own type, or 32 for `float`, `uint` or `int`.
    pub accumulator_bits: u32,
    /// The type of both factors.
    pub element: MatrixElement,
    /// Whether a sum of integers stops at the end of its range, and does not wrap.
    pub saturating: bool,
    /// The size of the workgroup that shares each matrix, or `None` if a subgroup does.
    pub workgroup_threads: Option<u32>,
    /// If `m`, `n` and `k` stand for any multiple of themselves, the most that a side may be.
    pub max_side: Option<u32>,
}

impl MatrixShape {
    /// A product of `half` with just these sides, across one subgroup.
    pub fn new(m: u32, n: u32, k: u32, accumulator_bits: u32) -> Self {
        let element = MatrixElement::F16;
        Self { m, n, k, accumulator_bits, element, saturating: false, workgroup_threads: None, max_side: None }
    }

    setters!(element: MatrixElement, saturating: bool, workgroup_threads: Option<u32>, max_side: Option<u32>);

    /// Whether a product may have these sides: `m`, `n` and `k`.
    pub fn allows(&self, sides: [u32; 3]) -> bool {
        sides.into_iter().zip([self.m, self.n, self.k]).all(|(side, own)| match self.max_side {
            Some(most) => (1..=most).contains(&side) && side.is_multiple_of(own),
            None => side == own,
        })
    }
}

impl fmt::Display for MatrixShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { m, n, k, .. } = self;
        let (factor, wide) = match self.element {
            MatrixElement::F16 => ("half", "float"),
            MatrixElement::Bf16 => ("BFloat16", "float"),
            MatrixElement::U8 => ("uint8_t", "uint"),
            MatrixElement::I8 => ("int8_t", "int"),
        };
        let sum = if self.accumulator_bits == 32 { wide } else { factor };
        write!(f, "{m}×{k} and {k}×{n} of {factor} into {}{sum}", if self.saturating { "saturating " } else { "" })?;
        if let Some(most) = self.max_side {
            write!(f, " (or multiples up to {most})")?;
        }
        self.workgroup_threads.map_or(Ok(()), |threads| write!(f, " across a workgroup of {threads}"))
    }
}
